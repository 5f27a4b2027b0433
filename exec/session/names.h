/* Finds objects by name in the session's catalog, along its search path. */
#pragma once

#include "exec/session/session.h"

/* For `session->resolver`. */
extern const struct resolver names_resolver;

MUST_USE enum status names_check_search_path(const char *path, struct error *err);

/* A table, view, sequence or index. `object` is NULL if there is none. */
struct catalog_entry names_find(const struct session *session, const char *schema,
                                const char *name);
/* Fails with 42P01 or 42809. */
MUST_USE enum status names_find_sequence(const struct session *session,
                                         const struct syntax_name *name,
                                         const struct object **sequence, struct error *err);

/* Of the search path's schemas that exist, the one at `position`; or NULL. */
const char *names_path_schema(const struct session *session, size_t position);
/* The schema in which an object of that name would be made. It lives as long as the catalog. */
MUST_USE enum status names_creation_schema(const struct session *session,
                                           const struct syntax_name *name, bool temporary,
                                           const char **schema, struct error *err);

bool schema_is_temporary(const char *schema);
/* False for other sessions' temporary objects. */
bool names_can_see(const struct session *session, const struct object *object);
/* Appends `schema.name` as SQL. */
void names_append(struct buffer *out, const char *schema, const char *name);
