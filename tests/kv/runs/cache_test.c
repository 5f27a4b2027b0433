/* What the page cache keeps when memory is short. */
#include "kv/column/cache.h"
#include "tests/test.h"

#define OBJECT_SIZE 4000
#define LIMIT ((size_t)400 << 10)

static void load(struct cache *cache, struct cache_slot *slot, struct cache_pin *pin, void *parent)
{
    cache_hold(cache, pin);
    void *data = cache_allocate(cache, NULL, OBJECT_SIZE);
    assert_non_null(data);
    cache_publish(cache, slot, pin, parent, data);
    cache_let_go(pin);
}

static void drop_all(struct cache *cache, struct cache_slot *slots, size_t count)
{
    cache_lock(cache);
    while (count-- > 0)
        cache_drop(cache, &slots[count]);
    cache_unlock(cache);
}

TEST(a_long_scan_spares_the_pages_of_lookups)
{
    enum { HOT = 50, COUNT = 2000 };
    static struct cache_slot slots[COUNT];
    static struct cache_pin pins[COUNT];
    struct budget budget = {LIMIT};
    struct cache cache;
    cache_init(&cache, &budget);
    for (size_t i = 0; i < COUNT; i++) {
        load(&cache, &slots[i], &pins[i], NULL);
        if (i < HOT)
            cache_touch(&slots[i]);
        assert_true(budget.used[BUDGET_CACHE] <= LIMIT);
    }
    for (size_t i = 0; i < HOT; i++)
        assert_non_null(cache_peek(&slots[i]));
    assert_null(cache_peek(&slots[HOT]));
    drop_all(&cache, slots, COUNT);
    assert_int_equal(budget.used[BUDGET_CACHE], 0);
    cache_close(&cache);
}

TEST(it_yields_to_queries_but_keeps_what_is_pinned_and_its_parent)
{
    enum { COUNT = 70 }; /* They all fit at first. */
    static struct cache_slot slots[COUNT];
    static struct cache_pin pins[COUNT];
    struct budget budget = {LIMIT};
    struct cache cache;
    cache_init(&cache, &budget);
    for (size_t i = 0; i < COUNT; i++)
        load(&cache, &slots[i], &pins[i], i == 1 ? cache_peek(&slots[0]) : NULL);
    cache_hold(&cache, &pins[1]);
    budget_charge(&budget, BUDGET_QUERIES, LIMIT * 3 / 4);
    assert_true(budget.used[BUDGET_CACHE] <= LIMIT / 4);
    assert_non_null(cache_peek(&slots[0]));
    assert_non_null(cache_peek(&slots[1]));
    assert_null(cache_peek(&slots[2]));
    cache_let_go(&pins[1]);
    drop_all(&cache, slots, COUNT);
    cache_close(&cache);
}

TEST(room_that_comes_and_goes_does_not_open_a_full_cache)
{
    enum { COUNT = 200 };
    static struct cache_slot slots[COUNT], missed;
    static struct cache_pin pins[COUNT];
    struct budget budget = {LIMIT};
    struct cache cache;
    cache_init(&cache, &budget);
    assert_false(cache_is_full(&cache));
    budget_charge(&budget, BUDGET_WRITES, LIMIT / 4);
    for (size_t i = 0; i < COUNT; i++)
        load(&cache, &slots[i], &pins[i], NULL);
    budget_release(&budget, BUDGET_WRITES, LIMIT / 4);
    assert_true(cache_is_full(&cache));
    assert_false(cache_missed_again(&cache, &missed));
    assert_true(cache_missed_again(&cache, &missed));
    drop_all(&cache, slots, COUNT);
    assert_false(cache_is_full(&cache));
    cache_close(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_scan_spares_the_pages_of_lookups),
        cmocka_unit_test(it_yields_to_queries_but_keeps_what_is_pinned_and_its_parent),
        cmocka_unit_test(room_that_comes_and_goes_does_not_open_a_full_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
