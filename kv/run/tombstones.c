#include "kv/run/tombstones.h"

#include "kv/run/internal.h"

/* Positions from `begin` on and before `end`. */
struct stretch {
    uint32_t begin;
    uint32_t end;
};

/* Extends the stretch through the next block in one direction, and tells if it may go further. */
static enum status extend(struct run *run, bool reverse, struct stretch *stretch, bool *open,
                          struct error *err)
{
    const uint32_t position = reverse ? stretch->begin - 1 : stretch->end;
    struct run_group *group = run_group_at(run, position);
    const uint32_t block = group_block_at(group, position);
    const uint32_t row = position - group_block_start(group, block);
    const uint32_t rows = reverse ? row + 1 : group_block_rows(group, block) - row;
    const struct page *states;
    uint32_t count = 0;
    group_hold(group);
    enum status status = group_page(group, layout_state(&run->layout), block, 0, &states, err);
    while (status == STATUS_OK && count < rows &&
           entry_kind_of((uint8_t)page_number(states, reverse ? row - count : row + count)) ==
               ENTRY_TOMBSTONE)
        count = states->flags & PAGE_CONSTANT ? rows : count + 1;
    group_let_go(group);
    if (reverse)
        stretch->begin -= count;
    else
        stretch->end += count;
    *open = count == rows;
    return status;
}

enum status run_last_tombstone(struct run_ref ref, bool reverse, uint32_t *position,
                               struct error *err)
{
    if (*position < ref.begin || *position >= ref.end)
        return STATUS_OK;
    uint64_t known = atomic_load_explicit(&ref.run->tombstone_stretch, memory_order_relaxed);
    struct stretch stretch = {(uint32_t)(known >> 32), (uint32_t)known};
    if (*position < stretch.begin || *position >= stretch.end)
        stretch = (struct stretch){*position, *position + 1};
    for (bool open = true; open && (reverse ? stretch.begin > ref.begin : stretch.end < ref.end);)
        TRY(extend(ref.run, reverse, &stretch, &open, err));
    atomic_store_explicit(&ref.run->tombstone_stretch, (uint64_t)stretch.begin << 32 | stretch.end,
                          memory_order_relaxed);
    *position = reverse ? MAX(stretch.begin, ref.begin) : MIN(stretch.end, ref.end) - 1;
    return STATUS_OK;
}
