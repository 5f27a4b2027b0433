/* Writes one stretch of a load to runs: its sheets, or its piles merged, whose keys may repeat. */
#include "base/search.h"
#include "kv/column/page.h"
#include "kv/load/load.h"
#include "kv/run/layout.h"
#include "kv/run/writer.h"

#define RECORDS_PER_CANCEL_CHECK 4096

struct stretch_writer {
    const struct store_load *load;
    struct stretch *stretch;
    struct pile_cursor *cursors;
    struct key_queue queue;
    struct store_reader *reader;
    struct run_writer *run;
    size_t next_boundary;
    struct buffer kept; /* A record, or a sheet's keys. */
    struct sheet_maker room;
};

static enum status end_run(struct stretch_writer *writer, struct error *err)
{
    struct stretch *stretch = writer->stretch;
    if (writer->run == NULL)
        return STATUS_OK;
    TRY_PUSH(&stretch->arena, &stretch->runs, err, NULL);
    TRY(run_writer_finish(writer->run, &stretch->runs.items[stretch->runs.count - 1], err));
    run_writer_free(writer->run);
    writer->run = NULL;
    return STATUS_OK;
}

/* Makes sure of a run in the region of the next key. */
ALWAYS_INLINE enum status prepare_run(struct stretch_writer *writer, struct slice key,
                                      struct error *err)
{
    const struct load_target *target = &writer->load->target;
    for (; writer->next_boundary < target->boundary_count &&
           key_compare(key, target->boundaries[writer->next_boundary]) >= 0;
         writer->next_boundary++)
        TRY(end_run(writer, err));
    if (writer->run == NULL) {
        TRY(run_writer_open(target->runs, target->schema, &writer->run, err));
        run_writer_favour_size(writer->run);
    }
    return STATUS_OK;
}

/* ---- Sheets ---- */

/* What the rows of a sheet have beside their columns. */
struct sheet_rows {
    struct slice keys[VECTOR_SIZE];
    int64_t times[VECTOR_SIZE];
    uint8_t states[VECTOR_SIZE];
    uint8_t cell_states[VECTOR_SIZE];
};

static enum status describe_rows(struct stretch_writer *writer, const struct sheet *sheet,
                                 struct sheet_rows *rows, struct error *err)
{
    const struct space_schema *schema = writer->load->target.schema;
    const struct vector *times = &sheet->rows.columns[schema->key.count + schema->column_count];
    const uint32_t count = sheet->rows.selection.count;
    struct buffer *keys = &writer->kept;
    buffer_clear(keys);
    for (uint32_t row = 0; row < count; row++) {
        const size_t start = keys->size;
        key_append_row(keys, &schema->key, sheet->rows.columns, row);
        rows->keys[row].size = keys->size - start;
        rows->times[row] =
            times->data != NULL ? vector_get(times, row).integer : ENTRY_TIME_PENDING;
    }
    TRY(buffer_check(keys, err));
    for (size_t row = 0, start = 0; row < count; start += rows->keys[row++].size)
        rows->keys[row].data = keys->data + start;
    memset(rows->states, load_entry_kind(writer->load->mode), count);
    return STATUS_OK;
}

static enum status write_columns(struct stretch_writer *writer, const struct sheet *sheet,
                                 uint32_t first, uint32_t count, uint8_t *states, struct error *err)
{
    const struct space_schema *schema = writer->load->target.schema;
    const uint32_t parts = schema->key.count;
    for (uint32_t i = 0; i < parts + schema->column_count; i++) {
        if (sheet->rows.columns[i].data == NULL)
            continue;
        const struct space_column *column = i >= parts ? &schema->columns[i - parts] : NULL;
        const uint8_t null = column != NULL && !load_merges(writer->load->mode) && column->fill.null
                                 ? STATE_ABSENT
                                 : STATE_NULL;
        const struct vector part = vector_skip(&sheet->rows.columns[i], first);
        struct vector_buffer *buffer;
        TRY(sheet_maker_buffer(&writer->room, part.kind, &buffer, err));
        memset(states, STATE_VALUE, count);
        for (uint32_t row = 0; part.nulls != NULL && row < count; row++)
            states[row] = part.nulls[row] ? null : STATE_VALUE;
        run_writer_add_column(
            writer->run,
            column != NULL ? layout_declared(run_writer_layout(writer->run), column->id) : i,
            states, vector_flatten(&part, (struct selection){NULL, count}, buffer).data, count);
    }
    return STATUS_OK;
}

