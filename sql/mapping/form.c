#include "sql/mapping/form.h"

#include <float.h>

#include "sql/types/calendar.h"
#include "sql/types/decimal.h"
#include "sql/types/order.h"

#define SHOWN_KEY_BYTES 100
#define NANOS_PER_MILLI 1000000
#define NANOS_PER_MICRO 1000
#define UUID_BYTES 16

/* Phoenix's decimals: a head for the sign and the power of 100, then a byte for each two digits. */
#define PHOENIX_ZERO 0x80
#define PHOENIX_HEAD_MIDDLE 0xc0
#define PHOENIX_NEGATIVE_BASE 101
#define PHOENIX_NEGATIVE_END 102

#define bad_bytes(err, ...) error_set(err, SQLSTATE_INVALID_BINARY, __VA_ARGS__)

/* ---- Classes ---- */

static bool is_time(struct type type)
{
    return type.id >= TYPE_DATE && type.id <= TYPE_TIMESTAMPTZ;
}

enum form_class form_classify(const struct mapped_form *form)
{
    const struct type type = form->type;
    const uint32_t width = form->width;
    if (type_is_string(type) || (type_is(type, TYPE_BYTEA) && form->encoding != ENCODING_TEXT))
        return FORM_STRING;
    if (type.id == TYPE_UNKNOWN || type.id > TYPE_JSONB)
        return FORM_UNREADABLE;
    if (form->encoding == ENCODING_TEXT || type_is(type, TYPE_JSON) || type_is(type, TYPE_JSONB))
        return FORM_TEXT;
    if (type.array)
        return FORM_UNREADABLE;
    if (type_is_integer(type) && width <= sizeof(int64_t) && __builtin_popcount(width) == 1)
        return FORM_INTEGER;
    if (is_time(type) && (width == 0 || width == MAPPED_MILLIS_SIZE || width == MAPPED_NANOS_SIZE))
        return FORM_TIME;
    if (type_kind(type) == KIND_REAL &&
        (width == sizeof(float) || (width == sizeof(double) && type.id == TYPE_DOUBLE)))
        return FORM_REAL;
    if (type.id == TYPE_UUID && width == UUID_BYTES)
        return FORM_STRING;
    if (type.id == TYPE_NUMERIC && width == 0)
        return FORM_DECIMAL;
    return type.id == TYPE_BOOLEAN && width == 1 ? FORM_BOOLEAN : FORM_UNREADABLE;
}

uint32_t form_usual_width(struct type type, enum mapped_encoding encoding, bool in_rowkey)
{
    static const uint8_t widths[TYPE_COUNT] = {
        [TYPE_BOOLEAN] = 1, [TYPE_SMALLINT] = 2, [TYPE_INTEGER] = 4,      [TYPE_BIGINT] = 8,
        [TYPE_REAL] = 4,    [TYPE_DOUBLE] = 8,   [TYPE_UUID] = UUID_BYTES};
    if (type_is(type, TYPE_CHAR) || (type_is(type, TYPE_BYTEA) && encoding != ENCODING_TEXT))
        return in_rowkey && type.constrained ? (uint32_t)type.length : 0;
    if (type.array || encoding == ENCODING_TEXT)
        return 0;
    if (!is_time(type) || !in_rowkey)
        return widths[type.id];
    return encoding == ENCODING_PHOENIX && type.id >= TYPE_TIMESTAMP ? MAPPED_NANOS_SIZE
                                                                     : MAPPED_MILLIS_SIZE;
}

bool form_is_writable(const struct mapped_form *form)
{
    enum form_class class = form->class;
    return class != FORM_TEXT && (class != FORM_DECIMAL || form->encoding == ENCODING_PHOENIX);
}

/* Java's habit for a descending number is MAX_VALUE less it: all bits inverted but the sign. */
static bool flips_sign(const struct mapped_form *form)
{
    return form->encoding == ENCODING_PHOENIX ? !form->is_unsigned : form->descending;
}

static bool has_sorted_reals(const struct mapped_form *form)
{
    return form->encoding == ENCODING_PHOENIX && !form->is_unsigned;
}

bool form_wraps(const struct mapped_form *form)
{
    enum form_class class = form->class;
    if (form->is_unsigned)
        return false;
    return class == FORM_REAL ? !has_sorted_reals(form)
                              : (class == FORM_INTEGER || class == FORM_TIME) && !flips_sign(form);
}

