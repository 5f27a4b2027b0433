/* Random workloads give the model's answers, whatever the sizes of memtables, pages and regions. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/hash.h"
#include "tests/simulation/script.h"

#define STEPS 60
#define STEPS_BETWEEN_CHECKS 6

static int64_t moment_between_commits(void)
{
    clock_sleep(2);
    int64_t moment = clock_wall();
    clock_sleep(2);
    return moment;
}

static void check_past(struct rig *rig, const struct model *past, int64_t moment)
{
    char seconds[32];
    char clause[96];
    struct tm fields;
    struct buffer sql = {0};
    struct buffer rows = {0};
    gmtime_r(&(time_t){moment / MICROS_PER_SECOND}, &fields);
    strftime(seconds, sizeof seconds, "%F %T", &fields);
    snprintf(clause, sizeof clause, "FOR SYSTEM_TIME AS OF '%s.%06d+00'", seconds,
             (int)(moment % MICROS_PER_SECOND));
    model_append_query(&sql, past->traits, clause);
    model_append_rows(&rows, past);
    struct reply reply;
    bool refused = !ask(rig->conn, buffer_text(&sql), &reply) &&
                   strcmp(reply.sqlstate, SQLSTATE_SNAPSHOT_TOO_OLD) == 0;
    /* A table that does not keep every version may refuse, but must never answer wrongly. */
    if (past->traits.versions || !refused)
        must_give(rig->conn, buffer_text(&sql), buffer_text(&rows));
    buffer_free(&sql);
    buffer_free(&rows);
}

static void run_workload(uint64_t seed, struct database_options options)
{
    struct script script;
    struct rig rig = {sim_disk_create(seed), options};
    struct progress progress = {0};
    int64_t moments[STEPS];
    uint64_t random = seed;
    script_make(&script, seed, STEPS, true);
    rig_set_clock(0);
    assert_true(rig_open(&rig));
    for (size_t step = 0; step < STEPS; step++) {
        assert_true(script_run(&script, &rig, step + 1, &progress));
        moments[step] = moment_between_commits();
        if (step % STEPS_BETWEEN_CHECKS != STEPS_BETWEEN_CHECKS - 1)
            continue;
        if (random_below(&random, 3) == 0) {
            assert_true(rig_close(&rig));
            assert_true(rig_open(&rig));
        }
        struct progress seen = progress;
        script_must_verify(&script, &rig, &seen, "between steps");
        size_t past = random_below(&random, step + 1);
        if (!script.traits.ttl)
            check_past(&rig, &script.steps.items[past].after, moments[past]);
    }
    assert_true(rig_close(&rig));
    sim_disk_free(rig.disk);
    script_free(&script);
}

static void run_workloads(uint64_t offset, uint64_t count, struct database_options options)
{
    for (uint64_t round = 0; round < test_rounds(count); round++)
        run_workload(test_seed() + offset + round, options);
}

TEST(tiny_sizes_agree_with_the_model)
{
    run_workloads(
        0, 10,
        (struct database_options){.threads = 1, .manual_upkeep = true, .tuning = TINY_TUNING});
}

TEST(normal_sizes_agree_with_the_model)
{
    run_workloads(10, 6, (struct database_options){.threads = 3, .manual_upkeep = true});
}

TEST(background_upkeep_changes_no_answer)
{
    run_workloads(16, 6, (struct database_options){.threads = 2, .tuning = TINY_TUNING});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_sizes_agree_with_the_model),
        cmocka_unit_test(normal_sizes_agree_with_the_model),
        cmocka_unit_test(background_upkeep_changes_no_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
