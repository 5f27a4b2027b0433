/* Reads fields from the pieces of a row in Bennu's own layout (kv/hbase/row/packed.h). */
#pragma once

#include "kv/hbase/client/client.h"
#include "kv/hbase/read/decoder.h"
#include "kv/hbase/row/packed.h"

/* As `as_of`: the present, with the deleted rows. */
#define AS_OF_WITH_DELETED (INT64_MAX - 1)

struct piece_plan;

struct piece_reader {
    const struct hbase_space *space;
    int64_t expired_until;
    int64_t as_of; /* INT64_MAX for the present. */
    struct hbase_selection selection;

    struct value *values;
    struct piece_plan *pieces; /* Those that hold a field, and the anchor, which is first. */
    uint32_t piece_count;
};

enum row_standing { ROW_ABSENT, ROW_LIVE, ROW_UNVERIFIED };

/* It fills the places of columns and dynamic cells in `values`. All arguments outlive it. */
MUST_USE enum status piece_reader_init(struct piece_reader *reader, const struct hbase_space *space,
                                       const struct space_field *fields, uint32_t field_count,
                                       struct value *values, struct arena *arena,
                                       struct error *err);
/* `*time` is as FIELD_WRITE_TIME gives it. */
MUST_USE enum status piece_reader_read(struct piece_reader *reader, const struct raw_row *raw,
                                       struct arena *scratch, enum row_standing *standing,
                                       int64_t *time, struct error *err);
MUST_USE enum status piece_reader_list(const struct piece_reader *reader, const struct raw_row *raw,
                                       struct arena *arena, struct store_cell **cells,
                                       size_t *count, struct error *err);
/* Whether the row is an index entry that only its table's row can confirm. */
bool raw_row_is_unverified(const struct raw_row *raw);
/* Sets the error for a row of the space that makes no sense. */
COLD enum status raw_row_damaged(const struct hbase_space *space, const struct raw_row *raw,
                                 struct error *err);
