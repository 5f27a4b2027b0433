/*
 * The shape of a statement's writes to one table: which cells they set, and what they must read of
 * a stored row. It is worked out once, so that a row costs only what the statement touches.
 */
#pragma once

#include "base/vector.h"
#include "exec/catalog/catalog.h"
#include "index/column_set.h"

struct write_intent {
    const struct table *table;
    /* New rows get values for `given`. With `upserts`, so do stored rows that have their key. */
    bool inserts;
    bool upserts;
    const uint32_t *given;
    size_t given_count;
    /* Stored rows get values for `assigned`. */
    const uint32_t *assigned;
    size_t assigned_count;
    bool deletes;

    const struct column_set *old_reads; /* What the caller reads of a stored row; or NULL. */
    const struct column_set *new_reads; /* What it reads of a row once written; or NULL. */
    uint32_t extra_width;               /* Room that it wants in the work row. */
    bool unwatched;                     /* No observers and no foreign keys. */
};

/* Columns in the order in which a `struct row_change` lists them. */
struct cell_list {
    uint32_t count;
    uint32_t *ids;
    uint32_t *positions;
    uint32_t dynamic_count;
    struct dynamic_cell *dynamic; /* Their values are set for each row. */
    uint32_t *dynamic_positions;
};

struct write_shape {
    struct column_set key_inputs; /* The key's columns, and what generated ones are made of. */
    struct column_set given;
    struct column_set filled;   /* Of a new row: given, defaulted or generated. Others are NULL. */
    struct column_set assigned; /* What the caller sets in a stored row. */
    struct column_set changed;  /* With the generated columns that follow. */
    struct column_set affected; /* With all that an observer might change. */
    struct column_set read;     /* Of a stored row. */

    struct cell_list new_cells;
    struct cell_list changed_cells;
    struct cell_list all_cells; /* Only if rows may move, or are observed. */

    bool may_move;  /* An update may change the key. */
    bool fresh_key; /* Each new row draws a hidden key. */
    bool blind;     /* An upsert is the same write whether or not a row is stored. */
};

MUST_USE enum status write_shape_init(struct write_shape *shape, const struct write_intent *intent,
                                      const struct catalog *catalog, bool observed,
                                      struct arena *arena, struct error *err);

/* The position of the table's hidden key, or -1. */
int table_row_id_column(const struct table *table);
bool table_keeps_versions(const struct table *table);
bool table_has_key_column(const struct table *table, uint32_t position);
/* Whether any of the columns with these ids is in the set. */
bool column_set_has_any_id(const struct column_set *set, const struct table *table,
                           const uint32_t *ids, uint32_t count);
void column_set_add_ids(struct column_set *set, const struct table *table, const uint32_t *ids,
                        uint32_t count);
/* Copies the vectors of the table's key and of the list's cells. Both arrays are by position. */
void cell_list_pick(const struct cell_list *list, const struct table *table,
                    const struct vector *columns, struct vector *picked);
