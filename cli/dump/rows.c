/*
 * A table's rows, as COPY data. Dynamic columns follow as UPSERTs by key. Where a key cannot name
 * a row, because it is hidden or generated, the rows are written whole instead.
 */
#include "cli/dump/dump.h"
#include "cli/print/report.h"
#include "cli/sql_text.h"
#include "cli/tables.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/progress.h"

/* The name that cells() gives to the family of columns that name none. */
#define DEFAULT_FAMILY "0"
#define CELLS_PER_STATEMENT 1000
#define WRITE_SIZE ((size_t)64 << 10)

enum { COLUMN_NAME, COLUMN_FAMILY, COLUMN_GENERATED };
enum { CELL_FAMILY, CELL_QUALIFIER, CELL_WRITTEN_AT, CELL_VALUE, CELL_PARTS };

struct table_dump {
    struct dump *dump;
    const char *options;
    struct buffer name;
    struct grid columns;
    struct buffer column_list; /* Those that can be written. */
    struct buffer key_list;
    size_t key_count;
    bool key_is_writable;
    bool has_identity;
    struct buffer cells; /* "FROM cells(...) WHERE ...", for the dynamic ones. */
    bennu_stmt *stmt;
    /* The statement that is being built. */
    struct buffer names;
    struct buffer values;
    struct buffer key;
    struct buffer last_key;
    struct buffer last_cell;
    size_t cell_count;
    struct error copy_error;
};

static void append_column(struct buffer *out, const char *family, const char *name)
{
    sql_append_qualified(out, strcmp(family, DEFAULT_FAMILY) == 0 ? "" : family, name);
}

static void separate(struct buffer *list)
{
    buffer_append_text(list, list->size > 0 ? ", " : "");
}

static void append_value(struct buffer *out, bennu_stmt *stmt, int column)
{
    const char *text = bennu_column_text(stmt, column, NULL);
    if (text != NULL)
        sql_append_string(out, text);
    else
        buffer_append_text(out, "NULL");
}

static enum status prepare(struct table_dump *table, struct error *err)
{
    struct dump *dump = table->dump;
    if (table->stmt != NULL)
        bennu_finalize(table->stmt);
    table->stmt = NULL;
    const char *sql = buffer_text(&dump->sql);
    TRY(buffer_check(&dump->sql, err));
    buffer_clear(&dump->sql);
    return client_prepare(dump->conn, sql, NULL, &table->stmt, err);
}

static enum status step(struct table_dump *table, bool *found, struct error *err)
{
    TRY(interrupt_check(err));
    if (table->dump->text.size >= WRITE_SIZE)
        TRY(dump_flush(table->dump, err));
    int result = bennu_step(table->stmt);
    *found = result == BENNU_ROW;
    return *found || result == BENNU_DONE ? STATUS_OK : client_error(table->dump->conn, err);
}

/* cells() starts with the key's columns. */
static enum status read_key(struct table_dump *table, struct error *err)
{
    const struct grid *columns = &table->columns;
    buffer_append_text(&table->cells, " FROM cells(");
    sql_append_string(&table->cells, buffer_text(&table->name));
    buffer_append_text(&table->cells, ") AS c (");
    buffer_printf(&table->dump->sql, "SELECT *%.*s",
                  (int)table->cells.size - (int)strlen(" AS c ("), buffer_text(&table->cells));
    TRY(prepare(table, err));
    table->key_count = (size_t)bennu_column_count(table->stmt) - CELL_PARTS;
    table->key_is_writable = table->key_count > 0;
    for (size_t i = 0; i < table->key_count; i++) {
        const char *name = bennu_column_name(table->stmt, (int)i);
        separate(&table->key_list);
        sql_append_name(&table->key_list, name);
        buffer_printf(&table->cells, "k%zu, ", i);
        for (size_t row = 0; row < columns->row_count; row++)
            table->key_is_writable &= !grid_is(columns, row, COLUMN_NAME, name) ||
                                      !grid_is(columns, row, COLUMN_GENERATED, "stored");
    }
    buffer_append_text(&table->cells, "f, q, w, v) WHERE true");
    return STATUS_OK;
}

static enum status read_columns(struct table_dump *table, size_t index, struct error *err)
{
    struct dump *dump = table->dump;
    const struct grid *columns = &table->columns;
    TRY(tables_query(dump->conn,
                     "SELECT column_name, coalesce(family, '" DEFAULT_FAMILY "'), generated "
                     "FROM system.columns WHERE " OF_TABLE " ORDER BY 2, \"position\"",
                     &dump->tables, index, &table->columns, err));
    TRY(read_key(table, err));
    for (size_t row = 0; row < columns->row_count; row++) {
        const char *family = grid_text(columns, row, COLUMN_FAMILY);
        if (!grid_is(columns, row, COLUMN_GENERATED, "stored")) {
            separate(&table->column_list);
            append_column(&table->column_list, family, grid_text(columns, row, COLUMN_NAME));
        }
        table->has_identity |= grid_is(columns, row, COLUMN_GENERATED, "identity always");
        bool starts_family = row == 0 || !grid_is(columns, row - 1, COLUMN_FAMILY, family);
        if (starts_family) {
            buffer_append_text(&table->cells, " AND (f <> ");
            sql_append_string(&table->cells, family);
        }
        buffer_append_text(&table->cells, starts_family ? " OR q NOT IN (" : ", ");
        sql_append_string(&table->cells, grid_text(columns, row, COLUMN_NAME));
        if (row + 1 == columns->row_count || !grid_is(columns, row + 1, COLUMN_FAMILY, family))
            buffer_append_text(&table->cells, "))");
    }
    TRY(buffer_check(&table->column_list, err));
    TRY(buffer_check(&table->key_list, err));
    return buffer_check(&table->cells, err);
}

