#include "exec/query/windows/partition.h"

enum status partition_find_boundary(const struct partition *partition,
                                    struct row_store_reader *reader, uint64_t position,
                                    enum row_boundary boundary, uint64_t *found, struct error *err)
{
    const uint64_t end = row_store_count(partition->rows) - partition->first;
    while (++position < end) {
        struct value flag;
        TRY(partition_get(partition, reader, position, partition->flag_column, &flag, err));
        if (flag.integer >= boundary)
            break;
    }
    *found = position;
    return STATUS_OK;
}
