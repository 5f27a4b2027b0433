/* Folding against a plain model that remembers every state of a row. */
#include <stdio.h>

#include "kv/entry/cell.h"
#include "kv/entry/fold.h"
#include "tests/kv/runs/world.h"
#include "tests/soak.h"
#include "tests/test.h"

#define WRITES_MAX 9

struct story {
    struct world world;
    size_t count;
    struct entry entries[WRITES_MAX];  /* Newest first. */
    struct plain_row rows[WRITES_MAX]; /* After each of them. */
};

static void story_init(struct story *story, uint64_t seed, uint32_t versions, bool shared_commits)
{
    struct world *world = &story->world;
    world_init(world, seed, 1, versions);
    story->count = 1 + world_below(world, WRITES_MAX);
    struct plain_row row = {0};
    int64_t time = 1000;
    for (size_t i = story->count; i-- > 0;) {
        uint64_t draw = world_below(world, 6);
        struct row_change change = world_change(world, 0,
                                                draw == 0   ? CHANGE_DELETE
                                                : draw == 1 ? CHANGE_PUT
                                                            : CHANGE_MERGE);
        time += shared_commits && world_below(world, 3) == 0 ? 0 : 10;
        plain_row_apply(&row, world, &change);
        story->entries[i] = world_entry(world, &change, time);
        story->rows[i] = row;
    }
}

/* Folds the stack with random brackets, through the encoded form as a flush would. */
static struct entry fold_randomly(struct world *world, const struct entry *entries, size_t count)
{
    struct error err;
    struct entry halves[2], result;
    if (count > 1 && world_below(world, 4) > 0) {
        size_t cut = 1 + world_below(world, count - 1);
        halves[0] = fold_randomly(world, entries, cut);
        halves[1] = fold_randomly(world, entries + cut, count - cut);
        entries = halves;
        count = 2;
    }
    struct folder folder = {0};
    struct buffer bytes = {0};
    assert_ok(entry_fold(&folder, &world->schema, entries, count, &result, &err));
    entry_encode(&bytes, &result);
    char *copy = world_alloc(world, bytes.size, 1);
    slice_write(copy, buffer_slice(&bytes));
    result = entry_decode(slice_make(copy, bytes.size), result.time);
    buffer_free(&bytes);
    folder_free(&folder);
    return result;
}

/* Checks the answer, and returns false if there was none because a version is gone. */
static bool read_as_of(struct story *story, const struct entry *entry, int64_t time)
{
    struct error err;
    struct world *world = &story->world;
    struct row_fill fill;
    bool found;
    assert_ok(row_fill_init(&fill, world->fields, WORLD_CELLS, &world->arena, &err));
    row_fill_start(&fill);
    if (entry_fill_as_of(entry, &world->schema, time, &fill, &found, &err) != STATUS_OK) {
        assert_string_equal(err.sqlstate, "72000");
        return false;
    }
    row_fill_finish(&fill, &world->schema);
    size_t step = 0;
    while (step < story->count && story->entries[step].time > time)
        step++;
    assert_int_equal(found, step < story->count && story->rows[step].exists);
    if (found)
        plain_row_check(&story->rows[step], world, fill.values);
    return true;
}

static void assert_same_cells(struct world *world, const struct entry *a, const struct entry *b)
{
    struct error err;
    struct store_cell *cells[2];
    size_t counts[2];
    assert_ok(entry_list_cells(a, 1, &world->schema, &world->arena, &cells[0], &counts[0], &err));
    assert_ok(entry_list_cells(b, 1, &world->schema, &world->arena, &cells[1], &counts[1], &err));
    assert_int_equal(counts[0], counts[1]);
    for (size_t i = 0; i < counts[0]; i++) {
        assert_int_equal(cells[0][i].column, cells[1][i].column);
        assert_int_equal(cells[0][i].written_at, cells[1][i].written_at);
        assert_true(slice_equal(cells[0][i].name, cells[1][i].name));
    }
}

TEST(the_past_reads_right_or_is_refused_and_brackets_change_nothing)
{
    static const uint32_t versions[] = {1, 2, 3, WRITES_MAX};
    for (uint64_t seed = test_seed(), end = seed + test_rounds(4000); seed < end; seed++) {
        struct story story;
        uint32_t kept = versions[seed % COUNT_OF(versions)];
        bool shared_commits = seed % 3 == 0;
        story_init(&story, seed, kept, shared_commits);
        struct entry one = fold_randomly(&story.world, story.entries, story.count);
        struct entry other = fold_randomly(&story.world, story.entries, story.count);
        if (!shared_commits)
            assert_same_cells(&story.world, &one, &other);
        for (int64_t time = 995; time <= one.time + 5; time += 5) {
            bool answered = read_as_of(&story, &one, time);
            if (read_as_of(&story, &other, time) != answered && !shared_commits)
                test_fail("seed %lu: only one fold answers for %ld", seed, time);
            assert_true(answered || (kept < WRITES_MAX && time < one.time));
        }
        world_free(&story.world);
    }
}

