#include "exec/ddl/constraints.h"

#include "exec/commands/command.h"
#include "exec/ddl/columns.h"
#include "exec/ddl/indexes.h"
#include "exec/session/names.h"
#include "sql/expr/typing.h"

#define ROW_ID_NAME "_row_id"

/* ---- Names ---- */

struct found_constraint {
    int kind; /* As in `struct syntax_constraint`. */
    size_t position;
    const char **name; /* NULL if there is none. */
};

static struct found_constraint find_constraint(struct draft *draft, const char *name)
{
    const char **key_name = &draft->object.table.key_name;
    if (*key_name != NULL && strcmp(*key_name, name) == 0)
        return (struct found_constraint){SYNTAX_PRIMARY_KEY, 0, key_name};
    for (size_t i = 0; i < draft->indexes.count; i++) {
        struct index *index = &draft->indexes.items[i];
        if (index->constraint && strcmp(index->keyspace.name, name) == 0)
            return (struct found_constraint){SYNTAX_UNIQUE, i, &index->keyspace.name};
    }
    for (size_t i = 0; i < draft->checks.count; i++)
        if (strcmp(draft->checks.items[i].name, name) == 0)
            return (struct found_constraint){SYNTAX_CHECK, i, &draft->checks.items[i].name};
    for (size_t i = 0; i < draft->foreign_keys.count; i++)
        if (strcmp(draft->foreign_keys.items[i].name, name) == 0)
            return (struct found_constraint){SYNTAX_FOREIGN_KEY, i,
                                             &draft->foreign_keys.items[i].name};
    return (struct found_constraint){0};
}

bool constraints_name_is_taken(void *context, const char *name)
{
    struct draft *draft = context;
    for (size_t i = 0; i < draft->indexes.count; i++)
        if (strcmp(draft->indexes.items[i].keyspace.name, name) == 0)
            return true;
    return find_constraint(draft, name).name != NULL ||
           catalog_find(draft->statement->session->catalog, draft->object.schema_name, name)
                   .object != NULL;
}

static enum status check_name_is_free(struct draft *draft, const char *name, struct error *err)
{
    if (name == NULL || find_constraint(draft, name).name == NULL)
        return STATUS_OK;
    return error_set(err, SQLSTATE_DUPLICATE_OBJECT,
                     "constraint \"%s\" for relation \"%s\" already exists", name,
                     draft->object.name);
}

/* Leaves a name that the user gave as it is. */
static enum status choose_name(struct draft *draft, const char *columns, const char *suffix,
                               const char **name, struct error *err)
{
    return *name != NULL ? STATUS_OK
                         : ddl_choose_name(draft->arena, draft->object.name, columns, suffix,
                                           constraints_name_is_taken, draft, name, err);
}

/* ---- The key ---- */

static void clear_key(struct draft *draft)
{
    struct keyspace *keyspace = &draft->object.table.keyspace;
    draft->key.count = 0;
    keyspace->schema.key = (struct key_layout){0};
    keyspace->split_count = 0;
    draft_renew_spaces(draft);
}

enum status constraints_use_hidden_key(struct draft *draft, struct error *err)
{
    struct column column = {ROW_ID_NAME, .type = TYPE(BIGINT), .not_null = true,
                            .source = COLUMN_ROW_ID};
    struct key_field field = {0};
    clear_key(draft);
    draft->object.table.key_name = NULL;
    TRY(columns_append(draft, column, NULL, 0, err));
    TRY(draft_column_expr(draft, (uint32_t)draft->columns.count - 1, &field.value, err));
    TRY_PUSH(draft->arena, &draft->key, err, field);
    return STATUS_OK;
}

