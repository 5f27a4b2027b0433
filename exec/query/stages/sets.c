/* The stages over several inputs of one shape: UNION ALL, INTERSECT, EXCEPT, and recursion. */
#include "exec/query/crew.h"
#include "exec/query/rows/grouper.h"
#include "exec/query/rows/key_index.h"
#include "exec/query/rows/memory.h"
#include "exec/query/stages/stages.h"
#include "sql/aggregates/builtins.h"

/* ---- UNION ALL ---- */

/* Its `input` is the one that is being read. A fork has only that one. */
struct append {
    struct stage base;
    struct stage **inputs;
    size_t count;
    size_t started;
};

static enum status start_next(struct stage *stage, struct error *err)
{
    struct append *append = (struct append *)stage;
    stage_stop(stage->input);
    stage->input = append->inputs[append->started++];
    return stage_start(stage->input, err);
}

static bool can_move_on(const struct stage *stage)
{
    const struct append *append = (const struct append *)stage;
    return append->started < append->count && stage_is_alone(stage);
}

static enum status append_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    for (;;) {
        TRY(stage_next_batch(stage->input, batch, err));
        if (batch->selection.count != 0 || !can_move_on(stage))
            return STATUS_OK;
        TRY(start_next(stage, err));
    }
}

static enum status append_next_row(struct stage *stage, const struct value **row, struct error *err)
{
    for (;;) {
        TRY(stage_next_row(stage->input, row, err));
        if (*row != NULL || !can_move_on(stage))
            return STATUS_OK;
        TRY(start_next(stage, err));
    }
}

static void append_stop(struct stage *stage)
{
    struct append *append = (struct append *)stage;
    if (append->count == 0)
        return;
    for (size_t i = append->started - (append->started > 0); i < append->count; i++)
        stage_stop(append->inputs[i]);
    append->started = 0;
    stage->input = NULL;
}

static enum status append_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                               struct error *err)
{
    struct append *fork;
    TRY(stage_fork(stage->input, scope, copy, err));
    TRY_NEW_STAGE(fork, stage->methods, scope, *copy, err);
    *copy = &fork->base;
    return STATUS_OK;
}

static enum status append_take_sieve(struct stage *stage, uint32_t column,
                                     const struct sieve *sieve, struct error *err)
{
    struct append *append = (struct append *)stage;
    for (size_t i = 0; i < append->count; i++)
        TRY(stage_offer_sieve(append->inputs[i], column, sieve, err));
    return STATUS_OK;
}

enum status append_create(struct scope *scope, const struct plan_node *node, struct stage **stage,
                          struct error *err)
{
    static const struct stage_methods methods = {.start = start_next,
                                                 .next_batch = append_next_batch,
                                                 .next_row = append_next_row,
                                                 .stop = append_stop,
                                                 .shareable = stage_shares_input,
                                                 .fork = append_fork,
                                                 .take_sieve = append_take_sieve};
    struct append *append;
    TRY_NEW_STAGE(append, &methods, scope, NULL, err);
    stage_take_shape(&append->base, node);
    append->count = node->set.inputs.count;
    append->base.by_row = true;
    TRY_NEW(append->inputs, scope->arena, append->count, err);
    for (size_t i = 0; i < append->count; i++) {
        TRY(stage_build(scope, node->set.inputs.items[i], &append->inputs[i], err));
        append->base.by_row &= append->inputs[i]->by_row;
        append->base.filters |= append->inputs[i]->filters;
    }
    *stage = &append->base;
    return STATUS_OK;
}

/* ---- INTERSECT and EXCEPT: groups with a count for each input ---- */

struct set_stage {
    struct stage base;
    const struct plan_node *node;
    struct stage *inputs[2];
    uint32_t reading;
    bool is_fork;
    struct group_layout layout;
    struct grouper *grouper;
    struct batch groups;
    uint32_t position;
    int64_t copies; /* Still to give, of the group before `position`. */
    struct vector *output;
    struct vector_buffer *gathered;
};

static enum status count_rows(void *context, unsigned worker, const struct batch *batch,
                              struct error *err)
{
    struct set_stage *set = context;
    struct group_table *table;
    TRY(grouper_table(set->grouper, worker, &table, err));
    TRY(group_table_locate(table, batch->columns, batch->selection, err));
    return group_table_update(table, set->reading, NULL, batch->selection, err);
}

