/* Binds GROUP BY, with its grouping sets, and makes what follows it read the groups. */
#include "sql/bind/state.h"

/* A set is the bits of a bigint. */
#define SET_KEYS_MAX 63
#define SETS_MAX 4096
#define CUBE_ELEMENTS_MAX 12

typedef LIST(uint64_t) set_list;

static size_t find_key(const struct relation *aggregate, const struct expr *expr)
{
    size_t place = 0;
    while (place < aggregate->aggregate.keys.count &&
           !expr_equal(aggregate->aggregate.keys.items[place].expr, expr))
        place++;
    return place;
}

static enum status add_key(struct binder *b, struct relation *aggregate, const struct expr *expr,
                           const char *name, size_t *place)
{
    *place = find_key(aggregate, expr);
    if (*place < aggregate->aggregate.keys.count)
        return STATUS_OK;
    TRY(binder_need_order(b, expr, false));
    uint32_t id;
    TRY(binder_add_column(b, name, expr->type, &id));
    if (expr->kind == EXPR_COLUMN)
        b->query->columns.items[id] = b->query->columns.items[expr->index];
    b->origins.items[id].role = ROLE_AGGREGATE;
    PUSH(&aggregate->aggregate.keys, (struct computed_column){id, expr});
    return STATUS_OK;
}

/* Here an input column wins over an output of the same name. */
static enum status bind_key(struct binder *b, struct selection_state *s,
                            const struct syntax_expr *syntax, uint64_t *set)
{
    bool input = false;
    if (syntax->kind == SYNTAX_COLUMN && syntax->path->count == 1)
        TRY(scope_has_column(b, syntax->path->parts[0], &input));
    size_t item = SIZE_MAX;
    if (!input)
        TRY(select_find_output(b, s, syntax, "GROUP BY", &item));
    struct output own = {.name = "?column?"};
    struct output *key = item != SIZE_MAX ? &s->items.items[item] : &own;
    if (item == SIZE_MAX)
        TRY(bind_in_clause(b, CLAUSE_GROUP_BY, syntax, &own.expr));
    TRY(binder_default_type(b, &key->expr));
    const struct expr *call = binder_find_role(b, key->expr, b->level->depth, ROLE_AGGREGATE);
    if (call != NULL)
        return FAIL(call->position, GROUPING_ERROR,
                    "aggregate functions are not allowed in GROUP BY");
    if ((call = binder_find_role(b, key->expr, b->level->depth, ROLE_WINDOW)) != NULL)
        return FAIL(call->position, WINDOWING_ERROR,
                    "window functions are not allowed in GROUP BY");
    size_t place;
    TRY(add_key(b, s->aggregate, key->expr, key->name, &place));
    *set |= (uint64_t)1 << MIN(place, SET_KEYS_MAX);
    return STATUS_OK;
}

/* A key, or several in parentheses. */
static enum status bind_keys(struct binder *b, struct selection_state *s,
                             const struct syntax_expr *syntax, uint64_t *set)
{
    if (syntax->kind != SYNTAX_ROW)
        return bind_key(b, s, syntax, set);
    TRY(binder_descend(b, syntax->position));
    for (size_t i = 0; i < syntax->args.count; i++)
        TRY(bind_keys(b, s, syntax->args.items[i], set));
    b->nesting--;
    return STATUS_OK;
}

static bool is_call_of(const struct syntax_expr *syntax, const char *name)
{
    return syntax->kind == SYNTAX_CALL && syntax->call->name.qualifier == NULL &&
           strcmp(syntax->call->name.name, name) == 0 && syntax->args.count > 0;
}

static enum status add_set(struct binder *b, set_list *sets, uint64_t set)
{
    if (sets->count == SETS_MAX)
        return FAIL(0, TOO_COMPLEX, "too many grouping sets present (maximum %d)", SETS_MAX);
    PUSH(sets, set);
    return STATUS_OK;
}

/* Appends the sets that one element of GROUP BY stands for. */
static enum status expand(struct binder *b, struct selection_state *s,
                          const struct syntax_expr *syntax, set_list *sets)
{
    size_t count = syntax->args.count;
    if (syntax->kind == SYNTAX_GROUPING_SETS) {
        TRY(binder_descend(b, syntax->position));
        for (size_t i = 0; i < count; i++)
            TRY(expand(b, s, syntax->args.items[i], sets));
        b->nesting--;
        return STATUS_OK;
    }
    bool cube = is_call_of(syntax, "cube");
    if (!cube && !is_call_of(syntax, "rollup")) {
        uint64_t set = 0;
        TRY(bind_keys(b, s, syntax, &set));
        return add_set(b, sets, set);
    }
    if (cube && count > CUBE_ELEMENTS_MAX)
        return FAIL(syntax->position, TOO_MANY_COLUMNS, "CUBE is limited to %d elements",
                    CUBE_ELEMENTS_MAX);
    uint64_t *parts;
    NEW(parts, count);
    for (size_t i = 0; i < count; i++)
        TRY(bind_keys(b, s, syntax->args.items[i], &parts[i]));
    for (size_t choice = cube ? (size_t)1 << count : count + 1; choice-- > 0;) {
        uint64_t set = 0;
        for (size_t i = 0; i < count; i++)
            set |= (cube ? choice >> (count - 1 - i) & 1 : i < choice) ? parts[i] : 0;
        TRY(add_set(b, sets, set));
    }
    return STATUS_OK;
}

