/* The operators and functions that take a regular expression, and SIMILAR TO. */
#include "sql/functions/pattern/regex.h"
#include "sql/functions/rows.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

/* Starts a search of args[0] for args[1], with the flags at `place` if there are any. */
static enum status start_search(struct call *call, const struct value *args, uint32_t place,
                                bool *global, struct regex_search *search, struct error *err)
{
    search->text = args->bytes;
    return regex_find(call, args[1].bytes, call_has(call, place) ? args[place].bytes : SLICE(""),
                      global, &search->regex, err);
}

static enum status read_option(const struct call *call, const struct value *args, uint32_t place,
                               const char *name, int64_t least, int64_t *option, struct error *err)
{
    if (call_has(call, place))
        *option = args[place].integer;
    if (*option < least || (strcmp(name, "endoption") == 0 && *option > 1))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "invalid value for parameter \"%s\": %d", name, (int)*option);
    return STATUS_OK;
}

static enum status read_start(const struct call *call, const struct value *args, uint32_t place,
                              struct regex_search *search, struct error *err)
{
    int64_t start = 1;
    TRY(read_option(call, args, place, "start", 1, &start, err));
    search->from = utf8_offset(args->bytes, (uint64_t)start - 1);
    if (start > 1 && (size_t)start - 1 > utf8_length(args->bytes))
        search->from++;
    return STATUS_OK;
}

static enum status test(struct call *call, const struct value *args, struct slice flags,
                        struct value *result, struct error *err)
{
    struct regex_search search = {.text = args->bytes};
    TRY(regex_find(call, args[1].bytes, flags, NULL, &search.regex, err));
    TRY(regex_next(call, &search, err));
    return give_integer(result, search.found);
}

SCALAR(matches)
{
    return test(call, args, call_has(call, 2) ? args[2].bytes : SLICE(""), result, err);
}

SCALAR(matches_any_case)
{
    return test(call, args, SLICE("i"), result, err);
}

DEFINE_QUANTIFIED(matches)
DEFINE_QUANTIFIED(matches_any_case)

static enum status give_first_group(struct call *call, struct slice text, struct slice pattern,
                                    struct value *result, struct error *err)
{
    struct regex_search search = {.text = text};
    TRY(regex_find(call, pattern, SLICE(""), NULL, &search.regex, err));
    TRY(regex_next(call, &search, err));
    return give(result, search.found ? regex_group(&search, regex_group_count(search.regex) > 0)
                                     : VALUE_NULL);
}

SCALAR(substring)
{
    return give_first_group(call, args[0].bytes, args[1].bytes, result, err);
}

static enum status give_groups(struct call *call, const struct regex_search *search,
                               struct value *result, struct error *err)
{
    value_list groups = {0};
    uint32_t count = regex_group_count(search->regex);
    for (uint32_t i = count > 0; i <= count; i++)
        TRY_PUSH(call->arena, &groups, err, regex_group(search, i));
    return give_array(call, &groups, result, err);
}

SCALAR(first_match)
{
    struct regex_search search = {0};
    TRY(start_search(call, args, 2, NULL, &search, err));
    TRY(regex_next(call, &search, err));
    return search.found ? give_groups(call, &search, result, err) : give(result, VALUE_NULL);
}

SCALAR(all_matches)
{
    struct regex_search search = {0};
    value_list rows = {0};
    bool global;
    TRY(start_search(call, args, 2, &global, &search, err));
    do {
        TRY(regex_next(call, &search, err));
        if (!search.found)
            break;
        TRY(give_groups(call, &search, result, err));
        TRY_PUSH(call->arena, &rows, err, *result);
    } while (global);
    return give_array(call, &rows, result, err);
}

SCALAR(count)
{
    struct regex_search search = {0};
    TRY(read_start(call, args, 2, &search, err));
    TRY(start_search(call, args, 3, NULL, &search, err));
    *result = value_integer(0);
    do {
        TRY(regex_next(call, &search, err));
        result->integer += search.found;
    } while (search.found);
    return STATUS_OK;
}

