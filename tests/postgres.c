#include "tests/postgres.h"

#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define NOBODY 65534
#define START_ATTEMPTS 1200

enum status postgres_find_programs(char folder[PATH_MAX], struct error *err)
{
    const char *named = getenv("BENNU_POSTGRES");
    glob_t found;
    if (glob(named != NULL ? named : "/usr/lib/postgresql/[1-9][0-9]/bin", 0, NULL, &found) != 0)
        return error_set(err, SQLSTATE_UNDEFINED_FILE, "PostgreSQL is not installed");
    snprintf(folder, PATH_MAX, "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return STATUS_OK;
}

/* Runs `script` in `folder`, with the programs' folder as $0 and `settings` as $1. */
static pid_t spawn(const struct postgres *postgres, const char *folder, const char *script,
                   const char *settings)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    bool demoted =
        geteuid() != 0 || (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    /* A test that crashes leaves no server behind. */
    if (demoted && chdir(folder) == 0 && prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0)
        execl("/bin/sh", "sh", "-c", script, postgres->programs, settings, NULL);
    _exit(EXIT_FAILURE);
}

static bool succeeds(const struct postgres *postgres, const char *folder, const char *script)
{
    pid_t child = spawn(postgres, folder, script, "");
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

enum status postgres_start(struct postgres *postgres, const char *folder, const char *settings,
                           struct error *err)
{
    *postgres = (struct postgres){0};
    TRY(postgres_find_programs(postgres->programs, err));
    if (geteuid() == 0 && chown(folder, NOBODY, NOBODY) != 0)
        return error_system(err, errno, "could not hand over \"%s\"", folder);
    if (!succeeds(postgres, folder,
                  "\"$0/initdb\" -D data -U postgres -A trust -E UTF8 --locale=C "
                  "--lc-ctype=C.UTF-8 --no-sync >/dev/null"))
        return error_set(err, SQLSTATE_IO_ERROR, "initdb failed in \"%s\"", folder);
    postgres->server =
        spawn(postgres, folder,
              "exec \"$0/postgres\" -D data -k \"$PWD\" -p 5432 -c listen_addresses= $1 >log 2>&1",
              settings);
    snprintf(postgres->connection, sizeof postgres->connection,
             "host=%s port=5432 user=postgres dbname=postgres", folder);
    for (int attempt = 0; postgres->server > 0 && attempt < START_ATTEMPTS; attempt++) {
        if (succeeds(postgres, folder, "\"$0/pg_isready\" -q -h \"$PWD\" -p 5432 -U postgres"))
            return STATUS_OK;
        clock_sleep(50 * MICROS_PER_MILLI);
    }
    postgres_stop(postgres);
    return error_set(err, SQLSTATE_IO_ERROR, "PostgreSQL did not start; see \"%s/log\"", folder);
}

void postgres_stop(struct postgres *postgres)
{
    if (postgres->server > 0 && kill(postgres->server, SIGQUIT) == 0)
        waitpid(postgres->server, NULL, 0);
    postgres->server = 0;
}
