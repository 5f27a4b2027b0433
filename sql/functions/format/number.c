/* to_char() of numbers, and to_number(), as in the C locale. */
#include "sql/types/number.h"

#include <float.h>

#include "sql/functions/format/picture.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

enum number_code {
    NUMBER_NINE,
    NUMBER_ZERO,
    NUMBER_POINT,
    NUMBER_GROUP,
    NUMBER_CURRENCY,
    NUMBER_MINUS,
    NUMBER_PLUS,
    NUMBER_EITHER_SIGN,
    NUMBER_SIGN,
    NUMBER_BRACKETS,
    NUMBER_UNPADDED,
    NUMBER_ORDINAL,
    NUMBER_ROMAN,
    NUMBER_SHIFT,
    NUMBER_EXPONENT,
    NUMBER_LITERAL,
};

/* What a picture asks for as a whole. */
struct layout {
    bool has[NUMBER_LITERAL + 1];
    int whole;      /* Places before the point, */
    int fraction;   /* and after it. */
    int shift;      /* Places after V, which count in `whole`. */
    int unheld;     /* Places at the end that a double has no digits for. */
    int first_zero; /* From this place on, leading zeros are shown. */
    int last_zero;  /* Up to this place, trailing zeros are. */
    bool sign_trails;
};

/* Leaves a literal for the caller to take. */
static enum number_code take_code(struct slice *picture)
{
    static const struct {
        const char *spelling;
        enum number_code code;
    } codes[] = {{"9", NUMBER_NINE},         {"0", NUMBER_ZERO},       {".", NUMBER_POINT},
                 {"d", NUMBER_POINT},        {",", NUMBER_GROUP},      {"g", NUMBER_GROUP},
                 {"l", NUMBER_CURRENCY},     {"mi", NUMBER_MINUS},     {"pl", NUMBER_PLUS},
                 {"sg", NUMBER_EITHER_SIGN}, {"s", NUMBER_SIGN},       {"pr", NUMBER_BRACKETS},
                 {"fm", NUMBER_UNPADDED},    {"th", NUMBER_ORDINAL},   {"rn", NUMBER_ROMAN},
                 {"v", NUMBER_SHIFT},        {"eeee", NUMBER_EXPONENT}};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (scan_word(picture, codes[i].spelling))
            return codes[i].code;
    return NUMBER_LITERAL;
}

static enum status check_layout(const struct layout *layout, enum number_code next,
                                struct error *err)
{
    const bool *has = layout->has;
    const char *fault = NULL;
    if (next == NUMBER_POINT && has[NUMBER_POINT])
        fault = "multiple decimal points";
    else if ((next == NUMBER_POINT && has[NUMBER_SHIFT]) ||
             (next == NUMBER_SHIFT && has[NUMBER_POINT]))
        fault = "cannot use \"V\" and decimal point together";
    else if (next >= NUMBER_MINUS && next <= NUMBER_BRACKETS &&
             (has[NUMBER_SIGN] || has[NUMBER_BRACKETS] ||
              (next >= NUMBER_SIGN &&
               (has[NUMBER_MINUS] || has[NUMBER_PLUS] || has[NUMBER_EITHER_SIGN]))))
        fault = "cannot use \"S\" or \"PR\" together with another sign";
    else if (next <= NUMBER_ZERO && has[NUMBER_BRACKETS])
        fault = "digits must be ahead of \"PR\"";
    else if (next != NUMBER_LITERAL && has[NUMBER_EXPONENT])
        fault = "\"EEEE\" must be the last pattern used";
    return fault != NULL ? error_set(err, SQLSTATE_SYNTAX_ERROR, "%s", fault) : STATUS_OK;
}

