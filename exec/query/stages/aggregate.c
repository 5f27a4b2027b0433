/*
 * GROUP BY. A projection below computes the keys, and each call's filter, arguments and order.
 *
 * Most calls take their rows straight into the groups. The rows of a call with DISTINCT or ORDER BY
 * make a detour, with the keys beside them: through a grouper of their own that removes duplicates,
 * or a sorter, or both. They reach the groups when the input has ended. So every part can spill.
 * Grouping sets share one grouper, with the set's number as a further key.
 */
#include "base/search.h"
#include "exec/query/crew.h"
#include "exec/query/rows/grouper.h"
#include "exec/query/rows/sorter.h"
#include "exec/query/stages/stages.h"

#define PARALLEL_DETOUR_ROWS 32768

struct spared_column {
    const struct value *constant; /* Or NULL. */
    uint32_t source;              /* The first column with the same values. */
};

struct planned_call {
    int32_t filter;        /* These two are columns of the input. The filter is -1 for none. */
    uint32_t first_column; /* The arguments, then the order's keys. */
    uint32_t column_count;
    /*
     * For DISTINCT, by column: a constant, or a column that an argument repeats, tells no rows
     * apart. It passes the grouper as NULL, and is put back afterwards.
     */
    struct spared_column *spared;
    struct group_layout distinct_layout;
    struct grouper *distinct;
    struct sorter *sorter;
};

struct aggregate_stage {
    struct stage base;
    const struct aggregation *aggregation;
    struct aggregate_stage *leader;
    bool streaming;
    struct vector *output;
    struct vector_buffer sets;

    /* The leader's. */
    struct group_layout layout;
    struct planned_call *calls;
    struct grouper *grouper;
    unsigned workers;
    bool detours_make_groups; /* So that the input need not be grouped as it arrives. */
    struct vector *scratch;   /* For each worker: the keys, then the columns of a detour. */
    size_t scratch_width;
    uint32_t detour; /* The call whose rows are reaching the groups. */
    /* Streaming: the rows of a batch's last group, which may go on in the next. */
    struct batch unfinished;
    bool input_ended;
};

static bool has_detour(const struct planned_call *call)
{
    return call->distinct != NULL || call->sorter != NULL;
}

/* ---- Taking rows ---- */

/* `args` are the call's columns in the batch. */
static enum status add_distinct(struct planned_call *call, unsigned worker, struct vector *args,
                                const struct batch *batch, struct error *err)
{
    struct group_table *table;
    for (uint32_t i = 0; i < call->column_count; i++)
        if (call->spared[i].constant != NULL || call->spared[i].source != i)
            args[i] = vector_of_nulls(args[i].kind);
    TRY(grouper_table(call->distinct, worker, &table, err));
    return group_table_locate(table, batch->columns, batch->selection, err);
}

/* `keys` has room for the call's columns after them. */
static enum status add_to_call(struct aggregate_stage *stage, uint32_t index, unsigned worker,
                               struct group_table *table, struct vector *keys,
                               const struct batch *input, struct error *err)
{
    struct planned_call *call = &stage->calls[index];
    const struct vector *args = input->columns + call->first_column;
    uint16_t rows[VECTOR_SIZE];
    struct batch batch = {keys, input->selection};
    if (call->filter >= 0)
        batch.selection = vector_where_true(&input->columns[call->filter], input->selection, rows);
    if (batch.selection.count == 0)
        return STATUS_OK;
    if (!has_detour(call))
        return group_table_update(table, index, args, batch.selection, err);
    memcpy(keys + stage->layout.key_count, args, call->column_count * sizeof *args);
    return call->distinct != NULL
               ? add_distinct(call, worker, keys + stage->layout.key_count, &batch, err)
               : sorter_add(call->sorter, worker, &batch, err);
}

/* Sets the keys as a grouping set sees them. They point at `number`. NULL `given` are all NULL. */
static void choose_keys(const struct aggregate_stage *stage, const struct vector *given,
                        const struct value *number, struct vector *keys)
{
    const struct aggregation *aggregation = stage->aggregation;
    for (size_t i = 0; i < aggregation->keys.count; i++) {
        bool in_set = given != NULL &&
                      (aggregation->set_count == 0 || aggregation->sets[number->integer] >> i & 1);
        keys[i] = in_set ? given[i] : vector_of_nulls(stage->layout.partial_kinds[i]);
    }
    if (aggregation->set_count > 0)
        keys[aggregation->keys.count] = vector_constant(KIND_INTEGER, number);
}

