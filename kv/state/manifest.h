/* The manifest: one edition's spaces, regions and runs, and where the log takes over from them. */
#pragma once

#include "kv/log/log.h"
#include "kv/state/edition.h"

#define MANIFEST_NAME "MANIFEST"
#define MANIFEST_TEMP "MANIFEST.next"

struct manifest {
    struct log_extent log;
    uint64_t stamp; /* The edition has every change of spaces and runs up to this commit. */
    uint64_t next_space;
    uint64_t next_region;
    uint64_t next_run;
    struct edition *edition;
    struct run_list *runs; /* The edition's. */
};

/* The least stamp that only the log holds. Memtables may be taking later commits meanwhile. */
uint64_t manifest_first_unflushed(const struct manifest *manifest);

/*
 * Replaces the manifest. With `new_runs`, first makes the names of run files durable.
 * After a failure either manifest may be current, so the caller must delete no file.
 */
MUST_USE enum status manifest_write(struct fs *fs, const struct manifest *manifest, bool new_runs,
                                    struct error *err);
/* Opens the runs. The caller frees `edition` and `runs` of a zeroed `manifest`, also on failure. */
MUST_USE enum status manifest_read(struct fs *fs, struct run_pool *pool, struct budget *budget,
                                   struct manifest *manifest, struct error *err);
