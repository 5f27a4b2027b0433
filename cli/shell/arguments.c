#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "cli/shell/command.h"
#include "cli/sql_text.h"

static char take_byte(struct slice *line)
{
    char byte = line->data[0];
    *line = slice_skip(*line, 1);
    return byte;
}

static int take_number(struct slice *line, int base, size_t digits_max)
{
    char digits[4] = {0};
    slice_write(digits, slice_make(line->data, MIN(line->size, digits_max)));
    char *end;
    long value = strtol(digits, &end, base);
    *line = slice_skip(*line, (size_t)(end - digits));
    return (int)value;
}

/* Takes what follows a backslash between single quotes. */
static int take_escape(struct slice *line)
{
    static const char letters[] = "ntbrf";
    if (line->data[0] >= '0' && line->data[0] <= '7')
        return take_number(line, 8, 3);
    char byte = take_byte(line);
    if (byte == 'x' && line->size > 0 && isxdigit((uint8_t)line->data[0]))
        return take_number(line, 16, 2);
    const char *letter = strchr(letters, byte);
    return letter != NULL ? "\n\t\b\r\f"[letter - letters] : byte;
}

/* Takes what follows an opening `quote`, and the closing one. */
static enum status take_quoted(struct slice *line, char quote, struct buffer *out,
                               struct error *err)
{
    while (line->size > 0) {
        char byte = take_byte(line);
        if (quote == '\'' && line->size > 0 && byte == '\\')
            byte = (char)take_escape(line);
        else if (quote == '\'' && line->size > 0 && byte == quote && line->data[0] == quote)
            take_byte(line);
        else if (byte == quote)
            return STATUS_OK;
        buffer_append_byte(out, byte);
    }
    return error_set(err, SQLSTATE_SYNTAX_ERROR, "unterminated quoted string");
}

/* Replaces the command that stands in `out` from `start` with what it prints. */
static enum status substitute_command(struct buffer *out, size_t start, struct error *err)
{
    const char *text = buffer_text(out);
    TRY(buffer_check(out, err));
    FILE *pipe = popen(text + start, "re");
    if (pipe == NULL)
        return error_system(err, errno, "could not run \"%s\"", text + start);
    out->size = start;
    for (int byte; (byte = getc(pipe)) != EOF;)
        buffer_append_byte(out, byte);
    pclose(pipe);
    out->size -= out->size > start && out->data[out->size - 1] == '\n';
    return STATUS_OK;
}

static enum status take_word(struct shell *shell, struct slice *line, struct buffer *word,
                             struct error *err)
{
    while (line->size > 0 && !text_is_space(line->data[0]) && line->data[0] != '\\') {
        size_t expanded = variables_expand(shell, *line, word);
        if (expanded > 0) {
            *line = slice_skip(*line, expanded);
            continue;
        }
        size_t start = word->size;
        char byte = take_byte(line);
        /* Double quotes stay, because they mean something in a name. */
        if (byte != '\'' && byte != '`')
            buffer_append_byte(word, byte);
        if (byte == '\'' || byte == '`' || byte == '"')
            TRY(take_quoted(line, byte, word, err));
        if (byte == '"')
            buffer_append_byte(word, byte);
        if (byte == '`')
            TRY(substitute_command(word, start, err));
    }
    return buffer_check(word, err);
}

static enum status add_argument(struct command *command, struct slice text, struct error *err)
{
    char *argument;
    TRY_ALLOC(argument = arena_text(&command->arena, text), err);
    TRY_PUSH(&command->arena, &command->arguments, err, argument);
    return STATUS_OK;
}

enum status arguments_read(struct command *command, enum command_syntax syntax, struct slice *line,
                           struct error *err)
{
    for (*line = text_trim(*line); line->size > 0; *line = text_trim(*line)) {
        if (syntax == TAKES_LINE || (syntax == TAKES_FILE && line->data[0] == '|')) {
            TRY(add_argument(command, *line, err));
            *line = slice_skip(*line, line->size);
            break;
        }
        if (line->data[0] == '\\')
            break;
        struct buffer word = {0};
        enum status status = take_word(command->shell, line, &word, err);
        /* People end commands with a semicolon out of habit. */
        if (syntax != TAKES_WORDS && line->size == 0 && line->data[-1] == ';')
            word.size--;
        if (status == STATUS_OK && (word.size > 0 || syntax == TAKES_WORDS))
            status = add_argument(command, buffer_slice(&word), err);
        buffer_free(&word);
        TRY(status);
    }
    TRY_PUSH(&command->arena, &command->arguments, err, NULL);
    command->arguments.count--;
    return STATUS_OK;
}

const char *command_argument(const struct command *command, size_t index)
{
    return index < command->arguments.count ? command->arguments.items[index] : NULL;
}

enum status command_path(struct command *command, const char *text, const char **path,
                         struct error *err)
{
    struct slice rest = slice_of(text);
    if (rest.size >= 2 && text[0] == '"' && text[rest.size - 1] == '"')
        rest = slice_make(text + 1, rest.size - 2);
    const char *home = getenv("HOME");
    bool at_home =
        home != NULL && (slice_equal(rest, SLICE("~")) || slice_starts_with(rest, SLICE("~/")));
    rest = slice_skip(rest, at_home);
    TRY_ALLOC(*path =
                  arena_printf(&command->arena, "%s%.*s", at_home ? home : "", SLICE_ARGS(rest)),
              err);
    return STATUS_OK;
}
