/* Weighs the ways to a table's rows against each other. */
#include "planner/access/path.h"
#include "planner/placement.h"

/* A scan that is sure to end within this many rows is taken without a look at the data. */
#define SHORT_SCAN_ROWS 500
/* Skipping must be able to pass over this many rows for each seek. */
#define SKIPPED_ROWS_MIN 8
#define TUPLE_OPERANDS_MIN 200
#define UNSURE_SHARE 0.002
#define UNSURE_READ_SHARE 0.25
/* A value is much commoner than others if it has this many times their rows, and this many rows. */
#define SKEW_FACTOR 8
#define SKEW_ROWS_MIN 500
/* A full scan would like an index if it keeps less than this share of at least so many rows. */
#define WANTED_SHARE 0.02
#define WANTED_ROWS_MIN 1000

struct choosing {
    struct planning *planning;
    const struct scan_need *need;
    struct path_choice *choice;
    const struct read_costs *costs;
    path_list paths;
    double groups;
    double table_rows; /* Known if there is an index to weigh. */
};

static enum status selectivity(struct choosing *choosing, expr_list conditions, double rows,
                               double *share, struct error *err)
{
    struct planning *planning = choosing->planning;
    bool samples = rows >= SAMPLED_ROWS_MIN || (planning->joining && rows > 1);
    return estimate_selectivity(&planning->estimator,
                                samples && !planning->request->plain ? choosing->need->table : NULL,
                                conditions, share, err);
}

/* Works out, once, the keys of a filter that depends on nothing. */
static enum status fix_constant_keys(struct planning *planning, const struct path *path,
                                     struct error *err)
{
    struct key_filter *keys = path->keys;
    if (keys == NULL || keys->equality_count > 0)
        return STATUS_OK;
    for (size_t i = 0; i < keys->sources.count; i++)
        if (keys->sources.items[i]->traits & ~EXPR_HAS_COLUMN)
            return STATUS_OK;
    struct key_evaluation evaluation = {planning->arena, path->keyspace, &planning->estimator.env,
                                        &planning->estimator.key};
    struct key_stretches *stretches;
    TRY_NEW(stretches, planning->arena, 1, err);
    if (key_filter_stretches(keys, &evaluation, stretches, err) != STATUS_OK)
        return evaluation_forgive(err);
    keys->constant = stretches;
    return STATUS_OK;
}

static double buckets_read(const struct path *path)
{
    const struct key_layout *layout = &path->keyspace->schema.key;
    bool all = fields_leading(path_shape(path).listed) < layout->salt_parts;
    return layout->salt_buckets != 0 && all ? layout->salt_buckets : 1;
}

/* For keys that cannot be counted in the store. */
static enum status guess_keys(struct choosing *choosing, struct path *path, struct error *err)
{
    struct key_shape shape = path_shape(path);
    struct key_estimate *estimate = &path->estimate;
    *estimate = (struct key_estimate){.rows = 1, .seeks = shape.ranges * buckets_read(path)};
    if (fields_leading(shape.listed) == path->keyspace->field_count &&
        choosing->need->table->kind == TABLE_STORED)
        *estimate = (struct key_estimate){.rows = shape.ranges, .gets = shape.ranges};
    if (path->unique || estimate->gets > 0)
        return STATUS_OK;
    double all, share = 1;
    TRY(estimate_space_rows(&choosing->planning->estimator, path->keyspace, &all, err));
    if (path->keys != NULL)
        TRY(selectivity(choosing, path->keys->sources, all, &share, err));
    estimate->rows = all * share;
    return STATUS_OK;
}

/* Each value of the fields that are skipped takes a seek to find and one to enter. */
static enum status estimate_skips(struct choosing *choosing, struct path *path, struct error *err)
{
    struct estimator *estimator = &choosing->planning->estimator;
    struct key_shape shape = path_shape(path);
    struct key_estimate spanned;
    TRY(estimate_keys(estimator, path->keyspace, path->keys, &spanned, err));
    if (!spanned.known)
        TRY(estimate_space_rows(estimator, path->keyspace, &spanned.rows, err));
    bool hinted = choosing->need->hints.skip_scan;
    path->estimate = (struct key_estimate){.rows = spanned.rows, .seeks = INFINITY};
    if (spanned.rows < SAMPLED_ROWS_MIN && !hinted)
        return STATUS_OK;

