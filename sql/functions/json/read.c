/* Functions that look into JSON and JSONB values. Both types share each body. */
#include "sql/functions/json/path.h"
#include "sql/functions/rows.h"
#include "sql/types/array.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

bool json_string_is(struct slice string, struct slice text)
{
    struct slice rest = slice_make(string.data + 1, string.size - 2);
    if (rest.size < text.size)
        return false;
    while (rest.size > 0 && text.size > 0) {
        if (rest.data[0] == '\\' ? json_take_character(&rest) != utf8_take(&text)
                                 : scan_take(&rest, 1).data[0] != scan_take(&text, 1).data[0])
            return false;
    }
    return rest.size == 0 && text.size == 0;
}

/* Of equal keys, which only json can have, the last counts. */
static struct slice find_field(struct slice json, struct slice key, bool unique)
{
    struct slice found = {0};
    if (json_kind_of(json) != JSON_OBJECT)
        return found;
    for (struct json_cursor cursor = json_open(json);
         !(unique && found.size > 0) && json_next(&cursor);)
        if (json_string_is(cursor.key, key))
            found = cursor.value;
    return found;
}

struct slice json_field(struct slice json, struct slice key)
{
    return find_field(json, key, true);
}

struct slice json_element(struct slice json, int64_t index)
{
    if (json_kind_of(json) != JSON_ARRAY)
        return (struct slice){0};
    index += index < 0 ? (int64_t)json_length(json) : 0;
    for (struct json_cursor cursor = json_open(json); json_next(&cursor);)
        if (index-- == 0)
            return cursor.value;
    return (struct slice){0};
}

bool json_step_index(struct slice step, int64_t *index)
{
    scan_space(&step);
    bool negative = scan_sign(&step);
    struct slice digits = scan_while(&step, ascii_is_digit);
    *index = negative ? -digits_value(digits) : digits_value(digits);
    return digits.size > 0 && step.size == 0 && *index == (int32_t)*index;
}

static bool is_jsonb(const struct call *call)
{
    return call_type(call, 0).id == TYPE_JSONB;
}

static struct slice follow(const struct call *call, struct slice json, struct value step)
{
    int64_t index;
    if (step.null || json.size == 0)
        return (struct slice){0};
    if (json_kind_of(json) == JSON_ARRAY && json_step_index(step.bytes, &index))
        return json_element(json, index);
    return find_field(json, step.bytes, is_jsonb(call));
}

/* As text, a string loses its quotes, and null is NULL. */
static enum status give_member(struct call *call, struct slice json, bool as_text,
                               struct value *result, struct error *err)
{
    *result = value_bytes(json);
    result->null = json.size == 0 || (as_text && json_kind_of(json) == JSON_NULL);
    if (as_text && json_kind_of(json) == JSON_STRING)
        return json_unquote(json, call->arena, &result->bytes, err);
    return STATUS_OK;
}

static bool gives_text(const struct call *call)
{
    return call->expr->type.id == TYPE_TEXT;
}

SCALAR(field)
{
    return give_member(call, find_field(json_trim(args->bytes), args[1].bytes, is_jsonb(call)),
                       gives_text(call), result, err);
}

SCALAR(element)
{
    struct slice json = json_trim(args->bytes);
    /* PostgreSQL holds a jsonb scalar as an array of one. */
    bool itself = is_jsonb(call) && json_kind_of(json) < JSON_ARRAY &&
                  (args[1].integer == 0 || args[1].integer == -1);
    return give_member(call, itself ? json : json_element(json, args[1].integer), gives_text(call),
                       result, err);
}

/* The steps are one array, or the remaining arguments. */
SCALAR(path)
{
    struct slice json = json_trim(args->bytes);
    bool listed = call_type(call, 1).array;
    uint32_t count = listed ? array_count(args[1].bytes) : call->expr->count - 1;
    for (uint32_t i = 0; i < count; i++)
        json = follow(call, json, listed ? array_get(args[1].bytes, KIND_BYTES, i) : args[i + 1]);
    return give_member(call, json, gives_text(call), result, err);
}

SCALAR(type_of)
{
    return give_bytes(result, slice_of(json_kind_name(json_kind_of(json_trim(args->bytes)))));
}

static enum status expect(const struct call *call, struct slice json, enum json_kind kind,
                          struct error *err)
{
    enum json_kind found = json_kind_of(json);
    if (found == kind)
        return STATUS_OK;
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot call %s on %s",
                     call->expr->function->name,
                     found == JSON_ARRAY    ? "an array"
                     : found == JSON_OBJECT ? "an object"
                                            : "a scalar");
}

SCALAR(array_length)
{
    TRY(expect(call, json_trim(args->bytes), JSON_ARRAY, err));
    return give_integer(result, (int64_t)json_length(json_trim(args->bytes)));
}

/* A column of json_to_record(): the member as text, or with true as it is written. */
SCALAR(record_field)
{
    struct slice json = json_trim(args->bytes);
    if (json_kind_of(json) != JSON_OBJECT)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "cannot make a record of a JSON value that is not an object");
    json = find_field(json, args[1].bytes, is_jsonb(call));
    return give_member(call, json, !args[2].integer || json_kind_of(json) != JSON_STRING, result,
                       err);
}

