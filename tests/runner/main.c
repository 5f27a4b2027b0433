/*
 * sql_runner [-k NAME] [-H PAGE] FILE...: runs the cases that cases.h describes, or those whose
 * name holds NAME. Each runs as written, with FLUSH and with COMPACT after every write, on plain
 * plans, and with paged scans, in a working directory of its own.
 *
 * With -H they run on the cluster that BENNU_HBASE names, and but for BENNU_SOAK only as written
 * and on plain plans. A case ends early there at a refusal that it does not expect, if PAGE lists
 * that refusal's message. Each such case is shown, and what it left out is counted.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "api/bennu.h"
#include "base/buffer.h"
#include "tests/hbase/database.h"
#include "tests/runner/cases.h"
#include "tests/scratch.h"

static const struct mode {
    const char *name;
    const char *at_start;
    const char *after_write;
    bool on_hbase;
} modes[] = {
    {"as written", NULL, NULL, true},
    {"with FLUSH", NULL, "FLUSH"},
    {"with COMPACT", NULL, "FLUSH; COMPACT"},
    {"on plain plans", "SET plain_plans = on", NULL, true},
    {"with paged scans", "SET paged_scans = on", NULL},
};

struct trial {
    const char *path;
    const struct sql_case *sql_case;
    const struct mode *mode;
    const char *refusals; /* The page that lists them; NULL unless on HBase. */
    size_t skipped;       /* Steps, from a refused one on. */
    char location[TEST_LOCATION_SIZE];
    bennu_db *db;
    bennu_conn *conn;
    struct slice copy_data;
    struct buffer lines; /* What a step gave, each line with a break after it. */
    struct buffer rows;  /* The same, as "-- expect:" spells it. */
    char sqlstate[6];
};

static ptrdiff_t read_copy_data(void *context, char *buffer, size_t size)
{
    struct trial *trial = context;
    size = MIN(size, trial->copy_data.size);
    slice_write(buffer, slice_make(trial->copy_data.data, size));
    trial->copy_data = slice_skip(trial->copy_data, size);
    return (ptrdiff_t)size;
}

static int write_copy_data(void *context, const char *bytes, size_t size)
{
    buffer_append(&((struct trial *)context)->lines, slice_make(bytes, size));
    return 0;
}

static bool report(const struct trial *trial, const struct step *step, const char *wanted)
{
    printf("%s:%zu: %s [%s]\n    %.*s\n    wanted %s\n", trial->path, step->line,
           trial->sql_case->name, trial->mode->name, SLICE_ARGS(step->sql), wanted);
    return false;
}

static bool report_call(const struct trial *trial, const struct step *step, const char *call)
{
    report(trial, step, call);
    printf("    got %s %s\n", bennu_sqlstate(trial->conn), bennu_errmsg(trial->conn));
    return false;
}

static bool open_database(struct trial *trial, const struct step *step)
{
    if (bennu_open(trial->location, &trial->db) != BENNU_OK ||
        bennu_connect(trial->db, &trial->conn) != BENNU_OK)
        return report_call(trial, step, "the database to open");
    bennu_set_copy(trial->conn, read_copy_data, write_copy_data, trial);
    if (trial->mode->at_start != NULL && bennu_exec(trial->conn, trial->mode->at_start) != BENNU_OK)
        return report_call(trial, step, trial->mode->at_start);
    return true;
}

static bool close_database(struct trial *trial, const struct step *step)
{
    bennu_db *db = trial->db;
    if (trial->conn != NULL)
        bennu_disconnect(trial->conn);
    trial->conn = NULL;
    trial->db = NULL;
    return db == NULL || bennu_close(db) == BENNU_OK ||
           report_call(trial, step, "the database to close");
}

static int collect_rows(struct trial *trial, bennu_stmt *stmt)
{
    int result;
    while ((result = bennu_step(stmt)) == BENNU_ROW) {
        for (int i = 0; i < bennu_column_count(stmt); i++) {
            const char *text = bennu_column_text(stmt, i, NULL);
            buffer_printf(&trial->lines, "%s%s", i > 0 ? "|" : "", text != NULL ? text : "NULL");
        }
        buffer_append_byte(&trial->lines, '\n');
    }
    return result == BENNU_DONE ? BENNU_OK : result;
}

static void note_error(struct trial *trial)
{
    bennu_conn *conn = trial->conn;
    snprintf(trial->sqlstate, sizeof trial->sqlstate, "%s", bennu_sqlstate(conn));
    buffer_clear(&trial->lines);
    buffer_printf(&trial->lines, "%s %s %s %s\n", bennu_errmsg(conn), bennu_error_detail(conn),
                  bennu_error_hint(conn), bennu_error_context(conn));
}

