/* Fragments in the region servers, against the cluster that BENNU_HBASE names. */
#include <stdio.h>

#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/batch.h"
#include "kv/hbase/push/observer.h"
#include "kv/hbase/push/support.h"
#include "tests/api/fixture.h"
#include "tests/hbase/database.h"

#define COLUMNS \
    "(a INT, b INT, n NUMERIC, s TEXT, at TIMESTAMPTZ, tags INT[], PRIMARY KEY (a, b DESC))"

static const char tables[] =
    "CREATE TABLE t " COLUMNS " SPLIT ON (100, 200);"
    "CREATE TABLE salted " COLUMNS " SALT_BUCKETS=3;"
    "INSERT INTO t SELECT i / 20, i % 20, nullif(i % 101, 0) / 8.0, md5((i % 997)::text), "
    "timestamptz '2024-03-01 00:00Z' + i * interval '17 minutes', ARRAY[i % 5, NULL] "
    "FROM generate_series(0, 5999) AS i;"
    "INSERT INTO salted SELECT * FROM t;"
    "CREATE INDEX by_s ON t (s) INCLUDE (n)";

static struct error err;
static struct arena arena;
static struct hbase_caller caller;
static struct fixture *fixture = &(struct fixture){0};

static int set_up(void **state)
{
    (void)state;
    test_database_name(fixture->path);
    fixture_reopen(fixture);
    fixture_run(fixture, tables);
    return hbase_client_open(fixture->path, &caller.client, &err) != STATUS_OK;
}

static int tear_down(void **state)
{
    (void)state;
    hbase_client_close(caller.client);
    fixture_close(fixture);
    test_database_remove(fixture->path);
    buffer_free(&fixture->text);
    arena_free(&arena);
    return 0;
}

static struct slice table_named(const char *name)
{
    return slice_of(arena_printf(&arena, "%s:%s", hbase_client_database(caller.client), name));
}

static const char *ask(const char *prefix, const char *sql)
{
    return arena_printf(&arena, "%s",
                        fixture_query(fixture, arena_printf(&arena, "%s%s", prefix, sql)));
}

static const char *ask_client(const char *prefix, const char *sql)
{
    fixture_run(fixture, "SET pushdown = off");
    const char *answer = ask(prefix, sql);
    fixture_run(fixture, "RESET pushdown");
    return answer;
}

static void assert_has(const char *text, const char *part, bool expected)
{
    if ((strstr(text, part) != NULL) != expected)
        test_fail("%s \"%s\": %s", expected ? "lacks" : "has", part, text);
}

static long figure(const char *plan, const char *name)
{
    assert_has(plan, name, true);
    return strtol(strstr(plan, name) + strlen(name), NULL, 10);
}

TEST(the_servers_give_the_answers_that_the_client_does)
{
    static const char *const queries[][2] = {
        {"SELECT count(*), sum(n), avg(b), stddev(n), min(s), max(at), max(tags) FROM %s",
         "REGION AGGREGATE"},
        {"SELECT b, count(DISTINCT s), sum(n) FILTER (WHERE a > 7) FROM %s GROUP BY ROLLUP (b) "
         "ORDER BY b",
         "REGION AGGREGATE"},
        {"SELECT a, sum(n) FROM %s WHERE a > 90 GROUP BY a ORDER BY a DESC", "REGION AGGREGATE"},
        {"SELECT at::date, count(*) FROM %s WHERE at < now() GROUP BY 1 ORDER BY 1",
         "REGION AGGREGATE"},
        {"SELECT count(*) FROM %s WHERE a IN (3, 99, 100, 250) AND b < 9", "REGION AGGREGATE"},
        {"SELECT count(*), sum(n) FROM %s WHERE s >= 'c'", "REGION AGGREGATE"},
        {"SELECT a, b, n FROM %s ORDER BY n DESC NULLS LAST, at LIMIT 7 OFFSET 3", "REGION TOP"},
        {"SELECT * FROM %s WHERE 3 = ANY (tags) AND n > 12 ORDER BY a, b DESC", "REGION FILTER"},
        {"SELECT a, b FROM %s WHERE a IN (5, 150, 299) AND n > 1 ORDER BY a DESC, b",
         "REGION FILTER"},
        {"SELECT a, b FROM %s WHERE n = 1.5 ORDER BY a DESC, b LIMIT 30", "REGION FILTER"},
        {"SELECT b, s FROM %s WHERE a = 120 ORDER BY b DESC LIMIT 5", "REGION LIMIT"},
        {"SELECT count(*) FROM %s WHERE n > (SELECT avg(n) FROM t) AND s <> current_user",
         "REGION FILTER"},
    };
    fixture_run(fixture, "SET TIME ZONE 'America/New_York'");
    for (size_t i = 0; i < 2 * COUNT_OF(queries); i++) {
        const char *sql = arena_printf(&arena, queries[i / 2][0], i % 2 == 0 ? "t" : "salted");
        const char *plan = ask("EXPLAIN ANALYZE ", sql), *answer = ask("", sql);
        assert_has(plan, queries[i / 2][1], true);
        assert_has(plan, "CLIENT", false);
        assert_has(plan, "client_pages", false);
        assert_has(ask_client("EXPLAIN ", sql), "REGION", false);
        assert_string_equal(answer, ask_client("", sql));
    }
}