/* Lists keys, values or both. */
static enum status list_members(struct call *call, struct slice json, bool keys, bool values,
                                bool as_text, struct value *result, struct error *err)
{
    value_list list = {0};
    TRY(expect(call, json, keys ? JSON_OBJECT : JSON_ARRAY, err));
    for (struct json_cursor cursor = json_open(json); json_next(&cursor);) {
        for (int is_value = !keys; is_value <= values; is_value++) {
            TRY(give_member(call, is_value ? cursor.value : cursor.key, as_text || !is_value,
                            result, err));
            TRY_PUSH(call->arena, &list, err, *result);
        }
    }
    return give_array(call, &list, result, err);
}

/* The rows are values, or keys and values. */
SCALAR(members)
{
    const struct set_function *set = call->expr->function->set;
    return list_members(call, json_trim(args->bytes), set->column_count == 2, true,
                        set->column_types[set->column_count - 1].id == TYPE_TEXT, result, err);
}

SCALAR(keys)
{
    return list_members(call, json_trim(args->bytes), true, false, true, result, err);
}

static bool has_key(struct slice json, struct slice key)
{
    if (json_kind_of(json) < JSON_ARRAY)
        return json_kind_of(json) == JSON_STRING && json_string_is(json, key);
    for (struct json_cursor cursor = json_open(json); json_next(&cursor);) {
        struct slice name = cursor.object ? cursor.key : cursor.value;
        if (json_kind_of(name) == JSON_STRING && json_string_is(name, key))
            return true;
    }
    return false;
}

SCALAR(exists)
{
    return give_integer(result, has_key(args[0].bytes, args[1].bytes));
}

static bool has_keys(const struct value *args, bool all)
{
    for (uint32_t i = 0; i < array_count(args[1].bytes); i++) {
        struct value key = array_get(args[1].bytes, KIND_BYTES, i);
        if (!key.null && has_key(args->bytes, key.bytes) != all)
            return !all;
    }
    return all;
}

SCALAR(exists_any)
{
    return give_integer(result, has_keys(args, false));
}

SCALAR(exists_all)
{
    return give_integer(result, has_keys(args, true));
}

static enum status holds(const struct call *call, struct slice whole, struct slice part, bool *held,
                         struct error *err);

/* Looks from the cursor on for a member with this key, if it is an object's, that holds `part`. */
static enum status find_holder(const struct call *call, struct json_cursor *cursor,
                               struct slice key, struct slice part, bool *held, struct error *err)
{
    for (*held = false; !*held && json_next(cursor);)
        if (!cursor->object || slice_equal(cursor->key, key))
            TRY(holds(call, cursor->value, part, held, err));
    return STATUS_OK;
}

static enum status holds(const struct call *call, struct slice whole, struct slice part, bool *held,
                         struct error *err)
{
    *held = json_kind_of(whole) == json_kind_of(part);
    if (!*held || json_kind_of(part) < JSON_ARRAY) {
        *held = *held && jsonb_compare(whole, part) == 0;
        return STATUS_OK;
    }
    struct json_cursor have = json_open(whole);
    for (struct json_cursor want = json_open(part); *held && json_next(&want);) {
        /* Keys come in one order, and elements often do: so go on from the last one found. */
        TRY(find_holder(call, &have, want.key, want.value, held, err));
        if (*held || have.object)
            continue;
        TRY(call_check_cancel(call, err));
        if (want.value.data == part.data + 1)
            break;
        have = json_open(whole);
        TRY(find_holder(call, &have, want.key, want.value, held, err));
    }
    return STATUS_OK;
}

/* At the top, an array also contains a bare scalar. */
static enum status give_containment(const struct call *call, struct slice whole, struct slice part,
                                    struct value *result, struct error *err)
{
    bool held;
    if (json_kind_of(whole) == JSON_ARRAY && json_kind_of(part) < JSON_ARRAY) {
        struct json_cursor cursor = json_open(whole);
        TRY(find_holder(call, &cursor, SLICE(""), part, &held, err));
    } else {
        TRY(holds(call, whole, part, &held, err));
    }
    return give_integer(result, held);
}

SCALAR(contains)
{
    return give_containment(call, args[0].bytes, args[1].bytes, result, err);
}

SCALAR(contained)
{
    return give_containment(call, args[1].bytes, args[0].bytes, result, err);
}

static const char *const column_names[] = {"key", "value"};