    double values = buckets_read(path);
    for (uint32_t field = 0; shape.bounded >> field > 1; field++) {
        const struct column_sample *sample;
        if (shape.listed >> field & 1)
            continue;
        TRY(estimate_sample(estimator, choosing->need->table,
                            path->keyspace->fields[field].value.expr, &sample, err));
        values *= sample != NULL ? sample->distinct : spanned.rows;
    }
    /* A long list of tuples is tested far faster as keys than as an expression. */
    bool lists_tuples =
        path->keys->condition->test == TEST_OR && shape.operands > TUPLE_OPERANDS_MIN;
    /* Even if it steps over each entry, it fetches only the rows that match. */
    TRY(path_set_method(choosing->planning->arena, choosing->need, true, path, err));
    bool saves_fetches = path->fetch && (shape.bounded & 1);
    if (values * shape.ranges * SKIPPED_ROWS_MIN > spanned.rows && !hinted && !lists_tuples &&
        !saves_fetches)
        return STATUS_OK;
    TRY(guess_keys(choosing, path, err));
    path->estimate.rows = MIN(path->estimate.rows, spanned.rows);
    path->estimate.seeks = MIN(values * (shape.ranges + 1),
                               spanned.rows * choosing->costs->row / choosing->costs->seek + 1);
    return STATUS_OK;
}

static enum status estimate_paths(struct choosing *choosing, struct error *err)
{
    double fewest = INFINITY;
    for (size_t i = 0; i < choosing->paths.count; i++) {
        struct path *path = &choosing->paths.items[i];
        if (path->skips)
            continue;
        TRY(fix_constant_keys(choosing->planning, path, err));
        if (!path->unique && path->keys != NULL)
            TRY(estimate_keys(&choosing->planning->estimator, path->keyspace, path->keys,
                              &path->estimate, err));
        if (!path->estimate.known)
            TRY(guess_keys(choosing, path, err));
        fewest = MIN(fewest, path->estimate.rows);
    }
    /* Skipping takes samples to judge, and cannot beat a path that is already short. */
    for (size_t i = 0; i < choosing->paths.count; i++) {
        struct path *path = &choosing->paths.items[i];
        if (!path->skips)
            continue;
        path->estimate.seeks = INFINITY;
        TRY(fix_constant_keys(choosing->planning, path, err));
        if (path->keys->constant != NULL && path->keys->constant->list.count == 0)
            path->estimate = (struct key_estimate){0}; /* Later fields contradict each other. */
        else if (fewest > SKIPPED_ROWS_MIN || choosing->need->hints.skip_scan ||
                 choosing->need->hints.index != NULL)
            TRY(estimate_skips(choosing, path, err));
    }
    return STATUS_OK;
}

/* Judges by the path that leaves least to the samples. */
static enum status estimate_rows(struct choosing *choosing, struct error *err)
{
    const struct scan_need *need = choosing->need;
    const struct path *narrowest = &choosing->paths.items[0];
    bool groups = false;
    for (size_t i = 0; i < choosing->paths.count; i++) {
        const struct path *path = &choosing->paths.items[i];
        groups |= path->order.grouped;
        if (path->estimate.rows < narrowest->estimate.rows && isfinite(path->estimate.seeks))
            narrowest = path;
    }
    double share, rows = narrowest->estimate.rows;
    TRY(selectivity(choosing, narrowest->unkeyed, rows, &share, err));
    choosing->groups = choosing->choice->rows = MAX(rows * share, 1);
    if (!groups)
        return STATUS_OK;
    return planning_groups(choosing->planning, need->group_keys, choosing->choice->rows,
                           &choosing->groups, err);
}

static double cost_by_row(const struct choosing *choosing, const struct path *path, double share)
{
    const struct key_estimate *keys = &path->estimate;
    double buckets = buckets_read(path);
    double step = choosing->costs->row + (buckets > 1 && path->order.ordered ? COST_ROW_MERGE : 0);
    double row = (path->fetch ? COST_FETCHED_COLUMN : COST_ROW_COLUMN) *
                     (double)choosing->need->columns.count +
                 COST_ROW_CONDITION * path->filter_weight +
                 (path->fetch ? cost_fetch(choosing->costs, choosing->table_rows) : 0);
    double rows = keys->rows, sieving = 0;
    if (path->distinct && choosing->groups * buckets * choosing->costs->seek < rows * step) {
        rows = choosing->groups * buckets;
        step = choosing->costs->seek;
    }
    if (path->sieve != NULL) {
        const struct key_estimate *other = &path->sieve->estimate;
        sieving = other->seeks * choosing->costs->seek + other->rows * choosing->costs->row * 1.5;
        row *= MIN(choosing->choice->rows / MAX(rows, 1) + 0.05, 1);
    }
    double finding = keys->seeks * choosing->costs->seek + keys->gets * choosing->costs->get;
    return sieving + MAX(finding * share, MIN(finding, buckets * choosing->costs->seek)) +
           rows * share * (step + row);
}

