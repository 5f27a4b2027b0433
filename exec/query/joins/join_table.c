#include "exec/query/joins/join_table.h"

#include <limits.h>
#include <stdlib.h>

/* What the chain and the index will take for each row. */
#define INDEX_BYTES_PER_ROW 28
/* A few keys that lie far apart are still worth an array of this many entries. */
#define ARRAY_SPAN_PER_ROW 256
#define ARRAY_SPAN_MAX (1 << 20)

/* One thread's room for normalising and hashing keys. */
struct join_loader {
    struct arena arena;
    struct key_probe probe;
    struct vector *columns;
};

struct join_passes {
    struct spill_file spill;
    struct partitions *build;
    struct partitions *probe;
    unsigned started; /* Partitions. */
    struct row_store_reader *build_reader;
    struct row_store_reader *probe_reader;
    uint64_t build_rows_left;
    uint64_t probe_position; /* After the batch that was last given. */
    uint8_t *carried; /* A bit for each probing row, if the partition takes several passes. */
};

static void free_table(void *object)
{
    struct join_table *table = object;
    join_table_end(table);
    for (unsigned i = 0; i < table->worker_limit; i++) {
        if (table->loaders[i] != NULL)
            arena_free(&table->loaders[i]->arena);
    }
}

enum status join_table_init(struct join_table *table, struct join_shape shape,
                            unsigned worker_limit, struct arena *arena, struct error *err)
{
    *table = (struct join_table){
        .shape = shape, .worker_limit = worker_limit, .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY_NEW(table->loaders, arena, worker_limit, err);
    TRY(row_buffer_init(&table->rows, shape.build_kinds, shape.build_width, arena, err));
    TRY(key_index_init(&table->index, &table->rows, shape.key_count, arena, err));
    return arena_defer(arena, free_table, table, err);
}

void join_table_begin(struct join_table *table, const struct resources *resources)
{
    table->resources = *resources;
    table->memory.budget = resources->workspace.budget;
}

static void drop_rows(struct join_table *table)
{
    row_buffer_clear(&table->rows);
    key_index_clear(&table->index);
    free(table->next);
    free(table->matched);
    table->next = NULL;
    table->matched = NULL;
    memory_hold(&table->memory, 0);
}

static void close_partition(struct join_passes *passes)
{
    row_store_reader_free(passes->build_reader);
    row_store_reader_free(passes->probe_reader);
    free(passes->carried);
    passes->build_reader = passes->probe_reader = NULL;
    passes->carried = NULL;
}

void join_table_end(struct join_table *table)
{
    drop_rows(table);
    if (table->passes == NULL)
        return;
    close_partition(table->passes);
    partitions_free(table->passes->build);
    partitions_free(table->passes->probe);
    spill_close(&table->passes->spill);
    free(table->passes);
    table->passes = NULL;
}

static enum status set_up_loader(const struct join_shape *shape, struct join_loader *loader,
                                 struct error *err)
{
    TRY_NEW(loader->columns, &loader->arena, MAX(shape->build_width, shape->probe_width), err);
    return key_probe_init(&loader->probe, shape->key_types, shape->key_count, &loader->arena, err);
}

static enum status find_loader(struct join_table *table, unsigned worker,
                               struct join_loader **loader, struct error *err)
{
    if ((*loader = table->loaders[worker]) != NULL)
        return STATUS_OK;
    struct arena arena = {0};
    TRY_NEW(*loader, &arena, 1, err);
    (*loader)->arena = arena;
    if (set_up_loader(&table->shape, *loader, err) != STATUS_OK) {
        arena_free(&(*loader)->arena);
        return STATUS_ERROR;
    }
    table->loaders[worker] = *loader;
    return STATUS_OK;
}

/* Leaves the batch's columns, with normalised keys, in the loader's. */
static enum status normalize(struct join_loader *loader, const struct batch *batch, uint32_t width,
                             struct error *err)
{
    TRY(key_probe_load(&loader->probe, batch->columns, batch->selection, err));
    for (uint32_t i = 0; i < width; i++)
        loader->columns[i] = i < loader->probe.width ? loader->probe.keys[i] : batch->columns[i];
    return STATUS_OK;
}

/* The rows are in the loader's columns. */
static enum status scatter(struct join_loader *loader, struct selection selection,
                           struct partitions *partitions, struct error *err)
{
    for (uint32_t i = 0; i < loader->probe.width; i++)
        loader->probe.keys[i] = loader->columns[i];
    TRY(key_probe_hash(&loader->probe, selection, err));
    return partitions_add(partitions, &(struct batch){loader->columns, selection},
                          loader->probe.hashes, err);
}

static bool is_full(struct join_table *table)
{
    memory_hold(&table->memory,
                row_buffer_size(&table->rows) + (size_t)table->rows.count * INDEX_BYTES_PER_ROW);
    return memory_is_short(&table->memory, 1);
}

static enum status start_spilling(struct join_table *table, struct join_loader *loader,
                                  struct error *err)
{
    const struct join_shape *shape = &table->shape;
    struct join_passes *passes = table->passes = calloc(1, sizeof *passes);
    TRY_ALLOC(passes, err);
    spill_init(&passes->spill, table->resources.workspace);
    TRY(partitions_create(&passes->spill, shape->probe_kinds, shape->probe_width, 0, &passes->probe,
                          err));
    TRY(partitions_create(&passes->spill, shape->build_kinds, shape->build_width, 0, &passes->build,
                          err));
    struct batch batch = {.columns = loader->columns};
    for (uint32_t first = 0; first < table->rows.count; first += VECTOR_SIZE) {
        TRY(cancel_check(table->resources.context->cancel, err));
        row_buffer_view(&table->rows, first, shape->build_width, &batch);
        TRY(scatter(loader, batch.selection, passes->build, err));
    }
    drop_rows(table);
    return STATUS_OK;
}

enum status join_table_add(void *context, unsigned worker, const struct batch *batch,
                           struct error *err)
{
    struct join_table *table = context;
    struct join_loader *loader;
    enum status status = STATUS_OK;
    TRY(find_loader(table, worker, &loader, err));
    TRY(normalize(loader, batch, table->shape.build_width, err));
    pthread_mutex_lock(&table->mutex);
    struct partitions *partitions = table->passes != NULL ? table->passes->build : NULL;
    if (table->passes == NULL) {
        status = row_buffer_add_batch(&table->rows,
                                      &(struct batch){loader->columns, batch->selection}, err);
        if (status == STATUS_OK && is_full(table))
            status = start_spilling(table, loader, err);
    }
    pthread_mutex_unlock(&table->mutex);
    /* Passes without partitions are those of another thread that has failed, and ends the run. */
    return partitions != NULL ? scatter(loader, batch->selection, partitions, err) : status;
}

static enum status index_rows(struct join_table *table, struct error *err)
{
    const uint32_t count = table->rows.count;
    struct join_loader *loader;
    TRY(find_loader(table, 0, &loader, err));
    TRY_ALLOC(table->next = memory_resize(NULL, count, sizeof *table->next), err);
    if (table->shape.tracks_matches)
        TRY_ALLOC(table->matched = memory_zeroed(count, 1), err);
    size_t room = memory_allowance(table->memory.budget, 4 * sizeof(uint32_t));
    table->index.span_hint = MIN(MIN((uint64_t)count * ARRAY_SPAN_PER_ROW, ARRAY_SPAN_MAX), room);
    TRY(key_index_build(&table->index, &loader->probe, table->next,
                        table->resources.context->cancel, err));
    memory_hold(&table->memory, row_buffer_size(&table->rows) + key_index_size(&table->index) +
                                    count * sizeof *table->next);
    return STATUS_OK;
}

enum status join_table_finish(struct join_table *table, struct error *err)
{
    return table->passes != NULL ? partitions_seal(table->passes->build, err)
                                 : index_rows(table, err);
}

enum status join_table_set_aside(void *context, unsigned worker, const struct batch *batch,
                                 struct error *err)
{
    struct join_table *table = context;
    struct join_loader *loader;
    TRY(find_loader(table, worker, &loader, err));
    TRY(normalize(loader, batch, table->shape.probe_width, err));
    return scatter(loader, batch->selection, table->passes->probe, err);
}

static enum status open_partition(struct join_passes *passes, struct error *err)
{
    if (passes->started == 0)
        TRY(partitions_seal(passes->probe, err));
    struct row_store *build = passes->build->parts[passes->started];
    passes->build_rows_left = row_store_count(build);
    TRY(row_store_reader_open(build, &passes->build_reader, err));
    return row_store_reader_open(passes->probe->parts[passes->started++], &passes->probe_reader,
                                 err);
}

enum status join_table_next_pass(struct join_table *table, bool *found, struct error *err)
{
    struct join_passes *passes = table->passes;
    drop_rows(table);
    *found = passes->build_rows_left > 0 || passes->started < PARTITION_COUNT;
    if (passes->build_rows_left == 0) {
        close_partition(passes);
        if (!*found)
            return STATUS_OK;
        TRY(open_partition(passes, err));
    }
    while (passes->build_rows_left > 0 && !is_full(table)) {
        struct batch batch;
        TRY(cancel_check(table->resources.context->cancel, err));
        TRY(row_store_next_batch(passes->build_reader, &batch, err));
        TRY(row_buffer_add_batch(&table->rows, &batch, err));
        passes->build_rows_left -= batch.selection.count;
    }
    if (passes->build_rows_left > 0 && passes->carried == NULL) {
        uint64_t probe_rows = row_store_count(passes->probe->parts[passes->started - 1]);
        TRY_ALLOC(passes->carried = memory_zeroed(probe_rows / CHAR_BIT + 1, 1), err);
    }
    row_store_seek(passes->probe_reader, passes->probe_position = 0);
    return index_rows(table, err);
}

enum status join_table_next_probe(struct join_table *table, struct batch *batch, uint8_t *matched,
                                  struct error *err)
{
    struct join_passes *passes = table->passes;
    TRY(row_store_next_batch(passes->probe_reader, batch, err));
    for (uint32_t row = 0; row < batch->selection.count; row++) {
        uint64_t at = passes->probe_position++;
        matched[row] =
            passes->carried != NULL && passes->carried[at / CHAR_BIT] >> at % CHAR_BIT & 1;
    }
    return STATUS_OK;
}

bool join_table_settle(struct join_table *table, const uint8_t *matched, uint32_t count)
{
    struct join_passes *passes = table->passes;
    for (uint32_t row = 0; row < count && passes->build_rows_left > 0; row++) {
        uint64_t at = passes->probe_position - count + row;
        passes->carried[at / CHAR_BIT] |= (uint8_t)(matched[row] << at % CHAR_BIT);
    }
    return passes->build_rows_left == 0;
}
