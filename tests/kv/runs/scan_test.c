/* Scans and loads, through the store, against a plain model and the row reader. */
#include "tests/base/sim_disk.h"
#include "tests/kv/runs/world.h"
#include "tests/soak.h"
#include "tests/test.h"

#define RANGES_MAX 4
#define WORKERS 3

struct site {
    struct world world;
    struct plain_row *rows;
    struct sim_disk *disk;
    struct budget budget;
    struct store_options options;
    struct cancel cancel;
    struct store *store;
    struct store_session *session;
    uint32_t space;
};

static void site_open(struct site *site, uint64_t seed, size_t keys, size_t memory)
{
    static const uint32_t page_rows[] = {2, 7, 100, 0};
    struct error err;
    memset(site, 0, sizeof *site);
    world_init(&site->world, seed, keys, seed % 5 == 0 ? 2 : 1);
    site->rows = world_alloc(&site->world, keys, sizeof *site->rows);
    site->disk = sim_disk_create(seed);
    site->budget.limit = memory;
    site->options = (struct store_options){
        .fs = sim_disk_mount(site->disk), .budget = &site->budget, .manual_upkeep = true};
    site->options.tuning.page_rows = page_rows[seed % COUNT_OF(page_rows)];
    site->options.tuning.region_size = keys > 5000 ? 100 << 10 : 0;
    assert_ok(pool_create(WORKERS, &site->options.pool, &err));
    assert_ok(store_open(&site->options, &site->store, &err));
    assert_ok(store_session_open(site->store, &site->cancel, &site->session, &err));
    store_begin(site->session, STORE_READ_COMMITTED);
    struct slice split = site->world.keys[site->world.key_count / 3];
    assert_ok(store_create_space(site->session, &site->world.schema, &split, seed % 3 == 0,
                                 &site->space, &err));
    assert_ok(store_commit(site->session, false, &err));
}

static void site_close(struct site *site)
{
    struct error err;
    store_session_close(site->session);
    assert_ok(store_close(site->store, &err));
    for (int use = 0; use < BUDGET_USE_COUNT; use++)
        assert_int_equal(site->budget.used[use], 0);
    pool_free(site->options.pool);
    fs_free(site->options.fs);
    sim_disk_free(site->disk);
    world_free(&site->world);
}

static void write_rows(struct site *site, unsigned percent, bool only_puts)
{
    struct error err;
    struct world *world = &site->world;
    for (size_t i = 0; i < world->key_count; i++) {
        if (world_below(world, 100) >= percent)
            continue;
        enum change_kind kind = only_puts ? CHANGE_PUT : (enum change_kind)world_below(world, 3);
        struct store_write write = {world_change(world, i, kind)};
        write.row.space = site->space;
        plain_row_apply(&site->rows[i], world, &write.row);
        assert_ok(store_write(site->session, &write, &err));
    }
}

/* ---- Scans ---- */

