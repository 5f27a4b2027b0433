#include "exec/ddl/columns.h"

#include "exec/ddl/constraints.h"
#include "exec/ddl/sequence.h"
#include "exec/ddl/view.h"
#include "sql/expr/typing.h"

/* ---- Defining ---- */

static enum status find_family(struct draft *draft, const char *name, uint32_t *family,
                               struct error *err)
{
    for (*family = 0; *family < draft->families.count; ++*family)
        if (name == NULL || strcmp(draft->families.items[*family].name, name) == 0)
            return STATUS_OK;
    if (draft->families.count >= LIMIT_FAMILIES)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "tables can have at most %d column families",
                         LIMIT_FAMILIES);
    TRY_PUSH(draft->arena, &draft->families, err,
             (struct family){name, draft->families.items[0].options});
    return STATUS_OK;
}

/* Two named families may each have a column of one name, as family.column tells them apart. */
static bool name_is_taken(const struct draft *draft, const char *name, uint32_t family)
{
    for (size_t i = 0; i < draft->columns.count; i++) {
        const struct column *column = &draft->columns.items[i];
        if (column->source != COLUMN_ROW_ID && strcmp(column->name, name) == 0 &&
            (column->family == family || column->family == 0 || family == 0))
            return true;
    }
    return false;
}

static enum status refuse_duplicate(const struct draft *draft, const char *name, struct error *err)
{
    if (draft->old == NULL)
        return error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                         name);
    return error_set(err, SQLSTATE_DUPLICATE_COLUMN,
                     "column \"%s\" of relation \"%s\" already exists", name, draft->object.name);
}

enum status columns_append(struct draft *draft, struct column column, const char *family,
                           uint32_t position, struct error *err)
{
    bool hidden = column.source == COLUMN_ROW_ID;
    size_t declared = draft->columns.count - (draft->old != NULL && draft->old->key_name == NULL);
    TRY(find_family(draft, family, &column.family, err));
    if (!hidden && declared >= LIMIT_COLUMNS)
        return error_at(err, position, SQLSTATE_TOO_MANY_COLUMNS,
                        "tables can have at most %d columns", LIMIT_COLUMNS);
    if (!hidden && name_is_taken(draft, column.name, column.family))
        return refuse_duplicate(draft, column.name, err);
    if (column.type.id == TYPE_UNKNOWN || column.type.id == TYPE_VOID ||
        column.type.id == TYPE_RECORD)
        return error_at(err, position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "column \"%s\" has pseudo-type %s", column.name, type_name(column.type));
    column.id = draft->object.table.next_column_id++;
    column.fill = VALUE_NULL;
    TRY_PUSH(draft->arena, &draft->columns, err, column);
    return STATUS_OK;
}

/* TYPE_UNKNOWN if it is not one of the serial types. */
static enum type_id serial_type(const struct syntax_type *type)
{
    static const struct {
        const char *name;
        enum type_id id;
    } serials[] = {{"smallserial", TYPE_SMALLINT}, {"serial2", TYPE_SMALLINT},
                   {"serial", TYPE_INTEGER},       {"serial4", TYPE_INTEGER},
                   {"bigserial", TYPE_BIGINT},     {"serial8", TYPE_BIGINT}};
    for (size_t i = 0; i < COUNT_OF(serials); i++)
        if (strcmp(type->name, serials[i].name) == 0 && !type->array && type->modifier_count == 0)
            return serials[i].id;
    return TYPE_UNKNOWN;
}

enum status columns_declare(struct draft *draft, const struct syntax_column_definition *definition,
                            struct error *err)
{
    const struct syntax_name *name = &definition->name;
    struct column column = {.name = name->name, .type.id = serial_type(definition->type)};
    bool serial = column.type.id != TYPE_UNKNOWN;
    if (!serial)
        TRY(bind_type(definition->type, &column.type, err));
    if (serial && (definition->default_value.expr != NULL || definition->generated.expr != NULL ||
                   definition->identity != SYNTAX_IDENTITY_NONE))
        return error_at(err, name->position, SQLSTATE_SYNTAX_ERROR,
                        "multiple default values specified for column \"%s\" of table \"%s\"",
                        name->name, draft->object.name);
    column.not_null =
        definition->not_null || serial || definition->identity != SYNTAX_IDENTITY_NONE;
    column.source = definition->generated.expr != NULL ? COLUMN_GENERATED : COLUMN_PLAIN;
    return columns_append(draft, column, name->qualifier, name->position, err);
}

