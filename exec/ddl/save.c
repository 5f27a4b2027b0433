/* Saves a draft: makes, changes, fills and drops spaces, and checks what the change could break. */
#include "exec/catalog/image.h"
#include "exec/commands/command.h"
#include "exec/ddl/constraints.h"
#include "exec/ddl/draft.h"
#include "exec/ddl/split.h"
#include "exec/ddl/view.h"
#include "exec/session/cluster.h"
#include "exec/session/names.h"
#include "exec/write/rewrite.h"
#include "exec/write/validate.h"
#include "planner/planner.h"

static const struct index *find_index(const struct table *table, uint32_t id)
{
    for (uint32_t i = 0; table != NULL && i < table->index_count; i++)
        if (table->indexes[i].id == id)
            return &table->indexes[i];
    return NULL;
}

/* A build in the background works from the table as it was, so that must stay much the same. */
static enum status check_builds(struct draft *draft, struct error *err)
{
    const struct table *old = draft->old;
    const struct table *table = draft_table(draft);
    for (uint32_t i = 0; old != NULL && i < old->index_count; i++) {
        const struct index *index = find_index(table, old->indexes[i].id);
        if (index == NULL || old->indexes[i].state != INDEX_BUILDING ||
            index->state == INDEX_DISABLED)
            continue;
        if (index->keyspace.space == 0 || index->included_count != old->indexes[i].included_count ||
            table->column_count < old->column_count) {
            error_set(err, SQLSTATE_OBJECT_IN_USE, "index \"%s\" of table \"%s\" is being built",
                      index->keyspace.name, old->name);
            return error_hint(err, "Wait until system.indexes shows it active, or drop it.");
        }
    }
    return STATUS_OK;
}

static enum status claim_index_names(struct draft *draft, struct error *err)
{
    const struct table *table = draft_table(draft);
    bool moved = draft->old != NULL && strcmp(draft->old->schema_name, table->schema_name) != 0;
    for (uint32_t i = 0; i < table->index_count; i++) {
        const char *name = table->indexes[i].keyspace.name;
        const struct index *old = find_index(draft->old, table->indexes[i].id);
        if (old != NULL && !moved && strcmp(old->keyspace.name, name) == 0)
            continue;
        bool repeated = strcmp(name, table->name) == 0;
        for (uint32_t j = 0; j < i; j++)
            repeated |= strcmp(name, table->indexes[j].keyspace.name) == 0;
        if (repeated)
            return error_set(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", name);
        TRY(ddl_claim_name(draft->statement, table->schema_name, name, err));
    }
    return STATUS_OK;
}

/* The draft with its layouts worked out, but in no catalog. */
static enum status derive(struct draft *draft, const struct table **table, struct error *err)
{
    struct buffer *image;
    const struct object *object;
    draft_table(draft);
    TRY(command_buffer(draft->statement, &image, err));
    image_encode(image, &draft->object);
    TRY(buffer_check(image, err));
    TRY(image_load(buffer_slice(image), &object, err));
    *table = &object->table;
    enum status status = ddl_hold(draft->statement, object, err);
    object_release(object);
    return status;
}

static bool schemas_differ(const struct space_schema *a, const struct space_schema *b)
{
    if (a->column_count != b->column_count || a->family_count != b->family_count ||
        a->ttl != b->ttl || a->tuning.flush_size != b->tuning.flush_size ||
        a->tuning.region_size != b->tuning.region_size ||
        a->tuning.compaction_threshold != b->tuning.compaction_threshold)
        return true;
    for (uint32_t i = 0; i < a->column_count; i++)
        if (a->columns[i].id != b->columns[i].id)
            return true;
    return memcmp(a->families, b->families, a->family_count * sizeof *a->families) != 0;
}

static enum status label_table(struct draft *draft, const struct table *table,
                               struct space_label *label, struct error *err)
{
    const char **families;
    TRY_NEW(families, draft->arena, table->family_count, err);
    for (uint32_t i = 0; i < table->family_count; i++)
        families[i] = table->families[i].name;
    bool ungrouped =
        strcmp(table->schema_name, DEFAULT_SCHEMA) == 0 || schema_is_temporary(table->schema_name);
    *label = (struct space_label){ungrouped ? NULL : table->schema_name, table->name, families};
    if (table->mapped_table != NULL) {
        label->foreign_table = slice_of(table->mapped_table);
        label->mapping = table->mapping;
    }
    return STATUS_OK;
}

/* `*space` is where the draft keeps the keyspace's id. */
static enum status update_space(struct draft *draft, struct keyspace keyspace,
                                const struct space_label *label, const struct keyspace *old,
                                uint32_t *space, struct error *err)
{
    struct store_session *session = draft->statement->session->store;
    keyspace.schema.label = label;
    if (keyspace.schema.parent_parts != NULL)
        keyspace.schema.parent = draft->object.table.keyspace.space;
    if (*space != 0)
        return old != NULL && schemas_differ(&keyspace.schema, &old->schema)
                   ? store_alter_space(session, *space, &keyspace.schema, err)
                   : STATUS_OK;
    struct slice *boundaries;
    size_t count;
    TRY(split_boundaries(draft->arena, &keyspace, keyspace.splits, keyspace.split_count, true,
                         &boundaries, &count, err));
    return store_create_space(session, &keyspace.schema, boundaries, count, space, err);
}

static bool carries_versions(const struct draft *draft, const struct table *table)
{
    return !draft->discard_rows && draft->conversion == NULL &&
           rewrite_carries_versions(draft->old, table);
}

/* Before this time, a new space of the table could not tell which rows there were. */
static int64_t find_forgotten(struct draft *draft, const struct table *table)
{
    if (draft->old == NULL || table->keyspace.space != 0)
        return 0;
    return carries_versions(draft, table)
               ? store_forgotten_until(draft->statement->session->store, draft->old->keyspace.space)
               : INT64_MAX;
}

/* Whether a writer who went on by the old definition could break what the new one promises. */
static bool binds_writers(const struct table *old, const struct table *table)
{
    if (table->keyspace.space == 0 || table->check_count > old->check_count ||
        table->immutable_rows != old->immutable_rows)
        return true;
    for (uint32_t i = 0; i < table->index_count; i++)
        if (table->indexes[i].keyspace.space == 0 && table->indexes[i].state != INDEX_DISABLED)
            return true;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        int before = table_find_column_id(old, column->id);
        if (before >= 0 && (column->not_null > old->columns[before].not_null ||
                            !type_equal(column->type, old->columns[before].type)))
            return true;
    }
    return false;
}

