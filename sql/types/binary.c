/*
 * Numbers are big-endian. A numeric is its count of digits, the weight of the first, its sign and
 * its scale, then digits in base 10,000, all of two bytes. An array is its dimensions, a flag for
 * NULLs, its elements' type, each dimension's length and lower bound, and then each element after
 * its size. Text types, bytea and uuid are their bytes, and jsonb is the byte 1 and its text.
 */
#include "sql/types/binary.h"

#include "sql/types/array.h"
#include "sql/types/calendar.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"

#define JSONB_VERSION 1
#define UUID_SIZE 16
#define NUMERIC_BASE 10000
#define NUMERIC_BASE_DIGITS 4
/* PostgreSQL adds this to a modifier that is a length. */
#define MODIFIER_OFFSET 4

enum {
    SIGN_PLUS = 0,
    SIGN_MINUS = 0x4000,
    SIGN_NAN = 0xc000,
    SIGN_INFINITY = 0xd000,
    SIGN_MINUS_INFINITY = 0xf000
};

static const uint8_t widths[TYPE_COUNT] = {
    [TYPE_BOOLEAN] = 1,   [TYPE_SMALLINT] = 2,    [TYPE_INTEGER] = 4, [TYPE_BIGINT] = 8,
    [TYPE_REAL] = 4,      [TYPE_DOUBLE] = 8,      [TYPE_DATE] = 4,    [TYPE_TIME] = 8,
    [TYPE_TIMESTAMP] = 8, [TYPE_TIMESTAMPTZ] = 8,
};

int32_t type_modifier(struct type type)
{
    if (!type.constrained || type.id == TYPE_BYTEA || type.id == TYPE_INTERVAL)
        return -1;
    if (type.id == TYPE_NUMERIC)
        return (type.length << 16 | (type.scale & 0x7ff)) + MODIFIER_OFFSET;
    return type.length + (type.id == TYPE_VARCHAR || type.id == TYPE_CHAR ? MODIFIER_OFFSET : 0);
}

struct type type_with_modifier(struct type type, int32_t modifier)
{
    bool has_length = type.id == TYPE_NUMERIC || type.id == TYPE_VARCHAR || type.id == TYPE_CHAR;
    type.constrained = true;
    type.length = modifier - (has_length ? MODIFIER_OFFSET : 0);
    if (type.id == TYPE_NUMERIC) {
        type.scale = (int16_t)(((type.length & 0x7ff) ^ 0x400) - 0x400);
        type.length >>= 16;
    }
    return type;
}

static void put(struct buffer *out, int64_t number, size_t size)
{
    buffer_append_fixed(out, __builtin_bswap64((uint64_t)number << (64 - 8 * size)), size);
}

static int64_t take(struct reader *in, size_t size)
{
    return (int64_t)__builtin_bswap64(reader_fixed(in, size)) >> (64 - 8 * size);
}

/* ---- Sending ---- */

static void send_numeric(struct buffer *out, struct decimal number)
{
    uint16_t digits[DECIMAL_DIGITS_MAX / NUMERIC_BASE_DIGITS + 2]; /* The lowest first. */
    int count = 0, lowest = 0, sign = number.units < 0 ? SIGN_MINUS : SIGN_PLUS;
    if (!decimal_is_finite(number)) {
        sign = number.units == 0  ? SIGN_NAN
               : number.units > 0 ? SIGN_INFINITY
                                  : SIGN_MINUS_INFINITY;
        number = (struct decimal){0};
    }
    /* The point lies between two digits, so the lowest may be padded with zeros. */
    int padding = -number.scale & (NUMERIC_BASE_DIGITS - 1);
    uint32_t factor = (uint32_t)decimal_powers[padding];
    for (uint128 rest = decimal_magnitude(number); rest != 0; factor = 1) {
        digits[count++] = (uint16_t)(rest % (NUMERIC_BASE / factor) * factor);
        rest /= NUMERIC_BASE / factor;
    }
    while (lowest < count && digits[lowest] == 0)
        lowest++;
    put(out, count - lowest, 2);
    put(out, count == 0 ? 0 : count - 1 - (number.scale + padding) / NUMERIC_BASE_DIGITS, 2);
    put(out, sign, 2);
    put(out, number.scale, 2);
    while (count > lowest)
        put(out, digits[--count], 2);
}

