/* The interactive shell, driven through a pseudo-terminal. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cli/program.h"

#define PATIENCE_MILLIS 60000
#define PROMPT "bennu=> "
#define CONTROL_C "\x03"
#define CONTROL_D "\x04"
#define UP "\033[A"

struct terminal {
    int descriptor;
    pid_t shell;
    char seen[1 << 16]; /* All that the shell has written. */
    size_t size;
    size_t matched;
};

static bool read_more(struct terminal *terminal)
{
    if (poll(&(struct pollfd){terminal->descriptor, POLLIN}, 1, PATIENCE_MILLIS) != 1)
        return false;
    ssize_t size = read(terminal->descriptor, terminal->seen + terminal->size,
                        sizeof terminal->seen - terminal->size - 1);
    terminal->size += size > 0 ? (size_t)size : 0;
    return size > 0;
}

static void await(struct terminal *terminal, const char *text)
{
    const char *found;
    while ((found = strstr(terminal->seen + terminal->matched, text)) == NULL) {
        if (!read_more(terminal))
            test_fail("waited in vain for \"%s\" in:\n%s", text,
                      terminal->seen + terminal->matched);
    }
    terminal->matched = (size_t)(found - terminal->seen) + strlen(text);
}

/* Types `keys`, and waits for `answer`. */
static void type(struct terminal *terminal, const char *keys, const char *answer)
{
    assert_int_equal(write(terminal->descriptor, keys, strlen(keys)), strlen(keys));
    await(terminal, answer);
}

/* The same, and then waits for the prompt. */
static void enter(struct terminal *terminal, const char *keys, const char *answer)
{
    type(terminal, keys, answer);
    await(terminal, PROMPT);
}

/* `environment` holds assignments for the system's shell. */
static void start(struct terminal *terminal, const char *environment)
{
    memset(terminal, 0, sizeof *terminal);
    terminal->shell = forkpty(&terminal->descriptor, NULL, NULL, &(struct winsize){24, 100});
    if (terminal->shell == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("/bin/sh", "sh", "-c",
              "eval \"export TERM=xterm INPUTRC=/dev/null $0\"; exec bennu db", environment, NULL);
        _exit(EXIT_FAILURE);
    }
    await(terminal, PROMPT);
}

static void quit(struct terminal *terminal)
{
    type(terminal, CONTROL_D, "\\q");
    while (read_more(terminal)) {
    }
    int status;
    assert_int_equal(waitpid(terminal->shell, &status, 0), terminal->shell);
    assert_int_equal(status, 0);
    close(terminal->descriptor);
}

TEST(the_prompt_follows_statements_and_transactions)
{
    struct terminal terminal;
    start(&terminal, "");
    type(&terminal, "SELECT (\n", "bennu(> ");
    type(&terminal, "'a\n", "bennu'> ");
    type(&terminal, "b')\n", "bennu-> ");
    enter(&terminal, ";\n", "(1 row)");
    type(&terminal, "BEGIN;\n", "bennu=*> ");
    type(&terminal, "SELECT 1/0;\n", "bennu=!> ");
    enter(&terminal, "rollback;\n", "ROLLBACK");
    enter(&terminal, "\033[200~SELECT 40\r+ 2;\r\\echo pasted:ROW_COUNT\033[201~\n", "pasted1");
    quit(&terminal);
}

TEST(ctrl_c_cancels_and_keeps_the_session)
{
    struct terminal terminal;
    start(&terminal, "");
    type(&terminal, "SELECT 'unfinished\n", "bennu'> ");
    enter(&terminal, CONTROL_C, "^C");
    type(&terminal, "SELECT 6 * 7; SELECT pg_sleep(1000); SELECT 'never' || 'run';\n", "(1 row)");
    enter(&terminal, CONTROL_C, "canceling statement");
    type(&terminal, "SELECT 'ti' || 'ck' \\watch 1000\n", "tick");
    enter(&terminal, CONTROL_C, "^C");
    enter(&terminal, "SELECT 'ali' || 've';\n", "alive");
    assert_lacks(terminal.seen, "neverrun");
    quit(&terminal);
}

