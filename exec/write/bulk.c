/*
 * Workers only learn that a batch is bad. Which row is at fault, and why, is then found by giving
 * that batch to the row writer, so both ways refuse a row in the same words.
 */
#include "exec/write/bulk.h"

#include <stdlib.h>

#include "index/build.h"
#include "index/loader.h"
#include "sql/rowkey.h"

/* Checking a unique index reads all of it, which pays only for a load of at least this share. */
#define UNIQUE_CHECK_RATIO 16
/* An eager load adds at least this share of the stored rows, so that a table gets few of them. */
#define EAGER_LOAD_RATIO 8

struct bulk_worker {
    struct arena arena;
    struct arena scratch; /* One call's. */
    struct eval_env env;
    struct table_site site;
    struct row_rules rules;
    struct vector *columns; /* By position. NULL until the worker's first batch. */
    struct vector *merged;  /* For LOAD_UPSERT: those of the key and the cells that are set. */
};

/* A batch, with the columns that only the session's thread can compute. */
struct bulk_task {
    const struct batch *batch;
    uint64_t ordinal;
    struct vector *serial;  /* One for each of `serial_columns`. NULL when fed: there are none. */
    struct vector *foreign; /* The columns of foreign keys, once the worker has them all. */
    bool failed;
};

struct bulk {
    struct row_writer *writer;
    const struct sink_request *request;
    const struct execution *execution;
    struct arena arena;
    struct table_site site;
    enum load_mode mode;
    bool table_was_empty;
    uint64_t rows;
    uint64_t overwrites; /* Of stored rows; an estimate. */

    struct loader *table;
    /* Replaced rows must not leave entries, so with LOAD_REPLACE indexes are built afterwards. */
    LIST(struct loader *) indexes;
    column_rule_list serial_columns; /* The hidden key has no evaluator. */
    bool *is_serial;                 /* By position. */
    struct column_set foreign_columns;
    struct bulk_worker *workers;
    unsigned worker_count;

    pthread_mutex_t mutex; /* Guards the writer, for batches that come from several threads. */

    /* One call's. */
    struct arena scratch;
    struct bulk_task *tasks;
    size_t task_count;
    atomic_size_t next_task;
};

/* ---- Choosing to load ---- */

bool bulk_is_possible(const struct row_writer *writer)
{
    const struct table *table = writer->site.table;
    for (uint32_t i = 0; i < table->check_count; i++)
        if (table->checks[i].condition.expr->traits & EXPR_SERIAL)
            return false;
    return writer->observer == NULL && table->expiry.expr == NULL;
}

/* Whether an upsert leaves nothing of a stored row, and needs nothing of it. */
static bool replaces_whole_rows(const struct bulk *bulk)
{
    const struct space_schema *schema = &bulk->site.table->keyspace.schema;
    return bulk->writer->shape.blind && !table_keeps_versions(bulk->site.table) &&
           bulk->writer->shape.new_cells.count == schema->column_count &&
           !store_has_dynamic_cells(bulk->site.session, bulk->site.table->keyspace.space);
}

static enum status measure_table(const struct table_site *site, uint64_t *rows, struct error *err)
{
    const struct key_range everything = {{0}};
    uint32_t space = site->table->keyspace.space;
    struct store_view *view;
    struct store_reader *reader;
    struct store_row first;
    struct store_estimate estimate = {0};
    TRY(table_site_open_view(site, &view, err));
    TRY(table_site_open_reader(site, space, NULL, 0, &reader, err));
    TRY(store_seek(reader, view, everything, false, err));
    TRY(store_next(reader, &first, err));
    if (first.found)
        TRY(store_estimate(view, space, everything, &estimate, err));
    *rows = estimate.rows;
    return STATUS_OK;
}

static bool upserts(const struct bulk *bulk)
{
    return bulk->mode == LOAD_REPLACE || bulk->mode == LOAD_UPSERT;
}

/* The mode for an upsert into a table that has rows. False if none will do. */
static bool choose_upsert(const struct bulk *bulk, enum load_mode *mode)
{
    if (bulk->mode == LOAD_REPLACE && replaces_whole_rows(bulk))
        return true;
    *mode = LOAD_UPSERT;
    return bulk->writer->shape.blind &&
           !store_rows_expire(bulk->site.session, bulk->site.table->keyspace.space);
}

