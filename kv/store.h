/*
 * The wide-column store: spaces of sorted rows, cut into regions, changed by transactions.
 * This is all that the layers above know of storage. Behind it stands the embedded engine or an
 * HBase cluster; they differ only as `store_abilities` says.
 *
 * A `store` is shared between threads. A `store_session`, and whatever is opened from it, belongs
 * to one thread at a time, except that a view may be read from many at once. Every function that
 * frees or closes accepts NULL. Arguments are copied unless a comment says otherwise.
 */
#pragma once

#include "base/budget.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/pool.h"
#include "base/vector.h"
#include "kv/space.h"

struct mapper;
struct store;
struct store_session;
struct store_view;
struct store_reader;
struct store_scan;
struct store_scanner;
struct store_load;
struct store_index_source;

/* ---- The store ---- */

/* 0 picks the default. Tests shrink these to reach every path with few rows. */
struct store_tuning {
    size_t flush_size;             /* Memtable bytes of a region at which it is flushed. */
    size_t region_size;            /* Bytes above which a region splits. */
    size_t spill_size;             /* Bytes of a transaction at which it moves to private runs. */
    uint32_t compaction_threshold; /* Runs of a size at which they are merged. */
    uint32_t page_rows;            /* At most VECTOR_SIZE. */
};

/* A piece of upkeep that has just taken effect. */
struct store_event {
    enum { STORE_FLUSHED, STORE_COMPACTED, STORE_SPLIT, STORE_MERGED } kind;
    uint32_t space;
    uint64_t region;        /* After a split or merge, one event for each new region. */
    struct key_range range; /* The region's; valid during the call. */
    uint64_t rows;          /* In the run that was written, or in the new region. */
    uint64_t bytes;
};

struct store_options {
    const char *cluster; /* A location that starts with "hbase://"; NULL for the embedded engine. */
    struct fs *fs;       /* These three outlive the store. A cluster has no `fs`. */
    struct budget *budget;
    struct pool *pool;
    const struct mapper *mapper; /* Needed to read a cluster's mapped tables (kv/mapper.h). */
    bool read_only;
    bool must_exist;    /* On a cluster: fails with 3D000 rather than create the database. */
    bool manual_upkeep; /* Start no background thread; the caller runs store_upkeep(). */
    struct store_tuning tuning;
    /* May be NULL. Called from any thread, while upkeep waits: it must not call the store. */
    void (*observe)(void *observer, const struct store_event *event);
    void *observer;
};

/* Creates the database if the directory is empty, and recovers it otherwise. */
MUST_USE enum status store_open(const struct store_options *options, struct store **store,
                                struct error *err);
/* Frees the store even when it fails. All sessions must be closed. */
MUST_USE enum status store_close(struct store *store, struct error *err);

/* Where stores differ. */
struct store_abilities {
    /* A commit is atomic, locks exclude and a view is a snapshot. Otherwise each row stands alone.
     */
    bool transactions;
    /* Other processes change the store too, and each call may cross a network. */
    bool remote;
};

const struct store_abilities *store_abilities(const struct store *store);
void store_tune(struct store *store, const struct store_tuning *tuning);
/* Does the flushes, compactions, splits and merges that are due, on the caller's thread. */
MUST_USE enum status store_upkeep(struct store *store, struct error *err);
/* Copies what is committed now into the empty directory `target`, while writes go on. */
MUST_USE enum status store_backup(struct store_session *session, struct fs *target,
                                  struct error *err);

/* Totals since the store opened, but for the debt. */
struct store_metrics {
    uint64_t bytes_logged;
    uint64_t bytes_flushed; /* By flushes, and by the transactions and loads that write runs. */
    uint64_t bytes_compacted;
    uint64_t compaction_debt; /* Bytes now in runs above the oldest tier of their region. */
    uint64_t write_delay_micros;
    uint64_t cache_hits; /* In pages. Each open reader may be a few hundred behind. */
    uint64_t cache_misses;
};

