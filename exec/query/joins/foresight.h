/*
 * Spares a loop join a round trip for each left row. It reads the left's rows ahead, and has the
 * right's scan announce the keys that each will lead to, so that a remote store fetches them
 * together.
 */
#pragma once

#include "exec/query/stage.h"

struct foresight;

/* Sets the right side's parameters from a left row. */
typedef enum status foresight_binder(struct stage *join, const struct value *row,
                                     struct error *err);

/* `join` has the left as its input. Leaves `*foresight` NULL if there would be nothing to gain. */
MUST_USE enum status foresight_create(struct stage *join, struct stage *right,
                                      foresight_binder *bind, struct foresight **foresight,
                                      struct error *err);
/* As stage_next_row() of the left. The right is stopped. */
MUST_USE enum status foresight_next_row(struct foresight *foresight, const struct value **row,
                                        struct error *err);
void foresight_stop(struct foresight *foresight);
