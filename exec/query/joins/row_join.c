/*
 * The joins that take the left's rows one at a time, and so keep their order. They differ in where
 * a row's candidates come from: a loop join runs its right side again, and a merge join reads on in
 * a right side that is sorted as the left is.
 */
#include "exec/query/joins/foresight.h"
#include "exec/query/stages/stages.h"
#include "exec/query/subquery.h"

/* Running the right side costs about as much as scanning this many rows. */
#define LOOP_COST_ROWS 16
#define ROWS_BETWEEN_CHECKS 1024

/* The right's rows that have the left row's keys, and the row after them. */
struct merge {
    struct operand *left_keys;
    struct operand *right_keys;
    struct value *wanted;
    struct value *group_keys;
    struct arena key_bytes;
    struct row_store *group;
    struct row_store_reader *reader;
    const struct value *ahead; /* NULL at the end. */
};

struct row_join {
    struct stage base;
    const struct plan_node *node;
    struct stage *right;
    struct scope inner; /* Of a loop's right side. */
    struct operand *bindings;
    struct foresight *foresight; /* May be NULL. */
    struct merge *merge;
    struct operand condition;
    struct value *combined; /* The left's row, the right's, and the mark. */
    struct value *output;
    bool has_left;
    bool matched;
    uint32_t candidates;
};

/* ---- Merging ---- */

static int compare_key(struct type type, const struct value *a, const struct value *b)
{
    return a->null || b->null ? a->null - b->null : type_compare(type, a, b);
}

/* How the keys of the row that is ahead compare with those that are wanted. */
static enum status compare_ahead(struct row_join *join, int *order, struct error *err)
{
    struct merge *merge = join->merge;
    *order = merge->ahead == NULL;
    for (size_t i = 0; i < join->node->join.keys.count && *order == 0; i++) {
        struct value key;
        TRY(operand_row(&merge->right_keys[i], join->base.scope, merge->ahead, &key, err));
        *order = compare_key(merge->left_keys[i].expr->type, &key, &merge->wanted[i]);
    }
    return STATUS_OK;
}

static enum status collect_group(struct row_join *join, struct error *err)
{
    struct merge *merge = join->merge;
    row_store_clear(merge->group);
    arena_reset(&merge->key_bytes);
    for (size_t i = 0; i < join->node->join.keys.count; i++) {
        merge->group_keys[i] = merge->wanted[i];
        TRY(value_keep(&merge->group_keys[i], type_kind(merge->left_keys[i].expr->type),
                       &merge->key_bytes, err));
    }
    for (int order;;) {
        TRY(compare_ahead(join, &order, err));
        if (order > 0)
            return STATUS_OK;
        if (order == 0)
            TRY(row_store_add(merge->group, merge->ahead, err));
        TRY(stage_next_row(join->right, &merge->ahead, err));
    }
}

static enum status open_merge(struct row_join *join, struct error *err)
{
    struct merge *merge = join->merge;
    bool same = row_store_count(merge->group) > 0, can_match = true;
    for (size_t i = 0; i < join->node->join.keys.count; i++) {
        struct value *key = &merge->wanted[i];
        TRY(operand_row(&merge->left_keys[i], join->base.scope, join->combined, key, err));
        same = same && values_are_peers(merge->left_keys[i].expr->type, key, &merge->group_keys[i]);
        can_match &= !key->null || join->node->join.keys.items[i].nulls_match;
    }
    if (!same && can_match)
        TRY(collect_group(join, err));
    row_store_seek(merge->reader, can_match ? 0 : UINT64_MAX);
    return STATUS_OK;
}

static enum status merge_join_start(struct stage *stage, struct error *err)
{
    struct row_join *join = (struct row_join *)stage;
    TRY(stage_start(stage->input, err));
    TRY(stage_start(join->right, err));
    return stage_next_row(join->right, &join->merge->ahead, err);
}

/* ---- Looping ---- */

