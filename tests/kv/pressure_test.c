/* Writers that outrun upkeep, or that go on beside it; and tombstones that must be kept. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/kv/store_fixture.h"

#define MEMORY_LIMIT ((size_t)4 << 20)
#define BATCH 500
/* These rows fill more than twice the memtables' share of the limit. */
#define ROWS_TO_FILL 50000
#define PATIENCE (60 * MICROS_PER_SECOND)

static uint64_t delay_of(struct store_fixture *fixture)
{
    return store_read_metrics(fixture->store).write_delay_micros;
}

static void wait_while_held(void *held, const struct store_event *event)
{
    while (event->kind == STORE_FLUSHED && *(atomic_bool *)held)
        clock_sleep(MICROS_PER_MILLI);
}

TEST(writers_are_slowed_by_degrees_while_flushes_are_behind)
{
    struct store_fixture fixture;
    atomic_bool held = true;
    fixture_start(&fixture, (struct store_options){.observe = wait_while_held, .observer = &held});
    budget_set_limit(&fixture.budget, MEMORY_LIMIT);
    uint32_t space = numbers_create(fixture.session, NULL);
    uint64_t first = 0, longest = 0;
    int64_t rows = 0;
    for (; longest < 20 * MICROS_PER_MILLI && rows < 10 * ROWS_TO_FILL; rows += BATCH) {
        uint64_t before = delay_of(&fixture);
        numbers_commit(fixture.session, space, rows, rows + BATCH, 1);
        uint64_t delay = delay_of(&fixture) - before;
        assert_true(delay == 0 || rows >= ROWS_TO_FILL / 4);
        first = first != 0 ? first : delay;
        longest = MAX(longest, delay);
    }
    assert_in_range(first, 1, 3 * MICROS_PER_MILLI);
    assert_in_range(longest, 20 * MICROS_PER_MILLI, 60 * MICROS_PER_MILLI);

    /* However large a commit is, it is not held up for long. */
    uint64_t before = delay_of(&fixture);
    numbers_commit(fixture.session, space, 0, 8 * BATCH, 1);
    assert_in_range(delay_of(&fixture) - before, longest, 60 * MICROS_PER_MILLI);

    struct error err;
    held = false;
    assert_ok(store_flush(fixture.session, space, &err));
    before = delay_of(&fixture);
    numbers_commit(fixture.session, space, 0, 8 * BATCH, 1);
    assert_int_equal(delay_of(&fixture), before);
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).sum, rows);
    fixture_finish(&fixture);
}

/* A folder in the place of a run's file makes its flush fail. */
static void block_runs(const struct store_fixture *fixture, bool blocked)
{
    for (int number = 1; number < 100; number++) {
        char path[PATH_MAX + 32];
        snprintf(path, sizeof path, "%s/%08d.0.run", fixture->path, number);
        assert_int_equal(blocked ? mkdir(path, 0700) : rmdir(path), 0);
    }
}

static enum status commit_batch(struct store_session *session, uint32_t space, int64_t first,
                                struct error *err)
{
    store_begin(session, STORE_READ_COMMITTED);
    for (int64_t key = first; key < first + BATCH; key++)
        TRY(numbers_write(session, space, key, 1, err));
    return store_commit(session, false, err);
}

TEST(writes_fail_cleanly_while_full_memory_cannot_be_flushed)
{
    struct error err;
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){0});
    budget_set_limit(&fixture.budget, MEMORY_LIMIT);
    uint32_t space = numbers_create(fixture.session, NULL);
    block_runs(&fixture, true);
    int64_t rows = 0;
    for (int64_t end = clock_monotonic() + PATIENCE;
         commit_batch(fixture.session, space, rows, &err) == STATUS_OK; rows += BATCH)
        assert_true(clock_monotonic() < end);
    assert_true(error_is(&err, SQLSTATE_OUT_OF_MEMORY));
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).rows, rows);

    block_runs(&fixture, false);
    assert_ok(store_flush(fixture.session, space, &err));
    assert_ok(commit_batch(fixture.session, space, rows, &err));
    fixture_reopen(&fixture);
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).rows, rows + BATCH);
    fixture_finish(&fixture);
}

struct writer {
    struct store_session *session;
    uint32_t space;
    atomic_bool stop;
    _Atomic int64_t rows;
    enum status status;
};

/* Each batch writes half of the one before it again. */
static void *write_until_stopped(void *argument)
{
    struct writer *writer = argument;
    struct error err;
    for (int64_t first = 0; !writer->stop && writer->status == STATUS_OK; first += BATCH / 2) {
        writer->status = commit_batch(writer->session, writer->space, first, &err);
        writer->rows = first + BATCH;
    }
    return NULL;
}

