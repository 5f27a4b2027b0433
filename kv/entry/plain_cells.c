#include "kv/entry/plain_cells.h"

#include "kv/entry/cell.h"

#define FIRST_CELLS 8

/* An entry's cells, and the next of them; of column UINT32_MAX at their end. */
struct layer {
    struct cell_reader cells;
    struct cell next;
};

struct lister {
    const struct entry *entries;
    struct layer layers[PLAIN_ENTRIES_MAX];
    uint32_t bottom;
    struct history_walk walk; /* The bottom entry's. */
    LIST(struct store_cell) list;
};

static bool is_plain(const struct entry *entries, size_t count, const struct space_schema *schema)
{
    bool plain = count <= PLAIN_ENTRIES_MAX && schema->past_limit_count == 0;
    for (size_t i = 0; i < count && plain; i++)
        plain = entries[i].dynamic.size == 0 &&
                (i == count - 1 || entry_is_plain_upper(&entries[i], entries[i + 1].time));
    return plain;
}

ALWAYS_INLINE void advance(struct layer *layer)
{
    if (!cell_next(&layer->cells, &layer->next))
        layer->next.column = UINT32_MAX;
}

/* Takes the layer's cell of the column, if that is its next. */
ALWAYS_INLINE bool take_cell(struct layer *layer, uint32_t column, struct value *value)
{
    *value = VALUE_NULL;
    if (layer->next.column != column)
        return false;
    *value = layer->next.value;
    advance(layer);
    return true;
}

/* Lists up to `most` versions in `cells`, which has room for one more, and counts them. */
static uint32_t list_column(struct lister *lister, struct store_cell model, uint32_t most,
                            struct store_cell *cells)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < lister->bottom; i++) {
        model.written_at = lister->entries[i].time;
        if (take_cell(&lister->layers[i], model.column, &model.value) && count < most)
            cells[count++] = model;
    }
    take_cell(&lister->layers[lister->bottom], model.column, &model.value);
    cells[count] = model;
    return plain_cells_finish(&lister->walk, cells, count, most);
}

static enum status add_column(struct lister *lister, uint32_t id, const struct space_schema *schema,
                              struct arena *arena, struct error *err)
{
    const struct space_column *column = schema_find_column(schema, id);
    const uint32_t limit = column != NULL ? schema->families[column->family].versions : 0;
    const uint32_t most = plain_cells_most(&lister->walk, limit);
    if (lister->list.capacity <= lister->list.count + most) {
        const struct slice listed =
            slice_make(lister->list.items, lister->list.count * sizeof(struct store_cell));
        lister->list.capacity = 2 * (lister->list.count + most + 1);
        TRY_ALLOC(lister->list.items =
                      arena_alloc(arena, lister->list.capacity * sizeof(struct store_cell)),
                  err);
        slice_write((char *)lister->list.items, listed);
    }
    struct store_cell *cells = lister->list.items + lister->list.count;
    const struct store_cell model = {column != NULL ? column->family : 0, id};
    const uint32_t count = list_column(lister, model, most, cells);
    for (uint32_t i = 0; i < count && column != NULL; i++)
        TRY(value_keep(&cells[i].value, column->kind, arena, err));
    lister->list.count += count;
    return STATUS_OK;
}

enum status plain_cells_list(const struct entry *entries, size_t entry_count,
                             const struct space_schema *schema, struct arena *arena,
                             struct store_cell **cells, size_t *count, struct error *err)
{
    *cells = NULL;
    if (!is_plain(entries, entry_count, schema))
        return STATUS_OK;
    struct lister lister;
    lister.entries = entries;
    lister.bottom = (uint32_t)entry_count - 1;
    lister.list.count = 0;
    lister.list.capacity = FIRST_CELLS;
    TRY_ALLOC(lister.list.items = arena_alloc(arena, FIRST_CELLS * sizeof **cells), err);
    for (uint32_t i = 0; i <= lister.bottom; i++) {
        lister.layers[i].cells = (struct cell_reader){{entries[i].cells}};
        advance(&lister.layers[i]);
    }
    history_walk_start(&lister.walk, entries[lister.bottom].history, entries[lister.bottom].time);
    for (;;) {
        uint32_t id = history_walk_next_column(&lister.walk);
        for (uint32_t i = 0; i <= lister.bottom; i++)
            id = MIN(id, lister.layers[i].next.column);
        if (id == UINT32_MAX)
            break;
        TRY(add_column(&lister, id, schema, arena, err));
    }
    *count = lister.list.count;
    *cells = history_walk_has_dynamic(&lister.walk) ? NULL : lister.list.items;
    return STATUS_OK;
}
