#include "cli/shell/command.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/import/import.h"
#include "cli/print/display.h"
#include "cli/sql_text.h"
#include "cli/subcommand.h"

static enum status command_quit(struct command *command, struct error *err)
{
    (void)err;
    command->shell->quit = true;
    return STATUS_OK;
}

static enum status command_echo(struct command *command, struct error *err)
{
    bool unended = command->arguments.count > 0 && strcmp(command_argument(command, 0), "-n") == 0;
    struct output errors = {.file = stderr, .terminal = isatty(STDERR_FILENO)};
    struct output *output = &command->shell->console;
    if (strcmp(command->name, "echo") != 0)
        output = strcmp(command->name, "warn") == 0 ? &errors : shell_output(command->shell);
    for (size_t i = unended; i < command->arguments.count; i++) {
        TRY(output_write_data(output, slice_of(i > unended ? " " : ""), err));
        TRY(output_write_data(output, slice_of(command_argument(command, i)), err));
    }
    return output_printf(output, err, "%s", unended ? "" : "\n");
}

static int compare_variables(const void *a, const void *b)
{
    return strcmp(((const struct variable *)a)->name, ((const struct variable *)b)->name);
}

static enum status list_variables(struct shell *shell, struct error *err)
{
    struct variable *variables = shell->variables.items;
    qsort(variables, shell->variables.count, sizeof *variables, compare_variables);
    for (size_t i = 0; i < shell->variables.count; i++)
        TRY(output_printf(&shell->console, err, "%s = '%s'\n", variables[i].name,
                          buffer_text(&variables[i].value)));
    return STATUS_OK;
}

static enum status command_set(struct command *command, struct error *err)
{
    if (command->arguments.count == 0)
        return list_variables(command->shell, err);
    const char *value = "";
    for (size_t i = 1; i < command->arguments.count; i++)
        TRY_ALLOC(value =
                      arena_printf(&command->arena, "%s%s", value, command_argument(command, i)),
                  err);
    return variables_set(command->shell, command_argument(command, 0), value, err);
}

static enum status command_unset(struct command *command, struct error *err)
{
    return variables_set(command->shell, command_argument(command, 0), NULL, err);
}

static enum status set_and_show(struct shell *shell, const char *name, const char *value,
                                struct error *err)
{
    TRY(print_option_set(shell, name, value, err));
    return shell->quiet ? STATUS_OK : print_option_show(shell, name, err);
}

static enum status command_pset(struct command *command, struct error *err)
{
    if (command->arguments.count == 0)
        return print_option_show(command->shell, NULL, err);
    return set_and_show(command->shell, command_argument(command, 0), command_argument(command, 1),
                        err);
}

/* The commands of one letter that stand for an option of \pset. */
static enum status command_shortcut(struct command *command, struct error *err)
{
    static const char letters[] = "xtfC";
    static const char *const names[] = {"expanded", "tuples_only", "fieldsep", "title"};
    struct shell *shell = command->shell;
    if (command->name[0] == 'a')
        return set_and_show(shell, "format",
                            shell->print.format == FORMAT_ALIGNED ? "unaligned" : "aligned", err);
    return set_and_show(shell, names[strchr(letters, command->name[0]) - letters],
                        command_argument(command, 0), err);
}

static enum status command_timing(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    if (command->arguments.count > 0)
        TRY(parse_boolean("\\timing", command_argument(command, 0), &shell->timing, err));
    else
        shell->timing = !shell->timing;
    if (shell->quiet)
        return STATUS_OK;
    return output_printf(&shell->console, err, "Timing is %s.\n", shell->timing ? "on" : "off");
}

static enum status command_output(struct command *command, struct error *err)
{
    TRY(output_close(&command->shell->redirected, err));
    if (command->arguments.count == 0)
        return STATUS_OK;
    const char *path;
    TRY(command_path(command, command_argument(command, 0), &path, err));
    return output_open(&command->shell->redirected, path, err);
}

static enum status command_include(struct command *command, struct error *err)
{
    const char *path;
    TRY(command_path(command, command_argument(command, 0), &path, err));
    const char *outer = command->shell->source->name;
    const char *slash = outer != NULL ? strrchr(outer, '/') : NULL;
    if (strcmp(command->name, "ir") == 0 && path[0] != '/' && slash != NULL)
        TRY_ALLOC(path =
                      arena_printf(&command->arena, "%.*s/%s", (int)(slash - outer), outer, path),
                  err);
    struct source source;
    TRY(source_open(&source, path, err));
    enum status status = script_run(command->shell, &source, err);
    source_close(&source);
    return status;
}

