/*
 * The store's own copy of a space's schema: immutable, reference-counted, safe from any thread.
 * It is always made from its encoded form, which is what the log and the manifest hold.
 */
#pragma once

#include <stdatomic.h>

#include "kv/space.h"

/* What a space keeps through all its definitions. */
struct space_activity {
    atomic_uint references;
    atomic_bool has_dynamic_cells;
    char apart[CACHE_LINE_SIZE]; /* Each commit writes what follows. */
    _Atomic uint64_t last_commit;
    _Atomic uint64_t changes;
};

struct definition {
    struct space_schema schema;
    struct key_layout parent_key; /* Of a local space. */
    bool keeps_versions;
    int64_t expired_before; /* Rows of this time or older expired under an earlier TTL. */
    uint64_t stamp;         /* Of the commit that made it. */
    struct space_activity *activity;
    struct slice encoded;
    struct arena arena;
    atomic_uint references;
};

/* `parent_key` is ignored unless the space is local. */
void definition_encode(struct buffer *out, const struct space_schema *schema,
                       const struct key_layout *parent_key);
/* `previous` is the definition that it replaces at `stamp`, or NULL. Bad bytes give XX001. */
MUST_USE enum status definition_decode(struct slice encoded, const struct definition *previous,
                                       uint64_t stamp, struct definition **definition,
                                       struct error *err);
struct definition *definition_ref(struct definition *definition);
void definition_unref(struct definition *definition);

static inline bool definition_is_local(const struct definition *definition)
{
    return definition->schema.parent_parts != NULL;
}

/* Whether some row may have expired, now or earlier. */
static inline bool definition_expires(const struct definition *definition)
{
    return definition->schema.ttl != 0 || definition->expired_before != 0;
}

/* Rows of this time or older have expired at `now`; 0 for none. */
static inline int64_t definition_expired_until(const struct definition *definition, int64_t now)
{
    int64_t by_age = definition->schema.ttl != 0 ? now - definition->schema.ttl : 0;
    return MAX(by_age, definition->expired_before);
}

/* Scratch space for definition_home(). A zeroed one is ready. */
struct home_finder {
    struct buffer key;
    struct arena arena;
};

void home_finder_free(struct home_finder *finder);
MUST_USE enum status definition_parent_key(const struct definition *definition,
                                           struct home_finder *finder, struct slice *key,
                                           struct error *err);

/* Turns a row's key into the one that decides its region: in a local space, its parent's. */
MUST_USE static inline enum status definition_home(const struct definition *definition,
                                                   struct home_finder *finder, struct slice *key,
                                                   struct error *err)
{
    return LIKELY(!definition_is_local(definition))
               ? STATUS_OK
               : definition_parent_key(definition, finder, key, err);
}
