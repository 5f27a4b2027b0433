/*
 * Power is lost, or a call fails, at every I/O of a workload that commits, flushes, compacts,
 * splits, merges and builds indexes; and again in the recovery that follows.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "tests/simulation/script.h"

#define STEPS 14
/* The steps that a recovered database must then take. */
#define STEPS_AFTERWARDS 2

static struct rig make_rig(uint64_t seed)
{
    rig_set_clock(0);
    return (struct rig){sim_disk_create(seed),
                        {.threads = 1, .manual_upkeep = true, .tuning = TINY_TUNING}};
}

/* Creates the database, runs the script and closes, as far as the disk lets it. */
static struct progress run_until_fault(const struct script *script, struct rig *rig)
{
    struct progress progress = {0};
    if (rig_open(rig)) {
        script_run(script, rig, script->steps.count, &progress);
        rig_close(rig);
    }
    return progress;
}

static bool recovers(const struct script *script, struct rig *rig, struct progress *progress,
                     struct buffer *complaint)
{
    if (!rig_open(rig)) {
        buffer_printf(complaint, "it does not open: %s %s", bennu_sqlstate(NULL),
                      bennu_errmsg(NULL));
        return false;
    }
    bool sound = script_verify(script, rig, progress, complaint);
    if (!sound)
        rig_close(rig);
    return sound;
}

static void must_recover(const struct script *script, struct rig *rig, struct progress *progress,
                         uint64_t fault)
{
    struct buffer complaint = {0};
    if (!recovers(script, rig, progress, &complaint)) {
        fprintf(stderr, "%s\n", buffer_text(&complaint));
        test_fail("seed %" PRIu64 ", fault at operation %" PRIu64, script->seed, fault);
    }
}

/* Takes the disk as a killed process leaves it, with what was not synced still there. */
static void replace_disk(struct rig *rig, struct sim_disk *left)
{
    sim_disk_free(rig->disk);
    rig->disk = left;
}

/* The database is open and recovered. It must work, and lose nothing more to a second crash. */
static void go_on(const struct script *script, struct rig *rig, struct progress *progress,
                  uint64_t fault)
{
    size_t end = MIN(progress->done + fault % (STEPS_AFTERWARDS + 1), script->steps.count);
    assert_true(script_run(script, rig, end, progress));
    sim_disk_crash_at(rig->disk, 1);
    rig_close(rig);
    sim_disk_power_cycle(rig->disk);
    must_recover(script, rig, progress, fault);
    assert_true(rig_close(rig));
}

/* Returns how many crashes there were. */
static uint64_t crash_everywhere(const struct script *script)
{
    for (uint64_t n = 1;; n++) {
        uint64_t seed = hash_combine(script->seed, n);
        struct rig rig = make_rig(seed);
        sim_disk_crash_at(rig.disk, n);
        struct progress progress = run_until_fault(script, &rig);
        bool crashed = sim_disk_fault_happened(rig.disk);
        if (seed % 4 == 0)
            replace_disk(&rig, sim_disk_clone(rig.disk, seed));
        else
            sim_disk_power_cycle(rig.disk);
        must_recover(script, &rig, &progress, n);
        go_on(script, &rig, &progress, n);
        sim_disk_free(rig.disk);
        if (!crashed)
            return 2 * n;
    }
}

TEST(every_crash_leaves_a_prefix_with_all_acknowledged_commits)
{
    uint64_t crashes = 0;
    for (uint64_t seed = test_seed(); crashes < test_rounds(1000); seed++) {
        struct script script;
        script_make(&script, seed, STEPS, false);
        crashes += crash_everywhere(&script);
        script_free(&script);
    }
    print_message("%" PRIu64 " crashes\n", crashes);
}

static void crash_recovery_everywhere(const struct script *script, struct sim_disk *crashed,
                                      struct progress progress)
{
    for (uint64_t n = 1, reached = true; reached; n++) {
        struct rig rig = make_rig(0);
        struct progress seen = progress;
        replace_disk(&rig, sim_disk_clone(crashed, hash_combine(script->seed, n)));
        rig_set_clock(progress.now * MODEL_TICK_SECONDS * MICROS_PER_SECOND);
        sim_disk_crash_at(rig.disk, n);
        if (rig_open(&rig))
            rig_close(&rig);
        reached = sim_disk_fault_happened(rig.disk);
        sim_disk_power_cycle(rig.disk);
        must_recover(script, &rig, &seen, n);
        assert_true(rig_close(&rig));
        sim_disk_free(rig.disk);
    }
}

