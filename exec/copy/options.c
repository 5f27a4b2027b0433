#include "exec/copy/options.h"

#include <strings.h>

#include "exec/option.h"
#include "sql/types/scan.h"

enum direction { EITHER, FROM_ONLY, TO_ONLY };

/* Each option's name, the direction that it is for, and whether it needs CSV. */
#define COPY_OPTIONS(X)                \
    X(FORMAT, EITHER, false)           \
    X(DELIMITER, EITHER, false)        \
    X(NULL, EITHER, false)             \
    X(DEFAULT, FROM_ONLY, false)       \
    X(HEADER, EITHER, false)           \
    X(QUOTE, EITHER, true)             \
    X(ESCAPE, EITHER, true)            \
    X(FORCE_QUOTE, TO_ONLY, true)      \
    X(FORCE_NOT_NULL, FROM_ONLY, true) \
    X(FORCE_NULL, FROM_ONLY, true)     \
    X(ENCODING, EITHER, false)         \
    X(FREEZE, FROM_ONLY, false)        \
    X(UPSERT, FROM_ONLY, false)        \
    X(ON_ERROR, FROM_ONLY, false)      \
    X(REJECT_LIMIT, FROM_ONLY, false)  \
    X(LOG_VERBOSITY, EITHER, false)

#define AS_ENUM(name, direction, csv) OPTION_##name,
enum option_id { COPY_OPTIONS(AS_ENUM) OPTION_COUNT };

static const struct {
    const char *name;
    enum direction direction;
    bool csv;
} option_table[] = {
#define AS_ENTRY(name, direction, csv) {#name, direction, csv},
    COPY_OPTIONS(AS_ENTRY)};

/* The options that were given, by id. */
typedef const struct syntax_option *given_options[OPTION_COUNT];

static enum status collect(const syntax_option_list *list, given_options given, struct error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct syntax_option *option = &list->items[i];
        int id = 0;
        while (id < OPTION_COUNT && !option_is(option, option_table[id].name))
            id++;
        if (id == OPTION_COUNT)
            return error_at(err, option->name.position, SQLSTATE_SYNTAX_ERROR,
                            "option \"%s\" not recognized", option->name.name);
        if (given[id] != NULL)
            return error_at(err, option->name.position, SQLSTATE_SYNTAX_ERROR,
                            "conflicting or redundant options");
        given[id] = option;
    }
    return STATUS_OK;
}

/* Leaves `*text` alone if the option was not given. */
static enum status get_text(const struct syntax_option *option, const char **text,
                            struct error *err)
{
    if (option == NULL)
        return STATUS_OK;
    if (option->kind == SYNTAX_OPTION_BARE)
        return error_at(err, option->name.position, SQLSTATE_SYNTAX_ERROR,
                        "%s requires a parameter", option->name.name);
    return option_text(option, text, err);
}

/* `choices` end with NULL. Leaves `*choice` alone if the option was not given. */
static enum status get_choice(const struct syntax_option *option, const char *label,
                              const char *const *choices, int *choice, struct error *err)
{
    const char *text = NULL;
    TRY(get_text(option, &text, err));
    if (text == NULL)
        return STATUS_OK;
    for (*choice = 0; choices[*choice] != NULL; ++*choice)
        if (strcasecmp(text, choices[*choice]) == 0)
            return STATUS_OK;
    return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                    "COPY %s \"%s\" not recognized", label, text);
}

static enum status read_format(given_options given, bool from, struct copy_options *options,
                               struct error *err)
{
    static const char *const names[] = {"text", "csv", "json", "jsonl", "ndjson", "binary", NULL};
    int choice = COPY_TEXT;
    TRY(get_choice(given[OPTION_FORMAT], "format", names, &choice, err));
    if (names[choice + 1] == NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "COPY format \"binary\" is not supported");
    options->format = MIN(choice, COPY_JSON);
    if (options->format == COPY_JSON && from) {
        error_format(err, 0, SQLSTATE_UNSUPPORTED, "COPY FROM cannot read JSON Lines");
        return error_hint(err, "Use bennu import.");
    }
    return STATUS_OK;
}