static void execute(struct trial *trial, struct slice sql)
{
    buffer_clear(&trial->lines);
    snprintf(trial->sqlstate, sizeof trial->sqlstate, SQLSTATE_SUCCESS);
    for (int result = BENNU_OK; result == BENNU_OK && sql.size > 0;) {
        bennu_stmt *stmt = NULL;
        size_t used = 0;
        result = bennu_prepare_next(trial->conn, sql.data, sql.size, &stmt, &used);
        if (result == BENNU_OK && stmt == NULL)
            break;
        if (result == BENNU_OK)
            result = collect_rows(trial, stmt);
        if (result == BENNU_OK)
            sql = slice_skip(sql, used);
        else
            note_error(trial);
        if (stmt != NULL)
            bennu_finalize(stmt);
    }
    buffer_clear(&trial->rows);
    buffer_append_text(&trial->rows, trial->lines.size == 0 ? "(no rows)" : "");
    for (size_t i = 0; i < trial->lines.size; i++) {
        if (trial->lines.data[i] != '\n')
            buffer_append_byte(&trial->rows, trial->lines.data[i]);
        else if (i + 1 < trial->lines.size)
            buffer_append_text(&trial->rows, " ; ");
    }
}

static const check_list *checks_of(const struct trial *trial, const struct step *step)
{
    return trial->refusals != NULL && step->hbase_checks.count > 0 ? &step->hbase_checks
                                                                   : &step->checks;
}

static bool was_refused(const struct trial *trial, const struct step *step)
{
    char quoted[600];
    if (trial->refusals == NULL || strcmp(trial->sqlstate, SQLSTATE_UNSUPPORTED) != 0 ||
        step->hbase_checks.count > 0)
        return false;
    snprintf(quoted, sizeof quoted, "| %s |", bennu_errmsg(trial->conn));
    return strstr(trial->refusals, quoted) != NULL;
}

static bool verify(struct trial *trial, const struct step *step)
{
    static const char *const labels[] = {"", "the error ", "it to have ", "it to lack "};
    const char *rows = buffer_text(&trial->rows);
    const check_list *checks = checks_of(trial, step);
    struct check unmet = {CHECK_EXPECT,
                          strcmp(trial->sqlstate, SQLSTATE_SUCCESS) == 0 ? NULL : "success"};
    for (size_t i = 0; i < checks->count; i++) {
        struct check check = checks->items[i];
        if (check.kind == CHECK_ERROR)
            unmet = strcmp(trial->sqlstate, check.text) == 0 ? (struct check){0} : check;
    }
    for (size_t i = 0; i < checks->count && unmet.text == NULL; i++) {
        struct check check = checks->items[i];
        if (check.kind == CHECK_EXPECT
                ? strcmp(rows, check.text) != 0
                : check.kind != CHECK_ERROR &&
                      (strcasestr(rows, check.text) != NULL) != (check.kind == CHECK_HAS))
            unmet = check;
    }
    if (unmet.text == NULL)
        return true;
    char wanted[4096];
    snprintf(wanted, sizeof wanted, "%s%s", labels[unmet.kind], unmet.text);
    report(trial, step, wanted);
    printf("    got %s %.4000s\n", trial->sqlstate, rows);
    return false;
}

static bool is_write(const struct step *step)
{
    static const char *const verbs[] = {"UPSERT", "INSERT", "UPDATE", "DELETE", "COMMIT"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (step->sql.size >= strlen(verbs[i]) &&
            strncasecmp(step->sql.data, verbs[i], strlen(verbs[i])) == 0)
            return true;
    }
    return step->copy_data.size > 0;
}

static bool run_step(struct trial *trial, const struct step *step)
{
    if (step->sql.size == 0)
        return close_database(trial, step) && open_database(trial, step);
    trial->copy_data = step->copy_data;
    execute(trial,
            trial->refusals != NULL && step->hbase_sql.size > 0 ? step->hbase_sql : step->sql);
    if (was_refused(trial, step)) {
        const struct sql_case *sql_case = trial->sql_case;
        trial->skipped = (size_t)(sql_case->steps.items + sql_case->steps.count - step);
        printf("%s:%zu: %s: skipped the last %zu of %zu steps, as %s\n", trial->path, step->line,
               sql_case->name, trial->skipped, sql_case->steps.count, bennu_errmsg(trial->conn));
        return true;
    }
    if (!verify(trial, step))
        return false;
    const char *upkeep = trial->mode->after_write;
    if (upkeep == NULL || !is_write(step) || bennu_transaction_state(trial->conn) != BENNU_IDLE)
        return true;
    return bennu_exec(trial->conn, upkeep) == BENNU_OK || report_call(trial, step, upkeep);
}

