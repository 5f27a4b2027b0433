#include "exec/write/bulk_change.h"

#include "index/loader.h"

/* An estimate that falls short of a load by more than this factor is believed. */
#define ESTIMATE_DOUBT 4

struct bulk_change {
    struct write_statement *statement;
    struct arena arena;
    struct table_site site;
    struct row_queue held; /* The first rows, until it is known whether they are many. */
    struct loader *loader; /* NULL while rows are written one by one. */
    struct value *source_row;
    struct vector *work;    /* The work row of sql/bind/write.h. */
    struct vector *changes; /* By position: the key and the changed columns. */
    uint64_t rows;
    uint64_t loaded; /* Of those. */
};

bool bulk_change_suits(const struct write_statement *statement, const struct plan_node *source)
{
    const struct row_writer *rows = statement->rows;
    const struct table *table = statement->write->table;
    return source->rows * ESTIMATE_DOUBT >= (double)rows->scope->execution->bulk_rows &&
           statement->source_has_reads && statement->write->returning.count == 0 &&
           rows->indexes.count == 0 && rows->foreign == NULL && !rows->shape.may_move &&
           rows->shape.changed_cells.dynamic_count == 0 && !table->immutable_rows &&
           table->expiry.expr == NULL && table->keyspace.schema.ttl == 0;
}

/* The source's rows are the newest only if nothing was committed before the table was locked. */
static enum status open_load(struct bulk_change *change, struct error *err)
{
    const struct bound_write *write = change->statement->write;
    struct store_view *view = change->held.execution->view;
    const uint32_t space = write->table->keyspace.space, width = write->table->column_count;
    const struct loader_request request = {
        .mode = write->kind == WRITE_DELETE ? LOAD_DELETE : LOAD_MERGE, .workers = 1};
    bool granted = false;
    if (store_view_is_current(view, space))
        TRY(store_try_claim(change->site.session, space, &granted, err));
    if (!granted || !store_view_is_current(view, space))
        return STATUS_OK;
    TRY_NEW(change->work, &change->arena, 2 * width + change->held.width, err);
    TRY_NEW(change->changes, &change->arena, width, err);
    return loader_open(&change->site, &request, &change->loader, err);
}

/* Sets the new row's vectors, of those that are read or changed. */
static enum status compute_rows(struct bulk_change *change, const struct batch *source,
                                struct error *err)
{
    const struct write_statement *statement = change->statement;
    const id_list targets = statement->write->targets;
    const uint32_t width = statement->write->table->column_count;
    const struct batch work = {change->work, source->selection};
    const struct batch changed = {change->work + width, source->selection};
    for (size_t i = 0; i < targets.count; i++)
        work.columns[targets.items[i]] = changed.columns[targets.items[i]] = source->columns[i];
    for (uint32_t i = 0; i < change->held.width; i++)
        work.columns[2 * width + i] = source->columns[i];
    for (size_t i = 0; i < statement->assignments.count; i++) {
        const struct column_rule *rule = &statement->assignments.items[i];
        TRY(evaluate_batch(rule->evaluator, &work, &changed.columns[rule->position], err));
    }
    const struct row_rules *rules = &statement->rows->rules;
    for (size_t i = 0; i < rules->regenerated.count; i++) {
        const struct column_rule *rule = &rules->regenerated.items[i];
        TRY(evaluate_batch(rule->evaluator, &changed, &changed.columns[rule->position], err));
    }
    return constraints_test_batch(&rules->on_update, statement->write->table, &changed, err);
}

static enum status load_rows(struct bulk_change *change, const struct batch *source,
                             struct error *err)
{
    const struct table *table = change->statement->write->table;
    const struct cell_list *cells = &change->statement->rows->shape.changed_cells;
    const struct vector *changed = change->work + table->column_count;
    for (uint32_t i = 0; i < table->keyspace.field_count; i++) {
        const uint32_t position = table->keyspace.fields[i].value.expr->index;
        change->changes[position] = changed[position];
    }
    for (uint32_t i = 0; i < cells->count; i++)
        change->changes[cells->positions[i]] = changed[cells->positions[i]];
    TRY(loader_append(change->loader, 0, &(struct batch){change->changes, source->selection},
                      change->rows, err));
    change->rows += source->selection.count;
    change->loaded += source->selection.count;
    return STATUS_OK;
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

static enum status write_batch(struct bulk_change *change, const struct batch *source,
                               struct error *err)
{
    const struct execution *execution = change->held.execution;
    TRY(cancel_check(execution->context->cancel, err));
    if (execution->report_progress != NULL)
        execution->report_progress(execution, "rows", change->rows, 0);
    if (change->loader == NULL)
        return write_each_row(change, source, err);
    if (compute_rows(change, source, err) == STATUS_OK)
        return load_rows(change, source, err);
    /* The row writer finds the row that is at fault, and refuses it in its usual words. */
    TRY(evaluation_forgive(err));
    /* That may be a later partner of a row in the load, which it must see in order to skip it. */
    if (!change->statement->source_suffices)
        TRY(finish_load(change, err));
    return write_each_row(change, source, err);
}

static enum status write_held(struct bulk_change *change, struct error *err)
{
    if (change->held.rows == NULL)
        return STATUS_OK;
    struct row_store_reader *reader;
    TRY(row_store_reader_open_in(&change->arena, change->held.rows, &reader, err));
    for (struct batch batch;;) {
        TRY(row_store_next_batch(reader, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        TRY(write_batch(change, &batch, err));
    }
}

static enum status change_rows(struct bulk_change *change, struct runner *runner, struct error *err)
{
    struct batch batch = {.selection.count = 1};
    TRY_NEW(change->source_row, &change->arena, change->held.width, err);
    for (uint64_t held = 0; batch.selection.count > 0 && held < change->held.execution->bulk_rows;
         held += batch.selection.count) {
        TRY(runner_next_batch(runner, &batch, err));
        if (batch.selection.count > 0)
            TRY(row_queue_add_batch(&change->held, &batch, err));
    }
    if (batch.selection.count > 0)
        TRY(open_load(change, err));
    TRY(write_held(change, err));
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
        statement, .site = statement->rows->site,
        .held = {statement->rows->scope->execution, source->types, source->width}};
    change.site.arena = &change.arena;
    const enum status status = change_rows(&change, runner, err);
    arena_free(&change.arena);
    row_queue_clear(&change.held);
    return status;
}