static int compare_slices(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static int compare_values(enum value_kind kind, const struct value *a, const struct value *b)
{
    if (kind == KIND_BYTES)
        return slice_compare(a->bytes, b->bytes);
    if (kind == KIND_INTEGER)
        return COMPARE(a->integer, b->integer);
    if (kind == KIND_DECIMAL)
        return a->scale == b->scale ? COMPARE(a->units, b->units) : 1;
    int nans = !!__builtin_isnan(a->real) - !!__builtin_isnan(b->real);
    return nans != 0 ? nans : COMPARE(a->real, b->real);
}

static void assert_within(const struct field_bounds *bounds, enum value_kind kind,
                          const struct value *value)
{
    assert_true(value->null ? bounds->may_have_nulls : bounds->may_have_values);
    assert_true(value->null || bounds->min.null || compare_values(kind, &bounds->min, value) <= 0);
    assert_true(value->null || bounds->max.null || compare_values(kind, value, &bounds->max) <= 0);
}

struct check {
    struct site *site;
    struct store_scan *scan;
    atomic_int *seen; /* For each key. */
};

static void check_chunk(struct check *check, struct store_scanner *scanner, struct selection rows)
{
    struct error err;
    const struct world *world = &check->site->world;
    struct vector vectors[COUNT_OF(world->fields)];
    struct field_bounds bounds[COUNT_OF(world->fields)];
    for (uint32_t i = 0; i < world->field_count; i++) {
        bounds[i] = store_scanner_bounds(scanner, i);
        assert_ok(store_scanner_read(scanner, i, &vectors[i], &err));
        assert_int_equal(vectors[i].kind, world_field_kind(world, i));
    }
    struct buffer key = {0};
    for (uint32_t k = 0; k < rows.count; k++) {
        struct value values[COUNT_OF(world->fields)] = {0};
        buffer_clear(&key);
        assert_true(k == 0 || selection_row(rows, k) > selection_row(rows, k - 1));
        for (uint32_t i = 0; i < world->field_count; i++) {
            values[i] = vector_get(&vectors[i], selection_row(rows, k));
            assert_within(&bounds[i], vectors[i].kind, &values[i]);
            if (i >= WORLD_CELLS)
                key_append(&key, world->parts[i - WORLD_CELLS], &values[i]);
        }
        struct slice sought = buffer_slice(&key);
        const struct slice *found =
            bsearch(&sought, world->keys, world->key_count, sizeof sought, compare_slices);
        assert_non_null(found);
        plain_row_check(&check->site->rows[found - world->keys], world, values);
        check->seen[found - world->keys]++;
    }
    buffer_free(&key);
}

static enum status run_scanner(void *context, unsigned index, struct error *err)
{
    struct check *check = context;
    struct store_scanner *scanner;
    struct selection rows;
    (void)index;
    TRY(store_scanner_open(check->scan, &scanner, err));
    enum status status;
    while ((status = store_scanner_next(scanner, &rows, err)) == STATUS_OK && rows.count > 0)
        check_chunk(check, scanner, rows);
    store_scanner_free(scanner);
    return status;
}

static size_t choose_ranges(struct world *world, struct key_range *ranges)
{
    struct slice bounds[2 * RANGES_MAX];
    size_t count = 1 + world_below(world, RANGES_MAX), kept = 0;
    for (size_t i = 0; i < 2 * count; i++)
        while ((bounds[i] = world_bound(world)).size == 0)
            continue;
    qsort(bounds, 2 * count, sizeof *bounds, compare_slices);
    for (size_t i = 0; i < count; i++)
        if (!slice_equal(bounds[2 * i], bounds[2 * i + 1]))
            ranges[kept++] = (struct key_range){bounds[2 * i], bounds[2 * i + 1]};
    return kept;
}

static void check_scan(struct site *site, bool whole)
{
    struct error err;
    struct world *world = &site->world;
    struct key_range ranges[RANGES_MAX] = {0};
    size_t range_count = whole ? 1 : choose_ranges(world, ranges), total = 0;
    struct check check = {site, .seen = world_alloc(world, world->key_count, sizeof *check.seen)};
    struct store_view *view;
    struct store_reader *reader;
    assert_ok(store_view_open(site->session, &view, &err));
    assert_ok(store_scan_open(view, site->space, ranges, range_count, world->fields,
                              world->field_count, &check.scan, &err));
    assert_ok(pool_run(site->options.pool, WORKERS, run_scanner, &check, &err));
    assert_ok(
        store_reader_open(site->store, site->space, world->fields, WORLD_CELLS, &reader, &err));
    for (size_t i = 0; i < world->key_count; i++) {
        bool wanted = false;
        for (size_t k = 0; k < range_count; k++)
            wanted |= key_range_contains(ranges[k], world->keys[i]);
        assert_int_equal(check.seen[i], wanted && site->rows[i].exists);
        total += (size_t)check.seen[i];
        if (world_below(world, 8) > 0)
            continue;
        struct store_row row;
        assert_ok(store_get(reader, view, world->keys[i], &row, &err));
        assert_int_equal(row.found, site->rows[i].exists);
        if (row.found)
            plain_row_check(&site->rows[i], world, row.values);
    }
    assert_true(store_scan_rows(check.scan) >= total);
    store_reader_free(reader);
    store_scan_free(check.scan);
    store_view_close(view);
}

static void rearrange(struct site *site)
{
    struct error err;
    struct world *world = &site->world;
    uint64_t draw = world_below(world, 12);
    if (draw < 8)
        assert_ok(store_flush(site->session, site->space, &err));
    if (draw == 0 || draw == 1)
        assert_ok(store_split_regions(site->session, site->space,
                                      world->keys[world_below(world, world->key_count)], &err));
    if (draw == 2)
        assert_ok(store_merge_regions(site->session, site->space, &err));
    if (draw == 3)
        assert_ok(store_upkeep(site->store, &err));
}

TEST(a_scan_gives_each_live_row_once_whatever_layers_lie_under_it)
{
    for (uint64_t seed = test_seed(), end = seed + test_rounds(24); seed < end; seed++) {
        struct error err;
        struct site site;
        site_open(&site, seed, seed % 4 == 3 ? 2200 : 300, seed % 7 == 0 ? 400 << 10 : 1 << 30);
        for (int step = 0; step < 7; step++) {
            store_begin(site.session, STORE_READ_COMMITTED);
            write_rows(&site, step == 0 ? 80 : (unsigned)world_below(&site.world, 30),
                       step == 0 || world_below(&site.world, 4) == 0);
            if (step % 3 == 2)
                check_scan(&site, false);
            assert_ok(store_commit(site.session, false, &err));
            rearrange(&site);
            check_scan(&site, step % 2 == 0);
        }
        site_close(&site);
    }
}

/* ---- Loads ---- */

struct load_plan {
    size_t count;
    size_t *keys; /* Of each row, by ordinal. */
    struct value *values;
};

static struct load_plan plan_load(struct site *site, size_t count, bool distinct)
{
    struct world *world = &site->world;
    struct load_plan plan = {count, world_alloc(world, count, sizeof *plan.keys),
                             world_alloc(world, count * WORLD_COLUMNS, sizeof *plan.values)};
    for (size_t i = 0; i < count; i++) {
        size_t other = world_below(world, i + 1);
        plan.keys[i] = plan.keys[other];
        plan.keys[other] = distinct ? i : world_below(world, world->key_count);
        for (uint32_t k = 0; k < WORLD_COLUMNS; k++)
            plan.values[i * WORLD_COLUMNS + k] = world_value(world, k);
    }
    return plan;
}

static void apply_load(struct site *site, const struct load_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        struct plain_row *row = &site->rows[plan->keys[i]];
        row->exists = true;
        for (uint32_t k = 0; k < WORLD_CELLS; k++)
            row->cells[k] = k < WORLD_COLUMNS ? plan->values[i * WORLD_COLUMNS + k] : VALUE_NULL;
    }
}

