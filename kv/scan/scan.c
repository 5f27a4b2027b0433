/* Cuts a scan into morsels, and leads scanners through them. */
#include "kv/scan/scan.h"

#include <stdlib.h>

#include "base/search.h"

/* A scan with fewer rows than this many whole groups shares its groups among the threads. */
#define WHOLE_GROUPS_MIN 32
#define SMALL_MORSEL_BLOCKS 8
#define MEMORY_MORSEL_KEYS (4 * VECTOR_SIZE)

/* ---- Scans ---- */

typedef LIST(struct morsel) span_list;

/* The first range that does not end at or before `key`. */
static size_t first_range_from(const struct key_range *ranges, size_t count, struct slice key)
{
    return LOWER_BOUND(at, 0, count,
                       ranges[at].end.size > 0 && key_compare(ranges[at].end, key) <= 0);
}

static const struct slice *fence_before(const struct run *run, uint32_t position)
{
    const struct run_group *group = run_group_at(run, position);
    return &run->block_fences.keys[group->first_block + group_block_at(group, position)];
}

static enum status find_spans(struct store_scan *scan, const struct scan_region *region,
                              uint32_t run, const struct key_range *ranges, size_t range_count,
                              span_list *spans, struct error *err)
{
    const struct run_ref *ref = &region->runs[run];
    if (ref->begin == ref->end)
        return STATUS_OK;
    struct slice least = fence_before(ref->run, ref->begin)[0];
    struct slice most = fence_before(ref->run, ref->end - 1)[1];
    for (size_t i = first_range_from(ranges, range_count, least);
         i < range_count && key_compare(ranges[i].start, most) <= 0; i++) {
        struct run_ref part = *ref;
        if (i % VECTOR_SIZE == VECTOR_SIZE - 1)
            TRY(cancel_check(scan->source.cancel, err));
        TRY(run_narrow(&part, ranges[i], err));
        if (part.begin < part.end)
            TRY_PUSH(&scan->arena, spans, err, (struct morsel){region, run, part.begin, part.end});
        scan->rows += part.end - part.begin;
    }
    return STATUS_OK;
}

static uint32_t morsel_end(const struct morsel *span, bool whole_groups)
{
    if (span->run == MORSEL_OF_MEMORY)
        return MIN(span->end, span->begin + MEMORY_MORSEL_KEYS);
    const struct run_group *group = run_group_at(span->region->runs[span->run].run, span->begin);
    uint32_t end = group->block_count;
    if (!whole_groups)
        end = MIN(end, group_block_at(group, span->begin) + SMALL_MORSEL_BLOCKS);
    return MIN(span->end, group_block_start(group, end));
}

static enum status plan_morsels(struct store_scan *scan, const struct key_range *ranges,
                                size_t range_count, struct error *err)
{
    struct scan_source *source = &scan->source;
    span_list spans = {0};
    TRY(view_describe_scan(scan->view, scan->space, ranges, range_count, &scan->arena, source,
                           err));
    for (size_t i = 0; i < source->regions.count; i++) {
        const struct scan_region *region = &source->regions.items[i];
        scan->most_runs = MAX(scan->most_runs, region->run_count);
        scan->rows += region->memory_keys.count;
        TRY_PUSH(&scan->arena, &spans, err,
                 (struct morsel){region, MORSEL_OF_MEMORY, 0, (uint32_t)region->memory_keys.count});
        for (uint32_t run = 0; run < region->run_count; run++)
            TRY(find_spans(scan, region, run, ranges, range_count, &spans, err));
    }
    bool whole_groups = scan->rows >= (uint64_t)WHOLE_GROUPS_MIN * MORSEL_ROWS_MAX;
    for (size_t i = 0; i < spans.count; i++) {
        for (struct morsel rest = spans.items[i]; rest.begin < rest.end;) {
            struct morsel morsel = rest;
            rest.begin = morsel.end = morsel_end(&rest, whole_groups);
            TRY_PUSH(&scan->arena, &scan->morsels, err, morsel);
        }
    }
    budget_adjust(source->budget, BUDGET_QUERIES, &scan->charged, scan->arena.size);
    return STATUS_OK;
}

