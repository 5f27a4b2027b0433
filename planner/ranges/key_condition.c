#include "planner/ranges/key_condition.h"

#include "planner/ranges/stretch.h"
#include "sql/functions/function.h"
#include "sql/types/scan.h"

/*
 * Uniting arms that overlap on one field and differ on later ones takes quadratic time. An OR with
 * more operands than this may only be a list of keys, or else is used for its first field alone.
 */
#define MIXED_OPERANDS_MAX 256
/* Deeper conditions are left to the filter, which keeps the recursion here short. */
#define CONDITION_DEPTH_MAX 130

struct analysis {
    struct arena *arena;
    const struct keyspace *keyspace;
    uint64_t fields; /* Those that may be used. */
};

static const struct expr true_constant = {
    .kind = EXPR_CONSTANT, .type.id = TYPE_BOOLEAN, .depth = 1, .constant.integer = 1};
static const struct expr *const true_operand = &true_constant;

bool expr_is_known(const struct expr *expr, uint32_t parameter_count)
{
    if (expr->traits & (EXPR_HAS_SUBQUERY | EXPR_VOLATILE | EXPR_SERIAL))
        return false;
    if (expr->kind == EXPR_PARAMETER)
        return expr->index < parameter_count;
    for (uint32_t i = 0; (expr->traits & EXPR_HAS_PARAMETER) && i < expr->count; i++)
        if (!expr_is_known(expr->args[i], parameter_count))
            return false;
    return true;
}

int keyspace_find_field(const struct keyspace *keyspace, const struct expr *expr)
{
    expr = monotone_strip(expr);
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        const struct expr *field = monotone_strip(keyspace->fields[i].value.expr);
        if (field->kind == expr->kind &&
            (expr->kind == EXPR_COLUMN ? field->index == expr->index : expr_equal(field, expr)))
            return (int)i;
    }
    return -1;
}

static int find_field(const struct analysis *analysis, const struct expr *expr)
{
    int field = keyspace_find_field(analysis->keyspace, expr);
    return field >= 0 && (analysis->fields >> field & 1) ? field : -1;
}

struct field_swap {
    const struct expr *argument;
    const struct expr *column;
};

static enum status swap_field(void *context, const struct expr *expr,
                              const struct expr **replacement, struct error *err)
{
    const struct field_swap *swap = context;
    (void)err;
    if (expr == swap->argument)
        *replacement = swap->column;
    return STATUS_OK;
}

/* Finds the field under order-preserving functions in `subject`; leaves `*field` -1 if none. */
static enum status find_function(const struct analysis *analysis, const struct expr *subject,
                                 struct key_condition *atom, int *field, bool *injective,
                                 struct error *err)
{
    struct monotone function = {subject, .total = true, .injective = true};
    while (*field < 0 && monotone_descend(&function))
        *field = find_field(analysis, function.argument);
    if (*field < 0)
        return STATUS_OK;
    atom->exact = function.total;
    atom->zoned = function.zoned;
    *injective = function.injective;
    struct field_swap swap = {monotone_strip(function.argument)};
    TRY(expr_column(analysis->arena, swap.argument->type, 0, &swap.column, err));
    return expr_rewrite(analysis->arena, subject, swap_field, &swap, &atom->subject, err);
}

static struct key_shape atom_shape(const struct key_condition *atom, bool injective)
{
    uint64_t bit = UINT64_C(1) << atom->field;
    bool compares = atom->test == TEST_COMPARE || atom->test == TEST_ANY;
    bool equates = atom->compare == COMPARE_EQ || atom->compare == COMPARE_NOT_DISTINCT;
    bool listed = !atom->negated && injective && (compares ? equates : atom->test == TEST_NULL);
    double ranges = atom->test == TEST_ANY ? ARRAY_SIZE_GUESS : (double)MAX(atom->count, 1);
    ranges += atom->negated && atom->test != TEST_NULL;
    bool present = atom->test == TEST_NULL ? atom->negated
                                           : atom->compare != COMPARE_NOT_DISTINCT &&
                                                 !(atom->test == TEST_ANY && atom->negated);
    return (struct key_shape){
        .touched = bit,
        .bounded = bit,
        .listed = listed ? bit : 0,
        .fixed = listed && ranges == 1 ? bit : 0,
        .present = present ? bit : 0,
        .ranges = ranges,
        .operands = atom->count,
    };
}

