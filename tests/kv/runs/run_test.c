/* Runs against the entries that they were written from. */
#include <sys/resource.h>

#include "kv/entry/fold.h"
#include "kv/run/cursor.h"
#include "kv/run/merge.h"
#include "kv/run/writer.h"
#include "tests/base/sim_disk.h"
#include "tests/kv/runs/world.h"
#include "tests/soak.h"
#include "tests/test.h"

struct bench {
    struct world world;
    struct sim_disk *disk;
    struct fs *fs;
    struct budget budget;
    struct run_pool *pool;
    struct run_cursor cursor;
    struct key_probe probe;
    struct row_fill no_cells; /* Searches that have a fill make and use hints. */
    struct plain_row *rows;   /* For each key, after all layers. */
    int64_t time;
    bool interleaves;
};

/* What a run was written from. A key without an entry has time 0. */
struct layer {
    struct entry *entries;
    struct run *run;
};

static void bench_open(struct bench *bench, uint64_t seed, size_t keys, uint32_t versions)
{
    static const uint32_t page_rows[] = {1, 3, 16, 100, 0};
    struct error err;
    memset(bench, 0, sizeof *bench);
    world_init(&bench->world, seed, keys, versions);
    bench->disk = sim_disk_create(seed);
    bench->fs = sim_disk_mount(bench->disk);
    bench->budget.limit = seed % 4 == 0 ? 100 << 10 : 1 << 30;
    bench->interleaves = seed % 7 >= 3;
    bench->rows = world_alloc(&bench->world, keys, sizeof *bench->rows);
    assert_ok(run_pool_create(bench->fs, &bench->budget, 1, &bench->pool, &err));
    run_pool_set_page_rows(bench->pool, page_rows[seed % COUNT_OF(page_rows)]);
}

static void bench_close(struct bench *bench)
{
    run_cursor_free(&bench->cursor);
    key_probe_free(&bench->probe);
    run_pool_free(bench->pool);
    for (int use = 0; use < BUDGET_USE_COUNT; use++)
        assert_int_equal(bench->budget.used[use], 0);
    assert_int_equal(sim_disk_file_count(bench->disk), 0);
    fs_free(bench->fs);
    sim_disk_free(bench->disk);
    world_free(&bench->world);
}

static enum status write_entries(struct bench *bench, struct layer *layer, struct error *err)
{
    struct run_writer *writer;
    TRY(run_writer_open(bench->pool, &bench->world.schema, &writer, err));
    if (bench->interleaves)
        run_writer_interleave(writer);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < bench->world.key_count && status == STATUS_OK; i++)
        if (layer->entries[i].time != 0)
            status = run_writer_add(writer, bench->world.keys[i], &layer->entries[i], err);
    if (status == STATUS_OK)
        status = run_writer_finish(writer, &layer->run, err);
    run_writer_free(writer);
    return status;
}

/* Changes about `percent` of the keys, and at least one. */
static struct layer make_layer(struct bench *bench, unsigned percent, bool only_puts)
{
    struct error err;
    struct world *world = &bench->world;
    struct layer layer = {world_alloc(world, world->key_count, sizeof *layer.entries)};
    size_t certain = world_below(world, world->key_count);
    bench->time += 100;
    for (size_t i = 0; i < world->key_count; i++) {
        if (i != certain && world_below(world, 100) >= percent)
            continue;
        struct row_change change = world_change(
            world, i, only_puts ? CHANGE_PUT : (enum change_kind)world_below(world, 3));
        plain_row_apply(&bench->rows[i], world, &change);
        layer.entries[i] =
            world_entry(world, &change, bench->time + (int64_t)world_below(world, 100));
    }
    assert_ok(write_entries(bench, &layer, &err));
    return layer;
}

static void drop_layer(struct bench *bench, struct layer *layer)
{
    run_cursor_release(&bench->cursor);
    run_release(layer->run);
}

static void assert_stands_on(struct run_cursor *cursor, struct slice key,
                             const struct entry *expected)
{
    struct error err;
    struct slice found;
    struct entry entry;
    assert_true(cursor->valid);
    assert_ok(run_cursor_key(cursor, &found, &err));
    assert_true(slice_equal(found, key));
    assert_ok(run_cursor_entry(cursor, &entry, &err));
    assert_int_equal(entry_kind_of(cursor->state), entry_kind_of(expected->state));
    assert_int_equal(entry.state, expected->state);
    assert_int_equal(entry.time, expected->time);
    assert_true(slice_equal(entry.cells, expected->cells));
    assert_true(slice_equal(entry.dynamic, expected->dynamic));
    assert_true(slice_equal(entry.history, expected->history));
}

