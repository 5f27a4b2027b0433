/* Builds the syntax of expressions and queries. */
#include "sql/parse/builder.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/limit.h"
#include "sql/parse/grammar.h"
#include "sql/parse/keywords.h"

static void *checked(struct parser *p, void *allocation)
{
    if (allocation == NULL)
        error_out_of_memory(p->err);
    return allocation;
}

void *build_new(struct parser *p, size_t size)
{
    void *object = checked(p, arena_alloc(p->arena, size));
    return object != NULL ? memset(object, 0, size) : NULL;
}

enum status build_unsupported(struct parser *p, uint32_t position, const char *what)
{
    return error_at(p->err, position, SQLSTATE_UNSUPPORTED, "%s is not supported", what);
}

enum status build_error(struct parser *p, uint32_t position, const char *message)
{
    return error_at(p->err, position, SQLSTATE_SYNTAX_ERROR, "%s", message);
}

enum status build_unexpected(struct parser *p, uint32_t position)
{
    struct token_reader earlier = {.sql = p->reader.sql, .token.position = position};
    return token_error(&earlier, "syntax error", p->err);
}

const char *build_span(struct parser *p, uint32_t position)
{
    struct slice taken = slice_make(p->reader.sql.data, p->reader.previous_end);
    return checked(p, arena_text(p->arena, slice_skip(taken, position - 1)));
}

enum status build_integer(struct parser *p, struct token number, int64_t *value)
{
    char *end;
    *value = strtoll(number.text, &end, 10);
    if (*end != '\0' || *value > INT32_MAX || *value < -INT32_MAX)
        return build_unexpected(p, number.position);
    return STATUS_OK;
}

static enum status too_many_parts(struct parser *p, const struct syntax_path *path)
{
    return build_error(p, path->position, "improper qualified name (too many dotted names)");
}

struct syntax_path *build_path(struct parser *p, struct syntax_path *path, struct token part)
{
    if (path == NULL) {
        if ((path = build_new(p, sizeof *path)) == NULL)
            return NULL;
        path->position = part.position;
    }
    if (path->count == SYNTAX_PATH_PARTS_MAX) {
        too_many_parts(p, path);
        return NULL;
    }
    path->parts[path->count++] = part.text;
    return path;
}

enum status build_name(struct parser *p, const struct syntax_path *path, struct syntax_name *name)
{
    if (path->count > 3)
        return too_many_parts(p, path);
    if (path->count == 3 && strcmp(path->parts[0], "bennu") != 0)
        return error_at(p->err, path->position, SQLSTATE_UNSUPPORTED,
                        "cross-database references are not implemented: \"%s.%s.%s\"",
                        path->parts[0], path->parts[1], path->parts[2]);
    *name = (struct syntax_name){path->count > 1 ? path->parts[path->count - 2] : NULL,
                                 path->parts[path->count - 1], path->position};
    return STATUS_OK;
}

static enum status fill_type(struct parser *p, struct syntax_type *type,
                             const struct syntax_path *path, syntax_expr_list modifiers)
{
    struct syntax_name name;
    TRY(build_name(p, path, &name));
    if (name.qualifier != NULL && strcmp(name.qualifier, "pg_catalog") != 0)
        return error_at(p->err, name.position, SQLSTATE_UNDEFINED_OBJECT,
                        "type \"%s.%s\" does not exist", name.qualifier, name.name);
    if (modifiers.count > COUNT_OF(type->modifiers))
        return error_at(p->err, name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "invalid type modifier");
    /* In quotes or with its schema, "char" is the one-letter text of PostgreSQL's catalogs. */
    bool letter = strcmp(name.name, "char") == 0 &&
                  (name.qualifier != NULL || p->reader.sql.data[name.position - 1] == '"');
    type->name = letter ? "text" : name.name;
    type->position = name.position;
    for (size_t i = 0; i < modifiers.count; i++) {
        const struct syntax_expr *modifier = modifiers.items[i];
        if (modifier->kind != SYNTAX_NUMBER)
            return build_error(p, modifier->position, "type modifiers must be simple constants");
        int64_t value;
        TRY(build_integer(p, (struct token){modifier->text.data, 0, modifier->position}, &value));
        type->modifiers[type->modifier_count++] = (int32_t)value;
    }
    return STATUS_OK;
}

struct syntax_type *build_type(struct parser *p, const struct syntax_path *path,
                               syntax_expr_list modifiers)
{
    struct syntax_type *type = build_new(p, sizeof *type);
    return type != NULL && fill_type(p, type, path, modifiers) == STATUS_OK ? type : NULL;
}

