/*
 * An expression is its kind and its type, with modifiers only for a cast, and then
 *
 *   constant       1 for NULL; or 0 and the value
 *   column         its position
 *   call           the function's name after its size, and its signature, with its size too
 *   cast           the context
 *   compare, any   the operator
 *
 * All but the first two go on with the number of arguments, and those. Numbers are varints.
 */
#include "sql/expr/portable.h"

#include "base/bounded.h"
#include "base/limit.h"
#include "sql/expr/cast.h"
#include "sql/functions/function.h"
#include "sql/types/array.h"
#include "sql/types/portable.h"

/* Shared nodes are written at each use. */
#define PORTABLE_WEIGHT_MAX 65536

/* ---- What evaluation relies on ---- */

/* Whether code for values of `wanted` can take those of `type`. */
static bool passes_as(struct type type, struct type wanted)
{
    return cast_is_free(type_unmodified(type), type_unmodified(wanted));
}

static bool are_comparable(struct type a, struct type b)
{
    return (passes_as(a, b) || passes_as(b, a)) && type_is_ordered(a) && type_is_ordered(b);
}

/* Of the arguments from `first` on, each `step`th. */
static bool all_pass_as(const struct expr *expr, uint32_t first, uint32_t step, struct type wanted)
{
    for (uint32_t i = first; i < expr->count; i += step)
        if (!passes_as(expr->args[i]->type, wanted))
            return false;
    return true;
}

static struct type declared_argument(const struct function *function, uint32_t place)
{
    return function_declared_type(function->args[MIN(place, function_arity(function) - 1)]);
}

/* The widest type that the call has in the places of ANY_ELEMENT. */
static struct type element_of(const struct expr *call)
{
    const struct type result = function_declared_type(call->function->result);
    struct type element = TYPE(UNKNOWN);
    if (result.id == ANY_ELEMENT)
        return result.array ? type_element(call->type) : call->type;
    for (uint32_t i = 0; i < call->count; i++) {
        const struct type declared = declared_argument(call->function, i);
        const struct type own =
            declared.array ? type_element(call->args[i]->type) : call->args[i]->type;
        if (declared.id == ANY_ELEMENT && (element.id == TYPE_UNKNOWN || passes_as(element, own)))
            element = own;
    }
    return element;
}

static bool fits_declared(struct type type, struct type declared, struct type element)
{
    if (declared.id == ANY_ELEMENT)
        return declared.array ? !element.array && passes_as(type, type_array_of(element))
                              : passes_as(type, element);
    if (declared.id > ANY_ELEMENT)
        return declared.array ? type.array : declared.id == ANY_TYPE || !type.array;
    return passes_as(type, declared);
}

static bool call_is_sound(const struct expr *call)
{
    const struct function *function = call->function;
    const size_t arity = function_arity(function);
    if ((function->flags & (FUNCTION_VOLATILE | FUNCTION_SERIAL)) || call->count < arity ||
        (call->count > arity && !(function->flags & FUNCTION_VARIADIC)))
        return false;
    const struct type element = element_of(call), result = function_declared_type(function->result);
    for (uint32_t i = 0; i < call->count; i++)
        if (!fits_declared(call->args[i]->type, declared_argument(function, i), element))
            return false;
    if ((function->flags & FUNCTION_COMPARES) && !type_is_ordered(element))
        return false;
    return result.id == ANY_ELEMENT ? !result.array || call->type.array
                                    : passes_as(result, call->type);
}

static bool test_is_sound(const struct expr *expr)
{
    const struct type left = expr->args[0]->type;
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return expr->count >= 2 && all_pass_as(expr, 0, 1, TYPE(BOOLEAN));
    case EXPR_NOT:
        return expr->count == 1 && type_is(left, TYPE_BOOLEAN);
    case EXPR_IS_NULL:
        return expr->count == 1;
    case EXPR_COMPARE:
        return expr->count == 2 && are_comparable(left, expr->args[1]->type);
    case EXPR_ANY:
        return expr->count == 2 && expr->compare < COMPARE_DISTINCT && expr->args[1]->type.array &&
               are_comparable(left, type_element(expr->args[1]->type));
    case EXPR_IN:
        for (uint32_t i = 1; i < expr->count; i++)
            if (!are_comparable(left, expr->args[i]->type))
                return false;
        return expr->count >= 2;
    default:
        return false;
    }
}

