#include "exec/write/row/row_writer.h"

#include "exec/write/row/row_change.h"
#include "sql/rowkey.h"

/* A writer's first upserts are all counted for system.advice, and after that one in so many. */
#define UPSERTS_ALL_SAMPLED 1024
#define UPSERT_SAMPLE_WEIGHT 128

static void free_scratch(void *arena)
{
    arena_free(arena);
}

static enum status make_rows(struct row_writer *writer, uint32_t extra_width, struct error *err)
{
    struct arena *arena = writer->site.arena;
    const struct table *table = writer->site.table;
    size_t width = 2 * (size_t)table->column_count + extra_width;
    TRY_ALLOC(writer->old_row = arena_alloc(arena, width * sizeof(struct value)), err);
    for (size_t i = 0; i < width; i++)
        writer->old_row[i] = VALUE_NULL;
    writer->new_row = writer->old_row + table->column_count;
    size_t cells = table->keyspace.schema.column_count;
    TRY_ALLOC(writer->cell_ids = arena_alloc(arena, cells * sizeof(uint32_t)), err);
    TRY_ALLOC(writer->cell_values = arena_alloc(arena, cells * sizeof(struct value)), err);
    return STATUS_OK;
}

enum status row_writer_create(struct write_scope *scope, const struct write_intent *intent,
                              struct row_writer **writer, struct error *err)
{
    const struct execution *execution = scope->execution;
    const struct table *table = intent->table;
    struct arena *arena = &scope->arena;
    struct row_writer *made;
    TRY_NEW(made, arena, 1, err);
    TRY(arena_defer(arena, free_scratch, &made->scratch, err));
    made->scope = scope;
    made->site =
        (struct table_site){execution->store, execution->session, table, scope->env, arena};
    made->defers = !intent->inserts;
    made->clears_old = intent->old_reads != NULL && intent->old_reads->count > 0;
    if (execution->find_observer != NULL && !intent->unwatched)
        made->observer = execution->find_observer(execution, table);

    TRY(write_shape_init(&made->shape, intent, execution->catalog, made->observer != NULL, arena,
                         err));
    /* A remote store samples blind upserts itself, since a look would cost a round trip. */
    made->samples_upserts = execution->count_upserts != NULL &&
                            !(made->shape.blind && store_abilities(execution->store)->remote);
    TRY(make_rows(made, intent->extra_width, err));
    TRY(row_rules_init(&made->rules, &made->site, &made->shape, intent->inserts, err));
    TRY(key_coder_create(arena, &table->keyspace, scope->env, &made->key_coder, err));
    if (table->expiry.expr != NULL)
        TRY(evaluator_create(arena, table->expiry.expr, scope->env, &made->expiry, err));
    TRY(maintainer_init(&made->indexes, &made->site, &made->shape.affected, row_change_clash, made,
                        err));
    TRY(row_change_init(made, err));
    if (!intent->unwatched)
        TRY(foreign_keys_create(scope, intent, &made->shape.affected, &made->foreign, err));
    TRY_PUSH(arena, &scope->writers, err, made);
    *writer = made;
    return STATUS_OK;
}

static void clear_columns(struct value *row, const struct column_set *columns)
{
    for (uint32_t i = 0; i < columns->count; i++)
        row[columns->items[i]] = VALUE_NULL;
}

void row_writer_start_row(struct row_writer *writer)
{
    arena_reset(&writer->scratch);
    writer->stored = (struct fetched){0};
    writer->skipped = false;
    if (writer->stale_values) {
        clear_columns(writer->new_row, &writer->shape.read);
        clear_columns(writer->new_row, &writer->shape.affected);
        writer->stale_values = false;
    }
}

/* ---- Steps ---- */

enum status row_writer_aim(struct row_writer *writer, const struct value *row, struct error *err)
{
    return key_coder_encode(writer->key_coder, row, &writer->scratch, &writer->key, err);
}

enum status row_writer_lock(struct row_writer *writer, enum store_lock_mode mode, struct error *err)
{
    return store_lock_row(writer->site.session, writer->site.table->keyspace.space, writer->key,
                          mode, NULL, err);
}

enum status row_writer_fetch(struct row_writer *writer, struct error *err)
{
    if (UNLIKELY(writer->fetcher == NULL))
        TRY(fetcher_create(&writer->site, &writer->shape.read, &writer->fetcher, err));
    return fetcher_get(writer->fetcher, NULL, writer->key, &writer->scratch, writer->old_row,
                       &writer->stored, err);
}

