#include "kv/run/pages/warm.h"

#include "kv/run/search/hints.h"

/* The model's group is held. */
static bool is_warm(const struct run_layout *layout, uint32_t column, struct run_group *model)
{
    const struct run_layout *theirs = &model->run->layout;
    if (column >= layout->first_declared)
        column = layout_declared(theirs, layout->columns[column].id);
    else if (column >= theirs->first_declared)
        return false;
    const struct chunk *chunk =
        column != LAYOUT_NO_COLUMN ? cache_peek(&model->chunks[column]) : NULL;
    uint32_t cached = 0;
    for (uint32_t block = 0; chunk != NULL && block < model->block_count; block++)
        cached += page_data(&chunk->pages[block]) != NULL;
    return cached * 2 > model->block_count;
}

static enum status warm_group(struct run_group *group, struct run_group *model, struct error *err)
{
    const struct run_layout *layout = &group->run->layout;
    for (uint32_t column = 0; column < layout->column_count; column++) {
        if (!is_warm(layout, column, model))
            continue;
        const struct page *page;
        for (uint32_t block = 0; block < group->block_count; block++)
            TRY(group_page(group, column, block, group->block_count, &page, err));
    }
    return cache_peek(&model->hints) != NULL ? hints_make(group, err) : STATUS_OK;
}

void run_warm_like(struct run *run, struct run_ref model, const struct cancel *cancel)
{
    struct error ignored;
    struct run_group *middle = run_group_at(model.run, model.begin + (model.end - model.begin) / 2);
    enum status status = STATUS_OK;
    group_hold(middle);
    for (uint32_t i = 0; i < run->group_fences.count && status == STATUS_OK; i++) {
        if (!cache_is_roomy(&run->pool->cache) || cancel_check(cancel, &ignored) != STATUS_OK)
            break;
        group_hold(&run->groups[i]);
        status = warm_group(&run->groups[i], middle, &ignored);
        group_let_go(&run->groups[i]);
    }
    group_let_go(middle);
}
