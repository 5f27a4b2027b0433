/*
 * Finds the rows of a row buffer by key: the hash table behind groups, joins and sets.
 *
 * The keys are the buffer's first columns, already normalised, and NULL equals NULL. While there is
 * a single integer key whose values lie close together, the index is an array and hashes nothing.
 * One thread changes an index; while none does, many may search it, each with its own probe.
 */
#pragma once

#include "exec/query/rows/key_file.h"
#include "exec/query/rows/memory.h"
#include "exec/query/rows/normalizer.h"

/* One thread's batch of keys on its way into an index. */
struct key_probe {
    uint32_t width;
    struct normalizer *normalizers;
    enum value_kind *kinds; /* Of the normalised keys. */
    struct vector *keys;    /* Normalised; the caller may also set them itself. */
    struct vector *flat;    /* The same, once they have been hashed. */
    struct vector_buffer *buffers;
    struct arena *arena;
    uint64_t *hashes; /* By row, as `found` is. */
    uint32_t *found;
    uint16_t *missed;
};

MUST_USE enum status key_probe_init(struct key_probe *probe, const struct type *types,
                                    uint32_t width, struct arena *arena, struct error *err);
/* Normalises the selected rows of `values` into `keys`. */
MUST_USE enum status key_probe_load(struct key_probe *probe, const struct vector *values,
                                    struct selection selection, struct error *err);
/* Sets `hashes` and `flat`. */
MUST_USE enum status key_probe_hash(struct key_probe *probe, struct selection selection,
                                    struct error *err);

struct key_index {
    struct row_buffer *rows;
    uint32_t width;
    uint32_t count;     /* Distinct keys. */
    uint64_t span_hint; /* An array of up to this many entries is cheap, whatever it holds. */
    /* As an array: the row of each value from `low` on, plus one. */
    uint32_t *array;
    int64_t low;
    uint64_t span;
    uint32_t null_row;
    /* As a hash table, with linear probing: a hash's high half above a row plus one. */
    uint64_t *slots;
    unsigned slot_bits;
    bool hashed;
    struct key_file *spilled; /* See key_index_fit(). */
};

/* `arena` frees the index, which must not move. */
MUST_USE enum status key_index_init(struct key_index *index, struct row_buffer *rows,
                                    uint32_t width, struct arena *arena, struct error *err);
/* Forgets all keys, and keeps a little memory. Does not change the buffer. */
void key_index_clear(struct key_index *index);
size_t key_index_size(const struct key_index *index);
/*
 * For an index that is only a set: charges it and its buffer to `memory`, and if that is short
 * moves the keys from both to a file. They are still found, but their rows then mean nothing.
 */
MUST_USE enum status key_index_fit(struct key_index *index, struct memory_account *memory,
                                   struct workspace workspace, const struct cancel *cancel,
                                   struct error *err);

/* Sets `probe->found` to each selected key's row, or to ROW_NONE. */
MUST_USE enum status key_index_find(const struct key_index *index, struct key_probe *probe,
                                    struct selection selection, struct error *err);
/* The same for one key that is not NULL, in an index of one column that has not spilled. */
uint32_t key_index_find_one(const struct key_index *index, const struct value *key);
/*
 * As key_index_find(), but appends each new key to the buffer, which has no other columns. `added`,
 * valid until the probe's next use, gets the rows of the batch that brought them.
 */
MUST_USE enum status key_index_add(struct key_index *index, struct key_probe *probe,
                                   struct selection selection, struct selection *added,
                                   struct error *err);
/*
 * Indexes all rows that the buffer holds. A key's first row is the one that is found, and `next`
 * leads from each row to the next with its key, or to ROW_NONE.
 */
MUST_USE enum status key_index_build(struct key_index *index, struct key_probe *probe,
                                     uint32_t *next, const struct cancel *cancel,
                                     struct error *err);
