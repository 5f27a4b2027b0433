/* Tells the store how an index's entries follow from its table's rows. */
#pragma once

#include "kv/index_source.h"
#include "sql/schema.h"

/* The source lies in `arena`, and the other arguments live as long. */
MUST_USE enum status index_source_create(struct arena *arena, const struct table *table,
                                         const struct index *index,
                                         const struct sql_context *context,
                                         const struct store_index_source **source,
                                         struct error *err);
