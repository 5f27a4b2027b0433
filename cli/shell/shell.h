/* The state of one run of the shell, and what its parts share. */
#pragma once

#include "cli/client.h"
#include "cli/print/printer.h"
#include "cli/print/report.h"
#include "cli/shell/source.h"

enum echo { ECHO_NONE, ECHO_QUERIES, ECHO_ALL };

struct variable {
    char *name;
    struct buffer value;
};

struct shell {
    struct client client;
    struct arena arena; /* The variables' list, and the texts of `print`. */
    struct output console;
    struct output redirected; /* By \o; its `file` is NULL otherwise. */
    struct print_options print;
    LIST(struct variable) variables;
    int64_t recorded_rows; /* 1 + ROW_COUNT, if the last variables set were those of a success. */
    struct source *source; /* The innermost one that is being read. */
    unsigned depth;        /* Of scripts and variables that are running one another. */
    struct grid result;    /* The last query's, or its last batch. */
    bool result_is_whole;
    const char *restriction_key; /* While it is set, backslash commands are refused. */
    bool timing;
    bool quit;
    /* What the variables of the same names say. */
    bool on_error_stop;
    bool quiet;
    enum echo echo;
    enum verbosity verbosity;
};

MUST_USE enum status shell_init(struct shell *shell, struct error *err);
void shell_free(struct shell *shell);

/* Where results go. */
struct output *shell_output(struct shell *shell);
/* Prints a whole result with the shell's options. `title` and `footer` may be NULL. */
MUST_USE enum status shell_print(struct shell *shell, const struct grid *grid, const char *title,
                                 const char *footer, struct error *err);
/* Prints help, through the pager if it is long, and frees `text`. */
MUST_USE enum status shell_page(struct shell *shell, struct buffer *text, struct error *err);
/* Prints `err` unless that was done before. `sql` is the user's statement, or empty. */
void shell_report(struct shell *shell, struct slice sql, struct error *err);

/* ---- variables.c ---- */

/* NULL if there is none. */
const char *variables_get(struct shell *shell, struct slice name);
/* A NULL `value` removes the variable. */
MUST_USE enum status variables_set(struct shell *shell, const char *name, const char *value,
                                   struct error *err);
/*
 * If `text` starts with :name, :'name' or :"name" of a variable that is set, appends the value,
 * quoted likewise, and returns the length of the reference. Otherwise returns 0.
 */
size_t variables_expand(struct shell *shell, struct slice text, struct buffer *out);
MUST_USE enum status parse_boolean(const char *name, const char *text, bool *value,
                                   struct error *err);

/* ---- print_options.c ---- */

/* Sets an option of \pset. A NULL `value` toggles the options that can be on or off. */
MUST_USE enum status print_option_set(struct shell *shell, const char *name, const char *value,
                                      struct error *err);
/* Says what the option is; a NULL `name` lists all. */
MUST_USE enum status print_option_show(struct shell *shell, const char *name, struct error *err);

/* ---- statement.c ---- */

/* How to run a statement. Zero asks for the usual. */
struct statement_options {
    struct output *output;    /* For its rows. */
    struct output *copy_to;   /* For COPY TO STDOUT. */
    struct source *copy_from; /* For COPY FROM STDIN. */
    bool keep_only;           /* Leave all its rows in `shell->result`, and print none. */
};

/* Runs the statements in `sql`, and prints their results, the time and any error. */
MUST_USE enum status statement_run(struct shell *shell, struct slice sql,
                                   const struct statement_options *options, struct error *err);
