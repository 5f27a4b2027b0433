/* Checks, reads and writes JSON text. */
#include "sql/types/json.h"

#include <setjmp.h>
#include <unicode/utf16.h>
#include <yajl/yajl_parse.h>

#include "base/limit.h"
#include "sql/types/array.h"
#include "sql/types/datetime.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

#define VALIDATION_ROOM 6144

/* YAJL cannot report a failed allocation, so it allocates from an arena and is jumped out of. */
struct validation {
    struct arena arena;
    jmp_buf out_of_memory;
    int depth;
};

static void *validation_resize(void *context, void *old, size_t size)
{
    struct validation *validation = context;
    size_t *piece = arena_alloc(&validation->arena, sizeof *piece + size);
    if (piece == NULL)
        longjmp(validation->out_of_memory, 1);
    *piece = size;
    if (old != NULL)
        memcpy(piece + 1, old, MIN(size, ((size_t *)old)[-1]));
    return piece + 1;
}

static void *validation_allocate(void *context, size_t size)
{
    return validation_resize(context, NULL, size);
}

static void validation_release(void *context, void *piece)
{
    (void)context;
    (void)piece;
}

static int validation_enter(void *context)
{
    return ++((struct validation *)context)->depth <= LIMIT_NESTING;
}

static int validation_leave(void *context)
{
    ((struct validation *)context)->depth--;
    return 1;
}

static enum status bad_json(const char *detail, struct error *err)
{
    error_set(err, SQLSTATE_INVALID_TEXT, "invalid input syntax for type json");
    return error_detail(err, "%s", detail);
}

enum status json_too_deep(struct error *err)
{
    return error_set(err, SQLSTATE_TOO_COMPLEX, "JSON is nested deeper than the limit of %d levels",
                     LIMIT_NESTING);
}

static enum status run_validation(struct validation *validation, struct slice text,
                                  struct error *err)
{
    static const yajl_callbacks callbacks = {.yajl_start_map = validation_enter,
                                             .yajl_end_map = validation_leave,
                                             .yajl_start_array = validation_enter,
                                             .yajl_end_array = validation_leave};
    yajl_alloc_funcs memory = {validation_allocate, validation_resize, validation_release,
                               validation};
    if (setjmp(validation->out_of_memory))
        return error_out_of_memory(err);
    yajl_handle parser = yajl_alloc(&callbacks, &memory, validation);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text.data, text.size);
    size_t read = yajl_get_bytes_consumed(parser);
    /* YAJL overlooks an open string after the value, unless that meets the end of a line. */
    if (status == yajl_status_ok)
        status = yajl_parse(parser, (const unsigned char *)"\n", 1);
    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    if (status == yajl_status_client_canceled)
        return json_too_deep(err);
    if (status == yajl_status_ok)
        return STATUS_OK;
    const char *reason = (const char *)yajl_get_error(parser, 0, NULL, 0);
    bad_json("", err);
    return error_detail(err, "At byte %zu: %.*s.", read, (int)strcspn(reason, ".\n"), reason);
}

NO_INLINE enum status json_validate(struct slice text, struct error *err)
{
    TRY(value_check_size(text.size, err));
    /* Enough for a short document, which then needs no malloc(). */
    _Alignas(ARENA_ALIGNMENT) char room[VALIDATION_ROOM];
    struct validation validation;
    validation.arena = (struct arena){room, sizeof room};
    validation.depth = 0;
    enum status status = run_validation(&validation, text, err);
    arena_free(&validation.arena);
    TRY(status);
    /* YAJL takes two more characters for space. */
    if (memchr(text.data, '\v', text.size) || memchr(text.data, '\f', text.size))
        return bad_json("The input holds a token that is invalid.", err);
    return STATUS_OK;
}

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
    for (at++; at < text.size && text.data[at] != '"'; at++)
        at += text.data[at] == '\\';
    return MIN(at + 1, text.size);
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
            return bad_json("Unicode surrogates must come in pairs.", err);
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

static bool is_plain_in_string(int c)
{
    return (uint8_t)c >= ' ' && c != '"' && c != '\\';
}

void json_append_string(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    buffer_append(out, scan_while(&text, is_plain_in_string));
    while (text.size > 0) {
        char byte = scan_take(&text, 1).data[0];
        const char *known = memchr(escaped_bytes, byte, sizeof escaped_bytes - 1);
        if (known != NULL || byte >= ' ')
            buffer_printf(out, "\\%c",
                          known != NULL ? escape_letters[known - escaped_bytes] : byte);
        else
            buffer_printf(out, "\\u%04x", byte);
        buffer_append(out, scan_while(&text, is_plain_in_string));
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

static void append_container(struct buffer *out, struct type type, struct slice container,
                             const struct sql_context *context)
{
    buffer_append_byte(out, type.array ? '[' : '{');
    for (uint32_t i = 0; i < array_count(container); i++) {
        struct record_field field = container_get(type, container, i);
        buffer_append(out, slice_make(",", i > 0));
        if (!type.array && field.name.size == 0) {
            buffer_printf(out, "\"f%u\":", i + 1);
        } else if (!type.array) {
            json_append_string(out, field.name);
            buffer_append_byte(out, ':');
        }
        json_append_value(out, field.type, &field.value, context);
    }
    buffer_append_byte(out, type.array ? ']' : '}');
}

void json_append_value(struct buffer *out, struct type type, const struct value *value,
                       const struct sql_context *context)
{
    if (value->null)
        buffer_append_text(out, "null");
    else if (type.array || type.id == TYPE_RECORD)
        append_container(out, type, value->bytes, context);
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
