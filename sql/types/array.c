/*
 * An array's bytes: the count, and for each element the offset of its end, with the top bit set for
 * NULL, all as 32-bit numbers; then the elements. An integer or real takes 8 bytes, and a decimal
 * 20. Any element is so found at once.
 *
 * A record is an array of byte strings, each a field: its type's id, flags for an array and for
 * NULL with its depth of records above them, the size of its name, the name, and the element's
 * bytes.
 */
#include "sql/types/array.h"

#include "base/limit.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"

#define NULL_BIT (UINT32_C(1) << 31)
#define DECIMAL_SIZE (sizeof(int128) + sizeof(int32_t))

enum { FIELD_ARRAY = 1, FIELD_NULL = 2, FIELD_DEPTH_UNIT = 4, FIELD_HEAD_SIZE = 3 };

/* Records are compared and printed by recursion. */
#define RECORD_DEPTH_MAX 32

static_assert(offsetof(struct value, scale) + sizeof(int32_t) == DECIMAL_SIZE,
              "a decimal is copied from the start of a value");

static struct slice element_bytes(enum value_kind kind, const struct value *value)
{
    if (value->null)
        return SLICE("");
    if (kind == KIND_BYTES)
        return value->bytes;
    return slice_make(value, kind == KIND_DECIMAL ? DECIMAL_SIZE : sizeof(int64_t));
}

static struct value element_value(enum value_kind kind, struct slice bytes)
{
    if (kind == KIND_BYTES)
        return value_bytes(bytes);
    if (kind != KIND_DECIMAL)
        return value_integer((int64_t)load_u64(bytes.data)); /* A real's bits, too. */
    struct value value = {0};
    memcpy(&value, bytes.data, DECIMAL_SIZE);
    return value;
}

enum status array_make(enum value_kind kind, const struct value *elements, size_t count,
                       struct arena *arena, struct value *array, struct error *err)
{
    size_t head = sizeof(uint32_t) * (count + 1);
    size_t size = head;
    for (size_t i = 0; i < count; i++)
        size += element_bytes(kind, &elements[i]).size;
    TRY(value_check_size(size, err));
    char *start;
    TRY_ALLOC(start = arena_alloc(arena, size), err);
    store_u32(start, (uint32_t)count);
    char *end = start + head;
    for (size_t i = 0; i < count; i++) {
        end = slice_write(end, element_bytes(kind, &elements[i]));
        store_u32(start + sizeof(uint32_t) * (i + 1),
                  (uint32_t)(end - start) | (elements[i].null ? NULL_BIT : 0));
    }
    *array = value_bytes(slice_make(start, size));
    return STATUS_OK;
}

uint32_t array_count(struct slice array)
{
    return load_u32(array.data);
}

bool array_is_well_formed(struct slice array, enum value_kind kind)
{
    if (array.size < sizeof(uint32_t) || array_count(array) >= array.size / sizeof(uint32_t))
        return false;
    const uint32_t count = array_count(array);
    const size_t fixed = element_bytes(kind, &(struct value){0}).size;
    size_t start = sizeof(uint32_t) * (count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t entry = load_u32(array.data + sizeof(uint32_t) * (i + 1));
        const size_t end = entry & ~NULL_BIT;
        if (entry & NULL_BIT ? end != start : fixed != 0 ? end != start + fixed : end < start)
            return false;
        start = end;
    }
    return start == array.size;
}

struct value array_get(struct slice array, enum value_kind kind, uint32_t index)
{
    uint32_t before = load_u32(array.data + sizeof(uint32_t) * index);
    uint32_t end = load_u32(array.data + sizeof(uint32_t) * (index + 1));
    if (end & NULL_BIT)
        return VALUE_NULL;
    size_t start = index == 0 ? sizeof(uint32_t) * (before + 1) : before & ~NULL_BIT;
    return element_value(kind, slice_make(array.data + start, end - start));
}

/* A NULL takes no bytes, so words that fill all their room have none among them. */
const char *array_words(struct slice array)
{
    const size_t count = array_count(array), head = sizeof(uint32_t) * (count + 1);
    return array.size == head + count * sizeof(uint64_t) ? array.data + head : NULL;
}

void array_spread(struct slice array, struct vector_buffer *out, size_t first)
{
    const uint32_t count = array_count(array);
    const char *source =
        out->kind == KIND_INTEGER || out->kind == KIND_REAL ? array_words(array) : NULL;
    if (source != NULL) {
        uint64_t *words = out->data;
        uint8_t *nulls = out->nulls;
        for (size_t i = 0; i < count; i++) {
            words[first + i] = load_u64(source + i * sizeof *words);
            nulls[first + i] = false;
        }
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct value element = array_get(array, out->kind, i);
        vector_buffer_set(out, first + i, &element);
    }
}

