#include "exec/ddl/table_options.h"

#include <strings.h>

#include "sql/parse/parser.h"

#define TTL_SECONDS_MAX (INT64_C(1000) * 366 * 86400)

const char *const compression_names[] = {"NONE", "GZ", "LZ4", "ZSTD", NULL};

#define KEYSPACE_OPTIONS                                                              \
    "compaction_threshold", "compression", "fillfactor", "flush_size", "region_size", \
        "salt_buckets", "salt_columns"

static enum status read_number(const struct syntax_option *option, enum options_use use,
                               struct quantity range, int64_t usual, int64_t *number,
                               struct error *err)
{
    *number = usual;
    return use == OPTIONS_RESET ? STATUS_OK : option_quantity(option, range, number, err);
}

static bool is_family_option(const struct syntax_option *option)
{
    return option_is(option, "compression") || option_is(option, "versions");
}

static enum status apply_family_option(struct space_family *family,
                                       const struct syntax_option *option, enum options_use use,
                                       struct error *err)
{
    int64_t number = COMPRESSION_NONE;
    if (option_is(option, "versions")) {
        TRY(read_number(option, use, (struct quantity){UNIT_NONE, 1, INT32_MAX}, 1, &number, err));
        family->versions = (uint32_t)number;
        return STATUS_OK;
    }
    if (use != OPTIONS_RESET)
        TRY(option_choice(option, compression_names, &number, err));
    family->compression = (enum compression)number;
    return STATUS_OK;
}

static enum status apply_salt(struct key_layout *key, const struct syntax_option *option,
                              enum options_use use, struct error *err)
{
    if (use != OPTIONS_NEW) {
        error_at(err, option->name.position, SQLSTATE_UNSUPPORTED,
                 "the salt is part of the key, and cannot be changed by itself");
        return error_hint(
            err, "For a table, use ALTER TABLE ... ALTER PRIMARY KEY (...) SALT_BUCKETS=n.");
    }
    bool buckets = option_is(option, "salt_buckets");
    struct quantity range = {UNIT_NONE, !buckets, buckets ? LIMIT_SALT_BUCKETS : LIMIT_KEY_COLUMNS};
    int64_t number;
    TRY(option_quantity(option, range, &number, err));
    *(buckets ? &key->salt_buckets : &key->salt_parts) = (uint32_t)number;
    return STATUS_OK;
}

static enum status settle_salt(struct key_layout *key, size_t field_count, struct error *err)
{
    if (key->salt_buckets == 0 && key->salt_parts != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "SALT_COLUMNS needs SALT_BUCKETS");
    if (key->salt_parts > field_count)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "SALT_COLUMNS is %u, but the key has only %zu columns", key->salt_parts,
                         field_count);
    if (key->salt_buckets != 0 && key->salt_parts == 0)
        key->salt_parts = (uint32_t)field_count;
    return STATUS_OK;
}

/* The salt, and the settings that one keyspace can have its own value of. */
static enum status apply_keyspace_option(struct space_schema *schema,
                                         const struct syntax_option *option, enum options_use use,
                                         struct error *err)
{
    if (option_is(option, "salt_buckets") || option_is(option, "salt_columns"))
        return apply_salt(&schema->key, option, use, err);
    int64_t number;
    /* PostgreSQL's tools ask for full pages, which is how they always are. */
    if (option_is(option, "fillfactor"))
        return read_number(option, use, (struct quantity){UNIT_NONE, 100, 100}, 100, &number, err);
    const struct setting *setting;
    const char *text = "auto";
    TRY(setting_find(slice_of(option->name.name), &setting, err));
    if (use != OPTIONS_RESET)
        TRY(option_text(option, &text, err));
    if (setting_parse(setting, text, &number, err) != STATUS_OK)
        return error_locate(err, option->name.position);
    if (setting_id(setting) == SETTING_FLUSH_SIZE)
        schema->tuning.flush_size = (uint64_t)number;
    else if (setting_id(setting) == SETTING_REGION_SIZE)
        schema->tuning.region_size = (uint64_t)number;
    else
        schema->tuning.compaction_threshold = (uint32_t)number;
    return STATUS_OK;
}

