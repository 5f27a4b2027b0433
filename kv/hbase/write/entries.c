/*
 * A writer's part in the index protocol, which docs/hbase-internals.md argues.
 *
 * Before a row is written at version v, each entry that this adds, changes or removes is marked
 * unverified at timestamp v. Once the row is committed, each is put verified, or deleted, at v + 1.
 * So whatever a writer leaves undone lies under a mark, and a reader asks the row.
 */
#include "kv/hbase/write/writes.h"

/* So many entries are settled while the session goes on to its next write. */
#define UNAWAITED_ENTRIES_MIN 128
#define SETTLING_PATIENCE (2 * MICROS_PER_SECOND)

static void release_space(void *space)
{
    hbase_space_unref(space);
}

static enum status find_index(struct hbase_writes *writes, uint32_t id,
                              const struct hbase_space **index, struct error *err)
{
    for (size_t i = 0; i < writes->indexes.count; i++) {
        *index = writes->indexes.items[i];
        if ((*index)->id == id)
            return STATUS_OK;
    }
    struct hbase_space *found;
    TRY(hbase_find_space(writes->session->edition, id, &found, err));
    TRY(arena_defer(&writes->arena, release_space, hbase_space_ref(found), err));
    TRY_PUSH(&writes->arena, &writes->indexes, err, found);
    *index = found;
    return STATUS_OK;
}

static bool is_removal(struct slice change)
{
    return entry_kind_of((uint8_t)change.data[0]) == ENTRY_TOMBSTONE;
}

/* `moves` says that the write takes the row's entry in this index away from another key. */
static enum status note_change(struct hbase_writes *writes, struct slot *slot,
                               const struct row_change *change, bool moves, struct error *err)
{
    const struct hbase_space *index;
    TRY(find_index(writes, change->space, &index, err));
    struct slot_entry **link = &slot->entries;
    while (*link != NULL && ((*link)->index != index || !slice_equal((*link)->key, change->key)))
        link = &(*link)->next;
    /* So a counter that changes many times in a round leaves two entries, not one for each. */
    if (*link != NULL && (*link)->is_new && change->kind == CHANGE_DELETE) {
        *link = (*link)->next;
        return STATUS_OK;
    }
    buffer_clear(&writes->bytes);
    entry_encode_change(&writes->bytes, hbase_space_schema(index), change);
    TRY(buffer_check(&writes->bytes, err));
    struct slice encoded = buffer_slice(&writes->bytes);
    TRY_ALLOC(encoded.data = arena_copy(&writes->arena, encoded.data, encoded.size), err);
    if (*link == NULL) {
        struct slice key = change->key;
        TRY_ALLOC(key.data = arena_copy(&writes->arena, key.data, key.size), err);
        TRY_ALLOC(*link = arena_alloc(&writes->arena, sizeof **link), err);
        **link = (struct slot_entry){NULL, index, key, .is_new = moves};
    }
    (*link)->change = encoded;
    if (encoded.size < ROW_FAMILY_SIZE_MAX / 2)
        return STATUS_OK;
    /* Too large an entry must fail now, not when its row is committed. */
    buffer_clear(&writes->bytes);
    return row_append_index_entry(&writes->bytes, index, change->key, encoded, 0, true, 0, err);
}

enum status entries_note(struct hbase_writes *writes, struct slot *slot,
                         const struct store_write *write, struct error *err)
{
    for (uint32_t i = 0; i < write->removal_count; i++)
        TRY(note_change(writes, slot, &write->index_removals[i], false, err));
    for (uint32_t i = 0; i < write->addition_count; i++) {
        bool moves = false;
        for (uint32_t k = 0; k < write->removal_count; k++)
            moves |= write->index_removals[k].space == write->index_additions[i].space;
        TRY(note_change(writes, slot, &write->index_additions[i], moves, err));
    }
    return STATUS_OK;
}

static enum status add_cell(struct hbase_batch *batch, const struct hbase_space *index,
                            struct slice block, bool expendable, struct error *err)
{
    struct hbase_cell cell;
    bool found = hbase_cell_next(&block, &cell);
    assert(found);
    (void)found;
    struct hbase_mutation mutation = {cell.row, &cell, 1, .unlogged = expendable};
    return hbase_batch_mutate(batch, index->table, &mutation, err);
}

enum status entries_mark(struct hbase_writes *writes, struct error *err)
{
    static const char nothing = ENTRY_TOMBSTONE;
    int64_t now = clock_wall();
    hbase_batch_clear(writes->batch);
    for (size_t i = 0; i < writes->slots.count; i++) {
        const struct slot *slot = &writes->slots.items[i];
        for (const struct slot_entry *entry = slot->entries;
             entry != NULL && slot->state == SLOT_PENDING; entry = entry->next) {
            buffer_clear(&writes->bytes);
            TRY(row_append_index_entry(&writes->bytes, entry->index, entry->key,
                                       slice_make(&nothing, 1), now, false,
                                       (int64_t)slot->stamp.version, err));
            TRY(add_cell(writes->batch, entry->index, buffer_slice(&writes->bytes), false, err));
        }
    }
    return STATUS_OK;
}

/* The servers need not log it: if they lose it, the mark is still there. */
enum status entry_settle(struct hbase_batch *batch, const struct hbase_space *index,
                         struct slice key, struct slice change, struct stamp stamp,
                         struct buffer *cell, struct error *err)
{
    int64_t timestamp = (int64_t)stamp.version + 1;
    buffer_clear(cell);
    if (change.size > 0 && !is_removal(change)) {
        TRY(row_append_index_entry(cell, index, key, change, stamp.time, true, timestamp, err));
        return add_cell(batch, index, buffer_slice(cell), true, err);
    }
    struct hbase_cell removal = {key, index->families[0], SLICE(PACKED_DECLARED_QUALIFIER),
                                 .timestamp = timestamp, .type = HBASE_CELL_DELETE_COLUMN};
    struct hbase_mutation mutation = {key, &removal, 1, .unlogged = true};
    return hbase_batch_mutate(batch, index->table, &mutation, err);
}

/* Failures are ignored here and below: the rows are committed, and readers make up for the rest. */
void entries_await(struct hbase_writes *writes)
{
    struct error ignored;
    if (hbase_batch_count(writes->settling) == 0)
        return;
    writes->patience.deadline = clock_monotonic() + SETTLING_PATIENCE;
    (void)!hbase_batch_finish(writes->settling, &ignored);
    hbase_batch_clear(writes->settling);
}

static enum status start_settling(struct hbase_writes *writes, struct error *err)
{
    for (size_t i = 0; i < writes->slots.count; i++) {
        const struct slot *slot = &writes->slots.items[i];
        for (const struct slot_entry *entry = slot->entries;
             entry != NULL && slot->fate == FATE_DONE; entry = entry->next)
            TRY(entry_settle(writes->settling, entry->index, entry->key, entry->change, slot->stamp,
                             &writes->bytes, err));
    }
    writes->patience.deadline = clock_monotonic() + SETTLING_PATIENCE;
    return hbase_batch_count(writes->settling) > 0 ? hbase_batch_start(writes->settling, err)
                                                   : STATUS_OK;
}

void entries_settle(struct hbase_writes *writes)
{
    struct error ignored;
    if (writes->indexes.count == 0)
        return;
    entries_await(writes);
    if (start_settling(writes, &ignored) != STATUS_OK)
        hbase_batch_clear(writes->settling);
    else if (hbase_batch_count(writes->settling) < UNAWAITED_ENTRIES_MIN)
        entries_await(writes);
}
