/* Lookups and scans in a table that is many times as large as the cache. */
#include <stdio.h>

#include "tests/kv/store_fixture.h"

#define ROWS 30000
#define CACHE_SIZE ((size_t)400 << 10)
#define COLUMNS 8

static const struct space_column columns[COLUMNS] = {
    {0, KIND_INTEGER, .fill.null = true}, {1, KIND_INTEGER, .fill.null = true},
    {2, KIND_INTEGER, .fill.null = true}, {3, KIND_REAL, .fill.null = true},
    {4, KIND_BYTES, .fill.null = true},   {5, KIND_BYTES, .fill.null = true},
    {6, KIND_BYTES, .fill.null = true},   {7, KIND_BYTES, .fill.null = true}};

/* Packed, delta-coded and nullable numbers; coded, plain, nullable and rare text. */
static struct value cell_of(int64_t key, uint32_t column, char text[static 256])
{
    uint64_t hash = hash_integer((uint64_t)key * COLUMNS + column);
    if (((column == 2 || column == 6) && (hash % 3 == 0 || key % 1000 < 150)) ||
        (column == 7 && hash % 10 != 0))
        return VALUE_NULL;
    if (column < 3)
        return value_integer(column == 1 ? key * 1000 + (int64_t)(hash % 7)
                                         : (int64_t)(hash >> (key / 1024 * 2 % 64)));
    if (column == 3)
        return value_real((double)(hash % 1000) / 4);
    int size = column == 4
                   ? snprintf(text, 256, "kind %d", (int)(hash % 300))
                   : snprintf(text, 256, "%s %0*d", key % 7000 < 3000 ? "a common start" : "",
                              (int)(hash % 200), (int)(hash >> 40));
    return value_bytes(slice_make(text, (size_t)size));
}

struct table {
    struct store_fixture fixture;
    uint32_t space;
    struct store_reader *reader;
    struct store_view *view;
};

static void table_open(struct table *table, enum compression compression, bool compacted)
{
    struct error err;
    struct space_schema schema = {numbers_schema().key, &(struct space_family){compression, 1}, 1,
                                  columns, COLUMNS};
    fixture_start(&table->fixture, (struct store_options){.manual_upkeep = true});
    struct store_session *session = table->fixture.session;
    table->space = numbers_create(session, &schema);
    struct space_field fields[COLUMNS];
    uint32_t ids[COLUMNS];
    for (uint32_t i = 0; i < COLUMNS; i++)
        fields[i] = (struct space_field){FIELD_COLUMN, ids[i] = i};
    store_begin(session, STORE_READ_COMMITTED);
    for (int64_t key = 0; key < ROWS; key++) {
        char texts[COLUMNS][256];
        struct value values[COLUMNS];
        for (uint32_t i = 0; i < COLUMNS; i++)
            values[i] = cell_of(key, i, texts[i]);
        struct store_write write = {
            {table->space, CHANGE_PUT, NUMBER_KEY(key), ids, values, COLUMNS}};
        assert_ok(store_write(session, &write, &err));
    }
    assert_ok(store_commit(session, false, &err));
    assert_ok((compacted ? store_compact : store_flush)(session, table->space, &err));
    budget_set_limit(&table->fixture.budget, CACHE_SIZE);
    assert_ok(store_reader_open(table->fixture.store, table->space, fields, COLUMNS, &table->reader,
                                &err));
    assert_ok(store_view_open(session, &table->view, &err));
}

static void table_close(struct table *table)
{
    store_reader_free(table->reader);
    store_view_close(table->view);
    fixture_finish(&table->fixture);
}

static void check_row(const struct store_row *row, int64_t key)
{
    assert_true(row->found && slice_equal(row->key, NUMBER_KEY(key)));
    for (uint32_t i = 0; i < COLUMNS; i++) {
        char text[256];
        struct value expected = cell_of(key, i, text);
        assert_int_equal(row->values[i].null, expected.null);
        if (!expected.null && columns[i].kind == KIND_BYTES)
            assert_true(slice_equal(row->values[i].bytes, expected.bytes));
        else if (!expected.null)
            assert_int_equal(row->values[i].integer, expected.integer);
    }
}

static void check_get(struct table *table, int64_t key)
{
    struct error err;
    struct store_row row;
    assert_ok(store_get(table->reader, table->view, NUMBER_KEY(key), &row, &err));
    check_row(&row, key);
}

static void check_walk(struct table *table, int64_t first, int64_t end, bool reverse)
{
    struct error err;
    struct store_row row;
    assert_ok(store_seek(table->reader, table->view,
                         (struct key_range){NUMBER_KEY(first), NUMBER_KEY(end)}, reverse, &err));
    for (int64_t i = first; i < end; i++) {
        assert_ok(store_next(table->reader, &row, &err));
        check_row(&row, reverse ? first + end - 1 - i : i);
    }
}