static enum status add_key_column(struct draft *draft, const struct syntax_key *key,
                                  struct error *err)
{
    struct key_field field;
    if (key->column.name == NULL) {
        error_at(err, key->value.expr->position, SQLSTATE_UNSUPPORTED,
                 "a primary key is made of columns, not expressions");
        return error_hint(err, "Add a column GENERATED ALWAYS AS (...) STORED, and use that.");
    }
    TRY(indexes_bind_field(draft, key, &field, err));
    struct column *column = &draft->columns.items[field.value.expr->index];
    for (size_t i = 0; i < draft->key.count; i++)
        if (expr_equal(draft->key.items[i].value.expr, field.value.expr))
            return error_at(err, key->column.position, SQLSTATE_DUPLICATE_COLUMN,
                            "column \"%s\" appears twice in primary key constraint", column->name);
    column->not_null = true;
    TRY_PUSH(draft->arena, &draft->key, err, field);
    return STATUS_OK;
}

enum status constraints_set_key(struct draft *draft, const syntax_key_list *keys, const char *name,
                                struct error *err)
{
    if (keys->count > LIMIT_KEY_COLUMNS)
        return error_set(err, SQLSTATE_TOO_MANY_COLUMNS, "cannot use more than %d columns in a key",
                         LIMIT_KEY_COLUMNS);
    for (size_t i = draft->columns.count; i-- > 0;)
        if (draft->columns.items[i].source == COLUMN_ROW_ID)
            TRY(columns_remove(draft, (uint32_t)i, err));
    clear_key(draft);
    for (size_t i = 0; i < keys->count; i++)
        TRY(add_key_column(draft, &keys->items[i], err));
    TRY(choose_name(draft, "", "pkey", &name, err));
    draft->object.table.key_name = name;
    return STATUS_OK;
}

static enum status add_primary_key(struct draft *draft, const struct syntax_constraint *constraint,
                                   struct error *err)
{
    if (draft->object.table.key_name != NULL)
        return error_at(err, constraint->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "multiple primary keys for table \"%s\" are not allowed",
                        draft->object.name);
    /* INCLUDE asks for nothing more: the table's own key leads to every column. */
    for (size_t i = 0; i < constraint->included.count; i++) {
        uint32_t position;
        TRY(bind_table_column(draft_table(draft), &constraint->included.items[i], &position, err));
    }
    return constraints_set_key(draft, &constraint->keys, constraint->name, err);
}

/* ---- UNIQUE and CHECK ---- */

static enum status add_unique(struct draft *draft, const struct syntax_constraint *constraint,
                              struct error *err)
{
    struct syntax_create_index definition = {.name.name = constraint->name,
                                             .unique = true,
                                             .keys = constraint->keys,
                                             .included = constraint->included};
    return indexes_add(draft, &definition, true, err);
}

static enum status add_check(struct draft *draft, const struct syntax_constraint *constraint,
                             struct error *err)
{
    struct check check = {constraint->name};
    TRY(draft_store_expr(draft, constraint->condition, BIND_CHECK, NULL, &check.condition, err));
    /* It is named after its column if it reads just one. */
    const char *column = "";
    for (uint32_t i = 0, found = 0; check.name == NULL && i < draft->columns.count; i++)
        if (stored_expr_reads(&check.condition, i))
            column = found++ == 0 ? draft->columns.items[i].name : "";
    TRY(choose_name(draft, column, "check", &check.name, err));
    TRY_PUSH(draft->arena, &draft->checks, err, check);
    return STATUS_OK;
}

/* ---- Foreign keys ---- */

static bool has_target(const struct table *parent, const struct foreign_key *key)
{
    const struct index *target;
    return parent != NULL && foreign_key_find_target(parent, key, &target);
}

static enum status check_pair(const struct table *child, const struct table *parent,
                              const struct foreign_key *key, struct error *err)
{
    if (parent->keyspace.schema.ttl != 0 || parent->expiry.sql != NULL)
        return error_set(
            err, SQLSTATE_UNSUPPORTED,
            "table \"%s\" cannot both have a TTL and be referenced by foreign key \"%s\"",
            parent->name, key->name);
    for (uint32_t i = 0; i < key->count; i++) {
        const struct column *from =
            &child->columns[table_find_column_id(child, key->column_ids[i])];
        const struct column *to =
            &parent->columns[table_find_column_id(parent, key->parent_column_ids[i])];
        if (typing_can_cast(from->type, to->type, CAST_IMPLICIT) ||
            (type_is_integer(from->type) && type_is_integer(to->type)))
            continue;
        error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                  "foreign key constraint \"%s\" cannot be implemented", key->name);
        return error_detail(
            err,
            "Key columns \"%s\" of the referencing table and \"%s\" of the referenced "
            "table are of incompatible types: %s and %s.",
            from->name, to->name, type_name(from->type), type_name(to->type));
    }
    return STATUS_OK;
}

