#include "cli/shell/script.h"

#include "base/limit.h"
#include "cli/shell/command.h"
#include "cli/sql_text.h"
#include "cli/terminal/editor.h"
#include "cli/terminal/interrupt.h"

#define DEPTH_MAX 32

void script_reset(struct script *script)
{
    buffer_clear(&script->query);
    script->open_parentheses = 0;
}

struct slice script_take_query(struct script *script)
{
    if (script->query.size > 0) {
        struct buffer spare = script->previous;
        script->previous = script->query;
        script->query = spare;
    }
    script_reset(script);
    struct slice query = buffer_slice(&script->previous);
    if (query.size > 0 && query.data[query.size - 1] == '\n')
        query.size--;
    return query;
}

/* Prints a failure, and passes it on only if the input should stop there. */
static enum status settle(struct script *script, enum status status, struct error *err)
{
    script->last_failed = status != STATUS_OK;
    if (status == STATUS_OK)
        return STATUS_OK;
    shell_report(script->shell, SLICE(""), err);
    return script->shell->on_error_stop || interrupt_pending() ? STATUS_ERROR : STATUS_OK;
}

static enum status run_query(struct script *script, struct error *err)
{
    TRY(buffer_check(&script->query, err));
    TRY(interrupt_check(err));
    struct slice query = script_take_query(script);
    return settle(script, statement_run(script->shell, query, &(struct statement_options){0}, err),
                  err);
}

/* Takes a variable, or else a colon or a cast, from `*text`. */
static enum status scan_colon(struct script *script, struct slice *text, struct error *err)
{
    struct buffer value = {0};
    size_t size = variables_expand(script->shell, *text, &value);
    enum status status = buffer_check(&value, err);
    if (size == 0) {
        size = slice_starts_with(*text, SLICE("::")) ? 2 : 1;
        buffer_append(&script->query, slice_make(text->data, size));
    } else if (status == STATUS_OK) {
        status = script_insert(script, buffer_slice(&value), err);
    }
    buffer_free(&value);
    *text = slice_skip(*text, size);
    return status;
}

static enum status scan_backslash(struct script *script, struct slice *text, struct error *err)
{
    if (slice_starts_with(*text, SLICE("\\;")) || slice_starts_with(*text, SLICE("\\:"))) {
        buffer_append_byte(&script->query, text->data[1]);
        *text = slice_skip(*text, 2);
        return STATUS_OK;
    }
    return settle(script, command_run(script, text, err), err);
}

static enum status add_token(struct script *script, struct sql_token token, struct error *err)
{
    bool is_blank = token.kind == BENNU_TOKEN_SPACE ||
                    (token.kind == BENNU_TOKEN_COMMENT && token.text.data[0] == '-');
    if (is_blank && script->query.size == 0)
        return STATUS_OK;
    buffer_append(&script->query, token.text);
    if (token.kind != BENNU_TOKEN_SYMBOL)
        return STATUS_OK;
    char symbol = token.text.data[0];
    script->open_parentheses += symbol == '(';
    script->open_parentheses -= symbol == ')' && script->open_parentheses > 0;
    return symbol == ';' && script->open_parentheses == 0 ? run_query(script, err) : STATUS_OK;
}

/*
 * Takes the words, numbers, commas and parentheses that `*text` starts with, which need no lexer.
 * It leaves the last word, which may be the prefix of a quote.
 */
static void add_plain_tokens(struct script *script, struct slice *text)
{
    size_t size = 0;
    for (size_t at = 0; at < text->size; at++) {
        const char byte = text->data[at];
        script->open_parentheses += byte == '(';
        script->open_parentheses -= byte == ')' && script->open_parentheses > 0;
        if (byte == ' ' || byte == ',' || byte == '(' || byte == ')')
            size = at + 1;
        else if ((unsigned)((byte | 0x20) - 'a') >= 26 && (unsigned)(byte - '0') >= 10 &&
                 byte != '_')
            break;
    }
    buffer_append(&script->query, slice_make(text->data, size));
    *text = slice_skip(*text, size);
}

/* Leaves in `*text` a quote or comment that has no end yet. */
static enum status scan(struct script *script, struct slice *text, struct error *err)
{
    while (text->size > 0 && !script->shell->quit) {
        if (text->data[0] == '\\') {
            TRY(scan_backslash(script, text, err));
        } else if (text->data[0] == ':') {
            TRY(scan_colon(script, text, err));
        } else {
            struct sql_token token = {.text.data = text->data};
            token.text.size = bennu_token(text->data, text->size, &token.kind);
            if (token.kind == BENNU_TOKEN_UNFINISHED)
                break;
            *text = slice_skip(*text, token.text.size);
            TRY(add_token(script, token, err));
            if (script->query.size > 0)
                add_plain_tokens(script, text);
        }
    }
    return STATUS_OK;
}

static enum status descend(struct shell *shell, struct error *err)
{
    if (shell->depth == DEPTH_MAX)
        return error_set(err, SQLSTATE_TOO_COMPLEX,
                         "scripts and variables run one another more than %d levels deep",
                         DEPTH_MAX);
    shell->depth++;
    return STATUS_OK;
}

