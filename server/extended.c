#include "server/extended.h"

#include <stdlib.h>

#include "base/hash.h"
#include "server/reply.h"
#include "server/run.h"

/* ---- Statements ---- */

static void release(struct prepared *prepared)
{
    if (--prepared->references > 0)
        return;
    bennu_finalize(prepared->stmt);
    free(prepared);
}

/* The link that points at the statement, or at NULL. One that is found moves to the front. */
static struct prepared **find_statement(struct peer *peer, struct slice name)
{
    struct prepared **link = &peer->statements;
    uint64_t hash = hash_bytes(name);
    while (*link != NULL &&
           ((*link)->name_hash != hash || !slice_equal(slice_of((*link)->name), name)))
        link = &(*link)->next;
    struct prepared *found = *link;
    if (found == NULL)
        return link;
    *link = found->next;
    found->next = peer->statements;
    peer->statements = found;
    return &peer->statements;
}

static void forget_statement(struct prepared **link)
{
    struct prepared *prepared = *link;
    if (prepared != NULL) {
        *link = prepared->next;
        release(prepared);
    }
}

void extended_forget_statements(struct peer *peer)
{
    while (peer->statements != NULL)
        forget_statement(&peer->statements);
}

bool extended_deallocate(struct peer *peer, struct slice sql)
{
    if (peer->statements == NULL || !run_token_is(run_next_token(&sql), "deallocate"))
        return false;
    struct slice name = run_next_token(&sql);
    if (run_token_is(name, "prepare"))
        name = run_next_token(&sql);
    if (name.size > 2 && name.data[0] == '"')
        name = slice_make(name.data + 1, name.size - 2);
    struct prepared **link = find_statement(peer, name);
    bool found = *link != NULL;
    forget_statement(link);
    return found;
}

static enum status need_statement(struct peer *peer, struct slice name, struct prepared **prepared,
                                  struct error *err)
{
    if ((*prepared = *find_statement(peer, name)) != NULL)
        return STATUS_OK;
    if (name.size == 0)
        return error_set(err, SQLSTATE_UNDEFINED_PREPARED_STATEMENT,
                         "unnamed prepared statement does not exist");
    return error_set(err, SQLSTATE_UNDEFINED_PREPARED_STATEMENT,
                     "prepared statement \"%s\" does not exist", name.data);
}

/* Gives `prepared->stmt` a statement, as a portal may have taken the last. */
static enum status compile(struct peer *peer, struct prepared *prepared, struct error *err)
{
    size_t used;
    if (prepared->stmt != NULL || prepared->empty)
        return STATUS_OK;
    if (bennu_prepare_typed(peer->conn, prepared->sql.data, prepared->sql.size, prepared->types,
                            prepared->type_count, &prepared->stmt, &used) != BENNU_OK)
        return error_from_connection(err, peer->conn);
    prepared->empty = prepared->stmt == NULL;
    struct slice rest = slice_skip(prepared->sql, prepared->empty ? prepared->sql.size : used);
    if (run_next_token(&rest).size > 0)
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "cannot insert multiple commands into a prepared statement");
    return STATUS_OK;
}

static enum status parse(struct peer *peer, struct message *message, struct slice *sql,
                         struct error *err)
{
    struct slice name = message_text(message);
    *sql = message_text(message);
    size_t count = message_int16(message);
    struct message types = {.body.rest = reader_take(&message->body, count * sizeof(int32_t))};
    TRY(message_finish(message, err));
    struct prepared **link = find_statement(peer, name), *prepared;
    if (*link != NULL && name.size > 0)
        return error_set(err, SQLSTATE_DUPLICATE_PREPARED_STATEMENT,
                         "prepared statement \"%s\" already exists", name.data);
    forget_statement(link);

    TRY_ALLOC(prepared =
                  calloc(1, sizeof *prepared + count * sizeof(int) + name.size + 1 + sql->size),
              err);
    prepared->references = 1;
    prepared->name_hash = hash_bytes(name);
    prepared->types = (int *)(prepared + 1);
    while ((size_t)prepared->type_count < count)
        prepared->types[prepared->type_count++] = message_int32(&types);
    prepared->name = (char *)(prepared->types + count);
    char *text = slice_write(prepared->name, name) + 1;
    slice_write(text, *sql);
    prepared->sql = slice_make(text, sql->size);
    if (compile(peer, prepared, err) != STATUS_OK) {
        release(prepared);
        return STATUS_ERROR;
    }
    prepared->shape = run_shape(prepared->stmt);
    prepared->next = peer->statements;
    peer->statements = prepared;
    wire_send(&peer->wire, '1', SLICE(""));
    return STATUS_OK;
}

