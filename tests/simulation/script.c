#include "tests/simulation/script.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

#define WRITES_PER_TRANSACTION_MAX 4

static const char *const index_definitions[] = {
    "INDEX%s t_index_0 ON t (a) INCLUDE (b)",
    "LOCAL INDEX%s t_index_1 ON t (lower(b) DESC, a)",
    "INDEX%s t_index_2 ON t (u) WHERE c > 5 SALT_BUCKETS=2",
};

/* ---- Making a script ---- */

struct author {
    struct script *script;
    struct script_step *step;
    uint64_t random;
    bool reads;
    struct model model;
    bool all_durable;
    struct buffer sql;
    struct buffer rows;
};

static bool one_in(struct author *author, uint64_t chances)
{
    return random_below(&author->random, chances) == 0;
}

static const char *keep(struct author *author, struct buffer *text)
{
    const char *kept = arena_text(&author->script->arena, buffer_slice(text));
    assert_non_null(kept);
    buffer_clear(text);
    return kept;
}

static enum status push(struct author *author, struct script_statement statement, struct error *err)
{
    TRY_PUSH(&author->script->arena, &author->step->statements, err, statement);
    return STATUS_OK;
}

static void add(struct author *author, struct script_statement statement)
{
    struct error err;
    assert_ok(push(author, statement, &err));
}

static void add_plain(struct author *author, const char *sql)
{
    add(author, (struct script_statement){sql});
}

/* Adds the statement that has been written to `sql`. */
static void add_written(struct author *author)
{
    add_plain(author, keep(author, &author->sql));
}

static void add_read(struct author *author)
{
    if (one_in(author, 2)) {
        model_search(&author->model, &author->random, &author->sql, &author->rows);
    } else {
        model_append_query(&author->sql, author->model.traits, "");
        model_append_rows(&author->rows, &author->model);
    }
    const char *sql = keep(author, &author->sql);
    add(author, (struct script_statement){sql, NULL, keep(author, &author->rows)});
}

static void add_write(struct author *author)
{
    const struct model before = author->model;
    const char *sqlstate = model_write(&author->model, &author->random, &author->sql);
    bool undone = sqlstate != NULL || one_in(author, 10);
    if (undone)
        add_plain(author, "SAVEPOINT s");
    add(author, (struct script_statement){keep(author, &author->sql), sqlstate});
    if (undone) {
        add_plain(author, "ROLLBACK TO s");
        author->model = before;
    }
    if (author->reads && one_in(author, 2))
        add_read(author);
}

static void add_index_build(struct author *author, bool concurrently)
{
    uint64_t which = random_below(&author->random, COUNT_OF(index_definitions));
    buffer_printf(&author->sql, "DROP INDEX IF EXISTS t_index_%" PRIu64, which);
    add_written(author);
    if (one_in(author, 4))
        return;
    buffer_append_text(&author->sql, "CREATE ");
    buffer_printf(&author->sql, index_definitions[which], concurrently ? " CONCURRENTLY" : "");
    add_written(author);
}

static void add_commit(struct author *author, bool durable)
{
    buffer_printf(&author->sql, "UPSERT INTO progress VALUES (1, %zu)",
                  author->script->steps.count);
    add_written(author);
    add_plain(author, "COMMIT");
    author->step->commits = true;
    author->step->durable = author->all_durable = durable;
}

static void add_transaction(struct author *author)
{
    const struct model before = author->model;
    bool durable = !one_in(author, 4);
    add_plain(author, durable ? "SET synchronous_commit = on" : "SET synchronous_commit = off");
    add_plain(author, one_in(author, 2) ? "SET bulk_load_rows = 3" : "RESET bulk_load_rows");
    add_plain(author, one_in(author, 3) ? "BEGIN ISOLATION LEVEL REPEATABLE READ" : "BEGIN");
    for (uint64_t i = 1 + random_below(&author->random, WRITES_PER_TRANSACTION_MAX); i > 0; i--) {
        add_write(author);
        if (one_in(author, 24))
            add_index_build(author, false);
    }
    if (one_in(author, 10)) {
        add_plain(author, "ROLLBACK");
        author->model = before;
    } else {
        add_commit(author, durable);
    }
}

