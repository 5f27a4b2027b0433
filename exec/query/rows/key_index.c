#include "exec/query/rows/key_index.h"

#include <stdlib.h>

#include "base/hash.h"
#include "sql/aggregates/range.h"

#define SLOT_BITS_MIN 4
#define SLOT_BITS_KEPT 8
#define HASHED_CODES_MAX (VECTOR_SIZE / 2)
#define SPAN_MIN 256
/* An array with this many entries for each key is no larger than a hash table may be. */
#define SPAN_PER_KEY 8
#define HASH_OF_NULL UINT64_C(0x6a09e667f3bcc909)
#define TAG_MASK (~UINT64_C(0) << 32)

/* ---- Probes ---- */

enum status key_probe_init(struct key_probe *probe, const struct type *types, uint32_t width,
                           struct arena *arena, struct error *err)
{
    *probe = (struct key_probe){.width = width, .arena = arena};
    TRY_NEW(probe->normalizers, arena, width, err);
    TRY_NEW(probe->keys, arena, width, err);
    TRY_NEW(probe->flat, arena, width, err);
    TRY_NEW(probe->buffers, arena, width, err);
    TRY_NEW(probe->kinds, arena, width, err);
    for (uint32_t i = 0; i < width; i++) {
        TRY(normalizer_init(&probe->normalizers[i], types[i], arena, err));
        probe->kinds[i] = probe->normalizers[i].kind;
    }
    size_t row_size = sizeof *probe->hashes + sizeof *probe->found + sizeof *probe->missed;
    TRY_ALLOC(probe->hashes = arena_alloc(arena, VECTOR_SIZE * row_size), err);
    probe->found = (uint32_t *)(probe->hashes + VECTOR_SIZE);
    probe->missed = (uint16_t *)(probe->found + VECTOR_SIZE);
    return STATUS_OK;
}

enum status key_probe_load(struct key_probe *probe, const struct vector *values,
                           struct selection selection, struct error *err)
{
    for (uint32_t i = 0; i < probe->width; i++)
        TRY(normalizer_apply(&probe->normalizers[i], &values[i], selection, &probe->keys[i], err));
    return STATUS_OK;
}

static enum status flatten_keys(struct key_probe *probe, struct selection selection,
                                struct error *err)
{
    for (uint32_t i = 0; i < probe->width; i++) {
        const struct vector *key = &probe->keys[i];
        if (key->form != VECTOR_FLAT)
            TRY(vector_buffer_ensure(&probe->buffers[i], key->kind, probe->arena, err));
        probe->flat[i] =
            key->form == VECTOR_FLAT ? *key : vector_flatten(key, selection, &probe->buffers[i]);
    }
    return STATUS_OK;
}

/* As hash_column(), but hashes each value of a small dictionary only once. */
static void hash_codes(const struct vector *key, struct selection selection, bool first,
                       uint64_t *hashes)
{
    uint64_t parts[HASHED_CODES_MAX];
    const struct vector codes = *key;
    for (uint32_t code = 0; code < codes.dictionary->count; code++)
        parts[code] = hash_bytes(vector_get(&codes.dictionary->values, code).bytes);
    FOR_EACH_SELECTED(selection, row, {
        uint64_t part =
            vector_is_null(&codes, row) ? HASH_OF_NULL : parts[vector_unsigned(&codes, row)];
        hashes[row] = hash_combine(first ? 0 : hashes[row], part);
    });
}

KERNEL static void hash_column(const struct vector *key, struct selection selection, bool first,
                               uint64_t *restrict hashes)
{
    const uint8_t *nulls = key->nulls;
    const uint64_t *restrict integers = key->data;
    const struct slice *bytes = key->data;
    if (key->kind == KIND_BYTES)
        FOR_EACH_SELECTED(selection, row, PREFETCH(bytes[row].data));
    if (key->kind == KIND_INTEGER && nulls == NULL && first) {
        FOR_EACH_SELECTED(selection, row, hashes[row] = hash_combine(0, integers[row]));
    } else if (key->kind == KIND_INTEGER && nulls == NULL) {
        FOR_EACH_SELECTED(selection, row, hashes[row] = hash_combine(hashes[row], integers[row]));
    } else {
        const bool is_bytes = key->kind == KIND_BYTES;
        FOR_EACH_SELECTED(selection, row, {
            uint64_t part = nulls != NULL && nulls[row] ? HASH_OF_NULL
                            : is_bytes                  ? hash_bytes(bytes[row])
                                                        : integers[row];
            hashes[row] = hash_combine(first ? 0 : hashes[row], part);
        });
    }
}

