/* Huge pages that pass from one user to the next. */
#include "base/huge.h"
#include "base/spares.h"
#include "tests/test.h"

#define LIMIT (64 * HUGE_PAGE_SIZE)

static void assert_pages(const struct budget *budget, size_t of_writes, size_t of_cache)
{
    assert_int_equal(budget->used[BUDGET_WRITES], of_writes * HUGE_PAGE_SIZE);
    assert_int_equal(budget->used[BUDGET_CACHE], of_cache * HUGE_PAGE_SIZE);
}

TEST(a_memtables_page_serves_the_cache_and_is_counted_once)
{
    struct budget budget = {LIMIT};
    spares_limit(&budget, HUGE_PAGE_SIZE);
    void *first = spares_take(&budget, BUDGET_WRITES),
         *second = spares_take(&budget, BUDGET_WRITES);
    spares_give(&budget, BUDGET_WRITES, first);
    spares_give(&budget, BUDGET_WRITES, second);
    assert_pages(&budget, 1, 0);
    assert_ptr_equal(spares_take(&budget, BUDGET_CACHE), first);
    assert_pages(&budget, 0, 1);
    spares_give(&budget, BUDGET_CACHE, first);
    assert_pages(&budget, 1, 0);
    spares_limit(&budget, 0);
    assert_pages(&budget, 0, 0);
}

TEST(spares_that_nobody_needs_go_back)
{
    struct budget budget = {LIMIT};
    void *pages[3];
    spares_limit(&budget, LIMIT);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        pages[i] = spares_take(&budget, BUDGET_WRITES);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        spares_give(&budget, BUDGET_WRITES, pages[i]);
    spares_free_unused(&budget);
    assert_pages(&budget, 3, 0);
    spares_give(&budget, BUDGET_CACHE, spares_take(&budget, BUDGET_CACHE));
    spares_free_unused(&budget);
    assert_pages(&budget, 1, 0);
    spares_free_unused(&budget);
    assert_pages(&budget, 0, 0);
}

TEST(a_full_cache_keeps_no_spare)
{
    struct budget budget = {LIMIT};
    spares_limit(&budget, LIMIT);
    void *page = spares_take(&budget, BUDGET_CACHE);
    budget.limit = HUGE_PAGE_SIZE;
    spares_give(&budget, BUDGET_CACHE, page);
    assert_pages(&budget, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_memtables_page_serves_the_cache_and_is_counted_once),
        cmocka_unit_test(spares_that_nobody_needs_go_back),
        cmocka_unit_test(a_full_cache_keeps_no_spare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
