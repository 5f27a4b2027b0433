/* Window functions that are not aggregates: each computes one row's value from its partition. */
#pragma once

#include "sql/functions/define.h"

/* Positions in a partition, from `start` and before `end`. */
struct row_span {
    uint64_t start;
    uint64_t end;
};

/* EXCLUDE cuts a frame in two, and may leave the current row between the parts. */
#define FRAME_PARTS 3

struct window_row {
    uint64_t position; /* From 0. */
    uint64_t partition_size;
    struct row_span peers;
    uint64_t peer_group;                /* From 0. */
    struct row_span frame[FRAME_PARTS]; /* In order; some are empty. Set if `uses_frame`. */
    /* An argument as computed at any row of the partition, valid until the next such call. */
    enum status (*argument)(struct window_row *row, uint64_t position, uint32_t index,
                            struct value *value, struct error *err);
};

struct window_function {
    bool uses_frame;
    /* The result's bytes may be those of the last argument that was read. */
    enum status (*compute)(const struct expr *call, struct window_row *row, struct value *result,
                           struct error *err);
    bool same_for_peers;
    bool counts_up; /* From each row to the next, by one. */
};
