/* Binds expressions, apart from comparisons, calls and subqueries, and names a query's columns. */
#include "sql/bind/state.h"
#include "sql/functions/function.h"

const char *clause_name(enum clause clause)
{
    static const char *const names[] = {
        [CLAUSE_SELECT] = "SELECT",
        [CLAUSE_WHERE] = "WHERE",
        [CLAUSE_JOIN] = "JOIN conditions",
        [CLAUSE_FROM] = "functions in FROM",
        [CLAUSE_GROUP_BY] = "GROUP BY",
        [CLAUSE_HAVING] = "HAVING",
        [CLAUSE_ORDER_BY] = "ORDER BY",
        [CLAUSE_FILTER] = "FILTER",
        [CLAUSE_WINDOW] = "window definitions",
        [CLAUSE_FRAME] = "window frames",
        [CLAUSE_LIMIT] = "LIMIT",
        [CLAUSE_OFFSET] = "OFFSET",
        [CLAUSE_VALUES] = "VALUES",
        [CLAUSE_ROW] = "VALUES",
        [CLAUSE_UPDATE] = "UPDATE",
        [CLAUSE_RETURNING] = "RETURNING",
        [CLAUSE_CONSTANT] = "constant expressions",
        [CLAUSE_TABLE + BIND_DEFAULT] = "DEFAULT expressions",
        [CLAUSE_TABLE + BIND_GENERATED] = "column generation expressions",
        [CLAUSE_TABLE + BIND_USING] = "transform expressions",
        [CLAUSE_TABLE + BIND_CHECK] = "check constraints",
        [CLAUSE_TABLE + BIND_INDEX_KEY] = "index expressions",
        [CLAUSE_TABLE + BIND_INDEX_PREDICATE] = "index predicates",
        [CLAUSE_TABLE + BIND_EXPIRY] = "TTL conditions",
        [CLAUSE_TABLE + BIND_COPY_WHERE] = "COPY FROM WHERE conditions",
    };
    return names[clause];
}

static NO_INLINE enum status bind_literal(struct binder *b, const struct syntax_expr *syntax,
                                          const struct expr **expr)
{
    struct typing *typing = binder_at(b, syntax->position);
    if (syntax->kind == SYNTAX_NUMBER)
        return typing_number(typing, syntax->text, expr, b->err);
    if (syntax->kind == SYNTAX_PARAMETER) {
        if (b->level->clause >= CLAUSE_CONSTANT || b->view != NULL)
            return FAIL(syntax->position, UNDEFINED_PARAMETER, "there is no parameter $%u",
                        syntax->number);
        return typing_parameter(typing, syntax->number - 1, expr, b->err);
    }
    struct expr model = {EXPR_CONSTANT, .position = typing->position, .constant = VALUE_NULL};
    if (syntax->kind == SYNTAX_STRING)
        model.constant = value_bytes(syntax->text);
    if (syntax->kind == SYNTAX_BOOLEAN) {
        model.type = TYPE(BOOLEAN);
        model.constant = value_integer(syntax->number);
    }
    return expr_make(b->arena, &model, expr, b->err);
}

enum status bind_args(struct binder *b, const struct syntax_expr *syntax, const struct expr ***args)
{
    NEW(*args, syntax->args.count);
    for (size_t i = 0; i < syntax->args.count; i++)
        if (syntax->args.items[i] != NULL)
            TRY(bind_expr(b, syntax->args.items[i], &(*args)[i]));
    return STATUS_OK;
}

static NO_INLINE enum status bind_logic(struct binder *b, const struct syntax_expr *syntax,
                                        const struct expr **expr)
{
    const char *word = syntax->kind == SYNTAX_AND  ? "AND"
                       : syntax->kind == SYNTAX_OR ? "OR"
                                                   : "NOT";
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    for (size_t i = 0; i < syntax->args.count; i++)
        TRY(typing_condition(binder_at(b, syntax->args.items[i]->position), &args[i], word,
                             b->err));
    if (syntax->kind == SYNTAX_NOT)
        return binder_make(b, EXPR_NOT, TYPE(BOOLEAN), args, 1, expr);
    return expr_junction(b->arena, syntax->kind == SYNTAX_AND ? EXPR_AND : EXPR_OR, args,
                         syntax->args.count, expr, b->err);
}