enum status array_unpack(struct slice array, enum value_kind kind, size_t spare,
                         struct arena *arena, struct value **elements, struct error *err)
{
    uint32_t count = array_count(array);
    TRY_ALLOC(*elements = arena_alloc(arena, (count + spare) * sizeof **elements), err);
    for (uint32_t i = 0; i < count; i++)
        (*elements)[i] = array_get(array, kind, i);
    return STATUS_OK;
}

static enum status malformed(struct slice text, const char *detail, struct error *err)
{
    error_set(err, SQLSTATE_INVALID_TEXT, "malformed array literal: \"%.*s\"", SLICE_ARGS(text));
    return error_detail(err, "%s", detail);
}

/* Takes an element's text, which it writes to `room` without quotes and escapes. */
static bool scan_element(struct slice *rest, char *room, struct value *element)
{
    bool quoted = scan_byte(rest, '"');
    bool plain = !quoted;
    size_t size = 0;
    size_t kept = 0; /* Up to the last byte that is not bare space. */
    while (rest->size > 0 && strchr(quoted ? "\"" : "\",{}", rest->data[0]) == NULL) {
        bool escaped = scan_byte(rest, '\\');
        if (rest->size == 0)
            return false;
        room[size++] = scan_take(rest, 1).data[0];
        if (quoted || escaped || !ascii_is_space(room[size - 1]))
            kept = size;
        plain &= !escaped;
    }
    *element = value_bytes(slice_make(room, kept));
    element->null = plain && ascii_is_word(element->bytes, "null");
    return quoted ? scan_byte(rest, '"') : kept > 0;
}

enum status array_parse(struct type element, struct slice text, const struct sql_context *context,
                        struct arena *arena, struct value *array, struct error *err)
{
    LIST(struct value) elements = {0};
    struct slice rest = ascii_trim(text);
    char *room;
    TRY_ALLOC(room = arena_alloc(arena, text.size), err);
    if (scan_peek(rest, 0) == '[' && memmem(rest.data, rest.size, "]=", 2) != NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "array bounds are not supported");
    if (!scan_byte(&rest, '{'))
        return malformed(text, "Array value must start with \"{\" or dimension information.", err);
    scan_space(&rest);
    if (scan_peek(rest, 0) == '{')
        return error_set(err, SQLSTATE_UNSUPPORTED, "multidimensional arrays are not supported");
    for (bool more = scan_peek(rest, 0) != '}'; more; more = scan_byte(&rest, ',')) {
        struct value value;
        scan_space(&rest);
        if (!scan_element(&rest, room, &value))
            return malformed(text, "An element is missing or incorrectly quoted.", err);
        scan_space(&rest);
        if (rest.size == 0 || strchr(",}", rest.data[0]) == NULL)
            break;
        room += value.bytes.size;
        if (!value.null)
            TRY(type_parse(element, value.bytes, context, arena, &value, err));
        TRY_PUSH(arena, &elements, err, value);
    }
    if (!scan_byte(&rest, '}'))
        return malformed(
            text, rest.size == 0 ? "Unexpected end of input." : "Incorrectly quoted array element.",
            err);
    if (rest.size > 0)
        return malformed(text, "Junk after closing right brace.", err);
    return array_make(type_kind(element), elements.items, elements.count, arena, array, err);
}

static bool needs_quotes(struct slice text, bool in_array)
{
    const char *special = in_array ? "\"\\,{}" : "\"\\,()";
    for (size_t i = 0; i < text.size; i++)
        if (ascii_is_space(text.data[i]) || strchr(special, text.data[i]) != NULL)
            return true;
    return text.size == 0 || (in_array && ascii_is_word(text, "null"));
}

/* Quotes the text from `start` on, in place. An array escapes with a backslash; a record doubles.
 */
static void quote_element(struct buffer *out, size_t start, bool in_array)
{
    if (out->failed || !needs_quotes(slice_skip(buffer_slice(out), start), in_array))
        return;
    size_t extra = 2;
    for (size_t i = start; i < out->size; i++)
        extra += out->data[i] == '"' || out->data[i] == '\\';
    /* Each level of nested records doubles its quotes. */
    out->failed |= out->size + extra > 4 * LIMIT_VALUE_SIZE;
    if (out->failed || buffer_reserve(out, extra) == NULL)
        return;
    char *to = out->data + out->size + extra;
    *--to = '"';
    for (size_t i = out->size; i-- > start;) {
        char byte = *--to = out->data[i];
        if (byte == '"' || byte == '\\')
            *--to = in_array ? '\\' : byte;
    }
    *--to = '"';
    out->size += extra;
}

