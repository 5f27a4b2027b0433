#include "exec/coprocessor/invocation.h"

#include "exec/convert.h"

static struct invocation *invocation_of(bennu_call *call)
{
    return CONTAINER_OF(call, struct invocation, call);
}

static int fail(bennu_call *call, const char *sqlstate, const char *message)
{
    struct invocation *invocation = invocation_of(call);
    bool valid = sqlstate != NULL && strlen(sqlstate) == 5 && strncmp(sqlstate, "00", 2) != 0;
    if (!invocation->failed)
        error_set(invocation->err, valid ? sqlstate : SQLSTATE_EXTERNAL_ROUTINE_EXCEPTION, "%s",
                  message != NULL ? message : "the coprocessor failed");
    invocation->failed = true;
    return 1;
}

static void *allocate(bennu_call *call, size_t size)
{
    return arena_alloc(invocation_of(call)->arena, size);
}

static int refuse_write(bennu_call *call, const char *sql, const bennu_value *parameters, int count)
{
    (void)sql;
    (void)parameters;
    (void)count;
    return fail(call, SQLSTATE_WRONG_STATE, "only before_write can add writes");
}

void invocation_init(struct invocation *invocation, const bennu_coprocessor *coprocessor,
                     const struct sql_context *context, struct arena *arena, struct error *err)
{
    *invocation = (struct invocation){
        {coprocessor->data, "", fail, allocate, refuse_write}, coprocessor, context, arena, err};
}

enum status invocation_result(struct invocation *invocation, int returned)
{
    if (returned == 0 && !invocation->failed)
        return STATUS_OK;
    fail(&invocation->call, NULL, NULL);
    return error_context(invocation->err, "coprocessor %s", invocation->coprocessor->name);
}

enum status invocation_export(struct invocation *invocation, struct type type,
                              const struct value *value, bennu_value *exported)
{
    *exported = (bennu_value){BENNU_KIND_NULL};
    if (value->null)
        return STATUS_OK;
    if (!type.array && type.id >= TYPE_BOOLEAN && type.id <= TYPE_BIGINT) {
        *exported = (bennu_value){BENNU_KIND_INTEGER, .integer = value->integer};
    } else if (type_kind(type) == KIND_REAL) {
        *exported = (bennu_value){BENNU_KIND_REAL, .real = value->real};
    } else {
        bool blob = type_is(type, TYPE_BYTEA);
        struct value text = *value;
        if (!blob)
            TRY(type_to_text(type, invocation->context, invocation->arena, &text, invocation->err));
        struct slice bytes = text.bytes;
        *exported = (bennu_value){blob ? BENNU_KIND_BLOB : BENNU_KIND_TEXT,
                                  .bytes = bytes.size > 0 ? bytes.data : "", .size = bytes.size};
    }
    return STATUS_OK;
}

enum status invocation_import(struct invocation *invocation, const bennu_value *given,
                              struct type type, struct value *value)
{
    struct given converted = given_null();
    if (given->kind == BENNU_KIND_INTEGER)
        converted = given_int64(given->integer);
    else if (given->kind == BENNU_KIND_REAL)
        converted = given_double(given->real);
    else if (given->kind != BENNU_KIND_NULL)
        converted = given_bytes(given->kind == BENNU_KIND_BLOB ? TYPE(BYTEA) : TYPE(UNKNOWN),
                                given->bytes, given->size);
    struct arena scratch = {0};
    enum status status =
        convert_given(&converted, type, invocation->context, &scratch, invocation->err);
    if (status == STATUS_OK)
        status = value_keep(&converted.value, type_kind(type), invocation->arena, invocation->err);
    arena_free(&scratch);
    *value = converted.value;
    return status == STATUS_OK ? STATUS_OK
                               : error_context(invocation->err, "a value from coprocessor %s",
                                               invocation->coprocessor->name);
}
