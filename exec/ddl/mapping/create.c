#include "exec/commands/command.h"
#include "exec/ddl/columns.h"
#include "exec/ddl/constraints.h"
#include "exec/ddl/mapping/mapping.h"
#include "exec/session/names.h"
#include "kv/sharing.h"
#include "sql/parse/keywords.h"
#include "sql/types/scan.h"

#define PHOENIX_SALT_BUCKETS_MAX 256
#define PHOENIX_DEFAULT_FAMILY "0"

static const char *const encoding_names[] = {"BYTES", "PHOENIX", "TEXT", NULL};

/* ---- What a mapping cannot say ---- */

static enum status refuse(uint32_t position, const char *what, struct error *err)
{
    return error_at(err, position, SQLSTATE_UNSUPPORTED,
                    "a view over an HBase table cannot have %s", what);
}

static enum status check_syntax(const struct syntax_create_view *view, struct error *err)
{
    const struct syntax_create_table *syntax = view->mapping;
    uint32_t position = syntax->name.position;
    if (view->replace)
        return refuse(position, "OR REPLACE; drop it first", err);
    if (syntax->likes.count > 0 || syntax->splits.count > 0 ||
        syntax->on_commit != SYNTAX_COMMIT_PRESERVE)
        return refuse(position, "LIKE, SPLIT ON or ON COMMIT", err);
    for (size_t i = 0; i < syntax->constraints.count; i++)
        if (syntax->constraints.items[i].kind != SYNTAX_PRIMARY_KEY)
            return refuse(syntax->constraints.items[i].position, "constraints but its key", err);
    for (size_t i = 0; i < syntax->columns.count; i++) {
        const struct syntax_column_definition *column = &syntax->columns.items[i];
        if (column->default_value.expr != NULL || column->generated.expr != NULL ||
            column->identity != SYNTAX_IDENTITY_NONE || strstr(column->type->name, "serial"))
            return refuse(column->name.position, "defaults or generated columns", err);
    }
    if (syntax->constraints.count > 0)
        return STATUS_OK;
    error_format(err, position, SQLSTATE_INVALID_TABLE_DEFINITION,
                 "a view over an HBase table needs a PRIMARY KEY");
    return error_hint(err, "Its columns are the rowkey. One BYTEA column can hold any.");
}

/* ---- Options ---- */

/* The option for this column, or with NULL for the table. */
static const struct syntax_option *find_option(const struct mapping_draft *mapping,
                                               const char *column, const char *name)
{
    const syntax_option_list *options = &mapping->syntax->options;
    for (size_t i = 0; i < options->count; i++) {
        const char *owner = options->items[i].name.qualifier;
        if (option_is(&options->items[i], name) &&
            (owner == NULL || column == NULL ? owner == column : strcmp(owner, column) == 0))
            return &options->items[i];
    }
    return NULL;
}

static enum status check_options(struct mapping_draft *mapping, struct error *err)
{
    static const char *const of_table[] = {"coprocessor",  "encoding",  "hbase_table",
                                           "salt_buckets", "separator", NULL};
    static const char *const of_column[] = {"encoding", "qualifier", "width", NULL};
    const syntax_option_list *options = &mapping->syntax->options;
    for (size_t i = 0; i < options->count; i++) {
        struct syntax_option *option = &options->items[i];
        const char *column = option->name.qualifier;
        TRY(options_check(&(syntax_option_list){option, 1}, column != NULL ? of_column : of_table,
                          err));
        if (column != NULL && table_find_column(draft_table(&mapping->draft), column) < 0)
            return error_at(err, option->name.position, SQLSTATE_UNDEFINED_COLUMN,
                            "parameter \"%s\" is for column \"%s\", which does not exist",
                            option->name.name, column);
        if (find_option(mapping, column, option->name.name) != option)
            return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                            "parameter \"%s\" specified more than once", option->name.name);
    }
    return STATUS_OK;
}

