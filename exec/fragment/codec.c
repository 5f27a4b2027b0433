/*
 * Numbers are varints, and a list is its length and its items. Types and expressions are as
 * sql/types/portable.c and sql/expr/portable.c write them.
 *
 *   fragment   format, list of the columns' types, filter, list of expressions to project, ending,
 *              whether it is keyed, context
 *   filter     0; or 1 and an expression
 *   ending     0 for none
 *              1, whether equal keys arrive together, list of keys, list of calls each with a
 * filter 2, the most rows to give, list of expressions to order by, each with its flags context 0;
 * or 1, the transaction's and the statement's time, and the time zone
 */
#include "exec/fragment/codec.h"

#include "base/bounded.h"
#include "exec/query/scope.h"
#include "sql/aggregates/partial.h"
#include "sql/expr/portable.h"
#include "sql/expr/typing.h"
#include "sql/types/portable.h"
#include "sql/types/zone.h"

#define FRAGMENT_FORMAT 1
#define LIST_LENGTH_MAX (2 * LIMIT_COLUMNS)
#define WALL_TIME_MAX (INT64_C(1) << 58)

enum ending { ENDING_NONE, ENDING_AGGREGATE, ENDING_LIMIT };
enum { ORDER_DESCENDING = 1, ORDER_NULLS_FIRST = 2 };

/* ---- Encoding ---- */

static enum status encode_filter(struct expr_encoder *encoder, const struct expr *filter,
                                 struct error *err)
{
    buffer_append_byte(encoder->out, filter != NULL);
    return filter != NULL ? expr_encode(encoder, filter, err) : STATUS_OK;
}

static enum status encode_list(struct expr_encoder *encoder, expr_list exprs, struct error *err)
{
    buffer_append_varint(encoder->out, exprs.count);
    for (size_t i = 0; i < exprs.count; i++)
        TRY(expr_encode(encoder, exprs.items[i], err));
    return STATUS_OK;
}

static enum status encode_aggregation(struct expr_encoder *encoder,
                                      const struct aggregation *aggregation, struct error *err)
{
    buffer_append_byte(encoder->out, ENDING_AGGREGATE);
    buffer_append_byte(encoder->out, aggregation->streaming);
    TRY(encode_list(encoder, aggregation->keys, err));
    buffer_append_varint(encoder->out, aggregation->calls.count);
    for (size_t i = 0; i < aggregation->calls.count; i++) {
        TRY(expr_encode(encoder, aggregate_whole_call(aggregation->calls.items[i].call), err));
        TRY(encode_filter(encoder, aggregation->calls.items[i].filter, err));
    }
    return STATUS_OK;
}

static enum status work_out_limit(const struct fragment *fragment, struct fragment_sending *sending,
                                  struct error *err)
{
    uint64_t *rows = &sending->limit;
    const struct expr *const clauses[] = {fragment->limit, fragment->offset};
    *rows = 0;
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        struct value value = VALUE_NULL;
        if (clauses[i] != NULL)
            TRY(evaluate_once(sending->scratch, clauses[i], sending->env, NULL, &value, err));
        if (i == 0 && value.null)
            break;
        *rows += value.null ? 0 : (uint64_t)MAX(value.integer, 0);
    }
    *rows = *rows <= INT64_MAX ? *rows : 0;
    return STATUS_OK;
}

static enum status encode_ending(struct expr_encoder *encoder, const struct fragment *fragment,
                                 uint64_t limit, struct error *err)
{
    if (fragment->aggregation != NULL)
        return encode_aggregation(encoder, fragment->aggregation, err);
    buffer_append_byte(encoder->out, limit != 0 ? ENDING_LIMIT : ENDING_NONE);
    if (limit == 0)
        return STATUS_OK;
    buffer_append_varint(encoder->out, limit);
    buffer_append_varint(encoder->out, fragment->order.count);
    for (size_t i = 0; i < fragment->order.count; i++) {
        const struct sort_key *key = &fragment->order.items[i];
        TRY(expr_encode(encoder, key->expr, err));
        buffer_append_byte(encoder->out, key->descending * ORDER_DESCENDING |
                                             key->nulls_first * ORDER_NULLS_FIRST);
    }
    return STATUS_OK;
}

