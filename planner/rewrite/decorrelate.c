/*
 * Turns subqueries into joins.
 *
 *   EXISTS, IN             as a whole condition: a semi join, or under NOT an anti join
 *   EXISTS                 elsewhere: a mark join
 *   scalar                 a single join
 *   scalar aggregate       a left join with the aggregate, grouped by what was correlated
 *   LATERAL aggregate      the same, unless a key or an index serves it
 *
 * A subquery stays one if the join would have no equality: run for each row, it can at least use a
 * key range and stop early.
 */
#include "planner/ranges/monotone.h"
#include "planner/rewrite/rewriter.h"
#include "sql/functions/function.h"

/* A subquery that is being taken apart. Nothing changes until it is committed. */
struct candidate {
    const struct expr *use;
    struct subquery *subquery;
    struct relation *relation;
    struct relation *aggregate; /* If `relation` was the input of a lone aggregate row. */
    const struct expr *result;
    expr_list conditions; /* Those that read its inputs. */
    bool viable;
};

/* The relation whose expressions are being searched, and the joins that go below it. */
struct site {
    struct rewriter *rewriter;
    struct relation **input;
    bool few_rows; /* It may have far fewer rows than a subquery's table. */
    bool guarded;  /* Some rows may not evaluate its expressions. */
};

/* ---- Which subqueries are used once ---- */

static void note_uses(struct rewriter *r, const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN)
        r->notes.items[expr->index].read = true;
    if (expr->kind == EXPR_SUBQUERY)
        r->subquery_uses[expr->index]++;
    for (uint32_t i = 0; i < expr->count; i++)
        note_uses(r, expr->args[i]);
}

static enum status visit_uses(void *context, const struct expr **expr,
                              struct error *err __attribute__((unused)))
{
    note_uses(context, *expr);
    return STATUS_OK;
}

static void note_ids(struct rewriter *r, const id_list *ids)
{
    for (size_t i = 0; i < ids->count; i++)
        r->notes.items[ids->items[i]].read = true;
}

/* From the top down, and a join's right first: every reader of a column comes before it. */
static enum status count_uses(struct rewriter *r, struct relation *relation)
{
    if (relation->kind == RELATION_PROJECT) {
        size_t count = 0;
        for (size_t i = 0; i < relation->project.count; i++)
            if (r->notes.items[relation->project.items[i].id].read)
                relation->project.items[count++] = relation->project.items[i];
        relation->project.count = count;
    }
    TRY(relation_visit(relation, visit_uses, r, r->err));
    if (relation->kind == RELATION_JOIN)
        TRY(count_uses(r, relation->join.right));
    if (relation->kind != RELATION_SET && relation->kind != RELATION_RECURSIVE)
        return relation->input != NULL ? count_uses(r, relation->input) : STATUS_OK;
    for (size_t i = 0; i < relation->set.inputs.count; i++) {
        note_ids(r, &relation->set.inputs.items[i].ids);
        TRY(count_uses(r, relation->set.inputs.items[i].relation));
    }
    return STATUS_OK;
}

enum status decorrelate_prepare(struct rewriter *r)
{
    struct query *query = r->query;
    TRY(rewriter_prepare(r));
    TRY_NEW(r->subquery_uses, r->arena, query->subqueries.count, r->err);
    note_ids(r, &query->outputs);
    TRY(count_uses(r, query->root));
    for (size_t i = 0; i < query->ctes.count; i++) {
        note_ids(r, &query->ctes.items[i].ids);
        if (query->ctes.items[i].relation != NULL)
            TRY(count_uses(r, query->ctes.items[i].relation));
    }
    for (size_t i = 0; i < query->subqueries.count; i++) {
        if (query->subqueries.items[i].result != NULL)
            note_uses(r, query->subqueries.items[i].result);
        TRY(count_uses(r, query->subqueries.items[i].relation));
    }
    return STATUS_OK;
}

/* ---- Taking one apart ---- */

static bool keeps_first_row(const struct relation *limit)
{
    const struct expr *count = limit->limit.count;
    return limit->limit.offset == NULL && count != NULL && count->kind == EXPR_CONSTANT &&
           (count->constant.null || count->constant.integer > 0);
}

