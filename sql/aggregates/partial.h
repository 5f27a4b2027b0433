/*
 * Cuts an aggregate call in two, for rows that are in another process. There, a *partial* call
 * gives its state as a bytea. Here, a *merging* call takes such states and gives the result. Both
 * are ordinary aggregates to whatever runs them.
 *
 * A state travels as its parts' values, never as its memory, and is validated when it arrives.
 */
#pragma once

#include "sql/aggregates/aggregate.h"

static inline bool aggregate_can_split(const struct expr *whole)
{
    return aggregate_of(whole)->transfer != NULL;
}

/* `whole` lives as long as `arena`. */
MUST_USE enum status aggregate_partial_call(struct arena *arena, const struct expr *whole,
                                            const struct expr **partial, struct error *err);
/* Fails at run time with XX001 if `states` gives a bytea that is no state of the call. */
MUST_USE enum status aggregate_merging_call(struct arena *arena, const struct expr *whole,
                                            const struct expr *states, const struct expr **merging,
                                            struct error *err);
/* What either kind of call was made from. */
const struct expr *aggregate_whole_call(const struct expr *half);

/*
 * For an aggregate's `transfer`, which serves both ways: each of these writes a part of a copy of
 * the state, or reads it into a zeroed one. A result of false means that the input is bad.
 */
void transfer_count(struct state_codec *codec, int64_t *count);
void transfer_integer(struct state_codec *codec, int64_t *integer);
void transfer_real(struct state_codec *codec, double *real);
/* A decimal that unchecked additions may have carried a little past its 38 digits. */
void transfer_total(struct state_codec *codec, int128 *units, int32_t *scale);
/* Returns the flag. */
bool transfer_flag(struct state_codec *codec, bool *flag);
/* A value of the call's type, not NULL. What is read points into the input, as in the next. */
bool transfer_value(struct state_codec *codec, struct value *value);
bool transfer_bytes(struct state_codec *codec, struct state_bytes *bytes);
/* States a condition that any real state meets. */
void transfer_require(struct state_codec *codec, bool holds);
