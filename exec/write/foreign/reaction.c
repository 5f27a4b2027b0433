/*
 * The children of each parent are found through the child's key or an index that starts with some
 * of the foreign key's columns. Without one, a single scan of the child serves many parents.
 *
 * All parents of a round look in one view, so that a child that follows its parent to a new value
 * is not taken for a child of the parent that had this value before.
 */
#include "exec/write/foreign/reaction.h"

#include <stdlib.h>

#include "base/search.h"
#include "exec/write/row/row_writer.h"
#include "index/probe.h"
#include "index/table_scan.h"
#include "sql/rowkey.h"

/* The memory of the parents that share one scan. */
#define WAITING_SIZE_MAX ((size_t)16 << 20)

/* A parent's old values, followed by its new ones; and the old ones as its children have them. */
struct departure {
    const struct value *parent;
    const struct value *child;
};

struct reaction {
    struct write_scope *scope;
    struct foreign_link *link;
    bool on_delete;
    enum foreign_action action;
    struct row_queue queue; /* Of the parents' old and new values. */

    /* These are made on first use. */
    struct row_writer *writer;
    struct evaluator **defaults;
    struct column_set scanned;
    struct value *scanned_row;
    struct probe *probe; /* NULL if the child must be scanned. */
    const struct keyspace *keyspace;
    uint32_t members[LIMIT_KEY_COLUMNS];
    uint32_t field_count;

    /* A round's. */
    struct store_view *view;
    struct arena arena;
    struct buffer prefix;
    LIST(struct departure) waiting;
};

static void free_reaction(void *object)
{
    struct reaction *reaction = object;
    arena_free(&reaction->arena);
    buffer_free(&reaction->prefix);
}

enum status reaction_create(struct write_scope *scope, struct foreign_link *link, bool on_delete,
                            struct reaction **reaction, struct error *err)
{
    uint32_t count = link->key->count;
    struct reaction *made;
    struct type *types;
    TRY_NEW(made, &scope->arena, 1, err);
    TRY_NEW(types, &scope->arena, 2 * count, err);
    for (uint32_t i = 0; i < count; i++)
        types[i] = types[count + i] = link->parent.types[i];
    *made = (struct reaction){scope, link, on_delete,
                              on_delete ? link->key->on_delete : link->key->on_update,
                              (struct row_queue){scope->execution, types, 2 * count}};
    *reaction = made;
    return arena_defer(&scope->arena, free_reaction, made, err);
}

enum status reaction_note(struct reaction *reaction, const struct value *old_row,
                          const struct value *new_row, struct arena *scratch, struct error *err)
{
    struct foreign_link *link = reaction->link;
    struct value values[2 * LIMIT_KEY_COLUMNS];
    struct value *new_values = values + link->key->count;
    if (!link_get_values(link, &link->parent, old_row, values))
        return STATUS_OK;
    bool whole =
        link_get_values(link, &link->parent, new_row != NULL ? new_row : old_row, new_values);
    if (new_row != NULL && whole && link_compare(link, &link->parent, values, new_values) == 0)
        return STATUS_OK;
    TRY(link_aim(link, values, scratch, err));
    TRY(link_lock(link, STORE_LOCK_EXCLUSIVE, err));
    return row_queue_add(&reaction->queue, values, err);
}

static bool only_refuses(const struct reaction *reaction)
{
    return reaction->action == FOREIGN_NO_ACTION || reaction->action == FOREIGN_RESTRICT;
}

bool reaction_is_due(const struct reaction *reaction, bool changes_rows)
{
    return reaction->queue.rows != NULL && only_refuses(reaction) != changes_rows;
}

/* ---- Setting up ---- */

static void consider_keyspace(struct reaction *reaction, const struct keyspace *keyspace)
{
    uint32_t members[LIMIT_KEY_COLUMNS];
    uint32_t count = link_match_fields(reaction->link, &reaction->link->child, keyspace, members);
    if (count > reaction->field_count) {
        reaction->keyspace = keyspace;
        reaction->field_count = count;
        memcpy(reaction->members, members, count * sizeof *members);
    }
}

static enum status prepare_search(struct reaction *reaction, const struct table_site *site,
                                  struct error *err)
{
    const struct table *child = site->table;
    consider_keyspace(reaction, &child->keyspace);
    for (uint32_t i = 0; i < child->index_count; i++)
        if (child->indexes[i].state == INDEX_ACTIVE && child->indexes[i].predicate.expr == NULL)
            consider_keyspace(reaction, &child->indexes[i].keyspace);
    if (reaction->keyspace != NULL)
        return probe_create(site, reaction->keyspace, &reaction->probe, err);
    column_set_add_key(&reaction->scanned, &child->keyspace);
    TRY_NEW(reaction->scanned_row, site->arena, child->column_count, err);
    return STATUS_OK;
}

