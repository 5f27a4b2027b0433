/*
 * Compares an index with its table. One pass over each sums the hashes of the entries that there
 * should be and that there are. Only if the sums differ is each row and each entry looked up.
 */
#include "index/entry.h"
#include "index/fetcher.h"
#include "index/job.h"
#include "index/table_scan.h"
#include "sql/rowkey.h"

#define FAULTS_REPORTED 10
#define CANCEL_INTERVAL 4096

struct verification {
    const struct index_job *job;
    struct buffer *report;
    uint64_t faults;
    struct job_progress progress;

    struct column_set columns;
    struct entry_coder *coder;
    struct store_reader *entries;
    struct fetcher *rows;
    struct value *row;
    struct arena scratch;
    struct buffer bytes;

    bool exact;   /* The second round. */
    uint64_t sum; /* The table's entries less the index's. */
};

static enum status hash_entry(struct verification *check, struct slice key,
                              const struct value *cells, uint64_t *hash, struct error *err)
{
    const struct space_schema *schema = &check->job->index->keyspace.schema;
    buffer_clear(&check->bytes);
    for (uint32_t i = 0; i < schema->column_count; i++) {
        buffer_append_byte(&check->bytes, cells[i].null);
        if (!cells[i].null)
            value_encode(&check->bytes, schema->columns[i].kind, &cells[i]);
    }
    *hash = hash_bytes_seeded(buffer_slice(&check->bytes), hash_bytes(key));
    return buffer_check(&check->bytes, err);
}

static void report_fault(struct verification *check, const char *fault, struct slice key)
{
    const struct keyspace *keyspace = &check->job->index->keyspace;
    if (check->faults++ >= FAULTS_REPORTED)
        return;
    buffer_printf(check->report, "index \"%s\" %s ", keyspace->name, fault);
    rowkey_describe(check->report, keyspace, key, check->job->context);
    buffer_append_byte(check->report, '\n');
}

static enum status visit_row(struct verification *check, struct error *err)
{
    struct row_change entry;
    arena_reset(&check->scratch);
    TRY(entry_coder_encode(check->coder, check->row, &check->scratch, &entry, err));
    if (entry.key.size == 0)
        return STATUS_OK;
    if (!check->exact) {
        uint64_t hash;
        TRY(hash_entry(check, entry.key, entry.values, &hash, err));
        check->sum += hash;
        return STATUS_OK;
    }
    struct store_row stored;
    TRY(store_get(check->entries, check->job->view, entry.key, &stored, err));
    if (!stored.found)
        report_fault(check, "lacks the entry", entry.key);
    else if (!entry_cells_equal(&check->job->index->keyspace, entry.values, stored.values))
        report_fault(check, "has wrong values in the entry", entry.key);
    return STATUS_OK;
}

static enum status visit_batch(void *context, unsigned worker, const struct batch *batch,
                               struct error *err)
{
    (void)worker;
    struct verification *check = context;
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        table_scan_get_row(batch, &check->columns, selection_row(batch->selection, i), check->row);
        TRY(visit_row(check, err));
    }
    if (!check->exact)
        job_progress_add(&check->progress, batch->selection.count);
    return STATUS_OK;
}

static enum status visit_entry(struct verification *check, const struct store_row *stored,
                               struct error *err)
{
    const struct index_job *job = check->job;
    if (!check->exact) {
        uint64_t hash;
        TRY(hash_entry(check, stored->key, stored->values, &hash, err));
        check->sum -= hash;
        return STATUS_OK;
    }
    struct fetched fetched;
    struct row_change entry = {0};
    arena_reset(&check->scratch);
    buffer_clear(&check->bytes);
    entry_append_row_key(&check->bytes, job->table, &job->index->keyspace, stored->key);
    TRY(buffer_check(&check->bytes, err));
    TRY(fetcher_get(check->rows, job->view, buffer_slice(&check->bytes), &check->scratch,
                    check->row, &fetched, err));
    if (fetched.stored)
        TRY(entry_coder_encode(check->coder, check->row, &check->scratch, &entry, err));
    if (!slice_equal(entry.key, stored->key))
        report_fault(check, "has no row for the entry", stored->key);
    return STATUS_OK;
}

static enum status run_round(struct verification *check, struct error *err)
{
    const struct index_job *job = check->job;
    struct table_scan scan = {job->view,       NULL, job->context->cancel, job->table,
                              &check->columns, 1,    visit_batch,          check};
    TRY(table_scan_run(&scan, err));
    TRY(store_seek(check->entries, job->view, (struct key_range){{0}}, false, err));
    for (uint64_t count = 1;; count++) {
        struct store_row stored;
        TRY(store_next(check->entries, &stored, err));
        if (!stored.found)
            return STATUS_OK;
        TRY(visit_entry(check, &stored, err));
        if (count % CANCEL_INTERVAL == 0)
            TRY(cancel_check(job->context->cancel, err));
    }
}

static enum status verify_index(const struct index_job *job, const struct table_site *site,
                                void *context, struct error *err)
{
    struct verification *check = context;
    const struct keyspace *keyspace = &job->index->keyspace;
    uint32_t count = keyspace->schema.column_count;
    struct space_field *fields;
    TRY_NEW(fields, site->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        fields[i] = (struct space_field){FIELD_COLUMN, keyspace->schema.columns[i].id};
    TRY(table_site_open_reader(site, keyspace->space, fields, count, &check->entries, err));
    TRY(column_set_init(&check->columns, job->table, site->arena, err));
    column_set_add_index(&check->columns, job->index);
    TRY(fetcher_create(site, &check->columns, &check->rows, err));
    TRY(entry_coder_create(site->arena, job->index, site->env, &check->coder, err));
    TRY_NEW(check->row, site->arena, job->table->column_count, err);

    TRY(run_round(check, err));
    check->exact = check->sum != 0;
    if (check->exact)
        TRY(run_round(check, err));
    return buffer_check(check->report, err);
}

enum status index_verify(const struct index_job *job, struct buffer *report, uint64_t *faults,
                         struct error *err)
{
    struct verification check = {job, report};
    enum status status = index_job_run(job, &check.progress, verify_index, &check, err);
    arena_free(&check.scratch);
    buffer_free(&check.bytes);
    *faults = check.faults;
    return status;
}
