#include "exec/appender.h"

#include <inttypes.h>

#include "exec/ddl/ddl.h"
#include "exec/write/round.h"
#include "exec/write/table_sink.h"
#include "sql/parse/parser.h"

struct appender {
    struct sink_request request;
    struct table_sink *sink;
    /* Parameters for DATE key columns are timestamps, so that a time of day can be refused. */
    id_list date_keys;
    struct value *row;
};

static void close_sink(struct statement *statement)
{
    table_sink_free(statement->appender->sink);
    statement->appender = NULL;
    statement->session->appending = false;
}

void appender_abandon(struct statement *statement)
{
    if (statement->appender == NULL)
        return;
    close_sink(statement);
    transaction_fail(statement->session);
}

static enum status find_target(struct statement *statement, const struct append_request *request,
                               struct sink_request *target, struct error *err)
{
    struct bind_request bind = statement_bind_request(statement);
    syntax_column_list columns = {.count = request->count};
    struct syntax_name name;
    id_list positions = {0};
    TRY(parse_name(bind.arena, slice_of(request->table), &name, err));
    TRY_NEW(columns.items, bind.arena, request->count, err);
    for (size_t i = 0; i < request->count; i++)
        TRY(parse_name(bind.arena, slice_of(request->columns[i]), &columns.items[i].name, err));
    TRY(ddl_open_for_writing(statement, &name, request->upsert, &target->table, err));
    TRY(bind_copy_columns(&bind, &columns, &target->table, &positions, err));
    target->mode = request->upsert ? SINK_UPSERT : SINK_INSERT;
    target->columns = positions.items;
    target->count = (uint32_t)positions.count;
    return STATUS_OK;
}

static enum status start(struct statement *statement, const struct append_request *request,
                         struct error *err)
{
    struct arena *arena = &statement->run_arena;
    struct appender *appender;
    struct type *types;
    TRY(statement_check_ready(statement, err));
    TRY(transaction_check_writable(statement->session, "an append", err));
    TRY_NEW(appender, arena, 1, err);
    TRY(find_target(statement, request, &appender->request, err));
    const struct sink_request *target = &appender->request;
    TRY_NEW(types, arena, target->count, err);
    TRY_NEW(appender->row, arena, target->count, err);
    for (uint32_t i = 0; i < target->count; i++) {
        types[i] = target->table->columns[target->columns[i]].type;
        if (column_is_date_key(target->table, target->columns[i])) {
            types[i] = TYPE(TIMESTAMP);
            TRY_PUSH(arena, &appender->date_keys, err, i);
        }
    }
    TRY(statement_declare_parameters(statement, (struct parameter_types){types, target->count},
                                     err));
    TRY(table_sink_open(&statement->execution, target, &appender->sink, err));
    statement->appender = appender;
    return STATUS_OK;
}

enum status appender_open(struct session *session, const struct append_request *request,
                          struct statement **statement, struct error *err)
{
    *statement = NULL;
    session_clear_cancel(session);
    if (statement_open_internal(session, statement, err) == STATUS_OK &&
        start(*statement, request, err) == STATUS_OK) {
        session->appending = true;
        return STATUS_OK;
    }
    statement_free(*statement);
    *statement = NULL;
    err->position = 0;
    if (!session->appending)
        transaction_fail(session);
    return STATUS_ERROR;
}

static enum status add_row(struct statement *statement, struct error *err)
{
    struct appender *appender = statement->appender;
    const struct sink_request *target = &appender->request;
    TRY(statement_check_parameters(statement, err));
    if (appender->date_keys.count == 0)
        return table_sink_add_row(appender->sink, statement->values, err);
    memcpy(appender->row, statement->values, target->count * sizeof *appender->row);
    for (size_t i = 0; i < appender->date_keys.count; i++) {
        uint32_t place = appender->date_keys.items[i];
        struct value *value = &appender->row[place];
        if (!value->null)
            TRY(date_key_of_timestamp(target->table->columns[target->columns[place]].name, value,
                                      err));
    }
    return table_sink_add_row(appender->sink, appender->row, err);
}

/* The session counts as inside a statement, so that observers can run theirs. */
static enum status run(struct statement *statement, bool finish, struct error *err)
{
    struct session *session = statement->session;
    session->depth++;
    enum status status = finish
                             ? table_sink_finish(statement->appender->sink, &statement->count, err)
                             : add_row(statement, err);
    session->depth--;
    if (LIKELY(status == STATUS_OK))
        return STATUS_OK;
    uint64_t ordinal;
    if (table_sink_failed_row(statement->appender->sink, &ordinal))
        error_context(err, "appended row %" PRIu64, ordinal + 1);
    write_admit_partial(&statement->execution, err);
    appender_abandon(statement);
    return STATUS_ERROR;
}

enum status appender_add_row(struct statement *statement, struct error *err)
{
    return run(statement, false, err);
}

enum status appender_finish(struct statement *statement, struct error *err)
{
    struct session *session = statement->session;
    TRY(run(statement, true, err));
    close_sink(statement);
    return transaction_commit_if_lone(session, err);
}
