/*
 * Rows are read in key order, so that a new serial column or hidden key numbers them in it. Where
 * neither their order nor their versions matter, they are read and written as vectors.
 */
#include "exec/write/rewrite.h"

#include <stdatomic.h>

#include "exec/write/round.h"
#include "exec/write/table_sink.h"
#include "index/fetcher.h"
#include "sql/rowkey.h"

struct rewrite {
    const struct execution *execution;
    struct table_site site; /* Of the old table. */
    struct arena scratch;
    struct sink_request request;
    struct table_sink *sink;
    struct evaluator **evaluators; /* For each of the request's columns. */
    struct value *row;
    struct evaluator *expiry;
    struct store_reader *reader; /* All columns, then the write time. */
    struct fetcher *dynamic;     /* NULL if the table has no dynamic cells. */
    bool versioned;
    bool with_versions;
    /*
     * With versions, each row goes to the sink, which checks it and makes its index entries, and
     * is then overwritten with its copy. Rounds hold rows back, so there each step takes a pass.
     */
    bool sinks;
    bool copies;
    struct store_view *view;
    struct space_field *fields;
    struct store_scan *scan;
    struct buffer key; /* In the new table. */
};

static uint32_t key_position(const struct table *table, uint32_t field)
{
    return table->keyspace.fields[field].value.expr->index;
}

bool rewrite_carries_versions(const struct table *from, const struct table *to)
{
    bool carries = table_keeps_versions(from) && table_keeps_versions(to) &&
                   from->column_count == to->column_count;
    for (uint32_t i = 0; carries && i < from->column_count; i++)
        carries = from->columns[i].id == to->columns[i].id &&
                  (!table_has_key_column(from, i) || table_has_key_column(to, i));
    return carries;
}

static enum status open_source(struct rewrite *rewrite, struct error *err)
{
    const struct table_site *site = &rewrite->site;
    const struct table *from = site->table;
    struct space_field *fields;
    TRY_NEW(fields, site->arena, from->column_count + 1, err);
    for (uint32_t i = 0; i < from->column_count; i++)
        keyspace_locate(&from->keyspace, from, i, &fields[i]);
    fields[from->column_count].source = FIELD_WRITE_TIME;
    rewrite->fields = fields;
    TRY(table_site_open_view(site, &rewrite->view, err));
    TRY(table_site_open_reader(site, from->keyspace.space, fields, from->column_count + 1,
                               &rewrite->reader, err));
    if (from->expiry.expr != NULL)
        TRY(evaluator_create(site->arena, from->expiry.expr, site->env, &rewrite->expiry, err));
    if (store_has_dynamic_cells(site->session, from->keyspace.space))
        TRY(fetcher_create(site, NULL, &rewrite->dynamic, err));
    rewrite->versioned = table_keeps_versions(from);
    if (rewrite->with_versions)
        store_reader_include_deleted(rewrite->reader);
    return STATUS_OK;
}

static enum status open_target(struct rewrite *rewrite, const struct table *to,
                               const struct expr *const *values, struct error *err)
{
    const struct table_site *site = &rewrite->site;
    uint32_t *columns;
    uint32_t count = 0;
    TRY_NEW(columns, site->arena, to->column_count, err);
    TRY_NEW(rewrite->evaluators, site->arena, to->column_count, err);
    TRY_NEW(rewrite->row, site->arena, to->column_count + 1, err);
    for (uint32_t i = 0; i < to->column_count; i++) {
        if (values[i] == NULL)
            continue;
        TRY(evaluator_create(site->arena, values[i], site->env, &rewrite->evaluators[count], err));
        columns[count++] = i;
    }
    rewrite->request = (struct sink_request){to, SINK_REWRITE, columns, count, .timed = true};
    return table_sink_open(rewrite->execution, &rewrite->request, &rewrite->sink, err);
}

static enum status report_lost_versions(const struct rewrite *rewrite, struct error *err)
{
    error_format(err, 0, SQLSTATE_UNSUPPORTED,
                 "cannot rewrite table \"%s\" without losing older versions of its cells",
                 rewrite->site.table->name);
    return error_hint(err,
                      "A new key keeps them if it has all the old key's columns, and any others "
                      "never changed in a row. To give them up, set VERSIONS=1 first.");
}

static enum status refuse_history(struct rewrite *rewrite, int64_t written_at, struct error *err)
{
    struct store_cell *cells;
    size_t count;
    TRY(store_read_cells(rewrite->reader, &rewrite->scratch, &cells, &count, err));
    for (size_t i = 0; i < count; i++)
        if (cells[i].written_at != written_at)
            return report_lost_versions(rewrite, err);
    return STATUS_OK;
}

