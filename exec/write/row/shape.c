#include "exec/write/row/shape.h"

#include <stdlib.h>

#include "index/fetcher.h"

int table_row_id_column(const struct table *table)
{
    uint32_t position = table->keyspace.fields[0].value.expr->index;
    return table->columns[position].source == COLUMN_ROW_ID ? (int)position : -1;
}

bool table_has_key_column(const struct table *table, uint32_t position)
{
    for (uint32_t i = 0; i < table->keyspace.field_count; i++)
        if (table->keyspace.fields[i].value.expr->index == position)
            return true;
    return false;
}

bool table_keeps_versions(const struct table *table)
{
    for (uint32_t i = 0; i < table->keyspace.schema.family_count; i++)
        if (table->keyspace.schema.families[i].versions > 1)
            return true;
    return false;
}

static bool has_kept_index(const struct table *table)
{
    for (uint32_t i = 0; i < table->index_count; i++)
        if (table->indexes[i].state != INDEX_DISABLED)
            return true;
    return false;
}

bool column_set_has_any_id(const struct column_set *set, const struct table *table,
                           const uint32_t *ids, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (set->has[table_find_column_id(table, ids[i])])
            return true;
    return false;
}

void column_set_add_ids(struct column_set *set, const struct table *table, const uint32_t *ids,
                        uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        column_set_add(set, (uint32_t)table_find_column_id(table, ids[i]));
}

static void add_set(struct column_set *set, const struct column_set *other)
{
    if (other != NULL)
        column_set_add_list(set, other->items, other->count);
}

/* What the column is generated from, or NULL. */
static const struct expr *generation(const struct column *column)
{
    return column->source == COLUMN_GENERATED ? column->default_value.expr : NULL;
}

static void find_filled(struct write_shape *shape, const struct table *table)
{
    add_set(&shape->filled, &shape->given);
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        /* A cell that is left absent would read as the column's fill. */
        if (column->default_value.expr != NULL || column->source == COLUMN_ROW_ID ||
            (column->source != COLUMN_DYNAMIC && !column->fill.null))
            column_set_add(&shape->filled, i);
    }
}

/* An upsert finds its row by the key, so a key column changes at most in its spelling. */
static void find_changed(struct write_shape *shape, const struct write_intent *intent,
                         const struct column_set *key)
{
    const struct table *table = intent->table;
    for (uint32_t i = 0; i < shape->assigned.count; i++) {
        uint32_t position = shape->assigned.items[i];
        if (!intent->upserts || !key->has[position] ||
            !type_is_plain(table->columns[position].type))
            column_set_add(&shape->changed, position);
        shape->may_move |= key->has[position] && !intent->upserts;
    }
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct expr *expr = generation(&table->columns[i]);
        if (!column_set_feeds(&shape->assigned, expr))
            continue;
        column_set_add(&shape->changed, i);
        shape->may_move |=
            key->has[i] && !(intent->upserts && column_set_covers(&shape->assigned, expr));
    }
}

static void add_constraint_reads(struct write_shape *shape, const struct table *table)
{
    for (uint32_t i = 0; i < shape->changed.count; i++)
        column_set_add_inputs(&shape->read, generation(&table->columns[shape->changed.items[i]]));
    for (uint32_t i = 0; i < table->check_count; i++)
        if (column_set_feeds(&shape->affected, table->checks[i].condition.expr))
            column_set_add_inputs(&shape->read, table->checks[i].condition.expr);
    column_set_add_inputs(&shape->read, table->expiry.expr);
}

static void add_index_reads(struct write_shape *shape, const struct write_intent *intent)
{
    const struct table *table = intent->table;
    /* A row that expires by a condition may be removed or replaced by any write. */
    bool all = intent->deletes || table->expiry.expr != NULL || table->keyspace.schema.ttl != 0;
    for (uint32_t i = 0; i < table->index_count; i++) {
        const struct index *index = &table->indexes[i];
        if (index->state != INDEX_DISABLED &&
            (all || column_set_feeds_index(&shape->affected, index)))
            column_set_add_index(&shape->read, index);
    }
}

static void add_foreign_reads(struct write_shape *shape, const struct write_intent *intent,
                              const struct catalog *catalog)
{
    const struct table *table = intent->table;
    for (uint32_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        if (column_set_has_any_id(&shape->affected, table, key->column_ids, key->count))
            column_set_add_ids(&shape->read, table, key->column_ids, key->count);
    }
    size_t count;
    const struct reference *references = catalog_references(catalog, table->id, &count);
    for (size_t i = 0; i < count; i++) {
        const struct foreign_key *key = references[i].key;
        if (intent->deletes ||
            column_set_has_any_id(&shape->affected, table, key->parent_column_ids, key->count))
            column_set_add_ids(&shape->read, table, key->parent_column_ids, key->count);
    }
}

static void find_read(struct write_shape *shape, const struct write_intent *intent,
                      const struct catalog *catalog, bool observed)
{
    const struct table *table = intent->table;
    if (observed || shape->may_move) {
        column_set_add_all(&shape->read, table);
        return;
    }
    add_set(&shape->read, intent->old_reads);
    for (uint32_t i = 0; intent->new_reads != NULL && i < intent->new_reads->count; i++)
        if (!shape->changed.has[intent->new_reads->items[i]])
            column_set_add(&shape->read, intent->new_reads->items[i]);
    add_constraint_reads(shape, table);
    add_index_reads(shape, intent);
    if (!intent->unwatched)
        add_foreign_reads(shape, intent, catalog);
}

