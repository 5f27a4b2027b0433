/*
 * A page is batches, one after another. A batch is its number of rows, as a varint, and then its
 * columns. A column is a byte that says whether it has NULLs, if so a bit for each row that is set
 * for a NULL, and the other rows' values as value_encode() writes them.
 */
#include "exec/fragment/rows.h"

#include "base/bounded.h"
#include "exec/query/rows/row_buffer.h"
#include "sql/types/portable.h"

enum status fragment_shape(struct arena *arena, const struct fragment *fragment,
                           const struct type **types, uint32_t *width, struct error *err)
{
    const struct aggregation *aggregation = fragment->aggregation;
    const expr_list first = aggregation != NULL ? aggregation->keys : fragment->projection;
    struct type *made;
    *width = (uint32_t)(first.count + (aggregation != NULL ? aggregation->calls.count : 0));
    TRY_NEW(made, arena, *width, err);
    for (size_t i = 0; i < *width; i++)
        made[i] = i < first.count ? first.items[i]->type : TYPE(BYTEA);
    *types = made;
    return STATUS_OK;
}

static size_t bitmap_size(uint32_t rows)
{
    return (rows + 7) / 8;
}

static void encode_column(struct buffer *page, const struct vector *vector,
                          struct selection selection)
{
    uint8_t nulls[VECTOR_SIZE / 8] = {0};
    bool has_nulls = false;
    for (uint32_t i = 0; i < selection.count && vector->nulls != NULL; i++) {
        const bool null = vector_is_null(vector, selection_row(selection, i));
        nulls[i / 8] |= (uint8_t)(null << i % 8);
        has_nulls |= null;
    }
    buffer_append_byte(page, has_nulls);
    buffer_append(page, slice_make(nulls, has_nulls ? bitmap_size(selection.count) : 0));
    for (uint32_t i = 0; i < selection.count; i++) {
        const struct value value = vector_get(vector, selection_row(selection, i));
        if (!value.null)
            value_encode(page, vector->kind, &value);
    }
}

void rows_encode(struct buffer *page, const struct batch *batch, uint32_t width)
{
    buffer_append_varint(page, batch->selection.count);
    for (uint32_t i = 0; i < width; i++)
        encode_column(page, &batch->columns[i], batch->selection);
}

static struct vector decode_column(struct reader *in, uint32_t count, struct vector_buffer *buffer)
{
    const struct slice nulls = reader_take(in, reader_at_most(in, 1) ? bitmap_size(count) : 0);
    for (uint32_t row = 0; row < count; row++) {
        const bool null = nulls.size > 0 && (uint8_t)nulls.data[row / 8] >> row % 8 & 1;
        const struct value value = null ? VALUE_NULL : value_decode(in, buffer->kind);
        vector_buffer_set(buffer, row, &value);
    }
    return vector_of_buffer(buffer, nulls.size > 0);
}

enum status rows_decode(struct row_decoder *decoder, struct slice *page, struct batch *batch,
                        struct error *err)
{
    struct reader in = {*page};
    if (decoder->columns == NULL) {
        TRY_NEW(decoder->buffers, decoder->arena, decoder->width, err);
        TRY_NEW(decoder->columns, decoder->arena, decoder->width, err);
    }
    const uint32_t count = (uint32_t)reader_at_most(&in, VECTOR_SIZE);
    for (uint32_t i = 0; i < decoder->width && !in.failed; i++) {
        const struct type type = decoder->types[i];
        TRY(vector_buffer_ensure(&decoder->buffers[i], type_kind(type), decoder->arena, err));
        decoder->columns[i] = decode_column(&in, count, &decoder->buffers[i]);
        TRY(vector_validate(type, &decoder->columns[i], in.failed ? 0 : count, err));
    }
    if (in.failed || count == 0)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a page of a fragment's rows is damaged");
    *page = in.rest;
    *batch = (struct batch){decoder->columns, {NULL, count}};
    return STATUS_OK;
}
