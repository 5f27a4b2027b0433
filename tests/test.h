/* cmocka, and assertions for functions that return `enum status`. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"

#include <cmocka.h>

/* cmocka's failures jump away; abort() tells the compiler and the analyser so. */
#define test_fail(...)         \
    do {                       \
        fail_msg(__VA_ARGS__); \
        abort();               \
    } while (0)

/* These two expect a `struct error err` in scope. */
#define assert_ok(call)                                               \
    do {                                                              \
        if ((call) != STATUS_OK)                                      \
            test_fail("%s: %s %s", #call, err.sqlstate, err.message); \
    } while (0)

#define assert_fails(call, expected_sqlstate)                 \
    do {                                                      \
        if ((call) == STATUS_OK)                              \
            test_fail("%s: succeeded", #call);                \
        assert_string_equal(err.sqlstate, expected_sqlstate); \
    } while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))