/* Drops the operators on top that cannot change the answer, or that the result can take in. */
static enum status peel(struct rewriter *r, struct candidate *c)
{
    bool exists = c->subquery->kind == SUBQUERY_EXISTS;
    for (;; c->relation = c->relation->input) {
        struct relation *top = c->relation;
        if (top->kind == RELATION_PROJECT) {
            for (size_t i = 0; i < top->project.count && !exists; i++)
                if (!rewriter_can_copy(top->project.items[i].expr) || !rewriter_can_copy(c->result))
                    return STATUS_OK;
            TRY(rewriter_substitute(r, &top->project, &c->result, 1));
        } else if (top->kind != RELATION_SORT &&
                   !(exists && top->kind == RELATION_LIMIT && keeps_first_row(top)) &&
                   !(exists && top->kind == RELATION_AGGREGATE && top->aggregate.keys.count > 0 &&
                     top->aggregate.sets.count == 0)) {
            return STATUS_OK;
        }
    }
}

/* Which argument of an equality reads only the subquery's inputs; or -1 if it is no such thing. */
static int outer_operand(const struct rewriter *r, const struct expr *condition)
{
    if (condition->kind != EXPR_COMPARE ||
        (condition->compare != COMPARE_EQ && condition->compare != COMPARE_NOT_DISTINCT))
        return -1;
    for (int i = 0; i < 2; i++)
        if (rewriter_sides(r, condition->args[i]) == SIDE_LEFT &&
            rewriter_sides(r, condition->args[!i]) == SIDE_RIGHT)
            return i;
    return -1;
}

static size_t count_equalities(const struct rewriter *r, const expr_list *conditions)
{
    size_t count = 0;
    for (size_t i = 0; i < conditions->count; i++)
        count += outer_operand(r, conditions->items[i]) >= 0;
    return count;
}

/* Adds the equality's inner operand to `columns`, and has the equality read that column. */
static enum status name_inner_operand(struct rewriter *r, const struct expr **equality,
                                      computed_list *columns)
{
    struct expr model = **equality;
    const struct expr *args[2] = {model.args[0], model.args[1]};
    const struct expr **inner = &args[!outer_operand(r, &model)];
    struct query_column column = {"key", NULL, (*inner)->type};
    if ((*inner)->kind == EXPR_COLUMN)
        column = r->query->columns.items[(*inner)->index];
    uint32_t id;
    TRY(query_add_column(r->arena, r->query, column, &id, r->err));
    PUSH(columns, (struct computed_column){id, *inner});
    TRY(expr_column(r->arena, column.type, id, inner, r->err));
    model.args = args;
    return expr_make(r->arena, &model, equality, r->err);
}

static enum status mark_inputs(struct rewriter *r, const struct candidate *c)
{
    TRY(rewriter_unmark(r));
    rewriter_mark_ids(r, &c->subquery->inputs, SIDE_LEFT);
    return STATUS_OK;
}

/* Whether it gives one row, by calls that read no marked column. */
static bool is_lone_aggregate(struct rewriter *r, struct relation *relation)
{
    return relation->kind == RELATION_AGGREGATE && relation->aggregate.keys.count == 0 &&
           relation->aggregate.sets.count == 0 && !rewriter_reads_marked(r, relation, false);
}

/* Leaves its inputs marked as the left, and its own columns as the right. */
static enum status examine(struct rewriter *r, const struct expr *use, struct candidate *c)
{
    struct subquery *subquery = &r->query->subqueries.items[use->index];
    *c = (struct candidate){use, subquery, subquery->relation, .result = subquery->result};
    if (r->new_joins == NEW_JOINS_MAX || r->subquery_uses[use->index] != 1 ||
        subquery->kind == SUBQUERY_ARRAY || use->count == 0 || lift_is_volatile(r, c->relation))
        return STATUS_OK;
    for (uint32_t i = 0; i < use->count; i++)
        if (!rewriter_can_copy(use->args[i]))
            return STATUS_OK;
    TRY(peel(r, c));
    TRY(mark_inputs(r, c));
    if (subquery->kind == SUBQUERY_SCALAR && is_lone_aggregate(r, c->relation)) {
        c->aggregate = c->relation;
        c->relation = c->relation->input;
    }
    TRY(lift_conditions(r, &c->relation, false, &c->conditions, &c->viable));
    return rewriter_mark(r, c->relation, SIDE_RIGHT);
}

