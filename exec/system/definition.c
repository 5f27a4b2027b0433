#include "exec/system/definition.h"

#include <inttypes.h>

#include "exec/ddl/table_options.h"
#include "exec/session/names.h"
#include "sql/parse/keywords.h"
#include "sql/parse/lexer.h"
#include "sql/rowkey.h"

static void append_family(struct buffer *out, const struct table *table, uint32_t family)
{
    if (family != 0) {
        keyword_append_name(out, table->families[family].name);
        buffer_append_byte(out, '.');
    }
}

void definition_of_column_name(struct buffer *out, const struct table *table, uint32_t position)
{
    append_family(out, table, table->columns[position].family);
    keyword_append_name(out, table->columns[position].name);
}

void definition_of_default(struct buffer *out, const struct column *column)
{
    if (column_is_identity(column))
        buffer_printf(out, "GENERATED %s AS IDENTITY",
                      column->source == COLUMN_IDENTITY_ALWAYS ? "ALWAYS" : "BY DEFAULT");
    else if (column->source == COLUMN_GENERATED)
        buffer_printf(out, "GENERATED ALWAYS AS (%s) STORED", column->default_value.sql);
    else if (column->default_value.sql != NULL)
        buffer_append_text(out, column->default_value.sql);
}

/* In parentheses, unless one pair is around all of it already. */
static void append_enclosed(struct buffer *out, const char *sql)
{
    struct slice rest = slice_of(sql);
    int depth = 0;
    do {
        enum lexeme kind;
        size_t size = lexer_scan(rest, &kind);
        depth += (rest.data[0] == '(') - (rest.data[0] == ')');
        rest = slice_skip(rest, size);
    } while (depth > 0 && rest.size > 0);
    buffer_printf(out, sql[0] == '(' && rest.size == 0 ? "%s" : "(%s)", sql);
}

void definition_of_key(struct buffer *out, const struct key_field *fields, uint32_t count)
{
    for (uint32_t i = 0; i < count && fields[i].value.sql != NULL; i++) {
        const struct stored_expr *value = &fields[i].value;
        bool bare = value->expr->kind == EXPR_COLUMN && strchr(value->sql, ':') == NULL &&
                    strchr(value->sql, '(') == NULL;
        buffer_append_text(out, i > 0 ? ", " : "");
        (bare ? buffer_append_text : append_enclosed)(out, value->sql);
        buffer_append_text(out, fields[i].descending ? " DESC" : "");
    }
}

/* ---- Options ---- */

/* Starts the next item of a list that began at `start`. */
static void separate(struct buffer *out, size_t start)
{
    buffer_append_text(out, out->size > start ? ", " : "");
}

static void append_size_option(struct buffer *out, size_t start, const char *name, uint64_t size)
{
    if (size == 0)
        return;
    separate(out, start);
    buffer_printf(out, "%s='", name);
    quantity_format(out, UNIT_BYTES, (int64_t)size);
    buffer_append_byte(out, '\'');
}

static void append_number_option(struct buffer *out, size_t start, const char *name, int64_t number)
{
    if (number == 0)
        return;
    separate(out, start);
    buffer_printf(out, "%s=%" PRId64, name, number);
}

static void append_keyspace_options(struct buffer *out, size_t start,
                                    const struct space_schema *schema, uint32_t declared_fields)
{
    append_number_option(out, start, "SALT_BUCKETS", schema->key.salt_buckets);
    if (schema->key.salt_parts != declared_fields)
        append_number_option(out, start, "SALT_COLUMNS", schema->key.salt_parts);
    append_size_option(out, start, "FLUSH_SIZE", schema->tuning.flush_size);
    append_size_option(out, start, "REGION_SIZE", schema->tuning.region_size);
    append_number_option(out, start, "COMPACTION_THRESHOLD", schema->tuning.compaction_threshold);
}

static void append_family_options(struct buffer *out, size_t start, const struct table *table,
                                  uint32_t family, struct space_family options,
                                  struct space_family inherited)
{
    if (options.versions != inherited.versions) {
        separate(out, start);
        append_family(out, table, family);
        buffer_printf(out, "VERSIONS=%u", options.versions);
    }
    if (options.compression != inherited.compression) {
        separate(out, start);
        append_family(out, table, family);
        buffer_printf(out, "COMPRESSION='%s'", compression_names[options.compression]);
    }
}

