#include "exec/query/scan/cell_batches.h"

#include "base/search.h"
#include "exec/query/scan/cell_casts.h"
#include "exec/read/cell_rows.h"

static void free_text(void *batches)
{
    buffer_free(&((struct cell_batches *)batches)->text);
}

enum status cell_batches_create(struct scope *scope, const struct fragment *fragment,
                                struct cell_batches **batches, struct error *err)
{
    const struct access *access = &fragment->access;
    const struct table *base = access->table->base;
    struct arena *arena = scope->arena;
    struct cell_batches *made;
    TRY_NEW(made, arena, 1, err);
    *made = (struct cell_batches){fragment, scope};
    TRY(arena_defer(arena, free_text, made, err));
    TRY_NEW(made->fields, arena, access->column_count, err);
    TRY_NEW(made->columns, arena, access->column_count + 1, err);
    TRY_NEW(made->buffers, arena, access->column_count + 1, err);
    if (access->cell_type != NULL)
        TRY(vector_buffer_init(&made->buffers[access->column_count], type_kind(*access->cell_type),
                               arena, err));
    TRY_NEW(made->constants, arena, access->column_count, err);
    TRY_NEW(made->taken, arena, VECTOR_SIZE, err);
    TRY_NEW(made->taken_columns, arena, VECTOR_SIZE, err);
    TRY_NEW(made->taken_rows, arena, VECTOR_SIZE, err);
    TRY_NEW(made->text_ends, arena, VECTOR_SIZE + 1, err);
    for (uint32_t i = 0; i < access->column_count; i++) {
        const uint32_t position = access->columns[i];
        TRY(vector_buffer_init(&made->buffers[i], type_kind(access->table->columns[position].type),
                               arena, err));
        if (position < base->keyspace.field_count)
            keyspace_locate(&base->keyspace, base, cell_key_column(base, position),
                            &made->fields[made->field_count++]);
    }
    *batches = made;
    return STATUS_OK;
}

enum status cell_batches_start(struct cell_batches *batches, struct arena *arena,
                               const struct cell_batches *model, struct error *err)
{
    batches->cell_count = batches->chunk_rows = 0;
    if (model != NULL) {
        batches->wanted = model->wanted;
        return STATUS_OK;
    }
    return cell_rows_choose_columns(arena, &batches->fragment->access, batches->fragment->filter,
                                    &batches->scope->env, &batches->wanted, err);
}

void cell_batches_enter(struct cell_batches *batches, uint32_t rows)
{
    batches->request =
        (struct store_cell_request){batches->wanted.items, (uint32_t)batches->wanted.count};
    batches->chunk_rows = rows;
}

/* NULL unless the column is wanted. */
static const struct column *find_wanted(const struct cell_batches *batches, uint32_t id)
{
    const struct table *base = batches->fragment->access.table->base;
    const id_list wanted = batches->wanted;
    const size_t place = LOWER_BOUND(at, 0, wanted.count, wanted.items[at] < id);
    if (place == wanted.count || wanted.items[place] != id)
        return NULL;
    return &base->columns[cell_column_position(base, id)];
}

/* Takes a batch's cells. `*alike` says that they are of one declared column. */
static uint32_t take_cells(struct cell_batches *batches, bool *alike)
{
    const struct store_cell *cell = batches->cells, *end = cell + batches->cell_count;
    const struct column *column = NULL;
    uint32_t count = 0;
    *alike = true;
    for (size_t bytes = 0; cell < end && count < VECTOR_SIZE && bytes < BATCH_BYTES_MAX; cell++) {
        const bool dynamic = cell->name.size > 0;
        if (dynamic || column == NULL || column->id != cell->column)
            column = dynamic ? NULL : find_wanted(batches, cell->column);
        if (!dynamic && column == NULL)
            continue;
        if (!cell->value.null && (dynamic || type_kind(column->type) == KIND_BYTES))
            bytes += cell->value.bytes.size;
        batches->taken[count] = cell;
        batches->taken_rows[count] = (uint16_t)cell->row;
        batches->taken_columns[count++] = column;
        *alike &= !dynamic && column == batches->taken_columns[0];
    }
    batches->cells = cell;
    batches->cell_count = (size_t)(end - cell);
    return count;
}