static void add_upkeep(struct author *author)
{
    static const char *const commands[] = {"FLUSH",
                                           "FLUSH TABLE t",
                                           "COMPACT TABLE t",
                                           "ALTER TABLE t SPLIT",
                                           "ALTER TABLE t MERGE REGIONS",
                                           NULL,
                                           NULL};
    uint64_t which = random_below(&author->random, COUNT_OF(commands) + 2);
    if (which < COUNT_OF(commands)) {
        add_plain(author, commands[which]);
    } else if (which == COUNT_OF(commands)) {
        add_index_build(author, one_in(author, 2));
    } else {
        buffer_printf(&author->sql, "ALTER TABLE t SPLIT AT (%d)",
                      (int)random_below(&author->random, MODEL_ROWS / MODEL_GROUP));
        add_written(author);
    }
}

static void add_creation(struct author *author)
{
    add_plain(author, "BEGIN");
    add_plain(author, "CREATE TABLE progress (k INTEGER PRIMARY KEY, steps INTEGER)");
    model_append_definition(&author->sql, author->model.traits);
    add_written(author);
    if (!one_in(author, 3))
        add_index_build(author, false);
    add_commit(author, true);
}

void script_make(struct script *script, uint64_t seed, size_t step_count, bool reads)
{
    *script = (struct script){.seed = seed};
    struct author author = {script, .random = seed, .reads = reads};
    /* Successive seeds go through every combination of the traits, and soon meet each of them. */
    uint64_t bits = seed * 27;
    script->traits = author.model.traits =
        (struct model_traits){bits & 1, bits & 2, bits & 4, bits & 8, bits & 16, bits & 32};
    script->steps.items = arena_calloc(&script->arena, step_count, sizeof *script->steps.items);
    assert_non_null(script->steps.items);
    while (script->steps.count < step_count) {
        author.step = &script->steps.items[script->steps.count++];
        /* A step that is lost and run again must find the time at which it was planned. */
        author.model.now += author.all_durable && one_in(&author, 5);
        if (script->steps.count == 1)
            add_creation(&author);
        else if (one_in(&author, 3))
            add_upkeep(&author);
        else
            add_transaction(&author);
        if (reads)
            add_read(&author);
        author.step->after = author.model;
    }
    buffer_free(&author.sql);
    buffer_free(&author.rows);
}

void script_free(struct script *script)
{
    arena_free(&script->arena);
}

/* ---- Running it ---- */

static void set_time(struct progress *progress, int now)
{
    progress->now = MAX(progress->now, now);
    rig_set_clock(progress->now * MODEL_TICK_SECONDS * MICROS_PER_SECOND);
}

static bool is_fault(const char *sqlstate)
{
    return strncmp(sqlstate, "53", 2) == 0 || strncmp(sqlstate, "58", 2) == 0;
}

static bool run_statement(const struct script *script, struct rig *rig, size_t step,
                          const struct script_statement *statement)
{
    if (statement->sql == NULL) {
        struct error err;
        if (store_upkeep(rig->db->database->store, &err) == STATUS_OK)
            return true;
        if (!is_fault(err.sqlstate))
            test_fail("seed %" PRIu64 ", upkeep: %s %s", script->seed, err.sqlstate, err.message);
        return false;
    }
    struct reply reply;
    ask(rig->conn, statement->sql, &reply);
    if (is_fault(reply.sqlstate))
        return false;
    const char *sqlstate = statement->sqlstate != NULL ? statement->sqlstate : "";
    if (strcmp(reply.sqlstate, sqlstate) != 0 ||
        (statement->rows != NULL && strcmp(reply.text, statement->rows) != 0)) {
        fprintf(stderr, "%s\ngave %s %s\nnot  %s %s\n", statement->sql, reply.sqlstate, reply.text,
                sqlstate, statement->rows != NULL ? statement->rows : "");
        test_fail("seed %" PRIu64 ", step %zu: a wrong answer", script->seed, step);
    }
    return true;
}