static enum status prepare(struct reaction *reaction, struct error *err)
{
    struct write_scope *scope = reaction->scope;
    const struct link_end *child = &reaction->link->child;
    uint32_t count = reaction->link->key->count;
    TRY(column_set_init(&reaction->scanned, child->table, &scope->arena, err));
    column_set_add_list(&reaction->scanned, child->positions, count);
    struct write_intent intent = {child->table, .old_reads = &reaction->scanned};
    intent.deletes = reaction->on_delete && reaction->action == FOREIGN_CASCADE;
    if (!intent.deletes && !only_refuses(reaction)) {
        intent.assigned = child->positions;
        intent.assigned_count = count;
    }
    struct row_writer *writer;
    TRY(row_writer_create(scope, &intent, &writer, err));
    TRY_NEW(reaction->defaults, &scope->arena, count, err);
    for (uint32_t i = 0; reaction->action == FOREIGN_SET_DEFAULT && i < count; i++) {
        const struct expr *expr = child->table->columns[child->positions[i]].default_value.expr;
        if (expr != NULL)
            TRY(evaluator_create(&scope->arena, expr, scope->env, &reaction->defaults[i], err));
    }
    TRY(prepare_search(reaction, &writer->site, err));
    reaction->writer = writer;
    return STATUS_OK;
}

/* ---- One child ---- */

static bool refers_to(const struct foreign_link *link, const struct value *row,
                      const struct departure *departure)
{
    struct value values[LIMIT_KEY_COLUMNS];
    return link_get_values(link, &link->child, row, values) &&
           link_compare(link, &link->child, values, departure->child) == 0;
}

/* Whether another parent row has come to have the values. */
static enum status has_successor(struct reaction *reaction, const struct value *values, bool *found,
                                 struct error *err)
{
    TRY(link_aim(reaction->link, values, &reaction->arena, err));
    return link_find_parent(reaction->link, &reaction->arena, found, err);
}

static enum status assign_child(struct reaction *reaction, const struct departure *departure,
                                struct error *err)
{
    const struct foreign_link *link = reaction->link;
    struct row_writer *writer = reaction->writer;
    uint32_t count = link->key->count;
    for (uint32_t i = 0; i < count; i++) {
        struct value value = VALUE_NULL;
        if (reaction->action == FOREIGN_CASCADE && !departure->parent[count + i].null) {
            value = departure->parent[count + i];
            TRY(evaluate_cast(link->parent.types[i], link->child.types[i], CAST_ASSIGNMENT,
                              writer->site.env->context, &writer->scratch, &value, err));
        } else if (reaction->defaults[i] != NULL) {
            TRY(evaluate_row(reaction->defaults[i], writer->old_row, &value, err));
        }
        writer->new_row[link->child.positions[i]] = value;
    }
    /* A default may be the very value that has gone, and then the update checks nothing. */
    bool has_parent = true;
    if (refers_to(link, writer->new_row, departure))
        TRY(has_successor(reaction, departure->parent, &has_parent, err));
    return has_parent ? row_writer_update(writer, err)
                      : link_fail_referenced(link, departure->parent, false, err);
}

/* The writer's key is that of a row that may be a child of the departed parent. */
static enum status visit_child(struct reaction *reaction, const struct departure *departure,
                               struct error *err)
{
    struct row_writer *writer = reaction->writer;
    bool refuses = only_refuses(reaction);
    TRY(cancel_check(writer->site.env->context->cancel, err));
    /* No row can become a child now, so one that is none need not be locked. */
    TRY(row_writer_fetch(writer, err));
    if (!writer->stored.live || !refers_to(reaction->link, writer->old_row, departure))
        return STATUS_OK;
    /* A child that is newer than the snapshot objects like any other. */
    if (row_writer_lock(writer, refuses ? STORE_LOCK_SHARED : STORE_LOCK_EXCLUSIVE, err) !=
            STATUS_OK &&
        !(refuses && error_is(err, SQLSTATE_SERIALIZATION_FAILURE)))
        return STATUS_ERROR;
    TRY(row_writer_fetch(writer, err));
    if (!writer->stored.live || !refers_to(reaction->link, writer->old_row, departure))
        return STATUS_OK;
    if (!refuses && reaction->on_delete && reaction->action == FOREIGN_CASCADE)
        TRY(row_writer_delete(writer, err));
    else if (!refuses)
        TRY(assign_child(reaction, departure, err));
    if (refuses || writer->skipped)
        return link_fail_referenced(reaction->link, departure->parent,
                                    reaction->action == FOREIGN_RESTRICT, err);
    return STATUS_OK;
}

/* ---- Finding the children ---- */

