/* Computes a vector for a batch. Whatever has no loop of its own runs row by row. */
#include "sql/expr/cast.h"
#include "sql/expr/node.h"
#include "sql/expr/test.h"
#include "sql/functions/loop.h"
#include "sql/types/number.h"

/* A condition's value takes two selections, and so does each condition inside its operands. */
#define CONDITION_DEPTH_MAX 6

enum status node_prepare_output(struct evaluator *evaluator, struct node *node, struct error *err)
{
    TRY_ONCE(node->state, evaluator, 1, err);
    if (node->state->out.nulls != NULL)
        return STATUS_OK;
    return vector_buffer_init(&node->state->out, type_kind(node->expr->type), evaluator->arena,
                              err);
}

enum status node_prepare_arguments(struct evaluator *evaluator, struct node *node,
                                   struct error *err)
{
    TRY_ONCE(node->state, evaluator, 1, err);
    if (node->state->spares != NULL)
        return STATUS_OK;
    uint32_t count = MIN(node->expr->count, LOOP_SPARES);
    struct vector_buffer *spares;
    TRY_NEW(spares, evaluator->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        TRY(vector_buffer_init(&spares[i], KIND_INTEGER, evaluator->arena, err));
    node->state->spares = spares;
    return STATUS_OK;
}

KERNEL static void or_nulls(const uint8_t *a, const uint8_t *b, struct selection selection,
                            uint8_t *out)
{
    FOR_EACH_SELECTED(selection, row, out[row] = a[row] | b[row]);
}

const uint8_t *merge_nulls(const struct vector *vectors, uint32_t count, struct selection selection,
                           uint8_t *room)
{
    const uint8_t *merged = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (vectors[i].nulls == NULL || vectors[i].form == VECTOR_CONSTANT)
            continue;
        if (merged != NULL)
            or_nulls(merged, vectors[i].nulls, selection, room);
        merged = merged != NULL ? room : vectors[i].nulls;
    }
    return merged;
}

static enum status list_columns(struct evaluator *evaluator, const struct node *node,
                                struct batch_state *state, struct error *err)
{
    /* The row's `null` flags note the columns that are listed. */
    if (node->kind == EXPR_COLUMN && !evaluator->row[node->column].null) {
        evaluator->row[node->column].null = true;
        TRY_PUSH(evaluator->arena, &state->columns, err, node->column);
    }
    for (uint32_t i = 0; i < node->expr->count; i++)
        TRY(list_columns(evaluator, &node->args[i], state, err));
    return STATUS_OK;
}

static enum status batch_by_rows(struct evaluator *evaluator, struct node *node, struct batch batch,
                                 struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    bool has_nulls = false;
    TRY_ONCE(evaluator->row, evaluator, evaluator->width, err);
    if (!state->columns_listed) {
        memset(evaluator->row, 0, evaluator->width * sizeof *evaluator->row);
        TRY(list_columns(evaluator, node, state, err));
        state->columns_listed = true;
    }
    for (uint32_t i = 0; i < batch.selection.count; i++) {
        uint32_t row = selection_row(batch.selection, i);
        struct value value;
        for (size_t j = 0; j < state->columns.count; j++)
            value_load(&evaluator->row[state->columns.items[j]],
                       &batch.columns[state->columns.items[j]], row);
        TRY(node_row(evaluator, node, evaluator->row, &value, err));
        value_store(state->out.data, state->out.kind, row, &value);
        has_nulls |= state->out.nulls[row] = value.null;
    }
    *result = vector_of_buffer(&state->out, has_nulls);
    return STATUS_OK;
}

