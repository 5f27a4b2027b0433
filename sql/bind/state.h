/*
 * What the binder's files share.
 *
 * An expression is first bound over the ids of its query's inputs. An aggregate, window or
 * set-returning call in it becomes a new column, and waits in its level until the query's operators
 * are stacked. A subquery names outer columns by their own ids until it is complete; then those
 * become its inputs.
 */
#pragma once

#include "base/limit.h"
#include "sql/bind/binder.h"
#include "sql/expr/typing.h"

/* These expect a `struct binder *b` in scope, and return from the caller on failure. */
#define NEW(pointer, count) TRY_NEW(pointer, b->arena, count, b->err)
#define PUSH(list, ...) TRY_PUSH(b->arena, list, b->err, __VA_ARGS__)
/* An expression worth STATUS_ERROR. */
#define FAIL(position, sqlstate, ...) error_at(b->err, position, SQLSTATE_##sqlstate, __VA_ARGS__)

enum clause {
    CLAUSE_SELECT,
    CLAUSE_WHERE,
    CLAUSE_JOIN,
    CLAUSE_FROM,
    CLAUSE_GROUP_BY,
    CLAUSE_HAVING,
    CLAUSE_ORDER_BY,
    CLAUSE_FILTER,
    CLAUSE_WINDOW,
    CLAUSE_FRAME,
    CLAUSE_LIMIT,
    CLAUSE_OFFSET,
    CLAUSE_VALUES,
    CLAUSE_ROW, /* The only row of an INSERT. */
    CLAUSE_UPDATE,
    CLAUSE_RETURNING,
    /* From here on there is no query, so no subquery either. */
    CLAUSE_CONSTANT,
    CLAUSE_TABLE, /* Plus an `enum bind_place`. */
};

/* What can be named of an item of FROM. */
struct range_column {
    const char *name;        /* NULL for the hidden key. */
    const char *family;      /* Of a table's column outside the key. */
    const struct expr *expr; /* Its value, where that is not just the column `id`. */
    uint32_t id;
    uint32_t next; /* In its bucket, from 1. */
};

struct range {
    const char *alias; /* NULL if it has no name. */
    const struct table *table;
    struct relation *scan;
    bool aliased;
    bool name_hidden;    /* By the alias of a join around it. */
    bool columns_hidden; /* By a join around it that offers them itself. */
    bool merged;         /* It holds the columns of a join with USING. */
    bool scalar;         /* A function's lone column, which the alias also names. */
    bool defined;        /* A function's columns are those that its alias defines. */
    bool nullable;       /* An outer join may add NULLs for it. */
    LIST(struct range_column) columns;
    uint32_t *buckets; /* A hash table of the names, made when there are many. */
    size_t bucket_count;
};

struct pending_window {
    expr_list partition;
    sort_list order;
    struct window_call call;
};

struct pending_set {
    const struct expr *call;
    id_list ids;
    uint32_t nesting; /* 1, or more if its arguments hold others. */
    bool placed;
};

struct pending_grouping {
    uint32_t id;
    const struct expr *const *args;
    size_t count;
};

/* One SELECT, or anything else that has names of its own. */
struct level {
    struct level *outer;
    uint16_t depth;
    enum clause clause;
    const char *conditional; /* "CASE" or "COALESCE" inside one. */
    LIST(struct range *) ranges;
    size_t source_count;  /* The items of FROM that are not joins. */
    size_t first_visible; /* The ranges before this cannot be named here. */
    id_list lateral_reads;
    expr_list join_conditions; /* Of inner joins, for a lock's recheck. */
    aggregate_list aggregates;
    LIST(uint64_t) aggregate_hashes;
    LIST(struct pending_window) windows;
    LIST(struct pending_set) sets;
    LIST(struct pending_grouping) groupings;
    const syntax_window_list *named_windows;
    const syntax_lock_list *locks;
};

enum column_role { ROLE_PLAIN, ROLE_AGGREGATE, ROLE_WINDOW, ROLE_SET };