static uint64_t count_operations(const struct script *script)
{
    struct rig rig = make_rig(0);
    assert_int_equal(run_until_fault(script, &rig).done, script->steps.count);
    uint64_t operations = sim_disk_operations(rig.disk);
    sim_disk_free(rig.disk);
    return operations;
}

TEST(recovery_itself_can_crash_anywhere)
{
    for (uint64_t seed = test_seed(); seed < test_seed() + test_rounds(4); seed++) {
        struct script script;
        script_make(&script, seed, STEPS, false);
        uint64_t crash = 1 + hash_integer(seed) % count_operations(&script);
        struct rig rig = make_rig(seed);
        sim_disk_crash_at(rig.disk, crash);
        struct progress progress = run_until_fault(&script, &rig);
        if (seed % 2 == 0)
            sim_disk_power_cycle(rig.disk);
        crash_recovery_everywhere(&script, rig.disk, progress);
        sim_disk_free(rig.disk);
        script_free(&script);
    }
}

/* Whether some crash of the script does harm when the files that match `pattern` are not synced. */
static bool harm_is_found(const struct script *script, const char *pattern)
{
    struct buffer complaint = {0};
    bool harmed = false;
    for (uint64_t n = count_operations(script); n > 0 && !harmed; n--) {
        struct rig rig = make_rig(hash_combine(script->seed, n));
        sim_disk_skip_syncs(rig.disk, pattern, 0);
        sim_disk_crash_at(rig.disk, n);
        struct progress progress = run_until_fault(script, &rig);
        sim_disk_power_cycle(rig.disk);
        harmed = !recovers(script, &rig, &progress, &complaint);
        if (!harmed)
            rig_close(&rig);
        sim_disk_free(rig.disk);
    }
    buffer_free(&complaint);
    return harmed;
}

TEST(the_simulation_fails_without_any_one_kind_of_sync)
{
    static const char *const patterns[] = {"*.log", "MANIFEST*", "*.run", "."};
    struct script script;
    script_make(&script, 2, STEPS, false);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!harm_is_found(&script, patterns[i]))
            test_fail("no crash does harm without the syncs of \"%s\"", patterns[i]);
    script_free(&script);
}

/* A failed write may refuse all later ones, but reads must go on, and show all that succeeded. */
static void check_reads(const struct script *script, struct rig *rig, struct progress progress)
{
    struct reply reply;
    if (bennu_transaction_state(rig->conn) != BENNU_IDLE)
        assert_true(ask(rig->conn, "ROLLBACK", &reply));
    for (size_t step = 0; step < progress.done; step++)
        if (script->steps.items[step].commits)
            progress.durable = step + 1;
    progress.may_be_building = true;
    script_must_verify(script, rig, &progress, "after a failed call");
}

static void fail_everywhere(const struct script *script)
{
    for (uint64_t n = 1, reached = true; reached; n++) {
        struct rig rig = make_rig(hash_combine(script->seed, n));
        struct progress progress = {0};
        sim_disk_fail_at(rig.disk, n);
        if (rig_open(&rig)) {
            if (!script_run(script, &rig, script->steps.count, &progress))
                check_reads(script, &rig, progress);
            rig_close(&rig);
        }
        reached = sim_disk_fault_happened(rig.disk);
        sim_disk_fail_at(rig.disk, 0);
        if (n % 2 == 0)
            sim_disk_power_cycle(rig.disk);
        must_recover(script, &rig, &progress, n);
        go_on(script, &rig, &progress, n);
        sim_disk_free(rig.disk);
    }
}

TEST(every_failed_call_harms_nothing_committed)
{
    for (uint64_t seed = test_seed(); seed < test_seed() + test_rounds(1); seed++) {
        struct script script;
        script_make(&script, seed + 4, STEPS, true);
        fail_everywhere(&script);
        script_free(&script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_crash_leaves_a_prefix_with_all_acknowledged_commits),
        cmocka_unit_test(recovery_itself_can_crash_anywhere),
        cmocka_unit_test(the_simulation_fails_without_any_one_kind_of_sync),
        cmocka_unit_test(every_failed_call_harms_nothing_committed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
