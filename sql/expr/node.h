/* The inside of an evaluator: a node for each part of the expression, with the work it keeps. */
#pragma once

#include "sql/functions/function.h"
#include "sql/types/value_copy.h"

/* The `column` of a node that reads none, or that is not a fixed function of just one. */
#define NO_COLUMN UINT32_MAX
#define MANY_COLUMNS (UINT32_MAX - 1)
/* An IN list that is longer is hashed. */
#define SHORT_LIST_MAX 8
/* Deeper expressions run row by row, which takes less stack. */
#define BATCH_DEPTH_MAX 48
/* A selection's buffer, which test_select() may write a little past the last row. */
#define ROWS_SIZE (VECTOR_SIZE + 8)

struct node;

typedef enum status row_function(struct evaluator *evaluator, struct node *node,
                                 const struct value *row, struct value *result, struct error *err);

struct node {
    enum expr_kind kind;
    uint32_t column;
    const struct expr *expr; /* Below any casts that change nothing. */
    row_function *run;       /* NULL for a column, constant or parameter. */
    struct node *args;
    union {
        struct call_site *site; /* Of a call or subquery. */
        struct value_set *set;  /* Of IN or ANY, if its items are the same for every row. */
    };
    struct batch_state *state; /* Made by the first batch that needs it. */
};

struct call_site {
    struct call call;
    struct value args[];
};

struct evaluator {
    struct node root;
    struct eval_env *env;
    struct arena *arena;
    struct arena scratch; /* The bytes of one call's results. */
    bool uses_scratch;
    uint32_t width;    /* Above every column that is read. */
    struct value *row; /* For the parts of a batch that run row by row. */
    uint16_t *passed;
};

/* Each part is made when it is first needed. */
struct batch_state {
    struct value constant;
    struct vector_buffer out;
    struct vector *args;
    struct vector_buffer *spares; /* Of integers, for the first arguments. */
    uint8_t *marks;
    uint8_t *more_marks;
    uint16_t *taken;
    uint16_t *rest;
    uint16_t *outcome;
    LIST(uint32_t) columns;
    bool columns_listed;
    struct memo *memo;
    struct buffer *text;
};

ALWAYS_INLINE const struct value *node_leaf(const struct evaluator *evaluator,
                                            const struct node *node, const struct value *row)
{
    return node->kind == EXPR_COLUMN     ? &row[node->column]
           : node->kind == EXPR_CONSTANT ? &node->expr->constant
                                         : &evaluator->env->parameters[node->expr->index];
}

MUST_USE static inline enum status node_row(struct evaluator *evaluator, struct node *node,
                                            const struct value *row, struct value *result,
                                            struct error *err)
{
    if (node->run != NULL)
        return node->run(evaluator, node, row, result, err);
    value_copy(result, node_leaf(evaluator, node, row));
    return STATUS_OK;
}

/* Calls a function on the values in its site. */
MUST_USE static inline enum status node_call(struct evaluator *evaluator, struct node *node,
                                             struct value *result, struct error *err)
{
    const struct function *function = node->expr->function;
    struct call_site *site = node->site;
    for (uint32_t i = 0; i < node->expr->count; i++) {
        if (site->args[i].null && !(function->flags & FUNCTION_TAKES_NULLS)) {
            *result = VALUE_NULL;
            return STATUS_OK;
        }
    }
    site->call.context = evaluator->env->context;
    return function->scalar(&site->call, site->args, result, err);
}

static inline struct value compare_values(enum compare_op compare, struct type type,
                                          const struct value *left, const struct value *right)
{
    if (!left->null && !right->null)
        return value_integer(compare_holds(compare, type_compare(type, left, right)));
    return compare < COMPARE_DISTINCT
               ? VALUE_NULL
               : value_integer(compare_holds(compare, left->null - right->null));
}

static inline void evaluator_reset(struct evaluator *evaluator)
{
    if (evaluator->scratch.blocks != NULL)
        arena_reset(&evaluator->scratch);
}

/* Has `inner`, which lies in the evaluator's arena, freed with it. */
MUST_USE enum status evaluator_own_arena(struct evaluator *evaluator, struct arena *inner,
                                         struct error *err);

/* Points `pointer` at `count` objects in the evaluator's arena, unless it is set. */
#define TRY_ONCE(pointer, evaluator, count, err)              \
    do {                                                      \
        if (UNLIKELY((pointer) == NULL))                      \
            TRY_NEW(pointer, (evaluator)->arena, count, err); \
    } while (0)

/* For both of these, the batch has at least one selected row. */
MUST_USE enum status node_batch(struct evaluator *evaluator, struct node *node, struct batch batch,
                                struct vector *result, struct error *err);
/*
 * Narrows the batch to the rows where the node is `want`, and so not NULL. The new selection may
 * lie in `rows`, which has ROWS_SIZE elements and may hold the old one.
 */
MUST_USE enum status node_select(struct evaluator *evaluator, struct node *node, bool want,
                                 struct batch *batch, uint16_t *rows, struct error *err);
/* Computes the arguments of a call or cast, and its result if a loop can, which sets `*done`. */
MUST_USE enum status node_try_loop(struct evaluator *evaluator, struct node *node,
                                   struct batch batch, struct vector *result, bool *done,
                                   struct error *err);
/* Whether node_select() has a way of its own for the node, and does not ask node_batch(). */
bool node_is_selectable(const struct node *node);

/* These make the node's state, with its `out` or its `spares`. */
MUST_USE enum status node_prepare_output(struct evaluator *evaluator, struct node *node,
                                         struct error *err);
MUST_USE enum status node_prepare_arguments(struct evaluator *evaluator, struct node *node,
                                            struct error *err);

/* The rows where any vector is NULL, in `room` if they must be merged. No vector is a NULL
 * constant. */
const uint8_t *merge_nulls(const struct vector *vectors, uint32_t count, struct selection selection,
                           uint8_t *room);

/* What a node gave for a row. */
enum mark { MARK_UNKNOWN, MARK_FALSE, MARK_TRUE, MARK_NULL };

/* The dictionary vector that the node is a function of, or NULL. */
static inline const struct vector *node_codes(const struct node *node, const struct batch *batch)
{
    if (node->column >= MANY_COLUMNS || batch->columns[node->column].form != VECTOR_DICTIONARY)
        return NULL;
    return &batch->columns[node->column];
}

/*
 * These run a node that has node_codes() once for each code that they meet, and keep the results
 * while the dictionary stays. The first sets the state's `marks` at the selected rows.
 */
MUST_USE enum status memo_mark(struct evaluator *evaluator, struct node *node, struct batch batch,
                               struct error *err);
MUST_USE enum status memo_batch(struct evaluator *evaluator, struct node *node, struct batch batch,
                                struct vector *result, struct error *err);

/* The items of an IN or an = ANY, hashed when first needed and again in each epoch. */
MUST_USE enum status value_set_create(struct evaluator *evaluator, struct node *node,
                                      struct error *err);
MUST_USE enum status value_set_probe(struct evaluator *evaluator, struct node *node,
                                     struct value *value, struct error *err);
/* Sets the state's `marks` at the selected rows. */
MUST_USE enum status value_set_mark(struct evaluator *evaluator, struct node *node,
                                    const struct vector *operand, struct selection selection,
                                    struct error *err);
