/*
 * system.advice: what the live counters say about a table's design. Each rule waits for enough
 * evidence to rule out chance, states that evidence, and gives the SQL that would help.
 */
#include <inttypes.h>

#include "exec/session/names.h"
#include "exec/system/definition.h"
#include "exec/system/rows.h"
#include "exec/system/usage.h"
#include "sql/parse/keywords.h"

#define ENOUGH_ROWS 10000
#define ENOUGH_UPSERTS 1000
#define ENOUGH_SCANS 5
#define HOT_PERCENT 80
#define HOT_PERCENT_OF_TWO 95
#define SKEW_FACTOR 4
#define LONG_KEY_SIZE 100
#define KEY_SAMPLES_PER_REGION 64
#define KEY_SAMPLE_REGIONS 8
#define OVERWRITE_PERCENT 50
#define FAMILIES_ADVISED 3

struct subject {
    struct system_rows *rows;
    const struct table *table;
    const struct index *index; /* NULL for the table itself. */
    const struct keyspace *keyspace;
    struct region_list regions;
    struct object_usage *usage; /* The table's. */
    struct buffer *out;
};

static enum status advise(struct subject *subject, const char *kind, struct error *err)
{
    return system_add_row(subject->rows,
                          SYSTEM_ROW(system_text(subject->table->name), system_text(kind),
                                     system_take_text(subject->rows),
                                     system_text(subject->table->schema_name)),
                          err);
}

static const char *noun(const struct subject *subject)
{
    return subject->index != NULL ? "index" : "table";
}

static void append_alter(struct subject *subject)
{
    buffer_append_text(subject->out, subject->index != NULL ? "ALTER INDEX " : "ALTER TABLE ");
    names_append(subject->out, subject->table->schema_name, subject->keyspace->name);
}

static void append_salting(struct subject *subject)
{
    struct buffer *out = subject->out;
    const struct keyspace *keyspace = subject->keyspace;
    if (subject->index != NULL) {
        struct index salted = *subject->index;
        salted.keyspace.schema.key.salt_buckets = 8;
        salted.keyspace.schema.key.salt_parts = salted.declared_fields;
        salted.keyspace.split_count = 0;
        buffer_append_text(out, "DROP INDEX ");
        names_append(out, subject->table->schema_name, keyspace->name);
        buffer_append_text(out, "; ");
        definition_of_index(out, subject->table, &salted);
        return;
    }
    append_alter(subject);
    buffer_append_text(out, " ALTER PRIMARY KEY (");
    definition_of_key(out, keyspace->fields, keyspace->field_count);
    buffer_append_text(out, ") SALT_BUCKETS=8");
}

static enum status check_hotspot(struct subject *subject, struct error *err)
{
    const struct region_list *regions = &subject->regions;
    /* A hidden key is meant to increase, and cannot be changed for a better one. */
    if (regions->count < 2 || regions->total.writes < ENOUGH_ROWS ||
        (subject->index == NULL && subject->table->key_name == NULL))
        return STATUS_OK;
    const struct region_info *hottest = regions->items;
    for (size_t i = 1; i < regions->count; i++)
        hottest = regions->items[i].writes > hottest->writes ? &regions->items[i] : hottest;
    uint64_t percent = hottest->writes * 100 / regions->total.writes;
    if (percent < (regions->count == 2 ? HOT_PERCENT_OF_TWO : HOT_PERCENT))
        return STATUS_OK;
    buffer_printf(subject->out,
                  "Region %" PRIu64 ", one of %zu in %s \"%s\", took %" PRIu64 "%% of %" PRIu64
                  " row writes. A salt over the whole key spreads them: ",
                  hottest->id, regions->count, noun(subject), subject->keyspace->name, percent,
                  regions->total.writes);
    append_salting(subject);
    return advise(subject, "write_hotspot", err);
}

