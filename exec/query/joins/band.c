#include "exec/query/joins/band.h"

#include <stdlib.h>

#include "base/search.h"
#include "exec/query/rows/rank.h"

/* With fewer built rows, trying them all is quicker. */
#define BAND_ROWS_MIN 8

struct band_term {
    struct operand sides[2];
    struct normalizer normalizer;
};

struct band_search {
    struct band *band;
    const struct join_layout *layout;
    struct scope *scope;
    struct band_term upper;
    struct band_term lower;
    struct vector *combined;
    int64_t *ranks;
};

/* ---- Terms ---- */

struct sides_read {
    const struct join_layout *layout;
    unsigned sides; /* A bit for each. */
};

static void note_side(void *context, uint32_t column)
{
    struct sides_read *read = context;
    read->sides |= 1U << read->layout->columns[column].side;
}

static bool reads_only(const struct join_layout *layout, const struct expr *expr, enum side side)
{
    struct sides_read read = {layout};
    expr_visit_columns(expr, note_side, &read);
    return read.sides == 1U << side;
}

static void consider_term(struct band *band, const struct join_layout *layout,
                          const struct expr *term)
{
    if (term->kind != EXPR_COMPARE || (term->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY)))
        return;
    const bool swapped = reads_only(layout, term->args[0], SIDE_PROBE);
    const struct expr *built = term->args[swapped], *probing = term->args[!swapped];
    const enum compare_op compare = swapped ? compare_swapped(term->compare) : term->compare;
    const struct expr **sides = compare == COMPARE_LT || compare == COMPARE_LE   ? band->upper
                                : compare == COMPARE_GT || compare == COMPARE_GE ? band->lower
                                                                                 : NULL;
    if (sides == NULL || sides[SIDE_BUILD] != NULL || !reads_only(layout, built, SIDE_BUILD) ||
        !reads_only(layout, probing, SIDE_PROBE))
        return;
    sides[SIDE_BUILD] = built;
    sides[SIDE_PROBE] = probing;
}

enum status band_init(struct band *band, const struct join_layout *layout, struct scope *scope,
                      struct error *err)
{
    expr_list terms = {0};
    *band = (struct band){.memory.budget = scope->run->execution->budget};
    if (layout->join->keys.count == 0)
        TRY(expr_conjuncts(scope->arena, layout->join->condition, &terms, err));
    for (size_t i = 0; i < terms.count; i++)
        consider_term(band, layout, terms.items[i]);
    return STATUS_OK;
}

void band_clear(struct band *band)
{
    free(band->order);
    free(band->tops);
    free(band->reach);
    band->order = NULL;
    band->tops = band->reach = NULL;
    memory_hold(&band->memory, 0);
}

static enum status init_term(struct band_term *term, const struct expr *const *sides,
                             struct arena *arena, struct error *err)
{
    if (sides[SIDE_BUILD] == NULL)
        return STATUS_OK;
    term->sides[SIDE_PROBE].expr = sides[SIDE_PROBE];
    term->sides[SIDE_BUILD].expr = sides[SIDE_BUILD];
    return normalizer_init(&term->normalizer,
                           normalizer_common_type(sides[0]->type, sides[1]->type), arena, err);
}

enum status band_search_create(struct band *band, const struct join_layout *layout,
                               struct scope *scope, struct band_search **search, struct error *err)
{
    struct band_search *made;
    TRY_NEW(made, scope->arena, 1, err);
    *made = (struct band_search){band, layout, scope};
    TRY(init_term(&made->upper, band->upper, scope->arena, err));
    TRY(init_term(&made->lower, band->lower, scope->arena, err));
    TRY_NEW(made->combined, scope->arena, layout->column_count, err);
    *search = made;
    return STATUS_OK;
}

/*
 * Ranks the selected rows of one side, whose columns start at row `first`. NULL gets the rank that
 * matches least. Sets `*ranked` to false if an expression fails: whether that is the query's error
 * is for the whole condition to say.
 */
static enum status rank_side(struct band_search *search, struct band_term *term, enum side side,
                             const struct batch *batch, uint32_t first, int64_t *ranks,
                             bool *ranked, struct error *err)
{
    const id_list used = search->layout->condition_columns;
    for (size_t i = 0; i < used.count; i++) {
        const struct join_column column = search->layout->columns[used.items[i]];
        if (column.side == side)
            search->combined[used.items[i]] = vector_skip(&batch->columns[column.position], first);
    }
    struct vector values;
    *ranked = operand_batch(&term->sides[side], search->scope,
                            &(struct batch){search->combined, batch->selection}, &values,
                            err) == STATUS_OK;
    if (!*ranked)
        return evaluation_forgive(err);
    const struct sort_column key = {.nulls_first =
                                        (term == &search->upper) == (side == SIDE_PROBE)};
    return rank_rows(&key, &term->normalizer, &values, batch->selection, ranks, err);
}

