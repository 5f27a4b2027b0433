/* Rows of unusual shapes, write times, and the sort behind loads and dictionaries. */
#include "kv/column/sort.h"
#include "tests/kv/store_fixture.h"

typedef void chunk_visitor(void *context, const struct vector *vectors, struct selection rows);

static struct store_read_counters scan_all(struct store_session *session, uint32_t space,
                                           const struct space_field *fields, uint32_t count,
                                           chunk_visitor *visit, void *context)
{
    struct error err;
    struct key_range all = {0};
    struct store_view *view;
    struct store_scan *scan;
    struct store_scanner *scanner;
    struct selection rows;
    struct vector vectors[2];
    assert_true(count <= COUNT_OF(vectors));
    assert_ok(store_view_open(session, &view, &err));
    assert_ok(store_scan_open(view, space, &all, 1, fields, count, &scan, &err));
    assert_ok(store_scanner_open(scan, &scanner, &err));
    for (;;) {
        assert_ok(store_scanner_next(scanner, &rows, &err));
        if (rows.count == 0)
            break;
        for (uint32_t i = 0; i < count; i++)
            assert_ok(store_scanner_read(scanner, i, &vectors[i], &err));
        if (visit != NULL)
            visit(context, vectors, rows);
    }
    struct store_read_counters counters = store_scanner_counters(scanner);
    store_scanner_free(scanner);
    store_scan_free(scan);
    store_view_close(view);
    return counters;
}

static void put_cell(struct store_session *session, uint32_t space, int64_t key, uint32_t column,
                     struct value value)
{
    struct error err;
    struct store_write write = {{space, CHANGE_MERGE, NUMBER_KEY(key), &column, &value, 1}};
    assert_ok(store_write(session, &write, &err));
}

static void sum_first(void *sum, const struct vector *vectors, struct selection rows)
{
    FOR_EACH_SELECTED(rows, row, *(int64_t *)sum += vector_get(vectors, row).integer);
}

TEST(empty_cells_of_a_wide_table_take_no_space)
{
    enum { COLUMNS = 2000, ROWS = 8000 };
    static struct space_column columns[COLUMNS];
    struct error err;
    struct store_fixture fixture;
    struct space_schema schema = numbers_schema();
    for (uint32_t i = 0; i < COLUMNS; i++)
        columns[i] = (struct space_column){i, KIND_INTEGER, 0, VALUE_NULL};
    schema.columns = columns;
    schema.column_count = COLUMNS;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, &schema);
    for (int half = 0; half < 2; half++) {
        store_begin(fixture.session, STORE_READ_COMMITTED);
        for (int64_t key = half; key < ROWS; key += 2)
            put_cell(fixture.session, space, key, (uint32_t)(key % COLUMNS), value_integer(key));
        assert_ok(store_commit(fixture.session, false, &err));
        assert_ok(store_flush(fixture.session, space, &err));
    }
    assert_ok(store_compact(fixture.session, space, &err));
    assert_in_range(fixture_bytes(&fixture, ".run"), 1, ROWS * 50);
    int64_t sum = 0;
    scan_all(fixture.session, space, &(struct space_field){FIELD_COLUMN, 7}, 1, sum_first, &sum);
    assert_int_equal(sum, 7 + 2007 + 4007 + 6007);
    fixture_finish(&fixture);
}

#define LARGE_SIZE ((size_t)3 << 20)

static size_t size_for_key(int64_t key)
{
    return key % 100 == 50 ? LARGE_SIZE : (size_t)key;
}

static void check_sizes(void *context, const struct vector *vectors, struct selection rows)
{
    (void)context;
    FOR_EACH_SELECTED(rows, row, {
        int64_t key = vector_get(&vectors[0], row).integer;
        struct slice bytes = vector_get(&vectors[1], row).bytes;
        assert_int_equal(bytes.size, size_for_key(key));
        assert_true(bytes.size == 0 || bytes.data[bytes.size - 1] == (char)key);
        assert_true(bytes.size < LARGE_SIZE || rows.count == 1);
    });
}

