#include "exec/read/key_cursor.h"

#include "base/search.h"
#include "sql/types/calendar.h"

/* Each of them has a call in flight, and so holds a connection. */
#define BEGUN_LANES_MAX 32

static void key_cursor_free(void *object)
{
    struct key_cursor *cursor = object;
    for (uint32_t i = 0; i < cursor->open_lanes; i++)
        key_lane_free(&cursor->lanes[i]);
    buffer_free(&cursor->key);
    arena_free(&cursor->scratch);
}

static enum status open_lanes(struct key_cursor *cursor, uint32_t count, struct error *err)
{
    for (; cursor->open_lanes < count; cursor->open_lanes++) {
        struct key_lane *lane = &cursor->lanes[cursor->open_lanes];
        lane->route = &cursor->route;
        fetch_queue_init(&lane->queue, cursor->execution->store, cursor->wanted_rows);
        TRY(store_reader_open(cursor->execution->store, cursor->keyspace->space, cursor->fields,
                              cursor->field_count, &lane->reader, err));
        if (cursor->includes_deleted)
            store_reader_include_deleted(lane->reader);
        if (!cursor->route.remote)
            continue;
        store_reader_check_by(lane->reader, cursor->index);
        store_reader_want(lane->reader, cursor->wanted_rows);
        store_reader_retain(lane->reader, cursor->retains);
    }
    return STATUS_OK;
}

static bool is_direct(const struct key_cursor *cursor)
{
    return cursor->keys != NULL && cursor->keys->equality_count > 0 &&
           cursor->route.distinct_fields == 0;
}

enum status key_cursor_init(struct key_cursor *cursor, struct arena *arena, struct error *err)
{
    cursor->route.layout = &cursor->keyspace->schema.key;
    cursor->route.remote = store_abilities(cursor->execution->store)->remote;
    cursor->route.limited = cursor->wanted_rows != 0;
    bool merges = cursor->ordered && !is_direct(cursor);
    cursor->lane_count = merges ? MAX(cursor->route.layout->salt_buckets, 1) : 1;
    TRY_NEW(cursor->lanes, arena, cursor->lane_count, err);
    TRY_NEW(cursor->heap, arena, cursor->lane_count, err);
    cursor->current = &cursor->lanes[0];
    TRY(arena_defer(arena, key_cursor_free, cursor, err));
    return open_lanes(cursor, 1, err);
}

static enum status set_time(struct key_cursor *cursor, struct error *err)
{
    struct value instant;
    TRY(operand_value(&cursor->scratch, cursor->as_of, cursor->env, &instant, err));
    if (instant.null)
        return error_at(err, cursor->as_of->position, SQLSTATE_NULL_NOT_ALLOWED,
                        "the time in FOR SYSTEM_TIME AS OF must not be null");
    int64_t time;
    if (__builtin_add_overflow(instant.integer, UNIX_EPOCH_MICROS, &time))
        time = INT64_MAX;
    for (uint32_t i = 0; i < cursor->open_lanes; i++)
        store_reader_as_of(cursor->lanes[i].reader, time);
    return STATUS_OK;
}

static enum status start_direct(struct key_cursor *cursor, struct error *err)
{
    struct buffer *key = &cursor->key;
    TRY(key_filter_prefix(cursor->keys, cursor->route.layout, cursor->env, &cursor->scratch, key,
                          err));
    if (key->size == 0)
        return STATUS_OK;
    if (cursor->keys->equality_count == cursor->keyspace->field_count) {
        cursor->state = CURSOR_POINT;
        return STATUS_OK;
    }
    struct key_range range;
    TRY(key_prefix_range(key, &range, err));
    cursor->state = CURSOR_RANGE;
    return store_seek(cursor->current->reader, cursor->route.view, range, cursor->route.reverse,
                      err);
}

ALWAYS_INLINE struct ranked_lane rank_lane(struct key_lane *lane)
{
    const uint64_t head = key_head(slice_skip(lane->row.key, 1)); /* Only buckets are merged. */
    return (struct ranked_lane){lane->route->reverse ? ~head : head, lane};
}