/* May change the mode, for a load that has not begun. */
static enum status test_table(struct bulk *bulk, uint64_t rows, bool *suits, struct error *err)
{
    struct table_site *site;
    uint64_t stored;
    TRY(table_site_derive(&bulk->site, &bulk->scratch, &site, err));
    TRY(measure_table(site, &stored, err));
    arena_reset(&bulk->scratch);
    bulk->table_was_empty = stored == 0;
    enum load_mode mode = bulk->mode;
    *suits = !upserts(bulk) || (stored == 0 && mode == LOAD_REPLACE) || choose_upsert(bulk, &mode);
    *suits &= bulk->table == NULL || mode == bulk->mode;
    bulk->mode = mode;
    if (rows < bulk_weighted_rows(bulk->request, bulk->execution->bulk_rows))
        *suits &= stored / EAGER_LOAD_RATIO <= rows;
    for (uint32_t i = 0; i < bulk->writer->indexes.count; i++)
        *suits &=
            bulk->writer->indexes.indexes[i].guard == NULL || stored / UNIQUE_CHECK_RATIO <= rows;
    return STATUS_OK;
}

static enum status add_serial_columns(struct bulk *bulk, const column_rule_list *defaults,
                                      struct error *err)
{
    for (size_t i = 0; i < defaults->count; i++) {
        uint32_t position = defaults->items[i].position;
        if (bulk->site.table->columns[position].default_value.expr->traits & EXPR_SERIAL) {
            bulk->is_serial[position] = true;
            TRY_PUSH(&bulk->arena, &bulk->serial_columns, err, defaults->items[i]);
        }
    }
    return STATUS_OK;
}

static enum status find_session_columns(struct bulk *bulk, struct error *err)
{
    const struct row_writer *writer = bulk->writer;
    const struct table *table = bulk->site.table;
    TRY_NEW(bulk->is_serial, &bulk->arena, table->column_count, err);
    if (writer->shape.fresh_key)
        TRY_PUSH(&bulk->arena, &bulk->serial_columns, err,
                 (struct column_rule){(uint32_t)table_row_id_column(table)});
    TRY(add_serial_columns(bulk, &writer->rules.key_defaults, err));
    TRY(add_serial_columns(bulk, &writer->rules.other_defaults, err));
    TRY(column_set_init(&bulk->foreign_columns, table, &bulk->arena, err));
    for (uint32_t i = 0; writer->foreign != NULL && i < table->foreign_key_count; i++)
        column_set_add_ids(&bulk->foreign_columns, table, table->foreign_keys[i].column_ids,
                           table->foreign_keys[i].count);
    return STATUS_OK;
}

static enum status start_loads(struct bulk *bulk, uint64_t rows, bool *suits, struct error *err)
{
    TRY(test_table(bulk, rows, suits, err));
    if (*suits && rows < bulk->execution->bulk_rows)
        TRY(store_try_claim(bulk->site.session, bulk->site.table->keyspace.space, suits, err));
    if (!*suits)
        return STATUS_OK;
    const struct cell_list *cells = &bulk->writer->shape.new_cells;
    struct loader_request request = {NULL,
                                     bulk->mode,
                                     pool_threads(bulk->execution->pool),
                                     bulk->request->timed,
                                     cells->dynamic,
                                     cells->dynamic_positions,
                                     cells->dynamic_count};
    TRY_NEW(bulk->workers, &bulk->arena, request.workers, err);
    bulk->worker_count = request.workers;
    TRY(loader_open(&bulk->site, &request, &bulk->table, err));
    /* Only now are other writers kept out. */
    TRY(test_table(bulk, rows, suits, err));
    request.mode = LOAD_DISTINCT;
    request.dynamic_count = 0;
    for (uint32_t i = 0; *suits && !upserts(bulk) && i < bulk->writer->indexes.count; i++) {
        struct loader *loader;
        request.index = bulk->writer->indexes.indexes[i].index;
        TRY(loader_open(&bulk->site, &request, &loader, err));
        TRY_PUSH(&bulk->arena, &bulk->indexes, err, loader);
    }
    return find_session_columns(bulk, err);
}

enum status bulk_open(struct row_writer *writer, const struct sink_request *request, uint64_t rows,
                      struct bulk **bulk, struct error *err)
{
    struct bulk *made;
    TRY_ALLOC(made = malloc(sizeof *made), err);
    *made = (struct bulk){writer, request, writer->scope->execution, .site = writer->site,
                          .mutex = PTHREAD_MUTEX_INITIALIZER};
    made->site.arena = &made->arena;
    bool replaces = request->mode == SINK_UPSERT && !request->table->immutable_rows;
    made->mode = writer->shape.fresh_key ? LOAD_DISTINCT : replaces ? LOAD_REPLACE : LOAD_UNIQUE;
    bool suits = false;
    enum status status = start_loads(made, rows, &suits, err);
    if (status != STATUS_OK || !suits) {
        bulk_free(made);
        made = NULL;
    }
    *bulk = made;
    return status;
}

