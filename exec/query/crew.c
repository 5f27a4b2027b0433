#include "exec/query/crew.h"

/* Waking a thread and forking for it costs about as much as scanning this many rows. */
#define ROWS_PER_MEMBER 16384

struct crew_member {
    struct arena arena;
    struct scope scope;
    struct stage *stage;
    bool done;
};

unsigned crew_limit(const struct stage *stage)
{
    const struct run *run = stage->scope->run;
    return run->plan->serial ? 1 : MIN(pool_threads(run->execution->pool), run->worker_limit);
}

unsigned crew_size_for(struct stage *stage, unsigned limit)
{
    uint64_t wanted = limit > 1 ? stage_shareable(stage) / ROWS_PER_MEMBER : 1;
    return (unsigned)MAX(MIN(wanted, limit), 1);
}

static enum status join_crew(struct crew *crew, unsigned number, struct error *err)
{
    struct crew_member *member = &crew->members[number];
    const struct scope *leading = crew->leader->scope;
    TRY(scope_init(&member->scope, leading->run, leading, &member->arena, err));
    scope_load(&member->scope, leading->env.parameters, leading->run->plan->parameter_count);
    member->scope.crew = crew;
    member->scope.worker = number;
    struct stage *fork;
    TRY(stage_fork(crew->leader, &member->scope, &fork, err));
    member->stage = fork;
    return STATUS_OK;
}

enum status crew_form(struct crew *crew, struct stage *leader, unsigned size, struct error *err)
{
    *crew = (struct crew){.leader = leader};
    TRY_NEW(crew->members, &crew->arena, size, err);
    crew->size = size;
    crew->members[0].stage = leader;
    for (unsigned i = 1; i < size; i++)
        TRY(join_crew(crew, i, err));
    return STATUS_OK;
}

void crew_disband(struct crew *crew)
{
    for (unsigned i = 1; i < crew->size; i++) {
        stage_stop(crew->members[i].stage);
        arena_free(&crew->members[i].arena);
    }
    crew->size = 0;
    arena_free(&crew->arena);
}

static enum status work_share(struct crew *crew, unsigned number, struct error *err)
{
    struct crew_member *member = &crew->members[number];
    while (!member->done && !crew_is_paused(crew)) {
        struct batch batch;
        TRY(stage_next_batch(member->stage, &batch, err));
        if (batch.selection.count != 0)
            TRY(crew->consume(crew->context, number, &batch, err));
        else
            member->done = !crew_is_paused(crew);
    }
    return STATUS_OK;
}

static enum status work_task(void *crew, unsigned number, struct error *err)
{
    enum status status = work_share(crew, number, err);
    if (status != STATUS_OK)
        crew_pause(crew);
    return status;
}

enum status crew_work(struct crew *crew, batch_consumer *consume, void *context, bool *done,
                      struct error *err)
{
    struct scope *scope = crew->leader->scope;
    crew->consume = consume;
    crew->context = context;
    atomic_store(&crew->paused, false);
    scope->crew = crew;
    enum status status = pool_run(scope->run->execution->pool, crew->size, work_task, crew, err);
    scope->crew = NULL;
    *done = true;
    for (unsigned i = 0; i < crew->size; i++)
        *done &= crew->members[i].done;
    return status;
}

enum status crew_next_batch(struct crew *crew, struct batch *batch, struct error *err)
{
    enum status status = STATUS_OK;
    atomic_store(&crew->paused, false);
    crew->leader->scope->crew = crew;
    *batch = (struct batch){0};

    for (unsigned i = 0; i < crew->size && status == STATUS_OK && batch->selection.count == 0;
         i++) {
        if (!crew->members[i].done)
            status = stage_next_batch(crew->members[i].stage, batch, err);
        crew->members[i].done = batch->selection.count == 0;
    }
    crew->leader->scope->crew = NULL;
    return status;
}

static NO_INLINE enum status drain_shares(struct stage *stage, unsigned size,
                                          batch_consumer *consume, void *context, struct error *err)
{
    struct crew crew;
    bool done;
    enum status status = crew_form(&crew, stage, size, err);
    if (status == STATUS_OK)
        status = crew_work(&crew, consume, context, &done, err);
    crew_disband(&crew);
    return status;
}

enum status crew_drain(struct stage *stage, unsigned limit, batch_consumer *consume, void *context,
                       struct error *err)
{
    /* Alone again, the leader may move on to more that can be shared, as UNION ALL does. */
    for (struct batch batch;;) {
        unsigned size = crew_size_for(stage, limit);
        if (size > 1)
            TRY(drain_shares(stage, size, consume, context, err));
        TRY(stage_next_batch(stage, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        TRY(consume(context, 0, &batch, err));
    }
}
