/* The session's side of nextval(), current_setting() and their kin. */
#include <inttypes.h>

#include "exec/access/privileges.h"
#include "exec/coprocessor/registry.h"
#include "exec/session/names.h"
#include "exec/system/postgres/objects.h"
#include "exec/system/system.h"
#include "sql/parse/parser.h"

/* Any one of `privileges` will do. So will INSERT on the table that owns the sequence, for USAGE.
 */
static enum status find_sequence(struct session *session, struct slice text, unsigned privileges,
                                 const struct object **sequence, struct error *err)
{
    struct syntax_name name;
    arena_reset(&session->scratch);
    TRY(parse_name(&session->scratch, text, &name, err));
    TRY(names_find_sequence(session, &name, sequence, err));
    if (session->observing ||
        (role_privileges(session->catalog, session->role, *sequence) & privileges))
        return STATUS_OK;
    const struct object *table = catalog_object(session->catalog, (*sequence)->sequence.owner);
    bool may_insert = table != NULL && (privileges & PRIVILEGE_USAGE) &&
                      access_allows(session, table, PRIVILEGE_INSERT);
    return may_insert ? STATUS_OK : access_check(session, *sequence, privileges, err);
}

static struct drawn *find_drawn(struct session *session, uint32_t sequence)
{
    for (size_t i = 0; i < session->drawn.count; i++)
        if (session->drawn.items[i].sequence == sequence)
            return &session->drawn.items[i];
    return NULL;
}

static enum status remember(struct session *session, struct drawn drawn, struct error *err)
{
    struct drawn *known = find_drawn(session, drawn.sequence);
    if (known != NULL)
        *known = drawn;
    else
        TRY_PUSH(&session->arena, &session->drawn, err, drawn);
    return STATUS_OK;
}

static enum status next_value(void *context, struct slice name, int64_t *value, struct error *err)
{
    struct session *session = context;
    const struct object *sequence;
    TRY(find_sequence(session, name, PRIVILEGE_USAGE | PRIVILEGE_UPDATE, &sequence, err));
    TRY(transaction_check_writable(session, "nextval()", err));
    TRY(counters_next_value(session->database->counters, sequence, value, err));
    session->last_sequence = sequence->id;
    return remember(session, (struct drawn){sequence->id, *value}, err);
}

static enum status current_value(void *context, struct slice name, int64_t *value,
                                 struct error *err)
{
    struct session *session = context;
    const struct object *sequence = NULL;
    if (name.data != NULL)
        TRY(find_sequence(session, name, PRIVILEGE_USAGE | PRIVILEGE_SELECT, &sequence, err));
    const struct drawn *drawn =
        find_drawn(session, sequence != NULL ? sequence->id : session->last_sequence);
    if (drawn == NULL && sequence == NULL)
        return error_set(err, SQLSTATE_WRONG_STATE, "lastval is not yet defined in this session");
    if (drawn == NULL)
        return error_set(err, SQLSTATE_WRONG_STATE,
                         "currval of sequence \"%s\" is not yet defined in this session",
                         sequence->name);
    *value = drawn->value;
    return STATUS_OK;
}

static enum status set_value(void *context, struct slice name, int64_t value, bool used,
                             struct error *err)
{
    struct session *session = context;
    const struct object *object;
    TRY(find_sequence(session, name, PRIVILEGE_UPDATE, &object, err));
    TRY(transaction_check_writable(session, "setval()", err));
    const struct sequence *sequence = &object->sequence;
    if (value < sequence->min || value > sequence->max)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE,
                         "setval: value %" PRId64 " is out of bounds for sequence \"%s\" (%" PRId64
                         "..%" PRId64 ")",
                         value, object->name, sequence->min, sequence->max);
    TRY(counters_set(session->database->counters, sequence, (struct counter_state){value, used},
                     err));
    if (session->database->sharing != NULL)
        TRY(session->database->sharing->outwait_others(session->store, err));
    return used ? remember(session, (struct drawn){object->id, value}, err) : STATUS_OK;
}

static enum status get_setting(void *context, struct slice name, struct buffer *value,
                               struct error *err)
{
    const struct setting *setting;
    TRY(setting_find(name, &setting, err));
    session_show(context, setting, value);
    return buffer_check(value, err);
}

static enum status set_setting(void *context, struct slice name, struct slice value, bool local,
                               struct error *err)
{
    struct session *session = context;
    const struct setting *setting;
    const char *text;
    TRY(setting_find(name, &setting, err));
    arena_reset(&session->scratch);
    TRY_ALLOC(text = arena_text(&session->scratch, value), err);
    return session_set(session, setting, text, local, err);
}

static size_t find_functions(void *context, const char *name, const struct function **first)
{
    size_t count = function_find(&session_functions, name, first);
    count = count > 0 ? count : function_find(&postgres_functions, name, first);
    return count > 0 ? count
                     : registry_find_functions(((struct session *)context)->database->registry,
                                               name, first);
}

static bool may_read(void *context, uint32_t table)
{
    const struct session *session = context;
    const struct object *object = catalog_object(session->catalog, table);
    /* A table that the catalog lacks is one that this statement is making. */
    return object == NULL || access_allows(session, object, PRIVILEGE_SELECT);
}

const struct session_hooks session_hooks = {
    next_value,           current_value,        set_value, get_setting, set_setting, find_functions,
    postgres_find_object, postgres_name_object, may_read};
