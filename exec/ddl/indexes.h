/*
 * Making, rebuilding and disabling indexes.
 *
 * A plain build holds the table's lock. A concurrent one commits the index as INDEX_BUILDING, from
 * when on writers keep it up; fills in the older rows; and then commits it as active.
 */
#pragma once

#include "exec/ddl/draft.h"

MUST_USE enum status indexes_bind_field(struct draft *draft, const struct syntax_key *key,
                                        struct key_field *field, struct error *err);
MUST_USE enum status indexes_choose_name(struct draft *draft, struct index *index,
                                         struct error *err);
MUST_USE enum status indexes_add(struct draft *draft, const struct syntax_create_index *definition,
                                 bool constraint, struct error *err);

/* The actions of ALTER INDEX that change the catalog. */
MUST_USE enum status indexes_alter(struct statement *statement, struct catalog_entry entry,
                                   const struct syntax_action *action, struct error *err);

/* Names an index that is committed as INDEX_BUILDING. */
struct index_build {
    uint32_t table;
    uint32_t index;
};

/* Each runs transactions of its own, and leaves the session in none. */
MUST_USE enum status indexes_finish_build(struct statement *statement, struct index_build build,
                                          struct error *err);
/* Drops the index, or disables it if it was being rebuilt. */
MUST_USE enum status indexes_abandon_build(struct statement *statement, struct index_build build,
                                           struct error *err);
