/* Binds subqueries in expressions, and turns the outer columns that they read into their inputs. */
#include "sql/bind/state.h"

/* The depth of a stand-in, which is deeper than any level. */
#define STAND_IN_DEPTH UINT16_MAX

struct capture {
    struct binder *binder;
    uint16_t depth; /* Columns of a lesser depth are from outside. */
    struct subquery subquery;
    expr_list args;
    bool is_volatile;
};

static enum status add_input(struct capture *capture, const struct expr *value,
                             const struct expr **column)
{
    struct binder *b = capture->binder;
    uint32_t id;
    TRY(binder_add_column(b, "?column?", value->type, &id));
    if (value->kind == EXPR_COLUMN)
        b->query->columns.items[id] = b->query->columns.items[value->index];
    b->origins.items[id].depth = capture->depth;
    PUSH(&capture->subquery.inputs, id);
    PUSH(&capture->args, value);
    return binder_column(b, id, value->position, column);
}

static enum status capture_column(void *context, const struct expr *expr,
                                  const struct expr **replacement,
                                  struct error *err __attribute__((unused)))
{
    struct capture *capture = context;
    struct binder *b = capture->binder;
    if (!(expr->traits & EXPR_HAS_COLUMN))
        *replacement = expr;
    if (expr->kind != EXPR_COLUMN || b->origins.items[expr->index].depth >= capture->depth)
        return STATUS_OK;
    for (size_t i = 0; i < capture->args.count; i++)
        if (expr_equal(capture->args.items[i], expr))
            return binder_column(b, capture->subquery.inputs.items[i], expr->position, replacement);
    return add_input(capture, expr, replacement);
}

static enum status capture_columns(void *context, const struct expr **expr, struct error *err)
{
    struct capture *capture = context;
    return expr_rewrite(capture->binder->arena, *expr, capture_column, capture, expr, err);
}

static enum status close_subquery(struct capture *capture, struct type type, uint32_t position,
                                  const struct expr **expr)
{
    struct binder *b = capture->binder;
    /* Only ANY's result may read the inputs when its relation does not. */
    struct subquery *subquery = &capture->subquery;
    if (subquery->kind == SUBQUERY_SCALAR && subquery->result->kind != EXPR_COLUMN) {
        computed_list columns = {0};
        TRY(binder_compute(b, &columns, "?column?", &subquery->result));
        b->origins.items[subquery->result->index].depth = capture->depth;
        TRY(relation_stack_project(b->arena, columns, &subquery->relation, b->err));
    }
    TRY(relation_visit_tree(capture->subquery.relation, capture_columns, capture, b->err));
    TRY(capture_columns(capture, &capture->subquery.result, b->err));
    struct expr model = {
        EXPR_SUBQUERY,
        type,
        /* Without inputs it is computed once, whatever it calls. */
        .traits = capture->is_volatile && capture->args.count > 0 ? EXPR_VOLATILE : 0,
        .position = binder_at(b, position)->position,
        .count = (uint32_t)capture->args.count,
        .args = capture->args.items,
        .index = (uint32_t)b->query->subqueries.count,
    };
    PUSH(&b->query->subqueries, capture->subquery);
    return expr_make(b->arena, &model, expr, b->err);
}

static enum status check_clause(struct binder *b, uint32_t position, const char *what)
{
    if (b->level->clause < CLAUSE_CONSTANT)
        return STATUS_OK;
    const char *place = clause_name(b->level->clause);
    return FAIL(position, UNSUPPORTED, "cannot use %s in %.*s", what, (int)strlen(place) - 1,
                place);
}

static enum status open_subquery(struct binder *b, const struct syntax_expr *syntax,
                                 struct capture **capture, struct bound *bound)
{
    TRY(check_clause(b, syntax->position, "subquery"));
    uint32_t volatile_calls = b->volatile_calls;
    b->subquery_depth++;
    TRY(query_bind(b, syntax->query, b->level, bound));
    b->subquery_depth--;
    /* The columns that this makes are the subquery's own. */
    b->level->depth++;
    TRY(binder_settle(b, bound));
    NEW(*capture, 1);
    **capture = (struct capture){b, b->level->depth--, {.relation = bound->relation}};
    (*capture)->is_volatile = b->volatile_calls > volatile_calls;
    return STATUS_OK;
}

