#include "kv/entry/fold.h"

#include "base/search.h"
#include "kv/entry/history.h"
#include "kv/entry/plain_cells.h"

void folder_free(struct folder *folder)
{
    arena_free(&folder->arena);
    buffer_free(&folder->cells);
    buffer_free(&folder->dynamic);
    buffer_free(&folder->history);
}

static uint32_t most_versions(const struct space_schema *schema)
{
    uint32_t most = 1;
    for (uint32_t i = 0; i < schema->family_count; i++)
        most = MAX(most, schema->families[i].versions);
    return most;
}

bool schema_keeps_versions(const struct space_schema *schema)
{
    return most_versions(schema) > 1;
}

/* How many versions the family, or PAST_LIMIT_OF_ROWS, keeps now. */
static uint32_t present_limit(const struct space_schema *schema, uint32_t family)
{
    return family == PAST_LIMIT_OF_ROWS ? most_versions(schema) : schema->families[family].versions;
}

enum status schema_inherit_limits(struct space_schema *next, const struct space_schema *previous,
                                  int64_t time, struct arena *arena, struct error *err)
{
    LIST(struct past_limit) limits = {0};
    for (uint32_t i = 0; i < previous->past_limit_count; i++) {
        struct past_limit limit = previous->past_limits[i];
        /* Otherwise the present limit, or the past one that it becomes, cuts at least as much. */
        if (limit.versions < present_limit(previous, limit.family))
            TRY_PUSH(arena, &limits, err, limit);
    }
    for (uint32_t i = 0; i <= previous->family_count; i++) {
        uint32_t family = i < previous->family_count ? i : PAST_LIMIT_OF_ROWS;
        struct past_limit limit = {family, present_limit(previous, family), time};
        if (limit.versions < present_limit(next, family))
            TRY_PUSH(arena, &limits, err, limit);
    }
    next->past_limits = limits.items;
    next->past_limit_count = (uint32_t)limits.count;
    return STATUS_OK;
}

/* ---- Folding ---- */

struct fold {
    struct arena *arena;
    const struct space_schema *schema;
    uint32_t most_versions;
};

/* False if the schema no longer has the track's column. */
static bool find_family(const struct space_schema *schema, const struct track *track,
                        uint32_t *family)
{
    const struct space_column *column = NULL;
    if (!track->dynamic && (column = schema_find_column(schema, track->id)) == NULL)
        return false;
    *family = column != NULL ? column->family : track->id;
    return *family < schema->family_count;
}

/* Appends an older version, unless its own commit overwrote it or the track is full. */
static void track_add(struct track *track, const struct version *version, uint32_t limit)
{
    if (track->lost ||
        (track->count > 0 && track->versions[track->count - 1].time <= version->time))
        return;
    if (track->count == limit)
        track->lost = true;
    else
        track->versions[track->count++] = *version;
}

static void track_add_all(struct track *track, const struct track *older, uint32_t limit)
{
    for (uint32_t i = 0; i < older->count; i++)
        track_add(track, &older->versions[i], limit);
    track->lost |= older->lost;
}

/* Starts `*track` as an empty one of the same cell, with room for both and a removal. */
static enum status track_start(const struct fold *fold, const struct track *upper,
                               const struct track *lower, uint32_t limit, struct track *track,
                               struct error *err)
{
    size_t room = MIN((size_t)upper->count + lower->count + 1, limit);
    *track = (struct track){.dynamic = lower->dynamic, .id = lower->id, .name = lower->name};
    TRY_ALLOC(track->versions = arena_alloc(fold->arena, room * sizeof(struct version)), err);
    return STATUS_OK;
}

static enum status fold_cell(const struct fold *fold, const struct track *upper,
                             const struct track *lower, int64_t reset, uint32_t limit,
                             struct track *track, struct error *err)
{
    TRY(track_start(fold, upper, lower, limit, track, err));
    track_add_all(track, upper, limit);
    if (reset != 0 && !lower->versions[0].absent)
        track_add(track, &(struct version){.time = reset, .absent = true, .value = VALUE_NULL},
                  limit);
    track_add_all(track, lower, limit);
    return STATUS_OK;
}

static enum status fold_existence(const struct fold *fold, struct track upper,
                                  const struct track *lower, struct track *track, struct error *err)
{
    TRY(track_start(fold, &upper, lower, fold->most_versions, track, err));
    /* Writing to a row that exists is no birth, and deleting one that does not is no death. */
    if (!upper.lost && upper.versions[upper.count - 1].absent == lower->versions[0].absent)
        upper.count--;
    track_add_all(track, &upper, fold->most_versions);
    track_add_all(track, lower, fold->most_versions);
    return STATUS_OK;
}