static int write_copy_data(void *context, const char *bytes, size_t size)
{
    struct table_dump *table = context;
    buffer_append(&table->dump->text, slice_make(bytes, size));
    return dump_flush(table->dump, &table->copy_error) == STATUS_OK ? 0 : -1;
}

static enum status write_copy(struct table_dump *table, struct error *err)
{
    struct dump *dump = table->dump;
    buffer_printf(&dump->sql, table->column_list.size > 0 ? "COPY %s (%s)" : "COPY %s%s",
                  buffer_text(&table->name), buffer_text(&table->column_list));
    buffer_printf(&dump->text, "%s FROM STDIN;\n", buffer_text(&dump->sql));
    buffer_append_text(&dump->sql, " TO STDOUT");
    bennu_set_copy(dump->conn, NULL, write_copy_data, table);
    enum status status = client_exec_buffer(dump->conn, &dump->sql, err);
    bennu_set_copy(dump->conn, NULL, NULL, NULL);
    if (table->copy_error.sqlstate[0] != '\0')
        *err = table->copy_error;
    buffer_append_text(&dump->text, "\\.\n");
    return status;
}

static void add_cell(struct table_dump *table, const char *family, const char *qualifier,
                     int value_column)
{
    separate(&table->names);
    append_column(&table->names, family, qualifier);
    buffer_append_text(&table->names, " text");
    separate(&table->values);
    append_value(&table->values, table->stmt, value_column);
    table->cell_count++;
}

static void end_statement(struct table_dump *table, const struct buffer *columns,
                          struct buffer *values)
{
    struct buffer *text = &table->dump->text;
    const char *gap = columns->size > 0 && table->cell_count > 0 ? ", " : "";
    buffer_printf(text, "UPSERT INTO %s (%.*s%s%s)%s VALUES (%s%s%s);\n", buffer_text(&table->name),
                  SLICE_ARGS(buffer_slice(columns)), gap, buffer_text(&table->names),
                  table->has_identity ? " OVERRIDING SYSTEM VALUE" : "", buffer_text(values), gap,
                  buffer_text(&table->values));
    text->failed |= table->names.failed || table->values.failed || values->failed;
    buffer_clear(&table->names);
    buffer_clear(&table->values);
    table->cell_count = 0;
}

static void read_values(struct table_dump *table, size_t count)
{
    buffer_clear(&table->key);
    for (size_t i = 0; i < count; i++) {
        separate(&table->key);
        append_value(&table->key, table->stmt, (int)i);
    }
}

/* Versions come newest first, and only that one counts. */
static void take_cell(struct table_dump *table)
{
    int first = (int)table->key_count;
    read_values(table, table->key_count);
    bool is_new_row = !slice_equal(buffer_slice(&table->key), buffer_slice(&table->last_key));
    if (table->cell_count > 0 && (is_new_row || table->cell_count == CELLS_PER_STATEMENT))
        end_statement(table, &table->key_list, &table->last_key);
    buffer_clear(&table->last_key);
    buffer_append(&table->last_key, buffer_slice(&table->key));
    table->last_key.failed |= table->key.failed;

    const char *family = bennu_column_text(table->stmt, first + CELL_FAMILY, NULL);
    const char *qualifier = bennu_column_text(table->stmt, first + CELL_QUALIFIER, NULL);
    if (family == NULL || qualifier == NULL)
        return;
    append_column(&table->key, family, qualifier);
    if (!slice_equal(buffer_slice(&table->key), buffer_slice(&table->last_cell)) &&
        !bennu_column_is_null(table->stmt, first + CELL_VALUE))
        add_cell(table, family, qualifier, first + CELL_VALUE);
    buffer_clear(&table->last_cell);
    buffer_append(&table->last_cell, buffer_slice(&table->key));
}

static void set_immutable(struct table_dump *table, const char *value)
{
    if (strstr(table->options, "IMMUTABLE_ROWS=true") != NULL)
        buffer_printf(&table->dump->text, "ALTER TABLE %s SET IMMUTABLE_ROWS=%s;\n",
                      buffer_text(&table->name), value);
}

