/* Binds function calls, and sets aside those that need an operator of their own. */
#include "sql/bind/state.h"
#include "sql/functions/function.h"

#define GROUPING_ARGUMENTS_MAX 31

static NO_INLINE enum status bind_coalesce(struct binder *b, const struct syntax_expr *syntax,
                                           const struct expr **expr)
{
    const char *conditional = b->level->conditional;
    b->level->conditional = "COALESCE";
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    b->level->conditional = conditional;
    struct type type;
    TRY(typing_unify(binder_at(b, syntax->position), args, syntax->args.count, "COALESCE", &type,
                     b->err));
    *expr = args[0];
    if (syntax->args.count == 1)
        return STATUS_OK;
    return binder_make(b, EXPR_COALESCE, type, args, syntax->args.count, expr);
}

static NO_INLINE enum status bind_make_interval(struct binder *b, const struct syntax_expr *syntax,
                                                const struct expr **expr)
{
    static const char *const names[] = {"years", "months", "weeks", "days",
                                        "hours", "mins",   "secs"};
    const struct expr *args[COUNT_OF(names)] = {0};
    for (size_t i = 0; i < syntax->args.count; i++) {
        const struct syntax_expr *argument = syntax->args.items[i];
        size_t place = i;
        if (argument->kind == SYNTAX_NAMED) {
            place = 0;
            while (place < COUNT_OF(names) && strcmp(names[place], argument->path->parts[0]) != 0)
                place++;
            argument = argument->args.items[0];
        }
        if (place >= COUNT_OF(names) || args[place] != NULL)
            return FAIL(syntax->args.items[i]->position, UNDEFINED_FUNCTION,
                        "function make_interval has no such argument, or has it already");
        TRY(bind_expr(b, argument, &args[place]));
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (args[i] == NULL)
            TRY(expr_constant(b->arena, TYPE(INTEGER), value_integer(0), &args[i], b->err));
    return typing_call(binder_at(b, syntax->position), "make_interval", args, COUNT_OF(args), expr,
                       b->err);
}

static bool takes_precision(const char *name)
{
    return strcmp(name, "current_timestamp") == 0 || strcmp(name, "localtimestamp") == 0 ||
           strcmp(name, "localtime") == 0;
}

static NO_INLINE enum status call_with_precision(struct binder *b, const char *name,
                                                 const struct expr *digits,
                                                 const struct expr **expr)
{
    if (digits->kind != EXPR_CONSTANT || !type_is(digits->type, TYPE_INTEGER))
        return FAIL(digits->position, SYNTAX_ERROR, "the precision of %s must be a number", name);
    TRY(typing_call(&b->typing, name, NULL, 0, expr, b->err));
    struct type type;
    int32_t precision = (int32_t)digits->constant.integer;
    TRY(type_lookup(type_short_name((*expr)->type), &precision, 1, &type, b->err));
    return typing_cast(&b->typing, expr, type, CAST_EXPLICIT, b->err);
}

/* A type's name that is no function's may be called as a cast: date(x). */
static NO_INLINE enum status call_as_cast(struct binder *b, const char *name,
                                          const struct expr *value, const struct expr **expr)
{
    struct error ignored;
    struct type type;
    if (!error_is(b->err, SQLSTATE_UNDEFINED_FUNCTION) ||
        type_lookup(name, NULL, 0, &type, &ignored) != STATUS_OK ||
        !typing_can_cast(value->type, type, CAST_EXPLICIT))
        return STATUS_ERROR;
    *expr = value;
    return typing_cast(&b->typing, expr, type, CAST_EXPLICIT, b->err);
}

/* The keys of WITHIN GROUP follow the others. */
static const struct syntax_expr *argument_of(const struct syntax_expr *call, size_t index)
{
    if (index >= call->args.count)
        return call->call->order.items[index - call->args.count].expr;
    const struct syntax_expr *argument = call->args.items[index];
    const char *name = call->call->name.name;
    /* These take a sequence's name as text, which pg_dump casts to regclass. */
    if (argument->kind == SYNTAX_CAST && strcmp(argument->type->name, "regclass") == 0 &&
        (strcmp(name, "nextval") == 0 || strcmp(name, "currval") == 0 ||
         strcmp(name, "setval") == 0))
        return argument->args.items[0];
    return argument;
}

enum status bind_function(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr)
{
    const struct syntax_call *call = syntax->call;
    const char *name = call->name.name;
    if (call->name.qualifier != NULL && strcmp(call->name.qualifier, "pg_catalog") != 0)
        return FAIL(syntax->position, UNDEFINED_FUNCTION, "function %s.%s does not exist",
                    call->name.qualifier, name);
    if (strcmp(name, "make_interval") == 0)
        return bind_make_interval(b, syntax, expr);
    size_t count = syntax->args.count + (call->within_group ? call->order.count : 0);
    const struct expr **args;
    NEW(args, count);
    for (size_t i = 0; i < count; i++)
        TRY(bind_expr(b, argument_of(syntax, i), &args[i]));
    struct typing *typing = binder_at(b, syntax->position);
    if (count == 1 && takes_precision(name))
        return call_with_precision(b, name, args[0], expr);
    if (typing_call(typing, name, args, count, expr, b->err) != STATUS_OK)
        return count == 1 ? call_as_cast(b, name, args[0], expr) : STATUS_ERROR;
    b->volatile_calls += ((*expr)->traits & EXPR_VOLATILE) != 0;
    return STATUS_OK;
}

enum status bind_sort_key(struct binder *b, const struct syntax_order *order,
                          const struct expr *expr, sort_list *keys)
{
    TRY(binder_default_type(b, &expr));
    TRY(binder_need_order(b, expr, true));
    bool nulls_first = order->nulls == SYNTAX_NULLS_DEFAULT ? order->descending
                                                            : order->nulls == SYNTAX_NULLS_FIRST;
    PUSH(keys, (struct sort_key){expr, order->descending, nulls_first});
    return STATUS_OK;
}

bool sort_lists_equal(const sort_list *a, const sort_list *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (a->items[i].descending != b->items[i].descending ||
            a->items[i].nulls_first != b->items[i].nulls_first ||
            !expr_equal(a->items[i].expr, b->items[i].expr))
            return false;
    return a->count == b->count;
}

bool aggregate_calls_equal(const struct aggregate_call *a, const struct aggregate_call *b)
{
    return a->distinct == b->distinct && !(a->call->traits & EXPR_VOLATILE) &&
           expr_equal(a->call, b->call) && sort_lists_equal(&a->order, &b->order) &&
           (a->filter == NULL || b->filter == NULL ? a->filter == b->filter
                                                   : expr_equal(a->filter, b->filter));
}

/* ---- Aggregates ---- */

/* What the columns in an aggregate's arguments say about it. */
struct survey {
    const struct binder *binder;
    int depth;      /* The greatest; -1 if there are no columns. */
    unsigned roles; /* As bits, of the columns of that depth. */
};

static void survey_column(void *context, uint32_t id)
{
    struct survey *survey = context;
    struct column_origin origin = survey->binder->origins.items[id];
    if (origin.depth > survey->depth)
        *survey = (struct survey){survey->binder, origin.depth};
    if (origin.depth == survey->depth)
        survey->roles |= 1U << origin.role;
}

/* An aggregate belongs to the innermost level whose columns it reads. */
static enum status find_owner(struct binder *b, const struct survey *survey, uint32_t position,
                              const char *what, struct level **owner)
{
    if (survey->roles & (1U << ROLE_AGGREGATE))
        return FAIL(position, GROUPING_ERROR, "aggregate function calls cannot be nested");
    if (survey->roles & (1U << ROLE_WINDOW))
        return FAIL(position, GROUPING_ERROR,
                    "aggregate function calls cannot contain window function calls");
    if (survey->roles & (1U << ROLE_SET))
        return FAIL(position, UNSUPPORTED,
                    "aggregate function calls cannot contain set-returning function calls");
    *owner = b->level;
    while (survey->depth >= 0 && (*owner)->depth > survey->depth && (*owner)->outer != NULL)
        *owner = (*owner)->outer;
    enum clause clause = (*owner)->clause;
    if (clause != CLAUSE_SELECT && clause != CLAUSE_HAVING && clause != CLAUSE_ORDER_BY &&
        clause != CLAUSE_WINDOW)
        return FAIL(position, GROUPING_ERROR, "%s are not allowed in %s", what,
                    clause_name(clause));
    return STATUS_OK;
}

static enum status add_aggregate(struct binder *b, const struct syntax_expr *syntax,
                                 struct aggregate_call *call, const struct expr **expr)
{
    struct survey survey = {b, -1};
    if (b->table == NULL)
        expr_visit_columns(call->call, survey_column, &survey);
    if (b->table == NULL && call->filter != NULL)
        expr_visit_columns(call->filter, survey_column, &survey);
    for (size_t i = 0; i < call->order.count && b->table == NULL; i++)
        expr_visit_columns(call->order.items[i].expr, survey_column, &survey);
    struct level *owner;
    TRY(find_owner(b, &survey, syntax->position, "aggregate functions", &owner));
    uint64_t hash = expr_hash(call->call);
    for (size_t i = 0; i < MIN(owner->aggregates.count, LIMIT_COLUMNS); i++)
        if (owner->aggregate_hashes.items[i] == hash &&
            aggregate_calls_equal(&owner->aggregates.items[i], call))
            return binder_column(b, owner->aggregates.items[i].id, syntax->position, expr);
    TRY(binder_add_column(b, syntax->call->name.name, call->call->type, &call->id));
    b->origins.items[call->id] = (struct column_origin){owner->depth, ROLE_AGGREGATE};
    PUSH(&owner->aggregates, *call);
    PUSH(&owner->aggregate_hashes, hash);
    return binder_column(b, call->id, syntax->position, expr);
}

static NO_INLINE enum status bind_grouping(struct binder *b, const struct syntax_expr *syntax,
                                           const struct expr **expr)
{
    struct pending_grouping grouping = {.count = syntax->args.count};
    if (grouping.count > GROUPING_ARGUMENTS_MAX)
        return FAIL(syntax->position, TOO_MANY_ARGUMENTS,
                    "GROUPING must have fewer than %d arguments", GROUPING_ARGUMENTS_MAX + 1);
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    grouping.args = args;
    struct survey survey = {b, -1};
    for (size_t i = 0; i < grouping.count && b->table == NULL; i++)
        expr_visit_columns(args[i], survey_column, &survey);
    struct level *owner;
    TRY(find_owner(b, &survey, syntax->position, "grouping operations", &owner));
    for (size_t i = 0; i < owner->groupings.count; i++) {
        const struct pending_grouping *other = &owner->groupings.items[i];
        size_t same = 0;
        while (same < MIN(grouping.count, other->count) &&
               expr_equal(args[same], other->args[same]))
            same++;
        if (same == MAX(grouping.count, other->count))
            return binder_column(b, other->id, syntax->position, expr);
    }
    TRY(binder_add_column(b, "grouping", TYPE(INTEGER), &grouping.id));
    b->origins.items[grouping.id] = (struct column_origin){owner->depth, ROLE_AGGREGATE};
    PUSH(&owner->groupings, grouping);
    return binder_column(b, grouping.id, syntax->position, expr);
}

static bool is_argument(const struct expr *call, const struct expr *expr)
{
    for (uint32_t i = 0; i < call->count; i++) {
        const struct expr *argument = call->args[i];
        if (expr_equal(argument, expr) ||
            (argument->kind == EXPR_CAST && argument->cast == CAST_IMPLICIT &&
             expr_equal(argument->args[0], expr)))
            return true;
    }
    return false;
}

static enum status bind_call_order(struct binder *b, const struct syntax_call *syntax,
                                   struct aggregate_call *call)
{
    if (syntax->within_group)
        return bind_sort_key(b, &syntax->order.items[syntax->order.count - 1],
                             call->call->args[call->call->count - 1], &call->order);
    for (size_t i = 0; i < syntax->order.count; i++) {
        const struct expr *key;
        TRY(bind_expr(b, syntax->order.items[i].expr, &key));
        if (call->distinct && !is_argument(call->call, key))
            return FAIL(syntax->order.items[i].expr->position, INVALID_COLUMN_REFERENCE,
                        "in an aggregate with DISTINCT, ORDER BY expressions must appear in "
                        "argument list");
        TRY(bind_sort_key(b, &syntax->order.items[i], key, &call->order));
    }
    return STATUS_OK;
}

static enum status check_call_form(struct binder *b, const struct syntax_expr *syntax,
                                   const struct function *function)
{
    const struct syntax_call *call = syntax->call;
    const char *name = call->name.name;
    bool ordered = function->flags & FUNCTION_ORDERED_SET;
    if (function->kind == FUNCTION_WINDOW && call->over == NULL)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE,
                    "window function %s requires an OVER clause", name);
    if (ordered && !call->within_group)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE,
                    "WITHIN GROUP is required for ordered-set aggregate %s", name);
    if (!ordered && call->within_group)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE,
                    "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name);
    if (function->kind == FUNCTION_AGGREGATE && !ordered && syntax->args.count == 0 && !call->star)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE,
                    "%s(*) must be used to call a parameterless aggregate function", name);
    return STATUS_OK;
}