static enum status fold_tracks(const struct fold *fold, const struct history *upper,
                               const struct history *lower, struct history *result,
                               struct error *err)
{
    static const struct track none = {0};
    size_t room = upper->track_count + lower->track_count;
    TRY_ALLOC(result->tracks = arena_alloc(fold->arena, room * sizeof(struct track)), err);
    const struct track *above = upper->tracks;
    const struct track *above_end = above + upper->track_count;
    for (size_t i = 0; i < lower->track_count; i++) {
        const struct track *below = &lower->tracks[i];
        int order = 1;
        while (above < above_end && (order = track_compare(above, below)) < 0)
            result->tracks[result->track_count++] = *above++;
        const struct track *same = order == 0 ? above++ : &none;
        uint32_t family;
        if (same == &none && upper->reset == 0)
            result->tracks[result->track_count++] = *below;
        else if (find_family(fold->schema, below, &family))
            TRY(fold_cell(fold, same, below, upper->reset, fold->schema->families[family].versions,
                          &result->tracks[result->track_count++], err));
    }
    while (above < above_end)
        result->tracks[result->track_count++] = *above++;
    return STATUS_OK;
}

static enum status fold_two(const struct fold *fold, const struct history *upper,
                            const struct history *lower, struct history *result, struct error *err)
{
    enum entry_kind kind = entry_kind_of(upper->state);
    if (kind == ENTRY_PARTIAL && entry_kind_of(lower->state) != ENTRY_PARTIAL)
        kind = ENTRY_FULL;
    *result = (struct history){.state = kind | (lower->state & ~ENTRY_KIND_MASK),
                               .time = upper->time,
                               .reset = lower->reset != 0 ? lower->reset : upper->reset};
    TRY(fold_existence(fold, upper->existence, &lower->existence, &result->existence, err));
    return fold_tracks(fold, upper, lower, result, err);
}

/* Folds by halves, so that a long stack of small additions to a wide row is not quadratic. */
static enum status fold_range(const struct fold *fold, const struct entry *entries, size_t count,
                              struct history *result, struct error *err)
{
    if (count == 1)
        return history_decode(entries, fold->arena, result, err);
    struct history upper, lower;
    TRY(fold_range(fold, entries, count / 2, &upper, err));
    TRY(fold_range(fold, entries + count / 2, count - count / 2, &lower, err));
    return fold_two(fold, &upper, &lower, result, err);
}

/* How many of the entries, newest first, add anything to their fold but ENTRY_FORGETS. */
static size_t count_used(const struct fold *fold, const struct entry *entries, size_t count)
{
    size_t used = 1;
    while (used < count && !entry_hides_lower(entries[used - 1].state, fold->most_versions > 1))
        used++;
    return used;
}

enum status entry_fold(struct folder *folder, const struct space_schema *schema,
                       const struct entry *entries, size_t count, struct entry *result,
                       struct error *err)
{
    struct fold fold = {&folder->arena, schema, most_versions(schema)};
    const size_t used = count_used(&fold, entries, count);
    const struct entry *lowest = &entries[used - 1];
    /* What one commit both wrote and overwrote was never there to be forgotten. */
    bool forgets = false;
    for (size_t i = used; i < count && !(entries[i - 1].state & ENTRY_COMPLETE) && !forgets; i++)
        forgets = entries[i].time != lowest->time || entries[i].history.size > 0 ||
                  (entries[i].state & ENTRY_FORGETS);

    if (used == 1) {
        *result = *lowest;
    } else {
        struct history history;
        arena_reset(&folder->arena);
        TRY(fold_range(&fold, entries, used, &history, err));
        TRY(history_encode(&history, folder, result, err));
    }
    result->state |= forgets ? ENTRY_FORGETS : 0;
    return STATUS_OK;
}

/* ---- Reading the past ---- */

enum status entry_error_version_gone(struct error *err)
{
    error_format(err, 0, SQLSTATE_SNAPSHOT_TOO_OLD,
                 "a version that this query needs is no longer kept");
    return error_hint(err, "Ask for a later time, or raise the table's VERSIONS option.");
}

static void cut_track(struct track *track, uint64_t count)
{
    track->lost |= count < track->count;
    track->count = (uint32_t)MIN(track->count, count);
}

static void trim_track(struct track *track, const struct space_schema *schema, uint32_t family)
{
    cut_track(track, present_limit(schema, family));
    for (uint32_t i = 0; i < schema->past_limit_count; i++) {
        const struct past_limit *limit = &schema->past_limits[i];
        if (limit->family != family)
            continue;
        uint64_t later = 0;
        while (later < track->count && track->versions[later].time > limit->until)
            later++;
        cut_track(track, later + limit->versions);
    }
}

static enum status decode_kept(const struct entry *entries, size_t count,
                               const struct space_schema *schema, struct arena *arena,
                               struct history *history, struct error *err)
{
    const struct fold fold = {arena, schema, most_versions(schema)};
    TRY(fold_range(&fold, entries, count_used(&fold, entries, count), history, err));
    trim_track(&history->existence, schema, PAST_LIMIT_OF_ROWS);
    for (size_t i = 0; i < history->track_count; i++) {
        uint32_t family;
        if (history->tracks[i].count > 1 && find_family(schema, &history->tracks[i], &family))
            trim_track(&history->tracks[i], schema, family);
    }
    return STATUS_OK;
}

