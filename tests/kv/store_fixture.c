#include "tests/kv/store_fixture.h"

#include <dirent.h>
#include <sys/stat.h>

static const struct space_field value_field = {.source = FIELD_COLUMN};

enum status fixture_open(struct store_fixture *fixture, struct error *err)
{
    TRY(fs_open_directory(fixture->path, false, &fixture->options.fs, err));
    if (store_open(&fixture->options, &fixture->store, err) != STATUS_OK) {
        fs_free(fixture->options.fs);
        return STATUS_ERROR;
    }
    fixture->session = fixture_session(fixture);
    return STATUS_OK;
}

void fixture_start(struct store_fixture *fixture, struct store_options options)
{
    struct error err;
    *fixture = (struct store_fixture){.options = options, .budget.limit = (size_t)1 << 30};
    fixture->options.budget = &fixture->budget;
    scratch_create(fixture->path);
    assert_ok(pool_create(2, &fixture->options.pool, &err));
    assert_ok(fixture_open(fixture, &err));
}

void fixture_close(struct store_fixture *fixture)
{
    struct error err;
    if (fixture->store == NULL)
        return;
    store_session_close(fixture->session);
    assert_ok(store_close(fixture->store, &err));
    fs_free(fixture->options.fs);
    fixture->store = NULL;
}

void fixture_finish(struct store_fixture *fixture)
{
    fixture_close(fixture);
    for (size_t use = 0; use < BUDGET_USE_COUNT; use++)
        assert_int_equal(fixture->budget.used[use], 0);
    pool_free(fixture->options.pool);
    scratch_remove(fixture->path);
}

void fixture_reopen(struct store_fixture *fixture)
{
    struct error err;
    fixture_close(fixture);
    assert_ok(fixture_open(fixture, &err));
}

struct store_session *fixture_session(struct store_fixture *fixture)
{
    struct error err;
    struct store_session *session;
    assert_ok(store_session_open(fixture->store, &fixture->cancel, &session, &err));
    return session;
}

uint64_t fixture_bytes(const struct store_fixture *fixture, const char *suffix)
{
    DIR *directory = opendir(fixture->path);
    if (directory == NULL)
        test_fail("cannot list %s", fixture->path);
    uint64_t bytes = 0;
    for (struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        size_t length = strlen(entry->d_name);
        struct stat status;
        if (length >= strlen(suffix) &&
            strcmp(entry->d_name + length - strlen(suffix), suffix) == 0 &&
            fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            bytes += (uint64_t)status.st_size;
    }
    closedir(directory);
    return bytes;
}

struct space_schema numbers_schema(void)
{
    static const struct key_part key = {.kind = KIND_INTEGER, .width = 8};
    static const struct space_family family = {.versions = 1};
    static const struct space_column column = {.kind = KIND_INTEGER, .fill.null = true};
    return (struct space_schema){.key = {&key, 1},
                                 .families = &family,
                                 .family_count = 1,
                                 .columns = &column,
                                 .column_count = 1};
}

uint32_t numbers_create(struct store_session *session, const struct space_schema *schema)
{
    struct error err;
    struct space_schema plain = numbers_schema();
    uint32_t space;
    store_begin(session, STORE_READ_COMMITTED);
    assert_ok(store_create_space(session, schema != NULL ? schema : &plain, NULL, 0, &space, &err));
    assert_ok(store_commit(session, true, &err));
    return space;
}

struct number_key number_key(int64_t number)
{
    struct number_key key;
    store_u64(key.bytes, __builtin_bswap64((uint64_t)number ^ UINT64_C(1) << 63));
    return key;
}

enum status numbers_write(struct store_session *session, uint32_t space, int64_t key, int64_t value,
                          struct error *err)
{
    struct store_write write = {{.space = space,
                                 .kind = value == NO_ROW ? CHANGE_DELETE : CHANGE_PUT,
                                 .key = NUMBER_KEY(key),
                                 .columns = (uint32_t[]){0},
                                 .values = (struct value[]){value_integer(value)},
                                 .count = value != NO_ROW}};
    return store_write(session, &write, err);
}

void numbers_commit(struct store_session *session, uint32_t space, int64_t first, int64_t end,
                    int64_t value)
{
    struct error err;
    store_begin(session, STORE_READ_COMMITTED);
    for (int64_t key = first; key < end; key++)
        assert_ok(numbers_write(session, space, key, value, &err));
    assert_ok(store_commit(session, true, &err));
}

int64_t numbers_get(struct store *store, struct store_session *session, uint32_t space, int64_t key,
                    bool latest)
{
    struct error err;
    struct store_reader *reader;
    struct store_view *view = NULL;
    struct store_row row;
    assert_ok(store_reader_open(store, space, &value_field, 1, &reader, &err));
    if (latest) {
        assert_ok(store_get_latest(reader, session, NUMBER_KEY(key), &row, &err));
    } else {
        assert_ok(store_view_open(session, &view, &err));
        assert_ok(store_get(reader, view, NUMBER_KEY(key), &row, &err));
    }
    int64_t value = row.found ? row.values[0].integer : NO_ROW;
    store_reader_free(reader);
    store_view_close(view);
    return value;
}

struct numbers_total numbers_total(struct store *store, struct store_session *session,
                                   uint32_t space)
{
    struct error err;
    struct store_reader *reader;
    struct store_view *view;
    struct numbers_total total = {0};
    assert_ok(store_reader_open(store, space, &value_field, 1, &reader, &err));
    assert_ok(store_view_open(session, &view, &err));
    assert_ok(store_seek(reader, view, (struct key_range){0}, false, &err));
    for (struct store_row row;; total.rows++) {
        assert_ok(store_next(reader, &row, &err));
        if (!row.found)
            break;
        total.sum += row.values[0].integer;
    }
    store_reader_free(reader);
    store_view_close(view);
    return total;
}

struct regions_total regions_total(struct store_session *session, uint32_t space)
{
    struct error err;
    struct store_view *view;
    struct arena arena = {0};
    struct region_info *regions;
    struct regions_total total = {0};
    assert_ok(store_view_open(session, &view, &err));
    assert_ok(store_list_regions(view, space, &arena, &regions, &total.regions, &err));
    for (size_t i = 0; i < total.regions; i++) {
        total.rows += regions[i].row_estimate;
        total.bytes += regions[i].bytes;
        total.runs += regions[i].runs;
        total.reads += regions[i].reads;
        total.writes += regions[i].writes;
    }
    store_view_close(view);
    arena_free(&arena);
    return total;
}
