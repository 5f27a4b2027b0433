/* Functions on text. Those that also take bytea count bytes there, rather than characters. */

#include "base/icu.h"
#include "sql/expr/cast.h"
#include "sql/functions/define.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

static bool is_binary(const struct call *call)
{
    return call_type(call, 0).id == TYPE_BYTEA;
}

static size_t length_of(const struct call *call, struct slice text)
{
    return is_binary(call) ? text.size : utf8_length(text);
}

/* The size of the first `count` characters; a negative count is 0. */
static size_t offset_of(const struct call *call, struct slice text, int64_t count)
{
    uint64_t wanted = (uint64_t)MAX(count, 0);
    return is_binary(call) ? MIN(wanted, text.size) : utf8_offset(text, wanted);
}

SCALAR(length)
{
    struct slice text =
        call_type(call, 0).id == TYPE_CHAR ? text_unpadded(args->bytes) : args->bytes;
    return give_integer(result, (int64_t)length_of(call, text));
}

/* Where all rows' bytes are ASCII, their sizes are their lengths. */
static bool length_loop(struct loop *loop)
{
    const uint32_t *restrict starts = loop->args->data;
    uint32_t *restrict out = loop->out;
    size_t extent = selection_row(loop->selection, loop->selection.count - 1) + 1;
    if (loop->args->form != VECTOR_OFFSETS || loop->selection.count <= extent / 8 ||
        !utf8_is_ascii(slice_make(loop->args->heap + starts[0], starts[extent] - starts[0])))
        return false;
    FOR_EACH_SELECTED(loop->selection, row, out[row] = starts[row + 1] - starts[row]);
    loop_pack(loop, sizeof *out, 0);
    return true;
}

SCALAR(octet_length)
{
    return give_integer(result, (int64_t)args->bytes.size);
}

SCALAR(bit_length)
{
    *result = value_integer(8 * (int64_t)args->bytes.size);
    return integer_check(TYPE_INTEGER, result->integer, err);
}

static enum status give_joined(struct call *call, const struct slice *parts, size_t count,
                               struct value *result, struct error *err)
{
    size_t size = 0;
    char *end;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    TRY(call_reserve(call, size, result, &end, err));
    for (size_t i = 0; i < count; i++)
        end = slice_write(end, parts[i]);
    return STATUS_OK;
}

SCALAR(join)
{
    return give_joined(call, (struct slice[]){args[0].bytes, args[1].bytes}, 2, result, err);
}

SCALAR(join_as_text)
{
    struct value texts[2];
    value_copy(&texts[0], &args[0]);
    value_copy(&texts[1], &args[1]);
    for (uint32_t i = 0; i < 2; i++)
        if (!type_is_text(call_type(call, i)))
            TRY(cast_value(call_type(call, i), TYPE(TEXT), CAST_EXPLICIT, call->context,
                           call->arena, &texts[i], err));
    return join(call, texts, result, err);
}

static enum status concatenate(struct call *call, const struct value *args, uint32_t first,
                               struct slice separator, struct value *result, struct error *err)
{
    TRY_TEXT(out, call, err);
    bool any = false;
    for (uint32_t i = first; call_has(call, i); i++) {
        if (args[i].null)
            continue;
        buffer_append(out, any ? separator : SLICE(""));
        type_format(out, call_type(call, i), &args[i], call->context);
        TRY(value_check_size(out->size, err));
        any = true;
    }
    return give_text(call, result, err);
}

SCALAR(concat)
{
    return concatenate(call, args, 0, SLICE(""), result, err);
}

SCALAR(concat_ws)
{
    return args->null ? give(result, VALUE_NULL)
                      : concatenate(call, args, 1, args->bytes, result, err);
}

static enum status change_case(struct call *call, struct slice text, bool upper,
                               struct value *result, struct error *err)
{
    TRY_TEXT(out, call, err);
    TRY(utf8_append_case(out, text, upper, err));
    return give_text(call, result, err);
}

SCALAR(lower)
{
    return change_case(call, args->bytes, false, result, err);
}

