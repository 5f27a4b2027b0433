/*
 * Compares an index with its table. One pass over each sums, in buckets, the hashes of the entries
 * that there should be and that there are. Only if some sums differ does a second pass look up the
 * rows and entries of those buckets.
 *
 * Without snapshots, writers make sums differ too. There a fault counts only if it is found again
 * and again, each time between two reads of the row that agree.
 */
#include "index/entry.h"
#include "index/job.h"
#include "index/source.h"
#include "index/table_scan.h"
#include "sql/rowkey.h"

#define FAULTS_REPORTED 10
#define CANCEL_INTERVAL 4096
#define BUCKETS 16384
#define SUSPECTS_MAX 256
/* A row that is absent at both reads may have come and gone between them. */
#define CONFIRMATIONS 8

/* Entries that are looked up together, with their rows. */
struct suspects {
    size_t count;
    struct slice keys[SUSPECTS_MAX];
    struct slice row_keys[SUSPECTS_MAX];
    int64_t row_times[SUSPECTS_MAX]; /* 0 for no row. */
    struct row_change expected[SUSPECTS_MAX];
    const char *faults[SUSPECTS_MAX];
};

struct verification {
    const struct index_job *job;
    struct buffer *report;
    uint64_t faults;
    struct job_progress progress;

    const struct store_index_source *source;
    struct column_set columns; /* In the order of the source's fields. */
    struct entry_coder *coder;
    struct store_reader *scanned_entries;
    struct store_reader *entries;
    struct store_reader *rows; /* The source's fields, then the write time. */
    struct value *row;
    struct arena scratch;
    struct buffer bytes;

    uint64_t *sums; /* The table's entries less the index's. */
    bool exact;     /* The second pass. */
    bool in_table;  /* Else it is in the index. */
    struct suspects *suspects;
    struct arena suspect_bytes;
};

/* ---- Looking suspects up ---- */

static enum status read_row(struct verification *check, size_t suspect, struct store_row *row,
                            int64_t *time, struct error *err)
{
    TRY(store_get(check->rows, check->job->view, check->suspects->row_keys[suspect], row, err));
    *time = row->found ? row->values[check->columns.count].integer : 0;
    return STATUS_OK;
}

static enum status derive_expected(struct verification *check, struct error *err)
{
    struct suspects *suspects = check->suspects;
    const struct column_set *columns = &check->columns;
    TRY(store_expect(check->rows, check->job->view, suspects->row_keys, suspects->count, err));
    for (size_t i = 0; i < suspects->count; i++) {
        struct store_row row;
        suspects->expected[i] = (struct row_change){0};
        TRY(read_row(check, i, &row, &suspects->row_times[i], err));
        if (!row.found)
            continue;
        for (uint32_t field = 0; field < columns->count; field++) {
            uint32_t position = columns->items[field];
            check->row[position] = row.values[field];
            TRY(value_keep(&check->row[position],
                           type_kind(check->job->table->columns[position].type),
                           &check->suspect_bytes, err));
        }
        TRY(entry_coder_encode(check->coder, check->row, &check->suspect_bytes,
                               &suspects->expected[i], err));
    }
    return STATUS_OK;
}

/* Each side reports only its own faults, so that none is counted twice. */
static const char *name_fault(const struct verification *check, const struct row_change *expected,
                              struct slice key, const struct store_row *stored)
{
    bool belongs = slice_equal(expected->key, key);
    if (!check->in_table)
        return stored->found && !belongs ? "has no row for the entry" : NULL;
    if (!belongs || !stored->found)
        return belongs ? "lacks the entry" : NULL;
    return entry_cells_equal(&check->job->index->keyspace, expected->values, stored->values)
               ? NULL
               : "has wrong values in the entry";
}

static void keep_faulty(struct suspects *suspects)
{
    size_t kept = 0;
    for (size_t i = 0; i < suspects->count; i++) {
        suspects->keys[kept] = suspects->keys[i];
        suspects->row_keys[kept] = suspects->row_keys[i];
        suspects->row_times[kept] = suspects->row_times[i];
        suspects->faults[kept] = suspects->faults[i];
        kept += suspects->faults[i] != NULL;
    }
    suspects->count = kept;
}