enum status fragment_encode(struct buffer *out, const struct fragment *fragment,
                            struct fragment_sending *sending, struct error *err)
{
    struct eval_env *env = sending->env;
    const struct access *access = &fragment->access;
    struct expr_encoder encoder = {out, env, sending->scratch};
    TRY(work_out_limit(fragment, sending, err));
    buffer_append_varint(out, FRAGMENT_FORMAT);
    buffer_append_varint(out, access->column_count);
    for (uint32_t i = 0; i < access->column_count; i++)
        type_encode(out, access->table->columns[access->columns[i]].type, false);
    TRY(encode_filter(&encoder, fragment->filter, err));
    TRY(encode_list(&encoder, fragment->projection, err));
    TRY(encode_ending(&encoder, fragment, sending->limit, err));
    buffer_append_byte(out, sending->keyed);
    buffer_append_byte(out, encoder.needs_context);
    if (encoder.needs_context) {
        buffer_append_varint(out, (uint64_t)env->context->transaction_time);
        buffer_append_varint(out, (uint64_t)env->context->statement_time);
        time_zone_encode(out, env->context->time_zone);
    }
    return buffer_check(out, err);
}

/* ---- Decoding ---- */

static enum status require(const struct reader *in, bool holds, struct error *err)
{
    if (holds && !in->failed)
        return STATUS_OK;
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed fragment");
}

static size_t decode_length(struct reader *in)
{
    return reader_at_most(in, MIN(in->rest.size, LIST_LENGTH_MAX));
}

static enum status decode_filter(const struct expr_decoder *decoder, const struct expr **filter,
                                 struct error *err)
{
    if (reader_at_most(decoder->in, 1) == 0)
        return STATUS_OK;
    TRY(expr_decode(decoder, filter, err));
    return require(decoder->in, type_is((*filter)->type, TYPE_BOOLEAN), err);
}

static enum status decode_list(const struct expr_decoder *decoder, expr_list *exprs,
                               struct error *err)
{
    exprs->count = decode_length(decoder->in);
    TRY_NEW(exprs->items, decoder->arena, exprs->count, err);
    for (size_t i = 0; i < exprs->count; i++)
        TRY(expr_decode(decoder, &exprs->items[i], err));
    return STATUS_OK;
}

static enum status decode_aggregation(const struct expr_decoder *decoder, struct fragment *fragment,
                                      struct error *err)
{
    struct aggregation *made;
    TRY_NEW(made, decoder->arena, 1, err);
    fragment->aggregation = made;
    made->streaming = reader_at_most(decoder->in, 1);
    TRY(decode_list(decoder, &made->keys, err));
    for (size_t i = 0; i < made->keys.count; i++)
        TRY(require(decoder->in, type_is_ordered(made->keys.items[i]->type), err));
    for (size_t left = decode_length(decoder->in); left > 0; left--) {
        struct aggregate_call call = {0};
        TRY(expr_decode_aggregate(decoder, &call.call, err));
        TRY(require(decoder->in, aggregate_can_split(call.call), err));
        TRY(aggregate_partial_call(decoder->arena, call.call, &call.call, err));
        TRY(decode_filter(decoder, &call.filter, err));
        TRY_PUSH(decoder->arena, &made->calls, err, call);
    }
    return STATUS_OK;
}

