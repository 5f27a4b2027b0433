#include "exec/write/writer.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "exec/query/runner.h"
#include "exec/write/bulk_change.h"
#include "exec/write/erase.h"
#include "exec/write/statement_rounds.h"
#include "exec/write/table_sink.h"
#include "kv/round.h"

struct writer {
    const struct bound_write *write;
    const struct plan *plan;
    const struct execution *execution;
    struct arena arena;
    struct eval_env env;   /* Serves unless there are subqueries, which need the runner's. */
    struct runner *runner; /* Made on first use. */
    struct write_scope scope;
    struct write_statement statement; /* Its `rows` is NULL until the first run. */

    bool by_rounds;
    struct statement_rounds rounds;

    /* A single row of VALUES is computed here, without a runner; otherwise `cells` is NULL. */
    const struct expr *const *cells;
    struct evaluator **evaluators; /* NULL for a parameter or a constant. */
    struct value *row;
};

static enum status prepare_single_row(struct writer *writer, struct error *err)
{
    const struct plan_node *root = writer->plan->root;
    if (root->kind != PLAN_VALUES || root->values.row_count != 1 ||
        writer->plan->subplans.count > 0)
        return STATUS_OK;
    TRY_NEW(writer->evaluators, &writer->arena, root->width, err);
    TRY_NEW(writer->row, &writer->arena, root->width, err);
    for (uint32_t i = 0; i < root->width; i++) {
        const struct expr *cell = root->values.cells[i];
        if (cell->kind == EXPR_CONSTANT)
            writer->row[i] = cell->constant;
        else if (cell->kind != EXPR_PARAMETER)
            TRY(evaluator_create(&writer->arena, cell, &writer->env, &writer->evaluators[i], err));
    }
    writer->cells = root->values.cells;
    return STATUS_OK;
}

enum status writer_create(const struct bound_write *write, const struct plan *plan,
                          const struct execution *execution, struct writer **writer,
                          struct error *err)
{
    struct writer *made;
    TRY_ALLOC(made = malloc(sizeof *made), err);
    *made = (struct writer){write, plan, execution, .scope = {execution, &made->env},
                            .by_rounds = write_needs_rounds(execution)};
    if ((write->kind == WRITE_INSERT || write->kind == WRITE_UPSERT) &&
        prepare_single_row(made, err) != STATUS_OK) {
        writer_free(made);
        return STATUS_ERROR;
    }
    *writer = made;
    return STATUS_OK;
}

void writer_free(struct writer *writer)
{
    if (writer == NULL)
        return;
    write_scope_clear(&writer->scope);
    statement_rounds_free(&writer->rounds);
    arena_free(&writer->arena);
    if (writer->runner != NULL)
        runner_free(writer->runner);
    free(writer);
}

bool writer_needs_view(const struct writer *writer)
{
    return writer->cells == NULL || writer->execution->analyze;
}

const struct node_counters *writer_counters(const struct writer *writer)
{
    return writer->runner != NULL ? runner_counters(writer->runner) : NULL;
}

/* The node that all rows come from one for one, but for filters. */
static const struct plan_node *origin_of(const struct plan *plan)
{
    const struct plan_node *node = plan->root;
    while (node->kind == PLAN_FILTER || node->kind == PLAN_PROJECT)
        node = node->input;
    return node;
}

static enum status start_statement(struct writer *writer, struct row_store *returned,
                                   struct error *err)
{
    if (UNLIKELY(writer->statement.rows == NULL || write_scope_is_stale(&writer->scope))) {
        write_scope_clear(&writer->scope);
        if (writer->plan->subplans.count > 0)
            writer->scope.env = runner_env(writer->runner);
        TRY(write_statement_init(&writer->statement, writer->write,
                                 origin_of(writer->plan)->kind != PLAN_SCAN, &writer->scope, err));
    }
    write_statement_start(&writer->statement, returned);
    return STATUS_OK;
}

ALWAYS_INLINE enum status compute_single_row(struct writer *writer, struct error *err)
{
    const struct value *parameters = writer->env.parameters;
    for (uint32_t i = 0; i < writer->plan->root->width; i++) {
        if (writer->evaluators[i] != NULL)
            TRY(evaluate_row(writer->evaluators[i], NULL, &writer->row[i], err));
        else if (writer->cells[i]->kind == EXPR_PARAMETER)
            writer->row[i] = parameters[writer->cells[i]->index];
    }
    return STATUS_OK;
}

static enum status write_single_row(struct writer *writer, struct error *err)
{
    TRY(compute_single_row(writer, err));
    return write_statement_apply(&writer->statement, writer->row, err);
}

static enum status write_each_row(struct writer *writer, struct error *err)
{
    bool erased;
    TRY(erase_try(&writer->statement, writer->plan->root, writer->runner, &erased, err));
    if (erased)
        return STATUS_OK;
    if (bulk_change_suits(&writer->statement, writer->plan->root))
        return bulk_change_run(&writer->statement, writer->plan->root, writer->runner, err);
    for (uint64_t count = 1;; count++) {
        const struct value *row;
        TRY(runner_next_row(writer->runner, &row, err));
        if (row == NULL)
            return STATUS_OK;
        TRY(write_statement_apply(&writer->statement, row, err));
        TRY(write_pace(writer->execution, count, err));
    }
}

