#include "exec/query/scan/rescan.h"

#include "exec/query/crew.h"
#include "exec/query/joins/join_table.h"
#include "exec/query/stages/stages.h"
#include "exec/read/row_cursor.h"
#include "planner/ranges/key_filter.h"

/* What a row costs, in units of testing it in a vector scan. */
#define COST_HASHED_ROW 8
#define COST_KEPT_ROW 4
#define COST_CURSOR_ROW 16
#define RUNS_BEFORE_HASHING_MIN 2
#define ROWS_BETWEEN_CHECKS 1024
#define CHOICES_MAX 16

enum hash_state { HASH_UNBUILT, HASH_READY, HASH_ABANDONED };

/* What all threads share of one scan. Its rows are the keys, and then the kept columns. */
struct rescan_hash {
    struct rescan_hash *next;
    const void *part; /* The fragment or node that it serves. */
    pthread_mutex_t mutex;
    _Atomic enum hash_state state;
    _Atomic uint64_t runs;
    _Atomic uint64_t spent;
    struct arena arena;
    struct scope scope;
    struct fragment fragment;
    struct stage *source; /* NULL until it has been set up. */
    struct join_table table;
};

struct rescan {
    struct stage base;
    const struct fragment *fragment; /* It has this or `kept_query`. */
    const struct plan_node *kept_query;
    expr_list inner;          /* The keys of a row. */
    expr_list outer;          /* What they must equal; or the choices for a single key. */
    const struct expr *fixed; /* The terms that are the same in each run. */
    struct operand varying;   /* The others that are not keys. */
    id_list kept;             /* The columns that are read after the lookup. */
    struct type *key_types;
    struct rescan_hash *hash;

    /* While it scans. */
    struct row_cursor *cursor; /* NULL if that is by vectors. */
    uint64_t rows_read;        /* By the cursor, before this run. */
    uint64_t source_rows;

    /* Once it looks rows up. */
    struct operand *keys;
    struct value *key_values;
    struct vector *key_vectors;
    struct key_probe probe;
    struct vector *columns;
    struct vector_buffer *gathered;
    struct value *row;
    uint32_t *matches;
    uint32_t next_match;
    uint32_t *choice_matches; /* The next match of each choice; NULL if there are none. */
    uint32_t steps;
};

/* ---- Hashing the rows ---- */

static enum status build_source(const struct rescan *rescan, struct rescan_hash *hash,
                                struct stage **source, struct error *err)
{
    expr_list outputs = {rescan->inner.items, rescan->inner.count};
    for (size_t i = 0; i < rescan->kept.count; i++) {
        const uint32_t index = rescan->kept.items[i];
        const struct expr *column;
        TRY(expr_column(&hash->arena, rescan->base.types[index], index, &column, err));
        TRY_PUSH(&hash->arena, &outputs, err, column);
    }
    if (rescan->fragment != NULL) {
        hash->fragment = (struct fragment){rescan->fragment->access, rescan->fixed, outputs};
        return scan_create(&hash->scope, &hash->fragment, source, err);
    }
    TRY(stage_build(&hash->scope, rescan->kept_query, source, err));
    if (rescan->fixed != NULL)
        TRY(filter_add(source, rescan->fixed, err));
    return project_add(source, outputs, err);
}

/* The hash outlives the stage that sets it up, so it takes copies of that one's lists. */
static enum status set_up_hash(struct rescan rescan, struct rescan_hash *hash, struct error *err)
{
    struct arena *arena = &hash->arena;
    struct run *run = rescan.base.scope->run;
    struct stage *source;
    struct type *key_types;
    enum value_kind *kinds;
    const uint32_t key_count = (uint32_t)rescan.inner.count;
    expr_list terms = {0};
    TRY(expr_conjuncts(arena, rescan.fixed, &terms, err));
    TRY(expr_junction(arena, EXPR_AND, terms.items, terms.count, &rescan.fixed, err));
    TRY_ALLOC(rescan.inner.items =
                  arena_copy(arena, rescan.inner.items, key_count * sizeof(struct expr *)),
              err);
    TRY_ALLOC(key_types = arena_copy(arena, rescan.key_types, key_count * sizeof *key_types), err);
    TRY(scope_init(&hash->scope, run, NULL, arena, err));
    TRY(build_source(&rescan, hash, &source, err));
    TRY(kinds_of_types(arena, source->types, source->width, &kinds, err));
    for (uint32_t i = 0; i < key_count; i++)
        kinds[i] = normalizer_kind(key_types[i]);
    const struct join_shape shape = {key_types, key_count, kinds, source->width, kinds, key_count};
    TRY(join_table_init(&hash->table, shape, run->worker_limit, arena, err));
    hash->source = source;
    return STATUS_OK;
}