void array_format(struct buffer *out, struct type element, struct slice array,
                  const struct sql_context *context)
{
    buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < array_count(array); i++) {
        struct value value = array_get(array, type_kind(element), i);
        buffer_append(out, slice_make(",", i > 0));
        size_t start = out->size;
        if (value.null) {
            buffer_append_text(out, "NULL");
        } else {
            type_format(out, element, &value, context);
            quote_element(out, start, true);
        }
    }
    buffer_append_byte(out, '}');
}

static bool is_not_space(int c)
{
    return !ascii_is_space(c);
}

enum status array_parse_vector(struct type element, struct slice text, struct arena *arena,
                               struct value *array, struct error *err)
{
    LIST(struct value) elements = {0};
    for (scan_space(&text); text.size > 0; scan_space(&text)) {
        int64_t number;
        TRY(integer_parse(element.id, scan_while(&text, is_not_space), &number, err));
        TRY_PUSH(arena, &elements, err, value_integer(number));
    }
    return array_make(KIND_INTEGER, elements.items, elements.count, arena, array, err);
}

void array_format_vector(struct buffer *out, struct slice array)
{
    for (uint32_t i = 0; i < array_count(array); i++) {
        buffer_append(out, slice_make(" ", i > 0));
        integer_format(out, array_get(array, KIND_INTEGER, i).integer);
    }
}

/* The levels of records in a value. */
static int depth_of(struct type type, struct value value)
{
    int depth = 0;
    for (uint32_t i = 0; type.id == TYPE_RECORD && !value.null && i < array_count(value.bytes);
         i++) {
        struct value inner = array_get(value.bytes, KIND_BYTES, i);
        int own = type.array ? depth_of(type_element(type), inner)
                             : 1 + (uint8_t)inner.bytes.data[1] / FIELD_DEPTH_UNIT;
        depth = MAX(depth, own);
    }
    return depth;
}

enum status record_make(const struct record_field *fields, size_t count, struct arena *arena,
                        struct value *record, struct error *err)
{
    struct value *elements;
    TRY_NEW(elements, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        const struct record_field *field = &fields[i];
        struct slice bytes = element_bytes(type_kind(field->type), &field->value);
        size_t size = FIELD_HEAD_SIZE + field->name.size + bytes.size;
        char *start;
        int depth = depth_of(field->type, field->value);
        if (depth >= RECORD_DEPTH_MAX)
            return error_set(err, SQLSTATE_TOO_COMPLEX,
                             "rows are nested deeper than the limit of %d levels",
                             RECORD_DEPTH_MAX);
        assert(field->name.size <= UINT8_MAX);
        TRY_ALLOC(start = arena_alloc(arena, size), err);
        start[0] = (char)field->type.id;
        start[1] = (char)(depth * FIELD_DEPTH_UNIT | (field->type.array ? FIELD_ARRAY : 0) |
                          (field->value.null ? FIELD_NULL : 0));
        start[2] = (char)field->name.size;
        slice_write(slice_write(start + FIELD_HEAD_SIZE, field->name), bytes);
        elements[i] = value_bytes(slice_make(start, size));
    }
    return array_make(KIND_BYTES, elements, count, arena, record, err);
}

struct record_field record_get(struct slice record, uint32_t index)
{
    struct reader in = {array_get(record, KIND_BYTES, index).bytes};
    struct record_field field = {.type.id = (uint8_t)reader_fixed(&in, 1)};
    uint64_t flags = reader_fixed(&in, 1);
    field.type.array = flags & FIELD_ARRAY;
    field.name = reader_take(&in, reader_fixed(&in, 1));
    field.value = flags & FIELD_NULL ? VALUE_NULL : element_value(type_kind(field.type), in.rest);
    return field;
}

void record_format(struct buffer *out, struct slice record, const struct sql_context *context)
{
    buffer_append_byte(out, '(');
    for (uint32_t i = 0; i < array_count(record); i++) {
        struct record_field field = record_get(record, i);
        buffer_append(out, slice_make(",", i > 0));
        size_t start = out->size;
        if (!field.value.null) {
            type_format(out, field.type, &field.value, context);
            quote_element(out, start, false);
        }
    }
    buffer_append_byte(out, ')');
}

struct record_field container_get(struct type type, struct slice container, uint32_t index)
{
    if (!type.array)
        return record_get(container, index);
    struct type element = type_element(type);
    return (struct record_field){.type = element,
                                 .value = array_get(container, type_kind(element), index)};
}