/* `element` is the type that a cast around it asks for, or NULL. */
static NO_INLINE enum status bind_array(struct binder *b, const struct syntax_expr *syntax,
                                        const struct type *element, const struct expr **expr)
{
    if (syntax->args.count == 0 && element != NULL)
        return expr_constant(b->arena, TYPE(UNKNOWN), value_bytes(SLICE("{}")), expr, b->err);
    if (syntax->args.count == 0) {
        FAIL(syntax->position, INDETERMINATE_TYPE, "cannot determine type of empty array");
        return error_hint(b->err, "Explicitly cast to the desired type, for example "
                                  "ARRAY[]::integer[].");
    }
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    for (size_t i = 0; i < syntax->args.count && element != NULL && !args[i]->type.array; i++)
        TRY(typing_cast(binder_at(b, args[i]->position), &args[i], *element, CAST_EXPLICIT,
                        b->err));
    return typing_call(binder_at(b, syntax->position), "array", args, syntax->args.count, expr,
                       b->err);
}

static NO_INLINE enum status bind_cast(struct binder *b, const struct syntax_expr *syntax,
                                       const struct expr **expr)
{
    struct type type;
    TRY(bind_type(syntax->type, &type, b->err));
    const struct syntax_expr *value = syntax->args.items[0];
    struct type element = type;
    element.array = false;
    if (value->kind == SYNTAX_ARRAY && type.array)
        TRY(bind_array(b, value, &element, expr));
    else
        TRY(bind_expr(b, value, expr));
    return typing_cast(binder_at(b, syntax->position), expr, type, CAST_EXPLICIT, b->err);
}

static NO_INLINE enum status bind_collate(struct binder *b, const struct syntax_expr *syntax,
                                          const struct expr **expr)
{
    const char *name = syntax->path->parts[syntax->path->count - 1];
    if (!syntax_is_byte_collation(name)) {
        FAIL(syntax->position, UNSUPPORTED, "collation \"%s\" is not supported", name);
        return error_hint(b->err, "Text always sorts by its bytes, as in the collation \"C\".");
    }
    TRY(bind_expr(b, syntax->args.items[0], expr));
    enum type_id id = (*expr)->type.id;
    if (id != TYPE_UNKNOWN && id != TYPE_TEXT && id != TYPE_VARCHAR && id != TYPE_CHAR)
        return FAIL(syntax->position, DATATYPE_MISMATCH, "collations are not supported by type %s",
                    type_name((*expr)->type));
    return STATUS_OK;
}

/* `args` are the conditions, or the values that `operand` is compared with, and the results. */
static NO_INLINE enum status make_case(struct binder *b, uint32_t position,
                                       const struct expr *operand, const struct expr **args,
                                       size_t count, const struct expr **expr)
{
    size_t arms = count / 2;
    const struct expr **results; /* The ELSE comes first, as it does in PostgreSQL's choice. */
    NEW(results, arms + 1);
    results[0] = args[count - 1];
    for (size_t i = 0; i < arms; i++) {
        struct typing *typing = binder_at(b, args[2 * i]->position);
        if (operand != NULL)
            TRY(typing_compare(typing, COMPARE_EQ, operand, args[2 * i], &args[2 * i], b->err));
        TRY(typing_condition(typing, &args[2 * i], "CASE/WHEN", b->err));
        results[i + 1] = args[2 * i + 1];
    }
    struct type type;
    TRY(typing_unify(binder_at(b, position), results, arms + 1, "CASE", &type, b->err));
    args[count - 1] = results[0];
    for (size_t i = 0; i < arms; i++)
        args[2 * i + 1] = results[i + 1];
    return binder_make(b, EXPR_CASE, type, args, count, expr);
}

