/*
 * RocksDB with Bloom filters on keys and on users, a 2 GB block cache, 128 MB memtables and no
 * compression. It has no indexes, so it takes no part in the work that needs them.
 */
#include <rocksdb/c.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/pool.h"
#include "tests/bench/keyed.h"

#define ORDER_KEY_SIZE 16
#define USER_SIZE 8
/* Three numbers and the size of the status. The two texts follow. */
#define ORDER_HEAD_SIZE 25
#define RECORD_SIZE (YCSB_FIELDS * YCSB_FIELD_SIZE)

struct keyed_store {
    rocksdb_t *db;
    rocksdb_writeoptions_t *writing;
    rocksdb_readoptions_t *reading;
};

struct keyed {
    struct keyed_store *store;
    rocksdb_writebatch_t *batch;
    bool in_transaction;
};

static void check(const char *error)
{
    if (error != NULL)
        die("rocksdb: %s", error);
}

static rocksdb_options_t *make_options(enum keyed_schema schema)
{
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_create_if_missing(options, 1);
    rocksdb_options_increase_parallelism(options, (int)pool_default_threads());
    rocksdb_options_set_write_buffer_size(options, (size_t)128 << 20);
    rocksdb_options_set_max_write_buffer_number(options, 4);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    if (schema != SCHEMA_YCSB) {
        rocksdb_options_set_prefix_extractor(options,
                                             rocksdb_slicetransform_create_fixed_prefix(USER_SIZE));
        rocksdb_options_set_memtable_prefix_bloom_size_ratio(options, 0.02);
    }
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_cache_t *cache = rocksdb_cache_create_lru((size_t)2 << 30);
    rocksdb_block_based_options_set_block_cache(table, cache);
    rocksdb_block_based_options_set_filter_policy(table,
                                                  rocksdb_filterpolicy_create_bloom_full(10));
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_cache_destroy(cache);
    rocksdb_block_based_options_destroy(table);
    return options;
}

struct keyed_store *keyed_open(const struct job *job, enum keyed_schema schema)
{
    rocksdb_options_t *options = make_options(schema);
    char *error = NULL;
    struct keyed_store *store = allocate(1, sizeof *store);
    *store = (struct keyed_store){rocksdb_open(options, job->database, &error),
                                  rocksdb_writeoptions_create(), rocksdb_readoptions_create()};
    check(error);
    rocksdb_options_destroy(options);
    rocksdb_writeoptions_set_sync(store->writing, schema != SCHEMA_YCSB);
    rocksdb_readoptions_set_prefix_same_as_start(store->reading, schema != SCHEMA_YCSB);
    return store;
}

void keyed_close(struct keyed_store *store)
{
    rocksdb_close(store->db);
    rocksdb_writeoptions_destroy(store->writing);
    rocksdb_readoptions_destroy(store->reading);
    free(store);
}

struct keyed *keyed_connect(struct keyed_store *store)
{
    struct keyed *keyed = allocate(1, sizeof *keyed);
    *keyed = (struct keyed){store, rocksdb_writebatch_create()};
    return keyed;
}

void keyed_disconnect(struct keyed *keyed)
{
    rocksdb_writebatch_destroy(keyed->batch);
    free(keyed);
}

void keyed_tune(struct keyed *keyed, enum phase phase)
{
    (void)keyed;
    (void)phase;
}

void keyed_begin(struct keyed *keyed)
{
    keyed->in_transaction = true;
}

void keyed_commit(struct keyed *keyed)
{
    char *error = NULL;
    rocksdb_write(keyed->store->db, keyed->store->writing, keyed->batch, &error);
    check(error);
    rocksdb_writebatch_clear(keyed->batch);
    keyed->in_transaction = false;
}

static void put(struct keyed *keyed, struct slice key, struct slice value)
{
    rocksdb_writebatch_put(keyed->batch, key.data, key.size, value.data, value.size);
    if (!keyed->in_transaction)
        keyed_commit(keyed);
}

/* The caller destroys what is returned, which holds `*value`. */
static rocksdb_pinnableslice_t *get(struct keyed *keyed, struct slice key, struct slice *value)
{
    char *error = NULL;
    rocksdb_pinnableslice_t *pinned =
        rocksdb_get_pinned(keyed->store->db, keyed->store->reading, key.data, key.size, &error);
    check(pinned == NULL && error == NULL ? "a row is missing" : error);
    value->data = rocksdb_pinnableslice_value(pinned, &value->size);
    return pinned;
}

