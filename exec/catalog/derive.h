/* Works out what follows from a table's declaration: bound expressions and storage layouts. */
#pragma once

#include "exec/catalog/catalog.h"

/* Completes a table that was just decoded, in the object's arena. */
MUST_USE enum status table_derive(struct object *object, struct error *err);
