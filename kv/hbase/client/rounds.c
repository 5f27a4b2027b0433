/*
 * A batch runs in rounds. Each finds the regions of the actions that still lack a verdict, sorts
 * them by server and region, and sends a few calls to every server at once.
 */
#include <stdlib.h>

#include "kv/hbase/client/actions.h"

/*
 * One thread of the server works through a call, and syncs its log for each conditional mutation.
 * So calls are cut by the work that they hold, and run side by side.
 */
#define CALL_WORK_MAX 4096
#define WORK_OF_MUTATION 1
#define WORK_OF_GET 8
#define WORK_OF_CONDITION 32
#define CALL_SIZE_MAX ((size_t)4 << 20)
#define CALLS_PER_SERVER 8

void hbase_batch_end_round(struct hbase_batch *batch)
{
    for (size_t i = 0; i < batch->flying; i++)
        hbase_call_abandon(calls_of(batch)[i]);
    for (size_t i = 0; i < batch->round_count; i++)
        hbase_place_release(batch->round[i]->place);
    batch->flying = batch->round_count = 0;
}

static int compare_actions(const void *left, const void *right)
{
    const struct hbase_action *a = *(struct hbase_action *const *)left,
                              *b = *(struct hbase_action *const *)right;
    if (a->place->peer != b->place->peer)
        return COMPARE((uintptr_t)a->place->peer, (uintptr_t)b->place->peer);
    if (a->place != b->place)
        return COMPARE((uintptr_t)a->place, (uintptr_t)b->place);
    if ((a->condition.size > 0) != (b->condition.size > 0))
        return a->condition.size > 0 ? 1 : -1;
    return COMPARE(a, b);
}

static enum status gather_round(struct hbase_batch *batch, struct error *err)
{
    struct hbase_place *last = NULL;
    for (size_t i = 0; i < batch->actions.count; i++) {
        struct hbase_action *action = &batch->actions.items[i];
        if (action->outcome.verdict != HBASE_PENDING)
            continue;
        struct hbase_spot spot = {action->table, action->row};
        if (last != NULL && hbase_place_holds(last, spot))
            hbase_place_retain(last);
        else
            TRY(hbase_place_find(&batch->caller, spot, &last, err));
        action->place = last;
        batch->round[batch->round_count++] = action;
    }
    qsort(batch->round, batch->round_count, sizeof *batch->round, compare_actions);
    return STATUS_OK;
}

/* How many of the flight's actions, from `first` on, make one RegionAction. */
static size_t group_size(const struct hbase_flight *flight, size_t first)
{
    struct hbase_action *const *actions = flight->actions + first;
    size_t count = 1;
    while (first + count < flight->count && actions[count]->place == actions[0]->place &&
           actions[0]->condition.size == 0 && actions[count]->condition.size == 0)
        count++;
    return count;
}

static bool is_plain_get(const struct hbase_flight *flight)
{
    return flight->count == 1 && flight->actions[0]->is_get;
}

static enum status describe_group(struct hbase_action *const *actions, size_t count,
                                  struct arena *arena, Pb__RegionAction **described,
                                  struct error *err)
{
    Pb__RegionAction *group;
    Pb__Action *messages;
    TRY_NEW(group, arena, 1, err);
    *group = (Pb__RegionAction)PB__REGION_ACTION__INIT;
    TRY_NEW(group->region, arena, 1, err);
    *group->region = hbase_message_region(actions[0]->place->region.name);
    if (actions[0]->condition.size > 0)
        HBASE_SET(*group, condition, hbase_bytes(actions[0]->condition));
    group->n_actions = count;
    TRY_NEW(group->actions, arena, count, err);
    TRY_NEW(messages, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        messages[i] = (Pb__Action)PB__ACTION__INIT;
        HBASE_SET(messages[i], index, (uint32_t)i);
        if (actions[i]->is_get)
            HBASE_SET(messages[i], get, hbase_bytes(actions[i]->message));
        else
            HBASE_SET(messages[i], mutation, hbase_bytes(actions[i]->message));
        group->actions[i] = &messages[i];
    }
    *described = group;
    return STATUS_OK;
}

