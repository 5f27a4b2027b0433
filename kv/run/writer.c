/*
 * The files of a run. kv/column/page.h describes chunks, and kv/column/codec.h blobs.
 *
 *   file     header; for each group, the chunks of the family's columns. In an interleaved run,
 *            those with narrow pages come last: their pages block by block, then their directories
 *   family 0 also each group's Bloom filter as a blob, and at the end the footer and the trailer
 *   header   "BennuRun", u32 format version, u32 family, u64 run number
 *   trailer  u32 footer size, u32 format version, u64 checksum of the footer, seeded with the
 *            run's number and the version
 *   footer   (numbers are varints, and lists start with their length)
 *            byte (whether it is interleaved), tombstones, partials, oldest, newest and forgotten
 * time, sized last key; salt buckets; key parts: byte (bytes | descending << 1 | nullable << 2 |
 * log2 width << 3); families: versions, file size; columns: id, family, kind byte; blocks: rows,
 * sized first key; groups: blocks, the extent of each column's directory, the filter's extent
 *
 * The footer holds the checksums of the directories, and they those of their pages.
 */
#include "kv/run/writer.h"

#include <stdlib.h>

#include "kv/column/builder.h"
#include "kv/entry/cell.h"
#include "kv/run/internal.h"
#include "kv/run/search/filter.h"

#define GROUP_BLOCKS 64
#define GROUP_SIZE_MIN ((size_t)256 << 10)
#define GROUP_SIZE_MAX ((size_t)32 << 20)
/* Text that does not repeat gains nothing from a larger group, and a small one reuses its memory.
 */
#define GROUP_TEXT_MAX ((size_t)8 << 20)
/* A block ends before its rows' largest values add up to more, so a large value has its own. */
#define BLOCK_WEIGHT_MAX ((size_t)128 << 10)
#define WRITE_SIZE ((size_t)256 << 10)
#define SEND_SIZE ((size_t)2 << 20)

struct family_output {
    struct fs_file *file;
    struct blob_output blobs;
    uint64_t sent; /* The bytes before it are on their way to the disk. */
};

struct run_writer {
    struct run_pool *pool;
    const struct space_schema *schema;
    struct run_layout layout;
    struct run_summary summary;
    uint32_t page_rows;
    size_t group_size_max;
    bool finished;
    size_t charged;
    struct builder *builders;
    struct chunk_draft *drafts;
    struct chunk_draft **held; /* Those whose pages wait in `staging` to be interleaved. */
    struct blob_output staging;
    struct extent *directories;
    struct family_output *outputs;
    struct arena arena;
    struct arena key_arena;

    /* For the footer. */
    struct buffer blocks;
    struct buffer groups;
    uint32_t block_count;
    uint32_t group_count;
    struct buffer last_key;

    /* The group at hand. */
    uint32_t rows;
    size_t bytes;
    size_t text_bytes;    /* Without repeats, when the last block ended. */
    struct buffer starts; /* Of its blocks, as u32. */
    struct buffer hashes;
    size_t prefix_size; /* Of the last key, if that prefix is among the hashes. */
    uint32_t block_rows;
    size_t block_weight;
    struct buffer block_key;
    uint32_t weights[VECTOR_SIZE]; /* The size of the largest value in each row of a batch. */
};

static enum status writer_init(struct run_writer *writer, struct error *err)
{
    const struct run_layout *layout = &writer->layout;
    TRY(layout_init(&writer->layout, writer->schema, &writer->arena, err));
    TRY_NEW(writer->builders, &writer->arena, layout->column_count, err);
    TRY_NEW(writer->drafts, &writer->arena, layout->column_count, err);
    TRY_NEW(writer->held, &writer->arena, layout->column_count, err);
    TRY_NEW(writer->directories, &writer->arena, layout->column_count, err);
    TRY_NEW(writer->outputs, &writer->arena, layout->family_count, err);
    for (uint32_t i = 0; i < layout->column_count; i++) {
        writer->builders[i].kind = layout->columns[i].kind;
        writer->builders[i].always_dense = i <= layout_time(layout);
        writer->builders[i].never_dictionary = i >= layout->key.count && i < layout->first_declared;
    }
    for (uint32_t i = 0; i < layout->family_count; i++) {
        writer->outputs[i].blobs.offset = RUN_HEADER_SIZE;
        writer->outputs[i].blobs.compression = writer->schema->families[i].compression;
    }
    return STATUS_OK;
}

