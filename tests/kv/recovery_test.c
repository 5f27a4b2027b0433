/* What the store does with power loss, failing calls, a full disk, damage and strange folders. */
#include <fnmatch.h>

#include "base/clock.h"
#include "kv/log/log_format.h"
#include "kv/state/manifest.h"
#include "tests/base/sim_disk.h"
#include "tests/kv/store_fixture.h"

#define SPACE 1
#define KEYS 64
#define STEPS 24

struct database {
    struct sim_disk *disk;
    struct fs *fs;
    struct budget budget;
    bool read_only;
    bool background_upkeep;
    struct store *store;
    struct store_session *session;
};

static enum status database_open(struct database *database, struct error *err)
{
    database->budget.limit = 1 << 28;
    struct store_options options = {.fs = database->fs = sim_disk_mount(database->disk),
                                    .budget = &database->budget,
                                    .read_only = database->read_only,
                                    .manual_upkeep = !database->background_upkeep,
                                    .tuning = {.spill_size = 400, .compaction_threshold = 2}};
    if (store_open(&options, &database->store, err) != STATUS_OK) {
        fs_free(database->fs);
        return STATUS_ERROR;
    }
    return store_session_open(database->store, NULL, &database->session, err);
}

/* Closing may fail, and must free everything all the same. */
static bool database_close(struct database *database)
{
    struct error err;
    store_session_close(database->session);
    enum status status = store_close(database->store, &err);
    fs_free(database->fs);
    assert_int_equal(sim_disk_open_files(database->disk), 0);
    assert_int_equal(database->budget.used[BUDGET_WRITES], 0);
    return status == STATUS_OK;
}

/* Stops as a killed process does: what it wrote stays, synced or not. */
static void database_kill(struct database *database)
{
    struct sim_disk *left = sim_disk_clone(database->disk, sim_disk_operations(database->disk));
    database_close(database);
    sim_disk_free(database->disk);
    database->disk = left;
}

static void database_create(struct database *database, uint64_t seed)
{
    struct error err;
    *database = (struct database){sim_disk_create(seed)};
    assert_ok(database_open(database, &err));
    assert_int_equal(numbers_create(database->session, NULL), SPACE);
}

static int64_t get(struct database *database, int64_t key)
{
    return numbers_get(database->store, database->session, SPACE, key, false);
}

/* ---- Crashes and failures at every call ---- */

/* Every fifth step is large enough to spill. Key 0 always has the step's number. */
static int64_t step_value(int64_t step, int64_t key)
{
    uint64_t hash = hash_combine((uint64_t)step, (uint64_t)key);
    if (key != 0 && hash % 16 >= (step % 5 == 0 ? 12 : 2))
        return 0;
    return key != 0 && hash % 3 == 0 ? NO_ROW : step;
}

static enum status commit_step(struct store_session *session, int64_t step, bool durable,
                               struct error *err)
{
    store_begin(session, STORE_READ_COMMITTED);
    for (int64_t key = 0; key < KEYS; key++) {
        if (step_value(step, key) != 0 &&
            numbers_write(session, SPACE, key, step_value(step, key), err) != STATUS_OK) {
            store_rollback(session);
            return STATUS_ERROR;
        }
    }
    return store_commit(session, durable, err);
}

static enum status upkeep_step(struct database *database, int64_t step, struct error *err)
{
    switch (step % 12) {
    case 2:
    case 4:
        return store_flush(database->session, SPACE, err);
    case 6:
        return store_split_regions(database->session, SPACE, NUMBER_KEY(step), err);
    case 8:
        return store_upkeep(database->store, err);
    case 9:
        return store_merge_regions(database->session, SPACE, err);
    case 11:
        return store_compact(database->session, SPACE, err);
    default:
        return STATUS_OK;
    }
}

/* Returns how many steps the database has, after checking that it has exactly those. */
static int64_t check_prefix(struct database *database)
{
    int64_t steps = MAX(get(database, 0), 0);
    for (int64_t key = 0; key < KEYS; key++) {
        int64_t step = steps;
        while (step > 0 && step_value(step, key) == 0)
            step--;
        assert_int_equal(get(database, key), step > 0 ? step_value(step, key) : NO_ROW);
    }
    return steps;
}

struct progress {
    int64_t durable;
    int64_t tried;
};

