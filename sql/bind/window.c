/* Binds window definitions and frames, and stacks one operator for each distinct window. */
#include "sql/bind/state.h"
#include "sql/functions/function.h"

/* The definition among the first `count` that has the name. */
static enum status find_named(struct binder *b, const struct syntax_window *user, size_t *count)
{
    const syntax_window_list *named = b->level->named_windows;
    for (size_t i = 0; i < *count; i++) {
        if (strcmp(named->items[i]->name, user->base) == 0) {
            *count = i;
            return STATUS_OK;
        }
    }
    return FAIL(user->position, UNDEFINED_OBJECT, "window \"%s\" does not exist", user->base);
}

/* Fills in what the window takes from those that it builds on, of the first `count`. */
static enum status inherit(struct binder *b, struct syntax_window *window, size_t count)
{
    while (window->base != NULL) {
        TRY(find_named(b, window, &count));
        const struct syntax_window *base = b->level->named_windows->items[count];
        if (window->partition.count > 0)
            return FAIL(window->position, WINDOWING_ERROR,
                        "cannot override PARTITION BY clause of window \"%s\"", base->name);
        if (window->order.count > 0 && base->order.count > 0)
            return FAIL(window->position, WINDOWING_ERROR,
                        "cannot override ORDER BY clause of window \"%s\"", base->name);
        if (!window->bare && base->frame != NULL)
            return FAIL(window->position, WINDOWING_ERROR,
                        "cannot copy window \"%s\" because it has a frame clause", base->name);
        window->partition = base->partition;
        window->order = window->order.count > 0 ? window->order : base->order;
        window->frame = window->bare ? base->frame : window->frame;
        window->base = base->base;
        window->bare = false;
    }
    return STATUS_OK;
}

enum status window_check_definitions(struct binder *b)
{
    const syntax_window_list *named = b->level->named_windows;
    for (size_t i = 0; i < named->count; i++) {
        struct syntax_window window = *named->items[i];
        for (size_t j = 0; j < i; j++)
            if (strcmp(named->items[j]->name, window.name) == 0)
                return FAIL(window.position, WINDOWING_ERROR, "window \"%s\" is already defined",
                            window.name);
        TRY(inherit(b, &window, i));
    }
    return STATUS_OK;
}

static enum status check_frame(struct binder *b, const struct syntax_frame *frame, size_t keys)
{
    int start = frame->start.kind;
    int end = frame->end.kind;
    const char *fault = NULL;
    if (start == BOUND_UNBOUNDED_FOLLOWING)
        fault = "frame start cannot be UNBOUNDED FOLLOWING";
    else if (end == BOUND_UNBOUNDED_PRECEDING)
        fault = "frame end cannot be UNBOUNDED PRECEDING";
    else if (start > end)
        fault = start == BOUND_CURRENT_ROW
                    ? "frame starting from current row cannot have preceding rows"
                    : "frame starting from following row cannot have preceding rows";
    else if (frame->unit == FRAME_GROUPS && keys == 0)
        fault = "GROUPS mode requires an ORDER BY clause";
    else if (frame->unit == FRAME_RANGE && keys != 1 &&
             (frame->start.offset != NULL || frame->end.offset != NULL))
        fault = "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column";
    return fault != NULL ? FAIL(frame->start.position, WINDOWING_ERROR, "%s", fault) : STATUS_OK;
}

/* The types in which a RANGE frame's key and offset are added. False if they cannot be. */
static bool range_types(struct type key, struct type *sum, struct type *offset)
{
    *sum = (struct type){key.id};
    *offset = TYPE(INTERVAL);
    switch (key.array ? TYPE_UNKNOWN : key.id) {
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
        *sum = *offset = TYPE(BIGINT);
        return true;
    case TYPE_REAL:
    case TYPE_DOUBLE:
        *sum = *offset = TYPE(DOUBLE);
        return true;
    case TYPE_NUMERIC:
        *offset = *sum;
        return true;
    case TYPE_DATE:
        *sum = TYPE(TIMESTAMP);
        return true;
    case TYPE_TIME: /* As an interval, it does not wrap at midnight. */
        *sum = TYPE(INTERVAL);
        return true;
    default:
        return type_is(key, TYPE_TIMESTAMP) || type_is(key, TYPE_TIMESTAMPTZ) ||
               type_is(key, TYPE_INTERVAL);
    }
}

