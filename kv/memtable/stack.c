#include "kv/memtable/stack.h"

#define FOLD_DEPTH 8
/* What folding may copy for each version that it takes in. */
#define FOLD_BYTES_PER_VERSION 512

void stack_free(struct stack *stack)
{
    buffer_free(&stack->entries);
    buffer_free(&stack->encoded);
    folder_free(&stack->folder);
}

void stack_push(struct stack *stack, const struct entry *entry)
{
    buffer_append(&stack->entries, slice_make(entry, sizeof *entry));
    stack->complete = entry->state & ENTRY_COMPLETE;
}

void stack_push_versions(struct stack *stack, const struct memtable_version *version)
{
    for (; version != NULL && !stack->complete; version = memtable_below(version)) {
        struct entry entry = stack_entry_of(version);
        stack_push(stack, &entry);
    }
}

enum status stack_fold(struct stack *stack, const struct space_schema *schema, struct entry *result,
                       struct error *err)
{
    TRY(buffer_check(&stack->entries, err));
    const struct entry *entries = (const void *)stack->entries.data;
    return entry_fold(&stack->folder, schema, entries, stack->entries.size / sizeof *entries,
                      result, err);
}

/* A wide row is folded rarely, or each small change to it would copy it. */
static bool is_worth_folding(const struct memtable_version *version)
{
    if (version->dated || entry_kind_of(stack_entry_of(version).state) != ENTRY_PARTIAL)
        return false;
    if (version->depth == UINT8_MAX)
        return true;
    size_t allowance = (size_t)version->depth * FOLD_BYTES_PER_VERSION;
    size_t size = 0;
    for (; version != NULL; version = memtable_below(version))
        size += version->body_size;
    return size <= allowance;
}

static NO_INLINE bool insert_folded(struct stack *scratch, struct memtable *memtable,
                                    const struct space_schema *schema,
                                    const struct memtable_version *version)
{
    struct error ignored;
    struct entry entry;
    stack_clear(scratch);
    stack_push_versions(scratch, version);
    if (stack_fold(scratch, schema, &entry, &ignored) != STATUS_OK)
        return false;
    buffer_clear(&scratch->encoded);
    entry_encode(&scratch->encoded, &entry);
    struct memtable_change change = {.key = memtable_key(version),
                                     .body = buffer_slice(&scratch->encoded),
                                     .stamp = memtable_stamp(version),
                                     .folded = true};
    return !scratch->encoded.failed && memtable_insert(memtable, &change) != NULL;
}

static bool is_row(const struct memtable_version *version)
{
    return entry_kind_of(stack_state_of(memtable_body(version), version->dated)) != ENTRY_TOMBSTONE;
}

bool stack_insert(struct stack *scratch, struct memtable *memtable,
                  const struct space_schema *schema, const struct memtable_change *change)
{
    const struct memtable_version *version = memtable_insert(memtable, change);
    if (version == NULL)
        return false;
    /* A key's first entry here is taken to add a row, or to delete one of a run. */
    bool was_row = version->older != NULL ? is_row(version->older) : !is_row(version);
    memtable_tally_rows(memtable, is_row(version) - was_row);
    return LIKELY(version->depth < FOLD_DEPTH) || !is_worth_folding(version) ||
           insert_folded(scratch, memtable, schema, version);
}
