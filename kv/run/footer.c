/* Decodes a run's footer, which kv/run/writer.c describes. */
#include "kv/run/internal.h"
#include "kv/run/search/filter.h"

/* Reads a count of things that each take at least one more byte of the footer. */
static uint32_t read_count(struct reader *in, uint64_t least)
{
    uint64_t count = reader_varint(in);
    in->failed |= count < least || count > in->rest.size;
    return in->failed ? 0 : (uint32_t)count;
}

static void read_summary(struct reader *in, uint32_t version, struct run_summary *summary)
{
    summary->interleaved = version >= 3 && reader_fixed(in, 1) != 0;
    summary->tombstones = (uint32_t)reader_varint(in);
    summary->partials = (uint32_t)reader_varint(in);
    summary->oldest_time = (int64_t)reader_varint(in);
    summary->newest_time = (int64_t)reader_varint(in);
    summary->forgotten_until = (int64_t)reader_varint(in);
    summary->last_key = reader_sized(in);
}

static enum status read_key(struct reader *in, struct arena *arena, struct key_layout *key,
                            struct error *err)
{
    struct key_part *parts;
    key->salt_buckets = (uint32_t)reader_varint(in);
    key->count = read_count(in, 1);
    in->failed |= key->count > KEY_PARTS_MAX;
    TRY_NEW(parts, arena, key->count, err);
    for (uint32_t i = 0; i < key->count; i++) {
        uint64_t bits = reader_fixed(in, 1);
        parts[i] = (struct key_part){.kind = bits & 1 ? KIND_BYTES : KIND_INTEGER,
                                     .descending = bits & 2,
                                     .nullable = bits & 4,
                                     .width = (uint8_t)(1 << (bits >> 3 & 3))};
    }
    key->parts = parts;
    return STATUS_OK;
}

static enum status read_layout(struct run *run, struct reader *in, struct error *err)
{
    struct space_schema schema = {0};
    struct space_family *families;
    struct space_column *columns;
    TRY(read_key(in, &run->arena, &schema.key, err));
    schema.family_count = read_count(in, 1);
    TRY_NEW(families, &run->arena, schema.family_count, err);
    TRY_NEW(run->files, &run->arena, schema.family_count, err);
    for (uint32_t i = 0; i < schema.family_count; i++) {
        families[i].versions = (uint32_t)reader_varint(in);
        run->files[i].size = reader_varint(in);
    }
    schema.column_count = read_count(in, 0);
    TRY_NEW(columns, &run->arena, schema.column_count, err);
    for (uint32_t i = 0; i < schema.column_count; i++) {
        columns[i].id = (uint32_t)reader_varint(in);
        columns[i].family = (uint32_t)reader_varint(in);
        columns[i].kind = (enum value_kind)(reader_fixed(in, 1) & 3);
        in->failed |= columns[i].family >= schema.family_count ||
                      (i > 0 && columns[i].id <= columns[i - 1].id);
    }
    schema.families = families;
    schema.columns = columns;
    if (in->failed)
        return STATUS_OK;
    struct run_layout layout;
    TRY(layout_init(&layout, &schema, &run->arena, err));
    run->layout = layout;
    return STATUS_OK;
}

static enum status fences_init(struct fences *fences, uint32_t count, struct run *run,
                               struct error *err)
{
    TRY_NEW(fences->heads, &run->arena, count + 1, err);
    TRY_NEW(fences->keys, &run->arena, count + 1, err);
    fences->count = count;
    fences->keys[count] = run->summary.last_key;
    return STATUS_OK;
}

static void fences_set_heads(struct fences *fences, struct slice prefix, struct reader *in)
{
    for (uint32_t i = 0; i <= fences->count; i++) {
        in->failed |= !slice_starts_with(fences->keys[i], prefix) ||
                      (i > 0 && slice_compare(fences->keys[i - 1], fences->keys[i]) > 0);
        if (in->failed)
            return;
        fences->heads[i] = key_head(slice_skip(fences->keys[i], prefix.size));
    }
}

static enum status read_blocks(struct run *run, struct reader *in, struct error *err)
{
    struct fences *fences = &run->block_fences;
    TRY(fences_init(fences, read_count(in, 1), run, err));
    TRY_NEW(run->block_starts, &run->arena, fences->count + 1, err);
    for (uint32_t i = 0; i < fences->count; i++) {
        uint64_t rows = reader_varint(in);
        run->block_starts[i + 1] = run->block_starts[i] + (uint32_t)rows;
        fences->keys[i] = reader_sized(in);
        in->failed |= rows > VECTOR_SIZE || run->block_starts[i + 1] <= run->block_starts[i];
    }
    run->summary.rows = run->block_starts[fences->count];
    run->summary.first_key = run->prefix = fences->keys[0];
    run->prefix.size = key_shared_size(run->summary.first_key, run->summary.last_key);
    fences_set_heads(fences, run->prefix, in);
    return STATUS_OK;
}

static enum status read_group(struct run *run, struct reader *in, struct run_group *group,
                              struct error *err)
{
    const uint32_t columns = run->layout.column_count;
    TRY_NEW(group->chunks, &run->arena, columns, err);
    TRY_NEW(group->extents, &run->arena, columns + 1, err);
    for (uint32_t i = 0; i < columns; i++) {
        group->extents[i] = extent_decode(in);
        group->chunks[i].size = group->extents[i].size;
        in->failed |= i <= layout_time(&run->layout) && group->extents[i].size == 0;
    }
    group->extents[columns] = extent_decode(in);
    group->filter.size = group->extents[columns].size - 1;
    in->failed |= group->filter.size == 0 || group->filter.size % FILTER_LINE_SIZE != 0;
    return STATUS_OK;
}

static enum status read_groups(struct run *run, struct reader *in, struct error *err)
{
    struct fences fences;
    TRY(fences_init(&fences, read_count(in, 1), run, err));
    TRY_NEW(run->groups, &run->arena, fences.count, err);
    uint32_t block = 0;
    for (uint32_t i = 0; i < fences.count && !in->failed; i++) {
        uint64_t count = reader_varint(in);
        in->failed |= count == 0 || count > run->block_fences.count - block;
        run->groups[i] =
            (struct run_group){.first_block = block, .block_count = (uint32_t)count, .run = run};
        fences.keys[i] = run->block_fences.keys[block];
        block += (uint32_t)count;
        TRY(read_group(run, in, &run->groups[i], err));
    }
    in->failed |= block != run->block_fences.count || in->rest.size != 0;
    fences_set_heads(&fences, run->prefix, in);
    if (!in->failed)
        run->group_fences = fences;
    return STATUS_OK;
}

enum status run_decode_footer(struct run *run, struct slice footer, struct error *err)
{
    struct reader in = {footer};
    read_summary(&in, run->version, &run->summary);
    TRY(read_layout(run, &in, err));
    if (!in.failed)
        TRY(read_blocks(run, &in, err));
    if (!in.failed)
        TRY(read_groups(run, &in, err));
    return in.failed ? run_error_damaged(run, 0, "its footer is malformed", err) : STATUS_OK;
}
