/*
 * Reads text as a value, or hands it to a function that takes a pattern or picture. The first byte
 * chooses which. A value that is read must print as text that reads back as an equal value.
 */
#include <stdlib.h>

#include "sql/expr/typing.h"
#include "sql/functions/define.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_value(struct type type, struct slice text, struct arena *arena)
{
    struct error err;
    struct sql_context context = {0};
    struct value value;
    if (type_parse(type, text, &context, arena, &value, &err) != STATUS_OK)
        return;
    struct value again = value;
    struct value normals[2];
    if (type_to_text(type, &context, arena, &again, &err) != STATUS_OK ||
        type_parse(type, again.bytes, &context, arena, &again, &err) != STATUS_OK)
        abort();
    if (type_is_ordered(type) &&
        (type_compare(type, &value, &again) != 0 ||
         type_normalize(type, &value, arena, &normals[0], &err) != STATUS_OK ||
         type_normalize(type, &again, arena, &normals[1], &err) != STATUS_OK ||
         !value_identical(type_normal_kind(type), &normals[0], &normals[1])))
        abort();
}

/* The lines of the text are the arguments. */
static enum status call_function(size_t choice, struct slice text, struct arena *arena,
                                 struct error *err)
{
    static const struct {
        const char *name;
        uint8_t first;
    } calls[] = {
        {"to_char", TIMESTAMPTZ},
        {"to_char", INTERVAL},
        {"to_char", NUMERIC},
        {"to_char", FLOAT8},
        {"to_timestamp", TEXT},
        {"to_number", TEXT},
        {"~~", TEXT},
        {"~~*", TEXT},
        {"regexp_replace", TEXT},
        {"substring", TEXT},
        {"jsonb_set", JSONB},
        {"@>", JSONB},
        {"#>>", JSON},
        {"power", NUMERIC},
        {"log", NUMERIC},
        {"sqrt", NUMERIC},
        {"/", NUMERIC},
        {"%", NUMERIC},
        {"+", NUMERIC},
        {"*", INTERVAL},
        {"+", TIMESTAMP},
        {"decode", TEXT},
    };
    struct sql_context context = {0};
    struct typing typing = {arena, &context};
    const struct expr *args[4];
    size_t count = 0;
    choice %= COUNT_OF(calls);
    for (bool more = true; more && count < COUNT_OF(args); count++) {
        struct slice line;
        more = text_take_field(&text, SLICE("\n"), &line);
        TRY(expr_constant(arena, TYPE(UNKNOWN), value_bytes(line), &args[count], err));
    }
    const struct expr *expr;
    struct value result;
    TRY(typing_cast(&typing, &args[0], (struct type){calls[choice].first}, CAST_EXPLICIT, err));
    TRY(typing_call(&typing, calls[choice].name, args, count, &expr, err));
    TRY(evaluate_once(arena, expr, &(struct eval_env){&context}, NULL, &result, err));
    if (!result.null && type_is_text(expr->type) && text_validate(result.bytes, err) != STATUS_OK)
        abort();
    return STATUS_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct arena arena = {0};
    if (size == 0 || text_validate(slice_make(data + 1, size - 1), &err) != STATUS_OK)
        return -1;
    struct slice text = {(const char *)data + 1, size - 1};
    /* Capital letters stand for the types, small ones for arrays, and bytes from 0x20 for calls. */
    uint8_t id = data[0] & 0x1f;
    if (data[0] < 0x40 && call_function(id, text, &arena, &err) != STATUS_OK &&
        error_is(&err, SQLSTATE_INTERNAL_ERROR))
        abort();
    if (data[0] >= 0x40 && id > TYPE_UNKNOWN && id < TYPE_VOID)
        read_value((struct type){id, data[0] & 0x20}, text, &arena);
    arena_free(&arena);
    return 0;
}
