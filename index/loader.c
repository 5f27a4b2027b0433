#include "index/loader.h"

#include "sql/rowkey.h"

struct loader_worker {
    struct arena arena;
    struct arena scratch; /* For one batch. */
    struct eval_env env;
    struct evaluator *predicate;
    struct evaluator **evaluators; /* For each field; NULL for a plain column. */
    struct vector *fields;
    struct vector_buffer *parts; /* For those that are computed. */
    struct vector *output;       /* NULL until the worker's first batch. */
    struct buffer key;
};

struct loader {
    const struct table_site *site;
    const struct keyspace *keyspace;
    struct loader_request request;
    struct store_load *load;
    struct loader_worker *workers;
};

static void free_loader(void *object)
{
    struct loader *loader = object;
    store_load_free(loader->load);
    for (unsigned i = 0; i < loader->request.workers; i++) {
        arena_free(&loader->workers[i].arena);
        arena_free(&loader->workers[i].scratch);
        buffer_free(&loader->workers[i].key);
    }
}

enum status loader_open(const struct table_site *site, const struct loader_request *request,
                        struct loader **loader, struct error *err)
{
    struct loader *made;
    TRY_NEW(made, site->arena, 1, err);
    TRY_NEW(made->workers, site->arena, request->workers, err);
    made->site = site;
    made->keyspace = request->index != NULL ? &request->index->keyspace : &site->table->keyspace;
    made->request = *request;
    TRY(store_load_open(site->session, made->keyspace->space, request->mode, request->workers,
                        &made->load, err));
    TRY(arena_defer(site->arena, free_loader, made, err));
    if (request->timed)
        store_load_keep_times(made->load);
    store_load_add_dynamic(made->load, request->dynamic, request->dynamic_count);
    *loader = made;
    return STATUS_OK;
}

static enum status start_worker(const struct loader *loader, struct loader_worker *worker,
                                struct error *err)
{
    const struct keyspace *keyspace = loader->keyspace;
    const struct key_layout *layout = &keyspace->schema.key;
    const struct index *index = loader->request.index;
    struct arena *arena = &worker->arena;
    worker->env = (struct eval_env){.context = loader->site->env->context};
    if (index != NULL && index->predicate.expr != NULL)
        TRY(evaluator_create(arena, index->predicate.expr, &worker->env, &worker->predicate, err));
    TRY_NEW(worker->evaluators, arena, keyspace->field_count, err);
    TRY_NEW(worker->fields, arena, keyspace->field_count, err);
    TRY_NEW(worker->parts, arena, layout->count, err);
    if (layout->salt_buckets != 0)
        TRY(vector_buffer_init(&worker->parts[0], KIND_INTEGER, arena, err));
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        const struct expr *expr = keyspace->fields[i].value.expr;
        uint32_t part = rowkey_first_field(keyspace) + i;
        if (expr->kind != EXPR_COLUMN)
            TRY(evaluator_create(arena, expr, &worker->env, &worker->evaluators[i], err));
        if (!type_is_plain(expr->type))
            TRY(vector_buffer_init(&worker->parts[part], layout->parts[part].kind, arena, err));
    }
    TRY_NEW(worker->output, arena,
            layout->count + keyspace->schema.column_count + 1 + loader->request.dynamic_count, err);
    return STATUS_OK;
}

static enum status compute_field(const struct keyspace *keyspace, struct loader_worker *worker,
                                 uint32_t field, const struct batch *rows, struct error *err)
{
    const struct expr *expr = keyspace->fields[field].value.expr;
    uint32_t part = rowkey_first_field(keyspace) + field;
    struct vector *values = &worker->fields[field];
    if (worker->evaluators[field] != NULL)
        TRY(evaluate_batch(worker->evaluators[field], rows, values, err));
    else
        *values = rows->columns[expr->index];
    if (type_is_plain(expr->type)) {
        worker->output[part] = *values;
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        uint32_t row = selection_row(rows->selection, i);
        struct value value = vector_get(values, row);
        struct value normal;
        TRY(type_normalize(expr->type, &value, &worker->scratch, &normal, err));
        vector_buffer_set(&worker->parts[part], row, &normal);
    }
    worker->output[part] = vector_of_buffer(&worker->parts[part], values->nulls != NULL);
    return STATUS_OK;
}

