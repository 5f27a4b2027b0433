/*
 * A temporary file of blocks of rows: the one way in which a query's state goes to disk.
 * Any number of threads may write and read blocks at once.
 */
#pragma once

#include <pthread.h>

#include "base/budget.h"
#include "base/fs.h"
#include "exec/query/rows/row_buffer.h"

/* Where an operator keeps its rows. */
struct workspace {
    struct budget *budget;
    struct fs *fs;
    uint64_t *spilled_bytes; /* Added to atomically; or NULL. */
};

struct spill_file {
    struct workspace workspace;
    pthread_mutex_t mutex;
    struct fs_file *file; /* Opened for the first block. */
    uint64_t size;
};

struct spill_block {
    uint64_t offset;
    size_t size;
    uint32_t rows;
};

void spill_init(struct spill_file *spill, struct workspace workspace);
/* Drops all blocks. The file may be used again. */
void spill_close(struct spill_file *spill);
/* The size of block with which a few dozen writers or readers fit in the budget together. */
size_t spill_block_size(const struct spill_file *spill);

/* Writes one block of the rows from `first` on: as many as reach the usual size of a block. */
MUST_USE enum status spill_write(struct spill_file *spill, const struct row_buffer *rows,
                                 uint32_t first, struct buffer *scratch, struct spill_block *block,
                                 struct error *err);
/* Reads a block into `image` and points `columns`, whose kinds are set, into it. */
MUST_USE enum status spill_read(struct spill_file *spill, const struct spill_block *block,
                                struct buffer *image, struct vector *columns, uint32_t width,
                                struct error *err);
