#include "server/reply.h"

#include <stdlib.h>

void reply_authentication(struct wire *wire, int request, struct slice data)
{
    wire_begin(wire, 'R');
    wire_int32(wire, request);
    buffer_append(&wire->out, data);
    wire_end(wire);
}

static void add_field(struct wire *wire, char code, const char *text)
{
    if (text[0] == '\0' && code != 'M')
        return;
    buffer_append_byte(&wire->out, code);
    wire_text(wire, text);
}

static void begin_report(struct wire *wire, char type, const char *severity, const char *sqlstate,
                         const char *message)
{
    wire_begin(wire, type);
    add_field(wire, 'S', severity);
    add_field(wire, 'V', severity);
    add_field(wire, 'C', sqlstate);
    add_field(wire, 'M', message);
}

void reply_error(struct wire *wire, const char *severity, const struct error *err, struct slice sql)
{
    begin_report(wire, 'E', severity, err->sqlstate, err->message);
    add_field(wire, 'D', err->detail);
    add_field(wire, 'H', err->hint);
    add_field(wire, 'W', err->context);
    if (err->position > 0 && err->position <= sql.size + 1) {
        size_t characters = 1;
        for (size_t i = 0; i + 1 < err->position; i++)
            characters += (sql.data[i] & 0xc0) != 0x80;
        buffer_printf(&wire->out, "P%zu%c", characters, '\0');
    }
    buffer_append_byte(&wire->out, '\0');
    wire_end(wire);
}

void reply_notice(void *peer, const char *severity, const char *sqlstate, const char *message)
{
    struct wire *wire = &((struct peer *)peer)->wire;
    begin_report(wire, 'N', severity, sqlstate, message);
    buffer_append_byte(&wire->out, '\0');
    wire_end(wire);
}

static void report_settings(struct peer *peer)
{
    static const char *const names[REPORTED_SETTINGS] = {"application_name",
                                                         "client_encoding",
                                                         "DateStyle",
                                                         "default_transaction_read_only",
                                                         "integer_datetimes",
                                                         "IntervalStyle",
                                                         "is_superuser",
                                                         "search_path",
                                                         "server_encoding",
                                                         "server_version",
                                                         "standard_conforming_strings",
                                                         "TimeZone"};
    for (size_t i = 0; i < REPORTED_SETTINGS; i++) {
        const char *value = bennu_setting(peer->conn, names[i]);
        if (value == NULL || (peer->reported[i] != NULL && strcmp(peer->reported[i], value) == 0))
            continue;
        free(peer->reported[i]);
        peer->reported[i] = strdup(value);
        wire_begin(&peer->wire, 'S');
        wire_text(&peer->wire, names[i]);
        wire_text(&peer->wire, value);
        wire_end(&peer->wire);
    }
}

void reply_ready(struct peer *peer)
{
    static const char states[] = {
        [BENNU_IDLE] = 'I', [BENNU_IN_TRANSACTION] = 'T', [BENNU_IN_FAILED_TRANSACTION] = 'E'};
    uint64_t version = bennu_settings_version(peer->conn);
    if (version != peer->reported_version || peer->reported[0] == NULL)
        report_settings(peer);
    peer->reported_version = version;
    bennu_set_activity(peer->conn, NULL, 0);
    wire_send(&peer->wire, 'Z', slice_make(&states[bennu_transaction_state(peer->conn)], 1));
}

static int format_of(struct slice formats, int column)
{
    return formats.size == 0 ? 0 : formats.data[MIN((size_t)column, formats.size - 1)];
}

/* The size of the type's binary form, or -1 if it varies. */
static int size_of_type(int type)
{
    switch (type) {
    case BENNU_BOOLEAN:
        return 1;
    case BENNU_SMALLINT:
        return 2;
    case BENNU_INTEGER:
    case BENNU_REAL:
    case BENNU_DATE:
        return 4;
    case BENNU_BIGINT:
    case BENNU_DOUBLE:
    case BENNU_TIME:
    case BENNU_TIMESTAMP:
    case BENNU_TIMESTAMPTZ:
        return 8;
    case BENNU_INTERVAL:
    case BENNU_UUID:
        return 16;
    default:
        return -1;
    }
}

void reply_columns(struct wire *wire, bennu_stmt *stmt, struct slice formats)
{
    int count = bennu_column_count(stmt);
    wire_begin(wire, 'T');
    wire_int16(wire, count);
    for (int i = 0; i < count; i++) {
        int type = bennu_column_type(stmt, i);
        wire_text(wire, bennu_column_name(stmt, i));
        wire_int32(wire, 0); /* The table and the column that it comes from are not told. */
        wire_int16(wire, 0);
        wire_int32(wire, type);
        wire_int16(wire, size_of_type(type));
        wire_int32(wire, bennu_column_modifier(stmt, i));
        wire_int16(wire, format_of(formats, i));
    }
    wire_end(wire);
}

void reply_row(struct wire *wire, bennu_stmt *stmt, struct slice formats)
{
    int count = bennu_column_count(stmt);
    wire_begin(wire, 'D');
    wire_int16(wire, count);
    for (int i = 0; i < count; i++) {
        size_t size;
        const char *bytes = format_of(formats, i) == 1 ? bennu_column_binary(stmt, i, &size)
                                                       : bennu_column_text(stmt, i, &size);
        if (bytes == NULL && !bennu_column_is_null(stmt, i)) {
            wire->out.size = wire->message_start; /* The next step gives the error. */
            return;
        }
        wire_int32(wire, bytes != NULL ? (int64_t)size : -1);
        buffer_append(&wire->out, slice_make(bytes, size));
    }
    wire_end(wire);
}

enum status error_from_connection(struct error *err, const bennu_conn *conn)
{
    error_at(err, bennu_error_position(conn), bennu_sqlstate(conn), "%s", bennu_errmsg(conn));
    error_detail(err, "%s", bennu_error_detail(conn));
    error_hint(err, "%s", bennu_error_hint(conn));
    return error_context(err, "%s", bennu_error_context(conn));
}