SCALAR(upper)
{
    return change_case(call, args->bytes, true, result, err);
}

SCALAR(casefold)
{
    if (utf8_is_ascii(args->bytes))
        return change_case(call, args->bytes, false, result, err);
    TRY(icu_load(err));
    TRY_TEXT(out, call, err);
    for (struct slice text = args->bytes; text.size > 0;)
        utf8_append(out, icu.u_foldCase(utf8_take(&text), U_FOLD_CASE_DEFAULT));
    return give_text(call, result, err);
}

SCALAR(initcap)
{
    if (utf8_is_ascii(args->bytes)) {
        char *bytes;
        TRY(call_reserve(call, args->bytes.size, result, &bytes, err));
        for (size_t i = 0; i < args->bytes.size; i++) {
            const char before = i > 0 ? args->bytes.data[i - 1] : ' ';
            bytes[i] = ascii_is_letter(before) || ascii_is_digit(before)
                           ? ascii_lower(args->bytes.data[i])
                           : ascii_upper(args->bytes.data[i]);
        }
        return STATUS_OK;
    }
    TRY(icu_load(err));
    TRY_TEXT(out, call, err);
    bool in_word = false;
    for (struct slice text = args->bytes; text.size > 0;) {
        int32_t character = utf8_take(&text);
        utf8_append(out, in_word ? icu.u_tolower(character) : icu.u_toupper(character));
        in_word = icu.u_isUAlphabetic(character) || ascii_is_digit(character);
    }
    return give_text(call, result, err);
}

