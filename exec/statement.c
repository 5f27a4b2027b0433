#include "exec/statement.h"

#include "exec/appender.h"
#include "exec/commands/command.h"
#include "exec/coprocessor/observer.h"
#include "exec/system/system.h"
#include "exec/system/usage.h"
#include "exec/write/round.h"
#include "sql/parse/parser.h"
#include "sql/types/number.h"

#define PROGRAM_RUNS_MAX 16

/* ---- Preparing ---- */

static enum status reserve_row_ids(const struct execution *execution, const struct table *table,
                                   uint64_t count, int64_t *first, struct error *err)
{
    return counters_next_row_ids(session_of(execution)->database->counters, table, count, first,
                                 err);
}

static void report_progress(const struct execution *execution, const char *unit, uint64_t done,
                            uint64_t total)
{
    session_report_progress(session_of(execution), unit, done, total);
}

static void count_upserts(const struct execution *execution, const struct table *table,
                          uint64_t rows, uint64_t overwrote)
{
    usage_count_upserts(session_of(execution)->database->usage, table, rows, overwrote);
}

static enum status refresh_table(const struct execution *execution, const struct table *table,
                                 struct arena *arena, const struct table **newest,
                                 struct error *err)
{
    struct session *session = session_of(execution);
    TRY(transaction_refresh_catalog(session, err));
    *newest = catalog_table(session->catalog, table->id);
    return catalog_hold(session->catalog, arena, err);
}

static void connect_to_session(struct statement *statement, struct session *session)
{
    struct database *database = session->database;
    statement->session = session;
    statement->context = (struct sql_context){
        .cancel = &session->cancel, .hooks = &session_hooks, .session = session};
    statement->execution = (struct execution){
        .store = database->store,
        .session = session->store,
        .budget = &database->budget,
        .pool = database->pool,
        .fs = database->options.fs,
        .context = &statement->context,
        .statistics = database->statistics,
        .read_system_table = system_read_table,
        .reserve_row_ids = reserve_row_ids,
        .report_progress = report_progress,
        .count_upserts = count_upserts,
        .refresh_table = refresh_table,
        .find_observer = observer_find,
    };
    statement->program.execution = &statement->execution;
}

static int64_t deadline_from_now(const struct session *session)
{
    int64_t timeout = session->settings.numbers[SETTING_STATEMENT_TIMEOUT];
    return timeout != 0 ? clock_monotonic() + timeout * MICROS_PER_MILLI : 0;
}

static void start_clock(struct statement *statement, int64_t now)
{
    struct session *session = statement->session;
    statement->context.time_zone = session->settings.time_zone;
    statement->context.statement_time = now;
    statement->context.transaction_time = session->transaction.time;
    statement->execution.bulk_rows = (uint64_t)session->settings.numbers[SETTING_BULK_LOAD_ROWS];
    /* A load keeps other writers out until the commit, which in a block may be far off. */
    statement->execution.eager_rows = statement->execution.bulk_rows;
    if (session->transaction.state != TRANSACTION_BLOCK)
        statement->execution.eager_rows -= statement->execution.bulk_rows / 8 * 7;
    statement->deadline = deadline_from_now(session);
}

struct bind_request statement_bind_request(struct statement *statement)
{
    return (struct bind_request){.arena = &statement->run_arena,
                                 .resolver = &statement->session->resolver,
                                 .context = &statement->context};
}

/* The query or write that the statement is, or holds and gives its parameters to. */
static void find_program(struct program *program, const struct syntax_statement *syntax)
{
    if (syntax->kind == SYNTAX_EXPLAIN || syntax->kind == SYNTAX_DECLARE)
        syntax = syntax->inner;
    else if (syntax->kind == SYNTAX_COPY && syntax->copy->query != NULL)
        syntax = syntax->copy->query;
    if (syntax->kind == SYNTAX_QUERY)
        program->reading = syntax->query;
    else if (syntax->kind == SYNTAX_WRITE)
        program->writing = syntax->write;
    else if (syntax->kind == SYNTAX_CREATE_TABLE)
        program->reading = syntax->create_table->query;
}