static enum status add_rows(void *context, unsigned worker, const struct batch *batch,
                            struct error *err)
{
    struct rescan_hash *hash = context;
    TRY(join_table_add(&hash->table, worker, batch, err));
    pthread_mutex_lock(&hash->table.mutex);
    const bool fits = hash->table.passes == NULL;
    pthread_mutex_unlock(&hash->table.mutex);
    if (fits)
        return STATUS_OK;
    hash->state = HASH_ABANDONED;
    return error_out_of_memory(err);
}

static enum status fill_hash(struct rescan_hash *hash, struct error *err)
{
    const struct run *run = hash->scope.run;
    scope_load(&hash->scope, run->execution->parameters, run->plan->user_parameter_count);
    const struct resources resources = stage_resources(hash->source, crew_limit(hash->source));
    join_table_begin(&hash->table, &resources);
    TRY(stage_start(hash->source, err));
    TRY(crew_drain(hash->source, resources.workers, add_rows, hash, err));
    return join_table_finish(&hash->table, err);
}

/* An expression may fail for a row that no run would have given it. Then the scans go on. */
static enum status build_hash(const struct rescan *rescan, struct error *err)
{
    struct rescan_hash *hash = rescan->hash;
    if (hash->source == NULL)
        TRY(set_up_hash(*rescan, hash, err));
    const enum status status = fill_hash(hash, err);
    stage_stop(hash->source);
    if (status == STATUS_OK) {
        hash->state = HASH_READY;
        return STATUS_OK;
    }
    join_table_end(&hash->table);
    return atomic_exchange(&hash->state, HASH_ABANDONED) == HASH_ABANDONED
               ? STATUS_OK
               : evaluation_forgive(err);
}

static NO_INLINE enum status hash_if_due(struct rescan *rescan, struct error *err)
{
    struct rescan_hash *hash = rescan->hash;
    if (++hash->runs <= RUNS_BEFORE_HASHING_MIN) {
        rescan->source_rows = 0; /* It is of an earlier execution. */
        return STATUS_OK;
    }
    if (rescan->cursor != NULL && rescan->source_rows == 0) {
        struct store_estimate estimate;
        TRY(store_estimate(rescan->base.scope->run->execution->view,
                           rescan->fragment->access.keyspace->space, (struct key_range){0},
                           &estimate, err));
        rescan->source_rows = estimate.rows;
    }
    if (rescan->source_rows == 0 || hash->spent < rescan->source_rows * COST_HASHED_ROW)
        return STATUS_OK;
    pthread_mutex_lock(&hash->mutex);
    const enum status status = hash->state == HASH_UNBUILT ? build_hash(rescan, err) : STATUS_OK;
    pthread_mutex_unlock(&hash->mutex);
    return status;
}

void rescan_forget(struct run *run)
{
    for (struct rescan_hash *hash = run->hashes; hash != NULL; hash = hash->next) {
        if (hash->state == HASH_READY)
            join_table_end(&hash->table);
        hash->state = HASH_UNBUILT;
        hash->runs = hash->spent = 0;
    }
}

void rescan_free(struct run *run)
{
    for (struct rescan_hash *hash = run->hashes, *next; hash != NULL; hash = next) {
        next = hash->next;
        arena_free(&hash->arena);
    }
}

/* Threads make their stages at once, so a hash joins the run's list by an exchange. */
static enum status find_hash(struct run *run, const void *part, struct rescan_hash **found,
                             struct error *err)
{
    for (struct rescan_hash *first = run->hashes;;) {
        for (*found = first; *found != NULL; *found = (*found)->next)
            if ((*found)->part == part)
                return STATUS_OK;
        struct arena arena = {0};
        TRY_NEW(*found, &arena, 1, err);
        **found = (struct rescan_hash){first, part, PTHREAD_MUTEX_INITIALIZER, .arena = arena};
        if (atomic_compare_exchange_strong(&run->hashes, &first, *found))
            return STATUS_OK;
        arena_free(&arena);
    }
}

/* ---- Looking them up ---- */

