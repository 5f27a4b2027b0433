/*
 * Lists the cells of the usual stack without folding it: a few partial entries that one write made
 * each, in commits of their own, over any entry. None has had a dynamic cell.
 */
#pragma once

#include "kv/entry/history.h"

#define PLAIN_ENTRIES_MAX 8

/* Whether an entry may lie above another of that time in such a stack. */
static inline bool entry_is_plain_upper(const struct entry *entry, int64_t lower_time)
{
    return entry_kind_of(entry->state) == ENTRY_PARTIAL && entry->history.size == 0 &&
           entry->time > lower_time;
}

/* A bound on the versions of a column that the stack can list, of `limit` that are kept. */
static inline uint32_t plain_cells_most(const struct history_walk *walk, uint32_t limit)
{
    return (uint32_t)MIN(limit, PLAIN_ENTRIES_MAX + walk->in.rest.size);
}

/*
 * Completes and counts up to `most` versions of a column. The upper entries gave the first `count`,
 * and the next is the bottom entry's cell, as history_walk_column() takes it.
 */
static inline uint32_t plain_cells_finish(struct history_walk *walk, struct store_cell *cells,
                                          uint32_t count, uint32_t most)
{
    const uint32_t older = history_walk_column(walk, cells + count, MAX(most - count, 1));
    if (older > 0 && count < most)
        return count + older;
    while (count > 0 && cells[count - 1].value.null)
        count--;
    return count;
}

/* As entry_list_cells() of entries that all count. Leaves `*cells` NULL for any other stack. */
MUST_USE enum status plain_cells_list(const struct entry *entries, size_t entry_count,
                                      const struct space_schema *schema, struct arena *arena,
                                      struct store_cell **cells, size_t *count, struct error *err);
