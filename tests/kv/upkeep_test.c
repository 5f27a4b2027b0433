/* Regions that split, merge and converge, and space that comes back. */
#include <sys/resource.h>

#include "tests/kv/store_fixture.h"

#define KIB UINT64_C(1024)

static void upkeep(struct store_fixture *fixture)
{
    struct error err;
    assert_ok(store_upkeep(fixture->store, &err));
}

/* Values that no encoding shrinks. */
static void commit_noise(struct store_session *session, uint32_t space, int64_t first, int64_t end)
{
    struct error err;
    store_begin(session, STORE_READ_COMMITTED);
    for (int64_t key = first; key < end; key++)
        assert_ok(
            numbers_write(session, space, key, (int64_t)(hash_integer((uint64_t)key) >> 20), &err));
    assert_ok(store_commit(session, true, &err));
}

static void count_event(void *counts, const struct store_event *event)
{
    ((unsigned *)counts)[event->kind]++;
}

TEST(regions_split_when_large_and_merge_when_small)
{
    struct error err;
    struct store_fixture fixture;
    unsigned events[STORE_MERGED + 1] = {0};
    fixture_start(&fixture, (struct store_options){
                                .manual_upkeep = true, .observe = count_event, .observer = events});
    struct store_session *session = fixture.session;
    struct space_schema schema = numbers_schema();
    schema.tuning = (struct space_tuning){.flush_size = 64 * KIB, .region_size = 200 * KIB};
    uint32_t space = numbers_create(session, &schema);
    assert_ok(store_split_regions(session, space, NUMBER_KEY(100), &err));
    for (int64_t key = 0; key < 60000; key += 2000) {
        commit_noise(session, space, key, key + 2000);
        upkeep(&fixture);
    }
    struct regions_total total = regions_total(session, space);
    assert_in_range(total.regions, 4, 10);
    assert_in_range(total.writes, 60000 - total.regions, 60000 + total.regions);

    numbers_commit(session, space, 1, 60000, NO_ROW);
    upkeep(&fixture);
    assert_int_equal(regions_total(session, space).regions, 2); /* The user's boundary stays. */
    assert_int_equal(numbers_total(fixture.store, session, space).rows, 1);
    assert_in_range(fixture_bytes(&fixture, ".run"), 0, 64 * KIB);
    for (size_t kind = 0; kind < COUNT_OF(events); kind++)
        assert_true(events[kind] > 0);
    fixture_finish(&fixture);
}

TEST(ten_thousand_regions_need_few_descriptors)
{
    enum { REGIONS = 10000, FLUSHED = 1500 };
    struct error err;
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, limit.rlim_max}), 0);
    struct number_key *keys = test_calloc(REGIONS, sizeof *keys);
    struct slice *splits = test_calloc(REGIONS, sizeof *splits);
    for (int64_t i = 0; i < REGIONS; i++) {
        keys[i] = number_key(i + 1);
        splits[i] = slice_make(&keys[i], sizeof keys[i]);
    }
    struct store_fixture fixture;
    struct space_schema schema = numbers_schema();
    uint32_t space;
    fixture_start(&fixture, (struct store_options){0});
    store_begin(fixture.session, STORE_READ_COMMITTED);
    assert_ok(store_create_space(fixture.session, &schema, splits, REGIONS - 1, &space, &err));
    assert_ok(store_commit(fixture.session, true, &err));
    numbers_commit(fixture.session, space, 0, FLUSHED, 1);
    assert_ok(store_flush(fixture.session, space, &err));
    numbers_commit(fixture.session, space, FLUSHED, REGIONS, 1);
    fixture_reopen(&fixture);
    assert_int_equal(regions_total(fixture.session, space).regions, REGIONS);
    assert_int_equal(regions_total(fixture.session, space).runs, FLUSHED);
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).sum, REGIONS);
    fixture_finish(&fixture);
    test_free(keys);
    test_free(splits);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

TEST(a_dropped_space_gives_its_files_back_once_unread)
{
    struct error err;
    struct store_fixture fixture;
    struct store_view *view;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, NULL);
    commit_noise(fixture.session, space, 0, 20000);
    assert_ok(store_flush(fixture.session, space, &err));
    assert_int_equal(fixture_bytes(&fixture, ".log"), 0);
    assert_ok(store_view_open(fixture.session, &view, &err));
    store_begin(fixture.session, STORE_READ_COMMITTED);
    assert_ok(store_drop_space(fixture.session, space, &err));
    assert_ok(store_commit(fixture.session, true, &err));
    upkeep(&fixture);
    assert_true(fixture_bytes(&fixture, ".run") > 100 * KIB);
    store_view_close(view);
    upkeep(&fixture);
    assert_int_equal(fixture_bytes(&fixture, ".run"), 0);
    fixture_finish(&fixture);
}

