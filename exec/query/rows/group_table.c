#include "exec/query/rows/group_table.h"

#include <stdlib.h>

#include "exec/query/rows/code_cache.h"
#include "exec/query/rows/key_index.h"
#include "exec/query/rows/memory.h"

#define PREFETCHED_STATE_BYTES ((size_t)1 << 20)
#define STATES_KEPT VECTOR_SIZE
#define SET_CACHES 8
#define PARALLEL_MERGE_GROUPS 32768

struct group_table {
    struct arena arena;
    const struct group_layout *layout;
    const struct sql_context *context;
    struct memory_account memory;

    struct row_buffer keys;      /* Normalised. */
    struct row_buffer spellings; /* The keys that are not plain, as their first row had them. */
    struct key_index index;
    struct key_probe probe;    /* Its `found` has the located rows' groups. */
    struct code_cache *caches; /* Grouping sets have their own, as their codes differ. */
    uint32_t cache_count;
    struct vector *columns; /* Room for the keys, and the states or results. */
    struct vector *spelled;

    char *states;
    uint32_t count;
    uint32_t capacity;
    uint64_t rows; /* That have been located. */
    struct call *calls;
    struct arena state_bytes;
    struct arena result_bytes;
    struct vector_buffer *results;

    uint32_t *survivors; /* If not NULL, only these groups are left; `count` counts them. */
    struct vector_buffer *gathered; /* By key, for reading another table's survivors. */
};

enum status group_layout_complete(struct group_layout *layout, struct arena *arena,
                                  struct error *err)
{

    TRY_NEW(layout->offsets, arena, layout->call_count, err);
    TRY_NEW(layout->partial_kinds, arena, layout->key_count + 1, err);
    for (uint32_t i = 0; i < layout->call_count; i++) {

        layout->offsets[i] = layout->stride;
        layout->stride += aggregate_stride(layout->aggregates[i]);
    }
    for (uint32_t i = 0; i < layout->key_count; i++)
        layout->partial_kinds[i] = type_kind(layout->key_types[i]);
    layout->partial_kinds[layout->key_count] = KIND_BYTES;
    return STATUS_OK;
}

static uint32_t key_count_of(const struct group_table *table)
{
    return table->layout->key_count;
}

static enum status set_up_keys(struct group_table *table, struct error *err)
{
    const uint32_t count = key_count_of(table);
    struct arena *arena = &table->arena;
    enum value_kind *kinds;
    uint32_t spelled_count = 0;
    TRY_NEW(kinds, arena, count, err);
    TRY(key_probe_init(&table->probe, table->layout->key_types, count, arena, err));
    for (uint32_t i = 0; i < count; i++) {
        table->probe.normalizers[i].unordered = true;
        if (!table->probe.normalizers[i].plain)
            kinds[spelled_count++] = table->layout->partial_kinds[i];
    }
    TRY_NEW(table->spelled, arena, spelled_count, err);
    TRY_NEW(table->gathered, arena, count, err);
    const uint32_t cache_count = table->layout->has_sets ? SET_CACHES : 1;
    TRY_NEW(table->caches, arena, cache_count, err);
    for (; table->cache_count < cache_count; table->cache_count++)
        TRY_NEW(table->caches[table->cache_count].parts, arena, count, err);
    TRY(row_buffer_init(&table->keys, table->probe.kinds, count, arena, err));
    TRY(row_buffer_init(&table->spellings, kinds, spelled_count, arena, err));
    return key_index_init(&table->index, &table->keys, count, arena, err);
}

static enum status grow_states(struct group_table *table, uint32_t count, struct error *err)
{
    const size_t stride = table->layout->stride;
    if (count > table->capacity) {
        uint32_t capacity = MAX(count, 2 * table->capacity);
        char *grown = memory_resize(table->states, capacity, stride);
        TRY_ALLOC(grown, err);
        table->states = grown;
        table->capacity = capacity;
    }
    memset(table->states + table->count * stride, 0, (count - table->count) * stride);
    table->count = count;
    return STATUS_OK;
}

static enum status set_up(struct group_table *table, struct error *err)
{
    const struct group_layout *layout = table->layout;
    TRY_NEW(table->columns, &table->arena, layout->key_count + layout->call_count + 1, err);
    TRY_NEW(table->calls, &table->arena, layout->call_count, err);
    TRY_NEW(table->results, &table->arena, layout->call_count, err);
    for (uint32_t i = 0; i < layout->call_count; i++)
        table->calls[i] = (struct call){layout->calls[i], table->context, &table->result_bytes,
                                        &table->state_bytes};
    return layout->key_count > 0 ? set_up_keys(table, err) : grow_states(table, 1, err);
}

