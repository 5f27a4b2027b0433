/* The shell in scripts and pipes, where it differs from psql or goes beyond it. */
#include "tests/cli/program.h"

TEST(exit_codes_tell_failures_apart)
{
    assert_int_equal(run("bennu db -c 'SELECT 1'").code, 0);
    assert_int_equal(run("bennu db -c 'SELECT 1/0'").code, 1);
    assert_int_equal(run("bennu db -v ON_ERROR_STOP=0 -c 'SELECT 1/0'").code, 1);
    assert_int_equal(run("bennu db --no-such-flag").code, 1);
    assert_int_equal(run("bennu db -f missing.sql").code, 1);
    assert_int_equal(run("bennu").code, 1);
    assert_int_equal(run("touch file; bennu file -c 'SELECT 1'").code, 2);
    assert_int_equal(run("echo 'SELECT 1/0;' | bennu db").code, 3);
    assert_int_equal(run("echo '\\nonsense' | bennu db").code, 3);
    assert_int_equal(run("echo 'SELECT 1/0;' | bennu db -v ON_ERROR_STOP=0").code, 0);
    assert_int_equal(run("bennu db -c 'SELECT 1' >/dev/full").code, 1);
    assert_int_equal(run("bennu check absent").code, 2);
    assert_has(output_of("bennu --help"), "bennu import");
    assert_has(output_of("bennu --version"), "bennu 0.");
}

TEST(a_script_stops_at_its_first_error_and_says_where)
{
    write_text("inner.sql", "\\echo in\n\nSELECT nope;\n\\echo unreached\n");
    struct outcome outcome =
        run("mkdir d; mv inner.sql d; printf '%%s\\n' '\\ir inner.sql' '\\echo no' >d/outer.sql;"
            "bennu db -f d/outer.sql");
    assert_int_equal(outcome.code, 3);
    assert_string_equal(outcome.out, "in\n");
    assert_string_equal(outcome.err,
                        "ERROR:  column \"nope\" does not exist\nLINE 1: SELECT nope;\n"
                        "               ^\nSCRIPT:  d/inner.sql:3\n");
    assert_has(run("printf '%%s\\n' '\\i loop.sql' >loop.sql; bennu db -f loop.sql").err,
               "levels deep");
    assert_has(run("bennu db -v a=:a -c 'SELECT :a'").err, "levels deep");
    assert_has(run("bennu db -v VERBOSITY=verbose -c 'SELECT 1/0'").err, "ERROR:  22012: division");
}

TEST(a_single_transaction_is_all_or_nothing)
{
    rows_of("CREATE TABLE t (k int PRIMARY KEY)");
    assert_int_equal(run("bennu db -1 -c 'INSERT INTO t VALUES (1)' -c 'SELECT 1/0'").code, 1);
    output_of("bennu db -1 -c 'INSERT INTO t VALUES (2)' -c 'INSERT INTO t VALUES (3)'");
    assert_string_equal(rows_of("SELECT k FROM t ORDER BY k"), "2\n3\n");
    assert_has(run("bennu db --read-only -c 'DELETE FROM t'").err, "read-only");
}

TEST(copy_moves_rows_through_files_programs_and_streams)
{
    write_text("it's.csv", "k,v\n1,\"a,b\"\n");
    write_text("script.sql", "CREATE TABLE t (k int PRIMARY KEY, v text);\n"
                             "\\copy t FROM 'it''s.csv' (FORMAT csv, HEADER)\n"
                             "\\copy t (k) from program 'echo 2'\n"
                             "\\copy t from stdin csv\n3,c\n\\.\n"
                             "\\copy t from pstdin\n"
                             "\\copy (SELECT * FROM t ORDER BY k) to ~/out.csv with csv;\n"
                             "\\copy (SELECT max(k) FROM t) to stdout\n");
    assert_string_equal(output_of("printf '4\\td\\n' | bennu db -f script.sql"),
                        "CREATE TABLE\nCOPY 1\nCOPY 1\nCOPY 1\nCOPY 1\nCOPY 4\n4\n");
    assert_string_equal(output_of("cat out.csv"), "1,\"a,b\"\n2,\n3,c\n4,d\n");
    assert_string_equal(output_of("echo 5 | bennu db -c 'COPY t (k) FROM STDIN'"), "COPY 1\n");
}