/* A column that joins the key must have had one value. A deleted row has it only as a version. */
static enum status find_sole_value(struct rewrite *rewrite, const struct column *column,
                                   struct value *value, struct error *err)
{
    struct store_cell *cells;
    size_t count;
    TRY(store_read_cells(rewrite->reader, &rewrite->scratch, &cells, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (cells[i].name.size > 0 || cells[i].column != column->id || cells[i].value.null)
            continue;
        if (!value->null && !value_identical(type_kind(column->type), value, &cells[i].value))
            return report_lost_versions(rewrite, err);
        *value = cells[i].value;
    }
    return value->null ? report_lost_versions(rewrite, err) : STATUS_OK;
}

/* Ends the life of the reader's row. */
static enum status copy_versions(struct rewrite *rewrite, const struct value *row,
                                 struct error *err)
{
    const struct table *to = rewrite->request.table;
    const struct keyspace *keyspace = &to->keyspace;
    struct value *fields;
    TRY_NEW(fields, &rewrite->scratch, keyspace->field_count, err);
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        fields[i] = row[key_position(to, i)];
        TRY(value_keep(&fields[i], type_kind(to->columns[key_position(to, i)].type),
                       &rewrite->scratch, err));
    }
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        if (!table_has_key_column(rewrite->site.table, key_position(to, i)))
            TRY(find_sole_value(rewrite, &to->columns[key_position(to, i)], &fields[i], err));
    buffer_clear(&rewrite->key);
    TRY(rowkey_encode(&rewrite->key, keyspace, fields, keyspace->field_count, &rewrite->scratch,
                      err));
    TRY(buffer_check(&rewrite->key, err));
    return store_copy_versions(rewrite->site.session, rewrite->reader, keyspace->space,
                               buffer_slice(&rewrite->key), err);
}

/* Spares a remote store the round trips of fetcher_get_dynamic() for a row that has none. */
static enum status look_for_dynamic(struct rewrite *rewrite, bool *may_have, struct error *err)
{
    struct store_cell *cells;
    size_t count = 0;
    *may_have = !store_abilities(rewrite->site.store)->remote;
    if (!*may_have)
        TRY(store_read_cells(rewrite->reader, &rewrite->scratch, &cells, &count, err));
    for (size_t i = 0; i < count; i++)
        *may_have |= cells[i].name.size > 0;
    return STATUS_OK;
}

static enum status copy_row(struct rewrite *rewrite, const struct store_row *stored,
                            struct error *err)
{
    arena_reset(&rewrite->scratch);
    if (rewrite->with_versions && stored->values[rewrite->site.table->column_count].integer == 0)
        return rewrite->copies ? copy_versions(rewrite, stored->values, err) : STATUS_OK;
    struct value expired = VALUE_NULL;
    if (rewrite->expiry != NULL)
        TRY(evaluate_row(rewrite->expiry, stored->values, &expired, err));
    if (!expired.null && expired.integer)
        return STATUS_OK;

    uint32_t count = rewrite->request.count;
    for (uint32_t i = 0; i < count; i++)
        TRY(evaluate_row(rewrite->evaluators[i], stored->values, &rewrite->row[i], err));
    rewrite->row[count] = stored->values[rewrite->site.table->column_count];
    if (rewrite->with_versions) {
        if (rewrite->sinks)
            TRY(table_sink_add_wide_row(rewrite->sink, rewrite->row, NULL, 0, err));
        return rewrite->copies ? copy_versions(rewrite, stored->values, err) : STATUS_OK;
    }
    if (rewrite->versioned)
        TRY(refuse_history(rewrite, rewrite->row[count].integer, err));
    if (rewrite->dynamic == NULL)
        return table_sink_add_row(rewrite->sink, rewrite->row, err);
    struct dynamic_cell *cells = NULL;
    uint32_t cell_count = 0;
    bool has_dynamic;
    TRY(look_for_dynamic(rewrite, &has_dynamic, err));
    if (has_dynamic)
        TRY(fetcher_get_dynamic(rewrite->dynamic, stored->key, &rewrite->scratch, &cells,
                                &cell_count, err));
    return table_sink_add_wide_row(rewrite->sink, rewrite->row, cells, cell_count, err);
}

static enum status run_pass(struct rewrite *rewrite, struct error *err)
{
    TRY(store_seek(rewrite->reader, rewrite->view, (struct key_range){{0}}, false, err));
    for (uint64_t count = 1;; count++) {
        struct store_row stored;
        TRY(store_next(rewrite->reader, &stored, err));
        if (!stored.found)
            return rewrite->sinks ? table_sink_finish(rewrite->sink, &count, err) : STATUS_OK;
        TRY(copy_row(rewrite, &stored, err));
        TRY(write_pace(rewrite->execution, count, err));
    }
}

static bool suits_vectors(const struct rewrite *rewrite, const struct expr *const *values)
{
    for (uint32_t i = 0; i < rewrite->request.table->column_count; i++)
        if (values[i] == NULL || (values[i]->traits & EXPR_SERIAL))
            return false;
    return !rewrite->versioned && !rewrite->with_versions && rewrite->dynamic == NULL &&
           rewrite->expiry == NULL && !write_needs_rounds(rewrite->execution);
}

/* One thread's part in copying by vectors. */
struct copier {
    struct arena arena;
    struct eval_env env;
    struct store_scanner *scanner;
    struct evaluator **evaluators;
    struct batch stored;
    struct batch copied;
};

