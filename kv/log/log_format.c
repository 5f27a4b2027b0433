#include "kv/log/log_format.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

#define LOG_MAGIC "BennuLog"
/* Version 1 is still read. It differs only in that it has no RECORD_ERASE. */
#define LOG_VERSION 2
#define CHECKSUM_SIZE 8

struct parsed_record {
    uint64_t synced;
    uint64_t stamp;
    struct slice payload;
};

void log_format_name(char name[LOG_NAME_SIZE], uint64_t number)
{
    snprintf(name, LOG_NAME_SIZE, "%06" PRIu64 ".log", number);
}

static void format_header(char header[LOG_HEADER_SIZE], uint32_t version, struct log_segment_id id,
                          uint64_t previous_end)
{
    slice_write(header, SLICE(LOG_MAGIC));
    store_u64(header + 8, version);
    store_u64(header + 16, id.identity);
    store_u64(header + 24, id.number);
    store_u64(header + 32, previous_end);
    store_u64(header + 40, hash_bytes(slice_make(header, LOG_HEADER_SIZE - CHECKSUM_SIZE)));
}

void log_format_header(char header[LOG_HEADER_SIZE], struct log_segment_id id,
                       uint64_t previous_end)
{
    format_header(header, LOG_VERSION, id, previous_end);
}

bool log_header_is_newer(const char header[LOG_HEADER_SIZE])
{
    const size_t size = LOG_HEADER_SIZE - CHECKSUM_SIZE;
    return load_u32(header + 8) > LOG_VERSION &&
           load_u64(header + size) == hash_bytes(slice_make(header, size));
}

bool log_parse_header(struct slice header, struct log_segment_id id, uint64_t *previous_end)
{
    if (header.size < LOG_HEADER_SIZE)
        return false;
    char expected[LOG_HEADER_SIZE];
    *previous_end = load_u64(header.data + 32);
    const uint32_t version = load_u32(header.data + 8);
    format_header(expected, version, id, *previous_end);
    return version >= 1 && version <= LOG_VERSION &&
           memcmp(expected, header.data, LOG_HEADER_SIZE) == 0;
}

/* Never 0, which unwritten space holds. */
static uint32_t segment_tag(struct log_segment_id id)
{
    return (uint32_t)hash_combine(id.identity, id.number) | 1;
}

static uint64_t record_checksum(const char *header, struct log_segment_id id, uint64_t offset,
                                struct slice payload)
{
    uint64_t seed = hash_combine(hash_combine(id.identity, id.number), offset);
    struct slice fields = slice_skip(slice_make(header, LOG_RECORD_HEADER_SIZE), CHECKSUM_SIZE);
    return hash_combine(hash_bytes_seeded(fields, seed), hash_bytes(payload));
}

void log_format_record(char header[LOG_RECORD_HEADER_SIZE], struct log_segment_id id,
                       uint64_t offset, uint64_t synced, uint64_t stamp, struct slice payload)
{
    store_u32(header + 8, segment_tag(id));
    store_u32(header + 12, (uint32_t)payload.size);
    store_u64(header + 16, synced);
    store_u64(header + 24, stamp);
    store_u64(header, record_checksum(header, id, offset, payload));
}

static bool parse_record(struct slice content, struct log_segment_id id, uint64_t offset,
                         struct parsed_record *record)
{
    if (offset + LOG_RECORD_HEADER_SIZE > content.size)
        return false;
    const char *header = content.data + offset;
    uint32_t size = load_u32(header + 12);
    if (load_u32(header + 8) != segment_tag(id) || offset + log_record_size(size) > content.size)
        return false;
    *record = (struct parsed_record){load_u64(header + 16), load_u64(header + 24),
                                     slice_make(header + LOG_RECORD_HEADER_SIZE, size)};
    return load_u64(header) == record_checksum(header, id, offset, record->payload);
}

/* Whether some record after `end` was made when the log was durable past `end`. */
static bool is_vouched_for(struct slice content, struct log_segment_id id, uint64_t end)
{
    uint32_t tag = segment_tag(id);
    for (uint64_t offset = end + 8; offset + LOG_RECORD_HEADER_SIZE <= content.size; offset += 8) {
        struct parsed_record record;
        if (load_u32(content.data + offset + 8) == tag &&
            parse_record(content, id, offset, &record) && record.synced > end)
            return true;
    }
    return false;
}

enum status log_replay_segment(struct log_replay *replay, struct slice content, struct error *err)
{
    struct parsed_record record;
    replay->end = LOG_HEADER_SIZE;
    replay->vouched = MAX(replay->least_end, LOG_HEADER_SIZE);
    while (!(replay->ends_there && replay->end >= replay->least_end) &&
           parse_record(content, replay->id, replay->end, &record)) {
        replay->vouched = MAX(replay->vouched, record.synced);
        if (record.payload.size > 0) {
            if (record.stamp <= replay->last_stamp)
                return error_set(err, SQLSTATE_DATA_CORRUPTED, "its commits are out of order");
            replay->last_stamp = record.stamp;
            TRY(replay->visit(replay->context, record.stamp, record.payload, err));
        }
        replay->end += log_record_size(record.payload.size);
    }
    if (replay->end < replay->least_end ||
        (!replay->ends_there && is_vouched_for(content, replay->id, replay->end)))
        return error_set(err, SQLSTATE_DATA_CORRUPTED,
                         "the record at byte %" PRIu64 " is unreadable", replay->end);
    return STATUS_OK;
}
