/*
 * Folding a key's entries into one, and reading the versions that the result keeps.
 *
 * Folding is associative: however flushes and compactions bracket a stack, the result is the same.
 * It knows nothing of TTL, because the TTL may have changed between two writes. So in a space with
 * a TTL, a CHANGE_MERGE is folded with the stored row when it is written (with nothing, if that row
 * has expired or is absent) and marked by entry_complete().
 */
#pragma once

#include "kv/entry/entry.h"

/* Scratch space. A zeroed folder is ready. */
struct folder {
    struct arena arena;
    struct buffer cells, dynamic, history;
};

void folder_free(struct folder *folder);

/* Whether some family keeps more than one version, so that overwritten entries still matter. */
bool schema_keeps_versions(const struct space_schema *schema);

/*
 * Gives `next` the past limits that it has if it follows `previous` just after the commit at
 * `time`. They lie in `arena`.
 */
MUST_USE enum status schema_inherit_limits(struct space_schema *next,
                                           const struct space_schema *previous, int64_t time,
                                           struct arena *arena, struct error *err);

/* Whether the entries below one of this state add nothing to a fold but ENTRY_FORGETS. */
static inline bool entry_hides_lower(uint8_t state, bool keeps_versions)
{
    return (state & (ENTRY_FORGETS | ENTRY_COMPLETE)) != 0 ||
           (!keeps_versions && entry_kind_of(state) != ENTRY_PARTIAL);
}

/*
 * Folds `count` entries, at least one and newest first, in O(size log count). The result may point
 * into them, and is valid until the folder's next use. Cells of dropped columns may be left out.
 * Where two entries have one time, the upper overwrites the lower without leaving a version.
 */
MUST_USE enum status entry_fold(struct folder *folder, const struct space_schema *schema,
                                const struct entry *entries, size_t count, struct entry *result,
                                struct error *err);

/* Declares that nothing lies below the entry, which makes a partial one full. */
static inline void entry_complete(struct entry *entry)
{
    if (entry_kind_of(entry->state) == ENTRY_PARTIAL)
        entry->state = (entry->state & ~ENTRY_KIND_MASK) | ENTRY_FULL;
    entry->state |= ENTRY_COMPLETE;
}

/*
 * The next three take the fold of a key's whole stack, tombstone or not. They leave out the
 * versions that are past a limit, present or past, and only wait for a compaction to drop them.
 *
 * Replaces the entry by one that does not have those. It lies in `folder`.
 */
MUST_USE enum status entry_trim(struct folder *folder, const struct space_schema *schema,
                                struct entry *entry, struct error *err);
/* As entry_fill(), for the row as it was at `time`. Fails with 72000 if a version is gone. */
MUST_USE enum status entry_fill_as_of(const struct entry *entry, const struct space_schema *schema,
                                      int64_t time, struct row_fill *fill, bool *found,
                                      struct error *err);
/*
 * What embedded_read_cells() gives, copied to `arena`. A NULL or a deletion is listed, as NULL,
 * only if an older value is. It may be given the stack itself, newest first, which spares a fold.
 */
MUST_USE enum status entry_list_cells(const struct entry *entries, size_t entry_count,
                                      const struct space_schema *schema, struct arena *arena,
                                      struct store_cell **cells, size_t *count, struct error *err);
/* The general way of that, which plain_cells_list() is a short cut for. */
MUST_USE enum status entry_list_folded_cells(const struct entry *entries, size_t entry_count,
                                             const struct space_schema *schema, struct arena *arena,
                                             struct store_cell **cells, size_t *count,
                                             struct error *err);
/* The 72000 error, for those who learn from run_summary.forgotten_until that a row may be gone. */
MUST_USE enum status entry_error_version_gone(struct error *err);
