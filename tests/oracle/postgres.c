#include "tests/oracle/postgres.h"

#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/slice.h"
#include "tests/scratch.h"

#define START_TIMEOUT (120 * MICROS_PER_SECOND)
#define LOG_NAME "log"

static bool find_programs(char folder[PATH_MAX])
{
    const char *chosen = getenv("BENNU_POSTGRES_BIN");
    glob_t found = {0};
    if (chosen == NULL && glob("/usr/lib/postgresql/*/bin", 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (chosen == NULL || strverscmp(found.gl_pathv[i], chosen) > 0)
                chosen = found.gl_pathv[i];
    if (chosen != NULL)
        snprintf(folder, PATH_MAX, "%s", chosen);
    else
        fprintf(stderr, "no PostgreSQL server: install one, or set BENNU_POSTGRES_BIN\n");
    globfree(&found);
    return chosen != NULL;
}

/* PostgreSQL refuses to run as root. */
static bool leave_root(const char *folder)
{
    if (geteuid() != 0)
        return true;
    const struct passwd *user = getpwnam("nobody");
    return user != NULL && chown(folder, user->pw_uid, user->pw_gid) == 0 &&
           setgroups(0, NULL) == 0 && setgid(user->pw_gid) == 0 && setuid(user->pw_uid) == 0;
}

/* Starts the program `args[0]` in the server's folder, with its output in the log. */
static pid_t spawn(const struct postgres *postgres, const char *programs, const char **args)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", programs, args[0]);
    fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;
    args[0] = path;
    if (leave_root(postgres->folder) && chdir(postgres->folder) == 0 &&
        freopen(LOG_NAME, "a", stdout) != NULL && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 &&
        prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0)
        execv(path, (char *const *)args);
    perror(path);
    _exit(EXIT_FAILURE);
}

static bool create_cluster(const struct postgres *postgres, const char *programs)
{
    const char *args[] = {"initdb",          "--pgdata=data", "--username=postgres",
                          "--auth=trust",    "--locale=C",    "--lc-ctype=C.UTF-8",
                          "--encoding=UTF8", "--no-sync",     NULL};
    int status;
    pid_t child = spawn(postgres, programs, args);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static bool run_server(struct postgres *postgres, const char *programs)
{
    const char *args[] = {"postgres",
                          "-Ddata",
                          "-F",
                          "-p5432",
                          "-k",
                          postgres->folder,
                          "--jit=off",
                          "--autovacuum=off",
                          "--listen_addresses=",
                          "--timezone=UTC",
                          "--shared_buffers=16MB",
                          "--log_min_messages=fatal",
                          NULL};
    postgres->server = spawn(postgres, programs, args);

    const char *keys[] = {"host", "port", "user", "dbname", "client_encoding", NULL};
    const char *values[] = {postgres->folder, "5432", "postgres", "postgres", "UTF8", NULL};
    /* These two could point the connection elsewhere. */
    unsetenv("PGHOSTADDR");
    unsetenv("PGSERVICE");
    int64_t deadline = clock_monotonic() + START_TIMEOUT;
    while (postgres->server > 0 && clock_monotonic() < deadline) {
        PQfinish(postgres->conn);
        postgres->conn = PQconnectdbParams(keys, values, 0);
        if (PQstatus(postgres->conn) == CONNECTION_OK) {
            PQsetNoticeProcessor(postgres->conn, ignore_notice, NULL);
            return true;
        }
        if (waitpid(postgres->server, NULL, WNOHANG) != 0)
            postgres->server = 0;
        clock_sleep(20 * MICROS_PER_MILLI);
    }
    return false;
}

static void print_log(const struct postgres *postgres)
{
    char path[2 * PATH_MAX], line[512];
    snprintf(path, sizeof path, "%s/" LOG_NAME, postgres->folder);
    FILE *log = fopen(path, "r");
    fprintf(stderr, "PostgreSQL did not start\n");
    if (log == NULL)
        return;
    while (fgets(line, sizeof line, log) != NULL)
        fputs(line, stderr);
    fclose(log);
}

bool postgres_start(struct postgres *postgres)
{
    char programs[PATH_MAX];
    *postgres = (struct postgres){0};
    scratch_create(postgres->folder);
    if (find_programs(programs) && create_cluster(postgres, programs) &&
        run_server(postgres, programs))
        return true;
    print_log(postgres);
    return false;
}

void postgres_stop(struct postgres *postgres)
{
    PQfinish(postgres->conn);
    if (postgres->server > 0 && kill(postgres->server, SIGQUIT) == 0)
        waitpid(postgres->server, NULL, 0);
    scratch_remove(postgres->folder);
}