static enum status test_new_row(struct row_writer *writer, struct error *err)
{
    if (constraints_test(&writer->rules.on_insert, writer->site.table, writer->new_row, err) ==
        STATUS_OK)
        return STATUS_OK;
    return constraints_refused(err) ? constraints_explain(&writer->site, writer->new_row, err)
                                    : STATUS_ERROR;
}

enum status row_writer_vet(struct row_writer *writer, struct error *err)
{
    return writer->observer == NULL ? test_new_row(writer, err) : STATUS_OK;
}

static enum status complete_rest(struct row_writer *writer, struct error *err)
{
    TRY(column_rules_apply(&writer->rules.other_defaults, writer->new_row, err));
    return column_rules_apply(&writer->rules.other_generated, writer->new_row, err);
}

static NO_INLINE void restore_key(struct row_writer *writer)
{
    const struct column_set *inputs = &writer->shape.key_inputs;
    for (uint32_t i = 0; i < inputs->count; i++)
        writer->new_row[inputs->items[i]] = writer->drawn->inputs[i];
    writer->key = writer->drawn->key;
}

static enum status complete_key(struct row_writer *writer, struct error *err)
{
    if (UNLIKELY(writer->drawn != NULL)) {
        restore_key(writer);
        return STATUS_OK;
    }
    const struct table *table = writer->site.table;
    struct value *row = writer->new_row;
    if (writer->shape.fresh_key) {
        const struct execution *execution = writer->scope->execution;
        int64_t id;
        TRY(execution->reserve_row_ids(execution, table, 1, &id, err));
        row[table_row_id_column(table)] = value_integer(id);
    }
    TRY(column_rules_apply(&writer->rules.key_defaults, row, err));
    TRY(column_rules_apply(&writer->rules.key_generated, row, err));
    for (uint32_t i = 0; i < table->keyspace.field_count; i++) {
        if (UNLIKELY(row[table->keyspace.fields[i].value.expr->index].null)) {
            TRY(complete_rest(writer, err));
            TRY(test_new_row(writer, err));
        }
    }
    return row_writer_aim(writer, row, err);
}

enum status row_writer_draw_key(struct row_writer *writer, struct arena *arena,
                                struct drawn_key *drawn, struct error *err)
{
    const struct column_set *inputs = &writer->shape.key_inputs;
    struct value *values;
    TRY(complete_key(writer, err));
    TRY_ALLOC(values = arena_alloc(arena, inputs->count * sizeof *values), err);
    for (uint32_t i = 0; i < inputs->count; i++) {
        values[i] = writer->new_row[inputs->items[i]];
        TRY(value_keep(&values[i], type_kind(writer->site.table->columns[inputs->items[i]].type),
                       arena, err));
    }
    *drawn = (struct drawn_key){writer->key, values};
    TRY_ALLOC(drawn->key.data = arena_copy(arena, writer->key.data, writer->key.size), err);
    return STATUS_OK;
}

enum status row_writer_complete(struct row_writer *writer, struct error *err)
{
    TRY(complete_key(writer, err));
    return complete_rest(writer, err);
}

/* ---- Observers ---- */

static struct row_event make_event(struct row_writer *writer, const struct value *old_row,
                                   struct value *new_row)
{
    return (struct row_event){writer->scope->execution, writer->site.table, old_row, new_row,
                              &writer->scratch};
}

/* Lets the observer see a change before it is made. It may set `skipped`. */
static enum status observe(struct row_writer *writer, const struct value *old_row,
                           struct value *new_row, struct error *err)
{
    if (writer->observer->before == NULL)
        return STATUS_OK;
    struct row_event event = make_event(writer, old_row, new_row);
    writer->stale_values = true;
    return writer->observer->before(writer->observer, &event, &writer->skipped, err);
}

/* For after an observer has had the new row, and its constraints have been tested. */
static enum status check_key_kept(struct row_writer *writer, struct slice key, struct error *err)
{
    struct slice now;
    TRY(key_coder_encode(writer->key_coder, writer->new_row, &writer->scratch, &now, err));
    if (!slice_equal(now, key))
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "an observer of table \"%s\" changed the key of a row",
                         writer->site.table->name);
    return STATUS_OK;
}