/* ---- Building ---- */

/* Leaves `*ranks` NULL if there is no such term, or it cannot be used. */
static enum status rank_built_rows(struct band_search *search, struct band_term *term,
                                   const struct row_buffer *rows, int64_t **ranks,
                                   struct error *err)
{
    bool ranked = term->sides[SIDE_BUILD].expr != NULL;
    if (ranked)
        TRY_ALLOC(*ranks = memory_resize(NULL, rows->count, sizeof **ranks), err);
    for (uint32_t first = 0; ranked && first < rows->count; first += VECTOR_SIZE) {
        const struct batch batch = {rows->columns, {NULL, MIN(rows->count - first, VECTOR_SIZE)}};
        TRY(scope_check_cancel(search->scope, err));
        TRY(rank_side(search, term, SIDE_BUILD, &batch, first, *ranks + first, &ranked, err));
    }
    if (!ranked) {
        free(*ranks);
        *ranks = NULL;
    }
    return STATUS_OK;
}

/* Puts ranks that are by row into the order, each raised to the highest so far. */
static enum status arrange(int64_t **ranks, const uint32_t *order, uint32_t count,
                           struct error *err)
{
    int64_t *arranged, highest = INT64_MIN;
    if (*ranks == NULL)
        return STATUS_OK;
    TRY_ALLOC(arranged = memory_resize(NULL, count, sizeof *arranged), err);
    for (uint32_t i = 0; i < count; i++)
        arranged[i] = highest = MAX(highest, (*ranks)[order[i]]);
    free(*ranks);
    *ranks = arranged;
    return STATUS_OK;
}

enum status band_build(struct band_search *search, const struct join_table *table,
                       struct error *err)
{
    struct band *band = search->band;
    const uint32_t count = table->rows.count;
    band_clear(band);
    if (count < BAND_ROWS_MIN)
        return STATUS_OK;
    TRY(rank_built_rows(search, &search->upper, &table->rows, &band->tops, err));
    TRY(rank_built_rows(search, &search->lower, &table->rows, &band->reach, err));
    struct vector ranks = {KIND_INTEGER, .data = band->tops != NULL ? band->tops : band->reach};
    if (ranks.data == NULL)
        return STATUS_OK;
    memory_hold(&band->memory, count * (sizeof *band->order + 2 * sizeof *band->tops));
    TRY(row_sort(&(struct row_buffer){&ranks, 1, count},
                 (struct ordering){&(struct sort_column){0}, 1}, table->resources.pool,
                 table->resources.context->cancel, &band->order, err));
    TRY(arrange(&band->tops, band->order, count, err));
    return arrange(&band->reach, band->order, count, err);
}

/* ---- Probing ---- */

enum status band_find(struct band_search *search, const struct batch *batch, uint32_t built_rows,
                      uint32_t *starts, uint32_t *ends, struct error *err)
{
    const struct selection rows = batch->selection;
    const int64_t *tops = search->band->tops, *reach = search->band->reach;
    bool ranked = false;
    FOR_EACH_SELECTED(rows, row, starts[row] = 0; ends[row] = built_rows);
    if (search->band->order == NULL)
        return STATUS_OK;
    if (search->ranks == NULL)
        TRY_NEW(search->ranks, search->scope->arena, VECTOR_SIZE, err);
    const int64_t *ranks = search->ranks;
    if (tops != NULL)
        TRY(rank_side(search, &search->upper, SIDE_PROBE, batch, 0, search->ranks, &ranked, err));
    for (uint32_t i = 0; ranked && i < rows.count; i++)
        ends[selection_row(rows, i)] =
            (uint32_t)LOWER_BOUND(at, 0, built_rows, tops[at] <= ranks[i]);
    ranked = false;
    if (reach != NULL)
        TRY(rank_side(search, &search->lower, SIDE_PROBE, batch, 0, search->ranks, &ranked, err));
    for (uint32_t i = 0; ranked && i < rows.count; i++)
        starts[selection_row(rows, i)] =
            (uint32_t)LOWER_BOUND(at, 0, built_rows, reach[at] < ranks[i]);
    return STATUS_OK;
}
