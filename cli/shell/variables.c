/* The shell's variables. A few of them, in capitals, also steer the shell. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/shell/shell.h"

static size_t name_length(struct slice text)
{
    size_t size = 0;
    while (size < text.size && (isalnum((uint8_t)text.data[size]) || text.data[size] == '_' ||
                                (uint8_t)text.data[size] >= 0x80))
        size++;
    return size;
}

static struct variable *find(struct shell *shell, struct slice name)
{
    for (size_t i = 0; i < shell->variables.count; i++) {
        if (slice_equal(slice_of(shell->variables.items[i].name), name))
            return &shell->variables.items[i];
    }
    return NULL;
}

const char *variables_get(struct shell *shell, struct slice name)
{
    struct variable *variable = find(shell, name);
    return variable != NULL ? buffer_text(&variable->value) : NULL;
}

enum status parse_boolean(const char *name, const char *text, bool *value, struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    size_t size = strlen(text);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (size > (words[i][0] == 'o') && strncasecmp(text, words[i], size) == 0) {
            *value = i % 2 == 1;
            return STATUS_OK;
        }
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "unrecognized value \"%s\" for \"%s\": Boolean expected", text, name);
}

/* `choices` are words with ", " between them. No value chooses the first. */
static enum status parse_choice(const char *name, const char *text, const char *choices,
                                unsigned *choice, struct error *err)
{
    unsigned index = 0;
    for (const char *word = choices; *word != '\0'; index++) {
        size_t size = strcspn(word, ",");
        if (text == NULL || (strlen(text) == size && strncasecmp(word, text, size) == 0)) {
            *choice = index;
            return STATUS_OK;
        }
        word += size + strspn(word + size, ", ");
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized value \"%s\" for \"%s\"", text,
              name);
    return error_hint(err, "Available values are: %s.", choices);
}

static enum status steer(struct shell *shell, const char *name, const char *value,
                         struct error *err)
{
    const char *flag = value == NULL ? "off" : *value == '\0' ? "on" : value;
    if (strcmp(name, "ON_ERROR_STOP") == 0)
        return parse_boolean(name, flag, &shell->on_error_stop, err);
    if (strcmp(name, "QUIET") == 0)
        return parse_boolean(name, flag, &shell->quiet, err);
    if (strcmp(name, "ECHO") == 0)
        return parse_choice(name, value, "none, queries, all", &shell->echo, err);
    if (strcmp(name, "VERBOSITY") == 0)
        return parse_choice(name, value, "default, verbose, terse, sqlstate", &shell->verbosity,
                            err);
    bool is_autocommit = strcmp(name, "AUTOCOMMIT") == 0;
    if (is_autocommit || strcmp(name, "ON_ERROR_ROLLBACK") == 0) {
        bool on;
        TRY(parse_boolean(name, flag, &on, err));
        if (on != is_autocommit) {
            error_set(err, SQLSTATE_UNSUPPORTED, "%s=%s is not supported", name, flag);
            return error_hint(err, "Use BEGIN and SAVEPOINT.");
        }
    }
    return STATUS_OK;
}

enum status variables_set(struct shell *shell, const char *name, const char *value,
                          struct error *err)
{
    if (*name == '\0' || name_length(slice_of(name)) != strlen(name))
        return error_set(err, SQLSTATE_INVALID_NAME, "invalid variable name: \"%s\"", name);
    TRY(steer(shell, name, value, err));
    shell->recorded_rows = 0;
    struct variable *variable = find(shell, slice_of(name));
    if (value == NULL) {
        if (variable != NULL) {
            free(variable->name);
            buffer_free(&variable->value);
            *variable = shell->variables.items[--shell->variables.count];
        }
        return STATUS_OK;
    }
    if (variable == NULL) {
        TRY_PUSH(&shell->arena, &shell->variables, err, (struct variable){0});
        variable = &shell->variables.items[--shell->variables.count];
        TRY_ALLOC(variable->name = strdup(name), err);
        shell->variables.count++;
    }
    buffer_clear(&variable->value);
    buffer_append_text(&variable->value, value);
    return buffer_check(&variable->value, err);
}

size_t variables_expand(struct shell *shell, struct slice text, struct buffer *out)
{
    if (text.size < 2 || text.data[0] != ':')
        return 0;
    char quote = text.data[1];
    bool quoted = quote == '\'' || quote == '"';
    struct slice name = slice_skip(text, 1 + quoted);
    size_t room = name.size;
    name.size = name_length(name);
    if (quoted && (name.size == room || name.data[name.size] != quote))
        return 0;
    const char *value = variables_get(shell, name);
    if (value == NULL)
        return 0;
    if (quoted)
        buffer_append_quoted(out, slice_of(value), quote);
    else
        buffer_append_text(out, value);
    return 1 + name.size + (quoted ? 2 : 0);
}
