/* A type is its id and a byte of flags. If it is constrained, its length and scale follow. */
#include "sql/types/portable.h"

#include <math.h>

#include "base/bounded.h"
#include "sql/types/array.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"
#include "sql/types/json.h"

#define UUID_SIZE 16

enum { FLAG_ARRAY = 1, FLAG_CONSTRAINED = 2, FLAG_NON_NEGATIVE = 4, FLAGS_ALL = 7 };

bool type_is_portable(struct type type)
{
    return type.id >= TYPE_BOOLEAN && type.id <= TYPE_JSONB && !type.vector;
}

void type_encode(struct buffer *out, struct type type, bool modified)
{
    if (!modified)
        type = type_unmodified(type);
    buffer_append_varint(out, type.id);
    buffer_append_varint(out, type.array * FLAG_ARRAY | type.constrained * FLAG_CONSTRAINED |
                                  type.non_negative * FLAG_NON_NEGATIVE);
    if (type.constrained) {
        buffer_append_varint(out, (uint32_t)type.length);
        buffer_append_varint(out, (uint16_t)type.scale);
    }
}

static NO_INLINE bool can_be_declared(struct type type)
{
    struct error ignored;
    struct type declared;
    const int32_t modifiers[] = {type.length, type.scale};
    const char *name = type.id == TYPE_BYTEA ? "varbinary" : type_short_name(type);
    return type_lookup(name, modifiers, type.id == TYPE_NUMERIC ? 2 : 1, &declared, &ignored) ==
               STATUS_OK &&
           declared.id == type.id && declared.length == type.length && declared.scale == type.scale;
}

struct type type_decode(struct reader *in)
{
    struct type type = {(uint8_t)reader_at_most(in, TYPE_COUNT - 1)};
    const uint64_t flags = reader_at_most(in, FLAGS_ALL);
    type.array = flags & FLAG_ARRAY;
    type.constrained = flags & FLAG_CONSTRAINED;
    type.non_negative = flags & FLAG_NON_NEGATIVE;
    if (type.constrained) {
        type.length = (int32_t)reader_at_most(in, INT32_MAX);
        type.scale = (int16_t)reader_at_most(in, UINT16_MAX);
    }
    in->failed |= !type_is_portable(type) || (type.constrained && !can_be_declared(type)) ||
                  (type.non_negative && type_kind((struct type){type.id}) > KIND_REAL);
    return in->failed ? TYPE(BOOLEAN) : type;
}

static inline bool integer_is_valid(enum type_id id, int64_t number)
{
    switch (id) {
    case TYPE_BOOLEAN:
        return number == 0 || number == 1;
    case TYPE_SMALLINT:
        return number == (int16_t)number;
    case TYPE_INTEGER:
        return number == (int32_t)number;
    case TYPE_DATE:
        return date_in_range(number) || number == DATE_INFINITY || number == DATE_MINUS_INFINITY;
    case TYPE_TIME:
        return number >= 0 && number <= MICROS_PER_DAY;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return timestamp_in_range(number) || number == TIMESTAMP_INFINITY ||
               number == TIMESTAMP_MINUS_INFINITY;
    default:
        return true;
    }
}

static inline bool decimal_is_valid(struct decimal number)
{
    if (!decimal_is_finite(number))
        return number.scale == -1 && decimal_magnitude(number) <= 1;
    return number.scale <= DECIMAL_SCALE_MAX &&
           decimal_magnitude(number) < (uint128)decimal_powers[DECIMAL_DIGITS_MAX];
}

static enum status invalid(struct type type, struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "a value of type %s is damaged",
                     type_name(type));
}

static enum status validate_array(struct type type, struct slice array, struct error *err)
{
    const struct type element = type_element(type);
    if (!array_is_well_formed(array, type_kind(element)))
        return invalid(type, err);
    for (uint32_t i = 0, count = array_count(array); i < count; i++) {
        const struct value value = array_get(array, type_kind(element), i);
        if (!value.null)
            TRY(value_validate(element, &value, err));
    }
    return STATUS_OK;
}

static enum status validate_text(struct type type, struct slice text, struct error *err)
{
    if (text_validate(text, err) != STATUS_OK)
        return invalid(type, err);
    if (type_is_string(type))
        return STATUS_OK;
    if (json_validate(text, err) != STATUS_OK)
        return error_is(err, SQLSTATE_OUT_OF_MEMORY) ? STATUS_ERROR : invalid(type, err);
    return type.id == TYPE_JSONB && (uint8_t)text.data[0] <= ' ' ? invalid(type, err) : STATUS_OK;
}

enum status value_validate(struct type type, const struct value *value, struct error *err)
{
    bool valid = true;
    if (type.array)
        return validate_array(type, value->bytes, err);
    if (type_kind(type) == KIND_INTEGER)
        valid = integer_is_valid(type.id, value->integer);
    else if (type.id == TYPE_REAL)
        valid = isnan(value->real) || value->real == (float)value->real;
    else if (type.id == TYPE_NUMERIC)
        valid = decimal_is_valid(value_as_decimal(value));
    else if (type.id == TYPE_INTERVAL)
        valid = value->bytes.size == sizeof(struct interval);
    else if (type.id == TYPE_UUID)
        valid = value->bytes.size == UUID_SIZE;
    else if (type_kind(type) == KIND_BYTES && type.id != TYPE_BYTEA)
        return validate_text(type, value->bytes, err);
    return valid ? STATUS_OK : invalid(type, err);
}

enum status vector_validate(struct type type, const struct vector *vector, uint32_t count,
                            struct error *err)
{
    if (vector->kind != type_kind(type))
        return invalid(type, err);
    if (type_is(type, TYPE_DOUBLE) || type_is(type, TYPE_BIGINT) || type_is(type, TYPE_BYTEA))
        return STATUS_OK;
    if (vector->kind == KIND_DECIMAL && vector->form == VECTOR_PACKED && vector->scale >= 0)
        return vector->scale <= DECIMAL_SCALE_MAX ? STATUS_OK : invalid(type, err);
    for (uint32_t row = 0; row < count; row++) {
        const struct value value = vector_get(vector, row);
        if (!value.null &&
            !(vector->kind == KIND_INTEGER && integer_is_valid(type.id, value.integer)))
            TRY(value_validate(type, &value, err));
    }
    return STATUS_OK;
}
