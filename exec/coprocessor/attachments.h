/* Attaching coprocessors to tables, and finding them again. */
#pragma once

#include "exec/coprocessor/registry.h"
#include "exec/ddl/draft.h"

/* ADD and DROP COPROCESSOR. Saves the draft. */
MUST_USE enum status attachments_alter(struct draft *draft, const struct syntax_action *action,
                                       struct error *err);

/* Finds the coprocessor, loading its library if need be. */
MUST_USE enum status attachment_resolve(struct registry *registry,
                                        const struct attachment *attachment,
                                        const bennu_coprocessor **coprocessor, struct error *err);
/* Loads what can be loaded. A library that cannot is reported by the first write that needs it. */
void attachments_load_libraries(struct registry *registry, const struct catalog *catalog);