static double cost_by_vector(const struct choosing *choosing, const struct path *path, double share)
{
    const struct key_estimate *keys = &path->estimate;
    double columns = (double)choosing->need->columns.count;
    /* Columns are read only from the chunks in which some row passes. */
    double read = MIN(keys->rows, choosing->choice->rows * VECTOR_SIZE);
    return choosing->costs->scan_start + (keys->seeks + keys->gets) * choosing->costs->scan_range +
           share * (keys->rows *
                        (choosing->costs->scan_row + COST_SCAN_CONDITION * path->filter_weight) +
                    read * columns * COST_SCAN_COLUMN);
}

static void cost_path(const struct choosing *choosing, struct path *path)
{
    const struct wish *wish = &choosing->need->wish;
    bool groups = wish->groups.count > 0;
    bool sorts = wish->order.count > 0 && !path->order.ordered;
    bool streams = !sorts && (!groups || path->order.grouped);
    double share = streams ? MIN(MAX(wish->rows, 1) / choosing->groups, 1) : 1;
    /* A filter that hardly any sampled row meets may be met by none, and then no limit ends it. */
    if (path->filter.count > 0 && choosing->choice->rows < path->estimate.rows * UNSURE_SHARE)
        share = MAX(share, UNSURE_READ_SHARE);
    path->distinct = path->order.first_is_enough && path->filter.count == 0;
    path->cost =
        path->by_row ? cost_by_row(choosing, path, share) : cost_by_vector(choosing, path, share);
    path->total = path->cost;
    /* A small table may grow, so reading all of it never counts as cheaper than a lookup. */
    if (path_shape(path).bounded == 0 && (share == 1 || path->filter.count > 0)) {
        double penalty = path->by_row ? MAX(choosing->costs->scan_start - path->cost, 0) : 0;
        path->cost += penalty;
        path->total = path->cost - penalty * 1e-6 * (path->index == NULL);
    }
    bool sorts_rows = wish->enough == GROUP_FIRST_ROW;
    if (groups && !path->order.grouped && !sorts_rows)
        path->total += COST_HASH_START + choosing->choice->rows * COST_GROUP +
                       choosing->groups * COST_NEW_GROUP;
    if (sorts)
        path->total +=
            cost_sort(sorts_rows ? choosing->choice->rows : choosing->groups, wish->rows);
}

static void consider(struct choosing *choosing, const struct path *path)
{
    struct path *best = &choosing->choice->path;
    if (best->keyspace == NULL || path->total < best->total)
        *best = *path;
}

static bool shares_condition(const struct scan_need *need, const struct path *a,
                             const struct path *b)
{
    for (size_t i = 0; i < need->conditions.count; i++)
        if (a->terms[i] != NULL && b->terms[i] != NULL)
            return true;
    return false;
}

static void consider_sieves(struct choosing *choosing, struct path path)
{
    for (size_t i = 0; i < choosing->paths.count; i++) {
        const struct path *other = &choosing->paths.items[i];
        if (other->index == NULL || other->skips || path_shape(other).bounded == 0 ||
            shares_condition(choosing->need, &path, other))
            continue;
        path.sieve = other;
        cost_path(choosing, &path);
        consider(choosing, &path);
    }
}

/* Of cells(), only the embedded store has vectors, and none of rows that a condition expires. */
static bool has_vectors(const struct choosing *choosing)
{
    const struct table *table = choosing->need->table;
    const struct plan_request *request = choosing->planning->request;
    return table->kind == TABLE_STORED ||
           (table->kind == TABLE_CELLS && table->base->expiry.expr == NULL && !request->plain &&
            !plan_request_places(request));
}

static enum status consider_methods(struct choosing *choosing, struct path *path, struct error *err)
{
    const struct scan_need *need = choosing->need;
    struct arena *arena = choosing->planning->arena;
    struct path vector = *path;
    TRY(path_set_method(arena, need, true, path, err));
    cost_path(choosing, path);
    bool must_be_row = need->past || !has_vectors(choosing) || path->skips || path->fetch ||
                       (need->hints.skip_scan && path->keys != NULL) ||
                       (path->cost < choosing->costs->scan_start);
    if (!must_be_row) {
        vector.order = (struct key_order){0};
        TRY(path_set_method(arena, need, false, &vector, err));
        cost_path(choosing, &vector);
        double worth = need->wish.groups.count > 0 || path_shape(path).bounded != 0
                           ? COST_LOST_RANGE_ORDER
                           : COST_LOST_ORDER;
        if (!vector.fetch && vector.total + (path->order.ordered ? worth : 0) < path->total) {
            consider(choosing, &vector);
            return STATUS_OK;
        }
    }
    consider(choosing, path);
    if (path->fetch && need->hints.index == NULL)
        consider_sieves(choosing, *path);
    return STATUS_OK;
}

