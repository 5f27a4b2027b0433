#include "index/source.h"

#include "index/column_set.h"
#include "index/entry.h"

struct index_source {
    struct store_index_source calls;
    const struct table *table;
    const struct index *index;
    const struct sql_context *context;
    struct column_set columns; /* In the order of the fields. */
};

static void append_row_key(const struct store_index_source *calls, struct slice entry_key,
                           struct buffer *out)
{
    const struct index_source *source = (const struct index_source *)calls;
    entry_append_row_key(out, source->table, &source->index->keyspace, entry_key);
}

/* Evaluators belong to one thread, so each call makes its own. */
static enum status derive_entries(const struct store_index_source *calls, const struct value *rows,
                                  size_t count, struct arena *arena, struct row_change *entries,
                                  struct error *err)
{
    const struct index_source *source = (const struct index_source *)calls;
    struct eval_env *env;
    struct entry_coder *coder;
    struct value *row;
    TRY_NEW(env, arena, 1, err);
    env->context = source->context;
    TRY(entry_coder_create(arena, source->index, env, &coder, err));
    TRY_NEW(row, arena, source->table->column_count, err);
    for (size_t i = 0; i < count; i++) {
        for (uint32_t field = 0; field < source->columns.count; field++)
            row[source->columns.items[field]] = *rows++;
        TRY(entry_coder_encode(coder, row, arena, &entries[i], err));
    }
    return STATUS_OK;
}

enum status index_source_create(struct arena *arena, const struct table *table,
                                const struct index *index, const struct sql_context *context,
                                const struct store_index_source **source, struct error *err)
{
    struct index_source *made;
    struct space_field *fields;
    TRY_NEW(made, arena, 1, err);
    *made = (struct index_source){.table = table, .index = index, .context = context};
    TRY(column_set_init(&made->columns, table, arena, err));
    column_set_add_index(&made->columns, index);
    TRY_NEW(fields, arena, made->columns.count, err);
    for (uint32_t i = 0; i < made->columns.count; i++)
        keyspace_locate(&table->keyspace, table, made->columns.items[i], &fields[i]);
    made->calls = (struct store_index_source){table->keyspace.space, fields, made->columns.count,
                                              append_row_key, derive_entries};
    *source = &made->calls;
    return STATUS_OK;
}
