#include "cli/import/record.h"

#include <stdlib.h>

#include "base/limit.h"

enum status record_init(struct record *record, struct error *err)
{
    *record = (struct record){0};
    TRY_ALLOC(record->fields = calloc(LIMIT_COLUMNS + 1, sizeof *record->fields), err);
    return STATUS_OK;
}

void record_free(struct record *record)
{
    free(record->fields);
    arena_free(&record->arena);
    json_reader_free(record->json);
}

KERNEL static size_t count_line_ends(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i + 1 < size; i++)
        count += (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n'));
    return count + (text[size - 1] == '\n' || text[size - 1] == '\r');
}

size_t text_count_lines(struct slice text)
{
    return text.size > 0 ? count_line_ends(text.data, text.size) : 0;
}

size_t text_whole_lines(struct slice text)
{
    if (text.size == 0)
        return 0;
    const char *end = memrchr(text.data, '\n', text.size);
    /* A CR at the very end may be half of a CRLF. */
    if (end == NULL)
        end = memrchr(text.data, '\r', text.size - 1);
    return end != NULL ? (size_t)(end - text.data) + 1 : 0;
}
