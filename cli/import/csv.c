/* RFC 4180, and what people's files add: a quote opens a quoted field only at the field's start. */
#include "base/limit.h"
#include "cli/import/record.h"
#include "cli/sql_text.h"

static bool ends_field(char byte, char delimiter)
{
    return byte == delimiter || byte == '\n' || byte == '\r';
}

static const char *skip_spaces(const char *at, const char *end, char delimiter)
{
    while (at < end && *at == ' ' && delimiter != ' ')
        at++;
    return at;
}

/* Eight bytes at a time: a byte of `word ^ pattern` is zero where the two agree. */
static uint64_t matching_bytes(uint64_t word, char byte)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t difference = word ^ (ones * (uint8_t)byte);
    return (difference - ones) & ~difference & (ones << 7);
}

static const char *find_field_end(const char *at, const char *end, char delimiter)
{
    for (; end - at >= 8; at += 8) {
        uint64_t word = load_u64(at);
        uint64_t found = matching_bytes(word, delimiter) | matching_bytes(word, '\n') |
                         matching_bytes(word, '\r');
        if (found != 0)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && !ends_field(*at, delimiter))
        at++;
    return at;
}

/* `at` follows the opening quote. NULL if there is no closing one. */
static const char *find_closing_quote(const char *at, const char *end)
{
    while ((at = memchr(at, '"', (size_t)(end - at))) != NULL && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

static enum status undouble_quotes(struct record *record, struct slice *text, struct error *err)
{
    if (memchr(text->data, '"', text->size) == NULL)
        return STATUS_OK;
    char *copy;
    TRY_ALLOC(copy = arena_alloc(&record->arena, text->size), err);
    size_t size = 0;
    for (size_t i = 0; i < text->size; i += text->data[i] == '"' ? 2 : 1)
        copy[size++] = text->data[i];
    *text = slice_make(copy, size);
    return STATUS_OK;
}

/* `*at` is at the opening quote, and moves to the field's end. */
static enum status read_quoted(struct csv_dialect dialect, const char **at, const char *end,
                               struct record *record, struct field *field, struct error *err)
{
    const char *opening = *at;
    const char *closing = find_closing_quote(opening + 1, end);
    if (closing == NULL) {
        record->fault = "a quoted field is not closed";
        *field = (struct field){SLICE(""), FIELD_QUOTED};
        *at = end;
        return STATUS_OK;
    }
    *field = (struct field){{opening + 1, (size_t)(closing - opening - 1)}, FIELD_QUOTED};
    const char *after = skip_spaces(closing + 1, end, dialect.delimiter);
    *at = find_field_end(after, end, dialect.delimiter);
    if (*at == after)
        return undouble_quotes(record, &field->text, err);
    /* Many programs write TSV with no quoting at all. */
    if (dialect.delimiter != '\t' || text_count_lines(field->text) > 0)
        record->fault = "text follows the closing quote of a field";
    *field = (struct field){{opening, (size_t)(*at - opening)}, FIELD_BARE};
    return STATUS_OK;
}

enum status csv_read(struct csv_dialect dialect, struct slice *text, struct record *record,
                     struct error *err)
{
    const char *at = text->data;
    const char *end = at + text->size;
    if (record->arena.size > 0)
        arena_reset(&record->arena);
    record->fault = NULL;
    record->count = 0;
    record->is_blank = true;
    for (;; at++) {
        struct field *field = &record->fields[record->count];
        record->count += record->count < LIMIT_COLUMNS;
        if (field == &record->fields[LIMIT_COLUMNS])
            record->fault = "there are more fields than a table can have columns";
        const char *content = skip_spaces(at, end, dialect.delimiter);
        if (content < end && *content == '"') {
            at = content;
            TRY(read_quoted(dialect, &at, end, record, field, err));
            record->is_blank = false;
        } else {
            const char *start = dialect.skips_spaces ? content : at;
            at = find_field_end(content, end, dialect.delimiter);
            *field = (struct field){{start, (size_t)(at - start)},
                                    at == start ? FIELD_NULL : FIELD_BARE};
            record->is_blank = record->is_blank && text_trim(field->text).size == 0;
        }
        if (at == end || *at == '\n' || *at == '\r')
            break;
    }
    if (at < end)
        at += *at == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1;
    record->raw = slice_make(text->data, (size_t)(at - text->data));
    *text = slice_skip(*text, record->raw.size);
    return STATUS_OK;
}

static bool opens_field(const char *quote, const char *start, char delimiter)
{
    while (quote > start && quote[-1] == ' ' && delimiter != ' ')
        quote--;
    return quote == start || ends_field(quote[-1], delimiter);
}

size_t csv_whole_records(struct csv_dialect dialect, struct slice text)
{
    const char *end = text.data + text.size;
    size_t whole = 0;
    for (const char *at = text.data; at != NULL && at < end;) {
        const char *quote = memchr(at, '"', (size_t)(end - at));
        size_t lines =
            text_whole_lines(slice_make(at, (size_t)((quote != NULL ? quote + 1 : end) - at)));
        if (lines > 0)
            whole = (size_t)(at - text.data) + lines;
        at = quote != NULL && opens_field(quote, text.data, dialect.delimiter)
                 ? find_closing_quote(quote + 1, end)
                 : quote;
        at = at != NULL ? at + 1 : NULL;
    }
    return whole;
}
