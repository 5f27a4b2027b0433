#include "planner/explain/explainer.h"
#include "sql/functions/function.h"

#define EXPR_TEXT_MAX 400

static void print_leaf(void *context, struct buffer *out, const struct expr *leaf)
{
    const struct explainer *explainer = context;
    const struct plan *plan = explainer->plan;
    const struct column_names *names = &explainer->names;
    const struct eval_env *env = &explainer->estimator.env;
    uint32_t index = leaf->index;
    const char *name = NULL;
    if (leaf->kind == EXPR_SUBQUERY)
        buffer_printf(out, "(subquery %u)", index + 1);
    else if (leaf->kind == EXPR_COLUMN)
        name = index < names->first_count ? names->first[index]
                                          : names->second[index - names->first_count];
    else if (index >= plan->user_parameter_count)
        name = plan->parameter_names.items[index - plan->user_parameter_count];
    else if (env->parameters != NULL)
        type_format_literal(out, leaf->type, &env->parameters[index], env->context);
    else
        buffer_printf(out, "$%u", index + 1);
    if (name != NULL)
        buffer_append_text(out, name);
}

void explain_expr(struct explainer *explainer, const struct expr *expr)
{
    struct buffer *line = &explainer->line;
    struct expr_printer printer = {print_leaf, explainer, explainer->estimator.env.context};
    size_t end = line->size + EXPR_TEXT_MAX;
    expr_print(line, expr, &printer);
    if (line->failed || line->size <= end)
        return;
    while (((uint8_t)line->data[end] & 0xc0) == 0x80) /* Within a UTF-8 character. */
        end--;
    line->size = end;
    explain_text(explainer, "...");
}

void explain_list(struct explainer *explainer, expr_list exprs, const char *separator)
{
    for (size_t i = 0; i < exprs.count; i++) {
        bool encloses = exprs.count > 1 && exprs.items[i]->kind == EXPR_OR;
        buffer_printf(&explainer->line, "%s%s", i > 0 ? separator : "", encloses ? "(" : "");
        explain_expr(explainer, exprs.items[i]);
        explain_text(explainer, encloses ? ")" : "");
    }
}

void explain_order(struct explainer *explainer, sort_list order)
{
    for (size_t i = 0; i < order.count; i++) {
        const struct sort_key *key = &order.items[i];
        explain_text(explainer, i > 0 ? ", " : " BY ");
        explain_expr(explainer, key->expr);
        explain_text(explainer, key->descending ? " DESC" : "");
        if (key->nulls_first != key->descending)
            explain_text(explainer, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

void explain_aggregation(struct explainer *explainer, const struct aggregation *aggregation)
{
    explain_text(explainer, "AGGREGATE");
    for (size_t i = 0; i < aggregation->calls.count; i++) {
        const struct aggregate_call *call = &aggregation->calls.items[i];
        buffer_printf(&explainer->line, "%s%s(%s%s", i > 0 ? ", " : " ", call->call->function->name,
                      call->distinct ? "DISTINCT " : "", call->call->count == 0 ? "*" : "");
        explain_list(explainer,
                     (expr_list){(const struct expr **)call->call->args, call->call->count}, ", ");
        explain_text(explainer, ")");
    }
    explain_text(explainer, aggregation->keys.count > 0 ? " BY " : "");
    explain_list(explainer, aggregation->keys, ", ");
    if (aggregation->set_count > 0)
        buffer_printf(&explainer->line, " IN %zu GROUPING SETS", aggregation->set_count);
    explain_text(explainer, aggregation->streaming ? " STREAMING" : "");
}

void explain_count(struct explainer *explainer, const struct expr *count, const struct expr *offset)
{
    if (count != NULL)
        explain_expr(explainer, count);
    else
        explain_text(explainer, "ALL");
    if (offset != NULL) {
        explain_text(explainer, " OFFSET ");
        explain_expr(explainer, offset);
    }
}

enum status explain_open(struct explainer *explainer, struct error *err)
{
    TRY(buffer_check(&explainer->line, err));
    report_open(&explainer->report, buffer_slice(&explainer->line));
    buffer_clear(&explainer->line);
    return STATUS_OK;
}

enum status explain_note(struct explainer *explainer, const char *key, struct error *err)
{
    TRY(buffer_check(&explainer->line, err));
    report_note(&explainer->report, key, buffer_slice(&explainer->line));
    buffer_clear(&explainer->line);
    return STATUS_OK;
}

void explain_figures(struct explainer *explainer, const struct plan_node *node)
{
    struct report *report = &explainer->report;
    if (explainer->options->costs) {
        report_figure(report, "rows", node->rows, 0);
        report_figure(report, "cost", node->cost / 1000, 1);
    }
    if (explainer->options->counters == NULL)
        return;
    const struct node_counters *counters = &explainer->options->counters[node->number];
    report_figure(report, "actual_rows", (double)counters->rows, 0);
    if (counters->runs != 1)
        report_figure(report, "runs", (double)counters->runs, 0);
    report_figure(report, "time_ms", (double)counters->micros / 1000, 3);
    if (counters->spilled_bytes > 0)
        report_figure(report, "spilled_bytes", (double)counters->spilled_bytes, 0);
    if (node->kind != PLAN_SCAN)
        return;
    report_figure(report, "rows_read", (double)counters->read.rows, 0);
    report_figure(report, "pages_read", (double)counters->read.pages_read, 0);
    if (explainer->remote) {
        if (counters->client_pages > 0)
            report_figure(report, "client_pages", (double)counters->client_pages, 0);
        report_figure(report, "network_bytes", (double)counters->read.bytes, 0);
        return;
    }
    report_figure(report, "pages_skipped", (double)counters->read.pages_skipped, 0);
    report_figure(report, "bytes", (double)counters->read.bytes, 0);
}