static bool family_has_columns(const struct table *table, uint32_t family)
{
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].family == family)
            return true;
    return family == 0;
}

void definition_of_options(struct buffer *out, const struct table *table)
{
    static const struct space_family usual = {COMPRESSION_NONE, 1};
    size_t start = out->size;
    if (table->mapped_table != NULL)
        buffer_append_text(out, table->mapping_options);
    append_keyspace_options(out, start, &table->keyspace.schema, table->keyspace.field_count);
    for (uint32_t i = 0; i < table->family_count; i++)
        if (family_has_columns(table, i))
            append_family_options(out, start, table, i, table->families[i].options,
                                  i == 0 ? usual : table->families[0].options);
    append_number_option(out, start, "TTL", table->keyspace.schema.ttl / MICROS_PER_SECOND);
    if (table->expiry.sql != NULL) {
        separate(out, start);
        buffer_append_text(out, "TTL=");
        buffer_append_quoted(out, slice_of(table->expiry.sql), '\'');
    }
    if (table->immutable_rows) {
        separate(out, start);
        buffer_append_text(out, "IMMUTABLE_ROWS=true");
    }
}

static void append_splits(struct buffer *out, const struct keyspace *keyspace)
{
    struct keyspace unsalted = *keyspace;
    uint32_t salt = rowkey_first_field(keyspace);
    unsalted.schema.key =
        (struct key_layout){keyspace->schema.key.parts + salt, keyspace->schema.key.count - salt};
    for (uint32_t i = 0; i < keyspace->split_count; i++) {
        buffer_append_text(out, i == 0 ? " SPLIT ON (" : ", ");
        rowkey_describe(out, &unsalted, keyspace->splits[i], &(struct sql_context){0});
    }
    buffer_append_text(out, keyspace->split_count > 0 ? ")" : "");
}

/* ---- Constraints ---- */

static void append_column_ids(struct buffer *out, const struct table *table, const uint32_t *ids,
                              uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_text(out, i == 0 ? "(" : ", ");
        definition_of_column_name(out, table, (uint32_t)table_find_column_id(table, ids[i]));
    }
    buffer_append_byte(out, ')');
}

static void append_foreign_key(struct buffer *out, const struct catalog *catalog,
                               const struct session *reader, const struct table *table,
                               const struct foreign_key *key)
{
    static const char *const actions[] = {[FOREIGN_RESTRICT] = "RESTRICT",
                                          [FOREIGN_CASCADE] = "CASCADE",
                                          [FOREIGN_SET_NULL] = "SET NULL",
                                          [FOREIGN_SET_DEFAULT] = "SET DEFAULT"};
    const struct table *parent = catalog_table(catalog, key->parent);
    buffer_append_text(out, "FOREIGN KEY ");
    append_column_ids(out, table, key->column_ids, key->count);
    buffer_append_text(out, " REFERENCES ");
    if (reader != NULL && names_find(reader, NULL, parent->name).object == object_of_table(parent))
        keyword_append_name(out, parent->name);
    else
        names_append(out, parent->schema_name, parent->name);
    append_column_ids(out, parent, key->parent_column_ids, key->count);
    if (key->on_update != FOREIGN_NO_ACTION)
        buffer_printf(out, " ON UPDATE %s", actions[key->on_update]);
    if (key->on_delete != FOREIGN_NO_ACTION)
        buffer_printf(out, " ON DELETE %s", actions[key->on_delete]);
}

void definition_of_index_body(struct buffer *out, const struct table *table,
                              const struct index *index)
{
    buffer_append_byte(out, '(');
    definition_of_key(out, index->keyspace.fields, index->declared_fields);
    for (uint32_t i = 0; i < index->included_count; i++) {
        buffer_append_text(out, i == 0 ? ") INCLUDE (" : ", ");
        definition_of_column_name(out, table, index->included[i]);
    }
    buffer_append_byte(out, ')');
    if (index->predicate.sql != NULL) {
        buffer_append_text(out, " WHERE ");
        append_enclosed(out, index->predicate.sql);
    }
}

