#include <stdlib.h>

#include "kv/hbase/client/actions.h"

/* A server refuses a request of 256 MiB. */
#define ACTION_SIZE_MAX ((size_t)240 << 20)

#define MUTATION_PUT 2
#define MUTATION_DELETE 3
#define DURABILITY_SKIP_LOG 1
#define COMPARE_EQUAL 2

enum status hbase_batch_create(const struct hbase_caller *caller, struct hbase_batch **batch,
                               struct error *err)
{
    TRY_ALLOC(*batch = calloc(1, sizeof **batch), err);
    (*batch)->caller = *caller;
    return STATUS_OK;
}

void hbase_batch_clear(struct hbase_batch *batch)
{
    hbase_batch_end_round(batch);
    for (size_t i = 0; i < call_count(batch); i++) {
        struct hbase_flight *flight = flight_at(batch, i);
        flight->cells_in_use = false;
        hbase_buffer_trim(&flight->call.request);
        hbase_buffer_trim(&flight->call.reply);
    }
    hbase_buffer_trim(&batch->cells);
    arena_reset(&batch->arena);
    buffer_clear(&batch->cells);
    batch->actions.items = NULL;
    batch->actions.count = batch->actions.capacity = batch->replies_size = 0;
    batch->started = batch->broken = batch->calls.failed = false;
    batch->retry = (struct hbase_retry){0};
}

void hbase_batch_free(struct hbase_batch *batch)
{
    if (batch == NULL)
        return;
    hbase_batch_end_round(batch);
    for (size_t i = 0; i < call_count(batch); i++) {
        hbase_call_free(calls_of(batch)[i]);
        free(flight_at(batch, i));
    }
    buffer_free(&batch->calls);
    buffer_free(&batch->cells);
    buffer_free(&batch->block);
    arena_free(&batch->arena);
    arena_free(&batch->scratch);
    free(batch);
}

static enum status add(struct hbase_batch *batch, struct hbase_action action, struct error *err)
{
    assert(!batch->started);
    action.table = hbase_table_canonical(action.table);
    const struct hbase_action *last =
        batch->actions.count > 0 ? &batch->actions.items[batch->actions.count - 1] : NULL;
    if (last != NULL && slice_equal(last->table, action.table))
        action.table = last->table;
    else
        TRY_ALLOC(action.table.data = arena_text(&batch->arena, action.table), err);
    TRY_ALLOC(action.row.data = arena_text(&batch->arena, action.row), err);
    action.outcome.cells = SLICE("");
    TRY_PUSH(&batch->arena, &batch->actions, err, action);
    return STATUS_OK;
}

static enum status check_row(struct slice table, struct slice row, struct error *err)
{
    if (row.size == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "a rowkey in HBase cannot be empty");
    return hbase_check_row(table, row, err);
}

enum status hbase_batch_get(struct hbase_batch *batch, struct slice table, struct slice row,
                            const struct hbase_selection *selection, struct error *err)
{
    TRY(check_row(table, row, err));
    Pb__Get get = PB__GET__INIT;
    get.row = hbase_bytes(row);
    if (selection != NULL) {
        struct hbase_selection_fields fields;
        arena_reset(&batch->scratch);
        TRY(hbase_message_selection(selection, &batch->scratch, &fields, err));
        HBASE_SET_SELECTION(get, selection, fields);
    }
    struct hbase_action action = {table, row, .is_get = true};
    TRY(hbase_message_pack(&get.base, &batch->arena, &action.message, err));
    return add(batch, action, err);
}

static enum status pack_condition(struct hbase_batch *batch,
                                  const struct hbase_condition *condition,
                                  struct hbase_action *action, struct error *err)
{
    Pb__Condition message = PB__CONDITION__INIT;
    Pb__NamedBytes named;
    message.row = hbase_bytes(action->row);
    if (condition->filter_class != NULL) {
        named = hbase_message_named(condition->filter_class, condition->filter);
        message.filter = &named;
    } else {
        Pb__Wrapper value = PB__WRAPPER__INIT;
        value.value = hbase_bytes(condition->value);
        Pb__BinaryComparator comparator = PB__BINARY_COMPARATOR__INIT;
        comparator.comparable = &value;
        struct slice packed;
        TRY(hbase_message_pack(&comparator.base, &batch->scratch, &packed, err));
        named = hbase_message_named("org.apache.hadoop.hbase.filter.BinaryComparator", packed);
        message.comparator = &named;
        HBASE_SET(message, family, hbase_bytes(condition->family));
        HBASE_SET(message, qualifier, hbase_bytes(condition->qualifier));
        HBASE_SET(message, comparison, COMPARE_EQUAL);
    }
    return hbase_message_pack(&message.base, &batch->arena, &action->condition, err);
}

/* A server takes the cells of a Put as they are, so a Put can carry deletes too. */
static enum status append_cells(struct hbase_batch *batch, const struct hbase_mutation *mutation,
                                uint32_t *type, struct error *err)
{
    size_t start = batch->cells.size;
    *type = MUTATION_DELETE;
    for (size_t i = 0; i < mutation->cell_count; i++) {
        struct hbase_cell cell = mutation->cells[i];
        cell.row = mutation->row;
        if (cell.family.size > HBASE_FAMILY_SIZE_MAX ||
            batch->cells.size - start + cell.qualifier.size + cell.value.size > ACTION_SIZE_MAX)
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the row is too large for HBase");
        if (cell.type == HBASE_CELL_PUT)
            *type = MUTATION_PUT;
        hbase_cell_append(&batch->cells, &cell);
    }
    return buffer_check(&batch->cells, err);
}

enum status hbase_batch_mutate(struct hbase_batch *batch, struct slice table,
                               const struct hbase_mutation *mutation, struct error *err)
{
    TRY(check_row(table, mutation->row, err));
    struct hbase_action action = {table, mutation->row, .cells_offset = batch->cells.size};
    Pb__Mutation message = PB__MUTATION__INIT;
    message.has_type = true;
    TRY(append_cells(batch, mutation, &message.type, err));
    action.cells_size = batch->cells.size - action.cells_offset;
    if (mutation->cell_count > 0) {
        HBASE_SET(message, cell_count, (uint32_t)mutation->cell_count);
    } else {
        HBASE_SET(message, row, hbase_bytes(mutation->row));
        HBASE_SET(message, timestamp, (uint64_t)mutation->delete_until);
    }
    if (mutation->unlogged)
        HBASE_SET(message, durability, DURABILITY_SKIP_LOG);
    arena_reset(&batch->scratch);
    message.n_attributes = mutation->attribute_count;
    TRY(hbase_message_attributes(mutation->attributes, mutation->attribute_count, &batch->scratch,
                                 &message.attributes, err));
    TRY(hbase_message_pack(&message.base, &batch->arena, &action.message, err));
    if (mutation->condition != NULL)
        TRY(pack_condition(batch, mutation->condition, &action, err));
    return add(batch, action, err);
}

size_t hbase_batch_count(const struct hbase_batch *batch)
{
    return batch->actions.count;
}

size_t hbase_batch_size(const struct hbase_batch *batch)
{
    return batch->arena.size + batch->cells.size + batch->replies_size;
}

const struct hbase_outcome *hbase_batch_outcome(const struct hbase_batch *batch, size_t action)
{
    assert(action < batch->actions.count);
    return &batch->actions.items[action].outcome;
}

enum status hbase_batch_error(const struct hbase_batch *batch, size_t action, struct error *err)
{
    const struct hbase_outcome *outcome = hbase_batch_outcome(batch, action);
    return hbase_exception_report(outcome->exception, outcome->message, err);
}
