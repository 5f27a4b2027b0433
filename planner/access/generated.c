/*
 * A key often starts with a column that is generated from others, such as a hash. Conditions that
 * fix those others fix it too, so a query need not name it.
 */
#include "planner/access/path.h"

struct derivation {
    struct arena *arena;
    expr_list conditions;
    bool complete;
};

/* What one of the conditions sets the column equal to; or NULL. */
static const struct expr *fixed_value(expr_list conditions, const struct expr *column)
{
    for (size_t i = 0; i < conditions.count && type_is_plain(column->type); i++) {
        const struct expr *test = conditions.items[i];
        for (int side = 0; side < 2 && test->kind == EXPR_COMPARE && test->compare == COMPARE_EQ;
             side++) {
            const struct expr *subject = monotone_strip(test->args[side]);
            if (subject->kind == EXPR_COLUMN && subject->index == column->index &&
                expr_is_row_free(test->args[!side]))
                return test->args[!side];
        }
    }
    return NULL;
}

static enum status fix_column(void *context, const struct expr *expr,
                              const struct expr **replacement, struct error *err)
{
    struct derivation *derivation = context;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    const struct expr *value = fixed_value(derivation->conditions, expr);
    derivation->complete &= value != NULL;
    if (value == NULL)
        return STATUS_OK;
    struct expr cast = {EXPR_CAST, expr->type, .count = 1, .args = &value, .cast = CAST_EXPLICIT};
    return expr_make(derivation->arena, &cast, replacement, err);
}

static bool is_in_a_key(const struct table *table, const struct expr *column)
{
    for (uint32_t i = 0; i < table->index_count; i++)
        if (keyspace_find_field(&table->indexes[i].keyspace, column) >= 0)
            return true;
    return keyspace_find_field(&table->keyspace, column) >= 0;
}

enum status derive_generated_keys(struct arena *arena, struct scan_need *need, struct error *err)
{
    const struct table *table = need->table;
    expr_list written = need->conditions;
    for (uint32_t i = 0; i < table->column_count && written.count > 0; i++) {
        if (table->columns[i].source != COLUMN_GENERATED)
            continue;
        const struct expr *args[2], *condition;
        TRY(expr_column(arena, table->columns[i].type, i, &args[0], err));
        if (!is_in_a_key(table, args[0]) || fixed_value(written, args[0]) != NULL)
            continue;
        struct derivation derivation = {arena, written, true};
        TRY(expr_rewrite(arena, table->columns[i].default_value.expr, fix_column, &derivation,
                         &args[1], err));
        if (!derivation.complete)
            continue;
        struct expr test = {EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = args,
                            .compare =
                                table->columns[i].not_null ? COMPARE_EQ : COMPARE_NOT_DISTINCT};
        TRY(expr_make(arena, &test, &condition, err));
        TRY_PUSH(arena, &need->conditions, err, condition);
        need->derived++;
    }
    return STATUS_OK;
}
