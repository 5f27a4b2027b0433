#include "kv/hbase/read/decoder.h"

#include <stdlib.h>

#include "kv/hbase/client/cell.h"
#include "kv/hbase/mapped/mapped_reader.h"
#include "kv/hbase/read/pieces.h"
#include "kv/hbase/space.h"

/* A field that is a key part or the write time. */
struct row_fact {
    uint32_t index; /* In `values`. */
    uint32_t part;  /* In `parts`, which end with the write time. */
};

struct column_room {
    struct vector_buffer buffer;
    bool has_nulls;
    int64_t *packed; /* For decimals. */
};

struct decoder {
    const struct hbase_space *space;
    const struct key_layout *key;
    struct arena arena;
    struct arena scratch; /* For the row or chunk that was last given. */
    uint32_t field_count;
    enum value_kind *kinds;
    struct value *values;
    struct piece_reader pieces;
    struct mapped_reader mapped;

    struct row_fact *facts;
    uint32_t fact_count;
    struct value *parts;
    uint32_t wanted_parts; /* So many leading ones are read. */
    struct buffer mapped_key;

    /* Made for the first chunk. */
    struct column_room *rooms;
    struct vector *vectors;
    struct slice *keys;
};

ALWAYS_INLINE enum status take_row(struct slice *block, struct raw_row *row, struct error *err)
{
    struct slice rest = *block;
    struct hbase_cell cell;
    if (UNLIKELY(!hbase_cell_next(&rest, &cell) || cell.row.size == 0))
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a block of HBase cells is malformed");
    row->key = cell.row;
    for (struct slice next = rest;
         hbase_cell_next(&next, &cell) && key_compare(cell.row, row->key) == 0;)
        rest = next;
    row->cells = slice_make(block->data, block->size - rest.size);
    *block = rest;
    return STATUS_OK;
}

enum status raw_row_take(struct slice *block, struct raw_row *row, struct error *err)
{
    return take_row(block, row, err);
}

/* ---- Setting up ---- */

static bool find_kind(const struct space_schema *schema, const struct space_field *field,
                      enum value_kind *kind)
{
    const struct space_column *column;
    switch (field->source) {
    case FIELD_KEY_PART:
        if (field->id >= schema->key.count)
            return false;
        *kind = schema->key.parts[field->id].kind;
        return true;
    case FIELD_COLUMN:
        if ((column = schema_find_column(schema, field->id)) == NULL)
            return false;
        *kind = column->kind;
        return true;
    case FIELD_DYNAMIC:
        *kind = KIND_BYTES;
        return field->id < schema->family_count;
    case FIELD_WRITE_TIME:
        *kind = KIND_INTEGER;
        return true;
    }
    return false;
}

static enum status plan_fields(struct decoder *decoder, const struct mapper *mapper,
                               const struct space_field *fields, struct error *err)
{
    const struct hbase_space *space = decoder->space;
    struct arena *arena = &decoder->arena;
    uint32_t count = decoder->field_count;
    TRY_NEW(decoder->kinds, arena, count, err);
    TRY_NEW(decoder->values, arena, count, err);
    TRY_NEW(decoder->facts, arena, count, err);
    TRY_NEW(decoder->parts, arena, decoder->key->count + 1, err);
    for (uint32_t i = 0; i < count; i++) {
        if (!find_kind(hbase_space_schema(space), &fields[i], &decoder->kinds[i]))
            return error_set(err, SQLSTATE_UNDEFINED_COLUMN,
                             "a read names a column that table \"%.*s\" does not have",
                             SLICE_ARGS(space->table));
        if (fields[i].source == FIELD_WRITE_TIME)
            decoder->facts[decoder->fact_count++] = (struct row_fact){i, decoder->key->count};
        if (fields[i].source != FIELD_KEY_PART)
            continue;
        decoder->facts[decoder->fact_count++] = (struct row_fact){i, fields[i].id};
        decoder->wanted_parts = MAX(decoder->wanted_parts, fields[i].id + 1);
    }
    if (space->mapped)
        return mapped_reader_init(&decoder->mapped, space, mapper, fields, count, decoder->values,
                                  arena, err);
    return piece_reader_init(&decoder->pieces, space, fields, count, decoder->values, arena, err);
}