struct constraint_text definition_of_constraint(struct buffer *out, const struct catalog *catalog,
                                                const struct session *reader,
                                                const struct table *table, uint32_t i)
{
    if (table->key_name != NULL && i-- == 0) {
        buffer_append_text(out, "PRIMARY KEY (");
        definition_of_key(out, table->keyspace.fields, table->keyspace.field_count);
        buffer_append_byte(out, ')');
        return (struct constraint_text){table->key_name, "primary key"};
    }
    for (uint32_t k = 0; k < table->index_count; k++) {
        if (table->indexes[k].constraint && i-- == 0) {
            buffer_append_text(out, "UNIQUE ");
            definition_of_index_body(out, table, &table->indexes[k]);
            return (struct constraint_text){table->indexes[k].keyspace.name, "unique",
                                            .index = &table->indexes[k]};
        }
    }
    if (i < table->check_count) {
        buffer_printf(out, "CHECK (%s)", table->checks[i].condition.sql);
        return (struct constraint_text){table->checks[i].name, "check", .check = &table->checks[i]};
    }
    i -= table->check_count;
    if (i >= table->foreign_key_count)
        return (struct constraint_text){0};
    append_foreign_key(out, catalog, reader, table, &table->foreign_keys[i]);
    return (struct constraint_text){table->foreign_keys[i].name, "foreign key",
                                    &table->foreign_keys[i]};
}

/* ---- Statements ---- */

static void append_sequence_options(struct buffer *out, const struct sequence *sequence)
{
    buffer_printf(out,
                  "START WITH %" PRId64 " INCREMENT BY %" PRId64 " MINVALUE %" PRId64
                  " MAXVALUE %" PRId64 "%s",
                  sequence->start, sequence->increment, sequence->min, sequence->max,
                  sequence->cycle ? " CYCLE" : "");
}

void definition_of_sequence(struct buffer *out, const struct object *sequence)
{
    buffer_append_text(out, "CREATE SEQUENCE ");
    names_append(out, sequence->schema_name, sequence->name);
    buffer_printf(out, " AS %s ", type_name(sequence->sequence.type));
    append_sequence_options(out, &sequence->sequence);
}

static bool counts_plainly(const struct object *object)
{
    const struct sequence *sequence = &object->sequence;
    return sequence->start == 1 && sequence->increment == 1 && sequence->min == 1 &&
           sequence->max == sequence_type_max(sequence->type) && !sequence->cycle;
}

static void append_column(struct buffer *out, const struct catalog *catalog,
                          const struct table *table, uint32_t position, bool alone)
{
    static const char *const serials[] = {"smallserial", "serial", "bigserial"};
    const struct column *column = &table->columns[position];
    const char *value = column->default_value.sql;
    const struct object *sequence =
        value != NULL && strncmp(value, "nextval(", strlen("nextval(")) == 0
            ? catalog_owned_sequence(catalog, table->id, column->id)
            : NULL;
    definition_of_column_name(out, table, position);
    buffer_append_byte(out, ' ');
    if (alone && sequence != NULL && column->source == COLUMN_PLAIN && column->not_null &&
        counts_plainly(sequence) && type_equal(column->type, sequence->sequence.type)) {
        buffer_append_text(out, serials[column->type.id - TYPE_SMALLINT]);
        return;
    }
    type_append_name(out, column->type);
    buffer_append_text(out, column->not_null ? " NOT NULL" : "");
    if (value != NULL)
        buffer_append_text(out, column->source == COLUMN_PLAIN ? " DEFAULT " : " ");
    definition_of_default(out, column);
    if (sequence != NULL && column_is_identity(column) && !(alone && counts_plainly(sequence))) {
        buffer_append_text(out, " (SEQUENCE NAME ");
        names_append(out, sequence->schema_name, sequence->name);
        buffer_append_byte(out, ' ');
        append_sequence_options(out, &sequence->sequence);
        buffer_append_byte(out, ')');
    }
}

static void append_constraints(struct buffer *out, const struct catalog *catalog,
                               const struct table *table, bool alone)
{
    struct buffer body = {0};
    for (uint32_t i = 0;; i++) {
        body.size = 0;
        struct constraint_text constraint =
            definition_of_constraint(&body, catalog, NULL, table, i);
        if (constraint.name == NULL || (constraint.foreign_key != NULL && !alone))
            break;
        buffer_append_text(out, ",\n    CONSTRAINT ");
        keyword_append_name(out, constraint.name);
        buffer_printf(out, " %s", buffer_text(&body));
    }
    out->failed |= body.failed;
    buffer_free(&body);
}

