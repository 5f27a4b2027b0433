#include "sql/functions/pattern/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "sql/types/scan.h"
#include "sql/types/utf8.h"

#define STEPS_MAX 20000000
#define HEAP_KIB_MAX 65536
/* Machine code is only worth making for a pattern that is used this often, or on this much text. */
#define JIT_WORK_MIN 4096
#define WORK_PER_USE 64

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    uint32_t groups;
    size_t work;
};

static void free_regex(void *object)
{
    struct regex *regex = object;
    pcre2_code_free(regex->code);
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->limits);
}

/* PCRE2's spelling of an escape, or NULL if it is the same. */
static const char *translate_escape(char letter, bool in_class)
{
    switch (letter) {
    case 'm':
        return "\\b(?=\\w)";
    case 'M':
        return "\\b(?<=\\w)";
    case 'y':
        return "\\b";
    case 'Y':
        return "\\B";
    case 'Z':
        return "\\z";
    case 'b':
        return "\\x08";
    case 'B':
        return "\\\\";
    case 'v':
        return "\\x0b";
    case 'd':
        return in_class ? "0-9" : "[0-9]";
    case 'D':
        return in_class ? NULL : "[^0-9]";
    default:
        return NULL;
    }
}

static bool is_hex_digit(int c)
{
    return ascii_hex_value(c) < 16;
}

static bool append_escape(struct buffer *out, struct slice *pattern, bool in_class)
{
    if (pattern->size == 0)
        return false;
    char letter = scan_take(pattern, 1).data[0];
    const char *other = translate_escape(letter, in_class);
    if (letter == 'u' || letter == 'U' || letter == 'x') {
        struct slice ahead = *pattern;
        size_t size = scan_while(&ahead, is_hex_digit).size;
        size_t wanted = letter == 'x' ? MAX(size, 1) : letter == 'u' ? 4 : 8;
        struct slice digits = scan_take(pattern, MIN(size, wanted));
        buffer_printf(out, "\\x{%.*s}", SLICE_ARGS(digits));
        return digits.size == wanted;
    }
    if (other != NULL)
        buffer_append_text(out, other);
    else
        buffer_append(out, slice_make(pattern->data - 2, 2));
    return other != NULL || !ascii_is_letter(letter) || strchr("acefnrtsSwWDA", letter) != NULL;
}

/* False at an escape that PostgreSQL does not know. */
static bool translate(struct buffer *out, struct slice pattern, bool any_case)
{
    for (int classes = 0; pattern.size > 0;) {
        if (scan_byte(&pattern, '\\')) {
            if (!append_escape(out, &pattern, classes > 0))
                return false;
            continue;
        }
        if (any_case && classes > 0 &&
            (scan_word(&pattern, "[:upper:]") || scan_word(&pattern, "[:lower:]"))) {
            buffer_append_text(out, "[:alpha:]");
            continue;
        }
        size_t size = 1;
        if (pattern.data[0] == '[' && classes == 0) { /* A bracket that comes first is a member. */
            size += scan_peek(pattern, size) == '^';
            size += scan_peek(pattern, size) == ']';
            classes++;
        } else if (classes > 0) {
            classes +=
                (pattern.data[0] == '[' && scan_peek(pattern, 1) == ':') - (pattern.data[0] == ']');
        }
        buffer_append(out, scan_take(&pattern, size));
    }
    return true;
}

static enum status read_flags(const struct call *call, struct slice flags, bool *global,
                              uint32_t *options, struct error *err)
{
    static const struct {
        char letter;
        uint32_t set;
        uint32_t clear;
    } meanings[] = {
        {'i', PCRE2_CASELESS, 0},
        {'c', 0, PCRE2_CASELESS},
        {'n', PCRE2_MULTILINE, PCRE2_DOTALL},
        {'m', PCRE2_MULTILINE, PCRE2_DOTALL},
        {'p', 0, PCRE2_MULTILINE | PCRE2_DOTALL},
        {'w', PCRE2_MULTILINE | PCRE2_DOTALL, 0},
        {'s', PCRE2_DOTALL, PCRE2_MULTILINE},
        {'x', PCRE2_EXTENDED, 0},
        {'t', 0, PCRE2_EXTENDED},
        {'q', PCRE2_LITERAL, 0},
        {'g', 0, 0},
    };
    *options = PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX;
    bool has_global = flags.size > 0 && memchr(flags.data, 'g', flags.size) != NULL;
    for (; flags.size > 0; flags = slice_skip(flags, 1)) {
        size_t i = 0;
        while (i < COUNT_OF(meanings) && meanings[i].letter != flags.data[0])
            i++;
        if (i == COUNT_OF(meanings))
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "invalid regular expression option: \"%.*s\"",
                             (int)utf8_size(flags.data[0]), flags.data);
        *options = (*options | meanings[i].set) & ~meanings[i].clear;
    }
    if (global == NULL && has_global)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "%s() does not support the \"global\" option", call->expr->function->name);
    if (global != NULL)
        *global = has_global;
    return STATUS_OK;
}