static NO_INLINE enum status bind_aggregate(struct binder *b, const struct syntax_expr *syntax,
                                            const struct expr **expr)
{
    struct aggregate_call call = {.call = *expr, .distinct = syntax->call->distinct};
    TRY(check_call_form(b, syntax, call.call->function));
    for (uint32_t i = 0; i < call.call->count && call.distinct; i++)
        TRY(binder_need_order(b, call.call->args[i], false));
    TRY(bind_call_order(b, syntax->call, &call));
    TRY(bind_condition(b, CLAUSE_FILTER, syntax->call->filter, &call.filter));
    return syntax->call->over != NULL ? window_bind_call(b, syntax, &call, expr)
                                      : add_aggregate(b, syntax, &call, expr);
}

/* ---- Set-returning functions ---- */

enum status bind_set_columns(struct binder *b, const struct expr *call, const char *name,
                             id_list *ids)
{
    const struct set_function *set = call->function->set;
    for (uint32_t i = 0; i < MAX(set->column_count, 1); i++) {
        uint32_t id;
        if (set->column_count > 0)
            TRY(binder_add_column(b, set->column_names[i], set->column_types[i], &id));
        else
            TRY(binder_add_column(b, name, call->type, &id));
        PUSH(ids, id);
    }
    return STATUS_OK;
}