static enum status bind_range_edge(struct binder *b, uint32_t position, struct sort_key *key,
                                   struct frame_bound *bound)
{
    struct type sum;
    struct type offset;
    if (!range_types(key->expr->type, &sum, &offset))
        return FAIL(position, UNSUPPORTED,
                    "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s",
                    type_name(key->expr->type));
    if (!typing_can_cast(bound->offset->type, offset, CAST_IMPLICIT))
        return FAIL(position, UNSUPPORTED,
                    "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and "
                    "offset type %s",
                    type_name(key->expr->type), type_name(bound->offset->type));
    struct typing *typing = binder_at(b, position);
    TRY(typing_cast(typing, &bound->offset, offset, CAST_IMPLICIT, b->err));
    if (key->expr->type.id != sum.id && sum.id != TYPE_BIGINT)
        TRY(typing_cast(typing, &key->expr, sum, CAST_EXPLICIT, b->err));
    bool less = (bound->kind == BOUND_PRECEDING) != key->descending;
    return typing_operator(typing, less ? "-" : "+", key->expr, bound->offset, &bound->edge,
                           b->err);
}

static enum status bind_bound(struct binder *b, const struct syntax_bound *syntax,
                              struct pending_window *window, struct frame_bound *bound)
{
    static const char *const units[] = {"RANGE", "ROWS", "GROUPS"};
    const char *unit = units[window->call.frame.unit];
    bound->kind = syntax->kind;
    if (syntax->offset == NULL)
        return STATUS_OK;
    TRY(bind_in_clause(b, CLAUSE_FRAME, syntax->offset, &bound->offset));
    if (binder_find_role(b, bound->offset, b->level->depth, ROLE_PLAIN) != NULL)
        return FAIL(syntax->position, INVALID_COLUMN_REFERENCE,
                    "argument of %s must not contain variables", unit);
    if (window->call.frame.unit == FRAME_RANGE)
        return bind_range_edge(b, syntax->position, &window->order.items[0], bound);
    if (!typing_can_cast(bound->offset->type, TYPE(BIGINT), CAST_ASSIGNMENT))
        return FAIL(syntax->position, DATATYPE_MISMATCH,
                    "argument of %s must be type bigint, not type %s", unit,
                    type_name(bound->offset->type));
    return typing_cast(binder_at(b, syntax->position), &bound->offset, TYPE(BIGINT),
                       CAST_ASSIGNMENT, b->err);
}

static enum status bind_window(struct binder *b, const struct syntax_window *over,
                               struct pending_window *window)
{
    struct syntax_window syntax = *over;
    TRY(inherit(b, &syntax, b->level->named_windows != NULL ? b->level->named_windows->count : 0));
    for (size_t i = 0; i < syntax.partition.count; i++) {
        const struct expr *key;
        TRY(bind_in_clause(b, CLAUSE_WINDOW, syntax.partition.items[i], &key));
        TRY(binder_default_type(b, &key));
        TRY(binder_need_order(b, key, false));
        PUSH(&window->partition, key);
    }
    for (size_t i = 0; i < syntax.order.count; i++) {
        const struct expr *key;
        TRY(bind_in_clause(b, CLAUSE_WINDOW, syntax.order.items[i].expr, &key));
        TRY(bind_sort_key(b, &syntax.order.items[i], key, &window->order));
    }
    struct window_frame *frame = &window->call.frame;
    frame->end.kind = BOUND_CURRENT_ROW;
    if (syntax.frame == NULL)
        return STATUS_OK;
    TRY(check_frame(b, syntax.frame, window->order.count));
    frame->unit = syntax.frame->unit;
    frame->exclusion = syntax.frame->exclusion;
    TRY(bind_bound(b, &syntax.frame->start, window, &frame->start));
    return bind_bound(b, &syntax.frame->end, window, &frame->end);
}