TEST(a_program_that_fails_loads_nothing)
{
    rows_of("CREATE TABLE t (k int)");
    assert_has(run("bennu db -c \"\\copy t from program 'echo 1; exit 1'\"").err, "failed");
    assert_string_equal(rows_of("SELECT count(*) FROM t"), "0\n");
}

TEST(the_data_of_a_failed_copy_is_not_run)
{
    write_text("script.sql", "CREATE TABLE t (k int);\nCOPY nope FROM STDIN;\nDROP TABLE t;\n\\.\n"
                             "COPY t FROM STDIN;\nx\nDROP TABLE t;\n\\.\nSELECT count(*) FROM t;");
    assert_string_equal(output_of("bennu db -qAt -v ON_ERROR_STOP=0 -f script.sql"), "0\n");
}

TEST(a_restricted_script_cannot_run_commands)
{
    write_text(
        "script.sql",
        "\\restrict key\n\\! touch ran\n\\unrestrict other\n\\unrestrict key\n\\echo free\n");
    assert_string_equal(output_of("bennu db -v ON_ERROR_STOP=0 -f script.sql; ! ls ran"), "free\n");
}

TEST(json_and_markdown_keep_data_as_data)
{
    write_text("q.sql", "SELECT 1.50 AS \"a\"\"\", 'NaN'::float8 AS b, true AS c, NULL AS d, "
                        "'{\"x\": [1]}'::jsonb AS e, E'|*<\"\\n' AS f FROM generate_series(1, 2)");
    assert_string_equal(output_of("bennu db --json -f q.sql"),
                        "[{\"a\\\"\":1.50,\"b\":\"NaN\",\"c\":true,\"d\":null,\"e\":{\"x\": "
                        "[1]},\"f\":\"|*<\\\"\\n\"},\n"
                        "{\"a\\\"\":1.50,\"b\":\"NaN\",\"c\":true,\"d\":null,\"e\":{\"x\": "
                        "[1]},\"f\":\"|*<\\\"\\n\"}]\n");
    assert_string_equal(output_of("bennu db --json -c 'SELECT 1 WHERE false'"), "[]\n");
    assert_string_equal(
        output_of("bennu db --markdown -c \"SELECT 12 AS n, 'a|b' || chr(10) || '*' AS a_b\""),
        "|   n | a_b        |\n|----:|------------|\n|  12 | a\\|b<br>\\* |\n\n");
}

TEST(a_large_result_streams_and_ends_when_its_reader_leaves)
{
    struct outcome outcome =
        run("bennu db -At -c 'SELECT * FROM generate_series(1, 100000000000)' | head -2");
    assert_string_equal(outcome.out, "1\n2\n");
    assert_string_equal(outcome.err, "");
    assert_string_equal(
        output_of("bennu db -c \"SELECT n, repeat('x', 1000) FROM generate_series(1, 20000) g(n)\""
                  "| cut -c1-13 | tail -3"),
        " 20000 | xxxx\n(20000 rows)\n\n");
}

TEST(output_can_be_sent_elsewhere)
{
    write_text("script.sql",
               "\\o a.txt\nSELECT 1;\n\\qecho q\n\\echo e\n\\o\nSELECT 2 \\g |tr 2 7\n"
               "SELECT 3 \\watch 0 c=2\n\\timing on\nSELECT 4;");
    assert_has(output_of("bennu db -qAt -f script.sql"), "e\n7\n3\n3\n4\nTime: ");
    assert_string_equal(output_of("cat a.txt"), "1\nq\n");
}

