/* The hash join's stage. Its input is the probing side. */
#include "exec/query/crew.h"
#include "exec/query/joins/prober.h"
#include "exec/query/stages/stages.h"

#define STEPS_BETWEEN_CHECKS 16

/* What the leader shares with its forks. */
struct built_side {
    struct join_layout layout;
    struct stage *stage;
    struct join_table table;
    struct band band;
    struct sieve *sieves; /* By key. */
    struct memory_account sieve_memory;
};

struct hash_join {
    struct stage base;
    struct built_side *built;
    bool leads;
    struct prober *prober;
    enum { PHASE_READ, PHASE_MATCH, PHASE_BUILT_ROWS, PHASE_NEXT_PASS, PHASE_DONE } phase;
    uint32_t built_position;
    uint32_t steps;
};

static bool needs_unmatched_probe_rows(const struct join_layout *layout)
{
    return layout->lone[SIDE_PROBE] == LONE_UNMATCHED || layout->lone[SIDE_PROBE] == LONE_ALL;
}

static enum status offer_keys(struct hash_join *join, struct error *err)
{
    struct built_side *built = join->built;
    const struct row_buffer *rows = &built->table.rows;
    size_t size = 0;
    for (uint32_t i = 0; i < built->layout.shape.key_count; i++) {
        if (rows->columns[i].kind != KIND_INTEGER || built->layout.join->keys.items[i].nulls_match)
            continue;
        sieve_init(&built->sieves[i], built->layout.shape.key_types[i], false);
        TRY(sieve_fill(&built->sieves[i], &rows->columns[i], rows->count, &size, err));
        TRY(stage_offer_sieve(join->base.input, i, &built->sieves[i], err));
    }
    memory_hold(&built->sieve_memory, size);
    return STATUS_OK;
}

static enum status ensure_prober(struct hash_join *join, struct error *err)
{
    struct built_side *built = join->built;
    if (join->prober != NULL)
        return STATUS_OK;
    return prober_create(join->base.scope, &built->layout, &built->table, &built->band,
                         &join->prober, err);
}

/* Once the table has the rows of a pass. */
static enum status build_band(struct hash_join *join, struct error *err)
{
    if (join->built->layout.shape.key_count > 0)
        return STATUS_OK;
    TRY(ensure_prober(join, err));
    struct band_search *search = join->prober->search;
    return search != NULL ? band_build(search, &join->built->table, err) : STATUS_OK;
}

static enum status hash_join_start(struct stage *stage, struct error *err)
{
    struct hash_join *join = (struct hash_join *)stage;
    struct built_side *built = join->built;
    struct join_table *table = &built->table;
    const struct resources resources = stage_resources(stage, crew_limit(stage));
    join_table_begin(table, &resources);
    TRY(stage_start(built->stage, err));
    TRY(crew_drain(built->stage, resources.workers, join_table_add, table, err));
    stage_stop(built->stage);
    TRY(join_table_finish(table, err));
    TRY(build_band(join, err));

    join->phase = table->passes != NULL ? PHASE_NEXT_PASS : PHASE_READ;
    if (table->passes == NULL && !needs_unmatched_probe_rows(&built->layout)) {
        if (table->rows.count == 0) {
            join->phase = PHASE_DONE;
            return STATUS_OK;
        }
        if (!stage->input->by_row)
            TRY(offer_keys(join, err));
    }
    TRY(stage_start(stage->input, err));
    if (table->passes == NULL)
        return STATUS_OK;
    TRY(crew_drain(stage->input, resources.workers, join_table_set_aside, table, err));
    stage_stop(stage->input);
    return STATUS_OK;
}

static void hash_join_stop(struct stage *stage)
{
    struct hash_join *join = (struct hash_join *)stage;
    struct built_side *built = join->built;
    if (!join->leads)
        return;
    stage_stop(built->stage);
    if (!stage->started)
        return;
    join_table_end(&built->table);
    band_clear(&built->band);
    for (uint32_t i = 0; i < built->layout.shape.key_count; i++)
        sieve_free(&built->sieves[i]);
    memory_hold(&built->sieve_memory, 0);
}

/* Leaves the phase as it is if the thread's share is done. */
static enum status read_probe_rows(struct hash_join *join, struct error *err)
{
    struct join_table *table = &join->built->table;
    struct prober *prober = join->prober;
    if (table->passes != NULL) {
        TRY(join_table_next_probe(table, &prober->batch, prober->matched, err));
    } else {
        TRY(stage_next_batch(join->base.input, &prober->batch, err));
        memset(prober->matched, 0, sizeof prober->matched);
    }
    if (prober->batch.selection.count != 0) {
        join->phase = PHASE_MATCH;
        return prober_start(prober, table->passes != NULL, err);
    }
    if (stage_is_alone(&join->base)) {
        join->phase = PHASE_BUILT_ROWS;
        join->built_position = 0;
    }
    return STATUS_OK;
}

