/* A fragment as bytes, with its parameters and the session's context fixed in. See codec.c. */
#pragma once

#include "planner/plan.h"
#include "sql/expr/evaluate.h"

#define FRAGMENT_SIZE_MAX ((size_t)4 << 20)

struct fragment_sending {
    struct eval_env *env;
    struct arena *scratch;
    bool keyed;     /* Each row is to end with its rowkey, and each group with one of its rows'. */
    uint64_t limit; /* Set to the limit and the offset together; 0 for no limit. */
};

/*
 * Appends the shipped part of a placement.
 * Fails as evaluating its settled parts does (sql/expr/portable.h).
 */
MUST_USE enum status fragment_encode(struct buffer *out, const struct fragment *fragment,
                                     struct fragment_sending *sending, struct error *err);

struct received_fragment {
    struct fragment fragment; /* Without an access. */
    const struct type *columns;
    uint32_t field_count; /* After so many columns comes one more, the rowkey. */
    struct sql_context context;
};

/*
 * Accepts only what is safe to run on valid values of the columns' types. The result lies in
 * `arena` and `bytes`. Another version's gives 0A000, and a malformed one 08P01 or XX001.
 */
MUST_USE enum status fragment_decode(struct slice bytes, struct arena *arena,
                                     struct received_fragment *received, struct error *err);