static enum status probe_children(struct reaction *reaction, const struct departure *departure,
                                  struct error *err)
{
    buffer_clear(&reaction->prefix);
    for (uint32_t i = 0; i < reaction->field_count; i++)
        TRY(rowkey_append_field(&reaction->prefix, reaction->keyspace, i,
                                &departure->child[reaction->members[i]], &reaction->arena, err));
    TRY(buffer_check(&reaction->prefix, err));
    probe_start(reaction->probe, reaction->view, buffer_slice(&reaction->prefix),
                reaction->field_count);
    for (;;) {
        row_writer_start_row(reaction->writer);
        TRY(probe_next(reaction->probe, &reaction->writer->key, err));
        if (reaction->writer->key.size == 0)
            return STATUS_OK;
        TRY(visit_child(reaction, departure, err));
    }
}

static int departure_order(const void *a, const void *b, void *context)
{
    const struct foreign_link *link = context;
    return link_compare(link, &link->child, ((const struct departure *)a)->child,
                        ((const struct departure *)b)->child);
}

static const struct departure *find_departure(const struct reaction *reaction,
                                              const struct value *values)
{
    const struct foreign_link *link = reaction->link;
    const struct departure *items = reaction->waiting.items;
    size_t count = reaction->waiting.count;
    size_t place =
        LOWER_BOUND(at, 0, count, link_compare(link, &link->child, values, items[at].child) > 0);
    bool found = place < count && link_compare(link, &link->child, values, items[place].child) == 0;
    return found ? &items[place] : NULL;
}

static enum status scan_batch(void *context, unsigned worker, const struct batch *batch,
                              struct error *err)
{
    (void)worker;
    struct reaction *reaction = context;
    struct value values[LIMIT_KEY_COLUMNS];
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        table_scan_get_row(batch, &reaction->scanned, selection_row(batch->selection, i),
                           reaction->scanned_row);
        if (!link_get_values(reaction->link, &reaction->link->child, reaction->scanned_row, values))
            continue;
        const struct departure *departure = find_departure(reaction, values);
        if (departure == NULL)
            continue;
        row_writer_start_row(reaction->writer);
        TRY(row_writer_aim(reaction->writer, reaction->scanned_row, err));
        TRY(visit_child(reaction, departure, err));
    }
    return STATUS_OK;
}

static void forget_waiting(struct reaction *reaction)
{
    memset(&reaction->waiting, 0, sizeof reaction->waiting);
    arena_reset(&reaction->arena);
}

static enum status scan_children(struct reaction *reaction, struct error *err)
{
    qsort_r(reaction->waiting.items, reaction->waiting.count, sizeof(struct departure),
            departure_order, reaction->link);
    const struct table_site *site = &reaction->writer->site;
    struct table_scan scan = {
        reaction->view, NULL,    site->env->context->cancel, site->table, &reaction->scanned, 1,
        scan_batch,     reaction};
    TRY(table_scan_run(&scan, err));
    forget_waiting(reaction);
    return STATUS_OK;
}

static enum status take_departure(void *context, const struct value *row, struct error *err)
{
    struct reaction *reaction = context;
    const struct foreign_link *link = reaction->link;
    uint32_t count = link->key->count;
    if (reaction->waiting.count == 0)
        arena_reset(&reaction->arena);
    bool succeeded = false;
    if (reaction->action == FOREIGN_NO_ACTION)
        TRY(has_successor(reaction, row, &succeeded, err));
    if (succeeded)
        return STATUS_OK;

    struct value *values;
    bool fits;
    TRY_NEW(values, &reaction->arena, 3 * count, err);
    for (uint32_t i = 0; i < 2 * count; i++) {
        values[i] = row[i];
        TRY(value_keep(&values[i], type_kind(reaction->queue.types[i]), &reaction->arena, err));
    }
    TRY(link_convert(link, &link->parent, values, &reaction->arena, values + 2 * count, &fits,
                     err));
    if (!fits)
        return STATUS_OK;
    struct departure departure = {values, values + 2 * count};
    if (reaction->probe != NULL)
        return probe_children(reaction, &departure, err);
    TRY_PUSH(&reaction->arena, &reaction->waiting, err, departure);
    return reaction->arena.size < WAITING_SIZE_MAX ? STATUS_OK : scan_children(reaction, err);
}

enum status reaction_run(struct reaction *reaction, struct error *err)
{
    if (reaction->writer == NULL)
        TRY(prepare(reaction, err));
    TRY(store_view_open_latest(reaction->scope->execution->session, &reaction->view, err));
    enum status status = row_queue_drain(&reaction->queue, take_departure, reaction, err);
    if (status == STATUS_OK && reaction->waiting.count > 0)
        status = scan_children(reaction, err);
    forget_waiting(reaction);
    if (reaction->probe != NULL)
        probe_stop(reaction->probe);
    store_view_close(reaction->view);
    return status;
}

void reaction_stop(struct reaction *reaction)
{
    row_queue_clear(&reaction->queue);
    link_release(reaction->link);
}
