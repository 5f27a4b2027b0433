#include "index/table_scan.h"

#include <stdlib.h>

/* Fewer rows than this are not worth another thread. */
#define ROWS_PER_WORKER 8192

struct shared_scan {
    const struct table_scan *request;
    struct store_scan *scan;
    uint32_t field_count;
    atomic_bool failed;
};

static enum status drain(struct shared_scan *shared, unsigned worker, struct store_scanner *scanner,
                         struct vector *vectors, struct error *err)
{
    const struct table_scan *request = shared->request;
    const struct column_set *columns = request->columns;
    struct batch batch = {vectors};
    while (!atomic_load_explicit(&shared->failed, memory_order_relaxed)) {
        TRY(cancel_check(request->cancel, err));
        TRY(store_scanner_next(scanner, &batch.selection, err));
        if (batch.selection.count == 0)
            break;
        for (uint32_t i = 0; i < shared->field_count; i++) {
            uint32_t position =
                i < columns->count ? columns->items[i] : request->table->column_count;
            TRY(store_scanner_read(scanner, i, &vectors[position], err));
        }
        TRY(request->consume(request->context, worker, &batch, err));
    }
    return STATUS_OK;
}

static enum status run_worker(void *context, unsigned worker, struct error *err)
{
    struct shared_scan *shared = context;
    struct store_scanner *scanner = NULL;
    struct vector *vectors = calloc(shared->request->table->column_count + 1, sizeof *vectors);
    enum status status = vectors != NULL ? store_scanner_open(shared->scan, &scanner, err)
                                         : error_out_of_memory(err);
    if (status == STATUS_OK)
        status = drain(shared, worker, scanner, vectors, err);
    if (status != STATUS_OK)
        atomic_store(&shared->failed, true);
    store_scanner_free(scanner);
    free(vectors);
    return status;
}

enum status table_scan_run(const struct table_scan *scan, struct error *err)
{
    const struct keyspace *keyspace = &scan->table->keyspace;
    uint32_t count = scan->columns->count;
    struct space_field *fields;
    TRY_ALLOC(fields = calloc(count + 1, sizeof *fields), err);
    for (uint32_t i = 0; i < count; i++)
        keyspace_locate(keyspace, scan->table, scan->columns->items[i], &fields[i]);
    fields[count].source = FIELD_WRITE_TIME;

    struct shared_scan shared = {scan, .field_count = count + (keyspace->schema.ttl != 0)};
    const struct key_range everything = {{0}};
    enum status status = store_scan_open(scan->view, keyspace->space, &everything, 1, fields,
                                         shared.field_count, &shared.scan, err);
    if (status == STATUS_OK) {
        uint64_t worthwhile = store_scan_rows(shared.scan) / ROWS_PER_WORKER + 1;
        unsigned workers = (unsigned)MIN(scan->workers, worthwhile);
        status = pool_run(workers > 1 ? scan->pool : NULL, workers, run_worker, &shared, err);
        store_scan_free(shared.scan);
    }
    free(fields);
    return status;
}
