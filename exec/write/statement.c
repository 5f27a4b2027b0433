#include "exec/write/statement.h"

#include "exec/write/conflict.h"

/* ---- Setting up ---- */

struct work_row_use {
    uint32_t width; /* The table's. */
    struct column_set old_reads;
    struct column_set new_reads;
    bool returning; /* Elsewhere the new row is the proposed one, which needs nothing stored. */
    bool source;
    bool subquery;
    bool beyond_stored;
};

static void note_use(void *context, uint32_t position)
{
    struct work_row_use *use = context;
    use->beyond_stored |= position >= use->width;
    if (position < use->width)
        column_set_add(&use->old_reads, position);
    else if (position >= 2 * use->width)
        use->source = true;
    else if (use->returning)
        column_set_add(&use->new_reads, position - use->width);
}

static enum status compile(struct write_scope *scope, const struct expr *expr,
                           struct work_row_use *use, struct evaluator **evaluator,
                           struct error *err)
{
    if (expr == NULL)
        return STATUS_OK;
    expr_visit_columns(expr, note_use, use);
    use->subquery |= (expr->traits & EXPR_HAS_SUBQUERY) != 0;
    return evaluator_create(&scope->arena, expr, scope->env, evaluator, err);
}

static bool adds_rows(const struct bound_write *write)
{
    return write->kind == WRITE_INSERT || write->kind == WRITE_UPSERT;
}

static enum status compile_all(struct write_statement *statement, struct write_scope *scope,
                               struct work_row_use *use, id_list *assigned, struct error *err)
{
    const struct bound_write *write = statement->write;
    struct arena *arena = &scope->arena;
    const assignment_list *list =
        adds_rows(write) ? &write->conflict.assignments : &write->assignments;
    for (size_t i = 0; i < list->count; i++) {
        struct column_rule rule = {list->items[i].column};
        /* SET column = DEFAULT is all that a generated column accepts. */
        if (write->table->columns[rule.position].source == COLUMN_GENERATED)
            continue;
        TRY(compile(scope, list->items[i].value, use, &rule.evaluator, err));
        TRY_PUSH(arena, &statement->assignments, err, rule);
        TRY_PUSH(arena, assigned, err, rule.position);
    }
    TRY_NEW(statement->assigned, arena, list->count, err);
    statement->has_subquery = use->subquery;
    TRY(compile(scope, adds_rows(write) ? write->conflict.condition : write->recheck, use,
                &statement->condition, err));
    use->subquery &= adds_rows(write);
    use->returning = true;
    TRY_NEW(statement->returning, arena, write->returning.count, err);
    TRY_NEW(statement->returned_row, arena, write->returning.count, err);
    for (size_t i = 0; i < write->returning.count; i++)
        TRY(compile(scope, write->returning.items[i], use, &statement->returning[i], err));
    statement->has_subquery |= use->subquery;
    return STATUS_OK;
}

enum status write_statement_init(struct write_statement *statement, const struct bound_write *write,
                                 bool repeats, struct write_scope *scope, struct error *err)
{
    const struct table *table = write->table;
    struct work_row_use use = {table->column_count};
    id_list assigned = {0};
    *statement = (struct write_statement){write};
    TRY(column_set_init(&use.old_reads, table, &scope->arena, err));
    TRY(column_set_init(&use.new_reads, table, &scope->arena, err));
    TRY(compile_all(statement, scope, &use, &assigned, err));
    statement->reads_source = use.source;
    statement->reads_beyond_stored = use.beyond_stored;

    struct write_intent intent = {
        table,
        .inserts = adds_rows(write),
        .upserts = write->kind == WRITE_UPSERT && write->conflict.action == CONFLICT_NONE,
        .given = write->targets.items,
        .given_count = adds_rows(write) ? write->targets.count : 0,
        .assigned = assigned.items,
        .assigned_count = assigned.count,
        .deletes = write->kind == WRITE_DELETE,
        .old_reads = &use.old_reads,
        .new_reads = &use.new_reads,
        .extra_width = use.source ? (uint32_t)write->source->outputs.count : 0,
    };
    conflict_add_reads(write, &use.old_reads);
    struct row_writer *rows;
    TRY(row_writer_create(scope, &intent, &rows, err));
    if (!adds_rows(write) && rows->observer == NULL) {
        struct column_set targets;
        TRY(column_set_init(&targets, table, &scope->arena, err));
        column_set_add_list(&targets, write->targets.items, write->targets.count);
        statement->source_has_reads = column_set_contains(&targets, &rows->shape.read);
        statement->source_suffices = statement->source_has_reads && !repeats;
    }
    statement->rows = rows;
    return STATUS_OK;
}

void write_statement_start(struct write_statement *statement, struct row_store *returned)
{
    const struct bound_write *write = statement->write;
    statement->returned = returned;
    statement->changed = 0;
    if (!adds_rows(write) || write->conflict.action == CONFLICT_UPDATE)
        statement->start = store_mark_statement(statement->rows->site.session);
}

/* ---- One row ---- */

static enum status test_condition(struct write_statement *statement, bool *met, struct error *err)
{
    struct value result = value_integer(true);
    if (statement->condition != NULL)
        TRY(evaluate_row(statement->condition, statement->rows->old_row, &result, err));
    *met = !result.null && result.integer;
    return STATUS_OK;
}

