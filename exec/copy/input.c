#include "exec/copy/input.h"

/* PostgreSQL's limit. It leaves room for the text of the largest value. */
#define RECORD_SIZE_MAX ((size_t)1 << 30)

static enum status fill(struct input *input, size_t size, struct buffer *text, struct error *err)
{
    while (!input->ended && text->size < size) {
        size_t before = text->size;
        TRY(cancel_check(input->cancel, err));
        TRY(stream_read(input->stream, text, size - before, err));
        input->ended = text->size == before;
    }
    struct slice mark = SLICE("\xef\xbb\xbf");
    if (!input->started && slice_starts_with(buffer_slice(text), mark)) {
        text->size -= mark.size;
        memmove(text->data, text->data + mark.size, text->size);
    }
    input->started = true;
    return STATUS_OK;
}

enum status input_next(struct input *input, size_t size, struct buffer *text, struct error *err)
{
    buffer_clear(text);
    buffer_append(text, buffer_slice(&input->rest));
    TRY(buffer_check(text, err));
    size_t whole = 0;
    for (; whole == 0; size *= 2) {
        if (size > RECORD_SIZE_MAX)
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                             "a line of COPY data may have at most %zu MiB", RECORD_SIZE_MAX >> 20);
        TRY(fill(input, size, text, err));
        if (input->dialect->line_end == LINE_END_UNKNOWN)
            dialect_detect(input->dialect, buffer_slice(text), input->ended);
        if (input->ended) {
            whole = text->size;
            break;
        }
        if (input->dialect->line_end != LINE_END_UNKNOWN)
            whole = dialect_whole_records(input->dialect, buffer_slice(text));
    }
    buffer_clear(&input->rest);
    buffer_append(&input->rest, slice_skip(buffer_slice(text), whole));
    text->size = whole;
    buffer_repeat(text, '\n', SEARCH_PADDING);
    text->size = whole;
    TRY(buffer_check(&input->rest, err));
    return buffer_check(text, err);
}
