/* What a transaction does to whole spaces: joining their writers, defining them, loading them. */
#include <stdlib.h>

#include "kv/load/target.h"
#include "kv/transaction/session.h"

/* Keeps the names of spaces' locks apart from those of objects and rows. */
#define SPACE_LOCK_SEED UINT64_C(0x7370616365)

enum status report_missing_space(uint32_t id, struct error *err)
{
    return error_set(err, SQLSTATE_UNDEFINED_TABLE, "the table or index in space %u does not exist",
                     id);
}

static enum status lock_space(struct store_session *session, uint32_t id, bool exclusive,
                              bool *granted, struct error *err)
{
    return lock_acquire(&session->locks, hash_combine(SPACE_LOCK_SEED, id), exclusive, granted,
                        err);
}

/* Takes over the references in `space`, also on failure. */
static enum status add_space(struct store_session *session, const struct own_space *space,
                             struct own_space **own, struct error *err)
{
    buffer_append(&session->spaces, slice_make(space, sizeof *space));
    if (session->spaces.failed) {
        session->spaces.failed = false;
        definition_unref(space->definition);
        space_unref(space->created);
        return error_out_of_memory(err);
    }
    session->recent_space = session_space_count(session) - 1;
    *own = &session_spaces(session)[session->recent_space];
    (*own)->touched = session_savepoint(session);
    (*own)->indexed = (*own)->written = session_position(session);
    return STATUS_OK;
}

static enum status touch_new_space(struct store_session *session, uint32_t id, bool exclusive,
                                   struct own_space **own, struct error *err)
{
    assert(session->in_transaction);
    TRY(store_check_writable(session->store, err));
    if (session->isolation == STORE_SNAPSHOT)
        session_snapshot(session); /* Before any wait, or a conflict would go unseen. */
    TRY(lock_space(session, id, exclusive, NULL, err));
    const struct space *space = edition_find(pin_newest(session->store, &session->pin).edition, id);
    struct own_space touched = {.id = id};
    if (space != NULL)
        touched.definition = definition_ref(space->definition);
    pin_clear(&session->pin);
    return space != NULL ? add_space(session, &touched, own, err) : report_missing_space(id, err);
}

enum status session_touch_space(struct store_session *session, uint32_t id, struct own_space **own,
                                struct error *err)
{
    TRY(session_check(session, err));
    *own = session_find_space(session, id);
    if (*own == NULL)
        return touch_new_space(session, id, false, own, err);
    return (*own)->dropped == 0 ? STATUS_OK : report_missing_space(id, err);
}

enum status session_try_space(struct store_session *session, uint32_t id, bool *granted,
                              struct error *err)
{
    *granted = true;
    return session_find_space(session, id) != NULL ? STATUS_OK
                                                   : lock_space(session, id, false, granted, err);
}

enum status session_claim_space(struct store_session *session, struct own_space *own, bool *granted,
                                struct error *err)
{
    if (own->claimed != 0)
        return STATUS_OK;
    TRY(lock_space(session, own->id, true, granted, err));
    if (granted == NULL || *granted)
        own->claimed = session_savepoint(session);
    return STATUS_OK;
}

/* Two transactions that both joined the writers first would each wait for the other. */
static enum status touch_and_claim(struct store_session *session, uint32_t id,
                                   struct own_space **own, struct error *err)
{
    if (session_find_space(session, id) == NULL)
        TRY(touch_new_space(session, id, true, own, err));
    TRY(session_touch_space(session, id, own, err));
    return session_claim_space(session, *own, NULL, err);
}

struct space *session_regions(struct store_session *session, uint32_t id)
{
    const struct own_space *own = session_find_space(session, id);
    if (own != NULL && own->created != NULL)
        return space_ref(own->created);
    struct space *space = edition_find(pin_newest(session->store, &session->pin).edition, id);
    if (space != NULL)
        space_ref(space);
    pin_clear(&session->pin);
    return space;
}

