#include "kv/entry/history.h"

#include "kv/entry/cell.h"

enum version_mark { MARK_ABSENT, MARK_CURRENT, MARK_VALUE };

static void append_time(struct buffer *out, struct time_coder *times, int64_t time)
{
    if (time == 0 || time == times->own) {
        buffer_append_byte(out, time != 0);
        return;
    }
    buffer_append_varint(out, 2 + zigzag_encode(time - times->last));
    times->last = time;
}

ALWAYS_INLINE int64_t read_time(struct reader *in, struct time_coder *times)
{
    uint64_t code = cell_read_varint(in);
    if (code < 2)
        return code == 0 ? 0 : times->own;
    return times->last = (int64_t)((uint64_t)times->last + (uint64_t)zigzag_decode(code - 2));
}

/* ---- Decoding ---- */

typedef LIST(struct track) track_list;

/* All of a track but its versions. */
ALWAYS_INLINE struct track read_track_head(struct reader *in)
{
    uint64_t name = cell_read_varint(in);
    struct track track = {.dynamic = name & 1, .id = (uint32_t)(name >> 1)};
    if (track.dynamic)
        track.name = reader_sized(in);
    uint64_t head = cell_read_varint(in);
    track.lost = head & 1;
    track.count = (uint32_t)MAX(MIN(head >> 1, in->rest.size), 1);
    return track;
}

ALWAYS_INLINE void read_version(struct reader *in, struct time_coder *times,
                                struct version *version)
{
    version->time = read_time(in, times);
    uint64_t mark = cell_read_varint(in);
    version->absent = mark == MARK_ABSENT;
    version->value = VALUE_NULL;
    if (mark == MARK_VALUE)
        cell_read_value(in, &version->kind, &version->value);
}

static enum status read_track(struct reader *in, struct time_coder *times, struct arena *arena,
                              struct track *track, struct error *err)
{
    *track = read_track_head(in);
    TRY_NEW(track->versions, arena, track->count, err);
    for (uint32_t i = 0; i < track->count; i++)
        read_version(in, times, &track->versions[i]);
    return STATUS_OK;
}

struct decoder {
    struct arena *arena;
    struct history *history;
    int64_t base_time;
    track_list listed; /* Those of the history section. */
    size_t next_listed;
    struct version *spare; /* One for each cell. */
};

/* Adds the listed tracks up to the cell's, which gets the cell's value. */
static void add_cell(struct decoder *decoder, struct track cell, enum value_kind kind,
                     const struct value *value)
{
    struct history *history = decoder->history;
    int order = 1;
    while (order != 0 && decoder->next_listed < decoder->listed.count &&
           (order = track_compare(&decoder->listed.items[decoder->next_listed], &cell)) <= 0)
        history->tracks[history->track_count++] = decoder->listed.items[decoder->next_listed++];
    if (order != 0) {
        cell.count = 1;
        cell.versions = decoder->spare++;
        *cell.versions = (struct version){.time = decoder->base_time};
        history->tracks[history->track_count++] = cell;
    }
    struct version *newest = history->tracks[history->track_count - 1].versions;
    newest->kind = kind;
    newest->value = *value;
}

static size_t count_cells(const struct entry *entry)
{
    size_t count = 0;
    struct cell cell;
    for (struct cell_reader cells = {{entry->cells}}; cell_next(&cells, &cell);)
        count++;
    uint32_t family;
    struct slice block;
    for (struct reader in = {entry->dynamic}; dynamic_next_block(&in, &family, &block);)
        count += dynamic_block_count(block);
    return count;
}

static enum status add_cells(struct decoder *decoder, const struct entry *entry, struct error *err)
{
    struct history *history = decoder->history;
    size_t count = count_cells(entry);
    TRY_ALLOC(decoder->spare = arena_alloc(decoder->arena, count * sizeof(struct version)), err);
    count += decoder->listed.count;
    TRY_ALLOC(history->tracks = arena_alloc(decoder->arena, count * sizeof(struct track)), err);

