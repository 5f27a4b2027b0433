/* The entry points that main() chooses between. Each returns the process's exit code. */
#pragma once

#include "base/compiler.h"

/* psql's exit codes, after EXIT_SUCCESS and EXIT_FAILURE. */
enum { EXIT_CANNOT_OPEN = 2, EXIT_SCRIPT_FAILED = 3 };

/* `argv[0]` is the subcommand's name. */
typedef int subcommand_fn(int argc, char **argv);

subcommand_fn shell_main, import_main, dump_main, check_main, serve_main;

/* Prints the program's help, and returns EXIT_SUCCESS. */
int usage_print(void);
/* Says what is wrong with the command line, and returns EXIT_FAILURE. `problem` may be NULL. */
int usage_fail(const char *problem);