TEST(a_large_value_has_a_block_to_itself_and_other_families_never_read_it)
{
    struct error err;
    struct store_fixture fixture;
    const struct space_family families[] = {{COMPRESSION_NONE, 1}, {COMPRESSION_NONE, 1}};
    const struct space_column columns[] = {{0, KIND_INTEGER, 0, VALUE_NULL},
                                           {1, KIND_BYTES, 1, VALUE_NULL}};
    struct space_schema schema = {numbers_schema().key, families, 2, columns, 2};
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, &schema);
    char *bytes = test_malloc(LARGE_SIZE);
    for (int half = 0; half < 2; half++) {
        store_begin(fixture.session, STORE_READ_COMMITTED);
        for (int64_t key = half; key < 200; key += 2) {
            memset(bytes, (int)key, size_for_key(key));
            put_cell(fixture.session, space, key, 0, value_integer(key));
            put_cell(fixture.session, space, key, 1,
                     value_bytes(slice_make(bytes, size_for_key(key))));
        }
        assert_ok(store_commit(fixture.session, false, &err));
        assert_ok(store_flush(fixture.session, space, &err));
    }
    test_free(bytes);
    assert_ok(store_compact(fixture.session, space, &err));
    const struct space_field fields[] = {{FIELD_COLUMN, 0}, {FIELD_COLUMN, 1}};
    assert_int_equal(scan_all(fixture.session, space, fields, 2, check_sizes, NULL).rows, 200);
    assert_in_range(scan_all(fixture.session, space, fields, 1, NULL, NULL).bytes, 1, 1000);
    struct store_metrics before = store_read_metrics(fixture.store);
    uint64_t pages = scan_all(fixture.session, space, fields, 1, NULL, NULL).pages_read;
    assert_int_equal(store_read_metrics(fixture.store).cache_misses, before.cache_misses);
    assert_int_equal(store_read_metrics(fixture.store).cache_hits, before.cache_hits + pages);
    assert_in_range(fixture_bytes(&fixture, ".0.run"), 1, 10000);
    fixture_finish(&fixture);
}

/* Words, with some bytes of every kind, and a prefix for neighbours to share. */
static struct slice text_for_key(int64_t key, struct buffer *text)
{
    static const char *const words[] = {"carefully ", "final ", "deposits ", "a ", "sleep\xff", ""};
    uint64_t random = (uint64_t)key;
    buffer_clear(text);
    buffer_repeat(text, 'p', key < 4000 ? 20 : 0);
    for (uint64_t count = random_below(&random, 30); count > 0; count--) {
        buffer_append_text(text, words[random_below(&random, COUNT_OF(words))]);
        if (random_below(&random, 20) == 0)
            buffer_append_byte(text, (int)random_below(&random, 256));
    }
    return buffer_slice(text);
}

static void check_texts(void *text, const struct vector *vectors, struct selection rows)
{
    FOR_EACH_SELECTED(rows, row, {
        struct slice expected = text_for_key(vector_get(&vectors[0], row).integer, text);
        assert_true(slice_equal(vector_get(&vectors[1], row).bytes, expected));
    });
}

TEST(text_that_no_dictionary_suits_still_shrinks)
{
    enum { ROWS = 8000 };
    struct error err;
    struct store_fixture fixture;
    struct space_schema schema = numbers_schema();
    const struct space_column column = {0, KIND_BYTES, 0, VALUE_NULL};
    struct buffer text = {0};
    size_t bytes = 0;
    schema.columns = &column;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, &schema);
    store_begin(fixture.session, STORE_READ_COMMITTED);
    for (int64_t key = 0; key < ROWS; key++, bytes += text.size)
        put_cell(fixture.session, space, key, 0, value_bytes(text_for_key(key, &text)));
    assert_ok(store_commit(fixture.session, false, &err));
    assert_ok(store_compact(fixture.session, space, &err));
    assert_in_range(fixture_bytes(&fixture, ".run"), 1, bytes * 2 / 5);
    const struct space_field fields[] = {{FIELD_KEY_PART, 0}, {FIELD_COLUMN, 0}};
    assert_int_equal(scan_all(fixture.session, space, fields, 2, check_texts, &text).rows, ROWS);
    buffer_free(&text);
    fixture_finish(&fixture);
}