static enum column_source identity_source(enum syntax_identity identity)
{
    return identity == SYNTAX_IDENTITY_ALWAYS ? COLUMN_IDENTITY_ALWAYS : COLUMN_IDENTITY_DEFAULT;
}

static enum status add_identity(struct draft *draft, struct column *column,
                                const struct syntax_column_definition *definition,
                                struct error *err)
{
    if (!type_is_integer(column->type))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "identity column type must be smallint, integer, or bigint");
    column->source = identity_source(definition->identity);
    return sequence_create_owned(draft, column, &definition->sequence, err);
}

enum status columns_define(struct draft *draft, uint32_t position,
                           const struct syntax_column_definition *definition, struct error *err)
{
    struct column *column = &draft->columns.items[position];
    if (definition->identity != SYNTAX_IDENTITY_NONE)
        return add_identity(draft, column, definition, err);
    if (serial_type(definition->type) != TYPE_UNKNOWN)
        return sequence_create_owned(draft, column, &definition->sequence, err);
    if (definition->generated.expr != NULL)
        return draft_store_expr(draft, definition->generated, BIND_GENERATED, column,
                                &column->default_value, err);
    if (definition->default_value.expr == NULL)
        return STATUS_OK;
    TRY(draft_store_expr(draft, definition->default_value, BIND_DEFAULT, column,
                         &column->default_value, err));
    return sequence_pin_names(draft, &column->default_value, err);
}

/* ---- ADD COLUMN ---- */

static enum status include_in_indexes(struct draft *draft, const struct syntax_action *action,
                                      uint32_t position, struct error *err)
{
    size_t matched = 0;
    for (size_t i = 0; i < draft->indexes.count; i++) {
        struct index *index = &draft->indexes.items[i];
        bool named = false;
        for (size_t n = 0; n < action->indexes.count; n++)
            named |= strcmp(action->indexes.items[n].name, index->keyspace.name) == 0;
        matched += named;
        if (!named && action->indexes.count > 0)
            continue;
        id_list included = {(uint32_t *)index->included, index->included_count};
        TRY_PUSH(draft->arena, &included, err, position);
        index->included = included.items;
        index->included_count++;
    }
    if (matched < action->indexes.count)
        return error_at(err, action->indexes.items[0].position, SQLSTATE_UNDEFINED_OBJECT,
                        "CASCADE INDEX names an index that table \"%s\" does not have",
                        draft->object.name);
    return STATUS_OK;
}

enum status columns_add(struct draft *draft, const struct syntax_action *action, struct error *err)
{
    struct statement *statement = draft->statement;
    uint32_t position = (uint32_t)draft->columns.count;
    if (columns_declare(draft, &action->column, err) != STATUS_OK)
        return ddl_skip_if(statement, action->if_exists, SQLSTATE_DUPLICATE_COLUMN, err);
    TRY(columns_define(draft, position, &action->column, err));

    /* One value for all the rows there are is recorded, not written. */
    struct column *column = &draft->columns.items[position];
    const struct expr *value = column->default_value.expr;
    struct eval_env env = {.context = &statement->context};
    if (column->default_value.sql != NULL &&
        (value == NULL || column->source == COLUMN_GENERATED || (value->traits & EXPR_VOLATILE)))
        draft_renew_spaces(draft);
    else if (value != NULL)
        TRY(evaluate_once(draft->arena, value, &env, NULL, &column->fill, err));
    if (action->cascade)
        TRY(include_in_indexes(draft, action, position, err));
    TRY(constraints_add(draft, &action->constraints, err));
    return draft_save(draft, err);
}

/* ---- DROP COLUMN ---- */

enum status columns_remove(struct draft *draft, uint32_t position, struct error *err)
{
    LIST_REMOVE(&draft->columns, position);
    for (size_t i = 0; i < draft->indexes.count; i++) {
        struct index *index = &draft->indexes.items[i];
        uint32_t *included;
        TRY_NEW(included, draft->arena, index->included_count, err);
        for (uint32_t k = 0; k < index->included_count; k++)
            included[k] = index->included[k] - (index->included[k] > position);
        index->included = included;
    }
    return STATUS_OK;
}

static bool fields_read(const struct key_field *fields, size_t count, uint32_t position)
{
    for (size_t i = 0; i < count; i++)
        if (stored_expr_reads(&fields[i].value, position))
            return true;
    return false;
}

static bool index_reads(const struct index *index, uint32_t position)
{
    for (uint32_t i = 0; i < index->included_count; i++)
        if (index->included[i] == position)
            return true;
    return fields_read(index->keyspace.fields, index->declared_fields, position) ||
           stored_expr_reads(&index->predicate, position);
}

