/* Finding the log's segments and replaying them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "kv/log/log_state.h"

/* Always ten bytes as a varint, so that a file's size does not depend on chance. */
uint64_t log_new_identity(void)
{
    return hash_combine((uint64_t)clock_wall(), (uint64_t)clock_monotonic()) | UINT64_C(1) << 63;
}

bool log_parse_name(const char *name, uint64_t *number)
{
    char expected[LOG_NAME_SIZE];
    *number = strtoull(name, NULL, 10);
    log_format_name(expected, *number);
    return strcmp(name, *number != 0 ? expected : NEW_SEGMENT_NAME) == 0;
}

static enum status note_segment(void *context, const char *name, struct error *err)
{
    uint64_t number;
    if (!log_parse_name(name, &number) || number == 0)
        return STATUS_OK;
    return add_segment(context, (struct segment){.number = number}, err);
}

static int compare_segments(const void *a, const void *b)
{
    return COMPARE(((const struct segment *)a)->number, ((const struct segment *)b)->number);
}

static enum status report_damage(const struct log *log, uint64_t number, const char *cause,
                                 struct error *err)
{
    char name[LOG_NAME_SIZE];
    char cause_copy[sizeof err->message];
    log_format_name(name, number);
    snprintf(cause_copy, sizeof cause_copy, "%s", cause);
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "log file \"%s/%s\" is damaged: %s",
                     log->fs->path, name, cause_copy);
}

static enum status open_segment(const struct log *log, uint64_t number, enum fs_mode mode,
                                struct fs_file **file, struct error *err)
{
    char name[LOG_NAME_SIZE];
    log_format_name(name, number);
    return fs_open(log->fs, name, mode, file, err);
}

static enum status read_header(const struct log *log, uint64_t number, uint64_t *previous_end,
                               struct error *err)
{
    struct fs_file *file;
    char header[LOG_HEADER_SIZE];
    TRY(open_segment(log, number, FS_READ, &file, err));
    enum status status = fs_read(file, 0, header, sizeof header, err);
    fs_close(file);
    TRY(status);
    if (log_header_is_newer(header))
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "the log of database \"%s\" was written by a later version of Bennu",
                         log->fs->path);
    struct log_segment_id id = {log->identity, number};
    if (!log_parse_header(slice_make(header, sizeof header), id, previous_end))
        return report_damage(log, number, "its header is not this database's", err);
    return STATUS_OK;
}

static enum status replay_file(struct log *log, struct segment *segment, struct log_replay *replay,
                               struct buffer *content, struct error *err)
{
    char name[LOG_NAME_SIZE];
    log_format_name(name, segment->number);
    buffer_clear(content);
    TRY(fs_read_all(log->fs, name, content, err));
    replay->id = (struct log_segment_id){log->identity, segment->number};
    if (log_replay_segment(replay, buffer_slice(content), err) != STATUS_OK)
        return error_is(err, SQLSTATE_DATA_CORRUPTED)
                   ? report_damage(log, segment->number, err->message, err)
                   : STATUS_ERROR;
    segment->file_size = content->size;
    segment->last_stamp = replay->last_stamp;
    return STATUS_OK;
}

static enum status replay_files(struct log *log, struct log_extent extent,
                                struct log_replay *replay, struct buffer *content,
                                struct error *err)
{
    size_t count = segment_count(log);
    for (size_t i = log->dropped; i < count; i++) {
        struct segment *segment = &segments_of(log)[i];
        if (segment->number != ++log->newest_number)
            return report_damage(log, log->newest_number, "it is missing", err);
        if (i == log->dropped)
            TRY(read_header(log, segment->number, &replay->least_end, err));
        replay->ends_there = i + 1 < count;
        replay->least_end = segment->number == extent.synced.segment ? extent.synced.offset : 0;
        if (replay->ends_there)
            TRY(read_header(log, segment[1].number, &replay->least_end, err));
        TRY(replay_file(log, segment, replay, content, err));
    }
    if (log->newest_number < extent.synced.segment)
        return report_damage(log, log->newest_number + 1, "it is missing", err);
    return STATUS_OK;
}

/*
 * Records that were read from the kernel's cache must not vanish later. They are written again,
 * because after a failed sync the kernel takes their pages for saved.
 */
static enum status save_tail(const struct log *log, const struct log_replay *replay,
                             const struct buffer *content, struct error *err)
{
    struct fs_file *file;
    struct slice tail = slice_make(content->data + replay->vouched, replay->end - replay->vouched);
    TRY(open_segment(log, log->newest_number, FS_WRITE, &file, err));
    enum status status = fs_write(file, replay->vouched, tail, err);
    if (status == STATUS_OK)
        status = fs_sync(file, err);
    fs_close(file);
    return status;
}

static enum status recover(struct log *log, struct log_extent extent, bool read_only,
                           struct log_replay *replay, struct error *err)
{
    TRY(fs_list(log->fs, note_segment, log, err));
    size_t count = segment_count(log);
    if (count > 0)
        qsort(segments_of(log), count, sizeof(struct segment), compare_segments);
    while (log->dropped < count && segments_of(log)[log->dropped].number < extent.first_segment)
        log->dropped++;
    log->newest_number = extent.first_segment - 1;

    struct buffer content = {0};
    enum status status = replay_files(log, extent, replay, &content, err);
    if (status == STATUS_OK && !read_only && log->dropped < count && replay->vouched < replay->end)
        status = save_tail(log, replay, &content, err);
    buffer_free(&content);
    TRY(status);
    log->written = log->synced = replay->end;
    log->appended_stamp = log->written_stamp = log->synced_stamp = replay->last_stamp;
    return STATUS_OK;
}

enum status log_open(struct fs *fs, struct log_extent extent, bool read_only, log_visitor *visit,
                     void *context, struct log **log, struct error *err)
{
    struct log *opened;
    TRY_ALLOC(opened = malloc(sizeof *opened), err);
    *opened = (struct log){
        .fs = fs,
        .identity = extent.identity,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .synced_conditions = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER},
    };
    struct log_replay replay = {.end = extent.synced.offset, .visit = visit, .context = context};
    if (recover(opened, extent, read_only, &replay, err) != STATUS_OK) {
        log_close(opened);
        return STATUS_ERROR;
    }
    *log = opened;
    return STATUS_OK;
}

void log_close(struct log *log)
{
    if (log == NULL)
        return;
    fs_close(log->file);
    buffer_free(&log->segments);
    buffer_free(&log->pending);
    pthread_mutex_destroy(&log->mutex);
    pthread_cond_destroy(&log->synced_conditions[0]);
    pthread_cond_destroy(&log->synced_conditions[1]);
    free(log);
}
