#include "kv/column/draft.h"

void draft_free(struct chunk_draft *draft)
{
    buffer_free(&draft->places);
    buffer_free(&draft->list);
    buffer_free(&draft->symbols);
    buffer_free(&draft->words);
    *draft = (struct chunk_draft){0};
}

static struct page_place *places_of(const struct chunk_draft *draft)
{
    return (struct page_place *)(void *)draft->places.data;
}

static size_t page_count(const struct chunk_draft *draft)
{
    return draft->places.size / sizeof(struct page_place);
}

void drafts_interleave(struct chunk_draft *const *drafts, size_t count, struct slice from,
                       struct blob_output *output)
{
    for (size_t block = 0; count > 0 && block < page_count(drafts[0]); block++) {
        for (size_t i = 0; i < count; i++) {
            struct page_place *place = &places_of(drafts[i])[block];
            const uint64_t offset = output->offset + output->pending.size;
            if (place->size > 0)
                buffer_append(&output->pending, slice_make(from.data + place->offset, place->size));
            place->offset = offset;
        }
    }
}

static void append_gaps(struct chunk_draft *draft)
{
    const struct page_place *places = places_of(draft);
    const size_t before = draft->list.size;
    uint64_t total = 0;
    for (size_t i = 1; i < page_count(draft); i++) {
        const uint64_t gap = places[i].offset - places[i - 1].offset - places[i - 1].size;
        buffer_append_varint(&draft->list, gap);
        total += gap;
    }
    if (total == 0)
        draft->list.size = before;
}

enum status draft_finish(struct chunk_draft *draft, struct blob_output *output,
                         struct extent *directory, struct error *err)
{
    *directory = (struct extent){0};
    if (page_count(draft) == 0)
        return STATUS_OK;
    char offset[VARINT_SIZE_MAX];
    const size_t offset_size = (size_t)(varint_write(offset, places_of(draft)->offset) - offset);
    append_gaps(draft);
    struct buffer *out = blob_begin(output);
    buffer_append_varint(out, offset_size + draft->list.size);
    buffer_append(out, slice_make(offset, offset_size));
    buffer_append(out, buffer_slice(&draft->list));
    buffer_append_sized(out, buffer_slice(&draft->symbols));
    buffer_append(out, buffer_slice(&draft->words));
    *directory = blob_end(output);
    out->failed |= draft->list.failed;
    draft_free(draft);
    return buffer_check(out, err);
}
