#include "exec/coprocessor/delivery.h"

#include <stdlib.h>

#include "exec/coprocessor/change.h"
#include "exec/coprocessor/registry.h"
#include "exec/query/row_store.h"

#define QUEUED_MAX 4096

/*
 * Changes that one catalog version describes, and that one savepoint covers. Each is a row of one
 * value: the table's id, then for the old and the new row whether there is one, and its values.
 */
struct change_log {
    struct change_log *older;
    const struct catalog *catalog;
    struct row_store *changes;
    struct buffer encoded;
};

struct parcel {
    struct parcel *next;
    enum { PARCEL_PENDING, PARCEL_READY, PARCEL_VOID } state;
    struct change_log *log; /* NULL for a region's event. */
    struct store_event event;
};

struct delivery {
    struct database *database;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t thread;
    bool started;
    bool stopping;
    struct parcel *first;
    struct parcel **end;
    size_t count;
};

/* ---- Logging ---- */

void change_log_truncate(struct change_log **log, const struct change_log *kept)
{
    while (*log != kept) {
        struct change_log *newest = *log;
        *log = newest->older;
        catalog_release(newest->catalog);
        row_store_free(newest->changes);
        buffer_free(&newest->encoded);
        free(newest);
    }
}

static enum status start_log(const struct execution *execution, struct transaction *transaction,
                             struct error *err)
{
    struct change_log *log;
    TRY_ALLOC(log = calloc(1, sizeof *log), err);
    if (row_store_create(execution, &TYPE(BYTEA), 1, &log->changes, err) != STATUS_OK) {
        free(log);
        return STATUS_ERROR;
    }
    catalog_retain(execution->catalog);
    log->catalog = execution->catalog;
    log->older = transaction->log;
    transaction->log = log;
    return STATUS_OK;
}

static void encode_row(struct buffer *out, const struct table *table, const struct value *row)
{
    buffer_append_byte(out, row != NULL);
    for (uint32_t i = 0; row != NULL && i < table->column_count; i++) {
        buffer_append_byte(out, row[i].null);
        if (!row[i].null)
            value_encode(out, type_kind(table->columns[i].type), &row[i]);
    }
}

enum status change_log_add(const struct row_event *event, struct error *err)
{
    const struct catalog *catalog = event->execution->catalog;
    struct transaction *transaction = &session_of(event->execution)->transaction;
    if (transaction->log == NULL || transaction->log->catalog != catalog ||
        (transaction->savepoints != NULL && transaction->savepoints->log == transaction->log))
        TRY(start_log(event->execution, transaction, err));
    struct buffer *out = &transaction->log->encoded;
    /* The event's table may have dynamic columns after the declared ones. */
    const struct table *table = catalog_table(catalog, event->table->id);
    buffer_clear(out);
    buffer_append_varint(out, table->id);
    encode_row(out, table, event->old_row);
    encode_row(out, table, event->new_row);
    TRY(buffer_check(out, err));
    struct value change = value_bytes(buffer_slice(out));
    return row_store_add(transaction->log->changes, &change, err);
}

/* ---- Delivering ---- */

static enum status decode_row(struct reader *in, const struct table *table, struct arena *arena,
                              struct value **row, struct error *err)
{
    *row = NULL;
    if (reader_fixed(in, 1) == 0)
        return STATUS_OK;
    TRY_NEW(*row, arena, table->column_count, err);
    for (uint32_t i = 0; i < table->column_count; i++)
        (*row)[i] = reader_fixed(in, 1) != 0 ? VALUE_NULL
                                             : value_decode(in, type_kind(table->columns[i].type));
    return STATUS_OK;
}

/* Readies the call of the table's coprocessor `i`. NULL if that is not loaded. */
static const bennu_observer *begin(struct delivery *delivery, const struct table *table, uint32_t i,
                                   struct arena *arena, struct invocation *invocation,
                                   struct error *err)
{
    static const struct sql_context in_utc;
    const bennu_coprocessor *coprocessor =
        registry_find(delivery->database->registry, table->attachments[i].name);
    if (coprocessor == NULL)
        return NULL;
    invocation_init(invocation, coprocessor, &in_utc, arena, err);
    invocation->call.arguments = table->attachments[i].arguments;
    return &coprocessor->observer;
}

static enum status deliver_change(struct delivery *delivery, const struct catalog *catalog,
                                  struct slice encoded, struct arena *arena, struct error *err)
{
    struct reader in = {encoded};
    const struct table *table = catalog_table(catalog, (uint32_t)reader_varint(&in));
    struct value *old_row, *new_row;
    TRY(decode_row(&in, table, arena, &old_row, err));
    TRY(decode_row(&in, table, arena, &new_row, err));
    for (uint32_t i = 0; i < table->attachment_count; i++) {
        struct invocation invocation;
        bennu_change change;
        const bennu_observer *observer = begin(delivery, table, i, arena, &invocation, err);
        if (observer == NULL || observer->after_commit == NULL)
            continue;
        TRY(change_export(&invocation, table, old_row, new_row, &change));
        observer->after_commit(&invocation.call, &change);
    }
    return STATUS_OK;
}

static enum status deliver_log(struct delivery *delivery, struct change_log *log,
                               struct arena *arena, struct error *err)
{
    struct row_store_reader *reader;
    const struct value *row;
    enum status status;
    TRY(row_store_reader_open(log->changes, &reader, err));
    do {
        arena_reset(arena);
        status = row_store_next(reader, &row, err);
        if (status == STATUS_OK && row != NULL)
            status = deliver_change(delivery, log->catalog, row->bytes, arena, err);
    } while (status == STATUS_OK && row != NULL);
    row_store_reader_free(reader);
    return status;
}

