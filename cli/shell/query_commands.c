/* The commands that work on the statement so far, or else on the last one. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/shell/command.h"
#include "cli/terminal/editor.h"
#include "cli/terminal/interrupt.h"

static struct slice current_query(const struct script *script)
{
    return buffer_slice(script->query.size > 0 ? &script->query : &script->previous);
}

enum status command_print(struct command *command, struct error *err)
{
    struct slice query = current_query(command->script);
    if (query.size == 0)
        query = SLICE("Query buffer is empty.");
    query.size -= query.data[query.size - 1] == '\n';
    return output_printf(&command->shell->console, err, "%.*s\n", SLICE_ARGS(query));
}

enum status command_reset(struct command *command, struct error *err)
{
    script_reset(command->script);
    if (command->shell->quiet)
        return STATUS_OK;
    return output_printf(&command->shell->console, err, "Query buffer reset (cleared).\n");
}

enum status command_go(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    struct slice query = script_take_query(command->script);
    struct output target = {0};
    struct statement_options options = {0};
    if (command->arguments.count > 0) {
        const char *path;
        TRY(command_path(command, command_argument(command, 0), &path, err));
        TRY(output_open(&target, path, err));
        options.output = &target;
    }
    enum expansion expanded = shell->print.expanded;
    if (strcmp(command->name, "gx") == 0)
        shell->print.expanded = EXPANDED_ON;
    enum status status = statement_run(shell, query, &options, err);
    shell->print.expanded = expanded;
    return output_close(&target, err) == STATUS_OK ? status : STATUS_ERROR;
}

static enum status run_and_keep(struct command *command, struct error *err)
{
    grid_free(&command->shell->result);
    return statement_run(command->shell, script_take_query(command->script),
                         &(struct statement_options){.keep_only = true}, err);
}

enum status command_go_set(struct command *command, struct error *err)
{
    TRY(run_and_keep(command, err));
    const struct grid *result = &command->shell->result;
    if (result->row_count != 1)
        return error_set(err, SQLSTATE_CARDINALITY_VIOLATION, "%s returned for \\gset",
                         result->row_count == 0 ? "no rows" : "more than one row");
    const char *prefix = command->arguments.count > 0 ? command_argument(command, 0) : "";
    for (size_t column = 0; column < result->columns.count; column++) {
        const char *name =
            arena_printf(&command->arena, "%s%s", prefix, result->columns.items[column].name);
        TRY_ALLOC(name, err);
        TRY(variables_set(command->shell, name, grid_cell(result, 0, column).data, err));
    }
    return STATUS_OK;
}

enum status command_go_execute(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    TRY(run_and_keep(command, err));
    struct grid values = shell->result;
    shell->result = (struct grid){0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < values.row_count * values.columns.count; i++) {
        struct slice sql = grid_cell(&values, i / values.columns.count, i % values.columns.count);
        if (sql.size > 0 && shell->echo == ECHO_ALL)
            status = output_printf(&shell->console, err, "%s\n", sql.data);
        if (sql.size > 0 &&
            statement_run(shell, sql, &(struct statement_options){0}, err) != STATUS_OK)
            status = STATUS_ERROR;
        if (interrupt_pending() || (status != STATUS_OK && shell->on_error_stop))
            break;
    }
    grid_free(&values);
    return status;
}

static enum status read_watch_arguments(const struct command *command, double *seconds,
                                        double *times, struct error *err)
{
    for (size_t i = 0; i < command->arguments.count; i++) {
        const char *argument = command_argument(command, i);
        const char *equals = strchr(argument, '=');
        const char *number = equals != NULL ? equals + 1 : argument;
        bool is_count = strncmp(argument, "c=", 2) == 0 || strncmp(argument, "count=", 6) == 0;
        bool is_interval = equals == NULL || strncmp(argument, "i=", 2) == 0 ||
                           strncmp(argument, "interval=", 9) == 0;
        char *end;
        double value = strtod(number, &end);
        if (!(is_count || is_interval) || end == number || *end != '\0' ||
            !(value >= is_count && value <= INT32_MAX))
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "\\watch: incorrect argument \"%s\"", argument);
        *(is_count ? times : seconds) = value;
    }
    return STATUS_OK;
}

static enum status watch(struct shell *shell, struct slice query, double seconds, double times,
                         struct error *err)
{
    for (uint64_t done = 1; !shell->quit; done++) {
        char now[64];
        strftime(now, sizeof now, "%a %b %e %T %Y", localtime(&(time_t){time(NULL)}));
        if (!shell->print.tuples_only && shell->print.format <= FORMAT_UNALIGNED)
            TRY(output_printf(shell_output(shell), err, "%s (every %gs)\n\n", now, seconds));
        TRY(statement_run(shell, query, &(struct statement_options){0}, err));
        if ((double)done >= times)
            break;
        interrupt_wait(-1, seconds);
        if (interrupt_pending())
            return output_printf(&shell->console, err, "\n");
    }
    return STATUS_OK;
}

enum status command_watch(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    struct slice query = script_take_query(command->script);
    double seconds = 2;
    double times = INFINITY;
    TRY(read_watch_arguments(command, &seconds, &times, err));
    if (query.size == 0)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "\\watch cannot be used with an empty query");
    bool pager = shell->print.pager;
    shell->print.pager = false;
    enum status status = watch(shell, query, seconds, times, err);
    shell->print.pager = pager;
    return status;
}

static enum status run_editor(struct command *command, const char *path, bool *saved,
                              struct error *err)
{
    struct stat before = {0};
    struct stat after = {0};
    stat(path, &before);
    /* The path travels in the environment, so that the system's shell does not read it as code. */
    if (setenv("BENNU_EDITED", path, 1) != 0)
        return error_out_of_memory(err);
    if (system("eval \"${BENNU_EDITOR:-${EDITOR:-${VISUAL:-vi}}}\" '\"$BENNU_EDITED\"'") != 0)
        return error_set(err, SQLSTATE_EXTERNAL_ROUTINE_EXCEPTION, "\\%s: the editor failed",
                         command->name);
    *saved = stat(path, &after) == 0 &&
             memcmp(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim) != 0;
    return STATUS_OK;
}