TEST(an_aggregate_sends_a_small_part_of_the_bytes)
{
    const char *sql = "SELECT b, sum(n) FROM salted GROUP BY b";
    assert_true(100 * figure(ask("EXPLAIN ANALYZE ", sql), "network_bytes=") <
                figure(ask_client("EXPLAIN ANALYZE ", sql), "network_bytes="));
}

TEST(explain_says_what_stays_on_the_client_and_why)
{
    const char *plan = ask("EXPLAIN ", "SELECT sum(n) FROM salted WHERE random() < 2 AND n > 1");
    assert_has(plan, "REGION FILTER n > 1", true);
    assert_has(plan, "CLIENT FILTER random() < 2 (random() cannot be sent)", true);
    assert_has(plan, "CLIENT AGGREGATE sum(n)", true);
    assert_has(ask("EXPLAIN ", "SELECT array_agg(n) FROM salted"), "array_agg() needs all", true);
}

TEST(an_error_comes_back_with_its_sqlstate_and_only_for_a_row_that_raises_it)
{
    assert_query("SELECT sum(1 / (a - 250)) FROM t", "22012");
    assert_query("SELECT count(*) FROM t WHERE s::int > 0", "22P02");
    assert_error("invalid input syntax for type integer");
    assert_query("SELECT count(*) FROM t WHERE CASE WHEN n < 0 THEN b = (SELECT b FROM t) END",
                 "0");
    assert_query("SELECT count(*) FROM t WHERE random() < b - b AND 1 / (a - 250) = 0", "0");
}

TEST(the_client_makes_a_page_that_would_take_a_server_too_much_memory)
{
    const char *plan = ask("EXPLAIN ANALYZE ",
                           "SELECT min(left(repeat(s, 4000000), 3)) FROM t WHERE a = 7 AND n = 5");
    assert_has(plan, "rows_read=20", true);
    assert_true(figure(plan, "client_pages=") > 0);
}

TEST(each_row_counts_once_though_regions_split_and_move_between_pages)
{
    fixture_run(fixture,
                "CREATE TABLE wide (k INT PRIMARY KEY, s TEXT);"
                "INSERT INTO wide SELECT i, repeat('x', 1000) FROM generate_series(1, 6000) i");
    for (int reverse = 0; reverse < 2; reverse++) {
        bennu_stmt *stmt =
            fixture_prepare(fixture, reverse ? "SELECT k, s FROM wide WHERE s <> '' ORDER BY k DESC"
                                             : "SELECT k, s FROM wide WHERE s <> '' ORDER BY k");
        for (int i = 0; i < 6000; i++) {
            assert_int_equal(bennu_step(stmt), BENNU_ROW);
            assert_int_equal(bennu_column_int64(stmt, 0), reverse ? 6000 - i : i + 1);
            const char row[] = {(char)0x80, 0, reverse ? 5 : 17, 0}; /* 1,280 and 4,352 */
            if (i == 0)
                assert_ok(
                    hbase_admin_split(&caller, table_named("wide"), slice_make(row, 4), &err));
            if (i == 2500)
                assert_ok(hbase_admin_move(&caller, table_named("wide"), slice_make(row, 4), &err));
        }
        assert_int_equal(bennu_step(stmt), BENNU_DONE);
        bennu_finalize(stmt);
    }
}

