/*
 * Turns HBase's cells into the fields of a space: one row at a time, or as vectors.
 *
 * The input is a block of cells (kv/hbase/client/cell.h).
 * The cells of a row stand together, and no block ends within a row. The decoder knows Bennu's own
 * layout (kv/hbase/row/) and that of mapped tables (kv/hbase/mapped/). It runs in the client and in
 * region servers, does no I/O, and trusts nothing in the block: damaged cells give XX001.
 * One thread uses a decoder at a time. What it gives may point into the block.
 */
#pragma once

#include "kv/store.h"

struct decoder;
struct hbase_selection;
struct hbase_space;
struct mapping;

/* One row of a block. */
struct raw_row {
    struct slice key; /* HBase's rowkey. */
    struct slice cells;
};

/* Takes the first row off a block that is not empty. */
MUST_USE enum status raw_row_take(struct slice *block, struct raw_row *row, struct error *err);

/*
 * `space` and `fields` outlive the decoder. A field that the space cannot have is an error.
 * `mapper` (kv/mapper.h) is needed only for a mapped space.
 */
MUST_USE enum status decoder_open(const struct hbase_space *space, const struct mapper *mapper,
                                  const struct space_field *fields, uint32_t field_count,
                                  struct decoder **decoder, struct error *err);
void decoder_free(struct decoder *decoder);
/* The kind of a field's values. */
enum value_kind decoder_field_kind(const struct decoder *decoder, uint32_t field);
/* The cells that a read must fetch: for the fields, and to see that a row exists. */
const struct hbase_selection *decoder_selection(const struct decoder *decoder);
bool decoder_reads_index(const struct decoder *decoder);
/* NULL unless the space is mapped. */
const struct mapping *decoder_mapping(const struct decoder *decoder);
/*
 * The rowkeys that hold the rows of ascending, disjoint ranges of the space's keys, as such ranges
 * in `arena`. They are the same, unless the space is mapped: then they may also hold other rows.
 */
MUST_USE enum status decoder_rowkeys(const struct decoder *decoder, struct arena *arena,
                                     const struct key_range **ranges, size_t *count,
                                     struct error *err);
/* Sets the time, on clock_wall(), by which rows have expired or not. */
void decoder_set_now(struct decoder *decoder, int64_t now);

/* ---- By row ---- */

/* As store_reader_as_of() and store_reader_include_deleted(). Only for decoder_row(). */
void decoder_as_of(struct decoder *decoder, int64_t time);
void decoder_include_deleted(struct decoder *decoder);

/*
 * `row` is not found if `raw` has no cells, or is deleted or expired. It is valid until the
 * decoder's next use. `*unverified` tells of an index entry that only the table's row can confirm.
 */
MUST_USE enum status decoder_row(struct decoder *decoder, const struct raw_row *raw,
                                 struct store_row *row, bool *unverified, struct error *err);
/* As store_read_cells(). `raw` has all families. */
MUST_USE enum status decoder_list_cells(struct decoder *decoder, const struct raw_row *raw,
                                        struct arena *arena, struct store_cell **cells,
                                        size_t *count, struct error *err);

/* ---- By vectors ---- */

/* Valid until the decoder's next use. */
struct decoded_chunk {
    uint32_t count;               /* Live rows, which fill the vectors from 0. May be 0. */
    uint32_t taken;               /* Rows, live or not. */
    const struct vector *vectors; /* One for each field. */
    const struct slice *keys;     /* The rowkey of each. */
    struct slice last_key;        /* The last rowkey that was taken, live or not. */
    /* Index entries that are left out, because only the table's rows can confirm them. */
    uint32_t unverified_count;
};

/* Takes up to VECTOR_SIZE rows off the block, and at least one unless it is empty. */
MUST_USE enum status decoder_chunk(struct decoder *decoder, struct slice *block,
                                   struct decoded_chunk *chunk, struct error *err);
