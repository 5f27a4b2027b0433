#include "exec/write/foreign/link.h"

#include "exec/catalog/catalog.h"
#include "sql/rowkey.h"

static enum status init_end(struct link_end *end, const struct table *table, const uint32_t *ids,
                            uint32_t count, struct arena *arena, struct error *err)
{
    end->table = table;
    TRY_NEW(end->positions, arena, count, err);
    TRY_NEW(end->types, arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        end->positions[i] = (uint32_t)table_find_column_id(table, ids[i]);
        end->types[i] = table->columns[end->positions[i]].type;
    }
    return STATUS_OK;
}

uint32_t link_match_fields(const struct foreign_link *link, const struct link_end *end,
                           const struct keyspace *keyspace, uint32_t *members)
{
    uint32_t count = link->key->count;
    for (uint32_t field = 0; field < MIN(count, keyspace->field_count); field++) {
        const struct expr *expr = keyspace->fields[field].value.expr;
        uint32_t member = 0;
        while (member < count &&
               (expr->kind != EXPR_COLUMN || expr->index != end->positions[member]))
            member++;
        if (member == count)
            return field;
        members[field] = member;
    }
    return MIN(count, keyspace->field_count);
}

static enum status find_referenced_key(struct foreign_link *link, struct error *err)
{
    const struct table *parent = link->parent.table;
    uint32_t count = link->key->count;
    if (parent->keyspace.field_count == count &&
        link_match_fields(link, &link->parent, &parent->keyspace, link->members) == count)
        return fetcher_create(&link->site, NULL, &link->rows, err);
    for (uint32_t i = 0; i < parent->index_count; i++) {
        const struct index *index = &parent->indexes[i];
        if (index->unique && index->state == INDEX_ACTIVE && index->predicate.expr == NULL &&
            index->declared_fields == count &&
            link_match_fields(link, &link->parent, &index->keyspace, link->members) == count) {
            link->index = index;
            return unique_guard_create(&link->site, index, &link->guard, err);
        }
    }
    error_format(err, 0, SQLSTATE_WRONG_STATE,
                 "foreign key constraint \"%s\" has no active unique index on table \"%s\"",
                 link->key->name, parent->name);
    return error_hint(err, "Rebuild the index with ALTER INDEX ... REBUILD.");
}

static void free_link(void *link)
{
    buffer_free(&((struct foreign_link *)link)->name);
}

enum status link_create(const struct execution *execution, struct eval_env *env,
                        struct arena *arena, const struct table *child,
                        const struct foreign_key *key, struct foreign_link **link,
                        struct error *err)
{
    const struct table *parent =
        key->parent == child->id ? child : catalog_table(execution->catalog, key->parent);
    assert(parent != NULL && key->count <= LIMIT_KEY_COLUMNS);
    struct foreign_link *made;
    TRY_NEW(made, arena, 1, err);
    TRY(arena_defer(arena, free_link, made, err));
    made->key = key;
    made->site = (struct table_site){execution->store, execution->session, parent, env, arena};
    TRY(init_end(&made->child, child, key->column_ids, key->count, arena, err));
    TRY(init_end(&made->parent, parent, key->parent_column_ids, key->count, arena, err));
    TRY_NEW(made->members, arena, key->count, err);
    TRY(find_referenced_key(made, err));
    *link = made;
    return STATUS_OK;
}

void link_release(struct foreign_link *link)
{
    fetcher_release(link->rows);
}

bool link_get_values(const struct foreign_link *link, const struct link_end *end,
                     const struct value *row, struct value *values)
{
    bool whole = true;
    for (uint32_t i = 0; i < link->key->count; i++) {
        values[i] = row[end->positions[i]];
        whole &= !values[i].null;
    }
    return whole;
}

int link_compare(const struct foreign_link *link, const struct link_end *end, const struct value *a,
                 const struct value *b)
{
    int order = 0;
    for (uint32_t i = 0; order == 0 && i < link->key->count; i++)
        order = type_compare(end->types[i], &a[i], &b[i]);
    return order;
}

static struct type without_modifiers(struct type type)
{
    return (struct type){.id = type.id, .array = type.array};
}

/* A cast that loses something, as that of a time of day to a date does, has no equal value. */
static enum status convert_value(struct type from, struct type to,
                                 const struct sql_context *context, struct arena *scratch,
                                 struct value *value, bool *fits, struct error *err)
{
    const struct value original = *value;
    if (evaluate_cast(from, to, CAST_EXPLICIT, context, scratch, value, err) != STATUS_OK) {
        *fits = false;
        return strncmp(err->sqlstate, SQLSTATE_DATA_EXCEPTION, 2) == 0 ? STATUS_OK : STATUS_ERROR;
    }
    struct value back = *value;
    TRY(evaluate_cast(to, from, CAST_EXPLICIT, context, scratch, &back, err));
    *fits = type_compare(from, &original, &back) == 0;
    return STATUS_OK;
}

