/*
 * One value, in one of four physical kinds. Every SQL type maps to a kind (sql/type.h), and the
 * store knows only kinds. A value does not record its kind, and does not own its bytes.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum value_kind { KIND_INTEGER, KIND_REAL, KIND_BYTES, KIND_DECIMAL };

/* `units` / 10^`scale`. A negative scale marks NaN (0 units) or an infinity (1 or -1 units). */
struct decimal {
    int128 units;
    int32_t scale;
};

struct value {
    union {
        int64_t integer;
        double real;
        struct slice bytes;
        int128 units; /* Of a decimal, with `scale`. */
        uint64_t words[2];
    };
    union {
        struct {
            int32_t scale;
            bool null;
        };
        uint64_t last_word;
    };
};

/*
 * Values are made word by word, so that GCC keeps them in registers. It would build a compound
 * literal on the stack and copy that with wider loads, each of which stalls on the stores.
 */
static inline struct value value_of_words(uint64_t first, uint64_t second, uint64_t last)
{
    struct value value;
    value.words[0] = first;
    value.words[1] = second;
    value.last_word = last;
    return value;
}

static_assert(sizeof(struct slice) == 2 * sizeof(uint64_t), "pointers and sizes are words");

#define VALUE_NULL value_of_words(0, 0, UINT64_C(1) << 32)

static inline struct value value_integer(int64_t integer)
{
    return value_of_words((uint64_t)integer, 0, 0);
}

static inline struct value value_real(double real)
{
    return value_of_words(load_u64(&real), 0, 0);
}

static inline struct value value_bytes(struct slice bytes)
{
    return value_of_words((uintptr_t)bytes.data, bytes.size, 0);
}

static inline struct value value_decimal(struct decimal decimal)
{
    return value_of_words((uint64_t)decimal.units, (uint64_t)(decimal.units >> 64),
                          (uint32_t)decimal.scale);
}

static inline struct decimal value_as_decimal(const struct value *value)
{
    return (struct decimal){value->units, value->scale};
}

/* Copies the value's bytes, if it has any, into `arena` and points it there. */
MUST_USE static inline enum status value_keep(struct value *value, enum value_kind kind,
                                              struct arena *arena, struct error *err)
{
    if (kind == KIND_BYTES && !value->null)
        TRY_ALLOC(value->bytes.data = arena_copy(arena, value->bytes.data, value->bytes.size), err);
    return STATUS_OK;
}

/* Whether the two are spelled the same: 1.0 differs from 1.00, and NULL equals NULL. */
bool value_identical(enum value_kind kind, const struct value *a, const struct value *b);

/* A compact form of a value that is not NULL. Decoded bytes point into the reader's input. */
static inline void value_encode(struct buffer *out, enum value_kind kind, const struct value *value)
{
    switch (kind) {
    case KIND_INTEGER:
        buffer_append_varint(out, zigzag_encode(value->integer));
        break;
    case KIND_REAL:
        buffer_append_fixed(out, load_u64(&value->real), sizeof value->real);
        break;
    case KIND_BYTES:
        buffer_append_sized(out, value->bytes);
        break;
    case KIND_DECIMAL: {
        bool wide = value->units != (int64_t)value->units;
        buffer_append_varint(out, zigzag_encode(value->scale) << 1 | wide);
        buffer_append_varint(out, zigzag_encode((int64_t)value->units));
        if (wide)
            buffer_append_varint(out, zigzag_encode((int64_t)(value->units >> 64)));
        break;
    }
    }
}

static inline struct value value_decode(struct reader *in, enum value_kind kind)
{
    if (kind == KIND_BYTES)
        return value_bytes(reader_sized(in));
    if (kind == KIND_REAL) /* The union carries the bits over. */
        return value_integer((int64_t)reader_fixed(in, sizeof(double)));
    uint64_t first = reader_varint(in);
    if (kind == KIND_INTEGER)
        return value_integer(zigzag_decode(first));
    int128 units = zigzag_decode(reader_varint(in));
    if (first & 1)
        units = (int128)((uint128)zigzag_decode(reader_varint(in)) << 64 | (uint64_t)units);
    return value_decimal((struct decimal){units, (int32_t)zigzag_decode(first >> 1)});
}
