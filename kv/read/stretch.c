/*
 * Taking many rows of a read in key order at once. That is possible while they are whole rows of
 * one run, and no other source has a key among them.
 */
#include "kv/read/reader.h"
#include "kv/run/internal.h"

/* The source of the last row, if it is a run that had the key alone and has no expired row. */
static struct source *find_lone_run(const struct store_reader *reader)
{
    const struct ordered_read *read = &reader->ordered;
    if (read->taken != 1 || reader->as_of != INT64_MAX)
        return NULL;
    struct source *source = &read->sources[read->order[read->order_count - 1]];
    if (source->ref == NULL)
        return NULL;
    const int64_t until = reader->space.expired_until;
    return until == 0 || run_summary(source->ref->run).oldest_time > until ? source : NULL;
}

/* The run's entries that come after the last row, and before the range's end or another's key. */
static enum status find_stretch(const struct ordered_read *read, const struct source *source,
                                struct run_ref *stretch, struct error *err)
{
    const bool bounded = read->order_count > 1;
    const struct slice bound = bounded ? read->sources[read->order[read->order_count - 2]].key
                               : read->reverse ? read->range.start
                                               : read->range.end;
    *stretch = *source->ref;
    if (!read->reverse) {
        stretch->begin = source->run.position + 1;
        return region_narrow_run(stretch, (struct key_range){.end = bound}, err);
    }
    stretch->end = source->run.position;
    TRY(region_narrow_run(stretch, (struct key_range){.start = bound}, err));
    /* The first may be the other source's key. */
    stretch->begin += bounded && stretch->begin < stretch->end;
    return STATUS_OK;
}

static enum status block_page(struct store_reader *reader, struct run_cursor *cursor,
                              uint32_t column, const struct page **page, struct error *err)
{
    const uint32_t ahead = reader->ordered.reverse ? 0 : PAGE_FOR_WALK;
    TRY(group_page(cursor->group, column, cursor->block, ahead, page, err));
    cursor->counters.pages_read += (*page)->count > 0;
    cursor->counters.bytes += (*page)->slot.size;
    return STATUS_OK;
}

/* Cuts the stretch to the whole rows at its start that share a block, and enters that. */
static enum status cut_to_block(struct store_reader *reader, struct source *source,
                                struct run_ref *stretch, struct error *err)
{
    struct run_cursor *cursor = &source->run;
    const bool reverse = reader->ordered.reverse;
    const uint32_t last_row = cursor->position;
    TRY(run_cursor_move(cursor, source->ref, reverse ? stretch->end - 1 : stretch->begin, err));
    stretch->begin = MAX(stretch->begin, cursor->block_begin);
    stretch->end = MIN(stretch->end, cursor->block_end);
    if (run_is_all_full(stretch->run))
        return STATUS_OK;
    const struct page *states;
    TRY(block_page(reader, cursor, layout_state(&stretch->run->layout), &states, err));
    uint32_t whole = 0;
    for (uint32_t row = cursor->position - cursor->block_begin;
         whole < stretch->end - stretch->begin &&
         entry_kind_of((uint8_t)page_number(states, reverse ? row - whole : row + whole)) ==
             ENTRY_FULL;)
        whole++;
    *(reverse ? &stretch->begin : &stretch->end) =
        reverse ? stretch->end - whole : stretch->begin + whole;
    return whole > 0 ? STATUS_OK : run_cursor_move(cursor, source->ref, last_row, err);
}

/* `rows` are the block's, in the order of reading. */
static enum status read_field(struct store_reader *reader, struct run_cursor *cursor,
                              const struct space_field *field, const uint16_t *rows, uint32_t count,
                              struct vector_buffer *buffer, struct vector *vector,
                              struct error *err)
{
    const struct space_column *column =
        field->source == FIELD_COLUMN
            ? schema_find_column(&reader->space.definition->schema, field->id)
            : NULL;
    const struct value fill = column != NULL ? column->fill : VALUE_NULL;
    const struct page *page;
    TRY(block_page(reader, cursor,
                   field->source == FIELD_COLUMN
                       ? layout_declared(&cursor->ref.run->layout, field->id)
                       : field->id,
                   &page, err));
    if (page->count > 0 && !(page->flags & (PAGE_SPARSE | PAGE_CONSTANT)) &&
        (fill.null || !(page->flags & PAGE_HAS_ABSENT))) {
        const struct vector all = page_vector(page);
        *vector = reader->ordered.reverse ? vector_gather(&all, rows, count, buffer)
                                          : vector_skip(&all, rows[0]);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct value value;
        vector_buffer_set(buffer, i,
                          page_get(page, rows[i], &value) != STATE_ABSENT ? &value : &fill);
    }
    *vector = vector_of_buffer(buffer, memchr(buffer->nulls, 1, count) != NULL);
    return STATUS_OK;
}

static enum status read_fields(struct store_reader *reader, struct run_cursor *cursor,
                               const struct store_stretch *wanted, struct error *err)
{
    uint16_t rows[VECTOR_SIZE];
    const uint32_t first = cursor->position - cursor->block_begin, count = (uint32_t)wanted->count;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (uint16_t)(reader->ordered.reverse ? first - i : first + i);
    for (uint32_t i = 0; i < wanted->field_count; i++)
        TRY(read_field(reader, cursor, &reader->fields[i], rows, count, &wanted->buffers[i],
                       &wanted->vectors[i], err));
    return STATUS_OK;
}

enum status embedded_next_stretch(struct store_reader *reader, struct store_stretch *wanted,
                                  struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    struct source *source = find_lone_run(reader);
    const bool skips = wanted->vectors == NULL;
    const uint64_t most = wanted->count;
    struct run_ref stretch;
    wanted->count = 0;
    if (source == NULL || most == 0 ||
        (!skips &&
         (reader->time_field_count > 0 || reader->fill.count > reader->fill.column_count)))
        return STATUS_OK;
    TRY(find_stretch(read, source, &stretch, err));
    if (stretch.end - stretch.begin <= (uint32_t)skips)
        return STATUS_OK;
    const uint32_t last_row = source->run.position;
    if (!skips || !run_is_all_full(stretch.run))
        TRY(cut_to_block(reader, source, &stretch, err));
    if (stretch.begin < stretch.end)
        wanted->count = MIN(most, stretch.end - stretch.begin - skips);
    if (!skips && wanted->count > 0)
        TRY(read_fields(reader, &source->run, wanted, err));
    const uint32_t count = (uint32_t)wanted->count;
    read->reads += count;
    reader->rows += count;
    return run_cursor_move(&source->run, source->ref,
                           read->reverse ? last_row - count : last_row + count, err);
}
