/*
 * The state of planning one statement, and the steps that plan nodes are built with.
 *
 * Relations are planned from the top down. On the way down each marks the columns that it reads as
 * used, and says what order and how many rows it would like; on the way up it gets a stream of just
 * the columns in use. A column that is read where no input has it becomes a parameter, which the
 * subquery or loop join around that place then sets.
 */
#pragma once

#include "planner/cost.h"
#include "planner/statistics/estimator.h"

#define ALL_ROWS ((double)INT64_MAX)

struct column_state {
    uint32_t uses;
    uint32_t position;  /* In the layout that last had it. */
    uint32_t parameter; /* One more than its number, while it is read from outside. */
    /* The column of a table whose values it has, for estimates; `table` is NULL if none. */
    const struct table *table;
    uint32_t table_position;
    const char *label; /* Its name with its table's alias, once that has been needed. */
};

/* Conditions that are added to one scan for the time being. */
struct probe {
    const struct relation *scan;
    expr_list conditions;
};

struct planning {
    struct arena *arena;
    const struct query *query;
    const struct plan_request *request;
    const struct read_costs *costs;
    struct plan *plan;
    struct estimator estimator;
    struct column_state *columns; /* By id. */
    id_list layout;               /* The ids of the row that expressions are translated for. */
    id_list outer;                /* The columns that have parameters which nothing sets yet. */
    struct probe probe;
    const bool *repeated; /* By subquery: it runs for all the rows of a table. Or NULL. */
    bool repeating;       /* Such a one is being planned. */
    bool joining;         /* Then even a small table's estimates matter. */
    uintptr_t stack_start;
    uintptr_t stack_end;
};

/* What would suit the reader of a relation. Nothing in it is binding. */
struct wish {
    sort_list order;
    expr_list groups; /* Rows that are equal in these should come together. */
    enum {
        GROUP_WHOLE,
        GROUP_ANY_ROW,     /* One row of each group is enough. */
        GROUP_FIRST_ROW,   /* The first in `order` is; failing that order, all rows are sorted. */
        GROUP_EXTREME_ROW, /* The first by `extreme` is. */
    } enough;
    struct sort_key extreme;
    double rows; /* How many rows, or groups, will be read. */
};

#define NO_WISH (&(const struct wish){.rows = ALL_ROWS})

struct stream {
    struct plan_node *node;
    const uint32_t *ids; /* Of the node's columns. */
    bool ordered;        /* As was wished. */
    bool grouped;
};

MUST_USE enum status plan_relation(struct planning *planning, const struct relation *relation,
                                   const struct wish *wish, struct stream *stream,
                                   struct error *err);
/* Gives exactly the columns `ids`, in that order. */
MUST_USE enum status plan_outputs(struct planning *planning, const struct relation *relation,
                                  id_list ids, const struct wish *wish, struct stream *stream,
                                  struct error *err);
MUST_USE enum status plan_aggregate(struct planning *planning, const struct relation *relation,
                                    const struct wish *wish, struct stream *stream,
                                    struct error *err);
MUST_USE enum status plan_window(struct planning *planning, const struct relation *relation,
                                 struct stream *stream, struct error *err);

bool order_starts_with(sort_list order, sort_list start);

/* ---- Columns ---- */

/* Each adds `change`, 1 or -1, to the uses of the columns that its argument reads. */
void planning_use(struct planning *planning, const struct expr *expr, int change);
void planning_use_all(struct planning *planning, expr_list exprs, int change);
void planning_use_order(struct planning *planning, sort_list order, int change);
void planning_use_ids(struct planning *planning, id_list ids, int change);

static inline bool planning_is_used(const struct planning *planning, uint32_t id)
{
    return planning->columns[id].uses > 0;
}

/* Has expressions translated for a row of these columns, until the next call or the next plan. */
void planning_set_layout(struct planning *planning, const uint32_t *ids, size_t count);
/* The column's position in the layout, or -1. */
int32_t planning_position(const struct planning *planning, uint32_t id);
/* The column's name for EXPLAIN, with its table's alias. */
MUST_USE enum status planning_label(struct planning *planning, uint32_t id, const char **label,
                                    struct error *err);
