/* Functions that make and change JSON. Each writes plain JSON, which a jsonb result then respells.
 */
#include "base/limit.h"
#include "sql/functions/json/path.h"
#include "sql/types/array.h"

#define ORDERED_PAIRS_MAX 16

static enum status give_json(struct call *call, struct value *result, struct error *err)
{
    TRY(buffer_check(call->text, err));
    if (call->expr->type.id == TYPE_JSONB)
        return jsonb_from_valid(buffer_slice(call->text), call->arena, result, err);
    return give_text(call, result, err);
}

static enum status bad_argument(const char *message, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "%s", message);
}

/* Appends the separator unless the member is its container's first. */
static void separate(struct buffer *out, const char *separator)
{
    if (!out->failed && (out->data[out->size - 1] | 0x20) != '{')
        buffer_append_text(out, separator);
}

SCALAR(to_json)
{
    TRY_TEXT(out, call, err);
    json_append_value(out, call_type(call, 0), args, call->context);
    return give_json(call, result, err);
}

SCALAR(build_array)
{
    TRY_TEXT(out, call, err);
    buffer_append_byte(out, '[');
    for (uint32_t i = 0; call_has(call, i); i++) {
        separate(out, ", ");
        json_append_value(out, call_type(call, i), &args[i], call->context);
    }
    buffer_append_byte(out, ']');
    return give_json(call, result, err);
}

static enum status append_pair(struct call *call, struct type key_type, struct value key,
                               struct type type, struct value value, struct error *err)
{
    separate(call->text, ", ");
    TRY(json_append_key(call->text, key_type, &key, call->context, err));
    buffer_append_text(call->text, " : ");
    json_append_value(call->text, type, &value, call->context);
    return STATUS_OK;
}

/* Whether the call has a few pairs, whose keys and values are written as jsonb spells them. */
static bool needs_only_order(const struct call *call, const struct value *args)
{
    if (call->expr->type.id != TYPE_JSONB || call->expr->count > 2 * ORDERED_PAIRS_MAX)
        return false;
    for (uint32_t i = 0; i < call->expr->count; i += 2) {
        const struct type *type = &call->expr->args[i + 1]->type;
        if (args[i].null || !type_is_string(call_type(call, i)) || type->array ||
            type->id == TYPE_RECORD || type->id == TYPE_JSON || type->id == TYPE_JSONB ||
            type_kind(*type) == KIND_REAL)
            return false;
    }
    return true;
}

static int compare_keys(struct slice a, struct slice b)
{
    return a.size != b.size ? COMPARE(a.size, b.size) : slice_compare(a, b);
}

/* Writes such pairs in the order of jsonb: shorter keys first, and only the last of equal ones. */
static void append_ordered_pairs(struct call *call, const struct value *args)
{
    uint32_t order[ORDERED_PAIRS_MAX];
    const uint32_t count = call->expr->count / 2;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = i;
        for (; at > 0 && compare_keys(args[order[at - 1]].bytes, args[2 * i].bytes) > 0; at--)
            order[at] = order[at - 1];
        order[at] = 2 * i;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct value *pair = &args[order[i]];
        if (i + 1 < count && slice_equal(pair->bytes, args[order[i + 1]].bytes))
            continue;
        separate(call->text, ", ");
        json_append_string(call->text, pair->bytes);
        buffer_append(call->text, SLICE(": "));
        json_append_value(call->text, call_type(call, order[i] + 1), pair + 1, call->context);
    }
}

SCALAR(build_object)
{
    if (call->expr->count % 2 != 0)
        return bad_argument("argument list must have even number of elements", err);
    TRY_TEXT(out, call, err);
    buffer_append_byte(out, '{');
    if (needs_only_order(call, args)) {
        append_ordered_pairs(call, args);
        buffer_append_byte(out, '}');
        return give_text(call, result, err);
    }
    for (uint32_t i = 0; call_has(call, i); i += 2) {
        if (args[i].null && call->expr->type.id == TYPE_JSONB)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "argument %u: key must not be null", i + 1);
        TRY(append_pair(call, call_type(call, i), args[i], call_type(call, i + 1), args[i + 1],
                        err));
    }
    buffer_append_byte(out, '}');
    return give_json(call, result, err);
}