static enum status negative_length(struct error *err)
{
    return error_set(err, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
}

SCALAR(substring)
{
    int64_t start = args[1].integer;
    struct slice text = slice_skip(args->bytes, offset_of(call, args->bytes, start - 1));
    if (call_has(call, 2)) {
        if (args[2].integer < 0)
            return negative_length(err);
        text.size = offset_of(call, text, args[2].integer + MIN(start - 1, 0));
    }
    return give_bytes(result, text);
}

SCALAR(overlay)
{
    struct slice text = args->bytes;
    int64_t start = args[2].integer;
    int64_t count = call_has(call, 3) ? args[3].integer : (int64_t)length_of(call, args[1].bytes);
    if (start <= 0)
        return negative_length(err);
    TRY(integer_check(TYPE_INTEGER, start + count, err));
    struct slice parts[] = {slice_make(text.data, offset_of(call, text, start - 1)), args[1].bytes,
                            slice_skip(text, offset_of(call, text, start - 1 + count))};
    return give_joined(call, parts, COUNT_OF(parts), result, err);
}

SCALAR(left)
{
    int64_t count = args[1].integer + (args[1].integer < 0 ? (int64_t)utf8_length(args->bytes) : 0);
    return give_bytes(result, slice_make(args->bytes.data, offset_of(call, args->bytes, count)));
}

SCALAR(right)
{
    int64_t count = (args[1].integer < 0 ? 0 : (int64_t)utf8_length(args->bytes)) - args[1].integer;
    return give_bytes(result, slice_skip(args->bytes, offset_of(call, args->bytes, count)));
}

SCALAR(position)
{
    const char *text = args->bytes.data;
    const char *found = text_find(args->bytes, args[1].bytes);
    if (found == NULL)
        return give_integer(result, args[1].bytes.size == 0);
    return give_integer(result,
                        (int64_t)length_of(call, slice_make(text, (size_t)(found - text))) + 1);
}

SCALAR(starts_with)
{
    return give_integer(result, slice_starts_with(args[0].bytes, args[1].bytes));
}

/* The size of the character that ends the text, which is not empty. */
static size_t last_size(const struct call *call, struct slice text)
{
    size_t size = 1;
    while (!is_binary(call) && size < text.size && utf8_continues(text.data[text.size - size]))
        size++;
    return size;
}

static struct slice trim(const struct call *call, const struct value *args, bool front, bool back)
{
    struct slice text = args->bytes;
    struct slice set = call_has(call, 1) ? args[1].bytes : SLICE(" ");
    while (front && text.size > 0 &&
           text_find(set, slice_make(text.data, offset_of(call, text, 1))))
        text = slice_skip(text, offset_of(call, text, 1));
    while (back && text.size > 0 &&
           text_find(set, slice_skip(text, text.size - last_size(call, text))))
        text.size -= last_size(call, text);
    return text;
}

SCALAR(btrim)
{
    return give_bytes(result, trim(call, args, true, true));
}

SCALAR(ltrim)
{
    return give_bytes(result, trim(call, args, true, false));
}

SCALAR(rtrim)
{
    return give_bytes(result, trim(call, args, false, true));
}

/* Fills `size` bytes with copies of `fill`, doubling what is there. */
static char *write_repeated(char *out, struct slice fill, size_t size)
{
    size_t done = MIN(fill.size, size);
    slice_write(out, slice_make(fill.data, done));
    for (; done < size; done += MIN(done, size - done))
        memcpy(out + done, out, MIN(done, size - done));
    return out + size;
}

static enum status pad(struct call *call, const struct value *args, bool in_front,
                       struct value *result, struct error *err)
{
    struct slice text = slice_make(args->bytes.data, offset_of(call, args->bytes, args[1].integer));
    struct slice fill = call_has(call, 2) ? args[2].bytes : SLICE(" ");
    size_t missing = (size_t)MAX(args[1].integer, 0) - utf8_length(text);
    size_t each = utf8_length(fill);
    size_t size = each == 0 ? 0 : missing / each * fill.size + utf8_offset(fill, missing % each);
    char *out;
    TRY(call_reserve(call, text.size + size, result, &out, err));
    if (in_front)
        slice_write(write_repeated(out, fill, size), text);
    else
        write_repeated(slice_write(out, text), fill, size);
    return STATUS_OK;
}

SCALAR(lpad)
{
    return pad(call, args, true, result, err);
}

SCALAR(rpad)
{
    return pad(call, args, false, result, err);
}

SCALAR(repeat)
{
    size_t size = args->bytes.size * (size_t)MAX(args[1].integer, 0);
    char *out;
    TRY(call_reserve(call, size, result, &out, err));
    write_repeated(out, args->bytes, size);
    return STATUS_OK;
}

SCALAR(reverse)
{
    char *out;
    TRY(call_reserve(call, args->bytes.size, result, &out, err));
    for (struct slice text = args->bytes; text.size > 0;) {
        size_t size = last_size(call, text);
        text.size -= size;
        for (size_t i = 0; i < size; i++)
            *out++ = text.data[text.size + i];
    }
    return STATUS_OK;
}

bool text_take_field(struct slice *text, struct slice separator, struct slice *field)
{
    const char *found = separator.size > 0 ? text_find(*text, separator) : NULL;
    *field = scan_take(text, found != NULL ? (size_t)(found - text->data) : text->size);
    *text = slice_skip(*text, found != NULL ? separator.size : 0);
    return found != NULL;
}

SCALAR(replace)
{
    struct slice text = args->bytes;
    struct slice field;
    TRY_TEXT(out, call, err);
    while (text_take_field(&text, args[1].bytes, &field)) {
        buffer_append(out, field);
        buffer_append(out, args[2].bytes);
        TRY(value_check_size(out->size, err));
    }
    buffer_append(out, field);
    return give_text(call, result, err);
}

SCALAR(split_part)
{
    int64_t place = args[2].integer;
    struct slice text = args->bytes;
    struct slice field;
    if (place == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "field position must not be zero");
    if (place < 0) {
        for (place += 2; text_take_field(&text, args[1].bytes, &field);)
            place++;
        text = args->bytes;
    }
    while (text_take_field(&text, args[1].bytes, &field) && place > 1)
        place--;
    return give_bytes(result, place == 1 ? field : SLICE(""));
}

SCALAR(translate)
{
    struct slice from = args[1].bytes;
    TRY_TEXT(out, call, err);
    for (struct slice text = args->bytes; text.size > 0;) {
        struct slice character = scan_take(&text, utf8_size(text.data[0]));
        const char *found = text_find(from, character);
        if (found != NULL) {
            size_t place = utf8_length(slice_make(from.data, (size_t)(found - from.data)));
            character = slice_skip(args[2].bytes, utf8_offset(args[2].bytes, place));
            character.size = utf8_offset(character, 1);
        }
        buffer_append(out, character);
        if (text.size % (1 << 16) == 1 << 15)
            TRY(call_check_cancel(call, err));
    }
    return give_text(call, result, err);
}

SCALAR(ascii)
{
    struct slice text = args->bytes;
    return give_integer(result, text.size > 0 ? utf8_take(&text) : 0);
}

SCALAR(chr)
{
    int32_t code = (int32_t)args->integer;
    if (code < 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "character number must be positive");
    if (code == 0)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "null character not permitted");
    if (code > UCHAR_MAX_VALUE || U_IS_SURROGATE(code))
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "requested character %s for encoding: %d",
                         code > UCHAR_MAX_VALUE ? "too large" : "not valid", code);
    TRY_TEXT(out, call, err);
    utf8_append(out, code);
    return give_text(call, result, err);
}

