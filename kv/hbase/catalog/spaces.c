/* Making, changing, fencing and dropping spaces. Tables change at once; a rollback restores them.
 */
#include "kv/hbase/catalog/spaces.h"

#include "kv/entry/fold.h"
#include "kv/hbase/catalog/turn.h"

enum status hbase_begin_editing(struct hbase_session *session, struct error *err)
{
    if (session->writes != NULL)
        TRY(hbase_writes_settle(session, err));
    TRY(hbase_turn_take(session, err));
    if (!session->editing)
        hbase_edition_assign(&session->edition, session->change->base);
    session->editing = true;
    return cancel_check(session->cancel, err);
}

static void release_definition(void *definition)
{
    definition_unref(definition);
}

/* The definition lasts as long as the turn. */
static enum status define(struct hbase_change *change, const struct space_schema *schema,
                          const struct definition *previous, struct definition **definition,
                          struct error *err)
{
    struct buffer encoded = {0};
    definition_encode(&encoded, schema, NULL);
    enum status status = buffer_check(&encoded, err);
    if (status == STATUS_OK)
        status = definition_decode(buffer_slice(&encoded), previous, (uint64_t)clock_wall(),
                                   definition, err);
    buffer_free(&encoded);
    TRY(status);
    return arena_defer(&change->arena, release_definition, *definition, err);
}

static void release_space(void *space)
{
    hbase_space_unref(space);
}

/* Copies a space of the session's edition, to be changed and set again. */
static enum status copy_space(struct hbase_session *session, uint32_t id, struct hbase_space *copy,
                              struct error *err)
{
    struct hbase_space *space;
    TRY(hbase_find_space(session->edition, id, &space, err));
    TRY(arena_defer(&session->change->arena, release_space, hbase_space_ref(space), err));
    memcpy(copy, space, offsetof(struct hbase_space, arena));
    return STATUS_OK;
}

static const struct space_label *label_of(const struct space_schema *schema)
{
    static const struct space_label none;
    return schema->label != NULL ? schema->label : &none;
}

/* Notes that the table is about to be made or changed, and gives the space its next epoch. */
static enum status announce(struct hbase_change *change, struct hbase_space *space, uint32_t object,
                            struct error *err)
{
    uint64_t epoch;
    TRY(hbase_turn_note(change, (struct loose_end){space->id, object, true, space->table}, &epoch,
                        err));
    return hbase_table_set_epoch(&change->job, space, epoch, err);
}

static enum status create_table(struct hbase_change *change, const struct space_label *label,
                                struct hbase_space *space, const struct slice *splits,
                                size_t split_count, struct error *err)
{
    TRY(hbase_table_check_codecs(&change->job, space, err));
    /* Another database, or a user of HBase, may take the name first. */
    for (;;) {
        TRY(hbase_table_choose_name(&change->job, label, space, err));
        TRY(announce(change, space, 0, err));
        if (hbase_table_create(&change->job, space, splits, split_count, err) == STATUS_OK)
            return STATUS_OK;
        if (!error_is(err, SQLSTATE_DUPLICATE_TABLE))
            return STATUS_ERROR;
        clock_sleep(CATALOG_LEASE);
    }
}

enum status hbase_create_space(struct store_session *handle, const struct space_schema *schema,
                               const struct slice *splits, size_t split_count, uint32_t *id,
                               struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    const struct space_label *label = label_of(schema);
    if (schema->parent_parts != NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "LOCAL indexes are not supported on HBase");
    TRY(hbase_begin_editing(session, err));
    struct hbase_change *change = session->change;
    struct hbase_space space = {.table = label->foreign_table,
                                .is_index = label->is_index,
                                .mapped = label->foreign_table.size > 0,
                                .mapping = label->mapping,
                                .longest_ttl = schema->ttl};
    TRY(define(change, schema, NULL, &space.definition, err));
    TRY(hbase_table_name_families(&change->job, label, NULL, &space, err));
    TRY(hbase_turn_draw_space(change, &space.id, err));
    if (!space.mapped)
        TRY(create_table(change, label, &space, splits, split_count, err));
    *id = space.id;
    return hbase_edition_set_space(&session->edition, &space, err);
}

