/* Errors and notices on standard error, laid out as psql lays them out. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum verbosity { VERBOSITY_DEFAULT, VERBOSITY_VERBOSE, VERBOSITY_TERSE, VERBOSITY_SQLSTATE };

struct report_details {
    enum verbosity verbosity;
    struct slice sql; /* The text that the error's position is in; empty if it is not the user's. */
    const char *script; /* The file that holds the statement, or NULL. */
    size_t line;
};

void report_error(const struct error *err);
void report_error_with(const struct error *err, const struct report_details *details);
void report_notice(const char *severity, const char *message);