enum status node_try_loop(struct evaluator *evaluator, struct node *node, struct batch batch,
                          struct vector *result, bool *done, struct error *err)
{
    struct batch_state *state = node->state;
    struct selection selection = batch.selection;
    loop_function *compute = node->kind == EXPR_CAST ? cast_loop : node->expr->function->loop;
    *done = false;
    TRY(node_prepare_output(evaluator, node, err));
    TRY_ONCE(state->args, evaluator, node->expr->count, err);
    for (uint32_t i = 0; i < node->expr->count; i++)
        TRY(node_batch(evaluator, &node->args[i], batch, &state->args[i], err));
    if (compute == NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < node->expr->count; i++)
        if (state->args[i].form == VECTOR_CONSTANT && vector_is_null(&state->args[i], 0))
            return STATUS_OK;
    TRY(node_prepare_arguments(evaluator, node, err));
    struct call cast = {node->expr};
    struct loop loop = {node->kind == EXPR_CALL ? &node->site->call : &cast,
                        state->args,
                        selection,
                        state->spares,
                        state->out.data,
                        vector_of_buffer(&state->out, false)};
    loop.call->context = evaluator->env->context;
    loop.result.nulls = merge_nulls(state->args, node->expr->count, selection, state->out.nulls);
    *done = compute(&loop);
    *result = loop.result;
    return STATUS_OK;
}

static enum status apply_to_rows(struct evaluator *evaluator, struct node *node,
                                 struct selection selection, struct vector *result,
                                 struct error *err)
{
    const struct expr *expr = node->expr;
    struct vector_buffer out = node->state->out;
    const struct vector *args = node->state->args;
    bool has_nulls = false;
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        struct value value;
        if (node->kind == EXPR_CAST) {
            value_load(&value, args, row);
            TRY(cast_value(expr->args[0]->type, expr->type, expr->cast, evaluator->env->context,
                           &evaluator->scratch, &value, err));
        } else {
            for (uint32_t j = 0; j < expr->count; j++)
                if (i == 0 || args[j].form != VECTOR_CONSTANT)
                    value_load(&node->site->args[j], &args[j], row);
            TRY(node_call(evaluator, node, &value, err));
        }
        value_store(out.data, out.kind, row, &value);
        has_nulls |= out.nulls[row] = value.null;
    }
    *result = vector_of_buffer(&out, has_nulls);
    return STATUS_OK;
}

static bool only_prints(const struct expr *cast)
{
    const struct type from = cast->args[0]->type;
    return type_is_text(cast->type) && !type_is_modified(cast->type) && !from.array &&
           from.id != TYPE_BOOLEAN && (type_kind(from) != KIND_BYTES || from.id == TYPE_UUID);
}

static void free_text(void *text)
{
    buffer_free(text);
}

/* Such a cast, with all its text in one buffer. */
static enum status print_rows(struct evaluator *evaluator, struct node *node,
                              struct selection selection, struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    const struct type type = node->expr->args[0]->type;
    struct slice *texts = state->out.data;
    if (state->text == NULL) {
        struct buffer *made;
        TRY_NEW(made, evaluator->arena, 1, err);
        TRY(arena_defer(evaluator->arena, free_text, made, err));
        state->text = made;
    }
    buffer_clear(state->text);
    FOR_EACH_SELECTED(selection, row, {
        const size_t start = state->text->size;
        struct value value;
        value_load(&value, state->args, row);
        if (!(state->out.nulls[row] = value.null))
            type_format(state->text, type, &value, evaluator->env->context);
        texts[row].size = state->text->size - start;
    });
    TRY(buffer_check(state->text, err));
    const char *next = buffer_slice(state->text).data;
    FOR_EACH_SELECTED(selection, row, texts[row].data = next; next += texts[row].size);
    *result = vector_of_buffer(&state->out, state->args->nulls != NULL);
    return STATUS_OK;
}

static bool parses_integer(const struct expr *cast)
{
    const struct type from = cast->args[0]->type;
    return from.id == TYPE_TEXT && !from.array && type_is_integer(cast->type) && !cast->type.array;
}

/* Such a cast, without asking for each row what it is. */
static enum status parse_integers(struct node *node, struct selection selection,
                                  struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    const struct vector texts = *state->args;
    const enum type_id id = node->expr->type.id;
    int64_t *integers = state->out.data;
    FOR_EACH_SELECTED(selection, row, {
        const struct value text = vector_get(&texts, row);
        if (!(state->out.nulls[row] = text.null))
            TRY(integer_parse(id, text.bytes, &integers[row], err));
    });
    *result = vector_of_buffer(&state->out, texts.nulls != NULL);
    return STATUS_OK;
}