TEST(rows_read_past_a_full_cache_are_whole)
{
    for (int kind = 0; kind < 3; kind++) {
        struct table table;
        uint64_t random = test_seed();
        table_open(&table, kind == 2 ? COMPRESSION_LZ4 : COMPRESSION_NONE, kind == 1);
        for (uint64_t i = 0; i < test_rounds(300); i++) {
            int64_t key = (int64_t)random_below(&random, ROWS - 200);
            check_get(&table, key);
            if (i % 3 == 0)
                check_get(&table, key + (int64_t)random_below(&random, 200));
            if (i % 4 == 0)
                check_walk(&table, key, key + 1 + (int64_t)random_below(&random, 200), i % 8);
            if (i % 5 != 0)
                store_reader_release(table.reader);
        }
        table_close(&table);
    }
}

/* How many pages a lookup of the key has to read from the file. */
static uint64_t misses_of(struct table *table, int64_t key)
{
    uint64_t before = store_read_metrics(table->fixture.store).cache_misses;
    check_get(table, key);
    store_reader_release(table->reader);
    return store_read_metrics(table->fixture.store).cache_misses - before;
}

TEST(a_full_cache_takes_only_what_is_asked_for_again)
{
    struct table table;
    table_open(&table, COMPRESSION_NONE, true);
    for (int64_t key = 500; key < ROWS - 2000; key += 1024)
        misses_of(&table, key);
    uint64_t misses[8];
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        misses[i] = misses_of(&table, ROWS - 500);
    assert_true(misses[0] >= COLUMNS && misses[1] > 0);
    assert_int_equal(misses[COUNT_OF(misses) - 1], 0);
    table_close(&table);
}

static void check_scan(struct table *table)
{
    struct error err;
    struct space_field fields[COLUMNS + 1] = {[COLUMNS] = {FIELD_KEY_PART, 0}};
    for (uint32_t i = 0; i < COLUMNS; i++)
        fields[i] = (struct space_field){FIELD_COLUMN, i};
    struct store_scan *scan;
    struct store_scanner *scanner;
    struct selection rows;
    int64_t count = 0;
    assert_ok(store_scan_open(table->view, table->space, &(struct key_range){0}, 1, fields,
                              COUNT_OF(fields), &scan, &err));
    assert_ok(store_scanner_open(scan, &scanner, &err));
    do {
        struct vector vectors[COLUMNS + 1];
        assert_ok(store_scanner_next(scanner, &rows, &err));
        for (uint32_t i = 0; rows.count > 0 && i <= COLUMNS; i++)
            assert_ok(store_scanner_read(scanner, i, &vectors[i], &err));
        for (uint32_t row = 0; row < rows.count; row++, count++) {
            struct value values[COLUMNS + 1];
            for (uint32_t i = 0; i <= COLUMNS; i++)
                values[i] = vector_get(&vectors[i], row);
            const int64_t key = values[COLUMNS].integer;
            check_row(&(struct store_row){.found = true, .key = NUMBER_KEY(key), .values = values},
                      key);
        }
    } while (rows.count > 0);
    assert_int_equal(count, ROWS);
    store_scanner_free(scanner);
    store_scan_free(scan);
}

/* Lets upkeep run, and tells whether it has rewritten anything. */
static bool upkeep_rewrites(struct table *table)
{
    struct error err;
    const uint64_t before = store_read_metrics(table->fixture.store).bytes_compacted;
    store_reader_release(table->reader);
    store_view_close(table->view);
    assert_ok(store_upkeep(table->fixture.store, &err));
    assert_ok(store_view_open(table->fixture.session, &table->view, &err));
    return store_read_metrics(table->fixture.store).bytes_compacted > before;
}

static void look_up_at_random(struct table *table, uint64_t *random)
{
    for (int i = 0; i < 3000; i++) {
        const int64_t key = (int64_t)random_below(random, ROWS - 200);
        if (i % 16 == 0)
            check_walk(table, key, key + 1 + (int64_t)random_below(random, 200), i % 32);
        check_get(table, key);
        store_reader_release(table->reader);
        /* The lookup has pinned the only group, so it could evict nothing itself. */
        budget_set_limit(&table->fixture.budget, CACHE_SIZE);
    }
}

TEST(pages_take_the_order_that_their_readers_need)
{
    struct table table;
    uint64_t random = test_seed();
    table_open(&table, COMPRESSION_NONE, true);
    check_scan(&table);
    assert_false(upkeep_rewrites(&table));
    look_up_at_random(&table, &random);
    assert_true(upkeep_rewrites(&table));
    check_scan(&table);
    look_up_at_random(&table, &random);
    assert_false(upkeep_rewrites(&table));
    table_close(&table);
}

TEST(before_closing_a_scan_caches_only_what_is_read_again)
{
    struct table table;
    struct budget *budget = &table.fixture.budget;
    table_open(&table, COMPRESSION_NONE, true);
    budget_set_limit(budget, (size_t)1 << 30);
    budget->ends_soon = true;
    check_scan(&table);
    const size_t after_first = budget->used[BUDGET_CACHE];
    check_scan(&table);
    assert_true(budget->used[BUDGET_CACHE] > 10 * after_first);
    table_close(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_read_past_a_full_cache_are_whole),
        cmocka_unit_test(pages_take_the_order_that_their_readers_need),
        cmocka_unit_test(before_closing_a_scan_caches_only_what_is_read_again),
        cmocka_unit_test(a_full_cache_takes_only_what_is_asked_for_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