struct store_metrics store_read_metrics(struct store *store);

/* ---- Sessions and transactions ---- */

/* `cancel` outlives the session, and ends its waits and long operations. */
MUST_USE enum status store_session_open(struct store *store, const struct cancel *cancel,
                                        struct store_session **session, struct error *err);
/* Rolls back an open transaction. */
void store_session_close(struct store_session *session);
/* How long to wait for a lock before failing with 55P03; 0 for ever. */
void store_set_lock_timeout(struct store_session *session, int64_t micros);

enum store_isolation {
    STORE_READ_COMMITTED, /* Each view sees what was committed when it opened. */
    /* All views see what the first saw. Locking a row that has changed since gives 40001. */
    STORE_SNAPSHOT,
};

/* Locks and writes need a transaction; reads do not. One that does neither costs nothing. */
void store_begin(struct store_session *session, enum store_isolation isolation);
/* Ends the transaction either way. Without `durable`, power loss may undo it, but only whole. */
MUST_USE enum status store_commit(struct store_session *session, bool durable, struct error *err);
void store_rollback(struct store_session *session);

/* A point in the transaction. Rolling back to it undoes later writes, loads and space changes. */
uint64_t store_savepoint(struct store_session *session);
/* A savepoint against which store_row.own_write stays exact, until the next such call. */
uint64_t store_mark_statement(struct store_session *session);
/* Also releases later locks. The savepoint stays usable. */
void store_rollback_to(struct store_session *session, uint64_t savepoint);

/* ---- Locks: held until the transaction ends. A deadlock fails one waiter with 40P01. ---- */

enum store_lock_mode { STORE_LOCK_SHARED, STORE_LOCK_EXCLUSIVE };

/*
 * Locks a number that the caller gives meaning to, such as a table's id. Writers take their table
 * shared and schema changes take it exclusive, so an uncontended shared lock is nearly free.
 */
MUST_USE enum status store_lock_object(struct store_session *session, uint64_t object,
                                       enum store_lock_mode mode, struct error *err);
/*
 * Locks a key, whether or not it has a row; it may be a key's prefix, as the name of a unique
 * value. With a non-NULL `granted` it does not wait, and says whether it got the lock.
 */
MUST_USE enum status store_lock_row(struct store_session *session, uint32_t space, struct slice key,
                                    enum store_lock_mode mode, bool *granted, struct error *err);

/* ---- Spaces: changes take effect with the transaction, which itself sees them at once ---- */

/* The caller's own records go here. It always exists, with one bytes key part and bytes column 0.
 */
#define STORE_ROOT_SPACE 0

/* `splits` ascend. They become region boundaries that only store_merge_regions() removes. */
MUST_USE enum status store_create_space(struct store_session *session,
                                        const struct space_schema *schema,
                                        const struct slice *splits, size_t split_count,
                                        uint32_t *space, struct error *err);
/* Adds and drops columns, adds families and changes options. Rewrites nothing. */
MUST_USE enum status store_alter_space(struct store_session *session, uint32_t space,
                                       const struct space_schema *schema, struct error *err);
/* Views that were open before the commit can still read it. Space ids are never reused. */
MUST_USE enum status store_drop_space(struct store_session *session, uint32_t space,
                                      struct error *err);

/* ---- Writes ---- */

enum change_kind {
    CHANGE_PUT,   /* Replaces the row: cells that it does not name become absent. */
    CHANGE_MERGE, /* Sets the named cells and keeps the others; creates the row if need be. */
    CHANGE_DELETE,
};

struct row_change {
    uint32_t space;
    enum change_kind kind;
    struct slice key;
    const uint32_t *columns; /* Ids, ascending. */
    const struct value *values;
    uint32_t count;
    const struct dynamic_cell *dynamic; /* Ascending by family, then name. */
    uint32_t dynamic_count;
    int64_t written_at; /* For a copy of a row that must expire with it; 0 for the commit's time. */
};

