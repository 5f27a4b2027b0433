#include "sql/bind/state.h"
#include "sql/expr/evaluate.h"
#include "sql/spelling.h"

enum status bind_query(const struct bind_request *request, const struct syntax_query *syntax,
                       struct query **query, struct error *err)
{
    struct binder *b = &(struct binder){0};
    TRY(binder_start(b, request, err));
    struct bound bound;
    TRY(query_bind(b, syntax, NULL, &bound));
    TRY(binder_settle(b, &bound));
    const char **names;
    NEW(names, bound.outputs.count);
    for (size_t i = 0; i < bound.outputs.count; i++) {
        names[i] = bound.outputs.items[i].name;
        PUSH(&b->query->outputs, bound.outputs.items[i].expr->index);
    }
    b->query->root = bound.relation;
    b->query->output_names = names;
    *query = b->query;
    return binder_finish(b);
}

static const struct expr *find_generated(const struct table *table, const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN)
        return table->columns[expr->index].source == COLUMN_GENERATED ? expr : NULL;
    const struct expr *found = NULL;
    for (uint32_t i = 0; i < expr->count && found == NULL; i++)
        found = find_generated(table, expr->args[i]);
    return found;
}

static enum status check_generated(struct binder *b, const struct expr *expr)
{
    const struct expr *generated = find_generated(b->table, expr);
    if (generated == NULL)
        return STATUS_OK;
    FAIL(generated->position, INVALID_OBJECT_DEFINITION,
         "cannot use generated column \"%s\" in column generation expression",
         b->table->columns[generated->index].name);
    return error_detail(b->err, "A generated column cannot reference another generated column.");
}

static enum status convert_for_place(struct binder *b, enum bind_place place,
                                     const struct column *column, const struct expr **expr)
{
    switch (place) {
    case BIND_GENERATED:
        TRY(check_generated(b, *expr));
        return assignment_cast(b, column, "default expression", expr);
    case BIND_DEFAULT:
        return assignment_cast(b, column, "default expression", expr);
    case BIND_USING:
        if (!typing_can_cast((*expr)->type, column->type, CAST_ASSIGNMENT)) {
            FAIL(0, DATATYPE_MISMATCH, "column \"%s\" cannot be cast automatically to type %s",
                 column->name, type_name(column->type));
            return error_hint(b->err, "You might need to specify \"USING %s::%s\".", column->name,
                              type_name(column->type));
        }
        return assignment_cast(b, column, "expression", expr);
    case BIND_INDEX_KEY:
        TRY(binder_default_type(b, expr));
        if (!type_is_ordered((*expr)->type) || (*expr)->type.id == TYPE_RECORD)
            return FAIL(0, UNDEFINED_OBJECT,
                        "data type %s has no default operator class for access method \"btree\"",
                        type_name((*expr)->type));
        return STATUS_OK;
    default:
        return typing_condition(&b->typing, expr,
                                place == BIND_CHECK    ? "CHECK"
                                : place == BIND_EXPIRY ? "TTL"
                                                       : "WHERE",
                                b->err);
    }
}

static enum status check_immutable(struct binder *b, enum bind_place place, const struct expr *expr)
{
    if (place == BIND_EXPIRY && (expr->traits & (EXPR_VOLATILE | EXPR_SERIAL)))
        return FAIL(0, INVALID_OBJECT_DEFINITION, "a TTL condition cannot call volatile functions");
    if (!(expr->traits & (EXPR_STABLE | EXPR_VOLATILE | EXPR_SERIAL)))
        return STATUS_OK;
    if (place == BIND_GENERATED)
        return FAIL(0, INVALID_OBJECT_DEFINITION, "generation expression is not immutable");
    if (place == BIND_INDEX_KEY || place == BIND_INDEX_PREDICATE)
        return FAIL(0, INVALID_OBJECT_DEFINITION, "functions in index %s must be marked IMMUTABLE",
                    place == BIND_INDEX_KEY ? "expression" : "predicate");
    return STATUS_OK;
}

enum status bind_table_expr(const struct bind_request *request, const struct table *table,
                            enum bind_place place, const struct column *column,
                            const struct syntax_expr *syntax, const struct expr **expr,
                            struct error *err)
{
    struct binder *b = &(struct binder){0};
    TRY(binder_start(b, request, err));
    b->table = table;
    TRY(bind_in_clause(b, CLAUSE_TABLE + place, syntax, expr));
    TRY(convert_for_place(b, place, column, expr));
    /* As in PostgreSQL, a default that cannot be computed fails only the rows that need it. */
    if (binder_finish_expr(b, expr) != STATUS_OK &&
        (place != BIND_DEFAULT || strncmp(err->sqlstate, "22", 2) != 0))
        return STATUS_ERROR;
    return check_immutable(b, place, *expr);
}

