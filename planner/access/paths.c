/* Lists the ways to read a keyspace, and what each leaves for a filter to do. */
#include "planner/access/path.h"

/* Each further condition that spans several fields could double the size of a set of keys. */
#define SPANNING_TERMS_MAX 4

/* What each condition says of the keyspace, and all of them together. */
struct findings {
    const struct key_condition **terms;
    struct key_shape shape;
};

static enum status find_terms(struct planning *planning, const struct scan_need *need,
                              const struct keyspace *keyspace, struct findings *found,
                              struct error *err)
{
    size_t spanning = 0;
    *found = (struct findings){0};
    TRY_NEW(found->terms, planning->arena, need->conditions.count, err);
    for (size_t i = 0; i < need->conditions.count && !planning->request->plain; i++) {
        const struct key_condition *term;
        TRY(key_condition_find(planning->arena, keyspace, need->conditions.items[i], &term, err));
        if (term == NULL)
            continue;
        if (__builtin_popcountll(term->shape.touched) > 1 && ++spanning > SPANNING_TERMS_MAX)
            continue;
        if (i >= need->conditions.count - need->derived)
            ((struct key_condition *)term)->derived = true;
        found->terms[i] = term;
        found->shape.bounded |= term->shape.bounded;
        found->shape.listed |= term->shape.listed;
        found->shape.fixed |= term->shape.fixed;
        found->shape.present |= term->shape.present;
    }
    return STATUS_OK;
}

/* Makes the path's keys from the terms that bound one of `fields`, or that name no field. */
static enum status choose_terms(struct arena *arena, const struct scan_need *need,
                                const struct findings *found, uint64_t fields, struct path *path,
                                struct error *err)
{
    LIST(const struct key_condition *) used = {0};
    expr_list sources = {0};
    TRY_NEW(path->terms, arena, need->conditions.count, err);
    for (size_t i = 0; i < need->conditions.count; i++) {
        const struct key_condition *term = found->terms[i];
        if (term != NULL && (term->shape.touched == 0 || (term->shape.bounded & fields) != 0)) {
            path->terms[i] = term;
            TRY_PUSH(arena, &used, err, term);
            TRY_PUSH(arena, &sources, err, need->conditions.items[i]);
        } else if (!path->implied[i]) {
            TRY_PUSH(arena, &path->unkeyed, err, need->conditions.items[i]);
        }
    }
    if (used.count == 0)
        return STATUS_OK;
    return key_filter_create(arena, path->keyspace, used.items, sources, need->hints.range_scan,
                             &path->keys, err);
}

static bool is_unique(const struct scan_need *need, const struct path *path)
{
    struct key_shape shape = path_shape(path);
    if (need->table->kind != TABLE_STORED)
        return false;
    return fields_leading(shape.fixed) == path->keyspace->field_count ||
           (path->index != NULL && path->index->unique &&
            fields_leading(shape.fixed & shape.present) >= path->index->declared_fields);
}

/* Then a range of keys is only roughly one of rowkeys, and need not be in order. */
static bool is_mapped(const struct scan_need *need)
{
    return need->table->mapped_table != NULL;
}

static enum index_verdict index_availability(const struct scan_need *need,
                                             const struct index *index)
{
    if (index->state != INDEX_ACTIVE)
        return INDEX_NOT_READY;
    if (need->past)
        return INDEX_HAS_NO_PAST;
    return need->hints.no_index ? INDEX_HINTED_AWAY : INDEX_CHOSEN;
}

/* Whether an index could be better than the table, even with no bounds. */
static bool has_other_merit(const struct scan_need *need, const struct path *path)
{
    return path->index == NULL || path->order.ordered || path->order.grouped ||
           path->index->predicate.expr != NULL ||
           (need->hints.index != NULL && need->hints.index->id == path->index->id);
}

enum status paths_add(struct planning *planning, const struct scan_need *need,
                      const struct index *index, path_list *paths, struct index_note *note,
                      struct error *err)
{
    struct path path = {index, index != NULL ? &index->keyspace : &need->table->keyspace};
    if (index != NULL && (note->verdict = index_availability(need, index)) != INDEX_CHOSEN)
        return STATUS_OK;
    TRY_NEW(path.implied, planning->arena, need->conditions.count, err);
    for (size_t i = need->conditions.count - need->derived; i < need->conditions.count; i++)
        path.implied[i] = true;
    bool usable = true;
    if (index != NULL && index->predicate.expr != NULL)
        TRY(conditions_imply(&planning->estimator, need->conditions, index->predicate.expr, &usable,
                             path.implied, err));
    note->verdict = usable ? INDEX_UNBOUNDED : INDEX_NOT_IMPLIED;
    if (!usable)
        return STATUS_OK;

    struct findings found;
    TRY(find_terms(planning, need, path.keyspace, &found, err));
    path.order = key_order_match(need, path.keyspace, found.shape.fixed, found.shape.present);
    struct path skipping = path;
    uint64_t reach = fields_before(fields_leading(found.shape.listed) + 1);
    if ((found.shape.bounded & reach) != 0 || has_other_merit(need, &path)) {
        TRY(choose_terms(planning->arena, need, &found, reach, &path, err));
        path.unique = is_unique(need, &path);
        TRY_PUSH(planning->arena, paths, err, path);
    }
    if ((found.shape.bounded & ~reach & ~path_shape(&path).bounded) == 0 || path.unique ||
        need->hints.range_scan || is_mapped(need))
        return STATUS_OK;
    TRY(choose_terms(planning->arena, need, &found, UINT64_MAX, &skipping, err));
    skipping.skips = true;
    TRY_PUSH(planning->arena, paths, err, skipping);
    return STATUS_OK;
}

/* A row cursor reads no key outside the set. Ranges alone only keep to its simplest bounds. */
static bool keys_decide(const struct path *path, const struct key_condition *term)
{
    if (term == NULL || !term->exact)
        return false;
    if ((path->by_row && !path->keys->joined) || term->shape.touched == 0)
        return true;
    return term->test != TEST_AND && term->test != TEST_OR && term->shape.ranges == 1 &&
           term->field <= fields_leading(path_shape(path).fixed);
}

struct coverage {
    const struct table *table;
    const struct keyspace *keyspace;
    bool covers;
};

static void check_column(void *context, uint32_t position)
{
    struct coverage *coverage = context;
    struct space_field field;
    coverage->covers =
        coverage->covers && keyspace_locate(coverage->keyspace, coverage->table, position, &field);
}

enum status path_set_method(struct arena *arena, const struct scan_need *need, bool by_row,
                            struct path *path, struct error *err)
{
    path->by_row = by_row;
    path->filter = (expr_list){0};
    for (size_t i = 0; i < need->conditions.count; i++)
        if (!path->implied[i] && (is_mapped(need) || !keys_decide(path, path->terms[i])))
            TRY_PUSH(arena, &path->filter, err, need->conditions.items[i]);
    path->filter_weight = 0;
    for (size_t i = 0; i < path->filter.count; i++)
        path->filter_weight += estimate_weight(path->filter.items[i]);
    if (path->index == NULL)
        return STATUS_OK;
    struct coverage coverage = {need->table, path->keyspace, true};
    for (size_t i = 0; i < need->columns.count; i++)
        check_column(&coverage, need->columns.items[i]);
    for (size_t i = 0; i < path->filter.count; i++)
        expr_visit_columns(path->filter.items[i], check_column, &coverage);
    path->fetch = !coverage.covers;
    return STATUS_OK;
}
