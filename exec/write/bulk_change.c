#include "exec/write/bulk_change.h"

#include "index/loader.h"

/* An estimate that falls short of a load by more than this factor is believed. */
#define ESTIMATE_DOUBT 4
/* An eager load changes at least this share of the table, so each region's run is worth a file. */
#define EAGER_LOAD_RATIO 64

/* What one thread needs to compute new rows. The first has the statement's own rules. */
struct change_worker {
    struct arena arena;
    column_rule_list assignments;
    struct row_rules rules;
    struct vector *work;    /* The work row of sql/bind/write.h. NULL until its first batch. */
    struct vector *changes; /* By position: the key and the changed columns. */
};

struct bulk_change {
    struct write_statement *statement;
    struct runner *runner;
    struct arena arena;
    struct table_site site;
    /* The first rows, until it is known whether they are many; later, batches that threads refuse.
     */
    struct row_queue held;
    pthread_mutex_t mutex; /* Guards that. */
    pthread_t session_thread;
    struct loader *loader; /* NULL while rows are written one by one. */
    struct value *source_row;
    struct change_worker *workers;
    unsigned worker_count;
    _Atomic uint64_t rows;
    _Atomic uint64_t loaded; /* Of those. */
};

static bool changes_indexes(const struct write_statement *statement)
{
    const struct maintainer *kept = &statement->rows->indexes;
    for (uint32_t i = 0; i < kept->count; i++)
        if (statement->write->kind == WRITE_DELETE || kept->indexes[i].follows_updates)
            return true;
    return false;
}

bool bulk_change_suits(const struct write_statement *statement, const struct plan_node *source)
{
    const struct row_writer *rows = statement->rows;
    const struct table *table = statement->write->table;
    return source->rows * ESTIMATE_DOUBT >= (double)rows->scope->execution->eager_rows &&
           statement->source_has_reads && statement->write->returning.count == 0 &&
           !changes_indexes(statement) && rows->foreign == NULL && !rows->shape.may_move &&
           rows->shape.changed_cells.dynamic_count == 0 && !table->immutable_rows &&
           table->expiry.expr == NULL && table->keyspace.schema.ttl == 0;
}

static bool needs_session_thread(const struct write_statement *statement)
{
    const struct bound_write *write = statement->write;
    unsigned traits = 0;
    for (size_t i = 0; i < write->assignments.count; i++)
        if (write->assignments.items[i].value != NULL)
            traits |= write->assignments.items[i].value->traits;
    for (uint32_t i = 0; i < write->table->check_count; i++)
        traits |= write->table->checks[i].condition.expr->traits;
    return (traits & EXPR_SERIAL) != 0;
}

/* The source's rows are the newest only if nothing was committed before the table was locked. */
static enum status open_load(struct bulk_change *change, struct error *err)
{
    const struct bound_write *write = change->statement->write;
    const struct execution *execution = change->held.execution;
    const uint32_t space = write->table->keyspace.space;
    const struct loader_request request = {
        .mode = write->kind == WRITE_DELETE ? LOAD_DELETE : LOAD_MERGE,
        .workers = needs_session_thread(change->statement) ? 1 : pool_threads(execution->pool)};
    bool granted = false;
    if (store_view_is_current(execution->view, space))
        TRY(store_try_claim(change->site.session, space, &granted, err));
    if (!granted || !store_view_is_current(execution->view, space))
        return STATUS_OK;
    TRY_NEW(change->workers, &change->arena, request.workers, err);
    change->worker_count = request.workers;
    return loader_open(&change->site, &request, &change->loader, err);
}

static enum status compile_rules(const struct bulk_change *change, struct change_worker *worker,
                                 struct error *err)
{
    const struct write_statement *statement = change->statement;
    const struct bound_write *write = statement->write;
    struct eval_env *env;
    TRY(runner_worker_env(change->runner, &worker->arena, &env, err));
    for (size_t i = 0; i < write->assignments.count; i++) {
        struct column_rule rule = {write->assignments.items[i].column};
        if (write->table->columns[rule.position].source == COLUMN_GENERATED)
            continue;
        TRY(evaluator_create(&worker->arena, write->assignments.items[i].value, env,
                             &rule.evaluator, err));
        TRY_PUSH(&worker->arena, &worker->assignments, err, rule);
    }
    const struct table_site site = {.table = write->table, .env = env, .arena = &worker->arena};
    return row_rules_init(&worker->rules, &site, &statement->rows->shape, false, err);
}

