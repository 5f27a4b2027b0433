/*
 * A region: the memtables and runs that hold one range of a space's keys.
 *
 * It is reference-counted, and immutable once shared, except that its active memtable takes writes.
 * A flush or compaction makes a new region with the same activity. The active memtable ranks above
 * the sealed one, and that above the runs, which rank newest first.
 */
#pragma once

#include "kv/memtable/memtable.h"
#include "kv/run/run.h"

#define REGION_SHARDS 8

/* Sessions count in different shards, so that readers do not contend. */
struct region_shard {
    _Atomic uint64_t reads;
    /* Work that readers could have been spared, in units of stepping over one entry. */
    _Atomic uint64_t memory_toll; /* By a flush. */
    _Atomic uint64_t run_toll;    /* By a compaction. */
    char apart[CACHE_LINE_SIZE - 3 * sizeof(uint64_t)];
};

/* What a region keeps until it is split or merged. Times are on clock_monotonic(). */
struct region_activity {
    struct region_shard shards[REGION_SHARDS];
    _Atomic uint64_t writes;
    uint64_t id;
    atomic_uint references;

    /* What upkeep saw when it last looked. */
    _Atomic uint64_t seen_writes;
    _Atomic uint64_t seen_reads;
    _Atomic int64_t written_at;
    _Atomic int64_t read_at;
    _Atomic int64_t second_start;
    _Atomic uint64_t rows_before_second;
    _Atomic int64_t busy_at;
    atomic_uint busy_seconds;
    _Atomic int64_t pause;       /* How long its writes must stop before reads make it converge. */
    _Atomic uint64_t spent_toll; /* The run toll when its newest runs were last merged. */
    _Atomic int64_t failed_at;   /* When its runs last could not be read or merged. */
};

struct run_facts {
    struct slice first_key; /* Of the whole run. */
    struct slice last_key;
    uint64_t bytes;     /* Of the region's share. */
    bool starts_tier;   /* Neighbours that share no key form a tier, which reads like one run. */
    uint64_t own_write; /* In a transaction's region: the savepoint just after the run's writes. */
};

struct region {
    struct memtable *active;
    struct memtable *sealed; /* Or NULL. */
    struct run_ref *runs;
    struct run_facts *facts; /* One for each run. */
    uint32_t run_count;
    uint32_t tier_count;
    uint32_t base_start; /* The first run of the oldest tier. */
    struct region_activity *activity;
    struct key_range range; /* In a local space, of the parent's keys. */
    bool pinned;            /* Its start is a boundary that only the user removes. */
    uint64_t run_rows;
    uint64_t run_bytes;
    int64_t forgotten_until; /* As in run_summary. */
    uint64_t flushed_stamp;  /* During recovery: its runs hold every commit up to this one. */
    atomic_uint references;
};

/* These give one reference, or NULL without memory. `run_room` is how many runs may be added. */
MUST_USE struct region *region_create(struct budget *budget, uint64_t id, struct key_range range,
                                      bool pinned, size_t run_room);
/* The same memtables and activity, and none of the runs. */
MUST_USE struct region *region_copy_bare(const struct region *region, size_t run_room);
/* With `run`, if it is not NULL, in place of the `count` runs from position `first` on. */
MUST_USE struct region *region_replace_runs(const struct region *region, uint32_t first,
                                            uint32_t count, const struct run_ref *run);
/* A copy for long work on its runs, which has no memtables and so keeps none alive. */
MUST_USE struct region *region_copy_runs(const struct region *region);
struct region *region_ref(struct region *region);
void region_unref(struct region *region);

/* Retains the run and puts it below the others. */
void region_append_run(struct region *region, struct run_ref ref);
/* As above, for the runs of `from` from position `first` on and before `end`. */
void region_append_runs_of(struct region *region, const struct region *from, uint32_t first,
                           uint32_t end);

/* The least stamp in its memtables; 0 if they are empty. */
uint64_t region_first_stamp(const struct region *region);
uint64_t region_memory_keys(const struct region *region);
size_t region_memory_size(const struct region *region);

/* The sums of its shards. */
struct region_totals {
    uint64_t reads;
    uint64_t memory_toll;
    uint64_t run_toll;
};

struct region_totals region_totals(const struct region *region);

static inline bool run_facts_overlap(const struct run_facts *facts, struct key_range range)
{
    return slice_compare(facts->last_key, range.start) >= 0 &&
           (range.end.size == 0 || slice_compare(facts->first_key, range.end) < 0);
}

/* As run_narrow(), but without I/O for a run that lies wholly inside or outside `range`. */
MUST_USE enum status region_narrow_run(struct run_ref *ref, struct key_range range,
                                       struct error *err);

/* For counters that one thread writes at a time. */
static inline void counter_bump(_Atomic uint64_t *counter, uint64_t amount)
{
    uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, value + amount, memory_order_relaxed);
}
