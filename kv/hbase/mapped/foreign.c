#include "kv/hbase/mapped/foreign.h"

#include <stdlib.h>

#include "kv/hbase/catalog/ledger.h"
#include "kv/hbase/client/admin.h"
#include "kv/hbase/hbase.h"
#include "kv/hbase/push/observer.h"

#define OWN_ATTRIBUTE_PREFIX "bennu."
#define SYSTEM_NAMESPACE "hbase:"
#define COPROCESSOR_PREFIX "coprocessor$"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static struct hbase_caller caller_of(struct store_session *handle)
{
    struct hbase_session *session = hbase_session_of(handle);
    return (struct hbase_caller){session->store->client, session->cancel};
}

/* HBase answers any other with an exception of no particular kind. It allows any letter, though. */
static bool could_be_name(const char *name)
{
    const char *colon = strchr(name, ':'), *table = colon != NULL ? colon + 1 : name;
    for (const char *at = name; *at != '\0'; at++)
        if (at != colon && (*at & 0x80) == 0 && strchr(NAME_CHARACTERS, *at) == NULL &&
            (at <= table || strchr(".-", *at) == NULL))
            return false;
    return colon != name && table[0] != '\0';
}

enum status hbase_describe_foreign(struct store_session *session, const char *name,
                                   struct arena *arena, struct foreign_table *table,
                                   struct error *err)
{
    struct hbase_caller caller = caller_of(session);
    struct hbase_table_descriptor descriptor;
    *table = (struct foreign_table){0};
    if (!could_be_name(name))
        return error_set(err, SQLSTATE_UNDEFINED_TABLE, "HBase has no table \"%s\"", name);
    TRY(hbase_admin_describe_table(&caller, slice_of(name), arena, &descriptor, err));
    TRY_ALLOC(table->name = arena_text(arena, descriptor.name), err);
    for (size_t i = 0; i < descriptor.families.count; i++)
        TRY_PUSH(arena, &table->families, err, descriptor.families.items[i].name);
    table->is_ours = strcmp(table->name, LEDGER_TABLE) == 0;
    for (size_t i = 0; i < descriptor.attributes.count; i++)
        table->is_ours |= slice_starts_with(slice_of(descriptor.attributes.items[i].name),
                                            SLICE(OWN_ATTRIBUTE_PREFIX));
    return phoenix_describe(&caller, arena, table, err);
}

/* Numbers a coprocessor after the table's own, and leaves a setting that the table has made. */
static enum status add_value(struct arena *arena, hbase_attribute_list *values, const char *name,
                             struct slice value, struct error *err)
{
    bool is_coprocessor = slice_starts_with(slice_of(name), SLICE(COPROCESSOR_PREFIX));
    unsigned long last = 0;
    for (size_t i = 0; i < values->count; i++) {
        const struct hbase_attribute *other = &values->items[i];
        if (is_coprocessor ? slice_equal(other->value, value) : strcmp(other->name, name) == 0)
            return STATUS_OK;
        if (slice_starts_with(slice_of(other->name), SLICE(COPROCESSOR_PREFIX)))
            last = MAX(last, strtoul(other->name + strlen(COPROCESSOR_PREFIX), NULL, 10));
    }
    if (is_coprocessor)
        TRY_ALLOC(name = arena_printf(arena, COPROCESSOR_PREFIX "%lu", last + 1), err);
    TRY_PUSH(arena, values, err, (struct hbase_attribute){name, value});
    return STATUS_OK;
}

enum status hbase_observe_foreign(struct store_session *session, const char *name,
                                  struct arena *arena, struct error *err)
{
    struct hbase_caller caller = caller_of(session);
    struct hbase_table_descriptor descriptor;
    if (slice_starts_with(slice_of(name), SLICE(SYSTEM_NAMESPACE)))
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "HBase's own table \"%s\" cannot be given a coprocessor", name);
    TRY(hbase_admin_describe_table(&caller, slice_of(name), arena, &descriptor, err));
    size_t count = descriptor.attributes.count;
#define ADD(name, value) TRY(add_value(arena, &descriptor.attributes, name, SLICE(value), err));
    HBASE_OBSERVER_VALUES(ADD)
#undef ADD
    if (descriptor.attributes.count == count)
        return STATUS_OK;
    return hbase_admin_modify_table(&caller, &descriptor, NULL, err);
}
