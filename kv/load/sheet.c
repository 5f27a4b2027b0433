#include "kv/load/sheet.h"

#include <stdlib.h>

#include "base/limit.h"

/* A run's writer takes a sheet's rows at once, and cannot end its group among them. */
#define SHEET_BYTES_MAX ((size_t)4 << 20)
#define ALIGNMENT 16

void sheet_maker_free(struct sheet_maker *maker)
{
    arena_free(&maker->arena);
    buffer_free(&maker->bytes);
    buffer_free(&maker->keys[0]);
    buffer_free(&maker->keys[1]);
}

enum status sheet_maker_buffer(struct sheet_maker *maker, enum value_kind kind,
                               struct vector_buffer **buffer, struct error *err)
{
    *buffer = &maker->buffers[kind];
    return (*buffer)->nulls != NULL ? STATUS_OK
                                    : vector_buffer_init(*buffer, kind, &maker->arena, err);
}

/* A key that is too long is left for the making of records to refuse. */
static bool keys_ascend(struct sheet_maker *maker, const struct sheet_request *request)
{
    const struct selection rows = request->rows->selection;
    for (uint32_t i = 0; i < rows.count; i++) {
        struct buffer *key = &maker->keys[i % 2], *before = &maker->keys[!(i % 2)];
        buffer_clear(key);
        key_append_row(key, request->key, request->rows->columns, selection_row(rows, i));
        if (key->failed || key->size > LIMIT_KEY_SIZE ||
            (i > 0 && key_compare(buffer_slice(before), buffer_slice(key)) >= 0))
            return false;
    }
    return true;
}

/* Where the parts of a vector lie in the sheet that is being made; 0 for one that it lacks. */
struct offsets {
    size_t data, nulls, heap;
};

static size_t append_aligned(struct buffer *bytes, const void *data, size_t size)
{
    buffer_repeat(bytes, 0, -bytes->size % ALIGNMENT);
    const size_t offset = bytes->size;
    buffer_append(bytes, slice_make(data, size));
    return offset;
}

/* Stops early once the sheet is too large. */
static void append_strings(struct buffer *bytes, const struct vector *from, struct selection rows,
                           struct vector *to, struct offsets *offsets)
{
    uint32_t ends[VECTOR_SIZE + 1] = {0};
    offsets->heap = bytes->size;
    for (uint32_t i = 0; i < rows.count && bytes->size <= SHEET_BYTES_MAX; i++) {
        const struct value value = vector_get(from, selection_row(rows, i));
        if (!value.null)
            buffer_append(bytes,
                          slice_make(value.bytes.data, MIN(value.bytes.size, SHEET_BYTES_MAX)));
        ends[i + 1] = (uint32_t)(bytes->size - offsets->heap);
    }
    *to = (struct vector){.kind = KIND_BYTES, .form = VECTOR_OFFSETS, .width = sizeof *ends};
    offsets->data = append_aligned(bytes, ends, (rows.count + 1) * sizeof *ends);
}

static enum status append_vector(struct sheet_maker *maker, const struct vector *from,
                                 struct selection rows, struct vector *to, struct offsets *offsets,
                                 struct error *err)
{
    struct vector_buffer *buffer;
    TRY(sheet_maker_buffer(maker, from->kind, &buffer, err));
    if (from->kind == KIND_BYTES) {
        append_strings(&maker->bytes, from, rows, to, offsets);
    } else if (from->form == VECTOR_FLAT || from->form == VECTOR_PACKED) {
        *to = rows.rows != NULL ? vector_gather(from, rows.rows, rows.count, buffer) : *from;
    } else {
        for (uint32_t i = 0; i < rows.count; i++) {
            const struct value value = vector_get(from, selection_row(rows, i));
            vector_buffer_set(buffer, i, &value);
        }
        *to = vector_of_buffer(buffer, false);
    }
    if (from->kind != KIND_BYTES) {
        const size_t size = to->form == VECTOR_PACKED ? to->width : vector_element_size(to->kind);
        offsets->data = append_aligned(&maker->bytes, to->data, rows.count * size);
    }
    if (from->nulls != NULL) {
        for (uint32_t i = 0; i < rows.count; i++)
            buffer->nulls[i] = vector_is_null(from, selection_row(rows, i));
        offsets->nulls = append_aligned(&maker->bytes, buffer->nulls, rows.count);
    }
    return buffer_check(&maker->bytes, err);
}

