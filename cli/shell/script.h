/*
 * Splits input into statements and backslash commands, as psql does, and runs them. A statement
 * ends at a semicolon outside quotes, comments and parentheses.
 */
#pragma once

#include "cli/shell/shell.h"

struct script {
    struct shell *shell;
    struct buffer unscanned; /* Input that ends inside a quote or a comment. */
    struct buffer query;     /* The statement so far, with variables replaced. */
    struct buffer previous;  /* The statement that ran last. */
    size_t open_parentheses;
    bool last_failed;
};

/*
 * Runs all of `source`, and prints every error. It fails if an error stopped it or, for a -c
 * argument, if its last statement failed.
 */
MUST_USE enum status script_run(struct shell *shell, struct source *source, struct error *err);

/* Runs `text` as though it stood in the input. */
MUST_USE enum status script_insert(struct script *script, struct slice text, struct error *err);
/* Ends the statement so far and gives it, or the previous one if there is none. */
struct slice script_take_query(struct script *script);
void script_reset(struct script *script);