static NO_INLINE enum status bind_case(struct binder *b, const struct syntax_expr *syntax,
                                       const struct expr **expr)
{
    const char *conditional = b->level->conditional;
    b->level->conditional = "CASE";
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    b->level->conditional = conditional;
    if (syntax->number == 0)
        return make_case(b, syntax->position, NULL, args, syntax->args.count, expr);
    size_t count = syntax->args.count - 1;
    TRY(binder_default_type(b, &args[0]));
    if (!(args[0]->traits & EXPR_VOLATILE) || count / 2 == 1)
        return make_case(b, syntax->position, args[0], args + 1, count, expr);
    const struct expr *stand_in;
    TRY(subquery_stand_in(b, args[0], &stand_in));
    TRY(make_case(b, syntax->position, stand_in, args + 1, count, expr));
    return subquery_let(b, stand_in, args[0], expr);
}

static NO_INLINE enum status bind_subscript(struct binder *b, const struct syntax_expr *syntax,
                                            const struct expr **expr)
{
    const struct expr **args;
    TRY(bind_args(b, syntax, &args));
    struct typing *typing = binder_at(b, syntax->position);
    if (type_is(args[0]->type, TYPE_JSONB) && syntax->kind == SYNTAX_SUBSCRIPT)
        return typing_operator(typing, "->", args[0], args[1], expr, b->err);
    if (!args[0]->type.array)
        return FAIL(args[0]->position, DATATYPE_MISMATCH,
                    "cannot subscript type %s because it does not support subscripting",
                    type_name(args[0]->type));
    for (size_t i = 1; i < syntax->args.count; i++) {
        if (args[i] == NULL)
            TRY(expr_constant(b->arena, TYPE(INTEGER), value_integer(i == 1 ? 1 : INT32_MAX),
                              &args[i], b->err));
        if (!typing_can_cast(args[i]->type, TYPE(INTEGER), CAST_ASSIGNMENT))
            return FAIL(args[i]->position, DATATYPE_MISMATCH,
                        "array subscript must have type integer");
        TRY(typing_cast(typing, &args[i], TYPE(INTEGER), CAST_ASSIGNMENT, b->err));
    }
    return typing_call(typing, syntax->kind == SYNTAX_SLICE ? "array_slice" : "array_subscript",
                       args, syntax->args.count, expr, b->err);
}

enum status bind_record(struct binder *b, const output_list *fields, const struct expr **expr)
{
    const struct expr **args;
    NEW(args, 2 * fields->count);
    for (size_t i = 0; i < fields->count; i++) {
        TRY(binder_text(b, fields->items[i].name, &args[2 * i]));
        args[2 * i + 1] = fields->items[i].expr;
    }
    return typing_call(&b->typing, "named_row", args, 2 * fields->count, expr, b->err);
}

static bool is_call_of(const struct expr *expr, const char *name)
{
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, name) == 0;
}

const struct expr *expr_as_record(const struct expr *expr)
{
    if (is_call_of(expr, "row_unless"))
        expr = expr->args[0];
    return is_call_of(expr, "named_row") ? expr : NULL;
}

/* The fields of a star, or of a record that is a table's row or comes from a function. */
static enum status expand_fields(struct binder *b, const struct syntax_expr *syntax,
                                 output_list *fields)
{
    if (syntax->kind == SYNTAX_STAR)
        return scope_expand_star(b, syntax, false, fields);
    const struct expr *record;
    TRY(bind_expr(b, syntax->args.items[0], &record));
    if (record->type.id != TYPE_RECORD)
        return FAIL(syntax->position, WRONG_OBJECT_TYPE, "type %s is not composite",
                    type_name(record->type));
    if (record->kind == EXPR_COLUMN && b->table == NULL &&
        b->origins.items[record->index].record != NULL)
        record = b->origins.items[record->index].record;
    record = expr_as_record(record);
    if (record == NULL)
        return FAIL(syntax->position, UNSUPPORTED, "cannot select a field of an anonymous record");
    for (uint32_t i = 0; i < record->count; i += 2) {
        struct output field = {record->args[i + 1]};
        if (record->args[i]->kind != EXPR_CONSTANT || record->args[i]->constant.null)
            return FAIL(syntax->position, UNSUPPORTED, "a field's name must be a constant");
        TRY_ALLOC(field.name = arena_text(b->arena, record->args[i]->constant.bytes), b->err);
        PUSH(fields, field);
    }
    return STATUS_OK;
}

