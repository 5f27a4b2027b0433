/* COPY: finds the table or runs the query, for exec/copy/. */
#include "exec/copy/copy.h"

#include <strings.h>

#include "exec/access/privileges.h"
#include "exec/commands/command.h"
#include "exec/ddl/ddl.h"
#include "exec/session/names.h"
#include "sql/parse/keywords.h"
#include "sql/parse/parser.h"

static void notice(const struct execution *execution, const char *message)
{
    session_notify(session_of(execution), SEVERITY_NOTICE, SQLSTATE_SUCCESS, "%s", message);
}

static enum status copy_in(struct statement *statement, struct copy_request *request,
                           struct error *err)
{
    const struct syntax_copy *copy = statement->syntax->copy;
    struct bind_request bind = statement_bind_request(statement);
    const struct table *table;
    id_list positions = {0};
    TRY(transaction_check_writable(statement->session, "COPY FROM", err));
    TRY(ddl_open_for_writing(statement, &copy->table, option_find(&copy->options, "upsert") != NULL,
                             &table, err));
    TRY(bind_copy_columns(&bind, &copy->columns, &table, &positions, err));
    if (copy->where.expr != NULL)
        TRY(bind_table_expr(&bind, table, BIND_COPY_WHERE, NULL, copy->where.expr, &request->where,
                            err));
    statement->copy.columns = (uint32_t)positions.count;
    return copy_from(&statement->execution, request, table, positions.items,
                     (uint32_t)positions.count, &statement->count, err);
}

static enum status copy_program_out(struct statement *statement, struct program *program,
                                    const struct copy_request *request, struct error *err)
{
    TRY(program_open(program, true, err));
    const struct shape *shape = &program->shape;
    statement->copy.columns = shape->count;
    if (program->write == NULL)
        return copy_to(program->execution, request, program->plan, shape->names, shape->count,
                       &statement->count, err);
    if (!shape->has_rows)
        return error_set(err, SQLSTATE_UNSUPPORTED, "COPY query must have a RETURNING clause");
    struct row_store *rows;
    TRY(row_store_create(program->execution, shape->types, shape->count, &rows, err));
    enum status status = program_run(program, rows, &statement->count, err);
    if (status == STATUS_OK)
        status = copy_rows_to(program->execution, request, rows, shape->types, shape->names,
                              shape->count, &statement->count, err);
    row_store_free(rows);
    return status;
}

static void append_column(struct buffer *sql, const struct table *table, uint32_t position)
{
    const struct column *column = &table->columns[position];
    if (column->family != 0) {
        keyword_append_name(sql, table->families[column->family].name);
        buffer_append_byte(sql, '.');
    }
    keyword_append_name(sql, column->name);
}

static enum status table_as_query(struct statement *statement, const struct syntax_query **query,
                                  struct error *err)
{
    const struct syntax_copy *copy = statement->syntax->copy;
    struct bind_request bind = statement_bind_request(statement);
    const struct table *table;
    id_list positions = {0};
    struct buffer *sql;
    TRY(bind_table(bind.resolver, &copy->table, &table, err));
    TRY(bind_copy_columns(&bind, &copy->columns, &table, &positions, err));
    TRY(command_buffer(statement, &sql, err));
    buffer_append_text(sql, "SELECT ");
    for (size_t i = 0; i < positions.count; i++) {
        buffer_append_text(sql, i > 0 ? ", " : "");
        /* Alone, a family that has the table's name would be taken for the table. */
        keyword_append_name(sql, table->name);
        buffer_append_byte(sql, '.');
        append_column(sql, table, positions.items[i]);
    }
    buffer_append_text(sql, " FROM ");
    names_append(sql, table->schema_name, table->name);
    size_t dynamic = 0;
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].source == COLUMN_DYNAMIC) {
            buffer_append_text(sql, dynamic++ == 0 ? " (" : ", ");
            append_column(sql, table, i);
            buffer_append_text(sql, " text");
        }
    }
    buffer_append_text(sql, dynamic > 0 ? ")" : "");
    TRY(buffer_check(sql, err));
    struct syntax_statement *parsed;
    size_t used;
    TRY(parse_statement(bind.arena, buffer_slice(sql), &parsed, &used, err));
    *query = parsed->query;
    return STATUS_OK;
}

static char quote_of(const syntax_option_list *options)
{
    const struct syntax_option *format = option_find(options, "format"),
                               *quote = option_find(options, "quote");
    if (quote != NULL && quote->value != NULL)
        return quote->value[0];
    return format != NULL && format->value != NULL && strcasecmp(format->value, "csv") == 0 ? '"'
                                                                                            : '\0';
}

enum status command_copy(struct statement *statement, struct error *err)
{
    const struct syntax_copy *copy = statement->syntax->copy;
    const struct session_callbacks *callbacks = &statement->session->callbacks;
    struct copy_request request = {.options = copy->options,
                                   .path = copy->file,
                                   .read = callbacks->copy_read,
                                   .write = callbacks->copy_write,
                                   .context = callbacks->copy_context,
                                   .notice = notice};
    statement->tag_has_count = true;
    statement->copy.to_stdout = !copy->from && copy->file == NULL;
    statement->copy.quote = quote_of(&copy->options);
    if (copy->file != NULL &&
        access_check_superuser(statement->session, "COPY to or from a file", err) != STATUS_OK)
        return error_hint(err, "Anyone can COPY to STDOUT or from STDIN, as psql's \\copy does.");
    if (copy->file == NULL && (copy->from ? request.read == NULL : request.write == NULL)) {
        error_set(err, SQLSTATE_WRONG_STATE, "COPY has no %s to use",
                  copy->from ? "STDIN" : "STDOUT");
        return error_hint(err, "Name a file, or call bennu_set_copy() first.");
    }
    if (copy->from)
        return copy_in(statement, &request, err);
    if (copy->query != NULL)
        return copy_program_out(statement, &statement->program, &request, err);

    struct program program = {&statement->execution};
    TRY(table_as_query(statement, &program.reading, err));
    enum status status = copy_program_out(statement, &program, &request, err);
    program_clear(&program);
    return status;
}
