/* PostgreSQL's families of types, which guide the choice of casts and overloads. */
#pragma once

#include "sql/expr/typing.h"

enum category {
    CATEGORY_OTHER,
    CATEGORY_BOOLEAN,
    CATEGORY_NUMBER,
    CATEGORY_STRING,
    CATEGORY_DATETIME,
    CATEGORY_TIMESPAN,
    CATEGORY_ARRAY,
    CATEGORY_POLYMORPHIC,
};

enum category category_of(struct type type);
/* Whether the others of its category give way to this type. */
bool category_prefers(struct type type);
/*
 * Widens `*common`, which starts as TYPE_UNKNOWN, so that it also holds `next`. It has no
 * modifiers. False if they have no common type.
 */
bool category_widen(struct type *common, struct type next);

/* As an implicit typing_cast(), but a value that is already held as `type` is left alone. */
MUST_USE enum status typing_coerce(struct typing *typing, const struct expr **expr,
                                   struct type type, struct error *err);
/* A node at the current position. */
MUST_USE enum status typing_make(struct typing *typing, struct expr model, const struct expr **expr,
                                 struct error *err);
/* Finds a comparison by its spelling. */
bool typing_find_comparison(const char *name, enum compare_op *compare);
/* The error for an operator that has no overload, or else too many. `left` may be NULL. */
COLD enum status typing_bad_operator(struct typing *typing, const char *name, bool ambiguous,
                                     const struct expr *left, struct type right, struct error *err);