static enum status match(struct hash_join *join, struct batch *batch, struct error *err)
{
    struct join_table *table = &join->built->table;
    struct prober *prober = join->prober;
    if (prober->active_count > 0)
        return prober_match(prober, batch, err);
    join->phase = PHASE_READ;
    if (join->built->layout.lone[SIDE_PROBE] != LONE_NONE &&
        (table->passes == NULL ||
         join_table_settle(table, prober->matched, prober->batch.selection.count)))
        prober_lone_probe_rows(prober, batch);
    return STATUS_OK;
}

static enum status hash_join_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct hash_join *join = (struct hash_join *)stage;
    struct join_table *table = &join->built->table;
    TRY(ensure_prober(join, err));
    for (*batch = (struct batch){0}; batch->selection.count == 0 && join->phase != PHASE_DONE;) {
        if (++join->steps % STEPS_BETWEEN_CHECKS == 0)
            TRY(scope_check_cancel(stage->scope, err));
        if (join->phase == PHASE_READ) {
            TRY(read_probe_rows(join, err));
            if (join->phase == PHASE_READ)
                break;
        } else if (join->phase == PHASE_MATCH) {
            TRY(match(join, batch, err));
        } else if (join->phase == PHASE_NEXT_PASS) {
            bool found = false;
            if (table->passes != NULL)
                TRY(join_table_next_pass(table, &found, err));
            if (found)
                TRY(build_band(join, err));
            join->phase = found ? PHASE_READ : PHASE_DONE;
        } else if (table->matched != NULL && join->built_position < table->rows.count) {
            prober_lone_build_rows(join->prober, join->built_position, batch);
            join->built_position += VECTOR_SIZE;
        } else {
            join->phase = PHASE_NEXT_PASS;
        }
    }
    return STATUS_OK;
}

static enum status hash_join_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                  struct error *err)
{
    struct hash_join *fork;
    TRY(stage_fork(stage->input, scope, copy, err));
    TRY_NEW_STAGE(fork, stage->methods, scope, *copy, err);
    fork->built = ((struct hash_join *)stage)->built;
    *copy = &fork->base;
    return STATUS_OK;
}

static enum status hash_join_take_sieve(struct stage *stage, uint32_t output,
                                        const struct sieve *sieve, struct error *err)
{
    struct built_side *built = ((struct hash_join *)stage)->built;
    const struct join *join = built->layout.join;
    const struct join_column column = built->layout.columns[join->outputs.items[output]];
    /* Where NULLs stand in for a missing match, dropping rows would make new ones. */
    if (join->kind != JOIN_INNER && (join->kind == JOIN_FULL || column.side != built->layout.left))
        return STATUS_OK;
    if (column.side == SIDE_BUILD)
        return stage_offer_sieve(built->stage, column.position, sieve, err);
    /* What holds of a key holds of the keys that match it. */
    if (column.position < join->keys.count)
        TRY(stage_offer_sieve(built->stage, column.position, sieve, err));
    return stage_offer_sieve(stage->input, column.position, sieve, err);
}

enum status hash_join_add(struct stage **stage, const struct plan_node *node, struct error *err)
{
    static const struct stage_methods methods = {.start = hash_join_start,
                                                 .next_batch = hash_join_next_batch,
                                                 .stop = hash_join_stop,
                                                 .shareable = stage_shares_input,
                                                 .fork = hash_join_fork,
                                                 .take_sieve = hash_join_take_sieve};
    struct scope *scope = (*stage)->scope;
    struct stage *right, *sides[2];
    struct built_side *built;
    TRY(stage_build(scope, node->join.right, &right, err));
    TRY_NEW(built, scope->arena, 1, err);
    TRY(join_layout_init(&built->layout, &node->join, *stage, right, sides, err));
    TRY(join_table_init(&built->table, built->layout.shape, scope->run->worker_limit, scope->arena,
                        err));
    TRY(band_init(&built->band, &built->layout, scope, err));
    TRY_NEW(built->sieves, scope->arena, node->join.keys.count, err);
    built->stage = sides[SIDE_BUILD];
    built->sieve_memory.budget = scope->run->execution->budget;

    struct hash_join *join;
    TRY_NEW_STAGE(join, &methods, scope, sides[SIDE_PROBE], err);
    stage_take_shape(&join->base, node);
    join->base.filters = true;
    join->built = built;
    join->leads = true;
    *stage = &join->base;
    return STATUS_OK;
}
