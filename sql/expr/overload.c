/* Chooses among the overloads of a function or operator, by the steps of PostgreSQL's manual. */
#include "sql/expr/cast.h"
#include "sql/expr/category.h"
#include "sql/functions/define.h"
#include "sql/spelling.h"
#include "sql/types/array.h"

#define CANDIDATES_MAX 64

struct choice {
    const struct expr **args;
    size_t count;
    bool name_is_known;
    const struct function **candidates; /* Room for CANDIDATES_MAX, which need not be zeroed. */
    size_t candidate_count;
    size_t place;         /* The argument that score_place() looks at, */
    enum category wanted; /* and the category that it wants there. */
    struct type assumed;  /* What score_fit() takes unknown arguments to be. */
};

static bool is_unknown(struct type type)
{
    return type_is(type, TYPE_UNKNOWN);
}

static uint8_t declared_code(const struct function *function, size_t place)
{
    return function->args[MIN(place, function_arity(function) - 1)];
}

/* A type that is built byte by byte and then read whole would stall the processor. */
static struct type declared_type(const struct function *function, size_t place)
{
    static_assert(offsetof(struct type, array) == 1, "a type must start with `id` and `array`");
    const uint8_t code = declared_code(function, place);
    const uint64_t head = (uint64_t)(code & ~ARRAY_OF(0)) | (uint64_t)(code >= ARRAY_OF(0)) << 8;
    struct type type = {0};
    store_u64(&type, head);
    return type;
}

static bool is_polymorphic(struct type declared)
{
    return declared.id >= ANY_ELEMENT;
}

static enum category declared_category(struct type declared)
{
    return is_polymorphic(declared) ? CATEGORY_POLYMORPHIC : category_of(declared);
}

/* Whether the arguments can be passed. Finds the type that ANY_ELEMENT stands for. */
static bool fits(const struct choice *choice, const struct function *function, struct type *element)
{
    bool in_array = function->result == ARRAY_OF(ANY_ELEMENT);
    *element = TYPE(UNKNOWN);
    for (size_t i = 0; i < choice->count; i++) {
        struct type declared = declared_type(function, i);
        struct type actual =
            is_unknown(choice->args[i]->type) ? choice->assumed : choice->args[i]->type;
        in_array |= declared.id == ANY_ELEMENT && declared.array;
        if (is_unknown(actual))
            continue;
        if (!is_polymorphic(declared) ? !cast_exists(actual, declared, CAST_IMPLICIT)
            : declared.array          ? !actual.array
                                      : declared.id == ANY_SCALAR && actual.array)
            return false;
        if (declared.id == ANY_ELEMENT &&
            !category_widen(element, declared.array ? type_element(actual) : actual))
            return false;
    }
    return !(in_array && element->array) &&
           (!(function->flags & FUNCTION_COMPARES) || type_is_ordered(*element));
}

static void gather(struct choice *choice, const struct function *function, size_t count)
{
    for (; count > 0; count--, function++) {
        size_t arity = function_arity(function);
        if ((arity == choice->count ||
             (arity < choice->count && (function->flags & FUNCTION_VARIADIC))) &&
            choice->candidate_count < CANDIDATES_MAX)
            choice->candidates[choice->candidate_count++] = function;
    }
}

typedef size_t scorer(const struct choice *choice, const struct function *function);

/* Keeps the candidates with the highest score, and returns it. */
static size_t keep_best(struct choice *choice, scorer *score)
{
    size_t best = 0;
    size_t kept = 0;
    for (size_t i = 0; i < choice->candidate_count; i++) {
        size_t own = score(choice, choice->candidates[i]);
        if (own > best)
            kept = 0;
        best = MAX(best, own);
        if (own == best)
            choice->candidates[kept++] = choice->candidates[i];
    }
    choice->candidate_count = kept;
    return best;
}

static bool is_same(struct type a, struct type b)
{
    return a.id == b.id && a.array == b.array;
}

/* As a signature holds it. */
static uint8_t code_of(struct type type)
{
    return type.array ? ARRAY_OF(type.id) : type.id;
}

static size_t score_identical(const struct choice *choice, const struct function *function)
{
    for (size_t i = 0; i < choice->count; i++) {
        struct type actual = choice->args[i]->type;
        if (code_of(is_unknown(actual) ? choice->assumed : actual) != declared_code(function, i))
            return 0;
    }
    return 1;
}

/* Stops at the group that has an overload for the very types, which no other could beat. */
static void gather_named(const struct sql_context *context, struct choice *choice, const char *name)
{
    const struct function *first;
    /* No other kind of function has an aggregate's name. */
    size_t total = function_find(&aggregate_functions, name, &first);
    gather(choice, first, total);
    if ((choice->name_is_known = total > 0))
        return;
    for (const struct function_group *const *group = function_groups; *group != NULL; group++) {
        size_t count = function_find(*group, name, &first);
        size_t next = choice->candidate_count;
        gather(choice, first, count);
        total += count;
        for (; next < choice->candidate_count; next++) {
            if (score_identical(choice, choice->candidates[next]) > 0) {
                choice->candidates[0] = choice->candidates[next];
                choice->candidate_count = 1;
                choice->name_is_known = true;
                return;
            }
        }
    }
    if (total == 0 && context != NULL && context->hooks != NULL &&
        context->hooks->find_functions != NULL) {
        total = context->hooks->find_functions(context->session, name, &first);
        gather(choice, first, total);
    }
    choice->name_is_known = total > 0;
}

