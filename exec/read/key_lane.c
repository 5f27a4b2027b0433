#include "exec/read/key_lane.h"

/* A seek costs about as much as this many steps. */
#define PATIENCE_MAX 8
/* Ranges are announced in batches that grow. */
#define ANNOUNCED_FIRST 64
#define ANNOUNCED_FIRST_LIMITED 4
#define ANNOUNCED_MAX 256

void key_lane_free(struct key_lane *lane)
{
    store_reader_free(lane->reader);
    buffer_free(&lane->target);
    buffer_free(&lane->salted);
    fetch_queue_free(&lane->queue);
}

void key_lane_start(struct key_lane *lane, int bucket)
{
    lane->own_bucket = bucket;
    lane->started = 0;
    lane->stretch = NULL;
    lane->reading = false;
    lane->patience = PATIENCE_MAX;
    lane->announced = 0;
    lane->announced_limit = lane->route->limited ? ANNOUNCED_FIRST_LIMITED : ANNOUNCED_FIRST;
    fetch_queue_start(&lane->queue);
}

/* Moves to the next stretch, or to the same one in the next bucket. False at the end. */
static bool advance_stretch(struct key_lane *lane)
{
    const struct lane_route *route = lane->route;
    if (lane->stretch != NULL && lane->stretch->bucket == BUCKET_ANY &&
        lane->own_bucket == BUCKET_ANY && ++lane->bucket < (int)route->layout->salt_buckets)
        return true;
    size_t count = route->stretches.list.count;
    while (lane->started < count) {
        size_t position = route->reverse ? count - ++lane->started : lane->started++;
        lane->stretch = &route->stretches.list.items[position];
        int bucket = lane->stretch->bucket;
        lane->bucket = MAX(MAX(bucket, lane->own_bucket), 0);
        if (bucket == BUCKET_ANY || lane->own_bucket == BUCKET_ANY || bucket == lane->own_bucket)
            return true;
    }
    lane->stretch = NULL;
    return false;
}

static enum status add_salt(struct key_lane *lane, int bucket, struct key_range *range,
                            struct error *err)
{
    if (lane->route->layout->salt_buckets == 0)
        return STATUS_OK;
    return key_range_in_bucket(*range, bucket, &lane->salted, range, err);
}

static enum status seek(struct key_lane *lane, struct key_range range, struct error *err)
{
    lane->skipping = false;
    lane->reading = !key_range_is_empty(range);
    if (!lane->reading)
        return STATUS_OK;
    TRY(add_salt(lane, lane->bucket, &range, err));
    return store_seek(lane->reader, lane->route->view, range, lane->route->reverse, err);
}

static bool is_short_of_target(const struct key_lane *lane)
{
    bool below = slice_compare(key_lane_key(lane), buffer_slice(&lane->target)) < 0;
    return below != lane->route->reverse;
}

/* Reads the stretch's next row that is not short of the target. */
static enum status step(struct key_lane *lane, struct error *err)
{
    for (uint32_t steps = 0; lane->skipping && steps < lane->patience; steps++) {
        TRY(store_next(lane->reader, &lane->row, err));
        if (!lane->row.found || !is_short_of_target(lane)) {
            lane->skipping = false;
            lane->patience = PATIENCE_MAX;
            return STATUS_OK;
        }
    }
    if (lane->skipping) {
        struct key_range rest = lane->stretch->range;
        *(lane->route->reverse ? &rest.end : &rest.start) = buffer_slice(&lane->target);
        lane->patience = MAX(lane->patience - 1, 1);
        lane->row.found = false;
        TRY(seek(lane, rest, err));
    }
    return lane->reading ? store_next(lane->reader, &lane->row, err) : STATUS_OK;
}

/* Sets the target past the rows that share the current one's distinct fields. */
static enum status skip_duplicates(struct key_lane *lane, struct error *err)
{
    const struct lane_route *route = lane->route;
    struct slice key = key_lane_key(lane);
    struct reader parts = {key};
    for (uint32_t i = 0; i < route->distinct_fields; i++)
        key_skip(&parts, layout_fields(route->layout)[i]);
    buffer_clear(&lane->target);
    buffer_append(&lane->target, slice_make(key.data, key.size - parts.rest.size));
    TRY(buffer_check(&lane->target, err));
    if (!route->reverse)
        key_successor(&lane->target, 0);
    lane->reading = lane->skipping = lane->target.size > 0;
    return STATUS_OK;
}

