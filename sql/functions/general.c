/* Conditional functions, rows, sequences and the session. */
#include "base/limit.h"
#include "sql/expr/test.h"
#include "sql/functions/define.h"
#include "sql/types/array.h"

/* How long a sleep goes without a look at the statement's cancel flag. */
#define NAP_MICROS (5 * MICROS_PER_MILLI)

SCALAR(nullif)
{
    bool equal =
        !args[0].null && !args[1].null && type_compare(call->expr->type, &args[0], &args[1]) == 0;
    return give(result, equal ? VALUE_NULL : args[0]);
}

/* Against a constant, the first vector stays as it is held, with more NULLs. */
static bool nullif_loop(struct loop *loop)
{
    struct value bound = vector_get(&loop->args[1], selection_row(loop->selection, 0));
    uint32_t extent = selection_row(loop->selection, loop->selection.count - 1) + 1;
    struct test differs;
    uint8_t *restrict nulls = loop->out;
    if (loop->args[1].form != VECTOR_CONSTANT ||
        !test_compare(loop->args, loop->call->expr->type, COMPARE_NE, &bound, &differs))
        return false;
    test_mask(&differs, extent, nulls);
    for (size_t row = 0; row < extent; row++)
        nulls[row] ^= 1;
    loop->result = loop->args[0];
    loop->result.nulls = nulls;
    return true;
}

static struct value extreme(const struct call *call, const struct value *args, int direction)
{
    const struct value *best = args;
    for (uint32_t i = 1; call_has(call, i); i++)
        if (!args[i].null &&
            (best->null || type_compare(call->expr->type, &args[i], best) * direction > 0))
            best = &args[i];
    return *best;
}

SCALAR(greatest)
{
    return give(result, extreme(call, args, 1));
}

SCALAR(least)
{
    return give(result, extreme(call, args, -1));
}

/* Of two. The one chosen keeps its scale, and the first wins a tie. */
KERNEL static bool extreme_decimals(struct loop *loop, int64_t flip)
{
    struct words left, right;
    if (!loop_pair(loop, &left, &right) || MAX(left.scale, right.scale) > DECIMAL_INT64_DIGITS)
        return false;
    if (left.scale == right.scale) {
        int64_t *restrict out = loop->out;
        LOOP_BINARY(loop, int64_t, left, right, out[row] = MAX(a ^ flip, b ^ flip) ^ flip);
        loop_pack(loop, 8, left.scale);
        return true;
    }
    const int64_t left_unit = (int64_t)decimal_powers[left.scale];
    const int64_t right_unit = (int64_t)decimal_powers[right.scale];
    struct decimal *restrict out = loop->out;
    LOOP_BINARY(loop, int64_t, left, right, {
        const bool second = ((int128)b * left_unit ^ flip) > ((int128)a * right_unit ^ flip);
        out[row] = (struct decimal){second ? b : a, second ? right.scale : left.scale};
    });
    return true;
}

/* Of numbers, none NULL. With all bits flipped, the least is the greatest. */
KERNEL static bool extreme_loop(struct loop *loop, int64_t flip)
{
    int64_t *restrict out = loop->out;
    if (loop->result.kind == KIND_DECIMAL && loop->call->expr->count == 2)
        return loop->result.nulls == NULL && extreme_decimals(loop, flip);
    if (loop->result.kind != KIND_INTEGER || loop->result.nulls != NULL)
        return false;
    FOR_EACH_SELECTED(loop->selection, row, out[row] = INT64_MIN ^ flip);
    for (uint32_t i = 0; call_has(loop->call, i); i++) {
        const int64_t *numbers = vector_flatten(&loop->args[i], loop->selection, loop->spares).data;
        FOR_EACH_SELECTED(loop->selection, row,
                          out[row] = MAX(out[row] ^ flip, numbers[row] ^ flip) ^ flip);
    }
    return true;
}

static bool greatest_loop(struct loop *loop)
{
    return extreme_loop(loop, 0);
}

static bool least_loop(struct loop *loop)
{
    return extreme_loop(loop, -1);
}

SCALAR(num_nulls)
{
    *result = value_integer(0);
    for (uint32_t i = 0; call_has(call, i); i++)
        result->integer += args[i].null;
    return STATUS_OK;
}

SCALAR(num_nonnulls)
{
    TRY(num_nulls(call, args, result, err));
    return give_integer(result, call->expr->count - result->integer);
}