static enum status commit(struct rewriter *r, struct candidate *c)
{
    TRY(mark_inputs(r, c));
    TRY(lift_conditions(r, &c->relation, true, &c->conditions, &c->viable));
    c->subquery->relation = NULL;
    r->new_joins++;
    return rewriter_mark(r, c->relation, SIDE_RIGHT);
}

/* Joins it to the site's input, and makes its result an expression over the joined rows. */
static enum status attach(struct site *site, struct candidate *c, enum join_kind kind)
{
    struct rewriter *r = site->rewriter;
    computed_list inputs = {0};
    for (uint32_t i = 0; i < c->use->count; i++)
        PUSH(&inputs, (struct computed_column){c->subquery->inputs.items[i], c->use->args[i]});
    const struct expr *condition;
    TRY(rewriter_conjoin(r, &c->conditions, &condition));
    TRY(rewriter_substitute(r, &inputs, &condition, 1));
    TRY(rewriter_substitute(r, &inputs, &c->result, 1));
    return relation_stack_join(r->arena, kind, c->relation, condition, site->input, r->err);
}

/* The scan that gives the column, unless an outer join above it may make the column NULL. */
static const struct relation *find_scan(const struct relation *relation, uint32_t id)
{
    for (; relation != NULL && relation->kind != RELATION_AGGREGATE; relation = relation->input) {
        if (relation->kind == RELATION_SCAN)
            return id - relation->scan.first_id < relation->scan.table->column_count ? relation
                                                                                     : NULL;
        if (relation->kind == RELATION_JOIN && relation->join.kind == JOIN_FULL)
            break;
        if (relation->kind == RELATION_JOIN && relation->join.kind == JOIN_INNER) {
            const struct relation *scan = find_scan(relation->join.right, id);
            if (scan != NULL)
                return scan;
        }
    }
    return NULL;
}

/* ---- EXISTS and IN as whole conditions ---- */

static bool is_never_null(const struct relation *relation, const struct expr *expr)
{
    const struct relation *scan =
        expr->kind == EXPR_COLUMN ? find_scan(relation, expr->index) : NULL;
    return scan != NULL && scan->scan.table->columns[expr->index - scan->scan.first_id].not_null;
}

/* Whether one of ANY's comparisons is an equality that is never NULL. */
static bool is_definite(const struct site *site, const struct candidate *c, const struct expr *term)
{
    int outer = outer_operand(site->rewriter, term);
    if (outer < 0 || term->args[outer]->kind != EXPR_COLUMN)
        return false;
    uint32_t input = 0;
    while (c->subquery->inputs.items[input] != term->args[outer]->index)
        input++;
    return is_never_null(*site->input, c->use->args[input]) &&
           is_never_null(c->relation, term->args[!outer]);
}

/* NOT IN drops a row for which some comparison is true or NULL. */
static enum status unless_false(struct rewriter *r, const struct expr **term)
{
    const struct expr *args[2] = {*term};
    TRY(expr_constant(r->arena, TYPE(BOOLEAN), value_integer(false), &args[1], r->err));
    struct expr model = {EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = args,
                         .compare = COMPARE_DISTINCT};
    return expr_make(r->arena, &model, term, r->err);
}

/* Has the subquery compute what IN compares: a join can start from its rows only by columns. */
static enum status compute_operands(struct rewriter *r, struct candidate *c, expr_list terms)
{
    computed_list columns = {0};
    for (size_t i = 0; i < terms.count; i++) {
        int outer = outer_operand(r, terms.items[i]);
        if (outer >= 0 && monotone_strip(terms.items[i]->args[!outer])->kind != EXPR_COLUMN)
            TRY(name_inner_operand(r, &terms.items[i], &columns));
    }
    return columns.count > 0 ? relation_stack_project(r->arena, columns, &c->relation, r->err)
                             : STATUS_OK;
}

