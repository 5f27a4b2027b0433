#include "exec/write/validate.h"

#include "exec/write/foreign/link.h"
#include "exec/write/round.h"
#include "index/table_scan.h"

/* One pass over a table, on the session's thread. */
struct pass {
    struct eval_env env;
    struct write_scope scope;
    struct table_site site;
    struct column_set columns;
    struct value *row;
    struct evaluator *expiry; /* NULL unless rows expire by a condition. */
    uint16_t *live_rows;

    /* Each kind of pass uses some of these. */
    const struct check *check;
    struct evaluator *condition;
    struct foreign_link *link;
    struct row_writer *writer;
    struct write_rounds *rounds; /* NULL if the store has transactions. */
    struct value *key;           /* A row's values of the table's key. */
    uint32_t key_count;          /* Those are the first of `columns`. */
    struct arena scratch;
};

typedef enum status batch_visitor(void *pass, unsigned worker, const struct batch *batch,
                                  struct error *err);
/* Sets the pass's columns and whatever its visitor needs. */
typedef enum status pass_setup(struct pass *pass, const void *subject, struct error *err);

static enum status scan_table(struct pass *pass, pass_setup *set_up, const void *subject,
                              batch_visitor *visit, struct error *err)
{
    const struct table *table = pass->site.table;
    TRY(column_set_init(&pass->columns, table, pass->site.arena, err));
    TRY_NEW(pass->row, pass->site.arena, table->column_count, err);
    TRY(set_up(pass, subject, err));
    struct table_scan scan = {NULL,  NULL, pass->env.context->cancel, table, &pass->columns, 1,
                              visit, pass};
    TRY(table_site_open_view(&pass->site, &scan.view, err));
    TRY(table_scan_run(&scan, err));
    uint64_t written;
    return pass->rounds != NULL ? write_rounds_finish(pass->rounds, &written, err) : STATUS_OK;
}

static enum status run_pass(const struct execution *execution, const struct table *table,
                            pass_setup *set_up, const void *subject, batch_visitor *visit,
                            struct error *err)
{
    struct pass pass = {{execution->context}, {execution, &pass.env}};
    pass.site = (struct table_site){execution->store, execution->session, table, &pass.env,
                                    &pass.scope.arena};
    enum status status = scan_table(&pass, set_up, subject, visit, err);
    if (pass.link != NULL)
        link_release(pass.link);
    write_scope_clear(&pass.scope);
    write_rounds_free(pass.rounds);
    arena_free(&pass.scratch);
    return status;
}

/* Rows that have expired by a condition are absent, and so break no constraint. */
static enum status watch_expiry(struct pass *pass, struct error *err)
{
    const struct expr *expiry = pass->site.table->expiry.expr;
    if (expiry == NULL)
        return STATUS_OK;
    column_set_add_inputs(&pass->columns, expiry);
    TRY_NEW(pass->live_rows, pass->site.arena, VECTOR_SIZE, err);
    return evaluator_create(pass->site.arena, expiry, &pass->env, &pass->expiry, err);
}

static enum status select_live(struct pass *pass, const struct batch *batch, struct batch *live,
                               struct error *err)
{
    *live = *batch;
    if (pass->expiry == NULL)
        return STATUS_OK;
    struct vector expired;
    TRY(evaluate_batch(pass->expiry, batch, &expired, err));
    live->selection = (struct selection){pass->live_rows};
    FOR_EACH_SELECTED(batch->selection, row, {
        struct value value = vector_get(&expired, row);
        if (value.null || !value.integer)
            pass->live_rows[live->selection.count++] = (uint16_t)row;
    });
    return STATUS_OK;
}

static enum status set_up_not_null(struct pass *pass, const void *position, struct error *err)
{
    column_set_add(&pass->columns, *(const uint32_t *)position);
    return watch_expiry(pass, err);
}

static enum status visit_not_null(void *context, unsigned worker, const struct batch *batch,
                                  struct error *err)
{
    (void)worker;
    struct pass *pass = context;
    uint32_t position = pass->columns.items[0];
    struct batch live;
    TRY(select_live(pass, batch, &live, err));
    if (vector_has_null(&live.columns[position], live.selection))
        return error_set(err, SQLSTATE_NOT_NULL_VIOLATION,
                         "column \"%s\" of relation \"%s\" contains null values",
                         pass->site.table->columns[position].name, pass->site.table->name);
    return STATUS_OK;
}

enum status validate_not_null(const struct execution *execution, const struct table *table,
                              uint32_t position, struct error *err)
{
    return run_pass(execution, table, set_up_not_null, &position, visit_not_null, err);
}

static enum status set_up_check(struct pass *pass, const void *check, struct error *err)
{
    pass->check = check;
    const struct expr *condition = pass->check->condition.expr;
    column_set_add_inputs(&pass->columns, condition);
    TRY(evaluator_create(pass->site.arena, condition, &pass->env, &pass->condition, err));
    return watch_expiry(pass, err);
}

static enum status visit_check(void *context, unsigned worker, const struct batch *batch,
                               struct error *err)
{
    (void)worker;
    struct pass *pass = context;
    struct batch live;
    bool holds;
    TRY(select_live(pass, batch, &live, err));
    TRY(check_holds(pass->condition, &live, &holds, err));
    return holds ? STATUS_OK
                 : error_set(err, SQLSTATE_CHECK_VIOLATION,
                             "check constraint \"%s\" of relation \"%s\" is violated by some row",
                             pass->check->name, pass->site.table->name);
}

