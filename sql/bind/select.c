/*
 * Binds a SELECT, and stacks its operators in this order: FROM, WHERE, GROUP BY, HAVING, windows,
 * set-returning calls, the select list, DISTINCT, ORDER BY, DISTINCT ON, locks, LIMIT.
 */
#include "sql/bind/state.h"

static enum status find_by_name(struct binder *b, const struct selection_state *s,
                                const struct syntax_expr *syntax, const char *construct,
                                size_t *item)
{
    const char *name = syntax->path->parts[0];
    for (size_t i = 0; i < s->output_count; i++) {
        if (strcmp(s->items.items[i].name, name) != 0)
            continue;
        if (*item == SIZE_MAX)
            *item = i;
        else if (!expr_equal(s->items.items[*item].expr, s->items.items[i].expr))
            return FAIL(syntax->position, AMBIGUOUS_COLUMN, "%s \"%s\" is ambiguous", construct,
                        name);
    }
    return STATUS_OK;
}

enum status select_find_output(struct binder *b, const struct selection_state *s,
                               const struct syntax_expr *syntax, const char *construct,
                               size_t *item)
{
    *item = SIZE_MAX;
    if (syntax->kind == SYNTAX_COLUMN && syntax->path->count == 1)
        return find_by_name(b, s, syntax, construct, item);
    if (syntax->kind > SYNTAX_STRING)
        return STATUS_OK;
    const struct expr *constant;
    TRY(bind_expr(b, syntax, &constant));
    if (!type_is(constant->type, TYPE_INTEGER))
        return FAIL(syntax->position, SYNTAX_ERROR, "non-integer constant in %s", construct);
    int number = (int)constant->constant.integer;
    if (number < 1 || (size_t)number > s->output_count)
        return FAIL(syntax->position, INVALID_COLUMN_REFERENCE,
                    "%s position %d is not in select list", construct, number);
    *item = (size_t)number - 1;
    return STATUS_OK;
}

/* The item that ORDER BY or DISTINCT ON means, which is added if it is new. */
static enum status find_item(struct binder *b, struct selection_state *s,
                             const struct syntax_expr *syntax, const char *construct, size_t *item)
{
    TRY(select_find_output(b, s, syntax, construct, item));
    if (*item != SIZE_MAX)
        TRY(binder_default_type(b, &s->items.items[*item].expr));
    const struct expr *expr = *item != SIZE_MAX ? s->items.items[*item].expr : NULL;
    if (expr == NULL)
        TRY(bind_in_clause(b, CLAUSE_ORDER_BY, syntax, &expr));
    TRY(binder_default_type(b, &expr));
    if (*item != SIZE_MAX && (expr->traits & EXPR_VOLATILE))
        return STATUS_OK;
    for (*item = 0; *item < s->items.count; ++*item)
        if (expr_equal(s->items.items[*item].expr, expr))
            return STATUS_OK;
    PUSH(&s->items, (struct output){expr, "?column?"});
    return STATUS_OK;
}

static bool has_item(const id_list *items, size_t item)
{
    for (size_t i = 0; i < items->count; i++)
        if (items->items[i] == item)
            return true;
    return false;
}

static enum status add_order(struct binder *b, struct selection_state *s,
                             const struct syntax_order *order, size_t item)
{
    if (has_item(&s->order_items, item))
        return STATUS_OK;
    PUSH(&s->order_items, (uint32_t)item);
    return bind_sort_key(b, order, s->items.items[item].expr, &s->order);
}

