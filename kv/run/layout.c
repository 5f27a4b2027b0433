#include "kv/run/layout.h"

static enum status index_declared(struct run_layout *layout, struct arena *arena, struct error *err)
{
    uint32_t capacity = 2;
    while (capacity < 2 * (layout->column_count - layout->first_declared))
        capacity *= 2;
    layout->id_mask = capacity - 1;
    TRY_NEW(layout->places, arena, capacity, err);
    for (uint32_t i = 0; i < capacity; i++)
        layout->places[i].column = LAYOUT_NO_COLUMN;
    for (uint32_t column = layout->first_declared; column < layout->column_count; column++) {
        uint32_t id = layout->columns[column].id, place = id;
        while (layout->places[place & layout->id_mask].column != LAYOUT_NO_COLUMN)
            place++;
        layout->places[place & layout->id_mask] = (struct layout_place){id, column};
    }
    return STATUS_OK;
}

enum status layout_init(struct run_layout *layout, const struct space_schema *schema,
                        struct arena *arena, struct error *err)
{
    *layout = (struct run_layout){.key = schema->key, .family_count = schema->family_count};
    layout->first_declared = layout_dynamic(layout, schema->family_count - 1) + 1;
    layout->column_count = layout->first_declared + schema->column_count;
    TRY_NEW(layout->columns, arena, layout->column_count, err);

    layout->integer_key = true;
    for (uint32_t i = 0; i < schema->key.count; i++) {
        struct key_part part = schema->key.parts[i];
        layout->columns[i].kind = part.kind;
        layout->integer_key &= part.kind == KIND_INTEGER && !part.nullable;
    }
    struct layout_column *history = &layout->columns[layout_history(layout)];
    history->kind = KIND_BYTES;
    for (uint32_t family = 0; family < schema->family_count; family++) {
        layout->columns[layout_dynamic(layout, family)] =
            (struct layout_column){.family = family, .kind = KIND_BYTES};
        if (schema->families[family].versions > schema->families[history->family].versions)
            history->family = family;
    }
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct space_column *column = &schema->columns[i];
        layout->columns[layout->first_declared + i] =
            (struct layout_column){column->id, column->family, column->kind};
    }
    return index_declared(layout, arena, err);
}
