/* Scans that are thinned out to a sample. */
#include "tests/kv/store_fixture.h"

#define STORED_ROWS 60000
#define ALL_ROWS 80000
#define QUARTERS 4

/* Counts the sample's rows in each quarter of the keys. Those from 30,000 on have the value 2. */
static void count_sample(struct store_fixture *fixture, uint32_t space, uint64_t wanted,
                         unsigned counts[QUARTERS])
{
    static const struct space_field fields[] = {{FIELD_KEY_PART, 0}, {FIELD_COLUMN, 0}};
    static const struct key_range everything;
    struct error err;
    struct store_view *view;
    struct store_scan *scan;
    struct store_scanner *scanner;
    assert_ok(store_view_open(fixture->session, &view, &err));
    assert_ok(store_scan_open(view, space, &everything, 1, fields, 2, &scan, &err));
    assert_ok(store_scan_sample(scan, wanted, &err));
    assert_ok(store_scanner_open(scan, &scanner, &err));
    for (struct selection rows;;) {
        struct vector keys, values;
        assert_ok(store_scanner_next(scanner, &rows, &err));
        if (rows.count == 0)
            break;
        assert_ok(store_scanner_read(scanner, 0, &keys, &err));
        assert_ok(store_scanner_read(scanner, 1, &values, &err));
        for (uint32_t i = 0; i < rows.count; i++) {
            int64_t key = vector_get(&keys, selection_row(rows, i)).integer;
            assert_int_equal(vector_get(&values, selection_row(rows, i)).integer,
                             key < STORED_ROWS / 2 ? 1 : 2);
            counts[key * QUARTERS / ALL_ROWS]++;
        }
    }
    store_scanner_free(scanner);
    store_scan_free(scan);
    store_view_close(view);
}

TEST(a_sample_is_spread_evenly_over_live_rows)
{
    struct error err;
    struct store_fixture fixture;
    struct space_schema schema = numbers_schema();
    fixture_start(&fixture, (struct store_options){.manual_upkeep = true});
    uint32_t space = numbers_create(fixture.session, &schema);
    numbers_commit(fixture.session, space, 0, STORED_ROWS, 1);
    assert_ok(store_flush(fixture.session, space, &err));
    numbers_commit(fixture.session, space, STORED_ROWS / 2, ALL_ROWS, 2);

    unsigned some[QUARTERS] = {0}, all[QUARTERS] = {0};
    count_sample(&fixture, space, 22000, some);
    count_sample(&fixture, space, 200000, all);
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
        assert_in_range(some[quarter], 2500, 5500);
        assert_int_equal(all[quarter], ALL_ROWS / QUARTERS);
    }
    fixture_finish(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_is_spread_evenly_over_live_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
