/* Reads and writes JSON text. */
#include "sql/types/json.h"

#include <unicode/utf16.h>

#include "sql/types/array.h"
#include "sql/types/datetime.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

struct slice json_trim(struct slice json)
{
    return ascii_trim(json);
}

enum json_kind json_kind_of(struct slice json)
{
    switch (scan_peek(json, 0)) {
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 't':
    case 'f':
        return JSON_BOOLEAN;
    case 'n':
        return JSON_NULL;
    default:
        return JSON_NUMBER;
    }
}

const char *json_kind_name(enum json_kind kind)
{
    static const char *const names[] = {"null", "string", "number", "boolean", "array", "object"};
    return names[kind];
}

/* The offset after the string that opens at `at`. */
static size_t skip_string(struct slice text, size_t at)
{
    for (at++; at < text.size; at += 2) {
        at += json_plain_size(slice_skip(text, at));
        if (scan_peek(text, at) == '"')
            return at + 1;
    }
    return text.size;
}

static bool is_in_word(int c)
{
    return ascii_is_digit(c) || ascii_is_letter(c) || c == '-' || c == '+' || c == '.';
}

struct slice json_take_value(struct slice *text)
{
    enum json_kind kind = json_kind_of(*text);
    if (kind == JSON_STRING)
        return scan_take(text, skip_string(*text, 0));
    if (kind < JSON_ARRAY)
        return scan_while(text, is_in_word);
    size_t at = 1;
    for (size_t depth = 1; depth > 0 && at < text->size;) {
        char folded = (char)(text->data[at] | 0x20); /* Makes braces of brackets. */
        at = text->data[at] == '"' ? skip_string(*text, at) : at + 1;
        depth += (size_t)((folded == '{') - (folded == '}'));
    }
    return scan_take(text, at);
}

struct json_cursor json_open(struct slice container)
{
    return (struct json_cursor){slice_skip(container, 1), container.data[0] == '{'};
}

bool json_next(struct json_cursor *cursor)
{
    scan_while(&cursor->rest, json_is_separator);
    if (cursor->rest.size == 0 || (cursor->rest.data[0] | 0x20) == '}')
        return false;
    if (cursor->object) {
        cursor->key = json_take_value(&cursor->rest);
        scan_while(&cursor->rest, json_is_separator);
    }
    cursor->value = json_take_value(&cursor->rest);
    return true;
}

size_t json_length(struct slice container)
{
    size_t count = 0;
    for (struct json_cursor cursor = json_open(container); json_next(&cursor);)
        count++;
    return count;
}

static const char escape_letters[] = "bfnrt";
static const char escaped_bytes[] = "\b\f\n\r\t";

static int32_t take_code_unit(struct slice *text)
{
    int32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | ascii_hex_value(scan_take(text, 1).data[0]);
    return unit;
}

int32_t json_take_character(struct slice *text)
{
    if (!scan_byte(text, '\\'))
        return utf8_take(text);
    char letter = scan_take(text, 1).data[0];
    const char *known = strchr(escape_letters, letter);
    if (letter != 'u')
        return known != NULL ? escaped_bytes[known - escape_letters] : letter;
    int32_t lead = take_code_unit(text);
    if (!U16_IS_LEAD(lead) || !scan_word(text, "\\u"))
        return lead;
    int32_t trail = take_code_unit(text);
    return U16_IS_TRAIL(trail) ? U16_GET_SUPPLEMENTARY(lead, trail) : lead;
}

enum status json_unquote(struct slice string, struct arena *arena, struct slice *text,
                         struct error *err)
{
    struct slice rest = *text = slice_make(string.data + 1, string.size - 2);
    if (memchr(rest.data, '\\', rest.size) == NULL)
        return STATUS_OK;
    /* An escape is longer than its character, so the buffer never grows. */
    struct buffer out = {.capacity = string.size};
    TRY_ALLOC(out.data = arena_alloc(arena, out.capacity), err);
    while (rest.size > 0) {
        int32_t character = json_take_character(&rest);
        if (U_IS_SURROGATE(character))
            return json_bad_syntax("Unicode surrogates must come in pairs.", err);
        if (character == 0) {
            error_set(err, SQLSTATE_UNTRANSLATABLE_CHARACTER,
                      "unsupported Unicode escape sequence");
            return error_detail(err, "\\u0000 cannot be converted to text.");
        }
        utf8_append(&out, character);
    }
    *text = buffer_slice(&out);
    return STATUS_OK;
}

