/*
 * Worker threads for the parallel parts of statements. Safe from any thread.
 * Threads start on first use, so a program that only does keyed work has none.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"

#define POOL_THREADS_MAX 256

struct pool;

/* The cores that this process may run on. */
unsigned pool_default_threads(void);

MUST_USE enum status pool_create(unsigned threads, struct pool **pool, struct error *err);
void pool_free(struct pool *pool);
/* How many tasks are worth running at once, the caller's included. 1 for a NULL pool. */
unsigned pool_threads(const struct pool *pool);
void pool_set_threads(struct pool *pool, unsigned threads);

typedef enum status pool_task(void *context, unsigned index, struct error *err);

/*
 * Runs `task` for each index below `count`, waits for all, and returns the first failure, after
 * which no further task starts. The caller runs tasks too, and all of them when the workers are
 * busy or `pool` is NULL: so a task may call pool_run(), but must never wait for a sibling.
 */
MUST_USE enum status pool_run(struct pool *pool, unsigned count, pool_task *task, void *context,
                              struct error *err);

/* Starts a thread with every signal blocked, so that signals stay with the host program. */
MUST_USE enum status thread_start(pthread_t *thread, void *(*run)(void *), void *argument,
                                  struct error *err);
