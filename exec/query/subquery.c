#include "exec/query/subquery.h"

#include "exec/query/answers.h"
#include "exec/query/crew.h"
#include "exec/query/extremes.h"
#include "exec/query/rows/key_index.h"
#include "exec/query/rows/memory.h"
#include "exec/query/stages/stages.h"
#include "sql/types/array.h"

/* For ANY whose comparison is equalities between the left operands and each row. */
struct key_set {
    expr_list outer; /* These read only parameters, and `inner` only the row. */
    expr_list inner;
    struct type *types;
    struct operand *operands;
    struct vector *values;
    struct key_probe probe;
    struct row_buffer keys;
    struct key_index index;
    struct memory_account memory;
    bool has_null;
    struct row_store *null_rows; /* With several keys: the rows in which one is NULL. */
};

/* A query that is computed once, by the first thread that needs it. */
struct kept_query {
    pthread_mutex_t mutex;
    atomic_bool ready;
    struct arena arena;
    struct scope scope;
    struct stage *stage;
    struct operand result;
    struct arena value_bytes;
    struct value value;
    struct row_store *rows; /* Of a WITH query, or for ANY. */
    struct key_set *set;    /* ANY may have one of these. */
    struct extremes *extremes;
    struct answers answers; /* All that a correlated subquery uses here. */
};

/* What one scope needs to run one subquery. */
struct subquery_state {
    struct scope scope;
    struct stage *stage; /* If it is correlated. */
    struct operand result;
    struct operand *outer; /* If it has a key set or extremes. */
    struct value *values;
    struct vector *vectors;
    struct key_probe probe;
    struct operand *keys; /* The same as `outer`, but over a batch of the subquery's arguments. */
};

static size_t kept_count(const struct run *run)
{
    return run->plan->subplans.count + run->plan->ctes.count;
}

static void forget(struct kept_query *kept)
{
    kept->ready = false;
    row_store_free(kept->rows);
    kept->rows = NULL;
    arena_reset(&kept->value_bytes);
    if (kept->set != NULL) {
        row_buffer_clear(&kept->set->keys);
        key_index_clear(&kept->set->index);
        memory_hold(&kept->set->memory, 0);
        kept->set->has_null = false;
        row_store_free(kept->set->null_rows);
        kept->set->null_rows = NULL;
    }
    if (kept->extremes != NULL)
        extremes_clear(kept->extremes);
}

void subquery_forget(struct run *run)
{
    for (size_t i = 0; i < kept_count(run); i++) {
        if (run->subplans[i].ready)
            forget(&run->subplans[i]);
        answers_clear(&run->subplans[i].answers);
    }
}

static void free_kept(void *object)
{
    struct run *run = object;
    for (size_t i = 0; i < kept_count(run); i++) {
        answers_free(&run->subplans[i].answers);
        arena_free(&run->subplans[i].value_bytes);
        arena_free(&run->subplans[i].arena);
    }
}

enum status subquery_set_up(struct run *run, struct arena *arena, struct error *err)
{
    if (kept_count(run) == 0)
        return STATUS_OK;
    TRY_NEW(run->subplans, arena, kept_count(run), err);
    run->ctes = run->subplans + run->plan->subplans.count;
    for (size_t i = 0; i < kept_count(run); i++) {
        run->subplans[i].mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        answers_init(&run->subplans[i].answers);
    }
    return arena_defer(arena, free_kept, run, err);
}

/* ---- From rows to a value ---- */

enum status subquery_second_row(struct error *err)
{
    return error_set(err, SQLSTATE_CARDINALITY_VIOLATION,
                     "more than one row returned by a subquery used as an expression");
}

static enum status read_scalar(struct stage *stage, struct operand *result, struct arena *arena,
                               struct value *value, struct error *err)
{
    const struct value *row;
    *value = VALUE_NULL;
    TRY(stage_next_row(stage, &row, err));
    if (row == NULL)
        return STATUS_OK;
    TRY(operand_row(result, stage->scope, row, value, err));
    TRY(value_keep(value, type_kind(result->expr->type), arena, err));
    TRY(stage_next_row(stage, &row, err));
    return row != NULL ? subquery_second_row(err) : STATUS_OK;
}

static enum status read_elements(struct stage *stage, struct operand *result, struct arena *scratch,
                                 struct arena *arena, struct value *array, struct error *err)
{
    const enum value_kind kind = type_kind(result->expr->type);
    LIST(struct value) elements = {0};
    for (const struct value *row;;) {
        struct value element;
        TRY(stage_next_row(stage, &row, err));
        if (row == NULL)
            return array_make(kind, elements.items, elements.count, arena, array, err);
        TRY(operand_row(result, stage->scope, row, &element, err));
        TRY(value_keep(&element, kind, scratch, err));
        TRY_PUSH(scratch, &elements, err, element);
        if (elements.count > LIMIT_VALUE_SIZE / sizeof(uint32_t))
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                             "an array exceeds the limit of %zu MiB for one value",
                             LIMIT_VALUE_SIZE >> 20);
    }
}

