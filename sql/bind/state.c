#include "sql/bind/state.h"

#include "base/stack.h"

/* The stack that binding the next levels may take, and planning or running one query. */
#define STACK_FOR_NESTING ((size_t)80 << 10)
#define STACK_FOR_A_QUERY ((size_t)4 << 10)
/* How many levels may go by without a look at the stack. */
#define LEVELS_UNCHECKED 32

enum status binder_start(struct binder *b, const struct bind_request *request, struct error *err)
{
    *b = (struct binder){request->arena, err, request, {request->arena, request->context}};
    NEW(b->query, 1);
    for (uint32_t i = 0; i < request->parameter_count; i++)
        PUSH(&b->typing.parameters, request->parameter_types[i]);
    return binder_push_level(b, NULL);
}

static enum status retype_parameter(void *context, const struct expr *expr,
                                    const struct expr **replacement, struct error *err)
{
    struct binder *b = context;
    if (!(expr->traits & EXPR_HAS_PARAMETER))
        *replacement = expr;
    if (expr->kind != EXPR_PARAMETER || expr->type.id != TYPE_UNKNOWN)
        return STATUS_OK;
    struct type *type = &b->typing.parameters.items[expr->index];
    if (type->id == TYPE_UNKNOWN)
        *type = TYPE(TEXT);
    return typing_parameter(&b->typing, expr->index, replacement, err);
}

enum status binder_finish_expr(struct binder *b, const struct expr **expr)
{
    if (*expr == NULL || (*expr)->kind == EXPR_CONSTANT || (*expr)->kind == EXPR_COLUMN)
        return STATUS_OK;
    /* A place such as IS NULL gives a parameter no type, but a later one may have. */
    if ((*expr)->traits & EXPR_HAS_PARAMETER)
        TRY(expr_rewrite(b->arena, *expr, retype_parameter, b, expr, b->err));
    const struct expr *folded;
    TRY(expr_fold(b->arena, *expr, &folded, b->err));
    *expr = folded;
    return STATUS_OK;
}

static enum status finish_strictly(void *context, const struct expr **expr,
                                   struct error *err __attribute__((unused)))
{
    return binder_finish_expr(context, expr);
}

/* For what may never be computed: an error in its data waits until it is. */
static enum status finish_lazily(void *context, const struct expr **expr, struct error *err)
{
    enum status status = binder_finish_expr(context, expr);
    return status != STATUS_OK && strncmp(err->sqlstate, "22", 2) == 0 ? STATUS_OK : status;
}

/* `selected` holds down to the select list of the outermost query. */
static enum status finish_tree(struct binder *b, struct relation *relation, bool selected)
{
    bool project = relation->kind == RELATION_PROJECT;
    struct relation **input;
    for (size_t i = 0; (input = relation_input(relation, i)) != NULL; i++)
        TRY(finish_tree(b, *input, selected && !project && relation->kind != RELATION_JOIN));
    return relation_visit(relation, project && !selected ? finish_lazily : finish_strictly, b,
                          b->err);
}

enum status binder_finish(struct binder *b)
{
    struct query *query = b->query;
    TRY(finish_tree(b, query->root, true));
    for (size_t i = 0; i < query->ctes.count; i++)
        if (query->ctes.items[i].relation != NULL)
            TRY(finish_tree(b, query->ctes.items[i].relation, false));
    for (size_t i = 0; i < query->subqueries.count; i++) {
        struct subquery *subquery = &query->subqueries.items[i];
        TRY(relation_visit_tree(subquery->relation, finish_lazily, b, b->err));
        TRY(finish_lazily(b, &subquery->result, b->err));
    }
    for (size_t i = 0; i < b->typing.parameters.count; i++)
        if (b->typing.parameters.items[i].id == TYPE_UNKNOWN)
            return FAIL(0, INDETERMINATE_TYPE, "could not determine data type of parameter $%zu",
                        i + 1);
    query->parameter_count = (uint32_t)b->typing.parameters.count;
    query->parameter_types = b->typing.parameters.items;
    return STATUS_OK;
}

static enum status need_stack(struct binder *b, size_t size)
{
    if (stack_has_room(&b->stack_end, size))
        return STATUS_OK;
    FAIL(0, TOO_COMPLEX, "statement is nested too deeply for this thread's stack");
    return error_hint(b->err, "Flatten the statement, or run it on a thread with a larger stack.");
}

static enum status too_deep(struct binder *b, uint32_t position)
{
    return FAIL(position, TOO_COMPLEX, "statement is nested more than the limit of %d levels",
                LIMIT_NESTING);
}

enum status binder_descend(struct binder *b, uint32_t position)
{
    if (++b->nesting > LIMIT_NESTING)
        return too_deep(b, position);
    if (++b->nodes % 4096 == 0 && b->request->context != NULL)
        TRY(cancel_check(b->request->context->cancel, b->err));
    return b->nesting % LEVELS_UNCHECKED == 0 ? need_stack(b, STACK_FOR_NESTING) : STATUS_OK;
}

enum status binder_reach(struct binder *b, size_t height)
{
    if (height > LIMIT_NESTING)
        return too_deep(b, 0);
    b->height = MAX(b->height, (uint32_t)height);
    return height > LEVELS_UNCHECKED ? need_stack(b, height * STACK_FOR_A_QUERY) : STATUS_OK;
}