enum status statement_declare_parameters(struct statement *statement, struct parameter_types types,
                                         struct error *err)
{
    struct program *program = &statement->program;
    struct arena *arena = &statement->arena;
    TRY_ALLOC(program->parameters.types =
                  arena_copy(arena, types.types, types.count * sizeof(struct type)),
              err);
    TRY_NEW(statement->values, arena, types.count, err);
    TRY_NEW(statement->parameters, arena, types.count, err);
    program->parameters.count = statement->unset_parameters = types.count;
    statement->execution.parameters = statement->values;
    return STATUS_OK;
}

static enum status bind_program(struct statement *statement, struct parameter_types declared,
                                struct error *err)
{
    struct program *program = &statement->program;
    program->parameters.types = declared.types;
    program->parameters.count = declared.count;
    enum status status = program_bind(program, err);
    program->parameters.count = 0;
    TRY(status);

    struct parameter_types found = {program->query->parameter_types,
                                    program->query->parameter_count};
    return statement_declare_parameters(statement, found, err);
}

enum status statement_check_ready(const struct statement *statement, struct error *err)
{
    if (UNLIKELY(statement->session->appending) && statement->session->depth == 0)
        return error_set(err, SQLSTATE_WRONG_STATE, "the connection has an appender open");
    if (LIKELY(statement->session->transaction.state != TRANSACTION_FAILED) ||
        (statement->command != NULL && (statement->command->flags & COMMAND_ENDS_FAILURE)))
        return STATUS_OK;
    return error_set(err, SQLSTATE_FAILED_TRANSACTION,
                     "current transaction is aborted, commands ignored until end of transaction "
                     "block");
}

static enum status describe_command(struct statement *statement, struct error *err)
{
    arena_reset(&statement->run_arena);
    statement->shape = (struct shape){0};
    const struct command *command = statement->command;
    return command->describe != NULL ? command->describe(statement, err) : STATUS_OK;
}

/* A shared catalog may be out of reach, and statement_timeout bounds the wait for it. */
static enum status refresh_in_time(struct session *session, struct error *err)
{
    int64_t outer = session->cancel.deadline;
    if (session->depth == 0)
        session->cancel.deadline = deadline_from_now(session);
    enum status status = transaction_refresh_catalog(session, err);
    session->cancel.deadline = outer;
    return status;
}

static enum status prepare(struct statement *statement, struct parameter_types declared,
                           struct error *err)
{
    statement->command = command_for(statement->syntax->kind);
    find_program(&statement->program, statement->syntax);
    TRY(statement_check_ready(statement, err));
    TRY(refresh_in_time(statement->session, err));
    start_clock(statement, clock_wall());
    if (statement->session->transaction.state == TRANSACTION_IDLE)
        statement->context.transaction_time = statement->context.statement_time;
    if (statement->program.reading != NULL || statement->program.writing != NULL)
        TRY(bind_program(statement, declared, err));
    return statement->command != NULL ? describe_command(statement, err) : STATUS_OK;
}

/* On success the statement has taken over `*arena`, in which its tree lies. */
static enum status create(struct session *session, struct arena *arena, struct slice sql,
                          const struct syntax_statement *syntax, struct parameter_types declared,
                          struct statement **statement, struct error *err)
{
    struct statement *created;
    TRY_NEW(created, arena, 1, err);
    if (syntax->kind == SYNTAX_PREPARE || syntax->kind == SYNTAX_DECLARE)
        TRY_ALLOC(created->inner_sql =
                      arena_text(arena, slice_make(sql.data + syntax->inner->start,
                                                   syntax->inner->end - syntax->inner->start)),
                  err);
    created->arena = *arena;
    *arena = (struct arena){0};
    created->syntax = syntax;
    connect_to_session(created, session);
    if (prepare(created, declared, err) != STATUS_OK) {
        statement_free(created);
        return STATUS_ERROR;
    }
    *statement = created;
    return STATUS_OK;
}

enum status statement_open_internal(struct session *session, struct statement **statement,
                                    struct error *err)
{
    struct arena arena = {0};
    int64_t now = clock_wall();
    transaction_start(session, now);
    TRY(transaction_refresh_catalog(session, err));
    TRY_NEW(*statement, &arena, 1, err);
    (*statement)->arena = arena;
    connect_to_session(*statement, session);
    start_clock(*statement, now);
    return STATUS_OK;
}

