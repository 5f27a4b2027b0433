/* Libraries that are loaded on first use. */
#include "base/library.h"

#include "base/icu.h"
#include "base/openssl.h"
#include "tests/test.h"

TEST(loaded_functions_can_be_called)
{
    struct error err;
    unsigned char text[8];
    for (int round = 0; round < 2; round++) {
        assert_ok(icu_load(&err));
        assert_ok(openssl_load(&err));
    }
    assert_int_equal(icu.u_toupper(0xe9), 0xc9);
    assert_int_equal(openssl.EVP_EncodeBlock(text, (const unsigned char *)"abc", 3), 4);
    assert_string_equal((const char *)text, "YWJj");
}

TEST(a_missing_library_or_function_is_named_each_time)
{
    static const char *const names[] = {"bennu_has_no_such_function"};
    void *table[COUNT_OF(names)];
    struct library absent = {"libbennu_absent.so", names, COUNT_OF(names), (void *)table};
    struct library lacking = {"libm.so.6", names, COUNT_OF(names), (void *)table};
    struct error err;
    for (int round = 0; round < 2; round++) {
        assert_int_equal(library_load(&absent, &err), STATUS_ERROR);
        assert_true(error_is(&err, SQLSTATE_UNDEFINED_FILE));
        assert_non_null(strstr(err.message, absent.file));
        assert_int_equal(library_load(&lacking, &err), STATUS_ERROR);
        assert_non_null(strstr(err.message, names[0]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loaded_functions_can_be_called),
        cmocka_unit_test(a_missing_library_or_function_is_named_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
