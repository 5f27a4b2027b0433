/* Namespaces, tables and servers. admin_regions.c has the calls on regions. */
#include "kv/hbase/client/master.h"

#define STATUS_LIVE_SERVERS 2

/* Calls a method whose request is a SubjectRequest for this message. */
static enum status start_on(const struct hbase_caller *caller, const char *method,
                            struct slice subject, uint64_t *procedure, struct error *err)
{
    Pb__SubjectRequest request = PB__SUBJECT_REQUEST__INIT;
    request.subject = hbase_bytes(subject);
    HBASE_SET_NONCE(request);
    return hbase_master_start(caller, method, &request.base, procedure, err);
}

static enum status start_on_message(const struct hbase_caller *caller, const char *method,
                                    const ProtobufCMessage *message, uint64_t *procedure,
                                    struct error *err)
{
    struct arena arena = {0};
    struct slice subject;
    enum status status = hbase_message_pack(message, &arena, &subject, err);
    if (status == STATUS_OK && strcmp(method, "FlushTable") == 0)
        status = hbase_master_start_detailed(caller, method, subject, NULL, 0, procedure, err);
    else if (status == STATUS_OK)
        status = start_on(caller, method, subject, procedure, err);
    arena_free(&arena);
    return status;
}

static Pb__Wrapper wrap(struct slice value)
{
    Pb__Wrapper wrapper = PB__WRAPPER__INIT;
    wrapper.value = hbase_bytes(value);
    return wrapper;
}

enum status hbase_admin_create_namespace(const struct hbase_caller *caller, struct slice name,
                                         uint64_t *procedure, struct error *err)
{
    Pb__Wrapper descriptor = wrap(name);
    return start_on_message(caller, "CreateNamespace", &descriptor.base, procedure, err);
}

enum status hbase_admin_delete_namespace(const struct hbase_caller *caller, struct slice name,
                                         uint64_t *procedure, struct error *err)
{
    return start_on(caller, "DeleteNamespace", name, procedure, err);
}

enum status hbase_admin_list_namespaces(const struct hbase_caller *caller, struct arena *arena,
                                        hbase_name_list *names, struct error *err)
{
    Pb__Empty request = PB__EMPTY__INIT;
    Pb__NamesResponse *response;
    TRY(hbase_master_call(caller, "ListNamespaces", &request.base, &pb__names_response__descriptor,
                          arena, &response, err));
    *names = (hbase_name_list){0};
    for (size_t i = 0; i < response->n_names; i++)
        TRY_PUSH(arena, names, err, hbase_slice(response->names[i]));
    return STATUS_OK;
}

enum status hbase_admin_list_tables(const struct hbase_caller *caller, struct slice namespace,
                                    struct arena *arena, hbase_name_list *names, struct error *err)
{
    Pb__Wrapper request = wrap(namespace);
    Pb__TableNames *response;
    TRY(hbase_master_call(caller, "ListTableNamesByNamespace", &request.base,
                          &pb__table_names__descriptor, arena, &response, err));
    *names = (hbase_name_list){0};
    for (size_t i = 0; i < response->n_tables; i++) {
        struct slice name;
        TRY(hbase_table_name(response->tables[i], arena, &name, err));
        TRY_PUSH(arena, names, err, name);
    }
    return STATUS_OK;
}

static enum status write_attributes(const hbase_attribute_list *attributes, struct arena *arena,
                                    Pb__Pair ***pairs, size_t *count, struct error *err)
{
    *count = attributes->count;
    TRY_NEW(*pairs, arena, *count, err);
    for (size_t i = 0; i < *count; i++) {
        Pb__Pair *pair;
        TRY_NEW(pair, arena, 1, err);
        *pair = (Pb__Pair)PB__PAIR__INIT;
        pair->first = hbase_bytes(slice_of(attributes->items[i].name));
        pair->second = hbase_bytes(attributes->items[i].value);
        (*pairs)[i] = pair;
    }
    return STATUS_OK;
}

