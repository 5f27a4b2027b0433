/*
 * Binds operators and tests. A comparison of rows becomes ANDs and ORs of comparisons of their
 * fields, so that nothing later needs to know about rows.
 */
#include "sql/bind/state.h"

/* No operator is spelled so. It stands for IS DISTINCT FROM. */
#define DISTINCT_NAME "distinct"

static bool is_row(const struct syntax_expr *syntax)
{
    return syntax->kind == SYNTAX_ROW;
}

enum status bind_operand(struct binder *b, const struct syntax_expr *syntax,
                         struct operand *operand)
{
    *operand = (struct operand){.row = is_row(syntax)};
    if (!operand->row) {
        NEW(operand->fields.items, 1);
        operand->fields.count = operand->fields.capacity = 1;
        return bind_expr(b, syntax, operand->fields.items);
    }
    for (size_t i = 0; i < syntax->args.count; i++) {
        output_list fields = {0};
        const struct expr *field;
        if (syntax->args.items[i]->kind == SYNTAX_STAR) {
            TRY(scope_expand_star(b, syntax->args.items[i], false, &fields));
        } else {
            TRY(bind_expr(b, syntax->args.items[i], &field));
            PUSH(&operand->fields, field);
        }
        for (size_t j = 0; j < fields.count; j++)
            PUSH(&operand->fields, fields.items[j].expr);
    }
    return STATUS_OK;
}

static enum status apply(struct binder *b, const char *name, const struct expr *left,
                         const struct expr *right, const struct expr **expr)
{
    if (strcmp(name, DISTINCT_NAME) == 0)
        return typing_compare(&b->typing, COMPARE_DISTINCT, left, right, expr, b->err);
    return typing_operator(&b->typing, name, left, right, expr, b->err);
}

static enum status join_two(struct binder *b, enum expr_kind kind, const struct expr *first,
                            const struct expr *second, const struct expr **expr)
{
    return expr_junction(b->arena, kind, (const struct expr *[]){first, second}, 2, expr, b->err);
}

/* (a, b) < (x, y) is a < x OR (a = x AND b < y). */
static enum status order_rows(struct binder *b, const char *name, const expr_list *left,
                              const expr_list *right, const struct expr **expr)
{
    size_t i = left->count - 1;
    TRY(apply(b, name, left->items[i], right->items[i], expr));
    while (i-- > 0) {
        const struct expr *decided;
        const struct expr *tied;
        TRY(apply(b, name[0] == '<' ? "<" : ">", left->items[i], right->items[i], &decided));
        TRY(apply(b, "=", left->items[i], right->items[i], &tied));
        TRY(join_two(b, EXPR_AND, tied, *expr, &tied));
        TRY(join_two(b, EXPR_OR, decided, tied, expr));
    }
    return STATUS_OK;
}

static enum status as_value(struct binder *b, const struct operand *operand,
                            const struct expr **expr)
{
    if (operand->row)
        return typing_call(&b->typing, "row", operand->fields.items, operand->fields.count, expr,
                           b->err);
    *expr = operand->fields.items[0];
    return STATUS_OK;
}

enum status bind_compare(struct binder *b, const char *name, uint32_t position,
                         const struct operand *left, const struct operand *right,
                         const struct expr **expr)
{
    binder_at(b, position);
    if (!left->row || !right->row) {
        const struct expr *values[2];
        TRY(as_value(b, left, &values[0]));
        TRY(as_value(b, right, &values[1]));
        return apply(b, name, values[0], values[1], expr);
    }
    size_t count = left->fields.count;
    if (count != right->fields.count)
        return FAIL(position, SYNTAX_ERROR, "unequal number of entries in row expressions");
    if (count == 0)
        return FAIL(position, UNSUPPORTED, "cannot compare rows of zero length");
    bool equal = strcmp(name, "=") == 0;
    if (!equal && strcmp(name, "<>") != 0 && strcmp(name, DISTINCT_NAME) != 0) {
        if ((name[0] != '<' && name[0] != '>') || (name[1] != '\0' && strcmp(name + 1, "=") != 0))
            return FAIL(position, UNSUPPORTED,
                        "could not determine interpretation of row comparison operator %s", name);
        return order_rows(b, name, &left->fields, &right->fields, expr);
    }
    const struct expr **terms;
    NEW(terms, count);
    for (size_t i = 0; i < count; i++)
        TRY(apply(b, name, left->fields.items[i], right->fields.items[i], &terms[i]));
    return expr_junction(b->arena, equal ? EXPR_AND : EXPR_OR, terms, count, expr, b->err);
}

