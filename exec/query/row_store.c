#include "exec/query/row_store.h"

#include <stdlib.h>

#include "base/search.h"
#include "exec/query/rows/memory.h"

/* A store that is added to by row looks at the budget this often, and after large values. */
#define ROWS_BETWEEN_CHECKS 64

struct stored_block {
    uint64_t first_row;
    struct spill_block block;
};

/* The first `spilled_rows` rows are in blocks of the file, and the rest in `tail`. */
struct row_store {
    struct arena arena;
    struct spill_file *spill;
    struct spill_file own_spill;
    LIST(struct stored_block) blocks;
    uint64_t spilled_rows;
    uint64_t clearings;
    bool spilling;
    struct row_buffer tail;
    struct memory_account memory;
};

struct row_store_reader {
    struct arena arena;
    struct row_store *store;
    uint64_t position;
    /* The block that has been read, if `block_rows` is not 0. */
    uint64_t block_start;
    uint32_t block_rows;
    uint64_t clearings;
    struct buffer image;
    struct vector *block;
    struct vector *view;
    struct value *row;
};

static enum status allocate(struct row_store **store, struct error *err)
{
    struct arena arena = {0};
    TRY_NEW(*store, &arena, 1, err);
    (*store)->arena = arena;
    return STATUS_OK;
}

/* Frees the store if it fails. NULL `kinds` stand for an allocation that has failed. */
static enum status set_up(struct row_store **made, struct spill_file *spill,
                          const enum value_kind *kinds, uint32_t width, struct error *err)
{
    struct row_store *store = *made;
    store->spill = spill;
    store->memory.budget = spill->workspace.budget;
    enum status status = kinds != NULL
                             ? row_buffer_init(&store->tail, kinds, width, &store->arena, err)
                             : error_out_of_memory(err);
    if (status != STATUS_OK) {
        row_store_free(store);
        *made = NULL;
    }
    return status;
}

enum status row_store_create_in(struct spill_file *spill, const enum value_kind *kinds,
                                uint32_t width, struct row_store **store, struct error *err)
{
    TRY(allocate(store, err));
    return set_up(store, spill, kinds, width, err);
}

enum status row_store_create(const struct execution *execution, const struct type *types,
                             uint32_t width, struct row_store **store, struct error *err)
{
    TRY(allocate(store, err));
    enum value_kind *kinds = arena_calloc(&(*store)->arena, width, sizeof *kinds);
    for (uint32_t i = 0; i < width && kinds != NULL; i++)
        kinds[i] = type_kind(types[i]);
    spill_init(&(*store)->own_spill, (struct workspace){execution->budget, execution->fs});
    return set_up(store, &(*store)->own_spill, kinds, width, err);
}

void row_store_free(struct row_store *store)
{
    if (store == NULL)
        return;
    spill_close(&store->own_spill);
    memory_hold(&store->memory, 0);
    arena_free(&store->arena);
}

void row_store_clear(struct row_store *store)
{
    row_buffer_clear(&store->tail);
    memory_hold(&store->memory, 0);
    spill_close(&store->own_spill);
    store->blocks.count = 0;
    store->spilled_rows = 0;
    store->spilling = false;
    store->clearings++;
}

static enum status write_tail(struct row_store *store, struct buffer *scratch, struct error *err)
{
    for (uint32_t first = 0; first < store->tail.count;) {
        struct stored_block stored = {.first_row = store->spilled_rows + first};
        TRY(spill_write(store->spill, &store->tail, first, scratch, &stored.block, err));
        TRY_PUSH(&store->arena, &store->blocks, err, stored);
        first += stored.block.rows;
    }
    return STATUS_OK;
}

enum status row_store_spill(struct row_store *store, struct error *err)
{
    struct buffer scratch = {0};
    size_t block_count = store->blocks.count;
    enum status status = write_tail(store, &scratch, err);
    buffer_free(&scratch);
    if (status != STATUS_OK) {
        store->blocks.count = block_count;
        return status;
    }
    store->spilled_rows += store->tail.count;
    store->spilling = true;
    row_buffer_clear(&store->tail);
    memory_hold(&store->memory, 0);
    return STATUS_OK;
}

enum status row_store_seal(struct row_store *store, struct error *err)
{
    TRY(row_store_spill(store, err));
    row_buffer_release(&store->tail);
    return STATUS_OK;
}

static enum status keep_within_budget(struct row_store *store, struct error *err)
{
    size_t size = row_buffer_size(&store->tail);
    memory_hold(&store->memory, size);
    bool full = store->spilling
                    ? store->tail.count >= VECTOR_SIZE || size >= spill_block_size(store->spill)
                    : memory_is_short(&store->memory, 2);
    return full ? row_store_spill(store, err) : STATUS_OK;
}

