/*
 * A block is its columns one after another, in the form of vectors, so that reading decodes
 * nothing. Each of these parts is padded to eight bytes:
 *
 *   head      `struct column_head`
 *   nulls     a byte for each row, if the head says so
 *   data      the vector's elements; for bytes, uint32_t offsets and then the heap
 *
 * Only the process that wrote a block reads it, so there is no version and no checksum.
 */
#include "exec/query/rows/spill.h"

#include "exec/query/rows/memory.h"

#define BLOCK_SIZE_MIN ((size_t)4 << 10)
#define BLOCK_SIZE_MAX ((size_t)128 << 10)
#define BLOCKS_IN_ALLOWANCE 256

struct column_head {
    uint8_t form;
    bool has_nulls;
    uint16_t unused;
    int32_t scale;
};

void spill_init(struct spill_file *spill, struct workspace workspace)
{
    *spill = (struct spill_file){.workspace = workspace, .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void spill_close(struct spill_file *spill)
{
    fs_close(spill->file);
    spill->file = NULL;
    spill->size = 0;
}

size_t spill_block_size(const struct spill_file *spill)
{
    size_t size = memory_allowance(spill->workspace.budget, BLOCKS_IN_ALLOWANCE);
    return MIN(MAX(size, BLOCK_SIZE_MIN), BLOCK_SIZE_MAX);
}

static size_t padding(size_t size)
{
    return -size % sizeof(uint64_t);
}

static void append_padded(struct buffer *out, const void *data, size_t size)
{
    buffer_append(out, slice_make(data, size));
    buffer_repeat(out, 0, padding(out->size));
}

static void append_bytes(struct buffer *out, const struct slice *values, uint32_t count)
{
    uint32_t offsets[VECTOR_SIZE + 1];
    offsets[0] = 0;
    for (uint32_t row = 0; row < count; row++)
        offsets[row + 1] = offsets[row] + (uint32_t)values[row].size;
    append_padded(out, offsets, (count + 1) * sizeof *offsets);
    for (uint32_t row = 0; row < count; row++)
        buffer_append(out, values[row]);
    buffer_repeat(out, 0, padding(out->size));
}

static size_t data_size(const struct vector *column, uint32_t count)
{
    if (column->form == VECTOR_OFFSETS)
        return (count + 1) * sizeof(uint32_t);
    return count *
           (column->form == VECTOR_FLAT ? vector_element_size(column->kind) : column->width);
}

static void append_column(struct buffer *out, const struct vector *column, uint32_t count)
{
    struct column_head head = {.form = column->kind == KIND_BYTES ? VECTOR_OFFSETS : column->form,
                               .has_nulls = column->nulls != NULL,
                               .scale = column->scale};
    append_padded(out, &head, sizeof head);
    if (head.has_nulls)
        append_padded(out, column->nulls, count);
    if (column->kind == KIND_BYTES)
        append_bytes(out, column->data, count);
    else
        append_padded(out, column->data, data_size(column, count));
}

static uint32_t count_block_rows(const struct row_buffer *rows, uint32_t first, size_t block_size)
{
    uint32_t end = MIN(rows->count, first + VECTOR_SIZE);
    uint32_t row = first;
    for (size_t size = 0; row < end && size < block_size; row++) {
        for (uint32_t i = 0; i < rows->width; i++) {
            const struct vector *column = &rows->columns[i];
            size += sizeof(int64_t);
            if (column->kind == KIND_BYTES)
                size += ((const struct slice *)column->data)[row].size;
        }
    }
    return row - first;
}

static enum status claim_space(struct spill_file *spill, struct spill_block *block,
                               struct error *err)
{
    enum status status = STATUS_OK;
    pthread_mutex_lock(&spill->mutex);
    if (spill->file == NULL) {
        struct fs_file *file = NULL;
        status = fs_open(spill->workspace.fs, "query.spill", FS_TEMPORARY, &file, err);
        spill->file = status == STATUS_OK ? file : NULL;
    }
    block->offset = spill->size;
    spill->size += block->size;
    pthread_mutex_unlock(&spill->mutex);
    return status;
}

enum status spill_write(struct spill_file *spill, const struct row_buffer *rows, uint32_t first,
                        struct buffer *scratch, struct spill_block *block, struct error *err)
{
    block->rows = count_block_rows(rows, first, spill_block_size(spill));
    buffer_clear(scratch);
    for (uint32_t i = 0; i < rows->width; i++) {
        struct vector column = vector_skip(&rows->columns[i], first);
        append_column(scratch, &column, block->rows);
    }
    TRY(buffer_check(scratch, err));
    block->size = scratch->size;
    TRY(claim_space(spill, block, err));
    if (spill->workspace.spilled_bytes != NULL)
        __atomic_fetch_add(spill->workspace.spilled_bytes, block->size, __ATOMIC_RELAXED);
    return fs_write(spill->file, block->offset, buffer_slice(scratch), err);
}

static const void *take_padded(const char **next, size_t size)
{
    const char *part = *next;
    *next += size + padding(size);
    return part;
}

enum status spill_read(struct spill_file *spill, const struct spill_block *block,
                       struct buffer *image, struct vector *columns, uint32_t width,
                       struct error *err)
{
    buffer_clear(image);
    TRY_ALLOC(buffer_reserve(image, block->size), err);
    TRY(fs_read(spill->file, block->offset, image->data, block->size, err));
    const char *next = image->data;
    for (struct vector *column = columns; column < columns + width; column++) {
        const struct column_head *head = take_padded(&next, sizeof *head);
        *column = (struct vector){.kind = column->kind,
                                  .form = head->form,
                                  .width = sizeof(int64_t),
                                  .scale = head->scale};
        if (head->has_nulls)
            column->nulls = take_padded(&next, block->rows);
        column->data = take_padded(&next, data_size(column, block->rows));
        if (column->form == VECTOR_OFFSETS)
            column->heap = take_padded(&next, ((const uint32_t *)column->data)[block->rows]);
    }
    return STATUS_OK;
}
