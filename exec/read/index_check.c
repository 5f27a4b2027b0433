#include "exec/read/index_check.h"

#include "index/source.h"

enum status index_check_source(struct arena *arena, const struct execution *execution,
                               const struct table *table, const struct keyspace *keyspace,
                               const struct store_index_source **source, struct error *err)
{
    *source = NULL;
    if (keyspace == &table->keyspace || store_abilities(execution->store)->transactions)
        return STATUS_OK;
    return index_source_create(arena, table, CONTAINER_OF(keyspace, const struct index, keyspace),
                               execution->context, source, err);
}

static void entry_recheck_free(void *object)
{
    struct entry_recheck *recheck = object;
    buffer_free(&recheck->keys);
    arena_free(&recheck->scratch);
}

enum status entry_recheck_create(struct arena *arena, const struct store_index_source *source,
                                 const struct space_field *fields, uint32_t field_count,
                                 struct entry_recheck **recheck, struct error *err)
{
    struct space_field *all;
    uint32_t count = field_count + source->field_count;
    TRY_NEW(all, arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        all[i] = i < field_count ? fields[i] : source->fields[i - field_count];
    TRY_NEW(*recheck, arena, 1, err);
    **recheck = (struct entry_recheck){source, all, count};
    return arena_defer(arena, entry_recheck_free, *recheck, err);
}

void entry_recheck_clear(struct entry_recheck *recheck)
{
    buffer_clear(&recheck->keys);
    recheck->taken = 0;
}

void entry_recheck_add(struct entry_recheck *recheck, struct slice entry_key)
{
    buffer_append_sized(&recheck->keys, entry_key);
}

enum status entry_recheck_row(struct entry_recheck *recheck, struct store_row *row,
                              struct error *err)
{
    const struct store_index_source *source = recheck->source;
    TRY(buffer_check(&recheck->keys, err));
    struct reader keys = {slice_skip(buffer_slice(&recheck->keys), recheck->taken)};
    struct slice expected = reader_sized(&keys);
    recheck->taken = recheck->keys.size - keys.rest.size;
    if (!row->found)
        return STATUS_OK;
    struct row_change entry;
    arena_reset(&recheck->scratch);
    TRY(source->derive(source, row->values + (recheck->field_count - source->field_count), 1,
                       &recheck->scratch, &entry, err));
    row->found = slice_equal(entry.key, expected);
    return STATUS_OK;
}