static enum status find_faults(struct verification *check, struct error *err)
{
    struct suspects *suspects = check->suspects;
    TRY(derive_expected(check, err));
    TRY(store_expect(check->entries, check->job->view, suspects->keys, suspects->count, err));
    for (size_t i = 0; i < suspects->count; i++) {
        struct store_row stored;
        TRY(store_get(check->entries, check->job->view, suspects->keys[i], &stored, err));
        suspects->faults[i] = name_fault(check, &suspects->expected[i], suspects->keys[i], &stored);
    }
    keep_faulty(suspects);
    return STATUS_OK;
}

static enum status excuse_changed_rows(struct verification *check, struct error *err)
{
    struct suspects *suspects = check->suspects;
    TRY(store_expect(check->rows, check->job->view, suspects->row_keys, suspects->count, err));
    for (size_t i = 0; i < suspects->count; i++) {
        struct store_row row;
        int64_t time;
        TRY(read_row(check, i, &row, &time, err));
        if (time != suspects->row_times[i])
            suspects->faults[i] = NULL;
    }
    keep_faulty(suspects);
    return STATUS_OK;
}

static enum status judge_suspects(struct verification *check, struct error *err)
{
    const struct keyspace *keyspace = &check->job->index->keyspace;
    struct suspects *suspects = check->suspects;
    bool fixed = store_abilities(check->job->store)->transactions;
    for (unsigned i = 0; i < (fixed ? 1 : CONFIRMATIONS) && suspects->count > 0; i++) {
        TRY(find_faults(check, err));
        if (!fixed)
            TRY(excuse_changed_rows(check, err));
    }
    for (size_t i = 0; i < suspects->count && check->faults + i < FAULTS_REPORTED; i++) {
        buffer_printf(check->report, "index \"%s\" %s ", keyspace->name, suspects->faults[i]);
        rowkey_describe(check->report, keyspace, suspects->keys[i], check->job->context);
        buffer_append_byte(check->report, '\n');
    }
    check->faults += suspects->count;
    suspects->count = 0;
    arena_reset(&check->suspect_bytes);
    return STATUS_OK;
}

static enum status add_suspect(struct verification *check, struct slice key, struct error *err)
{
    struct suspects *suspects = check->suspects;
    buffer_clear(&check->bytes);
    buffer_append(&check->bytes, key);
    check->source->append_row_key(check->source, key, &check->bytes);
    TRY(buffer_check(&check->bytes, err));
    struct slice both = buffer_slice(&check->bytes);
    TRY_ALLOC(both.data = arena_copy(&check->suspect_bytes, both.data, both.size), err);
    suspects->keys[suspects->count] = slice_make(both.data, key.size);
    suspects->row_keys[suspects->count++] = slice_skip(both, key.size);
    return suspects->count == SUSPECTS_MAX ? judge_suspects(check, err) : STATUS_OK;
}

/* ---- Passes ---- */

static enum status visit_entry(struct verification *check, struct slice key,
                               const struct value *cells, struct error *err)
{
    const struct space_schema *schema = &check->job->index->keyspace.schema;
    uint64_t hash = hash_bytes(key);
    uint64_t *sum = &check->sums[hash % BUCKETS];
    if (check->exact)
        return *sum != 0 ? add_suspect(check, key, err) : STATUS_OK;
    buffer_clear(&check->bytes);
    for (uint32_t i = 0; i < schema->column_count; i++) {
        buffer_append_byte(&check->bytes, cells[i].null);
        if (!cells[i].null)
            value_encode(&check->bytes, schema->columns[i].kind, &cells[i]);
    }
    hash = hash_bytes_seeded(buffer_slice(&check->bytes), hash);
    *sum += check->in_table ? hash : 0 - hash;
    return buffer_check(&check->bytes, err);
}

