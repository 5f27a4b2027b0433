#include <stdlib.h>

#include "kv/hbase/client/cluster.h"

struct question {
    const char *method;
    const char *silence; /* What an answer that names no server means. */
    enum status (*read)(struct hbase_call *call, const Pb__ServerName **server, struct error *err);
};

static enum status read_meta(struct hbase_call *call, const Pb__ServerName **server,
                             struct error *err)
{
    Pb__MetaLocationsResponse *response;
    TRY(hbase_message_unpack(&pb__meta_locations_response__descriptor, call->message, &call->arena,
                             &response, err));
    for (size_t i = 0; i < response->n_locations; i++)
        if (response->locations[i]->region->replica == 0)
            *server = response->locations[i]->server;
    return STATUS_OK;
}

static enum status read_master(struct hbase_call *call, const Pb__ServerName **server,
                               struct error *err)
{
    Pb__ActiveMasterResponse *response;
    TRY(hbase_message_unpack(&pb__active_master_response__descriptor, call->message, &call->arena,
                             &response, err));
    *server = response->server;
    return STATUS_OK;
}

static const struct question meta_question = {"GetMetaRegionLocations", "hbase:meta has no server",
                                              read_meta};
static const struct question master_question = {"GetActiveMaster", "there is no active master",
                                                read_master};

/* Leaves `*found` NULL after a setback. */
static enum status ask(struct hbase_call *call, const struct hbase_caller *caller,
                       struct hbase_peer *registry, const struct question *question,
                       struct hbase_peer **found, struct error *err)
{
    Pb__Empty empty = PB__EMPTY__INIT;
    struct hbase_request request = {HBASE_SERVICE_REGISTRY, question->method, &empty.base,
                                    .urgent = true};
    *found = NULL;
    call->patience = caller->client->location.connect_time;
    TRY(hbase_call_run(call, caller, registry, &request, err));
    if (call->state != HBASE_CALL_ANSWERED)
        return STATUS_OK;
    const Pb__ServerName *server = NULL;
    TRY(question->read(call, &server, err));
    if (server != NULL)
        return hbase_peers_find(&caller->client->peers, slice_of(server->host), server->port, found,
                                err);
    hbase_setback_from_exception(&call->setback, SLICE("PleaseHoldException"),
                                 slice_of(question->silence), false);
    return STATUS_OK;
}

/* Any server can answer, so after a setback the next one that the client has heard of is asked. */
static enum status ask_around(struct hbase_call *call, const struct hbase_caller *caller,
                              const struct question *question, struct hbase_peer **found,
                              struct error *err)
{
    struct hbase_client *client = caller->client;
    for (struct hbase_retry retry = {0};;) {
        size_t number = atomic_load(&client->registry);
        TRY(ask(call, caller, hbase_peers_at(&client->peers, number), question, found, err));
        if (*found != NULL)
            return STATUS_OK;
        atomic_compare_exchange_strong(&client->registry, &number, number + 1);
        TRY(hbase_retry_after(&retry, caller, &call->setback, err));
    }
}

static enum status find(const struct hbase_caller *caller, const struct question *question,
                        struct hbase_peer **found, struct error *err)
{
    struct hbase_call call = {0};
    enum status status = ask_around(&call, caller, question, found, err);
    hbase_call_free(&call);
    return status;
}

enum status hbase_cluster_find_meta(const struct hbase_caller *caller, struct hbase_peer **peer,
                                    struct error *err)
{
    return find(caller, &meta_question, peer, err);
}

enum status hbase_cluster_find_master(const struct hbase_caller *caller, struct hbase_peer **peer,
                                      struct error *err)
{
    if ((*peer = atomic_load(&caller->client->master)) != NULL)
        return STATUS_OK;
    TRY(find(caller, &master_question, peer, err));
    atomic_store(&caller->client->master, *peer);
    return STATUS_OK;
}

/* Succeeds if the seed speaks HBase's protocol, even just to say that it is still starting. */
static enum status greet(struct hbase_call *call, struct hbase_client *client,
                         struct hbase_peer *seed, struct error *err)
{
    struct hbase_peer *meta;
    if (ask(call, &(struct hbase_caller){client}, seed, &meta_question, &meta, err) != STATUS_OK) {
        if (!error_is(err, SQLSTATE_PROTOCOL_VIOLATION))
            return STATUS_ERROR;
        error_print(call->setback.message, sizeof call->setback.message,
                    "%s: it answers in another protocol", seed->name);
    } else if (meta != NULL || call->setback.exception[0] != 0) {
        return STATUS_OK;
    }
    error_format(err, 0, SQLSTATE_CANNOT_CONNECT, "could not connect to HBase at %s",
                 call->setback.message);
    return error_hint(err,
                      "Name the RPC port of a master or a region server of HBase 2.6, "
                      "not ZooKeeper's or a web page's. %s",
                      client->location.tls ? "It must have TLS turned on."
                                           : "A cluster with TLS needs the option sslrootcert.");
}

static enum status connect_client(struct hbase_client *client, struct hbase_call *call,
                                  struct error *err)
{
    const struct hbase_location *location = &client->location;
    TRY(hbase_peers_init(&client->peers, location, err));
    struct hbase_peer *seed;
    for (size_t i = 0; i < location->seeds.count; i++) {
        struct hbase_address address = location->seeds.items[i];
        TRY(hbase_peers_find(&client->peers, slice_of(address.host), address.port, &seed, err));
    }
    size_t count = client->peers.all.count;
    for (size_t i = 0; i < count; i++) {
        atomic_store(&client->registry, i);
        if (greet(call, client, hbase_peers_at(&client->peers, i), err) == STATUS_OK)
            return STATUS_OK;
        if (!error_is(err, SQLSTATE_CANNOT_CONNECT))
            return STATUS_ERROR;
    }
    return count == 1 ? STATUS_ERROR
                      : error_detail(err, "None of the %zu servers named answered.", count);
}

enum status hbase_client_open(const char *location, struct hbase_client **opened, struct error *err)
{
    struct hbase_client *client;
    TRY_ALLOC(client = calloc(1, sizeof *client), err);
    client->places_lock = client->peers.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    struct hbase_call call = {0};
    enum status status = hbase_location_parse(location, &client->arena, &client->location, err);
    if (status == STATUS_OK)
        status = connect_client(client, &call, err);
    hbase_call_free(&call);
    if (status != STATUS_OK)
        hbase_client_close(client);
    *opened = status == STATUS_OK ? client : NULL;
    return status;
}

void hbase_client_close(struct hbase_client *client)
{
    if (client == NULL)
        return;
    hbase_places_free(client);
    hbase_peers_free(&client->peers);
    pthread_mutex_destroy(&client->places_lock);
    arena_free(&client->arena);
    free(client);
}

const char *hbase_client_database(const struct hbase_client *client)
{
    return client->location.database;
}

const struct hbase_traffic *hbase_client_traffic(const struct hbase_client *client)
{
    return &client->traffic;
}

struct hbase_traffic *hbase_client_totals(struct hbase_client *client)
{
    return &client->traffic;
}

int64_t hbase_client_retry_time(const struct hbase_client *client)
{
    return client->location.retry_time;
}