static enum status check_applicable(given_options given, bool from, enum copy_format format,
                                    struct error *err)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        const char *name = option_table[id].name;
        if (given[id] == NULL)
            continue;
        if (option_table[id].csv && format != COPY_CSV)
            return error_set(err, SQLSTATE_UNSUPPORTED, "COPY %s requires CSV mode", name);
        if (option_table[id].direction == (from ? TO_ONLY : FROM_ONLY))
            return error_set(err,
                             id == OPTION_DEFAULT || id == OPTION_FORCE_QUOTE
                                 ? SQLSTATE_UNSUPPORTED
                                 : SQLSTATE_INVALID_PARAMETER_VALUE,
                             "COPY %s cannot be used with COPY %s", name, from ? "FROM" : "TO");
        if (format == COPY_JSON &&
            (id == OPTION_DELIMITER || id == OPTION_NULL || id == OPTION_HEADER))
            return error_set(err, SQLSTATE_UNSUPPORTED, "COPY %s cannot be used in JSON mode",
                             name);
    }
    return STATUS_OK;
}

static enum status get_byte(const struct syntax_option *option, char *byte, struct error *err)
{
    const char *text = NULL;
    TRY(get_text(option, &text, err));
    if (text == NULL)
        return STATUS_OK;
    if (strlen(text) != 1)
        return error_set(err, SQLSTATE_UNSUPPORTED, "COPY %s must be a single one-byte character",
                         option->name.name);
    if (text[0] == '\n' || text[0] == '\r')
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "COPY %s cannot be newline or carriage return", option->name.name);
    *byte = text[0];
    return STATUS_OK;
}

/* `id` is that of NULL or DEFAULT. */
static enum status check_marker(const struct copy_options *options, enum option_id id,
                                const char *marker, struct error *err)
{
    const char *name = option_table[id].name;
    const char *sqlstate =
        id == OPTION_NULL ? SQLSTATE_INVALID_PARAMETER_VALUE : SQLSTATE_UNSUPPORTED;
    if (strpbrk(marker, "\r\n") != NULL)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "COPY %s representation cannot use newline or carriage return",
                         id == OPTION_NULL ? "null" : "default");
    if (strchr(marker, options->delimiter) != NULL)
        return error_set(err, sqlstate,
                         "COPY delimiter character must not appear in the %s specification", name);
    if (options->format == COPY_CSV && strchr(marker, options->quote) != NULL)
        return error_set(err, sqlstate,
                         "CSV quote character must not appear in the %s specification", name);
    return STATUS_OK;
}

static enum status read_punctuation(given_options given, struct copy_options *options,
                                    struct error *err)
{
    bool csv = options->format == COPY_CSV;
    options->delimiter = csv ? ',' : '\t';
    options->quote = '"';
    TRY(get_byte(given[OPTION_DELIMITER], &options->delimiter, err));
    TRY(get_byte(given[OPTION_QUOTE], &options->quote, err));
    options->escape = options->quote;
    TRY(get_byte(given[OPTION_ESCAPE], &options->escape, err));
    if (!csv && strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", options->delimiter) != NULL)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "COPY delimiter cannot be \"%c\"",
                         options->delimiter);
    if (csv && options->delimiter == options->quote)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "COPY delimiter and quote must be different");

    const char *null = csv ? "" : "\\N";
    const char *marker = NULL;
    TRY(get_text(given[OPTION_NULL], &null, err));
    TRY(get_text(given[OPTION_DEFAULT], &marker, err));
    TRY(check_marker(options, OPTION_NULL, null, err));
    options->null = slice_of(null);
    if (marker == NULL)
        return STATUS_OK;
    if (strcmp(marker, null) == 0)
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "NULL specification and DEFAULT specification cannot be the same");
    options->default_marker = slice_of(marker);
    return check_marker(options, OPTION_DEFAULT, marker, err);
}

static enum status read_header(const struct syntax_option *option, bool from,
                               struct copy_options *options, struct error *err)
{
    bool present = false;
    if (option != NULL && option->value != NULL && strcasecmp(option->value, "match") == 0) {
        options->header = HEADER_MATCH;
        return from ? STATUS_OK
                    : error_set(err, SQLSTATE_UNSUPPORTED,
                                "cannot use \"match\" with HEADER in COPY TO");
    }
    if (option != NULL && option_boolean(option, &present, err) != STATUS_OK)
        return error_at(err, option->name.position, SQLSTATE_SYNTAX_ERROR,
                        "header requires a Boolean value or \"match\"");
    options->header = present ? HEADER_PRESENT : HEADER_NONE;
    return STATUS_OK;
}