/* ---- Reading ---- */

#define SIGN_BIT (UINT64_C(1) << 63)

/* `head` has the number's bytes at its top. */
static int64_t read_integer(const struct mapped_form *form, uint64_t head, size_t width)
{
    return (int64_t)(flips_sign(form) ? head ^ SIGN_BIT : head) >> (64 - 8 * width);
}

static enum status read_number(const struct mapped_form *form, struct slice bytes,
                               struct value *value, struct error *err)
{
    int64_t number = read_integer(form, key_head(bytes), bytes.size);
    int64_t limit = form->type.id == TYPE_SMALLINT  ? INT16_MAX
                    : form->type.id == TYPE_INTEGER ? INT32_MAX
                                                    : INT64_MAX;
    *value = value_integer(number);
    if (number > limit || number < -limit - 1 || (form->is_unsigned && number < 0))
        return bad_bytes(err, "%lld is out of range", (long long)number);
    return STATUS_OK;
}

static enum status read_real(const struct mapped_form *form, struct slice bytes, bool in_rowkey,
                             struct value *value, struct error *err)
{
    uint64_t head = key_head(bytes);
    if (has_sorted_reals(form)) {
        head -= UINT64_C(1) << (64 - 8 * bytes.size);
        head = (head & SIGN_BIT) != 0 ? head ^ SIGN_BIT : ~head;
    }
    uint32_t narrow_bits = (uint32_t)(head >> 32);
    float narrow;
    memcpy(&narrow, &narrow_bits, sizeof narrow);
    *value = bytes.size == sizeof narrow ? value_real(narrow) : value_integer((int64_t)head);
    /* No range of rowkeys could find these among the other keys. */
    if (in_rowkey && (head & SIGN_BIT) != 0 && (isnan(value->real) || form->is_unsigned))
        return bad_bytes(err, "its sign bit is set");
    return STATUS_OK;
}

static enum status read_time(const struct mapped_form *form, struct slice bytes, bool in_rowkey,
                             struct value *value, struct error *err)
{
    if (bytes.size != MAPPED_MILLIS_SIZE && bytes.size != MAPPED_NANOS_SIZE)
        return bad_bytes(err, "it has %zu bytes, not 8 or 12", bytes.size);
    int64_t millis = read_integer(form, key_head(bytes), MAPPED_MILLIS_SIZE);
    uint64_t nanos = key_head(slice_skip(bytes, MAPPED_MILLIS_SIZE)) >> 32;
    int128 since_1970 = (int128)millis * MICROS_PER_MILLI + nanos / NANOS_PER_MICRO;
    if (nanos >= NANOS_PER_MILLI || !timestamp_in_range(since_1970 - UNIX_EPOCH_MICROS) ||
        (form->is_unsigned && millis < 0))
        return bad_bytes(err, "%lld milliseconds since 1970 are out of range", (long long)millis);
    if (in_rowkey && nanos % NANOS_PER_MICRO != 0)
        return bad_bytes(err, "a key cannot be finer than a microsecond");
    int64_t micros = (int64_t)(since_1970 - UNIX_EPOCH_MICROS);
    if (form->type.id == TYPE_DATE && micros % MICROS_PER_DAY != 0)
        return bad_bytes(err, "it has a time of day; map it as TIMESTAMP");
    if (form->type.id == TYPE_TIME && (since_1970 < 0 || since_1970 > MICROS_PER_DAY))
        return bad_bytes(err, "it has a date; map it as TIMESTAMP");
    *value = value_integer(form->type.id == TYPE_DATE   ? micros / MICROS_PER_DAY
                           : form->type.id == TYPE_TIME ? (int64_t)since_1970
                                                        : micros);
    return STATUS_OK;
}

static enum status make_decimal(int128 units, int64_t scale, struct value *value, struct error *err)
{
    for (; scale < 0 && units != 0; scale++)
        if (__builtin_mul_overflow(units, 10, &units))
            return decimal_overflow(err);
    if (scale > DECIMAL_SCALE_MAX || units >= decimal_powers[DECIMAL_DIGITS_MAX] ||
        units <= -decimal_powers[DECIMAL_DIGITS_MAX])
        return decimal_overflow(err);
    *value = value_decimal((struct decimal){units, (int32_t)MAX(scale, 0)});
    return STATUS_OK;
}