static enum status keep_sets(struct binder *b, struct relation *aggregate, const set_list *sets,
                             bool distinct)
{
    for (size_t i = 0; i < sets->count; i++) {
        size_t first = 0;
        while (distinct && sets->items[first] != sets->items[i])
            first++;
        if (!distinct || first == i)
            PUSH(&aggregate->aggregate.sets, sets->items[i]);
    }
    if (aggregate->aggregate.sets.count == 1) {
        aggregate->aggregate.sets.count = 0;
        return STATUS_OK;
    }
    TRY(binder_add_column(b, "grouping", TYPE(BIGINT), &aggregate->aggregate.set_id));
    b->origins.items[aggregate->aggregate.set_id].role = ROLE_AGGREGATE;
    return STATUS_OK;
}

enum status grouping_bind(struct binder *b, struct selection_state *s)
{
    const struct syntax_select *select = &s->syntax->select;
    if (select->group_by.count == 0 && s->having == NULL && b->level->aggregates.count == 0 &&
        b->level->groupings.count == 0)
        return STATUS_OK;
    TRY(relation_stack(b->arena, RELATION_AGGREGATE, &s->aggregate, b->err));
    set_list sets = {0};
    PUSH(&sets, 0);
    for (size_t i = 0; i < select->group_by.count; i++) {
        set_list element = {0};
        set_list product = {0};
        TRY(expand(b, s, select->group_by.items[i], &element));
        for (size_t j = 0; j < sets.count * element.count; j++)
            TRY(add_set(b, &product,
                        sets.items[j / element.count] | element.items[j % element.count]));
        sets = product;
    }
    return keep_sets(b, s->aggregate, &sets, select->group_distinct);
}

/* ---- After grouping ---- */

struct regrouping {
    struct binder *binder;
    struct relation *aggregate;
    const struct expr *subquery; /* The last that was met. */
};

static uint64_t common_keys(const struct relation *aggregate)
{
    uint64_t common = UINT64_MAX;
    for (size_t i = 0; i < aggregate->aggregate.sets.count; i++)
        common &= aggregate->aggregate.sets.items[i];
    return common;
}

/* Whether every group has one row of the range's table, because its whole key is grouped by. */
static bool is_determined(const struct relation *aggregate, const struct range *range)
{
    const struct table *table = range->table;
    if (range->scan == NULL || table->kind != TABLE_STORED || table->key_name == NULL)
        return false;
    for (uint32_t i = 0; i < table->keyspace.field_count; i++) {
        struct expr column = *table->keyspace.fields[i].value.expr;
        column.index += range->scan->scan.first_id;
        size_t place = find_key(aggregate, &column);
        if (place == aggregate->aggregate.keys.count ||
            !(common_keys(aggregate) >> MIN(place, SET_KEYS_MAX) & 1))
            return false;
    }
    return true;
}

static enum status read_ungrouped(struct regrouping *r, const struct expr *column, size_t *place)
{
    struct binder *b = r->binder;
    const char *alias = NULL;
    const char *name = b->query->columns.items[column->index].name;
    for (size_t i = b->level->ranges.count; i-- > 0;) {
        const struct range *range = b->level->ranges.items[i];
        for (size_t j = 0; j < range->columns.count; j++) {
            if (range->columns.items[j].id != column->index)
                continue;
            if (is_determined(r->aggregate, range)) {
                TRY(add_key(b, r->aggregate, column, name, place));
                for (size_t k = 0; k < r->aggregate->aggregate.sets.count; k++)
                    r->aggregate->aggregate.sets.items[k] |= (uint64_t)1
                                                             << MIN(*place, SET_KEYS_MAX);
                return STATUS_OK;
            }
            alias = range->alias;
            name = range->columns.items[j].name;
        }
    }
    for (uint32_t i = 0; r->subquery != NULL && i < r->subquery->count; i++)
        if (r->subquery->args[i] == column)
            return FAIL(column->position, GROUPING_ERROR,
                        "subquery uses ungrouped column \"%s%s%s\" from outer query",
                        alias != NULL ? alias : "", alias != NULL ? "." : "", name);
    return FAIL(column->position, GROUPING_ERROR,
                "column \"%s%s%s\" must appear in the GROUP BY clause or be used in an aggregate "
                "function",
                alias != NULL ? alias : "", alias != NULL ? "." : "", name);
}

static enum status number(struct binder *b, enum type_id type, int64_t value,
                          const struct expr **expr)
{
    return expr_constant(b->arena, (struct type){type}, value_integer(value), expr, b->err);
}

