/*
 * The calls of store.h that each backend implements, as one list. The includer defines
 *
 *   FUNCTION(result, name, parameters, arguments...)   a call with a result
 *   ACTION(name, parameters, arguments...)             one without
 *   FREE(name, parameters, handle)                     one that a backend never gets with NULL
 *
 * The first argument is a handle, which tells the backend.
 */
/* clang-format off */
ACTION(tune, (struct store *store, const struct store_tuning *tuning), store, tuning)
FUNCTION(enum status, upkeep, (struct store *store, struct error *err), store, err)
FUNCTION(enum status, backup, (struct store_session *session, struct fs *target, struct error
    *err), session, target, err)
FUNCTION(struct store_metrics, read_metrics, (struct store *store), store)
FUNCTION(enum status, session_open, (struct store *store, const struct cancel *cancel, struct
    store_session **session, struct error *err), store, cancel, session, err)
FREE(session_close, (struct store_session *session), session)
ACTION(set_lock_timeout, (struct store_session *session, int64_t micros), session, micros)
ACTION(begin, (struct store_session *session, enum store_isolation isolation), session,
    isolation)
FUNCTION(enum status, commit, (struct store_session *session, bool durable, struct error *err),
    session, durable, err)
ACTION(rollback, (struct store_session *session), session)
FUNCTION(uint64_t, savepoint, (struct store_session *session), session)
FUNCTION(uint64_t, mark_statement, (struct store_session *session), session)
ACTION(rollback_to, (struct store_session *session, uint64_t savepoint), session, savepoint)
FUNCTION(enum status, lock_object, (struct store_session *session, uint64_t object, enum
    store_lock_mode mode, struct error *err), session, object, mode, err)
FUNCTION(enum status, lock_row, (struct store_session *session, uint32_t space, struct slice
    key, enum store_lock_mode mode, bool *granted, struct error *err), session, space, key,
    mode, granted, err)
FUNCTION(enum status, create_space, (struct store_session *session, const struct space_schema
    *schema, const struct slice *splits, size_t split_count, uint32_t *space, struct error
    *err), session, schema, splits, split_count, space, err)
FUNCTION(enum status, alter_space, (struct store_session *session, uint32_t space, const struct
    space_schema *schema, struct error *err), session, space, schema, err)
FUNCTION(enum status, drop_space, (struct store_session *session, uint32_t space, struct error
    *err), session, space, err)
FUNCTION(enum status, write, (struct store_session *session, const struct store_write *write,
    struct error *err), session, write, err)
FUNCTION(bool, has_dynamic_cells, (struct store_session *session, uint32_t space), session,
    space)
FUNCTION(bool, rows_expire, (struct store_session *session, uint32_t space), session, space)
FUNCTION(int64_t, forgotten_until, (struct store_session *session, uint32_t space), session,
    space)
FUNCTION(enum status, try_claim, (struct store_session *session, uint32_t space, bool *granted,
    struct error *err), session, space, granted, err)
FUNCTION(enum status, erase, (struct store_session *session, uint32_t space, const struct
    key_range *ranges, size_t range_count, bool *done, struct error *err), session, space, ranges,
    range_count, done, err)
FUNCTION(enum status, load_open, (struct store_session *session, uint32_t space, enum load_mode
    mode, unsigned workers, struct store_load **load, struct error *err), session, space, mode,
    workers, load, err)
ACTION(load_keep_times, (struct store_load *load), load)
ACTION(load_add_dynamic, (struct store_load *load, const struct dynamic_cell *cells, uint32_t
    count), load, cells, count)
FUNCTION(enum status, load_append, (struct store_load *load, unsigned worker, const struct batch
    *rows, uint64_t ordinal, struct error *err), load, worker, rows, ordinal, err)
FUNCTION(enum status, load_finish, (struct store_load *load, struct load_outcome *outcome,
    struct error *err), load, outcome, err)
FREE(load_free, (struct store_load *load), load)
FUNCTION(enum status, view_open, (struct store_session *session, struct store_view **view,
    struct error *err), session, view, err)
FUNCTION(enum status, view_open_latest, (struct store_session *session, struct store_view
    **view, struct error *err), session, view, err)
FREE(view_close, (struct store_view *view), view)
FUNCTION(bool, view_is_current, (struct store_view *view, uint32_t space), view, space)
FUNCTION(enum status, reader_open, (struct store *store, uint32_t space, const struct
    space_field *fields, uint32_t field_count, struct store_reader **reader, struct error *err),
    store, space, fields, field_count, reader, err)
ACTION(reader_release, (struct store_reader *reader), reader)
FREE(reader_free, (struct store_reader *reader), reader)
FUNCTION(struct store_read_counters, reader_counters, (const struct store_reader *reader),
    reader)
FUNCTION(enum status, get, (struct store_reader *reader, struct store_view *view, struct slice
    key, struct store_row *row, struct error *err), reader, view, key, row, err)
FUNCTION(enum status, expect, (struct store_reader *reader, struct store_view *view, const
    struct slice *keys, size_t count, struct error *err), reader, view, keys, count, err)
