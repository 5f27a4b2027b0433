/* Runs the workers in turn, checks that their answers agree, and prints the table. */
#include <getopt.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "tests/bench/results.h"
#include "tests/scratch.h"

struct contender {
    const char *label;
    const char *engine;
    const char *variant;
};

#define BENNU(variant)            \
    {                             \
        "Bennu", "bennu", variant \
    }
#define PLAIN                       \
    {                               \
        "plain table", "bennu", "-" \
    }
#define SQLITE                  \
    {                           \
        "SQLite", "sqlite", "-" \
    }
#define ROCKSDB                   \
    {                             \
        "RocksDB", "rocksdb", "-" \
    }
#define DUCKDB(variant)             \
    {                               \
        "DuckDB", "duckdb", variant \
    }
#define POSTGRES                      \
    {                                 \
        "PostgreSQL", "postgres", "-" \
    }

static const struct workload {
    const char *name;
    const char *code; /* The workers' name for it. */
    bool by_default;
    const char *summary;
    struct contender contenders[CONTENDERS_MAX];
} workloads[] = {
    {"keyed",
     "orders",
     true,
     "3M upserts, point reads, a user's latest 10",
     {BENNU("-"), SQLITE, ROCKSDB}},
    {"indexed",
     "indexed",
     true,
     "1M such upserts with two indexes, and reads through one",
     {BENNU("-"), SQLITE}},
    {"commits",
     "commits",
     true,
     "single-row synced commits on 1 and 16 threads",
     {BENNU("-"), SQLITE}},
    {"scans",
     "scans",
     true,
     "10M rows: CSV load, 12 queries, size, the queries after upserts",
     {BENNU("-"), DUCKDB("-")}},
    {"zstd",
     "scans",
     false,
     "the size of those rows with COMPRESSION='ZSTD'",
     {BENNU("zstd"), DUCKDB("zstd")}},
    {"salted", "orders", false, "keyed, on a salted table", {BENNU("salted"), PLAIN}},
    {"families", "orders", false, "keyed, with three column families", {BENNU("families"), PLAIN}},
    {"versioned", "orders", false, "keyed, with VERSIONS=3", {BENNU("versioned"), PLAIN}},
    {"compressed", "orders", false, "keyed, with COMPRESSION='ZSTD'", {BENNU("compressed"), PLAIN}},
    {"plans",
     "plans",
     false,
     "10M rows: CREATE INDEX, filters, keyset pages",
     {BENNU("-"), SQLITE, POSTGRES}},
    {"hints",
     "plans",
     false,
     "those filters, against plans forced by hints",
     {BENNU("unhinted"), {"NO_INDEX", "bennu", "scan"}, {"INDEX", "bennu", "index"}}},
    {"ycsb", "ycsb", false, "YCSB A to F, zipfian, unsynced", {BENNU("-"), SQLITE, ROCKSDB}},
    {"wide",
     "wide",
     false,
     "some 40 features, on 100 and 500,000 rows",
     {BENNU("-"), SQLITE, DUCKDB("-"), POSTGRES}},
    {"shell",
     "shell",
     false,
     "ten of those through the shells, start-up included",
     {BENNU("-"), SQLITE, DUCKDB("-")}},
    {"served", "served", false, "the same through psql and the servers", {BENNU("-"), POSTGRES}},
    {"sustained",
     "sustained",
     false,
     "ten minutes of random upserts beside reads: decay, latency, amplification, memory",
     {BENNU("-"), ROCKSDB}},
    {"disk",
     "disk",
     false,
     "ten minutes of such synced writes with no database: the disk's own stalls",
     {BENNU("-")}},
    {"large",
     "large",
     false,
     "keyed work and scans at 30M rows, against their rates at 3M",
     {BENNU("tenfold"), {"3M rows", "bennu", "-"}}},
    {"tight",
     "large",
     false,
     "the same with ten times as much data as memory_limit",
     {BENNU("tight"), {"3M rows", "bennu", "-"}}},
    {"pgbench",
     "pgbench",
     false,
     "pgbench through the server: prepared, 8 clients",
     {BENNU("-"), POSTGRES}},
    {"phoenix",
     "cluster",
     false,
     "500,000 rows on a local HBase: upserts, reads, aggregates, bytes moved; needs Java",
     {BENNU("-"), {"Phoenix", "phoenix", "-"}}},
    {"tpch",
     "tpch",
     false,
     "TPC-H at scale factor 1; needs pip and cargo",
     {BENNU("-"), DUCKDB("-")}},
    {"tpch-pg",
     "tpch",
     false,
     "the same beside PostgreSQL, which takes minutes",
     {BENNU("-"), POSTGRES}},
};

