#include "cli/shell/shell.h"

#include <stdlib.h>

enum status shell_init(struct shell *shell, struct error *err)
{
    *shell = (struct shell){.print = {.footer = true,
                                      .null_text = SLICE(""),
                                      .field_separator = SLICE("|"),
                                      .record_separator = SLICE("\n"),
                                      .csv_separator = SLICE(",")}};
    TRY(output_open(&shell->console, NULL, err));
    TRY(variables_set(shell, "ON_ERROR_STOP", "on", err));
    TRY(variables_set(shell, "LAST_ERROR_MESSAGE", "", err));
    TRY(variables_set(shell, "LAST_ERROR_SQLSTATE", SQLSTATE_SUCCESS, err));
    return variables_set(shell, "VERSION", bennu_version(), err);
}

void shell_free(struct shell *shell)
{
    for (size_t i = 0; i < shell->variables.count; i++) {
        free(shell->variables.items[i].name);
        buffer_free(&shell->variables.items[i].value);
    }
    grid_free(&shell->result);
    arena_free(&shell->arena);
}

struct output *shell_output(struct shell *shell)
{
    return shell->redirected.file != NULL ? &shell->redirected : &shell->console;
}

enum status shell_print(struct shell *shell, const struct grid *grid, const char *title,
                        const char *footer, struct error *err)
{
    struct print_options options = shell->print;
    options.title = slice_of(title != NULL ? title : "");
    options.null_text = SLICE("");
    struct printer printer = {.options = &options, .output = shell_output(shell), .footer = footer};
    enum status status = printer_add(&printer, grid, true, err);
    printer_free(&printer);
    return output_finish(printer.output, err) == STATUS_OK ? status : STATUS_ERROR;
}

enum status shell_page(struct shell *shell, struct buffer *text, struct error *err)
{
    shell->console.may_page = shell->print.pager;
    enum status status = output_write(&shell->console, text, err);
    buffer_free(text);
    return output_finish(&shell->console, err) == STATUS_OK ? status : STATUS_ERROR;
}

void shell_report(struct shell *shell, struct slice sql, struct error *err)
{
    if (err->sqlstate[0] == '\0')
        return;
    struct report_details details = {.verbosity = shell->verbosity, .sql = sql};
    if (shell->source != NULL) {
        details.script = shell->source->name;
        details.line = shell->source->line_number;
    }
    report_error_with(err, &details);
    err->sqlstate[0] = '\0';
}