/* With a `stride` of 2, a name comes before each value. */
static enum status make_row(struct call *call, const struct value *args, uint32_t stride,
                            struct value *result, struct error *err)
{
    struct record_field *fields;
    uint32_t count = call->expr->count / stride;
    TRY_NEW(fields, call->arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = stride * (i + 1) - 1;
        fields[i] = (struct record_field){.type = call_type(call, place), .value = args[place]};
        if (stride == 1)
            continue;
        if (!type_is_text(call_type(call, place - 1)) || args[place - 1].null ||
            args[place - 1].bytes.size > LIMIT_NAME_SIZE)
            return error_set(err, SQLSTATE_INVALID_NAME,
                             "a field's name must be text of at most %d bytes", LIMIT_NAME_SIZE);
        fields[i].name = args[place - 1].bytes;
    }
    return record_make(fields, count, call->arena, result, err);
}

SCALAR(row)
{
    return make_row(call, args, 1, result, err);
}

SCALAR(named_row)
{
    if (call->expr->count % 2 != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "argument list must have even number of elements");
    return make_row(call, args, 2, result, err);
}

SCALAR(row_unless)
{
    return give(result, args[1].integer ? VALUE_NULL : args[0]);
}

SCALAR(pg_typeof)
{
    return give_integer(result, type_oid(call_type(call, 0)));
}

SCALAR(version)
{
    return give_bytes(result, SLICE("PostgreSQL 18.0 (Bennu " BENNU_VERSION_TEXT ")"));
}

SCALAR(pg_sleep)
{
    double micros = args->real * MICROS_PER_SECOND;
    int64_t start = clock_monotonic();
    for (int64_t slept = 0; (double)slept < micros; slept = clock_monotonic() - start) {
        TRY(call_check_cancel(call, err));
        clock_sleep((int64_t)MIN(micros - (double)slept + 1, NAP_MICROS));
    }
    return give_bytes(result, SLICE(""));
}

SCALAR(pg_size_pretty)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    int64_t halves = args->integer / 512; /* Of a kB, and then of each larger unit. */
    size_t unit = args->integer >= 10240 || args->integer <= -10240;
    for (; unit > 0 && unit + 1 < COUNT_OF(units) && (halves >= 20479 || halves <= -20479); unit++)
        halves /= 1024;
    TRY_TEXT(out, call, err);
    buffer_printf(out, "%lld %s",
                  (long long)(unit == 0 ? args->integer : (halves + (halves < 0 ? -1 : 1)) / 2),
                  units[unit]);
    return give_text(call, result, err);
}

static enum status find_hooks(const struct call *call, const struct session_hooks **hooks,
                              struct error *err)
{
    *hooks = call->context != NULL ? call->context->hooks : NULL;
    if (*hooks == NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "function %s is not allowed here",
                         call->expr->function->name);
    return STATUS_OK;
}

/* Finds the hooks, and the name of the sequence that the first argument stands for, if there is
 * one. */
static enum status find_sequence(struct call *call, const struct value *args,
                                 const struct session_hooks **hooks, struct slice *name,
                                 struct error *err)
{
    struct value text = call_has(call, 0) ? *args : (struct value){0};
    TRY(find_hooks(call, hooks, err));
    if (call_has(call, 0) && call->expr->function->args[0] == TYPE_REGCLASS)
        TRY(type_to_text(TYPE(REGCLASS), call->context, call->arena, &text, err));
    *name = text.bytes;
    return STATUS_OK;
}

SCALAR(nextval)
{
    const struct session_hooks *hooks;
    struct slice name;
    TRY(find_sequence(call, args, &hooks, &name, err));
    *result = value_integer(0);
    return hooks->next_value(call->context->session, name, &result->integer, err);
}

SCALAR(currval)
{
    const struct session_hooks *hooks;
    struct slice name;
    TRY(find_sequence(call, args, &hooks, &name, err));
    *result = value_integer(0);
    return hooks->current_value(call->context->session, name, &result->integer, err);
}

SCALAR(setval)
{
    const struct session_hooks *hooks;
    struct slice name;
    TRY(find_sequence(call, args, &hooks, &name, err));
    *result = args[1];
    return hooks->set_value(call->context->session, name, args[1].integer,
                            !call_has(call, 2) || args[2].integer, err);
}

static enum status give_setting(struct call *call, struct slice name, struct value *result,
                                struct error *err)
{
    const struct session_hooks *hooks;
    TRY(find_hooks(call, &hooks, err));
    TRY_TEXT(out, call, err);
    TRY(hooks->get_setting(call->context->session, name, out, err));
    return give_text(call, result, err);
}

SCALAR(current_setting)
{
    if (give_setting(call, args->bytes, result, err) == STATUS_OK)
        return STATUS_OK;
    bool may_miss = call_has(call, 1) && args[1].integer;
    return may_miss && error_is(err, SQLSTATE_UNDEFINED_OBJECT) ? give(result, VALUE_NULL)
                                                                : STATUS_ERROR;
}

