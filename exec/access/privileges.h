/*
 * Who may do what. The database's owner, as which the library and the shell connect, and superusers
 * may do anything. Another role may do anything to what it owns, and else what was granted to it,
 * to a role that it is a member of, or to everyone.
 */
#pragma once

#include "exec/session/session.h"
#include "sql/bind/write.h"

#define OWNER_NAME "bennu"

/* Stored in the catalog: only add at the end. */
enum privilege {
    PRIVILEGE_SELECT = 1 << 0,
    PRIVILEGE_INSERT = 1 << 1,
    PRIVILEGE_UPDATE = 1 << 2,
    PRIVILEGE_DELETE = 1 << 3,
    PRIVILEGE_TRUNCATE = 1 << 4,
    PRIVILEGE_REFERENCES = 1 << 5,
    PRIVILEGE_USAGE = 1 << 6,
    PRIVILEGE_CREATE = 1 << 7,
    PRIVILEGE_MAINTAIN = 1 << 8,
    PRIVILEGE_OWN = 1 << 30, /* Cannot be granted. */
};

/* In the order of their bits, ended by NULL. */
extern const char *const privilege_names[];

const char *role_name(const struct catalog *catalog, uint32_t role);
/* Fails with 42704. Also knows "public" if `public_too`, and CURRENT_USER and its kin. */
MUST_USE enum status role_find(const struct session *session, const char *name, bool public_too,
                               uint32_t *role, struct error *err);
bool role_is_superuser(const struct catalog *catalog, uint32_t role);
/* Whether `role` is `group`, or a member of it at any remove. */
bool role_belongs_to(const struct catalog *catalog, uint32_t role, uint32_t group);
/* All the bits of `enum privilege` that the role has. */
unsigned role_privileges(const struct catalog *catalog, uint32_t role, const struct object *object);

/* Whether the session may know the object's definition. */
bool access_can_see(const struct session *session, const struct object *object);
/* Whether it has all of `needed`, and may use the object's schema. */
bool access_allows(const struct session *session, const struct object *object, unsigned needed);

/* These fail with 42501. */
MUST_USE enum status access_check(const struct session *session, const struct object *object,
                                  unsigned needed, struct error *err);
MUST_USE enum status access_check_superuser(const struct session *session, const char *action,
                                            struct error *err);
/* What a view reads or writes is checked for the view's owner. `write` may be NULL. */
MUST_USE enum status access_check_statement(const struct session *session,
                                            const struct query *query,
                                            const struct bound_write *write, struct error *err);