/* For (text, pattern, start, n ..., flags, group), with the flags at `place`. */
static enum status find_nth(struct call *call, const struct value *args, uint32_t place,
                            struct value *result, struct error *err)
{
    struct regex_search search = {0};
    int64_t nth = 1;
    int64_t group = 0;
    TRY(read_option(call, args, 3, "n", 1, &nth, err));
    TRY(read_option(call, args, place + 1, "subexpr", 0, &group, err));
    TRY(read_start(call, args, 2, &search, err));
    TRY(start_search(call, args, place, NULL, &search, err));
    do
        TRY(regex_next(call, &search, err));
    while (search.found && --nth > 0);
    group -= group == 1 && regex_group_count(search.regex) == 0;
    return give(result, search.found ? regex_group(&search, group) : VALUE_NULL);
}

SCALAR(nth_text)
{
    return find_nth(call, args, 4, result, err);
}

SCALAR(nth_position)
{
    int64_t after = 0;
    TRY(read_option(call, args, 4, "endoption", 0, &after, err));
    TRY(find_nth(call, args, 5, result, err));
    if (result->null)
        return give_integer(result, 0);
    size_t size =
        (size_t)(result->bytes.data - args->bytes.data) + (after ? result->bytes.size : 0);
    return give_integer(result, (int64_t)utf8_length(slice_make(args->bytes.data, size)) + 1);
}

static void append_replacement(struct buffer *out, const struct regex_search *search,
                               struct slice text)
{
    struct slice plain;
    while (text_take_field(&text, SLICE("\\"), &plain)) {
        char next = scan_peek(text, 0);
        buffer_append(out, plain);
        if (next == '&' || (next >= '1' && next <= '9'))
            buffer_append(out, regex_group(search, next == '&' ? 0 : next - '0').bytes);
        else
            buffer_append_byte(out, '\\');
        text = slice_skip(text, next == '&' || next == '\\' || (next >= '1' && next <= '9'));
    }
    buffer_append(out, plain);
}

SCALAR(replace)
{
    struct regex_search search = {0};
    bool positioned = call_has(call, 3) && !type_is_text(call_type(call, 3));
    bool global;
    int64_t nth = call_has(call, 2); /* 0 for all. */
    if (positioned) {
        TRY(read_start(call, args, 3, &search, err));
        TRY(read_option(call, args, 4, "n", 0, &nth, err));
    }
    TRY(start_search(call, args, positioned ? 5 : 3, &global, &search, err));
    nth = global && !positioned ? 0 : nth;
    TRY_TEXT(out, call, err);
    struct slice rest = args->bytes;
    for (int64_t seen = 1; nth == 0 || seen <= nth; seen++) {
        TRY(regex_next(call, &search, err));
        if (!search.found)
            break;
        if (seen < nth)
            continue;
        buffer_append(out, scan_take(&rest, (size_t)(search.match.data - rest.data)));
        append_replacement(out, &search, call_has(call, 2) ? args[2].bytes : SLICE(""));
        rest = slice_skip(rest, search.match.size);
        TRY(value_check_size(out->size, err));
    }
    buffer_append(out, rest);
    return give_text(call, result, err);
}

SCALAR(split)
{
    struct regex_search search = {0};
    value_list fields = {0};
    struct slice rest = args->bytes;
    TRY(start_search(call, args, 2, NULL, &search, err));
    for (;;) {
        TRY(regex_next(call, &search, err));
        if (!search.found)
            break;
        size_t before = (size_t)(search.match.data - rest.data);
        if (search.match.size == 0 && (before == 0 || before == rest.size))
            continue;
        TRY_PUSH(call->arena, &fields, err, value_bytes(scan_take(&rest, before)));
        rest = slice_skip(rest, search.match.size);
    }
    TRY_PUSH(call->arena, &fields, err, value_bytes(rest));
    return give_array(call, &fields, result, err);
}

