/* One thread's side of a hash join: matches batches of probing rows with the built table. */
#pragma once

#include "exec/query/joins/band.h"

struct prober {
    const struct join_layout *layout;
    struct join_table *table;
    struct scope *scope;
    struct operand condition;
    struct key_probe keys; /* Its `found` has each row's next candidate. */
    /* Without keys, `found` has places in the band's order instead, and these say where they end.
     */
    const struct band *band;
    struct band_search *search;
    uint32_t *ends;
    struct vector *combined;
    struct vector *output;
    struct vector_buffer *gathered[2]; /* By side and position. */

    struct batch batch;
    uint32_t active_count;
    uint16_t active[VECTOR_SIZE]; /* The rows that have candidates left. */
    uint8_t matched[VECTOR_SIZE];
    uint32_t pair_count;
    uint16_t probe_rows[VECTOR_SIZE];
    uint32_t build_rows[VECTOR_SIZE];
};

/* Lives in the scope's arena. */
MUST_USE enum status prober_create(struct scope *scope, const struct join_layout *layout,
                                   struct join_table *table, struct band *band,
                                   struct prober **prober, struct error *err);
/* Starts on `prober->batch`, with `prober->matched` as it stands. */
MUST_USE enum status prober_start(struct prober *prober, bool normalized, struct error *err);
/* Tries more candidates, while `active_count` is not 0. `output` may be left without rows. */
MUST_USE enum status prober_match(struct prober *prober, struct batch *output, struct error *err);
/* Then: the batch's rows that are given by themselves, which may be none. */
void prober_lone_probe_rows(struct prober *prober, struct batch *output);
/* After all probing: the same for up to VECTOR_SIZE built rows from `first` on. */
void prober_lone_build_rows(struct prober *prober, uint32_t first, struct batch *output);