SCALAR(set_config)
{
    const struct session_hooks *hooks;
    TRY(find_hooks(call, &hooks, err));
    TRY(hooks->set_setting(call->context->session, args[0].bytes, args[1].bytes, args[2].integer,
                           err));
    return give_setting(call, args->bytes, result, err);
}

#define ANY_COUNT (FUNCTION_VARIADIC | FUNCTION_TAKES_NULLS)
#define READS_SESSION (FUNCTION_STABLE | FUNCTION_SERIAL)
#define CHANGES_SESSION (FUNCTION_VOLATILE | FUNCTION_SERIAL)

/* clang-format off */
static const struct function functions[] = {
    {"current_setting", TEXT, {TEXT}, .flags = READS_SESSION, .scalar = current_setting,
     .summary = "A setting's value; with true, NULL if there is no such setting."},
    {"current_setting", TEXT, {TEXT, BOOL}, .flags = READS_SESSION, .scalar = current_setting},
    {"currval", INT8, {TEXT}, .flags = CHANGES_SESSION, .scalar = currval,
     .summary = "What nextval last gave this session for the sequence."},
    {"currval", INT8, {TYPE_REGCLASS}, .flags = CHANGES_SESSION, .scalar = currval},
    {"greatest", ANY_ELEMENT, {ANY_ELEMENT}, .flags = ANY_COUNT | FUNCTION_COMPARES,
     .scalar = greatest, .loop = greatest_loop,
     .summary = "The largest argument that is not NULL."},
    {"lastval", INT8, .flags = CHANGES_SESSION, .scalar = currval,
     .summary = "What nextval last gave this session."},
    {"least", ANY_ELEMENT, {ANY_ELEMENT}, .flags = ANY_COUNT | FUNCTION_COMPARES, .scalar = least,
     .loop = least_loop, .summary = "The smallest argument that is not NULL."},
    {"named_row", RECORD, {ANY_TYPE}, .flags = ANY_COUNT, .scalar = named_row,
     .summary = "A row from names and values in turn, as a table's alias gives one."},
    {"nextval", INT8, {TEXT}, .flags = CHANGES_SESSION, .scalar = nextval,
     .summary = "The sequence's next value."},
    {"nextval", INT8, {TYPE_REGCLASS}, .flags = CHANGES_SESSION, .scalar = nextval},
    {"nullif", ANY_ELEMENT, {ANY_ELEMENT, ANY_ELEMENT},
     .flags = FUNCTION_TAKES_NULLS | FUNCTION_COMPARES, .scalar = nullif, .loop = nullif_loop,
     .summary = "NULL if the two are equal, and otherwise the first."},
    {"num_nonnulls", INT4, {ANY_TYPE}, .flags = ANY_COUNT, .scalar = num_nonnulls,
     .summary = "How many arguments are not NULL."},
    {"num_nulls", INT4, {ANY_TYPE}, .flags = ANY_COUNT, .scalar = num_nulls,
     .summary = "How many arguments are NULL."},
    {"pg_size_pretty", TEXT, {INT8}, .scalar = pg_size_pretty,
     .summary = "A size in bytes with a fitting unit."},
    {"pg_sleep", TYPE_VOID, {FLOAT8}, .flags = CHANGES_SESSION, .scalar = pg_sleep,
     .summary = "Waits so many seconds."},
    {"pg_typeof", TYPE_REGTYPE, {ANY_TYPE}, .flags = FUNCTION_TAKES_NULLS, .scalar = pg_typeof,
     .summary = "The name of the argument's type."},
    {"row", RECORD, .scalar = row, .summary = "A row of the arguments."},
    {"row", RECORD, {ANY_TYPE}, .flags = ANY_COUNT, .scalar = row},
    {"row_unless", RECORD, {RECORD, BOOL}, .scalar = row_unless,
     .summary = "The row, or with true NULL, as an outer join gives it."},
    {"set_config", TEXT, {TEXT, TEXT, BOOL}, .flags = CHANGES_SESSION, .scalar = set_config,
     .summary = "As SET, or with true SET LOCAL; gives the new value."},
    {"setval", INT8, {TEXT, INT8}, .flags = CHANGES_SESSION, .scalar = setval,
     .summary = "Sets the sequence's last value, or with false its next."},
    {"setval", INT8, {TEXT, INT8, BOOL}, .flags = CHANGES_SESSION, .scalar = setval},
    {"setval", INT8, {TYPE_REGCLASS, INT8}, .flags = CHANGES_SESSION, .scalar = setval},
    {"setval", INT8, {TYPE_REGCLASS, INT8, BOOL}, .flags = CHANGES_SESSION, .scalar = setval},
    {"version", TEXT, .scalar = version, .summary = "The name and version of the product."},
};
/* clang-format on */

FUNCTION_GROUP(general_functions, "Conditions, rows, sequences and settings", functions);
