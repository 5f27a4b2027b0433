/* Chooses the way to a table's rows. Expressions here name the table's columns by position. */
#pragma once

#include "planner/planning.h"
#include "planner/staleness.h"

struct scan_need {
    const struct table *table;
    struct scan_hints hints;
    bool past; /* It reads FOR SYSTEM_TIME. */
    expr_list conditions;
    size_t derived;   /* The last so many of them follow from the rest, and only serve keys. */
    id_list columns;  /* Those that are wanted above the filter. */
    struct wish wish; /* Only its lengths count unless it is `orderable`. */
    bool orderable;
    expr_list group_keys; /* `wish.groups` by id, for estimates. */
};

/* What the order of a keyspace does for a wish. */
struct key_order {
    bool ordered;
    bool grouped;
    bool reverse;
    bool first_is_enough;  /* Of each group, in this direction. */
    uint32_t group_fields; /* How many leading fields decide the group. */
};

struct path {
    const struct index *index; /* NULL for the table. */
    const struct keyspace *keyspace;
    struct key_filter *keys;
    const struct key_condition **terms; /* For each condition, what `keys` has of it, or NULL. */
    bool *implied;     /* For each condition, whether no filter needs to test it. */
    expr_list unkeyed; /* The conditions that are neither. */
    struct key_order order;
    struct key_estimate estimate; /* Of the keys that match. */
    bool unique;                  /* At most one does. */
    bool skips;                   /* It seeks past the values of a field that has no condition. */

    bool by_row;
    bool fetch;
    bool distinct;
    const struct path *sieve;
    expr_list filter;
    double filter_weight;
    double cost;
    double total; /* With the sorting that it leaves to do. */
};

enum index_verdict {
    INDEX_CHOSEN,
    INDEX_NOT_READY,
    INDEX_HINTED_AWAY,
    INDEX_HAS_NO_PAST,
    INDEX_NOT_IMPLIED,
    INDEX_UNBOUNDED,
    INDEX_COSTLIER,
};

struct index_note {
    enum index_verdict verdict;
    double rows; /* If it is costlier: its entries that match. */
    bool fetch;
};

struct access_notes {
    const char *alias;
    const struct index *index;
    const struct index *sieve;
    struct index_note *indexes; /* For each of the table's; NULL if none was looked at. */
    id_list wanted;             /* See `struct table_read`. */
    LIST(struct key_watch) watches;
    /* For a remote store's placement, if the access is by row. */
    bool skips;
    expr_list sought; /* The conditions that seeking decides, and plain ranges would not. */
};

struct path_choice {
    struct path path;
    double rows; /* That meet the conditions. */
    struct access_notes *notes;
};

MUST_USE enum status path_choose(struct planning *planning, const struct scan_need *need,
                                 struct path_choice *choice, struct error *err);

/* Appends a derived condition for each generated key column whose inputs the conditions fix. */
MUST_USE enum status derive_generated_keys(struct arena *arena, struct scan_need *need,
                                           struct error *err);

typedef LIST(struct path) path_list;

/*
 * Appends the ways to read one keyspace, without estimates or costs: with the conditions that
 * bound a range, and if that differs, with all that name a field. None if the index cannot serve.
 */
MUST_USE enum status paths_add(struct planning *planning, const struct scan_need *need,
                               const struct index *index, path_list *paths, struct index_note *note,
                               struct error *err);
/* Sets `by_row`, and the `filter` and `fetch` that follow from it. */
MUST_USE enum status path_set_method(struct arena *arena, const struct scan_need *need, bool by_row,
                                     struct path *path, struct error *err);

static inline struct key_shape path_shape(const struct path *path)
{
    return path->keys != NULL ? path->keys->condition->shape : (struct key_shape){.ranges = 1};
}

/* `fixed` and `present` are the fields that the conditions hold to one value, and to no NULL. */
struct key_order key_order_match(const struct scan_need *need, const struct keyspace *keyspace,
                                 uint64_t fixed, uint64_t present);

/*
 * Whether each row that meets `conditions` meets `predicate`, whatever the parameters. Sets the
 * entries of `implied` for the conditions that the predicate in turn ensures.
 */
MUST_USE enum status conditions_imply(struct estimator *estimator, expr_list conditions,
                                      const struct expr *predicate, bool *implies, bool *implied,
                                      struct error *err);
