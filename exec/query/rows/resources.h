/* What the holders of a query's rows need of the run that they serve. */
#pragma once

#include "base/pool.h"
#include "exec/query/rows/spill.h"
#include "sql/context.h"

struct resources {
    struct workspace workspace;
    struct pool *pool; /* NULL to stay on the caller's thread. */
    const struct sql_context *context;
    unsigned workers;       /* How many threads will add rows, at most. */
    uint64_t expected_rows; /* A guess. */
};