static enum status flag_column(const struct copy_columns *columns, enum option_id id,
                               const char *name, bool *flags, struct error *err)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        if (strcmp(columns->names[i], name) == 0) {
            flags[i] = true;
            return STATUS_OK;
        }
    }
    if (columns->table == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
    if (table_find_column(columns->table, name) < 0)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN,
                         "column \"%s\" of relation \"%s\" does not exist", name,
                         columns->table->name);
    return error_set(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                     "%s column \"%s\" not referenced by COPY", option_table[id].name, name);
}

static enum status read_flags(given_options given, enum option_id id,
                              const struct copy_columns *columns, struct arena *arena, bool **flags,
                              struct error *err)
{
    const struct syntax_option *option = given[id];
    TRY_NEW(*flags, arena, columns->count, err);
    if (option == NULL)
        return STATUS_OK;
    if (option->kind == SYNTAX_OPTION_STAR) {
        memset(*flags, true, columns->count);
        return STATUS_OK;
    }
    if (option->kind != SYNTAX_OPTION_LIST)
        return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "argument to option \"%s\" must be a list of column names",
                        option->name.name);
    for (size_t i = 0; i < option->names.count; i++)
        TRY(flag_column(columns, id, option->names.items[i].name, *flags, err));
    return STATUS_OK;
}

/* PostgreSQL's WIN1252 and EUC_JP are iconv's CP1252 and EUC-JP. */
static enum status read_encoding(const struct syntax_option *option, struct arena *arena,
                                 struct copy_options *options, struct error *err)
{
    const char *name = "UTF8";
    TRY(get_text(option, &name, err));
    if (strcasecmp(name, "UTF8") == 0 || strcasecmp(name, "UTF-8") == 0 ||
        strcasecmp(name, "UNICODE") == 0 || strcasecmp(name, "SQL_ASCII") == 0)
        return STATUS_OK;
    bool windows = strncasecmp(name, "WIN", 3) == 0 && ascii_is_digit(name[3]);
    char *spelled;
    TRY_ALLOC(spelled = arena_printf(arena, "%s%s", windows ? "CP" : "", name + 3 * windows), err);
    for (char *at = strchr(spelled, '_'); at != NULL; at = strchr(at, '_'))
        *at = '-';
    options->encoding = spelled;
    return STATUS_OK;
}

static enum status read_leniency(given_options given, struct copy_options *options,
                                 struct error *err)
{
    static const char *const on_error[] = {"stop", "ignore", NULL};
    static const char *const verbosities[] = {"silent", "default", "verbose", NULL};
    int ignores = false;
    int verbosity = VERBOSITY_DEFAULT;
    TRY(get_choice(given[OPTION_ON_ERROR], "ON_ERROR", on_error, &ignores, err));
    TRY(get_choice(given[OPTION_LOG_VERBOSITY], "LOG_VERBOSITY", verbosities, &verbosity, err));
    options->skips_bad_values = ignores;
    options->verbosity = verbosity;
    if (given[OPTION_REJECT_LIMIT] == NULL)
        return STATUS_OK;
    TRY(option_quantity(given[OPTION_REJECT_LIMIT], (struct quantity){UNIT_NONE, 1, INT64_MAX},
                        &options->reject_limit, err));
    return ignores ? STATUS_OK
                   : error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                               "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE");
}

enum status copy_options_read(const syntax_option_list *list, const struct copy_columns *columns,
                              struct arena *arena, struct copy_options *options, struct error *err)
{
    given_options given = {0};
    bool from = columns->table != NULL;
    *options = (struct copy_options){0};
    TRY(collect(list, given, err));
    TRY(read_format(given, from, options, err));
    TRY(check_applicable(given, from, options->format, err));
    TRY(read_punctuation(given, options, err));
    TRY(read_header(given[OPTION_HEADER], from, options, err));
    TRY(read_flags(given, OPTION_FORCE_QUOTE, columns, arena, &options->force_quote, err));
    TRY(read_flags(given, OPTION_FORCE_NOT_NULL, columns, arena, &options->force_not_null, err));
    TRY(read_flags(given, OPTION_FORCE_NULL, columns, arena, &options->force_null, err));
    TRY(read_encoding(given[OPTION_ENCODING], arena, options, err));
    if (given[OPTION_UPSERT] != NULL)
        TRY(option_boolean(given[OPTION_UPSERT], &options->upserts, err));
    /* FREEZE spares PostgreSQL a later pass over the rows, which loaded runs never need. */
    bool freeze;
    if (given[OPTION_FREEZE] != NULL)
        TRY(option_boolean(given[OPTION_FREEZE], &freeze, err));
    return read_leniency(given, options, err);
}