enum status embedded_scan_open(struct store_view *view, uint32_t space,
                               const struct key_range *ranges, size_t range_count,
                               const struct space_field *fields, uint32_t field_count,
                               struct store_scan **result, struct error *err)
{
    struct store_scan *scan;
    TRY_ALLOC(scan = malloc(sizeof *scan), err);
    *scan = (struct store_scan){.backend = &embedded_backend,
                                .view = view,
                                .space = space,
                                .fields = fields,
                                .field_count = field_count};
    if (plan_morsels(scan, ranges, range_count, err) != STATUS_OK) {
        embedded_scan_free(scan);
        return STATUS_ERROR;
    }
    *result = scan;
    return STATUS_OK;
}

uint64_t embedded_scan_rows(const struct store_scan *scan)
{
    return scan->rows;
}

void embedded_scan_free(struct store_scan *scan)
{
    if (scan == NULL)
        return;
    if (scan->charged > 0)
        budget_release(scan->source.budget, BUDGET_QUERIES, scan->charged);
    arena_free(&scan->arena);
    free(scan);
}

/* ---- Scanners ---- */

static enum status describe_fields(struct store_scanner *scanner, struct error *err)
{
    static const struct value null = {.null = true};
    const struct store_scan *scan = scanner->scan;
    const struct space_schema *schema = scan->source.schema;
    TRY_NEW(scanner->fields, &scanner->arena, scan->field_count, err);
    TRY_NEW(scanner->older, &scanner->arena, scan->most_runs, err);
    for (uint32_t i = 0; i < scan->field_count; i++) {
        const struct space_field *wanted = &scan->fields[i];
        struct scan_field *field = &scanner->fields[i];
        field->fill = &null;
        field->kind = wanted->source == FIELD_DYNAMIC ? KIND_BYTES : KIND_INTEGER;
        if (wanted->source == FIELD_KEY_PART)
            field->kind = schema->key.parts[wanted->id].kind;
        if (wanted->source != FIELD_COLUMN)
            continue;
        const struct space_column *column = schema_find_column(schema, wanted->id);
        if (column == NULL)
            return error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                             "could not serialize access due to a concurrent schema change");
        field->kind = column->kind;
        field->fill = &column->fill;
    }
    return STATUS_OK;
}

enum status embedded_scanner_open(struct store_scan *scan, struct store_scanner **result,
                                  struct error *err)
{
    struct store_scanner *scanner;
    TRY_ALLOC(scanner = malloc(sizeof *scanner), err);
    memset(scanner, 0, offsetof(struct store_scanner, mask));
    scanner->backend = &embedded_backend;
    scanner->scan = scan;
    if (describe_fields(scanner, err) != STATUS_OK) {
        embedded_scanner_free(scanner);
        return STATUS_ERROR;
    }
    *result = scanner;
    return STATUS_OK;
}

static void leave_morsel(struct store_scanner *scanner)
{
    if (scanner->group == NULL)
        return;
    atomic_fetch_add_explicit(&scanner->group->run->pool->pages_read,
                              scanner->counters.pages_read - scanner->pages_reported,
                              memory_order_relaxed);
    scanner->pages_reported = scanner->counters.pages_read;
    scanner_release_overlaps(scanner);
    run_cursor_release(&scanner->cursor);
    scanner_release_cells(scanner, false);
    group_let_go(scanner->group);
    scanner->group = NULL;
}

void embedded_scanner_free(struct store_scanner *scanner)
{
    if (scanner == NULL)
        return;
    leave_morsel(scanner);
    scanner_free_pages(scanner);
    embedded_reader_free(scanner->reader);
    run_cursor_free(&scanner->cursor);
    scanner_release_cells(scanner, true);
    key_probe_free(&scanner->probe);
    buffer_free(&scanner->key);
    buffer_free(&scanner->links);
    buffer_free(&scanner->cells);
    arena_free(&scanner->cell_arena);
    arena_free(&scanner->chunk_arena);
    arena_free(&scanner->arena);
    free(scanner);
}