struct column_origin {
    uint16_t depth; /* Of the level that it belongs to. */
    uint8_t role;
    const struct expr *record; /* If it holds one: the same, made of a column for each field. */
};

struct output {
    /* A column of the relation; or an untyped literal or parameter, which the reader may type. */
    const struct expr *expr;
    const char *name;
};
typedef LIST(struct output) output_list;

struct bound {
    struct relation *relation;
    output_list outputs;
};

struct active_hints {
    const syntax_hint_list *list;
    bool *used;
};

struct open_view {
    const struct table *table;
    const struct open_view *outer;
};

/* How a table's name is written in a query. */
enum pin_form { PIN_ALIASED, PIN_UNALIASED, PIN_STRING };

struct binder {
    struct arena *arena;
    struct error *err;
    const struct bind_request *request;
    struct typing typing;
    struct query *query;
    LIST(struct column_origin) origins; /* By column id. */
    struct level *level;
    const struct table *table; /* Instead of ranges, for an expression that the catalog keeps. */
    struct cte *ctes;          /* Those that can be named, innermost first. */
    struct cte *defining;
    struct pinning *pinning; /* While a view's text is being made. */
    struct active_hints hints;
    const struct open_view *view;
    const syntax_lock_list *inherited_locks; /* For the next SELECT, which is an item of FROM. */
    const char *subquery_name;               /* Of the last scalar subquery's column. */
    uint16_t lowest_read;                    /* The least depth of the columns that were named. */
    uint32_t subquery_depth;
    uint32_t volatile_calls;
    uint32_t recursions;

    /* What keeps a statement within the stack and within reasonable time. */
    uint32_t nesting;
    uint32_t height; /* Of the tallest tree of queries and joins that was finished. */
    uint64_t nodes;
    uintptr_t stack_end;
};

/* ---- state.c ---- */

enum status binder_start(struct binder *b, const struct bind_request *request, struct error *err);
/* Folds constants and settles the parameters, in the whole query or in one expression. */
enum status binder_finish(struct binder *b);
enum status binder_finish_expr(struct binder *b, const struct expr **expr);

/* Counts a level of nesting, which the caller takes off `b->nesting` again. */
enum status binder_descend(struct binder *b, uint32_t position);
/* Makes `b->height` at least this. */
enum status binder_reach(struct binder *b, size_t height);

/* Makes a new level current. Names that it lacks are looked for in `outer`. */
enum status binder_push_level(struct binder *b, struct level *outer);

/* The typing rules, set to blame this position. */
static inline struct typing *binder_at(struct binder *b, uint32_t position)
{
    b->typing.position = b->view != NULL ? 0 : position;
    return &b->typing;
}

/* New columns of the current level, with ids from `*first` on, for the caller to describe. */
enum status binder_add_columns(struct binder *b, uint32_t count, uint32_t *first);
enum status binder_add_column(struct binder *b, const char *name, struct type type, uint32_t *id);
enum status binder_column(struct binder *b, uint32_t id, uint32_t position,
                          const struct expr **expr);
enum status binder_make(struct binder *b, enum expr_kind kind, struct type type,
                        const struct expr *const *args, size_t count, const struct expr **expr);
enum status binder_negate(struct binder *b, bool negated, const struct expr **expr);
enum status binder_text(struct binder *b, const char *text, const struct expr **expr);
/* An untyped literal or parameter becomes text. */
enum status binder_default_type(struct binder *b, const struct expr **expr);
/* Replaces an expression by a column of this level, which it adds to `columns` if need be. */
enum status binder_compute(struct binder *b, computed_list *columns, const char *name,
                           const struct expr **expr);
/* Makes a subquery's output a column of the current level. */
void binder_adopt(struct binder *b, uint32_t id);
/* Makes every output a column. */
enum status binder_settle(struct binder *b, struct bound *bound);
/* The first column in `expr` that is of this depth and role, or NULL. */
const struct expr *binder_find_role(const struct binder *b, const struct expr *expr, uint16_t depth,
                                    enum column_role role);