static enum status write_cells(struct table_dump *table, struct error *err)
{
    struct dump *dump = table->dump;
    buffer_printf(&dump->sql, "SELECT *%s ORDER BY ", buffer_text(&table->cells));
    for (size_t i = 0; i < table->key_count; i++)
        buffer_printf(&dump->sql, "k%zu, ", i);
    buffer_append_text(&dump->sql, "f, q, w DESC");
    TRY(prepare(table, err));
    bool found;
    TRY(step(table, &found, err));
    if (!found)
        return STATUS_OK;
    set_immutable(table, "false");
    while (found) {
        take_cell(table);
        TRY(step(table, &found, err));
    }
    if (table->cell_count > 0)
        end_statement(table, &table->key_list, &table->last_key);
    set_immutable(table, "true");
    return STATUS_OK;
}

/* `dump->rows` has the families and names of the dynamic columns. */
static enum status write_whole_rows(struct table_dump *table, struct error *err)
{
    struct dump *dump = table->dump;
    const struct grid *dynamic = &dump->rows;
    for (size_t i = 0; i < dynamic->row_count; i++) {
        separate(&table->names);
        append_column(&table->names, grid_text(dynamic, i, 0), grid_text(dynamic, i, 1));
    }
    /* The alias keeps a family that has the table's name from being taken for the table. */
    buffer_printf(&dump->sql, "SELECT %s, %s FROM %s AS \"" DEFAULT_FAMILY "\" (",
                  buffer_text(&table->column_list), buffer_text(&table->names),
                  buffer_text(&table->name));
    buffer_clear(&table->names);
    for (size_t i = 0; i < dynamic->row_count; i++) {
        append_column(&dump->sql, grid_text(dynamic, i, 0), grid_text(dynamic, i, 1));
        buffer_append_text(&dump->sql, i + 1 < dynamic->row_count ? " text, " : " text)");
    }
    TRY(prepare(table, err));
    size_t declared = (size_t)bennu_column_count(table->stmt) - dynamic->row_count;
    for (bool found;;) {
        TRY(step(table, &found, err));
        if (!found)
            return STATUS_OK;
        read_values(table, declared);
        for (size_t i = 0; i < dynamic->row_count; i++) {
            if (!bennu_column_is_null(table->stmt, (int)(declared + i)))
                add_cell(table, grid_text(dynamic, i, 0), grid_text(dynamic, i, 1),
                         (int)(declared + i));
        }
        end_statement(table, &table->column_list, &table->key);
    }
}

static void warn_of_losses(struct table_dump *table)
{
    const char *ttl = strstr(table->options, "TTL=");
    bool has_ages = ttl != NULL && ttl[strlen("TTL=")] != '\'';
    bool has_versions = strstr(table->options, "VERSIONS=") != NULL;
    if (!has_ages && !has_versions)
        return;
    char message[512];
    const char *losses = !has_ages      ? "older versions"
                         : has_versions ? "older versions, and the rows' ages for TTL,"
                                        : "the rows' ages for TTL";
    bool has_backup = bennu_has_transactions(table->dump->conn);
    snprintf(message, sizeof message, "the dump of %s leaves %s behind; %s keeps them",
             buffer_text(&table->name), losses,
             has_backup ? "BACKUP TO 'directory'" : "an HBase snapshot");
    report_notice("WARNING", message);
    buffer_printf(&table->dump->text, "-- This leaves %s behind; %s keeps them.\n", losses,
                  has_backup ? "BACKUP" : "an HBase snapshot");
}

static enum status write_table(struct table_dump *table, size_t index, struct error *err)
{
    struct dump *dump = table->dump;
    tables_append_name(&table->name, &dump->tables, index);
    TRY(buffer_check(&table->name, err));
    buffer_clear(&dump->sql);
    TRY(read_columns(table, index, err));
    warn_of_losses(table);
    grid_free(&dump->rows);
    if (!table->key_is_writable) {
        buffer_printf(&dump->sql, "SELECT DISTINCT f, q%s ORDER BY 1, 2",
                      buffer_text(&table->cells));
        TRY(client_query(dump->conn, buffer_text(&dump->sql), NULL, &dump->rows, err));
        buffer_clear(&dump->sql);
    }
    TRY(dump->rows.row_count > 0 ? write_whole_rows(table, err) : write_copy(table, err));
    if (table->key_is_writable)
        TRY(write_cells(table, err));
    buffer_append_byte(&dump->text, '\n');
    return dump_flush(dump, err);
}

enum status dump_rows(struct dump *dump, size_t index, struct error *err)
{
    struct table_dump table = {.dump = dump,
                               .options = grid_text(&dump->tables, index, TABLES_OPTIONS)};
    progress_start();
    enum status status = write_table(&table, index, err);
    progress_hide();
    if (table.stmt != NULL)
        bennu_finalize(table.stmt);
    grid_free(&table.columns);
    struct buffer *buffers[] = {&table.name,  &table.column_list, &table.key_list,
                                &table.cells, &table.names,       &table.values,
                                &table.key,   &table.last_key,    &table.last_cell};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    return status;
}
