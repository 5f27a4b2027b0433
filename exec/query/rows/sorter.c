#include "exec/query/rows/sorter.h"

#include <stdlib.h>

#include "base/search.h"
#include "exec/query/rows/memory.h"
#include "exec/query/rows/run_merger.h"
#include "exec/query/rows/top_rows.h"

#define TOP_ROWS_MAX 131072
/* Keeping this many best rows costs more than a sort of all, unless they are a small share. */
#define MANY_TOP_ROWS 8192
#define TOP_SHARE 16
#define MERGE_WIDTH 64
#define CLAIMED_ROWS (8 * VECTOR_SIZE)

struct sort_worker {
    struct arena arena;
    struct normalizer *normalizers; /* By key. */
    struct vector *columns;
    struct top_rows top;
    bool has_top;
    struct memory_account memory;
};

/* A stored row has the columns that will be read, then the keys that are not among them. */
struct sorter {
    struct arena *arena;
    const struct type *types;
    uint32_t width;
    uint32_t stored_width;
    enum value_kind *kinds;
    struct ordering given;
    struct ordering stored;
    struct sort_worker **workers;
    unsigned worker_limit;

    struct resources resources;
    uint64_t limit;
    struct top_bound bound; /* Its `limit` is 0 unless this is a top-N. */

    pthread_mutex_t mutex; /* Guards the rest while rows are added. */
    struct row_buffer rows;
    struct memory_account memory;
    uint32_t *order;
    struct sort_share all;
    _Atomic uint32_t claimed;
    struct spill_file spill;
    struct arena run_arena;
    LIST(struct row_store *) runs;
    struct arena merge_arena;
    struct run_merger *merger;
};

static void free_sorter(void *object)
{
    struct sorter *sorter = object;
    sorter_end(sorter);
    arena_free(&sorter->run_arena);
    for (unsigned i = 0; i < sorter->worker_limit; i++) {
        if (sorter->workers[i] != NULL)
            arena_free(&sorter->workers[i]->arena);
    }
}

static enum status lay_out(struct sorter *sorter, struct error *err)
{
    struct sort_column *keys;
    TRY_NEW(keys, sorter->arena, sorter->given.count, err);
    TRY_NEW(sorter->kinds, sorter->arena, sorter->width + sorter->given.count, err);
    for (; sorter->stored_width < sorter->width; sorter->stored_width++)
        sorter->kinds[sorter->stored_width] = type_kind(sorter->types[sorter->stored_width]);
    for (uint32_t i = 0; i < sorter->given.count; i++) {
        keys[i] = sorter->given.keys[i];
        const struct type type = sorter->types[keys[i].column];
        if (keys[i].column >= sorter->width || !type_is_plain(type)) {
            keys[i].column = sorter->stored_width++;
            sorter->kinds[keys[i].column] = normalizer_kind(type);
        }
    }
    sorter->stored = (struct ordering){keys, sorter->given.count};
    return STATUS_OK;
}