static bool is_count(const struct expr *expr, int64_t most)
{
    return expr->kind == EXPR_CONSTANT && type_is_integer(expr->type) && !expr->constant.null &&
           expr->constant.integer >= 1 && expr->constant.integer <= most;
}

/* The field, if `subject` takes its first characters; otherwise -1. Adapts `atom` to the field. */
static int find_prefixed_field(const struct analysis *analysis, const struct expr *subject,
                               struct key_condition *atom)
{
    if (subject->kind != EXPR_CALL || atom->test != TEST_COMPARE ||
        (atom->compare != COMPARE_EQ && atom->compare != COMPARE_GT && atom->compare != COMPARE_GE))
        return -1;
    const char *name = subject->function->name;
    bool cuts = subject->count == 3
                    ? (strcmp(name, "substr") == 0 || strcmp(name, "substring") == 0) &&
                          is_count(subject->args[1], 1)
                    : subject->count == 2 && strcmp(name, "left") == 0;
    if (!cuts || !type_is_text(subject->args[0]->type) ||
        !is_count(subject->args[subject->count - 1], INT32_MAX))
        return -1;
    atom->exact = false;
    if (atom->compare == COMPARE_EQ)
        atom->test = TEST_PREFIX;
    return find_field(analysis, subject->args[0]);
}

/* Completes `atom`, a test of `subject`, if that is a field. */
static enum status make_atom(const struct analysis *analysis, const struct expr *subject,
                             struct key_condition atom, const struct key_condition **condition,
                             struct error *err)
{
    int field = find_field(analysis, subject);
    bool injective = true;
    if (field < 0 && (atom.test == TEST_COMPARE || atom.test == TEST_ANY) &&
        atom.compare != COMPARE_NOT_DISTINCT)
        TRY(find_function(analysis, subject, &atom, &field, &injective, err));
    if (field < 0)
        field = find_prefixed_field(analysis, subject, &atom);
    if (field < 0 || (atom.negated && !atom.exact))
        return STATUS_OK;
    for (size_t i = 0; i < atom.count; i++)
        if (!expr_is_row_free(atom.operands[i]))
            return STATUS_OK;
    if (atom.test == TEST_NULL && atom.negated &&
        !layout_fields(&analysis->keyspace->schema.key)[field].nullable) {
        atom = (struct key_condition){TEST_GATE, .exact = true, .count = 1,
                                      .operands = &true_operand, .shape.ranges = 1};
    } else {
        atom.field = (uint32_t)field;
        atom.shape = atom_shape(&atom, injective);
    }
    TRY_ALLOC(*condition = arena_copy(analysis->arena, &atom, sizeof atom), err);
    return STATUS_OK;
}

static enum status find_comparison(const struct analysis *analysis, const struct expr *expr,
                                   bool negated, const struct key_condition **condition,
                                   struct error *err)
{
    bool mirrored = expr_is_row_free(expr->args[0]);
    struct key_condition atom = {TEST_COMPARE, expr->compare, .exact = true, .count = 1,
                                 .operands = &expr->args[!mirrored]};
    if (mirrored)
        atom.compare = compare_swapped(atom.compare);
    if (negated)
        atom.compare = compare_negated(atom.compare);
    atom.negated = atom.compare == COMPARE_NE || atom.compare == COMPARE_DISTINCT;
    if (atom.negated)
        atom.compare = compare_negated(atom.compare);
    return make_atom(analysis, expr->args[mirrored], atom, condition, err);
}

/* Whether the pattern is a constant that has no wildcard but for any `%` at its end. */
static bool is_plain_prefix(const struct expr *pattern)
{
    if (pattern->kind != EXPR_CONSTANT || pattern->constant.null)
        return false;
    struct slice text = pattern->constant.bytes;
    while (text.size > 0 && text.data[text.size - 1] == '%')
        text.size--;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '%' || text.data[i] == '_' || text.data[i] == '\\')
            return false;
    return true;
}

static bool starts_with_wildcard(const struct expr *pattern)
{
    if (pattern->kind != EXPR_CONSTANT || pattern->constant.null)
        return false;
    return slice_starts_with(pattern->constant.bytes, SLICE("%")) ||
           slice_starts_with(pattern->constant.bytes, SLICE("_"));
}

