/* Expressions as SQL, with parentheses only where precedence needs them. */
#include "sql/functions/function.h"
#include "sql/types/scan.h"

enum precedence {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_IS,
    BINDS_COMPARE,
    BINDS_IN,
    BINDS_OPERATOR,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_POWER,
    BINDS_SIGN,
    BINDS_PRIMARY,
};

static bool is_operator(const struct function *function)
{
    return !ascii_is_letter(function->name[0]);
}

static const char *operator_spelling(const char *name)
{
    return strcmp(name, "~~") == 0 ? "LIKE" : strcmp(name, "~~*") == 0 ? "ILIKE" : name;
}

static enum precedence operator_precedence(const struct expr *expr)
{
    const char *name = expr->function->name;
    if (name[1] != '\0' || strchr("+-*/%^", name[0]) == NULL)
        return operator_spelling(name) != name ? BINDS_IN : BINDS_OPERATOR;
    if (expr->count == 1)
        return BINDS_SIGN;
    return name[0] == '^' ? BINDS_POWER : strchr("+-", name[0]) ? BINDS_SUM : BINDS_PRODUCT;
}

static bool is_negative(const struct expr *constant)
{
    const struct value *value = &constant->constant;
    if (value->null || !type_prints_as_number(constant->type, value))
        return false;
    return type_kind(constant->type) == KIND_DECIMAL ? value->units < 0 : value->integer < 0;
}

static enum precedence precedence_of(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_OR:
        return BINDS_OR;
    case EXPR_AND:
        return BINDS_AND;
    case EXPR_NOT:
        return BINDS_NOT;
    case EXPR_IS_NULL:
        return BINDS_IS;
    case EXPR_COMPARE:
    case EXPR_ANY:
        return expr->compare >= COMPARE_DISTINCT ? BINDS_IS : BINDS_COMPARE;
    case EXPR_IN:
        return BINDS_IN;
    case EXPR_CALL:
        return is_operator(expr->function) ? operator_precedence(expr) : BINDS_PRIMARY;
    case EXPR_CONSTANT:
        return is_negative(expr) ? BINDS_SIGN : BINDS_PRIMARY;
    default:
        return BINDS_PRIMARY;
    }
}

/* Appends `before`, then the operand, in parentheses if it binds less than `least`. */
static void print_operand(struct buffer *out, const char *before, const struct expr *expr,
                          unsigned least, const struct expr_printer *printer)
{
    bool wrap = precedence_of(expr) < least;
    buffer_append_text(out, before);
    buffer_append_text(out, wrap ? "(" : "");
    expr_print(out, expr, printer);
    buffer_append_text(out, wrap ? ")" : "");
}

static void print_list(struct buffer *out, const char *open, const struct expr *expr,
                       uint32_t first, const char *close, const struct expr_printer *printer)
{
    buffer_append_text(out, open);
    for (uint32_t i = first; i < expr->count; i++)
        print_operand(out, i > first ? ", " : "", expr->args[i], BINDS_OR, printer);
    buffer_append_text(out, close);
}

static void print_call(struct buffer *out, const struct expr *expr,
                       const struct expr_printer *printer)
{
    const char *name = expr->function->name;
    enum precedence own = precedence_of(expr);
    if (is_operator(expr->function) && expr->count == 1) {
        print_operand(out, name, expr->args[0], BINDS_PRIMARY, printer);
    } else if (is_operator(expr->function)) {
        print_operand(out, "", expr->args[0], own + (own == BINDS_IN), printer);
        buffer_printf(out, " %s ", operator_spelling(name));
        /* The array of ANY or ALL always stands in parentheses. */
        print_operand(out, "", expr->args[1], (strchr(name, ' ') ? BINDS_PRIMARY : own) + 1,
                      printer);
    } else if (strcmp(name, "array") == 0) {
        print_list(out, "ARRAY[", expr, 0, "]", printer);
    } else if (strcmp(name, "extract") == 0 && expr->args[0]->kind == EXPR_CONSTANT) {
        print_operand(out, "extract(", expr->args[0], BINDS_OR, printer);
        print_list(out, " FROM ", expr, 1, ")", printer);
    } else {
        buffer_append_text(out, name);
        bool star = expr->count == 0 && expr->function->kind == FUNCTION_AGGREGATE;
        print_list(out, star ? "(*" : "(", expr, 0, ")", printer);
    }
}

static void print_case(struct buffer *out, const struct expr *expr,
                       const struct expr_printer *printer)
{
    buffer_append_text(out, "CASE");
    for (uint32_t i = 0; i < expr->count; i++)
        print_operand(out,
                      i + 1 == expr->count ? " ELSE "
                      : i % 2 == 0         ? " WHEN "
                                           : " THEN ",
                      expr->args[i], BINDS_OR, printer);
    buffer_append_text(out, " END");
}

static void print_negatable(struct buffer *out, const struct expr *expr, bool negated,
                            const struct expr_printer *printer)
{
    print_operand(out, "", expr->args[0], BINDS_OPERATOR, printer);
    if (expr->kind == EXPR_IN)
        print_list(out, negated ? " NOT IN (" : " IN (", expr, 1, ")", printer);
    else
        buffer_append_text(out, negated ? " IS NOT NULL" : " IS NULL");
}

void expr_print(struct buffer *out, const struct expr *expr, const struct expr_printer *printer)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        type_format_literal(out, expr->type, &expr->constant, printer->sql);
        break;
    case EXPR_CALL:
        print_call(out, expr, printer);
        break;
    case EXPR_CAST:
        print_operand(out, "", expr->args[0], BINDS_PRIMARY, printer);
        buffer_append_text(out, "::");
        type_append_name(out, expr->type);
        break;
    case EXPR_AND:
    case EXPR_OR:
        for (uint32_t i = 0; i < expr->count; i++)
            print_operand(out,
                          i == 0                   ? ""
                          : expr->kind == EXPR_AND ? " AND "
                                                   : " OR ",
                          expr->args[i], BINDS_NOT, printer);
        break;
    case EXPR_NOT:
        if (expr->args[0]->kind == EXPR_IS_NULL || expr->args[0]->kind == EXPR_IN)
            print_negatable(out, expr->args[0], true, printer);
        else
            print_operand(out, "NOT ", expr->args[0], BINDS_PRIMARY, printer);
        break;
    case EXPR_IS_NULL:
    case EXPR_IN:
        print_negatable(out, expr, false, printer);
        break;
    case EXPR_COMPARE:
    case EXPR_ANY:
        print_operand(out, "", expr->args[0], BINDS_OPERATOR, printer);
        buffer_printf(out, " %s ", compare_spelling(expr->compare));
        if (expr->kind == EXPR_ANY)
            print_list(out, "ANY (", expr, 1, ")", printer);
        else
            print_operand(out, "", expr->args[1], BINDS_OPERATOR, printer);
        break;
    case EXPR_CASE:
        print_case(out, expr, printer);
        break;
    case EXPR_COALESCE:
        print_list(out, "coalesce(", expr, 0, ")", printer);
        break;
    default:
        printer->print_leaf(printer->context, out, expr);
    }
}