TEST(tab_completes_by_context)
{
    rows_of(
        "CREATE TABLE orders (user_id int, \"Total Due\" int); CREATE TABLE other (useless int)");
    struct terminal terminal;
    start(&terminal, "");
    enter(&terminal, "sel\t* fr\tord\twh\tuse\t= 1;\n", "(0 rows)");
    enter(&terminal, "SELECT 1 FROM other x, orders o WHERE o.\"To\t> x.u\t;\n", "(0 rows)");
    enter(&terminal, "SELECT char_len\t'four') + 38;\n", "42");
    enter(&terminal, "SHOW memory_l\t;\n", "(1 row)");
    enter(&terminal, "\\d ot\t\n", "useless");
    write_text("script.sql", "\\echo included");
    enter(&terminal, "\\i scr\t\n", "included");
    enter(&terminal, "\\timi\t\n", "Timing is on");
    quit(&terminal);
    assert_has(output_of("cat .bennu_history"), "select * from orders where user_id = 1;\n");
}

TEST(history_keeps_whole_statements_and_no_passwords)
{
    struct terminal terminal;
    start(&terminal, "");
    type(&terminal, "SELECT 40\n", "bennu-> ");
    enter(&terminal, "+ 2;\n", "(1 row)");
    type(&terminal, "ALTER USER ann PassWord\n", "bennu-> ");
    enter(&terminal, "'hunter2';\n", "ERROR");
    quit(&terminal);
    assert_string_equal(output_of("cat .bennu_history; stat -c %%a .bennu_history"),
                        "SELECT 40\x01+ 2;\n600\n");
    start(&terminal, "");
    enter(&terminal, UP "\n", "42");
    quit(&terminal);
}

TEST(control_characters_never_reach_the_terminal)
{
    rows_of("CREATE TABLE t (\"\033]0;\" text); INSERT INTO t VALUES (chr(27) || ']0;' || chr(7) "
            "|| chr(155))");
    static const char *const inputs[] = {"SELECT * FROM t;\n",
                                         "\\a \\g\n",
                                         "\\pset format csv \\g\n",
                                         "\\pset format json \\g\n",
                                         "\\pset format markdown \\g\n",
                                         "COPY t TO STDOUT;\n",
                                         "SELECT v::int FROM t AS a(v);\n",
                                         "SELECT v FROM t AS a(v) \\gset \\echo :v\n",
                                         "\\d t\n"};
    struct terminal terminal;
    start(&terminal, "");
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        enter(&terminal, inputs[i], "]0;");
    enter(&terminal, "SELECT 1 FROM t WHERE \t\t" CONTROL_C, "^C");
    assert_lacks(terminal.seen, "\033]");
    assert_lacks(terminal.seen, "\xC2\x9B");
    assert_has(terminal.seen, "\\x1B]0;\\x07\\u009B");
    quit(&terminal);
}

TEST(colour_and_the_pager_are_for_terminals)
{
    assert_lacks(run("TERM=xterm bennu db -c 'SELECT NULL' -c 'SELECT x' 2>&1").out, "\033");
    struct terminal terminal;
    start(&terminal, "PAGER='head -4 | sed s/^/paged/'");
    enter(&terminal, "SELECT 1 AS name;\n", " \033[1mname\033[0m");
    assert_lacks(terminal.seen, "paged");
    enter(&terminal, "SELECT * FROM generate_series(1, 100000000000);\n", "paged");
    enter(&terminal, "\\x auto \\\\ SELECT repeat('x', 60), repeat('y', 60);\n", "RECORD 1");
    quit(&terminal);
    start(&terminal, "NO_COLOR=1");
    enter(&terminal, "SELECT 1 AS name;\n", "\r name \r\n");
    quit(&terminal);
}

TEST(the_editor_changes_the_statement)
{
    struct terminal terminal;
    start(&terminal, "EDITOR='sed -i s/40/1040/'");
    enter(&terminal, "SELECT 40 + 2;\n", "(1 row)");
    enter(&terminal, "\\e\n", "1042");
    quit(&terminal);
}

TEST(long_work_shows_its_progress)
{
    rows_of("CREATE TABLE t (k int PRIMARY KEY)");
    struct terminal terminal;
    start(&terminal, "");
    type(&terminal,
         "\\copy t from program 'i=0; while seq $((i += 1))00000 ${i}99999; do :; done'\n", "/s");
    enter(&terminal, CONTROL_C, "ERROR");
    enter(&terminal, "SELECT 'rows: ' || count(*) FROM t;\n", "rows: 0");
    quit(&terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(the_prompt_follows_statements_and_transactions),
        PROGRAM_TEST(ctrl_c_cancels_and_keeps_the_session),
        PROGRAM_TEST(tab_completes_by_context),
        PROGRAM_TEST(history_keeps_whole_statements_and_no_passwords),
        PROGRAM_TEST(control_characters_never_reach_the_terminal),
        PROGRAM_TEST(colour_and_the_pager_are_for_terminals),
        PROGRAM_TEST(the_editor_changes_the_statement),
        PROGRAM_TEST(long_work_shows_its_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