    struct cell cell;
    for (struct cell_reader cells = {{entry->cells}}; cell_next(&cells, &cell);)
        add_cell(decoder, (struct track){.id = cell.column}, cell.kind, &cell.value);
    struct dynamic_cell named;
    struct slice block;
    for (struct reader in = {entry->dynamic}; dynamic_next_block(&in, &named.family, &block);) {
        for (uint32_t i = 0, end = dynamic_block_count(block); i < end; i++) {
            dynamic_block_get(block, i, &named);
            struct track track = {.dynamic = true, .id = named.family, .name = named.name};
            add_cell(decoder, track, KIND_BYTES, &named.value);
        }
    }
    while (decoder->next_listed < decoder->listed.count)
        history->tracks[history->track_count++] = decoder->listed.items[decoder->next_listed++];
    return STATUS_OK;
}

enum status history_decode(const struct entry *entry, struct arena *arena, struct history *history,
                           struct error *err)
{
    *history = (struct history){.state = entry->state, .time = entry->time};
    struct decoder decoder = {.arena = arena, .history = history, .base_time = entry->time};
    if (entry->history.size == 0) {
        enum entry_kind kind = entry_kind_of(entry->state);
        history->reset = kind == ENTRY_PARTIAL ? 0 : entry->time;
        history->existence.count = 1;
        TRY_NEW(history->existence.versions, arena, 1, err);
        history->existence.versions->time = entry->time;
        history->existence.versions->absent = kind == ENTRY_TOMBSTONE;
        return add_cells(&decoder, entry, err);
    }
    struct reader in = {entry->history};
    struct time_coder times = {.own = entry->time};
    history->reset = read_time(&in, &times);
    decoder.base_time = read_time(&in, &times);
    TRY(read_track(&in, &times, arena, &history->existence, err));
    while (in.rest.size > 0) {
        struct track track;
        TRY(read_track(&in, &times, arena, &track, err));
        TRY_PUSH(arena, &decoder.listed, err, track);
    }
    return add_cells(&decoder, entry, err);
}

/* ---- Walking ---- */

ALWAYS_INLINE void skip_versions(struct reader *in, struct time_coder *times, uint32_t count)
{
    for (struct version version; count > 0; count--)
        read_version(in, times, &version);
}

void history_walk_start(struct history_walk *walk, struct slice section, int64_t time)
{
    struct reader in = {section};
    struct time_coder times = {.own = time};
    if (section.size > 0) {
        read_time(&in, &times);
        time = read_time(&in, &times);
        skip_versions(&in, &times, read_track_head(&in).count);
    }
    *walk = (struct history_walk){in, times, time};
}

/* Moves to the column's versions, and counts them; 0 if it has no track. */
ALWAYS_INLINE uint32_t seek_track(struct reader *in, struct time_coder *times, uint32_t column)
{
    while (in->rest.size > 0) {
        struct reader after = *in;
        const struct track track = read_track_head(&after);
        if (track.dynamic || track.id > column)
            break;
        *in = after;
        if (track.id == column)
            return track.count;
        skip_versions(in, times, track.count);
    }
    return 0;
}

uint32_t history_walk_column(struct history_walk *walk, struct store_cell *cells, uint32_t most)
{
    struct reader in = walk->in;
    struct time_coder times = walk->times;
    const uint32_t count = seek_track(&in, &times, cells->column);
    uint32_t kept = !cells->value.null;
    cells->written_at = walk->base_time;
    for (uint32_t i = 0; i < count; i++) {
        struct version version;
        read_version(&in, &times, &version);
        if (i == 0) {
            cells->written_at = version.time;
        } else if (i < most) {
            cells[i] = (struct store_cell){cells->family, cells->column, .written_at = version.time,
                                           .row = cells->row, .value = version.value};
            kept = version.value.null ? kept : i + 1;
        }
    }
    walk->in = in;
    walk->times = times;
    return kept;
}

