/* Reads some columns of a table's rows by key, each into its position in a whole row. */
#pragma once

#include "index/column_set.h"
#include "index/site.h"

struct fetcher;

struct fetched {
    bool stored;        /* The store has the row, and the indexes its entries. */
    bool live;          /* It is stored, and the table's `expiry` does not make it absent. */
    uint64_t own_write; /* As in `struct store_row`. */
    int64_t written_at; /* Of its last write, in a table with a TTL by age; otherwise 0. */
};

/* Reads `columns`, which may be NULL for none, and the inputs of the table's `expiry`. */
MUST_USE enum status fetcher_create(const struct table_site *site, const struct column_set *columns,
                                    struct fetcher **fetcher, struct error *err);

/*
 * Reads from `view`, or with NULL the newest row, as a lock's holder does. Bytes are copied into
 * `scratch`. `row` may be NULL, and is left alone if nothing is stored.
 */
MUST_USE enum status fetcher_get(struct fetcher *fetcher, struct store_view *view, struct slice key,
                                 struct arena *scratch, struct value *row, struct fetched *fetched,
                                 struct error *err);
/* The dynamic cells of the newest row, as a `struct row_change` lists them, in `scratch`. */
MUST_USE enum status fetcher_get_dynamic(struct fetcher *fetcher, struct slice key,
                                         struct arena *scratch, struct dynamic_cell **cells,
                                         uint32_t *count, struct error *err);
/* Lets go of the store. Accepts NULL. */
void fetcher_release(struct fetcher *fetcher);

/* Orders `struct dynamic_cell`s for qsort(). */
int dynamic_cell_order(const void *a, const void *b);
