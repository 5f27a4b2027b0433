/* The binary forms of PostgreSQL's wire protocol. */
#pragma once

#include "sql/types/type.h"

/* `value` is not NULL. */
void type_send(struct buffer *out, struct type type, const struct value *value,
               const struct sql_context *context);
/* As type_parse(), from the binary form. A malformed one fails with 22P03. */
MUST_USE enum status type_receive(struct type type, struct slice bytes,
                                  const struct sql_context *context, struct arena *arena,
                                  struct value *value, struct error *err);
/* PostgreSQL's one number for a type's modifiers; -1 for none. */
int32_t type_modifier(struct type type);
struct type type_with_modifier(struct type type, int32_t modifier);
