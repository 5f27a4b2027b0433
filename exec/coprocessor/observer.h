/* Runs a table's observers beside its writes. */
#pragma once

#include "exec/session/session.h"

/* For `struct execution`. */
struct write_observer *observer_find(const struct execution *execution, const struct table *table);
/* Frees the statements that the session keeps for its observers' writes. */
void observers_free(struct session *session);
