/*
 * Power is lost, or a call fails, at every I/O of a workload that commits, flushes, compacts,
 * splits, merges and builds indexes; and again in the recovery that follows.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "tests/simulation/lost_sync.h"
#include "tests/simulation/script.h"

#define STEPS 14
/* The steps that a recovered database must then take. */
#define STEPS_AFTERWARDS 2
#define HARM_SCRIPTS_MAX 12
/* One crash in so many kills only the process. */
#define KILL_ODDS 4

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

static void require_sound(bool sound, const struct script *script, uint64_t fault,
                          struct buffer *complaint)
{
    if (!sound) {
        fprintf(stderr, "%s\n", buffer_text(complaint));
        test_fail("seed %" PRIu64 ", fault at operation %" PRIu64, script->seed, fault);
    }
}

/* Takes the disk as a killed process leaves it, with what was not synced still there. */
static void replace_disk(struct rig *rig, struct sim_disk *left)
{
    sim_disk_free(rig->disk);
    rig->disk = left;
}

/* A database must recover, take more steps, and lose nothing more to a second power loss. */
static bool recovers_and_goes_on(const struct script *script, struct rig *rig,
                                 struct progress progress, uint64_t seed, struct buffer *complaint)
{
    if (!recovers(script, rig, &progress, complaint))
        return false;
    size_t end = MIN(progress.done + seed % (STEPS_AFTERWARDS + 1), script->steps.count);
    assert_true(script_run(script, rig, end, &progress));
    sim_disk_crash_at(rig->disk, 1);
    rig_close(rig);
    sim_disk_power_cycle(rig->disk);
    return recovers(script, rig, &progress, complaint) && rig_close(rig);
}

/* The process dies during operation `n`, mostly with the power. Frees the rig's disk. */
static bool survives_crash(const struct script *script, struct rig rig, uint64_t n, uint64_t seed,
                           struct buffer *complaint)
{
    replace_disk(&rig, sim_disk_create(seed));
    sim_disk_crash_at(rig.disk, n);
    struct progress progress = run_until_fault(script, &rig);
    if (seed % KILL_ODDS == 0)
        replace_disk(&rig, sim_disk_clone(rig.disk, seed));
    else
        sim_disk_power_cycle(rig.disk);
    bool sound = recovers_and_goes_on(script, &rig, progress, seed, complaint);
    sim_disk_free(rig.disk);
    return sound;
}

static uint64_t count_operations(const struct script *script)
{
    struct rig rig = make_rig(0);
    assert_int_equal(run_until_fault(script, &rig).done, script->steps.count);
    uint64_t operations = sim_disk_operations(rig.disk);
    sim_disk_free(rig.disk);
    return operations;
}

/* Gives the number of crashes. */
static uint64_t crash_everywhere(uint64_t seed)
{
    struct buffer complaint = {0};
    struct script script;
    script_make(&script, seed, STEPS, false);
    uint64_t crashes = count_operations(&script);
    for (uint64_t n = crashes; n > 0; n--)
        require_sound(survives_crash(&script, make_rig(0), n, hash_combine(seed, n), &complaint),
                      &script, n, &complaint);
    script_free(&script);
    return crashes;
}

TEST(every_crash_leaves_a_prefix_with_all_acknowledged_commits)
{
    /* This script rolls a spilled transaction back to a savepoint, which reads the disk. */
    uint64_t crashes = crash_everywhere(424249);
    for (uint64_t seed = test_seed(); crashes < test_rounds(1500); seed++)
        crashes += crash_everywhere(seed);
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
        struct buffer complaint = {0};
        require_sound(recovers(script, &rig, &seen, &complaint), script, n, &complaint);
        assert_true(rig_close(&rig));
        sim_disk_free(rig.disk);
    }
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

/* With `kills`, each crash spares the power, which is then lost right after recovery. */
static bool harm_is_found(uint64_t seed, bool kills)
{
    struct script script;
    struct buffer complaint = {0};
    bool sound = true;
    script_make(&script, seed, STEPS / 2, false);
    for (uint64_t n = 1, count = count_operations(&script); sound && n <= count; n++) {
        struct rig rig = make_rig(0);
        rig.attach = lost_sync_attach;
        uint64_t crash = (uint32_t)hash_combine(seed, n);
        crash *= kills ? KILL_ODDS * (STEPS_AFTERWARDS + 1) : 1;
        sound = survives_crash(&script, rig, n, crash, &complaint);
    }
    buffer_free(&complaint);
    script_free(&script);
    return !sound;
}

TEST(the_simulation_fails_without_any_one_sync)
{
    for (enum sync_site site = 0; site < SYNC_SITE_COUNT; site++) {
        uint64_t seed = 1;
        lost_sync_choose(site);
        while (!harm_is_found(seed, site >= SYNC_RECOVERED_LOG))
            if (++seed > HARM_SCRIPTS_MAX)
                test_fail("no crash does harm without the sync of %s", sync_site_description(site));
    }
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
        struct buffer complaint = {0};
        require_sound(recovers_and_goes_on(script, &rig, progress, n, &complaint), script, n,
                      &complaint);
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
        cmocka_unit_test(the_simulation_fails_without_any_one_sync),
        cmocka_unit_test(every_failed_call_harms_nothing_committed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
