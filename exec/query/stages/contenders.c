/*
 * Stands below a sort of which only the first few rows of each group matter, and drops the rows
 * that enough others of their group have already beaten. Each thread judges by the rows it has
 * seen.
 */
#include <stdlib.h>

#include "exec/query/crew.h"
#include "exec/query/rows/key_index.h"
#include "exec/query/rows/memory.h"
#include "exec/query/rows/rank.h"
#include "exec/query/stages/stages.h"

/* Past this many ranks it gives up, unless it is dropping at least half of the rows. */
#define TRIAL_RANKS (1 << 18)

struct contenders {
    struct stage base;
    struct ordering ordering; /* The group's keys, and the one that ranks its rows. */
    uint32_t wanted;
    struct vector *keys;
    struct key_probe probe;
    struct row_buffer groups;
    struct key_index index;
    struct normalizer normalizer;
    int64_t *ranks;
    uint16_t *passed;
    struct buffer heaps; /* For each group, the best `wanted` ranks so far. */
    struct memory_account memory;
    uint64_t rows_in;
    uint64_t rows_out;
    bool given_up;
};

static void forget_groups(struct contenders *contenders)
{
    row_buffer_clear(&contenders->groups);
    key_index_clear(&contenders->index);
    buffer_free(&contenders->heaps);
    memory_hold(&contenders->memory, 0);
}

static enum status find_groups(struct contenders *contenders, const struct batch *batch,
                               struct error *err)
{
    /* Without keys all rows are of group 0, as `found` says from the start. */
    struct selection added = {NULL, contenders->heaps.size == 0};
    for (uint32_t i = 0; i < contenders->probe.width; i++)
        contenders->keys[i] = batch->columns[contenders->ordering.keys[i].column];
    TRY(key_probe_load(&contenders->probe, contenders->keys, batch->selection, err));
    if (contenders->probe.width > 0)
        TRY(key_index_add(&contenders->index, &contenders->probe, batch->selection, &added, err));
    const size_t count = (size_t)added.count * contenders->wanted;
    int64_t *heaps;
    TRY_ALLOC(heaps = (int64_t *)buffer_reserve(&contenders->heaps, count * sizeof *heaps), err);
    for (size_t i = 0; i < count; i++)
        heaps[i] = INT64_MAX;
    contenders->heaps.size += count * sizeof *heaps;
    return STATUS_OK;
}

static enum status drop_beaten(struct contenders *contenders, struct batch *batch,
                               struct error *err)
{
    const struct sort_column *key = &contenders->ordering.keys[contenders->probe.width];
    const struct selection rows = batch->selection;
    TRY(find_groups(contenders, batch, err));
    TRY(rank_rows(key, &contenders->normalizer, &batch->columns[key->column], rows,
                  contenders->ranks, err));
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint32_t row = selection_row(rows, i);
        int64_t *heap = (int64_t *)contenders->heaps.data +
                        (size_t)contenders->probe.found[row] * contenders->wanted;
        if (contenders->ranks[i] > *heap)
            continue;
        ranks_replace_worst(heap, contenders->wanted, contenders->ranks[i]);
        contenders->passed[count++] = (uint16_t)row;
    }
    batch->selection = (struct selection){contenders->passed, count};
    contenders->rows_in += rows.count;
    contenders->rows_out += count;
    return STATUS_OK;
}

static bool is_worth_it(struct contenders *contenders)
{
    memory_hold(&contenders->memory, contenders->heaps.capacity +
                                         row_buffer_size(&contenders->groups) +
                                         key_index_size(&contenders->index));
    return !memory_is_short(&contenders->memory, 4 * crew_limit(&contenders->base)) &&
           (contenders->heaps.size < TRIAL_RANKS * sizeof(int64_t) ||
            2 * contenders->rows_out < contenders->rows_in);
}

static enum status contenders_next_batch(struct stage *stage, struct batch *batch,
                                         struct error *err)
{
    struct contenders *contenders = (struct contenders *)stage;
    do {
        TRY(stage_next_batch(stage->input, batch, err));
        if (batch->selection.count == 0 || contenders->given_up)
            break;
        TRY(drop_beaten(contenders, batch, err));
        contenders->given_up = !is_worth_it(contenders);
        if (contenders->given_up)
            forget_groups(contenders);
    } while (batch->selection.count == 0);
    return STATUS_OK;
}

static void contenders_stop(struct stage *stage)
{
    struct contenders *contenders = (struct contenders *)stage;
    forget_groups(contenders);
    contenders->rows_in = contenders->rows_out = 0;
    contenders->given_up = false;
}

static enum status contenders_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                   struct error *err)
{
    const struct contenders *leader = (struct contenders *)stage;
    TRY(stage_fork(stage->input, scope, copy, err));
    return contenders_add(copy, leader->ordering, leader->wanted, err);
}

enum status contenders_add(struct stage **stage, struct ordering ordering, uint32_t wanted,
                           struct error *err)
{
    static const struct stage_methods methods = {.next_batch = contenders_next_batch,
                                                 .stop = contenders_stop,
                                                 .shareable = stage_shares_input,
                                                 .fork = contenders_fork};
    struct scope *scope = (*stage)->scope;
    const uint32_t width = ordering.count - 1;
    struct contenders *made;
    struct type *types;
    TRY_NEW_STAGE(made, &methods, scope, *stage, err);
    made->ordering = ordering;
    made->wanted = wanted;
    made->memory.budget = scope->run->execution->budget;
    TRY_NEW(types, scope->arena, ordering.count, err);
    for (uint32_t i = 0; i < ordering.count; i++)
        types[i] = (*stage)->types[ordering.keys[i].column];
    TRY_NEW(made->keys, scope->arena, width, err);
    TRY_ALLOC(made->ranks = arena_alloc(scope->arena, VECTOR_SIZE * sizeof *made->ranks), err);
    TRY_ALLOC(made->passed = arena_alloc(scope->arena, VECTOR_SIZE * sizeof *made->passed), err);
    TRY(key_probe_init(&made->probe, types, width, scope->arena, err));
    memset(made->probe.found, 0, VECTOR_SIZE * sizeof *made->probe.found);
    TRY(row_buffer_init(&made->groups, made->probe.kinds, width, scope->arena, err));
    TRY(key_index_init(&made->index, &made->groups, width, scope->arena, err));
    TRY(normalizer_init(&made->normalizer, types[width], scope->arena, err));
    *stage = &made->base;
    return STATUS_OK;
}
