#include "exec/query/joins/prober.h"

#include "exec/query/subquery.h"

enum status prober_create(struct scope *scope, const struct join_layout *layout,
                          struct join_table *table, struct band *band, struct prober **prober,
                          struct error *err)
{
    struct arena *arena = scope->arena;
    struct prober *made = arena_alloc(arena, sizeof *made);
    TRY_ALLOC(made, err);
    made->layout = layout;
    made->table = table;
    made->scope = scope;
    made->condition = (struct operand){layout->join->condition};
    made->active_count = 0;
    TRY(key_probe_init(&made->keys, layout->shape.key_types, layout->shape.key_count, arena, err));
    made->band = band;
    made->search = NULL;
    if (layout->shape.key_count == 0 && (layout->gives_pairs || layout->join->condition != NULL)) {
        TRY(band_search_create(band, layout, scope, &made->search, err));
        TRY_ALLOC(made->ends = arena_alloc(arena, VECTOR_SIZE * sizeof *made->ends), err);
    }
    TRY_NEW(made->combined, arena, layout->column_count, err);
    TRY_NEW(made->output, arena, layout->join->outputs.count, err);
    TRY_NEW(made->gathered[SIDE_PROBE], arena, layout->shape.probe_width, err);
    TRY_NEW(made->gathered[SIDE_BUILD], arena, layout->shape.build_width, err);
    *prober = made;
    return STATUS_OK;
}

static bool is_matched(const struct join_table *table, uint32_t row)
{
    return __atomic_load_n(&table->matched[row], __ATOMIC_RELAXED);
}

static void set_matched(struct join_table *table, uint32_t row)
{
    __atomic_store_n(&table->matched[row], 1, __ATOMIC_RELAXED);
}

/* Without a condition or pairs to give, a key that is found says all. */
static void settle_by_keys(struct prober *prober)
{
    struct join_table *table = prober->table;
    for (uint32_t i = 0; i < prober->active_count; i++) {
        uint32_t row = prober->keys.found[prober->active[i]];
        prober->matched[prober->active[i]] = 1;
        /* Whoever marks a chain's first row marks the rest. */
        if (table->matched == NULL || is_matched(table, row))
            continue;
        for (; row != ROW_NONE; row = table->next[row])
            set_matched(table, row);
    }
    prober->active_count = 0;
}

static enum status start_without_keys(struct prober *prober, struct error *err)
{
    uint32_t *starts = prober->keys.found, count = 0;
    TRY(band_find(prober->search, &prober->batch, prober->table->rows.count, starts, prober->ends,
                  err));
    FOR_EACH_SELECTED(prober->batch.selection, row, {
        prober->active[count] = (uint16_t)row;
        count += starts[row] < prober->ends[row];
    });
    prober->active_count = count;
    return STATUS_OK;
}

enum status prober_start(struct prober *prober, bool normalized, struct error *err)
{
    const struct join *join = prober->layout->join;
    struct selection rows = prober->batch.selection;
    uint16_t *active = prober->active;
    if (prober->search != NULL)
        return start_without_keys(prober, err);
    for (size_t i = 0; i < join->keys.count; i++) {
        prober->keys.keys[i] = prober->batch.columns[i];
        if (!join->keys.items[i].nulls_match)
            rows = vector_drop_nulls(&prober->batch.columns[i], rows, active);
    }
    if (!normalized)
        TRY(key_probe_load(&prober->keys, prober->batch.columns, rows, err));
    TRY(key_index_find(&prober->table->index, &prober->keys, rows, err));
    const uint32_t *found = prober->keys.found;
    uint32_t count = 0;
    FOR_EACH_SELECTED(rows, row, {
        active[count] = (uint16_t)row;
        count += found[row] != ROW_NONE;
    });
    prober->active_count = count;
    if (!prober->layout->gives_pairs && join->condition == NULL)
        settle_by_keys(prober);
    return STATUS_OK;
}

static bool one_match_is_enough(const struct prober *prober)
{
    return !prober->layout->gives_pairs && prober->table->matched == NULL;
}

