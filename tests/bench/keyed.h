/* Keyed work, as each engine does it best: through prepared SQL, or through RocksDB's own calls. */
#pragma once

#include "tests/bench/worker.h"

#define YCSB_FIELDS 10
#define YCSB_FIELD_SIZE 100

/* About 90 bytes. The key is the user, and then the time, newest first. */
struct order {
    int64_t user;
    int64_t micros;
    int64_t number;
    int64_t item;
    int64_t cents;
    struct slice status;
    struct slice note;
};

static inline uint64_t order_digest(const struct order *order)
{
    return (uint64_t)(order->micros + 3 * order->number + 5 * order->item + 7 * order->cents) +
           digest_text(order->status) + digest_text(order->note);
}

enum keyed_schema { SCHEMA_ORDERS, SCHEMA_INDEXED_ORDERS, SCHEMA_YCSB };

struct keyed_store;
/* One thread's connection. */
struct keyed;

/* Commits to the orders are synced. Those of YCSB are not, or it would measure only the disk. */
struct keyed_store *keyed_open(const struct job *job, enum keyed_schema schema);
void keyed_close(struct keyed_store *store);
struct keyed *keyed_connect(struct keyed_store *store);
void keyed_disconnect(struct keyed *keyed);

/*
 * Applies the engine's best settings for what comes next. Except for single commits, the connection
 * must be the only one. Work that this finishes for earlier writes belongs to their time.
 */
void keyed_tune(struct keyed *keyed, enum phase phase);

/* Outside these two, each write commits by itself. */
void keyed_begin(struct keyed *keyed);
void keyed_commit(struct keyed *keyed);

/* A read gives the sum of the digests of its rows. */
void orders_put(struct keyed *keyed, const struct order *order);
uint64_t orders_get(struct keyed *keyed, int64_t user, int64_t micros);
uint64_t orders_latest_ten(struct keyed *keyed, int64_t user);
uint64_t orders_of_item(struct keyed *keyed, int64_t item);

/* `fields` are YCSB_FIELDS texts of YCSB_FIELD_SIZE bytes, one after another. */
void ycsb_insert(struct keyed *keyed, struct slice key, struct slice fields);
void ycsb_update(struct keyed *keyed, struct slice key, int field, struct slice value);
uint64_t ycsb_read(struct keyed *keyed, struct slice key);
uint64_t ycsb_scan(struct keyed *keyed, struct slice key, int count);
