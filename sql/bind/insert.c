/* Binds the rows of an INSERT or UPSERT, and the key that its ON CONFLICT names. */
#include "sql/bind/state.h"

/* One of the columns that the statement gives values for. */
struct target {
    uint32_t position;
    const struct type *declared; /* The type that it is listed with, or NULL. */
    bool only_default;           /* It takes no value but DEFAULT. */
    bool dropped;                /* The writer fills it, whatever is given. */
};
typedef LIST(struct target) target_list;

static enum status list_targets(struct binder *b, const struct syntax_write *syntax,
                                struct bound_write *write, target_list *targets)
{
    id_list positions = {0};
    if (syntax->columns.count > 0)
        TRY(table_list_columns(b, &syntax->columns, &write->table, &positions));
    for (uint32_t i = 0; i < write->table->column_count && syntax->columns.count == 0; i++)
        if (write->table->columns[i].source != COLUMN_ROW_ID)
            PUSH(&positions, i);
    for (size_t i = 0; i < positions.count; i++) {
        struct target target = {positions.items[i]};
        enum column_source source = write->table->columns[target.position].source;
        bool identity = source == COLUMN_IDENTITY_ALWAYS || source == COLUMN_IDENTITY_DEFAULT;
        target.only_default =
            source == COLUMN_GENERATED ||
            (source == COLUMN_IDENTITY_ALWAYS && syntax->overriding == SYNTAX_OVERRIDE_NOTHING);
        target.dropped =
            target.only_default || (identity && syntax->overriding == SYNTAX_OVERRIDE_USER);
        if (syntax->columns.count > 0 && syntax->columns.items[i].type != NULL) {
            struct type *declared;
            NEW(declared, 1);
            TRY(bind_type(syntax->columns.items[i].type, declared, b->err));
            target.declared = declared;
        }
        PUSH(targets, target);
    }
    return STATUS_OK;
}

/* Cuts the targets to the number of values. `extra` is where one too many would be. */
static enum status match_width(struct binder *b, const struct syntax_write *syntax, size_t width,
                               uint32_t extra, target_list *targets)
{
    const char *verb = syntax->kind == SYNTAX_UPSERT ? "UPSERT" : "INSERT";
    if (width > targets->count)
        return FAIL(extra, SYNTAX_ERROR, "%s has more expressions than target columns", verb);
    if (width < syntax->columns.count)
        return FAIL(syntax->columns.items[width].name.position, SYNTAX_ERROR,
                    "%s has more target columns than expressions", verb);
    targets->count = width;
    return STATUS_OK;
}

static enum status refuse_value(struct binder *b, const struct column *column)
{
    FAIL(0, GENERATED_ALWAYS, "cannot insert a non-DEFAULT value into column \"%s\"", column->name);
    if (column->source == COLUMN_GENERATED)
        return error_detail(b->err, "Column \"%s\" is a generated column.", column->name);
    error_detail(b->err, "Column \"%s\" is an identity column defined as GENERATED ALWAYS.",
                 column->name);
    return error_hint(b->err, "Use OVERRIDING SYSTEM VALUE to override.");
}

/* Whether the column's own input function reads the literal as a cast from its type would. */
static bool reads_directly(const struct syntax_expr *cell, struct type type)
{
    if (cell->kind == SYNTAX_STRING)
        return type.id != TYPE_DATE;
    if (cell->kind != SYNTAX_NUMBER || type.array)
        return false;
    return type.id == TYPE_SMALLINT || type.id == TYPE_INTEGER || type.id == TYPE_BIGINT ||
           type.id == TYPE_NUMERIC || (type.id == TYPE_DOUBLE && cell->text.data[0] != '-');
}

static enum status bind_cell(struct binder *b, const struct table *table,
                             const struct target *target, const struct syntax_expr *cell,
                             const struct expr **expr)
{
    const struct column *column = &table->columns[target->position];
    if (cell->kind == SYNTAX_DEFAULT)
        return assignment_default(b, column, expr);
    if (target->only_default)
        return refuse_value(b, column);
    /* Long lists are mostly plain literals. The general way words any error. */
    struct value value;
    if (target->declared == NULL && reads_directly(cell, column->type) &&
        type_parse(column->type, cell->text, b->request->context, b->arena, &value, b->err) ==
            STATUS_OK)
        return expr_constant(b->arena, column->type, value, expr, b->err);
    TRY(bind_expr(b, cell, expr));
    return assignment_store(b, table, target->position, target->declared, expr);
}

