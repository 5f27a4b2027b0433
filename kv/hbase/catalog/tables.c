#include "kv/hbase/catalog/tables.h"

#include <inttypes.h>

#include "kv/hbase/client/admin.h"
#include "kv/hbase/push/observer.h"

/* Tells which database and space a table holds, as a name may pass from one to another. */
#define OWNER_VALUE "bennu.owner"
#define EPOCH_VALUE "bennu.epoch"
#define MARKER_PREFIX "_e"
#define DEFAULT_NAMESPACE "default"

/* The least that HBase's own checks would allow, were they not turned off for the coprocessor. */
#define FLUSH_SIZE_MIN (UINT64_C(1) << 20)
#define REGION_SIZE_MIN (UINT64_C(2) << 20)
/* An index entry's delete marker must outlast the pause of a writer who would bring it back. */

static const char *const codecs[] = {[COMPRESSION_NONE] = "NONE",
                                     [COMPRESSION_ZLIB] = "GZ",
                                     [COMPRESSION_LZ4] = "LZ4",
                                     [COMPRESSION_ZSTD] = "ZSTD"};

static enum status to_slice(const char *text, struct slice *slice, struct error *err)
{
    *slice = slice_of(text != NULL ? text : "");
    TRY_ALLOC(text, err);
    return STATUS_OK;
}

/* ---- Names ---- */

