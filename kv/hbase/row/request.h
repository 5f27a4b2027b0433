/*
 * A client's request to the coprocessor to write one row, and the answer.
 *
 *   request  u8 (format << 4 | sampled << 3 | mode), varint epoch, varint expired_until, stamp,
 *            with WRITE_CHECKED the expected stamp, then the changes as row_apply() takes them
 *   stamp    u56 time, u48 version, u48 writer
 *   answer   nothing if the row is just written; otherwise u8 answer, and with ANSWER_LOST the
 *            cells of the stored row
 */
#pragma once

#include "kv/hbase/row/apply.h"

enum write_mode {
    WRITE_NEW,       /* The key has never had a row. */
    WRITE_REPLACING, /* The change leaves nothing of the pieces that it writes. */
    /* The other two need the stored row. */
    WRITE_MERGING,
    WRITE_CHECKED, /* Only if the stored stamp is the expected one. */
};

enum write_answer {
    ANSWER_LOST = 1,
    ANSWER_FENCED,    /* The request's epoch is older than the region's. */
    ANSWER_EARLY,     /* It is newer: the region has yet to reopen. */
    ANSWER_OVERWROTE, /* The row is written, over a live one. Only if it is `sampled`. */
};

struct write_request {
    enum write_mode mode;
    uint64_t epoch;
    int64_t expired_until; /* The client judges, since it chose its changes by that. */
    struct stamp stamp;
    struct stamp expected;
    struct slice changes;
    bool sampled;
};

static inline bool write_mode_reads(enum write_mode mode)
{
    return mode >= WRITE_MERGING;
}

void write_request_encode(struct buffer *out, const struct write_request *request);
/* Appends the cells that carry out a request whose condition holds. */
MUST_USE enum status write_request_apply(const struct hbase_space *space,
                                         const struct write_request *request, struct slice key,
                                         const struct stored_row *stored, int64_t timestamp,
                                         struct arena *scratch, struct buffer *out,
                                         struct error *err);