enum status group_table_create(const struct group_layout *layout, struct budget *budget,
                               const struct sql_context *context, struct group_table **table,
                               struct error *err)
{
    struct arena arena = {0};
    struct group_table *made;
    TRY_NEW(made, &arena, 1, err);
    made->arena = arena;
    made->layout = layout;
    made->context = context;
    made->memory.budget = budget;
    if (set_up(made, err) != STATUS_OK) {
        group_table_free(made);
        return STATUS_ERROR;
    }
    *table = made;
    return STATUS_OK;
}

void group_table_free(struct group_table *table)
{
    if (table == NULL)
        return;
    memory_hold(&table->memory, 0);
    for (uint32_t i = 0; i < table->cache_count; i++)
        code_cache_free(&table->caches[i]);
    free(table->states);
    free(table->survivors);
    arena_free(&table->state_bytes);
    arena_free(&table->result_bytes);
    arena_free(&table->arena);
}

void group_table_clear(struct group_table *table)
{
    memory_hold(&table->memory, 0);
    table->rows = 0;
    if (table->state_bytes.size != 0)
        arena_reset(&table->state_bytes);
    for (uint32_t i = 0; i < table->layout->call_count; i++)
        table->calls[i].state = table->calls[i].text = NULL;
    if (key_count_of(table) == 0) {
        memset(table->states, 0, table->layout->stride);
        return;
    }
    free(table->survivors);
    table->survivors = NULL;
    row_buffer_clear(&table->keys);
    row_buffer_clear(&table->spellings);
    key_index_clear(&table->index);
    for (uint32_t i = 0; i < table->cache_count; i++)
        code_cache_forget(&table->caches[i]);
    table->count = 0;
    if (table->capacity > STATES_KEPT) {
        free(table->states);
        table->states = NULL;
        table->capacity = 0;
    }
}

void group_table_expect(struct group_table *table, uint64_t span)
{
    table->index.span_hint = span;
}

uint32_t group_table_count(const struct group_table *table)
{
    return table->count;
}

bool group_table_is_short(struct group_table *table, unsigned sharers)
{
    memory_hold(&table->memory, row_buffer_size(&table->keys) + row_buffer_size(&table->spellings) +
                                    key_index_size(&table->index) +
                                    table->count * table->layout->stride + table->state_bytes.size -
                                    table->state_bytes.room);
    return table->count > 1 && memory_is_short(&table->memory, sharers);
}

/* ---- Adding rows ---- */

static enum status locate_by_value(struct group_table *table, const struct vector *keys,
                                   struct selection selection, struct error *err)
{
    struct batch added = {.columns = table->spelled};
    TRY(key_probe_load(&table->probe, keys, selection, err));
    TRY(key_index_add(&table->index, &table->probe, selection, &added.selection, err));
    if (added.selection.count == 0)
        return STATUS_OK;
    for (uint32_t i = 0, spelled = 0; i < key_count_of(table); i++) {
        if (!table->probe.normalizers[i].plain)
            table->spelled[spelled++] = keys[i];
    }
    TRY(row_buffer_add_batch(&table->spellings, &added, err));
    return grow_states(table, table->keys.count, err);
}

static enum status locate_by_code(struct group_table *table, struct code_cache *cache,
                                  const struct vector *keys, const uint32_t *codes,
                                  struct selection selection, struct error *err)
{
    uint16_t rows[VECTOR_SIZE];
    uint32_t *groups = table->probe.found;
    if (code_cache_find(cache, codes, selection, groups))
        return STATUS_OK;
    struct selection unknown = code_cache_ask(cache, codes, selection, rows);
    TRY(locate_by_value(table, keys, unknown, err));
    FOR_EACH_SELECTED(unknown, row, cache->groups[codes[row]] = groups[row]);
    code_cache_find(cache, codes, selection, groups);
    return STATUS_OK;
}

enum status group_table_locate(struct group_table *table, const struct vector *keys,
                               struct selection selection, struct error *err)
{
    const uint32_t key_count = key_count_of(table);
    table->rows += selection.count;
    if (key_count == 0)
        return STATUS_OK;
    uint32_t codes[VECTOR_SIZE];
    struct code_cache *cache = table->caches;
    if (keys[key_count - 1].form == VECTOR_CONSTANT && table->layout->has_sets)
        cache += vector_get(&keys[key_count - 1], 0).integer % SET_CACHES;
    if (table->index.hashed && code_cache_encode(cache, keys, key_count, selection, codes))
        TRY(locate_by_code(table, cache, keys, codes, selection, err));
    else
        TRY(locate_by_value(table, keys, selection, err));
    /* The updates' loops branch on what they load, and so would wait for one miss at a time. */
    const size_t stride = table->layout->stride;
    if (table->count * stride >= PREFETCHED_STATE_BYTES) {
        FOR_EACH_SELECTED(selection, row, {
            const char *states = table->states + table->probe.found[row] * stride;
            PREFETCH(states);
            PREFETCH(states + stride - 1);
        });
    }
    return STATUS_OK;
}

