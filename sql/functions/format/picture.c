#include "sql/functions/format/picture.h"

#include "sql/types/scan.h"
#include "sql/types/utf8.h"

/* A spelling comes before those that it starts with. */
static const struct {
    const char *spelling;
    enum date_code code;
    int width;
} codes[] = {
    {"A.D.", CODE_ERA, 4},
    {"A.M.", CODE_MERIDIEM, 4},
    {"AD", CODE_ERA, 2},
    {"AM", CODE_MERIDIEM, 2},
    {"B.C.", CODE_ERA, 4},
    {"BC", CODE_ERA, 2},
    {"CC", CODE_CENTURY, 2},
    {"DAY", CODE_DAY_NAME, 9},
    {"DDD", CODE_DAY_OF_YEAR, 3},
    {"DD", CODE_DAY, 2},
    {"DY", CODE_DAY_NAME, 3},
    {"D", CODE_WEEKDAY, 1},
    {"FF1", CODE_FRACTION, 1},
    {"FF2", CODE_FRACTION, 2},
    {"FF3", CODE_FRACTION, 3},
    {"FF4", CODE_FRACTION, 4},
    {"FF5", CODE_FRACTION, 5},
    {"FF6", CODE_FRACTION, 6},
    {"HH24", CODE_HOUR24, 2},
    {"HH12", CODE_HOUR12, 2},
    {"HH", CODE_HOUR12, 2},
    {"IDDD", CODE_ISO_DAY_OF_YEAR, 3},
    {"ID", CODE_ISO_WEEKDAY, 1},
    {"IW", CODE_ISO_WEEK, 2},
    {"IYYY", CODE_ISO_YEAR, 4},
    {"IYY", CODE_ISO_YEAR, 3},
    {"IY", CODE_ISO_YEAR, 2},
    {"I", CODE_ISO_YEAR, 1},
    {"J", CODE_JULIAN, 1},
    {"MI", CODE_MINUTE, 2},
    {"MM", CODE_MONTH, 2},
    {"MONTH", CODE_MONTH_NAME, 9},
    {"MON", CODE_MONTH_NAME, 3},
    {"MS", CODE_FRACTION, 3},
    {"OF", CODE_OFFSET, 0},
    {"P.M.", CODE_MERIDIEM, 4},
    {"PM", CODE_MERIDIEM, 2},
    {"Q", CODE_QUARTER, 1},
    {"RM", CODE_ROMAN_MONTH, 4},
    {"SSSSS", CODE_SECOND_OF_DAY, 1},
    {"SSSS", CODE_SECOND_OF_DAY, 1},
    {"SS", CODE_SECOND, 2},
    {"TZH", CODE_ZONE_HOUR, 2},
    {"TZM", CODE_ZONE_MINUTE, 2},
    {"TZ", CODE_ZONE, 0},
    {"US", CODE_FRACTION, 6},
    {"WW", CODE_WEEK_OF_YEAR, 2},
    {"W", CODE_WEEK_OF_MONTH, 1},
    {"Y,YYY", CODE_YEAR_WITH_COMMA, 4},
    {"YYYY", CODE_YEAR, 4},
    {"YYY", CODE_YEAR, 3},
    {"YY", CODE_YEAR, 2},
    {"Y", CODE_YEAR, 1},
};

void picture_take_literal(struct slice *picture, struct buffer *out)
{
    if (!scan_byte(picture, '"')) {
        *picture = slice_skip(*picture, slice_starts_with(*picture, SLICE("\\\"")));
        buffer_append(out, scan_take(picture, utf8_size(picture->data[0])));
        return;
    }
    while (picture->size > 0 && !scan_byte(picture, '"')) {
        *picture = slice_skip(*picture, picture->size > 1 && picture->data[0] == '\\');
        buffer_append(out, scan_take(picture, 1));
    }
}

void picture_append_ordinal(struct buffer *out, bool upper)
{
    struct slice text = buffer_slice(out);
    int last = scan_peek(text, text.size - 1) - '0';
    int form = last < 1 || last > 3 || scan_peek(text, text.size - 2) == '1' ? 0 : last;
    buffer_append(out, slice_make((upper ? "THSTNDRD" : "thstndrd") + 2 * form, 2));
}

struct slice picture_roman(int number, bool upper, char *room)
{
    /* Each digit in the letters for one, five and ten at its place. */
    static const char *const shapes[] = {"",  "0",  "00",  "000",  "01",
                                         "1", "10", "100", "1000", "02"};
    const char *letters = upper ? "IVXLCDM" : "ivxlcdm";
    size_t size = 0;
    for (int place = 3; place >= 0; place--)
        for (const char *shape = shapes[number / (int)decimal_powers[place] % 10]; *shape; shape++)
            room[size++] = letters[2 * place + *shape - '0'];
    return slice_make(room, size);
}

/* A code is in upper or lower case; a name may also have one capital. */
static bool take_code(struct slice *text, const char *spelling, bool is_name)
{
    struct slice rest = *text;
    if (!scan_word(&rest, spelling))
        return false;
    bool lower = text->data[is_name] >= 'a';
    for (size_t i = 0; spelling[i] != '\0'; i++)
        if (text->data[i] != (lower ? ascii_lower(spelling[i]) : spelling[i]) &&
            !(is_name && lower && i == 0))
            return false;
    *text = rest;
    return true;
}

static enum status take_item(struct call *call, struct slice *text, struct arena *arena,
                             struct date_item *item, struct error *err)
{
    *item = (struct date_item){.unpadded =
                                   take_code(text, "FM", false) || take_code(text, "TM", false)};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        item->text = slice_make(text->data, strlen(codes[i].spelling));
        if (!take_code(text, codes[i].spelling,
                       codes[i].code == CODE_DAY_NAME || codes[i].code == CODE_MONTH_NAME))
            continue;
        item->code = codes[i].code;
        item->width = codes[i].width;
        char next = scan_peek(*text, 0);
        item->ordinal = take_code(text, "TH", false) ? next : '\0';
        return STATUS_OK;
    }
    TRY_TEXT(out, call, err);
    if (text->size > 0 && !take_code(text, "FX", false))
        picture_take_literal(text, out);
    struct value literal;
    TRY(value_of_buffer(out, arena, &literal, err));
    item->text = literal.bytes;
    return STATUS_OK;
}

enum status date_picture_find(struct call *call, struct slice text,
                              const struct date_picture **picture, struct error *err)
{
    struct call_cache *cache;
    TRY(call_cache(call, text, 0, &cache, err));
    if (cache->compiled == NULL) {
        struct date_picture *made;
        TRY_NEW(made, &cache->arena, 1, err);
        for (text = cache->key; text.size > 0;) {
            struct date_item item;
            TRY(take_item(call, &text, &cache->arena, &item, err));
            TRY_PUSH(&cache->arena, &made->items, err, item);
        }
        cache->compiled = made;
    }
    *picture = cache->compiled;
    return STATUS_OK;
}
