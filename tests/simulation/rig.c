#include "tests/simulation/rig.h"

#include <stdio.h>
#include <time.h>

static atomic_int_least64_t clock_ahead;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = __real_clock_gettime(clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        time->tv_sec += clock_ahead / MICROS_PER_SECOND;
    return result;
}
// NOLINTEND(bugprone-reserved-identifier)

void rig_set_clock(int64_t micros_ahead)
{
    clock_ahead = micros_ahead;
}

bool rig_open(struct rig *rig)
{
    rig->options.fs = sim_disk_mount(rig->disk);
    if (rig->attach != NULL)
        rig->attach(rig->options.fs);
    rig->db = NULL;
    rig->conn = NULL;
    if (api_open(&rig->options, &rig->db) == BENNU_OK &&
        bennu_connect(rig->db, &rig->conn) == BENNU_OK)
        return true;
    rig_close(rig);
    return false;
}

bool rig_close(struct rig *rig)
{
    if (rig->conn != NULL)
        bennu_disconnect(rig->conn);
    bool closed = rig->db == NULL || bennu_close(rig->db) == BENNU_OK;
    fs_free(rig->options.fs);
    rig->db = NULL;
    rig->conn = NULL;
    assert_int_equal(sim_disk_open_files(rig->disk), 0);
    return closed;
}

static void append(struct reply *reply, size_t *size, const char *text)
{
    *size += (size_t)snprintf(reply->text + *size, sizeof reply->text - *size, "%s", text);
    assert_true(*size < sizeof reply->text);
}

static int read_rows(bennu_stmt *stmt, struct reply *reply)
{
    int result;
    size_t size = 0;
    for (bool first = true; (result = bennu_step(stmt)) == BENNU_ROW; first = false) {
        for (int i = 0; i < bennu_column_count(stmt); i++) {
            const char *text = bennu_column_text(stmt, i, NULL);
            append(reply, &size, i > 0 ? "|" : first ? "" : " ; ");
            append(reply, &size, text != NULL ? text : "NULL");
        }
    }
    return result;
}

bool ask(bennu_conn *conn, const char *sql, struct reply *reply)
{
    bennu_stmt *stmt = NULL;
    reply->sqlstate[0] = reply->text[0] = '\0';
    bool succeeded =
        bennu_prepare(conn, sql, &stmt) == BENNU_OK && read_rows(stmt, reply) == BENNU_DONE;
    if (!succeeded) {
        snprintf(reply->sqlstate, sizeof reply->sqlstate, "%s", bennu_sqlstate(conn));
        snprintf(reply->text, sizeof reply->text, "%s %s", bennu_errmsg(conn),
                 bennu_error_detail(conn));
    }
    bennu_finalize(stmt);
    return succeeded;
}

void must(bennu_conn *conn, const char *format, ...)
{
    char sql[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    if (bennu_exec(conn, sql) != BENNU_OK)
        test_fail("%s: %s %s %s", sql, bennu_sqlstate(conn), bennu_errmsg(conn),
                  bennu_error_detail(conn));
}

void must_give(bennu_conn *conn, const char *sql, const char *rows)
{
    struct reply reply;
    if (!ask(conn, sql, &reply) || strcmp(reply.text, rows) != 0)
        test_fail("%s\ngave %s %s\nnot %s", sql, reply.sqlstate, reply.text, rows);
}
