/* What a hash join does with the rows of each side, and where it finds their columns. */
#pragma once

#include "exec/query/joins/join_table.h"
#include "exec/query/stage.h"

/* Which of a side's rows are given by themselves, once it is known whether they have a match. */
enum lone_rows { LONE_NONE, LONE_UNMATCHED, LONE_MATCHED, LONE_ALL };

enum side { SIDE_PROBE, SIDE_BUILD, SIDE_MARK };

struct join_column {
    enum side side;
    uint32_t position; /* In that side's rows. */
};

struct join_layout {
    const struct join *join;
    struct join_shape shape;
    bool gives_pairs;
    enum side left;
    enum lone_rows lone[2]; /* By side. */
    struct join_column
        *columns; /* For each that is used of the left's, the right's and the mark. */
    uint32_t column_count;
    id_list condition_columns;
};

/* Also makes `sides`, by `enum side`, from the inputs: their keys, then the columns that are used.
 */
MUST_USE enum status join_layout_init(struct join_layout *layout, const struct join *join,
                                      struct stage *left, struct stage *right,
                                      struct stage *sides[2], struct error *err);
