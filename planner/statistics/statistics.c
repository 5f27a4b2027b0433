/* Keeps column samples between statements, in a table of fixed size where the newest entry wins. */
#include <stdlib.h>

#include "planner/statistics/sample.h"

#define SLOT_COUNT 512
#define SLOTS_PER_COLUMN 4
#define STALE_SHARE 0.2
#define STALE_ROWS_MIN 10

struct kept_sample {
    struct column_sample sample;
    struct arena arena;
    atomic_uint references;
    uint32_t space;
    uint32_t column;
    struct type type;
    double rows;
    uint64_t changes;
};

struct statistics {
    pthread_mutex_t mutex;
    struct kept_sample *slots[SLOT_COUNT];
    size_t evictions;
};

static void kept_sample_release(void *object)
{
    struct kept_sample *kept = object;
    if (kept == NULL || atomic_fetch_sub(&kept->references, 1) > 1)
        return;
    arena_free(&kept->arena);
    free(kept);
}

enum status statistics_create(struct statistics **statistics, struct error *err)
{
    TRY_ALLOC(*statistics = calloc(1, sizeof **statistics), err);
    pthread_mutex_init(&(*statistics)->mutex, NULL);
    return STATUS_OK;
}

void statistics_free(struct statistics *statistics)
{
    if (statistics == NULL)
        return;
    for (size_t i = 0; i < SLOT_COUNT; i++)
        kept_sample_release(statistics->slots[i]);
    pthread_mutex_destroy(&statistics->mutex);
    free(statistics);
}

void statistics_forget(struct statistics *statistics, const struct table *table)
{
    pthread_mutex_lock(&statistics->mutex);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        if (statistics->slots[i] != NULL && statistics->slots[i]->space == table->keyspace.space) {
            kept_sample_release(statistics->slots[i]);
            statistics->slots[i] = NULL;
        }
    }
    pthread_mutex_unlock(&statistics->mutex);
}

static bool is_same_column(const struct kept_sample *a, const struct kept_sample *b)
{
    return a != NULL && a->space == b->space && a->column == b->column &&
           type_equal(a->type, b->type);
}

/* The slot that has the column, or else the one to put it in. The mutex is held. */
static struct kept_sample **find_slot(struct statistics *statistics,
                                      const struct kept_sample *wanted)
{
    size_t first = hash_combine(wanted->space, wanted->column) % (SLOT_COUNT - SLOTS_PER_COLUMN);
    struct kept_sample **slots = &statistics->slots[first], **spare = NULL;
    for (size_t i = 0; i < SLOTS_PER_COLUMN; i++) {
        if (is_same_column(slots[i], wanted))
            return &slots[i];
        if (slots[i] == NULL)
            spare = &slots[i];
    }
    return spare != NULL ? spare : &slots[(statistics->evictions++ / 2) % SLOTS_PER_COLUMN];
}

static bool is_fresh(const struct kept_sample *kept, const struct kept_sample *now)
{
    double slack = kept->rows * STALE_SHARE + STALE_ROWS_MIN;
    /* The count of rows also shows a transaction's own writes. */
    return (double)now->changes - (double)kept->changes <= slack &&
           now->rows - kept->rows <= slack && kept->rows - now->rows <= slack;
}

static struct kept_sample *acquire_fresh(struct statistics *statistics,
                                         const struct kept_sample *now)
{
    pthread_mutex_lock(&statistics->mutex);
    struct kept_sample *kept = *find_slot(statistics, now);
    if (is_same_column(kept, now) && is_fresh(kept, now))
        atomic_fetch_add(&kept->references, 1);
    else
        kept = NULL;
    pthread_mutex_unlock(&statistics->mutex);
    return kept;
}

static void keep(struct statistics *statistics, struct kept_sample *kept)
{
    atomic_fetch_add(&kept->references, 1);
    pthread_mutex_lock(&statistics->mutex);
    struct kept_sample **slot = find_slot(statistics, kept), *replaced = *slot;
    *slot = kept;
    pthread_mutex_unlock(&statistics->mutex);
    kept_sample_release(replaced);
}

enum status statistics_sample(struct arena *arena, const struct plan_request *request,
                              const struct table *table, uint32_t position, double rows,
                              const struct column_sample **sample, struct error *err)
{
    struct kept_sample now = {
        .references = 1,
        .space = table->keyspace.space,
        .column = table->columns[position].id,
        .type = table->columns[position].type,
        .rows = rows,
        .changes = store_change_count(request->view, table->keyspace.space),
    };
    struct kept_sample *kept = acquire_fresh(request->statistics, &now);
    bool gathers = kept == NULL;
    if (gathers) {
        TRY_ALLOC(kept = malloc(sizeof *kept), err);
        memcpy(kept, &now, sizeof now);
    }
    TRY(arena_defer(arena, kept_sample_release, kept, err));
    if (gathers) {
        TRY(sample_gather(&kept->arena, request, table, position, rows, &kept->sample, err));
        keep(request->statistics, kept);
    }
    *sample = &kept->sample;
    return STATUS_OK;
}