enum status group_table_update(struct group_table *table, uint32_t call, const struct vector *args,
                               struct selection selection, struct error *err)
{
    const struct group_layout *layout = table->layout;
    const struct aggregate_rows rows = {.args = args,
                                        .selection = selection,
                                        .states = table->states + layout->offsets[call],
                                        .stride = layout->stride,
                                        .groups = table->count > 1 ? table->probe.found : NULL,
                                        .group_count = table->count,
                                        .rows_before = table->rows};
    return aggregate_add_rows(layout->aggregates[call], &table->calls[call], &rows, err);
}

/* ---- Merging and reading ---- */

static char *states_of(const struct group_table *table, size_t group)
{
    return table->states + group * table->layout->stride;
}

static char *located_states(const struct group_table *table, size_t row)
{
    return states_of(table, key_count_of(table) > 0 ? table->probe.found[row] : 0);
}

/* Points the batch's first columns at the keys of the groups from `first` on. */
static void view_keys(const struct group_table *table, uint32_t first, struct batch *batch)
{
    for (uint32_t i = 0, spelled = 0; i < key_count_of(table); i++) {
        bool plain = table->probe.normalizers[i].plain;
        batch->columns[i] = vector_skip(
            plain ? &table->keys.columns[i] : &table->spellings.columns[spelled++], first);
    }
    batch->selection = (struct selection){NULL, MIN(table->count - first, VECTOR_SIZE)};
}

static enum status merge_states(struct group_table *table, char *states, const char *later,
                                struct error *err)
{
    const struct group_layout *layout = table->layout;
    struct call *calls = table->calls;
    for (uint32_t i = 0; i < layout->call_count; i++) {
        size_t offset = layout->offsets[i];
        TRY(layout->aggregates[i]->merge(&calls[i], states + offset, later + offset, err));
    }
    return STATUS_OK;
}

/* Adds the selected ones of the groups of `later` from `first` on. */
static enum status absorb_batch(struct group_table *table, const struct group_table *later,
                                uint32_t first, struct selection selection, struct error *err)
{
    struct batch batch = {.columns = table->columns};
    view_keys(later, first, &batch);
    if (key_count_of(table) > 0)
        TRY(locate_by_value(table, batch.columns, selection, err));
    if (table->layout->call_count == 0)
        return STATUS_OK;
    FOR_EACH_SELECTED(selection, row, PREFETCH(located_states(table, row)));
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        TRY(merge_states(table, located_states(table, row), states_of(later, first + row), err));
    }
    return STATUS_OK;
}

/* The groups of `later` all differ, so threads can merge those that `table` has without a lock. */
struct matching {
    struct group_table *table;
    const struct group_table *later;
    atomic_uint next;
    uint16_t *unmatched; /* For each batch: its rows that `table` lacks, and last their number. */
};

static uint16_t *unmatched_rows(const struct matching *matching, uint32_t first)
{
    return matching->unmatched + (size_t)first / VECTOR_SIZE * (VECTOR_SIZE + 1);
}

static enum status match_batches(struct matching *matching, struct group_table *scratch,
                                 struct error *err)
{
    const struct group_table *table = matching->table, *later = matching->later;
    const uint32_t *found = scratch->probe.found;
    for (uint32_t first; (first = atomic_fetch_add(&matching->next, VECTOR_SIZE)) < later->count;) {
        struct batch batch = {.columns = scratch->probe.keys};
        row_buffer_view(&later->keys, first, key_count_of(table), &batch);
        TRY(cancel_check(table->context->cancel, err));
        TRY(key_index_find(&table->index, &scratch->probe, batch.selection, err));
        uint16_t *unmatched = unmatched_rows(matching, first), count = 0;
        for (uint32_t row = 0; row < batch.selection.count; row++) {
            unmatched[count] = (uint16_t)row;
            count += found[row] == ROW_NONE;
            PREFETCH(states_of(table, MIN(found[row], table->count)));
        }
        unmatched[VECTOR_SIZE] = count;
        for (uint32_t row = 0; row < batch.selection.count && table->layout->stride > 0; row++) {
            if (found[row] != ROW_NONE)
                TRY(merge_states(scratch, states_of(table, found[row]),
                                 states_of(later, first + row), err));
        }
    }
    return STATUS_OK;
}