static enum status add_target(struct binder *b, struct bound_write *write,
                              const struct target *target, uint32_t *id)
{
    const struct column *column = &write->table->columns[target->position];
    TRY(binder_add_column(b, column->name, column->type, id));
    PUSH(&write->targets, target->position);
    PUSH(&b->query->outputs, *id);
    return STATUS_OK;
}

/* A lone row that has set-returning calls is a select list. */
static enum status multiply_row(struct binder *b, const struct relation *row)
{
    computed_list columns = {0};
    for (size_t i = 0; i < row->values.ids.count; i++)
        PUSH(&columns, (struct computed_column){row->values.ids.items[i], row->values.cells[i]});
    TRY(relation_unit(b->arena, &b->query->root, b->err));
    TRY(select_stack_sets(b, ROLE_SET, &b->query->root));
    return relation_stack_project(b->arena, columns, &b->query->root, b->err);
}

static enum status bind_values(struct binder *b, const struct syntax_write *syntax,
                               target_list *targets, struct bound_write *write)
{
    const struct syntax_values *values = &syntax->source->values;
    const struct syntax_expr *extra = values->cells.items[MIN(targets->count, values->width - 1)];
    TRY(match_width(b, syntax, values->width, extra->position, targets));
    TRY(relation_stack(b->arena, RELATION_VALUES, &b->query->root, b->err));
    struct relation *relation = b->query->root;
    for (size_t i = 0; i < targets->count; i++) {
        uint32_t id;
        if (targets->items[i].dropped)
            continue;
        TRY(add_target(b, write, &targets->items[i], &id));
        PUSH(&relation->values.ids, id);
    }
    const struct expr **cells;
    NEW(cells, values->cells.count);
    relation->values.cells = cells;
    relation->values.row_count = values->row_count;
    b->level->clause = values->row_count == 1 ? CLAUSE_ROW : CLAUSE_VALUES;
    struct syntax_expr *const *cell = values->cells.items;
    for (size_t row = 0; row < values->row_count; row++) {
        for (size_t i = 0; i < targets->count; i++) {
            TRY(bind_cell(b, write->table, &targets->items[i], *cell++, cells));
            cells += !targets->items[i].dropped;
        }
    }
    return b->level->sets.count > 0 ? multiply_row(b, relation) : STATUS_OK;
}

static enum status bind_rows(struct binder *b, const struct syntax_write *syntax,
                             target_list *targets, struct bound_write *write)
{
    struct bound bound;
    TRY(query_bind(b, syntax->source, b->level, &bound));
    size_t width = bound.outputs.count;
    TRY(match_width(b, syntax, width,
                    width > targets->count ? bound.outputs.items[targets->count].expr->position : 0,
                    targets));
    computed_list columns = {0};
    for (size_t i = 0; i < width; i++) {
        const struct target *target = &targets->items[i];
        if (target->only_default)
            return refuse_value(b, &write->table->columns[target->position]);
        if (target->dropped)
            continue;
        struct computed_column column = {.expr = bound.outputs.items[i].expr};
        TRY(assignment_store(b, write->table, target->position, target->declared, &column.expr));
        TRY(add_target(b, write, target, &column.id));
        PUSH(&columns, column);
    }
    b->query->root = bound.relation;
    return relation_stack_project(b->arena, columns, &b->query->root, b->err);
}

static bool is_bare_values(const struct syntax_query *query)
{
    return query->kind == SYNTAX_QUERY_VALUES && query->with == NULL && query->order.count == 0 &&
           query->limit.count == NULL && query->limit.offset == NULL && query->locks.count == 0;
}

enum status insert_bind_source(struct binder *b, const struct syntax_write *syntax,
                               struct bound_write *write, id_list *listed)
{
    if (syntax->source == NULL)
        return relation_unit(b->arena, &b->query->root, b->err);
    target_list targets = {0};
    TRY(list_targets(b, syntax, write, &targets));
    for (size_t i = 0; i < MIN(syntax->columns.count, targets.count); i++)
        PUSH(listed, targets.items[i].position);
    return is_bare_values(syntax->source) ? bind_values(b, syntax, &targets, write)
                                          : bind_rows(b, syntax, &targets, write);
}

/* ---- ON CONFLICT ---- */