static enum status regex_failure(const char *what, int code, struct error *err)
{
    PCRE2_UCHAR reason[128];
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return error_out_of_memory(err);
    pcre2_get_error_message(code, reason, sizeof reason);
    return error_set(err, SQLSTATE_INVALID_REGEX, "%s: %s", what, (const char *)reason);
}

static enum status compile(struct call *call, struct slice pattern, uint32_t options,
                           struct regex *regex, struct error *err)
{
    if (scan_word(&pattern, "***=") || (options & PCRE2_LITERAL)) {
        options = (options & (PCRE2_UTF | PCRE2_CASELESS)) | PCRE2_LITERAL;
    } else {
        TRY_TEXT(out, call, err);
        if (!translate(out, pattern, options & PCRE2_CASELESS))
            return error_set(err, SQLSTATE_INVALID_REGEX,
                             "invalid regular expression: invalid escape \\ sequence");
        TRY(buffer_check(out, err));
        pattern = buffer_slice(out);
    }
    int code;
    PCRE2_SIZE offset;
    regex->code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options, &code, &offset, NULL);
    if (regex->code == NULL)
        return regex_failure("invalid regular expression", code, err);
    TRY_ALLOC(regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL), err);
    TRY_ALLOC(regex->limits = pcre2_match_context_create(NULL), err);
    pcre2_set_match_limit(regex->limits, STEPS_MAX);
    pcre2_set_heap_limit(regex->limits, HEAP_KIB_MAX);
    regex->groups = pcre2_get_ovector_count(regex->match) - 1;
    return STATUS_OK;
}

enum status regex_find(struct call *call, struct slice pattern, struct slice flags, bool *global,
                       struct regex **regex, struct error *err)
{
    struct call_cache *cache;
    uint32_t options;
    TRY(read_flags(call, flags, global, &options, err));
    TRY(call_cache(call, pattern, options, &cache, err));
    *regex = cache->compiled;
    if (*regex != NULL)
        return STATUS_OK;
    TRY_NEW(*regex, &cache->arena, 1, err);
    TRY(arena_defer(&cache->arena, free_regex, *regex, err));
    TRY(compile(call, pattern, options, *regex, err));
    cache->compiled = *regex;
    return STATUS_OK;
}

static int run(const struct regex_search *search, uint32_t options)
{
    const char *text = search->text.size > 0 ? search->text.data : "";
    return pcre2_match(search->regex->code, (PCRE2_SPTR)text, search->text.size, search->from,
                       options | PCRE2_NO_UTF_CHECK, search->regex->match, search->regex->limits);
}

enum status regex_next(const struct call *call, struct regex_search *search, struct error *err)
{
    struct regex *regex = search->regex;
    search->found = false;
    if (search->from > search->text.size)
        return STATUS_OK;
    if (regex->work < JIT_WORK_MIN) {
        regex->work += WORK_PER_USE + search->text.size - search->from;
        if (regex->work >= JIT_WORK_MIN)
            pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* If it fails, PCRE2 interprets. */
    }
    int code = run(search, 0);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT)
        code = run(search, PCRE2_NO_JIT);
    if (code < 0 && code != PCRE2_ERROR_NOMATCH)
        return regex_failure("regular expression is too complex", code, err);
    search->found = code >= 0;
    if (search->found) {
        search->match = regex_group(search, 0).bytes;
        size_t end = pcre2_get_ovector_pointer(regex->match)[1];
        /* An empty match is not found twice. */
        search->from = end + (search->match.size > 0 ? 0 : utf8_size(scan_peek(search->text, end)));
    }
    return ++regex->work % WORK_PER_USE == 0 || search->text.size > JIT_WORK_MIN
               ? call_check_cancel(call, err)
               : STATUS_OK;
}

uint32_t regex_group_count(const struct regex *regex)
{
    return regex->groups;
}

struct value regex_group(const struct regex_search *search, int64_t group)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(search->regex->match);
    if (group > search->regex->groups || ends[2 * group] == PCRE2_UNSET)
        return VALUE_NULL;
    return value_bytes(slice_make(slice_skip(search->text, ends[2 * group]).data,
                                  ends[2 * group + 1] - ends[2 * group]));
}