static void deliver_event(struct delivery *delivery, const struct store_event *event,
                          struct arena *arena, struct error *err)
{
    const struct catalog *catalog = database_hold_catalog(delivery->database);
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        const struct table *table = &object->table;
        if (object->kind != OBJECT_TABLE || table->keyspace.space != event->space)
            continue;
        bennu_region_event shown = {
            table->schema_name, table->name, (bennu_region_action)event->kind,
            event->region,      event->rows, event->bytes};
        for (uint32_t k = 0; k < table->attachment_count; k++) {
            struct invocation invocation;
            const bennu_observer *observer = begin(delivery, table, k, arena, &invocation, err);
            if (observer != NULL && observer->after_upkeep != NULL)
                observer->after_upkeep(&invocation.call, &shown);
        }
    }
    catalog_release(catalog);
}

static void deliver(struct delivery *delivery, struct parcel *parcel)
{
    /* Nobody is left to tell of a failure here: the commit has succeeded. */
    struct error ignored;
    struct arena arena = {0};
    struct change_log *oldest = NULL;
    if (parcel->log == NULL)
        deliver_event(delivery, &parcel->event, &arena, &ignored);
    while (parcel->log != NULL) {
        struct change_log *log = parcel->log;
        parcel->log = log->older;
        log->older = oldest;
        oldest = log;
    }
    for (struct change_log *log = oldest; log != NULL && parcel->state == PARCEL_READY;
         log = log->older)
        if (deliver_log(delivery, log, &arena, &ignored) != STATUS_OK)
            break;
    change_log_truncate(&oldest, NULL);
    arena_free(&arena);
    free(parcel);
}

static void *work(void *argument)
{
    struct delivery *delivery = argument;
    pthread_mutex_lock(&delivery->mutex);
    while (delivery->first != NULL || !delivery->stopping) {
        struct parcel *parcel = delivery->first;
        if (parcel == NULL || parcel->state == PARCEL_PENDING) {
            pthread_cond_wait(&delivery->changed, &delivery->mutex);
            continue;
        }
        if ((delivery->first = parcel->next) == NULL)
            delivery->end = &delivery->first;
        if (delivery->count-- == QUEUED_MAX)
            pthread_cond_broadcast(&delivery->changed);
        pthread_mutex_unlock(&delivery->mutex);
        deliver(delivery, parcel);
        pthread_mutex_lock(&delivery->mutex);
    }
    pthread_mutex_unlock(&delivery->mutex);
    return NULL;
}

/* ---- The queue ---- */

enum status delivery_create(struct database *database, struct delivery **delivery,
                            struct error *err)
{
    TRY_ALLOC(*delivery = calloc(1, sizeof **delivery), err);
    (*delivery)->database = database;
    (*delivery)->end = &(*delivery)->first;
    pthread_mutex_init(&(*delivery)->mutex, NULL);
    pthread_cond_init(&(*delivery)->changed, NULL);
    return STATUS_OK;
}

void delivery_drain(struct delivery *delivery)
{
    if (delivery == NULL)
        return;
    pthread_mutex_lock(&delivery->mutex);
    delivery->stopping = true;
    pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->mutex);
    if (delivery->started)
        pthread_join(delivery->thread, NULL);
}

void delivery_free(struct delivery *delivery)
{
    if (delivery == NULL)
        return;
    pthread_cond_destroy(&delivery->changed);
    pthread_mutex_destroy(&delivery->mutex);
    free(delivery);
}

/* The mutex is held. */
static enum status enqueue(struct delivery *delivery, struct parcel model, struct parcel **parcel,
                           struct error *err)
{
    if (!delivery->started)
        TRY(thread_start(&delivery->thread, work, delivery, err));
    delivery->started = true;
    TRY_ALLOC(*parcel = malloc(sizeof **parcel), err);
    **parcel = model;
    *delivery->end = *parcel;
    delivery->end = &(*parcel)->next;
    delivery->count++;
    return STATUS_OK;
}

enum status delivery_reserve(struct delivery *delivery, struct change_log **log,
                             struct parcel **parcel, struct error *err)
{
    pthread_mutex_lock(&delivery->mutex);
    while (delivery->count >= QUEUED_MAX)
        pthread_cond_wait(&delivery->changed, &delivery->mutex);
    enum status status = enqueue(delivery, (struct parcel){.log = *log}, parcel, err);
    pthread_mutex_unlock(&delivery->mutex);
    if (status == STATUS_OK)
        *log = NULL;
    return status;
}

void delivery_settle(struct delivery *delivery, struct parcel *parcel, bool committed)
{
    pthread_mutex_lock(&delivery->mutex);
    parcel->state = committed ? PARCEL_READY : PARCEL_VOID;
    pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->mutex);
}

void delivery_observe_store(void *context, const struct store_event *event)
{
    struct delivery *delivery = context;
    struct parcel *parcel;
    struct error ignored;
    if (!registry_watches_upkeep(delivery->database->registry))
        return;
    pthread_mutex_lock(&delivery->mutex);
    if (!delivery->stopping &&
        enqueue(delivery, (struct parcel){.state = PARCEL_READY, .event = *event}, &parcel,
                &ignored) == STATUS_OK)
        pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->mutex);
}
