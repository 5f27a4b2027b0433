/*
 * The syntax tree of expressions, queries and writes. Other statements are in statement.h.
 *
 * A tree lies wholly in an arena and does not point into the SQL text. Names are folded to lower
 * case unless quoted, and cut to LIMIT_NAME_SIZE. A `position` is a byte of the parsed text,
 * from 1. What was not written is zero.
 */
#pragma once

#include "base/arena.h"

struct syntax_expr;
struct syntax_query;
struct syntax_statement;

/* `name`, `schema.name` or `family.column`. */
struct syntax_name {
    const char *qualifier;
    const char *name;
    uint32_t position;
};
typedef LIST(struct syntax_name) syntax_name_list;

struct syntax_type {
    const char *name; /* As type_lookup() takes it; or one of the serial types. */
    int32_t modifiers[2];
    uint8_t modifier_count;
    bool array;
    uint32_t position;
};

/* A column in a list. With a type, it is a dynamic column. */
struct syntax_column {
    struct syntax_name name;
    const struct syntax_type *type;
};
typedef LIST(struct syntax_column) syntax_column_list;

typedef LIST(struct syntax_expr *) syntax_expr_list;

enum syntax_nulls { SYNTAX_NULLS_DEFAULT, SYNTAX_NULLS_FIRST, SYNTAX_NULLS_LAST };

struct syntax_order {
    struct syntax_expr *expr;
    bool descending;
    enum syntax_nulls nulls;
};
typedef LIST(struct syntax_order) syntax_order_list;

struct syntax_bound {
    int kind; /* As `struct frame_bound` has it. */
    struct syntax_expr *offset;
    uint32_t position;
};

struct syntax_frame {
    int unit; /* These two as `struct window_frame` has them. */
    int exclusion;
    struct syntax_bound start;
    struct syntax_bound end;
};

struct syntax_window {
    const char *name; /* In a WINDOW clause. */
    const char *base; /* The window that it builds on. */
    bool bare;        /* `OVER base`, without parentheses. */
    syntax_expr_list partition;
    syntax_order_list order;
    const struct syntax_frame *frame;
    uint32_t position;
};
typedef LIST(struct syntax_window *) syntax_window_list;

struct syntax_call {
    struct syntax_name name;
    const char *label; /* The name of its column, where that is not the function's. */
    bool star;
    bool distinct;
    bool within_group;
    syntax_order_list order;
    struct syntax_expr *filter;
    const struct syntax_window *over;
};

/* Up to `schema.table.family.column`. */
#define SYNTAX_PATH_PARTS_MAX 4

struct syntax_path {
    const char *parts[SYNTAX_PATH_PARTS_MAX];
    uint32_t count;
    uint32_t position;
};

enum syntax_expr_kind {
    SYNTAX_NULL,
    SYNTAX_BOOLEAN,   /* `number` is 0 or 1. */
    SYNTAX_NUMBER,    /* `text`, perhaps with a minus sign. */
    SYNTAX_STRING,    /* `text` */
    SYNTAX_PARAMETER, /* `number`, from 1. */
    SYNTAX_DEFAULT,
    SYNTAX_COLUMN,   /* `path` */
    SYNTAX_STAR,     /* `path` is what comes before it. */
    SYNTAX_CALL,     /* `call` of the arguments. Special syntax is spelled as PostgreSQL does. */
    SYNTAX_OPERATOR, /* `operator_name` of one or two arguments. */
    SYNTAX_NAMED,    /* An argument written `path` => value. */
    SYNTAX_CAST,     /* To `type`. */
    SYNTAX_COLLATE,  /* `path` */
    SYNTAX_AND,
    SYNTAX_OR,
    SYNTAX_NOT,
    SYNTAX_IS_NULL,
    SYNTAX_IS_TRUE,
    SYNTAX_IS_FALSE,
    SYNTAX_IS_UNKNOWN,
    SYNTAX_IS_DISTINCT,
    SYNTAX_BETWEEN, /* `number` is 1 for SYMMETRIC. */
    SYNTAX_IN,      /* The first argument in the rest. */
    SYNTAX_ANY,     /* args[0] `operator_name` ANY (args[1]): an array or a SYNTAX_SUBQUERY. */
    SYNTAX_ALL,
    /* The operand if `number` is 1; each condition and its result; the ELSE result. */
    SYNTAX_CASE,
    SYNTAX_ROW,
    SYNTAX_ARRAY,
    SYNTAX_SUBSCRIPT, /* The array and an index. */
    SYNTAX_SLICE,     /* The array and two bounds. */
    SYNTAX_FIELD,     /* (args[0]).`path`, which is empty for a star. */
    SYNTAX_SUBQUERY,  /* These three have a `query`. */
    SYNTAX_EXISTS,
    SYNTAX_ARRAY_QUERY,
    SYNTAX_GROUPING_SETS, /* In GROUP BY, where () is an empty SYNTAX_ROW. */
};

struct syntax_expr {
    uint8_t kind; /* enum syntax_expr_kind */
    bool negated; /* NOT LIKE, IS NOT NULL, NOT IN and their kin. */
    uint32_t position;
    syntax_expr_list args;
    union {
        struct slice text; /* With a NUL after it. */
        uint32_t number;
        const char *operator_name;
        const struct syntax_path *path;
        struct syntax_call *call;
        const struct syntax_type *type;
        struct syntax_query *query;
    };
};

/* Whether a collation is one of the names for byte order, the only order that text has. */
static inline bool syntax_is_byte_collation(const char *name)
{
    return strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 || strcmp(name, "default") == 0 ||
           strcmp(name, "ucs_basic") == 0 || strcmp(name, "pg_c_utf8") == 0;
}

