/*
 * Gives one reader the rows of a pipeline that several threads work through.
 *
 * The crew works in rounds, and keeps a round's rows until they have been read. Rounds start short,
 * for a reader that wants few rows, and grow. A pipeline that filters and computes little is read
 * directly, as copying its rows would cost more than the threads save.
 */
#include "exec/query/crew.h"
#include "exec/query/stages/stages.h"

#define ROUND_ROWS_MAX 8192
#define DENSE_SHARE 4 /* One row in so many. */
#define ROUND_BYTES_MAX ((size_t)1 << 20)

struct gather {
    struct stage base;
    struct crew crew; /* Of size 0 while the input is read directly. */
    bool crew_done;
    bool dense;
    uint32_t round_rows;
    struct row_buffer *kept; /* By member. */
    struct vector *columns;
    unsigned member;
    uint32_t position;
};

static enum status keep_batch(void *context, unsigned worker, const struct batch *batch,
                              struct error *err)
{
    struct gather *gather = context;
    struct row_buffer *kept = &gather->kept[worker];
    TRY(row_buffer_add_batch(kept, batch, err));
    if (kept->count >= gather->round_rows || row_buffer_size(kept) > ROUND_BYTES_MAX)
        crew_pause(&gather->crew);
    return STATUS_OK;
}

static enum status form_crew(struct gather *gather, unsigned size, struct error *err)
{
    struct stage *input = gather->base.input;
    struct arena *arena = &gather->crew.arena;
    enum value_kind *kinds;
    TRY(crew_form(&gather->crew, input, size, err));
    TRY(kinds_of_types(arena, input->types, input->width, &kinds, err));
    TRY_NEW(gather->columns, arena, input->width, err);
    TRY_NEW(gather->kept, arena, size, err);
    for (unsigned i = 0; i < size; i++)
        TRY(row_buffer_init(&gather->kept[i], kinds, input->width, arena, err));
    gather->crew_done = gather->dense = false;
    gather->round_rows = 1;
    gather->member = size;
    return STATUS_OK;
}

static enum status work_round(struct gather *gather, struct error *err)
{
    const uint64_t before = stage_shareable(gather->base.input);
    TRY(crew_work(&gather->crew, keep_batch, gather, &gather->crew_done, err));
    uint64_t kept = 0, read = before - stage_shareable(gather->base.input);
    for (unsigned i = 0; i < gather->crew.size; i++)
        kept += gather->kept[i].count;
    gather->dense = gather->round_rows == ROUND_ROWS_MAX && kept * DENSE_SHARE > read &&
                    !gather->base.input->labours;
    gather->round_rows = MIN(4 * gather->round_rows, ROUND_ROWS_MAX);
    gather->member = gather->position = 0;
    return STATUS_OK;
}

/* No rows once the crew is done. */
static enum status next_kept(struct gather *gather, struct batch *batch, struct error *err)
{
    *batch = (struct batch){.columns = gather->columns};
    for (;;) {
        for (; gather->member < gather->crew.size; gather->member++, gather->position = 0) {
            struct row_buffer *kept = &gather->kept[gather->member];
            row_buffer_view(kept, gather->position, kept->width, batch);
            gather->position += batch->selection.count;
            if (batch->selection.count != 0)
                return STATUS_OK;
            row_buffer_clear(kept);
        }
        if (gather->crew_done || gather->dense)
            return crew_next_batch(&gather->crew, batch, err);
        TRY(work_round(gather, err));
    }
}

static enum status gather_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct gather *gather = (struct gather *)stage;
    if (gather->crew.size == 0 && stage_shareable(stage->input) > 0) {
        unsigned size = crew_size_for(stage->input, crew_limit(stage));
        if (size > 1)
            TRY(form_crew(gather, size, err));
    }
    if (gather->crew.size != 0) {
        TRY(next_kept(gather, batch, err));
        if (batch->selection.count != 0)
            return STATUS_OK;
        crew_disband(&gather->crew);
    }
    return stage_next_batch(stage->input, batch, err);
}

enum status gather_hand_over(struct stage *stage, unsigned limit, batch_consumer *consume,
                             void *context, struct error *err)
{
    struct gather *gather = (struct gather *)stage;
    struct crew *crew = &gather->crew;
    if (crew->size == 0)
        return STATUS_OK;
    gather->dense = true; /* It starts no further round. */
    for (struct batch batch; gather->member < crew->size || crew->size > limit;) {
        TRY(next_kept(gather, &batch, err));
        if (batch.selection.count == 0)
            break;
        TRY(consume(context, 0, &batch, err));
    }
    if (crew->size <= limit)
        TRY(crew_work(crew, consume, context, &gather->crew_done, err));
    crew_disband(crew);
    return STATUS_OK;
}

static void gather_stop(struct stage *stage)
{
    crew_disband(&((struct gather *)stage)->crew);
}

enum status gather_add(struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {.next_batch = gather_next_batch,
                                                 .stop = gather_stop};
    if (!((*stage)->filters || (*stage)->labours) || (*stage)->methods->fork == NULL ||
        (*stage)->by_row)
        return STATUS_OK;
    struct gather *gather;
    TRY_NEW_STAGE(gather, &methods, (*stage)->scope, *stage, err);
    *stage = &gather->base;
    return STATUS_OK;
}
