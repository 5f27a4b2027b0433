#include "server/metrics.h"

#include <inttypes.h>
#include <sys/socket.h>

#include "server/peer.h"

#define REQUEST_SIZE_MAX 4096

static int64_t bucket_end(int bucket)
{
    return INT64_C(16) << 2 * bucket;
}

void metrics_count(struct metrics *metrics, int64_t micros, bool failed)
{
    int bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && micros > bucket_end(bucket))
        bucket++;
    atomic_fetch_add_explicit(&metrics->latencies[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&metrics->micros, (uint64_t)micros, memory_order_relaxed);
    if (failed)
        atomic_fetch_add_explicit(&metrics->failures, 1, memory_order_relaxed);
}

static void append_server(struct buffer *out, struct server *server)
{
    struct metrics *metrics = &server->metrics;
    uint64_t count = 0;
    buffer_append_text(out, "# TYPE bennu_statement_seconds histogram\n");
    for (int i = 0; i < LATENCY_BUCKETS; i++) {
        count += atomic_load(&metrics->latencies[i]);
        if (i < LATENCY_BUCKETS - 1)
            buffer_printf(out, "bennu_statement_seconds_bucket{le=\"%.6f\"} %" PRIu64 "\n",
                          (double)bucket_end(i) / MICROS_PER_SECOND, count);
    }
    pthread_mutex_lock(&server->mutex);
    int sessions = server->session_count;
    pthread_mutex_unlock(&server->mutex);
    buffer_printf(
        out,
        "bennu_statement_seconds_bucket{le=\"+Inf\"} %" PRIu64
        "\nbennu_statement_seconds_sum %.6f\n"
        "bennu_statement_seconds_count %" PRIu64 "\n"
        "# TYPE bennu_statement_errors_total counter\nbennu_statement_errors_total %" PRIu64 "\n"
        "# TYPE bennu_sessions gauge\nbennu_sessions %d\n",
        count, (double)atomic_load(&metrics->micros) / MICROS_PER_SECOND, count,
        (uint64_t)atomic_load(&metrics->failures), sessions);
}

static void append_label(struct buffer *out, const char *name, const char *value)
{
    buffer_printf(out, "%s=\"", name);
    for (; *value != '\0'; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, *value == '\n' ? 'n' : *value);
    }
    buffer_append_byte(out, '"');
}

/* Each row is a metric's name, its value, and any labels, in order of name. */
static bool append_query(struct buffer *out, bennu_conn *conn, const char *sql)
{
    bennu_stmt *stmt;
    char last[64] = "";
    int result = bennu_prepare(conn, sql, &stmt);
    while ((result == BENNU_OK || result == BENNU_ROW) &&
           (result = bennu_step(stmt)) == BENNU_ROW) {
        const char *name = bennu_column_text(stmt, 0, NULL);
        int count = bennu_column_count(stmt);
        if (name == NULL)
            continue;
        if (strcmp(name, last) != 0)
            buffer_printf(out, "# TYPE bennu_%s %s\n", name,
                          strstr(name, "_total") != NULL ? "counter" : "gauge");
        error_print(last, sizeof last, "%s", name);
        buffer_printf(out, "bennu_%s", name);
        for (int i = 2; i < count; i++) {
            const char *value = bennu_column_text(stmt, i, NULL);
            buffer_append_byte(out, i == 2 ? '{' : ',');
            append_label(out, bennu_column_name(stmt, i), value != NULL ? value : "");
        }
        buffer_printf(out, "%s %" PRId64 "\n", count > 2 ? "}" : "", bennu_column_int64(stmt, 1));
    }
    bennu_finalize(stmt);
    return result == BENNU_DONE;
}

static bool append_all(struct buffer *out, struct server *server)
{
    bennu_conn *conn;
    append_server(out, server);
    bool whole =
        bennu_connect(server->db, &conn) == BENNU_OK &&
        append_query(out, conn, "SELECT name, value FROM system.metrics") &&
        append_query(
            out, conn,
            "SELECT name, value, schema_name AS schema, table_name AS table, region_id AS region "
            "FROM system.regions, LATERAL (VALUES ('region_reads_total', reads), "
            "('region_writes_total', writes), "
            "('region_bytes', bytes), ('region_runs', runs)) AS metric (name, value) ORDER BY "
            "name");
    bennu_disconnect(conn);
    return whole && !out->failed;
}

void metrics_serve(struct peer *peer)
{
    char request[REQUEST_SIZE_MAX] = "";
    for (size_t size = 0; strstr(request, "\r\n\r\n") == NULL;) {
        ssize_t received = recv(peer->wire.fd, request + size, sizeof request - 1 - size, 0);
        if (received <= 0)
            return;
        size += (size_t)received;
    }
    struct buffer body = {0};
    const char *status = "200 OK";
    if (!slice_starts_with(slice_of(request), SLICE("GET /metrics ")))
        status = "404 Not Found";
    else if (!append_all(&body, peer->server))
        status = "500 Internal Server Error";
    body.size = status[0] == '2' ? body.size : 0;
    buffer_printf(&peer->wire.out,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; "
                  "charset=utf-8\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
                  status, body.size);
    buffer_append(&peer->wire.out, buffer_slice(&body));
    wire_flush(&peer->wire);
    buffer_free(&body);
}
