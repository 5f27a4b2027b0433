/* \d and its relatives, which read the system views. */
#include "cli/print/display.h"
#include "cli/shell/command.h"
#include "cli/tables.h"

#define SCHEMA_AND(name) "SELECT schema_name AS \"Schema\", " name " AS \"Name\""
#define TABLE_DETAILS                                                                 \
    ", row_estimate AS \"Rows\", bytes AS \"Size\", primary_key AS \"Primary key\", " \
    "options AS \"Options\", comment AS \"Description\""
#define FROM_TABLES " FROM system.tables WHERE " PATTERN_MATCHES("table_name")
/* Only there to use the parameter. */
#define ANY_SCHEMA "$1 <> ''"

static const struct listing {
    const char *command;
    const char *plural;
    const char *columns;
    const char *details; /* More columns, for "+". */
    const char *source;
} listings[] = {
    {"d", "relations", SCHEMA_AND("table_name") ", kind AS \"Type\"", TABLE_DETAILS, FROM_TABLES},
    {"dt", "tables", SCHEMA_AND("table_name") ", kind AS \"Type\"", TABLE_DETAILS,
     FROM_TABLES " AND kind NOT LIKE '%view'"},
    {"dv", "views", SCHEMA_AND("table_name") ", kind AS \"Type\"", ", comment AS \"Description\"",
     FROM_TABLES " AND kind LIKE '%view'"},
    {"di", "indexes", SCHEMA_AND("index_name") ", table_name AS \"Table\", state AS \"State\"",
     ", bytes AS \"Size\", scans AS \"Scans\", definition AS \"Definition\"",
     " FROM system.indexes WHERE " PATTERN_MATCHES("index_name")},
    {"ds", "sequences", SCHEMA_AND("sequence_name"), ", definition AS \"Definition\"",
     " FROM system.sequences WHERE " PATTERN_MATCHES("sequence_name")},
    {"dn", "schemas", "SELECT schema_name AS \"Name\"", "",
     " FROM system.schemas WHERE " ANY_SCHEMA " AND schema_name LIKE $2"},
    {"df", "functions",
     "SELECT name AS \"Name\", arguments AS \"Argument data types\", "
     "result AS \"Result data type\", kind AS \"Type\"",
     ", summary AS \"Description\"",
     " FROM system.functions WHERE " ANY_SCHEMA " AND name LIKE $2"},
};

struct description {
    struct command *command;
    struct grid tables;
    struct grid rows;
    struct grid shown;
    struct buffer text;
};

static void description_free(struct description *description)
{
    grid_free(&description->tables);
    grid_free(&description->rows);
    grid_free(&description->shown);
    buffer_free(&description->text);
}

static bool is_blank_column(const struct grid *grid, size_t column)
{
    for (size_t row = 0; row < grid->row_count; row++) {
        if (grid_cell(grid, row, column).size > 0)
            return false;
    }
    return true;
}

/* Prints `rows`, with sizes in units and without a "Family" column that says nothing. */
static enum status print_rows(struct description *description, const char *title,
                              const char *footer, struct error *err)
{
    const struct grid *rows = &description->rows;
    struct grid *shown = &description->shown;
    size_t count = rows->columns.count;
    if (strcmp(rows->columns.items[count - 1].name, "Family") == 0 &&
        is_blank_column(rows, count - 1))
        count--;
    grid_free(shown);
    for (size_t column = 0; column < count; column++) {
        struct grid_column heading = rows->columns.items[column];
        bool is_size = strcmp(heading.name, "Size") == 0;
        TRY(grid_add_column(shown, heading.name, is_size ? BENNU_TEXT : heading.type, err));
    }
    for (size_t row = 0; row < rows->row_count; row++) {
        for (size_t column = 0; column < count; column++) {
            struct slice cell = grid_cell(rows, row, column);
            if (cell.data != NULL && strcmp(rows->columns.items[column].name, "Size") == 0)
                grid_add_size(shown, grid_number(rows, row, column));
            else
                grid_add_cell(shown, cell);
        }
        TRY(grid_end_row(shown, err));
    }
    return shell_print(description->command->shell, shown, title, footer, err);
}

static enum status list(struct description *description, const char *name, bool verbose,
                        struct error *err)
{
    struct command *command = description->command;
    const struct listing *listing = listings;
    while (strcmp(listing->command, name) != 0)
        listing++;
    const char *sql = arena_printf(&command->arena, "%s%s%s ORDER BY 1%s", listing->columns,
                                   verbose ? listing->details : "", listing->source,
                                   strchr(listing->columns, ',') != NULL ? ", 2" : "");
    const char *title = arena_printf(&command->arena, "List of %s", listing->plural);
    TRY_ALLOC(sql, err);
    TRY_ALLOC(title, err);
    const char *pattern = command_argument(command, 0);
    TRY(pattern_query(command->shell->client.conn, sql, pattern, &description->rows, err));
    if (description->rows.row_count > 0)
        return print_rows(description, title, NULL, err);
    if (strcmp(command->name, "d") == 0 && pattern != NULL)
        return error_set(err, SQLSTATE_UNDEFINED_TABLE, "did not find any relation named \"%s\"",
                         pattern);
    if (!command->shell->quiet)
        fprintf(stderr, "Did not find any %s.\n", listing->plural);
    return STATUS_OK;
}

