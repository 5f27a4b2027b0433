/* Opening and closing a database on HBase, and its side of kv/sharing.h. */
#include <stdlib.h>

#include "kv/hbase/catalog/spaces.h"
#include "kv/hbase/catalog/turn.h"
#include "kv/hbase/mapped/foreign.h"

static enum status close_store(struct store *handle, struct error *err)
{
    struct hbase_store *store = hbase_store_of(handle);
    (void)err;
    hbase_catalog_close(store->catalog);
    hbase_client_close(store->client);
    lock_table_free(&store->locks);
    free(store);
    return STATUS_OK;
}

enum status hbase_open(const struct store_options *options, struct store **opened,
                       struct error *err)
{
    struct hbase_store *store;
    TRY_ALLOC(store = aligned_alloc(_Alignof(struct hbase_store), sizeof *store), err);
    *store = (struct hbase_store){.backend = &hbase_backend, .options = *options};
    store->options.cluster = NULL; /* It need not outlive this call. */
    lock_table_init(&store->locks);
    if (hbase_client_open(options->cluster, &store->client, err) != STATUS_OK ||
        hbase_catalog_open(store, !options->read_only && !options->must_exist, err) != STATUS_OK) {
        close_store((struct store *)store, err);
        return STATUS_ERROR;
    }
    *opened = (struct store *)store;
    return STATUS_OK;
}

/* The region servers flush, compact and split by their own settings, and keep their own totals. */
void hbase_tune(struct store *store, const struct store_tuning *tuning)
{
    (void)store;
    (void)tuning;
}

enum status hbase_upkeep(struct store *store, struct error *err)
{
    (void)store;
    (void)err;
    return STATUS_OK;
}

struct store_metrics hbase_read_metrics(struct store *store)
{
    (void)store;
    return (struct store_metrics){0};
}

enum status hbase_backup(struct store_session *session, struct fs *target, struct error *err)
{
    (void)session;
    (void)target;
    return error_set(err, SQLSTATE_UNSUPPORTED, "BACKUP is not supported on HBase");
}

/* ---- Editions and records ---- */

static enum status poll_catalog(struct store_session *handle, uint64_t *number, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    struct hbase_catalog *catalog = session->store->catalog;
    if (UNLIKELY(!hbase_catalog_is_fresh(catalog)))
        TRY(hbase_catalog_refresh(catalog, session->ledger, err));
    *number = catalog->newest_number;
    return STATUS_OK;
}

static struct store_edition *hold_newest(struct store *store, uint64_t *number)
{
    struct hbase_edition *edition = hbase_catalog_hold(hbase_store_of(store)->catalog);
    *number = edition->number;
    return (struct store_edition *)edition;
}

static void release_edition(struct store_edition *edition)
{
    hbase_edition_unref((struct hbase_edition *)edition);
}

struct comparison {
    store_record_visitor *visit;
    void *context;
};

static enum status visit_record(void *context, const struct catalog_item *before,
                                const struct catalog_item *after, struct error *err)
{
    const struct comparison *comparison = context;
    uint64_t key = (after != NULL ? after : before)->key;
    if (key >> 32 != ITEM_RECORD)
        return STATUS_OK;
    return comparison->visit(comparison->context, (uint32_t)key,
                             after != NULL ? &after->bytes : NULL, err);
}

static enum status compare_editions(const struct store_edition *from,
                                    const struct store_edition *to, store_record_visitor *visit,
                                    void *context, struct error *err)
{
    return hbase_edition_compare((const struct hbase_edition *)from,
                                 (const struct hbase_edition *)to, visit_record,
                                 &(struct comparison){visit, context}, err);
}

static void use_edition(struct store_session *handle, struct store_edition *edition)
{
    struct hbase_session *session = hbase_session_of(handle);
    session->chooses_edition = true;
    if (!session->editing)
        hbase_edition_assign(&session->edition, (struct hbase_edition *)edition);
}

static enum status write_record(struct store_session *handle, uint32_t id,
                                const struct slice *record, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    TRY(hbase_begin_editing(session, err));
    return hbase_edition_set(&session->edition, item_key(ITEM_RECORD, id), record, NULL, err);
}

/* ---- Counters and processes ---- */

static enum status read_counter(struct store_session *session, uint32_t id,
                                struct store_counter *counter, struct error *err)
{
    return ledger_read_counter(hbase_session_of(session)->ledger, id, counter, err);
}

static enum status swap_counter(struct store_session *session, uint32_t id,
                                const struct store_counter *old, const struct store_counter *next,
                                bool *swapped, struct error *err)
{
    return ledger_swap_counter(hbase_session_of(session)->ledger, id, old, next, swapped, err);
}

static enum status outwait_others(struct store_session *handle, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    return hbase_turn_outwait_others(session->store->catalog, session->ledger, err);
}

static uint64_t own_process(struct store *store)
{
    return hbase_store_of(store)->catalog->process;
}

static enum status list_others(struct store_session *handle, struct arena *arena,
                               uint64_t **processes, size_t *count, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    struct ledger *ledger = session->ledger;
    TRY(hbase_catalog_find_others(session->store->catalog, ledger, err));
    TRY_NEW(*processes, arena, ledger->members.count, err);
    for (*count = 0; *count < ledger->members.count; ++*count)
        (*processes)[*count] = ledger->members.items[*count].process;
    return STATUS_OK;
}

static enum status remove_items(struct hbase_session *session, struct error *err)
{
    TRY(hbase_begin_editing(session, err));
    while (session->edition->count > 0)
        TRY(hbase_edition_set(&session->edition,
                              session->edition->items[session->edition->count - 1]->key, NULL, NULL,
                              err));
    return hbase_commit((struct store_session *)session, true, err);
}

static enum status destroy(struct store_session *handle, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    enum status status = remove_items(session, err);
    /* Taking the turn again reports a table that could not be removed. */
    if (status == STATUS_OK)
        status = hbase_turn_take(session, err);
    if (status == STATUS_OK)
        status = hbase_tables_drop_namespaces(&session->change->job, err);
    hbase_rollback(handle);
    TRY(status);
    return ledger_erase(session->ledger, err);
}

static const struct store_sharing sharing = {
    .lease = CATALOG_LEASE,
    .poll = poll_catalog,
    .hold_newest = hold_newest,
    .release = release_edition,
    .compare = compare_editions,
    .use = use_edition,
    .write_record = write_record,
    .fence = hbase_fence,
    .explain_failure = hbase_turn_explain_failure,
    .read_counter = read_counter,
    .swap_counter = swap_counter,
    .outwait_others = outwait_others,
    .process = own_process,
    .list_others = list_others,
    .describe_foreign = hbase_describe_foreign,
    .observe_foreign = hbase_observe_foreign,
    .destroy = destroy,
};

const struct backend hbase_backend = {
    .abilities = {.remote = true},
    .sharing = &sharing,
    .rounds = &hbase_round_calls,
    .close = close_store,
#define FUNCTION(result, name, ...) .name = hbase_##name,
#define ACTION(name, ...) .name = hbase_##name,
#define FREE ACTION
#include "kv/calls.h"
};
