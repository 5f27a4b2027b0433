/* \copy. The database is in this process, so COPY itself reads and writes the files, in parallel.
 */
#include <errno.h>

#include "cli/shell/command.h"
#include "cli/sql_text.h"

struct copy {
    struct slice head; /* Up to and with FROM or TO. */
    struct slice tail; /* The options. */
    bool is_from;
    bool is_program;
    bool is_quoted;
    const char *target;
};

/* A name without quotes runs to the next space, whatever SQL would make of it. */
static enum status take_target(struct command *command, struct copy *copy, struct error *err)
{
    struct slice rest = text_trim(copy->tail);
    struct slice after = rest;
    struct sql_token token = sql_next_token(&after);
    struct buffer name = {0};
    copy->is_quoted = rest.size > 0 && (rest.data[0] == '\'' || rest.data[0] == '"');
    if (copy->is_quoted && token.kind == BENNU_TOKEN_UNFINISHED)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "\\copy: unterminated quoted string");
    if (copy->is_quoted) {
        sql_append_unquoted(&name, token);
    } else {
        size_t size = strcspn(rest.data, " \t;");
        buffer_append(&name, slice_make(rest.data, size));
        after = slice_skip(rest, size);
    }
    copy->tail = after;
    copy->target = name.failed ? NULL : arena_text(&command->arena, buffer_slice(&name));
    buffer_free(&name);
    TRY_ALLOC(copy->target, err);
    if (*copy->target == '\0')
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "\\copy: FROM or TO and a file must follow the table");
    return STATUS_OK;
}

static bool targets(const struct copy *copy, const char *word)
{
    return !copy->is_quoted && text_is_word(slice_of(copy->target), word);
}

static enum status parse(struct command *command, struct copy *copy, struct error *err)
{
    const char *line = command_argument(command, 0);
    *copy = (struct copy){.tail = slice_of(line)};
    for (int depth = 0; copy->tail.size > 0;) {
        struct sql_token token = sql_next_token(&copy->tail);
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
        copy->is_from = sql_token_is(token, "from");
        if (depth == 0 && (copy->is_from || sql_token_is(token, "to")))
            break;
    }
    copy->head = slice_make(line, (size_t)(copy->tail.data - line));
    TRY(take_target(command, copy, err));
    copy->is_program = targets(copy, "program");
    return copy->is_program ? take_target(command, copy, err) : STATUS_OK;
}

/* A NULL `path` copies from or to the streams in `options`. */
static enum status run_copy(struct shell *shell, const struct copy *copy, const char *path,
                            const struct statement_options *options, struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "COPY %.*s ", SLICE_ARGS(copy->head));
    if (path != NULL)
        sql_append_string(&sql, path);
    else
        buffer_append_text(&sql, copy->is_from ? "STDIN" : "STDOUT");
    buffer_append(&sql, copy->tail);
    enum status status = buffer_check(&sql, err);
    if (status == STATUS_OK)
        status = statement_run(shell, buffer_slice(&sql), options, err);
    buffer_free(&sql);
    return status;
}

static enum status copy_from_program(struct shell *shell, const struct copy *copy,
                                     struct error *err)
{
    struct source source = {
        .file = popen(copy->target, "re"), .name = copy->target, .is_command = true};
    if (source.file == NULL)
        return error_system(err, errno, "could not run \"%s\"", copy->target);
    enum status status =
        run_copy(shell, copy, NULL, &(struct statement_options){.copy_from = &source}, err);
    source_close(&source);
    return status;
}

static enum status copy_to_program(struct command *command, const struct copy *copy,
                                   struct error *err)
{
    const char *target;
    struct output output;
    TRY_ALLOC(target = arena_printf(&command->arena, "|%s", copy->target), err);
    TRY(output_open(&output, target, err));
    enum status status =
        run_copy(command->shell, copy, NULL, &(struct statement_options){.copy_to = &output}, err);
    return output_close(&output, err) == STATUS_OK ? status : STATUS_ERROR;
}

enum status command_copy(struct command *command, struct error *err)
{
    struct shell *shell = command->shell;
    struct copy copy;
    TRY(parse(command, &copy, err));
    if (copy.is_program)
        return copy.is_from ? copy_from_program(shell, &copy, err)
                            : copy_to_program(command, &copy, err);
    if (targets(&copy, "pstdin") || targets(&copy, "pstdout")) {
        struct source source = {.file = stdin};
        struct statement_options options = {.copy_from = &source, .copy_to = &shell->console};
        enum status status = run_copy(shell, &copy, NULL, &options, err);
        source_close(&source);
        return status;
    }
    const char *path = NULL;
    if (!targets(&copy, "stdin") && !targets(&copy, "stdout"))
        TRY(command_path(command, copy.target, &path, err));
    return run_copy(shell, &copy, path, &(struct statement_options){0}, err);
}
