/* TABLESAMPLE keeps a row if the hash of its key and a seed is low enough. */
#include "planner/access/scan.h"
#include "sql/functions/function.h"

enum { ARGUMENT_PERCENT, ARGUMENT_SEED, ARGUMENT_KEY };

static enum status is_sampled(struct call *call, const struct value *args, struct value *result,
                              struct error *err)
{
    const struct value *percent = &args[ARGUMENT_PERCENT], *seed = &args[ARGUMENT_SEED];
    if (percent->null)
        return error_set(err, SQLSTATE_INVALID_TABLESAMPLE_ARGUMENT,
                         "TABLESAMPLE parameter cannot be null");
    if (!(percent->real >= 0 && percent->real <= 100))
        return error_set(err, SQLSTATE_INVALID_TABLESAMPLE_ARGUMENT,
                         "sample percentage must be between 0 and 100");
    if (seed->null)
        return error_set(err, "2202G", "TABLESAMPLE REPEATABLE parameter cannot be null");
    bool repeatable = type_is(call->expr->args[ARGUMENT_SEED]->type, TYPE_DOUBLE);
    uint64_t hash = (uint64_t)(repeatable ? seed->integer : call->context->statement_time);
    for (uint32_t i = ARGUMENT_KEY; i < call->expr->count; i++) {
        bool bytes = type_kind(call->expr->args[i]->type) == KIND_BYTES;
        hash = hash_combine(hash_integer(hash),
                            bytes ? hash_bytes(args[i].bytes) : (uint64_t)args[i].integer);
    }
    *result = value_integer((double)(hash >> 11) < ldexp(percent->real / 100, 53));
    return STATUS_OK;
}

static const struct function table_sample_function = {
    .name = "tablesample",
    .result = TYPE_BOOLEAN,
    .args = {TYPE_DOUBLE, ANY_TYPE},
    .flags = FUNCTION_TAKES_NULLS | FUNCTION_VARIADIC | FUNCTION_STABLE,
    .scalar = is_sampled,
};

enum status table_sample_condition(struct planning *planning, const struct relation *scan,
                                   const struct expr **condition, struct error *err)
{
    const struct keyspace *keyspace = &scan->scan.table->keyspace;
    struct expr call = {EXPR_CALL, TYPE(BOOLEAN), .count = ARGUMENT_KEY + keyspace->field_count,
                        .function = &table_sample_function};
    const struct expr **args;
    TRY_NEW(args, planning->arena, call.count, err);
    TRY(planning_translate(planning, scan->scan.sample.percent, &args[ARGUMENT_PERCENT], err));
    TRY(planning_translate(planning, scan->scan.sample.seed, &args[ARGUMENT_SEED], err));
    if (args[ARGUMENT_SEED] == NULL)
        TRY(expr_constant(planning->arena, TYPE(BOOLEAN), value_integer(false),
                          &args[ARGUMENT_SEED], err));
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        args[ARGUMENT_KEY + i] = keyspace->fields[i].value.expr;
    call.args = args;
    return expr_make(planning->arena, &call, condition, err);
}
