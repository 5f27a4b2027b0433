/*
 * The order of values, and the normal forms of the types that are not plain. Keys on disk hold
 * them.
 *
 *   real, double   an integer: the bits, with all but the sign inverted when negative. There is one
 *                  zero and one NaN.
 *   numeric        0x80 for zero. A positive number is 0.PAIRS * 100^e: a head for e, then one byte
 *                  for each pair of digits, plus 1, without trailing zero pairs. The head is
 *                  0xc0 + e for e in [-60, 60], and otherwise 0x83 or 0xfd and e + 2^31 in four
 *                  bytes. A negative number is its magnitude's bytes inverted, then 0xff.
 *                  -Infinity, Infinity and NaN are 0x01, 0xfe and 0xff.
 *   char(n)        without its padding
 *   interval       its span in microseconds, 16 bytes big-endian, with the sign bit flipped
 *   array, record  each element's normal form as a nullable key part (kv/key.h)
 *   jsonb          see jsonb.c
 */
#include "sql/types/order.h"

#include "kv/key.h"
#include "sql/types/array.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"
#include "sql/types/json.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

enum {
    HEAD_MINUS_INFINITY = 0x01,
    HEAD_ZERO = 0x80,
    HEAD_TINY = 0x83,
    HEAD_MIDDLE = 0xc0,
    HEAD_REACH = 60,
    HEAD_HUGE = 0xfd,
    HEAD_INFINITY = 0xfe,
    HEAD_NAN = 0xff,
};

/* More than the form of a decimal or an interval takes. */
#define FIXED_FORM_SIZE 32

bool type_is_ordered(struct type type)
{
    return type.id != TYPE_JSON && type.id != TYPE_VOID;
}

bool type_is_plain(struct type type)
{
    return type_kind(type) == KIND_INTEGER || type_is_text(type) || type_is(type, TYPE_BYTEA) ||
           type_is(type, TYPE_UUID) || type_is(type, TYPE_UNKNOWN);
}

enum value_kind type_normal_kind(struct type type)
{
    return type_kind(type) == KIND_INTEGER || type_kind(type) == KIND_REAL ? KIND_INTEGER
                                                                           : KIND_BYTES;
}

/* Integers of any width are alike, and so are text and varchar. */
static int family_of(struct type type)
{
    int id = type_is_integer(type) ? TYPE_BIGINT : type_is_text(type) ? TYPE_TEXT : type.id;
    return 2 * id + type.array;
}

NO_INLINE static int compare_containers(struct type type, struct slice a, struct slice b)
{
    uint32_t count = MIN(array_count(a), array_count(b));
    for (uint32_t i = 0; i < count; i++) {
        struct record_field left = container_get(type, a, i);
        struct record_field right = container_get(type, b, i);
        int order = left.value.null - right.value.null;
        if (!left.value.null && !right.value.null) {
            order = family_of(left.type) - family_of(right.type);
            if (order == 0)
                order = type_compare(left.type, &left.value, &right.value);
        }
        if (order != 0)
            return order;
    }
    return COMPARE(array_count(a), array_count(b));
}

int type_compare(struct type type, const struct value *a, const struct value *b)
{
    switch (type_kind(type)) {
    case KIND_INTEGER:
        return COMPARE(a->integer, b->integer);
    case KIND_REAL:
        return real_compare(a->real, b->real);
    case KIND_DECIMAL:
        return decimal_compare(value_as_decimal(a), value_as_decimal(b));
    default:
        break;
    }
    switch (type.array ? TYPE_RECORD : type.id) {
    case TYPE_RECORD:
        return compare_containers(type, a->bytes, b->bytes);
    case TYPE_CHAR:
        return slice_compare(text_unpadded(a->bytes), text_unpadded(b->bytes));
    case TYPE_INTERVAL:
        return COMPARE(interval_span(value_as_interval(a)), interval_span(value_as_interval(b)));
    case TYPE_JSONB:
        return jsonb_compare(a->bytes, b->bytes);
    default:
        return slice_compare(a->bytes, b->bytes);
    }
}

