/*
 * Rewrites a view's text so that it keeps its meaning. The query is bound with a list of edits,
 * to which each name adds one as it is resolved.
 */
#include <stdlib.h>

#include "sql/bind/state.h"
#include "sql/parse/keywords.h"
#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"

/* Replaces the bytes [start, end). */
struct edit {
    size_t start;
    size_t end;
    const char *text;
};

struct pinning {
    struct slice sql;
    const struct table *from;
    const struct table *to;
    LIST(struct edit) edits;
    struct buffer text; /* Of the edit that is being written. */
};

static bool is_pinning(const struct binder *b)
{
    return b->pinning != NULL && b->view == NULL;
}

static size_t skip_token(struct slice sql, size_t at)
{
    enum lexeme kind;
    at += lexer_skip(slice_skip(sql, at));
    return at + lexer_scan(slice_skip(sql, at), &kind);
}

/* The end of the dotted name that starts at `at`. */
static size_t path_end(struct slice sql, size_t at)
{
    for (;;) {
        at = skip_token(sql, at);
        size_t next = at + lexer_skip(slice_skip(sql, at));
        if (next == sql.size || sql.data[next] != '.')
            return at;
        at = next + 1;
    }
}

static enum status add_edit(struct binder *b, size_t start, size_t end)
{
    struct pinning *pinning = b->pinning;
    struct edit edit = {start, end};
    TRY(buffer_check(&pinning->text, b->err));
    TRY_ALLOC(edit.text = arena_text(b->arena, buffer_slice(&pinning->text)), b->err);
    buffer_clear(&pinning->text);
    PUSH(&pinning->edits, edit);
    return STATUS_OK;
}

static enum status replace_path(struct binder *b, uint32_t position)
{
    return add_edit(b, position - 1, path_end(b->pinning->sql, position - 1));
}

static const struct table *after_renaming(const struct pinning *pinning, const struct table *table)
{
    return pinning->from != NULL && table->id == pinning->from->id ? pinning->to : table;
}

static void append_qualifier(struct buffer *text, const char *name)
{
    keyword_append_name(text, name);
    buffer_append_byte(text, '.');
}

static void append_alias(struct buffer *text, const char *name)
{
    buffer_append_text(text, " AS ");
    keyword_append_name(text, name);
}

enum status pin_table(struct binder *b, const struct syntax_name *name, const struct table *table,
                      enum pin_form form)
{
    if (!is_pinning(b))
        return STATUS_OK;
    struct buffer *text = &b->pinning->text;
    const struct table *renamed = after_renaming(b->pinning, table);
    append_qualifier(text, renamed->schema_name);
    keyword_append_name(text, renamed->name);
    if (form == PIN_UNALIASED && strcmp(renamed->name, name->name) != 0)
        append_alias(text, name->name);
    if (form == PIN_STRING) {
        const char *bare;
        TRY(buffer_check(text, b->err));
        TRY_ALLOC(bare = arena_text(b->arena, buffer_slice(text)), b->err);
        buffer_clear(text);
        buffer_append_quoted(text, slice_of(bare), '\'');
    }
    return replace_path(b, name->position);
}

/* The range that can be named here and has the column as its own; or NULL. */
static const struct range *find_owner(const struct binder *b, const struct level *level,
                                      const struct range_column *column, size_t *place)
{
    for (size_t i = level->first_visible; i < level->ranges.count; i++) {
        const struct range *range = level->ranges.items[i];
        for (*place = 0; *place < range->columns.count && !range->name_hidden; ++*place) {
            const struct range_column *own = &range->columns.items[*place];
            if (own->id == column->id && own->name == column->name && own->expr == column->expr)
                return range->alias != NULL && scope_finds(b, range) ? range : NULL;
        }
    }
    return NULL;
}

static size_t count_namesakes(const struct range *range, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < range->columns.count; i++)
        count +=
            range->columns.items[i].name != NULL && strcmp(range->columns.items[i].name, name) == 0;
    return count;
}

/* Appends a reference that only this column can answer to, if there is one. Gives its last part. */
static const char *append_column(struct binder *b, const struct level *level,
                                 const struct range_column *column)
{
    struct buffer *text = &b->pinning->text;
    const char *name = column->name;
    assert(name != NULL);
    size_t place;
    const struct range *range = find_owner(b, level, column, &place);
    if (range != NULL) {
        append_qualifier(text, range->alias);
        if (column->family != NULL && count_namesakes(range, name) > 1)
            append_qualifier(text, column->family);
        const struct table *table = range->table;
        if (table != NULL && place < table->column_count && name == table->columns[place].name &&
            table->columns[place].id != UINT32_MAX) { /* Not dynamic, nor one that cells() adds. */
            const struct table *renamed = after_renaming(b->pinning, table);
            int position = table_find_column_id(renamed, table->columns[place].id);
            name = position >= 0 ? renamed->columns[position].name : name;
        }
    }
    keyword_append_name(text, name);
    return name;
}

