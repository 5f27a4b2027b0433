/*
 * Reads files of SQL cases. A case starts at "-- case: NAME" and gets an empty database.
 * A statement runs to the first line that ends with a semicolon. The lines under it say what it
 * must give; with none, it must succeed.
 *
 *     -- expect: 1|a ; 2|NULL     these rows in this order, or "(no rows)"
 *     -- error: 23505             this SQLSTATE
 *     -- has: TEXT                the rows, or the error's text, hold TEXT in any letter case
 *     -- lacks: TEXT              they do not
 *
 * Where HBase's guarantees differ, checks that begin "-- hbase expect:" and so on take the place
 * of a statement's others there. "-- hbase runs: SQL" takes the place of the statement, so that a
 * case can go on without a part that is refused.
 *
 * A line "-- reopen" closes the database and opens it again. The data of COPY FROM STDIN follows
 * it, up to a line "\.". In a Markdown page, the ```sql blocks together are one case.
 */
#pragma once

#include "base/arena.h"

enum check_kind { CHECK_EXPECT, CHECK_ERROR, CHECK_HAS, CHECK_LACKS };

struct check {
    enum check_kind kind;
    const char *text;
};

typedef LIST(struct check) check_list;

struct step {
    size_t line;
    struct slice sql;       /* Empty for "-- reopen". */
    struct slice hbase_sql; /* Or empty. */
    struct slice copy_data;
    check_list checks;
    check_list hbase_checks;
};

struct sql_case {
    const char *name;
    LIST(struct step) steps;
};

typedef LIST(struct sql_case) case_list;

MUST_USE enum status cases_parse(struct slice text, bool is_markdown, struct arena *arena,
                                 case_list *cases, struct error *err);
bool step_mentions(const struct step *step, const char *words);
