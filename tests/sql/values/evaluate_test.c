/* Batches and filters give what single rows give, whatever form their vectors take. */
#include "base/hash.h"
#include "sql/expr/typing.h"
#include "sql/functions/function.h"
#include "sql/types/array.h"
#include "tests/soak.h"
#include "tests/sql/values/samples.h"
#include "tests/test.h"

#define COLUMN_COUNT (2 * TYPE_COUNT)
#define DISTINCT_MAX 12

static const enum type_id hot_types[] = {TYPE_SMALLINT, TYPE_INTEGER, TYPE_BIGINT,    TYPE_DOUBLE,
                                         TYPE_NUMERIC,  TYPE_NUMERIC, TYPE_TEXT,      TYPE_TEXT,
                                         TYPE_CHAR,     TYPE_DATE,    TYPE_TIMESTAMP, TYPE_BOOLEAN};

/* Columns 2 * id and the one after it have the type `id`, as has parameter `id`. */
struct rig {
    uint64_t random;
    struct arena arena;
    struct sql_context context;
    struct typing typing;
    struct value parameters[TYPE_COUNT];
    struct eval_env env;
    bool used[COLUMN_COUNT];
    struct vector columns[COLUMN_COUNT];
    uint64_t dictionaries;
    bool guarded; /* The expression has a condition, which may spare a row an error. */
};

static size_t pick(struct rig *rig, size_t count)
{
    return random_below(&rig->random, count);
}

static void *allocate(struct rig *rig, size_t count, size_t size)
{
    void *piece = arena_calloc(&rig->arena, count, size);
    if (piece == NULL)
        test_fail("out of memory");
    return piece;
}

static struct value sample(struct rig *rig, struct type type, const char *list)
{
    struct error err;
    struct value value;
    assert_ok(type_parse(type, samples_get(list, pick(rig, samples_count(list))), &rig->context,
                         &rig->arena, &value, &err));
    return value;
}

static struct value any_value(struct rig *rig, struct type type)
{
    if (type_is_integer(type) && pick(rig, 2) == 0)
        return value_integer((int64_t)pick(rig, 24) - 8);
    return sample(rig, type, samples_of_type(type));
}

static bool has_parts(enum type_id id)
{
    return samples_of_type((struct type){id}) != NULL;
}

static const struct expr *make_leaf(struct rig *rig, struct type type, bool varying)
{
    struct error err;
    const struct expr *expr;
    size_t way = type.array ? 0 : varying ? 9 : pick(rig, 4);
    if (way < 2) {
        assert_ok(expr_constant(&rig->arena, type,
                                pick(rig, 16) == 0 ? VALUE_NULL : any_value(rig, type), &expr,
                                &err));
    } else if (way == 2) {
        assert_ok(typing_parameter(&rig->typing, type.id, &expr, &err));
    } else {
        uint32_t index = 2U * type.id + (pick(rig, 3) == 0);
        rig->used[index] = true;
        assert_ok(expr_column(&rig->arena, type, index, &expr, &err));
    }
    return expr;
}

static const struct expr *make_expr(struct rig *rig, struct type type, int depth, bool varying);

static bool is_usable(const struct function *function, struct type result, bool needs_loop)
{
    if (function->kind != FUNCTION_SCALAR || function->result != result.id ||
        (needs_loop && function->loop == NULL) ||
        (function->flags & (FUNCTION_VOLATILE | FUNCTION_SERIAL)) ||
        strstr("repeat lpad rpad format", function->name))
        return false;
    for (size_t i = 0; i < function_arity(function); i++)
        if (function->args[i] >= TYPE_COUNT || !has_parts(function->args[i]))
            return false;
    return true;
}

static const struct function *pick_function(struct rig *rig, struct type result)
{
    const struct function *chosen = NULL;
    bool needs_loop = pick(rig, 4) != 0;
    size_t seen = 0;
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            if (is_usable(&(*group)->functions[i], result, needs_loop) && pick(rig, ++seen) == 0)
                chosen = &(*group)->functions[i];
    return chosen;
}

