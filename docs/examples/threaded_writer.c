/* Threads share the database, and each has a connection. Their commits share syncs. */
#include <bennu.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, VISITS = 250, PAGES = 10 };

/* Returns NULL, or its argument after a failure. */
static void *count_visits(void *db)
{
    bennu_conn *conn = NULL;
    bennu_stmt *stmt = NULL;
    int ok =
        bennu_connect(db, &conn) == BENNU_OK &&
        bennu_prepare(conn, "UPSERT INTO visits VALUES ($1, 1) ON DUPLICATE KEY UPDATE n = n + 1",
                      &stmt) == BENNU_OK;
    for (int i = 0; ok && i < VISITS; i++)
        ok = bennu_bind_int64(stmt, 1, i % PAGES) == BENNU_OK && bennu_step(stmt) == BENNU_DONE;
    if (!ok)
        fprintf(stderr, "%s\n", bennu_errmsg(conn));
    bennu_finalize(stmt);
    bennu_disconnect(conn);
    return ok ? NULL : db;
}

int main(void)
{
    const bennu_options options = {.temporary = 1};
    bennu_db *db = NULL;
    bennu_conn *conn = NULL;
    bennu_stmt *total = NULL;
    pthread_t threads[THREADS];
    int started = 0;
    int ok =
        bennu_open_with(NULL, &options, &db) == BENNU_OK && bennu_connect(db, &conn) == BENNU_OK &&
        bennu_exec(conn, "CREATE TABLE visits (page INTEGER PRIMARY KEY, n BIGINT)") == BENNU_OK;
    while (ok && started < THREADS &&
           (ok = pthread_create(&threads[started], NULL, count_visits, db) == 0))
        started++;
    while (started > 0) {
        void *failure;
        pthread_join(threads[--started], &failure);
        ok = ok && failure == NULL;
    }
    ok = ok && bennu_prepare(conn, "SELECT sum(n) FROM visits", &total) == BENNU_OK &&
         bennu_step(total) == BENNU_ROW;
    if (ok)
        printf("%s visits\n", bennu_column_text(total, 0, NULL));
    else
        fprintf(stderr, "%s\n", bennu_errmsg(conn));
    bennu_finalize(total);
    bennu_disconnect(conn);
    return bennu_close(db) != BENNU_OK || !ok;
}
