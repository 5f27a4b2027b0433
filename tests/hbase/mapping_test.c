/*
 * Views over tables that HBase's Java client and Phoenix wrote give what ordinary tables with the
 * same values give. mapped/Recorder.java recorded those tables, and this puts their cells on the
 * cluster, unless it has them already. Phoenix's catalog is one of them.
 */
#include <stdio.h>

#include "base/hash.h"
#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/batch.h"
#include "tests/api/fixture.h"
#include "tests/hbase/database.h"
#include "tests/soak.h"

#define QUERIES_PER_VIEW 40
#define NAME_SIZE 64

struct mapped {
    struct fixture cluster;
    struct fixture twin;
    struct hbase_caller caller;
    struct arena arena;
    LIST(const char *) made;  /* The HBase tables to drop. */
    LIST(const char *) views; /* Their names. */
    struct hbase_batch *batch;
    const char *table; /* The one being filled; NULL if the cluster had it. */
};

static struct slice from_hex(struct mapped *mapped, const char *hex, size_t size)
{
    char *bytes = arena_alloc(&mapped->arena, size / 2);
    assert_non_null(bytes);
    for (size_t i = 0; i < size / 2; i++)
        bytes[i] = (char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return slice_make(bytes, size / 2);
}

/* `words` are its name and families. */
static enum status make_table(struct mapped *mapped, const char *words, struct error *err)
{
    char *rest;
    TRY_ALLOC(rest = arena_text(&mapped->arena, slice_of(words)), err);
    const char *name = strsep(&rest, " ");
    struct hbase_table_descriptor table = {slice_of(name)};
    while (rest != NULL)
        TRY_PUSH(&mapped->arena, &table.families, err,
                 (struct hbase_family_descriptor){slice_of(strsep(&rest, " "))});
    mapped->table = NULL;
    if (hbase_admin_create_table(&mapped->caller, &table, NULL, 0, NULL, err) != STATUS_OK)
        return error_is(err, SQLSTATE_DUPLICATE_TABLE) ? STATUS_OK : STATUS_ERROR;
    mapped->table = name;
    TRY_PUSH(&mapped->arena, &mapped->made, err, name);
    return STATUS_OK;
}

/* `words` are the key and the cells. */
static enum status put_row(struct mapped *mapped, const char *words, struct error *err)
{
    LIST(struct hbase_cell) cells = {0};
    struct hbase_mutation mutation = {from_hex(mapped, words, strcspn(words, " "))};
    for (const char *at = strchr(words, ' '); at != NULL; at = strchr(at + 1, ' ')) {
        const char *qualifier = strchr(at, ':') + 1, *value = strchr(at, '=') + 1;
        TRY_PUSH(
            &mapped->arena, &cells, err,
            (struct hbase_cell){.family = slice_make(at + 1, strcspn(at + 1, ":")),
                                .qualifier = from_hex(mapped, qualifier, strcspn(qualifier, "=")),
                                .value = from_hex(mapped, value, strcspn(value, " ")),
                                .timestamp = HBASE_TIMESTAMP_LATEST,
                                .type = HBASE_CELL_PUT});
    }
    mutation.cells = cells.items;
    mutation.cell_count = cells.count;
    return mapped->table == NULL || cells.count == 0
               ? STATUS_OK
               : hbase_batch_mutate(mapped->batch, slice_of(mapped->table), &mutation, err);
}

static void send_rows(struct mapped *mapped)
{
    struct error err;
    assert_ok(hbase_batch_run(mapped->batch, &err));
    hbase_batch_clear(mapped->batch);
}

static enum status add_view(struct mapped *mapped, const char *sql, struct error *err)
{
    const char *name = sql + strlen("CREATE VIEW ");
    TRY_ALLOC(name = arena_text(&mapped->arena, slice_make(name, strcspn(name, " "))), err);
    TRY_PUSH(&mapped->arena, &mapped->views, err, name);
    if (mapped->views.count % 3 == 0)
        TRY_ALLOC(sql = arena_printf(&mapped->arena, "%s COPROCESSOR=true", sql), err);
    fixture_run(&mapped->cluster, sql);
    return STATUS_OK;
}

/* The views come in a second pass, as they need Phoenix's catalog. */
static void replay(struct mapped *mapped, bool views)
{
    struct error err;
    char *line = NULL;
    size_t room = 0;
    FILE *file = fopen(MAPPED_TABLES, "r");
    assert_non_null(file);
    while (getline(&line, &room, file) > 0) {
        char *rest = line;
        line[strcspn(line, "\n")] = '\0';
        const char *kind = strsep(&rest, " ");
        if (!views && strcmp(kind, "table") == 0)
            assert_ok(make_table(mapped, rest, &err));
        else if (!views && strcmp(kind, "row") == 0)
            assert_ok(put_row(mapped, rest, &err));
        else if (views && strcmp(kind, "view") == 0)
            assert_ok(add_view(mapped, rest, &err));
        else if (views && strcmp(kind, "twin") == 0)
            fixture_run(&mapped->twin, rest);
    }
    free(line);
    assert_int_equal(fclose(file), 0);
    send_rows(mapped);
}

static int set_up(void **state)
{
    struct error err;
    struct mapped *mapped = *state = calloc(1, sizeof *mapped);
    assert_non_null(mapped);
    test_database_name(mapped->cluster.path);
    fixture_reopen(&mapped->cluster);
    scratch_create(mapped->twin.path);
    fixture_reopen(&mapped->twin);
    assert_ok(hbase_client_open(mapped->cluster.path, &mapped->caller.client, &err));
    assert_ok(hbase_batch_create(&mapped->caller, &mapped->batch, &err));
    replay(mapped, false);
    replay(mapped, true);
    return 0;
}

static int tear_down(void **state)
{
    struct error err;
    struct mapped *mapped = *state;
    fixture_close(&mapped->cluster);
    fixture_close(&mapped->twin);
    test_database_remove(mapped->cluster.path);
    scratch_remove(mapped->twin.path);
    for (size_t i = 0; i < mapped->made.count; i++)
        assert_ok(hbase_admin_drop_table(&mapped->caller, slice_of(mapped->made.items[i]), &err));
    hbase_batch_free(mapped->batch);
    hbase_client_close(mapped->caller.client);
    buffer_free(&mapped->cluster.text);
    buffer_free(&mapped->twin.text);
    arena_free(&mapped->arena);
    free(mapped);
    return 0;
}

/* ---- Against the twins ---- */

static void compare(struct mapped *mapped, const char *sql)
{
    const char *expected = fixture_query(&mapped->twin, sql);
    const char *actual = fixture_query(&mapped->cluster, sql);
    if (strcmp(expected, actual) != 0)
        test_fail("%s\nexpected %s\nbut got  %s\n%s", sql, expected, actual,
                  bennu_errmsg(mapped->cluster.conn));
}

struct querying {
    struct mapped *mapped;
    const char *view;
    unsigned key_count;
    unsigned row_count;
    uint64_t random;
    struct buffer sql;
};

static unsigned below(struct querying *querying, unsigned bound)
{
    return (unsigned)random_below(&querying->random, bound);
}

static void add_value(struct querying *querying, unsigned key, unsigned row)
{
    char sql[4 * NAME_SIZE];
    snprintf(sql, sizeof sql, "SELECT quote_literal(k%u) FROM %s OFFSET %u LIMIT 1", key,
             querying->view, row);
    buffer_append_text(&querying->sql, fixture_query(&querying->mapped->twin, sql));
}

/* Fixes some leading parts of the key to those of a row, and tests the next. */
static void add_condition(struct querying *querying)
{
    static const char *const operators[] = {"=", "<", "<=", ">", ">=", "<>", "IN"};
    unsigned row = below(querying, querying->row_count);
    unsigned tested = 1 + below(querying, querying->key_count);
    for (unsigned key = 1 + (below(querying, 8) == 0); key < tested; key++) {
        buffer_printf(&querying->sql, "k%u = ", key);
        add_value(querying, key, row);
        buffer_append_text(&querying->sql, " AND ");
    }
    const char *operator= operators[below(querying, COUNT_OF(operators))];
    buffer_printf(&querying->sql, "k%u %s (", tested, operator);
    add_value(querying, tested, below(querying, 2) ? row : below(querying, querying->row_count));
    for (int i = 0; operator[0] == 'I' && i<3; i++) {
        buffer_append_text(&querying->sql, ", ");
        add_value(querying, tested, below(querying, querying->row_count));
    }
    buffer_append_byte(&querying->sql, ')');
}

static void add_order(struct querying *querying, unsigned count)
{
    bool descending = below(querying, 2);
    for (unsigned key = 1; key <= count; key++)
        buffer_printf(&querying->sql, "%s k%u%s", key == 1 ? " ORDER BY" : ",", key,
                      descending != (below(querying, 4) == 0) ? " DESC" : "");
}

static void check_random_query(struct querying *querying)
{
    static const char *const outputs[] = {"*", "*", "k1", "k1, count(*), count(c1)"};
    unsigned form = below(querying, COUNT_OF(outputs));
    buffer_clear(&querying->sql);
    buffer_printf(&querying->sql, "SELECT %s FROM %s WHERE ", outputs[form], querying->view);
    add_condition(querying);
    if (below(querying, 3) == 0) {
        buffer_append_text(&querying->sql, below(querying, 2) ? " AND " : " OR ");
        add_condition(querying);
    }
    buffer_append_text(&querying->sql, form == 3 ? " GROUP BY k1" : "");
    add_order(querying, form < 2 ? querying->key_count : 1);
    buffer_append_text(&querying->sql, below(querying, 2) ? " LIMIT 4" : "");
    fixture_run(&querying->mapped->cluster,
                below(querying, 3) == 0 ? "SET pushdown = off" : "RESET pushdown");
    compare(querying->mapped, buffer_text(&querying->sql));
}

static unsigned query_number(struct querying *querying, const char *before, const char *after)
{
    buffer_clear(&querying->sql);
    buffer_printf(&querying->sql, "%s%s%s", before, querying->view, after);
    return (unsigned)strtoul(fixture_query(&querying->mapped->twin, buffer_text(&querying->sql)),
                             NULL, 10);
}

static void check_view(struct querying *querying)
{
    struct buffer *sql = &querying->sql;
    querying->row_count = query_number(querying, "SELECT count(*) FROM ", "");
    querying->key_count =
        query_number(querying, "SELECT count(*) FROM system.columns WHERE table_name = lower('",
                     "') AND column_name LIKE 'k_'");
    assert_true(querying->row_count > 0 && querying->key_count > 0);
    buffer_clear(sql);
    buffer_printf(sql, "SELECT * FROM %s", querying->view);
    add_order(querying, querying->key_count);
    compare(querying->mapped, buffer_text(sql));
    /* Each row, looked up by its whole key. */
    buffer_clear(sql);
    buffer_printf(sql, "SELECT count(*) FROM %s a, LATERAL (SELECT FROM %s WHERE true",
                  querying->view, querying->view);
    for (unsigned key = 1; key <= querying->key_count; key++)
        buffer_printf(sql, " AND k%u = a.k%u", key, key);
    buffer_append_text(sql, " LIMIT 1) b");
    compare(querying->mapped, buffer_text(sql));
    for (uint64_t i = 0; i < test_rounds(QUERIES_PER_VIEW); i++)
        check_random_query(querying);
}

static void views_give_what_was_written(void **state)
{
    struct querying querying = {*state, .random = test_seed()};
    assert_true(querying.mapped->views.count > 10);
    for (size_t i = 0; i < querying.mapped->views.count; i++) {
        querying.view = querying.mapped->views.items[i];
        check_view(&querying);
    }
    buffer_free(&querying.sql);
}

/* ---- Promises ---- */

#define assert_plan(sql, text) assert_non_null(strstr(fixture_query(fixture, "EXPLAIN " sql), text))

static void keys_narrow_the_scan(void **state)
{
    struct fixture *fixture = &((struct mapped *)*state)->cluster;
    assert_plan("SELECT * FROM mapped_long WHERE k1 = -1", "POINT LOOKUP");
    assert_plan("(ANALYZE) SELECT * FROM mapped_long WHERE k1 BETWEEN -1 AND 1", "rows_read=3 ");
    assert_plan("SELECT * FROM mapped_ints ORDER BY k1, k2", "SORT");
    assert_null(strstr(
        fixture_query(fixture, "EXPLAIN SELECT * FROM mapped_long ORDER BY k1 LIMIT 2"), "SORT"));
    assert_query("SELECT k1 FROM mapped_long ORDER BY k1 LIMIT 4",
                 "-9223372036854775808 ; -256 ; -1 ; 0");
}

static void nothing_changes_a_mapped_table(void **state)
{
    struct fixture *fixture = &((struct mapped *)*state)->cluster;
    assert_query("UPSERT INTO mapped_ints VALUES (1, 2, 3, 4)", "0A000");
    assert_error("read-only");
    assert_query("DELETE FROM mapped_ints", "0A000");
    assert_query("TRUNCATE mapped_ints", "42809");
    assert_query("DROP TABLE mapped_ints", "42809");
    assert_query("CREATE INDEX ON mapped_ints (c1)", "42809");
    assert_query("ALTER TABLE mapped_ints ADD x INT", "42809");
    assert_query("ALTER TABLE mapped_ints SPLIT", "42809");
    assert_query("COMPACT TABLE mapped_ints", "42809");
    assert_query("CREATE OR REPLACE VIEW mapped_ints AS SELECT 1", "42809");
    assert_query("SELECT * FROM cells('mapped_ints')", "42809");
    assert_query("SELECT * FROM mapped_ints FOR SYSTEM_TIME AS OF now()", "0A000");
    fixture_run(fixture, "CREATE VIEW over AS SELECT * FROM mapped_ints");
    assert_query("DELETE FROM over", "0A000");
    fixture_run(fixture, "DROP VIEW over; ANALYZE mapped_ints; FLUSH");
    for (int i = 0; i < 2; i++) {
        fixture_run(fixture, "CREATE VIEW raw (k BYTEA PRIMARY KEY) HBASE_TABLE='mapped_ints'");
        assert_query("SELECT count(*) FROM raw", "30");
        fixture_run(fixture, "DROP VIEW raw");
    }
}

static void a_definition_makes_the_same_view_again(void **state)
{
    struct mapped *mapped = *state;
    struct fixture *fixture = &mapped->cluster;
    const char *sql = arena_text(
        &mapped->arena,
        slice_of(fixture_query(fixture, "SELECT definition FROM system.tables WHERE table_name = "
                                        "'mapped_ints' AND kind = 'view'")));
    fixture_run(fixture, "DROP VIEW mapped_ints");
    fixture_run(fixture, sql);
    compare(mapped, "SELECT * FROM mapped_ints ORDER BY k1, k2, k3");
    assert_string_equal(fixture_query(&mapped->twin, sql), "0A000");
}

static void bad_mappings_are_refused(void **state)
{
    static const struct {
        const char *rest;
        const char *sqlstate;
    } cases[] = {
        {"(k BYTEA PRIMARY KEY)", "42P01"},
        {"(k BYTEA PRIMARY KEY) HBASE_TABLE='no such'", "42P01"},
        {"(k BYTEA PRIMARY KEY) HBASE_TABLE='bennu:catalog'", "42809"},
        {"(k BYTEA) HBASE_TABLE='mapped_long'", "42P16"},
        {"(k BIGINT PRIMARY KEY) HBASE_TABLE='mapped_long'", "42P16"},
        {"(k BYTEA PRIMARY KEY, z.v TEXT) HBASE_TABLE='mapped_long'", "42704"},
        {"(k BYTEA PRIMARY KEY, a.v TEXT DEFAULT '') HBASE_TABLE='mapped_long'", "0A000"},
        {"(k BYTEA PRIMARY KEY, a.v INT[]) HBASE_TABLE='mapped_long', ENCODING='BYTES'", "0A000"},
        {"(k BYTEA, j BYTEA, PRIMARY KEY (k, j)) HBASE_TABLE='mapped_long'", "42P16"},
        {"(k BYTEA PRIMARY KEY) HBASE_TABLE='mapped_long', VERSIONS=2", "22023"},
        {"(k BYTEA PRIMARY KEY) HBASE_TABLE='mapped_long', x.WIDTH=2", "42703"},
        {"(k INT PRIMARY KEY) HBASE_TABLE='MAPPED_P_PACKED'", "0A000"},
        {"(k INT PRIMARY KEY) HBASE_TABLE='MAPPED_P_ORDERS'", "42P16"},
        {"(k BIGINT PRIMARY KEY DESC) HBASE_TABLE='MAPPED_P_LONG'", "42P16"},
        {"(k BIGINT PRIMARY KEY, c1 DOUBLE) HBASE_TABLE='MAPPED_P_LONG'", "42804"},
        {"(k BIGINT PRIMARY KEY, c0 INT) HBASE_TABLE='MAPPED_P_LONG'", "42703"},
    };
    struct mapped *mapped = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *sql = arena_printf(&mapped->arena, "CREATE VIEW bad %s", cases[i].rest);
        if (strcmp(fixture_query(&mapped->cluster, sql), cases[i].sqlstate) != 0)
            test_fail("%s: %s", sql, bennu_errmsg(mapped->cluster.conn));
    }
}