static bool is_hinted_index(const struct scan_need *need, const struct path *path)
{
    return need->hints.index != NULL && path->index != NULL &&
           path->index->id == need->hints.index->id;
}

/* How well a path obeys the hints. Only those that do best are weighed. */
static int obedience(const struct scan_need *need, const struct path *path)
{
    bool skips = path->skips || path_shape(path).ranges > 1;
    return 4 * is_hinted_index(need, path) + (need->hints.skip_scan ? skips + path->skips : 0) +
           (need->hints.range_scan && path_shape(path).bounded != 0);
}

static enum status weigh_paths(struct choosing *choosing, struct error *err)
{
    const struct scan_need *need = choosing->need;
    int best = 0;
    TRY(estimate_paths(choosing, err));
    for (size_t i = 0; i < choosing->paths.count; i++) {
        if (isfinite(choosing->paths.items[i].estimate.seeks))
            best = MAX(best, obedience(need, &choosing->paths.items[i]));
    }
    TRY(estimate_rows(choosing, err));
    if (choosing->paths.items[choosing->paths.count - 1].index != NULL)
        TRY(estimate_space_rows(&choosing->planning->estimator, &need->table->keyspace,
                                &choosing->table_rows, err));
    for (size_t i = 0; i < choosing->paths.count; i++) {
        struct path *path = &choosing->paths.items[i];
        if (!isfinite(path->estimate.seeks))
            continue;
        bool obeys = obedience(need, path) == best;
        if (obeys)
            TRY(consider_methods(choosing, path, err));
        if (path->index != NULL)
            choosing->choice->notes->indexes[path->index - need->table->indexes] =
                (struct index_note){obeys ? INDEX_COSTLIER : INDEX_HINTED_AWAY, path->estimate.rows,
                                    path->fetch};
    }
    return STATUS_OK;
}

/* Whether other parameters could well give far more keys than these. */
static enum status is_sensitive(struct choosing *choosing, const struct path *path, bool *sensitive,
                                struct error *err)
{
    const struct table *table = choosing->need->table;
    *sensitive = (path_shape(path).fixed & 1) == 0;
    if (*sensitive || path->index == NULL)
        return STATUS_OK;
    struct estimator *estimator = &choosing->planning->estimator;
    const struct column_sample *sample;
    double rows;
    TRY(estimate_space_rows(estimator, &table->keyspace, &rows, err));
    *sensitive = true;
    if (rows < SKEW_ROWS_MIN)
        return STATUS_OK;
    TRY(estimate_sample(estimator, table, path->keyspace->fields[0].value.expr, &sample, err));
    *sensitive = sample == NULL ||
                 sample->top_share * rows > MAX(SKEW_ROWS_MIN, SKEW_FACTOR * path->estimate.rows);
    return STATUS_OK;
}

static bool reads_only_user_parameters(const struct planning *planning,
                                       const struct key_filter *keys, bool *has_parameters)
{
    *has_parameters = false;
    for (size_t i = 0; i < keys->sources.count; i++) {
        *has_parameters |= (keys->sources.items[i]->traits & EXPR_HAS_PARAMETER) != 0;
        if (!expr_is_known(keys->sources.items[i], planning->plan->user_parameter_count))
            return false;
    }
    return true;
}

static enum status add_watches(struct choosing *choosing, struct error *err)
{
    struct planning *planning = choosing->planning;
    const struct path *best = &choosing->choice->path;
    struct access_notes *notes = choosing->choice->notes;
    bool costly = best->cost >= choosing->costs->scan_start, watches_size = best->index != NULL;
    for (size_t i = 0; i < choosing->paths.count && !best->unique; i++) {
        const struct path *path = &choosing->paths.items[i];
        bool varies;
        if (path->skips || path->keys == NULL ||
            !reads_only_user_parameters(planning, path->keys, &varies)) {
            watches_size = true;
            continue;
        }
        /* A cheap plan is not made bad by how well another index would do. */
        if (!costly && path->keys != best->keys)
            continue;
        struct key_watch watch = {WATCH_KEYS, path->keyspace, path->keys,
                                  .rows = path->estimate.rows, costly};
        if (varies && !costly)
            TRY(is_sensitive(choosing, path, &watch.always, err));
        TRY_PUSH(planning->arena, &notes->watches, err, watch);
    }
    struct key_watch size = {WATCH_KEYS, &choosing->need->table->keyspace, .always = costly};
    if (best->unique || !watches_size)
        return STATUS_OK;
    TRY(estimate_space_rows(&planning->estimator, size.keyspace, &size.rows, err));
    TRY_PUSH(planning->arena, &notes->watches, err, size);
    return STATUS_OK;
}