/* Fills the column of `access.cell_type`. Returns whether that leaves no value for the text. */
static bool fill_typed(struct cell_batches *batches, uint32_t count)
{
    const struct access *access = &batches->fragment->access;
    struct vector_buffer *buffer = &batches->buffers[access->column_count];
    const struct value null = VALUE_NULL;
    const struct column *column = NULL;
    bool kept = false, all_kept = true;
    for (uint32_t i = 0; i < count; i++) {
        if (batches->taken_columns[i] != column) {
            column = batches->taken_columns[i];
            kept = column != NULL && cell_casts_keep(column->type, *access->cell_type);
        }
        vector_buffer_set(buffer, i, kept ? &batches->taken[i]->value : &null);
        all_kept &= kept;
    }
    batches->columns[access->column_count] =
        vector_of_buffer(buffer, memchr(buffer->nulls, 1, count) != NULL);
    return all_kept;
}

static enum status format_values(struct cell_batches *batches, uint32_t count, uint8_t *nulls,
                                 struct vector *vector, struct error *err)
{
    if (batches->fragment->access.cell_type != NULL && fill_typed(batches, count)) {
        *vector = vector_of_nulls(KIND_BYTES);
        return STATUS_OK;
    }
    struct buffer *text = &batches->text;
    const struct sql_context *context = batches->scope->env.context;
    buffer_clear(text);
    TRY_ALLOC(buffer_reserve(text, 1), err);
    for (uint32_t i = 0; i < count; i++) {
        const struct value *value = &batches->taken[i]->value;
        nulls[i] = value->null;
        if (!value->null && batches->taken_columns[i] != NULL)
            type_format(text, batches->taken_columns[i]->type, value, context);
        else if (!value->null)
            buffer_append(text, value->bytes);
        batches->text_ends[i + 1] = (uint32_t)text->size;
    }
    *vector = (struct vector){.kind = KIND_BYTES,
                              .form = VECTOR_OFFSETS,
                              .width = sizeof(uint32_t),
                              .data = batches->text_ends,
                              .nulls = memchr(nulls, 1, count) != NULL ? nulls : NULL,
                              .heap = text->data};
    return buffer_check(text, err);
}

static void fill_labels(struct cell_batches *batches, uint32_t index, enum cell_part part,
                        uint32_t count, bool alike)
{
    const struct table *base = batches->fragment->access.table->base;
    struct vector_buffer *buffer = &batches->buffers[index];
    if (alike && part != CELL_WRITTEN_AT) {
        batches->constants[index] =
            cell_label(base, *batches->taken, *batches->taken_columns, part);
        batches->columns[index] = vector_constant(buffer->kind, &batches->constants[index]);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct value label =
            cell_label(base, batches->taken[i], batches->taken_columns[i], part);
        vector_buffer_set(buffer, i, &label);
    }
    batches->columns[index] = vector_of_buffer(buffer, false);
}

enum status cell_batches_next(struct cell_batches *batches, struct store_scanner *scanner,
                              struct batch *batch, struct error *err)
{
    const struct access *access = &batches->fragment->access;
    const uint32_t key_count = access->keyspace->field_count;
    if (batches->cell_count == 0)
        TRY(store_scanner_cells(scanner, &batches->request, &batches->cells, &batches->cell_count,
                                err));
    bool alike = false;
    const uint32_t count = batches->cell_count > 0 ? take_cells(batches, &alike) : 0;
    *batch = (struct batch){batches->columns, {NULL, count}};
    for (uint32_t i = 0, field = 0; i < access->column_count && count > 0; i++) {
        if (access->columns[i] < key_count) {
            struct vector keys;
            TRY(store_scanner_read(scanner, field++, &keys, err));
            batches->columns[i] =
                vector_gather(&keys, batches->taken_rows, count, &batches->buffers[i]);
        } else if (access->columns[i] == key_count + CELL_VALUE) {
            TRY(format_values(batches, count, batches->buffers[i].nulls, &batches->columns[i],
                              err));
        } else {
            fill_labels(batches, i, access->columns[i] - key_count, count, alike);
        }
    }
    return STATUS_OK;
}