static enum status set_start(struct stage *stage, struct error *err)
{
    struct set_stage *set = (struct set_stage *)stage;
    const struct resources resources = stage_resources(stage, crew_limit(stage));
    grouper_begin(set->grouper, &resources, true);
    set->position = set->groups.selection.count = 0;
    set->copies = 0;
    for (set->reading = 0; set->reading < COUNT_OF(set->inputs); set->reading++) {
        TRY(stage_start(set->inputs[set->reading], err));
        TRY(crew_drain(set->inputs[set->reading], resources.workers, count_rows, set, err));
        stage_stop(set->inputs[set->reading]);
    }
    return grouper_finish(set->grouper, err);
}

static int64_t copies_of(const struct set_stage *set, uint32_t group)
{
    const struct vector *counts = set->groups.columns + set->base.width;
    int64_t left = vector_get(&counts[0], group).integer,
            right = vector_get(&counts[1], group).integer;
    if (!set->node->set.all)
        left = MIN(left, 1);
    return set->node->set.operation == SET_INTERSECT ? MIN(left, right) : MAX(left - right, 0);
}

static enum status set_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct set_stage *set = (struct set_stage *)stage;
    uint16_t rows[VECTOR_SIZE];
    uint32_t count = 0;
    while (count < VECTOR_SIZE) {
        if (set->copies > 0) {
            rows[count++] = (uint16_t)(set->position - 1);
            set->copies--;
        } else if (set->position < set->groups.selection.count) {
            set->copies = copies_of(set, set->position++);
        } else if (count == 0) {
            set->position = 0;
            TRY(grouper_next(set->grouper, set->is_fork ? stage->scope->worker : 0, &set->groups,
                             err));
            if (set->groups.selection.count == 0)
                break;
        } else {
            break;
        }
    }
    *batch = (struct batch){set->output, {NULL, count}};
    for (uint32_t i = 0; i < stage->width && count > 0; i++) {
        TRY(vector_buffer_ensure(&set->gathered[i], type_kind(stage->types[i]), stage->scope->arena,
                                 err));
        set->output[i] = vector_gather(&set->groups.columns[i], rows, count, &set->gathered[i]);
    }
    return STATUS_OK;
}

static void set_stop(struct stage *stage)
{
    struct set_stage *set = (struct set_stage *)stage;
    if (set->is_fork)
        return;
    stage_stop(set->inputs[0]);
    stage_stop(set->inputs[1]);
    grouper_end(set->grouper);
}

static uint64_t set_shareable(struct stage *stage)
{
    return grouper_remaining(((struct set_stage *)stage)->grouper);
}

static enum status create_set_stage(struct scope *scope, const struct stage_methods *methods,
                                    const struct plan_node *node, struct stage **stage,
                                    struct error *err)
{
    struct set_stage *set;
    TRY_NEW_STAGE(set, methods, scope, NULL, err);
    stage_take_shape(&set->base, node);
    set->node = node;
    TRY_NEW(set->output, scope->arena, node->width, err);
    TRY_NEW(set->gathered, scope->arena, node->width, err);
    *stage = &set->base;
    return STATUS_OK;
}

static enum status set_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                            struct error *err)
{
    const struct set_stage *leader = (struct set_stage *)stage;
    TRY(create_set_stage(scope, stage->methods, leader->node, copy, err));
    ((struct set_stage *)*copy)->grouper = leader->grouper;
    ((struct set_stage *)*copy)->is_fork = true;
    return STATUS_OK;
}

enum status set_operation_create(struct scope *scope, const struct plan_node *node,
                                 struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {.start = set_start,
                                                 .next_batch = set_next_batch,
                                                 .stop = set_stop,
                                                 .shareable = set_shareable,
                                                 .fork = set_fork};
    static const struct function count = {.name = "count", .aggregate = &aggregate_count};
    static const struct expr call = {.kind = EXPR_CALL, .type = {TYPE_BIGINT}, .function = &count};
    static const struct expr *const calls[] = {&call, &call};
    static const struct aggregate *const counts[] = {&aggregate_count, &aggregate_count};
    TRY(create_set_stage(scope, &methods, node, stage, err));
    struct set_stage *set = (struct set_stage *)*stage;
    assert(node->set.inputs.count == COUNT_OF(set->inputs));
    for (size_t i = 0; i < COUNT_OF(set->inputs); i++)
        TRY(stage_build(scope, node->set.inputs.items[i], &set->inputs[i], err));
    set->layout = (struct group_layout){node->types, node->width, calls, COUNT_OF(calls), counts};
    TRY(group_layout_complete(&set->layout, scope->arena, err));
    return grouper_create(scope->arena, &set->layout, scope->run->worker_limit, &set->grouper, err);
}

