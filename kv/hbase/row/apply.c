#include "kv/hbase/row/apply.h"

#include "kv/entry/cell.h"

/* Pieces are numbered as `stored_row.pieces` lists them. */
#define ANCHOR 0

static uint32_t family_of(uint32_t piece)
{
    return piece / 2;
}

static bool is_dynamic(uint32_t piece)
{
    return piece % 2 != 0;
}

static uint32_t count_pieces(const struct hbase_space *space)
{
    return 2 * hbase_space_schema(space)->family_count;
}

static enum status refuse_damage(const struct hbase_space *space, const char *what,
                                 struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "%s of HBase table \"%.*s\" is damaged", what,
                     SLICE_ARGS(space->table));
}

static enum status refuse_size(const struct hbase_space *space, struct slice family,
                               struct error *err)
{
    error_format(err, 0, SQLSTATE_LIMIT_EXCEEDED,
                 "on HBase, one family of a row can have at most %zu MiB",
                 ROW_FAMILY_SIZE_MAX >> 20);
    return error_detail(err, "The row would have more in family \"%.*s\" of table \"%.*s\".",
                        SLICE_ARGS(family), SLICE_ARGS(space->table));
}

/* ---- Stored rows ---- */

static bool find_piece(const struct hbase_space *space, const struct hbase_cell *cell,
                       uint32_t *piece)
{
    bool dynamic = slice_equal(cell->qualifier, SLICE(PACKED_DYNAMIC_QUALIFIER));
    if (!dynamic && !slice_equal(cell->qualifier, SLICE(PACKED_DECLARED_QUALIFIER)))
        return false;
    for (*piece = dynamic; *piece < count_pieces(space); *piece += 2)
        if (slice_equal(space->families[family_of(*piece)], cell->family))
            return true;
    return false;
}

/* Fills the first `count` pieces, which start as absent. */
static enum status decode_pieces(const struct hbase_space *space, struct slice cells,
                                 struct stored_piece *pieces, uint32_t count, struct error *err)
{
    struct hbase_cell cell;
    while (hbase_cell_next(&cells, &cell)) {
        uint32_t number;
        if (!find_piece(space, &cell, &number) || number >= count)
            continue;
        pieces[number] = (struct stored_piece){true, cell};
        if (!packed_decode(cell.value, &pieces[number].packed))
            return refuse_damage(space, "a cell", err);
    }
    return cells.size == 0 ? STATUS_OK : refuse_damage(space, "a row", err);
}

enum status stored_row_decode(const struct hbase_space *space, struct slice cells,
                              struct arena *arena, struct stored_row *row, struct error *err)
{
    uint32_t count = count_pieces(space);
    TRY_ALLOC(row->pieces = arena_alloc(arena, count * sizeof *row->pieces), err);
    for (uint32_t i = 0; i < count; i++)
        row->pieces[i].present = false;
    TRY(decode_pieces(space, cells, row->pieces, count, err));
    row->anchor = row->pieces[ANCHOR].present ? &row->pieces[ANCHOR].packed : NULL;
    return STATUS_OK;
}

enum status stored_row_find_anchor(const struct hbase_space *space, struct slice cells,
                                   struct stored_piece *room, const struct packed **anchor,
                                   struct error *err)
{
    room->present = false;
    TRY(decode_pieces(space, cells, room, 1, err));
    *anchor = room->present ? &room->packed : NULL;
    return STATUS_OK;
}

/* ---- Cells ---- */

enum status row_append_piece(struct buffer *out, const struct hbase_space *space,
                             struct hbase_cell cell, const struct packed *packed, struct error *err)
{
    /* The value is encoded in place, so the two sizes that cover it are set afterwards. */
    size_t start = out->size;
    cell.value = SLICE("");
    cell.type = HBASE_CELL_PUT;
    hbase_cell_append(out, &cell);
    size_t value_start = out->size;
    packed_encode(out, packed);
    TRY(buffer_check(out, err));
    if (out->size - start > ROW_FAMILY_SIZE_MAX)
        return refuse_size(space, cell.family, err);
    store_u32(out->data + start, __builtin_bswap32((uint32_t)(out->size - start - 4)));
    store_u32(out->data + start + 8, __builtin_bswap32((uint32_t)(out->size - value_start)));
    return STATUS_OK;
}