static NO_INLINE enum status write_by_rounds(struct writer *writer, struct error *err)
{
    struct round_source source = {writer->plan, writer->runner};
    if (!writer_needs_view(writer)) {
        TRY(compute_single_row(writer, err));
        source.row = writer->row;
    }
    return statement_rounds_run(&writer->rounds, &writer->statement, source, err);
}

static enum status write_rows(struct writer *writer, struct row_store *returned, uint64_t *changed,
                              struct error *err)
{
    TRY(start_statement(writer, returned, err));
    if (UNLIKELY(writer->by_rounds))
        TRY(write_by_rounds(writer, err));
    else
        TRY(writer_needs_view(writer) ? write_each_row(writer, err)
                                      : write_single_row(writer, err));
    *changed = writer->statement.changed;
    return write_scope_settle(&writer->scope, err);
}

struct feeding {
    const struct execution *execution;
    struct table_sink *sink;
    pthread_t session_thread;
    _Atomic uint64_t rows;
};

static enum status feed_sink(void *context, unsigned worker, const struct batch *batch,
                             struct error *err)
{
    struct feeding *feeding = context;
    const struct execution *execution = feeding->execution;
    TRY(table_sink_feed(feeding->sink, worker, batch, err));
    const uint64_t count = batch->selection.count;
    const uint64_t rows = atomic_fetch_add(&feeding->rows, count) + count;
    if (execution->report_progress != NULL &&
        pthread_equal(pthread_self(), feeding->session_thread))
        execution->report_progress(execution, "rows", rows, 0);
    return STATUS_OK;
}

/* Once the rows go to a load, each thread computes its share of them and adds it. */
static enum status fill_sink(struct writer *writer, struct table_sink *sink, uint64_t *changed,
                             struct error *err)
{
    const struct execution *execution = writer->execution;
    uint64_t rows = 0;
    while (table_sink_feeders(sink) == 0) {
        struct batch batch;
        TRY(runner_next_batch(writer->runner, &batch, err));
        if (batch.selection.count == 0)
            return table_sink_finish(sink, changed, err);
        TRY(table_sink_add_batches(sink, &batch, 1, err));
        rows += batch.selection.count;
        if (execution->report_progress != NULL)
            execution->report_progress(execution, "rows", rows, 0);
    }
    struct feeding feeding = {execution, sink, pthread_self(), rows};
    TRY(runner_drain(writer->runner, table_sink_feeders(sink), feed_sink, &feeding, err));
    return table_sink_finish(sink, changed, err);
}

static enum status write_batches(struct writer *writer, uint64_t *changed, struct error *err)
{
    const struct bound_write *write = writer->write;
    struct sink_request request = {write->table,
                                   write->kind == WRITE_UPSERT ? SINK_UPSERT : SINK_INSERT,
                                   write->targets.items, (uint32_t)write->targets.count};
    struct table_sink *sink;
    TRY(table_sink_open(writer->execution, &request, &sink, err));
    enum status status = fill_sink(writer, sink, changed, err);
    table_sink_free(sink);
    return status;
}

/* Whether the statement only adds rows, and of these there may be many. */
static bool suits_sink(const struct writer *writer)
{
    const struct bound_write *write = writer->write;
    const struct plan_node *origin = origin_of(writer->plan);
    return !writer->by_rounds && (write->kind == WRITE_INSERT || write->kind == WRITE_UPSERT) &&
           write->conflict.action == CONFLICT_NONE && write->returning.count == 0 &&
           (origin->kind != PLAN_VALUES ||
            origin->values.row_count >= writer->execution->bulk_rows);
}

static enum status run_source(struct writer *writer, struct row_store *returned, uint64_t *changed,
                              struct error *err)
{
    if (writer->runner == NULL) {
        struct runner *runner;
        TRY(runner_create(writer->plan, writer->execution, &runner, err));
        runner_keep_order(
            runner); /* It decides the last of an upsert's rows, and serial numbers. */
        writer->runner = runner;
    }
    enum status status = runner_start(writer->runner, err);
    if (status == STATUS_OK)
        status = suits_sink(writer) ? write_batches(writer, changed, err)
                                    : write_rows(writer, returned, changed, err);
    runner_stop(writer->runner);
    return status;
}

enum status writer_run(struct writer *writer, struct row_store *returned, uint64_t *changed,
                       struct error *err)
{
    writer->env.context = writer->execution->context;
    writer->env.parameters = writer->execution->parameters;
    writer->env.epoch++;
    enum status status = writer_needs_view(writer) ? run_source(writer, returned, changed, err)
                                                   : write_rows(writer, returned, changed, err);
    write_scope_stop(&writer->scope);
    if (UNLIKELY(writer->by_rounds))
        statement_rounds_stop(&writer->rounds, &writer->statement, &writer->scope);
    return status;
}

bool writer_may_run_again(const struct writer *writer)
{
    return writer->by_rounds &&
           (!store_has_sent(writer->execution->session) || writer->rounds.repeatable);
}
