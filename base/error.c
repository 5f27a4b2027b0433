#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Cuts at a character's start, so that a long message is still valid UTF-8. */
PRINTF_LIKE(3, 0) static void print_cut(char *field, size_t size, const char *format, va_list args)
{
    static const char ellipsis[] = "...";
    if (vsnprintf(field, size, format, args) < (int)size)
        return;
    size_t end = size - sizeof ellipsis;
    while (end > 0 && (field[end] & 0xc0) == 0x80)
        end--;
    memcpy(field + end, ellipsis, sizeof ellipsis);
}

void error_print(char *field, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_cut(field, size, format, args);
    va_end(args);
}

void error_format(struct error *err, size_t position, const char *sqlstate, const char *format, ...)
{
    /* The arguments may point into `err`, when one error is worded around another. */
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    print_cut(message, sizeof message, format, args);
    va_end(args);

    memcpy(err->message, message, strlen(message) + 1);
    memmove(err->sqlstate, sqlstate, sizeof err->sqlstate);
    err->position = position;
    err->detail[0] = err->hint[0] = err->context[0] = '\0';
}

static const char *sqlstate_of_errno(int number)
{
    switch (number) {
    case ENOSPC:
    case EDQUOT:
        return SQLSTATE_DISK_FULL;
    case ENOMEM:
        return SQLSTATE_OUT_OF_MEMORY;
    case ENOENT:
        return SQLSTATE_UNDEFINED_FILE;
    case EEXIST:
        return SQLSTATE_DUPLICATE_FILE;
    case EACCES:
    case EPERM:
    case EROFS:
        return SQLSTATE_INSUFFICIENT_PRIVILEGE;
    case EISDIR:
    case ENOTDIR:
        return SQLSTATE_WRONG_OBJECT_TYPE;
    default:
        return SQLSTATE_IO_ERROR;
    }
}

void error_format_system(struct error *err, int number, const char *format, ...)
{
    char reason[96];
    char action[sizeof err->message - sizeof reason];
    va_list args;
    va_start(args, format);
    print_cut(action, sizeof action, format, args);
    va_end(args);
    error_format(err, 0, sqlstate_of_errno(number), "%s: %s", action,
                 strerror_r(number, reason, sizeof reason));
}

bool error_is(const struct error *err, const char *sqlstate)
{
    return strcmp(err->sqlstate, sqlstate) == 0;
}
