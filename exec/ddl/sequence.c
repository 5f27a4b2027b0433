#include "exec/ddl/sequence.h"

#include <inttypes.h>
#include <strings.h>

#include "exec/commands/command.h"
#include "exec/ddl/constraints.h"
#include "exec/session/names.h"
#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"

/* ---- Options ---- */

/* Leaves `*number` as it is if the option is absent, and gives it `usual` if it is bare. */
static enum status read_number(const syntax_option_list *options, const char *name, int64_t usual,
                               int64_t *number, struct error *err)
{
    const struct syntax_option *option = option_find(options, name);
    if (option == NULL)
        return STATUS_OK;
    *number = usual;
    return option->kind == SYNTAX_OPTION_BARE
               ? STATUS_OK
               : option_quantity(option, (struct quantity){UNIT_NONE, INT64_MIN, INT64_MAX}, number,
                                 err);
}

/* Bounds that were the old type's become the new one's. */
static enum status set_type(struct sequence *sequence, struct type type, struct error *err)
{
    if (!type_is_integer(type))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "sequence type must be smallint, integer, or bigint");
    if (sequence->max == sequence_type_max(sequence->type))
        sequence->max = sequence_type_max(type);
    if (sequence->min == -sequence_type_max(sequence->type) - 1)
        sequence->min = -sequence_type_max(type) - 1;
    sequence->type = (struct type){.id = type.id};
    return STATUS_OK;
}

static enum status check_within(const struct sequence *sequence, const char *what, int64_t value,
                                struct error *err)
{
    bool low = value < sequence->min;
    if (!low && value <= sequence->max)
        return STATUS_OK;
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "%s value (%" PRId64 ") cannot be %s (%" PRId64 ")", what, value,
                     low ? "less than MINVALUE" : "greater than MAXVALUE",
                     low ? sequence->min : sequence->max);
}

static enum status read_range(struct sequence *sequence, const syntax_option_list *options,
                              bool is_new, struct error *err)
{
    TRY(read_number(options, "increment", 1, &sequence->increment, err));
    if (sequence->increment == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "INCREMENT must not be zero");
    int64_t most = sequence_type_max(sequence->type);
    int64_t usual_min = sequence->increment > 0 ? 1 : -most - 1;
    int64_t usual_max = sequence->increment > 0 ? most : -1;
    if (is_new) {
        sequence->min = usual_min;
        sequence->max = usual_max;
    }
    TRY(read_number(options, "minvalue", usual_min, &sequence->min, err));
    TRY(read_number(options, "maxvalue", usual_max, &sequence->max, err));
    if (sequence->max > most || sequence->min < -most - 1)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "%s is out of range for sequence data type %s",
                         sequence->max > most ? "MAXVALUE" : "MINVALUE", type_name(sequence->type));
    if (sequence->min >= sequence->max)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "MINVALUE (%" PRId64 ") must be less than MAXVALUE (%" PRId64 ")",
                         sequence->min, sequence->max);
    if (is_new)
        sequence->start = sequence->increment > 0 ? sequence->min : sequence->max;
    TRY(read_number(options, "start", sequence->start, &sequence->start, err));
    return check_within(sequence, "START", sequence->start, err);
}

static enum status read_owner(struct statement *statement, struct object *draft,
                              const struct syntax_option *option, struct error *err)
{
    const struct table *table;
    uint32_t position;
    draft->sequence.owner = draft->sequence.owner_column = 0;
    if (option->names.count < 2)
        return STATUS_OK;
    TRY(ddl_open_stored(statement, &option->names.items[0], PRIVILEGE_OWN, &table, err));
    TRY(bind_table_column(table, &option->names.items[1], &position, err));
    if (strcmp(table->schema_name, draft->schema_name) != 0)
        return error_set(err, SQLSTATE_WRONG_STATE,
                         "sequence must be in same schema as table it is linked to");
    draft->sequence.owner = table->id;
    draft->sequence.owner_column = table->columns[position].id;
    return STATUS_OK;
}

/* Applies the options and stores the sequence. A new one has no counter yet. */
static enum status save(struct statement *statement, struct object *draft,
                        const syntax_option_list *options, struct error *err)
{
    struct sequence *sequence = &draft->sequence;
    struct counters *counters = statement->session->database->counters;
    const struct syntax_option *option;
    bool is_new = sequence->counter == 0;
    int64_t cache = 1;
    if ((option = option_find(options, "as")) != NULL) {
        struct type type;
        TRY(type_lookup(option->value, NULL, 0, &type, err));
        TRY(set_type(sequence, type, err));
    }
    TRY(read_range(sequence, options, is_new, err));
    if ((option = option_find(options, "cycle")) != NULL)
        TRY(option_boolean(option, &sequence->cycle, err));
    if ((option = option_find(options, "owned_by")) != NULL)
        TRY(read_owner(statement, draft, option, err));
    /* CACHE allows gaps for the sake of speed. Values come from memory here, without any. */
    TRY(read_number(options, "cache", 1, &cache, err));
    if (cache < 1)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "CACHE (%" PRId64 ") must be greater than zero", cache);

    if (is_new || option_find(options, "restart") != NULL) {
        sequence->first = sequence->start;
        TRY(read_number(options, "restart", sequence->start, &sequence->first, err));
        TRY(ddl_new_id(statement, &sequence->counter, err));
    }
    struct counter_state state;
    TRY(counters_get(counters, sequence, &state, err));
    TRY(check_within(sequence, "RESTART", state.value, err));
    return transaction_change_catalog(statement->session, draft->id, draft, err);
}