enum status row_store_add(struct row_store *store, const struct value *row, struct error *err)
{
    size_t bytes_before = store->tail.bytes.size;
    TRY(row_buffer_add(&store->tail, row, err));
    if (store->tail.count % ROWS_BETWEEN_CHECKS != 0 && store->tail.bytes.size == bytes_before)
        return STATUS_OK;
    return keep_within_budget(store, err);
}

enum status row_store_add_batch(struct row_store *store, const struct batch *batch,
                                struct error *err)
{
    TRY(row_buffer_add_batch(&store->tail, batch, err));
    return keep_within_budget(store, err);
}

uint64_t row_store_count(const struct row_store *store)
{
    return store->spilled_rows + store->tail.count;
}

static enum status set_up_reader(struct row_store_reader *reader, struct error *err)
{
    const struct row_buffer *tail = &reader->store->tail;
    TRY_NEW(reader->block, &reader->arena, tail->width, err);
    TRY_NEW(reader->view, &reader->arena, tail->width, err);
    TRY_NEW(reader->row, &reader->arena, tail->width, err);
    for (uint32_t i = 0; i < tail->width; i++)
        reader->block[i].kind = tail->columns[i].kind;
    return STATUS_OK;
}

enum status row_store_reader_open(struct row_store *store, struct row_store_reader **reader,
                                  struct error *err)
{
    struct arena arena = {0};
    TRY_NEW(*reader, &arena, 1, err);
    **reader = (struct row_store_reader){.arena = arena, .store = store};
    if (set_up_reader(*reader, err) == STATUS_OK)
        return STATUS_OK;
    row_store_reader_free(*reader);
    *reader = NULL;
    return STATUS_ERROR;
}

void row_store_reader_free(struct row_store_reader *reader)
{
    if (reader == NULL)
        return;
    buffer_free(&reader->image);
    arena_free(&reader->arena);
}

static void free_reader(void *reader)
{
    row_store_reader_free(reader);
}

enum status row_store_reader_open_in(struct arena *arena, struct row_store *store,
                                     struct row_store_reader **reader, struct error *err)
{
    TRY(row_store_reader_open(store, reader, err));
    return arena_defer(arena, free_reader, *reader, err);
}

void row_store_seek(struct row_store_reader *reader, uint64_t position)
{
    reader->position = position;
}

static enum status read_block(struct row_store_reader *reader, uint64_t position, struct error *err)
{
    struct row_store *store = reader->store;
    const struct stored_block *stored = store->blocks.items;
    stored += LAST_REACHED(at, 0, store->blocks.count, stored[at].first_row <= position);
    reader->block_rows = 0;
    TRY(spill_read(store->spill, &stored->block, &reader->image, reader->block, store->tail.width,
                   err));
    reader->block_start = stored->first_row;
    reader->block_rows = stored->block.rows;
    reader->clearings = store->clearings;
    return STATUS_OK;
}

/* The vectors that hold a row. */
struct place {
    const struct vector *columns;
    uint32_t row;
    uint32_t count;
};

static inline enum status locate(struct row_store_reader *reader, uint64_t position,
                                 struct place *place, struct error *err)
{
    const struct row_store *store = reader->store;
    assert(position < row_store_count(store));
    if (LIKELY(position >= store->spilled_rows)) {
        *place = (struct place){store->tail.columns, (uint32_t)(position - store->spilled_rows),
                                store->tail.count};
        return STATUS_OK;
    }
    if (position - reader->block_start >= reader->block_rows ||
        reader->clearings != store->clearings)
        TRY(read_block(reader, position, err));
    *place = (struct place){reader->block, (uint32_t)(position - reader->block_start),
                            reader->block_rows};
    return STATUS_OK;
}

enum status row_store_next(struct row_store_reader *reader, const struct value **row,
                           struct error *err)
{
    *row = NULL;
    if (reader->position >= row_store_count(reader->store))
        return STATUS_OK;
    struct place place;
    TRY(locate(reader, reader->position, &place, err));
    vectors_get_row(place.columns, reader->store->tail.width, place.row, reader->row);
    reader->position++;
    *row = reader->row;
    return STATUS_OK;
}

enum status row_store_next_batch(struct row_store_reader *reader, struct batch *batch,
                                 struct error *err)
{
    *batch = (struct batch){.columns = reader->view};
    if (reader->position >= row_store_count(reader->store))
        return STATUS_OK;
    struct place place;
    TRY(locate(reader, reader->position, &place, err));
    for (uint32_t i = 0; i < reader->store->tail.width; i++)
        reader->view[i] = vector_skip(&place.columns[i], place.row);
    batch->selection.count = MIN(place.count - place.row, VECTOR_SIZE);
    reader->position += batch->selection.count;
    return STATUS_OK;
}

enum status row_store_get(struct row_store_reader *reader, uint64_t position, uint32_t column,
                          struct value *value, struct error *err)
{
    struct place place;
    TRY(locate(reader, position, &place, err));
    *value = vector_get(&place.columns[column], place.row);
    return STATUS_OK;
}