/* A row's change with what it means for the row's indexes. An addition beats a removal. */
struct store_write {
    struct row_change row;
    const struct row_change *index_additions;
    uint32_t addition_count;
    const struct row_change *index_removals;
    uint32_t removal_count;
};

/*
 * Locks the row exclusively, which covers its index entries too, and buffers the write. A caller
 * whose write depends on the stored row calls store_lock_row() before reading that row.
 * After a failure, roll back at least to a savepoint from before the call.
 */
MUST_USE enum status store_write(struct store_session *session, const struct store_write *write,
                                 struct error *err);

/* False if no row of the space has ever had a dynamic cell. Ask once the rows are locked. */
bool store_has_dynamic_cells(struct store_session *session, uint32_t space);
/* Whether the space has a TTL, or rows that expired under an earlier one. */
bool store_rows_expire(struct store_session *session, uint32_t space);
/* Reads of the space's past may miss deleted rows before this time; 0 if they never do. */
int64_t store_forgotten_until(struct store_session *session, uint32_t space);

/*
 * A load writes many whole rows, in any order and from several threads, straight to sorted runs
 * that belong to the transaction. Its memory is bounded by the budget.
 */
enum load_mode {
    LOAD_DISTINCT, /* The caller knows that the keys are new and differ, as index entries do. */
    LOAD_UNIQUE,   /* A key that repeats, or that has a row already, is a conflict. */
    LOAD_REPLACE,  /* The row with the highest ordinal wins, also over a stored row. */
    /* The rest need transactions. */
    LOAD_MERGE, /* As CHANGE_MERGE; the lowest ordinal wins. A vector without `data` is left out. */
    LOAD_UPSERT, /* As LOAD_MERGE, but the highest wins. Not where store_rows_expire(). */
    LOAD_DELETE, /* Only the keys count. */
};

struct load_outcome {
    uint64_t replaced; /* Rows that lost to another row of the load. */
    bool conflict;     /* Then the caller rolls back, and the rest say why. */
    struct slice key;  /* Valid until the load is freed. */
    bool key_was_stored;
    uint64_t ordinal;         /* Of the first row that conflicts. */
    uint64_t earlier_ordinal; /* Of the row whose key it repeats, unless that was stored. */
};

/*
 * Keeps other writers out of the space until the commit, so that a load need not wait. If there are
 * any at present, or the store has no transactions, it is not granted and takes no lock.
 */
MUST_USE enum status store_try_claim(struct store_session *session, uint32_t space, bool *granted,
                                     struct error *err);
/*
 * Deletes all rows in the ranges at a cost that does not grow with them, and claims the space. It
 * is not `done` if the claim is not granted, the space keeps versions, or the transaction has
 * changed it before. The ranges must be few, and for a local space all keys.
 */
MUST_USE enum status store_erase(struct store_session *session, uint32_t space,
                                 const struct key_range *ranges, size_t range_count, bool *done,
                                 struct error *err);
/* `workers` is how many threads will append. Other writers to the space wait for the commit. */
MUST_USE enum status store_load_open(struct store_session *session, uint32_t space,
                                     enum load_mode mode, unsigned workers,
                                     struct store_load **load, struct error *err);
/*
 * Call before appending. Batches then have one more column, last: each row's write time, as
 * FIELD_WRITE_TIME gives it.
 */
void store_load_keep_times(struct store_load *load);
/*
 * Call before appending; it needs transactions. Batches then have a vector of bytes for each of
 * these cells, after the place of the write time. They ascend, and outlive the load.
 */
void store_load_add_dynamic(struct store_load *load, const struct dynamic_cell *cells,
                            uint32_t count);
/*
 * `rows` has the key's parts, then the schema's columns, in any vector form. Its selected rows
 * have ordinals that count up from `ordinal`. Each thread passes its own `worker` number.
 * A key past LIMIT_KEY_SIZE gives 54000.
 */
