/* The system views that describe settings, functions and keywords. */
#include "exec/system/rows.h"
#include "exec/system/system.h"
#include "sql/functions/function.h"
#include "sql/parse/keywords.h"

enum status system_settings(struct system_rows *rows, struct error *err)
{
    static const char *const scopes[] = {[SCOPE_SESSION] = "session",
                                         [SCOPE_TRANSACTION] = "transaction",
                                         [SCOPE_DATABASE] = "database",
                                         [SCOPE_FIXED] = "fixed"};
    struct database *database = rows->session->database;
    struct settings defaults;
    database_read_settings(database, &database->defaults, &defaults);
    for (size_t i = 0; i < settings_count; i++) {
        const struct setting *setting = &settings_table[i];
        session_show(rows->session, setting, &rows->text);
        struct value value = system_take_text(rows);
        settings_format(&rows->text, &defaults, setting);
        struct value usual = system_take_text(rows);
        TRY(system_add_row(
            rows,
            SYSTEM_ROW(system_text(setting->name), value.null ? system_text("") : value,
                       usual.null ? system_text("") : usual, system_text(scopes[setting->scope]),
                       system_text(setting->description)),
            err));
    }
    return STATUS_OK;
}

static void append_signature_type(struct buffer *out, uint8_t code)
{
    bool array = code == ARRAY_OF(code);
    uint8_t element = code & (uint8_t)~ARRAY_OF(0);
    if (element >= ANY_ELEMENT)
        buffer_append_text(out, array ? "anyarray" : element == ANY_ELEMENT ? "anyelement" : "any");
    else
        buffer_append_text(out, type_name((struct type){element, array}));
}

static enum status add_functions(struct system_rows *rows, const struct function_group *group,
                                 struct error *err)
{
    static const char *const kinds[] = {[FUNCTION_SCALAR] = "function",
                                        [FUNCTION_AGGREGATE] = "aggregate",
                                        [FUNCTION_WINDOW] = "window",
                                        [FUNCTION_SET] = "set"};
    const char *summary = NULL;
    for (size_t i = 0; i < group->count; i++) {
        const struct function *function = &group->functions[i];
        if (i == 0 || function->summary != NULL || strcmp(function->name, function[-1].name) != 0)
            summary = function->summary;
        if (function->name[0] < 'a' || function->name[0] > 'z')
            continue;
        for (size_t k = 0; k < FUNCTION_ARGUMENTS_MAX && function->args[k] != 0; k++) {
            buffer_append_text(&rows->text, k > 0 ? ", " : "");
            append_signature_type(&rows->text, function->args[k]);
        }
        buffer_append_text(&rows->text, function->flags & FUNCTION_VARIADIC ? ", ..." : "");
        struct value arguments = system_take_text(rows);
        append_signature_type(&rows->text, function->result);
        TRY(system_add_row(rows,
                           SYSTEM_ROW(system_text(function->name), arguments,
                                      system_take_text(rows), system_text(kinds[function->kind]),
                                      system_text(summary)),
                           err));
    }
    return STATUS_OK;
}

enum status system_functions(struct system_rows *rows, struct error *err)
{
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        TRY(add_functions(rows, *group, err));
    return add_functions(rows, &session_functions, err);
}

enum status system_keywords(struct system_rows *rows, struct error *err)
{
    for (size_t i = 0; i < keyword_count; i++)
        TRY(system_add_row(rows, SYSTEM_ROW(system_text(keywords[i].word)), err));
    return STATUS_OK;
}