static enum status batch_call(struct evaluator *evaluator, struct node *node, struct batch batch,
                              struct vector *result, struct error *err)
{
    bool done;
    TRY(node_try_loop(evaluator, node, batch, result, &done, err));
    if (node->kind == EXPR_CAST && only_prints(node->expr))
        return print_rows(evaluator, node, batch.selection, result, err);
    if (!done && node->kind == EXPR_CAST && parses_integer(node->expr))
        return parse_integers(node, batch.selection, result, err);
    return done ? STATUS_OK : apply_to_rows(evaluator, node, batch.selection, result, err);
}

/* Copies the selected rows into `out`, and says whether any may be NULL. */
static bool scatter(const struct vector *vector, struct selection selection,
                    struct vector_buffer out)
{
    int64_t *words = out.data;
    if (vector->form == VECTOR_CONSTANT) {
        const struct value value = vector_get(vector, 0);
        FOR_EACH_SELECTED(selection, row, vector_buffer_set(&out, row, &value));
    } else if (vector->nulls == NULL && (out.kind == KIND_INTEGER || out.kind == KIND_REAL)) {
        const int64_t *flat = vector_flatten(vector, selection, &out).data;
        FOR_EACH_SELECTED(selection, row, words[row] = flat[row]; out.nulls[row] = false);
    } else {
        const struct vector source = *vector;
        FOR_EACH_SELECTED(selection, row, {
            struct value value;
            value_load(&value, &source, row);
            value_store(out.data, out.kind, row, &value);
            out.nulls[row] = value.null;
        });
    }
    return vector->nulls != NULL;
}

static enum status prepare_branches(struct evaluator *evaluator, struct batch_state *state,
                                    struct error *err)
{
    TRY_ONCE(state->taken, evaluator, ROWS_SIZE, err);
    TRY_ONCE(state->rest, evaluator, ROWS_SIZE, err);
    TRY_ONCE(state->marks, evaluator, VECTOR_SIZE, err);
    memset(state->marks, 0, VECTOR_SIZE);
    return STATUS_OK;
}

static enum status batch_case(struct evaluator *evaluator, struct node *node, struct batch batch,
                              struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    uint32_t count = batch.selection.count;
    bool has_nulls = false;
    TRY(prepare_branches(evaluator, state, err));
    for (uint32_t i = 0; batch.selection.count > 0; i++) {
        struct batch part = batch;
        if (i + 1 < node->expr->count)
            TRY(node_select(evaluator, &node->args[i++], true, &part, state->taken, err));
        if (part.selection.count == 0)
            continue;
        TRY(node_batch(evaluator, &node->args[i], part, result, err));
        if (part.selection.count == count)
            return STATUS_OK;
        has_nulls |= scatter(result, part.selection, state->out);
        if (part.selection.count == batch.selection.count)
            break;
        uint8_t *marks = state->marks;
        FOR_EACH_SELECTED(part.selection, row, marks[row] = true);
        struct test open = test_marks(marks, false);
        batch.selection = test_select(&open, batch.selection, state->rest);
    }
    *result = vector_of_buffer(&state->out, has_nulls);
    return STATUS_OK;
}

static enum status batch_coalesce(struct evaluator *evaluator, struct node *node,
                                  struct batch batch, struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    struct test missing = test_marks(state->out.nulls, true);
    TRY_ONCE(state->rest, evaluator, ROWS_SIZE, err);
    for (uint32_t i = 0; i < node->expr->count && batch.selection.count > 0; i++) {
        TRY(node_batch(evaluator, &node->args[i], batch, result, err));
        if (i == 0 && result->nulls == NULL)
            return STATUS_OK;
        scatter(result, batch.selection, state->out);
        batch.selection = test_select(&missing, batch.selection, state->rest);
    }
    *result = vector_of_buffer(&state->out, batch.selection.count > 0);
    return STATUS_OK;
}