enum status key_probe_hash(struct key_probe *probe, struct selection selection, struct error *err)
{
    TRY(flatten_keys(probe, selection, err));
    if (probe->width == 0)
        FOR_EACH_SELECTED(selection, row, probe->hashes[row] = 0);
    for (uint32_t i = 0; i < probe->width; i++) {
        const struct vector *key = &probe->keys[i];
        if (key->form == VECTOR_DICTIONARY && key->kind == KIND_BYTES &&
            key->dictionary->count <= selection.count / 2)
            hash_codes(key, selection, i == 0, probe->hashes);
        else
            hash_column(&probe->flat[i], selection, i == 0, probe->hashes);
    }
    return STATUS_OK;
}

/* ---- As a hash table ---- */

static inline size_t home_slot(const struct key_index *index, uint64_t hash)
{
    return hash >> (64 - index->slot_bits);
}

/* Both sets of columns are flat. */
ALWAYS_INLINE bool keys_equal(const struct vector *a, size_t a_row, const struct vector *b,
                              size_t b_row, uint32_t width)
{
    for (const struct vector *end = a + width; a < end; a++, b++) {
        bool a_null = a->nulls != NULL && a->nulls[a_row];
        bool b_null = b->nulls != NULL && b->nulls[b_row];
        if (UNLIKELY(a_null || b_null)) {
            if (a_null != b_null)
                return false;
        } else if (a->kind == KIND_INTEGER) {
            if (((const int64_t *)a->data)[a_row] != ((const int64_t *)b->data)[b_row])
                return false;
        } else if (!slice_equal(((const struct slice *)a->data)[a_row],
                                ((const struct slice *)b->data)[b_row])) {
            return false;
        }
    }
    return true;
}

/*
 * The slot that has the key of `row`, or the free one where it belongs. Entries for the rows from
 * `stored` on stand for keys that are still in the probe, at the positions in `probe->missed`.
 */
ALWAYS_INLINE uint64_t *search(const struct key_index *index, const struct key_probe *probe,
                               size_t row, uint32_t stored)
{
    const uint64_t hash = probe->hashes[row];
    const size_t mask = ((size_t)1 << index->slot_bits) - 1;
    for (size_t at = home_slot(index, hash);; at = (at + 1) & mask) {
        uint64_t *slot = &index->slots[at];
        if (*slot == 0)
            return slot;
        if (((*slot ^ hash) & TAG_MASK) != 0)
            continue;
        uint32_t other = (uint32_t)*slot - 1;
        assert(other < stored || probe->missed != NULL);
        bool equal = LIKELY(other < stored)
                         ? keys_equal(probe->flat, row, index->rows->columns, other, index->width)
                         : keys_equal(probe->flat, row, probe->flat, probe->missed[other - stored],
                                      index->width);
        if (LIKELY(equal))
            return slot;
    }
}

/* Short strings are compared by overlapping words, as a call of memcmp() costs more than that. */
ALWAYS_INLINE bool bytes_equal(const char *a, const char *b, size_t size)
{
    if (size > 4 * sizeof(uint64_t))
        return memcmp(a, b, size) == 0;
    uint64_t difference = 0;
    if (size >= sizeof(uint64_t)) {
        for (size_t word = 0; word < 4; word++) {
            size_t at = MIN(word * sizeof(uint64_t), size - sizeof(uint64_t));
            difference |= load_u64(a + at) ^ load_u64(b + at);
        }
    } else {
        for (size_t at = 0; at < size; at++)
            difference |= (uint8_t)(a[at] ^ b[at]);
    }
    return difference == 0;
}