/* GROUPING() has a bit for each argument that is not in the row's set. */
static enum status compute_grouping(struct regrouping *r, const struct pending_grouping *grouping,
                                    const struct expr **expr)
{
    struct binder *b = r->binder;
    TRY(number(b, TYPE_INTEGER, 0, expr));
    for (size_t i = 0; i < grouping->count; i++) {
        size_t place = find_key(r->aggregate, grouping->args[i]);
        if (place == r->aggregate->aggregate.keys.count)
            return FAIL(grouping->args[i]->position, GROUPING_ERROR,
                        "arguments to GROUPING must be grouping expressions of the associated "
                        "query level");
        if (r->aggregate->aggregate.sets.count == 0 || place >= SET_KEYS_MAX)
            continue;
        const struct expr *bit;
        const struct expr *arms[3];
        TRY(binder_column(b, r->aggregate->aggregate.set_id, 0, &arms[0]));
        TRY(number(b, TYPE_BIGINT, (int64_t)1 << place, &bit));
        TRY(typing_operator(&b->typing, "&", arms[0], bit, &arms[0], b->err));
        TRY(typing_compare(&b->typing, COMPARE_NE, arms[0], bit, &arms[0], b->err));
        TRY(number(b, TYPE_INTEGER, (int64_t)1 << (grouping->count - 1 - i), &arms[1]));
        TRY(number(b, TYPE_INTEGER, 0, &arms[2]));
        TRY(binder_make(b, EXPR_CASE, TYPE(INTEGER), arms, 3, &bit));
        TRY(typing_operator(&b->typing, "+", *expr, bit, expr, b->err));
    }
    return STATUS_OK;
}

static enum status regroup_node(void *context, const struct expr *expr,
                                const struct expr **replacement,
                                struct error *err __attribute__((unused)))
{
    struct regrouping *r = context;
    struct binder *b = r->binder;
    const computed_list *keys = &r->aggregate->aggregate.keys;
    if (!(expr->traits & (EXPR_HAS_COLUMN | EXPR_VOLATILE | EXPR_HAS_SUBQUERY))) {
        *replacement = expr;
        return STATUS_OK;
    }
    if (expr->kind == EXPR_SUBQUERY)
        r->subquery = expr;
    size_t place = find_key(r->aggregate, expr);
    if (place == keys->count) {
        if (expr->kind != EXPR_COLUMN || b->origins.items[expr->index].depth != b->level->depth)
            return STATUS_OK;
        for (size_t i = 0; i < b->level->groupings.count; i++)
            if (b->level->groupings.items[i].id == expr->index)
                return compute_grouping(r, &b->level->groupings.items[i], replacement);
        if (b->origins.items[expr->index].role != ROLE_PLAIN)
            return STATUS_OK;
        TRY(read_ungrouped(r, expr, &place));
    }
    return binder_column(b, keys->items[place].id, expr->position, replacement);
}

static enum status regroup(void *context, const struct expr **expr, struct error *err)
{
    struct regrouping *r = context;
    /* A constant is a key only where it stands alone; a set that lacks it makes it NULL. */
    size_t place = *expr != NULL ? find_key(r->aggregate, *expr) : SIZE_MAX;
    if (place < r->aggregate->aggregate.keys.count)
        return binder_column(r->binder, r->aggregate->aggregate.keys.items[place].id,
                             (*expr)->position, expr);
    return expr_rewrite(r->binder->arena, *expr, regroup_node, r, expr, err);
}

static enum status regroup_window(struct regrouping *r, struct pending_window *window)
{
    struct relation relation = {
        RELATION_WINDOW, .window = {window->partition, window->order, {&window->call, 1, 1}}};
    struct window_frame before = window->call.frame;
    TRY(relation_visit(&relation, regroup, r, r->binder->err));
    /* An offset is no key, even where a key is the same constant. */
    window->call.frame.start.offset = before.start.offset;
    window->call.frame.end.offset = before.end.offset;
    return STATUS_OK;
}

enum status grouping_apply(struct binder *b, struct selection_state *s)
{
    struct regrouping *r = &(struct regrouping){b, s->aggregate};
    struct level *level = b->level;
    for (size_t i = 0; i < s->items.count; i++)
        TRY(regroup(r, &s->items.items[i].expr, b->err));
    TRY(regroup(r, &s->having, b->err));
    for (size_t i = 0; i < level->windows.count; i++)
        TRY(regroup_window(r, &level->windows.items[i]));
    for (size_t i = 0; i < level->sets.count; i++)
        if (!level->sets.items[i].placed)
            TRY(regroup(r, &level->sets.items[i].call, b->err));
    s->aggregate->aggregate.calls = level->aggregates;
    if (s->aggregate->aggregate.sets.count > 0 && s->aggregate->aggregate.keys.count > SET_KEYS_MAX)
        return FAIL(0, TOO_MANY_COLUMNS, "grouping sets have more than the limit of %d keys",
                    SET_KEYS_MAX);
    return STATUS_OK;
}