struct bench {
    double scale;
    long runs;
    const char *only;
    const char *chart;
    const char *programs;
    bool keep;
    bool failed;
    bool chosen[COUNT_OF(workloads)];
    char folder[PATH_MAX];
    struct results results;
};

static int usage(int code)
{
    puts("Usage: ./dev bench [WORKLOAD... | all] [OPTION...]\n\nWorkloads (* by default):");
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        printf("  %c %-11s %s\n", workloads[i].by_default ? '*' : ' ', workloads[i].name,
               workloads[i].summary);
    puts("\nOptions:\n"
         "  --scale F      multiply every size by F\n"
         "  --runs N       take medians of N alternating runs (default 3)\n"
         "  --seconds N    let sustained and disk write for this long (default 600)\n"
         "  --setup SQL    have Bennu run this first, such as SET memory_limit = '256MB'\n"
         "  --only NAMES   run only these engines, such as bennu or bennu,duckdb\n"
         "  --feature TEXT let wide, shell and served run only features whose names have it\n"
         "  --dir FOLDER   work there, and keep the inputs and the last databases\n"
         "  --chart FILE   also draw the ratios as SVG");
    return code;
}

static void run_worker(struct bench *bench, const struct workload *workload, size_t index)
{
    const struct contender *contender = &workload->contenders[index];
    struct buffer database = {0};
    struct buffer command = {0};
    buffer_printf(&database, "%s/%s-%s", bench->folder, workload->name, contender->engine);
    scratch_remove(buffer_text(&database));
    mkdir(buffer_text(&database), 0700);
    /* What an earlier engine left unwritten is not this one's to pay for. */
    if (bench->only == NULL || strchr(bench->only, ',') != NULL)
        sync();
    buffer_printf(&command,
                  "\"$BENCH_PROGRAMS/bench_%s\" %s %s %g \"$BENCH_FOLDER/%s-%s\" \"$BENCH_FOLDER\"",
                  contender->engine, workload->code, contender->variant, bench->scale,
                  workload->name, contender->engine);
    FILE *worker = popen(buffer_text(&command), "r");
    char line[256];
    while (worker != NULL && fgets(line, sizeof line, worker) != NULL)
        bench->failed |=
            !results_add(&bench->results, workload->name, index, contender->label, line);
    if (worker == NULL || pclose(worker) != 0) {
        fprintf(stderr, "bench: %s failed on %s\n", contender->label, workload->name);
        bench->failed = true;
    }
    if (!bench->keep)
        scratch_remove(buffer_text(&database));
    buffer_free(&database);
    buffer_free(&command);
}

static bool takes_part(const struct bench *bench, const struct contender *contender, bool explain)
{
    if (contender->engine == NULL ||
        (bench->only != NULL && strstr(bench->only, contender->engine) == NULL))
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bench_%s", bench->programs, contender->engine);
    bool built = access(path, X_OK) == 0;
    if (!built && explain)
        fprintf(stderr, "bench: %s is not installed, and is left out\n", contender->label);
    return built;
}

/* Both engines use one cluster, in the working folder and on ports of its own. */
static bool command_cluster(const char *command)
{
    char line[2 * PATH_MAX];
    setenv("BENNU_HBASE_PORT", "16030", 0);
    snprintf(line, sizeof line,
             "BENNU_HBASE_HOME=\"$BENCH_FOLDER/hbase\" BENNU_BUILD=\"$BENCH_PROGRAMS\" "
             "'%s/../hbase/cluster/run' %s >/dev/null",
             BENCH_SOURCE, command);
    return system(line) == 0;
}