static enum status start_worker(const struct bulk_change *change, struct change_worker *worker,
                                struct error *err)
{
    const struct write_statement *statement = change->statement;
    const uint32_t width = statement->write->table->column_count;
    if (worker != change->workers) {
        TRY(compile_rules(change, worker, err));
    } else {
        worker->assignments = statement->assignments;
        worker->rules = statement->rows->rules;
    }
    TRY_NEW(worker->changes, &worker->arena, width, err);
    TRY_NEW(worker->work, &worker->arena, 2 * width + change->held.width, err);
    return STATUS_OK;
}

/* Sets the new row's vectors, of those that are read or changed. */
static enum status compute_rows(const struct bulk_change *change, struct change_worker *worker,
                                const struct batch *source, struct error *err)
{
    const struct bound_write *write = change->statement->write;
    const id_list targets = write->targets;
    const uint32_t width = write->table->column_count;
    if (worker->work == NULL)
        TRY(start_worker(change, worker, err));
    const struct batch work = {worker->work, source->selection};
    const struct batch changed = {worker->work + width, source->selection};
    for (size_t i = 0; i < targets.count; i++)
        work.columns[targets.items[i]] = changed.columns[targets.items[i]] = source->columns[i];
    for (uint32_t i = 0; i < change->held.width; i++)
        work.columns[2 * width + i] = source->columns[i];
    for (size_t i = 0; i < worker->assignments.count; i++) {
        const struct column_rule *rule = &worker->assignments.items[i];
        TRY(evaluate_batch(rule->evaluator, &work, &changed.columns[rule->position], err));
    }
    for (size_t i = 0; i < worker->rules.regenerated.count; i++) {
        const struct column_rule *rule = &worker->rules.regenerated.items[i];
        TRY(evaluate_batch(rule->evaluator, &changed, &changed.columns[rule->position], err));
    }
    return constraints_test_batch(&worker->rules.on_update, write->table, &changed, err);
}

static enum status load_rows(struct bulk_change *change, unsigned number,
                             struct selection selection, struct error *err)
{
    const struct table *table = change->statement->write->table;
    const struct change_worker *worker = &change->workers[number];
    cell_list_pick(&change->statement->rows->shape.changed_cells, table,
                   worker->work + table->column_count, worker->changes);
    change->loaded += selection.count;
    return loader_append(change->loader, number, &(struct batch){worker->changes, selection},
                         atomic_fetch_add(&change->rows, selection.count), err);
}

/* Any further rows are written one by one. */
static enum status finish_load(struct bulk_change *change, struct error *err)
{
    struct load_outcome outcome;
    TRY(loader_finish(change->loader, &outcome, err));
    change->statement->changed += change->loaded - outcome.replaced;
    change->loader = NULL;
    return STATUS_OK;
}

static enum status write_each_row(struct bulk_change *change, const struct batch *source,
                                  struct error *err)
{
    for (uint32_t i = 0; i < source->selection.count; i++) {
        vectors_get_row(source->columns, change->held.width, selection_row(source->selection, i),
                        change->source_row);
        TRY(write_statement_apply(change->statement, change->source_row, err));
    }
    change->rows += source->selection.count;
    return STATUS_OK;
}

static enum status check_in(const struct bulk_change *change, struct error *err)
{
    const struct execution *execution = change->held.execution;
    if (execution->report_progress != NULL && pthread_equal(pthread_self(), change->session_thread))
        execution->report_progress(execution, "rows", change->rows, 0);
    return cancel_check(execution->context->cancel, err);
}

