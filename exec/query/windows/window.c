/*
 * The window stage. A projection below adds the keys and the calls' inputs as columns. The stage
 * stores rows until it has whole partitions, gives them with their results, and starts again.
 * Where all calls only number the rows, it stores none.
 */
#include "exec/query/stages/stages.h"
#include "exec/query/windows/frame.h"
#include "exec/query/windows/numbering.h"
#include "exec/query/windows/slider.h"

struct window_column {
    struct window_inputs inputs;
    const struct window_function *function; /* Or else it has a slider. */
    struct slider *slider;
    struct numbering numbering;
    bool same_for_peers;
    struct frame frame;
    struct row_store_reader *far_reader;
    struct vector_buffer results;
    struct value last_result; /* For the frame `last_frame`, within one batch. */
    struct row_span last_frame[FRAME_PARTS];
};

struct window {
    struct stage base;
    uint32_t given_width; /* The input's columns that are passed on. */
    id_list keys;         /* The partition's, then the order's. */
    size_t partition_key_count;
    bool shares_partitions; /* The input can give each thread whole ones. */
    struct window_column *calls;
    size_t call_count;
    struct window_column *computing;
    bool goes_by_peers; /* No call may fill a batch's room for bytes within one group of peers. */

    bool only_numbers;

    struct spill_file spill;
    struct partition partition;
    struct row_store_reader *current;
    struct row_store_reader *ahead;
    struct row_store_reader *giving;
    uint64_t given;
    struct vector *output;
    struct arena result_bytes;

    struct batch pending; /* Input that is not yet stored, with its flags as a last column. */
    uint8_t *flags;
    struct value *last_keys;
    struct arena key_bytes;
    bool has_rows;
    bool input_ended;
};

/* ---- Storing partitions ---- */

static enum status flag_boundaries(struct window *window, const struct batch *batch,
                                   struct error *err)
{
    const struct selection rows = batch->selection;
    uint8_t *flags = memset(window->flags, BOUNDARY_NONE, VECTOR_SIZE);
    for (size_t i = window->keys.count; i-- > 0;) {
        const struct type type = window->base.input->types[window->keys.items[i]];
        const struct vector column = batch->columns[window->keys.items[i]];
        const uint8_t boundary =
            i < window->partition_key_count ? BOUNDARY_PARTITION : BOUNDARY_PEERS;
        struct value before = window->has_rows ? window->last_keys[i] : VALUE_NULL;
        if (column.kind == KIND_INTEGER && column.form == VECTOR_FLAT && column.nulls == NULL &&
            !before.null) {
            const int64_t *keys = column.data;
            FOR_EACH_SELECTED(rows, row,
                              flags[row] = keys[row] == before.integer ? flags[row] : boundary;
                              before.integer = keys[row]);
        } else {
            /* Sorted rows often share one copy of their text. */
            const bool is_text = column.kind == KIND_BYTES && type_is_plain(type);
            FOR_EACH_SELECTED(rows, row, {
                struct value key = vector_get(&column, row);
                const bool same = is_text && !key.null && !before.null
                                      ? key.bytes.size == before.bytes.size &&
                                            (key.bytes.data == before.bytes.data ||
                                             slice_equal(key.bytes, before.bytes))
                                      : values_are_peers(type, &before, &key);
                flags[row] = same ? flags[row] : boundary;
                before = key;
            });
        }
        window->last_keys[i] = before;
    }
    window->has_rows = true;
    arena_reset(&window->key_bytes);
    for (size_t i = 0; i < window->keys.count; i++)
        TRY(value_keep(&window->last_keys[i], batch->columns[window->keys.items[i]].kind,
                       &window->key_bytes, err));
    return STATUS_OK;
}

