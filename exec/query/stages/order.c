/* The stages that make an order or rely on one: sort, limit and DISTINCT ON. */
#include "exec/query/crew.h"
#include "exec/query/rows/sorter.h"
#include "exec/query/stages/peers.h"
#include "exec/query/stages/stages.h"

/* ---- Sort ---- */

struct sort {
    struct stage base;
    struct sorter *sorter;
    uint32_t first_key;
    uint64_t limit;
    uint32_t shared_keys; /* 0 unless threads may share its rows. */
    struct sort_share share;
    bool is_fork;
};

static enum status add_to_sorter(void *sorter, unsigned worker, const struct batch *batch,
                                 struct error *err)
{
    return sorter_add(sorter, worker, batch, err);
}

static enum status sort_start(struct stage *stage, struct error *err)
{
    struct sort *sort = (struct sort *)stage;
    const struct resources resources = stage_resources(stage, crew_limit(stage));
    sort->share.position = sort->share.end = 0;
    sorter_begin(sort->sorter, &resources, sort->limit);
    if (sorter_sieve(sort->sorter) != NULL)
        TRY(stage_offer_sieve(stage->input, sort->first_key, sorter_sieve(sort->sorter), err));
    TRY(stage_start(stage->input, err));
    sorter_expect(sort->sorter, stage_shareable(stage->input));
    TRY(crew_drain(stage->input, resources.workers, add_to_sorter, sort->sorter, err));
    stage_stop(stage->input);
    return sorter_finish(sort->sorter, err);
}

static enum status sort_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct sort *sort = (struct sort *)stage;
    if (sort->shared_keys == 0)
        return sorter_next(sort->sorter, batch, err);
    return sorter_next_shared(sort->sorter, sort->shared_keys, &sort->share, stage->scope->arena,
                              batch, err);
}

static void sort_stop(struct stage *stage)
{
    struct sort *sort = (struct sort *)stage;
    if (!sort->is_fork)
        sorter_end(sort->sorter);
}

static uint64_t sort_shareable(struct stage *stage)
{
    const struct sort *sort = (struct sort *)stage;
    return sort->shared_keys != 0 ? sorter_unclaimed(sort->sorter) : 0;
}

static enum status sort_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                             struct error *err)
{
    const struct sort *leader = (struct sort *)stage;
    struct sort *fork;
    TRY_NEW_STAGE(fork, stage->methods, scope, NULL, err);
    fork->sorter = leader->sorter;
    fork->shared_keys = leader->shared_keys;
    fork->is_fork = true;
    *copy = &fork->base;
    return STATUS_OK;
}

static const struct stage_methods sort_methods = {.start = sort_start,
                                                  .next_batch = sort_next_batch,
                                                  .stop = sort_stop,
                                                  .shareable = sort_shareable,
                                                  .fork = sort_fork};

enum status sort_add(struct stage **stage, sort_list order, struct sort_groups groups,
                     struct error *err)
{
    struct scope *scope = (*stage)->scope;
    const uint32_t width = (*stage)->width;
    struct projection below;
    struct sort_column *keys;
    projection_extend(&below, *stage);
    TRY_NEW(keys, scope->arena, order.count, err);
    for (size_t i = 0; i < order.count; i++) {
        keys[i] = (struct sort_column){0, order.items[i].descending, order.items[i].nulls_first};
        TRY(projection_find(&below, order.items[i].expr, -1, &keys[i].column, err));
    }
    TRY(projection_apply(&below, stage, err));
    if (groups.rows != 0)
        TRY(contenders_add(stage, (struct ordering){keys, groups.key_count + 1}, groups.rows, err));
    struct sort *sort;
    TRY_NEW_STAGE(sort, &sort_methods, scope, *stage, err);
    sort->base.width = width;
    sort->base.filters = false;
    sort->first_key = keys->column;
    sort->limit = SORTER_ALL_ROWS;
    *stage = &sort->base;
    return sorter_create(scope->arena, sort->base.types, width,
                         (struct ordering){keys, (uint32_t)order.count}, scope->run->worker_limit,
                         &sort->sorter, err);
}

void sort_set_limit(struct stage *stage, uint64_t rows)
{
    if (stage->methods == &sort_methods)
        ((struct sort *)stage)->limit = rows;
}

bool sort_share_groups(struct stage *stage, uint32_t key_count)
{
    if (stage->methods != &sort_methods)
        return false;
    ((struct sort *)stage)->shared_keys = key_count;
    return true;
}

/* ---- Limit ---- */

struct limit {
    struct stage base;
    struct operand count;
    struct operand offset;
    struct peers *ties;
    uint64_t to_skip;
    uint64_t to_give;
    bool giving_ties;
};

/* Leaves `*rows` alone if the clause is absent or NULL. */
static enum status evaluate_clause(struct stage *stage, struct operand *clause, const char *name,
                                   const char *sqlstate, uint64_t *rows, struct error *err)
{
    struct value value = VALUE_NULL;
    if (clause->expr != NULL)
        TRY(operand_row(clause, stage->scope, NULL, &value, err));
    if (value.null)
        return STATUS_OK;
    if (value.integer < 0)
        return error_set(err, sqlstate, "%s must not be negative", name);
    *rows = (uint64_t)value.integer;
    return STATUS_OK;
}

