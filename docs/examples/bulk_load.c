/* Loads sensor readings through an appender, and reads them back in Arrow batches. */
#include <bennu.h>
#include <stdio.h>

enum { SENSORS = 100, READINGS = 200000, BATCH_ROWS = 65536 };

static int load(bennu_conn *conn)
{
    const int64_t new_year_2026 = INT64_C(1767225600000000);
    bennu_stmt *appender;
    int result = bennu_appender_open(conn, "readings", NULL, 0, BENNU_APPEND_INSERT, &appender);
    for (int64_t i = 0; result == BENNU_OK && i < READINGS; i++) {
        /* A failed bind makes the append fail too, so one check is enough. */
        bennu_bind_int64(appender, 1, i % SENSORS);
        bennu_bind_timestamp(appender, 2, new_year_2026 + i * 1000000);
        bennu_bind_double(appender, 3, (double)(i % 40));
        result = bennu_append_row(appender);
    }
    return appender != NULL ? bennu_appender_close(appender) : result;
}

static int print_mean(bennu_conn *conn)
{
    bennu_stmt *stmt;
    struct ArrowArray batch;
    double sum = 0;
    int64_t count = 0;
    int result = bennu_prepare(conn, "SELECT celsius FROM readings", &stmt);
    if (result != BENNU_OK)
        return result;
    while ((result = bennu_arrow_next(stmt, BATCH_ROWS, &batch)) == BENNU_ROW) {
        const double *celsius = batch.children[0]->buffers[1];
        for (int64_t i = 0; i < batch.length; i++)
            sum += celsius[i];
        count += batch.length;
        batch.release(&batch);
    }
    bennu_finalize(stmt);
    printf("%lld readings, mean %.1f\n", (long long)count, sum / (double)count);
    return result == BENNU_DONE ? BENNU_OK : result;
}

int main(void)
{
    const bennu_options options = {.temporary = 1};
    bennu_db *db = NULL;
    bennu_conn *conn = NULL;
    int ok = bennu_open_with(NULL, &options, &db) == BENNU_OK &&
             bennu_connect(db, &conn) == BENNU_OK &&
             bennu_exec(conn, "CREATE TABLE readings (sensor INTEGER, at TIMESTAMP, celsius DOUBLE "
                              "NOT NULL, PRIMARY KEY (sensor, at DESC))") == BENNU_OK &&
             load(conn) == BENNU_OK && print_mean(conn) == BENNU_OK;
    if (!ok)
        fprintf(stderr, "%s\n", bennu_errmsg(conn));
    bennu_disconnect(conn);
    return bennu_close(db) != BENNU_OK || !ok;
}