/* Sets `found` to ROW_NONE for the rows whose key differs from that of the stored row. */
static void verify_column(const struct vector *key, const struct vector *stored,
                          struct selection rows, const uint32_t *restrict guesses,
                          uint32_t *restrict found)
{
    if (key->nulls != NULL || stored->nulls != NULL) {
        FOR_EACH_SELECTED(
            rows, row, found[row] |= keys_equal(key, row, stored, guesses[row], 1) ? 0 : ROW_NONE);
    } else if (key->kind == KIND_INTEGER) {
        const int64_t *mine = key->data, *theirs = stored->data;
        FOR_EACH_SELECTED(rows, row, found[row] |= -(uint32_t)(mine[row] != theirs[guesses[row]]));
    } else {
        const struct slice *mine = key->data;
        const char *theirs[VECTOR_SIZE];
        FOR_EACH_SELECTED(rows, row, {
            const struct slice bytes = ((const struct slice *)stored->data)[guesses[row]];
            found[row] |= -(uint32_t)(bytes.size != mine[row].size);
            theirs[row] = bytes.data;
        });
        FOR_EACH_SELECTED(rows, row, {
            if (LIKELY(found[row] != ROW_NONE))
                found[row] |= -(uint32_t)!bytes_equal(mine[row].data, theirs[row], mine[row].size);
        });
    }
}

/*
 * Finds the keys that lie in their home slot or the next, as nearly all do, and gives the rows that
 * are left, in `rest`. Each of these loops has short, independent steps, so that its cache misses
 * overlap, where a search for one key after another would wait for each.
 */
static struct selection find_near_home(const struct key_index *index, struct key_probe *probe,
                                       struct selection selection, uint16_t *rest)
{
    const uint64_t *hashes = probe->hashes, *slots = index->slots;
    const size_t mask = ((size_t)1 << index->slot_bits) - 1;
    const unsigned shift = 64 - index->slot_bits;
    uint32_t guesses[VECTOR_SIZE], *found = probe->found;
    FOR_EACH_SELECTED(selection, row, {
        const size_t home = hashes[row] >> shift;
        const uint64_t first = slots[home], second = slots[(home + 1) & mask];
        const uint64_t slot = (first ^ hashes[row]) & TAG_MASK ? second : first;
        found[row] = guesses[row] = (slot ^ hashes[row]) & TAG_MASK ? ROW_NONE : (uint32_t)slot - 1;
    });
    struct selection rows = {rest, 0};
    FOR_EACH_SELECTED(selection, row, rest[rows.count] = (uint16_t)row;
                      rows.count += found[row] != ROW_NONE);
    for (uint32_t i = 0; i < index->width; i++)
        verify_column(&probe->flat[i], &index->rows->columns[i], rows, guesses, found);
    rows.count = 0;
    FOR_EACH_SELECTED(selection, row, rest[rows.count] = (uint16_t)row;
                      rows.count += found[row] == ROW_NONE);
    return rows;
}

/* Enters a key that is known to be new. */
static void place(struct key_index *index, uint64_t entry)
{
    const size_t mask = ((size_t)1 << index->slot_bits) - 1;
    size_t at = home_slot(index, entry);
    while (index->slots[at] != 0)
        at = (at + 1) & mask;
    index->slots[at] = entry;
}

/* Keeps the table at most half full. An entry's tag gives its new slot, so nothing is rehashed. */
static enum status reserve_slots(struct key_index *index, size_t keys, struct error *err)
{
    unsigned bits = MAX(index->slot_bits, SLOT_BITS_MIN);
    while (((size_t)1 << bits) < 2 * keys)
        bits++;
    if (bits == index->slot_bits)
        return STATUS_OK;
    uint64_t *old = index->slots, *grown = memory_zeroed((size_t)1 << bits, sizeof *grown);
    TRY_ALLOC(grown, err);
    size_t old_count = old != NULL ? (size_t)1 << index->slot_bits : 0;
    index->slots = grown;
    index->slot_bits = bits;
    /* Half of the slots are free, so a branch on each would go wrong half of the time. */
    size_t used = 0;
    for (size_t i = 0; i < old_count; i++) {
        old[used] = old[i];
        used += old[i] != 0;
    }
    for (size_t i = 0; i < used; i++)
        place(index, old[i]);
    free(old);
    return STATUS_OK;
}

static enum status add_hashed(struct key_index *index, struct key_probe *probe,
                              struct selection selection, uint32_t *added, struct error *err)
{
    TRY(key_probe_hash(probe, selection, err));
    TRY(reserve_slots(index, index->count + selection.count, err));
    uint16_t rest[VECTOR_SIZE];
    selection = find_near_home(index, probe, selection, rest);
    const struct key_index table = *index;
    uint32_t count = 0;
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        uint64_t *slot = search(&table, probe, row, table.count);
        if (*slot == 0) {
            probe->missed[count++] = (uint16_t)row;
            *slot = (probe->hashes[row] & TAG_MASK) | (table.count + count);
        }
        probe->found[row] = (uint32_t)*slot - 1;
    }
    *added = count;
    return STATUS_OK;
}

