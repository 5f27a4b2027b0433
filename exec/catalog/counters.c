/* A counter's record is its value in eight bytes, then a byte that is 1 if that value was used. */
#include "exec/catalog/counters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/search.h"
#include "exec/catalog/records.h"

/* A table's row keys are counted under its id, and a sequence's under an id drawn for it. */
#define OBJECT_ID_COUNTER 0
#define BLOCK_MIN 32
#define BLOCK_MAX 32768

struct counter {
    uint32_t id;
    struct counter_state state;
    uint64_t reserved; /* Values that may be handed out before the record must be written. */
    uint64_t block;
    bool needed;
};

struct counters {
    pthread_mutex_t mutex;
    struct store_session *session;
    LIST(struct counter) list; /* By ascending id. */
    struct arena arena;
};

static size_t lower_bound(const struct counters *counters, uint32_t id)
{
    return LOWER_BOUND(at, 0, counters->list.count, counters->list.items[at].id < id);
}

static struct counter *find(struct counters *counters, uint32_t id)
{
    size_t place = lower_bound(counters, id);
    bool found = place < counters->list.count && counters->list.items[place].id == id;
    return found ? &counters->list.items[place] : NULL;
}

static enum status find_or_add(struct counters *counters, uint32_t id, int64_t first,
                               struct counter **counter, struct error *err)
{
    if ((*counter = find(counters, id)) != NULL)
        return STATUS_OK;
    size_t place = lower_bound(counters, id);
    struct counter added = {.id = id, .state = {first, false}};
    TRY_PUSH(&counters->arena, &counters->list, err, added);
    *counter = &counters->list.items[place];
    memmove(*counter + 1, *counter, (counters->list.count - 1 - place) * sizeof added);
    **counter = added;
    return STATUS_OK;
}

static enum status load_counter(void *context, uint32_t id, struct slice record, struct error *err)
{
    struct reader in = {record};
    struct counter *counter;
    TRY(find_or_add(context, id, (int64_t)reader_fixed(&in, sizeof(int64_t)), &counter, err));
    counter->state.used = reader_fixed(&in, 1) != 0;
    return in.failed ? error_set(err, SQLSTATE_DATA_CORRUPTED, "a stored counter is damaged")
                     : STATUS_OK;
}

enum status counters_open(struct store *store, struct counters **counters, struct error *err)
{
    struct counters *opened;
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    pthread_mutex_init(&opened->mutex, NULL);
    if (store_session_open(store, NULL, &opened->session, err) != STATUS_OK ||
        records_read(store, opened->session, RECORD_COUNTER, load_counter, opened, err) !=
            STATUS_OK) {
        counters_free(opened);
        return STATUS_ERROR;
    }
    *counters = opened;
    return STATUS_OK;
}

void counters_free(struct counters *counters)
{
    if (counters == NULL)
        return;
    store_session_close(counters->session);
    pthread_mutex_destroy(&counters->mutex);
    arena_free(&counters->arena);
    free(counters);
}

/*
 * Commits one record; a NULL `state` deletes it. The log keeps commits in order, so a value that
 * matters only once a later commit holds it need not be `durable`.
 */
static enum status store_state(struct counters *counters, uint32_t id,
                               const struct counter_state *state, bool durable, struct error *err)
{
    char bytes[sizeof(int64_t) + 1] = {0};
    if (state != NULL) {
        store_u64(bytes, (uint64_t)state->value);
        bytes[sizeof(int64_t)] = (char)state->used;
    }
    struct slice record = {bytes, sizeof bytes};
    store_begin(counters->session, STORE_READ_COMMITTED);
    if (record_write(counters->session, RECORD_COUNTER, id, state != NULL ? &record : NULL, err) ==
        STATUS_OK)
        return store_commit(counters->session, durable, err);
    store_rollback(counters->session);
    return STATUS_ERROR;
}

