/* What LIKE and regular expressions share. */
#pragma once

#include "sql/functions/define.h"

/*
 * Runs a boolean function of two texts on args[0] and each element of the array args[1], with the
 * three-valued result of ANY or ALL. Each element keeps its own compiled pattern.
 */
MUST_USE enum status pattern_quantify(struct call *call, const struct value *args,
                                      scalar_function *matches, bool all, struct value *result,
                                      struct error *err);

/* Defines NAME_any and NAME_all. */
#define DEFINE_QUANTIFIED(name)                                        \
    SCALAR(name##_any)                                                 \
    {                                                                  \
        return pattern_quantify(call, args, name, false, result, err); \
    }                                                                  \
    SCALAR(name##_all)                                                 \
    {                                                                  \
        return pattern_quantify(call, args, name, true, result, err);  \
    }

/* The entries that typing_quantified() looks for. */
#define QUANTIFIED(spelling, name)                                                                 \
    {spelling " ALL",      BOOL,                                                                   \
     {TEXT, TEXTS},        .flags = FUNCTION_TAKES_NULLS,                                          \
     .scalar = name##_all, .summary = "Whether the text matches every pattern."},                  \
    {                                                                                              \
        spelling " ANY", BOOL, {TEXT, TEXTS}, .flags = FUNCTION_TAKES_NULLS, .scalar = name##_any, \
                                              .summary = "Whether the text matches any pattern."   \
    }

/* The one character, or none, that ESCAPE names. */
MUST_USE enum status pattern_check_escape(struct slice escape, struct error *err);
