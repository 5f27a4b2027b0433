/*
 * Many features, each timed on a tiny and a large input.
 *
 * A feature is a few scripts over the table `source`. In a script:
 *   [sd] ...     a statement that only these engines run, by their first letters
 *   @N{...}      N copies of the text, in which # counts from 1; without N, a tenth of the rows
 *   $rows        the number of rows
 *   $in, $out    the CSV file that `source` came from, and a file to write
 */
#pragma once

#include "tests/bench/sql.h"

struct feature {
    const char *name;
    const char *setup; /* Makes the table `t` anew; or NULL. */
    const char *timed;
    const char *check; /* For a write: gives the answer. The setup then precedes each run. */
    bool by_programs;  /* Also measured through a shell and a server. Answers hold no fractions. */
    bool only_by_programs;
};

/* Ended by one without a name. The first makes `source`. */
extern const struct feature wide_features[];

/* Runs statements that each end in ";\n", as sql_query() or a program does. */
typedef double script_runner(const void *context, const char *script, struct answer *answer);

void wide_measure(const struct job *job, script_runner *run, const void *context, bool by_programs);
/* A script_runner whose context is a shell command that reads the script and prints the rows. */
script_runner wide_run_program;
