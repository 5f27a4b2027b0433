/* Bytes from a client, before and after its login, as a role that may touch no file. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/peer.h"

#define INPUT_SIZE_MAX 65536

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct server server = {.options = {.max_connections = 1, .slow_query = -1},
                               .stopping = true, /* So that it logs nothing. */
                               .mutex = PTHREAD_MUTEX_INITIALIZER};

static void close_database(void)
{
    bennu_close(server.db);
}

static void open_database(void)
{
    bennu_conn *conn;
    if (bennu_open_with(NULL, &(bennu_options){.temporary = 1, .memory_limit = 64 << 20},
                        &server.db) != BENNU_OK ||
        bennu_connect(server.db, &conn) != BENNU_OK ||
        bennu_exec(conn,
                   "CREATE USER u PASSWORD 'p'; CREATE TABLE t (k INT PRIMARY KEY, v TEXT);"
                   "GRANT ALL ON t TO u; ALTER SYSTEM SET statement_timeout = 200") != BENNU_OK)
        abort();
    bennu_disconnect(conn);
    atexit(close_database);
}

/* The first byte chooses where the rest begins: at the first message, at the password, or after. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char startup[] = "\0\0\0\x1f\0\3\0\0user\0u\0database\0bennu\0";
    int ends[2];
    if (server.db == NULL)
        open_database();
    if (size == 0 || size > INPUT_SIZE_MAX ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        return 0;
    struct peer peer = {
        &server, {ends[0]}, "fuzz", data[0] % 4 == 1 ? ORIGIN_LOOPBACK : ORIGIN_OWNER};
    if (data[0] % 4 != 0)
        send(ends[1], startup, sizeof startup, 0);
    send(ends[1], data + 1, size - 1, 0);
    shutdown(ends[1], SHUT_WR);
    peer_serve(&peer);
    wire_close(&peer.wire);
    close(ends[1]);
    return 0;
}