static bool has_expr(const expr_list *list, const struct expr *expr)
{
    for (size_t i = 0; i < list->count; i++)
        if (expr_equal(list->items[i], expr))
            return true;
    return false;
}

/* Whether the keys are the fields, in any order. */
static bool matches_fields(const expr_list *keys, const struct key_field *fields, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!has_expr(keys, fields[i].value.expr))
            return false;
    return keys->count == count;
}

static enum status choose_by_keys(struct binder *b, const struct table *table,
                                  const struct syntax_conflict *syntax,
                                  struct conflict_clause *conflict)
{
    expr_list keys = {0};
    expr_list given = {0};
    const struct expr *expr;
    for (size_t i = 0; i < syntax->keys.count; i++) {
        TRY(bind_table_expr(b->request, table, BIND_INDEX_KEY, NULL, syntax->keys.items[i], &expr,
                            b->err));
        if (!has_expr(&keys, expr))
            PUSH(&keys, expr);
    }
    if (syntax->key_predicate != NULL) {
        TRY(bind_table_expr(b->request, table, BIND_INDEX_PREDICATE, NULL, syntax->key_predicate,
                            &expr, b->err));
        TRY(expr_conjuncts(b->arena, expr, &given, b->err));
    }
    conflict->on_primary_key =
        matches_fields(&keys, table->keyspace.fields, table->keyspace.field_count);
    for (uint32_t i = 0; i < table->index_count && !conflict->on_primary_key; i++) {
        const struct index *index = &table->indexes[i];
        expr_list needed = {0};
        TRY(expr_conjuncts(b->arena, index->predicate.expr, &needed, b->err));
        bool usable = index->unique && index->state == INDEX_ACTIVE &&
                      matches_fields(&keys, index->keyspace.fields, index->declared_fields);
        for (size_t j = 0; j < needed.count; j++)
            usable &= has_expr(&given, needed.items[j]);
        if (usable && (conflict->on_index == NULL || needed.count == 0))
            conflict->on_index = index;
    }
    if (conflict->on_primary_key || conflict->on_index != NULL)
        return STATUS_OK;
    return FAIL(0, INVALID_COLUMN_REFERENCE,
                "there is no unique or exclusion constraint matching the ON CONFLICT "
                "specification");
}

static enum status choose_by_name(struct binder *b, const struct table *table, const char *name,
                                  struct conflict_clause *conflict)
{
    conflict->on_primary_key = table->key_name != NULL && strcmp(table->key_name, name) == 0;
    for (uint32_t i = 0; i < table->index_count; i++)
        if (table->indexes[i].constraint && strcmp(table->indexes[i].keyspace.name, name) == 0)
            conflict->on_index = &table->indexes[i];
    if (conflict->on_primary_key || conflict->on_index != NULL)
        return STATUS_OK;
    return FAIL(0, UNDEFINED_OBJECT, "constraint \"%s\" for table \"%s\" does not exist", name,
                table->name);
}

enum status insert_bind_arbiter(struct binder *b, const struct syntax_write *syntax,
                                struct bound_write *write)
{
    const struct syntax_conflict *conflict = syntax->conflict;
    write->conflict.action = CONFLICT_IGNORE + conflict->action;
    if (conflict->duplicate_key) {
        write->conflict.on_primary_key = true;
        if (write->table->key_name == NULL)
            return FAIL(conflict->position, INVALID_COLUMN_REFERENCE,
                        "ON DUPLICATE KEY needs a primary key, and table \"%s\" has none",
                        write->table->name);
        return STATUS_OK;
    }
    if (syntax->kind == SYNTAX_UPSERT) {
        FAIL(conflict->position, SYNTAX_ERROR, "UPSERT cannot have ON CONFLICT");
        return error_hint(b->err, "Use INSERT with ON CONFLICT, or UPSERT with ON DUPLICATE KEY.");
    }
    if (conflict->constraint.name != NULL)
        return choose_by_name(b, write->table, conflict->constraint.name, &write->conflict);
    if (conflict->keys.count > 0)
        return choose_by_keys(b, write->table, conflict, &write->conflict);
    if (conflict->action == SYNTAX_CONFLICT_IGNORE)
        return STATUS_OK;
    FAIL(conflict->position, SYNTAX_ERROR,
         "ON CONFLICT DO UPDATE requires inference specification or constraint name");
    return error_hint(b->err, "For example, ON CONFLICT (column_name).");
}