static enum status match_task(void *context, unsigned index UNUSED, struct error *err)
{
    struct matching *matching = context;
    const struct group_table *table = matching->table;
    struct group_table *scratch;
    TRY(group_table_create(table->layout, table->memory.budget, table->context, &scratch, err));
    enum status status = match_batches(matching, scratch, err);
    group_table_free(scratch);
    return status;
}

static enum status absorb_rest(const struct matching *matching, struct error *err)
{
    const struct group_table *later = matching->later;
    for (uint32_t first = 0; first < later->count; first += VECTOR_SIZE) {
        struct selection rest = {NULL, MIN(later->count - first, VECTOR_SIZE)};
        if (matching->unmatched != NULL) {
            rest.rows = unmatched_rows(matching, first);
            rest.count = rest.rows[VECTOR_SIZE];
        }
        TRY(cancel_check(later->context->cancel, err));
        TRY(absorb_batch(matching->table, later, first, rest, err));
    }
    return STATUS_OK;
}

/* A state that grows takes memory from its table's arena, which is for one thread. */
static bool has_growing_states(const struct group_layout *layout)
{
    for (uint32_t i = 0; i < layout->call_count; i++) {
        if (layout->aggregates[i]->has_bytes)
            return true;
    }
    return false;
}

static enum status keep_unmatched(const struct matching *matching, struct group_table *later,
                                  struct error *err)
{
    uint32_t count = 0;
    TRY_ALLOC(later->survivors = memory_resize(NULL, later->count, sizeof *later->survivors), err);
    for (uint32_t first = 0; first < later->count; first += VECTOR_SIZE) {
        const uint16_t *rows = unmatched_rows(matching, first);
        for (uint32_t i = 0; i < rows[VECTOR_SIZE]; i++)
            later->survivors[count++] = first + rows[i];
    }
    later->count = count;
    key_index_clear(&later->index);
    if (count == 0)
        group_table_clear(later);
    return STATUS_OK;
}

static enum status merge_tables(struct group_table *table, struct group_table *later,
                                bool moves_all, struct pool *pool, struct error *err)
{
    struct matching matching = {.table = table, .later = later};
    enum status status = STATUS_OK;
    if (MIN(table->count, later->count) >= PARALLEL_MERGE_GROUPS && pool_threads(pool) > 1 &&
        !has_growing_states(table->layout)) {
        TRY_ALLOC(matching.unmatched = memory_resize(NULL, later->count / VECTOR_SIZE + 1,
                                                     (VECTOR_SIZE + 1) * sizeof(uint16_t)),
                  err);
        status = pool_run(pool, pool_threads(pool), match_task, &matching, err);
    }
    moves_all |= matching.unmatched == NULL;
    if (status == STATUS_OK)
        status = moves_all ? absorb_rest(&matching, err) : keep_unmatched(&matching, later, err);
    free(matching.unmatched);
    if (moves_all)
        group_table_clear(later);
    (void)group_table_is_short(table, 1);
    return status;
}

enum status group_table_absorb(struct group_table *table, struct group_table *later,
                               struct pool *pool, struct error *err)
{
    return merge_tables(table, later, true, pool, err);
}

enum status group_table_reconcile(struct group_table *table, struct group_table *later,
                                  struct pool *pool, struct error *err)
{
    return merge_tables(table, later, false, pool, err);
}

static enum status export_batch(struct group_table *table, uint32_t first, struct buffer *saved,
                                struct partitions *partitions, struct error *err)
{
    const struct group_layout *layout = table->layout;
    struct batch batch = {.columns = table->probe.keys};
    row_buffer_view(&table->keys, first, layout->key_count, &batch);
    TRY(key_probe_hash(&table->probe, batch.selection, err));

    size_t ends[VECTOR_SIZE];
    struct slice states[VECTOR_SIZE];
    buffer_clear(saved);
    for (uint32_t row = 0; row < batch.selection.count; row++) {
        for (uint32_t i = 0; i < layout->call_count; i++)
            aggregate_save(layout->aggregates[i],
                           states_of(table, first + row) + layout->offsets[i], saved);
        ends[row] = saved->size;
    }
    TRY(buffer_check(saved, err));
    for (size_t row = 0, start = 0; row < batch.selection.count; start = ends[row++])
        states[row] = slice_make(buffer_slice(saved).data + start, ends[row] - start);
    batch.columns = table->columns;
    view_keys(table, first, &batch);
    batch.columns[layout->key_count] = (struct vector){.kind = KIND_BYTES, .data = states};
    return partitions_add(partitions, &batch, table->probe.hashes, err);
}