typedef uint64_t digest_fn(struct slice key, struct slice value);

static uint64_t read_one(struct keyed *keyed, struct slice key, digest_fn *digest_row)
{
    struct slice value;
    rocksdb_pinnableslice_t *pinned = get(keyed, key, &value);
    uint64_t digest = digest_row(key, value);
    rocksdb_pinnableslice_destroy(pinned);
    return digest;
}

static uint64_t read_range(struct keyed *keyed, struct slice start, int count,
                           digest_fn *digest_row)
{
    uint64_t digest = 0;
    rocksdb_iterator_t *iterator = rocksdb_create_iterator(keyed->store->db, keyed->store->reading);
    for (rocksdb_iter_seek(iterator, start.data, start.size); rocksdb_iter_valid(iterator);
         rocksdb_iter_next(iterator)) {
        struct slice key;
        struct slice value;
        key.data = rocksdb_iter_key(iterator, &key.size);
        value.data = rocksdb_iter_value(iterator, &value.size);
        digest += digest_row(key, value);
        if (--count == 0)
            break;
    }
    rocksdb_iter_destroy(iterator);
    return digest;
}

static struct slice order_key(char key[ORDER_KEY_SIZE], int64_t user, int64_t micros)
{
    store_u64(key, __builtin_bswap64((uint64_t)user));
    store_u64(key + USER_SIZE, __builtin_bswap64(~(uint64_t)micros));
    return slice_make(key, ORDER_KEY_SIZE);
}

static uint64_t digest_order(struct slice key, struct slice value)
{
    struct slice status = {value.data + ORDER_HEAD_SIZE, (uint8_t)value.data[ORDER_HEAD_SIZE - 1]};
    return order_digest(
        &(struct order){.micros = (int64_t)~__builtin_bswap64(load_u64(key.data + USER_SIZE)),
                        .number = (int64_t)load_u64(value.data),
                        .item = (int64_t)load_u64(value.data + 8),
                        .cents = (int64_t)load_u64(value.data + 16),
                        .status = status,
                        .note = slice_skip(value, ORDER_HEAD_SIZE + status.size)});
}

void orders_put(struct keyed *keyed, const struct order *order)
{
    char key[ORDER_KEY_SIZE];
    char value[256];
    store_u64(value, (uint64_t)order->number);
    store_u64(value + 8, (uint64_t)order->item);
    store_u64(value + 16, (uint64_t)order->cents);
    value[ORDER_HEAD_SIZE - 1] = (char)order->status.size;
    char *end = slice_write(slice_write(value + ORDER_HEAD_SIZE, order->status), order->note);
    put(keyed, order_key(key, order->user, order->micros),
        slice_make(value, (size_t)(end - value)));
}

uint64_t orders_get(struct keyed *keyed, int64_t user, int64_t micros)
{
    char key[ORDER_KEY_SIZE];
    return read_one(keyed, order_key(key, user, micros), digest_order);
}

uint64_t orders_latest_ten(struct keyed *keyed, int64_t user)
{
    char key[ORDER_KEY_SIZE];
    return read_range(keyed, order_key(key, user, INT64_MAX), 10, digest_order);
}

uint64_t orders_of_item(struct keyed *keyed, int64_t item)
{
    (void)keyed;
    (void)item;
    die("rocksdb: there are no indexes");
}

static uint64_t digest_record(struct slice key, struct slice value)
{
    (void)key;
    uint64_t digest = 0;
    for (size_t at = 0; at < value.size; at += YCSB_FIELD_SIZE)
        digest += digest_text(slice_make(value.data + at, YCSB_FIELD_SIZE));
    return digest;
}

void ycsb_insert(struct keyed *keyed, struct slice key, struct slice fields)
{
    put(keyed, key, fields);
}

/* A record is one value, so it is read and written back. */
void ycsb_update(struct keyed *keyed, struct slice key, int field, struct slice value)
{
    char record[RECORD_SIZE];
    struct slice old;
    rocksdb_pinnableslice_t *pinned = get(keyed, key, &old);
    memcpy(record, old.data, sizeof record);
    rocksdb_pinnableslice_destroy(pinned);
    slice_write(record + field * YCSB_FIELD_SIZE, value);
    put(keyed, key, slice_make(record, sizeof record));
}

uint64_t ycsb_read(struct keyed *keyed, struct slice key)
{
    return read_one(keyed, key, digest_record);
}

uint64_t ycsb_scan(struct keyed *keyed, struct slice key, int count)
{
    return read_range(keyed, key, count, digest_record);
}
