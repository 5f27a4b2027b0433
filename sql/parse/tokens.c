#include "sql/parse/tokens.h"

#include <strings.h>
#include <unicode/utf8.h>

#include "base/limit.h"
#include "sql/parse/grammar.h"
#include "sql/parse/keywords.h"
#include "sql/parse/lexer.h"

/* A keyword that is another token when certain words follow it. */
struct phrase {
    int first;
    const char *rest[2];
    int kind;
    const char *text; /* If set, the token takes in the rest, and has this text. */
};

/* clang-format off */
#define PHRASES(X) \
    X(TK_AT, {"time", "zone"}, TK_AT_TIME_ZONE, "at time zone") \
    X(TK_AT, {"local"}, TK_AT_LOCAL, "at local") \
    X(TK_CHAR, {"varying"}, TK_ID, "varchar") \
    X(TK_CHARACTER, {"varying"}, TK_ID, "varchar") \
    X(TK_CURRENT, {"value", "for"}, TK_VALUE_FOR, "currval") \
    X(TK_CURRENT, {"of"}, TK_CURRENT_OF, "current of") \
    X(TK_DOUBLE, {"precision"}, TK_ID, "float8") \
    X(TK_EXPLAIN, {"(", "select"}, TK_EXPLAIN) \
    X(TK_EXPLAIN, {"(", "with"}, TK_EXPLAIN) \
    X(TK_EXPLAIN, {"(", "values"}, TK_EXPLAIN) \
    X(TK_EXPLAIN, {"(", "("}, TK_EXPLAIN) \
    X(TK_EXPLAIN, {"("}, TK_EXPLAIN_OPTIONS) \
    X(TK_FOR, {"system_time"}, TK_FOR_SYSTEM_TIME, "for system_time") \
    X(TK_GROUPING, {"sets", "("}, TK_GROUPING_SETS) \
    X(TK_IF, {"exists"}, TK_IF_EXISTS, "if exists") \
    X(TK_IF, {"not", "exists"}, TK_IF_NOT_EXISTS, "if not exists") \
    X(TK_LEFT, {"("}, TK_ID) \
    X(TK_NATIONAL, {"character", "varying"}, TK_ID, "varchar") \
    X(TK_NATIONAL, {"character"}, TK_ID, "char") \
    X(TK_NEXT, {"value", "for"}, TK_VALUE_FOR, "nextval") \
    X(TK_NOT, {"between"}, TK_NOT_INFIX) \
    X(TK_NOT, {"in"}, TK_NOT_INFIX) \
    X(TK_NOT, {"like"}, TK_NOT_INFIX) \
    X(TK_NOT, {"ilike"}, TK_NOT_INFIX) \
    X(TK_NOT, {"similar"}, TK_NOT_INFIX) \
    X(TK_NULLS, {"first"}, TK_NULLS_PLACE, "first") \
    X(TK_NULLS, {"last"}, TK_NULLS_PLACE, "last") \
    X(TK_RIGHT, {"("}, TK_ID) \
    X(TK_ROW, {"("}, TK_ROW_CALL) \
    X(TK_ROWS, {"from", "("}, TK_ROWS_FROM) \
    X(TK_STATISTICS, {"set"}, TK_ID) \
    X(TK_TIME, {"zone"}, TK_TIME_ZONE, "timezone") \
    X(TK_WITH, {"time", "zone"}, TK_ZONE_CLAUSE, "tz") \
    X(TK_WITH, {"ordinality"}, TK_WITH_ORDINALITY, "with ordinality") \
    X(TK_WITHIN, {"group"}, TK_WITHIN_GROUP, "within group") \
    X(TK_WITHOUT, {"time", "zone"}, TK_ZONE_CLAUSE, "")
/* clang-format on */

#define DESCRIBE_PHRASE(...) {__VA_ARGS__},
static const struct phrase phrases[] = {PHRASES(DESCRIBE_PHRASE)};

static bool starts_phrase(int kind)
{
#define OR_STARTS(first, ...) || kind == (first)
    return false PHRASES(OR_STARTS); /* NOLINT(misc-redundant-expression): some share a word. */
}

