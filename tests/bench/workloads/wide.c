/* Runs the features of wide.h through an engine's library, or through its shell. */
#include "tests/bench/workloads/wide.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "base/buffer.h"
#include "base/hash.h"

#define LARGE_ROWS 500000
#define TINY_ROWS 100
/* A feature is repeated until it has had this much time, setup included, within this count. */
#define FEATURE_SECONDS 0.15
#define FEATURE_RUNS_MAX 15
#define WARMING_RUNS 5

struct input {
    script_runner *run;
    const void *context;
    size_t rows;
    char in[PATH_MAX];
    char out[PATH_MAX];
};

static void write_source(FILE *file, size_t number, size_t count)
{
    uint64_t random = hash_integer(number);
    const uint64_t token = random_below(&random, UINT64_MAX);
    const time_t second = 1700000000 + (time_t)random_below(&random, 50000000);
    char born[32];
    strftime(born, sizeof born, "%F %T", gmtime(&second));
    fprintf(file, "%zu,customer/%" PRIx64 "/%zu,", number, token % 4096, number);
    fprintf(file, "%08" PRIx64 "-%04" PRIx64 "-4000-8000-%012zx,", token >> 32, token & 0xffff,
            number);
    fprintf(file, "%" PRIu64 ",", random_below(&random, 100));
    fprintf(file, "%" PRIu64 ",", random_below(&random, count));
    fprintf(file, "%.2f,%s,", (double)random_below(&random, 100000) / 100, born);
    fprintf(file, "n%.*s.\n", SLICE_ARGS(filler_text(hash_integer(token), 10 + token % 30)));
}

/* ---- Scripts ---- */

static bool take_prefix(struct slice *text, const char *prefix)
{
    bool found = slice_starts_with(*text, slice_of(prefix));
    *text = slice_skip(*text, found ? strlen(prefix) : 0);
    return found;
}

static void expand(const struct input *input, struct slice text, size_t number, struct buffer *out)
{
    while (text.size > 0) {
        if (take_prefix(&text, "@")) {
            char *open;
            size_t count = strtoul(text.data, &open, 10);
            struct slice part = slice_make(open + 1, strcspn(open + 1, "}"));
            for (size_t i = 1; i <= (count > 0 ? count : input->rows / 10); i++)
                expand(input, part, i, out);
            text = slice_skip(text, (size_t)(part.data - text.data) + part.size + 1);
        } else if (take_prefix(&text, "#")) {
            buffer_printf(out, "%zu", number);
        } else if (take_prefix(&text, "$rows")) {
            buffer_printf(out, "%zu", input->rows);
        } else if (take_prefix(&text, "$in")) {
            buffer_append_text(out, input->in);
        } else if (take_prefix(&text, "$out")) {
            buffer_append_text(out, input->out);
        } else {
            buffer_append_byte(out, *text.data);
            text = slice_skip(text, 1);
        }
    }
}

/* This engine's statements, a line each. The caller frees them. */
static char *make_script(const struct input *input, const char *text)
{
    struct buffer all = {0};
    struct buffer own = {0};
    expand(input, slice_of(text), 0, &all);
    for (const char *at = buffer_text(&all); *(at += strspn(at, " ;")) != '\0';
         at += strcspn(at, ";")) {
        const size_t mark = *at == '[' ? strcspn(at, " ") + 1 : 0;
        if (mark == 0 || memchr(at, sql_dialect.letter, mark) != NULL)
            buffer_printf(&own, "%.*s%s\n", (int)strcspn(at + mark, ";"), at + mark,
                          at[mark] == '.' ? "" : ";");
    }
    char *script = strdup(buffer_text(&own));
    if (script == NULL || all.failed || own.failed)
        die("out of memory");
    buffer_free(&all);
    buffer_free(&own);
    return script;
}

static void run_untimed(const struct input *input, const char *text, struct answer *answer)
{
    char *script = make_script(input, text);
    if (isnan(input->run(input->context, script, answer)))
        die("failed: %.200s", script);
    free(script);
}

/* ---- Measuring ---- */