/* The letters and digits with which every match of an anchored regular expression starts. */
static struct slice anchored_prefix(struct slice pattern)
{
    if (!slice_starts_with(pattern, SLICE("^")) || memchr(pattern.data, '|', pattern.size) != NULL)
        return SLICE("");
    size_t end = 1;
    while (end < pattern.size &&
           (ascii_is_letter(pattern.data[end]) || ascii_is_digit(pattern.data[end])))
        end++;
    bool last_is_optional =
        end > 1 && end < pattern.size && strchr("?*{(", pattern.data[end]) != NULL;
    return slice_make(pattern.data + 1, end - 1 - last_is_optional);
}

static enum status find_regular_match(const struct analysis *analysis, const struct expr *call,
                                      const struct key_condition **condition, struct error *err)
{
    const struct expr *pattern = call->args[1], **operand;
    if (pattern->kind != EXPR_CONSTANT || pattern->constant.null || !type_is_string(pattern->type))
        return STATUS_OK;
    struct slice prefix = anchored_prefix(pattern->constant.bytes);
    if (prefix.size == 0)
        return STATUS_OK;
    TRY_NEW(operand, analysis->arena, 1, err);
    TRY(expr_constant(analysis->arena, pattern->type, value_bytes(prefix), operand, err));
    return make_atom(analysis, call->args[0],
                     (struct key_condition){TEST_PREFIX, .count = 1, .operands = operand},
                     condition, err);
}

static enum status find_match(const struct analysis *analysis, const struct expr *call,
                              bool negated, const struct key_condition **condition,
                              struct error *err)
{
    const char *name = call->function->name;
    if (call->count == 2 && !negated && strcmp(name, "~") == 0)
        return find_regular_match(analysis, call, condition, err);
    bool like = strcmp(name, "~~") == 0;
    if (call->count != 2 || (like && starts_with_wildcard(call->args[1])) ||
        (!like && strcmp(name, "starts_with") != 0 && strcmp(name, "^@") != 0))
        return STATUS_OK;
    /* These see the padding of a char(n), which its key lacks. */
    bool padded = type_is(call->args[0]->type, TYPE_CHAR);
    struct key_condition atom = {like ? TEST_LIKE : TEST_PREFIX, .negated = negated, .count = 1,
                                 .operands = &call->args[1]};
    atom.exact = !padded && (!like || is_plain_prefix(call->args[1]));
    return make_atom(analysis, call->args[0], atom, condition, err);
}

static NO_INLINE enum status find_atom(const struct analysis *analysis, const struct expr *expr,
                                       bool negated, const struct key_condition **condition,
                                       struct error *err)
{
    struct key_condition atom = {TEST_COMPARE, COMPARE_EQ, negated, .exact = true, .count = 1};
    if (expr_is_row_free(expr)) {
        atom.test = TEST_GATE;
        atom.shape.ranges = 1;
        TRY_ALLOC(atom.operands = arena_copy(analysis->arena, &expr, sizeof expr), err);
        TRY_ALLOC(*condition = arena_copy(analysis->arena, &atom, sizeof atom), err);
        return STATUS_OK;
    }
    if (find_field(analysis, expr) >= 0) {
        atom.operands = &true_operand;
        return make_atom(analysis, expr, atom, condition, err);
    }
    switch (expr->kind) {
    case EXPR_COMPARE:
        return find_comparison(analysis, expr, negated, condition, err);
    case EXPR_CALL:
        return find_match(analysis, expr, negated, condition, err);
    case EXPR_IS_NULL:
        atom.test = TEST_NULL;
        break;
    case EXPR_ANY:
        if (expr->compare == COMPARE_NE || expr->compare >= COMPARE_DISTINCT)
            return STATUS_OK;
        atom.test = TEST_ANY;
        atom.compare = expr->compare;
        break;
    case EXPR_IN:
        break;
    default:
        return STATUS_OK;
    }
    atom.count = expr->count - 1;
    atom.operands = expr->args + 1;
    return make_atom(analysis, expr->args[0], atom, condition, err);
}

