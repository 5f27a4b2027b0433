/*
 * A run's columns, numbered: the key's parts, the entries' states, times and histories, each
 * family's dynamic cells, and then the declared columns by ascending id.
 */
#pragma once

#include "kv/space.h"

#define LAYOUT_NO_COLUMN UINT32_MAX

struct layout_column {
    uint32_t id; /* Of a declared column. */
    uint32_t family;
    enum value_kind kind;
};

struct run_layout {
    struct key_layout key;
    bool integer_key; /* All of its parts are integers that cannot be NULL. */
    uint32_t first_declared;
    uint32_t id_mask;
    struct layout_place {
        uint32_t id;
        uint32_t column; /* LAYOUT_NO_COLUMN in an empty place. */
    } * places;          /* A hash table of the declared columns. */
    struct layout_column *columns;
    uint32_t column_count;
    uint32_t family_count;
};

/* Points to the schema's key parts. */
MUST_USE enum status layout_init(struct run_layout *layout, const struct space_schema *schema,
                                 struct arena *arena, struct error *err);

static inline uint32_t layout_state(const struct run_layout *layout)
{
    return layout->key.count;
}

static inline uint32_t layout_time(const struct run_layout *layout)
{
    return layout->key.count + 1;
}

static inline uint32_t layout_history(const struct run_layout *layout)
{
    return layout->key.count + 2;
}

static inline uint32_t layout_dynamic(const struct run_layout *layout, uint32_t family)
{
    return family < layout->family_count ? layout->key.count + 3 + family : LAYOUT_NO_COLUMN;
}

static inline uint32_t layout_declared(const struct run_layout *layout, uint32_t id)
{
    for (uint32_t i = id;; i++) {
        struct layout_place place = layout->places[i & layout->id_mask];
        if (LIKELY(place.id == id) || place.column == LAYOUT_NO_COLUMN)
            return place.column;
    }
}

/* How many parts make the prefix that Bloom filters hold beside whole keys; 0 if they hold none. */
static inline uint32_t layout_prefix_parts(const struct key_layout *key)
{
    uint32_t parts = key->salt_buckets != 0 ? 2 : 1;
    return parts < key->count ? parts : 0;
}

static inline struct slice layout_prefix(const struct key_layout *layout, struct slice key)
{
    struct reader in = {key};
    for (uint32_t i = 0, parts = layout_prefix_parts(layout); i < parts; i++)
        key_skip(&in, layout->parts[i]);
    return slice_make(key.data, key.size - in.rest.size);
}
