/*
 * Keys and index entries, computed from rows. A row here has all of its table's columns, by
 * position, though only those that are read need be set.
 *
 * An index has one entry for each stored row that meets its predicate:
 *
 *   key     the salt, if any; the declared fields; the fields of the table's key that those lack
 *   cells   the included columns, and key columns whose key part loses their spelling
 *
 * So no two rows share an entry, also in a unique index, and an entry names its row.
 */
#pragma once

#include "kv/store.h"
#include "sql/expr/evaluate.h"
#include "sql/schema.h"

/* These two belong to one thread. Their arguments live as long as `arena`, which frees them. */
struct key_coder;
struct entry_coder;

MUST_USE enum status key_coder_create(struct arena *arena, const struct keyspace *keyspace,
                                      struct eval_env *env, struct key_coder **coder,
                                      struct error *err);
/* The key lies in `scratch`. */
MUST_USE enum status key_coder_encode(struct key_coder *coder, const struct value *row,
                                      struct arena *scratch, struct slice *key, struct error *err);

MUST_USE enum status entry_coder_create(struct arena *arena, const struct index *index,
                                        struct eval_env *env, struct entry_coder **coder,
                                        struct error *err);
/* Gives the put of the row's entry, in `scratch` and the row's bytes; an empty key if it has none.
 */
MUST_USE enum status entry_coder_encode(struct entry_coder *coder, const struct value *row,
                                        struct arena *scratch, struct row_change *entry,
                                        struct error *err);

/* Whether two lists of the keyspace's cells are spelled the same. */
bool entry_cells_equal(const struct keyspace *keyspace, const struct value *a,
                       const struct value *b);

/* The bytes of the declared fields in an entry's key. Empty if one of them is NULL. */
struct slice entry_unique_value(const struct index *index, struct slice key);

/* Appends the key of the row that an entry of `keyspace`, an index's, stands for. */
void entry_append_row_key(struct buffer *out, const struct table *table,
                          const struct keyspace *keyspace, struct slice key);

/* The bucket of a key that starts with `fields`, which are encoded and include the salted ones. */
uint8_t entry_bucket(const struct keyspace *keyspace, struct slice fields);
