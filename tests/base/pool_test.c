#include "base/pool.h"

#include <stdatomic.h>

#include "tests/test.h"

struct tally {
    struct pool *pool;
    atomic_uint sum;
};

static enum status add_index(void *context, unsigned index, struct error *err)
{
    if (index == 100)
        return error_set(err, SQLSTATE_DIVISION_BY_ZERO, "task %u", index);
    atomic_fetch_add(&((struct tally *)context)->sum, index);
    return STATUS_OK;
}

static enum status add_ten_indexes(void *context, unsigned index, struct error *err)
{
    (void)index;
    return pool_run(((struct tally *)context)->pool, 10, add_index, context, err);
}

TEST(nested_tasks_each_run_once)
{
    struct error err;
    struct tally tally = {0};
    assert_ok(pool_create(4, &tally.pool, &err));
    assert_ok(pool_run(tally.pool, 50, add_ten_indexes, &tally, &err));
    assert_int_equal(atomic_load(&tally.sum), 50 * 45);
    pool_free(tally.pool);
}

TEST(a_failed_task_fails_the_run)
{
    struct error err;
    struct tally tally = {0};
    assert_ok(pool_create(4, &tally.pool, &err));
    assert_fails(pool_run(tally.pool, 200, add_index, &tally, &err), SQLSTATE_DIVISION_BY_ZERO);
    assert_string_equal(err.message, "task 100");
    pool_free(tally.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_tasks_each_run_once),
        cmocka_unit_test(a_failed_task_fails_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