static enum status modify(struct hbase_session *session, struct hbase_space *space, uint32_t object,
                          struct error *err)
{
    if (!space->mapped) {
        TRY(announce(session->change, space, object, err));
        TRY(hbase_table_modify(&session->change->job, space, err));
    }
    return hbase_edition_set_space(&session->edition, space, err);
}

enum status hbase_alter_space(struct store_session *handle, uint32_t id,
                              const struct space_schema *schema, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    struct hbase_space previous;
    TRY(hbase_begin_editing(session, err));
    TRY(copy_space(session, id, &previous, err));
    struct hbase_change *change = session->change;
    struct hbase_space space = previous;
    struct space_schema next = *schema;
    /* It is never lowered, since the descriptor changes before the DDL is sure to commit. */
    if (space.longest_ttl != 0)
        space.longest_ttl = schema->ttl != 0 ? MAX(schema->ttl, space.longest_ttl) : 0;
    next.forgotten_until = hbase_space_schema(&previous)->forgotten_until;
    TRY(schema_inherit_limits(&next, hbase_space_schema(&previous), clock_wall(), &change->arena,
                              err));
    TRY(define(change, &next, previous.definition, &space.definition, err));
    TRY(hbase_table_name_families(&change->job, label_of(schema), &previous, &space, err));
    if (space.mapped)
        space.mapping = label_of(schema)->mapping;
    else
        TRY(hbase_table_check_codecs(&change->job, &space, err));
    return modify(session, &space, 0, err);
}

enum status hbase_fence(struct store_session *handle, uint32_t id, uint32_t object,
                        struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    struct hbase_space space;
    uint64_t epoch;
    TRY(hbase_begin_editing(session, err));
    TRY(copy_space(session, id, &space, err));
    struct hbase_change *change = session->change;
    const struct hbase_space *committed = hbase_edition_space(change->base, id);
    if (space.mapped || committed == NULL || committed->epoch != space.epoch)
        return STATUS_OK;
    TRY(hbase_turn_note(change, (struct loose_end){id, object, false, space.table}, &epoch, err));
    TRY(hbase_catalog_find_others(change->catalog, &change->ledger, err));
    if (change->ledger.members.count == 0 && space.epoch > change->ledger.state.eviction)
        return STATUS_OK;
    return modify(session, &space, object, err);
}

enum status hbase_drop_space(struct store_session *handle, uint32_t id, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    struct hbase_space *space;
    TRY(hbase_begin_editing(session, err));
    TRY(hbase_find_space(session->edition, id, &space, err));
    return hbase_edition_set(&session->edition, item_key(ITEM_SPACE, id), NULL, NULL, err);
}

enum status hbase_date_new_spaces(struct hbase_session *session, struct error *err)
{
    struct hbase_change *change = session->change;
    int64_t now = clock_wall();
    for (size_t i = 0; i < change->loose_ends.count; i++) {
        uint32_t id = change->loose_ends.items[i].space;
        const struct hbase_space *made = hbase_edition_space(session->edition, id);
        struct hbase_space space;
        if (made == NULL || hbase_space_schema(made)->forgotten_until <= now)
            continue;
        TRY(copy_space(session, id, &space, err));
        struct space_schema schema = *hbase_space_schema(&space);
        schema.forgotten_until = now;
        TRY(define(change, &schema, space.definition, &space.definition, err));
        TRY(hbase_edition_set_space(&session->edition, &space, err));
    }
    return STATUS_OK;
}

int64_t hbase_forgotten_until(struct store_session *handle, uint32_t id)
{
    const struct hbase_space *space = hbase_edition_space(hbase_session_of(handle)->edition, id);
    return space != NULL ? MIN(hbase_space_schema(space)->forgotten_until, clock_wall()) : 0;
}
