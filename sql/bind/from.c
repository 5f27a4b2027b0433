/* Binds FROM: joins, subqueries and functions. Each item adds its ranges to the current level. */
#include "sql/bind/state.h"
#include "sql/functions/function.h"

static enum status bind_source(struct binder *b, const struct syntax_source *source,
                               struct relation **relation);

/* Renames the range as the alias says, and adds it. */
static enum status add_range(struct binder *b, const struct syntax_source *source,
                             struct range *range)
{
    const struct syntax_alias *alias = &source->alias;
    if (alias->name.name != NULL) {
        range->alias = alias->name.name;
        range->aliased = true;
    }
    size_t renamed = 0;
    bool typed = alias->columns.count > 0 && alias->columns.items[0].type != NULL;
    if (typed && !range->defined &&
        (source->kind != SYNTAX_SOURCE_TABLE || source->table.dynamic.count > 0))
        return FAIL(alias->name.position, UNSUPPORTED, "a column definition list is not supported");
    for (size_t i = 0; i < range->columns.count && renamed < alias->columns.count && !typed; i++) {
        if (range->columns.items[i].name == NULL)
            continue;
        const struct syntax_column *column = &alias->columns.items[renamed++];
        if (column->type != NULL || column->name.qualifier != NULL)
            return FAIL(column->name.position, SYNTAX_ERROR, "an alias must be a plain name");
        range->columns.items[i].name = column->name.name;
        range->buckets = NULL;
    }
    if (!typed && renamed < alias->columns.count)
        return FAIL(0, INVALID_COLUMN_REFERENCE,
                    "table \"%s\" has %zu columns available but %zu columns specified",
                    range->alias, renamed, alias->columns.count);
    return scope_add(b, range, 0);
}

static enum status bind_derived(struct binder *b, const struct syntax_source *source,
                                struct relation **relation, struct range **range)
{
    struct level *level = b->level;
    size_t first_visible = level->first_visible;
    if (!source->lateral)
        level->first_visible = level->ranges.count;
    struct bound bound;
    TRY(query_bind(b, source->query, level, &bound));
    level->first_visible = first_visible;
    TRY(binder_settle(b, &bound));
    *relation = bound.relation;
    return scope_add_outputs(b, &bound, NULL, range);
}

/* ---- Functions ---- */

static enum status add_function(struct binder *b, const struct syntax_expr *syntax,
                                const char *name, struct relation *function)
{
    const struct expr *call;
    TRY(bind_function(b, syntax, &call));
    enum function_kind kind = call->kind == EXPR_CALL ? call->function->kind : FUNCTION_SCALAR;
    if (kind == FUNCTION_AGGREGATE || kind == FUNCTION_WINDOW)
        return FAIL(syntax->position, GROUPING_ERROR,
                    "aggregate functions are not allowed in functions in FROM");
    if (kind == FUNCTION_SCALAR) { /* It is the one element of an array. */
        if (call->type.array || call->type.id == TYPE_RECORD || call->type.id == TYPE_VOID)
            return FAIL(syntax->position, UNSUPPORTED,
                        "a function of type %s cannot stand with others in FROM",
                        type_name(call->type));
        const struct expr *array;
        TRY(typing_call(&b->typing, "array", &call, 1, &array, b->err));
        TRY(typing_call(&b->typing, "unnest", &array, 1, &call, b->err));
    }
    PUSH(&function->function.calls, call);
    return bind_set_columns(b, call, name, &function->function.ids);
}

/* unnest(a, b) is unnest(a) beside unnest(b). */
static enum status add_functions(struct binder *b, const struct syntax_expr *syntax,
                                 const char *alias, struct relation *function)
{
    if (syntax->kind != SYNTAX_CALL)
        return FAIL(syntax->position, SYNTAX_ERROR, "ROWS FROM takes only function calls");
    const char *name = syntax->call->name.name;
    if (strcmp(name, "unnest") != 0 || syntax->args.count < 2)
        return add_function(b, syntax, alias != NULL ? alias : name, function);
    for (size_t i = 0; i < syntax->args.count; i++) {
        struct syntax_expr one = *syntax;
        one.args = (syntax_expr_list){&syntax->args.items[i], 1, 1};
        TRY(add_function(b, &one, name, function));
    }
    return STATUS_OK;
}