static int take_digit(struct slice *digits)
{
    scan_byte(digits, '.');
    return digits->size > 0 ? scan_take(digits, 1).data[0] - '0' : 0;
}

void order_append_number(struct buffer *out, bool negative, struct slice digits, int64_t exponent)
{
    while (scan_peek(digits, 0) == '0' || scan_peek(digits, 0) == '.')
        exponent -= scan_take(&digits, 1).data[0] == '0';
    while (digits.size > 0 && digits.data[digits.size - 1] <= '0')
        digits.size--;
    if (digits.size == 0) {
        buffer_append_byte(out, HEAD_ZERO);
        return;
    }
    uint32_t mask = negative ? UINT32_MAX : 0;
    int64_t pairs = (exponent + 1) >> 1;
    if (pairs >= -HEAD_REACH && pairs <= HEAD_REACH) {
        buffer_append_byte(out, (int)((HEAD_MIDDLE + pairs) ^ mask));
    } else {
        buffer_append_byte(out, (int)((pairs < 0 ? HEAD_TINY : HEAD_HUGE) ^ mask));
        buffer_append_fixed(out, __builtin_bswap32((uint32_t)(pairs - INT32_MIN) ^ mask), 4);
    }
    for (bool half = exponent & 1; digits.size > 0; half = false) {
        int high = half ? 0 : take_digit(&digits);
        buffer_append_byte(out, (int)((uint32_t)(10 * high + take_digit(&digits) + 1) ^ mask));
    }
    if (negative)
        buffer_append_byte(out, 0xff);
}

static void append_decimal(struct buffer *out, struct decimal a)
{
    if (!decimal_is_finite(a)) {
        buffer_append_byte(out, a.units == 0  ? HEAD_NAN
                                : a.units < 0 ? HEAD_MINUS_INFINITY
                                              : HEAD_INFINITY);
        return;
    }
    char room[DECIMAL_DIGITS_MAX + 2];
    char *start = digits_write(room + sizeof room, decimal_magnitude(a), 1);
    struct slice digits = {start, (size_t)(room + sizeof room - start)};
    order_append_number(out, a.units < 0, digits, (int64_t)digits.size - a.scale);
}

static void append_interval(struct buffer *out, struct interval a)
{
    uint128 span = (uint128)interval_span(a) ^ (uint128)1 << 127;
    buffer_append_fixed(out, __builtin_bswap64((uint64_t)(span >> 64)), 8);
    buffer_append_fixed(out, __builtin_bswap64((uint64_t)span), 8);
}

static enum status append_elements(struct buffer *out, struct type type, struct slice container,
                                   struct arena *arena, struct error *err)
{
    for (uint32_t i = 0; i < array_count(container); i++) {
        struct record_field field = container_get(type, container, i);
        struct key_part part = {(uint8_t)type_normal_kind(field.type), 8, .nullable = true};
        TRY(type_normalize(field.type, &field.value, arena, &field.value, err));
        key_append(out, part, &field.value);
    }
    return STATUS_OK;
}

NO_INLINE static enum status normalize_container(struct type type, struct slice container,
                                                 struct arena *arena, struct value *normal,
                                                 struct error *err)
{
    struct buffer form = {0};
    enum status status = STATUS_OK;
    if (type_is(type, TYPE_JSONB))
        jsonb_append_normal(&form, container);
    else
        status = append_elements(&form, type, container, arena, err);
    if (status == STATUS_OK)
        status = value_of_buffer(&form, arena, normal, err);
    buffer_free(&form);
    return status;
}

NO_INLINE static enum status normalize_fixed(struct type type, const struct value *value,
                                             struct arena *arena, struct value *normal,
                                             struct error *err)
{
    char room[FIXED_FORM_SIZE];
    struct buffer form = {.data = room, .capacity = sizeof room};
    if (type.id == TYPE_NUMERIC)
        append_decimal(&form, value_as_decimal(value));
    else
        append_interval(&form, value_as_interval(value));
    return value_of_buffer(&form, arena, normal, err);
}