static enum status check_skew(struct subject *subject, struct error *err)
{
    const struct region_list *regions = &subject->regions;
    uint64_t largest = 0;
    for (size_t i = 0; i < regions->count; i++)
        largest = MAX(largest, regions->items[i].row_estimate);
    if (regions->count < 2 || largest < ENOUGH_ROWS)
        return STATUS_OK;
    uint64_t usual = (regions->total.row_estimate - largest) / (regions->count - 1);
    if (largest < usual * SKEW_FACTOR)
        return STATUS_OK;
    buffer_printf(subject->out,
                  "The largest of the %zu regions of %s \"%s\" has about %" PRIu64
                  " rows, and the others %" PRIu64 " each. ",
                  regions->count, noun(subject), subject->keyspace->name, largest, usual);
    const struct key_layout *key = &subject->keyspace->schema.key;
    if (subject->index == NULL && key->salt_buckets != 0 &&
        key->salt_parts < subject->keyspace->field_count) {
        buffer_append_text(subject->out, "A salt over the whole key evens them: ");
        append_salting(subject);
        return advise(subject, "skewed_regions", err);
    }
    buffer_append_text(subject->out, "Cut it where the rows are: ");
    append_alter(subject);
    buffer_append_text(subject->out, " MERGE REGIONS; ");
    append_alter(subject);
    buffer_append_text(subject->out, " SPLIT");
    return advise(subject, "skewed_regions", err);
}

static enum status sample_keys(struct subject *subject, struct store_reader *reader,
                               uint64_t *count, uint64_t *bytes, struct error *err)
{
    const struct region_list *regions = &subject->regions;
    for (size_t i = 0; i < regions->count; i += regions->count / KEY_SAMPLE_REGIONS + 1) {
        TRY(store_seek(reader, subject->rows->execution->view, regions->items[i].range, false,
                       err));
        for (int sample = 0; sample < KEY_SAMPLES_PER_REGION; sample++) {
            struct store_row row;
            TRY(store_next(reader, &row, err));
            if (!row.found)
                break;
            ++*count;
            *bytes += row.key.size;
        }
    }
    return STATUS_OK;
}

static enum status check_key_size(struct subject *subject, struct error *err)
{
    const struct key_layout *key = &subject->keyspace->schema.key;
    bool varies = false;
    for (uint32_t i = 0; i < key->count; i++)
        varies |= key->parts[i].kind == KIND_BYTES;
    if (!varies && key->count * sizeof(int64_t) <= LONG_KEY_SIZE)
        return STATUS_OK;
    struct store_reader *reader;
    uint64_t count = 0, bytes = 0;
    TRY(store_reader_open(subject->rows->execution->store, subject->keyspace->space, NULL, 0,
                          &reader, err));
    enum status status = sample_keys(subject, reader, &count, &bytes, err);
    store_reader_free(reader);
    TRY(status);
    if (count == 0 || bytes / count <= LONG_KEY_SIZE)
        return STATUS_OK;
    buffer_printf(
        subject->out,
        "Keys take %" PRIu64 " bytes on average, in a sample of %" PRIu64
        ", and every index entry repeats its row's. Unless you scan by them, key on a digest: ",
        bytes / count, count);
    append_alter(subject);
    buffer_append_text(subject->out, " ADD key_hash text GENERATED ALWAYS AS (md5(");
    for (uint32_t i = 0; i < subject->keyspace->field_count; i++)
        buffer_printf(subject->out, "%s%s::text", i > 0 ? " || '|' || " : "",
                      subject->keyspace->fields[i].value.sql);
    buffer_append_text(subject->out, ")) STORED; ");
    append_alter(subject);
    buffer_append_text(subject->out, " ALTER PRIMARY KEY (key_hash)");
    return advise(subject, "long_keys", err);
}

static enum status check_overwrites(struct subject *subject, struct error *err)
{
    uint64_t upserts = atomic_load(&subject->usage->upserts);
    uint64_t overwrites = atomic_load(&subject->usage->overwrites);
    if (upserts < ENOUGH_UPSERTS || overwrites * 100 / upserts < OVERWRITE_PERCENT ||
        subject->table->key_name == NULL)
        return STATUS_OK;
    buffer_printf(
        subject->out,
        "About %" PRIu64 "%% of roughly %" PRIu64
        " upserts overwrote a row. If each was meant to be a new row, add a "
        "column that tells them apart with ALTER PRIMARY KEY, and make an overwrite an error: ",
        MIN(overwrites * 100 / upserts, 100), upserts);
    append_alter(subject);
    buffer_append_text(subject->out, " SET IMMUTABLE_ROWS=true");
    return advise(subject, "frequent_overwrites", err);
}

static bool has_index_on(const struct table *table, uint32_t position)
{
    for (uint32_t i = 0; i < table->index_count; i++) {
        const struct expr *first = table->indexes[i].keyspace.fields[0].value.expr;
        if (first->kind == EXPR_COLUMN && first->index == position &&
            table->indexes[i].predicate.sql == NULL)
            return true;
    }
    return false;
}

