/* `bennu LOCATION`: psql's flags, and the order in which they take effect. */
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/shell/complete.h"
#include "cli/shell/script.h"
#include "cli/sql_text.h"
#include "cli/subcommand.h"
#include "cli/terminal/editor.h"
#include "cli/terminal/interrupt.h"

enum { FLAG_FORMAT = 256, FLAG_READ_ONLY, FLAG_HELP };

static const struct option long_flags[] = {
    {"command", required_argument, NULL, 'c'},
    {"csv", no_argument, NULL, FLAG_FORMAT},
    {"dbname", required_argument, NULL, 'd'},
    {"echo-all", no_argument, NULL, 'a'},
    {"echo-queries", no_argument, NULL, 'e'},
    {"expanded", no_argument, NULL, 'x'},
    {"field-separator", required_argument, NULL, 'F'},
    {"field-separator-zero", no_argument, NULL, 'z'},
    {"file", required_argument, NULL, 'f'},
    {"help", no_argument, NULL, FLAG_HELP},
    {"json", no_argument, NULL, FLAG_FORMAT},
    {"markdown", no_argument, NULL, FLAG_FORMAT},
    {"no-align", no_argument, NULL, 'A'},
    {"no-psqlrc", no_argument, NULL, 'X'},
    {"no-rc", no_argument, NULL, 'X'},
    {"output", required_argument, NULL, 'o'},
    {"pset", required_argument, NULL, 'P'},
    {"quiet", no_argument, NULL, 'q'},
    {"read-only", no_argument, NULL, FLAG_READ_ONLY},
    {"record-separator", required_argument, NULL, 'R'},
    {"record-separator-zero", no_argument, NULL, '0'},
    {"set", required_argument, NULL, 'v'},
    {"single-transaction", no_argument, NULL, '1'},
    {"tuples-only", no_argument, NULL, 't'},
    {"variable", required_argument, NULL, 'v'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

struct action {
    int flag; /* 'c' or 'f'; 0 for standard input without a flag. */
    char *argument;
};

struct invocation {
    struct shell shell;
    const char *location;
    bennu_options options;
    LIST(struct action) actions;
    bool no_rc;
    bool single_transaction;
    bool interactive;
};

/* Cuts NAME=VALUE in two, and returns the value, or NULL if there is none. */
static const char *split_assignment(char *text)
{
    char *equals = strchr(text, '=');
    if (equals == NULL)
        return NULL;
    *equals = '\0';
    return equals + 1;
}

static enum status apply_flag(struct invocation *invocation, int flag, const char *long_name,
                              struct error *err)
{
    struct shell *shell = &invocation->shell;
    switch (flag) {
    case 'c':
    case 'f':
        TRY_PUSH(&shell->arena, &invocation->actions, err, (struct action){flag, optarg});
        return STATUS_OK;
    case 'v':
        return variables_set(shell, optarg, split_assignment(optarg), err);
    case 'P':
        return print_option_set(shell, optarg, split_assignment(optarg), err);
    case 'q':
        return variables_set(shell, "QUIET", "on", err);
    case 'a':
    case 'e':
        return variables_set(shell, "ECHO", flag == 'a' ? "all" : "queries", err);
    case 'A':
    case FLAG_FORMAT:
        return print_option_set(shell, "format", flag == 'A' ? "unaligned" : long_name, err);
    case 't':
    case 'x':
        return print_option_set(shell, flag == 't' ? "tuples_only" : "expanded", "on", err);
    case 'F':
    case 'z':
        shell->print.field_separator = flag == 'F' ? slice_of(optarg) : SLICE("\0");
        return STATUS_OK;
    case 'R':
    case '0':
        shell->print.record_separator = flag == 'R' ? slice_of(optarg) : SLICE("\0");
        return STATUS_OK;
    case 'o':
        TRY(output_close(&shell->redirected, err));
        return output_open(&shell->redirected, optarg, err);
    default:
        invocation->location = flag == 'd' ? optarg : invocation->location;
        invocation->no_rc |= flag == 'X';
        invocation->single_transaction |= flag == '1';
        invocation->options.read_only |= flag == FLAG_READ_ONLY;
        return STATUS_OK;
    }
}

/* Returns the exit code if the flags settle it, and otherwise -1. */
static int read_flags(struct invocation *invocation, int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "-?") == 0)
        return usage_print();
    struct error err;
    int index = 0;
    for (int flag; (flag = getopt_long(argc, argv, "01aAc:d:ef:F:o:P:qR:tv:VxXz", long_flags,
                                       &index)) != -1;) {
        if (flag == '?')
            return usage_fail(NULL);
        if (flag == FLAG_HELP)
            return usage_print();
        if (flag == 'V')
            return printf("bennu %s\n", bennu_version()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        if (apply_flag(invocation, flag, long_flags[index].name, &err) != STATUS_OK) {
            report_error(&err);
            return EXIT_FAILURE;
        }
    }
    if (invocation->location == NULL && optind < argc)
        invocation->location = argv[optind++];
    if (invocation->location == NULL)
        return usage_fail("name the database's directory, as in: bennu shop");
    if (optind < argc)
        return usage_fail("there is more than one location; to run SQL, use -c or -f");
    return -1;
}

static enum status run_terminal(struct shell *shell, struct error *err)
{
    if (!shell->quiet)
        TRY(output_printf(&shell->console, err, "Bennu %s\nType \\? for help, \\q to quit.\n\n",
                          bennu_version()));
    struct source source = {0};
    TRY(editor_open(complete_input, shell, &source.editor, err));
    enum status status = script_run(shell, &source, err);
    editor_close(source.editor);
    return status;
}

static int run_action(struct shell *shell, struct action action, struct error *err)
{
    struct source source = {.file = stdin};
    if (action.flag == 'f' && source_open(&source, action.argument, err) != STATUS_OK)
        return EXIT_FAILURE;
    if (action.flag == 'c') {
        source = (struct source){.file = fmemopen(action.argument, strlen(action.argument), "r"),
                                 .is_argument = true};
        if (source.file == NULL) {
            error_out_of_memory(err);
            return EXIT_FAILURE;
        }
    }
    enum status status = script_run(shell, &source, err);
    source_close(&source);
    return status == STATUS_OK  ? EXIT_SUCCESS
           : action.flag == 'c' ? EXIT_FAILURE
                                : EXIT_SCRIPT_FAILED;
}

/* An error in the start-up file is printed, and stops only that file. */
static void run_startup_file(struct shell *shell, struct error *err)
{
    const char *home = getenv("HOME");
    char *path = home != NULL ? arena_printf(&shell->arena, "%s/.bennurc", home) : NULL;
    if (path != NULL && access(path, F_OK) == 0 &&
        run_action(shell, (struct action){'f', path}, err) != EXIT_SUCCESS)
        shell_report(shell, SLICE(""), err);
}

static bool is_one_statement(struct action action)
{
    struct slice text = text_trim(slice_of(action.argument));
    return action.flag == 'c' && text.size > 0 && text.data[0] != '\\' &&
           memchr(text.data, ';', text.size - 1) == NULL;
}

static int run_actions(struct invocation *invocation, struct error *err)
{
    struct shell *shell = &invocation->shell;
    if (invocation->interactive)
        return run_terminal(shell, err) == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
    if (invocation->actions.count == 0)
        return run_action(shell, (struct action){0}, err);
    int code = EXIT_SUCCESS;
    for (size_t i = 0; i < invocation->actions.count && !shell->quit; i++) {
        if (i + 1 == invocation->actions.count && is_one_statement(invocation->actions.items[i]))
            bennu_expect_close(shell->client.db);
        code = run_action(shell, invocation->actions.items[i], err);
        if (code != EXIT_SUCCESS)
            shell_report(shell, SLICE(""), err);
        if (code != EXIT_SUCCESS && (shell->on_error_stop || interrupt_pending()))
            break;
    }
    return code;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct shell *shell = &invocation->shell;
    if (client_open(&shell->client, invocation->location, &invocation->options, err) != STATUS_OK)
        return EXIT_CANNOT_OPEN;
    if (!invocation->no_rc)
        run_startup_file(shell, err);
    bool wrapped = invocation->single_transaction && !invocation->interactive;
    if (wrapped && client_exec(shell->client.conn, "BEGIN", err) != STATUS_OK)
        return EXIT_FAILURE;
    int code = run_actions(invocation, err);
    if (wrapped && code == EXIT_SUCCESS &&
        client_exec(shell->client.conn, "COMMIT", err) != STATUS_OK)
        return EXIT_FAILURE;
    return code;
}

int shell_main(int argc, char **argv)
{
    struct invocation invocation = {0};
    struct shell *shell = &invocation.shell;
    struct error err = {0};
    int code = EXIT_FAILURE;
    if (shell_init(shell, &err) == STATUS_OK) {
        shell->print.pager = isatty(STDIN_FILENO);
        code = read_flags(&invocation, argc, argv);
    }
    if (code < 0) {
        invocation.interactive =
            invocation.actions.count == 0 && isatty(STDIN_FILENO) && shell->console.terminal;
        code = run(&invocation, &err);
    }
    if (output_close(&shell->redirected, &err) != STATUS_OK)
        code = EXIT_FAILURE;
    if (code != EXIT_SUCCESS)
        shell_report(shell, SLICE(""), &err);
    if (client_close(&shell->client) != STATUS_OK)
        code = EXIT_FAILURE;
    shell_free(shell);
    return code;
}