/* Notes the columns that a selective full scan compares with values: those it equates first. */
static enum status note_wanted_index(struct choosing *choosing, struct error *err)
{
    const struct path *best = &choosing->choice->path;
    if (path_shape(best).bounded != 0 || best->index != NULL ||
        best->estimate.rows < WANTED_ROWS_MIN ||
        choosing->choice->rows > best->estimate.rows * WANTED_SHARE)
        return STATUS_OK;
    id_list *wanted = &choosing->choice->notes->wanted;
    const struct expr *ranged = NULL;
    for (size_t i = 0; i < best->filter.count && wanted->count < LIMIT_KEY_COLUMNS - 1; i++) {
        const struct expr *test = best->filter.items[i];
        if ((test->kind != EXPR_COMPARE && test->kind != EXPR_IN) ||
            expr_is_row_free(test->args[0]) == expr_is_row_free(test->args[1]))
            continue;
        const struct expr *column = monotone_strip(test->args[expr_is_row_free(test->args[0])]);
        if (column->kind != EXPR_COLUMN ||
            choosing->need->table->columns[column->index].source == COLUMN_DYNAMIC)
            continue;
        if (test->kind == EXPR_IN || test->compare == COMPARE_EQ)
            TRY_PUSH(choosing->planning->arena, wanted, err, column->index);
        else if (test->compare >= COMPARE_LT && test->compare <= COMPARE_GE)
            ranged = column;
    }
    if (ranged != NULL)
        TRY_PUSH(choosing->planning->arena, wanted, err, ranged->index);
    return STATUS_OK;
}

/* Takes the table's own key without estimates if nothing could beat it, as for a point read. */
static enum status try_short_path(struct choosing *choosing, struct error *err)
{
    const struct scan_need *need = choosing->need;
    struct path path = choosing->paths.items[0];
    bool limited = need->wish.rows <= SHORT_SCAN_ROWS && need->wish.groups.count == 0 &&
                   (path.order.ordered || need->wish.order.count == 0) &&
                   path_shape(&path).ranges <= SHORT_SCAN_ROWS && need->table->kind == TABLE_STORED;
    if (need->hints.index != NULL || choosing->paths.count > 1 || (!path.unique && !limited))
        return STATUS_OK;
    TRY(path_set_method(choosing->planning->arena, need, true, &path, err));
    if (!path.unique && path.filter.count > 0)
        return STATUS_OK;
    TRY(fix_constant_keys(choosing->planning, &path, err));
    path.estimate.rows = choosing->choice->rows = path.unique ? 1 : MAX(need->wish.rows, 1);
    path.cost = path.total = path.unique ? choosing->costs->get
                                         : buckets_read(&path) * choosing->costs->seek +
                                               path.estimate.rows * choosing->costs->row;
    choosing->choice->path = path;
    return STATUS_OK;
}

/* Whether the conditions are just a list of the table's keys, which no index can improve on. */
static bool only_lists_keys(const struct choosing *choosing)
{
    const struct path *path = &choosing->paths.items[0];
    return fields_leading(path_shape(path).listed) == path->keyspace->field_count &&
           path->unkeyed.count == 0 && choosing->need->hints.index == NULL;
}

enum status path_choose(struct planning *planning, const struct scan_need *need,
                        struct path_choice *choice, struct error *err)
{
    struct choosing choosing = {planning, need, choice, planning->costs};
    const struct table *table = need->table;
    *choice = (struct path_choice){0};
    TRY_NEW(choice->notes, planning->arena, 1, err);
    TRY(paths_add(planning, need, NULL, &choosing.paths, &(struct index_note){0}, err));
    TRY(try_short_path(&choosing, err));
    if (choice->path.keyspace != NULL)
        return STATUS_OK;

    if (table->kind == TABLE_STORED && !planning->request->plain && !only_lists_keys(&choosing)) {
        TRY_NEW(choice->notes->indexes, planning->arena, table->index_count, err);
        for (uint32_t i = 0; i < table->index_count; i++)
            TRY(paths_add(planning, need, &table->indexes[i], &choosing.paths,
                          &choice->notes->indexes[i], err));
    }
    TRY(weigh_paths(&choosing, err));
    TRY(add_watches(&choosing, err));
    return note_wanted_index(&choosing, err);
}
