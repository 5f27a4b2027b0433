/* Decides which rows of a run a scan gives, and where partial ones find the rest of their cells. */
#include "base/search.h"
#include "base/selection.h"
#include "kv/scan/scan.h"

static void mask_row(struct store_scanner *scanner, uint32_t position)
{
    uint32_t bit = position - scanner->mask_begin;
    scanner->mask[bit / 64] |= UINT64_C(1) << (bit % 64);
    scanner->masked = true;
}

static bool ref_has(const struct run_ref *ref, uint32_t position)
{
    return position >= ref->begin && position < ref->end;
}

/* ---- Morsels ---- */

static size_t mask_words(const struct store_scanner *scanner)
{
    return (scanner->morsel.end - scanner->mask_begin + 63) / 64;
}

static enum status mask_newer_run(struct store_scanner *scanner, const struct run_ref *newer,
                                  struct error *err)
{
    struct overlap *overlap;
    TRY(overlap_get(scanner->group, newer->run, newer->run, &overlap, err));
    if (overlap == NULL)
        return STATUS_OK;
    const struct match *matches = overlap->matches;
    if (overlap->bits != NULL && ref_has(newer, matches[0].other) &&
        ref_has(newer, matches[overlap->count - 1].other)) {
        const uint64_t *bits =
            overlap->bits + (scanner->mask_begin - group_block_start(scanner->group, 0)) / 64;
        for (size_t word = 0, words = mask_words(scanner); word < words; word++)
            scanner->mask[word] |= bits[word];
        scanner->masked = true;
    } else {
        const size_t end = overlap_seek(overlap, scanner->morsel.end);
        for (size_t i = overlap_seek(overlap, scanner->morsel.begin); i < end; i++)
            if (ref_has(newer, matches[i].other))
                mask_row(scanner, matches[i].own);
    }
    overlap_release(overlap);
    return STATUS_OK;
}

/* How many memory keys are below the key at `position` or, with `inclusive`, not above it. */
static enum status rank_in_memory(struct store_scanner *scanner, uint32_t position, bool inclusive,
                                  size_t *rank, struct error *err)
{
    const key_list *keys = &scanner->morsel.region->memory_keys;
    buffer_clear(&scanner->key);
    TRY(run_key_at(scanner->group->run, position, &scanner->key, err));
    struct slice key = buffer_slice(&scanner->key);
    *rank = LOWER_BOUND(at, 0, keys->count, key_compare(keys->items[at], key) < inclusive);
    return STATUS_OK;
}

static enum status mask_memory_keys(struct store_scanner *scanner, struct error *err)
{
    const struct morsel *morsel = &scanner->morsel;
    struct run_ref ref = {scanner->group->run, morsel->begin, morsel->end};
    size_t first, end;
    TRY(rank_in_memory(scanner, ref.begin, false, &first, err));
    TRY(rank_in_memory(scanner, ref.end - 1, true, &end, err));
    for (size_t i = first; i < end; i++) {
        TRY(key_probe_set(&scanner->probe, &ref.run->layout.key,
                          morsel->region->memory_keys.items[i], err));
        TRY(run_cursor_find(&scanner->cursor, &ref, &scanner->probe, 0, NULL, err));
        if (scanner->cursor.valid)
            mask_row(scanner, scanner->cursor.position);
    }
    return STATUS_OK;
}

enum status scanner_mask_morsel(struct store_scanner *scanner, struct error *err)
{
    const struct morsel *morsel = &scanner->morsel;
    const struct run_ref *runs = morsel->region->runs;
    struct run *run = scanner->group->run;
    if (morsel->end - morsel->begin > MORSEL_ROWS_MAX)
        return run_error_damaged(run, 0, "a group has too many rows", err);
    scanner->masked = false;
    /* Its words are those of an overlap's bits. */
    scanner->mask_begin =
        morsel->begin - (morsel->begin - group_block_start(scanner->group, 0)) % 64;
    memset(scanner->mask, 0, mask_words(scanner) * sizeof *scanner->mask);
    /* Two references to one run never overlap. */
    for (uint32_t i = 0; i < morsel->run; i++)
        if (runs[i].run != run)
            TRY(mask_newer_run(scanner, &runs[i], err));
    const bool needs_older = run->summary.partials > 0 || scanner->scan->includes_deleted;
    for (uint32_t i = morsel->run + 1; needs_older && i < morsel->region->run_count; i++)
        if (runs[i].run != run)
            TRY(overlap_get(scanner->group, runs[i].run, run, &scanner->older[i], err));
    return morsel->region->memory_keys.count > 0 ? mask_memory_keys(scanner, err) : STATUS_OK;
}

void scanner_release_overlaps(struct store_scanner *scanner)
{
    for (uint32_t i = 0; i < scanner->morsel.region->run_count; i++) {
        overlap_release(scanner->older[i]);
        scanner->older[i] = NULL;
    }
}

/* ---- Blocks ---- */

