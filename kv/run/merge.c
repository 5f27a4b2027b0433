/*
 * The keys decide which row of which input comes next, a batch at a time; then each column is
 * scattered from the inputs' pages to its places in the batch. Only a row that must be folded is
 * put together as an entry.
 */
#include "kv/run/merge.h"

#include <stdlib.h>

#include "kv/entry/fold.h"
#include "kv/run/cursor.h"
#include "kv/run/internal.h"
#include "kv/run/key_queue.h"
#include "kv/run/pages/order.h"
#include "kv/run/writer.h"

/* The place in a batch for rows that are not in it. */
#define DISCARDED VECTOR_SIZE
#define READ_AHEAD_BLOCKS 15
/* Less than one in this many of a run's rows are not worth reading its footer again. */
#define PASSING_SHARE_MIN 64
/* Putting an entry together costs about as much as a batch spends on this many columns. */
#define COLUMNS_PER_ENTRY 64

struct input {
    struct queued queued;
    struct run_ref ref;
    struct run_cursor cursor; /* In the block at hand. */
    uint32_t *columns;        /* For each of the output's, its own. */
    const struct page *states;
    const struct page *times;
    uint32_t row;
    uint32_t row_end;
    uint32_t batch_row; /* The rows from it on and before `row` have places. */
    uint16_t places[VECTOR_SIZE];
    struct block_keys keys;
};

struct merger {
    const struct merge_job *job;
    bool keeps_versions;
    int64_t forgotten_until;
    struct run_writer *writer;
    const struct run_layout *layout;
    struct input *inputs;
    struct key_queue queue;
    struct entry *stack;
    struct folder folder;
    struct arena arena;
    /* A batch visits every column. So among sparse rows that must be folded, the next few are too.
     */
    size_t entries_due;

    /* The batch. */
    uint32_t count;
    uint32_t room;
    struct slice keys[VECTOR_SIZE];
    uint8_t states[VECTOR_SIZE];
    int64_t times[VECTOR_SIZE];
    uint8_t cell_states[VECTOR_SIZE + 1];
    union {
        int64_t numbers[VECTOR_SIZE + 1];
        struct slice strings[VECTOR_SIZE + 1];
        struct decimal decimals[VECTOR_SIZE + 1];
    };
};

/* ---- Batches ---- */

ALWAYS_INLINE void scatter_value(struct merger *merger, const struct page *page, uint32_t element,
                                 uint32_t place)
{
    struct value value = page_element(page, element);
    if (page->kind == KIND_BYTES)
        merger->strings[place] = value.bytes;
    else if (page->kind == KIND_DECIMAL)
        merger->decimals[place] = value_as_decimal(&value);
    else
        merger->numbers[place] = value.integer;
}

static void scatter_dense(struct merger *merger, const struct page *page, const uint16_t *places,
                          uint32_t begin, uint32_t end)
{
    if (page->kind == KIND_BYTES || page->kind == KIND_DECIMAL || page->width == 0) {
        for (uint32_t row = begin; row < end; row++)
            scatter_value(merger, page, row, places[row]);
    } else {
        const uint64_t base = (uint64_t)page->base;
        const void *data = page_data(page);
#define SCATTER(width, type)                                                            \
    case width:                                                                         \
        for (size_t row = begin; row < end; row++)                                      \
            merger->numbers[places[row]] = (int64_t)(base + ((const type *)data)[row]); \
        break;
        switch (page->width) {
            VECTOR_WIDTHS(SCATTER)
        }
#undef SCATTER
    }
    if (page->flags & PAGE_HAS_GAPS)
        for (uint32_t row = begin; row < end; row++)
            merger->cell_states[places[row]] = (uint8_t)page_element_state(page, row);
    else
        for (uint32_t row = begin; row < end; row++)
            merger->cell_states[places[row]] = STATE_VALUE;
}

static void scatter_sparse(struct merger *merger, const struct page *page, const uint16_t *places,
                           uint32_t begin, uint32_t end)
{
    const uint16_t *rows = page_positions(page);
    for (uint32_t i = page_find_element(page, begin); i < page->count && rows[i] < end; i++) {
        scatter_value(merger, page, i, places[rows[i]]);
        merger->cell_states[places[rows[i]]] = (uint8_t)page_element_state(page, i);
    }
}

static enum status write_column(struct merger *merger, uint32_t column, struct error *err)
{
    bool any = false;
    for (size_t i = 0; i < merger->job->input_count; i++) {
        struct input *input = &merger->inputs[i];
        if (input->batch_row == input->row)
            continue;
        const struct page *page;
        TRY(group_page(input->cursor.group, input->columns[column], input->cursor.block,
                       READ_AHEAD_BLOCKS, &page, err));
        if (page->count == 0)
            continue;
        if (!any)
            memset(merger->cell_states, STATE_ABSENT, merger->count);
        any = true;
        (page->flags & PAGE_SPARSE ? scatter_sparse : scatter_dense)(merger, page, input->places,
                                                                     input->batch_row, input->row);
    }
    if (any)
        run_writer_add_column(merger->writer, column, merger->cell_states, merger->numbers,
                              merger->count);
    return STATUS_OK;
}