static enum status read_file(const char *path, struct buffer *text, struct error *err)
{
    struct source source;
    struct slice line = SLICE("");
    enum status status = source_open(&source, path, err);
    while (status == STATUS_OK && (status = source_read(&source, "", &line, err)) == STATUS_OK &&
           line.size > 0)
        buffer_append(text, line);
    source_close(&source);
    return status == STATUS_OK ? buffer_check(text, err) : status;
}

static enum status edit_file(struct command *command, const char *path, struct error *err)
{
    bool saved;
    TRY(run_editor(command, path, &saved, err));
    if (!saved)
        return STATUS_OK;
    struct buffer text = {0};
    enum status status = read_file(path, &text, err);
    if (status == STATUS_OK) {
        struct editor *editor = command->shell->source->editor;
        if (editor != NULL) {
            editor_end_entry(editor);
            editor_extend_entry(editor, buffer_slice(&text));
        }
        script_reset(command->script);
        status = script_insert(command->script, buffer_slice(&text), err);
    }
    buffer_free(&text);
    return status;
}

enum status command_edit(struct command *command, struct error *err)
{
    if (command->arguments.count > 0) {
        const char *path;
        TRY(command_path(command, command_argument(command, 0), &path, err));
        return edit_file(command, path, err);
    }
    const char *folder = getenv("TMPDIR");
    char *path =
        arena_printf(&command->arena, "%s/bennu-XXXXXX.sql", folder != NULL ? folder : "/tmp");
    TRY_ALLOC(path, err);
    int file = mkostemps(path, strlen(".sql"), O_CLOEXEC);
    if (file < 0)
        return error_system(err, errno, "could not create \"%s\"", path);
    /* Dated back, so that even an instant save shows in the file's time. */
    struct timespec earlier[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 2}};
    bool written = dprintf(file, "%.*s\n", SLICE_ARGS(current_query(command->script))) >= 0 &&
                   futimens(file, earlier) == 0;
    enum status status =
        written ? STATUS_OK : error_system(err, errno, "could not write \"%s\"", path);
    close(file);
    if (status == STATUS_OK)
        status = edit_file(command, path, err);
    unlink(path);
    return status;
}