enum status pin_column(struct binder *b, const struct syntax_expr *syntax,
                       const struct level *level, const struct range_column *column)
{
    if (!is_pinning(b))
        return STATUS_OK;
    size_t ranges = 0;
    for (const struct level *outer = b->level; outer != NULL; outer = outer->outer)
        ranges += outer->ranges.count;
    size_t place;
    if (find_owner(b, level, column, &place) == NULL)
        return STATUS_OK;
    /* With one table in sight, a bare name can mean nothing else. */
    bool same = strcmp(append_column(b, level, column), column->name) == 0;
    if (!same || ranges > 1 || syntax->path->count > 2)
        return replace_path(b, syntax->position);
    buffer_clear(&b->pinning->text);
    return STATUS_OK;
}

void pin_star_column(struct binder *b, const struct level *level, const struct range_column *column)
{
    if (!is_pinning(b))
        return;
    struct buffer *text = &b->pinning->text;
    if (text->size > 0)
        buffer_append_text(text, ", ");
    if (strcmp(append_column(b, level, column), column->name) != 0)
        append_alias(text, column->name);
}

enum status pin_star(struct binder *b, const struct syntax_expr *star, bool expand)
{
    if (!is_pinning(b))
        return STATUS_OK;
    /* TABLE t has a star that was never written. */
    bool written = star->path->count > 0 || b->pinning->sql.data[star->position - 1] == '*';
    if (expand && written && b->pinning->text.size > 0)
        return replace_path(b, star->position);
    buffer_clear(&b->pinning->text);
    return STATUS_OK;
}

enum status pin_target(struct binder *b, const struct syntax_target *target, const char *name)
{
    if (!is_pinning(b) || target->alias != NULL || b->pinning->from == NULL)
        return STATUS_OK;
    if (table_find_column(b->pinning->from, name) < 0 ||
        table_find_column(b->pinning->to, name) >= 0)
        return STATUS_OK;
    append_alias(&b->pinning->text, name);
    return add_edit(b, target->end, target->end);
}

static int compare_edits(const void *a, const void *b)
{
    return COMPARE(((const struct edit *)a)->start, ((const struct edit *)b)->start);
}

static enum status pin(struct binder *b, const char **pinned)
{
    struct pinning *pinning = b->pinning;
    struct syntax_statement *statement;
    size_t used;
    struct bound bound;
    TRY(parse_statement(b->arena, pinning->sql, &statement, &used, b->err));
    if (statement == NULL || statement->kind != SYNTAX_QUERY)
        return FAIL(0, SYNTAX_ERROR, "a view must be defined by a query");
    TRY(query_bind(b, statement->query, NULL, &bound));
    if (pinning->edits.count > 1)
        qsort(pinning->edits.items, pinning->edits.count, sizeof(struct edit), compare_edits);
    size_t at = 0;
    for (size_t i = 0; i < pinning->edits.count; i++) {
        const struct edit *edit = &pinning->edits.items[i];
        if (i > 0 && edit->start == edit[-1].start) /* Some text is bound more than once. */
            continue;
        buffer_append(&pinning->text, slice_make(pinning->sql.data + at, edit->start - at));
        /* As in SELECT*FROM t, a name may come where a sign needed no space. */
        bool star = pinning->sql.data[edit->end - 1] == '*';
        if (star && lexer_starts_word(pinning->sql.data[edit->start - 1]))
            buffer_append_byte(&pinning->text, ' ');
        buffer_append_text(&pinning->text, edit->text);
        at = edit->end;
        if (at < pinning->sql.size &&
            (lexer_starts_word(pinning->sql.data[at]) || pinning->sql.data[at] == '"'))
            buffer_append_byte(&pinning->text, ' ');
    }
    buffer_append(&pinning->text, slice_skip(pinning->sql, at));
    TRY(buffer_check(&pinning->text, b->err));
    TRY_ALLOC(*pinned = arena_text(b->arena, buffer_slice(&pinning->text)), b->err);
    return STATUS_OK;
}

enum status bind_pin_view(const struct bind_request *request, const char *sql,
                          const struct table *from, const struct table *to, const char **pinned,
                          struct error *err)
{
    struct binder *b = &(struct binder){0};
    TRY(binder_start(b, request, err));
    struct pinning pinning = {slice_of(sql), from, to};
    b->pinning = &pinning;
    enum status status = pin(b, pinned);
    buffer_free(&pinning.text);
    if (status != STATUS_OK)
        err->position = 0;
    return status;
}