ALWAYS_INLINE bool comes_first(struct ranked_lane a, struct ranked_lane b)
{
    if (LIKELY(a.head != b.head))
        return a.head < b.head;
    return (key_compare(key_lane_key(a.lane), key_lane_key(b.lane)) < 0) != a.lane->route->reverse;
}

/* Puts `ranked` at `position`, or as far below it as it belongs. */
ALWAYS_INLINE void sift_down(struct key_cursor *cursor, size_t position, struct ranked_lane ranked)
{
    struct ranked_lane *heap = cursor->heap;
    const size_t size = cursor->heap_size;
    for (size_t child; (child = 2 * position + 1) < size; position = child) {
        if (child + 1 < size)
            child += comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], ranked))
            break;
        heap[position] = heap[child];
    }
    heap[position] = ranked;
}

static NO_INLINE enum status fill_heap(struct key_cursor *cursor, struct error *err)
{
    for (uint32_t bucket = 0, begun = 0; bucket < cursor->lane_count; bucket++) {
        struct key_lane *lane = &cursor->lanes[bucket];
        for (; begun < MIN(cursor->lane_count, bucket + BEGUN_LANES_MAX); begun++) {
            key_lane_start(&cursor->lanes[begun], (int)begun);
            if (cursor->route.remote)
                TRY(key_lane_begin(&cursor->lanes[begun], err));
        }
        TRY(key_lane_next(lane, err));
        if (lane->row.found)
            cursor->heap[cursor->heap_size++] = rank_lane(lane);
    }
    for (uint32_t i = cursor->heap_size / 2; i-- > 0;)
        sift_down(cursor, i, cursor->heap[i]);
    return STATUS_OK;
}

enum status key_cursor_merge_next(struct key_cursor *cursor, struct error *err)
{
    if (cursor->heap_size == 0) {
        TRY(fill_heap(cursor, err));
    } else {
        struct key_lane *lane = cursor->heap[0].lane;
        TRY(key_lane_next(lane, err));
        sift_down(cursor, 0, lane->row.found ? rank_lane(lane) : cursor->heap[--cursor->heap_size]);
    }
    if (cursor->heap_size > 0)
        cursor->current = cursor->heap[0].lane;
    else
        cursor->state = CURSOR_DONE;
    return STATUS_OK;
}

static enum status start_lanes(struct key_cursor *cursor, struct error *err)
{
    struct key_evaluation evaluation = {&cursor->scratch, cursor->keyspace, cursor->env,
                                        &cursor->key};
    struct key_stretches *stretches = &cursor->route.stretches;
    TRY(key_filter_stretches(cursor->keys, &evaluation, stretches, err));
    cursor->route.cancel = cursor->env->context->cancel;
    /* Stretches that each lie in one bucket are in order as they are. */
    for (size_t i = 0; cursor->lane_count > 1 && i < stretches->list.count; i++) {
        if (stretches->list.items[i].bucket == BUCKET_ANY) {
            cursor->state = CURSOR_MERGE;
            cursor->heap_size = 0;
            return STATUS_OK;
        }
    }
    key_lane_start(cursor->current, BUCKET_ANY);
    cursor->state = CURSOR_LANE;
    return STATUS_OK;
}

ALWAYS_INLINE enum status prepare_run(struct key_cursor *cursor, struct error *err)
{
    cursor->state = CURSOR_DONE;
    cursor->route.view = cursor->execution->view;
    if (cursor->scratch.blocks != NULL)
        arena_reset(&cursor->scratch);
    if (cursor->open_lanes < cursor->lane_count)
        TRY(open_lanes(cursor, cursor->lane_count, err));
    return STATUS_OK;
}