enum status command_create_sequence(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    struct object draft = {OBJECT_SEQUENCE, .sequence = {.type = TYPE(BIGINT), .increment = 1}};
    TRY(ddl_start_relation(statement, &syntax->name, syntax->temporary, &draft, err));
    return draft.id != 0 ? save(statement, &draft, &syntax->options, err) : STATUS_OK;
}

enum status sequence_alter(struct statement *statement, const struct object *sequence,
                           const syntax_option_list *options, struct error *err)
{
    struct object draft;
    object_copy_definition(&draft, sequence);
    return save(statement, &draft, options, err);
}

enum status sequence_restart(struct statement *statement, const struct object *sequence,
                             struct error *err)
{
    struct syntax_option restart = {.name.name = "restart"};
    return sequence_alter(statement, sequence, &(syntax_option_list){&restart, 1}, err);
}

/* ---- Names in defaults ---- */

/* Moves `*text` past the next quoted name that a sequence function is called with. */
static bool next_reference(struct slice *text, struct slice *literal)
{
    enum { NOTHING, FUNCTION, PARENTHESIS } seen = NOTHING;
    while (text->size > 0) {
        enum lexeme kind;
        struct slice token = {text->data, lexer_scan(*text, &kind)};
        *text = slice_skip(*text, token.size);
        if (kind == LEXEME_SPACE || kind == LEXEME_COMMENT)
            continue;
        *literal = token;
        if (seen == PARENTHESIS && token.data[0] == '\'')
            return true;
        bool is_function = token.size == strlen("nextval") &&
                           (strncasecmp(token.data, "nextval", token.size) == 0 ||
                            strncasecmp(token.data, "currval", token.size) == 0);
        seen = is_function                                ? FUNCTION
               : seen == FUNCTION && token.data[0] == '(' ? PARENTHESIS
                                                          : NOTHING;
    }
    return false;
}

static enum status resolve_reference(struct statement *statement, struct slice literal,
                                     const struct object **sequence, struct error *err)
{
    struct syntax_expr *string;
    struct syntax_name name;
    TRY(parse_expression(&statement->run_arena, literal, &string, err));
    TRY(parse_name(&statement->run_arena, string->text, &name, err));
    return names_find_sequence(statement->session, &name, sequence, err);
}

static enum status append_reference(struct statement *statement, struct buffer *out,
                                    const struct object *sequence, struct error *err)
{
    struct buffer *name;
    TRY(command_buffer(statement, &name, err));
    names_append(name, sequence->schema_name, sequence->name);
    buffer_append_quoted(out, buffer_slice(name), '\'');
    return buffer_check(name, err);
}

static enum status keep_text(struct buffer *text, struct stored_expr *value, struct error *err)
{
    value->sql = buffer_text(text);
    return buffer_check(text, err);
}

enum status sequence_pin_names(struct draft *draft, struct stored_expr *value, struct error *err)
{
    struct slice rest = slice_of(value->sql), literal;
    struct buffer *out;
    TRY(command_buffer(draft->statement, &out, err));
    for (const char *done = rest.data; next_reference(&rest, &literal); done = rest.data) {
        const struct object *sequence;
        TRY(resolve_reference(draft->statement, literal, &sequence, err));
        buffer_append(out, slice_make(done, (size_t)(literal.data - done)));
        TRY(append_reference(draft->statement, out, sequence, err));
        value->sql = rest.data;
    }
    buffer_append_text(out, value->sql);
    return keep_text(out, value, err);
}

/* Sets `*found` if the default has the quoted name `from`, and puts `to` in its place. */
static enum status redirect(struct statement *statement, struct stored_expr *value,
                            struct slice from, const struct object *to, bool *found,
                            struct error *err)
{
    *found =
        value->sql != NULL && memmem(value->sql, strlen(value->sql), from.data, from.size) != NULL;
    if (!*found)
        return STATUS_OK;
    struct slice rest = slice_of(value->sql), literal;
    const char *done = rest.data;
    struct buffer *out;
    TRY(command_buffer(statement, &out, err));
    *found = false;
    while (next_reference(&rest, &literal)) {
        if (!slice_equal(literal, from))
            continue;
        *found = true;
        buffer_append(out, slice_make(done, (size_t)(literal.data - done)));
        if (to != NULL)
            TRY(append_reference(statement, out, to, err));
        done = rest.data;
    }
    buffer_append_text(out, done);
    return keep_text(out, value, err);
}

