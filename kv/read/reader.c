#include "kv/read/reader.h"

#include <stdlib.h>

/* ---- The reader ---- */

static enum status place_key_parts(struct store_reader *reader, uint32_t count, struct error *err)
{
    TRY_ALLOC(reader->part_values =
                  arena_calloc(&reader->arena, reader->key_parts, sizeof(struct value *)),
              err);
    TRY_NEW(reader->repeated_parts, &reader->arena, count, err);
    for (uint32_t i = 0; i < reader->key_parts; i++)
        reader->part_values[i] = &reader->unwanted_part;
    for (uint32_t i = 0; i < count; i++) {
        if (reader->fields[i].source != FIELD_KEY_PART)
            continue;
        struct value **place = &reader->part_values[reader->fields[i].id];
        if (*place == &reader->unwanted_part)
            *place = &reader->fill.values[i];
        else
            reader->repeated_parts[reader->repeated_count++] = i;
    }
    return STATUS_OK;
}

static enum status keep_fields(struct store_reader *reader, const struct space_field *given,
                               uint32_t count, struct error *err)
{
    struct arena *arena = &reader->arena;
    struct space_field *fields;
    TRY_ALLOC(reader->fields = fields = arena_copy(arena, given, count * sizeof *fields), err);

    TRY_NEW(reader->time_fields, arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        struct space_field *field = &fields[i];
        if (field->source == FIELD_KEY_PART) {

            reader->key_parts = MAX(reader->key_parts, field->id + 1);
        } else if (field->source == FIELD_WRITE_TIME) {
            reader->time_fields[reader->time_field_count++] = i;
        } else if (field->source == FIELD_DYNAMIC) {
            TRY_ALLOC(field->name.data = arena_copy(arena, field->name.data, field->name.size),
                      err);
        }
    }
    TRY(row_fill_init(&reader->fill, fields, count, arena, err));
    return place_key_parts(reader, count, err);
}

enum status embedded_reader_open(struct store *store, uint32_t space,
                                 const struct space_field *fields, uint32_t field_count,
                                 struct store_reader **reader, struct error *err)
{
    struct store_reader *opened;
    TRY_ALLOC(opened = malloc(sizeof *opened), err);
    memset(opened, 0, offsetof(struct store_reader, probe));
    key_probe_init(&opened->probe);
    key_probe_init(&opened->start);
    key_probe_init(&opened->end);
    opened->arena = (struct arena){opened->room, sizeof opened->room};
    opened->backend = &embedded_backend;
    opened->store = store;
    opened->space_id = space;
    opened->as_of = INT64_MAX;
    opened->lookup.expects_rows = true;
    if (keep_fields(opened, fields, field_count, err) != STATUS_OK) {
        embedded_reader_free(opened);
        return STATUS_ERROR;
    }
    *reader = opened;
    return STATUS_OK;
}

static struct run_cursor *cursors_of(const struct lookup *lookup)
{
    return (struct run_cursor *)(void *)lookup->cursors.data;
}

static size_t cursor_count(const struct lookup *lookup)
{
    return lookup->cursors.size / sizeof(struct run_cursor);
}

static void release_cursors(struct lookup *lookup)
{
    for (; lookup->touched > 0; lookup->touched--)
        run_cursor_release(&cursors_of(lookup)[lookup->touched - 1]);
}

void embedded_reader_release(struct store_reader *reader)
{
    if (reader == NULL)
        return;
    release_cursors(&reader->lookup);
    reader->expected.count = 0;
    if (reader->expected.touched > 0)
        expectation_release(&reader->expected);
    if (reader->ordered.touched > 0)
        ordered_read_release(reader);
    if (reader->own != NULL)
        region_unref(reader->own);
    reader->own = NULL;
    pin_clear(&reader->pin);
}

void embedded_reader_free(struct store_reader *reader)
{
    if (reader == NULL)
        return;
    embedded_reader_release(reader);
    pin_unregister(reader->store, &reader->pin);
    struct lookup *lookup = &reader->lookup;
    for (size_t i = 0; i < cursor_count(lookup); i++)
        run_cursor_free(&cursors_of(lookup)[i]);
    buffer_free(&lookup->cursors);
    key_probe_free(&reader->probe);
    key_probe_free(&reader->start);
    key_probe_free(&reader->end);
    home_finder_free(&lookup->home);
    stack_free(&lookup->stack);
    expectation_free(&reader->expected);
    ordered_read_free(&reader->ordered);
    buffer_free(&reader->key_copy);
    arena_free(&reader->row_arena);
    arena_free(&reader->arena);
    free(reader);
}

