/* The stages whose rows come from no table: VALUES, functions, and rows that were kept before. */
#include "exec/query/stages/stages.h"
#include "exec/query/subquery.h"
#include "sql/functions/function.h"

/* ---- VALUES ---- */

/* A longer list keeps no evaluators, which would take more memory than the list itself. */
#define KEPT_CELLS_MAX 4096

struct values {
    struct stage base;
    const struct plan_node *node;
    struct operand *cells;
    struct value *row;
    size_t position;
    struct arena scratch;
};

static enum status values_next_row(struct stage *stage, const struct value **row, struct error *err)
{
    struct values *values = (struct values *)stage;
    *row = NULL;
    if (values->position == values->node->values.row_count)
        return STATUS_OK;
    const size_t first = values->position++ * stage->width;
    if (values->position % VECTOR_SIZE == 0)
        TRY(scope_check_cancel(stage->scope, err));
    if (values->scratch.size != 0)
        arena_reset(&values->scratch);
    for (uint32_t i = 0; i < stage->width; i++) {
        const struct expr *cell = values->node->values.cells[first + i];
        if (values->cells != NULL)
            TRY(operand_row(&values->cells[first + i], stage->scope, NULL, &values->row[i], err));
        else if (cell->kind == EXPR_CONSTANT)
            values->row[i] = cell->constant;
        else
            TRY(evaluate_once(&values->scratch, cell, &stage->scope->env, NULL, &values->row[i],
                              err));
    }
    *row = values->row;
    return STATUS_OK;
}

static void values_stop(struct stage *stage)
{
    ((struct values *)stage)->position = 0;
}

enum status values_create(struct scope *scope, const struct plan_node *node, struct stage **stage,
                          struct error *err)
{
    static const struct stage_methods methods = {.next_row = values_next_row, .stop = values_stop};
    struct values *values;
    TRY_NEW_STAGE(values, &methods, scope, NULL, err);
    TRY_NEW(values->row, scope->arena, node->width, err);
    stage_take_shape(&values->base, node);
    values->node = node;
    *stage = &values->base;
    size_t count = node->values.row_count * node->width;
    if (count > KEPT_CELLS_MAX)
        return arena_adopt(scope->arena, &values->scratch, err);
    return operands_create(scope, node->values.cells, count, &values->cells, err);
}

/* ---- Functions ---- */

/* One call. A scalar function counts as one that returns one row. */
struct row_source {
    struct call call;
    struct arena arena;
    const struct set_function *set; /* NULL for a scalar. */
    struct operand *args;
    struct value *values;
    uint32_t arg_count;
    uint32_t width;
    struct vector_buffer *buffers;
    uint32_t count; /* Rows in the buffers, of which `position` have been given. */
    uint32_t position;
    bool ended;
};

struct function_scan {
    struct stage base;
    struct row_source *sources;
    size_t source_count;
    bool has_ordinal;
    int64_t rows_given;
    struct vector *columns;
    struct value *row;
};

static enum status start_source(struct row_source *source, struct scope *scope, struct error *err)
{
    bool has_null = false;
    arena_reset(&source->arena);
    source->call.context = scope->env.context;
    source->count = source->position = 0;
    for (uint32_t i = 0; i < source->arg_count; i++) {
        TRY(operand_row(&source->args[i], scope, NULL, &source->values[i], err));
        has_null |= source->values[i].null;
    }
    if (source->set == NULL) {
        vector_buffer_set(source->buffers, source->count++, source->values);
        source->ended = true;
        return STATUS_OK;
    }
    source->ended = has_null && !(source->call.expr->function->flags & FUNCTION_TAKES_NULLS);
    return source->ended ? STATUS_OK : source->set->start(&source->call, source->values, err);
}

static enum status function_scan_start(struct stage *stage, struct error *err)
{
    struct function_scan *scan = (struct function_scan *)stage;
    scan->rows_given = 0;
    for (size_t i = 0; i < scan->source_count; i++)
        TRY(start_source(&scan->sources[i], stage->scope, err));
    return STATUS_OK;
}

static enum status refill(struct row_source *source, struct error *err)
{
    if (source->position < source->count || source->ended)
        return STATUS_OK;
    source->position = 0;
    TRY(cancel_check(source->call.context->cancel, err));
    TRY(source->set->next(&source->call, source->buffers, &source->count, err));
    source->ended = source->count == 0;
    return STATUS_OK;
}