static enum status read_input(struct window *window, struct error *err)
{
    const uint32_t width = window->base.input->width;
    struct batch batch;
    TRY(stage_next_batch(window->base.input, &batch, err));
    window->pending.selection = batch.selection;
    window->input_ended = batch.selection.count == 0;
    if (window->input_ended)
        return STATUS_OK;
    for (uint32_t i = 0; i < width; i++)
        window->pending.columns[i] = batch.columns[i];
    window->pending.columns[width] =
        (struct vector){KIND_INTEGER, VECTOR_PACKED, 1, .data = window->flags};
    return flag_boundaries(window, &batch, err);
}

static enum status store_partitions(struct window *window, struct error *err)
{
    struct row_store *store = window->partition.rows;
    struct selection *rows = &window->pending.selection;
    row_store_clear(store);
    spill_close(&window->spill);
    window->given = window->partition.first = 0;
    window->partition.row.partition_size = 0;
    for (;;) {
        TRY(row_store_add_batch(store, &window->pending, err));
        TRY(read_input(window, err));
        uint32_t last_start =
            memchr(window->flags, BOUNDARY_PARTITION, VECTOR_SIZE) ? rows->count : 0;
        while (last_start > 0 &&
               window->flags[selection_row(*rows, last_start - 1)] != BOUNDARY_PARTITION)
            last_start--;
        if (window->input_ended)
            return STATUS_OK;
        if (last_start-- == 0 || row_store_count(store) + last_start == 0)
            continue;
        TRY(row_store_add_batch(
            store, &(struct batch){window->pending.columns, {rows->rows, last_start}}, err));
        *rows = selection_part(*rows, last_start, rows->count - last_start);
        return STATUS_OK;
    }
}

/* ---- Computing ---- */

static enum status read_argument(struct window_row *row, uint64_t position, uint32_t index,
                                 struct value *value, struct error *err)
{
    struct window *window = CONTAINER_OF(row, struct window, partition.row);
    struct window_column *call = window->computing;
    return partition_get(&window->partition,
                         position == row->position ? window->current : call->far_reader, position,
                         call->inputs.args[index], value, err);
}

/* Makes the partition's row describe row `given` of the store. */
static enum status move_to_row(struct window *window, struct error *err)
{
    struct partition *partition = &window->partition;
    struct window_row *row = &partition->row;
    row->position = window->given - partition->first;
    if (row->position == row->partition_size) {
        partition->first = window->given;
        *row = (struct window_row){.argument = read_argument};
        TRY(partition_find_boundary(partition, window->ahead, 0, BOUNDARY_PARTITION,
                                    &row->partition_size, err));
    }
    if (row->position < row->peers.end)
        return STATUS_OK;
    row->peer_group += row->position != 0;
    row->peers.start = row->position;
    return partition_find_boundary(partition, window->ahead, row->position, BOUNDARY_PEERS,
                                   &row->peers.end, err);
}

static enum status compute(struct window *window, struct window_column *call, bool starts_batch,
                           struct error *err)
{
    struct window_row *row = &window->partition.row;
    if (call->slider != NULL || call->function->uses_frame)
        TRY(frame_find(&call->frame, &window->partition, window->current, err));
    if (call->slider == NULL) {
        window->computing = call;
        TRY(call->function->compute(call->inputs.call, row, &call->last_result, err));
    } else if (starts_batch || row->position == 0 ||
               memcmp(call->last_frame, row->frame, sizeof row->frame) != 0) {
        memcpy(call->last_frame, row->frame, sizeof row->frame);
        TRY(slider_compute(call->slider, &call->last_result, err));
    } else {
        return STATUS_OK;
    }
    return value_keep(&call->last_result, call->results.kind, &window->result_bytes, err);
}

/* Sets the call's results from `first` on, for the present row and those peers after it. */
static enum status compute_peers(struct window *window, struct window_column *call, uint32_t first,
                                 uint32_t count, struct error *err)
{
    struct window_row *row = &window->partition.row;
    struct vector_buffer results = call->results;
    const uint64_t position = row->position;
    if (call->same_for_peers || (call->function != NULL && call->function->counts_up)) {
        TRY(compute(window, call, first == 0, err));
        struct value result = call->last_result;
        for (uint32_t i = first; i < first + count; i++, result.words[0] += !call->same_for_peers)
            vector_buffer_set(&results, i, &result);
        return STATUS_OK;
    }
    for (uint32_t i = first; i < first + count; i++, row->position++) {
        TRY(compute(window, call, i == 0, err));
        vector_buffer_set(&results, i, &call->last_result);
    }
    row->position = position;
    return STATUS_OK;
}

