/* Runs the features of wide.h through a server on a local socket, with psql as the client. */
#include <stdlib.h>

#include "tests/bench/workloads/serving.h"
#include "tests/bench/workloads/wide.h"

void workload_served(const struct job *job)
{
    struct sql_server server;
    serve_to_clients(job, &server);
    setenv("PGOPTIONS", "-c client_min_messages=warning", 1);
    wide_measure(job, wide_run_program,
                 "exec \"$BENCH_CLIENTS/psql\" -XAtq -v ON_ERROR_STOP=1 \"$BENCH_SERVER\"", true);
    sql_stop_serving(&server);
}
