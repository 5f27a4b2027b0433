/* Keyed work through prepared statements. */
#include <stdlib.h>

#include "tests/bench/keyed.h"
#include "tests/bench/sql.h"

#define ORDER_VALUES "at, number, item, cents, status, note"
#define FIELDS "f0, f1, f2, f3, f4, f5, f6, f7, f8, f9"

struct keyed_store {
    struct sql_db *db;
    enum keyed_schema schema;
};

enum {
    BEGIN,
    COMMIT,
    PUT,
    GET,
    RANGE,
    BY_ITEM,
    UPDATE_FIELD,
    STATEMENT_COUNT = UPDATE_FIELD + YCSB_FIELDS
};

struct keyed {
    struct sql_conn *conn;
    struct sql_stmt *statements[STATEMENT_COUNT];
};

/* The variants are Bennu's kinds of table. */
static void create_orders(struct sql_conn *conn, const char *variant)
{
    bool families = strcmp(variant, "families") == 0;
    const char *options = strcmp(variant, "salted") == 0       ? "SALT_BUCKETS=8, SALT_COLUMNS=1"
                          : strcmp(variant, "versioned") == 0  ? "VERSIONS=3"
                          : strcmp(variant, "compressed") == 0 ? "COMPRESSION='ZSTD'"
                                                               : sql_dialect.keyed_table;
    sql_exec(conn,
             "CREATE TABLE orders (user_id BIGINT NOT NULL, at TIMESTAMP NOT NULL, number BIGINT, "
             "item BIGINT, cents BIGINT, %sstatus VARCHAR, %snote VARCHAR, "
             "PRIMARY KEY (user_id, at DESC)) %s",
             families ? "state." : "", families ? "extra." : "", options);
}

struct keyed_store *keyed_open(const struct job *job, enum keyed_schema schema)
{
    struct keyed_store *store = allocate(1, sizeof *store);
    *store = (struct keyed_store){sql_open(job, schema != SCHEMA_YCSB), schema};
    struct sql_conn *conn = sql_connect(store->db);
    if (schema == SCHEMA_YCSB)
        sql_exec(
            conn,
            "CREATE TABLE records (id VARCHAR PRIMARY KEY, f0 VARCHAR, f1 VARCHAR, f2 VARCHAR, "
            "f3 VARCHAR, f4 VARCHAR, f5 VARCHAR, f6 VARCHAR, f7 VARCHAR, f8 VARCHAR, f9 VARCHAR)");
    else
        create_orders(conn, job->variant);
    if (schema == SCHEMA_INDEXED_ORDERS)
        sql_exec(conn, "CREATE INDEX orders_item ON orders (item); CREATE INDEX orders_number ON "
                       "orders (number)");
    sql_disconnect(conn);
    return store;
}

void keyed_close(struct keyed_store *store)
{
    sql_close(store->db);
    free(store);
}

static void prepare_orders(struct keyed *keyed)
{
    char text[256];
    snprintf(text, sizeof text, "%s orders VALUES ($1, $2, $3, $4, $5, $6, $7)",
             sql_dialect.upsert);
    keyed->statements[PUT] = sql_prepare(keyed->conn, text);
    keyed->statements[GET] = sql_prepare(
        keyed->conn, "SELECT " ORDER_VALUES " FROM orders WHERE user_id = $1 AND at = $2");
    keyed->statements[RANGE] =
        sql_prepare(keyed->conn, "SELECT " ORDER_VALUES
                                 " FROM orders WHERE user_id = $1 ORDER BY at DESC LIMIT 10");
    keyed->statements[BY_ITEM] =
        sql_prepare(keyed->conn, "SELECT " ORDER_VALUES " FROM orders WHERE item = $1");
}

static void prepare_records(struct keyed *keyed)
{
    char text[256];
    snprintf(text, sizeof text, "%s records VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
             sql_dialect.upsert);
    keyed->statements[PUT] = sql_prepare(keyed->conn, text);
    keyed->statements[GET] =
        sql_prepare(keyed->conn, "SELECT " FIELDS " FROM records WHERE id = $1");
    keyed->statements[RANGE] = sql_prepare(
        keyed->conn, "SELECT " FIELDS " FROM records WHERE id >= $1 ORDER BY id LIMIT $2");
    for (int field = 0; field < YCSB_FIELDS; field++) {
        snprintf(text, sizeof text, "UPDATE records SET f%d = $1 WHERE id = $2", field);
        keyed->statements[UPDATE_FIELD + field] = sql_prepare(keyed->conn, text);
    }
}

