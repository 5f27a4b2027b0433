/*
 * One thread's groups: their keys, and a state for each aggregate call. This is the partial result
 * of an aggregation. Tables of one layout merge, directly or by way of plain rows.
 */
#pragma once

#include "exec/query/rows/partitions.h"
#include "sql/aggregates/aggregate.h"

/* Without keys there is exactly one group. */
struct group_layout {
    const struct type *key_types;
    uint32_t key_count;
    const struct expr *const *calls;
    uint32_t call_count;
    const struct aggregate *const *aggregates; /* By call. */
    bool has_sets;                             /* The last key is the number of a grouping set. */
    /* group_layout_complete() sets the rest. */
    size_t *offsets;
    size_t stride;
    enum value_kind *partial_kinds; /* Of a partial row: the keys, then all states as bytes. */
};

MUST_USE enum status group_layout_complete(struct group_layout *layout, struct arena *arena,
                                           struct error *err);

struct group_table;

MUST_USE enum status group_table_create(const struct group_layout *layout, struct budget *budget,
                                        const struct sql_context *context,
                                        struct group_table **table, struct error *err);
void group_table_free(struct group_table *table);
/* Removes the groups. */
void group_table_clear(struct group_table *table);
/* Up to `span` values of a single integer key are worth an array, however few of them occur. */
void group_table_expect(struct group_table *table, uint64_t span);
uint32_t group_table_count(const struct group_table *table);
/* Charges what the table now holds, and says whether it should spill. */
bool group_table_is_short(struct group_table *table, unsigned sharers);

/* Finds or makes the group of each selected row, for the updates that follow. */
MUST_USE enum status group_table_locate(struct group_table *table, const struct vector *keys,
                                        struct selection selection, struct error *err);
/* Gives some of the located rows to one call. */
MUST_USE enum status group_table_update(struct group_table *table, uint32_t call,
                                        const struct vector *args, struct selection selection,
                                        struct error *err);

/* Adds the groups of `later`, which it leaves empty. Uses the pool, which may be NULL, for many. */
MUST_USE enum status group_table_absorb(struct group_table *table, struct group_table *later,
                                        struct pool *pool, struct error *err);
/*
 * As above, for tables that will only be read. Where the groups are many, those that `table` lacks
 * stay in `later`, which then counts and gives only them.
 */
MUST_USE enum status group_table_reconcile(struct group_table *table, struct group_table *later,
                                           struct pool *pool, struct error *err);
/* Moves the groups out, as partial rows. */
MUST_USE enum status group_table_export(struct group_table *table, struct partitions *partitions,
                                        struct error *err);
MUST_USE enum status group_table_import(struct group_table *table, const struct batch *partial_rows,
                                        struct error *err);

/*
 * The keys and results of up to VECTOR_SIZE groups from `first` on, in the order of their first
 * rows. They lie partly in `reader`, a table that may be `table` itself, until its next read. So
 * many threads can read one table.
 */
MUST_USE enum status group_table_read(const struct group_table *table, uint32_t first,
                                      struct group_table *reader, struct batch *batch,
                                      struct error *err);
