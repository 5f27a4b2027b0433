/* Describes a scan: its access, the work that its regions do, and the indexes that it passed over.
 */
#include "planner/access/path.h"
#include "planner/explain/explainer.h"
#include "planner/placement.h"
#include "sql/functions/function.h"

static enum status name_columns(struct explainer *explainer, const struct table *table,
                                const uint32_t *positions, uint32_t count, struct error *err)
{
    const char **names;
    TRY_NEW(names, &explainer->estimator.arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        names[i] = table->columns[positions != NULL ? positions[i] : i].name;
    explainer->names = (struct column_names){names, count};
    return STATUS_OK;
}

/* Names the columns of the projection after what they compute. */
static enum status name_projection(struct explainer *explainer, expr_list projection,
                                   struct error *err)
{
    const char **names;
    TRY_NEW(names, &explainer->estimator.arena, projection.count, err);
    for (size_t i = 0; i < projection.count; i++) {
        explain_expr(explainer, projection.items[i]);
        TRY(buffer_check(&explainer->line, err));
        TRY_ALLOC(names[i] =
                      arena_text(&explainer->estimator.arena, buffer_slice(&explainer->line)),
                  err);
        buffer_clear(&explainer->line);
    }
    explainer->names = (struct column_names){names, projection.count};
    return STATUS_OK;
}

static enum status access_name(struct explainer *explainer, const struct keyspace *keyspace,
                               const struct key_filter *keys, bool by_row, const char **name,
                               struct error *err)
{
    struct estimator *estimator = &explainer->estimator;
    *name = "FULL SCAN";
    if (keys == NULL)
        return STATUS_OK;
    struct key_shape shape = keys->condition->shape;
    bool whole = fields_leading(shape.listed) == keyspace->field_count;
    if (shape.touched != 0)
        *name = whole ? "POINT LOOKUP" : "RANGE SCAN";
    struct key_evaluation evaluation = {&estimator->arena, keyspace, &estimator->env,
                                        &estimator->key,   true,     estimator->known_parameters};
    struct key_stretches stretches;
    if (key_filter_stretches(keys, &evaluation, &stretches, err) != STATUS_OK)
        return evaluation_forgive(err);
    if (stretches.list.count == 0 || stretches.set == NULL)
        return STATUS_OK;
    bool skips = stretches.list.count > 1 || (by_row && stretches.list.items[0].sparse);
    *name = stretches_are_whole(&stretches) ? "POINT LOOKUP" : skips ? "SKIP SCAN" : "RANGE SCAN";
    return STATUS_OK;
}

static void explain_keys(struct explainer *explainer, const char *name,
                         const struct keyspace *keyspace, const struct key_filter *keys)
{
    buffer_printf(&explainer->line, "%s OVER %s", name, keyspace->name);
    if (keys == NULL)
        return;
    explain_text(explainer, " [");
    explain_list(explainer, keys->sources, " AND ");
    explain_text(explainer, "]");
}

static enum status open_access(struct explainer *explainer, const struct plan_node *node,
                               struct error *err)
{
    const struct access *access = &node->scan.access;
    const char *name, *alias = access->notes->alias;
    struct key_estimate touched;
    TRY(access_name(explainer, access->keyspace, access->keys, access->by_row, &name, err));
    TRY(estimate_keys(&explainer->estimator, access->keyspace, access->keys, &touched, err));
    bool empty = touched.known && touched.seeks + touched.gets == 0;
    if (access->distinct_fields > 0)
        name = "SKIP SCAN";
    else if (access->keys != NULL && (empty || node->scan.limit != NULL) &&
             strcmp(name, "FULL SCAN") == 0)
        name = "RANGE SCAN";
    explain_keys(explainer, name, access->keyspace, access->keys);
    explain_text(explainer, access->reverse ? " REVERSE" : "");
    explain_text(explainer, empty ? " EMPTY" : "");
    if (alias != NULL && strcmp(alias, access->table->name) != 0)
        buffer_printf(&explainer->line, " AS %s", alias);
    TRY(explain_open(explainer, err));

    report_label(&explainer->report, "access", name);
    report_label(&explainer->report, "table", access->table->name);
    if (access->notes->index != NULL)
        report_label(&explainer->report, "index", access->keyspace->name);
    explain_figures(explainer, node);
    if (!touched.known || (!explainer->options->costs && explainer->options->counters == NULL))
        return STATUS_OK;
    struct key_estimate all;
    TRY(estimate_keys(&explainer->estimator, access->keyspace, NULL, &all, err));
    report_figure(&explainer->report, "regions", MIN(touched.regions, all.regions), 0);
    return STATUS_OK;
}

static enum status explain_method(struct explainer *explainer, const struct access *access,
                                  struct error *err)
{
    const struct key_layout *layout = &access->keyspace->schema.key;
    uint64_t listed = access->keys != NULL ? access->keys->condition->shape.listed : 0;
    if (access->ordered && layout->salt_buckets > 1 &&
        fields_leading(listed) < layout->salt_parts) {
        buffer_printf(&explainer->line, "MERGE %u SALT BUCKETS", layout->salt_buckets);
        TRY(explain_note(explainer, "method", err));
    }
    if (access->distinct_fields > 0) {
        explain_text(explainer, "SEEK DISTINCT ");
        for (uint32_t i = 0; i < access->distinct_fields; i++) {
            explain_text(explainer, i > 0 ? ", " : "");
            explain_expr(explainer, access->keyspace->fields[i].value.expr);
        }
        TRY(explain_note(explainer, "method", err));
    }
    if (access->as_of != NULL) {
        explain_text(explainer, "AS OF ");
        explain_expr(explainer, access->as_of);
        TRY(explain_note(explainer, "method", err));
    }
    if (access->sieve != NULL) {
        const char *name;
        TRY(access_name(explainer, access->sieve->keyspace, access->sieve->keys, true, &name, err));
        explain_text(explainer, "INTERSECT WITH ");
        explain_keys(explainer, name, access->sieve->keyspace, access->sieve->keys);
        TRY(explain_note(explainer, "method", err));
    }
    if (!access->fetch)
        return STATUS_OK;
    buffer_printf(&explainer->line, "FETCH ROWS FROM %s", access->table->name);
    return explain_note(explainer, "method", err);
}

static void explain_verdict(struct explainer *explainer, const struct index *index,
                            const struct index_note *note)
{
    switch (note->verdict) {
    case INDEX_NOT_READY:
        explain_text(explainer,
                     index->state == INDEX_BUILDING ? "it is still being built" : "it is disabled");
        break;
    case INDEX_HINTED_AWAY:
        explain_text(explainer, "a hint rules it out");
        break;
    case INDEX_HAS_NO_PAST:
        explain_text(explainer, "an index keeps no past versions");
        break;
    case INDEX_NOT_IMPLIED:
        explain_text(explainer, "it is partial, and the conditions do not imply ");
        explain_expr(explainer, index->predicate.expr);
        break;
    case INDEX_COSTLIER:
        buffer_printf(&explainer->line, "about %.0f entries match%s, so the scan costs less",
                      note->rows, note->fetch ? " and it does not cover the query" : "");
        break;
    default:
        explain_text(explainer, "no condition bounds its leading column ");
        explain_expr(explainer, index->keyspace.fields[0].value.expr);
    }
}

static enum status explain_passed_over(struct explainer *explainer, const struct fragment *scan,
                                       struct error *err)
{
    const struct access *access = &scan->access;
    const struct access_notes *notes = access->notes;
    bool full = access->keys == NULL || access->keys->condition->shape.bounded == 0;
    if (!full || scan->filter == NULL || notes->indexes == NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < access->table->index_count; i++) {
        const struct index *index = &access->table->indexes[i];
        if (index == notes->index)
            continue;
        buffer_printf(&explainer->line, "index %s not used: ", index->keyspace.name);
        explain_verdict(explainer, index, &notes->indexes[i]);
        TRY(explain_note(explainer, "passed_over", err));
    }
    return STATUS_OK;
}

/* Ends a note on work that stays on the client, or with no obstacle on work that does not. */
static enum status note_work(struct explainer *explainer, struct obstacle obstacle,
                             struct error *err)
{
    if (obstacle.text == NULL)
        return explain_note(explainer, "region", err);
    explain_text(explainer, " (");
    if (obstacle.part != NULL && obstacle.part->kind == EXPR_CALL)
        buffer_printf(&explainer->line, "%s() ", obstacle.part->function->name);
    else if (obstacle.part != NULL)
        buffer_printf(&explainer->line, "an expression of type %s ",
                      type_name(obstacle.part->type));
    buffer_printf(&explainer->line, "%s)", obstacle.text);
    return explain_note(explainer, "client", err);
}

static enum status explain_filter(struct explainer *explainer, const struct expr *filter,
                                  struct obstacle obstacle, struct error *err)
{
    if (filter == NULL)
        return STATUS_OK;
    explain_text(explainer, obstacle.text == NULL ? "REGION FILTER " : "CLIENT FILTER ");
    explain_expr(explainer, filter);
    return note_work(explainer, obstacle, err);
}

static enum status explain_work(struct explainer *explainer, const struct fragment *scan,
                                struct error *err)
{
    const struct access *access = &scan->access;
    const struct placement *placement =
        explainer->remote ? scan->placement : &(struct placement){.region_filter = scan->filter};
    TRY(name_columns(explainer, access->table, access->columns, access->column_count, err));
    TRY(explain_filter(explainer, placement->region_filter, (struct obstacle){0}, err));
    TRY(explain_filter(explainer, placement->client_filter, placement->filter_obstacle, err));
    if (scan->aggregation == NULL && scan->limit == NULL)
        return STATUS_OK;
    TRY(name_projection(explainer, scan->projection, err));
    explain_text(explainer, placement->ending_obstacle.text == NULL ? "REGION " : "CLIENT ");
    if (scan->aggregation != NULL) {
        explain_aggregation(explainer, scan->aggregation);
    } else {
        explain_text(explainer, scan->order.count > 0 ? "TOP " : "LIMIT ");
        explain_count(explainer, scan->limit, scan->offset);
        explain_order(explainer, scan->order);
    }
    return note_work(explainer, placement->ending_obstacle, err);
}

enum status explain_scan(struct explainer *explainer, const struct plan_node *node,
                         struct error *err)
{
    const struct table *table = node->scan.access.table;
    TRY(name_columns(explainer, table, NULL, table->column_count, err));
    struct column_names table_names = explainer->names;
    TRY(open_access(explainer, node, err));
    TRY(explain_method(explainer, &node->scan.access, err));
    TRY(explain_work(explainer, &node->scan, err));
    explainer->names = table_names;
    return explain_passed_over(explainer, &node->scan, err);
}
