/*
 * Opens a database whose log is the input: once as a segment's bytes, and once as commit records
 * with true checksums, which is the only way that a fuzzer gets past those. Then reads what it has.
 */
#include <stdlib.h>

#include "kv/log/log_format.h"
#include "kv/store.h"
#include "tests/base/sim_disk.h"

#define SPACES_READ 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static enum status ignore_record(void *context, uint64_t stamp, struct slice payload,
                                 struct error *err)
{
    (void)context, (void)stamp, (void)payload, (void)err;
    return STATUS_OK;
}

static void replay_as_segment(struct slice input)
{
    struct error err;
    struct log_replay replay = {.id = {1, 1}, .visit = ignore_record};
    uint64_t previous_end;
    (void)log_parse_header(input, replay.id, &previous_end);
    if (log_replay_segment(&replay, input, &err) == STATUS_OK)
        require(replay.end <= MAX(input.size, LOG_HEADER_SIZE));
}

static enum status read_rows(struct store_reader *reader, struct store_view *view,
                             struct arena *arena, struct error *err)
{
    TRY(store_seek(reader, view, (struct key_range){0}, false, err));
    for (struct store_row row;;) {
        struct store_cell *cells;
        size_t count;
        TRY(store_next(reader, &row, err));
        if (!row.found)
            return STATUS_OK;
        TRY(store_read_cells(reader, arena, &cells, &count, err));
    }
}

static void read_spaces(struct store *store)
{
    struct error err;
    struct store_session *session;
    struct store_view *view;
    require(store_session_open(store, NULL, &session, &err) == STATUS_OK);
    require(store_view_open(session, &view, &err) == STATUS_OK);
    for (uint32_t space = 0; space < SPACES_READ; space++) {
        struct space_field field = {.source = FIELD_COLUMN};
        struct store_reader *reader;
        struct arena arena = {0};
        require(store_reader_open(store, space, &field, 1, &reader, &err) == STATUS_OK);
        if (read_rows(reader, view, &arena, &err) != STATUS_OK)
            require(!error_is(&err, SQLSTATE_INTERNAL_ERROR));
        store_reader_free(reader);
        arena_free(&arena);
    }
    store_view_close(view);
    store_session_close(session);
}

static void append_records(struct fs *fs, struct slice input)
{
    struct error err;
    struct buffer manifest = {0};
    struct log *log;
    require(fs_read_all(fs, "MANIFEST", &manifest, &err) == STATUS_OK);
    struct reader frame = {
        slice_skip(buffer_slice(&manifest), strlen("BennuMan") + sizeof(uint32_t))};
    struct log_extent extent = {.identity = reader_varint(&frame), .first_segment = 1};
    buffer_free(&manifest);
    require(log_open(fs, extent, false, ignore_record, NULL, &log, &err) == STATUS_OK);
    uint64_t stamp = 0;
    for (struct reader in = {input}; in.rest.size > 0;) {
        size_t size = reader_fixed(&in, 1);
        struct slice payload = reader_take(&in, MIN(size, in.rest.size));
        if (payload.size > 0)
            require(log_append(log, ++stamp, payload, true, &err) == STATUS_OK);
    }
    log_close(log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct budget budget = {.limit = 1 << 26};
    struct sim_disk *disk = sim_disk_create(1);
    struct store_options options = {
        .fs = sim_disk_mount(disk), .budget = &budget, .manual_upkeep = true};
    struct store *store;
    replay_as_segment(slice_make(data, size));
    require(store_open(&options, &store, &err) == STATUS_OK);
    require(store_close(store, &err) == STATUS_OK);
    append_records(options.fs, slice_make(data, size));
    fs_free(options.fs);

    options.fs = sim_disk_mount(disk);
    options.read_only = true;
    if (store_open(&options, &store, &err) == STATUS_OK) {
        read_spaces(store);
        require(store_close(store, &err) == STATUS_OK);
    }
    fs_free(options.fs);
    sim_disk_free(disk);
    return 0;
}
