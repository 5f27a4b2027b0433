#include "base/search.h"

#include "tests/test.h"

static void a_bound_is_found_anywhere_and_nothing_outside_is_looked_at(void **state)
{
    (void)state;
    for (size_t begin = 0; begin < 3; begin++) {
        for (size_t end = begin; end < 70; end++) {
            for (size_t bound = begin; bound <= end; bound++) {
                bool outside = false;
                size_t found =
                    LOWER_BOUND(at, begin, end, (outside |= at < begin || at >= end, at < bound));
                assert_int_equal(found, bound);
                assert_false(outside);
                if (bound < end)
                    assert_int_equal(LAST_REACHED(at, begin, end - begin, at <= bound), bound);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bound_is_found_anywhere_and_nothing_outside_is_looked_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