void bulk_free(struct bulk *bulk)
{
    if (bulk == NULL)
        return;
    for (unsigned i = 0; i < bulk->worker_count; i++) {
        arena_free(&bulk->workers[i].arena);
        arena_free(&bulk->workers[i].scratch);
    }
    arena_free(&bulk->scratch);
    arena_free(&bulk->arena);
    free(bulk);
}

/* ---- Workers ---- */

static enum status start_worker(const struct bulk *bulk, struct bulk_worker *worker,
                                struct error *err)
{
    static const struct value null = {.null = true};
    const struct table *table = bulk->site.table;
    worker->env = (struct eval_env){.context = bulk->execution->context};
    worker->site =
        (struct table_site){.table = table, .env = &worker->env, .arena = &worker->arena};
    TRY(row_rules_init(&worker->rules, &worker->site, &bulk->writer->shape, true, err));
    TRY_NEW(worker->merged, &worker->arena, table->column_count, err);
    TRY_NEW(worker->columns, &worker->arena, table->column_count + 1, err);
    for (uint32_t i = 0; i < table->column_count; i++)
        worker->columns[i] = vector_constant(type_kind(table->columns[i].type), &null);
    return STATUS_OK;
}

static enum status complete_batch(const struct bulk *bulk, struct bulk_worker *worker,
                                  const struct bulk_task *task, const struct batch *rows,
                                  struct error *err)
{
    for (uint32_t i = 0; i < bulk->request->count; i++)
        worker->columns[bulk->request->columns[i]] = task->batch->columns[i];
    if (bulk->request->timed)
        worker->columns[bulk->site.table->column_count] =
            task->batch->columns[bulk->request->count];
    for (size_t i = 0; task->serial != NULL && i < bulk->serial_columns.count; i++)
        worker->columns[bulk->serial_columns.items[i].position] = task->serial[i];
    const struct row_rules *rules = &worker->rules;
    const column_rule_list *lists[] = {&rules->key_defaults, &rules->other_defaults,
                                       &rules->key_generated, &rules->other_generated};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const struct column_rule *rule = &lists[list]->items[i];
            if (!bulk->is_serial[rule->position])
                TRY(evaluate_batch(rule->evaluator, rows, &worker->columns[rule->position], err));
        }
    }
    return STATUS_OK;
}

/* Copies the selected values, and their bytes, into `arena`. */
static enum status keep_vector(const struct vector *vector, struct selection selection,
                               struct arena *arena, struct vector *kept, struct error *err)
{
    struct vector_buffer buffer;
    TRY(vector_buffer_init(&buffer, vector->kind, arena, err));
    for (uint32_t i = 0; i < selection.count; i++) {
        struct value value = vector_get(vector, selection_row(selection, i));
        TRY(value_keep(&value, vector->kind, arena, err));
        vector_buffer_set(&buffer, selection_row(selection, i), &value);
    }
    *kept = vector_of_buffer(&buffer, vector->nulls != NULL);
    return STATUS_OK;
}

static enum status load_batch(struct bulk *bulk, unsigned index, struct bulk_task *task,
                              struct error *err)
{
    struct bulk_worker *worker = &bulk->workers[index];
    if (worker->columns == NULL)
        TRY(start_worker(bulk, worker, err));
    const struct batch rows = {worker->columns, task->batch->selection};
    TRY(cancel_check(bulk->execution->context->cancel, err));
    TRY(complete_batch(bulk, worker, task, &rows, err));
    TRY(constraints_test_batch(&worker->rules.on_insert, bulk->site.table, &rows, err));
    for (uint32_t i = 0; i < bulk->foreign_columns.count; i++)
        TRY(keep_vector(&rows.columns[bulk->foreign_columns.items[i]], rows.selection,
                        &worker->scratch, &task->foreign[i], err));
    if (bulk->mode == LOAD_UPSERT)
        cell_list_pick(&bulk->writer->shape.new_cells, bulk->site.table, rows.columns,
                       worker->merged);
    TRY(loader_append(
        bulk->table, index,
        &(struct batch){bulk->mode == LOAD_UPSERT ? worker->merged : rows.columns, rows.selection},
        task->ordinal, err));
    for (size_t i = 0; i < bulk->indexes.count; i++)
        TRY(loader_append(bulk->indexes.items[i], index, &rows, task->ordinal, err));
    return STATUS_OK;
}