static const struct expr *make_call(struct rig *rig, struct type type, int depth)
{
    struct error err;
    const struct expr *args[FUNCTION_ARGUMENTS_MAX];
    struct expr model = {EXPR_CALL, type, .args = args, .function = pick_function(rig, type)};
    if (model.function == NULL)
        return make_leaf(rig, type, true);
    model.count = (uint32_t)function_arity(model.function);
    size_t varying = pick(rig, MAX(model.count, 1));
    for (size_t i = 0; i < model.count; i++) {
        struct type declared = {model.function->args[i]};
        const char *list =
            samples_of_argument(model.function->name, i, (struct type){model.function->args[0]});
        if (list != NULL && declared.id == TYPE_TEXT)
            assert_ok(
                expr_constant(&rig->arena, declared, sample(rig, declared, list), &args[i], &err));
        else
            args[i] = make_expr(rig, declared, depth - 1, i == varying);
    }
    const struct expr *expr;
    assert_ok(expr_make(&rig->arena, &model, &expr, &err));
    return expr;
}

static struct type pick_type(struct rig *rig)
{
    return (struct type){(uint8_t)hot_types[pick(rig, COUNT_OF(hot_types))]};
}

static const struct expr *make_condition(struct rig *rig, int depth)
{
    static const enum expr_kind kinds[] = {EXPR_COMPARE, EXPR_COMPARE, EXPR_COMPARE,
                                           EXPR_AND,     EXPR_OR,      EXPR_NOT,
                                           EXPR_IS_NULL, EXPR_IN,      EXPR_ANY};
    struct error err;
    const struct expr *args[16];
    struct expr model = {kinds[pick(rig, COUNT_OF(kinds))], TYPE(BOOLEAN), .count = 2,
                         .args = args};
    bool logical = model.kind == EXPR_AND || model.kind == EXPR_OR || model.kind == EXPR_NOT;
    struct type type = logical ? TYPE(BOOLEAN) : pick_type(rig);
    if (model.kind == EXPR_ANY && samples_of_type(type_array_of(type)) == NULL)
        type = TYPE(INTEGER);
    model.compare = pick(rig, model.kind == EXPR_ANY ? COMPARE_LE : COMPARE_NOT_DISTINCT + 1);
    if (model.kind == EXPR_NOT || model.kind == EXPR_IS_NULL)
        model.count = 1;
    else if (logical || model.kind == EXPR_IN)
        model.count += (uint32_t)pick(rig, logical ? 3 : 12);
    size_t varying = model.kind == EXPR_COMPARE && pick(rig, 4) == 0;
    bool fixed_list = model.kind == EXPR_IN && pick(rig, 4) != 0;
    for (size_t i = 0; i < model.count; i++) {
        do
            args[i] = model.kind == EXPR_ANY && i > 0
                          ? make_leaf(rig, type_array_of(type), false)
                          : make_expr(rig, type, i > 0 && !logical ? 0 : depth - 1, i == varying);
        while (fixed_list && i > 0 && args[i]->kind == EXPR_COLUMN);
    }
    const struct expr *expr;
    rig->guarded = true;
    assert_ok(expr_make(&rig->arena, &model, &expr, &err));
    return expr;
}

static const struct expr *make_choice(struct rig *rig, struct type type, int depth)
{
    struct error err;
    const struct expr *args[5];
    struct expr model = {pick(rig, 2) ? EXPR_CASE : EXPR_COALESCE, type,
                         .count = pick(rig, 2) ? 3 : 5, .args = args};
    for (size_t i = 0; i < model.count; i++)
        args[i] = model.kind == EXPR_CASE && i % 2 == 0 && i + 1 < model.count
                      ? make_condition(rig, depth - 1)
                      : make_expr(rig, type, depth - 1, i == 0);
    const struct expr *expr;
    assert_ok(expr_make(&rig->arena, &model, &expr, &err));
    return expr;
}

static const struct expr *make_nullif(struct rig *rig, struct type type, int depth)
{
    struct error err;
    const struct expr *args[] = {make_expr(rig, type, depth - 1, true),
                                 make_leaf(rig, type, false)};
    if (!type_is_ordered(type))
        return args[0];
    assert_ok(typing_call(&rig->typing, "nullif", args, COUNT_OF(args), &args[0], &err));
    return args[0];
}

