/*
 * Random tables, indexes and writes, made alike in Bennu and PostgreSQL.
 * With BENNU_TRACE in the environment, the statements are printed.
 */
#pragma once

#include "base/hash.h"
#include "tests/oracle/oracle.h"

#define TABLE_COLUMNS_MAX 6
#define TABLE_INDEXES_MAX 3

/* A way to test a column: `form`, with %s for the column, against values of `type`. */
struct column_test {
    const char *form;
    const char *type;
    const char *const
        *values; /* Ended by NULL. If there are none, integers up to the table's size. */
};

struct column_kind {
    /*
     * The first is the bare column, with the values that it stores. They are few, so that rows
     * share them, and lie at the edges of the encoding. No two are equal but spelled differently.
     */
    struct column_test tests[6];
    bool has_extremes; /* min() and max() take it. */
    bool is_text;
    const char *indexed_form; /* An expression to index; or NULL. */
};

struct random_table {
    struct oracle *oracle;
    uint64_t *random;
    const char *name;
    const struct column_kind *columns[TABLE_COLUMNS_MAX]; /* Named c0, c1 and so on. */
    uint32_t column_count;
    uint32_t key_count;   /* The leading columns are the key. */
    uint32_t index_count; /* Named after the table: t_0, t_1 and so on. */
    uint32_t size;
    char partial[128]; /* The predicate of a partial index; or empty. */
};

/* True in `percent` of the calls. */
static inline bool chance(uint64_t *random, uint32_t percent)
{
    return random_below(random, 100) < percent;
}

/* One of the test's values, as text in `room` or elsewhere. */
const char *random_value(const struct random_table *table, const struct column_test *test,
                         char room[16]);

/* Replaces the table whose first four members and `size` are set. NULL columns are chosen. */
void random_table_create(struct random_table *table);
/* Writes, deletes, flushes or splits. */
void random_table_change(struct random_table *table);

/* Integers up to the table's size, and integers of a few values. */
extern const struct column_kind *const serial_kind;
extern const struct column_kind *const small_kind;
