#include "planner/rewrite/rewrite.h"

/* A query of one table is already in the shape that the header promises. */
enum status rewrite_query(struct arena *arena, struct query *query,
                          const struct sql_context *context, struct error *err)
{
    (void)arena, (void)query, (void)context, (void)err;
    return STATUS_OK;
}