/* Runs until a commit fails. Upkeep that fails harms nothing, so it goes on past that. */
static struct progress run_steps(struct database *database, int64_t first, int64_t last)
{
    struct error err;
    struct progress progress = {first - 1};
    for (int64_t step = first; step <= last; step++) {
        bool durable = step % 4 != 3;
        progress.tried = step;
        if (commit_step(database->session, step, durable, &err) != STATUS_OK)
            break;
        if (durable)
            progress.durable = step;
        if (upkeep_step(database, step, &err) != STATUS_OK)
            assert_true(sim_disk_fault_happened(database->disk));
    }
    return progress;
}

static void recover_and_check(struct database *database, struct progress progress, uint64_t seed)
{
    struct error err;
    sim_disk_power_cycle(database->disk);
    sim_disk_crash_at(database->disk, 1 + hash_integer(seed) % 16);
    if (database_open(database, &err) == STATUS_OK)
        database_close(database);
    sim_disk_power_cycle(database->disk);
    sim_disk_crash_at(database->disk, 0);
    assert_ok(database_open(database, &err));
    int64_t steps = check_prefix(database);
    assert_in_range(steps, progress.durable, progress.tried);
    assert_int_equal(run_steps(database, steps + 1, steps + 2).tried, steps + 2);
    assert_int_equal(check_prefix(database), steps + 2);
    assert_true(database_close(database));
    sim_disk_free(database->disk);
}

TEST(power_loss_at_any_call_leaves_a_prefix_with_every_durable_commit)
{
    for (unsigned round = 0; round < test_rounds(1); round++) {
        for (uint64_t call = 1, reached = true; reached; call++) {
            uint64_t seed = hash_combine(test_seed() + round, call);
            struct database database;
            database_create(&database, seed);
            sim_disk_crash_at(database.disk, call);
            struct progress progress = run_steps(&database, 1, STEPS);
            database_close(&database);
            reached = sim_disk_fault_happened(database.disk);
            recover_and_check(&database, progress, seed);
        }
    }
}

TEST(a_failed_call_harms_no_commit_and_no_read)
{
    for (uint64_t call = 1, reached = true; reached; call++) {
        uint64_t seed = hash_combine(test_seed(), call);
        struct database database;
        database_create(&database, seed);
        sim_disk_fail_at(database.disk, call);
        struct progress progress = run_steps(&database, 1, STEPS / 2);
        reached = sim_disk_fault_happened(database.disk);
        sim_disk_fail_at(database.disk, 0);
        assert_in_range(check_prefix(&database), progress.tried - 1, progress.tried);
        database_close(&database);
        /* Reopening reads what a failed sync has left in the kernel's cache alone. */
        if (hash_integer(seed) % 4 != 0) {
            struct error err;
            assert_ok(database_open(&database, &err));
            int64_t steps = check_prefix(&database);
            progress = run_steps(&database, steps + 1, steps + 2);
            database_kill(&database);
        }
        recover_and_check(&database, progress, seed);
    }
}

TEST(a_process_killed_at_any_call_recovers_what_then_survives_power_loss)
{
    struct error err;
    for (uint64_t call = 1, reached = true; reached; call++) {
        uint64_t seed = hash_combine(test_seed(), call);
        struct database database;
        database_create(&database, seed);
        sim_disk_crash_at(database.disk, call);
        struct progress progress = run_steps(&database, 1, STEPS / 2);
        reached = sim_disk_fault_happened(database.disk);
        database_kill(&database);
        assert_ok(database_open(&database, &err));
        int64_t steps = check_prefix(&database);
        assert_in_range(steps, progress.durable, progress.tried);
        sim_disk_crash_at(database.disk, 1 + hash_integer(seed) % 12);
        progress = run_steps(&database, steps + 1, steps + 1);
        database_close(&database);
        recover_and_check(&database, progress, seed);
    }
}

TEST(what_recovery_has_shown_survives_power_loss)
{
    struct error err;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct database database;
        database_create(&database, seed);
        sim_disk_skip_syncs(database.disk, "*.log", 0);
        assert_ok(commit_step(database.session, 1, true, &err));
        database_kill(&database);
        assert_ok(database_open(&database, &err));
        assert_int_equal(check_prefix(&database), 1);
        database_kill(&database);
        recover_and_check(&database, (struct progress){1, 1}, seed);
    }
}