static enum status try_semi_join(struct site *site, const struct expr *condition, bool *done)
{
    struct rewriter *r = site->rewriter;
    bool anti = condition->kind == EXPR_NOT;
    const struct expr *use = anti ? condition->args[0] : condition;
    *done = false;
    if (use->kind != EXPR_SUBQUERY ||
        r->query->subqueries.items[use->index].kind == SUBQUERY_SCALAR)
        return STATUS_OK;
    struct candidate c;
    TRY(examine(r, use, &c));
    if (!c.viable)
        return STATUS_OK;
    expr_list terms = {0};
    TRY(expr_conjuncts(r->arena, c.result, &terms, r->err));
    for (size_t i = 0; i < terms.count && anti; i++)
        if (!is_definite(site, &c, terms.items[i]))
            TRY(unless_false(r, &terms.items[i]));
    if (count_equalities(r, &c.conditions) + count_equalities(r, &terms) == 0)
        return STATUS_OK;
    TRY(commit(r, &c));
    if (!anti && c.conditions.count == 0)
        TRY(compute_operands(r, &c, terms));
    for (size_t i = 0; i < terms.count; i++)
        PUSH(&c.conditions, terms.items[i]);
    *done = true;
    return attach(site, &c, anti ? JOIN_ANTI : JOIN_SEMI);
}

/* ---- Scalar aggregates ---- */

static bool leads_keyspace(const struct keyspace *keyspace, uint32_t position)
{
    const struct expr *first = keyspace->field_count > 0 ? keyspace->fields[0].value.expr : NULL;
    return first != NULL && first->kind == EXPR_COLUMN && first->index == position;
}

/* Whether a key or an index finds the rows for one value of the inputs. */
static bool can_look_up(const struct rewriter *r, const struct candidate *c)
{
    for (size_t i = 0; i < c->conditions.count; i++) {
        const struct expr *condition = c->conditions.items[i];
        if (outer_operand(r, condition) < 0)
            continue;
        const struct expr *inner = condition->args[!outer_operand(r, condition)];
        const struct relation *scan =
            inner->kind == EXPR_COLUMN ? find_scan(c->relation, inner->index) : NULL;
        if (scan == NULL)
            continue;
        const struct table *table = scan->scan.table;
        uint32_t position = inner->index - scan->scan.first_id;
        if (leads_keyspace(&table->keyspace, position))
            return true;
        for (uint32_t j = 0; j < table->index_count; j++)
            if (table->indexes[j].state == INDEX_ACTIVE &&
                table->indexes[j].predicate.expr == NULL &&
                leads_keyspace(&table->indexes[j].keyspace, position))
                return true;
    }
    return false;
}

bool decorrelate_wants_hash(const struct rewriter *r, struct relation *relation,
                            const expr_list *conditions)
{
    return count_equalities(r, conditions) > 0 &&
           !can_look_up(r, &(struct candidate){.relation = relation, .conditions = *conditions});
}

static bool is_count(const struct aggregate_call *call)
{
    return strcmp(call->call->function->name, "count") == 0;
}

/* Whether it is known what the aggregate gives for no rows: 0 or NULL. */
static bool has_known_start(const struct aggregate_call *call)
{
    static const char *const names[] = {"count",   "sum",        "avg",       "min",      "max",
                                        "bool_or", "string_agg", "array_agg", "bool_and", "stddev",
                                        "every",   "jsonb_agg",  "json_agg",  "variance"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(call->call->function->name, names[i]) == 0)
            return true;
    return false;
}

/* Each equality's inner operand becomes a key, and is compared above the aggregate. */
static enum status group_by_conditions(struct rewriter *r, struct candidate *c)
{
    for (size_t i = 0; i < c->conditions.count; i++)
        TRY(name_inner_operand(r, &c->conditions.items[i], &c->aggregate->aggregate.keys));
    c->aggregate->input = c->relation;
    c->relation = c->aggregate;
    return STATUS_OK;
}