static const struct expr *make_cast(struct rig *rig, struct type type, int depth)
{
    struct error err;
    struct type from = pick_type(rig);
    if (!typing_can_cast(from, type, CAST_ASSIGNMENT))
        return make_leaf(rig, type, true);
    const struct expr *expr = make_expr(rig, from, depth - 1, true);
    if (type.id == TYPE_NUMERIC && pick(rig, 2) == 0)
        type = (struct type){TYPE_NUMERIC, .constrained = true, .scale = (int16_t)pick(rig, 5),
                             .length = 4 + (int32_t)pick(rig, 20)};
    assert_ok(typing_cast(&rig->typing, &expr, type, CAST_EXPLICIT, &err));
    return expr;
}

static const struct expr *make_expr(struct rig *rig, struct type type, int depth, bool varying)
{
    size_t way = pick(rig, 10);
    if (type.id == TYPE_BOOLEAN && depth >= 0 && way < 7)
        return make_condition(rig, depth);
    if (depth <= 0 || way < 3)
        return make_leaf(rig, type, varying);
    if (way == 4 && pick(rig, 2) == 0)
        return make_nullif(rig, type, depth);
    return way == 3  ? make_choice(rig, type, depth)
           : way < 6 ? make_cast(rig, type, depth)
                     : make_call(rig, type, depth);
}

static void store_unsigned(struct rig *rig, struct vector *vector, size_t count, uint64_t bound)
{
    char *data = allocate(rig, count, vector->width);
    for (size_t row = 0; row < count; row++) {
        uint64_t element =
            random_below(&rig->random, vector_is_null(vector, row) ? UINT64_MAX : bound);
        memcpy(data + row * vector->width, &element, vector->width);
    }
    vector->data = data;
}

static void make_packed(struct rig *rig, struct type type, struct vector *vector, size_t count)
{
    static const int64_t bases[] = {0,        0, -5, -300, 1000, INT32_MAX - 100, INT64_MAX - 70000,
                                    INT64_MIN};
    static const uint64_t bounds[] = {2, 16, 100, 256, 30000};
    size_t reach = type.id == TYPE_BIGINT || type.id == TYPE_NUMERIC ? COUNT_OF(bases) : 5;
    uint64_t bound = type.id == TYPE_BOOLEAN ? 2 : bounds[pick(rig, COUNT_OF(bounds))];
    vector->form = VECTOR_PACKED;
    vector->base = type.id == TYPE_BOOLEAN || type.id == TYPE_TIME ? 0 : bases[pick(rig, reach)];
    vector->scale = type.id == TYPE_NUMERIC ? (int32_t)pick(rig, 4) : 0;
    store_unsigned(rig, vector, count, bound);
}

static struct vector offsets_of(struct rig *rig, const struct value *values, size_t count)
{
    uint32_t *ends = allocate(rig, count + 1, sizeof *ends);
    ends[0] = 3;
    for (size_t i = 0; i < count; i++)
        ends[i + 1] = ends[i] + (uint32_t)values[i].bytes.size;
    char *heap = allocate(rig, ends[count], 1);
    for (size_t i = 0; i < count; i++)
        slice_write(heap + ends[i], values[i].bytes);
    return (struct vector){KIND_BYTES, VECTOR_OFFSETS, 4, .data = ends, .heap = heap};
}

static int compare_bytes(const void *a, const void *b)
{
    return slice_compare(((const struct value *)a)->bytes, ((const struct value *)b)->bytes);
}

static void make_dictionary(struct rig *rig, struct type type, const struct value *samples,
                            struct vector *vector, size_t count)
{
    struct dictionary *dictionary = allocate(rig, 1, sizeof *dictionary);
    size_t total = pick(rig, 6) != 0 ? DISTINCT_MAX : pick(rig, 8) != 0 ? 200 : 1500;
    struct value *values = allocate(rig, total, sizeof *values);
    for (size_t i = 0; i < total; i++) {
        values[i] = samples[i % DISTINCT_MAX];
        if (i >= DISTINCT_MAX && type_is_string(type))
            values[i].bytes =
                slice_of(arena_printf(&rig->arena, "%.*s%zu", SLICE_ARGS(values[i].bytes), i));
    }
    qsort(values, total, sizeof *values, compare_bytes);
    for (size_t i = 0; i < total; i++)
        if (i == 0 || compare_bytes(&values[i], &values[dictionary->count - 1]) != 0)
            values[dictionary->count++] = values[i];
    dictionary->id = ++rig->dictionaries;
    if (dictionary->count > 256 && vector->width < 2)
        vector->width *= 2;
    dictionary->values = offsets_of(rig, values, dictionary->count);
    vector->form = VECTOR_DICTIONARY;
    vector->dictionary = dictionary;
    store_unsigned(rig, vector, count, dictionary->count);
}