enum status build_type_zone(struct parser *p, struct syntax_type *type, struct token zone)
{
    bool time = strcmp(type->name, "time") == 0;
    if (!time && strcmp(type->name, "timestamp") != 0)
        return build_unexpected(p, zone.position);
    if (zone.size > 0)
        type->name = time ? "timetz" : "timestamptz";
    return STATUS_OK;
}

struct syntax_expr *build_list(struct parser *p, enum syntax_expr_kind kind, uint32_t position,
                               syntax_expr_list args)
{
    struct syntax_expr *expr = checked(p, arena_alloc(p->arena, sizeof *expr));
    if (expr != NULL)
        *expr = (struct syntax_expr){.kind = (uint8_t)kind, .position = position, .args = args};
    return expr;
}

struct syntax_expr *build_expr(struct parser *p, enum syntax_expr_kind kind, uint32_t position,
                               size_t count, ...)
{
    syntax_expr_list args = {build_new(p, count * sizeof *args.items), count, count};
    if (args.items == NULL)
        return NULL;
    va_list arguments;
    va_start(arguments, count);
    for (size_t i = 0; i < count; i++)
        args.items[i] = va_arg(arguments, struct syntax_expr *);
    va_end(arguments);
    return build_list(p, kind, position, args);
}

struct syntax_expr *build_literal(struct parser *p, enum syntax_expr_kind kind, struct token token)
{
    struct syntax_expr *expr = build_list(p, kind, token.position, (syntax_expr_list){0});
    if (expr != NULL)
        expr->text = slice_make(token.text, token.size);
    return expr;
}

static enum status number_parameter(struct parser *p, struct token token, uint32_t *result)
{
    p->numbered_parameters |= token.kind == TK_PARAMETER;
    unsigned long long number =
        token.kind == TK_PARAMETER ? strtoull(token.text, NULL, 10) : ++p->question_marks;
    if (p->numbered_parameters && p->question_marks > 0)
        return build_error(p, token.position, "cannot mix ? and $n parameters in one statement");
    if (number == 0)
        return error_at(p->err, token.position, SQLSTATE_UNDEFINED_PARAMETER,
                        "there is no parameter $0");
    if (number > LIMIT_PARAMETERS)
        return error_at(p->err, token.position, SQLSTATE_TOO_MANY_ARGUMENTS,
                        "statement has more than the limit of %d parameters", LIMIT_PARAMETERS);
    *result = (uint32_t)number;
    return STATUS_OK;
}

struct syntax_expr *build_parameter(struct parser *p, struct token token)
{
    struct syntax_expr *expr = build_expr(p, SYNTAX_PARAMETER, token.position, 0);
    return expr != NULL && number_parameter(p, token, &expr->number) == STATUS_OK ? expr : NULL;
}

struct syntax_expr *build_subquery(struct parser *p, enum syntax_expr_kind kind, uint32_t position,
                                   struct syntax_query *query)
{
    struct syntax_expr *expr = build_expr(p, kind, position, 0);
    if (expr != NULL)
        expr->query = query;
    return expr;
}

/* The sign belongs to a literal, so that the least integer of each width can be written. */
static struct syntax_expr *negate_number(struct parser *p, uint32_t position,
                                         struct syntax_expr *number)
{
    number->position = position;
    if (number->text.data[0] == '-') {
        number->text = slice_skip(number->text, 1);
        return number;
    }
    char *text = build_new(p, number->text.size + 2);
    if (text == NULL)
        return NULL;
    text[0] = '-';
    slice_write(text + 1, number->text);
    number->text = slice_make(text, number->text.size + 1);
    return number;
}

struct syntax_expr *build_operator(struct parser *p, struct token sign, struct syntax_expr *left,
                                   struct syntax_expr *right)
{
    if (left == NULL && sign.kind == TK_MINUS && right->kind == SYNTAX_NUMBER)
        return negate_number(p, sign.position, right);
    struct syntax_expr *expr = left == NULL
                                   ? build_expr(p, SYNTAX_OPERATOR, sign.position, 1, right)
                                   : build_expr(p, SYNTAX_OPERATOR, sign.position, 2, left, right);
    if (expr != NULL) {
        expr->operator_name = sign.text;
        expr->negated = sign.kind == TK_NOT_INFIX;
    }
    return expr;
}

static enum status append_expr(struct parser *p, syntax_expr_list *list, struct syntax_expr *expr)
{
    TRY_PUSH(p->arena, list, p->err, expr);
    return STATUS_OK;
}