static bool is_set_function(const char *name)
{
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            if ((*group)->functions[i].kind == FUNCTION_SET &&
                strcmp((*group)->functions[i].name, name) == 0)
                return true;
    return false;
}

static NO_INLINE enum status bind_functions(struct binder *b, const struct syntax_source *source,
                                            struct relation **relation, struct range **range)
{
    const syntax_expr_list *calls = &source->function.calls;
    const char *alias = source->alias.name.name;
    const struct syntax_expr *first = calls->items[0];
    const char *name = first->kind == SYNTAX_CALL ? first->call->name.name : "";
    bool alone = calls->count == 1 && !source->function.ordinality && first->kind == SYNTAX_CALL;
    if (alone && strcmp(name, "cells") == 0)
        return table_bind_cells(b, first, alias, relation, range);
    struct bound bound = {0};
    const struct json_record_form *form = alone ? json_record_find(name) : NULL;
    if (form != NULL) {
        TRY(json_record_bind(b, form, source, &bound));
    } else if (alone && !is_set_function(name)) {
        struct output output = {.name = alias != NULL ? alias : name};
        TRY(bind_expr(b, first, &output.expr));
        computed_list columns = {0};
        b->level->depth++; /* So that even a plain column is computed anew. */
        TRY(binder_compute(b, &columns, output.name, &output.expr));
        b->level->depth--;
        PUSH(&bound.outputs, output);
        TRY(relation_unit(b->arena, &bound.relation, b->err));
        TRY(relation_stack_project(b->arena, columns, &bound.relation, b->err));
    } else {
        TRY(relation_stack(b->arena, RELATION_FUNCTION, &bound.relation, b->err));
        for (size_t i = 0; i < calls->count; i++)
            TRY(add_functions(b, calls->items[i], calls->count == 1 ? alias : NULL,
                              bound.relation));
        bound.relation->function.ordinality = source->function.ordinality;
        if (source->function.ordinality) {
            uint32_t id;
            TRY(binder_add_column(b, "ordinality", TYPE(BIGINT), &id));
            PUSH(&bound.relation->function.ids, id);
        }
        TRY(query_output_ids(b, &bound.relation->function.ids, &bound));
    }
    *relation = bound.relation;
    TRY(scope_add_outputs(b, &bound, name, range));
    /* The alias of a function of one column also names its value. */
    (*range)->defined = form != NULL;
    (*range)->scalar = bound.outputs.count == 1 && form == NULL;
    return STATUS_OK;
}

/* ---- Joins ---- */

/* Where the level stood before one side of a join was bound. */
struct side {
    size_t first_range;
    size_t first_read;
    uint32_t first_id;
};

static struct side side_here(const struct binder *b)
{
    return (struct side){b->level->ranges.count, b->level->lateral_reads.count,
                         (uint32_t)b->query->columns.count};
}

static bool reads_left(const struct level *level, struct side left, struct side right)
{
    for (size_t i = right.first_read; i < level->lateral_reads.count; i++)
        if (level->lateral_reads.items[i] >= left.first_id &&
            level->lateral_reads.items[i] < right.first_id)
            return true;
    return false;
}

/* One range with the columns that the ranges [first, end) offer. It takes them over. */
static enum status gather_columns(struct binder *b, size_t first, size_t end, struct range *all)
{
    for (size_t i = first; i < end; i++) {
        struct range *range = b->level->ranges.items[i];
        for (size_t j = 0; j < range->columns.count && !range->columns_hidden; j++)
            if (range->columns.items[j].name != NULL)
                PUSH(&all->columns, range->columns.items[j]);
        range->columns_hidden = true;
    }
    return STATUS_OK;
}

static enum status take_common(struct binder *b, struct range *side, const char *which,
                               const char *name, struct range_column *taken)
{
    const struct range_column *column = NULL;
    size_t count = 0;
    TRY(scope_search(b, side, NULL, name, &column, &count));
    if (column == NULL)
        return FAIL(0, UNDEFINED_COLUMN,
                    "column \"%s\" specified in USING clause does not exist in %s table", name,
                    which);
    if (count > 1)
        return FAIL(0, AMBIGUOUS_COLUMN,
                    "common column name \"%s\" appears more than once in %s table", name, which);
    *taken = *column;
    side->columns.items[column - side->columns.items].name = NULL;
    return STATUS_OK;
}

