/* Parameters. */
#include "api/handles.h"
#include "base/limit.h"
#include "exec/convert.h"
#include "sql/types/binary.h"

int bennu_parameter_count(const bennu_stmt *stmt)
{
    return stmt != NULL && stmt->statement != NULL ? (int)stmt->statement->program.parameters.count
                                                   : 0;
}

int bennu_parameter_type(const bennu_stmt *stmt, int n)
{
    if (n < 1 || n > bennu_parameter_count(stmt))
        return 0;
    return (int)type_oid(stmt->statement->program.parameters.types[n - 1]);
}

COLD static int refuse(bennu_stmt *stmt, int n)
{
    if (stmt == NULL || stmt->statement == NULL)
        return api_misuse_closed(stmt);
    if (stmt->statement->state != STATEMENT_READY)
        return api_misuse(stmt->conn, "cannot bind while the statement runs: reset it first");
    return api_misuse(stmt->conn, "there is no parameter $%d: the statement has %d", n,
                      bennu_parameter_count(stmt));
}

ALWAYS_INLINE bool can_bind(const bennu_stmt *stmt, int n)
{
    return n >= 1 && n <= bennu_parameter_count(stmt) && stmt->statement->state == STATEMENT_READY;
}

/* Keeps the value if its conversion has succeeded. */
ALWAYS_INLINE int keep(bennu_stmt *stmt, int n, const struct value *value, enum status converted)
{
    struct error *err = &stmt->conn->err;
    if (LIKELY(converted == STATUS_OK))
        return api_result(stmt->conn,
                          statement_set_parameter(stmt->statement, (uint32_t)n - 1, value, err));
    /* A program that overlooks the failure must not run with the value from before. */
    statement_unset_parameter(stmt->statement, (uint32_t)n - 1);
    return api_result(stmt->conn, error_context(err, "parameter $%d", n));
}

static NO_INLINE int bind(bennu_stmt *stmt, int n, struct given given)
{
    if (UNLIKELY(!can_bind(stmt, n)))
        return refuse(stmt, n);
    struct statement *statement = stmt->statement;
    statement->context.time_zone = statement->session->settings.time_zone;
    enum status status =
        convert_given_slowly(&given, statement->program.parameters.types[n - 1],
                             &statement->context, &stmt->scratch, &stmt->conn->err);
    return keep(stmt, n, &given.value, status);
}

/* Keeps a number that needs no call to convert. Its words so stay in registers. */
ALWAYS_INLINE bool bind_quickly(bennu_stmt *stmt, int n, enum type_id type, struct value value)
{
    if (!can_bind(stmt, n) ||
        !convert_given_quickly(type, &value, stmt->statement->program.parameters.types[n - 1]))
        return false;
    statement_set_value(stmt->statement, (uint32_t)n - 1, value);
    return true;
}

int bennu_bind_binary(bennu_stmt *stmt, int n, const void *bytes, size_t size)
{
    if (bytes == NULL || !can_bind(stmt, n))
        return bennu_bind_null(stmt, n);
    struct statement *statement = stmt->statement;
    struct value value;
    arena_reset(&stmt->scratch);
    enum status status =
        type_receive(statement->program.parameters.types[n - 1], slice_make(bytes, size),
                     &statement->context, &stmt->scratch, &value, &stmt->conn->err);
    return keep(stmt, n, &value, status);
}

int bennu_bind_null(bennu_stmt *stmt, int n)
{
    return bind(stmt, n, given_null());
}

int bennu_bind_bool(bennu_stmt *stmt, int n, int value)
{
    return bind(stmt, n, given_bool(value));
}

int bennu_bind_int64(bennu_stmt *stmt, int n, int64_t value)
{
    return bind_quickly(stmt, n, TYPE_BIGINT, value_integer(value))
               ? BENNU_OK
               : bind(stmt, n, given_int64(value));
}

int bennu_bind_double(bennu_stmt *stmt, int n, double value)
{
    return bind_quickly(stmt, n, TYPE_DOUBLE, value_real(value))
               ? BENNU_OK
               : bind(stmt, n, given_double(value));
}

int bennu_bind_text(bennu_stmt *stmt, int n, const char *text, size_t size)
{
    if (text != NULL && size <= LIMIT_VALUE_SIZE && can_bind(stmt, n)) {
        struct type type = stmt->statement->program.parameters.types[n - 1];
        struct value value = value_bytes(slice_make(text, size));
        if (type_is_text(type) && !type_is_modified(type))
            return keep(stmt, n, &value, text_validate(value.bytes, &stmt->conn->err));
    }
    return bind(stmt, n, given_bytes(TYPE(UNKNOWN), text, size));
}

int bennu_bind_blob(bennu_stmt *stmt, int n, const void *bytes, size_t size)
{
    return bind(stmt, n, given_bytes(TYPE(BYTEA), bytes, size));
}

int bennu_bind_decimal(bennu_stmt *stmt, int n, int64_t units, int scale)
{
    return bind(stmt, n, given_decimal(units, scale));
}

int bennu_bind_date(bennu_stmt *stmt, int n, int32_t days)
{
    return bind(stmt, n, given_date(days));
}

int bennu_bind_timestamp(bennu_stmt *stmt, int n, int64_t micros)
{
    return bind_quickly(stmt, n, TYPE_TIMESTAMP, value_integer(micros))
               ? BENNU_OK
               : bind(stmt, n, given_timestamp(micros));
}
