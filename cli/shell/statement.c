/* Runs SQL for the shell: results, command tags, the data of COPY, timing, and status variables. */
#include <inttypes.h>

#include "base/clock.h"
#include "cli/shell/shell.h"
#include "cli/sql_text.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/progress.h"

/* A result up to this size is aligned as a whole, and prints nothing if its query fails. */
#define BATCH_SIZE ((size_t)8 << 20)

struct run {
    struct shell *shell;
    struct statement_options options;
    int64_t printing_micros; /* Which \timing leaves out, as psql does. */
    int64_t row_count;

    struct slice copy_line; /* What COPY has not yet taken of the line that was read last. */
    bool copy_ended;
    bool copy_failed; /* Then `copy_error` is the cause of the statement's failure. */
    struct error copy_error;
};

static enum status read_copy_line(struct run *run, struct error *err)
{
    TRY(source_read(run->options.copy_from, ">> ", &run->copy_line, err));
    struct slice line = run->copy_line;
    run->copy_ended = line.size == 0 || slice_equal(line, SLICE("\\.\n")) ||
                      slice_equal(line, SLICE("\\.\r\n")) || slice_equal(line, SLICE("\\."));
    return STATUS_OK;
}

static ptrdiff_t read_copy_data(void *context, char *buffer, size_t size)
{
    struct run *run = context;
    size_t filled = 0;
    while (filled < size && !run->copy_ended) {
        if (run->copy_line.size > 0) {
            size_t part = MIN(size - filled, run->copy_line.size);
            memcpy(buffer + filled, run->copy_line.data, part);
            run->copy_line = slice_skip(run->copy_line, part);
            filled += part;
        } else if (read_copy_line(run, &run->copy_error) != STATUS_OK) {
            run->copy_failed = run->copy_ended = true;
            return -1;
        }
    }
    return (ptrdiff_t)filled;
}

static int write_copy_data(void *context, const char *bytes, size_t size)
{
    struct run *run = context;
    struct output *output = run->options.copy_to;
    run->copy_failed = output_write_data(output, slice_make(bytes, size), &run->copy_error);
    return run->copy_failed || output->unwanted ? -1 : 0;
}

/* Whether `sql` is a COPY with these two words outside parentheses. */
static bool is_copy(struct slice sql, const char *direction, const char *stream)
{
    struct sql_token token = sql_next_token(&sql);
    if (!sql_token_is(token, "copy"))
        return false;
    for (int depth = 0; token.text.size > 0 && !sql_token_is(token, ";");
         token = sql_next_token(&sql)) {
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
        if (depth == 0 && sql_token_is(token, direction))
            return sql_token_is(sql_next_token(&sql), stream);
    }
    return false;
}

/* The data after a failed COPY FROM STDIN must not be taken for SQL. */
static void skip_copy_data(struct run *run)
{
    struct source *source = run->options.copy_from;
    if (source != run->shell->source || source->editor != NULL)
        return;
    while (!run->copy_ended && read_copy_line(run, &run->copy_error) == STATUS_OK) {
    }
}

static enum status print_batches(struct run *run, bennu_stmt *stmt, struct printer *printer,
                                 struct error *err)
{
    struct shell *shell = run->shell;
    for (bool finished = false; !finished && !printer->output->unwanted;) {
        grid_clear(&shell->result);
        TRY(grid_fetch(&shell->result, shell->client.conn, stmt,
                       run->options.keep_only ? SIZE_MAX : BATCH_SIZE, &finished, err));
        shell->result_is_whole = finished && !printer->started;
        run->row_count += (int64_t)shell->result.row_count;
        int64_t start = clock_monotonic();
        if (!run->options.keep_only)
            TRY(printer_add(printer, &shell->result, finished, err));
        run->printing_micros += clock_monotonic() - start;
        if (!finished)
            TRY(interrupt_check(err));
    }
    return STATUS_OK;
}

static enum status print_rows(struct run *run, bennu_stmt *stmt, struct error *err)
{
    struct printer printer = {.options = &run->shell->print, .output = run->options.output};
    grid_free(&run->shell->result);
    run->shell->result_is_whole = false;
    enum status status = print_batches(run, stmt, &printer, err);
    printer_free(&printer);
    int64_t start = clock_monotonic();
    if (output_finish(printer.output, err) != STATUS_OK)
        status = STATUS_ERROR;
    run->printing_micros += clock_monotonic() - start;
    return status;
}

static bool is_write_tag(const char *tag)
{
    static const char *const verbs[] = {"INSERT", "UPSERT", "UPDATE", "DELETE"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (slice_starts_with(slice_of(tag), slice_of(verbs[i])))
            return true;
    }
    return false;
}