enum status sorter_create(struct arena *arena, const struct type *types, uint32_t width,
                          struct ordering ordering, unsigned worker_limit, struct sorter **sorter,
                          struct error *err)
{
    struct sorter *made;
    TRY_NEW(made, arena, 1, err);
    *made = (struct sorter){.arena = arena,
                            .types = types,
                            .width = width,
                            .given = ordering,
                            .worker_limit = worker_limit,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY(lay_out(made, err));
    TRY_NEW(made->workers, arena, worker_limit, err);
    TRY(row_buffer_init(&made->rows, made->kinds, made->stored_width, arena, err));
    *sorter = made;
    return arena_defer(arena, free_sorter, made, err);
}

static struct type key_type(const struct sorter *sorter, uint32_t key)
{
    return sorter->types[sorter->given.keys[key].column];
}

void sorter_begin(struct sorter *sorter, const struct resources *resources, uint64_t limit)
{
    assert(limit > 0 && resources->workers <= sorter->worker_limit);
    sorter->resources = *resources;
    sorter->limit = limit;
    sorter->memory.budget = resources->workspace.budget;
    spill_init(&sorter->spill, resources->workspace);
    sorter->bound.limit = 0;
    if (limit <= TOP_ROWS_MAX && sorter->given.count > 0)
        top_bound_init(&sorter->bound, (uint32_t)limit, sorter->stored, key_type(sorter, 0));
}

void sorter_expect(struct sorter *sorter, uint64_t rows)
{
    if (sorter->bound.limit >= MANY_TOP_ROWS && rows > 0 && rows / TOP_SHARE < sorter->bound.limit)
        sorter->bound.limit = 0;
}

const struct sieve *sorter_sieve(const struct sorter *sorter)
{
    bool sifts = sorter->bound.limit != 0 && normalizer_kind(key_type(sorter, 0)) == KIND_INTEGER;
    return sifts ? &sorter->bound.sieve : NULL;
}

static void drop_rows(struct sorter *sorter)
{
    free(sorter->order);
    sorter->order = NULL;
    sorter->all.position = sorter->all.end = 0;
    atomic_store_explicit(&sorter->claimed, 0, memory_order_relaxed);
    row_buffer_clear(&sorter->rows);
    memory_hold(&sorter->memory, 0);
}

static void drop_top(struct sort_worker *worker)
{
    top_rows_clear(&worker->top);
    memory_hold(&worker->memory, 0);
}

void sorter_end(struct sorter *sorter)
{
    drop_rows(sorter);
    for (unsigned i = 0; i < sorter->resources.workers; i++) {
        if (sorter->workers[i] != NULL && sorter->workers[i]->has_top)
            drop_top(sorter->workers[i]);
    }
    if (sorter->runs.count > 0) {
        arena_free(&sorter->merge_arena);
        sorter->merger = NULL;
        for (size_t i = 0; i < sorter->runs.count; i++)
            row_store_free(sorter->runs.items[i]);
        sorter->runs.count = 0;
        spill_close(&sorter->spill);
    }
}

/* ---- Sorted rows in memory, and runs ---- */

static const struct cancel *cancel_of(const struct sorter *sorter)
{
    return sorter->resources.context->cancel;
}

static enum status sort_rows(struct sorter *sorter, struct error *err)
{
    sorter->all.end = (uint32_t)MIN(sorter->rows.count, sorter->limit);
    return row_sort(&sorter->rows, sorter->stored, sorter->resources.pool, cancel_of(sorter),
                    &sorter->order, err);
}

static enum status next_in_memory(const struct sorter *sorter, struct sort_share *share,
                                  struct arena *arena, uint32_t width, struct batch *batch,
                                  struct error *err)
{
    if (share->output == NULL) {
        TRY_NEW(share->gathered, arena, sorter->stored_width, err);
        TRY_NEW(share->output, arena, sorter->stored_width, err);
    }
    const uint32_t count = MIN(share->end - share->position, VECTOR_SIZE);
    *batch = (struct batch){share->output, {NULL, count}};
    for (uint32_t i = 0; i < width && count > 0; i++) {
        TRY(vector_buffer_ensure(&share->gathered[i], sorter->kinds[i], arena, err));
        share->output[i] = row_buffer_gather(&sorter->rows, i, sorter->order + share->position,
                                             count, &share->gathered[i]);
    }
    share->position += count;
    return STATUS_OK;
}

static enum status next_sorted(struct sorter *sorter, uint32_t width, struct batch *batch,
                               struct error *err)
{
    TRY(cancel_check(cancel_of(sorter), err));
    return sorter->merger != NULL
               ? run_merger_next(sorter->merger, batch, err)
               : next_in_memory(sorter, &sorter->all, &sorter->run_arena, width, batch, err);
}

/* Adds a run of the sorted rows: those in memory, or the merger's. */
static enum status write_run(struct sorter *sorter, struct error *err)
{
    TRY_PUSH(&sorter->run_arena, &sorter->runs, err, NULL);
    struct row_store **run = &sorter->runs.items[sorter->runs.count - 1];
    TRY(row_store_create_in(&sorter->spill, sorter->kinds, sorter->stored_width, run, err));
    TRY(row_store_spill(*run, err));
    for (struct batch batch;;) {
        TRY(next_sorted(sorter, sorter->stored_width, &batch, err));
        if (batch.selection.count == 0)
            break;
        TRY(row_store_add_batch(*run, &batch, err));
    }
    return row_store_seal(*run, err);
}

static enum status spill_rows(struct sorter *sorter, struct error *err)
{
    enum status status = sort_rows(sorter, err);
    if (status == STATUS_OK)
        status = write_run(sorter, err);
    drop_rows(sorter);
    return status;
}

/* Merges groups of neighbouring runs into one each, until all can be read together. */
static enum status reduce_runs(struct sorter *sorter, struct error *err)
{
    for (size_t first = 0; sorter->runs.count > MERGE_WIDTH; first++) {
        if (first + 1 >= sorter->runs.count)
            first = 0;
        size_t count = MIN(sorter->runs.count - MAX(first, MERGE_WIDTH - 1), MERGE_WIDTH);
        TRY(run_merger_create(&sorter->merge_arena, sorter->runs.items + first, count,
                              sorter->stored, sorter->kinds, sorter->stored_width, &sorter->merger,
                              err));
        TRY(write_run(sorter, err));
        arena_free(&sorter->merge_arena);
        sorter->merger = NULL;
        struct row_store **runs = sorter->runs.items;
        for (size_t i = first; i < first + count; i++)
            row_store_free(runs[i]);
        runs[first] = runs[sorter->runs.count - 1];
        sorter->runs.count -= count;
        memmove(runs + first + 1, runs + first + count,
                (sorter->runs.count - first - 1) * sizeof *runs);
    }
    return STATUS_OK;
}

/* ---- Adding ---- */

static enum status add_stored(struct sorter *sorter, const struct batch *batch, struct error *err)
{
    pthread_mutex_lock(&sorter->mutex);
    enum status status = row_buffer_add_batch(&sorter->rows, batch, err);
    memory_hold(&sorter->memory,
                row_buffer_size(&sorter->rows) + (size_t)sorter->rows.count * ROW_SORT_OVERHEAD);
    if (status == STATUS_OK && memory_is_short(&sorter->memory, 1))
        status = spill_rows(sorter, err);
    pthread_mutex_unlock(&sorter->mutex);
    return status;
}

static enum status hand_over_top(struct sorter *sorter, struct sort_worker *worker,
                                 struct error *err)
{
    struct batch batch = {.columns = worker->columns};
    for (uint32_t first = 0; first < worker->top.rows->count; first += batch.selection.count) {
        row_buffer_view(worker->top.rows, first, sorter->stored_width, &batch);
        TRY(add_stored(sorter, &batch, err));
    }
    drop_top(worker);
    return STATUS_OK;
}

static enum status set_up_worker(struct sorter *sorter, struct sort_worker *worker,
                                 struct error *err)
{
    TRY_NEW(worker->normalizers, &worker->arena, sorter->given.count, err);
    TRY_NEW(worker->columns, &worker->arena, sorter->stored_width, err);
    for (uint32_t i = 0; i < sorter->given.count; i++)
        TRY(normalizer_init(&worker->normalizers[i], key_type(sorter, i), &worker->arena, err));
    return STATUS_OK;
}

static enum status create_worker(struct sorter *sorter, unsigned number, struct error *err)
{
    struct arena arena = {0};
    struct sort_worker *worker;
    TRY_NEW(worker, &arena, 1, err);
    *worker = (struct sort_worker){.arena = arena, .memory.budget = sorter->memory.budget};
    if (set_up_worker(sorter, worker, err) != STATUS_OK) {
        arena_free(&worker->arena);
        return STATUS_ERROR;
    }
    sorter->workers[number] = worker;
    return STATUS_OK;
}

static enum status screen(struct sorter *sorter, struct sort_worker *worker,
                          const struct batch *batch, struct selection *selection, struct error *err)
{
    if (!worker->has_top)
        TRY(top_rows_init(&worker->top, sorter->kinds, sorter->stored_width, &worker->arena, err));
    worker->has_top = true;
    return top_rows_screen(&worker->top, &sorter->bound, worker->normalizers,
                           &batch->columns[sorter->given.keys->column], selection, err);
}

enum status sorter_add(struct sorter *sorter, unsigned number, const struct batch *batch,
                       struct error *err)
{
    if (sorter->workers[number] == NULL)
        TRY(create_worker(sorter, number, err));
    struct sort_worker *worker = sorter->workers[number];
    struct batch stored = {worker->columns, batch->selection};
    if (sorter->bound.limit != 0)
        TRY(screen(sorter, worker, batch, &stored.selection, err));
    if (stored.selection.count == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < sorter->width; i++)
        stored.columns[i] = batch->columns[i];
    for (uint32_t i = 0; i < sorter->given.count; i++)
        TRY(normalizer_apply(&worker->normalizers[i], &batch->columns[sorter->given.keys[i].column],
                             stored.selection, &stored.columns[sorter->stored.keys[i].column],
                             err));
    if (sorter->bound.limit == 0)
        return add_stored(sorter, &stored, err);