enum status type_normalize(struct type type, const struct value *value, struct arena *arena,
                           struct value *normal, struct error *err)
{
    if (value->null || type_is_plain(type))
        *normal = *value;
    else if (type_kind(type) == KIND_REAL)
        *normal = value_integer(order_normalize_real(value->real));
    else if (type_is(type, TYPE_CHAR))
        *normal = value_bytes(text_unpadded(value->bytes));
    else if (!type_is_ordered(type))
        return error_set(err, SQLSTATE_UNDEFINED_FUNCTION,
                         "could not identify an equality operator for type %s", type_name(type));
    else if (type_is(type, TYPE_NUMERIC) || type_is(type, TYPE_INTERVAL))
        return normalize_fixed(type, value, arena, normal, err);
    else
        return normalize_container(type, value->bytes, arena, normal, err);
    return STATUS_OK;
}

static bool restore_decimal(struct slice form, struct decimal *number)
{
    struct reader in = {form};
    int head = (int)reader_fixed(&in, 1);
    *number = head == HEAD_ZERO  ? decimal_of_integer(0)
              : head == HEAD_NAN ? DECIMAL_NAN
                                 : DECIMAL_INFINITY(head == HEAD_INFINITY ? 1 : -1);
    if (in.rest.size == 0)
        return !in.failed;
    uint32_t mask = head < HEAD_ZERO ? UINT32_MAX : 0;
    in.rest.size -= mask != 0;
    int64_t pairs = (uint8_t)((uint32_t)head ^ mask) - HEAD_MIDDLE;
    if (pairs < -HEAD_REACH)
        pairs = (int64_t)(__builtin_bswap32((uint32_t)reader_fixed(&in, 4)) ^ mask) + INT32_MIN;
    uint128 units = 0;
    int64_t scale = -2 * pairs;
    for (; in.rest.size > 0; scale += 2) {
        uint8_t pair = (uint8_t)((reader_fixed(&in, 1) ^ mask) - 1);
        bool half = in.rest.size == 0 && pair % 10 == 0;
        units = half ? units * 10 + pair / 10 : units * 100 + pair;
        scale -= half;
    }
    for (; scale < 0; scale++)
        units *= 10;
    *number = (struct decimal){(int128)(mask != 0 ? -units : units), (int32_t)scale};
    return !in.failed && scale <= DECIMAL_SCALE_MAX &&
           units < (uint128)decimal_powers[DECIMAL_DIGITS_MAX];
}

static struct interval restore_interval(const char *form)
{
    uint128 bits =
        (uint128)__builtin_bswap64(load_u64(form)) << 64 | __builtin_bswap64(load_u64(form + 8));
    int128 span = (int128)(bits ^ (uint128)1 << 127);
    int128 days = span / MICROS_PER_DAY;
    return (struct interval){(int64_t)(span % MICROS_PER_DAY), (int32_t)(days % DAYS_PER_MONTH),
                             (int32_t)(days / DAYS_PER_MONTH)};
}

bool order_restore(struct type type, const struct value *normal, char room[16], struct value *value)
{
    *value = *normal;
    if (normal->null || type_is_plain(type) || type_is(type, TYPE_CHAR))
        return true;
    if (type_kind(type) == KIND_REAL) {
        value->integer =
            order_flip_negative(normal->integer); /* The union carries the bits over. */
        return true;
    }
    if (type_is(type, TYPE_INTERVAL) && normal->bytes.size == sizeof(struct interval)) {
        struct interval interval = restore_interval(normal->bytes.data);
        value->bytes.data = memcpy(room, &interval, sizeof interval);
        return true;
    }
    struct decimal number;
    if (!type_is(type, TYPE_NUMERIC) || !restore_decimal(normal->bytes, &number))
        return false;
    *value = value_decimal(number);
    return true;
}