static enum status update_row(struct write_statement *statement, struct error *err)
{
    struct row_writer *rows = statement->rows;
    const column_rule_list *assignments = &statement->assignments;
    for (size_t i = 0; i < assignments->count; i++)
        TRY(evaluate_row(assignments->items[i].evaluator, rows->old_row, &statement->assigned[i],
                         err));
    for (size_t i = 0; i < assignments->count; i++)
        rows->new_row[assignments->items[i].position] = statement->assigned[i];
    return row_writer_update(rows, err);
}

static enum status insert_or_resolve(struct write_statement *statement, bool *written,
                                     struct error *err)
{
    const struct bound_write *write = statement->write;
    struct row_writer *rows = statement->rows;
    bool conflict;
    TRY(row_writer_complete(rows, err));
    /* ON DUPLICATE KEY, unlike ON CONFLICT, asks nothing of a row that it does not insert. */
    if (write->kind == WRITE_INSERT)
        TRY(row_writer_vet(rows, err));
    TRY(conflict_find(rows, &write->conflict, &conflict, err));
    *written = conflict ? write->conflict.action != CONFLICT_IGNORE
                        : write->conflict.action != CONFLICT_UPDATE_ONLY;
    if (!*written)
        return STATUS_OK;
    if (!conflict) {
        if (write->kind != WRITE_INSERT)
            TRY(row_writer_vet(rows, err));
        return row_writer_add(rows, err);
    }
    if (write->kind == WRITE_INSERT && rows->stored.own_write > statement->start) {
        error_format(err, 0, SQLSTATE_CARDINALITY_VIOLATION,
                     "ON CONFLICT DO UPDATE command cannot affect row a second time");
        return error_hint(err, "Ensure that no rows proposed for insertion within the same command "
                               "have duplicate constrained values.");
    }
    TRY(test_condition(statement, written, err));
    return *written ? update_row(statement, err) : STATUS_OK;
}

static enum status add_row(struct write_statement *statement, const struct value *source,
                           bool *written, struct error *err)
{
    const struct bound_write *write = statement->write;
    struct row_writer *rows = statement->rows;
    for (size_t i = 0; i < write->targets.count; i++)
        rows->new_row[write->targets.items[i]] = source[i];
    if (write->conflict.action != CONFLICT_NONE)
        return insert_or_resolve(statement, written, err);
    *written = true;
    return write->kind == WRITE_UPSERT ? row_writer_upsert(rows, err)
                                       : row_writer_insert(rows, err);
}

static bool row_has_changed(const struct write_statement *statement, const struct value *source)
{
    const struct bound_write *write = statement->write;
    for (size_t i = 0; i < write->targets.count; i++) {
        uint32_t position = write->targets.items[i];
        if (!value_identical(type_kind(write->table->columns[position].type), &source[i],
                             &statement->rows->old_row[position]))
            return true;
    }
    return false;
}

/* Locks the row that the source found, and says whether its newest version is still to be written.
 */
static enum status claim_row(struct write_statement *statement, const struct value *source,
                             bool *matches, struct error *err)
{
    const struct bound_write *write = statement->write;
    struct row_writer *rows = statement->rows;
    for (size_t i = 0; i < write->targets.count; i++)
        rows->old_row[write->targets.items[i]] = source[i];
    TRY(row_writer_aim(rows, rows->old_row, err));
    TRY(row_writer_lock(rows, STORE_LOCK_EXCLUSIVE, err));
    /* A row with a TTL may have expired since the view was opened. */
    *matches = statement->source_suffices && write->table->keyspace.schema.ttl == 0 &&
               store_view_is_current(rows->scope->execution->view, write->table->keyspace.space);
    if (*matches)
        return STATUS_OK;
    TRY(row_writer_fetch(rows, err));
    *matches = rows->stored.live && rows->stored.own_write <= statement->start;
    return *matches && row_has_changed(statement, source) ? test_condition(statement, matches, err)
                                                          : STATUS_OK;
}

static enum status change_row(struct write_statement *statement, const struct value *source,
                              bool *written, struct error *err)
{
    TRY(claim_row(statement, source, written, err));
    if (!*written)
        return STATUS_OK;
    return statement->write->kind == WRITE_DELETE ? row_writer_delete(statement->rows, err)
                                                  : update_row(statement, err);
}

static enum status compute_returned(struct write_statement *statement, struct error *err)
{
    for (size_t i = 0; i < statement->write->returning.count; i++)
        TRY(evaluate_row(statement->returning[i], statement->rows->old_row,
                         &statement->returned_row[i], err));
    return STATUS_OK;
}

ALWAYS_INLINE enum status attempt(struct write_statement *statement, const struct value *source,
                                  bool *written, struct error *err)
{
    const struct bound_write *write = statement->write;
    struct row_writer *rows = statement->rows;
    row_writer_start_row(rows);
    if (statement->reads_source)
        memcpy(rows->new_row + write->table->column_count, source,
               write->source->outputs.count * sizeof *source);
    TRY(adds_rows(write) ? add_row(statement, source, written, err)
                         : change_row(statement, source, written, err));
    *written &= !rows->skipped;
    return *written && statement->returned != NULL ? compute_returned(statement, err) : STATUS_OK;
}

enum status write_statement_attempt(struct write_statement *statement, const struct value *source,
                                    bool *written, struct error *err)
{
    return attempt(statement, source, written, err);
}

enum status write_statement_apply(struct write_statement *statement, const struct value *source,
                                  struct error *err)
{
    bool written;
    TRY(attempt(statement, source, &written, err));
    statement->changed += written;
    return written && statement->returned != NULL
               ? row_store_add(statement->returned, statement->returned_row, err)
               : STATUS_OK;
}
