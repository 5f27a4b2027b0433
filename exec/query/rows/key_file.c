/*
 * Extendible hashing: the top bits of a key's hash pick a page through a directory in memory, and a
 * full page splits by one more bit. The file has pages (`struct key_page`) and, between them, the
 * keys that are too long for an entry, each as a u32 size and its bytes.
 *
 * Only the process that wrote the file reads it, so there is no version and no checksum.
 */
#include "exec/query/rows/key_file.h"

#include <stdlib.h>

#include "base/hash.h"
#include "exec/query/rows/memory.h"

#define PAGE_ENTRIES 127
#define DEPTH_MAX 32
#define WRITE_SIZE ((size_t)64 << 10)
/* Of a holder's allowance, the filter takes this share. */
#define FILTER_SHARE 4
#define FILTER_SIZE_MAX ((size_t)256 << 20)
#define INLINE_KEY (UINT64_C(1) << 63)

struct key_entry {
    uint64_t hash;
    uint64_t key; /* Its offset; or INLINE_KEY, its size << 56, and up to seven bytes. */
};

struct key_page {
    uint64_t depth; /* How many top bits its hashes share. */
    uint64_t count;
    struct key_entry entries[PAGE_ENTRIES];
};

struct key_file {
    struct workspace workspace;
    struct memory_account memory;
    struct fs_file *file;
    uint64_t size;
    uint64_t seed;       /* Unknown to users, so that no choice of keys can crowd one page. */
    uint64_t *directory; /* Offsets of pages. */
    unsigned depth;
    uint8_t *filter; /* A bit for each hash, which spares most searches for absent keys. */
    size_t filter_size;
    struct key_page page; /* While keys are being added, the one at `page_offset`. */
    uint64_t page_offset;
};

void key_file_free(struct key_file *file)
{
    if (file == NULL)
        return;
    fs_close(file->file);
    memory_hold(&file->memory, 0);
    free(file->directory);
    free(file->filter);
    free(file);
}

static void charge(struct key_file *file)
{
    memory_hold(&file->memory, file->filter_size + (sizeof *file->directory << file->depth));
}

enum status key_file_create(struct workspace workspace, struct key_file **result, struct error *err)
{
    struct key_file *file;
    struct fs_file *opened = NULL;
    TRY_ALLOC(file = calloc(1, sizeof *file), err);
    file->workspace = workspace;
    file->memory.budget = workspace.budget;
    file->size = sizeof file->page;
    file->seed = hash_combine((uint64_t)clock_wall(), (uintptr_t)file);
    file->filter_size = 1 + MIN(memory_allowance(workspace.budget, FILTER_SHARE), FILTER_SIZE_MAX);
    file->filter = memory_zeroed(file->filter_size, 1);
    file->directory = calloc(1, sizeof *file->directory);
    enum status status = file->filter != NULL && file->directory != NULL
                             ? fs_open(workspace.fs, "query.spill", FS_TEMPORARY, &opened, err)
                             : error_out_of_memory(err);
    if (status != STATUS_OK) {
        key_file_free(file);
        return STATUS_ERROR;
    }
    file->file = opened;
    charge(file);
    *result = file;
    return STATUS_OK;
}

/* ---- Keys ---- */

static size_t top_bits(uint64_t hash, uint64_t count)
{
    return hash >> 1 >> (63 - count);
}

static size_t filter_bit(const struct key_file *file, uint64_t hash)
{
    return (size_t)((uint128)hash * (file->filter_size * 8) >> 64);
}

/* Leaves the key in `bytes` as the file would have it. The entry's `key` is 0 if that is long. */
static enum status encode_key(const struct key_file *file, const struct vector *columns,
                              uint32_t width, size_t row, struct buffer *bytes,
                              struct key_entry *entry, struct error *err)
{
    buffer_clear(bytes);
    buffer_append_fixed(bytes, 0, sizeof(uint32_t));
    for (uint32_t i = 0; i < width; i++) {
        struct value value = vector_get(&columns[i], row);
        buffer_append_byte(bytes, value.null);
        if (!value.null)
            value_encode(bytes, columns[i].kind, &value);
    }
    TRY(buffer_check(bytes, err));
    struct slice key = slice_skip(buffer_slice(bytes), sizeof(uint32_t));
    store_u32(bytes->data, (uint32_t)key.size);
    *entry = (struct key_entry){hash_bytes_seeded(key, file->seed)};
    if (key.size < sizeof entry->key) {
        slice_write((char *)&entry->key, key);
        entry->key |= INLINE_KEY | (uint64_t)key.size << 56;
    }
    return STATUS_OK;
}

/* ---- Adding ---- */

static enum status append(struct key_file *file, struct slice bytes, struct error *err)
{
    TRY(fs_write(file->file, file->size, bytes, err));
    file->size += bytes.size;
    if (file->workspace.spilled_bytes != NULL)
        __atomic_fetch_add(file->workspace.spilled_bytes, bytes.size, __ATOMIC_RELAXED);
    return STATUS_OK;
}

static enum status save_page(struct key_file *file, struct error *err)
{
    return fs_write(file->file, file->page_offset, slice_make(&file->page, sizeof file->page), err);
}

static enum status turn_to(struct key_file *file, uint64_t hash, struct error *err)
{
    uint64_t offset = file->directory[top_bits(hash, file->depth)];
    if (offset == file->page_offset)
        return STATUS_OK;
    TRY(save_page(file, err));
    file->page_offset = offset;
    return fs_read(file->file, offset, &file->page, sizeof file->page, err);
}

