/* The share of a table's rows that conditions keep. */
#include "planner/statistics/estimator.h"

#define SHARE_EQUAL 0.01
#define SHARE_RANGE 0.3
#define SHARE_MATCH 0.1
#define SHARE_UNKNOWN 0.5
/* Further conditions, arms and levels change an estimate too little to be worth their time. */
#define CONDITIONS_MAX 32
#define GUESS_DEPTH_MAX 8
#define SAMPLED_COLUMNS_MAX 8
#define SAMPLED_WEIGHT_MAX 200
#define WEIGHT_COMPLEX 4
/* With fewer hits than this, a sample only says that the share is small. */
#define TELLING_HITS 3

double estimate_weight(const struct expr *expr)
{
    if (expr->count == 0 || !(expr->traits & EXPR_HAS_COLUMN))
        return 0;
    bool junction = expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_NOT;
    bool simple = expr->kind != EXPR_CALL && type_kind(expr->args[0]->type) != KIND_BYTES;
    double weight = junction ? 0 : simple ? 1 : WEIGHT_COMPLEX;
    /* The values of a list are hashed. */
    for (uint32_t i = 0; i < (expr->kind == EXPR_IN ? 1 : expr->count); i++)
        weight += estimate_weight(expr->args[i]);
    return weight;
}

static enum status guess_equal(struct estimator *estimator, const struct table *table,
                               const struct expr *subject, double *share, struct error *err)
{
    const struct column_sample *sample;
    TRY(estimate_sample(estimator, table, subject, &sample, err));
    *share = sample != NULL ? (1 - sample->null_share) / sample->distinct : SHARE_EQUAL;
    return STATUS_OK;
}

static enum status guess_comparison(struct estimator *estimator, const struct table *table,
                                    const struct expr *expr, double *share, struct error *err)
{
    enum compare_op compare = expr->kind == EXPR_IN ? COMPARE_EQ : expr->compare;
    bool differs = compare == COMPARE_NE || compare == COMPARE_DISTINCT;
    *share = SHARE_RANGE;
    if (compare != COMPARE_EQ && compare != COMPARE_NOT_DISTINCT && !differs)
        return STATUS_OK;
    TRY(guess_equal(estimator, table, expr->args[expr_is_row_free(expr->args[0])], share, err));
    double values = expr->kind == EXPR_ANY ? ARRAY_SIZE_GUESS : expr->count - 1;
    *share = differs ? MAX(1 - *share, SHARE_UNKNOWN) : MIN(*share * values, 1);
    return STATUS_OK;
}

static enum status guess(struct estimator *estimator, const struct table *table,
                         const struct expr *expr, int depth, double *share, struct error *err)
{
    *share = expr->kind == EXPR_CALL ? SHARE_MATCH : SHARE_UNKNOWN;
    if (expr_is_row_free(expr))
        *share = expr->kind != EXPR_CONSTANT || (!expr->constant.null && expr->constant.integer);
    else if (expr->kind == EXPR_COMPARE || expr->kind == EXPR_IN || expr->kind == EXPR_ANY)
        return guess_comparison(estimator, table, expr, share, err);
    else if (expr->kind == EXPR_IS_NULL)
        *share = SHARE_EQUAL;
    if (depth == GUESS_DEPTH_MAX || expr_is_row_free(expr) ||
        (expr->kind != EXPR_AND && expr->kind != EXPR_OR && expr->kind != EXPR_NOT))
        return STATUS_OK;

    double all = 1, sum = 0, term;
    uint32_t count = MIN(expr->count, CONDITIONS_MAX);
    for (uint32_t i = 0; i < count; i++) {
        TRY(guess(estimator, table, expr->args[i], depth + 1, &term, err));
        all *= term;
        sum += term * expr->count / count;
    }
    *share = expr->kind == EXPR_AND ? all : expr->kind == EXPR_OR ? MIN(sum, 1) : 1 - all;
    return STATUS_OK;
}