static bool foreign_key_reads(const struct foreign_key *key, uint32_t column_id)
{
    for (uint32_t i = 0; i < key->count; i++)
        if (key->column_ids[i] == column_id)
            return true;
    return false;
}

/* The name of a generated column that is computed from the column, or NULL. */
static const char *generated_from(const struct draft *draft, uint32_t position)
{
    for (size_t i = 0; i < draft->columns.count; i++)
        if (stored_expr_reads(&draft->columns.items[i].default_value, position))
            return draft->columns.items[i].name;
    return NULL;
}

static enum status drop_column(struct draft *draft, uint32_t position, struct error *err)
{
    struct column column = draft->columns.items[position];
    const char *generated = generated_from(draft, position);
    if (generated != NULL || stored_expr_reads(&draft->object.table.expiry, position)) {
        error_set(err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                  "cannot drop column %s of table %s because other objects depend on it",
                  column.name, draft->object.name);
        return generated != NULL ? error_hint(err, "Drop the generated column %s first.", generated)
                                 : error_hint(err, "Change the TTL condition first.");
    }
    for (size_t i = draft->indexes.count; i-- > 0;)
        if (index_reads(&draft->indexes.items[i], position))
            LIST_REMOVE(&draft->indexes, i);
    for (size_t i = draft->checks.count; i-- > 0;)
        if (stored_expr_reads(&draft->checks.items[i].condition, position))
            LIST_REMOVE(&draft->checks, i);
    for (size_t i = draft->foreign_keys.count; i-- > 0;)
        if (foreign_key_reads(&draft->foreign_keys.items[i], column.id))
            LIST_REMOVE(&draft->foreign_keys, i);
    if (fields_read(draft->key.items, draft->key.count, position))
        TRY(constraints_use_hidden_key(draft, err));
    TRY(columns_remove(draft, position, err));
    TRY(draft_save(draft, err));
    return sequence_drop_owned(draft, column.id, err);
}

/* ---- ALTER COLUMN ---- */

/* Whether every stored value is already a value of the new type, in keys too. */
static bool only_loosens(struct type from, struct type to)
{
    if (!(type_is_text(from) && type_is_text(to)) &&
        !(type_is(from, TYPE_NUMERIC) && type_is(to, TYPE_NUMERIC)))
        return type_equal(from, to);
    return !to.constrained ||
           (from.constrained && from.scale == to.scale && from.length <= to.length);
}

static enum status alter_type(struct draft *draft, uint32_t position,
                              const struct syntax_action *action, struct error *err)
{
    struct bind_request request = statement_bind_request(draft->statement);
    struct column *column = &draft->columns.items[position];
    struct type from = column->type;
    TRY(bind_type(action->type, &column->type, err));
    if (generated_from(draft, position) != NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "cannot alter type of a column used by a generated column");
    if (action->value.expr == NULL && !typing_can_cast(from, column->type, CAST_ASSIGNMENT)) {
        error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                  "column \"%s\" cannot be cast automatically to type %s", column->name,
                  type_name(column->type));
        return error_hint(err, "You might need to specify \"USING %s::%s\".", column->name,
                          type_name(column->type));
    }
    TRY(views_check_unused(draft->statement, draft->old, position, err));
    if (action->value.expr == NULL && only_loosens(from, column->type))
        return draft_save(draft, err);

    if (action->value.expr != NULL) {
        TRY(bind_table_expr(&request, draft->old, BIND_USING, column, action->value.expr,
                            &draft->conversion, err));
    } else {
        struct typing typing = {.arena = draft->arena, .context = request.context};
        TRY(expr_column(draft->arena, from, position, &draft->conversion, err));
        TRY(typing_cast(&typing, &draft->conversion, column->type, CAST_ASSIGNMENT, err));
    }
    draft->converted_id = column->id;
    draft_renew_spaces(draft);
    /* Split points were encoded for the old type. */
    bool in_key = fields_read(draft->key.items, draft->key.count, position);
    draft->object.table.keyspace.split_count *= !in_key;
    for (size_t i = 0; i < draft->indexes.count; i++)
        draft->indexes.items[i].keyspace.split_count *=
            !index_reads(&draft->indexes.items[i], position);
    if (column_is_identity(column))
        TRY(sequence_alter_owned(draft, column, &(syntax_option_list){0}, err));
    return draft_save(draft, err);
}

static enum status refuse_column(const struct draft *draft, const struct column *column,
                                 const char *sqlstate, const char *fact, struct error *err)
{
    return error_set(err, sqlstate, "column \"%s\" of relation \"%s\" %s", column->name,
                     draft->object.name, fact);
}

