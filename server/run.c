#include "server/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/hash.h"
#include "server/copy.h"
#include "server/extended.h"
#include "server/reply.h"

struct slice run_next_token(struct slice *sql)
{
    while (sql->size > 0) {
        int kind;
        struct slice token = {sql->data, bennu_token(sql->data, sql->size, &kind)};
        *sql = slice_skip(*sql, token.size);
        if (kind != BENNU_TOKEN_SPACE && kind != BENNU_TOKEN_COMMENT && token.data[0] != ';')
            return token;
    }
    return SLICE("");
}

bool run_token_is(struct slice token, const char *word)
{
    return token.size == strlen(word) && strncasecmp(token.data, word, token.size) == 0;
}

uint64_t run_shape(bennu_stmt *stmt)
{
    uint64_t hash = 0;
    for (int i = 0; i < bennu_column_count(stmt); i++)
        hash = hash_combine(hash, (uint64_t)bennu_column_type(stmt, i));
    return hash | 1;
}

static void note_duration(struct peer *peer, struct slice sql, int64_t micros, bool failed)
{
    struct server *server = peer->server;
    metrics_count(&server->metrics, micros, failed);
    if (server->options.slow_query < 0 || micros < server->options.slow_query * MICROS_PER_MILLI)
        return;
    char shown[BENNU_ACTIVITY_SIZE];
    bennu_redact(sql.data, sql.size, shown);
    server_log("slow statement: %.1f ms, session %d, user %s: %s",
               (double)micros / MICROS_PER_MILLI, bennu_connection_id(peer->conn), peer->role,
               shown);
}

static void complete(struct peer *peer, const struct run *run, uint64_t rows)
{
    const char *tag = bennu_command_tag(run->stmt);
    char part[32];
    /* A portal that is read in parts counts the last part's rows. */
    if (run->resumed && strncmp(tag, "SELECT", strlen("SELECT")) == 0 &&
        snprintf(part, sizeof part, "SELECT %" PRIu64, rows) > 0)
        tag = part;
    wire_send(&peer->wire, 'C', slice_make(tag, strlen(tag) + 1));
    if (tag[0] == 'D' && (strcmp(tag, "DEALLOCATE ALL") == 0 || strcmp(tag, "DISCARD ALL") == 0))
        extended_forget_statements(peer);
}

static enum status send_rows(struct peer *peer, struct run *run, struct error *err)
{
    struct wire *wire = &peer->wire;
    int result = bennu_step(run->stmt);
    TRY(copy_finish(peer, result == BENNU_DONE, err));
    if (result != BENNU_ROW && result != BENNU_DONE)
        return error_from_connection(err, peer->conn);
    if (run->shape != 0 && !run->resumed && run->shape != run_shape(run->stmt))
        return error_set(err, SQLSTATE_UNSUPPORTED, "cached plan must not change result type");
    if (run->describe && bennu_returns_rows(run->stmt))
        reply_columns(wire, run->stmt, run->formats);
    uint64_t rows = 0;
    for (; result == BENNU_ROW && !wire->broken; result = bennu_step(run->stmt)) {
        reply_row(wire, run->stmt, run->formats);
        if (++rows == run->row_limit) {
            run->suspended = true;
            wire_send(wire, 's', SLICE(""));
            return STATUS_OK;
        }
    }
    if (wire->broken)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the client has gone");
    if (result != BENNU_DONE)
        return error_from_connection(err, peer->conn);
    complete(peer, run, rows);
    return STATUS_OK;
}

enum status run_statement(struct peer *peer, struct run *run, struct error *err)
{
    if (extended_deallocate(peer, run->sql)) {
        wire_send(&peer->wire, 'C', slice_make("DEALLOCATE", sizeof "DEALLOCATE"));
        return STATUS_OK;
    }
    int64_t start = clock_monotonic();
    bennu_set_activity(peer->conn, run->sql.data, run->sql.size);
    peer->running = run->stmt;
    enum status status = send_rows(peer, run, err);
    if (status != STATUS_OK)
        bennu_reset(run->stmt);
    note_duration(peer, run->sql, clock_monotonic() - start, status != STATUS_OK);
    return status;
}
