/* Dropping objects, with what depends on them. */
#pragma once

#include "exec/ddl/ddl.h"

/* `ids` gains the objects that go with them. */
MUST_USE enum status drop_objects(struct statement *statement, id_list *ids, bool cascade,
                                  struct error *err);
/* The objects of one temporary schema, or with NULL of all that no other process uses. */
MUST_USE enum status drop_temporaries(struct statement *statement, const char *schema,
                                      struct error *err);
/* Does what the session's temporary tables ask for ON COMMIT. */
MUST_USE enum status drop_at_commit(struct session *session, struct error *err);