static enum status apply_ttl(struct draft *draft, const struct syntax_option *option,
                             enum options_use use, struct error *err)
{
    struct table *table = &draft->object.table;
    const char *text = "none";
    table->keyspace.schema.ttl = 0;
    table->expiry = (struct stored_expr){0};
    if (use != OPTIONS_RESET)
        TRY(option_text(option, &text, err));
    if (strcasecmp(text, "none") == 0 || strcasecmp(text, "forever") == 0)
        return STATUS_OK;
    if (option->kind == SYNTAX_OPTION_NUMBER || text[strspn(text, "0123456789")] == '\0') {
        int64_t seconds;
        if (option_quantity(option, (struct quantity){UNIT_NONE, 1, TTL_SECONDS_MAX}, &seconds,
                            err) != STATUS_OK)
            return error_hint(err, "TTL is whole seconds, a condition in quotes, or NONE.");
        table->keyspace.schema.ttl = seconds * MICROS_PER_SECOND;
        return STATUS_OK;
    }
    struct syntax_stored condition = {.sql = text};
    if (parse_expression(draft->arena, slice_of(text), &condition.expr, err) == STATUS_OK &&
        draft_store_expr(draft, condition, BIND_EXPIRY, NULL, &table->expiry, err) == STATUS_OK)
        return STATUS_OK;
    err->position = option->name.position;
    return error_context(err, "TTL condition %s", text);
}

static enum status apply_to_families(struct draft *draft, const struct syntax_option *option,
                                     enum options_use use, struct error *err)
{
    const char *wanted = option->name.qualifier;
    bool found = false;
    for (size_t i = 0; i < draft->families.count; i++) {
        struct family *family = &draft->families.items[i];
        if (wanted == NULL || strcmp(family->name, wanted) == 0) {
            TRY(apply_family_option(&family->options, option, use, err));
            found = true;
        }
    }
    return found ? STATUS_OK
                 : error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                            "table \"%s\" has no column family \"%s\"", draft->object.name, wanted);
}

static enum status check_list(const syntax_option_list *options, const char *const *known,
                              bool has_families, struct error *err)
{
    TRY(options_check(options, known, err));
    for (size_t i = 0; i < options->count; i++) {
        const struct syntax_name *name = &options->items[i].name;
        if (name->qualifier != NULL && !(has_families && is_family_option(&options->items[i])))
            return error_at(err, name->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                            "parameter \"%s\" cannot be set for one column family", name->name);
        for (size_t j = 0; j < i; j++) {
            const char *other = options->items[j].name.qualifier;
            if (option_is(&options->items[j], name->name) &&
                (other == NULL || name->qualifier == NULL ? other == name->qualifier
                                                          : strcmp(other, name->qualifier) == 0))
                return error_at(err, name->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                                "parameter \"%s\" specified more than once", name->name);
        }
    }
    return STATUS_OK;
}

static enum status apply_table_option(struct draft *draft, const struct syntax_option *option,
                                      enum options_use use, struct error *err)
{
    struct table *table = &draft->object.table;
    if (is_family_option(option))
        return apply_to_families(draft, option, use, err);
    if (option_is(option, "ttl"))
        return apply_ttl(draft, option, use, err);
    if (!option_is(option, "immutable_rows"))
        return apply_keyspace_option(&table->keyspace.schema, option, use, err);
    table->immutable_rows = false;
    return use == OPTIONS_RESET ? STATUS_OK : option_boolean(option, &table->immutable_rows, err);
}

enum status table_options_apply(struct draft *draft, const syntax_option_list *options,
                                enum options_use use, struct error *err)
{
    static const char *const known[] = {KEYSPACE_OPTIONS, "immutable_rows", "ttl", "versions",
                                        NULL};
    TRY(check_list(options, known, true, err));
    /* An option for one family beats the same for all, in whichever order they were written. */
    for (int qualified = 0; qualified <= 1; qualified++)
        for (size_t i = 0; i < options->count; i++)
            if ((options->items[i].name.qualifier != NULL) == qualified)
                TRY(apply_table_option(draft, &options->items[i], use, err));
    return settle_salt(&draft->object.table.keyspace.schema.key, draft->key.count, err);
}

enum status index_options_apply(struct draft *draft, struct index *index,
                                const syntax_option_list *options, enum options_use use,
                                struct error *err)
{
    static const char *const known[] = {KEYSPACE_OPTIONS, NULL};
    struct space_schema *schema = &index->keyspace.schema;
    struct space_family *family;
    TRY(check_list(options, known, false, err));
    TRY_NEW(family, draft->arena, 1, err);
    family->versions = 1;
    family->compression =
        (schema->families != NULL ? schema->families : &draft->families.items[0].options)
            ->compression;
    schema->families = family;
    schema->family_count = 1;
    for (size_t i = 0; i < options->count; i++) {
        const struct syntax_option *option = &options->items[i];
        TRY(is_family_option(option) ? apply_family_option(family, option, use, err)
                                     : apply_keyspace_option(schema, option, use, err));
    }
    return settle_salt(&schema->key, index->declared_fields, err);
}
