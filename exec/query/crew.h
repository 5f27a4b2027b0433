/* Several threads that read one started stage, each through its own fork of it. */
#pragma once

#include "exec/query/runner.h"
#include "exec/query/stage.h"

struct crew_member;

struct crew {
    struct stage *leader;
    struct arena arena;
    struct crew_member *members;
    unsigned size;
    atomic_bool paused; /* Asks every member to give up as if its share were done. */
    batch_consumer *consume;
    void *context;
};

/* The most threads that may ever read the stage now, which worker numbers are below. */
unsigned crew_limit(const struct stage *stage);
/* How many are worth it for what the stage has left. */
unsigned crew_size_for(struct stage *stage, unsigned limit);

/* Disband it whether or not this fails. */
MUST_USE enum status crew_form(struct crew *crew, struct stage *leader, unsigned size,
                               struct error *err);
void crew_disband(struct crew *crew);
/* Hands batches to `consume` until all shares are `done`, or it pauses the crew. */
MUST_USE enum status crew_work(struct crew *crew, batch_consumer *consume, void *context,
                               bool *done, struct error *err);

/* A batch of any share, worked out on the caller's thread. No rows once all shares are done. */
MUST_USE enum status crew_next_batch(struct crew *crew, struct batch *batch, struct error *err);

static inline void crew_pause(struct crew *crew)
{
    atomic_store_explicit(&crew->paused, true, memory_order_relaxed);
}

/* A stage that may go long without a row to give asks this, and gives none if so. */
static inline bool crew_is_paused(const struct crew *crew)
{
    return crew != NULL && atomic_load_explicit(&crew->paused, memory_order_relaxed);
}

/* Hands all rows of a started stage to `consume`, from at most `limit` threads. */
MUST_USE enum status crew_drain(struct stage *stage, unsigned limit, batch_consumer *consume,
                                void *context, struct error *err);
