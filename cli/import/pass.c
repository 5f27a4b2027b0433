#include "cli/import/pass.h"

#include <stdlib.h>

#include "base/limit.h"
#include "cli/terminal/progress.h"

#define CHUNK_SIZE ((size_t)1 << 20)
#define CHUNKS_PER_THREAD 2
#define CHUNKS_MAX 32

enum status pass_open(struct pass *pass, struct import *import, struct import_file *file,
                      struct error *err)
{
    *pass = (struct pass){.import = import, .file = file, .next_line = file->data_line};
    size_t capacity = MIN(pool_threads(import->pool) * CHUNKS_PER_THREAD, CHUNKS_MAX);
    TRY_ALLOC(pass->chunks = calloc(capacity, sizeof *pass->chunks), err);
    pass->capacity = capacity;
    TRY(input_start(&file->input, err));
    TRY(input_read(&file->input, file->data_offset, &pass->rest, &pass->ended, err));
    buffer_clear(&pass->rest);
    progress_start();
    return STATUS_OK;
}

void pass_close(struct pass *pass)
{
    for (size_t i = 0; i < pass->capacity; i++) {
        struct chunk *chunk = &pass->chunks[i];
        buffer_free(&chunk->text);
        buffer_free(&chunk->copy_text);
        record_free(&chunk->record);
        arena_free(&chunk->arena);
    }
    free(pass->chunks);
    buffer_free(&pass->rest);
    input_stop(&pass->file->input);
}

static enum status read_chunk(struct pass *pass, struct chunk *chunk, struct error *err)
{
    struct import_file *file = pass->file;
    struct buffer *text = &chunk->text;
    buffer_clear(text);
    buffer_append(text, buffer_slice(&pass->rest));
    size_t whole = 0;
    while (whole == 0 && !pass->ended) {
        if (text->size > LIMIT_VALUE_SIZE) {
            error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                      "the row at line %zu of \"%s\" is longer than %zu MiB", pass->next_line,
                      file->input.name, LIMIT_VALUE_SIZE >> 20);
            return error_hint(err, "A quote that opens there may never be closed.");
        }
        TRY(input_read(&file->input, MAX(CHUNK_SIZE, text->size), text, &pass->ended, err));
        whole = file->format == FILE_CSV ? csv_whole_records(file->dialect, buffer_slice(text))
                                         : text_whole_lines(buffer_slice(text));
    }
    whole = pass->ended ? text->size : whole;
    buffer_clear(&pass->rest);
    buffer_append(&pass->rest, slice_skip(buffer_slice(text), whole));
    text->size = whole;
    chunk->first_line = pass->next_line;
    pass->next_line += text_count_lines(buffer_slice(text));
    TRY(buffer_check(&pass->rest, err));
    return buffer_check(text, err);
}

/* A failure waits in its chunk, so that the first in the file is the one reported. */
static enum status work_on(void *context, unsigned index, struct error *err)
{
    (void)err;
    struct pass *pass = context;
    struct chunk *chunk = &pass->chunks[index];
    chunk->failed = chunk_work(pass, chunk, &chunk->error) != STATUS_OK;
    return STATUS_OK;
}

enum status pass_next(struct pass *pass, struct chunk **chunk, struct error *err)
{
    if (pass->next == pass->count) {
        const struct input *input = &pass->file->input;
        progress_update(pass->is_survey ? "reading" : "loading", "bytes", input_position(input),
                        input->size);
        for (pass->next = pass->count = 0; pass->count < pass->capacity && !pass->ended;
             pass->count++)
            TRY(read_chunk(pass, &pass->chunks[pass->count], err));
        TRY(pool_run(pass->import->pool, (unsigned)pass->count, work_on, pass, err));
    }
    *chunk = pass->next < pass->count ? &pass->chunks[pass->next++] : NULL;
    if (*chunk == NULL)
        return STATUS_OK;
    /* New keys are added here, in the file's order, so that the table's columns are in it too. */
    if ((*chunk)->met_new_key) {
        pass->may_add_columns = true;
        enum status status = chunk_work(pass, *chunk, err);
        pass->may_add_columns = false;
        return status;
    }
    if ((*chunk)->failed)
        *err = (*chunk)->error;
    return (*chunk)->failed ? STATUS_ERROR : STATUS_OK;
}

static enum status survey(struct pass *pass, struct error *err)
{
    struct import_file *file = pass->file;
    size_t total_line = 0;
    for (;;) {
        struct chunk *chunk;
        TRY(pass_next(pass, &chunk, err));
        if (chunk == NULL)
            break;
        total_line = chunk->profiles.count > 0 ? chunk->total_line : total_line;
        for (size_t i = 0; i < chunk->profiles.count; i++)
            profile_merge(&file->columns.items[i].profile, &chunk->profiles.items[i]);
    }
    if (total_line > 0)
        import_notice(pass->import,
                      "line %zu of \"%s\" looks like a row of totals, and is taken as data",
                      total_line, file->input.name);
    file->quotes_everything = file->header.size > 0 && file->header.data[0] == '"';
    bool has_number = false;
    for (size_t i = 0; i < file->required_fields; i++) {
        file->quotes_everything &= !file->columns.items[i].profile.has_bare_field;
        has_number |= file->columns.items[i].profile.finite_numbers > 0;
    }
    /* Many programs quote all text and no numbers. */
    file->quotes_everything &= has_number;
    return STATUS_OK;
}

enum status pass_survey(struct import *import, struct import_file *file, struct error *err)
{
    struct pass pass;
    enum status status = pass_open(&pass, import, file, err);
    pass.is_survey = true;
    if (status == STATUS_OK)
        status = survey(&pass, err);
    pass_close(&pass);
    return status;
}

struct slice chunk_copy_text(const struct chunk *chunk, size_t first, size_t count)
{
    size_t start = first > 0 ? chunk->rows.items[first - 1].end : 0;
    size_t end = count > 0 ? chunk->rows.items[first + count - 1].end : start;
    return slice_make(buffer_slice(&chunk->copy_text).data + start, end - start);
}
