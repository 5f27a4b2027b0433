/*
 * How a failure travels up.
 *
 * A function that can fail returns `enum status` and takes a `struct error *` last, which it fills
 * only on failure. Filling an error never allocates; text that does not fit is cut.
 */
#pragma once

#include "base/compiler.h"
#include "base/sqlstate.h"

enum status { STATUS_OK = 0, STATUS_ERROR = 1 };

struct error {
    char sqlstate[6];
    size_t position; /* Byte of the statement that is at fault, from 1; 0 when there is none. */
    char message[512];
    char detail[1024];
    char hint[384];
    char context[256]; /* Where the work stood, such as the line of a file. */
};

#define TRY(call)                          \
    do {                                   \
        if (UNLIKELY((call) != STATUS_OK)) \
            return STATUS_ERROR;           \
    } while (0)

/* Fails with "out of memory" if `pointer`, usually an assignment, is NULL. */
#define TRY_ALLOC(pointer, err)              \
    do {                                     \
        if (UNLIKELY((pointer) == NULL))     \
            return error_out_of_memory(err); \
    } while (0)

/* Each of these is an expression worth STATUS_ERROR: `return error_set(...)`. */
#define error_set(err, sqlstate, ...) error_at(err, 0, sqlstate, __VA_ARGS__)
#define error_at(err, position, sqlstate, ...) \
    (error_format(err, position, sqlstate, __VA_ARGS__), error_status())
#define error_out_of_memory(err) error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory")
/* Appends the system's text for `number`, an errno value, and picks the SQLSTATE from it. */
#define error_system(err, number, ...) \
    (error_format_system(err, number, __VA_ARGS__), error_status())
/* These add to an error that is already set. */
#define error_detail(err, ...) \
    (error_print((err)->detail, sizeof(err)->detail, __VA_ARGS__), error_status())
#define error_hint(err, ...) \
    (error_print((err)->hint, sizeof(err)->hint, __VA_ARGS__), error_status())
#define error_context(err, ...) \
    (error_print((err)->context, sizeof(err)->context, __VA_ARGS__), error_status())

static inline enum status error_status(void)
{
    return STATUS_ERROR;
}

/* Gives a set error a position unless it has one. */
static inline enum status error_locate(struct error *err, size_t position)
{
    if (err->position == 0)
        err->position = position;
    return STATUS_ERROR;
}

bool error_is(const struct error *err, const char *sqlstate);

COLD PRINTF_LIKE(4, 5) void error_format(struct error *err, size_t position, const char *sqlstate,
                                         const char *format, ...);
COLD PRINTF_LIKE(3, 4) void error_format_system(struct error *err, int number, const char *format,
                                                ...);
COLD PRINTF_LIKE(3, 4) void error_print(char *field, size_t size, const char *format, ...);
