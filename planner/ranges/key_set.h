/*
 * The algebra of key ranges. A set of keys is a list of ranges of the first field, each with the
 * set that the following fields must be in. Ranges share those sets, so lists on several fields
 * take the sum of their sizes and not the product.
 *
 * Bounds are encoded key parts (kv/key.h). Types, DESC and NULL are therefore already dealt with,
 * and all that is left is byte order. Sets are immutable and lie in an arena.
 */
#pragma once

#include "kv/key.h"

struct key_span {
    struct key_range range;
    const struct key_set *rest;
};

/* A NULL set holds every key. */
struct key_set {
    size_t count;
    const struct key_span *spans; /* Ascending and disjoint. No `rest` is empty. */
};

typedef LIST(struct key_span) span_list;

extern const struct key_set key_set_empty;

static inline bool key_set_is_empty(const struct key_set *set)
{
    return set != NULL && set->count == 0;
}

/* The union of spans that come in any order and may overlap. Sorts `spans` and may keep it. */
MUST_USE enum status key_set_unite(struct arena *arena, span_list *spans,
                                   const struct key_set **set, struct error *err);
/* Appends the spans of `set`, for key_set_unite(). */
MUST_USE enum status key_set_collect(struct arena *arena, const struct key_set *set,
                                     span_list *spans, struct error *err);
MUST_USE enum status key_set_intersect(struct arena *arena, const struct key_set *a,
                                       const struct key_set *b, const struct key_set **set,
                                       struct error *err);
/* What `domain` holds outside of `*set`, which is within it and restricts only its first field. */
MUST_USE enum status key_set_complement(struct arena *arena, struct key_range domain,
                                        const struct key_set **set, struct error *err);
/* Makes `*set` apply after `count` fields that may be anything. */
MUST_USE enum status key_set_shift(struct arena *arena, uint32_t count, const struct key_set **set,
                                   struct error *err);

/* The position of the first span from `from` on that ends above `part`; or the count. */
size_t key_set_find(const struct key_set *set, size_t from, struct slice part);

bool key_range_is_empty(struct key_range range);
/* Whether `range` holds exactly one value of `part`, which is then its start. */
bool key_range_is_point(struct key_range range, struct key_part part);
