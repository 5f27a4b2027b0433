/*
 * One version of the catalog: the spaces, and the records of the layers above. Editions are
 * reference-counted, share their unchanged items, and never change once they have two holders.
 */
#pragma once

#include "kv/hbase/space.h"

enum item_kind { ITEM_RECORD = 'r', ITEM_SPACE = 's' };

struct catalog_item {
    uint64_t key;
    struct slice bytes;
    struct hbase_space *space; /* What the bytes of an ITEM_SPACE say. */
    atomic_uint references;
};

struct hbase_edition {
    uint64_t number;
    struct catalog_item **items; /* By ascending key. */
    size_t count;
    size_t capacity;
    atomic_uint references;
};

static inline uint64_t item_key(enum item_kind kind, uint32_t id)
{
    return (uint64_t)kind << 32 | id;
}

MUST_USE enum status hbase_edition_create(uint64_t number, struct hbase_edition **edition,
                                          struct error *err);
struct hbase_edition *hbase_edition_ref(struct hbase_edition *edition);
void hbase_edition_unref(struct hbase_edition *edition);
/* Replaces the reference in `*edition`, which may be NULL, with a new one to `next`. */
void hbase_edition_assign(struct hbase_edition **edition, struct hbase_edition *next);

/* These two give NULL if there is none. */
struct catalog_item *hbase_edition_item(const struct hbase_edition *edition, uint64_t key);
struct hbase_space *hbase_edition_space(const struct hbase_edition *edition, uint32_t id);

/*
 * Sets an item, or with NULL `bytes` removes it; in a copy, if `*edition` has other holders.
 * The item is shared with `earlier`, which may be NULL, if that has the same bytes.
 */
MUST_USE enum status hbase_edition_set(struct hbase_edition **edition, uint64_t key,
                                       const struct slice *bytes,
                                       const struct hbase_edition *earlier, struct error *err);
MUST_USE enum status hbase_edition_set_space(struct hbase_edition **edition,
                                             const struct hbase_space *space, struct error *err);

/* Either item may be NULL. */
typedef enum status item_visitor(void *context, const struct catalog_item *before,
                                 const struct catalog_item *after, struct error *err);
/* Visits what differs, by ascending key. `from` may be NULL. */
MUST_USE enum status hbase_edition_compare(const struct hbase_edition *from,
                                           const struct hbase_edition *to, item_visitor *visit,
                                           void *context, struct error *err);
