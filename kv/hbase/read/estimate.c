#include "kv/hbase/read/estimate.h"

#include <math.h>
#include <stdlib.h>

#include "kv/hbase/read/decoder.h"
#include "kv/hbase/read/sketch.h"

/* A sketch is renewed when this process has written this much of the table since. */
#define STALE_SHARE 0.2
#define STALE_ROWS_MIN 10
/* And, for others' writes, after so many times the time that it took to make. */
#define LIFE_FACTOR 300
#define LIFE_MIN MICROS_PER_SECOND
#define LIFE_MAX (600 * MICROS_PER_SECOND)

struct estimates {
    pthread_mutex_t mutex;
    struct sketch *sketch; /* NULL at first. */
    uint64_t changes;
    int64_t expires;
    bool renewing;
};

void estimates_free(struct estimates *estimates)
{
    if (estimates == NULL)
        return;
    pthread_mutex_destroy(&estimates->mutex);
    sketch_free(estimates->sketch);
    free(estimates);
}

static enum status find_estimates(struct hbase_space *space, struct estimates **estimates,
                                  struct error *err)
{
    struct estimates *made;
    if ((*estimates = space->estimates) != NULL)
        return STATUS_OK;
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    pthread_mutex_init(&made->mutex, NULL);
    if (atomic_compare_exchange_strong(&space->estimates, estimates, made))
        *estimates = made;
    else
        estimates_free(made);
    return STATUS_OK;
}

static uint64_t count_changes(const struct hbase_space *space)
{
    return atomic_load_explicit(&space->definition->activity->changes, memory_order_relaxed);
}

static bool is_due(const struct estimates *estimates, const struct hbase_space *space)
{
    if (estimates->sketch == NULL)
        return true;
    double slack = estimates->sketch->rows * STALE_SHARE + STALE_ROWS_MIN;
    return !estimates->renewing && ((double)(count_changes(space) - estimates->changes) > slack ||
                                    clock_monotonic() > estimates->expires);
}

/* The mutex is held on entry and on return, but not meanwhile: others go on with the old sketch. */
static enum status renew(struct estimates *estimates, const struct hbase_view *view,
                         const struct hbase_space *space, double expected_rows, struct error *err)
{
    struct hbase_caller caller = {view->store->client, view->cancel};
    struct sketch *sketch;
    uint64_t changes = count_changes(space);
    int64_t start = clock_monotonic();
    estimates->renewing = true;
    pthread_mutex_unlock(&estimates->mutex);
    enum status status = sketch_build(&caller, space->table, expected_rows, &sketch, err);
    pthread_mutex_lock(&estimates->mutex);
    estimates->renewing = false;
    TRY(status);
    int64_t now = clock_monotonic();
    sketch_free(estimates->sketch);
    estimates->sketch = sketch;
    estimates->changes = changes;
    estimates->expires = now + MIN(MAX((now - start) * LIFE_FACTOR, LIFE_MIN), LIFE_MAX);
    return STATUS_OK;
}

/* On success the mutex is held, and there is a sketch. */
static enum status lock_sketch(const struct hbase_view *view, struct hbase_space *space,
                               struct estimates **estimates, struct error *err)
{
    TRY(find_estimates(space, estimates, err));
    pthread_mutex_lock(&(*estimates)->mutex);
    if (!is_due(*estimates, space) || renew(*estimates, view, space, 0, err) == STATUS_OK)
        return STATUS_OK;
    pthread_mutex_unlock(&(*estimates)->mutex);
    return STATUS_ERROR;
}

enum status estimate_rowkeys(const struct hbase_view *view, struct hbase_space *space,
                             const struct key_range *ranges, size_t count,
                             struct store_estimate *estimate, struct error *err)
{
    struct estimates *estimates;
    double rows = 0;
    uint32_t regions = 0;
    TRY(lock_sketch(view, space, &estimates, err));
    for (size_t i = 0; i < count; i++) {
        rows += sketch_rows(estimates->sketch, ranges[i]);
        regions += sketch_regions(estimates->sketch, ranges[i]);
    }
    regions = (uint32_t)MIN(regions, estimates->sketch->regions.count);
    pthread_mutex_unlock(&estimates->mutex);
    /* Whatever the sketch says, the range may have a row by now. */
    *estimate = (struct store_estimate){(uint64_t)MAX(round(rows), 1), regions};
    return STATUS_OK;
}

enum status estimate_cuts(const struct hbase_view *view, struct hbase_space *space,
                          struct arena *arena, struct slice *keys, size_t count, struct error *err)
{
    struct estimates *estimates;
    enum status status = STATUS_OK;
    TRY(lock_sketch(view, space, &estimates, err));
    double step = estimates->sketch->rows / (double)(count + 1);
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        status = sketch_key_at(estimates->sketch, step * (double)(i + 1), arena, &keys[i], err);
    pthread_mutex_unlock(&estimates->mutex);
    return status;
}

static enum status estimate_mapped(const struct hbase_view *view, struct hbase_space *space,
                                   const struct key_range *range, struct store_estimate *estimate,
                                   struct error *err)
{
    struct decoder *decoder;
    struct arena arena = {0};
    size_t count = 1;
    TRY(decoder_open(space, view->store->options.mapper, NULL, 0, &decoder, err));
    enum status status = decoder_rowkeys(decoder, &arena, &range, &count, err);
    if (status == STATUS_OK)
        status = estimate_rowkeys(view, space, range, count, estimate, err);
    decoder_free(decoder);
    arena_free(&arena);
    return status;
}

enum status hbase_estimate(struct store_view *handle, uint32_t id, struct key_range range,
                           struct store_estimate *estimate, struct error *err)
{
    const struct hbase_view *view = hbase_view_of(handle);
    struct hbase_space *space;
    TRY(hbase_find_space(view->edition, id, &space, err));
    if (space->mapped)
        return estimate_mapped(view, space, &range, estimate, err);
    return estimate_rowkeys(view, space, &range, 1, estimate, err);
}

enum status hbase_analyze(struct store_view *handle, uint32_t id, struct error *err)
{
    const struct hbase_view *view = hbase_view_of(handle);
    struct hbase_space *space;
    struct estimates *estimates;
    TRY(hbase_find_space(view->edition, id, &space, err));
    TRY(lock_sketch(view, space, &estimates, err));
    enum status status = renew(estimates, view, space, MAX(estimates->sketch->rows, 1), err);
    pthread_mutex_unlock(&estimates->mutex);
    return status;
}

uint64_t hbase_change_count(struct store_view *view, uint32_t id)
{
    struct hbase_space *space;
    struct error err;
    bool found = hbase_find_space(hbase_view_of(view)->edition, id, &space, &err) == STATUS_OK;
    return found ? count_changes(space) : 0;
}