static enum page_outcome send_request(struct slice request)
{
    struct hbase_scanner *scanner;
    struct hbase_space space = {0};
    struct page_reply reply;
    struct key_range region;
    const struct hbase_attribute attribute = {HBASE_PAGE_ATTRIBUTE, request};
    const struct hbase_scan scan = {table_named("t"), .page_rows = 1, .single_call = true,
                                    .selection = {.attributes = &attribute, .attribute_count = 1}};
    assert_ok(hbase_scanner_create(&caller, &scanner, &err));
    assert_ok(hbase_scanner_begin(scanner, &scan, &err));
    assert_ok(page_call_finish(scanner, &space, &reply, &region, &err));
    hbase_scanner_destroy(scanner);
    return reply.outcome;
}

TEST(a_server_turns_down_another_version_and_malformed_requests)
{
    struct buffer request = {0};
    page_request_encode(&request, &(struct page_request){0});
    assert_int_equal(send_request(buffer_slice(&request)), PAGE_FINISHED);
    assert_int_equal(send_request(slice_make(request.data, request.size - 1)), PAGE_REFUSED);
    request.data[2]++;
    assert_int_equal(send_request(buffer_slice(&request)), PAGE_MISMATCHED);
    buffer_clear(&request);
    page_request_encode(&request, &(struct page_request){.space = SLICE("nonsense"),
                                                         .ranges = &(struct key_range){SLICE("")},
                                                         .range_count = 1});
    assert_int_equal(send_request(buffer_slice(&request)), PAGE_REFUSED);
    buffer_free(&request);

    struct hbase_batch *batch;
    const struct hbase_cell cell = {.family = SLICE(HBASE_REQUEST_FAMILY),
                                    .value = SLICE("nonsense"),
                                    .timestamp = HBASE_TIMESTAMP_LATEST,
                                    .type = HBASE_CELL_PUT};
    assert_ok(hbase_batch_create(&caller, &batch, &err));
    assert_ok(hbase_batch_mutate(batch, table_named("t"),
                                 &(struct hbase_mutation){SLICE("row"), &cell, 1}, &err));
    assert_ok(hbase_batch_finish(batch, &err));
    assert_has(arena_text(&arena, hbase_batch_outcome(batch, 0)->message), "bennu:08P01", true);
    hbase_batch_free(batch);
}

static size_t count_servers(void)
{
    hbase_server_list servers = {0};
    assert_ok(hbase_admin_servers(&caller, &arena, &servers, &err));
    return servers.count;
}

TEST(servers_that_lack_the_coprocessor_stay_up_and_the_client_takes_over)
{
    const char *sql = "SELECT b, count(*), sum(n) FROM salted WHERE n > 1 GROUP BY b ORDER BY b";
    const size_t servers = count_servers();
    bennu_stmt *stmt = fixture_prepare(fixture, sql);
    const char *before = arena_printf(&arena, "%s", fixture_rows(fixture, stmt));

    struct hbase_table_descriptor table = {0};
    assert_ok(hbase_admin_describe_table(&caller, table_named("salted"), &arena, &table, &err));
    for (size_t i = 0; i < table.attributes.count; i++)
        if (strcmp(table.attributes.items[i].name, "coprocessor$1") == 0)
            table.attributes.items[i].value = SLICE("|bennu.hbase.NotInstalled|1073741823|");
    assert_ok(hbase_admin_modify_table(&caller, &table, NULL, &err));

    assert_int_equal(bennu_reset(stmt), BENNU_OK);
    assert_string_equal(fixture_rows(fixture, stmt), before);
    bennu_finalize(stmt);
    const char *plan = ask("EXPLAIN ", sql);
    assert_has(plan, "CLIENT AGGREGATE", true);
    assert_has(plan, "REGION", false);
    assert_query("UPDATE salted SET n = n + 1 WHERE a = 0 AND b = 8 RETURNING n::int", "2");
    assert_int_equal(count_servers(), servers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_servers_give_the_answers_that_the_client_does),
        cmocka_unit_test(an_aggregate_sends_a_small_part_of_the_bytes),
        cmocka_unit_test(explain_says_what_stays_on_the_client_and_why),
        cmocka_unit_test(an_error_comes_back_with_its_sqlstate_and_only_for_a_row_that_raises_it),
        cmocka_unit_test(the_client_makes_a_page_that_would_take_a_server_too_much_memory),
        cmocka_unit_test(each_row_counts_once_though_regions_split_and_move_between_pages),
        cmocka_unit_test(a_server_turns_down_another_version_and_malformed_requests),
        cmocka_unit_test(servers_that_lack_the_coprocessor_stay_up_and_the_client_takes_over),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