MUST_USE enum status store_load_append(struct store_load *load, unsigned worker,
                                       const struct batch *rows, uint64_t ordinal,
                                       struct error *err);
/* Makes the rows part of the transaction, above its earlier writes. */
MUST_USE enum status store_load_finish(struct store_load *load, struct load_outcome *outcome,
                                       struct error *err);
void store_load_free(struct store_load *load);

/* ---- Reads ---- */

/*
 * A view is a fixed state of all spaces: a snapshot, with the writes that the session's transaction
 * had made when the view opened. It stays valid until closed, even past the transaction's end.
 * A session may have several, and reuses their memory.
 */
MUST_USE enum status store_view_open(struct store_session *session, struct store_view **view,
                                     struct error *err);
/* As above, but of the newest commit whatever the isolation level. */
MUST_USE enum status store_view_open_latest(struct store_session *session, struct store_view **view,
                                            struct error *err);
/* Its readers must be released and its scans freed. */
void store_view_close(struct store_view *view);

/* True only if nothing has been committed to the space since the view's snapshot. */
bool store_view_is_current(struct store_view *view, uint32_t space);

/* What reading has cost, for EXPLAIN ANALYZE. */
struct store_read_counters {
    uint64_t rows;
    uint64_t pages_read;
    uint64_t pages_skipped;
    uint64_t bytes;
};

/* Valid until the next call on the reader. */
struct store_row {
    bool found;
    struct slice key;
    const struct value *values; /* One for each of the reader's fields. */
    /*
     * From store_get_latest(), found or not: 0 unless the transaction has written the row, and
     * above the last store_mark_statement() exactly if it has done so since.
     */
    uint64_t own_write;
};

/*
 * A reader fetches rows one at a time, by key or in key order. It is meant to be kept with a
 * prepared statement: once warm, no call allocates. Between store_reader_release() and the next
 * read it holds nothing of the store, and may outlive its space. It reads for any thread, one at a
 * time. Reading a space that the view does not have gives 42P01, or 40001 under STORE_SNAPSHOT.
 */
MUST_USE enum status store_reader_open(struct store *store, uint32_t space,
                                       const struct space_field *fields, uint32_t field_count,
                                       struct store_reader **reader, struct error *err);
void store_reader_release(struct store_reader *reader);
void store_reader_free(struct store_reader *reader);
struct store_read_counters store_reader_counters(const struct store_reader *reader);

MUST_USE enum status store_get(struct store_reader *reader, struct store_view *view,
                               struct slice key, struct store_row *row, struct error *err);
/*
 * Says that the reader's next calls are store_get() of these keys, in this order and view, so that
 * the store can fetch them together. They may repeat, need not ascend, and outlive those calls.
 * The caller may stop early. Any other read, and a release, makes the reader forget the rest.
 */
MUST_USE enum status store_expect(struct store_reader *reader, struct store_view *view,
                                  const struct slice *keys, size_t count, struct error *err);
/* The newest committed row under all of the session's own writes: what a lock's holder acts on. */
MUST_USE enum status store_get_latest(struct store_reader *reader, struct store_session *session,
                                      struct slice key, struct store_row *row, struct error *err);

/* Positions before the range's first row, or its last in reverse. Cheap enough to skip with. */
MUST_USE enum status store_seek(struct store_reader *reader, struct store_view *view,
                                struct key_range range, bool reverse, struct error *err);
MUST_USE enum status store_next(struct store_reader *reader, struct store_row *row,
                                struct error *err);

struct store_stretch {
    uint64_t count; /* The most rows that are wanted; afterwards, how many were taken. */
    /* One of each for each of the reader's fields. Without them the rows are only passed over. */
    struct vector *vectors;
    struct vector_buffer *buffers;
    uint32_t field_count;
};