static NO_INLINE enum status bind_row_operator(struct binder *b, const struct syntax_expr *syntax,
                                               const char *name, const struct expr **expr)
{
    if (syntax->kind == SYNTAX_OPERATOR && syntax->args.items[1]->kind == SYNTAX_SUBQUERY)
        return subquery_bind_comparison(b, syntax, expr);
    struct operand sides[2];
    TRY(bind_operand(b, syntax->args.items[0], &sides[0]));
    TRY(bind_operand(b, syntax->args.items[1], &sides[1]));
    TRY(bind_compare(b, name, syntax->position, &sides[0], &sides[1], expr));
    return binder_negate(b, syntax->negated, expr);
}

enum status bind_operator(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr)
{
    const char *name = syntax->kind == SYNTAX_OPERATOR ? syntax->operator_name : DISTINCT_NAME;
    bool binary = syntax->args.count == 2;
    if (binary && is_row(syntax->args.items[0]))
        return bind_row_operator(b, syntax, name, expr);
    const struct expr *left = NULL;
    if (binary)
        TRY(bind_expr(b, syntax->args.items[0], &left));
    TRY(bind_expr(b, syntax->args.items[binary], expr));
    binder_at(b, syntax->position);
    if (syntax->kind == SYNTAX_IS_DISTINCT && syntax->negated)
        return typing_compare(&b->typing, COMPARE_NOT_DISTINCT, left, *expr, expr, b->err);
    TRY(apply(b, name, left, *expr, expr));
    return binder_negate(b, syntax->negated, expr);
}

/* A row is NULL if all its fields are, and NOT NULL if none is. `*expr` is any other operand. */
static NO_INLINE enum status bind_null_test(struct binder *b, const struct syntax_expr *syntax,
                                            const struct expr **expr)
{
    struct operand operand = {0};
    const struct expr *whole = is_row(syntax->args.items[0]) ? NULL : *expr;
    if (whole == NULL)
        TRY(bind_operand(b, syntax->args.items[0], &operand));
    else
        PUSH(&operand.fields, whole);
    expr_list *fields = &operand.fields;
    if (whole != NULL && (whole = expr_as_record(whole)) != NULL) {
        fields->count = 0;
        for (uint32_t i = 1; i < whole->count; i += 2)
            PUSH(fields, whole->args[i]);
    }
    binder_at(b, syntax->position);
    for (size_t i = 0; i < fields->count; i++) {
        const struct expr *field = fields->items[i];
        if (field->kind == EXPR_CONSTANT)
            TRY(binder_default_type(b, &field));
        TRY(binder_make(b, EXPR_IS_NULL, TYPE(BOOLEAN), &field, 1, &fields->items[i]));
        TRY(binder_negate(b, syntax->negated, &fields->items[i]));
    }
    if (fields->count == 0)
        return expr_constant(b->arena, TYPE(BOOLEAN), value_integer(true), expr, b->err);
    return expr_junction(b->arena, EXPR_AND, fields->items, fields->count, expr, b->err);
}

