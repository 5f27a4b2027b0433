#include "planner/statistics/estimator.h"

/* More ranges than this are judged by an even sample of them. */
#define DIVES_MAX 24
/* Without a view, as when a statement is only described. */
#define ROWS_GUESS 1000

struct estimator estimator_make(const struct plan_request *request, uint32_t parameter_count)
{
    return (struct estimator){
        .request = request,
        .env = {request->context, request->parameters},
        .known_parameters = request->parameters != NULL ? parameter_count : 0,
    };
}

void estimator_free(struct estimator *estimator)
{
    arena_free(&estimator->arena);
    buffer_free(&estimator->key);
}

enum status estimate_space_rows(struct estimator *estimator, const struct keyspace *keyspace,
                                double *rows, struct error *err)
{
    for (size_t i = 0; i < estimator->sizes.count; i++) {
        if (estimator->sizes.items[i].space == keyspace->space) {
            *rows = estimator->sizes.items[i].rows;
            return STATUS_OK;
        }
    }
    struct store_estimate all = {ROWS_GUESS};
    if (estimator->request->view != NULL)
        TRY(store_estimate(estimator->request->view, keyspace->space, (struct key_range){0}, &all,
                           err));
    *rows = (double)all.rows;
    TRY_PUSH(&estimator->arena, &estimator->sizes, err,
             (struct space_size){keyspace->space, *rows});
    return STATUS_OK;
}

bool estimator_knows(const struct estimator *estimator, const struct key_filter *keys)
{
    for (size_t i = 0; keys != NULL && i < keys->sources.count; i++)
        if (!expr_is_known(keys->sources.items[i], estimator->known_parameters))
            return false;
    return true;
}

static enum status dive(struct estimator *estimator, const struct keyspace *keyspace,
                        const struct key_range *ranges, size_t count, struct key_estimate *estimate,
                        struct error *err)
{
    size_t dives = MIN(count, DIVES_MAX);
    double weight = (double)count / (double)MAX(dives, 1);
    for (size_t i = 0; i < dives; i++) {
        struct store_estimate found;
        TRY(store_estimate(estimator->request->view, keyspace->space,
                           ranges[(2 * i + 1) * count / (2 * dives)], &found, err));
        estimate->rows += weight * (double)found.rows;
        estimate->regions += weight * found.regions;
    }
    estimate->seeks = (double)count;
    estimate->known = true;
    return STATUS_OK;
}

static enum status estimate_prefix(struct estimator *estimator, const struct keyspace *keyspace,
                                   const struct key_filter *keys, struct key_estimate *estimate,
                                   struct error *err)
{
    struct key_range range;
    if (key_filter_prefix(keys, &keyspace->schema.key, &estimator->env, &estimator->arena,
                          &estimator->key, err) != STATUS_OK)
        return evaluation_forgive(err);
    size_t count = estimator->key.size > 0;
    TRY(key_prefix_range(&estimator->key, &range, err));
    return dive(estimator, keyspace, &range, count, estimate, err);
}

enum status estimate_keys(struct estimator *estimator, const struct keyspace *keyspace,
                          const struct key_filter *keys, struct key_estimate *estimate,
                          struct error *err)
{
    *estimate = (struct key_estimate){0};
    if (estimator->request->view == NULL || !estimator_knows(estimator, keys))
        return STATUS_OK;
    if (keys != NULL && keys->equality_count > 0)
        return estimate_prefix(estimator, keyspace, keys, estimate, err);

    struct key_evaluation evaluation = {&estimator->arena, keyspace, &estimator->env,
                                        &estimator->key};
    struct key_stretches stretches;
    if (key_filter_stretches(keys, &evaluation, &stretches, err) != STATUS_OK)
        return evaluation_forgive(err);
    if (stretches_are_whole(&stretches)) {
        double count = (double)stretches.list.count;
        *estimate = (struct key_estimate){true, .rows = count, .gets = count, .regions = count};
        return STATUS_OK;
    }
    const struct key_range *ranges;
    size_t count;
    TRY(stretches_ranges(&estimator->arena, &keyspace->schema.key, &stretches, &ranges, &count,
                         err));
    return dive(estimator, keyspace, ranges, count, estimate, err);
}

enum status estimate_sample(struct estimator *estimator, const struct table *table,
                            const struct expr *expr, const struct column_sample **sample,
                            struct error *err)
{
    *sample = NULL;
    while (expr->kind == EXPR_CAST)
        expr = expr->args[0];
    if (table == NULL || table->kind != TABLE_STORED || expr->kind != EXPR_COLUMN ||
        table->columns[expr->index].source == COLUMN_DYNAMIC || estimator->request->view == NULL)
        return STATUS_OK;
    double rows;
    TRY(estimate_space_rows(estimator, &table->keyspace, &rows, err));
    return statistics_sample(&estimator->arena, estimator->request, table, expr->index, rows,
                             sample, err);
}
