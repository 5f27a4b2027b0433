/* For the workloads that run PostgreSQL's client programs. */
#pragma once

#include "tests/bench/sql.h"

/* Starts the engine's server. BENCH_SERVER then names it, and BENCH_CLIENTS the programs' folder.
 */
void serve_to_clients(const struct job *job, struct sql_server *server);