/* ---- Portals ---- */

static struct portal **find_portal(struct peer *peer, struct slice name)
{
    struct portal **link = &peer->portals;
    while (*link != NULL && !slice_equal(slice_of((*link)->name), name))
        link = &(*link)->next;
    return link;
}

static void close_portal(struct portal **link)
{
    struct portal *portal = *link;
    if (portal == NULL)
        return;
    *link = portal->next;
    if (portal->stmt != NULL && portal->prepared->stmt == NULL) {
        bennu_reset(portal->stmt);
        portal->prepared->stmt = portal->stmt;
    } else {
        bennu_finalize(portal->stmt);
    }
    release(portal->prepared);
    free(portal);
}

void extended_close_portals(struct peer *peer)
{
    while (peer->portals != NULL)
        close_portal(&peer->portals);
}

static enum status no_portal(struct slice name, struct error *err)
{
    return error_set(err, SQLSTATE_UNDEFINED_CURSOR, "portal \"%s\" does not exist", name.data);
}

/* Format codes for `count` values: two bytes for each, or for all, or none. */
static enum status read_formats(struct message *message, struct slice *codes, struct error *err)
{
    *codes = reader_take(&message->body, message_int16(message) * sizeof(uint16_t));
    for (size_t i = 0; i < codes->size; i += 2)
        if (codes->data[i] != 0 || (uint8_t)codes->data[i + 1] > 1)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "unsupported format code: %u",
                             __builtin_bswap16(load_u16(codes->data + i)));
    return STATUS_OK;
}

static enum status bind_values(struct peer *peer, struct message *message,
                               const struct prepared *prepared, struct error *err)
{
    struct slice codes;
    TRY(read_formats(message, &codes, err));
    int count = message_int16(message);
    int used = bennu_parameter_count(prepared->stmt);
    int expected = MAX(used, prepared->type_count);
    if (codes.size > 2 && codes.size / 2 != (size_t)count)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message has %zu parameter formats but %d parameters", codes.size / 2,
                         count);
    if (count != expected && !message->body.failed)
        return error_set(
            err, SQLSTATE_PROTOCOL_VIOLATION,
            "bind message supplies %d parameters, but prepared statement \"%s\" requires %d", count,
            prepared->name, expected);
    for (int i = 0; i < count && !message->body.failed; i++) {
        int32_t size = message_int32(message);
        struct slice bytes =
            size == -1 ? (struct slice){0} : reader_take(&message->body, (uint32_t)size);
        bool binary = codes.size > 0 && codes.data[MIN((size_t)i * 2, codes.size - 2) + 1] == 1;
        if (i < used && !message->body.failed &&
            (binary ? bennu_bind_binary(prepared->stmt, i + 1, bytes.data, bytes.size)
                    : bennu_bind_text(prepared->stmt, i + 1, bytes.data, bytes.size)) != BENNU_OK)
            return error_from_connection(err, peer->conn);
    }
    return STATUS_OK;
}

static enum status bind(struct peer *peer, struct message *message, struct error *err)
{
    struct slice name = message_text(message), codes;
    struct prepared *prepared;
    struct portal **link = find_portal(peer, name), *portal;
    if (*link != NULL && name.size > 0)
        return error_set(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name.data);
    close_portal(link);
    TRY(need_statement(peer, message_text(message), &prepared, err));
    TRY(compile(peer, prepared, err));
    TRY(bind_values(peer, message, prepared, err));
    TRY(read_formats(message, &codes, err));
    TRY(message_finish(message, err));
    size_t count = codes.size / 2;
    if (count > 1 && count != (size_t)bennu_column_count(prepared->stmt))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message has %zu result formats but query has %d columns", count,
                         bennu_column_count(prepared->stmt));

    TRY_ALLOC(portal = malloc(sizeof *portal + name.size + 1 + count), err);
    *portal = (struct portal){peer->portals, (char *)(portal + 1), prepared, prepared->stmt};
    char *formats = slice_write(portal->name, name);
    *formats++ = '\0';
    for (size_t i = 0; i < count; i++)
        formats[i] = codes.data[2 * i + 1];
    portal->formats = slice_make(formats, count);
    prepared->stmt = NULL;
    prepared->references++;
    peer->portals = portal;
    wire_send(&peer->wire, '2', SLICE(""));
    return STATUS_OK;
}

