/*
 * Deleting whole ranges of keys without tombstones. The space is claimed and then flushed, so all
 * of its rows are in runs until the commit, which narrows the regions' references to them.
 * Meanwhile the transaction reads a copy of the regions that is narrowed already.
 */
#include "kv/transaction/session.h"

/* Until the commit, no time at all is late enough to read the past at. */
#define ERASURE_TIME_PENDING (ENTRY_TIME_PENDING - 1)

static bool is_untouched(const struct own_space *own)
{
    return own->created == NULL && own->altered == NULL && own->erasure.regions == NULL &&
           own->layers == NULL && own->written == own->indexed;
}

static bool has_memory_keys(const struct space *space)
{
    for (size_t i = 0; i < space->region_count; i++)
        if (region_memory_keys(space_region(space, i)) > 0)
            return true;
    return false;
}

/* Gives a copy of the space's regions that have nothing in memory, which may be changed. */
static enum status copy_flushed(struct store_session *session, uint32_t id, struct space **copy,
                                struct error *err)
{
    struct space *space = session_regions(session, id);
    if (space != NULL && has_memory_keys(space)) {
        space_unref(space);
        TRY(embedded_flush(session, id, err));
        space = session_regions(session, id);
    }
    if (space == NULL)
        return report_missing_space(id, err);
    *copy = space_create(id, space->definition, space->region_count);
    for (size_t i = 0; *copy != NULL && i < space->region_count; i++)
        space_append_region(*copy, region_ref(space_region(space, i)));
    space_unref(space);
    TRY_ALLOC(*copy, err);
    return STATUS_OK;
}

static enum status prepare(struct store_session *session, uint32_t id,
                           const struct key_range *ranges, size_t range_count,
                           struct own_erasure *erasure, struct error *err)
{
    TRY(copy_flushed(session, id, &erasure->regions, err));
    for (size_t i = 0; i < range_count; i++) {
        TRY(space_erase(erasure->regions, ranges[i], ERASURE_TIME_PENDING, err));
        buffer_append_varint(&erasure->changes, RECORD_ERASE);
        buffer_append_varint(&erasure->changes, id);
        buffer_append_sized(&erasure->changes, ranges[i].start);
        buffer_append_sized(&erasure->changes, ranges[i].end);
    }
    TRY(buffer_check(&erasure->changes, err));
    return session_advance(session, err);
}

enum status embedded_erase(struct store_session *session, uint32_t space,
                           const struct key_range *ranges, size_t range_count, bool *done,
                           struct error *err)
{
    TRY(embedded_try_claim(session, space, done, err));
    struct own_space *own = session_find_space(session, space);
    *done = *done && is_untouched(own) && !own->definition->keeps_versions;
    if (!*done)
        return STATUS_OK;
    if (prepare(session, space, ranges, range_count, &own->erasure, err) != STATUS_OK) {
        own_erasure_undo(&own->erasure);
        return STATUS_ERROR;
    }
    own->erasure.savepoint = session_savepoint(session);
    return STATUS_OK;
}

void own_erasure_undo(struct own_erasure *erasure)
{
    space_unref(erasure->regions);
    buffer_free(&erasure->changes);
    *erasure = (struct own_erasure){0};
}