static enum status prepare_multi(struct hbase_batch *batch, struct hbase_flight *flight,
                                 struct error *err)
{
    Pb__MultiRequest message = PB__MULTI_REQUEST__INIT;
    arena_reset(&batch->scratch);
    TRY_NEW(message.regions, &batch->scratch, flight->count, err);
    for (size_t first = 0, count; first < flight->count; first += count) {
        count = group_size(flight, first);
        TRY(describe_group(flight->actions + first, count, &batch->scratch,
                           &message.regions[message.n_regions++], err));
    }
    struct hbase_request request = {HBASE_SERVICE_CLIENT, "Multi", &message.base};
    for (size_t i = 0; i < flight->count; i++)
        request.cells_size += flight->actions[i]->cells_size;
    hbase_call_prepare(&flight->call, &request);
    for (size_t i = 0; request.cells_size > 0 && i < flight->count; i++) {
        const struct hbase_action *action = flight->actions[i];
        buffer_append(&flight->call.request,
                      slice_make(batch->cells.data + action->cells_offset, action->cells_size));
    }
    return STATUS_OK;
}

static void prepare_get(struct hbase_flight *flight)
{
    const struct hbase_action *action = flight->actions[0];
    Pb__RegionSpecifier region = hbase_message_region(action->place->region.name);
    Pb__GetRequest message = PB__GET_REQUEST__INIT;
    message.region = &region;
    message.get = hbase_bytes(action->message);
    struct hbase_request request = {HBASE_SERVICE_CLIENT, "Get", &message.base,
                                    .urgent = action->place->is_meta};
    hbase_call_prepare(&flight->call, &request);
}

static enum status take_flight(struct hbase_batch *batch, struct hbase_flight **taken,
                               struct error *err)
{
    if (batch->flying == call_count(batch)) {
        struct hbase_flight *flight;
        TRY_ALLOC(buffer_reserve(&batch->calls, sizeof flight), err);
        TRY_ALLOC(flight = calloc(1, sizeof *flight), err);
        batch->calls.size += sizeof flight;
        calls_of(batch)[batch->flying] = &flight->call;
    }
    struct hbase_flight *flight = *taken = flight_at(batch, batch->flying++);
    if (!flight->cells_in_use)
        return STATUS_OK;
    char *reply = flight->call.reply.data;
    flight->call.reply = (struct buffer){0};
    flight->cells_in_use = false;
    return arena_defer(&batch->arena, free, reply, err);
}

/* How many of the actions, which are for one server, go into one call. */
static size_t flight_size(struct hbase_action *const *actions, size_t count)
{
    size_t taken = 0, work = 0, size = 0;
    for (; taken < count; taken++) {
        const struct hbase_action *action = actions[taken];
        work += action->is_get               ? WORK_OF_GET
                : action->condition.size > 0 ? WORK_OF_CONDITION
                                             : WORK_OF_MUTATION;
        size += action->message.size + action->condition.size + action->cells_size;
        if (taken > 0 && (work > CALL_WORK_MAX || size > CALL_SIZE_MAX))
            break;
    }
    return taken;
}

/* What does not fit is left for the next round. */
static enum status send_to_server(struct hbase_batch *batch, struct hbase_action **actions,
                                  size_t count, struct error *err)
{
    for (int calls = 0; count > 0 && calls < CALLS_PER_SERVER; calls++) {
        struct hbase_flight *flight;
        TRY(take_flight(batch, &flight, err));
        flight->actions = actions;
        flight->count = flight_size(actions, count);
        if (is_plain_get(flight))
            prepare_get(flight);
        else
            TRY(prepare_multi(batch, flight, err));
        TRY(hbase_call_start(&flight->call, &batch->caller, actions[0]->place->peer, err));
        actions += flight->count;
        count -= flight->count;
    }
    return STATUS_OK;
}

static enum status start_round(struct hbase_batch *batch, struct error *err)
{
    TRY(cancel_check(batch->caller.cancel, err));
    TRY(gather_round(batch, err));
    struct hbase_action **round = batch->round;
    for (size_t first = 0, end = 0; first < batch->round_count; first = end) {
        while (end < batch->round_count && round[end]->place->peer == round[first]->place->peer)
            end++;
        TRY(send_to_server(batch, round + first, end - first, err));
    }
    return hbase_calls_await(calls_of(batch), batch->flying, HBASE_CALL_SENT, &batch->caller, err);
}