/* In one process, the table's lock does this. */
static enum status fence_writers(struct draft *draft, const struct table *table, struct error *err)
{
    const struct session *session = draft->statement->session;
    const struct store_sharing *sharing = session->database->sharing;
    if (sharing == NULL || draft->old == NULL || draft->discard_rows ||
        !binds_writers(draft->old, table))
        return STATUS_OK;
    return sharing->fence(session->store, draft->old->keyspace.space, table->id, err);
}

static enum status update_spaces(struct draft *draft, struct error *err)
{
    const struct table *old = draft->old;
    const struct table *table;
    struct space_label label;
    TRY(derive(draft, &table, err));
    if (draft->statement->session->database->sharing != NULL)
        TRY(cluster_check_table(table, err));
    TRY(label_table(draft, table, &label, err));
    transaction_begin_store(draft->statement->session);
    struct keyspace keyspace = table->keyspace;
    keyspace.schema.forgotten_until = find_forgotten(draft, table);
    TRY(update_space(draft, keyspace, &label, old != NULL ? &old->keyspace : NULL,
                     &draft->object.table.keyspace.space, err));
    for (uint32_t i = 0; i < table->index_count; i++) {
        const struct index *before = find_index(old, table->indexes[i].id);
        label =
            (struct space_label){label.group, table->indexes[i].keyspace.name, .is_index = true};
        TRY(update_space(draft, table->indexes[i].keyspace, &label,
                         before != NULL ? &before->keyspace : NULL,
                         &draft->indexes.items[i].keyspace.space, err));
    }
    return fence_writers(draft, table, err);
}

