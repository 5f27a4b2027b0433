/* The embedded engine's side of store.h: embedded_get() for store_get(), and so on. */
#pragma once

#include "kv/backend.h"

extern const struct backend embedded_backend;

#define FUNCTION(result, name, parameters, ...) result embedded_##name parameters;
#define ACTION(name, parameters, ...) void embedded_##name parameters;
#define FREE ACTION
#include "kv/calls.h"
