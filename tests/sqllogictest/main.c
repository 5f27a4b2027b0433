/*
 * Runs files of the SQLite project's sqllogictest corpus, plain or gzipped, as the engine
 * "postgresql". Each file gets a new database. Prints the records that fail, and a count.
 */
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "api/bennu.h"
#include "base/arena.h"
#include "base/buffer.h"

#define ENGINE "postgresql"
#define FAILURES_SHOWN 10

typedef LIST(char *) text_list;

struct script {
    const char *path;
    char *next; /* The text that is left. */
    size_t line;
    bennu_conn *conn;
    struct arena arena; /* Of one record. */
    size_t records;
    size_t failures;
};

static void *need(void *pointer)
{
    if (pointer == NULL) {
        (void)fputs("out of memory\n", stderr);
        exit(2);
    }
    return pointer;
}

static void add_text(struct arena *arena, text_list *list, char *text)
{
    if (list->count == list->capacity)
        list->items =
            need(arena_grow(arena, list->items, list->count, &list->capacity, sizeof text));
    list->items[list->count++] = need(text);
}

/* NULL at the end. */
static char *read_line(struct script *script)
{
    char *line = strsep(&script->next, "\n");
    script->line++;
    if (line != NULL)
        line[strcspn(line, "\r")] = '\0';
    return line;
}

/* Reads lines up to a blank one or "----", and says whether it was the latter. */
static bool read_block(struct script *script, struct buffer *text)
{
    const char *line;
    while ((line = read_line(script)) != NULL && line[0] != '\0' && strcmp(line, "----") != 0)
        buffer_printf(text, "%s\n", line);
    return line != NULL && line[0] != '\0';
}

static char *render(struct arena *arena, bennu_stmt *stmt, int column, char type)
{
    const char *text = bennu_column_text(stmt, column, NULL);
    if (text == NULL)
        return arena_printf(arena, "NULL");
    if (bennu_column_type(stmt, column) == BENNU_BOOLEAN)
        text = text[0] == 't' ? "1" : "0";
    if (type == 'I')
        return arena_printf(arena, "%lld", (long long)strtold(text, NULL));
    if (type == 'R')
        return arena_printf(arena, "%.3f", strtod(text, NULL));
    char *copy = need(arena_printf(arena, "%s", text[0] != '\0' ? text : "(empty)"));
    for (char *at = copy; *at != '\0'; at++)
        *at = (char)(*at < ' ' || *at > '~' ? '@' : *at);
    return copy;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A line for each value, in the order that `sort` asks for. */
static bool run_query(struct script *script, const char *sql, const char *types, const char *sort,
                      struct buffer *answer, size_t *count)
{
    bennu_stmt *stmt;
    if (bennu_prepare(script->conn, sql, &stmt) != BENNU_OK)
        return false;
    /* A line break sorts before any character of a value, so a row sorts as its text does. */
    text_list pieces = {0};
    int status;
    while ((status = bennu_step(stmt)) == BENNU_ROW) {
        for (int i = 0; i < bennu_column_count(stmt); i++, ++*count) {
            char type = (char)((size_t)i < strlen(types) ? types[i] : 'T');
            const char *value = need(render(&script->arena, stmt, i, type));
            const char *row =
                i > 0 && strcmp(sort, "rowsort") == 0 ? pieces.items[--pieces.count] : "";
            add_text(&script->arena, &pieces, arena_printf(&script->arena, "%s%s\n", row, value));
        }
    }
    bennu_finalize(stmt);
    if (pieces.count > 1 && strcmp(sort, "nosort") != 0)
        qsort(pieces.items, pieces.count, sizeof *pieces.items, compare_texts);
    for (size_t i = 0; i < pieces.count; i++)
        buffer_append_text(answer, pieces.items[i]);
    return status == BENNU_DONE;
}

static void replace_by_hash(struct buffer *answer, size_t count)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_Digest(answer->data, answer->size, digest, &size, EVP_md5(), NULL);
    buffer_clear(answer);
    buffer_printf(answer, "%zu values hashing to ", count);
    for (unsigned i = 0; i < size; i++)
        buffer_printf(answer, "%02x", digest[i]);
    buffer_append_byte(answer, '\n');
}