static enum status rewrite(struct draft *draft, const struct table *table, struct error *err)
{
    const struct expr **values;
    TRY_NEW(values, draft->arena, table->column_count, err);
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        int before = table_find_column_id(draft->old, column->id);
        if (draft->conversion != NULL && column->id == draft->converted_id)
            values[i] = draft->conversion;
        else if (before >= 0 && column->source != COLUMN_GENERATED)
            TRY(expr_column(draft->arena, column->type, (uint32_t)before, &values[i], err));
    }
    return table_rewrite(&draft->statement->execution, draft->old, table, values,
                         carries_versions(draft, table), err);
}

static enum status build_index(struct draft *draft, const struct table *table,
                               const struct index *index, struct error *err)
{
    struct index_job job = ddl_index_job(draft->statement, table, index);
    TRY(store_view_open_latest(job.session, &job.view, err));
    enum status status = index_build(&job, err);
    store_view_close(job.view);
    return status;
}

static enum status fill_spaces(struct draft *draft, const struct table *table, struct error *err)
{
    if (table->keyspace.space != draft->old->keyspace.space)
        return rewrite(draft, table, err);
    for (uint32_t i = 0; i < table->index_count; i++) {
        const struct index *index = &table->indexes[i];
        const struct index *before = find_index(draft->old, index->id);
        if (index->state == INDEX_ACTIVE &&
            (before == NULL || before->keyspace.space != index->keyspace.space))
            TRY(build_index(draft, table, index, err));
    }
    return STATUS_OK;
}

static enum status validate_rows(struct draft *draft, const struct table *table, struct error *err)
{
    const struct execution *execution = &draft->statement->execution;
    const struct table *old = draft->old;
    bool rewritten = table->keyspace.space != old->keyspace.space;
    for (uint32_t i = 0; !rewritten && i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        int before = column->not_null ? table_find_column_id(old, column->id) : -1;
        if (column->not_null && (before >= 0 ? !old->columns[before].not_null : column->fill.null))
            TRY(validate_not_null(execution, table, i, err));
    }
    /* New constraints are added at the end, and never in a draft that also drops one. */
    for (uint32_t i = old->check_count; !rewritten && i < table->check_count; i++)
        TRY(validate_check(execution, table, &table->checks[i], err));
    uint32_t first_unproven = draft->conversion != NULL ? 0 : old->foreign_key_count;
    for (uint32_t i = first_unproven; i < table->foreign_key_count; i++)
        TRY(validate_foreign_key(execution, table, &table->foreign_keys[i], err));
    size_t count;
    const struct reference *references = catalog_references(execution->catalog, table->id, &count);
    for (size_t i = 0; draft->conversion != NULL && i < count; i++)
        TRY(validate_foreign_key(execution, references[i].child, references[i].key, err));
    return STATUS_OK;
}

static enum status drop_old_spaces(struct draft *draft, const struct table *table,
                                   struct error *err)
{
    const struct execution *execution = &draft->statement->execution;
    const struct table *old = draft->old;
    for (uint32_t i = 0; i < old->index_count; i++) {
        const struct index *index = find_index(table, old->indexes[i].id);
        uint32_t space = old->indexes[i].keyspace.space;
        if (index == NULL || index->keyspace.space != space)
            TRY(store_drop_space(execution->session, space, err));
    }
    statistics_forget(execution->statistics, old);
    if (table->keyspace.space == old->keyspace.space)
        return STATUS_OK;
    return store_drop_space(execution->session, old->keyspace.space, err);
}

enum status draft_save(struct draft *draft, struct error *err)
{
    struct statement *statement = draft->statement;
    struct session *session = statement->session;
    uint32_t id = draft->object.id;
    TRY(check_builds(draft, err));
    TRY(claim_index_names(draft, err));
    TRY(update_spaces(draft, err));
    draft_table(draft);
    TRY(transaction_change_catalog(session, id, &draft->object, err));
    TRY(constraints_check_references(statement, id, draft->cascade, err));
    if (draft->old == NULL)
        return STATUS_OK;

    TRY(views_check_dependents(statement, id, draft->cascade, err));
    TRY(ddl_hold_catalog(statement, &statement->execution.catalog, err));
    const struct table *table = catalog_table(statement->execution.catalog, id);
    if (!draft->discard_rows) {
        TRY(fill_spaces(draft, table, err));
        TRY(validate_rows(draft, table, err));
    }
    return drop_old_spaces(draft, table, err);
}