static void run_workload(struct bench *bench, const struct workload *workload)
{
    char fetch[PATH_MAX];
    snprintf(fetch, sizeof fetch, "'%s/fetch_tpch.sh' \"$BENCH_FOLDER/tpch-%g\" %g", BENCH_SOURCE,
             bench->scale, bench->scale);
    if (strcmp(workload->code, "tpch") == 0 && system(fetch) != 0) {
        fputs("bench: could not fetch TPC-H\n", stderr);
        bench->failed = true;
        return;
    }
    bool clustered = strcmp(workload->code, "cluster") == 0;
    if (clustered && !command_cluster("start --phoenix --owner=$PPID")) {
        bench->failed = true;
        return;
    }
    /* The cluster's workers repeat their work themselves. */
    long runs = clustered ? 1 : bench->runs;
    char repeats[24];
    snprintf(repeats, sizeof repeats, "%ld", bench->runs);
    setenv("BENCH_RUNS", repeats, 1);
    for (long run = 0; run < runs; run++) {
        fprintf(stderr, "bench: %s, run %ld of %ld\n", workload->name, run + 1, runs);
        for (size_t turn = 0; turn < CONTENDERS_MAX; turn++) {
            size_t index = run % 2 == 0 ? turn : CONTENDERS_MAX - 1 - turn;
            if (takes_part(bench, &workload->contenders[index], run == 0))
                run_worker(bench, workload, index);
        }
    }
    if (clustered)
        bench->failed |= !command_cluster(bench->keep ? "stop" : "erase");
}

static bool choose(struct bench *bench, char **names)
{
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        bench->chosen[i] = names[0] == NULL && workloads[i].by_default;
    for (; *names != NULL; names++) {
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(workloads); i++) {
            if (strcmp(*names, "all") == 0 || strcmp(*names, workloads[i].name) == 0)
                known = bench->chosen[i] = true;
        }
        if (!known)
            return false;
    }
    return true;
}

/* On a real disk, since syncs are measured, and open to the user that PostgreSQL runs as. */
static bool make_folder(struct bench *bench, const char *named)
{
    bench->keep = named != NULL;
    if (named != NULL) {
        mkdir(named, 0755);
        return realpath(named, bench->folder) != NULL;
    }
    snprintf(bench->folder, sizeof bench->folder, "/var/tmp/bennu-bench-XXXXXX");
    return mkdtemp(bench->folder) != NULL && chmod(bench->folder, 0755) == 0;
}

static void find_peer_shells(void)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/bin:%s", BENCH_PEERS, getenv("PATH"));
    if (*BENCH_PEERS != '\0')
        setenv("PATH", buffer_text(&path), 1);
    buffer_free(&path);
}

static void report(struct bench *bench)
{
    results_print(&bench->results, stdout);
    FILE *chart = bench->chart != NULL ? fopen(bench->chart, "w") : NULL;
    if (chart != NULL)
        results_draw(&bench->results, chart);
    if (bench->chart != NULL && (chart == NULL || fclose(chart) != 0)) {
        perror(bench->chart);
        bench->failed = true;
    }
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"scale", required_argument, NULL, 's'},   {"runs", required_argument, NULL, 'r'},
        {"seconds", required_argument, NULL, 't'}, {"setup", required_argument, NULL, 'u'},
        {"feature", required_argument, NULL, 'f'}, {"only", required_argument, NULL, 'o'},
        {"dir", required_argument, NULL, 'd'},     {"chart", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},          {0}};
    static struct bench bench = {.scale = 1, .runs = 3};
    const char *folder = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return usage(option == 'h' ? EXIT_SUCCESS : EXIT_FAILURE);
        bench.scale = option == 's' ? strtod(optarg, NULL) : bench.scale;
        bench.runs = option == 'r' ? strtol(optarg, NULL, 10) : bench.runs;
        bench.only = option == 'o' ? optarg : bench.only;
        bench.chart = option == 'c' ? optarg : bench.chart;
        folder = option == 'd' ? optarg : folder;
        if (option == 'f')
            setenv("BENCH_FEATURES", optarg, 1);
        if (option == 't' || option == 'u')
            setenv(option == 't' ? "BENCH_SECONDS" : "BENCH_SETUP", optarg, 1);
    }
    if (!choose(&bench, argv + optind) || !(bench.scale > 0) || bench.runs < 1 ||
        bench.runs > RUNS_MAX)
        return usage(EXIT_FAILURE);
    if (!make_folder(&bench, folder)) {
        perror("bench: cannot make the working folder");
        return EXIT_FAILURE;
    }
    bench.programs = dirname(argv[0]);
    setenv("BENCH_PROGRAMS", bench.programs, 1);
    setenv("BENCH_FOLDER", bench.folder, 1);
    if (*BENCH_PEERS != '\0' && access(BENCH_PEERS "/bin/postgres", X_OK) == 0)
        setenv("BENNU_POSTGRES", BENCH_PEERS "/bin", 0);
    find_peer_shells();
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (bench.chosen[i])
            run_workload(&bench, &workloads[i]);
    }
    if (!bench.keep)
        scratch_remove(bench.folder);
    report(&bench);
    return bench.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
