#include "exec/fragment/shipped_scan.h"

#include "exec/fragment/codec.h"
#include "exec/fragment/page.h"
#include "exec/fragment/stream.h"
#include "exec/query/stages/stages.h"
#include "exec/read/index_check.h"
#include "planner/ranges/key_filter.h"

struct shipped_scan {
    struct stage base;
    const struct fragment *fragment;
    bool merges;
    struct push_request request;
    struct stream_merge merge; /* Without `merges`, just one stream. */
    struct value *row;
    struct arena run_arena;
    struct buffer encoded;
    /* Stages that give the same rows by an ordinary scan, for a run that cannot be shipped. */
    struct stage *stand_in;
    bool stands_in;
};

static void count_client_pages(struct stage *stage, uint64_t pages)
{
    if (stage->counters != NULL)
        __atomic_fetch_add(&stage->counters->client_pages, pages, __ATOMIC_RELAXED);
}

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
    count_client_pages(&scan->base, 1);
    return stage_start(scan->stand_in, err);
}

/* A settled part such as 1 / $1 must fail the query only if some row needs it. */
static bool may_be_spared(const struct error *err)
{
    static const char *const of_surroundings[] = {"08", "40", "53", "57", "58"};
    for (size_t i = 0; i < COUNT_OF(of_surroundings); i++)
        if (strncmp(err->sqlstate, of_surroundings[i], 2) == 0)
            return false;
    return true;
}

/* Each range lies in one bucket, unless it is the only one and has all keys. */
static enum status open_buckets(struct shipped_scan *scan, struct store_view *view,
                                struct error *err)
{
    const struct key_range *next = scan->request.ranges, *end = next + scan->request.range_count;
    const bool all = next->start.size == 0;
    struct push_request request = scan->request;
    if (request.wanted_rows == 0)
        request.wanted_rows = VECTOR_SIZE; /* All buckets' first pages are held at once. */
    for (uint32_t bucket = 0; bucket < scan->merge.count; bucket++) {
        request.ranges = next;
        while (!all && next < end && (uint8_t)next->start.data[0] == bucket)
            next++;
        request.range_count = all ? 1 : (size_t)(next - request.ranges);
        if (all) {
            const uint8_t bounds[] = {(uint8_t)bucket, (uint8_t)(bucket + 1)};
            const char *kept;
            TRY_ALLOC(kept = arena_copy(&scan->run_arena, bounds, sizeof bounds), err);
            const struct key_range range = {{kept, 1}, {kept + 1, bucket < UINT8_MAX}};
            TRY_ALLOC(request.ranges = arena_copy(&scan->run_arena, &range, sizeof range), err);
        }
        if (request.range_count > 0)
            TRY(store_push_open(view, &request, &scan->merge.streams[bucket].push, err));
    }
    return STATUS_OK;
}

static enum status shipped_scan_start(struct stage *stage, struct error *err)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    const struct fragment *fragment = scan->fragment;
    struct push_request *request = &scan->request;
    struct fragment_sending sending = {&stage->scope->env, &scan->run_arena, .keyed = scan->merges};
    TRY(access_ranges(&scan->run_arena, &fragment->access, sending.env, &request->ranges,
                      &request->range_count, err));
    if (request->range_count == 0)
        return STATUS_OK;
    buffer_clear(&scan->encoded);
    if (fragment_encode(&scan->encoded, fragment, &sending, err) != STATUS_OK)
        return may_be_spared(err) ? start_stand_in(scan, err) : STATUS_ERROR;
    if (scan->encoded.size > FRAGMENT_SIZE_MAX)
        return start_stand_in(scan, err);
    request->fragment = buffer_slice(&scan->encoded);
    request->wanted_rows = fragment->order.count > 0 ? 0
                           : sending.limit != 0      ? sending.limit
                                                     : fragment->access.wanted_rows;
    struct store_view *view = stage->scope->run->execution->view;
    return scan->merges ? open_buckets(scan, view, err)
                        : store_push_open(view, request, &scan->merge.streams->push, err);
}

