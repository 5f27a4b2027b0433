#include "exec/write/row/row_change.h"

static void gather_dynamic(struct row_writer *writer, const struct cell_list *list,
                           struct row_change *change)
{
    for (uint32_t i = 0; i < list->dynamic_count; i++)
        list->dynamic[i].value = writer->new_row[list->dynamic_positions[i]];
    change->dynamic = list->dynamic;
    change->dynamic_count = list->dynamic_count;
}

static struct store_write start_write(const struct row_writer *writer, enum change_kind kind)
{
    return (struct store_write){
        .row = {.space = writer->site.table->keyspace.space, .kind = kind, .key = writer->key}};
}

static void gather(struct row_writer *writer, const struct cell_list *list,
                   struct row_change *change)
{
    for (uint32_t i = 0; i < list->count; i++)
        writer->cell_values[i] = writer->new_row[list->positions[i]];
    change->columns = list->ids;
    change->values = writer->cell_values;
    change->count = list->count;
    gather_dynamic(writer, list, change);
}

/* Gathers the cells that are in `named`, or that differ from `old_row` or else from the fill. */
static void gather_differences(struct row_writer *writer, const struct column_set *named,
                               const struct value *old_row, struct row_change *change)
{
    const struct cell_list *list = &writer->shape.all_cells;
    change->columns = writer->cell_ids;
    change->values = writer->cell_values;
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t position = list->positions[i];
        const struct column *column = &writer->site.table->columns[position];
        const struct value *value = &writer->new_row[position];
        if (named->has[position] ||
            !value_identical(type_kind(column->type), value,
                             old_row != NULL ? &old_row[position] : &column->fill)) {
            writer->cell_ids[change->count] = list->ids[i];
            writer->cell_values[change->count++] = *value;
        }
    }
}

static enum status send(struct row_writer *writer, const struct value *old_row,
                        const struct value *new_row, struct store_write *write, struct error *err)
{
    if (writer->indexes.count > 0)
        TRY(maintainer_plan(&writer->indexes, old_row, new_row, write->row.kind == CHANGE_MERGE,
                            &writer->scratch, write, err));
    return store_write(writer->site.session, write, err);
}

enum status row_change_remove(struct row_writer *writer, struct error *err)
{
    struct store_write write = start_write(writer, CHANGE_DELETE);
    return send(writer, writer->old_row, NULL, &write, err);
}

enum status row_change_put(struct row_writer *writer, struct error *err)
{
    struct store_write write = start_write(writer, CHANGE_PUT);
    if (writer->observer != NULL) {
        gather_differences(writer, &writer->shape.filled, NULL, &write.row);
        gather_dynamic(writer, &writer->shape.new_cells, &write.row);
    } else {
        gather(writer, &writer->shape.new_cells, &write.row);
    }
    write.row.written_at = writer->written_at;
    if (writer->carried_count > 0) {
        write.row.dynamic = writer->carried;
        write.row.dynamic_count = writer->carried_count;
    }
    return send(writer, writer->stored.stored ? writer->old_row : NULL, writer->new_row, &write,
                err);
}

enum status row_change_overwrite(struct row_writer *writer, struct error *err)
{
    struct store_write write = start_write(writer, CHANGE_MERGE);
    gather(writer, &writer->shape.new_cells, &write.row);
    return store_write(writer->site.session, &write, err);
}

/* ---- Rows that move to another key ---- */

static enum status defer_move(struct row_writer *writer, const struct dynamic_cell *cells,
                              uint32_t count, struct error *err)
{
    uint32_t width = writer->site.table->column_count;
    struct buffer bytes = {0};
    buffer_append_varint(&bytes, count);
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_varint(&bytes, cells[i].family);
        buffer_append_sized(&bytes, cells[i].name);
        buffer_append_sized(&bytes, cells[i].value.bytes);
    }
    memcpy(writer->destination_row, writer->new_row, width * sizeof *writer->new_row);
    writer->destination_row[width] = value_bytes(buffer_slice(&bytes));
    enum status status = buffer_check(&bytes, err);
    if (status == STATUS_OK)
        status = row_queue_add(&writer->moves, writer->destination_row, err);
    buffer_free(&bytes);
    return status;
}

/* Writes all of `new_row` at the writer's key, with the dynamic cells that it had before. */
static enum status place(struct row_writer *writer, const struct dynamic_cell *cells,
                         uint32_t count, bool may_wait, struct error *err)
{
    struct fetched there;
    TRY(row_writer_lock(writer, STORE_LOCK_EXCLUSIVE, err));
    TRY(fetcher_get(writer->fetcher, NULL, writer->key, &writer->scratch, writer->destination_row,
                    &there, err));
    if (there.live)
        return may_wait
                   ? defer_move(writer, cells, count, err)
                   : unique_violation(&writer->site, NULL, writer->new_row, UNIQUE_ON_WRITE, err);

    struct store_write write = start_write(writer, CHANGE_PUT);
    gather_differences(writer, &writer->shape.changed, NULL, &write.row);
    write.row.dynamic = cells;
    write.row.dynamic_count = count;
    TRY(send(writer, there.stored ? writer->destination_row : NULL, writer->new_row, &write, err));
    if (writer->shape.changed_cells.dynamic_count == 0)
        return STATUS_OK;
    write = start_write(writer, CHANGE_MERGE);
    gather_dynamic(writer, &writer->shape.changed_cells, &write.row);
    return store_write(writer->site.session, &write, err);
}

