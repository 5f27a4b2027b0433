/*
 * SQL values as keys. Each field becomes one key part (kv/key.h) that holds the value's normal form
 * (sql/types/type.h), so equal values give equal keys. The salt is one leading integer part.
 */
#pragma once

#include "sql/schema.h"

struct key_part rowkey_part(struct type type, bool descending, bool nullable);

/* The position of field 0 among the key's parts. */
static inline uint32_t rowkey_first_field(const struct keyspace *keyspace)
{
    return keyspace->schema.key.salt_buckets != 0;
}

/* Appends one field. `value` has the field's type. `arena` is scratch space. */
MUST_USE enum status rowkey_append_field(struct buffer *key, const struct keyspace *keyspace,
                                         uint32_t field, const struct value *value,
                                         struct arena *arena, struct error *err);
/*
 * Appends the salt and the first `count` fields, which are at least those that the salt needs.
 * Fails with 54000 past LIMIT_KEY_SIZE.
 */
MUST_USE enum status rowkey_encode(struct buffer *key, const struct keyspace *keyspace,
                                   const struct value *fields, uint32_t count, struct arena *arena,
                                   struct error *err);

/*
 * A value for each field of a whole key, for messages: any one that equals the field's. It is NULL
 * for arrays and jsonb, whose keys are not read back. Bytes lie in `key` or in `arena`.
 */
MUST_USE enum status rowkey_decode(const struct keyspace *keyspace, struct slice key,
                                   struct arena *arena, struct value *fields, struct error *err);
/* Appends a key or a key's prefix for people to read, as in "(7, '2026-01-01')". */
void rowkey_describe(struct buffer *out, const struct keyspace *keyspace, struct slice key,
                     const struct sql_context *context);
