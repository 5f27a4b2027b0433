/* A first program: cc first.c $(pkg-config --cflags --libs bennu) && ./a.out DIRECTORY */
#include <bennu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(bennu_conn *conn, int result)
{
    if (result == BENNU_OK || result == BENNU_DONE)
        return;
    fprintf(stderr, "%s: %s\n", bennu_sqlstate(conn), bennu_errmsg(conn));
    exit(1);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"Ada", "Grace", "Edsger"};
    bennu_db *db;
    bennu_conn *conn;
    bennu_stmt *stmt;
    check(NULL, bennu_open(argc > 1 ? argv[1] : "first.db", &db));
    check(NULL, bennu_connect(db, &conn));
    check(conn,
          bennu_exec(conn, "CREATE TABLE IF NOT EXISTS users (id BIGINT PRIMARY KEY, name TEXT)"));

    check(conn, bennu_prepare(conn, "UPSERT INTO users VALUES ($1, $2)", &stmt));
    for (int i = 0; i < 3; i++) {
        check(conn, bennu_bind_int64(stmt, 1, i + 1));
        check(conn, bennu_bind_text(stmt, 2, names[i], strlen(names[i])));
        check(conn, bennu_step(stmt));
    }
    bennu_finalize(stmt);

    int result;
    check(conn, bennu_prepare(conn, "SELECT id, name FROM users ORDER BY id DESC LIMIT 2", &stmt));
    while ((result = bennu_step(stmt)) == BENNU_ROW)
        printf("%lld %s\n", (long long)bennu_column_int64(stmt, 0),
               bennu_column_text(stmt, 1, NULL));
    check(conn, result);
    bennu_finalize(stmt);

    bennu_disconnect(conn);
    check(NULL, bennu_close(db));
    return 0;
}