    TRY(top_rows_add(&worker->top, &sorter->bound, stored, err));
    memory_hold(&worker->memory, row_buffer_size(worker->top.rows));
    return memory_is_short(&worker->memory, 2 * sorter->resources.workers)
               ? hand_over_top(sorter, worker, err)
               : STATUS_OK;
}

enum status sorter_finish(struct sorter *sorter, struct error *err)
{
    for (unsigned i = 0; i < sorter->resources.workers; i++) {
        if (sorter->workers[i] != NULL && sorter->workers[i]->has_top)
            TRY(hand_over_top(sorter, sorter->workers[i], err));
    }
    if (sorter->runs.count == 0) {
        TRY(sort_rows(sorter, err));
        memory_hold(&sorter->memory,
                    row_buffer_size(&sorter->rows) + sorter->rows.count * sizeof *sorter->order);
        return STATUS_OK;
    }
    TRY(spill_rows(sorter, err));
    TRY(reduce_runs(sorter, err));
    return run_merger_create(&sorter->merge_arena, sorter->runs.items, sorter->runs.count,
                             sorter->stored, sorter->kinds, sorter->width, &sorter->merger, err);
}

enum status sorter_next(struct sorter *sorter, struct batch *batch, struct error *err)
{
    return next_sorted(sorter, sorter->width, batch, err);
}

/* ---- Reading with several threads ---- */

uint64_t sorter_unclaimed(const struct sorter *sorter)
{
    return sorter->all.end - atomic_load_explicit(&sorter->claimed, memory_order_relaxed);
}

static void claim_groups(struct sorter *sorter, uint32_t key_count, struct sort_share *share)
{
    const struct ordering group = {sorter->stored.keys, key_count};
    const struct vector *columns = sorter->rows.columns;
    const uint32_t *order = sorter->order, count = sorter->all.end;
    share->position = atomic_load_explicit(&sorter->claimed, memory_order_relaxed);
    do {
        const uint32_t least = share->position + MIN(count - share->position, CLAIMED_ROWS);
        share->end = (uint32_t)LOWER_BOUND(
            at, least, count,
            ordering_compare(group, columns, order[at], columns, order[least - 1]) == 0);
    } while (!atomic_compare_exchange_weak(&sorter->claimed, &share->position, share->end));
}

enum status sorter_next_shared(struct sorter *sorter, uint32_t key_count, struct sort_share *share,
                               struct arena *arena, struct batch *batch, struct error *err)
{
    if (sorter->merger != NULL)
        return sorter_next(sorter, batch, err);
    TRY(cancel_check(cancel_of(sorter), err));
    if (share->position == share->end)
        claim_groups(sorter, key_count, share);
    return next_in_memory(sorter, share, arena, sorter->width, batch, err);
}
