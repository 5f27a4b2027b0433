#include "kv/load/load.h"

#include <stdlib.h>

#include "kv/entry/cell.h"

/* Less than this is not worth a thread and a file of its own. */
#define STRETCH_SIZE_MIN ((size_t)8 << 20)
/* About how many bytes of records make one byte of a run. */
#define RECORD_BYTES_PER_RUN_BYTE 3
/* What a row of a sheet counts as, beside its own bytes, to be worth as much as a record. */
#define SHEET_ROW_BYTES 32
#define SAMPLES_PER_STRETCH 512
/* From so many columns on, a batch is searched for its cells before its rows are read. */
#define MARKED_COLUMNS_MIN 16

static enum status prepare_workers(struct store_load *load, unsigned count, struct error *err)
{
    TRY(transaction_begin_load(load->session, load->space, &load->arena, &load->target, err));
    TRY_NEW(load->workers, &load->arena, count, err);
    load->worker_count = count;
    /* Keys that must be checked against stored rows are looked up one by one anyway. */
    load->makes_records = load->mode == LOAD_UNIQUE && !load->target.empty;
    for (unsigned i = 0; i < count; i++) {
        struct load_worker *worker = &load->workers[i];
        worker->piler = (struct piler){load->target.fs, load->target.budget, load->target.cancel};
        TRY_NEW(worker->busy_columns, &load->arena, load->target.schema->column_count + 1, err);
        TRY_NEW(worker->row_columns, &load->arena, load->target.schema->column_count, err);
    }
    return STATUS_OK;
}

enum status embedded_load_open(struct store_session *session, uint32_t space, enum load_mode mode,
                               unsigned workers, struct store_load **result, struct error *err)
{
    struct store_load *load;
    TRY_ALLOC(load = malloc(sizeof *load), err);
    *load = (struct store_load){
        .backend = &embedded_backend, .session = session, .space = space, .mode = mode};
    if (prepare_workers(load, workers, err) != STATUS_OK) {
        embedded_load_free(load);
        return STATUS_ERROR;
    }
    *result = load;
    return STATUS_OK;
}

void embedded_load_keep_times(struct store_load *load)
{
    load->keeps_times = true;
}

void embedded_load_add_dynamic(struct store_load *load, const struct dynamic_cell *cells,
                               uint32_t count)
{
    load->dynamic = cells;
    load->dynamic_count = count;
    load->makes_records = load->makes_records || count > 0;
}

static void drop_newest_sheet(const struct store_load *load, struct load_worker *worker)
{
    struct sheet *sheet = worker->sheets;
    worker->sheets = sheet->next;
    worker->sheet_bytes -= sheet->size;
    free(sheet);
    budget_adjust(load->target.budget, BUDGET_QUERIES, &worker->charged, worker->sheet_bytes);
}

static void free_workers(struct store_load *load)
{
    for (unsigned i = 0; i < load->worker_count; i++) {
        while (load->workers[i].sheets != NULL)
            drop_newest_sheet(load, &load->workers[i]);
        sheet_maker_free(&load->workers[i].maker);
        piler_free(&load->workers[i].piler);
        buffer_free(&load->workers[i].key);
        buffer_free(&load->workers[i].cells);
        buffer_free(&load->workers[i].marks);
        free(load->workers[i].dynamic);
    }
    load->worker_count = 0;
}

void embedded_load_free(struct store_load *load)
{
    if (load == NULL)
        return;
    free_workers(load);
    for (size_t i = 0; i < load->stretches.count; i++) {
        struct stretch *stretch = &load->stretches.items[i];
        for (size_t k = 0; k < stretch->runs.count; k++)
            run_release(stretch->runs.items[k]);
        arena_free(&stretch->arena);
    }
    arena_free(&load->arena);
    free(load);
}

/* ---- Appending ---- */

static uint32_t find_busy_columns(const struct store_load *load, const struct vector *vectors,
                                  uint32_t *busy)
{
    const struct space_schema *schema = load->target.schema;
    uint32_t count = 0;
    for (uint32_t i = 0; i < schema->column_count && load->mode != LOAD_DELETE; i++)
        if (vectors[i].data != NULL &&
            (load_merges(load->mode) || vectors[i].form != VECTOR_CONSTANT ||
             !vector_is_null(&vectors[i], 0) || !schema->columns[i].fill.null))
            busy[count++] = i;
    return count;
}

/* The vector's NULL flags, if its NULLs are left out of a row. */
static const uint8_t *implied_nulls(const struct store_load *load, const struct vector *vectors,
                                    uint32_t column)
{
    const bool implied = !load_merges(load->mode) && load->target.schema->columns[column].fill.null;
    return implied && vectors[column].form != VECTOR_CONSTANT ? vectors[column].nulls : NULL;
}