static bool is_true(const struct value *value)
{
    return !value->null && value->integer;
}

/* ORs one row's comparison into `any`. */
static enum status compare_row(struct operand *comparison, struct scope *scope,
                               const struct value *row, struct value *any, struct error *err)
{
    struct value verdict;
    TRY(operand_row(comparison, scope, row, &verdict, err));
    if (verdict.null || verdict.integer)
        *any = verdict;
    return STATUS_OK;
}

static enum status read_value(enum subquery_kind kind, struct stage *stage, struct operand *result,
                              struct arena *arena, struct value *value, struct error *err)
{
    if (kind == SUBQUERY_SCALAR)
        return read_scalar(stage, result, arena, value, err);
    if (kind == SUBQUERY_ARRAY) {
        struct arena scratch = {0};
        enum status status = read_elements(stage, result, &scratch, arena, value, err);
        arena_free(&scratch);
        return status;
    }
    for (*value = value_integer(false); !is_true(value);) {
        const struct value *row;
        TRY(stage_next_row(stage, &row, err));
        if (row == NULL)
            break;
        if (kind == SUBQUERY_EXISTS)
            *value = value_integer(true);
        else
            TRY(compare_row(result, stage->scope, row, value, err));
    }
    return STATUS_OK;
}

/* ---- Key sets ---- */

/* Leaves the lists empty unless all of `comparison` can be hashed. */
static enum status split_equalities(struct arena *arena, const struct expr *comparison,
                                    struct key_set *set, struct error *err)
{
    expr_list terms = {0};
    TRY(expr_conjuncts(arena, comparison, &terms, err));
    for (size_t i = 0; i < terms.count; i++) {
        const struct expr *term = terms.items[i];
        bool swapped;
        if (!comparison_splits(term, &swapped) || term->compare != COMPARE_EQ) {
            set->outer.count = 0;
            break;
        }
        TRY_PUSH(arena, &set->outer, err, term->args[swapped]);
        TRY_PUSH(arena, &set->inner, err, term->args[!swapped]);
    }
    return STATUS_OK;
}

static enum status create_set(struct kept_query *kept, const struct expr *comparison,
                              struct error *err)
{
    struct arena *arena = &kept->arena;
    struct key_set *set;
    TRY_NEW(set, arena, 1, err);
    TRY(split_equalities(arena, comparison, set, err));
    const uint32_t width = (uint32_t)set->outer.count;
    if (width == 0)
        return STATUS_OK;
    TRY(types_of_exprs(arena, set->outer, &set->types, err));
    for (uint32_t i = 0; i < width; i++)
        set->types[i] = normalizer_common_type(set->types[i], set->inner.items[i]->type);
    TRY(operands_create(&kept->scope, set->inner.items, width, &set->operands, err));
    TRY_NEW(set->values, arena, width, err);
    TRY(key_probe_init(&set->probe, set->types, width, arena, err));
    TRY(row_buffer_init(&set->keys, set->probe.kinds, width, arena, err));
    TRY(key_index_init(&set->index, &set->keys, width, arena, err));
    set->memory.budget = kept->scope.run->execution->budget;
    kept->set = set;
    return STATUS_OK;
}

/* With several keys, NULLs call for a look at the rows. One is kept for each distinct key. */
static enum status keep_key_rows(struct kept_query *kept, const struct batch *added,
                                 struct error *err)
{
    struct key_set *set = kept->set;
    uint16_t rows[VECTOR_SIZE];
    uint32_t count = 0;
    TRY(row_store_add_batch(kept->rows, added, err));
    FOR_EACH_SELECTED(added->selection, row, {
        bool has_null = false;
        for (size_t i = 0; i < set->inner.count; i++)
            has_null |= vector_is_null(&set->values[i], row);
        rows[count] = (uint16_t)row;
        count += has_null;
    });
    if (count == 0)
        return STATUS_OK;
    if (set->null_rows == NULL)
        TRY(row_store_create(kept->scope.run->execution, kept->stage->types, kept->stage->width,
                             &set->null_rows, err));
    return row_store_add_batch(set->null_rows, &(struct batch){added->columns, {rows, count}}, err);
}

