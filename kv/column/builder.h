/*
 * Gathers one column's cells for a group of rows, and writes them as a chunk (kv/column/page.h).
 *
 * Rows ascend, and those that are skipped are absent and cost nothing. Appending never reports
 * failure: builder_write() does.
 */
#pragma once

#include "kv/column/draft.h"
#include "kv/column/page.h"

/* Rows that are not values. */
struct gap {
    uint32_t begin;
    uint32_t end;
    bool null;
};

/* A zeroed builder is ready once its first four fields are set. */
struct builder {
    enum value_kind kind;
    bool always_dense;
    bool never_dictionary;
    bool with_symbols;
    bool dictionary_abandoned; /* For this group. */
    uint32_t rows;
    struct buffer
        values; /* Eight bytes each, or a struct decimal. For bytes, an offset in `heap`. */
    struct buffer gaps;
    struct buffer heap; /* For each string: u32 code, u32 size, bytes. */
    uint64_t *words;    /* A hash table of the distinct strings: hash << 32 | offset, or 0. */
    uint32_t word_capacity;
    uint32_t word_count;
    struct symbol_coder *symbol_coder; /* The last that was learnt, or NULL if that did not pay. */
    size_t text_since_learning;
};

void builder_free(struct builder *builder);
size_t builder_memory(const struct builder *builder);

/* Makes the rows from `rows` on and before `end` NULL or absent. */
void builder_add_gap(struct builder *builder, uint32_t end, bool null);
void builder_add_bytes(struct builder *builder, struct slice bytes);

static inline void builder_skip_to(struct builder *builder, uint32_t row)
{
    if (UNLIKELY(row > builder->rows))
        builder_add_gap(builder, row, false);
}

ALWAYS_INLINE void builder_add(struct builder *builder, uint32_t row, const struct value *value)
{
    builder_skip_to(builder, row);
    if (value->null) {
        builder_add_gap(builder, row + 1, true);
    } else if (builder->kind == KIND_BYTES) {
        builder_add_bytes(builder, value->bytes);
    } else {
        if (builder->kind == KIND_DECIMAL)
            buffer_append(&builder->values, slice_make(value, sizeof(struct decimal)));
        else
            buffer_append_fixed(&builder->values, (uint64_t)value->integer, sizeof(int64_t));
        builder->rows++;
    }
}

/* Adds `count` rows from `row` on. `elements` is as a flat vector's data. */
void builder_add_many(struct builder *builder, uint32_t row, const uint8_t *states,
                      const void *elements, uint32_t count);

/*
 * Appends the chunk's pages to `output`, describes them in the empty `draft`, and starts the next
 * group. Block i has the rows from `starts[i]` on and before `starts[i + 1]`.
 */
MUST_USE enum status builder_write(struct builder *builder, const uint32_t *starts,
                                   uint32_t block_count, struct blob_output *output,
                                   struct chunk_draft *draft, struct error *err);