static bool is_sparse(const struct store_load *load, const struct load_worker *worker,
                      const struct vector *vectors, uint32_t busy_count)
{
    uint32_t with_nulls = 0;
    for (uint32_t i = 0; i < busy_count && busy_count >= MARKED_COLUMNS_MIN; i++)
        with_nulls += implied_nulls(load, vectors, worker->busy_columns[i]) != NULL;
    return with_nulls >= MAX(MARKED_COLUMNS_MIN, busy_count / 2);
}

/* Marks the cells of the first `rows` rows, in so many `words` for each. */
static enum status mark_cells(const struct store_load *load, struct load_worker *worker,
                              const struct vector *vectors, uint32_t busy_count, uint32_t rows,
                              size_t words, struct error *err)
{
    buffer_clear(&worker->marks);
    buffer_repeat(&worker->marks, 0, rows * words * sizeof(uint64_t));
    TRY(buffer_check(&worker->marks, err));
    for (uint32_t i = 0; i < busy_count; i++) {
        const uint8_t *nulls = implied_nulls(load, vectors, worker->busy_columns[i]);
        uint64_t *marks = (uint64_t *)(void *)worker->marks.data + i / 64;
        for (size_t row = 0; row < rows; row++) {
            if (nulls != NULL && nulls[row]) {
                const uint8_t *next = memchr(nulls + row, 0, rows - row);
                if (next == NULL)
                    break;
                row = (size_t)(next - nulls);
            }
            marks[row * words] |= UINT64_C(1) << (i % 64);
        }
    }
    return STATUS_OK;
}

static uint32_t list_marked_columns(struct load_worker *worker, uint32_t row, size_t words)
{
    const uint64_t *marks = (const uint64_t *)(void *)worker->marks.data + row * words;
    uint32_t count = 0;
    for (size_t word = 0; word < words; word++)
        for (uint64_t bits = marks[word]; bits != 0; bits &= bits - 1)
            worker->row_columns[count++] = worker->busy_columns[word * 64 + __builtin_ctzll(bits)];
    return count;
}

static enum status encode_key(struct buffer *key, const struct key_layout *layout,
                              const struct vector *parts, uint32_t row, struct error *err)
{
    buffer_clear(key);
    key_append_row(key, layout, parts, row);
    if (UNLIKELY(key->size > LIMIT_KEY_SIZE))
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "key size %zu exceeds the maximum of %d bytes", key->size, LIMIT_KEY_SIZE);
    return buffer_check(key, err);
}

static NO_INLINE enum status encode_dynamic(const struct store_load *load,
                                            struct load_worker *worker,
                                            const struct vector *vectors, uint32_t row,
                                            struct error *err)
{
    struct buffer *cells = &worker->cells;
    if (worker->dynamic == NULL)
        TRY_ALLOC(worker->dynamic = calloc(load->dynamic_count, sizeof *worker->dynamic), err);
    for (uint32_t i = 0; i < load->dynamic_count; i++)
        worker->dynamic[i] = (struct dynamic_cell){load->dynamic[i].family, load->dynamic[i].name,
                                                   vector_get(&vectors[i], row)};
    buffer_append_fixed(cells, 0, sizeof(uint32_t));
    dynamic_encode(cells, worker->dynamic, load->dynamic_count);
    TRY(buffer_check(cells, err));
    store_u32(cells->data, (uint32_t)(cells->size - sizeof(uint32_t)));
    return STATUS_OK;
}

static enum status encode_cells(const struct store_load *load, struct load_worker *worker,
                                const struct vector *vectors, const uint32_t *columns,
                                uint32_t count, uint32_t row, struct error *err)
{
    const struct space_schema *schema = load->target.schema;
    struct buffer *cells = &worker->cells;
    uint32_t next_column = 0;
    buffer_clear(cells);
    if (UNLIKELY(load->dynamic_count > 0))
        TRY(encode_dynamic(load, worker, vectors + schema->column_count + 1, row, err));
    for (uint32_t i = 0; i < count; i++) {
        const struct space_column *column = &schema->columns[columns[i]];
        struct value value = vector_get(&vectors[columns[i]], row);
        if (load_merges(load->mode) || !cell_is_implied(column, &value))
            cell_append(cells, &next_column, column->id, column->kind, &value);
    }
    if (UNLIKELY(cells->size > BLOB_SIZE_MAX))
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "row size %zu exceeds the maximum of %zu bytes", cells->size,
                         BLOB_SIZE_MAX);
    return buffer_check(cells, err);
}

