/*
 * Every method of joining gives every kind of join the rows that its definition does, whichever
 * the planner would choose. The plans are made by hand, over lists of values.
 */
#include "base/hash.h"
#include "exec/query/runner.h"
#include "tests/base/sim_disk.h"
#include "tests/soak.h"
#include "tests/test.h"

enum { KEY, WEIGHT, ID, WIDTH };
enum method { HASH_BUILDING_RIGHT, HASH_BUILDING_LEFT, MERGE, METHOD_COUNT };

static const struct type integers[2 * WIDTH] = {{TYPE_BIGINT}, {TYPE_BIGINT}, {TYPE_BIGINT},
                                                {TYPE_BIGINT}, {TYPE_BIGINT}, {TYPE_BIGINT}};

/* Rows ascending by key, NULL last, as a merge needs them. */
struct side {
    struct value (*rows)[WIDTH];
    size_t count;
    struct plan_node node;
};

struct trial {
    struct arena arena;
    struct side left, right;
    enum join_kind kind;
    bool keyless; /* With the condition that the left key is not the lower. */
    bool nulls_match;
    bool weighs; /* With the condition that the left row is the lighter. */
};

/* Order does not matter to it. */
struct digest {
    uint64_t rows;
    uint64_t sum;
    bool second_match;
};

static void digest_add(struct digest *digest, const struct value *left, const struct value *other)
{
    digest->rows++;
    digest->sum += hash_combine(left->null ? 0 : hash_integer((uint64_t)left->integer + 1),
                                other->null ? 0 : (uint64_t)other->integer + 1);
}

static void make_side(struct arena *arena, uint64_t *random, size_t count, uint64_t run_length,
                      int64_t key_step, struct side *side)
{
    struct error err;
    const struct expr **cells = arena_calloc(arena, count * WIDTH, sizeof *cells);
    *side = (struct side){arena_calloc(arena, count, sizeof *side->rows), count};
    if (cells == NULL || side->rows == NULL)
        test_fail("out of memory");
    int64_t key = 0;
    for (size_t i = 0; i < count; i++) {
        if (random_below(random, run_length) == 0)
            key += key_step * (int64_t)(1 + random_below(random, 2));
        side->rows[i][KEY] = i + 3 < count ? value_integer(key) : VALUE_NULL;
        side->rows[i][WEIGHT] = value_integer((int64_t)random_below(random, 100));
        side->rows[i][ID] = value_integer((int64_t)i);
        for (size_t column = 0; column < WIDTH; column++)
            assert_ok(expr_constant(arena, TYPE(BIGINT), side->rows[i][column],
                                    &cells[i * WIDTH + column], &err));
    }
    side->node = (struct plan_node){
        .kind = PLAN_VALUES, .width = WIDTH, .types = integers, .values = {count, cells}};
}

static bool rows_match(const struct trial *trial, const struct value *left,
                       const struct value *right)
{
    const bool in_band =
        !left[KEY].null && !right[KEY].null && left[KEY].integer >= right[KEY].integer;
    const bool equal = value_identical(KIND_INTEGER, &left[KEY], &right[KEY]) &&
                       (trial->nulls_match || !left[KEY].null);
    return (trial->keyless ? in_band : equal) &&
           (!trial->weighs || left[WEIGHT].integer < right[WEIGHT].integer);
}

static bool gives_pairs(enum join_kind kind)
{
    return kind != JOIN_SEMI && kind != JOIN_ANTI && kind != JOIN_MARK;
}

static struct digest join_by_definition(struct trial *trial)
{
    const enum join_kind kind = trial->kind;
    const struct value null = VALUE_NULL;
    struct digest digest = {0};
    bool *right_matched = arena_calloc(&trial->arena, trial->right.count, sizeof(bool));
    if (right_matched == NULL)
        test_fail("out of memory");
    for (size_t i = 0; i < trial->left.count; i++) {
        const struct value *left = trial->left.rows[i];
        size_t matches = 0;
        for (size_t j = 0; j < trial->right.count; j++) {
            if (!rows_match(trial, left, trial->right.rows[j]))
                continue;
            matches++;
            right_matched[j] = true;
            if (gives_pairs(kind))
                digest_add(&digest, &left[ID], &trial->right.rows[j][ID]);
        }
        const struct value mark = value_integer(matches > 0);
        if (kind == JOIN_MARK || (kind != JOIN_INNER && (matches > 0) == (kind == JOIN_SEMI)))
            digest_add(&digest, &left[ID], kind == JOIN_MARK ? &mark : &null);
        if (kind == JOIN_SINGLE && matches > 1)
            return (struct digest){.second_match = true};
    }
    for (size_t j = 0; j < trial->right.count && kind == JOIN_FULL; j++) {
        if (!right_matched[j])
            digest_add(&digest, &null, &trial->right.rows[j][ID]);
    }
    return digest;
}