static NO_INLINE enum status prepare_lookups(struct rescan *rescan, struct error *err)
{
    struct scope *scope = rescan->base.scope;
    const uint32_t key_count = (uint32_t)rescan->inner.count, width = rescan->base.width;
    TRY(operands_create(scope, rescan->outer.items, rescan->outer.count, &rescan->keys, err));
    if (rescan->outer.count > key_count)
        TRY_NEW(rescan->choice_matches, scope->arena, rescan->outer.count, err);
    TRY_NEW(rescan->key_values, scope->arena, key_count, err);
    TRY_NEW(rescan->key_vectors, scope->arena, key_count, err);
    TRY(key_probe_init(&rescan->probe, rescan->key_types, key_count, scope->arena, err));
    TRY_NEW(rescan->columns, scope->arena, width, err);
    TRY_NEW(rescan->row, scope->arena, width, err);
    TRY_NEW(rescan->gathered, scope->arena, rescan->kept.count, err);
    for (uint32_t i = 0; i < width; i++) {
        rescan->columns[i] = vector_of_nulls(type_kind(rescan->base.types[i]));
        rescan->row[i] = VALUE_NULL;
    }
    for (size_t i = 0; i < rescan->kept.count && !rescan->base.by_row; i++)
        TRY(vector_buffer_init(&rescan->gathered[i], rescan->columns[rescan->kept.items[i]].kind,
                               scope->arena, err));
    TRY_NEW(rescan->matches, scope->arena, VECTOR_SIZE, err);
    return STATUS_OK;
}

static enum status find_keys(struct rescan *rescan, struct operand *keys, uint32_t *match,
                             struct error *err)
{
    const struct key_index *index = &rescan->hash->table.index;
    const struct selection one = {NULL, 1};
    struct value *values = rescan->key_values;
    *match = ROW_NONE;
    for (size_t i = 0; i < rescan->inner.count; i++) {
        TRY(operand_row(&keys[i], rescan->base.scope, NULL, &values[i], err));
        if (values[i].null)
            return STATUS_OK;
        rescan->key_vectors[i] = vector_constant(type_kind(rescan->key_types[i]), &values[i]);
    }
    if (rescan->inner.count == 1 && rescan->probe.normalizers->plain) {
        *match = key_index_find_one(index, values);
        return STATUS_OK;
    }
    TRY(key_probe_load(&rescan->probe, rescan->key_vectors, one, err));
    TRY(key_index_find(index, &rescan->probe, one, err));
    *match = *rescan->probe.found;
    return STATUS_OK;
}

static enum status find_first_match(struct rescan *rescan, struct error *err)
{
    if (rescan->choice_matches == NULL)
        return find_keys(rescan, rescan->keys, &rescan->next_match, err);
    rescan->next_match = ROW_NONE;
    for (size_t i = 0; i < rescan->outer.count; i++) {
        TRY(find_keys(rescan, &rescan->keys[i], &rescan->choice_matches[i], err));
        rescan->next_match = MIN(rescan->next_match, rescan->choice_matches[i]);
    }
    return STATUS_OK;
}

/* Each key's rows ascend, so merging those of the choices gives each row once, in order. */
static uint32_t match_after(struct rescan *rescan, uint32_t match)
{
    const uint32_t *next = rescan->hash->table.next;
    if (rescan->choice_matches == NULL)
        return next[match];
    uint32_t least = ROW_NONE;
    for (size_t i = 0; i < rescan->outer.count; i++) {
        if (rescan->choice_matches[i] == match)
            rescan->choice_matches[i] = next[match];
        least = MIN(least, rescan->choice_matches[i]);
    }
    return least;
}

static enum status rescan_start(struct stage *stage, struct error *err)
{
    struct rescan *rescan = (struct rescan *)stage;
    if (rescan->hash->state == HASH_UNBUILT)
        TRY(hash_if_due(rescan, err));
    if (rescan->hash->state == HASH_READY) {
        if (UNLIKELY(rescan->matches == NULL))
            TRY(prepare_lookups(rescan, err));
        if (LIKELY(find_first_match(rescan, err) == STATUS_OK))
            return STATUS_OK;
        /* The scan raises the error again, if some row gets as far as that term. */
        TRY(evaluation_forgive(err));
    }
    if (rescan->cursor == NULL)
        rescan->source_rows = 0; /* An input that fails to start cannot be asked what is left. */
    TRY(stage_start(stage->input, err));
    if (rescan->cursor == NULL)
        rescan->source_rows = stage_shareable(stage->input);
    return STATUS_OK;
}