static enum status collect_payload(void *seen, uint64_t stamp, struct slice payload,
                                   struct error *err)
{
    (void)stamp;
    buffer_append(seen, payload);
    return buffer_check(seen, err);
}

TEST(segments_are_recycled_without_their_old_records_returning)
{
    struct error err;
    struct database database = {sim_disk_create(1)};
    struct fs *fs = sim_disk_mount(database.disk);
    struct log *log;
    struct log_extent extent = {.identity = 7, .first_segment = 1};
    assert_ok(log_open(fs, extent, false, NULL, NULL, &log, &err));
    for (uint64_t stamp = 1; stamp <= 3; stamp++)
        assert_ok(log_append(log, stamp, SLICE("old"), false, &err));
    assert_ok(log_end_segment(log, &err));
    extent = log_extent_from(log, 4);
    log_drop_before(log, extent.first_segment, true);
    assert_ok(log_append(log, 4, SLICE("new"), true, &err));
    assert_ok(log_sync(log, 4, &err));
    log_close(log);
    assert_int_equal(sim_disk_file_count(database.disk), 1);

    struct buffer seen = {0};
    assert_ok(log_open(fs, extent, false, collect_payload, &seen, &log, &err));
    assert_string_equal(buffer_text(&seen), "new");
    log_close(log);
    buffer_free(&seen);
    fs_free(fs);
    sim_disk_free(database.disk);
}

TEST(a_large_record_counts_only_once_appended)
{
    struct error err;
    struct buffer large = {0};
    buffer_repeat(&large, 'x', 40001);
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct sim_disk *disk = sim_disk_create(seed);
        struct fs *fs = sim_disk_mount(disk);
        struct log *log;
        struct log_extent extent = {.identity = 7, .first_segment = 1};
        assert_ok(log_open(fs, extent, false, NULL, NULL, &log, &err));
        assert_ok(log_stage(log, 1, buffer_slice(&large), &err));
        assert_ok(log_append(log, 2, SLICE("small"), false, &err));
        assert_ok(log_stage(log, 3, buffer_slice(&large), &err));
        if (seed % 3 != 0)
            assert_ok(seed % 3 == 1 ? log_seal(log, &err) : log_end_segment(log, &err));
        assert_ok(log_append(log, 3, buffer_slice(&large), true, &err));
        assert_ok(log_sync(log, 3, &err));
        assert_ok(log_stage(log, 4, buffer_slice(&large), &err));
        log_close(log);
        sim_disk_power_cycle(disk);

        struct buffer seen = {0};
        assert_ok(log_open(fs, extent, false, collect_payload, &seen, &log, &err));
        assert_int_equal(seen.size, strlen("small") + large.size);
        log_close(log);
        buffer_free(&seen);
        fs_free(fs);
        sim_disk_free(disk);
    }
    buffer_free(&large);
}

TEST(writes_resume_when_a_full_disk_has_room_again)
{
    struct error err;
    struct database database;
    database_create(&database, 1);
    sim_disk_set_capacity(database.disk, sim_disk_bytes(database.disk));
    int64_t step = 1;
    while (commit_step(database.session, step, true, &err) == STATUS_OK)
        step++;
    assert_string_equal(err.sqlstate, "53100");
    assert_fails(store_flush(database.session, SPACE, &err), "53100");
    assert_int_equal(check_prefix(&database), step - 1);
    sim_disk_set_capacity(database.disk, 0);
    struct progress progress = run_steps(&database, step, step + 12);
    assert_int_equal(check_prefix(&database), step + 12);
    database_kill(&database);
    recover_and_check(&database, progress, 1);
}

/* ---- Damage ---- */

static const char *find_file(struct sim_disk *disk, const char *pattern)
{
    const char *name;
    for (size_t i = 0; (name = sim_disk_file_name(disk, i)) != NULL; i++) {
        if (fnmatch(pattern, name, 0) == 0)
            return name;
    }
    test_fail("no file matches %s", pattern);
}

