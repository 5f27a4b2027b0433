/*
 * Finds regions in hbase:meta. That table has a row for each region, "table,start,id.digest.",
 * sorted part by part, whose family "info" holds its RegionInfo after the bytes "PBUF", its server
 * and its state; and a row for each table, under its name, with a TableState in family "table".
 */
#include "kv/hbase/client/batch.h"
#include "kv/hbase/client/cluster.h"
#include "kv/hbase/client/scan.h"

/* The parents of splits stay for a while, and may lie between a row and its region. */
#define LOOKUP_ROWS 4
#define PREFETCH_ROWS 256
#define TABLE_DISABLED 1
#define TABLE_DISABLING 2

struct lookup {
    const struct hbase_caller *caller;
    struct hbase_spot spot;
    struct hbase_scanner *scanner;
    struct hbase_batch *batch;
    struct hbase_page page;
    struct buffer low, high;
    struct arena arena;
    bool table_seen;
};

struct meta_row {
    struct hbase_place place; /* Without a peer unless the region is open. */
    bool retired;
};

/* Takes the first row off the page. */
static enum status read_row(struct lookup *lookup, struct meta_row *row, struct error *err)
{
    *row = (struct meta_row){.place.table = lookup->spot.table, .retired = true};
    struct hbase_place *place = &row->place;
    struct slice server = {0}, state = SLICE("OPEN");
    struct hbase_cell cell;
    lookup->page.row_count--;
    for (uint32_t left = *lookup->page.row_cells++;
         left > 0 && hbase_cell_next(&lookup->page.cells, &cell); left--) {
        place->region.name = cell.row;
        if (slice_equal(cell.qualifier, SLICE("regioninfo")))
            place->info = cell.value;
        else if (slice_equal(cell.qualifier, SLICE("server")))
            server = cell.value;
        else
            state = cell.value;
    }
    if (place->info.size == 0)
        return STATUS_OK;
    Pb__RegionInfo *info;
    if (!slice_starts_with(place->info, SLICE("PBUF")))
        return hbase_malformed(err, "row of hbase:meta");
    place->info = slice_skip(place->info, 4);
    TRY(hbase_message_unpack(&pb__region_info__descriptor, place->info, &lookup->arena, &info,
                             err));
    place->region.start = hbase_slice(info->start);
    place->region.end = hbase_slice(info->end);
    if (info->end.len > 0 && slice_compare(place->region.start, place->region.end) >= 0)
        return hbase_malformed(err, "row of hbase:meta");
    row->retired = info->offline || info->split;
    struct slice host;
    unsigned port;
    bool closed = slice_equal(state, SLICE("CLOSED")) || slice_equal(state, SLICE("OFFLINE")) ||
                  slice_equal(state, SLICE("OPENING"));
    if (row->retired || closed || !hbase_address_split(server, &host, &port))
        return STATUS_OK;
    return hbase_peers_find(&lookup->caller->client->peers, host, port, &place->peer, err);
}

static enum status next_row(struct lookup *lookup, struct meta_row *row, bool *found,
                            struct error *err)
{
    if (lookup->page.row_count == 0)
        TRY(hbase_scanner_fetch(lookup->scanner, &lookup->page, err));
    *found = lookup->page.row_count > 0;
    return *found ? read_row(lookup, row, err) : STATUS_OK;
}

/* A key of hbase:meta that lies after the regions that start by `spot`, and before the others. */
static void write_key(struct buffer *key, struct hbase_spot spot)
{
    buffer_clear(key);
    buffer_append(key, spot.table);
    if (spot.before && spot.row.size == 0)
        buffer_append_byte(key, 0);
    buffer_append_byte(key, ',');
    buffer_append(key, spot.row);
    buffer_append_text(key, spot.before ? ",0" : ",99999999999999");
}

