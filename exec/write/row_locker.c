#include "exec/write/row_locker.h"

#include "index/entry.h"
#include "index/fetcher.h"

struct row_locker {
    const struct plan_node *node;
    struct table_site site;
    struct column_set columns; /* The table's that the node's rows have. */
    struct key_coder *key_coder;
    struct fetcher *fetcher;
    struct evaluator *recheck;
    struct value *table_row;
    struct value *result;
    struct arena scratch;
};

static void free_scratch(void *arena)
{
    arena_free(arena);
}

enum status row_locker_create(struct arena *arena, const struct plan_node *node,
                              const struct execution *execution, struct eval_env *env,
                              struct row_locker **locker, struct error *err)
{
    const struct table *table = node->lock.table;
    struct row_locker *made;
    TRY_NEW(made, arena, 1, err);
    TRY(arena_defer(arena, free_scratch, &made->scratch, err));
    made->node = node;
    made->site = (struct table_site){execution->store, execution->session, table, env, arena};
    TRY(column_set_init(&made->columns, table, arena, err));
    for (uint32_t i = 0; i < table->column_count; i++)
        if (node->lock.positions[i] >= 0)
            column_set_add(&made->columns, i);
    TRY(key_coder_create(arena, &table->keyspace, env, &made->key_coder, err));
    TRY(fetcher_create(&made->site, &made->columns, &made->fetcher, err));
    if (node->lock.recheck != NULL)
        TRY(evaluator_create(arena, node->lock.recheck, env, &made->recheck, err));
    TRY_NEW(made->table_row, arena, table->column_count, err);
    TRY_NEW(made->result, arena, node->input->width, err);
    *locker = made;
    return STATUS_OK;
}

static enum status take_lock(const struct row_locker *locker, struct slice key, bool *granted,
                             struct error *err)
{
    struct row_lock mode = locker->node->lock.mode;
    const struct table *table = locker->site.table;
    *granted = true;
    TRY(store_lock_row(locker->site.session, table->keyspace.space, key,
                       mode.strength == ROW_LOCK_SHARE ? STORE_LOCK_SHARED : STORE_LOCK_EXCLUSIVE,
                       mode.wait == ROW_LOCK_WAIT ? NULL : granted, err));
    if (!*granted && mode.wait == ROW_LOCK_NOWAIT)
        return error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE,
                         "could not obtain lock on row in relation \"%s\"", table->name);
    return STATUS_OK;
}

/* Puts the fetched values in the result, and says whether any differs. */
static bool refresh_result(struct row_locker *locker)
{
    bool changed = false;
    for (uint32_t i = 0; i < locker->columns.count; i++) {
        uint32_t position = locker->columns.items[i];
        struct value *value = &locker->result[locker->node->lock.positions[position]];
        changed |= !value_identical(type_kind(locker->site.table->columns[position].type), value,
                                    &locker->table_row[position]);
        *value = locker->table_row[position];
    }
    return changed;
}

enum status row_locker_lock(struct row_locker *locker, const struct value *row,
                            const struct value **locked, struct error *err)
{
    const struct keyspace *keyspace = &locker->site.table->keyspace;
    arena_reset(&locker->scratch);
    *locked = row;
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        uint32_t position = keyspace->fields[i].value.expr->index;
        locker->table_row[position] = row[locker->node->lock.positions[position]];
        if (locker->table_row[position].null) /* An outer join found no row. */
            return STATUS_OK;
    }
    *locked = NULL;
    struct slice key;
    bool granted;
    TRY(key_coder_encode(locker->key_coder, locker->table_row, &locker->scratch, &key, err));
    TRY(take_lock(locker, key, &granted, err));
    if (!granted)
        return STATUS_OK;

    struct fetched fetched;
    enum status status =
        fetcher_get(locker->fetcher, NULL, key, &locker->scratch, locker->table_row, &fetched, err);
    fetcher_release(locker->fetcher);
    if (status != STATUS_OK || !fetched.live)
        return status;
    memcpy(locker->result, row, locker->node->input->width * sizeof *row);
    struct value matches = value_integer(true);
    if (refresh_result(locker) && locker->recheck != NULL)
        TRY(evaluate_row(locker->recheck, locker->result, &matches, err));
    if (!matches.null && matches.integer)
        *locked = locker->result;
    return STATUS_OK;
}