static enum status bind_right(struct stage *stage, const struct value *left, struct error *err)
{
    struct row_join *join = (struct row_join *)stage;
    const computed_list bindings = join->node->join.bindings;
    for (size_t i = 0; i < bindings.count; i++)
        TRY(operand_row(&join->bindings[i], stage->scope, left,
                        &join->inner.parameters[bindings.items[i].id], err));
    scope_enter(&join->inner);
    return STATUS_OK;
}

static enum status open_loop(struct row_join *join, struct error *err)
{
    stage_stop(join->right);
    TRY(bind_right(&join->base, join->combined, err));
    return stage_start(join->right, err);
}

static enum status next_left(struct row_join *join, const struct value **row, struct error *err)
{
    if (LIKELY(join->foresight == NULL))
        return stage_next_row(join->base.input, row, err);
    stage_stop(join->right);
    return foresight_next_row(join->foresight, row, err);
}

static uint64_t loop_join_shareable(struct stage *stage)
{
    return stage_shareable(stage->input) * LOOP_COST_ROWS;
}

static enum status loop_join_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                  struct error *err)
{
    TRY(stage_fork(stage->input, scope, copy, err));
    return loop_join_add(copy, ((struct row_join *)stage)->node, err);
}

/* ---- Both ---- */

/* Copies the left row's next match after it, or says that there is none. */
static enum status next_match(struct row_join *join, bool *found, struct error *err)
{
    struct value *right = join->combined + join->base.input->width;
    for (*found = false; !*found;) {
        const struct value *row;
        if (UNLIKELY(++join->candidates % ROWS_BETWEEN_CHECKS == 0))
            TRY(scope_check_cancel(join->base.scope, err));
        TRY(join->merge != NULL ? row_store_next(join->merge->reader, &row, err)
                                : stage_next_row(join->right, &row, err));
        if (row == NULL)
            break;
        memcpy(right, row, join->right->width * sizeof *row);
        TRY(operand_holds(&join->condition, join->base.scope, join->combined, found, err));
    }
    return STATUS_OK;
}

/* Moves on by one match or to the left row's end, and says whether that makes a row to give. */
static enum status advance(struct row_join *join, bool *gives, struct error *err)
{
    const enum join_kind kind = join->node->join.kind;
    struct value *right = join->combined + join->base.input->width;
    bool found;
    TRY(next_match(join, &found, err));
    if (kind == JOIN_SEMI || kind == JOIN_ANTI || kind == JOIN_MARK) {
        right[join->right->width] = value_integer(found);
        join->has_left = false;
        *gives = kind == JOIN_MARK || found == (kind == JOIN_SEMI);
        return STATUS_OK;
    }
    if (found && join->matched && kind == JOIN_SINGLE)
        return subquery_second_row(err);
    join->has_left = found;
    join->matched |= found;
    *gives = found || (!join->matched && kind != JOIN_INNER);
    for (uint32_t i = 0; *gives && !found && i < join->right->width; i++)
        right[i] = VALUE_NULL;
    return STATUS_OK;
}

static enum status row_join_next_row(struct stage *stage, const struct value **row,
                                     struct error *err)
{
    struct row_join *join = (struct row_join *)stage;
    for (bool gives = false; !gives;) {
        if (!join->has_left) {
            TRY(next_left(join, row, err));
            if (*row == NULL)
                return STATUS_OK;
            memcpy(join->combined, *row, stage->input->width * sizeof **row);
            join->has_left = true;
            join->matched = false;
            TRY(join->merge != NULL ? open_merge(join, err) : open_loop(join, err));
        }
        TRY(advance(join, &gives, err));
    }
    for (uint32_t i = 0; i < stage->width; i++)
        join->output[i] = join->combined[join->node->join.outputs.items[i]];
    *row = join->output;
    return STATUS_OK;
}

