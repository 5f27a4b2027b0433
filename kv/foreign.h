/* What a shared store can tell of a table that others keep there, so that it can be mapped. */
#pragma once

#include "base/arena.h"

/* A column as Apache Phoenix's catalog has it. */
struct phoenix_column {
    const char *name;
    const char *family; /* Empty for a part of the key. */
    struct slice qualifier;
    int32_t type;         /* Its code: one of java.sql.Types, or of Phoenix's own. */
    int32_t size;         /* Of CHAR and BINARY. */
    int32_t key_position; /* From 1; 0 outside the key. */
    bool descending;
    bool has_default;
};

struct foreign_table {
    const char *name;
    LIST(struct slice) families;
    bool is_ours; /* It belongs to a Bennu database, this one or another. */

    bool is_phoenix; /* Phoenix's catalog has it as a table, and says what follows. */
    bool packs_cells;
    bool numbers_qualifiers;
    uint32_t salt_buckets;
    LIST(struct phoenix_column) columns;
};
