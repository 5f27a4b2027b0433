#include "cli/tables.h"

#include <ctype.h>

#include "cli/client.h"
#include "cli/sql_text.h"

/* Two patterns for LIKE. Without a schema in the pattern, `schema` matches all. */
struct pattern {
    struct buffer schema;
    struct buffer name;
    bool qualified;
};

static enum status pattern_parse(struct pattern *pattern, const char *text, struct error *err)
{
    *pattern = (struct pattern){0};
    bool quoted = false;
    for (const char *at = text != NULL ? text : "*"; *at != '\0'; at++) {
        if (*at == '"' && !(quoted && at[1] == '"')) {
            quoted = !quoted;
        } else if (!quoted && *at == '.' && !pattern->qualified) {
            *pattern = (struct pattern){.schema = pattern->name, .qualified = true};
        } else if (!quoted && (*at == '*' || *at == '?')) {
            buffer_append_byte(&pattern->name, *at == '*' ? '%' : '_');
        } else {
            at += *at == '"';
            if (*at == '%' || *at == '_' || *at == '\\')
                buffer_append_byte(&pattern->name, '\\');
            buffer_append_byte(&pattern->name, quoted ? *at : tolower((unsigned char)*at));
        }
    }
    if (!pattern->qualified)
        buffer_append_byte(&pattern->schema, '%');
    TRY(buffer_check(&pattern->schema, err));
    return buffer_check(&pattern->name, err);
}

enum status pattern_query(bennu_conn *conn, const char *sql, const char *text, struct grid *grid,
                          struct error *err)
{
    struct pattern pattern;
    enum status status = pattern_parse(&pattern, text, err);
    if (status == STATUS_OK)
        status = client_query(conn, sql,
                              PARAMETERS(buffer_text(&pattern.schema), buffer_text(&pattern.name)),
                              grid, err);
    buffer_free(&pattern.schema);
    buffer_free(&pattern.name);
    return status;
}

enum status tables_find(bennu_conn *conn, const char *pattern, struct grid *tables,
                        struct error *err)
{
    static const char sql[] =
        "SELECT schema_name, table_name, kind, primary_key, options, comment, definition "
        "FROM system.tables WHERE " PATTERN_MATCHES("table_name") " ORDER BY 1, 2";
    return pattern_query(conn, sql, pattern, tables, err);
}

static bool holds_table(const struct grid *tables, const struct grid *other, size_t other_row)
{
    for (size_t row = 0; row < tables->row_count; row++) {
        if (grid_is(tables, row, TABLES_NAME, grid_text(other, other_row, TABLES_NAME)) &&
            grid_is(tables, row, TABLES_SCHEMA, grid_text(other, other_row, TABLES_SCHEMA)))
            return true;
    }
    return false;
}

static enum status add_matches(bennu_conn *conn, const char *pattern, struct grid *tables,
                               struct grid *found, struct error *err)
{
    TRY(tables_find(conn, pattern, found, err));
    if (found->row_count == 0)
        return error_set(err, SQLSTATE_UNDEFINED_TABLE, "no table is named \"%s\"", pattern);
    for (size_t row = 0; tables != found && row < found->row_count; row++) {
        if (holds_table(tables, found, row))
            continue;
        for (size_t column = 0; column < found->columns.count; column++)
            grid_add_cell(tables, grid_cell(found, row, column));
        TRY(grid_end_row(tables, err));
    }
    return STATUS_OK;
}

enum status tables_list(bennu_conn *conn, char *const *patterns, struct grid *tables,
                        struct error *err)
{
    if (patterns[0] == NULL)
        return tables_find(conn, NULL, tables, err);
    struct grid found = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && patterns[i] != NULL; i++)
        status = add_matches(conn, patterns[i], tables, i == 0 ? tables : &found, err);
    grid_free(&found);
    return status;
}

bool tables_is_view(const struct grid *tables, size_t row)
{
    return strstr(grid_text(tables, row, TABLES_KIND), "view") != NULL;
}

void tables_append_name(struct buffer *sql, const struct grid *tables, size_t row)
{
    sql_append_qualified(sql, grid_text(tables, row, TABLES_SCHEMA),
                         grid_text(tables, row, TABLES_NAME));
}

enum status tables_query(bennu_conn *conn, const char *sql, const struct grid *tables, size_t row,
                         struct grid *result, struct error *err)
{
    return client_query(
        conn, sql,
        PARAMETERS(grid_text(tables, row, TABLES_SCHEMA), grid_text(tables, row, TABLES_NAME)),
        result, err);
}
