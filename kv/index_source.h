/*
 * How an index's entries follow from its table's rows. A store without transactions cannot write a
 * row and its entries at once, so its readers need this to check an entry that is in doubt.
 * It is immutable, and its calls are safe from any thread.
 */
#pragma once

#include "kv/store.h"

struct store_index_source {
    uint32_t table_space;
    const struct space_field *fields; /* What an entry depends on. */
    uint32_t field_count;
    /* Appends the key of the row that an entry stands for. */
    void (*append_row_key)(const struct store_index_source *source, struct slice entry_key,
                           struct buffer *out);
    /*
     * `rows` has the fields of `count` rows, one row after another. Gives the put of each one's
     * entry, in `arena` and the rows' bytes, with an empty key if it has none.
     */
    enum status (*derive)(const struct store_index_source *source, const struct value *rows,
                          size_t count, struct arena *arena, struct row_change *entries,
                          struct error *err);
};
