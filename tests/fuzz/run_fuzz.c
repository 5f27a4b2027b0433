/*
 * Decodes the parts of a run from arbitrary bytes. In a real file checksums stand in front of
 * these decoders, and no fuzzer would get past those.
 *
 * Input: a byte that picks the part, then a footer, a blob, or a sized directory and a page.
 */
#include <stdlib.h>

#include "kv/run/internal.h"

#define ALLOCATION_MAX ((size_t)16 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_cells(const struct page *page, uint32_t begin, uint32_t end)
{
    for (uint32_t row = begin; row < end; row++) {
        struct value value;
        if (page_get(page, row, &value) == STATE_VALUE && page->kind == KIND_BYTES)
            hash_bytes(value.bytes);
    }
}

/* Every piece is given the same content. */
static bool decode_pieces(const struct chunk *chunk, struct slice content,
                          const struct page_request *request)
{
    for (struct piece piece = {.end = request->begin}; piece.end < request->end;) {
        piece = page_piece(request->page, chunk->details, piece.end);
        if (!page_decode(content, request, piece))
            return false;
    }
    return true;
}

static void decode_page(struct chunk *chunk, struct slice content, uint32_t rows)
{
    struct page *page = chunk->pages;
    size_t size = page_size(page);
    if (page->flags & PAGE_HAS_VALUES)
        page_bounds(page, chunk->details, &(struct value){0}, &(struct value){0});
    char *data = page->slot.size > 0 && size <= ALLOCATION_MAX ? malloc(size) : NULL;
    page->slot.data = data;
    struct page_request request = {page, chunk->symbols, rows, 0, page->count, data};
    if (page->slot.size == 0 || (data != NULL && decode_pieces(chunk, content, &request)))
        read_cells(page, 0, rows);
    request.begin = rows / 2;
    request.end = request.begin + 1;
    if (data != NULL && !(page->flags & PAGE_SPARSE) && decode_pieces(chunk, content, &request))
        read_cells(page, request.begin, request.end);
    free(data);
}

static void decode_chunk(struct reader *in, enum value_kind kind)
{
    const uint32_t starts[] = {0, 1 + (uint32_t)reader_varint(in) % VECTOR_SIZE};
    struct chunk_shape shape = {kind, starts, 1};
    struct slice directory = reader_sized(in);
    size_t size = chunk_size(directory, &shape);
    struct chunk *chunk = size > 0 && size <= ALLOCATION_MAX ? malloc(size) : NULL;
    if (chunk != NULL && chunk_decode(directory, &shape, chunk))
        decode_page(chunk, in->rest, starts[1]);
    free(chunk);
}

static void decode_blob(struct slice stored)
{
    struct reader claim = {stored};
    struct buffer scratch = {0};
    struct slice content;
    reader_take(&claim, 1);
    if (reader_varint(&claim) <= ALLOCATION_MAX &&
        blob_expand(stored, &scratch, &content) == DECODED)
        hash_bytes(content);
    buffer_free(&scratch);
}

static void decode_footer(struct slice footer)
{
    struct error err;
    struct run_pool pool = {.fs = &(struct fs){.path = "fuzz"}};
    struct run run = {.pool = &pool};
    if (run_decode_footer(&run, footer, &err) == STATUS_OK) {
        const struct run_group *last = run_group_at(&run, run.summary.rows - 1);
        if (group_block_at(last, run.summary.rows - 1) != last->block_count - 1)
            abort();
    }
    arena_free(&run.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader in = {slice_make(data, size)};
    uint64_t part = reader_fixed(&in, 1) % 6;
    if (part <= KIND_DECIMAL)
        decode_chunk(&in, (enum value_kind)part);
    else if (part == KIND_DECIMAL + 1)
        decode_blob(in.rest);
    else
        decode_footer(in.rest);
    return 0;
}