static enum status number_rows(struct window *window, struct batch *batch, struct error *err)
{
    TRY(read_input(window, err));
    *batch = (struct batch){window->output, window->pending.selection};
    for (uint32_t i = 0; i < window->given_width; i++)
        window->output[i] = window->pending.columns[i];
    for (size_t i = 0; i < window->call_count; i++) {
        struct window_column *call = &window->calls[i];
        numbering_advance(&call->numbering, window->flags, batch->selection, call->results.data);
        window->output[window->given_width + i] = vector_of_buffer(&call->results, false);
    }
    return STATUS_OK;
}

static enum status window_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct window *window = (struct window *)stage;
    if (window->only_numbers)
        return number_rows(window, batch, err);
    if (window->given == row_store_count(window->partition.rows) && !window->input_ended)
        TRY(store_partitions(window, err));
    TRY(scope_check_cancel(stage->scope, err));
    row_store_seek(window->giving, window->given);
    TRY(row_store_next_batch(window->giving, batch, err));
    arena_reset(&window->result_bytes);
    uint32_t count = 0;
    while (count < batch->selection.count && window->result_bytes.size <= 2 * BATCH_BYTES_MAX) {
        const struct window_row *row = &window->partition.row;
        TRY(move_to_row(window, err));
        const uint32_t peers =
            (uint32_t)MIN(row->peers.end - row->position,
                          window->goes_by_peers ? batch->selection.count - count : 1);
        for (size_t i = 0; i < window->call_count; i++)
            TRY(compute_peers(window, &window->calls[i], count, peers, err));
        window->given += peers;
        count += peers;
    }
    for (uint32_t i = 0; i < window->given_width; i++)
        window->output[i] = batch->columns[i];
    for (size_t i = 0; i < window->call_count; i++) {
        const struct vector_buffer *results = &window->calls[i].results;
        window->output[window->given_width + i] =
            vector_of_buffer(results, memchr(results->nulls, 1, count));
    }
    *batch = (struct batch){window->output, {NULL, count}};
    return STATUS_OK;
}

static enum status begin_run(struct window *window, struct error *err)
{
    window->spill.workspace = stage_resources(&window->base, 1).workspace;
    window->given = window->pending.selection.count = 0;
    window->has_rows = window->input_ended = false;
    window->only_numbers = true;
    for (struct window_column *call = window->calls; call < window->calls + window->call_count;
         call++) {
        TRY(frame_start(&call->frame, window->base.scope, err));
        window->only_numbers &= numbering_start(&call->numbering, call->inputs.call->function);
    }
    return STATUS_OK;
}

static enum status window_start(struct stage *stage, struct error *err)
{
    TRY(begin_run((struct window *)stage, err));
    return stage_start(stage->input, err);
}

static void window_stop(struct stage *stage)
{
    struct window *window = (struct window *)stage;
    row_store_clear(window->partition.rows);
    spill_close(&window->spill);
    for (size_t i = 0; i < window->call_count; i++) {
        if (window->calls[i].slider != NULL)
            slider_rest(window->calls[i].slider);
    }
}

/* ---- Setting up ---- */