static enum status read_layout(struct call *call, struct slice picture, struct layout *layout,
                               struct error *err)
{
    TRY_TEXT(literals, call, err);
    *layout = (struct layout){.first_zero = INT32_MAX};
    while (picture.size > 0) {
        enum number_code code = take_code(&picture);
        TRY(check_layout(layout, code, err));
        if (code == NUMBER_LITERAL)
            picture_take_literal(&picture, literals);
        if (code == NUMBER_ZERO) {
            layout->first_zero = MIN(layout->first_zero, layout->whole + layout->fraction);
            layout->last_zero = layout->whole + layout->fraction + 1;
        }
        if (code <= NUMBER_ZERO) {
            ++*(layout->has[NUMBER_POINT] ? &layout->fraction : &layout->whole);
            layout->shift += layout->has[NUMBER_SHIFT];
        }
        if (code <= NUMBER_ZERO || code == NUMBER_SIGN)
            layout->sign_trails =
                code == NUMBER_SIGN || (layout->sign_trails && layout->has[NUMBER_POINT]);
        layout->has[code] = true;
    }
    return STATUS_OK;
}

/* A number laid out for a picture. */
struct figure {
    bool negative;
    bool overflows;
    struct slice digits; /* Its units. Zeros stand on both sides. */
    int end;             /* The place after the last of them. */
    int first;           /* The first place that is shown, */
    int last;            /* and the one after the last. */
};

static char digit_at(const struct figure *figure, int place)
{
    char digit =
        scan_peek(figure->digits, (size_t)((int)figure->digits.size - (figure->end - place)));
    return figure->overflows ? '#' : digit != '\0' ? digit : '0';
}

static struct figure lay_out(const struct layout *layout, struct decimal number, char *room_end)
{
    struct figure figure = {number.units < 0, .end = layout->whole - layout->shift + number.scale};
    figure.digits.data = digits_write(room_end, decimal_magnitude(number), 0);
    figure.digits.size = (size_t)(room_end - figure.digits.data);
    figure.first = number.units == 0 ? layout->whole
                                     : MIN(figure.end - (int)figure.digits.size, layout->whole);
    figure.overflows = figure.first < 0 || !decimal_is_finite(number);
    figure.last = layout->whole + layout->fraction - layout->unheld;
    while (layout->has[NUMBER_UNPADDED] && figure.last > MAX(layout->whole, layout->last_zero) &&
           digit_at(&figure, figure.last - 1) == '0')
        figure.last--;
    /* A zero stands before the point only when no digit follows. */
    if (figure.first == layout->whole && figure.last == layout->whole && layout->whole > 0)
        figure.first--;
    figure.first = figure.overflows ? 0 : MIN(figure.first, layout->first_zero);
    return figure;
}

static void append_padding(struct buffer *out, const struct layout *layout)
{
    buffer_append(out, slice_make(" ", !layout->has[NUMBER_UNPADDED]));
}

/* The sign that stands right before the number, or right after it. */
static void append_attached_sign(struct buffer *out, const struct layout *layout, bool negative,
                                 bool after)
{
    const bool *has = layout->has;
    if (has[NUMBER_SIGN]) {
        buffer_append(out, slice_make(negative ? "-" : "+", layout->sign_trails == after));
    } else if (has[NUMBER_BRACKETS] || (!after && !has[NUMBER_MINUS] && !has[NUMBER_EITHER_SIGN])) {
        if (negative)
            buffer_append_byte(out, !has[NUMBER_BRACKETS] ? '-' : after ? '>' : '<');
        else
            append_padding(out, layout);
    }
}

static void append_code(struct buffer *out, const struct layout *layout,
                        const struct figure *figure, enum number_code code, bool started,
                        bool upper)
{
    bool shows_sign =
        code == NUMBER_EITHER_SIGN || code == (figure->negative ? NUMBER_MINUS : NUMBER_PLUS);
    if (shows_sign)
        buffer_append_byte(out, figure->negative ? '-' : '+');
    else if (code == NUMBER_GROUP && started)
        buffer_append_byte(out, ',');
    else if (code == NUMBER_GROUP || code == NUMBER_MINUS || code == NUMBER_PLUS)
        append_padding(out, layout);
    else if (code == NUMBER_CURRENCY)
        buffer_append_byte(out, ' ');
    else if (code == NUMBER_ORDINAL && !figure->negative && !figure->overflows &&
             !layout->has[NUMBER_POINT])
        picture_append_ordinal(out, upper);
}