static enum status rescan_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct rescan *rescan = (struct rescan *)stage;
    if (stage->input->started)
        return stage_next_batch(stage->input, batch, err);
    const struct join_table *table = &rescan->hash->table;
    *batch = (struct batch){rescan->columns};
    while (batch->selection.count == 0 && rescan->next_match != ROW_NONE) {
        uint32_t count = 0, match = rescan->next_match;
        for (; count < VECTOR_SIZE && match != ROW_NONE; match = match_after(rescan, match))
            rescan->matches[count++] = match;
        rescan->next_match = match;
        if (count == VECTOR_SIZE)
            TRY(scope_check_cancel(stage->scope, err));
        for (uint32_t i = 0; i < rescan->kept.count; i++)
            rescan->columns[rescan->kept.items[i]] =
                row_buffer_gather(&table->rows, table->shape.key_count + i, rescan->matches, count,
                                  &rescan->gathered[i]);
        batch->selection = (struct selection){NULL, count};
        if (rescan->varying.expr != NULL)
            TRY(operand_filter(&rescan->varying, stage->scope, batch, err));
    }
    return STATUS_OK;
}

static enum status rescan_next_row(struct stage *stage, const struct value **row, struct error *err)
{
    struct rescan *rescan = (struct rescan *)stage;
    if (stage->input->started)
        return stage_next_row(stage->input, row, err);
    const struct join_table *table = &rescan->hash->table;
    const struct vector *kept = table->rows.columns + table->shape.key_count;
    bool holds = false;
    for (; !holds && rescan->next_match != ROW_NONE;
         rescan->next_match = match_after(rescan, rescan->next_match)) {
        if (++rescan->steps % ROWS_BETWEEN_CHECKS == 0)
            TRY(scope_check_cancel(stage->scope, err));
        for (size_t i = 0; i < rescan->kept.count; i++)
            rescan->row[rescan->kept.items[i]] = vector_get(&kept[i], rescan->next_match);
        TRY(operand_holds(&rescan->varying, stage->scope, rescan->row, &holds, err));
    }
    *row = holds ? rescan->row : NULL;
    return STATUS_OK;
}

static void rescan_stop(struct stage *stage)
{
    struct rescan *rescan = (struct rescan *)stage;
    if (!stage->input->started)
        return;
    if (rescan->cursor == NULL) {
        const uint64_t unread = rescan->source_rows > 0 ? stage_shareable(stage->input) : 0;
        rescan->hash->spent += (rescan->source_rows - MIN(unread, rescan->source_rows)) *
                               (rescan->kept_query != NULL ? COST_KEPT_ROW : 1);
        return;
    }
    const uint64_t rows_read = row_cursor_counters(rescan->cursor).rows;
    rescan->hash->spent += (rows_read - rescan->rows_read) * COST_CURSOR_ROW;
    rescan->rows_read = rows_read;
}

/* Only a run that scans is shared. */
static enum status rescan_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                               struct error *err)
{
    return stage_fork(stage->input, scope, copy, err);
}

static enum status rescan_take_sieve(struct stage *stage, uint32_t column,
                                     const struct sieve *sieve, struct error *err)
{
    return ((struct rescan *)stage)->hash->state == HASH_READY
               ? STATUS_OK
               : stage_offer_sieve(stage->input, column, sieve, err);
}

/* ---- Setting up ---- */

static bool is_fixed(const struct scope *scope, const struct expr *expr)
{
    return expr_is_known(expr, scope->run->plan->user_parameter_count);
}

/* Whether the term equates its operand `*side`, which is the row's, with a value from outside. */
static bool is_key_term(const struct scope *scope, const struct expr *term, bool *side)
{
    if (term->kind != EXPR_COMPARE || term->compare != COMPARE_EQ)
        return false;
    *side = expr_is_row_free(term->args[0]);
    return is_fixed(scope, term->args[*side]) && expr_is_row_free(term->args[!*side]);
}

/* Takes the key from a term such as `k = a OR k = b` or `k IN (a, b)`, if it is one. */
static enum status take_choices(struct rescan *rescan, const struct scope *scope,
                                const struct expr *term, struct error *err)
{
    const bool listed = term->kind == EXPR_IN;
    if ((!listed && term->kind != EXPR_OR) || term->count - listed > CHOICES_MAX)
        return STATUS_OK;
    const struct expr *key = listed ? term->args[0] : NULL;
    expr_list choices = {0};
    for (uint32_t i = listed; i < term->count; i++) {
        const struct expr *choice = term->args[i];
        if (!listed) {
            bool side;
            if (!is_key_term(scope, choice, &side) ||
                (key != NULL && !expr_equal(key, choice->args[side])))
                return STATUS_OK;
            key = choice->args[side];
            choice = choice->args[!side];
        }
        if (!expr_is_row_free(choice))
            return STATUS_OK;
        TRY_PUSH(scope->arena, &choices, err, choice);
    }
    if (choices.count == 0 || !is_fixed(scope, key) || expr_is_row_free(key))
        return STATUS_OK;
    TRY_PUSH(scope->arena, &rescan->inner, err, key);
    rescan->outer = choices;
    return STATUS_OK;
}

