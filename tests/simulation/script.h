/*
 * A seeded workload with its right answers: transactions on the model's table, between flushes,
 * compactions, splits, merges and index builds. It can be run any number of times.
 *
 * Each transaction that commits writes its step's number to the table `progress`, so a database
 * tells which prefix of the script it holds. BENNU_TRACE=1 prints the statements as they run.
 */
#pragma once

#include "tests/simulation/model.h"
#include "tests/simulation/rig.h"

struct script_statement {
    const char *sql;      /* NULL to run the store's upkeep. */
    const char *sqlstate; /* NULL if it succeeds. */
    const char *rows;     /* NULL if they do not matter. */
};

struct script_step {
    LIST(struct script_statement) statements;
    bool commits;
    bool durable;       /* Once it has succeeded, power loss undoes no step up to it. */
    struct model after; /* Its `now` is the step's time. */
};

struct script {
    struct arena arena;
    uint64_t seed;
    struct model_traits traits;
    LIST(struct script_step) steps; /* The first creates the tables. */
};

/* With `reads`, transactions also check what they see. The seed chooses the table's traits. */
void script_make(struct script *script, uint64_t seed, size_t step_count, bool reads);
void script_free(struct script *script);

/* How far a run came, in steps. */
struct progress {
    size_t durable;       /* These must survive. */
    size_t done;          /* These succeeded. */
    size_t attempted;     /* No others can have left a trace. */
    int now;              /* The clock never goes back, not even after a crash. */
    bool may_be_building; /* A failed index build is only sure to be gone after a restart. */
};

/*
 * Runs the steps from `progress->done` to before `end`, and returns whether all succeeded. Only a
 * fault, with an error of class 53 or 58, may stop it; a wrong answer fails the test.
 */
bool script_run(const struct script *script, struct rig *rig, size_t end,
                struct progress *progress);

/*
 * Whether the database holds exactly some number of steps between `durable` and `attempted`, with
 * sound files and with indexes that equal the rows. If so, sets `progress` to go on from there;
 * if not, says why in `complaint`.
 */
bool script_verify(const struct script *script, struct rig *rig, struct progress *progress,
                   struct buffer *complaint);
/* As above, but fails the test. */
void script_must_verify(const struct script *script, struct rig *rig, struct progress *progress,
                        const char *occasion);
