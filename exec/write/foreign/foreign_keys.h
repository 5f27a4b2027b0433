/*
 * The foreign keys that one row writer's changes concern, as child or as parent. As in PostgreSQL
 * they are judged when the statement ends.
 */
#pragma once

#include "exec/write/row/scope.h"
#include "exec/write/row/shape.h"

struct foreign_keys;

/* `updated` are the columns that an update may change. Gives NULL if no key is concerned. */
MUST_USE enum status foreign_keys_create(struct write_scope *scope,
                                         const struct write_intent *intent,
                                         const struct column_set *updated,
                                         struct foreign_keys **keys, struct error *err);

/* Hears of a change. `old_row` is NULL for a new row, and `new_row` for a delete. */
MUST_USE enum status foreign_keys_note(struct foreign_keys *keys, const struct value *old_row,
                                       const struct value *new_row, struct arena *scratch,
                                       struct error *err);
/* Runs the CASCADE and SET actions that are due, and sets `*acted` if there were any. */
MUST_USE enum status foreign_keys_act(struct foreign_keys *keys, bool *acted, struct error *err);
/* Fails if a change has left a row without its parent. */
MUST_USE enum status foreign_keys_check(struct foreign_keys *keys, struct error *err);
/* Forgets what is due, and lets go of the store. */
void foreign_keys_stop(struct foreign_keys *keys);
