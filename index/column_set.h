/* A set of a table's columns, by position: what a write changes, or what it must read. */
#pragma once

#include "sql/schema.h"

struct column_set {
    bool *has;       /* For each of the table's columns. */
    uint32_t *items; /* The members, in the order in which they were added. */
    uint32_t count;
};

/* Makes an empty set, in `arena`. */
MUST_USE enum status column_set_init(struct column_set *set, const struct table *table,
                                     struct arena *arena, struct error *err);

static inline void column_set_add(struct column_set *set, uint32_t position)
{
    if (!set->has[position]) {
        set->has[position] = true;
        set->items[set->count++] = position;
    }
}

void column_set_add_list(struct column_set *set, const uint32_t *positions, size_t count);
void column_set_add_all(struct column_set *set, const struct table *table);
/* The columns that `expr` reads. Here and below it may be NULL. */
void column_set_add_inputs(struct column_set *set, const struct expr *expr);
/* The columns that the keyspace's key is computed from. */
void column_set_add_key(struct column_set *set, const struct keyspace *keyspace);
/* All that an index entry depends on. */
void column_set_add_index(struct column_set *set, const struct index *index);

/* Whether `expr` reads a member. */
bool column_set_feeds(const struct column_set *set, const struct expr *expr);
/* Whether `expr` reads only members. */
bool column_set_covers(const struct column_set *set, const struct expr *expr);
/* Whether the index's entries depend on a member. */
bool column_set_feeds_index(const struct column_set *set, const struct index *index);
/* Whether each member of `other` is one of `set`. */
bool column_set_contains(const struct column_set *set, const struct column_set *other);