TEST(expired_rows_give_their_space_back_and_never_return)
{
    struct error err;
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    struct store_session *session = fixture.session;
    struct space_schema schema = numbers_schema();
    schema.ttl = 3600 * MICROS_PER_SECOND;
    uint32_t space = numbers_create(session, &schema);
    store_begin(session, STORE_READ_COMMITTED);
    for (int64_t key = 0; key < 20000; key++) {
        struct value value = value_integer((int64_t)hash_integer((uint64_t)key));
        struct store_write write = {{space, CHANGE_PUT, NUMBER_KEY(key), (uint32_t[]){0}, &value, 1,
                                     .written_at = clock_wall() - 2 * schema.ttl}};
        assert_ok(store_write(session, &write, &err));
    }
    assert_ok(store_commit(session, true, &err));
    numbers_commit(session, space, 5, 6, 7);
    assert_ok(store_flush(session, space, &err));
    schema.ttl = 0;
    store_begin(session, STORE_READ_COMMITTED);
    assert_ok(store_alter_space(session, space, &schema, &err));
    assert_ok(store_commit(session, true, &err));
    assert_int_equal(numbers_total(fixture.store, session, space).rows, 1);
    fixture_reopen(&fixture);
    upkeep(&fixture);
    assert_in_range(fixture_bytes(&fixture, ".run"), 1, 8 * KIB);
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).sum, 7);
    fixture_finish(&fixture);
}

TEST(a_queue_keeps_few_dead_rows_before_its_head)
{
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    struct store_session *session = fixture.session;
    uint32_t space = numbers_create(session, NULL);
    numbers_commit(session, space, 0, 50, 1);
    for (int64_t head = 0; head < 20000; head += 50) {
        numbers_commit(session, space, head + 50, head + 100, 1);
        numbers_commit(session, space, head, head + 50, NO_ROW);
        assert_int_equal(numbers_total(fixture.store, session, space).rows, 50);
        upkeep(&fixture);
        assert_in_range(regions_total(session, space).bytes, 1, 256 * KIB);
        assert_in_range(regions_total(session, space).rows, 25, 100);
    }
    assert_in_range(regions_total(session, space).runs, 0, 4);
    fixture_finish(&fixture);
}

TEST(reading_brings_a_region_down_to_one_run)
{
    struct error err;
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, NULL);
    for (int run = 0; run < 3; run++) {
        numbers_commit(fixture.session, space, 0, 100, run);
        assert_ok(store_flush(fixture.session, space, &err));
    }
    upkeep(&fixture);
    assert_int_equal(regions_total(fixture.session, space).runs, 3);
    struct store_metrics before = store_read_metrics(fixture.store);
    assert_int_equal(before.bytes_flushed, fixture_bytes(&fixture, ".run"));
    assert_in_range(before.compaction_debt, 1, before.bytes_flushed - 1);
    assert_true(before.bytes_logged > 300 * sizeof(int64_t));
    for (int64_t i = 0; i < 10000; i++)
        assert_int_equal(numbers_get(fixture.store, fixture.session, space, i % 100, false), 2);
    upkeep(&fixture);
    assert_int_equal(regions_total(fixture.session, space).runs, 1);
    assert_int_equal(regions_total(fixture.session, space).reads, 10000);
    assert_int_equal(store_read_metrics(fixture.store).compaction_debt, 0);
    assert_int_equal(store_read_metrics(fixture.store).bytes_compacted,
                     fixture_bytes(&fixture, ".run"));
    fixture_finish(&fixture);
}

TEST(a_compaction_leaves_warm_rows_warm)
{
    struct error err;
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, NULL);
    commit_noise(fixture.session, space, 0, 100000);
    for (int round = 0; round < 2; round++) {
        assert_ok(store_compact(fixture.session, space, &err));
        uint64_t misses = store_read_metrics(fixture.store).cache_misses;
        assert_int_equal(numbers_total(fixture.store, fixture.session, space).rows, 100000);
        assert_int_equal(store_read_metrics(fixture.store).cache_misses == misses, round == 1);
    }
    fixture_finish(&fixture);
}

TEST(many_brief_sessions_leave_a_small_database)
{
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){0});
    uint32_t space = numbers_create(fixture.session, NULL);
    for (int64_t key = 0; key < 100; key++) {
        numbers_commit(fixture.session, space, key, key + 1, 1);
        fixture_reopen(&fixture);
        assert_in_range(fixture_bytes(&fixture, ""), 1, 400 * KIB);
    }
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).sum, 100);
    assert_in_range(regions_total(fixture.session, space).runs, 1, 8);
    fixture_finish(&fixture);
}

TEST(memtables_stay_within_the_memory_limit)
{
    struct store_fixture fixture;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    budget_set_limit(&fixture.budget, 2048 * KIB);
    uint32_t space = numbers_create(fixture.session, NULL);
    for (int64_t key = 0; key < 60000; key += 1000) {
        numbers_commit(fixture.session, space, key, key + 1000, 1);
        upkeep(&fixture);
        assert_in_range(fixture.budget.used[BUDGET_WRITES], 0, 1024 * KIB);
    }
    assert_int_equal(numbers_total(fixture.store, fixture.session, space).sum, 60000);
    fixture_finish(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_split_when_large_and_merge_when_small),
        cmocka_unit_test(ten_thousand_regions_need_few_descriptors),
        cmocka_unit_test(a_dropped_space_gives_its_files_back_once_unread),
        cmocka_unit_test(expired_rows_give_their_space_back_and_never_return),
        cmocka_unit_test(a_queue_keeps_few_dead_rows_before_its_head),
        cmocka_unit_test(reading_brings_a_region_down_to_one_run),
        cmocka_unit_test(a_compaction_leaves_warm_rows_warm),
        cmocka_unit_test(many_brief_sessions_leave_a_small_database),
        cmocka_unit_test(memtables_stay_within_the_memory_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