/* Leaves `lane->row` found only if the next row that it reads matches. */
static enum status read_stretch(struct key_lane *lane, struct error *err)
{
    const struct lane_route *route = lane->route;
    TRY(step(lane, err));
    lane->reading = lane->row.found;
    if (lane->row.found && lane->stretch->sparse) {
        enum key_verdict verdict = key_set_locate(
            route->stretches.set, route->layout, key_lane_key(lane), route->reverse, &lane->target);
        TRY(buffer_check(&lane->target, err));
        lane->row.found = verdict == KEY_MATCHES;
        lane->skipping = verdict == KEY_SKIP && !route->unordered;
        lane->reading = verdict != KEY_PAST || route->unordered;
    }
    return lane->row.found && route->distinct_fields > 0 ? skip_duplicates(lane, err) : STATUS_OK;
}

/* A copy that can be advanced, to see what comes. */
static struct key_lane look_ahead(const struct key_lane *lane)
{
    return (struct key_lane){.route = lane->route,
                             .own_bucket = lane->own_bucket,
                             .bucket = lane->bucket,
                             .started = lane->started,
                             .stretch = lane->stretch};
}

/* Announces the stretch that `ahead` is in, and some that follow. */
static enum status announce_from(struct key_lane *lane, struct key_lane *ahead, struct error *err)
{
    const struct lane_route *route = lane->route;
    do {
        struct key_range range = ahead->stretch->range;
        bool whole = ahead->stretch->whole;
        if (!whole && key_range_is_empty(range))
            continue;
        TRY(add_salt(lane, ahead->bucket, &range, err));
        TRY(store_announce(lane->reader, route->view, range, lane_visit(route, whole), err));
    } while (++lane->announced < lane->announced_limit && advance_stretch(ahead));
    lane->announced_limit = MIN(4 * lane->announced_limit, ANNOUNCED_MAX);
    return STATUS_OK;
}

enum status key_lane_announce(struct key_lane *lane, struct error *err)
{
    struct key_lane ahead = look_ahead(lane);
    return advance_stretch(&ahead) ? announce_from(lane, &ahead, err) : STATUS_OK;
}

static bool is_in_last_stretch(const struct key_lane *lane)
{
    struct key_lane ahead = look_ahead(lane);
    return !advance_stretch(&ahead);
}

enum status key_lane_begin(struct key_lane *lane, struct error *err)
{
    struct key_lane ahead = look_ahead(lane);
    if (!advance_stretch(&ahead) || ahead.stretch->whole || !is_in_last_stretch(&ahead))
        return STATUS_OK;
    advance_stretch(lane);
    return seek(lane, lane->stretch->range, err);
}

static NO_INLINE enum status enter_announced(struct key_lane *lane, struct error *err)
{
    struct key_range range = lane->stretch->range;
    if (lane->announced == 0) {
        struct key_lane ahead = look_ahead(lane);
        TRY(store_expect(lane->reader, lane->route->view, NULL, 0, err)); /* Forgets the last. */
        TRY(announce_from(lane, &ahead, err));
    }
    lane->announced--;
    if (!lane->stretch->whole)
        return seek(lane, range, err);
    TRY(add_salt(lane, lane->bucket, &range, err));
    return store_get(lane->reader, lane->route->view, range.start, &lane->row, err);
}

/* Queues the current stretch's key, and those of the whole keys that follow it. */
static enum status queue_keys(struct key_lane *lane, struct error *err)
{
    struct key_lane ahead = look_ahead(lane);
    fetch_queue_begin(&lane->queue);
    do {
        struct key_range range = ahead.stretch->range;
        TRY(add_salt(lane, ahead.bucket, &range, err));
        fetch_queue_add(&lane->queue, range.start);
    } while (!fetch_queue_is_full(&lane->queue) && advance_stretch(&ahead) && ahead.stretch->whole);
    return fetch_queue_send(&lane->queue, lane->reader, lane->route->view, err);
}

static enum status enter_stretch(struct key_lane *lane, struct error *err)
{
    if (UNLIKELY(lane->route->remote) &&
        (lane->announced > 0 || (!lane->stretch->whole && !is_in_last_stretch(lane))))
        return enter_announced(lane, err);
    if (!lane->stretch->whole)
        return seek(lane, lane->stretch->range, err);
    if (fetch_queue_is_empty(&lane->queue))
        TRY(queue_keys(lane, err));
    return store_get(lane->reader, lane->route->view, fetch_queue_take(&lane->queue), &lane->row,
                     err);
}

enum status key_lane_find_next(struct key_lane *lane, struct error *err)
{
    lane->row.found = false;
    while (!lane->row.found) {
        if (++lane->work % LANE_WORK_PER_CANCEL_CHECK == 0)
            TRY(cancel_check(lane->route->cancel, err));
        if (lane->reading)
            TRY(read_stretch(lane, err));
        else if (advance_stretch(lane))
            TRY(enter_stretch(lane, err));
        else
            break;
    }
    return STATUS_OK;
}
