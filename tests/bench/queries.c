/* Timing and checking queries, and generating their input, on any SQL engine. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "tests/bench/sql.h"

/* A query is repeated until it has had this much time, within these counts. */
#define QUERY_SECONDS 0.6
#define QUERY_RUNS_MAX 25

void sql_exec(struct sql_conn *conn, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (isnan(query_once(conn, text, &(struct answer){0})))
        die("failed: %s", text);
}

static bool read_number(struct slice text, double *number)
{
    char digits[64] = {0};
    if (text.size == 0 || text.size >= sizeof digits)
        return false;
    slice_write(digits, text);
    char *end;
    *number = strtod(digits, &end);
    return *end == '\0' && isfinite(*number);
}

/* Rows may come in any order, since ties may. Logarithms let small numbers count beside large. */
static void add_row(struct sql_stmt *stmt, struct answer *answer)
{
    uint64_t digest = 1;
    double numbers = 0;
    for (int column = 0; column < sql_column_count(stmt); column++) {
        struct slice text = sql_column_text(stmt, column);
        double number;
        if (read_number(text, &number))
            numbers += copysign(log1p(fabs(number)), number) * (column + 1);
        else
            digest = hash_combine(digest, hash_bytes(text));
    }
    answer->digest += digest;
    /* The square ties each number to the rest of its row. */
    answer->numbers += (numbers + numbers * numbers / 100) * (1 + (double)(digest % 16) / 16);
    answer->tolerance += 1e-10 + fabs(answer->numbers) * 1e-15;
}

double query_once(struct sql_conn *conn, const char *text, struct answer *answer)
{
    *answer = (struct answer){0};
    double start = seconds_now();
    while (*(text += strspn(text, " \t\n;")) != '\0') {
        const size_t size = strcspn(text, ";");
        char *statement = strndup(text, size);
        text += size;
        struct sql_stmt *stmt = statement != NULL ? sql_query(conn, statement) : NULL;
        free(statement);
        if (stmt == NULL)
            return NAN;
        while (sql_step(stmt))
            add_row(stmt, answer);
        sql_finalize(stmt);
    }
    return seconds_now() - start;
}

static int compare_seconds(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double median_seconds(double *times, size_t count)
{
    if (isnan(times[count - 1]))
        return NAN;
    qsort(times, count, sizeof *times, compare_seconds);
    return times[(count - 1) / 2];
}

double query_measure(struct sql_conn *conn, const char *name, const char *text)
{
    double times[QUERY_RUNS_MAX];
    struct answer answer;
    size_t runs = 0;
    double spent = 0;
    do
        spent += times[runs++] = query_once(conn, text, &answer);
    while (spent < QUERY_SECONDS * (runs < 3 ? 5 : 1) && runs < QUERY_RUNS_MAX);
    double median = median_seconds(times, runs);
    measure_time(name, median, isnan(median) ? NULL : &answer);
    return median;
}

void input_generate(const struct job *job, const char *name, const char *header, size_t count,
                    row_writer *write, char path[PATH_MAX])
{
    char partial[PATH_MAX];
    snprintf(path, PATH_MAX, "%s/%s-%zu.csv", job->inputs, name, count);
    snprintf(partial, sizeof partial, "%s/partial.csv", job->inputs);
    if (access(path, R_OK) == 0)
        return;
    FILE *file = fopen(partial, "w");
    if (file == NULL)
        die("cannot write %s: %m", partial);
    fprintf(file, "%s\n", header);
    uint32_t *order = shuffled(count);
    for (size_t i = 0; i < count; i++)
        write(file, order[i], count);
    free(order);
    /* Synced now, so that writing it back does not slow the first engine. */
    if (fflush(file) != 0 || fsync(fileno(file)) != 0 || fclose(file) != 0 ||
        rename(partial, path) != 0)
        die("cannot write %s: %m", path);
}
