/* A fragment as bytes, with its parameters and the session's context fixed in. See codec.c. */
#pragma once

#include "planner/plan.h"
#include "sql/expr/evaluate.h"

#define FRAGMENT_SIZE_MAX ((size_t)4 << 20)

/* Its limit and offset together; 0 for no limit. */
MUST_USE enum status fragment_limit(const struct fragment *fragment, struct eval_env *env,
                                    struct arena *scratch, uint64_t *rows, struct error *err);
/*
 * Appends the shipped part of a placement.
 * Fails as evaluating its settled parts does (sql/expr/portable.h).
 */
MUST_USE enum status fragment_encode(struct buffer *out, const struct fragment *fragment,
                                     uint64_t limit, struct eval_env *env, struct arena *scratch,
                                     struct error *err);

struct received_fragment {
    struct fragment fragment; /* Without an access. */
    const struct type *columns;
    uint32_t column_count;
    struct sql_context context;
};

/*
 * Accepts only what is safe to run on valid values of the columns' types. The result lies in
 * `arena` and `bytes`. Another version's gives 0A000, and a malformed one 08P01 or XX001.
 */
MUST_USE enum status fragment_decode(struct slice bytes, struct arena *arena,
                                     struct received_fragment *received, struct error *err);
