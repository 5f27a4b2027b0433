#include "kv/load/pile.h"

#include <stdlib.h>

#include "base/huge.h"
#include "base/search.h"

#define RECORD_OVERHEAD (2 * sizeof(uint32_t) + 2 * sizeof(uint64_t))
#define SLAB_SIZE_MIN ((size_t)16 << 10)
#define SPILL_SIZE_MIN ((size_t)128 << 10)
#define SPILL_WRITE_SIZE ((size_t)256 << 10)
#define PREFETCH_DISTANCE 10

struct piler_slab {
    struct piler_slab *older;
    size_t size;
    size_t used;
};

/* `key` is a sort item's bytes. */
ALWAYS_INLINE struct record record_at(const char *key)
{
    struct record record = {.key = sort_item_bytes(key)};
    const char *rest = key + record.key.size;
    record.ordinal = load_u64(rest);
    record.time = (int64_t)load_u64(rest + 8);
    record.cells = slice_make(rest + 20, load_u32(rest + 16));
    return record;
}

static size_t record_size(const struct record *record)
{
    return RECORD_OVERHEAD + record->key.size + record->cells.size;
}

ALWAYS_INLINE void prefetch_record(const struct sort_item *items, size_t index, size_t count)
{
    if (index + PREFETCH_DISTANCE >= count)
        return;
    const char *start = items[index + PREFETCH_DISTANCE].bytes - sizeof(uint32_t);
    for (size_t line = 0; line < 3; line++)
        PREFETCH(start + line * CACHE_LINE_SIZE);
}

/* ---- Gathering ---- */

/* Sorting and merging touch this memory at random, so most of it should be on huge pages. */
static void *allocate(size_t size)
{
    return size >= HUGE_PAGE_SIZE ? huge_alloc(size) : malloc(size);
}

static void release(void *memory, size_t size)
{
    if (size >= HUGE_PAGE_SIZE)
        huge_free(memory, size);
    else
        free(memory);
}

static enum status add_slab(struct piler *piler, size_t room, struct error *err)
{
    size_t size = MAX(piler->memory / 4, SLAB_SIZE_MIN);
    if (size > HUGE_PAGE_SIZE / 2)
        size = HUGE_PAGE_SIZE * MIN(size / HUGE_PAGE_SIZE + 1, 4);
    size = MAX(size, sizeof(struct piler_slab) + room);
    struct piler_slab *slab;
    TRY_ALLOC(slab = allocate(size), err);
    *slab = (struct piler_slab){piler->slabs, size, sizeof *slab};
    piler->slabs = slab;
    piler->memory += size;
    return STATUS_OK;
}

static enum status grow_items(struct piler *piler, struct error *err)
{
    size_t capacity = MAX(piler->capacity * 2, 256);
    struct sort_item *items;
    TRY_ALLOC(items = allocate(capacity * sizeof *items), err);
    slice_write((char *)items, slice_make(piler->items, piler->count * sizeof *items));
    release(piler->items, piler->capacity * sizeof *items);
    piler->items = items;
    piler->capacity = capacity;
    return STATUS_OK;
}

enum status piler_add(struct piler *piler, const struct record *record, struct error *err)
{
    size_t size = record_size(record);
    if (piler->slabs == NULL || piler->slabs->size - piler->slabs->used < size)
        TRY(add_slab(piler, size, err));
    if (piler->count == piler->capacity)
        TRY(grow_items(piler, err));
    char *out = (char *)piler->slabs + piler->slabs->used;
    piler->slabs->used += size;
    piler->bytes += size;
    store_u32(out, (uint32_t)record->key.size);
    piler->items[piler->count++].bytes = out + sizeof(uint32_t);
    out = slice_write(out + sizeof(uint32_t), record->key);
    store_u64(out, record->ordinal);
    store_u64(out + 8, (uint64_t)record->time);
    store_u32(out + 16, (uint32_t)record->cells.size);
    slice_write(out + 20, record->cells);
    return STATUS_OK;
}

static void drop_records(struct piler *piler)
{
    while (piler->slabs != NULL) {
        struct piler_slab *slab = piler->slabs;
        piler->slabs = slab->older;
        release(slab, slab->size);
    }
    release(piler->items, piler->capacity * sizeof *piler->items);
    piler->items = NULL;
    piler->count = piler->capacity = piler->bytes = piler->memory = 0;
}

void piler_free(struct piler *piler)
{
    drop_records(piler);
    fs_close(piler->file);
    arena_free(&piler->arena);
    if (piler->charged > 0)
        budget_release(piler->budget, BUDGET_QUERIES, piler->charged);
}

/* ---- Making piles ---- */

static enum status sort_records(struct piler *piler, struct error *err)
{
    struct sort_item *spare;
    TRY_ALLOC(spare = allocate(piler->count * sizeof *spare), err);
    enum status status = sort_items(piler->items, spare, piler->count, piler->cancel, err);
    release(spare, piler->count * sizeof *spare);
    return status;
}

