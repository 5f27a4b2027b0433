/*
 * What a condition says about the fields of a key, whatever its parameters turn out to be.
 * Expressions here name a table's columns by position.
 */
#pragma once

#include "planner/ranges/key_set.h"
#include "planner/ranges/monotone.h"
#include "sql/schema.h"

/* The elements that an array of unknown size is taken to have. */
#define ARRAY_SIZE_GUESS 10

enum key_test {
    TEST_AND,
    TEST_OR,
    TEST_GATE,    /* The operand, which reads no column, lets all keys through or none. */
    TEST_NULL,    /* IS NULL. */
    TEST_COMPARE, /* With any of the operands. */
    TEST_ANY,     /* With any element of the operand. */
    TEST_LIKE,
    TEST_PREFIX,
};

/* Sets of fields, as bits. */
struct key_shape {
    uint64_t touched; /* Named anywhere. */
    uint64_t bounded; /* Restricted in every arm of every OR. */
    uint64_t listed;  /* Restricted to listed values. */
    uint64_t fixed;   /* Restricted to one value. */
    uint64_t present; /* Restricted to values that are not NULL. */
    double ranges;    /* About how many pieces the set has. */
    size_t operands;
};

struct key_condition {
    enum key_test test;
    enum compare_op compare;
    bool negated;
    bool exact; /* The keys that it picks are those for which the condition is true, and no more. */
    bool zoned;
    bool derived; /* Its operand is what a row would have stored: if that fails, there is no row. */
    uint32_t field;
    /* The order-preserving function of the field, as column 0, that is compared; or NULL. */
    const struct expr *subject;
    size_t count;
    const struct expr *const *operands;
    const struct key_condition *const *terms; /* Of AND and OR. */
    struct key_shape shape;
};

/* The field whose normal form `expr` has, or -1. */
int keyspace_find_field(const struct keyspace *keyspace, const struct expr *expr);

/*
 * The condition on keys that holds for all rows where `expr` is true; NULL if it says nothing about
 * them. It lies in `arena`, and points into `expr`.
 */
MUST_USE enum status key_condition_find(struct arena *arena, const struct keyspace *keyspace,
                                        const struct expr *expr,
                                        const struct key_condition **condition, struct error *err);
/* The AND of `terms`, which it keeps. */
MUST_USE enum status key_condition_all(struct arena *arena,
                                       const struct key_condition *const *terms, size_t count,
                                       const struct key_condition **condition, struct error *err);

/* How many fields, from the first, are in `fields`. */
static inline uint32_t fields_leading(uint64_t fields)
{
    return fields == UINT64_MAX ? 64 : (uint32_t)__builtin_ctzll(~fields);
}

/* The fields before `count`. */
static inline uint64_t fields_before(uint32_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Whether `expr` has one value for a whole scan. */
static inline bool expr_is_row_free(const struct expr *expr)
{
    return (expr->traits & (EXPR_HAS_COLUMN | EXPR_VOLATILE)) == 0;
}

/* Whether `expr` can be evaluated while planning, with only the first `parameter_count` known. */
bool expr_is_known(const struct expr *expr, uint32_t parameter_count);

struct key_evaluation {
    struct arena *arena;
    const struct keyspace *keyspace;
    struct eval_env *env;
    struct buffer *scratch;
    /*
     * Asks only for the outline of the set, for EXPLAIN: operands that need more parameters than
     * `known_parameters` get stand-ins, and the gaps that NULL leaves are closed.
     */
    bool outline;
    uint32_t known_parameters;
    size_t elements; /* Counts the array elements that were met. */
};

/* The keys that meet `condition`. */
MUST_USE enum status key_condition_evaluate(struct key_evaluation *evaluation,
                                            const struct key_condition *condition,
                                            const struct key_set **set, struct error *err);

/* The value of an expression that reads no column, with any new bytes in `arena`. */
MUST_USE static inline enum status operand_value(struct arena *arena, const struct expr *operand,
                                                 struct eval_env *env, struct value *value,
                                                 struct error *err)
{
    if (operand->kind == EXPR_PARAMETER)
        *value = env->parameters[operand->index];
    else if (operand->kind == EXPR_CONSTANT)
        *value = operand->constant;
    else
        return evaluate_once(arena, operand, env, NULL, value, err);
    return STATUS_OK;
}

/* Whether an integer part is wide enough for `integer`. */
static inline bool key_part_holds(struct key_part part, int64_t integer)
{
    int shift = 64 - 8 * part.width;
    return (int64_t)((uint64_t)integer << shift) >> shift == integer;
}