enum status entry_trim(struct folder *folder, const struct space_schema *schema,
                       struct entry *entry, struct error *err)
{
    struct history history;
    arena_reset(&folder->arena);
    TRY(decode_kept(entry, 1, schema, &folder->arena, &history, err));
    return history_encode(&history, folder, entry, err);
}

/* `*version` is NULL if the track had none yet, or was absent. */
static enum status version_at(const struct track *track, int64_t time,
                              const struct version **version, struct error *err)
{
    *version = NULL;
    for (uint32_t i = 0; i < track->count; i++) {
        if (track->versions[i].time <= time) {
            *version = track->versions[i].absent ? NULL : &track->versions[i];
            return STATUS_OK;
        }
    }
    return track->lost ? entry_error_version_gone(err) : STATUS_OK;
}

static const struct track *find_track(const struct history *history,
                                      const struct space_field *field)
{
    struct track sought = {.dynamic = field->source == FIELD_DYNAMIC, .id = field->id};
    if (sought.dynamic)
        sought.name = field->name;
    const struct track *tracks = history->tracks;
    size_t place =
        LOWER_BOUND(at, 0, history->track_count, track_compare(&tracks[at], &sought) < 0);
    bool found = place < history->track_count && track_compare(&tracks[place], &sought) == 0;
    return found ? &tracks[place] : NULL;
}

static enum status fill_past(const struct entry *entry, const struct space_schema *schema,
                             int64_t time, struct arena *arena, struct row_fill *fill, bool *found,
                             struct error *err)
{
    struct history history;
    const struct version *version;
    TRY(decode_kept(entry, 1, schema, arena, &history, err));
    if ((history.state & ENTRY_FORGETS) && time < history.reset)
        return entry_error_version_gone(err);
    TRY(version_at(&history.existence, time, &version, err));
    *found = version != NULL;
    for (uint32_t i = 0; *found && i < fill->count; i++) {
        struct fill_field *wanted = &fill->wanted[i];
        const struct track *track = find_track(&history, &wanted->field);
        if (wanted->known || track == NULL)
            continue;
        TRY(version_at(track, time, &version, err));
        if (version != NULL)
            row_fill_set(fill, wanted, &version->value);
    }
    return STATUS_OK;
}

enum status entry_fill_as_of(const struct entry *entry, const struct space_schema *schema,
                             int64_t time, struct row_fill *fill, bool *found, struct error *err)
{
    if (entry->time <= time) {
        *found = entry_kind_of(entry->state) != ENTRY_TOMBSTONE;
        entry_fill(entry, fill);
        return STATUS_OK;
    }
    struct arena arena = {0};
    enum status status = fill_past(entry, schema, time, &arena, fill, found, err);
    arena_free(&arena);
    return status;
}

enum status entry_list_folded_cells(const struct entry *entries, size_t entry_count,
                                    const struct space_schema *schema, struct arena *arena,
                                    struct store_cell **cells, size_t *count, struct error *err)
{
    struct history history;
    LIST(struct store_cell) list = {0};
    TRY(decode_kept(entries, entry_count, schema, arena, &history, err));
    for (size_t i = 0; i < history.track_count; i++) {
        const struct track *track = &history.tracks[i];
        struct store_cell cell = {.column = track->dynamic ? 0 : track->id, .name = track->name};
        if (!find_family(schema, track, &cell.family))
            continue;
        TRY_ALLOC(cell.name.data = arena_copy(arena, cell.name.data, cell.name.size), err);
        uint32_t kept = track->count;
        while (kept > 0 &&
               (track->versions[kept - 1].absent || track->versions[kept - 1].value.null))
            kept--;
        for (uint32_t k = 0; k < kept; k++) {
            const struct version *version = &track->versions[k];
            cell.written_at = version->time;
            cell.value = version->value;
            TRY(value_keep(&cell.value, version->kind, arena, err));
            TRY_PUSH(arena, &list, err, cell);
        }
    }
    *cells = list.items;
    *count = list.count;
    return STATUS_OK;
}

enum status entry_list_cells(const struct entry *entries, size_t entry_count,
                             const struct space_schema *schema, struct arena *arena,
                             struct store_cell **cells, size_t *count, struct error *err)
{
    entry_count =
        count_used(&(struct fold){.most_versions = most_versions(schema)}, entries, entry_count);
    TRY(plain_cells_list(entries, entry_count, schema, arena, cells, count, err));
    return *cells != NULL
               ? STATUS_OK
               : entry_list_folded_cells(entries, entry_count, schema, arena, cells, count, err);
}