static bool case_is_sound(const struct expr *expr)
{
    for (uint32_t i = 0; i + 1 < expr->count; i += 2)
        if (!type_is(expr->args[i]->type, TYPE_BOOLEAN))
            return false;
    return expr->count >= 3 && expr->count % 2 == 1 && all_pass_as(expr, 1, 2, expr->type) &&
           all_pass_as(expr, expr->count - 1, 1, expr->type);
}

/* Judges a node that is neither a constant nor a column, by the types of its arguments. */
static bool is_sound(const struct expr *expr)
{
    if (expr->kind == EXPR_CALL)
        return call_is_sound(expr);
    if (expr->count == 0)
        return false;
    if (expr->kind == EXPR_CAST)
        return expr->count == 1 && cast_exists(expr->args[0]->type, expr->type, CAST_EXPLICIT);
    if (expr->kind == EXPR_CASE)
        return case_is_sound(expr);
    if (expr->kind == EXPR_COALESCE)
        return all_pass_as(expr, 0, 1, expr->type);
    return type_is(expr->type, TYPE_BOOLEAN) && test_is_sound(expr);
}

/* ---- Functions ---- */

static struct slice signature_of(const struct function *function)
{
    return slice_make(function->args, function_arity(function));
}

static const struct function *find_builtin(const char *name, struct slice signature)
{
    for (const struct function_group *const *group = function_groups; *group != NULL; group++) {
        const struct function *function;
        for (size_t left = function_find(*group, name, &function); left > 0; left--, function++)
            if (slice_equal(signature_of(function), signature))
                return function;
    }
    return NULL;
}

static bool is_builtin(const struct function *function)
{
    return find_builtin(function->name, signature_of(function)) == function;
}

/* ---- Sending ---- */

static bool is_aggregate(const struct expr *expr)
{
    return expr->kind == EXPR_CALL && expr->function->kind == FUNCTION_AGGREGATE;
}

const struct expr *expr_find_unportable(const struct expr *expr)
{
    if (!type_is_portable(expr->type))
        return expr;
    if (expr->kind == EXPR_COLUMN || (expr_is_settled(expr) && !is_aggregate(expr)))
        return NULL;
    if (expr->depth > PORTABLE_DEPTH_MAX || expr->weight > PORTABLE_WEIGHT_MAX)
        return expr;
    for (uint32_t i = 0; i < expr->count; i++) {
        const struct expr *part = expr_find_unportable(expr->args[i]);
        if (part != NULL)
            return part;
    }
    return is_sound(expr) && (expr->kind != EXPR_CALL || is_builtin(expr->function)) ? NULL : expr;
}

static NO_INLINE enum status encode_settled(struct expr_encoder *encoder, const struct expr *expr,
                                            struct error *err)
{
    struct value value;
    if (expr->kind == EXPR_CONSTANT)
        value = expr->constant;
    else if (expr->kind == EXPR_PARAMETER)
        value = encoder->env->parameters[expr->index];
    else
        TRY(evaluate_once(encoder->scratch, expr, encoder->env, NULL, &value, err));
    buffer_append_varint(encoder->out, EXPR_CONSTANT);
    type_encode(encoder->out, expr->type, false);
    buffer_append_byte(encoder->out, value.null);
    if (!value.null)
        value_encode(encoder->out, type_kind(expr->type), &value);
    return STATUS_OK;
}

