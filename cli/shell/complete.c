#include "cli/shell/complete.h"

#include <ctype.h>
#include <strings.h>

#include "cli/shell/command.h"
#include "cli/sql_text.h"

#define TABLES "SELECT table_name FROM system.tables WHERE schema_name <> 'system'"

struct completer {
    struct shell *shell;
    struct completion *completion;
    struct grid rows;
    struct buffer text;
    /* The statement's first token, and the last two before the word, nearest first. */
    struct sql_token first;
    struct sql_token before[2];
    struct sql_token clause; /* The last keyword that starts a clause. */
    struct slice statement;
};

/* `words` have a space before and after each. */
static bool is_one_of(struct sql_token token, const char *words)
{
    for (const char *word = words + 1; *word != '\0'; word += strcspn(word, " ") + 1) {
        size_t size = strcspn(word, " ");
        if (size > 0 && token.text.size == size && strncasecmp(token.text.data, word, size) == 0)
            return true;
    }
    return false;
}

static void offer_name(struct completer *completer, const char *name, const char *suffix)
{
    struct buffer *text = &completer->text;
    bool plain = !isdigit((uint8_t)*name) && completer->completion->word.data[0] != '"';
    for (const char *at = name; *at != '\0'; at++)
        plain &=
            islower((uint8_t)*at) || isdigit((uint8_t)*at) || *at == '_' || (uint8_t)*at >= 0x80;
    buffer_clear(text);
    if (plain)
        buffer_append_text(text, name);
    else
        sql_append_name(text, name);
    buffer_append_text(text, suffix);
    completion_offer(completer->completion, buffer_slice(text));
}

/* A keyword comes in the case in which it was begun. */
static void offer_keyword(struct completer *completer, const char *keyword)
{
    struct slice word = completer->completion->word;
    bool lower = word.size > 0 && islower((uint8_t)word.data[0]);
    buffer_clear(&completer->text);
    for (const char *at = keyword; *at != '\0' && *at != ' '; at++)
        buffer_append_byte(&completer->text, lower ? tolower((uint8_t)*at) : toupper((uint8_t)*at));
    completion_offer(completer->completion, buffer_slice(&completer->text));
}

static void offer_keywords(struct completer *completer, const char *words)
{
    for (const char *word = words + 1; *word != '\0'; word += strcspn(word, " ") + 1)
        offer_keyword(completer, word);
}

/* Completion is a courtesy: what cannot be read is not offered, and no error is shown. */
static size_t query(struct completer *completer, const char *sql, const char *const *parameters)
{
    struct error err;
    bennu_conn *conn = completer->shell->client.conn;
    if (bennu_transaction_state(conn) == BENNU_IN_FAILED_TRANSACTION ||
        client_query(conn, sql, parameters, &completer->rows, &err) != STATUS_OK)
        return 0;
    return completer->rows.row_count;
}

static void offer_names(struct completer *completer, const char *sql, const char *const *parameters,
                        const char *suffix)
{
    size_t count = query(completer, sql, parameters);
    for (size_t row = 0; row < count; row++)
        offer_name(completer, grid_text(&completer->rows, row, 0), suffix);
}

static void offer_all_keywords(struct completer *completer)
{
    size_t count = query(completer, "SELECT word FROM system.keywords", NULL);
    for (size_t row = 0; row < count; row++)
        offer_keyword(completer, grid_text(&completer->rows, row, 0));
}

static void offer_tables(struct completer *completer)
{
    offer_names(completer, TABLES, NULL, "");
    if (completer->completion->word.size > 0 && completer->completion->count == 0)
        offer_names(completer, "SELECT schema_name FROM system.tables", NULL, ".");
}

/* Offers what `sql` gives for the name that `token` spells. */
static void offer_names_of(struct completer *completer, const char *sql, struct sql_token token)
{
    struct buffer name = {0};
    sql_append_unquoted(&name, token);
    offer_names(completer, sql, PARAMETERS(buffer_text(&name)), "");
    buffer_free(&name);
}

static bool is_name(struct sql_token token)
{
    return token.kind == BENNU_TOKEN_WORD || token.kind == BENNU_TOKEN_QUOTED_NAME;
}

/* The columns of the statement's tables, or only of the one that `qualifier` names if it is set. */
static void offer_columns(struct completer *completer, struct slice qualifier)
{
    struct slice rest = completer->statement;
    struct sql_token previous = {0};
    for (struct sql_token token; (token = sql_next_token(&rest)).text.size > 0; previous = token) {
        if (!is_name(token) ||
            !is_one_of(previous, " from join update into table on copy using , . "))
            continue;
        struct slice after = rest;
        struct sql_token alias = sql_next_token(&after);
        if (sql_token_is(alias, "as"))
            alias = sql_next_token(&after);
        if (qualifier.size == 0 || slice_equal(qualifier, token.text) ||
            slice_equal(qualifier, alias.text))
            offer_names_of(completer,
                           "SELECT column_name FROM system.columns WHERE table_name = $1", token);
    }
}

static void offer_in_expression(struct completer *completer)
{
    struct completion *completion = completer->completion;
    offer_columns(completer, SLICE(""));
    if (completion->count > 0 || completion->word.size == 0)
        return;
    offer_names(completer, "SELECT name FROM system.functions", NULL, "(");
    offer_all_keywords(completer);
    /* The table may be yet to come. */
    if (completion->count == 0)
        offer_names(completer,
                    "SELECT column_name FROM system.columns WHERE schema_name <> 'system'", NULL,
                    "");
}

