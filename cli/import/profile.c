#include "cli/import/profile.h"

#include "cli/sql_text.h"

#define FITS(reading) (1U << (reading))
#define TEXTS_BEFORE_GIVING_UP 32
/* A double keeps any number of 15 digits, and programs print one with up to 17. */
#define DOUBLE_EXACT_DIGITS 15
#define DOUBLE_PRINTED_DIGITS 17

static void note_example(struct example *example, struct slice text, size_t line)
{
    if (example->line != 0)
        return;
    example->line = line;
    size_t size = MIN(text.size, sizeof example->text - 1);
    while (size < text.size && size > 0 && (text.data[size] & 0xC0) == 0x80)
        size--;
    *slice_write(example->text, slice_make(text.data, size)) = '\0';
}

void number_range_merge(struct number_range *range, const struct number_range *other)
{
    range->whole_digits = MAX(range->whole_digits, other->whole_digits);
    range->scale = MAX(range->scale, other->scale);
    range->exceeds_double |= other->exceeds_double;
    range->needs_numeric |= other->needs_numeric;
    range->has_float |= other->has_float;
    range->has_huge |= other->has_huge;
}

static bool exceeds_double(const struct number *number)
{
    bool is_whole = !number->has_mark && !number->is_float;
    return number->whole_digits + number->scale - number->leading_zeros >
           (is_whole ? DOUBLE_EXACT_DIGITS : DOUBLE_PRINTED_DIGITS);
}

static void add_to_range(struct number_range *range, const struct number *number)
{
    number_range_merge(
        range, &(struct number_range){.whole_digits = number->whole_digits,
                                      .scale = number->scale,
                                      .exceeds_double = exceeds_double(number),
                                      .needs_numeric = number->has_mark || !number->fits_bigint,
                                      .has_float = number->is_float,
                                      .has_huge = number->is_huge});
}

static unsigned add_number(struct profile *profile, struct slice text, bool is_json, size_t line)
{
    struct number numbers[2];
    bool fits[2] = {number_read(text, '.', &numbers[0], NULL), false};
    bool is_plain = fits[0] && !numbers[0].has_mark && !numbers[0].is_grouped;
    /* Only three digits after a point can also be a group of thousands. */
    if (!is_json && !is_plain && (!fits[0] || numbers[0].is_grouped || numbers[0].scale == 3))
        fits[1] = number_read(text, ',', &numbers[1], NULL);
    if (is_plain) {
        fits[1] = true;
        numbers[1] = numbers[0];
    }
    for (size_t i = 0; i < 2; i++) {
        if (!fits[i])
            continue;
        add_to_range(&profile->numbers[i], &numbers[i]);
        profile->has_code |= numbers[i].is_code;
        profile->shows_mark[i] |= numbers[i].has_mark && !fits[1 - i];
    }
    if (fits[0] && fits[1] && numbers[0].has_mark != numbers[1].has_mark)
        note_example(&profile->unclear_number, text, line);
    const struct number *number = &numbers[fits[1]];
    profile->finite_numbers += (fits[0] || fits[1]) && number->whole_digits + number->scale > 0;
    return (fits[0] ? FITS(READ_POINT_NUMBER) : 0) | (fits[1] ? FITS(READ_COMMA_NUMBER) : 0);
}

static unsigned add_date(struct profile *profile, struct slice text, size_t line)
{
    struct date date;
    if (!date_read(text, &date))
        return 0;
    unsigned fits = 0;
    if (date.form == DATE_CLEAR && date_spell(&date, ORDER_YMD, NULL))
        fits = FITS(READ_YMD_DATE) | FITS(READ_DMY_DATE) | FITS(READ_MDY_DATE);
    for (enum date_order order = 0; date.form != DATE_CLEAR && order < ORDER_UNKNOWN; order++)
        fits |= date_spell(&date, order, NULL) ? FITS(READ_YMD_DATE + order) : 0;
    profile->has_time |= date.has_time;
    profile->dates_with_zone += date.zone.size > 0;
    profile->has_short_year |= date.form == DATE_SHORT_YEAR;
    if (date.form == DATE_SHORT_YEAR ||
        (date.form == DATE_YEAR_LAST && date.parts[0] != date.parts[1]))
        note_example(&profile->unclear_date, text, line);
    return fits;
}

/* Only in lower case, which is how it would be printed. */
static bool is_uuid(struct slice text)
{
    return text_has_shape(text, SLICE("ffffffff-ffff-ffff-ffff-ffffffffffff"));
}

static unsigned classify(struct profile *profile, struct slice text, enum field_kind kind,
                         size_t line)
{
    if (kind == FIELD_JSON_NESTED)
        return FITS(READ_JSON);
    unsigned fits = 0;
    if (kind != FIELD_JSON_STRING) {
        fits = add_number(profile, text, kind == FIELD_JSON_LITERAL, line);
        if (fits == 0 && (text_is_word(text, "true") || text_is_word(text, "false")))
            fits = FITS(READ_BOOLEAN);
    }
    if (fits == 0)
        fits = add_date(profile, text, line);
    if (fits == 0)
        fits = time_is_plain(text) ? FITS(READ_TIME) : is_uuid(text) ? FITS(READ_UUID) : 0;
    return fits;
}

void profile_add(struct profile *profile, struct field field, size_t line, bool may_give_up)
{
    profile->has_bare_field |= field.kind != FIELD_QUOTED;
    struct slice text = text_trim(field.text);
    if (text.size == 0 && field.kind != FIELD_JSON_STRING)
        return;
    if (may_give_up && profile->values >= TEXTS_BEFORE_GIVING_UP && !profile->has_fit) {
        profile->values++;
        return;
    }
    unsigned fits = classify(profile, text, field.kind, line);
    profile->has_fit |= fits != 0;
    for (unsigned rest = fits; rest != 0; rest &= rest - 1)
        profile->fits[__builtin_ctz(rest)]++;
    for (unsigned rest = ~(fits | profile->refuted) & (FITS(READING_COUNT) - 1); rest != 0;
         rest &= rest - 1)
        note_example(&profile->misfits[__builtin_ctz(rest)], text, line);
    profile->refuted |= ~fits;
    profile->values++;
}

static void merge_example(struct example *example, const struct example *later)
{
    if (example->line == 0)
        *example = *later;
}

void profile_merge(struct profile *profile, const struct profile *later)
{
    profile->values += later->values;
    for (size_t reading = 0; reading < READING_COUNT; reading++) {
        profile->fits[reading] += later->fits[reading];
        merge_example(&profile->misfits[reading], &later->misfits[reading]);
    }
    for (size_t i = 0; i < 2; i++) {
        number_range_merge(&profile->numbers[i], &later->numbers[i]);
        profile->shows_mark[i] |= later->shows_mark[i];
    }
    profile->finite_numbers += later->finite_numbers;
    profile->dates_with_zone += later->dates_with_zone;
    profile->has_code |= later->has_code;
    profile->has_time |= later->has_time;
    profile->has_bare_field |= later->has_bare_field;
    profile->has_short_year |= later->has_short_year;
    merge_example(&profile->unclear_number, &later->unclear_number);
    merge_example(&profile->unclear_date, &later->unclear_date);
}
