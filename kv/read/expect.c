/*
 * Searching ahead for expected keys. One search is a chain of cache misses, each of which tells
 * where the next is. So a few keys take each step together, and wait for their misses at once.
 */
#include <stdlib.h>

#include "kv/read/reader.h"

/* Each cursor keeps a group from being evicted, so a cache with less room is left alone. */
#define CACHE_ROOM_MIN ((size_t)8 << 20)

void expectation_release(struct expectation *expected)
{
    for (; expected->touched > 0; expected->touched--)
        run_cursor_release(&expected->foresights[expected->touched - 1]->cursor);
    expected->count = 0;
}

void expectation_free(struct expectation *expected)
{
    for (size_t i = 0; i < FORESIGHTS_MAX && expected->foresights[i] != NULL; i++) {
        run_cursor_free(&expected->foresights[i]->cursor);
        key_probe_free(&expected->foresights[i]->probe);
        free(expected->foresights[i]);
    }
}

static NO_INLINE enum status add_foresight(struct foresight **foresight, struct error *err)
{
    TRY_ALLOC(*foresight = malloc(sizeof **foresight), err);
    memset(*foresight, 0, offsetof(struct foresight, probe));
    key_probe_init(&(*foresight)->probe);
    return STATUS_OK;
}

static enum status place(struct store_reader *reader, struct foresight *foresight, struct slice key,
                         struct error *err)
{
    TRY(reader_find_region(reader, key, &foresight->region, err));
    TRY(key_probe_set(&foresight->probe, &reader->space.definition->schema.key, key, err));
    const struct region *region = foresight->region;
    for (uint32_t i = 0; i < region->run_count; i++)
        if (reader_run_flags(reader, region, i) != RUN_EXPECTED)
            run_prefetch(&region->runs[i], &foresight->probe);
    return STATUS_OK;
}

static enum status aim(struct store_reader *reader, struct foresight *foresight, struct error *err)
{
    const struct region *region = foresight->region;
    struct run_cursor *cursor = &foresight->cursor;
    cursor->aimed = false;
    for (foresight->run = 0; foresight->run < region->run_count; foresight->run++) {
        TRY(run_cursor_aim(cursor, &region->runs[foresight->run], &foresight->probe,
                           reader_run_flags(reader, region, foresight->run), &reader->fill, err));
        if (cursor->aimed)
            break;
    }
    return STATUS_OK;
}

static enum status search_ahead(struct store_reader *reader, struct error *err)
{
    struct expectation *expected = &reader->expected;
    struct foresight **foresights = expected->foresights;
    const uint32_t count = (uint32_t)MIN(expected->count, FORESIGHTS_MAX);
    expected->next = expected->ready = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (UNLIKELY(foresights[i] == NULL))
            TRY(add_foresight(&foresights[i], err));
        TRY(place(reader, foresights[i], expected->keys[i], err));
    }
    expected->touched = MAX(expected->touched, count);
    for (uint32_t i = 0; i < count; i++)
        TRY(aim(reader, foresights[i], err));
    for (uint32_t i = 0; i < count; i++)
        if (foresights[i]->cursor.aimed)
            TRY(run_cursor_approach(&foresights[i]->cursor, &foresights[i]->probe, err));
    for (uint32_t i = 0; i < count; i++)
        if (foresights[i]->cursor.aimed)
            TRY(run_cursor_arrive(&foresights[i]->cursor, &foresights[i]->probe, err));
    expected->ready = count;
    return STATUS_OK;
}

enum status expectation_take(struct store_reader *reader, struct slice key,
                             struct foresight **foresight, struct error *err)
{
    struct expectation *expected = &reader->expected;
    *foresight = NULL;
    bool is_next = (key.data == expected->keys->data && key.size == expected->keys->size) ||
                   slice_equal(key, *expected->keys);
    bool needs_search = expected->next == expected->ready;
    if (!is_next || (needs_search && !budget_has_room(reader->store->options.budget, BUDGET_CACHE,
                                                      CACHE_ROOM_MIN))) {
        expectation_release(expected);
        return STATUS_OK;
    }
    if (needs_search)
        TRY(search_ahead(reader, err));
    *foresight = expected->foresights[expected->next++];
    expected->keys++;
    expected->count--;
    return STATUS_OK;
}

enum status embedded_expect(struct store_reader *reader, struct store_view *view,
                            const struct slice *keys, size_t count, struct error *err)
{
    (void)err;
    struct expectation *expected = &reader->expected;
    expected->view = view;
    expected->keys = keys;
    expected->count = count > 1 ? count : 0;
    expected->next = expected->ready = 0;
    return STATUS_OK;
}
