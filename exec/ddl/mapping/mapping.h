/*
 * CREATE VIEW with typed columns and no query, which maps a table that others keep in HBase.
 * To its users the result is a view. To the planner and the store it is a stored table whose space
 * only reads.
 */
#pragma once

#include "exec/ddl/draft.h"
#include "kv/foreign.h"
#include "sql/mapping/mapping.h"

MUST_USE enum status mapping_create(struct statement *statement, struct error *err);

/* ---- Between the files here ---- */

struct mapping_draft {
    struct draft draft;
    const struct syntax_create_table *syntax;
    struct foreign_table foreign;
    struct mapping mapping;
    bool has_encoding; /* The user or Phoenix's catalog has given the table one. */
    enum mapped_encoding encoding;
};

/*
 * For a table in Phoenix's catalog: sets the form's width, sign and place from there, and checks
 * the rest. `key_position` counts from 1, and is 0 outside the key.
 */
MUST_USE enum status mapping_follow_phoenix(const struct mapping_draft *mapping,
                                            const struct syntax_name *name, uint32_t key_position,
                                            struct mapped_form *form, struct error *err);
MUST_USE enum status mapping_check_phoenix(const struct mapping_draft *mapping, struct error *err);
