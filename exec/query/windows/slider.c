/*
 * States merge but cannot give rows back, so a sliding span is held as two stacks. The back is one
 * state for the rows from `middle` on, and takes each new row. The front has, for each row before
 * `middle`, a state of the rows from that one to `middle`. When the span's start passes `middle`,
 * all of the span becomes the front.
 *
 * To save memory the front's states exist for only one block of rows at a time. For the other
 * blocks there is just the state of all that follows each.
 */
#include "exec/query/windows/slider.h"

#define BLOCK_ROWS 1024
#define BATCHED_ROWS_MIN 16
/* A span this short is simply added up anew. Doubles then round as they do in PostgreSQL. */
#define REDONE_ROWS 2
#define REDONE_REAL_ROWS 32

/* States that are dropped together, and the bytes that they hold. */
struct shelf {
    struct call call;
    struct arena arena;
    char *states;
};

struct queue {
    struct row_store_reader *back_reader;
    struct row_store_reader *front_reader;
    struct shelf back;
    struct shelf marks;
    struct shelf block;
    uint64_t front_start;
    uint64_t block_end; /* Of the block whose states there are. */
    uint64_t middle;
    uint64_t end;
};

struct slider {
    const struct aggregate *aggregate;
    const struct window_inputs *inputs;
    const struct partition *partition;
    size_t stride;
    uint64_t redone_rows;
    struct queue queues[2]; /* For the frame's first and last parts. */
    struct shelf whole;
    struct arena result_bytes;
};

static enum status reset_shelf(const struct slider *slider, struct shelf *shelf, size_t count,
                               struct error *err)
{
    arena_reset(&shelf->arena);
    shelf->call.state = NULL;
    shelf->call.text = NULL;
    TRY_ALLOC(shelf->states = arena_calloc(&shelf->arena, count, slider->stride), err);
    return STATUS_OK;
}

static char *state_at(const struct slider *slider, const struct shelf *shelf, size_t index)
{
    return shelf->states + index * slider->stride;
}

static enum status add_row(const struct slider *slider, struct row_store_reader *reader,
                           uint64_t position, struct call *call, void *state, struct error *err)
{
    const struct window_inputs *inputs = slider->inputs;
    struct value args[FUNCTION_ARGUMENTS_MAX];
    if (inputs->filter >= 0) {
        TRY(partition_get(slider->partition, reader, position, (uint32_t)inputs->filter, args,
                          err));
        if (args->null || !args->integer)
            return STATUS_OK;
    }
    for (uint32_t i = 0; i < inputs->call->count; i++)
        TRY(partition_get(slider->partition, reader, position, inputs->args[i], &args[i], err));
    return aggregate_add(slider->aggregate, call, state, args, err);
}

static enum status add_span(const struct slider *slider, struct row_store_reader *reader,
                            struct row_span span, struct call *call, void *state, struct error *err)
{
    const struct window_inputs *inputs = slider->inputs;
    while (span.start + BATCHED_ROWS_MIN <= span.end) {
        struct batch batch;
        struct vector args[FUNCTION_ARGUMENTS_MAX];
        uint16_t rows[VECTOR_SIZE];
        TRY(cancel_check(call->context->cancel, err));
        row_store_seek(reader, slider->partition->first + span.start);
        TRY(row_store_next_batch(reader, &batch, err));
        batch.selection.count = (uint32_t)MIN(batch.selection.count, span.end - span.start);
        span.start += batch.selection.count;
        if (inputs->filter >= 0)
            batch.selection =
                vector_where_true(&batch.columns[inputs->filter], batch.selection, rows);
        for (uint32_t i = 0; i < inputs->call->count; i++)
            args[i] = batch.columns[inputs->args[i]];
        TRY(aggregate_add_rows(slider->aggregate, call,
                               &(struct aggregate_rows){args, batch.selection, state}, err));
    }
    for (; span.start < span.end; span.start++)
        TRY(add_row(slider, reader, span.start, call, state, err));
    return STATUS_OK;
}

static struct row_span block_span(const struct queue *queue, uint64_t block)
{
    uint64_t start = queue->front_start + block * BLOCK_ROWS;
    return (struct row_span){start, MIN(start + BLOCK_ROWS, queue->middle)};
}

static enum status make_front(const struct slider *slider, struct queue *queue,
                              struct row_span span, struct error *err)
{
    const uint64_t blocks = (span.end - span.start + BLOCK_ROWS - 1) / BLOCK_ROWS;
    struct shelf *marks = &queue->marks;
    queue->front_start = queue->block_end = span.start;
    queue->middle = span.end;
    TRY(reset_shelf(slider, marks, blocks, err));
    for (uint64_t block = blocks - 1; block > 0; block--) {
        char *before = state_at(slider, marks, block - 1);
        TRY(add_span(slider, queue->front_reader, block_span(queue, block), &marks->call, before,
                     err));
        TRY(slider->aggregate->merge(&marks->call, before, state_at(slider, marks, block), err));
    }
    return STATUS_OK;
}

