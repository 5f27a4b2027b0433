#include "kv/hbase/mapped/mapped_reader.h"

#include <stdlib.h>

#include "kv/entry/entry.h"
#include "kv/hbase/client/cell.h"
#include "kv/hbase/space.h"

struct mapped_field {
    struct mapped_column place;
    uint32_t column; /* Its position in the schema. */
    uint32_t index;  /* In `values`. */
};

static int compare_places(const struct mapped_column *a, struct slice family,
                          struct slice qualifier)
{
    int order = key_compare(a->family, family);
    return order != 0 ? order : key_compare(a->qualifier, qualifier);
}

static int compare_fields(const void *left, const void *right)
{
    const struct mapped_column *a = &((const struct mapped_field *)left)->place;
    const struct mapped_column *b = &((const struct mapped_field *)right)->place;
    if (a->in_rowkey || b->in_rowkey)
        return b->in_rowkey - a->in_rowkey;
    return compare_places(a, b->family, b->qualifier);
}

/* Whole families, whatever the fields: or which rows exist would depend on the query. */
static enum status select_families(struct mapped_reader *reader, const struct space_schema *schema,
                                   struct arena *arena, struct error *err)
{
    LIST(struct hbase_column) columns = {0};
    for (uint32_t i = 0; i < schema->column_count; i++) {
        struct mapped_column place = reader->mapper->locate(reader->mapping, i);
        bool known = place.in_rowkey;
        for (size_t j = 0; !known && j < columns.count; j++)
            known = slice_equal(columns.items[j].family, place.family);
        if (!known)
            TRY_PUSH(arena, &columns, err, (struct hbase_column){place.family});
    }
    reader->selection = (struct hbase_selection){columns.items, columns.count};
    return STATUS_OK;
}

enum status mapped_reader_init(struct mapped_reader *reader, const struct hbase_space *space,
                               const struct mapper *mapper, const struct space_field *fields,
                               uint32_t field_count, struct value *values, struct arena *arena,
                               struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(space);
    *reader = (struct mapped_reader){mapper, .values = values};
    if (mapper == NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "mapped tables cannot be read here");
    TRY(mapper->open(arena, space->mapping, schema, &reader->mapping, err));
    TRY_NEW(reader->parts, arena, schema->key.count, err);
    TRY_NEW(reader->spelled, arena, schema->key.count, err);
    TRY_NEW(reader->fields, arena, field_count, err);
    for (uint32_t i = 0; i < field_count; i++) {
        if (fields[i].source == FIELD_DYNAMIC)
            return error_set(err, SQLSTATE_UNSUPPORTED, "a mapped table has no dynamic columns");
        if (fields[i].source != FIELD_COLUMN)
            continue;
        uint32_t column = (uint32_t)(schema_find_column(schema, fields[i].id) - schema->columns);
        struct mapped_column place = mapper->locate(reader->mapping, column);
        reader->fields[reader->field_count++] = (struct mapped_field){place, column, i};
        reader->rowkey_fields += place.in_rowkey;
    }
    qsort(reader->fields, reader->field_count, sizeof *reader->fields, compare_fields);
    return select_families(reader, schema, arena, err);
}

enum status mapped_reader_read(struct mapped_reader *reader, const struct raw_row *raw,
                               struct arena *scratch, int64_t *time, struct error *err)
{
    const struct mapper *mapper = reader->mapper;
    TRY(mapper->read_rowkey(reader->mapping, raw->key, scratch, reader->parts, reader->spelled,
                            err));
    const struct mapped_field *field = reader->fields, *end = field + reader->field_count;
    for (; field < reader->fields + reader->rowkey_fields; field++)
        reader->values[field->index] = reader->spelled[field->place.part];

    struct slice cells = raw->cells;
    int64_t newest = 0;
    for (struct hbase_cell cell; hbase_cell_next(&cells, &cell);) {
        newest = MAX(newest, cell.timestamp);
        for (int order; field < end &&
                        (order = compare_places(&field->place, cell.family, cell.qualifier)) <= 0;
             field++) {
            struct value *value = &reader->values[field->index];
            *value = VALUE_NULL;
            if (order == 0)
                TRY(mapper->read_cell(reader->mapping, field->column, raw->key, cell.value, scratch,
                                      value, err));
        }
    }
    for (; field < end; field++)
        reader->values[field->index] = VALUE_NULL;
    *time = MIN(newest, INT64_MAX / MICROS_PER_MILLI) * MICROS_PER_MILLI;
    return STATUS_OK;
}

static int compare_starts(const void *left, const void *right)
{
    return slice_compare(((const struct key_range *)left)->start,
                         ((const struct key_range *)right)->start);
}

enum status mapped_reader_rowkeys(const struct mapped_reader *reader, struct arena *arena,
                                  const struct key_range **ranges, size_t *count, struct error *err)
{
    key_range_list all = {0};
    for (size_t i = 0; i < *count; i++)
        TRY(reader->mapper->cover(reader->mapping, (*ranges)[i], arena, &all, err));
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, compare_starts);
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        struct key_range range = all.items[i];
        struct slice *end = kept > 0 ? &all.items[kept - 1].end : NULL;
        if (end == NULL || (end->size > 0 && slice_compare(*end, range.start) < 0))
            all.items[kept++] = range;
        else if (end->size > 0 && (range.end.size == 0 || slice_compare(*end, range.end) < 0))
            *end = range.end;
    }
    *ranges = all.items;
    *count = kept;
    return STATUS_OK;
}
