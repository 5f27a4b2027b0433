/* Sequences, and the columns that own or use them. */
#pragma once

#include "exec/ddl/draft.h"

/* Makes the sequence of a serial or identity column, and the column's default. */
MUST_USE enum status sequence_create_owned(struct draft *draft, struct column *column,
                                           const syntax_option_list *options, struct error *err);
/* Changes an identity's sequence, whose type follows the column's. */
MUST_USE enum status sequence_alter_owned(struct draft *draft, const struct column *column,
                                          const syntax_option_list *options, struct error *err);
MUST_USE enum status sequence_drop_owned(struct draft *draft, uint32_t column_id,
                                         struct error *err);

/* ALTER SEQUENCE's options. The caller holds the sequence's lock. */
MUST_USE enum status sequence_alter(struct statement *statement, const struct object *sequence,
                                    const syntax_option_list *options, struct error *err);
MUST_USE enum status sequence_restart(struct statement *statement, const struct object *sequence,
                                      struct error *err);

/*
 * A default names its sequences with their schemas, so that it means the same on any search path.
 * This puts a new default into that form.
 */
MUST_USE enum status sequence_pin_names(struct draft *draft, struct stored_expr *value,
                                        struct error *err);
/*
 * Has every default that names `from` name `to` instead. With a NULL `to` it drops those defaults
 * if `cascade` is set, and otherwise fails with 2BP01.
 */
MUST_USE enum status sequence_redirect_defaults(struct statement *statement,
                                                const struct object *from, const struct object *to,
                                                bool cascade, struct error *err);
