#include "tests/regionserver/tape.h"

#include "base/hash.h"
#include "sql/functions/function.h"
#include "sql/types/array.h"
#include "sql/types/portable.h"
#include "sql/types/zone.h"

#define SAMPLES_MAX 16
#define DEPTH_MAX 4
#define SLIP_ODDS 100

struct slice tape_draw(uint64_t *seed, uint64_t words[TAPE_WORDS])
{
    for (size_t i = 0; i < TAPE_WORDS; i++)
        words[i] = hash_combine(++*seed, i);
    return slice_make(words, TAPE_WORDS * sizeof *words);
}

uint32_t tape_pick(struct tape *tape, uint32_t count)
{
    return (uint32_t)(reader_fixed(&tape->in, count > 256 ? 2 : 1) % count);
}

bool tape_rarely(struct tape *tape, uint32_t count)
{
    return tape_pick(tape, count) == count - 1;
}

struct type tape_type(struct tape *tape)
{
    const uint8_t id = (uint8_t)(TYPE_BOOLEAN + tape_pick(tape, TYPE_JSONB));
    return (struct type){id, tape_rarely(tape, 8)};
}

/* ---- Values ---- */

static const char *const *samples_of(enum type_id id)
{
    static const char *const samples[TYPE_COUNT][SAMPLES_MAX] = {
        [TYPE_BOOLEAN] = {"t", "f"},
        [TYPE_SMALLINT] = {"1", "0", "-1", "32767", "-32768"},
        [TYPE_INTEGER] = {"2", "0", "1", "-1", "40", "2000", "2147483647", "-2147483648"},
        [TYPE_BIGINT] = {"3", "0", "-1", "9223372036854775807", "-9223372036854775808"},
        [TYPE_REAL] = {"1.5", "0", "-3e38", "1e-45", "NaN", "Infinity"},
        [TYPE_DOUBLE] = {"0.5", "-0", "7", "1e308", "-5e-324", "NaN", "-Infinity"},
        [TYPE_NUMERIC] = {"1.50", "0", "-7", "1e-900", "NaN", "Infinity",
                          "99999999999999999999999999999999999999"},
        [TYPE_TEXT] = {"a", "", "é%_", "hour", "Asia/Tokyo", "(a|b)*", "YYYY-MM", "12", "hex",
                       "%s %I", "{1,2}", "now", "9G99D9"},
        [TYPE_BYTEA] = {"a", "", "\\x00ff"},
        [TYPE_DATE] = {"2024-02-29", "4714-11-24 BC", "5874897-12-31", "infinity"},
        [TYPE_TIME] = {"12:30:00.5", "00:00", "24:00"},
        [TYPE_TIMESTAMP] = {"2024-03-31 02:30", "4714-11-24 BC", "294276-12-31 23:59:59",
                            "infinity", "-infinity"},
        [TYPE_INTERVAL] = {"1 day", "0", "-1 month 3 hours", "178000000 years", "-2147483648 days",
                           "2562047788 hours"},
        [TYPE_UUID] = {"01890a5d-ac96-774b-bcce-b302099a8057"},
        [TYPE_JSON] = {"{\"a\": [1, \"\\u00e9\"]}", " [ ] ", "null", "1e400", "\"\\ud800\"",
                       "[{\"a\":1,\"a\":2},true]"},
    };
    return samples[id == TYPE_VARCHAR || id == TYPE_CHAR ? TYPE_TEXT
                   : id == TYPE_TIMESTAMPTZ              ? TYPE_TIMESTAMP
                   : id == TYPE_JSONB                    ? TYPE_JSON
                                                         : id];
}

static struct value raw_value(struct tape *tape, enum value_kind kind)
{
    if (kind == KIND_BYTES)
        return value_bytes(reader_take(&tape->in, tape_pick(tape, 32)));
    return value_decode(&tape->in, kind);
}

struct value tape_value(struct tape *tape, struct type type)
{
    struct error err;
    struct value value, elements[3];
    if (tape_rarely(tape, 8))
        return VALUE_NULL;
    if (tape_rarely(tape, 40))
        return raw_value(tape, type_kind(type));
    if (type.array) {
        const struct type element = type_element(type);
        const uint32_t count = tape_pick(tape, COUNT_OF(elements) + 1);
        for (uint32_t i = 0; i < count; i++)
            elements[i] = tape_value(tape, element);
        return array_make(type_kind(element), elements, count, tape->arena, &value, &err) ==
                       STATUS_OK
                   ? value
                   : VALUE_NULL;
    }
    if (type.id == TYPE_JSONB && tape_rarely(tape, 3))
        type.id = TYPE_JSON; /* Valid, but not in the form that jsonb is kept in. */
    const char *const *samples = samples_of(type.id);
    uint32_t count = 1;
    while (samples[count] != NULL)
        count++;
    return type_parse(type, slice_of(samples[tape_pick(tape, count)]), &(struct sql_context){0},
                      tape->arena, &value, &err) == STATUS_OK
               ? value
               : VALUE_NULL;
}