bool embedded_has_dynamic_cells(struct store_session *session, uint32_t space)
{
    const struct own_space *own = session_find_space(session, space);
    if (own != NULL)
        return own->definition->activity->has_dynamic_cells;
    struct space *regions = session_regions(session, space);
    bool has = regions != NULL && regions->definition->activity->has_dynamic_cells;
    space_unref(regions);
    return has;
}

bool embedded_rows_expire(struct store_session *session, uint32_t space)
{
    const struct own_space *own = session_find_space(session, space);
    if (own != NULL)
        return definition_expires(own_space_definition(own));
    struct space *regions = session_regions(session, space);
    bool expire = regions != NULL && definition_expires(regions->definition);
    space_unref(regions);
    return expire;
}

int64_t embedded_forgotten_until(struct store_session *session, uint32_t space)
{
    struct space *regions = session_regions(session, space);
    int64_t until = 0;
    for (size_t i = 0; regions != NULL && i < regions->region_count; i++)
        until = MAX(until, space_region(regions, i)->forgotten_until);
    space_unref(regions);
    return until;
}

/* ---- Definitions ---- */

/* Encodes the definition and the splits as a RECORD_CREATE has them. */
static enum status describe_new_space(struct store_session *session,
                                      const struct space_schema *schema, const struct slice *splits,
                                      size_t split_count, struct buffer *definition,
                                      struct buffer *boundaries, struct error *err)
{
    struct space *parent = NULL;
    if (schema->parent_parts != NULL) {
        parent = session_regions(session, schema->parent);
        if (parent == NULL)
            return report_missing_space(schema->parent, err);
        split_count = parent->region_count - 1;
    }
    definition_encode(definition, schema, parent != NULL ? &parent->definition->schema.key : NULL);
    buffer_append_varint(boundaries, split_count);
    for (size_t i = 0; i < split_count; i++)
        buffer_append_sized(boundaries, parent ? space_region(parent, i)->range.end : splits[i]);
    space_unref(parent);
    TRY(buffer_check(definition, err));
    return buffer_check(boundaries, err);
}

static enum status add_new_space(struct store_session *session, struct slice definition,
                                 struct slice boundaries, uint32_t *id, struct error *err)
{
    uint64_t number = session->store->next_space++;
    if (number > UINT32_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "a database can create at most %u tables and indexes", UINT32_MAX);
    struct own_space space = {.id = *id = (uint32_t)number};
    struct reader splits = {boundaries};
    TRY(session_advance(session, err));
    TRY(definition_decode(definition, NULL, (uint64_t)clock_wall(), &space.definition, err));
    if (apply_new_space(session->store, *id, space.definition, &splits, &space.created, err) !=
        STATUS_OK) {
        definition_unref(space.definition);
        return STATUS_ERROR;
    }
    struct own_space *own;
    TRY(add_space(session, &space, &own, err));
    own->claimed = own->touched;
    return STATUS_OK;
}

enum status embedded_create_space(struct store_session *session, const struct space_schema *schema,
                                  const struct slice *splits, size_t split_count, uint32_t *space,
                                  struct error *err)
{
    assert(session->in_transaction);
    TRY(session_check(session, err));
    TRY(store_check_writable(session->store, err));
    struct buffer definition = {0};
    struct buffer boundaries = {0};
    enum status status =
        describe_new_space(session, schema, splits, split_count, &definition, &boundaries, err);
    if (status == STATUS_OK)
        status = add_new_space(session, buffer_slice(&definition), buffer_slice(&boundaries), space,
                               err);
    buffer_free(&definition);
    buffer_free(&boundaries);
    return status;
}

/* The space is claimed, so every commit that has written it is visible. */
static enum status encode_successor(struct store_session *session,
                                    const struct definition *previous, struct space_schema schema,
                                    struct buffer *out, struct error *err)
{
    struct arena arena = {0};
    schema.forgotten_until = previous->schema.forgotten_until;
    enum status status = schema_inherit_limits(&schema, &previous->schema,
                                               (int64_t)session->store->visible, &arena, err);
    if (status == STATUS_OK)
        definition_encode(out, &schema, &previous->parent_key);
    arena_free(&arena);
    TRY(status);
    return buffer_check(out, err);
}

