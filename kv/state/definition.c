/*
 * An encoded definition, all in varints:
 *
 *   key       salt buckets, salt parts, count, then each part's kind, width, descending, nullable
 *   families  count, then for each: compression, versions
 *   columns   count, then for each: id, kind, family, 1 if it has a fill, the fill (value.h)
 *   options   TTL, flush size, region size, compaction threshold
 *   past      forgotten until, count, then for each past limit: family, versions, until
 *   locality  0; or 1, the parent's id, its key as above, our part for each of its unsalted ones
 */
#include "kv/state/definition.h"

#include <stdlib.h>

#include "kv/entry/fold.h"

static void encode_key(struct buffer *out, const struct key_layout *key)
{
    buffer_append_varint(out, key->salt_buckets);
    buffer_append_varint(out, key->salt_parts);
    buffer_append_varint(out, key->count);
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        buffer_append_varint(out, part->kind);
        buffer_append_varint(out, part->width);
        buffer_append_varint(out, part->descending);
        buffer_append_varint(out, part->nullable);
    }
}

static uint32_t unsalted_count(const struct key_layout *key)
{
    return key->count - (key->salt_buckets != 0);
}

static void encode_past(struct buffer *out, const struct space_schema *schema)
{
    buffer_append_varint(out, (uint64_t)schema->forgotten_until);
    buffer_append_varint(out, schema->past_limit_count);
    for (uint32_t i = 0; i < schema->past_limit_count; i++) {
        buffer_append_varint(out, schema->past_limits[i].family);
        buffer_append_varint(out, schema->past_limits[i].versions);
        buffer_append_varint(out, (uint64_t)schema->past_limits[i].until);
    }
}

void definition_encode(struct buffer *out, const struct space_schema *schema,
                       const struct key_layout *parent_key)
{
    encode_key(out, &schema->key);
    buffer_append_varint(out, schema->family_count);
    for (uint32_t i = 0; i < schema->family_count; i++) {
        buffer_append_varint(out, schema->families[i].compression);
        buffer_append_varint(out, schema->families[i].versions);
    }
    buffer_append_varint(out, schema->column_count);
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct space_column *column = &schema->columns[i];
        buffer_append_varint(out, column->id);
        buffer_append_varint(out, column->kind);
        buffer_append_varint(out, column->family);
        buffer_append_varint(out, !column->fill.null);
        if (!column->fill.null)
            value_encode(out, column->kind, &column->fill);
    }
    buffer_append_varint(out, (uint64_t)schema->ttl);
    buffer_append_varint(out, schema->tuning.flush_size);
    buffer_append_varint(out, schema->tuning.region_size);
    buffer_append_varint(out, schema->tuning.compaction_threshold);
    encode_past(out, schema);
    buffer_append_varint(out, schema->parent_parts != NULL);
    if (schema->parent_parts == NULL)
        return;
    buffer_append_varint(out, schema->parent);
    encode_key(out, parent_key);
    buffer_append(out, slice_make(schema->parent_parts, unsalted_count(parent_key)));
}

static uint32_t read_at_most(struct reader *in, uint64_t most)
{
    uint64_t value = reader_varint(in);
    in->failed |= value > most;
    return in->failed ? 0 : (uint32_t)value;
}

static enum status decode_key(struct reader *in, struct arena *arena, struct key_layout *key,
                              struct error *err)
{
    key->salt_buckets = read_at_most(in, LIMIT_SALT_BUCKETS);
    key->salt_parts = read_at_most(in, KEY_PARTS_MAX);
    key->count = read_at_most(in, KEY_PARTS_MAX);
    in->failed |= key->salt_buckets != 0 && key->count == 0;
    struct key_part *parts;
    TRY_NEW(parts, arena, key->count, err);
    for (struct key_part *part = parts; part < parts + key->count; part++) {
        part->kind = (uint8_t)read_at_most(in, KIND_BYTES);
        part->width = (uint8_t)read_at_most(in, sizeof(int64_t));
        part->descending = read_at_most(in, 1);
        part->nullable = read_at_most(in, 1);
        in->failed |= part->kind != KIND_BYTES && (part->kind != KIND_INTEGER || part->width == 0);
    }
    key->parts = parts;
    return STATUS_OK;
}

static enum status decode_cells(struct reader *in, struct arena *arena, struct space_schema *schema,
                                struct error *err)
{
    struct space_family *families;
    schema->family_count = read_at_most(in, in->rest.size);
    in->failed |= schema->family_count == 0;
    TRY_NEW(families, arena, schema->family_count, err);
    for (uint32_t i = 0; i < schema->family_count; i++) {
        families[i].compression = read_at_most(in, COMPRESSION_ZSTD);
        families[i].versions = read_at_most(in, UINT32_MAX);
    }
    schema->families = families;

    struct space_column *columns;
    schema->column_count = read_at_most(in, in->rest.size);
    TRY_NEW(columns, arena, schema->column_count, err);
    for (struct space_column *column = columns; column < columns + schema->column_count; column++) {
        column->id = read_at_most(in, UINT32_MAX);
        column->kind = read_at_most(in, KIND_DECIMAL);
        column->family = read_at_most(in, schema->family_count - 1);
        column->fill = read_at_most(in, 1) ? value_decode(in, column->kind) : VALUE_NULL;
    }
    schema->columns = columns;
    return STATUS_OK;
}

