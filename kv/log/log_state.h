/* The open log, as log.c and log_open.c share it. */
#pragma once

#include <pthread.h>

#include "kv/log/log_format.h"

#define NEW_SEGMENT_NAME "next.log"

struct segment {
    uint64_t number;
    uint64_t file_size;
    uint64_t last_stamp;
};

struct log {
    struct fs *fs;
    uint64_t identity;
    pthread_mutex_t mutex;
    /* Those whom a sync will satisfy wait on the one of its parity. */
    pthread_cond_t synced_conditions[2];

    /* Oldest first. The first `dropped` are only files, to recycle or remove. */
    struct buffer segments;
    size_t dropped;
    uint64_t newest_number;
    struct fs_file *file; /* The newest segment; NULL when the next record starts another. */
    uint64_t old_size;    /* How much of it is from the file's earlier life. */
    uint64_t written;
    uint64_t sent;         /* The bytes before it are on their way to the disk. */
    struct buffer pending; /* Records that follow `written`. */
    uint64_t appended_stamp;
    uint64_t written_stamp;
    bool sealed;
    uint64_t staged_stamp;
    struct log_position staged_at;

    uint64_t sync_count;
    bool syncing;
    uint64_t syncing_stamp;
    uint64_t synced;
    uint64_t synced_stamp;
    bool failed;
    struct error failure;
};

static inline struct segment *segments_of(const struct log *log)
{
    return (struct segment *)(void *)log->segments.data;
}

static inline size_t segment_count(const struct log *log)
{
    return log->segments.size / sizeof(struct segment);
}

static inline struct segment *newest_segment(const struct log *log)
{
    return &segments_of(log)[segment_count(log) - 1];
}

static inline enum status add_segment(struct log *log, struct segment segment, struct error *err)
{
    buffer_append(&log->segments, slice_make(&segment, sizeof segment));
    return buffer_check(&log->segments, err);
}
