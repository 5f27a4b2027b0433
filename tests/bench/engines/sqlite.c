/*
 * SQLite with WITHOUT ROWID, a write-ahead log, a 2 GB cache and mmap. Like Bennu it keeps other
 * processes out, which spares each statement the system calls for file locks.
 *
 * No one setting suits all keyed work, so each phase has its own, at the same durability:
 *
 * - Random batches dirty a page for each row. A long log lets a checkpoint write a page once for
 *   many changes, and without mmap a page is not looked up in that log before the cache.
 * - Single commits want a short log, which is soon overwritten: a sync then has no size to record.
 * - Reads are fastest from the map, with an empty log.
 */
#include <sqlite3.h>
#include <stdlib.h>

#include "tests/bench/sql.h"

#define MAPPED "PRAGMA mmap_size = 8000000000"
#define CHECKPOINT "PRAGMA wal_checkpoint(TRUNCATE)"

const struct sql_dialect sql_dialect = {
    .upsert = "INSERT OR REPLACE INTO",
    .keyed_table = "WITHOUT ROWID",
    .after_load = "ANALYZE",
    .letter = 's',
    .shell = "exec sqlite3 -cmd 'PRAGMA cache_size = -2000000' \"$BENCH_DATABASE/sqlite.db\"",
    .tuning = {[PHASE_BATCHES] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA mmap_size = 0;"
                                 "PRAGMA wal_autocheckpoint = 262144",
               [PHASE_SINGLE_COMMITS] = "PRAGMA wal_autocheckpoint = 1000",
               [PHASE_READS] = CHECKPOINT ";" MAPPED,
               [PHASE_MIXED] = CHECKPOINT "; PRAGMA wal_autocheckpoint = 65536"}};

struct sql_db {
    char path[PATH_MAX];
    bool synced;
};

/* A connection is SQLite's own, and so is a statement. */
#define CONNECTION(conn) ((sqlite3 *)(conn))
#define STATEMENT(stmt) ((sqlite3_stmt *)(stmt))

struct sql_db *sql_open(const struct job *job, bool synced)
{
    struct sql_db *db = allocate(1, sizeof *db);
    snprintf(db->path, sizeof db->path, "%s/sqlite.db", job->database);
    db->synced = synced;
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    return db;
}

void sql_close(struct sql_db *db)
{
    free(db);
}

struct sql_conn *sql_connect(struct sql_db *db)
{
    sqlite3 *opened;
    if (sqlite3_open_v2(db->path, &opened,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        "unix-excl") != SQLITE_OK)
        die("sqlite: %s", sqlite3_errmsg(opened));
    sqlite3_busy_timeout(opened, 600000);
    struct sql_conn *conn = (struct sql_conn *)opened;
    sql_exec(
        conn,
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = %s; PRAGMA cache_size = -2000000;" MAPPED
        "; PRAGMA wal_autocheckpoint = 16384;"
        "PRAGMA temp_store = MEMORY; PRAGMA threads = 4",
        db->synced ? "FULL" : "NORMAL");
    return conn;
}

void sql_disconnect(struct sql_conn *conn)
{
    sqlite3_close(CONNECTION(conn));
}

struct sql_stmt *sql_prepare(struct sql_conn *conn, const char *text)
{
    sqlite3_stmt *stmt;
    if (sqlite3_prepare_v2(CONNECTION(conn), text, -1, &stmt, NULL) != SQLITE_OK)
        die("sqlite: %s", sqlite3_errmsg(CONNECTION(conn)));
    return (struct sql_stmt *)stmt;
}

struct sql_stmt *sql_query(struct sql_conn *conn, const char *text)
{
    return sql_prepare(conn, text);
}

/* The generated files have no quotes, and their header has a comma between each two columns. */
void sql_load(struct sql_conn *conn, const char *table, const char *path)
{
    char line[1024];
    FILE *file = fopen(path, "r");
    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        die("cannot read %s: %m", path);
    char text[1024];
    int size = snprintf(text, sizeof text, "INSERT INTO %s VALUES (?", table);
    for (const char *comma = line; (comma = strchr(comma + 1, ',')) != NULL;)
        size += snprintf(text + size, sizeof text - (size_t)size, ", ?");
    snprintf(text + size, sizeof text - (size_t)size, ")");
    sql_exec(conn, "BEGIN");
    struct sql_stmt *stmt = sql_prepare(conn, text);
    while (fgets(line, sizeof line, file) != NULL) {
        char *rest = line;
        for (int n = 1; rest != NULL && *rest != '\0'; n++)
            sql_bind_text(stmt, n, slice_of(strsep(&rest, ",\n")));
        sql_step(stmt);
    }
    sql_finalize(stmt);
    fclose(file);
    sql_exec(conn, "COMMIT;" CHECKPOINT);
}

void sql_finalize(struct sql_stmt *stmt)
{
    sqlite3_finalize(STATEMENT(stmt));
}

bool sql_step(struct sql_stmt *stmt)
{
    if (sqlite3_step(STATEMENT(stmt)) == SQLITE_ROW)
        return true;
    if (sqlite3_reset(STATEMENT(stmt)) != SQLITE_OK)
        die("sqlite: %s", sqlite3_errmsg(sqlite3_db_handle(STATEMENT(stmt))));
    return false;
}

int sql_column_count(struct sql_stmt *stmt)
{
    return sqlite3_column_count(STATEMENT(stmt));
}

/* As a blob, which spares SQLite a copy to end the text with a NUL. */
struct slice sql_column_text(struct sql_stmt *stmt, int column)
{
    const void *text = sqlite3_column_blob(STATEMENT(stmt), column);
    return slice_make(text, (size_t)sqlite3_column_bytes(STATEMENT(stmt), column));
}

void sql_bind_integer(struct sql_stmt *stmt, int n, int64_t value)
{
    sqlite3_bind_int64(STATEMENT(stmt), n, value);
}

void sql_bind_time(struct sql_stmt *stmt, int n, int64_t micros)
{
    sql_bind_integer(stmt, n, micros);
}

void sql_bind_text(struct sql_stmt *stmt, int n, struct slice text)
{
    sqlite3_bind_text(STATEMENT(stmt), n, text.data, (int)text.size, SQLITE_STATIC);
}

int64_t sql_column_integer(struct sql_stmt *stmt, int column)
{
    return sqlite3_column_int64(STATEMENT(stmt), column);
}

int64_t sql_column_time(struct sql_stmt *stmt, int column)
{
    return sql_column_integer(stmt, column);
}
