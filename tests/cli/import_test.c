#include "base/hash.h"
#include "cli/import/record.h"
#include "tests/cli/program.h"
#include "tests/soak.h"

#define TYPES                                                                                \
    "SELECT column_name || ' ' || type FROM system.columns WHERE table_name = 't' ORDER BY " \
    "position;"

/* Imports `text` into a new table, and gives its columns and rows. */
static const char *imported(const char *text, const char *flags)
{
    write_text("in.txt", text);
    output_of("rm -rf db; bennu import db t in.txt %s", flags);
    return rows_of(TYPES "SELECT * FROM t");
}

static const char *refusal(const char *text, const char *flags)
{
    write_text("in.txt", text);
    struct outcome outcome = run("bennu import db t in.txt %s", flags);
    assert_int_equal(outcome.code, 1);
    return outcome.err;
}

TEST(files_as_people_save_them_give_the_same_table)
{
    static const char wanted[] =
        "zip text\nplace_name text\nday date\namount numeric\n"
        "00501|Köln, "
        "\"Dom\"|2000-01-13|1234.5\n10001|two\nlines|2000-02-01|-0.097\n20002|x|NULL|NULL\n";
    static const char *const forms[] = {
        "zip,place_name,day,amount\n00501,\"Köln, "
        "\"\"Dom\"\"\",2000-01-13,1234.5\n10001,\"two\nlines\",2000-02-01,-.097\n20002,x,,\n",
        "\xEF\xBB\xBFZIP,Place Name ,Day,Amount\r\n00501,\"Köln, \"\"Dom\"\"\",Jan 13 "
        "2000,\"1,234.5\"\r\n\r\n10001,\"two\nlines\",1 February 2000,-0.097\r\n20002,x,,",
        "sep=;\nzip;place_name;day;amount\n00501;\"Köln, "
        "\"\"Dom\"\"\";13.01.2000;1.234,5\n10001;\"two\nlines\";01.02.2000;−0,097\n20002;x;;\n;;;"
        "\n",
        "zip\tplace_name\tday\tamount\r00501\tKöln, \"Dom\"\t2000/01/13\t1 "
        "234.5\r10001\t\"two\nlines\"\t2000/2/1\t-0.097\r20002\tx\t\t\r",
        "Sales, by place\n\nzip,place_name,day,amount,\n00501,\"Köln, "
        "\"\"Dom\"\"\",1/13/2000,1234.5,\n  \n10001,\"two\nlines\",2/1/2000,-0.097,\n20002,x,,,\n",
        "Report,,,\nExported,2026-01-01,,\n,,,\nzip,place_name,day,amount\n00501,\"Köln, "
        "\"\"Dom\"\"\",13-Jan-2000,1234.5\n10001,\"two\nlines\",01-Feb-2000,-0.097\n20002,x,,\n",
        "zip, place_name, day, amount\n00501, \"Köln, \"\"Dom\"\"\", 2000-01-13, 1234.5\n10001, "
        "\"two\nlines\", 2000-02-01, -0.097\n20002, x, , \n",
        "\"zip\"|\"place_name\"|\"day\"|\"amount\"\n\"00501\"|\"Köln, "
        "\"\"Dom\"\"\"|\"2000-01-13\"|\"1234.5\"\n\"10001\"|\"two\nlines\"|\"2000-02-01\"|\"-0."
        "097\"\n\"20002\"|\"x\"|\"\"|\"\"\n",
        "{\"zip\": \"00501\", \"Place Name\": \"K\\u00f6ln, \\\"Dom\\\"\", \"day\": "
        "\"2000-01-13\", \"amount\": 1234.5}\n\n"
        "{\"amount\": -0.097, \"zip\": \"10001\", \"Place Name\": \"two\\nlines\", \"day\": "
        "\"2000-02-01\"}\r\n{\"zip\": \"20002\", \"Place Name\": \"x\", \"day\": null}",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_string_equal(imported(forms[i], "--key zip"), wanted);
        output_of("bennu db -c 'DELETE FROM t'; gzip <in.txt | bennu import db t -");
        assert_string_equal(rows_of(TYPES "SELECT * FROM t ORDER BY 1"), wanted);
    }
}

