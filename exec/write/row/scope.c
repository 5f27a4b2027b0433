#include "exec/write/row/scope.h"

#include "exec/write/row/row_writer.h"

/* Actions come before all checks, since one may remove the row that a check would object to. */
enum status write_scope_settle(struct write_scope *scope, struct error *err)
{
    for (bool acted = true; acted;) {
        acted = false;
        for (size_t i = 0; i < scope->writers.count; i++) {
            struct row_writer *writer = scope->writers.items[i];
            TRY(row_writer_settle(writer, err));
            if (writer->foreign != NULL)
                TRY(foreign_keys_act(writer->foreign, &acted, err));
        }
    }
    for (size_t i = 0; i < scope->writers.count; i++)
        if (scope->writers.items[i]->foreign != NULL)
            TRY(foreign_keys_check(scope->writers.items[i]->foreign, err));
    return STATUS_OK;
}

void write_scope_stop(struct write_scope *scope)
{
    for (size_t i = 0; i < scope->writers.count; i++)
        row_writer_stop(scope->writers.items[i]);
}

bool write_scope_is_stale(const struct write_scope *scope)
{
    const struct execution *execution = scope->execution;
    for (size_t i = 0; execution->find_observer != NULL && i < scope->writers.count; i++) {
        const struct row_writer *writer = scope->writers.items[i];
        if (execution->find_observer(execution, writer->site.table) != writer->observer)
            return true;
    }
    return false;
}

void write_scope_clear(struct write_scope *scope)
{
    write_scope_stop(scope);
    arena_free(&scope->arena);
    *scope = (struct write_scope){scope->execution, scope->env};
}