/* 42883 unless values of the type can be sorted, or if not `sorted`, grouped. */
enum status binder_need_order(struct binder *b, const struct expr *expr, bool sorted);

/* ---- scope.c ---- */

/* Adds a range to the current level, where its name must be new. */
enum status scope_add(struct binder *b, struct range *range, uint32_t position);
enum status scope_add_outputs(struct binder *b, const struct bound *bound, const char *alias,
                              struct range **range);
/* Counts the range's columns of this name, and gives one. `family` may be NULL for any. */
enum status scope_search(struct binder *b, struct range *range, const char *family,
                         const char *name, const struct range_column **column, size_t *count);
enum status scope_value(struct binder *b, const struct range_column *column, uint32_t position,
                        const struct expr **expr);
/* Whether the range's name means it here, and no nearer one. */
bool scope_finds(const struct binder *b, const struct range *range);
enum status scope_has_column(struct binder *b, const char *name, bool *found);
enum status scope_resolve(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr);
/* `listed`: it stands in a select list. */
enum status scope_expand_star(struct binder *b, const struct syntax_expr *star, bool listed,
                              output_list *outputs);

/* A star as one value. */
enum status scope_star_row(struct binder *b, const struct syntax_expr *star,
                           const struct expr **expr);

/* ---- expression.c ---- */

enum status bind_expr(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr);
enum status bind_in_clause(struct binder *b, enum clause clause, const struct syntax_expr *syntax,
                           const struct expr **expr);
/* A NULL `syntax` gives NULL. */
enum status bind_condition(struct binder *b, enum clause clause, const struct syntax_expr *syntax,
                           const struct expr **expr);
/* A new array of the bound arguments. */
enum status bind_args(struct binder *b, const struct syntax_expr *syntax,
                      const struct expr ***args);
/* A select list, with its stars expanded and its columns named. */
enum status bind_targets(struct binder *b, const syntax_target_list *targets, output_list *outputs);
enum status bind_record(struct binder *b, const output_list *fields, const struct expr **expr);
/* What bind_record() made of it, or NULL. Its arguments are each field's name and then its value.
 */
const struct expr *expr_as_record(const struct expr *expr);
/* The clause as errors name it. */
const char *clause_name(enum clause clause);

/* ---- comparison.c ---- */

/* One value, or the fields of a row. */
struct operand {
    expr_list fields;
    bool row;
};

enum status bind_operand(struct binder *b, const struct syntax_expr *syntax,
                         struct operand *operand);
enum status bind_compare(struct binder *b, const char *name, uint32_t position,
                         const struct operand *left, const struct operand *right,
                         const struct expr **expr);
/* Operators, and the tests that are written with IS, BETWEEN, IN, ANY and ALL. */
enum status bind_operator(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr);
enum status bind_test(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr);
enum status bind_between(struct binder *b, const struct syntax_expr *syntax,
                         const struct expr **expr);
enum status bind_in(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr);
enum status bind_quantified(struct binder *b, const struct syntax_expr *syntax,
                            const struct expr **expr);

/* ---- call.c and window.c ---- */

enum status bind_call(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr);
/* An EXPR_CALL of any kind of function, left as it is; or what a special one stands for. */
enum status bind_function(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr);
/* New columns for what a set-returning call gives. `name` is for a lone one that has none. */
enum status bind_set_columns(struct binder *b, const struct expr *call, const char *name,
                             id_list *ids);
enum status bind_sort_key(struct binder *b, const struct syntax_order *order,
                          const struct expr *expr, sort_list *keys);
bool sort_lists_equal(const sort_list *a, const sort_list *b);
bool aggregate_calls_equal(const struct aggregate_call *a, const struct aggregate_call *b);

enum status window_bind_call(struct binder *b, const struct syntax_expr *syntax,
                             const struct aggregate_call *call, const struct expr **expr);
enum status window_check_definitions(struct binder *b);
/* Stacks the level's window calls. */
enum status window_stack(struct binder *b, struct relation **top);

