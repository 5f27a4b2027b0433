#include "exec/coprocessor/observer.h"

#include <stdlib.h>

#include "exec/coprocessor/attachments.h"
#include "exec/coprocessor/change.h"
#include "exec/coprocessor/delivery.h"
#include "exec/write/observer.h"

/* An observer's write may set off observers in its turn, but only so far. */
#define DEPTH_MAX 8
#define KEPT_STATEMENTS 16

/* The statements that observers have run last, kept prepared. */
struct observers {
    struct kept_statement {
        char *sql;
        struct statement *statement;
        bool running;
    } kept[KEPT_STATEMENTS];
    size_t next_evicted;
};

static_assert(KEPT_STATEMENTS > DEPTH_MAX, "there must always be one to evict");

static void forget(struct kept_statement *kept)
{
    statement_free(kept->statement);
    free(kept->sql);
    *kept = (struct kept_statement){0};
}

void observers_free(struct session *session)
{
    for (size_t i = 0; session->observers != NULL && i < KEPT_STATEMENTS; i++)
        forget(&session->observers->kept[i]);
    free(session->observers);
    session->observers = NULL;
}

static enum status find_statement(struct session *session, const char *sql,
                                  struct kept_statement **kept, struct error *err)
{
    if (session->observers == NULL)
        TRY_ALLOC(session->observers = calloc(1, sizeof *session->observers), err);
    struct observers *observers = session->observers;
    for (*kept = observers->kept; *kept < observers->kept + KEPT_STATEMENTS; ++*kept)
        if ((*kept)->sql != NULL && !(*kept)->running && strcmp((*kept)->sql, sql) == 0)
            return STATUS_OK;
    do
        *kept = &observers->kept[observers->next_evicted++ % KEPT_STATEMENTS];
    while ((*kept)->running);
    forget(*kept);

    size_t used;
    TRY(statement_prepare(session, slice_of(sql), (struct parameter_types){0}, &(*kept)->statement,
                          &used, err));
    if ((*kept)->statement == NULL || (*kept)->statement->syntax->kind != SYNTAX_WRITE ||
        sql[used + strspn(sql + used, " \t\n")] != '\0')
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "an observer can only run one INSERT, UPSERT, UPDATE or DELETE at a time");
    TRY_ALLOC((*kept)->sql = strdup(sql), err);
    return STATUS_OK;
}

static enum status run_write(struct invocation *invocation, const char *sql,
                             const bennu_value *parameters, int count)
{
    struct session *session = invocation->owner;
    struct error *err = invocation->err;
    struct kept_statement *kept;
    if (session->depth > DEPTH_MAX)
        return error_set(err, SQLSTATE_TOO_COMPLEX,
                         "observers' writes are nested past the limit of %d levels", DEPTH_MAX);
    TRY(find_statement(session, sql, &kept, err));
    struct statement *statement = kept->statement;
    if ((uint32_t)count != statement->program.parameters.count)
        return error_set(err, SQLSTATE_UNDEFINED_PARAMETER,
                         "an observer gave %d values for %u parameters", count,
                         statement->program.parameters.count);
    for (uint32_t i = 0; i < (uint32_t)count; i++) {
        struct value value;
        TRY(invocation_import(invocation, &parameters[i], statement->program.parameters.types[i],
                              &value));
        TRY(statement_set_parameter(statement, i, &value, err));
    }
    const struct value *row;
    kept->running = true;
    enum status status = statement_step(statement, &row, err);
    statement_reset(statement);
    kept->running = false;
    return status;
}

static int add_write(bennu_call *call, const char *sql, const bennu_value *parameters, int count)
{
    struct invocation *invocation = CONTAINER_OF(call, struct invocation, call);
    struct session *session = invocation->owner;
    bool was_observing = session->observing;
    session->observing = true;
    if (!invocation->failed &&
        run_write(invocation, sql != NULL ? sql : "", parameters, count) != STATUS_OK) {
        invocation->failed = true;
        invocation->err->position = 0;
    }
    session->observing = was_observing;
    return invocation->failed;
}

static bool same_value(const bennu_value *a, const bennu_value *b)
{
    return a->kind == b->kind && a->integer == b->integer &&
           load_u64(&a->real) == load_u64(&b->real) && a->bytes == b->bytes && a->size == b->size;
}

static enum status call_before(struct invocation *invocation, const struct row_event *event,
                               bool *skip)
{
    const struct table *table = event->table;
    const bennu_value *original = NULL;
    bennu_change change;
    TRY(change_export(invocation, table, event->old_row, event->new_row, &change));
    bennu_value *row = change.new_row;
    if (row != NULL)
        TRY_ALLOC(original =
                      arena_copy(invocation->arena, row, (size_t)change.column_count * sizeof *row),
                  invocation->err);
    TRY(invocation_result(
        invocation, invocation->coprocessor->observer.before_write(&invocation->call, &change)));
    *skip = change.skip != 0;
    for (uint32_t i = 0, shown = 0; row != NULL && i < table->column_count; i++) {
        if (table->columns[i].source == COLUMN_ROW_ID)
            continue;
        if (!same_value(&row[shown], &original[shown]))
            TRY(invocation_import(invocation, &row[shown], table->columns[i].type,
                                  &event->new_row[i]));
        shown++;
    }
    return STATUS_OK;
}

static enum status resolve(const struct row_event *event, uint32_t i,
                           const bennu_coprocessor **coprocessor, struct error *err)
{
    const struct attachment *attachment = &event->table->attachments[i];
    if (attachment_resolve(session_of(event->execution)->database->registry, attachment,
                           coprocessor, err) == STATUS_OK)
        return STATUS_OK;
    return error_detail(err,
                        "Table \"%s\" cannot be written to without coprocessor \"%s\", unless "
                        "ALTER TABLE drops that.",
                        event->table->name, attachment->name);
}

static enum status before(struct write_observer *observer, const struct row_event *event,
                          bool *skip, struct error *err)
{
    (void)observer;
    *skip = false;
    for (uint32_t i = 0; i < event->table->attachment_count && !*skip; i++) {
        const bennu_coprocessor *coprocessor;
        struct invocation invocation;
        TRY(resolve(event, i, &coprocessor, err));
        if (coprocessor->observer.before_write == NULL)
            continue;
        invocation_init(&invocation, coprocessor, event->execution->context, event->arena, err);
        invocation.call.arguments = event->table->attachments[i].arguments;
        invocation.call.write = add_write;
        invocation.owner = session_of(event->execution);
        TRY(call_before(&invocation, event, skip));
    }
    return STATUS_OK;
}

static enum status written(struct write_observer *observer, const struct row_event *event,
                           struct error *err)
{
    (void)observer;
    for (uint32_t i = 0; i < event->table->attachment_count; i++) {
        const bennu_coprocessor *coprocessor;
        TRY(resolve(event, i, &coprocessor, err));
        if (coprocessor->observer.after_commit != NULL)
            return change_log_add(event, err);
    }
    return STATUS_OK;
}

struct write_observer *observer_find(const struct execution *execution, const struct table *table)
{
    static const struct write_observer observer = {before, written};
    (void)execution;
    return table->attachment_count > 0 ? (struct write_observer *)&observer : NULL;
}