static enum status command_import(struct command *command, struct error *err)
{
    size_t count = command->arguments.count;
    char **words;
    TRY_NEW(words, &command->arena, count + 2, err);
    words[0] = "import";
    memcpy(words + 1, command->arguments.items, count * sizeof *words);
    struct import_options options;
    TRY(import_options_read((int)count + 1, words, &command->arena, NULL, &options, err));
    if (options.help)
        return usage_print() == EXIT_SUCCESS ? STATUS_OK : STATUS_ERROR;
    for (size_t i = 0; i < options.path_count; i++)
        TRY(command_path(command, options.paths[i], (const char **)&options.paths[i], err));
    options.quiet |= command->shell->quiet;
    return import_run(command->shell->client.conn, &options, shell_output(command->shell), err);
}

static enum status command_change_directory(struct command *command, struct error *err)
{
    const char *path = command->arguments.count > 0 ? command_argument(command, 0) : "~";
    TRY(command_path(command, path, &path, err));
    if (chdir(path) != 0)
        return error_system(err, errno, "could not change directory to \"%s\"", path);
    return STATUS_OK;
}

static enum status command_system(struct command *command, struct error *err)
{
    const char *line = command_argument(command, 0);
    if (system(line != NULL ? line : "exec \"${SHELL:-sh}\"") == -1)
        return error_system(err, errno, "could not run the command");
    return STATUS_OK;
}

/* pg_dump brackets its output with these, so that nothing in the dump can run a command. */
static enum status command_restrict(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    const char *key = command_argument(command, 0);
    if (strcmp(command->name, "restrict") == 0) {
        TRY_ALLOC(shell->restriction_key = arena_text(&shell->arena, slice_of(key)), err);
        return STATUS_OK;
    }
    if (shell->restriction_key == NULL || strcmp(shell->restriction_key, key) != 0)
        return error_set(err, SQLSTATE_WRONG_STATE, "\\unrestrict: no \\restrict gave this key");
    shell->restriction_key = NULL;
    return STATUS_OK;
}

static enum status command_list_commands(struct command *command, struct error *err)
{
    struct buffer text = {0};
    for (const struct command_definition *entry = command_definitions; entry->name != NULL;
         entry++) {
        if (entry->usage == NULL)
            continue;
        const char *gap = strncmp(entry->usage, "[+]", 3) == 0 ? "" : " ";
        int width = 26 - (int)(strlen(entry->name) + strlen(gap));
        buffer_printf(&text, "  \\%s%s%-*s %s\n", entry->name, gap, width, entry->usage,
                      entry->summary);
    }
    buffer_append_text(&text, "\nSQL ends with a semicolon. Tab completes, and Ctrl-C cancels.\n");
    return shell_page(command->shell, &text, err);
}

const struct command_definition command_definitions[] = {
    {"q", command_quit, TAKES_LINE, 0, 1, "", "quit"},
    {"?", command_list_commands, TAKES_LINE, 0, 1, "", "list these commands"},
    {"h", command_help, TAKES_LINE, 0, 1, "[STATEMENT]", "show the syntax of an SQL statement"},
    {"d", command_describe, TAKES_NAME, 0, 1, "[+] [PATTERN]", "describe tables, views or indexes"},
    {"dt", command_list, TAKES_NAME, 0, 1, "[+] [PATTERN]", "list tables"},
    {"di", command_list, TAKES_NAME, 0, 1, "[+] [PATTERN]", "list indexes"},
    {"dv", command_list, TAKES_NAME, 0, 1, "[+] [PATTERN]", "list views"},
    {"ds", command_list, TAKES_NAME, 0, 1, "[+] [PATTERN]", "list sequences"},
    {"dn", command_list, TAKES_NAME, 0, 1, "[+] [PATTERN]", "list schemas"},
    {"df", command_list, TAKES_NAME, 0, 1, "[+] [PATTERN]", "list functions"},
    {"regions", command_regions, TAKES_NAME, 0, 1, "[TABLE]",
     "draw each region's size, reads and writes"},
    {"chart", command_chart, TAKES_WORDS, 0, -1, "[COLUMN...]", "draw the last result as bars"},
    {"copy", command_copy, TAKES_LINE, 1, 1, "...",
     "run COPY with a file, a program or this input"},
    {"import", command_import, TAKES_FILE, 1, -1, "TABLE FILE... [FLAG...]",
     "load CSV, TSV or JSON Lines, as \"bennu import\""},
    {"i", command_include, TAKES_FILE, 1, 1, "FILE", "run a script"},
    {"ir", command_include, TAKES_FILE, 1, 1, "FILE", "the same, relative to this script"},
    {"o", command_output, TAKES_FILE, 0, 1, "[FILE | |COMMAND]",
     "send results there, or back here"},
    {"e", command_edit, TAKES_FILE, 0, 1, "[FILE]", "edit the statement in $EDITOR"},
    {"p", command_print, TAKES_WORDS, 0, 0, "", "print the statement so far"},
    {"r", command_reset, TAKES_WORDS, 0, 0, "", "drop the statement so far"},
    {"g", command_go, TAKES_FILE, 0, 1, "[FILE | |COMMAND]",
     "run the statement, or the last one again"},
    {"gx", command_go, TAKES_FILE, 0, 1, "[FILE | |COMMAND]", "the same, with expanded output"},
    {"gset", command_go_set, TAKES_WORDS, 0, 1, "[PREFIX]",
     "run it, and keep its row in variables"},
    {"gexec", command_go_execute, TAKES_WORDS, 0, 0, "", "run it, and run each value it gives"},
    {"watch", command_watch, TAKES_WORDS, 0, 2, "[SECONDS] [c=TIMES]", "run it again and again"},
    {"timing", command_timing, TAKES_NAME, 0, 1, "[on|off]", "print how long each statement took"},
    {"x", command_shortcut, TAKES_NAME, 0, 1, "[on|off|auto]", "print one line for each column"},
    {"t", command_shortcut, TAKES_NAME, 0, 1, "[on|off]", "print rows only"},
    {"a", command_shortcut, TAKES_WORDS, 0, 0, "", "switch between aligned and unaligned"},
    {"f", command_shortcut, TAKES_WORDS, 0, 1, "[TEXT]", "set the unaligned field separator"},
    {"C", command_shortcut, TAKES_WORDS, 0, 1, "[TEXT]", "set the title of results"},
    {"pset", command_pset, TAKES_WORDS, 0, 2, "[NAME [VALUE]]",
     "set format (csv, json, markdown), null, ..."},
    {"set", command_set, TAKES_WORDS, 0, -1, "[NAME [VALUE]]",
     "set the variable :NAME, or list them"},
    {"unset", command_unset, TAKES_WORDS, 1, 1, "NAME", "remove a variable"},
    {"echo", command_echo, TAKES_WORDS, 0, -1, "[-n] [TEXT]", "print to standard output"},
    {"qecho", command_echo, TAKES_WORDS, 0, -1, "[-n] [TEXT]", "print where results go"},
    {"warn", command_echo, TAKES_WORDS, 0, -1, "[-n] [TEXT]", "print to standard error"},
    {"cd", command_change_directory, TAKES_FILE, 0, 1, "[DIRECTORY]",
     "change the working directory"},
    {"!", command_system, TAKES_LINE, 0, 1, "[COMMAND]", "run a command of the system's shell"},
    {"quit", command_quit, TAKES_LINE, 0, 1},
    {"help", command_help, TAKES_LINE, 0, 1},
    {"include", command_include, TAKES_FILE, 1, 1},
    {"edit", command_edit, TAKES_FILE, 0, 1},
    {"restrict", command_restrict, TAKES_WORDS, 1, 1},
    {"unrestrict", command_restrict, TAKES_LINE, 1, 1},
    {0},
};

