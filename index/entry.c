#include "index/entry.h"

#include "sql/rowkey.h"

struct key_coder {
    const struct keyspace *keyspace;
    struct evaluator **evaluators; /* For each field; NULL for a plain column. */
    struct value *fields;
    struct buffer key;
};

struct entry_coder {
    const struct index *index;
    struct key_coder *key;
    struct evaluator *predicate;
    uint32_t *column_ids;
};

static void free_key_coder(void *coder)
{
    buffer_free(&((struct key_coder *)coder)->key);
}

enum status key_coder_create(struct arena *arena, const struct keyspace *keyspace,
                             struct eval_env *env, struct key_coder **coder, struct error *err)
{
    struct key_coder *made;
    TRY_NEW(made, arena, 1, err);
    made->keyspace = keyspace;
    TRY_NEW(made->evaluators, arena, keyspace->field_count, err);
    TRY_NEW(made->fields, arena, keyspace->field_count, err);
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        const struct expr *expr = keyspace->fields[i].value.expr;
        if (expr->kind != EXPR_COLUMN)
            TRY(evaluator_create(arena, expr, env, &made->evaluators[i], err));
    }
    *coder = made;
    return arena_defer(arena, free_key_coder, made, err);
}

enum status key_coder_encode(struct key_coder *coder, const struct value *row,
                             struct arena *scratch, struct slice *key, struct error *err)
{
    const struct keyspace *keyspace = coder->keyspace;
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        if (coder->evaluators[i] == NULL)
            coder->fields[i] = row[keyspace->fields[i].value.expr->index];
        else
            TRY(evaluate_row(coder->evaluators[i], row, &coder->fields[i], err));
    }
    buffer_clear(&coder->key);
    TRY(rowkey_encode(&coder->key, keyspace, coder->fields, keyspace->field_count, scratch, err));
    TRY(buffer_check(&coder->key, err));
    key->size = coder->key.size;
    TRY_ALLOC(key->data = arena_copy(scratch, coder->key.data, key->size), err);
    return STATUS_OK;
}

enum status entry_coder_create(struct arena *arena, const struct index *index, struct eval_env *env,
                               struct entry_coder **coder, struct error *err)
{
    const struct space_schema *schema = &index->keyspace.schema;
    struct entry_coder *made;
    TRY_NEW(made, arena, 1, err);
    made->index = index;
    TRY(key_coder_create(arena, &index->keyspace, env, &made->key, err));
    if (index->predicate.expr != NULL)
        TRY(evaluator_create(arena, index->predicate.expr, env, &made->predicate, err));
    TRY_NEW(made->column_ids, arena, schema->column_count, err);
    for (uint32_t i = 0; i < schema->column_count; i++)
        made->column_ids[i] = schema->columns[i].id;
    *coder = made;
    return STATUS_OK;
}

enum status entry_coder_encode(struct entry_coder *coder, const struct value *row,
                               struct arena *scratch, struct row_change *entry, struct error *err)
{
    const struct keyspace *keyspace = &coder->index->keyspace;
    *entry = (struct row_change){.space = keyspace->space, .kind = CHANGE_PUT};
    if (coder->predicate != NULL) {
        struct value met;
        TRY(evaluate_row(coder->predicate, row, &met, err));
        if (met.null || !met.integer)
            return STATUS_OK;
    }
    TRY(key_coder_encode(coder->key, row, scratch, &entry->key, err));
    struct value *cells;
    entry->count = keyspace->schema.column_count;
    TRY_ALLOC(cells = arena_alloc(scratch, entry->count * sizeof *cells), err);
    for (uint32_t i = 0; i < entry->count; i++)
        cells[i] = row[keyspace->stored[i]];
    entry->columns = coder->column_ids;
    entry->values = cells;
    return STATUS_OK;
}

bool entry_cells_equal(const struct keyspace *keyspace, const struct value *a,
                       const struct value *b)
{
    for (uint32_t i = 0; i < keyspace->schema.column_count; i++)
        if (!value_identical(keyspace->schema.columns[i].kind, &a[i], &b[i]))
            return false;
    return true;
}

struct slice entry_unique_value(const struct index *index, struct slice key)
{
    uint32_t first = rowkey_first_field(&index->keyspace);
    const struct key_part *parts = index->keyspace.schema.key.parts + first;
    struct slice fields = slice_skip(key, MIN(first, key.size));
    struct reader in = {fields};
    for (uint32_t i = 0; i < index->declared_fields; i++)
        if (key_skip(&in, parts[i]).size == 1 && parts[i].nullable)
            return SLICE("");
    return slice_make(fields.data, fields.size - in.rest.size);
}

uint8_t entry_bucket(const struct keyspace *keyspace, struct slice fields)
{
    const struct key_layout *layout = &keyspace->schema.key;
    struct reader in = {fields};
    for (uint32_t i = 1; i <= layout->salt_parts; i++)
        key_skip(&in, layout->parts[i]);
    return key_salt(slice_make(fields.data, fields.size - in.rest.size), layout->salt_buckets);
}

/* The first of the keyspace's fields that is the column at `position`. */
static uint32_t find_field(const struct keyspace *keyspace, uint32_t position)
{
    uint32_t field = 0;
    while (keyspace->fields[field].value.expr->kind != EXPR_COLUMN ||
           keyspace->fields[field].value.expr->index != position)
        field++;
    return field;
}

/* Appends a value that is not NULL, and that was encoded as `from`, as `to` encodes it. */
static void append_part(struct buffer *out, struct slice bytes, struct key_part from,
                        struct key_part to)
{
    if (to.nullable)
        buffer_append_byte(out, to.descending ? 0xff : 0);
    size_t start = out->size;
    buffer_append(out, slice_skip(bytes, MIN((size_t)from.nullable, bytes.size)));
    for (size_t i = start; from.descending != to.descending && i < out->size; i++)
        out->data[i] = (char)~out->data[i];
}

void entry_append_row_key(struct buffer *out, const struct table *table,
                          const struct keyspace *keyspace, struct slice key)
{
    const struct key_layout *layout = &keyspace->schema.key;
    struct slice parts[KEY_PARTS_MAX];
    struct reader in = {key};
    for (uint32_t i = 0; i < layout->count; i++)
        parts[i] = key_skip(&in, layout->parts[i]);

    const struct keyspace *rows = &table->keyspace;
    uint32_t salted = rowkey_first_field(rows);
    size_t start = out->size;
    buffer_repeat(out, 0, salted);
    for (uint32_t i = 0; i < rows->field_count; i++) {
        uint32_t part =
            rowkey_first_field(keyspace) + find_field(keyspace, rows->fields[i].value.expr->index);
        assert(part < layout->count);
        append_part(out, parts[part], layout->parts[part], rows->schema.key.parts[salted + i]);
    }
    if (salted && !out->failed)
        out->data[start] = (char)entry_bucket(rows, slice_skip(buffer_slice(out), start + 1));
}
