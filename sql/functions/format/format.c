/* format(), quoting, and the table of the functions that write and read by a picture. */
#include <stdlib.h>

#include "sql/functions/format/picture.h"
#include "sql/parse/keywords.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

/* `style` is the s, I or L of format(). */
static enum status append_styled(struct call *call, struct buffer *out, char style,
                                 struct value text, struct error *err)
{
    if (text.null && style == 'I')
        return error_set(err, SQLSTATE_NULL_NOT_ALLOWED,
                         "null values cannot be formatted as an SQL identifier");
    if (text.null) {
        buffer_append_text(out, style == 'L' ? "NULL" : "");
    } else if (style == 's') {
        buffer_append(out, text.bytes);
    } else if (style == 'I') {
        char *name;
        TRY_ALLOC(name = arena_text(call->arena, text.bytes), err);
        keyword_append_name(out, name);
    } else {
        bool escaped =
            text.bytes.size > 0 && memchr(text.bytes.data, '\\', text.bytes.size) != NULL;
        buffer_append_text(out, escaped ? "E'" : "'");
        for (size_t i = 0; i < text.bytes.size; i++)
            buffer_repeat(out, text.bytes.data[i],
                          text.bytes.data[i] == '\'' || text.bytes.data[i] == '\\' ? 2 : 1);
        buffer_append_byte(out, '\'');
    }
    return STATUS_OK;
}

static enum status quote(struct call *call, struct value text, char style, struct value *result,
                         struct error *err)
{
    TRY(evaluate_cast(call_type(call, 0), TYPE(TEXT), CAST_EXPLICIT, call->context, call->arena,
                      &text, err));
    TRY_TEXT(out, call, err);
    TRY(append_styled(call, out, style, text, err));
    return give_text(call, result, err);
}

SCALAR(quote_ident)
{
    return quote(call, *args, 'I', result, err);
}

SCALAR(quote_literal)
{
    return quote(call, *args, 'L', result, err);
}

struct formatter {
    struct call *call;
    const struct value *args;
    struct slice rest;
    int64_t last; /* The argument that was used last. */
};

static enum status bad_format(const char *message, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "%s", message);
}

/* Takes an argument's number and its $, if they come next; or gives -1. */
static int64_t take_position(struct slice *text)
{
    struct slice rest = *text;
    struct slice digits = scan_while(&rest, ascii_is_digit);
    if (digits.size == 0 || !scan_byte(&rest, '$'))
        return -1;
    *text = rest;
    return digits_value(digits);
}

static enum status take_argument(struct formatter *formatter, int64_t position, struct value *text,
                                 struct error *err)
{
    struct call *call = formatter->call;
    formatter->last = position >= 0 ? position : formatter->last + 1;
    if (formatter->last == 0)
        return bad_format("format specifies argument 0, but arguments are numbered from 1", err);
    if (formatter->last >= call->expr->count)
        return bad_format("too few arguments for format()", err);
    *text = formatter->args[formatter->last];
    return text->null ? STATUS_OK
                      : type_to_text(call_type(call, (uint32_t)formatter->last), call->context,
                                     call->arena, text, err);
}

static enum status take_width(struct formatter *formatter, int64_t *width, struct error *err)
{
    bool left = false;
    while (scan_byte(&formatter->rest, '-'))
        left = true;
    struct value number = value_bytes(scan_while(&formatter->rest, ascii_is_digit));
    number.null = number.bytes.size == 0;
    if (number.null && scan_byte(&formatter->rest, '*'))
        TRY(take_argument(formatter, take_position(&formatter->rest), &number, err));
    TRY(evaluate_cast(TYPE(TEXT), TYPE(INTEGER), CAST_EXPLICIT, NULL, formatter->call->arena,
                      &number, err));
    *width = number.null ? 0 : left ? -llabs(number.integer) : number.integer;
    return value_check_size((size_t)llabs(*width), err);
}

