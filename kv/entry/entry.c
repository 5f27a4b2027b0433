#include "kv/entry/entry.h"

#include <stdlib.h>

#include "base/search.h"
#include "kv/entry/cell.h"

const struct space_column *schema_find_column(const struct space_schema *schema, uint32_t id)
{
    size_t low = LOWER_BOUND(at, 0, schema->column_count, schema->columns[at].id < id);
    return low < schema->column_count && schema->columns[low].id == id ? &schema->columns[low]
                                                                       : NULL;
}

/* Tries the position `*guess` first, and sets it to the column's. */
static inline const struct space_column *find_column_near(const struct space_schema *schema,
                                                          uint32_t id, uint32_t *guess)
{
    if (LIKELY(*guess < schema->column_count && schema->columns[*guess].id == id))
        return &schema->columns[*guess];
    const struct space_column *column = schema_find_column(schema, id);
    if (column != NULL)
        *guess = (uint32_t)(column - schema->columns);
    return column;
}

static void append_dynamic_section(struct buffer *out, const struct row_change *change)
{
    struct buffer section = {0};
    dynamic_encode(&section, change->dynamic, change->dynamic_count);
    buffer_append_sized(out, buffer_slice(&section));
    out->failed |= section.failed;
    buffer_free(&section);
}

void entry_encode_change(struct buffer *out, const struct space_schema *schema,
                         const struct row_change *change)
{
    if (change->kind == CHANGE_DELETE) {
        buffer_append_byte(out, ENTRY_TOMBSTONE);
        return;
    }
    bool full = change->kind == CHANGE_PUT;
    buffer_append_byte(out, (full ? ENTRY_FULL : ENTRY_PARTIAL) |
                                (change->dynamic_count > 0 ? ENTRY_HAS_DYNAMIC : 0));
    if (change->dynamic_count > 0)
        append_dynamic_section(out, change);

    uint32_t next_column = 0;
    for (uint32_t i = 0, next = 0; i < change->count; i++, next++) {
        uint32_t id = change->columns[i];
        const struct space_column *column = find_column_near(schema, id, &next);
        assert(column != NULL);
        if (!full || !cell_is_implied(column, &change->values[i]))
            cell_append(out, &next_column, id, column->kind, &change->values[i]);
    }
}

void entry_encode(struct buffer *out, const struct entry *entry)
{
    buffer_append_byte(out, entry->state | (entry->dynamic.size > 0 ? ENTRY_HAS_DYNAMIC : 0) |
                                (entry->history.size > 0 ? ENTRY_HAS_HISTORY : 0));
    if (entry->dynamic.size > 0)
        buffer_append_sized(out, entry->dynamic);
    if (entry->history.size > 0)
        buffer_append_sized(out, entry->history);
    buffer_append(out, entry->cells);
}

static int compare_wanted(const void *left, const void *right)
{
    const struct space_field *a = &((const struct fill_field *)left)->field;
    const struct space_field *b = &((const struct fill_field *)right)->field;
    return a->source != b->source ? COMPARE(a->source, b->source) : COMPARE(a->id, b->id);
}

enum status row_fill_init(struct row_fill *fill, const struct space_field *fields, uint32_t count,
                          struct arena *arena, struct error *err)
{
    *fill = (struct row_fill){0};
    TRY_NEW(fill->values, arena, count, err);
    TRY_NEW(fill->wanted, arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        if (fields[i].source != FIELD_COLUMN && fields[i].source != FIELD_DYNAMIC)
            continue;
        fill->wanted[fill->count++] = (struct fill_field){.field = fields[i], .index = i};
        fill->column_count += fields[i].source == FIELD_COLUMN;
    }
    for (uint32_t i = 1; i < fill->count; i++) {
        if (compare_wanted(&fill->wanted[i - 1], &fill->wanted[i]) > 0) {
            qsort(fill->wanted, fill->count, sizeof *fill->wanted, compare_wanted);
            break;
        }
    }
    return STATUS_OK;
}

static void fill_dynamic(struct slice section, struct row_fill *fill)
{
    struct reader in = {section};
    uint32_t family;
    struct slice block;
    while (dynamic_next_block(&in, &family, &block)) {
        for (uint32_t i = fill->column_count; i < fill->count; i++) {
            struct fill_field *wanted = &fill->wanted[i];
            struct value value;
            if (!wanted->known && wanted->field.id == family &&
                dynamic_block_find(block, wanted->field.name, &value))
                row_fill_set(fill, wanted, &value);
        }
    }
}

/* Moves on to the payload of the first cell from column `id` on. False if there is none. */
ALWAYS_INLINE bool seek_cell(struct cell_reader *cells, uint32_t id, unsigned *tag)
{
    while (cells->in.rest.size > 0) {
        const uint64_t head = cell_read_varint(&cells->in);
        cells->next_column += (uint32_t)(head >> CELL_TAG_BITS) + 1;
        *tag = cell_tag_of(head);
        if (cells->next_column > id)
            return true;
        cell_skip_payload(&cells->in, *tag);
    }
    return false;
}

/* A value is decoded in its place: one copied just after it was built would stall the processor. */
void entry_fill(const struct entry *entry, struct row_fill *fill)
{
    struct cell_reader cells = {{entry->cells}};
    struct fill_field *wanted = fill->wanted;
    const struct fill_field *end = wanted + fill->column_count;
    unsigned tag;
    while (wanted < end && seek_cell(&cells, wanted->field.id, &tag)) {
        const uint32_t column = cells.next_column - 1;
        while (wanted < end && (wanted->field.id < column || wanted->known))
            wanted++;
        if (wanted == end || wanted->field.id != column) {
            cell_skip_payload(&cells.in, tag);
            continue;
        }
        struct value *value = &fill->values[wanted->index];
        enum value_kind kind;
        cell_read_payload(&cells.in, tag, &kind, value);
        wanted->known = true;
        fill->missing--;
        while (++wanted < end && UNLIKELY(wanted->field.id == column))
            if (!wanted->known)
                row_fill_set(fill, wanted, value);
    }
    if (UNLIKELY(fill->count > fill->column_count))
        fill_dynamic(entry->dynamic, fill);
}

void row_fill_finish(struct row_fill *fill, const struct space_schema *schema)
{
    uint32_t next = 0; /* The column after the last one, which is often the one wanted. */
    for (uint32_t i = 0; fill->missing > 0 && i < fill->count; i++, next++) {
        struct fill_field *wanted = &fill->wanted[i];
        if (wanted->known)
            continue;
        const struct space_column *column =
            i < fill->column_count ? find_column_near(schema, wanted->field.id, &next) : NULL;
        struct value value = column != NULL ? column->fill : VALUE_NULL;
        row_fill_set(fill, wanted, &value);
    }
}
