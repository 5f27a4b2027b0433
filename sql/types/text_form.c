/* Values to and from PostgreSQL's text, and the limits that a type's modifiers set on them. */
#include "base/limit.h"
#include "sql/types/array.h"
#include "sql/types/bytea.h"
#include "sql/types/datetime.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"
#include "sql/types/json.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

enum status value_check_size(size_t size, struct error *err)
{
    if (size > LIMIT_VALUE_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "value exceeds the limit of %zu MiB",
                         LIMIT_VALUE_SIZE >> 20);
    return STATUS_OK;
}

enum status value_of_buffer(const struct buffer *buffer, struct arena *arena, struct value *value,
                            struct error *err)
{
    TRY(buffer_check(buffer, err));
    TRY(value_check_size(buffer->size, err));
    *value = value_bytes(buffer_slice(buffer));
    return value_keep(value, KIND_BYTES, arena, err);
}

static enum status constrain_decimal(struct type type, struct value *value, struct error *err)
{
    struct decimal number = value_as_decimal(value);
    if (number.scale == type.scale && number.scale >= 0 &&
        decimal_magnitude(number) < (uint128)decimal_powers[type.length])
        return STATUS_OK;
    TRY(decimal_rescale(number, type.scale, ROUND_NEAREST, &number, err));
    *value = value_decimal(number);
    int whole = type.length - type.scale;
    if (number.units == 0 ||
        (decimal_is_finite(number) && decimal_digits(number) - number.scale <= whole))
        return STATUS_OK;
    error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "numeric field overflow");
    if (!decimal_is_finite(number))
        return error_detail(err,
                            "A field with precision %d, scale %d cannot hold an infinite value.",
                            type.length, type.scale);
    return error_detail(err,
                        "A field with precision %d, scale %d must round to an absolute value less "
                        "than %s%d.",
                        type.length, type.scale, whole != 0 ? "10^" : "", whole != 0 ? whole : 1);
}

static enum status constrain_length(struct type type, bool cut, struct arena *arena,
                                    struct slice *text, struct error *err)
{
    size_t limit = (size_t)type.length;
    if (text->size > limit) {
        bool binary = type.id == TYPE_BYTEA;
        size_t size = binary ? limit : utf8_offset(*text, limit);
        if (!cut && (binary || text_unpadded(*text).size > size))
            return error_set(err, SQLSTATE_STRING_TOO_LONG, "value too long for type %s(%d)",
                             binary ? "varbinary" : type_name(type), type.length);
        text->size = size;
    }
    size_t padding = type.id == TYPE_CHAR ? limit - utf8_length(*text) : 0;
    if (padding > 0) {
        char *padded;
        TRY_ALLOC(padded = arena_alloc(arena, text->size + padding), err);
        memset(slice_write(padded, *text), ' ', padding);
        *text = slice_make(padded, text->size + padding);
    }
    return STATUS_OK;
}

static int64_t round_seconds(int64_t micros, int digits)
{
    int64_t unit = (int64_t)decimal_powers[6 - digits];
    if (micros > INT64_MAX - unit || micros < INT64_MIN + unit)
        return micros;
    return (micros + (micros < 0 ? -unit : unit) / 2) / unit * unit;
}

static enum status check_sign(struct type type, const struct value *value, struct error *err)
{
    int64_t least = type.id == TYPE_DATE        ? -UNIX_EPOCH_DAYS
                    : type.id == TYPE_TIMESTAMP ? -UNIX_EPOCH_MICROS
                                                : 0;
    if (type_kind(type) == KIND_REAL ? value->real < 0 : value->integer < least)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "an unsigned %s cannot be %s",
                         type_name(type), least < 0 ? "before 1970" : "negative");
    return STATUS_OK;
}

enum status type_constrain(struct type type, bool cut, struct arena *arena, struct value *value,
                           struct error *err)
{
    if (type.non_negative)
        TRY(check_sign(type, value, err));
    if (!type.constrained)
        return STATUS_OK;
    if (type.id == TYPE_NUMERIC)
        return constrain_decimal(type, value, err);
    if (type.id == TYPE_INTERVAL) {
        struct interval interval = value_as_interval(value);
        interval.micros = round_seconds(interval.micros, type.length);
        return interval_to_value(interval, arena, value, err);
    }
    if (type_kind(type) == KIND_BYTES)
        return constrain_length(type, cut, arena, &value->bytes, err);
    value->integer = round_seconds(value->integer, type.length);
    return STATUS_OK;
}

static enum status parse_boolean(struct slice text, int64_t *value, struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    struct slice word = ascii_trim(text);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t least = words[i][0] == 'o' ? 2 : 1;
        *value = i & 1;
        if (word.size >= least && word.size <= strlen(words[i]) &&
            ascii_equal(word, slice_make(words[i], word.size)))
            return STATUS_OK;
    }
    return type_bad_input(TYPE_BOOLEAN, text, err);
}

static const struct session_hooks *object_hooks(const struct sql_context *context)
{
    bool present = context != NULL && context->hooks != NULL && context->hooks->find_object != NULL;
    return present ? context->hooks : NULL;
}

static enum status parse_object(enum type_id id, struct slice text,
                                const struct sql_context *context, int64_t *oid, struct error *err)
{
    struct slice rest = text;
    if (scan_while(&rest, ascii_is_digit).size > 0 && rest.size == 0)
        return integer_parse(TYPE_BIGINT, text, oid, err);
    if (object_hooks(context) == NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "a name cannot be read as %s here",
                         type_name((struct type){id}));
    return context->hooks->find_object(context->session, id, text, oid, err);
}

