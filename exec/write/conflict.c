#include "exec/write/conflict.h"

static bool has_same_fields(const struct index *a, const struct index *b)
{
    for (uint32_t i = 0; a->declared_fields == b->declared_fields && i < a->declared_fields; i++)
        if (!expr_equal(a->keyspace.fields[i].value.expr, b->keyspace.fields[i].value.expr))
            return false;
    return a->declared_fields == b->declared_fields;
}

static bool is_arbiter(const struct conflict_clause *clause, const struct index *index)
{
    if (!index->unique || index->state == INDEX_DISABLED || clause->on_primary_key)
        return false;
    return clause->on_index == NULL || clause->on_index->id == index->id ||
           (index->predicate.expr == NULL && has_same_fields(index, clause->on_index));
}

void conflict_add_reads(const struct bound_write *write, struct column_set *reads)
{
    const struct conflict_clause *clause = &write->conflict;
    if (clause->action == CONFLICT_NONE || clause->action == CONFLICT_IGNORE)
        return;
    for (uint32_t i = 0; i < write->table->index_count; i++)
        if (is_arbiter(clause, &write->table->indexes[i]))
            column_set_add_index(reads, &write->table->indexes[i]);
}

static enum status unique_value_of(struct row_writer *writer, const struct kept_index *kept,
                                   const struct value *row, struct slice *value, struct error *err)
{
    struct row_change entry;
    TRY(entry_coder_encode(kept->coder, row, &writer->scratch, &entry, err));
    *value = entry.key.size > 0 ? entry_unique_value(kept->index, entry.key) : entry.key;
    return STATUS_OK;
}

/* A row that has one of the new row's unique values. */
struct holder {
    const struct kept_index *kept;
    struct slice value;
    struct slice key; /* Empty if there is none. */
};

static enum status find_holder(struct row_writer *writer, const struct conflict_clause *clause,
                               struct holder *holder, struct error *err)
{
    *holder = (struct holder){0};
    for (uint32_t i = 0; holder->key.size == 0 && i < writer->indexes.count; i++) {
        const struct kept_index *kept = holder->kept = &writer->indexes.indexes[i];
        if (!is_arbiter(clause, kept->index))
            continue;
        TRY(unique_value_of(writer, kept, writer->new_row, &holder->value, err));
        if (holder->value.size == 0)
            continue;
        TRY(store_lock_row(writer->site.session, kept->index->keyspace.space, holder->value,
                           STORE_LOCK_EXCLUSIVE, NULL, err));
        TRY(unique_find_holder(kept->guard, holder->value, SLICE(""), &writer->scratch,
                               &holder->key, err));
    }
    return STATUS_OK;
}

/* Moves the writer to the holder, which may have given the value up before it could be locked. */
static enum status claim_holder(struct row_writer *writer, const struct holder *holder,
                                bool *claimed, struct error *err)
{
    struct slice value = {0};
    writer->key = holder->key;
    TRY(row_writer_lock(writer, STORE_LOCK_EXCLUSIVE, err));
    TRY(row_writer_fetch(writer, err));
    if (writer->stored.live)
        TRY(unique_value_of(writer, holder->kept, writer->old_row, &value, err));
    *claimed = slice_equal(value, holder->value);
    return STATUS_OK;
}

static enum status refuse_lost_holder(const struct holder *holder, struct error *err)
{
    error_format(err, 0, SQLSTATE_DATA_CORRUPTED, "index \"%s\" has an entry that matches no row",
                 holder->kept->index->keyspace.name);
    return error_hint(err, "Rebuild it with REINDEX.");
}

/*
 * Every writer locks a row before that row's unique values. So the locks that found a holder are
 * given up before its row is waited for, or the two orders would deadlock.
 */
enum status conflict_find(struct row_writer *writer, const struct conflict_clause *clause,
                          bool *found, struct error *err)
{
    struct store_session *session = writer->site.session;
    const struct slice new_key = writer->key;
    bool ignores = clause->action == CONFLICT_IGNORE;
    uint64_t unlocked = store_savepoint(session);
    for (struct slice claimed = {0};;) {
        writer->key = new_key;
        TRY(row_writer_lock(writer, STORE_LOCK_EXCLUSIVE, err));
        TRY(row_writer_fetch(writer, err));
        *found = writer->stored.live && clause->on_index == NULL;
        struct holder holder = {0};
        if (!*found)
            TRY(find_holder(writer, clause, &holder, err));
        *found |= holder.key.size > 0;
        if (!*found || (holder.key.size == 0 && !ignores))
            return STATUS_OK;
        /* That row is still locked, so it cannot have taken the value again. */
        if (claimed.size > 0 && slice_equal(claimed, holder.key))
            return refuse_lost_holder(&holder, err);
        /* Under snapshot isolation this fails if the row to be ignored is not the one seen. */
        bool granted;
        if (ignores && holder.key.size > 0)
            TRY(store_lock_row(session, writer->site.table->keyspace.space, holder.key,
                               STORE_LOCK_SHARED, &granted, err));
        store_rollback_to(session, unlocked);
        if (ignores)
            return STATUS_OK;
        TRY(claim_holder(writer, &holder, found, err));
        if (*found)
            return STATUS_OK;
        claimed = holder.key;
        TRY(cancel_check(writer->site.env->context->cancel, err));
    }
}