/* ---- Expressions ---- */

struct writer {
    struct tape *tape;
    struct buffer *out;
    const struct type *columns;
    uint32_t column_count;
};

static void put(const struct writer *writer, uint64_t number)
{
    buffer_append_varint(writer->out, number);
}

static void put_head(const struct writer *writer, enum expr_kind kind, struct type type)
{
    put(writer, kind);
    type_encode(writer->out, type, true);
}

static void put_expr(const struct writer *writer, struct type type, unsigned depth);

/* Columns keep an expression from being worked out once and for all. */
static void put_leaf(const struct writer *writer, struct type type)
{
    const uint32_t first = tape_pick(writer->tape, 2 * TAPE_COLUMNS_MAX);
    for (uint32_t i = 0; i < writer->column_count && first < 9; i++) {
        const uint32_t column = (first + i) % writer->column_count;
        if (type_equal(writer->columns[column], type)) {
            put_head(writer, EXPR_COLUMN, type);
            put(writer, column + tape_rarely(writer->tape, SLIP_ODDS));
            return;
        }
    }
    const struct value value = tape_value(writer->tape, type);
    put_head(writer, EXPR_CONSTANT, type);
    put(writer, value.null);
    if (!value.null)
        value_encode(writer->out, type_kind(type), &value);
}

static struct type likely_type(const struct writer *writer)
{
    if (writer->column_count == 0 || tape_rarely(writer->tape, 3))
        return tape_type(writer->tape);
    return writer->columns[tape_pick(writer->tape, writer->column_count)];
}

static const struct function *pick_function(struct tape *tape, enum function_kind kind,
                                            const struct type *result)
{
    uint32_t total = 0;
    for (uint32_t pass = 0, wanted = 0; pass < 2; pass++) {
        for (const struct function_group *const *group = function_groups; *group != NULL; group++) {
            for (const struct function *function = (*group)->functions;
                 function < (*group)->functions + (*group)->count; function++) {
                const struct type gives = function_declared_type(function->result);
                if (function->kind != kind ||
                    (result != NULL && !type_equal(gives, *result) &&
                     !(gives.id == ANY_ELEMENT && gives.array <= result->array)))
                    continue;
                total += pass == 0;
                if (pass == 1 && wanted-- == 0)
                    return function;
            }
        }
        wanted = tape_pick(tape, MAX(total, 1));
    }
    return NULL;
}

/* A NULL `result` leaves the type to the function. */
static void put_call(const struct writer *writer, enum function_kind kind,
                     const struct type *result, unsigned depth)
{
    const struct function *function = pick_function(writer->tape, kind, result);
    const struct type gives = function_declared_type(function->result);
    const uint32_t arity = (uint32_t)function_arity(function);
    struct type element = result != NULL && gives.id == ANY_ELEMENT ? *result : likely_type(writer);
    element.array &= !gives.array;
    put_head(writer, EXPR_CALL,
             gives.id != ANY_ELEMENT ? gives
             : gives.array           ? type_array_of(element)
                                     : element);
    buffer_append_sized(writer->out, slice_of(function->name));
    buffer_append_sized(writer->out, slice_make(function->args, arity));
    const bool more = (function->flags & FUNCTION_VARIADIC) || tape_rarely(writer->tape, SLIP_ODDS);
    const uint32_t count = arity + (more && arity > 0 ? tape_pick(writer->tape, 3) : 0);
    put(writer, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct type declared = function_declared_type(function->args[MIN(i, arity - 1)]);
        struct type type = declared.id == ANY_ELEMENT  ? element
                           : declared.id > ANY_ELEMENT ? likely_type(writer)
                                                       : declared;
        type.array |= declared.array;
        put_expr(writer, type, depth + 1);
    }
}

static void put_args(const struct writer *writer, struct type type, uint32_t count, unsigned depth)
{
    put(writer, count);
    for (uint32_t i = 0; i < count; i++)
        put_expr(writer, type, depth + 1);
}

static void put_test(const struct writer *writer, unsigned depth)
{
    const enum expr_kind kind = EXPR_AND + tape_pick(writer->tape, EXPR_ANY - EXPR_AND + 1);
    const struct type type = kind <= EXPR_NOT ? TYPE(BOOLEAN) : likely_type(writer);
    put_head(writer, kind, TYPE(BOOLEAN));
    if (kind == EXPR_COMPARE || kind == EXPR_ANY)
        put(writer, tape_pick(writer->tape, COMPARE_NOT_DISTINCT + 1));
    if (kind == EXPR_ANY) {
        put(writer, 2);
        put_expr(writer, type, depth + 1);
        put_expr(writer, type_array_of(type), depth + 1);
    } else if (kind == EXPR_NOT || kind == EXPR_IS_NULL) {
        put_args(writer, type, 1, depth);
    } else {
        put_args(writer, type, 2 + (kind == EXPR_IN ? tape_pick(writer->tape, 12) : 0), depth);
    }
}