static struct key_shape shape_of_all(const struct key_condition *const *terms, size_t count)
{
    struct key_shape all = {.ranges = 1};
    for (size_t i = 0; i < count; i++) {
        const struct key_shape *shape = &terms[i]->shape;
        all.ranges = shape->touched & all.touched ? MAX(all.ranges, shape->ranges)
                                                  : all.ranges * shape->ranges;
        all.touched |= shape->touched;
        all.bounded |= shape->bounded;
        all.listed |= shape->listed;
        all.fixed |= shape->fixed;
        all.present |= shape->present;
        all.operands += shape->operands;
    }
    return all;
}

static struct key_shape shape_of_any(const struct key_condition *const *terms, size_t count)
{
    struct key_shape any = {.bounded = UINT64_MAX, .listed = UINT64_MAX, .present = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        const struct key_shape *shape = &terms[i]->shape;
        any.touched |= shape->touched;
        /* As in `$1 IS NULL OR k = $1`, a gate is mostly shut. */
        any.bounded &= terms[i]->test == TEST_GATE ? UINT64_MAX : shape->bounded;
        any.listed &= shape->listed;
        any.present &= shape->present;
        any.ranges += shape->ranges;
        any.operands += shape->operands;
    }
    any.bounded &= any.touched;
    return any;
}

static enum status make_junction(struct arena *arena, enum key_test test,
                                 const struct key_condition *const *terms, size_t count, bool exact,
                                 const struct key_condition **condition, struct error *err)
{
    struct key_condition *junction;
    TRY_NEW(junction, arena, 1, err);
    *junction = (struct key_condition){test, .exact = exact, .count = count, .terms = terms};
    for (size_t i = 0; i < count; i++)
        junction->exact &= terms[i]->exact;
    junction->shape = test == TEST_AND ? shape_of_all(terms, count) : shape_of_any(terms, count);
    *condition = junction;
    return STATUS_OK;
}

enum status key_condition_all(struct arena *arena, const struct key_condition *const *terms,
                              size_t count, const struct key_condition **condition,
                              struct error *err)
{
    *condition = count == 1 ? terms[0] : NULL;
    return count > 1 ? make_junction(arena, TEST_AND, terms, count, true, condition, err)
                     : STATUS_OK;
}

static enum status find(const struct analysis *analysis, const struct expr *expr, bool negated,
                        const struct key_condition **condition, struct error *err)
{
    *condition = NULL;
    for (; expr->kind == EXPR_NOT && !expr_is_row_free(expr); expr = expr->args[0])
        negated = !negated;
    if ((expr->kind != EXPR_AND && expr->kind != EXPR_OR) || expr_is_row_free(expr))
        return find_atom(analysis, expr, negated, condition, err);

    enum key_test test = (expr->kind == EXPR_AND) != negated ? TEST_AND : TEST_OR;
    const struct key_condition **terms;
    size_t count = 0;
    TRY_NEW(terms, analysis->arena, expr->count, err);
    for (uint32_t i = 0; i < expr->count; i++) {
        TRY(find(analysis, expr->args[i], negated, &terms[count], err));
        if (terms[count] != NULL)
            count++;
        else if (test == TEST_OR)
            return STATUS_OK;
    }
    if (count == 0)
        return STATUS_OK;
    return make_junction(analysis->arena, test, terms, count, count == expr->count, condition, err);
}

static bool is_too_mixed(const struct key_condition *condition)
{
    const struct key_shape *shape = &condition->shape;
    uint64_t last = shape->touched == 0 ? 0 : UINT64_C(1) << (63 - __builtin_clzll(shape->touched));
    return shape->operands > MIXED_OPERANDS_MAX && (shape->touched & ~shape->listed & ~last) != 0;
}

enum status key_condition_find(struct arena *arena, const struct keyspace *keyspace,
                               const struct expr *expr, const struct key_condition **condition,
                               struct error *err)
{
    struct analysis analysis = {arena, keyspace, UINT64_MAX};
    *condition = NULL;
    if (expr->depth > CONDITION_DEPTH_MAX)
        return STATUS_OK;
    TRY(find(&analysis, expr, false, condition, err));
    if (*condition == NULL || !is_too_mixed(*condition))
        return STATUS_OK;
    analysis.fields = (*condition)->shape.touched & -(*condition)->shape.touched;
    return find(&analysis, expr, false, condition, err);
}
