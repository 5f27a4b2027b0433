#include "server/login.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "server/reply.h"
#include "server/scram.h"

#define PROTOCOL(major, minor) ((major) << 16 | (minor))
#define CANCEL_REQUEST PROTOCOL(1234, 5678)
#define TLS_REQUEST PROTOCOL(1234, 5679)
#define GSS_REQUEST PROTOCOL(1234, 5680)

struct parameter {
    const char *name;
    const char *value;
};

struct startup {
    struct arena arena;
    const char *database;
    LIST(struct parameter) settings;
    LIST(const char *) extensions; /* Of the protocol. The server knows none. */
};

/* Answers requests for encryption, and gives the message after them. */
static enum status negotiate(struct peer *peer, struct message *message, int32_t *version,
                             struct error *err)
{
    bool asked_tls = false, asked_gss = false;
    for (;;) {
        if (wire_read(&peer->wire, false, LOGIN_MESSAGE_SIZE_MAX, message) != WIRE_MESSAGE)
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid length of startup packet");
        *version = message_int32(message);
        bool *asked = *version == TLS_REQUEST   ? &asked_tls
                      : *version == GSS_REQUEST ? &asked_gss
                                                : NULL;
        if (asked == NULL || *asked || peer->wire.tls != NULL)
            return STATUS_OK;
        *asked = true;
        bool agreed = *version == TLS_REQUEST && peer->server->tls != NULL;
        buffer_append_byte(&peer->wire.out, agreed ? 'S' : 'N');
        if (agreed && !wire_start_tls(&peer->wire, peer->server->tls))
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the TLS handshake failed");
    }
}

/* Splits off the next word of `options`, in place. A backslash keeps the byte after it. */
static char *next_word(char **rest)
{
    char *from = *rest + strspn(*rest, " \t\n"), *word = from, *to = from;
    for (; *from != '\0' && strchr(" \t\n", *from) == NULL; from++)
        *to++ = *from == '\\' && from[1] != '\0' ? *++from : *from;
    *rest = from + (*from != '\0');
    *to = '\0';
    return word;
}

/* "-c name=value" and "--name=value". */
static enum status read_options(struct startup *startup, char *rest, struct error *err)
{
    for (char *word; *(word = next_word(&rest)) != '\0';) {
        bool known = strncmp(word, "-c", 2) == 0 || strncmp(word, "--", 2) == 0;
        char *name = !known ? word : strcmp(word, "-c") == 0 ? next_word(&rest) : word + 2;
        char *equals = strchr(name, '=');
        if (!known || equals == NULL)
            return error_set(err, SQLSTATE_SYNTAX_ERROR,
                             "invalid command-line argument for server process: %s", word);
        *equals = '\0';
        for (char *dash = name; (dash = strchr(dash, '-')) != NULL;)
            *dash = '_';
        TRY_PUSH(&startup->arena, &startup->settings, err, (struct parameter){name, equals + 1});
    }
    return STATUS_OK;
}

static enum status read_parameters(struct peer *peer, struct message *message,
                                   struct startup *startup, struct error *err)
{
    for (struct slice key; (key = message_text(message)).size > 0;) {
        char *name, *value;
        TRY_ALLOC(name = arena_text(&startup->arena, key), err);
        TRY_ALLOC(value = arena_text(&startup->arena, message_text(message)), err);
        if (strcmp(name, "user") == 0)
            snprintf(peer->role, sizeof peer->role, "%s", value);
        else if (strcmp(name, "database") == 0)
            startup->database = value;
        else if (strcmp(name, "options") == 0)
            TRY(read_options(startup, value, err));
        else if (slice_starts_with(key, SLICE("_pq_.")))
            TRY_PUSH(&startup->arena, &startup->extensions, err, name);
        else
            TRY_PUSH(&startup->arena, &startup->settings, err, (struct parameter){name, value});
    }
    TRY(message_finish(message, err));
    if (peer->role[0] == '\0')
        return error_set(err, SQLSTATE_INVALID_AUTHORIZATION,
                         "no user name specified in startup packet");
    return STATUS_OK;
}