struct store_read_counters embedded_scanner_counters(const struct store_scanner *scanner)
{
    return scanner->counters;
}

uint32_t scan_column_of(const struct run_layout *layout, const struct space_field *field)
{
    switch (field->source) {
    case FIELD_KEY_PART:
        return field->id;
    case FIELD_COLUMN:
        return layout_declared(layout, field->id);
    case FIELD_DYNAMIC:
        return layout_dynamic(layout, field->id);
    default:
        return layout_time(layout);
    }
}

static enum status enter_group(struct store_scanner *scanner, struct error *err)
{
    const struct morsel *morsel = &scanner->morsel;
    const struct run *run = scanner_run(scanner)->run;
    scanner->group = run_group_at(run, morsel->begin);
    group_hold(scanner->group);
    scanner->block = group_block_at(scanner->group, morsel->begin);
    scanner->last_block = group_block_at(scanner->group, morsel->end - 1);
    for (uint32_t i = 0; i < scanner->scan->field_count; i++)
        scanner->fields[i].column = scan_column_of(&run->layout, &scanner->scan->fields[i]);
    if (morsel->region->reads != NULL)
        atomic_fetch_add_explicit(morsel->region->reads, morsel->end - morsel->begin,
                                  memory_order_relaxed);
    return scanner_mask_morsel(scanner, err);
}

static enum status enter_block(struct store_scanner *scanner, struct error *err)
{
    struct morsel *morsel = &scanner->morsel;
    if (morsel->begin == group_block_start(scanner->group, scanner->block + 1))
        scanner->block++;
    scanner->block_begin = group_block_start(scanner->group, scanner->block);
    scanner->block_rows = group_block_rows(scanner->group, scanner->block);
    uint32_t begin = morsel->begin - scanner->block_begin;
    uint32_t end = MIN(morsel->end - scanner->block_begin, scanner->block_rows);
    morsel->begin = scanner->block_begin + end;
    scanner->in_block = true;
    return scanner_select_rows(scanner, begin, end, err);
}

static void leave_chunk(struct store_scanner *scanner)
{
    for (uint32_t i = 0; i < scanner->scan->field_count; i++) {
        struct scan_field *field = &scanner->fields[i];
        scanner->counters.pages_skipped += scanner->in_block && !field->ready;
        field->streak = field->ready ? field->streak + 1 : field->streak / 2;
        field->ready = false;
    }
    if (scanner->chunk_arena.blocks != NULL)
        arena_reset(&scanner->chunk_arena);
    scanner->in_block = false;
    scanner->live = (struct selection){0};
}

enum status embedded_scanner_next(struct store_scanner *scanner, struct selection *rows,
                                  struct error *err)
{
    struct store_scan *scan = scanner->scan;
    *rows = (struct selection){0};
    do {
        leave_chunk(scanner);
        if (scanner->morsel.begin == scanner->morsel.end) {
            leave_morsel(scanner);
            TRY(cancel_check(scan->source.cancel, err));
            size_t next = atomic_fetch_add_explicit(&scan->next_morsel, 1, memory_order_relaxed);
            if (next >= scan->morsels.count)
                return STATUS_OK;
            scanner->morsel = scan->morsels.items[next];
            if (scanner->morsel.run != MORSEL_OF_MEMORY)
                TRY(enter_group(scanner, err));
        }
        TRY(scanner->group != NULL ? enter_block(scanner, err) : scanner_read_memory(scanner, err));
    } while (scanner->live.count == 0);
    scanner->counters.rows += scanner->live.count;
    *rows = scanner->live;
    return STATUS_OK;
}

enum status embedded_scanner_read(struct store_scanner *scanner, uint32_t field,
                                  struct vector *vector, struct error *err)
{
    if (!scanner->fields[field].ready)
        TRY(scanner_read_block(scanner, field, err));
    scanner->fields[field].ready = true;
    *vector = scanner->fields[field].vector;
    return STATUS_OK;
}