/* As a BYTEA literal reads. */
static enum status option_bytes(const struct mapping_draft *mapping,
                                const struct syntax_option *option, struct slice *bytes,
                                struct error *err)
{
    const char *text;
    struct value value;
    TRY(option_text(option, &text, err));
    if (type_parse(TYPE(BYTEA), slice_of(text), NULL, mapping->draft.arena, &value, err) !=
        STATUS_OK)
        return error_locate(err, option->name.position);
    *bytes = value.bytes;
    return STATUS_OK;
}

static enum status option_encoding(const struct syntax_option *option,
                                   enum mapped_encoding *encoding, struct error *err)
{
    int64_t choice;
    TRY(option_choice(option, encoding_names, &choice, err));
    *encoding = (enum mapped_encoding)choice;
    return STATUS_OK;
}

static enum status read_table_options(struct mapping_draft *mapping, struct error *err)
{
    const struct syntax_option *option;
    struct mapping *made = &mapping->mapping;
    mapping->has_encoding = mapping->foreign.is_phoenix;
    mapping->encoding = mapping->foreign.is_phoenix ? ENCODING_PHOENIX : ENCODING_BYTES;
    made->salt_buckets = mapping->foreign.salt_buckets;
    if ((option = find_option(mapping, NULL, "encoding")) != NULL) {
        TRY(option_encoding(option, &mapping->encoding, err));
        mapping->has_encoding = true;
    }
    made->phoenix = mapping->encoding == ENCODING_PHOENIX;
    if ((option = find_option(mapping, NULL, "salt_buckets")) != NULL) {
        int64_t buckets;
        TRY(option_quantity(option, (struct quantity){UNIT_NONE, 0, PHOENIX_SALT_BUCKETS_MAX},
                            &buckets, err));
        if (!made->phoenix || (mapping->foreign.is_phoenix && buckets != made->salt_buckets))
            return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                            "SALT_BUCKETS must be those that Phoenix gave the table");
        made->salt_buckets = (uint32_t)buckets;
    }
    made->salt_buckets *= made->phoenix;
    if ((option = find_option(mapping, NULL, "separator")) == NULL)
        return STATUS_OK;
    struct slice separator;
    TRY(option_bytes(mapping, option, &separator, err));
    if (separator.size != 1 || made->phoenix)
        return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "SEPARATOR must be one byte, and is not for Phoenix's keys");
    made->separator = separator.data[0];
    made->separates_all = true;
    return STATUS_OK;
}

/* What the user wrote, and what a dump would otherwise lose: the table's name, and TINYINT. */
static enum status record_options(struct mapping_draft *mapping, struct error *err)
{
    const struct syntax_create_table *syntax = mapping->syntax;
    struct buffer *text;
    TRY(command_buffer(mapping->draft.statement, &text, err));
    buffer_append_text(text, "HBASE_TABLE=");
    buffer_append_quoted(text, slice_of(mapping->foreign.name), '\'');
    for (size_t i = 0; i < syntax->options.count; i++) {
        const struct syntax_option *option = &syntax->options.items[i];
        if (option_is(option, "hbase_table"))
            continue;
        buffer_append_text(text, ", ");
        if (option->name.qualifier != NULL) {
            keyword_append_name(text, option->name.qualifier);
            buffer_append_byte(text, '.');
        }
        for (const char *at = option->name.name; *at != '\0'; at++)
            buffer_append_byte(text, ascii_upper(*at));
        buffer_append_byte(text, '=');
        buffer_append_quoted(text, slice_of(option->value != NULL ? option->value : "true"), '\'');
    }
    for (size_t i = 0; i < syntax->columns.count; i++) {
        const struct syntax_column_definition *column = &syntax->columns.items[i];
        if (strstr(column->type->name, "tinyint") == NULL || mapping->foreign.is_phoenix ||
            find_option(mapping, column->name.name, "width") != NULL)
            continue;
        enum mapped_encoding encoding = mapping->encoding;
        const struct syntax_option *own = find_option(mapping, column->name.name, "encoding");
        if (own != NULL)
            TRY(option_encoding(own, &encoding, err));
        if (encoding == ENCODING_TEXT)
            continue;
        buffer_append_text(text, ", ");
        keyword_append_name(text, column->name.name);
        buffer_append_text(text, ".WIDTH='1'");
    }
    mapping->draft.object.table.mapping_options = buffer_text(text);
    return buffer_check(text, err);
}

