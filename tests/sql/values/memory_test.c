/* Every function either gives its usual answer or reports "out of memory", whichever allocation
 * fails. */
#include "base/hash.h"
#include "sql/expr/typing.h"
#include "sql/functions/function.h"
#include "tests/soak.h"
#include "tests/sql/values/samples.h"
#include "tests/test.h"

/* The linker's wrappers take no context. Allocation number `countdown` fails. */
static long countdown;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size)
{
    return --countdown == 0 ? NULL : __real_malloc(size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return --countdown == 0 ? NULL : __real_realloc(old, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static enum status make_argument(struct typing *typing, const struct function *function,
                                 size_t place, uint64_t *random, const struct expr **expr,
                                 struct error *err)
{
    struct type type = function_declared_type(function->args[place]);
    type.id = type.id == ANY_ELEMENT                            ? TYPE_TEXT
              : type.id > ANY_ELEMENT || type.id == TYPE_RECORD ? TYPE_JSONB
                                                                : type.id;
    const char *list =
        samples_of_argument(function->name, place, function_declared_type(function->args[0]));
    if (list == NULL || type.id != TYPE_TEXT)
        list = type.array && samples_of_type(type) == NULL     ? "{}"
               : type_is_integer(type) || type_is_object(type) ? "1 | 2"
                                                               : samples_of_type(type);
    struct slice text = samples_get(list, random_below(random, samples_count(list)));
    TRY(expr_constant(typing->arena, TYPE(UNKNOWN), value_bytes(text), expr, err));
    return typing_cast(typing, expr, type, CAST_EXPLICIT, err);
}

/* Leaves the text of the result in `arena`. */
static enum status run(const struct function *function, uint64_t random, struct arena *arena,
                       struct value *result, struct error *err)
{
    struct sql_context context = {0};
    struct eval_env env = {&context};
    struct typing typing = {arena, &context};
    const struct expr *args[FUNCTION_ARGUMENTS_MAX];
    const struct expr *expr;
    struct evaluator *evaluator;
    size_t count = function_arity(function);
    for (size_t i = 0; i < count; i++)
        TRY(make_argument(&typing, function, i, &random, &args[i], err));
    TRY(typing_call(&typing, function->name, args, count, &expr, err));
    TRY(typing_cast(&typing, &expr, TYPE(TEXT), CAST_EXPLICIT, err));
    TRY(evaluator_create(arena, expr, &env, &evaluator, err));
    return evaluate_row(evaluator, NULL, result, err);
}

static size_t sweep(const struct function *function, uint64_t random)
{
    struct error err;
    struct arena kept = {0};
    struct value usual;
    size_t failures = 0;
    bool more = run(function, random, &kept, &usual, &err) == STATUS_OK;
    for (long number = 1; more; number++) {
        struct arena arena = {0};
        struct value result;
        countdown = number;
        enum status status = run(function, random, &arena, &result, &err);
        more = countdown <= 0;
        countdown = 0;
        failures += status != STATUS_OK;
        if (status == STATUS_OK ? !value_identical(KIND_BYTES, &result, &usual)
                                : !error_is(&err, SQLSTATE_OUT_OF_MEMORY))
            test_fail("%s goes wrong when allocation %ld fails", function->name, number);
        arena_free(&arena);
    }
    arena_free(&kept);
    return failures;
}

TEST(functions_survive_each_failed_allocation)
{
    uint64_t random = test_seed();
    size_t failures = 0;
    for (uint64_t round = 0; round < test_rounds(3); round++)
        for (const struct function_group *const *group = function_groups; *group != NULL; group++)
            for (size_t i = 0; i < (*group)->count; i++)
                if (!((*group)->functions[i].flags & FUNCTION_VOLATILE))
                    failures += sweep(&(*group)->functions[i], random_next(&random));
    assert_true(failures > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(functions_survive_each_failed_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