void json_append_string(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    buffer_append(out, scan_take(&text, json_plain_size(text)));
    while (text.size > 0) {
        char byte = scan_take(&text, 1).data[0];
        const char *known = memchr(escaped_bytes, byte, sizeof escaped_bytes - 1);
        if (known != NULL || byte >= ' ')
            buffer_printf(out, "\\%c",
                          known != NULL ? escape_letters[known - escaped_bytes] : byte);
        else
            buffer_printf(out, "\\u%04x", byte);
        buffer_append(out, scan_take(&text, json_plain_size(text)));
    }
    buffer_append_byte(out, '"');
}

NO_INLINE static void append_as_string(struct buffer *out, struct type type,
                                       const struct value *value, const struct sql_context *context)
{
    if (type_is_string(type)) {
        json_append_string(out, value->bytes);
        return;
    }
    struct buffer text = {0};
    if (type.id >= TYPE_DATE && type.id <= TYPE_TIMESTAMPTZ)
        datetime_format(&text, type.id, value->integer, context_zone(context), true);
    else if (type.id == TYPE_BOOLEAN)
        type_format_literal(&text, type, value, context);
    else
        type_format(&text, type, value, context);
    json_append_string(out, buffer_slice(&text));
    out->failed |= text.failed;
    buffer_free(&text);
}

NO_INLINE static void append_record(struct buffer *out, struct slice record,
                                    const struct sql_context *context)
{
    buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < array_count(record); i++) {
        struct record_field field = record_get(record, i);
        if (i > 0)
            buffer_append_byte(out, ',');
        if (field.name.size == 0) {
            buffer_append(out, SLICE("\"f"));
            integer_format(out, i + 1);
            buffer_append(out, SLICE("\":"));
        } else {
            json_append_string(out, field.name);
            buffer_append_byte(out, ':');
        }
        json_append_value(out, field.type, &field.value, context);
    }
    buffer_append_byte(out, '}');
}

NO_INLINE static void append_array(struct buffer *out, struct type type, struct slice array,
                                   const struct sql_context *context)
{
    const struct type element = type_element(type);
    const char *words = type_is_integer(element) ? array_words(array) : NULL;
    buffer_append_byte(out, '[');
    if (words != NULL)
        integer_format_list(out, words, array_count(array));
    for (uint32_t i = 0; words == NULL && i < array_count(array); i++) {
        const struct value value = array_get(array, type_kind(element), i);
        if (i > 0)
            buffer_append_byte(out, ',');
        json_append_value(out, element, &value, context);
    }
    buffer_append_byte(out, ']');
}

void json_append_value(struct buffer *out, struct type type, const struct value *value,
                       const struct sql_context *context)
{
    if (value->null)
        buffer_append_text(out, "null");
    else if (type.array)
        append_array(out, type, value->bytes, context);
    else if (type.id == TYPE_RECORD)
        append_record(out, value->bytes, context);
    else if (type.id == TYPE_BOOLEAN)
        type_format_literal(out, type, value, context);
    else if (type.id == TYPE_JSON || type.id == TYPE_JSONB || type_prints_as_number(type, value))
        type_format(out, type, value, context);
    else
        append_as_string(out, type, value, context);
}

enum status json_append_key(struct buffer *out, struct type type, const struct value *value,
                            const struct sql_context *context, struct error *err)
{
    if (value->null)
        return error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "null value not allowed for object key");
    if (type.array || type.id == TYPE_RECORD || type.id == TYPE_JSON || type.id == TYPE_JSONB)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "key value must be scalar, not array, composite, or json");
    append_as_string(out, type, value, context);
    return STATUS_OK;
}