static void send_sized(struct buffer *out, struct type type, const struct value *value,
                       const struct sql_context *context)
{
    size_t start = out->size;
    put(out, -1, 4);
    if (value->null)
        return;
    type_send(out, type, value, context);
    if (!out->failed)
        store_u32(out->data + start, __builtin_bswap32((uint32_t)(out->size - start - 4)));
}

static void send_container(struct buffer *out, struct type type, struct slice container,
                           const struct sql_context *context)
{
    uint32_t count = array_count(container);
    if (type.array) {
        bool has_nulls = false;
        for (uint32_t i = 0; i < count; i++)
            has_nulls |= container_get(type, container, i).value.null;
        put(out, count > 0, 4);
        put(out, has_nulls, 4);
        put(out, type_oid(type_element(type)), 4);
    }
    if (!type.array || count > 0)
        put(out, count, 4);
    if (type.array && count > 0)
        put(out, 1, 4);
    for (uint32_t i = 0; i < count; i++) {
        struct record_field field = container_get(type, container, i);
        if (!type.array)
            put(out, type_oid(field.type), 4);
        send_sized(out, field.type, &field.value, context);
    }
}

void type_send(struct buffer *out, struct type type, const struct value *value,
               const struct sql_context *context)
{
    if (type.array || type.id == TYPE_RECORD) {
        send_container(out, type, value->bytes, context);
    } else if (type.id == TYPE_REAL) {
        put(out, load_u32(&(float){(float)value->real}), sizeof(float));
    } else if (widths[type.id] != 0) {
        put(out, value->integer, widths[type.id]); /* For a double, its bits. */
    } else if (type.id == TYPE_NUMERIC) {
        send_numeric(out, value_as_decimal(value));
    } else if (type.id == TYPE_INTERVAL) {
        struct interval interval = value_as_interval(value);
        put(out, interval.micros, 8);
        put(out, interval.days, 4);
        put(out, interval.months, 4);
    } else if (type.id == TYPE_BYTEA || type.id == TYPE_UUID) {
        buffer_append(out, value->bytes);
    } else {
        buffer_repeat(out, JSONB_VERSION, type.id == TYPE_JSONB);
        type_format(out, type, value, context);
    }
}

/* ---- Receiving ---- */

struct reception {
    struct reader in;
    const struct sql_context *context;
    struct arena *arena;
    struct error *err;
};

/* By way of text, so that one place rounds what has too many digits. */
static enum status receive_numeric(struct reception *reception, struct value *value)
{
    struct reader *in = &reception->in;
    int count = (uint16_t)take(in, 2), weight = (int)take(in, 2), sign = (uint16_t)take(in, 2),
        scale = (uint16_t)take(in, 2);
    struct decimal number =
        sign == SIGN_NAN ? DECIMAL_NAN : DECIMAL_INFINITY(sign == SIGN_INFINITY ? 1 : -1);
    if (sign == SIGN_NAN || sign == SIGN_INFINITY || sign == SIGN_MINUS_INFINITY) {
        *value = value_decimal(number);
        return STATUS_OK;
    }
    in->failed |= sign != SIGN_PLUS && sign != SIGN_MINUS;
    struct buffer text = {0};
    buffer_append_text(&text, sign == SIGN_MINUS ? "-0" : "0");
    for (int i = 0; i < count && !in->failed; i++) {
        unsigned digit = (uint16_t)take(in, 2);
        in->failed |= digit >= NUMERIC_BASE;
        buffer_printf(&text, "%04u", digit);
    }
    buffer_printf(&text, "e%d", count == 0 ? 0 : (weight + 1 - count) * NUMERIC_BASE_DIGITS);
    enum status status = buffer_check(&text, reception->err);
    if (status == STATUS_OK && !in->failed)
        status = decimal_parse(buffer_slice(&text), &number, reception->err);
    buffer_free(&text);
    if (status == STATUS_OK && !in->failed)
        status = decimal_rescale(number, MIN(scale, DECIMAL_SCALE_MAX), ROUND_TO_ZERO, &number,
                                 reception->err);
    *value = value_decimal(number);
    return status;
}

