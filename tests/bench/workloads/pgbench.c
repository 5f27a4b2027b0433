/* pgbench at scale 10, with prepared statements and 8 clients on a local socket. Commits are
 * synced. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "tests/bench/workloads/serving.h"

#define CLIENTS 8

/* The server's own time and that of its children that have ended, as PostgreSQL's sessions are. */
static double server_seconds(pid_t server)
{
    clock_sleep(200 * MICROS_PER_MILLI);
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)server);
    FILE *file = fopen(text, "r");
    if (file == NULL || fgets(text, sizeof text, file) == NULL)
        die("the server has ended");
    fclose(file);
    /* The name is field 2, and the four times are fields 14 to 17. */
    char *at = strrchr(text, ')') + 1;
    double ticks = 0;
    for (int field = 3; field <= 17; field++) {
        ticks += field >= 14 ? strtod(at, NULL) : 0;
        at = strchr(at + 1, ' ');
    }
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

/* Runs one of PostgreSQL's programs against the server, and gives the last line that it prints. */
static void run_client(const char *program, const char *arguments, char line[256])
{
    char command[1024];
    snprintf(command, sizeof command, "\"$BENCH_CLIENTS/%s\" %s \"$BENCH_SERVER\" 2>&1", program,
             arguments);
    FILE *client = popen(command, "r");
    *line = '\0';
    while (client != NULL && fgets(line, 256, client) != NULL) {
    }
    if (client == NULL || pclose(client) != 0)
        die("%s %s failed: %s", program, arguments, line);
}

static void run_script(pid_t server, const char *script, size_t transactions)
{
    char text[256];
    char line[256];
    snprintf(text, sizeof text, "-n -M prepared -c %d -j 2 --random-seed=1 -t %zu -b %s", CLIENTS,
             transactions / CLIENTS, script);
    double before = server_seconds(server);
    run_client("pgbench", text, line);
    double spent = server_seconds(server) - before;
    if (strncmp(line, "tps = ", strlen("tps = ")) != 0)
        die("pgbench gave no rate: %s", line);
    double seconds = (double)transactions / strtod(line + strlen("tps = "), NULL);
    run_client("psql",
               "-XAt -c 'SELECT sum(abalance), sum(aid::bigint * abalance) FROM pgbench_accounts'",
               line);
    measure_rate(script, transactions, seconds_now() - seconds,
                 &(struct answer){hash_bytes(slice_of(line))});
    snprintf(text, sizeof text, "%s: server CPU per transaction", script);
    measure_time(text, spent / (double)transactions, NULL);
}

void workload_pgbench(const struct job *job)
{
    struct sql_server server;
    serve_to_clients(job, &server);
    char text[256];
    char line[256];
    snprintf(text, sizeof text, "-i -q -s %zu", scaled(job, 10000) / 1000);
    run_client("pgbench", text, line);
    run_script(server.process, "select-only", scaled(job, 400000));
    run_script(server.process, "tpcb-like", scaled(job, 40000));
    sql_stop_serving(&server);
}