enum status decoder_open(const struct hbase_space *space, const struct mapper *mapper,
                         const struct space_field *fields, uint32_t field_count,
                         struct decoder **decoder, struct error *err)
{
    struct decoder *made;
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    made->space = space;
    made->key = &hbase_space_schema(space)->key;
    made->field_count = field_count;
    if (plan_fields(made, mapper, fields, err) != STATUS_OK) {
        decoder_free(made);
        return STATUS_ERROR;
    }
    *decoder = made;
    return STATUS_OK;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder == NULL)
        return;
    buffer_free(&decoder->mapped_key);
    arena_free(&decoder->scratch);
    arena_free(&decoder->arena);
    free(decoder);
}

enum value_kind decoder_field_kind(const struct decoder *decoder, uint32_t field)
{
    return decoder->kinds[field];
}

const struct hbase_selection *decoder_selection(const struct decoder *decoder)
{
    return decoder->space->mapped ? &decoder->mapped.selection : &decoder->pieces.selection;
}

bool decoder_reads_index(const struct decoder *decoder)
{
    return decoder->space->is_index;
}

const struct mapping *decoder_mapping(const struct decoder *decoder)
{
    return decoder->mapped.mapping;
}

enum status decoder_rowkeys(const struct decoder *decoder, struct arena *arena,
                            const struct key_range **ranges, size_t *count, struct error *err)
{
    return decoder->space->mapped
               ? mapped_reader_rowkeys(&decoder->mapped, arena, ranges, count, err)
               : STATUS_OK;
}

void decoder_set_now(struct decoder *decoder, int64_t now)
{
    decoder->pieces.expired_until = definition_expired_until(decoder->space->definition, now);
}

void decoder_as_of(struct decoder *decoder, int64_t time)
{
    decoder->pieces.as_of = time >= AS_OF_WITH_DELETED ? INT64_MAX : MAX(time, 0);
}

void decoder_include_deleted(struct decoder *decoder)
{
    decoder->pieces.as_of = AS_OF_WITH_DELETED;
}

/* ---- By row ---- */

ALWAYS_INLINE enum status read_key(struct decoder *decoder, const struct raw_row *raw,
                                   struct error *err)
{
    struct reader in = {raw->key};
    for (uint32_t i = 0; i < decoder->wanted_parts; i++)
        TRY(key_read(&in, decoder->key->parts[i], &decoder->scratch, &decoder->parts[i], err));
    return UNLIKELY(in.failed) ? raw_row_damaged(decoder->space, raw, err) : STATUS_OK;
}

/* Sets `values`, if the row is live. */
ALWAYS_INLINE enum status read_values(struct decoder *decoder, const struct raw_row *raw,
                                      enum row_standing *standing, struct error *err)
{
    int64_t time = 0;
    if (UNLIKELY(decoder->space->mapped)) {
        *standing = ROW_LIVE;
        TRY(mapped_reader_read(&decoder->mapped, raw, &decoder->scratch, &time, err));
        memcpy(decoder->parts, decoder->mapped.parts, decoder->key->count * sizeof(struct value));
    } else {
        TRY(piece_reader_read(&decoder->pieces, raw, &decoder->scratch, standing, &time, err));
        if (*standing != ROW_LIVE)
            return STATUS_OK;
        TRY(read_key(decoder, raw, err));
    }
    decoder->parts[decoder->key->count] = value_integer(time);
    for (uint32_t i = 0; i < decoder->fact_count; i++)
        decoder->values[decoder->facts[i].index] = decoder->parts[decoder->facts[i].part];
    return STATUS_OK;
}

static enum status encode_mapped_key(struct decoder *decoder, struct slice *key, struct error *err)
{
    buffer_clear(&decoder->mapped_key);
    for (uint32_t i = 0; i < decoder->key->count; i++)
        key_append(&decoder->mapped_key, decoder->key->parts[i], &decoder->parts[i]);
    *key = buffer_slice(&decoder->mapped_key);
    return buffer_check(&decoder->mapped_key, err);
}