/* The rows that are neither true nor false are NULL. */
static enum status batch_condition(struct evaluator *evaluator, struct node *node,
                                   struct batch batch, struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    uint8_t *truths = state->out.data;
    uint8_t *nulls = state->out.nulls;
    uint32_t decided = 0;
    TRY_ONCE(state->outcome, evaluator, ROWS_SIZE, err);
    memset(nulls, true, VECTOR_SIZE);
    for (int want = true; want >= false && decided < batch.selection.count; want--) {
        struct batch part = batch;
        TRY(node_select(evaluator, node, want, &part, state->outcome, err));
        FOR_EACH_SELECTED(part.selection, row, truths[row] = (uint8_t)want; nulls[row] = false);
        decided += part.selection.count;
    }
    *result = (struct vector){KIND_INTEGER, VECTOR_PACKED, 1, .data = truths,
                              .nulls = decided < batch.selection.count ? nulls : NULL};
    return STATUS_OK;
}

static enum status batch_subquery(struct evaluator *evaluator, struct node *node,
                                  struct batch batch, struct vector *result, struct error *err)
{
    struct batch_state *state = node->state;
    struct eval_env *env = evaluator->env;
    bool done = false;
    TRY_ONCE(state->args, evaluator, node->expr->count, err);
    for (uint32_t i = 0; i < node->expr->count; i++)
        TRY(node_batch(evaluator, &node->args[i], batch, &state->args[i], err));
    TRY(env->test_subquery(env, node->expr, &(struct batch){state->args, batch.selection},
                           state->out.data, state->out.nulls, &done, err));
    *result = (struct vector){KIND_INTEGER, VECTOR_PACKED, 1, .data = state->out.data,
                              .nulls = state->out.nulls};
    return done ? STATUS_OK : batch_by_rows(evaluator, node, batch, result, err);
}

enum status node_batch(struct evaluator *evaluator, struct node *node, struct batch batch,
                       struct vector *result, struct error *err)
{
    const struct expr *expr = node->expr;
    if (node->run == NULL) {
        *result = node->kind == EXPR_COLUMN
                      ? batch.columns[node->column]
                      : vector_constant(type_kind(expr->type), node_leaf(evaluator, node, NULL));
        return STATUS_OK;
    }
    if (!(expr->traits & (EXPR_HAS_COLUMN | EXPR_VOLATILE))) {
        TRY_ONCE(node->state, evaluator, 1, err);
        TRY(node_row(evaluator, node, NULL, &node->state->constant, err));
        *result = vector_constant(type_kind(expr->type), &node->state->constant);
        return STATUS_OK;
    }
    if (node_codes(node, &batch) != NULL)
        return memo_batch(evaluator, node, batch, result, err);
    TRY(node_prepare_output(evaluator, node, err));
    if (expr->depth > BATCH_DEPTH_MAX)
        return batch_by_rows(evaluator, node, batch, result, err);
    if (node->kind == EXPR_CALL || node->kind == EXPR_CAST)
        return batch_call(evaluator, node, batch, result, err);
    if (node->kind == EXPR_CASE)
        return batch_case(evaluator, node, batch, result, err);
    if (node->kind == EXPR_COALESCE)
        return batch_coalesce(evaluator, node, batch, result, err);
    if (node->kind == EXPR_SUBQUERY && type_is(expr->type, TYPE_BOOLEAN) &&
        !(expr->traits & EXPR_VOLATILE) && evaluator->env->test_subquery != NULL)
        return batch_subquery(evaluator, node, batch, result, err);
    if (node_is_selectable(node) && expr->depth <= CONDITION_DEPTH_MAX &&
        !(expr->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY)))
        return batch_condition(evaluator, node, batch, result, err);
    return batch_by_rows(evaluator, node, batch, result, err);
}

enum status evaluate_batch(struct evaluator *evaluator, const struct batch *batch,
                           struct vector *result, struct error *err)
{
    static const struct value nothing = {.null = true};
    struct node *root = &evaluator->root;
    if (batch->selection.count == 0 && root->run != NULL) {
        *result = vector_constant(type_kind(root->expr->type), &nothing);
        return STATUS_OK;
    }
    evaluator_reset(evaluator);
    return node_batch(evaluator, root, *batch, result, err);
}