static enum status deepen(struct key_file *file, struct error *err)
{
    const size_t count = (size_t)2 << file->depth;
    uint64_t *directory =
        file->depth < DEPTH_MAX ? memory_resize(file->directory, count, sizeof *directory) : NULL;
    TRY_ALLOC(directory, err);
    for (size_t i = count; i-- > 0;)
        directory[i] = directory[i / 2];
    file->directory = directory;
    file->depth++;
    charge(file);
    return STATUS_OK;
}

/* Moves the entries of the page at hand whose next bit is set to a new page. */
static enum status split_page(struct key_file *file, struct error *err)
{
    struct key_page *page = &file->page;
    if (page->depth == file->depth)
        TRY(deepen(file, err));
    struct key_page upper = {++page->depth};
    const size_t below = file->depth - page->depth;
    const size_t first = (top_bits(page->entries->hash, page->depth) | 1) << below;
    page->count = 0;
    for (size_t i = 0; i < PAGE_ENTRIES; i++) {
        struct key_page *to = top_bits(page->entries[i].hash, page->depth) & 1 ? &upper : page;
        to->entries[to->count++] = page->entries[i];
    }
    for (size_t i = 0; i < (size_t)1 << below; i++)
        file->directory[first + i] = file->size;
    return append(file, slice_make(&upper, sizeof upper), err);
}

struct adder {
    struct key_entry *entries;
    struct buffer key;
    struct buffer long_keys;
};

static enum status make_entries(struct key_file *file, const struct row_buffer *rows,
                                struct adder *adder, struct error *err)
{
    TRY_ALLOC(adder->entries = memory_resize(NULL, rows->count, sizeof *adder->entries), err);
    for (uint32_t row = 0; row < rows->count; row++) {
        struct key_entry *entry = &adder->entries[row];
        TRY(encode_key(file, rows->columns, rows->width, row, &adder->key, entry, err));
        if (entry->key == 0) {
            entry->key = file->size + adder->long_keys.size;
            buffer_append(&adder->long_keys, buffer_slice(&adder->key));
        }
        if (adder->long_keys.size >= WRITE_SIZE || row + 1 == rows->count) {
            TRY(buffer_check(&adder->long_keys, err));
            TRY(append(file, buffer_slice(&adder->long_keys), err));
            buffer_clear(&adder->long_keys);
        }
    }
    return STATUS_OK;
}

static int compare_entries(const void *a, const void *b)
{
    return COMPARE(((const struct key_entry *)a)->hash, ((const struct key_entry *)b)->hash);
}

/* In the order of their hashes, so that each page is read and written about once. */
static enum status add_entries(struct key_file *file, struct key_entry *entries, size_t count,
                               const struct cancel *cancel, struct error *err)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        if (i % VECTOR_SIZE == 0)
            TRY(cancel_check(cancel, err));
        TRY(turn_to(file, entries[i].hash, err));
        while (file->page.count == PAGE_ENTRIES) {
            TRY(split_page(file, err));
            TRY(turn_to(file, entries[i].hash, err));
        }
        file->page.entries[file->page.count++] = entries[i];
        size_t bit = filter_bit(file, entries[i].hash);
        file->filter[bit / 8] |= 1U << bit % 8;
    }
    return save_page(file, err);
}

enum status key_file_add(struct key_file *file, const struct row_buffer *rows,
                         const struct cancel *cancel, struct error *err)
{
    struct adder adder = {0};
    enum status status = make_entries(file, rows, &adder, err);
    if (status == STATUS_OK)
        status = add_entries(file, adder.entries, rows->count, cancel, err);
    free(adder.entries);
    buffer_free(&adder.key);
    buffer_free(&adder.long_keys);
    return status;
}

/* ---- Searching ---- */

/* Whether the long key at `offset` is the one in `bytes`, whose spare room it uses. */
static enum status match_long_key(const struct key_file *file, uint64_t offset,
                                  struct buffer *bytes, bool *same, struct error *err)
{
    char *stored;
    if (offset + bytes->size > file->size)
        return STATUS_OK;
    TRY_ALLOC(stored = buffer_reserve(bytes, bytes->size), err);
    TRY(fs_read(file->file, offset, stored, bytes->size, err));
    *same = memcmp(stored, bytes->data, bytes->size) == 0;
    return STATUS_OK;
}

static enum status find_key(const struct key_file *file, const struct batch *keys, uint32_t width,
                            uint32_t row, struct buffer *bytes, bool *found, struct error *err)
{
    struct key_entry sought;
    TRY(encode_key(file, keys->columns, width, row, bytes, &sought, err));
    size_t bit = filter_bit(file, sought.hash);
    if (!(file->filter[bit / 8] >> bit % 8 & 1))
        return STATUS_OK;
    struct key_page page;
    TRY(fs_read(file->file, file->directory[top_bits(sought.hash, file->depth)], &page, sizeof page,
                err));
    for (size_t i = 0; i < MIN(page.count, PAGE_ENTRIES) && !*found; i++) {
        if (page.entries[i].hash != sought.hash)
            continue;
        *found = page.entries[i].key == sought.key;
        if (sought.key == 0 && !(page.entries[i].key & INLINE_KEY))
            TRY(match_long_key(file, page.entries[i].key, bytes, found, err));
    }
    return STATUS_OK;
}

enum status key_file_find_missing(const struct key_file *file, const struct batch *keys,
                                  uint32_t width, uint16_t *rows, uint32_t *count,
                                  struct error *err)
{
    struct buffer bytes = {0};
    enum status status = STATUS_OK;
    *count = 0;
    for (uint32_t i = 0; i < keys->selection.count && status == STATUS_OK; i++) {
        uint32_t row = selection_row(keys->selection, i);
        bool found = false;
        status = find_key(file, keys, width, row, &bytes, &found, err);
        if (!found)
            rows[(*count)++] = (uint16_t)row;
    }
    buffer_free(&bytes);
    return status;
}