static enum status run_worker(void *context, unsigned index, struct error *err)
{
    struct bulk *bulk = context;
    arena_reset(&bulk->workers[index].scratch);
    for (size_t next; (next = atomic_fetch_add(&bulk->next_task, 1)) < bulk->task_count;) {
        if (load_batch(bulk, index, &bulk->tasks[next], err) != STATUS_OK) {
            bulk->tasks[next].failed = true;
            atomic_store(&bulk->next_task, bulk->task_count);
            return STATUS_ERROR;
        }
    }
    return STATUS_OK;
}

/* ---- The session's thread ---- */

static enum status draw_row_ids(struct bulk *bulk, struct selection selection, struct vector *ids,
                                struct error *err)
{
    struct vector_buffer buffer;
    int64_t id;
    TRY(vector_buffer_init(&buffer, KIND_INTEGER, &bulk->scratch, err));
    TRY(bulk->execution->reserve_row_ids(bulk->execution, bulk->site.table, selection.count, &id,
                                         err));
    FOR_EACH_SELECTED(selection, row, ((int64_t *)buffer.data)[row] = id++);
    *ids = vector_of_buffer(&buffer, false);
    return STATUS_OK;
}

static enum status prepare_task(struct bulk *bulk, struct bulk_task *task, struct error *err)
{
    struct selection selection = task->batch->selection;
    TRY_NEW(task->serial, &bulk->scratch, bulk->serial_columns.count, err);
    TRY_NEW(task->foreign, &bulk->scratch, bulk->foreign_columns.count, err);
    for (size_t i = 0; i < bulk->serial_columns.count; i++) {
        struct evaluator *evaluator = bulk->serial_columns.items[i].evaluator;
        struct vector values;
        if (evaluator == NULL) {
            TRY(draw_row_ids(bulk, selection, &task->serial[i], err));
            continue;
        }
        TRY(evaluate_batch(evaluator, task->batch, &values, err));
        TRY(keep_vector(&values, selection, &bulk->scratch, &task->serial[i], err));
    }
    return STATUS_OK;
}

void bulk_take_row(struct row_writer *writer, const struct sink_request *request,
                   const struct batch *batch, uint32_t selected)
{
    row_writer_start_row(writer);
    uint32_t row = selection_row(batch->selection, selected);
    for (uint32_t i = 0; i < request->count; i++)
        writer->new_row[request->columns[i]] = vector_get(&batch->columns[i], row);
    if (request->timed)
        writer->written_at = vector_get(&batch->columns[request->count], row).integer;
}

static enum status retry_row(struct row_writer *writer, struct error *err)
{
    TRY(row_writer_complete(writer, err));
    TRY(row_writer_vet(writer, err));
    for (uint32_t i = 0; i < writer->indexes.count; i++) {
        struct row_change entry;
        TRY(entry_coder_encode(writer->indexes.indexes[i].coder, writer->new_row, &writer->scratch,
                               &entry, err));
    }
    return STATUS_OK;
}

/* Leaves the workers' error as it is if no row is to blame. */
static enum status blame_row(struct bulk *bulk, const struct bulk_task *task, uint64_t *failed,
                             struct error *err)
{
    for (uint32_t i = 0; i < task->batch->selection.count; i++) {
        bulk_take_row(bulk->writer, bulk->request, task->batch, i);
        if (retry_row(bulk->writer, err) != STATUS_OK) {
            *failed = task->ordinal + i;
            break;
        }
    }
    return STATUS_ERROR;
}

static enum status note_foreign_keys(struct bulk *bulk, const struct bulk_task *task,
                                     struct error *err)
{
    struct row_writer *writer = bulk->writer;
    const struct column_set *columns = &bulk->foreign_columns;
    struct selection selection = task->batch->selection;
    for (uint32_t i = 0; columns->count > 0 && i < selection.count; i++) {
        for (uint32_t j = 0; j < columns->count; j++)
            writer->new_row[columns->items[j]] =
                vector_get(&task->foreign[j], selection_row(selection, i));
        TRY(foreign_keys_note(writer->foreign, NULL, writer->new_row, &writer->scratch, err));
    }
    return STATUS_OK;
}

/* The store does not say how many stored rows a load replaces, so a row of each batch is tried. */
static enum status sample_overwrites(struct bulk *bulk, const struct bulk_task *task,
                                     struct error *err)
{
    struct row_writer *writer = bulk->writer;
    uint32_t count = task->batch->selection.count;
    if (!upserts(bulk) || bulk->table_was_empty || count == 0)
        return STATUS_OK;
    bulk_take_row(writer, bulk->request, task->batch, hash_integer(task->ordinal) % count);
    TRY(row_writer_complete(writer, err));
    TRY(row_writer_fetch(writer, err));
    bulk->overwrites += writer->stored.live ? count : 0;
    return STATUS_OK;
}