enum status group_table_export(struct group_table *table, struct partitions *partitions,
                               struct error *err)
{
    struct buffer saved = {0};
    enum status status = STATUS_OK;
    for (uint32_t first = 0; first < table->count && status == STATUS_OK; first += VECTOR_SIZE) {
        status = cancel_check(table->context->cancel, err);
        if (status == STATUS_OK)
            status = export_batch(table, first, &saved, partitions, err);
    }
    buffer_free(&saved);
    group_table_clear(table);
    return status;
}

enum status group_table_import(struct group_table *table, const struct batch *partial_rows,
                               struct error *err)
{
    const struct group_layout *layout = table->layout;
    TRY(group_table_locate(table, partial_rows->columns, partial_rows->selection, err));
    arena_reset(&table->result_bytes);
    char *loaded = arena_alloc(&table->result_bytes, layout->stride);
    TRY_ALLOC(loaded, err);
    for (uint32_t i = 0; i < partial_rows->selection.count && layout->call_count > 0; i++) {
        uint32_t row = selection_row(partial_rows->selection, i);
        struct reader saved = {vector_get(&partial_rows->columns[layout->key_count], row).bytes};
        for (uint32_t call = 0; call < layout->call_count; call++)
            aggregate_load(layout->aggregates[call], &saved, loaded + layout->offsets[call]);
        TRY(merge_states(table, located_states(table, row), loaded, err));
    }
    return STATUS_OK;
}

/* Packs, in place, decimals that have one scale and fit 64 bits: the form that is fast to use. */
static void pack_decimals(struct vector *vector, void *data, uint32_t count)
{
    const struct decimal *numbers = data;
    for (uint32_t row = 0; row < count; row++) {
        if (numbers[row].scale != numbers[0].scale || numbers[row].scale < 0 ||
            numbers[row].units != (int64_t)numbers[row].units)
            return;
    }
    vector->form = VECTOR_PACKED;
    vector->width = sizeof(int64_t);
    vector->scale = numbers[0].scale;
    for (uint32_t row = 0; row < count; row++)
        ((int64_t *)data)[row] = (int64_t)numbers[row].units;
}

static enum status gather_keys(const struct group_table *table, const uint32_t *groups,
                               struct group_table *reader, struct batch *batch, struct error *err)
{
    for (uint32_t i = 0, spelled = 0; i < key_count_of(table); i++) {
        const bool plain = table->probe.normalizers[i].plain;
        TRY(vector_buffer_ensure(&reader->gathered[i], table->layout->partial_kinds[i],
                                 &reader->arena, err));
        batch->columns[i] =
            row_buffer_gather(plain ? &table->keys : &table->spellings, plain ? i : spelled++,
                              groups, batch->selection.count, &reader->gathered[i]);
    }
    return STATUS_OK;
}

enum status group_table_read(const struct group_table *table, uint32_t first,
                             struct group_table *reader, struct batch *batch, struct error *err)
{
    const struct group_layout *layout = table->layout;
    assert(first < table->count);
    batch->columns = reader->columns;
    view_keys(table, first, batch);
    const uint32_t *groups = table->survivors != NULL ? table->survivors + first : NULL;
    if (groups != NULL)
        TRY(gather_keys(table, groups, reader, batch, err));
    if (reader->result_bytes.size != 0)
        arena_reset(&reader->result_bytes);
    for (uint32_t i = 0; i < layout->call_count; i++) {
        struct vector_buffer *results = &reader->results[i];
        TRY(vector_buffer_ensure(results, type_kind(layout->calls[i]->type), &reader->arena, err));
        bool has_nulls = false;
        for (uint32_t row = 0; row < batch->selection.count; row++) {
            const char *state =
                states_of(table, groups != NULL ? groups[row] : first + row) + layout->offsets[i];
            struct value result;
            TRY(layout->aggregates[i]->finish(&reader->calls[i], state, &result, err));
            vector_buffer_set(results, row, &result);
            has_nulls |= result.null;
        }
        struct vector *column = &batch->columns[layout->key_count + i];
        *column = vector_of_buffer(results, has_nulls);
        if (results->kind == KIND_DECIMAL)
            pack_decimals(column, results->data, batch->selection.count);
    }
    return STATUS_OK;
}
