/*
 * Sheets: batches of a load whose keys ascend, kept as columns. If no two of a load's sheets
 * overlap, they go to runs column by column, and are never made into records or sorted.
 */
#pragma once

#include "base/vector.h"
#include "kv/space.h"

/* One allocation, which free() frees. */
struct sheet {
    struct sheet *next; /* The worker's one before. */
    size_t size;
    uint64_t ordinal;
    struct slice first_key;
    struct slice last_key;
    /* As they were appended, but with only the selected rows. Those not kept have no `data`. */
    struct batch rows;
};

/* One thread's room for making sheets. Zeroed at first. */
struct sheet_maker {
    struct arena arena;
    struct vector_buffer buffers[KIND_DECIMAL + 1];
    struct buffer bytes;
    struct buffer keys[2];
};

void sheet_maker_free(struct sheet_maker *maker);
/* Room for a vector of that kind, until the next such call. */
MUST_USE enum status sheet_maker_buffer(struct sheet_maker *maker, enum value_kind kind,
                                        struct vector_buffer **buffer, struct error *err);

struct sheet_request {
    const struct key_layout *key;
    const struct batch *rows; /* At least one. Its first vectors are the key's parts. */
    uint32_t width;
    const uint32_t *kept; /* Which of the vectors after those are wanted. */
    uint32_t kept_count;
    uint64_t ordinal;
};

/* Gives NULL if the keys do not ascend strictly, or the rows are very large. */
MUST_USE enum status sheet_make(struct sheet_maker *maker, const struct sheet_request *request,
                                struct sheet **sheet, struct error *err);
/* Sorts by their keys, and says whether they then follow one another without overlap. */
bool sheets_sort(struct sheet **sheets, size_t count);

/* Appends the key of a row of `parts`. */
ALWAYS_INLINE void key_append_row(struct buffer *key, const struct key_layout *layout,
                                  const struct vector *parts, size_t row)
{
    for (uint32_t i = 0; i < layout->count; i++) {
        const struct value value = vector_get(&parts[i], row);
        key_append(key, layout->parts[i], &value);
    }
}