static enum status sort_terms(struct rescan *rescan, const struct scope *scope,
                              const struct expr *filter, struct error *err)
{
    struct arena *arena = scope->arena;
    expr_list terms = {0}, fixed = {0}, varying = {0};
    TRY(expr_conjuncts(arena, filter, &terms, err));
    for (size_t i = 0; i < terms.count; i++) {
        const struct expr *term = terms.items[i];
        bool swapped;
        if (is_fixed(scope, term)) {
            TRY_PUSH(arena, &fixed, err, term);
        } else if (is_key_term(scope, term, &swapped)) {
            TRY_PUSH(arena, &rescan->inner, err, term->args[swapped]);
            TRY_PUSH(arena, &rescan->outer, err, term->args[!swapped]);
        } else {
            TRY_PUSH(arena, &varying, err, term);
        }
    }
    for (size_t i = 0; i < varying.count && rescan->inner.count == 0; i++)
        TRY(take_choices(rescan, scope, varying.items[i], err));
    TRY(expr_junction(arena, EXPR_AND, fixed.items, fixed.count, &rescan->fixed, err));
    return expr_junction(arena, EXPR_AND, varying.items, varying.count, &rescan->varying.expr, err);
}

/* `read` are the expressions that the stage's readers compute. */
static enum status add_rescan(struct stage **stage, struct rescan model, const struct expr *filter,
                              expr_list read, struct error *err)
{
    static const struct stage_methods methods = {.start = rescan_start,
                                                 .next_batch = rescan_next_batch,
                                                 .next_row = rescan_next_row,
                                                 .stop = rescan_stop,
                                                 .shareable = stage_shares_input,
                                                 .fork = rescan_fork,
                                                 .take_sieve = rescan_take_sieve};
    struct scope *scope = (*stage)->scope;
    TRY(sort_terms(&model, scope, filter, err));
    if (model.inner.count == 0)
        return STATUS_OK;
    read = (expr_list){read.items, read.count};
    if (model.varying.expr != NULL)
        TRY_PUSH(scope->arena, &read, err, model.varying.expr);
    TRY(columns_of_exprs(scope->arena, read.items, read.count, (*stage)->width, &model.kept, err));
    TRY(types_of_exprs(scope->arena, model.inner, &model.key_types, err));
    for (size_t i = 0; i < model.outer.count; i++) {
        struct type *type = &model.key_types[MIN(i, model.inner.count - 1)];
        *type = normalizer_common_type(*type, model.outer.items[i]->type);
    }
    const void *part = model.fragment != NULL ? (const void *)model.fragment : model.kept_query;
    TRY(find_hash(scope->run, part, &model.hash, err));
    struct rescan *rescan;
    TRY_NEW_STAGE(rescan, &methods, scope, *stage, err);
    model.base = rescan->base;
    *rescan = model;
    *stage = &rescan->base;
    return STATUS_OK;
}

static bool may_vary(const struct scope *scope, const struct expr *filter)
{
    return scope->parent != NULL && filter != NULL && !(filter->traits & EXPR_VOLATILE) &&
           !is_fixed(scope, filter);
}

enum status rescan_add_for_table(struct stage **stage, const struct fragment *fragment,
                                 struct error *err)
{
    const struct scope *scope = (*stage)->scope;
    const struct access *access = &fragment->access;
    /* A remote store's cursors are told of their runs ahead of time. */
    if (!may_vary(scope, fragment->filter) || access->as_of != NULL || access->sieve != NULL ||
        (access->by_row && store_abilities(scope->run->execution->store)->remote))
        return STATUS_OK;
    for (size_t i = 0; access->keys != NULL && i < access->keys->sources.count; i++)
        if (!is_fixed(scope, access->keys->sources.items[i]))
            return STATUS_OK;
    const struct rescan model = {
        .fragment = fragment, .cursor = access->by_row ? scan_row_cursor((*stage)->input) : NULL};
    return add_rescan(stage, model, fragment->filter, fragment->projection, err);
}

enum status rescan_add_for_filter(struct stage **stage, const struct plan_node *node,
                                  struct error *err)
{
    struct scope *scope = (*stage)->scope;
    if (node->input->kind != PLAN_CTE || !may_vary(scope, node->filter))
        return STATUS_OK;
    expr_list columns = {.count = node->width};
    TRY_NEW(columns.items, scope->arena, node->width, err);
    for (uint32_t i = 0; i < node->width; i++)
        TRY(expr_column(scope->arena, node->types[i], i, &columns.items[i], err));
    return add_rescan(stage, (struct rescan){.kept_query = node->input}, node->filter, columns,
                      err);
}