static struct digest run_plan(const struct plan_node *root, size_t memory)
{
    struct error err;
    struct budget budget = {.limit = memory};
    struct sim_disk *disk = sim_disk_create(1);
    const struct execution execution = {
        .budget = &budget, .fs = sim_disk_mount(disk), .context = &(struct sql_context){0}};
    const struct plan plan = {.root = root, .node_count = 1};
    const struct value *row, null = VALUE_NULL;
    struct digest digest = {0};
    struct runner *runner;
    assert_ok(runner_create(&plan, &execution, &runner, &err));
    assert_ok(runner_start(runner, &err));
    enum status status;
    while ((status = runner_next_row(runner, &row, &err)) == STATUS_OK && row != NULL)
        digest_add(&digest, &row[0], root->width > 1 ? &row[1] : &null);
    if (status != STATUS_OK) {
        assert_string_equal(err.sqlstate, SQLSTATE_CARDINALITY_VIOLATION);
        digest = (struct digest){.second_match = true};
    }
    runner_free(runner);
    assert_int_equal(budget.used[BUDGET_QUERIES], 0);
    fs_free(execution.fs);
    sim_disk_free(disk);
    return digest;
}

static const struct expr *compare_sides(struct arena *arena, uint32_t column,
                                        enum compare_op compare)
{
    struct error err;
    const struct expr *sides[2], *term;
    assert_ok(expr_column(arena, TYPE(BIGINT), column, &sides[0], &err));
    assert_ok(expr_column(arena, TYPE(BIGINT), WIDTH + column, &sides[1], &err));
    const struct expr model = {EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = sides,
                               .compare = compare};
    assert_ok(expr_make(arena, &model, &term, &err));
    return term;
}

static struct digest join_by_method(struct trial *trial, enum method method, size_t memory)
{
    struct error err;
    struct arena *arena = &trial->arena;
    const struct expr *terms[2], *condition;
    size_t count = 0;
    if (trial->keyless)
        terms[count++] = compare_sides(arena, KEY, COMPARE_GE);
    if (trial->weighs)
        terms[count++] = compare_sides(arena, WEIGHT, COMPARE_LT);
    assert_ok(expr_junction(arena, EXPR_AND, terms, count, &condition, &err));
    struct join_key key = {.nulls_match = trial->nulls_match};
    assert_ok(expr_column(arena, TYPE(BIGINT), KEY, &key.left, &err));
    key.right = key.left;
    uint32_t outputs[] = {ID, trial->kind == JOIN_MARK ? 2 * WIDTH : WIDTH + ID};
    const uint32_t width = trial->kind == JOIN_SEMI || trial->kind == JOIN_ANTI ? 1 : 2;
    const struct plan_node root = {.kind = method == MERGE ? PLAN_MERGE_JOIN : PLAN_HASH_JOIN,
                                   .width = width,
                                   .types = integers,
                                   .input = &trial->left.node,
                                   .join = {.kind = trial->kind,
                                            .right = &trial->right.node,
                                            .keys = {&key, !trial->keyless},
                                            .condition = condition,
                                            .outputs = {outputs, width},
                                            .build_left = method == HASH_BUILDING_LEFT}};
    return run_plan(&root, memory);
}

static void check_every_join(struct trial *trial, uint64_t *random, size_t memory)
{
    for (trial->kind = JOIN_INNER; trial->kind <= JOIN_SINGLE; trial->kind++) {
        trial->nulls_match = random_below(random, 2);
        trial->keyless = random_below(random, 3) == 0;
        trial->weighs = random_below(random, 2);
        const struct digest expected = join_by_definition(trial);
        for (enum method method = 0; method < METHOD_COUNT; method++) {
            if (method == MERGE && (trial->kind == JOIN_FULL || trial->keyless))
                continue;
            const struct digest found = join_by_method(trial, method, memory);
            if (found.rows != expected.rows || found.sum != expected.sum ||
                found.second_match != expected.second_match)
                test_fail("kind %d by method %d: %zu rows, not %zu", trial->kind, method,
                          (size_t)found.rows, (size_t)expected.rows);
        }
    }
    arena_free(&trial->arena);
}

TEST(joins_in_memory_meet_their_definitions)
{
    uint64_t random = test_seed();
    for (uint64_t round = 0; round < test_rounds(30); round++) {
        struct trial trial = {0};
        /* Keys far apart are hashed, and others index an array. */
        const int64_t key_step = round % 2 ? 1 : INT64_C(1) << 40;
        const uint64_t most = round % 5 ? 200 : 3;
        make_side(&trial.arena, &random, random_below(&random, most), 1 + round % 7, key_step,
                  &trial.left);
        make_side(&trial.arena, &random, random_below(&random, most), round % 3 ? 20 : 1, key_step,
                  &trial.right);
        check_every_join(&trial, &random, (size_t)1 << 30);
    }
}

TEST(joins_in_several_passes_meet_their_definitions)
{
    uint64_t random = test_seed();
    for (uint64_t round = 0; round < test_rounds(2); round++) {
        struct trial trial = {0};
        /* One side has so few keys that no partitioning makes it fit. */
        make_side(&trial.arena, &random, 4000, 2000, 1, round % 2 ? &trial.left : &trial.right);
        make_side(&trial.arena, &random, 40, 3, 1, round % 2 ? &trial.right : &trial.left);
        check_every_join(&trial, &random, 1024);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joins_in_memory_meet_their_definitions),
        cmocka_unit_test(joins_in_several_passes_meet_their_definitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
