/*
 * Writes the log, whose format is in log_format.h.
 *
 * A segment gets its name only once its header is durable and the segment before it is, so only
 * the last one can end torn. Syncing bytes that the file already has is much cheaper than growing
 * it; so small records land on zeros written ahead, and files are recycled.
 */
#include "kv/log/log_state.h"

#define SEGMENT_SIZE ((uint64_t)16 << 20)
#define ZEROS_MIN ((uint64_t)32 << 10)
#define ZEROS_MAX ((uint64_t)512 << 10)
/* From this size on, writing zeros first costs more than it saves. */
#define LARGE_RECORD_SIZE ((size_t)16 << 10)
#define PENDING_MAX ((size_t)256 << 10)
#define SEND_SIZE ((uint64_t)1 << 20)
#define SPARE_BYTES_MAX (17 * SEGMENT_SIZE)
#define PAGE_SIZE_USUAL 4096

static void forget_oldest_segment(struct log *log)
{
    log->segments.size -= sizeof(struct segment);
    memmove(segments_of(log), segments_of(log) + 1, log->segments.size);
    log->dropped--;
}

/* Unlike buffer_reserve(), leaves the content usable when it fails. */
static enum status reserve(struct buffer *buffer, size_t size, struct error *err)
{
    if (buffer_reserve(buffer, size) != NULL)
        return STATUS_OK;
    buffer->failed = false;
    return error_out_of_memory(err);
}

/* ---- Writing and syncing: all under the mutex ---- */

static enum status check_failure(const struct log *log, struct error *err)
{
    if (LIKELY(!log->failed))
        return STATUS_OK;
    *err = log->failure;
    return STATUS_ERROR;
}

static enum status fail_for_good(struct log *log, struct error *err)
{
    (void)error_hint(err, "The database refuses writes until it is opened again.");
    log->failure = *err;
    log->failed = true;
    pthread_cond_broadcast(&log->synced_conditions[0]);
    pthread_cond_broadcast(&log->synced_conditions[1]);
    return STATUS_ERROR;
}

static void note_written(struct log *log, size_t size)
{
    log->written += size;
    newest_segment(log)->file_size = MAX(newest_segment(log)->file_size, log->written);
}

/*
 * Writes at or after `written`. To change part of a recycled file's page that it no longer caches,
 * the kernel would first read it, so a new last page is replaced whole.
 */
static enum status write_at_end(struct log *log, uint64_t offset, struct slice bytes,
                                struct error *err)
{
    static const char zeros[PAGE_SIZE_USUAL];
    const uint64_t end = offset + bytes.size, page = end - end % PAGE_SIZE_USUAL;
    if (page >= log->written && page < end && page + sizeof zeros <= log->old_size)
        TRY(fs_write(log->file, page, slice_make(zeros, sizeof zeros), err));
    return fs_write(log->file, offset, bytes, err);
}

static enum status write_pending(struct log *log, struct error *err)
{
    if (log->pending.size == 0)
        return STATUS_OK;
    TRY(write_at_end(log, log->written, buffer_slice(&log->pending), err));
    note_written(log, log->pending.size);
    log->written_stamp = log->appended_stamp;
    buffer_clear(&log->pending);
    return STATUS_OK;
}

/* Syncs what is written, and lets others append meanwhile. */
static enum status lead_sync(struct log *log, struct error *err)
{
    uint64_t written = log->written;
    struct fs_file *file = log->file;
    log->syncing = true;
    log->syncing_stamp = log->written_stamp;
    pthread_mutex_unlock(&log->mutex);
    enum status status = fs_sync(file, err);
    pthread_mutex_lock(&log->mutex);
    log->syncing = false;
    if (status != STATUS_OK)
        return fail_for_good(log, err);
    /* Of two syncs at once, the kernel may tell only one that it failed. */
    TRY(check_failure(log, err));
    log->synced = written;
    log->synced_stamp = log->syncing_stamp;
    /* One of the next group leads the next sync; the rest sleep through it. */
    uint64_t next = ++log->sync_count;
    /* Woken under the mutex, each would only go to sleep again on that. */
    pthread_mutex_unlock(&log->mutex);
    pthread_cond_signal(&log->synced_conditions[next % 2]);
    pthread_cond_broadcast(&log->synced_conditions[(next + 1) % 2]);
    pthread_mutex_lock(&log->mutex);
    return STATUS_OK;
}

