/* Compiled as C99 and as C++ against the packaged library. Prints "42". */
#include <bennu.h>
#include <stdio.h>

/* The library has a function of this name too, which must stay out of sight. */
int arena_free(void);

int arena_free(void)
{
    return 2;
}

int main(void)
{
    bennu_db *db = NULL;
    bennu_conn *conn = NULL;
    bennu_stmt *stmt = NULL;
    if (bennu_open("db", &db) != BENNU_OK || bennu_connect(db, &conn) != BENNU_OK ||
        bennu_exec(conn, "CREATE TABLE IF NOT EXISTS t (k int PRIMARY KEY, v int);"
                         "UPSERT INTO t VALUES (2, 42); FLUSH") != BENNU_OK ||
        bennu_prepare(conn, "SELECT v FROM t WHERE k = $1", &stmt) != BENNU_OK ||
        bennu_bind_int64(stmt, 1, arena_free()) != BENNU_OK || bennu_step(stmt) != BENNU_ROW) {
        fprintf(stderr, "%s\n", bennu_errmsg(conn));
        return 1;
    }
    puts(bennu_column_text(stmt, 0, NULL));
    bennu_finalize(stmt);
    bennu_disconnect(conn);
    return bennu_close(db);
}
