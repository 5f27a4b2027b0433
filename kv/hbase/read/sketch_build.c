/* Samples a table's rowkeys, in a few rounds of scans that go to all sampled regions at once. */
#include <stdlib.h>

#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/scan.h"
#include "kv/hbase/read/filters.h"
#include "kv/hbase/read/sketch.h"

#define PROBES_MAX 16
/* The keys of a round, in all regions together, and how many rows each stands for. */
#define EXACT_KEYS 2048
#define SAMPLED_KEYS 1024
#define NEAR_WEIGHT 16
#define FAR_WEIGHT 256
#define MEASURED_ROWS 16
/* What a cell takes in a memstore beside its bytes. */
#define MEMSTORE_CELL_OVERHEAD 100

/* One sampled region. */
struct probe {
    const struct hbase_region *region;
    struct hbase_scanner *scanner;
    LIST(struct sketch_point) points;
    double rows;
    double weight; /* Of its last round. */
    bool finished;
};

struct sketching {
    const struct hbase_caller *caller;
    struct slice table;
    struct sketch *sketch;
    struct arena scratch;
    struct probe probes[PROBES_MAX];
    size_t probe_count;
    hbase_server_list servers;
    bool has_servers;
};

static enum status add_point(struct sketching *sketching, struct probe *probe, struct slice key,
                             double rows, struct error *err)
{
    TRY_ALLOC(key.data = arena_copy(&sketching->sketch->arena, key.data, key.size), err);
    TRY_PUSH(&sketching->scratch, &probe->points, err, (struct sketch_point){key, rows});
    probe->rows += rows;
    return STATUS_OK;
}

/* Begins `scan` over what lies after the probe's last point. */
static enum status begin_rest(struct sketching *sketching, struct probe *probe,
                              struct hbase_scan scan, struct error *err)
{
    scan.table = sketching->table;
    scan.low = probe->region->start;
    scan.high = probe->region->end;
    scan.bypass_cache = true;
    if (probe->points.count > 0) {
        struct slice last = probe->points.items[probe->points.count - 1].key;
        TRY_ALLOC(scan.low.data = arena_text(&sketching->scratch, last), err);
        scan.low.size = last.size + 1;
    }
    if (probe->scanner == NULL)
        TRY(hbase_scanner_create(sketching->caller, &probe->scanner, err));
    return hbase_scanner_begin(probe->scanner, &scan, err);
}

static enum status take_keys(struct sketching *sketching, struct probe *probe, double weight,
                             struct error *err)
{
    for (struct hbase_page page;;) {
        TRY(hbase_scanner_fetch(probe->scanner, &page, err));
        if (page.row_count == 0)
            return STATUS_OK;
        for (struct hbase_cell cell; hbase_cell_next(&page.cells, &cell);)
            TRY(add_point(sketching, probe, cell.row, weight, err));
    }
}

/* Takes one in `weight` of the next rows of each region, up to `keys` in all if that is not 0. */
static enum status run_round(struct sketching *sketching, double weight, size_t keys,
                             struct error *err)
{
    size_t open = 0;
    for (size_t i = 0; i < sketching->probe_count; i++)
        open += !sketching->probes[i].finished;
    if (open == 0)
        return STATUS_OK;
    struct hbase_scan scan = {.limit = keys / open};
    TRY(filter_sampled_keys(&scan.selection, 1 / weight, &sketching->scratch, err));
    for (size_t i = 0; i < sketching->probe_count; i++)
        if (!sketching->probes[i].finished)
            TRY(begin_rest(sketching, &sketching->probes[i], scan, err));
    for (size_t i = 0; i < sketching->probe_count; i++) {
        struct probe *probe = &sketching->probes[i];
        size_t known = probe->points.count;
        if (probe->finished)
            continue;
        TRY(take_keys(sketching, probe, weight, err));
        probe->weight = weight;
        probe->finished = keys == 0 || probe->points.count - known < scan.limit;
    }
    return STATUS_OK;
}

/* Leaves `*load` NULL if the master has not heard of the region, or may not tell us. */
static enum status find_load(struct sketching *sketching, struct slice region,
                             const struct hbase_region_load **load, struct error *err)
{
    *load = NULL;
    if (!sketching->has_servers && hbase_admin_servers(sketching->caller, &sketching->scratch,
                                                       &sketching->servers, err) != STATUS_OK) {
        sketching->servers.count = 0;
        if (!error_is(err, SQLSTATE_INSUFFICIENT_PRIVILEGE))
            return STATUS_ERROR;
    }
    sketching->has_servers = true;
    for (size_t i = 0; i < sketching->servers.count; i++) {
        const struct hbase_server_status *server = &sketching->servers.items[i];
        for (size_t j = 0; j < server->regions.count; j++)
            if (slice_equal(server->regions.items[j].name, region))
                *load = &server->regions.items[j];
    }
    return STATUS_OK;
}

