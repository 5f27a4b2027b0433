#include "tests/bench/workloads/serving.h"

#include <stdlib.h>

#include "tests/postgres.h"

void serve_to_clients(const struct job *job, struct sql_server *server)
{
    char programs[PATH_MAX];
    struct error err;
    if (postgres_find_programs(programs, &err) != STATUS_OK)
        die("%s", err.message);
    sql_serve(job, server);
    setenv("BENCH_CLIENTS", programs, 1);
    setenv("BENCH_SERVER", server->connection, 1);
}