/* Java's BigDecimal: the scale, then the units in two's complement. */
static enum status read_java_decimal(struct slice bytes, struct value *value, struct error *err)
{
    if (bytes.size <= sizeof(int32_t))
        return bad_bytes(err, "it has only %zu bytes", bytes.size);
    if (bytes.size > sizeof(int32_t) + sizeof(int128))
        return decimal_overflow(err);
    uint128 units = (bytes.data[sizeof(int32_t)] & 0x80) != 0 ? ~(uint128)0 : 0;
    for (size_t i = sizeof(int32_t); i < bytes.size; i++)
        units = units << 8 | (uint8_t)bytes.data[i];
    return make_decimal((int128)units, (int64_t)key_head(bytes) >> 32, value, err);
}

static enum status read_phoenix_decimal(struct slice bytes, struct value *value, struct error *err)
{
    uint8_t head = (uint8_t)bytes.data[0];
    bool negative = head < PHOENIX_ZERO;
    if (head == PHOENIX_ZERO && bytes.size == 1)
        return make_decimal(0, 0, value, err);
    bytes.size -= negative && bytes.data[bytes.size - 1] == PHOENIX_NEGATIVE_END;
    int64_t scale = (int64_t)-2 * ((negative ? (uint8_t)~head : head) - PHOENIX_HEAD_MIDDLE);
    int128 units = 0;
    for (size_t i = 1; i < bytes.size; i++) {
        int byte = (uint8_t)bytes.data[i];
        int pair = negative ? PHOENIX_NEGATIVE_BASE - byte : byte - 1;
        bool half = i + 1 == bytes.size && pair % 10 == 0;
        if (pair < 0 || pair > 99)
            return bad_bytes(err, "its byte %zu is not a pair of digits", i + 1);
        if (__builtin_mul_overflow(units, half ? 10 : 100, &units) ||
            __builtin_add_overflow(units, half ? pair / 10 : pair, &units))
            return decimal_overflow(err);
        scale += half ? 1 : 2;
    }
    if (units == 0)
        return bad_bytes(err, "it has no digits");
    return make_decimal(negative ? -units : units, scale, value, err);
}

static enum status read_string(const struct mapped_form *form, struct slice bytes, bool in_rowkey,
                               struct value *value, struct error *err)
{
    *value = value_bytes(bytes);
    if (!type_is_string(form->type))
        return STATUS_OK;
    /* They would sort below the padding. */
    for (size_t i = 0; in_rowkey && form->type.id == TYPE_CHAR && i < bytes.size; i++)
        if ((uint8_t)bytes.data[i] < ' ')
            return bad_bytes(err, "a CHAR key cannot hold control characters");
    return text_validate(bytes, err);
}

static enum status read_boolean(const struct mapped_form *form, uint8_t byte, bool in_rowkey,
                                struct value *value, struct error *err)
{
    *value = value_integer(byte != 0);
    if (in_rowkey && byte != 0 && byte != (form->encoding == ENCODING_PHOENIX ? 1 : 0xff))
        return bad_bytes(err, "\\x%02X is neither true nor false", byte);
    return STATUS_OK;
}

static enum status read_unconstrained(const struct mapped_form *form, struct slice bytes,
                                      bool in_rowkey, struct arena *arena, struct value *value,
                                      struct error *err)
{
    static const struct sql_context utc;
    enum form_class class = form->class;
    if (form->width != 0 && bytes.size != form->width)
        return bad_bytes(err, "it has %zu bytes, not %u", bytes.size, form->width);
    if (bytes.size == 0 && class != FORM_STRING)
        return bad_bytes(err, "it is empty");
    switch (class) {
    case FORM_BOOLEAN:
        return read_boolean(form, (uint8_t)bytes.data[0], in_rowkey, value, err);
    case FORM_INTEGER:
        return read_number(form, bytes, value, err);
    case FORM_TIME:
        return read_time(form, bytes, in_rowkey, value, err);
    case FORM_REAL:
        return read_real(form, bytes, in_rowkey, value, err);
    case FORM_DECIMAL:
        return form->encoding == ENCODING_PHOENIX ? read_phoenix_decimal(bytes, value, err)
                                                  : read_java_decimal(bytes, value, err);
    case FORM_STRING:
        return read_string(form, bytes, in_rowkey, value, err);
    default:
        TRY(text_validate(bytes, err));
        return type_parse(form->type, bytes, &utc, arena, value, err);
    }
}