static bool is_star(const struct syntax_expr *syntax)
{
    return syntax->kind == SYNTAX_STAR ||
           (syntax->kind == SYNTAX_FIELD && syntax->path->count == 0);
}

static NO_INLINE enum status bind_field(struct binder *b, const struct syntax_expr *syntax,
                                        const struct expr **expr)
{
    if (syntax->kind == SYNTAX_STAR)
        return scope_star_row(b, syntax, expr);
    output_list fields = {0};
    TRY(expand_fields(b, syntax, &fields));
    if (is_star(syntax))
        return bind_record(b, &fields, expr);
    for (size_t i = 0; i < fields.count; i++) {
        *expr = fields.items[i].expr;
        if (strcmp(fields.items[i].name, syntax->path->parts[0]) == 0)
            return STATUS_OK;
    }
    return FAIL(syntax->position, UNDEFINED_COLUMN,
                "could not identify column \"%s\" in record data type", syntax->path->parts[0]);
}

static NO_INLINE enum status bind_row(struct binder *b, const struct syntax_expr *syntax,
                                      const struct expr **expr)
{
    struct operand row;
    TRY(bind_operand(b, syntax, &row));
    return typing_call(binder_at(b, syntax->position), "row", row.fields.items, row.fields.count,
                       expr, b->err);
}

static enum status bind_kind(struct binder *b, const struct syntax_expr *syntax,
                             const struct expr **expr)
{
    switch ((enum syntax_expr_kind)syntax->kind) {
    case SYNTAX_NULL:
    case SYNTAX_BOOLEAN:
    case SYNTAX_NUMBER:
    case SYNTAX_STRING:
    case SYNTAX_PARAMETER:
        return bind_literal(b, syntax, expr);
    case SYNTAX_COLUMN:
        return scope_resolve(b, syntax, expr);
    case SYNTAX_STAR:
    case SYNTAX_FIELD:
        return bind_field(b, syntax, expr);
    case SYNTAX_CALL:
        return bind_call(b, syntax, expr);
    case SYNTAX_OPERATOR:
    case SYNTAX_IS_DISTINCT:
        return bind_operator(b, syntax, expr);
    case SYNTAX_CAST:
        return bind_cast(b, syntax, expr);
    case SYNTAX_COLLATE:
        return bind_collate(b, syntax, expr);
    case SYNTAX_AND:
    case SYNTAX_OR:
    case SYNTAX_NOT:
        return bind_logic(b, syntax, expr);
    case SYNTAX_IS_NULL:
    case SYNTAX_IS_TRUE:
    case SYNTAX_IS_FALSE:
    case SYNTAX_IS_UNKNOWN:
        return bind_test(b, syntax, expr);
    case SYNTAX_BETWEEN:
        return bind_between(b, syntax, expr);
    case SYNTAX_IN:
        return bind_in(b, syntax, expr);
    case SYNTAX_ANY:
    case SYNTAX_ALL:
        return bind_quantified(b, syntax, expr);
    case SYNTAX_CASE:
        return bind_case(b, syntax, expr);
    case SYNTAX_ROW:
        return bind_row(b, syntax, expr);
    case SYNTAX_ARRAY:
        return bind_array(b, syntax, NULL, expr);
    case SYNTAX_SUBSCRIPT:
    case SYNTAX_SLICE:
        return bind_subscript(b, syntax, expr);
    case SYNTAX_SUBQUERY:
    case SYNTAX_EXISTS:
    case SYNTAX_ARRAY_QUERY:
        return subquery_bind(b, syntax, expr);
    case SYNTAX_NAMED:
        return FAIL(syntax->position, UNSUPPORTED, "only make_interval takes named arguments");
    case SYNTAX_DEFAULT:
    case SYNTAX_GROUPING_SETS:
        break;
    }
    return FAIL(syntax->position, SYNTAX_ERROR, "DEFAULT is not allowed in this context");
}

