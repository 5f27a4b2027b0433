#include "index/maintain.h"

enum status maintainer_init(struct maintainer *maintainer, const struct table_site *site,
                            const struct column_set *updated, unique_clash *clash, void *context,
                            struct error *err)
{
    const struct table *table = site->table;
    *maintainer = (struct maintainer){.site = site, .clash = clash, .context = context};
    TRY_NEW(maintainer->indexes, site->arena, table->index_count, err);
    TRY_NEW(maintainer->additions, site->arena, table->index_count, err);
    TRY_NEW(maintainer->removals, site->arena, table->index_count, err);
    for (uint32_t i = 0; i < table->index_count; i++) {
        const struct index *index = &table->indexes[i];
        if (index->state == INDEX_DISABLED)
            continue;
        struct kept_index *kept = &maintainer->indexes[maintainer->count++];
        kept->index = index;
        kept->follows_updates =
            table->keyspace.schema.ttl != 0 || column_set_feeds_index(updated, index);
        TRY(entry_coder_create(site->arena, index, site->env, &kept->coder, err));
        if (index->unique)
            TRY(unique_guard_create(site, index, &kept->guard, err));
    }
    return STATUS_OK;
}

/* `revives` says that the stored row had expired, so that another may have taken its value. */
static enum status guard_value(struct maintainer *maintainer, const struct kept_index *kept,
                               struct slice old_key, struct slice new_key, struct slice row_key,
                               bool revives, struct arena *scratch, struct error *err)
{
    struct store_session *session = maintainer->site->session;
    uint32_t space = kept->index->keyspace.space;
    struct slice old_value = old_key.size > 0 ? entry_unique_value(kept->index, old_key) : old_key;
    struct slice new_value = new_key.size > 0 ? entry_unique_value(kept->index, new_key) : new_key;
    if (!revives && slice_equal(old_value, new_value))
        return STATUS_OK;
    if (old_value.size > 0)
        TRY(store_lock_row(session, space, old_value, STORE_LOCK_EXCLUSIVE, NULL, err));
    if (new_value.size == 0)
        return STATUS_OK;
    struct slice holder;
    TRY(store_lock_row(session, space, new_value, STORE_LOCK_EXCLUSIVE, NULL, err));
    TRY(unique_find_holder(kept->guard, new_value, row_key, scratch, &holder, err));
    return holder.size == 0 ? STATUS_OK
                            : maintainer->clash(maintainer->context, kept, new_value, err);
}

enum status maintainer_plan(struct maintainer *maintainer, const struct value *old_row,
                            const struct value *new_row, bool update, struct arena *scratch,
                            struct store_write *write, struct error *err)
{
    bool renews = maintainer->site->table->keyspace.schema.ttl != 0;
    write->index_additions = maintainer->additions;
    write->index_removals = maintainer->removals;
    for (uint32_t i = 0; i < maintainer->count; i++) {
        const struct kept_index *kept = &maintainer->indexes[i];
        if (update && !kept->follows_updates)
            continue;
        struct row_change old_entry = {.key = SLICE("")};
        struct row_change *new_entry = &maintainer->additions[write->addition_count];
        new_entry->key = SLICE("");
        if (old_row != NULL)
            TRY(entry_coder_encode(kept->coder, old_row, scratch, &old_entry, err));
        if (new_row != NULL)
            TRY(entry_coder_encode(kept->coder, new_row, scratch, new_entry, err));
        new_entry->written_at = write->row.written_at;
        if (kept->guard != NULL)
            TRY(guard_value(maintainer, kept, old_entry.key, new_entry->key, write->row.key,
                            !update, scratch, err));

        bool same_key = slice_equal(old_entry.key, new_entry->key);
        if (old_entry.key.size > 0 && !same_key)
            maintainer->removals[write->removal_count++] = (struct row_change){
                .space = old_entry.space, .kind = CHANGE_DELETE, .key = old_entry.key};
        if (new_entry->key.size > 0 &&
            (renews || !same_key ||
             !entry_cells_equal(&kept->index->keyspace, old_entry.values, new_entry->values)))
            write->addition_count++;
    }
    return STATUS_OK;
}