enum status row_append_index_entry(struct buffer *out, const struct hbase_space *index,
                                   struct slice key, struct slice change, int64_t time,
                                   bool verified, int64_t timestamp, struct error *err)
{
    struct hbase_cell cell = {key, index->families[0], SLICE(PACKED_DECLARED_QUALIFIER),
                              .timestamp = timestamp};
    struct packed packed = {verified ? 0 : PACKED_UNVERIFIED, .entry = entry_decode(change, time)};
    return row_append_piece(out, index, cell, &packed, err);
}

/* ---- Applying ---- */

struct application {
    const struct hbase_space *space;
    const struct space_schema *schema;
    const struct stored_row *stored;
    const struct row_update *update;
    struct arena *scratch;
    struct entry *changes; /* From the newest on. */
    size_t change_count;
    struct entry *stack; /* Room for one piece's share of each change, and the stored piece. */
    bool expired;
    int64_t timestamp;
    struct buffer share;
    struct folder folder;
};

static enum status decode_changes(struct application *work, struct error *err)
{
    const struct row_update *update = work->update;
    struct reader in = {update->changes};
    size_t count = 0;
    for (; in.rest.size > 0; count++)
        in.failed |= reader_sized(&in).size == 0;
    if (in.failed || count == 0)
        return refuse_damage(work->space, "a write to a row", err);
    TRY_ALLOC(work->changes = arena_alloc(work->scratch, (2 * count + 1) * sizeof(struct entry)),
              err);
    work->stack = work->changes + count;
    work->change_count = count;
    for (in.rest = update->changes; count-- > 0;) {
        struct entry *change = &work->changes[count];
        *change = entry_decode(reader_sized(&in), update->stamp.time);
        if (change->history.size > 0 || entry_kind_of(change->state) > ENTRY_TOMBSTONE)
            return refuse_damage(work->space, "a write to a row", err);
    }
    return STATUS_OK;
}

static void select_declared(struct application *work, struct slice cells, uint32_t family)
{
    uint32_t next_column = 0;
    struct cell cell;
    for (struct cell_reader in = {{cells}}; cell_next(&in, &cell);) {
        const struct space_column *column = schema_find_column(work->schema, cell.column);
        if (column != NULL && column->family == family)
            cell_append(&work->share, &next_column, cell.column, cell.kind, &cell.value);
    }
}

static void select_dynamic(struct application *work, struct slice section, uint32_t family)
{
    uint32_t found;
    struct slice block;
    for (struct reader in = {section}; dynamic_next_block(&in, &found, &block);)
        if (found == family)
            dynamic_append_block(&work->share, family, block);
}

/* What one change does to one piece. */
static enum status find_share(struct application *work, const struct entry *change, uint32_t piece,
                              struct entry *share, struct error *err)
{
    enum entry_kind kind = entry_kind_of(change->state);
    if (kind == ENTRY_PARTIAL && change->state & CHANGE_COVERS_COLUMNS && !is_dynamic(piece))
        kind = ENTRY_FULL;
    *share = (struct entry){kind, change->time};
    struct slice *cells = is_dynamic(piece) ? &share->dynamic : &share->cells;
    *cells = is_dynamic(piece) ? change->dynamic : change->cells;
    if (work->schema->family_count == 1 || cells->size == 0)
        return STATUS_OK;
    buffer_clear(&work->share);
    if (is_dynamic(piece))
        select_dynamic(work, *cells, family_of(piece));
    else
        select_declared(work, *cells, family_of(piece));
    TRY(buffer_check(&work->share, err));
    cells->size = work->share.size;
    TRY_ALLOC(cells->data = arena_copy(work->scratch, work->share.data, cells->size), err);
    return STATUS_OK;
}

