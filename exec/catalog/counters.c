/*
 * A counter's record is its value in eight bytes, then a byte that is 1 if that value was used.
 * On a cluster two counts of eight bytes follow: how often it was written, so that no two records
 * are alike, and how often it was set, which voids the blocks that processes hold.
 */
#include "exec/catalog/counters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/search.h"
#include "exec/catalog/records.h"
#include "kv/sharing.h"

/* A table's row keys are counted under its id, and a sequence's under an id drawn for it. */
#define OBJECT_ID_COUNTER 0
#define BLOCK_MIN 32
#define BLOCK_MAX 32768
/* On a cluster, a block that lasts longer than this is larger than it need be. */
#define BLOCK_LIFE (100 * MICROS_PER_MILLI)

enum { STATE_SIZE = 9, WRITES_OFFSET = 9, SETS_OFFSET = 17, SHARED_SIZE = 25 };

struct counter {
    uint32_t id;
    struct counter_state state;
    uint64_t reserved; /* Values that may be handed out before the record must be written. */
    uint64_t block;
    int64_t increment; /* By which they were reserved. */
    bool needed;

    /* On a cluster. The times are on clock_monotonic(). */
    struct store_counter stored; /* The record that `state` goes on from. */
    int64_t reserved_at;
    int64_t checked_at;
};