static size_t score_fit(const struct choice *choice, const struct function *function)
{
    struct type element;
    return fits(choice, function, &element);
}

/* First the exact matches count, and among equals the casts to preferred types. */
static size_t score_matches(const struct choice *choice, const struct function *function)
{
    size_t score = 0;
    for (size_t i = 0; i < choice->count; i++) {
        struct type actual = choice->args[i]->type;
        struct type declared = declared_type(function, i);
        if (is_same(actual, declared))
            score += choice->count + 1;
        else
            score += category_prefers(declared) && category_of(declared) == category_of(actual);
    }
    return score;
}

static size_t score_place(const struct choice *choice, const struct function *function)
{
    struct type declared = declared_type(function, choice->place);
    return declared_category(declared) == choice->wanted ? 1 + category_prefers(declared) : 0;
}

/* The category for an unknown argument: string if any candidate takes one, or the only one taken.
 */
static bool find_category(struct choice *choice)
{
    bool agreed = true;
    for (size_t i = 0; i < choice->candidate_count; i++) {
        enum category own = declared_category(declared_type(choice->candidates[i], choice->place));
        agreed &= i == 0 || own == choice->wanted;
        choice->wanted = own;
        if (own == CATEGORY_STRING)
            return true;
    }
    return agreed;
}

static void narrow_by_unknowns(struct choice *choice)
{
    for (choice->place = 0; choice->place < choice->count; choice->place++)
        if (is_unknown(choice->args[choice->place]->type) && !find_category(choice))
            return;
    for (choice->place = 0; choice->place < choice->count; choice->place++)
        if (is_unknown(choice->args[choice->place]->type) && find_category(choice))
            keep_best(choice, score_place);
}

/* The one type that all the known arguments have, or TYPE_UNKNOWN. */
static struct type only_known_type(const struct choice *choice)
{
    struct type known = TYPE(UNKNOWN);
    for (size_t i = 0; i < choice->count; i++) {
        struct type actual = choice->args[i]->type;
        if (!is_unknown(known) && !is_unknown(actual) && !is_same(known, actual))
            return TYPE(UNKNOWN);
        known = is_unknown(actual) ? known : actual;
    }
    return known;
}

/* Leaves one candidate, or none, or several if the call is ambiguous. */
static void choose(const struct typing *typing, struct choice *choice, const char *name,
                   bool is_operator)
{
    choice->assumed = is_operator ? only_known_type(choice) : TYPE(UNKNOWN);
    gather_named(typing->context, choice, name);
    bool identical = keep_best(choice, score_identical) > 0;
    choice->assumed = TYPE(UNKNOWN);
    if (identical || keep_best(choice, score_fit) == 0) {
        choice->candidate_count = identical;
        return;
    }
    keep_best(choice, score_matches);
    if (choice->candidate_count == 1)
        return;
    narrow_by_unknowns(choice);
    choice->assumed = only_known_type(choice);
    keep_best(choice, score_fit);
    choice->assumed = TYPE(UNKNOWN);
}

static enum status make_call(struct typing *typing, const struct choice *choice,
                             const struct expr **expr, struct error *err)
{
    const struct function *function = choice->candidates[0];
    struct type element;
    fits(choice, function, &element);
    element = is_unknown(element) ? TYPE(TEXT) : element;
    for (size_t i = 0; i < choice->count; i++) {
        struct type type = declared_type(function, i);
        if (type.id == ANY_ELEMENT)
            type = type.array ? type_array_of(element) : element;
        else if (is_polymorphic(type) && !is_unknown(choice->args[i]->type))
            continue;
        else if (is_polymorphic(type))
            type.id = TYPE_TEXT;
        TRY(typing_coerce(typing, &choice->args[i], type, err));
    }
    struct type result = function_declared_type(function->result);
    if (result.id == ANY_ELEMENT)
        result = result.array ? type_array_of(element) : element;
    return typing_make(typing,
                       (struct expr){EXPR_CALL, result, .count = (uint32_t)choice->count,
                                     .args = choice->args, .function = function},
                       expr, err);
}

static enum status hint_casts(const char *noun, bool ambiguous, struct error *err)
{
    return error_hint(err,
                      ambiguous ? "Could not choose a best candidate %s. You might need to add "
                                  "explicit type casts."
                                : "No %s matches the given name and argument types. You might need "
                                  "to add explicit type casts.",
                      noun);
}