/* Adds the one column that stands for both sides', and the condition that they are equal. */
static enum status merge_column(struct binder *b, enum syntax_join kind, struct range sides[2],
                                const char *name, struct range *merged, expr_list *terms)
{
    for (size_t i = 0; i < merged->columns.count; i++)
        if (strcmp(merged->columns.items[i].name, name) == 0)
            return FAIL(0, DUPLICATE_COLUMN,
                        "column name \"%s\" appears more than once in USING clause", name);
    struct range_column columns[2];
    const struct expr *values[2];
    for (size_t i = 0; i < 2; i++) {
        TRY(take_common(b, &sides[i], i == 0 ? "left" : "right", name, &columns[i]));
        TRY(scope_value(b, &columns[i], 0, &values[i]));
    }
    const struct expr *unified[2] = {values[0], values[1]};
    struct type type;
    TRY(typing_unify(&b->typing, unified, 2, "JOIN/USING", &type, b->err));
    const struct expr *equal;
    TRY(typing_compare(&b->typing, COMPARE_EQ, values[0], values[1], &equal, b->err));
    PUSH(terms, equal);
    size_t source =
        kind == SYNTAX_JOIN_RIGHT ||
        (kind == SYNTAX_JOIN_INNER && unified[0] != values[0] && unified[1] == values[1]);
    struct range_column column = columns[source];
    if (unified[source] != values[source])
        column.expr = unified[source];
    if (kind == SYNTAX_JOIN_FULL)
        TRY(binder_make(b, EXPR_COALESCE, type, unified, 2, &column.expr));
    PUSH(&merged->columns, column);
    return STATUS_OK;
}

static enum status common_names(struct binder *b, struct range sides[2], syntax_name_list *names)
{
    for (size_t i = 0; i < sides[0].columns.count; i++) {
        const char *name = sides[0].columns.items[i].name;
        const struct range_column *column;
        size_t count = 0;
        TRY(scope_search(b, &sides[1], NULL, name, &column, &count));
        if (count > 0)
            PUSH(names, (struct syntax_name){.name = name});
    }
    return STATUS_OK;
}

static NO_INLINE enum status bind_using(struct binder *b, const struct syntax_source *source,
                                        struct side left, struct side right,
                                        const struct expr **condition)
{
    struct range *sides;
    struct range *merged;
    NEW(sides, 2);
    NEW(merged, 1);
    merged->merged = true;
    TRY(gather_columns(b, left.first_range, right.first_range, &sides[0]));
    TRY(gather_columns(b, right.first_range, b->level->ranges.count, &sides[1]));
    syntax_name_list names = source->join.using;
    if (source->join.natural)
        TRY(common_names(b, sides, &names));
    expr_list terms = {0};
    binder_at(b, source->position);
    for (size_t i = 0; i < names.count; i++)
        TRY(merge_column(b, source->join.kind, sides, names.items[i].name, merged, &terms));
    if (source->join.using_alias != NULL) {
        struct range *named;
        NEW(named, 1);
        *named = (struct range){source->join.using_alias, .aliased = true, .columns_hidden = true};
        for (size_t i = 0; i < merged->columns.count; i++)
            PUSH(&named->columns, merged->columns.items[i]);
        TRY(scope_add(b, named, 0));
    }
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side].columns.count; i++)
            if (sides[side].columns.items[i].name != NULL)
                PUSH(&merged->columns, sides[side].columns.items[i]);
    TRY(scope_add(b, merged, 0));
    return expr_junction(b->arena, EXPR_AND, terms.items, terms.count, condition, b->err);
}