static enum status find_parent(struct draft *draft, const struct syntax_name *name,
                               const struct table **parent, struct error *err)
{
    const struct object *self = &draft->object;
    const struct object *found =
        names_find(draft->statement->session, name->qualifier, name->name).object;
    bool is_self = draft->old != NULL ? found != NULL && found->id == self->id
                                      : strcmp(name->name, self->name) == 0 &&
                                            (name->qualifier == NULL ||
                                             strcmp(name->qualifier, self->schema_name) == 0);
    *parent = draft_table(draft);
    if (!is_self)
        TRY(ddl_open_stored(draft->statement, name, PRIVILEGE_REFERENCES, parent, err));
    bool temporary = schema_is_temporary(self->schema_name);
    if (schema_is_temporary((*parent)->schema_name) == temporary)
        return STATUS_OK;
    const char *kind = temporary ? "temporary" : "permanent";
    return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                     "constraints on %s tables may reference only %s tables", kind, kind);
}

static enum status find_parent_columns(const struct table *parent, const syntax_name_list *names,
                                       uint32_t *ids, size_t count, struct error *err)
{
    if (names->count == 0 && parent->key_name == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                         "there is no primary key for referenced table \"%s\"", parent->name);
    if ((names->count > 0 ? names->count : parent->keyspace.field_count) != count)
        return error_set(err, SQLSTATE_INVALID_FOREIGN_KEY,
                         "number of referencing and referenced columns for foreign key disagree");
    for (size_t i = 0; i < count; i++) {
        uint32_t position;
        if (names->count > 0)
            TRY(bind_table_column(parent, &names->items[i], &position, err));
        else
            position = parent->keyspace.fields[i].value.expr->index;
        ids[i] = parent->columns[position].id;
    }
    return STATUS_OK;
}

