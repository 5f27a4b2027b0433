#include "exec/query/rows/top_rows.h"

#include <stdlib.h>

#include "exec/query/rows/rank.h"

#define SURPLUS_ROWS_MIN 256

void top_bound_init(struct top_bound *bound, uint32_t limit, struct ordering ordering,
                    struct type first_key)
{
    *bound = (struct top_bound){.limit = limit, .ordering = ordering, .worst_rank = INT64_MAX};
    sieve_init(&bound->sieve, first_key, ordering.keys->nulls_first);
}

enum status top_rows_init(struct top_rows *top, const enum value_kind *kinds, uint32_t width,
                          struct arena *arena, struct error *err)
{
    *top = (struct top_rows){.rows = top->buffers, .arena = arena};
    TRY_ALLOC(top->kept = arena_alloc(arena, VECTOR_SIZE * sizeof *top->kept), err);
    TRY(row_buffer_init(&top->buffers[0], kinds, width, arena, err));
    return row_buffer_init(&top->buffers[1], kinds, width, arena, err);
}

void top_rows_clear(struct top_rows *top)
{
    row_buffer_clear(&top->buffers[0]);
    row_buffer_clear(&top->buffers[1]);
    top->trimmed = false;
    top->heap_count = 0;
}

static void heap_add(struct top_rows *top, uint32_t limit, int64_t rank)
{
    int64_t *heap = top->heap;
    if (top->heap_count == limit) {
        ranks_replace_worst(heap, limit, rank);
        return;
    }
    size_t at = top->heap_count++;
    for (; at > 0 && heap[(at - 1) / 2] < rank; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = rank;
}

/* Tightens the shared bound to `rank`, unless it is tighter already, and returns it. */
static int64_t tighten(struct top_bound *bound, int64_t rank)
{
    int64_t known = atomic_load_explicit(&bound->worst_rank, memory_order_relaxed);
    while (rank < known && !atomic_compare_exchange_weak(&bound->worst_rank, &known, rank))
        continue;
    if (rank >= known)
        return known;
    /* A thread that writes late only loosens the sieve, which is safe. */
    if (bound->ordering.keys->descending)
        atomic_store_explicit(&bound->sieve.low, ~rank, memory_order_relaxed);
    else
        atomic_store_explicit(&bound->sieve.high, rank, memory_order_relaxed);
    return rank;
}

enum status top_rows_screen(struct top_rows *top, struct top_bound *bound,
                            struct normalizer *normalizer, const struct vector *values,
                            struct selection *selection, struct error *err)
{
    const uint32_t count = selection->count, limit = bound->limit;
    int64_t ranks[VECTOR_SIZE];
    TRY(rank_rows(bound->ordering.keys, normalizer, values,
                  (struct selection){selection->rows, count}, ranks, err));
    if (top->heap_capacity < limit) {
        uint32_t capacity = MAX(limit, 2 * top->heap_capacity);
        TRY_ALLOC(top->heap = arena_alloc(top->arena, capacity * sizeof *top->heap), err);
        top->heap_capacity = capacity;
    }
    /* From the better end, or each row of input in the opposite order would enter the heap. */
    const bool backwards = count > 1 && ranks[count - 1] < ranks[0];
    int64_t worst = atomic_load_explicit(&bound->worst_rank, memory_order_relaxed);
    for (uint32_t i = 0; i < count; i++) {
        int64_t rank = ranks[backwards ? count - 1 - i : i];
        if (UNLIKELY(rank < worst)) {
            heap_add(top, limit, rank);
            worst = top->heap_count == limit ? MIN(worst, top->heap[0]) : worst;
        }
    }
    worst = tighten(bound, worst);
    uint16_t *kept = top->kept;
    uint32_t passed = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (UNLIKELY(ranks[i] <= worst))
            kept[passed++] = (uint16_t)selection_row(*selection, i);
    }
    *selection = (struct selection){kept, passed};
    return STATUS_OK;
}

static enum status trim(struct top_rows *top, const struct top_bound *bound, struct error *err)
{
    struct row_buffer *best = &top->buffers[top->rows == top->buffers];
    uint32_t *order;
    TRY(row_sort(top->rows, bound->ordering, NULL, NULL, &order, err));
    enum status status = STATUS_OK;
    for (uint32_t i = 0; i < bound->limit && status == STATUS_OK; i++)
        status = row_buffer_add_from(best, top->rows->columns, order[i], err);
    free(order);
    row_buffer_clear(top->rows);
    top->rows = best;
    top->trimmed = status == STATUS_OK;
    return status;
}

enum status top_rows_add(struct top_rows *top, const struct top_bound *bound, struct batch batch,
                         struct error *err)
{
    if (top->trimmed) {
        uint32_t passed = 0;
        for (uint32_t i = 0; i < batch.selection.count; i++) {
            uint32_t row = selection_row(batch.selection, i);
            if (ordering_compare(bound->ordering, batch.columns, row, top->rows->columns,
                                 bound->limit - 1) < 0)
                top->kept[passed++] = (uint16_t)row;
        }
        batch.selection = (struct selection){top->kept, passed};
    }
    TRY(row_buffer_add_batch(top->rows, &batch, err));
    if (top->rows->count < bound->limit + MAX(bound->limit, SURPLUS_ROWS_MIN))
        return STATUS_OK;
    return trim(top, bound, err);
}
