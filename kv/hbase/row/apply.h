/*
 * Applies changes to a stored row, and gives the cells to put. The coprocessor does this under the
 * row's lock; a client does it to what it has read, and puts the cells on condition of that.
 */
#pragma once

#include "kv/entry/fold.h"
#include "kv/hbase/client/cell.h"
#include "kv/hbase/row/stamp.h"
#include "kv/hbase/space.h"

/* HBase's default limit on a cell, with its key. */
#define ROW_FAMILY_SIZE_MAX ((size_t)10 << 20)

/*
 * A change is what entry_encode_change() writes. This flag, added to a partial one's first byte,
 * says that it sets every declared column, and that their older versions are not kept.
 */
#define CHANGE_COVERS_COLUMNS ENTRY_FORGETS

struct stored_piece {
    bool present;
    struct hbase_cell cell;
    struct packed packed;
};

struct stored_row {
    struct stored_piece *pieces; /* For each family, the declared one and then the dynamic one. */
    const struct packed *anchor; /* NULL if the row has none. */
};

/* Points into `cells`, a block. Those of unknown families are skipped, and damaged ones fail. */
MUST_USE enum status stored_row_decode(const struct hbase_space *space, struct slice cells,
                                       struct arena *arena, struct stored_row *row,
                                       struct error *err);
/* Finds only the anchor: `*anchor` is `room`, or NULL. */
MUST_USE enum status stored_row_find_anchor(const struct hbase_space *space, struct slice cells,
                                            struct stored_piece *room, const struct packed **anchor,
                                            struct error *err);

struct row_update {
    struct slice key;
    struct slice changes; /* At least one, each sized, from the oldest on. */
    struct stamp stamp;   /* It follows the stored one. */
    int64_t expired_until;
    bool blind;        /* `stored` is empty because nobody looked. */
    bool whole;        /* Also give the cells that stay as they are. */
    int64_t timestamp; /* For the cells, unless a stored one has a later one. */
};

/* Appends a block of cells to `out`. A family past ROW_FAMILY_SIZE_MAX gives 54000. */
MUST_USE enum status row_apply(const struct hbase_space *space, const struct stored_row *stored,
                               const struct row_update *update, struct arena *scratch,
                               struct buffer *out, struct error *err);

/* Appends a put of a piece. `cell` gives all but the value. */
MUST_USE enum status row_append_piece(struct buffer *out, const struct hbase_space *space,
                                      struct hbase_cell cell, const struct packed *packed,
                                      struct error *err);
/* The same for the one cell of an index entry, whose `change` is a put or a delete. */
MUST_USE enum status row_append_index_entry(struct buffer *out, const struct hbase_space *index,
                                            struct slice key, struct slice change, int64_t time,
                                            bool verified, int64_t timestamp, struct error *err);
