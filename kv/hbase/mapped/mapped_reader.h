/*
 * Reads fields from a row of a table that others keep, where each column is a cell of its own.
 * A row exists if it has a cell in a family that the mapping names, or in any if it names none.
 */
#pragma once

#include "kv/hbase/client/client.h"
#include "kv/hbase/read/decoder.h"
#include "kv/mapper.h"

struct mapped_field;

struct mapped_reader {
    const struct mapper *mapper;
    const struct mapping *mapping;
    struct hbase_selection selection;
    struct value *parts; /* The last row's key parts. */

    struct value *spelled;
    struct value *values;
    struct mapped_field *fields; /* In the order of HBase's cells, after those in the rowkey. */
    uint32_t field_count;
    uint32_t rowkey_fields;
};

/* It fills the places of columns in `values`. All arguments outlive it. */
MUST_USE enum status mapped_reader_init(struct mapped_reader *reader,
                                        const struct hbase_space *space,
                                        const struct mapper *mapper,
                                        const struct space_field *fields, uint32_t field_count,
                                        struct value *values, struct arena *arena,
                                        struct error *err);
/* `raw` has cells. `*time` is that of the newest, on clock_wall(). */
MUST_USE enum status mapped_reader_read(struct mapped_reader *reader, const struct raw_row *raw,
                                        struct arena *scratch, int64_t *time, struct error *err);
/* As decoder_rowkeys(). */
MUST_USE enum status mapped_reader_rowkeys(const struct mapped_reader *reader, struct arena *arena,
                                           const struct key_range **ranges, size_t *count,
                                           struct error *err);