static void note_times(void *times, const struct vector *vectors, struct selection rows)
{
    FOR_EACH_SELECTED(rows, row,
                      ((int64_t *)times)[vector_get(&vectors[0], row).integer] =
                          vector_get(&vectors[1], row).integer);
}

TEST(loaded_rows_keep_their_times_and_expire_by_them)
{
    const int64_t hour = 3600 * MICROS_PER_SECOND, start = clock_wall();
    const int64_t keys[] = {0, 1, 2}, times[] = {start - 2 * hour, start - hour / 2, INT64_MAX};
    struct error err;
    struct store_fixture fixture;
    struct space_schema schema = numbers_schema();
    schema.ttl = hour;
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, &schema);
    struct vector vectors[] = {{.data = keys}, {.data = keys}, {.data = times}};
    struct store_load *load;
    struct load_outcome outcome;
    store_begin(fixture.session, STORE_READ_COMMITTED);
    assert_ok(store_load_open(fixture.session, space, LOAD_DISTINCT, 1, &load, &err));
    store_load_keep_times(load);
    assert_ok(store_load_append(load, 0, &(struct batch){vectors, {NULL, 3}}, 0, &err));
    assert_ok(store_load_finish(load, &outcome, &err));
    store_load_free(load);
    assert_ok(store_commit(fixture.session, true, &err));

    const struct space_field fields[] = {{FIELD_KEY_PART, 0}, {FIELD_WRITE_TIME}};
    for (int pass = 0; pass < 2; pass++) {
        int64_t seen[3] = {0};
        scan_all(fixture.session, space, fields, 2, note_times, seen);
        assert_int_equal(seen[0], 0);
        assert_int_equal(seen[1], times[1]);
        assert_in_range(seen[2], start, start + hour);
        fixture_reopen(&fixture);
        assert_ok(store_compact(fixture.session, space, &err));
    }
    assert_int_equal(regions_total(fixture.session, space).rows, 2);
    fixture_finish(&fixture);
}

TEST(the_radix_sort_is_stable_and_agrees_with_byte_order)
{
    enum { COUNT = 3000 };
    static struct sort_item items[2 * COUNT];
    struct error err;
    for (uint64_t seed = test_seed(), end = seed + test_rounds(30); seed < end; seed++) {
        uint64_t random = seed;
        size_t count = random_below(&random, COUNT), offsets[COUNT];
        struct buffer heap = {0};
        for (size_t i = 0; i < count; i++) {
            size_t shared = random_below(&random, seed % 3 == 0 ? 300 : 2);
            size_t own = random_below(&random, 2 + seed % 20);
            buffer_append_fixed(&heap, shared + own, sizeof(uint32_t));
            offsets[i] = heap.size;
            buffer_repeat(&heap, 0, shared);
            while (own-- > 0)
                buffer_append_byte(&heap, (int)random_below(&random, seed % 2 ? 3 : 256) - 1);
        }
        for (size_t i = 0; i < count; i++)
            items[i].bytes = heap.data + offsets[i];
        assert_ok(sort_items(items, items + count, count, NULL, &err));
        for (size_t i = 1; i < count; i++) {
            struct slice a = sort_item_bytes(items[i - 1].bytes),
                         b = sort_item_bytes(items[i].bytes);
            assert_true(slice_compare(a, b) < 0 || (slice_equal(a, b) && a.data < b.data));
            assert_int_equal(COMPARE(key_compare(b, a), 0), COMPARE(slice_compare(b, a), 0));
        }
        buffer_free(&heap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_cells_of_a_wide_table_take_no_space),
        cmocka_unit_test(a_large_value_has_a_block_to_itself_and_other_families_never_read_it),
        cmocka_unit_test(text_that_no_dictionary_suits_still_shrinks),
        cmocka_unit_test(loaded_rows_keep_their_times_and_expire_by_them),
        cmocka_unit_test(the_radix_sort_is_stable_and_agrees_with_byte_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
