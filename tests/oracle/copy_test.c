/* COPY reads and writes what PostgreSQL does, for random text in every dialect and at any size. */
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "tests/oracle/oracle.h"
#include "tests/soak.h"

static const char *const dialects[] = {
    "FORMAT text, HEADER",
    "FORMAT text, DELIMITER ',', NULL 'a'",
    "FORMAT csv",
    "FORMAT csv, ESCAPE '\\', NULL 'a'",
    "FORMAT csv, DELIMITER E'\\t', QUOTE 'a'",
};

static const char tables[] = "DROP TABLE IF EXISTS t; CREATE TABLE t (x TEXT, y TEXT)";
static const char contents[] =
    "SELECT encode(convert_to(x, 'UTF8'), 'hex'), encode(convert_to(y, 'UTF8'), 'hex') FROM t";

struct transfer {
    struct slice input;
    size_t piece; /* The most that one read gives. */
    struct buffer output;
};

static ptrdiff_t read_input(void *context, char *buffer, size_t size)
{
    struct transfer *transfer = context;
    size = MIN(size, MIN(transfer->piece, transfer->input.size));
    slice_write(buffer, slice_make(transfer->input.data, size));
    transfer->input = slice_skip(transfer->input, size);
    return (ptrdiff_t)size;
}

static int write_output(void *context, const char *bytes, size_t size)
{
    buffer_append(&((struct transfer *)context)->output, slice_make(bytes, size));
    return 0;
}

static void postgres_copy(PGconn *postgres, const char *sql, struct transfer *transfer,
                          char sqlstate[6])
{
    PGresult *result = PQexec(postgres, sql);
    if (PQresultStatus(result) == PGRES_COPY_IN) {
        PQputCopyData(postgres, transfer->input.data, (int)transfer->input.size);
        PQputCopyEnd(postgres, NULL);
    } else {
        char *row;
        for (int size; (size = PQgetCopyData(postgres, &row, false)) > 0; PQfreemem(row))
            write_output(transfer, row, (size_t)size);
    }
    PQclear(result);
    for (sqlstate[0] = '\0'; (result = PQgetResult(postgres)) != NULL; PQclear(result))
        if (PQresultStatus(result) != PGRES_COMMAND_OK)
            snprintf(sqlstate, 6, "%s", PQresultErrorField(result, PG_DIAG_SQLSTATE));
}

/* Runs a COPY in both, and compares the SQLSTATE and what was written. Returns whether it worked.
 */
static bool copy_in_both(struct oracle *oracle, const char *direction, const char *dialect,
                         struct slice input, struct buffer *output)
{
    char sql[128];
    char sqlstate[6];
    struct transfer theirs = {input};
    struct transfer ours = {input, 1 + hash_bytes(input) % (input.size + 1)};
    snprintf(sql, sizeof sql, "COPY %s (%s)", direction, dialect);
    postgres_copy(oracle->postgres, sql, &theirs, sqlstate);
    bennu_set_copy(oracle->conn, read_input, write_output, &ours);
    bool copied = bennu_exec(oracle->conn, sql) == BENNU_OK;
    if (strcmp(copied ? "" : bennu_sqlstate(oracle->conn), sqlstate) != 0)
        test_fail("%s gave \"%s\", not \"%s\", for:\n%.*s", sql, bennu_errmsg(oracle->conn),
                  sqlstate, (int)MIN(input.size, 200), input.data);
    assert_true(slice_equal(buffer_slice(&ours.output), buffer_slice(&theirs.output)));
    if (output != NULL)
        buffer_append(output, buffer_slice(&ours.output));
    buffer_free(&ours.output);
    buffer_free(&theirs.output);
    return copied;
}

static void append_noise(struct buffer *text, uint64_t *random, uint64_t pieces)
{
    static const char *const noise[] = {"a",  "b",    "é",   "\"",    "\"\"", ",",    "\t",
                                        "\\", "\\\\", "\\N", "\\101", "\n",   "\r\n", "plain text"};
    while (pieces-- > 0)
        buffer_append_text(text, noise[random_below(random, COUNT_OF(noise))]);
}

static void random_input_is_read_alike(void **state)
{
    uint64_t random = test_seed();
    uint64_t accepted = 0;
    struct buffer input = {0};
    oracle_run(*state, tables, tables);
    for (uint64_t round = 0; round < test_rounds(1500); round++) {
        size_t dialect = round % COUNT_OF(dialects);
        const char *line_end = (const char *[]){"\n", "\r\n", "\r"}[random_below(&random, 3)];
        buffer_clear(&input);
        for (uint64_t lines = 1 + random_below(&random, 2); lines > 0; lines--) {
            append_noise(&input, &random, random_below(&random, 3));
            buffer_append_byte(&input, dialect == 0 || dialect == 4 ? '\t' : ',');
            append_noise(&input, &random, random_below(&random, 3));
            buffer_append_text(&input, lines > 1 || round % 2 == 0 ? line_end : "");
        }
        accepted +=
            copy_in_both(*state, "t FROM STDIN", dialects[dialect], buffer_slice(&input), NULL);
    }
    assert_true(accepted > test_rounds(300));
    assert_true(oracle_agrees(*state, contents, ROWS_IN_ANY_ORDER));
    buffer_free(&input);
}

