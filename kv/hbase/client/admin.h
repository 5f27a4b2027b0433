/*
 * Tables, namespaces and regions, through the active master. Safe from any thread.
 *
 * A call with a `procedure` starts work on the master. If that is NULL the call also waits for the
 * work; otherwise hbase_admin_await() does, so that several may overlap. Either may report the
 * work's failure. Such calls carry a nonce, so that a retry never does the work twice.
 */
#pragma once

#include "kv/hbase/client/client.h"

typedef LIST(struct hbase_attribute) hbase_attribute_list;
typedef LIST(struct slice) hbase_name_list;

/* Attributes have HBase's names and text: VERSIONS, COMPRESSION, coprocessor$1. */
struct hbase_family_descriptor {
    struct slice name;
    hbase_attribute_list attributes;
};

struct hbase_table_descriptor {
    struct slice name;
    hbase_attribute_list attributes;
    LIST(struct hbase_family_descriptor) families;
};

struct hbase_region_load {
    struct slice name;
    uint32_t files;
    uint64_t file_bytes; /* The sizes are in whole MiB. */
    uint64_t uncompressed_bytes;
    uint64_t memory_bytes;
    uint64_t reads;
    uint64_t writes;
};

typedef LIST(struct hbase_region_load) hbase_load_list;

/* As of the server's last report to the master, which is a few seconds old. */
struct hbase_server_status {
    const char *host;
    unsigned port;
    uint64_t start_code;
    hbase_name_list coprocessors; /* Those that it has loaded so far, by their simple names. */
    hbase_load_list regions;
};

typedef LIST(struct hbase_server_status) hbase_server_list;

MUST_USE enum status hbase_admin_await(const struct hbase_caller *caller, uint64_t procedure,
                                       struct error *err);

MUST_USE enum status hbase_admin_create_namespace(const struct hbase_caller *caller,
                                                  struct slice name, uint64_t *procedure,
                                                  struct error *err);
/* It must hold no table. */
MUST_USE enum status hbase_admin_delete_namespace(const struct hbase_caller *caller,
                                                  struct slice name, uint64_t *procedure,
                                                  struct error *err);
MUST_USE enum status hbase_admin_list_namespaces(const struct hbase_caller *caller,
                                                 struct arena *arena, hbase_name_list *names,
                                                 struct error *err);
/* The full names of the namespace's tables. */
MUST_USE enum status hbase_admin_list_tables(const struct hbase_caller *caller,
                                             struct slice namespace, struct arena *arena,
                                             hbase_name_list *names, struct error *err);

/* `splits` are in order, distinct and not empty. */
MUST_USE enum status hbase_admin_create_table(const struct hbase_caller *caller,
                                              const struct hbase_table_descriptor *table,
                                              const struct slice *splits, size_t split_count,
                                              uint64_t *procedure, struct error *err);
/* Replaces the whole descriptor. When it is done, every region has been reopened with it. */
MUST_USE enum status hbase_admin_modify_table(const struct hbase_caller *caller,
                                              const struct hbase_table_descriptor *table,
                                              uint64_t *procedure, struct error *err);
MUST_USE enum status hbase_admin_describe_table(const struct hbase_caller *caller,
                                                struct slice name, struct arena *arena,
                                                struct hbase_table_descriptor *table,
                                                struct error *err);

enum hbase_table_action {
    HBASE_TABLE_DISABLE,
    HBASE_TABLE_ENABLE,
    HBASE_TABLE_DELETE,   /* Of a disabled table. */
    HBASE_TABLE_TRUNCATE, /* Of a disabled table, which keeps its split points and is enabled. */
    HBASE_TABLE_FLUSH,
};

MUST_USE enum status hbase_admin_act(const struct hbase_caller *caller, struct slice table,
                                     enum hbase_table_action action, uint64_t *procedure,
                                     struct error *err);
/* Disables the table unless it is disabled, and deletes it. */
MUST_USE enum status hbase_admin_drop_table(const struct hbase_caller *caller, struct slice table,
                                            struct error *err);

/*
 * Makes `row` the start of a region, unless it is one. Waits for a region that cannot be split yet
 * because it still reads its parent's files.
 */
MUST_USE enum status hbase_admin_split(const struct hbase_caller *caller, struct slice table,
                                       struct slice row, struct error *err);
/* Merges the region that holds `row` with the next one. */
MUST_USE enum status hbase_admin_merge(const struct hbase_caller *caller, struct slice table,
                                       struct slice row, struct error *err);
/* Moves the region that holds `row` to another server, of the master's choice. */
MUST_USE enum status hbase_admin_move(const struct hbase_caller *caller, struct slice table,
                                      struct slice row, struct error *err);
/* Has every region of the table compacted in full, and waits for that. */
MUST_USE enum status hbase_admin_compact(const struct hbase_caller *caller, struct slice table,
                                         struct error *err);

/* Asks the table's servers for its regions' loads, as they are now. One that is moving may lack. */
MUST_USE enum status hbase_admin_loads(const struct hbase_caller *caller, struct slice table,
                                       struct arena *arena, hbase_load_list *loads,
                                       struct error *err);
/* The live region servers. */
MUST_USE enum status hbase_admin_servers(const struct hbase_caller *caller, struct arena *arena,
                                         hbase_server_list *servers, struct error *err);
