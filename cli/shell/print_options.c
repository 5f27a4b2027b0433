/* The options of \pset and -P. */
#include <strings.h>

#include "cli/shell/shell.h"

static const char *const format_names[] = {[FORMAT_ALIGNED] = "aligned",
                                           [FORMAT_UNALIGNED] = "unaligned",
                                           [FORMAT_CSV] = "csv",
                                           [FORMAT_JSON] = "json",
                                           [FORMAT_MARKDOWN] = "markdown"};

enum option_kind { OPTION_FORMAT, OPTION_EXPANDED, OPTION_FLAG, OPTION_TEXT, OPTION_CHARACTER };

static const struct print_option {
    const char *name;
    const char *subject;
    enum option_kind kind;
    size_t offset;
} options[] = {
#define AT(field) offsetof(struct print_options, field)
    {"csv_fieldsep", "Field separator for CSV", OPTION_CHARACTER, AT(csv_separator)},
    {"expanded", "Expanded display", OPTION_EXPANDED, AT(expanded)},
    {"fieldsep", "Field separator", OPTION_TEXT, AT(field_separator)},
    {"footer", "Default footer", OPTION_FLAG, AT(footer)},
    {"format", "Output format", OPTION_FORMAT, AT(format)},
    {"null", "Null display", OPTION_TEXT, AT(null_text)},
    {"pager", "Pager usage", OPTION_FLAG, AT(pager)},
    {"recordsep", "Record separator", OPTION_TEXT, AT(record_separator)},
    {"title", "Title", OPTION_TEXT, AT(title)},
    {"tuples_only", "Tuples only", OPTION_FLAG, AT(tuples_only)},
};

static enum status find(const char *name, const struct print_option **option, struct error *err)
{
    for (*option = options; *option < options + COUNT_OF(options); ++*option) {
        if (strcmp((*option)->name, name) == 0)
            return STATUS_OK;
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "\\pset: unknown option: %s", name);
    return error_hint(err, "\\pset alone lists the options.");
}

static enum status set_format(struct print_options *print, const char *value, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(format_names); i++) {
        if (*value != '\0' && strncasecmp(format_names[i], value, strlen(value)) == 0) {
            print->format = (enum print_format)i;
            return STATUS_OK;
        }
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "\\pset: allowed formats are aligned, csv, json, markdown, unaligned");
}

static enum status set_flag(const char *name, const char *value, bool *flag, struct error *err)
{
    if (value != NULL)
        return parse_boolean(name, value, flag, err);
    *flag = !*flag;
    return STATUS_OK;
}

static enum status set_expanded(struct print_options *print, const char *value, struct error *err)
{
    bool automatic = value != NULL && strcasecmp(value, "auto") == 0;
    bool on = print->expanded != EXPANDED_OFF;
    if (!automatic)
        TRY(set_flag("expanded", value, &on, err));
    print->expanded = automatic ? EXPANDED_AUTO : on ? EXPANDED_ON : EXPANDED_OFF;
    return STATUS_OK;
}

enum status print_option_set(struct shell *shell, const char *name, const char *value,
                             struct error *err)
{
    const struct print_option *option;
    TRY(find(name, &option, err));
    void *field = (char *)&shell->print + option->offset;
    if (option->kind == OPTION_FLAG)
        return set_flag(name, value, field, err);
    if (option->kind == OPTION_EXPANDED)
        return set_expanded(&shell->print, value, err);
    if (value == NULL && field != &shell->print.title)
        return STATUS_OK;
    value = value != NULL ? value : "";
    if (option->kind == OPTION_FORMAT)
        return set_format(&shell->print, value, err);
    if (option->kind == OPTION_CHARACTER &&
        (strlen(value) != 1 || strchr("\"\n\r", *value) != NULL))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "\\pset: %s must be one byte, and no quote or line break", name);
    TRY_ALLOC(value = arena_text(&shell->arena, slice_of(value)), err);
    *(struct slice *)field = slice_of(value);
    return STATUS_OK;
}

static enum status show(struct shell *shell, const struct print_option *option, bool listed,
                        struct error *err)
{
    const void *field = (const char *)&shell->print + option->offset;
    const char *quote = "";
    struct slice value;
    if (option->kind == OPTION_FORMAT) {
        value = slice_of(format_names[shell->print.format]);
    } else if (option->kind == OPTION_EXPANDED) {
        const char *const names[] = {"off", "on", listed ? "auto" : "used automatically"};
        value = slice_of(names[shell->print.expanded]);
    } else if (option->kind == OPTION_FLAG) {
        value = slice_of(*(const bool *)field ? "on" : "off");
    } else {
        value = *(const struct slice *)field;
        value = slice_equal(value, SLICE("\n")) ? SLICE("\\n") : value;
        quote = listed ? "'" : "\"";
    }
    if (field == &shell->print.title && value.size == 0 && !listed)
        return output_printf(&shell->console, err, "Title is unset.\n");
    if (listed)
        return output_printf(&shell->console, err, "%-24s %s%.*s%s\n", option->name, quote,
                             SLICE_ARGS(value), quote);
    return output_printf(&shell->console, err, "%s is %s%.*s%s.\n", option->subject, quote,
                         SLICE_ARGS(value), quote);
}

enum status print_option_show(struct shell *shell, const char *name, struct error *err)
{
    if (name != NULL) {
        const struct print_option *option;
        TRY(find(name, &option, err));
        return show(shell, option, false, err);
    }
    for (size_t i = 0; i < COUNT_OF(options); i++)
        TRY(show(shell, &options[i], true, err));
    return STATUS_OK;
}