enum status bind_expr(struct binder *b, const struct syntax_expr *syntax, const struct expr **expr)
{
    TRY(binder_descend(b, syntax->position));
    TRY(bind_kind(b, syntax, expr));
    b->nesting--;
    return STATUS_OK;
}

enum status bind_in_clause(struct binder *b, enum clause clause, const struct syntax_expr *syntax,
                           const struct expr **expr)
{
    enum clause before = b->level->clause;
    b->level->clause = clause;
    TRY(bind_expr(b, syntax, expr));
    b->level->clause = before;
    return STATUS_OK;
}

enum status bind_condition(struct binder *b, enum clause clause, const struct syntax_expr *syntax,
                           const struct expr **expr)
{
    *expr = NULL;
    if (syntax == NULL)
        return STATUS_OK;
    TRY(bind_in_clause(b, clause, syntax, expr));
    return typing_condition(binder_at(b, syntax->position), expr,
                            clause == CLAUSE_JOIN ? "JOIN/ON" : clause_name(clause), b->err);
}

/* The name that the expression has of itself, which a cast or CASE around it keeps; or NULL. */
static const char *own_name(const struct binder *b, const struct syntax_expr *syntax)
{
    for (;;) {
        switch (syntax->kind) {
        case SYNTAX_COLUMN:
        case SYNTAX_FIELD:
        case SYNTAX_STAR:
            return syntax->path->count > 0 ? syntax->path->parts[syntax->path->count - 1] : NULL;
        case SYNTAX_CALL:
            return syntax->call->label != NULL ? syntax->call->label : syntax->call->name.name;
        case SYNTAX_ARRAY:
        case SYNTAX_ARRAY_QUERY:
            return "array";
        case SYNTAX_ROW:
            return "row";
        case SYNTAX_EXISTS:
            return "exists";
        case SYNTAX_SUBQUERY:
            return b->subquery_name;
        case SYNTAX_CAST:
        case SYNTAX_COLLATE:
        case SYNTAX_SUBSCRIPT:
        case SYNTAX_SLICE:
            syntax = syntax->args.items[0];
            break;
        case SYNTAX_CASE:
            syntax = syntax->args.items[syntax->args.count - 1];
            break;
        default:
            return NULL;
        }
    }
}

static const char *target_name(const struct binder *b, const struct syntax_target *target,
                               struct type type)
{
    const char *name = target->alias != NULL ? target->alias : own_name(b, target->expr);
    if (name != NULL)
        return name;
    const struct syntax_expr *syntax = target->expr;
    while (syntax->kind == SYNTAX_COLLATE || syntax->kind == SYNTAX_SUBSCRIPT ||
           syntax->kind == SYNTAX_SLICE)
        syntax = syntax->args.items[0];
    type.array = false;
    return syntax->kind == SYNTAX_CAST   ? type_short_name(type)
           : syntax->kind == SYNTAX_CASE ? "case"
                                         : "?column?";
}

enum status bind_targets(struct binder *b, const syntax_target_list *targets, output_list *outputs)
{
    for (size_t i = 0; i < targets->count; i++) {
        const struct syntax_target *target = &targets->items[i];
        if (is_star(target->expr)) {
            TRY(target->expr->kind == SYNTAX_STAR
                    ? scope_expand_star(b, target->expr, true, outputs)
                    : expand_fields(b, target->expr, outputs));
            continue;
        }
        const struct expr *expr;
        TRY(bind_expr(b, target->expr, &expr));
        const char *name = target_name(b, target, expr->type);
        PUSH(outputs, (struct output){expr, name});
        TRY(pin_target(b, target, name));
    }
    return STATUS_OK;
}
