/*
 * Runs commands of the system's shell, in which `bennu` is the program under test. Each test has an
 * empty working directory, which is also $HOME: list it as PROGRAM_TEST(name).
 */
#pragma once

#include "base/buffer.h"
#include "tests/test.h"

#define PROGRAM_TEST(name) cmocka_unit_test_setup_teardown(name, program_setup, program_teardown)
int program_setup(void **state);
int program_teardown(void **state);

struct outcome {
    int code;
    const char *out;
    const char *err;
};

/* The outcome lasts until the test ends. A crash or a sanitizer's report fails the test. */
PRINTF_LIKE(1, 2) struct outcome run(const char *format, ...);
/* Runs a command that must succeed, and gives its standard output. */
#define output_of(...) succeeded(run(__VA_ARGS__), __FILE__, __LINE__)
const char *succeeded(struct outcome outcome, const char *file, int line);

void write_file(const char *path, struct slice content);
#define write_text(path, text) write_file(path, slice_of(text))
/* Runs `sql` on the database `db`, and gives its rows as "1|NULL|a", each with a line break. */
const char *rows_of(const char *sql);

#define assert_has(text, part)                                  \
    do {                                                        \
        const char *whole_ = (text);                            \
        if (strstr(whole_, part) == NULL)                       \
            test_fail("\"%s\" is not in:\n%s", (part), whole_); \
    } while (0)

#define assert_lacks(text, part)                            \
    do {                                                    \
        const char *whole_ = (text);                        \
        if (strstr(whole_, part) != NULL)                   \
            test_fail("\"%s\" is in:\n%s", (part), whole_); \
    } while (0)
