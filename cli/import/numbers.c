#include "cli/import/spelling.h"
#include "cli/sql_text.h"

#define PHONE_DIGITS_MIN 7
#define SAFE_DIGITS 19 /* Fewer always fit a BIGINT. */
#define EXPONENT_MAX 270

static size_t count_digits(struct slice text)
{
    size_t count = 0;
    while (count < text.size && (uint8_t)(text.data[count] - '0') <= 9)
        count++;
    return count;
}

static size_t count_zeros(struct slice text)
{
    size_t count = 0;
    while (count < text.size && text.data[count] == '0')
        count++;
    return count;
}

static bool take(struct slice *text, struct slice prefix)
{
    bool found =
        text->size > 0 && text->data[0] == prefix.data[0] && slice_starts_with(*text, prefix);
    if (found)
        *text = slice_skip(*text, prefix.size);
    return found;
}

static size_t take_digits(struct slice *text, struct buffer *out)
{
    size_t count = count_digits(*text);
    if (out != NULL)
        buffer_append(out, slice_make(text->data, count));
    *text = slice_skip(*text, count);
    return count;
}

/* The separator of thousands that `text` starts with, or an empty slice. */
static struct slice find_separator(struct slice text, char mark)
{
    const struct slice separators[] = {mark == '.' ? SLICE(",") : SLICE("."),
                                       SLICE(" "),
                                       SLICE("'"),
                                       SLICE("\u00A0"),
                                       SLICE("\u202F"),
                                       SLICE("\u2019")};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (slice_starts_with(text, separators[i]))
            return separators[i];
    }
    return SLICE("");
}

/* Groups have three digits, or in India two before the last. */
static bool take_groups(struct slice *text, char mark, struct number *number, struct buffer *out)
{
    struct slice separator = find_separator(*text, mark);
    if (separator.size == 0)
        return true;
    size_t first = number->whole_digits;
    size_t size = 0;
    for (size_t inner = 0; take(text, separator); inner = size) {
        size = take_digits(text, out);
        bool is_last = !slice_starts_with(*text, separator);
        bool is_indian = size == 2 && separator.data[0] == ',' && first <= 2;
        if (is_last ? size != 3 : (size != 3 && !is_indian) || (inner != 0 && size != inner))
            return false;
        number->whole_digits += size;
    }
    number->is_grouped = true;
    return first >= 1 && first <= 3;
}

static bool take_exponent(struct slice *text, struct number *number, struct buffer *out)
{
    struct slice exponent = *text;
    if (!take(text, SLICE("e")) && !take(text, SLICE("E")))
        return true;
    if (!take(text, SLICE("-")))
        take(text, SLICE("+"));
    size_t count = count_digits(*text);
    int value = 0;
    for (size_t i = 0; i < count && value <= EXPONENT_MAX; i++)
        value = value * 10 + text->data[i] - '0';
    *text = slice_skip(*text, count);
    number->is_float = true;
    number->is_huge = value > EXPONENT_MAX;
    if (out != NULL)
        buffer_append(out, exponent);
    return count > 0;
}

static bool read_magnitude(struct slice text, char mark, struct number *number, struct buffer *out)
{
    struct slice digits = text;
    digits.size = number->whole_digits = take_digits(&text, out);
    bool starts_with_zero = digits.size > 0 && digits.data[0] == '0';
    if (text.size > 0 && text.data[0] != mark &&
        (!take_groups(&text, mark, number, out) || (number->is_grouped && starts_with_zero)))
        return false;
    number->is_code = starts_with_zero && digits.size > 1;
    if (text.size > 0 && text.data[0] == mark) {
        text = slice_skip(text, 1);
        if (out != NULL)
            buffer_append_byte(out, '.');
        number->has_mark = true;
        if (digits.size == starts_with_zero)
            number->leading_zeros = digits.size + count_zeros(text);
        number->scale = take_digits(&text, out);
    }
    struct slice largest = SLICE("9223372036854775807");
    number->fits_bigint = number->whole_digits < largest.size ||
                          (digits.size == largest.size && slice_compare(digits, largest) <= 0);
    return number->whole_digits + number->scale > 0 && take_exponent(&text, number, out) &&
           text.size == 0;
}

bool number_read(struct slice text, char mark, struct number *number, struct buffer *out)
{
    *number = (struct number){0};
    if (out == NULL && text.size > 0 && text.size < SAFE_DIGITS &&
        count_digits(text) == text.size) {
        *number = (struct number){.whole_digits = text.size,
                                  .fits_bigint = true,
                                  .is_code = text.data[0] == '0' && text.size > 1};
        return true;
    }
    size_t start = out != NULL ? out->size : 0;
    bool negative = take(&text, SLICE("-")) || take(&text, SLICE("\u2212"));
    bool has_plus = !negative && take(&text, SLICE("+"));
    if (negative && out != NULL)
        buffer_append_byte(out, '-');
    if (read_magnitude(text, mark, number, out)) {
        number->is_code |=
            has_plus && !number->has_mark && number->whole_digits >= PHONE_DIGITS_MIN;
        return true;
    }
    bool is_special = text_is_word(text, "inf") || text_is_word(text, "infinity") ||
                      (text_is_word(text, "nan") && !negative && !has_plus);
    *number = (struct number){.is_float = true};
    if (out != NULL)
        out->size = is_special ? out->size : start;
    if (out != NULL && is_special)
        buffer_append(out, text);
    return is_special;
}

bool number_is_plain(struct slice text, char mark)
{
    bool plain = true;
    for (size_t i = 0; i < text.size; i++)
        plain &= ((uint8_t)(text.data[i] - '0') <= 9) | ((text.data[i] == '.') & (mark == '.'));
    return plain;
}