TEST(inference_never_changes_a_value)
{
    static const char *const columns[][3] = {
        {"7", "-9223372036854775807", "bigint\n7\n-9223372036854775807\n"},
        {"7", "123456789012345678901234567890", "numeric\n7\n123456789012345678901234567890\n"},
        {"7", "1234567890123456789012345678901234567890",
         "text\n7\n1234567890123456789012345678901234567890\n"},
        {"7", "007", "text\n7\n007\n"},
        {"7", "+4930123456", "text\n7\n+4930123456\n"},
        {"7", "n/a", "text\n7\nn/a\n"},
        {"1.10", "0.12345678901234567890123", "numeric\n1.10\n0.12345678901234567890123\n"},
        {"1e-7", "NaN", "double precision\n1e-07\nNaN\n"},
        {"1e3", "9007199254740993", "text\n1e3\n9007199254740993\n"},
        {"1e-05", "0.0012345678901234567", "double precision\n1e-05\n0.0012345678901234567\n"},
        {"1e-05", "0.123456789012345678", "text\n1e-05\n0.123456789012345678\n"},
        {"1", "1e999", "text\n1\n1e999\n"},
        {"nan", "inf", "text\nnan\ninf\n"},
        {"\"1,234\"", "\"12,34,567\"", "bigint\n1234\n1234567\n"},
        {"192.168.100.200", "127.100.100.100", "text\n192.168.100.200\n127.100.100.100\n"},
        {"1.2.10", "1.3.11", "text\n1.2.10\n1.3.11\n"},
        {"TRUE", "false", "boolean\nt\nf\n"},
        {"2015/01/01", "2015/01/01 01:00:00",
         "timestamp without time zone\n2015-01-01 00:00:00\n2015-01-01 01:00:00\n"},
        {"1/31/2015 12:05 AM", "1/2/2015 1:05:06 pm",
         "timestamp without time zone\n2015-01-31 00:05:00\n2015-01-02 13:05:06\n"},
        {"2015-01-01T01:00:00.5Z", "2015-01-01 01:00+02:00",
         "timestamp with time zone\n2015-01-01 01:00:00.5+00\n2014-12-31 23:00:00+00\n"},
        {"2015-01-01", "2015-01-01 01:00:00.1234567",
         "text\n2015-01-01\n2015-01-01 01:00:00.1234567\n"},
        {"2015-01-01", "2015-02-30", "text\n2015-01-01\n2015-02-30\n"},
        {"13/01/2015", "01/13/2015", "text\n13/01/2015\n01/13/2015\n"},
        {" a\\N ", "\"\"", "text\n a\\N \n\n"},
    };
    struct buffer file = {0};
    for (size_t line = 0; line < 3; line++) {
        buffer_printf(&file, line == 0 ? "k" : "%zu", line);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            line == 0 ? buffer_printf(&file, ",c%zu", i)
                      : buffer_printf(&file, ",%s", columns[i][line - 1]);
        buffer_append_byte(&file, '\n');
    }
    imported(buffer_text(&file), "--key k");
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        buffer_clear(&file);
        buffer_printf(&file,
                      "SELECT type FROM system.columns WHERE column_name = 'c%zu'; SELECT c%zu "
                      "FROM t ORDER BY k",
                      i, i);
        assert_string_equal(rows_of(buffer_text(&file)), columns[i][2]);
    }
    buffer_free(&file);
}