/* A row that matches no group has counted nothing. */
static enum status count_or_zero(struct rewriter *r, const struct aggregate_call *call,
                                 const struct expr **count)
{
    const struct expr *args[2];
    struct type type = call->call->type;
    TRY(expr_column(r->arena, type, call->id, &args[0], r->err));
    TRY(expr_constant(r->arena, type, value_integer(0), &args[1], r->err));
    return expr_make(r->arena, &(struct expr){EXPR_COALESCE, type, .count = 2, .args = args}, count,
                     r->err);
}

static enum status restore_counts(struct rewriter *r, struct candidate *c)
{
    computed_list counts = {0};
    for (size_t i = 0; i < c->aggregate->aggregate.calls.count; i++) {
        const struct aggregate_call *call = &c->aggregate->aggregate.calls.items[i];
        struct computed_column count = {call->id};
        if (!is_count(call))
            continue;
        TRY(count_or_zero(r, call, &count.expr));
        PUSH(&counts, count);
    }
    return rewriter_substitute(r, &counts, &c->result, 1);
}

static bool can_group(const struct rewriter *r, const struct candidate *c, bool few_rows)
{
    for (size_t i = 0; i < c->aggregate->aggregate.calls.count; i++)
        if (!has_known_start(&c->aggregate->aggregate.calls.items[i]))
            return false;
    /* The join computes every group, where a few lookups may do. */
    return count_equalities(r, &c->conditions) == c->conditions.count &&
           !(few_rows && can_look_up(r, c));
}

static enum status try_aggregate_join(struct site *site, struct candidate *c,
                                      const struct expr **replacement)
{
    struct rewriter *r = site->rewriter;
    if (!can_group(r, c, site->few_rows))
        return STATUS_OK;
    TRY(commit(r, c));
    TRY(group_by_conditions(r, c));
    TRY(restore_counts(r, c));
    TRY(attach(site, c, JOIN_LEFT));
    *replacement = c->result;
    return STATUS_OK;
}

/* Gives each count a new id, and stacks a projection that gives it under the old one. */
static enum status project_counts(struct rewriter *r, struct relation *aggregate,
                                  struct relation **top)
{
    computed_list counts = {0};
    for (size_t i = 0; i < aggregate->aggregate.calls.count; i++) {
        struct aggregate_call *call = &aggregate->aggregate.calls.items[i];
        struct computed_column count = {call->id};
        if (!is_count(call))
            continue;
        TRY(query_add_column(r->arena, r->query, r->query->columns.items[count.id], &call->id,
                             r->err));
        TRY(count_or_zero(r, call, &count.expr));
        PUSH(&counts, count);
    }
    if (counts.count == 0)
        return STATUS_OK;
    struct relation *project;
    TRY_NEW(project, r->arena, 1, r->err);
    *project = (struct relation){.kind = RELATION_PROJECT, .input = *top, .project = counts};
    *top = project;
    return STATUS_OK;
}

enum status decorrelate_lateral(struct rewriter *r, struct relation **slot)
{
    struct relation *join = *slot;
    const struct expr *on = join->join.condition;
    struct candidate c = {.aggregate = join->join.right};
    while (c.aggregate->kind == RELATION_PROJECT)
        c.aggregate = c.aggregate->input;
    if (c.aggregate->kind != RELATION_AGGREGATE || lift_is_volatile(r, join->join.right) ||
        (join->join.kind != JOIN_INNER && join->join.kind != JOIN_LEFT) ||
        (on != NULL && (on->kind != EXPR_CONSTANT || on->constant.null || !on->constant.integer)))
        return STATUS_OK;
    TRY(rewriter_unmark(r));
    TRY(rewriter_mark(r, join->input, SIDE_LEFT));
    c.relation = c.aggregate->input;
    TRY(lift_conditions(r, &c.relation, false, &c.conditions, &c.viable));
    if (!c.viable || c.conditions.count == 0 || !is_lone_aggregate(r, c.aggregate))
        return STATUS_OK;
    TRY(rewriter_mark(r, c.relation, SIDE_RIGHT));
    if (!can_group(r, &c, true))
        return STATUS_OK;
    TRY(rewriter_unmark(r));
    TRY(rewriter_mark(r, join->input, SIDE_LEFT));
    TRY(lift_conditions(r, &c.relation, true, &c.conditions, &c.viable));
    TRY(rewriter_mark(r, c.relation, SIDE_RIGHT));
    TRY(group_by_conditions(r, &c));
    TRY(rewriter_conjoin(r, &c.conditions, &join->join.condition));
    /* The right's projections move above the join, which always has their one row. */
    *slot = join->join.right;
    while (*slot != c.aggregate)
        slot = &(*slot)->input;
    *slot = join;
    join->join.right = c.aggregate;
    join->join.kind = JOIN_LEFT;
    join->join.lateral = false;
    return project_counts(r, c.aggregate, slot);
}