static enum status write_batch(struct merger *merger, struct error *err)
{
    const struct run_layout *layout = merger->layout;
    if (merger->count > 0) {
        for (uint32_t column = 0; column < layout->column_count; column++)
            if (column != layout_state(layout) && column != layout_time(layout))
                TRY(write_column(merger, column, err));
        TRY(run_writer_add_rows(merger->writer, merger->keys, merger->states, merger->times,
                                merger->count, err));
    }
    for (size_t i = 0; i < merger->job->input_count; i++)
        merger->inputs[i].batch_row = merger->inputs[i].row;
    merger->count = 0;
    merger->room = run_writer_room(merger->writer);
    return STATUS_OK;
}

/* ---- Inputs ---- */

/* Leaves the cursor invalid past the input's end. No row of the input may be in the batch. */
static enum status enter_block(struct input *input, uint32_t position, struct error *err)
{
    struct run_cursor *cursor = &input->cursor;
    const struct run_layout *layout = &input->ref.run->layout;
    struct run_group *left = cursor->group;
    if (left != NULL && input->ref.run->passing)
        group_drop_block(left, cursor->block);
    TRY(run_cursor_move(cursor, &input->ref, position, err));
    if (!cursor->valid)
        run_cursor_release(cursor);
    if (left != NULL && left != cursor->group && input->ref.run->passing)
        group_drop_cached(left);
    if (!cursor->valid)
        return STATUS_OK;
    input->batch_row = input->row = position - cursor->block_begin;
    input->row_end = MIN(cursor->block_end, input->ref.end) - cursor->block_begin;
    TRY(group_page(cursor->group, layout_state(layout), cursor->block, READ_AHEAD_BLOCKS,
                   &input->states, err));
    TRY(group_page(cursor->group, layout_time(layout), cursor->block, READ_AHEAD_BLOCKS,
                   &input->times, err));
    return block_keys_read(&input->keys, cursor->group, cursor->block, err);
}

static enum status open_input(struct merger *merger, uint32_t index, struct error *err)
{
    struct input *input = &merger->inputs[index];
    struct run_ref ref = merger->job->inputs[index];
    if (ref.run->group_fences.count > 1 &&
        ref.end - ref.begin >= ref.run->summary.rows / PASSING_SHARE_MIN)
        TRY(run_open_passing(ref.run, &ref.run, err));
    else
        run_retain(ref.run);
    input->ref = ref;
    const struct run_layout *to = merger->layout, *from = &input->ref.run->layout;
    merger->forgotten_until = MAX(merger->forgotten_until, input->ref.run->summary.forgotten_until);
    TRY_NEW(input->columns, &merger->arena, to->column_count, err);
    for (uint32_t i = 0; i < to->column_count; i++)
        input->columns[i] = i <= layout_history(to)  ? i
                            : i < to->first_declared ? layout_dynamic(from, to->columns[i].family)
                                                     : layout_declared(from, to->columns[i].id);
    TRY(enter_block(input, input->ref.begin, err));
    if (input->cursor.valid) {
        input->queued = (struct queued){block_key(&input->keys, input->row), index};
        key_queue_add(&merger->queue, &input->queued);
    }
    return STATUS_OK;
}

static struct input *queued_input(const struct merger *merger, size_t index)
{
    return CONTAINER_OF(merger->queue.items[index], struct input, queued);
}

static int64_t input_time(const struct input *input)
{
    return run_resolve_time(input->ref.run, page_number(input->times, input->row));
}

/* Moves the first `count` inputs of the queue, whose rows have places, to their next keys. */
static enum status advance(struct merger *merger, size_t count, struct error *err)
{
    bool must_write = merger->count == merger->room;
    for (size_t i = 0; i < count; i++) {
        struct input *input = queued_input(merger, i);
        must_write |= ++input->row == input->row_end;
    }
    if (must_write) {
        TRY(cancel_check(merger->job->cancel, err));
        TRY(write_batch(merger, err));
    }
    while (count-- > 0) {
        struct input *input = queued_input(merger, count);
        if (input->row == input->row_end)
            TRY(enter_block(input, input->cursor.block_begin + input->row_end, err));
        if (input->cursor.valid) {
            input->queued.key = block_key(&input->keys, input->row);
            key_queue_sink(&merger->queue, count);
        } else {
            key_queue_remove(&merger->queue, count);
        }
    }
    return STATUS_OK;
}

/* ---- One key ---- */

/* Gives the entry its state in the output, and says whether it goes there at all. */
static bool settle(struct merger *merger, struct entry *entry)
{
    enum entry_kind kind = entry_kind_of(entry->state);
    if (!merger->job->bottom || kind == ENTRY_FULL)
        return true;
    if (kind == ENTRY_PARTIAL) {
        entry->state = (entry->state & ~ENTRY_KIND_MASK) | ENTRY_FULL;
        return true;
    }
    if (merger->keeps_versions && entry->history.size > 0)
        return true;
    if ((entry->state & ENTRY_FORGETS) || entry->history.size > 0)
        merger->forgotten_until = MAX(merger->forgotten_until, entry->time);
    return false;
}