#define ANY_TEXTS (FUNCTION_VARIADIC | FUNCTION_TAKES_NULLS | FUNCTION_PRINTS)
#define TRIMS(name, body, ...)                                                                     \
    {name, TEXT, {TEXT}, .scalar = body, __VA_ARGS__}, {name, TEXT, {TEXT, TEXT}, .scalar = body}, \
    {                                                                                              \
        name, BYTEA, {BYTEA, BYTEA}, .scalar = body                                                \
    }
#define SUBSTRINGS(name, ...)                                     \
    {name, TEXT, {TEXT, INT4}, .scalar = substring, __VA_ARGS__}, \
        {name, TEXT, {TEXT, INT4, INT4}, .scalar = substring},    \
        {name, BYTEA, {BYTEA, INT4}, .scalar = substring},        \
    {                                                             \
        name, BYTEA, {BYTEA, INT4, INT4}, .scalar = substring     \
    }
#define LENGTHS(name, ...)                                                    \
    {name, INT4, {TEXT}, .scalar = length, .loop = length_loop, __VA_ARGS__}, \
    {                                                                         \
        name, INT4, {BPCHAR}, .scalar = length                                \
    }

/* clang-format off */
static const struct function functions[] = {
    {"^@", BOOL, {TEXT, TEXT}, .scalar = starts_with, .summary = "The same as starts_with."},
    {"ascii", INT4, {TEXT}, .scalar = ascii, .summary = "The code point of the first character."},
    {"bit_length", INT4, {TEXT}, .scalar = bit_length, .summary = "The size in bits."},
    {"bit_length", INT4, {BYTEA}, .scalar = bit_length},
    TRIMS("btrim", btrim, .summary = "Removes spaces, or the given characters, from both ends."),
    {"casefold", TEXT, {TEXT}, .scalar = casefold, .summary = "Folds case, for comparing."},
    LENGTHS("char_length", .summary = "The same as length."),
    LENGTHS("character_length", .summary = "The same as length."),
    {"chr", TEXT, {INT4}, .scalar = chr, .summary = "The character with a code point."},
    {"concat", TEXT, {ANY_TYPE}, .flags = ANY_TEXTS, .scalar = concat,
     .summary = "Joins the text of the arguments that are not NULL."},
    {"concat_ws", TEXT, {TEXT, ANY_TYPE}, .flags = ANY_TEXTS, .scalar = concat_ws,
     .summary = "As concat, with the first argument between the others."},
    {"initcap", TEXT, {TEXT}, .scalar = initcap,
     .summary = "Starts each word in upper case and goes on in lower."},
    {"instr", INT4, {TEXT, TEXT}, .scalar = position, .summary = "Phoenix's name for strpos."},
    {"lcase", TEXT, {TEXT}, .scalar = lower, .summary = "Phoenix's name for lower."},
    {"left", TEXT, {TEXT, INT4}, .scalar = left,
     .summary = "The first n characters, or all but the last -n."},
    LENGTHS("length", .summary = "The number of characters, or of bytes in a bytea."),
    {"length", INT4, {BYTEA}, .scalar = octet_length},
    {"lower", TEXT, {TEXT}, .scalar = lower, .summary = "In lower case."},
    {"lpad", TEXT, {TEXT, INT4}, .scalar = lpad, .summary = "Pads in front, or cuts, to a length."},
    {"lpad", TEXT, {TEXT, INT4, TEXT}, .scalar = lpad},
    TRIMS("ltrim", ltrim, .summary = "As btrim, at the start only."),
    {"octet_length", INT4, {TEXT}, .scalar = octet_length, .loop = length_loop,
     .summary = "The size in bytes."},
    {"octet_length", INT4, {BPCHAR}, .scalar = octet_length},
    {"octet_length", INT4, {BYTEA}, .scalar = octet_length},
    {"overlay", TEXT, {TEXT, TEXT, INT4}, .scalar = overlay,
     .summary = "Replaces a part: overlay(a PLACING b FROM start [FOR count])."},
    {"overlay", TEXT, {TEXT, TEXT, INT4, INT4}, .scalar = overlay},
    {"overlay", BYTEA, {BYTEA, BYTEA, INT4}, .scalar = overlay},
    {"overlay", BYTEA, {BYTEA, BYTEA, INT4, INT4}, .scalar = overlay},
    {"position", INT4, {TEXT, TEXT}, .scalar = position,
     .summary = "As strpos, written position(part IN text)."},
    {"position", INT4, {BYTEA, BYTEA}, .scalar = position},
    {"repeat", TEXT, {TEXT, INT4}, .scalar = repeat, .summary = "The text n times."},
    {"replace", TEXT, {TEXT, TEXT, TEXT}, .scalar = replace,
     .summary = "Replaces each occurrence of the second argument by the third."},
    {"reverse", TEXT, {TEXT}, .scalar = reverse, .summary = "Back to front."},
    {"reverse", BYTEA, {BYTEA}, .scalar = reverse},
    {"right", TEXT, {TEXT, INT4}, .scalar = right,
     .summary = "The last n characters, or all but the first -n."},
    {"rpad", TEXT, {TEXT, INT4}, .scalar = rpad,
     .summary = "Pads at the end, or cuts, to a length."},
    {"rpad", TEXT, {TEXT, INT4, TEXT}, .scalar = rpad},
    TRIMS("rtrim", rtrim, .summary = "As btrim, at the end only."),
    {"split_part", TEXT, {TEXT, TEXT, INT4}, .scalar = split_part,
     .summary = "Field n between separators; a negative n counts from the end."},
    {"starts_with", BOOL, {TEXT, TEXT}, .scalar = starts_with,
     .summary = "Whether the text starts with the prefix."},
    {"strpos", INT4, {TEXT, TEXT}, .scalar = position,
     .summary = "Where the second argument first occurs, from 1; or 0."},
    SUBSTRINGS("substr", .summary = "The part from a position, of a length or to the end."),
    SUBSTRINGS("substring",
               .summary = "As substr, also written substring(text FROM start FOR count)."),
    {"translate", TEXT, {TEXT, TEXT, TEXT}, .scalar = translate,
     .summary = "Replaces each character of the second argument by its partner in the third."},
    {"ucase", TEXT, {TEXT}, .scalar = upper, .summary = "Phoenix's name for upper."},
    {"upper", TEXT, {TEXT}, .scalar = upper, .summary = "In upper case."},
    {"||", TEXT, {TEXT, TEXT}, .scalar = join, .summary = "Joins the two."},
    {"||", TEXT, {TEXT, ANY_SCALAR}, .flags = FUNCTION_PRINTS, .scalar = join_as_text},
    {"||", TEXT, {ANY_SCALAR, TEXT}, .flags = FUNCTION_PRINTS, .scalar = join_as_text},
    {"||", BYTEA, {BYTEA, BYTEA}, .scalar = join},
};
/* clang-format on */

FUNCTION_GROUP(text_functions, "Text", functions);
