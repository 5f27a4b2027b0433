/* The text of integers and decimals. */
#include "sql/types/number.h"

#include "sql/types/scan.h"
#include "sql/types/wide.h"

enum status integer_out_of_range(enum type_id id, struct error *err)
{
    return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "%s out of range",
                     type_name((struct type){id}));
}

enum status type_bad_input(enum type_id id, struct slice text, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_TEXT, "invalid input syntax for type %s: \"%.*s\"",
                     type_name((struct type){id}), SLICE_ARGS(text));
}

static unsigned scan_base(struct slice *text)
{
    if (scan_peek(*text, 0) != '0')
        return 10;
    return scan_word(text, "0x") ? 16 : scan_word(text, "0o") ? 8 : scan_word(text, "0b") ? 2 : 10;
}

/* Takes the next digit, which may stand after an underscore if that is `allowed`; or gives -1. */
static int scan_digit(struct slice *text, unsigned base, bool underscore_allowed)
{
    size_t skipped = underscore_allowed && scan_peek(*text, 0) == '_';
    int digit = ascii_hex_value(scan_peek(*text, skipped));
    if ((unsigned)digit >= base)
        return -1;
    *text = slice_skip(*text, skipped + 1);
    return digit;
}

/* The magnitude stops growing once it is too large for a decimal. */
static bool scan_magnitude(struct slice *text, unsigned base, uint128 *magnitude)
{
    uint128 limit = (uint128)decimal_powers[DECIMAL_DIGITS_MAX];
    bool any = false;
    *magnitude = 0;
    for (int digit; (digit = scan_digit(text, base, any || base != 10)) >= 0; any = true)
        *magnitude = *magnitude > limit / base ? limit : *magnitude * base + (unsigned)digit;
    return any;
}

/* The common spelling: a minus or none, and up to 18 digits and points. Counts the points. */
ALWAYS_INLINE bool parse_plain(struct slice text, int64_t *units, size_t *point, size_t *points)
{
    bool negative = scan_byte(&text, '-');
    int64_t magnitude = 0;
    *points = 0;
    *point = 0;
    if (text.size > DECIMAL_INT64_DIGITS)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (LIKELY(ascii_is_digit(text.data[i]))) {
            magnitude = magnitude * 10 + (text.data[i] - '0');
        } else if (text.data[i] == '.') {
            *point = text.size - 1 - i;
            ++*points;
        } else {
            return false;
        }
    }
    *units = negative ? -magnitude : magnitude;
    return text.size > *points;
}

NO_INLINE static enum status parse_any_integer(enum type_id id, struct slice text, int64_t *value,
                                               struct error *err)
{
    struct slice rest = ascii_trim(text);
    bool negative = scan_sign(&rest);
    uint128 magnitude;
    if (!scan_magnitude(&rest, scan_base(&rest), &magnitude))
        return type_bad_input(id, text, err);
    if (magnitude > (uint128)integer_max(id) + negative)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE,
                         "value \"%.*s\" is out of range for type %s", SLICE_ARGS(text),
                         type_name((struct type){id}));
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return rest.size == 0 ? STATUS_OK : type_bad_input(id, text, err);
}

enum status integer_parse(enum type_id id, struct slice text, int64_t *value, struct error *err)
{
    size_t point;
    size_t points;
    if (parse_plain(text, value, &point, &points) && points == 0 && *value <= integer_max(id) &&
        *value >= -integer_max(id))
        return STATUS_OK;
    return parse_any_integer(id, text, value, err);
}

static bool parse_special_decimal(struct slice text, struct decimal *result)
{
    if (ascii_is_word(text, "nan")) {
        *result = DECIMAL_NAN;
        return true;
    }
    *result = DECIMAL_INFINITY(scan_sign(&text) ? -1 : 1);
    return ascii_is_word(text, "inf") || ascii_is_word(text, "infinity");
}

/* A number's first digits, one more than can be kept, and the place of the last of them. */
struct mantissa {
    uint128 units;
    int next; /* The digit after DECIMAL_DIGITS_MAX of them, or -1. */
    int64_t scale;
    bool any;
};

static void scan_mantissa(struct slice *text, struct mantissa *mantissa, bool fraction)
{
    bool any = false;
    for (int digit; (digit = scan_digit(text, 10, any)) >= 0; any = true) {
        if (mantissa->next >= 0) {
            mantissa->scale -= !fraction;
            continue;
        }
        if (mantissa->units < (uint128)decimal_powers[DECIMAL_DIGITS_MAX - 1])
            mantissa->units = mantissa->units * 10 + (unsigned)digit;
        else
            mantissa->next = digit;
        mantissa->scale += fraction;
    }
    mantissa->any |= any;
}