/* ---- The table ---- */

static char *upper_case(struct arena *arena, const char *name)
{
    char *upper = arena_text(arena, slice_of(name));
    for (char *at = upper; at != NULL && *at != '\0'; at++)
        *at = ascii_upper(*at);
    return upper;
}

/* The view's own name, with its schema as the namespace or as Phoenix writes it; in either case. */
static enum status list_table_names(struct mapping_draft *mapping, const char *names[4],
                                    struct error *err)
{
    const struct syntax_option *option = find_option(mapping, NULL, "hbase_table");
    const struct object *object = &mapping->draft.object;
    struct arena *arena = mapping->draft.arena;
    if (option != NULL)
        return option_text(option, &names[0], err);
    size_t count = 0;
    if (strcmp(object->schema_name, DEFAULT_SCHEMA) == 0 ||
        schema_is_temporary(object->schema_name)) {
        names[count++] = object->name;
    } else {
        for (const char *mark = ":."; *mark != '\0'; mark++)
            TRY_ALLOC(names[count++] =
                          arena_printf(arena, "%s%c%s", object->schema_name, *mark, object->name),
                      err);
    }
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(names[count + i] = upper_case(arena, names[i]), err);
    return STATUS_OK;
}

static enum status find_table(struct mapping_draft *mapping, struct error *err)
{
    struct session *session = mapping->draft.statement->session;
    const char *names[4] = {0};
    TRY(list_table_names(mapping, names, err));
    for (size_t i = 0; i < COUNT_OF(names) && names[i] != NULL; i++) {
        if (session->database->sharing->describe_foreign(session->store, names[i],
                                                         mapping->draft.arena, &mapping->foreign,
                                                         err) != STATUS_OK) {
            if (error_is(err, SQLSTATE_UNDEFINED_TABLE) || error_is(err, SQLSTATE_UNDEFINED_SCHEMA))
                continue;
            return STATUS_ERROR;
        }
        if (!mapping->foreign.is_ours)
            return STATUS_OK;
        error_format(err, 0, SQLSTATE_WRONG_OBJECT_TYPE,
                     "HBase table \"%s\" belongs to a Bennu database", names[i]);
        return error_hint(err, "Connect to that database to read it.");
    }
    error_format(err, mapping->syntax->name.position, SQLSTATE_UNDEFINED_TABLE,
                 "HBase has no table \"%s\" to map", names[0]);
    return error_hint(err, "Quote a name that has capitals, or give it as HBASE_TABLE='ns:name'.");
}

/* ---- Columns ---- */

static bool has_family(const struct foreign_table *foreign, struct slice name)
{
    for (size_t i = 0; i < foreign->families.count; i++)
        if (slice_equal(foreign->families.items[i], name))
            return true;
    return false;
}

static enum status place_column(const struct mapping_draft *mapping, const struct syntax_name *name,
                                struct mapped_column *place, struct error *err)
{
    const struct foreign_table *foreign = &mapping->foreign;
    const struct syntax_option *qualifier = find_option(mapping, name->name, "qualifier");
    if (qualifier != NULL)
        TRY(option_bytes(mapping, qualifier, &place->qualifier, err));
    if (place->family.size == 0)
        place->family = foreign->families.count == 1 ? foreign->families.items[0]
                                                     : SLICE(PHOENIX_DEFAULT_FAMILY);
    if (has_family(foreign, place->family))
        return STATUS_OK;
    struct buffer *known;
    TRY(command_buffer(mapping->draft.statement, &known, err));
    for (size_t i = 0; i < foreign->families.count; i++)
        buffer_printf(known, "%s\"%.*s\"", i > 0 ? ", " : "",
                      SLICE_ARGS(foreign->families.items[i]));
    error_format(err, name->position, SQLSTATE_UNDEFINED_OBJECT,
                 "HBase table \"%s\" has no family \"%.*s\" for column \"%s\"", foreign->name,
                 SLICE_ARGS(place->family), name->name);
    return error_hint(err, "Write the column as \"family\".\"qualifier\". The families are %s.",
                      buffer_text(known));
}