enum status form_read(const struct mapped_form *form, struct slice bytes, bool in_rowkey,
                      struct arena *arena, struct value *value, struct error *err)
{
    TRY(read_unconstrained(form, bytes, in_rowkey, arena, value, err));
    if (!type_is_modified(form->type) || form->type.array)
        return STATUS_OK;
    struct value stored = *value;
    TRY(type_constrain(form->type, false, arena, value, err));
    if (in_rowkey && type_compare(form->type, &stored, value) != 0)
        return bad_bytes(err, "a key cannot be rounded or cut to fit its type");
    return STATUS_OK;
}

enum status form_blame(const struct mapping *mapping, const struct mapped_form *form,
                       struct slice rowkey, struct error *err)
{
    if (error_is(err, SQLSTATE_OUT_OF_MEMORY))
        return STATUS_ERROR;
    char cause[sizeof err->message], shown[4 * SHOWN_KEY_BYTES + 1] = "";
    memcpy(cause, err->message, sizeof cause);
    /* As HBase's shell prints a key. */
    for (size_t i = 0, size = 0; i < MIN(rowkey.size, SHOWN_KEY_BYTES); i++) {
        uint8_t byte = (uint8_t)rowkey.data[i];
        bool plain = byte >= ' ' && byte <= '~' && byte != '\\';
        error_print(shown + size, sizeof shown - size, plain ? "%c" : "\\x%02X", byte);
        size += plain ? 1 : 4;
    }
    error_format(err, 0, SQLSTATE_INVALID_BINARY,
                 "cannot read column \"%s\" of HBase table \"%s\" as %s: %s", form->name,
                 mapping->table, type_name(form->type), cause);
    error_detail(err, "The row's key is \"%s%s\".", shown,
                 rowkey.size > SHOWN_KEY_BYTES ? "..." : "");
    return error_hint(err, "Check the column's type and ENCODING, or map it as BYTEA.");
}

/* ---- Writing ---- */

static void invert_from(const struct mapped_form *form, struct buffer *out, size_t start)
{
    for (size_t i = start; form->descending && i < out->size; i++)
        out->data[i] = (char)~out->data[i];
}

static void append_head(struct buffer *out, uint64_t head, size_t width)
{
    buffer_append_fixed(out, __builtin_bswap64(head), width);
}

/* False if the number was beyond the form's range, at whose end it then stopped. */
static bool write_integer(const struct mapped_form *form, int64_t number, size_t width,
                          struct buffer *out)
{
    int64_t greatest = INT64_MAX >> (64 - 8 * width);
    int64_t held = MIN(MAX(number, form->is_unsigned ? 0 : -greatest - 1), greatest);
    uint64_t head = (uint64_t)held << (64 - 8 * width);
    append_head(out, flips_sign(form) ? head ^ SIGN_BIT : head, width);
    return held == number;
}

static int128 micros_since_1970(const struct mapped_form *form, int64_t normal)
{
    if (form->type.id == TYPE_TIME)
        return normal;
    return (int128)normal * (form->type.id == TYPE_DATE ? MICROS_PER_DAY : 1) + UNIX_EPOCH_MICROS;
}

/* Rounds down, and gives the microseconds that are left. */
static int64_t to_millis(int128 micros, int64_t *rest)
{
    *rest = (int64_t)((micros % MICROS_PER_MILLI + MICROS_PER_MILLI) % MICROS_PER_MILLI);
    return (int64_t)((micros - *rest) / MICROS_PER_MILLI);
}

/* False unless a float holds the number exactly. The others are rounded to the nearest. */
static bool write_real(const struct mapped_form *form, double real, struct buffer *out)
{
    float narrow = isfinite(real) ? (float)MIN(MAX(real, -FLT_MAX), FLT_MAX) : (float)real;
    bool is_narrow = form->width == sizeof narrow;
    uint64_t head = is_narrow ? (uint64_t)load_u32(&narrow) << 32 : load_u64(&real);
    if (has_sorted_reals(form))
        head = ((head & SIGN_BIT) != 0 ? ~head : head ^ SIGN_BIT) +
               (UINT64_C(1) << (64 - 8 * form->width));
    append_head(out, head, form->width);
    return !is_narrow || narrow == real;
}

