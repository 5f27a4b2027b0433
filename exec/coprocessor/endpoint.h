/* A coprocessor's functions and aggregates as entries of the function table. */
#pragma once

#include "exec/coprocessor/bennu_coprocessor.h"
#include "sql/functions/function.h"

/* The group lies in `arena`. */
MUST_USE enum status endpoints_declare(struct arena *arena, const bennu_coprocessor *coprocessor,
                                       struct function_group *group, struct error *err);
