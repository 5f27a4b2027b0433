/* Evaluates a key condition: from its operands' values to a set of keys. */
#include <float.h>
#include <math.h>

#include "planner/ranges/key_condition.h"
#include "planner/ranges/stretch.h"
#include "sql/types/array.h"
#include "sql/types/decimal.h"

/* The spans of one field that one test picks. */
struct atom_spans {
    struct key_evaluation *evaluation;
    const struct key_condition *atom;
    struct key_part part;
    struct key_range domain; /* All but NULL. */
    struct monotone_search search;
    span_list spans;
    bool saw_null;
};

/* All values and NULL, and no bytes beyond them that could become a range of their own. */
static struct key_range whole_domain(struct key_part part)
{
    if (!part.nullable)
        return (struct key_range){0};
    return part.descending ? (struct key_range){SLICE("\xfe")}
                           : (struct key_range){.end = SLICE("\x02")};
}

static enum status keep_scratch(struct key_evaluation *evaluation, struct slice *bytes,
                                struct error *err)
{
    TRY(buffer_check(evaluation->scratch, err));
    *bytes = buffer_slice(evaluation->scratch);
    TRY_ALLOC(bytes->data = arena_copy(evaluation->arena, bytes->data, bytes->size), err);
    return STATUS_OK;
}

/* The keys that start with the encoded `normal` less its last `cut` bytes. */
static enum status encode_range(struct atom_spans *out, const struct value *normal, size_t cut,
                                struct key_range *range, struct error *err)
{
    struct buffer *scratch = out->evaluation->scratch;
    buffer_clear(scratch);
    key_append(scratch, out->part, normal);
    TRY(buffer_check(scratch, err));
    scratch->size -= cut;
    TRY(keep_scratch(out->evaluation, &range->start, err));
    key_successor(scratch, 0);
    return keep_scratch(out->evaluation, &range->end, err);
}

static enum status add_range(struct atom_spans *out, struct key_range range, struct error *err)
{
    if (!key_range_is_empty(range))
        TRY_PUSH(out->evaluation->arena, &out->spans, err, (struct key_span){range});
    return STATUS_OK;
}

static enum status add_null(struct atom_spans *out, struct error *err)
{
    struct key_range range;
    if (!out->part.nullable)
        return STATUS_OK;
    TRY(encode_range(out, &(struct value){.null = true}, 0, &range, err));
    return add_range(out, range, err);
}

static enum status add_comparison(struct atom_spans *out, enum compare_op compare,
                                  const struct value *normal, struct error *err)
{
    bool below = compare == COMPARE_LT || compare == COMPARE_LE;
    bool above = compare == COMPARE_GT || compare == COMPARE_GE;
    if (out->part.kind == KIND_INTEGER && !key_part_holds(out->part, normal->integer))
        return (normal->integer > 0 ? below : above) ? add_range(out, out->domain, err) : STATUS_OK;

    struct key_range point, range = out->domain;
    bool strict = compare == COMPARE_LT || compare == COMPARE_GT;
    TRY(encode_range(out, normal, 0, &point, err));
    if (!below && !above)
        range = point;
    else if (below != out->part.descending)
        range.end = strict ? point.start : point.end;
    else if (strict && point.end.size == 0)
        return STATUS_OK;
    else
        range.start = strict ? point.end : point.start;
    return add_range(out, range, err);
}

static enum status add_solutions(struct atom_spans *out, const struct value *value,
                                 struct error *err)
{
    struct integer_interval interval;
    TRY(monotone_solve(&out->search, out->atom->compare, value, &interval, err));
    if (interval.low > interval.high)
        return STATUS_OK;
    bool descending = out->part.descending;
    struct value first = value_integer((int64_t)(descending ? interval.high : interval.low));
    struct value last = value_integer((int64_t)(descending ? interval.low : interval.high));
    struct key_range from, to;
    TRY(encode_range(out, &first, 0, &from, err));
    TRY(encode_range(out, &last, 0, &to, err));
    return add_range(out, (struct key_range){from.start, to.end}, err);
}

/* Narrows `*range` to the numerics on one side of those that could round to `real`. */
static enum status bound_numerics(struct atom_spans *out, double real, bool lower,
                                  struct key_range *range, struct error *err)
{
    const double size_max = 1e30, relative_slack = 1e-13, least_slack = 1e-20;
    if (!(fabs(real) < size_max))
        return STATUS_OK;
    double slack = fabs(real) * relative_slack + least_slack;
    struct decimal bound;
    struct value normal;
    struct key_range point;
    TRY(decimal_from_double(lower ? real - slack : real + slack, DBL_DIG, &bound, err));
    struct value value = value_decimal(bound);
    TRY(type_normalize(TYPE(NUMERIC), &value, out->evaluation->arena, &normal, err));
    TRY(encode_range(out, &normal, 0, &point, err));
    if (lower != out->part.descending)
        range->start = point.start;
    else
        range->end = point.end;
    return STATUS_OK;
}

