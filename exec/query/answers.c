#include "exec/query/answers.h"

#include "base/hash.h"

#define SLOTS_MIN 16
/* From so many answers on, one in ANSWERS_PER_HIT must have been asked for again. */
#define ANSWERS_ON_TRIAL 8192
#define ANSWERS_PER_HIT 64
#define ANSWERS_MAX ((uint32_t)1 << 20)
/* Answers only save time, so they take a small share of what an operator may have. */
#define MEMORY_SHARERS 8

/* It never changes once it is in a table. */
struct answer {
    uint64_t hash;
    struct value result;
    struct value args[];
};

/* Linear probing, at most half full. One that is outgrown stays, for those who still search it. */
struct answer_table {
    size_t mask;
    _Atomic(const struct answer *) slots[];
};

void answers_init(struct answers *answers)
{
    answers->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void answers_clear(struct answers *answers)
{
    if (answers->memory.budget == NULL)
        return;
    memory_hold(&answers->memory, 0);
    answers->memory.budget = NULL;
    arena_reset(&answers->arena);
    answers->table = NULL;
    answers->closed = false;
    answers->count = answers->hits = 0;
}

void answers_free(struct answers *answers)
{
    answers_clear(answers);
    arena_free(&answers->arena);
}

static uint64_t hash_args(const struct expr *use, const struct value *args)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < use->count; i++) {
        const bool bytes = type_kind(use->args[i]->type) == KIND_BYTES;
        hash = hash_combine(hash, args[i].null ? 1
                                  : bytes      ? hash_bytes(args[i].bytes)
                                               : args[i].words[0]);
    }
    return hash;
}

static const struct answer *search(const struct answer_table *table, uint64_t hash,
                                   const struct expr *use, const struct value *args)
{
    for (size_t slot = hash;; slot++) {
        const struct answer *answer = table->slots[slot & table->mask];
        if (answer == NULL)
            return NULL;
        bool same = answer->hash == hash;
        for (uint32_t i = 0; same && i < use->count; i++)
            same = value_identical(type_kind(use->args[i]->type), &answer->args[i], &args[i]);
        if (same)
            return answer;
    }
}

const struct value *answers_find(struct answers *answers, const struct expr *use,
                                 const struct value *args)
{
    const struct answer_table *table = answers->table;
    const struct answer *answer =
        table != NULL ? search(table, hash_args(use, args), use, args) : NULL;
    if (answer == NULL)
        return NULL;
    if (answers->hits < answers->count)
        answers->hits++;
    return &answer->result;
}

static void place(struct answer_table *table, const struct answer *answer)
{
    size_t slot = answer->hash;
    while (table->slots[slot & table->mask] != NULL)
        slot++;
    atomic_store_explicit(&table->slots[slot & table->mask], answer, memory_order_release);
}

static enum status make_room(struct answers *answers, struct error *err)
{
    const struct answer_table *old = answers->table;
    const size_t old_size = old != NULL ? old->mask + 1 : 0;
    if (answers->count < old_size / 2)
        return STATUS_OK;
    const size_t size = MAX(2 * old_size, SLOTS_MIN);
    struct answer_table *table;
    TRY_ALLOC(table = arena_calloc(&answers->arena, 1, sizeof *table + size * sizeof *table->slots),
              err);
    table->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (old->slots[i] != NULL)
            place(table, old->slots[i]);
    answers->table = table;
    return STATUS_OK;
}

static enum status insert(struct answers *answers, const struct expr *use, const struct value *args,
                          const struct value *result, struct error *err)
{
    struct arena *arena = &answers->arena;
    const uint64_t hash = hash_args(use, args);
    TRY(make_room(answers, err));
    if (search(answers->table, hash, use, args) != NULL)
        return STATUS_OK;
    struct answer *answer;
    TRY_ALLOC(answer = arena_alloc(arena, sizeof *answer + use->count * sizeof *args), err);
    answer->hash = hash;
    answer->result = *result;
    TRY(value_keep(&answer->result, type_kind(use->type), arena, err));
    for (uint32_t i = 0; i < use->count; i++) {
        answer->args[i] = args[i];
        TRY(value_keep(&answer->args[i], type_kind(use->args[i]->type), arena, err));
    }
    place(answers->table, answer);
    answers->count++;
    return STATUS_OK;
}

static void close_if_due(struct answers *answers)
{
    const uint32_t count = answers->count;
    const bool useless = count >= ANSWERS_ON_TRIAL && answers->hits < count / ANSWERS_PER_HIT;
    memory_hold(&answers->memory, answers->arena.size);
    if (useless)
        answers->table = NULL;
    if (useless || count == ANSWERS_MAX || memory_is_short(&answers->memory, MEMORY_SHARERS))
        answers->closed = true;
}

enum status answers_add(struct answers *answers, const struct expr *use, const struct value *args,
                        const struct value *result, struct budget *budget, struct error *err)
{
    /* Running the subquery again is no worse than waiting for another thread. */
    if (answers->closed || pthread_mutex_trylock(&answers->mutex) != 0)
        return STATUS_OK;
    enum status status = STATUS_OK;
    if (!answers->closed) {
        answers->memory.budget = budget;
        status = insert(answers, use, args, result, err);
        close_if_due(answers);
    }
    pthread_mutex_unlock(&answers->mutex);
    return status;
}