static struct load_outcome run_load(struct site *site, const struct load_plan *plan,
                                    enum load_mode mode)
{
    enum { BATCH = 200 };
    struct error err;
    struct world *world = &site->world;
    const uint32_t parts = world->schema.key.count;
    struct vector_buffer buffers[WORLD_PARTS_MAX + WORLD_COLUMNS];
    struct vector vectors[COUNT_OF(buffers)];
    for (uint32_t i = 0; i < parts + WORLD_COLUMNS; i++) {
        enum value_kind kind = world_field_kind(world, i < parts ? WORLD_CELLS + i : i - parts);
        assert_ok(vector_buffer_init(&buffers[i], kind, &world->arena, &err));
        vectors[i] = vector_of_buffer(&buffers[i], true);
    }
    struct store_load *load;
    struct load_outcome outcome;
    assert_ok(store_load_open(site->session, site->space, mode, WORKERS, &load, &err));
    /* Backwards, so that ordinals and not the order of arrival decide. */
    for (size_t end = plan->count, first; end > 0; end = first) {
        first = end - MIN(end, BATCH);
        for (size_t row = first; row < end; row++) {
            struct reader key = {world->keys[plan->keys[row]]};
            for (uint32_t i = 0; i < parts + WORLD_COLUMNS; i++) {
                struct value value =
                    i < parts ? VALUE_NULL : plan->values[row * WORLD_COLUMNS + i - parts];
                if (i < parts)
                    assert_ok(key_read(&key, world->parts[i], &world->arena, &value, &err));
                vector_buffer_set(&buffers[i], row - first, &value);
            }
        }
        struct batch batch = {vectors, {NULL, (uint32_t)(end - first)}};
        assert_ok(
            store_load_append(load, (unsigned)world_below(world, WORKERS), &batch, first, &err));
    }
    assert_ok(store_load_finish(load, &outcome, &err));
    if (outcome.conflict)
        assert_true(slice_equal(outcome.key, world->keys[plan->keys[outcome.ordinal]]));
    store_load_free(load);
    return outcome;
}