static void append_figure(struct buffer *out, struct slice picture, const struct layout *layout,
                          const struct figure *figure)
{
    int place = 0;
    bool started = false;
    bool pointed = !layout->has[NUMBER_POINT];
    while (picture.size > 0) {
        bool upper = picture.data[0] < 'a';
        enum number_code code = take_code(&picture);
        if (code == NUMBER_LITERAL)
            picture_take_literal(&picture, out);
        if (code > NUMBER_POINT) {
            append_code(out, layout, figure, code, started, upper);
            continue;
        }
        if (!started && (place >= figure->first || code == NUMBER_POINT)) {
            append_attached_sign(out, layout, figure->negative, false);
            started = true;
        }
        if (code == NUMBER_POINT)
            buffer_append(out, slice_make(".", layout->fraction > 0));
        else if (!started)
            append_padding(out, layout);
        else if (place < figure->last)
            buffer_append_byte(out, digit_at(figure, place));
        pointed |= code == NUMBER_POINT;
        place += code != NUMBER_POINT;
        if (pointed && place == layout->whole + layout->fraction)
            append_attached_sign(out, layout, figure->negative, true);
    }
}

static void append_roman(struct buffer *out, const struct layout *layout, struct decimal number,
                         bool upper)
{
    char room[16];
    struct slice text = SLICE("###############");
    size_t width = text.size;
    if (number.units >= 1 && number.units <= 3999 && decimal_is_finite(number))
        text = picture_roman((int)number.units, upper, room);
    buffer_repeat(out, ' ', layout->has[NUMBER_UNPADDED] ? 0 : width - text.size);
    buffer_append(out, text);
}

static enum status append_scientific(struct buffer *out, const struct layout *layout,
                                     struct decimal number, struct error *err)
{
    buffer_append_byte(out, number.units < 0 && decimal_is_finite(number) ? '-' : ' ');
    if (!decimal_is_finite(number)) {
        buffer_repeat(out, '#', (size_t)layout->whole);
        buffer_append_byte(out, '.');
        buffer_repeat(out, '#', (size_t)layout->fraction + 4);
        return STATUS_OK;
    }
    int places = MAX(decimal_digits(number) - 1, 0);
    int exponent = number.units == 0 ? 0 : places - number.scale;
    TRY(decimal_rescale((struct decimal){(int128)decimal_magnitude(number), places},
                        layout->fraction, ROUND_NEAREST, &number, err));
    decimal_format(out, number);
    buffer_printf(out, "e%+03d", exponent);
    return STATUS_OK;
}

/* A double shows no more digits than it holds, and is rounded once, from its exact value. */
static enum status real_to_decimal(enum type_id id, double real, struct layout *layout,
                                   struct decimal *number, struct error *err)
{
    int held = id == TYPE_REAL ? FLT_DIG : DBL_DIG;
    TRY(decimal_from_double(fabs(real) < 1e37 || isnan(real) ? real : real * INFINITY, DBL_DIG + 2,
                            number, err));
    if (!decimal_is_finite(*number) || layout->has[NUMBER_EXPONENT])
        return STATUS_OK;
    int whole = decimal_digits(*number) - number->scale;
    layout->unheld = MAX(layout->fraction - MAX(held - MAX(whole, 1), 0), 0);
    int digits = whole + layout->fraction - layout->unheld + layout->shift;
    if (fabs(real) == 0.5 && digits == 0)
        *number = decimal_of_integer(0);
    if (digits > 0 && digits < DBL_DIG + 2)
        return decimal_from_double(real, digits, number, err);
    return STATUS_OK;
}

