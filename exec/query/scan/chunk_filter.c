#include "exec/query/scan/chunk_filter.h"

#include "sql/functions/function.h"

#define CHUNKS_BETWEEN_REORDERING 32
#define STEPS_REORDERED_MAX 64
/* A sieve that lets through more than this share is tried only now and then. */
#define SIEVE_PASS_SHARE_MAX 0.85
#define SIEVE_TRIAL_ROWS 4096

/* The work for one row, in rough units. */
#define COST_NUMBER 1
#define COST_SIEVE 3
#define COST_BYTES 4
#define COST_CALL 16

/* A conjunct, or a sieve. */
struct step {
    struct operand condition;
    const struct bounds_test *test;
    const struct sieve *sieve;
    struct normalizer *normalizer;
    id_list columns;
    bool may_fail;
    bool decided; /* By the chunk's bounds, to be true. */
    double cost;
    double rows_in; /* These two fade with time. */
    double rows_out;
};

struct chunk_filter {
    struct scope *scope;
    struct step *conjuncts;
    size_t conjunct_count;
    id_list outputs;
    struct vector *columns;
    uint64_t *read_in; /* By column: the chunk in which it was last read. */
    struct vector *given;
    uint64_t chunk;

    /* For one run. */
    struct step **steps;
    size_t step_count;
    size_t safe_count; /* The first steps, which cannot fail. */
    bool prunes;
    uint16_t *sifted;
};

static bool is_like(const struct expr *call)
{
    /* A pattern fails only for an escape at its end. */

    const struct expr *pattern = call->args[call->count - 1];
    return strcmp(call->function->name, "~~") == 0 && pattern->kind == EXPR_CONSTANT &&
           (pattern->constant.null || pattern->constant.bytes.size == 0 ||
            memchr(pattern->constant.bytes.data, '\\', pattern->constant.bytes.size) == NULL);
}

static void assess(const struct expr *expr, struct step *step)
{
    if (!(expr->traits & (EXPR_HAS_COLUMN | EXPR_VOLATILE))) {
        /* It fails for every row or for none, so only a test of parameters could guard it. */
        step->may_fail |=
            expr->count > 0 && (expr->traits & (EXPR_HAS_PARAMETER | EXPR_HAS_SUBQUERY));
        return;
    }
    if (expr->kind == EXPR_COLUMN)
        step->cost += type_kind(expr->type) == KIND_BYTES ? COST_BYTES : COST_NUMBER;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST || expr->kind == EXPR_SUBQUERY) {
        step->cost += COST_CALL;
        step->may_fail |= expr->kind != EXPR_CALL || expr->count != 2 || !is_like(expr);
    }
    for (uint32_t i = 0; i < expr->count; i++)
        assess(expr->args[i], step);
}

enum status chunk_filter_create(struct scope *scope, const struct fragment *fragment,
                                const struct type *types, struct chunk_filter **filter,
                                struct error *err)
{
    struct arena *arena = scope->arena;
    const uint32_t width = fragment->access.column_count;
    struct chunk_filter *made;
    expr_list terms = {0};
    TRY_NEW(made, arena, 1, err);
    TRY(expr_conjuncts(arena, fragment->filter, &terms, err));
    *made = (struct chunk_filter){.scope = scope, .conjunct_count = terms.count};
    TRY_NEW(made->conjuncts, arena, terms.count, err);
    for (size_t i = 0; i < terms.count; i++) {
        made->conjuncts[i].condition.expr = terms.items[i];
        assess(terms.items[i], &made->conjuncts[i]);
        TRY(columns_of_exprs(arena, &terms.items[i], 1, width, &made->conjuncts[i].columns, err));
    }
    TRY(columns_of_exprs(arena, fragment->projection.items, fragment->projection.count, width,
                         &made->outputs, err));
    TRY_NEW(made->columns, arena, width, err);
    TRY_NEW(made->read_in, arena, width, err);
    TRY_NEW(made->given, arena, width, err);
    for (uint32_t i = 0; i < width; i++)
        made->given[i] = vector_of_nulls(type_kind(types[i]));
    *filter = made;
    return STATUS_OK;
}

static enum status add_sieve(struct chunk_filter *filter, struct arena *arena,
                             const struct column_sieve *sieve, struct error *err)
{
    struct step *step;
    TRY_NEW(step, arena, 1, err);
    TRY_NEW(step->normalizer, arena, 1, err);
    TRY_PUSH(arena, &step->columns, err, sieve->column);
    step->sieve = sieve->sieve;
    step->cost = COST_SIEVE;
    filter->steps[filter->step_count++] = step;
    return normalizer_init(step->normalizer, sieve->sieve->type, arena, err);
}

static void add_conjuncts(struct chunk_filter *filter, bool may_fail)
{
    for (size_t i = 0; i < filter->conjunct_count; i++) {
        if (filter->conjuncts[i].may_fail == may_fail)
            filter->steps[filter->step_count++] = &filter->conjuncts[i];
    }
}

enum status chunk_filter_start(struct chunk_filter *filter, struct arena *arena,
                               const struct column_sieve *sieves, size_t sieve_count, bool prunes,
                               const struct chunk_filter *model, struct error *err)
{
    filter->prunes = prunes;
    filter->step_count = 0;
    TRY_NEW(filter->steps, arena, filter->conjunct_count + sieve_count, err);
    add_conjuncts(filter, false);
    for (size_t i = 0; i < sieve_count && prunes; i++)
        TRY(add_sieve(filter, arena, &sieves[i], err));
    if (sieve_count > 0 && prunes)
        TRY_ALLOC(filter->sifted = arena_alloc(arena, VECTOR_SIZE * sizeof *filter->sifted), err);
    filter->safe_count = filter->step_count;
    add_conjuncts(filter, true);
    for (size_t i = 0; i < filter->conjunct_count; i++) {
        struct step *step = &filter->conjuncts[i];
        step->decided = false;
        step->test = model != NULL ? model->conjuncts[i].test : NULL;
        if (model == NULL && prunes)
            TRY(bounds_test_create(arena, step->condition.expr, &filter->scope->env, &step->test,
                                   err));
    }
    return STATUS_OK;
}

