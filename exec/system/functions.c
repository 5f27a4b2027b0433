/* The SQL functions that tell of the session, or act on another. */
#include "exec/access/privileges.h"
#include "exec/session/names.h"
#include "exec/system/system.h"
#include "sql/functions/define.h"
#include "sql/types/array.h"

#define OF_SESSION (FUNCTION_STABLE | FUNCTION_SERIAL)
#define ON_SESSIONS (FUNCTION_VOLATILE | FUNCTION_SERIAL)

static struct session *caller(const struct call *call)
{
    return call->context->session;
}

static enum status give_name(struct call *call, const char *text, struct value *result,
                             struct error *err)
{
    *result = text != NULL ? value_bytes(slice_of(text)) : VALUE_NULL;
    return value_keep(result, KIND_BYTES, call->arena, err);
}

SCALAR(current_user)
{
    return give_name(call, role_name(caller(call)->catalog, caller(call)->role), result, err);
}

SCALAR(current_database)
{
    return give_name(call, "bennu", result, err);
}

SCALAR(current_schema)
{
    return give_name(call, names_path_schema(caller(call), 0), result, err);
}

SCALAR(current_schemas)
{
    LIST(struct value) names = {0};
    if (args[0].integer)
        TRY_PUSH(call->arena, &names, err, value_bytes(SLICE(POSTGRES_SCHEMA)));
    const char *name;
    for (size_t i = 0; (name = names_path_schema(caller(call), i)) != NULL; i++)
        TRY_PUSH(call->arena, &names, err, value_bytes(slice_of(name)));
    return array_make(KIND_BYTES, names.items, names.count, call->arena, result, err);
}

SCALAR(backend_pid)
{
    *result = value_integer(caller(call)->id);
    return STATUS_OK;
}

static enum status signal_session(struct call *call, int64_t id, bool terminate,
                                  struct value *result, struct error *err)
{
    bool found;
    TRY(roster_signal(caller(call), id, terminate, &found, err));
    *result = value_integer(found);
    return STATUS_OK;
}

SCALAR(cancel_backend)
{
    return signal_session(call, args[0].integer, false, result, err);
}

SCALAR(terminate_backend)
{
    return signal_session(call, args[0].integer, true, result, err);
}

static const struct function functions[] = {
    {"current_catalog", TEXT, .flags = OF_SESSION, .scalar = current_database,
     .summary = "As current_database."},
    {"current_database", TEXT, .flags = OF_SESSION, .scalar = current_database,
     .summary = "Always bennu."},
    {"current_role", TEXT, .flags = OF_SESSION, .scalar = current_user,
     .summary = "As current_user."},
    {"current_schema", TEXT, .flags = OF_SESSION, .scalar = current_schema,
     .summary = "The first schema of the search path that exists."},
    {"current_schemas",
     ARRAY_OF(TEXT),
     {BOOL},
     .flags = OF_SESSION,
     .scalar = current_schemas,
     .summary = "The schemas of the search path, with true the implicit one too."},
    {"current_user", TEXT, .flags = OF_SESSION, .scalar = current_user,
     .summary = "The session's role."},
    {"pg_backend_pid", INT4, .flags = OF_SESSION, .scalar = backend_pid,
     .summary = "The session's id in system.sessions."},
    {"pg_cancel_backend",
     BOOL,
     {INT8},
     .flags = ON_SESSIONS,
     .scalar = cancel_backend,
     .summary = "Stops a session's statement."},
    {"pg_terminate_backend",
     BOOL,
     {INT8},
     .flags = ON_SESSIONS,
     .scalar = terminate_backend,
     .summary = "Ends a client's session."},
    {"session_user", TEXT, .flags = OF_SESSION, .scalar = current_user,
     .summary = "As current_user."},
    {"user", TEXT, .flags = OF_SESSION, .scalar = current_user, .summary = "As current_user."},
};

FUNCTION_GROUP(session_functions, "Sessions", functions);
