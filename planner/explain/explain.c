/* EXPLAIN: one step for each node, with its inputs below it. */
#include "planner/explain/explainer.h"

static struct column_names names_of(const struct plan_node *node)
{
    return node != NULL ? (struct column_names){node->names, node->width}
                        : (struct column_names){0};
}

static void title_join(struct explainer *explainer, const struct plan_node *node)
{
    static const char *const kinds[] = {
        [JOIN_INNER] = "",         [JOIN_LEFT] = "LEFT ", [JOIN_FULL] = "FULL ",
        [JOIN_SEMI] = "SEMI ",     [JOIN_ANTI] = "ANTI ", [JOIN_MARK] = "MARK ",
        [JOIN_SINGLE] = "SINGLE ",
    };
    const struct join *join = &node->join;
    const char *method = node->kind == PLAN_LOOP_JOIN    ? "LOOKUP"
                         : node->kind == PLAN_MERGE_JOIN ? "MERGE"
                         : join->keys.count > 0          ? "HASH"
                                                         : "CROSS";
    buffer_printf(&explainer->line, "%s%s JOIN", kinds[join->kind], method);
    for (size_t i = 0; i < join->keys.count; i++) {
        explain_text(explainer, i > 0 ? " AND " : " ON ");
        explainer->names = names_of(node->input);
        explain_expr(explainer, join->keys.items[i].left);
        explain_text(explainer, join->keys.items[i].nulls_match ? " IS NOT DISTINCT FROM " : " = ");
        explainer->names = names_of(join->right);
        explain_expr(explainer, join->keys.items[i].right);
    }
    if (join->condition != NULL) {
        explainer->names =
            (struct column_names){node->input->names, node->input->width, join->right->names};
        explain_text(explainer, " WHERE ");
        explain_expr(explainer, join->condition);
    }
    if (node->kind == PLAN_HASH_JOIN)
        explain_text(explainer, join->build_left ? " BUILD FIRST" : " BUILD SECOND");
}

static void title_limit(struct explainer *explainer, const struct plan_node *node)
{
    bool sorts = node->kind == PLAN_SORT;
    explain_text(explainer, !sorts ? "LIMIT " : node->limit.count != NULL ? "SORT TOP " : "SORT");
    if (!sorts || node->limit.count != NULL)
        explain_count(explainer, node->limit.count, node->limit.offset);
    explain_text(explainer, !sorts && node->limit.order.count > 0 ? " WITH TIES" : "");
    explain_order(explainer, node->limit.order);
    if (sorts && node->limit.groups.rows != 0)
        buffer_printf(&explainer->line, " KEEPING %u OF EACH GROUP", node->limit.groups.rows);
}

static void title_window(struct explainer *explainer, const struct plan_node *node)
{
    explain_text(explainer, node->window.partition.count > 0 ? "WINDOW PARTITION BY " : "WINDOW");
    explain_list(explainer, node->window.partition, ", ");
    explain_text(explainer, node->window.order.count > 0 ? " ORDER" : "");
    explain_order(explainer, node->window.order);
}

static void title_node(struct explainer *explainer, const struct plan_node *node)
{
    static const char *const operations[] = {
        [SET_UNION] = "UNION", [SET_INTERSECT] = "INTERSECT", [SET_EXCEPT] = "EXCEPT"};
    struct buffer *line = &explainer->line;
    explainer->names = names_of(node->input);
    switch (node->kind) {
    case PLAN_SYSTEM_SCAN:
        buffer_printf(line, "SYSTEM VIEW %s", node->system_table->name);
        break;
    case PLAN_VALUES:
        explain_text(explainer, "VALUES");
        break;
    case PLAN_FUNCTION:
        explain_text(explainer, "FUNCTION ");
        explain_list(explainer, node->function.calls, ", ");
        break;
    case PLAN_FILTER:
        explain_text(explainer, "FILTER ");
        explain_expr(explainer, node->filter);
        break;
    case PLAN_PROJECT:
        explain_text(explainer, node->project.count > 0 ? "PROJECT " : "PROJECT");
        explain_list(explainer, node->project, ", ");
        break;
    case PLAN_AGGREGATE:
        explain_aggregation(explainer, &node->aggregate);
        break;
    case PLAN_WINDOW:
        title_window(explainer, node);
        break;
    case PLAN_SORT:
    case PLAN_LIMIT:
        title_limit(explainer, node);
        break;
    case PLAN_DISTINCT_ON:
        explain_text(explainer, "DISTINCT ON ");
        explain_list(explainer, node->distinct_on, ", ");
        break;
    case PLAN_APPEND:
    case PLAN_SET:
    case PLAN_RECURSIVE:
        buffer_printf(line, "%s%s%s", node->kind == PLAN_RECURSIVE ? "RECURSIVE " : "",
                      operations[node->set.operation], node->set.all ? " ALL" : "");
        break;
    case PLAN_CTE:
        buffer_printf(line, "READ WITH QUERY %u", node->cte + 1);
        break;
    case PLAN_WORK:
        explain_text(explainer, "READ LAST ROUND");
        break;
    case PLAN_LOCK:
        buffer_printf(line, "LOCK ROWS OF %s", node->lock.table->name);
        break;
    default:
        title_join(explainer, node);
    }
}

