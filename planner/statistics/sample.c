#include "planner/statistics/sample.h"

/* About this many rows are counted, in whole chunks that are spread evenly over the table. */
#define COUNTED_ROWS (64 * VECTOR_SIZE)
/* Fewer, where they must cross a network. */
#define REMOTE_COUNTED_ROWS (8 * VECTOR_SIZE)
/* A longer value is left out of the sample, and counted as NULL there. */
#define SAMPLED_VALUE_SIZE_MAX 512

struct tally {
    uint32_t fingerprint; /* 0 in a free slot. */
    uint32_t rows;
    uint32_t first_chunk;
    uint32_t last_chunk;
};

struct sampler {
    struct arena *arena;
    struct arena scratch;
    struct store_scan *scan;
    struct store_scanner *scanner;
    struct column_sample *sample;
    struct vector_buffer values;
    uint64_t random;
    uint64_t expected; /* Rows that will be counted. */

    struct tally *tallies;
    size_t slots; /* A power of two. */
    uint32_t chunks;
    uint64_t table_rows;
    uint64_t rows_counted;
    uint64_t nulls;
    uint64_t distinct;
    uint64_t sightings; /* Each value once for each chunk that has it. */
};

static uint64_t hash_value(enum value_kind kind, const struct value *value)
{
    return kind == KIND_BYTES ? hash_bytes(value->bytes) : hash_integer((uint64_t)value->integer);
}

static void count_value(struct sampler *sampler, uint64_t hash)
{
    uint32_t fingerprint = (uint32_t)(hash >> 32) | 1;
    struct tally *tally;
    while ((tally = &sampler->tallies[hash++ & (sampler->slots - 1)])->fingerprint != fingerprint) {
        if (tally->fingerprint == 0) {
            *tally = (struct tally){fingerprint, .first_chunk = sampler->chunks};
            sampler->distinct++;
            break;
        }
    }
    sampler->sightings += tally->last_chunk != sampler->chunks;
    tally->last_chunk = sampler->chunks;
    tally->rows++;
}

static enum status count_chunk(struct sampler *sampler, struct selection rows, struct error *err)
{
    struct vector vector;
    TRY(store_scanner_read(sampler->scanner, 0, &vector, err));
    sampler->chunks++;
    for (uint32_t i = 0; i < rows.count && sampler->distinct < sampler->slots / 4 * 3; i++) {
        struct value value = vector_get(&vector, selection_row(rows, i));
        sampler->rows_counted++;
        sampler->nulls += value.null;
        if (!value.null)
            count_value(sampler, hash_value(vector.kind, &value));
        if (random_below(&sampler->random, sampler->expected) >= VECTOR_SIZE ||
            sampler->sample->count == VECTOR_SIZE)
            continue;
        if (vector.kind == KIND_BYTES && !value.null && value.bytes.size > SAMPLED_VALUE_SIZE_MAX)
            value = VALUE_NULL;
        TRY(value_keep(&value, vector.kind, sampler->arena, err));
        vector_buffer_set(&sampler->values, sampler->sample->count++, &value);
    }
    return STATUS_OK;
}

/*
 * Haas and Stokes's first-order estimator, with chunks as the units of sampling: values that lie
 * together say no more than one of them does.
 */
static void summarize(const struct sampler *sampler, struct column_sample *sample)
{
    double once = 0, top = (double)sampler->nulls;
    for (size_t i = 0; i < sampler->slots; i++) {
        const struct tally *tally = &sampler->tallies[i];
        once += tally->fingerprint != 0 && tally->first_chunk == tally->last_chunk;
        top = MAX(top, tally->rows);
    }
    double counted = MAX((double)sampler->rows_counted, 1);
    double unseen = 1 - counted / MAX((double)sampler->table_rows, 1);
    double distinct =
        (double)sampler->distinct / (1 - unseen * once / MAX((double)sampler->sightings, 1));
    sample->distinct = MAX(distinct, 1);
    sample->top_share = top / counted;
    sample->null_share = (double)sampler->nulls / counted;
    sample->values = vector_of_buffer(&sampler->values, true);
}

static enum status read_chunks(struct sampler *sampler, const struct plan_request *request,
                               double table_rows, struct error *err)
{
    bool remote = store_abilities(request->store)->remote;
    double counted = remote ? REMOTE_COUNTED_ROWS : COUNTED_ROWS;
    sampler->expected = (uint64_t)MAX(MIN(table_rows, counted), 1);
    sampler->slots = 4;
    while (sampler->slots < 2 * sampler->expected)
        sampler->slots *= 2;
    TRY_NEW(sampler->tallies, &sampler->scratch, sampler->slots, err);
    /* The scan's figure includes dead rows, which it will not give. */
    double stored = MAX((double)store_scan_rows(sampler->scan), table_rows);
    TRY(store_scan_sample(sampler->scan, (uint64_t)(counted * MAX(stored / MAX(table_rows, 1), 1)),
                          err));
    TRY(store_scanner_open(sampler->scan, &sampler->scanner, err));
    for (;;) {
        struct selection rows;
        TRY(cancel_check(request->context->cancel, err));
        TRY(store_scanner_next(sampler->scanner, &rows, err));
        if (rows.count == 0)
            break;
        TRY(count_chunk(sampler, rows, err));
        sampler->table_rows += rows.count;
    }
    if (table_rows > counted)
        sampler->table_rows = MAX(sampler->table_rows, (uint64_t)table_rows);
    summarize(sampler, sampler->sample);
    return STATUS_OK;
}

enum status sample_gather(struct arena *arena, const struct plan_request *request,
                          const struct table *table, uint32_t position, double rows,
                          struct column_sample *sample, struct error *err)
{
    struct sampler sampler = {.arena = arena, .sample = sample};
    struct key_range everything = {0};
    struct space_field field;
    keyspace_locate(&table->keyspace, table, position, &field);
    TRY(vector_buffer_init(&sampler.values, type_kind(table->columns[position].type), arena, err));
    TRY(store_scan_open(request->view, table->keyspace.space, &everything, 1, &field, 1,
                        &sampler.scan, err));
    enum status status = read_chunks(&sampler, request, rows, err);
    store_scanner_free(sampler.scanner);
    store_scan_free(sampler.scan);
    arena_free(&sampler.scratch);
    return status;
}