static enum status compute_salt(const struct key_layout *layout, struct loader_worker *worker,
                                struct selection selection, struct error *err)
{
    int64_t *salts = worker->parts[0].data;
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        buffer_clear(&worker->key);
        for (uint32_t part = 1; part <= layout->salt_parts; part++) {
            struct value value = vector_get(&worker->output[part], row);
            key_append(&worker->key, layout->parts[part], &value);
        }
        TRY(buffer_check(&worker->key, err));
        /* The integer whose encoding, with the sign bit flipped, is the bucket's number. */
        salts[row] = key_salt(buffer_slice(&worker->key), layout->salt_buckets) + INT8_MIN;
    }
    worker->output[0] = vector_of_buffer(&worker->parts[0], false);
    return STATUS_OK;
}

/* No key of the batch is longer than this. */
static size_t key_size_bound(const struct key_layout *layout, const struct vector *parts,
                             struct selection selection)
{
    size_t bound = 0;
    for (uint32_t part = 0; part < layout->count; part++) {
        size_t longest = sizeof(int64_t);
        for (uint32_t i = 0; layout->parts[part].kind == KIND_BYTES && i < selection.count; i++) {
            struct value value = vector_get(&parts[part], selection_row(selection, i));
            longest = MAX(longest, value.null ? 0 : value.bytes.size);
        }
        bound += 2 * longest + 3; /* Each byte escaped, a NULL marker and a terminator. */
    }
    return bound;
}

static enum status check_key_sizes(const struct keyspace *keyspace, struct loader_worker *worker,
                                   struct selection selection, struct error *err)
{
    if (key_size_bound(&keyspace->schema.key, worker->output, selection) <= LIMIT_KEY_SIZE)
        return STATUS_OK;
    struct value fields[KEY_PARTS_MAX];
    for (uint32_t i = 0; i < selection.count; i++) {
        for (uint32_t field = 0; field < keyspace->field_count; field++)
            fields[field] = vector_get(&worker->fields[field], selection_row(selection, i));
        buffer_clear(&worker->key);
        TRY(rowkey_encode(&worker->key, keyspace, fields, keyspace->field_count, &worker->scratch,
                          err));
        TRY(buffer_check(&worker->key, err));
    }
    return STATUS_OK;
}

enum status loader_append(struct loader *loader, unsigned worker, const struct batch *rows,
                          uint64_t ordinal, struct error *err)
{
    const struct keyspace *keyspace = loader->keyspace;
    const struct space_schema *schema = &keyspace->schema;
    struct loader_worker *own = &loader->workers[worker];
    if (own->output == NULL)
        TRY(start_worker(loader, own, err));
    arena_reset(&own->scratch);

    struct batch chosen = *rows;
    if (own->predicate != NULL)
        TRY(evaluate_filter(own->predicate, rows, &chosen.selection, err));
    if (chosen.selection.count == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        TRY(compute_field(keyspace, own, i, &chosen, err));
    if (schema->key.salt_buckets != 0)
        TRY(compute_salt(&schema->key, own, chosen.selection, err));
    TRY(check_key_sizes(keyspace, own, chosen.selection, err));

    struct vector *cells = own->output + schema->key.count;
    for (uint32_t i = 0; i < schema->column_count; i++)
        cells[i] = rows->columns[keyspace->stored[i]];
    if (loader->request.timed)
        cells[schema->column_count] = rows->columns[loader->site->table->column_count];
    for (uint32_t i = 0; i < loader->request.dynamic_count; i++)
        cells[schema->column_count + 1 + i] = rows->columns[loader->request.dynamic_positions[i]];
    chosen.columns = own->output;
    return store_load_append(loader->load, worker, &chosen, ordinal, err);
}

enum status loader_finish(struct loader *loader, struct load_outcome *outcome, struct error *err)
{
    return store_load_finish(loader->load, outcome, err);
}