static enum status mantissa_to_decimal(struct mantissa mantissa, bool negative,
                                       struct decimal *result, struct error *err)
{
    struct wide units;
    wide_set(&units, (int128)mantissa.units);
    if (mantissa.next >= 0) {
        struct wide next;
        wide_set(&next, mantissa.next);
        wide_scale(&units, 1);
        wide_add(&units, &next);
    }
    if (mantissa.scale < -DECIMAL_DIGITS_MAX && units.count > 0)
        return decimal_overflow(err);
    int scale = (int)MIN(MAX(mantissa.scale, -DECIMAL_DIGITS_MAX), 2 * DECIMAL_SCALE_MAX);
    if (scale < 0) {
        wide_scale(&units, -scale);
        scale = 0;
    }
    units.negative = negative;
    return wide_to_decimal(&units, scale, MIN(scale, DECIMAL_SCALE_MAX), ROUND_NEAREST, result,
                           err);
}

NO_INLINE static enum status parse_any_decimal(struct slice text, struct decimal *result,
                                               struct error *err)
{
    struct slice rest = ascii_trim(text);
    if (parse_special_decimal(rest, result))
        return STATUS_OK;
    bool negative = scan_sign(&rest);
    struct mantissa mantissa = {.next = -1};
    unsigned base = scan_base(&rest);
    if (base != 10) {
        mantissa.any = scan_magnitude(&rest, base, &mantissa.units);
    } else {
        scan_mantissa(&rest, &mantissa, false);
        if (scan_byte(&rest, '.'))
            scan_mantissa(&rest, &mantissa, true);
        if (scan_word(&rest, "e")) {
            int64_t sign = scan_sign(&rest) ? -1 : 1;
            uint128 exponent;
            mantissa.any &= scan_magnitude(&rest, 10, &exponent);
            mantissa.scale -= sign * (int64_t)MIN(exponent, INT32_MAX);
        }
    }
    if (!mantissa.any || rest.size > 0)
        return type_bad_input(TYPE_NUMERIC, text, err);
    return mantissa_to_decimal(mantissa, negative, result, err);
}

enum status decimal_parse(struct slice text, struct decimal *result, struct error *err)
{
    int64_t units;
    size_t point;
    size_t points;
    if (!parse_plain(text, &units, &point, &points) || points > 1)
        return parse_any_decimal(text, result, err);
    *result = (struct decimal){units, (int32_t)point};
    return STATUS_OK;
}

#define TEN_PAIRS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
static const char digit_pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
    TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");

char *digits_write(char *end, uint128 value, int width)
{
    char *start = end;
    for (; UNLIKELY(value >> 64 != 0); value /= 10)
        *--start = (char)('0' + value % 10);
    uint64_t rest = (uint64_t)value;
    for (; rest >= 10; rest /= 100)
        memcpy(start -= 2, digit_pairs + 2 * (rest % 100), 2);
    if (rest > 0)
        *--start = (char)('0' + rest);
    while (end - start < width)
        *--start = '0';
    return start;
}

void digits_append(struct buffer *out, uint64_t value, int width)
{
    width = MAX(width, decimal_digits((struct decimal){value}));
    char *start = buffer_reserve(out, (size_t)width);
    if (start != NULL) {
        digits_write(start + width, value, width);
        out->size += (size_t)width;
    }
}

void integer_format(struct buffer *out, int64_t value)
{
    if (value < 0)
        buffer_append_byte(out, '-');
    digits_append(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 1);
}

void integer_format_list(struct buffer *out, const char *words, size_t count)
{
    enum { ITEM_SIZE_MAX = sizeof ",-9223372036854775808" };
    for (size_t i = 0; i < count; i++) {
        char *end = buffer_reserve(out, ITEM_SIZE_MAX);
        if (end == NULL)
            return;
        const uint64_t word = load_u64(words + i * sizeof word), negative = word >> 63;
        const uint64_t magnitude = negative ? 0 - word : word;
        const int width = MAX(decimal_digits((struct decimal){magnitude}), 1);
        *end = ',';
        end += i > 0;
        *end = '-';
        end += negative + (size_t)width;
        digits_write(end, magnitude, width);
        out->size = (size_t)(end - out->data);
    }
}

void decimal_format(struct buffer *out, struct decimal a)
{
    if (a.units < 0)
        buffer_append_byte(out, '-');
    if (!decimal_is_finite(a)) {
        buffer_append_text(out, decimal_is_nan(a) ? "NaN" : "Infinity");
        return;
    }
    int width = MAX(decimal_digits(a), a.scale + 1);
    char *start = buffer_reserve(out, (size_t)width + 1);
    if (start == NULL)
        return;
    digits_write(start + width, decimal_magnitude(a), width);
    char *point = start + width - a.scale;
    memmove(point + 1, point, (size_t)a.scale);
    *point = '.';
    out->size += (size_t)width + (a.scale > 0);
}