struct column_set {
    uint32_t positions[SAMPLED_COLUMNS_MAX];
    uint32_t count; /* One more than fit, if there are too many. */
};

static void add_column(void *context, uint32_t position)
{
    struct column_set *set = context;
    for (uint32_t i = 0; i < MIN(set->count, SAMPLED_COLUMNS_MAX); i++)
        if (set->positions[i] == position)
            return;
    if (set->count < SAMPLED_COLUMNS_MAX)
        set->positions[set->count] = position;
    set->count = MIN(set->count, SAMPLED_COLUMNS_MAX) + 1;
}

/* Leaves the batch without rows if a column has no sample. */
static enum status load_samples(struct estimator *estimator, const struct table *table,
                                const struct column_set *columns, struct batch *batch,
                                struct error *err)
{
    TRY_NEW(batch->columns, &estimator->arena, table->column_count, err);
    batch->selection = (struct selection){.count = VECTOR_SIZE};
    for (uint32_t i = 0; i < columns->count; i++) {
        const struct column_sample *sample;
        struct expr column = {EXPR_COLUMN, .index = columns->positions[i]};
        TRY(estimate_sample(estimator, table, &column, &sample, err));
        batch->selection.count = sample != NULL ? MIN(sample->count, batch->selection.count) : 0;
        if (sample != NULL)
            batch->columns[column.index] = sample->values;
    }
    return STATUS_OK;
}

/* Improves on the guess in `*share`, if the condition can be run. */
static enum status run_on_sample(struct estimator *estimator, const struct table *table,
                                 const struct expr *condition, const struct column_set *columns,
                                 double *share, struct error *err)
{
    if (table == NULL || columns->count == 0 || columns->count > SAMPLED_COLUMNS_MAX ||
        estimate_weight(condition) > SAMPLED_WEIGHT_MAX ||
        !expr_is_known(condition, estimator->known_parameters))
        return STATUS_OK;
    struct batch batch;
    TRY(load_samples(estimator, table, columns, &batch, err));
    if (batch.selection.count == 0)
        return STATUS_OK;
    struct evaluator *evaluator;
    struct selection passed;
    TRY(evaluator_create(&estimator->arena, condition, &estimator->env, &evaluator, err));
    if (evaluate_filter(evaluator, &batch, &passed, err) != STATUS_OK)
        return evaluation_forgive(err);
    double sampled = batch.selection.count;
    *share = passed.count >= TELLING_HITS ? passed.count / sampled
                                          : MIN(*share, MAX(passed.count, 0.5) / sampled);
    return STATUS_OK;
}

enum status estimate_selectivity(struct estimator *estimator, const struct table *table,
                                 expr_list conditions, double *share, struct error *err)
{
    size_t count = MIN(conditions.count, CONDITIONS_MAX);
    struct column_set *columns;
    TRY_NEW(columns, &estimator->arena, count, err);
    for (size_t i = 0; i < count; i++)
        expr_visit_columns(conditions.items[i], add_column, &columns[i]);

    uint64_t done = 0;
    *share = 1;
    for (size_t i = 0; i < count; i++) {
        /* Conditions on one column, such as the two ends of a range, are far from independent. */
        const struct expr *group[CONDITIONS_MAX], *all;
        size_t size = 0;
        for (size_t j = i; j < count && !(done >> i & 1); j++) {
            if (j == i || (columns[i].count == 1 && columns[j].count == 1 &&
                           columns[i].positions[0] == columns[j].positions[0])) {
                group[size++] = conditions.items[j];
                done |= (uint64_t)(j != i) << j;
            }
        }
        if (size == 0)
            continue;
        double part;
        TRY(expr_junction(&estimator->arena, EXPR_AND, group, size, &all, err));
        TRY(guess(estimator, table, all, 0, &part, err));
        TRY(run_on_sample(estimator, table, all, &columns[i], &part, err));
        *share *= part;
    }
    return STATUS_OK;
}
