#include "kv/hbase/read/confirm.h"

#include <stdlib.h>

#include "base/search.h"
#include "kv/hbase/read/pieces.h"

#define REPAIRED_ENTRIES_MAX 1024

struct candidate {
    struct raw_row entry;
    struct slice row_key;
    bool was_doubted;
};

struct confirming {
    const struct hbase_view *view;
    struct hbase_traffic *traffic;
    const struct hbase_space *index;
    const struct store_index_source *source;
    const struct entry_page *page;
    struct arena arena;
    LIST(struct raw_row) doubted;
    LIST(struct candidate) candidates;
    struct slice first_key; /* Of the page, in its order. */
    struct slice last_key;
};

static enum status find_doubt(struct slice cells, bool *found, struct error *err)
{
    *found = false;
    for (struct raw_row entry; cells.size > 0 && !*found; *found = raw_row_is_unverified(&entry))
        TRY(raw_row_take(&cells, &entry, err));
    return STATUS_OK;
}

static enum status sort_out(struct confirming *confirming, struct error *err)
{
    struct raw_row entry;
    for (struct slice cells = confirming->page->cells; cells.size > 0;) {
        TRY(raw_row_take(&cells, &entry, err));
        if (confirming->first_key.size == 0)
            confirming->first_key = entry.key;
        confirming->last_key = entry.key;
        if (raw_row_is_unverified(&entry))
            TRY_PUSH(&confirming->arena, &confirming->doubted, err, entry);
        else
            TRY_PUSH(&confirming->arena, &confirming->candidates, err, (struct candidate){entry});
    }
    return STATUS_OK;
}

static bool stands_for(const struct confirming *confirming, struct slice key)
{
    const struct entry_page *page = confirming->page;
    int direction = page->reverse ? -1 : 1;
    if (!key_range_contains(page->bounds, key) ||
        (!page->is_first && direction * slice_compare(key, confirming->first_key) < 0) ||
        (!page->is_last && direction * slice_compare(key, confirming->last_key) > 0))
        return false;
    if (page->range_count == 0)
        return true;
    size_t after =
        LOWER_BOUND(at, 0, page->range_count, slice_compare(page->ranges[at].start, key) <= 0);
    return after > 0 && key_range_contains(page->ranges[after - 1], key);
}

static enum status resolve_doubts(struct confirming *confirming, struct error *err)
{
    struct raw_row *doubted = confirming->doubted.items;
    size_t count = confirming->doubted.count;
    for (size_t i = 0; i < count; i += REPAIRED_ENTRIES_MAX)
        TRY(repair_entries(confirming->view, confirming->traffic, confirming->index,
                           confirming->source, doubted + i, MIN(count - i, REPAIRED_ENTRIES_MAX),
                           &confirming->arena, err));
    for (size_t i = 0; i < count; i++) {
        struct candidate found = {.was_doubted = true};
        if (doubted[i].cells.size == 0)
            continue;
        TRY(raw_row_take(&doubted[i].cells, &found.entry, err));
        if (stands_for(confirming, found.entry.key))
            TRY_PUSH(&confirming->arena, &confirming->candidates, err, found);
    }
    return STATUS_OK;
}

/* `scratch` is overwritten. */
static enum status name_rows(struct confirming *confirming, struct buffer *scratch,
                             struct error *err)
{
    for (size_t i = 0; i < confirming->candidates.count; i++) {
        struct candidate *candidate = &confirming->candidates.items[i];
        buffer_clear(scratch);
        confirming->source->append_row_key(confirming->source, candidate->entry.key, scratch);
        TRY(buffer_check(scratch, err));
        candidate->row_key.size = scratch->size;
        TRY_ALLOC(candidate->row_key.data =
                      arena_copy(&confirming->arena, scratch->data, scratch->size),
                  err);
    }
    return STATUS_OK;
}

static int compare_rows(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = slice_compare(a->row_key, b->row_key);
    return order != 0 ? order : COMPARE(a->was_doubted, b->was_doubted);
}

static int compare_entries(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return slice_compare(a->entry.key, b->entry.key);
}

/* Verified entries all stay, so that CHECK TABLE finds a row that has two. */
static void drop_repeats(struct confirming *confirming)
{
    struct candidate *items = confirming->candidates.items;
    size_t kept = 0;
    qsort(items, confirming->candidates.count, sizeof *items, compare_rows);
    for (size_t i = 0; i < confirming->candidates.count; i++)
        if (kept == 0 || !items[i].was_doubted ||
            !slice_equal(items[i].row_key, items[kept - 1].row_key))
            items[kept++] = items[i];
    confirming->candidates.count = kept;
    qsort(items, kept, sizeof *items, compare_entries);
}

static enum status confirm(struct confirming *confirming, struct buffer *out, struct error *err)
{
    TRY(sort_out(confirming, err));
    TRY(resolve_doubts(confirming, err));
    TRY(name_rows(confirming, out, err));
    if (confirming->candidates.count > 1)
        drop_repeats(confirming);
    buffer_clear(out);
    for (size_t i = 0, count = confirming->candidates.count; i < count; i++)
        buffer_append(out,
                      confirming->candidates.items[confirming->page->reverse ? count - 1 - i : i]
                          .entry.cells);
    return buffer_check(out, err);
}

enum status entries_confirm(const struct hbase_view *view, struct hbase_traffic *traffic,
                            const struct hbase_space *index,
                            const struct store_index_source *source, const struct entry_page *page,
                            struct buffer *room, struct slice *cells, struct error *err)
{
    bool in_doubt = false;
    *cells = page->cells;
    if (index->is_index)
        TRY(find_doubt(page->cells, &in_doubt, err));
    if (!in_doubt)
        return STATUS_OK;
    struct confirming confirming = {view, traffic, index, source, page};
    enum status status = confirm(&confirming, room, err);
    arena_free(&confirming.arena);
    *cells = buffer_slice(room);
    return status;
}
