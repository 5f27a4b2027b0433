/* The cache of where regions are: one sorted array for all tables. */
#include <stdlib.h>

#include "kv/hbase/client/cell.h"
#include "kv/hbase/client/cluster.h"

struct slice hbase_table_canonical(struct slice table)
{
    struct slice prefix = SLICE("default:");
    return slice_starts_with(table, prefix) ? slice_skip(table, prefix.size) : table;
}

/* A region's name in hbase:meta is a row too, with its table before its start and an id after. */
enum status hbase_check_row(struct slice table, struct slice row, struct error *err)
{
    if (table.size + row.size + 64 <= HBASE_ROW_SIZE_MAX)
        return STATUS_OK;
    return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a rowkey of %zu bytes is too long for HBase",
                     row.size);
}

struct hbase_place *hbase_place_retain(struct hbase_place *place)
{
    atomic_fetch_add_explicit(&place->references, 1, memory_order_relaxed);
    return place;
}

void hbase_place_release(struct hbase_place *place)
{
    if (place != NULL &&
        atomic_fetch_sub_explicit(&place->references, 1, memory_order_acq_rel) == 1)
        free(place);
}

/* Whether the place starts at or before the spot. */
static bool starts_by(const struct hbase_place *place, struct hbase_spot spot)
{
    int order = slice_compare(place->table, spot.table);
    if (order != 0)
        return order < 0;
    if (spot.before)
        return spot.row.size == 0 || slice_compare(place->region.start, spot.row) < 0;
    return slice_compare(place->region.start, spot.row) <= 0;
}

bool hbase_place_holds(const struct hbase_place *place, struct hbase_spot spot)
{
    struct slice end = place->region.end;
    if (!slice_equal(place->table, spot.table) || !starts_by(place, spot))
        return false;
    if (end.size == 0)
        return true;
    return spot.before ? spot.row.size > 0 && slice_compare(spot.row, end) <= 0
                       : slice_compare(spot.row, end) < 0;
}

static struct hbase_place **items_of(const struct hbase_client *client)
{
    return (struct hbase_place **)(void *)client->places.data;
}

static size_t count_of(const struct hbase_client *client)
{
    return client->places.size / sizeof(struct hbase_place *);
}

/* How many places start at or before the spot. */
static size_t rank(const struct hbase_client *client, struct hbase_spot spot)
{
    size_t low = 0, high = count_of(client);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (starts_by(items_of(client)[middle], spot))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts `place`, or nothing, where the places from `first` up to `end` were. There must be room. */
static void splice(struct hbase_client *client, size_t first, size_t end, struct hbase_place *place)
{
    if (first == end && place == NULL)
        return;
    struct hbase_place **items = items_of(client);
    size_t after = count_of(client) - end;
    for (size_t i = first; i < end; i++)
        hbase_place_release(items[i]);
    memmove(items + first + (place != NULL), items + end, after * sizeof *items);
    if (place != NULL)
        items[first++] = place;
    client->places.size = (first + after) * sizeof *items;
}

/* Replaces the places that meet [start, end) of the table. */
static void replace(struct hbase_client *client, struct slice table, struct slice start,
                    struct slice end, struct hbase_place *place)
{
    struct hbase_spot spot = {table, start};
    size_t first = rank(client, spot);
    if (first > 0 && hbase_place_holds(items_of(client)[first - 1], spot))
        first--;
    splice(client, first, rank(client, (struct hbase_spot){table, end, true}), place);
}

struct hbase_place *hbase_places_get(struct hbase_client *client, struct hbase_spot spot)
{
    pthread_mutex_lock(&client->places_lock);
    size_t count = rank(client, spot);
    struct hbase_place *place = count > 0 ? items_of(client)[count - 1] : NULL;
    place = place != NULL && hbase_place_holds(place, spot) ? hbase_place_retain(place) : NULL;
    pthread_mutex_unlock(&client->places_lock);
    return place;
}

static struct hbase_place *copy_place(const struct hbase_place *model)
{
    const struct hbase_region *region = &model->region;
    struct hbase_place *place = malloc(sizeof *place + model->table.size + model->info.size +
                                       region->name.size + region->start.size + region->end.size);
    if (place == NULL)
        return NULL;
    *place =
        (struct hbase_place){1, model->table, *region, model->info, model->peer, model->is_meta};
    place->region.server = model->peer->name;
    struct slice *parts[] = {&place->table, &place->info, &place->region.name, &place->region.start,
                             &place->region.end};
    char *out = (char *)(place + 1);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *copy = out;
        out = slice_write(out, *parts[i]);
        parts[i]->data = copy;
    }
    return place;
}

enum status hbase_places_put(struct hbase_client *client, const struct hbase_place *model,
                             struct hbase_place **place, struct error *err)
{
    TRY_ALLOC(*place = copy_place(model), err);
    pthread_mutex_lock(&client->places_lock);
    /* Without room the place is just not cached. */
    if (buffer_reserve(&client->places, sizeof *place) != NULL)
        replace(client, model->table, model->region.start, model->region.end,
                hbase_place_retain(*place));
    client->places.failed = false;
    pthread_mutex_unlock(&client->places_lock);
    return STATUS_OK;
}

void hbase_place_evict(struct hbase_client *client, const struct hbase_place *place)
{
    pthread_mutex_lock(&client->places_lock);
    size_t count = rank(client, (struct hbase_spot){place->table, place->region.start});
    if (count > 0 && items_of(client)[count - 1] == place)
        splice(client, count - 1, count, NULL);
    pthread_mutex_unlock(&client->places_lock);
}

void hbase_client_forget(struct hbase_client *client, struct slice table)
{
    pthread_mutex_lock(&client->places_lock);
    replace(client, hbase_table_canonical(table), SLICE(""), SLICE(""), NULL);
    pthread_mutex_unlock(&client->places_lock);
}

void hbase_places_free(struct hbase_client *client)
{
    splice(client, 0, count_of(client), NULL);
    buffer_free(&client->places);
}