/* ---- Subqueries inside expressions ---- */

static enum status add_mark_join(struct site *site, struct candidate *c,
                                 const struct expr **replacement)
{
    struct rewriter *r = site->rewriter;
    TRY(commit(r, c));
    TRY(attach(site, c, JOIN_MARK));
    uint32_t *mark = &(*site->input)->join.mark_id;
    TRY(query_add_column(r->arena, r->query, (struct query_column){"exists", NULL, TYPE(BOOLEAN)},
                         mark, r->err));
    return expr_column(r->arena, TYPE(BOOLEAN), *mark, replacement, r->err);
}

/* `guarded`: some rows may not evaluate it, and for those a second match must be no error. */
static NO_INLINE enum status try_value_join(struct site *site, const struct expr *use, bool guarded,
                                            const struct expr **replacement)
{
    struct rewriter *r = site->rewriter;
    struct candidate c;
    TRY(examine(r, use, &c));
    if (!c.viable || c.subquery->kind == SUBQUERY_ANY || count_equalities(r, &c.conditions) == 0)
        return STATUS_OK;
    if (c.subquery->kind == SUBQUERY_EXISTS)
        return add_mark_join(site, &c, replacement);
    if (c.aggregate != NULL)
        return try_aggregate_join(site, &c, replacement);
    /* Without a match the value must be NULL, and nothing may be computed that could fail. */
    const struct expr *column = c.result->kind == EXPR_CAST ? c.result->args[0] : c.result;
    bool strict = rewriter_is_strict(r, c.result, SIDE_RIGHT) &&
                  (column->kind == EXPR_COLUMN || c.result->weight == 1);
    if (guarded || !strict)
        return STATUS_OK;
    TRY(commit(r, &c));
    TRY(attach(site, &c, JOIN_SINGLE));
    *replacement = c.result;
    return STATUS_OK;
}

static enum status replace_subqueries(struct site *site, const struct expr **expr, bool guarded)
{
    struct rewriter *r = site->rewriter;
    const struct expr *node = *expr;
    if (!(node->traits & EXPR_HAS_SUBQUERY))
        return STATUS_OK;
    if (node->kind == EXPR_SUBQUERY) {
        struct subquery *subquery = &r->query->subqueries.items[node->index];
        TRY(try_value_join(site, node, guarded, expr));
        if (subquery->relation == NULL || node->count == 0 || site->few_rows)
            return STATUS_OK;
        r->repeated[node->index] = true;
        return keep_join(r, &subquery->relation, &subquery->inputs);
    }
    bool guards = node->kind == EXPR_CASE || node->kind == EXPR_COALESCE ||
                  node->kind == EXPR_AND || node->kind == EXPR_OR || node->kind == EXPR_IN;
    struct expr *copy;
    const struct expr **args;
    TRY_ALLOC(copy = arena_copy(r->arena, node, sizeof *node), r->err);
    TRY_ALLOC(args = arena_copy(r->arena, node->args, node->count * sizeof *args), r->err);
    for (uint32_t i = 0; i < node->count; i++)
        TRY(replace_subqueries(site, &args[i], guarded || (guards && i > 0)));
    copy->args = args;
    return expr_make(r->arena, copy, expr, r->err);
}

static enum status visit_subqueries(void *context, const struct expr **expr,
                                    struct error *err __attribute__((unused)))
{
    return replace_subqueries(context, expr, ((struct site *)context)->guarded);
}