static enum status add_set(struct binder *b, const struct expr *call)
{
    struct level *level = b->level;
    struct pending_set set = {call, .nesting = 1};
    /* Those in its arguments were the last to be added. */
    if (binder_find_role(b, call, level->depth, ROLE_SET) != NULL)
        for (size_t i = 0; i < level->sets.count; i++)
            set.nesting = MAX(set.nesting, level->sets.items[i].nesting + 1);
    TRY(bind_set_columns(b, call, call->function->name, &set.ids));
    for (size_t i = 0; i < set.ids.count; i++)
        b->origins.items[set.ids.items[i]].role = ROLE_SET;
    PUSH(&level->sets, set);
    return STATUS_OK;
}

static NO_INLINE enum status bind_set_call(struct binder *b, uint32_t position,
                                           const struct expr **expr)
{
    struct level *level = b->level;
    bool allowed = level->clause == CLAUSE_SELECT || level->clause == CLAUSE_ORDER_BY ||
                   level->clause == CLAUSE_GROUP_BY || level->clause == CLAUSE_ROW;
    if (!allowed || level->conditional != NULL)
        return FAIL(position, UNSUPPORTED, "set-returning functions are not allowed in %s",
                    allowed ? level->conditional : clause_name(level->clause));
    size_t place = 0;
    while (place < level->sets.count && !expr_equal(level->sets.items[place].call, *expr))
        place++;
    if (place == level->sets.count)
        TRY(add_set(b, *expr));
    const id_list *ids = &level->sets.items[place].ids;
    if (ids->count == 1)
        return binder_column(b, ids->items[0], position, expr);
    struct bound columns = {0};
    TRY(query_output_ids(b, ids, &columns));
    return bind_record(b, &columns.outputs, expr);
}