static enum status execute(struct peer *peer, struct message *message, struct slice *sql,
                           struct error *err)
{
    struct slice name = message_text(message);
    int32_t limit = message_int32(message);
    struct portal *portal = *find_portal(peer, name);
    TRY(message_finish(message, err));
    if (portal == NULL)
        return no_portal(name, err);
    *sql = portal->prepared->sql;
    if (portal->stmt == NULL) {
        wire_send(&peer->wire, 'I', SLICE(""));
        return STATUS_OK;
    }
    if (portal->finished && !bennu_returns_rows(portal->stmt))
        return error_set(err, SQLSTATE_WRONG_STATE, "portal \"%s\" cannot be run", name.data);
    if (portal->finished) {
        wire_send(&peer->wire, 'C', slice_make("SELECT 0", sizeof "SELECT 0"));
        return STATUS_OK;
    }
    /* All up to the next Sync is one transaction, which a lone statement is by itself. */
    if (wire_peek(&peer->wire) != 'S')
        bennu_batch_begin(peer->conn);
    struct run run = {.stmt = portal->stmt,
                      .sql = *sql,
                      .formats = portal->formats,
                      .shape = portal->prepared->shape,
                      .row_limit = (uint32_t)MAX(limit, 0),
                      .resumed = portal->started};
    enum status status = run_statement(peer, &run, err);
    portal->started = true;
    portal->finished = !run.suspended;
    return status;
}

/* ---- Both ---- */

static void describe_columns(struct wire *wire, bennu_stmt *stmt, struct slice formats)
{
    if (bennu_returns_rows(stmt))
        reply_columns(wire, stmt, formats);
    else
        wire_send(wire, 'n', SLICE(""));
}

static enum status describe_statement(struct peer *peer, struct slice name, struct error *err)
{
    struct prepared *prepared;
    TRY(need_statement(peer, name, &prepared, err));
    TRY(compile(peer, prepared, err));
    int count = MAX(bennu_parameter_count(prepared->stmt), prepared->type_count);
    wire_begin(&peer->wire, 't');
    wire_int16(&peer->wire, count);
    for (int i = 0; i < count; i++) {
        int type = bennu_parameter_type(prepared->stmt, i + 1);
        wire_int32(&peer->wire, type != 0 ? type : prepared->types[i]);
    }
    wire_end(&peer->wire);
    describe_columns(&peer->wire, prepared->stmt, SLICE(""));
    return STATUS_OK;
}

/* To a client, a cursor that DECLARE has made is a portal too. */
static enum status describe_cursor(struct peer *peer, struct slice name, struct error *err)
{
    struct buffer sql = {0};
    bennu_stmt *fetch = NULL;
    buffer_append_text(&sql, "FETCH ");
    buffer_append_quoted(&sql, name, '"');
    if (name.size > 0 && bennu_prepare(peer->conn, buffer_text(&sql), &fetch) == BENNU_OK)
        describe_columns(&peer->wire, fetch, SLICE(""));
    bennu_finalize(fetch);
    buffer_free(&sql);
    return fetch != NULL ? STATUS_OK : no_portal(name, err);
}

static enum status describe_or_close(struct peer *peer, struct message *message, struct error *err)
{
    char kind = (char)reader_fixed(&message->body, 1);
    struct slice name = message_text(message);
    TRY(message_finish(message, err));
    if (kind != 'S' && kind != 'P')
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message subtype %d", kind);
    if (message->type == 'C') {
        if (kind == 'S')
            forget_statement(find_statement(peer, name));
        else
            close_portal(find_portal(peer, name));
        wire_send(&peer->wire, '3', SLICE(""));
        return STATUS_OK;
    }
    if (kind == 'S')
        return describe_statement(peer, name, err);
    const struct portal *portal = *find_portal(peer, name);
    if (portal == NULL)
        return describe_cursor(peer, name, err);
    describe_columns(&peer->wire, portal->stmt, portal->formats);
    return STATUS_OK;
}

enum status extended_handle(struct peer *peer, struct message *message, struct slice *sql,
                            struct error *err)
{
    switch (message->type) {
    case 'P':
        return parse(peer, message, sql, err);
    case 'B':
        return bind(peer, message, err);
    case 'E':
        return execute(peer, message, sql, err);
    default:
        return describe_or_close(peer, message, err);
    }
}
