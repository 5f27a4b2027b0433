#include "exec/write/erase.h"

#include "base/unused.h"
#include "planner/ranges/key_filter.h"

/* Each range may leave a region with more references to its runs. */
#define RANGES_PER_BUCKET_MAX 4

static bool suits(const struct write_statement *statement, const struct plan_node *source)
{
    const struct bound_write *write = statement->write;
    const struct row_writer *rows = statement->rows;
    if (write->kind != WRITE_DELETE || source->kind != PLAN_SCAN ||
        source->rows < (double)rows->scope->execution->eager_rows)
        return false;
    const struct fragment *scan = &source->scan;
    const bool by_own_key = scan->access.keyspace->space == write->table->keyspace.space &&
                            !scan->access.by_row && rows->indexes.count == 0;
    return write->returning.count == 0 && rows->observer == NULL && rows->foreign == NULL &&
           scan->access.table->id == write->table->id && scan->filter == NULL &&
           scan->limit == NULL && scan->aggregation == NULL && scan->placement == NULL &&
           (by_own_key || (write->recheck == NULL && scan->access.keys == NULL));
}

/* The source's rows are the newest only if nothing was committed before the table was claimed. */
static enum status erase_spaces(struct write_statement *statement, const struct key_range *ranges,
                                size_t range_count, bool *done, struct error *err)
{
    const struct row_writer *rows = statement->rows;
    struct store_session *session = rows->site.session;
    const uint32_t space = statement->write->table->keyspace.space;
    TRY(store_try_claim(session, space, done, err));
    *done = *done && store_view_is_current(rows->scope->execution->view, space);
    if (*done)
        TRY(store_erase(session, space, ranges, range_count, done, err));
    for (uint32_t i = 0; *done && i < rows->indexes.count; i++)
        TRY(store_erase(session, rows->indexes.indexes[i].index->keyspace.space,
                        &(struct key_range){0}, 1, done, err));
    return STATUS_OK;
}

static enum status erase_keys(struct write_statement *statement, const struct access *access,
                              struct eval_env *env, struct arena *arena, bool *done,
                              struct error *err)
{
    const struct key_range everything = {0}, *ranges = &everything;
    const size_t buckets = MAX(access->keyspace->schema.key.salt_buckets, 1);
    size_t count = 1;
    if (access->keys != NULL)
        TRY(access_ranges(arena, access, env, &ranges, &count, err));
    if (count == 0 || count > buckets * RANGES_PER_BUCKET_MAX)
        return STATUS_OK;
    struct store_session *session = statement->rows->site.session;
    const uint64_t before = store_savepoint(session);
    TRY(erase_spaces(statement, ranges, count, done, err));
    if (!*done)
        store_rollback_to(session, before);
    return STATUS_OK;
}

static enum status count_rows(void *count, unsigned worker UNUSED, const struct batch *batch,
                              struct error *err UNUSED)
{
    *(_Atomic uint64_t *)count += batch->selection.count;
    return STATUS_OK;
}

enum status erase_try(struct write_statement *statement, const struct plan_node *source,
                      struct runner *runner, bool *done, struct error *err)
{
    *done = false;
    if (!suits(statement, source))
        return STATUS_OK;
    struct arena arena = {0};
    const enum status status =
        erase_keys(statement, &source->scan.access, runner_env(runner), &arena, done, err);
    arena_free(&arena);
    if (status != STATUS_OK || !*done)
        return status;
    /* The runner's view still has the rows. */
    _Atomic uint64_t count = 0;
    TRY(runner_drain(runner, pool_threads(statement->rows->scope->execution->pool), count_rows,
                     &count, err));
    statement->changed = count;
    return STATUS_OK;
}