/* ---- subquery.c ---- */

/* A scalar, EXISTS or ARRAY subquery. */
enum status subquery_bind(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr);
/* Column `index` of a subquery that must have `count`. */
enum status subquery_bind_column(struct binder *b, const struct syntax_expr *syntax, size_t index,
                                 size_t count, const struct expr **expr);
/* An operator, ANY or ALL with a subquery on its right. */
enum status subquery_bind_comparison(struct binder *b, const struct syntax_expr *syntax,
                                     const struct expr **expr);
/* A stand-in for a value that must be computed once, and the expression that then does so. */
enum status subquery_stand_in(struct binder *b, const struct expr *value,
                              const struct expr **stand_in);
enum status subquery_let(struct binder *b, const struct expr *stand_in, const struct expr *value,
                         const struct expr **body);

/* ---- json_record.c ---- */

/* NULL unless the function makes records from JSON. */
const struct json_record_form *json_record_find(const char *name);
enum status json_record_bind(struct binder *b, const struct json_record_form *form,
                             const struct syntax_source *source, struct bound *bound);

/* ---- from.c and table.c ---- */

/* Joins the items to `*top`, which may be NULL. */
enum status from_bind(struct binder *b, const syntax_source_list *sources, struct relation **top);

enum status table_bind_source(struct binder *b, const struct syntax_source *source,
                              struct relation **relation, struct range **range);
enum status table_bind_view(struct binder *b, const struct table *view, uint32_t position,
                            struct bound *bound);
enum status table_bind_cells(struct binder *b, const struct syntax_expr *call, const char *alias,
                             struct relation **relation, struct range **range);
/* Finds a table, and records that the query reads it. */
enum status table_open(struct binder *b, const struct syntax_name *name,
                       const struct table **table);
/* The same for a read, which needs a privilege. */
enum status table_open_read(struct binder *b, const struct syntax_name *name, enum pin_form form,
                            const struct table **table);
/* A range over new ids for the table's columns. It is not added to the level. */
enum status table_range(struct binder *b, const struct table *table, const char *alias,
                        struct range **range);
enum status table_scan(struct binder *b, struct range *range);
/*
 * Replaces `*table` by a copy that has the listed dynamic columns, and gives each listed column's
 * position. A column may be listed once.
 */
enum status table_list_columns(struct binder *b, const syntax_column_list *columns,
                               const struct table **table, id_list *positions);
/* Makes the range read the listed columns as the types that they are listed with. */
enum status table_cast_listed(struct binder *b, const syntax_column_list *columns,
                              const id_list *positions, struct range *range);

/* Makes the hints, if there are any, those in force. The caller restores `b->hints`. */
enum status hints_open(struct binder *b, const syntax_hint_list *hints);
enum status hints_check_used(struct binder *b, const syntax_hint_list *hints);
enum status hints_apply(struct binder *b, struct relation *scan);

/* ---- query.c, select.c, grouping.c and with.c ---- */

/* Binds a query in a new level under `outer`. */
enum status query_bind(struct binder *b, const struct syntax_query *syntax, struct level *outer,
                       struct bound *bound);
/* Combines queries by a set operation. */
enum status query_combine(struct binder *b, const struct syntax_query *syntax, struct bound *inputs,
                          size_t count, struct bound *bound);
/* Adds an input to a set operation, with its outputs cast to the operation's types. */
enum status query_add_set_input(struct binder *b, struct relation *set, struct bound *input);
/* Gives `bound` an output for each of the ids. */
enum status query_output_ids(struct binder *b, const id_list *ids, struct bound *bound);

/* A query between its select list and its result. */
struct selection_state {
    const struct syntax_query *syntax;
    struct relation *relation;
    output_list items; /* The outputs, then what else is sorted by. */
    size_t output_count;
    const struct expr *where;
    const struct expr *having;
    sort_list order;
    id_list order_items; /* For each key of `order`, its place in `items`. */
    id_list distinct_items;
    struct relation *aggregate;
};

