#include "exec/query/windows/partition.h"

#define SHORT_GROUP_ROWS 8

/* The first of `count` rows whose flag is at least `boundary`, or `count`. */
static uint32_t find_flag(const struct vector *flags, uint32_t count, enum row_boundary boundary)
{
    uint32_t row = 0;
    if (flags->form == VECTOR_FLAT) {
        const int64_t *flat = flags->data;
        /* Four flags that are together below the boundary are so each. */
        while (row + 4 <= count &&
               (flat[row] | flat[row + 1] | flat[row + 2] | flat[row + 3]) < boundary)
            row += 4;
    }
    while (row < count && vector_get(flags, row).integer < boundary)
        row++;
    return row;
}

enum status partition_find_boundary(const struct partition *partition,
                                    struct row_store_reader *reader, uint64_t position,
                                    enum row_boundary boundary, uint64_t *found, struct error *err)
{
    const uint64_t end = row_store_count(partition->rows) - partition->first;
    /* Most groups are short, and a long one is searched a vector at a time. */
    for (const uint64_t near = MIN(position + SHORT_GROUP_ROWS, end); ++position < near;) {
        struct value flag;
        TRY(partition_get(partition, reader, position, partition->flag_column, &flag, err));
        *found = position;
        if (flag.integer >= boundary)
            return STATUS_OK;
    }
    for (bool goes_on = true; goes_on && position < end;) {
        struct batch batch;
        row_store_seek(reader, partition->first + position);
        TRY(row_store_next_batch(reader, &batch, err));
        const struct vector flags = batch.columns[partition->flag_column];
        const uint32_t row = find_flag(&flags, batch.selection.count, boundary);
        position += row;
        goes_on = row == batch.selection.count;
    }
    *found = position;
    return STATUS_OK;
}
