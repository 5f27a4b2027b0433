#include "exec/query/rows/partitions.h"

#include <stdlib.h>

enum status partitions_create(struct spill_file *spill, const enum value_kind *kinds,
                              uint32_t width, unsigned level, struct partitions **partitions,
                              struct error *err)
{
    assert(level < PARTITION_LEVELS);
    struct partitions *made = calloc(1, sizeof *made);
    TRY_ALLOC(made, err);
    made->level = level;
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        made->mutexes[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        if (row_store_create_in(spill, kinds, width, &made->parts[i], err) != STATUS_OK ||
            row_store_spill(made->parts[i], err) != STATUS_OK) {
            partitions_free(made);
            return STATUS_ERROR;
        }
    }
    *partitions = made;
    return STATUS_OK;
}

void partitions_free(struct partitions *partitions)
{
    for (size_t i = 0; partitions != NULL && i < PARTITION_COUNT; i++)
        row_store_free(partitions->parts[i]);
    free(partitions);
}

enum status partitions_add(struct partitions *partitions, const struct batch *batch,
                           const uint64_t *hashes, struct error *err)
{
    /* The low bits of a hash choose the part, as the high ones choose a hash table's slot. */
    const unsigned shift = partitions->level * PARTITION_BITS;
    uint16_t counts[PARTITION_COUNT] = {0}, ends[PARTITION_COUNT], rows[VECTOR_SIZE];
    FOR_EACH_SELECTED(batch->selection, row, counts[(hashes[row] >> shift) % PARTITION_COUNT]++);
    for (size_t i = 0, start = 0; i < PARTITION_COUNT; start += counts[i++])
        ends[i] = (uint16_t)start;
    FOR_EACH_SELECTED(batch->selection, row,
                      rows[ends[(hashes[row] >> shift) % PARTITION_COUNT]++] = (uint16_t)row);

    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        if (counts[i] == 0)
            continue;
        struct batch part = {batch->columns, {rows + ends[i] - counts[i], counts[i]}};
        pthread_mutex_lock(&partitions->mutexes[i]);
        enum status status = row_store_add_batch(partitions->parts[i], &part, err);
        pthread_mutex_unlock(&partitions->mutexes[i]);
        TRY(status);
    }
    return STATUS_OK;
}

enum status partitions_seal(struct partitions *partitions, struct error *err)
{
    for (size_t i = 0; i < PARTITION_COUNT; i++)
        TRY(row_store_seal(partitions->parts[i], err));
    return STATUS_OK;
}
