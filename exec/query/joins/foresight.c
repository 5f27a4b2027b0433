#include "exec/query/joins/foresight.h"

#include "exec/query/stages/stages.h"
#include "exec/read/row_cursor.h"
#include "planner/ranges/monotone.h"

/* Few at first, for a reader that soon has enough. */
#define FIRST_ROWS 16
#define ROWS_GROWTH 4
#define BYTES_MAX (1 << 20)

struct foresight {
    struct stage *join;
    struct row_cursor *cursor; /* The right's. */
    foresight_binder *bind;
    struct arena arena;
    const struct value *rows[VECTOR_SIZE];
    uint32_t count;
    uint32_t next;
    uint32_t limit;
};

enum status foresight_create(struct stage *join, struct stage *right, foresight_binder *bind,
                             struct foresight **foresight, struct error *err)
{
    struct scope *scope = join->scope;
    *foresight = NULL;
    while (right->input != NULL)
        right = right->input;
    if (scan_row_cursor(right) == NULL || !store_abilities(scope->run->execution->store)->remote)
        return STATUS_OK;
    struct foresight *made;
    TRY_NEW(made, scope->arena, 1, err);
    made->join = join;
    made->cursor = scan_row_cursor(right);
    made->bind = bind;
    made->limit = FIRST_ROWS;
    *foresight = made;
    return arena_adopt(scope->arena, &made->arena, err);
}

static enum status read_ahead(struct foresight *foresight, struct error *err)
{
    struct stage *left = foresight->join->input;
    arena_reset(&foresight->arena);
    size_t spare = foresight->arena.size;
    foresight->count = foresight->next = 0;
    while (foresight->count < foresight->limit && foresight->arena.size - spare < BYTES_MAX) {
        const struct value *row;
        struct value *kept;
        TRY(stage_next_row(left, &row, err));
        if (row == NULL)
            break;
        TRY_ALLOC(kept = arena_copy(&foresight->arena, row, left->width * sizeof *row), err);
        for (uint32_t i = 0; i < left->width; i++)
            TRY(value_keep(&kept[i], type_kind(left->types[i]), &foresight->arena, err));
        foresight->rows[foresight->count++] = kept;
    }
    foresight->limit = MIN(ROWS_GROWTH * foresight->limit, VECTOR_SIZE);
    return STATUS_OK;
}

typedef enum status cursor_step(struct row_cursor *cursor, struct error *err);

/* An error in the keys is left for the row's own turn, which a limit may never let come. */
static enum status for_rows(struct foresight *foresight, cursor_step *step, struct error *err)
{
    for (uint32_t i = 0; i < foresight->count; i++)
        if (foresight->bind(foresight->join, foresight->rows[i], err) != STATUS_OK ||
            step(foresight->cursor, err) != STATUS_OK)
            return evaluation_forgive(err);
    return STATUS_OK;
}

enum status foresight_next_row(struct foresight *foresight, const struct value **row,
                               struct error *err)
{
    if (foresight->next == foresight->count) {
        TRY(read_ahead(foresight, err));
        row_cursor_retain(foresight->cursor, true);
        TRY(for_rows(foresight, row_cursor_announce, err));
        TRY(for_rows(foresight, row_cursor_announce_fetches, err));
    }
    *row = foresight->next < foresight->count ? foresight->rows[foresight->next++] : NULL;
    return STATUS_OK;
}

void foresight_stop(struct foresight *foresight)
{
    foresight->count = foresight->next = 0;
    foresight->limit = FIRST_ROWS;
    row_cursor_retain(foresight->cursor, false);
}