static void check_finds(struct bench *bench, const struct layer *layer)
{
    struct error err;
    const struct world *world = &bench->world;
    struct run_ref ref = run_whole(layer->run);
    for (size_t i = 0; i < world->key_count; i++) {
        assert_ok(key_probe_set(&bench->probe, &world->schema.key, world->keys[i], &err));
        run_prefetch(&ref, &bench->probe);
        assert_ok(run_cursor_find(&bench->cursor, &ref, &bench->probe, i % 2 ? RUN_EXPECTED : 0,
                                  &bench->no_cells, &err));
        if (layer->entries[i].time != 0)
            assert_stands_on(&bench->cursor, world->keys[i], &layer->entries[i]);
        else
            assert_false(bench->cursor.valid);
    }
}

/* Walks a few entries of a range from one end, with the run narrowed to `bounds`. */
static void check_seek(struct bench *bench, const struct layer *layer, struct key_range bounds,
                       struct key_range range, bool reverse)
{
    struct error err;
    const struct world *world = &bench->world;
    const struct key_layout *layout = &world->schema.key;
    struct run_cursor *cursor = &bench->cursor;
    struct run_ref ref = run_whole(layer->run);
    struct key_probe start = {0};
    assert_ok(run_narrow(&ref, bounds, &err));
    assert_ok(key_probe_set(&start, layout, range.start, &err));
    assert_ok(key_probe_set(&bench->probe, layout, reverse ? range.end : range.start, &err));
    unsigned flags = (reverse ? RUN_REVERSE : 0) |
                     (key_probe_spans_one_prefix(&start, layout, range.end) ? RUN_ONE_PREFIX : 0);
    assert_ok(run_cursor_seek(cursor, &ref, &bench->probe, flags, &start, &bench->no_cells, &err));
    key_probe_free(&start);
    size_t walked = 0;
    for (size_t k = 0; k < world->key_count && walked < 20; k++) {
        size_t i = reverse ? world->key_count - 1 - k : k;
        if (layer->entries[i].time == 0 || !key_range_contains(range, world->keys[i]) ||
            !key_range_contains(bounds, world->keys[i]))
            continue;
        assert_stands_on(cursor, world->keys[i], &layer->entries[i]);
        assert_ok(run_cursor_step(cursor, &err));
        walked++;
    }
    if (walked < 20 && cursor->valid) {
        struct slice key;
        assert_ok(run_cursor_key(cursor, &key, &err));
        assert_false(key_range_contains(range, key));
    }
}

static void check_seeks(struct bench *bench, const struct layer *layer)
{
    struct world *world = &bench->world;
    for (int i = 0; i < 60; i++) {
        struct key_range bounds = {0}, range = {world_bound(world), world_bound(world)};
        struct buffer successor = {0};
        if (i % 4 == 0)
            bounds = (struct key_range){world_bound(world), world_bound(world)};
        if (i % 3 == 0) {
            struct reader key = {world->keys[world_below(world, world->key_count)]};
            range.start = key_skip(&key, world->parts[0]);
            buffer_append(&successor, range.start);
            key_successor(&successor, 0);
            range.end = buffer_slice(&successor);
        } else if (i % 7 == 0) {
            range = (struct key_range){0};
        }
        check_seek(bench, layer, bounds, range, world_below(world, 2));
        buffer_free(&successor);
    }
}

TEST(a_run_gives_back_its_entries_by_key_and_in_order)
{
    for (uint64_t seed = test_seed(), end = seed + test_rounds(60); seed < end; seed++) {
        struct error err;
        struct bench bench;
        bench_open(&bench, seed, seed % 5 == 4 ? 3000 : 400, 1);
        struct layer layer = make_layer(&bench, seed % 7 == 0 ? 2 : 70, seed % 2);
        check_finds(&bench, &layer);
        check_seeks(&bench, &layer);
        assert_ok(run_verify(layer.run, NULL, &err));
        drop_layer(&bench, &layer);
        bench_close(&bench);
    }
}

