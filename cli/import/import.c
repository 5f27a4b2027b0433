#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/icu.h"
#include "cli/import/pass.h"
#include "cli/print/grid.h"
#include "cli/print/report.h"
#include "cli/terminal/progress.h"

void import_notice(const struct import *import, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!import->options->quiet)
        report_notice("NOTICE", message);
}

enum status import_add_column(struct import *import, struct import_file *file, struct slice name,
                              struct error *err)
{
    struct source_column column = {.name.size = name.size};
    TRY_ALLOC(column.name.data = arena_text(&import->arena, name), err);
    TRY_PUSH(&import->arena, &file->columns, err, column);
    return STATUS_OK;
}

/* Runs a step of the import's transaction, in the form for inside another or for on its own. */
static enum status control(const struct import *import, const char *nested, const char *alone,
                           struct error *err)
{
    if (!import->is_atomic && !import->is_nested)
        return STATUS_OK;
    return client_exec(import->conn, import->is_nested ? nested : alone, err);
}

enum status import_restart(struct import *import, struct error *err)
{
    return control(import, "ROLLBACK TO bennu_import", "ROLLBACK; BEGIN", err);
}

/* Without a transaction, only a table that the import made can be taken back. */
static void undo(struct import *import)
{
    struct error later;
    if (control(import, "ROLLBACK TO bennu_import; RELEASE bennu_import", "ROLLBACK", &later) !=
            STATUS_OK ||
        import->is_atomic)
        return;
    const char *drop = arena_printf(&import->arena, "DROP TABLE %s", buffer_text(&import->table));
    if (import->made_table && drop != NULL && client_exec(import->conn, drop, &later) == STATUS_OK)
        report_notice("NOTICE", "the new table was dropped again, with any rows that it had");
    else if (import->made_table || import->loaded > 0)
        report_notice("WARNING",
                      "HBase cannot roll back: what was imported before the error stays");
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat status;
    struct stat other;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           stat(strcmp(other_path, "-") == 0 ? "/dev/stdin" : other_path, &other) == 0 &&
           status.st_dev == other.st_dev && status.st_ino == other.st_ino;
}

static enum status open_files(struct import *import, struct error *err)
{
    const struct import_options *options = import->options;
    TRY_NEW(import->files, &import->arena, options->path_count, err);
    for (size_t i = 0; i < options->path_count; i++) {
        if (options->rejects != NULL && is_same_file(options->rejects, options->paths[i]))
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "--rejects would overwrite the input \"%s\"", options->paths[i]);
        TRY(input_init(&import->files[import->file_count++].input, options->paths[i],
                       options->encoding, err));
    }
    if (options->rejects != NULL && (import->rejects = fopen(options->rejects, "we")) == NULL)
        return error_system(err, errno, "could not open \"%s\" for writing", options->rejects);
    return STATUS_OK;
}

static enum status count_rows(struct import *import, size_t *count, struct error *err)
{
    const char *sql =
        arena_printf(&import->arena, "SELECT count(*) FROM %s", buffer_text(&import->table));
    TRY_ALLOC(sql, err);
    struct grid result = {0};
    enum status status = client_query(import->conn, sql, NULL, &result, err);
    *count = status == STATUS_OK ? (size_t)grid_number(&result, 0, 0) : 0;
    grid_free(&result);
    return status;
}

static enum status prepare(struct import *import, struct error *err)
{
    TRY(icu_load(err));
    TRY(pool_create(pool_default_threads(), &import->pool, err));
    TRY(table_find(import, err));
    TRY(open_files(import, err));
    for (size_t i = 0; i < import->file_count; i++) {
        TRY(layout_find(import, &import->files[i], err));
        TRY(pass_survey(import, &import->files[i], err));
        TRY(table_match(import, &import->files[i], err));
    }
    TRY(table_take_types(import, err));
    TRY(inference_run(import, err));
    if (import->creates_table)
        TRY(table_create(import, err));
    import->made_table = import->creates_table;
    for (size_t i = 0; i < import->file_count; i++)
        TRY(inference_check(import, &import->files[i], err));
    return STATUS_OK;
}

static enum status load(struct import *import, struct error *err)
{
    size_t before = 0;
    size_t after = 0;
    if (import->options->upsert)
        TRY(count_rows(import, &before, err));
    for (size_t i = 0; i < import->file_count; i++)
        TRY(load_file(import, &import->files[i], err));
    if (import->options->upsert) {
        TRY(count_rows(import, &after, err));
        import->replaced = MIN(before + import->loaded - after, import->loaded);
    }
    if (import->rejects != NULL && fflush(import->rejects) != 0)
        return error_system(err, errno, "could not write \"%s\"", import->options->rejects);
    return control(import, "RELEASE bennu_import", "COMMIT", err);
}

static enum status summarize(struct import *import, struct output *output, struct error *err)
{
    if (import->creates_table)
        TRY(output_printf(output, err, "%s\n", import->definition));
    TRY(output_printf(output, err, "Imported %zu row%s into %s", import->loaded,
                      import->loaded == 1 ? "" : "s", import->bare_table));
    if (import->options->upsert)
        TRY(output_printf(output, err, ", %zu replaced", import->replaced));
    if (import->rejects != NULL)
        TRY(output_printf(output, err, "; %zu rejected, in \"%s\"", import->rejected,
                          import->options->rejects));
    return output_printf(output, err, ".\n");
}

static void import_free(struct import *import)
{
    for (size_t i = 0; i < import->file_count; i++)
        input_free(&import->files[i].input);
    if (import->rejects != NULL)
        fclose(import->rejects);
    if (import->pool != NULL)
        pool_free(import->pool);
    buffer_free(&import->table);
    arena_free(&import->arena);
}

enum status import_run(bennu_conn *conn, const struct import_options *options,
                       struct output *output, struct error *err)
{
    struct import import = {.conn = conn,
                            .options = options,
                            .is_atomic = bennu_has_transactions(conn),
                            .is_nested = bennu_transaction_state(conn) != BENNU_IDLE};
    TRY(control(&import, "SAVEPOINT bennu_import", "BEGIN", err));
    /* The passes know how far the work is, and COPY, which reads from them, does not. */
    bennu_set_progress(conn, NULL, NULL);
    enum status status = prepare(&import, err) == STATUS_OK ? load(&import, err) : STATUS_ERROR;
    bennu_set_progress(conn, progress_update, NULL);
    progress_hide();
    if (status != STATUS_OK)
        undo(&import);
    else if (!options->quiet)
        status = summarize(&import, output, err);
    import_free(&import);
    return status;
}
