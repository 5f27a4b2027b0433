#include "tests/hbase/peer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/handles.h"
#include "exec/session/database.h"
#include "kv/hbase/hbase.h"

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "%s\n", what);
    _exit(EXIT_FAILURE);
}

void peer_open(struct peer *peer, const char *location, bool observed)
{
    *peer = (struct peer){0};
    bool opened = bennu_open(location, &peer->db) == BENNU_OK &&
                  bennu_connect(peer->db, &peer->conn) == BENNU_OK;
    require(opened, bennu_errmsg(NULL));
    if (!observed)
        hbase_store_of(peer->db->database->store)->unobserved_until = INT64_MAX;
}

void peer_close(struct peer *peer)
{
    bennu_disconnect(peer->conn);
    require(bennu_close(peer->db) == BENNU_OK, "could not close a database");
    buffer_free(&peer->answer);
}

static int read_answer(bennu_stmt *stmt, struct buffer *answer)
{
    int result;
    for (int rows = 0; (result = bennu_step(stmt)) == BENNU_ROW; rows++) {
        for (int i = 0; i < bennu_column_count(stmt); i++) {
            const char *text = bennu_column_text(stmt, i, NULL);
            buffer_append_text(answer, i > 0 ? "," : rows > 0 ? ";" : "");
            buffer_append_text(answer, bennu_column_is_null(stmt, i) ? "NULL" : text);
        }
    }
    if (result == BENNU_DONE && !bennu_returns_rows(stmt))
        buffer_append_text(answer, bennu_command_tag(stmt));
    return result;
}

const char *peer_try(struct peer *peer, const char *format, ...)
{
    char *sql;
    va_list arguments;
    va_start(arguments, format);
    require(vasprintf(&sql, format, arguments) >= 0, "out of memory");
    va_end(arguments);
    bennu_stmt *stmt = NULL;
    buffer_clear(&peer->answer);
    if (bennu_prepare(peer->conn, sql, &stmt) != BENNU_OK ||
        read_answer(stmt, &peer->answer) != BENNU_DONE) {
        buffer_clear(&peer->answer);
        buffer_printf(&peer->answer, "ERROR %s %s", bennu_sqlstate(peer->conn),
                      bennu_errmsg(peer->conn));
    }
    bennu_finalize(stmt);
    free(sql);
    return buffer_text(&peer->answer);
}

const char *peer_succeeded(const char *answer, int line)
{
    bool failed = slice_starts_with(slice_of(answer), SLICE("ERROR "));
    if (failed)
        fprintf(stderr, "line %d: ", line);
    require(!failed, answer);
    return answer;
}

pid_t peer_fork(const char *location, bool observed, void (*work)(struct peer *peer, int number),
                int number)
{
    fflush(NULL);
    pid_t process = fork();
    require(process >= 0, "could not fork");
    if (process > 0)
        return process;
    struct peer peer;
    peer_open(&peer, location, observed);
    work(&peer, number);
    peer_close(&peer);
    _exit(EXIT_SUCCESS);
}

int peer_join(pid_t process, bool waits)
{
    int status;
    pid_t ended = waitpid(process, &status, waits ? 0 : WNOHANG);
    require(ended == 0 || (ended == process && WIFEXITED(status)), "a process crashed");
    return ended == 0 ? -1 : WEXITSTATUS(status);
}