static enum status run_prepared(struct run *run, struct slice sql, bennu_stmt *stmt,
                                struct error *err)
{
    struct shell *shell = run->shell;
    bool returns_rows = bennu_returns_rows(stmt);
    run->row_count = 0;
    if (returns_rows) {
        TRY(print_rows(run, stmt, err));
    } else {
        if (bennu_step(stmt) != BENNU_DONE)
            return client_error(shell->client.conn, err);
        run->row_count = bennu_changes(shell->client.conn);
        TRY(output_finish(run->options.copy_to, err));
    }
    const char *tag = bennu_command_tag(stmt);
    if (shell->quiet || tag == NULL || (returns_rows && !is_write_tag(tag)) ||
        (run->options.copy_to == shell_output(shell) && is_copy(sql, "to", "stdout")))
        return STATUS_OK;
    progress_clear();
    return output_printf(shell_output(shell), err, "%s\n", tag);
}

/* Runs the first statement of `*sql`, and takes it off if it succeeds. */
static enum status run_first(struct run *run, struct slice *sql, struct error *err)
{
    bennu_conn *conn = run->shell->client.conn;
    bennu_stmt *stmt;
    size_t used;
    if (bennu_prepare_next(conn, sql->data, sql->size, &stmt, &used) != BENNU_OK)
        return client_error(conn, err);
    if (stmt == NULL) {
        sql->size = 0;
        return STATUS_OK;
    }
    progress_start();
    if (run->options.copy_from->editor != NULL && is_copy(*sql, "from", "stdin")) {
        progress_hide();
        puts("Enter the rows, and then \\. on a line by itself.");
    }
    bennu_set_copy(conn, read_copy_data, write_copy_data, run);
    enum status status = run_prepared(run, *sql, stmt, err);
    bennu_set_copy(conn, NULL, NULL, NULL);
    progress_hide();
    bennu_finalize(stmt);
    if (status == STATUS_OK)
        *sql = slice_skip(*sql, used);
    else if (run->copy_failed)
        *err = run->copy_error;
    return status;
}

static enum status record_outcome(struct run *run, const struct error *failure, struct error *err)
{
    struct shell *shell = run->shell;
    /* The statements of a long script mostly end alike. */
    if (failure == NULL && shell->recorded_rows == run->row_count + 1)
        return STATUS_OK;
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, failure != NULL ? 0 : run->row_count);
    TRY(variables_set(shell, "ROW_COUNT", count, err));
    TRY(variables_set(shell, "ERROR", failure != NULL ? "true" : "false", err));
    if (failure == NULL) {
        TRY(variables_set(shell, "SQLSTATE", SQLSTATE_SUCCESS, err));
        shell->recorded_rows = run->row_count + 1;
        return STATUS_OK;
    }
    TRY(variables_set(shell, "SQLSTATE", failure->sqlstate, err));
    TRY(variables_set(shell, "LAST_ERROR_SQLSTATE", failure->sqlstate, err));
    return variables_set(shell, "LAST_ERROR_MESSAGE", failure->message, err);
}

static enum status print_time(struct shell *shell, int64_t micros, struct error *err)
{
    double millis = (double)micros / MICROS_PER_MILLI;
    int64_t minutes = micros / (60 * MICROS_PER_SECOND);
    if (micros < MICROS_PER_SECOND)
        return output_printf(&shell->console, err, "Time: %.3f ms\n", millis);
    return output_printf(&shell->console, err, "Time: %.3f ms (%02" PRId64 ":%06.3f)\n", millis,
                         minutes, millis / 1000 - 60 * (double)minutes);
}

static enum status run_all(struct run *run, struct slice sql, struct error *err)
{
    enum status status = STATUS_OK;
    while (status == STATUS_OK && sql.size > 0) {
        run->copy_ended = false;
        status = run_first(run, &sql, err);
    }
    /* Nobody is left to read an error that only says so. */
    if (run->shell->console.unwanted) {
        run->shell->quit = true;
        return STATUS_OK;
    }
    if (record_outcome(run, status == STATUS_OK ? NULL : err, err) != STATUS_OK)
        status = STATUS_ERROR;
    if (status != STATUS_OK) {
        shell_report(run->shell, sql, err);
        if (is_copy(sql, "from", "stdin"))
            skip_copy_data(run);
    }
    return status;
}

enum status statement_run(struct shell *shell, struct slice sql,
                          const struct statement_options *options, struct error *err)
{
    struct run run = {.shell = shell, .options = *options};
    struct source standard_input = {.file = stdin};
    if (options->output == NULL)
        run.options.output = shell_output(shell);
    if (options->copy_to == NULL)
        run.options.copy_to = run.options.output;
    if (options->copy_from == NULL)
        run.options.copy_from =
            shell->source == NULL || shell->source->is_argument ? &standard_input : shell->source;
    if (shell->echo == ECHO_QUERIES)
        TRY(output_printf(&shell->console, err, "%.*s\n", SLICE_ARGS(sql)));

    int64_t start = shell->timing ? clock_monotonic() : 0;
    enum status status = run_all(&run, sql, err);
    source_close(&standard_input);
    if (shell->timing)
        TRY(print_time(shell, clock_monotonic() - start - run.printing_micros, err));
    return status;
}
