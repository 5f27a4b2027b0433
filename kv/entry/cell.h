/*
 * The cells of an entry.
 *
 *   entry     state byte, [sized dynamic], [sized history], cells to the end
 *   cells     for each, by ascending column id: varint (ids skipped << 4 | tag), payload
 *   tag       0 to 8: an integer, zigzagged, in that many bytes; the others follow below
 *   dynamic   for each family that has some, ascending: varint family, sized block
 *   block     cells by ascending name, the u32 offset of each, their u32 count
 *   its cell  sized name, then varint 0 for NULL or the value's size + 1, and the bytes
 *
 * kv/entry/history.h describes the history.
 */
#pragma once

#include "kv/entry/entry.h"

enum cell_tag { CELL_REAL = 9, CELL_BYTES, CELL_DECIMAL, CELL_NULL };

#define CELL_TAG_BITS 4

struct cell {
    uint32_t column;
    enum value_kind kind; /* Means nothing for a NULL. */
    struct value value;
};

/* Appends a tag and a payload. `extra` rides in the same varint as the tag. */
ALWAYS_INLINE void cell_append_value(struct buffer *out, uint64_t extra, enum value_kind kind,
                                     const struct value *value)
{
    char *end = buffer_reserve(out, VARINT_SIZE_MAX + sizeof(uint64_t));
    if (UNLIKELY(end == NULL))
        return;
    extra <<= CELL_TAG_BITS;
    if (value->null) {
        out->size = (size_t)(varint_write(end, extra | CELL_NULL) - out->data);
    } else if (kind == KIND_INTEGER) {
        uint64_t bits = zigzag_encode(value->integer);
        size_t size = bits == 0 ? 0 : (size_t)(71 - __builtin_clzll(bits)) / 8;
        end = varint_write(end, extra | size);
        store_u64(end, bits);
        out->size = (size_t)(end + size - out->data);
    } else {
        out->size = (size_t)(varint_write(end, extra | (CELL_REAL + kind - KIND_REAL)) - out->data);
        value_encode(out, kind, value);
    }
}

ALWAYS_INLINE uint64_t cell_read_varint(struct reader *in)
{
    if (LIKELY(in->rest.size > 0 && (uint8_t)in->rest.data[0] < 0x80)) {
        in->rest.size--;
        return (uint8_t)*in->rest.data++;
    }
    return reader_varint(in);
}

static inline unsigned cell_tag_of(uint64_t head)
{
    return head & ((1U << CELL_TAG_BITS) - 1);
}

ALWAYS_INLINE void cell_read_payload(struct reader *in, unsigned tag, enum value_kind *kind,
                                     struct value *value)
{
    *kind = KIND_INTEGER;
    if (tag < CELL_REAL) {
        uint64_t bits;
        if (LIKELY(in->rest.size >= sizeof bits)) {
            bits = load_u64(in->rest.data) & ~(UINT64_MAX << (4 * tag) << (4 * tag));
            in->rest = (struct slice){in->rest.data + tag, in->rest.size - tag};
        } else {
            struct slice bytes = reader_take(in, tag);
            bits = 0;
            for (size_t i = 0; i < bytes.size; i++)
                bits |= (uint64_t)(uint8_t)bytes.data[i] << (8 * i);
        }
        *value = value_integer(zigzag_decode(bits));
    } else if (tag == CELL_BYTES) {
        *kind = KIND_BYTES;
        *value = value_bytes(reader_take(in, cell_read_varint(in)));
    } else if (tag < CELL_NULL) {
        *kind = (enum value_kind)(KIND_REAL + tag - CELL_REAL);
        *value = value_decode(in, *kind);
    } else {
        *value = VALUE_NULL;
    }
}

ALWAYS_INLINE void cell_skip_payload(struct reader *in, unsigned tag)
{
    if (tag <= CELL_REAL) {
        reader_take(in, MIN(tag, sizeof(double)));
    } else if (tag == CELL_BYTES) {
        reader_take(in, cell_read_varint(in));
    } else if (tag == CELL_DECIMAL) {
        (void)value_decode(in, KIND_DECIMAL);
    }
}

/* Reads what cell_append_value() wrote, and returns its `extra`. */
ALWAYS_INLINE uint64_t cell_read_value(struct reader *in, enum value_kind *kind,
                                       struct value *value)
{
    const uint64_t head = cell_read_varint(in);
    cell_read_payload(in, cell_tag_of(head), kind, value);
    return head >> CELL_TAG_BITS;
}

/* `*next_column` starts at 0 for each entry, and columns must ascend. */
ALWAYS_INLINE void cell_append(struct buffer *out, uint32_t *next_column, uint32_t column,
                               enum value_kind kind, const struct value *value)
{
    cell_append_value(out, column - *next_column, kind, value);
    *next_column = column + 1;
}

/* In a full entry, a NULL that reads the same when absent is left out. */
static inline bool cell_is_implied(const struct space_column *column, const struct value *value)
{
    return value->null && column->fill.null;
}

struct cell_reader {
    struct reader in;
    uint32_t next_column;
};

ALWAYS_INLINE bool cell_next(struct cell_reader *cells, struct cell *cell)
{
    if (cells->in.rest.size == 0)
        return false;
    cell->column =
        cells->next_column + (uint32_t)cell_read_value(&cells->in, &cell->kind, &cell->value);
    cells->next_column = cell->column + 1;
    return true;
}

/* ---- Dynamic cells ---- */

/* Takes the next family's block from a dynamic section. */
static inline bool dynamic_next_block(struct reader *section, uint32_t *family, struct slice *block)
{
    if (section->rest.size == 0)
        return false;
    *family = (uint32_t)reader_varint(section);
    *block = reader_sized(section);
    return true;
}

static inline void dynamic_append_block(struct buffer *section, uint32_t family, struct slice block)
{
    buffer_append_varint(section, family);
    buffer_append_sized(section, block);
}

/* Appends a whole section. The cells ascend by family, then name. */
void dynamic_encode(struct buffer *out, const struct dynamic_cell *cells, size_t count);
uint32_t dynamic_block_count(struct slice block);
/* Sets the name and value of `cell`. */
void dynamic_block_get(struct slice block, uint32_t index, struct dynamic_cell *cell);
bool dynamic_block_find(struct slice block, struct slice name, struct value *value);
