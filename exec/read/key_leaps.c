/* Moving a key cursor by many rows at a time. */
#include "exec/read/key_cursor.h"

/* Finding a stretch costs about as much as taking this many rows one by one. */
#define STRETCH_ROWS_MIN 16
#define REST_ROWS_MAX 1024
/*
 * Salt buckets are about equally dense. So if a lane leaps by this share of its part of the rows to
 * be skipped, the merge almost surely passes it before they are used up.
 */
#define LEAP_SHARE 4

static bool can_leap(const struct key_cursor *cursor)
{
    if (cursor->state == CURSOR_RANGE)
        return cursor->current->row.found;
    return (cursor->state == CURSOR_LANE ||
            (cursor->state == CURSOR_MERGE && cursor->heap_size > 0)) &&
           key_lane_is_dense(cursor->current);
}

/* Where layers interleave closely it tries less and less often. */
static enum status leap(struct key_cursor *cursor, struct store_stretch *stretch, struct error *err)
{
    const uint64_t wanted = stretch->count;
    if (cursor->rest > 0 || wanted == 0 || !can_leap(cursor)) {
        cursor->rest -= cursor->rest > 0;
        stretch->count = 0;
        return STATUS_OK;
    }
    TRY(store_next_stretch(cursor->current->reader, stretch, err));
    if (stretch->count >= MIN(wanted, STRETCH_ROWS_MIN))
        cursor->last_rest = 0;
    else
        cursor->last_rest = MIN(2 * cursor->last_rest + 1, REST_ROWS_MAX);
    cursor->rest = cursor->last_rest / 4;
    return STATUS_OK;
}

enum status key_cursor_next_stretch(struct key_cursor *cursor, struct store_stretch *stretch,
                                    struct error *err)
{
    if (cursor->state == CURSOR_MERGE && cursor->heap_size > 1)
        stretch->count = 0;
    return leap(cursor, stretch, err);
}

/* How many rows the current lane may pass over, of `left` that are to be skipped. */
static uint64_t leap_limit(const struct key_cursor *cursor, uint64_t left)
{
    if (cursor->state != CURSOR_MERGE || cursor->heap_size <= 1)
        return left;
    const uint64_t share = left / LEAP_SHARE / cursor->heap_size;
    return share >= STRETCH_ROWS_MIN ? share : 0;
}

/* A lane's leap was right if the merge has since taken the row that follows it. */
static enum status pass_rows(struct key_cursor *cursor, uint64_t count, bool leaps,
                             struct error *err)
{
    for (uint64_t steps = 1; count > 0; steps++) {
        if (steps % VECTOR_SIZE == 0)
            TRY(cancel_check(cursor->env->context->cancel, err));
        TRY(key_cursor_next(cursor, err));
        if (!cursor->current->row.found)
            break;
        struct store_stretch stretch = {leap_limit(cursor, --count) * leaps};
        TRY(leap(cursor, &stretch, err));
        count -= stretch.count;
        cursor->current->has_leapt =
            stretch.count > 0 && cursor->state == CURSOR_MERGE && cursor->heap_size > 1;
    }
    return STATUS_OK;
}

enum status key_cursor_skip(struct key_cursor *cursor, uint64_t count, struct error *err)
{
    for (uint32_t i = 0; i < cursor->lane_count; i++)
        cursor->lanes[i].has_leapt = false;
    TRY(pass_rows(cursor, count, true, err));
    bool overshot = false;
    for (uint32_t i = 0; i < cursor->lane_count; i++)
        overshot |= cursor->lanes[i].has_leapt;
    if (!overshot)
        return STATUS_OK;
    TRY(key_cursor_start(cursor, err));
    return pass_rows(cursor, count, false, err);
}
