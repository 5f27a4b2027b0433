/* Backslash commands. The table in command.c defines them, their help and their completion. */
#pragma once

#include "cli/shell/script.h"

struct command {
    struct script *script;
    struct shell *shell;
    const char *name; /* Without the backslash and a "+". */
    bool verbose;     /* A "+" followed the name. */
    struct arena arena;
    LIST(char *) arguments; /* With a NULL after them. */
};

typedef enum status command_fn(struct command *command, struct error *err);

enum command_syntax {
    TAKES_WORDS,
    TAKES_NAME, /* Words, after which a semicolon means nothing. */
    TAKES_FILE, /* Words that name files, or "|" and the rest of the line as one argument. */
    TAKES_LINE  /* The rest of the line, untouched, as one argument. */
};

struct command_definition {
    const char *name;
    command_fn *run;
    enum command_syntax syntax;
    int arguments_min;
    int arguments_max; /* -1 for any number. */
    const char
        *usage; /* NULL keeps the command out of the help. A "[+]" at its start allows the "+". */
    const char *summary;
};

/* Ends with an entry that has no name. */
extern const struct command_definition command_definitions[];
/* NULL if there is none. */
const struct command_definition *command_find(struct slice name);

/* Takes the command at the start of `*text`, and runs it. */
MUST_USE enum status command_run(struct script *script, struct slice *text, struct error *err);

/* NULL past the last. */
const char *command_argument(const struct command *command, size_t index);
/* The argument as a path: without double quotes, and with "~" expanded. */
MUST_USE enum status command_path(struct command *command, const char *text, const char **path,
                                  struct error *err);

/* ---- arguments.c ---- */

/* Takes arguments from `*line`, as psql reads them, up to its end or the next backslash. */
MUST_USE enum status arguments_read(struct command *command, enum command_syntax syntax,
                                    struct slice *line, struct error *err);

/* query_commands.c */
command_fn command_go, command_go_set, command_go_execute, command_watch, command_edit,
    command_print, command_reset;
/* describe.c */
command_fn command_describe, command_list;
/* chart.c */
command_fn command_chart, command_regions;
/* One in each of the files of these names. */
command_fn command_copy, command_help;
/* The statements that \h knows, and then NULL. */
const char *help_topic(size_t index);
