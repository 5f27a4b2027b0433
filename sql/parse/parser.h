/*
 * SQL text to a syntax tree. The parser checks that the text is UTF-8, and enforces the limits on
 * size and parameters. It does not recurse, so a tree may be of any depth: the binder limits that.
 */
#pragma once

#include "sql/parse/statement.h"

/*
 * Parses the first statement, skipping empty ones. `*used` counts the bytes through its semicolon.
 * `*statement` is NULL if only space, comments and semicolons were left.
 */
MUST_USE enum status parse_statement(struct arena *arena, struct slice sql,
                                     struct syntax_statement **statement, size_t *used,
                                     struct error *err);

/* The text must hold exactly one expression. */
MUST_USE enum status parse_expression(struct arena *arena, struct slice sql,
                                      struct syntax_expr **expr, struct error *err);

/* Reads `name` or `schema.name` as SQL would, for the likes of nextval('s'). Fails with 42602. */
MUST_USE enum status parse_name(struct arena *arena, struct slice text, struct syntax_name *name,
                                struct error *err);
