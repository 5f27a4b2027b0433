/*
 * The inner join of each left row with the rows that a function returns for it, as for
 * `FROM t, unnest(t.list)`. A loop join would pass each of those through several stages. Here the
 * function writes them straight into vectors, beside the position of their left row.
 */
#include "exec/query/stages/stages.h"
#include "sql/functions/function.h"
#include "sql/types/array.h"
#include "sql/types/value_copy.h"

/* A call may add a whole vector to buffers that are nearly full. */
#define ROOM_ROWS ((size_t)2 * VECTOR_SIZE)
#define KEPT_BYTES_MAX ((size_t)1 << 20)
/* A call costs about as much as scanning this many rows. */
#define CALL_COST_ROWS 8

struct expansion {
    struct stage base;
    const struct plan_node *node;
    const struct plan_node *function;
    struct call call;
    struct arena call_arena;
    struct operand *args;     /* Over the left's columns. */
    struct operand condition; /* Over the left's columns and the function's. */
    bool *wanted;             /* Of the left's columns, those that are given or tested. */

    struct batch left;
    struct vector *arg_vectors;
    struct value *arg_values;
    uint32_t started; /* The rows of `left` that the function has been called for. */
    bool calling;     /* The last of them may have more to come. */
    int64_t ordinal;

    /* The function's rows, of which `given` have been passed on. */
    uint32_t made_width;           /* Without the ordinal. */
    struct vector_buffer *buffers; /* For the left's columns, then the function's. */
    struct vector_buffer *ends;    /* The room after `count` in the latter. */
    uint16_t *origins;
    struct arena bytes;
    size_t byte_count;
    uint32_t count;
    uint32_t given;

    struct vector *combined;
    struct vector *outputs;
};

/* ---- Running ---- */

static enum status start_call(struct expansion *expansion, struct error *err)
{
    const struct function *function = expansion->call.expr->function;
    const uint32_t row = selection_row(expansion->left.selection, expansion->started++);
    bool has_null = false;
    for (uint32_t i = 0; i < expansion->call.expr->count; i++) {
        value_load(&expansion->arg_values[i], &expansion->arg_vectors[i], row);
        has_null |= expansion->arg_values[i].null;
    }
    if (expansion->call_arena.blocks != NULL)
        arena_reset(&expansion->call_arena);
    expansion->ordinal = 0;
    expansion->calling = !has_null || (function->flags & FUNCTION_TAKES_NULLS);
    return expansion->calling ? function->set->start(&expansion->call, expansion->arg_values, err)
                              : STATUS_OK;
}

/* The function may reuse their memory. */
static enum status keep_bytes(struct expansion *expansion, const struct vector_buffer *buffer,
                              uint32_t count, struct error *err)
{
    struct slice *texts = buffer->data;
    for (uint32_t i = 0; i < count; i++) {
        if (buffer->nulls[i])
            continue;
        TRY_ALLOC(texts[i].data = arena_copy(&expansion->bytes, texts[i].data, texts[i].size), err);
        expansion->byte_count += texts[i].size;
    }
    return STATUS_OK;
}

static enum status continue_call(struct expansion *expansion, struct error *err)
{
    const struct vector_buffer *made = expansion->buffers + expansion->base.input->width;
    const uint32_t at = expansion->count, width = expansion->made_width;
    uint32_t count;
    for (uint32_t i = 0; i < width; i++) {
        expansion->ends[i].data = (char *)made[i].data + at * vector_element_size(made[i].kind);
        expansion->ends[i].nulls = made[i].nulls + at;
    }
    TRY(expansion->call.expr->function->set->next(&expansion->call, expansion->ends, &count, err));
    expansion->calling = count > 0;
    expansion->count += count;
    for (uint32_t i = 0; i < width; i++)
        if (made[i].kind == KIND_BYTES)
            TRY(keep_bytes(expansion, &expansion->ends[i], count, err));
    const uint32_t origin = selection_row(expansion->left.selection, expansion->started - 1);
    for (uint32_t i = 0; i < count; i++)
        expansion->origins[at + i] = (uint16_t)origin;
    for (uint32_t i = 0; expansion->function->function.ordinality && i < count; i++)
        ((int64_t *)made[width].data)[at + i] = ++expansion->ordinal;
    return STATUS_OK;
}

/* In place of calls, while arrays are short. Their bytes last as long as the left's batch. */
static void take_elements(struct expansion *expansion)
{
    struct vector_buffer made = expansion->buffers[expansion->base.input->width];
    const struct vector arrays = expansion->arg_vectors[0];
    const struct selection left = expansion->left.selection;
    uint16_t *origins = expansion->origins;
    uint32_t started = expansion->started, at = expansion->count;
    for (; started < left.count && at < VECTOR_SIZE; started++) {
        const uint32_t row = selection_row(left, started);
        const struct value array = vector_get(&arrays, row);
        if (array.null)
            continue;
        const uint32_t count = array_count(array.bytes);
        if (count > VECTOR_SIZE)
            break;
        array_spread(array.bytes, &made, at);
        for (uint32_t i = 0; i < count; i++)
            origins[at + i] = (uint16_t)row;
        for (uint32_t i = 0; expansion->function->function.ordinality && i < count; i++)
            ((int64_t *)expansion->buffers[expansion->base.input->width + 1].data)[at + i] = i + 1;
        at += count;
    }
    expansion->started = started;
    expansion->count = at;
}