static enum status sync_through(struct log *log, uint64_t stamp, struct error *err)
{
    while (log->synced_stamp < MIN(stamp, log->appended_stamp)) {
        TRY(check_failure(log, err));
        if (log->syncing) {
            uint64_t sync = log->sync_count + (stamp > log->syncing_stamp);
            pthread_cond_wait(&log->synced_conditions[sync % 2], &log->mutex);
            continue;
        }
        if (log->written_stamp < stamp && write_pending(log, err) != STATUS_OK) {
            pthread_cond_broadcast(&log->synced_conditions[log->sync_count % 2]);
            return STATUS_ERROR;
        }
        TRY(lead_sync(log, err));
    }
    return STATUS_OK;
}

/* Leaves nothing unsynced and no sync running, without letting an append in. */
static enum status sync_all(struct log *log, struct error *err)
{
    while (log->syncing)
        pthread_cond_wait(&log->synced_conditions[log->sync_count % 2], &log->mutex);
    TRY(check_failure(log, err));
    TRY(write_pending(log, err));
    if (log->synced == log->written)
        return STATUS_OK;
    if (fs_sync(log->file, err) != STATUS_OK)
        return fail_for_good(log, err);
    log->synced = log->written;
    log->synced_stamp = log->written_stamp;
    pthread_cond_broadcast(&log->synced_conditions[log->sync_count % 2]);
    return STATUS_OK;
}

static enum status end_segment(struct log *log, struct error *err)
{
    TRY(sync_all(log, err));
    fs_close(log->file);
    log->file = NULL;
    return STATUS_OK;
}

static enum status name_segment(struct log *log, struct fs_file *file, const char *old_name,
                                struct segment *segment, struct error *err)
{
    char header[LOG_HEADER_SIZE];
    char name[LOG_NAME_SIZE];
    log_format_header(header, (struct log_segment_id){log->identity, segment->number},
                      log->written);
    log_format_name(name, segment->number);
    TRY(fs_write(file, 0, slice_make(header, sizeof header), err));
    TRY(fs_size(file, &segment->file_size, err));
    TRY(fs_sync(file, err));
    TRY(fs_rename(log->fs, old_name, name, err));
    return fs_sync_directory(log->fs, err) == STATUS_OK ? STATUS_OK : fail_for_good(log, err);
}

static enum status start_segment(struct log *log, struct error *err)
{
    TRY(reserve(&log->segments, sizeof(struct segment), err));
    char old_name[LOG_NAME_SIZE] = NEW_SEGMENT_NAME;
    bool recycled = log->dropped > 0;
    if (recycled) {
        log_format_name(old_name, segments_of(log)->number);
        forget_oldest_segment(log);
    }
    struct fs_file *file;
    TRY(fs_open(log->fs, old_name, recycled ? FS_WRITE : FS_CREATE, &file, err));
    struct segment segment = {.number = log->newest_number + 1, .last_stamp = log->appended_stamp};
    if (name_segment(log, file, old_name, &segment, err) != STATUS_OK) {
        fs_close(file);
        return STATUS_ERROR;
    }
    log->file = file;
    log->old_size = segment.file_size;
    log->newest_number++;
    log->written = log->sent = log->synced = LOG_HEADER_SIZE;
    return add_segment(log, segment, err);
}

/* Makes the file reach past `end`, which also finds a full disk before a record is accepted. */
static enum status write_zeros(struct log *log, uint64_t end, struct error *err)
{
    static const char zeros[ZEROS_MIN];
    struct segment *segment = newest_segment(log);
    uint64_t target = end + MIN(MAX(end, ZEROS_MIN), ZEROS_MAX);
    while (segment->file_size < target) {
        size_t size = ZEROS_MIN - segment->file_size % ZEROS_MIN;
        TRY(fs_write(log->file, segment->file_size, slice_make(zeros, size), err));
        segment->file_size += size;
    }
    return STATUS_OK;
}

static void format_record(const struct log *log, char *header, uint64_t stamp, struct slice payload)
{
    log_format_record(header, (struct log_segment_id){log->identity, log->newest_number},
                      log->written + log->pending.size, log->synced, stamp, payload);
}