enum status expr_encode(struct expr_encoder *encoder, const struct expr *expr, struct error *err)
{
    struct buffer *out = encoder->out;
    if (expr_is_settled(expr) && !is_aggregate(expr))
        return encode_settled(encoder, expr, err);
    encoder->needs_context |= (expr->traits & EXPR_STABLE) != 0;
    buffer_append_varint(out, expr->kind);
    type_encode(out, expr->type, expr->kind == EXPR_CAST);
    if (expr->kind == EXPR_COLUMN) {
        buffer_append_varint(out, expr->index);
        return STATUS_OK;
    }
    if (expr->kind == EXPR_CALL) {
        buffer_append_sized(out, slice_of(expr->function->name));
        buffer_append_sized(out, signature_of(expr->function));
    } else if (expr->kind == EXPR_CAST) {
        buffer_append_varint(out, expr->cast);
    } else if (expr->kind == EXPR_COMPARE || expr->kind == EXPR_ANY) {
        buffer_append_varint(out, expr->compare);
    }
    buffer_append_varint(out, expr->count);
    for (uint32_t i = 0; i < expr->count; i++)
        TRY(expr_encode(encoder, expr->args[i], err));
    return STATUS_OK;
}

/* ---- Receiving ---- */

static enum status malformed(struct error *err)
{
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed expression in a fragment");
}

static NO_INLINE const struct function *decode_function(struct reader *in, enum function_kind kind)
{
    char name[LIMIT_NAME_SIZE + 1] = "";
    slice_write(name, reader_take(in, reader_at_most(in, LIMIT_NAME_SIZE)));
    const struct function *function = find_builtin(name, reader_sized(in));
    in->failed |= function == NULL || function->kind != kind;
    return function;
}

static enum status decode_leaf(const struct expr_decoder *decoder, struct expr *model,
                               struct error *err)
{
    struct reader *in = decoder->in;
    if (model->kind == EXPR_COLUMN) {
        model->index = (uint32_t)reader_at_most(in, UINT32_MAX);
        in->failed |= model->index >= decoder->column_count ||
                      !passes_as(decoder->columns[model->index], model->type);
    } else {
        model->constant =
            reader_at_most(in, 1) ? VALUE_NULL : value_decode(in, type_kind(model->type));
        if (!in->failed && !model->constant.null)
            TRY(value_validate(model->type, &model->constant, err));
    }
    return in->failed ? malformed(err) : STATUS_OK;
}

static enum status decode(const struct expr_decoder *decoder, enum function_kind calls,
                          unsigned depth, const struct expr **expr, struct error *err)
{
    struct reader *in = decoder->in;
    struct expr model = {reader_at_most(in, EXPR_COALESCE)};
    model.type = type_decode(in);
    if (in->failed || depth > PORTABLE_DEPTH_MAX ||
        (model.kind != EXPR_CAST && type_is_modified(model.type)) ||
        (model.kind != EXPR_CALL && calls != FUNCTION_SCALAR))
        return malformed(err);
    if (model.kind == EXPR_COLUMN || model.kind == EXPR_CONSTANT) {
        TRY(decode_leaf(decoder, &model, err));
        return expr_make(decoder->arena, &model, expr, err);
    }
    if (model.kind == EXPR_CALL)
        model.function = decode_function(in, calls);
    else if (model.kind == EXPR_CAST)
        model.cast = reader_at_most(in, CAST_EXPLICIT);
    else if (model.kind == EXPR_COMPARE || model.kind == EXPR_ANY)
        model.compare = reader_at_most(in, COMPARE_NOT_DISTINCT);
    /* The list grows with what is really there, whatever the count claims. */
    expr_list args = {0};
    for (uint64_t left = reader_at_most(in, UINT32_MAX); left > 0 && !in->failed; left--) {
        const struct expr *arg;
        TRY(decode(decoder, FUNCTION_SCALAR, depth + 1, &arg, err));
        TRY_PUSH(decoder->arena, &args, err, arg);
    }
    model.args = args.items;
    model.count = (uint32_t)args.count;
    if (in->failed || !is_sound(&model))
        return malformed(err);
    return expr_make(decoder->arena, &model, expr, err);
}

enum status expr_decode(const struct expr_decoder *decoder, const struct expr **expr,
                        struct error *err)
{
    return decode(decoder, FUNCTION_SCALAR, 1, expr, err);
}

enum status expr_decode_aggregate(const struct expr_decoder *decoder, const struct expr **call,
                                  struct error *err)
{
    return decode(decoder, FUNCTION_AGGREGATE, 1, call, err);
}
