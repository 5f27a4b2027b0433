/* The rows of those tables of pg_catalog that follow Bennu's catalog. */
#pragma once

#include "exec/system/rows.h"

system_object_reader pg_read_namespace, pg_read_class, pg_read_attribute, pg_read_attrdef,
    pg_read_index, pg_read_constraint, pg_read_description, pg_read_sequence, pg_read_depend;
system_reader pg_read_temporary_namespace, pg_read_type;
