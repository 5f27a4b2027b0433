/*
 * The coprocessors that an open database knows. None is ever removed, so what these functions give
 * lives as long as the registry. Safe from any thread.
 */
#pragma once

#include "exec/coprocessor/bennu_coprocessor.h"
#include "sql/functions/function.h"

struct registry;

/* Libraries load from `directory` alone, and from nowhere if it is NULL. */
MUST_USE enum status registry_create(const char *directory, struct registry **registry,
                                     struct error *err);
void registry_free(struct registry *registry);

MUST_USE enum status registry_add(struct registry *registry, const bennu_coprocessor *coprocessor,
                                  struct error *err);
/* `library` is a file's name, with or without ".so". Loading one twice does nothing. */
MUST_USE enum status registry_load(struct registry *registry, const char *library,
                                   const bennu_coprocessor **coprocessor, struct error *err);

/* NULL if there is none. */
const bennu_coprocessor *registry_find(struct registry *registry, const char *name);
/* Whether any has an after_upkeep observer. */
bool registry_watches_upkeep(struct registry *registry);
/* The overloads of `name`, which are adjacent. Returns their number. */
size_t registry_find_functions(struct registry *registry, const char *name,
                               const struct function **first);
