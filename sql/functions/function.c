#include <stdlib.h>

#include "sql/functions/define.h"
#include "sql/types/scan.h"

#define LIST_GROUP(name) &name##_functions,
const struct function_group *const function_groups[] = {FUNCTION_GROUPS(LIST_GROUP) NULL};

static inline int compare_names(const char *a, const char *b)
{
    for (; *a == *b && *a != '\0'; a++)
        b++;
    return (uint8_t)*a - (uint8_t)*b;
}

static inline int compare_with_function(const void *name, const void *function)
{
    return compare_names(name, ((const struct function *)function)->name);
}

/* Statements repeat their names, so a search that branches is predicted, and beats LOWER_BOUND. */
size_t function_find(const struct function_group *group, const char *name,
                     const struct function **first)
{
    *first = group->functions;
    if (group->count == 0 || (uint8_t)name[0] < (uint8_t)group->functions->name[0])
        return 0;
    const struct function *found =
        bsearch(name, group->functions, group->count, sizeof *found, compare_with_function);
    if (found == NULL)
        return 0;
    const struct function *end = found + 1;
    while (found > group->functions && compare_with_function(name, found - 1) == 0)
        found--;
    while (end < group->functions + group->count && compare_with_function(name, end) == 0)
        end++;
    *first = found;
    return (size_t)(end - found);
}

static void append_declared(struct buffer *out, uint8_t declared)
{
    struct type type = function_declared_type(declared);
    if (type.id >= ANY_ELEMENT)
        buffer_append_text(out, type.id == ANY_ELEMENT ? "T" : "any");
    else if (type.id >= TYPE_TIME && type.id <= TYPE_TIMESTAMPTZ)
        buffer_append_text(out, type_short_name(type));
    else
        buffer_append_text(out,
                           type.id == TYPE_DOUBLE ? "double" : type_name((struct type){type.id}));
    buffer_append_text(out, type.array ? "[]" : "");
}

void function_append_signature(struct buffer *out, const struct function *function)
{
    size_t arity = function_arity(function);
    if (ascii_is_letter(function->name[0])) {
        buffer_printf(out, "%s(", function->name);
        for (size_t i = 0; i < arity; i++) {
            buffer_append_text(out, i > 0 ? ", " : "");
            append_declared(out, function->args[i]);
        }
        buffer_append_text(out, function->flags & FUNCTION_VARIADIC ? " ...)" : ")");
    } else {
        if (arity > 1)
            append_declared(out, function->args[0]);
        buffer_printf(out, "%s%s ", arity > 1 ? " " : "", function->name);
        append_declared(out, function->args[arity > 1]);
    }
    buffer_append_text(out, function->kind == FUNCTION_SET ? " → setof " : " → ");
    append_declared(out, function->result);
}

static void free_text(void *text)
{
    buffer_free(text);
}

struct buffer *call_text(struct call *call)
{
    if (UNLIKELY(call->text == NULL)) {
        struct error err;
        struct buffer *text = arena_calloc(call->lasting, 1, sizeof *text);
        if (text == NULL || arena_defer(call->lasting, free_text, text, &err) != STATUS_OK)
            return NULL;
        call->text = text;
    }
    buffer_clear(call->text);
    return call->text;
}

enum status call_reserve(struct call *call, size_t size, struct value *result, char **bytes,
                         struct error *err)
{
    TRY(value_check_size(size, err));
    TRY_ALLOC(*bytes = arena_alloc(call->arena, size), err);
    return give_bytes(result, slice_make(*bytes, size));
}

static void free_cache(void *cache)
{
    arena_free(&((struct call_cache *)cache)->arena);
}

enum status call_cache(struct call *call, struct slice key, uint64_t options,
                       struct call_cache **cache, struct error *err)
{
    if (call->state == NULL) {
        TRY_NEW(*cache, call->lasting, 1, err);
        TRY(arena_defer(call->lasting, free_cache, *cache, err));
        call->state = *cache;
    }
    struct call_cache *kept = *cache = call->state;
    if (kept->compiled != NULL && kept->options == options && slice_equal(kept->key, key))
        return STATUS_OK;
    arena_reset(&kept->arena);
    kept->compiled = NULL;
    kept->options = options;
    kept->key.size = key.size;
    TRY_ALLOC(kept->key.data = arena_copy(&kept->arena, key.data, key.size), err);
    return STATUS_OK;
}

enum status function_identity(UNUSED struct call *call, const struct value *args,
                              struct value *result, UNUSED struct error *err)
{
    return give(result, args[0]);
}