/* Flips each byte in turn. The open must name the file, or find at least `least` whole steps. */
static unsigned count_refusals(struct sim_disk *disk, const char *pattern, int64_t least)
{
    struct error err;
    const char *name = find_file(disk, pattern);
    unsigned refusals = 0;
    for (uint64_t offset = 0; offset < MIN(sim_disk_file_size(disk, name), 1200); offset++) {
        struct database database = {sim_disk_clone(disk, offset)};
        sim_disk_flip(database.disk, name, offset, (uint8_t)(1 << offset % 8));
        if (database_open(&database, &err) == STATUS_OK) {
            assert_true(check_prefix(&database) >= least);
            database_close(&database);
        } else {
            assert_string_equal(err.sqlstate, "XX001");
            assert_non_null(strstr(err.message, name));
            refusals++;
        }
        sim_disk_free(database.disk);
    }
    return refusals;
}

TEST(damage_is_reported_and_only_a_torn_tail_is_dropped)
{
    struct error err;
    struct database database;
    database_create(&database, 1);
    for (int64_t step = 1; step <= 3; step++)
        assert_ok(commit_step(database.session, step, true, &err));
    struct sim_disk *killed = sim_disk_clone(database.disk, 1);
    assert_true(database_close(&database));
    unsigned before_tail = count_refusals(killed, "*.log", 2);
    assert_in_range(before_tail, 100, count_refusals(database.disk, "*.log", 3) - 32);
    assert_int_equal(count_refusals(database.disk, MANIFEST_NAME, 3),
                     sim_disk_file_size(database.disk, MANIFEST_NAME));
    sim_disk_free(killed);

    for (size_t i = 0; i < 2; i++) {
        struct database copy = {sim_disk_clone(database.disk, 1)};
        struct fs *fs = sim_disk_mount(copy.disk);
        const char *name = sim_disk_file_name(database.disk, i);
        assert_ok(fs_remove(fs, name, &err));
        fs_free(fs);
        assert_fails(database_open(&copy, &err), "XX001");
        assert_non_null(strstr(err.message, name));
        sim_disk_free(copy.disk);
    }
    sim_disk_free(database.disk);
}

static bool misses_its_log(struct sim_disk *disk)
{
    struct error err;
    struct database copy = {sim_disk_clone(disk, 1)};
    struct fs *fs = sim_disk_mount(copy.disk);
    assert_ok(fs_remove(fs, find_file(copy.disk, "*.log"), &err));
    fs_free(fs);
    bool refused = database_open(&copy, &err) != STATUS_OK;
    if (refused)
        assert_string_equal(err.sqlstate, "XX001");
    else
        database_close(&copy);
    sim_disk_free(copy.disk);
    return refused;
}

TEST(a_log_removed_after_a_crash_is_missed_if_commits_had_paused)
{
    struct error err;
    struct database database = {sim_disk_create(1), .background_upkeep = true};
    assert_ok(database_open(&database, &err));
    assert_int_equal(numbers_create(database.session, NULL), SPACE);
    for (int step = 1; !misses_its_log(database.disk); step++) {
        assert_in_range(step, 1, 100);
        assert_ok(commit_step(database.session, step, true, &err));
        clock_sleep(MICROS_PER_SECOND / 2);
    }
    assert_true(database_close(&database));
    sim_disk_free(database.disk);
}

TEST(a_strange_folder_or_a_newer_format_is_refused_untouched)
{
    struct error err;
    struct database database = {sim_disk_create(1)};
    struct fs *fs = sim_disk_mount(database.disk);
    assert_ok(fs_write_synced(fs, "notes.txt", SLICE("mine"), &err));
    assert_fails(database_open(&database, &err), "55000");
    assert_int_equal(sim_disk_file_count(database.disk), 1);

    struct buffer newer = {0};
    buffer_append(&newer, SLICE("BennuMan\x02\0\0\0"));
    buffer_append_fixed(&newer, hash_bytes(buffer_slice(&newer)), 8);
    assert_ok(fs_write_synced(fs, MANIFEST_NAME, buffer_slice(&newer), &err));
    assert_fails(database_open(&database, &err), "0A000");
    assert_int_equal(sim_disk_bytes(database.disk), 4 + newer.size);
    buffer_free(&newer);
    fs_free(fs);
    sim_disk_free(database.disk);
}