static enum status mask_expired(struct store_scanner *scanner, uint32_t begin, uint32_t end,
                                struct error *err)
{
    const struct run *run = scanner->group->run;
    const int64_t until = scanner->scan->source.expired_until;
    if (until == 0 || run_summary(run).oldest_time > until)
        return STATUS_OK;
    const struct page *times;
    TRY(group_page(scanner->group, layout_time(&run->layout), scanner->block,
                   scanner->last_block - scanner->block, &times, err));
    for (uint32_t row = begin; row < end; row++)
        if (run_resolve_time(run, page_number(times, row)) <= until)
            mask_row(scanner, scanner->block_begin + row);
    return STATUS_OK;
}

/* Links the rows that are still `open` to one older run, and closes those that end there. */
static enum status link_to_run(struct store_scanner *scanner, uint32_t index, bool *open,
                               struct error *err)
{
    const struct overlap *overlap = scanner->older[index];
    const struct run_ref *older = &scanner->morsel.region->runs[index];
    size_t end = overlap_seek(overlap, scanner->block_begin + scanner->block_rows);
    for (size_t i = overlap_seek(overlap, scanner->block_begin); i < end; i++) {
        struct link link = {index, overlap->matches[i].other,
                            (uint16_t)(overlap->matches[i].own - scanner->block_begin)};
        if (!open[link.row] || !ref_has(older, link.position))
            continue;
        enum entry_kind kind = ENTRY_FULL;
        if (!run_is_all_full(older->run)) {
            TRY(run_cursor_move(&scanner->cursor, older, link.position, err));
            kind = entry_kind_of(scanner->cursor.state);
        }
        open[link.row] = kind == ENTRY_PARTIAL;
        if (kind != ENTRY_TOMBSTONE)
            buffer_append(&scanner->links, slice_make(&link, sizeof link));
    }
    return buffer_check(&scanner->links, err);
}

static enum status read_states(struct store_scanner *scanner, const struct page **states,
                               struct error *err)
{
    return group_page(scanner->group, layout_state(&scanner->group->run->layout), scanner->block,
                      scanner->last_block - scanner->block, states, err);
}

enum status scanner_link_partials(struct store_scanner *scanner, struct error *err)
{
    if (scanner->has_links)
        return STATUS_OK;
    const struct page *states;
    bool open[VECTOR_SIZE] = {0};
    TRY(read_states(scanner, &states, err));
    FOR_EACH_SELECTED(scanner->live, row,
                      open[row] = entry_kind_of((uint8_t)page_number(states, (uint32_t)row)) ==
                                  ENTRY_PARTIAL);
    buffer_clear(&scanner->links);
    for (uint32_t i = scanner->morsel.run + 1; i < scanner->morsel.region->run_count; i++)
        if (scanner->older[i] != NULL)
            TRY(link_to_run(scanner, i, open, err));
    scanner->has_links = true;
    return STATUS_OK;
}

static bool meets_older_run(const struct store_scanner *scanner)
{
    for (uint32_t i = scanner->morsel.run + 1; i < scanner->morsel.region->run_count; i++)
        if (scanner->older[i] != NULL)
            return true;
    return false;
}

static enum status apply_states(struct store_scanner *scanner, uint32_t begin, uint32_t end,
                                struct error *err)
{
    const struct page *states;
    TRY(read_states(scanner, &states, err));
    if ((states->flags & PAGE_CONSTANT) && entry_kind_of((uint8_t)states->base) != ENTRY_TOMBSTONE)
        end = begin + 1; /* One row tells of all. */
    bool has_partials = false;
    for (uint32_t row = begin; row < end; row++) {
        enum entry_kind kind = entry_kind_of((uint8_t)page_number(states, row));
        if (kind == ENTRY_TOMBSTONE && !scanner->scan->includes_deleted)
            mask_row(scanner, scanner->block_begin + row);
        has_partials |= kind == ENTRY_PARTIAL;
    }
    scanner->has_partials = has_partials && meets_older_run(scanner);
    return STATUS_OK;
}

static uint32_t list_live_rows(struct store_scanner *scanner, uint32_t begin, uint32_t end)
{
    const uint32_t first_bit = scanner->block_begin + begin - scanner->mask_begin;
    const uint32_t end_bit = first_bit + (end - begin);
    uint16_t *rows = scanner->live_rows;
    for (uint32_t word = first_bit / 64; word * 64 < end_bit; word++) {
        uint64_t live = ~scanner->mask[word];
        if (word == first_bit / 64)
            live &= UINT64_MAX << (first_bit % 64);
        if (word == end_bit / 64)
            live &= ~(UINT64_MAX << (end_bit % 64));
        rows = selection_list_bits(rows, live, (uint16_t)(word * 64 - first_bit + begin));
    }
    return (uint32_t)(rows - scanner->live_rows);
}

enum status scanner_select_rows(struct store_scanner *scanner, uint32_t begin, uint32_t end,
                                struct error *err)
{
    scanner->has_partials = scanner->has_links = false;
    TRY(mask_expired(scanner, begin, end, err));
    if (!run_is_all_full(scanner->group->run))
        TRY(apply_states(scanner, begin, end, err));
    uint32_t count = begin == 0 && !scanner->masked ? end : list_live_rows(scanner, begin, end);
    scanner->live = (struct selection){count == end ? NULL : scanner->live_rows, count};
    return STATUS_OK;
}