/* Keeps to the characters that HBase allows in every kind of name. NULL without memory. */
static char *plain_name(struct arena *arena, const char *name)
{
    char *plain = arena_text(arena, slice_of(name));
    for (char *at = plain; at != NULL && *at != '\0'; at++)
        if (!(*at >= '0' && *at <= '9') && !((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
            *at = '_';
    return plain;
}

/* Gives what stands before a table's own name: a namespace and a colon, or nothing. */
static enum status name_namespace(const struct table_job *job, const char *group,
                                  const char **prefix, struct error *err)
{
    const char *database = job->catalog->database;
    const char *name;
    TRY_ALLOC(name = plain_name(job->arena, group != NULL ? group : ""), err);
    TRY_ALLOC(name = arena_printf(job->arena, "%s%s%s", database,
                                  database[0] != '\0' && name[0] != '\0' ? "_" : "", name),
              err);
    bool reserved = strcmp(name, "hbase") == 0 || strcmp(name, LEDGER_NAMESPACE) == 0;
    if (name[0] == '\0' || strcmp(name, DEFAULT_NAMESPACE) == 0)
        *prefix = "";
    else
        TRY_ALLOC(*prefix = arena_printf(job->arena, "%s%s:", name, reserved ? "_" : ""), err);
    return STATUS_OK;
}

/* `*found` is false if there is no such table. */
static enum status describe(const struct table_job *job, struct slice name,
                            struct hbase_table_descriptor *table, bool *found, struct error *err)
{
    *found = hbase_admin_describe_table(job->caller, name, job->arena, table, err) == STATUS_OK;
    return *found || error_is(err, SQLSTATE_UNDEFINED_TABLE) ||
                   error_is(err, SQLSTATE_UNDEFINED_SCHEMA)
               ? STATUS_OK
               : STATUS_ERROR;
}

enum status hbase_table_choose_name(const struct table_job *job, const struct space_label *label,
                                    struct hbase_space *space, struct error *err)
{
    const char *prefix, *name;
    TRY(name_namespace(job, label->group, &prefix, err));
    TRY_ALLOC(name = plain_name(job->arena, label->name != NULL ? label->name : "space"), err);
    /* An index has no fence, so a paused writer must not find a later one under its name. */
    bool numbered = space->is_index || strcmp(name, "zookeeper") == 0;
    for (uint32_t attempt = numbered;; attempt++) {
        struct hbase_table_descriptor table;
        bool taken;
        TRY(to_slice(arena_printf(job->arena, "%s%s%s%.0u%s%.0u", prefix, name,
                                  attempt > 0 ? "." : "", attempt > 0 ? space->id : 0,
                                  attempt > 1 ? "." : "", attempt > 1 ? attempt : 0),
                     &space->table, err));
        TRY(describe(job, space->table, &table, &taken, err));
        if (!taken)
            return STATUS_OK;
    }
}

/* Names that start with an underscore are kept for markers, and for families that need another. */
static bool suits_family(const char *wanted, const char *plain, const struct slice *names,
                         uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (slice_equal(names[i], slice_of(wanted)))
            return false;
    return wanted[0] != '\0' && wanted[0] != '_' && strcmp(wanted, plain) == 0;
}

enum status hbase_table_name_families(const struct table_job *job, const struct space_label *label,
                                      const struct hbase_space *previous, struct hbase_space *space,
                                      struct error *err)
{
    uint32_t count = hbase_space_schema(space)->family_count;
    struct slice *names;
    TRY_NEW(names, job->arena, count, err);
    space->families = names;
    for (uint32_t i = 0; i < count; i++) {
        const char *wanted = label->families != NULL ? label->families[i] : "0", *plain;
        TRY_ALLOC(plain = plain_name(job->arena, wanted), err);
        if (previous != NULL && i < hbase_space_schema(previous)->family_count)
            names[i] = previous->families[i];
        else if (space->mapped || suits_family(wanted, plain, names, i))
            names[i] = slice_of(wanted);
        else
            TRY(to_slice(arena_printf(job->arena, "_f%u", i), &names[i], err));
    }
    return STATUS_OK;
}

enum status hbase_table_set_epoch(const struct table_job *job, struct hbase_space *space,
                                  uint64_t epoch, struct error *err)
{
    space->epoch = epoch;
    if (space->is_index)
        return STATUS_OK;
    return to_slice(arena_printf(job->arena, MARKER_PREFIX "%" PRIx64, epoch), &space->marker, err);
}

/* ---- Descriptors ---- */

static struct hbase_attribute *find_attribute(const hbase_attribute_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

static bool has_attribute(const hbase_attribute_list *list, const char *name, struct slice value)
{
    const struct hbase_attribute *found = find_attribute(list, name);
    return found != NULL && slice_equal(found->value, value);
}

static enum status set_attribute(struct arena *arena, hbase_attribute_list *list, const char *name,
                                 struct slice value, struct error *err)
{
    struct hbase_attribute *found = find_attribute(list, name);
    if (found != NULL)
        found->value = value;
    else
        TRY_PUSH(arena, list, err, (struct hbase_attribute){name, value});
    return STATUS_OK;
}

static enum status set_number(struct arena *arena, hbase_attribute_list *list, const char *name,
                              uint64_t number, struct error *err)
{
    struct slice text;
    TRY(to_slice(arena_printf(arena, "%" PRIu64, number), &text, err));
    return set_attribute(arena, list, name, text, err);
}

/* A `number` of 0 leaves the cluster's own setting. */
static enum status set_tuning(struct arena *arena, hbase_attribute_list *list, const char *name,
                              uint64_t number, uint64_t least, struct error *err)
{
    struct hbase_attribute *found = find_attribute(list, name);
    if (number != 0)
        return set_number(arena, list, name, MAX(number, least), err);
    if (found != NULL)
        *found = list->items[--list->count];
    return STATUS_OK;
}

static enum status name_owner(const struct table_job *job, uint32_t space, struct slice *owner,
                              struct error *err)
{
    return to_slice(arena_printf(job->arena, "%s/%" PRIx64 "/%u", job->catalog->database,
                                 job->catalog->birth, space),
                    owner, err);
}

static enum status set_space_value(struct arena *arena, hbase_attribute_list *list,
                                   const struct hbase_space *space, struct error *err)
{
    struct buffer encoded = {0};
    hbase_space_encode(&encoded, space);
    struct slice value = {encoded.failed ? NULL : arena_copy(arena, encoded.data, encoded.size),
                          encoded.size};
    buffer_free(&encoded);
    TRY_ALLOC(value.data, err);
    return set_attribute(arena, list, HBASE_SPACE_VALUE, value, err);
}

static enum status set_table_values(const struct table_job *job, const struct hbase_space *space,
                                    hbase_attribute_list *list, struct error *err)
{
    struct arena *arena = job->arena;
    const struct space_tuning *tuning = &hbase_space_schema(space)->tuning;
    struct slice owner = {0};
#define SET(name, value) TRY(set_attribute(arena, list, name, SLICE(value), err));
    HBASE_OBSERVER_VALUES(SET)
#undef SET
    /* A paused writer must not revive an entry whose delete has been compacted away. */
    if (space->is_index)
        TRY(set_number(arena, list, "hbase.hstore.time.to.purge.deletes",
                       HBASE_GRACE_SECONDS * UINT64_C(1000), err));
    TRY(name_owner(job, space->id, &owner, err));
    TRY(set_attribute(arena, list, OWNER_VALUE, owner, err));
    TRY(set_number(arena, list, EPOCH_VALUE, space->epoch, err));
    TRY(set_space_value(arena, list, space, err));
    TRY(set_tuning(arena, list, "MEMSTORE_FLUSHSIZE", tuning->flush_size, FLUSH_SIZE_MIN, err));
    TRY(set_tuning(arena, list, "MAX_FILESIZE", tuning->region_size, REGION_SIZE_MIN, err));
    return set_tuning(arena, list, "hbase.hstore.compaction.min", tuning->compaction_threshold, 2,
                      err);
}

static enum status find_or_add_family(struct arena *arena, struct hbase_table_descriptor *table,
                                      struct slice name, hbase_attribute_list **attributes,
                                      struct error *err)
{
    size_t place = 0;
    while (place < table->families.count && !slice_equal(table->families.items[place].name, name))
        place++;
    if (place == table->families.count)
        TRY_PUSH(arena, &table->families, err, (struct hbase_family_descriptor){name});
    *attributes = &table->families.items[place].attributes;
    if ((*attributes)->count > 0)
        return STATUS_OK;
    /* With this, a get finds its row in a block by bisection, not by walking through hundreds. */
    return set_attribute(arena, *attributes, "DATA_BLOCK_ENCODING", SLICE("ROW_INDEX_V1"), err);
}

/* In seconds. INT32_MAX is HBase's "forever". */
static uint64_t family_ttl(const struct hbase_space *space)
{
    int64_t seconds = space->longest_ttl / MICROS_PER_SECOND + HBASE_GRACE_SECONDS;
    return space->longest_ttl != 0 ? (uint64_t)MIN(seconds, INT32_MAX) : INT32_MAX;
}

static enum status fill_descriptor(const struct table_job *job, const struct hbase_space *space,
                                   struct hbase_table_descriptor *table, struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(space);
    struct arena *arena = job->arena;
    hbase_attribute_list *attributes;
    size_t kept = 0;
    TRY(set_table_values(job, space, &table->attributes, err));
    for (size_t i = 0; i < table->families.count; i++)
        if (!slice_starts_with(table->families.items[i].name, SLICE(MARKER_PREFIX)))
            table->families.items[kept++] = table->families.items[i];
    table->families.count = kept;
    for (uint32_t i = 0; i < schema->family_count; i++) {
        const struct space_family *family = &schema->families[i];
        TRY(find_or_add_family(arena, table, space->families[i], &attributes, err));
        TRY(set_number(arena, attributes, "VERSIONS", MIN(family->versions, INT32_MAX), err));
        TRY(set_number(arena, attributes, "TTL", family_ttl(space), err));
        TRY(set_attribute(arena, attributes, "COMPRESSION", slice_of(codecs[family->compression]),
                          err));
    }
    if (space->marker.size == 0)
        return STATUS_OK;
    TRY(find_or_add_family(arena, table, space->marker, &attributes, err));
    TRY(set_attribute(arena, attributes, "TTL", SLICE("1"), err));
    return set_attribute(arena, attributes, "BLOOMFILTER", SLICE("NONE"), err);
}

/*
 * A region that names a missing codec never opens, and the master's own test of that is off for our
 * tables. So this asks for a table that fails the master's next test, and sees which it fails.
 */
static enum status check_codec(const struct table_job *job, const char *codec, struct error *err)
{
    struct hbase_attribute checked = {"hbase.table.sanity.checks", SLICE("true")};
    struct hbase_attribute values[] = {{"COMPRESSION", slice_of(codec)}, {"TTL", SLICE("0")}};
    struct hbase_family_descriptor family = {SLICE("c"), {values, COUNT_OF(values)}};
    struct hbase_table_descriptor probe = {
        SLICE(LEDGER_NAMESPACE ":codec_probe"), {&checked, 1}, {&family, 1}};
    if (hbase_admin_create_table(job->caller, &probe, NULL, 0, NULL, err) == STATUS_OK)
        return hbase_admin_drop_table(job->caller, probe.name, err);
    if (strstr(err->message, "TTL for column family") != NULL)
        return STATUS_OK;
    if (!hbase_error_is(err, "DoNotRetryIOException"))
        return STATUS_ERROR;
    error_set(err, SQLSTATE_UNSUPPORTED,
              "a compression that the cluster lacks is not supported on HBase");
    return error_hint(err, "Install the codec %s on its servers, or use 'GZ'.", codec);
}

enum status hbase_table_check_codecs(const struct table_job *job, const struct hbase_space *space,
                                     struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(space);
    bool known[COUNT_OF(codecs)] = {[COMPRESSION_NONE] = true, [COMPRESSION_ZLIB] = true};
    for (uint32_t i = 0; i < schema->family_count; i++) {
        enum compression compression = schema->families[i].compression;
        if (!known[compression])
            TRY(check_codec(job, codecs[compression], err));
        known[compression] = true;
    }
    return STATUS_OK;
}

static enum status ensure_namespace(const struct table_job *job, struct slice table,
                                    struct error *err)
{
    const char *colon = memchr(table.data, ':', table.size);
    hbase_name_list names = {0};
    if (colon == NULL)
        return STATUS_OK;
    struct slice name = slice_make(table.data, (size_t)(colon - table.data));
    TRY(hbase_admin_list_namespaces(job->caller, job->arena, &names, err));
    for (size_t i = 0; i < names.count; i++)
        if (slice_equal(names.items[i], name))
            return STATUS_OK;
    if (hbase_admin_create_namespace(job->caller, name, NULL, err) == STATUS_OK)
        return STATUS_OK;
    return error_is(err, SQLSTATE_DUPLICATE_SCHEMA) ? STATUS_OK : STATUS_ERROR;
}

enum status hbase_table_create(const struct table_job *job, const struct hbase_space *space,
                               const struct slice *splits, size_t split_count, struct error *err)
{
    struct hbase_table_descriptor table = {space->table};
    TRY(fill_descriptor(job, space, &table, err));
    TRY(ensure_namespace(job, space->table, err));
    return hbase_admin_create_table(job->caller, &table, splits, split_count, NULL, err);
}

/* `*own` is false if the table is missing, or is not the space's. */
static enum status describe_own(const struct table_job *job, struct slice name, uint32_t space,
                                struct hbase_table_descriptor *table, bool *own, struct error *err)
{
    struct slice owner = {0};
    TRY(name_owner(job, space, &owner, err));
    TRY(describe(job, name, table, own, err));
    *own = *own && has_attribute(&table->attributes, OWNER_VALUE, owner);
    return STATUS_OK;
}

static enum status describe_space(const struct table_job *job, const struct hbase_space *space,
                                  struct hbase_table_descriptor *table, struct error *err)
{
    bool own;
    TRY(describe_own(job, space->table, space->id, table, &own, err));
    if (own)
        return STATUS_OK;
    error_set(err, SQLSTATE_UNDEFINED_TABLE, "HBase table %.*s was removed or replaced by others",
              (int)space->table.size, space->table.data);
    return error_hint(err, "Restore it in HBase, or drop the table or index that it held.");
}

enum status hbase_table_modify(const struct table_job *job, const struct hbase_space *space,
                               struct error *err)
{
    struct hbase_table_descriptor table;
    TRY(describe_space(job, space, &table, err));
    TRY(fill_descriptor(job, space, &table, err));
    return hbase_admin_modify_table(job->caller, &table, NULL, err);
}

enum status hbase_table_is_current(const struct table_job *job, const struct hbase_space *space,
                                   bool *current, struct error *err)
{
    struct hbase_table_descriptor table;
    struct slice epoch = {0};
    TRY(describe_space(job, space, &table, err));
    TRY(to_slice(arena_printf(job->arena, "%" PRIu64, space->epoch), &epoch, err));
    *current = has_attribute(&table.attributes, EPOCH_VALUE, epoch);
    return STATUS_OK;
}

/* ---- Removing ---- */

/* Another process that clears up may have got there first. */
static enum status forgive(enum status status, enum hbase_table_action action, struct error *err)
{
    return status == STATUS_OK || error_is(err, SQLSTATE_UNDEFINED_TABLE) ||
                   (action == HBASE_TABLE_DISABLE && error_is(err, SQLSTATE_WRONG_STATE))
               ? STATUS_OK
               : STATUS_ERROR;
}

/* It asks whose a table is just before each step, lest a pause have let the name pass on. */
static enum status act_on_all(const struct table_job *job, const struct loose_end *ends,
                              size_t count, enum hbase_table_action action, struct error *err)
{
    LIST(uint64_t) procedures = {0};
    for (size_t i = 0; i < count; i++) {
        struct hbase_table_descriptor table;
        uint64_t procedure;
        bool own;
        TRY(describe_own(job, ends[i].table, ends[i].space, &table, &own, err));
        if (!own)
            continue;
        enum status status = hbase_admin_act(job->caller, ends[i].table, action, &procedure, err);
        if (status == STATUS_OK)
            TRY_PUSH(job->arena, &procedures, err, procedure);
        TRY(forgive(status, action, err));
    }
    for (size_t i = 0; i < procedures.count; i++)
        TRY(forgive(hbase_admin_await(job->caller, procedures.items[i], err), action, err));
    return STATUS_OK;
}

enum status hbase_tables_drop(const struct table_job *job, const struct loose_end *ends,
                              size_t count, struct error *err)
{
    TRY(act_on_all(job, ends, count, HBASE_TABLE_DISABLE, err));
    TRY(act_on_all(job, ends, count, HBASE_TABLE_DELETE, err));
    for (size_t i = 0; i < count; i++)
        hbase_client_forget(job->caller->client, ends[i].table);
    return STATUS_OK;
}

enum status hbase_tables_drop_namespaces(const struct table_job *job, struct error *err)
{
    struct slice database = slice_of(job->catalog->database);
    hbase_name_list names = {0};
    if (database.size == 0)
        return STATUS_OK;
    TRY(hbase_admin_list_namespaces(job->caller, job->arena, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        struct slice name = names.items[i];
        hbase_name_list tables = {0};
        if (!slice_starts_with(name, database) ||
            (name.size > database.size && name.data[database.size] != '_'))
            continue;
        TRY(hbase_admin_list_tables(job->caller, name, job->arena, &tables, err));
        if (tables.count == 0)
            TRY(hbase_admin_delete_namespace(job->caller, name, NULL, err));
    }
    return STATUS_OK;
}
