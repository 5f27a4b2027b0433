/* A key's entries, gathered newest first from memtables and runs, and folded into one. */
#pragma once

#include "kv/entry/fold.h"
#include "kv/memtable/memtable.h"

/* A zeroed stack is empty and ready. It points into what it was given. */
struct stack {
    struct buffer entries;
    bool complete; /* Nothing below the last entry counts. */
    struct folder folder;
    struct buffer encoded;
};

static inline struct entry stack_entry_of(const struct memtable_version *version)
{
    struct slice body = memtable_body(version);
    if (UNLIKELY(version->dated))
        return entry_decode(slice_skip(body, sizeof(int64_t)), (int64_t)load_u64(body.data));
    uint64_t stamp = memtable_stamp(version);
    return entry_decode(body, stamp >= STAMP_PENDING ? ENTRY_TIME_PENDING : (int64_t)stamp);
}

/* An entry's first byte, which has its state and flags. */
static inline uint8_t stack_state_of(struct slice body, bool dated)
{
    return (uint8_t)body.data[dated * sizeof(int64_t)];
}

void stack_free(struct stack *stack);

static inline void stack_clear(struct stack *stack)
{
    buffer_clear(&stack->entries);
    stack->complete = false;
}

static inline bool stack_is_empty(const struct stack *stack)
{
    return stack->entries.size == 0 && !stack->entries.failed;
}

void stack_push(struct stack *stack, const struct entry *entry);
/* Pushes `version`, which may be NULL, and those below it in its memtable. */
void stack_push_versions(struct stack *stack, const struct memtable_version *version);
/* The stack is not empty. `result` is valid until its next use. */
MUST_USE enum status stack_fold(struct stack *stack, const struct space_schema *schema,
                                struct entry *result, struct error *err);

/*
 * Inserts the change. Partial entries that pile up on one key get a folded version on top, so that
 * reading the key stays cheap. False without memory.
 */
MUST_USE bool stack_insert(struct stack *scratch, struct memtable *memtable,
                           const struct space_schema *schema, const struct memtable_change *change);
