/* Rows divided on disk by the hash of their keys, so that each part can be worked on alone. */
#pragma once

#include "exec/query/row_store.h"

#define PARTITION_BITS 5
#define PARTITION_COUNT (1 << PARTITION_BITS)
/* A part that is still too large is divided again, one level down, by other bits of the hash. */
#define PARTITION_LEVELS 6

struct partitions {
    unsigned level;
    struct row_store *parts[PARTITION_COUNT]; /* A caller may take one and leave NULL. */
    pthread_mutex_t mutexes[PARTITION_COUNT];
};

MUST_USE enum status partitions_create(struct spill_file *spill, const enum value_kind *kinds,
                                       uint32_t width, unsigned level,
                                       struct partitions **partitions, struct error *err);
void partitions_free(struct partitions *partitions);
/* `hashes` is by row. Safe from any thread; the rows that one thread adds keep their order. */
MUST_USE enum status partitions_add(struct partitions *partitions, const struct batch *batch,
                                    const uint64_t *hashes, struct error *err);
/* Writes out the last rows, after which the parts hold no memory to speak of. */
MUST_USE enum status partitions_seal(struct partitions *partitions, struct error *err);
