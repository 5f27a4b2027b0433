/* \h: the syntax of statements. */
#include <strings.h>

#include "cli/shell/command.h"

static const struct topic {
    const char *name;
    const char *summary;
    const char *syntax;
} topics[] = {
    {"ALTER INDEX", "switch off, rebuild, split or rename an index",
     "ALTER INDEX name [ON table] DISABLE | REBUILD\n"
     "ALTER INDEX name SPLIT [AT (value, ...)]\n"
     "ALTER INDEX name RENAME TO new_name"},
    {"ALTER SEQUENCE", "change a sequence",
     "ALTER SEQUENCE name [sequence_option ...] [RESTART [WITH n]] [OWNED BY table.column]"},
    {"ALTER SYSTEM", "change a setting for the whole database, and keep it",
     "ALTER SYSTEM SET name = value\nALTER SYSTEM RESET name"},
    {"ALTER TABLE", "change a table's columns, key, options or regions",
     "ALTER TABLE name ADD [COLUMN] [family.]column type [constraint ...] [CASCADE INDEX ALL]\n"
     "ALTER TABLE name DROP [COLUMN] column\n"
     "ALTER TABLE name ALTER [COLUMN] column TYPE type [USING expression]\n"
     "ALTER TABLE name ALTER [COLUMN] column SET DEFAULT expression | DROP DEFAULT\n"
     "ALTER TABLE name ALTER [COLUMN] column SET NOT NULL | DROP NOT NULL\n"
     "ALTER TABLE name ADD table_constraint | DROP CONSTRAINT constraint\n"
     "ALTER TABLE name RENAME [[COLUMN] column] TO new_name\n"
     "ALTER TABLE name ALTER PRIMARY KEY (column [DESC], ...) [option = value, ...]\n"
     "ALTER TABLE name SET [family.]option = value, ...\n"
     "ALTER TABLE name SPLIT [AT (value, ...)] | MERGE REGIONS"},
    {"ANALYZE", "refresh the planner's statistics now", "ANALYZE [table]\nUPDATE STATISTICS table"},
    {"BACKUP", "make a consistent copy that opens as a database", "BACKUP TO 'directory'"},
    {"BEGIN", "start a transaction",
     "BEGIN [ISOLATION LEVEL READ COMMITTED | REPEATABLE READ] [READ ONLY | READ WRITE]"},
    {"CHECK TABLE", "verify checksums, order, and indexes against rows", "CHECK TABLE name"},
    {"COMMENT", "describe an object",
     "COMMENT ON TABLE | VIEW | INDEX name IS 'text'\nCOMMENT ON COLUMN table.column IS 'text'"},
    {"COMMIT", "make the transaction's changes durable and visible", "COMMIT"},
    {"COMPACT", "merge each region's files now", "COMPACT [TABLE name]"},
    {"COPY", "move rows between a table and a file",
     "COPY table [(column, ...)] FROM 'file' | STDIN [(option, ...)]\n"
     "COPY table [(column, ...)] | (query) TO 'file' | STDOUT [(option, ...)]\n\n"
     "option: FORMAT text | csv | json, HEADER [MATCH], DELIMITER 'c', NULL 'text', QUOTE 'c',\n"
     "        ESCAPE 'c', FORCE_QUOTE (column, ...), FORCE_NULL (...), FORCE_NOT_NULL (...),\n"
     "        ENCODING 'name'\n\nA file whose name ends in .gz is gzipped."},
    {"CREATE INDEX", "make a secondary index",
     "CREATE [UNIQUE] [LOCAL] INDEX [CONCURRENTLY] [IF NOT EXISTS] [name]\n"
     "    ON table (expression [ASC | DESC], ...)\n"
     "    [INCLUDE (column, ...)] [WHERE condition] [ASYNC]\n"
     "    [SALT_BUCKETS = n] [SPLIT ON (value, ...)]"},
    {"CREATE SCHEMA", "make a namespace", "CREATE SCHEMA [IF NOT EXISTS] name"},
    {"CREATE SEQUENCE", "make a counter, which nextval('name') advances",
     "CREATE SEQUENCE [IF NOT EXISTS] name [AS type] [START WITH n] [INCREMENT BY n]\n"
     "    [MINVALUE n] [MAXVALUE n] [CACHE n] [CYCLE]"},
    {"CREATE TABLE", "make a table",
     "CREATE [TEMPORARY] TABLE [IF NOT EXISTS] name (\n"
     "    [family.]column type [NOT NULL] [DEFAULT expression] [PRIMARY KEY] [UNIQUE]\n"
     "        [CHECK (condition)] [REFERENCES table [(column)]]\n"
     "        [GENERATED ALWAYS AS (expression) STORED | GENERATED ... AS IDENTITY], ...\n"
     "    [, PRIMARY KEY (column [ASC | DESC], ...)] [, table_constraint ...]\n"
     ") [option = value, ...] [SPLIT ON (value, ...)]\n"
     "CREATE TABLE name AS query\n\n"
     "option: SALT_BUCKETS, SALT_COLUMNS, TTL, IMMUTABLE_ROWS, [family.]VERSIONS,\n"
     "        [family.]COMPRESSION ('NONE', 'GZ', 'LZ4' or 'ZSTD')"},
    {"CREATE VIEW", "name a query", "CREATE [OR REPLACE] VIEW name [(column, ...)] AS query"},
    {"DECLARE", "open a cursor",
     "DECLARE name CURSOR FOR query\nFETCH [count | ALL] FROM name\nCLOSE name"},
    {"DELETE", "remove rows",
     "DELETE FROM table [alias] [USING source, ...] [WHERE condition] [RETURNING expression, ...]"},
    {"DROP", "remove an object",
     "DROP TABLE | VIEW | SEQUENCE | SCHEMA [IF EXISTS] name, ... [CASCADE]\n"
     "DROP INDEX [IF EXISTS] name [ON table]"},
    {"EXPLAIN", "show how a statement runs",
     "EXPLAIN [ANALYZE] statement\nEXPLAIN (ANALYZE, FORMAT JSON) statement"},
    {"FLUSH", "write the rows in memory to files now", "FLUSH [TABLE name]"},
    {"INSERT", "add new rows",
     "INSERT INTO table [(column, ...)] VALUES (expression, ...), ... | query | DEFAULT VALUES\n"
     "    [ON CONFLICT [(column, ...)] DO NOTHING | DO UPDATE SET column = expression, ...]\n"
     "    [RETURNING expression, ...]"},
    {"PREPARE", "plan a statement once, to run it many times",
     "PREPARE name [(type, ...)] AS statement\nEXECUTE name [(value, ...)]\nDEALLOCATE name | ALL"},
    {"REINDEX", "build indexes again", "REINDEX INDEX | TABLE name"},
    {"ROLLBACK", "undo the transaction, or its end", "ROLLBACK [TO [SAVEPOINT] name]"},
    {"SAVEPOINT", "mark a point to roll back to", "SAVEPOINT name\nRELEASE [SAVEPOINT] name"},
    {"SELECT", "read rows",
     "[WITH [RECURSIVE] name AS (query), ...]\n"
     "SELECT [/*+ hint ... */] [DISTINCT [ON (expression, ...)]] expression [AS name], ...\n"
     "    [FROM source [[LEFT | RIGHT | FULL] JOIN source ON condition | USING (column, ...)] "
     "...]\n"
     "    [WHERE condition] [GROUP BY expression, ...] [HAVING condition] [WINDOW name AS (...)]\n"
     "    [UNION | INTERSECT | EXCEPT [ALL] query]\n"
     "    [ORDER BY expression [DESC] [NULLS FIRST | LAST], ...] [LIMIT n] [OFFSET n] [FOR "
     "UPDATE]\n\n"
     "source: table [([family.]dynamic_column type, ...)] [FOR SYSTEM_TIME AS OF time] [alias]\n"
     "        [LATERAL] (query) alias | function(...)\n"
     "hint:   INDEX(table index), NO_INDEX, SKIP_SCAN, RANGE_SCAN, SERIAL"},
    {"SET", "change a setting; system.settings lists them", "SET name = value\nRESET name"},
    {"SHOW", "print a setting or a definition",
     "SHOW name | ALL\nSHOW TABLES\nSHOW CREATE TABLE name"},
    {"TRUNCATE", "remove all rows", "TRUNCATE [TABLE] name, ..."},
    {"UPDATE", "change rows",
     "UPDATE table [alias] SET column = expression, ... [FROM source, ...] [WHERE condition]\n"
     "    [RETURNING expression, ...]"},
    {"UPSERT", "write the named columns of rows, and keep the others",
     "UPSERT INTO table [(column | [family.]dynamic_column type, ...)]\n"
     "    VALUES (expression, ...), ... | query\n"
     "    [ON DUPLICATE KEY IGNORE | UPDATE | UPDATE_ONLY column = expression, ...]\n"
     "    [RETURNING expression, ...]"},
};