/* Inside another statement or beside an appender, the transaction is that one's to fail. */
static void fail(struct session *session)
{
    if (session->depth == 0 && !session->appending)
        transaction_fail(session);
}

enum status statement_prepare(struct session *session, struct slice sql,
                              struct parameter_types declared, struct statement **statement,
                              size_t *used, struct error *err)
{
    struct arena arena = {0};
    struct syntax_statement *syntax;
    *statement = NULL;
    session_clear_cancel(session);
    enum status status = parse_statement(&arena, sql, &syntax, used, err);
    if (status == STATUS_OK && syntax != NULL)
        status = create(session, &arena, sql, syntax, declared, statement, err);
    arena_free(&arena);
    if (status != STATUS_OK)
        fail(session);
    return status;
}

void statement_free(struct statement *statement)
{
    if (statement == NULL)
        return;
    statement_reset(statement);
    appender_abandon(statement);
    program_clear(&statement->program);
    for (uint32_t i = 0; i < statement->program.parameters.count; i++)
        buffer_free(&statement->parameters[i].bytes);
    arena_free(&statement->run_arena);
    arena_free(&statement->arena);
}

void statement_unset_parameter(struct statement *statement, uint32_t index)
{
    statement->unset_parameters += statement->parameters[index].set;
    statement->parameters[index].set = false;
}

enum status statement_set_parameter(struct statement *statement, uint32_t index,
                                    const struct value *value, struct error *err)
{
    struct parameter *parameter = &statement->parameters[index];
    statement_set_value(statement, index,
                        value_of_words(value->words[0], value->words[1], value->last_word));
    if (value->null || type_kind(statement->program.parameters.types[index]) != KIND_BYTES)
        return STATUS_OK;
    buffer_clear(&parameter->bytes);
    buffer_append(&parameter->bytes, value->bytes);
    statement->values[index].bytes = buffer_slice(&parameter->bytes);
    if (buffer_check(&parameter->bytes, err) == STATUS_OK)
        return STATUS_OK;
    statement_unset_parameter(statement, index);
    return STATUS_ERROR;
}

/* ---- Running ---- */

void statement_reset(struct statement *statement)
{
    program_close(&statement->program);
    if (statement->rows != NULL) {
        row_store_reader_free(statement->reader);
        row_store_free(statement->rows);
        statement->reader = NULL;
        statement->rows = NULL;
    }
    statement->state = STATEMENT_READY;
}

enum status statement_keep_rows(struct statement *statement, struct error *err)
{
    const struct shape *shape = statement_shape(statement);
    return row_store_create(&statement->execution, shape->types, shape->count, &statement->rows,
                            err);
}

static enum status run_program(struct statement *statement, struct error *err)
{
    struct program *program = &statement->program;
    statement->tag = program_verb(program);
    statement->tag_has_count = true;
    TRY(program_open(program, true, err));
    /* Rows that are locked, or that change the session as they are made, cannot wait for a step. */
    if (program->write == NULL && !program->query->locks_rows && !program->plan->serial) {
        statement->state = STATEMENT_STREAMING;
        return program_start_query(program, err);
    }
    if (program->shape.has_rows)
        TRY(statement_keep_rows(statement, err));
    return program_run(program, statement->rows, &statement->count, err);
}

/* A write that another process's DDL has stopped is planned again, if that does nothing twice. */
static COLD enum status run_program_again(struct statement *statement, struct error *err)
{
    for (unsigned runs = 1; runs < PROGRAM_RUNS_MAX; runs++) {
        const struct writer *writer = statement->program.writer;
        if (!error_is(err, SQLSTATE_SERIALIZATION_FAILURE) || writer == NULL ||
            !writer_may_run_again(writer))
            break;
        statement_reset(statement);
        TRY(transaction_refresh_catalog(statement->session, err));
        if (run_program(statement, err) == STATUS_OK)
            return STATUS_OK;
    }
    return STATUS_ERROR;
}