static NO_INLINE enum status bind_truth_test(struct binder *b, const struct syntax_expr *syntax,
                                             const struct expr **expr)
{
    static const char *const names[][2] = {
        {"IS TRUE", "IS NOT TRUE"}, {"IS FALSE", "IS NOT FALSE"}, {"IS UNKNOWN", "IS NOT UNKNOWN"}};
    const struct expr *value = *expr;
    TRY(typing_condition(binder_at(b, syntax->args.items[0]->position), &value,
                         names[syntax->kind - SYNTAX_IS_TRUE][syntax->negated], b->err));
    if (syntax->kind == SYNTAX_IS_UNKNOWN) {
        TRY(binder_make(b, EXPR_IS_NULL, TYPE(BOOLEAN), &value, 1, expr));
        return binder_negate(b, syntax->negated, expr);
    }
    TRY(expr_constant(b->arena, TYPE(BOOLEAN), value_integer(syntax->kind == SYNTAX_IS_TRUE), expr,
                      b->err));
    return typing_compare(&b->typing, syntax->negated ? COMPARE_DISTINCT : COMPARE_NOT_DISTINCT,
                          value, *expr, expr, b->err);
}

enum status bind_test(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr)
{
    bool null = syntax->kind == SYNTAX_IS_NULL;
    if (!null || !is_row(syntax->args.items[0]))
        TRY(bind_expr(b, syntax->args.items[0], expr));
    return null ? bind_null_test(b, syntax, expr) : bind_truth_test(b, syntax, expr);
}

static enum status within(struct binder *b, const struct syntax_expr *syntax,
                          const struct operand *value, const struct operand *low,
                          const struct operand *high, const struct expr **expr)
{
    bool outside = syntax->negated;
    const struct expr *lower;
    TRY(bind_compare(b, outside ? "<" : ">=", syntax->position, value, low, &lower));
    TRY(bind_compare(b, outside ? ">" : "<=", syntax->position, value, high, expr));
    return join_two(b, outside ? EXPR_OR : EXPR_AND, lower, *expr, expr);
}

enum status bind_between(struct binder *b, const struct syntax_expr *syntax,
                         const struct expr **expr)
{
    struct operand *operands;
    NEW(operands, 3);
    for (size_t i = 0; i < 3; i++)
        TRY(bind_operand(b, syntax->args.items[i], &operands[i]));
    TRY(within(b, syntax, &operands[0], &operands[1], &operands[2], expr));
    if (syntax->number == 0)
        return STATUS_OK;
    const struct expr *swapped;
    TRY(within(b, syntax, &operands[0], &operands[2], &operands[1], &swapped));
    return join_two(b, syntax->negated ? EXPR_AND : EXPR_OR, *expr, swapped, expr);
}

static NO_INLINE enum status bind_row_in(struct binder *b, const struct syntax_expr *syntax,
                                         const struct expr **expr)
{
    size_t count = syntax->args.count - 1;
    const struct expr **terms;
    NEW(terms, count);
    struct operand row;
    TRY(bind_operand(b, syntax->args.items[0], &row));
    for (size_t i = 0; i < count; i++) {
        struct operand item;
        TRY(bind_operand(b, syntax->args.items[i + 1], &item));
        TRY(bind_compare(b, "=", syntax->position, &row, &item, &terms[i]));
    }
    return expr_junction(b->arena, EXPR_OR, terms, count, expr, b->err);
}

enum status bind_in(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr)
{
    if (is_row(syntax->args.items[0])) {
        TRY(bind_row_in(b, syntax, expr));
    } else {
        const struct expr **args;
        TRY(bind_args(b, syntax, &args));
        TRY(typing_in(binder_at(b, syntax->position), args, syntax->args.count, expr, b->err));
    }
    return binder_negate(b, syntax->negated, expr);
}

enum status bind_quantified(struct binder *b, const struct syntax_expr *syntax,
                            const struct expr **expr)
{
    if (syntax->args.items[1]->kind == SYNTAX_SUBQUERY)
        return subquery_bind_comparison(b, syntax, expr);
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    /* NOT LIKE ANY is NOT of LIKE ALL. */
    TRY(typing_quantified(binder_at(b, syntax->position), syntax->operator_name,
                          (syntax->kind == SYNTAX_ALL) != syntax->negated, args[0], args[1], expr,
                          b->err));
    return binder_negate(b, syntax->negated, expr);
}