enum status run_writer_open(struct run_pool *pool, const struct space_schema *schema,
                            struct run_writer **result, struct error *err)
{
    struct run_writer *writer;
    TRY_ALLOC(writer = calloc(1, sizeof *writer), err);
    writer->pool = pool;
    writer->schema = schema;
    writer->summary.number = atomic_fetch_add(&pool->next_number, 1);
    writer->summary.oldest_time = INT64_MAX;
    writer->page_rows = atomic_load(&pool->page_rows);
    size_t share = atomic_load(&pool->budget->limit) / 32;
    writer->group_size_max = MIN(MAX(share, GROUP_SIZE_MIN), GROUP_SIZE_MAX);
    if (writer_init(writer, err) != STATUS_OK) {
        run_writer_free(writer);
        return STATUS_ERROR;
    }
    *result = writer;
    return STATUS_OK;
}

void run_writer_free(struct run_writer *writer)
{
    if (writer == NULL)
        return;
    for (uint32_t i = 0; writer->builders != NULL && i < writer->layout.column_count; i++)
        builder_free(&writer->builders[i]);
    for (uint32_t i = 0; writer->drafts != NULL && i < writer->layout.column_count; i++)
        draft_free(&writer->drafts[i]);
    blob_output_free(&writer->staging);
    for (uint32_t i = 0; writer->outputs != NULL && i < writer->layout.family_count; i++) {
        fs_close(writer->outputs[i].file);
        if (writer->outputs[i].file != NULL && !writer->finished)
            run_file_remove(writer->pool, writer->summary.number, i);
        blob_output_free(&writer->outputs[i].blobs);
    }
    struct buffer *buffers[] = {&writer->blocks, &writer->groups, &writer->last_key,
                                &writer->starts, &writer->hashes, &writer->block_key};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    budget_adjust(writer->pool->budget, BUDGET_WRITES, &writer->charged, 0);
    arena_free(&writer->arena);
    arena_free(&writer->key_arena);
    free(writer);
}

const struct run_layout *run_writer_layout(const struct run_writer *writer)
{
    return &writer->layout;
}

void run_writer_favour_size(struct run_writer *writer)
{
    for (uint32_t i = 0; i < writer->layout.column_count; i++)
        writer->builders[i].with_symbols = true;
}

void run_writer_interleave(struct run_writer *writer)
{
    writer->summary.interleaved = true;
}

void run_writer_set_forgotten(struct run_writer *writer, int64_t time)
{
    writer->summary.forgotten_until = time;
}

/* ---- Groups ---- */

static enum status write_pending(struct run_writer *writer, uint32_t family, struct error *err)
{
    struct family_output *output = &writer->outputs[family];
    struct blob_output *blobs = &output->blobs;
    TRY(buffer_check(&blobs->pending, err));
    if (blobs->pending.size == 0)
        return STATUS_OK;
    if (output->file == NULL) {
        char name[RUN_NAME_SIZE], header[RUN_HEADER_SIZE];
        struct fs_file *file;
        run_file_name(name, writer->summary.number, family);
        run_file_header(header, RUN_FORMAT_VERSION, writer->summary.number, family);
        TRY(fs_open(writer->pool->fs, name, FS_CREATE, &file, err));
        output->file = file;
        TRY(fs_write(file, 0, slice_make(header, sizeof header), err));
    }
    TRY(fs_write(output->file, blobs->offset, buffer_slice(&blobs->pending), err));
    blobs->offset += blobs->pending.size;
    blobs->pending.size = 0;
    /* One large sync at the end would hold up the log's syncs for as long as it took. */
    uint64_t unsent = (blobs->offset - output->sent) / SEND_SIZE * SEND_SIZE;
    if (unsent > 0)
        fs_start_sync(output->file, output->sent, unsent);
    output->sent += unsent;
    return STATUS_OK;
}

