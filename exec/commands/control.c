/* Transaction control. */
#include "exec/commands/command.h"
#include "exec/ddl/ddl.h"

static enum status set_modes(struct statement *statement, struct error *err)
{
    const syntax_option_list *options = &statement->syntax->options;
    bool lasting = statement->syntax->kind == SYNTAX_SET_CHARACTERISTICS;
    for (size_t i = 0; i < options->count; i++) {
        const struct syntax_option *option = &options->items[i];
        enum setting_id id;
        if (option_is(option, "transaction_isolation"))
            id = lasting ? SETTING_DEFAULT_ISOLATION : SETTING_ISOLATION;
        else if (option_is(option, "transaction_read_only"))
            id = lasting ? SETTING_DEFAULT_READ_ONLY : SETTING_READ_ONLY;
        else /* DEFERRABLE means something only under SERIALIZABLE, in PostgreSQL too. */
            continue;
        TRY(session_set(statement->session, &settings_table[id], option->value, false, err));
    }
    return STATUS_OK;
}

enum status command_begin(struct statement *statement, struct error *err)
{
    struct session *session = statement->session;
    statement->tag = statement->syntax->text;
    if (session->transaction.state == TRANSACTION_BLOCK)
        session_notify(session, SEVERITY_WARNING, SQLSTATE_ACTIVE_TRANSACTION,
                       "there is already a transaction in progress");
    TRY(set_modes(statement, err));
    session->transaction.state = TRANSACTION_BLOCK;
    return STATUS_OK;
}

enum status command_set_transaction(struct statement *statement, struct error *err)
{
    struct session *session = statement->session;
    if (statement->syntax->kind == SYNTAX_SET_TRANSACTION &&
        session->transaction.state != TRANSACTION_BLOCK)
        session_notify(session, SEVERITY_WARNING, SQLSTATE_NO_ACTIVE_TRANSACTION,
                       "SET TRANSACTION can only be used in transaction blocks");
    return set_modes(statement, err);
}

static enum status end_block(struct statement *statement, bool commit, struct error *err)
{
    struct session *session = statement->session;
    bool chain = statement->syntax->chain;
    if (chain)
        TRY(command_check_inside_block(statement, "AND CHAIN", err));
    if (session->transaction.state == TRANSACTION_STATEMENT)
        session_notify(session, SEVERITY_WARNING, SQLSTATE_NO_ACTIVE_TRANSACTION,
                       "there is no transaction in progress");
    int64_t isolation = session->settings.numbers[SETTING_ISOLATION];
    int64_t read_only = session->settings.numbers[SETTING_READ_ONLY];
    if (commit)
        TRY(transaction_commit(session, err));
    else
        transaction_rollback(session);
    if (chain) {
        transaction_start(session, clock_wall());
        session->transaction.state = TRANSACTION_BLOCK;
        session->settings.numbers[SETTING_ISOLATION] = isolation;
        session->settings.numbers[SETTING_READ_ONLY] = read_only;
    }
    return STATUS_OK;
}

enum status command_commit(struct statement *statement, struct error *err)
{
    bool failed = statement->session->transaction.state == TRANSACTION_FAILED;
    if (failed)
        statement->tag = "ROLLBACK";
    return end_block(statement, !failed, err);
}

enum status command_rollback(struct statement *statement, struct error *err)
{
    return end_block(statement, false, err);
}

enum status command_savepoint(struct statement *statement, struct error *err)
{
    const char *name = statement->syntax->name.name;
    switch (statement->syntax->kind) {
    case SYNTAX_SAVEPOINT:
        TRY(command_check_inside_block(statement, "SAVEPOINT", err));
        return transaction_savepoint(statement->session, name, err);
    case SYNTAX_RELEASE:
        TRY(command_check_inside_block(statement, "RELEASE SAVEPOINT", err));
        return transaction_release(statement->session, name, err);
    default:
        TRY(command_check_inside_block(statement, "ROLLBACK TO SAVEPOINT", err));
        return transaction_rollback_to(statement->session, name, err);
    }
}

/* The modes that let writers in share the table's lock; the others take it whole. */
enum status command_lock_table(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    struct session *session = statement->session;
    TRY(command_check_inside_block(statement, "LOCK TABLE", err));
    bool shared = strcmp(syntax->text, "access share") == 0 ||
                  strcmp(syntax->text, "row share") == 0 ||
                  strcmp(syntax->text, "row exclusive") == 0;
    transaction_begin_store(session);
    if (option_find(&syntax->options, "nowait") != NULL)
        store_set_lock_timeout(session->store, 1);
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < syntax->names.count; i++) {
        struct catalog_entry entry;
        status =
            ddl_find(statement, &syntax->names.items[i], SYNTAX_OBJECT_TABLE, false, &entry, err);
        if (status == STATUS_OK)
            status = access_check(session, entry.object,
                                  shared ? PRIVILEGE_SELECT : PRIVILEGE_UPDATE, err);
        if (status == STATUS_OK)
            status = transaction_lock(session, entry.object->id,
                                      shared ? STORE_LOCK_SHARED : STORE_LOCK_EXCLUSIVE, err);
    }
    store_set_lock_timeout(session->store,
                           session->settings.numbers[SETTING_LOCK_TIMEOUT] * MICROS_PER_MILLI);
    return status;
}