TEST(a_stack_lists_the_cells_of_its_fold)
{
    for (uint64_t seed = test_seed(), end = seed + test_rounds(4000); seed < end; seed++) {
        struct error err;
        struct story story;
        struct world *world = &story.world;
        struct store_cell *cells[2];
        size_t counts[2];
        story_init(&story, seed, 1 + seed % 4, seed % 7 == 0);
        for (size_t i = 0; i < story.count && seed % 5 > 0; i++)
            story.entries[i].dynamic.size = 0;
        const size_t top = world_below(world, MIN(story.count, 4));
        story.entries[top] = fold_randomly(world, story.entries + top, story.count - top);
        struct folder folder = {0};
        struct entry folded;
        assert_ok(entry_fold(&folder, &world->schema, story.entries, top + 1, &folded, &err));
        assert_ok(entry_list_cells(story.entries, top + 1, &world->schema, &world->arena, &cells[0],
                                   &counts[0], &err));
        assert_ok(entry_list_folded_cells(&folded, 1, &world->schema, &world->arena, &cells[1],
                                          &counts[1], &err));
        assert_int_equal(counts[0], counts[1]);
        for (size_t i = 0; i < counts[0]; i++) {
            const struct store_cell *a = &cells[0][i], *b = &cells[1][i];
            assert_true(a->family == b->family && a->column == b->column &&
                        a->written_at == b->written_at && slice_equal(a->name, b->name));
            assert_true(value_identical(
                a->name.size > 0 ? KIND_BYTES : schema_find_column(&world->schema, a->column)->kind,
                &a->value, &b->value));
        }
        folder_free(&folder);
        world_free(world);
    }
}

TEST(a_deletion_is_listed_above_the_value_that_it_hides)
{
    struct error err;
    struct world world;
    world_init(&world, 1, 1, 3);
    struct dynamic_cell cells[] = {{0, SLICE("q"), value_bytes(SLICE("5"))},
                                   {0, SLICE("x"), VALUE_NULL}};
    const struct entry entries[] = {
        world_entry(&world, &(struct row_change){0, CHANGE_MERGE, .dynamic = cells + 1, 1}, 30),
        world_entry(&world, &(struct row_change){0, CHANGE_DELETE}, 20),
        world_entry(&world, &(struct row_change){0, CHANGE_MERGE, .dynamic = cells, 1}, 10)};
    struct entry folded = fold_randomly(&world, entries, COUNT_OF(entries));
    struct store_cell *listed;
    size_t count;
    assert_ok(entry_list_cells(&folded, 1, &world.schema, &world.arena, &listed, &count, &err));
    assert_int_equal(count, 2);
    assert_true(listed[0].written_at == 20 && listed[0].value.null);
    assert_true(listed[1].written_at == 10 && slice_equal(listed[1].value.bytes, SLICE("5")));
    world_free(&world);
}

TEST(a_hundred_thousand_dynamic_cells_fold_from_single_writes)
{
    enum { COUNT = 100000 };
    struct error err;
    struct world world;
    world_init(&world, 1, 1, 1);
    struct entry *entries = world_alloc(&world, COUNT, sizeof *entries), result;
    char name[16];
    for (int i = 0; i < COUNT; i++) {
        struct slice text = slice_make(name, (size_t)snprintf(name, sizeof name, "%d", i));
        struct dynamic_cell cell = {0, text, value_bytes(text)};
        struct row_change change = {.kind = CHANGE_MERGE, .dynamic = &cell, .dynamic_count = 1};
        entries[i] = world_entry(&world, &change, COUNT - i);
    }
    struct folder folder = {0};
    assert_ok(entry_fold(&folder, &world.schema, entries, COUNT, &result, &err));
    struct reader in = {result.dynamic};
    uint32_t family;
    struct slice block = {0};
    struct value value = VALUE_NULL;
    assert_true(dynamic_next_block(&in, &family, &block));
    assert_int_equal(dynamic_block_count(block), COUNT);
    assert_true(dynamic_block_find(block, SLICE("77777"), &value));
    assert_true(slice_equal(value.bytes, SLICE("77777")));
    folder_free(&folder);
    world_free(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_past_reads_right_or_is_refused_and_brackets_change_nothing),
        cmocka_unit_test(a_stack_lists_the_cells_of_its_fold),
        cmocka_unit_test(a_deletion_is_listed_above_the_value_that_it_hides),
        cmocka_unit_test(a_hundred_thousand_dynamic_cells_fold_from_single_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
