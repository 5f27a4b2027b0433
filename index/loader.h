/* Turns batches of a table's rows into a store load, of the table itself or of one index. */
#pragma once

#include "index/site.h"

struct loader_request {
    const struct index *index; /* NULL for the table. */
    enum load_mode mode;
    unsigned workers;
    bool timed; /* Batches have one more vector, with the write times to keep. */
    /* As store_load_add_dynamic() takes them, and their positions in the table. */
    const struct dynamic_cell *dynamic;
    const uint32_t *dynamic_positions;
    uint32_t dynamic_count;
};

struct loader;

MUST_USE enum status loader_open(const struct table_site *site,
                                 const struct loader_request *request, struct loader **loader,
                                 struct error *err);
/*
 * `rows` has a vector for each of the table's positions; those that the keyspace needs are set, and
 * the table's key is not NULL. Otherwise as store_load_append().
 */
MUST_USE enum status loader_append(struct loader *loader, unsigned worker, const struct batch *rows,
                                   uint64_t ordinal, struct error *err);
MUST_USE enum status loader_finish(struct loader *loader, struct load_outcome *outcome,
                                   struct error *err);