TEST(objects_are_described)
{
    rows_of("CREATE SCHEMA s; CREATE TABLE s.\"Mixed\" (k int PRIMARY KEY, f.v text DEFAULT 'x') "
            "VERSIONS=2;"
            "CREATE TABLE a_b (n serial CHECK (n > 0)); CREATE TABLE axb (n int);"
            "CREATE INDEX by_v ON s.\"Mixed\" (v); CREATE VIEW w AS SELECT 1 AS one");
    const char *table = output_of("bennu db -c '\\d s.\"Mixed\"'");
    assert_has(table, "Table \"s.Mixed\"");
    assert_has(table, " v      | text    |          | 'x'     | f\n");
    assert_has(table, "Primary key: k\nOptions: VERSIONS=2\nIndexes:\n    CREATE INDEX by_v");
    assert_has(output_of("bennu db -c '\\d+ a_b'"), "CHECK (n > 0)");
    assert_has(output_of("bennu db -c '\\d+ w'"), "SELECT 1 AS one");
    assert_string_equal(
        output_of("bennu db -At -c '\\dt a_b' -c '\\dv' -c '\\di' -c '\\ds' -c '\\dn s'"),
        "public|a_b|table\npublic|w|view\ns|by_v|Mixed|active\npublic|a_b_n_seq\ns\n");
    assert_string_equal(output_of("bennu db -At -c '\\dt A*'"),
                        "public|a_b|table\npublic|axb|table\n");
    assert_has(output_of("bennu db -c '\\df+ uppe?'"), "upper");
    assert_has(run("bennu db -c '\\d nope'").err, "did not find");
    assert_has(output_of("bennu db -c '\\h create index'"), "INCLUDE");
    assert_has(output_of("bennu db -c '\\h fetch'"), "DECLARE");
    assert_has(output_of("bennu db -c '\\?'"), "\\regions");
}

TEST(numbers_are_drawn_in_proportion)
{
    const char *chart = output_of(
        "bennu db -c \"SELECT * FROM (VALUES ('a', 60), ('b', 2), ('c', 0)) v(k, n) \\chart\"");
    assert_has(chart, " a | 60 | ████████████████████████████████████████████████████████████\n");
    assert_has(chart, " b |  2 | ██\n c |  0 | \n");
    assert_has(run("bennu db -c \"SELECT 'a'\" -c '\\chart'").err, "no column of numbers");
    const char *regions = rows_of("CREATE TABLE t (k int PRIMARY KEY) SPLIT ON (10); INSERT INTO t "
                                  "VALUES (11);\n\\regions t");
    assert_has(regions, "| (10) ");
    assert_has(regions, "█");
}

TEST(a_long_quote_is_read_in_linear_time)
{
    assert_string_equal(output_of("(echo \"SELECT length('\"; yes \"it''s;\" | head -300000; echo "
                                  "\"');\") | bennu db -At"),
                        "1800001\n");
}

TEST(check_finds_a_damaged_file)
{
    rows_of("CREATE TABLE t (k int PRIMARY KEY, v text);"
            "INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 20000) g(n); FLUSH");
    assert_string_equal(output_of("bennu check db"), "public.t: ok\nok\n");
    output_of(
        "printf damage | dd conv=notrunc bs=1 seek=200000 of=\"$(ls -S db/*.run | head -1)\"");
    struct outcome outcome = run("bennu check db");
    assert_int_equal(outcome.code, 1);
    assert_has(outcome.out, "public.t: FAILED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(exit_codes_tell_failures_apart),
        PROGRAM_TEST(a_script_stops_at_its_first_error_and_says_where),
        PROGRAM_TEST(a_single_transaction_is_all_or_nothing),
        PROGRAM_TEST(copy_moves_rows_through_files_programs_and_streams),
        PROGRAM_TEST(a_program_that_fails_loads_nothing),
        PROGRAM_TEST(the_data_of_a_failed_copy_is_not_run),
        PROGRAM_TEST(a_restricted_script_cannot_run_commands),
        PROGRAM_TEST(json_and_markdown_keep_data_as_data),
        PROGRAM_TEST(a_large_result_streams_and_ends_when_its_reader_leaves),
        PROGRAM_TEST(output_can_be_sent_elsewhere),
        PROGRAM_TEST(objects_are_described),
        PROGRAM_TEST(numbers_are_drawn_in_proportion),
        PROGRAM_TEST(a_long_quote_is_read_in_linear_time),
        PROGRAM_TEST(check_finds_a_damaged_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