enum status command_list(struct command *command, struct error *err)
{
    struct description description = {.command = command};
    enum status status = list(&description, command->name, command->verbose, err);
    description_free(&description);
    return status;
}

static void add_footer_line(struct buffer *footer, const char *label, const char *text)
{
    if (*text != '\0')
        buffer_printf(footer, "%s%s%s", footer->size > 0 ? "\n" : "", label, text);
}

/* Adds a heading and one line for each row that `sql` gives. */
static enum status add_footer_list(struct description *description, size_t table,
                                   const char *heading, const char *sql, struct error *err)
{
    struct grid *rows = &description->rows;
    TRY(tables_query(description->command->shell->client.conn, sql, &description->tables, table,
                     rows, err));
    for (size_t row = 0; row < rows->row_count; row++) {
        add_footer_line(&description->text, "", row == 0 ? heading : "");
        add_footer_line(&description->text, "    ", grid_text(rows, row, 0));
    }
    return STATUS_OK;
}

static enum status make_footer(struct description *description, size_t table, struct error *err)
{
    const struct grid *tables = &description->tables;
    struct buffer *footer = &description->text;
    buffer_clear(footer);
    add_footer_line(footer, "Primary key: ", grid_text(tables, table, TABLES_KEY));
    add_footer_line(footer, "Options: ", grid_text(tables, table, TABLES_OPTIONS));
    TRY(add_footer_list(
        description, table, "Indexes:",
        "SELECT definition || CASE state WHEN 'active' THEN '' ELSE ' (' || state || ')' END "
        "FROM system.indexes WHERE " OF_TABLE " ORDER BY index_name",
        err));
    TRY(add_footer_list(
        description, table, "Constraints:",
        "SELECT '\"' || constraint_name || '\" ' || definition FROM system.constraints "
        "WHERE " OF_TABLE " AND definition NOT LIKE 'PRIMARY KEY%' ORDER BY 1",
        err));
    if (!description->command->verbose)
        return buffer_check(footer, err);
    add_footer_line(footer, "Description: ", grid_text(tables, table, TABLES_COMMENT));
    if (tables_is_view(tables, table))
        add_footer_line(footer, "View definition:\n", grid_text(tables, table, TABLES_DEFINITION));
    TRY(tables_query(
        description->command->shell->client.conn,
        "SELECT row_estimate, bytes FROM system.tables WHERE kind NOT LIKE '%view' AND " OF_TABLE,
        tables, table, &description->rows, err));
    if (description->rows.row_count > 0) {
        add_footer_line(footer, "Size: about ", grid_text(&description->rows, 0, 0));
        buffer_append_text(footer, " rows in ");
        display_append_size(footer, grid_number(&description->rows, 0, 1));
    }
    TRY(add_footer_list(
        description, table, "Advice:",
        "SELECT message FROM system.advice WHERE table_name IN ($2, $1 || '.' || $2)", err));
    return buffer_check(footer, err);
}

static enum status describe_table(struct description *description, size_t table, struct error *err)
{
    struct command *command = description->command;
    const struct grid *tables = &description->tables;
    const char *title = arena_printf(
        &command->arena, "%s \"%s.%s\"", tables_is_view(tables, table) ? "View" : "Table",
        grid_text(tables, table, TABLES_SCHEMA), grid_text(tables, table, TABLES_NAME));
    const char *sql = arena_printf(
        &command->arena,
        "SELECT column_name AS \"Column\", type AS \"Type\", "
        "CASE WHEN not_null THEN 'not null' END AS \"Nullable\", default_value AS \"Default\", %s"
        "family AS \"Family\" FROM system.columns WHERE " OF_TABLE " ORDER BY \"position\"",
        command->verbose ? "comment AS \"Description\", " : "");
    TRY_ALLOC(title, err);
    TRY_ALLOC(sql, err);
    TRY(make_footer(description, table, err));
    TRY(tables_query(command->shell->client.conn, sql, tables, table, &description->rows, err));
    return print_rows(description, title, buffer_text(&description->text), err);
}

static enum status describe(struct description *description, struct error *err)
{
    struct command *command = description->command;
    const char *pattern = command_argument(command, 0);
    if (pattern == NULL)
        return list(description, "d", command->verbose, err);
    TRY(tables_find(command->shell->client.conn, pattern, &description->tables, err));
    if (description->tables.row_count == 0)
        return list(description, "di", true, err);
    for (size_t table = 0; table < description->tables.row_count; table++)
        TRY(describe_table(description, table, err));
    return STATUS_OK;
}

enum status command_describe(struct command *command, struct error *err)
{
    struct description description = {.command = command};
    enum status status = describe(&description, err);
    description_free(&description);
    return status;
}