TEST(headers_become_names_and_never_sql)
{
    assert_string_equal(
        imported("Temp (°C),\"a\"\"); DROP TABLE t\",select,x,X,,名前\n1,2,3,4,5,6,7\n", ""),
        "temp_c bigint\na_drop_table_t bigint\nselect bigint\nx bigint\nx_5 bigint\ncolumn6 "
        "bigint\n名前 bigint\n1|2|3|4|5|6|7\n");
    output_of("bennu import db t in.txt");
    assert_string_equal(imported("# a note\n# and, more\nk,v,w\n1,a,b\n", ""),
                        "k bigint\nv text\nw text\n1|a|b\n");
    assert_string_equal(imported("name\nSmith, John\nAnn\nBo\n", ""),
                        "name text\nSmith, John\nAnn\nBo\n");
    assert_string_equal(imported("1;2,5\n", "--no-header --type column1=text"),
                        "column1 text\ncolumn2 numeric\n1|2.5\n");
    assert_string_equal(imported("a,b\nc,d\nNA,1\n", "--skip 1 --null NA"),
                        "c text\nd bigint\nNULL|1\n");
    assert_string_equal(
        imported("{\"a\": {\"b\": [1]}, \"n\": \"12\"}\n{\"a\": [], \"z\": true}\n", ""),
        "a jsonb\nn text\nz boolean\n{\"b\": [1]}|12|NULL\n[]|NULL|t\n");
}

TEST(what_is_ambiguous_names_the_flag)
{
    assert_has(refusal("k,day\n1,03/04/2026\n", ""), "--date-order");
    assert_has(refusal("k;n\n1;1,234\n", ""), "--decimal");
    assert_has(refusal("1,2\n3,4\n", ""), "--no-header");
    assert_has(refusal("k,v\n1,K\xF6ln\n", ""), "--encoding");
    assert_has(refusal("", ""), "is empty");
    assert_has(refusal("[{\"a\": 1}]\n", ""), "JSON array");
    assert_has(refusal("k,v\n1,2\n", "--key nope"), "nope");
    assert_has(refusal("k,v\n1,\"open\n2,b\n", ""), "not closed");
    assert_has(run("seq 9999 | gzip | head -c 999 | bennu import db t - --no-header").err,
               "cut short");
    assert_string_equal(rows_of("SELECT count(*) FROM system.tables WHERE table_name = 't'"),
                        "0\n");
    assert_has(imported("k,day\n1,03/04/2026\n", "--date-order dmy"), "2026-04-03");
    assert_has(imported("k;n\n1;1,234\n", "--decimal ,"), "|1.234");
    assert_has(imported("m;n\n0,5;1.234\n", ""), "0.5|1234");
    assert_has(imported("k,v\n1,K\xF6ln\n", "--encoding latin1"), "Köln");
}

TEST(an_existing_table_is_matched_by_name)
{
    rows_of("CREATE TABLE t (user_id int PRIMARY KEY, \"Day\" date, note text DEFAULT 'none'); "
            "CREATE INDEX ON t (\"Day\")");
    write_text("a.csv", "DAY ,User Id\n2026-01-01 00:00:00,1\n");
    write_text("b.jsonl", "{\"userId\": 2, \"note\": 5}\n");
    assert_string_equal(output_of("bennu import db t a.csv b.jsonl --key user_id"),
                        "Imported 2 rows into t.\n");
    assert_has(refusal("user_id,extra\n3,x\n", ""), "--ignore-extra");
    assert_has(refusal("user_id,day\n3,2026-01-01 10:00\n", ""), "time of day");
    assert_has(refusal("user_id\n3\n", "--key note"), "its key is not");
    assert_string_equal(rows_of("BEGIN;\n\\import t in.txt\nSELECT count(*) FROM t; ROLLBACK; "
                                "CHECK TABLE t; SELECT * FROM t"),
                        "3\nok\n1|2026-01-01|none\n2|NULL|5\n");
}

TEST(duplicate_keys_fail_unless_they_are_upserted)
{
    assert_has(refusal("a,b,v\n7,31,x\n\n7,3,y\n7,31,z\n", "--key a,b"),
               "lines 2 and 5 of \"in.txt\" have the same key (a, b)=(7, 31)");
    assert_has(output_of("bennu import db t in.txt --key a,b --upsert"),
               "3 rows into t, 1 replaced.");
    assert_has(refusal("a,b\n1,1\n7,3\n", ""), "\"in.txt\", line 3");
    assert_has(output_of("bennu import db t in.txt --upsert"), "1 replaced");
    assert_string_equal(rows_of("SELECT * FROM t ORDER BY a, b"), "1|1|NULL\n7|3|y\n7|31|z\n");
}

