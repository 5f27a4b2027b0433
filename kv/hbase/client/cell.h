/*
 * HBase's cells, and the blocks in which they travel. A block is cells one after another, each as
 * HBase's KeyValueCodec writes it, with big-endian integers:
 *
 *   u32 size of the rest, u32 key size, u32 value size,
 *   key: u16 row size, row, u8 family size, family, qualifier, i64 timestamp, u8 type
 *   value
 */
#pragma once

#include "base/buffer.h"

/* As a timestamp: the server's clock, in milliseconds. */
#define HBASE_TIMESTAMP_LATEST INT64_MAX
#define HBASE_ROW_SIZE_MAX 32767
#define HBASE_FAMILY_SIZE_MAX 127
/* The bytes that a cell takes in a block beside its row, family, qualifier and value. */
#define HBASE_CELL_OVERHEAD 24

enum hbase_cell_type {
    HBASE_CELL_PUT = 4,
    HBASE_CELL_DELETE_VERSION = 8, /* The column's cell of just this timestamp. */
    HBASE_CELL_DELETE_COLUMN = 12, /* The column's cells up to this timestamp. */
    HBASE_CELL_DELETE_FAMILY = 14, /* The family's cells up to this timestamp. */
};

struct hbase_cell {
    struct slice row;
    struct slice family;
    struct slice qualifier;
    struct slice value;
    int64_t timestamp;
    enum hbase_cell_type type;
};

/*
 * Takes the first cell off `*block`, and points into it. False, with `*block` unchanged, if that is
 * empty or malformed. The blocks that the client hands out have been checked, so there false is
 * the end.
 */
MUST_USE static inline bool hbase_cell_next(struct slice *block, struct hbase_cell *cell)
{
    if (block->size < HBASE_CELL_OVERHEAD)
        return false;
    const char *key = block->data + 12;
    uint64_t size = UINT64_C(4) + __builtin_bswap32(load_u32(block->data));
    uint64_t key_size = __builtin_bswap32(load_u32(block->data + 4));
    uint64_t value_size = __builtin_bswap32(load_u32(block->data + 8));
    size_t row_size = __builtin_bswap16(load_u16(key));
    if (UNLIKELY(size > block->size || 12 + key_size + value_size > size ||
                 12 + row_size > key_size))
        return false;
    size_t family_size = (uint8_t)key[2 + row_size];
    if (UNLIKELY(12 + row_size + family_size > key_size))
        return false;
    cell->row = slice_make(key + 2, row_size);
    cell->family = slice_make(key + 3 + row_size, family_size);
    cell->qualifier =
        slice_make(key + 3 + row_size + family_size, key_size - 12 - row_size - family_size);
    cell->timestamp = (int64_t)__builtin_bswap64(load_u64(key + key_size - 9));
    cell->type = (enum hbase_cell_type)(uint8_t)key[key_size - 1];
    cell->value = slice_make(key + key_size, value_size);
    *block = slice_skip(*block, size);
    return true;
}

/* The row and family must be within their limits, and the whole cell below 2 GiB. */
void hbase_cell_append(struct buffer *block, const struct hbase_cell *cell);
