#include "tests/server/served.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define FLAGS_MAX 16
#define PATIENCE_MILLIS 60000

const char *served_log(struct served *served)
{
    char path[PATH_MAX + 8], chunk[4096];
    snprintf(path, sizeof path, "%s/log", served->folder);
    buffer_clear(&served->text);
    FILE *file = fopen(path, "re");
    for (size_t size; file != NULL && (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        buffer_append(&served->text, slice_make(chunk, size));
    if (file != NULL)
        fclose(file);
    return buffer_text(&served->text);
}

int served_stop(struct served *served, int signal)
{
    int status = 0;
    if (served->pid != 0) {
        kill(served->pid, signal);
        waitpid(served->pid, &status, 0);
    }
    served->pid = 0;
    return status;
}

static bool start(struct served *served, const char *const *flags)
{
    const char *arguments[FLAGS_MAX] = {"bennu",    "serve",         "db", "--host=127.0.0.1",
                                        "--port=0", "--socket-dir=."};
    for (size_t i = 6; *flags != NULL && i < FLAGS_MAX - 1; i++)
        arguments[i] = *flags++;
    char log[PATH_MAX + 8];
    snprintf(log, sizeof log, "%s/log", served->folder);
    int fd = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if ((served->pid = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (chdir(served->folder) == 0 && dup2(fd, STDERR_FILENO) >= 0)
            execv(BENNU_PROGRAM, (char **)arguments);
        _exit(EXIT_FAILURE);
    }
    close(fd);
    for (int waited = 0; waited < PATIENCE_MILLIS && waitpid(served->pid, NULL, WNOHANG) == 0;
         waited++) {
        static const char prefix[] = "listening on 127.0.0.1 port ";
        const char *line = strstr(served_log(served), prefix);
        if (line != NULL) {
            served->port = (int)strtol(line + strlen(prefix), NULL, 10);
            return true;
        }
        clock_sleep(MICROS_PER_MILLI);
    }
    served->pid = 0;
    return false;
}

PGconn *served_connect(struct served *served, const char *settings)
{
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text,
             "host=127.0.0.1 port=%d dbname=bennu user=ada password='" SERVED_PASSWORD
             "' gssencmode=disable %s",
             served->port, settings);
    return PQconnectdb(text);
}

static void stop_cleanly(struct served *served)
{
    PQfinish(served->conn);
    served->conn = NULL;
    if (served_stop(served, SIGTERM) != 0)
        test_fail("the server did not end cleanly:\n%s", served_log(served));
}

bool served_restart(struct served *served, const char *const *flags)
{
    stop_cleanly(served);
    if (!start(served, flags))
        return false;
    served->conn = served_connect(served, "");
    assert_string_equal(PQerrorMessage(served->conn), "");
    return true;
}

int served_set_up(void **state)
{
    struct served *served = *state = calloc(1, sizeof *served);
    char local[PATH_MAX + 32];
    if (served == NULL)
        return -1;
    scratch_create(served->folder);
    assert_true(start(served, (const char *[]){NULL}));
    snprintf(local, sizeof local, "host=%s user=bennu", served->folder);
    PGconn *owner = served_connect(served, local);
    assert_gives(owner, "CREATE USER ada SUPERUSER PASSWORD '" SERVED_PASSWORD "'", "CREATE ROLE");
    PQfinish(owner);
    served->conn = served_connect(served, "");
    assert_string_equal(PQerrorMessage(served->conn), "");
    return 0;
}

int served_tear_down(void **state)
{
    struct served *served = *state;
    stop_cleanly(served);
    scratch_remove(served->folder);
    buffer_free(&served->text);
    free(served);
    return 0;
}

const char *served_result(struct served *served, PGresult *result)
{
    struct buffer *text = &served->text;
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    buffer_clear(text);
    if (sqlstate != NULL)
        buffer_append_text(text, sqlstate);
    else if (PQresultStatus(result) != PGRES_TUPLES_OK)
        buffer_append_text(text, PQresultStatus(result) == PGRES_COMMAND_OK
                                     ? PQcmdStatus(result)
                                     : PQresStatus(PQresultStatus(result)));
    for (int row = 0; row < PQntuples(result); row++)
        for (int i = 0; i < PQnfields(result); i++)
            buffer_printf(text, "%s%s",
                          i > 0     ? "|"
                          : row > 0 ? " ; "
                                    : "",
                          PQgetisnull(result, row, i) ? "NULL" : PQgetvalue(result, row, i));
    PQclear(result);
    return buffer_text(text);
}

void served_await(struct served *served, const char *sql, const char *expected)
{
    for (int waited = 0; waited < PATIENCE_MILLIS; waited += 5) {
        if (strcmp(served_result(served, PQexec(served->conn, sql)), expected) == 0)
            return;
        clock_sleep(5 * MICROS_PER_MILLI);
    }
    assert_gives(served->conn, sql, expected);
}