enum status bind_constant(const struct bind_request *request, const struct syntax_expr *syntax,
                          struct type type, struct value *value, struct error *err)
{
    struct binder *b = &(struct binder){0};
    TRY(binder_start(b, request, err));
    const struct expr *expr;
    TRY(bind_in_clause(b, CLAUSE_CONSTANT, syntax, &expr));
    if (!typing_can_cast(expr->type, type, CAST_ASSIGNMENT))
        return FAIL(syntax->position, DATATYPE_MISMATCH,
                    "value of type %s cannot be coerced to the expected type %s",
                    type_name(expr->type), type_name(type));
    TRY(typing_cast(binder_at(b, syntax->position), &expr, type, CAST_ASSIGNMENT, err));
    struct eval_env *env;
    NEW(env, 1);
    env->context = request->context;
    return evaluate_once(b->arena, expr, env, NULL, value, err);
}

enum status bind_type(const struct syntax_type *syntax, struct type *type, struct error *err)
{
    if (type_lookup(syntax->name, syntax->modifiers, syntax->modifier_count, type, err) !=
        STATUS_OK)
        return error_locate(err, syntax->position);
    type->array |= syntax->array;
    return STATUS_OK;
}

enum status bind_copy_columns(const struct bind_request *request, const syntax_column_list *columns,
                              const struct table **table, id_list *positions, struct error *err)
{
    struct binder *b = &(struct binder){0};
    TRY(binder_start(b, request, err));
    *positions = (id_list){0};
    if (columns->count > 0)
        TRY(table_list_columns(b, columns, table, positions));
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &(*table)->columns[positions->items[i]];
        if (column->source == COLUMN_GENERATED) {
            FAIL(0, INVALID_COLUMN_REFERENCE, "column \"%s\" is a generated column", column->name);
            return error_detail(err, "Generated columns cannot be used in COPY.");
        }
    }
    for (uint32_t i = 0; i < (*table)->column_count && columns->count == 0; i++) {
        enum column_source source = (*table)->columns[i].source;
        if (source != COLUMN_ROW_ID && source != COLUMN_GENERATED)
            PUSH(positions, i);
    }
    return STATUS_OK;
}

enum status bind_table(const struct resolver *resolver, const struct syntax_name *name,
                       const struct table **table, struct error *err)
{
    if (resolver->find_table(resolver, name->qualifier, name->name, table, err) != STATUS_OK)
        return error_locate(err, name->position);
    if (*table != NULL)
        return STATUS_OK;
    bool qualified = name->qualifier != NULL;
    error_at(err, name->position, SQLSTATE_UNDEFINED_TABLE, "relation \"%s%s%s\" does not exist",
             qualified ? name->qualifier : "", qualified ? "." : "", name->name);
    const char *similar = resolver->similar_table(resolver, name->name);
    if (similar != NULL)
        return error_hint(err, "Did you mean \"%s\"?", similar);
    return STATUS_ERROR;
}

enum status bind_table_column(const struct table *table, const struct syntax_name *name,
                              uint32_t *position, struct error *err)
{
    size_t count = 0;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->source != COLUMN_ROW_ID && strcmp(column->name, name->name) == 0 &&
            (name->qualifier == NULL ||
             (column->family < table->family_count &&
              strcmp(table->families[column->family].name, name->qualifier) == 0))) {
            *position = i;
            count++;
        }
    }
    if (count == 1)
        return STATUS_OK;
    if (count > 1) {
        error_at(err, name->position, SQLSTATE_AMBIGUOUS_COLUMN,
                 "column reference \"%s\" is ambiguous", name->name);
        return error_hint(err, "Write it with its family.");
    }
    bool qualified = name->qualifier != NULL;
    error_at(err, name->position, SQLSTATE_UNDEFINED_COLUMN,
             "column \"%s%s%s\" of relation \"%s\" does not exist",
             qualified ? name->qualifier : "", qualified ? "." : "", name->name, table->name);
    struct spelling spelling = {.wanted = name->name};
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].source != COLUMN_ROW_ID)
            spelling_offer(&spelling, table->columns[i].name);
    if (spelling.best != NULL)
        return error_hint(err, "Did you mean \"%s\"?", spelling.best);
    return STATUS_ERROR;
}