static const char *similar_meaning(char character)
{
    switch (character) {
    case '%':
        return ".*";
    case '_':
        return ".";
    case '(':
        return "(?:";
    case '.':
        return "\\.";
    case '^':
        return "\\^";
    case '$':
        return "\\$";
    default:
        return NULL;
    }
}

/*
 * Two escaped double quotes mark the part that substring() gives.
 * `lazy` makes the wildcards before that part take as little as they can.
 */
static enum status translate_similar(struct call *call, struct slice pattern, struct slice escape,
                                     bool lazy, struct value *result, struct error *err)
{
    static const char *const quotes[] = {"){1,1}?(", "){1,1}(?:"};
    size_t quoted = 0;
    bool in_class = false;
    TRY(pattern_check_escape(escape, err));
    TRY_TEXT(out, call, err);
    buffer_append_text(out, "^(?:");
    while (pattern.size > 0) {
        struct slice character = scan_take(&pattern, utf8_size(pattern.data[0]));
        char first = character.data[0];
        if (slice_equal(character, escape)) {
            if (in_class || !scan_byte(&pattern, '"')) {
                buffer_append(out, slice_make("\\", pattern.size > 0));
                buffer_append(out, scan_take(&pattern, utf8_offset(pattern, 1)));
            } else if (quoted < COUNT_OF(quotes)) {
                buffer_append_text(out, quotes[quoted++]);
            } else {
                return error_set(err, SQLSTATE_INVALID_ESCAPE_USE,
                                 "SQL regular expression may not contain more than two "
                                 "escape-double-quote separators");
            }
        } else if (!in_class && similar_meaning(first) != NULL) {
            buffer_append_text(out, similar_meaning(first));
            buffer_append(out, slice_make("?", lazy && quoted == 0 && first == '%'));
        } else {
            buffer_append(out, slice_make("\\", first == '\\'));
            buffer_append(out, character);
            in_class = first == '[' || (in_class && (first != ']' || character.data[-1] == ':'));
        }
    }
    buffer_append_text(out, ")$");
    return give_text(call, result, err);
}

SCALAR(similar_to_escape)
{
    return translate_similar(call, args->bytes, call_has(call, 1) ? args[1].bytes : SLICE("\\"),
                             false, result, err);
}

SCALAR(substring_similar)
{
    TRY(translate_similar(call, args[1].bytes, args[2].bytes, true, result, err));
    return give_first_group(call, args->bytes, result->bytes, result, err);
}

DEFINE_ROWS(match_rows, all_matches, .column_count = 0)
DEFINE_ROWS(field_rows, split, .column_count = 0)

#define FLAGGED(name, type, body, text)                \
    {name, type, {TEXT, TEXT}, body, .summary = text}, \
    {                                                  \
        name, type, {TEXT, TEXT, TEXT}, body           \
    }

