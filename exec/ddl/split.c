#include "exec/ddl/split.h"

#include <stdlib.h>

#include "exec/commands/command.h"
#include "sql/rowkey.h"

/* The first `nullable_fields` are an index's own. */
struct point_layout {
    const struct key_field *fields;
    size_t field_count;
    size_t nullable_fields;
};

static enum status encode_point(struct statement *statement, struct point_layout layout,
                                const syntax_expr_list *point, struct slice *key, struct error *err)
{
    struct bind_request request = statement_bind_request(statement);
    struct buffer *encoded;
    TRY(command_buffer(statement, &encoded, err));
    if (point->count > layout.field_count)
        return error_at(err, point->items[layout.field_count]->position,
                        SQLSTATE_INVALID_PARAMETER_VALUE,
                        "the split point has %zu values, but the key has only %zu parts",
                        point->count, layout.field_count);
    for (size_t i = 0; i < point->count; i++) {
        struct type type = layout.fields[i].value.expr->type;
        struct key_part part =
            rowkey_part(type, layout.fields[i].descending, i < layout.nullable_fields);
        struct value value, normal;
        TRY(bind_constant(&request, point->items[i], type, &value, err));
        if (value.null && !part.nullable)
            return error_at(err, point->items[i]->position, SQLSTATE_NULL_NOT_ALLOWED,
                            "a split point cannot be NULL");
        TRY(type_normalize(type, &value, request.arena, &normal, err));
        key_append(encoded, part, &normal);
    }
    if (encoded->size > LIMIT_KEY_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "the split point is longer than the rowkey limit of %d bytes",
                         LIMIT_KEY_SIZE);
    *key = buffer_slice(encoded);
    return buffer_check(encoded, err);
}

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

enum status split_declare(struct draft *draft, const syntax_point_list *points,
                          const struct key_field *fields, size_t field_count,
                          struct keyspace *keyspace, struct error *err)
{
    bool is_table = keyspace == &draft->object.table.keyspace;
    struct point_layout layout = {fields, field_count, is_table ? 0 : field_count};
    if (points->count * MAX(keyspace->schema.key.salt_buckets, 1) >= LIMIT_DECLARED_REGIONS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "SPLIT ON asks for more than the limit of %d regions",
                         LIMIT_DECLARED_REGIONS);
    struct slice *keys;
    TRY_NEW(keys, draft->arena, points->count, err);
    for (size_t i = 0; i < points->count; i++)
        TRY(encode_point(draft->statement, layout, &points->items[i], &keys[i], err));
    qsort(keys, points->count, sizeof *keys, compare_keys);
    keyspace->splits = keys;
    keyspace->split_count = 0;
    for (size_t i = 0; i < points->count; i++)
        if (i == 0 || !slice_equal(keys[i], keys[keyspace->split_count - 1]))
            keys[keyspace->split_count++] = keys[i];
    return STATUS_OK;
}

enum status split_boundaries(struct arena *arena, const struct keyspace *keyspace,
                             const struct slice *points, size_t point_count, bool buckets_too,
                             struct slice **boundaries, size_t *count, struct error *err)
{
    uint32_t buckets = keyspace->schema.key.salt_buckets;
    size_t salt_size = buckets != 0;
    TRY_NEW(*boundaries, arena, (point_count + 1) * MAX(buckets, 1), err);
    *count = 0;
    for (uint32_t bucket = 0; bucket < MAX(buckets, 1); bucket++) {
        for (size_t i = buckets_too && bucket > 0 ? 0 : 1; i <= point_count; i++) {
            struct slice point = i > 0 ? points[i - 1] : SLICE("");
            char *key;
            TRY_ALLOC(key = arena_alloc(arena, 1 + point.size), err);
            key[0] = (char)bucket;
            slice_write(key + salt_size, point);
            (*boundaries)[(*count)++] = slice_make(key, salt_size + point.size);
        }
    }
    return STATUS_OK;
}

enum status split_run(struct statement *statement, struct catalog_entry entry,
                      const struct syntax_action *action, struct error *err)
{
    struct store_session *session = statement->session->store;
    const struct index *index = entry.index;
    const struct keyspace *keyspace =
        index != NULL ? &index->keyspace : &entry.object->table.keyspace;
    bool merge = action->kind == SYNTAX_MERGE_REGIONS;
    TRY(access_check(statement->session, entry.object, PRIVILEGE_OWN, err));
    TRY(command_check_outside_block(statement, merge ? "MERGE REGIONS" : "SPLIT", err));
    if (index != NULL && index->local)
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE,
                         "LOCAL index \"%s\" has the regions of table \"%s\"", keyspace->name,
                         entry.object->name);
    if (merge)
        return store_merge_regions(session, keyspace->space, err);
    if (action->point.count == 0)
        return store_split_regions(session, keyspace->space, SLICE(""), err);

    struct point_layout layout = {keyspace->fields, keyspace->field_count,
                                  index != NULL ? index->declared_fields : 0};
    struct slice point, *boundaries;
    size_t count;
    TRY(encode_point(statement, layout, &action->point, &point, err));
    TRY(split_boundaries(&statement->run_arena, keyspace, &point, 1, false, &boundaries, &count,
                         err));
    for (size_t i = 0; i < count; i++)
        TRY(store_split_regions(session, keyspace->space, boundaries[i], err));
    return STATUS_OK;
}
