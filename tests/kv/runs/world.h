/* A random schema, a sorted set of keys for it, and random changes to them. */
#pragma once

#include "kv/entry/entry.h"

#define WORLD_PARTS_MAX 3
#define WORLD_COLUMNS 7
#define WORLD_FAMILIES_MAX 3
#define WORLD_DYNAMIC 4
/* A world's fields are the columns, the dynamic cells, and then the key's parts. */
#define WORLD_CELLS (WORLD_COLUMNS + WORLD_DYNAMIC)

struct world {
    uint64_t random;
    struct arena arena;
    struct space_schema schema;
    struct key_part parts[WORLD_PARTS_MAX];
    struct space_family families[WORLD_FAMILIES_MAX];
    struct space_column columns[WORLD_COLUMNS];
    unsigned styles[WORLD_COLUMNS];        /* Which values a column takes. */
    unsigned null_percents[WORLD_COLUMNS]; /* How often it is NULL. */
    struct space_field fields[WORLD_CELLS + WORLD_PARTS_MAX];
    uint32_t field_count;
    struct slice *keys; /* Ascending and distinct. */
    size_t key_count;
};

/* Makes up to `keys` keys. The world must not move afterwards. */
void world_init(struct world *world, uint64_t seed, size_t keys, uint32_t versions);
void world_free(struct world *world);
uint64_t world_below(struct world *world, uint64_t bound);
/* Zeroed, and freed with the world. */
void *world_alloc(struct world *world, size_t count, size_t size);
enum value_kind world_field_kind(const struct world *world, uint32_t field);
struct value world_value(struct world *world, uint32_t column);
/* A key, a part of one, or bytes near one. */
struct slice world_bound(struct world *world);
/* A change of the given kind, in the world's memory. */
struct row_change world_change(struct world *world, size_t key, enum change_kind kind);
struct entry world_entry(struct world *world, const struct row_change *change, int64_t time);

/* A row as plain arrays, which is what entries and runs are checked against. */
struct plain_row {
    bool exists;
    struct value cells[WORLD_CELLS];
};

void plain_row_apply(struct plain_row *row, const struct world *world,
                     const struct row_change *change);
/* `values` has one for each of the world's cells. */
void plain_row_check(const struct plain_row *row, const struct world *world,
                     const struct value *values);
