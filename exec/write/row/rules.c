#include "exec/write/row/rules.h"

#include <stdlib.h>

#include "index/unique.h"

/* PostgreSQL shows this many bytes of each value of a failing row. */
#define FAILING_VALUE_SIZE 64

static enum status add_column_rules(struct row_rules *rules, const struct table_site *site,
                                    const struct write_shape *shape, bool inserts,
                                    uint32_t position, struct error *err)
{
    const struct column *column = &site->table->columns[position];
    const struct expr *expr = column->default_value.expr;
    bool generated = column->source == COLUMN_GENERATED;
    bool on_insert = inserts && expr != NULL && (generated || !shape->given.has[position]);
    bool on_update = generated && shape->affected.has[position];
    if (!on_insert && !on_update)
        return STATUS_OK;
    struct column_rule rule = {position};
    TRY(evaluator_create(site->arena, expr, site->env, &rule.evaluator, err));
    if (on_insert) {
        bool early = shape->key_inputs.has[position];
        column_rule_list *list = generated ? early ? &rules->key_generated : &rules->other_generated
                                 : early   ? &rules->key_defaults
                                           : &rules->other_defaults;
        TRY_PUSH(site->arena, list, err, rule);
    }
    if (on_update)
        TRY_PUSH(site->arena, &rules->regenerated, err, rule);
    return STATUS_OK;
}

static int check_order(const void *a, const void *b)
{
    return strcmp(((const struct check_rule *)a)->check->name,
                  ((const struct check_rule *)b)->check->name);
}

static enum status add_checks(struct row_rules *rules, const struct table_site *site,
                              const struct write_shape *shape, bool inserts, struct error *err)
{
    const struct table *table = site->table;
    struct check_rule *sorted;
    TRY_NEW(sorted, site->arena, table->check_count, err);
    for (uint32_t i = 0; i < table->check_count; i++)
        sorted[i].check = &table->checks[i];
    qsort(sorted, table->check_count, sizeof *sorted, check_order);
    for (uint32_t i = 0; i < table->check_count; i++) {
        const struct expr *condition = sorted[i].check->condition.expr;
        bool on_update = column_set_feeds(&shape->affected, condition);
        if (inserts || on_update)
            TRY(evaluator_create(site->arena, condition, site->env, &sorted[i].evaluator, err));
        if (inserts)
            TRY_PUSH(site->arena, &rules->on_insert.checks, err, sorted[i]);
        if (on_update)
            TRY_PUSH(site->arena, &rules->on_update.checks, err, sorted[i]);
    }
    return STATUS_OK;
}

enum status row_rules_init(struct row_rules *rules, const struct table_site *site,
                           const struct write_shape *shape, bool inserts, struct error *err)
{
    const struct table *table = site->table;
    *rules = (struct row_rules){0};
    for (uint32_t i = 0; i < table->column_count; i++) {
        TRY(add_column_rules(rules, site, shape, inserts, i, err));
        if (!table->columns[i].not_null)
            continue;
        if (inserts)
            TRY_PUSH(site->arena, &rules->on_insert.not_null, err, i);
        if (shape->affected.has[i] || shape->assigned.has[i])
            TRY_PUSH(site->arena, &rules->on_update.not_null, err, i);
    }
    return add_checks(rules, site, shape, inserts, err);
}

enum status constraints_test(const struct constraints *constraints, const struct table *table,
                             const struct value *row, struct error *err)
{
    for (size_t i = 0; i < constraints->not_null.count; i++) {
        uint32_t position = constraints->not_null.items[i];
        if (UNLIKELY(row[position].null))
            return error_set(
                err, SQLSTATE_NOT_NULL_VIOLATION,
                "null value in column \"%s\" of relation \"%s\" violates not-null constraint",
                table->columns[position].name, table->name);
    }
    for (size_t i = 0; i < constraints->checks.count; i++) {
        const struct check_rule *rule = &constraints->checks.items[i];
        struct value holds;
        TRY(evaluate_row(rule->evaluator, row, &holds, err));
        if (!holds.null && !holds.integer)
            return error_set(err, SQLSTATE_CHECK_VIOLATION,
                             "new row for relation \"%s\" violates check constraint \"%s\"",
                             table->name, rule->check->name);
    }
    return STATUS_OK;
}

bool constraints_refused(const struct error *err)
{
    return error_is(err, SQLSTATE_NOT_NULL_VIOLATION) || error_is(err, SQLSTATE_CHECK_VIOLATION);
}

enum status constraints_explain(const struct table_site *site, const struct value *row,
                                struct error *err)
{
    const struct table *table = site->table;
    if (!table_site_may_show(site, table))
        return STATUS_ERROR;
    struct buffer values = {0};
    const char *separator = "";
    for (uint32_t i = 0; i < table->column_count && values.size < sizeof err->detail; i++) {
        const struct column *column = &table->columns[i];
        if (column->source == COLUMN_ROW_ID || column->source == COLUMN_DYNAMIC)
            continue;
        buffer_append_text(&values, separator);
        detail_append_value(&values, column->type, &row[i], FAILING_VALUE_SIZE, site->env->context);
        separator = ", ";
    }
    if (!values.failed)
        error_print(err->detail, sizeof err->detail, "Failing row contains (%s).",
                    buffer_text(&values));
    buffer_free(&values);
    return STATUS_ERROR;
}

bool vector_has_null(const struct vector *vector, struct selection selection)
{
    if (vector->nulls == NULL || vector->form == VECTOR_CONSTANT)
        return selection.count > 0 && vector_is_null(vector, 0);
    uint8_t any = 0;
    FOR_EACH_SELECTED(selection, row, any |= vector->nulls[row]);
    return any != 0;
}

enum status check_holds(struct evaluator *condition, const struct batch *batch, bool *holds,
                        struct error *err)
{
    struct vector results;
    TRY(evaluate_batch(condition, batch, &results, err));
    *holds = true;
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        struct value result = vector_get(&results, selection_row(batch->selection, i));
        *holds &= result.null || result.integer;
    }
    return STATUS_OK;
}

enum status constraints_test_batch(const struct constraints *constraints, const struct table *table,
                                   const struct batch *rows, struct error *err)
{
    bool holds = true;
    for (size_t i = 0; holds && i < constraints->not_null.count; i++)
        holds = !vector_has_null(&rows->columns[constraints->not_null.items[i]], rows->selection);
    for (size_t i = 0; holds && i < constraints->checks.count; i++)
        TRY(check_holds(constraints->checks.items[i].evaluator, rows, &holds, err));
    return holds ? STATUS_OK
                 : error_set(err, SQLSTATE_CHECK_VIOLATION,
                             "new row for relation \"%s\" violates a constraint", table->name);
}