static enum status begin_scan(struct lookup *lookup, bool reverse, uint64_t limit,
                              struct error *err)
{
    const struct slice qualifiers[] = {SLICE("regioninfo"), SLICE("server"), SLICE("state")};
    struct hbase_column column = {SLICE("info"), qualifiers, COUNT_OF(qualifiers)};
    TRY(buffer_check(&lookup->low, err));
    TRY(buffer_check(&lookup->high, err));
    struct hbase_scan scan = {SLICE(HBASE_META_TABLE),
                              buffer_slice(&lookup->low),
                              buffer_slice(&lookup->high),
                              reverse,
                              {&column, 1},
                              limit};
    lookup->page.row_count = 0;
    return hbase_scanner_begin(lookup->scanner, &scan, err);
}

/* Finds the last live region that starts by the spot, among the last `limit` rows that do. */
static enum status look_back(struct lookup *lookup, uint64_t limit, struct meta_row *row,
                             uint64_t *seen, struct error *err)
{
    buffer_clear(&lookup->low);
    buffer_append(&lookup->low, lookup->spot.table);
    buffer_append_text(&lookup->low, ",,");
    write_key(&lookup->high, lookup->spot);
    TRY(begin_scan(lookup, true, limit, err));
    *row = (struct meta_row){.retired = true};
    *seen = 0;
    for (bool found = true; found && row->retired; *seen += found)
        TRY(next_row(lookup, row, &found, err));
    return STATUS_OK;
}

/* Caches the regions after `place`, which whoever needs one region of many often needs next. */
static enum status prefetch(struct lookup *lookup, const struct hbase_place *place,
                            struct error *err)
{
    struct hbase_client *client = lookup->caller->client;
    struct hbase_spot spot = {place->table, place->region.end};
    struct hbase_place *next = spot.row.size > 0 ? hbase_places_get(client, spot) : NULL;
    if (spot.row.size == 0 || next != NULL) {
        hbase_place_release(next);
        return STATUS_OK;
    }
    write_key(&lookup->low, (struct hbase_spot){spot.table, spot.row, true});
    write_key(&lookup->high, (struct hbase_spot){spot.table, .before = true});
    TRY(begin_scan(lookup, false, PREFETCH_ROWS, err));
    for (;;) {
        struct meta_row row;
        bool found;
        TRY(next_row(lookup, &row, &found, err));
        if (!found)
            return STATUS_OK;
        if (row.place.peer != NULL) {
            TRY(hbase_places_put(client, &row.place, &next, err));
            hbase_place_release(next);
        }
    }
}

/* Fails if no region of the table is going to open. */
static enum status check_table(struct lookup *lookup, struct error *err)
{
    struct slice table = lookup->spot.table;
    struct hbase_column column = {SLICE("table")};
    if (lookup->batch == NULL)
        TRY(hbase_batch_create(lookup->caller, &lookup->batch, err));
    hbase_batch_clear(lookup->batch);
    TRY(hbase_batch_get(lookup->batch, SLICE(HBASE_META_TABLE), table,
                        &(struct hbase_selection){&column, 1}, err));
    TRY(hbase_batch_run(lookup->batch, err));
    struct slice cells = hbase_batch_outcome(lookup->batch, 0)->cells;
    struct hbase_cell cell;
    if (!hbase_cell_next(&cells, &cell))
        return lookup->table_seen
                   ? STATUS_OK
                   : hbase_exception_report(SLICE("TableNotFoundException"), table, err);
    Pb__TableState *state;
    TRY(hbase_message_unpack(&pb__table_state__descriptor, cell.value, &lookup->arena, &state,
                             err));
    if (state->state == TABLE_DISABLED || state->state == TABLE_DISABLING)
        return hbase_exception_report(SLICE("TableNotEnabledException"), table, err);
    return STATUS_OK;
}