/*
 * After store_next() has found a row: takes rows that follow it, as far as that is far quicker than
 * taking each, which may be for none. Vectors have at most VECTOR_SIZE, and are valid until the
 * next call on the reader. Rows are passed over only if a further row follows them.
 */
MUST_USE enum status store_next_stretch(struct store_reader *reader, struct store_stretch *wanted,
                                        struct error *err);

/*
 * A remote store reads an index only if it is told how to check the entries that are in doubt
 * (kv/index_source.h). `source` outlives the reader's use.
 */
void store_reader_check_by(struct store_reader *reader, const struct store_index_source *source);

/* The next three spare a remote store round trips. They never change what a reader gives. */
enum store_visit { STORE_VISIT_KEY, STORE_VISIT_FORWARD, STORE_VISIT_REVERSE };

/*
 * Says that store_seek() of this range, or store_get() of its start, is coming in this view. All
 * that has been announced is fetched together, and may then be read in any order and repeatedly.
 */
MUST_USE enum status store_announce(struct store_reader *reader, struct store_view *view,
                                    struct key_range range, enum store_visit visit,
                                    struct error *err);
/* While `retains`, what was announced outlasts a release. Each call forgets it. */
void store_reader_retain(struct store_reader *reader, bool retains);
/* From now on, about so many rows will be read after each seek; 0 if that is not known. */
void store_reader_want(struct store_reader *reader, uint64_t rows);

/*
 * From now on the reader gives rows as they were at `time`, on clock_wall(), that instant included,
 * and fails with 72000 where a version that it needs is gone. INT64_MAX returns to the present.
 */
void store_reader_as_of(struct store_reader *reader, int64_t time);
/*
 * From now on the reader of a space that keeps versions also gives its deleted rows, for the sake
 * of their versions. They have no cells, and a write time of 0.
 */
void store_reader_include_deleted(struct store_reader *reader);

struct store_cell {
    uint32_t family;
    uint32_t column;    /* An id, if `name` is empty. */
    struct slice name;  /* A dynamic column's. */
    int64_t written_at; /* The commit's time, on clock_wall() and strictly increasing. */
    uint32_t row;       /* From a scanner: its row in the chunk. */
    struct value value;
};

/* Every kept version of every cell of the row that the reader last gave, in `arena`. */
MUST_USE enum status store_read_cells(struct store_reader *reader, struct arena *arena,
                                      struct store_cell **cells, size_t *count, struct error *err);
/*
 * Writes that row with all its versions under `key`, in place of what is there. The transaction has
 * created `space`, with the reader's families and no column that the reader's lacks.
 */
MUST_USE enum status store_copy_versions(struct store_session *session, struct store_reader *reader,
                                         uint32_t space, struct slice key, struct error *err);

/*
 * A scan hands out the rows of some ranges as chunks of vectors, each row once, in no promised
 * order. Any number of scanners, one to a thread, share the work, also within one region.
 * The ranges ascend and do not overlap; they and the fields outlive the scan.
 */
MUST_USE enum status store_scan_open(struct store_view *view, uint32_t space,
                                     const struct key_range *ranges, size_t range_count,
                                     const struct space_field *fields, uint32_t field_count,
                                     struct store_scan **scan, struct error *err);
/* An upper bound on the rows, to size parallelism and hash tables by. */
uint64_t store_scan_rows(const struct store_scan *scan);
/*
 * For a scan of a whole space that has no scanner yet: the store then gives only about `rows`
 * rows, in stretches that are spread over the space.
 */
MUST_USE enum status store_scan_sample(struct store_scan *scan, uint64_t rows, struct error *err);
/* As store_reader_check_by(), before any scanner opens. */
void store_scan_check_by(struct store_scan *scan, const struct store_index_source *source);
/* As store_reader_include_deleted(), before any scanner opens. Not for a remote store. */
void store_scan_include_deleted(struct store_scan *scan);
/* Its scanners must be freed first. */
void store_scan_free(struct store_scan *scan);

