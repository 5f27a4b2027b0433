/*
 * One foreign key, resolved, and the way from its values to the parent row.
 *
 * A referenced value has a lock apart from its row's: a child that comes to rely on the value takes
 * it shared, and a parent that gives the value up takes it exclusively. So children and the other
 * updates of their parent do not wait for each other. For a unique index it is the value's own lock
 * (index/unique.h); for the primary key, that of the row's key with a zero byte after it.
 */
#pragma once

#include "exec/execution.h"
#include "index/fetcher.h"
#include "index/unique.h"

/* One of the two tables, with the key's columns in the key's order. */
struct link_end {
    const struct table *table;
    uint32_t *positions;
    struct type *types;
};

struct foreign_link {
    const struct foreign_key *key;
    struct link_end child;
    struct link_end parent;

    struct table_site site;     /* The parent's. */
    const struct index *index;  /* NULL if the primary key is referenced. */
    uint32_t *members;          /* For each of its fields, which of the key's columns. */
    struct fetcher *rows;       /* For the primary key, */
    struct unique_guard *guard; /* and for an index. */
    struct buffer name;         /* The value in question, as its lock is named. */
};

/* The arena frees the link. */
MUST_USE enum status link_create(const struct execution *execution, struct eval_env *env,
                                 struct arena *arena, const struct table *child,
                                 const struct foreign_key *key, struct foreign_link **link,
                                 struct error *err);
/* Lets go of the store. */
void link_release(struct foreign_link *link);

/* Copies the key's values from a whole row. False if one is NULL, so that it refers to nothing. */
bool link_get_values(const struct foreign_link *link, const struct link_end *end,
                     const struct value *row, struct value *values);
/* Orders two lists of values without NULLs. */
int link_compare(const struct foreign_link *link, const struct link_end *end, const struct value *a,
                 const struct value *b);
/* Gives the equal values of the other end's types, or clears `*fits` if there are none. */
MUST_USE enum status link_convert(const struct foreign_link *link, const struct link_end *from,
                                  const struct value *values, struct arena *scratch,
                                  struct value *converted, bool *fits, struct error *err);
/* How many of the keyspace's leading fields are the end's columns, and which they are. */
uint32_t link_match_fields(const struct foreign_link *link, const struct link_end *end,
                           const struct keyspace *keyspace, uint32_t *members);

/* Makes the parent's `values` the ones in question. */
MUST_USE enum status link_aim(struct foreign_link *link, const struct value *values,
                              struct arena *scratch, struct error *err);
/* The same for a child's values, unless no parent could have them: then it clears `*possible`. */
MUST_USE enum status link_aim_at_parent(struct foreign_link *link, const struct value *values,
                                        struct arena *scratch, bool *possible, struct error *err);
MUST_USE enum status link_lock(struct foreign_link *link, enum store_lock_mode mode,
                               struct error *err);
/* Whether a live parent row has them now. */
MUST_USE enum status link_find_parent(struct foreign_link *link, struct arena *scratch, bool *found,
                                      struct error *err);

/* These fail with PostgreSQL's messages, for the child's values and for the parent's. */
MUST_USE enum status link_fail_orphan(const struct foreign_link *link, const struct value *values,
                                      struct error *err);
MUST_USE enum status link_fail_referenced(const struct foreign_link *link,
                                          const struct value *values, bool restricted,
                                          struct error *err);
