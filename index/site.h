/* What the pieces that read and write one table have in common. All of it outlives them. */
#pragma once

#include "kv/store.h"
#include "sql/expr/evaluate.h"
#include "sql/schema.h"

struct table_site {
    struct store *store;
    struct store_session *session;
    const struct table *table;
    struct eval_env *env;
    struct arena *arena; /* Holds the pieces, and frees them. */
};

/* A copy of the site in `arena`, for pieces that are to live only as long as that. */
MUST_USE enum status table_site_derive(const struct table_site *site, struct arena *arena,
                                       struct table_site **derived, struct error *err);

/* Whether an error may show values of `table`. A role that can only write must not learn them. */
bool table_site_may_show(const struct table_site *site, const struct table *table);

/* The site's arena closes what these two open. The view is of the newest commit. */
MUST_USE enum status table_site_open_view(const struct table_site *site, struct store_view **view,
                                          struct error *err);
MUST_USE enum status table_site_open_reader(const struct table_site *site, uint32_t space,
                                            const struct space_field *fields, uint32_t field_count,
                                            struct store_reader **reader, struct error *err);