enum status validate_check(const struct execution *execution, const struct table *table,
                           const struct check *check, struct error *err)
{
    return run_pass(execution, table, set_up_check, check, visit_check, err);
}

static enum status set_up_foreign_key(struct pass *pass, const void *key, struct error *err)
{
    TRY(link_create(pass->scope.execution, &pass->env, pass->site.arena, pass->site.table, key,
                    &pass->link, err));
    column_set_add_list(&pass->columns, pass->link->child.positions, pass->link->key->count);
    return watch_expiry(pass, err);
}

static enum status visit_foreign_key(void *context, unsigned worker, const struct batch *batch,
                                     struct error *err)
{
    (void)worker;
    struct pass *pass = context;
    struct foreign_link *link = pass->link;
    struct batch live;
    TRY(select_live(pass, batch, &live, err));
    for (uint32_t i = 0; i < live.selection.count; i++) {
        struct value values[LIMIT_KEY_COLUMNS];
        bool found;
        table_scan_get_row(&live, &pass->columns, selection_row(live.selection, i), pass->row);
        if (!link_get_values(link, &link->child, pass->row, values))
            continue;
        arena_reset(&pass->scratch);
        TRY(link_aim_at_parent(link, values, &pass->scratch, &found, err));
        if (found)
            TRY(link_find_parent(link, &pass->scratch, &found, err));
        if (!found)
            return link_fail_orphan(link, values, err);
    }
    return STATUS_OK;
}

enum status validate_foreign_key(const struct execution *execution, const struct table *table,
                                 const struct foreign_key *key, struct error *err)
{
    return run_pass(execution, table, set_up_foreign_key, key, visit_foreign_key, err);
}

static enum status make_purger(void *context, const struct table *table, struct row_writer **writer,
                               struct error *err)
{
    struct pass *pass = context;
    struct write_intent intent = {table, .deletes = true, .unwatched = true};
    TRY(row_writer_create(&pass->scope, &intent, &pass->writer, err));
    *writer = pass->writer;
    return STATUS_OK;
}

static enum status purge_row(void *context, const struct value *key, bool *written,
                             const struct value **result, struct error *err)
{
    (void)result;
    struct pass *pass = context;
    struct row_writer *writer = pass->writer;
    bool granted;
    for (uint32_t i = 0; i < pass->key_count; i++)
        pass->row[pass->columns.items[i]] = key[i];
    row_writer_start_row(writer);
    TRY(row_writer_aim(writer, pass->row, err));
    TRY(store_lock_row(pass->site.session, pass->site.table->keyspace.space, writer->key,
                       STORE_LOCK_EXCLUSIVE, &granted, err));
    if (granted)
        TRY(row_writer_fetch(writer, err));
    *written = writer->stored.stored && !writer->stored.live;
    return *written ? row_writer_delete(writer, err) : STATUS_OK;
}

static enum status start_purge_rounds(struct pass *pass, struct error *err)
{
    struct type *types;
    TRY_NEW(types, pass->site.arena, pass->key_count, err);
    for (uint32_t i = 0; i < pass->key_count; i++)
        types[i] = pass->site.table->columns[pass->columns.items[i]].type;
    struct round_client client = {ROUND_FINDS_OLD,        types,           pass->key_count,
                                  pass->columns.items,    pass->key_count, .apply = purge_row,
                                  .rebuild = make_purger, .context = pass};
    TRY(write_rounds_create(&pass->rounds, err));
    return write_rounds_start(pass->rounds, pass->writer, &client, err);
}

static enum status set_up_purge(struct pass *pass, const void *subject, struct error *err)
{
    (void)subject;
    column_set_add_key(&pass->columns, &pass->site.table->keyspace);
    pass->key_count = pass->columns.count;
    TRY_NEW(pass->key, pass->site.arena, pass->key_count, err);
    TRY(make_purger(pass, pass->site.table, &pass->writer, err));
    if (write_needs_rounds(pass->scope.execution))
        TRY(start_purge_rounds(pass, err));
    return watch_expiry(pass, err);
}

static enum status visit_purge(void *context, unsigned worker, const struct batch *batch,
                               struct error *err)
{
    (void)worker;
    struct pass *pass = context;
    struct selection expired;
    TRY(evaluate_filter(pass->expiry, batch, &expired, err));
    for (uint32_t i = 0; i < expired.count; i++) {
        bool written;
        for (uint32_t k = 0; k < pass->key_count; k++)
            pass->key[k] =
                vector_get(&batch->columns[pass->columns.items[k]], selection_row(expired, i));
        TRY(pass->rounds != NULL ? write_rounds_add(pass->rounds, pass->key, NULL, 0, err)
                                 : purge_row(pass, pass->key, &written, NULL, err));
    }
    return STATUS_OK;
}

enum status table_purge_expired(const struct execution *execution, const struct table *table,
                                struct error *err)
{
    return table->expiry.expr != NULL
               ? run_pass(execution, table, set_up_purge, NULL, visit_purge, err)
               : STATUS_OK;
}
