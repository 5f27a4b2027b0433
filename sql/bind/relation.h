/*
 * A bound query: a tree of relational operators that says what to compute, not how.
 *
 * Every column that any operator produces has an id that is unique in the statement, and
 * expressions name columns by id. So an operator may be moved without renumbering anything, and a
 * reference to an outer query or to the left of a LATERAL join is just an id from further out.
 * Operators pass on their inputs' columns unless their comment says otherwise.
 */
#pragma once

#include "sql/schema.h"

typedef LIST(uint32_t) id_list;

struct query_column {
    const char *name;      /* For EXPLAIN. */
    const char *qualifier; /* The alias of its table, or NULL. */
    struct type type;
};

struct computed_column {
    uint32_t id;
    const struct expr *expr;
};
typedef LIST(struct computed_column) computed_list;

struct sort_key {
    const struct expr *expr;
    bool descending;
    bool nulls_first;
};
typedef LIST(struct sort_key) sort_list;

struct aggregate_call {
    uint32_t id;
    const struct expr *call;   /* An EXPR_CALL of an aggregate or window function. */
    const struct expr *filter; /* Or NULL. */
    bool distinct;
    sort_list order; /* ORDER BY inside the call, or WITHIN GROUP. */
};
typedef LIST(struct aggregate_call) aggregate_list;

struct frame_bound {
    enum {
        BOUND_UNBOUNDED_PRECEDING,
        BOUND_PRECEDING,
        BOUND_CURRENT_ROW,
        BOUND_FOLLOWING,
        BOUND_UNBOUNDED_FOLLOWING,
    } kind;
    const struct expr *offset; /* Reads no column. A bigint, except in a RANGE frame. */
    /* RANGE with an offset: the sort key's value at the bound, computed from the current row. */
    const struct expr *edge;
};

struct window_frame {
    enum { FRAME_RANGE, FRAME_ROWS, FRAME_GROUPS } unit;
    struct frame_bound start;
    struct frame_bound end;
    enum { EXCLUDE_NO_OTHERS, EXCLUDE_CURRENT_ROW, EXCLUDE_GROUP, EXCLUDE_TIES } exclusion;
};

struct window_call {
    struct aggregate_call function;
    struct window_frame frame;
};
typedef LIST(struct window_call) window_list;

enum join_kind {
    JOIN_INNER,
    JOIN_LEFT, /* RIGHT is bound as LEFT with the inputs swapped. */
    JOIN_FULL,
    /* Subqueries become the rest. The first three give only the left's columns. */
    JOIN_SEMI,
    JOIN_ANTI,
    JOIN_MARK,   /* Adds a column that says whether the row has a match. */
    JOIN_SINGLE, /* As LEFT, but a second match is an error (21000). */
};

enum set_operation { SET_UNION, SET_INTERSECT, SET_EXCEPT };

struct scan_hints {
    const struct index *index;
    bool no_index;
    bool skip_scan;
    bool range_scan;
};

struct table_sample {
    const struct expr *percent; /* A double; NULL without TABLESAMPLE. */
    const struct expr *seed;    /* A double, or NULL. */
};

struct row_lock {
    enum { ROW_LOCK_SHARE, ROW_LOCK_UPDATE } strength;
    enum { ROW_LOCK_WAIT, ROW_LOCK_NOWAIT, ROW_LOCK_SKIP } wait;
};

enum relation_kind {
    RELATION_SCAN,
    RELATION_VALUES,   /* Also the one empty row under a SELECT without FROM. */
    RELATION_FUNCTION, /* Set-returning calls, read in step and padded with NULL. */
    RELATION_FILTER,
    RELATION_PROJECT, /* Adds computed columns. Those that nothing reads are never computed. */
    RELATION_JOIN,
    RELATION_AGGREGATE, /* Gives only its keys and aggregates. Also SELECT DISTINCT. */
    RELATION_WINDOW,    /* Adds the calls over one partitioning and order. */
    RELATION_SORT,
    RELATION_LIMIT,
    RELATION_DISTINCT_ON, /* The first row of each run of equal keys in its sorted input. */
    RELATION_SET,         /* Gives only `set.ids`. */
    RELATION_CTE,         /* Reads a WITH query that is computed once. Others are inlined. */
    RELATION_RECURSIVE,   /* A UNION whose second input reads RELATION_WORK. */
    RELATION_WORK,        /* The rows that the recursion's last round added. */
    RELATION_LOCK,        /* FOR UPDATE or FOR SHARE of one scan below it. */
};

struct set_input {
    struct relation *relation;
    id_list ids; /* Of exactly the types of the operation's own. */
};