FUNCTION(enum status, get_latest, (struct store_reader *reader, struct store_session *session,
    struct slice key, struct store_row *row, struct error *err), reader, session, key, row, err)
FUNCTION(enum status, seek, (struct store_reader *reader, struct store_view *view, struct
    key_range range, bool reverse, struct error *err), reader, view, range, reverse, err)
FUNCTION(enum status, next, (struct store_reader *reader, struct store_row *row, struct error
    *err), reader, row, err)
FUNCTION(enum status, next_stretch, (struct store_reader *reader, struct store_stretch *wanted,
    struct error *err), reader, wanted, err)
FUNCTION(enum status, announce, (struct store_reader *reader, struct store_view *view, struct
    key_range range, enum store_visit visit, struct error *err), reader, view, range, visit, err)
ACTION(reader_check_by, (struct store_reader *reader, const struct store_index_source *source),
    reader, source)
ACTION(reader_retain, (struct store_reader *reader, bool retains), reader, retains)
ACTION(reader_want, (struct store_reader *reader, uint64_t rows), reader, rows)
ACTION(reader_as_of, (struct store_reader *reader, int64_t time), reader, time)
ACTION(reader_include_deleted, (struct store_reader *reader), reader)
FUNCTION(enum status, read_cells, (struct store_reader *reader, struct arena *arena, struct
    store_cell **cells, size_t *count, struct error *err), reader, arena, cells, count, err)
FUNCTION(enum status, copy_versions, (struct store_session *session, struct store_reader
    *reader, uint32_t space, struct slice key, struct error *err), session, reader, space, key,
    err)
FUNCTION(enum status, scan_open, (struct store_view *view, uint32_t space, const struct
    key_range *ranges, size_t range_count, const struct space_field *fields, uint32_t
    field_count, struct store_scan **scan, struct error *err), view, space, ranges, range_count,
    fields, field_count, scan, err)
FUNCTION(uint64_t, scan_rows, (const struct store_scan *scan), scan)
FUNCTION(enum status, scan_sample, (struct store_scan *scan, uint64_t rows, struct error *err),
    scan, rows, err)
ACTION(scan_check_by, (struct store_scan *scan, const struct store_index_source *source), scan,
    source)
ACTION(scan_include_deleted, (struct store_scan *scan), scan)
FREE(scan_free, (struct store_scan *scan), scan)
FUNCTION(enum status, scanner_open, (struct store_scan *scan, struct store_scanner **scanner,
    struct error *err), scan, scanner, err)
FREE(scanner_free, (struct store_scanner *scanner), scanner)
FUNCTION(struct store_read_counters, scanner_counters, (const struct store_scanner *scanner),
    scanner)
FUNCTION(enum status, scanner_next, (struct store_scanner *scanner, struct selection *rows,
    struct error *err), scanner, rows, err)
FUNCTION(enum status, scanner_read, (struct store_scanner *scanner, uint32_t field, struct
    vector *vector, struct error *err), scanner, field, vector, err)
FUNCTION(enum status, scanner_cells, (struct store_scanner *scanner, struct store_cell_request
    *request, const struct store_cell **cells, size_t *count, struct error *err), scanner, request,
    cells, count, err)
FUNCTION(struct field_bounds, scanner_bounds, (struct store_scanner *scanner, uint32_t field),
    scanner, field)
FUNCTION(enum status, estimate, (struct store_view *view, uint32_t space, struct key_range
    range, struct store_estimate *estimate, struct error *err), view, space, range, estimate,
    err)
FUNCTION(enum status, analyze, (struct store_view *view, uint32_t space, struct error *err), view,
    space, err)
FUNCTION(uint64_t, change_count, (struct store_view *view, uint32_t space), view, space)
FUNCTION(enum status, list_regions, (struct store_view *view, uint32_t space, struct arena
    *arena, struct region_info **regions, size_t *count, struct error *err), view, space, arena,
    regions, count, err)
FUNCTION(enum status, flush, (struct store_session *session, uint32_t space, struct error *err),
    session, space, err)
FUNCTION(enum status, compact, (struct store_session *session, uint32_t space, struct error
    *err), session, space, err)
FUNCTION(enum status, split_regions, (struct store_session *session, uint32_t space, struct
    slice key, struct error *err), session, space, key, err)
FUNCTION(enum status, merge_regions, (struct store_session *session, uint32_t space, struct
    error *err), session, space, err)
FUNCTION(enum status, verify, (struct store_session *session, uint32_t space, struct error
    *err), session, space, err)
FUNCTION(enum status, push_support, (struct store_view *view, uint32_t space, enum push_support
    *support, struct error *err), view, space, support, err)
FUNCTION(enum status, push_open, (struct store_view *view, const struct push_request *request,
    struct store_push **push, struct error *err), view, request, push, err)
FREE(push_free, (struct store_push *push), push)
FUNCTION(enum status, push_next, (struct store_push *push, struct push_page *page, struct error
    *err), push, page, err)
FUNCTION(struct store_read_counters, push_counters, (const struct store_push *push), push)
/* clang-format on */
#undef FUNCTION
#undef ACTION
#undef FREE