static void a_bad_cell_is_named(void **state)
{
    struct error err;
    struct mapped *mapped = *state;
    struct fixture *fixture = &mapped->cluster;
    assert_ok(make_table(mapped, "mapped_bad f", &err));
    assert_ok(put_row(mapped, "61 f:6e=00000007 f:74=6f6b", &err));
    assert_ok(put_row(mapped, "6201 f:6e=0007 f:74=c3", &err));
    assert_ok(put_row(mapped, "63 f:6e= f:74=", &err));
    send_rows(mapped);
    fixture_run(fixture, "CREATE VIEW mapped_bad (k TEXT PRIMARY KEY, n INT, word TEXT) "
                         "ENCODING='BYTES', word.QUALIFIER='t', COPROCESSOR=true");
    assert_query("SELECT * FROM mapped_bad WHERE k IN ('a', 'c') ORDER BY k", "a|7|ok ; c|NULL|");
    assert_query("SELECT count(*) FROM mapped_bad", "3");
    assert_query("SELECT sum(n) FROM mapped_bad", "22P03");
    assert_error("column \"n\" of HBase table \"mapped_bad\" as integer: it has 2 bytes, not 4");
    assert_query("SELECT word FROM mapped_bad", "22P03");
    /* With the coprocessor, others can still write. */
    assert_ok(put_row(mapped, "6201 f:6e=00000001", &err));
    send_rows(mapped);
    assert_query("SELECT sum(n) FROM mapped_bad", "8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_give_what_was_written),
        cmocka_unit_test(keys_narrow_the_scan),
        cmocka_unit_test(nothing_changes_a_mapped_table),
        cmocka_unit_test(a_definition_makes_the_same_view_again),
        cmocka_unit_test(bad_mappings_are_refused),
        cmocka_unit_test(a_bad_cell_is_named),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
