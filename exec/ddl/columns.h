/* A draft's columns. */
#pragma once

#include "exec/ddl/draft.h"

/* Gives `column` its id and appends it. `family` is a name, or NULL for the default one. */
MUST_USE enum status columns_append(struct draft *draft, struct column column, const char *family,
                                    uint32_t position, struct error *err);
/* Appends a column without its default, which may read columns that are declared after it. */
MUST_USE enum status columns_declare(struct draft *draft,
                                     const struct syntax_column_definition *definition,
                                     struct error *err);
/* Then this gives it its default, generation expression or sequence. */
MUST_USE enum status columns_define(struct draft *draft, uint32_t position,
                                    const struct syntax_column_definition *definition,
                                    struct error *err);
/* Removes a column that nothing reads any more. */
MUST_USE enum status columns_remove(struct draft *draft, uint32_t position, struct error *err);

/* The actions of ALTER TABLE that are about one column. Each saves the draft. */
MUST_USE enum status columns_add(struct draft *draft, const struct syntax_action *action,
                                 struct error *err);
MUST_USE enum status columns_alter(struct draft *draft, const struct syntax_action *action,
                                   struct error *err);
