#include "exec/write/foreign/foreign_keys.h"

#include "exec/write/foreign/reaction.h"
#include "exec/write/row/row_queue.h"

/* A foreign key of the writer's own table. */
struct reliance {
    struct foreign_link *link;
    bool follows_updates;
    struct row_queue orphans; /* Values whose parent the statement may yet write. */
    /* The last value that was found. Its lock is held, so rows that repeat it need no look-up. */
    struct buffer last_found;
    struct arena scratch;
};

struct foreign_keys {
    LIST(struct reliance *) reliances;
    LIST(struct reaction *) reactions; /* A writer deletes or updates, never both. */
};

static void free_reliance(void *object)
{
    struct reliance *reliance = object;
    buffer_free(&reliance->last_found);
    arena_free(&reliance->scratch);
}

static enum status add_reliances(struct foreign_keys *keys, struct write_scope *scope,
                                 const struct write_intent *intent,
                                 const struct column_set *updated, struct error *err)
{
    const struct table *table = intent->table;
    for (uint32_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        bool follows_updates = column_set_has_any_id(updated, table, key->column_ids, key->count);
        if (!intent->inserts && !follows_updates)
            continue;
        struct reliance *reliance;
        TRY_NEW(reliance, &scope->arena, 1, err);
        TRY(arena_defer(&scope->arena, free_reliance, reliance, err));
        TRY(link_create(scope->execution, scope->env, &scope->arena, table, key, &reliance->link,
                        err));
        reliance->follows_updates = follows_updates;
        reliance->orphans =
            (struct row_queue){scope->execution, reliance->link->child.types, key->count};
        TRY_PUSH(&scope->arena, &keys->reliances, err, reliance);
    }
    return STATUS_OK;
}

static enum status add_reactions(struct foreign_keys *keys, struct write_scope *scope,
                                 const struct write_intent *intent,
                                 const struct column_set *updated, struct error *err)
{
    size_t count;
    const struct reference *references =
        catalog_references(scope->execution->catalog, intent->table->id, &count);
    for (size_t i = 0; i < count; i++) {
        const struct foreign_key *key = references[i].key;
        if (!intent->deletes &&
            !column_set_has_any_id(updated, intent->table, key->parent_column_ids, key->count))
            continue;
        struct foreign_link *link;
        struct reaction *reaction;
        TRY(link_create(scope->execution, scope->env, &scope->arena, references[i].child, key,
                        &link, err));
        TRY(reaction_create(scope, link, intent->deletes, &reaction, err));
        TRY_PUSH(&scope->arena, &keys->reactions, err, reaction);
    }
    return STATUS_OK;
}

enum status foreign_keys_create(struct write_scope *scope, const struct write_intent *intent,
                                const struct column_set *updated, struct foreign_keys **keys,
                                struct error *err)
{
    struct foreign_keys *made;
    TRY_NEW(made, &scope->arena, 1, err);
    TRY(add_reliances(made, scope, intent, updated, err));
    TRY(add_reactions(made, scope, intent, updated, err));
    *keys = made->reliances.count + made->reactions.count > 0 ? made : NULL;
    return STATUS_OK;
}

/* Looks for the parent of a child's values, and keeps it from going away. */
static enum status claim_parent(struct reliance *reliance, const struct value *values, bool *found,
                                struct error *err)
{
    struct foreign_link *link = reliance->link;
    arena_reset(&reliance->scratch);
    TRY(link_aim_at_parent(link, values, &reliance->scratch, found, err));
    if (!*found || slice_equal(buffer_slice(&link->name), buffer_slice(&reliance->last_found)))
        return STATUS_OK;
    TRY(link_lock(link, STORE_LOCK_SHARED, err));
    TRY(link_find_parent(link, &reliance->scratch, found, err));
    buffer_clear(&reliance->last_found);
    if (*found)
        buffer_append(&reliance->last_found, buffer_slice(&link->name));
    return buffer_check(&reliance->last_found, err);
}

static enum status note_reliance(struct reliance *reliance, const struct value *old_row,
                                 const struct value *new_row, struct error *err)
{
    const struct foreign_link *link = reliance->link;
    struct value values[LIMIT_KEY_COLUMNS];
    struct value before[LIMIT_KEY_COLUMNS];
    if ((old_row != NULL && !reliance->follows_updates) ||
        !link_get_values(link, &link->child, new_row, values))
        return STATUS_OK;
    if (old_row != NULL && link_get_values(link, &link->child, old_row, before) &&
        link_compare(link, &link->child, values, before) == 0)
        return STATUS_OK;
    bool found;
    TRY(claim_parent(reliance, values, &found, err));
    return found ? STATUS_OK : row_queue_add(&reliance->orphans, values, err);
}

enum status foreign_keys_note(struct foreign_keys *keys, const struct value *old_row,
                              const struct value *new_row, struct arena *scratch, struct error *err)
{
    for (size_t i = 0; old_row != NULL && i < keys->reactions.count; i++)
        TRY(reaction_note(keys->reactions.items[i], old_row, new_row, scratch, err));
    for (size_t i = 0; new_row != NULL && i < keys->reliances.count; i++)
        TRY(note_reliance(keys->reliances.items[i], old_row, new_row, err));
    return STATUS_OK;
}

enum status foreign_keys_act(struct foreign_keys *keys, bool *acted, struct error *err)
{
    for (size_t i = 0; i < keys->reactions.count; i++) {
        if (reaction_is_due(keys->reactions.items[i], true)) {
            *acted = true;
            TRY(reaction_run(keys->reactions.items[i], err));
        }
    }
    return STATUS_OK;
}

static enum status check_orphan(void *context, const struct value *values, struct error *err)
{
    struct reliance *reliance = context;
    bool found;
    TRY(claim_parent(reliance, values, &found, err));
    return found ? STATUS_OK : link_fail_orphan(reliance->link, values, err);
}

enum status foreign_keys_check(struct foreign_keys *keys, struct error *err)
{
    for (size_t i = 0; i < keys->reactions.count; i++)
        if (reaction_is_due(keys->reactions.items[i], false))
            TRY(reaction_run(keys->reactions.items[i], err));
    for (size_t i = 0; i < keys->reliances.count; i++) {
        struct reliance *reliance = keys->reliances.items[i];
        buffer_clear(&reliance->last_found);
        TRY(row_queue_drain(&reliance->orphans, check_orphan, reliance, err));
    }
    return STATUS_OK;
}

void foreign_keys_stop(struct foreign_keys *keys)
{
    for (size_t i = 0; i < keys->reactions.count; i++)
        reaction_stop(keys->reactions.items[i]);
    for (size_t i = 0; i < keys->reliances.count; i++) {
        struct reliance *reliance = keys->reliances.items[i];
        row_queue_clear(&reliance->orphans);
        buffer_clear(&reliance->last_found);
        link_release(reliance->link);
    }
}