enum status typing_bad_operator(struct typing *typing, const char *name, bool ambiguous,
                                const struct expr *left, struct type right, struct error *err)
{
    error_at(err, typing->position,
             ambiguous ? SQLSTATE_AMBIGUOUS_FUNCTION : SQLSTATE_UNDEFINED_FUNCTION,
             "operator %s: %s%s%s %s", ambiguous ? "is not unique" : "does not exist",
             left != NULL ? type_name(left->type) : "", left != NULL ? " " : "", name,
             type_name(right));
    return hint_casts("operator", ambiguous, err);
}

enum status typing_operator(struct typing *typing, const char *name, const struct expr *left,
                            const struct expr *right, const struct expr **expr, struct error *err)
{
    enum compare_op compare;
    if (left != NULL && typing_find_comparison(name, &compare))
        return typing_compare(typing, compare, left, right, expr, err);
    const struct expr *args[] = {left, right};
    const struct function *room[CANDIDATES_MAX];
    struct choice choice = {args + (left == NULL), 1 + (left != NULL), .candidates = room};
    bool negated = left != NULL && name[0] == '!' && name[1] == '~';
    choose(typing, &choice, name + negated, true);
    if (choice.candidate_count != 1)
        return typing_bad_operator(typing, name, choice.candidate_count > 1, left, right->type,
                                   err);
    TRY(make_call(typing, &choice, expr, err));
    return negated ? expr_not(typing->arena, *expr, expr, err) : STATUS_OK;
}

static const char *similar_function(const char *name)
{
    struct spelling spelling = {.wanted = name};
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            spelling_offer(&spelling, (*group)->functions[i].name);
    return spelling.best;
}

COLD static enum status bad_call(struct typing *typing, const char *name,
                                 const struct choice *choice, struct error *err)
{
    bool ambiguous = choice->candidate_count > 1;
    struct buffer types = {0};
    for (size_t i = 0; i < choice->count && types.size < sizeof err->message; i++)
        buffer_printf(&types, "%s%s", i > 0 ? ", " : "", type_name(choice->args[i]->type));
    error_at(err, typing->position,
             ambiguous ? SQLSTATE_AMBIGUOUS_FUNCTION : SQLSTATE_UNDEFINED_FUNCTION,
             "function %s(%s) %s", name, buffer_text(&types),
             ambiguous ? "is not unique" : "does not exist");
    buffer_free(&types);
    const char *similar = choice->name_is_known ? NULL : similar_function(name);
    return similar != NULL ? error_hint(err, "Did you mean \"%s\"?", similar)
                           : hint_casts("function", ambiguous, err);
}

/* Syntax whose arguments are matched as a CASE's results are. */
static const char *unifying_construct(const char *name)
{
    return strcmp(name, "array") == 0      ? "ARRAY"
           : strcmp(name, "greatest") == 0 ? "GREATEST"
           : strcmp(name, "least") == 0    ? "LEAST"
                                           : NULL;
}

/* Types the arguments of the calls that follow rules of their own. */
static enum status prepare_special(struct typing *typing, const char *name,
                                   const struct expr **args, size_t count, struct error *err)
{
    const char *construct = unifying_construct(name);
    struct type type;
    if (construct != NULL) {
        TRY(typing_unify(typing, args, count, construct, &type, err));
        if (type.array && name[0] == 'a')
            return error_at(err, typing->position, SQLSTATE_UNSUPPORTED,
                            "multidimensional arrays are not supported");
    } else if (count == 2 && strcmp(name, "nullif") == 0) {
        const struct expr *test;
        TRY(typing_compare(typing, COMPARE_EQ, args[0], args[1], &test, err));
        memcpy(args, test->args, count * sizeof *args);
    }
    return STATUS_OK;
}

enum status typing_call(struct typing *typing, const char *name, const struct expr **args,
                        size_t count, const struct expr **expr, struct error *err)
{
    if (count == 0 && strcmp(name, "array") == 0) /* It takes the type of the cast around it. */
        return typing_make(
            typing, (struct expr){EXPR_CONSTANT, .constant = value_bytes(SLICE("{}"))}, expr, err);
    if (count == 1 && is_unknown(args[0]->type) && strcmp(name, "pg_typeof") == 0)
        return expr_constant(typing->arena, TYPE(REGTYPE), value_integer(type_oid(args[0]->type)),
                             expr, err);
    TRY(prepare_special(typing, name, args, count, err));
    const struct function *room[CANDIDATES_MAX];
    struct choice choice = {args, count, .candidates = room};
    choose(typing, &choice, name, false);
    if (choice.candidate_count == 1)
        return make_call(typing, &choice, expr, err);

    /* A type's internal name can be called to cast to it, as in date(x). */
    for (struct type type = TYPE(BOOLEAN); count == 1 && type.id < TYPE_COUNT; type.id++) {
        if (strcmp(name, type_short_name(type)) == 0 &&
            cast_exists(args[0]->type, type, CAST_EXPLICIT)) {
            *expr = args[0];
            return typing_cast(typing, expr, type, CAST_EXPLICIT, err);
        }
    }
    return bad_call(typing, name, &choice, err);
}
