/*
 * A connection opens with a greeting, to which a content server says nothing: "HBas", the
 * protocol's version 0, the byte 0x50 for simple authentication, and a ConnectionHeader after its
 * size as a big-endian u32.
 */
#include "kv/hbase/client/wire/peer.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "kv/hbase/client/wire/message.h"

#define IDLE_MAX 64
/* A connection that has been idle for longer is checked before use. */
#define TRUSTED_IDLE_TIME (20 * MICROS_PER_MILLI)

static enum status make_greeting(struct hbase_peers *peers, enum hbase_service service,
                                 const char *user_name, struct error *err)
{
    static const char *const names[] = {"ClientService", "ClientMetaService", "MasterService",
                                        "AdminService"};
    Pb__Wrapper user = PB__WRAPPER__INIT;
    user.value = hbase_bytes(slice_of(user_name));
    /* Servers keep their newer replies from clients that claim an older version. */
    Pb__VersionInfo version = PB__VERSION_INFO__INIT;
    version.version = "2.6.0";
    version.revision = "Bennu " BENNU_VERSION_TEXT;
    version.url = version.user = version.date = version.checksum = "";
    HBASE_SET(version, major, 2);
    HBASE_SET(version, minor, 6);
    Pb__ConnectionHeader header = PB__CONNECTION_HEADER__INIT;
    header.user = &user;
    header.service = (char *)names[service];
    header.codec = "org.apache.hadoop.hbase.codec.KeyValueCodec";
    header.version = &version;

    struct slice packed, magic = SLICE("HBas\0\x50");
    TRY(hbase_message_pack(&header.base, &peers->arena, &packed, err));
    size_t size = magic.size + 4 + packed.size;
    char *out;
    TRY_ALLOC(out = arena_alloc(&peers->arena, size), err);
    store_u32(slice_write(out, magic), __builtin_bswap32((uint32_t)packed.size));
    slice_write(out + magic.size + 4, packed);
    peers->greetings[service] = slice_make(out, size);
    return STATUS_OK;
}

enum status hbase_peers_init(struct hbase_peers *peers, const struct hbase_location *location,
                             struct error *err)
{
    *peers =
        (struct hbase_peers){PTHREAD_MUTEX_INITIALIZER, .connect_time = location->connect_time};
    const char *user = location->user;
    struct passwd entry, *found = NULL;
    char text[4096];
    if (user == NULL) {
        getpwuid_r(geteuid(), &entry, text, sizeof text, &found);
        user = found != NULL ? found->pw_name : "bennu";
    }
    for (int service = 0; service < HBASE_SERVICE_COUNT; service++)
        TRY(make_greeting(peers, service, user, err));
    return location->tls ? hbase_tls_create(location, &peers->tls, err) : STATUS_OK;
}

void hbase_peers_free(struct hbase_peers *peers)
{
    for (size_t i = 0; i < peers->all.count; i++)
        hbase_peer_hang_up(peers->all.items[i]);
    hbase_tls_free(peers->tls);
    arena_free(&peers->arena);
    pthread_mutex_destroy(&peers->lock);
}

static enum status find_or_add(struct hbase_peers *peers, struct slice host, unsigned port,
                               struct hbase_peer **found, struct error *err)
{
    for (size_t i = 0; i < peers->all.count; i++) {
        *found = peers->all.items[i];
        if ((*found)->address.port == port && slice_equal(slice_of((*found)->address.host), host))
            return STATUS_OK;
    }
    struct hbase_peer *peer;
    TRY_NEW(peer, &peers->arena, 1, err);
    *peer = (struct hbase_peer){.address.port = port, .peers = peers};
    TRY_ALLOC(peer->address.host = arena_text(&peers->arena, host), err);
    TRY_ALLOC(peer->name = arena_printf(&peers->arena, "%s:%u", peer->address.host, port), err);
    TRY_PUSH(&peers->arena, &peers->all, err, peer);
    *found = peer;
    return STATUS_OK;
}

enum status hbase_peers_find(struct hbase_peers *peers, struct slice host, unsigned port,
                             struct hbase_peer **peer, struct error *err)
{
    pthread_mutex_lock(&peers->lock);
    enum status status = find_or_add(peers, host, port, peer, err);
    pthread_mutex_unlock(&peers->lock);
    return status;
}

struct hbase_peer *hbase_peers_at(struct hbase_peers *peers, size_t number)
{
    pthread_mutex_lock(&peers->lock);
    struct hbase_peer *peer = peers->all.items[number % peers->all.count];
    pthread_mutex_unlock(&peers->lock);
    return peer;
}

