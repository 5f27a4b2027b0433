/*
 * An encoded space, in varints and sized bytes:
 *
 *   format, id, flags (1 index, 2 mapped, 4 ages), epoch, [longest TTL], table, marker, mapping,
 *   the definition (kv/state/definition.c), its stamp, expired before, each family's name
 */
#include "kv/hbase/space.h"

#include <stdlib.h>

#include "kv/hbase/read/estimate.h"

#define SPACE_FORMAT 1

enum { FLAG_INDEX = 1, FLAG_MAPPED = 2, FLAG_AGES = 4 };

void hbase_space_encode(struct buffer *out, const struct hbase_space *space)
{
    buffer_append_varint(out, SPACE_FORMAT);
    buffer_append_varint(out, space->id);
    buffer_append_varint(out, (space->is_index ? FLAG_INDEX : 0) |
                                  (space->mapped ? FLAG_MAPPED : 0) |
                                  (space->longest_ttl != 0 ? FLAG_AGES : 0));
    buffer_append_varint(out, space->epoch);
    if (space->longest_ttl != 0)
        buffer_append_varint(out, (uint64_t)space->longest_ttl);
    buffer_append_sized(out, space->table);
    buffer_append_sized(out, space->marker);
    buffer_append_sized(out, space->mapping);
    buffer_append_sized(out, space->definition->encoded);
    buffer_append_varint(out, space->definition->stamp);
    buffer_append_varint(out, (uint64_t)space->definition->expired_before);
    for (uint32_t i = 0; i < hbase_space_schema(space)->family_count; i++)
        buffer_append_sized(out, space->families[i]);
}

static enum status report_malformed(struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED,
                     "the description of an HBase table is malformed, or of a later format");
}

static enum status decode(struct hbase_space *space, struct slice encoded, struct error *err)
{
    TRY_ALLOC(encoded.data = arena_copy(&space->arena, encoded.data, encoded.size), err);
    struct reader in = {encoded};
    if (reader_varint(&in) != SPACE_FORMAT)
        return report_malformed(err);
    space->id = (uint32_t)reader_varint(&in);
    uint64_t flags = reader_varint(&in);
    space->is_index = flags & FLAG_INDEX;
    space->mapped = flags & FLAG_MAPPED;
    space->epoch = reader_varint(&in);
    space->longest_ttl = flags & FLAG_AGES ? (int64_t)reader_varint(&in) : 0;
    space->table = reader_sized(&in);
    space->marker = reader_sized(&in);
    space->mapping = reader_sized(&in);
    struct slice definition = reader_sized(&in);
    uint64_t stamp = reader_varint(&in);
    if (in.failed)
        return report_malformed(err);
    TRY(definition_decode(definition, NULL, stamp, &space->definition, err));
    space->definition->expired_before = (int64_t)reader_varint(&in);

    struct slice *families;
    uint32_t count = hbase_space_schema(space)->family_count;
    TRY_NEW(families, &space->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        families[i] = reader_sized(&in);
    space->families = families;
    return in.failed || in.rest.size != 0 ? report_malformed(err) : STATUS_OK;
}

enum status hbase_space_decode(struct slice encoded, struct hbase_space **space, struct error *err)
{
    struct hbase_space *made;
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    made->references = 1;
    if (decode(made, encoded, err) != STATUS_OK) {
        hbase_space_unref(made);
        return STATUS_ERROR;
    }
    *space = made;
    return STATUS_OK;
}

struct hbase_space *hbase_space_ref(struct hbase_space *space)
{
    atomic_fetch_add_explicit(&space->references, 1, memory_order_relaxed);
    return space;
}

void hbase_space_unref(struct hbase_space *space)
{
    if (space == NULL || --space->references != 0)
        return;
    estimates_free(space->estimates);
    definition_unref(space->definition);
    arena_free(&space->arena);
    free(space);
}
