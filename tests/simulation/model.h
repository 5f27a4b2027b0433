/*
 * A table in memory, simple enough to be plainly right, and random statements that change it.
 *
 *     t (g, k, a, u, b, c NOT NULL DEFAULT 7, PRIMARY KEY (g, k DESC)), and dynamic cells d and e
 *
 * Row number n has the key (n / MODEL_GROUP, n % MODEL_GROUP). Every cell holds a number; b holds
 * it as text of varying length. With `unique`, u is UNIQUE.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define MODEL_ROWS 48
#define MODEL_GROUP 8
#define MODEL_NULL (-1)
/* Time passes in ticks. With a TTL, a row lives for between 3 and 4 of them. */
#define MODEL_TICK_SECONDS 3000
#define MODEL_TTL_SECONDS 10000

enum model_cell { CELL_A, CELL_U, CELL_B, CELL_C, CELL_D, CELL_E, CELL_COUNT };

struct model_traits {
    bool salted;
    bool families; /* Two, one of them compressed. */
    bool dynamic;
    bool versions;
    bool ttl;
    bool unique;
};

struct model_row {
    bool stored;
    int written; /* The tick of its last write. */
    int cells[CELL_COUNT];
};

/* Plain data: a copy is a snapshot. */
struct model {
    struct model_traits traits;
    int now; /* In ticks. */
    struct model_row rows[MODEL_ROWS];
};

/* Appends CREATE TABLE. */
void model_append_definition(struct buffer *sql, struct model_traits traits);

/*
 * Appends a random write, and applies it. Returns NULL, or the SQLSTATE with which it must fail,
 * in which case the model is as it was.
 */
const char *model_write(struct model *model, uint64_t *random, struct buffer *sql);

/* Appends a query for all rows, and `as_of` after the table's name; and the rows that it gives. */
void model_append_query(struct buffer *sql, struct model_traits traits, const char *as_of);
void model_append_rows(struct buffer *rows, const struct model *model);
/* Appends a random query that a key range or an index can serve, and the rows that it gives. */
void model_search(const struct model *model, uint64_t *random, struct buffer *sql,
                  struct buffer *rows);
