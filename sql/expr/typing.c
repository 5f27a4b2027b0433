/* Literals, parameters, casts and comparisons. overload.c has functions and other operators. */
#include "base/limit.h"
#include "sql/expr/cast.h"
#include "sql/expr/category.h"
#include "sql/expr/evaluate.h"
#include "sql/types/array.h"
#include "sql/types/decimal.h"

enum category category_of(struct type type)
{
    if (type.array)
        return CATEGORY_ARRAY;
    if ((type.id >= TYPE_SMALLINT && type.id <= TYPE_NUMERIC) || type_is_object(type))
        return CATEGORY_NUMBER;
    if (type.id >= TYPE_DATE && type.id <= TYPE_TIMESTAMPTZ)
        return CATEGORY_DATETIME;
    return type_is_string(type)       ? CATEGORY_STRING
           : type.id == TYPE_BOOLEAN  ? CATEGORY_BOOLEAN
           : type.id == TYPE_INTERVAL ? CATEGORY_TIMESPAN
                                      : CATEGORY_OTHER;
}

bool category_prefers(struct type type)
{
    return !type.array &&
           (type.id == TYPE_BOOLEAN || type.id == TYPE_DOUBLE || type.id == TYPE_TEXT ||
            type.id == TYPE_TIMESTAMPTZ || type.id == TYPE_INTERVAL);
}

static bool is_unknown(struct type type)
{
    return type_is(type, TYPE_UNKNOWN);
}

bool category_widen(struct type *common, struct type next)
{
    if (is_unknown(next))
        return true;
    if (!is_unknown(*common)) {
        if (category_of(*common) != category_of(next))
            return false;
        if (common->id != next.id) { /* Objects of different kinds meet as their OIDs. */
            *common = type_is_object(*common) ? TYPE(BIGINT) : *common;
            next = type_is_object(next) ? TYPE(BIGINT) : next;
        }
        if (cast_exists(next, *common, CAST_IMPLICIT))
            return true;
        if (!cast_exists(*common, next, CAST_IMPLICIT))
            return false;
    }
    *common = type_unmodified(next);
    return true;
}

enum status typing_make(struct typing *typing, struct expr model, const struct expr **expr,
                        struct error *err)
{
    model.position = typing->position;
    return expr_make(typing->arena, &model, expr, err);
}

enum status typing_parameter(struct typing *typing, uint32_t index, const struct expr **expr,
                             struct error *err)
{
    if (index >= LIMIT_PARAMETERS)
        return error_at(err, typing->position, SQLSTATE_LIMIT_EXCEEDED,
                        "a statement can have at most %d parameters", LIMIT_PARAMETERS);
    while (typing->parameters.count <= index)
        TRY_PUSH(typing->arena, &typing->parameters, err, TYPE(UNKNOWN));
    return typing_make(
        typing, (struct expr){EXPR_PARAMETER, typing->parameters.items[index], .index = index},
        expr, err);
}

static bool is_written_whole(struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        char letter = (char)(text.data[i] | 0x20);
        if (letter == 'x' || letter == '.' || letter == 'e')
            return letter == 'x';
    }
    return true;
}

enum status typing_number(struct typing *typing, struct slice text, const struct expr **expr,
                          struct error *err)
{
    struct decimal number;
    if (decimal_parse(text, &number, err) != STATUS_OK)
        return error_locate(err, typing->position);
    struct expr model = {EXPR_CONSTANT, TYPE(NUMERIC), .constant = value_decimal(number)};
    int64_t integer = (int64_t)number.units;
    if (number.scale == 0 && integer == number.units && is_written_whole(text)) {
        model.type = integer == (int32_t)integer ? TYPE(INTEGER) : TYPE(BIGINT);
        model.constant = value_integer(integer);
    }
    return typing_make(typing, model, expr, err);
}

bool typing_can_cast(struct type from, struct type to, enum cast_context context)
{
    return cast_exists(from, to, context);
}

/* Gives a type to a literal or parameter that has none. A parameter keeps one it got elsewhere. */
static enum status settle_unknown(struct typing *typing, const struct expr **expr, struct type type,
                                  struct error *err)
{
    struct expr model = **expr;
    model.type = type;
    if (model.kind == EXPR_PARAMETER) {
        struct type *known = &typing->parameters.items[model.index];
        model.type = *known = is_unknown(*known) ? type : *known;
    } else if (model.kind != EXPR_CONSTANT) {
        return STATUS_OK;
    } else if (!model.constant.null &&
               type_parse(type, model.constant.bytes, typing->context, typing->arena,
                          &model.constant, err) != STATUS_OK) {
        return error_locate(err, model.position != 0 ? model.position : typing->position);
    }
    return expr_make(typing->arena, &model, expr, err);
}