/* The text is larger than a chunk, so quoted and escaped line breaks fall on chunks' borders. */
static void large_tables_go_out_and_come_back(void **state)
{
    struct oracle *oracle = *state;
    uint64_t random = test_seed();
    struct buffer text = {0};
    struct buffer field = {0};
    for (int i = 0; text.size < 1200000; i++) {
        buffer_clear(&field);
        append_noise(&field, &random, i == 1000 ? 200000 : random_below(&random, 60));
        if (i % 13 != 0)
            buffer_append_quoted(&text, buffer_slice(&field), '"');
        buffer_append_text(&text, i % 2 == 0 ? "," : "\r\n");
    }
    buffer_append_text(&text, text.data[text.size - 1] == ',' ? "\r\n" : "");
    oracle_run(oracle, tables, tables);
    oracle_run(oracle, "SET bulk_load_rows = 1000", NULL);
    assert_true(copy_in_both(oracle, "t FROM STDIN", "FORMAT csv", buffer_slice(&text), NULL));
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        buffer_clear(&text);
        assert_true(copy_in_both(oracle, "(TABLE t ORDER BY x, y) TO STDOUT", dialects[i],
                                 SLICE(""), &text));
        oracle_run(oracle, tables, tables);
        assert_true(copy_in_both(oracle, "t FROM STDIN", dialects[i], buffer_slice(&text), NULL));
    }
    assert_true(oracle_agrees(oracle, contents, ROWS_IN_ANY_ORDER));
    buffer_free(&text);
    buffer_free(&field);
}

/* Gives "" or the SQLSTATE. `sql` has a %s for the file. */
static const char *copy_file(struct oracle *oracle, const char *sql, const char *path)
{
    struct buffer text = {0};
    const char *hole = strstr(sql, "%s");
    buffer_printf(&text, "%.*s%s%s", (int)(hole - sql), sql, path, hole + 2);
    bool copied = bennu_exec(oracle->conn, buffer_text(&text)) == BENNU_OK;
    buffer_free(&text);
    return copied ? "" : bennu_sqlstate(oracle->conn);
}

static void assert_answer(struct oracle *oracle, const char *sql, const char *rows)
{
    struct answer answer = {0};
    answer_from_bennu(oracle, sql, ROWS_IN_ORDER, &answer);
    assert_string_equal(buffer_text(&answer.text), rows);
    answer_free(&answer);
}

static void files_are_gzipped_by_name_and_must_be_whole(void **state)
{
    struct oracle *oracle = *state;
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/rows.csv.gz", oracle->postgres_folder);
    oracle_run(oracle, "SET bulk_load_rows = 1000; CREATE TABLE z (k INTEGER PRIMARY KEY, v TEXT)",
               NULL);
    assert_string_equal(
        copy_file(
            oracle,
            "COPY (SELECT n, 'é' || repeat(chr(10), (n % 9999 = 0)::integer) || repeat('.', 70) "
            "FROM generate_series(1, 40000) AS g(n)) TO '%s' (FORMAT csv, ENCODING 'WIN1252')",
            path),
        "");
    assert_string_equal(copy_file(oracle, "COPY z FROM '%s' (FORMAT csv)", path), "22021");
    const char *load = "COPY z FROM '%s' (FORMAT csv, ENCODING 'LATIN1')";
    oracle_run(oracle, "INSERT INTO z VALUES (30000, 'first')", NULL);
    assert_string_equal(copy_file(oracle, load, path), "23505");
    assert_string_equal(bennu_error_context(oracle->conn), "COPY z, line 30003");
    oracle_run(oracle, "DELETE FROM z", NULL);
    assert_string_equal(copy_file(oracle, load, path), "");
    assert_answer(oracle, "SELECT count(*), sum(k), min(left(v, 1)) FROM z", "40000|800020000|é\n");

    oracle_run(oracle, "TRUNCATE z", NULL);
    assert_int_equal(truncate(path, 20000), 0);
    assert_string_equal(copy_file(oracle, load, path), "22P04");
    assert_answer(oracle, "SELECT count(*) FROM z", "0\n");
}

static void a_byte_order_mark_is_dropped_and_json_has_a_line_a_row(void **state)
{
    struct oracle *oracle = *state;
    struct transfer transfer = {SLICE("\xef\xbb\xbf"
                                      "1,\"[1,\r\n2]\",a\"\"\"\"b\r\n2,,\r\n"),
                                1};
    bennu_set_copy(oracle->conn, read_input, write_output, &transfer);
    oracle_run(oracle,
               "CREATE TABLE j (k INTEGER, doc JSON, \"a\"\"b\" TEXT); COPY j FROM STDIN (FORMAT "
               "csv); COPY j TO STDOUT (FORMAT json)",
               NULL);
    assert_string_equal(buffer_text(&transfer.output),
                        "{\"k\":1,\"doc\":[1,  2],\"a\\\"b\":\"a\\\"b\"}\n"
                        "{\"k\":2,\"doc\":null,\"a\\\"b\":null}\n");
    buffer_free(&transfer.output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_input_is_read_alike),
        cmocka_unit_test(large_tables_go_out_and_come_back),
        cmocka_unit_test(files_are_gzipped_by_name_and_must_be_whole),
        cmocka_unit_test(a_byte_order_mark_is_dropped_and_json_has_a_line_a_row),
    };
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
