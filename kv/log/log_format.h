/*
 * A log segment, the file NUMBER.log. Integers are little-endian.
 *
 *   header   "BennuLog", u32 version, u32 0, u64 identity, u64 number, u64 previous end,
 *            u64 checksum of those
 *   record   u64 checksum, u32 tag, u32 size, u64 synced, u64 stamp, payload, padding to 8 bytes
 *   ...      zeros, or records from the file's earlier life under another number
 *
 * The tag and the checksum's seed derive from the identity and the number, and the seed also from
 * the record's offset. `synced` is how much of the segment was durable when the record was made, so
 * a bad record is damage if a later one has `synced` beyond it, and otherwise a torn tail. A record
 * without payload is a seal, which only vouches. `previous end` is where the records of the segment
 * before end. The payload's format is in record.h.
 */
#pragma once

#include "kv/log/log.h"

#define LOG_HEADER_SIZE 48
#define LOG_RECORD_HEADER_SIZE 32
#define LOG_NAME_SIZE 32

struct log_segment_id {
    uint64_t identity;
    uint64_t number;
};

void log_format_name(char name[LOG_NAME_SIZE], uint64_t number);
void log_format_header(char header[LOG_HEADER_SIZE], struct log_segment_id id,
                       uint64_t previous_end);
void log_format_record(char header[LOG_RECORD_HEADER_SIZE], struct log_segment_id id,
                       uint64_t offset, uint64_t synced, uint64_t stamp, struct slice payload);

static inline uint64_t log_record_size(size_t payload_size)
{
    return LOG_RECORD_HEADER_SIZE + ((payload_size + 7) & ~(uint64_t)7);
}

/* Whether a later release has written the header. */
bool log_header_is_newer(const char header[LOG_HEADER_SIZE]);
/* False unless `header` is that of segment `id`. */
bool log_parse_header(struct slice header, struct log_segment_id id, uint64_t *previous_end);

struct log_replay {
    struct log_segment_id id;
    uint64_t least_end; /* Records are known to reach this far. */
    bool ends_there;    /* And what lies beyond was given up as torn. */
    log_visitor *visit;
    void *context;

    uint64_t end;
    uint64_t last_stamp; /* In: of the segments before. Out: of this one too. */
    uint64_t vouched;    /* How much of it is known to have been synced. */
};

/* Visits the records in a segment's `content`. XX001 does not name the file. */
MUST_USE enum status log_replay_segment(struct log_replay *replay, struct slice content,
                                        struct error *err);