static enum status write_entry(struct merger *merger, const struct entry *entry, struct error *err)
{
    TRY(write_batch(merger, err));
    TRY(run_writer_add(merger->writer, merger->queue.items[0]->key, entry, err));
    merger->room = run_writer_room(merger->writer);
    return STATUS_OK;
}

static enum status fold_key(struct merger *merger, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct input *input = queued_input(merger, i);
        TRY(run_cursor_move(&input->cursor, &input->ref, input->cursor.block_begin + input->row,
                            err));
        TRY(run_cursor_entry(&input->cursor, &merger->stack[i], err));
    }
    struct entry entry;
    TRY(entry_fold(&merger->folder, merger->job->schema, merger->stack, count, &entry, err));
    if (count > 1)
        merger->entries_due = merger->layout->column_count / (COLUMNS_PER_ENTRY + entry.cells.size);
    return settle(merger, &entry) ? write_entry(merger, &entry, err) : STATUS_OK;
}

/* The first `count` inputs of the queue have the key. */
static enum status merge_key(struct merger *merger, size_t count, struct error *err)
{
    const struct merge_job *job = merger->job;
    struct input *top = queued_input(merger, 0);
    for (size_t i = 0; i < count; i++)
        queued_input(merger, i)->places[queued_input(merger, i)->row] = DISCARDED;
    if (job->keep != NULL && !job->keep(job->context, top->queued.key))
        return STATUS_OK;
    struct entry entry = {(uint8_t)page_number(top->states, top->row), input_time(top)};
    if (job->expired_until != 0 && entry.time <= job->expired_until) {
        entry.state = ENTRY_TOMBSTONE | ENTRY_COMPLETE;
        return job->bottom ? STATUS_OK : write_entry(merger, &entry, err);
    }
    if (count > 1 && !(entry.state & ENTRY_COMPLETE)) {
        if (!entry_hides_lower(entry.state, merger->keeps_versions) ||
            input_time(queued_input(merger, 1)) == entry.time)
            return fold_key(merger, count, err);
        entry.state |= ENTRY_FORGETS;
    }
    if (count == 1 && merger->entries_due > 0) {
        merger->entries_due--;
        return fold_key(merger, count, err);
    }
    if (job->bottom && entry_kind_of(entry.state) == ENTRY_TOMBSTONE) {
        const struct page *history;
        struct value value;
        TRY(group_page(top->cursor.group, layout_history(merger->layout), top->cursor.block,
                       READ_AHEAD_BLOCKS, &history, err));
        page_get(history, top->row, &value);
        entry.history = value.bytes;
    }
    if (settle(merger, &entry)) {
        top->places[top->row] = (uint16_t)merger->count;
        merger->keys[merger->count] = top->queued.key;
        merger->states[merger->count] = entry.state;
        merger->times[merger->count++] = entry.time;
    }
    return STATUS_OK;
}

static enum status merge_all(struct merger *merger, struct run_pool *pool, struct run **run,
                             struct error *err)
{
    const struct merge_job *job = merger->job;
    TRY(run_writer_open(pool, job->schema, &merger->writer, err));
    if (job->bottom && !job->hurried)
        run_writer_favour_size(merger->writer);
    if (runs_want_interleaving(job->inputs, job->input_count))
        run_writer_interleave(merger->writer);
    merger->layout = run_writer_layout(merger->writer);
    merger->room = run_writer_room(merger->writer);
    TRY_NEW(merger->inputs, &merger->arena, job->input_count, err);
    TRY_NEW(merger->stack, &merger->arena, job->input_count, err);
    TRY_NEW(merger->queue.items, &merger->arena, job->input_count, err);
    for (uint32_t i = 0; i < job->input_count; i++)
        TRY(open_input(merger, i, err));
    while (merger->queue.count > 0) {
        size_t count = key_queue_ties(&merger->queue);
        TRY(merge_key(merger, count, err));
        TRY(advance(merger, count, err));
    }
    run_writer_set_forgotten(merger->writer, merger->forgotten_until);
    TRY(run_writer_finish(merger->writer, run, err));
    if (*run != NULL)
        run_lean_like(*run, job->inputs, job->input_count);
    return STATUS_OK;
}

enum status run_merge(struct run_pool *pool, const struct merge_job *job,
                      struct merge_outcome *outcome, struct error *err)
{
    struct merger *merger;
    *outcome = (struct merge_outcome){0};
    TRY_ALLOC(merger = calloc(1, sizeof *merger), err);
    merger->job = job;
    merger->keeps_versions = schema_keeps_versions(job->schema);
    enum status status = merge_all(merger, pool, &outcome->run, err);
    outcome->forgotten_until = merger->forgotten_until;
    for (size_t i = 0; merger->inputs != NULL && i < job->input_count; i++) {
        run_cursor_free(&merger->inputs[i].cursor);
        buffer_free(&merger->inputs[i].keys.bytes);
        run_release(merger->inputs[i].ref.run);
    }
    run_writer_free(merger->writer);
    folder_free(&merger->folder);
    arena_free(&merger->arena);
    free(merger);
    return status;
}