static enum status receive_array(struct reception *reception, struct type element,
                                 struct value *value)
{
    struct reader *in = &reception->in;
    struct error *err = reception->err;
    struct type sent;
    struct value *elements;
    int64_t dimensions = take(in, 4);
    take(in, 4);
    if (!type_from_oid((uint32_t)take(in, 4), &sent) ||
        (!type_is(sent, element.id) && !(type_is_text(sent) && type_is_text(element))))
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH, "binary data is not an array of %s",
                         type_name(element));
    size_t count = dimensions != 0 ? (uint32_t)take(in, 4) : 0;
    if (dimensions != 0 && (dimensions != 1 || (take(in, 4) != 1 && count > 0)))
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "only arrays of one dimension that count from 1 are supported");
    in->failed |= count > in->rest.size / 4;
    TRY_NEW(elements, reception->arena, in->failed ? 0 : count, err);
    for (size_t i = 0; i < count && !in->failed; i++) {
        int64_t size = take(in, 4);
        elements[i] = VALUE_NULL;
        if (size != -1)
            TRY(type_receive(element, reader_take(in, (size_t)size), reception->context,
                             reception->arena, &elements[i], err));
    }
    return in->failed
               ? STATUS_OK
               : array_make(type_kind(element), elements, count, reception->arena, value, err);
}

static enum status receive_fixed(struct reception *reception, enum type_id id, struct value *value)
{
    int64_t number = take(&reception->in, widths[id]);
    bool valid = true;
    *value = value_integer(id == TYPE_BOOLEAN ? number != 0 : number);
    if (id == TYPE_REAL) {
        float narrow;
        store_u32(&narrow, (uint32_t)number);
        *value = value_real(narrow);
    } else if (id == TYPE_DATE) {
        valid = date_in_range(number) || number == DATE_INFINITY || number == DATE_MINUS_INFINITY;
    } else if (id == TYPE_TIME) {
        valid = number >= 0 && number <= MICROS_PER_DAY;
    } else if (id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMPTZ) {
        valid = timestamp_in_range(number) || number == TIMESTAMP_INFINITY ||
                number == TIMESTAMP_MINUS_INFINITY;
    }
    return valid ? STATUS_OK
                 : error_set(reception->err, SQLSTATE_DATETIME_OUT_OF_RANGE, "%s out of range",
                             type_name((struct type){id}));
}

static enum status receive(struct reception *reception, struct type type, struct value *value)
{
    struct reader *in = &reception->in;
    if (type.array)
        return receive_array(reception, type_element(type), value);
    if (widths[type.id] != 0)
        return receive_fixed(reception, type.id, value);
    if (type.id == TYPE_NUMERIC)
        return receive_numeric(reception, value);
    if (type.id == TYPE_INTERVAL) {
        struct interval interval = {take(in, 8)};
        interval.days = (int32_t)take(in, 4);
        interval.months = (int32_t)take(in, 4);
        return interval_to_value(interval, reception->arena, value, reception->err);
    }
    in->failed |= type.id == TYPE_JSONB && take(in, 1) != JSONB_VERSION;
    *value = value_bytes(reader_take(in, type.id == TYPE_UUID ? UUID_SIZE : in->rest.size));
    TRY(value_check_size(value->bytes.size, reception->err));
    if (type.id == TYPE_BYTEA || type.id == TYPE_UUID || in->failed)
        return STATUS_OK;
    TRY(text_validate(value->bytes, reception->err));
    return type_parse(type, value->bytes, reception->context, reception->arena, value,
                      reception->err);
}

enum status type_receive(struct type type, struct slice bytes, const struct sql_context *context,
                         struct arena *arena, struct value *value, struct error *err)
{
    struct reception reception = {{bytes}, context, arena, err};
    TRY(receive(&reception, type, value));
    if (reception.in.failed || reception.in.rest.size > 0)
        return error_set(err, SQLSTATE_INVALID_BINARY, "incorrect binary data format for type %s",
                         type_name(type));
    return !type.array && type_is_modified(type) ? type_constrain(type, false, arena, value, err)
                                                 : STATUS_OK;
}