/* Appends a space, and takes it back if nothing came after it. */
static size_t open_gap(struct buffer *out)
{
    buffer_append_byte(out, ' ');
    return out->size;
}

static void close_gap(struct buffer *out, size_t start)
{
    out->size -= out->size == start && !out->failed;
}

void definition_of_table(struct buffer *out, const struct catalog *catalog,
                         const struct table *table, bool alone)
{
    bool is_view = table->kind != TABLE_STORED;
    buffer_append_text(out, table_is_own(table) ? "CREATE TABLE " : "CREATE VIEW ");
    names_append(out, table->schema_name, table->name);
    buffer_append_text(out, " (");
    size_t start = out->size;
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].source == COLUMN_ROW_ID)
            continue;
        if (is_view) {
            separate(out, start);
            keyword_append_name(out, table->columns[i].name);
        } else {
            buffer_append_text(out, out->size > start ? ",\n    " : "\n    ");
            append_column(out, catalog, table, i, alone);
        }
    }
    if (is_view) {
        buffer_printf(out, ") AS\n%s",
                      table->view_sql != NULL ? table->view_sql : "/* built in */");
        return;
    }
    append_constraints(out, catalog, table, alone);
    buffer_append_text(out, "\n)");
    start = open_gap(out);
    definition_of_options(out, table);
    close_gap(out, start);
    append_splits(out, &table->keyspace);
}

void definition_of_index(struct buffer *out, const struct table *table, const struct index *index)
{
    const struct space_schema *schema = &index->keyspace.schema;
    buffer_printf(out, "CREATE %s%sINDEX ", index->unique ? "UNIQUE " : "",
                  index->local ? "LOCAL " : "");
    keyword_append_name(out, index->keyspace.name);
    buffer_append_text(out, " ON ");
    names_append(out, table->schema_name, table->name);
    buffer_append_byte(out, ' ');
    definition_of_index_body(out, table, index);
    size_t start = open_gap(out);
    append_keyspace_options(out, start, schema, index->declared_fields);
    append_family_options(out, start, table, 0, schema->families[0],
                          (struct space_family){table->families[0].options.compression, 1});
    close_gap(out, start);
    append_splits(out, &index->keyspace);
}

void definition_of_attachment(struct buffer *out, const struct table *table,
                              const struct attachment *attachment)
{
    buffer_append_text(out, "ALTER TABLE ");
    names_append(out, table->schema_name, table->name);
    buffer_append_text(out, " ADD COPROCESSOR ");
    keyword_append_name(out, attachment->name);
    buffer_printf(out, " PRIORITY=%d", attachment->priority);
    if (attachment->library != NULL) {
        buffer_append_text(out, ", LIBRARY=");
        buffer_append_quoted(out, slice_of(attachment->library), '\'');
    }
    if (attachment->arguments[0] != '\0') {
        buffer_append_text(out, ", ARGUMENTS=");
        buffer_append_quoted(out, slice_of(attachment->arguments), '\'');
    }
}

void definition_of_entry(struct buffer *out, const struct catalog *catalog,
                         struct catalog_entry entry)
{
    const struct table *table = &entry.object->table;
    if (entry.object->kind == OBJECT_SCHEMA) {
        buffer_append_text(out, "CREATE SCHEMA ");
        keyword_append_name(out, entry.object->name);
    } else if (entry.object->kind == OBJECT_SEQUENCE) {
        definition_of_sequence(out, entry.object);
    } else if (entry.index != NULL) {
        definition_of_index(out, table, entry.index);
    } else {
        definition_of_table(out, catalog, table, true);
        for (uint32_t i = 0; i < table->index_count; i++) {
            if (!table->indexes[i].constraint) {
                buffer_append_text(out, ";\n");
                definition_of_index(out, table, &table->indexes[i]);
            }
        }
        for (uint32_t i = 0; i < table->attachment_count; i++) {
            buffer_append_text(out, ";\n");
            definition_of_attachment(out, table, &table->attachments[i]);
        }
    }
    buffer_append_byte(out, ';');
}