/* From one array of keys and values in turn, or from one of each. */
SCALAR(object)
{
    bool apart = call_has(call, 1);
    uint32_t count = array_count(args->bytes);
    if (apart ? count != array_count(args[1].bytes) : count % 2 != 0)
        return error_set(err, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                         apart ? "mismatched array dimensions"
                               : "array must have even number of elements");
    TRY_TEXT(out, call, err);
    buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < count; i += 2 - apart)
        TRY(append_pair(call, TYPE(TEXT), array_get(args->bytes, KIND_BYTES, i), TYPE(TEXT),
                        array_get(args[apart].bytes, KIND_BYTES, i + !apart), err));
    buffer_append_byte(out, '}');
    return give_json(call, result, err);
}

static void append_key(struct buffer *out, const struct json_cursor *cursor, const char *colon)
{
    if (cursor->object) {
        buffer_append(out, cursor->key);
        buffer_append_text(out, colon);
    }
}

static void append_member(struct buffer *out, const struct json_cursor *cursor)
{
    separate(out, ",");
    append_key(out, cursor, ":");
    buffer_append(out, cursor->value);
}

static void append_opening(struct buffer *out, struct slice container)
{
    buffer_append_byte(out, container.data[0]);
}

static void append_closing(struct buffer *out, struct slice container)
{
    buffer_append_byte(out, container.data[container.size - 1]);
}

static void append_without_nulls(struct buffer *out, struct slice json, bool in_arrays)
{
    if (json_kind_of(json) < JSON_ARRAY) {
        buffer_append(out, json);
        return;
    }
    append_opening(out, json);
    for (struct json_cursor cursor = json_open(json); json_next(&cursor);) {
        if (json_kind_of(cursor.value) == JSON_NULL && (cursor.object || in_arrays))
            continue;
        separate(out, ",");
        append_key(out, &cursor, ":");
        append_without_nulls(out, cursor.value, in_arrays);
    }
    append_closing(out, json);
}

SCALAR(strip_nulls)
{
    TRY(json_validate(args->bytes, err)); /* What was built from nested values may be too deep. */
    TRY_TEXT(out, call, err);
    append_without_nulls(out, json_trim(args->bytes), call_has(call, 1) && args[1].integer);
    return give_json(call, result, err);
}

static void append_indented(struct buffer *out, struct slice json, size_t depth)
{
    enum { INDENT = 4 };
    if (json_kind_of(json) < JSON_ARRAY) {
        buffer_append(out, json);
        return;
    }
    append_opening(out, json);
    for (struct json_cursor cursor = json_open(json);
         out->size <= LIMIT_VALUE_SIZE && json_next(&cursor);) {
        separate(out, ",");
        buffer_append_byte(out, '\n');
        buffer_repeat(out, ' ', INDENT * (depth + 1));
        append_key(out, &cursor, ": ");
        append_indented(out, cursor.value, depth + 1);
    }
    buffer_append_byte(out, '\n');
    buffer_repeat(out, ' ', INDENT * depth);
    append_closing(out, json);
}

SCALAR(pretty)
{
    TRY_TEXT(out, call, err);
    append_indented(out, args->bytes, 0);
    return give_text(call, result, err);
}

SCALAR(concatenate)
{
    bool objects =
        json_kind_of(args[0].bytes) == JSON_OBJECT && json_kind_of(args[1].bytes) == JSON_OBJECT;
    TRY_TEXT(out, call, err);
    buffer_append_byte(out, objects ? '{' : '[');
    for (int i = 0; i < 2; i++) {
        struct slice part = args[i].bytes;
        if (objects || json_kind_of(part) == JSON_ARRAY)
            part = slice_make(part.data + 1, part.size - 2);
        separate(out, part.size > 0 ? "," : "");
        buffer_append(out, part);
    }
    buffer_append_byte(out, objects ? '}' : ']');
    return give_json(call, result, err);
}

static bool is_named(const struct call *call, const struct value *names, struct slice json)
{
    if (json_kind_of(json) != JSON_STRING)
        return false;
    if (!call_type(call, 1).array)
        return json_string_is(json, names->bytes);
    for (uint32_t i = 0; i < array_count(names->bytes); i++) {
        struct value name = array_get(names->bytes, KIND_BYTES, i);
        if (!name.null && json_string_is(json, name.bytes))
            return true;
    }
    return false;
}