enum status select_bind(struct binder *b, const struct syntax_query *syntax, struct bound *bound);
/* Applies the ORDER BY and LIMIT of VALUES or of a set operation. */
enum status select_bind_tail(struct binder *b, const struct syntax_query *syntax,
                             struct bound *bound);
/* Joins each row to what the level's set-returning calls give: those whose columns have the role.
 */
enum status select_stack_sets(struct binder *b, enum column_role role, struct relation **top);
/* The output that a name or number in `construct` means. Leaves `*item` as SIZE_MAX if none. */
enum status select_find_output(struct binder *b, const struct selection_state *s,
                               const struct syntax_expr *syntax, const char *construct,
                               size_t *item);

/* "FOR UPDATE" or "FOR SHARE", of a list that is not empty. */
const char *lock_name(const syntax_lock_list *locks);
/* Whether the lock applies to the item of FROM that has this name, or NULL. */
bool lock_covers(const struct syntax_lock *lock, const char *name);

/* Makes `s->aggregate` if the query groups. */
enum status grouping_bind(struct binder *b, struct selection_state *s);
/* Rewrites everything that is computed after grouping to read the keys, or fails with 42803. */
enum status grouping_apply(struct binder *b, struct selection_state *s);

/* Closing is given what `b->ctes` was before opening. */
enum status with_open(struct binder *b, const struct syntax_with *with);
enum status with_close(struct binder *b, struct cte *outer);
/* Leaves `bound->relation` NULL if no WITH query has the name. */
enum status with_reference(struct binder *b, const struct syntax_name *name, struct bound *bound);
/* Told by a set operation before and after its last input, in case that makes it recursive. */
void with_offer_anchor(struct binder *b, const struct syntax_query *syntax, struct bound *inputs);
enum status with_close_recursion(struct binder *b, const struct syntax_query *syntax,
                                 struct bound *last, struct bound *bound);

/* ---- pinning.c: these do nothing unless a view's text is being made ---- */

enum status pin_table(struct binder *b, const struct syntax_name *name, const struct table *table,
                      enum pin_form form);
enum status pin_column(struct binder *b, const struct syntax_expr *syntax,
                       const struct level *level, const struct range_column *column);
/* Each of a star's columns, and then the star, which stays one without `expand`. */
void pin_star_column(struct binder *b, const struct level *level,
                     const struct range_column *column);
enum status pin_star(struct binder *b, const struct syntax_expr *star, bool expand);
enum status pin_target(struct binder *b, const struct syntax_target *target, const char *name);

/* ---- assignment.c ---- */

/* Casts as storing in the column does. */
enum status assignment_cast(struct binder *b, const struct column *column, const char *what,
                            const struct expr **expr);
/* The same for a write, with the rule for DATE keys. `declared` is a dynamic column's type. */
enum status assignment_store(struct binder *b, const struct table *table, uint32_t position,
                             const struct type *declared, const struct expr **expr);
enum status assignment_default(struct binder *b, const struct column *column,
                               const struct expr **expr);
/* SET, over the current level. `target` is the table's range. */
enum status assignment_bind_list(struct binder *b, struct range *target,
                                 const syntax_assignment_list *syntax, assignment_list *list);

/* ---- view_write.c ---- */

/* Gives the table under the view, and the statement with its targets as that table names them. */
enum status view_write_open(struct binder *b, const struct table *view, const struct table **table,
                            const struct syntax_write **syntax);
/* The view's columns and its condition, or NULL, as expressions over a row of that table. */
enum status view_write_range(struct binder *b, const struct table *view, const struct range *row,
                             struct range **range, const struct expr **condition);

/* ---- insert.c ---- */

/* Fills the write's targets, the query's root and outputs, and the listed columns' positions. */
enum status insert_bind_source(struct binder *b, const struct syntax_write *syntax,
                               struct bound_write *write, id_list *listed);
/* Chooses the key that ON CONFLICT names. */
enum status insert_bind_arbiter(struct binder *b, const struct syntax_write *syntax,
                                struct bound_write *write);