static enum status decode_limit(const struct expr_decoder *decoder, struct fragment *fragment,
                                struct error *err)
{
    const int64_t rows = (int64_t)reader_at_most(decoder->in, INT64_MAX);
    TRY(require(decoder->in, rows > 0, err));
    TRY(expr_constant(decoder->arena, TYPE(BIGINT), value_integer(rows), &fragment->limit, err));
    for (size_t left = decode_length(decoder->in); left > 0; left--) {
        const struct expr *key;
        TRY(expr_decode(decoder, &key, err));
        TRY(require(decoder->in, type_is_ordered(key->type), err));
        const uint64_t flags = reader_at_most(decoder->in, ORDER_DESCENDING | ORDER_NULLS_FIRST);
        TRY_PUSH(decoder->arena, &fragment->order, err,
                 (struct sort_key){key, flags & ORDER_DESCENDING, flags & ORDER_NULLS_FIRST});
    }
    return STATUS_OK;
}

static enum status decode_ending(struct reader *in, struct arena *arena, struct fragment *fragment,
                                 struct error *err)
{
    const enum ending ending = reader_at_most(in, ENDING_LIMIT);
    struct type *types;
    if (ending == ENDING_NONE)
        return STATUS_OK;
    TRY(types_of_exprs(arena, fragment->projection, &types, err));
    const struct expr_decoder decoder = {in, arena, types, (uint32_t)fragment->projection.count};
    return (ending == ENDING_LIMIT ? decode_limit : decode_aggregation)(&decoder, fragment, err);
}

static enum status decode_columns(struct reader *in, struct arena *arena,
                                  struct received_fragment *received, struct error *err)
{
    struct type *types;
    received->field_count = (uint32_t)decode_length(in);
    TRY_NEW(types, arena, received->field_count + 1, err);
    types[received->field_count] = TYPE(BYTEA);
    for (uint32_t i = 0; i < received->field_count; i++)
        types[i] = type_unmodified(type_decode(in));
    received->columns = types;
    return STATUS_OK;
}

static enum status add_rowkey(struct arena *arena, struct received_fragment *received,
                              struct error *err)
{
    struct fragment *fragment = &received->fragment;
    struct aggregation *aggregation = (struct aggregation *)fragment->aggregation;
    struct aggregate_call call = {0};
    const struct expr *key;
    TRY(expr_column(arena, TYPE(BYTEA), received->field_count, &key, err));
    TRY_PUSH(arena, &fragment->projection, err, key);
    if (aggregation == NULL)
        return STATUS_OK;
    TRY(expr_column(arena, TYPE(BYTEA), (uint32_t)fragment->projection.count - 1, &key, err));
    TRY(typing_call(&(struct typing){arena}, "any_value", &key, 1, &call.call, err));
    TRY_PUSH(arena, &aggregation->calls, err, call);
    return STATUS_OK;
}

enum status fragment_decode(struct slice bytes, struct arena *arena,
                            struct received_fragment *received, struct error *err)
{
    struct reader in = {bytes};
    *received = (struct received_fragment){0};
    if (reader_varint(&in) != FRAGMENT_FORMAT)
        return error_set(err, SQLSTATE_UNSUPPORTED, "the fragment is of another version of Bennu");
    TRY(require(&in, bytes.size <= FRAGMENT_SIZE_MAX, err));
    TRY(decode_columns(&in, arena, received, err));
    const struct expr_decoder decoder = {&in, arena, received->columns, received->field_count};
    TRY(decode_filter(&decoder, &received->fragment.filter, err));
    TRY(decode_list(&decoder, &received->fragment.projection, err));
    TRY(decode_ending(&in, arena, &received->fragment, err));
    if (reader_at_most(&in, 1))
        TRY(add_rowkey(arena, received, err));
    if (reader_at_most(&in, 1)) {
        received->context.transaction_time = (int64_t)reader_at_most(&in, WALL_TIME_MAX);
        received->context.statement_time = (int64_t)reader_at_most(&in, WALL_TIME_MAX);
        TRY(time_zone_decode(&in, arena, &received->context.time_zone, err));
    }
    return require(&in, in.rest.size == 0, err);
}