enum status binder_push_level(struct binder *b, struct level *outer)
{
    struct level *level;
    NEW(level, 1);
    level->outer = outer;
    level->depth = b->level != NULL ? b->level->depth + 1 : 0;
    b->level = level;
    return STATUS_OK;
}

enum status binder_add_columns(struct binder *b, uint32_t count, uint32_t *first)
{
    TRY(query_add_columns(b->arena, b->query, count, first, b->err));
    for (uint32_t i = 0; i < count; i++)
        PUSH(&b->origins, (struct column_origin){b->level->depth});
    return STATUS_OK;
}

enum status binder_add_column(struct binder *b, const char *name, struct type type, uint32_t *id)
{
    TRY(binder_add_columns(b, 1, id));
    b->query->columns.items[*id] = (struct query_column){name, NULL, type};
    return STATUS_OK;
}

enum status binder_column(struct binder *b, uint32_t id, uint32_t position,
                          const struct expr **expr)
{
    struct expr model = {EXPR_COLUMN, b->query->columns.items[id].type,
                         .position = binder_at(b, position)->position, .index = id};
    return expr_make(b->arena, &model, expr, b->err);
}

enum status binder_make(struct binder *b, enum expr_kind kind, struct type type,
                        const struct expr *const *args, size_t count, const struct expr **expr)
{
    struct expr model = {kind, type, .position = b->typing.position, .count = (uint32_t)count,
                         .args = args};
    return expr_make(b->arena, &model, expr, b->err);
}

enum status binder_negate(struct binder *b, bool negated, const struct expr **expr)
{
    const struct expr *operand = *expr;
    return negated ? binder_make(b, EXPR_NOT, TYPE(BOOLEAN), &operand, 1, expr) : STATUS_OK;
}

enum status binder_text(struct binder *b, const char *text, const struct expr **expr)
{
    return expr_constant(b->arena, TYPE(TEXT), value_bytes(slice_of(text)), expr, b->err);
}

enum status binder_default_type(struct binder *b, const struct expr **expr)
{
    if ((*expr)->kind == EXPR_PARAMETER)
        TRY(typing_parameter(binder_at(b, (*expr)->position), (*expr)->index, expr, b->err));
    if ((*expr)->type.id != TYPE_UNKNOWN)
        return STATUS_OK;
    return typing_cast(binder_at(b, (*expr)->position), expr, TYPE(TEXT), CAST_IMPLICIT, b->err);
}

/* No function takes a record apart, so its fields are computed beside it, if they are read. */
static enum status compute_fields(struct binder *b, computed_list *columns,
                                  const struct expr *record, uint32_t id)
{
    const struct expr **args;
    NEW(args, record->count);
    for (uint32_t i = 0; i < record->count; i++) {
        args[i] = record->args[i];
        if (i % 2 == 0)
            continue;
        uint32_t field;
        TRY(binder_add_column(b, "field", args[i]->type, &field));
        PUSH(columns, (struct computed_column){field, args[i]});
        TRY(binder_column(b, field, 0, &args[i]));
    }
    struct expr model = *record;
    model.args = args;
    return expr_make(b->arena, &model, &b->origins.items[id].record, b->err);
}

void binder_adopt(struct binder *b, uint32_t id)
{
    struct column_origin *origin = &b->origins.items[id];
    origin->depth = b->level->depth;
    origin->role = ROLE_PLAIN;
    for (uint32_t i = 1; origin->record != NULL && i < origin->record->count; i += 2)
        b->origins.items[origin->record->args[i]->index].depth = b->level->depth;
}

enum status binder_compute(struct binder *b, computed_list *columns, const char *name,
                           const struct expr **expr)
{
    if ((*expr)->kind == EXPR_COLUMN && b->origins.items[(*expr)->index].depth >= b->level->depth)
        return STATUS_OK;
    TRY(binder_default_type(b, expr));
    uint32_t id;
    TRY(binder_add_column(b, name, (*expr)->type, &id));
    PUSH(columns, (struct computed_column){id, *expr});
    const struct expr *record = expr_as_record(*expr);
    if (record != NULL)
        TRY(compute_fields(b, columns, record, id));
    return binder_column(b, id, (*expr)->position, expr);
}

enum status binder_settle(struct binder *b, struct bound *bound)
{
    computed_list columns = {0};
    for (size_t i = 0; i < bound->outputs.count; i++) {
        struct output *output = &bound->outputs.items[i];
        TRY(binder_compute(b, &columns, output->name, &output->expr));
    }
    return relation_stack_project(b->arena, columns, &bound->relation, b->err);
}

const struct expr *binder_find_role(const struct binder *b, const struct expr *expr, uint16_t depth,
                                    enum column_role role)
{
    if (expr == NULL || !(expr->traits & EXPR_HAS_COLUMN))
        return NULL;
    if (expr->kind == EXPR_COLUMN) {
        struct column_origin origin = b->origins.items[expr->index];
        return origin.depth == depth && origin.role == role ? expr : NULL;
    }
    const struct expr *found = NULL;
    for (uint32_t i = 0; i < expr->count && found == NULL; i++)
        found = binder_find_role(b, expr->args[i], depth, role);
    return found;
}

enum status binder_need_order(struct binder *b, const struct expr *expr, bool sorted)
{
    if (type_is_ordered(expr->type))
        return STATUS_OK;
    return FAIL(expr->position, UNDEFINED_FUNCTION, "could not identify an %s operator for type %s",
                sorted ? "ordering" : "equality", type_name(expr->type));
}
