/*
 * Joins as a graph: inputs, called leaves, and the predicates between them. Sets of leaves are
 * bits.
 *
 * Inner joins may be made in any order. The right input of any other join is a *dependent* leaf: it
 * is joined alone, with its own condition, to any set that has the leaves which that condition
 * reads.
 */
#pragma once

#include "planner/planning.h"

#define JOIN_LEAVES_MAX 64

struct lookup_cost {
    uint64_t outer; /* The leaves whose values it looks up by. */
    double cost;
    bool hashed; /* It is a scan whose rows will be hashed once, for all lookups. */
};

struct join_leaf {
    const struct relation *relation;
    enum join_kind kind; /* JOIN_INNER unless it is dependent. */
    uint32_t mark_id;
    uint64_t requires;
    uint64_t neighbors;
    struct stream stream;        /* Planned on its own. */
    double table_rows;           /* Before its filter. */
    const struct relation *scan; /* Where a lookup's conditions go; NULL if there can be none. */
    LIST(struct lookup_cost) lookups;
};

struct join_predicate {
    const struct expr *expr;
    int owner; /* The dependent leaf whose condition it is part of, or -1. */
    uint64_t leaves;
    uint64_t sides[2]; /* Of an equality between leaves, what each operand reads; otherwise 0. */
    double domains[2]; /* The values that each operand has in its table. */
    double share;      /* Of all pairs of rows, those that meet it. */
    uint32_t equals;   /* If not 0, only one predicate with this number is needed in a join. */
    uint32_t siblings; /* The other equalities between the same leaves. */
    bool deferred;     /* It runs a subquery, and is placed only once the order is chosen. */
    bool released;     /* Its columns no longer count as used. */
};

struct join_graph {
    struct planning *planning;
    LIST(struct join_leaf) leaves;
    LIST(struct join_predicate) predicates;
    uint64_t order_leaves; /* Those that the wished order reads. */
    /* The predicates that join_graph_connect() last found. */
    const struct join_predicate **found;
    size_t found_count;
};

/* A way to join some leaves. */
struct join_tree {
    uint64_t leaves;
    uint64_t neighbors;
    const struct join_tree *left; /* NULL for a leaf. */
    const struct join_tree *right;
    enum plan_kind method;
    bool build_left;
    double rows;
    double cost;
};

static inline uint64_t leaf_bit(size_t leaf)
{
    return UINT64_C(1) << leaf;
}

/* The leaf, if the set has just one; otherwise NULL. */
static inline struct join_leaf *join_graph_leaf(const struct join_graph *graph, uint64_t leaves)
{
    return (leaves & (leaves - 1)) == 0 ? &graph->leaves.items[__builtin_ctzll(leaves)] : NULL;
}

/* The kind of the join that has these leaves on its right. */
static inline enum join_kind join_graph_kind(const struct join_graph *graph, uint64_t right)
{
    const struct join_leaf *leaf = join_graph_leaf(graph, right);
    return leaf != NULL ? leaf->kind : JOIN_INNER;
}

/* Which operand of the predicate, as a key, reads the right; -1 if it is no key of this join. */
static inline int join_key_side(const struct join_predicate *predicate, uint64_t left,
                                uint64_t right)
{
    for (int side = 0; side < 2 && predicate->sides[0] != 0; side++)
        if ((predicate->sides[side] & ~right) == 0 && (predicate->sides[!side] & ~left) == 0)
            return side;
    return -1;
}

/* Whether a predicate of this join is applied to its result, rather than deciding its matches. */
static inline bool join_filters_after(const struct join_predicate *predicate, enum join_kind kind)
{
    return kind != JOIN_INNER && predicate->owner < 0;
}

/* Finds the leaves and predicates, and marks the predicates' columns as used. */
MUST_USE enum status join_graph_flatten(struct join_graph *graph, const struct relation *relation,
                                        struct error *err);
/* Once the leaves are planned: works out what each predicate reads and keeps. */
MUST_USE enum status join_graph_analyze(struct join_graph *graph, sort_list order,
                                        struct error *err);
/* Copies an analysed graph with its small semi joins made inner. `loose` stays zeroed if it has
 * none. */
MUST_USE enum status join_graph_loosen(const struct join_graph *graph, struct join_graph *loose,
                                       struct error *err);
/* Sets `found` to the predicates that apply where the two sets are joined. */
void join_graph_connect(struct join_graph *graph, uint64_t left, uint64_t right);

/* The scan at the bottom of a leaf that could be run again for each row of another; or NULL. */
const struct relation *join_lookup_scan(const struct relation *relation);
/*
 * Plans the leaf `right` for one row of `left`, whose columns become parameters. It gets the
 * `found` predicates as conditions, and if it is a bare scan it decides them too.
 */
MUST_USE enum status join_plan_lookup(struct join_graph *graph, uint64_t left, uint64_t right,
                                      struct stream *stream, struct error *err);

/* The best tree. It may plan leaves anew, and sets `*ordered` if the result has the wished order.
 */
MUST_USE enum status join_search(struct join_graph *graph, const struct wish *wish,
                                 const struct join_tree **tree, bool *ordered, struct error *err);