static enum status add_foreign_key(struct draft *draft, const struct syntax_constraint *constraint,
                                   struct error *err)
{
    size_t count = constraint->keys.count;
    const struct table *parent;
    uint32_t *ids;
    struct buffer *columns;
    TRY(find_parent(draft, &constraint->parent, &parent, err));
    TRY_NEW(ids, draft->arena, 2 * count, err);
    TRY(command_buffer(draft->statement, &columns, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t position;
        TRY(bind_table_column(draft_table(draft), &constraint->keys.items[i].column, &position,
                              err));
        ids[i] = draft->columns.items[position].id;
        buffer_printf(columns, "%s%s", i > 0 ? "_" : "", draft->columns.items[position].name);
    }
    TRY(find_parent_columns(parent, &constraint->parent_columns, ids + count, count, err));
    struct foreign_key key = {constraint->name,
                              parent->id,
                              (uint32_t)count,
                              ids,
                              ids + count,
                              (enum foreign_action)constraint->on_delete,
                              (enum foreign_action)constraint->on_update};
    if (!has_target(parent, &key))
        return error_set(
            err, SQLSTATE_INVALID_FOREIGN_KEY,
            "there is no unique constraint matching given keys for referenced table \"%s\"",
            parent->name);
    TRY(buffer_check(columns, err));
    TRY(choose_name(draft, buffer_text(columns), "fkey", &key.name, err));
    TRY_PUSH(draft->arena, &draft->foreign_keys, err, key);
    return STATUS_OK;
}

static enum status drop_lost_key(struct statement *statement, struct reference reference,
                                 bool cascade, struct error *err)
{
    if (!cascade) {
        error_set(
            err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
            "cannot make this change because other objects depend on the key that it removes");
        error_detail(err, "constraint %s on table %s depends on it", reference.key->name,
                     reference.child->name);
        return error_hint(err, "Use DROP ... CASCADE to drop the dependent objects too.");
    }
    session_notify(statement->session, SEVERITY_NOTICE, SQLSTATE_SUCCESS,
                   "drop cascades to constraint %s on table %s", reference.key->name,
                   reference.child->name);
    struct draft draft;
    TRY(draft_open(statement, reference.child, &draft, err));
    LIST_REMOVE(&draft.foreign_keys, (size_t)(reference.key - reference.child->foreign_keys));
    draft_table(&draft);
    return transaction_change_catalog(statement->session, draft.object.id, &draft.object, err);
}

enum status constraints_check_references(struct statement *statement, uint32_t id, bool cascade,
                                         struct error *err)
{
    const struct session *session = statement->session;
    for (size_t kept = 0, count;;) {
        const struct reference *references = catalog_references(session->catalog, id, &count);
        const struct table *parent = catalog_table(session->catalog, id);
        if (kept == count)
            break;
        if (!has_target(parent, references[kept].key)) {
            TRY(drop_lost_key(statement, references[kept], cascade, err));
            continue;
        }
        TRY(check_pair(references[kept].child, parent, references[kept].key, err));
        kept++;
    }
    const struct table *child = catalog_table(session->catalog, id);
    for (uint32_t i = 0; child != NULL && i < child->foreign_key_count; i++) {
        const struct foreign_key *key = &child->foreign_keys[i];
        TRY(check_pair(child, catalog_table(session->catalog, key->parent), key, err));
    }
    return STATUS_OK;
}

/* ---- Adding and changing ---- */

enum status constraints_add(struct draft *draft, const syntax_constraint_list *constraints,
                            struct error *err)
{
    typedef enum status adder(struct draft *, const struct syntax_constraint *, struct error *);
    static adder *const adders[] = {[SYNTAX_PRIMARY_KEY] = add_primary_key,
                                    [SYNTAX_UNIQUE] = add_unique,
                                    [SYNTAX_CHECK] = add_check,
                                    [SYNTAX_FOREIGN_KEY] = add_foreign_key};
    /* Kind by kind, since a foreign key may refer to a key that is declared after it. */
    for (size_t kind = 0; kind < COUNT_OF(adders); kind++) {
        for (size_t i = 0; i < constraints->count; i++) {
            const struct syntax_constraint *constraint = &constraints->items[i];
            if (constraint->kind != kind)
                continue;
            if (constraint->not_valid && draft->old != NULL)
                return error_at(err, constraint->position, SQLSTATE_UNSUPPORTED,
                                "NOT VALID is not supported: a constraint holds for every row");
            TRY(check_name_is_free(draft, constraint->name, err));
            TRY(adders[kind](draft, constraint, err));
        }
        if (draft->key.count == 0)
            TRY(constraints_use_hidden_key(draft, err));
    }
    return STATUS_OK;
}

enum status constraints_alter(struct draft *draft, const struct syntax_action *action,
                              struct error *err)
{
    struct found_constraint found = find_constraint(draft, action->name.name);
    if (found.name == NULL) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                  "constraint \"%s\" of relation \"%s\" does not exist", action->name.name,
                  draft->object.name);
        return ddl_skip_if(draft->statement, action->if_exists, SQLSTATE_UNDEFINED_OBJECT, err);
    }
    if (action->kind == SYNTAX_VALIDATE_CONSTRAINT)
        return STATUS_OK; /* Every constraint was validated when it was added. */
    if (action->kind == SYNTAX_RENAME_CONSTRAINT) {
        TRY(check_name_is_free(draft, action->new_name.name, err));
        *found.name = action->new_name.name;
    } else if (found.kind == SYNTAX_PRIMARY_KEY) {
        TRY(constraints_use_hidden_key(draft, err));
    } else if (found.kind == SYNTAX_UNIQUE) {
        LIST_REMOVE(&draft->indexes, found.position);
    } else if (found.kind == SYNTAX_CHECK) {
        LIST_REMOVE(&draft->checks, found.position);
    } else {
        LIST_REMOVE(&draft->foreign_keys, found.position);
    }
    draft->cascade = action->cascade;
    return draft_save(draft, err);
}
