/*
 * A store without transactions has no snapshots either. So whatever the statement reads of its own
 * table is read before it writes: its source, and its subqueries.
 */
#include "exec/write/statement_rounds.h"

#include "exec/query/subquery.h"

static enum status apply(void *context, const struct value *source, bool *written,
                         const struct value **result, struct error *err)
{
    struct write_statement *statement = ((struct statement_rounds *)context)->statement;
    *result = statement->returned != NULL ? statement->returned_row : NULL;
    return write_statement_attempt(statement, source, written, err);
}

static enum status accept_row(void *context, const struct value *result, struct error *err)
{
    return row_store_add(((struct statement_rounds *)context)->statement->returned, result, err);
}

static enum status rebuild(void *context, const struct table *table, struct row_writer **writer,
                           struct error *err)
{
    struct statement_rounds *rounds = context;
    struct write_statement *statement = rounds->statement;
    struct row_store *returned = statement->returned;
    struct write_scope *scope = statement->rows->scope;
    rounds->rebound = *statement->write;
    rounds->rebound.table = table;
    TRY(write_statement_init(statement, &rounds->rebound, true, scope, err));
    write_statement_start(statement, returned);
    *writer = statement->rows;
    return STATUS_OK;
}

static enum round_use use_of(const struct bound_write *write)
{
    if (write->kind == WRITE_UPDATE || write->kind == WRITE_DELETE)
        return ROUND_FINDS_OLD;
    if (write->conflict.action == CONFLICT_NONE)
        return write->kind == WRITE_UPSERT ? ROUND_UPSERTS : ROUND_INSERTS;
    return write->conflict.action == CONFLICT_UPDATE_ONLY ? ROUND_FINDS_NEW : ROUND_RESOLVES;
}

static bool reads_table(const struct plan *plan, const struct table *table)
{
    for (size_t i = 0; i < plan->reads.count; i++)
        if (plan->reads.items[i].table->id == table->id)
            return true;
    return false;
}

static bool node_scans(const struct plan_node *node, const struct table *table)
{
    if (node->kind == PLAN_SCAN)
        return node->scan.access.table->keyspace.space == table->keyspace.space;
    const struct plan_node *input;
    for (size_t i = 0; (input = plan_node_input(node, i)) != NULL; i++)
        if (node_scans(input, table))
            return true;
    return false;
}

/* Whether a subquery that is run for each row scans the table. */
static bool subplan_scans(const struct plan *plan, const struct table *table)
{
    for (size_t i = 0; i < plan->subplans.count; i++) {
        const struct subplan *subplan = &plan->subplans.items[i];
        if (subplan->root != NULL && subplan->correlated && node_scans(subplan->root, table))
            return true;
    }
    return false;
}

static bool is_repeatable(const struct write_statement *statement, const struct plan_node *root)
{
    const struct row_writer *rows = statement->rows;
    bool repeatable = use_of(statement->write) == ROUND_UPSERTS && root->kind == PLAN_VALUES &&
                      !rows->shape.fresh_key && rows->rules.key_defaults.count == 0 &&
                      !rows->site.table->immutable_rows;
    for (size_t i = 0; repeatable && i < root->values.row_count * root->width; i++)
        repeatable =
            !(root->values.cells[i]->traits & (EXPR_VOLATILE | EXPR_SERIAL | EXPR_HAS_SUBQUERY));
    return repeatable;
}

static enum status start(struct statement_rounds *rounds, const struct plan *plan,
                         struct error *err)
{
    struct write_statement *statement = rounds->statement;
    const struct bound_write *write = statement->write;
    if (rounds->returned_types == NULL) {
        TRY_NEW(rounds->returned_types, &rounds->arena, write->returning.count, err);
        for (size_t i = 0; i < write->returning.count; i++)
            rounds->returned_types[i] = write->returning.items[i]->type;
    }
    if (rounds->rounds == NULL)
        TRY(write_rounds_create(&rounds->rounds, err));
    struct round_client client = {use_of(write),
                                  plan->root->types,
                                  plan->root->width,
                                  write->targets.items,
                                  (uint32_t)write->targets.count,
                                  rounds->returned_types,
                                  (uint32_t)write->returning.count,
                                  statement->has_subquery && subplan_scans(plan, write->table),
                                  !statement->reads_beyond_stored,
                                  apply,
                                  statement->returned != NULL ? accept_row : NULL,
                                  rebuild,
                                  rounds};
    return write_rounds_start(rounds->rounds, statement->rows, &client, err);
}

static enum status add_row(void *context, const struct value *row, struct error *err)
{
    struct statement_rounds *rounds = context;
    TRY(write_rounds_add(rounds->rounds, row, NULL, 0, err));
    return write_pace(rounds->statement->rows->scope->execution, ++rounds->added, err);
}

static enum status stream_source(struct statement_rounds *rounds, struct runner *runner,
                                 struct error *err)
{
    for (;;) {
        const struct value *row;
        TRY(runner_next_row(runner, &row, err));
        if (row == NULL)
            return STATUS_OK;
        TRY(add_row(rounds, row, err));
    }
}

static enum status hold_source(struct statement_rounds *rounds, struct runner *runner,
                               struct row_queue *held, struct error *err)
{
    for (;;) {
        struct batch batch;
        TRY(runner_next_batch(runner, &batch, err));
        if (batch.selection.count == 0)
            break;
        TRY(row_queue_add_batch(held, &batch, err));
    }
    if (rounds->statement->has_subquery && held->rows != NULL)
        subquery_compute_kept(runner_env(runner));
    return row_queue_drain(held, add_row, rounds, err);
}

enum status statement_rounds_run(struct statement_rounds *rounds, struct write_statement *statement,
                                 struct round_source source, struct error *err)
{
    const struct plan_node *root = source.plan->root;
    rounds->statement = statement;
    rounds->added = 0;
    rounds->repeatable = is_repeatable(statement, root);
    TRY(start(rounds, source.plan, err));
    if (source.row != NULL) {
        TRY(add_row(rounds, source.row, err));
    } else if (reads_table(source.plan, statement->write->table)) {
        struct row_queue held = {statement->rows->scope->execution, root->types, root->width};
        enum status status = hold_source(rounds, source.runner, &held, err);
        row_queue_clear(&held);
        TRY(status);
    } else {
        TRY(stream_source(rounds, source.runner, err));
    }
    uint64_t written;
    TRY(write_rounds_finish(rounds->rounds, &written, err));
    statement->changed = written;
    return STATUS_OK;
}

void statement_rounds_stop(struct statement_rounds *rounds, struct write_statement *statement,
                           struct write_scope *scope)
{
    if (statement->write == &rounds->rebound) {
        write_scope_clear(scope);
        *statement = (struct write_statement){0};
    }
    if (rounds->rounds != NULL)
        write_rounds_stop(rounds->rounds);
}

void statement_rounds_free(struct statement_rounds *rounds)
{
    write_rounds_free(rounds->rounds);
    arena_free(&rounds->arena);
}