static void run_record(struct script *script, const char *head, bool skipped)
{
    size_t line = script->line;
    struct buffer sql = {0};
    struct buffer expected = {0};
    struct buffer answer = {0};
    if (read_block(script, &sql))
        read_block(script, &expected);
    char types[256];
    char sort[16] = "nosort";
    bool ran = true;
    bool should_run = strncmp(head, "statement error", strlen("statement error")) != 0;
    size_t count = 0;
    if (!skipped && sscanf(head, "query %255s %15s", types, sort) >= 1)
        ran = run_query(script, buffer_text(&sql), types, sort, &answer, &count);
    else if (!skipped)
        ran = bennu_exec(script->conn, buffer_text(&sql)) == BENNU_OK;
    if (strstr(buffer_text(&expected), " values hashing to ") != NULL)
        replace_by_hash(&answer, count);
    script->records += !skipped;
    bool passed = ran == should_run && slice_equal(buffer_slice(&answer), buffer_slice(&expected));
    if (!skipped && !passed && script->failures++ < FAILURES_SHOWN)
        printf("%s:%zu:\n%s  expected:\n%s  got:\n%s\n", script->path, line, buffer_text(&sql),
               buffer_text(&expected), ran ? buffer_text(&answer) : bennu_errmsg(script->conn));
    buffer_free(&sql);
    buffer_free(&expected);
    buffer_free(&answer);
    arena_reset(&script->arena);
}

static void run_script(struct script *script)
{
    bool skipped = false;
    for (const char *line; (line = read_line(script)) != NULL;) {
        char word[32] = "";
        char engine[32] = "";
        if (sscanf(line, "%31s %31s", word, engine) < 1 || word[0] == '#')
            continue;
        if (strcmp(word, "skipif") == 0 || strcmp(word, "onlyif") == 0) {
            skipped |= (strcmp(engine, ENGINE) == 0) == (word[0] == 's');
            continue;
        }
        if (strcmp(word, "halt") == 0 && !skipped)
            break;
        if (strcmp(word, "statement") == 0 || strcmp(word, "query") == 0)
            run_record(script, line, skipped);
        skipped = false;
    }
}

static bool read_file(const char *path, struct buffer *text)
{
    const int piece = 1 << 16;
    gzFile file = gzopen(path, "rb");
    int size = file != NULL ? 1 : -1;
    while (size > 0) {
        size = gzread(file, need(buffer_reserve(text, (size_t)piece)), (unsigned)piece);
        text->size += (size_t)MAX(size, 0);
    }
    buffer_text(text);
    return gzclose(file) == Z_OK && size == 0;
}

static bool run_file(const char *path)
{
    struct buffer text = {0};
    struct script script = {path};
    bennu_db *db = NULL;
    bool ready = read_file(path, &text) &&
                 bennu_open_with(NULL, &(bennu_options){.temporary = 1}, &db) == BENNU_OK &&
                 bennu_connect(db, &script.conn) == BENNU_OK;
    if (ready) {
        script.next = text.data;
        run_script(&script);
        printf("%s: %zu of %zu records failed\n", path, script.failures, script.records);
        bennu_disconnect(script.conn);
    } else {
        printf("%s: cannot run it. %s\n", path, bennu_errmsg(NULL));
    }
    if (db != NULL)
        bennu_close(db);
    arena_free(&script.arena);
    buffer_free(&text);
    return ready && script.failures == 0;
}

int main(int argc, char **argv)
{
    bool passed = argc > 1;
    if (!passed)
        (void)fputs("usage: sqllogictest FILE...\n", stderr);
    for (int i = 1; i < argc; i++) {
        passed &= run_file(argv[i]);
        (void)fflush(stdout);
    }
    return !passed;
}
