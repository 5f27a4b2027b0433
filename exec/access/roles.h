/* CREATE, ALTER and DROP ROLE, membership, and ownership. */
#pragma once

#include "exec/ddl/ddl.h"

MUST_USE enum status roles_alter(struct statement *statement, struct error *err);
MUST_USE enum status roles_drop(struct statement *statement, struct error *err);
/* GRANT role TO member, or REVOKE. */
MUST_USE enum status roles_set_membership(struct statement *statement, const char *group,
                                          const char *member, bool belongs, struct error *err);

/* Finds the role that the session wants to own something, which it must be able to act as. */
MUST_USE enum status roles_find_owner(struct statement *statement, const char *name,
                                      uint32_t *owner, struct error *err);
/* OWNER TO, for a locked object and the sequences that go with it. */
MUST_USE enum status roles_set_owner(struct statement *statement, const struct object *object,
                                     const char *name, struct error *err);