/* ---- As an array ---- */

static void free_array(struct key_index *index)
{
    free(index->array);
    index->array = NULL;
    index->span = 0;
}

static enum status become_hashed(struct key_index *index, struct error *err)
{
    TRY(reserve_slots(index, index->count, err));
    const struct vector *keys = index->rows->columns;
    for (uint32_t row = 0; row < index->count; row++) {
        uint64_t part = row == index->null_row ? HASH_OF_NULL : ((const uint64_t *)keys->data)[row];
        place(index, (hash_combine(0, part) & TAG_MASK) | (row + 1));
    }
    free_array(index);
    index->hashed = true;
    return STATUS_OK;
}

/* Widens the array to hold `range`, unless so few `keys` would leave it too empty. */
static enum status cover(struct key_index *index, struct integer_range range, size_t keys,
                         struct error *err)
{
    int128 low = range.min, high = range.max;
    if (low > high || (low >= index->low && high < (int128)index->low + index->span))
        return STATUS_OK;
    const bool downward = index->span != 0 && low < index->low;
    if (index->span != 0) {
        low = MIN(low, index->low);
        high = MAX(high, (int128)index->low + index->span - 1);
    }
    const uint64_t limit = MAX(MAX(index->span_hint, SPAN_MIN), SPAN_PER_KEY * keys);
    if (high - low >= limit)
        return become_hashed(index, err);
    /* Room to spare on the side that grew keeps the copying linear. */
    const int128 spare = index->span / 2;
    if (downward)
        low = MAX(low - spare, INT64_MIN);
    else
        high = MIN(high + spare, INT64_MAX);
    uint64_t span = (uint64_t)(high - low + 1);
    uint32_t *array = memory_zeroed(span, sizeof *array);
    TRY_ALLOC(array, err);
    if (index->span != 0)
        memcpy(array + (index->low - low), index->array, index->span * sizeof *array);
    free(index->array);
    index->array = array;
    index->low = (int64_t)low;
    index->span = span;
    return STATUS_OK;
}

/* Looks up packed keys as they are. Returns whether any is missing. */
KERNEL static bool find_in_array(const struct key_index *index, const struct vector *key,
                                 struct selection selection, uint32_t *restrict found)
{
    const bool packed = key->form == VECTOR_PACKED;
    const uint64_t shift = (packed ? (uint64_t)key->base : 0) - (uint64_t)index->low;
    const uint64_t span = index->span;
    const uint32_t *restrict array = index->array;
#define FIND(width, type)                                              \
    case width: {                                                      \
        const type *restrict data = key->data;                         \
        FOR_EACH_SELECTED(selection, row, {                            \
            uint64_t at = shift + data[row];                           \
            found[row] = LIKELY(at < span) ? array[at] - 1 : ROW_NONE; \
        });                                                            \
        break;                                                         \
    }
    switch (packed ? key->width : sizeof(int64_t)) {
        VECTOR_WIDTHS(FIND)
    }
#undef FIND
    const uint8_t *restrict nulls = key->nulls;
    const uint32_t null_row = index->null_row;
    if (nulls != NULL)
        FOR_EACH_SELECTED(selection, row, found[row] = nulls[row] ? null_row : found[row]);
    uint32_t highest = 0;
    FOR_EACH_SELECTED(selection, row, highest = MAX(highest, found[row]));
    return highest == ROW_NONE;
}

static enum status search_array(const struct key_index *index, struct key_probe *probe,
                                struct selection selection, bool *any_missing, struct error *err)
{
    const bool has_words = vector_has_words(probe->keys);
    if (!has_words)
        TRY(flatten_keys(probe, selection, err));
    *any_missing =
        find_in_array(index, has_words ? probe->keys : probe->flat, selection, probe->found);
    return STATUS_OK;
}

/* Makes `row` the one that is found for the key at `position`, and returns the one before. */
static inline uint32_t exchange_in_array(struct key_index *index, const struct vector *key,
                                         size_t position, uint32_t row, bool replace)
{
    if (UNLIKELY(key->nulls != NULL && key->nulls[position])) {
        uint32_t before = index->null_row;
        index->null_row = replace || before == ROW_NONE ? row : before;
        return before;
    }
    uint32_t *entry = &index->array[((const uint64_t *)key->data)[position] - (uint64_t)index->low];
    uint32_t before = *entry - 1;
    *entry = (replace || before == ROW_NONE ? row : before) + 1;
    return before;
}