/* ---- Queries ---- */

struct syntax_target {
    struct syntax_expr *expr;
    const char *alias;
    uint32_t end; /* Without an alias: the bytes of the text through its last. */
};
typedef LIST(struct syntax_target) syntax_target_list;

struct syntax_alias {
    struct syntax_name name;
    syntax_column_list columns;
};

struct syntax_sample {
    struct syntax_name method;
    syntax_expr_list args;
    struct syntax_expr *seed;
};

enum syntax_source_kind {
    SYNTAX_SOURCE_TABLE,
    SYNTAX_SOURCE_QUERY,
    SYNTAX_SOURCE_FUNCTION,
    SYNTAX_SOURCE_JOIN,
};

enum syntax_join { SYNTAX_JOIN_INNER, SYNTAX_JOIN_LEFT, SYNTAX_JOIN_RIGHT, SYNTAX_JOIN_FULL };

/* An item of FROM. */
struct syntax_source {
    enum syntax_source_kind kind;
    bool lateral;
    uint32_t position;
    struct syntax_alias alias;
    union {
        struct {
            struct syntax_name name;
            syntax_column_list dynamic;
            struct syntax_expr *as_of;
            const struct syntax_sample *sample;
        } table;
        struct syntax_query *query;
        struct {
            syntax_expr_list calls;
            bool ordinality;
        } function;
        struct {
            enum syntax_join kind;
            bool natural;
            struct syntax_source *left;
            struct syntax_source *right;
            struct syntax_expr *condition;
            syntax_name_list using;
            const char *using_alias;
        } join;
    };
};
typedef LIST(struct syntax_source *) syntax_source_list;

struct syntax_hint {
    struct syntax_name name;
    syntax_name_list args;
};
typedef LIST(struct syntax_hint) syntax_hint_list;

struct syntax_cte {
    struct syntax_name name;
    syntax_name_list columns;
    struct syntax_query *query;
    enum { SYNTAX_CTE_DEFAULT, SYNTAX_CTE_MATERIALIZED, SYNTAX_CTE_INLINED } mode;
};

struct syntax_with {
    LIST(struct syntax_cte) tables;
    bool recursive;
};

struct syntax_lock {
    bool update; /* Otherwise FOR SHARE. */
    bool no_wait;
    bool skip_locked;
    syntax_name_list tables;
    uint32_t position;
};
typedef LIST(struct syntax_lock) syntax_lock_list;

struct syntax_limit {
    struct syntax_expr *count;
    struct syntax_expr *offset;
    bool with_ties;
};

struct syntax_select {
    syntax_hint_list hints;
    bool distinct;
    syntax_expr_list distinct_on;
    syntax_target_list targets;
    struct syntax_name into; /* The parser makes CREATE TABLE AS of a statement that has it. */
    bool into_temporary;
    syntax_source_list from;
    struct syntax_expr *where;
    syntax_expr_list group_by;
    bool group_distinct;
    struct syntax_expr *having;
    syntax_window_list windows;
};

/* Each of the rows has `width` cells. */
struct syntax_values {
    syntax_expr_list cells;
    size_t width;
    size_t row_count;
};

enum syntax_query_kind {
    SYNTAX_QUERY_SELECT,
    SYNTAX_QUERY_VALUES,
    SYNTAX_QUERY_UNION,
    SYNTAX_QUERY_INTERSECT,
    SYNTAX_QUERY_EXCEPT,
};

struct syntax_query {
    enum syntax_query_kind kind;
    uint32_t position;
    const struct syntax_with *with;
    syntax_order_list order;
    struct syntax_limit limit;
    syntax_lock_list locks;
    union {
        struct syntax_select select;
        struct syntax_values values;
        struct {
            bool all;
            LIST(struct syntax_query *) inputs; /* A chain of one kind of UNION is flat. */
        } set;
    };
};

/* ---- Writes ---- */

/* `column = value`, or `(columns) = value` where the value is a row or a subquery. */
struct syntax_assignment {
    syntax_name_list columns;
    bool parenthesized;
    struct syntax_expr *value;
};
typedef LIST(struct syntax_assignment) syntax_assignment_list;

struct syntax_conflict {
    enum { SYNTAX_CONFLICT_IGNORE, SYNTAX_CONFLICT_UPDATE, SYNTAX_CONFLICT_UPDATE_ONLY } action;
    bool duplicate_key; /* ON DUPLICATE KEY rather than ON CONFLICT. */
    syntax_expr_list keys;
    struct syntax_expr *key_predicate;
    struct syntax_name constraint;
    syntax_assignment_list assignments;
    struct syntax_expr *where;
    uint32_t position;
};

enum syntax_write_kind { SYNTAX_INSERT, SYNTAX_UPSERT, SYNTAX_UPDATE, SYNTAX_DELETE };

enum syntax_overriding { SYNTAX_OVERRIDE_NOTHING, SYNTAX_OVERRIDE_SYSTEM, SYNTAX_OVERRIDE_USER };

struct syntax_write {
    enum syntax_write_kind kind;
    const struct syntax_with *with;
    syntax_hint_list hints;
    struct syntax_name table;
    struct syntax_name alias;
    syntax_column_list columns; /* To insert; for UPDATE and DELETE, the dynamic ones. */
    enum syntax_overriding overriding;
    struct syntax_query *source; /* NULL for DEFAULT VALUES. */
    const struct syntax_conflict *conflict;
    syntax_assignment_list assignments;
    syntax_source_list from; /* Or USING. */
    struct syntax_expr *where;
    syntax_target_list returning;
};
