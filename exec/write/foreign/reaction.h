/* What becomes of the child rows when parent rows are deleted, or when their values change. */
#pragma once

#include "exec/write/foreign/link.h"
#include "exec/write/row/scope.h"

struct reaction;

/* The scope's arena frees it. */
MUST_USE enum status reaction_create(struct write_scope *scope, struct foreign_link *link,
                                     bool on_delete, struct reaction **reaction, struct error *err);

/* Hears of a parent's change, which is a delete if the reaction is to those. */
MUST_USE enum status reaction_note(struct reaction *reaction, const struct value *old_row,
                                   const struct value *new_row, struct arena *scratch,
                                   struct error *err);
/* Whether changes wait, for a reaction that `changes_rows` or for one that only refuses. */
bool reaction_is_due(const struct reaction *reaction, bool changes_rows);
MUST_USE enum status reaction_run(struct reaction *reaction, struct error *err);
void reaction_stop(struct reaction *reaction);
