#include "exec/program.h"

#include "exec/access/privileges.h"
#include "exec/session/cluster.h"
#include "planner/planner.h"

void program_close(struct program *program)
{
    if (program->runner != NULL)
        runner_stop(program->runner);
    store_view_close(program->execution->view);
    program->execution->view = NULL;
}

static void unbind(struct program *program)
{
    runner_free(program->runner);
    writer_free(program->writer);
    arena_free(&program->arena);
    catalog_release(program->catalog);
    *program = (struct program){program->execution, program->reading, program->writing,
                                program->parameters};
}

void program_clear(struct program *program)
{
    program_close(program);
    unbind(program);
}

static enum status describe(struct program *program, struct error *err)
{
    const struct query *query = program->query;
    const struct bound_write *write = program->write;
    uint32_t count = (uint32_t)(write != NULL ? write->returning.count : query->outputs.count);
    struct type *types;
    TRY_NEW(types, &program->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        types[i] = write != NULL ? write->returning.items[i]->type
                                 : query->columns.items[query->outputs.items[i]].type;
    program->shape =
        (struct shape){write == NULL || count > 0, count,
                       write != NULL ? write->returning_names : query->output_names, types};
    return STATUS_OK;
}

static enum status bind(struct program *program, struct error *err)
{
    struct session *session = session_of(program->execution);
    unbind(program);
    struct bind_request request = {.arena = &program->arena,
                                   .resolver = &session->resolver,
                                   .context = program->execution->context,
                                   .parameter_types = program->parameters.types,
                                   .parameter_count = program->parameters.count};
    if (program->writing != NULL) {
        TRY(bind_write(&request, program->writing, &program->write, err));
        program->query = program->write->source;
    } else {
        TRY(bind_query(&request, program->reading, &program->query, err));
    }
    if (!session->observing)
        TRY(access_check_statement(session, program->query, program->write, err));
    TRY(describe(program, err));
    catalog_retain(session->catalog);
    program->execution->catalog = program->catalog = session->catalog;
    program->settings_epoch = session->settings_epoch;
    return STATUS_OK;
}

enum status program_bind(struct program *program, struct error *err)
{
    const struct session *session = session_of(program->execution);
    if (LIKELY(program->catalog == session->catalog &&
               program->settings_epoch == session->settings_epoch))
        return STATUS_OK;
    return bind(program, err);
}

const char *program_verb(const struct program *program)
{
    static const char *const verbs[] = {[SYNTAX_INSERT] = "INSERT",
                                        [SYNTAX_UPSERT] = "UPSERT",
                                        [SYNTAX_UPDATE] = "UPDATE",
                                        [SYNTAX_DELETE] = "DELETE"};
    return program->writing != NULL ? verbs[program->writing->kind] : "SELECT";
}

static enum status lock_tables(struct program *program, struct session *session, struct error *err)
{
    if (program->write != NULL) {
        TRY(transaction_check_writable(session, program_verb(program), err));
        return transaction_lock(session, program->write->table->id, STORE_LOCK_SHARED, err);
    }
    if (LIKELY(!program->query->locks_rows))
        return STATUS_OK;
    if (session->database->sharing != NULL)
        return cluster_refuse("SELECT FOR UPDATE or FOR SHARE",
                              "HBase locks a row only while it writes it.", err);
    TRY(transaction_check_writable(session, "SELECT FOR UPDATE", err));
    for (size_t i = 0; i < program->query->tables.count; i++)
        TRY(transaction_lock(session, program->query->tables.items[i]->id, STORE_LOCK_SHARED, err));
    return STATUS_OK;
}

struct plan_request program_plan_request(const struct program *program)
{
    const struct execution *execution = program->execution;
    return (struct plan_request){
        .store = execution->store,
        .view = execution->view,
        .statistics = execution->statistics,
        .context = execution->context,
        .budget = execution->budget,
        .parameters = execution->parameters,
        .plain = session_of(execution)->settings.numbers[SETTING_PLAIN_PLANS] != 0,
        .no_pushdown = session_of(execution)->settings.numbers[SETTING_PUSHDOWN] == 0,
        .paged = session_of(execution)->settings.numbers[SETTING_PAGED_SCANS] != 0,
    };
}

static enum status plan(struct program *program, struct error *err)
{
    if (LIKELY(program->plan != NULL && program->plan->watches.count == 0))
        return STATUS_OK;
    struct plan_request request = program_plan_request(program);
    if (program->plan != NULL) {
        if (!plan_is_stale(program->plan, &request, program->executions))
            return STATUS_OK;
        TRY(bind(program, err));
    }
    if (plan_query(&program->arena, program->query, &request, &program->plan, err) == STATUS_OK &&
        usage_find_tallies(session_of(program->execution)->database->usage, program->plan,
                           &program->arena, &program->tallies, err) == STATUS_OK)
        return STATUS_OK;
    /* Planning has consumed the query, so the next run must bind again. */
    program->plan = NULL;
    program->settings_epoch--;
    return STATUS_ERROR;
}

/* A view of a transaction that has written costs an index of its writes. */
static bool runs_without_view(const struct program *program, const struct session *session)
{
    return program->writer != NULL && !writer_needs_view(program->writer) &&
           program->catalog == session->catalog && !transaction_awaits_snapshot(session);
}

enum status program_open(struct program *program, bool to_run, struct error *err)
{
    struct session *session = session_of(program->execution);
    /* Waiting for a lock may reveal a newer catalog, in which a name may mean another table. */
    for (;;) {
        TRY(program_bind(program, err));
        if (to_run)
            TRY(lock_tables(program, session, err));
        if (to_run && runs_without_view(program, session))
            return STATUS_OK;
        TRY(transaction_open_view(session, &program->execution->view, err));
        if (LIKELY(program->catalog == session->catalog))
            break;
        program_close(program);
    }
    TRY(plan(program, err));
    if (to_run) {
        usage_count(&program->tallies);
        program->executions++;
    }
    return STATUS_OK;
}

enum status program_start_query(struct program *program, struct error *err)
{
    if (program->runner == NULL)
        TRY(runner_create(program->plan, program->execution, &program->runner, err));
    return runner_start(program->runner, err);
}

enum status program_run(struct program *program, struct row_store *rows, uint64_t *count,
                        struct error *err)
{
    if (program->write != NULL) {
        if (program->writer == NULL)
            TRY(writer_create(program->write, program->plan, program->execution, &program->writer,
                              err));
        return writer_run(program->writer, rows, count, err);
    }
    TRY(program_start_query(program, err));
    struct batch batch;
    *count = 0;
    do {
        TRY(runner_next_batch(program->runner, &batch, err));
        if (rows != NULL && batch.selection.count > 0)
            TRY(row_store_add_batch(rows, &batch, err));
        *count += batch.selection.count;
    } while (batch.selection.count > 0);
    runner_stop(program->runner);
    return STATUS_OK;
}
