#include "exec/ddl/draft.h"

#include <stdlib.h>

#include "exec/system/definition.h"
#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"
#include "sql/types/zone.h"

#define DEFAULT_FAMILY "0"

enum status draft_new(struct statement *statement, struct draft *draft, struct error *err)
{
    *draft = (struct draft){statement, &statement->run_arena, .object.kind = OBJECT_TABLE};
    TRY_PUSH(draft->arena, &draft->families, err, (struct family){DEFAULT_FAMILY, {.versions = 1}});
    return STATUS_OK;
}

#define COPY_LIST(draft, list, from, length, err)                                  \
    do {                                                                           \
        (draft)->list.count = (draft)->list.capacity = (length);                   \
        TRY_ALLOC((draft)->list.items =                                            \
                      arena_copy((draft)->arena, from, (length) * sizeof *(from)), \
                  err);                                                            \
    } while (0)

enum status draft_open(struct statement *statement, const struct table *table, struct draft *draft,
                       struct error *err)
{
    *draft = (struct draft){statement, &statement->run_arena, table};
    TRY(ddl_hold(statement, object_of_table(table), err));
    object_copy_definition(&draft->object, object_of_table(table));
    COPY_LIST(draft, columns, table->columns, table->column_count, err);
    COPY_LIST(draft, families, table->families, table->family_count, err);
    COPY_LIST(draft, key, table->keyspace.fields, table->keyspace.field_count, err);
    COPY_LIST(draft, indexes, table->indexes, table->index_count, err);
    COPY_LIST(draft, checks, table->checks, table->check_count, err);
    COPY_LIST(draft, foreign_keys, table->foreign_keys, table->foreign_key_count, err);
    return STATUS_OK;
}

const struct table *draft_table(struct draft *draft)
{
    struct table *table = &draft->object.table;
    table->id = draft->object.id;
    table->schema_name = draft->object.schema_name;
    table->name = draft->object.name;
    table->columns = draft->columns.items;
    table->column_count = (uint32_t)draft->columns.count;
    table->families = draft->families.items;
    table->family_count = (uint32_t)draft->families.count;
    table->keyspace.fields = draft->key.items;
    table->keyspace.field_count = (uint32_t)draft->key.count;
    table->indexes = draft->indexes.items;
    table->index_count = (uint32_t)draft->indexes.count;
    table->checks = draft->checks.items;
    table->check_count = (uint32_t)draft->checks.count;
    table->foreign_keys = draft->foreign_keys.items;
    table->foreign_key_count = (uint32_t)draft->foreign_keys.count;
    return table;
}

void draft_renew_spaces(struct draft *draft)
{
    draft->object.table.keyspace.space = 0;
    for (size_t i = 0; i < draft->indexes.count; i++)
        draft->indexes.items[i].keyspace.space = 0;
    for (size_t i = 0; i < draft->columns.count; i++)
        draft->columns.items[i].fill = VALUE_NULL;
}

/* ---- Column names in stored text ---- */

/* Rewrites the references in one expression's text, which `from` resolves, with `to`'s names. */
struct respelling {
    const struct table *from;
    const struct table *to;
    struct arena *arena;
    LIST(const struct syntax_expr *) references;
};

static enum status find_references(struct respelling *respelling, const struct syntax_expr *expr,
                                   struct error *err)
{
    if (expr == NULL)
        return STATUS_OK;
    if (expr->kind == SYNTAX_COLUMN)
        TRY_PUSH(respelling->arena, &respelling->references, err, expr);
    for (size_t i = 0; i < expr->args.count; i++)
        TRY(find_references(respelling, expr->args.items[i], err));
    return STATUS_OK;
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE((*(const struct syntax_expr *const *)a)->position,
                   (*(const struct syntax_expr *const *)b)->position);
}

/* The offset after the last name of the path that starts at `offset`. */
static size_t skip_path(struct slice text, size_t offset, uint32_t names)
{
    while (names > 0 && offset < text.size) {
        enum lexeme kind;
        offset += lexer_scan(slice_skip(text, offset), &kind);
        names -= kind == LEXEME_WORD || kind == LEXEME_QUOTED_NAME;
    }
    return offset;
}

/* A path may start with the table's name. One that is no column names the whole row. */
static bool find_column(const struct table *table, const struct syntax_path *path,
                        uint32_t *position)
{
    struct syntax_name name = {.name = path->parts[path->count - 1]};
    struct error ignored;
    if (path->count > 1 && strcmp(path->parts[path->count - 2], table->name) != 0)
        name.qualifier = path->parts[path->count - 2];
    return bind_table_column(table, &name, position, &ignored) == STATUS_OK;
}