static enum status plan_frame(struct projection *below, const struct plan_node *node,
                              const struct window_frame *clause, struct frame *frame,
                              struct error *err)
{
    *frame = (struct frame){.clause = clause, .order = node->window.order.items};
    for (size_t i = 0; i < COUNT_OF(frame->ends); i++) {
        struct frame_end *end = &frame->ends[i];
        end->bound = i == 0 ? &clause->start : &clause->end;
        end->offset.expr = end->bound->offset;
        if (end->bound->edge == NULL)
            continue;
        const struct expr *key = frame->order->expr;
        const struct type type = type_unmodified(end->bound->edge->type);
        if (type.id != key->type.id)
            TRY(expr_make(below->arena,
                          &(struct expr){.kind = EXPR_CAST,
                                         .type = type,
                                         .count = 1,
                                         .args = &frame->order->expr,
                                         .cast = CAST_EXPLICIT},
                          &key, err));
        TRY(projection_find(below, key, -1, &end->key_column, err));
        TRY(projection_find(below, end->bound->edge, -1, &end->edge_column, err));
    }
    return STATUS_OK;
}

static enum status plan_call(struct projection *below, const struct aggregate_call *call,
                             struct window_inputs *inputs, struct error *err)
{
    uint32_t filter = UINT32_MAX;
    if (call->distinct || call->order.count > 0)
        return error_set(err, SQLSTATE_UNSUPPORTED, "%s is not implemented for window functions",
                         call->distinct ? "DISTINCT" : "aggregate ORDER BY");
    if (call->filter != NULL)
        TRY(projection_find(below, call->filter, -1, &filter, err));
    *inputs = (struct window_inputs){.call = call->call, .filter = (int32_t)filter};
    for (uint32_t i = 0; i < call->call->count; i++)
        TRY(projection_find(below, call->call->args[i], inputs->filter, &inputs->args[i], err));
    return STATUS_OK;
}

static bool minds_peers(const struct window_call *call)
{
    const struct function *function = call->function.call->function;
    const struct window_frame *frame = &call->frame;
    if (function->kind != FUNCTION_AGGREGATE && !function->window->uses_frame)
        return function->window->same_for_peers;
    return frame->unit != FRAME_ROWS || frame->exclusion != EXCLUDE_NO_OTHERS;
}

/* Where no call minds peers, a whole partition passes for one group of them. */
static size_t count_keys(const struct plan_node *node)
{
    for (size_t i = 0; i < node->window.calls.count; i++)
        if (minds_peers(&node->window.calls.items[i]))
            return node->window.partition.count + node->window.order.count;
    return node->window.partition.count;
}

static enum status plan_columns(struct window *window, const struct plan_node *node,
                                struct error *err)
{
    const expr_list partition = node->window.partition;
    struct projection below;
    projection_extend(&below, window->base.input);
    window->partition_key_count = partition.count;
    for (size_t i = 0, count = count_keys(node); i < count; i++) {
        uint32_t column;
        TRY(projection_find(&below,
                            i < partition.count
                                ? partition.items[i]
                                : node->window.order.items[i - partition.count].expr,
                            -1, &column, err));
        TRY_PUSH(below.arena, &window->keys, err, column);
    }
    for (size_t i = 0; i < window->call_count; i++) {
        const struct window_call *call = &node->window.calls.items[i];
        TRY(plan_call(&below, &call->function, &window->calls[i].inputs, err));
        TRY(plan_frame(&below, node, &call->frame, &window->calls[i].frame, err));
    }
    return projection_apply(&below, &window->base.input, err);
}

static enum status set_up_call(struct window *window, struct window_column *call, struct error *err)
{
    struct scope *scope = window->base.scope;
    const struct function *function = call->inputs.call->function;
    TRY(vector_buffer_init(&call->results, type_kind(call->inputs.call->type), scope->arena, err));
    for (size_t i = 0; i < COUNT_OF(call->frame.ends); i++) {
        if (call->frame.ends[i].offset.expr != NULL)
            TRY(row_store_reader_open_in(scope->arena, window->partition.rows,
                                         &call->frame.ends[i].reader, err));
    }
    call->same_for_peers = function->kind == FUNCTION_AGGREGATE
                               ? frame_is_same_for_peers(&call->frame)
                               : function->window->same_for_peers;
    window->goes_by_peers &= call->same_for_peers || call->results.kind != KIND_BYTES;
    if (function->kind == FUNCTION_AGGREGATE)
        return slider_create(scope->arena, &call->inputs, &window->partition,
                             scope->run->execution->context, &call->slider, err);
    call->function = function->window;
    return row_store_reader_open_in(scope->arena, window->partition.rows, &call->far_reader, err);
}