/* What merging `layers`, which are newest first, must give. */
static struct entry *fold_layers(struct world *world, const struct layer *layers, size_t count,
                                 const struct merge_job *job)
{
    struct error err;
    struct entry *results = world_alloc(world, world->key_count, sizeof *results);
    struct folder folder = {0};
    for (size_t i = 0; i < world->key_count; i++) {
        struct entry stack[8], entry;
        size_t depth = 0;
        for (size_t k = 0; k < count; k++)
            if (layers[k].entries[i].time != 0)
                stack[depth++] = layers[k].entries[i];
        if (depth == 0)
            continue;
        assert_ok(entry_fold(&folder, &world->schema, stack, depth, &entry, &err));
        if (entry.time <= job->expired_until)
            entry = (struct entry){ENTRY_TOMBSTONE | ENTRY_COMPLETE, entry.time};
        if (job->bottom && entry_kind_of(entry.state) == ENTRY_PARTIAL)
            entry.state = ENTRY_FULL;
        if (job->bottom && entry_kind_of(entry.state) == ENTRY_TOMBSTONE && entry.history.size == 0)
            continue;
        struct buffer bytes = {0};
        entry_encode(&bytes, &entry);
        results[i] = entry_decode(
            slice_make(arena_copy(&world->arena, bytes.data, bytes.size), bytes.size), entry.time);
        buffer_free(&bytes);
    }
    folder_free(&folder);
    return results;
}

static void check_rows(struct bench *bench, const struct layer *layer)
{
    struct error err;
    struct world *world = &bench->world;
    struct run_ref ref = run_whole(layer->run);
    struct row_fill fill;
    assert_ok(row_fill_init(&fill, world->fields, WORLD_CELLS, &world->arena, &err));
    for (size_t i = 0; i < world->key_count; i++) {
        assert_ok(key_probe_set(&bench->probe, &world->schema.key, world->keys[i], &err));
        assert_ok(run_cursor_find(&bench->cursor, &ref, &bench->probe, 0, &fill, &err));
        assert_int_equal(bench->rows[i].exists,
                         bench->cursor.valid && entry_kind_of(bench->cursor.state) == ENTRY_FULL);
        if (!bench->rows[i].exists)
            continue;
        row_fill_start(&fill);
        assert_ok(run_cursor_fill(&bench->cursor, &fill, &err));
        row_fill_finish(&fill, &world->schema);
        plain_row_check(&bench->rows[i], world, fill.values);
    }
}

static struct layer merge_layers(struct bench *bench, struct layer *layers, size_t count,
                                 struct merge_job job)
{
    struct error err;
    struct run_ref refs[8];
    struct merge_outcome outcome;
    for (size_t i = 0; i < count; i++)
        refs[i] = run_whole(layers[i].run);
    job.schema = &bench->world.schema;
    job.inputs = refs;
    job.input_count = count;
    assert_ok(run_merge(bench->pool, &job, &outcome, &err));
    struct layer merged = {fold_layers(&bench->world, layers, count, &job), outcome.run};
    for (size_t i = 0; i < count; i++)
        drop_layer(bench, &layers[i]);
    if (merged.run != NULL) {
        assert_true(bench->budget.limit < 1 << 30 ||
                    run_summary(merged.run).interleaved == bench->interleaves);
        check_finds(bench, &merged);
        assert_ok(run_verify(merged.run, NULL, &err));
    }
    return merged;
}

TEST(merging_runs_is_folding_their_entries)
{
    for (uint64_t seed = test_seed(), end = seed + test_rounds(40); seed < end; seed++) {
        struct bench bench;
        struct layer layers[5];
        bench_open(&bench, seed, seed % 5 == 4 ? 2500 : 250, seed % 3 == 0 ? 3 : 1);
        for (size_t i = COUNT_OF(layers); i-- > 0;)
            layers[i] = make_layer(&bench, (unsigned)world_below(&bench.world, 100), seed % 7 < 2);
        int64_t expired_until = seed % 6 == 1 ? 350 : 0;
        layers[2] =
            merge_layers(&bench, layers, 3, (struct merge_job){.expired_until = expired_until});
        struct layer all =
            merge_layers(&bench, layers + 2, 3,
                         (struct merge_job){.bottom = true, .expired_until = expired_until});
        if (expired_until == 0 && all.run != NULL)
            check_rows(&bench, &all);
        drop_layer(&bench, &all);
        bench_close(&bench);
    }
}