enum status counters_save(struct counters *counters, const struct catalog *catalog,
                          struct error *err)
{
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        struct counter *counter =
            find(counters, object->kind == OBJECT_SEQUENCE ? object->sequence.counter : object->id);
        if (counter != NULL)
            counter->needed = true;
    }
    for (size_t i = 0; i < counters->list.count; i++) {
        struct counter *counter = &counters->list.items[i];
        if (!counter->needed && counter->id != OBJECT_ID_COUNTER)
            TRY(store_state(counters, counter->id, NULL, false, err));
        else if (counter->reserved > 0)
            TRY(store_state(counters, counter->id, &counter->state, false, err));
        counter->reserved = 0;
    }
    return STATUS_OK;
}

static enum status take_locked(struct counters *counters, const struct sequence *rule,
                               const char *name, uint64_t count, int64_t *first, struct error *err)
{
    struct counter *counter;
    TRY(find_or_add(counters, rule->counter, rule->first, &counter, err));
    int128 next = (int128)counter->state.value + (counter->state.used ? rule->increment : 0);
    int128 span = (int128)(count - 1) * rule->increment;
    bool ascends = rule->increment > 0;
    int64_t end = ascends ? rule->max : rule->min;
    if (ascends ? next + span > end : next + span < end) {
        if (!rule->cycle)
            return error_set(err, SQLSTATE_SEQUENCE_EXHAUSTED,
                             "nextval: reached %s value of sequence \"%s\" (%" PRId64 ")",
                             ascends ? "maximum" : "minimum", name, end);
        next = ascends ? rule->min : rule->max;
        counter->reserved = 0;
    }
    if (counter->reserved < count) {
        counter->block = MIN(MAX(counter->block * 2, BLOCK_MIN), BLOCK_MAX);
        int128 ahead = next + span + (int128)counter->block * rule->increment;
        struct counter_state stored = {(int64_t)(ascends ? MIN(ahead, end) : MAX(ahead, end)),
                                       true};
        /* Only a sequence, which has a type, shows its values before they are committed. */
        TRY(store_state(counters, counter->id, &stored, rule->type.id != TYPE_UNKNOWN, err));
        counter->reserved = count + counter->block;
    }
    counter->reserved -= count;
    counter->state = (struct counter_state){(int64_t)(next + span), true};
    *first = (int64_t)next;
    return STATUS_OK;
}

static enum status take(struct counters *counters, const struct sequence *rule, const char *name,
                        uint64_t count, int64_t *first, struct error *err)
{
    pthread_mutex_lock(&counters->mutex);
    enum status status = take_locked(counters, rule, name, count, first, err);
    pthread_mutex_unlock(&counters->mutex);
    return status;
}

enum status counters_next_object_id(struct counters *counters, uint32_t *id, struct error *err)
{
    static const struct sequence rule = {
        .counter = OBJECT_ID_COUNTER, .first = FIRST_USER_OBJECT, .increment = 1, .max = INT32_MAX};
    int64_t value;
    TRY(take(counters, &rule, "object ids", 1, &value, err));
    *id = (uint32_t)value;
    return STATUS_OK;
}

enum status counters_next_row_ids(struct counters *counters, const struct table *table,
                                  uint64_t count, int64_t *first, struct error *err)
{
    struct sequence rule = {.counter = table->id, .first = 1, .increment = 1, .max = INT64_MAX};
    return take(counters, &rule, table->name, MAX(count, 1), first, err);
}

enum status counters_next_value(struct counters *counters, const struct object *sequence,
                                int64_t *value, struct error *err)
{
    return take(counters, &sequence->sequence, sequence->name, 1, value, err);
}

struct counter_state counters_get(struct counters *counters, const struct sequence *sequence)
{
    pthread_mutex_lock(&counters->mutex);
    const struct counter *counter = find(counters, sequence->counter);
    struct counter_state state =
        counter != NULL ? counter->state : (struct counter_state){sequence->first, false};
    pthread_mutex_unlock(&counters->mutex);
    return state;
}

enum status counters_set(struct counters *counters, const struct sequence *sequence,
                         struct counter_state state, struct error *err)
{
    pthread_mutex_lock(&counters->mutex);
    struct counter *counter;
    enum status status = find_or_add(counters, sequence->counter, sequence->first, &counter, err);
    if (status == STATUS_OK)
        status = store_state(counters, counter->id, &state, true, err);
    if (status == STATUS_OK)
        *counter = (struct counter){.id = counter->id, .state = state};
    pthread_mutex_unlock(&counters->mutex);
    return status;
}
