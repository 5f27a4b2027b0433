/* The inside of a batch, which batch.c fills and rounds.c runs. */
#pragma once

#include "kv/hbase/client/batch.h"
#include "kv/hbase/client/cluster.h"

struct hbase_action {
    struct slice table;
    struct slice row;
    bool is_get;
    struct slice message;   /* A Get or a Mutation. */
    struct slice condition; /* Empty for none. */
    size_t cells_offset;    /* In the batch's `cells`. */
    size_t cells_size;
    struct hbase_place *place; /* During a round. */
    struct hbase_outcome outcome;
};

/* A call, and its actions. */
struct hbase_flight {
    struct hbase_call call;
    struct hbase_action **actions;
    size_t count;
    bool cells_in_use; /* Outcomes point into the reply. */
};

struct hbase_batch {
    struct hbase_caller caller;
    struct arena arena;   /* Until the batch is cleared. */
    struct arena scratch; /* For one message. */
    LIST(struct hbase_action) actions;
    struct buffer cells;
    struct buffer block; /* For one result. */
    size_t replies_size;
    bool started;
    bool broken;

    struct hbase_action **round;
    size_t round_count;
    struct buffer calls; /* Pointers to the calls of flights, which are kept for reuse. */
    size_t flying;
    struct hbase_retry retry;
    bool set_back;
    struct hbase_setback setback;
};

static inline struct hbase_call **calls_of(const struct hbase_batch *batch)
{
    return (struct hbase_call **)(void *)batch->calls.data;
}

static inline size_t call_count(const struct hbase_batch *batch)
{
    return batch->calls.size / sizeof(struct hbase_call *);
}

static inline struct hbase_flight *flight_at(const struct hbase_batch *batch, size_t index)
{
    return CONTAINER_OF(calls_of(batch)[index], struct hbase_flight, call);
}

/* Abandons the calls in flight. */
void hbase_batch_end_round(struct hbase_batch *batch);
