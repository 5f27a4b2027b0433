/* A space's regions and their upkeep, which are HBase's own. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/search.h"
#include "kv/hbase/catalog/catalog.h"
#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/scan.h"
#include "kv/hbase/write/repair.h"

#define KEY_FILTER "org.apache.hadoop.hbase.filter.FirstKeyOnlyFilter"
/* A region's middle is found to within one part in half as many. */
#define MIDDLE_SAMPLES 256

struct upkeep {
    struct hbase_session *session;
    struct hbase_caller caller;
    const struct hbase_space *space;
    struct arena arena;
    struct slice key;
};

static enum status fresh_regions(const struct hbase_caller *caller, struct slice table,
                                 struct arena *arena, hbase_region_list *regions, struct error *err)
{
    *regions = (hbase_region_list){0};
    hbase_client_forget(caller->client, table);
    return hbase_client_regions(caller, table, SLICE(""), SLICE(""), arena, regions, err);
}

/* ---- Listing ---- */

static int compare_loads(const void *a, const void *b)
{
    return slice_compare(((const struct hbase_region_load *)a)->name,
                         ((const struct hbase_region_load *)b)->name);
}

static struct hbase_region_load find_load(const hbase_load_list *loads, struct slice name)
{
    size_t place = LOWER_BOUND(at, 0, loads->count, slice_compare(loads->items[at].name, name) < 0);
    return place < loads->count && slice_equal(loads->items[place].name, name)
               ? loads->items[place]
               : (struct hbase_region_load){name};
}

enum status hbase_list_regions(struct store_view *handle, uint32_t id, struct arena *arena,
                               struct region_info **infos, size_t *count, struct error *err)
{
    const struct hbase_view *view = hbase_view_of(handle);
    struct hbase_caller caller = {view->store->client, view->cancel};
    struct hbase_space *space;
    hbase_region_list regions;
    hbase_load_list loads;
    TRY(hbase_find_space(view->edition, id, &space, err));
    TRY(fresh_regions(&caller, space->table, arena, &regions, err));
    TRY(hbase_admin_loads(&caller, space->table, arena, &loads, err));
    if (loads.count > 0)
        qsort(loads.items, loads.count, sizeof *loads.items, compare_loads);
    TRY_NEW(*infos, arena, regions.count, err);
    for (size_t i = 0; i < regions.count; i++) {
        const struct hbase_region *region = &regions.items[i];
        struct hbase_region_load load = find_load(&loads, region->name);
        struct key_range range = {region->start, region->end};
        struct store_estimate estimate;
        TRY(store_estimate(handle, id, range, &estimate, err));
        (*infos)[i] = (struct region_info){.id = hash_bytes(region->name) >> 16,
                                           .range = range,
                                           .row_estimate = estimate.rows,
                                           .bytes = load.file_bytes + load.memory_bytes,
                                           .runs = load.files,
                                           .reads = load.reads,
                                           .writes = load.writes};
    }
    *count = regions.count;
    return STATUS_OK;
}

/* ---- Upkeep ---- */

typedef enum status upkeep_task(struct upkeep *upkeep, struct error *err);

/* A table that others keep is left to them. */
static enum status run(struct store_session *handle, uint32_t id, struct slice key,
                       upkeep_task *task, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    struct hbase_space *space;
    TRY(hbase_find_space(session->edition, id, &space, err));
    if (space->mapped)
        return STATUS_OK;
    struct upkeep upkeep = {session, session->ledger->caller, hbase_space_ref(space), .key = key};
    enum status status = task(&upkeep, err);
    arena_free(&upkeep.arena);
    hbase_space_unref(space);
    return status;
}

static enum status flush(struct upkeep *upkeep, struct error *err)
{
    return hbase_admin_act(&upkeep->caller, upkeep->space->table, HBASE_TABLE_FLUSH, NULL, err);
}

enum status hbase_flush(struct store_session *session, uint32_t space, struct error *err)
{
    return run(session, space, SLICE(""), flush, err);
}

static enum status compact(struct upkeep *upkeep, struct error *err)
{
    TRY(repair_purge(&upkeep->caller, upkeep->space, err));
    TRY(flush(upkeep, err));
    return hbase_admin_compact(&upkeep->caller, upkeep->space->table, err);
}

enum status hbase_compact(struct store_session *session, uint32_t space, struct error *err)
{
    return run(session, space, SLICE(""), compact, err);
}

/* Keys at equal distances, among all that were offered. */
struct samples {
    struct buffer keys[MIDDLE_SAMPLES];
    size_t count;
    uint64_t stride;
    uint64_t offered;
};

static enum status offer_key(struct samples *samples, struct slice key, struct error *err)
{
    if (samples->offered++ % samples->stride != 0)
        return STATUS_OK;
    if (samples->count == MIDDLE_SAMPLES) {
        for (size_t i = 1; i < MIDDLE_SAMPLES / 2; i++) {
            struct buffer spare = samples->keys[i];
            samples->keys[i] = samples->keys[2 * i];
            samples->keys[2 * i] = spare;
        }
        samples->count /= 2;
        samples->stride *= 2;
    }
    struct buffer *kept = &samples->keys[samples->count++];
    buffer_clear(kept);
    buffer_append(kept, key);
    return buffer_check(kept, err);
}