static enum status add_to_array(struct key_index *index, struct key_probe *probe,
                                struct selection selection, uint32_t *added, struct error *err)
{
    bool any_missing;
    TRY(search_array(index, probe, selection, &any_missing, err));
    if (!any_missing)
        return STATUS_OK;
    uint16_t *rows = probe->missed;
    uint32_t *found = probe->found;
    struct selection missing = {rows, 0};
    FOR_EACH_SELECTED(selection, row, {
        rows[missing.count] = (uint16_t)row;
        missing.count += found[row] == ROW_NONE;
    });
    TRY(flatten_keys(probe, missing, err));
    TRY(cover(index, vector_range(probe->flat, missing), index->count + missing.count, err));
    if (index->hashed)
        return add_hashed(index, probe, missing, added, err);
    uint32_t count = 0;
    for (uint32_t i = 0; i < missing.count; i++) {
        uint16_t row = rows[i];
        uint32_t fresh = index->count + count;
        uint32_t before = exchange_in_array(index, probe->flat, row, fresh, false);
        found[row] = before == ROW_NONE ? fresh : before;
        rows[count] = row;
        count += before == ROW_NONE;
    }
    *added = count;
    return STATUS_OK;
}

/* ---- Either way ---- */

static void free_spilled(struct key_index *index)
{
    key_file_free(index->spilled);
    index->spilled = NULL;
}

static void release(void *object)
{
    struct key_index *index = object;
    free_spilled(index);
    free_array(index);
    free(index->slots);
    index->slots = NULL;
    index->slot_bits = 0;
}

enum status key_index_init(struct key_index *index, struct row_buffer *rows, uint32_t width,
                           struct arena *arena, struct error *err)
{
    *index = (struct key_index){.rows = rows, .width = width};
    key_index_clear(index);
    return arena_defer(arena, release, index, err);
}

void key_index_clear(struct key_index *index)
{
    if (index->slot_bits > SLOT_BITS_KEPT)
        release(index);
    else if (index->slots != NULL)
        memset(index->slots, 0, sizeof *index->slots << index->slot_bits);
    free_array(index);
    free_spilled(index);
    index->count = 0;
    index->null_row = ROW_NONE;
    index->hashed = index->width != 1 || index->rows->columns->kind != KIND_INTEGER;
}

size_t key_index_size(const struct key_index *index)
{
    return index->span * sizeof *index->array + (sizeof *index->slots << index->slot_bits);
}

static enum status find_in_memory(const struct key_index *index, struct key_probe *probe,
                                  struct selection selection, struct error *err)
{
    bool any_missing;
    if (!index->hashed)
        return search_array(index, probe, selection, &any_missing, err);
    if (index->count == 0) {
        FOR_EACH_SELECTED(selection, row, probe->found[row] = ROW_NONE);
        return STATUS_OK;
    }
    TRY(key_probe_hash(probe, selection, err));
    uint16_t rest[VECTOR_SIZE];
    selection = find_near_home(index, probe, selection, rest);
    const struct key_index table = *index;
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        probe->found[row] = (uint32_t)*search(&table, probe, row, ROW_NONE) - 1;
    }
    return STATUS_OK;
}

static NO_INLINE enum status find_spilled(const struct key_index *index, struct key_probe *probe,
                                          struct selection selection, struct error *err)
{
    uint16_t rows[VECTOR_SIZE];
    struct selection rest = {rows};
    FOR_EACH_SELECTED(
        selection, row, if (probe->found[row] == ROW_NONE) {
            rows[rest.count++] = (uint16_t)row;
            probe->found[row] = 0;
        });
    TRY(key_file_find_missing(index->spilled, &(struct batch){probe->keys, rest}, index->width,
                              rows, &rest.count, err));
    FOR_EACH_SELECTED(rest, row, probe->found[row] = ROW_NONE);
    return STATUS_OK;
}

enum status key_index_find(const struct key_index *index, struct key_probe *probe,
                           struct selection selection, struct error *err)
{
    TRY(find_in_memory(index, probe, selection, err));
    return index->spilled != NULL ? find_spilled(index, probe, selection, err) : STATUS_OK;
}

