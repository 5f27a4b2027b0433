/* Answers `x < ANY (query)`, and the other comparisons but equality, from the query's extremes. */
#pragma once

#include "exec/query/scope.h"

/* Whether it compares what reads no column with what reads no parameter, which may come first. */
static inline bool comparison_splits(const struct expr *comparison, bool *swapped)
{
    if (comparison->kind != EXPR_COMPARE || (comparison->traits & EXPR_VOLATILE))
        return false;
    *swapped = comparison->args[0]->traits & EXPR_HAS_COLUMN;
    return !(comparison->args[*swapped]->traits & EXPR_HAS_COLUMN) &&
           !(comparison->args[!*swapped]->traits & EXPR_HAS_PARAMETER);
}

struct extremes {
    const struct expr *outer; /* Reads only parameters, and `inner` only the query's row. */
    struct operand inner;
    enum compare_op compare; /* With `outer` on its left. */
    struct value ends[2];    /* The least and the greatest; NULL while there is no value. */
    struct arena bytes[2];
    bool has_null;
};

/* Gives NULL unless `comparison` is of that kind. `arena` frees the result. */
MUST_USE enum status extremes_create(struct arena *arena, const struct expr *comparison,
                                     struct extremes **extremes, struct error *err);
void extremes_clear(struct extremes *extremes);
/* Takes some of the query's rows. */
MUST_USE enum status extremes_add(struct extremes *extremes, struct scope *scope,
                                  const struct batch *rows, struct error *err);

static inline bool extremes_has_rows(const struct extremes *extremes)
{
    return extremes->has_null || !extremes->ends[0].null;
}

/* True, false or NULL, for a query that has rows. Safe from any thread. */
struct value extremes_test(const struct extremes *extremes, const struct value *outer);