static void format_object(struct buffer *out, enum type_id id, int64_t oid,
                          const struct sql_context *context)
{
    struct type type;
    if (id == TYPE_REGTYPE && type_from_oid((uint32_t)oid, &type) && type_oid(type) == oid)
        buffer_append_text(out, type_name(type));
    else if (object_hooks(context) != NULL)
        context->hooks->name_object(context->session, id, oid, out);
    else
        integer_format(out, oid);
}

static enum status parse_scalar(enum type_id id, struct slice text,
                                const struct sql_context *context, struct arena *arena,
                                struct value *value, struct error *err)
{
    struct decimal decimal;
    struct interval interval;
    *value = value_integer(0);
    switch (id) {
    case TYPE_BOOLEAN:
        return parse_boolean(text, &value->integer, err);
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
        return integer_parse(id, text, &value->integer, err);
    case TYPE_REAL:
    case TYPE_DOUBLE:
        return real_parse(id, text, arena, &value->real, err);
    case TYPE_NUMERIC:
        TRY(decimal_parse(text, &decimal, err));
        *value = value_decimal(decimal);
        return STATUS_OK;
    case TYPE_BYTEA:
        return bytea_parse(text, arena, &value->bytes, err);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return datetime_parse(id, text, context, arena, &value->integer, err);
    case TYPE_INTERVAL:
        TRY(interval_parse(text, &interval, err));
        return interval_to_value(interval, arena, value, err);
    case TYPE_UUID:
        return uuid_parse(text, arena, &value->bytes, err);
    case TYPE_JSON:
        value->bytes = text;
        return json_validate(text, err);
    case TYPE_JSONB:
        return jsonb_from_text(text, arena, value, err);
    case TYPE_RECORD:
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "input of anonymous composite types is not implemented");
    case TYPE_REGCLASS:
    case TYPE_REGTYPE:
    case TYPE_REGNAMESPACE:
        return parse_object(id, text, context, &value->integer, err);
    case TYPE_VOID:
        value->bytes = SLICE("");
        return STATUS_OK;
    default:
        value->bytes = text;
        return UNLIKELY(text.size > LIMIT_VALUE_SIZE) ? value_check_size(text.size, err)
                                                      : STATUS_OK;
    }
}

enum status type_parse(struct type type, struct slice text, const struct sql_context *context,
                       struct arena *arena, struct value *value, struct error *err)
{
    if (type.array)
        return type.vector ? array_parse_vector(type_element(type), text, arena, value, err)
                           : array_parse(type_element(type), text, context, arena, value, err);
    TRY(parse_scalar(type.id, text, context, arena, value, err));
    return type_is_modified(type) ? type_constrain(type, false, arena, value, err) : STATUS_OK;
}

void type_format(struct buffer *out, struct type type, const struct value *value,
                 const struct sql_context *context)
{
    if (type.array) {
        if (type.vector)
            array_format_vector(out, value->bytes);
        else
            array_format(out, type_element(type), value->bytes, context);
        return;
    }
    switch (type.id) {
    case TYPE_BOOLEAN:
        buffer_append_byte(out, value->integer ? 't' : 'f');
        break;
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
        integer_format(out, value->integer);
        break;
    case TYPE_REAL:
    case TYPE_DOUBLE:
        real_format(out, type.id, value->real);
        break;
    case TYPE_NUMERIC:
        decimal_format(out, value_as_decimal(value));
        break;
    case TYPE_BYTEA:
        buffer_append_text(out, "\\x");
        hex_append(out, value->bytes);
        break;
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        datetime_format(out, type.id, value->integer, context_zone(context), false);
        break;
    case TYPE_INTERVAL:
        interval_format(out, value_as_interval(value));
        break;
    case TYPE_UUID:
        uuid_format(out, value->bytes);
        break;
    case TYPE_REGCLASS:
    case TYPE_REGTYPE:
    case TYPE_REGNAMESPACE:
        format_object(out, type.id, value->integer, context);
        break;
    case TYPE_RECORD:
        record_format(out, value->bytes, context);
        break;
    default:
        buffer_append(out, value->bytes);
    }
}

enum status type_to_text(struct type type, const struct sql_context *context, struct arena *arena,
                         struct value *value, struct error *err)
{
    /* Scalars of fixed size are written on the stack, which they cannot outgrow. */
    char room[96];
    bool small = (type_kind(type) == KIND_INTEGER && !type_is_object(type)) ||
                 type_kind(type) == KIND_REAL ||
                 (type_kind(type) == KIND_DECIMAL && value->scale <= DECIMAL_DIGITS_MAX);
    struct buffer text = {.data = small ? room : NULL, .capacity = small ? sizeof room : 0};
    type_format(&text, type, value, context);
    enum status status = value_of_buffer(&text, arena, value, err);
    if (!small)
        buffer_free(&text);
    return status;
}

bool type_prints_as_number(struct type type, const struct value *value)
{
    if (type_kind(type) == KIND_REAL)
        return isfinite(value->real);
    return type_is_integer(type) || (type_is(type, TYPE_NUMERIC) && value->scale >= 0);
}

void type_format_literal(struct buffer *out, struct type type, const struct value *value,
                         const struct sql_context *context)
{
    if (value->null) {
        buffer_append_text(out, "NULL");
    } else if (type_is(type, TYPE_BOOLEAN)) {
        buffer_append_text(out, value->integer ? "true" : "false");
    } else if (type_prints_as_number(type, value) &&
               !(type_kind(type) == KIND_REAL && value->real == 0 && signbit(value->real))) {
        type_format(out, type, value, context);
    } else {
        struct buffer text = {0};
        type_format(&text, type, value, context);
        buffer_append_quoted(out, buffer_slice(&text), '\'');
        out->failed |= text.failed;
        buffer_free(&text);
    }
}
