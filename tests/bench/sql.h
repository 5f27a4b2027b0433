/* What the workloads need of an SQL engine. Each file in engines/ defines it for one. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "tests/bench/worker.h"

struct sql_db;
struct sql_conn;
struct sql_stmt;

struct sql_dialect {
    const char *upsert;      /* The words before the table's name. */
    const char *keyed_table; /* What follows a CREATE TABLE with a primary key. */
    const char *after_load;  /* Statements that bring statistics up to date, or NULL. */
    bool loads_without_key;  /* It is fastest with no primary keys. */
    char letter;             /* The first of the engine's name. */
    const char *shell;       /* A command that runs its input on $BENCH_DATABASE; or NULL. */
    const char *tuning[PHASE_COUNT]; /* Statements that suit a connection to each, or NULL. */
};

extern const struct sql_dialect sql_dialect;

struct sql_db *sql_open(const struct job *job, bool synced);
void sql_close(struct sql_db *db);
struct sql_conn *sql_connect(struct sql_db *db);
void sql_disconnect(struct sql_conn *conn);

/* Runs one statement whose rows are then stepped. A failure is printed and gives NULL. */
struct sql_stmt *sql_query(struct sql_conn *conn, const char *text);
/* Loads a CSV file that has a header. */
void sql_load(struct sql_conn *conn, const char *table, const char *path);

void sql_finalize(struct sql_stmt *stmt);
/* After the last row, the statement is ready to run again. */
bool sql_step(struct sql_stmt *stmt);
int sql_column_count(struct sql_stmt *stmt);
struct slice sql_column_text(struct sql_stmt *stmt, int column);

/* Only the engines that take part in keyed work define these. A text must outlive the run. */
struct sql_stmt *sql_prepare(struct sql_conn *conn, const char *text);
void sql_bind_integer(struct sql_stmt *stmt, int n, int64_t value);
void sql_bind_time(struct sql_stmt *stmt, int n, int64_t micros);
void sql_bind_text(struct sql_stmt *stmt, int n, struct slice text);
int64_t sql_column_integer(struct sql_stmt *stmt, int column);
int64_t sql_column_time(struct sql_stmt *stmt, int column);

struct sql_server {
    pid_t process;
    char connection[PATH_MAX + 64]; /* For libpq. */
    void *state;
};

/* Only the engines that speak PostgreSQL's protocol define these. */
void sql_serve(const struct job *job, struct sql_server *server);
void sql_stop_serving(struct sql_server *server);

/* The connection under a keyed one (keyed_sql.c). */
struct keyed;
struct sql_conn *keyed_sql_conn(struct keyed *keyed);

/* ---- queries.c ---- */

PRINTF_LIKE(2, 3) void sql_exec(struct sql_conn *conn, const char *format, ...);
/* Runs the statements in `text` once. Returns the seconds, or NAN if one failed. */
double query_once(struct sql_conn *conn, const char *text, struct answer *answer);
/* Sorts them. NAN if the last run failed. */
double median_seconds(double *times, size_t count);
/* Prints and returns the median time of several runs. */
double query_measure(struct sql_conn *conn, const char *name, const char *text);

/* Writes one row of a generated CSV file. */
typedef void row_writer(FILE *file, size_t number, size_t count);
/* Makes INPUTS/NAME-COUNT.csv unless it is there, with rows in random order, and gives its path. */
void input_generate(const struct job *job, const char *name, const char *header, size_t count,
                    row_writer *write, char path[PATH_MAX]);
