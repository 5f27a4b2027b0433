/*
 * Numbers that are handed out once, whatever becomes of the transaction that asked: sequences,
 * hidden row keys and object ids. Safe from any thread.
 *
 * What is stored runs a block ahead of what was handed out, so a crash leaves a gap but never a
 * repeat. A clean close stores the exact values.
 *
 * On a cluster each process reserves its own blocks, which grow only while it draws quickly. Values
 * are then unique but not in order across processes.
 */
#pragma once

#include "exec/catalog/catalog.h"
#include "kv/store.h"

struct counters;

MUST_USE enum status counters_open(struct store *store, struct counters **counters,
                                   struct error *err);
/* Stores the exact values, and deletes those that nothing in `catalog` uses. */
MUST_USE enum status counters_save(struct counters *counters, const struct catalog *catalog,
                                   struct error *err);
/* On a cluster, which counters_save() leaves alone: deletes a dropped object's, if it can. */
void counters_drop(struct counters *counters, const struct object *object);
void counters_free(struct counters *counters);

MUST_USE enum status counters_next_object_id(struct counters *counters, uint32_t *id,
                                             struct error *err);
MUST_USE enum status counters_next_row_ids(struct counters *counters, const struct table *table,
                                           uint64_t count, int64_t *first, struct error *err);

/* Without `used`, `value` is the next to be handed out; with it, the last that was. */
struct counter_state {
    int64_t value;
    bool used;
};

MUST_USE enum status counters_next_value(struct counters *counters, const struct object *sequence,
                                         int64_t *value, struct error *err);
/* On a cluster, it counts what other processes have reserved as used. */
MUST_USE enum status counters_get(struct counters *counters, const struct sequence *sequence,
                                  struct counter_state *state, struct error *err);
/* Other processes go on with their blocks until a lease has passed. */
MUST_USE enum status counters_set(struct counters *counters, const struct sequence *sequence,
                                  struct counter_state state, struct error *err);