static enum status run_command(struct statement *statement, struct error *err)
{
    const struct command *command = statement->command;
    struct session *session = statement->session;
    statement->tag = command->tag;
    statement->tag_has_count = false;
    if ((command->flags & COMMAND_OUTSIDE_BLOCK))
        TRY(command_check_outside_block(statement, command->tag, err));
    if (command->flags & COMMAND_WRITES)
        TRY(transaction_check_writable(session, command->tag, err));
    if ((command->flags & (COMMAND_WRITES | COMMAND_UPKEEP)) == COMMAND_WRITES)
        TRY(transaction_lock_catalog(session, err));
    TRY(describe_command(statement, err));
    if (statement->shape.has_rows)
        TRY(statement_keep_rows(statement, err));
    enum status status = command->run(statement, err);
    if (status != STATUS_OK && session->database->sharing != NULL)
        session->database->sharing->explain_failure(session->store, err);
    return status;
}

enum status statement_check_parameters(const struct statement *statement, struct error *err)
{
    if (LIKELY(statement->unset_parameters == 0))
        return STATUS_OK;
    uint32_t index = 0;
    while (statement->parameters[index].set)
        index++;
    return error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "no value was bound to parameter $%u",
                     index + 1);
}

enum status statement_start(struct statement *statement, struct error *err)
{
    struct session *session = statement->session;
    int64_t now = clock_wall();
    statement->count = 0;
    session_clear_cancel(session);
    TRY(statement_check_ready(statement, err));
    TRY(statement_check_parameters(statement, err));
    transaction_start(session, now);
    start_clock(statement, now);
    session->transaction.statements += session->depth == 0;
    if (session->depth == 0)
        session->cancel.deadline = statement->deadline;
    TRY(transaction_refresh_catalog(session, err));
    session->depth++;
    enum status status =
        statement->command != NULL ? run_command(statement, err) : run_program(statement, err);
    if (UNLIKELY(status != STATUS_OK) && statement->command == NULL)
        status = run_program_again(statement, err);
    session->depth--;
    if (UNLIKELY(status != STATUS_OK))
        return session->depth == 0 ? write_admit_partial(&statement->execution, err) : STATUS_ERROR;

    if (statement->state != STATEMENT_STREAMING) {
        program_close(&statement->program);
        if (statement->rows != NULL)
            TRY(row_store_reader_open(statement->rows, &statement->reader, err));
        statement->state = STATEMENT_REPLAYING;
    }
    return transaction_commit_if_lone(session, err);
}

static enum status step(struct statement *statement, const struct value **row, struct error *err)
{
    if (statement->state == STATEMENT_READY)
        TRY(statement_start(statement, err));
    if (statement->state == STATEMENT_REPLAYING)
        return statement->reader != NULL ? row_store_next(statement->reader, row, err) : STATUS_OK;
    if (statement->session->depth == 0)
        statement->session->cancel.deadline = statement->deadline;
    TRY(runner_next_row(statement->program.runner, row, err));
    statement->count += *row != NULL;
    return STATUS_OK;
}

enum status statement_step(struct statement *statement, const struct value **row, struct error *err)
{
    *row = NULL;
    enum status status = step(statement, row, err);
    if (status != STATUS_OK)
        *row = NULL;
    if (*row == NULL)
        statement_reset(statement);
    if (status != STATUS_OK)
        fail(statement->session);
    return status;
}

enum status statement_execute(struct session *session, const char *sql, struct error *err)
{
    struct statement *statement;
    const struct value *row;
    size_t used;
    TRY(statement_prepare(session, slice_of(sql), (struct parameter_types){0}, &statement, &used,
                          err));
    enum status status = statement != NULL ? statement_step(statement, &row, err) : STATUS_OK;
    statement_free(statement);
    return status;
}

void statement_append_tag(const struct statement *statement, struct buffer *out)
{
    if (statement->tag == NULL)
        return;
    buffer_append_text(out, statement->tag);
    if (!statement->tag_has_count)
        return;
    buffer_append(out, strcmp(statement->tag, "INSERT") == 0 ? SLICE(" 0 ") : SLICE(" "));
    integer_format(out, (int64_t)statement->count);
}

bool statement_changes_rows(const struct statement *statement)
{
    enum syntax_statement_kind kind = statement->syntax->kind;
    if (kind == SYNTAX_EXECUTE)
        return statement->tag != NULL && strcmp(statement->tag, "SELECT") != 0;
    return kind == SYNTAX_WRITE || kind == SYNTAX_COPY || kind == SYNTAX_CREATE_TABLE;
}