static enum status append_records(const struct store_load *load, struct load_worker *worker,
                                  const struct batch *rows, uint64_t ordinal, struct error *err)
{
    const struct space_schema *schema = load->target.schema;
    const struct vector *vectors = rows->columns + schema->key.count;
    uint32_t busy_count = find_busy_columns(load, vectors, worker->busy_columns);
    const size_t words = is_sparse(load, worker, vectors, busy_count) ? (busy_count + 63) / 64 : 0;
    if (words > 0)
        TRY(mark_cells(load, worker, vectors, busy_count,
                       selection_row(rows->selection, rows->selection.count - 1) + 1, words, err));
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        uint32_t row = selection_row(rows->selection, i);
        TRY(encode_key(&worker->key, &schema->key, rows->columns, row, err));
        if (words > 0)
            TRY(encode_cells(load, worker, vectors, worker->row_columns,
                             list_marked_columns(worker, row, words), row, err));
        else
            TRY(encode_cells(load, worker, vectors, worker->busy_columns, busy_count, row, err));
        struct record record = {buffer_slice(&worker->key), ordinal + i, ENTRY_TIME_PENDING,
                                buffer_slice(&worker->cells)};
        if (load->keeps_times)
            record.time = vector_get(&vectors[schema->column_count], row).integer;
        TRY(piler_add(&worker->piler, &record, err));
    }
    return piler_fit_budget(&worker->piler, load->worker_count, err);
}

static enum status turn_sheets_to_records(const struct store_load *load, struct load_worker *worker,
                                          struct error *err)
{
    for (; worker->sheets != NULL; drop_newest_sheet(load, worker)) {
        TRY(cancel_check(load->target.cancel, err));
        TRY(append_records(load, worker, &worker->sheets->rows, worker->sheets->ordinal, err));
    }
    return STATUS_OK;
}

/* Sheets cannot spill, and would waste room on sparse rows. */
static enum status try_sheet(struct store_load *load, struct load_worker *worker,
                             const struct batch *rows, uint64_t ordinal, bool *kept,
                             struct error *err)
{
    const struct space_schema *schema = load->target.schema;
    const struct vector *vectors = rows->columns + schema->key.count;
    struct budget *budget = load->target.budget;
    struct sheet_request request = {&schema->key, rows,
                                    schema->key.count + schema->column_count + 1,
                                    worker->busy_columns, .ordinal = ordinal};
    struct sheet *sheet = NULL;
    request.kept_count = find_busy_columns(load, vectors, worker->busy_columns);
    const bool suits =
        !is_sparse(load, worker, vectors, request.kept_count) &&
        budget_has_room(budget, BUDGET_QUERIES, budget_ceiling(budget, BUDGET_QUERIES) / 2);
    if (load->keeps_times)
        worker->busy_columns[request.kept_count++] = schema->column_count;
    if (suits)
        TRY(sheet_make(&worker->maker, &request, &sheet, err));
    *kept = sheet != NULL;
    if (!*kept)
        return STATUS_OK;
    sheet->next = worker->sheets;
    worker->sheets = sheet;
    worker->sheet_bytes += sheet->size;
    budget_adjust(budget, BUDGET_QUERIES, &worker->charged, worker->sheet_bytes);
    return STATUS_OK;
}

enum status embedded_load_append(struct store_load *load, unsigned index, const struct batch *rows,
                                 uint64_t ordinal, struct error *err)
{
    assert(index < load->worker_count);
    struct load_worker *worker = &load->workers[index];
    bool kept = rows->selection.count == 0;
    if (!kept && !load->makes_records)
        TRY(try_sheet(load, worker, rows, ordinal, &kept, err));
    if (kept)
        return STATUS_OK;
    if (!load->makes_records)
        load->makes_records = true;
    TRY(turn_sheets_to_records(load, worker, err));
    return append_records(load, worker, rows, ordinal, err);
}

/* ---- Finishing ---- */

static enum status finish_worker(void *context, unsigned index, struct error *err)
{
    struct store_load *load = context;
    TRY(turn_sheets_to_records(load, &load->workers[index], err));
    return piler_finish(&load->workers[index].piler, err);
}

static size_t count_stretches(const struct store_load *load, size_t bytes)
{
    size_t threads = pool_threads(load->target.pool);
    size_t needed = bytes / RECORD_BYTES_PER_RUN_BYTE / MAX(load->target.run_size, 1) + 1;
    if (needed >= threads)
        return (needed + threads - 1) / threads * threads;
    return MAX(needed, MIN(threads, bytes / STRETCH_SIZE_MIN));
}

typedef LIST(struct sort_item) sample_list;