static void add_counters(struct store_read_counters *sum, const struct run_cursor *cursor)
{
    sum->pages_read += cursor->counters.pages_read;
    sum->pages_skipped += cursor->counters.pages_skipped;
    sum->bytes += cursor->counters.bytes;
}

struct store_read_counters embedded_reader_counters(const struct store_reader *reader)
{
    struct store_read_counters sum = {.rows = reader->rows};
    for (size_t i = 0; i < cursor_count(&reader->lookup); i++)
        add_counters(&sum, &cursors_of(&reader->lookup)[i]);
    for (size_t i = 0; i < FORESIGHTS_MAX && reader->expected.foresights[i] != NULL; i++)
        add_counters(&sum, &reader->expected.foresights[i]->cursor);
    for (uint32_t i = 0; i < reader->ordered.source_room; i++)
        add_counters(&sum, &reader->ordered.sources[i].run);
    return sum;
}

void embedded_reader_as_of(struct store_reader *reader, int64_t time)
{
    reader->as_of = time >= AS_OF_ANY_TIME ? INT64_MAX : MAX(time, 0);
}

void embedded_reader_include_deleted(struct store_reader *reader)
{
    reader->as_of = AS_OF_ANY_TIME;
}

ALWAYS_INLINE enum status fill_key_fields(struct store_reader *reader, struct slice key,
                                          struct error *err)
{
    const struct key_part *layout = reader->space.definition->schema.key.parts;

    struct reader in = {key};
    if (reader->row_arena.blocks != NULL)
        arena_reset(&reader->row_arena);
    for (uint32_t i = 0; i < reader->key_parts; i++)
        TRY(key_read(&in, layout[i], &reader->row_arena, reader->part_values[i], err));
    if (UNLIKELY(in.failed))
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a key in space %u is malformed",
                         reader->space_id);
    for (uint32_t i = 0; i < reader->repeated_count; i++) {
        uint32_t field = reader->repeated_parts[i];
        reader->fill.values[field] = *reader->part_values[reader->fields[field].id];
    }
    return STATUS_OK;
}

enum status reader_complete_row(struct store_reader *reader, int64_t time, struct slice key,
                                struct error *err)
{
    if (reader->fill.missing > 0)
        row_fill_finish(&reader->fill, &reader->space.definition->schema);
    if (reader->key_parts > 0)
        TRY(fill_key_fields(reader, key, err));
    for (uint32_t i = 0; i < reader->time_field_count; i++)
        reader->fill.values[reader->time_fields[i]] = value_integer(time);
    return STATUS_OK;
}

/* ---- Walking down a key's entries ---- */

/* A walk gathers the row's fields, or with `stacking` collects its entries whole. */
struct walk {
    struct slice key;
    bool stacking;
    struct gather gather;
    uint64_t own_write;
    const struct region *region; /* The key's, if it was searched for. */
    struct foresight *foresight; /* Or NULL. */
};

ALWAYS_INLINE void walk_versions(struct store_reader *reader, struct walk *walk,
                                 const struct memtable_version *version)
{
    if (walk->stacking) {
        stack_push_versions(&reader->lookup.stack, version);
        walk->gather.done = reader->lookup.stack.complete;
    } else {
        gather_versions(reader, &walk->gather, version);
    }
}

static enum status stack_run(struct stack *stack, struct walk *walk, struct run_cursor *cursor,
                             struct error *err)
{
    struct entry entry;
    TRY(run_cursor_entry(cursor, &entry, err));
    stack_push(stack, &entry);
    walk->gather.done = stack->complete;
    return STATUS_OK;
}

static NO_INLINE enum status add_cursor(struct lookup *lookup, struct error *err)
{
    buffer_repeat(&lookup->cursors, 0, sizeof(struct run_cursor));
    enum status status = buffer_check(&lookup->cursors, err);
    lookup->cursors.failed = false;
    return status;
}

ALWAYS_INLINE enum status walk_entry(struct store_reader *reader, struct walk *walk,
                                     struct run_cursor *cursor, struct error *err)
{
    return walk->stacking ? stack_run(&reader->lookup.stack, walk, cursor, err)
                          : gather_run(reader, &walk->gather, cursor, err);
}

