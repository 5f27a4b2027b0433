#include "exec/read/index_check.h"

#include <search.h>
#include <stdlib.h>

#include "base/unused.h"
#include "index/source.h"

enum status index_check_source(struct arena *arena, const struct execution *execution,
                               const struct table *table, const struct keyspace *keyspace,
                               const struct store_index_source **source, struct error *err)
{
    *source = NULL;
    if (keyspace == &table->keyspace || store_abilities(execution->store)->transactions)
        return STATUS_OK;
    return index_source_create(arena, table, CONTAINER_OF(keyspace, const struct index, keyspace),
                               execution->context, source, err);
}

static void leave_key(void *key UNUSED)
{
}

void entry_recheck_start(struct entry_recheck *recheck)
{
    tdestroy(recheck->moved, leave_key);
    recheck->moved = NULL;
    arena_free(&recheck->moved_keys);
    buffer_clear(&recheck->passed);
}

static void entry_recheck_free(void *object)
{
    struct entry_recheck *recheck = object;
    entry_recheck_start(recheck);
    buffer_free(&recheck->passed);
    arena_free(&recheck->batch);
    arena_free(&recheck->scratch);
}

enum status entry_recheck_create(struct arena *arena, struct key_cursor *entries,
                                 const struct space_field *fields, uint32_t field_count,
                                 struct entry_recheck **recheck, struct error *err)
{
    const struct store_index_source *source = entries->index;
    struct space_field *all;
    uint32_t count = field_count + source->field_count;
    TRY_NEW(all, arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        all[i] = i < field_count ? fields[i] : source->fields[i - field_count];
    TRY_NEW(*recheck, arena, 1, err);
    **recheck = (struct entry_recheck){entries, all, count};
    return arena_defer(arena, entry_recheck_free, *recheck, err);
}

void entry_recheck_clear(struct entry_recheck *recheck)
{
    arena_reset(&recheck->batch);
    recheck->expected.items = NULL;
    recheck->expected.count = recheck->expected.capacity = recheck->taken = 0;
}

enum status entry_recheck_add(struct entry_recheck *recheck, struct slice entry_key,
                              struct error *err)
{
    TRY_ALLOC(entry_key.data = arena_copy(&recheck->batch, entry_key.data, entry_key.size), err);
    TRY_PUSH(&recheck->batch, &recheck->expected, err, (struct expected_row){entry_key});
    return STATUS_OK;
}

/* The entry that a fetched row has now; empty if the cursor would not give that. */
static enum status find_entry(struct entry_recheck *recheck, const struct store_row *row,
                              struct slice expected, struct slice *key, struct error *err)
{
    const struct store_index_source *source = recheck->entries->index;
    struct row_change entry;
    arena_reset(&recheck->scratch);
    TRY(source->derive(source, row->values + (recheck->field_count - source->field_count), 1,
                       &recheck->scratch, &entry, err));
    bool covered = slice_equal(entry.key, expected);
    /* A cursor that gives one entry for each value may have given the new one's already. */
    if (!covered && entry.key.size > 0 && recheck->entries->route.distinct_fields == 0)
        TRY(key_cursor_covers(recheck->entries, entry.key, &recheck->scratch, &covered, err));
    *key = covered ? entry.key : SLICE("");
    return STATUS_OK;
}

/* ---- In order ---- */

static int compare_entries(const struct key_cursor *entries, struct slice a, struct slice b)
{
    size_t salt = entries->route.layout->salt_buckets != 0;
    int order = slice_compare(slice_skip(a, salt), slice_skip(b, salt));
    return entries->route.reverse ? -order : order;
}

static int compare_expected(const void *left, const void *right, void *entries)
{
    const struct expected_row *a = left, *b = right;
    return compare_entries(entries, a->entry_key, b->entry_key);
}

/* Follows a row to its new entry, if that lies after the batches before, and not after `limit`. */
static enum status follow(struct entry_recheck *recheck, struct expected_row *expected,
                          struct store_reader *reader, struct slice limit, bool *moved,
                          struct error *err)
{
    const struct key_cursor *entries = recheck->entries;
    struct slice key, passed = buffer_slice(&recheck->passed);
    struct store_row row;
    TRY(store_get(reader, entries->route.view, expected->key, &row, err));
    if (!row.found)
        return STATUS_OK;
    recheck->previewed++;
    TRY(find_entry(recheck, &row, expected->entry_key, &key, err));
    if (key.size == 0 || slice_equal(key, expected->entry_key) ||
        (passed.size > 0 && compare_entries(entries, key, passed) <= 0) ||
        (limit.size > 0 && compare_entries(entries, key, limit) > 0))
        return STATUS_OK;
    TRY_ALLOC(key.data = arena_copy(&recheck->batch, key.data, key.size), err);
    expected->entry_key = key;
    *moved = true;
    return STATUS_OK;
}

enum status entry_recheck_arrange(struct entry_recheck *recheck, struct fetch_queue *queue,
                                  struct store_reader *reader, bool is_last, struct error *err)
{
    struct expected_row *rows = recheck->expected.items;
    struct slice *keys = fetch_queue_keys(queue);
    size_t count = recheck->expected.count;
    bool moved = false;
    if (!recheck->entries->ordered || count == 0)
        return STATUS_OK;
    /* The reader keeps the rows that it expects, and the queue does not tell it of a single one. */
    if (count == 1)
        TRY(store_expect(reader, recheck->entries->route.view, keys, 1, err));
    struct slice last = rows[count - 1].entry_key;
    for (size_t i = 0; i < count; i++) {
        rows[i].key = keys[i];
        TRY(follow(recheck, &rows[i], reader, is_last ? SLICE("") : last, &moved, err));
    }
    if (moved)
        qsort_r(rows, count, sizeof *rows, compare_expected, recheck->entries);
    for (size_t i = 0; i < count; i++)
        keys[i] = rows[i].key;
    buffer_clear(&recheck->passed);
    buffer_append(&recheck->passed, last);
    return buffer_check(&recheck->passed, err);
}

/* ---- Each row ---- */

static int compare_keys(const void *left, const void *right)
{
    return slice_compare(*(const struct slice *)left, *(const struct slice *)right);
}

static enum status note_moved(struct entry_recheck *recheck, struct slice key, struct error *err)
{
    struct slice *kept;
    TRY_ALLOC(key.data = arena_copy(&recheck->moved_keys, key.data, key.size), err);
    TRY_ALLOC(kept = arena_copy(&recheck->moved_keys, &key, sizeof key), err);
    TRY_ALLOC(tsearch(kept, &recheck->moved, compare_keys), err);
    return STATUS_OK;
}

enum status entry_recheck_row(struct entry_recheck *recheck, struct store_row *row,
                              struct error *err)
{
    const struct expected_row *next = &recheck->expected.items[recheck->taken++];
    struct slice key;
    /* Two entries of one row, from different pages, are arranged into one place. */
    if ((recheck->taken > 1 && slice_equal(next[-1].entry_key, next->entry_key)) ||
        (row->found && tfind(&row->key, &recheck->moved, compare_keys) != NULL))
        row->found = false;
    if (!row->found)
        return STATUS_OK;
    TRY(find_entry(recheck, row, next->entry_key, &key, err));
    if (slice_equal(key, next->entry_key))
        return STATUS_OK;
    row->found = key.size > 0 && !recheck->entries->ordered;
    return row->found ? note_moved(recheck, row->key, err) : STATUS_OK;
}
