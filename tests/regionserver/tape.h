/*
 * Makes values and fragments from a tape of arbitrary bytes, such as a fuzzer's input. Most are
 * sound, so that they get past the decoder; some have a wrong type, count or byte.
 */
#pragma once

#include "sql/types/type.h"

#define TAPE_COLUMNS_MAX 6
#define TAPE_WORDS 96

struct tape {
    struct reader in;
    struct arena *arena;
};

/* Fills `words` from the seed, which it moves on. */
struct slice tape_draw(uint64_t *seed, uint64_t words[TAPE_WORDS]);
/* A number below `count`; 0 once the tape has run out. */
uint32_t tape_pick(struct tape *tape, uint32_t count);
/* True about once in `count` times, and never once the tape has run out. */
bool tape_rarely(struct tape *tape, uint32_t count);
struct type tape_type(struct tape *tape);
/* Of the type's kind, though not always valid. */
struct value tape_value(struct tape *tape, struct type type);
/* Appends a fragment, in the format of exec/fragment/codec.c. */
void tape_fragment(struct tape *tape, const struct type *columns, uint32_t count,
                   struct buffer *out);
/* Changes a few bytes, or cuts the end off. */
void tape_damage(struct tape *tape, struct buffer *bytes);