/* Appends the key of the batch's selected row `i`, and gives its offset. */
static size_t append_key(struct buffer *bytes, const struct sheet_request *request, uint32_t i)
{
    const size_t start = bytes->size;
    key_append_row(bytes, request->key, request->rows->columns,
                   selection_row(request->rows->selection, i));
    return start;
}

/* The bytes start with room for the sheet, its vectors and their offsets. */
static struct vector *vectors_in(void *sheet)
{
    return (struct vector *)((struct sheet *)sheet + 1);
}

static struct offsets *offsets_in(void *sheet, uint32_t width)
{
    return (struct offsets *)(vectors_in(sheet) + width);
}

static enum status append_vectors(struct sheet_maker *maker, const struct sheet_request *request,
                                  struct error *err)
{
    struct buffer *bytes = &maker->bytes;
    const uint32_t parts = request->key->count;
    buffer_clear(bytes);
    buffer_repeat(bytes, 0,
                  sizeof(struct sheet) +
                      request->width * (sizeof(struct vector) + sizeof(struct offsets)));
    for (uint32_t i = 0; i < parts + request->kept_count && bytes->size <= SHEET_BYTES_MAX; i++) {
        const uint32_t index = i < parts ? i : parts + request->kept[i - parts];
        struct vector vector;
        struct offsets offsets = {0};
        TRY(append_vector(maker, &request->rows->columns[index], request->rows->selection, &vector,
                          &offsets, err));
        vectors_in(bytes->data)[index] = vector;
        offsets_in(bytes->data, request->width)[index] = offsets;
    }
    return STATUS_OK;
}

enum status sheet_make(struct sheet_maker *maker, const struct sheet_request *request,
                       struct sheet **sheet, struct error *err)
{
    struct buffer *bytes = &maker->bytes;
    const uint32_t count = request->rows->selection.count;
    *sheet = NULL;
    if (!keys_ascend(maker, request)) {
        TRY(buffer_check(&maker->keys[0], err));
        return buffer_check(&maker->keys[1], err);
    }
    TRY(append_vectors(maker, request, err));
    const size_t first_key = append_key(bytes, request, 0);
    const size_t last_key = append_key(bytes, request, count - 1);
    TRY(buffer_check(bytes, err));
    if (bytes->size > SHEET_BYTES_MAX)
        return STATUS_OK;
    char *memory;
    TRY_ALLOC(memory = malloc(bytes->size), err);
    *sheet = memcpy(memory, bytes->data, bytes->size);
    **sheet = (struct sheet){.size = bytes->size,
                             .ordinal = request->ordinal,
                             .first_key = slice_make(memory + first_key, last_key - first_key),
                             .last_key = slice_make(memory + last_key, bytes->size - last_key),
                             .rows = {vectors_in(memory), {NULL, count}}};
    for (uint32_t i = 0; i < request->width; i++) {
        const struct offsets offsets = offsets_in(memory, request->width)[i];
        struct vector *vector = &vectors_in(memory)[i];
        vector->data = offsets.data != 0 ? memory + offsets.data : NULL;
        vector->nulls = offsets.nulls != 0 ? (const uint8_t *)memory + offsets.nulls : NULL;
        if (offsets.heap != 0)
            vector->heap = memory + offsets.heap;
    }
    return STATUS_OK;
}

static int compare_sheets(const void *a, const void *b)
{
    return key_compare((*(struct sheet *const *)a)->first_key,
                       (*(struct sheet *const *)b)->first_key);
}

bool sheets_sort(struct sheet **sheets, size_t count)
{
    qsort(sheets, count, sizeof(struct sheet *), compare_sheets);
    for (size_t i = 1; i < count; i++)
        if (key_compare(sheets[i - 1]->last_key, sheets[i]->first_key) >= 0)
            return false;
    return true;
}
