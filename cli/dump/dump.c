/*
 * The order lets each statement find what it needs, and loads rows before their indexes exist:
 * schemas, sequences, tables, rows, the sequences' values, indexes, foreign keys, views, comments.
 */
#include "cli/dump/dump.h"

#include <getopt.h>
#include <stdlib.h>

#include "cli/print/report.h"
#include "cli/sql_text.h"
#include "cli/subcommand.h"
#include "cli/tables.h"

/*
 * Each query below gives statements, and then the table that each belongs to, as SQL names it, or
 * its column; or NULL if it belongs to the whole database.
 */
#define NAME_OF(column) "quote_ident(schema_name) || '.' || quote_ident(" column ")"
#define TABLE NAME_OF("table_name")
#define SEQUENCE NAME_OF("sequence_name")
#define INDEX NAME_OF("index_name")
#define COMMENT_ON(kind, name, owner, view)                             \
    "SELECT 'COMMENT ON ' || " kind " || ' ' || " name                  \
    " || ' IS ' || quote_literal(comment), " owner " FROM system." view \
    " WHERE comment IS NOT NULL AND schema_name <> 'system' ORDER BY 1"

static const char *const before_rows[] = {
    "SELECT 'CREATE SCHEMA IF NOT EXISTS ' || quote_ident(schema_name), NULL FROM system.schemas "
    "WHERE schema_name NOT IN ('public', 'system') ORDER BY 1",
    "SELECT definition, owned_by FROM system.sequences WHERE NOT is_identity ORDER BY 1",
    "SELECT definition, " TABLE
    " FROM system.tables WHERE kind = 'table' ORDER BY schema_name, table_name",
};

static const char sequence_values[] =
    "SELECT 'SELECT setval(' || quote_literal(" SEQUENCE ") || ', ' || last_value || ', ' || "
    "is_called || ')', owned_by FROM system.sequences ORDER BY 1";

static const char *const after_rows[] = {
    "SELECT 'ALTER SEQUENCE ' || " SEQUENCE " || ' OWNED BY ' || owned_by, owned_by "
    "FROM system.sequences WHERE NOT is_identity AND owned_by IS NOT NULL ORDER BY 1",
    "SELECT definition, " TABLE
    " FROM system.indexes WHERE NOT is_constraint ORDER BY 2, index_name",
    "SELECT 'ALTER INDEX ' || " INDEX " || ' DISABLE', " TABLE
    " FROM system.indexes WHERE state = 'disabled' ORDER BY 1",
    "SELECT 'ALTER TABLE ' || " TABLE " || ' ADD CONSTRAINT ' || quote_ident(constraint_name) || "
    "' ' || definition, " TABLE " FROM system.constraints WHERE kind = 'foreign key' ORDER BY 1",
    "SELECT definition, " TABLE
    " FROM system.coprocessors WHERE definition IS NOT NULL ORDER BY 2, priority",
};

static const char views[] =
    "SELECT definition, " TABLE ", table_name FROM system.tables WHERE kind = 'view' ORDER BY id";

static const char mappings[] =
    "SELECT " TABLE " FROM system.tables WHERE kind = 'view' AND options <> '' ORDER BY id";

static const char *const comments[] = {
    COMMENT_ON("'SCHEMA'", "quote_ident(schema_name)", "NULL", "schemas"),
    COMMENT_ON("'SEQUENCE'", SEQUENCE, "owned_by", "sequences"),
    COMMENT_ON("upper(kind)", TABLE, TABLE, "tables"),
    COMMENT_ON("'COLUMN'",
               "concat_ws('.', " TABLE ", quote_ident(family), quote_ident(column_name))", TABLE,
               "columns"),
    COMMENT_ON("'INDEX'", INDEX, TABLE, "indexes"),
};

enum status dump_flush(struct dump *dump, struct error *err)
{
    TRY(buffer_check(&dump->text, err));
    TRY(output_write_data(&dump->output, buffer_slice(&dump->text), err));
    buffer_clear(&dump->text);
    if (dump->output.unwanted)
        return error_set(err, SQLSTATE_IO_ERROR, "the reader of the dump has gone");
    return STATUS_OK;
}

static bool spells(struct dump *dump, struct sql_token token, const char *name)
{
    buffer_clear(&dump->sql);
    sql_append_unquoted(&dump->sql, token);
    return strcmp(buffer_text(&dump->sql), name) == 0;
}

static bool is_wanted(struct dump *dump, struct slice owner)
{
    if (!dump->is_partial || owner.data == NULL)
        return true;
    struct sql_token schema = sql_next_token(&owner);
    sql_next_token(&owner);
    struct sql_token name = sql_next_token(&owner);
    for (size_t table = 0; table < dump->tables.row_count; table++) {
        if (spells(dump, name, grid_text(&dump->tables, table, TABLES_NAME)) &&
            spells(dump, schema, grid_text(&dump->tables, table, TABLES_SCHEMA)))
            return true;
    }
    return false;
}

static void add_statement(struct dump *dump, size_t row)
{
    if (!is_wanted(dump, grid_cell(&dump->rows, row, 1)))
        return;
    /* A view's text may end in a comment, which would swallow a semicolon on its line. */
    const char *statement = grid_text(&dump->rows, row, 0);
    const char *last_line = strrchr(statement, '\n');
    bool ends_in_comment = strstr(last_line != NULL ? last_line : statement, "--") != NULL;
    buffer_printf(&dump->text, "%s%s;\n", statement, ends_in_comment ? "\n" : "");
}