/* Whether a condition narrows its rows by itself, rather than joining or running a subquery. */
static bool is_restriction(const struct expr *condition)
{
    if (condition->kind == EXPR_AND) {
        for (uint32_t i = 0; i < condition->count; i++)
            if (is_restriction(condition->args[i]))
                return true;
        return false;
    }
    return !(condition->traits & EXPR_HAS_SUBQUERY) &&
           (condition->kind != EXPR_COMPARE || condition->args[0]->kind != EXPR_COLUMN ||
            condition->args[1]->kind != EXPR_COLUMN);
}

bool relation_is_whole(const struct relation *relation)
{
    for (; relation->kind != RELATION_SCAN; relation = relation->input) {
        if (relation->kind == RELATION_JOIN
                ? relation->join.kind == JOIN_SEMI || (relation->join.kind == JOIN_INNER &&
                                                       !relation_is_whole(relation->join.right))
            : relation->kind == RELATION_FILTER ? is_restriction(relation->filter)
                                                : relation->kind != RELATION_PROJECT)
            return false;
    }
    return true;
}

/* A join would not keep the order that was asked for below. */
static bool is_sorted(const struct relation *relation)
{
    while (relation->kind == RELATION_PROJECT || relation->kind == RELATION_FILTER ||
           relation->kind == RELATION_LIMIT || relation->kind == RELATION_DISTINCT_ON ||
           relation->kind == RELATION_WINDOW)
        relation = relation->input;
    return relation->kind == RELATION_SORT || relation->kind == RELATION_LOCK;
}

static enum status decorrelate_filter(struct rewriter *r, struct relation **slot, bool limited)
{
    struct relation *filter = *slot;
    expr_list terms = {0};
    expr_list plain = {0};
    expr_list rest = {0};
    TRY(expr_conjuncts(r->arena, filter->filter, &terms, r->err));
    /* The other conditions come first, as PostgreSQL runs the cheap ones first. */
    for (size_t i = 0; i < terms.count; i++)
        if (!(terms.items[i]->traits & EXPR_HAS_SUBQUERY))
            PUSH(&plain, terms.items[i]);
    *slot = filter->input;
    TRY(rewriter_filter(r, &plain, slot));
    struct site site = {r, slot};
    for (size_t i = 0; i < terms.count; i++) {
        bool done = !(terms.items[i]->traits & EXPR_HAS_SUBQUERY);
        if (!done)
            TRY(try_semi_join(&site, terms.items[i], &done));
        if (!done)
            PUSH(&rest, terms.items[i]);
    }
    site.few_rows = limited || !relation_is_whole(*slot);
    for (size_t i = 0; i < rest.count; i++)
        TRY(replace_subqueries(&site, &rest.items[i], i > 0));
    return rewriter_filter(r, &rest, slot);
}

enum status decorrelate_relation(struct rewriter *r, struct relation **slot, bool limited)
{
    struct relation *relation = *slot;
    if (r->subquery_uses == NULL || relation->input == NULL || is_sorted(relation->input))
        return STATUS_OK;
    if (relation->kind == RELATION_JOIN && relation->join.kind == JOIN_INNER &&
        relation->join.condition != NULL &&
        (relation->join.condition->traits & EXPR_HAS_SUBQUERY)) {
        TRY(relation_stack_filter(r->arena, relation->join.condition, slot, r->err));
        relation->join.condition = NULL;
        relation = *slot;
    }
    if (relation->kind == RELATION_FILTER && (relation->filter->traits & EXPR_HAS_SUBQUERY))
        return decorrelate_filter(r, slot, limited);
    const bool aggregates = relation->kind == RELATION_AGGREGATE;
    if (relation->kind != RELATION_PROJECT && !aggregates)
        return STATUS_OK;
    struct site site = {r, &relation->input,
                        (limited && !aggregates) || !relation_is_whole(relation->input)};
    for (size_t i = 0; aggregates && i < relation->aggregate.calls.count; i++)
        site.guarded |= relation->aggregate.calls.items[i].filter != NULL;
    return relation_visit(relation, visit_subqueries, &site, r->err);
}