/* Fills the stack, from the newest on. `*count` is 0 if the piece stays as it is. */
static enum status stack_piece(struct application *work, uint32_t piece, size_t *count,
                               struct error *err)
{
    const struct stored_piece *stored = &work->stored->pieces[piece];
    bool needed = piece == ANCHOR || (stored->present && work->expired);
    *count = 0;
    for (size_t i = 0; i < work->change_count; i++) {
        struct entry *share = &work->stack[(*count)++];
        TRY(find_share(work, &work->changes[i], piece, share, err));
        needed |= share->cells.size > 0 || share->dynamic.size > 0 ||
                  (stored->present && entry_kind_of(share->state) != ENTRY_PARTIAL);
    }
    if (!needed)
        *count = 0;
    else if (stored->present && !work->expired)
        work->stack[(*count)++] = stored->packed.entry;
    return STATUS_OK;
}

static enum status apply_to_piece(struct application *work, uint32_t piece, struct buffer *out,
                                  size_t *size, struct error *err)
{
    const struct row_update *update = work->update;
    const struct stored_piece *stored = &work->stored->pieces[piece];
    size_t count;
    TRY(stack_piece(work, piece, &count, err));
    if (count == 0) {
        if (!stored->present)
            return STATUS_OK;
        struct hbase_cell renewed = stored->cell;
        renewed.timestamp = work->timestamp;
        *size += renewed.value.size;
        if (update->whole || work->space->longest_ttl != 0)
            hbase_cell_append(out, &renewed);
        return STATUS_OK;
    }
    char stamp[PACKED_STAMP_SIZE];
    char trail[TRAIL_SIZE_MAX];
    struct packed packed = {0};
    TRY(entry_fold(&work->folder, work->schema, work->stack, count, &packed.entry, err));
    entry_complete(&packed.entry);
    packed.entry.state |= update->blind ? ENTRY_FORGETS : 0;
    if (piece == ANCHOR) {
        packed.flags = update->blind ? PACKED_BLIND : 0;
        packed.stamp = stamp_encode(update->stamp, stamp);
        packed.trail = trail_extend(work->stored->anchor, update->stamp, trail);
    }
    struct hbase_cell cell = {update->key, work->space->families[family_of(piece)],
                              is_dynamic(piece) ? SLICE(PACKED_DYNAMIC_QUALIFIER)
                                                : SLICE(PACKED_DECLARED_QUALIFIER),
                              .timestamp = work->timestamp};
    size_t start = out->size;
    TRY(row_append_piece(out, work->space, cell, &packed, err));
    *size += out->size - start;
    return STATUS_OK;
}

static enum status apply_to_pieces(struct application *work, struct buffer *out, struct error *err)
{
    TRY(decode_changes(work, err));
    for (uint32_t piece = 0; piece < count_pieces(work->space); piece++)
        if (work->stored->pieces[piece].present)
            work->timestamp = MAX(work->timestamp, work->stored->pieces[piece].cell.timestamp);
    for (uint32_t piece = 0; piece < count_pieces(work->space); piece += 2) {
        size_t size = 0;
        TRY(apply_to_piece(work, piece, out, &size, err));
        TRY(apply_to_piece(work, piece + 1, out, &size, err));
        if (size > ROW_FAMILY_SIZE_MAX)
            return refuse_size(work->space, work->space->families[family_of(piece)], err);
    }
    return buffer_check(out, err);
}

enum status row_apply(const struct hbase_space *space, const struct stored_row *stored,
                      const struct row_update *update, struct arena *scratch, struct buffer *out,
                      struct error *err)
{
    struct application work = {
        space,
        hbase_space_schema(space),
        stored,
        update,
        scratch,
        .expired = stored->anchor != NULL && stored->anchor->entry.time <= update->expired_until,
        .timestamp = update->timestamp,
    };
    enum status status = apply_to_pieces(&work, out, err);
    buffer_free(&work.share);
    folder_free(&work.folder);
    return status;
}