TEST(the_last_row_of_a_load_wins_also_when_the_sort_spills)
{
    for (uint64_t seed = test_seed(), end = seed + test_rounds(6); seed < end; seed++) {
        struct error err;
        struct site site;
        site_open(&site, seed, seed % 3 == 2 ? 8000 : 300, seed % 2 ? 1 << 30 : 400 << 10);
        store_begin(site.session, STORE_READ_COMMITTED);
        write_rows(&site, 5, false);
        struct load_plan plan = plan_load(&site, seed % 3 == 1 ? 500 : 12000, false);
        bool *named = world_alloc(&site.world, site.world.key_count, sizeof *named);
        size_t repeats = 0;
        for (size_t i = 0; i < plan.count; named[plan.keys[i++]] = true)
            repeats += named[plan.keys[i]];
        assert_int_equal(run_load(&site, &plan, LOAD_REPLACE).replaced, repeats);
        apply_load(&site, &plan);
        write_rows(&site, 2, false);
        check_scan(&site, false);
        assert_ok(store_commit(site.session, false, &err));
        check_scan(&site, true);
        assert_ok(store_verify(site.session, site.space, &err));
        site_close(&site);
    }
}

TEST(a_unique_load_reports_the_first_row_that_conflicts)
{
    for (uint64_t seed = test_seed(), end = seed + test_rounds(6); seed < end; seed++) {
        struct error err;
        struct site site;
        site_open(&site, seed, 600, 1 << 30);
        size_t count = site.world.key_count - 1;
        struct load_plan plan = plan_load(&site, count, true);
        size_t kept[] = {plan.keys[count - 1], plan.keys[count / 2]};
        plan.keys[count - 1] = plan.keys[0];
        plan.keys[count / 2] = plan.keys[1];
        store_begin(site.session, STORE_READ_COMMITTED);
        struct load_outcome outcome = run_load(&site, &plan, LOAD_UNIQUE);
        assert_true(outcome.conflict && !outcome.key_was_stored);
        assert_int_equal(outcome.ordinal, count / 2);
        assert_int_equal(outcome.earlier_ordinal, 1);
        store_rollback(site.session);

        plan.keys[count - 1] = kept[0];
        plan.keys[count / 2] = kept[1];
        store_begin(site.session, STORE_READ_COMMITTED);
        assert_false(run_load(&site, &plan, LOAD_UNIQUE).conflict);
        assert_ok(store_commit(site.session, false, &err));
        apply_load(&site, &plan);

        plan.keys[0] = count;
        store_begin(site.session, STORE_READ_COMMITTED);
        outcome = run_load(&site, &plan, LOAD_UNIQUE);
        assert_true(outcome.conflict && outcome.key_was_stored);
        assert_int_equal(outcome.ordinal, 1);
        store_rollback(site.session);
        check_scan(&site, true);
        site_close(&site);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_gives_each_live_row_once_whatever_layers_lie_under_it),
        cmocka_unit_test(the_last_row_of_a_load_wins_also_when_the_sort_spills),
        cmocka_unit_test(a_unique_load_reports_the_first_row_that_conflicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
