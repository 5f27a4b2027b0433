/*
 * Expressions as bytes, to be evaluated in another process. portable.c describes the bytes.
 *
 * A part that has one value for the whole run, such as a parameter, now() or a subquery, is
 * *settled*: the sender evaluates it, and it travels as a constant. The receiver trusts nothing. It
 * accepts only what the binder could have built from built-in functions that need no session.
 */
#pragma once

#include "sql/expr/evaluate.h"

#define PORTABLE_DEPTH_MAX 64

static inline bool expr_is_settled(const struct expr *expr)
{
    return !(expr->traits & (EXPR_HAS_COLUMN | EXPR_VOLATILE));
}

/* NULL if the expression can travel, and otherwise the part of it that cannot. */
const struct expr *expr_find_unportable(const struct expr *expr);

struct expr_encoder {
    struct buffer *out;
    struct eval_env *env;
    struct arena *scratch;
    bool needs_context; /* Set once an expression may read the time zone or the time. */
};

/* `expr` can travel. Fails as evaluating a settled part does. */
MUST_USE enum status expr_encode(struct expr_encoder *encoder, const struct expr *expr,
                                 struct error *err);

struct expr_decoder {
    struct reader *in;
    struct arena *arena;
    const struct type *columns;
    uint32_t column_count;
};

/* Constants point into the input. Bad bytes give 08P01, or XX001 if they are a constant's. */
MUST_USE enum status expr_decode(const struct expr_decoder *decoder, const struct expr **expr,
                                 struct error *err);
/* The same for a call of an aggregate function. */
MUST_USE enum status expr_decode_aggregate(const struct expr_decoder *decoder,
                                           const struct expr **call, struct error *err);