KERNEL static void fill_filter(char *filter, size_t size, const uint64_t *hashes, size_t count)
{
    memset(filter, 0, size);
    for (size_t i = 0; i < count; i++)
        filter_add(filter, size, hashes[i]);
}

static enum status write_filter(struct run_writer *writer, struct error *err)
{
    struct blob_output *blobs = &writer->outputs[0].blobs;
    size_t count = writer->hashes.size / sizeof(uint64_t), size = filter_size(count);
    char *filter;
    TRY_ALLOC(filter = buffer_reserve(blob_begin(blobs), size), err);
    fill_filter(filter, size, (const uint64_t *)writer->hashes.data, count);
    blobs->pending.size += size;
    /* Readers take a filter's size from its extent, and it would not shrink anyway. */
    blobs->compression = COMPRESSION_NONE;
    extent_encode(&writer->groups, blob_end(blobs));
    blobs->compression = writer->schema->families[0].compression;
    return STATUS_OK;
}

static void end_block(struct run_writer *writer)
{
    buffer_append_varint(&writer->blocks, writer->block_rows);
    buffer_append_sized(&writer->blocks, buffer_slice(&writer->block_key));
    writer->blocks.failed |= writer->block_key.failed;
    writer->block_count++;
    writer->block_rows = 0;
    writer->block_weight = 0;

    size_t memory = writer->hashes.capacity + writer->outputs[0].blobs.pending.capacity +
                    writer->staging.pending.capacity;
    writer->text_bytes = 0;
    for (uint32_t i = 0; i < writer->layout.column_count; i++) {
        memory += builder_memory(&writer->builders[i]);
        writer->text_bytes += writer->builders[i].heap.size;
    }
    budget_adjust(writer->pool->budget, BUDGET_WRITES, &writer->charged, memory);
}

static enum status write_pages(struct run_writer *writer, uint32_t column,
                               struct blob_output *output, struct error *err)
{
    return builder_write(&writer->builders[column], (const uint32_t *)writer->starts.data,
                         (uint32_t)(writer->starts.size / sizeof(uint32_t)) - 1, output,
                         &writer->drafts[column], err);
}

static enum status write_directory(struct run_writer *writer, uint32_t column, struct error *err)
{
    const uint32_t family = writer->layout.columns[column].family;
    struct blob_output *blobs = &writer->outputs[family].blobs;
    TRY(draft_finish(&writer->drafts[column], blobs, &writer->directories[column], err));
    return blobs->pending.size >= WRITE_SIZE ? write_pending(writer, family, err) : STATUS_OK;
}

static enum status write_chunk(struct run_writer *writer, uint32_t column, struct error *err)
{
    const uint32_t family = writer->layout.columns[column].family;
    TRY(write_pages(writer, column, &writer->outputs[family].blobs, err));
    return write_directory(writer, column, err);
}

static bool is_for_lookups(const struct run_writer *writer, uint32_t column)
{
    return column != layout_history(&writer->layout) &&
           (column != layout_time(&writer->layout) || writer->schema->ttl != 0);
}