/* A numeric field that is compared as a double. Its values are too many to search. */
static enum status add_rounded(struct atom_spans *out, double real, struct error *err)
{
    enum compare_op compare = out->atom->compare;
    struct key_range range = out->domain;
    if (compare != COMPARE_LT && compare != COMPARE_LE)
        TRY(bound_numerics(out, real, true, &range, err));
    if (compare != COMPARE_GT && compare != COMPARE_GE)
        TRY(bound_numerics(out, real, false, &range, err));
    return add_range(out, range, err);
}

static enum status add_value(struct atom_spans *out, struct type type, const struct value *value,
                             struct error *err)
{
    if (value->null && out->atom->compare == COMPARE_NOT_DISTINCT)
        return add_null(out, err);
    out->saw_null |= value->null;
    if (value->null)
        return STATUS_OK;
    if (out->atom->subject != NULL && type_is(out->search.field, TYPE_NUMERIC))
        return add_rounded(out, value->real, err);
    if (out->atom->subject != NULL)
        return add_solutions(out, value, err);
    struct value normal;
    TRY(type_normalize(type, value, out->evaluation->arena, &normal, err));
    return add_comparison(out, out->atom->compare, &normal, err);
}

static enum status add_elements(struct atom_spans *out, struct type element, struct slice array,
                                struct error *err)
{
    uint32_t count = array_count(array);
    out->evaluation->elements += count;
    for (uint32_t i = 0; i < count; i++) {
        struct value value = array_get(array, type_kind(element), i);
        TRY(add_value(out, element, &value, err));
    }
    /* NOT of ANY over no elements is true even for NULL. */
    if (count == 0 && out->atom->negated)
        out->domain = whole_domain(out->part);
    return STATUS_OK;
}

/* The text before the pattern's first wildcard, and whether that is the whole pattern. */
static enum status literal_prefix(struct arena *arena, struct slice *pattern, bool *whole,
                                  struct error *err)
{
    char *literal;
    size_t size = 0, i = 0;
    TRY_ALLOC(literal = arena_alloc(arena, pattern->size), err);
    for (; i < pattern->size && pattern->data[i] != '%' && pattern->data[i] != '_'; i++) {
        if (pattern->data[i] == '\\' && i + 1 == pattern->size)
            break;
        i += pattern->data[i] == '\\';
        literal[size++] = pattern->data[i];
    }
    *whole = i == pattern->size;
    *pattern = slice_make(literal, size);
    return STATUS_OK;
}

static enum status add_prefix(struct atom_spans *out, struct slice text, struct error *err)
{
    const size_t terminator_size = 2;
    bool whole = false;
    if (out->atom->test == TEST_LIKE)
        TRY(literal_prefix(out->evaluation->arena, &text, &whole, err));
    const struct key_field *field = &out->evaluation->keyspace->fields[out->atom->field];
    if (type_is(field->value.expr->type, TYPE_CHAR) && !out->atom->exact)
        while (text.size > 0 && text.data[text.size - 1] == ' ')
            text.size--;
    struct key_range range;
    struct value prefix = value_bytes(text);
    TRY(encode_range(out, &prefix, whole ? 0 : terminator_size, &range, err));
    return add_range(out, range, err);
}

/* Stand-ins are equal for equal operands, and otherwise ascend as parameters are numbered. */
static enum status add_stand_in(struct atom_spans *out, const struct expr *operand,
                                struct error *err)
{
    while (operand->count > 0)
        operand = operand->args[0];
    bool leaf = operand->kind == EXPR_PARAMETER || operand->kind == EXPR_SUBQUERY;
    for (uint32_t i = 0; i < 1 + (out->atom->test == TEST_ANY); i++) {
        uint32_t number = (leaf ? operand->index * 2 + i : i) & INT16_MAX;
        uint32_t bytes = __builtin_bswap32(number);
        struct value value = out->part.kind == KIND_INTEGER
                                 ? value_integer(number)
                                 : value_bytes(slice_make(&bytes, sizeof bytes));
        bool matches = out->atom->test == TEST_LIKE || out->atom->test == TEST_PREFIX;
        TRY(add_comparison(out, matches ? COMPARE_GE : out->atom->compare, &value, err));
    }
    return STATUS_OK;
}

static bool needs_stand_in(const struct key_evaluation *evaluation, const struct expr *operand)
{
    return evaluation->outline && !expr_is_known(operand, evaluation->known_parameters);
}

