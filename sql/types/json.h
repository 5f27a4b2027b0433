/*
 * JSON and JSONB. Both are held as valid JSON text: json as it was written, and jsonb in the form
 * that PostgreSQL prints, with sorted, distinct keys and plain numbers. So one set of readers
 * serves both, and output is a copy.
 */
#pragma once

#include "sql/types/scan.h"
#include "sql/types/type.h"

/* Fails with 22P02 on bad syntax, and with 54001 past LIMIT_NESTING. */
MUST_USE enum status json_validate(struct slice text, struct error *err);
/* Its two steps. The first is quick, and false for valid text that nests 64 levels deep. */
bool json_is_surely_valid(struct slice text);
MUST_USE enum status json_validate_fully(struct slice text, struct error *err);
/* Validates JSON text and turns it into a jsonb value in `arena`. */
MUST_USE enum status jsonb_from_text(struct slice text, struct arena *arena, struct value *value,
                                     struct error *err);

/* The same for text that is known to be valid, though it may be nested too deeply. */
MUST_USE enum status jsonb_from_valid(struct slice json, struct arena *arena, struct value *value,
                                      struct error *err);
COLD enum status json_too_deep(struct error *err);
COLD enum status json_bad_syntax(const char *detail, struct error *err);

/* How many leading bytes stand for themselves in a string: no quote, backslash or control code. */
static inline size_t json_plain_size(struct slice text)
{
    const uint64_t ones = UINT64_MAX / 255;
    size_t size = 0;
    for (; size + 8 <= text.size; size += 8) {
        /* A byte below what is subtracted borrows, and the lowest that does is the first. */
        const uint64_t word = load_u64(text.data + size);
        const uint64_t borrows =
            (word - ' ' * ones) | ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones);
        const uint64_t stops = borrows & ~word & 0x80 * ones;
        if (stops != 0)
            return size + (size_t)__builtin_ctzll(stops) / 8;
    }
    while (size < text.size && (uint8_t)text.data[size] >= ' ' && text.data[size] != '"' &&
           text.data[size] != '\\')
        size++;
    return size;
}

/* Appends `text` as a JSON string. */
void json_append_string(struct buffer *out, struct slice text);
/* Appends what to_json() gives for any value, and `null` for NULL. */
void json_append_value(struct buffer *out, struct type type, const struct value *value,
                       const struct sql_context *context);
/* Appends a value as an object's key. Fails if it is NULL or not a scalar. */
MUST_USE enum status json_append_key(struct buffer *out, struct type type,
                                     const struct value *value, const struct sql_context *context,
                                     struct error *err);

/* The rest reads valid JSON without space around it, which json_trim() removes. */

/* In the order in which jsonb sorts them. */
enum json_kind { JSON_NULL, JSON_STRING, JSON_NUMBER, JSON_BOOLEAN, JSON_ARRAY, JSON_OBJECT };

struct slice json_trim(struct slice json);
enum json_kind json_kind_of(struct slice json);
/* As json_typeof() names it. */
const char *json_kind_name(enum json_kind kind);

/* Takes the value that `text` starts with. */
struct slice json_take_value(struct slice *text);

static inline bool json_is_separator(int c)
{
    return c == ',' || c == ':' || ascii_is_space(c);
}

/* Steps through the members of an array or object. */
struct json_cursor {
    struct slice rest;
    bool object;
    struct slice key; /* A JSON string, with its quotes. */
    struct slice value;
};

struct json_cursor json_open(struct slice container);
bool json_next(struct json_cursor *cursor);
size_t json_length(struct slice container);

/* Takes one character or escape from inside a string. It may be 0 or a lone surrogate. */
int32_t json_take_character(struct slice *text);
/* The text that a JSON string stands for, which lies in the string or in `arena`. */
MUST_USE enum status json_unquote(struct slice string, struct arena *arena, struct slice *text,
                                  struct error *err);
/* Appends the normal form (sql/types/type.h) of a jsonb value. */
void jsonb_append_normal(struct buffer *out, struct slice jsonb);
/*
 * Bytes that are identical for equal jsonb values, but do not order as they do: the text without
 * its numbers' trailing zeros. They lie in the value's or in `arena`.
 */
MUST_USE enum status jsonb_identity(struct slice jsonb, struct arena *arena, struct slice *identity,
                                    struct error *err);
int jsonb_compare(struct slice a, struct slice b);