TEST(any_flipped_byte_is_reported_with_the_name_of_its_file)
{
    for (uint64_t seed = 2; seed < 4; seed++) {
        struct error err;
        struct bench bench;
        bench_open(&bench, seed, 30, 1);
        struct layer layer = make_layer(&bench, 100, false);
        const char *name;
        for (size_t i = 0; (name = sim_disk_file_name(bench.disk, i)) != NULL; i++) {
            for (uint64_t offset = 0; offset < sim_disk_file_size(bench.disk, name); offset++) {
                uint8_t bits = (uint8_t)(1 << offset % 8);
                sim_disk_flip(bench.disk, name, offset, bits);
                assert_fails(run_verify(layer.run, NULL, &err), "XX001");
                assert_non_null(strstr(err.message, name));
                sim_disk_flip(bench.disk, name, offset, bits);
            }
        }
        name = sim_disk_file_name(bench.disk, sim_disk_file_count(bench.disk) - 1);
        sim_disk_truncate(bench.disk, name, sim_disk_file_size(bench.disk, name) - 1);
        assert_fails(run_verify(layer.run, NULL, &err), "XX001");
        drop_layer(&bench, &layer);
        bench_close(&bench);
    }
}

TEST(a_merge_that_fails_at_any_operation_leaves_nothing_behind)
{
    struct error err;
    struct bench bench;
    bench_open(&bench, 8, 300, 1);
    struct layer older = make_layer(&bench, 80, true), newer = make_layer(&bench, 30, false);
    struct run_ref refs[] = {run_whole(newer.run), run_whole(older.run)};
    struct merge_job job = {&bench.world.schema, refs, COUNT_OF(refs), true};
    struct merge_outcome outcome;
    size_t files = sim_disk_file_count(bench.disk);
    for (uint64_t n = 1;; n++) {
        sim_disk_fail_at(bench.disk, n);
        if (run_merge(bench.pool, &job, &outcome, &err) == STATUS_OK)
            break;
        assert_string_equal(err.sqlstate, "58030");
        assert_int_equal(sim_disk_file_count(bench.disk), files);
    }
    assert_false(sim_disk_fault_happened(bench.disk));
    sim_disk_fail_at(bench.disk, 0);
    struct layer merged = {.run = outcome.run};
    check_rows(&bench, &merged);
    drop_layer(&bench, &merged);
    drop_layer(&bench, &older);
    drop_layer(&bench, &newer);
    bench_close(&bench);
}

TEST(many_runs_share_few_descriptors)
{
    enum { COUNT = 400 };
    struct bench bench;
    struct layer layers[COUNT];
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, limit.rlim_max}), 0);
    bench_open(&bench, 1, 2, 1);
    for (size_t i = 0; i < COUNT; i++)
        layers[i] = make_layer(&bench, 100, true);
    for (size_t i = 0; i < COUNT; i++)
        check_finds(&bench, &layers[i]);
    assert_in_range(sim_disk_open_files(bench.disk), 1, 256);
    for (size_t i = 0; i < COUNT; i++)
        drop_layer(&bench, &layers[i]);
    bench_close(&bench);
}

struct crowd {
    struct bench *bench;
    struct layer layer;
};

static enum status read_in_crowd(void *context, unsigned index, struct error *err)
{
    const struct crowd *crowd = context;
    const struct world *world = &crowd->bench->world;
    struct run_ref ref = run_whole(crowd->layer.run);
    struct run_cursor cursor = {0};
    struct key_probe probe = {0};
    uint64_t random = index;
    for (int i = 0; i < 1000; i++) {
        size_t key = random_below(&random, world->key_count);
        TRY(key_probe_set(&probe, &world->schema.key, world->keys[key], err));
        TRY(run_cursor_find(&cursor, &ref, &probe, 0, NULL, err));
        assert_stands_on(&cursor, world->keys[key], &crowd->layer.entries[key]);
    }
    run_cursor_free(&cursor);
    key_probe_free(&probe);
    return STATUS_OK;
}

TEST(threads_read_one_run_through_a_cache_that_is_far_too_small)
{
    struct error err;
    struct bench bench;
    struct pool *threads;
    bench_open(&bench, 16, 4000, 1);
    struct crowd crowd = {&bench, make_layer(&bench, 100, true)};
    assert_ok(pool_create(4, &threads, &err));
    assert_ok(pool_run(threads, 4, read_in_crowd, &crowd, &err));
    pool_free(threads);
    budget_set_limit(&bench.budget, 200 << 10);
    assert_in_range(bench.budget.used[BUDGET_CACHE], 1, 200 << 10);
    drop_layer(&bench, &crowd.layer);
    bench_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_gives_back_its_entries_by_key_and_in_order),
        cmocka_unit_test(merging_runs_is_folding_their_entries),
        cmocka_unit_test(any_flipped_byte_is_reported_with_the_name_of_its_file),
        cmocka_unit_test(a_merge_that_fails_at_any_operation_leaves_nothing_behind),
        cmocka_unit_test(many_runs_share_few_descriptors),
        cmocka_unit_test(threads_read_one_run_through_a_cache_that_is_far_too_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
