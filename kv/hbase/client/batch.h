/*
 * Gets and mutations of single rows, in any tables, sent together: one call to each server, to all
 * servers at once. A batch of one get is one plain Get call.
 *
 * Add actions, run the batch, read the outcomes, clear it. To pipeline, start one batch and fill or
 * start others before finishing it. Actions take effect in no set order, within a batch or between
 * running batches. One thread uses a batch at a time.
 *
 * An action whose reply was lost is sent again, so a mutation may be applied twice, or fail its
 * condition because of its own first attempt. Its outcome then says `repeated`.
 */
#pragma once

#include "kv/hbase/client/cell.h"
#include "kv/hbase/client/client.h"

struct hbase_batch;

/* Holds if the column's newest cell has this value. An empty one also matches no cell at all. */
struct hbase_condition {
    struct slice family;
    struct slice qualifier;
    struct slice value;
    /* If not NULL, the condition is instead that this Filter lets a cell of the row through. */
    const char *filter_class;
    struct slice filter;
};

/* An atomic change to one row. */
struct hbase_mutation {
    struct slice row;
    /* Puts and deletes may be mixed. Their `row` is ignored. */
    const struct hbase_cell *cells;
    size_t cell_count;
    /* With no cells, the mutation deletes every family up to this timestamp. */
    int64_t delete_until;
    const struct hbase_condition *condition; /* May be NULL. */
    const struct hbase_attribute *attributes;
    size_t attribute_count;
    bool unlogged; /* It skips the server's log, so the server's death may undo it. */
};

enum hbase_verdict {
    HBASE_PENDING, /* The batch failed, or has not finished, before this action was answered. */
    HBASE_DONE,
    HBASE_UNMET,  /* The condition did not hold. */
    HBASE_FAILED, /* The server refused the action for good. */
};

/* Its slices last until the batch is cleared. */
struct hbase_outcome {
    enum hbase_verdict verdict;
    bool repeated;      /* An attempt whose fate is unknown came before. */
    struct slice cells; /* A get's block, or what a coprocessor answered to a mutation. */
    size_t cell_count;
    struct slice exception; /* Of HBASE_FAILED: the class, without its package. */
    struct slice message;   /* And the first line of what it says. */
};

MUST_USE enum status hbase_batch_create(const struct hbase_caller *caller,
                                        struct hbase_batch **batch, struct error *err);
/* Both may be called on a running batch, whose actions may then still take effect. */
void hbase_batch_free(struct hbase_batch *batch);
void hbase_batch_clear(struct hbase_batch *batch);

/* These copy all that they are given. Actions are numbered from 0. `selection` may be NULL. */
MUST_USE enum status hbase_batch_get(struct hbase_batch *batch, struct slice table,
                                     struct slice row, const struct hbase_selection *selection,
                                     struct error *err);
MUST_USE enum status hbase_batch_mutate(struct hbase_batch *batch, struct slice table,
                                        const struct hbase_mutation *mutation, struct error *err);
size_t hbase_batch_count(const struct hbase_batch *batch);
/* The bytes of requests and replies that it holds. */
size_t hbase_batch_size(const struct hbase_batch *batch);

/* Sends the actions without waiting for the replies. Nothing may be added until it is cleared. */
MUST_USE enum status hbase_batch_start(struct hbase_batch *batch, struct error *err);
/*
 * Starts the batch if need be, and waits and retries until every action has a verdict. An action
 * that is HBASE_FAILED does not fail this call; a missing or disabled table does.
 */
MUST_USE enum status hbase_batch_finish(struct hbase_batch *batch, struct error *err);
/* Finishes the batch, and fails with the error of the first action that is HBASE_FAILED. */
MUST_USE enum status hbase_batch_run(struct hbase_batch *batch, struct error *err);

const struct hbase_outcome *hbase_batch_outcome(const struct hbase_batch *batch, size_t action);
/* Sets the error of an action that is HBASE_FAILED, and returns STATUS_ERROR. */
MUST_USE enum status hbase_batch_error(const struct hbase_batch *batch, size_t action,
                                       struct error *err);
