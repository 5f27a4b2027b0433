/*
 * What stands behind store.h: the embedded engine, or HBase.
 *
 * Each backend has its own structs for the handles of store.h. All begin with a pointer to the
 * backend's calls, by which store.c forwards.
 */
#pragma once

#include "kv/push.h"
#include "kv/store.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators. */
struct backend {
    struct store_abilities abilities;
    const struct store_sharing *sharing; /* NULL unless `remote`. */
    enum status (*close)(struct store *store, struct error *err);
#define FUNCTION(result, name, parameters, ...) result(*name) parameters;
#define ACTION(name, parameters, ...) void(*name) parameters;
#define FREE ACTION
#include "kv/calls.h"
    const struct round_calls *rounds; /* NULL if it has `transactions`; see kv/round.h. */
};
/* NOLINTEND(bugprone-macro-parentheses) */

MUST_USE enum status embedded_open(const struct store_options *options, struct store **store,
                                   struct error *err);
MUST_USE enum status hbase_open(const struct store_options *options, struct store **store,
                                struct error *err);