/* The parameter that stands for the column. */
MUST_USE enum status planning_parameter(struct planning *planning, uint32_t id, uint32_t *number,
                                        struct error *err);
/* Takes back the parameters of the outer columns after the first `count`. */
void planning_forget_outer(struct planning *planning, size_t count);

/* From ids to positions in the layout, or parameters. NULL stays NULL. */
MUST_USE enum status planning_translate(struct planning *planning, const struct expr *expr,
                                        const struct expr **result, struct error *err);
MUST_USE enum status planning_translate_all(struct planning *planning, expr_list exprs,
                                            expr_list *result, struct error *err);
MUST_USE enum status planning_translate_order(struct planning *planning, sort_list order,
                                              sort_list *result, struct error *err);

/* Replaces the columns that `computed` defines by their expressions. */
MUST_USE enum status planning_substitute(struct planning *planning, computed_list computed,
                                         const struct expr *expr, const struct expr **result,
                                         struct error *err);
/* The same for a copy of a wish; NULL if no key could meet it. */
MUST_USE enum status planning_substitute_wish(struct planning *planning, computed_list computed,
                                              const struct wish *wish, struct wish **result,
                                              struct error *err);
/* Notes where the computed columns that only rename others come from. */
void planning_inherit(struct planning *planning, computed_list computed);
/* How many values `expr` has in the tables that it reads; `unknown` if that cannot be told. */
MUST_USE enum status planning_distinct(struct planning *planning, const struct expr *expr,
                                       double unknown, double *distinct, struct error *err);
/* How many groups `keys` make of `rows` rows. */
MUST_USE enum status planning_groups(struct planning *planning, expr_list keys, double rows,
                                     double *groups, struct error *err);

/* ---- Streams: each of these puts a node on top of `stream`, or gives its node more to do ---- */

/* A node with these columns. Its input, rows and cost are the stream's, if that has a node. */
MUST_USE enum status stream_push(struct planning *planning, struct stream *stream,
                                 enum plan_kind kind, const uint32_t *ids, size_t width,
                                 struct error *err);
/* Sets the columns of the stream's node. */
MUST_USE enum status stream_describe(struct planning *planning, struct stream *stream,
                                     const uint32_t *ids, size_t width, struct error *err);
/* A node with its input's columns, which become the layout. */
MUST_USE enum status stream_wrap(struct planning *planning, struct stream *stream,
                                 enum plan_kind kind, struct error *err);
/* The fragment of a scan that does no more than filter and project; otherwise NULL. */
struct fragment *stream_open_fragment(const struct stream *stream);

MUST_USE enum status stream_filter(struct planning *planning, struct stream *stream,
                                   expr_list conditions, struct error *err);
/* Gives `ids`. Each is computed by its entry of `exprs`, if there is one that is not NULL. */
MUST_USE enum status stream_project(struct planning *planning, struct stream *stream, id_list ids,
                                    const struct expr *const *exprs, struct error *err);
MUST_USE enum status stream_distinct(struct planning *planning, struct stream *stream,
                                     struct error *err);
/* `kept` is how many of the rows will be read. */
MUST_USE enum status stream_sort(struct planning *planning, struct stream *stream, sort_list order,
                                 double kept, struct error *err);
/* `rows` is the estimate of `count`. Either expression may be NULL. */
MUST_USE enum status stream_limit(struct planning *planning, struct stream *stream,
                                  const struct expr *count, const struct expr *offset, double rows,
                                  struct error *err);
/* Makes `stream` a node of `kind` over `inputs`, which have columns like `ids`. */
MUST_USE enum status stream_combine(struct planning *planning, enum plan_kind kind,
                                    const struct stream *inputs, size_t count, id_list ids,
                                    struct stream *stream, struct error *err);

static inline id_list stream_ids(const struct stream *stream)
{
    return (id_list){(uint32_t *)stream->ids, stream->node->width};
}
