/* The extended query protocol: prepared statements and portals. */
#pragma once

#include "server/peer.h"

/* Parse, Bind, Describe, Execute or Close. `*sql` is set to the text that an error is about. */
MUST_USE enum status extended_handle(struct peer *peer, struct message *message, struct slice *sql,
                                     struct error *err);

void extended_close_portals(struct peer *peer);
void extended_forget_statements(struct peer *peer);
/* If `sql` is a DEALLOCATE of a statement that Parse made, forgets that and returns true. */
bool extended_deallocate(struct peer *peer, struct slice sql);