/* PostgreSQL's drivers call this for an array's elements `x` and their places `n`, from 1. */
static NO_INLINE enum status bind_expand_array(struct binder *b, const struct syntax_expr *syntax,
                                               const struct expr **expr)
{
    const struct expr *args[2];
    struct output fields[2] = {{.name = "x"}, {.name = "n"}};
    TRY(bind_expr(b, syntax->args.items[0], &args[0]));
    struct type from_one = args[0]->type;
    from_one.vector = false;
    TRY(typing_cast(binder_at(b, syntax->position), &args[0], from_one, CAST_EXPLICIT, b->err));
    TRY(expr_constant(b->arena, TYPE(INTEGER), value_integer(1), &args[1], b->err));
    for (size_t i = 0; i < 2; i++) {
        TRY(typing_call(binder_at(b, syntax->position), i == 0 ? "unnest" : "generate_subscripts",
                        args, i + 1, &fields[i].expr, b->err));
        TRY(bind_set_call(b, syntax->position, &fields[i].expr));
    }
    return bind_record(b, &(output_list){fields, 2}, expr);
}

static NO_INLINE enum status check_plain_call(struct binder *b, const struct syntax_expr *syntax)
{
    const struct syntax_call *call = syntax->call;
    if (call->over != NULL)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE,
                    "OVER specified, but %s is not a window function nor an aggregate function",
                    call->name.name);
    const char *clause = call->star             ? "*"
                         : call->distinct       ? "DISTINCT"
                         : call->within_group   ? "WITHIN GROUP"
                         : call->order.count    ? "ORDER BY"
                         : call->filter != NULL ? "FILTER"
                                                : NULL;
    if (clause != NULL)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE,
                    "%s specified, but %s is not an aggregate function", clause, call->name.name);
    return STATUS_OK;
}

enum status bind_call(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr)
{
    if (strcmp(syntax->call->name.name, "grouping") == 0 && syntax->args.count > 0) {
        TRY(check_plain_call(b, syntax));
        return bind_grouping(b, syntax, expr);
    }
    if (strcmp(syntax->call->name.name, "_pg_expandarray") == 0 && syntax->args.count == 1)
        return bind_expand_array(b, syntax, expr);
    if (strcmp(syntax->call->name.name, "coalesce") == 0 && syntax->args.count > 0) {
        TRY(check_plain_call(b, syntax));
        return bind_coalesce(b, syntax, expr);
    }
    TRY(bind_function(b, syntax, expr));
    enum function_kind kind =
        (*expr)->kind == EXPR_CALL ? (*expr)->function->kind : FUNCTION_SCALAR;
    if (kind == FUNCTION_AGGREGATE || kind == FUNCTION_WINDOW)
        return bind_aggregate(b, syntax, expr);
    TRY(check_plain_call(b, syntax));
    return kind == FUNCTION_SET ? bind_set_call(b, syntax->position, expr) : STATUS_OK;
}