static enum status limit_start(struct stage *stage, struct error *err)
{
    struct limit *limit = (struct limit *)stage;
    limit->to_skip = 0;
    limit->to_give = INT64_MAX;
    limit->giving_ties = false;
    TRY(evaluate_clause(stage, &limit->offset, "OFFSET", SQLSTATE_INVALID_OFFSET, &limit->to_skip,
                        err));
    TRY(evaluate_clause(stage, &limit->count, "LIMIT", SQLSTATE_INVALID_LIMIT, &limit->to_give,
                        err));
    if (limit->to_give == 0)
        return STATUS_OK;
    if (limit->ties != NULL)
        limit->ties->has_run = false;
    else if (!stage->by_row)
        sort_set_limit(stage->input, limit->to_skip + limit->to_give);
    TRY(stage_start(stage->input, err));
    return limit->to_skip > 0 ? stage_skip(stage->input, &limit->to_skip, err) : STATUS_OK;
}

static enum status limit_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct limit *limit = (struct limit *)stage;
    for (*batch = (struct batch){0}; limit->to_give > 0 && batch->selection.count == 0;) {
        TRY(stage_next_batch(stage->input, batch, err));
        if (batch->selection.count == 0)
            break;
        uint32_t skipped = (uint32_t)MIN(limit->to_skip, batch->selection.count);
        uint32_t given = (uint32_t)MIN(limit->to_give, batch->selection.count - skipped);
        limit->to_skip -= skipped;
        limit->to_give -= given;
        batch->selection = selection_part(batch->selection, skipped, given);
    }
    return STATUS_OK;
}

static enum status next_tie(struct limit *limit, const struct value **row, struct error *err)
{
    TRY(stage_next_row(limit->base.input, row, err));
    limit->giving_ties = false;
    if (*row != NULL)
        TRY(peers_advance(limit->ties, limit->base.scope, *row, &limit->giving_ties, err));
    if (!limit->giving_ties)
        *row = NULL;
    return STATUS_OK;
}

static enum status limit_next_row(struct stage *stage, const struct value **row, struct error *err)
{
    struct limit *limit = (struct limit *)stage;
    *row = NULL;
    if (limit->to_give == 0)
        return limit->giving_ties ? next_tie(limit, row, err) : STATUS_OK;
    TRY(stage_next_row(stage->input, row, err));
    for (; limit->to_skip > 0 && *row != NULL; limit->to_skip--)
        TRY(stage_next_row(stage->input, row, err));
    if (*row == NULL || --limit->to_give > 0 || limit->ties == NULL)
        return STATUS_OK;
    bool same;
    limit->giving_ties = true;
    return peers_advance(limit->ties, stage->scope, *row, &same, err);
}

enum status limit_add(struct stage **stage, const struct expr *count, const struct expr *offset,
                      sort_list ties, struct error *err)
{
    static const struct stage_methods methods = {
        .start = limit_start, .next_batch = limit_next_batch, .next_row = limit_next_row};
    struct scope *scope = (*stage)->scope;
    /* What a query computes for the rows past a small limit must not fail it, nor have effects. */
    bool many = count == NULL || (count->kind == EXPR_CONSTANT &&
                                  (count->constant.null || count->constant.integer > VECTOR_SIZE));
    if (!many)
        TRY(project_make_lazy(*stage, err));
    TRY(gather_add(stage, err));
    struct limit *limit;
    TRY_NEW_STAGE(limit, &methods, scope, *stage, err);
    limit->count.expr = count;
    limit->offset.expr = offset;
    *stage = &limit->base;
    if (ties.count == 0)
        return STATUS_OK;
    limit->base.by_row = true;
    TRY_NEW(limit->ties, scope->arena, 1, err);
    return peers_init_sorted(limit->ties, scope, ties, err);
}

/* ---- DISTINCT ON ---- */

struct distinct_on {
    struct stage base;
    struct peers peers;
};

static enum status distinct_on_next_row(struct stage *stage, const struct value **row,
                                        struct error *err)
{
    for (bool same = true; same;) {
        TRY(stage_next_row(stage->input, row, err));
        if (*row == NULL)
            break;
        TRY(peers_advance(&((struct distinct_on *)stage)->peers, stage->scope, *row, &same, err));
    }
    return STATUS_OK;
}

static void distinct_on_stop(struct stage *stage)
{
    ((struct distinct_on *)stage)->peers.has_run = false;
}

enum status distinct_on_add(struct stage **stage, expr_list keys, struct error *err)
{
    static const struct stage_methods methods = {.next_row = distinct_on_next_row,
                                                 .stop = distinct_on_stop};
    struct distinct_on *distinct;
    TRY_NEW_STAGE(distinct, &methods, (*stage)->scope, *stage, err);
    *stage = &distinct->base;
    return peers_init(&distinct->peers, distinct->base.scope, keys, err);
}