static double pass_share(const struct step *step)
{
    return (step->rows_out + 1) / (step->rows_in + 2);
}

static double cost_per_dropped_row(const struct step *step)
{
    return step->cost / (1 - pass_share(step));
}

static void reorder(struct chunk_filter *filter)
{
    struct step **steps = filter->steps;
    for (size_t i = 0; i < MIN(filter->safe_count, STEPS_REORDERED_MAX); i++) {
        struct step *moved = steps[i];
        moved->rows_in /= 2;
        moved->rows_out /= 2;
        size_t at = i;
        for (; at > 0 && cost_per_dropped_row(steps[at - 1]) > cost_per_dropped_row(moved); at--)
            steps[at] = steps[at - 1];
        steps[at] = moved;
    }
}

static enum status sieve_verdict(const struct step *step, struct store_scanner *scanner,
                                 enum verdict *verdict, struct error *err)
{
    const struct sieve *sieve = step->sieve;
    *verdict = VERDICT_ALL_ROWS;
    if (sieve_is_open(sieve))
        return STATUS_OK;
    const struct field_bounds bounds = store_scanner_bounds(scanner, step->columns.items[0]);
    bool some_pass = bounds.may_have_nulls && sieve->keeps_nulls;
    if (bounds.may_have_values && !some_pass) {
        struct value min, max;
        TRY(normalizer_key(sieve->type, &bounds.min, &step->normalizer->bytes, &min, err));
        TRY(normalizer_key(sieve->type, &bounds.max, &step->normalizer->bytes, &max, err));
        some_pass = sieve_meets(sieve, (struct integer_range){min.null ? INT64_MIN : min.integer,
                                                              max.null ? INT64_MAX : max.integer});
    }
    if (!some_pass)
        *verdict = VERDICT_NO_ROWS;
    else if (step->rows_in < SIEVE_TRIAL_ROWS || pass_share(step) <= SIEVE_PASS_SHARE_MAX)
        *verdict = VERDICT_SOME_ROWS;
    return STATUS_OK;
}

static enum status judge_bounds(struct chunk_filter *filter, struct store_scanner *scanner,
                                bool *some_pass, struct error *err)
{
    for (size_t i = 0; i < filter->step_count && *some_pass; i++) {
        struct step *step = filter->steps[i];
        enum verdict verdict = bounds_test_apply(step->test, scanner);
        if (step->sieve != NULL)
            TRY(sieve_verdict(step, scanner, &verdict, err));
        step->decided = verdict == VERDICT_ALL_ROWS;
        *some_pass = verdict != VERDICT_NO_ROWS;
    }
    return STATUS_OK;
}

static enum status read_columns(struct chunk_filter *filter, struct store_scanner *scanner,
                                id_list columns, struct error *err)
{
    for (const uint32_t *column = columns.items; columns.count-- > 0; column++) {
        if (filter->read_in[*column] != filter->chunk)
            TRY(store_scanner_read(scanner, *column, &filter->columns[*column], err));
        filter->read_in[*column] = filter->chunk;
    }
    return STATUS_OK;
}

static enum status run_step(struct chunk_filter *filter, struct step *step, struct batch *batch,
                            struct error *err)
{
    step->rows_in += batch->selection.count;
    if (step->sieve != NULL) {
        struct vector keys;
        TRY(normalizer_apply(step->normalizer, &batch->columns[step->columns.items[0]],
                             batch->selection, &keys, err));
        batch->selection = sieve_apply(step->sieve, &keys, batch->selection, filter->sifted);
    } else {
        TRY(operand_filter(&step->condition, filter->scope, batch, err));
    }
    step->rows_out += batch->selection.count;
    return STATUS_OK;
}

enum status chunk_filter_apply(struct chunk_filter *filter, struct store_scanner *scanner,
                               struct selection rows, struct batch *batch, struct error *err)
{
    bool some_pass = true;
    if (++filter->chunk % CHUNKS_BETWEEN_REORDERING == 2)
        reorder(filter);
    if (filter->prunes)
        TRY(judge_bounds(filter, scanner, &some_pass, err));
    *batch = (struct batch){filter->columns, some_pass ? rows : (struct selection){0}};
    for (size_t i = 0; i < filter->step_count && batch->selection.count > 0; i++) {
        if (!filter->steps[i]->decided) {
            TRY(read_columns(filter, scanner, filter->steps[i]->columns, err));
            TRY(run_step(filter, filter->steps[i], batch, err));
        }
    }
    if (batch->selection.count == 0)
        return STATUS_OK;
    TRY(read_columns(filter, scanner, filter->outputs, err));
    for (size_t i = 0; i < filter->outputs.count; i++)
        filter->given[filter->outputs.items[i]] = filter->columns[filter->outputs.items[i]];
    batch->columns = filter->given;
    /* Loops over all of a vector are much the faster. */
    if (selection_row(batch->selection, batch->selection.count - 1) == batch->selection.count - 1)
        batch->selection.rows = NULL;
    return STATUS_OK;
}
