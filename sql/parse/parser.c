#include "sql/parse/parser.h"

#include <ctype.h>

#include "sql/parse/builder.h"
#include "sql/parse/grammar.h"
#include "sql/parse/lexer.h"
#include "sql/types/type.h"

/* PostgreSQL's statements and kinds of object that Bennu lacks, between bars. */
static const char missing_verbs[] = "|call|cluster|do|import|listen|merge|notify|reassign|refresh|"
                                    "security|unlisten|";
static const char missing_objects[] =
    "|access|aggregate|cast|collation|conversion|database|default|domain|event|extension|foreign|"
    "function|group|language|large|materialized|operator|owned|policy|procedure|publication|"
    "routine|rule|server|statistics|subscription|tablespace|text|transform|trigger|type|";
static const char object_verbs[] = "|alter|comment|create|drop|";
static const char object_prefixes[] = "|constraint|on|or|replace|";

static bool is_listed(const char *list, const struct token *word)
{
    for (const char *at = list; word->size > 0 && (at = strstr(at + 1, word->text)) != NULL;)
        if (at[-1] == '|' && at[word->size] == '|')
            return true;
    return false;
}

/* Turns a syntax error into 0A000 if the statement's first words are PostgreSQL's. */
static void explain_missing(struct token_reader reader, struct error *err)
{
    struct error ignored;
    if (token_next(&reader, &ignored) != STATUS_OK)
        return;
    uint32_t start = reader.token.position;
    const char *list = missing_verbs;
    if (is_listed(object_verbs, &reader.token)) {
        list = missing_objects;
        do {
            if (token_next(&reader, &ignored) != STATUS_OK)
                return;
        } while (is_listed(object_prefixes, &reader.token));
    }
    if (!is_listed(list, &reader.token))
        return;
    char words[64] = "";
    for (size_t i = 0; i < sizeof words - 1 && start + i <= reader.token.end; i++)
        words[i] = (char)toupper((unsigned char)reader.sql.data[start + i - 1]);
    error_at(err, start, SQLSTATE_UNSUPPORTED, "%s%s is not supported", words,
             reader.token.kind == TK_MATERIALIZED ? " VIEW" : "");
}

static enum status run(struct parser *p, int start)
{
    enum status status = grammar_run(p, start);
    /* This error comes first, since the other may quote the bytes. */
    TRY(text_validate(slice_make(p->reader.sql.data, p->reader.token.end), p->err));
    return status;
}

enum status parse_statement(struct arena *arena, struct slice sql,
                            struct syntax_statement **statement, size_t *used, struct error *err)
{
    size_t start = lexer_skip(sql);
    while (start < sql.size && sql.data[start] == ';')
        start += 1 + lexer_skip(slice_skip(sql, start + 1));
    *statement = NULL;
    *used = sql.size;
    if (start == sql.size)
        return STATUS_OK;
    /* An offset that the token cannot hold is past the limit, which the reader then reports. */
    struct token_reader reader = {arena, sql, .token.end = (uint32_t)MIN(start, INT32_MAX)};
    struct parser p = {reader, arena, err};
    if (run(&p, TK_START_STATEMENT) != STATUS_OK) {
        if (error_is(err, SQLSTATE_SYNTAX_ERROR))
            explain_missing(reader, err);
        return STATUS_ERROR;
    }
    p.statement->start = (uint32_t)start;
    *statement = p.statement;
    *used = p.reader.token.end;
    return STATUS_OK;
}

enum status parse_expression(struct arena *arena, struct slice sql, struct syntax_expr **expr,
                             struct error *err)
{
    struct parser p = {{arena, sql}, arena, err};
    TRY(run(&p, TK_START_EXPRESSION));
    if (p.reader.token.position <= sql.size)
        return token_error(&p.reader, "syntax error", err);
    *expr = p.expr;
    return STATUS_OK;
}

/* Unlike in a statement, a bare name here may hold any character but a dot or a space. */
static enum status read_name_part(struct arena *arena, struct slice *text, const char **part,
                                  struct error *err)
{
    *text = slice_skip(*text, lexer_skip(*text));
    enum lexeme kind;
    size_t size = lexer_scan(*text, &kind);
    struct slice name;
    if (kind == LEXEME_QUOTED_NAME) {
        TRY(token_unquote(arena, slice_make(text->data, size), &name, err));
    } else {
        for (size = 0; size < text->size && strchr(". \t\n\"", text->data[size]) == NULL;)
            size++;
        char *lower;
        TRY_ALLOC(lower = arena_text(arena, slice_make(text->data, size)), err);
        for (size_t i = 0; i < size; i++)
            lower[i] = (char)(lower[i] >= 'A' && lower[i] <= 'Z' ? lower[i] | 0x20 : lower[i]);
        name = slice_make(lower, size);
    }
    *part = name.size > 0 ? name.data : NULL;
    *text = slice_skip(*text, size);
    *text = slice_skip(*text, lexer_skip(*text));
    return STATUS_OK;
}

enum status parse_name(struct arena *arena, struct slice text, struct syntax_name *name,
                       struct error *err)
{
    *name = (struct syntax_name){0};
    TRY(read_name_part(arena, &text, &name->name, err));
    if (name->name != NULL && slice_starts_with(text, SLICE("."))) {
        name->qualifier = name->name;
        text = slice_skip(text, 1);
        TRY(read_name_part(arena, &text, &name->name, err));
    }
    if (name->name == NULL || text.size > 0)
        return error_set(err, SQLSTATE_INVALID_NAME, "invalid name syntax");
    return STATUS_OK;
}
