/*
 * The answers that a correlated subquery has given in one execution, by its arguments, so that it
 * runs once for each distinct set of them. Arguments must be spelled the same: 1.0 is not 1.00.
 * Any number of threads may find and add at once. It stops growing when memory is short, and gives
 * up when arguments seldom repeat.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "exec/query/rows/memory.h"
#include "sql/expr/expr.h"

struct answers {
    _Atomic(struct answer_table *) table; /* NULL while it is empty, and once it has given up. */
    atomic_bool closed;                   /* It takes no more. */
    _Atomic uint32_t count;
    _Atomic uint32_t hits; /* Counted only up to `count`, so that readers seldom write. */
    pthread_mutex_t mutex; /* For adding. */
    struct arena arena;
    struct memory_account memory;
};

/* Takes a zeroed struct. */
void answers_init(struct answers *answers);
/* These two need all other threads to have finished with it. */
void answers_clear(struct answers *answers);
void answers_free(struct answers *answers);

/* `use` is the EXPR_SUBQUERY. The result is valid until answers_clear(); NULL if there is none. */
const struct value *answers_find(struct answers *answers, const struct expr *use,
                                 const struct value *args);
MUST_USE enum status answers_add(struct answers *answers, const struct expr *use,
                                 const struct value *args, const struct value *result,
                                 struct budget *budget, struct error *err);