static enum status shipped_scan_next_batch(struct stage *stage, struct batch *batch,
                                           struct error *err)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    if (scan->stands_in)
        return stage_next_batch(scan->stand_in, batch, err);
    return page_stream_next(scan->merge.streams, stage->scope->env.context->cancel, batch, err);
}

static enum status shipped_scan_next_row(struct stage *stage, const struct value **row,
                                         struct error *err)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    const struct page_stream *next;
    if (scan->stands_in)
        return stage_next_row(scan->stand_in, row, err);
    TRY(stream_merge_next(&scan->merge, stage->scope->env.context->cancel, &next, err));
    if (next != NULL)
        vectors_get_row(next->batch.columns, stage->width, next->position, scan->row);
    *row = next != NULL ? scan->row : NULL;
    return STATUS_OK;
}

static void shipped_scan_stop(struct stage *stage)
{
    struct shipped_scan *scan = (struct shipped_scan *)stage;
    for (uint32_t i = 0; i < scan->merge.count; i++) {
        struct page_stream *stream = &scan->merge.streams[i];
        if (stream->push != NULL && stage->counters != NULL)
            stage_count_reads(stage, store_push_counters(stream->push),
                              &(struct store_read_counters){0});
        count_client_pages(stage, stream->client_pages);
        store_push_free(stream->push);
        *stream = (struct page_stream){.decoder = stream->decoder};
    }
    stage_stop(scan->stand_in);
    scan->stands_in = scan->merge.begun = false;
    arena_reset(&scan->run_arena);
}

static void free_scan(void *object)
{
    struct shipped_scan *scan = object;
    arena_free(&scan->run_arena);
    buffer_free(&scan->encoded);
}

static enum status prepare_request(struct shipped_scan *scan, struct error *err)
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
    return index_check_source(scope->arena, scope->run->execution, access->table, access->keyspace,
                              &scan->request.index, err);
}

static enum status prepare_streams(struct shipped_scan *scan, struct error *err)
{
    struct stage *stage = &scan->base;
    struct stream_merge *merge = &scan->merge;
    struct arena *arena = stage->scope->arena;
    struct type *types;
    TRY(fragment_shape(arena, scan->fragment, &stage->types, &stage->width, err));
    TRY_NEW(types, arena, stage->width + 1, err);
    memcpy(types, stage->types, stage->width * sizeof *types);
    types[stage->width] = TYPE(BYTEA);
    merge->count = scan->merges ? scan->fragment->access.keyspace->schema.key.salt_buckets : 1;
    merge->reverse = scan->request.reverse;
    TRY_NEW(scan->row, arena, stage->width, err);
    TRY_NEW(merge->queue, arena, merge->count, err);
    TRY_NEW(merge->streams, arena, merge->count, err);
    for (uint32_t i = 0; i < merge->count; i++)
        merge->streams[i].decoder = (struct row_decoder){types, stage->width + scan->merges, arena};
    return STATUS_OK;
}

enum status shipped_scan_create(struct scope *scope, const struct placement *placement,
                                struct stage **stage, struct error *err)
{
    static const struct stage_methods whole = {.start = shipped_scan_start,
                                               .next_batch = shipped_scan_next_batch,
                                               .stop = shipped_scan_stop};
    static const struct stage_methods merged = {
        .start = shipped_scan_start, .next_row = shipped_scan_next_row, .stop = shipped_scan_stop};
    struct shipped_scan *scan;
    TRY_NEW_STAGE(scan, placement->merges ? &merged : &whole, scope, NULL, err);
    TRY(arena_defer(scope->arena, free_scan, scan, err));
    scan->fragment = placement->shipped;
    scan->merges = placement->merges;
    *stage = &scan->base;
    TRY(prepare_request(scan, err));
    return prepare_streams(scan, err);
}