/* Takes a key for each `interval` bytes of records, and sorts them. */
static enum status sample_keys(struct store_load *load, size_t interval, sample_list *samples,
                               struct error *err)
{
    for (size_t i = 0; i < load->piles.count; i++) {
        const struct pile *pile = load->piles.items[i];
        size_t count = MIN(pile->bytes / interval + 1, pile->count);
        for (size_t k = 0; k < count; k++) {
            size_t place = (2 * k + 1) * pile->count / (2 * count);
            struct sort_item sample = {.bytes = pile->items != NULL
                                                    ? pile->items[place].bytes
                                                    : pile->blocks[place].first_key};
            TRY_PUSH(&load->arena, samples, err, sample);
        }
    }
    struct sort_item *spare;
    TRY_NEW(spare, &load->arena, samples->count, err);
    return sort_items(samples->items, spare, samples->count, NULL, err);
}

static enum status plan_stretches(struct store_load *load, struct error *err)
{
    size_t bytes = 0;
    for (unsigned i = 0; i < load->worker_count; i++) {
        const struct piler *piler = &load->workers[i].piler;
        for (size_t k = 0; k < piler->piles.count; k++) {
            TRY_PUSH(&load->arena, &load->piles, err, &piler->piles.items[k]);
            bytes += piler->piles.items[k].bytes;
        }
    }
    size_t count = count_stretches(load, bytes);
    sample_list samples = {0};
    if (count > 1)
        TRY(sample_keys(load, bytes / count / SAMPLES_PER_STRETCH + 1, &samples, err));
    struct key_range range = {0};
    for (size_t i = 1; i < count && samples.count > 0; i++) {
        range.end = sort_item_bytes(samples.items[i * samples.count / count].bytes);
        if (!slice_equal(range.start, range.end))
            TRY_PUSH(&load->arena, &load->stretches, err, (struct stretch){range});
        range.start = range.end;
    }
    TRY_PUSH(&load->arena, &load->stretches, err, (struct stretch){{range.start}});
    return STATUS_OK;
}

static size_t sheet_weight(const struct sheet *sheet)
{
    return sheet->size + (size_t)sheet->rows.selection.count * SHEET_ROW_BYTES;
}

/* Makes no stretch if sheets overlap. */
static enum status plan_sheet_stretches(struct store_load *load, struct error *err)
{
    LIST(struct sheet *) sheets = {0};
    size_t bytes = 0;
    for (unsigned i = 0; i < load->worker_count; i++) {
        for (struct sheet *sheet = load->workers[i].sheets; sheet != NULL; sheet = sheet->next) {
            TRY_PUSH(&load->arena, &sheets, err, sheet);
            bytes += sheet_weight(sheet);
        }
    }
    if (sheets.count == 0 || !sheets_sort(sheets.items, sheets.count))
        return STATUS_OK;
    const size_t count = count_stretches(load, bytes);
    for (size_t i = 0, done = 0; i < sheets.count; done += sheet_weight(sheets.items[i++])) {
        if (done >= load->stretches.count * (bytes / count + 1))
            TRY_PUSH(&load->arena, &load->stretches, err,
                     (struct stretch){.sheets = sheets.items + i});
        load->stretches.items[load->stretches.count - 1].sheet_count++;
    }
    return STATUS_OK;
}

static enum status write_runs(struct store_load *load, struct error *err)
{
    if (!load->makes_records)
        TRY(plan_sheet_stretches(load, err));
    if (load->stretches.count == 0) {
        TRY(pool_run(load->target.pool, load->worker_count, finish_worker, load, err));
        TRY(plan_stretches(load, err));
    }
    if (load->mode == LOAD_UNIQUE && !load->target.empty)
        TRY(embedded_view_open_latest(load->session, &load->view, err));
    enum status status =
        pool_run(load->target.pool, (unsigned)load->stretches.count, load_write_stretch, load, err);
    embedded_view_close(load->view);
    free_workers(load);
    return status;
}

enum status embedded_load_finish(struct store_load *load, struct load_outcome *outcome,
                                 struct error *err)
{
    *outcome = (struct load_outcome){0};
    TRY(write_runs(load, err));
    LIST(struct run *) runs = {0};
    uint64_t replaced = 0;
    for (size_t i = 0; i < load->stretches.count; i++) {
        const struct stretch *stretch = &load->stretches.items[i];
        if (stretch->outcome.conflict &&
            (!outcome->conflict || stretch->outcome.ordinal < outcome->ordinal))
            *outcome = stretch->outcome;
        replaced += stretch->outcome.replaced;
        for (size_t k = 0; k < stretch->runs.count; k++)
            TRY_PUSH(&load->arena, &runs, err, stretch->runs.items[k]);
    }
    outcome->replaced = replaced;
    if (outcome->conflict || runs.count == 0)
        return STATUS_OK;
    return transaction_add_runs(load->session, load->space, runs.items, runs.count,
                                load->dynamic_count > 0, err);
}
