/* What is known of a cast without running it. evaluate_cast() runs one. */
#pragma once

#include "sql/expr/expr.h"

bool cast_exists(struct type from, struct type to, enum cast_context context);
/* Whether the result depends on the session's time zone or the time. */
bool cast_is_stable(struct type from, struct type to);
/* Whether every value stays as it is held. */
bool cast_is_free(struct type from, struct type to);