static enum status drop_default(struct draft *draft, struct column *column,
                                const struct object *sequence, bool cascade, struct error *err)
{
    if (!cascade || column->source != COLUMN_PLAIN) {
        error_set(err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                  "cannot drop sequence %s because other objects depend on it", sequence->name);
        error_detail(err, "default value for column %s of table %s depends on sequence %s",
                     column->name, draft->object.name, sequence->name);
        return error_hint(err, "%s",
                          column->source == COLUMN_PLAIN
                              ? "Use DROP ... CASCADE to drop the dependent objects too."
                              : "Drop the column's identity instead.");
    }
    session_notify(draft->statement->session, SEVERITY_NOTICE, SQLSTATE_SUCCESS,
                   "drop cascades to default value for column %s of table %s", column->name,
                   draft->object.name);
    column->default_value = (struct stored_expr){0};
    return STATUS_OK;
}

static enum status uses(struct statement *statement, const struct table *table, struct slice name,
                        bool *found, struct error *err)
{
    *found = false;
    for (uint32_t i = 0; i < table->column_count && !*found; i++) {
        struct stored_expr value = table->columns[i].default_value;
        TRY(redirect(statement, &value, name, NULL, found, err));
    }
    return STATUS_OK;
}

enum status sequence_redirect_defaults(struct statement *statement, const struct object *from,
                                       const struct object *to, bool cascade, struct error *err)
{
    const struct catalog *catalog;
    struct buffer *name;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    TRY(command_buffer(statement, &name, err));
    TRY(append_reference(statement, name, from, err));
    TRY(buffer_check(name, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        struct draft draft;
        bool found = false;
        if (object->kind == OBJECT_TABLE)
            TRY(uses(statement, &object->table, buffer_slice(name), &found, err));
        if (found)
            TRY(ddl_lock(statement, object->id, &object, err));
        if (!found || object == NULL)
            continue;
        TRY(draft_open(statement, &object->table, &draft, err));
        for (size_t k = 0; k < draft.columns.count; k++) {
            struct column *column = &draft.columns.items[k];
            TRY(redirect(statement, &column->default_value, buffer_slice(name), to, &found, err));
            if (found && to == NULL)
                TRY(drop_default(&draft, column, from, cascade, err));
        }
        TRY(draft_save(&draft, err));
    }
    return STATUS_OK;
}

/* ---- Owned sequences ---- */

enum status sequence_create_owned(struct draft *draft, struct column *column,
                                  const syntax_option_list *options, struct error *err)
{
    struct statement *statement = draft->statement;
    const struct syntax_option *named = option_find(options, "sequence_name");
    struct object sequence = {OBJECT_SEQUENCE, .schema_name = draft->object.schema_name,
                              .owner = draft->object.owner,
                              .sequence = {.type.id = column->type.id,
                                           .increment = 1,
                                           .owner = draft->object.id,
                                           .owner_column = column->id}};
    if (named != NULL)
        sequence.name = named->names.items[0].name;
    else
        TRY(ddl_choose_name(draft->arena, draft->object.name, column->name, "seq",
                            constraints_name_is_taken, draft, &sequence.name, err));
    TRY(ddl_claim_name(statement, sequence.schema_name, sequence.name, err));
    TRY(ddl_new_id(statement, &sequence.id, err));
    TRY(save(statement, &sequence, options, err));

    struct buffer *sql;
    TRY(command_buffer(statement, &sql, err));
    buffer_append_text(sql, "nextval(");
    TRY(append_reference(statement, sql, &sequence, err));
    buffer_append_byte(sql, ')');
    column->default_value = (struct stored_expr){0};
    return keep_text(sql, &column->default_value, err);
}

/* `*sequence` is NULL if the column owns none. */
static enum status lock_owned(struct draft *draft, uint32_t column_id,
                              const struct object **sequence, struct error *err)
{
    *sequence =
        catalog_owned_sequence(draft->statement->session->catalog, draft->object.id, column_id);
    return *sequence != NULL ? ddl_lock(draft->statement, (*sequence)->id, sequence, err)
                             : STATUS_OK;
}

enum status sequence_alter_owned(struct draft *draft, const struct column *column,
                                 const syntax_option_list *options, struct error *err)
{
    const struct object *sequence;
    struct object changed;
    TRY(lock_owned(draft, column->id, &sequence, err));
    if (sequence == NULL)
        return STATUS_OK;
    object_copy_definition(&changed, sequence);
    TRY(set_type(&changed.sequence, column->type, err));
    return save(draft->statement, &changed, options, err);
}

enum status sequence_drop_owned(struct draft *draft, uint32_t column_id, struct error *err)
{
    for (;;) {
        const struct object *sequence;
        TRY(lock_owned(draft, column_id, &sequence, err));
        if (sequence == NULL)
            return STATUS_OK;
        TRY(sequence_redirect_defaults(draft->statement, sequence, NULL, draft->cascade, err));
        TRY(transaction_change_catalog(draft->statement->session, sequence->id, NULL, err));
    }
}