static enum status pack_schema(const struct hbase_table_descriptor *table, struct arena *arena,
                               struct slice *packed, struct error *err)
{
    Pb__TableName name = hbase_message_table(table->name);
    Pb__TableSchema schema = PB__TABLE_SCHEMA__INIT;
    schema.name = &name;
    TRY(write_attributes(&table->attributes, arena, &schema.attributes, &schema.n_attributes, err));
    schema.n_families = table->families.count;
    TRY_NEW(schema.families, arena, schema.n_families, err);
    for (size_t i = 0; i < schema.n_families; i++) {
        Pb__FamilySchema *family;
        TRY_NEW(family, arena, 1, err);
        *family = (Pb__FamilySchema)PB__FAMILY_SCHEMA__INIT;
        family->name = hbase_bytes(table->families.items[i].name);
        TRY(write_attributes(&table->families.items[i].attributes, arena, &family->attributes,
                             &family->n_attributes, err));
        schema.families[i] = family;
    }
    return hbase_message_pack(&schema.base, arena, packed, err);
}

enum status hbase_admin_create_table(const struct hbase_caller *caller,
                                     const struct hbase_table_descriptor *table,
                                     const struct slice *splits, size_t split_count,
                                     uint64_t *procedure, struct error *err)
{
    struct arena arena = {0};
    struct slice schema;
    hbase_client_forget(caller->client, table->name);
    enum status status = pack_schema(table, &arena, &schema, err);
    if (status == STATUS_OK)
        status = hbase_master_start_detailed(caller, "CreateTable", schema, splits, split_count,
                                             procedure, err);
    arena_free(&arena);
    return status;
}

enum status hbase_admin_modify_table(const struct hbase_caller *caller,
                                     const struct hbase_table_descriptor *table,
                                     uint64_t *procedure, struct error *err)
{
    struct arena arena = {0};
    struct slice name, schema;
    Pb__TableName message = hbase_message_table(table->name);
    enum status status = pack_schema(table, &arena, &schema, err);
    if (status == STATUS_OK)
        status = hbase_message_pack(&message.base, &arena, &name, err);
    if (status == STATUS_OK)
        status =
            hbase_master_start_detailed(caller, "ModifyTable", name, &schema, 1, procedure, err);
    arena_free(&arena);
    return status;
}

static enum status read_attributes(Pb__Pair *const *pairs, size_t count, struct arena *arena,
                                   hbase_attribute_list *attributes, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct hbase_attribute attribute = {.value = hbase_slice(pairs[i]->second)};
        TRY_ALLOC(attribute.name = arena_text(arena, hbase_slice(pairs[i]->first)), err);
        TRY_PUSH(arena, attributes, err, attribute);
    }
    return STATUS_OK;
}

/* A descriptor's settings are listed among its attributes, where HBase heeds them just the same. */
enum status hbase_admin_describe_table(const struct hbase_caller *caller, struct slice name,
                                       struct arena *arena, struct hbase_table_descriptor *table,
                                       struct error *err)
{
    Pb__TableName message = hbase_message_table(name), *messages = &message;
    Pb__TableNames request = PB__TABLE_NAMES__INIT;
    request.n_tables = 1;
    request.tables = &messages;
    Pb__TableSchemas *response;
    TRY(hbase_master_call(caller, "GetTableDescriptors", &request.base,
                          &pb__table_schemas__descriptor, arena, &response, err));
    if (response->n_tables == 0)
        return hbase_exception_report(SLICE("TableNotFoundException"), name, err);
    const Pb__TableSchema *schema = response->tables[0];
    *table = (struct hbase_table_descriptor){0};
    TRY(hbase_table_name(&message, arena, &table->name, err));
    TRY(read_attributes(schema->attributes, schema->n_attributes, arena, &table->attributes, err));
    TRY(read_attributes(schema->configuration, schema->n_configuration, arena, &table->attributes,
                        err));
    for (size_t i = 0; i < schema->n_families; i++) {
        const Pb__FamilySchema *stored = schema->families[i];
        struct hbase_family_descriptor family = {hbase_slice(stored->name)};
        TRY(read_attributes(stored->attributes, stored->n_attributes, arena, &family.attributes,
                            err));
        TRY(read_attributes(stored->configuration, stored->n_configuration, arena,
                            &family.attributes, err));
        TRY_PUSH(arena, &table->families, err, family);
    }
    return STATUS_OK;
}