TEST(a_bad_row_loads_nothing_unless_it_may_be_rejected)
{
    rows_of("CREATE TABLE t (k int PRIMARY KEY, n int CHECK (n > 0), v text)");
    assert_has(refusal("k,v,n\n1,\"a\nb\",1\n\n2,c,oops\n", ""),
               "\"in.txt\", line 5, column n: \"oops\"");
    assert_string_equal(rows_of("SELECT count(*) FROM t"), "0\n");
    write_text("in.txt", "k,n\n1,1\n2,oops\n3,3\n4\n1,5\n5,-1\n6,\xFF\n7,7");
    assert_has(run("bennu import db t in.txt --rejects in.txt").err, "overwrite");
    struct outcome outcome = run("bennu import db t in.txt --rejects bad.csv");
    assert_has(outcome.out, "3 rows into t; 5 rejected");
    assert_has(outcome.err, "line 3, column n");
    assert_string_equal(output_of("cat bad.csv"), "k,n\n2,oops\n4\n1,5\n5,-1\n6,\xFF\n");
    assert_string_equal(rows_of("SELECT k, n FROM t ORDER BY k"), "1|1\n3|3\n7|7\n");
}

TEST(a_file_of_many_chunks_is_judged_whole)
{
    rows_of("COPY (SELECT n AS k, n AS odd, repeat(E'\"line,\\n', 9) AS v FROM generate_series(1, "
            "60000) g(n))"
            " TO 'big.csv' (FORMAT csv, HEADER);"
            "COPY (SELECT n AS k, repeat('x', 80) AS v FROM generate_series(1, 60000) g(n)) TO "
            "'big.jsonl' (FORMAT json)");
    assert_has(output_of("echo '60001,0.5,' >>big.csv; bennu import db t big.csv --key k"),
               "odd numeric");
    assert_string_equal(rows_of("SELECT count(*), sum(odd), count(DISTINCT v) FROM t"),
                        "60001|1800030000.5|1\n");
    assert_has(run("echo 'x,1,' >>big.csv; bennu db -c 'TRUNCATE t' -c '\\import t big.csv'").err,
               "line 600003, column k");
    assert_has(output_of("echo '{\"late\": 1}' >>big.jsonl; bennu import db j big.jsonl"),
               "late bigint");
}

/* Otherwise a row would depend on where its chunk happened to end. */
TEST(chunks_are_cut_where_records_end)
{
    uint64_t random = test_seed();
    struct record record;
    struct error err;
    assert_ok(record_init(&record, &err));
    for (size_t round = 0; round < test_rounds(20000); round++) {
        char text[24];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = "\"\",, \n\ra"[random_below(&random, 8)];
        struct csv_dialect dialect = {',', round % 2 == 0};
        size_t cut =
            csv_whole_records(dialect, slice_make(text, random_below(&random, sizeof text)));
        struct slice rest = {text, sizeof text};
        while (rest.data < text + cut)
            assert_ok(csv_read(dialect, &rest, &record, &err));
        assert_ptr_equal(rest.data, text + cut);
    }
    record_free(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(files_as_people_save_them_give_the_same_table),
        PROGRAM_TEST(inference_never_changes_a_value),
        PROGRAM_TEST(headers_become_names_and_never_sql),
        PROGRAM_TEST(what_is_ambiguous_names_the_flag),
        PROGRAM_TEST(an_existing_table_is_matched_by_name),
        PROGRAM_TEST(duplicate_keys_fail_unless_they_are_upserted),
        PROGRAM_TEST(a_bad_row_loads_nothing_unless_it_may_be_rejected),
        PROGRAM_TEST(a_file_of_many_chunks_is_judged_whole),
        cmocka_unit_test(chunks_are_cut_where_records_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