enum status link_convert(const struct foreign_link *link, const struct link_end *from,
                         const struct value *values, struct arena *scratch, struct value *converted,
                         bool *fits, struct error *err)
{
    const struct link_end *to = from == &link->child ? &link->parent : &link->child;
    *fits = true;
    for (uint32_t i = 0; *fits && i < link->key->count; i++) {
        converted[i] = values[i];
        if (from->types[i].id != to->types[i].id)
            TRY(convert_value(without_modifiers(from->types[i]), without_modifiers(to->types[i]),
                              link->site.env->context, scratch, &converted[i], fits, err));
    }
    return STATUS_OK;
}

enum status link_aim(struct foreign_link *link, const struct value *values, struct arena *scratch,
                     struct error *err)
{
    uint32_t count = link->key->count;
    struct value fields[LIMIT_KEY_COLUMNS];
    for (uint32_t i = 0; i < count; i++)
        fields[i] = values[link->members[i]];
    buffer_clear(&link->name);
    if (link->index == NULL) {
        TRY(rowkey_encode(&link->name, &link->parent.table->keyspace, fields, count, scratch, err));
        buffer_append_byte(&link->name, 0);
    }
    for (uint32_t i = 0; link->index != NULL && i < count; i++)
        TRY(rowkey_append_field(&link->name, &link->index->keyspace, i, &fields[i], scratch, err));
    return buffer_check(&link->name, err);
}

enum status link_aim_at_parent(struct foreign_link *link, const struct value *values,
                               struct arena *scratch, bool *possible, struct error *err)
{
    struct value converted[LIMIT_KEY_COLUMNS];
    TRY(link_convert(link, &link->child, values, scratch, converted, possible, err));
    return *possible ? link_aim(link, converted, scratch, err) : STATUS_OK;
}

enum status link_lock(struct foreign_link *link, enum store_lock_mode mode, struct error *err)
{
    uint32_t space =
        link->index != NULL ? link->index->keyspace.space : link->parent.table->keyspace.space;
    return store_lock_row(link->site.session, space, buffer_slice(&link->name), mode, NULL, err);
}

enum status link_find_parent(struct foreign_link *link, struct arena *scratch, bool *found,
                             struct error *err)
{
    if (link->index != NULL) {
        struct slice holder;
        TRY(unique_find_holder(link->guard, buffer_slice(&link->name), SLICE(""), scratch, &holder,
                               err));
        *found = holder.size > 0;
        return STATUS_OK;
    }
    struct fetched row;
    TRY(fetcher_get(link->rows, NULL, slice_make(link->name.data, link->name.size - 1), scratch,
                    NULL, &row, err));
    *found = row.live;
    return STATUS_OK;
}

static enum status add_detail(const struct foreign_link *link, const struct link_end *end,
                              const struct value *values, const char *verdict,
                              const struct table *other, struct error *err)
{
    if (!table_site_may_show(&link->site, end->table))
        return error_detail(err, "Key is %s table \"%s\".", verdict, other->name);
    struct buffer key = {0};
    for (uint32_t i = 0; i < link->key->count; i++)
        buffer_printf(&key, "%s%s", i == 0 ? "(" : ", ",
                      end->table->columns[end->positions[i]].name);
    for (uint32_t i = 0; i < link->key->count; i++) {
        buffer_append_text(&key, i == 0 ? ")=(" : ", ");
        detail_append_value(&key, end->types[i], &values[i], sizeof err->detail,
                            link->site.env->context);
    }
    if (!key.failed)
        error_print(err->detail, sizeof err->detail, "Key %s) is %s table \"%s\".",
                    buffer_text(&key), verdict, other->name);
    buffer_free(&key);
    return STATUS_ERROR;
}

enum status link_fail_orphan(const struct foreign_link *link, const struct value *values,
                             struct error *err)
{
    error_format(err, 0, SQLSTATE_FOREIGN_KEY_VIOLATION,
                 "insert or update on table \"%s\" violates foreign key constraint \"%s\"",
                 link->child.table->name, link->key->name);
    return add_detail(link, &link->child, values, "not present in", link->parent.table, err);
}

enum status link_fail_referenced(const struct foreign_link *link, const struct value *values,
                                 bool restricted, struct error *err)
{
    error_format(
        err, 0, restricted ? SQLSTATE_RESTRICT_VIOLATION : SQLSTATE_FOREIGN_KEY_VIOLATION,
        "update or delete on table \"%s\" violates %sforeign key constraint \"%s\" on table \"%s\"",
        link->parent.table->name, restricted ? "RESTRICT setting of " : "", link->key->name,
        link->child.table->name);
    return add_detail(link, &link->parent, values,
                      restricted ? "referenced from" : "still referenced from", link->child.table,
                      err);
}