static enum status write_statements(struct dump *dump, const char *const *queries, size_t count,
                                    struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        TRY(client_query(dump->conn, queries[i], NULL, &dump->rows, err));
        for (size_t row = 0; row < dump->rows.row_count; row++)
            add_statement(dump, row);
        buffer_append_text(&dump->text, dump->text.size > 0 ? "\n" : "");
        TRY(dump_flush(dump, err));
    }
    return STATUS_OK;
}

static bool reads_view(struct dump *dump, size_t reader, size_t other)
{
    struct slice rest = grid_cell(&dump->rows, reader, 0);
    bool in_from = false;
    struct sql_token previous = {0};
    for (struct sql_token token; (token = sql_next_token(&rest)).text.size > 0; previous = token) {
        in_from = sql_token_is(token, "from") || (in_from && !sql_token_is(token, "select"));
        bool names_source = sql_token_is(previous, "from") || sql_token_is(previous, "join") ||
                            sql_token_is(previous, ",") || sql_token_is(previous, ".");
        if (in_from && names_source && spells(dump, token, grid_text(&dump->rows, other, 2)))
            return true;
    }
    return false;
}

/* Age is nearly the right order, but CREATE OR REPLACE can make a view read a younger one. */
static void add_view(struct dump *dump, size_t view, bool *added)
{
    if (added[view])
        return;
    added[view] = true;
    for (size_t other = 0; other < dump->rows.row_count; other++) {
        if (!added[other] && reads_view(dump, view, other) && !reads_view(dump, other, view))
            add_view(dump, other, added);
    }
    add_statement(dump, view);
}

static enum status write_views(struct dump *dump, struct error *err)
{
    TRY(client_query(dump->conn, views, NULL, &dump->rows, err));
    bool *added;
    TRY_NEW(added, &dump->rows.arena, dump->rows.row_count, err);
    for (size_t view = 0; view < dump->rows.row_count; view++)
        add_view(dump, view, added);
    return dump_flush(dump, err);
}

static enum status write_dump(struct dump *dump, char *const *patterns, struct error *err)
{
    TRY(output_open(&dump->output, NULL, err));
    TRY(client_exec(dump->conn, "SET statement_timeout = 0", err));
    if (bennu_has_transactions(dump->conn))
        TRY(client_exec(dump->conn, "BEGIN ISOLATION LEVEL REPEATABLE READ", err));
    else
        report_notice("NOTICE", "HBase has no snapshots: rows that change during the dump may "
                                "appear in it as they were or as they become");
    dump->is_partial = patterns[0] != NULL;
    TRY(tables_list(dump->conn, patterns, &dump->tables, err));
    buffer_printf(&dump->text,
                  "-- A dump by Bennu %s. To restore it: bennu NEW_LOCATION -f THIS_FILE\n\n",
                  bennu_version());
    TRY(dump_flush(dump, err));
    if (dump->with_definitions)
        TRY(write_statements(dump, before_rows, COUNT_OF(before_rows), err));
    for (size_t table = 0; dump->with_rows && table < dump->tables.row_count; table++) {
        if (!tables_is_view(&dump->tables, table))
            TRY(dump_rows(dump, table, err));
    }
    if (dump->with_rows)
        TRY(write_statements(dump, &(const char *){sequence_values}, 1, err));
    if (dump->with_definitions) {
        TRY(write_statements(dump, after_rows, COUNT_OF(after_rows), err));
        TRY(write_views(dump, err));
        TRY(write_statements(dump, comments, COUNT_OF(comments), err));
    }
    TRY(client_query(dump->conn, mappings, NULL, &dump->rows, err));
    for (size_t row = 0; row < dump->rows.row_count; row++) {
        if (!is_wanted(dump, grid_cell(&dump->rows, row, 0)))
            continue;
        buffer_clear(&dump->sql);
        buffer_printf(&dump->sql, "view %s maps an HBase table, whose rows the dump leaves there",
                      grid_text(&dump->rows, row, 0));
        report_notice("WARNING", buffer_text(&dump->sql));
    }
    TRY(client_query(dump->conn, "SELECT 1 FROM system.roles WHERE role_name <> current_user", NULL,
                     &dump->rows, err));
    if (dump->rows.row_count > 0)
        report_notice("WARNING", bennu_has_transactions(dump->conn)
                                     ? "the dump leaves roles, owners and grants behind; BACKUP TO "
                                       "'directory' keeps them"
                                     : "the dump leaves roles, owners and grants behind");
    return output_printf(&dump->output, err, "-- The dump is complete.\n");
}

int dump_main(int argc, char **argv)
{
    static const struct option options[] = {{"schema-only", no_argument, NULL, 's'},
                                            {"data-only", no_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct dump dump = {.with_definitions = true, .with_rows = true};
    for (int option; (option = getopt_long(argc, argv, "sa", options, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? usage_print() : usage_fail(NULL);
        *(option == 's' ? &dump.with_rows : &dump.with_definitions) = false;
    }
    if (optind == argc)
        return usage_fail("dump needs the location of a database");
    if (!dump.with_rows && !dump.with_definitions)
        return usage_fail("--schema-only and --data-only exclude each other");

    struct client client = {0};
    struct error err;
    int code = EXIT_CANNOT_OPEN;
    if (client_open(&client, argv[optind], &(bennu_options){.must_exist = 1, .read_only = 1},
                    &err) == STATUS_OK) {
        dump.conn = client.conn;
        code =
            write_dump(&dump, argv + optind + 1, &err) == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (code != EXIT_SUCCESS && !dump.output.unwanted)
        report_error(&err);
    grid_free(&dump.tables);
    grid_free(&dump.rows);
    buffer_free(&dump.sql);
    buffer_free(&dump.text);
    return client_close(&client) == STATUS_OK ? code : EXIT_FAILURE;
}