/* Gives as many rows as every source that has any left can give at once. */
static enum status function_scan_next_batch(struct stage *stage, struct batch *batch,
                                            struct error *err)
{
    struct function_scan *scan = (struct function_scan *)stage;
    struct row_source *const end = scan->sources + scan->source_count;
    uint32_t count = 0;
    for (struct row_source *source = scan->sources; source < end; source++) {
        TRY(refill(source, err));
        uint32_t left = source->count - source->position;
        count = count == 0 || (left != 0 && left < count) ? left : count;
    }
    struct vector *column = scan->columns;
    for (struct row_source *source = scan->sources; source < end && count > 0; source++) {
        const bool has_rows = source->position < source->count;
        for (const struct vector_buffer *buffer = source->buffers;
             buffer < source->buffers + source->width; buffer++) {
            struct vector all = vector_of_buffer(buffer, memchr(buffer->nulls, 1, source->count));
            *column++ =
                has_rows ? vector_skip(&all, source->position) : vector_of_nulls(buffer->kind);
        }
        source->position += has_rows ? count : 0;
    }
    if (scan->has_ordinal)
        *column = (struct vector){.kind = KIND_INTEGER,
                                  .form = VECTOR_PACKED,
                                  .width = sizeof(uint16_t),
                                  .data = selection_all_rows,
                                  .base = scan->rows_given + 1};
    scan->rows_given += count;
    *batch = (struct batch){scan->columns, {NULL, count}};
    return STATUS_OK;
}

/* For a loop join, each of whose runs has too few rows to repay the making of vectors. */
static enum status function_scan_next_row(struct stage *stage, const struct value **row,
                                          struct error *err)
{
    struct function_scan *scan = (struct function_scan *)stage;
    struct value *column = scan->row;
    *row = NULL;
    for (size_t i = 0; i < scan->source_count; i++) {
        struct row_source *source = &scan->sources[i];
        TRY(refill(source, err));
        const bool has_row = source->position < source->count;
        for (uint32_t k = 0; k < source->width; k++, column++) {
            const struct vector all = vector_of_buffer(&source->buffers[k], true);
            *column = has_row ? vector_get(&all, source->position) : VALUE_NULL;
        }
        source->position += has_row;
        *row = has_row ? scan->row : *row;
    }
    if (scan->has_ordinal)
        *column = value_integer(++scan->rows_given);
    return STATUS_OK;
}

static enum status init_source(struct row_source *source, struct scope *scope,
                               const struct expr *const *call, const struct type *types,
                               struct error *err)
{
    const struct expr *expr = *call;
    if (expr->kind == EXPR_CALL && expr->function->kind == FUNCTION_SET)
        source->set = expr->function->set;
    source->call = (struct call){.expr = expr, .arena = &source->arena, .lasting = scope->arena};
    source->arg_count = source->set != NULL ? expr->count : 1;
    source->width = source->set != NULL ? MAX(source->set->column_count, 1) : 1;
    TRY(operands_create(scope, source->set != NULL ? expr->args : call, source->arg_count,
                        &source->args, err));
    TRY_NEW(source->values, scope->arena, source->arg_count, err);
    TRY_NEW(source->buffers, scope->arena, source->width, err);
    for (uint32_t i = 0; i < source->width; i++)
        TRY(vector_buffer_init(&source->buffers[i], type_kind(types[i]), scope->arena, err));
    return arena_adopt(scope->arena, &source->arena, err);
}

enum status function_scan_create(struct scope *scope, const struct plan_node *node,
                                 struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {.start = function_scan_start,
                                                 .next_batch = function_scan_next_batch,
                                                 .next_row = function_scan_next_row};
    struct function_scan *scan;
    TRY_NEW_STAGE(scan, &methods, scope, NULL, err);
    stage_take_shape(&scan->base, node);
    scan->source_count = node->function.calls.count;
    scan->has_ordinal = node->function.ordinality;
    TRY_NEW(scan->sources, scope->arena, scan->source_count, err);
    TRY_NEW(scan->columns, scope->arena, node->width, err);
    TRY_NEW(scan->row, scope->arena, node->width, err);
    for (size_t i = 0, column = 0; i < scan->source_count; column += scan->sources[i++].width)
        TRY(init_source(&scan->sources[i], scope, &node->function.calls.items[i],
                        node->types + column, err));
    *stage = &scan->base;
    return STATUS_OK;
}