static enum status refuse_move(const struct row_writer *writer, struct error *err)
{
    error_format(err, 0, SQLSTATE_UNSUPPORTED, "changing a row's key is not supported on HBase");
    error_print(
        err->detail, sizeof err->detail,
        "That removes one row of \"%s\" and adds another, and HBase makes only one row atomic.",
        writer->site.table->name);
    return error_hint(err, "Insert the new row, then delete the old one.");
}

static enum status move(struct row_writer *writer, struct slice new_key, struct error *err)
{
    struct dynamic_cell *cells = NULL;
    uint32_t count = 0;
    if (!store_abilities(writer->site.store)->transactions)
        return refuse_move(writer, err);
    if (writer->fetcher == NULL)
        TRY(row_writer_fetch(writer, err));
    if (store_has_dynamic_cells(writer->site.session, writer->site.table->keyspace.space))
        TRY(fetcher_get_dynamic(writer->fetcher, writer->key, &writer->scratch, &cells, &count,
                                err));
    TRY(row_change_remove(writer, err));
    writer->key = new_key;
    return place(writer, cells, count, writer->defers, err);
}

enum status row_change_alter(struct row_writer *writer, struct error *err)
{
    if (writer->shape.may_move) {
        struct slice new_key;
        TRY(key_coder_encode(writer->key_coder, writer->new_row, &writer->scratch, &new_key, err));
        if (!slice_equal(new_key, writer->key))
            return move(writer, new_key, err);
    }
    struct store_write write = start_write(writer, CHANGE_MERGE);
    if (writer->observer != NULL) {
        gather_differences(writer, &writer->shape.changed, writer->old_row, &write.row);
        gather_dynamic(writer, &writer->shape.changed_cells, &write.row);
    } else {
        gather(writer, &writer->shape.changed_cells, &write.row);
    }
    return send(writer, writer->old_row, writer->new_row, &write, err);
}

/* ---- Collisions that wait ---- */

enum status row_change_init(struct row_writer *writer, struct error *err)
{
    static const struct type clash_types[] = {{.id = TYPE_INTEGER}, {.id = TYPE_BYTEA}};
    const struct execution *execution = writer->scope->execution;
    const struct table *table = writer->site.table;
    writer->clashes = (struct row_queue){execution, clash_types, COUNT_OF(clash_types)};
    if (!writer->shape.may_move)
        return STATUS_OK;
    struct type *types;
    TRY_NEW(types, writer->site.arena, table->column_count + 1, err);
    for (uint32_t i = 0; i < table->column_count; i++)
        types[i] = table->columns[i].type;
    types[table->column_count] = TYPE(BYTEA);
    writer->moves = (struct row_queue){execution, types, table->column_count + 1};
    TRY_NEW(writer->destination_row, writer->site.arena, table->column_count + 1, err);
    return STATUS_OK;
}

enum status row_change_clash(void *context, const struct kept_index *kept, struct slice value,
                             struct error *err)
{
    struct row_writer *writer = context;
    if (!writer->defers)
        return unique_violation(&writer->site, kept->index, writer->new_row, UNIQUE_ON_WRITE, err);
    struct value row[] = {value_integer(kept - writer->indexes.indexes), value_bytes(value)};
    return row_queue_add(&writer->clashes, row, err);
}

static enum status place_deferred(void *context, const struct value *row, struct error *err)
{
    struct row_writer *writer = context;
    uint32_t width = writer->site.table->column_count;
    row_writer_start_row(writer);
    memcpy(writer->new_row, row, width * sizeof *row);
    struct reader in = {row[width].bytes};
    uint32_t count = (uint32_t)reader_varint(&in);
    struct dynamic_cell *cells;
    TRY_NEW(cells, &writer->scratch, count, err);
    for (uint32_t i = 0; i < count; i++) {
        cells[i].family = (uint32_t)reader_varint(&in);
        cells[i].name = reader_sized(&in);
        cells[i].value = value_bytes(reader_sized(&in));
    }
    TRY(row_writer_aim(writer, writer->new_row, err));
    return place(writer, cells, count, false, err);
}

static enum status check_clash(void *context, const struct value *row, struct error *err)
{
    struct row_writer *writer = context;
    return unique_check_value(writer->indexes.indexes[row[0].integer].guard, row[1].bytes,
                              UNIQUE_ON_WRITE, err);
}

enum status row_change_settle(struct row_writer *writer, struct error *err)
{
    TRY(row_queue_drain(&writer->moves, place_deferred, writer, err));
    return row_queue_drain(&writer->clashes, check_clash, writer, err);
}