static NO_INLINE enum status open_node(struct explainer *explainer, const struct plan_node *node,
                                       struct error *err)
{
    if (node->kind == PLAN_SCAN)
        return explain_scan(explainer, node, err);
    title_node(explainer, node);
    TRY(explain_open(explainer, err));
    explain_figures(explainer, node);
    return STATUS_OK;
}

static enum status explain_node(struct explainer *explainer, const struct plan_node *node,
                                struct error *err)
{
    TRY(open_node(explainer, node, err));
    const struct plan_node *input;
    for (size_t i = 0; (input = plan_node_input(node, i)) != NULL; i++)
        TRY(explain_node(explainer, input, err));
    report_close(&explainer->report);
    return STATUS_OK;
}

/* Explains a tree below a heading, or alone if the line is empty. */
static enum status explain_tree(struct explainer *explainer, const struct plan_node *root,
                                struct error *err)
{
    if (explainer->line.size == 0 && !explainer->line.failed)
        return explain_node(explainer, root, err);
    TRY(explain_open(explainer, err));
    TRY(explain_node(explainer, root, err));
    report_close(&explainer->report);
    return STATUS_OK;
}

static enum status explain_trees(struct explainer *explainer, struct error *err)
{
    const struct plan *plan = explainer->plan;
    if (explainer->options->action != NULL)
        explain_text(explainer, explainer->options->action);
    TRY(explain_tree(explainer, plan->root, err));
    for (size_t i = 0; i < plan->ctes.count; i++) {
        if (plan->ctes.items[i] == NULL)
            continue;
        buffer_printf(&explainer->line, "WITH QUERY %zu", i + 1);
        TRY(explain_tree(explainer, plan->ctes.items[i], err));
    }
    for (size_t i = 0; i < plan->subplans.count; i++) {
        const struct subplan *subplan = &plan->subplans.items[i];
        if (subplan->root == NULL)
            continue;
        buffer_printf(&explainer->line, "SUBQUERY %zu%s", i + 1,
                      subplan->correlated ? " FOR EACH ROW" : " ONCE");
        TRY(explain_tree(explainer, subplan->root, err));
    }
    return STATUS_OK;
}

/* In JSON, all trees are the inputs of one step, which also has the total time. */
static enum status explain_plan(struct explainer *explainer, struct error *err)
{
    const struct explain_options *options = explainer->options;
    struct report *report = &explainer->report;
    if (!options->json)
        TRY(explain_trees(explainer, err));
    if (options->json || options->counters != NULL) {
        report_open(report, options->json ? SLICE("STATEMENT") : SLICE("TOTAL"));
        if (options->counters != NULL)
            report_figure(report, "time_ms", (double)options->micros / 1000, 3);
        if (options->json)
            TRY(explain_trees(explainer, err));
        report_close(report);
    }
    return buffer_check(report->out, err);
}

enum status plan_explain(struct buffer *out, const struct plan *plan,
                         const struct plan_request *request, const struct explain_options *options,
                         struct error *err)
{
    struct explainer explainer = {
        plan, options, estimator_make(request, plan->user_parameter_count), {out, options->json}};
    explainer.remote = request->store != NULL && store_abilities(request->store)->remote;
    enum status status = explain_plan(&explainer, err);
    estimator_free(&explainer.estimator);
    buffer_free(&explainer.line);
    return status;
}