enum status decoder_row(struct decoder *decoder, const struct raw_row *raw, struct store_row *row,
                        bool *unverified, struct error *err)
{
    enum row_standing standing = ROW_ABSENT;
    if (decoder->scratch.blocks != NULL)
        arena_reset(&decoder->scratch);
    if (raw->cells.size > 0)
        TRY(read_values(decoder, raw, &standing, err));
    *unverified = standing == ROW_UNVERIFIED;
    *row = (struct store_row){0};
    if (standing != ROW_LIVE)
        return STATUS_OK;
    *row = (struct store_row){.found = true, .key = raw->key, .values = decoder->values};
    return decoder->space->mapped ? encode_mapped_key(decoder, &row->key, err) : STATUS_OK;
}

enum status decoder_list_cells(struct decoder *decoder, const struct raw_row *raw,
                               struct arena *arena, struct store_cell **cells, size_t *count,
                               struct error *err)
{
    if (decoder->space->mapped)
        return error_set(err, SQLSTATE_UNSUPPORTED, "the cells of a mapped table cannot be listed");
    return piece_reader_list(&decoder->pieces, raw, arena, cells, count, err);
}

/* ---- By vectors ---- */

static enum status make_rooms(struct decoder *decoder, struct error *err)
{
    struct arena *arena = &decoder->arena;
    struct column_room *rooms;
    TRY_NEW(rooms, arena, decoder->field_count, err);
    TRY_NEW(decoder->vectors, arena, decoder->field_count, err);
    TRY_ALLOC(decoder->keys = arena_alloc(arena, VECTOR_SIZE * sizeof(struct slice)), err);
    for (uint32_t i = 0; i < decoder->field_count; i++) {
        TRY(vector_buffer_init(&rooms[i].buffer, decoder->kinds[i], arena, err));
        if (decoder->kinds[i] == KIND_DECIMAL)
            TRY_ALLOC(rooms[i].packed = arena_alloc(arena, VECTOR_SIZE * sizeof(int64_t)), err);
    }
    decoder->rooms = rooms;
    return STATUS_OK;
}

/* Decimals of one scale that fit 64 bits have a form on which arithmetic is far faster. */
static void pack_decimals(const struct column_room *room, uint32_t count, struct vector *vector)
{
    const struct decimal *decimals = room->buffer.data;
    int32_t scale = -1;
    for (uint32_t i = 0; i < count; i++) {
        room->packed[i] = (int64_t)decimals[i].units;
        if (room->buffer.nulls[i])
            continue;
        if (decimals[i].scale < 0 || (scale >= 0 && decimals[i].scale != scale) ||
            decimals[i].units != room->packed[i])
            return;
        scale = decimals[i].scale;
    }
    if (scale >= 0)
        *vector = (struct vector){KIND_DECIMAL, VECTOR_PACKED, sizeof(int64_t),
                                  scale,        room->packed,  vector->nulls};
}

static void finish_vectors(struct decoder *decoder, uint32_t count)
{
    for (uint32_t i = 0; i < decoder->field_count; i++) {
        const struct column_room *room = &decoder->rooms[i];
        decoder->vectors[i] = vector_of_buffer(&room->buffer, room->has_nulls);
        if (room->packed != NULL)
            pack_decimals(room, count, &decoder->vectors[i]);
    }
}

enum status decoder_chunk(struct decoder *decoder, struct slice *block, struct decoded_chunk *chunk,
                          struct error *err)
{
    if (decoder->rooms == NULL)
        TRY(make_rooms(decoder, err));
    arena_reset(&decoder->scratch);
    *chunk = (struct decoded_chunk){.vectors = decoder->vectors, .keys = decoder->keys};
    for (uint32_t i = 0; i < decoder->field_count; i++)
        decoder->rooms[i].has_nulls = false;
    for (uint32_t taken = 0; taken < VECTOR_SIZE && block->size > 0; taken++) {
        struct raw_row raw;
        enum row_standing standing;
        TRY(take_row(block, &raw, err));
        TRY(read_values(decoder, &raw, &standing, err));
        chunk->last_key = raw.key;
        chunk->taken++;
        chunk->unverified_count += standing == ROW_UNVERIFIED;
        if (standing != ROW_LIVE)
            continue;
        for (uint32_t i = 0; i < decoder->field_count; i++) {
            vector_buffer_set(&decoder->rooms[i].buffer, chunk->count, &decoder->values[i]);
            decoder->rooms[i].has_nulls |= decoder->values[i].null;
        }
        decoder->keys[chunk->count++] = raw.key;
    }
    finish_vectors(decoder, chunk->count);
    return STATUS_OK;
}
