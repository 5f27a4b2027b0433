/* Catalog objects as the SQL that would make them again. Statements end without a semicolon. */
#pragma once

#include "exec/catalog/catalog.h"

/* With its family, if that is not the default one. */
void definition_of_column_name(struct buffer *out, const struct table *table, uint32_t position);
/* What follows a column's type and NOT NULL, such as "0" or "GENERATED ALWAYS AS IDENTITY". */
void definition_of_default(struct buffer *out, const struct column *column);
/* Such as "user_id, at DESC". */
void definition_of_key(struct buffer *out, const struct key_field *fields, uint32_t count);
/* Such as "(a, b DESC) INCLUDE (c) WHERE (d)". */
void definition_of_index_body(struct buffer *out, const struct table *table,
                              const struct index *index);
/* Those that differ from the defaults, such as "SALT_BUCKETS=8, ship.VERSIONS=3". */
void definition_of_options(struct buffer *out, const struct table *table);

struct session;

struct constraint_text {
    const char *name;
    const char *kind;                      /* Such as "primary key". */
    const struct foreign_key *foreign_key; /* At most one of these three. */
    const struct index *index;
    const struct check *check;
};

/* Appends the table's constraint number `i`, as in "CHECK (n > 0)". Past the last, `name` is NULL.
 * A table that `reader`, which may be NULL, finds by its name alone is written so.
 */
struct constraint_text definition_of_constraint(struct buffer *out, const struct catalog *catalog,
                                                const struct session *reader,
                                                const struct table *table, uint32_t i);

/*
 * A table or view. With `alone`, the text needs no other statement: it has the foreign keys, and
 * SERIAL for a column's own sequence. Without, it suits a dump, which makes those apart.
 */
void definition_of_table(struct buffer *out, const struct catalog *catalog,
                         const struct table *table, bool alone);
void definition_of_index(struct buffer *out, const struct table *table, const struct index *index);
void definition_of_sequence(struct buffer *out, const struct object *sequence);
void definition_of_attachment(struct buffer *out, const struct table *table,
                              const struct attachment *attachment);
/* For SHOW CREATE, with semicolons: a table comes with its indexes. */
void definition_of_entry(struct buffer *out, const struct catalog *catalog,
                         struct catalog_entry entry);
