/* The quick check of JSON accepts just what YAJL does. */
#include "base/hash.h"
#include "sql/types/json.h"
#include "tests/soak.h"
#include "tests/test.h"

static const char *const scalars[] = {"0",
                                      "-0",
                                      "-12",
                                      "1.50",
                                      "2e+3",
                                      "-0.0E-1",
                                      "true",
                                      "false",
                                      "null",
                                      "\"\"",
                                      "\"é\"",
                                      "\"a text that is longer than two words\"",
                                      "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"",
                                      "\"\\u00e9 and more\""};

static void append_document(struct buffer *out, uint64_t *random, int depth)
{
    const uint64_t shape = random_below(random, depth < 4 ? 4 : 2);
    buffer_append(out, slice_make(" \n", random_below(random, 6) / 2));
    if (shape < 2) {
        buffer_append_text(out, scalars[random_below(random, COUNT_OF(scalars))]);
        return;
    }
    buffer_append_byte(out, shape == 2 ? '[' : '{');
    for (uint64_t left = random_below(random, 4); left > 0; left--) {
        if (shape == 3)
            buffer_printf(out, "\"k%d\" :", (int)random_below(random, 12));
        append_document(out, random, depth + 1);
        buffer_append(out, slice_make("\t,", left > 1 ? 2 : random_below(random, 2)));
    }
    buffer_append_byte(out, shape == 2 ? ']' : '}');
}

TEST(the_quick_check_agrees_with_the_full_one)
{
    static const char bytes[] = "{}[],:\"\\ \n\f-+.0123eEutn\x1f\x7f\x80";
    struct buffer text = {0};
    struct error err;
    uint64_t random = test_seed(), valid = 0;
    const uint64_t rounds = test_rounds(30000);
    for (uint64_t round = 0; round < rounds; round++) {
        buffer_clear(&text);
        append_document(&text, &random, 0);
        for (uint64_t left = random_below(&random, 3); left > 0; left--)
            text.data[random_below(&random, text.size)] =
                bytes[random_below(&random, sizeof bytes)];
        text.size -= random_below(&random, 8) == 0 ? random_below(&random, text.size + 1) : 0;
        const bool quick = json_is_surely_valid(buffer_slice(&text));
        if (quick != (json_validate_fully(buffer_slice(&text), &err) == STATUS_OK))
            test_fail("the checks differ on %s", buffer_text(&text));
        valid += quick;
    }
    assert_in_range(valid, rounds / 4, rounds * 3 / 4);
    buffer_free(&text);
}

TEST(deep_documents_are_left_to_the_full_check)
{
    struct buffer text = {0};
    struct error err;
    for (size_t depth = 62; depth < 67; depth++) {
        buffer_clear(&text);
        buffer_repeat(&text, '[', depth);
        buffer_repeat(&text, ']', depth);
        assert_int_equal(json_is_surely_valid(buffer_slice(&text)), depth < 64);
        assert_ok(json_validate(buffer_slice(&text), &err));
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_quick_check_agrees_with_the_full_one),
        cmocka_unit_test(deep_documents_are_left_to_the_full_check),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