enum status subquery_bind_column(struct binder *b, const struct syntax_expr *syntax, size_t index,
                                 size_t count, const struct expr **expr)
{
    struct capture *capture;
    struct bound bound;
    TRY(open_subquery(b, syntax, &capture, &bound));
    if (bound.outputs.count != count)
        return FAIL(syntax->position, SYNTAX_ERROR, "%s",
                    count == 1 ? "subquery must return only one column"
                               : "number of columns does not match number of values");
    b->subquery_name = bound.outputs.items[index].name;
    capture->subquery.result = bound.outputs.items[index].expr;
    struct type type = capture->subquery.result->type;
    if (syntax->kind == SYNTAX_ARRAY_QUERY) {
        if (type.array)
            return FAIL(syntax->position, UNSUPPORTED,
                        "an array of more than one dimension is not supported");
        type.array = true;
        capture->subquery.kind = SUBQUERY_ARRAY;
    }
    return close_subquery(capture, type, syntax->position, expr);
}

enum status subquery_bind(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr)
{
    if (syntax->kind != SYNTAX_EXISTS)
        return subquery_bind_column(b, syntax, 0, 1, expr);
    struct capture *capture;
    struct bound bound;
    TRY(open_subquery(b, syntax, &capture, &bound));
    capture->subquery.kind = SUBQUERY_EXISTS;
    return close_subquery(capture, TYPE(BOOLEAN), syntax->position, expr);
}

/* Passes the left operands in, and gives the two sides as the subquery sees them. */
static enum status pair_operands(struct capture *capture, const struct bound *bound,
                                 uint32_t position, struct operand *left, struct operand *right)
{
    struct binder *b = capture->binder;
    if (left->fields.count != bound->outputs.count)
        return FAIL(position, SYNTAX_ERROR, "subquery has too %s columns",
                    left->fields.count < bound->outputs.count ? "many" : "few");
    *right = (struct operand){.row = left->row};
    for (size_t i = 0; i < left->fields.count; i++) {
        const struct expr *column = bound->outputs.items[i].expr;
        const struct expr *value = left->fields.items[i];
        if (value->type.id == TYPE_UNKNOWN)
            TRY(typing_cast(binder_at(b, value->position), &value,
                            (struct type){column->type.id, column->type.array}, CAST_IMPLICIT,
                            b->err));
        TRY(add_input(capture, value, &left->fields.items[i]));
        PUSH(&right->fields, column);
    }
    return STATUS_OK;
}

enum status subquery_bind_comparison(struct binder *b, const struct syntax_expr *syntax,
                                     const struct expr **expr)
{
    struct operand *sides;
    NEW(sides, 2);
    TRY(bind_operand(b, syntax->args.items[0], &sides[0]));
    struct capture *capture;
    struct bound bound;
    TRY(open_subquery(b, syntax->args.items[1], &capture, &bound));
    TRY(pair_operands(capture, &bound, syntax->position, &sides[0], &sides[1]));
    const struct expr **result = &capture->subquery.result;
    /* <> ALL is NOT IN, which the planner knows by its equality. */
    bool all = syntax->kind == SYNTAX_ALL;
    bool not_in = all && strcmp(syntax->operator_name, "<>") == 0;
    TRY(bind_compare(b, not_in ? "=" : syntax->operator_name, syntax->position, &sides[0],
                     &sides[1], result));
    if (!type_is((*result)->type, TYPE_BOOLEAN))
        return FAIL(syntax->position, DATATYPE_MISMATCH,
                    "row comparison operator must yield type boolean, not type %s",
                    type_name((*result)->type));
    TRY(binder_negate(b, (all && !not_in) != syntax->negated, result));
    capture->subquery.kind = syntax->kind == SYNTAX_OPERATOR ? SUBQUERY_SCALAR : SUBQUERY_ANY;
    TRY(close_subquery(capture, TYPE(BOOLEAN), syntax->position, expr));
    return binder_negate(b, all, expr);
}

enum status subquery_stand_in(struct binder *b, const struct expr *value,
                              const struct expr **stand_in)
{
    TRY(check_clause(b, value->position, "CASE with a volatile operand"));
    uint32_t id;
    TRY(binder_add_column(b, "operand", value->type, &id));
    b->origins.items[id].depth = STAND_IN_DEPTH;
    return binder_column(b, id, value->position, stand_in);
}

enum status subquery_let(struct binder *b, const struct expr *stand_in, const struct expr *value,
                         const struct expr **body)
{
    struct capture capture = {b, STAND_IN_DEPTH, {SUBQUERY_SCALAR, .result = *body}};
    TRY(relation_unit(b->arena, &capture.subquery.relation, b->err));
    PUSH(&capture.subquery.inputs, stand_in->index);
    PUSH(&capture.args, value);
    return close_subquery(&capture, (*body)->type, value->position, body);
}
