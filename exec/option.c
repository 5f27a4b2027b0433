#include "exec/option.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "sql/spelling.h"

static const struct multiple {
    enum unit unit;
    const char *name;
    int64_t size;
} multiples[] = {
    {UNIT_BYTES, "TB", INT64_C(1) << 40},
    {UNIT_BYTES, "GB", 1 << 30},
    {UNIT_BYTES, "MB", 1 << 20},
    {UNIT_BYTES, "kB", 1 << 10},
    {UNIT_BYTES, "B", 1},
    {UNIT_BYTES, "TiB", INT64_C(1) << 40},
    {UNIT_BYTES, "GiB", 1 << 30},
    {UNIT_BYTES, "MiB", 1 << 20},
    {UNIT_BYTES, "KiB", 1 << 10},
    {UNIT_MILLISECONDS, "d", 86400000},
    {UNIT_MILLISECONDS, "h", 3600000},
    {UNIT_MILLISECONDS, "min", 60000},
    {UNIT_MILLISECONDS, "s", 1000},
    {UNIT_MILLISECONDS, "ms", 1},
};

static enum status invalid_value(const char *name, const char *text, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "invalid value for parameter \"%s\": \"%s\"", name, text);
}

/* 0 if there is no such unit. */
static int64_t multiple_size(enum unit unit, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(multiples); i++)
        if (multiples[i].unit == unit && strcasecmp(multiples[i].name, name) == 0)
            return multiples[i].size;
    return name[0] == '\0';
}

static enum status out_of_range(const char *name, const char *text, struct quantity quantity,
                                struct error *err)
{
    struct buffer range = {0};
    quantity_format(&range, quantity.unit, quantity.min);
    buffer_append_text(&range, " .. ");
    quantity_format(&range, quantity.unit, quantity.max);
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
              "%s is outside the valid range for parameter \"%s\" (%s)", text, name,
              buffer_text(&range));
    buffer_free(&range);
    return STATUS_ERROR;
}

enum status quantity_parse(const char *name, const char *text, struct quantity quantity,
                           int64_t *value, struct error *err)
{
    char *end;
    errno = 0;
    int128 units = strtoll(text, &end, 10);
    bool too_large = errno == ERANGE;
    bool negative = strchr(text, '-') != NULL;
    int64_t divisor = 1;
    if (end != text && *end == '.' && quantity.unit != UNIT_NONE)
        for (end++; *end >= '0' && *end <= '9' && divisor < 1000000; end++, divisor *= 10)
            units = units * 10 + (negative ? '0' - *end : *end - '0');
    int64_t size = multiple_size(quantity.unit, end + strspn(end, " "));
    if (end == text || size == 0) {
        invalid_value(name, text, err);
        if (quantity.unit == UNIT_NONE)
            return error_hint(err, "Give a whole number.");
        return error_hint(err, "Valid units for this parameter are %s.",
                          quantity.unit == UNIT_BYTES ? "B, kB, MB, GB and TB"
                                                      : "ms, s, min, h and d");
    }
    units = units * size / divisor;
    if (too_large || units < quantity.min || units > quantity.max)
        return out_of_range(name, text, quantity, err);
    *value = (int64_t)units;
    return STATUS_OK;
}

void quantity_format(struct buffer *out, enum unit unit, int64_t value)
{
    for (size_t i = 0; value != 0 && i < COUNT_OF(multiples); i++) {
        if (multiples[i].unit == unit && value % multiples[i].size == 0) {
            buffer_printf(out, "%" PRId64 "%s", value / multiples[i].size, multiples[i].name);
            return;
        }
    }
    buffer_printf(out, "%" PRId64, value);
}

static enum status hint_choices(const char *what, const char *const *choices, struct error *err)
{
    struct buffer list = {0};
    for (size_t i = 0; choices[i] != NULL; i++)
        buffer_printf(&list, "%s%s", i > 0 ? ", " : "", choices[i]);
    if (list.size > 0)
        error_hint(err, "Available %s: %s.", what, buffer_text(&list));
    buffer_free(&list);
    return STATUS_ERROR;
}

static int64_t find_choice(const char *text, const char *const *choices)
{
    for (int64_t i = 0; choices[i] != NULL; i++)
        if (strcasecmp(text, choices[i]) == 0)
            return i;
    return -1;
}

enum status choice_parse(const char *name, const char *text, const char *const *choices,
                         int64_t *value, struct error *err)
{
    int64_t found = find_choice(text, choices);
    if (found < 0) {
        invalid_value(name, text, err);
        return hint_choices("values", choices, err);
    }
    *value = found;
    return STATUS_OK;
}

enum status boolean_parse(const char *name, const char *text, bool *value, struct error *err)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes",
                                        "0",   "1",  "f",     "t",    NULL};
    int64_t found = find_choice(text, words);
    if (found < 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "parameter \"%s\" requires a Boolean value", name);
    *value = found % 2 == 1;
    return STATUS_OK;
}

bool option_is(const struct syntax_option *option, const char *name)
{
    return strcasecmp(option->name.name, name) == 0;
}

const struct syntax_option *option_find(const syntax_option_list *options, const char *name)
{
    for (size_t i = options->count; i > 0; i--)
        if (option_is(&options->items[i - 1], name))
            return &options->items[i - 1];
    return NULL;
}

enum status options_check(const syntax_option_list *options, const char *const *known,
                          struct error *err)
{
    for (size_t i = 0; i < options->count; i++) {
        const struct syntax_name *name = &options->items[i].name;
        if (find_choice(name->name, known) >= 0)
            continue;
        error_at(err, name->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                 "unrecognized parameter \"%s\"", name->name);
        struct spelling spelling = {.wanted = name->name};
        for (size_t k = 0; known[k] != NULL; k++)
            spelling_offer(&spelling, known[k]);
        return spelling.best != NULL ? error_hint(err, "Did you mean \"%s\"?", spelling.best)
                                     : hint_choices("parameters", known, err);
    }
    return STATUS_OK;
}

static enum status locate(enum status status, const struct syntax_option *option, struct error *err)
{
    return status == STATUS_OK ? STATUS_OK : error_locate(err, option->name.position);
}

enum status option_text(const struct syntax_option *option, const char **value, struct error *err)
{
    *value = option->value;
    if (option->value == NULL)
        return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "parameter \"%s\" requires a value", option->name.name);
    return STATUS_OK;
}

enum status option_boolean(const struct syntax_option *option, bool *value, struct error *err)
{
    const char *text = "on";
    if (option->kind != SYNTAX_OPTION_BARE)
        TRY(option_text(option, &text, err));
    return locate(boolean_parse(option->name.name, text, value, err), option, err);
}

enum status option_quantity(const struct syntax_option *option, struct quantity quantity,
                            int64_t *value, struct error *err)
{
    const char *text;
    TRY(option_text(option, &text, err));
    return locate(quantity_parse(option->name.name, text, quantity, value, err), option, err);
}

enum status option_choice(const struct syntax_option *option, const char *const *choices,
                          int64_t *value, struct error *err)
{
    const char *text;
    TRY(option_text(option, &text, err));
    return locate(choice_parse(option->name.name, text, choices, value, err), option, err);
}
