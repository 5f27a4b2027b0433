/* The views of the schema `system`, whose rows are made from the catalog and the store when read.
 */
#pragma once

#include "exec/catalog/records.h"
#include "exec/execution.h"
#include "sql/functions/function.h"

/* The functions that need a session, and so are not among `function_groups`. */
extern const struct function_group session_functions, postgres_functions;

/* Gives the images of the objects that every database has. */
MUST_USE enum status system_objects(record_visitor *visit, void *context, struct error *err);

MUST_USE enum status system_read_table(const struct execution *execution, const struct table *table,
                                       struct row_sink *sink, struct error *err);