enum status embedded_alter_space(struct store_session *session, uint32_t space,
                                 const struct space_schema *schema, struct error *err)
{
    struct own_space *own;
    /* Other writers would go on with the definition that they started with. */
    TRY(touch_and_claim(session, space, &own, err));
    TRY(session_advance(session, err));
    struct buffer *encoded = &session->stack.encoded;
    buffer_clear(encoded);
    TRY(encode_successor(session, own->definition, *schema, encoded, err));

    struct own_definition *altered;
    TRY_ALLOC(altered = malloc(sizeof *altered), err);
    *altered = (struct own_definition){NULL, session_savepoint(session), own->altered};
    /* Only the committed TTL makes rows expire for good. */
    if (definition_decode(buffer_slice(encoded), own->definition, (uint64_t)clock_wall(),
                          &altered->definition, err) != STATUS_OK) {
        free(altered);
        return STATUS_ERROR;
    }
    own->altered = altered;
    return STATUS_OK;
}

enum status embedded_drop_space(struct store_session *session, uint32_t space, struct error *err)
{
    assert(space != STORE_ROOT_SPACE);
    struct own_space *own;
    TRY(session_touch_space(session, space, &own, err));
    TRY(session_advance(session, err));
    own->dropped = session_savepoint(session);
    return STATUS_OK;
}

/* ---- Loads ---- */

static void release_space(void *space)
{
    space_unref(space);
}

static void release_definition(void *definition)
{
    definition_unref(definition);
}

static bool is_empty(const struct space *space)
{
    for (size_t i = 0; i < space->region_count; i++) {
        const struct region *region = space_region(space, i);
        if (region->run_count > 0 || region_memory_keys(region) > 0)
            return false;
    }
    return true;
}

enum status embedded_try_claim(struct store_session *session, uint32_t space, bool *granted,
                               struct error *err)
{
    struct own_space *own;
    TRY(lock_space(session, space, true, granted, err));
    return *granted ? touch_and_claim(session, space, &own, err) : STATUS_OK;
}

enum status transaction_begin_load(struct store_session *session, uint32_t space,
                                   struct arena *arena, struct load_target *target,
                                   struct error *err)
{
    struct store *store = session->store;
    struct own_space *own;
    TRY(touch_and_claim(session, space, &own, err));
    struct definition *definition = own_space_definition(own);
    TRY(arena_defer(arena, release_definition, definition_ref(definition), err));
    struct space *regions = session_regions(session, space);
    if (regions == NULL)
        return report_missing_space(space, err);
    TRY(arena_defer(arena, release_space, regions, err));

    size_t count = definition_is_local(definition) ? 0 : regions->region_count - 1;
    struct slice *boundaries;
    TRY_NEW(boundaries, arena, count, err);
    for (size_t i = 0; i < count; i++)
        boundaries[i] = space_region(regions, i)->range.end;
    *target = (struct load_target){
        .store = store,
        .runs = store->runs,
        .fs = store->options.fs,
        .budget = store->options.budget,
        .pool = store->options.pool,
        .cancel = session->cancel,
        .schema = &definition->schema,
        .boundaries = boundaries,
        .boundary_count = count,
        .run_size = SPACE_SETTING(store, regions, region_size) / 2,
        .empty = own->layers == NULL && own->written == own->indexed && is_empty(regions),
    };
    return STATUS_OK;
}

enum status transaction_add_runs(struct store_session *session, uint32_t space,
                                 struct run *const *runs, size_t count, bool have_dynamic_cells,
                                 struct error *err)
{
    struct own_space *own;
    TRY(session_touch_space(session, space, &own, err));
    if (count == 0)
        return STATUS_OK;
    if (have_dynamic_cells)
        own->definition->activity->has_dynamic_cells = true;
    TRY(session_index_writes(session, own, err));
    if (own->layers != NULL && region_memory_keys(own->layers) > 0)
        TRY(session_spill(session, err));
    TRY(session_advance(session, err));
    return session_add_runs(session, own, runs, count, err);
}