static enum status respell_into(struct respelling *respelling, struct slice text,
                                struct buffer *out, struct error *err)
{
    struct syntax_expr *syntax;
    respelling->references.count = 0;
    TRY(parse_expression(respelling->arena, text, &syntax, err));
    TRY(find_references(respelling, syntax, err));
    if (respelling->references.count > 1)
        qsort(respelling->references.items, respelling->references.count,
              sizeof *respelling->references.items, compare_positions);
    size_t done = 0;
    for (size_t i = 0; i < respelling->references.count; i++) {
        const struct syntax_expr *reference = respelling->references.items[i];
        size_t start = reference->position - 1;
        uint32_t position;
        if (start < done || !find_column(respelling->from, reference->path, &position))
            continue;
        buffer_append(out, slice_make(text.data + done, start - done));
        definition_of_column_name(out, respelling->to, position);
        done = skip_path(text, start, reference->path->count);
    }
    buffer_append(out, slice_skip(text, done));
    return buffer_check(out, err);
}

static enum status respell(struct respelling *respelling, struct stored_expr *stored,
                           struct error *err)
{
    if (stored->sql == NULL)
        return STATUS_OK;
    struct buffer out = {0};
    enum status status = respell_into(respelling, slice_of(stored->sql), &out, err);
    if (status == STATUS_OK &&
        (stored->sql = arena_text(respelling->arena, buffer_slice(&out))) == NULL)
        status = error_out_of_memory(err);
    buffer_free(&out);
    return status;
}

static enum status respell_key(struct respelling *respelling, const struct key_field **fields,
                               size_t count, struct error *err)
{
    struct key_field *copy;
    TRY_ALLOC(*fields = copy = arena_copy(respelling->arena, *fields, count * sizeof *copy), err);
    for (size_t i = 0; i < count; i++)
        TRY(respell(respelling, &copy[i].value, err));
    return STATUS_OK;
}

enum status draft_rename_column(struct draft *draft, uint32_t position, const char *name,
                                struct error *err)
{
    draft->columns.items[position].name = name;
    struct respelling respelling = {draft->old, draft_table(draft), draft->arena};
    for (size_t i = 0; i < draft->columns.count; i++)
        TRY(respell(&respelling, &draft->columns.items[i].default_value, err));
    for (size_t i = 0; i < draft->key.count; i++)
        TRY(respell(&respelling, &draft->key.items[i].value, err));
    for (size_t i = 0; i < draft->checks.count; i++)
        TRY(respell(&respelling, &draft->checks.items[i].condition, err));
    for (size_t i = 0; i < draft->indexes.count; i++) {
        struct index *index = &draft->indexes.items[i];
        TRY(respell_key(&respelling, &index->keyspace.fields, index->declared_fields, err));
        TRY(respell(&respelling, &index->predicate, err));
    }
    return respell(&respelling, &draft->object.table.expiry, err);
}

enum status draft_store_expr(struct draft *draft, struct syntax_stored written,
                             enum bind_place place, const struct column *column,
                             struct stored_expr *stored, struct error *err)
{
    struct bind_request request = statement_bind_request(draft->statement);
    const struct table *table = draft_table(draft);
    const struct time_zone *zone = request.context->time_zone;
    struct stored_expr made = {written.sql, NULL, zone != NULL ? time_zone_name(zone) : NULL};
    struct respelling respelling = {table, table, draft->arena};
    TRY(bind_table_expr(&request, table, place, column, written.expr, &made.expr, err));
    TRY(respell(&respelling, &made, err));
    *stored = made;
    return STATUS_OK;
}

enum status draft_column_expr(struct draft *draft, uint32_t position, struct stored_expr *stored,
                              struct error *err)
{
    const struct column *column = &draft->columns.items[position];
    *stored = (struct stored_expr){0};
    TRY(expr_column(draft->arena, column->type, position, &stored->expr, err));
    if (column->source == COLUMN_ROW_ID)
        return STATUS_OK;
    struct buffer name = {0};
    definition_of_column_name(&name, draft_table(draft), position);
    stored->sql = name.failed ? NULL : arena_text(draft->arena, buffer_slice(&name));
    buffer_free(&name);
    TRY_ALLOC(stored->sql, err);
    return STATUS_OK;
}