TEST(regions_that_split_and_merge_under_a_writer_lose_nothing)
{
    struct error err;
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){0});
    struct writer writer = {fixture_session(&fixture), numbers_create(fixture.session, NULL)};
    pthread_t thread;
    assert_ok(thread_start(&thread, write_until_stopped, &writer, &err));
    for (int round = 0; round < 10 || (writer.rows < ROWS_TO_FILL && round < 1000); round++) {
        assert_ok(store_split_regions(fixture.session, writer.space,
                                      NUMBER_KEY(writer.rows + BATCH), &err));
        assert_ok(store_merge_regions(fixture.session, writer.space, &err));
    }
    writer.stop = true;
    pthread_join(thread, NULL);
    store_session_close(writer.session);
    assert_int_equal(writer.status, STATUS_OK);
    assert_int_equal(numbers_total(fixture.store, fixture.session, writer.space).sum, writer.rows);
    fixture_reopen(&fixture);
    assert_int_equal(numbers_total(fixture.store, fixture.session, writer.space).sum, writer.rows);
    fixture_finish(&fixture);
}

static uint32_t create_versioned(struct store_fixture *fixture)
{
    struct space_schema schema = numbers_schema();
    schema.families = &(struct space_family){.versions = 3};
    return numbers_create(fixture->session, &schema);
}

/* Reads the keys from `first` on and before `end`, whose values must be as in `values`. */
static uint64_t check_range(struct store_fixture *fixture, uint32_t space, const int64_t *values,
                            int64_t first, int64_t end, bool reverse)
{
    struct error err;
    struct store_reader *reader;
    struct store_view *view;
    struct store_row row;
    struct space_field field = {.source = FIELD_COLUMN};
    assert_ok(store_reader_open(fixture->store, space, &field, 1, &reader, &err));
    assert_ok(store_view_open(fixture->session, &view, &err));
    assert_ok(store_seek(reader, view, (struct key_range){NUMBER_KEY(first), NUMBER_KEY(end)},
                         reverse, &err));
    for (int64_t i = first; i < end; i++) {
        int64_t key = reverse ? first + end - 1 - i : i;
        if (values[key] == NO_ROW)
            continue;
        assert_ok(store_next(reader, &row, &err));
        assert_true(row.found && slice_equal(row.key, NUMBER_KEY(key)));
        assert_int_equal(row.values[0].integer, values[key]);
    }
    assert_ok(store_next(reader, &row, &err));
    assert_false(row.found);
    uint64_t pages = store_reader_counters(reader).pages_read;
    store_reader_free(reader);
    store_view_close(view);
    return pages;
}

static void set_range(struct store_fixture *fixture, uint32_t space, int64_t *values, int64_t first,
                      int64_t end, int64_t value)
{
    numbers_commit(fixture->session, space, first, end, value);
    for (int64_t key = first; key < end; key++)
        values[key] = value;
}

TEST(a_queue_that_keeps_versions_does_not_read_its_past)
{
    enum { STEP = 100, ROWS = 20000 };
    static int64_t values[ROWS];
    struct error err;
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true, .tuning.page_rows = 64});
    uint32_t space = create_versioned(&fixture);
    set_range(&fixture, space, values, 0, STEP, 1);
    for (int64_t head = STEP; head < ROWS; head += STEP) {
        set_range(&fixture, space, values, head, head + STEP, 1);
        set_range(&fixture, space, values, head - STEP, head, NO_ROW);
        assert_in_range(check_range(&fixture, space, values, 0, head + STEP, head / STEP % 2), 0,
                        80);
        assert_ok(store_upkeep(fixture.store, &err));
    }
    assert_in_range(store_read_metrics(fixture.store).bytes_flushed, ROWS, UINT32_MAX);
    fixture_finish(&fixture);
}

TEST(leaping_over_tombstones_brings_no_row_back_and_misses_none)
{
    enum { KEYS = 600 };
    for (uint64_t seed = test_seed(), last = seed + test_rounds(6); seed < last; seed++) {
        struct error err;
        struct store_fixture fixture;
        int64_t values[KEYS];
        uint64_t random = seed;
        fixture_start(&fixture,
                      (struct store_options){.manual_upkeep = true, .tuning.page_rows = 8});
        uint32_t space = create_versioned(&fixture);
        set_range(&fixture, space, values, 0, KEYS, seed % 2 ? NO_ROW : 0);
        for (int64_t round = 1; round < 60; round++) {
            int64_t first = (int64_t)random_below(&random, KEYS);
            bool deletes = random_below(&random, 2);
            int64_t size = 1 + (int64_t)random_below(&random, deletes ? 200 : 4);
            set_range(&fixture, space, values, first, MIN(first + size, KEYS),
                      deletes ? NO_ROW : round);
            if (random_below(&random, 2))
                assert_ok((round % 9 ? store_flush : store_compact)(fixture.session, space, &err));
            for (int reverse = 0; reverse < 2; reverse++) {
                check_range(&fixture, space, values, 0, KEYS, reverse);
                check_range(&fixture, space, values, first / 2, first + 1, reverse);
            }
        }
        fixture_finish(&fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writers_are_slowed_by_degrees_while_flushes_are_behind),
        cmocka_unit_test(writes_fail_cleanly_while_full_memory_cannot_be_flushed),
        cmocka_unit_test(regions_that_split_and_merge_under_a_writer_lose_nothing),
        cmocka_unit_test(a_queue_that_keeps_versions_does_not_read_its_past),
        cmocka_unit_test(leaping_over_tombstones_brings_no_row_back_and_misses_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