/* A write that failed may have left the record at `offset` whole, for recovery to find. */
static COLD enum status erase_record(struct log *log, uint64_t offset, struct error *err)
{
    static const char zeros[LOG_RECORD_HEADER_SIZE];
    struct error ignored;
    if (fs_write(log->file, offset, slice_make(zeros, sizeof zeros), &ignored) != STATUS_OK ||
        fs_sync(log->file, &ignored) != STATUS_OK)
        return fail_for_good(log, err);
    return STATUS_ERROR;
}

/* Writes a large record but for its header, without which it is not one. */
static enum status write_payload(struct log *log, struct slice payload, struct error *err)
{
    static const char padding[8];
    TRY(write_pending(log, err));
    uint64_t start = log->written + LOG_RECORD_HEADER_SIZE;
    uint64_t end = log->written + log_record_size(payload.size);
    struct segment *segment = newest_segment(log);
    TRY(write_at_end(log, start, payload, err));
    /* Padding may hold anything, but must be there. */
    if (end > MAX(segment->file_size, start + payload.size))
        TRY(fs_write(log->file, start + payload.size,
                     slice_make(padding, end - start - payload.size), err));
    segment->file_size = MAX(segment->file_size, end);
    return STATUS_OK;
}

static enum status append_large(struct log *log, uint64_t stamp, struct slice payload, bool staged,
                                struct error *err)
{
    char header[LOG_RECORD_HEADER_SIZE];
    if (!staged)
        TRY(write_payload(log, payload, err));
    format_record(log, header, stamp, payload);
    if (fs_write(log->file, log->written, slice_make(header, sizeof header), err) != STATUS_OK)
        return erase_record(log, log->written, err);
    note_written(log, log_record_size(payload.size));
    return STATUS_OK;
}

static enum status append_buffered(struct log *log, uint64_t stamp, struct slice payload,
                                   bool write_now, struct error *err)
{
    size_t size = log_record_size(payload.size);
    uint64_t end = log->written + log->pending.size + size;
    if (end > newest_segment(log)->file_size)
        TRY(write_zeros(log, end, err));
    TRY(reserve(&log->pending, size, err));
    char *record = log->pending.data + log->pending.size;
    store_u64(record + size - 8, 0);
    format_record(log, record, stamp, payload);
    slice_write(record + LOG_RECORD_HEADER_SIZE, payload);
    log->pending.size += size;
    if ((write_now || log->pending.size >= PENDING_MAX) && write_pending(log, err) != STATUS_OK) {
        log->pending.size -= size;
        return erase_record(log, end - size, err);
    }
    return STATUS_OK;
}

/* Ending a segment holds up commits until all is synced, so it waits a while for a better moment.
 */
static bool is_segment_over(const struct log *log)
{
    uint64_t size = log->written + log->pending.size;
    return size >= (size - log->synced < SEGMENT_SIZE / 4 ? SEGMENT_SIZE : 4 * SEGMENT_SIZE);
}

static enum status make_room(struct log *log, struct error *err)
{
    TRY(check_failure(log, err));
    if (log->file != NULL && is_segment_over(log))
        TRY(end_segment(log, err));
    return log->file == NULL ? start_segment(log, err) : STATUS_OK;
}

static enum status stage(struct log *log, uint64_t stamp, struct slice payload, struct error *err)
{
    TRY(make_room(log, err));
    TRY(write_payload(log, payload, err));
    log->staged_stamp = stamp;
    log->staged_at = (struct log_position){log->newest_number, log->written};
    /* The first page is written again with the header, and might have to wait for the disk. */
    fs_start_sync(log->file, log->written + PAGE_SIZE_USUAL + LOG_RECORD_HEADER_SIZE, payload.size);
    return STATUS_OK;
}

/* Leaves the next sync little to wait for. */
static void send_unsynced(struct log *log)
{
    uint64_t start = MAX(log->sent, log->synced);
    /* A page that is written again might have to wait for the disk. */
    uint64_t end = log->written - log->written % PAGE_SIZE_USUAL;
    if (end < start + SEND_SIZE)
        return;
    fs_start_sync(log->file, start, end - start);
    log->sent = end;
}