static enum status sample_region(struct upkeep *upkeep, struct hbase_scanner *scanner,
                                 const struct hbase_region *region, struct samples *samples,
                                 struct error *err)
{
    struct hbase_column anchors = {upkeep->space->families[0]};
    struct hbase_scan scan = {
        upkeep->space->table, region->start,
        region->end,          .selection = {&anchors, 1, .filter_class = KEY_FILTER},
        .read_ahead = true,   .bypass_cache = true};
    struct hbase_page page;
    samples->count = samples->offered = 0;
    samples->stride = 1;
    TRY(hbase_scanner_begin(scanner, &scan, err));
    do {
        TRY(hbase_scanner_fetch(scanner, &page, err));
        for (struct hbase_cell cell; page.row_count > 0 && hbase_cell_next(&page.cells, &cell);)
            TRY(offer_key(samples, cell.row, err));
    } while (page.row_count > 0);
    return STATUS_OK;
}

static void free_samples(void *argument)
{
    struct samples *samples = argument;
    for (size_t i = 0; i < MIDDLE_SAMPLES; i++)
        buffer_free(&samples->keys[i]);
}

static void free_scanner(void *scanner)
{
    hbase_scanner_destroy(scanner);
}

/* HBase's own choice of a middle needs files of several blocks, and need not be a whole key. */
static enum status halve(struct upkeep *upkeep, struct error *err)
{
    struct slice table = upkeep->space->table;
    struct hbase_scanner *scanner;
    struct samples *samples;
    hbase_region_list regions;
    TRY_NEW(samples, &upkeep->arena, 1, err);
    TRY(arena_defer(&upkeep->arena, free_samples, samples, err));
    TRY(hbase_scanner_create(&upkeep->caller, &scanner, err));
    TRY(arena_defer(&upkeep->arena, free_scanner, scanner, err));
    TRY(fresh_regions(&upkeep->caller, table, &upkeep->arena, &regions, err));
    for (size_t i = 0; i < regions.count; i++) {
        TRY(sample_region(upkeep, scanner, &regions.items[i], samples, err));
        if (samples->count >= 2)
            TRY(hbase_admin_split(&upkeep->caller, table,
                                  buffer_slice(&samples->keys[samples->count / 2]), err));
    }
    return STATUS_OK;
}

static enum status split(struct upkeep *upkeep, struct error *err)
{
    return hbase_admin_split(&upkeep->caller, upkeep->space->table, upkeep->key, err);
}

enum status hbase_split_regions(struct store_session *session, uint32_t space, struct slice key,
                                struct error *err)
{
    return run(session, space, key, key.size > 0 ? split : halve, err);
}

/* Merges by pairs, so that each row is rewritten only a logarithmic number of times. */
static enum status merge(struct upkeep *upkeep, struct error *err)
{
    struct slice table = upkeep->space->table;
    for (;;) {
        hbase_region_list regions;
        arena_reset(&upkeep->arena);
        TRY(fresh_regions(&upkeep->caller, table, &upkeep->arena, &regions, err));
        if (regions.count <= 1)
            return STATUS_OK;
        for (size_t i = 0; i + 1 < regions.count; i += 2)
            TRY(hbase_admin_merge(&upkeep->caller, table, regions.items[i].start, err));
    }
}

enum status hbase_merge_regions(struct store_session *session, uint32_t space, struct error *err)
{
    return run(session, space, SLICE(""), merge, err);
}

/* ---- Verifying ---- */

static void free_reader(void *reader)
{
    store_reader_free(reader);
}

static void close_view(void *view)
{
    store_view_close(view);
}

/* HBase verifies its files' checksums as it reads them, and the reader each cell's form. */
static enum status verify(struct upkeep *upkeep, struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(upkeep->space);
    uint32_t count = schema->key.count + schema->column_count;
    struct space_field *fields;
    struct store_view *view;
    struct store_reader *reader;
    TRY_NEW(fields, &upkeep->arena, count, err);
    for (uint32_t i = 0; i < schema->key.count; i++)
        fields[i] = (struct space_field){FIELD_KEY_PART, i};
    for (uint32_t i = 0; i < schema->column_count; i++)
        fields[schema->key.count + i] = (struct space_field){FIELD_COLUMN, schema->columns[i].id};
    TRY(store_view_open((struct store_session *)upkeep->session, &view, err));
    TRY(arena_defer(&upkeep->arena, close_view, view, err));
    TRY(store_reader_open((struct store *)upkeep->session->store, upkeep->space->id, fields, count,
                          &reader, err));
    TRY(arena_defer(&upkeep->arena, free_reader, reader, err));
    TRY(store_seek(reader, view, (struct key_range){0}, false, err));
    for (struct store_row row = {.found = true}; row.found;)
        TRY(store_next(reader, &row, err));
    return STATUS_OK;
}

enum status hbase_verify(struct store_session *session, uint32_t id, struct error *err)
{
    struct hbase_space *space;
    /* The catalog was checked as it was read, and an index is checked against its table. */
    if (id == STORE_ROOT_SPACE)
        return STATUS_OK;
    TRY(hbase_find_space(hbase_session_of(session)->edition, id, &space, err));
    return space->is_index ? STATUS_OK : run(session, id, SLICE(""), verify, err);
}
