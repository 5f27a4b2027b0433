/* Turns a scanner's chunk into vectors: the page itself where that can be, and a copy otherwise. */
#include "kv/entry/cell.h"
#include "kv/scan/scan.h"

#define STEPS_PER_SEEK_MIN 16
#define WALKED_KEYS_MIN 8

static enum status prepare_buffer(struct store_scanner *scanner, struct scan_field *field,
                                  struct error *err)
{
    if (field->buffer.nulls != NULL)
        return STATUS_OK;
    return vector_buffer_init(&field->buffer, field->kind, &scanner->arena, err);
}

static void use_buffer(struct scan_field *field, uint32_t rows)
{
    field->constant = VALUE_NULL;
    field->vector =
        memchr(field->buffer.nulls, 0, rows) == NULL
            ? vector_constant(field->kind, &field->constant)
            : vector_of_buffer(&field->buffer, memchr(field->buffer.nulls, 1, rows) != NULL);
}

/* ---- Blocks of a run ---- */

/* Follows the links from `*next` on that lead to the cursor's block, where they share a page. */
static enum status follow_links(struct store_scanner *scanner, uint32_t index, bool *absent,
                                const struct link **next, const struct link *end, struct error *err)
{
    const struct space_field *wanted = &scanner->scan->fields[index];
    const struct run_cursor *cursor = &scanner->cursor;
    const uint32_t run = (*next)->run, block_begin = cursor->block_begin,
                   block_end = cursor->block_end;
    struct vector_buffer buffer = scanner->fields[index].buffer;
    const struct page *page;
    TRY(group_page(cursor->group, scan_column_of(&cursor->group->run->layout, wanted),
                   cursor->block, cursor->group->block_count, &page, err));
    const struct link *link = *next;
    for (; link < end && link->run == run && link->position < block_end; link++) {
        struct value value;
        if (!absent[link->row] ||
            page_get(page, link->position - block_begin, &value) == STATE_ABSENT ||
            (wanted->source == FIELD_DYNAMIC &&
             (value.null || !dynamic_block_find(value.bytes, wanted->name, &value))))
            continue;
        TRY(value_keep(&value, buffer.kind, &scanner->chunk_arena, err));
        vector_buffer_set(&buffer, link->row, &value);
        absent[link->row] = false;
    }
    *next = link;
    return STATUS_OK;
}

/* Gives the rows that are still `absent` their cells from the entries below them. */
static enum status complete_partials(struct store_scanner *scanner, uint32_t index, bool *absent,
                                     struct error *err)
{
    if (memchr(absent, true, scanner->block_rows) == NULL)
        return STATUS_OK;
    TRY(scanner_link_partials(scanner, err));
    const struct link *link = (const struct link *)scanner->links.data;
    for (const struct link *end = link + scanner->links.size / sizeof *link; link < end;) {
        if (!absent[link->row]) {
            link++;
            continue;
        }
        TRY(run_cursor_move(&scanner->cursor, &scanner->morsel.region->runs[link->run],
                            link->position, err));
        TRY(follow_links(scanner, index, absent, &link, end, err));
    }
    return STATUS_OK;
}

static enum status copy_page(struct store_scanner *scanner, uint32_t index, const struct page *page,
                             struct error *err)
{
    const struct space_field *wanted = &scanner->scan->fields[index];
    struct scan_field *field = &scanner->fields[index];
    bool absent[VECTOR_SIZE];
    TRY(prepare_buffer(scanner, field, err));
    memset(absent, true, scanner->block_rows);
    memset(field->buffer.nulls, true, scanner->block_rows);
    for (uint32_t i = 0; i < page->count; i++) {
        uint32_t row = page->flags & PAGE_SPARSE ? page_positions(page)[i] : i;
        enum cell_state state = page_element_state(page, i);
        absent[row] = state == STATE_ABSENT;
        if (state != STATE_VALUE)
            continue;
        struct value value = page_element(page, i);
        if (wanted->source == FIELD_WRITE_TIME)
            value.integer = run_resolve_time(scanner->group->run, value.integer);
        if (wanted->source == FIELD_DYNAMIC)
            absent[row] = !dynamic_block_find(value.bytes, wanted->name, &value);
        if (!absent[row])
            vector_buffer_set(&field->buffer, row, &value);
    }
    if (wanted->source != FIELD_WRITE_TIME && scanner->has_partials)
        TRY(complete_partials(scanner, index, absent, err));
    for (uint32_t row = 0; !field->fill->null && row < scanner->block_rows; row++)
        if (absent[row])
            vector_buffer_set(&field->buffer, row, field->fill);
    use_buffer(field, scanner->block_rows);
    return STATUS_OK;
}

/* Whether the page alone gives the field's values, with absent cells as NULL. */
static bool page_suffices(const struct store_scanner *scanner, uint32_t index,
                          const struct page *page)
{
    const struct space_field *wanted = &scanner->scan->fields[index];
    if (wanted->source == FIELD_WRITE_TIME || wanted->source == FIELD_DYNAMIC)
        return false;
    return !(page->flags & (PAGE_SPARSE | PAGE_HAS_ABSENT)) ||
           (!scanner->has_partials && scanner->fields[index].fill->null);
}

