/* Feeds a file's rows to COPY: all at once or, with --rejects, in runs that are halved until they
 * pass. */
#include <errno.h>

#include "cli/import/pass.h"
#include "cli/print/report.h"
#include "cli/sql_text.h"

#define REJECTS_SHOWN 100

struct load {
    struct import *import;
    struct import_file *file;
    struct pass pass;
    struct buffer statement;
    struct slice unread;
    bool streams; /* COPY's reads drive the pass. */
    bool pass_failed;
    struct error pass_error;
};

static ptrdiff_t read_rows(void *context, char *buffer, size_t size)
{
    struct load *load = context;
    while (load->unread.size == 0 && load->streams) {
        struct chunk *chunk;
        load->pass_failed = pass_next(&load->pass, &chunk, &load->pass_error) != STATUS_OK;
        if (load->pass_failed)
            return -1;
        if (chunk == NULL)
            return 0;
        load->unread = buffer_slice(&chunk->copy_text);
    }
    size = MIN(size, load->unread.size);
    slice_write(buffer, slice_make(load->unread.data, size));
    load->unread = slice_skip(load->unread, size);
    return (ptrdiff_t)size;
}

static enum status run_copy(struct load *load, struct error *err)
{
    struct import *import = load->import;
    TRY(client_exec(import->conn, buffer_text(&load->statement), err));
    import->loaded += (size_t)bennu_changes(import->conn);
    return STATUS_OK;
}

static enum status reject(struct load *load, const struct chunk_row *row, struct error *err)
{
    struct import *import = load->import;
    if (import->rejected++ < REJECTS_SHOWN && !import->options->quiet) {
        char message[sizeof err->context + sizeof err->message + sizeof err->detail + 4];
        snprintf(message, sizeof message, "%s: %s%s%s", err->context, err->message,
                 *err->detail != '\0' ? ": " : "", err->detail);
        report_notice("WARNING", message);
    }
    if (load->file->header.size > 0 && !slice_equal(load->file->header, import->rejects_header)) {
        import->rejects_header = load->file->header;
        fwrite(load->file->header.data, 1, load->file->header.size, import->rejects);
    }
    fwrite(row->raw.data, 1, row->raw.size, import->rejects);
    if (row->raw.data[row->raw.size - 1] != '\n' && row->raw.data[row->raw.size - 1] != '\r')
        putc('\n', import->rejects);
    if (ferror(import->rejects))
        return error_system(err, errno, "could not write \"%s\"", import->options->rejects);
    return STATUS_OK;
}

/* Data exceptions, violated constraints and limits are a row's fault. */
static bool is_fault_of_row(const struct error *err)
{
    return strncmp(err->sqlstate, "22", 2) == 0 || strncmp(err->sqlstate, "23", 2) == 0 ||
           error_is(err, SQLSTATE_LIMIT_EXCEEDED);
}

static enum status control_run(const struct load *load, const char *sql, struct error *err)
{
    return load->import->is_atomic ? client_exec(load->import->conn, sql, err) : STATUS_OK;
}

/* Without transactions a failed run may leave rows, which only an upsert can safely send again. */
static enum status load_run(struct load *load, const struct chunk *chunk, size_t first,
                            size_t count, struct error *err)
{
    if (count == 0)
        return STATUS_OK;
    if (count == 1 || load->import->is_atomic || load->import->options->upsert) {
        load->unread = chunk_copy_text(chunk, first, count);
        TRY(control_run(load, "SAVEPOINT bennu_rows", err));
        if (run_copy(load, err) == STATUS_OK)
            return control_run(load, "RELEASE bennu_rows", err);
        if (!is_fault_of_row(err))
            return STATUS_ERROR;
        TRY(control_run(load, "ROLLBACK TO bennu_rows; RELEASE bennu_rows", err));
    }
    if (count == 1) {
        blame_line(load->file, chunk->rows.items[first].line, err);
        return reject(load, &chunk->rows.items[first], err);
    }
    TRY(load_run(load, chunk, first, count / 2, err));
    return load_run(load, chunk, first + count / 2, count - count / 2, err);
}

static enum status load_chunk(struct load *load, const struct chunk *chunk, struct error *err)
{
    size_t first = 0;
    for (size_t i = 0; i < chunk->rows.count; i++) {
        const struct chunk_row *row = &chunk->rows.items[i];
        if (row->fault == NULL)
            continue;
        TRY(load_run(load, chunk, first, i - first, err));
        import_fault(load->file, row->line, row->fault, err);
        TRY(reject(load, row, err));
        first = i + 1;
    }
    return load_run(load, chunk, first, chunk->rows.count - first, err);
}

static enum status make_statement(struct load *load, struct error *err)
{
    struct import *import = load->import;
    struct buffer *sql = &load->statement;
    buffer_printf(sql, "COPY %s (", buffer_text(&import->table));
    const char *separator = "";
    for (size_t i = 0; i < load->file->columns.count; i++) {
        size_t target = load->file->columns.items[i].target;
        if (target != NO_TARGET) {
            buffer_append_text(sql, separator);
            sql_append_name(sql, import->targets.items[target].name);
            separator = ", ";
        }
    }
    buffer_append_text(sql, import->options->upsert ? ") FROM STDIN (UPSERT)" : ") FROM STDIN");
    return buffer_check(sql, err);
}

static enum status load_rows(struct load *load, struct error *err)
{
    TRY(pass_open(&load->pass, load->import, load->file, err));
    TRY(make_statement(load, err));
    if (load->streams)
        return run_copy(load, err);
    for (;;) {
        struct chunk *chunk;
        TRY(pass_next(&load->pass, &chunk, err));
        if (chunk == NULL)
            return STATUS_OK;
        TRY(load_chunk(load, chunk, err));
    }
}

enum status load_file(struct import *import, struct import_file *file, struct error *err)
{
    if (file->columns.count == 0)
        return STATUS_OK;
    struct load load = {.import = import, .file = file, .streams = import->rejects == NULL};
    bennu_set_copy(import->conn, read_rows, NULL, &load);
    enum status status = load_rows(&load, err);
    bennu_set_copy(import->conn, NULL, NULL, NULL);
    pass_close(&load.pass);
    buffer_free(&load.statement);
    if (status == STATUS_OK)
        return STATUS_OK;
    if (load.pass_failed)
        *err = load.pass_error;
    else if (load.streams && is_fault_of_row(err))
        blame_rows(import, file, err);
    return STATUS_ERROR;
}