/* Those from position `first` on. */
static enum status walk_runs(struct store_reader *reader, struct walk *walk,
                             const struct region *region, uint32_t first, struct error *err)
{
    struct lookup *lookup = &reader->lookup;
    if (!lookup->probed)
        TRY(key_probe_set(&reader->probe, &reader->space.definition->schema.key, walk->key, err));
    lookup->probed = true;
    for (uint32_t i = first; region->run_count > first + 1 && i < region->run_count; i++)
        run_prefetch(&region->runs[i], &reader->probe);
    for (uint32_t i = first; i < region->run_count && !walk->gather.done; i++) {
        if (UNLIKELY(lookup->used == cursor_count(lookup)))
            TRY(add_cursor(lookup, err));
        struct run_cursor *cursor = &cursors_of(lookup)[lookup->used];
        lookup->touched = MAX(lookup->touched, lookup->used + 1);
        unsigned flags = region == walk->region ? reader_run_flags(reader, region, i) : 0;
        TRY(run_cursor_find(cursor, &region->runs[i], &reader->probe, flags, &reader->fill, err));
        if (!cursor->valid)
            continue;
        lookup->used++;
        if (walk->own_write == 0)
            walk->own_write = region->facts[i].own_write;
        TRY(walk_entry(reader, walk, cursor, err));
    }
    return STATUS_OK;
}

static NO_INLINE enum status walk_own(struct store_reader *reader, struct walk *walk,
                                      struct error *err)
{
    const struct region *own = reader->space.own;
    const struct memtable_version *version =
        memtable_get(own->active, walk->key, reader->space.own_snapshot);
    if (version != NULL)
        walk->own_write = (memtable_stamp(version) - STAMP_PENDING) << SAVEPOINT_LOCK_BITS;
    walk_versions(reader, walk, version);
    return walk->gather.done || own->run_count == 0 ? STATUS_OK
                                                    : walk_runs(reader, walk, own, 0, err);
}

ALWAYS_INLINE enum status walk_layers(struct store_reader *reader, struct walk *walk,
                                      struct error *err)
{
    const struct space_view *space = &reader->space;
    struct foresight *foresight = walk->foresight;
    const struct region *region = foresight != NULL ? foresight->region : NULL;
    if (foresight == NULL)
        TRY(reader_find_region(reader, walk->key, &region, err));
    walk->region = region;
    reader->lookup.probed = false;
    reader->lookup.used = 0;
    if (space->own != NULL)
        TRY(walk_own(reader, walk, err));
    if (!walk->gather.done)
        walk_versions(reader, walk, memtable_get(region->active, walk->key, space->snapshot));
    if (!walk->gather.done && region->sealed != NULL)
        walk_versions(reader, walk, memtable_get(region->sealed, walk->key, space->snapshot));
    uint32_t first = foresight != NULL ? foresight->run + 1 : 0;
    if (!walk->gather.done && foresight != NULL && foresight->cursor.aimed &&
        foresight->cursor.valid)
        TRY(walk_entry(reader, walk, &foresight->cursor, err));
    if (!walk->gather.done && first < region->run_count)
        TRY(walk_runs(reader, walk, region, first, err));
    return STATUS_OK;
}

/* Whether `key` is the very one that a read in key order stands on. */
static bool is_taken_key(const struct ordered_read *read, struct slice key)
{
    return read->taken > 0 &&
           read->sources[read->order[read->order_count - 1]].key.data == key.data;
}

/* As walk_layers() for that key, whose entries need no search. */
static enum status walk_taken(struct store_reader *reader, struct walk *walk, struct error *err)
{
    const struct ordered_read *read = &reader->ordered;
    for (uint32_t depth = 0; depth < read->taken && !walk->gather.done; depth++) {
        struct source *source = &read->sources[read->order[read->order_count - 1 - depth]];
        if (source->ref != NULL)
            TRY(walk_entry(reader, walk, &source->run, err));
        else
            walk_versions(reader, walk, source->memory.version);
    }
    return STATUS_OK;
}

static enum status stack_entries(struct store_reader *reader, struct walk *walk, struct error *err)
{
    walk->stacking = true;
    stack_clear(&reader->lookup.stack);
    return is_taken_key(&reader->ordered, walk->key) ? walk_taken(reader, walk, err)
                                                     : walk_layers(reader, walk, err);
}