struct counters {
    pthread_mutex_t mutex;
    struct store_session *session;
    const struct store_sharing *sharing;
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

static void encode_state(char *bytes, struct counter_state state)
{
    store_u64(bytes, (uint64_t)state.value);
    bytes[sizeof(int64_t)] = (char)state.used;
}

static enum status decode_state(struct slice record, size_t size, struct counter_state *state,
                                struct error *err)
{
    if (record.size != size)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a stored counter is damaged");
    *state =
        (struct counter_state){(int64_t)load_u64(record.data), record.data[sizeof(int64_t)] != 0};
    return STATUS_OK;
}

static enum status load_counter(void *context, uint32_t id, struct slice record, struct error *err)
{
    struct counter *counter;
    TRY(find_or_add(context, id, 0, &counter, err));
    return decode_state(record, STATE_SIZE, &counter->state, err);
}

enum status counters_open(struct store *store, struct counters **counters, struct error *err)
{
    struct counters *opened;
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    pthread_mutex_init(&opened->mutex, NULL);
    opened->sharing = store_sharing(store);
    if (store_session_open(store, NULL, &opened->session, err) != STATUS_OK ||
        (opened->sharing == NULL && records_read(store, opened->session, RECORD_COUNTER,
                                                 load_counter, opened, err) != STATUS_OK)) {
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
    char bytes[STATE_SIZE] = {0};
    if (state != NULL)
        encode_state(bytes, *state);
    struct slice record = {bytes, sizeof bytes};
    store_begin(counters->session, STORE_READ_COMMITTED);
    if (record_write(counters->session, RECORD_COUNTER, id, state != NULL ? &record : NULL, err) ==
        STATUS_OK)
        return store_commit(counters->session, durable, err);
    store_rollback(counters->session);
    return STATUS_ERROR;
}

/* ---- On a cluster ---- */

static uint64_t count_in(const struct store_counter *record, size_t offset)
{
    return record->size == SHARED_SIZE ? load_u64(record->bytes + offset) : 0;
}

/* Stores `state`, unless another process has written the record since `counter` last saw it. */
static enum status swap_state(struct counters *counters, struct counter *counter,
                              struct counter_state state, bool sets, bool *swapped,
                              struct error *err)
{
    struct store_counter next = {.size = SHARED_SIZE};
    encode_state(next.bytes, state);
    store_u64(next.bytes + WRITES_OFFSET, count_in(&counter->stored, WRITES_OFFSET) + 1);
    store_u64(next.bytes + SETS_OFFSET, count_in(&counter->stored, SETS_OFFSET) + sets);
    TRY(counters->sharing->swap_counter(counters->session, counter->id, &counter->stored, &next,
                                        swapped, err));
    if (*swapped)
        counter->stored = next;
    return STATUS_OK;
}

/*
 * Reads the record. If others have written it, goes on from there, unless `keeps_block` and they
 * have only reserved blocks of their own. `*stored` is the state as far as any process has come.
 */
static enum status catch_up(struct counters *counters, struct counter *counter, int64_t first,
                            bool keeps_block, struct counter_state *stored, struct error *err)
{
    struct store_counter record;
    int64_t now = clock_monotonic();
    TRY(counters->sharing->read_counter(counters->session, counter->id, &record, err));
    struct slice bytes = {record.bytes, record.size};
    bool unchanged = slice_equal(bytes, slice_make(counter->stored.bytes, counter->stored.size));
    *stored = unchanged ? counter->state : (struct counter_state){first, false};
    if (!unchanged && record.size > 0)
        TRY(decode_state(bytes, SHARED_SIZE, stored, err));
    counter->checked_at = now;
    keeps_block &= count_in(&record, SETS_OFFSET) == count_in(&counter->stored, SETS_OFFSET);
    if (!unchanged && !keeps_block) {
        counter->stored = record;
        counter->state = *stored;
        counter->reserved = 0;
    }
    return STATUS_OK;
}

static enum status give_back_blocks(struct counters *counters, struct error *err)
{
    for (size_t i = 0; i < counters->list.count; i++) {
        struct counter *counter = &counters->list.items[i];
        bool swapped;
        if (counter->reserved > 0)
            TRY(swap_state(counters, counter, counter->state, false, &swapped, err));
        counter->reserved = 0;
    }
    return STATUS_OK;
}

static uint32_t counter_of(const struct object *object)
{
    return object->kind == OBJECT_SEQUENCE ? object->sequence.counter : object->id;
}

void counters_drop(struct counters *counters, const struct object *object)
{
    static const struct store_counter absent;
    const struct store_sharing *sharing = counters->sharing;
    struct store_counter record;
    struct error ignored; /* A record that stays is never read again. */
    bool swapped;
    pthread_mutex_lock(&counters->mutex);
    if (sharing->read_counter(counters->session, counter_of(object), &record, &ignored) ==
            STATUS_OK &&
        record.size > 0)
        sharing->swap_counter(counters->session, counter_of(object), &record, &absent, &swapped,
                              &ignored);
    pthread_mutex_unlock(&counters->mutex);
}

/* ---- Drawing ---- */

enum status counters_save(struct counters *counters, const struct catalog *catalog,
                          struct error *err)
{
    if (counters->sharing != NULL)
        return give_back_blocks(counters, err);
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        struct counter *counter = find(counters, counter_of(catalog_at(catalog, i)));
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

/* Only a sequence has a type. It alone can be set, and shows its values before they are committed.
 */
static bool is_sequence(const struct sequence *rule)
{
    return rule->type.id != TYPE_UNKNOWN;
}

static uint64_t choose_block(const struct counters *counters, struct counter *counter)
{
    if (counters->sharing == NULL)
        return MIN(MAX(counter->block * 2, BLOCK_MIN), BLOCK_MAX);
    int64_t now = clock_monotonic();
    bool brisk = now - counter->reserved_at < BLOCK_LIFE;
    counter->reserved_at = now;
    return brisk ? MIN(counter->block * 2 + 1, BLOCK_MAX) : counter->block / 4;
}

/* Reserves `count` values that end at `last`, and a block beyond as far as `end` allows. */
static enum status reserve(struct counters *counters, struct counter *counter,
                           const struct sequence *rule, uint64_t count, int64_t last, int64_t end,
                           struct error *err)
{
    uint64_t room = (uint64_t)(((int128)end - last) / rule->increment);
    counter->block = choose_block(counters, counter);
    uint64_t block = MIN(counter->block, room);
    struct counter_state stored = {(int64_t)(last + (int128)block * rule->increment), true};
    bool done = true;
    counter->reserved = 0;
    TRY(counters->sharing != NULL
            ? swap_state(counters, counter, stored, false, &done, err)
            : store_state(counters, counter->id, &stored, is_sequence(rule), err));
    counter->reserved = done ? count + block : 0;
    counter->increment = rule->increment;
    return STATUS_OK;
}

/* `*taken` is false if another process reserved the values first. */
static enum status try_taking(struct counters *counters, struct counter *counter,
                              const struct sequence *rule, const char *name, uint64_t count,
                              int64_t *first, bool *taken, struct error *err)
{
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
    if (counter->reserved < count || counter->increment != rule->increment)
        TRY(reserve(counters, counter, rule, count, (int64_t)(next + span), end, err));
    *taken = counter->reserved >= count;
    if (!*taken)
        return STATUS_OK;
    counter->reserved -= count;
    counter->state = (struct counter_state){(int64_t)(next + span), true};
    *first = (int64_t)next;
    return STATUS_OK;
}

static enum status take_locked(struct counters *counters, const struct sequence *rule,
                               const char *name, uint64_t count, int64_t *first, struct error *err)
{
    const struct store_sharing *sharing = counters->sharing;
    struct counter *counter;
    TRY(find_or_add(counters, rule->counter, rule->first, &counter, err));
    for (bool taken = false; !taken;) {
        struct counter_state stored;
        bool has_block = counter->reserved >= count;
        if (sharing != NULL &&
            (!has_block ||
             (is_sequence(rule) && clock_monotonic() - counter->checked_at >= sharing->lease)))
            TRY(catch_up(counters, counter, rule->first, has_block, &stored, err));
        TRY(try_taking(counters, counter, rule, name, count, first, &taken, err));
    }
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

static enum status get_locked(struct counters *counters, const struct sequence *sequence,
                              struct counter_state *state, struct error *err)
{
    struct counter *counter;
    TRY(find_or_add(counters, sequence->counter, sequence->first, &counter, err));
    *state = counter->state;
    return counters->sharing != NULL
               ? catch_up(counters, counter, sequence->first, true, state, err)
               : STATUS_OK;
}

enum status counters_get(struct counters *counters, const struct sequence *sequence,
                         struct counter_state *state, struct error *err)
{
    pthread_mutex_lock(&counters->mutex);
    enum status status = get_locked(counters, sequence, state, err);
    pthread_mutex_unlock(&counters->mutex);
    return status;
}

static enum status set_locked(struct counters *counters, const struct sequence *sequence,
                              struct counter_state state, struct error *err)
{
    struct counter *counter;
    TRY(find_or_add(counters, sequence->counter, sequence->first, &counter, err));
    if (counters->sharing == NULL)
        TRY(store_state(counters, counter->id, &state, true, err));
    for (bool swapped = counters->sharing == NULL; !swapped;) {
        struct counter_state stored;
        TRY(catch_up(counters, counter, sequence->first, false, &stored, err));
        TRY(swap_state(counters, counter, state, true, &swapped, err));
    }
    *counter = (struct counter){.id = counter->id, .state = state, .stored = counter->stored};
    return STATUS_OK;
}

enum status counters_set(struct counters *counters, const struct sequence *sequence,
                         struct counter_state state, struct error *err)
{
    pthread_mutex_lock(&counters->mutex);
    enum status status = set_locked(counters, sequence, state, err);
    pthread_mutex_unlock(&counters->mutex);
    return status;
}
