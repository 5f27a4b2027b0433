/* Binds values that are to be stored in a table's columns. */
#include "sql/bind/state.h"
#include "sql/functions/function.h"

/* Takes a timestamp and the column's name. */
static enum status date_key(struct call *call, const struct value *args, struct value *result,
                            struct error *err)
{
    char column[LIMIT_NAME_SIZE + 1];
    (void)call;
    *slice_write(column, slice_make(args[1].bytes.data, MIN(args[1].bytes.size, LIMIT_NAME_SIZE))) =
        '\0';
    *result = args[0];
    return date_key_of_timestamp(column, result, err);
}

static const struct function date_key_function = {
    "date_key", TYPE_DATE, {TYPE_TIMESTAMP, TYPE_TEXT}, .scalar = date_key};

static enum status cast_to_date_key(struct binder *b, const char *name, const struct expr **expr)
{
    const struct expr *args[2] = {*expr};
    struct typing *typing = binder_at(b, (*expr)->position);
    if (typing_cast(typing, &args[0], TYPE(TIMESTAMP), CAST_ASSIGNMENT, b->err) != STATUS_OK) {
        /* A literal that is no timestamp may still be a date, or be reported as no date. */
        if (strncmp(b->err->sqlstate, "22", 2) != 0)
            return STATUS_ERROR;
        return typing_cast(typing, expr, TYPE(DATE), CAST_ASSIGNMENT, b->err);
    }
    TRY(binder_text(b, name, &args[1]));
    struct expr model = {EXPR_CALL,  TYPE(DATE),   .position = typing->position,
                         .count = 2, .args = args, .function = &date_key_function};
    return expr_make(b->arena, &model, expr, b->err);
}

enum status assignment_cast(struct binder *b, const struct column *column, const char *what,
                            const struct expr **expr)
{
    if (!typing_can_cast((*expr)->type, column->type, CAST_ASSIGNMENT)) {
        FAIL((*expr)->position, DATATYPE_MISMATCH,
             "column \"%s\" is of type %s but %s is of type %s", column->name,
             type_name(column->type), what, type_name((*expr)->type));
        return error_hint(b->err, "You will need to rewrite or cast the expression.");
    }
    return typing_cast(binder_at(b, (*expr)->position), expr, column->type, CAST_ASSIGNMENT,
                       b->err);
}

enum status assignment_store(struct binder *b, const struct table *table, uint32_t position,
                             const struct type *declared, const struct expr **expr)
{
    const struct column *column = &table->columns[position];
    if (declared != NULL) {
        struct column typed = {column->name, .type = *declared};
        TRY(assignment_cast(b, &typed, "expression", expr));
    }
    struct type from = (*expr)->type;
    if (column_is_date_key(table, position) &&
        (type_is(from, TYPE_UNKNOWN) || type_is(from, TYPE_TIMESTAMP) ||
         type_is(from, TYPE_TIMESTAMPTZ)))
        return cast_to_date_key(b, column->name, expr);
    return assignment_cast(b, column, "expression", expr);
}

enum status assignment_default(struct binder *b, const struct column *column,
                               const struct expr **expr)
{
    *expr = column->default_value.expr;
    if (*expr != NULL && column->source != COLUMN_GENERATED)
        return STATUS_OK;
    return expr_constant(b->arena, column->type, VALUE_NULL, expr, b->err);
}

static enum status find_target(struct binder *b, struct range *target,
                               const struct syntax_name *name, uint32_t *position)
{
    const struct range_column *column = NULL;
    size_t count = 0;
    TRY(scope_search(b, target, name->qualifier, name->name, &column, &count));
    if (count != 1)
        return bind_table_column(target->table, name, position, b->err);
    *position = (uint32_t)(column - target->columns.items);
    return STATUS_OK;
}

/* The value for the assignment's column `index`, or NULL for DEFAULT. */
static enum status bind_value(struct binder *b, const struct syntax_assignment *syntax,
                              size_t index, const struct expr **expr)
{
    const struct syntax_expr *value = syntax->value;
    size_t count = syntax->columns.count;
    if (syntax->parenthesized && value->kind == SYNTAX_SUBQUERY)
        return subquery_bind_column(b, value, index, count, expr);
    if (syntax->parenthesized) {
        if (value->kind != SYNTAX_ROW)
            return FAIL(value->position, UNSUPPORTED,
                        "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() "
                        "expression");
        if (value->args.count != count)
            return FAIL(value->position, SYNTAX_ERROR,
                        "number of columns does not match number of values");
        value = value->args.items[index];
    }
    *expr = NULL;
    return value->kind == SYNTAX_DEFAULT ? STATUS_OK : bind_expr(b, value, expr);
}

static enum status add_assignment(struct binder *b, const struct range *target,
                                  struct assignment assignment, assignment_list *list)
{
    const struct column *column = &target->table->columns[assignment.column];
    bool generated = column->source == COLUMN_GENERATED;
    if (assignment.value != NULL && (generated || column->source == COLUMN_IDENTITY_ALWAYS)) {
        FAIL(0, GENERATED_ALWAYS, "column \"%s\" can only be updated to DEFAULT", column->name);
        return error_detail(b->err, "Column \"%s\" is %s.", column->name,
                            generated ? "a generated column"
                                      : "an identity column defined as GENERATED ALWAYS");
    }
    const struct expr *typed = target->columns.items[assignment.column].expr;
    if (assignment.value == NULL)
        TRY(assignment_default(b, column, &assignment.value));
    else
        TRY(assignment_store(b, target->table, assignment.column,
                             typed != NULL ? &typed->type : NULL, &assignment.value));
    if (!generated)
        PUSH(list, assignment);
    return STATUS_OK;
}

enum status assignment_bind_list(struct binder *b, struct range *target,
                                 const syntax_assignment_list *syntax, assignment_list *list)
{
    bool *assigned;
    NEW(assigned, target->columns.count);
    b->level->clause = CLAUSE_UPDATE;
    for (size_t i = 0; i < syntax->count; i++) {
        const syntax_name_list *names = &syntax->items[i].columns;
        for (size_t j = 0; j < names->count; j++) {
            struct assignment assignment;
            TRY(bind_value(b, &syntax->items[i], j, &assignment.value));
            TRY(find_target(b, target, &names->items[j], &assignment.column));
            if (assigned[assignment.column])
                return FAIL(0, SYNTAX_ERROR, "multiple assignments to same column \"%s\"",
                            names->items[j].name);
            assigned[assignment.column] = true;
            TRY(add_assignment(b, target, assignment, list));
        }
    }
    return STATUS_OK;
}
