/*
 * A stage is a running operator. It pulls rows from its input and gives its own, as batches or one
 * at a time, whichever its reader asks for. A run is read in only one of the two ways.
 *
 * Work that needs all of the input, such as a sort or the build side of a join, is done by
 * stage_start(). What is left is streaming, and may be shared: a started stage is forked, with the
 * stages below it, once for each further thread (crew.h). The original leads, and owns all that is
 * shared. While a crew works, "no rows" means only that a thread's share is done. What must come
 * after all shares, such as the unmatched rows of an outer join, the leader gives once it is alone.
 */
#pragma once

#include "exec/query/rows/resources.h"
#include "exec/query/rows/sieve.h"
#include "exec/query/scope.h"

struct stage;

/* A stage has at least one of the two `next` methods. All the others are optional. */
struct stage_methods {
    /* Without it, the input is started. */
    enum status (*start)(struct stage *stage, struct error *err);
    /* These may be called again after the end. Results are valid until the next call. */
    enum status (*next_batch)(struct stage *stage, struct batch *batch, struct error *err);
    enum status (*next_row)(struct stage *stage, const struct value **row, struct error *err);
    /* Also after a failed start, and with `take_sieve` even without one. The input is next. */
    void (*stop)(struct stage *stage);

    /* About how many rows are left to be worked through by a crew. Comes with `fork`. */
    uint64_t (*shareable)(struct stage *stage);
    /* Makes a started copy, with a fork of the input. */
    enum status (*fork)(struct stage *stage, struct scope *scope, struct stage **copy,
                        struct error *err);
    /* Before a start: the reader will ignore rows whose `column` does not pass. Until the stop. */
    enum status (*take_sieve)(struct stage *stage, uint32_t column, const struct sieve *sieve,
                              struct error *err);
    /* Just after a start: passes over up to `*count` rows unread, and takes them from that. */
    enum status (*skip)(struct stage *stage, uint64_t *count, struct error *err);
};

struct stage {
    const struct stage_methods *methods;
    struct scope *scope;
    struct stage *input;
    const struct type *types;
    uint32_t width;
    bool by_row;    /* It works by `next_row`, and batches are put together from that. */
    bool filters;   /* It, or a stage that streams into it, may read far more rows than it gives. */
    bool labours;   /* The same, for taking far longer over a row than a copy would. */
    bool is_stored; /* Its rows come from a stored result, which may have been sorted. */
    bool computes_batches; /* Though `by_row`, it has a `next_batch` that beats the rows. */
    bool started;
    bool measured;                  /* Its rows and time are those of its plan node. */
    struct node_counters *counters; /* Its plan node's, if they are kept. */
    struct adapter *adapter;
};

/*
 * Points `pointer`, whose type starts with a `struct stage base`, at a new stage in the scope's
 * arena. It has the columns and the mode of its input, if it has one.
 */
#define TRY_NEW_STAGE(pointer, methods, scope, input, err) \
    TRY_ALLOC((pointer) = stage_allocate(sizeof *(pointer), methods, scope, input), err)
MUST_USE void *stage_allocate(size_t size, const struct stage_methods *methods, struct scope *scope,
                              struct stage *input);

static inline void stage_take_shape(struct stage *stage, const struct plan_node *node)
{
    stage->types = node->types;
    stage->width = node->width;
}

/* Stop it whether or not this fails. */
MUST_USE enum status stage_start(struct stage *stage, struct error *err);
/* Does nothing to a stage that is NULL or not started, except to make it forget its sieves. */
void stage_stop(struct stage *stage);

/* No rows at the end. */
MUST_USE enum status stage_next_batch(struct stage *stage, struct batch *batch, struct error *err);
MUST_USE enum status stage_next_row_slowly(struct stage *stage, const struct value **row,
                                           struct error *err);

/* NULL at the end. */
MUST_USE static inline enum status stage_next_row(struct stage *stage, const struct value **row,
                                                  struct error *err)
{
    if (LIKELY(stage->by_row && !stage->measured))
        return stage->methods->next_row(stage, row, err);
    return stage_next_row_slowly(stage, row, err);
}

MUST_USE enum status stage_skip(struct stage *stage, uint64_t *count, struct error *err);

uint64_t stage_shareable(struct stage *stage);
/* The `shareable` method of a stage that only streams its input. */
uint64_t stage_shares_input(struct stage *stage);
MUST_USE enum status stage_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                struct error *err);
MUST_USE enum status stage_offer_sieve(struct stage *stage, uint32_t column,
                                       const struct sieve *sieve, struct error *err);

/* Whether the stage may now give what has to come after every thread's share. */
static inline bool stage_is_alone(const struct stage *stage)
{
    return stage->scope->crew == NULL;
}

/* For a stage that holds rows, which up to `workers` threads bring. */
struct resources stage_resources(const struct stage *stage, unsigned workers);
/* Adds to the stage's counters what it has read since `*known`, and updates that. */
void stage_count_reads(struct stage *stage, struct store_read_counters now,
                       struct store_read_counters *known);
