#include "kv/run/pages/window.h"

/* A disk would rather read through a gap than be asked twice, so reading ahead allows wider ones.
 */
#define AHEAD_GAP_MAX (4 * WINDOW_GAP_MAX)

void window_free(struct window *window)
{
    buffer_free(&window->stored);
    buffer_free(&window->expanded);
    window->run = 0;
}

static bool has_bytes(const struct window *window, const struct run *run, uint32_t family,
                      uint64_t offset, size_t size)
{
    return window->run == run->summary.number && window->family == family &&
           offset >= window->offset && offset + size <= window->offset + window->stored.size;
}

bool window_has_page(const struct window *window, struct page_address address)
{
    return has_bytes(window, address.group->run, address_family(address), address_offset(address),
                     address_page(address)->slot.size);
}

enum status window_cover(struct window *window, struct run *run, uint32_t family, uint64_t offset,
                         size_t size, struct error *err)
{
    if (has_bytes(window, run, family, offset, size))
        return STATUS_OK;
    window->run = 0;
    TRY(run_file_read(run, family, offset, size, &window->stored, err));
    window->run = run->summary.number;
    window->family = family;
    window->offset = offset;
    return STATUS_OK;
}

enum status window_cover_ahead(struct window *window, struct page_address address, uint32_t *ahead,
                               size_t size_max, struct error *err)
{
    const struct chunk *chunk = address_chunk(address);
    const uint64_t start = address_offset(address);
    const uint32_t most = MIN(*ahead, address.group->block_count - address.block - 1);
    uint64_t end = start + address_page(address)->slot.size;
    for (*ahead = 0; *ahead < most; ++*ahead) {
        const uint32_t next = address.block + *ahead + 1;
        const uint64_t offset = chunk->details[next].offset, size = chunk->pages[next].slot.size;
        if (size == 0)
            continue;
        if (page_data(&chunk->pages[next]) != NULL || offset - end > AHEAD_GAP_MAX ||
            offset + size - start > size_max)
            break;
        end = offset + size;
    }
    return window_cover(window, address.group->run, address_family(address), start, end - start,
                        err);
}

enum status window_open_blob(struct window *window, struct run *run, uint32_t family,
                             struct extent extent, struct slice *content, struct error *err)
{
    TRY(window_cover(window, run, family, extent.offset, extent.size, err));
    struct slice stored =
        slice_make(window->stored.data + (extent.offset - window->offset), extent.size);
    if (hash_bytes(stored) != extent.checksum)
        return run_error_damaged(run, family, "a page does not match its checksum", err);
    enum decoding decoding = blob_expand(stored, &window->expanded, content);
    if (decoding == DECODING_NO_MEMORY)
        return error_out_of_memory(err);
    return decoding == DECODED ? STATUS_OK : run_error_malformed(run, family, err);
}

enum status window_decode(struct window *window, struct page_address address, struct row_span *span,
                          char *data, struct error *err)
{
    struct run *run = address.group->run;
    const struct chunk *chunk = address_chunk(address);
    const struct page *page = address_page(address);
    const struct page_details *details = &chunk->details[address.block];
    const uint32_t family = address_family(address);
    const uint32_t rows = group_block_rows(address.group, address.block);
    if (page->flags & PAGE_SPARSE)
        *span = (struct row_span){0, rows};
    const struct page_request request = {
        page, chunk->symbols, rows, span->begin, MIN(span->end, page->count), data};
    struct piece piece = page_piece(page, details, request.begin);
    if (piece.end < request.end) {
        const struct extent last = page_piece(page, details, request.end - 1).extent;
        TRY(window_cover(window, run, family, piece.extent.offset,
                         last.offset + last.size - piece.extent.offset, err));
    }
    for (;; piece = page_piece(page, details, piece.end)) {
        struct slice content;
        TRY(window_open_blob(window, run, family, piece.extent, &content, err));
        if (!page_decode(content, &request, piece))
            return run_error_malformed(run, family, err);
        if (piece.end >= request.end)
            return STATUS_OK;
    }
}
