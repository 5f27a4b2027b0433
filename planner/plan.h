/*
 * A plan: how to compute a query. Plain, immutable data that any number of threads may run.
 *
 * Each node gives rows of `width` columns. An expression's EXPR_COLUMN names a position in its
 * node's input. What comes from outside a subquery or a lateral join arrives as a parameter.
 */
#pragma once

#include "kv/store.h"
#include "sql/bind/relation.h"

/* Which keys of a keyspace to visit, given the parameters (planner/ranges/). */
struct key_filter;
/* Why an access was chosen (planner/access/). */
struct access_notes;
/* What of a fragment goes to a remote store (planner/placement.h). */
struct placement;

/* GROUP BY. Gives the keys, then the set if there are sets, then the calls. */
struct aggregation {
    expr_list keys;
    aggregate_list calls; /* Their ids mean nothing here. */
    const uint64_t *sets;
    size_t set_count;
    bool streaming; /* Equal keys arrive together, and their order is kept. */
};

/* A second index, which narrows the rows that are fetched. The filter still tests them. */
struct index_sieve {
    const struct keyspace *keyspace;
    const struct key_filter *keys;
    double rows;
};

/* A way to the rows of a stored table. */
struct access {
    const struct table *table;
    const struct keyspace *keyspace; /* The table's or an index's. */
    const struct key_filter *keys;   /* NULL for all. */
    const uint32_t *columns;         /* The table positions of the columns that it gives. */
    uint32_t column_count;
    /* Read with a row cursor (exec/read/), in key order; otherwise by a parallel vector scan. */
    bool by_row;
    const struct space_field *fields; /* Where the columns are. NULL for TABLE_CELLS. */
    bool fetch; /* By row only: they are in the table's row that each index entry names. */
    const struct index_sieve *sieve; /* With `fetch`; or NULL. */
    uint32_t distinct_fields; /* By row, if not 0: of rows that share so many, one is enough. */
    bool ordered;             /* The order is relied on, so salt buckets must be merged. */
    bool reverse;
    uint64_t wanted_rows; /* By row: about how many will be read in a run; 0 if it is not known. */
    bool is_long;         /* By row: so many are expected that they are given in batches. */
    const struct expr *as_of; /* FOR SYSTEM_TIME, which is read by row from the table; or NULL. */
    const struct access_notes *notes;
    /* Set only by the executor: the type of one more column (exec/query/scan/cell_casts.h). */
    const struct type *cell_type;
};

/*
 * The work that is pushed to the regions: access, filter, projection, and at most one of a partial
 * aggregate, a top-N or a limit. Each worker runs it over its share of the rows, and the node that
 * holds it merges their results.
 */
struct fragment {
    struct access access;
    const struct expr *filter;             /* Over the access's columns; or NULL. */
    expr_list projection;                  /* Over the access's columns. */
    const struct aggregation *aggregation; /* Over the projection; or NULL. */
    sort_list order;                       /* Over the projection; needs `limit`. */
    const struct expr *limit;              /* These apply after the merge. */
    const struct expr *offset;
    const struct placement *placement; /* NULL if the store is in this process. */
};

struct join_key {
    const struct expr *left;  /* Over the left input. */
    const struct expr *right; /* Over the right input. Their normal forms are comparable. */
    bool nulls_match;
};

/* A condition reads the left's columns followed by the right's. */
struct join {
    enum join_kind kind;
    const struct plan_node *right;
    LIST(struct join_key) keys;
    const struct expr *condition; /* What the keys do not cover; or NULL. */
    /* The positions that it gives, among the left's columns, the right's and then the mark. */
    id_list outputs;
    /* A hash join builds its table from the right, unless this is set. */
    bool build_left;
    /* PLAN_LOOP_JOIN: before each run of the right, parameter `id` is set from the left's row. */
    computed_list bindings;
};

/* Of the rows of a sort whose first `key_count` keys are equal, only the first `rows` matter. */
struct sort_groups {
    uint32_t key_count;
    uint32_t rows; /* 0 for all. Those that tie with the last of them matter too. */
};

