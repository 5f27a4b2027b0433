/* Which casts there are, and what they cost. */
#pragma once

#include "sql/expr/expr.h"

bool cast_exists(struct type from, struct type to, enum cast_context context);
/* Whether the result depends on the session's time zone or the time. */
bool cast_is_stable(struct type from, struct type to);
/* Whether every value stays as it is held. */
bool cast_is_free(struct type from, struct type to);

/* As evaluate_cast(), for a cast that is known to exist. */
MUST_USE enum status cast_value(struct type from, struct type to, enum cast_context cast,
                                const struct sql_context *context, struct arena *arena,
                                struct value *value, struct error *err);