bool script_run(const struct script *script, struct rig *rig, size_t end, struct progress *progress)
{
    bool traces = getenv("BENNU_TRACE") != NULL;
    for (; progress->done < end; progress->done++) {
        const struct script_step *step = &script->steps.items[progress->done];
        progress->attempted = progress->done + 1;
        set_time(progress, step->after.now);
        for (size_t i = 0; i < step->statements.count; i++) {
            const struct script_statement *statement = &step->statements.items[i];
            if (traces)
                fprintf(stderr, "%s; -- tick %d\n", statement->sql ? statement->sql : "-- upkeep",
                        progress->now);
            if (!run_statement(script, rig, progress->done, statement))
                return false;
        }
        if (step->durable)
            progress->durable = progress->attempted;
    }
    return true;
}

/* ---- Checking a database ---- */

static bool gives(struct rig *rig, const char *sql, const char *rows, struct buffer *complaint)
{
    struct reply reply;
    if (ask(rig->conn, sql, &reply) && strcmp(reply.text, rows) == 0)
        return true;
    buffer_printf(complaint, "%s\ngave %s %s\nnot  %s", sql, reply.sqlstate, reply.text, rows);
    return false;
}

static bool holds_state(struct rig *rig, struct model model, const struct progress *progress,
                        struct buffer *complaint)
{
    struct buffer sql = {0};
    struct buffer rows = {0};
    model.now = progress->now;
    model_append_query(&sql, model.traits, "");
    model_append_rows(&rows, &model);
    bool holds = gives(rig, buffer_text(&sql), buffer_text(&rows), complaint) &&
                 gives(rig, "CHECK TABLE t", "ok", complaint) &&
                 (progress->may_be_building ||
                  gives(rig, "SELECT index_name FROM system.indexes WHERE state <> 'active'", "",
                        complaint));
    buffer_free(&sql);
    buffer_free(&rows);
    return holds;
}

bool script_verify(const struct script *script, struct rig *rig, struct progress *progress,
                   struct buffer *complaint)
{
    struct reply reply;
    set_time(progress, 0);
    if (!ask(rig->conn, "SELECT steps FROM progress", &reply) &&
        strcmp(reply.sqlstate, SQLSTATE_UNDEFINED_TABLE) != 0) {
        buffer_printf(complaint, "progress cannot be read: %s %s", reply.sqlstate, reply.text);
        return false;
    }
    size_t held = reply.sqlstate[0] == '\0' ? strtoul(reply.text, NULL, 10) : 0;
    if (held < progress->durable || held > progress->attempted) {
        buffer_printf(complaint, "it holds %zu steps, not from %zu to %zu", held, progress->durable,
                      progress->attempted);
        return false;
    }
    if (held > 0 && !holds_state(rig, script->steps.items[held - 1].after, progress, complaint))
        return false;
    /* Steps that commit nothing need not be run again, and perhaps their time has passed. */
    size_t next = held;
    while (next + 1 < progress->attempted && !script->steps.items[next].commits)
        next++;
    *progress = (struct progress){held, next, next, progress->now};
    return true;
}

void script_must_verify(const struct script *script, struct rig *rig, struct progress *progress,
                        const char *occasion)
{
    struct buffer complaint = {0};
    if (!script_verify(script, rig, progress, &complaint)) {
        fprintf(stderr, "%s\n", buffer_text(&complaint));
        test_fail("seed %" PRIu64 ", %s: the database is wrong", script->seed, occasion);
    }
}