static bool expects_table(const struct completer *completer)
{
    struct sql_token last = completer->before[0];
    return is_one_of(last, " from join into table view truncate analyze statistics references ") ||
           (is_one_of(last, " update copy ") && last.text.data == completer->first.text.data) ||
           (sql_token_is(last, "on") && is_one_of(completer->first, " create drop alter ")) ||
           (sql_token_is(last, ",") && sql_token_is(completer->clause, "from"));
}

/* Whether an operand has just ended, so that a keyword must come. */
static bool expects_keyword(const struct completer *completer)
{
    struct sql_token last = completer->before[0];
    if (last.kind == BENNU_TOKEN_SYMBOL)
        return sql_token_is(last, ")") ||
               (sql_token_is(last, "*") && is_one_of(completer->before[1], " select , . "));
    return !is_one_of(last,
                      " select where and or not by having set on distinct when then else case "
                      "returning between like ilike ");
}

/* The common keywords hide the rare ones, so that "fr" and "wh" need no more letters. */
static void offer_next_keyword(struct completer *completer)
{
    offer_keywords(completer,
                   " from where group order by having limit offset join left on and or as "
                   "values set into select returning desc between like in is not null "
                   "union include primary key default ");
    if (completer->completion->count == 0)
        offer_all_keywords(completer);
}

static void complete_sql(struct completer *completer)
{
    struct sql_token last = completer->before[0];
    bool second = completer->before[1].text.size == 0;
    if (last.text.size == 0 || (second && sql_token_is(last, "explain"))) {
        for (size_t i = 0; help_topic(i) != NULL; i++)
            offer_keyword(completer, help_topic(i));
        offer_keywords(completer,
                       last.text.size == 0 ? " with execute fetch release reset " : " with ");
    } else if (sql_token_is(last, ".")) {
        offer_names_of(completer, "SELECT table_name FROM system.tables WHERE schema_name = $1",
                       completer->before[1]);
        offer_columns(completer, completer->before[1].text);
    } else if (second && is_one_of(last, " create drop alter ")) {
        offer_keywords(completer, " table index view schema sequence ");
        offer_keywords(completer, sql_token_is(last, "create") ? " unique local " : " ");
    } else if (second && is_one_of(last, " set show reset ")) {
        offer_names(completer, "SELECT name FROM system.settings", NULL, "");
    } else if (sql_token_is(last, "index") && !sql_token_is(completer->first, "create")) {
        offer_names(completer, "SELECT index_name FROM system.indexes", NULL, "");
    } else if (expects_table(completer)) {
        offer_tables(completer);
    } else if (expects_keyword(completer) && !is_one_of(last, " column drop alter ")) {
        offer_next_keyword(completer);
    } else {
        offer_in_expression(completer);
    }
}

static void complete_command(struct completer *completer, struct slice line)
{
    struct completion *completion = completer->completion;
    struct slice name = {line.data + 1, 0};
    while (name.size + 1 < line.size && !text_is_space(name.data[name.size]))
        name.size++;
    const struct command_definition *definition = command_find(name);
    if (name.size + 1 == line.size) {
        for (definition = command_definitions; definition->usage != NULL; definition++)
            completion_offer(completion, slice_of(definition->name));
    } else if (definition == NULL) {
        return;
    } else if (definition->run == command_help) {
        for (size_t i = 0; help_topic(i) != NULL; i++)
            offer_keyword(completer, help_topic(i));
    } else if (sql_token_is(completer->before[0], ".")) {
        complete_sql(completer);
    } else if (strcmp(definition->name, "df") == 0) {
        offer_names(completer, "SELECT name FROM system.functions", NULL, "");
    } else if (strcmp(definition->name, "di") == 0) {
        offer_names(completer, "SELECT index_name FROM system.indexes", NULL, "");
    } else if (definition->name[0] == 'd' || definition->run == command_regions ||
               (definition->run == command_copy && name.size + 2 == line.size)) {
        offer_tables(completer);
    } else {
        completion->wants_file =
            definition->syntax == TAKES_FILE || definition->syntax == TAKES_LINE;
    }
}

void complete_input(void *context, struct completion *completion)
{
    struct completer completer = {.shell = context, .completion = completion};
    const char *end = completion->text.data + completion->text.size;
    struct slice rest = {completion->text.data,
                         (size_t)(completion->word.data - completion->text.data)};
    struct slice command = {0};
    completer.statement = completion->text;
    for (struct sql_token token; (token = sql_next_token(&rest)).text.size > 0;) {
        if (sql_token_is(token, ";")) {
            completer = (struct completer){context, completion,
                                           .statement = {rest.data, (size_t)(end - rest.data)}};
            continue;
        }
        if (sql_token_is(token, "\\"))
            command =
                slice_make(token.text.data, (size_t)(completion->word.data - token.text.data));
        if (completer.first.text.size == 0)
            completer.first = token;
        if (is_one_of(token, " select from where by having set on returning ( "))
            completer.clause = token;
        memmove(completer.before + 1, completer.before, sizeof completer.before - sizeof token);
        completer.before[0] = token;
    }
    if (command.size > 0 && memchr(command.data, '\n', command.size) == NULL)
        complete_command(&completer, command);
    else if (completer.before[0].kind == BENNU_TOKEN_UNFINISHED)
        completion->wants_file = is_one_of(completer.first, " copy backup ");
    else
        complete_sql(&completer);
    grid_free(&completer.rows);
    buffer_free(&completer.text);
}
