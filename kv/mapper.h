/*
 * How a store reads a table that others keep. Their rowkeys and cells hold SQL values in encodings
 * of their own, and the store knows no SQL, so it is handed these calls (sql/mapping/mapping.h).
 * They do no I/O, survive any bytes, and are safe from any thread.
 */
#pragma once

#include "kv/space.h"

struct mapping;

/* Where a column of the space lies in the table. */
struct mapped_column {
    bool in_rowkey;
    uint32_t part; /* The key part whose spelling it keeps, if it lies in the rowkey. */
    struct slice family;
    struct slice qualifier;
};

typedef LIST(struct key_range) key_range_list;

/* Columns are named by their position in the schema. What the calls give lies in `arena`. */
struct mapper {
    /* Takes space_label.mapping apart. It must agree with `schema`, and both outlive `arena`. */
    enum status (*open)(struct arena *arena, struct slice encoded,
                        const struct space_schema *schema, const struct mapping **mapping,
                        struct error *err);
    struct mapped_column (*locate)(const struct mapping *mapping, uint32_t column);
    /* Gives each of the space's key parts twice: as the key holds it, and as it is spelled. */
    enum status (*read_rowkey)(const struct mapping *mapping, struct slice rowkey,
                               struct arena *arena, struct value *parts, struct value *spelled,
                               struct error *err);
    enum status (*read_cell)(const struct mapping *mapping, uint32_t column, struct slice rowkey,
                             struct slice cell, struct arena *arena, struct value *value,
                             struct error *err);
    /*
     * Appends disjoint ranges of rowkeys that hold all rows of `range`, and perhaps others. They
     * are listed in the order of the space's keys, as far as the rowkeys keep that order.
     */
    enum status (*cover)(const struct mapping *mapping, struct key_range range, struct arena *arena,
                         key_range_list *rowkeys, struct error *err);
    /* Leaves `*rowkey` empty unless exactly one rowkey can stand for the whole `key`. */
    enum status (*write_rowkey)(const struct mapping *mapping, struct slice key,
                                struct arena *arena, struct slice *rowkey, struct error *err);
};