/* Whether the token after `*end` is `word`. If so, moves `*end` past it. */
static bool is_followed_by(struct slice sql, size_t *end, const char *word)
{
    size_t at = *end + lexer_skip(slice_skip(sql, *end));
    enum lexeme kind;
    size_t size = lexer_scan(slice_skip(sql, at), &kind);
    if (size != strlen(word) || strncasecmp(sql.data + at, word, size) != 0)
        return false;
    *end = at + size;
    return true;
}

static void match_phrase(struct slice sql, struct token *token)
{
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        const struct phrase *phrase = &phrases[i];
        size_t end = token->end;
        if (phrase->first != token->kind || !is_followed_by(sql, &end, phrase->rest[0]) ||
            (phrase->rest[1] != NULL && !is_followed_by(sql, &end, phrase->rest[1])))
            continue;
        token->kind = phrase->kind;
        if (phrase->text != NULL) {
            token->text = phrase->text;
            token->size = (uint32_t)strlen(phrase->text);
            token->end = (uint32_t)end;
        }
        return;
    }
}

/* These start an expression or a query only before a parenthesis, and are names elsewhere. */
static bool needs_parenthesis(int kind, int previous)
{
    return kind == TK_EXISTS || kind == TK_EXTRACT || kind == TK_OVERLAY || kind == TK_POSITION ||
           kind == TK_SUBSTRING || kind == TK_TRIM || kind == TK_OPERATOR ||
           (kind == TK_VALUES && previous != TK_DEFAULT);
}

static size_t name_size(struct slice name)
{
    size_t size = MIN(name.size, LIMIT_NAME_SIZE);
    while (size > 0 && size < name.size && U8_IS_TRAIL(name.data[size]))
        size--;
    return size;
}

static enum status keep_text(struct token_reader *reader, int kind, struct slice text,
                             struct error *err)
{
    reader->token.kind = kind;
    reader->token.size = (uint32_t)text.size;
    TRY_ALLOC(reader->token.text = arena_text(reader->arena, text), err);
    return STATUS_OK;
}

static enum status read_word(struct token_reader *reader, struct slice raw, int previous,
                             struct error *err)
{
    char lower[LIMIT_NAME_SIZE];
    struct slice word = slice_make(lower, name_size(raw));
    for (size_t i = 0; i < word.size; i++)
        lower[i] =
            (char)(raw.data[i] >= 'A' && raw.data[i] <= 'Z' ? raw.data[i] | 0x20 : raw.data[i]);
    struct token *token = &reader->token;
    const struct keyword *keyword = previous == TK_DOT ? NULL : keyword_find(word);
    size_t end = token->end;
    if (keyword == NULL ||
        (!keyword->reserved && end < reader->sql.size && reader->sql.data[end] == '.') ||
        (needs_parenthesis(keyword->token, previous) && !is_followed_by(reader->sql, &end, "(")))
        return keep_text(reader, TK_ID, word, err);
    token->kind = keyword->token;
    token->text = keyword->word;
    token->size = (uint32_t)word.size;
    if (starts_phrase(token->kind))
        match_phrase(reader->sql, token);
    return STATUS_OK;
}

static enum status read_quoted(struct token_reader *reader, struct slice raw, int kind,
                               struct error *err)
{
    struct slice text;
    if (token_unquote(reader->arena, raw, &text, err) != STATUS_OK)
        return error_locate(err, reader->token.position);
    if (kind == TK_ID && text.size == 0)
        return token_error(reader, "zero-length delimited identifier", err);
    if (kind == TK_ID && text.size > LIMIT_NAME_SIZE)
        return keep_text(reader, kind, slice_make(text.data, name_size(text)), err);
    reader->token.kind = kind;
    reader->token.text = text.data;
    reader->token.size = (uint32_t)text.size;
    return STATUS_OK;
}

/* Skips digits that single underscores may part, and says whether there were any. */
static bool skip_digits(const char **at, int base)
{
    const char *start = *at;
    while (lexer_digit_value(**at) < base ||
           (**at == '_' && (*at > start || base != 10) && lexer_digit_value((*at)[1]) < base))
        ++*at;
    return *at > start;
}