static enum status append(struct log *log, uint64_t stamp, struct slice payload, bool write_now,
                          struct error *err)
{
    TRY(make_room(log, err));
    /* A seal or the segment's end may have come in between. */
    bool staged = log->staged_stamp == stamp && log->staged_at.segment == log->newest_number &&
                  log->staged_at.offset == log->written;
    TRY(payload.size >= LARGE_RECORD_SIZE ? append_large(log, stamp, payload, staged, err)
                                          : append_buffered(log, stamp, payload, write_now, err));
    log->sealed = false;
    log->appended_stamp = newest_segment(log)->last_stamp = stamp;
    if (log->pending.size == 0)
        log->written_stamp = stamp;
    send_unsynced(log);
    return STATUS_OK;
}

static enum status seal(struct log *log, struct error *err)
{
    TRY(sync_all(log, err));
    if (log->file == NULL || log->sealed)
        return STATUS_OK;
    TRY(append_buffered(log, log->appended_stamp, SLICE(""), true, err));
    log->sealed = true;
    return sync_all(log, err);
}

#define RETURN_LOCKED(log, call)             \
    do {                                     \
        pthread_mutex_lock(&(log)->mutex);   \
        enum status status_ = (call);        \
        pthread_mutex_unlock(&(log)->mutex); \
        return status_;                      \
    } while (0)

enum status log_stage(struct log *log, uint64_t stamp, struct slice payload, struct error *err)
{
    if (payload.size < LARGE_RECORD_SIZE)
        return STATUS_OK;
    RETURN_LOCKED(log, stage(log, stamp, payload, err));
}

enum status log_append(struct log *log, uint64_t stamp, struct slice payload, bool write_now,
                       struct error *err)
{
    RETURN_LOCKED(log, append(log, stamp, payload, write_now, err));
}

enum status log_sync(struct log *log, uint64_t stamp, struct error *err)
{
    RETURN_LOCKED(log, sync_through(log, stamp, err));
}

enum status log_seal(struct log *log, struct error *err)
{
    RETURN_LOCKED(log, seal(log, err));
}

enum status log_end_segment(struct log *log, struct error *err)
{
    RETURN_LOCKED(log, end_segment(log, err));
}

enum status log_check(struct log *log, struct error *err)
{
    RETURN_LOCKED(log, check_failure(log, err));
}

/* ---- Dropping segments ---- */

struct log_summary log_summarize(struct log *log)
{
    pthread_mutex_lock(&log->mutex);
    struct log_summary summary = {.has_spares = log->dropped > 0};
    for (size_t i = segment_count(log); i-- > log->dropped;) {
        summary.segments++;
        summary.bytes += segments_of(log)[i].file_size;
        summary.oldest_end = segments_of(log)[i].last_stamp;
    }
    if (log->file != NULL)
        summary.unused = newest_segment(log)->file_size - log->written;
    pthread_mutex_unlock(&log->mutex);
    return summary;
}

struct log_extent log_extent_from(struct log *log, uint64_t stamp)
{
    pthread_mutex_lock(&log->mutex);
    struct log_extent extent = {.identity = log->identity,
                                .first_segment = log->newest_number + (log->file == NULL),
                                .synced = {log->newest_number, log->synced}};
    for (size_t i = segment_count(log); i-- > log->dropped;) {
        if (segments_of(log)[i].last_stamp >= stamp)
            extent.first_segment = segments_of(log)[i].number;
    }
    pthread_mutex_unlock(&log->mutex);
    return extent;
}

/* A small file counts as a whole segment, so that they are also few. */
static uint64_t spare_bytes(const struct log *log)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < log->dropped; i++)
        bytes += MAX(segments_of(log)[i].file_size, SEGMENT_SIZE);
    return bytes;
}

void log_drop_before(struct log *log, uint64_t first_segment, bool recycle)
{
    pthread_mutex_lock(&log->mutex);
    while (log->dropped < segment_count(log) &&
           segments_of(log)[log->dropped].number < first_segment)
        log->dropped++;
    while (!log->failed && log->dropped > 0 && (!recycle || spare_bytes(log) > SPARE_BYTES_MAX)) {
        char name[LOG_NAME_SIZE];
        struct error ignored;
        log_format_name(name, segments_of(log)->number);
        forget_oldest_segment(log);
        pthread_mutex_unlock(&log->mutex);
        enum status removed = fs_remove(log->fs, name, &ignored);
        pthread_mutex_lock(&log->mutex);
        if (removed != STATUS_OK)
            break;
    }
    pthread_mutex_unlock(&log->mutex);
}