/* Whether Bytes.toBytes and Phoenix write it differently. */
static bool needs_encoding(const struct mapped_form *form)
{
    return form->descending ||
           (form->class != FORM_STRING && form->class != FORM_TEXT && !form->is_unsigned);
}

static enum status check_form(const struct mapping_draft *mapping, const struct syntax_name *name,
                              uint32_t key_position, const struct mapped_form *form,
                              struct error *err)
{
    if (form->class == FORM_UNREADABLE) {
        error_format(err, name->position, SQLSTATE_UNSUPPORTED,
                     "column \"%s\" cannot be read as %s%s in encoding %s", name->name,
                     type_name(form->type),
                     find_option(mapping, name->name, "width") != NULL ? " of that width" : "",
                     encoding_names[form->encoding]);
        return error_hint(err, "Map it as BYTEA, or with ENCODING='TEXT' if it holds text.");
    }
    if (!mapping->has_encoding && find_option(mapping, name->name, "encoding") == NULL &&
        needs_encoding(form)) {
        error_format(err, name->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                     "the encoding of column \"%s\" is not known", name->name);
        return error_hint(err, "After the columns add ENCODING='BYTES' for Java's Bytes.toBytes, "
                               "'PHOENIX' for Apache Phoenix's, or 'TEXT' for numbers as text.");
    }
    bool holds_any_byte = type_is(form->type, TYPE_BYTEA) ||
                          (form->class == FORM_DECIMAL && form->encoding == ENCODING_BYTES);
    if (key_position != 0 && key_position < mapping->draft.key.count && form->width == 0 &&
        holds_any_byte && !mapping->mapping.separates_all)
        return error_at(err, name->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "key column \"%s\" has no fixed width, so it must come last", name->name);
    return STATUS_OK;
}

static enum status make_form(const struct mapping_draft *mapping, uint32_t position,
                             uint32_t key_position, struct mapped_form *form, struct error *err)
{
    const struct syntax_column_definition *definition = &mapping->syntax->columns.items[position];
    const struct syntax_name *name = &definition->name;
    const struct syntax_option *option;
    struct type type = mapping->draft.columns.items[position].type;
    *form = (struct mapped_form){
        name->name,
        type,
        mapping->encoding,
        .is_unsigned = type.non_negative,
        .descending = key_position != 0 && mapping->draft.key.items[key_position - 1].descending,
        .place = {.family = slice_of(name->qualifier != NULL ? name->qualifier : ""),
                  .qualifier = slice_of(name->name)},
    };
    if (key_position == 0 && definition->not_null)
        return refuse(name->position, "NOT NULL outside its key", err);
    if ((option = find_option(mapping, name->name, "encoding")) != NULL)
        TRY(option_encoding(option, &form->encoding, err));
    form->width = form_usual_width(type, form->encoding, key_position != 0);
    if (form->width != 0 && strstr(definition->type->name, "tinyint") != NULL)
        form->width = 1;
    if (mapping->foreign.is_phoenix && mapping->mapping.phoenix &&
        find_option(mapping, name->name, "qualifier") == NULL)
        TRY(mapping_follow_phoenix(mapping, name, key_position, form, err));
    if ((option = find_option(mapping, name->name, "width")) != NULL) {
        int64_t width;
        TRY(option_quantity(option, (struct quantity){UNIT_NONE, 1, LIMIT_KEY_SIZE}, &width, err));
        form->width = (uint32_t)width;
    }
    form->class = form->width <= LIMIT_KEY_SIZE ? form_classify(form) : FORM_UNREADABLE;
    TRY(check_form(mapping, name, key_position, form, err));
    if (key_position == 0)
        return place_column(mapping, name, &form->place, err);
    form->place = (struct mapped_column){.in_rowkey = true, .part = key_position - 1};
    if ((option = find_option(mapping, name->name, "qualifier")) != NULL)
        return error_at(err, option->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "column \"%s\" is part of the rowkey, and has no qualifier", name->name);
    return STATUS_OK;
}