enum plan_kind {
    PLAN_SCAN,
    PLAN_SYSTEM_SCAN,
    PLAN_VALUES,
    PLAN_FUNCTION,
    PLAN_FILTER,
    PLAN_PROJECT,    /* Gives only its expressions. */
    PLAN_HASH_JOIN,  /* Without keys, each row meets every row of the built side. */
    PLAN_MERGE_JOIN, /* Both inputs ascend by the keys. */
    PLAN_LOOP_JOIN,  /* Runs the right again for each left row: key lookups, and LATERAL. */
    PLAN_AGGREGATE,
    PLAN_WINDOW, /* Its input is sorted by partition and order. Adds a column for each call. */
    PLAN_SORT,
    PLAN_LIMIT,
    PLAN_DISTINCT_ON,
    PLAN_APPEND,
    PLAN_SET, /* INTERSECT and EXCEPT. */
    PLAN_CTE,
    PLAN_RECURSIVE,
    PLAN_WORK,
    PLAN_LOCK,
};

struct plan_node {
    enum plan_kind kind;
    uint32_t number; /* Below `plan.node_count`. */
    uint32_t width;
    const struct type *types;
    const char *const *names; /* For EXPLAIN. */
    double rows;              /* An estimate, for one run. */
    double cost;              /* In nanoseconds, with its inputs. */
    const struct plan_node *input;
    union {
        struct fragment scan;
        const struct table *system_table; /* Gives all of its columns. */
        struct {
            size_t row_count;
            const struct expr *const *cells;
        } values;
        struct {
            expr_list calls;
            bool ordinality;
        } function;
        const struct expr *filter;
        expr_list project;
        struct join join;
        struct aggregation aggregate;
        struct {
            expr_list partition;
            sort_list order;
            window_list calls;
        } window;
        /* Also of PLAN_SORT, which with a `count` is a top-N. A limit has `order` WITH TIES. */
        struct {
            sort_list order;
            const struct expr *count;
            const struct expr *offset;
            struct sort_groups groups;
        } limit;
        expr_list distinct_on;
        struct { /* PLAN_APPEND, PLAN_SET and PLAN_RECURSIVE. */
            LIST(const struct plan_node *) inputs;
            enum set_operation operation;
            bool all;
            uint32_t recursion;
        } set;
        uint32_t cte; /* In `plan.ctes`; for PLAN_WORK, the recursion's number. */
        struct {
            const struct table *table;
            /* For each of the table's columns, its position in the row or -1. Has the key's. */
            const int32_t *positions;
            struct row_lock mode;
            const struct expr *recheck;
        } lock;
    };
};

/* What an EXPR_SUBQUERY runs, after setting parameter `inputs[i]` to its argument i. */
struct subplan {
    enum subquery_kind kind;
    const struct plan_node *root; /* NULL if the subquery was turned into a join. */
    id_list inputs;
    const struct expr *result;
    bool correlated; /* `root` reads an input; otherwise its rows are computed once and kept. */
    bool remembers;  /* Unless it is volatile, it need run only once for the same arguments. */
};

/* One read of a stored table, for the counters behind system.indexes and system.advice. */
struct table_read {
    const struct table *table;
    const struct index *index; /* NULL for the table itself. */
    /* Of a full scan that keeps few of many rows: the positions of the columns to index. */
    id_list wanted;
};

struct plan {
    const struct plan_node *root;
    uint32_t node_count;
    uint32_t user_parameter_count;
    uint32_t parameter_count;            /* With the planner's own. */
    LIST(const char *) parameter_names;  /* Of those, for EXPLAIN. */
    LIST(struct subplan) subplans;       /* Numbered as the query's subqueries are. */
    LIST(const struct plan_node *) ctes; /* NULL for one that nothing reads. */
    bool serial; /* One thread only: hinted, or it needs the session's thread. */
    LIST(struct table_read) reads;
    LIST(const struct key_watch *) watches; /* The estimates that plan_is_stale() checks. */
};

/* Input `i` of the node, from 0; NULL past the last. */
const struct plan_node *plan_node_input(const struct plan_node *node, size_t i);

/* What a node did, summed over threads and runs, for EXPLAIN ANALYZE. */
struct node_counters {
    uint64_t rows;
    uint64_t runs;
    int64_t micros;
    uint64_t spilled_bytes;
    uint64_t client_pages; /* Of a shipped fragment: those that no server made. */
    struct store_read_counters read;
};
