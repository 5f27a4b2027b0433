/*
 * Runs: immutable sorted files of columns, with one entry for each key.
 *
 * A run is reference-counted and safe from any thread. Its files are named "NUMBER.FAMILY.run",
 * and family 0's also holds the keys. They are removed with the last reference unless the run is
 * kept (run_keep()), which it should be exactly while the durable manifest or log names it.
 */
#pragma once

#include "kv/entry/entry.h"

/* What the runs of one database share: the page cache, open descriptors and file numbers. */
struct run_pool;
struct run;

/* Becomes the budget's cache. New runs get numbers from `next_number` on, which is at least 1. */
MUST_USE enum status run_pool_create(struct fs *fs, struct budget *budget, uint64_t next_number,
                                     struct run_pool **pool, struct error *err);
/* Every run must have been released. Accepts NULL. */
void run_pool_free(struct run_pool *pool);
uint64_t run_pool_next_number(const struct run_pool *pool);
/* Makes sure that no new run gets `number` or less. */
void run_pool_reserve_number(struct run_pool *pool, uint64_t number);
/* For runs written from now on; 0 picks the default. */
void run_pool_set_page_rows(struct run_pool *pool, uint32_t rows);

/* As cache_tidy() and cache_is_roomy(). */
void run_pool_tidy(struct run_pool *pool);
bool run_pool_is_roomy(const struct run_pool *pool);

/* How many pages readers and scans have found in the cache, and how many they waited for. */
void run_pool_count_pages(const struct run_pool *pool, uint64_t *hits, uint64_t *misses);

/* Whether `name` is a run's file, and of which run: recovery removes those that nothing names. */
bool run_parse_file_name(const char *name, uint64_t *number);

struct run_summary {
    uint64_t number;
    uint64_t bytes; /* Of all its files. */
    uint32_t rows;  /* Entries of any kind; never 0. */
    uint32_t tombstones;
    uint32_t partials;
    bool interleaved; /* See kv/run/pages/order.h. */
    struct slice first_key;
    struct slice last_key;
    int64_t oldest_time; /* Of its entries. */
    int64_t newest_time;
    /* The newest tombstone that merges have dropped: before then, unknown rows existed. Or 0. */
    int64_t forgotten_until;
    /* What run_set_commit_time() was given, or 0. The manifest must keep it. */
    int64_t commit_time;
};

/* Reads the footer of a kept run. The caller holds the one reference. */
MUST_USE enum status run_open(struct run_pool *pool, uint64_t number, struct run **run,
                              struct error *err);
void run_retain(struct run *run);
/* Accepts NULL. */
void run_release(struct run *run);
void run_keep(struct run *run, bool keep);
/* The keys are valid as long as the run. */
struct run_summary run_summary(const struct run *run);
/* Entries written with ENTRY_TIME_PENDING read as `time` from now on. */
void run_set_commit_time(struct run *run, int64_t time);

/* Rereads the files, past the cache, and checks checksums, encodings and key order (XX001). */
MUST_USE enum status run_verify(struct run *run, const struct cancel *cancel, struct error *err);
/* Copies the files to `target` and syncs them, but not the directory. */
MUST_USE enum status run_copy(struct run *run, struct fs *target, const struct cancel *cancel,
                              struct error *err);

/*
 * The part of a run that a region uses: its entries from position `begin` on and before `end`.
 * Splits narrow it, and the manifest keeps the positions. Copying one does not retain the run.
 */
struct run_ref {
    struct run *run;
    uint32_t begin;
    uint32_t end;
};

struct run_ref run_whole(struct run *run);
/* Narrows `*ref` to the keys in `range`, perhaps to nothing. For splits and estimates. */
MUST_USE enum status run_narrow(struct run_ref *ref, struct key_range range, struct error *err);
/* Appends the key at a position: the middle one is where to halve a region. */
MUST_USE enum status run_key_at(struct run *run, uint32_t position, struct buffer *key,
                                struct error *err);
