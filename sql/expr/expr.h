/*
 * Typed expressions: plain data in an arena, never changed once built, so trees may share nodes.
 * Depth is at most LIMIT_NESTING; code that recurses over them must fit that in 256 KiB of stack.
 */
#pragma once

#include "sql/types/type.h"

struct function;

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_PARAMETER, /* `index` from 0. The planner adds its own after the user's. */
    /*
     * `index` is a column id in a bound query (sql/bind/relation.h), a position in the input row in
     * a plan, and a position among the table's columns in the catalog.
     */
    EXPR_COLUMN,
    EXPR_CALL, /* A scalar function or an operator. */
    EXPR_CAST, /* Of args[0] to `type`, modifiers included. */
    EXPR_AND,  /* Two or more arguments. */
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_COMPARE, /* Both sides have one kind and order: integers of any width, or one type. */
    EXPR_IN,      /* args[0] = args[1] OR args[0] = args[2] ..., typed as for EXPR_COMPARE. */
    EXPR_ANY,     /* args[0] `compare` ANY (the array args[1]). ALL is NOT of its negation. */
    EXPR_CASE,    /* Condition, result, condition, result ..., and last the ELSE result. */
    EXPR_COALESCE,
    /* `index` names a subquery; the arguments are its inputs. See `struct subquery`. */
    EXPR_SUBQUERY,
};

enum compare_op {
    COMPARE_EQ,
    COMPARE_NE,
    COMPARE_LT,
    COMPARE_LE,
    COMPARE_GT,
    COMPARE_GE,
    COMPARE_DISTINCT,
    COMPARE_NOT_DISTINCT,
};

/* Whether an order, as type_compare() gives it, meets the comparison. */
static inline bool compare_holds(enum compare_op compare, int order)
{
    /* For each operator, a bit for less, equal and greater. */
    static const uint8_t outcomes[] = {2, 5, 1, 3, 4, 6, 5, 2};
    return outcomes[compare] >> (1 + COMPARE(order, 0)) & 1;
}

/* The comparison with the opposite result, and the one for the sides swapped. */
enum compare_op compare_negated(enum compare_op compare);
enum compare_op compare_swapped(enum compare_op compare);
/* As SQL: "<=", "IS DISTINCT FROM". */
const char *compare_spelling(enum compare_op compare);

enum cast_context { CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT };

/* What an expression holds anywhere in it, kept in each node so that asking costs nothing. */
enum expr_trait {
    EXPR_HAS_COLUMN = 1 << 0,
    EXPR_HAS_PARAMETER = 1 << 1,
    EXPR_HAS_SUBQUERY = 1 << 2,
    EXPR_STABLE = 1 << 3,   /* Depends on the session or the statement, as now() does. */
    EXPR_VOLATILE = 1 << 4, /* Must run once for each row, as random() must. */
    EXPR_SERIAL = 1 << 5,   /* Must run on the session's thread, as nextval() must. */
};

struct expr {
    enum expr_kind kind;
    struct type type;
    uint16_t traits;
    uint16_t depth;
    uint32_t position; /* In the statement, for errors; 0 for none. */
    uint32_t count;
    uint32_t weight; /* Its inner nodes, with a shared one counted at each use. */
    const struct expr *const *args;
    union {
        struct value constant;
        uint32_t index;
        const struct function *function;
        enum compare_op compare;
        enum cast_context cast;
    };
};

typedef LIST(const struct expr *) expr_list;

/* Copies `model` and its `args` array into `arena`, and works out traits and depth (54001). */
MUST_USE enum status expr_make(struct arena *arena, const struct expr *model,
                               const struct expr **expr, struct error *err);
/* The value's bytes must live as long as the arena. */
MUST_USE enum status expr_constant(struct arena *arena, struct type type, struct value value,
                                   const struct expr **expr, struct error *err);
MUST_USE enum status expr_column(struct arena *arena, struct type type, uint32_t index,
                                 const struct expr **expr, struct error *err);
MUST_USE enum status expr_not(struct arena *arena, const struct expr *operand,
                              const struct expr **expr, struct error *err);
/* AND or OR of any number of terms, flattened. Of none, it gives NULL for AND and false for OR. */
MUST_USE enum status expr_junction(struct arena *arena, enum expr_kind kind,
                                   const struct expr *const *terms, size_t count,
                                   const struct expr **expr, struct error *err);
/* Appends the terms of an AND, or the expression itself. A NULL `expr` has none. */
MUST_USE enum status expr_conjuncts(struct arena *arena, const struct expr *expr, expr_list *terms,
                                    struct error *err);

/* The same computation, wherever it was written. */
bool expr_equal(const struct expr *a, const struct expr *b);
uint64_t expr_hash(const struct expr *expr);

/* Calls `visit` for each EXPR_COLUMN. */
void expr_visit_columns(const struct expr *expr, void (*visit)(void *context, uint32_t index),
                        void *context);

/* Sets `*replacement`, or leaves it NULL to have the node's arguments rewritten. */
typedef enum status expr_rewriter(void *context, const struct expr *expr,
                                  const struct expr **replacement, struct error *err);
/* Top down. Unchanged subtrees are shared with `expr`. A NULL `expr` stays NULL. */
MUST_USE enum status expr_rewrite(struct arena *arena, const struct expr *expr,
                                  expr_rewriter *rewrite, void *context, const struct expr **result,
                                  struct error *err);

/*
 * Computes the parts that are constant and simplifies around them, as PostgreSQL's planner does:
 * 1/0 fails here, unless a CASE with constant conditions drops it.
 */
MUST_USE enum status expr_fold(struct arena *arena, const struct expr *expr,
                               const struct expr **result, struct error *err);

struct expr_printer {
    /* Appends the name of a column, parameter or subquery. */
    void (*print_leaf)(void *context, struct buffer *out, const struct expr *leaf);
    void *context;
    const struct sql_context *sql;
};

/* Appends the expression as SQL. */
void expr_print(struct buffer *out, const struct expr *expr, const struct expr_printer *printer);