static void offer_version(struct wire *wire, const struct startup *startup)
{
    wire_begin(wire, 'v');
    wire_int32(wire, PROTOCOL(3, 0));
    wire_int32(wire, (int64_t)startup->extensions.count);
    for (size_t i = 0; i < startup->extensions.count; i++)
        wire_text(wire, startup->extensions.items[i]);
    wire_end(wire);
}

static bool is_system_user(const char *name)
{
    struct passwd entry, *found = NULL;
    char strings[4096];
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
    return found != NULL && strcmp(found->pw_name, name) == 0;
}

/* Whoever can use the local socket can read the files, and so needs no password. */
static enum status connect_role(struct peer *peer, bennu_conn **conn, struct error *err)
{
    bennu_client client = {peer->role, peer->address, peer_terminate, peer};
    if (peer->origin == ORIGIN_REMOTE && peer->wire.tls == NULL)
        return error_set(err, SQLSTATE_INVALID_AUTHORIZATION,
                         "a connection from another machine must use TLS");
    if (peer->origin != ORIGIN_OWNER)
        TRY(scram_authenticate(peer, err));
    if (bennu_connect_client(peer->server->db, &client, conn) == BENNU_OK)
        return STATUS_OK;
    error_from_connection(err, NULL);
    client.role = NULL;
    if (peer->origin != ORIGIN_OWNER || !is_system_user(peer->role))
        return STATUS_ERROR;
    return bennu_connect_client(peer->server->db, &client, conn) == BENNU_OK
               ? STATUS_OK
               : error_from_connection(err, NULL);
}

static enum status configure(struct peer *peer, bennu_conn *conn, const struct startup *startup,
                             struct error *err)
{
    const char *database =
        startup->database != NULL && startup->database[0] != '\0' ? startup->database : peer->role;
    if (strcmp(database, DATABASE_NAME) != 0) {
        error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist", database);
        return error_hint(err, "This server's database is named \"" DATABASE_NAME "\".");
    }
    for (size_t i = 0; i < startup->settings.count; i++)
        if (bennu_set_default(conn, startup->settings.items[i].name,
                              startup->settings.items[i].value) != BENNU_OK)
            return error_from_connection(err, conn);
    return server_admit(peer, conn, err);
}

static enum status start_session(struct peer *peer, struct message *message, int32_t version,
                                 struct startup *startup, struct error *err)
{
    bennu_conn *conn;
    if (version >> 16 != 3)
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "unsupported frontend protocol %u.%u: server supports 3.0",
                         (uint32_t)version >> 16, version & 0xffff);
    TRY(read_parameters(peer, message, startup, err));
    if (version != PROTOCOL(3, 0) || startup->extensions.count > 0)
        offer_version(&peer->wire, startup);
    TRY(connect_role(peer, &conn, err));
    reply_authentication(&peer->wire, 0, SLICE(""));
    if (configure(peer, conn, startup, err) != STATUS_OK) {
        bennu_disconnect(conn);
        return STATUS_ERROR;
    }
    wire_begin(&peer->wire, 'K');
    wire_int32(&peer->wire, bennu_connection_id(conn));
    wire_int32(&peer->wire, peer->secret);
    wire_end(&peer->wire);
    return STATUS_OK;
}

enum status login_run(struct peer *peer, struct error *err)
{
    struct message message;
    int32_t version;
    TRY(negotiate(peer, &message, &version, err));
    if (version == CANCEL_REQUEST) {
        int32_t id = message_int32(&message);
        int32_t secret = message_int32(&message);
        if (message_finish(&message, err) == STATUS_OK)
            server_cancel(peer->server, id, secret);
        return STATUS_OK;
    }
    struct startup startup = {0};
    enum status status = start_session(peer, &message, version, &startup, err);
    arena_free(&startup.arena);
    return status;
}
