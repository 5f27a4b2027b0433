#include "kv/entry/cell.h"

#include "base/search.h"

static size_t varint_size(uint64_t value)
{
    char bytes[VARINT_SIZE_MAX];
    return (size_t)(varint_write(bytes, value) - bytes);
}

static size_t dynamic_cell_size(const struct dynamic_cell *cell)
{
    size_t size = varint_size(cell->name.size) + cell->name.size;
    if (cell->value.null)
        return size + 1;
    return size + varint_size(cell->value.bytes.size + 1) + cell->value.bytes.size;
}

static void encode_block(struct buffer *out, const struct dynamic_cell *cells, size_t count)
{
    size_t size = (count + 1) * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++)
        size += dynamic_cell_size(&cells[i]);
    out->failed |= size > UINT32_MAX / 2;
    buffer_append_varint(out, cells[0].family);
    buffer_append_varint(out, size);
    for (size_t i = 0; i < count; i++) {
        const struct value *value = &cells[i].value;
        buffer_append_sized(out, cells[i].name);
        buffer_append_varint(out, value->null ? 0 : value->bytes.size + 1);
        if (!value->null)
            buffer_append(out, value->bytes);
    }
    for (size_t i = 0, offset = 0; i < count; offset += dynamic_cell_size(&cells[i++]))
        buffer_append_fixed(out, offset, sizeof(uint32_t));
    buffer_append_fixed(out, count, sizeof(uint32_t));
}

void dynamic_encode(struct buffer *out, const struct dynamic_cell *cells, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && cells[end].family == cells[first].family)
            end++;
        encode_block(out, cells + first, end - first);
    }
}

uint32_t dynamic_block_count(struct slice block)
{
    if (block.size < sizeof(uint32_t))
        return 0;
    uint32_t count = load_u32(block.data + block.size - sizeof(uint32_t));
    return count < block.size / sizeof(uint32_t) ? count : 0;
}

void dynamic_block_get(struct slice block, uint32_t index, struct dynamic_cell *cell)
{
    size_t table = block.size - (dynamic_block_count(block) + (size_t)1) * sizeof(uint32_t);
    struct reader in = {slice_make(block.data, table)};
    reader_take(&in, load_u32(block.data + table + index * sizeof(uint32_t)));
    cell->name = reader_sized(&in);
    uint64_t size = reader_varint(&in);
    cell->value = size == 0 ? VALUE_NULL : value_bytes(reader_take(&in, size - 1));
}

static struct dynamic_cell cell_at(struct slice block, size_t index)
{
    struct dynamic_cell cell;
    dynamic_block_get(block, (uint32_t)index, &cell);
    return cell;
}

bool dynamic_block_find(struct slice block, struct slice name, struct value *value)
{
    uint32_t count = dynamic_block_count(block);
    size_t place = LOWER_BOUND(at, 0, count, slice_compare(cell_at(block, at).name, name) < 0);
    if (place == count)
        return false;
    struct dynamic_cell cell = cell_at(block, place);
    if (!slice_equal(cell.name, name))
        return false;
    *value = cell.value;
    return true;
}