static void add_lines(FILE *file, struct answer *answer)
{
    char line[4096];
    while (fgets(line, sizeof line, file) != NULL)
        answer->digest += hash_bytes(slice_of(line));
}

/* A read gets longer for its first runs, in which an engine may still be warming up. */
static bool wants_run(const struct feature *feature, size_t runs, double spent)
{
    const bool warming = feature->check == NULL && runs < WARMING_RUNS;
    return runs == 0 || (runs < FEATURE_RUNS_MAX && spent < FEATURE_SECONDS * (warming ? 3 : 1));
}

static void measure_feature(const struct input *input, const struct feature *feature)
{
    char *script = make_script(input, feature->timed);
    double times[FEATURE_RUNS_MAX];
    struct answer answer;
    size_t runs = 0;
    for (double start = seconds_now();
         *script != '\0' && wants_run(feature, runs, seconds_now() - start); runs++) {
        if (feature->setup != NULL && (runs == 0 || feature->check != NULL)) {
            run_untimed(input, "DROP TABLE IF EXISTS t", &answer);
            run_untimed(input, feature->setup, &answer);
            start = feature->check == NULL ? seconds_now() : start;
        }
        times[runs] = input->run(input->context, script, &answer);
    }
    free(script);
    if (runs == 0)
        return;
    if (feature->check != NULL)
        run_untimed(input, feature->check, &answer);
    FILE *written = fopen(input->out, "r");
    if (written != NULL) {
        answer = (struct answer){0};
        add_lines(written, &answer);
        fclose(written);
        remove(input->out);
    }
    char name[64];
    snprintf(name, sizeof name, "%s%s", feature->name, input->rows == TINY_ROWS ? ", tiny" : "");
    measure_time(name, median_seconds(times, runs), &answer);
}

void wide_measure(const struct job *job, script_runner *run, const void *context, bool by_programs)
{
    const size_t sizes[] = {TINY_ROWS, scaled(job, LARGE_ROWS)};
    const char *chosen = getenv("BENCH_FEATURES");
    struct input input = {run, context};
    snprintf(input.out, sizeof input.out, "%s/export.csv", job->database);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        input.rows = sizes[i];
        input_generate(job, "source", "id,name,token,kind,n,price,born,note", input.rows,
                       write_source, input.in);
        for (const struct feature *feature = wide_features; feature->name != NULL; feature++) {
            if ((by_programs ? feature->by_programs || feature->only_by_programs
                             : !feature->only_by_programs) &&
                (chosen == NULL || feature == wide_features ||
                 strstr(feature->name, chosen) != NULL))
                measure_feature(&input, feature);
        }
    }
}

/* ---- Through the library ---- */

static double run_statements(const void *conn, const char *script, struct answer *answer)
{
    char path[PATH_MAX];
    /* SQLite has no COPY, and its shell's command for that is not in its library. */
    if (sscanf(script, ".import --csv --skip 1 '%4095[^']", path) != 1)
        return query_once((struct sql_conn *)conn, script, answer);
    const double start = seconds_now();
    sql_load((struct sql_conn *)conn, "source", path);
    return seconds_now() - start;
}

void workload_wide(const struct job *job)
{
    struct sql_db *db = sql_open(job, true);
    struct sql_conn *conn = sql_connect(db);
    wide_measure(job, run_statements, conn, false);
    sql_disconnect(conn);
    sql_close(db);
}

/* ---- Through a program ---- */

double wide_run_program(const void *command, const char *script, struct answer *answer)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/script.sql", getenv("BENCH_FOLDER"));
    FILE *file = fopen(path, "w");
    if (file == NULL || fputs(script, file) < 0 || fclose(file) != 0 ||
        freopen(path, "r", stdin) == NULL)
        die("cannot write %s: %m", path);
    *answer = (struct answer){0};
    const double start = seconds_now();
    FILE *program = popen(command, "r");
    if (program != NULL)
        add_lines(program, answer);
    return program != NULL && pclose(program) == 0 ? seconds_now() - start : NAN;
}

void workload_shell(const struct job *job)
{
    setenv("BENCH_DATABASE", job->database, 1);
    wide_measure(job, wide_run_program, sql_dialect.shell, true);
}
