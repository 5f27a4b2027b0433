/* Tells where a run of rows with equal keys ends. */
#pragma once

#include "exec/query/scope.h"

struct peers {
    struct operand *keys;
    size_t count;
    struct value *current; /* The keys of the row that was last tested. */
    struct value *kept;    /* Those of the run's first row. */
    struct arena bytes;
    bool has_run; /* Clear it to forget the run. */
};

/* `peers` must not move. */
MUST_USE enum status peers_init(struct peers *peers, struct scope *scope, expr_list keys,
                                struct error *err);
MUST_USE enum status peers_init_sorted(struct peers *peers, struct scope *scope, sort_list order,
                                       struct error *err);
/* Says whether `row` belongs to the run. If not, it starts the next. */
MUST_USE enum status peers_advance(struct peers *peers, struct scope *scope,
                                   const struct value *row, bool *same, struct error *err);