enum status hbase_admin_act(const struct hbase_caller *caller, struct slice table,
                            enum hbase_table_action action, uint64_t *procedure, struct error *err)
{
    static const char *const methods[] = {[HBASE_TABLE_DISABLE] = "DisableTable",
                                          [HBASE_TABLE_ENABLE] = "EnableTable",
                                          [HBASE_TABLE_DELETE] = "DeleteTable",
                                          [HBASE_TABLE_TRUNCATE] = "truncateTable",
                                          [HBASE_TABLE_FLUSH] = "FlushTable"};
    Pb__TableName name = hbase_message_table(table);
    if (action != HBASE_TABLE_FLUSH)
        hbase_client_forget(caller->client, table);
    if (action != HBASE_TABLE_TRUNCATE)
        return start_on_message(caller, methods[action], &name.base, procedure, err);
    Pb__TruncateRequest request = PB__TRUNCATE_REQUEST__INIT;
    request.table = &name;
    HBASE_SET(request, keep_splits, true);
    HBASE_SET_NONCE(request);
    return hbase_master_start(caller, methods[action], &request.base, procedure, err);
}

enum status hbase_admin_drop_table(const struct hbase_caller *caller, struct slice table,
                                   struct error *err)
{
    if (hbase_admin_act(caller, table, HBASE_TABLE_DISABLE, NULL, err) != STATUS_OK &&
        !hbase_error_is(err, "TableNotEnabledException"))
        return STATUS_ERROR;
    return hbase_admin_act(caller, table, HBASE_TABLE_DELETE, NULL, err);
}

static enum status read_server(const Pb__LiveServer *live, struct arena *arena,
                               struct hbase_server_status *server, struct error *err)
{
    const Pb__ServerLoad *load = live->load;
    *server = (struct hbase_server_status){live->server->host, live->server->port,
                                           live->server->start_code};
    for (size_t i = 0; i < load->n_coprocessors; i++)
        TRY_PUSH(arena, &server->coprocessors, err, hbase_slice(load->coprocessors[i]->value));
    return hbase_master_add_loads(load->regions, load->n_regions, arena, &server->regions, err);
}

enum status hbase_master_add_loads(Pb__RegionLoad *const *regions, size_t count,
                                   struct arena *arena, hbase_load_list *loads, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const Pb__RegionLoad *region = regions[i];
        TRY_PUSH(arena, loads, err,
                 (struct hbase_region_load){hbase_slice(region->region->value), region->files,
                                            (uint64_t)region->file_mebibytes << 20,
                                            (uint64_t)region->uncompressed_mebibytes << 20,
                                            (uint64_t)region->memory_mebibytes << 20, region->reads,
                                            region->writes});
    }
    return STATUS_OK;
}

enum status hbase_admin_servers(const struct hbase_caller *caller, struct arena *arena,
                                hbase_server_list *servers, struct error *err)
{
    uint32_t option = STATUS_LIVE_SERVERS;
    Pb__ClusterStatusRequest request = PB__CLUSTER_STATUS_REQUEST__INIT;
    request.n_options = 1;
    request.options = &option;
    Pb__ClusterStatusResponse *response;
    TRY(hbase_master_call(caller, "GetClusterStatus", &request.base,
                          &pb__cluster_status_response__descriptor, arena, &response, err));
    *servers = (hbase_server_list){0};
    for (size_t i = 0; i < response->status->n_servers; i++) {
        struct hbase_server_status server;
        TRY(read_server(response->status->servers[i], arena, &server, err));
        TRY_PUSH(arena, servers, err, server);
    }
    return STATUS_OK;
}