/* The columns are those that the space stores: all but the key's plain ones. */
static enum status make_forms(struct mapping_draft *mapping, struct error *err)
{
    const struct draft *draft = &mapping->draft;
    struct mapping *made = &mapping->mapping;
    struct mapped_form *fields, *columns;
    TRY_NEW(fields, draft->arena, draft->key.count, err);
    TRY_NEW(columns, draft->arena, draft->columns.count, err);
    made->fields = fields;
    made->field_count = (uint32_t)draft->key.count;
    made->columns = columns;
    for (uint32_t i = 0; i < draft->columns.count; i++) {
        struct mapped_form form;
        uint32_t key_position = made->field_count;
        while (key_position > 0 && draft->key.items[key_position - 1].value.expr->index != i)
            key_position--;
        TRY(make_form(mapping, i, key_position, &form, err));
        if (key_position != 0)
            fields[key_position - 1] = form;
        if (key_position == 0 || !type_is_plain(form.type))
            columns[made->column_count++] = form;
    }
    return STATUS_OK;
}

/* ---- The statement ---- */

static enum status build_mapping(struct mapping_draft *mapping, struct error *err)
{
    struct draft *draft = &mapping->draft;
    struct table *table = &draft->object.table;
    struct buffer *encoded;
    for (size_t i = 0; i < mapping->syntax->columns.count; i++)
        TRY(columns_declare(draft, &mapping->syntax->columns.items[i], err));
    TRY(constraints_add(draft, &mapping->syntax->constraints, err));
    TRY(check_options(mapping, err));
    TRY(find_table(mapping, err));
    TRY(read_table_options(mapping, err));
    if (mapping->foreign.is_phoenix && mapping->mapping.phoenix)
        TRY(mapping_check_phoenix(mapping, err));
    TRY(make_forms(mapping, err));
    TRY(record_options(mapping, err));
    table->mapped_table = mapping->mapping.table = mapping->foreign.name;
    TRY(command_buffer(draft->statement, &encoded, err));
    mapping_encode(encoded, &mapping->mapping);
    table->mapping = buffer_slice(encoded);
    return buffer_check(encoded, err);
}

enum status mapping_create(struct statement *statement, struct error *err)
{
    const struct syntax_create_view *view = statement->syntax->create_view;
    struct session *session = statement->session;
    const struct store_sharing *sharing = session->database->sharing;
    if (sharing == NULL) {
        error_format(err, view->name.position, SQLSTATE_UNSUPPORTED,
                     "view \"%s\" maps an HBase table, but this database is not on HBase",
                     view->name.name);
        return error_hint(err, "To bring its rows here, COPY them out there and in here.");
    }
    /* It would read any table of the cluster, with the rights of the whole process. */
    TRY(access_check_superuser(session, "map an HBase table", err));
    TRY(check_syntax(view, err));
    struct mapping_draft mapping = {.syntax = view->mapping};
    TRY(draft_new(statement, &mapping.draft, err));
    TRY(ddl_start_relation(statement, &view->name, view->temporary, &mapping.draft.object, err));
    if (mapping.draft.object.id == 0)
        return STATUS_OK;
    TRY(build_mapping(&mapping, err));
    const struct syntax_option *option = find_option(&mapping, NULL, "coprocessor");
    bool observed = false;
    if (option != NULL)
        TRY(option_boolean(option, &observed, err));
    TRY(draft_save(&mapping.draft, err));
    if (!observed)
        return STATUS_OK;
    return sharing->observe_foreign(session->store, mapping.foreign.name, mapping.draft.arena, err);
}
