/*
 * The file MANIFEST is "BennuMan", a u32 version, a body, and a u64 checksum of all before it.
 * Every version has that frame. The body is varints, and byte strings with their size first:
 *
 *   the log's identity, first segment, and durable segment and offset
 *   the stamp; the next space id, region id and run number
 *   runs     count, then for each: number, commit time
 *   spaces   count, then for each: id, definition (definition.c), its stamp, expired before,
 *            1 if it has had dynamic cells, and its regions
 *   regions  count, then for each: id, end key, 1 if pinned, how far its flushed stamp lies before
 *            the stamp, forgotten until, a count, and for each run: position above, begin, end
 */
#include "kv/state/manifest.h"

#define MANIFEST_MAGIC "BennuMan"
#define MANIFEST_VERSION 1
#define CHECKSUM_SIZE 8

/* ---- Writing ---- */

static uint64_t flushed_stamp(const struct region *region, uint64_t stamp)
{
    uint64_t first = region_first_stamp(region);
    return first != 0 ? MIN(first - 1, stamp) : stamp;
}

uint64_t manifest_first_unflushed(const struct manifest *manifest)
{
    const struct space *space;
    const struct region *region;
    uint64_t flushed = manifest->stamp;
    FOR_EACH_REGION (manifest->edition, space, region)
        flushed = flushed_stamp(region, flushed);
    return flushed + 1;
}

static void encode_region(struct buffer *out, const struct manifest *manifest,
                          const struct region *region)
{
    buffer_append_varint(out, region->activity->id);
    buffer_append_sized(out, region->range.end);
    buffer_append_varint(out, region->pinned);
    buffer_append_varint(out, manifest->stamp - flushed_stamp(region, manifest->stamp));
    buffer_append_varint(out, (uint64_t)region->forgotten_until);
    buffer_append_varint(out, region->run_count);
    for (const struct run_ref *ref = region->runs; ref < region->runs + region->run_count; ref++) {
        buffer_append_varint(out, run_list_find(manifest->runs, run_summary(ref->run).number));
        buffer_append_varint(out, ref->begin);
        buffer_append_varint(out, ref->end);
    }
}

static void encode_space(struct buffer *out, const struct manifest *manifest,
                         const struct space *space)
{
    const struct definition *definition = space->definition;
    buffer_append_varint(out, space->id);
    buffer_append_sized(out, definition->encoded);
    buffer_append_varint(out, definition->stamp);
    buffer_append_varint(out, (uint64_t)definition->expired_before);
    buffer_append_varint(out, definition->activity->has_dynamic_cells);
    buffer_append_varint(out, space->region_count);
    for (size_t i = 0; i < space->region_count; i++)
        encode_region(out, manifest, space_region(space, i));
}

static void encode(struct buffer *out, const struct manifest *manifest)
{
    const struct log_extent *log = &manifest->log;
    const uint64_t numbers[] = {log->identity,         log->first_segment, log->synced.segment,
                                log->synced.offset,    manifest->stamp,    manifest->next_space,
                                manifest->next_region, manifest->next_run, manifest->runs->count};
    buffer_append(out, SLICE(MANIFEST_MAGIC));
    buffer_append_fixed(out, MANIFEST_VERSION, sizeof(uint32_t));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_append_varint(out, numbers[i]);
    for (size_t i = 0; i < manifest->runs->count; i++) {
        struct run_summary summary = run_summary(manifest->runs->runs[i]);
        buffer_append_varint(out, summary.number);
        buffer_append_varint(out, (uint64_t)summary.commit_time);
    }
    buffer_append_varint(out, manifest->edition->space_count);
    for (uint32_t i = 0; i < manifest->edition->space_count; i++)
        encode_space(out, manifest, manifest->edition->slots[i].space);
    buffer_append_fixed(out, hash_bytes(buffer_slice(out)), CHECKSUM_SIZE);
}

static enum status replace(struct fs *fs, const struct buffer *image, bool new_runs,
                           struct error *err)
{
    TRY(buffer_check(image, err));
    TRY(fs_write_synced(fs, MANIFEST_TEMP, buffer_slice(image), err));
    if (new_runs)
        TRY(fs_sync_directory(fs, err));
    TRY(fs_rename(fs, MANIFEST_TEMP, MANIFEST_NAME, err));
    return fs_sync_directory(fs, err); /* Until then, power loss can undo the rename. */
}

enum status manifest_write(struct fs *fs, const struct manifest *manifest, bool new_runs,
                           struct error *err)
{
    struct buffer image = {0};
    encode(&image, manifest);
    enum status status = replace(fs, &image, new_runs, err);
    buffer_free(&image);
    return status;
}

/* ---- Reading ---- */

struct decoder {
    struct reader in;
    struct fs *fs;
    struct run_pool *pool;
    struct budget *budget;
    struct manifest *manifest;
};

static enum status report_damage(const struct fs *fs, struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "manifest file \"%s/%s\" is damaged", fs->path,
                     MANIFEST_NAME);
}

/* A count of things that each take at least a byte. */
static size_t read_count(struct reader *in)
{
    uint64_t count = reader_varint(in);
    in->failed |= count > in->rest.size;
    return in->failed ? 0 : count;
}