static enum status apply_setback(struct hbase_batch *batch, struct hbase_action *const *actions,
                                 size_t count, const struct hbase_setback *setback,
                                 struct error *err)
{
    if (setback->remedy == HBASE_GIVE_UP) {
        const char *exception, *message;
        TRY_ALLOC(exception = arena_text(&batch->arena, slice_of(setback->exception)), err);
        TRY_ALLOC(message = arena_text(&batch->arena, slice_of(setback->message)), err);
        for (size_t i = 0; i < count; i++) {
            actions[i]->outcome.verdict = HBASE_FAILED;
            actions[i]->outcome.exception = slice_of(exception);
            actions[i]->outcome.message = slice_of(message);
        }
        return STATUS_OK;
    }
    for (size_t i = 0; i < count; i++) {
        actions[i]->outcome.repeated |= !setback->harmless && !actions[i]->is_get;
        if (setback->remedy == HBASE_RELOCATE &&
            (i == 0 || actions[i]->place != actions[i - 1]->place))
            hbase_place_evict(batch->caller.client, actions[i]->place);
    }
    if (!batch->set_back || setback->remedy > batch->setback.remedy)
        batch->setback = *setback;
    batch->set_back = true;
    return STATUS_OK;
}

static enum status apply_exception(struct hbase_batch *batch, struct hbase_action *const *actions,
                                   size_t count, const Pb__ActionException *exception,
                                   struct error *err)
{
    struct hbase_setback setback;
    hbase_setback_from_exception(&setback, hbase_slice(exception->class_name),
                                 hbase_slice(exception->stack_trace), true);
    return apply_setback(batch, actions, count, &setback, err);
}

/* Makes a block of the cells that came inside the message. */
static enum status copy_cells(struct hbase_batch *batch, const Pb__Result *result,
                              struct hbase_outcome *outcome, struct error *err)
{
    struct buffer *block = &batch->block;
    buffer_clear(block);
    for (size_t i = 0; i < result->n_cells; i++) {
        const Pb__Cell *cell = result->cells[i];
        if (cell->row.len > HBASE_ROW_SIZE_MAX || cell->family.len > HBASE_FAMILY_SIZE_MAX)
            return hbase_malformed(err, "cell");
        hbase_cell_append(
            block, &(struct hbase_cell){hbase_slice(cell->row), hbase_slice(cell->family),
                                        hbase_slice(cell->qualifier), hbase_slice(cell->value),
                                        (int64_t)cell->timestamp, HBASE_CELL_PUT});
    }
    TRY(buffer_check(block, err));
    TRY_ALLOC(outcome->cells.data = arena_copy(&batch->arena, block->data, block->size), err);
    outcome->cells.size = block->size;
    outcome->cell_count = result->n_cells;
    return STATUS_OK;
}

/* Takes the result's cells off the front of the reply's block. */
static enum status apply_result(struct hbase_batch *batch, struct hbase_flight *flight,
                                struct hbase_action *action, const Pb__Result *result,
                                struct error *err)
{
    struct hbase_outcome *outcome = &action->outcome;
    if (result != NULL && result->n_cells > 0) {
        TRY(copy_cells(batch, result, outcome, err));
    } else if (result != NULL && result->cell_count > 0) {
        struct slice *block = &flight->call.cells, before = *block;
        struct hbase_cell cell;
        for (uint32_t i = 0; i < result->cell_count; i++)
            if (!hbase_cell_next(block, &cell))
                return hbase_malformed(err, "cell");
        outcome->cells = slice_make(before.data, before.size - block->size);
        outcome->cell_count = result->cell_count;
        batch->replies_size += outcome->cells.size;
        flight->cells_in_use = true;
    }
    outcome->verdict = HBASE_DONE;
    return STATUS_OK;
}

