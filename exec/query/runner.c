#include "exec/query/runner.h"

#include "exec/query/crew.h"
#include "exec/query/scan/rescan.h"
#include "exec/query/stages/stages.h"
#include "exec/query/subquery.h"

/* A runner outlives changes to the number of threads, so it leaves room for this many. */
#define WORKER_LIMIT_MIN 8

struct runner {
    struct arena arena;
    struct run run;
    struct scope scope;
    struct stage *root;
    struct stage *reader; /* The root, or a stage above it that spreads its work over threads. */
    bool running;
};

static enum status set_up(struct runner *runner, struct error *err)
{
    struct run *run = &runner->run;
    run->worker_limit =
        run->plan->serial ? 1 : MAX(pool_threads(run->execution->pool), WORKER_LIMIT_MIN);
    if (run->execution->analyze)
        TRY_NEW(run->counters, &runner->arena, run->plan->node_count, err);
    TRY(subquery_set_up(run, &runner->arena, err));
    TRY(scope_init(&runner->scope, run, NULL, &runner->arena, err));
    TRY(stage_build(&runner->scope, run->plan->root, &runner->root, err));
    runner->reader = runner->root;
    return gather_add(&runner->reader, err);
}

enum status runner_create(const struct plan *plan, const struct execution *execution,
                          struct runner **runner, struct error *err)
{
    struct arena arena = {0};
    struct runner *made;
    TRY_NEW(made, &arena, 1, err);
    made->arena = arena;
    made->run.plan = plan;
    made->run.execution = execution;
    if (set_up(made, err) != STATUS_OK) {
        runner_free(made);
        return STATUS_ERROR;
    }
    *runner = made;
    return STATUS_OK;
}

void runner_free(struct runner *runner)
{
    if (runner == NULL)
        return;
    runner_stop(runner);
    rescan_free(&runner->run);
    arena_free(&runner->arena);
}

enum status runner_start(struct runner *runner, struct error *err)
{
    struct run *run = &runner->run;
    runner_stop(runner);
    runner->running = true;
    run->session_thread = pthread_self();
    if (run->counters != NULL)
        memset(run->counters, 0, run->plan->node_count * sizeof *run->counters);
    scope_load(&runner->scope, run->execution->parameters, run->plan->user_parameter_count);
    return stage_start(runner->reader, err);
}

void runner_stop(struct runner *runner)
{
    if (!runner->running)
        return;
    runner->running = false;
    stage_stop(runner->reader);
    if (runner->run.subplans != NULL)
        subquery_forget(&runner->run);
    if (runner->run.hashes != NULL)
        rescan_forget(&runner->run);
}

enum status runner_next_row(struct runner *runner, const struct value **row, struct error *err)
{
    return stage_next_row(runner->reader, row, err);
}

enum status runner_next_batch(struct runner *runner, struct batch *batch, struct error *err)
{
    return stage_next_batch(runner->reader, batch, err);
}

void runner_keep_order(struct runner *runner)
{
    if (!runner->root->filters)
        runner->reader = runner->root;
}

enum status runner_drain(struct runner *runner, unsigned limit, batch_consumer *consume,
                         void *context, struct error *err)
{
    limit = MIN(limit, crew_limit(runner->root));
    if (runner->reader != runner->root)
        TRY(gather_hand_over(runner->reader, limit, consume, context, err));
    return crew_drain(runner->root, limit, consume, context, err);
}

struct eval_env *runner_env(struct runner *runner)
{
    return &runner->scope.env;
}

const struct node_counters *runner_counters(const struct runner *runner)
{
    return runner->run.counters;
}

enum status runner_worker_env(struct runner *runner, struct arena *arena, struct eval_env **env,
                              struct error *err)
{
    struct run *run = &runner->run;
    struct scope *scope;
    TRY_NEW(scope, arena, 1, err);
    TRY(scope_init(scope, run, NULL, arena, err));
    scope_load(scope, run->execution->parameters, run->plan->user_parameter_count);
    *env = &scope->env;
    return STATUS_OK;
}