/* ---- Recursion: rows are given as they are found, so a LIMIT can end an endless one ---- */

struct recursion {
    struct stage base;
    struct stage *seed;
    struct stage *step;
    struct stage *reading; /* NULL at the end. */
    struct scope inner;
    struct work_table work;
    struct row_store *found; /* In this round. */
    bool distinct;
    struct key_probe probe; /* These hold every row so far, for UNION without ALL. */
    struct row_buffer seen;
    struct key_index index;
    struct memory_account memory;
};

static enum status recursion_start(struct stage *stage, struct error *err)
{
    struct recursion *recursion = (struct recursion *)stage;
    scope_enter(&recursion->inner);
    recursion->reading = recursion->seed;
    return stage_start(recursion->seed, err);
}

static enum status next_round(struct recursion *recursion, struct error *err)
{
    struct row_store *spent = recursion->work.rows;
    stage_stop(recursion->reading);
    recursion->work.rows = recursion->found;
    recursion->found = spent;
    row_store_clear(spent);
    recursion->reading = row_store_count(recursion->work.rows) > 0 ? recursion->step : NULL;
    TRY(scope_check_cancel(recursion->base.scope, err));
    return recursion->reading != NULL ? stage_start(recursion->step, err) : STATUS_OK;
}

static enum status drop_seen(struct recursion *recursion, struct batch *batch, struct error *err)
{
    TRY(key_probe_load(&recursion->probe, batch->columns, batch->selection, err));
    TRY(key_index_add(&recursion->index, &recursion->probe, batch->selection, &batch->selection,
                      err));
    const struct resources resources = stage_resources(&recursion->base, 1);
    return key_index_fit(&recursion->index, &recursion->memory, resources.workspace,
                         resources.context->cancel, err);
}

static enum status recursion_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct recursion *recursion = (struct recursion *)stage;
    for (*batch = (struct batch){0}; batch->selection.count == 0 && recursion->reading != NULL;) {
        TRY(stage_next_batch(recursion->reading, batch, err));
        if (batch->selection.count == 0)
            TRY(next_round(recursion, err));
        else if (recursion->distinct)
            TRY(drop_seen(recursion, batch, err));
    }
    return row_store_add_batch(recursion->found, batch, err);
}

static void recursion_stop(struct stage *stage)
{
    struct recursion *recursion = (struct recursion *)stage;
    stage_stop(recursion->reading);
    row_store_clear(recursion->work.rows);
    row_store_clear(recursion->found);
    if (recursion->distinct) {
        row_buffer_clear(&recursion->seen);
        key_index_clear(&recursion->index);
        memory_hold(&recursion->memory, 0);
    }
}

static void free_rounds(void *object)
{
    struct recursion *recursion = object;
    row_store_free(recursion->work.rows);
    row_store_free(recursion->found);
}

static enum status set_up_seen(struct recursion *recursion, struct error *err)
{
    struct scope *scope = recursion->base.scope;
    const uint32_t width = recursion->base.width;
    recursion->memory.budget = scope->run->execution->budget;
    TRY(key_probe_init(&recursion->probe, recursion->base.types, width, scope->arena, err));
    TRY(row_buffer_init(&recursion->seen, recursion->probe.kinds, width, scope->arena, err));
    return key_index_init(&recursion->index, &recursion->seen, width, scope->arena, err);
}

enum status recursion_create(struct scope *scope, const struct plan_node *node,
                             struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {
        .start = recursion_start, .next_batch = recursion_next_batch, .stop = recursion_stop};
    const struct execution *execution = scope->run->execution;
    struct recursion *recursion;
    TRY_NEW_STAGE(recursion, &methods, scope, NULL, err);
    stage_take_shape(&recursion->base, node);
    scope_init_inner(&recursion->inner, scope);
    recursion->inner.work = &recursion->work;
    recursion->work.recursion = node->set.recursion;
    recursion->distinct = !node->set.all;
    TRY(stage_build(scope, node->set.inputs.items[0], &recursion->seed, err));
    TRY(stage_build(&recursion->inner, node->set.inputs.items[1], &recursion->step, err));
    TRY(arena_defer(scope->arena, free_rounds, recursion, err));
    TRY(row_store_create(execution, node->types, node->width, &recursion->work.rows, err));
    TRY(row_store_create(execution, node->types, node->width, &recursion->found, err));
    *stage = &recursion->base;
    return recursion->distinct ? set_up_seen(recursion, err) : STATUS_OK;
}