enum status bulk_add(struct bulk *bulk, const struct batch *batches, size_t count, uint64_t ordinal,
                     uint64_t *failed, struct error *err)
{
    arena_reset(&bulk->scratch);
    TRY_NEW(bulk->tasks, &bulk->scratch, count, err);
    for (size_t i = 0; i < count; i++) {
        bulk->tasks[i] = (struct bulk_task){&batches[i], ordinal};
        TRY(prepare_task(bulk, &bulk->tasks[i], err));
        ordinal += batches[i].selection.count;
        bulk->rows += batches[i].selection.count;
    }
    bulk->task_count = count;
    atomic_store(&bulk->next_task, 0);
    if (pool_run(bulk->execution->pool, (unsigned)MIN(count, bulk->worker_count), run_worker, bulk,
                 err) != STATUS_OK) {
        for (size_t i = 0; i < count; i++)
            if (bulk->tasks[i].failed)
                return blame_row(bulk, &bulk->tasks[i], failed, err);
        return STATUS_ERROR;
    }
    for (size_t i = 0; i < count; i++) {
        TRY(note_foreign_keys(bulk, &bulk->tasks[i], err));
        TRY(sample_overwrites(bulk, &bulk->tasks[i], err));
    }
    return STATUS_OK;
}

unsigned bulk_feeders(const struct bulk *bulk)
{
    /* Of an upsert's rows with one key the last wins, so their order counts. */
    return !upserts(bulk) && bulk->serial_columns.count + bulk->foreign_columns.count == 0
               ? bulk->worker_count
               : 0;
}

enum status bulk_feed(struct bulk *bulk, unsigned worker, const struct batch *batch,
                      uint64_t ordinal, struct error *err)
{
    struct bulk_task task = {batch, ordinal};
    if (load_batch(bulk, worker, &task, err) == STATUS_OK)
        return STATUS_OK;
    pthread_mutex_lock(&bulk->mutex);
    const enum status status = blame_row(bulk, &task, &ordinal, err);
    pthread_mutex_unlock(&bulk->mutex);
    return status;
}

static enum status refuse_key(struct bulk *bulk, struct slice key, struct error *err)
{
    const struct table *table = bulk->site.table;
    const struct keyspace *keyspace = &table->keyspace;
    struct value fields[LIMIT_KEY_COLUMNS];
    TRY(rowkey_decode(keyspace, key, &bulk->scratch, fields, err));
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        bulk->writer->new_row[keyspace->fields[i].value.expr->index] = fields[i];
    return unique_violation(&bulk->site, NULL, bulk->writer->new_row, UNIQUE_ON_WRITE, err);
}

static enum status build_index(struct bulk *bulk, const struct index *index, struct error *err)
{
    const struct execution *execution = bulk->execution;
    /* Repeated values are refused below, in the words for a write. */
    struct index plain = *index;
    plain.unique = false;
    struct index_job job = {execution->store,   execution->session, NULL,  execution->pool,
                            execution->context, bulk->site.table,   &plain};
    TRY(store_view_open_latest(execution->session, &job.view, err));
    enum status status = index_build(&job, err);
    store_view_close(job.view);
    return status;
}

enum status bulk_finish(struct bulk *bulk, uint64_t *failed, struct error *err)
{
    const struct execution *execution = bulk->execution;
    struct load_outcome outcome;
    TRY(loader_finish(bulk->table, &outcome, err));
    if (outcome.conflict) {
        *failed = outcome.ordinal;
        return refuse_key(bulk, outcome.key, err);
    }
    if (upserts(bulk) && execution->count_upserts != NULL)
        execution->count_upserts(execution, bulk->site.table, bulk->rows,
                                 MIN(bulk->overwrites + outcome.replaced, bulk->rows));
    for (uint32_t i = 0; i < bulk->writer->indexes.count; i++) {
        const struct index *index = bulk->writer->indexes.indexes[i].index;
        TRY(bulk->mode == LOAD_REPLACE ? build_index(bulk, index, err)
                                       : loader_finish(bulk->indexes.items[i], &outcome, err));
        if (index->unique)
            TRY(unique_check_index(&bulk->site, index, UNIQUE_ON_WRITE, err));
    }
    return STATUS_OK;
}
