#include "exec/fragment/shipped_scan.h"

#include "exec/fragment/codec.h"
#include "exec/fragment/page.h"
#include "exec/fragment/rows.h"
#include "exec/query/stages/stages.h"
#include "index/source.h"
#include "planner/ranges/key_filter.h"

struct shipped_scan {
    struct stage base;
    const struct fragment *fragment;
    struct push_request request;
    struct row_decoder decoder;
    struct arena run_arena;
    struct buffer encoded;
    struct store_push *push; /* NULL if no key can match. */
    struct slice page;
    /* Stages that give the same rows by an ordinary scan, for a run that cannot be shipped. */
    struct stage *stand_in;
    bool stands_in;
};

static enum status start_stand_in(struct shipped_scan *scan, struct error *err)
{
    if (scan->stand_in == NULL) {
        struct stage *stage;
        TRY(scan_create(scan->base.scope, scan->fragment, &stage, err));
        if (scan->fragment->aggregation != NULL)
            TRY(aggregate_stage_add(&stage, scan->fragment->aggregation, err));
        for (struct stage *part = stage; part != NULL; part = part->input)
            part->counters = scan->base.counters;
        scan->stand_in = stage;
    }
    scan->stands_in = true;
    if (scan->base.counters != NULL)
        __atomic_fetch_add(&scan->base.counters->client_pages, 1, __ATOMIC_RELAXED);
    return stage_start(scan->stand_in, err);
}

/* A settled part such as 1 / $1 must fail the query only if some row needs it. */
static bool may_be_spared(const struct error *err)
{
    return err->sqlstate[0] == '2' || err->sqlstate[0] == '4';
}

static enum status shipped_scan_start(struct stage *stage, struct error *err)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    const struct fragment *fragment = scan->fragment;
    struct push_request *request = &scan->request;
    struct eval_env *env = &stage->scope->env;
    uint64_t limit;
    TRY(access_ranges(&scan->run_arena, &fragment->access, env, &request->ranges,
                      &request->range_count, err));
    if (request->range_count == 0)
        return STATUS_OK;
    TRY(fragment_limit(fragment, env, &scan->run_arena, &limit, err));
    buffer_clear(&scan->encoded);
    if (fragment_encode(&scan->encoded, fragment, limit, env, &scan->run_arena, err) != STATUS_OK)
        return may_be_spared(err) ? start_stand_in(scan, err) : STATUS_ERROR;
    if (scan->encoded.size > FRAGMENT_SIZE_MAX)
        return start_stand_in(scan, err);
    request->fragment = buffer_slice(&scan->encoded);
    request->wanted_rows = fragment->order.count > 0 ? 0
                           : limit != 0              ? limit
                                                     : fragment->access.wanted_rows;
    return store_push_open(stage->scope->run->execution->view, request, &scan->push, err);
}

static enum status shipped_scan_next_batch(struct stage *stage, struct batch *batch,
                                           struct error *err)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    if (scan->stands_in)
        return stage_next_batch(scan->stand_in, batch, err);
    *batch = (struct batch){0};
    while (scan->page.size == 0) {
        struct push_page page = {0};
        TRY(scope_check_cancel(stage->scope, err));
        if (scan->push != NULL)
            TRY(store_push_next(scan->push, &page, err));
        if (!page.found)
            return STATUS_OK;
        if (page.by_client && stage->counters != NULL)
            __atomic_fetch_add(&stage->counters->client_pages, 1, __ATOMIC_RELAXED);
        scan->page = page.bytes;
    }
    return rows_decode(&scan->decoder, &scan->page, batch, err);
}

static void shipped_scan_stop(struct stage *stage)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    if (scan->push != NULL && stage->counters != NULL)
        stage_count_reads(stage, store_push_counters(scan->push), &(struct store_read_counters){0});
    store_push_free(scan->push);
    stage_stop(scan->stand_in);
    scan->push = NULL;
    scan->stands_in = false;
    scan->page.size = 0;
    arena_reset(&scan->run_arena);
}

static void free_scan(void *object)
{
    struct shipped_scan *scan = object;
    arena_free(&scan->run_arena);
    buffer_free(&scan->encoded);
}

static enum status prepare_request(struct shipped_scan *scan, const struct index *index,
                                   struct error *err)
{
    const struct scope *scope = scan->base.scope;
    const struct access *access = &scan->fragment->access;
    enum value_kind *kinds;
    TRY_NEW(kinds, scope->arena, access->column_count, err);
    for (uint32_t i = 0; i < access->column_count; i++)
        kinds[i] = type_kind(access->table->columns[access->columns[i]].type);
    scan->request = (struct push_request){.space = access->keyspace->space,
                                          .fields = access->fields,
                                          .field_count = access->column_count,
                                          .kinds = kinds,
                                          .run = fragment_run_page,
                                          .ordered = access->ordered,
                                          .reverse = access->ordered && access->reverse};
    if (index == NULL || !store_abilities(scope->run->execution->store)->remote)
        return STATUS_OK;
    return index_source_create(scope->arena, access->table, index, scope->run->execution->context,
                               &scan->request.index, err);
}

enum status shipped_scan_create(struct scope *scope, const struct placement *placement,
                                struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {.start = shipped_scan_start,
                                                 .next_batch = shipped_scan_next_batch,
                                                 .stop = shipped_scan_stop};
    struct shipped_scan *scan;
    TRY_NEW_STAGE(scan, &methods, scope, NULL, err);
    TRY(arena_defer(scope->arena, free_scan, scan, err));
    scan->fragment = placement->shipped;
    TRY(fragment_shape(scope->arena, scan->fragment, &scan->base.types, &scan->base.width, err));
    scan->decoder = (struct row_decoder){scan->base.types, scan->base.width, scope->arena};
    *stage = &scan->base;
    return prepare_request(scan, placement->index, err);
}