static enum status read_group(struct hbase_batch *batch, struct hbase_flight *flight,
                              struct hbase_action *const *actions, size_t count,
                              const Pb__RegionResult *group, struct error *err)
{
    if (group->exception != NULL)
        return apply_exception(batch, actions, count, group->exception, err);
    if (group->n_actions != count)
        return hbase_malformed(err, "reply to a batch");
    for (size_t i = 0; i < count; i++) {
        const Pb__ActionResult *result = group->actions[i];
        if (result->index >= count || actions[result->index]->outcome.verdict != HBASE_PENDING)
            return hbase_malformed(err, "reply to a batch");
        struct hbase_action *action = actions[result->index];
        if (result->exception != NULL)
            TRY(apply_exception(batch, &action, 1, result->exception, err));
        else if (action->condition.size > 0 && !group->processed)
            action->outcome.verdict = HBASE_UNMET;
        else
            TRY(apply_result(batch, flight, action, result->result, err));
    }
    return STATUS_OK;
}

static enum status read_flight(struct hbase_batch *batch, struct hbase_flight *flight,
                               struct error *err)
{
    struct hbase_call *call = &flight->call;
    if (call->state == HBASE_CALL_SET_BACK)
        return apply_setback(batch, flight->actions, flight->count, &call->setback, err);
    if (is_plain_get(flight)) {
        Pb__GetResponse *response;
        TRY(hbase_message_unpack(&pb__get_response__descriptor, call->message, &call->arena,
                                 &response, err));
        return apply_result(batch, flight, flight->actions[0], response->result, err);
    }
    Pb__MultiResponse *response;
    arena_reset(&batch->scratch);
    TRY(hbase_message_unpack(&pb__multi_response__descriptor, call->message, &batch->scratch,
                             &response, err));
    for (size_t first = 0, group = 0, count; first < flight->count; first += count) {
        if (group == response->n_regions)
            return hbase_malformed(err, "reply to a batch");
        count = group_size(flight, first);
        TRY(read_group(batch, flight, flight->actions + first, count, response->regions[group++],
                       err));
    }
    return STATUS_OK;
}

/* Leaves the batch with no round if every action has its verdict, and otherwise starts the next. */
static enum status finish_round(struct hbase_batch *batch, struct error *err)
{
    TRY(hbase_calls_await(calls_of(batch), batch->flying, HBASE_CALL_ANSWERED, &batch->caller,
                          err));
    batch->set_back = false;
    for (size_t i = 0; i < batch->flying; i++)
        TRY(read_flight(batch, flight_at(batch, i), err));
    size_t left = 0;
    for (size_t i = 0; i < batch->round_count; i++)
        left += batch->round[i]->outcome.verdict == HBASE_PENDING;
    bool progress = left < batch->round_count;
    hbase_batch_end_round(batch);
    if (left == 0)
        return STATUS_OK;
    if (progress)
        batch->retry = (struct hbase_retry){0};
    if (batch->set_back && !(progress && batch->setback.remedy == HBASE_SEND_REST))
        TRY(hbase_retry_after(&batch->retry, &batch->caller, &batch->setback, err));
    return start_round(batch, err);
}

static enum status settle(struct hbase_batch *batch, enum status status)
{
    if (status != STATUS_OK) {
        hbase_batch_end_round(batch);
        batch->broken = true;
    }
    return status;
}

enum status hbase_batch_start(struct hbase_batch *batch, struct error *err)
{
    assert(!batch->started);
    TRY_NEW(batch->round, &batch->arena, batch->actions.count, err);
    batch->started = true;
    return settle(batch, start_round(batch, err));
}

enum status hbase_batch_finish(struct hbase_batch *batch, struct error *err)
{
    if (!batch->started)
        TRY(hbase_batch_start(batch, err));
    if (batch->broken)
        return error_set(err, SQLSTATE_CONNECTION_FAILURE, "a batch of calls to HBase has failed");
    while (batch->round_count > 0)
        TRY(settle(batch, finish_round(batch, err)));
    return STATUS_OK;
}

enum status hbase_batch_run(struct hbase_batch *batch, struct error *err)
{
    TRY(hbase_batch_finish(batch, err));
    for (size_t i = 0; i < batch->actions.count; i++)
        if (batch->actions.items[i].outcome.verdict == HBASE_FAILED)
            return hbase_batch_error(batch, i, err);
    return STATUS_OK;
}
