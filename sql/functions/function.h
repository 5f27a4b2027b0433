/*
 * The table of functions and operators. Each overload is declared once, next to its body, and
 * that entry feeds the binder, the reference page and the shell's completion.
 */
#pragma once

#include "sql/expr/evaluate.h"

#define FUNCTION_ARGUMENTS_MAX 7

enum function_kind { FUNCTION_SCALAR, FUNCTION_AGGREGATE, FUNCTION_WINDOW, FUNCTION_SET };

/* A signature is made of `enum type_id` values, these, and ARRAY_OF(either). */
enum {
    ANY_ELEMENT = 64, /* All of these in one call are cast to one type. */
    ANY_TYPE,         /* Passed as it is. */
    ANY_SCALAR,       /* The same, but not an array. */
};
#define ARRAY_OF(element) ((element) | 128)

enum function_flag {
    FUNCTION_TAKES_NULLS = 1 << 0, /* Otherwise a NULL argument gives NULL, or is not aggregated. */
    FUNCTION_VARIADIC = 1 << 1,    /* The last argument may repeat. */
    FUNCTION_STABLE = 1 << 2,      /* These three give the `enum expr_trait` of the same name. */
    FUNCTION_VOLATILE = 1 << 3,
    FUNCTION_SERIAL = 1 << 4,
    /* Called WITHIN GROUP: the direct arguments come first, and the ordered one last. */
    FUNCTION_ORDERED_SET = 1 << 5,
    FUNCTION_COMPARES = 1 << 6, /* ANY_ELEMENT must be an ordered type. */
    FUNCTION_PRINTS = 1 << 7,   /* Stable if the text of an argument depends on the session. */
};

/* One use of a function in an expression, on one thread. */
struct call {
    const struct expr *expr; /* For the count and types of the arguments, and the result's type. */
    const struct sql_context *context;
    struct arena *arena;   /* For the result's bytes. */
    struct arena *lasting; /* For `state`. */
    void *state;           /* The function's own, such as a compiled pattern; NULL at first. */
    struct buffer *text;   /* See call_text(); NULL at first. */
};

typedef enum status scalar_function(struct call *call, const struct value *args,
                                    struct value *result, struct error *err);

struct loop;
typedef bool loop_function(struct loop *loop);

/* A function that returns rows. Only it uses `call->arena` between `start` and the last `next`. */
struct set_function {
    /* A function of one column leaves these empty, and the column has the call's type. */
    uint32_t column_count;
    const char *const *column_names;
    const struct type *column_types;
    /* The arguments' bytes stay valid until the last row has been read. */
    enum status (*start)(struct call *call, const struct value *args, struct error *err);
    /* Fills a buffer for each column with up to VECTOR_SIZE rows; 0 at the end. */
    enum status (*next)(struct call *call, struct vector_buffer *columns, uint32_t *count,
                        struct error *err);
    bool gives_elements; /* Its rows are those of its one array, which a caller may read itself. */
};

struct function {
    const char *name; /* An operator's is its spelling. */
    uint8_t result;
    uint8_t args[FUNCTION_ARGUMENTS_MAX]; /* Ended by 0, which is TYPE_UNKNOWN. */
    uint8_t kind;
    uint8_t flags;
    union {
        scalar_function *scalar;
        const struct aggregate *aggregate;    /* sql/aggregates/aggregate.h */
        const struct window_function *window; /* sql/aggregates/window.h */
        const struct set_function *set;
    };
    loop_function *loop; /* Made from the same body, for hot functions; see loop.h. */
    const char *summary; /* One sentence; only a name's first overload needs it. */
    const void *data;    /* For an entry that is made at run time. */
};

/* The entries of one source file, in strcmp() order of their names, for binary search. */
struct function_group {
    const char *title;
    const struct function *functions;
    size_t count;
};

/* Every group, ended by NULL. */
extern const struct function_group *const function_groups[];

/* The overloads of `name` in one group, which are adjacent. Returns their number. */
size_t function_find(const struct function_group *group, const char *name,
                     const struct function **first);

/* The number of declared arguments. */
static inline size_t function_arity(const struct function *function)
{
    size_t arity = 0;
    while (arity < FUNCTION_ARGUMENTS_MAX && function->args[arity] != 0)
        arity++;
    return arity;
}

/* One element of a signature as a type, whose `id` may be ANY_ELEMENT or above. */
static inline struct type function_declared_type(uint8_t declared)
{
    return (struct type){declared & ~ARRAY_OF(0), declared & ARRAY_OF(0)};
}

/* Appends the name, argument types and result, as in "left(text, integer) → text". */
void function_append_signature(struct buffer *out, const struct function *function);