TEST(a_newer_log_is_refused_and_not_called_damaged)
{
    struct error err;
    struct database database;
    struct fs_file *file;
    char name[LOG_NAME_SIZE], header[LOG_HEADER_SIZE];
    database_create(&database, 1);
    run_steps(&database, 1, 2);
    database_kill(&database);
    struct fs *fs = sim_disk_mount(database.disk);
    log_format_name(name, 1);
    assert_ok(fs_open(fs, name, FS_WRITE, &file, &err));
    assert_ok(fs_read(file, 0, header, sizeof header, &err));
    store_u32(header + 8, load_u32(header + 8) + 1);
    store_u64(header + sizeof header - 8, hash_bytes(slice_make(header, sizeof header - 8)));
    assert_ok(fs_write(file, 0, slice_make(header, sizeof header), &err));
    fs_close(file);
    fs_free(fs);
    assert_fails(database_open(&database, &err), "0A000");
    sim_disk_free(database.disk);
}

TEST(a_database_has_one_holder_and_opens_on_a_full_disk_or_read_only)
{
    struct error err;
    struct database database;
    database_create(&database, 1);
    run_steps(&database, 1, 8);
    struct database second = {database.disk};
    assert_fails(database_open(&second, &err), "55006");
    database_kill(&database);

    for (int read_only = 1; read_only >= 0; read_only--) {
        database.read_only = read_only;
        sim_disk_set_capacity(database.disk, 1);
        uint64_t bytes = sim_disk_bytes(database.disk);
        assert_ok(database_open(&database, &err));
        assert_int_equal(check_prefix(&database), 8);
        assert_fails(commit_step(database.session, 9, true, &err), read_only ? "25006" : "53100");
        assert_true(database_close(&database));
        assert_int_equal(sim_disk_bytes(database.disk), bytes);
    }
    sim_disk_free(database.disk);
}

static enum status erase_and_write(struct store_session *session, struct error *err)
{
    const struct key_range range = {NUMBER_KEY(10), NUMBER_KEY(50)};
    bool done;
    store_begin(session, STORE_READ_COMMITTED);
    TRY(store_erase(session, SPACE, &range, 1, &done, err));
    assert_true(done);
    TRY(numbers_write(session, SPACE, 20, 3, err));
    return store_commit(session, true, err);
}

TEST(an_erased_range_stays_erased_after_a_kill)
{
    struct error err;
    struct database database;
    database_create(&database, 1);
    numbers_commit(database.session, SPACE, 0, KEYS, 1);
    assert_ok(store_flush(database.session, SPACE, &err));
    numbers_commit(database.session, SPACE, 8, 12, 2);
    assert_ok(erase_and_write(database.session, &err));
    /* First from the log alone, then from what a flush has kept. */
    for (int round = 0; round < 2; round++) {
        database_kill(&database);
        assert_ok(database_open(&database, &err));
        assert_int_equal(get(&database, 9), 2);
        for (int64_t key = 10; key < 50; key++)
            assert_int_equal(get(&database, key), key == 20 ? 3 : NO_ROW);
        assert_int_equal(get(&database, 50), 1);
        assert_ok(store_flush(database.session, SPACE, &err));
    }
    assert_true(database_close(&database));
    sim_disk_free(database.disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(power_loss_at_any_call_leaves_a_prefix_with_every_durable_commit),
        cmocka_unit_test(a_failed_call_harms_no_commit_and_no_read),
        cmocka_unit_test(a_process_killed_at_any_call_recovers_what_then_survives_power_loss),
        cmocka_unit_test(what_recovery_has_shown_survives_power_loss),
        cmocka_unit_test(segments_are_recycled_without_their_old_records_returning),
        cmocka_unit_test(an_erased_range_stays_erased_after_a_kill),
        cmocka_unit_test(a_large_record_counts_only_once_appended),
        cmocka_unit_test(writes_resume_when_a_full_disk_has_room_again),
        cmocka_unit_test(damage_is_reported_and_only_a_torn_tail_is_dropped),
        cmocka_unit_test(a_log_removed_after_a_crash_is_missed_if_commits_had_paused),
        cmocka_unit_test(a_strange_folder_or_a_newer_format_is_refused_untouched),
        cmocka_unit_test(a_newer_log_is_refused_and_not_called_damaged),
        cmocka_unit_test(a_database_has_one_holder_and_opens_on_a_full_disk_or_read_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