static struct vector make_vector(struct rig *rig, struct type type, size_t count)
{
    struct error err;
    struct value *values = allocate(rig, DISTINCT_MAX + count, sizeof *values);
    size_t distinct = 1 + pick(rig, DISTINCT_MAX);
    for (size_t i = 0; i < DISTINCT_MAX + count; i++)
        values[i] = i < distinct ? any_value(rig, type) : values[pick(rig, distinct)];
    struct vector vector = {(uint8_t)type_kind(type), .width = (uint8_t)(1 << pick(rig, 4))};
    size_t way = pick(rig, 12);
    if (way == 0) {
        values->null = pick(rig, 4) == 0;
        return vector_constant(vector.kind, values);
    }
    uint8_t *nulls = pick(rig, 2) == 0 ? allocate(rig, count, 1) : NULL;
    for (size_t row = 0; row < count && nulls != NULL; row++)
        nulls[row] = pick(rig, 5) == 0;
    vector.nulls = nulls;
    if (way < 8 && (vector.kind == KIND_INTEGER || vector.kind == KIND_DECIMAL)) {
        make_packed(rig, type, &vector, count);
    } else if (way < 5 && vector.kind == KIND_BYTES) {
        make_dictionary(rig, type, values, &vector, count);
    } else if (way < 9 && vector.kind == KIND_BYTES) {
        vector = offsets_of(rig, values, count);
    } else {
        struct vector_buffer buffer;
        assert_ok(vector_buffer_init(&buffer, vector.kind, &rig->arena, &err));
        for (size_t row = 0; row < count; row++) {
            struct value junk = {.units = (int128)random_next(&rig->random) << 40, .scale = -77};
            vector_buffer_set(&buffer, row, vector_is_null(&vector, row) ? &junk : &values[row]);
        }
        vector = vector_of_buffer(&buffer, false);
    }
    vector.nulls = nulls;
    return vector;
}

static void print_leaf(void *context, struct buffer *out, const struct expr *leaf)
{
    const struct vector *columns = context;
    if (leaf->kind == EXPR_COLUMN)
        buffer_printf(out, "%s%u<form %d>", type_short_name(leaf->type), leaf->index % 2,
                      columns[leaf->index].form);
    else
        buffer_printf(out, "$%s", type_short_name(leaf->type));
}

static void fail_for(struct rig *rig, const struct expr *expr, const char *what)
{
    struct buffer text = {0};
    expr_print(&text, expr, &(struct expr_printer){print_leaf, rig->columns});
    test_fail("%s: %s", buffer_text(&text), what);
}

/* Evaluates each chosen row alone, and selects those that raise no error. */
static struct selection run_rows(struct rig *rig, struct evaluator *single, const struct expr *expr,
                                 struct selection chosen, struct value *wanted)
{
    struct error err;
    uint16_t *rows = allocate(rig, VECTOR_SIZE, sizeof *rows);
    struct selection sound = {rows};
    for (uint32_t i = 0; i < chosen.count; i++) {
        uint32_t at = selection_row(chosen, i);
        struct value row[COLUMN_COUNT];
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            if (rig->used[column])
                row[column] = vector_get(&rig->columns[column], at);
        if (evaluate_row(single, row, &wanted[at], &err) == STATUS_OK) {
            assert_ok(value_keep(&wanted[at], type_kind(expr->type), &rig->arena, &err));
            rows[sound.count++] = (uint16_t)at;
        }
    }
    return sound.count == chosen.count ? chosen : sound;
}