enum status typing_cast(struct typing *typing, const struct expr **expr, struct type type,
                        enum cast_context context, struct error *err)
{
    if (is_unknown((*expr)->type))
        TRY(settle_unknown(typing, expr, type.vector ? type : type_unmodified(type), err));
    const struct expr *operand = *expr;
    if (type_equal(operand->type, type))
        return STATUS_OK;
    if (!cast_exists(operand->type, type, context))
        return error_at(err, typing->position, SQLSTATE_CANNOT_CAST, "cannot cast type %s to %s",
                        type_name(operand->type), type_name(type));
    if (operand->kind == EXPR_CONSTANT && !cast_is_stable(operand->type, type)) {
        struct expr model = *operand;
        model.type = type;
        if (evaluate_cast(operand->type, type, context, NULL, typing->arena, &model.constant,
                          err) == STATUS_OK)
            return expr_make(typing->arena, &model, expr, err);
        /* Any other failure waits until the value is needed, which it may never be. */
        if (error_is(err, SQLSTATE_OUT_OF_MEMORY))
            return STATUS_ERROR;
    }
    return typing_make(
        typing, (struct expr){EXPR_CAST, type, .count = 1, .args = &operand, .cast = context}, expr,
        err);
}

enum status typing_coerce(struct typing *typing, const struct expr **expr, struct type type,
                          struct error *err)
{
    struct type from = (*expr)->type;
    bool same = from.id == type.id && from.array == type.array;
    if (same || (cast_is_free(from, type) && type_is_plain(from) && type_is_plain(type)))
        return STATUS_OK;
    return typing_cast(typing, expr, type, CAST_IMPLICIT, err);
}

enum status typing_condition(struct typing *typing, const struct expr **expr, const char *construct,
                             struct error *err)
{
    if (!cast_exists((*expr)->type, TYPE(BOOLEAN), CAST_ASSIGNMENT))
        return error_at(err, (*expr)->position != 0 ? (*expr)->position : typing->position,
                        SQLSTATE_DATATYPE_MISMATCH,
                        "argument of %s must be type boolean, not type %s", construct,
                        type_name((*expr)->type));
    return typing_cast(typing, expr, TYPE(BOOLEAN), CAST_ASSIGNMENT, err);
}

static enum status no_common_type(struct typing *typing, const char *construct, struct type common,
                                  const struct expr *next, struct error *err)
{
    size_t position = next->position != 0 ? next->position : typing->position;
    if (category_of(common) == category_of(next->type))
        return error_at(err, position, SQLSTATE_CANNOT_CAST, "%s could not convert type %s to %s",
                        construct, type_name(next->type), type_name(common));
    return error_at(err, position, SQLSTATE_DATATYPE_MISMATCH,
                    "%s types %s and %s cannot be matched", construct, type_name(common),
                    type_name(next->type));
}

enum status typing_unify(struct typing *typing, const struct expr **exprs, size_t count,
                         const char *construct, struct type *type, struct error *err)
{
    struct type common = TYPE(UNKNOWN);
    bool alike = count > 0;
    for (size_t i = 0; i < count; i++) {
        if (!category_widen(&common, exprs[i]->type))
            return no_common_type(typing, construct, common, exprs[i], err);
        alike &= type_equal(exprs[i]->type, exprs[0]->type);
    }
    *type = is_unknown(common) ? TYPE(TEXT) : alike ? exprs[0]->type : common;
    for (size_t i = 0; i < count; i++)
        TRY(typing_cast(typing, &exprs[i], *type, CAST_IMPLICIT, err));
    return STATUS_OK;
}

/* The type in which PostgreSQL's operators compare the two. */
static bool comparison_type(struct type left, struct type right, struct type *type)
{
    *type = TYPE(UNKNOWN);
    if (!category_widen(type, left) || !category_widen(type, right)) {
        *type = TYPE(INTERVAL);
        return cast_exists(left, *type, CAST_IMPLICIT) && cast_exists(right, *type, CAST_IMPLICIT);
    }
    type->vector = type->array && (left.vector || right.vector);
    bool mixed = left.id != right.id && !is_unknown(left) && !is_unknown(right);
    if (is_unknown(*type))
        *type = TYPE(TEXT);
    else if (mixed && type_is(*type, TYPE_REAL))
        *type = TYPE(DOUBLE);
    else if (mixed && type_is_string(*type))
        *type = left.id == TYPE_TEXT || right.id == TYPE_TEXT ? TYPE(TEXT) : TYPE(CHAR);
    return type_is_ordered(*type);
}

