/*
 * Builds expressions by PostgreSQL's rules for choosing functions, operators and casts. An argument
 * of TYPE_UNKNOWN takes the type that its place asks for: a literal is parsed, and a parameter's
 * type is recorded.
 */
#pragma once

#include "sql/expr/expr.h"

struct typing {
    struct arena *arena;
    const struct sql_context *context;
    LIST(struct type) parameters; /* TYPE_UNKNOWN until declared or inferred. */
    uint32_t position; /* Given to the next node or error; the caller keeps it current. */
};

/* Parameter `index`, from 0, with what is known of its type so far. */
MUST_USE enum status typing_parameter(struct typing *typing, uint32_t index,
                                      const struct expr **expr, struct error *err);
/* A numeric literal, which may start with '-': integer, bigint or numeric. */
MUST_USE enum status typing_number(struct typing *typing, struct slice text,
                                   const struct expr **expr, struct error *err);

bool typing_can_cast(struct type from, struct type to, enum cast_context context);
/* Replaces `*expr` by its cast, if one is needed. Fails with 42846 if there is none. */
MUST_USE enum status typing_cast(struct typing *typing, const struct expr **expr, struct type type,
                                 enum cast_context context, struct error *err);
/* Casts to boolean the argument of `construct`, such as "WHERE". */
MUST_USE enum status typing_condition(struct typing *typing, const struct expr **expr,
                                      const char *construct, struct error *err);
/* Casts all to their common type, for `construct`, such as "CASE" or "UNION". */
MUST_USE enum status typing_unify(struct typing *typing, const struct expr **exprs, size_t count,
                                  const char *construct, struct type *type, struct error *err);

MUST_USE enum status typing_compare(struct typing *typing, enum compare_op compare,
                                    const struct expr *left, const struct expr *right,
                                    const struct expr **expr, struct error *err);
/* args[0] IN (the rest). */
MUST_USE enum status typing_in(struct typing *typing, const struct expr **args, size_t count,
                               const struct expr **expr, struct error *err);
/* `left` `name` ANY or ALL (`array`), for any boolean operator. */
MUST_USE enum status typing_quantified(struct typing *typing, const char *name, bool all,
                                       const struct expr *left, const struct expr *array,
                                       const struct expr **expr, struct error *err);
/*
 * Any operator by PostgreSQL's spelling, comparisons too; `left` is NULL for a prefix one.
 * LIKE is "~~" and ILIKE "~~*". The binder writes NOT LIKE as NOT of these.
 */
MUST_USE enum status typing_operator(struct typing *typing, const char *name,
                                     const struct expr *left, const struct expr *right,
                                     const struct expr **expr, struct error *err);
/*
 * An EXPR_CALL, with `args` cast as it needs. If `function->kind` is not FUNCTION_SCALAR, the
 * binder must move the call into a relation. Special syntax comes here under PostgreSQL's names:
 * extract, substring, position, overlay, btrim, ltrim, rtrim, timezone, like_escape,
 * similar_to_escape, current_date and its kin, nullif, greatest and least; and also as array,
 * row, array_subscript and array_slice. count(*) is count with no arguments.
 */
MUST_USE enum status typing_call(struct typing *typing, const char *name, const struct expr **args,
                                 size_t count, const struct expr **expr, struct error *err);