static enum status add_batch(void *context, unsigned worker, const struct batch *batch,
                             struct error *err)
{
    struct aggregate_stage *stage = context;
    struct vector *keys = stage->scratch + worker * stage->scratch_width;
    for (size_t set = 0; set < MAX(stage->aggregation->set_count, 1); set++) {
        const struct value number = value_integer((int64_t)set);
        struct group_table *table;
        choose_keys(stage, batch->columns, &number, keys);
        TRY(grouper_table(stage->grouper, worker, &table, err));
        if (!stage->detours_make_groups)
            TRY(group_table_locate(table, keys, batch->selection, err));
        for (uint32_t i = 0; i < stage->layout.call_count; i++)
            TRY(add_to_call(stage, i, worker, table, keys, batch, err));
    }
    return STATUS_OK;
}

static enum status begin(struct aggregate_stage *stage, struct error *err)
{
    struct resources resources = stage_resources(&stage->base, stage->workers);
    if (!stage->streaming)
        resources.expected_rows = stage_shareable(stage->base.input);
    grouper_begin(stage->grouper, &resources, !stage->streaming);
    for (struct planned_call *call = stage->calls; call < stage->calls + stage->layout.call_count;
         call++) {
        if (call->distinct != NULL)
            grouper_begin(call->distinct, &resources, true);
        if (call->sorter != NULL)
            sorter_begin(call->sorter, &resources, SORTER_ALL_ROWS);
    }
    /* A set without keys has its group even if no row comes. */
    for (size_t set = 0; set < stage->aggregation->set_count; set++) {
        const struct value number = value_integer((int64_t)set);
        struct group_table *table;
        if (stage->aggregation->sets[set] != 0)
            continue;
        choose_keys(stage, NULL, &number, stage->scratch);
        TRY(grouper_table(stage->grouper, 0, &table, err));
        TRY(group_table_locate(table, stage->scratch, (struct selection){NULL, 1}, err));
    }
    return STATUS_OK;
}

static void end_detour(struct planned_call *call)
{
    if (call->distinct != NULL)
        grouper_end(call->distinct);
    if (call->sorter != NULL)
        sorter_end(call->sorter);
}

static enum status arrive(struct aggregate_stage *stage, unsigned worker, const struct batch *batch,
                          struct error *err)
{
    struct group_table *table;
    TRY(grouper_table(stage->grouper, worker, &table, err));
    TRY(group_table_locate(table, batch->columns, batch->selection, err));
    return group_table_update(table, stage->detour, batch->columns + stage->layout.key_count,
                              batch->selection, err);
}

static void restore_spared(struct aggregate_stage *stage, unsigned worker, struct batch *batch)
{
    const struct planned_call *call = &stage->calls[stage->detour];
    struct vector *columns = stage->scratch + worker * stage->scratch_width;
    struct vector *args = columns + stage->layout.key_count;
    batch->columns =
        memcpy(columns, batch->columns, call->distinct_layout.key_count * sizeof *columns);
    for (uint32_t i = 0; i < call->column_count; i++)
        args[i] = call->spared[i].constant != NULL
                      ? vector_constant(args[i].kind, call->spared[i].constant)
                      : args[call->spared[i].source];
}

