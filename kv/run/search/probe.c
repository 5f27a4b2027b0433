#include "kv/run/cursor.h"
#include "kv/run/layout.h"

enum status key_probe_set(struct key_probe *probe, const struct key_layout *layout,
                          struct slice key, struct error *err)
{
    if (UNLIKELY(probe->arena.blocks != NULL))
        arena_reset(&probe->arena);
    const uint32_t prefix_parts = layout_prefix_parts(layout);
    struct slice rest = key;
    uint32_t count = 0;
    bool padded = false;
    probe->prefix_size = 0;
    while (count < layout->count && rest.size > 0) {
        struct key_part part = layout->parts[count];
        if (LIKELY(part.kind == KIND_INTEGER && !part.nullable)) {
            /* As a bound, an integer that is cut short means the same with zeros after it. */
            probe->parts[count] = value_integer(key_integer(key_head(rest), part));
            padded = rest.size < part.width;
            rest = slice_skip(rest, MIN(rest.size, part.width));
        } else {
            struct reader in = {rest};
            TRY(key_read(&in, part, &probe->arena, &probe->parts[count], err));
            if (in.failed)
                break;
            rest = in.rest;
        }
        if (++count == prefix_parts && !padded)
            probe->prefix_size = key.size - rest.size;
    }
    probe->key = key;
    probe->part_count = count;
    probe->rest = rest;
    probe->whole = count == layout->count && rest.size == 0 && !padded;
    key.size = probe->whole ? key.size : probe->prefix_size;
    probe->hash = key.size > 0 ? hash_bytes(key) : 0;
    return STATUS_OK;
}

void key_probe_free(struct key_probe *probe)
{
    arena_free(&probe->arena);
}

bool key_probe_spans_one_prefix(const struct key_probe *start, const struct key_layout *layout,
                                struct slice end)
{
    struct slice prefix = slice_make(start->key.data, start->prefix_size);
    if (layout_prefix_parts(layout) == 0 || prefix.size == 0 || end.size == 0)
        return false;
    size_t shared = key_shared_size(prefix, end);
    if (shared == prefix.size)
        return true;
    /* Otherwise the end must be the prefix's successor. */
    if (shared + 1 != end.size || (uint8_t)end.data[shared] != (uint8_t)prefix.data[shared] + 1)
        return false;
    while (++shared < prefix.size)
        if ((uint8_t)prefix.data[shared] != 0xff)
            return false;
    return true;
}