static enum status alter_identity(struct draft *draft, struct column *column,
                                  const struct syntax_action *action, struct error *err)
{
    bool is_identity = column_is_identity(column);
    if (action->kind == SYNTAX_ADD_IDENTITY) {
        if (!column->not_null)
            return refuse_column(draft, column, SQLSTATE_WRONG_STATE,
                                 "must be declared NOT NULL before identity can be added", err);
        if (column->default_value.sql != NULL)
            return refuse_column(
                draft, column, SQLSTATE_WRONG_STATE,
                is_identity ? "is already an identity column" : "already has a default value", err);
        return add_identity(draft, column, &action->column, err);
    }
    if (!is_identity)
        return action->if_exists ? STATUS_OK
                                 : refuse_column(draft, column, SQLSTATE_WRONG_STATE,
                                                 "is not an identity column", err);
    if (action->kind == SYNTAX_DROP_IDENTITY) {
        column->source = COLUMN_PLAIN;
        column->default_value = (struct stored_expr){0};
        return STATUS_OK;
    }
    if (action->column.identity != SYNTAX_IDENTITY_NONE)
        column->source = identity_source(action->column.identity);
    return sequence_alter_owned(draft, column, &action->column.sequence, err);
}

static enum status alter_property(struct draft *draft, uint32_t position,
                                  const struct syntax_action *action, struct error *err)
{
    struct column *column = &draft->columns.items[position];
    bool generated = column->source == COLUMN_GENERATED;
    switch (action->kind) {
    case SYNTAX_SET_COLUMN_DEFAULT:
        if (column->source != COLUMN_PLAIN)
            return refuse_column(draft, column, SQLSTATE_SYNTAX_ERROR,
                                 generated ? "is a generated column" : "is an identity column",
                                 err);
        column->default_value = (struct stored_expr){0};
        if (action->value.expr == NULL)
            return STATUS_OK;
        TRY(draft_store_expr(draft, action->value, BIND_DEFAULT, column, &column->default_value,
                             err));
        return sequence_pin_names(draft, &column->default_value, err);
    case SYNTAX_SET_NOT_NULL:
        column->not_null = true;
        return STATUS_OK;
    case SYNTAX_DROP_NOT_NULL:
        if (fields_read(draft->key.items, draft->key.count, position))
            return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "column \"%s\" is in a primary key", column->name);
        if (column->source != COLUMN_PLAIN && !generated)
            return refuse_column(draft, column, SQLSTATE_SYNTAX_ERROR, "is an identity column",
                                 err);
        column->not_null = false;
        return STATUS_OK;
    case SYNTAX_DROP_EXPRESSION:
        if (!generated)
            return action->if_exists ? STATUS_OK
                                     : refuse_column(draft, column, SQLSTATE_WRONG_STATE,
                                                     "is not a generated column", err);
        column->source = COLUMN_PLAIN;
        column->default_value = (struct stored_expr){0};
        return STATUS_OK;
    default:
        return alter_identity(draft, column, action, err);
    }
}

static enum status rename_column(struct draft *draft, uint32_t position, const char *name,
                                 struct error *err)
{
    if (name_is_taken(draft, name, draft->columns.items[position].family))
        return refuse_duplicate(draft, name, err);
    TRY(draft_rename_column(draft, position, name, err));
    TRY(views_follow_rename(draft->statement, draft->old, draft_table(draft), err));
    return draft_save(draft, err);
}

enum status columns_alter(struct draft *draft, const struct syntax_action *action,
                          struct error *err)
{
    uint32_t position;
    if (bind_table_column(draft->old, &action->name, &position, err) != STATUS_OK)
        return ddl_skip_if(draft->statement,
                           action->kind == SYNTAX_DROP_COLUMN && action->if_exists,
                           SQLSTATE_UNDEFINED_COLUMN, err);
    draft->cascade = action->cascade;
    switch (action->kind) {
    case SYNTAX_DROP_COLUMN:
        return drop_column(draft, position, err);
    case SYNTAX_RENAME_COLUMN:
        return rename_column(draft, position, action->new_name.name, err);
    case SYNTAX_ALTER_TYPE:
        return alter_type(draft, position, action, err);
    default:
        TRY(alter_property(draft, position, action, err));
        TRY(draft_save(draft, err));
        bool lost_identity = action->kind == SYNTAX_DROP_IDENTITY &&
                             column_is_identity(&draft->old->columns[position]);
        return lost_identity ? sequence_drop_owned(draft, draft->columns.items[position].id, err)
                             : STATUS_OK;
    }
}