static enum status write_interleaved(struct run_writer *writer, uint32_t family, struct error *err)
{
    struct blob_output *blobs = &writer->outputs[family].blobs, *staging = &writer->staging;
    size_t held = 0;
    staging->compression = blobs->compression;
    staging->pending.size = 0;
    for (uint32_t column = 0; column < writer->layout.column_count; column++) {
        if (writer->layout.columns[column].family != family)
            continue;
        struct chunk_draft *draft = &writer->drafts[column];
        const size_t before = staging->pending.size;
        TRY(write_pages(writer, column, staging, err));
        if (draft->places.size > 0 && !draft->has_wide_page && is_for_lookups(writer, column)) {
            writer->held[held++] = draft;
            continue;
        }
        drafts_interleave(&draft, 1, buffer_slice(&staging->pending), blobs);
        staging->pending.size = before;
        TRY(write_directory(writer, column, err));
    }
    drafts_interleave(writer->held, held, buffer_slice(&staging->pending), blobs);
    for (size_t i = 0; i < held; i++)
        TRY(write_directory(writer, (uint32_t)(writer->held[i] - writer->drafts), err));
    return STATUS_OK;
}

static enum status write_group(struct run_writer *writer, struct error *err)
{
    end_block(writer);
    uint32_t block_count = (uint32_t)(writer->starts.size / sizeof(uint32_t));
    buffer_append_fixed(&writer->starts, writer->rows, sizeof(uint32_t));
    TRY(buffer_check(&writer->starts, err));
    TRY(buffer_check(&writer->hashes, err));
    TRY(buffer_check(&writer->last_key, err));
    buffer_append_varint(&writer->groups, block_count);
    for (uint32_t i = 0; writer->summary.interleaved && i < writer->layout.family_count; i++)
        TRY(write_interleaved(writer, i, err));
    for (uint32_t i = 0; i < writer->layout.column_count; i++) {
        if (!writer->summary.interleaved)
            TRY(write_chunk(writer, i, err));
        extent_encode(&writer->groups, writer->directories[i]);
    }
    TRY(write_filter(writer, err));
    if (writer->summary.rows > UINT32_MAX / 2)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a region cannot hold more than %u rows",
                         UINT32_MAX / 2);
    writer->summary.rows += writer->rows;
    writer->group_count++;
    writer->rows = 0;
    writer->bytes = writer->text_bytes = writer->prefix_size = writer->starts.size =
        writer->hashes.size = 0;
    return STATUS_OK;
}

/* ---- Rows ---- */

static void note_prefix(struct run_writer *writer, struct slice key)
{
    if (writer->prefix_size > 0 && !writer->last_key.failed &&
        key_shared_size(key, buffer_slice(&writer->last_key)) >= writer->prefix_size)
        return;
    struct slice prefix = layout_prefix(&writer->layout.key, key);
    writer->prefix_size = prefix.size;
    buffer_append_fixed(&writer->hashes, hash_bytes(prefix), sizeof(uint64_t));
}

/* Counts a row whose cells are in the builders, apart from its state and time. */
ALWAYS_INLINE void end_row(struct run_writer *writer, struct slice key, uint8_t state, int64_t time,
                           size_t weight)
{
    assert(writer->last_key.failed || slice_compare(buffer_slice(&writer->last_key), key) < 0);
    builder_add(&writer->builders[layout_state(&writer->layout)], writer->rows,
                &(struct value){.integer = state});
    builder_add(&writer->builders[layout_time(&writer->layout)], writer->rows,
                &(struct value){.integer = time});
    struct run_summary *summary = &writer->summary;
    summary->tombstones += entry_kind_of(state) == ENTRY_TOMBSTONE;
    summary->partials += entry_kind_of(state) == ENTRY_PARTIAL;
    summary->oldest_time = MIN(summary->oldest_time, time);
    summary->newest_time = MAX(summary->newest_time, time);

    if (writer->block_rows == writer->page_rows ||
        (writer->block_weight + weight > BLOCK_WEIGHT_MAX && writer->block_rows > 0))
        end_block(writer);
    if (writer->block_rows++ == 0) {
        buffer_append_fixed(&writer->starts, writer->rows, sizeof(uint32_t));
        writer->block_key.size = 0;
        buffer_append(&writer->block_key, key);
    }
    writer->block_weight += weight;
    writer->rows++;

    if (layout_prefix_parts(&writer->layout.key) > 0)
        note_prefix(writer, key);
    buffer_append_fixed(&writer->hashes, hash_bytes(key), sizeof(uint64_t));
    writer->last_key.size = 0;
    buffer_append(&writer->last_key, key);
}