/* `*exists` is false if the key has no entry, or its row has expired. */
static enum status fold_history(struct store_reader *reader, struct walk *walk, struct entry *entry,
                                bool *exists, struct error *err)
{
    struct stack *stack = &reader->lookup.stack;
    TRY(stack_entries(reader, walk, err));
    *exists = !stack_is_empty(stack);
    if (!*exists)
        return STATUS_OK;
    TRY(stack_fold(stack, &reader->space.definition->schema, entry, err));
    *exists = entry->time > reader->space.expired_until;
    return STATUS_OK;
}

enum status reader_gather_past(struct store_reader *reader, struct slice key, struct gather *gather,
                               struct error *err)
{
    struct walk walk = {.key = key};
    struct entry entry;
    bool exists;
    *gather = gather_start(reader);
    /* Any entry makes a row here, and only its key is wanted. */
    if (reader->as_of == AS_OF_ANY_TIME && reader->fill.missing == 0 && !gather->wants_time &&
        is_taken_key(&reader->ordered, key)) {
        gather->found = true;
        return STATUS_OK;
    }
    TRY(fold_history(reader, &walk, &entry, &exists, err));
    if (exists && reader->as_of == AS_OF_ANY_TIME) {
        gather->found = true;
        gather->time = entry_kind_of(entry.state) == ENTRY_TOMBSTONE ? 0 : entry.time;
        entry_fill(&entry, &reader->fill);
    } else if (exists) {
        gather->time = entry.time;
        TRY(entry_fill_as_of(&entry, &reader->space.definition->schema, reader->as_of,
                             &reader->fill, &gather->found, err));
    }
    /* A read in key order has checked its region on entering it. */
    if (!gather->found && walk.region != NULL && reader->as_of < walk.region->forgotten_until)
        return entry_error_version_gone(err);
    return STATUS_OK;
}

enum status reader_whole_entry(struct store_reader *reader, struct entry *entry, bool *exists,
                               struct error *err)
{
    struct walk walk = {.key = reader->key};
    return fold_history(reader, &walk, entry, exists, err);
}

enum status embedded_read_cells(struct store_reader *reader, struct arena *arena,
                                struct store_cell **cells, size_t *count, struct error *err)
{
    const struct buffer *stacked = &reader->lookup.stack.entries;
    struct walk walk = {.key = reader->key};
    *cells = NULL;
    *count = 0;
    TRY(stack_entries(reader, &walk, err));
    TRY(buffer_check(stacked, err));
    const struct entry *entries = (const void *)stacked->data;
    if (stacked->size == 0 || entries->time <= reader->space.expired_until)
        return STATUS_OK;
    return entry_list_cells(entries, stacked->size / sizeof *entries,
                            &reader->space.definition->schema, arena, cells, count, err);
}

enum status reader_cells_of(struct store_reader *reader, struct store_view *view, struct slice key,
                            struct arena *arena, struct store_cell **cells, size_t *count,
                            struct error *err)
{
    TRY(view_find(view, reader->space_id, &reader->space, err));
    reader->key = key;
    return embedded_read_cells(reader, arena, cells, count, err);
}

/* ---- Fetching by key ---- */

/* The row's key and its parts outlast the caller's. */
ALWAYS_INLINE enum status keep_key(struct store_reader *reader, struct slice *key,
                                   struct error *err)
{
    if (key->data == reader->key_copy.data)
        return STATUS_OK;
    buffer_clear(&reader->key_copy);
    buffer_append(&reader->key_copy, *key);
    key->data = reader->key_copy.data;
    return buffer_check(&reader->key_copy, err);
}

static NO_INLINE enum status get_past(struct store_reader *reader, struct slice key,
                                      struct store_row *row, struct error *err)
{
    struct gather gather;
    TRY(keep_key(reader, &key, err));
    TRY(reader_gather_past(reader, key, &gather, err));
    *row = (struct store_row){0};
    return gather.found ? reader_give_row(reader, gather.time, key, row, err) : STATUS_OK;
}

static enum status get(struct store_reader *reader, struct slice key, struct store_row *row,
                       struct error *err)
{
    if (UNLIKELY(reader->as_of != INT64_MAX))
        return get_past(reader, key, row, err);