enum status picture_write_number(struct call *call, const struct value *args, struct value *result,
                                 struct error *err)
{
    struct type type = call_type(call, 0);
    struct slice picture = args[1].bytes;
    struct layout layout;
    struct decimal number =
        type.id == TYPE_NUMERIC ? value_as_decimal(args) : decimal_of_integer(args->integer);
    TRY(read_layout(call, picture, &layout, err));
    if (type_kind(type) == KIND_REAL)
        TRY(real_to_decimal(type.id, args->real, &layout, &number, err));
    TRY_TEXT(out, call, err);
    if (layout.has[NUMBER_EXPONENT]) {
        TRY(append_scientific(out, &layout, number, err));
        return give_text(call, result, err);
    }
    TRY(decimal_rescale(number, layout.fraction + layout.shift, ROUND_NEAREST, &number, err));
    char room[DECIMAL_DIGITS_MAX + 2];
    struct figure figure = lay_out(&layout, number, room + sizeof room);
    if (layout.has[NUMBER_ROMAN])
        append_roman(out, &layout, number, memchr(picture.data, 'R', picture.size) != NULL);
    else
        append_figure(out, picture, &layout, &figure);
    return give_text(call, result, err);
}

/* Takes one place of the text, with any sign before it, and copies a digit or the point. */
static void read_place(struct slice *text, const struct layout *layout, struct buffer *out,
                       int *decimals, bool *negative)
{
    scan_byte(text, ' ');
    if (out->size == 0)
        *negative |= scan_sign(text) || (layout->has[NUMBER_BRACKETS] && scan_byte(text, '<'));
    char next = scan_peek(*text, 0);
    if (ascii_is_digit(next) && *decimals < layout->fraction) {
        buffer_append_byte(out, next);
        *decimals += *decimals >= 0;
    } else if (next == '.' && layout->has[NUMBER_POINT] && *decimals < 0) {
        buffer_append_byte(out, next);
        *decimals = 0;
    }
    scan_take(text, text->size > 0);
    *negative |= next == '-' || (layout->has[NUMBER_SIGN] && scan_peek(*text, 0) == '-');
}

enum status picture_read_number(struct call *call, const struct value *args, struct value *result,
                                struct error *err)
{
    struct slice text = args->bytes;
    struct slice picture = args[1].bytes;
    struct layout layout;
    struct decimal number;
    int decimals = -1;
    bool negative = false;
    if (picture.size == 0)
        return give(result, VALUE_NULL);
    TRY(read_layout(call, picture, &layout, err));
    if (layout.has[NUMBER_ROMAN] || layout.has[NUMBER_EXPONENT])
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "\"RN\" and \"EEEE\" are not supported for input");
    TRY_TEXT(out, call, err);
    while (picture.size > 0 && text.size > 0) {
        enum number_code code = take_code(&picture);
        size_t size = out->size;
        size_t skipped =
            code == NUMBER_ORDINAL ? 2 : code >= NUMBER_CURRENCY && code <= NUMBER_EITHER_SIGN;
        if (code <= NUMBER_POINT)
            read_place(&text, &layout, out, &decimals, &negative);
        else if (code == NUMBER_GROUP)
            scan_byte(&text, ',');
        else if (code >= NUMBER_MINUS && code <= NUMBER_EITHER_SIGN)
            negative |= scan_sign(&text);
        for (; skipped > 0 && text.size > 0 && strchr("0123456789.,+-", text.data[0]) == NULL;
             skipped--)
            scan_take(&text, utf8_offset(text, 1));
        if (code == NUMBER_LITERAL) {
            picture_take_literal(&picture, out);
            scan_take(&text, utf8_offset(text, utf8_length(slice_skip(buffer_slice(out), size))));
            out->size = size;
        }
    }
    TRY(buffer_check(out, err));
    TRY(decimal_parse(buffer_slice(out), &number, err));
    if (decimal_digits(number) - number.scale > layout.whole)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "numeric field overflow");
    number.scale += MIN(layout.shift, DECIMAL_SCALE_MAX - number.scale);
    return give_decimal(result, negative ? decimal_negate(number) : number);
}