/* The rows of a region that the rounds did not reach, by its size and that of a few rows. */
static enum status guess_rest(struct sketching *sketching, struct probe *probe, double *rows,
                              struct error *err)
{
    const struct hbase_region_load *load;
    struct hbase_scan scan = {.limit = MEASURED_ROWS};
    struct hbase_page page;
    TRY(find_load(sketching, probe->region->name, &load, err));
    TRY(filter_sizes(&scan.selection, &sketching->scratch, err));
    TRY(begin_rest(sketching, probe, scan, err));
    TRY(hbase_scanner_fetch(probe->scanner, &page, err));
    *rows = probe->rows;
    if (load == NULL || page.row_count == 0)
        return STATUS_OK;
    double bytes = (double)page.cells.size, cells = 0;
    for (struct hbase_cell cell; hbase_cell_next(&page.cells, &cell); cells++)
        if (cell.value.size == sizeof(uint32_t))
            bytes += (double)__builtin_bswap32(load_u32(cell.value.data)) - 8;
    bytes = MAX(bytes, 1);
    double all = (double)load->uncompressed_bytes / bytes +
                 (double)load->memory_bytes / (bytes + cells * MEMSTORE_CELL_OVERHEAD);
    *rows = MAX(all * (double)page.row_count - probe->rows, probe->rows / 4);
    return STATUS_OK;
}

/* Ends the region's points with its last key, unless they are exact. */
static enum status close_probe(struct sketching *sketching, struct probe *probe, struct error *err)
{
    if (probe->finished && probe->weight == 1)
        return STATUS_OK;
    double rows = probe->weight / 2;
    if (!probe->finished)
        TRY(guess_rest(sketching, probe, &rows, err));
    struct hbase_scan scan = {.reverse = true, .limit = 1};
    TRY(filter_sampled_keys(&scan.selection, 1, &sketching->scratch, err));
    TRY(begin_rest(sketching, probe, scan, err));
    return take_keys(sketching, probe, rows, err);
}

static enum status run_probes(struct sketching *sketching, double expected_rows, struct error *err)
{
    const hbase_region_list *regions = &sketching->sketch->regions;
    size_t count = sketching->probe_count = MIN(regions->count, PROBES_MAX);
    for (size_t i = 0; i < count; i++)
        sketching->probes[i].region = &regions->items[i * (regions->count - 1) / MAX(count - 1, 1)];
    TRY(run_round(sketching, 1, EXACT_KEYS, err));
    TRY(run_round(sketching, NEAR_WEIGHT, SAMPLED_KEYS, err));
    double read = expected_rows * (double)count / (double)regions->count;
    TRY(expected_rows > 0 ? run_round(sketching, MAX(read / EXACT_KEYS, NEAR_WEIGHT), 0, err)
                          : run_round(sketching, FAR_WEIGHT, SAMPLED_KEYS, err));
    for (size_t i = 0; i < count; i++)
        TRY(close_probe(sketching, &sketching->probes[i], err));
    return STATUS_OK;
}

static enum status append_point(struct sketch *sketch, struct slice key, double rows,
                                struct error *err)
{
    TRY_PUSH(&sketch->arena, &sketch->points, err, (struct sketch_point){key, rows, sketch->rows});
    sketch->rows += rows;
    return STATUS_OK;
}

/* A region that was not sampled is taken to be as the others are on average. */
static enum status join_probes(struct sketching *sketching, struct error *err)
{
    struct sketch *sketch = sketching->sketch;
    double usual = 0;
    for (size_t i = 0; i < sketching->probe_count; i++)
        usual += sketching->probes[i].rows / (double)sketching->probe_count;
    const struct probe *probe = sketching->probes;
    for (size_t i = 0; i < sketch->regions.count; i++) {
        const struct hbase_region *region = &sketch->regions.items[i];
        if (probe->region != region) {
            TRY(append_point(sketch, region->end, MAX(usual, 1), err));
            continue;
        }
        for (size_t j = 0; j < probe->points.count; j++)
            TRY(append_point(sketch, probe->points.items[j].key, probe->points.items[j].rows, err));
        probe++;
    }
    return STATUS_OK;
}

/* Counts the prefixes of each size among the keys that are known exactly. */
static void count_prefixes(const struct sketching *sketching)
{
    uint32_t changes[SKETCH_PREFIX_MAX + 1] = {0}; /* By the first byte that differs. */
    double keys = 0, prefixes = 0;
    for (size_t i = 0; i < sketching->probe_count; i++) {
        const struct probe *probe = &sketching->probes[i];
        const struct sketch_point *points = probe->points.items;
        prefixes += probe->points.count > 0;
        for (size_t j = 0; j < probe->points.count && points[j].rows == 1; j++, keys++)
            if (j > 0)
                changes[MIN(key_shared_size(points[j - 1].key, points[j].key),
                            SKETCH_PREFIX_MAX)]++;
    }
    for (size_t size = 0; size <= SKETCH_PREFIX_MAX; prefixes += changes[size++])
        sketching->sketch->rows_per_prefix[size] = (float)(keys / MAX(prefixes, 1));
}

static enum status build(struct sketching *sketching, double expected_rows, struct error *err)
{
    struct sketch *sketch = sketching->sketch;
    TRY(hbase_client_regions(sketching->caller, sketching->table, SLICE(""), SLICE(""),
                             &sketch->arena, &sketch->regions, err));
    TRY(run_probes(sketching, expected_rows, err));
    count_prefixes(sketching);
    return join_probes(sketching, err);
}

enum status sketch_build(const struct hbase_caller *caller, struct slice table,
                         double expected_rows, struct sketch **sketch, struct error *err)
{
    struct sketching sketching = {caller, table};
    TRY_ALLOC(sketching.sketch = calloc(1, sizeof *sketching.sketch), err);
    enum status status = build(&sketching, expected_rows, err);
    for (size_t i = 0; i < sketching.probe_count; i++)
        hbase_scanner_destroy(sketching.probes[i].scanner);
    arena_free(&sketching.scratch);
    if (status == STATUS_OK)
        *sketch = sketching.sketch;
    else
        sketch_free(sketching.sketch);
    return status;
}