enum status scanner_read_block(struct store_scanner *scanner, uint32_t index, struct error *err)
{
    struct scan_field *field = &scanner->fields[index];
    const struct page *page;
    TRY(scanner_page(scanner, field, &page, err));
    scanner->counters.pages_read += page->count > 0;
    scanner->counters.bytes += page->slot.size;
    if (page->count == 0 && !scanner->has_partials) {
        field->vector = vector_constant(field->kind, field->fill);
    } else if (!page_suffices(scanner, index, page) || (page->flags & PAGE_SPARSE)) {
        return copy_page(scanner, index, page, err);
    } else if (page->flags & PAGE_CONSTANT) {
        field->constant = page_element(page, 0);
        field->vector = vector_constant(field->kind, &field->constant);
    } else {
        field->vector = page_vector(page);
    }
    return STATUS_OK;
}

struct field_bounds embedded_scanner_bounds(struct store_scanner *scanner, uint32_t field)
{
    struct field_bounds bounds = {true, true, VALUE_NULL, VALUE_NULL};
    const struct scan_field *own = &scanner->fields[field];
    struct chunk *chunk;
    struct error ignored; /* Without bounds the field is read, which fails in the same way. */
    if (!scanner->in_block ||
        group_chunk(scanner->group, own->column, &chunk, &ignored) != STATUS_OK)
        return bounds;
    const struct page *page = chunk != NULL ? &chunk->pages[scanner->block] : &run_absent_page;
    if (page->count == 0 && !scanner->has_partials)
        return (struct field_bounds){own->fill->null, !own->fill->null, *own->fill, *own->fill};
    if (!page_suffices(scanner, field, page))
        return bounds;
    bounds.may_have_nulls = (page->flags & (PAGE_HAS_GAPS | PAGE_SPARSE)) != 0;
    bounds.may_have_values = (page->flags & PAGE_HAS_VALUES) != 0;
    if (bounds.may_have_values && chunk != NULL)
        page_bounds(page, &chunk->details[scanner->block], &bounds.min, &bounds.max);
    return bounds;
}

/* ---- Rows in memory ---- */

/*
 * Where few rows of runs lie between the memory keys, a cursor is far quicker than a search for
 * each key. A walk is given up once it has had to seek too often.
 */
struct memory_walk {
    struct slice end;     /* Of the morsel's keys; empty for none. */
    struct store_row row; /* The one reached. A key has no row if that is another. */
    uint32_t steps;
    uint32_t seeks;
};

static bool walk_pays(const struct memory_walk *walk)
{
    return walk->seeks <= 1 + walk->steps / STEPS_PER_SEEK_MIN;
}

static enum status walk_to_key(struct store_scanner *scanner, struct memory_walk *walk,
                               struct slice key, struct error *err)
{
    struct store_row *row = &walk->row;
    if (row->found && key_compare(row->key, key) < 0)
        TRY(embedded_next(scanner->reader, row, err));
    if (walk->steps++ > 0 && (!row->found || key_compare(row->key, key) >= 0))
        return STATUS_OK;
    walk->seeks++;
    TRY(embedded_seek(scanner->reader, scanner->scan->view, (struct key_range){key, walk->end},
                      false, err));
    return embedded_next(scanner->reader, row, err);
}

static enum status scanner_open_reader(struct store_scanner *scanner, struct error *err)
{
    const struct store_scan *scan = scanner->scan;
    if (scanner->reader != NULL)
        return STATUS_OK;
    TRY(embedded_reader_open(scan->source.store, scan->space, scan->fields, scan->field_count,
                             &scanner->reader, err));
    if (scan->includes_deleted)
        embedded_reader_include_deleted(scanner->reader);
    return STATUS_OK;
}

enum status scanner_read_memory(struct store_scanner *scanner, struct error *err)
{
    const struct store_scan *scan = scanner->scan;
    struct morsel *morsel = &scanner->morsel;
    TRY(scanner_open_reader(scanner, err));
    scanner->block_begin = morsel->begin;
    /* The NULLs of a wide row then need no touch of their own buffers. */
    for (uint32_t i = 0; i < scan->field_count; i++) {
        TRY(prepare_buffer(scanner, &scanner->fields[i], err));
        memset(scanner->fields[i].buffer.nulls, true,
               MIN(morsel->end - morsel->begin, VECTOR_SIZE));
    }
    const key_list *keys = &morsel->region->memory_keys;
    const bool may_walk = morsel->end - morsel->begin >= WALKED_KEYS_MIN;
    struct memory_walk walk = {0};
    if (morsel->end < keys->count)
        walk.end = keys->items[morsel->end];
    struct store_row *row = &walk.row;
    uint32_t count = 0;
    size_t size_limit = scanner->chunk_arena.size + SCAN_CHUNK_BYTES;
    while (morsel->begin < morsel->end && count < VECTOR_SIZE &&
           scanner->chunk_arena.size <= size_limit) {
        const struct slice key = keys->items[morsel->begin];
        const bool walks = may_walk && walk_pays(&walk);
        TRY(walks ? walk_to_key(scanner, &walk, key, err)
                  : embedded_get(scanner->reader, scan->view, key, row, err));
        morsel->begin++;
        if (!row->found || (walks && !slice_equal(row->key, key)))
            continue;
        for (uint32_t i = 0; i < scan->field_count; i++) {
            if (row->values[i].null)
                continue;
            struct value value = row->values[i];
            TRY(value_keep(&value, scanner->fields[i].kind, &scanner->chunk_arena, err));
            vector_buffer_set(&scanner->fields[i].buffer, count, &value);
        }
        scanner->live_rows[count++] = (uint16_t)(morsel->begin - 1 - scanner->block_begin);
    }
    embedded_reader_release(scanner->reader);
    for (uint32_t i = 0; i < scan->field_count; i++) {
        use_buffer(&scanner->fields[i], count);
        scanner->fields[i].ready = true;
    }
    scanner->live = (struct selection){NULL, count};
    return STATUS_OK;
}
