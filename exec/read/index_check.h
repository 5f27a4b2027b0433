/*
 * A store without transactions changes a row and its index entries one after the other. So it must
 * be able to check an entry, and a row that an entry led to may no longer have that entry.
 */
#pragma once

#include "exec/execution.h"
#include "kv/index_source.h"

/* For store_reader_check_by(). NULL if the keyspace is the table's, or the store needs none. */
MUST_USE enum status index_check_source(struct arena *arena, const struct execution *execution,
                                        const struct table *table, const struct keyspace *keyspace,
                                        const struct store_index_source **source,
                                        struct error *err);

/* The entries whose rows are about to be fetched, in that order. */
struct entry_recheck {
    const struct store_index_source *source;
    const struct space_field *fields; /* To fetch: the caller's, and then the source's. */
    uint32_t field_count;
    struct buffer keys;
    size_t taken; /* Bytes of `keys`. */
    struct arena scratch;
};

/* `arena` frees it. */
MUST_USE enum status entry_recheck_create(struct arena *arena,
                                          const struct store_index_source *source,
                                          const struct space_field *fields, uint32_t field_count,
                                          struct entry_recheck **recheck, struct error *err);
void entry_recheck_clear(struct entry_recheck *recheck);
void entry_recheck_add(struct entry_recheck *recheck, struct slice entry_key);
/* Takes the next entry, and makes its row not found unless that still has it. */
MUST_USE enum status entry_recheck_row(struct entry_recheck *recheck, struct store_row *row,
                                       struct error *err);