const struct command_definition *command_find(struct slice name)
{
    bool verbose = name.size > 1 && name.data[name.size - 1] == '+';
    name.size -= verbose;
    for (const struct command_definition *entry = command_definitions; entry->name != NULL;
         entry++) {
        if (slice_equal(slice_of(entry->name), name))
            return !verbose || (entry->usage != NULL && strncmp(entry->usage, "[+]", 3) == 0)
                       ? entry
                       : NULL;
    }
    return NULL;
}

static enum status read_and_run(struct command *command, struct slice *line, struct error *err)
{
    struct slice name = {line->data + 1, 0};
    while (name.size + 1 < line->size && !text_is_space(name.data[name.size]) &&
           name.data[name.size] != '\\')
        name.size++;
    *line = slice_skip(*line, name.size + 1);
    name.size -= name.size > 1 && name.data[name.size - 1] == ';';
    const struct command_definition *definition = command_find(name);
    if (definition == NULL) {
        error_set(err, SQLSTATE_SYNTAX_ERROR, "invalid command \\%.*s", SLICE_ARGS(name));
        return error_hint(err, "Try \\? for help.");
    }
    if (command->shell->restriction_key != NULL && strcmp(definition->name, "unrestrict") != 0)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "backslash commands are restricted; only \\unrestrict is allowed");
    command->name = definition->name;
    command->verbose = name.size > strlen(definition->name);
    TRY(arguments_read(command, definition->syntax, line, err));
    int count = (int)command->arguments.count;
    if (count < definition->arguments_min)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "\\%s: missing required argument",
                         command->name);
    if (definition->arguments_max >= 0 && count > definition->arguments_max)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "\\%s: extra argument \"%s\"", command->name,
                         command_argument(command, (size_t)definition->arguments_max));
    return definition->run(command, err);
}

enum status command_run(struct script *script, struct slice *text, struct error *err)
{
    struct slice after_line = *text;
    struct slice line = display_take_line(&after_line);
    const char *end = text->data + text->size;
    const char *resume = after_line.data != NULL ? after_line.data : end;
    struct command command = {.script = script, .shell = script->shell};
    enum status status = read_and_run(&command, &line, err);
    arena_free(&command.arena);
    /* Another command may follow on the line, or two backslashes and more SQL. */
    if (status == STATUS_OK && line.size > 0)
        resume = line.data + (slice_starts_with(line, SLICE("\\\\")) ? 2 : 0);
    *text = slice_make(resume, (size_t)(end - resume));
    return status;
}