static enum status check_wanted_index(struct subject *subject, const struct wanted_index *wanted,
                                      struct error *err)
{
    const struct table *table = subject->table;
    uint64_t scans = atomic_load(&wanted->scans);
    bool helps = scans >= ENOUGH_SCANS && subject->regions.total.row_estimate >= ENOUGH_ROWS;
    for (size_t i = 0; helps && i < wanted->count; i++) {
        int position = table_find_column_id(table, wanted->column_ids[i]);
        helps = position >= 0 && (i > 0 || !has_index_on(table, (uint32_t)position));
    }
    if (!helps)
        return STATUS_OK;
    buffer_printf(subject->out,
                  "%" PRIu64 " queries each read all of about %" PRIu64
                  " rows to find a few. An index would serve them: CREATE INDEX ON ",
                  scans, subject->regions.total.row_estimate);
    names_append(subject->out, table->schema_name, table->name);
    for (size_t i = 0; i < wanted->count; i++) {
        buffer_append_text(subject->out, i == 0 ? " (" : ", ");
        definition_of_column_name(subject->out, table,
                                  (uint32_t)table_find_column_id(table, wanted->column_ids[i]));
    }
    buffer_append_byte(subject->out, ')');
    return advise(subject, "repeated_full_scans", err);
}

static enum status check_index_use(struct subject *subject, struct error *err)
{
    struct object_usage *usage;
    TRY_ALLOC(usage = usage_of(subject->rows->session->database->usage, subject->index->id), err);
    if (subject->index->unique || subject->index->state != INDEX_ACTIVE ||
        atomic_load(&usage->scans) > 0 || subject->regions.total.writes < ENOUGH_ROWS ||
        atomic_load(&subject->usage->scans) < ENOUGH_SCANS)
        return STATUS_OK;
    buffer_printf(
        subject->out,
        "Since the database opened, index \"%s\" has taken %" PRIu64
        " writes and served none of the table's queries. If no rare query needs it: DROP INDEX ",
        subject->keyspace->name, subject->regions.total.writes);
    names_append(subject->out, subject->table->schema_name, subject->keyspace->name);
    return advise(subject, "unused_index", err);
}

static enum status check_families(struct subject *subject, struct error *err)
{
    const struct table *table = subject->table;
    uint64_t used = 0;
    for (uint32_t i = 0; i < table->keyspace.schema.column_count; i++)
        used |= UINT64_C(1) << table->keyspace.schema.columns[i].family;
    int count = __builtin_popcountll(used);
    if (count <= FAMILIES_ADVISED)
        return STATUS_OK;
    buffer_printf(subject->out,
                  "The table has %d column families, and each flush writes a file for each. "
                  "Queries read only the columns "
                  "they name anyway, so keep a family only for its own VERSIONS or COMPRESSION. To "
                  "copy it into one: "
                  "CREATE TABLE merged AS SELECT * FROM ",
                  count);
    names_append(subject->out, table->schema_name, table->name);
    return advise(subject, "too_many_families", err);
}

static enum status check_table(struct subject *subject, struct error *err)
{
    TRY(check_key_size(subject, err));
    TRY(check_overwrites(subject, err));
    for (const struct wanted_index *wanted = atomic_load(&subject->usage->wanted); wanted != NULL;
         wanted = wanted->next)
        TRY(check_wanted_index(subject, wanted, err));
    TRY(check_families(subject, err));
    const char *failure = atomic_load(&subject->usage->failed_build);
    if (failure == NULL)
        return STATUS_OK;
    buffer_printf(subject->out, "An ASYNC index build failed: %s", failure);
    return advise(subject, "failed_index_build", err);
}

enum status system_advice(struct system_rows *rows, const struct object *object, struct error *err)
{
    if (!system_is_readable(rows, object))
        return STATUS_OK;
    struct subject subject = {rows, &object->table, .out = &rows->text};
    TRY_ALLOC(subject.usage = usage_of(rows->session->database->usage, object->id), err);
    for (uint32_t i = 0; i <= subject.table->index_count; i++) {
        subject.index = i > 0 ? &subject.table->indexes[i - 1] : NULL;
        subject.keyspace = i > 0 ? &subject.index->keyspace : &subject.table->keyspace;
        TRY(system_list_regions(rows, subject.keyspace, &subject.regions, err));
        if (subject.index == NULL || !subject.index->local) {
            TRY(check_hotspot(&subject, err));
            TRY(check_skew(&subject, err));
        }
        TRY(subject.index != NULL ? check_index_use(&subject, err) : check_table(&subject, err));
    }
    return STATUS_OK;
}