/* NAME_pairs has both columns, and NAME_values the second. */
#define DEFINE_MEMBER_ROWS(name, id)                                                  \
    static const struct type name##_types[] = {{TYPE_TEXT}, {id}};                    \
    DEFINE_ROWS(name##_pairs, members, .column_count = 2, column_names, name##_types) \
    DEFINE_ROWS(name##_values, members, .column_count = 1, column_names + 1, name##_types + 1)
DEFINE_MEMBER_ROWS(json, TYPE_JSON)
DEFINE_MEMBER_ROWS(jsonb, TYPE_JSONB)
DEFINE_MEMBER_ROWS(text, TYPE_TEXT)
DEFINE_ROWS(key_rows, keys, .column_count = 0)

#define READERS(name, type)                                             \
    {#name "_array_elements",                                           \
     type,                                                              \
     {type},                                                            \
     RETURNS_ROWS(name##_values),                                       \
     .summary = "An array's elements, as rows."},                       \
        {#name "_array_elements_text",                                  \
         TEXT,                                                          \
         {type},                                                        \
         RETURNS_ROWS(text_values),                                     \
         .summary = "An array's elements, as rows of text."},           \
        {#name "_array_length",                                         \
         INT4,                                                          \
         {type},                                                        \
         .scalar = array_length,                                        \
         .summary = "The number of an array's elements."},              \
        {#name "_each",                                                 \
         RECORD,                                                        \
         {type},                                                        \
         RETURNS_ROWS(name##_pairs),                                    \
         .summary = "An object's members, as rows of key and value."},  \
    {                                                                   \
#name "_each_text", RECORD,                                     \
            {type }, RETURNS_ROWS(text_pairs),                          \
             .summary = "An object's members, as rows of key and text." \
    }
#define PATH_READERS(name, type)                                                  \
    {#name "_extract_path",      type,           {type, TEXT},                    \
     .flags = FUNCTION_VARIADIC, .scalar = path, .summary = "As #>."},            \
        {#name "_extract_path_text", TEXT,           {type, TEXT},                \
         .flags = FUNCTION_VARIADIC, .scalar = path, .summary = "As #>>."},       \
        {#name "_object_keys",                                                    \
         TEXT,                                                                    \
         {type},                                                                  \
         RETURNS_ROWS(key_rows),                                                  \
         .summary = "An object's keys, as rows."},                                \
    {                                                                             \
#name "_typeof", TEXT,                                                    \
            {type }, .scalar = type_of,                                           \
                     .summary = "object, array, string, number, boolean or null." \
    }

/* clang-format off */
static const struct function functions[] = {
    {"#>", JSON, {JSON, TEXTS}, .scalar = path,
     .summary = "The value at a path of keys and indexes."},
    {"#>", JSONB, {JSONB, TEXTS}, .scalar = path},
    {"#>>", TEXT, {JSON, TEXTS}, .scalar = path, .summary = "As #>, as text."},
    {"#>>", TEXT, {JSONB, TEXTS}, .scalar = path},
    {"->", JSON, {JSON, TEXT}, .scalar = field,
     .summary = "An object's field, or an array's element from 0; a negative index counts from "
                "the end."},
    {"->", JSON, {JSON, INT4}, .scalar = element},
    {"->", JSONB, {JSONB, TEXT}, .scalar = field},
    {"->", JSONB, {JSONB, INT4}, .scalar = element},
    {"->>", TEXT, {JSON, TEXT}, .scalar = field, .summary = "As ->, as text."},
    {"->>", TEXT, {JSON, INT4}, .scalar = element},
    {"->>", TEXT, {JSONB, TEXT}, .scalar = field},
    {"->>", TEXT, {JSONB, INT4}, .scalar = element},
    {"<@", BOOL, {JSONB, JSONB}, .scalar = contained,
     .summary = "Whether the second contains the first."},
    {"?", BOOL, {JSONB, TEXT}, .scalar = exists,
     .summary = "Whether the text is a key or an element at the top."},
    {"?&", BOOL, {JSONB, TEXTS}, .scalar = exists_all, .summary = "As ?, for all of the texts."},
    {"?|", BOOL, {JSONB, TEXTS}, .scalar = exists_any, .summary = "As ?, for any of the texts."},
    {"@>", BOOL, {JSONB, JSONB}, .scalar = contains,
     .summary = "Whether the first contains the second."},
    READERS(json, JSON),
    PATH_READERS(json, JSON),
    {"json_unpack_field", TEXT, {JSON, TEXT, BOOL}, .scalar = record_field,
     .summary = "A column of json_to_record(j) AS t (name type, ...), or of json_to_recordset."},
    READERS(jsonb, JSONB),
    {"jsonb_exists", BOOL, {JSONB, TEXT}, .scalar = exists, .summary = "The same as ?."},
    {"jsonb_exists_all", BOOL, {JSONB, TEXTS}, .scalar = exists_all, .summary = "The same as ?&."},
    {"jsonb_exists_any", BOOL, {JSONB, TEXTS}, .scalar = exists_any, .summary = "The same as ?|."},
    PATH_READERS(jsonb, JSONB),
    {"jsonb_unpack_field", TEXT, {JSONB, TEXT, BOOL}, .scalar = record_field,
     .summary = "A column of jsonb_to_record(j) AS t (name type, ...), or of jsonb_to_recordset."},
};
/* clang-format on */

FUNCTION_GROUP(json_reading_functions, "Reading JSON", functions);