/* `known` holds the key's columns, and gains all that an upsert knows without the stored row. */
static bool is_blind(const struct write_shape *shape, const struct write_intent *intent,
                     struct column_set *known)
{
    const struct table *table = intent->table;
    if (shape->may_move || table->immutable_rows || table->expiry.expr != NULL ||
        has_kept_index(table) || (intent->old_reads != NULL && intent->old_reads->count > 0))
        return false;
    add_set(known, &shape->given);
    add_set(known, &shape->changed);
    for (uint32_t i = 0; i < table->column_count; i++)
        if (!known->has[i] && (shape->filled.has[i] || table->columns[i].not_null))
            return false;
    for (uint32_t i = 0; i < table->check_count; i++)
        if (!column_set_covers(known, table->checks[i].condition.expr))
            return false;
    return column_set_contains(known, &shape->read);
}

static enum status list_dynamic_cells(struct cell_list *list, const struct table *table,
                                      const struct column_set *columns, struct arena *arena,
                                      struct error *err)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < columns->count; i++)
        count += table->columns[columns->items[i]].source == COLUMN_DYNAMIC;
    TRY_NEW(list->dynamic, arena, count, err);
    TRY_NEW(list->dynamic_positions, arena, count, err);
    for (uint32_t i = 0; list->dynamic_count < count; i++) {
        const struct column *column = &table->columns[columns->items[i]];
        if (column->source == COLUMN_DYNAMIC) /* The value carries the position through the sort. */
            list->dynamic[list->dynamic_count++] = (struct dynamic_cell){
                column->family, slice_of(column->name), value_integer(columns->items[i])};
    }
    qsort(list->dynamic, count, sizeof *list->dynamic, dynamic_cell_order);
    for (uint32_t i = 0; i < count; i++)
        list->dynamic_positions[i] = (uint32_t)list->dynamic[i].value.integer;
    return STATUS_OK;
}

static enum status list_cells(struct cell_list *list, const struct table *table,
                              const struct column_set *columns, struct arena *arena,
                              struct error *err)
{
    const struct keyspace *keyspace = &table->keyspace;
    TRY_NEW(list->ids, arena, columns->count, err);
    TRY_NEW(list->positions, arena, columns->count, err);
    for (uint32_t i = 0; i < keyspace->schema.column_count; i++) {
        if (columns->has[keyspace->stored[i]]) {
            list->ids[list->count] = keyspace->schema.columns[i].id;
            list->positions[list->count++] = keyspace->stored[i];
        }
    }
    return list_dynamic_cells(list, table, columns, arena, err);
}

enum status write_shape_init(struct write_shape *shape, const struct write_intent *intent,
                             const struct catalog *catalog, bool observed, struct arena *arena,
                             struct error *err)
{
    const struct table *table = intent->table;
    struct column_set key;
    *shape = (struct write_shape){0};
    struct column_set *sets[] = {&key,
                                 &shape->key_inputs,
                                 &shape->given,
                                 &shape->filled,
                                 &shape->assigned,
                                 &shape->changed,
                                 &shape->affected,
                                 &shape->read};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        TRY(column_set_init(sets[i], table, arena, err));

    column_set_add_key(&key, &table->keyspace);
    add_set(&shape->key_inputs, &key);
    for (uint32_t i = 0; i < key.count; i++)
        column_set_add_inputs(&shape->key_inputs, generation(&table->columns[key.items[i]]));
    column_set_add_list(&shape->given, intent->given, intent->given_count);
    int row_id = table_row_id_column(table);
    shape->fresh_key = intent->inserts && row_id >= 0 && !shape->given.has[row_id];
    if (intent->inserts)
        find_filled(shape, table);

    column_set_add_list(&shape->assigned, intent->assigned, intent->assigned_count);
    if (intent->upserts)
        add_set(&shape->assigned, &shape->given);
    find_changed(shape, intent, &key);
    add_set(&shape->affected, &shape->changed);
    if (observed)
        column_set_add_all(&shape->affected, table);
    find_read(shape, intent, catalog, observed);
    shape->blind = intent->upserts && !observed && is_blind(shape, intent, &key);

    TRY(list_cells(&shape->new_cells, table, &shape->filled, arena, err));
    TRY(list_cells(&shape->changed_cells, table, &shape->changed, arena, err));
    if (observed || shape->may_move)
        TRY(list_cells(&shape->all_cells, table, &shape->read, arena, err));
    return STATUS_OK;
}

void cell_list_pick(const struct cell_list *list, const struct table *table,
                    const struct vector *columns, struct vector *picked)
{
    for (uint32_t i = 0; i < table->keyspace.field_count; i++) {
        const uint32_t position = table->keyspace.fields[i].value.expr->index;
        picked[position] = columns[position];
    }
    for (uint32_t i = 0; i < list->count; i++)
        picked[list->positions[i]] = columns[list->positions[i]];
    for (uint32_t i = 0; i < list->dynamic_count; i++)
        picked[list->dynamic_positions[i]] = columns[list->dynamic_positions[i]];
}