struct syntax_expr *build_junction(struct parser *p, enum syntax_expr_kind kind,
                                   struct syntax_expr *left, struct syntax_expr *right)
{
    if (left->kind != kind)
        return build_expr(p, kind, left->position, 2, left, right);
    return append_expr(p, &left->args, right) == STATUS_OK ? left : NULL;
}

struct syntax_expr *build_match(struct parser *p, struct token sign, struct syntax_expr *text,
                                struct syntax_expr *pattern, struct syntax_expr *escape)
{
    bool similar = strcmp(sign.text, "~") == 0;
    if (similar || escape != NULL)
        pattern = build_special(p, similar ? "similar_to_escape" : "like_escape", sign.position,
                                pattern, escape, NULL, NULL);
    return pattern != NULL ? build_operator(p, sign, text, pattern) : NULL;
}

struct syntax_expr *build_cast(struct parser *p, uint32_t position, struct syntax_expr *value,
                               const struct syntax_type *type)
{
    struct syntax_expr *expr = build_expr(p, SYNTAX_CAST, position, 1, value);
    if (expr != NULL)
        expr->type = type;
    return expr;
}

/* In INTERVAL '2' DAY the field is the unit of a lone number; in MINUTE TO SECOND, of '1:30'. */
static const char *interval_text(struct parser *p, const char *text, const char *first,
                                 const char *last)
{
    if (text[strspn(text, " +-.0123456789")] == '\0' && strchr(text + (*text != '\0'), '-') == NULL)
        return checked(p, arena_printf(p->arena, "%s %s", text, last));
    const char *colon = strchr(text, ':');
    if (strcmp(first, "minute") != 0 || strcmp(last, "second") != 0 || colon == NULL ||
        strchr(colon + 1, ':') != NULL)
        return text;
    bool negative = text[0] == '-';
    return checked(p, arena_printf(p->arena, "%s0:%s", negative ? "-" : "", text + negative));
}

struct syntax_expr *build_typed(struct parser *p, const struct syntax_type *type,
                                struct token string, const char *first, const char *last)
{
    if (last != NULL) {
        if (strcmp(type->name, "interval") != 0) {
            build_error(p, string.position, "only an interval literal can name a field");
            return NULL;
        }
        if ((string.text = interval_text(p, string.text, first, last)) == NULL)
            return NULL;
        string.size = (uint32_t)strlen(string.text);
    }
    struct syntax_expr *value = build_literal(p, SYNTAX_STRING, string);
    if (value == NULL || (value = build_cast(p, type->position, value, type)) == NULL)
        return NULL;
    if (last == NULL || strcmp(last, "second") == 0)
        return value;
    struct token unit = {last, (uint32_t)strlen(last), string.position};
    struct syntax_expr *field = build_literal(p, SYNTAX_STRING, unit);
    value = field != NULL ? build_special(p, "date_trunc", type->position, field, value, NULL, NULL)
                          : NULL;
    if (value != NULL)
        value->call->label = "interval";
    return value;
}

struct syntax_expr *build_call(struct parser *p, struct syntax_name name, syntax_expr_list args)
{
    struct syntax_expr *expr = build_list(p, SYNTAX_CALL, name.position, args);
    if (expr == NULL || (expr->call = build_new(p, sizeof *expr->call)) == NULL)
        return NULL;
    expr->call->name = name;
    return expr;
}

struct syntax_expr *build_special(struct parser *p, const char *name, uint32_t position,
                                  struct syntax_expr *a, struct syntax_expr *b,
                                  struct syntax_expr *c, struct syntax_expr *d)
{
    struct syntax_expr *given[] = {a, b, c, d};
    syntax_expr_list args = {0};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i] != NULL && append_expr(p, &args, given[i]) != STATUS_OK)
            return NULL;
    return build_call(p, (struct syntax_name){NULL, name, position}, args);
}

struct syntax_expr *build_sequence_call(struct parser *p, struct token function,
                                        struct syntax_name sequence)
{
    struct buffer text = {0};
    if (sequence.qualifier != NULL) {
        keyword_append_name(&text, sequence.qualifier);
        buffer_append_byte(&text, '.');
    }
    keyword_append_name(&text, sequence.name);
    struct token string = {
        checked(p, text.failed ? NULL : arena_text(p->arena, buffer_slice(&text))),
        (uint32_t)text.size, sequence.position};
    buffer_free(&text);
    struct syntax_expr *name = string.text != NULL ? build_literal(p, SYNTAX_STRING, string) : NULL;
    return name != NULL ? build_special(p, function.text, function.position, name, NULL, NULL, NULL)
                        : NULL;
}

