#include "exec/system/usage.h"

#include <stdlib.h>

#define BUCKETS 256
/* Ad hoc filters can name any set of columns. */
#define WANTED_INDEXES_MAX 32

struct entry {
    struct entry *next;
    uint32_t id;
    struct object_usage usage;
};

/* Lists only grow at their heads, so reading takes no lock. */
struct usage {
    _Atomic(struct entry *) buckets[BUCKETS];
    pthread_mutex_t mutex;
    struct arena arena;
};

enum status usage_create(struct usage **usage, struct error *err)
{
    TRY_ALLOC(*usage = calloc(1, sizeof **usage), err);
    pthread_mutex_init(&(*usage)->mutex, NULL);
    return STATUS_OK;
}

void usage_free(struct usage *usage)
{
    if (usage == NULL)
        return;
    pthread_mutex_destroy(&usage->mutex);
    arena_free(&usage->arena);
    free(usage);
}

static struct entry *find_entry(struct usage *usage, uint32_t id)
{
    struct entry *entry = atomic_load(&usage->buckets[id % BUCKETS]);
    while (entry != NULL && entry->id != id)
        entry = entry->next;
    return entry;
}

struct object_usage *usage_of(struct usage *usage, uint32_t id)
{
    struct entry *entry = find_entry(usage, id);
    if (entry != NULL)
        return &entry->usage;
    pthread_mutex_lock(&usage->mutex);
    if ((entry = find_entry(usage, id)) == NULL &&
        (entry = arena_calloc(&usage->arena, 1, sizeof *entry)) != NULL) {
        entry->id = id;
        entry->next = atomic_load(&usage->buckets[id % BUCKETS]);
        atomic_store(&usage->buckets[id % BUCKETS], entry);
    }
    pthread_mutex_unlock(&usage->mutex);
    return entry != NULL ? &entry->usage : NULL;
}

/* The mutex is held. NULL if there is no room for another. */
static struct wanted_index *find_wanted(struct usage *usage, struct object_usage *table,
                                        const uint32_t *ids, size_t count)
{
    size_t known = 0;
    for (const struct wanted_index *wanted = atomic_load(&table->wanted); wanted != NULL;
         wanted = wanted->next, known++)
        if (wanted->count == count && memcmp(wanted->column_ids, ids, count * sizeof *ids) == 0)
            return (struct wanted_index *)wanted;
    struct wanted_index *added =
        known < WANTED_INDEXES_MAX ? arena_calloc(&usage->arena, 1, sizeof *added) : NULL;
    if (added == NULL ||
        (added->column_ids = arena_copy(&usage->arena, ids, count * sizeof *ids)) == NULL)
        return NULL;
    added->count = count;
    added->next = atomic_load(&table->wanted);
    atomic_store(&table->wanted, added);
    return added;
}

static enum status tally_wanted(struct usage *usage, struct object_usage *table,
                                const struct table_read *read, struct arena *arena,
                                usage_tallies *tallies, struct error *err)
{
    uint32_t ids[LIMIT_KEY_COLUMNS];
    size_t count = MIN(read->wanted.count, COUNT_OF(ids));
    for (size_t i = 0; i < count; i++)
        ids[i] = read->table->columns[read->wanted.items[i]].id;
    pthread_mutex_lock(&usage->mutex);
    struct wanted_index *wanted = find_wanted(usage, table, ids, count);
    pthread_mutex_unlock(&usage->mutex);
    if (wanted != NULL)
        TRY_PUSH(arena, tallies, err, (struct usage_tally){&wanted->scans, UINT64_MAX});
    return STATUS_OK;
}

enum status usage_find_tallies(struct usage *usage, const struct plan *plan, struct arena *arena,
                               usage_tallies *tallies, struct error *err)
{
    for (size_t i = 0; i < plan->reads.count; i++) {
        const struct table_read *read = &plan->reads.items[i];
        struct object_usage *table, *index;
        TRY_ALLOC(table = usage_of(usage, read->table->id), err);
        TRY_PUSH(arena, tallies, err, (struct usage_tally){&table->scans, USAGE_ENOUGH_SCANS});
        if (read->index != NULL) {
            TRY_ALLOC(index = usage_of(usage, read->index->id), err);
            TRY_PUSH(arena, tallies, err, (struct usage_tally){&index->scans, UINT64_MAX});
        }
        if (read->wanted.count > 0)
            TRY(tally_wanted(usage, table, read, arena, tallies, err));
    }
    return STATUS_OK;
}

void usage_count_upserts(struct usage *usage, const struct table *table, uint64_t rows,
                         uint64_t overwrote)
{
    struct object_usage *counts = usage_of(usage, table->id);
    if (counts == NULL)
        return;
    atomic_fetch_add(&counts->upserts, rows);
    atomic_fetch_add(&counts->overwrites, overwrote);
}

void usage_note_build(struct usage *usage, uint32_t index_id, uint64_t done, uint64_t total)
{
    struct object_usage *counts = usage_of(usage, index_id);
    if (counts == NULL)
        return;
    atomic_store(&counts->rows_built, done);
    atomic_store(&counts->rows_to_build, total);
}

void usage_note_failed_build(struct usage *usage, uint32_t table_id, const struct error *cause)
{
    struct object_usage *counts = usage_of(usage, table_id);
    if (counts == NULL)
        return;
    pthread_mutex_lock(&usage->mutex);
    atomic_store(&counts->failed_build,
                 arena_printf(&usage->arena, "%s. %s", cause->message, cause->detail));
    pthread_mutex_unlock(&usage->mutex);
}