static enum status decode_past(struct reader *in, struct arena *arena, struct space_schema *schema,
                               struct error *err)
{
    struct past_limit *limits;
    schema->forgotten_until = (int64_t)reader_varint(in);
    schema->past_limit_count = read_at_most(in, in->rest.size);
    TRY_NEW(limits, arena, schema->past_limit_count, err);
    for (uint32_t i = 0; i < schema->past_limit_count; i++) {
        limits[i].family = read_at_most(in, UINT32_MAX);
        limits[i].versions = read_at_most(in, UINT32_MAX);
        limits[i].until = (int64_t)reader_varint(in);
        in->failed |= limits[i].versions == 0;
    }
    schema->past_limits = limits;
    return STATUS_OK;
}

static enum status decode_locality(struct reader *in, struct definition *definition,
                                   struct error *err)
{
    if (read_at_most(in, 1) == 0)
        return STATUS_OK;
    definition->schema.parent = read_at_most(in, UINT32_MAX);
    TRY(decode_key(in, &definition->arena, &definition->parent_key, err));
    struct slice parts = reader_take(in, unsalted_count(&definition->parent_key));
    for (size_t i = 0; i < parts.size; i++)
        in->failed |= (uint8_t)parts.data[i] >= definition->schema.key.count;
    definition->schema.parent_parts = (const uint8_t *)parts.data;
    return STATUS_OK;
}

static enum status decode(struct definition *definition, struct slice encoded, struct error *err)
{
    TRY_ALLOC(encoded.data = arena_copy(&definition->arena, encoded.data, encoded.size), err);
    definition->encoded = encoded;
    struct reader in = {encoded};
    struct space_schema *schema = &definition->schema;
    TRY(decode_key(&in, &definition->arena, &schema->key, err));
    TRY(decode_cells(&in, &definition->arena, schema, err));
    schema->ttl = (int64_t)reader_varint(&in);
    schema->tuning.flush_size = reader_varint(&in);
    schema->tuning.region_size = reader_varint(&in);
    schema->tuning.compaction_threshold = read_at_most(&in, UINT32_MAX);
    TRY(decode_past(&in, &definition->arena, schema, err));
    TRY(decode_locality(&in, definition, err));
    if (in.failed || in.rest.size != 0 || schema->ttl < 0)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a table's definition is malformed");
    definition->keeps_versions = schema_keeps_versions(schema);
    return STATUS_OK;
}

enum status definition_decode(struct slice encoded, const struct definition *previous,
                              uint64_t stamp, struct definition **definition, struct error *err)
{
    struct definition *made;
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    made->references = 1;
    made->stamp = stamp;
    made->activity = previous != NULL ? previous->activity : calloc(1, sizeof *made->activity);
    if (made->activity == NULL) {
        free(made);
        return error_out_of_memory(err);
    }
    made->activity->references++;
    if (previous != NULL)
        made->expired_before = definition_expired_until(previous, (int64_t)stamp);
    if (decode(made, encoded, err) != STATUS_OK) {
        definition_unref(made);
        return STATUS_ERROR;
    }
    *definition = made;
    return STATUS_OK;
}

struct definition *definition_ref(struct definition *definition)
{
    atomic_fetch_add_explicit(&definition->references, 1, memory_order_relaxed);
    return definition;
}

void definition_unref(struct definition *definition)
{
    if (definition == NULL || --definition->references != 0)
        return;
    if (--definition->activity->references == 0)
        free(definition->activity);
    arena_free(&definition->arena);
    free(definition);
}

void home_finder_free(struct home_finder *finder)
{
    buffer_free(&finder->key);
    arena_free(&finder->arena);
}

enum status definition_parent_key(const struct definition *definition, struct home_finder *finder,
                                  struct slice *key, struct error *err)
{
    const struct key_layout *ours = &definition->schema.key;
    const struct key_layout *parent = &definition->parent_key;
    struct value values[KEY_PARTS_MAX];
    struct reader in = {*key};
    arena_reset(&finder->arena);
    for (uint32_t i = 0; i < ours->count; i++)
        TRY(key_read(&in, ours->parts[i], &finder->arena, &values[i], err));
    /* What is not a whole key has no row, so any region will do. */
    if (in.failed)
        return STATUS_OK;

    struct buffer *out = &finder->key;
    uint32_t salted = parent->salt_buckets != 0;
    size_t hashed = 0;
    buffer_clear(out);
    buffer_repeat(out, 0, salted);
    for (uint32_t i = 0; i < unsalted_count(parent); i++) {
        key_append(out, parent->parts[salted + i], &values[definition->schema.parent_parts[i]]);
        if (i < parent->salt_parts)
            hashed = out->size - salted;
    }
    TRY(buffer_check(out, err));
    if (salted)
        out->data[0] = (char)key_salt(slice_make(out->data + 1, hashed), parent->salt_buckets);
    *key = buffer_slice(out);
    return STATUS_OK;
}