static enum status bind_order(struct binder *b, struct selection_state *s)
{
    const struct syntax_query *syntax = s->syntax;
    for (size_t i = 0; i < syntax->order.count; i++) {
        const struct syntax_expr *key = syntax->order.items[i].expr;
        size_t item;
        TRY(find_item(b, s, key, "ORDER BY", &item));
        if (item >= s->output_count && syntax->kind >= SYNTAX_QUERY_UNION) {
            FAIL(key->position, UNSUPPORTED, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause");
            return error_detail(b->err, "Only result column names can be used, not expressions or "
                                        "functions.");
        }
        if (item >= s->output_count && syntax->kind == SYNTAX_QUERY_SELECT &&
            syntax->select.distinct)
            return FAIL(key->position, INVALID_COLUMN_REFERENCE,
                        "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
        TRY(add_order(b, s, &syntax->order.items[i], item));
    }
    return STATUS_OK;
}

static enum status bind_distinct_on(struct binder *b, struct selection_state *s)
{
    const syntax_expr_list *keys = &s->syntax->select.distinct_on;
    for (size_t i = 0; i < keys->count; i++) {
        size_t item;
        TRY(find_item(b, s, keys->items[i], "DISTINCT ON", &item));
        if (!has_item(&s->distinct_items, item))
            PUSH(&s->distinct_items, (uint32_t)item);
        TRY(add_order(b, s, &(struct syntax_order){0}, item));
    }
    for (size_t i = 0; i < s->distinct_items.count; i++)
        if (!has_item(&s->distinct_items, s->order_items.items[i]))
            return FAIL(keys->items[0]->position, INVALID_COLUMN_REFERENCE,
                        "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
    return STATUS_OK;
}

/* ---- Set-returning calls ---- */

static void mark_needed_set(void *context, uint32_t id)
{
    struct binder *b = context;
    if (b->origins.items[id].role != ROLE_SET || b->origins.items[id].depth != b->level->depth)
        return;
    for (size_t i = 0; i < b->level->sets.count; i++) {
        struct pending_set *set = &b->level->sets.items[i];
        if (!has_item(&set->ids, id))
            continue;
        for (size_t j = 0; j < set->ids.count; j++)
            b->origins.items[set->ids.items[j]].role = ROLE_PLAIN;
        expr_visit_columns(set->call, mark_needed_set, b);
    }
}

enum status select_stack_sets(struct binder *b, enum column_role role, struct relation **top)
{
    struct level *level = b->level;
    for (uint32_t nesting = 1; nesting <= level->sets.count; nesting++) {
        struct relation *function = NULL;
        for (size_t i = 0; i < level->sets.count; i++) {
            struct pending_set *set = &level->sets.items[i];
            if (set->placed || set->nesting != nesting ||
                b->origins.items[set->ids.items[0]].role != role)
                continue;
            if (function == NULL)
                TRY(relation_stack(b->arena, RELATION_FUNCTION, &function, b->err));
            set->placed = true;
            PUSH(&function->function.calls, set->call);
            for (size_t j = 0; j < set->ids.count; j++)
                PUSH(&function->function.ids, set->ids.items[j]);
        }
        if (function != NULL && relation_is_unit(*top)) {
            *top = function;
        } else if (function != NULL) {
            TRY(relation_stack_join(b->arena, JOIN_INNER, function, NULL, top, b->err));
            TRY(binder_reach(b, b->height + 1));
            (*top)->join.lateral = true;
        }
    }
    return STATUS_OK;
}

static enum status stack_grouping(struct binder *b, struct selection_state *s)
{
    /* Calls that the keys read come before grouping, and are then inputs like any other. */
    for (size_t i = 0; i < s->aggregate->aggregate.keys.count; i++)
        expr_visit_columns(s->aggregate->aggregate.keys.items[i].expr, mark_needed_set, b);
    TRY(select_stack_sets(b, ROLE_PLAIN, &s->relation));
    TRY(grouping_apply(b, s));
    s->aggregate->input = s->relation;
    s->relation = s->aggregate;
    return relation_stack_filter(b->arena, s->having, &s->relation, b->err);
}

/* ---- Locks ---- */

const char *lock_name(const syntax_lock_list *locks)
{
    return locks->items[0].update ? "FOR UPDATE" : "FOR SHARE";
}

bool lock_covers(const struct syntax_lock *lock, const char *name)
{
    for (size_t i = 0; i < lock->tables.count && name != NULL; i++)
        if (strcmp(lock->tables.items[i].name, name) == 0)
            return true;
    return lock->tables.count == 0;
}

static enum status check_locks(struct binder *b, const struct selection_state *s)
{
    const struct level *level = b->level;
    const struct syntax_select *select = &s->syntax->select;
    const char *clause = select->distinct || select->distinct_on.count > 0 ? "DISTINCT clause"
                         : select->group_by.count > 0                      ? "GROUP BY clause"
                         : s->aggregate != NULL                            ? "aggregate functions"
                         : level->windows.count > 0                        ? "window functions"
                         : level->sets.count > 0      ? "set-returning functions in the target list"
                         : s->syntax->limit.with_ties ? "WITH TIES"
                                                      : NULL;
    if (clause != NULL)
        return FAIL(0, UNSUPPORTED, "%s is not allowed with %s", lock_name(level->locks), clause);
    for (size_t i = 0; i < level->locks->count; i++) {
        const syntax_name_list *tables = &level->locks->items[i].tables;
        for (size_t j = 0; j < tables->count; j++) {
            struct syntax_lock one = {.tables = {&tables->items[j], 1, 1}};
            size_t k = 0;
            while (k < level->ranges.count && !lock_covers(&one, level->ranges.items[k]->alias))
                k++;
            if (k == level->ranges.count)
                return FAIL(tables->items[j].position, UNDEFINED_TABLE,
                            "relation \"%s\" in %s clause not found in FROM clause",
                            tables->items[j].name, lock_name(level->locks));
        }
    }
    return STATUS_OK;
}

/* The strongest of the locks on the range. False if there is none. */
static bool choose_lock(const syntax_lock_list *locks, const struct range *range,
                        struct row_lock *mode)
{
    bool locked = false;
    for (size_t i = 0; i < locks->count; i++) {
        const struct syntax_lock *lock = &locks->items[i];
        if (!lock_covers(lock, range->alias))
            continue;
        locked = true;
        if (lock->update)
            mode->strength = ROW_LOCK_UPDATE;
        if (mode->wait != ROW_LOCK_NOWAIT && (lock->no_wait || lock->skip_locked))
            mode->wait = lock->no_wait ? ROW_LOCK_NOWAIT : ROW_LOCK_SKIP;
    }
    return locked && range->scan != NULL && range->table->kind == TABLE_STORED;
}

static enum status stack_locks(struct binder *b, struct selection_state *s)
{
    struct level *level = b->level;
    if (s->where != NULL)
        PUSH(&level->join_conditions, s->where);
    const struct expr *recheck;
    TRY(expr_junction(b->arena, EXPR_AND, level->join_conditions.items,
                      level->join_conditions.count, &recheck, b->err));
    for (size_t i = 0; i < level->ranges.count; i++) {
        const struct range *range = level->ranges.items[i];
        struct row_lock mode = {0};
        if (!choose_lock(level->locks, range, &mode))
            continue;
        if (range->nullable || range->scan->scan.as_of != NULL)
            return FAIL(0, UNSUPPORTED, "%s cannot be applied to %s", lock_name(level->locks),
                        range->nullable ? "the nullable side of an outer join" : "the past");
        TRY(relation_stack(b->arena, RELATION_LOCK, &s->relation, b->err));
        s->relation->lock.scan = range->scan;
        s->relation->lock.mode = mode;
        s->relation->lock.recheck = recheck;
        b->query->locks_rows = true;
    }
    return STATUS_OK;
}

/* ---- From the select list up ---- */

/*
 * Computes the items that are needed before the sort. What costs much or has effects waits until
 * after the limit; with locks, everything waits, since a lock may bring a newer row.
 */
static enum status stack_items(struct binder *b, struct selection_state *s, bool distinct)
{
    computed_list columns = {0};
    unsigned costly = s->order.count == 0              ? 0
                      : s->syntax->limit.count == NULL ? EXPR_VOLATILE
                                                       : EXPR_VOLATILE | EXPR_HAS_SUBQUERY;
    for (size_t i = 0; i < s->items.count && b->level->locks->count == 0; i++) {
        struct output *item = &s->items.items[i];
        bool waits = item->expr->type.id == TYPE_UNKNOWN || (item->expr->traits & costly);
        if (distinct || !waits || has_item(&s->order_items, i))
            TRY(binder_compute(b, &columns, item->name, &item->expr));
    }
    return relation_stack_project(b->arena, columns, &s->relation, b->err);
}

static enum status stack_distinct(struct binder *b, struct selection_state *s)
{
    TRY(relation_stack(b->arena, RELATION_AGGREGATE, &s->relation, b->err));
    for (size_t i = 0; i < s->items.count; i++) {
        const struct expr **expr = &s->items.items[i].expr;
        TRY(binder_need_order(b, *expr, false));
        uint32_t id;
        TRY(binder_add_column(b, NULL, (*expr)->type, &id));
        b->query->columns.items[id] = b->query->columns.items[(*expr)->index];
        PUSH(&s->relation->aggregate.keys, (struct computed_column){id, *expr});
        TRY(binder_column(b, id, (*expr)->position, expr));
    }
    return STATUS_OK;
}

static enum status stack_order(struct binder *b, struct selection_state *s)
{
    if (s->order.count == 0)
        return STATUS_OK;
    for (size_t i = 0; i < s->order.count; i++)
        s->order.items[i].expr = s->items.items[s->order_items.items[i]].expr;
    TRY(relation_stack(b->arena, RELATION_SORT, &s->relation, b->err));
    s->relation->sort = s->order;
    if (s->distinct_items.count == 0)
        return STATUS_OK;
    TRY(relation_stack(b->arena, RELATION_DISTINCT_ON, &s->relation, b->err));
    for (size_t i = 0; i < s->distinct_items.count; i++)
        PUSH(&s->relation->distinct_on, s->order.items[i].expr);
    if (s->syntax->limit.with_ties) { /* The limit looks for its keys directly below. */
        TRY(relation_stack(b->arena, RELATION_SORT, &s->relation, b->err));
        for (size_t i = 0; i < s->order.count; i++)
            PUSH(&s->relation->sort, s->order.items[i]);
    }
    return STATUS_OK;
}

static enum status bind_count(struct binder *b, enum clause clause,
                              const struct syntax_expr *syntax, const struct expr **expr)
{
    *expr = NULL;
    if (syntax == NULL || syntax->kind == SYNTAX_NULL)
        return STATUS_OK;
    TRY(bind_in_clause(b, clause, syntax, expr));
    const struct expr *column = binder_find_role(b, *expr, b->level->depth, ROLE_PLAIN);
    if (column != NULL)
        return FAIL(column->position, INVALID_COLUMN_REFERENCE,
                    "argument of %s must not contain variables", clause_name(clause));
    if (!typing_can_cast((*expr)->type, TYPE(BIGINT), CAST_ASSIGNMENT))
        return FAIL(syntax->position, DATATYPE_MISMATCH,
                    "argument of %s must be type bigint, not type %s", clause_name(clause),
                    type_name((*expr)->type));
    return typing_cast(binder_at(b, syntax->position), expr, TYPE(BIGINT), CAST_ASSIGNMENT, b->err);
}

static enum status stack_limit(struct binder *b, struct selection_state *s)
{
    const struct syntax_limit *limit = &s->syntax->limit;
    if (limit->with_ties && s->syntax->order.count == 0)
        return FAIL(limit->count->position, SYNTAX_ERROR,
                    "WITH TIES cannot be specified without ORDER BY clause");
    const struct expr *count;
    const struct expr *offset;
    TRY(bind_count(b, CLAUSE_OFFSET, limit->offset, &offset));
    TRY(bind_count(b, CLAUSE_LIMIT, limit->count, &count));
    if (count == NULL && offset == NULL)
        return STATUS_OK;
    TRY(relation_stack(b->arena, RELATION_LIMIT, &s->relation, b->err));
    s->relation->limit.count = count;
    s->relation->limit.offset = offset;
    s->relation->limit.with_ties = limit->with_ties && count != NULL;
    return STATUS_OK;
}

static NO_INLINE enum status stack_result(struct binder *b, struct selection_state *s,
                                          struct bound *bound)
{
    bool distinct = s->syntax->kind == SYNTAX_QUERY_SELECT && s->syntax->select.distinct;
    TRY(window_stack(b, &s->relation));
    TRY(select_stack_sets(b, ROLE_SET, &s->relation));
    TRY(stack_items(b, s, distinct));
    if (distinct)
        TRY(stack_distinct(b, s));
    TRY(stack_order(b, s));
    if (b->level->locks->count > 0)
        TRY(stack_locks(b, s));
    TRY(stack_limit(b, s));
    computed_list columns = {0};
    s->items.count = s->output_count;
    for (size_t i = 0; i < s->items.count; i++)
        if (s->items.items[i].expr->type.id != TYPE_UNKNOWN)
            TRY(binder_compute(b, &columns, s->items.items[i].name, &s->items.items[i].expr));
    *bound = (struct bound){s->relation, s->items};
    return relation_stack_project(b->arena, columns, &bound->relation, b->err);
}

enum status select_bind_tail(struct binder *b, const struct syntax_query *syntax,
                             struct bound *bound)
{
    if (syntax->order.count == 0 && syntax->limit.count == NULL && syntax->limit.offset == NULL)
        return STATUS_OK;
    struct selection_state *s;
    NEW(s, 1);
    *s = (struct selection_state){syntax, bound->relation, bound->outputs, bound->outputs.count};
    struct range *range;
    TRY(scope_add_outputs(b, bound, NULL, &range));
    TRY(scope_add(b, range, 0));
    TRY(bind_order(b, s));
    if (b->level->aggregates.count > 0)
        return FAIL(syntax->position, GROUPING_ERROR, "aggregate functions are not allowed here");
    return stack_result(b, s, bound);
}

enum status select_bind(struct binder *b, const struct syntax_query *syntax, struct bound *bound)
{
    const struct syntax_select *select = &syntax->select;
    if (select->into.name != NULL)
        return FAIL(select->into.position, SYNTAX_ERROR, "SELECT ... INTO is not allowed here");
    struct selection_state *s;
    NEW(s, 1);
    s->syntax = syntax;
    struct active_hints hints = b->hints;
    TRY(hints_open(b, &select->hints));
    b->level->named_windows = &select->windows;
    TRY(window_check_definitions(b));
    TRY(from_bind(b, &select->from, &s->relation));
    TRY(bind_targets(b, &select->targets, &s->items));
    s->output_count = s->items.count;
    TRY(bind_condition(b, CLAUSE_WHERE, select->where, &s->where));
    TRY(bind_condition(b, CLAUSE_HAVING, select->having, &s->having));
    TRY(bind_order(b, s));
    TRY(bind_distinct_on(b, s));
    TRY(grouping_bind(b, s));
    if (b->level->locks->count > 0)
        TRY(check_locks(b, s));
    TRY(relation_stack_filter(b->arena, s->where, &s->relation, b->err));
    if (s->aggregate != NULL)
        TRY(stack_grouping(b, s));
    TRY(stack_result(b, s, bound));
    TRY(hints_check_used(b, &select->hints));
    b->hints = hints;
    return STATUS_OK;
}
