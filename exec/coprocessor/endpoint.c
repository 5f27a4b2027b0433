#include "exec/coprocessor/endpoint.h"

#include <stdlib.h>

#include "exec/coprocessor/invocation.h"
#include "sql/aggregates/aggregate.h"

#define STATE_SIZE_MAX ((size_t)1 << 20)

static_assert(BENNU_ARGUMENTS_MAX <= FUNCTION_ARGUMENTS_MAX, "a signature must fit the table");

/* What an entry's `data` points to. */
struct endpoint {
    const bennu_coprocessor *coprocessor;
    const bennu_function *function;
    struct aggregate aggregate;
};

static const bennu_function *begin(struct call *call, struct invocation *invocation,
                                   struct error *err)
{
    const struct endpoint *endpoint = call->expr->function->data;
    invocation_init(invocation, endpoint->coprocessor, call->context, call->arena, err);
    return endpoint->function;
}

static enum status export_arguments(struct call *call, struct invocation *invocation,
                                    const struct value *args, bennu_value *exported)
{
    for (uint32_t i = 0; i < call->expr->count; i++)
        TRY(invocation_export(invocation, call->expr->args[i]->type, &args[i], &exported[i]));
    return STATUS_OK;
}

static enum status call_scalar(struct call *call, const struct value *args, struct value *result,
                               struct error *err)
{
    struct invocation invocation;
    bennu_value arguments[BENNU_ARGUMENTS_MAX], returned = {BENNU_KIND_NULL};
    const bennu_function *function = begin(call, &invocation, err);
    TRY(export_arguments(call, &invocation, args, arguments));
    TRY(invocation_result(&invocation, function->call(&invocation.call, arguments, &returned)));
    return invocation_import(&invocation, &returned, call->expr->type, result);
}

static enum status add(struct call *call, void *state, const struct value *args, struct error *err)
{
    struct invocation invocation;
    struct arena scratch = {0}; /* The call's own may not be reset until all rows are in. */
    bennu_value arguments[BENNU_ARGUMENTS_MAX];
    const bennu_function *function = begin(call, &invocation, err);
    invocation.arena = &scratch;
    enum status status = export_arguments(call, &invocation, args, arguments);
    if (status == STATUS_OK)
        status = invocation_result(&invocation, function->add(&invocation.call, state, arguments));
    arena_free(&scratch);
    return status;
}

static enum status merge(struct call *call, void *state, const void *later, struct error *err)
{
    struct invocation invocation;
    const bennu_function *function = begin(call, &invocation, err);
    return invocation_result(&invocation, function->merge(&invocation.call, state, later));
}

static enum status finish(struct call *call, const void *state, struct value *result,
                          struct error *err)
{
    struct invocation invocation;
    bennu_value returned = {BENNU_KIND_NULL};
    const bennu_function *function = begin(call, &invocation, err);
    TRY(invocation_result(&invocation, function->finish(&invocation.call, state, &returned)));
    return invocation_import(&invocation, &returned, call->expr->type, result);
}

static enum status read_type(const char *name, uint8_t *code, struct error *err)
{
    struct type type;
    char element[64];
    size_t size = strlen(name);
    bool array = size > 2 && strcmp(name + size - 2, "[]") == 0;
    error_print(element, sizeof element, "%.*s", (int)size - (array ? 2 : 0), name);
    TRY(type_lookup(element, NULL, 0, &type, err));
    *code = array ? ARRAY_OF(type.id) : type.id;
    return STATUS_OK;
}

static enum status declare(struct endpoint *endpoint, struct function *entry, struct error *err)
{
    const bennu_function *function = endpoint->function;
    bool aggregates = function->add != NULL && function->merge != NULL &&
                      function->finish != NULL && function->state_size <= STATE_SIZE_MAX;
    if (function->name == NULL || function->result == NULL ||
        aggregates == (function->call != NULL))
        return error_set(
            err, SQLSTATE_INVALID_OBJECT_DEFINITION,
            "each function of coprocessor \"%s\" needs a name, a result, and either call, or add, "
            "merge and finish with a state of at most %zu bytes",
            endpoint->coprocessor->name, STATE_SIZE_MAX);
    *entry = (struct function){.name = function->name, .data = endpoint};
    TRY(read_type(function->result, &entry->result, err));
    for (size_t i = 0; i < BENNU_ARGUMENTS_MAX && function->arguments[i] != NULL; i++)
        TRY(read_type(function->arguments[i], &entry->args[i], err));
    if (!aggregates) {
        /* Nothing says that it gives one result for the same arguments. */
        entry->flags = FUNCTION_VOLATILE;
        entry->scalar = call_scalar;
        return STATUS_OK;
    }
    endpoint->aggregate = (struct aggregate){.size = (uint32_t)(function->state_size + 7) & ~7U,
                                             .add = add,
                                             .merge = merge,
                                             .finish = finish};
    entry->kind = FUNCTION_AGGREGATE;
    entry->aggregate = &endpoint->aggregate;
    return STATUS_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct function *)a)->name, ((const struct function *)b)->name);
}

enum status endpoints_declare(struct arena *arena, const bennu_coprocessor *coprocessor,
                              struct function_group *group, struct error *err)
{
    size_t count = coprocessor->functions != NULL ? (size_t)MAX(coprocessor->function_count, 0) : 0;
    struct endpoint *endpoints;
    struct function *entries;
    TRY_NEW(endpoints, arena, count, err);
    TRY_NEW(entries, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        endpoints[i] = (struct endpoint){coprocessor, &coprocessor->functions[i]};
        TRY(declare(&endpoints[i], &entries[i], err));
    }
    qsort(entries, count, sizeof *entries, compare_names);
    *group = (struct function_group){coprocessor->name, entries, count};
    return STATUS_OK;
}