MUST_USE enum status store_scanner_open(struct store_scan *scan, struct store_scanner **scanner,
                                        struct error *err);
void store_scanner_free(struct store_scanner *scanner);
struct store_read_counters store_scanner_counters(const struct store_scanner *scanner);

/* Moves to another chunk without reading its columns, and gives its live rows: none at the end. */
MUST_USE enum status store_scanner_next(struct store_scanner *scanner, struct selection *rows,
                                        struct error *err);
/* Reads one field of the chunk. The vector is valid until the scanner moves. */
MUST_USE enum status store_scanner_read(struct store_scanner *scanner, uint32_t field,
                                        struct vector *vector, struct error *err);

/* A call for a scanner's cells ends with the row that brings it to so many. */
#define STORE_CELLS_WANTED (4 * VECTOR_SIZE)

struct store_cell_request {
    const uint32_t *columns; /* Ids, ascending. Other declared columns' cells may be left out. */
    uint32_t column_count;
    uint32_t rows_done; /* Of the chunk's live rows. Each call adds at least one. */
};

/*
 * As store_read_cells(), for more of the chunk's live rows. The cells are valid until the next such
 * call or move. If the space keeps versions, the scan must include deleted rows. Not for a remote
 * store.
 */
MUST_USE enum status store_scanner_cells(struct store_scanner *scanner,
                                         struct store_cell_request *request,
                                         const struct store_cell **cells, size_t *count,
                                         struct error *err);

/* Bounds that hold for a field in the chunk, though they need not be tight. */
struct field_bounds {
    bool may_have_nulls;
    bool may_have_values;
    struct value min; /* NULL when unknown. Bytes are in byte order; a NaN is above all reals. */
    struct value max;
};

/* Costs no I/O. */
struct field_bounds store_scanner_bounds(struct store_scanner *scanner, uint32_t field);

/* ---- Regions and estimates ---- */

struct store_estimate {
    uint64_t rows; /* Never 0 for a range that holds a row. */
    uint32_t regions;
};

/*
 * Finds both ends of `range` in each run and memtable, so it costs about as much as two seeks.
 * A remote store judges by a sample of keys, which it keeps and renews.
 */
MUST_USE enum status store_estimate(struct store_view *view, uint32_t space, struct key_range range,
                                    struct store_estimate *estimate, struct error *err);
/* ANALYZE: has a remote store sample the space's keys anew, and from more of its rows. */
MUST_USE enum status store_analyze(struct store_view *view, uint32_t space, struct error *err);
/* Rows written to the space since the store opened: tells statistics when they are stale. */
uint64_t store_change_count(struct store_view *view, uint32_t space);

struct region_info {
    uint64_t id;
    struct key_range range;
    uint64_t row_estimate;
    uint64_t bytes;
    uint32_t runs;
    uint64_t reads; /* Rows, since the store opened. */
    uint64_t writes;
};

/* The space's regions in key order, in `arena`. */
MUST_USE enum status store_list_regions(struct store_view *view, uint32_t space,
                                        struct arena *arena, struct region_info **regions,
                                        size_t *count, struct error *err);

/* These act at once on a committed space, outside any transaction, and never change an answer. */
MUST_USE enum status store_flush(struct store_session *session, uint32_t space, struct error *err);
/* Flushes, then leaves each region one run that holds nothing dead. */
MUST_USE enum status store_compact(struct store_session *session, uint32_t space,
                                   struct error *err);
/* Adds a boundary at `key`; with an empty key, halves each region that can be halved. */
MUST_USE enum status store_split_regions(struct store_session *session, uint32_t space,
                                         struct slice key, struct error *err);
/* Leaves the space one region. */
MUST_USE enum status store_merge_regions(struct store_session *session, uint32_t space,
                                         struct error *err);
/* Rereads the space's files, past the cache, and verifies checksums and key order (XX001). */
MUST_USE enum status store_verify(struct store_session *session, uint32_t space, struct error *err);