static NO_INLINE enum status add_to_set(struct kept_query *kept, const struct batch *batch,
                                        struct error *err)
{
    struct key_set *set = kept->set;
    uint16_t rows[VECTOR_SIZE];
    struct selection whole = batch->selection;
    struct batch added = {batch->columns};
    for (size_t i = 0; i < set->inner.count; i++) {
        TRY(operand_batch(&set->operands[i], &kept->scope, batch, &set->values[i], err));
        whole = vector_drop_nulls(&set->values[i], whole, rows);
    }
    set->has_null |= whole.count < batch->selection.count;
    const struct selection indexed = set->inner.count > 1 ? batch->selection : whole;
    TRY(key_probe_load(&set->probe, set->values, indexed, err));
    TRY(key_index_add(&set->index, &set->probe, indexed, &added.selection, err));
    if (set->inner.count > 1 && added.selection.count > 0)
        TRY(keep_key_rows(kept, &added, err));
    const struct resources resources = stage_resources(kept->stage, 1);
    return key_index_fit(&set->index, &set->memory, resources.workspace, resources.context->cancel,
                         err);
}

/* ---- Computing once ---- */

static enum status keep_rows(struct kept_query *kept, struct error *err)
{
    struct stage *stage = kept->stage;
    TRY(row_store_create(kept->scope.run->execution, stage->types, stage->width, &kept->rows, err));
    for (struct batch batch;;) {
        TRY(stage_next_batch(stage, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        if (kept->set != NULL)
            TRY(add_to_set(kept, &batch, err));
        else if (kept->extremes != NULL)
            TRY(extremes_add(kept->extremes, &kept->scope, &batch, err));
        else
            TRY(row_store_add_batch(kept->rows, &batch, err));
    }
}

/* `subplan` is NULL for a WITH query. */
static enum status compute(struct run *run, struct kept_query *kept, const struct plan_node *root,
                           const struct subplan *subplan, struct error *err)
{
    const bool keeps_rows = subplan == NULL || subplan->kind == SUBQUERY_ANY;
    if (kept->stage == NULL) {
        struct stage *stage;
        kept->set = NULL;
        kept->result = (struct operand){subplan != NULL ? subplan->result : NULL};
        TRY(scope_init(&kept->scope, run, NULL, &kept->arena, err));
        TRY(stage_build(&kept->scope, root, &stage, err));
        TRY(gather_add(&stage, err));
        if (keeps_rows && subplan != NULL) {
            TRY(create_set(kept, subplan->result, err));
            TRY(extremes_create(&kept->arena, subplan->result, &kept->extremes, err));
        }
        kept->stage = stage;
    }
    scope_load(&kept->scope, run->execution->parameters, run->plan->user_parameter_count);
    TRY(stage_start(kept->stage, err));
    if (keeps_rows)
        return keep_rows(kept, err);
    return read_value(subplan->kind, kept->stage, &kept->result, &kept->value_bytes, &kept->value,
                      err);
}

static enum status make_ready(struct run *run, struct kept_query *kept,
                              const struct plan_node *root, const struct subplan *subplan,
                              struct error *err)
{
    if (atomic_load_explicit(&kept->ready, memory_order_acquire))
        return STATUS_OK;
    enum status status = STATUS_OK;
    pthread_mutex_lock(&kept->mutex);
    if (!kept->ready) {
        status = compute(run, kept, root, subplan, err);
        stage_stop(kept->stage);
        if (status == STATUS_OK)
            kept->ready = true;
        else
            forget(kept);
    }
    pthread_mutex_unlock(&kept->mutex);
    return status;
}

enum status subquery_common_rows(struct run *run, uint32_t cte, struct row_store **rows,
                                 struct error *err)
{
    TRY(make_ready(run, &run->ctes[cte], run->plan->ctes.items[cte], NULL, err));
    *rows = run->ctes[cte].rows;
    return STATUS_OK;
}

void subquery_compute_kept(struct eval_env *env)
{
    struct run *run = CONTAINER_OF(env, struct scope, env)->run;
    const struct plan *plan = run->plan;
    struct error ignored;
    for (size_t i = 0; i < plan->subplans.count; i++) {
        const struct subplan *subplan = &plan->subplans.items[i];
        if (subplan->root != NULL && !subplan->correlated)
            make_ready(run, &run->subplans[i], subplan->root, subplan, &ignored);
    }
    for (size_t i = 0; i < plan->ctes.count; i++)
        if (plan->ctes.items[i] != NULL)
            make_ready(run, &run->ctes[i], plan->ctes.items[i], NULL, &ignored);
}

/* ---- Running one ---- */

/* Where no row can match, the first NULL settles it. */
static enum status compare_kept_rows(struct subquery_state *state, struct row_store_reader *reader,
                                     bool may_match, struct value *any, struct error *err)
{
    TRY(scope_check_cancel(&state->scope, err));
    for (*any = value_integer(false); !is_true(any) && (may_match || !any->null);) {
        const struct value *row;
        TRY(row_store_next(reader, &row, err));
        if (row == NULL)
            break;
        TRY(compare_row(&state->result, &state->scope, row, any, err));
    }
    return STATUS_OK;
}

/* Sets `*doubtful` to the rows that NULLs call for a look at, or to NULL. */
static enum status search_set(struct subquery_state *state, const struct kept_query *kept,
                              struct value *any, struct row_store **doubtful, struct error *err)
{
    const struct key_set *set = kept->set;
    const struct selection one = {NULL, 1};
    bool has_null = false;
    *doubtful = NULL;
    *any = value_integer(false);
    const bool spilled = set->index.spilled != NULL;
    if (set->keys.count == 0 && !spilled && !set->has_null)
        return STATUS_OK;
    for (size_t i = 0; i < set->outer.count; i++) {
        TRY(operand_row(&state->outer[i], &state->scope, NULL, &state->values[i], err));
        state->vectors[i] = vector_constant(type_kind(set->types[i]), &state->values[i]);
        has_null |= state->values[i].null;
    }
    if (set->outer.count == 1 && state->probe.normalizers->plain && !has_null && !spilled) {
        *state->probe.found = key_index_find_one(&set->index, state->values);
    } else {
        TRY(key_probe_load(&state->probe, state->vectors, one, err));
        TRY(key_index_find(&set->index, &state->probe, one, err));
    }
    *any = value_integer(!has_null && *state->probe.found != ROW_NONE);
    if (!any->integer && (has_null || set->has_null)) {
        *any = VALUE_NULL;
        if (set->outer.count > 1)
            *doubtful = has_null ? kept->rows : set->null_rows;
    }
    return STATUS_OK;
}

static NO_INLINE enum status search_kept(struct subquery_state *state,
                                         const struct kept_query *kept, struct value *any,
                                         struct error *err)
{
    struct row_store *rows = kept->rows;
    if (kept->extremes != NULL) {
        *any = value_integer(false);
        if (!extremes_has_rows(kept->extremes))
            return STATUS_OK;
        TRY(operand_row(state->outer, &state->scope, NULL, state->values, err));
        *any = extremes_test(kept->extremes, state->values);
        return STATUS_OK;
    }
    if (kept->set != NULL)
        TRY(search_set(state, kept, any, &rows, err));
    if (rows == NULL)
        return STATUS_OK;
    struct row_store_reader *reader;
    TRY(row_store_reader_open(rows, &reader, err));
    enum status status = compare_kept_rows(state, reader, kept->set == NULL, any, err);
    row_store_reader_free(reader);
    return status;
}

static NO_INLINE enum status create_state(struct scope *scope, uint32_t number, struct error *err)
{
    const struct subplan *subplan = &scope->run->plan->subplans.items[number];
    const struct key_set *set = scope->run->subplans[number].set;
    const struct extremes *extremes = scope->run->subplans[number].extremes;
    struct subquery_state *state;
    TRY_NEW(state, scope->arena, 1, err);
    scope_init_inner(&state->scope, scope);
    state->result.expr = subplan->result;
    if (subplan->correlated) {
        TRY(stage_build(&state->scope, subplan->root, &state->stage, err));
    } else if (extremes != NULL) {
        TRY(operands_create(scope, &extremes->outer, 1, &state->outer, err));
        TRY_NEW(state->values, scope->arena, 1, err);
    } else if (set != NULL) {
        TRY(operands_create(scope, set->outer.items, set->outer.count, &state->outer, err));
        TRY_NEW(state->values, scope->arena, set->outer.count, err);
        TRY_NEW(state->vectors, scope->arena, set->outer.count, err);
        TRY(key_probe_init(&state->probe, set->types, (uint32_t)set->outer.count, scope->arena,
                           err));
    }
    scope->subqueries[number] = state;
    return STATUS_OK;
}

static enum status ensure_state(struct scope *scope, uint32_t number, struct error *err)
{
    if (scope->subqueries == NULL)
        TRY_NEW(scope->subqueries, scope->arena, scope->run->plan->subplans.count, err);
    return scope->subqueries[number] == NULL ? create_state(scope, number, err) : STATUS_OK;
}

enum status subquery_run(struct eval_env *env, const struct expr *expr, const struct value *args,
                         struct arena *arena, struct value *result, struct error *err)
{
    struct scope *scope = CONTAINER_OF(env, struct scope, env);
    const struct plan *plan = scope->run->plan;
    const struct subplan *subplan = &plan->subplans.items[expr->index];
    struct kept_query *kept = &scope->run->subplans[expr->index];
    if (!subplan->correlated) {
        TRY(make_ready(scope->run, kept, subplan->root, subplan, err));
        if (subplan->kind != SUBQUERY_ANY) {
            *result = kept->value;
            return STATUS_OK;
        }
    }
    /* A serial plan may lock rows or read the session's state, which differ from run to run. */
    const bool repeats = subplan->remembers && !plan->serial && !(expr->traits & EXPR_VOLATILE);
    const struct value *known = repeats ? answers_find(&kept->answers, expr, args) : NULL;
    if (known != NULL) {
        *result = *known;
        return STATUS_OK;
    }
    TRY(ensure_state(scope, expr->index, err));
    struct subquery_state *state = scope->subqueries[expr->index];
    for (size_t i = 0; i < subplan->inputs.count; i++)
        scope->parameters[subplan->inputs.items[i]] = args[i];
    scope_enter(&state->scope);
    if (!subplan->correlated)
        return search_kept(state, kept, result, err);

    enum status status = stage_start(state->stage, err);
    if (status == STATUS_OK)
        status = read_value(subplan->kind, state->stage, &state->result, arena, result, err);
    stage_stop(state->stage);
    if (status != STATUS_OK || !repeats)
        return status;
    return answers_add(&kept->answers, expr, args, result, scope->run->execution->budget, err);
}

/* ---- Testing a batch ---- */

struct input_columns {
    struct arena *arena;
    id_list parameters;
};

static enum status input_to_column(void *context, const struct expr *expr,
                                   const struct expr **replacement, struct error *err)
{
    const struct input_columns *inputs = context;
    for (uint32_t i = 0; expr->kind == EXPR_PARAMETER && i < inputs->parameters.count; i++)
        if (expr->index == inputs->parameters.items[i])
            return expr_column(inputs->arena, expr->type, i, replacement, err);
    return STATUS_OK;
}

static enum status compute_keys(struct scope *scope, struct subquery_state *state,
                                const struct key_set *set, id_list inputs, const struct batch *args,
                                struct error *err)
{
    if (state->keys == NULL) {
        struct operand *keys;
        TRY_NEW(keys, scope->arena, set->outer.count, err);
        for (size_t i = 0; i < set->outer.count; i++)
            TRY(expr_rewrite(scope->arena, set->outer.items[i], input_to_column,
                             &(struct input_columns){scope->arena, inputs}, &keys[i].expr, err));
        state->keys = keys;
    }
    for (size_t i = 0; i < set->outer.count; i++)
        TRY(operand_batch(&state->keys[i], scope, args, &state->vectors[i], err));
    return STATUS_OK;
}

enum status subquery_test(struct eval_env *env, const struct expr *expr, const struct batch *args,
                          uint8_t *truths, uint8_t *nulls, bool *done, struct error *err)
{
    struct scope *scope = CONTAINER_OF(env, struct scope, env);
    const struct subplan *subplan = &scope->run->plan->subplans.items[expr->index];
    struct kept_query *kept = &scope->run->subplans[expr->index];
    if (subplan->correlated || subplan->kind != SUBQUERY_ANY)
        return STATUS_OK;
    TRY(make_ready(scope->run, kept, subplan->root, subplan, err));
    const struct key_set *set = kept->set;
    if (set == NULL || set->keys.count == 0)
        return STATUS_OK;
    TRY(ensure_state(scope, expr->index, err));
    struct subquery_state *state = scope->subqueries[expr->index];
    const struct vector *keys = state->vectors;
    TRY(compute_keys(scope, state, set, subplan->inputs, args, err));
    /* With several keys, NULLs call for a look at the rows. */
    for (size_t i = 0; set->outer.count > 1 && i < set->outer.count; i++)
        if (set->has_null || keys[i].nulls != NULL)
            return STATUS_OK;
    TRY(key_probe_load(&state->probe, keys, args->selection, err));
    TRY(key_index_find(&set->index, &state->probe, args->selection, err));
    const uint32_t *found = state->probe.found;
    const bool has_null = set->has_null;
    FOR_EACH_SELECTED(args->selection, row, truths[row] = found[row] != ROW_NONE;
                      nulls[row] = has_null & (found[row] == ROW_NONE));
    if (keys->nulls != NULL)
        FOR_EACH_SELECTED(args->selection, row, nulls[row] |= vector_is_null(keys, row));
    *done = true;
    return STATUS_OK;
}