static enum status decode_runs(struct decoder *decoder, struct error *err)
{
    size_t count = read_count(&decoder->in);
    struct run_list *list;
    TRY_ALLOC(decoder->manifest->runs = list = run_list_create(count), err);
    while (list->count < count) {
        TRY(run_open(decoder->pool, reader_varint(&decoder->in), &list->runs[list->count], err));
        int64_t commit_time = (int64_t)reader_varint(&decoder->in);
        if (commit_time != 0)
            run_set_commit_time(list->runs[list->count], commit_time);
        list->count++;
    }
    return STATUS_OK;
}

static enum status decode_region(struct decoder *decoder, struct space *space, struct error *err)
{
    struct reader *in = &decoder->in;
    const struct run_list *runs = decoder->manifest->runs;
    uint64_t id = reader_varint(in);
    struct key_range range = {.end = reader_sized(in)};
    if (space->region_count > 0)
        range.start = space_region(space, space->region_count - 1)->range.end;
    bool pinned = reader_varint(in);
    uint64_t flushed = decoder->manifest->stamp - reader_varint(in);
    int64_t forgotten_until = (int64_t)reader_varint(in);
    size_t count = read_count(in);

    struct region *region;
    TRY_ALLOC(region = region_create(decoder->budget, id, range, pinned, count), err);
    space_append_region(space, region);
    region->flushed_stamp = flushed;
    region->forgotten_until = forgotten_until;
    for (size_t i = 0; i < count; i++) {
        uint64_t position = reader_varint(in);
        uint64_t begin = reader_varint(in);
        uint64_t end = reader_varint(in);
        if (position >= runs->count || begin >= end || end > run_summary(runs->runs[position]).rows)
            return report_damage(decoder->fs, err);
        region_append_run(region,
                          (struct run_ref){runs->runs[position], (uint32_t)begin, (uint32_t)end});
    }
    return STATUS_OK;
}

static enum status decode_space(struct decoder *decoder, struct error *err)
{
    struct reader *in = &decoder->in;
    uint32_t id = (uint32_t)reader_varint(in);
    struct slice encoded = reader_sized(in);
    struct definition *definition;
    TRY(definition_decode(encoded, NULL, reader_varint(in), &definition, err));
    definition->expired_before = (int64_t)reader_varint(in);
    definition->activity->has_dynamic_cells = reader_varint(in) != 0;
    size_t count = read_count(in);
    struct space *space = space_create(id, definition, count);
    definition_unref(definition);
    TRY_ALLOC(space, err);
    TRY(edition_put(decoder->manifest->edition, space, err));
    for (size_t i = 0; i < count; i++)
        TRY(decode_region(decoder, space, err));
    return count > 0 ? STATUS_OK : report_damage(decoder->fs, err);
}

static enum status decode_frame(struct decoder *decoder, struct slice image, struct error *err)
{
    if (image.size < CHECKSUM_SIZE)
        return report_damage(decoder->fs, err);
    image.size -= CHECKSUM_SIZE;
    decoder->in = (struct reader){image};
    if (!slice_equal(reader_take(&decoder->in, strlen(MANIFEST_MAGIC)), SLICE(MANIFEST_MAGIC)) ||
        hash_bytes(image) != load_u64(image.data + image.size))
        return report_damage(decoder->fs, err);
    unsigned version = (unsigned)reader_fixed(&decoder->in, sizeof(uint32_t));
    if (version == MANIFEST_VERSION)
        return STATUS_OK;
    error_format(err, 0, SQLSTATE_UNSUPPORTED,
                 "database \"%s\" has format version %u, and this Bennu reads only version %u",
                 decoder->fs->path, version, MANIFEST_VERSION);
    return error_hint(err, "Open it with the version of Bennu that wrote it, or a later one.");
}

static enum status decode(struct decoder *decoder, struct slice image, struct error *err)
{
    TRY(decode_frame(decoder, image, err));
    struct manifest *manifest = decoder->manifest;
    struct log_extent *log = &manifest->log;
    uint64_t *numbers[] = {&log->identity,         &log->first_segment, &log->synced.segment,
                           &log->synced.offset,    &manifest->stamp,    &manifest->next_space,
                           &manifest->next_region, &manifest->next_run};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = reader_varint(&decoder->in);
    TRY(decode_runs(decoder, err));
    TRY_ALLOC(manifest->edition = edition_draft(NULL), err);
    for (size_t count = read_count(&decoder->in); count > 0; count--)
        TRY(decode_space(decoder, err));
    if (decoder->in.failed || decoder->in.rest.size != 0)
        return report_damage(decoder->fs, err);
    return STATUS_OK;
}

enum status manifest_read(struct fs *fs, struct run_pool *pool, struct budget *budget,
                          struct manifest *manifest, struct error *err)
{
    struct decoder decoder = {.fs = fs, .pool = pool, .budget = budget, .manifest = manifest};
    struct buffer image = {0};
    enum status status = fs_read_all(fs, MANIFEST_NAME, &image, err);
    if (status == STATUS_OK)
        status = decode(&decoder, buffer_slice(&image), err);
    buffer_free(&image);
    return status;
}
