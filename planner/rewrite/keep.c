/*
 * A query that still runs for each outer row would join its tables anew each time. Where only
 * conditions tie the join to that row, it becomes a WITH query below them. That is computed once,
 * and the executor hashes it by the equalities (exec/query/scan/rescan.h).
 */
#include "planner/rewrite/rewriter.h"
#include "sql/expr/cast.h"

/* Marks all columns that the tree makes. `*fit` is cleared if it cannot be computed apart. */
static enum status mark_tree(struct rewriter *r, struct relation *relation, bool *joins, bool *fit)
{
    *joins |= relation->kind == RELATION_JOIN;
    *fit &= relation->kind != RELATION_WORK && relation->kind != RELATION_LOCK;
    TRY(rewriter_mark(r, relation, SIDE_RIGHT));
    struct relation **input;
    for (size_t i = 0; (input = relation_input(relation, i)) != NULL; i++)
        TRY(mark_tree(r, *input, joins, fit));
    return STATUS_OK;
}

static bool reads_unmarked(const struct rewriter *r, const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN)
        return rewriter_sides(r, expr) == 0;
    for (uint32_t i = 0; (expr->traits & EXPR_HAS_COLUMN) && i < expr->count; i++)
        if (reads_unmarked(r, expr->args[i]))
            return true;
    return false;
}

static bool may_fail(const struct expr *expr)
{
    if (!(expr->traits & (EXPR_HAS_COLUMN | EXPR_HAS_SUBQUERY)))
        return false;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_SUBQUERY ||
        (expr->kind == EXPR_CAST && !cast_is_free(expr->args[0]->type, expr->type)))
        return true;
    for (uint32_t i = 0; i < expr->count; i++)
        if (may_fail(expr->args[i]))
            return true;
    return false;
}

/* What stays in the join is computed for rows that the terms which are lifted may have guarded. */
static bool may_fail_unguarded(const struct rewriter *r, const struct expr *expr)
{
    if (expr->kind != EXPR_AND)
        return (expr->kind == EXPR_OR || !(rewriter_sides(r, expr) & SIDE_LEFT)) && may_fail(expr);
    for (uint32_t i = 0; i < expr->count; i++)
        if (may_fail_unguarded(r, expr->args[i]))
            return true;
    return false;
}

static enum status stop_at_unfit(void *r, const struct expr **expr,
                                 struct error *err __attribute__((unused)))
{
    return reads_unmarked(r, *expr) || may_fail_unguarded(r, *expr) ? STATUS_ERROR : STATUS_OK;
}

/* Whether a term equates the column with something that reads only the join's other side. */
static bool equates(const struct rewriter *r, const struct expr *condition, uint32_t id,
                    unsigned other_side)
{
    if (condition == NULL)
        return false;
    for (uint32_t i = 0; condition->kind == EXPR_AND && i < condition->count; i++)
        if (equates(r, condition->args[i], id, other_side))
            return true;
    if (condition->kind != EXPR_COMPARE || condition->compare != COMPARE_EQ)
        return false;
    for (int i = 0; i < 2; i++) {
        const struct expr *own = condition->args[i], *other = condition->args[!i];
        if (own->kind == EXPR_CAST && type_is_integer(own->type) &&
            type_is_integer(own->args[0]->type))
            own = own->args[0];
        if (own->kind == EXPR_COLUMN && own->index == id &&
            (rewriter_sides(r, other) & ~other_side) == 0 && !reads_unmarked(r, other))
            return true;
    }
    return false;
}

/* Whether that side is a table whose whole key the marked join equates with the other side. */
static bool matches_once(const struct rewriter *r, const struct relation *join,
                         const struct expr *where, unsigned side)
{
    const struct relation *scan = side == SIDE_LEFT ? join->input : join->join.right;
    while (scan->kind == RELATION_FILTER || scan->kind == RELATION_PROJECT)
        scan = scan->input;
    if (scan->kind != RELATION_SCAN)
        return false;
    const struct keyspace *keyspace = &scan->scan.table->keyspace;
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        const uint32_t id = scan->scan.first_id + keyspace->fields[i].value.expr->index;
        if (!equates(r, join->join.condition, id, SIDE_BOTH ^ side) &&
            !equates(r, where, id, SIDE_BOTH ^ side))
            return false;
    }
    return keyspace->field_count > 0;
}

/* Clears `*bounded` if a join may multiply rows: the whole could dwarf what the query reads. */
static enum status check_growth(struct rewriter *r, struct relation *relation,
                                const struct expr *where, bool *bounded)
{
    if (relation->kind == RELATION_JOIN) {
        TRY(rewriter_mark_join(r, relation));
        const enum join_kind kind = relation->join.kind;
        const bool pairs = kind == JOIN_INNER || kind == JOIN_LEFT || kind == JOIN_FULL;
        *bounded &= !pairs || matches_once(r, relation, where, SIDE_RIGHT) ||
                    (!relation->join.lateral && matches_once(r, relation, where, SIDE_LEFT));
        if (kind != JOIN_INNER)
            where = NULL;
    } else {
        where = relation->kind == RELATION_FILTER ? relation->filter : NULL;
    }
    struct relation **input;
    for (size_t i = 0; *bounded && (input = relation_input(relation, i)) != NULL; i++)
        TRY(check_growth(r, *input, where, bounded));
    return STATUS_OK;
}