    struct foresight *foresight = NULL;
    if (reader->expected.count > 0)
        TRY(expectation_take(reader, key, &foresight, err));
    struct walk walk = {.key = key, .gather = gather_start(reader), .foresight = foresight};
    TRY(walk_layers(reader, &walk, err));
    reader->lookup.expects_rows = walk.gather.started;
    *row = (struct store_row){0};
    if (walk.gather.found) {
        struct region_shard *shard = &walk.region->activity->shards[reader->space.shard];
        atomic_fetch_add_explicit(&shard->reads, 1, memory_order_relaxed);
        if (walk.region->tier_count > 1)
            counter_bump(&shard->run_toll, walk.region->tier_count - 1);
        TRY(keep_key(reader, &key, err));
        TRY(reader_give_row(reader, walk.gather.time, key, row, err));
    }
    row->own_write = walk.own_write;
    return STATUS_OK;
}

enum status embedded_get(struct store_reader *reader, struct store_view *view, struct slice key,
                         struct store_row *row, struct error *err)
{
    const struct expectation *expected = &reader->expected;
    /* While keys that were searched ahead remain, the reader has found its space in their view. */
    if (expected->count == 0 || expected->next == expected->ready || expected->view != view)
        TRY(view_find(view, reader->space_id, &reader->space, err));
    return get(reader, key, row, err);
}

static void look_at(struct store_reader *reader, struct snapshot snapshot,
                    const struct space *space, const struct definition *definition)
{
    int64_t now = definition->schema.ttl != 0 ? snapshot_now(snapshot) : 0;
    reader->space = (struct space_view){.definition = definition,
                                        .space = space,
                                        .snapshot = snapshot.stamp,
                                        .expired_until = definition_expired_until(definition, now)};
}

static enum status look_at_latest(struct store_reader *reader, struct store_session *session,
                                  uint32_t id, struct slice key, struct error *err)
{
    TRY(session_check(session, err));
    struct own_space *own = session_find_space(session, id);
    bool maybe_own = own != NULL && !session_has_just_locked(session, own, key);
    if (maybe_own)
        TRY(session_index_writes(session, own, err));
    /* The runs that the cursors stand in may go with the edition or the layers. */
    release_cursors(&reader->lookup);
    if (UNLIKELY(!reader->pin.registered)) {
        pin_register(reader->store, &reader->pin);
        reader->lookup.expects_rows = false; /* A writer's key may well be new. */
    }
    reader->expected.count = 0;
    struct snapshot snapshot = pin_newest(reader->store, &reader->pin);
    const struct space *space = own != NULL ? own_space_regions(own) : NULL;
    if (space == NULL)
        space = edition_find(snapshot.edition, id);
    if (space == NULL || (own != NULL && own->dropped != 0))
        return report_missing_space(id, err);
    struct region *layers = maybe_own ? own->layers : NULL;
    if (reader->own != layers) {
        region_unref(reader->own);
        reader->own = layers != NULL ? region_ref(layers) : NULL;
    }
    look_at(reader, snapshot, space, own != NULL ? own_space_definition(own) : space->definition);
    reader->space.own = layers;
    reader->space.own_snapshot = STAMP_UNDONE - 1;
    reader->space.shard = session->shard;
    return STATUS_OK;
}

enum status embedded_get_latest(struct store_reader *reader, struct store_session *session,
                                struct slice key, struct store_row *row, struct error *err)
{
    TRY(look_at_latest(reader, session, reader->space_id, key, err));
    return get(reader, key, row, err);
}

enum status reader_latest_entry(struct store_reader *reader, struct store_session *session,
                                uint32_t space, struct slice key, struct entry *entry, bool *exists,
                                struct error *err)
{
    TRY(look_at_latest(reader, session, space, key, err));
    struct walk walk = {.key = key};
    return fold_history(reader, &walk, entry, exists, err);
}

enum status reader_commit_time(struct store_reader *reader, struct snapshot snapshot,
                               uint32_t space, struct slice key, int64_t *time, struct error *err)
{
    const struct space *found = edition_find(snapshot.edition, space);
    *time = 0;
    if (found == NULL)
        return STATUS_OK;
    look_at(reader, snapshot, found, found->definition);
    struct walk walk = {.key = key, .gather = {.wants_time = true}};
    TRY(walk_layers(reader, &walk, err));
    if (walk.gather.found)
        *time = walk.gather.time;
    return STATUS_OK;
}