static void check_filter(struct rig *rig, struct evaluator *evaluator, const struct expr *expr,
                         struct batch batch, const struct value *wanted)
{
    struct error err;
    struct selection passed;
    uint32_t count = 0;
    if (evaluate_filter(evaluator, &batch, &passed, &err) != STATUS_OK)
        fail_for(rig, expr, err.message);
    FOR_EACH_SELECTED(batch.selection, row, {
        if (!wanted[row].null && wanted[row].integer &&
            (count >= passed.count || selection_row(passed, count++) != row))
            fail_for(rig, expr, "the filter passes other rows");
    });
    if (count != passed.count)
        fail_for(rig, expr, "the filter passes more rows");
}

static struct selection pick_selection(struct rig *rig, uint32_t count)
{
    uint16_t *rows = allocate(rig, count, sizeof *rows);
    struct selection selection = {rows};
    size_t share = 1 + pick(rig, 12);
    const bool most = pick(rig, 2) == 0;
    for (uint32_t row = 0; row < count; row++)
        if ((pick(rig, share) == 0) != most)
            rows[selection.count++] = (uint16_t)row;
    return pick(rig, 2) == 0 ? selection : (struct selection){NULL, count};
}

static void check_batch(struct rig *rig, struct evaluator *evaluator, const struct expr *expr,
                        uint32_t count)
{
    struct error err;
    struct evaluator *single;
    struct value *wanted = allocate(rig, count, sizeof *wanted);
    struct batch all = {rig->columns, pick_selection(rig, count)};
    struct vector result;
    assert_ok(evaluator_create(&rig->arena, expr, &rig->env, &single, &err));
    struct batch sound = {rig->columns, run_rows(rig, single, expr, all.selection, wanted)};
    if (evaluate_batch(evaluator, &sound, &result, &err) != STATUS_OK)
        fail_for(rig, expr, err.message);
    FOR_EACH_SELECTED(sound.selection, row, {
        struct value value = vector_get(&result, row);
        if (!value_identical(type_kind(expr->type), &value, &wanted[row]))
            fail_for(rig, expr, "the batch gives another value");
    });
    if (expr->type.id == TYPE_BOOLEAN)
        check_filter(rig, evaluator, expr, sound, wanted);
    if (sound.selection.count < all.selection.count && !rig->guarded &&
        evaluate_batch(evaluator, &all, &result, &err) == STATUS_OK)
        fail_for(rig, expr, "the batch misses an error");
}

static void check_expression(struct rig *rig)
{
    struct error err;
    struct evaluator *evaluator;
    rig->typing = (struct typing){&rig->arena, &rig->context};
    rig->typing.parameters.items = allocate(rig, TYPE_COUNT, sizeof(struct type));
    for (; rig->typing.parameters.count < TYPE_COUNT; rig->typing.parameters.count++)
        rig->typing.parameters.items[rig->typing.parameters.count].id =
            (uint8_t)rig->typing.parameters.count;
    memset(rig->used, 0, sizeof rig->used);
    rig->guarded = false;
    const struct expr *expr =
        make_expr(rig, pick(rig, 2) ? TYPE(BOOLEAN) : pick_type(rig), 1 + (int)pick(rig, 3), true);
    assert_ok(evaluator_create(&rig->arena, expr, &rig->env, &evaluator, &err));
    uint32_t count = pick(rig, 24) == 0 ? VECTOR_SIZE : 1 + (uint32_t)pick(rig, 80);
    /* The evaluator meets new parameters with the same vectors, and new vectors with the same
     * parameters. */
    for (int round = 0; round < 4; round++) {
        for (uint8_t id = 0; id < TYPE_COUNT && round != 2; id++)
            if (has_parts(id) && id < TYPE_JSON + (round == 0 ? 2 : 0))
                rig->parameters[id] =
                    pick(rig, 16) == 0 ? VALUE_NULL : any_value(rig, (struct type){id});
        rig->env.epoch += round != 2;
        for (size_t column = 0; column < COLUMN_COUNT && round != 1; column++)
            if (rig->used[column])
                rig->columns[column] =
                    make_vector(rig, (struct type){(uint8_t)(column / 2)}, count);
        check_batch(rig, evaluator, expr, count);
    }
    arena_free(&rig->arena);
}

TEST(batches_agree_with_rows)
{
    struct rig rig = {test_seed()};
    rig.env = (struct eval_env){&rig.context, rig.parameters};
    for (uint64_t round = 0; round < test_rounds(4000); round++)
        check_expression(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_agree_with_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