const char *help_topic(size_t index)
{
    return index < COUNT_OF(topics) ? topics[index].name : NULL;
}

/* Whether the shorter of the two begins the longer, so that "create" and "drop table" both work. */
static bool matches(const struct topic *topic, struct slice wanted)
{
    size_t size = strlen(topic->name);
    return strncasecmp(topic->name, wanted.data, MIN(size, wanted.size)) == 0;
}

static void append_matches(struct buffer *text, struct slice wanted)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (wanted.size == 0)
            buffer_printf(text, "  %-16s %s\n", topics[i].name, topics[i].summary);
        else if (matches(&topics[i], wanted))
            buffer_printf(text, "Command:     %s\nDescription: %s\nSyntax:\n%s\n\n", topics[i].name,
                          topics[i].summary, topics[i].syntax);
    }
    /* Some statements are shown under the one that they go with. */
    for (size_t i = 0; i < COUNT_OF(topics) && text->size == 0; i++) {
        for (const char *line = topics[i].syntax; (line = strchr(line, '\n')) != NULL;) {
            if (strncasecmp(++line, wanted.data, wanted.size) == 0 && text->size == 0)
                append_matches(text, slice_of(topics[i].name));
        }
    }
}

enum status command_help(struct command *command, struct error *err)
{
    struct slice wanted =
        slice_of(command->arguments.count > 0 ? command_argument(command, 0) : "");
    wanted.size -= wanted.size > 0 && wanted.data[wanted.size - 1] == ';';
    struct buffer text = {0};
    append_matches(&text, wanted);
    if (text.size == 0 && !text.failed) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "no help is available for \"%.*s\"",
                  SLICE_ARGS(wanted));
        return error_hint(err, "\\h alone lists the statements.");
    }
    return shell_page(command->shell, &text, err);
}