static bool is_number(const char *at)
{
    int letter = at[0] == '0' ? at[1] | 0x20 : 0;
    if (letter == 'x' || letter == 'o' || letter == 'b') {
        at += 2;
        return skip_digits(&at, letter == 'x' ? 16 : letter == 'o' ? 8 : 2) && *at == '\0';
    }
    skip_digits(&at, 10);
    if (*at == '.') {
        at++;
        skip_digits(&at, 10);
    }
    if ((*at | 0x20) == 'e') {
        at += at[1] == '+' || at[1] == '-' ? 2 : 1;
        if (!skip_digits(&at, 10))
            return false;
    }
    return *at == '\0';
}

static const struct symbol {
    char spelling[3];
    int kind;
    const char *text; /* Where it is not the spelling. */
} symbols[] = {
    {",", TK_COMMA},
    {"(", TK_LP},
    {")", TK_RP},
    {"=", TK_EQ},
    {".", TK_DOT},
    {"-", TK_MINUS},
    {";", 0},
    {"*", TK_STAR},
    {"?", TK_QUESTION},
    {"+", TK_PLUS},
    {"/", TK_DIVISION},
    {"%", TK_DIVISION},
    {"<", TK_COMPARISON},
    {">", TK_COMPARISON},
    {"<=", TK_COMPARISON},
    {">=", TK_COMPARISON},
    {"<>", TK_COMPARISON},
    {"!=", TK_COMPARISON, "<>"},
    {"::", TK_TYPECAST},
    {"^", TK_CARET},
    {"[", TK_LB},
    {"]", TK_RB},
    {":", TK_COLON},
    {"=>", TK_ARROW},
    {":=", TK_ARROW},
};

static enum status read_symbol(struct token_reader *reader, struct slice raw, struct error *err)
{
    char second = raw.size > 1 ? raw.data[1] : '\0';
    for (size_t i = 0; i < COUNT_OF(symbols) && raw.size <= 2; i++) {
        if (symbols[i].spelling[0] == raw.data[0] && symbols[i].spelling[1] == second) {
            reader->token.kind = symbols[i].kind;
            reader->token.text = symbols[i].text != NULL ? symbols[i].text : symbols[i].spelling;
            return STATUS_OK;
        }
    }
    if (raw.data[0] == '$' && raw.size > 1) {
        TRY(keep_text(reader, TK_PARAMETER, slice_skip(raw, 1), err));
        if (strspn(reader->token.text, "0123456789") < reader->token.size)
            return token_error(reader, "trailing junk after parameter", err);
        return STATUS_OK;
    }
    if (raw.data[0] == '\0' || strchr("+-*/<>=~!@#%^&|`?", raw.data[0]) == NULL)
        return token_error(reader, "syntax error", err);
    return keep_text(reader, TK_SIGN, raw, err);
}

static const char *describe_unfinished(struct slice raw)
{
    if (raw.data[0] == '/')
        return "unterminated /* comment";
    if (raw.data[0] == '$')
        return "unterminated dollar-quoted string";
    bool name = raw.data[0] == '"' || (raw.size > 2 && raw.data[1] == '&' && raw.data[2] == '"');
    return name ? "unterminated quoted identifier" : "unterminated quoted string";
}

/* The place of the next token. After a verb, a comment that starts with a plus sign is one. */
static size_t find_token(struct slice sql, size_t at, int previous)
{
    if (previous == TK_SELECT || previous == TK_INSERT || previous == TK_UPSERT ||
        previous == TK_UPDATE || previous == TK_DELETE) {
        enum lexeme kind;
        size_t size = lexer_scan(slice_skip(sql, at), &kind);
        at += kind == LEXEME_SPACE ? size : 0;
        if (slice_starts_with(slice_skip(sql, at), SLICE("/*+")))
            return at;
    }
    at += at < sql.size && sql.data[at] == ' ';
    if (at < sql.size && sql.data[at] > ' ' && sql.data[at] != '-' && sql.data[at] != '/')
        return at;
    return at + lexer_skip(slice_skip(sql, at));
}