static NO_INLINE enum status finish_join(struct binder *b, const struct syntax_source *source,
                                         struct side left, struct side right, struct relation *join)
{
    struct level *level = b->level;
    enum syntax_join kind = source->join.kind;
    join->join.lateral = reads_left(level, left, right);
    if (join->join.lateral && kind >= SYNTAX_JOIN_RIGHT) {
        FAIL(source->join.right->position, INVALID_COLUMN_REFERENCE,
             "invalid reference to FROM-clause entry");
        return error_detail(
            b->err, "The combining JOIN type must be INNER or LEFT for a LATERAL reference.");
    }
    size_t first_visible = level->first_visible;
    level->first_visible = left.first_range;
    if (source->join.natural || source->join.using.count > 0)
        TRY(bind_using(b, source, left, right, &join->join.condition));
    else
        TRY(bind_condition(b, CLAUSE_JOIN, source->join.condition, &join->join.condition));
    level->first_visible = first_visible;
    if (kind == SYNTAX_JOIN_INNER && join->join.condition != NULL)
        PUSH(&level->join_conditions, join->join.condition);
    for (size_t i = left.first_range; i < level->ranges.count; i++)
        level->ranges.items[i]->nullable |=
            kind == SYNTAX_JOIN_FULL ||
            kind == (i < right.first_range ? SYNTAX_JOIN_RIGHT : SYNTAX_JOIN_LEFT);
    join->join.kind = kind == SYNTAX_JOIN_INNER  ? JOIN_INNER
                      : kind == SYNTAX_JOIN_FULL ? JOIN_FULL
                                                 : JOIN_LEFT;
    if (kind == SYNTAX_JOIN_RIGHT) {
        struct relation *input = join->input;
        join->input = join->join.right;
        join->join.right = input;
    }
    if (source->alias.name.name == NULL)
        return STATUS_OK;
    struct range *range;
    NEW(range, 1);
    TRY(gather_columns(b, left.first_range, level->ranges.count, range));
    for (size_t i = left.first_range; i < level->ranges.count; i++)
        level->ranges.items[i]->name_hidden = true;
    return add_range(b, source, range);
}

static enum status bind_join(struct binder *b, const struct syntax_source *source,
                             struct relation **relation)
{
    struct side left = side_here(b);
    TRY(bind_source(b, source->join.left, relation));
    struct side right = side_here(b);
    TRY(relation_stack(b->arena, RELATION_JOIN, relation, b->err));
    TRY(bind_source(b, source->join.right, &(*relation)->join.right));
    return finish_join(b, source, left, right, *relation);
}

/* The locks that reach into a view or subquery: all but those that name other tables. */
static enum status pass_locks(struct binder *b, const char *name)
{
    const syntax_lock_list *locks = b->level->locks;
    syntax_lock_list *passed = NULL;
    for (size_t i = 0; locks != NULL && i < locks->count; i++) {
        struct syntax_lock lock = locks->items[i];
        if (!lock_covers(&lock, name))
            continue;
        if (passed == NULL)
            NEW(passed, 1);
        lock.tables.count = 0;
        PUSH(passed, lock);
    }
    b->inherited_locks = passed;
    return STATUS_OK;
}

static enum status bind_source(struct binder *b, const struct syntax_source *source,
                               struct relation **relation)
{
    TRY(binder_descend(b, source->position));
    const char *alias = source->alias.name.name;
    struct range *range = NULL;
    switch (source->kind) {
    case SYNTAX_SOURCE_TABLE:
        TRY(pass_locks(b, alias != NULL ? alias : source->table.name.name));
        TRY(table_bind_source(b, source, relation, &range));
        break;
    case SYNTAX_SOURCE_QUERY:
        TRY(pass_locks(b, alias));
        TRY(bind_derived(b, source, relation, &range));
        break;
    case SYNTAX_SOURCE_FUNCTION:
        TRY(bind_functions(b, source, relation, &range));
        break;
    case SYNTAX_SOURCE_JOIN:
        TRY(bind_join(b, source, relation));
        break;
    }
    b->nesting--;
    b->level->source_count += range != NULL;
    if (b->level->source_count > LIMIT_NESTING)
        return FAIL(source->position, TOO_COMPLEX, "query joins more than the limit of %d tables",
                    LIMIT_NESTING);
    return range != NULL ? add_range(b, source, range) : STATUS_OK;
}

enum status from_bind(struct binder *b, const syntax_source_list *sources, struct relation **top)
{
    b->level->clause = CLAUSE_FROM;
    for (size_t i = 0; i < sources->count; i++) {
        struct side right = side_here(b);
        struct relation *relation = NULL;
        TRY(bind_source(b, sources->items[i], &relation));
        if (*top == NULL) {
            *top = relation;
            continue;
        }
        TRY(relation_stack_join(b->arena, JOIN_INNER, relation, NULL, top, b->err));
        (*top)->join.lateral = reads_left(b->level, (struct side){0}, right);
    }
    b->level->clause = CLAUSE_SELECT;
    TRY(binder_reach(b, b->height + MAX(b->level->source_count, 1) - 1));
    return *top != NULL ? STATUS_OK : relation_unit(b->arena, top, b->err);
}