static enum status write_sheet(struct stretch_writer *writer, const struct sheet *sheet,
                               struct sheet_rows *rows, struct error *err)
{
    const struct load_target *target = &writer->load->target;
    TRY(cancel_check(target->cancel, err));
    TRY(describe_rows(writer, sheet, rows, err));
    for (uint32_t first = 0, end; first < sheet->rows.selection.count; first = end) {
        TRY(prepare_run(writer, rows->keys[first], err));
        end = MIN(sheet->rows.selection.count, first + run_writer_room(writer->run));
        if (writer->next_boundary < target->boundary_count)
            end = (uint32_t)LOWER_BOUND(
                at, first, end,
                key_compare(rows->keys[at], target->boundaries[writer->next_boundary]) < 0);
        TRY(write_columns(writer, sheet, first, end - first, rows->cell_states, err));
        TRY(run_writer_add_rows(writer->run, rows->keys + first, rows->states + first,
                                rows->times + first, end - first, err));
    }
    return STATUS_OK;
}

static enum status write_sheets(struct stretch_writer *writer, struct error *err)
{
    struct sheet_rows *rows;
    TRY_NEW(rows, &writer->room.arena, 1, err);
    for (size_t i = 0; i < writer->stretch->sheet_count; i++)
        TRY(write_sheet(writer, writer->stretch->sheets[i], rows, err));
    return end_run(writer, err);
}

/* ---- Piles ---- */

static enum status write_record(struct stretch_writer *writer, const struct record *record,
                                struct error *err)
{
    TRY(prepare_run(writer, record->key, err));
    struct entry entry = {
        .state = load_entry_kind(writer->load->mode), .time = record->time, .cells = record->cells};
    if (writer->load->dynamic_count > 0) {
        entry.dynamic = slice_make(entry.cells.data + sizeof(uint32_t), load_u32(entry.cells.data));
        entry.cells = slice_skip(entry.cells, sizeof(uint32_t) + entry.dynamic.size);
    }
    return run_writer_add(writer->run, record->key, &entry, err);
}

static struct pile_cursor *front(const struct stretch_writer *writer)
{
    return CONTAINER_OF(writer->queue.items[0], struct pile_cursor, queued);
}

static enum status advance(struct stretch_writer *writer, struct error *err)
{
    struct pile_cursor *cursor = front(writer);
    TRY(pile_cursor_step(cursor, err));
    if (cursor->valid)
        key_queue_sink(&writer->queue, 0);
    else
        key_queue_remove(&writer->queue, 0);
    return STATUS_OK;
}

/* Points the record to a copy, if moving the front cursor would replace a block. */
static enum status keep(struct stretch_writer *writer, struct record *record, struct error *err)
{
    const struct pile_cursor *cursor = front(writer);
    struct buffer *copy = &writer->kept;
    if (cursor->pile->items != NULL || cursor->block_offset < cursor->block.size ||
        record->key.data == copy->data)
        return STATUS_OK;
    buffer_clear(copy);
    buffer_append(copy, record->key);
    buffer_append(copy, record->cells);
    TRY(buffer_check(copy, err));
    record->key.data = copy->data;
    record->cells.data = copy->data + record->key.size;
    return STATUS_OK;
}

/* The rows of the load that have one key. */
struct rivals {
    struct record winner;
    uint64_t count;
    uint64_t first_ordinal;
    uint64_t second_ordinal;
};

static bool front_has_key(const struct stretch_writer *writer, struct slice key)
{
    return writer->queue.count > 0 && key_compare(writer->queue.items[0]->key, key) == 0;
}

