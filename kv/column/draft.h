/*
 * A chunk whose pages are encoded and whose directory is not yet written, so that the pages can
 * still be moved. kv/column/page.h has the format.
 */
#pragma once

#include "kv/column/codec.h"

struct page_place {
    uint64_t offset;
    uint64_t size;
};

/* A zeroed draft is ready. */
struct chunk_draft {
    struct buffer places; /* A struct page_place for each page; none if every cell is absent. */
    struct buffer list;   /* What the directory says of each page. */
    struct buffer symbols;
    struct buffer words;
    bool has_wide_page; /* See page_is_narrow(). */
};

void draft_free(struct chunk_draft *draft);

/*
 * Copies pages out of `from`, where their offsets start at 0, block by block: the first page of
 * each draft, then the second, and so on.
 */
void drafts_interleave(struct chunk_draft *const *drafts, size_t count, struct slice from,
                       struct blob_output *output);

/* Appends the directory, and empties the draft. `*directory` has size 0 if it has no pages. */
MUST_USE enum status draft_finish(struct chunk_draft *draft, struct blob_output *output,
                                  struct extent *directory, struct error *err);