static enum status write_batch(struct bulk_change *change, const struct batch *source,
                               struct error *err)
{
    TRY(check_in(change, err));
    if (change->loader == NULL)
        return write_each_row(change, source, err);
    if (compute_rows(change, change->workers, source, err) == STATUS_OK)
        return load_rows(change, 0, source->selection, err);
    /* The row writer finds the row that is at fault, and refuses it in its usual words. */
    TRY(evaluation_forgive(err));
    /* That may be a later partner of a row in the load, which it must see in order to skip it. */
    if (!change->statement->source_suffices)
        TRY(finish_load(change, err));
    return write_each_row(change, source, err);
}

/* A batch that cannot be computed is left to write_batch(). */
static enum status load_share(void *context, unsigned worker, const struct batch *source,
                              struct error *err)
{
    struct bulk_change *change = context;
    TRY(check_in(change, err));
    if (compute_rows(change, &change->workers[worker], source, err) == STATUS_OK)
        return load_rows(change, worker, source->selection, err);
    TRY(evaluation_forgive(err));
    pthread_mutex_lock(&change->mutex);
    const enum status status = row_queue_add_batch(&change->held, source, err);
    pthread_mutex_unlock(&change->mutex);
    return status;
}

static enum status write_stored(struct bulk_change *change, struct row_store_reader *reader,
                                struct error *err)
{
    for (struct batch batch;;) {
        TRY(row_store_next_batch(reader, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        TRY(write_batch(change, &batch, err));
    }
}

static enum status write_held(struct bulk_change *change, struct error *err)
{
    if (change->held.rows == NULL)
        return STATUS_OK;
    struct row_store_reader *reader;
    TRY(row_store_reader_open(change->held.rows, &reader, err));
    const enum status status = write_stored(change, reader, err);
    row_store_reader_free(reader);
    row_queue_clear(&change->held);
    return status;
}

/* How many rows make a load. */
static enum status find_threshold(const struct bulk_change *change, uint64_t *rows,
                                  struct error *err)
{
    const struct execution *execution = change->held.execution;
    struct store_estimate table;
    TRY(store_estimate(execution->view, change->site.table->keyspace.space, (struct key_range){0},
                       &table, err));
    *rows = MIN(MAX(execution->eager_rows, table.rows / EAGER_LOAD_RATIO), execution->bulk_rows);
    return STATUS_OK;
}

static enum status change_rows(struct bulk_change *change, struct error *err)
{
    struct runner *runner = change->runner;
    struct batch batch = {.selection.count = 1};
    uint64_t threshold;
    TRY_NEW(change->source_row, &change->arena, change->held.width, err);
    TRY(find_threshold(change, &threshold, err));
    for (uint64_t held = 0; batch.selection.count > 0 && held < threshold;
         held += batch.selection.count) {
        TRY(runner_next_batch(runner, &batch, err));
        if (batch.selection.count > 0)
            TRY(row_queue_add_batch(&change->held, &batch, err));
    }
    if (batch.selection.count > 0)
        TRY(open_load(change, err));
    TRY(write_held(change, err));
    if (change->loader != NULL && change->worker_count > 1) {
        TRY(runner_drain(runner, change->worker_count, load_share, change, err));
        TRY(write_held(change, err));
        batch.selection.count = 0;
    }
    while (batch.selection.count > 0) {
        TRY(runner_next_batch(runner, &batch, err));
        if (batch.selection.count > 0)
            TRY(write_batch(change, &batch, err));
    }
    return change->loader != NULL ? finish_load(change, err) : STATUS_OK;
}

enum status bulk_change_run(struct write_statement *statement, const struct plan_node *source,
                            struct runner *runner, struct error *err)
{
    struct bulk_change change = {
        statement,
        runner,
        .site = statement->rows->site,
        .held = {statement->rows->scope->execution, source->types, source->width},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .session_thread = pthread_self()};
    change.site.arena = &change.arena;
    const enum status status = change_rows(&change, err);
    for (unsigned i = 0; i < change.worker_count; i++)
        arena_free(&change.workers[i].arena);
    arena_free(&change.arena);
    row_queue_clear(&change.held);
    return status;
}