struct relation {
    enum relation_kind kind;
    struct relation *input; /* The only or the left one. */
    union {
        struct {
            const struct table *table;
            const char *alias;
            uint32_t first_id; /* The column at position p has the id `first_id` + p. */
            struct scan_hints hints;
            struct table_sample sample;
            const struct expr *as_of; /* A timestamptz that reads no column; or NULL. */
        } scan;
        struct {
            id_list ids;
            size_t row_count;
            const struct expr *const *cells; /* Row by row. */
        } values;
        struct {
            expr_list calls;
            id_list ids; /* Each call's columns, then the ordinal's. */
            bool ordinality;
        } function;
        const struct expr *filter;
        computed_list project;
        struct {
            enum join_kind kind;
            struct relation *right;
            const struct expr *condition; /* NULL is true. */
            bool lateral;                 /* The right reads columns of the left. */
            uint32_t mark_id;
        } join;
        struct {
            computed_list keys;
            aggregate_list calls;
            /* Grouping sets, as bits for the keys that each has. None means one set of all keys. */
            LIST(uint64_t) sets;
            uint32_t set_id; /* With sets: a bigint column that holds the row's set. */
        } aggregate;
        struct {
            expr_list partition;
            sort_list order;
            window_list calls;
        } window;
        sort_list sort;
        struct {
            const struct expr *count; /* Bigints that read no input column, or NULL. */
            const struct expr *offset;
            bool with_ties; /* By the keys of the sort that is its input. */
        } limit;
        expr_list distinct_on;
        struct { /* Also of RELATION_RECURSIVE. Only UNION has more than two inputs. */
            enum set_operation operation;
            bool all;
            id_list ids;
            LIST(struct set_input) inputs;
            uint32_t recursion;
        } set;
        struct {            /* Also of RELATION_WORK. */
            uint32_t index; /* In `query.ctes`; or the recursion's number. */
            id_list ids;
        } cte;
        struct {
            const struct relation *scan;
            struct row_lock mode;
            const struct expr *recheck; /* The WHERE that a row's newer version must meet. */
        } lock;
    };
};

enum subquery_kind {
    SUBQUERY_SCALAR,
    SUBQUERY_EXISTS,
    SUBQUERY_ANY, /* IN too. ALL is bound as NOT of the negated ANY. */
    SUBQUERY_ARRAY,
};

/*
 * What an EXPR_SUBQUERY runs. The expression has one argument for each of `inputs`, whose value the
 * subquery reads under that id: the outer columns that it uses, and for ANY the left operands.
 * Nothing inside names any other column from outside.
 */
struct subquery {
    enum subquery_kind kind;
    struct relation *relation;
    id_list inputs;
    const struct expr *result; /* Over each row: the value, or ANY's comparison. NULL for EXISTS. */
};

struct common_table {
    const char *name;
    struct relation *relation; /* Reads no outer column. */
    id_list ids;
};

/* One read of a table or view, for checking privileges. cells('t') reads t. */
struct table_use {
    const struct table *table;
    const struct table *view; /* The innermost whose text names it, or NULL. */
    bool locked;              /* By FOR UPDATE or FOR SHARE. */
};

/* All the relations of one statement. */
struct query {
    LIST(struct query_column) columns; /* By id. */
    LIST(struct subquery) subqueries;
    LIST(struct common_table) ctes;
    struct relation *root;
    id_list outputs;
    const char *const *output_names;
    uint32_t parameter_count;
    const struct type *parameter_types;
    LIST(const struct table *) tables; /* Each table and view that it reads. */
    LIST(struct table_use) uses;       /* Not the target of a write. */
    bool serial;                       /* The SERIAL hint. */
    bool locks_rows;                   /* It has FOR UPDATE or FOR SHARE somewhere. */
};

/* The caller describes the new columns, whose ids run from `*first`. */
MUST_USE enum status query_add_columns(struct arena *arena, struct query *query, uint32_t count,
                                       uint32_t *first, struct error *err);
MUST_USE enum status query_add_column(struct arena *arena, struct query *query,
                                      struct query_column column, uint32_t *id, struct error *err);

/* Puts a new, otherwise zeroed relation in `*top`, with what was there as its input. */
MUST_USE enum status relation_stack(struct arena *arena, enum relation_kind kind,
                                    struct relation **top, struct error *err);
/* These two do the same, but nothing if there is no condition or column. */
MUST_USE enum status relation_stack_filter(struct arena *arena, const struct expr *condition,
                                           struct relation **top, struct error *err);
MUST_USE enum status relation_stack_project(struct arena *arena, computed_list columns,
                                            struct relation **top, struct error *err);
MUST_USE enum status relation_stack_join(struct arena *arena, enum join_kind kind,
                                         struct relation *right, const struct expr *condition,
                                         struct relation **top, struct error *err);
/* The one row of no columns. */
MUST_USE enum status relation_unit(struct arena *arena, struct relation **unit, struct error *err);
bool relation_is_unit(const struct relation *relation);

/* Where input `index` is held, or NULL past the last. */
struct relation **relation_input(struct relation *relation, size_t index);

/* Appends the ids of the columns that it gives. */
MUST_USE enum status relation_columns(struct arena *arena, const struct relation *relation,
                                      id_list *ids, struct error *err);

/* Is given the place of an expression that is not NULL, and may replace it. */
typedef enum status expr_visitor(void *context, const struct expr **expr, struct error *err);
/* Visits the relation's own expressions. */
MUST_USE enum status relation_visit(struct relation *relation, expr_visitor *visit, void *context,
                                    struct error *err);
/* Visits its inputs' too, at any depth, but not those inside subqueries or WITH queries. */
MUST_USE enum status relation_visit_tree(struct relation *relation, expr_visitor *visit,
                                         void *context, struct error *err);