uint32_t key_index_find_one(const struct key_index *index, const struct value *key)
{
    assert(index->width == 1 && !key->null);
    if (!index->hashed || index->count == 0) {
        const uint64_t at = (uint64_t)key->integer - (uint64_t)index->low;
        return at < index->span ? index->array[at] - 1 : ROW_NONE;
    }
    struct vector flat = {.kind = index->rows->columns->kind, .data = key};
    uint64_t hash =
        hash_combine(0, flat.kind == KIND_BYTES ? hash_bytes(key->bytes) : (uint64_t)key->integer);
    return (uint32_t)*search(index, &(struct key_probe){.flat = &flat, .hashes = &hash}, 0,
                             ROW_NONE) -
           1;
}

static enum status add_in_memory(struct key_index *index, struct key_probe *probe,
                                 struct selection selection, struct selection *added,
                                 struct error *err)
{
    assert(index->count == index->rows->count && index->width == index->rows->width);
    *added = (struct selection){probe->missed, 0};
    TRY((index->hashed ? add_hashed : add_to_array)(index, probe, selection, &added->count, err));
    index->count += added->count;
    return row_buffer_add_batch(index->rows, &(struct batch){probe->keys, *added}, err);
}

static NO_INLINE enum status add_beside_spilled(struct key_index *index, struct key_probe *probe,
                                                struct selection selection, struct selection *added,
                                                struct error *err)
{
    uint16_t rows[VECTOR_SIZE];
    *added = (struct selection){probe->missed, 0};
    TRY(key_file_find_missing(index->spilled, &(struct batch){probe->keys, selection}, index->width,
                              rows, &selection.count, err));
    selection.rows = rows;
    return selection.count > 0 ? add_in_memory(index, probe, selection, added, err) : STATUS_OK;
}

enum status key_index_add(struct key_index *index, struct key_probe *probe,
                          struct selection selection, struct selection *added, struct error *err)
{
    return (index->spilled != NULL ? add_beside_spilled : add_in_memory)(index, probe, selection,
                                                                         added, err);
}

enum status key_index_fit(struct key_index *index, struct memory_account *memory,
                          struct workspace workspace, const struct cancel *cancel,
                          struct error *err)
{
    memory_hold(memory, row_buffer_size(index->rows) + key_index_size(index));
    /* Growing and spilling each need as much again for a while. */
    if (index->count == 0 || !memory_is_short(memory, 2))
        return STATUS_OK;
    struct key_file *file = index->spilled;
    if (file == NULL)
        TRY(key_file_create(workspace, &file, err));
    index->spilled = NULL;
    key_index_clear(index);
    index->spilled = file;
    enum status status = key_file_add(file, index->rows, cancel, err);
    row_buffer_clear(index->rows);
    memory_hold(memory, 0);
    return status;
}

static enum status build_batch(struct key_index *index, struct key_probe *probe, uint32_t first,
                               uint32_t *next, struct error *err)
{
    struct batch batch = {.columns = probe->keys};
    row_buffer_view(index->rows, first, index->width, &batch);
    if (index->hashed) {
        TRY(key_probe_hash(probe, batch.selection, err));
        FOR_EACH_SELECTED(batch.selection, row,
                          PREFETCH(&index->slots[home_slot(index, probe->hashes[row])]));
    }
    for (uint32_t i = batch.selection.count; i-- > 0;) {
        uint32_t row = first + i;
        if (index->hashed) {
            uint64_t *slot = search(index, probe, i, ROW_NONE);
            next[row] = (uint32_t)*slot - 1;
            *slot = (probe->hashes[i] & TAG_MASK) | (row + 1);
        } else {
            next[row] = exchange_in_array(index, probe->keys, i, row, true);
        }
        index->count += next[row] == ROW_NONE;
    }
    return STATUS_OK;
}

enum status key_index_build(struct key_index *index, struct key_probe *probe, uint32_t *next,
                            const struct cancel *cancel, struct error *err)
{
    const uint32_t count = index->rows->count;
    assert(index->count == 0);
    if (!index->hashed)
        TRY(cover(index, vector_range(index->rows->columns, (struct selection){NULL, count}), count,
                  err));
    if (index->hashed)
        TRY(reserve_slots(index, index->width == 0 ? 1 : count, err));
    /* Backwards, as each row goes to the front of its key's chain. */
    for (uint32_t batch = (count + VECTOR_SIZE - 1) / VECTOR_SIZE; batch-- > 0;) {
        TRY(cancel_check(cancel, err));
        TRY(build_batch(index, probe, batch * VECTOR_SIZE, next, err));
    }
    return STATUS_OK;
}