/* %[position$][-][width]style, after its %. */
static enum status append_specifier(struct formatter *formatter, struct buffer *out,
                                    struct error *err)
{
    int64_t position = take_position(&formatter->rest);
    int64_t width;
    struct value text;
    TRY(take_width(formatter, &width, err));
    if (formatter->rest.size == 0)
        return bad_format("unterminated format() type specifier", err);
    struct slice style = scan_take(&formatter->rest, utf8_offset(formatter->rest, 1));
    if (strchr("sIL", style.data[0]) == NULL) {
        error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                  "unrecognized format() type specifier \"%.*s\"", SLICE_ARGS(style));
        return error_hint(err, "For a single \"%%\" use \"%%%%\".");
    }
    size_t start = out->size;
    TRY(take_argument(formatter, position, &text, err));
    TRY(append_styled(formatter->call, out, style.data[0], text, err));
    size_t size = out->size - start;
    size_t padding =
        (size_t)MAX(llabs(width) - (int64_t)utf8_length(slice_skip(buffer_slice(out), start)), 0);
    buffer_repeat(out, ' ', padding);
    TRY(buffer_check(out, err));
    if (width > 0 && padding > 0) {
        memmove(out->data + start + padding, out->data + start, size);
        memset(out->data + start, ' ', padding);
    }
    return value_check_size(out->size, err);
}

SCALAR(format)
{
    struct formatter formatter = {call, args, args->bytes};
    struct slice plain;
    if (args->null)
        return give(result, VALUE_NULL);
    TRY_TEXT(out, call, err);
    while (text_take_field(&formatter.rest, SLICE("%"), &plain)) {
        buffer_append(out, plain);
        if (scan_byte(&formatter.rest, '%'))
            buffer_append_byte(out, '%');
        else
            TRY(append_specifier(&formatter, out, err));
    }
    buffer_append(out, plain);
    return give_text(call, result, err);
}

SCALAR(parse)
{
    return type_parse(call->expr->type, args->bytes, call->context, call->arena, result, err);
}

#define TO_CHAR(type, body)                           \
    {                                                 \
        "to_char", TEXT, {type, TEXT}, .scalar = body \
    }
#define NULLABLE (FUNCTION_TAKES_NULLS | FUNCTION_PRINTS)

/* clang-format off */
static const struct function functions[] = {
    {"format", TEXT, {TEXT}, .flags = NULLABLE, .scalar = format,
     .summary = "Fills in %s as text, %I as a name and %L as a literal."},
    {"format", TEXT, {TEXT, ANY_TYPE}, .flags = NULLABLE | FUNCTION_VARIADIC, .scalar = format},
    {"quote_ident", TEXT, {TEXT}, .scalar = quote_ident,
     .summary = "The text as a name in SQL, quoted if it needs to be."},
    {"quote_literal", TEXT, {ANY_TYPE}, .flags = FUNCTION_PRINTS, .scalar = quote_literal,
     .summary = "The value as a quoted literal."},
    {"quote_nullable", TEXT, {ANY_TYPE}, .flags = NULLABLE, .scalar = quote_literal,
     .summary = "As quote_literal, with the word NULL for NULL."},
    {"to_char", TEXT, {TIMESTAMP, TEXT}, .scalar = picture_write_date, .loop = picture_write_dates,
     .summary = "Writes a value by one of PostgreSQL's pictures, such as 'YYYY-MM-DD' or "
                "'FM999.00'."},
    {"to_char", TEXT, {TIMESTAMPTZ, TEXT}, .flags = FUNCTION_STABLE, .scalar = picture_write_date,
     .loop = picture_write_dates},
    TO_CHAR(INTERVAL, picture_write_date),
    TO_CHAR(INT4, picture_write_number),
    TO_CHAR(INT8, picture_write_number),
    TO_CHAR(FLOAT4, picture_write_number),
    TO_CHAR(FLOAT8, picture_write_number),
    TO_CHAR(NUMERIC, picture_write_number),
    {"to_date", DATE, {TEXT, TEXT}, .scalar = picture_read_date,
     .summary = "Reads a date by a picture; without one, as a cast does."},
    {"to_date", DATE, {TEXT}, .flags = FUNCTION_STABLE, .scalar = parse},
    {"to_number", NUMERIC, {TEXT, TEXT}, .scalar = picture_read_number,
     .summary = "Reads a number by a picture; without one, as a cast does."},
    {"to_number", NUMERIC, {TEXT}, .scalar = parse},
    {"to_time", TIME, {TEXT}, .flags = FUNCTION_STABLE, .scalar = parse,
     .summary = "Phoenix's name for a cast to time."},
    {"to_timestamp", TIMESTAMPTZ, {TEXT, TEXT}, .flags = FUNCTION_STABLE,
     .scalar = picture_read_date, .summary = "Reads an instant by a picture."},
};
/* clang-format on */

FUNCTION_GROUP(formatting_functions, "Formatting", functions);