enum status token_next(struct token_reader *reader, struct error *err)
{
    int previous = reader->token.kind;
    reader->previous_end = reader->token.end;
    size_t at = find_token(reader->sql, reader->token.end, previous);
    struct slice raw = slice_skip(reader->sql, at);
    enum lexeme kind;
    raw.size = lexer_scan(raw, &kind);
    if (at + raw.size > LIMIT_STATEMENT_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "statement is longer than the limit of %zu MiB",
                         LIMIT_STATEMENT_SIZE >> 20);
    reader->token = (struct token){"", 0, (uint32_t)at + 1, (uint32_t)(at + raw.size)};
    switch (kind) {
    case LEXEME_SPACE:
        break;
    case LEXEME_COMMENT:
        reader->token.kind = TK_HINT;
        break;
    case LEXEME_WORD:
        return read_word(reader, raw, previous, err);
    case LEXEME_QUOTED_NAME:
        return read_quoted(reader, raw, TK_ID, err);
    case LEXEME_STRING:
        return read_quoted(reader, raw, TK_STRING, err);
    case LEXEME_NUMBER:
        TRY(keep_text(reader, TK_NUMBER, raw, err));
        if (!is_number(reader->token.text))
            return token_error(reader, "trailing junk after numeric literal", err);
        break;
    case LEXEME_SYMBOL:
        return read_symbol(reader, raw, err);
    case LEXEME_UNFINISHED:
        return token_error(reader, describe_unfinished(raw), err);
    }
    return STATUS_OK;
}

enum status token_error(const struct token_reader *reader, const char *problem, struct error *err)
{
    const struct token *token = &reader->token;
    struct slice raw = slice_skip(reader->sql, token->position - 1);
    if (raw.size == 0)
        return error_at(err, token->position, SQLSTATE_SYNTAX_ERROR, "%s at end of input", problem);
    enum lexeme kind;
    raw.size = lexer_scan(raw, &kind);
    return error_at(err, token->position, SQLSTATE_SYNTAX_ERROR, "%s at or near \"%.*s\"", problem,
                    SLICE_ARGS(raw));
}

/* Reads `name` or `qualifier.name`, and the token after it. */
static enum status read_hint_name(struct token_reader *reader, struct syntax_name *name,
                                  struct error *err)
{
    *name = (struct syntax_name){.position = reader->token.position};
    for (;;) {
        int first = (unsigned char)reader->sql.data[reader->token.position - 1];
        if (reader->token.kind == 0 || (first != '"' && !lexer_starts_word(first)))
            return token_error(reader, "syntax error in hint", err);
        name->name = reader->token.text;
        TRY(token_next(reader, err));
        if (reader->token.kind != TK_DOT || name->qualifier != NULL)
            break;
        name->qualifier = name->name;
        TRY(token_next(reader, err));
    }
    return reader->token.kind == TK_COMMA ? token_next(reader, err) : STATUS_OK;
}

enum status token_hints(const struct token_reader *reader, struct token comment,
                        syntax_hint_list *hints, struct error *err)
{
    struct token_reader inner = {reader->arena, slice_make(reader->sql.data, comment.end - 2),
                                 .token.end = comment.position + 2};
    *hints = (syntax_hint_list){0};
    TRY(token_next(&inner, err));
    while (inner.token.position <= inner.sql.size) {
        struct syntax_hint hint = {0};
        TRY(read_hint_name(&inner, &hint.name, err));
        if (inner.token.kind == TK_LP) {
            TRY(token_next(&inner, err));
            while (inner.token.kind != TK_RP) {
                struct syntax_name argument;
                TRY(read_hint_name(&inner, &argument, err));
                TRY_PUSH(inner.arena, &hint.args, err, argument);
            }
            TRY(token_next(&inner, err));
            if (inner.token.kind == TK_COMMA)
                TRY(token_next(&inner, err));
        }
        TRY_PUSH(inner.arena, hints, err, hint);
    }
    return STATUS_OK;
}