static double real_of_normal(int64_t normal)
{
    return value_integer(order_flip_negative(normal)).real; /* The union carries the bits over. */
}

/* The normal form of a decimal has Phoenix's head and pairs, and differs only below zero. */
static bool write_phoenix_decimal(struct slice normal, struct buffer *out)
{
    const size_t pairs_before_end = 20;
    if (normal.size == 0)
        return false;
    if ((uint8_t)normal.data[0] >= PHOENIX_ZERO) {
        buffer_append(out, normal);
        return true;
    }
    buffer_append_byte(out, normal.data[0]);
    for (size_t i = 1; i + 1 < normal.size; i++)
        buffer_append_byte(out, PHOENIX_NEGATIVE_BASE + 1 - (uint8_t)~normal.data[i]);
    if (normal.size - 2 < pairs_before_end)
        buffer_append_byte(out, PHOENIX_NEGATIVE_END);
    return true;
}

static bool write_field(const struct mapped_form *form, const struct value *normal,
                        struct buffer *out)
{
    int64_t rest;
    switch (form->class) {
    case FORM_BOOLEAN:
        buffer_append_byte(out, !normal->integer ? 0 : form->encoding == ENCODING_PHOENIX ? 1 : -1);
        return normal->integer == 0 || normal->integer == 1;
    case FORM_INTEGER:
        return write_integer(form, normal->integer, form->width, out);
    case FORM_TIME:
        if (!write_integer(form, to_millis(micros_since_1970(form, normal->integer), &rest),
                           MAPPED_MILLIS_SIZE, out))
            return false;
        append_head(out, (uint64_t)rest * NANOS_PER_MICRO << 32, form->width - MAPPED_MILLIS_SIZE);
        return rest == 0 || form->width == MAPPED_NANOS_SIZE;
    case FORM_REAL:
        return write_real(form, real_of_normal(normal->integer), out);
    case FORM_DECIMAL:
        return write_phoenix_decimal(normal->bytes, out);
    default:
        buffer_append(out, normal->bytes);
        if (form->type.id == TYPE_CHAR && normal->bytes.size < form->width)
            buffer_repeat(out, ' ', form->width - normal->bytes.size);
        return form->width == 0 || normal->bytes.size == form->width ||
               (form->type.id == TYPE_CHAR && normal->bytes.size < form->width);
    }
}

bool form_write(const struct mapped_form *form, const struct value *normal, struct buffer *out)
{
    size_t start = out->size;
    bool held = write_field(form, normal, out);
    out->size = held ? out->size : start;
    invert_from(form, out, start);
    return held;
}

/* Zero has two spellings, and what lies past an infinity is the NaNs, of which we read one sign. */
static void write_real_bound(const struct mapped_form *form, int64_t normal, bool down,
                             struct buffer *out)
{
    double real = real_of_normal(normal);
    if (real == 0)
        real = down && normal == 0 ? 0.0 : -0.0;
    if (isnan(real))
        real = normal < 0 ? -INFINITY : down ? real_of_normal(INT64_MAX - 1) : INFINITY;
    if (form->is_unsigned && signbit(real))
        real = 0;
    size_t start = out->size;
    write_real(form, real, out);
    /* The greatest NaN of all would overflow when Phoenix adds its one. */
    if (isnan(real) && has_sorted_reals(form) && !out->failed)
        memset(out->data + start, 0xff, form->width);
}

void form_write_bound(const struct mapped_form *form, int64_t normal, bool down, struct buffer *out)
{
    size_t start = out->size;
    int64_t rest;
    enum form_class class = form->class;
    if (class == FORM_REAL)
        write_real_bound(form, normal, down, out);
    else if (class == FORM_TIME)
        write_integer(form, to_millis(micros_since_1970(form, normal), &rest), MAPPED_MILLIS_SIZE,
                      out);
    else
        write_integer(form, normal, form->width, out);
    invert_from(form, out, start);
}