void hbase_connection_free(struct hbase_connection *connection)
{
    hbase_link_close(&connection->link);
    free(connection);
}

static void free_chain(struct hbase_connection *connection)
{
    while (connection != NULL) {
        struct hbase_connection *next = connection->next;
        hbase_connection_free(connection);
        connection = next;
    }
}

void hbase_peer_hang_up(struct hbase_peer *peer)
{
    struct hbase_connection *chains[HBASE_SERVICE_COUNT];
    pthread_mutex_lock(&peer->peers->lock);
    for (int service = 0; service < HBASE_SERVICE_COUNT; service++) {
        chains[service] = peer->idle[service];
        peer->idle[service] = NULL;
    }
    peer->idle_count = 0;
    pthread_mutex_unlock(&peer->peers->lock);
    for (int service = 0; service < HBASE_SERVICE_COUNT; service++)
        free_chain(chains[service]);
}

static void put_idle(struct hbase_connection *connection)
{
    struct hbase_peer *peer = connection->peer;
    pthread_mutex_lock(&peer->peers->lock);
    bool kept = peer->idle_count < IDLE_MAX;
    if (kept) {
        connection->next = peer->idle[connection->service];
        peer->idle[connection->service] = connection;
        peer->idle_count++;
    }
    pthread_mutex_unlock(&peer->peers->lock);
    if (!kept)
        hbase_connection_free(connection);
}

void hbase_connection_return(struct hbase_connection *connection, bool owed)
{
    connection->owed = owed;
    connection->owed_read = 0;
    connection->idle_since = clock_monotonic();
    put_idle(connection);
}

static struct hbase_connection *take_idle(struct hbase_peer *peer, enum hbase_service service)
{
    pthread_mutex_lock(&peer->peers->lock);
    struct hbase_connection *connection = peer->idle[service];
    if (connection != NULL) {
        peer->idle[service] = connection->next;
        peer->idle_count--;
    }
    pthread_mutex_unlock(&peer->peers->lock);
    return connection;
}

/* Reads and drops what has come of the reply that is owed. */
static enum hbase_io drain(struct hbase_connection *connection)
{
    char scrap[4096];
    size_t *read = &connection->owed_read;
    enum hbase_io io = HBASE_IO_DONE;
    while (io == HBASE_IO_DONE && *read < 4)
        io = hbase_link_read(&connection->link, connection->owed_size + *read, 4 - *read, read);
    size_t size = (size_t)4 + __builtin_bswap32(load_u32(connection->owed_size));
    while (io == HBASE_IO_DONE && *read < size)
        io = hbase_link_read(&connection->link, scrap, MIN(sizeof scrap, size - *read), read);
    connection->owed = io != HBASE_IO_DONE;
    return io;
}

/* Finding a dead connection before a write saves wondering later whether that took effect. */
static enum hbase_io make_ready(struct hbase_connection *connection)
{
    enum hbase_io io = connection->owed ? drain(connection) : HBASE_IO_DONE;
    if (io != HBASE_IO_DONE || clock_monotonic() - connection->idle_since < TRUSTED_IDLE_TIME)
        return io;
    char byte;
    size_t count = 0;
    bool quiet = hbase_link_read(&connection->link, &byte, 1, &count) == HBASE_IO_WAIT;
    return quiet ? HBASE_IO_DONE : HBASE_IO_BROKEN;
}

static struct hbase_connection *reuse(struct hbase_peer *peer, enum hbase_service service)
{
    struct hbase_connection *connection, *busy = NULL;
    while ((connection = take_idle(peer, service)) != NULL) {
        enum hbase_io io = make_ready(connection);
        if (io == HBASE_IO_DONE)
            break;
        if (io == HBASE_IO_WAIT) {
            connection->next = busy;
            busy = connection;
        } else {
            hbase_connection_free(connection);
        }
    }
    while (busy != NULL) {
        struct hbase_connection *next = busy->next;
        put_idle(busy);
        busy = next;
    }
    return connection;
}

struct hbase_connection *hbase_peer_borrow(struct hbase_peer *peer, enum hbase_service service)
{
    struct hbase_connection *connection = reuse(peer, service);
    if (connection != NULL || (connection = calloc(1, sizeof *connection)) == NULL)
        return connection;
    connection->peer = peer;
    connection->service = service;
    connection->greeting = peer->peers->greetings[service];
    hbase_link_init(&connection->link, peer->address, peer->peers->tls);
    return connection;
}
