/*
 * A store without transactions changes a row and its index entries one after the other. So it must
 * be able to check an entry, and a row that an entry led to may no longer have that entry.
 */
#pragma once

#include "exec/execution.h"
#include "exec/read/key_cursor.h"
#include "kv/index_source.h"

/* For store_reader_check_by(). NULL if the keyspace is the table's, or the store needs none. */
MUST_USE enum status index_check_source(struct arena *arena, const struct execution *execution,
                                        const struct table *table, const struct keyspace *keyspace,
                                        const struct store_index_source **source,
                                        struct error *err);

struct expected_row {
    struct slice entry_key;
    struct slice key; /* Set only while a batch is put in order. */
};

/* Checks the rows that are fetched, batch by batch, for the entries of one cursor. */
struct entry_recheck {
    struct key_cursor *entries;
    const struct space_field *fields; /* To fetch: the caller's, and then the source's. */
    uint32_t field_count;
    struct arena batch;
    LIST(struct expected_row) expected;
    size_t taken;
    struct buffer passed; /* The last entry of the run's batches before, or empty. */
    void *moved; /* A tsearch() tree of the keys of rows that were given under a former entry. */
    struct arena moved_keys;
    struct arena scratch;
    uint64_t previewed; /* Rows that the table's reader has counted twice. */
};

/* `arena` frees it. */
MUST_USE enum status entry_recheck_create(struct arena *arena, struct key_cursor *entries,
                                          const struct space_field *fields, uint32_t field_count,
                                          struct entry_recheck **recheck, struct error *err);
/* Before each run, and before each of its batches. */
void entry_recheck_start(struct entry_recheck *recheck);
void entry_recheck_clear(struct entry_recheck *recheck);
MUST_USE enum status entry_recheck_add(struct entry_recheck *recheck, struct slice entry_key,
                                       struct error *err);
/*
 * Once `queue` has sent the batch to `reader`: if the entries' order matters, puts the rows that
 * have moved within the batch's stretch of the index in their new places.
 */
MUST_USE enum status entry_recheck_arrange(struct entry_recheck *recheck, struct fetch_queue *queue,
                                           struct store_reader *reader, bool is_last,
                                           struct error *err);
/*
 * Takes the next entry. Its row stays found if it still has that, or, where order does not matter,
 * another that the cursor covers; but not if it was given that way before.
 */
MUST_USE enum status entry_recheck_row(struct entry_recheck *recheck, struct store_row *row,
                                       struct error *err);
