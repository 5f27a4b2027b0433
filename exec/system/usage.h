/* How tables and indexes have been used since the database opened. Safe from any thread. */
#pragma once

#include "planner/plan.h"

struct usage;

/* Full scans of a table whose filter an index on these columns would have served. */
struct wanted_index {
    const struct wanted_index *next;
    const uint32_t *column_ids;
    size_t count;
    atomic_uint_least64_t scans;
};

/* Of one table or index. It lives as long as the `struct usage`. */
struct object_usage {
    atomic_uint_least64_t
        scans; /* Executions that read it. A table's stops at USAGE_ENOUGH_SCANS. */
    atomic_uint_least64_t upserts;
    atomic_uint_least64_t overwrites;
    atomic_uint_least64_t rows_built;
    atomic_uint_least64_t rows_to_build;
    _Atomic(const struct wanted_index *) wanted;
    _Atomic(const char *) failed_build; /* Why the table's last ASYNC build failed; or NULL. */
};

/* Past this a table's count tells nothing more, and threads need not contend for it. */
#define USAGE_ENOUGH_SCANS 1000

MUST_USE enum status usage_create(struct usage **usage, struct error *err);
void usage_free(struct usage *usage);

/* NULL only if memory has run out, which costs nothing but advice. */
struct object_usage *usage_of(struct usage *usage, uint32_t id);

/* A count to raise at each execution of a plan, until it reaches `enough`. */
struct usage_tally {
    atomic_uint_least64_t *count;
    uint64_t enough;
};
typedef LIST(struct usage_tally) usage_tallies;

MUST_USE enum status usage_find_tallies(struct usage *usage, const struct plan *plan,
                                        struct arena *arena, usage_tallies *tallies,
                                        struct error *err);

static inline void usage_count(const usage_tallies *tallies)
{
    for (size_t i = 0; i < tallies->count; i++)
        if (atomic_load_explicit(tallies->items[i].count, memory_order_relaxed) <
            tallies->items[i].enough)
            atomic_fetch_add_explicit(tallies->items[i].count, 1, memory_order_relaxed);
}

void usage_count_upserts(struct usage *usage, const struct table *table, uint64_t rows,
                         uint64_t overwrote);
void usage_note_build(struct usage *usage, uint32_t index_id, uint64_t done, uint64_t total);
void usage_note_failed_build(struct usage *usage, uint32_t table_id, const struct error *cause);
