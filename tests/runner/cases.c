#include "tests/runner/cases.h"

#include <strings.h>

#include "api/bennu.h"

enum place { BETWEEN_STATEMENTS, IN_STATEMENT, IN_COPY_DATA };

struct parser {
    struct arena *arena;
    case_list *cases;
    enum place place;
    size_t line;
};

bool step_mentions(const struct step *step, const char *words)
{
    size_t size = strlen(words);
    for (size_t at = 0; at + size <= step->sql.size; at++) {
        if (strncasecmp(step->sql.data + at, words, size) == 0)
            return true;
    }
    return false;
}

static bool take_prefix(struct slice *line, const char *prefix)
{
    if (!slice_starts_with(*line, slice_of(prefix)))
        return false;
    *line = slice_skip(*line, strlen(prefix));
    *line = slice_skip(*line, line->size > 0 && line->data[0] == ' ');
    return true;
}

static bool ends_statement(struct slice sql)
{
    bool ended = false;
    while (sql.size > 0) {
        int kind;
        size_t size = bennu_token(sql.data, sql.size, &kind);
        if (kind == BENNU_TOKEN_UNFINISHED)
            return sql.data[sql.size - 1] == ';';
        if (kind != BENNU_TOKEN_SPACE && kind != BENNU_TOKEN_COMMENT)
            ended = sql.data[0] == ';';
        sql = slice_skip(sql, size);
    }
    return ended;
}

static enum status add_case(struct parser *parser, struct slice name, struct error *err)
{
    struct sql_case added = {0};
    TRY_ALLOC(added.name = arena_text(parser->arena, name), err);
    TRY_PUSH(parser->arena, parser->cases, err, added);
    parser->place = BETWEEN_STATEMENTS;
    return STATUS_OK;
}

static enum status add_check(struct parser *parser, struct step *step, bool for_hbase,
                             enum check_kind kind, struct slice text, struct error *err)
{
    if (step == NULL)
        return error_at(err, parser->line, SQLSTATE_SYNTAX_ERROR, "a check has no statement");
    struct check check = {.kind = kind};
    TRY_ALLOC(check.text = arena_text(parser->arena, text), err);
    check_list *checks = for_hbase ? &step->hbase_checks : &step->checks;
    TRY_PUSH(parser->arena, checks, err, check);
    parser->place = BETWEEN_STATEMENTS;
    return STATUS_OK;
}

static void add_sql(struct parser *parser, struct step *step, struct slice line)
{
    step->sql.size = (size_t)(line.data + line.size - step->sql.data);
    parser->place = ends_statement(step->sql) ? BETWEEN_STATEMENTS : IN_STATEMENT;
    if (parser->place == BETWEEN_STATEMENTS && strncasecmp(step->sql.data, "copy", 4) == 0 &&
        step_mentions(step, "from stdin")) {
        parser->place = IN_COPY_DATA;
        step->copy_data.data = line.data + line.size + 1;
    }
}

static enum status add_line(struct parser *parser, struct slice line, struct error *err)
{
    static const char *const prefixes[] = {"expect:", "error:", "has:", "lacks:"};
    if (take_prefix(&line, "-- case:"))
        return add_case(parser, line, err);
    bool reopens = slice_equal(line, SLICE("-- reopen"));
    bool is_blank = line.size == 0 || (slice_starts_with(line, SLICE("--")) && !reopens);
    if (parser->cases->count == 0)
        return is_blank ? STATUS_OK
                        : error_at(err, parser->line, SQLSTATE_SYNTAX_ERROR,
                                   "SQL stands before the first case");
    struct sql_case *current = &parser->cases->items[parser->cases->count - 1];
    bool has_step = current->steps.count > 0;
    struct step *step = has_step ? &current->steps.items[current->steps.count - 1] : NULL;
    struct slice comment = line;
    bool for_hbase = take_prefix(&comment, "-- hbase");
    if (for_hbase && has_step && take_prefix(&comment, "runs:")) {
        step->hbase_sql = comment;
        return STATUS_OK;
    }
    bool is_comment = for_hbase || take_prefix(&comment, "--");
    for (size_t kind = 0; is_comment && kind < COUNT_OF(prefixes); kind++) {
        if (take_prefix(&comment, prefixes[kind]))
            return add_check(parser, step, for_hbase, (enum check_kind)kind, comment, err);
    }
    if (has_step && parser->place == IN_COPY_DATA) {
        if (slice_equal(line, SLICE("\\.")))
            parser->place = BETWEEN_STATEMENTS;
        else
            step->copy_data.size += line.size + 1;
    } else if (!is_blank) {
        if (!has_step || parser->place == BETWEEN_STATEMENTS) {
            TRY_PUSH(parser->arena, &current->steps, err,
                     (struct step){.line = parser->line, .sql.data = line.data});
            step = &current->steps.items[current->steps.count - 1];
        }
        if (!reopens)
            add_sql(parser, step, line);
    }
    return STATUS_OK;
}

enum status cases_parse(struct slice text, bool is_markdown, struct arena *arena, case_list *cases,
                        struct error *err)
{
    struct parser parser = {.arena = arena, .cases = cases};
    if (is_markdown)
        TRY(add_case(&parser, SLICE("the page's examples"), err));
    bool in_sql = !is_markdown;
    while (text.size > 0) {
        const char *end = memchr(text.data, '\n', text.size);
        struct slice line = {text.data, end != NULL ? (size_t)(end - text.data) : text.size};
        text = slice_skip(text, line.size + (end != NULL));
        parser.line++;
        if (is_markdown && slice_starts_with(line, SLICE("```"))) {
            in_sql = slice_equal(line, SLICE("```sql"));
            parser.place = BETWEEN_STATEMENTS;
        } else if (in_sql) {
            TRY(add_line(&parser, line, err));
        }
    }
    return STATUS_OK;
}
