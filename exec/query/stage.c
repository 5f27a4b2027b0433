#include "exec/query/stage.h"

/* Turns a stage's batches into rows, or its rows into batches. */
struct adapter {
    struct batch batch;
    uint32_t position;
    struct value *row;
    struct row_buffer rows;
};

void *stage_allocate(size_t size, const struct stage_methods *methods, struct scope *scope,
                     struct stage *input)
{
    struct stage *stage = arena_calloc(scope->arena, 1, size);
    if (stage == NULL)
        return NULL;
    stage->methods = methods;
    stage->scope = scope;
    stage->input = input;
    stage->by_row = methods->next_batch == NULL;
    if (input != NULL) {
        stage->types = input->types;
        stage->width = input->width;
        stage->filters = input->filters;
        stage->labours = input->labours && methods->shareable == stage_shares_input;
        stage->is_stored = input->is_stored && methods->shareable == stage_shares_input;
        stage->by_row |= input->by_row && methods->next_row != NULL;
    }
    return stage;
}

static void add_count(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

/* A crew's time is that of its leader, so that a node never seems to take longer than the query. */
static void count_work(struct stage *stage, uint64_t rows, int64_t start_time)
{
    add_count(&stage->counters->rows, rows);
    if (stage->scope->worker == 0)
        __atomic_fetch_add(&stage->counters->micros, clock_monotonic() - start_time,
                           __ATOMIC_RELAXED);
}

void stage_count_reads(struct stage *stage, struct store_read_counters now,
                       struct store_read_counters *known)
{
    struct store_read_counters *total = &stage->counters->read;
    add_count(&total->rows, now.rows - known->rows);
    add_count(&total->pages_read, now.pages_read - known->pages_read);
    add_count(&total->pages_skipped, now.pages_skipped - known->pages_skipped);
    add_count(&total->bytes, now.bytes - known->bytes);
    *known = now;
}

static inline enum status start(struct stage *stage, struct error *err)
{
    if (stage->methods->start != NULL)
        return stage->methods->start(stage, err);
    return stage->input != NULL ? stage_start(stage->input, err) : STATUS_OK;
}

enum status stage_start(struct stage *stage, struct error *err)
{
    assert(!stage->started);
    stage->started = true;
    if (LIKELY(!stage->measured))
        return start(stage, err);
    int64_t start_time = clock_monotonic();
    TRY(start(stage, err));
    add_count(&stage->counters->runs, 1);
    count_work(stage, 0, start_time);
    return STATUS_OK;
}

void stage_stop(struct stage *stage)
{
    for (; stage != NULL; stage = stage->input) {
        if (stage->methods->stop != NULL && (stage->started || stage->methods->take_sieve != NULL))
            stage->methods->stop(stage);
        if (stage->adapter != NULL) {
            stage->adapter->position = stage->adapter->batch.selection.count = 0;
            if (stage->adapter->rows.count != 0)
                row_buffer_clear(&stage->adapter->rows);
        }
        stage->started = false;
    }
}

static enum status create_adapter(struct stage *stage, struct error *err)
{
    struct arena *arena = stage->scope->arena;
    struct adapter *adapter;
    enum value_kind *kinds;
    TRY_NEW(adapter, arena, 1, err);
    TRY_NEW(adapter->row, arena, stage->width, err);
    TRY(kinds_of_types(arena, stage->types, stage->width, &kinds, err));
    TRY(row_buffer_init(&adapter->rows, kinds, stage->width, arena, err));
    stage->adapter = adapter;
    return STATUS_OK;
}

static enum status batch_from_rows(struct stage *stage, struct batch *batch, struct error *err)
{
    if (stage->adapter == NULL)
        TRY(create_adapter(stage, err));
    struct row_buffer *rows = &stage->adapter->rows;
    row_buffer_clear(rows);
    while (!row_buffer_fills_batch(rows)) {
        const struct value *row;
        TRY(stage->methods->next_row(stage, &row, err));
        if (row == NULL)
            break;
        TRY(row_buffer_add(rows, row, err));
    }
    *batch = (struct batch){rows->columns, {NULL, rows->count}};
    return STATUS_OK;
}

static enum status row_from_batch(struct stage *stage, const struct value **row, struct error *err)
{
    if (stage->adapter == NULL)
        TRY(create_adapter(stage, err));
    struct adapter *adapter = stage->adapter;
    if (adapter->position == adapter->batch.selection.count) {
        struct batch batch;
        TRY(stage_next_batch(stage, &batch, err));
        adapter->batch = batch;
        adapter->position = 0;
        if (batch.selection.count == 0) {
            *row = NULL;
            return STATUS_OK;
        }
    }
    vectors_get_row(adapter->batch.columns, stage->width,
                    selection_row(adapter->batch.selection, adapter->position++), adapter->row);
    *row = adapter->row;
    return STATUS_OK;
}

enum status stage_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    assert(stage->started);
    int64_t start_time = stage->measured ? clock_monotonic() : 0;
    const bool by_row = stage->by_row && !stage->computes_batches;
    TRY((by_row ? batch_from_rows : stage->methods->next_batch)(stage, batch, err));
    if (stage->measured)
        count_work(stage, batch->selection.count, start_time);
    return STATUS_OK;
}

enum status stage_next_row_slowly(struct stage *stage, const struct value **row, struct error *err)
{
    if (!stage->by_row)
        return row_from_batch(stage, row, err);
    int64_t start_time = clock_monotonic();
    TRY(stage->methods->next_row(stage, row, err));
    count_work(stage, *row != NULL, start_time);
    return STATUS_OK;
}

enum status stage_skip(struct stage *stage, uint64_t *count, struct error *err)
{
    return stage->methods->skip != NULL ? stage->methods->skip(stage, count, err) : STATUS_OK;
}

uint64_t stage_shareable(struct stage *stage)
{
    return stage->started && stage->methods->shareable != NULL ? stage->methods->shareable(stage)
                                                               : 0;
}

uint64_t stage_shares_input(struct stage *stage)
{
    return stage_shareable(stage->input);
}

enum status stage_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                       struct error *err)
{
    TRY(stage->methods->fork(stage, scope, copy, err));
    (*copy)->types = stage->types;
    (*copy)->width = stage->width;
    (*copy)->by_row = stage->by_row;
    (*copy)->measured = stage->measured;
    (*copy)->counters = stage->counters;
    (*copy)->started = true;
    return STATUS_OK;
}

enum status stage_offer_sieve(struct stage *stage, uint32_t column, const struct sieve *sieve,
                              struct error *err)
{
    assert(!stage->started && column < stage->width);
    if (stage->methods->take_sieve == NULL)
        return STATUS_OK;
    return stage->methods->take_sieve(stage, column, sieve, err);
}

struct resources stage_resources(const struct stage *stage, unsigned workers)
{
    const struct run *run = stage->scope->run;
    const struct execution *execution = run->execution;
    return (struct resources){
        .workspace = {execution->budget, execution->fs,
                      stage->counters != NULL ? &stage->counters->spilled_bytes : NULL},
        .pool = run->plan->serial ? NULL : execution->pool,
        .context = stage->scope->env.context,
        .workers = workers};
}