static enum status write_group_if_full(struct run_writer *writer, struct error *err)
{
    bool has_much_text =
        writer->text_bytes >= GROUP_TEXT_MAX && writer->rows % writer->page_rows == 0;
    if (writer->rows < writer->page_rows * GROUP_BLOCKS && writer->bytes < writer->group_size_max &&
        !has_much_text)
        return STATUS_OK;
    return write_group(writer, err);
}

ALWAYS_INLINE void add_cell(struct run_writer *writer, uint32_t column, const struct value *value,
                            size_t *weight)
{
    struct builder *builder = &writer->builders[column];
    builder_add(builder, writer->rows, value);
    writer->bytes += sizeof(int64_t);
    if (builder->kind == KIND_BYTES && !value->null) {
        writer->bytes += value->bytes.size;
        *weight = MAX(*weight, value->bytes.size);
    }
}

static NO_INLINE void add_side_cells(struct run_writer *writer, const struct entry *entry,
                                     size_t *weight)
{
    struct value value = value_bytes(entry->history);
    if (entry->history.size > 0)
        add_cell(writer, layout_history(&writer->layout), &value, weight);
    uint32_t family;
    for (struct reader in = {entry->dynamic}; dynamic_next_block(&in, &family, &value.bytes);)
        if (family < writer->layout.family_count)
            add_cell(writer, layout_dynamic(&writer->layout, family), &value, weight);
}

enum status run_writer_add(struct run_writer *writer, struct slice key, const struct entry *entry,
                           struct error *err)
{
    const struct run_layout *layout = &writer->layout;
    size_t weight = 0;
    struct reader in = {key};
    struct cell cell;
    for (uint32_t i = 0; i < layout->key.count; i++) {
        TRY(key_read(&in, layout->key.parts[i], &writer->key_arena, &cell.value, err));
        add_cell(writer, i, &cell.value, &weight);
    }
    if (UNLIKELY(in.failed || in.rest.size > 0))
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "a key does not fit its space's layout");
    if (writer->key_arena.blocks != NULL)
        arena_reset(&writer->key_arena);

    for (struct cell_reader cells = {{entry->cells}}; cell_next(&cells, &cell);) {
        uint32_t column = layout_declared(layout, cell.column);
        if (column != LAYOUT_NO_COLUMN &&
            (cell.kind == writer->builders[column].kind || cell.value.null))
            add_cell(writer, column, &cell.value, &weight);
    }
    if (UNLIKELY(entry->history.size > 0 || entry->dynamic.size > 0))
        add_side_cells(writer, entry, &weight);
    end_row(writer, key, entry->state, entry->time, weight);
    return write_group_if_full(writer, err);
}

uint32_t run_writer_room(const struct run_writer *writer)
{
    if (writer->text_bytes >= GROUP_TEXT_MAX)
        return writer->page_rows - writer->rows % writer->page_rows;
    return MIN(writer->page_rows * GROUP_BLOCKS - writer->rows, VECTOR_SIZE);
}

void run_writer_add_column(struct run_writer *writer, uint32_t column, const uint8_t *cell_states,
                           const void *elements, uint32_t count)
{
    struct builder *builder = &writer->builders[column];
    size_t before = builder->values.size;
    builder_add_many(builder, writer->rows, cell_states, elements, count);
    writer->bytes += builder->values.size - before;
    for (uint32_t i = 0; builder->kind == KIND_BYTES && i < count; i++) {
        size_t size = cell_states[i] == STATE_VALUE ? ((const struct slice *)elements)[i].size : 0;
        writer->bytes += size;
        writer->weights[i] = MAX(writer->weights[i], (uint32_t)size);
    }
}

