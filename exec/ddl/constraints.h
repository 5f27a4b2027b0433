/* A draft's primary key, and its UNIQUE, CHECK and foreign key constraints. */
#pragma once

#include "exec/ddl/draft.h"

MUST_USE enum status constraints_add(struct draft *draft, const syntax_constraint_list *constraints,
                                     struct error *err);
/* Replaces the table's key, with its salt and split points. `name` may be NULL. */
MUST_USE enum status constraints_set_key(struct draft *draft, const syntax_key_list *keys,
                                         const char *name, struct error *err);
MUST_USE enum status constraints_use_hidden_key(struct draft *draft, struct error *err);

/* DROP, RENAME and VALIDATE CONSTRAINT. Saves the draft. */
MUST_USE enum status constraints_alter(struct draft *draft, const struct syntax_action *action,
                                       struct error *err);
/* Whether a constraint of the draft, or a relation in its schema, has the name: a `name_test`. */
bool constraints_name_is_taken(void *draft, const char *name);

/*
 * After the table `id` has changed or gone: checks that the foreign keys from and to it still make
 * sense. With `cascade`, those that have lost their target are dropped.
 */
MUST_USE enum status constraints_check_references(struct statement *statement, uint32_t id,
                                                  bool cascade, struct error *err);
