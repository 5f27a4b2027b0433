#include "exec/copy/record.h"

#include "sql/types/scan.h"

/* ---- Where records end ---- */

/* Whether the byte at `at`, inside quotes, makes the next one stand for itself. */
static bool is_csv_escape(const struct copy_options *options, const char *at, const char *end)
{
    return *at == options->escape && at + 1 < end &&
           (at[1] == options->quote || at[1] == options->escape);
}

/* The first CR or LF from `at` on that is neither quoted nor escaped; or `end`. */
static const char *find_line_end(const struct copy_options *options, const char *at,
                                 const char *end)
{
    bool csv = options->format == COPY_CSV;
    for (bool quoted = false; at < end; at++) {
        if (csv ? quoted && is_csv_escape(options, at, end) : *at == '\\' && at + 1 < end)
            at++;
        else if (csv && *at == options->quote)
            quoted = !quoted;
        else if (!quoted && (*at == '\n' || *at == '\r'))
            return at;
    }
    return end;
}

void dialect_detect(struct dialect *dialect, struct slice text, bool is_all)
{
    const char *end = text.data + text.size;
    const char *at = find_line_end(dialect->options, text.data, end);
    if (at < end && *at == '\n')
        dialect->line_end = LINE_END_LF;
    else if (end - at > 1)
        dialect->line_end = at[1] == '\n' ? LINE_END_CRLF : LINE_END_CR;
    else if (is_all)
        dialect->line_end = at < end ? LINE_END_CR : LINE_END_LF;
}

static char last_byte_of_line(const struct dialect *dialect)
{
    return dialect->line_end == LINE_END_CR ? '\r' : '\n';
}

KERNEL static bool occurs_odd_times(const char *text, size_t size, char byte)
{
    uint8_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == byte;
    return count & 1;
}

/* Where a quote is escaped by doubling, the number of quotes tells whether a byte is quoted. */
static size_t whole_doubling_records(struct slice text, char quote, char last)
{
    bool quoted = occurs_odd_times(text.data, text.size, quote);
    size_t size = text.size;
    for (; size > 0 && (quoted || text.data[size - 1] != last); size--)
        quoted ^= text.data[size - 1] == quote;
    return size;
}

static size_t whole_text_records(struct slice text, char last)
{
    for (size_t size = text.size; size > 0; size--) {
        if (text.data[size - 1] != last)
            continue;
        size_t start = size - 1;
        while (start > 0 && text.data[start - 1] == '\\')
            start--;
        if ((size - 1 - start) % 2 == 0)
            return size;
    }
    return 0;
}

size_t dialect_whole_records(const struct dialect *dialect, struct slice text)
{
    const struct copy_options *options = dialect->options;
    char last = last_byte_of_line(dialect);
    if (options->format != COPY_CSV)
        return whole_text_records(text, last);
    if (options->escape == options->quote)
        return whole_doubling_records(text, options->quote, last);
    const char *end = text.data + text.size;
    size_t size = 0;
    for (const char *at = text.data; (at = find_line_end(options, at, end)) < end; at++)
        if (*at == last)
            size = (size_t)(at + 1 - text.data);
    return size;
}

/* ---- Fields ---- */

ALWAYS_INLINE const char *find_special(const char *at, char one, char other)
{
    return search_special(at, one, other, false);
}

static struct slice slice_between(const char *start, const char *end)
{
    return slice_make(start, (size_t)(end - start));
}

static enum status unquote(const struct copy_options *options, struct arena *arena,
                           struct field *field, struct error *err)
{
    const char *end = field->raw.data + field->raw.size;
    char *out;
    TRY_ALLOC(field->text.data = out = arena_alloc(arena, field->raw.size), err);
    bool quoted = false;
    for (const char *at = field->raw.data; at < end; at++) {
        if (quoted && is_csv_escape(options, at, end))
            *out++ = *++at;
        else if (*at == options->quote)
            quoted = !quoted;
        else
            *out++ = *at;
    }
    field->text = slice_between(field->text.data, out);
    return STATUS_OK;
}

/* Goes on with a field that has a quote at `*at`, and leaves that at the field's end. */
static enum status read_quoted(struct splitter *splitter, const char **at, struct field *field,
                               struct error *err)
{
    const struct copy_options *options = splitter->dialect->options;
    char last = last_byte_of_line(splitter->dialect);
    const char *start = field->raw.data;
    const char *next = *at;
    bool plain = next == start; /* One pair of quotes around text that stands for itself. */
    while (*next == options->quote) {
        for (next++; (next = find_special(next, options->quote, options->escape)) < splitter->end;
             next++) {
            if (is_csv_escape(options, next, splitter->end)) {
                next++;
                plain = false;
            } else if (*next == options->quote) {
                break;
            }
            splitter->lines += *next == last;
        }
        *at = next;
        if (next >= splitter->end)
            return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "unterminated CSV quoted field");
        next = find_special(next + 1, options->delimiter, options->quote);
        plain &= next == *at + 1 && *next != options->quote;
    }
    *at = next;
    field->raw = slice_between(start, next);
    field->text = slice_between(start + 1, next - 1);
    return plain ? STATUS_OK : unquote(options, splitter->arena, field, err);
}