/* Fills one vector with stretches of the built rows, for the first active rows. */
KERNEL static void take_stretches(struct prober *prober)
{
    const bool one_is_enough = one_match_is_enough(prober);
    const uint32_t quota = VECTOR_SIZE / (one_is_enough ? prober->active_count : 1);
    const uint32_t *restrict order = prober->band->order;
    uint32_t pairs = 0, still_active = 0, i = 0;
    for (; i < prober->active_count && pairs < VECTOR_SIZE; i++) {
        const uint16_t row = prober->active[i];
        if (one_is_enough && prober->matched[row])
            continue;
        const uint32_t start = prober->keys.found[row];
        const size_t count = MIN(prober->ends[row] - start, MIN(quota, VECTOR_SIZE - pairs));
        uint16_t *restrict probe_rows = prober->probe_rows + pairs;
        uint32_t *restrict build_rows = prober->build_rows + pairs;
        for (size_t k = 0; k < count; k++) {
            probe_rows[k] = row;
            build_rows[k] = order != NULL ? order[start + k] : start + (uint32_t)k;
        }
        pairs += (uint32_t)count;
        prober->active[still_active] = row;
        still_active += (prober->keys.found[row] += (uint32_t)count) < prober->ends[row];
    }
    memmove(prober->active + still_active, prober->active + i,
            (prober->active_count - i) * sizeof *prober->active);
    prober->pair_count = pairs;
    prober->active_count -= i - still_active;
}

/* Shares one vector's room among the active rows. */
static void take_candidates(struct prober *prober)
{
    const struct join_table *table = prober->table;
    uint32_t *found = prober->keys.found;
    if (table->index.count == table->rows.count) {
        for (uint32_t i = 0; i < prober->active_count; i++) {
            prober->probe_rows[i] = prober->active[i];
            prober->build_rows[i] = found[prober->active[i]];
        }
        prober->pair_count = prober->active_count;
        prober->active_count = 0;
        return;
    }
    const bool one_is_enough = one_match_is_enough(prober);
    const uint32_t quota = VECTOR_SIZE / prober->active_count;
    uint32_t pairs = 0, still_active = 0;
    for (uint32_t i = 0; i < prober->active_count; i++) {
        const uint16_t row = prober->active[i];
        uint32_t candidate = one_is_enough && prober->matched[row] ? ROW_NONE : found[row];
        for (uint32_t end = pairs + quota; pairs < end && candidate != ROW_NONE; pairs++) {
            prober->probe_rows[pairs] = row;
            prober->build_rows[pairs] = candidate;
            candidate = table->next[candidate];
        }
        found[row] = candidate;
        prober->active[still_active] = row;
        still_active += candidate != ROW_NONE;
    }
    prober->pair_count = pairs;
    prober->active_count = still_active;
}

static enum value_kind kind_of(const struct join_layout *layout, struct join_column column)
{
    return (column.side == SIDE_PROBE ? layout->shape.probe_kinds
                                      : layout->shape.build_kinds)[column.position];
}

/* Sets `vectors[i]`, or with `in_place` `vectors[columns[i]]`, to that column of the pairs. */
static enum status gather_pairs(struct prober *prober, id_list columns, bool in_place,
                                struct vector *vectors, struct error *err)
{
    const uint32_t count = prober->pair_count;
    const bool in_step =
        memcmp(prober->probe_rows, selection_all_rows, count * sizeof(uint16_t)) == 0;
    for (size_t i = 0; i < columns.count; i++) {
        const struct join_column column = prober->layout->columns[columns.items[i]];
        struct vector_buffer *buffer = &prober->gathered[column.side][column.position];
        struct vector *vector = &vectors[in_place ? columns.items[i] : i];
        if (column.side == SIDE_PROBE && in_step) {
            *vector = prober->batch.columns[column.position];
            continue;
        }
        TRY(vector_buffer_ensure(buffer, kind_of(prober->layout, column), prober->scope->arena,
                                 err));
        *vector = column.side == SIDE_PROBE
                      ? vector_gather(&prober->batch.columns[column.position], prober->probe_rows,
                                      count, buffer)
                      : row_buffer_gather(&prober->table->rows, column.position, prober->build_rows,
                                          count, buffer);
    }
    return STATUS_OK;
}