static enum status read_left(struct expansion *expansion, struct error *err)
{
    struct stage *stage = &expansion->base;
    expansion->started = expansion->left.selection.count = 0;
    TRY(stage_next_batch(stage->input, &expansion->left, err));
    for (uint32_t i = 0; i < expansion->call.expr->count && expansion->left.selection.count > 0;
         i++)
        TRY(operand_batch(&expansion->args[i], stage->scope, &expansion->left,
                          &expansion->arg_vectors[i], err));
    return STATUS_OK;
}

static bool has_more_for_left(const struct expansion *expansion)
{
    return expansion->calling || expansion->started < expansion->left.selection.count;
}

/* Makes rows for one batch of the left's, which may be none. */
static enum status refill(struct expansion *expansion, struct error *err)
{
    expansion->count = expansion->given = 0;
    expansion->call.context = expansion->base.scope->env.context;
    arena_reset(&expansion->bytes);
    expansion->byte_count = 0;
    TRY(scope_check_cancel(expansion->base.scope, err));
    if (!has_more_for_left(expansion))
        TRY(read_left(expansion, err));
    if (expansion->call.expr->function->set->gives_elements && !expansion->calling &&
        has_more_for_left(expansion))
        take_elements(expansion);
    while (has_more_for_left(expansion) && expansion->count < VECTOR_SIZE &&
           expansion->byte_count < KEPT_BYTES_MAX)
        TRY(expansion->calling ? continue_call(expansion, err) : start_call(expansion, err));
    return STATUS_OK;
}

static struct batch take_combined(struct expansion *expansion)
{
    const uint32_t left_width = expansion->base.input->width, at = expansion->given;
    const uint32_t count = MIN(expansion->count - at, VECTOR_SIZE);
    for (uint32_t i = 0; i < left_width; i++)
        if (expansion->wanted[i])
            expansion->combined[i] =
                vector_gather(&expansion->left.columns[i], expansion->origins + at, count,
                              &expansion->buffers[i]);
    for (uint32_t i = left_width; i < left_width + expansion->function->width; i++) {
        const struct vector_buffer *buffer = &expansion->buffers[i];
        const struct vector all = vector_of_buffer(buffer, memchr(buffer->nulls + at, 1, count));
        expansion->combined[i] = vector_skip(&all, at);
    }
    expansion->given += count;
    return (struct batch){expansion->combined, {NULL, count}};
}

static enum status expansion_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct expansion *expansion = (struct expansion *)stage;
    *batch = (struct batch){expansion->outputs};
    while (batch->selection.count == 0) {
        if (expansion->given == expansion->count)
            TRY(refill(expansion, err));
        if (expansion->left.selection.count == 0)
            return STATUS_OK;
        if (expansion->count == 0)
            continue;
        *batch = take_combined(expansion);
        if (expansion->condition.expr != NULL)
            TRY(operand_filter(&expansion->condition, stage->scope, batch, err));
    }
    for (uint32_t i = 0; i < stage->width; i++)
        expansion->outputs[i] = expansion->combined[expansion->node->join.outputs.items[i]];
    batch->columns = expansion->outputs;
    return STATUS_OK;
}

static void expansion_stop(struct stage *stage)
{
    struct expansion *expansion = (struct expansion *)stage;
    expansion->count = expansion->given = expansion->started = expansion->left.selection.count = 0;
    expansion->calling = false;
}

static uint64_t expansion_shareable(struct stage *stage)
{
    return stage_shareable(stage->input) * CALL_COST_ROWS;
}

static enum status expansion_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                  struct error *err)
{
    TRY(stage_fork(stage->input, scope, copy, err));
    return expansion_add(copy, ((struct expansion *)stage)->node, err);
}

/* ---- Setting up ---- */

/* The right side's expressions are over its own columns, and parameters that the left binds. */
static enum status restate(void *context, const struct expr *expr, const struct expr **replacement,
                           struct error *err)
{
    const struct expansion *expansion = context;
    const computed_list bindings = expansion->node->join.bindings;
    if (expr->kind == EXPR_COLUMN)
        return expr_column(expansion->base.scope->arena, expr->type,
                           expansion->base.input->width + expr->index, replacement, err);
    for (size_t i = 0; expr->kind == EXPR_PARAMETER && i < bindings.count; i++)
        if (bindings.items[i].id == expr->index)
            *replacement = bindings.items[i].expr;
    return STATUS_OK;
}