/* Tells the foreign keys and the observer of a change that has been made. */
static enum status announce(struct row_writer *writer, const struct value *old_row,
                            struct value *new_row, struct error *err)
{
    if (writer->foreign != NULL)
        TRY(foreign_keys_note(writer->foreign, old_row, new_row, &writer->scratch, err));
    if (writer->observer == NULL || writer->observer->written == NULL)
        return STATUS_OK;
    struct row_event event = make_event(writer, old_row, new_row);
    return writer->observer->written(writer->observer, &event, err);
}

/* ---- Writes ---- */

/* A row that is expired from the start is not stored, so that it takes no space and stays gone. */
static enum status new_row_expired(struct row_writer *writer, bool *expired, struct error *err)
{
    struct value condition = VALUE_NULL;
    if (writer->expiry != NULL)
        TRY(evaluate_row(writer->expiry, writer->new_row, &condition, err));
    *expired = !condition.null && condition.integer;
    return STATUS_OK;
}

enum status row_writer_add(struct row_writer *writer, struct error *err)
{
    if (writer->observer != NULL) {
        TRY(observe(writer, NULL, writer->new_row, err));
        if (writer->skipped)
            return STATUS_OK;
        TRY(column_rules_apply(&writer->rules.regenerated, writer->new_row, err));
        TRY(test_new_row(writer, err));
        TRY(check_key_kept(writer, writer->key, err));
    }
    if (writer->stored.live)
        return unique_violation(&writer->site, NULL, writer->new_row, UNIQUE_ON_WRITE, err);
    bool expired;
    TRY(new_row_expired(writer, &expired, err));
    if (!expired)
        TRY(row_change_put(writer, err));
    else if (writer->stored.stored)
        TRY(row_change_remove(writer, err));
    if (writer->clears_old)
        clear_columns(writer->old_row, &writer->shape.read);
    return announce(writer, NULL, writer->new_row, err);
}

enum status row_writer_insert(struct row_writer *writer, struct error *err)
{
    TRY(row_writer_complete(writer, err));
    TRY(row_writer_vet(writer, err));
    if (writer->shape.fresh_key)
        return row_writer_add(writer, err);
    if (row_writer_lock(writer, STORE_LOCK_EXCLUSIVE, err) != STATUS_OK) {
        /* A key that was taken after the snapshot is a duplicate like any other. */
        if (!error_is(err, SQLSTATE_SERIALIZATION_FAILURE))
            return STATUS_ERROR;
        TRY(row_writer_fetch(writer, err));
        return writer->stored.live
                   ? unique_violation(&writer->site, NULL, writer->new_row, UNIQUE_ON_WRITE, err)
                   : STATUS_ERROR;
    }
    TRY(row_writer_fetch(writer, err));
    return row_writer_add(writer, err);
}

/* How many upserts the next one stands for in the sample; mostly 0. */
static uint64_t sample_weight(struct row_writer *writer)
{
    uint64_t number = writer->upserts_seen++;
    if (!writer->samples_upserts)
        return 0;
    if (number < UPSERTS_ALL_SAMPLED)
        return 1;
    return hash_integer(number) % UPSERT_SAMPLE_WEIGHT == 0 ? UPSERT_SAMPLE_WEIGHT : 0;
}

enum status row_writer_upsert(struct row_writer *writer, struct error *err)
{
    if (writer->shape.fresh_key)
        return row_writer_insert(writer, err);
    TRY(complete_key(writer, err));
    uint64_t weight = sample_weight(writer);
    if (!writer->shape.blind)
        TRY(row_writer_lock(writer, STORE_LOCK_EXCLUSIVE, err));
    if (!writer->shape.blind || weight > 0) {
        TRY(row_writer_fetch(writer, err));
        writer->sampled_rows += weight;
        writer->sampled_overwrites += writer->stored.live ? weight : 0;
    }
    if (writer->stored.live && !writer->shape.blind)
        return row_writer_update(writer, err);

    TRY(complete_rest(writer, err));
    TRY(row_writer_vet(writer, err));
    if (!writer->shape.blind)
        return row_writer_add(writer, err);
    TRY(row_change_overwrite(writer, err));
    return announce(writer, NULL, writer->new_row, err);
}