static void free_window(void *object)
{
    struct window *window = object;
    row_store_free(window->partition.rows);
    arena_free(&window->result_bytes);
    arena_free(&window->key_bytes);
}

static enum status set_up_store(struct window *window, struct error *err)
{
    struct arena *arena = window->base.scope->arena;
    const struct stage *input = window->base.input;
    struct partition *partition = &window->partition;
    enum value_kind *kinds;
    TRY_NEW(kinds, arena, input->width + 1, err);
    for (uint32_t i = 0; i <= input->width; i++)
        kinds[i] = i < input->width ? type_kind(input->types[i]) : KIND_INTEGER;
    partition->flag_column = input->width;
    spill_init(&window->spill, stage_resources(&window->base, 1).workspace);
    TRY(arena_defer(arena, free_window, window, err));
    TRY(row_store_create_in(&window->spill, kinds, input->width + 1, &partition->rows, err));
    TRY(row_store_reader_open_in(arena, partition->rows, &window->current, err));
    TRY(row_store_reader_open_in(arena, partition->rows, &window->ahead, err));
    TRY(row_store_reader_open_in(arena, partition->rows, &window->giving, err));
    TRY_NEW(window->pending.columns, arena, input->width + 1, err);
    TRY_NEW(window->flags, arena, VECTOR_SIZE, err);
    TRY_NEW(window->last_keys, arena, window->keys.count, err);
    return STATUS_OK;
}

/* Once it has its keys, and its calls have their inputs and frames. */
static enum status set_up(struct window *window, struct error *err)
{
    TRY_NEW(window->output, window->base.scope->arena, window->given_width + window->call_count,
            err);
    TRY(set_up_store(window, err));
    window->goes_by_peers = true;
    for (size_t i = 0; i < window->call_count; i++)
        TRY(set_up_call(window, &window->calls[i], err));
    return STATUS_OK;
}

static uint64_t window_shareable(struct stage *stage)
{
    return ((struct window *)stage)->shares_partitions ? stage_shareable(stage->input) : 0;
}

static enum status window_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                               struct error *err)
{
    const struct window *leader = (struct window *)stage;
    struct window *fork;
    TRY(stage_fork(stage->input, scope, copy, err));
    TRY_NEW_STAGE(fork, stage->methods, scope, *copy, err);
    fork->given_width = leader->given_width;
    fork->keys = leader->keys;
    fork->partition_key_count = leader->partition_key_count;
    fork->call_count = leader->call_count;
    TRY_NEW(fork->calls, scope->arena, fork->call_count, err);
    for (size_t i = 0; i < fork->call_count; i++) {
        struct window_column *call = &fork->calls[i];
        *call = (struct window_column){leader->calls[i].inputs, .frame = leader->calls[i].frame};
        call->frame.ends[0].offset.evaluator = call->frame.ends[1].offset.evaluator = NULL;
    }
    TRY(set_up(fork, err));
    *copy = &fork->base;
    return begin_run(fork, err);
}

enum status window_add(struct stage **stage, const struct plan_node *node, struct error *err)
{
    static const struct stage_methods methods = {.start = window_start,
                                                 .next_batch = window_next_batch,
                                                 .stop = window_stop,
                                                 .shareable = window_shareable,
                                                 .fork = window_fork};
    struct scope *scope = (*stage)->scope;
    struct window *window;
    TRY_NEW_STAGE(window, &methods, scope, *stage, err);
    window->shares_partitions = sort_share_groups(*stage, (uint32_t)node->window.partition.count);
    window->given_width = (*stage)->width;
    window->call_count = node->window.calls.count;
    stage_take_shape(&window->base, node);
    TRY_NEW(window->calls, scope->arena, window->call_count, err);
    TRY(plan_columns(window, node, err));
    TRY(set_up(window, err));
    *stage = &window->base;
    return STATUS_OK;
}