/* By index, by name or by several names. */
SCALAR(remove_members)
{
    struct slice json = args->bytes;
    bool indexed = type_is_integer(call_type(call, 1));
    if (json_kind_of(json) < JSON_ARRAY)
        return bad_argument("cannot delete from scalar", err);
    if (indexed && json_kind_of(json) == JSON_OBJECT)
        return bad_argument("cannot delete from object using integer index", err);
    const char *doomed = indexed ? json_element(json, args[1].integer).data : NULL;
    TRY_TEXT(out, call, err);
    append_opening(out, json);
    for (struct json_cursor cursor = json_open(json); json_next(&cursor);)
        if (indexed ? cursor.value.data != doomed
                    : !is_named(call, &args[1], cursor.object ? cursor.key : cursor.value))
            append_member(out, &cursor);
    append_closing(out, json);
    return give_json(call, result, err);
}

enum edit { EDIT_REMOVE, EDIT_REPLACE, EDIT_SET, EDIT_INSERT_BEFORE, EDIT_INSERT_AFTER };

/* Where a path ends: in `parent`, at `member` if there is one. */
struct target {
    struct slice parent;
    struct slice member;
    struct slice step;
    int64_t index;
};

/* Leaves the parent without data if the path leads nowhere before its last step. */
static enum status find_target(struct slice json, struct slice path, struct target *target,
                               struct error *err)
{
    *target = (struct target){.member = json};
    for (uint32_t i = 0; i < array_count(path); i++) {
        struct value step = array_get(path, KIND_BYTES, i);
        struct slice parent = target->member;
        *target = (struct target){.step = step.bytes};
        if (parent.size == 0)
            break;
        if (step.null)
            return error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "path element at position %u is null",
                             i + 1);
        if (json_kind_of(parent) < JSON_ARRAY)
            break;
        bool in_array = json_kind_of(parent) == JSON_ARRAY;
        if (in_array && !json_step_index(step.bytes, &target->index))
            return error_set(err, SQLSTATE_INVALID_TEXT,
                             "path element at position %u is not an integer: \"%.*s\"", i + 1,
                             SLICE_ARGS(step.bytes));
        target->parent = parent;
        target->member =
            in_array ? json_element(parent, target->index) : json_field(parent, step.bytes);
    }
    return STATUS_OK;
}

static void append_edited(struct buffer *out, const struct target *target, enum edit edit,
                          struct slice value)
{
    struct json_cursor added = {.value = value};
    bool missing = target->member.size == 0;
    append_opening(out, target->parent);
    if (missing && target->index < 0)
        append_member(out, &added);
    for (struct json_cursor cursor = json_open(target->parent); json_next(&cursor);) {
        bool here = cursor.value.data == target->member.data;
        if (here && edit == EDIT_INSERT_BEFORE)
            append_member(out, &added);
        if (here && (edit == EDIT_REPLACE || edit == EDIT_SET))
            cursor.value = value;
        if (!here || edit != EDIT_REMOVE)
            append_member(out, &cursor);
        if (here && edit == EDIT_INSERT_AFTER)
            append_member(out, &added);
    }
    if (missing && target->index >= 0) {
        separate(out, ",");
        if (json_kind_of(target->parent) == JSON_OBJECT) {
            json_append_string(out, target->step);
            buffer_append_byte(out, ':');
        }
        buffer_append(out, value);
    }
    append_closing(out, target->parent);
}

static enum status edit_path(struct call *call, const struct value *args, enum edit edit,
                             struct value *result, struct error *err)
{
    struct slice json = args->bytes;
    struct target target;
    if (json_kind_of(json) < JSON_ARRAY)
        return bad_argument(edit == EDIT_REMOVE ? "cannot delete path in scalar"
                                                : "cannot set path in scalar",
                            err);
    if (json.size == 2 && edit < EDIT_SET)
        return give(result, *args);
    TRY(find_target(json, args[1].bytes, &target, err));
    if (target.parent.size == 0 || (target.member.size == 0 && edit < EDIT_SET))
        return give(result, *args);
    if (edit >= EDIT_INSERT_BEFORE && target.member.size > 0 &&
        json_kind_of(target.parent) == JSON_OBJECT) {
        bad_argument("cannot replace existing key", err);
        return error_hint(err, "Try using the function jsonb_set to replace key value.");
    }
    size_t start = (size_t)(target.parent.data - json.data);
    TRY_TEXT(out, call, err);
    buffer_append(out, slice_make(json.data, start));
    append_edited(out, &target, edit, edit == EDIT_REMOVE ? SLICE("") : args[2].bytes);
    buffer_append(out, slice_skip(json, start + target.parent.size));
    return give_json(call, result, err);
}