struct keyed *keyed_connect(struct keyed_store *store)
{
    struct keyed *keyed = allocate(1, sizeof *keyed);
    keyed->conn = sql_connect(store->db);
    keyed->statements[BEGIN] = sql_prepare(keyed->conn, "BEGIN");
    keyed->statements[COMMIT] = sql_prepare(keyed->conn, "COMMIT");
    (store->schema == SCHEMA_YCSB ? prepare_records : prepare_orders)(keyed);
    return keyed;
}

struct sql_conn *keyed_sql_conn(struct keyed *keyed)
{
    return keyed->conn;
}

void keyed_disconnect(struct keyed *keyed)
{
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        if (keyed->statements[i] != NULL)
            sql_finalize(keyed->statements[i]);
    }
    sql_disconnect(keyed->conn);
    free(keyed);
}

void keyed_tune(struct keyed *keyed, enum phase phase)
{
    if (sql_dialect.tuning[phase] != NULL)
        sql_exec(keyed->conn, "%s", sql_dialect.tuning[phase]);
}

void keyed_begin(struct keyed *keyed)
{
    sql_step(keyed->statements[BEGIN]);
}

void keyed_commit(struct keyed *keyed)
{
    sql_step(keyed->statements[COMMIT]);
}

void orders_put(struct keyed *keyed, const struct order *order)
{
    struct sql_stmt *stmt = keyed->statements[PUT];
    sql_bind_integer(stmt, 1, order->user);
    sql_bind_time(stmt, 2, order->micros);
    sql_bind_integer(stmt, 3, order->number);
    sql_bind_integer(stmt, 4, order->item);
    sql_bind_integer(stmt, 5, order->cents);
    sql_bind_text(stmt, 6, order->status);
    sql_bind_text(stmt, 7, order->note);
    sql_step(stmt);
}

static uint64_t read_orders(struct sql_stmt *stmt, int64_t first_parameter)
{
    uint64_t digest = 0;
    sql_bind_integer(stmt, 1, first_parameter);
    while (sql_step(stmt)) {
        digest += order_digest(&(struct order){.micros = sql_column_time(stmt, 0),
                                               .number = sql_column_integer(stmt, 1),
                                               .item = sql_column_integer(stmt, 2),
                                               .cents = sql_column_integer(stmt, 3),
                                               .status = sql_column_text(stmt, 4),
                                               .note = sql_column_text(stmt, 5)});
    }
    return digest;
}

uint64_t orders_get(struct keyed *keyed, int64_t user, int64_t micros)
{
    sql_bind_time(keyed->statements[GET], 2, micros);
    return read_orders(keyed->statements[GET], user);
}

uint64_t orders_latest_ten(struct keyed *keyed, int64_t user)
{
    return read_orders(keyed->statements[RANGE], user);
}

uint64_t orders_of_item(struct keyed *keyed, int64_t item)
{
    return read_orders(keyed->statements[BY_ITEM], item);
}

void ycsb_insert(struct keyed *keyed, struct slice key, struct slice fields)
{
    struct sql_stmt *stmt = keyed->statements[PUT];
    sql_bind_text(stmt, 1, key);
    for (int field = 0; field < YCSB_FIELDS; field++)
        sql_bind_text(stmt, 2 + field,
                      slice_make(fields.data + field * YCSB_FIELD_SIZE, YCSB_FIELD_SIZE));
    sql_step(stmt);
}

void ycsb_update(struct keyed *keyed, struct slice key, int field, struct slice value)
{
    struct sql_stmt *stmt = keyed->statements[UPDATE_FIELD + field];
    sql_bind_text(stmt, 1, value);
    sql_bind_text(stmt, 2, key);
    sql_step(stmt);
}

static uint64_t read_records(struct sql_stmt *stmt, struct slice key)
{
    uint64_t digest = 0;
    sql_bind_text(stmt, 1, key);
    while (sql_step(stmt)) {
        for (int field = 0; field < YCSB_FIELDS; field++)
            digest += digest_text(sql_column_text(stmt, field));
    }
    return digest;
}

uint64_t ycsb_read(struct keyed *keyed, struct slice key)
{
    return read_records(keyed->statements[GET], key);
}

uint64_t ycsb_scan(struct keyed *keyed, struct slice key, int count)
{
    sql_bind_integer(keyed->statements[RANGE], 2, count);
    return read_records(keyed->statements[RANGE], key);
}
