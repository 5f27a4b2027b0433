/* Finds the stored row that ON CONFLICT or ON DUPLICATE KEY is about. */
#pragma once

#include "exec/write/row/row_writer.h"
#include "sql/bind/write.h"

/* Adds what conflict_find() reads of stored rows. */
void conflict_add_reads(const struct bound_write *write, struct column_set *reads);

/*
 * The writer's new row is complete. Without a conflict, its key ends locked and fetched, and no
 * other transaction can bring a conflict about. With one, the writer is at the conflicting row,
 * locked and fetched, unless the clause ignores that row: then nothing stays locked.
 */
MUST_USE enum status conflict_find(struct row_writer *writer, const struct conflict_clause *clause,
                                   bool *found, struct error *err);