SCALAR(remove_path)
{
    return edit_path(call, args, EDIT_REMOVE, result, err);
}

SCALAR(set)
{
    return edit_path(call, args, !call_has(call, 3) || args[3].integer ? EDIT_SET : EDIT_REPLACE,
                     result, err);
}

SCALAR(insert)
{
    return edit_path(call, args,
                     call_has(call, 3) && args[3].integer ? EDIT_INSERT_AFTER : EDIT_INSERT_BEFORE,
                     result, err);
}

#define ANY_VALUES (FUNCTION_VARIADIC | FUNCTION_TAKES_NULLS | FUNCTION_PRINTS)
#define BUILDERS(name, type)                                                                      \
    {#name "_build_array", type, .scalar = build_array, .summary = "An array of the arguments."}, \
        {#name "_build_array", type, {ANY_TYPE}, .flags = ANY_VALUES, .scalar = build_array},     \
        {#name "_build_object", type, .scalar = build_object,                                     \
         .summary = "An object from keys and values in turn."},                                   \
    {                                                                                             \
#name "_build_object", type, {ANY_TYPE }, .flags = ANY_VALUES, .scalar = build_object     \
    }
#define OBJECTS(name, type)                                                                  \
    {name,                                                                                   \
     type,                                                                                   \
     {TEXTS},                                                                                \
     .scalar = object,                                                                       \
     .summary = "An object from an array of keys and values in turn, or from one of each."}, \
    {                                                                                        \
        name, type, {TEXTS, TEXTS}, .scalar = object                                         \
    }
#define STRIPS(name, type)                                                                  \
    {name,                                                                                  \
     type,                                                                                  \
     {type},                                                                                \
     .scalar = strip_nulls,                                                                 \
     .summary = "Without the fields that are null; with true, without such elements too."}, \
    {                                                                                       \
        name, type, {type, BOOL}, .scalar = strip_nulls                                     \
    }

/* clang-format off */
static const struct function functions[] = {
    {"#-", JSONB, {JSONB, TEXTS}, .scalar = remove_path, .summary = "Without the value at a path."},
    {"-", JSONB, {JSONB, TEXT}, .scalar = remove_members,
     .summary = "Without a key or string, several, or the element at an index."},
    {"-", JSONB, {JSONB, TEXTS}, .scalar = remove_members},
    {"-", JSONB, {JSONB, INT4}, .scalar = remove_members},
    {"array_to_json", JSON, {ANY_ARRAY}, .flags = FUNCTION_PRINTS, .scalar = to_json,
     .summary = "The same as to_json."},
    BUILDERS(json, JSON),
    OBJECTS("json_object", JSON),
    STRIPS("json_strip_nulls", JSON),
    BUILDERS(jsonb, JSONB),
    {"jsonb_insert", JSONB, {JSONB, TEXTS, JSONB}, .scalar = insert,
     .summary = "Adds a value before the one at a path, or with true after it."},
    {"jsonb_insert", JSONB, {JSONB, TEXTS, JSONB, BOOL}, .scalar = insert},
    OBJECTS("jsonb_object", JSONB),
    {"jsonb_pretty", TEXT, {JSONB}, .scalar = pretty, .summary = "The text, indented."},
    {"jsonb_set", JSONB, {JSONB, TEXTS, JSONB}, .scalar = set,
     .summary = "Replaces the value at a path, or adds it unless the flag is false."},
    {"jsonb_set", JSONB, {JSONB, TEXTS, JSONB, BOOL}, .scalar = set},
    STRIPS("jsonb_strip_nulls", JSONB),
    {"row_to_json", JSON, {RECORD}, .flags = FUNCTION_PRINTS, .scalar = to_json,
     .summary = "The same as to_json."},
    {"to_json", JSON, {ANY_TYPE}, .flags = FUNCTION_PRINTS, .scalar = to_json,
     .summary = "Any value as JSON; a row becomes an object."},
    {"to_jsonb", JSONB, {ANY_TYPE}, .flags = FUNCTION_PRINTS, .scalar = to_json,
     .summary = "As to_json."},
    {"||", JSONB, {JSONB, JSONB}, .scalar = concatenate,
     .summary = "Merges objects, or joins arrays."},
};
/* clang-format on */

FUNCTION_GROUP(json_building_functions, "Making and changing JSON", functions);
