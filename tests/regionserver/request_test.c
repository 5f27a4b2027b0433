#include "tests/regionserver/requests.h"
#include "tests/regionserver/tape.h"
#include "tests/soak.h"
#include "tests/test.h"

TEST(made_up_requests_get_a_reply_and_do_no_harm)
{
    size_t outcomes[PAGE_IN_DOUBT + 1] = {0};
    const size_t rounds = test_rounds(10000);
    uint64_t seed = test_seed();
    for (size_t round = 0; round < rounds; round++) {
        uint64_t words[TAPE_WORDS];
        outcomes[requests_run(tape_draw(&seed, words))]++;
    }
    assert_true(outcomes[PAGE_FINISHED] > rounds / 10);
    assert_true(outcomes[PAGE_REFUSED] > rounds / 10);
    assert_true(outcomes[PAGE_FAILED] > 0 && outcomes[PAGE_MISMATCHED] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(made_up_requests_get_a_reply_and_do_no_harm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