static enum status write_pile(struct piler *piler, struct buffer *out, struct error *err)
{
    LIST(struct pile_block) blocks = {0};
    for (size_t i = 0; i < piler->count;) {
        struct slice key = sort_item_bytes(piler->items[i].bytes);
        const char *copy;
        TRY_ALLOC(copy = arena_copy(&piler->arena, key.data - sizeof(uint32_t),
                                    sizeof(uint32_t) + key.size),
                  err);
        size_t start = out->size;
        for (; i < piler->count && out->size - start < PILE_BLOCK_SIZE && !out->failed; i++) {
            prefetch_record(piler->items, i, piler->count);
            struct record record = record_at(piler->items[i].bytes);
            buffer_append(out,
                          slice_make(record.key.data - sizeof(uint32_t), record_size(&record)));
        }
        TRY(buffer_check(out, err));
        struct slice block = slice_skip(buffer_slice(out), start);
        struct extent extent = {piler->file_size + start, hash_bytes(block), (uint32_t)block.size};
        TRY_PUSH(&piler->arena, &blocks, err, (struct pile_block){copy + sizeof(uint32_t), extent});
        if (out->size >= SPILL_WRITE_SIZE || i == piler->count) {
            TRY(cancel_check(piler->cancel, err));
            TRY(fs_write(piler->file, piler->file_size, buffer_slice(out), err));
            piler->file_size += out->size;
            out->size = 0;
        }
    }
    TRY_PUSH(
        &piler->arena, &piler->piles, err,
        (struct pile){blocks.count, piler->bytes, .blocks = blocks.items, .file = piler->file});
    return STATUS_OK;
}

static enum status spill(struct piler *piler, struct error *err)
{
    if (piler->file == NULL)
        TRY(fs_open(piler->fs, "(rows being sorted)", FS_TEMPORARY, &piler->file, err));
    TRY(sort_records(piler, err));
    struct buffer out = {0};
    enum status status = write_pile(piler, &out, err);
    buffer_free(&out);
    drop_records(piler);
    return status;
}

static void charge(struct piler *piler)
{
    /* Sorting needs each item a second time. */
    budget_adjust(piler->budget, BUDGET_QUERIES, &piler->charged,
                  piler->memory + 2 * piler->count * sizeof *piler->items + piler->arena.size);
}

enum status piler_fit_budget(struct piler *piler, unsigned sharers, struct error *err)
{
    charge(piler);
    /* A third stays free for the query that feeds the load, and for the writers that follow. */
    size_t ceiling = budget_ceiling(piler->budget, BUDGET_QUERIES);
    if (piler->bytes < MAX(ceiling / 32 / sharers, SPILL_SIZE_MIN) ||
        budget_has_room(piler->budget, BUDGET_QUERIES, ceiling / 3))
        return STATUS_OK;
    TRY(spill(piler, err));
    charge(piler);
    return STATUS_OK;
}

enum status piler_finish(struct piler *piler, struct error *err)
{
    if (piler->count == 0)
        return STATUS_OK;
    TRY(sort_records(piler, err));
    TRY_PUSH(&piler->arena, &piler->piles, err,
             (struct pile){piler->count, piler->bytes, .items = piler->items});
    return STATUS_OK;
}

/* ---- Reading piles ---- */

static enum status read_block(struct pile_cursor *cursor, struct error *err)
{
    struct extent extent = cursor->pile->blocks[cursor->next++].extent;
    buffer_clear(&cursor->block);
    TRY_ALLOC(buffer_reserve(&cursor->block, extent.size), err);
    TRY(fs_read(cursor->pile->file, extent.offset, cursor->block.data, extent.size, err));
    cursor->block.size = extent.size;
    cursor->block_offset = 0;
    if (hash_bytes(buffer_slice(&cursor->block)) != extent.checksum)
        return error_set(err, SQLSTATE_DATA_CORRUPTED,
                         "a temporary file of rows being sorted does not match its checksum");
    return STATUS_OK;
}

enum status pile_cursor_step(struct pile_cursor *cursor, struct error *err)
{
    const struct pile *pile = cursor->pile;
    bool in_block = cursor->block_offset < cursor->block.size;
    if (!(cursor->valid = in_block || cursor->next < pile->count))
        return STATUS_OK;
    struct record record;
    if (pile->items != NULL) {
        prefetch_record(pile->items, cursor->next, pile->count);
        record = record_at(pile->items[cursor->next++].bytes);
    } else {
        if (!in_block)
            TRY(read_block(cursor, err));
        record = record_at(cursor->block.data + cursor->block_offset + sizeof(uint32_t));
        cursor->block_offset += record_size(&record);
    }
    cursor->record = record;
    cursor->queued.key = record.key;
    return STATUS_OK;
}

/* Of an item in memory, or of a block in the file. */
static struct slice first_key_at(const struct pile *pile, size_t at)
{
    return sort_item_bytes(pile->items != NULL ? pile->items[at].bytes
                                               : pile->blocks[at].first_key);
}

enum status pile_cursor_seek(struct pile_cursor *cursor, const struct pile *pile, struct slice key,
                             struct error *err)
{
    cursor->pile = pile;
    cursor->next = LAST_REACHED(at, cursor->next, MAX(pile->count, 1),
                                key_compare(first_key_at(pile, at), key) < 0);
    do
        TRY(pile_cursor_step(cursor, err));
    while (cursor->valid && key_compare(cursor->record.key, key) < 0);
    return STATUS_OK;
}