static enum status take_rivals(struct stretch_writer *writer, struct rivals *rivals,
                               struct error *err)
{
    struct record *winner = &rivals->winner;
    *winner = front(writer)->record;
    TRY(keep(writer, winner, err));
    TRY(advance(writer, err));
    rivals->count = 1;
    rivals->first_ordinal = winner->ordinal;
    rivals->second_ordinal = UINT64_MAX;
    for (; UNLIKELY(front_has_key(writer, winner->key)); rivals->count++) {
        const struct record *rival = &front(writer)->record;
        rivals->second_ordinal =
            MIN(rivals->second_ordinal, MAX(rivals->first_ordinal, rival->ordinal));
        rivals->first_ordinal = MIN(rivals->first_ordinal, rival->ordinal);
        if ((rival->ordinal < winner->ordinal) == (writer->load->mode == LOAD_MERGE))
            *winner = *rival;
        TRY(keep(writer, winner, err));
        TRY(advance(writer, err));
    }
    return STATUS_OK;
}

/* Keeps the conflict that a load of one row after another would have met first. */
static enum status check_conflict(struct stretch_writer *writer, const struct rivals *rivals,
                                  struct error *err)
{
    struct load_outcome *outcome = &writer->stretch->outcome;
    struct slice key = rivals->winner.key;
    struct store_row stored = {0};
    if (writer->reader != NULL)
        TRY(embedded_get(writer->reader, writer->load->view, key, &stored, err));
    uint64_t ordinal = stored.found ? rivals->first_ordinal : rivals->second_ordinal;
    if ((!stored.found && rivals->count == 1) || (outcome->conflict && outcome->ordinal <= ordinal))
        return STATUS_OK;
    TRY_ALLOC(key.data = arena_copy(&writer->stretch->arena, key.data, key.size), err);
    *outcome = (struct load_outcome){.conflict = true,
                                     .key = key,
                                     .key_was_stored = stored.found,
                                     .ordinal = ordinal,
                                     .earlier_ordinal = rivals->first_ordinal};
    return STATUS_OK;
}

static enum status open_cursors(struct stretch_writer *writer, struct error *err)
{
    const struct store_load *load = writer->load;
    struct stretch *stretch = writer->stretch;
    if (load->view != NULL)
        TRY(embedded_reader_open(load->target.store, load->space, NULL, 0, &writer->reader, err));
    TRY_NEW(writer->cursors, &stretch->arena, load->piles.count, err);
    TRY_NEW(writer->queue.items, &stretch->arena, load->piles.count, err);
    for (size_t i = 0; i < load->piles.count; i++) {
        TRY(pile_cursor_seek(&writer->cursors[i], load->piles.items[i], stretch->range.start, err));
        if (writer->cursors[i].valid)
            key_queue_add(&writer->queue, &writer->cursors[i].queued);
    }
    return STATUS_OK;
}

static enum status merge_piles(struct stretch_writer *writer, struct error *err)
{
    const struct store_load *load = writer->load;
    struct load_outcome *outcome = &writer->stretch->outcome;
    const struct slice end = writer->stretch->range.end;
    TRY(open_cursors(writer, err));
    for (size_t done = 0; writer->queue.count > 0; done++) {
        if (end.size > 0 && key_compare(writer->queue.items[0]->key, end) >= 0)
            break;
        if (done % RECORDS_PER_CANCEL_CHECK == 0)
            TRY(cancel_check(load->target.cancel, err));
        struct rivals rivals;
        TRY(take_rivals(writer, &rivals, err));
        if (load->mode == LOAD_UNIQUE)
            TRY(check_conflict(writer, &rivals, err));
        else
            outcome->replaced += rivals.count - 1;
        if (!outcome->conflict)
            TRY(write_record(writer, &rivals.winner, err));
    }
    return outcome->conflict ? STATUS_OK : end_run(writer, err);
}

enum status load_write_stretch(void *context, unsigned index, struct error *err)
{
    const struct store_load *load = context;
    struct stretch_writer writer = {.load = load, .stretch = &load->stretches.items[index]};
    enum status status =
        (writer.stretch->sheets != NULL ? write_sheets : merge_piles)(&writer, err);
    for (size_t i = 0; writer.cursors != NULL && i < load->piles.count; i++)
        buffer_free(&writer.cursors[i].block);
    embedded_reader_free(writer.reader);
    run_writer_free(writer.run);
    buffer_free(&writer.kept);
    sheet_maker_free(&writer.room);
    return status;
}