/* The state of the rows from `position` to the middle. */
static enum status front_state(const struct slider *slider, struct queue *queue, uint64_t position,
                               const char **state, struct error *err)
{
    const uint64_t block = (position - queue->front_start) / BLOCK_ROWS;
    const struct row_span span = block_span(queue, block);
    if (position >= queue->block_end) {
        const char *later = state_at(slider, &queue->marks, block);
        TRY(reset_shelf(slider, &queue->block, span.end - span.start, err));
        for (uint64_t row = span.end; row-- > position;) {
            char *suffix = state_at(slider, &queue->block, row - span.start);
            TRY(add_row(slider, queue->front_reader, row, &queue->block.call, suffix, err));
            TRY(slider->aggregate->merge(&queue->block.call, suffix, later, err));
            later = suffix;
        }
        queue->block_end = span.end;
    }
    *state = state_at(slider, &queue->block, position - span.start);
    return STATUS_OK;
}

static enum status slide(const struct slider *slider, struct queue *queue, struct row_span span,
                         struct error *err)
{
    if (span.start > queue->middle || slider->partition->row.position == 0) {
        const bool has_moved = slider->partition->row.position != 0;
        TRY(reset_shelf(slider, &queue->back, 1, err));
        queue->middle = span.start;
        if (has_moved && span.end - span.start > slider->redone_rows)
            TRY(make_front(slider, queue, span, err));
        queue->end = queue->middle;
    }
    const struct row_span added = {queue->end, span.end};
    queue->end = span.end;
    return add_span(slider, queue->back_reader, added, &queue->back.call, queue->back.states, err);
}

static enum status merge_queue(struct slider *slider, struct queue *queue, struct row_span span,
                               struct error *err)
{
    struct shelf *whole = &slider->whole;
    if (span.start == span.end)
        return STATUS_OK;
    if (span.start < queue->middle) {
        const char *front;
        TRY(front_state(slider, queue, span.start, &front, err));
        TRY(slider->aggregate->merge(&whole->call, whole->states, front, err));
    }
    return slider->aggregate->merge(&whole->call, whole->states, queue->back.states, err);
}

enum status slider_compute(struct slider *slider, struct value *result, struct error *err)
{
    const struct row_span *frame = slider->partition->row.frame;
    struct queue *first = &slider->queues[0], *last = &slider->queues[1];
    struct shelf *whole = &slider->whole;
    if (slider->result_bytes.size != 0)
        arena_reset(&slider->result_bytes);
    TRY(slide(slider, first, frame[0], err));
    if (frame[2].end != 0 || slider->partition->row.position == 0)
        TRY(slide(slider, last, frame[2], err));
    if (frame[0].start == first->middle && frame[1].start == frame[1].end &&
        frame[2].start == frame[2].end)
        return slider->aggregate->finish(&first->back.call, first->back.states, result, err);
    TRY(reset_shelf(slider, whole, 1, err));
    TRY(merge_queue(slider, first, frame[0], err));
    TRY(add_span(slider, first->back_reader, frame[1], &whole->call, whole->states, err));
    TRY(merge_queue(slider, last, frame[2], err));
    return slider->aggregate->finish(&whole->call, whole->states, result, err);
}

void slider_rest(struct slider *slider)
{
    for (struct queue *queue = slider->queues; queue < slider->queues + COUNT_OF(slider->queues);
         queue++) {
        arena_free(&queue->back.arena);
        arena_free(&queue->marks.arena);
        arena_free(&queue->block.arena);
    }
    arena_free(&slider->whole.arena);
    arena_free(&slider->result_bytes);
}

static void init_shelf(struct slider *slider, struct shelf *shelf,
                       const struct sql_context *context)
{
    shelf->call =
        (struct call){slider->inputs->call, context, &slider->result_bytes, &shelf->arena};
}

enum status slider_create(struct arena *arena, const struct window_inputs *inputs,
                          const struct partition *partition, const struct sql_context *context,
                          struct slider **slider, struct error *err)
{
    const struct aggregate *aggregate = aggregate_of(inputs->call);
    struct slider *made;
    TRY_NEW(made, arena, 1, err);
    made->aggregate = aggregate;
    made->inputs = inputs;
    made->partition = partition;
    made->stride = aggregate_stride(aggregate);
    /* A result that gathers its rows is as large as they are, so nothing could be saved. */
    made->redone_rows = aggregate->ordered                           ? UINT64_MAX
                        : type_kind(inputs->call->type) == KIND_REAL ? REDONE_REAL_ROWS
                                                                     : REDONE_ROWS;
    init_shelf(made, &made->whole, context);
    for (struct queue *queue = made->queues; queue < made->queues + COUNT_OF(made->queues);
         queue++) {
        init_shelf(made, &queue->back, context);
        init_shelf(made, &queue->marks, context);
        init_shelf(made, &queue->block, context);
        TRY(row_store_reader_open_in(arena, partition->rows, &queue->back_reader, err));
        TRY(row_store_reader_open_in(arena, partition->rows, &queue->front_reader, err));
    }
    *slider = made;
    return STATUS_OK;
}