enum status script_insert(struct script *script, struct slice text, struct error *err)
{
    TRY(descend(script->shell, err));
    enum status status = scan(script, &text, err);
    script->shell->depth--;
    buffer_append(&script->query, text);
    return status;
}

/* The character that opened the unfinished quote or comment; 0 if there is none. */
static char open_quote(const struct script *script)
{
    for (size_t i = 0; i < script->unscanned.size; i++) {
        char byte = script->unscanned.data[i];
        if (strchr("'\"$/", byte) != NULL)
            return byte == '/' ? '*' : byte;
    }
    return '\0';
}

/* Spares a long quote from being scanned again for each of its lines. */
static bool may_close(char quote, struct slice line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] != quote)
            continue;
        bool doubled = quote == '\'' && i + 1 < line.size && line.data[i + 1] == quote &&
                       (i == 0 || line.data[i - 1] != '\\');
        if (!doubled)
            return true;
        i++;
    }
    return false;
}

static enum status add_line(struct script *script, struct slice line, struct error *err)
{
    char quote = open_quote(script);
    struct buffer *unscanned = &script->unscanned;
    if (quote == '\0' && line.data[0] == '\n')
        return STATUS_OK;
    if (script->shell->echo == ECHO_ALL && script->shell->source->editor == NULL)
        TRY(output_printf(&script->shell->console, err, "%.*s\n",
                          (int)line.size - (line.data[line.size - 1] == '\n'), line.data));
    buffer_append(unscanned, line);
    TRY(buffer_check(unscanned, err));
    if (quote == '\0' || may_close(quote, line)) {
        struct slice rest = buffer_slice(unscanned);
        TRY(scan(script, &rest, err));
        memmove(unscanned->data, rest.data, rest.size);
        unscanned->size = rest.size;
    }
    if (unscanned->size + script->query.size > LIMIT_STATEMENT_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the statement is longer than %zu MiB",
                         LIMIT_STATEMENT_SIZE >> 20);
    return STATUS_OK;
}

static bool is_idle(const struct script *script)
{
    return script->query.size == 0 && script->unscanned.size == 0;
}

static void make_prompt(const struct script *script, char *prompt, size_t size)
{
    static const char *const transaction_marks[] = {"", "*", "!"};
    char state = open_quote(script);
    if (state == '\0')
        state = is_idle(script) ? '=' : script->open_parentheses > 0 ? '(' : '-';
    snprintf(prompt, size, "bennu%c%s> ", state,
             transaction_marks[bennu_transaction_state(script->shell->client.conn)]);
}

/* The words that newcomers try first. */
static struct slice translate_first_words(struct slice line)
{
    struct slice word = text_trim(line);
    word.size -= word.size > 0 && word.data[word.size - 1] == ';';
    if (text_is_word(word, "help"))
        return SLICE("\\?\n");
    return text_is_word(word, "quit") || text_is_word(word, "exit") ? SLICE("\\q\n") : line;
}

static enum status run_terminal(struct script *script, struct source *source, struct error *err)
{
    while (!script->shell->quit) {
        char prompt[16];
        make_prompt(script, prompt, sizeof prompt);
        if (is_idle(script))
            editor_end_entry(source->editor);
        interrupt_clear();
        struct slice line;
        if (source_read(source, prompt, &line, err) != STATUS_OK) {
            if (!interrupt_pending())
                return STATUS_ERROR;
        } else if (line.size == 0) {
            return output_printf(&script->shell->console, err, "\\q\n");
        } else {
            editor_extend_entry(source->editor, line);
            if (add_line(script, is_idle(script) ? translate_first_words(line) : line, err) ==
                STATUS_OK)
                continue;
            shell_report(script->shell, SLICE(""), err);
        }
        editor_drop_pasted(source->editor);
        buffer_clear(&script->unscanned);
        script_reset(script);
    }
    return STATUS_OK;
}

static enum status run_file(struct script *script, struct source *source, struct error *err)
{
    while (!script->shell->quit) {
        struct slice line;
        TRY(source_read(source, "", &line, err));
        if (line.size == 0)
            break;
        TRY(add_line(script, line, err));
    }
    if (!script->shell->quit && !is_idle(script)) {
        buffer_append(&script->query, buffer_slice(&script->unscanned));
        TRY(run_query(script, err));
    }
    return source->is_argument && script->last_failed ? STATUS_ERROR : STATUS_OK;
}

enum status script_run(struct shell *shell, struct source *source, struct error *err)
{
    TRY(descend(shell, err));
    struct script script = {.shell = shell};
    struct source *outer = shell->source;
    shell->source = source;
    enum status status = source->editor != NULL ? run_terminal(&script, source, err)
                                                : run_file(&script, source, err);
    if (status != STATUS_OK)
        shell_report(shell, SLICE(""), err);
    shell->source = outer;
    shell->depth--;
    /* \q in an included file ends only that file. */
    shell->quit &= outer == NULL || shell->console.unwanted;
    buffer_free(&script.unscanned);
    buffer_free(&script.query);
    buffer_free(&script.previous);
    return status;
}