enum status run_writer_add_rows(struct run_writer *writer, const struct slice *keys,
                                const uint8_t *states, const int64_t *times, uint32_t count,
                                struct error *err)
{
    for (uint32_t i = 0; i < count; i++)
        end_row(writer, keys[i], states[i], times[i], writer->weights[i]);
    memset(writer->weights, 0, count * sizeof *writer->weights);
    return write_group_if_full(writer, err);
}

/* ---- The footer ---- */

static void append_schema(const struct run_writer *writer, struct buffer *out)
{
    const struct space_schema *schema = writer->schema;
    buffer_append_varint(out, schema->key.salt_buckets);
    buffer_append_varint(out, schema->key.count);
    for (uint32_t i = 0; i < schema->key.count; i++) {
        struct key_part part = schema->key.parts[i];
        buffer_append_byte(out, (part.kind == KIND_BYTES ? 1 : __builtin_ctz(part.width) << 3) |
                                    part.descending << 1 | part.nullable << 2);
    }
    buffer_append_varint(out, schema->family_count);
    for (uint32_t i = 0; i < schema->family_count; i++) {
        const struct family_output *output = &writer->outputs[i];
        buffer_append_varint(out, schema->families[i].versions);
        buffer_append_varint(out, i > 0 && output->file != NULL ? output->blobs.offset : 0);
    }
    buffer_append_varint(out, schema->column_count);
    for (uint32_t i = 0; i < schema->column_count; i++) {
        buffer_append_varint(out, schema->columns[i].id);
        buffer_append_varint(out, schema->columns[i].family);
        buffer_append_byte(out, (int)schema->columns[i].kind);
    }
}

static enum status append_footer(const struct run_writer *writer, struct buffer *out,
                                 struct error *err)
{
    const struct run_summary *summary = &writer->summary;
    size_t start = out->size;
    buffer_append_byte(out, summary->interleaved);
    buffer_append_varint(out, summary->tombstones);
    buffer_append_varint(out, summary->partials);
    buffer_append_varint(out, (uint64_t)summary->oldest_time);
    buffer_append_varint(out, (uint64_t)summary->newest_time);
    buffer_append_varint(out, (uint64_t)summary->forgotten_until);
    buffer_append_sized(out, buffer_slice(&writer->last_key));
    append_schema(writer, out);
    buffer_append_varint(out, writer->block_count);
    buffer_append(out, buffer_slice(&writer->blocks));
    buffer_append_varint(out, writer->group_count);
    buffer_append(out, buffer_slice(&writer->groups));
    out->failed |= writer->blocks.failed || writer->groups.failed;
    TRY(buffer_check(out, err));

    struct slice footer = slice_skip(buffer_slice(out), start);
    uint64_t checksum =
        hash_bytes_seeded(footer, hash_combine(summary->number, RUN_FORMAT_VERSION));
    buffer_append_fixed(out, footer.size, sizeof(uint32_t));
    buffer_append_fixed(out, RUN_FORMAT_VERSION, sizeof(uint32_t));
    buffer_append_fixed(out, checksum, sizeof checksum);
    return STATUS_OK;
}

enum status run_writer_finish(struct run_writer *writer, struct run **run, struct error *err)
{
    *run = NULL;
    if (writer->rows > 0)
        TRY(write_group(writer, err));
    if (writer->summary.rows == 0)
        return STATUS_OK;
    for (uint32_t family = 1; family < writer->layout.family_count; family++)
        TRY(write_pending(writer, family, err));
    TRY(append_footer(writer, &writer->outputs[0].blobs.pending, err));
    TRY(write_pending(writer, 0, err));
    for (uint32_t family = 0; family < writer->layout.family_count; family++)
        if (writer->outputs[family].file != NULL)
            TRY(fs_sync(writer->outputs[family].file, err));
    TRY(run_open(writer->pool, writer->summary.number, run, err));
    run_keep(*run, false);
    writer->finished = true;
    return STATUS_OK;
}