static enum status test_condition(struct prober *prober, struct error *err)
{
    struct batch pairs = {prober->combined, {NULL, prober->pair_count}};
    TRY(gather_pairs(prober, prober->layout->condition_columns, true, prober->combined, err));
    TRY(operand_filter(&prober->condition, prober->scope, &pairs, err));
    prober->pair_count = pairs.selection.count;
    for (uint32_t i = 0; i < pairs.selection.count && pairs.selection.rows != NULL; i++) {
        prober->probe_rows[i] = prober->probe_rows[pairs.selection.rows[i]];
        prober->build_rows[i] = prober->build_rows[pairs.selection.rows[i]];
    }
    return STATUS_OK;
}

static enum status note_matches(struct prober *prober, struct error *err)
{
    const struct join_layout *layout = prober->layout;
    struct join_table *table = prober->table;
    bool repeated = false;
    for (uint32_t i = 0; i < prober->pair_count && layout->lone[SIDE_PROBE] != LONE_NONE; i++) {
        repeated |= prober->matched[prober->probe_rows[i]];
        prober->matched[prober->probe_rows[i]] = 1;
    }
    for (uint32_t i = 0; i < prober->pair_count && table->matched != NULL; i++) {
        if (layout->join->kind == JOIN_SINGLE)
            repeated |=
                __atomic_exchange_n(&table->matched[prober->build_rows[i]], 1, __ATOMIC_RELAXED);
        else if (!is_matched(table, prober->build_rows[i]))
            set_matched(table, prober->build_rows[i]);
    }
    return repeated && layout->join->kind == JOIN_SINGLE ? subquery_second_row(err) : STATUS_OK;
}

enum status prober_match(struct prober *prober, struct batch *output, struct error *err)
{
    *output = (struct batch){.columns = prober->output};
    if (prober->search != NULL)
        take_stretches(prober);
    else
        take_candidates(prober);
    if (prober->condition.expr != NULL && prober->pair_count > 0)
        TRY(test_condition(prober, err));
    TRY(note_matches(prober, err));
    if (!prober->layout->gives_pairs || prober->pair_count == 0)
        return STATUS_OK;
    output->selection.count = prober->pair_count;
    return gather_pairs(prober, prober->layout->join->outputs, false, prober->output, err);
}

/* The side's rows are those of `columns` from `first` on. */
static void give_lone_rows(struct prober *prober, enum side side, const struct vector *columns,
                           uint32_t first, struct selection rows, const uint8_t *matched,
                           struct batch *output)
{
    const struct join_layout *layout = prober->layout;
    if (layout->lone[side] != LONE_ALL) {
        const bool wanted = layout->lone[side] == LONE_MATCHED;
        uint32_t count = 0;
        FOR_EACH_SELECTED(rows, row, {
            prober->probe_rows[count] = (uint16_t)row;
            count += matched[row] == wanted;
        });
        rows = count == rows.count ? rows : (struct selection){prober->probe_rows, count};
    }
    *output = (struct batch){prober->output, rows};
    for (size_t i = 0; i < layout->join->outputs.count; i++) {
        const struct join_column column = layout->columns[layout->join->outputs.items[i]];
        if (column.side == SIDE_MARK)
            prober->output[i] = (struct vector){KIND_INTEGER, VECTOR_PACKED, 1, .data = matched};
        else if (column.side == side)
            prober->output[i] = vector_skip(&columns[column.position], first);
        else
            prober->output[i] = vector_of_nulls(kind_of(layout, column));
    }
}

void prober_lone_probe_rows(struct prober *prober, struct batch *output)
{
    give_lone_rows(prober, SIDE_PROBE, prober->batch.columns, 0, prober->batch.selection,
                   prober->matched, output);
}

void prober_lone_build_rows(struct prober *prober, uint32_t first, struct batch *output)
{
    const struct join_table *table = prober->table;
    struct selection rows = {NULL, MIN(table->rows.count - first, VECTOR_SIZE)};
    give_lone_rows(prober, SIDE_BUILD, table->rows.columns, first, rows, table->matched + first,
                   output);
}
