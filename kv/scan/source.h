/*
 * What a scan needs to know of a view. The mutable half of the store implements this.
 *
 * The scan reads a region's runs itself. Any key that has an entry in memory is masked in all runs
 * and fetched with embedded_get() instead, so how memtables and private runs interleave is not its
 * concern. These are called from the thread that opens the scan.
 */
#pragma once

#include "kv/run/run.h"

typedef LIST(struct slice) key_list;

struct scan_region {
    const struct run_ref
        *runs; /* Newest first, private ones included; valid as long as the view. */
    uint32_t run_count;
    /*
     * Ascending and distinct: the keys within the scan's ranges that have an entry in the region's
     * memtables or the view's own writes. Keys whose entries the view cannot see do no harm.
     */
    key_list memory_keys;
    _Atomic uint64_t *reads; /* Counts the rows that scans take from its runs. May be NULL. */
};

struct scan_source {
    struct store *store;
    struct budget *budget;
    const struct space_schema *schema; /* Valid as long as the view. */
    int64_t expired_until;             /* Rows of this time or older have expired; 0 for none. */
    bool has_dynamic_cells;            /* Some row may have had one. */
    const struct cancel *cancel;
    LIST(struct scan_region) regions; /* Those that the ranges touch. They share no key. */
};

/*
 * Fills a zeroed `source`, in `arena`. Memory keys are costly to scan and so are many or partial
 * runs, so this is also where a region that is scanned asks for a flush or compaction.
 */
MUST_USE enum status view_describe_scan(struct store_view *view, uint32_t space,
                                        const struct key_range *ranges, size_t range_count,
                                        struct arena *arena, struct scan_source *source,
                                        struct error *err);
