#include "kv/hbase/client/cell.h"

void hbase_cell_append(struct buffer *block, const struct hbase_cell *cell)
{
    assert(cell->row.size <= HBASE_ROW_SIZE_MAX && cell->family.size <= HBASE_FAMILY_SIZE_MAX);
    size_t key_size = 12 + cell->row.size + cell->family.size + cell->qualifier.size;
    size_t size = 12 + key_size + cell->value.size;
    char *out = buffer_reserve(block, size);
    if (out == NULL)
        return;
    store_u32(out, __builtin_bswap32((uint32_t)(size - 4)));
    store_u32(out + 4, __builtin_bswap32((uint32_t)key_size));
    store_u32(out + 8, __builtin_bswap32((uint32_t)cell->value.size));
    store_u16(out + 12, __builtin_bswap16((uint16_t)cell->row.size));
    out = slice_write(out + 14, cell->row);
    *out++ = (char)cell->family.size;
    out = slice_write(slice_write(out, cell->family), cell->qualifier);
    store_u64(out, __builtin_bswap64((uint64_t)cell->timestamp));
    out[8] = (char)cell->type;
    slice_write(out + 9, cell->value);
    block->size += size;
}