/* The detail of a refused update shows the whole row, of which only a part has been read. */
static enum status explain_update(struct row_writer *writer, struct error *err)
{
    const struct table *table = writer->site.table;
    struct table_site *site;
    struct column_set rest;
    struct fetcher *fetcher;
    struct fetched fetched;
    TRY(table_site_derive(&writer->site, &writer->scratch, &site, err));
    TRY(column_set_init(&rest, table, site->arena, err));
    for (uint32_t i = 0; i < table->column_count; i++)
        if (!writer->shape.affected.has[i] && !writer->shape.assigned.has[i])
            column_set_add(&rest, i);
    TRY(fetcher_create(site, &rest, &fetcher, err));
    TRY(fetcher_get(fetcher, NULL, writer->key, site->arena, writer->old_row, &fetched, err));
    for (uint32_t i = 0; i < rest.count; i++)
        writer->new_row[rest.items[i]] = writer->old_row[rest.items[i]];
    return constraints_explain(site, writer->new_row, err);
}

static enum status refuse_overwrite(struct row_writer *writer, struct error *err)
{
    const struct table *table = writer->site.table;
    error_format(err, 0, SQLSTATE_UNIQUE_VIOLATION,
                 "cannot overwrite a row of table \"%s\", which has IMMUTABLE_ROWS", table->name);
    struct buffer key = {0};
    rowkey_describe(&key, &table->keyspace, writer->key, writer->site.env->context);
    if (!key.failed && table_row_id_column(table) < 0 && table_site_may_show(&writer->site, table))
        error_print(err->detail, sizeof err->detail, "Key %s already exists.", buffer_text(&key));
    buffer_free(&key);
    return error_hint(err, "Delete the row first, or set IMMUTABLE_ROWS=false.");
}

static enum status finish_updated_row(struct row_writer *writer, struct error *err)
{
    TRY(column_rules_apply(&writer->rules.regenerated, writer->new_row, err));
    if (constraints_test(&writer->rules.on_update, writer->site.table, writer->new_row, err) ==
        STATUS_OK)
        return STATUS_OK;
    return constraints_refused(err) ? explain_update(writer, err) : STATUS_ERROR;
}

enum status row_writer_update(struct row_writer *writer, struct error *err)
{
    const struct write_shape *shape = &writer->shape;
    if (writer->site.table->immutable_rows)
        return refuse_overwrite(writer, err);
    writer->stale_values = true;
    for (uint32_t i = 0; i < shape->read.count; i++)
        if (!shape->assigned.has[shape->read.items[i]])
            writer->new_row[shape->read.items[i]] = writer->old_row[shape->read.items[i]];
    if (writer->observer != NULL) {
        TRY(observe(writer, writer->old_row, writer->new_row, err));
        if (writer->skipped)
            return STATUS_OK;
    }
    TRY(finish_updated_row(writer, err));
    if (writer->observer != NULL && !shape->may_move)
        TRY(check_key_kept(writer, writer->key, err));

    bool expired;
    TRY(new_row_expired(writer, &expired, err));
    TRY(expired ? row_change_remove(writer, err) : row_change_alter(writer, err));
    return announce(writer, writer->old_row, writer->new_row, err);
}

enum status row_writer_delete(struct row_writer *writer, struct error *err)
{
    if (writer->observer != NULL)
        TRY(observe(writer, writer->old_row, NULL, err));
    if (writer->skipped)
        return STATUS_OK;
    TRY(row_change_remove(writer, err));
    return announce(writer, writer->old_row, NULL, err);
}

enum status row_writer_settle(struct row_writer *writer, struct error *err)
{
    if (writer->sampled_rows > 0) {
        const struct execution *execution = writer->scope->execution;
        execution->count_upserts(execution, writer->site.table, writer->sampled_rows,
                                 writer->sampled_overwrites);
    }
    writer->sampled_rows = writer->sampled_overwrites = 0;
    return writer->defers ? row_change_settle(writer, err) : STATUS_OK;
}

void row_writer_stop(struct row_writer *writer)
{
    writer->sampled_rows = writer->sampled_overwrites = 0;
    arena_reset(&writer->scratch);
    fetcher_release(writer->fetcher);
    row_queue_clear(&writer->moves);
    row_queue_clear(&writer->clashes);
    if (writer->foreign != NULL)
        foreign_keys_stop(writer->foreign);
}