/* clang-format off */
static const struct function functions[] = {
    {"regexp_count", INT4, {TEXT, TEXT}, .scalar = count,
     .summary = "The number of matches: (text, pattern, start, flags)."},
    {"regexp_count", INT4, {TEXT, TEXT, INT4}, .scalar = count},
    {"regexp_count", INT4, {TEXT, TEXT, INT4, TEXT}, .scalar = count},
    {"regexp_instr", INT4, {TEXT, TEXT}, .scalar = nth_position,
     .summary = "Where match n starts, or ends: (text, pattern, start, n, end, flags, group)."},
    {"regexp_instr", INT4, {TEXT, TEXT, INT4}, .scalar = nth_position},
    {"regexp_instr", INT4, {TEXT, TEXT, INT4, INT4}, .scalar = nth_position},
    {"regexp_instr", INT4, {TEXT, TEXT, INT4, INT4, INT4}, .scalar = nth_position},
    {"regexp_instr", INT4, {TEXT, TEXT, INT4, INT4, INT4, TEXT}, .scalar = nth_position},
    {"regexp_instr", INT4, {TEXT, TEXT, INT4, INT4, INT4, TEXT, INT4}, .scalar = nth_position},
    FLAGGED("regexp_like", BOOL, .scalar = matches, "As ~, with flags."),
    FLAGGED("regexp_match", TEXTS, .scalar = first_match, "The groups of the first match."),
    {"regexp_matches", TEXTS, {TEXT, TEXT}, RETURNS_ROWS(match_rows),
     .summary = "The groups of the first match, or with the flag g of each."},
    {"regexp_matches", TEXTS, {TEXT, TEXT, TEXT}, RETURNS_ROWS(match_rows)},
    {"regexp_replace", TEXT, {TEXT, TEXT, TEXT}, .scalar = replace,
     .summary = "Replaces the first match, or with the flag g each; without a replacement, "
                "removes each, as in Phoenix."},
    {"regexp_replace", TEXT, {TEXT, TEXT, TEXT, TEXT}, .scalar = replace},
    {"regexp_replace", TEXT, {TEXT, TEXT, TEXT, INT4}, .scalar = replace},
    {"regexp_replace", TEXT, {TEXT, TEXT, TEXT, INT4, INT4}, .scalar = replace},
    {"regexp_replace", TEXT, {TEXT, TEXT, TEXT, INT4, INT4, TEXT}, .scalar = replace},
    {"regexp_replace", TEXT, {TEXT, TEXT}, .scalar = replace},
    {"regexp_split", TEXTS, {TEXT, TEXT}, .scalar = split,
     .summary = "Phoenix's name for regexp_split_to_array."},
    FLAGGED("regexp_split_to_array", TEXTS, .scalar = split, "The parts between the matches."),
    {"regexp_split_to_table", TEXT, {TEXT, TEXT}, RETURNS_ROWS(field_rows),
     .summary = "The parts between the matches, as rows."},
    {"regexp_split_to_table", TEXT, {TEXT, TEXT, TEXT}, RETURNS_ROWS(field_rows)},
    {"regexp_substr", TEXT, {TEXT, TEXT}, .scalar = nth_text,
     .summary = "The text of match n: (text, pattern, start, n, flags, group)."},
    {"regexp_substr", TEXT, {TEXT, TEXT, INT4}, .scalar = nth_text},
    {"regexp_substr", TEXT, {TEXT, TEXT, INT4, INT4}, .scalar = nth_text},
    {"regexp_substr", TEXT, {TEXT, TEXT, INT4, INT4, TEXT}, .scalar = nth_text},
    {"regexp_substr", TEXT, {TEXT, TEXT, INT4, INT4, TEXT, INT4}, .scalar = nth_text},
    {"similar_to_escape", TEXT, {TEXT}, .scalar = similar_to_escape,
     .summary = "The regular expression for a pattern of SIMILAR TO."},
    {"similar_to_escape", TEXT, {TEXT, TEXT}, .scalar = similar_to_escape},
    {"substring", TEXT, {TEXT, TEXT}, .scalar = substring,
     .summary = "The first group of a match; with an escape, the marked part of a SIMILAR "
                "pattern."},
    {"substring", TEXT, {TEXT, TEXT, TEXT}, .scalar = substring_similar},
    {"~", BOOL, {TEXT, TEXT}, .scalar = matches,
     .summary = "Whether the pattern matches anywhere; !~ is the opposite."},
    {"~", BOOL, {BPCHAR, TEXT}, .scalar = matches},
    QUANTIFIED("~", matches),
    {"~*", BOOL, {TEXT, TEXT}, .scalar = matches_any_case, .summary = "As ~, ignoring case."},
    {"~*", BOOL, {BPCHAR, TEXT}, .scalar = matches_any_case},
    QUANTIFIED("~*", matches_any_case),
};
/* clang-format on */

FUNCTION_GROUP(regex_functions, "Regular expressions", functions);
