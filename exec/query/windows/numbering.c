#include "exec/query/windows/numbering.h"

#include "sql/functions/function.h"

bool numbering_start(struct numbering *numbering, const struct function *function)
{
    static const char *const names[] = {
        [NUMBER_ROWS] = "row_number", [NUMBER_RANKS] = "rank", [NUMBER_DENSE_RANKS] = "dense_rank"};
    for (unsigned kind = 0; kind < COUNT_OF(names); kind++) {
        *numbering = (struct numbering){kind};
        if (strcmp(function->name, names[kind]) == 0)
            return true;
    }
    return false;
}

void numbering_advance(struct numbering *numbering, const uint8_t *flags, struct selection rows,
                       int64_t *numbers)
{
    struct numbering at = *numbering;
    FOR_EACH_SELECTED(rows, row, {
        /* Without branches, as boundaries come at random. */
        const int64_t kept = -(int64_t)(flags[row] != BOUNDARY_PARTITION);
        at.rows = (at.rows & kept) + 1;
        const bool new_peers = (flags[row] != BOUNDARY_NONE) | (at.rows == 1);
        if (at.kind == NUMBER_DENSE_RANKS)
            at.number = (at.number & kept) + new_peers;
        else
            at.number = (at.kind == NUMBER_ROWS) | new_peers ? at.rows : at.number;
        numbers[row] = at.number;
    });
    *numbering = at;
}