static void row_join_stop(struct stage *stage)
{
    struct row_join *join = (struct row_join *)stage;
    join->has_left = false;
    stage_stop(join->right);
    if (join->foresight != NULL)
        foresight_stop(join->foresight);
    if (join->merge != NULL)
        row_store_clear(join->merge->group);
}

static enum status row_join_take_sieve(struct stage *stage, uint32_t output,
                                       const struct sieve *sieve, struct error *err)
{
    uint32_t column = ((struct row_join *)stage)->node->join.outputs.items[output];
    return column < stage->input->width ? stage_offer_sieve(stage->input, column, sieve, err)
                                        : STATUS_OK;
}

static enum status add_row_join(struct stage **stage, const struct stage_methods *methods,
                                const struct plan_node *node, struct error *err)
{
    struct scope *scope = (*stage)->scope;
    struct row_join *join;
    assert(node->join.kind != JOIN_FULL);
    TRY_NEW_STAGE(join, methods, scope, *stage, err);
    TRY_NEW(join->combined, scope->arena, (*stage)->width + node->join.right->width + 1, err);
    TRY_NEW(join->output, scope->arena, node->width, err);
    stage_take_shape(&join->base, node);
    join->node = node;
    join->condition.expr = node->join.condition;
    *stage = &join->base;
    return STATUS_OK;
}

enum status loop_join_add(struct stage **stage, const struct plan_node *node, struct error *err)
{
    static const struct stage_methods methods = {.next_row = row_join_next_row,
                                                 .stop = row_join_stop,
                                                 .shareable = loop_join_shareable,
                                                 .fork = loop_join_fork,
                                                 .take_sieve = row_join_take_sieve};
    assert(node->join.keys.count == 0);
    TRY(add_row_join(stage, &methods, node, err));
    struct row_join *join = (struct row_join *)*stage;
    TRY_NEW(join->bindings, join->base.scope->arena, node->join.bindings.count, err);
    for (size_t i = 0; i < node->join.bindings.count; i++)
        join->bindings[i].expr = node->join.bindings.items[i].expr;
    scope_init_inner(&join->inner, join->base.scope);
    TRY(stage_build(&join->inner, node->join.right, &join->right, err));
    /* The join takes rows, so a function need not make vectors of them. */
    if (node->join.right->kind == PLAN_FUNCTION && join->right->input == NULL)
        join->right->by_row = true;
    if (node->join.bindings.count == 0)
        return STATUS_OK;
    return foresight_create(&join->base, join->right, bind_right, &join->foresight, err);
}

static void free_merge(void *object)
{
    struct merge *merge = object;
    row_store_reader_free(merge->reader);
    row_store_free(merge->group);
    arena_free(&merge->key_bytes);
}

enum status merge_join_add(struct stage **stage, const struct plan_node *node, struct error *err)
{
    static const struct stage_methods methods = {
        .start = merge_join_start, .next_row = row_join_next_row, .stop = row_join_stop};
    TRY(add_row_join(stage, &methods, node, err));
    struct row_join *join = (struct row_join *)*stage;
    struct scope *scope = join->base.scope;
    const size_t count = node->join.keys.count;
    struct merge *merge;
    TRY(stage_build(scope, node->join.right, &join->right, err));
    TRY_NEW(merge, scope->arena, 1, err);
    TRY_NEW(merge->left_keys, scope->arena, count, err);
    TRY_NEW(merge->right_keys, scope->arena, count, err);
    TRY_NEW(merge->wanted, scope->arena, count, err);
    TRY_NEW(merge->group_keys, scope->arena, count, err);
    for (size_t i = 0; i < count; i++) {
        merge->left_keys[i].expr = node->join.keys.items[i].left;
        merge->right_keys[i].expr = node->join.keys.items[i].right;
    }
    join->merge = merge;
    TRY(arena_defer(scope->arena, free_merge, merge, err));
    TRY(row_store_create(scope->run->execution, join->right->types, join->right->width,
                         &merge->group, err));
    return row_store_reader_open(merge->group, &merge->reader, err);
}