static enum status pass_on_distinct(void *context, unsigned worker, struct error *err)
{
    struct aggregate_stage *stage = context;
    struct planned_call *call = &stage->calls[stage->detour];
    for (struct batch batch;;) {
        TRY(grouper_next(call->distinct, worker, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        restore_spared(stage, worker, &batch);
        TRY(call->sorter != NULL ? sorter_add(call->sorter, worker, &batch, err)
                                 : arrive(stage, worker, &batch, err));
    }
}

static enum status finish_detour(struct aggregate_stage *stage, struct planned_call *call,
                                 struct error *err)
{
    if (call->distinct != NULL) {
        TRY(grouper_finish(call->distinct, err));
        bool many = grouper_remaining(call->distinct) >= PARALLEL_DETOUR_ROWS;
        TRY(pool_run(stage->base.scope->run->execution->pool, many ? stage->workers : 1,
                     pass_on_distinct, stage, err));
    }
    if (call->sorter == NULL)
        return STATUS_OK;
    TRY(sorter_finish(call->sorter, err));
    for (struct batch batch;;) {
        TRY(sorter_next(call->sorter, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        TRY(arrive(stage, 0, &batch, err));
    }
}

static enum status finish(struct aggregate_stage *stage, struct error *err)
{
    for (stage->detour = 0; stage->detour < stage->layout.call_count; stage->detour++) {
        TRY(finish_detour(stage, &stage->calls[stage->detour], err));
        end_detour(&stage->calls[stage->detour]);
    }
    return grouper_finish(stage->grouper, err);
}

static enum status aggregate_start(struct stage *base, struct error *err)
{
    struct aggregate_stage *stage = (struct aggregate_stage *)base;
    TRY(stage_start(base->input, err));
    stage->workers = stage->streaming ? 1 : crew_limit(base);
    stage->unfinished.selection.count = 0;
    stage->input_ended = !stage->streaming;
    TRY(begin(stage, err));
    if (!stage->input_ended)
        return grouper_finish(stage->grouper, err);
    TRY(crew_drain(base->input, stage->workers, add_batch, stage, err));
    stage_stop(base->input);
    return finish(stage, err);
}

static void aggregate_stop(struct stage *base)
{
    struct aggregate_stage *stage = (struct aggregate_stage *)base;
    if (stage != stage->leader || !base->started)
        return;
    grouper_end(stage->grouper);
    for (uint32_t i = 0; i < stage->layout.call_count; i++)
        end_detour(&stage->calls[i]);
}

/* ---- Streaming ---- */

static bool same_keys(const struct aggregate_stage *stage, const struct batch *batch, uint32_t a,
                      uint32_t b)
{
    for (uint32_t i = 0; i < stage->layout.key_count; i++) {
        struct value x = vector_get(&batch->columns[i], selection_row(batch->selection, a));
        struct value y = vector_get(&batch->columns[i], selection_row(batch->selection, b));
        if (!values_are_peers(stage->layout.key_types[i], &x, &y))
            return false;
    }
    return true;
}

/* How many of the batch's rows come before those of its last group. */
static uint32_t count_before_last_group(const struct aggregate_stage *stage,
                                        const struct batch *batch)
{
    uint32_t last = batch->selection.count - 1;
    return (uint32_t)LOWER_BOUND(at, 0, last, !same_keys(stage, batch, (uint32_t)at, last));
}

/* Starts afresh, and takes rows until some groups are known to be complete. */
static enum status take_complete_groups(struct aggregate_stage *stage, struct error *err)
{
    grouper_end(stage->grouper);
    TRY(begin(stage, err));
    struct batch *batch = &stage->unfinished;
    for (uint32_t complete = 0; complete == 0;) {
        if (batch->selection.count > 0)
            TRY(add_batch(stage, 0, batch, err));
        TRY(stage_next_batch(stage->base.input, batch, err));
        stage->input_ended = batch->selection.count == 0;
        if (stage->input_ended)
            break;
        complete = count_before_last_group(stage, batch);
        if (complete > 0)
            TRY(add_batch(stage, 0,
                          &(struct batch){batch->columns, {batch->selection.rows, complete}}, err));
        batch->selection =
            selection_part(batch->selection, complete, batch->selection.count - complete);
    }
    return finish(stage, err);
}

/* ---- Giving groups ---- */

static enum status show_sets(struct aggregate_stage *stage, struct batch *batch, struct error *err)
{
    struct arena *arena = stage->base.scope->arena;
    const size_t column = stage->aggregation->keys.count;
    if (stage->output == NULL)
        TRY_NEW(stage->output, arena, stage->base.width, err);
    TRY(vector_buffer_ensure(&stage->sets, KIND_INTEGER, arena, err));
    for (uint32_t row = 0; row < batch->selection.count; row++)
        ((uint64_t *)stage->sets.data)[row] =
            stage->aggregation->sets[vector_get(&batch->columns[column], row).integer];
    batch->columns =
        memcpy(stage->output, batch->columns, stage->base.width * sizeof *stage->output);
    batch->columns[column] = vector_of_buffer(&stage->sets, false);
    return STATUS_OK;
}

static enum status aggregate_next_batch(struct stage *base, struct batch *batch, struct error *err)
{
    struct aggregate_stage *stage = (struct aggregate_stage *)base, *leader = stage->leader;
    const unsigned reader = stage == leader ? 0 : base->scope->worker;
    TRY(grouper_next(leader->grouper, reader, batch, err));
    if (batch->selection.count == 0 && !leader->input_ended) {
        TRY(take_complete_groups(stage, err));
        TRY(grouper_next(leader->grouper, reader, batch, err));
    }
    if (batch->selection.count == 0 || stage->aggregation->set_count == 0)
        return STATUS_OK;
    return show_sets(stage, batch, err);
}

static uint64_t aggregate_shareable(struct stage *base)
{
    struct aggregate_stage *stage = (struct aggregate_stage *)base;
    return stage->streaming ? 0 : grouper_remaining(stage->grouper);
}

static enum status aggregate_fork(struct stage *base, struct scope *scope, struct stage **copy,
                                  struct error *err)
{
    struct aggregate_stage *fork;
    TRY_NEW_STAGE(fork, base->methods, scope, NULL, err);
    fork->leader = (struct aggregate_stage *)base;
    fork->aggregation = fork->leader->aggregation;
    *copy = &fork->base;
    return STATUS_OK;
}

static enum status aggregate_take_sieve(struct stage *base, uint32_t column,
                                        const struct sieve *sieve, struct error *err)
{
    const struct aggregation *aggregation = ((struct aggregate_stage *)base)->aggregation;
    if (column >= aggregation->keys.count || aggregation->set_count > 0)
        return STATUS_OK;
    return stage_offer_sieve(base->input, column, sieve, err);
}

/* ---- Setting up ---- */

static enum status plan_inputs(const struct aggregate_call *call, struct planned_call *planned,
                               struct projection *inputs, struct error *err)
{
    planned->filter = call->filter != NULL ? (int32_t)inputs->exprs.count : -1;
    if (call->filter != NULL)
        TRY(projection_append(inputs, call->filter, -1, err));
    planned->first_column = (uint32_t)inputs->exprs.count;
    for (uint32_t i = 0; i < call->call->count; i++)
        TRY(projection_append(inputs, call->call->args[i], planned->filter, err));
    for (size_t i = 0; i < call->order.count; i++)
        TRY(projection_append(inputs, call->order.items[i].expr, planned->filter, err));
    planned->column_count = (uint32_t)inputs->exprs.count - planned->first_column;
    return STATUS_OK;
}

/* With DISTINCT alone, a function that minds the order gets its rows sorted, as in PostgreSQL. */
static enum status plan_sorter(struct aggregate_stage *stage, uint32_t index,
                               const struct type *types, struct error *err)
{
    const struct aggregate_call *call = &stage->aggregation->calls.items[index];
    const struct scope *scope = stage->base.scope;
    const uint32_t first_arg = stage->layout.key_count, width = first_arg + call->call->count;
    struct sort_column *keys;
    uint32_t count = 0;
    TRY_NEW(keys, scope->arena, stage->calls[index].column_count, err);
    for (; count < call->order.count; count++)
        keys[count] = (struct sort_column){width + count, call->order.items[count].descending,
                                           call->order.items[count].nulls_first};
    for (uint32_t i = 0; i < call->call->count && call->distinct; i++)
        if (i == 0 || call->call->args[i]->kind != EXPR_CONSTANT)
            keys[count++].column = first_arg + i;
    return sorter_create(scope->arena, types, width, (struct ordering){keys, count},
                         scope->run->worker_limit, &stage->calls[index].sorter, err);
}

static void find_spared(const struct aggregate_call *call, struct spared_column *spared)
{
    const uint32_t count = call->call->count;
    for (uint32_t i = 0; i < count; i++) {
        const struct expr *arg = call->call->args[i];
        spared[i] = (struct spared_column){arg->kind == EXPR_CONSTANT ? &arg->constant : NULL, i};
    }
    for (uint32_t i = 0; i < call->order.count; i++) {
        spared[count + i].source = count + i;
        for (uint32_t arg = count; arg-- > 0;)
            if (expr_equal(call->order.items[i].expr, call->call->args[arg]))
                spared[count + i].source = arg;
    }
}

static enum status plan_detour(struct aggregate_stage *stage, uint32_t index, struct error *err)
{
    const struct aggregate_call *call = &stage->aggregation->calls.items[index];
    const struct scope *scope = stage->base.scope;
    struct planned_call *planned = &stage->calls[index];
    const uint32_t key_count = stage->layout.key_count, width = key_count + planned->column_count;
    const bool sorted =
        stage->layout.aggregates[index]->ordered && (call->order.count > 0 || call->distinct);
    stage->scratch_width = MAX(stage->scratch_width, width);
    if (!sorted && !call->distinct)
        return STATUS_OK;
    struct type *types;
    TRY_NEW(types, scope->arena, width, err);
    memcpy(types, stage->layout.key_types, key_count * sizeof *types);
    memcpy(types + key_count, stage->base.input->types + planned->first_column,
           planned->column_count * sizeof *types);
    if (sorted)
        TRY(plan_sorter(stage, index, types, err));
    if (!call->distinct)
        return STATUS_OK;
    TRY_NEW(planned->spared, scope->arena, planned->column_count, err);
    find_spared(call, planned->spared);
    planned->distinct_layout = (struct group_layout){.key_types = types, .key_count = width};
    TRY(group_layout_complete(&planned->distinct_layout, scope->arena, err));
    return grouper_create(scope->arena, &planned->distinct_layout, scope->run->worker_limit,
                          &planned->distinct, err);
}

static const struct aggregate *choose_aggregate(const struct aggregate_call *call)
{
    const struct aggregate *aggregate = aggregate_of(call->call);
    if (aggregate->self_sorting == NULL || call->order.count != 1)
        return aggregate;
    return aggregate->self_sorting(call->call, call->order.items->descending);
}

static enum status plan_groups(struct aggregate_stage *stage, struct error *err)
{
    const struct aggregation *aggregation = stage->aggregation;
    const struct scope *scope = stage->base.scope;
    const uint32_t key_count = (uint32_t)aggregation->keys.count + (aggregation->set_count > 0);
    const uint32_t call_count = (uint32_t)aggregation->calls.count;
    struct type *types;
    const struct expr **calls;
    const struct aggregate **aggregates;
    TRY_NEW(types, scope->arena, key_count + call_count, err);
    TRY_NEW(calls, scope->arena, call_count, err);
    TRY_NEW(aggregates, scope->arena, call_count, err);
    for (uint32_t i = 0; i < key_count; i++)
        types[i] = i < aggregation->keys.count ? aggregation->keys.items[i]->type : TYPE(BIGINT);
    for (uint32_t i = 0; i < call_count; i++) {
        calls[i] = aggregation->calls.items[i].call;
        aggregates[i] = choose_aggregate(&aggregation->calls.items[i]);
        types[key_count + i] = calls[i]->type;
    }
    stage->base.types = types;
    stage->base.width = key_count + call_count;
    stage->layout = (struct group_layout){types, key_count, calls, call_count, aggregates};
    stage->layout.has_sets = aggregation->set_count > 0;
    TRY(group_layout_complete(&stage->layout, scope->arena, err));

    stage->scratch_width = key_count;
    stage->detours_make_groups = call_count > 0 && !stage->streaming;
    for (uint32_t i = 0; i < call_count; i++) {
        TRY(plan_detour(stage, i, err));
        stage->detours_make_groups &= has_detour(&stage->calls[i]) && stage->calls[i].filter < 0;
    }
    /* Workers write these for each batch, so they are kept a cache line apart. */
    stage->scratch_width += CACHE_LINE_SIZE / sizeof *stage->scratch;
    TRY_ALLOC(stage->scratch =
                  arena_alloc(scope->arena, scope->run->worker_limit * stage->scratch_width *
                                                sizeof *stage->scratch),
              err);
    return grouper_create(scope->arena, &stage->layout, scope->run->worker_limit, &stage->grouper,
                          err);
}

enum status aggregate_stage_add(struct stage **input, const struct aggregation *aggregation,
                                struct error *err)
{
    static const struct stage_methods methods = {.start = aggregate_start,
                                                 .next_batch = aggregate_next_batch,
                                                 .stop = aggregate_stop,
                                                 .shareable = aggregate_shareable,
                                                 .fork = aggregate_fork,
                                                 .take_sieve = aggregate_take_sieve};
    struct scope *scope = (*input)->scope;
    struct projection inputs = {.arena = scope->arena};
    struct planned_call *calls;
    TRY_NEW(calls, scope->arena, aggregation->calls.count, err);
    for (size_t i = 0; i < aggregation->keys.count; i++)
        TRY(projection_append(&inputs, aggregation->keys.items[i], -1, err));
    for (size_t i = 0; i < aggregation->calls.count; i++)
        TRY(plan_inputs(&aggregation->calls.items[i], &calls[i], &inputs, err));
    TRY(projection_apply(&inputs, input, err));

    struct aggregate_stage *stage;
    TRY_NEW_STAGE(stage, &methods, scope, *input, err);
    stage->base.filters = false;
    stage->aggregation = aggregation;
    stage->streaming =
        aggregation->streaming && aggregation->keys.count > 0 && aggregation->set_count == 0;
    stage->leader = stage;
    stage->calls = calls;
    *input = &stage->base;
    return plan_groups(stage, err);
}