static bool run_trial(struct trial *trial)
{
    char folder[PATH_MAX];
    scratch_create(folder);
    const struct step *steps = trial->sql_case->steps.items;
    size_t count = trial->sql_case->steps.count;
    if (trial->refusals != NULL)
        test_database_name(trial->location);
    bool passed = chdir(folder) == 0 && open_database(trial, &steps[0]);
    for (size_t i = 0; passed && trial->skipped == 0 && i < count; i++)
        passed = run_step(trial, &steps[i]);
    passed &= close_database(trial, &steps[count - 1]);
    buffer_free(&trial->lines);
    buffer_free(&trial->rows);
    if (trial->refusals != NULL)
        test_database_remove(trial->location);
    scratch_remove(folder);
    return passed;
}

/* A mode is pointless for a case that writes nothing, and plain plans change what EXPLAIN says. */
static bool mode_applies(const struct mode *mode, const struct sql_case *sql_case)
{
    bool writes = false;
    bool explains = false;
    for (size_t i = 0; i < sql_case->steps.count; i++) {
        writes |= is_write(&sql_case->steps.items[i]);
        explains |= step_mentions(&sql_case->steps.items[i], "explain");
    }
    return (mode->after_write == NULL || writes) && (mode->at_start == NULL || !explains);
}

struct tally {
    const char *filter;
    const char *refusals;
    int start_folder;
    size_t steps;
    size_t skipped_steps;
    size_t varied_steps;
    size_t cut_short;
    size_t passed;
    size_t failed;
};

static enum status read_file(int folder, const char *path, struct buffer *text, struct error *err)
{
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_system(err, errno, "cannot be opened");
    char chunk[4096];
    ssize_t size;
    while ((size = read(file, chunk, sizeof chunk)) > 0)
        buffer_append(text, slice_make(chunk, (size_t)size));
    enum status status =
        size < 0 ? error_system(err, errno, "cannot be read") : buffer_check(text, err);
    close(file);
    return status;
}

static void run_case(const char *path, const struct sql_case *sql_case, size_t mode_count,
                     struct tally *tally)
{
    bool all_modes = tally->refusals == NULL || getenv("BENNU_SOAK") != NULL;
    bool passed = true;
    size_t skipped = 0;
    for (size_t m = 0; passed && skipped == 0 && sql_case->steps.count > 0 && m < mode_count; m++) {
        struct trial trial = {path, sql_case, &modes[m], tally->refusals, .location = "db"};
        if (mode_applies(&modes[m], sql_case) && (all_modes || modes[m].on_hbase))
            passed = run_trial(&trial);
        skipped = trial.skipped;
    }
    *(!passed ? &tally->failed : skipped > 0 ? &tally->cut_short : &tally->passed) += 1;
    tally->steps += sql_case->steps.count;
    tally->skipped_steps += skipped;
    for (size_t i = 0; i < sql_case->steps.count; i++) {
        const struct step *step = &sql_case->steps.items[i];
        tally->varied_steps += step->hbase_sql.size > 0 || step->hbase_checks.count > 0;
    }
}

static void run_file(const char *path, struct tally *tally)
{
    struct arena arena = {0};
    struct buffer text = {0};
    case_list cases = {0};
    struct error err;
    const char *extension = strrchr(path, '.');
    bool is_markdown = extension != NULL && strcmp(extension, ".md") == 0;
    if (read_file(tally->start_folder, path, &text, &err) != STATUS_OK ||
        cases_parse(buffer_slice(&text), is_markdown, &arena, &cases, &err) != STATUS_OK) {
        printf("%s:%zu: %s\n", path, err.position, err.message);
        tally->failed++;
        cases.count = 0;
    }
    for (size_t i = 0; i < cases.count; i++) {
        if (strstr(cases.items[i].name, tally->filter) != NULL)
            run_case(path, &cases.items[i], is_markdown ? 1 : COUNT_OF(modes), tally);
    }
    buffer_free(&text);
    arena_free(&arena);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct tally tally = {.filter = "", .start_folder = open(".", O_RDONLY | O_CLOEXEC)};
    struct buffer page = {0};
    struct error err;
    for (int option; (option = getopt(argc, argv, "k:H:")) != -1;) {
        if (option == 'k') {
            tally.filter = optarg;
        } else if (option == 'H' && read_file(AT_FDCWD, optarg, &page, &err) == STATUS_OK) {
            tally.refusals = buffer_text(&page);
        } else {
            printf("usage: sql_runner [-k NAME] [-H docs/hbase.md] FILE...\n");
            return 1;
        }
    }
    for (int i = optind; i < argc; i++)
        run_file(argv[i], &tally);
    printf("%zu passed, %zu failed\n", tally.passed, tally.failed);
    if (tally.refusals != NULL)
        printf("%zu more ended at a documented refusal; of %zu steps, %zu were skipped and %zu "
               "have a form for HBase\n",
               tally.cut_short, tally.steps, tally.skipped_steps, tally.varied_steps);
    buffer_free(&page);
    return tally.failed > 0 || tally.passed + tally.cut_short == 0;
}