uint32_t history_walk_next_column(const struct history_walk *walk)
{
    struct reader in = walk->in;
    if (in.rest.size == 0)
        return UINT32_MAX;
    const struct track track = read_track_head(&in);
    return track.dynamic ? UINT32_MAX : track.id;
}

bool history_walk_has_dynamic(struct history_walk *walk)
{
    seek_track(&walk->in, &walk->times, UINT32_MAX);
    return walk->in.rest.size > 0;
}

/* ---- Encoding ---- */

static void append_track(struct buffer *out, struct time_coder *times, const struct track *track,
                         bool with_values)
{
    buffer_append_varint(out, (uint64_t)track->id << 1 | track->dynamic);
    if (track->dynamic)
        buffer_append_sized(out, track->name);
    buffer_append_varint(out, (uint64_t)track->count << 1 | track->lost);
    for (uint32_t i = 0; i < track->count; i++) {
        const struct version *version = &track->versions[i];
        enum version_mark mark = i > 0 && with_values ? MARK_VALUE : MARK_CURRENT;
        append_time(out, times, version->time);
        buffer_append_byte(out, version->absent ? MARK_ABSENT : mark);
        if (!version->absent && mark == MARK_VALUE)
            cell_append_value(out, 0, version->kind, &version->value);
    }
}

static bool is_plain(const struct track *track)
{
    return track->count == 1 && !track->lost && !track->versions[0].absent;
}

/* The time that most plain tracks have, if one has a majority. */
static int64_t choose_base_time(const struct history *history)
{
    int64_t leader = history->time;
    size_t lead = 0;
    for (size_t i = 0; i < history->track_count; i++) {
        if (!is_plain(&history->tracks[i]))
            continue;
        int64_t time = history->tracks[i].versions[0].time;
        if (lead == 0)
            leader = time;
        lead = time == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

static void encode_section(const struct history *history, struct buffer *out)
{
    struct time_coder times = {.own = history->time};
    int64_t base_time = choose_base_time(history);
    append_time(out, &times, history->reset);
    append_time(out, &times, base_time);
    append_track(out, &times, &history->existence, false);
    size_t size_without_tracks = out->size;
    for (size_t i = 0; i < history->track_count; i++) {
        const struct track *track = &history->tracks[i];
        if (!is_plain(track) || track->versions[0].time != base_time)
            append_track(out, &times, track, true);
    }
    const struct track *existence = &history->existence;
    if (out->size == size_without_tracks && base_time == history->time && existence->count == 1 &&
        !existence->lost && existence->versions[0].time == history->time)
        out->size = 0;
}

enum status history_encode(const struct history *history, struct folder *folder,
                           struct entry *entry, struct error *err)
{
    buffer_clear(&folder->cells);
    buffer_clear(&folder->dynamic);
    buffer_clear(&folder->history);
    LIST(struct dynamic_cell) dynamic = {0};
    uint32_t next_column = 0;
    for (size_t i = 0; i < history->track_count; i++) {
        const struct track *track = &history->tracks[i];
        const struct version *newest = &track->versions[0];
        if (newest->absent)
            continue;
        if (track->dynamic)
            TRY_PUSH(&folder->arena, &dynamic, err,
                     (struct dynamic_cell){track->id, track->name, newest->value});
        else
            cell_append(&folder->cells, &next_column, track->id, newest->kind, &newest->value);
    }
    dynamic_encode(&folder->dynamic, dynamic.items, dynamic.count);
    encode_section(history, &folder->history);
    *entry = (struct entry){history->state, history->time, buffer_slice(&folder->cells),
                            buffer_slice(&folder->dynamic), buffer_slice(&folder->history)};
    TRY(buffer_check(&folder->cells, err));
    TRY(buffer_check(&folder->dynamic, err));
    return buffer_check(&folder->history, err);
}