static enum status add_operand(struct atom_spans *out, const struct expr *operand,
                               struct error *err)
{
    if (needs_stand_in(out->evaluation, operand))
        return add_stand_in(out, operand, err);
    struct value value;
    if (operand_value(out->evaluation->arena, operand, out->evaluation->env, &value, err) !=
        STATUS_OK)
        return out->atom->derived ? evaluation_forgive(err) : STATUS_ERROR;
    if (out->atom->test == TEST_COMPARE || value.null)
        return add_value(out, operand->type, &value, err);
    if (out->atom->test == TEST_ANY)
        return add_elements(out, type_element(operand->type), value.bytes, err);
    return add_prefix(out, value.bytes, err);
}

static struct key_range values_domain(const struct key_evaluation *evaluation, struct key_part part)
{
    if (!part.nullable || evaluation->outline)
        return (struct key_range){0};
    return part.descending ? (struct key_range){SLICE("\xff")}
                           : (struct key_range){.end = SLICE("\x01")};
}

static NO_INLINE enum status evaluate_atom(struct key_evaluation *evaluation,
                                           const struct key_condition *atom,
                                           const struct key_set **set, struct error *err)
{
    const struct keyspace *keyspace = evaluation->keyspace;
    struct arena *arena = evaluation->arena;
    struct atom_spans out = {evaluation, atom, layout_fields(&keyspace->schema.key)[atom->field]};
    out.domain = values_domain(evaluation, out.part);
    out.spans.capacity = MAX(atom->count, 1);
    TRY_NEW(out.spans.items, arena, out.spans.capacity, err);
    if (atom->subject != NULL) {
        struct type field = monotone_strip(keyspace->fields[atom->field].value.expr)->type;
        out.search = (struct monotone_search){
            NULL, field, atom->subject->type, atom->zoned, evaluation->env->context, arena};
        TRY(evaluator_create(arena, atom->subject, evaluation->env, &out.search.evaluator, err));
    }
    if (atom->test == TEST_NULL)
        TRY(add_null(&out, err));
    for (size_t i = 0; i < atom->count; i++)
        TRY(add_operand(&out, atom->operands[i], err));
    TRY(key_set_unite(arena, &out.spans, set, err));

    if (atom->test == TEST_NULL || atom->compare == COMPARE_NOT_DISTINCT)
        out.domain = whole_domain(out.part);
    if (atom->negated && out.saw_null)
        *set = &key_set_empty;
    else if (atom->negated)
        TRY(key_set_complement(arena, out.domain, set, err));
    return key_set_shift(arena, atom->field, set, err);
}

/* By halves, so that a long chain of `<>` does not copy a growing set for each term. */
static enum status evaluate_all(struct key_evaluation *evaluation,
                                const struct key_condition *const *terms, size_t count,
                                const struct key_set **set, struct error *err)
{
    if (count == 1)
        return key_condition_evaluate(evaluation, terms[0], set, err);
    TRY(evaluate_all(evaluation, terms, count / 2, set, err));
    if (key_set_is_empty(*set))
        return STATUS_OK;
    const struct key_set *second;
    TRY(evaluate_all(evaluation, terms + count / 2, count - count / 2, &second, err));
    return key_set_intersect(evaluation->arena, *set, second, set, err);
}

static enum status evaluate_any(struct key_evaluation *evaluation, const struct key_condition *any,
                                const struct key_set **set, struct error *err)
{
    span_list spans = {0};
    for (size_t i = 0; i < any->count; i++) {
        TRY(key_condition_evaluate(evaluation, any->terms[i], set, err));
        if (*set == NULL)
            return STATUS_OK;
        TRY(key_set_collect(evaluation->arena, *set, &spans, err));
    }
    return key_set_unite(evaluation->arena, &spans, set, err);
}

enum status key_condition_evaluate(struct key_evaluation *evaluation,
                                   const struct key_condition *condition,
                                   const struct key_set **set, struct error *err)
{
    struct value open = value_integer(!condition->negated);
    switch (condition->test) {
    case TEST_AND:
        return evaluate_all(evaluation, condition->terms, condition->count, set, err);
    case TEST_OR:
        return evaluate_any(evaluation, condition, set, err);
    case TEST_GATE:
        if (!needs_stand_in(evaluation, condition->operands[0]))
            TRY(operand_value(evaluation->arena, condition->operands[0], evaluation->env, &open,
                              err));
        *set = !open.null && open.integer != condition->negated ? NULL : &key_set_empty;
        return STATUS_OK;
    default:
        return evaluate_atom(evaluation, condition, set, err);
    }
}