/* The byte that the escape after a backslash stands for. */
static char read_escape(const char **from, const char *end)
{
    static const char letters[] = "bfnrtv";
    static const char controls[] = "\b\f\n\r\t\v";
    const char *at = *from;
    int byte = 0;
    if (*at >= '0' && *at <= '7') {
        for (const char *stop = MIN(at + 3, end); at < stop && *at >= '0' && *at <= '7'; at++)
            byte = byte * 8 + (*at - '0');
    } else if (*at == 'x' && at + 1 < end && ascii_hex_value(at[1]) < 16) {
        at++;
        for (const char *stop = MIN(at + 2, end); at < stop && ascii_hex_value(*at) < 16; at++)
            byte = byte * 16 + ascii_hex_value(*at);
    } else {
        const char *letter = memchr(letters, *at, sizeof letters - 1);
        byte = letter != NULL ? controls[letter - letters] : *at;
        at++;
    }
    *from = at;
    return (char)byte;
}

/* Goes on with a field that has a backslash at `*at`, and leaves that at the field's end. */
static enum status read_escaped(struct splitter *splitter, const char **at, struct field *field,
                                struct error *err)
{
    const struct copy_options *options = splitter->dialect->options;
    const char *start = field->raw.data;
    const char *next = *at;
    /* A backslash that ends the input escapes nothing, and is dropped. */
    while (*next == '\\' && next + 1 < splitter->end) {
        if (next[1] == '.') {
            *at = next + 2;
            splitter->end_marker = next == splitter->record.data && (**at == '\n' || **at == '\r');
            return splitter->end_marker ? STATUS_OK
                                        : error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                                                    "end-of-copy marker is not alone on its line");
        }
        next = find_special(next + 2, options->delimiter, '\\');
    }
    *at = next + (*next == '\\');
    field->text = field->raw = slice_between(start, next);
    if (slice_equal(field->raw, options->null) || slice_equal(field->raw, options->default_marker))
        return STATUS_OK;

    char *out;
    TRY_ALLOC(field->text.data = out = arena_alloc(splitter->arena, field->raw.size), err);
    while (start < next) {
        char byte = *start++;
        *out++ = byte == '\\' ? read_escape(&start, next) : byte;
    }
    field->text = slice_between(field->text.data, out);
    return text_validate(field->text, err);
}

/* `at` is a CR or LF that is neither quoted nor escaped, or the end. */
static enum status end_record(struct splitter *splitter, const char *at, struct error *err)
{
    enum line_end expected = splitter->dialect->line_end;
    bool pair = expected == LINE_END_CRLF;
    splitter->next = MIN(at + 1 + pair, splitter->end);
    if (at == splitter->end || (*at == (expected == LINE_END_LF ? '\n' : '\r') &&
                                (!pair || (at + 1 < splitter->end && at[1] == '\n'))))
        return STATUS_OK;
    const char *name = *at == '\n' ? "newline" : "carriage return";
    bool csv = splitter->dialect->options->format == COPY_CSV;
    splitter->record.data = NULL;
    error_format(err, 0, SQLSTATE_BAD_COPY_FORMAT, "%s %s found in data",
                 csv ? "unquoted" : "literal", name);
    return csv ? error_hint(err, "Use quoted CSV field to represent %s.", name)
               : error_hint(err, "Use \"\\%c\" to represent %s.", *at == '\n' ? 'n' : 'r', name);
}

enum status splitter_next(struct splitter *splitter, struct error *err)
{
    const struct copy_options *options = splitter->dialect->options;
    const char delimiter = options->delimiter;
    const bool csv = options->format == COPY_CSV;
    const char special = csv ? options->quote : '\\';
    const char *at = splitter->record.data = splitter->next;
    enum status status = STATUS_OK;
    struct field surplus;
    uint32_t count = 0;
    splitter->lines++;
    for (;; at++) {
        struct field *field = count < splitter->capacity ? &splitter->fields[count] : &surplus;
        const char *start = at;
        at = find_special(at, delimiter, special);
        field->text = field->raw = slice_between(start, at);
        count++;
        if (*at == special)
            status = csv ? read_quoted(splitter, &at, field, err)
                         : read_escaped(splitter, &at, field, err);
        if (status != STATUS_OK || *at != delimiter)
            break;
    }
    splitter->count = count;
    splitter->record = slice_between(splitter->record.data, at);
    return status == STATUS_OK ? end_record(splitter, at, err) : status;
}
