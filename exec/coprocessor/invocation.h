/* One call into a coprocessor, and the values that cross over. */
#pragma once

#include "exec/coprocessor/bennu_coprocessor.h"
#include "sql/types/type.h"

struct invocation {
    bennu_call call;
    const bennu_coprocessor *coprocessor;
    const struct sql_context *context;
    struct arena *arena;
    struct error *err;
    bool failed; /* `err` is set. */
    void *owner; /* For whoever replaces `call.write`. */
};

void invocation_init(struct invocation *invocation, const bennu_coprocessor *coprocessor,
                     const struct sql_context *context, struct arena *arena, struct error *err);
/* Turns what the callback returned into a status. */
MUST_USE enum status invocation_result(struct invocation *invocation, int returned);

/* Any new bytes lie in the invocation's arena. */
MUST_USE enum status invocation_export(struct invocation *invocation, struct type type,
                                       const struct value *value, bennu_value *exported);
MUST_USE enum status invocation_import(struct invocation *invocation, const bennu_value *given,
                                       struct type type, struct value *value);