struct copying {
    struct rewrite *rewrite;
    const struct expr *const *values;
    bool feeds; /* The sink takes rows from several threads. */
    pthread_t session_thread;
    _Atomic uint64_t rows;
    atomic_bool failed;
};

static enum status start_copier(const struct copying *copying, struct copier *copier,
                                struct error *err)
{
    const struct rewrite *rewrite = copying->rewrite;
    const uint32_t count = rewrite->request.count;
    TRY_NEW(copier->stored.columns, &copier->arena, rewrite->site.table->column_count + 1, err);
    TRY_NEW(copier->copied.columns, &copier->arena, count + 1, err);
    TRY_NEW(copier->evaluators, &copier->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        TRY(evaluator_create(&copier->arena, copying->values[i], &copier->env,
                             &copier->evaluators[i], err));
    struct store_scanner *scanner;
    TRY(store_scanner_open(rewrite->scan, &scanner, err));
    copier->scanner = scanner;
    return STATUS_OK;
}

static enum status copy_chunks(struct copying *copying, struct copier *copier, unsigned worker,
                               struct error *err)
{
    const struct rewrite *rewrite = copying->rewrite;
    const struct execution *execution = rewrite->execution;
    const uint32_t width = rewrite->site.table->column_count, count = rewrite->request.count;
    struct batch *stored = &copier->stored, *copied = &copier->copied;
    TRY(start_copier(copying, copier, err));
    while (!copying->failed) {
        TRY(store_scanner_next(copier->scanner, &stored->selection, err));
        if (stored->selection.count == 0)
            break;
        for (uint32_t i = 0; i <= width; i++)
            TRY(store_scanner_read(copier->scanner, i, &stored->columns[i], err));
        for (uint32_t i = 0; i < count; i++)
            TRY(evaluate_batch(copier->evaluators[i], stored, &copied->columns[i], err));
        copied->columns[count] = stored->columns[width];
        copied->selection = stored->selection;
        TRY(copying->feeds ? table_sink_feed(rewrite->sink, worker, copied, err)
                           : table_sink_add_batches(rewrite->sink, copied, 1, err));
        const uint64_t added = stored->selection.count;
        const uint64_t rows = atomic_fetch_add(&copying->rows, added) + added;
        if (execution->report_progress != NULL &&
            pthread_equal(pthread_self(), copying->session_thread))
            execution->report_progress(execution, "rows", rows, 0);
    }
    return STATUS_OK;
}

static enum status copy_share(void *context, unsigned worker, struct error *err)
{
    struct copying *copying = context;
    struct copier copier = {.env.context = copying->rewrite->execution->context};
    const enum status status = copy_chunks(copying, &copier, worker, err);
    if (status != STATUS_OK)
        copying->failed = true;
    store_scanner_free(copier.scanner);
    arena_free(&copier.arena);
    return status;
}

static enum status copy_vectors(struct rewrite *rewrite, const struct expr *const *values,
                                struct error *err)
{
    TRY(store_scan_open(rewrite->view, rewrite->site.table->keyspace.space,
                        &(struct key_range){{0}}, 1, rewrite->fields,
                        rewrite->site.table->column_count + 1, &rewrite->scan, err));
    TRY(table_sink_expect(rewrite->sink, store_scan_rows(rewrite->scan), err));
    const unsigned feeders = table_sink_feeders(rewrite->sink);
    struct copying copying = {rewrite, values, feeders > 0, pthread_self()};
    TRY(feeders > 0 ? pool_run(rewrite->execution->pool, feeders, copy_share, &copying, err)
                    : copy_share(&copying, 0, err));
    uint64_t rows;
    return table_sink_finish(rewrite->sink, &rows, err);
}

static enum status copy_rows(struct rewrite *rewrite, const struct table *to,
                             const struct expr *const *values, struct error *err)
{
    TRY(open_source(rewrite, err));
    TRY(open_target(rewrite, to, values, err));
    if (suits_vectors(rewrite, values))
        return copy_vectors(rewrite, values, err);
    rewrite->sinks = true;
    rewrite->copies = !write_needs_rounds(rewrite->execution);
    TRY(run_pass(rewrite, err));
    if (rewrite->copies || !rewrite->with_versions)
        return STATUS_OK;
    rewrite->sinks = false;
    rewrite->copies = true;
    return run_pass(rewrite, err);
}

enum status table_rewrite(const struct execution *execution, const struct table *from,
                          const struct table *to, const struct expr *const *values,
                          bool with_versions, struct error *err)
{
    struct arena arena = {0};
    struct eval_env env = {.context = execution->context};
    struct rewrite rewrite = {execution,
                              {execution->store, execution->session, from, &env, &arena},
                              .with_versions = with_versions};
    enum status status = copy_rows(&rewrite, to, values, err);
    store_scan_free(rewrite.scan);
    table_sink_free(rewrite.sink);
    buffer_free(&rewrite.key);
    arena_free(&rewrite.scratch);
    arena_free(&arena);
    return status;
}
