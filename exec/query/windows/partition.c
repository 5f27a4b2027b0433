#include "exec/query/windows/partition.h"

#define SHORT_GROUP_ROWS 8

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
        uint32_t row = 0;
        while (row < batch.selection.count && vector_get(&flags, row).integer < boundary)
            row++;
        position += row;
        goes_on = row == batch.selection.count;
    }
    *found = position;
    return STATUS_OK;
}