static void put_cast(const struct writer *writer, struct type type, unsigned depth)
{
    const struct type from = tape_rarely(writer->tape, 2) ? likely_type(writer) : TYPE(TEXT);
    if (tape_rarely(writer->tape, 8)) {
        type.constrained = true;
        type.length = (int32_t)tape_pick(writer->tape, 44);
        type.scale = (int16_t)(type.id == TYPE_NUMERIC ? (int)tape_pick(writer->tape, 50) - 5 : 0);
    }
    type.non_negative = tape_rarely(writer->tape, 40);
    put_head(writer, EXPR_CAST, type);
    put(writer, tape_pick(writer->tape, CAST_EXPLICIT + 1));
    put_args(writer, from, 1, depth);
}

static void put_expr(const struct writer *writer, struct type type, unsigned depth)
{
    if (tape_rarely(writer->tape, SLIP_ODDS) || !type_is_portable(type))
        type = tape_type(writer->tape);
    const uint32_t choice = depth < DEPTH_MAX ? tape_pick(writer->tape, 10 + 8 * depth) : 0;
    if (choice >= 1 && choice <= 3 && type_is(type, TYPE_BOOLEAN)) {
        put_test(writer, depth);
    } else if (choice >= 1 && choice <= 6) {
        put_call(writer, FUNCTION_SCALAR, &type, depth);
    } else if (choice == 7) {
        put_cast(writer, type, depth);
    } else if (choice == 8) {
        put_head(writer, EXPR_COALESCE, type);
        put_args(writer, type, 1 + tape_pick(writer->tape, 3), depth);
    } else if (choice == 9) {
        put_head(writer, EXPR_CASE, type);
        put(writer, 3);
        for (int i = 0; i < 3; i++)
            put_expr(writer, i == 0 ? TYPE(BOOLEAN) : type, depth + 1);
    } else {
        put_leaf(writer, type);
    }
}

/* ---- Fragments ---- */

static void put_filter(const struct writer *writer)
{
    const bool present = tape_rarely(writer->tape, 3);
    put(writer, present);
    if (present)
        put_expr(writer, TYPE(BOOLEAN), 0);
}

static void put_ending(const struct writer *writer)
{
    const uint32_t ending = tape_pick(writer->tape, 3), keys = tape_pick(writer->tape, 3);
    put(writer, ending);
    if (ending == 0)
        return;
    put(writer, tape_pick(writer->tape, 2) + (ending == 2));
    put(writer, keys);
    for (uint32_t i = 0; i < keys; i++) {
        put_expr(writer, likely_type(writer), 2);
        if (ending == 2)
            put(writer, tape_pick(writer->tape, 4));
    }
    if (ending == 2)
        return;
    const uint32_t calls = tape_pick(writer->tape, 3);
    put(writer, calls);
    for (uint32_t i = 0; i < calls; i++) {
        put_call(writer, FUNCTION_AGGREGATE, NULL, 1);
        put_filter(writer);
    }
}

static void put_context(const struct writer *writer)
{
    struct error err;
    const struct time_zone *zone = NULL;
    const bool present = tape_rarely(writer->tape, 4);
    put(writer, present);
    if (!present)
        return;
    put(writer, reader_fixed(&writer->tape->in, 7));
    put(writer, reader_fixed(&writer->tape->in, 7));
    if (time_zone_open(SLICE("UTC+5"), writer->tape->arena, &zone, &err) == STATUS_OK)
        time_zone_encode(writer->out, zone);
}

void tape_fragment(struct tape *tape, const struct type *columns, uint32_t count,
                   struct buffer *out)
{
    const struct writer writer = {tape, out, columns, count};
    struct type projected[3];
    put(&writer, 1);
    put(&writer, count);
    for (uint32_t i = 0; i < count; i++)
        type_encode(out, tape_rarely(tape, SLIP_ODDS) ? tape_type(tape) : columns[i], false);
    put_filter(&writer);
    const uint32_t width = tape_pick(tape, COUNT_OF(projected) + 1);
    put(&writer, width);
    for (uint32_t i = 0; i < width; i++) {
        projected[i] = likely_type(&writer);
        put_expr(&writer, projected[i], 0);
    }
    put_ending(&(struct writer){tape, out, projected, width});
    put(&writer, tape_rarely(tape, 8));
    put_context(&writer);
}

void tape_damage(struct tape *tape, struct buffer *bytes)
{
    for (uint32_t left = 1 + tape_pick(tape, 3); left > 0 && bytes->size > 0; left--) {
        const size_t at = tape_pick(tape, UINT16_MAX) % bytes->size;
        if (tape_rarely(tape, 10))
            bytes->size = at;
        else
            bytes->data[at] = (char)tape_pick(tape, 256);
    }
}