static enum status visit_batch(void *context, unsigned worker, const struct batch *batch,
                               struct error *err)
{
    (void)worker;
    struct verification *check = context;
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        struct row_change entry;
        table_scan_get_row(batch, &check->columns, selection_row(batch->selection, i), check->row);
        arena_reset(&check->scratch);
        TRY(entry_coder_encode(check->coder, check->row, &check->scratch, &entry, err));
        if (entry.key.size > 0)
            TRY(visit_entry(check, entry.key, entry.values, err));
    }
    if (!check->exact)
        job_progress_add(&check->progress, batch->selection.count);
    return STATUS_OK;
}

static enum status run_pass(struct verification *check, struct error *err)
{
    const struct index_job *job = check->job;
    struct table_scan scan = {job->view,       NULL, job->context->cancel, job->table,
                              &check->columns, 1,    visit_batch,          check};
    check->in_table = true;
    TRY(table_scan_run(&scan, err));
    TRY(judge_suspects(check, err));
    check->in_table = false;
    TRY(store_seek(check->scanned_entries, job->view, (struct key_range){{0}}, false, err));
    for (uint64_t count = 1;; count++) {
        struct store_row stored;
        TRY(store_next(check->scanned_entries, &stored, err));
        if (!stored.found)
            return judge_suspects(check, err);
        TRY(visit_entry(check, stored.key, stored.values, err));
        if (count % CANCEL_INTERVAL == 0)
            TRY(cancel_check(job->context->cancel, err));
    }
}

static enum status open_entries(const struct verification *check, const struct table_site *site,
                                struct store_reader **reader, struct error *err)
{
    const struct keyspace *keyspace = &check->job->index->keyspace;
    uint32_t count = keyspace->schema.column_count;
    struct space_field *fields;
    TRY_NEW(fields, site->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        fields[i] = (struct space_field){FIELD_COLUMN, keyspace->schema.columns[i].id};
    TRY(table_site_open_reader(site, keyspace->space, fields, count, reader, err));
    store_reader_check_by(*reader, check->source);
    return STATUS_OK;
}

static enum status prepare_lookups(struct verification *check, const struct table_site *site,
                                   struct error *err)
{
    const struct store_index_source *source = check->source;
    struct space_field *fields;
    TRY_NEW(check->suspects, site->arena, 1, err);
    TRY_NEW(fields, site->arena, source->field_count + 1, err);
    memcpy(fields, source->fields, source->field_count * sizeof *fields);
    fields[source->field_count].source = FIELD_WRITE_TIME;
    TRY(table_site_open_reader(site, source->table_space, fields, source->field_count + 1,
                               &check->rows, err));
    return open_entries(check, site, &check->entries, err);
}

static enum status verify_index(const struct index_job *job, const struct table_site *site,
                                void *context, struct error *err)
{
    struct verification *check = context;
    TRY(index_source_create(site->arena, job->table, job->index, job->context, &check->source,
                            err));
    TRY(column_set_init(&check->columns, job->table, site->arena, err));
    column_set_add_index(&check->columns, job->index);
    TRY(entry_coder_create(site->arena, job->index, site->env, &check->coder, err));
    TRY_NEW(check->row, site->arena, job->table->column_count, err);
    TRY_NEW(check->sums, site->arena, BUCKETS, err);
    TRY(open_entries(check, site, &check->scanned_entries, err));
    TRY(prepare_lookups(check, site, err));

    TRY(run_pass(check, err));
    for (size_t i = 0; i < BUCKETS; i++)
        check->exact |= check->sums[i] != 0;
    if (check->exact)
        TRY(run_pass(check, err));
    return buffer_check(check->report, err);
}

enum status index_verify(const struct index_job *job, struct buffer *report, uint64_t *faults,
                         struct error *err)
{
    struct verification check = {job, report};
    enum status status = index_job_run(job, &check.progress, verify_index, &check, err);
    arena_free(&check.scratch);
    arena_free(&check.suspect_bytes);
    buffer_free(&check.bytes);
    *faults = check.faults;
    return status;
}