static bool same_window(const struct pending_window *a, const struct pending_window *b)
{
    for (size_t i = 0; i < a->partition.count && a->partition.count == b->partition.count; i++)
        if (!expr_equal(a->partition.items[i], b->partition.items[i]))
            return false;
    return a->partition.count == b->partition.count && sort_lists_equal(&a->order, &b->order);
}

static bool same_bound(const struct frame_bound *a, const struct frame_bound *b)
{
    return a->kind == b->kind && (a->offset == NULL || expr_equal(a->offset, b->offset));
}

static bool same_call(const struct window_call *a, const struct window_call *b)
{
    return aggregate_calls_equal(&a->function, &b->function) && a->frame.unit == b->frame.unit &&
           a->frame.exclusion == b->frame.exclusion &&
           same_bound(&a->frame.start, &b->frame.start) && same_bound(&a->frame.end, &b->frame.end);
}

static enum status check_call(struct binder *b, uint32_t position,
                              const struct aggregate_call *call)
{
    const struct level *level = b->level;
    if (level->clause != CLAUSE_SELECT && level->clause != CLAUSE_ORDER_BY)
        return FAIL(position, WINDOWING_ERROR, "window functions are not allowed in %s",
                    clause_name(level->clause));
    if (call->distinct || call->order.count > 0)
        return FAIL(position, UNSUPPORTED, "%s is not implemented for window functions",
                    call->distinct ? "DISTINCT" : "aggregate ORDER BY");
    if (call->filter != NULL && call->call->function->kind != FUNCTION_AGGREGATE)
        return FAIL(position, UNSUPPORTED,
                    "FILTER is not implemented for non-aggregate window functions");
    const struct expr *inner = binder_find_role(b, call->call, level->depth, ROLE_WINDOW);
    if (inner != NULL)
        return FAIL(inner->position, WINDOWING_ERROR, "window function calls cannot be nested");
    if (binder_find_role(b, call->call, level->depth, ROLE_SET) != NULL)
        return FAIL(position, UNSUPPORTED,
                    "window function calls cannot contain set-returning function calls");
    return STATUS_OK;
}

enum status window_bind_call(struct binder *b, const struct syntax_expr *syntax,
                             const struct aggregate_call *call, const struct expr **expr)
{
    TRY(check_call(b, syntax->position, call));
    struct pending_window *window;
    NEW(window, 1);
    window->call.function = *call;
    TRY(bind_window(b, syntax->call->over, window));
    struct level *level = b->level;
    for (size_t i = 0; i < level->windows.count; i++) {
        const struct pending_window *other = &level->windows.items[i];
        if (same_call(&other->call, &window->call) && same_window(other, window))
            return binder_column(b, other->call.function.id, syntax->position, expr);
    }
    uint32_t *id = &window->call.function.id;
    TRY(binder_add_column(b, syntax->call->name.name, call->call->type, id));
    b->origins.items[*id].role = ROLE_WINDOW;
    PUSH(&level->windows, *window);
    return binder_column(b, *id, syntax->position, expr);
}

enum status window_stack(struct binder *b, struct relation **top)
{
    struct pending_window *windows = b->level->windows.items;
    size_t count = b->level->windows.count;
    while (count > 0) {
        struct pending_window first = windows[0];
        TRY(relation_stack(b->arena, RELATION_WINDOW, top, b->err));
        TRY(binder_reach(b, b->height + 1));
        (*top)->window.partition = first.partition;
        (*top)->window.order = first.order;
        PUSH(&(*top)->window.calls, first.call);
        size_t left = 0;
        for (size_t i = 1; i < count; i++) {
            if (same_window(&first, &windows[i]))
                PUSH(&(*top)->window.calls, windows[i].call);
            else
                windows[left++] = windows[i];
        }
        count = left;
    }
    return STATUS_OK;
}
