/*
 * Takes committed changes and region events to their observers, in order, on a thread of its own
 * that starts with the first of them.
 *
 * A transaction takes its place in the queue before it commits, while it still holds its locks. So
 * of two that wrote the same row, the earlier is delivered first.
 */
#pragma once

#include "exec/session/session.h"
#include "exec/write/observer.h"

struct delivery;
struct parcel;

/* Adds the change to the log of the event's transaction. */
MUST_USE enum status change_log_add(const struct row_event *event, struct error *err);
/* Frees the logs that are newer than `kept`. */
void change_log_truncate(struct change_log **log, const struct change_log *kept);

MUST_USE enum status delivery_create(struct database *database, struct delivery **delivery,
                                     struct error *err);
/* Delivers what is queued and stops. Later events are dropped. */
void delivery_drain(struct delivery *delivery);
void delivery_free(struct delivery *delivery);

/* Takes over `*log`. Waits only if the observers have fallen very far behind. */
MUST_USE enum status delivery_reserve(struct delivery *delivery, struct change_log **log,
                                      struct parcel **parcel, struct error *err);
void delivery_settle(struct delivery *delivery, struct parcel *parcel, bool committed);

/* For `struct store_options`. */
void delivery_observe_store(void *context, const struct store_event *event);