struct syntax_query *build_query(struct parser *p, enum syntax_query_kind kind, uint32_t position)
{
    struct syntax_query *query = build_new(p, sizeof *query);
    if (query != NULL) {
        query->kind = kind;
        query->position = position;
    }
    return query;
}

static enum status append_input(struct parser *p, struct syntax_query *set,
                                struct syntax_query *input)
{
    TRY_PUSH(p->arena, &set->set.inputs, p->err, input);
    return STATUS_OK;
}

static bool has_limit(const struct syntax_query *query)
{
    return query->limit.count != NULL || query->limit.offset != NULL;
}

struct syntax_query *build_set(struct parser *p, struct token operation, bool all,
                               struct syntax_query *left, struct syntax_query *right)
{
    enum syntax_query_kind kind = operation.kind == TK_UNION    ? SYNTAX_QUERY_UNION
                                  : operation.kind == TK_EXCEPT ? SYNTAX_QUERY_EXCEPT
                                                                : SYNTAX_QUERY_INTERSECT;
    struct syntax_query *set = left;
    if (kind != SYNTAX_QUERY_UNION || left->kind != kind || left->set.all != all ||
        left->with != NULL || left->order.count > 0 || has_limit(left) || left->locks.count > 0) {
        set = build_query(p, kind, left->position);
        if (set == NULL || append_input(p, set, left) != STATUS_OK)
            return NULL;
        set->set.all = all;
    }
    return append_input(p, set, right) == STATUS_OK ? set : NULL;
}

enum status build_query_tail(struct parser *p, struct syntax_query *query,
                             const struct syntax_query *tail)
{
    if (tail->order.count > 0) {
        if (query->order.count > 0)
            return build_error(p, tail->order.items[0].expr->position,
                               "multiple ORDER BY clauses not allowed");
        query->order = tail->order;
    }
    if (tail->limit.count != NULL) {
        if (query->limit.count != NULL)
            return build_error(p, tail->limit.count->position,
                               "multiple LIMIT clauses not allowed");
        query->limit.count = tail->limit.count;
        query->limit.with_ties = tail->limit.with_ties;
    }
    if (tail->limit.offset != NULL) {
        if (query->limit.offset != NULL)
            return build_error(p, tail->limit.offset->position,
                               "multiple OFFSET clauses not allowed");
        query->limit.offset = tail->limit.offset;
    }
    for (size_t i = 0; i < tail->locks.count; i++)
        TRY_PUSH(p->arena, &query->locks, p->err, tail->locks.items[i]);
    return STATUS_OK;
}

static enum status select_all(struct parser *p, struct syntax_select *select,
                              struct syntax_name table)
{
    struct syntax_source *source = build_source(p, SYNTAX_SOURCE_TABLE, table.position);
    struct syntax_expr *star = build_expr(p, SYNTAX_STAR, table.position, 0);
    if (source == NULL || star == NULL || (star->path = build_new(p, sizeof *star->path)) == NULL)
        return STATUS_ERROR;
    source->table.name = table;
    TRY_PUSH(p->arena, &select->from, p->err, source);
    TRY_PUSH(p->arena, &select->targets, p->err, (struct syntax_target){star});
    return STATUS_OK;
}

struct syntax_query *build_table_query(struct parser *p, struct syntax_name table)
{
    struct syntax_query *query = build_query(p, SYNTAX_QUERY_SELECT, table.position);
    return query != NULL && select_all(p, &query->select, table) == STATUS_OK ? query : NULL;
}

struct syntax_source *build_source(struct parser *p, enum syntax_source_kind kind,
                                   uint32_t position)
{
    struct syntax_source *source = build_new(p, sizeof *source);
    if (source != NULL) {
        source->kind = kind;
        source->position = position;
    }
    return source;
}

struct syntax_source *build_join(struct parser *p, int kind, struct syntax_source *left,
                                 struct syntax_source *right)
{
    struct syntax_source *source = build_source(p, SYNTAX_SOURCE_JOIN, left->position);
    if (source != NULL) {
        source->join.kind = (enum syntax_join)kind;
        source->join.left = left;
        source->join.right = right;
    }
    return source;
}

enum status build_values_row(struct parser *p, struct syntax_query *query)
{
    struct syntax_values *values = &query->values;
    size_t first = values->row_count++ * values->width;
    if (first == 0)
        values->width = values->cells.count;
    if (values->cells.count - first != values->width)
        return build_error(p, values->cells.items[first]->position,
                           "VALUES lists must all be the same length");
    return STATUS_OK;
}
