#include "exec/query/rows/grouper.h"

#include "exec/query/rows/memory.h"

/* At most this share of a table's allowance goes to an array that may stay nearly empty. */
#define ARRAY_SHARE 4

struct group_worker {
    struct group_table *table;
    uint32_t position; /* Of a reader in its own table, which holds a partition. */
};

struct waiting_part {
    struct row_store *rows;
    unsigned level;
};

struct grouper {
    const struct group_layout *layout;
    struct group_worker *workers;
    unsigned worker_limit;
    struct resources resources;
    bool may_spill;

    /* In memory, all groups end up in the first table, or after those in `rest`. */
    const struct group_table *rest;
    atomic_uint position;
    unsigned merge_distance;

    pthread_mutex_t mutex; /* Guards the rest. */
    bool spilled;
    struct spill_file spill;
    struct partitions *partitions;
    struct buffer waiting; /* A stack of `struct waiting_part`. */
    uint64_t waiting_rows;
};

static void free_grouper(void *object)
{
    struct grouper *grouper = object;
    grouper_end(grouper);
    for (unsigned i = 0; i < grouper->worker_limit; i++)
        group_table_free(grouper->workers[i].table);
}

enum status grouper_create(struct arena *arena, const struct group_layout *layout,
                           unsigned worker_limit, struct grouper **grouper, struct error *err)
{
    TRY_NEW(*grouper, arena, 1, err);
    **grouper = (struct grouper){
        .layout = layout, .worker_limit = worker_limit, .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY_NEW((*grouper)->workers, arena, worker_limit, err);
    return arena_defer(arena, free_grouper, *grouper, err);
}

void grouper_begin(struct grouper *grouper, const struct resources *resources, bool may_spill)
{
    assert(resources->workers <= grouper->worker_limit);
    grouper->resources = *resources;
    grouper->may_spill = may_spill;
    grouper->rest = NULL;
    atomic_store_explicit(&grouper->position, 0, memory_order_relaxed);
    spill_init(&grouper->spill, resources->workspace);
}

static struct waiting_part take_part(struct grouper *grouper)
{
    struct waiting_part part = {0};
    pthread_mutex_lock(&grouper->mutex);
    if (grouper->waiting.size > 0) {
        grouper->waiting.size -= sizeof part;
        memcpy(&part, grouper->waiting.data + grouper->waiting.size, sizeof part);
        grouper->waiting_rows -= row_store_count(part.rows);
    }
    pthread_mutex_unlock(&grouper->mutex);
    return part;
}

void grouper_end(struct grouper *grouper)
{
    for (unsigned i = 0; i < grouper->worker_limit; i++) {
        if (grouper->workers[i].table != NULL)
            group_table_clear(grouper->workers[i].table);
        grouper->workers[i].position = 0;
    }
    if (grouper->spilled) {
        partitions_free(grouper->partitions);
        grouper->partitions = NULL;
        while (grouper->waiting.size > 0)
            row_store_free(take_part(grouper).rows);
        buffer_free(&grouper->waiting);
        spill_close(&grouper->spill);
        grouper->spilled = false;
    }
}

static enum status own_table(struct grouper *grouper, unsigned worker, struct group_table **table,
                             struct error *err)
{
    const struct resources *resources = &grouper->resources;
    assert(worker < grouper->worker_limit);
    if (grouper->workers[worker].table == NULL)
        TRY(group_table_create(grouper->layout, resources->workspace.budget, resources->context,
                               &grouper->workers[worker].table, err));
    *table = grouper->workers[worker].table;
    if (group_table_count(*table) == 0) {
        size_t room =
            memory_allowance(resources->workspace.budget, resources->workers * ARRAY_SHARE);
        group_table_expect(*table, MIN(2 * resources->expected_rows, room / sizeof(uint32_t)));
    }
    return STATUS_OK;
}

static enum status create_partitions(struct grouper *grouper, unsigned level,
                                     struct partitions **partitions, struct error *err)
{
    const struct group_layout *layout = grouper->layout;
    if (*partitions != NULL)
        return STATUS_OK;
    return partitions_create(&grouper->spill, layout->partial_kinds,
                             layout->key_count + (layout->call_count > 0), level, partitions, err);
}

enum status grouper_table(struct grouper *grouper, unsigned worker, struct group_table **table,
                          struct error *err)
{
    TRY(own_table(grouper, worker, table, err));
    if (!group_table_is_short(*table, grouper->resources.workers) || !grouper->may_spill)
        return STATUS_OK;
    pthread_mutex_lock(&grouper->mutex);
    grouper->spilled = true;
    enum status status = create_partitions(grouper, 0, &grouper->partitions, err);
    pthread_mutex_unlock(&grouper->mutex);
    TRY(status);
    return group_table_export(*table, grouper->partitions, err);
}

/* Moves the parts to the stack of those that wait for a reader. */
static enum status queue_parts(struct grouper *grouper, struct partitions *partitions,
                               struct error *err)
{
    TRY(partitions_seal(partitions, err));
    pthread_mutex_lock(&grouper->mutex);
    bool has_room =
        buffer_reserve(&grouper->waiting, PARTITION_COUNT * sizeof(struct waiting_part));
    for (size_t i = 0; i < PARTITION_COUNT && has_room; i++) {
        struct waiting_part part = {partitions->parts[i], partitions->level};
        buffer_append(&grouper->waiting, slice_make(&part, sizeof part));
        grouper->waiting_rows += row_store_count(part.rows);
        partitions->parts[i] = NULL;
    }
    pthread_mutex_unlock(&grouper->mutex);
    return has_room ? STATUS_OK : error_out_of_memory(err);
}

static enum status export_task(void *context, unsigned worker, struct error *err)
{
    struct grouper *grouper = context;
    struct group_table *table = grouper->workers[worker].table;
    return table != NULL ? group_table_export(table, grouper->partitions, err) : STATUS_OK;
}

static enum status merge_pair(void *context, unsigned pair, struct error *err)
{
    struct grouper *grouper = context;
    struct group_worker *first = &grouper->workers[2 * pair * grouper->merge_distance];
    struct group_worker *second = first + grouper->merge_distance;
    if (second->table == NULL)
        return STATUS_OK;
    if (first->table == NULL ||
        group_table_count(first->table) < group_table_count(second->table)) {
        struct group_table *smaller = first->table;
        first->table = second->table;
        second->table = smaller;
    }
    if (second->table == NULL)
        return STATUS_OK;
    if (2 * grouper->merge_distance < grouper->resources.workers)
        return group_table_absorb(first->table, second->table, grouper->resources.pool, err);
    TRY(group_table_reconcile(first->table, second->table, grouper->resources.pool, err));
    if (grouper->layout->key_count > 0)
        grouper->rest = second->table;
    return STATUS_OK;
}

enum status grouper_finish(struct grouper *grouper, struct error *err)
{
    const unsigned count = grouper->resources.workers;
    struct pool *pool = grouper->resources.pool;
    if (grouper->spilled) {
        TRY(pool_run(pool, count, export_task, grouper, err));
        return queue_parts(grouper, grouper->partitions, err);
    }
    for (unsigned distance = 1; distance < count; distance *= 2) {
        grouper->merge_distance = distance;
        TRY(pool_run(pool, (count + distance - 1) / (2 * distance), merge_pair, grouper, err));
    }
    struct group_table *table;
    return own_table(grouper, 0, &table, err);
}

/* Where the positions of `rest` begin. */
static uint32_t rest_start(const struct grouper *grouper)
{
    return (group_table_count(grouper->workers[0].table) + VECTOR_SIZE - 1) / VECTOR_SIZE *
           VECTOR_SIZE;
}

static uint32_t end_position(const struct grouper *grouper)
{
    const uint32_t more = grouper->rest != NULL ? group_table_count(grouper->rest) : 0;
    return more > 0 ? rest_start(grouper) + more : group_table_count(grouper->workers[0].table);
}

uint64_t grouper_remaining(struct grouper *grouper)
{
    if (grouper->spilled)
        return grouper->waiting_rows;
    uint32_t count = end_position(grouper), position = grouper->position;
    return count - MIN(position, count);
}

/* Merges a part into `table`; or if it is too large for that, into `*finer`. */
static enum status merge_part(struct grouper *grouper, struct row_store_reader *reader,
                              unsigned level, struct group_table *table, struct partitions **finer,
                              struct error *err)
{
    for (struct batch batch;;) {
        TRY(cancel_check(grouper->resources.context->cancel, err));
        TRY(row_store_next_batch(reader, &batch, err));
        if (batch.selection.count == 0)
            break;
        if (group_table_is_short(table, grouper->resources.workers) &&
            level + 1 < PARTITION_LEVELS) {
            TRY(create_partitions(grouper, level + 1, finer, err));
            TRY(group_table_export(table, *finer, err));
        }
        TRY(group_table_import(table, &batch, err));
    }
    if (*finer == NULL)
        return STATUS_OK;
    TRY(group_table_export(table, *finer, err));
    return queue_parts(grouper, *finer, err);
}

static enum status load_part(struct grouper *grouper, struct waiting_part part,
                             struct group_table *table, struct error *err)
{
    struct row_store_reader *reader = NULL;
    struct partitions *finer = NULL;
    group_table_expect(table, 0);
    enum status status = row_store_reader_open(part.rows, &reader, err);
    if (status == STATUS_OK)
        status = merge_part(grouper, reader, part.level, table, &finer, err);
    partitions_free(finer);
    row_store_reader_free(reader);
    row_store_free(part.rows);
    return status;
}

enum status grouper_next(struct grouper *grouper, unsigned reader, struct batch *batch,
                         struct error *err)
{
    struct group_worker *worker = &grouper->workers[reader];
    struct group_table *own;
    *batch = (struct batch){0};
    TRY(cancel_check(grouper->resources.context->cancel, err));
    if (!grouper->spilled) {
        if (grouper_remaining(grouper) == 0)
            return STATUS_OK;
        uint32_t first = atomic_fetch_add(&grouper->position, VECTOR_SIZE);
        if (first >= end_position(grouper))
            return STATUS_OK;
        TRY(own_table(grouper, reader, &own, err));
        if (first >= rest_start(grouper))
            return group_table_read(grouper->rest, first - rest_start(grouper), own, batch, err);
        return group_table_read(grouper->workers[0].table, first, own, batch, err);
    }
    TRY(own_table(grouper, reader, &own, err));
    while (worker->position >= group_table_count(own)) {
        group_table_clear(own);
        worker->position = 0;
        struct waiting_part part = take_part(grouper);
        if (part.rows == NULL)
            return STATUS_OK;
        TRY(load_part(grouper, part, own, err));
    }
    worker->position += VECTOR_SIZE;
    return group_table_read(own, worker->position - VECTOR_SIZE, own, batch, err);
}
