/* SET, RESET, SHOW and ALTER SYSTEM. */
#include "exec/access/privileges.h"
#include "exec/commands/command.h"
#include "exec/ddl/ddl.h"
#include "sql/parse/keywords.h"

/* NULL for DEFAULT. */
static enum status join_values(struct statement *statement, const struct setting *setting,
                               const char **text, struct error *err)
{
    const syntax_option_list *values = &statement->syntax->set->values;
    bool is_path = setting_id(setting) == SETTING_SEARCH_PATH;
    *text = NULL;
    if (values->count == 0)
        return STATUS_OK;
    if (values->count > 1 && !is_path && setting->scope != SCOPE_FIXED)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "SET %s takes only one argument",
                         setting->name);
    struct buffer *joined;
    TRY(command_buffer(statement, &joined, err));
    for (size_t i = 0; i < values->count; i++) {
        buffer_append_text(joined, i > 0 ? ", " : "");
        (is_path ? keyword_append_name : buffer_append_text)(joined, values->items[i].value);
    }
    *text = buffer_text(joined);
    return buffer_check(joined, err);
}

/* Stores the value, or with NULL `text` forgets it, and puts it in force once that is committed. */
static enum status alter_system(struct statement *statement, const struct setting *setting,
                                const char *text, struct error *err)
{
    struct session *session = statement->session;
    struct database *database = session->database;
    struct settings wanted;
    database_read_settings(database, &database->initial, &wanted);
    if (setting->scope == SCOPE_TRANSACTION || setting->scope == SCOPE_FIXED)
        return error_set(err, SQLSTATE_CANNOT_CHANGE_SETTING, "parameter \"%s\" cannot be changed",
                         setting->name);
    if (text != NULL)
        TRY(database_assign_setting(database, &wanted, setting, text, err));

    transaction_start(session, clock_wall());
    TRY(ddl_lock_name(statement, "", setting->name, err));
    const struct object *stored =
        catalog_find_global(session->catalog, OBJECT_SETTING, setting->name);
    struct object draft = {
        .kind = OBJECT_SETTING, .schema_name = "", .name = setting->name, .setting = text};
    if (stored != NULL)
        draft.id = stored->id;
    else if (text != NULL)
        TRY(ddl_new_id(statement, &draft.id, err));
    if (draft.id != 0)
        TRY(transaction_change_catalog(session, draft.id, text != NULL ? &draft : NULL, err));
    if (setting->scope == SCOPE_SESSION)
        transaction_set(session, setting, &wanted, false);
    TRY(transaction_commit(session, err));
    settings_copy(&session->defaults, &wanted, setting);
    database_apply_setting(database, setting, &wanted, true);
    return STATUS_OK;
}

static enum status reset_all(struct statement *statement, struct error *err)
{
    bool system = statement->syntax->set->system;
    for (const struct setting *setting = settings_table; setting_id(setting) < SETTING_COUNT;
         setting++) {
        TRY(transaction_refresh_catalog(statement->session, err));
        if (system &&
            catalog_find_global(statement->session->catalog, OBJECT_SETTING, setting->name))
            TRY(alter_system(statement, setting, NULL, err));
        else if (!system && setting->scope == SCOPE_SESSION)
            TRY(session_set(statement->session, setting, NULL, false, err));
    }
    return STATUS_OK;
}

enum status command_set(struct statement *statement, struct error *err)
{
    const struct syntax_set *set = statement->syntax->set;
    struct session *session = statement->session;
    if (set->system) {
        statement->tag = "ALTER SYSTEM";
        TRY(access_check_superuser(session, "run ALTER SYSTEM", err));
        TRY(command_check_outside_block(statement, statement->tag, err));
        TRY(transaction_check_writable(session, statement->tag, err));
    }
    if (set->name.name == NULL)
        return reset_all(statement, err);

    const struct setting *setting;
    const char *text;
    TRY(setting_find(slice_of(set->name.name), &setting, err));
    TRY(join_values(statement, setting, &text, err));
    if (set->system)
        return alter_system(statement, setting, text, err);
    if (set->local && session->transaction.state != TRANSACTION_BLOCK)
        session_notify(session, SEVERITY_WARNING, SQLSTATE_NO_ACTIVE_TRANSACTION,
                       "SET LOCAL can only be used in transaction blocks");
    return session_set(session, setting, text, set->local, err);
}

enum status command_describe_show(struct statement *statement, struct error *err)
{
    const char *name = statement->syntax->set->name.name;
    const struct setting *setting;
    if (name == NULL)
        return command_describe_listing(statement, err);
    TRY(setting_find(slice_of(name), &setting, err));
    return command_describe_text(statement, &setting->name, 1, err);
}

enum status command_show(struct statement *statement, struct error *err)
{
    const char *name = statement->syntax->set->name.name;
    const struct setting *setting;
    struct buffer *text;
    if (name == NULL)
        return command_listing(statement, err);
    TRY(setting_find(slice_of(name), &setting, err));
    TRY(command_buffer(statement, &text, err));
    session_show(statement->session, setting, text);
    return command_add_text(statement, text, err);
}
