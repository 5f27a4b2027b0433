/*
 * The write-ahead log: one record for each commit, in numbered segment files.
 *
 * Safe from any thread, but appends come one at a time, with ascending stamps. A failed write
 * appends nothing and may be tried again. After a failed sync, or a failure to undo a write, every
 * call repeats that error, because the kernel may have dropped the unsynced pages.
 */
#pragma once

#include "base/fs.h"

struct log;

struct log_position {
    uint64_t segment;
    uint64_t offset;
};

/* What the manifest knows of the log. */
struct log_extent {
    uint64_t identity; /* Of the database, so that another's segments are never taken for ours. */
    uint64_t first_segment;
    struct log_position synced; /* The log reaches at least this far. */
};

typedef enum status log_visitor(void *context, uint64_t stamp, struct slice payload,
                                struct error *err);

uint64_t log_new_identity(void);
/* Whether `name` is a file of a log. A segment's number goes to `*number`, and otherwise 0. */
bool log_parse_name(const char *name, uint64_t *number);

/* Hands `visit` every record of `extent` and after, up to a torn tail. Changes no file's content.
 */
MUST_USE enum status log_open(struct fs *fs, struct log_extent extent, bool read_only,
                              log_visitor *visit, void *context, struct log **log,
                              struct error *err);
/* Drops what has not been written. */
void log_close(struct log *log);

/* Optional: starts a large record on its way to the disk. Only log_append() makes it count. */
MUST_USE enum status log_stage(struct log *log, uint64_t stamp, struct slice payload,
                               struct error *err);
/* `payload` is not empty. Without `write_now` the record may stay in memory until a sync. */
MUST_USE enum status log_append(struct log *log, uint64_t stamp, struct slice payload,
                                bool write_now, struct error *err);
/* Returns once all records up to `stamp` are durable. Concurrent callers share syncs. */
MUST_USE enum status log_sync(struct log *log, uint64_t stamp, struct error *err);
/* Syncs all, and vouches for it, so that damage to the last records is not taken for a torn tail.
 */
MUST_USE enum status log_seal(struct log *log, struct error *err);
/* Syncs all and ends the newest segment, so that it can be dropped. */
MUST_USE enum status log_end_segment(struct log *log, struct error *err);

/* Repeats the error of a failed sync. */
MUST_USE enum status log_check(struct log *log, struct error *err);

struct log_summary {
    uint64_t bytes;      /* In the files of segments that have not been dropped. */
    uint64_t unused;     /* Of those, after the newest record. */
    uint64_t oldest_end; /* The last stamp in the oldest segment; 0 if there is none. */
    size_t segments;
    bool has_spares;
};

struct log_summary log_summarize(struct log *log);
/* The extent that holds every record from `stamp` on. */
struct log_extent log_extent_from(struct log *log, uint64_t stamp);
/*
 * Drops the segments before `first_segment`, which a durable manifest no longer needs. With
 * `recycle` it keeps a few files to write over. A file that cannot be removed is left for later.
 */
void log_drop_before(struct log *log, uint64_t first_segment, bool recycle);