static enum status mark_outer(struct rewriter *r, const id_list *outer)
{
    TRY(rewriter_unmark(r));
    rewriter_mark_ids(r, outer, SIDE_LEFT);
    return STATUS_OK;
}

static enum status is_worth_keeping(struct rewriter *r, struct relation **slot,
                                    const id_list *outer, bool *worth)
{
    expr_list conditions = {0};
    bool joins = false;
    TRY(mark_outer(r, outer));
    TRY(lift_conditions(r, slot, false, &conditions, worth));
    if (*worth)
        TRY(mark_tree(r, *slot, &joins, worth));
    *worth = *worth && joins && !lift_is_volatile(r, *slot) &&
             relation_visit_tree(*slot, stop_at_unfit, r, r->err) == STATUS_OK &&
             decorrelate_wants_hash(r, *slot, &conditions);
    return *worth ? check_growth(r, *slot, NULL, worth) : STATUS_OK;
}

enum status keep_join(struct rewriter *r, struct relation **slot, const id_list *outer)
{
    while ((*slot)->input != NULL && (*slot)->kind != RELATION_JOIN &&
           (*slot)->kind != RELATION_LOCK &&
           ((*slot)->kind != RELATION_FILTER || (*slot)->input->kind == RELATION_AGGREGATE))
        slot = &(*slot)->input;
    expr_list conditions = {0};
    bool worth;
    TRY(is_worth_keeping(r, slot, outer, &worth));
    if (!worth)
        return STATUS_OK;
    TRY(mark_outer(r, outer));
    TRY(lift_conditions(r, slot, true, &conditions, &worth));
    struct relation *reader;
    TRY_NEW(reader, r->arena, 1, r->err);
    *reader = (struct relation){.kind = RELATION_CTE, .cte.index = (uint32_t)r->query->ctes.count};
    TRY(relation_columns(r->arena, *slot, &reader->cte.ids, r->err));
    PUSH(&r->query->ctes, (struct common_table){"join", *slot, reader->cte.ids});
    PUSH(&r->kept_joins, reader);
    *slot = reader;
    return rewriter_filter(r, &conditions, slot);
}

/* ---- Keeping only the columns that are read ---- */

static void mark_column(void *r, uint32_t id)
{
    rewriter_mark_ids(r, &(id_list){&id, 1}, SIDE_LEFT);
}

static enum status mark_expr(void *r, const struct expr **expr,
                             struct error *err __attribute__((unused)))
{
    expr_visit_columns(*expr, mark_column, r);
    return STATUS_OK;
}

static enum status mark_reads(struct rewriter *r, struct relation *relation)
{
    if (relation == NULL)
        return STATUS_OK;
    TRY(relation_visit(relation, mark_expr, r, r->err));
    struct relation **input;
    for (size_t i = 0; (input = relation_input(relation, i)) != NULL; i++) {
        if (relation->kind == RELATION_SET || relation->kind == RELATION_RECURSIVE)
            rewriter_mark_ids(r, &relation->set.inputs.items[i].ids, SIDE_LEFT);
        TRY(mark_reads(r, *input));
    }
    return STATUS_OK;
}

enum status keep_narrow(struct rewriter *r)
{
    struct query *query = r->query;
    TRY(mark_outer(r, &query->outputs));
    TRY(mark_reads(r, query->root));
    for (size_t i = 0; i < query->ctes.count; i++) {
        if (i < query->ctes.count - r->kept_joins.count)
            rewriter_mark_ids(r, &query->ctes.items[i].ids, SIDE_LEFT);
        TRY(mark_reads(r, query->ctes.items[i].relation));
    }
    for (size_t i = 0; i < query->subqueries.count; i++) {
        if (query->subqueries.items[i].result != NULL)
            expr_visit_columns(query->subqueries.items[i].result, mark_column, r);
        TRY(mark_reads(r, query->subqueries.items[i].relation));
    }
    for (size_t i = 0; i < r->kept_joins.count; i++) {
        struct relation *reader = r->kept_joins.items[i];
        id_list *ids = &reader->cte.ids;
        size_t count = 0;
        for (size_t k = 0; k < ids->count; k++)
            if (r->notes.items[ids->items[k]].marking == r->marking)
                ids->items[count++] = ids->items[k];
        ids->count = count;
        query->ctes.items[reader->cte.index].ids = *ids;
    }
    return STATUS_OK;
}
