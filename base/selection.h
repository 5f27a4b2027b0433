/* Turns bits into a selection's rows, eight at a time and without a branch. */
#pragma once

#include "base/vector.h"

typedef uint16_t selection_lanes __attribute__((vector_size(16)));

/* For each byte: the places of its set bits, and how many there are. */
extern const selection_lanes selection_places[256];
extern const uint8_t selection_sizes[256];

/* Appends `first` + i for each set bit i, and returns the new end. Writes up to 8 rows past it. */
ALWAYS_INLINE uint16_t *selection_list_byte(uint16_t *rows, uint8_t bits, selection_lanes first)
{
    const selection_lanes listed = selection_places[bits] + first;
    memcpy(rows, &listed, sizeof listed);
    return rows + selection_sizes[bits];
}

ALWAYS_INLINE uint16_t *selection_list_bits(uint16_t *rows, uint64_t bits, uint16_t first)
{
    selection_lanes firsts = (selection_lanes){0} + first;
    for (int i = 0; i < 8; i++, bits >>= 8, firsts += 8)
        rows = selection_list_byte(rows, (uint8_t)bits, firsts);
    return rows;
}