static enum status look_up(struct lookup *lookup, struct hbase_place **place, struct error *err)
{
    struct hbase_setback setback = {.remedy = HBASE_WAIT};
    error_print(setback.message, sizeof setback.message, "a region of table %.*s has no server",
                SLICE_ARGS(lookup->spot.table));
    TRY(hbase_scanner_create(lookup->caller, &lookup->scanner, err));
    for (struct hbase_retry retry = {0};; arena_reset(&lookup->arena)) {
        struct meta_row row;
        uint64_t seen;
        TRY(look_back(lookup, LOOKUP_ROWS, &row, &seen, err));
        if (row.retired && seen == LOOKUP_ROWS)
            TRY(look_back(lookup, 0, &row, &seen, err));
        if (row.place.peer != NULL && hbase_place_holds(&row.place, lookup->spot)) {
            TRY(hbase_places_put(lookup->caller->client, &row.place, place, err));
            return prefetch(lookup, *place, err);
        }
        lookup->table_seen = seen > 0;
        TRY(check_table(lookup, err));
        TRY(hbase_retry_after(&retry, lookup->caller, &setback, err));
    }
}

static enum status find_meta(const struct hbase_caller *caller, struct hbase_place **place,
                             struct error *err)
{
    struct hbase_place meta = {.table = SLICE(HBASE_META_TABLE),
                               .region.name = SLICE(HBASE_META_TABLE ",,1"),
                               .is_meta = true};
    TRY(hbase_cluster_find_meta(caller, &meta.peer, err));
    return hbase_places_put(caller->client, &meta, place, err);
}

/* Other bytes, a comma above all, would make a key of hbase:meta mean something else. */
static bool is_table_name(struct slice table)
{
    for (size_t i = 0; i < table.size; i++)
        if ((unsigned char)table.data[i] <= ',')
            return false;
    return table.size > 0;
}

enum status hbase_place_find(const struct hbase_caller *caller, struct hbase_spot spot,
                             struct hbase_place **place, struct error *err)
{
    if ((*place = hbase_places_get(caller->client, spot)) != NULL)
        return STATUS_OK;
    if (slice_equal(spot.table, SLICE(HBASE_META_TABLE)))
        return find_meta(caller, place, err);
    if (!is_table_name(spot.table))
        return hbase_exception_report(SLICE("TableNotFoundException"), spot.table, err);
    TRY(hbase_check_row(spot.table, spot.row, err));
    struct lookup lookup = {caller, spot};
    enum status status = look_up(&lookup, place, err);
    hbase_scanner_destroy(lookup.scanner);
    hbase_batch_free(lookup.batch);
    buffer_free(&lookup.low);
    buffer_free(&lookup.high);
    arena_free(&lookup.arena);
    if (status != STATUS_OK) {
        hbase_place_release(*place);
        *place = NULL;
    }
    return status;
}

static enum status list_region(const struct hbase_place *place, struct arena *arena,
                               hbase_region_list *regions, struct error *err)
{
    struct hbase_region region = place->region;
    struct slice *parts[] = {&region.name, &region.start, &region.end};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY_ALLOC(parts[i]->data = arena_text(arena, *parts[i]), err);
    /* Regions that have merged since the last was cached must still not overlap in the list. */
    if (regions->count > 0)
        region.start = regions->items[regions->count - 1].end;
    TRY_PUSH(arena, regions, err, region);
    return STATUS_OK;
}

enum status hbase_client_regions(const struct hbase_caller *caller, struct slice table,
                                 struct slice start, struct slice stop, struct arena *arena,
                                 hbase_region_list *regions, struct error *err)
{
    *regions = (hbase_region_list){0};
    struct hbase_spot spot = {hbase_table_canonical(table), start};
    while (stop.size == 0 || slice_compare(spot.row, stop) < 0) {
        struct hbase_place *place;
        TRY(hbase_place_find(caller, spot, &place, err));
        enum status status = list_region(place, arena, regions, err);
        hbase_place_release(place);
        TRY(status);
        spot.row = regions->items[regions->count - 1].end;
        if (spot.row.size == 0)
            break;
    }
    return STATUS_OK;
}