static void want_column(void *wanted, uint32_t column)
{
    ((bool *)wanted)[column] = true;
}

static enum status set_up_expressions(struct expansion *expansion, struct error *err)
{
    const struct plan_node *node = expansion->node, *right = node->join.right;
    const struct expr *call = expansion->call.expr;
    struct arena *arena = expansion->base.scope->arena;
    TRY_NEW(expansion->args, arena, call->count, err);
    for (uint32_t i = 0; i < call->count; i++)
        TRY(expr_rewrite(arena, call->args[i], restate, expansion, &expansion->args[i].expr, err));
    const struct expr *terms[2];
    size_t count = 0;
    if (right->kind == PLAN_FILTER)
        TRY(expr_rewrite(arena, right->filter, restate, expansion, &terms[count++], err));
    if (node->join.condition != NULL)
        terms[count++] = node->join.condition;
    TRY(expr_junction(arena, EXPR_AND, terms, count, &expansion->condition.expr, err));

    TRY_NEW(expansion->wanted, arena, expansion->base.input->width + right->width, err);
    if (count > 0)
        expr_visit_columns(expansion->condition.expr, want_column, expansion->wanted);
    for (uint32_t i = 0; i < node->width; i++)
        expansion->wanted[node->join.outputs.items[i]] = true;
    return STATUS_OK;
}

static enum status set_up_buffers(struct expansion *expansion, struct error *err)
{
    const struct stage *left = expansion->base.input;
    const struct plan_node *function = expansion->function;
    struct arena *arena = left->scope->arena;
    TRY_NEW(expansion->buffers, arena, left->width + function->width, err);
    TRY_NEW(expansion->ends, arena, function->width, err);
    for (uint32_t i = 0; i < left->width; i++)
        if (expansion->wanted[i])
            TRY(vector_buffer_init(&expansion->buffers[i], type_kind(left->types[i]), arena, err));
    for (uint32_t i = 0; i < function->width; i++) {
        struct vector_buffer *made = &expansion->buffers[left->width + i];
        expansion->ends[i].kind = made->kind = type_kind(function->types[i]);
        TRY_ALLOC(made->data = arena_alloc(arena, ROOM_ROWS * vector_element_size(made->kind)),
                  err);
        TRY_NEW(made->nulls, arena, ROOM_ROWS, err);
    }
    TRY_ALLOC(expansion->origins = arena_alloc(arena, ROOM_ROWS * sizeof(uint16_t)), err);
    TRY_NEW(expansion->arg_vectors, arena, expansion->call.expr->count, err);
    TRY_NEW(expansion->arg_values, arena, expansion->call.expr->count, err);
    TRY_NEW(expansion->combined, arena, left->width + function->width, err);
    TRY_NEW(expansion->outputs, arena, expansion->node->width, err);
    TRY(arena_adopt(arena, &expansion->call_arena, err));
    return arena_adopt(arena, &expansion->bytes, err);
}

static const struct plan_node *below_filter(const struct plan_node *node)
{
    return node->kind == PLAN_FILTER ? node->input : node;
}

bool expansion_suits(const struct stage *left, const struct plan_node *node)
{
    const struct plan_node *right = node->join.right, *function = below_filter(right);
    /* A loop join keeps the counts of the right side's nodes, and reads no further than it must. */
    if (left->by_row || left->scope->run->counters != NULL || node->join.kind != JOIN_INNER ||
        function->kind != PLAN_FUNCTION || function->function.calls.count != 1)
        return false;
    const struct expr *call = function->function.calls.items[0];
    unsigned traits = call->traits | (right != function ? right->filter->traits : 0);
    for (size_t i = 0; i < node->join.bindings.count; i++)
        traits |= node->join.bindings.items[i].expr->traits;
    return call->kind == EXPR_CALL && call->function->kind == FUNCTION_SET &&
           !(traits & (EXPR_HAS_SUBQUERY | EXPR_VOLATILE));
}

enum status expansion_add(struct stage **stage, const struct plan_node *node, struct error *err)
{
    static const struct stage_methods methods = {.next_batch = expansion_next_batch,
                                                 .stop = expansion_stop,
                                                 .shareable = expansion_shareable,
                                                 .fork = expansion_fork};
    struct scope *scope = (*stage)->scope;
    struct expansion *expansion;
    TRY_NEW_STAGE(expansion, &methods, scope, *stage, err);
    stage_take_shape(&expansion->base, node);
    const struct plan_node *function = below_filter(node->join.right);
    expansion->node = node;
    expansion->function = function;
    expansion->made_width = function->width - function->function.ordinality;
    expansion->call = (struct call){.expr = function->function.calls.items[0],
                                    .arena = &expansion->call_arena,
                                    .lasting = scope->arena};
    *stage = &expansion->base;
    TRY(set_up_expressions(expansion, err));
    expansion->base.filters |= expansion->condition.expr != NULL;
    return set_up_buffers(expansion, err);
}