enum status key_cursor_start(struct key_cursor *cursor, struct error *err)
{
    TRY(prepare_run(cursor, err));
    if (cursor->as_of != NULL)
        TRY(set_time(cursor, err));
    return is_direct(cursor) ? start_direct(cursor, err) : start_lanes(cursor, err);
}

static enum status find_key(struct key_cursor *cursor, struct slice key, struct arena *scratch,
                            struct buffer *room, bool *found, struct error *err)
{
    struct key_stretches stretches = cursor->route.stretches;
    struct key_evaluation evaluation = {scratch, cursor->keyspace, cursor->env, room};
    if (is_direct(cursor))
        TRY(key_filter_stretches(cursor->keys, &evaluation, &stretches, err));
    const struct key_stretch *list = stretches.list.items;
    size_t after =
        LOWER_BOUND(at, 0, stretches.list.count, slice_compare(list[at].range.start, key) <= 0);
    const struct key_stretch *stretch = after > 0 ? &list[after - 1] : NULL;
    *found = stretch != NULL && (stretch->whole ? slice_equal(stretch->range.start, key)
                                                : key_range_contains(stretch->range, key));
    if (*found && stretch->sparse)
        *found =
            key_set_locate(stretches.set, cursor->route.layout, key, false, room) == KEY_MATCHES;
    return buffer_check(room, err);
}

enum status key_cursor_covers(struct key_cursor *cursor, struct slice key, struct arena *scratch,
                              bool *covers, struct error *err)
{
    struct buffer room = {0};
    key = slice_skip(key, cursor->route.layout->salt_buckets != 0);
    enum status status = find_key(cursor, key, scratch, &room, covers, err);
    buffer_free(&room);
    return status;
}

void key_cursor_stop(struct key_cursor *cursor)
{
    cursor->state = CURSOR_DONE;
    for (uint32_t i = 0; i < cursor->open_lanes; i++)
        store_reader_release(cursor->lanes[i].reader);
}

void key_cursor_retain(struct key_cursor *cursor, bool retains)
{
    cursor->retains = retains;
    for (uint32_t i = 0; i < cursor->open_lanes; i++)
        store_reader_retain(cursor->lanes[i].reader, retains);
}

static enum status announce_direct(struct key_cursor *cursor, struct error *err)
{
    struct buffer *key = &cursor->key;
    TRY(key_filter_prefix(cursor->keys, cursor->route.layout, cursor->env, &cursor->scratch, key,
                          err));
    if (key->size == 0)
        return STATUS_OK;
    struct key_range range = {buffer_slice(key)};
    bool whole = cursor->keys->equality_count == cursor->keyspace->field_count;
    if (!whole)
        TRY(key_prefix_range(key, &range, err));
    return store_announce(cursor->current->reader, cursor->route.view, range,
                          lane_visit(&cursor->route, whole), err);
}

enum status key_cursor_announce(struct key_cursor *cursor, struct error *err)
{
    TRY(prepare_run(cursor, err));
    if (is_direct(cursor))
        return announce_direct(cursor, err);
    TRY(start_lanes(cursor, err));
    bool merges = cursor->state == CURSOR_MERGE;
    cursor->state = CURSOR_DONE;
    for (uint32_t bucket = 0; merges && bucket < cursor->lane_count; bucket++) {
        key_lane_start(&cursor->lanes[bucket], (int)bucket);
        TRY(key_lane_announce(&cursor->lanes[bucket], err));
    }
    return merges ? STATUS_OK : key_lane_announce(cursor->current, err);
}

void reader_add_counters(const struct store_reader *reader, struct store_read_counters *sum)
{
    struct store_read_counters counters = store_reader_counters(reader);
    sum->rows += counters.rows;
    sum->pages_read += counters.pages_read;
    sum->pages_skipped += counters.pages_skipped;
    sum->bytes += counters.bytes;
}

void key_cursor_add_counters(const struct key_cursor *cursor, struct store_read_counters *sum)
{
    for (uint32_t i = 0; i < cursor->open_lanes; i++)
        reader_add_counters(cursor->lanes[i].reader, sum);
}
