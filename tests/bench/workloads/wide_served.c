/* Runs the features of wide.h through a server on a local socket, with psql as the client. */
#include <stdlib.h>

#include "tests/bench/workloads/wide.h"
#include "tests/postgres.h"

void workload_served(const struct job *job)
{
    char programs[PATH_MAX];
    struct error err;
    if (postgres_find_programs(programs, &err) != STATUS_OK)
        die("%s", err.message);
    struct sql_server server;
    sql_serve(job, &server);
    setenv("BENCH_CLIENTS", programs, 1);
    setenv("BENCH_SERVER", server.connection, 1);
    setenv("PGOPTIONS", "-c client_min_messages=warning", 1);
    wide_measure(job, wide_run_program,
                 "exec \"$BENCH_CLIENTS/psql\" -XAtq -v ON_ERROR_STOP=1 \"$BENCH_SERVER\"", true);
    sql_stop_serving(&server);
}
