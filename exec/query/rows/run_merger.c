#include "exec/query/rows/run_merger.h"

struct source {
    struct row_store_reader *reader;
    struct batch batch;
    uint32_t row;
};

struct run_merger {
    struct ordering ordering;
    struct source **heap; /* Those with rows left, the one with the least on top. */
    size_t count;
    struct row_buffer rows;
};

static bool precedes(const struct run_merger *merger, const struct source *a,
                     const struct source *b)
{
    int order =
        ordering_compare(merger->ordering, a->batch.columns, a->row, b->batch.columns, b->row);
    return order != 0 ? order < 0 : a < b;
}

static void sift_down(struct run_merger *merger, size_t at)
{
    struct source **heap = merger->heap, *moved = heap[at];
    for (size_t child = 2 * at + 1; child < merger->count; at = child, child = 2 * at + 1) {
        child += child + 1 < merger->count && precedes(merger, heap[child + 1], heap[child]);
        if (!precedes(merger, heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

enum status run_merger_create(struct arena *arena, struct row_store *const *runs, size_t run_count,
                              struct ordering ordering, const enum value_kind *kinds,
                              uint32_t width, struct run_merger **merger, struct error *err)
{
    struct run_merger *made;
    struct source *sources;
    TRY_NEW(made, arena, 1, err);
    TRY_NEW(made->heap, arena, run_count, err);
    TRY_NEW(sources, arena, run_count, err);
    TRY(row_buffer_init(&made->rows, kinds, width, arena, err));
    made->ordering = ordering;
    for (size_t i = 0; i < run_count; i++) {
        TRY(row_store_reader_open_in(arena, runs[i], &sources[i].reader, err));
        TRY(row_store_next_batch(sources[i].reader, &sources[i].batch, err));
        if (sources[i].batch.selection.count != 0)
            made->heap[made->count++] = &sources[i];
    }
    for (size_t i = made->count / 2; i-- > 0;)
        sift_down(made, i);
    *merger = made;
    return STATUS_OK;
}

enum status run_merger_next(struct run_merger *merger, struct batch *batch, struct error *err)
{
    struct row_buffer *rows = &merger->rows;
    row_buffer_clear(rows);
    while (merger->count > 0 && !row_buffer_fills_batch(rows)) {
        struct source *least = merger->heap[0];
        TRY(row_buffer_add_from(rows, least->batch.columns, least->row, err));
        if (++least->row == least->batch.selection.count) {
            least->row = 0;
            TRY(row_store_next_batch(least->reader, &least->batch, err));
            if (least->batch.selection.count == 0)
                merger->heap[0] = merger->heap[--merger->count];
        }
        sift_down(merger, 0);
    }
    *batch = (struct batch){rows->columns, {NULL, rows->count}};
    return STATUS_OK;
}