/* ---- Rows in a store ---- */

#define CLAIMED_ROWS (8 * VECTOR_SIZE)

struct stored_scan {
    struct stage base;
    const struct plan_node *node;
    struct stored_scan *leader;
    struct row_sink sink;
    struct row_store *own_rows; /* A system table's. */
    struct row_store *rows;
    _Atomic uint64_t claimed;
    struct row_store_reader *reader;
    uint64_t position; /* In the rows that this thread has claimed, which end at `end`. */
    uint64_t end;
};

static enum status add_system_row(struct row_sink *sink, const struct value *row, struct error *err)
{
    return row_store_add(CONTAINER_OF(sink, struct stored_scan, sink)->own_rows, row, err);
}

static enum status find_rows(struct stored_scan *scan, struct error *err)
{
    const struct plan_node *node = scan->node;
    const struct execution *execution = scan->base.scope->run->execution;
    if (node->kind == PLAN_CTE)
        return subquery_common_rows(scan->base.scope->run, node->cte, &scan->rows, err);
    if (node->kind == PLAN_SYSTEM_SCAN) {
        TRY(row_store_create(execution, node->types, node->width, &scan->own_rows, err));
        scan->rows = scan->own_rows;
        scan->sink.add = add_system_row;
        return execution->read_system_table(execution, node->system_table, &scan->sink, err);
    }
    for (const struct scope *scope = scan->base.scope; scope != NULL; scope = scope->parent) {
        if (scope->work != NULL && scope->work->recursion == node->cte) {
            scan->rows = scope->work->rows;
            return STATUS_OK;
        }
    }
    return error_set(
        err, SQLSTATE_UNSUPPORTED,
        "a recursive reference is not supported in a query that is computed only once");
}

static enum status stored_scan_start(struct stage *stage, struct error *err)
{
    struct stored_scan *scan = (struct stored_scan *)stage;
    scan->claimed = scan->position = scan->end = 0;
    return find_rows(scan, err);
}

static enum status stored_scan_next_batch(struct stage *stage, struct batch *batch,
                                          struct error *err)
{
    struct stored_scan *scan = (struct stored_scan *)stage;
    struct row_store *rows = scan->leader->rows;
    if (scan->reader == NULL)
        TRY(row_store_reader_open(rows, &scan->reader, err));
    if (scan->position == scan->end) {
        TRY(scope_check_cancel(stage->scope, err));
        scan->position = atomic_fetch_add(&scan->leader->claimed, CLAIMED_ROWS);
        scan->end = scan->position + CLAIMED_ROWS;
    }
    row_store_seek(scan->reader, scan->position);
    TRY(row_store_next_batch(scan->reader, batch, err));
    batch->selection.count = (uint32_t)MIN(batch->selection.count, scan->end - scan->position);
    scan->position += batch->selection.count;
    return STATUS_OK;
}

static void stored_scan_stop(struct stage *stage)
{
    struct stored_scan *scan = (struct stored_scan *)stage;
    row_store_reader_free(scan->reader);
    row_store_free(scan->own_rows);
    scan->reader = NULL;
    scan->rows = scan->own_rows = NULL;
}

static uint64_t stored_scan_shareable(struct stage *stage)
{
    struct stored_scan *scan = (struct stored_scan *)stage;
    uint64_t count = row_store_count(scan->rows), claimed = scan->claimed;
    return count - MIN(claimed, count);
}

static enum status stored_scan_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                    struct error *err)
{
    struct stored_scan *scan = (struct stored_scan *)stage;
    TRY(stored_scan_create(scope, scan->node, copy, err));
    ((struct stored_scan *)*copy)->leader = scan;
    return STATUS_OK;
}

enum status stored_scan_create(struct scope *scope, const struct plan_node *node,
                               struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {.start = stored_scan_start,
                                                 .next_batch = stored_scan_next_batch,
                                                 .stop = stored_scan_stop,
                                                 .shareable = stored_scan_shareable,
                                                 .fork = stored_scan_fork};
    struct stored_scan *scan;
    TRY_NEW_STAGE(scan, &methods, scope, NULL, err);
    stage_take_shape(&scan->base, node);
    scan->base.is_stored = true;
    scan->node = node;
    scan->leader = scan;
    *stage = &scan->base;
    return STATUS_OK;
}
