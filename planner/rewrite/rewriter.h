/* What the rewrites share. */
#pragma once

#include "sql/bind/relation.h"

/* Expects a `struct rewriter *r` in scope, and returns from the caller on failure. */
#define PUSH(list, ...) TRY_PUSH(r->arena, list, r->err, __VA_ARGS__)

/* Each join makes the tree taller, and the binder has checked the stack only for its own. */
#define NEW_JOINS_MAX 48

enum { SIDE_LEFT = 1, SIDE_RIGHT = 2, SIDE_BOTH = 3 };

struct column_note {
    const struct expr *replacement; /* Only during a substitution. */
    uint32_t marking;               /* `side` holds if this is the rewriter's. */
    uint8_t side;
    bool read;
};

struct rewriter {
    struct arena *arena;
    struct error *err;
    struct query *query;
    const struct cancel *cancel;
    LIST(struct column_note) notes; /* By id. Made on first use. */
    uint32_t marking;
    id_list scratch;
    uint32_t *subquery_uses;
    bool *repeated; /* By subquery: see rewrite_query(). */
    uint32_t new_joins;
    LIST(struct relation *)
    kept_joins; /* The readers of the last WITH queries, which keep.c made. */
};

/* ---- rewriter.c ---- */

/* Has a note for every column. */
enum status rewriter_prepare(struct rewriter *r);

/* Forgets all marks. The two after it give columns a side. */
enum status rewriter_unmark(struct rewriter *r);
void rewriter_mark_ids(struct rewriter *r, const id_list *ids, unsigned side);
enum status rewriter_mark(struct rewriter *r, const struct relation *relation, unsigned side);
/* Marks a join's inputs, and nothing else. */
enum status rewriter_mark_join(struct rewriter *r, const struct relation *join);
/* The sides of the marked columns that it reads. */
unsigned rewriter_sides(const struct rewriter *r, const struct expr *expr);
/* Whether any expression of the relation, or with `deep` of its inputs too, reads a marked column.
 */
bool rewriter_reads_marked(struct rewriter *r, struct relation *relation, bool deep);

/* Replaces the columns by their expressions in each of `exprs`, and folds what that changes. */
enum status rewriter_substitute(struct rewriter *r, const computed_list *columns,
                                const struct expr **exprs, size_t count);
/* Whether a column's expression can be copied to each place that reads it. */
bool rewriter_can_copy(const struct expr *expr);

/* The AND of the conditions, or NULL. */
enum status rewriter_conjoin(struct rewriter *r, const expr_list *conditions,
                             const struct expr **expr);
enum status rewriter_filter(struct rewriter *r, const expr_list *conditions, struct relation **top);

/* Whether the expression is NULL whenever all the columns of that side are. */
bool rewriter_is_strict(const struct rewriter *r, const struct expr *expr, unsigned side);
/* Whether the condition cannot be true when all the columns of that side are NULL. */
bool rewriter_rejects_nulls(const struct rewriter *r, const struct expr *condition, unsigned side);

/* ---- hoist.c ---- */

/* Lifts the projections that are this filter's or join's inputs above it. Gives its new place. */
enum status hoist_projections(struct rewriter *r, struct relation ***slot);

/* ---- decorrelate.c ---- */

/* Counts the uses of each subquery, and drops the computed columns that nothing reads. */
enum status decorrelate_prepare(struct rewriter *r);
/* Turns the relation's own subqueries into joins below it. `limited`: a LIMIT is above. */
enum status decorrelate_relation(struct rewriter *r, struct relation **slot, bool limited);

/* Turns a lateral join with one row of aggregates into a join with their groups, below `*slot`. */
enum status decorrelate_lateral(struct rewriter *r, struct relation **slot);

/* Whether it gives all the rows of its tables, as far as its shape tells. */
bool relation_is_whole(const struct relation *relation);
/* Whether the conditions equate the left with the relation, the right, where no key leads. */
bool decorrelate_wants_hash(const struct rewriter *r, struct relation *relation,
                            const expr_list *conditions);

/* ---- keep.c ---- */

/* For a query that runs for many values of `outer`: has its join computed once, if that pays. */
enum status keep_join(struct rewriter *r, struct relation **slot, const id_list *outer);
/* After all such calls: has those joins give only the columns that are read. */
enum status keep_narrow(struct rewriter *r);

/* ---- set_join.c ---- */

/* May turn a RELATION_SET into an aggregate over a join, in place. */
enum status set_join_rewrite(struct rewriter *r, struct relation *set);

/* ---- lift.c ---- */

/*
 * Takes the conditions that read marked columns out of the tree, so that it reads none. `*lifted`
 * is false if that cannot be done. Without `commit` it only lists them.
 */
enum status lift_conditions(struct rewriter *r, struct relation **slot, bool commit,
                            expr_list *conditions, bool *lifted);
/* Whether the tree calls a volatile function, and so must be run as often as it was written to. */
bool lift_is_volatile(struct rewriter *r, struct relation *relation);
/* Makes a lateral join a plain one, if only such conditions read the left. */
enum status lift_lateral(struct rewriter *r, struct relation *join);

/* ---- pushdown.c and implied.c ---- */

enum status pushdown_tree(struct rewriter *r, struct relation **slot);

/* Whether the condition is among the first few of the others, and so need not be added. */
bool implied_already(const expr_list *conditions, const struct expr *condition);
/* Appends the conjuncts of a condition, with the common factors of ORs among them. */
enum status implied_conjuncts(struct rewriter *r, const struct expr *condition, expr_list *terms);
/* Appends what an OR that reads both sides says about one alone, if anything. */
enum status implied_by_or(struct rewriter *r, const struct expr *condition, unsigned side,
                          expr_list *terms);
/*
 * Appends to `to` the restrictions that the join's equalities carry over from the side `from`, of
 * which `known` and that input's own filters hold.
 */
enum status implied_by_equalities(struct rewriter *r, const struct relation *join,
                                  const expr_list *conditions, unsigned from,
                                  const expr_list *known, expr_list *to);