enum status typing_compare(struct typing *typing, enum compare_op compare, const struct expr *left,
                           const struct expr *right, const struct expr **expr, struct error *err)
{
    const struct expr *args[] = {left, right};
    struct type type;
    if (!comparison_type(left->type, right->type, &type))
        return typing_bad_operator(typing,
                                   compare < COMPARE_DISTINCT ? compare_spelling(compare) : "=",
                                   false, left, right->type, err);
    TRY(typing_coerce(typing, &args[0], type, err));
    TRY(typing_coerce(typing, &args[1], type, err));
    return typing_make(
        typing,
        (struct expr){EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = args, .compare = compare},
        expr, err);
}

enum status typing_in(struct typing *typing, const struct expr **args, size_t count,
                      const struct expr **expr, struct error *err)
{
    struct type type = TYPE(UNKNOWN);
    bool common = count > 2;
    for (size_t i = 0; i < count && common; i++)
        common = category_widen(&type, args[i]->type);
    if (!common || !type_is_ordered(type)) {
        for (size_t i = 1; i < count; i++)
            TRY(typing_compare(typing, COMPARE_EQ, args[0], args[i], &args[i], err));
        return expr_junction(typing->arena, EXPR_OR, args + 1, count - 1, expr, err);
    }
    for (size_t i = 0; i < count; i++)
        TRY(typing_coerce(typing, &args[i], is_unknown(type) ? TYPE(TEXT) : type, err));
    return typing_make(
        typing, (struct expr){EXPR_IN, TYPE(BOOLEAN), .count = (uint32_t)count, .args = args}, expr,
        err);
}

bool typing_find_comparison(const char *name, enum compare_op *compare)
{
    if (strcmp(name, "!=") == 0)
        name = "<>";
    for (*compare = COMPARE_EQ; *compare < COMPARE_DISTINCT; ++*compare)
        if (strcmp(name, compare_spelling(*compare)) == 0)
            return true;
    return false;
}

/* The pattern operators have functions of their own, named as in "~~ ANY". */
static enum status quantify_pattern(struct typing *typing, const char *name, bool all,
                                    const struct expr *left, const struct expr *array,
                                    const struct expr **expr, struct error *err)
{
    bool negated = name[0] == '!';
    char *spelling;
    if (name[negated] != '~')
        return error_at(err, typing->position, SQLSTATE_UNSUPPORTED,
                        "operator %s is not supported with ANY or ALL", name);
    TRY_ALLOC(spelling = arena_printf(typing->arena, "%s %s", name + negated,
                                      all != negated ? "ALL" : "ANY"),
              err);
    TRY(typing_operator(typing, spelling, left, array, expr, err));
    return negated ? expr_not(typing->arena, *expr, expr, err) : STATUS_OK;
}

enum status typing_quantified(struct typing *typing, const char *name, bool all,
                              const struct expr *left, const struct expr *array,
                              const struct expr **expr, struct error *err)
{
    const struct expr *args[] = {left, array};
    struct expr model = {EXPR_ANY, TYPE(BOOLEAN), .count = 2, .args = args};
    struct type type;
    if (!array->type.array && !is_unknown(array->type))
        return error_at(err, typing->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "op ANY/ALL (array) requires array on right side");
    if (!typing_find_comparison(name, &model.compare))
        return quantify_pattern(typing, name, all, left, array, expr, err);
    if (!comparison_type(left->type, type_element(array->type), &type) || type.array)
        return typing_bad_operator(typing, name, false, left, type_element(array->type), err);
    TRY(typing_coerce(typing, &args[0], type, err));
    if (!type_is_plain(type) || !cast_is_free(array->type, type_array_of(type)))
        TRY(typing_coerce(typing, &args[1], type_array_of(type), err));
    model.compare = all ? compare_negated(model.compare) : model.compare;
    TRY(typing_make(typing, model, expr, err));
    return all ? expr_not(typing->arena, *expr, expr, err) : STATUS_OK;
}
