#include "kv/hbase/read/pieces.h"

#include <stdlib.h>

#include "kv/entry/cell.h"
#include "kv/entry/history.h"
#include "kv/hbase/client/cell.h"
#include "kv/hbase/space.h"

#define SHOWN_KEY_BYTES 64
#define SOUND_SCALE_MAX 1000

struct piece_plan {
    struct slice family;
    struct slice qualifier;
    struct row_fill fill;                /* Into the reader's values. */
    const struct space_column **columns; /* Of the wanted columns, in their order. */
    struct slice stored;                 /* The cell's value in the present row; may be empty. */
};

enum status raw_row_damaged(const struct hbase_space *space, const struct raw_row *raw,
                            struct error *err)
{
    char shown[2 * SHOWN_KEY_BYTES + 1] = "";
    for (size_t i = 0; i < MIN(raw->key.size, SHOWN_KEY_BYTES); i++)
        error_print(shown + 2 * i, 3, "%02x", (uint8_t)raw->key.data[i]);
    error_format(err, 0, SQLSTATE_DATA_CORRUPTED,
                 "row \\x%s of HBase table \"%.*s\" is damaged, or of a later format", shown,
                 SLICE_ARGS(space->table));
    return error_hint(err, "Only Bennu may write to the tables that it has made.");
}

/* ---- Planning ---- */

static uint32_t field_piece(const struct space_schema *schema, const struct space_field *field)
{
    if (field->source == FIELD_DYNAMIC)
        return 2 * field->id + 1;
    return 2 * schema_find_column(schema, field->id)->family;
}

/* Gives the piece its `count` fields of `all`, which has them sorted. */
static enum status plan_piece(struct piece_reader *reader, const struct row_fill *all,
                              uint32_t number, uint32_t count, struct arena *arena,
                              struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(reader->space);
    struct piece_plan *piece = &reader->pieces[reader->piece_count++];
    bool dynamic = number % 2 == 1;
    piece->family = reader->space->families[number / 2];
    piece->qualifier = dynamic ? SLICE(PACKED_DYNAMIC_QUALIFIER) : SLICE(PACKED_DECLARED_QUALIFIER);
    piece->fill = (struct row_fill){reader->values, .column_count = dynamic ? 0 : count};
    TRY_NEW(piece->fill.wanted, arena, count, err);
    TRY_ALLOC(piece->columns = arena_calloc(arena, count, sizeof(struct space_column *)), err);
    for (uint32_t i = 0; i < all->count; i++) {
        if (field_piece(schema, &all->wanted[i].field) != number)
            continue;
        if (!dynamic)
            piece->columns[piece->fill.count] = schema_find_column(schema, all->wanted[i].field.id);
        piece->fill.wanted[piece->fill.count++] = all->wanted[i];
    }
    return STATUS_OK;
}

static enum status plan_selection(struct piece_reader *reader, struct arena *arena,
                                  struct error *err)
{
    struct hbase_column *columns;
    struct slice *qualifiers;
    size_t count = 0;
    TRY_NEW(columns, arena, reader->piece_count, err);
    TRY_NEW(qualifiers, arena, reader->piece_count, err);
    for (uint32_t i = 0; i < reader->piece_count; i++) {
        const struct piece_plan *piece = &reader->pieces[i];
        qualifiers[i] = piece->qualifier;
        if (count == 0 || !slice_equal(columns[count - 1].family, piece->family))
            columns[count++] = (struct hbase_column){piece->family, &qualifiers[i]};
        columns[count - 1].qualifier_count++;
    }
    reader->selection = (struct hbase_selection){columns, count};
    return STATUS_OK;
}

enum status piece_reader_init(struct piece_reader *reader, const struct hbase_space *space,
                              const struct space_field *fields, uint32_t field_count,
                              struct value *values, struct arena *arena, struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(space);
    *reader = (struct piece_reader){space, .as_of = INT64_MAX, .values = values};
    struct row_fill all;
    uint32_t *counts, piece_count = 2 * schema->family_count;
    TRY(row_fill_init(&all, fields, field_count, arena, err));
    TRY_NEW(counts, arena, piece_count, err);
    for (uint32_t i = 0; i < all.count; i++)
        counts[field_piece(schema, &all.wanted[i].field)]++;
    TRY_NEW(reader->pieces, arena, MIN(piece_count, all.count + 1), err);
    for (uint32_t i = 0; i < piece_count; i++)
        if (i == 0 || counts[i] > 0)
            TRY(plan_piece(reader, &all, i, counts[i], arena, err));
    return plan_selection(reader, arena, err);
}

/* ---- The present ---- */

/* Arithmetic looks a decimal's scale and size up in tables. */
ALWAYS_INLINE bool decimal_is_sound(const struct value *value)
{
    const int128 ten_to_the_19th = (int128)UINT64_C(10000000000000000000);
    const int128 limit = ten_to_the_19th * ten_to_the_19th;
    return value->scale >= -1 && value->scale <= SOUND_SCALE_MAX && value->units < limit &&
           value->units > -limit;
}

ALWAYS_INLINE bool value_suits(const struct space_column *column, enum value_kind kind,
                               const struct value *value)
{
    return value->null ||
           (kind == column->kind && (kind != KIND_DECIMAL || decimal_is_sound(value)));
}

/* As entry_fill() and row_fill_finish(), but false if a cell is not what its column holds. */
ALWAYS_INLINE bool fill_columns(const struct piece_plan *piece, struct slice encoded)
{
    struct cell_reader cells = {{encoded}};
    struct cell cell = {0};
    bool more = piece->fill.count > 0 && cell_next(&cells, &cell), sound = true;
    for (uint32_t i = 0; i < piece->fill.count; i++) {
        const struct space_column *column = piece->columns[i];
        while (more && cell.column < column->id)
            more = cell_next(&cells, &cell);
        bool present = more && cell.column == column->id;
        sound &= !present || value_suits(column, cell.kind, &cell.value);
        piece->fill.values[piece->fill.wanted[i].index] = present ? cell.value : column->fill;
    }
    return sound && !cells.in.failed;
}

static void fill_dynamic(struct piece_plan *piece, const struct entry *entry,
                         const struct space_schema *schema)
{
    row_fill_start(&piece->fill);
    entry_fill(entry, &piece->fill);
    row_fill_finish(&piece->fill, schema);
}

/* A piece that the row lacks reads as one without cells. */
static bool decode_piece(const struct piece_plan *piece, struct packed *packed)
{
    packed->entry = (struct entry){ENTRY_TOMBSTONE};
    return piece->stored.size == 0 || packed_decode(piece->stored, packed);
}

static bool fill_present(struct piece_reader *reader, const struct packed *anchor)
{
    bool sound = fill_columns(&reader->pieces[0], anchor->entry.cells);
    for (uint32_t i = 1; sound && i < reader->piece_count; i++) {
        struct piece_plan *piece = &reader->pieces[i];
        struct packed packed;
        if (!decode_piece(piece, &packed))
            return false;
        if (piece->fill.column_count > 0)
            sound = fill_columns(piece, packed.entry.cells);
        else
            fill_dynamic(piece, &packed.entry, hbase_space_schema(reader->space));
    }
    return sound;
}

/* ---- The past ---- */

/* The code for histories believes the kinds that it finds, so they are checked first. */
static enum status check_history(const struct hbase_space *space, const struct raw_row *raw,
                                 const struct entry *entry, struct arena *scratch,
                                 struct error *err)
{
    static const struct space_column dynamic = {.kind = KIND_BYTES};
    struct history history;
    TRY(history_decode(entry, scratch, &history, err));
    for (size_t i = 0; i < history.track_count; i++) {
        const struct track *track = &history.tracks[i];
        const struct space_column *column =
            track->dynamic ? &dynamic : schema_find_column(hbase_space_schema(space), track->id);
        for (uint32_t j = 0; column != NULL && j < track->count; j++)
            if (!value_suits(column, track->versions[j].kind, &track->versions[j].value))
                return raw_row_damaged(space, raw, err);
    }
    return STATUS_OK;
}

static NO_INLINE enum status fill_past(struct piece_reader *reader, const struct raw_row *raw,
                                       struct arena *scratch, bool *found, struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(reader->space);
    *found = true;
    for (uint32_t i = 0; *found && i < reader->piece_count; i++) {
        struct piece_plan *piece = &reader->pieces[i];
        struct packed packed;
        bool existed;
        if (!decode_piece(piece, &packed))
            return raw_row_damaged(reader->space, raw, err);
        TRY(check_history(reader->space, raw, &packed.entry, scratch, err));
        row_fill_start(&piece->fill);
        TRY(entry_fill_as_of(&packed.entry, schema, reader->as_of, &piece->fill, &existed, err));
        row_fill_finish(&piece->fill, schema);
        *found = i > 0 || existed;
    }
    return STATUS_OK;
}

/* ---- Rows ---- */

/* False if a cell is malformed. */
ALWAYS_INLINE bool find_pieces(struct piece_reader *reader, struct slice cells)
{
    for (uint32_t i = 0; i < reader->piece_count; i++)
        reader->pieces[i].stored.size = 0;
    for (struct hbase_cell cell; hbase_cell_next(&cells, &cell);) {
        for (uint32_t i = 0; i < reader->piece_count; i++) {
            struct piece_plan *piece = &reader->pieces[i];
            if (slice_equal(cell.qualifier, piece->qualifier) &&
                slice_equal(cell.family, piece->family)) {
                if (cell.value.size == 0)
                    return false;
                piece->stored = cell.value;
                break;
            }
        }
    }
    return cells.size == 0;
}

enum status piece_reader_read(struct piece_reader *reader, const struct raw_row *raw,
                              struct arena *scratch, enum row_standing *standing, int64_t *time,
                              struct error *err)
{
    struct packed anchor;
    *standing = ROW_ABSENT;
    if (UNLIKELY(!find_pieces(reader, raw->cells)))
        return raw_row_damaged(reader->space, raw, err);
    if (reader->pieces[0].stored.size == 0)
        return STATUS_OK;
    if (UNLIKELY(!packed_decode(reader->pieces[0].stored, &anchor)))
        return raw_row_damaged(reader->space, raw, err);
    if (UNLIKELY(anchor.flags & PACKED_UNVERIFIED) && reader->space->is_index) {
        *standing = ROW_UNVERIFIED;
        return STATUS_OK;
    }
    if (anchor.entry.time <= reader->expired_until)
        return STATUS_OK;
    bool found = packed_is_live(&anchor, reader->expired_until);
    *time = anchor.entry.time;
    if (UNLIKELY(reader->as_of < AS_OF_WITH_DELETED)) {
        TRY(fill_past(reader, raw, scratch, &found, err));
    } else if (found || reader->as_of == AS_OF_WITH_DELETED) {
        *time = found ? *time : 0;
        found = true;
        if (UNLIKELY(!fill_present(reader, &anchor)))
            return raw_row_damaged(reader->space, raw, err);
    }
    *standing = found ? ROW_LIVE : ROW_ABSENT;
    return STATUS_OK;
}

bool raw_row_is_unverified(const struct raw_row *raw)
{
    struct slice cells = raw->cells;
    struct hbase_cell cell;
    struct packed anchor;
    return hbase_cell_next(&cells, &cell) && packed_decode(cell.value, &anchor) &&
           (anchor.flags & PACKED_UNVERIFIED) != 0;
}

/* ---- Every version ---- */

/* Columns by id, then dynamic cells by family and name; the newest version first. */
static int compare_cells(const void *left, const void *right)
{
    const struct store_cell *a = left, *b = right;
    if ((a->name.size > 0) != (b->name.size > 0))
        return a->name.size > 0 ? 1 : -1;
    int order = a->column != b->column   ? COMPARE(a->column, b->column)
                : a->family != b->family ? COMPARE(a->family, b->family)
                                         : slice_compare(a->name, b->name);
    return order != 0 ? order : COMPARE(b->written_at, a->written_at);
}

static bool is_piece(const struct hbase_space *space, const struct hbase_cell *cell)
{
    for (uint32_t i = 0; i < hbase_space_schema(space)->family_count; i++)
        if (slice_equal(cell->family, space->families[i]))
            return slice_equal(cell->qualifier, SLICE(PACKED_DECLARED_QUALIFIER)) ||
                   slice_equal(cell->qualifier, SLICE(PACKED_DYNAMIC_QUALIFIER));
    return false;
}

enum status piece_reader_list(const struct piece_reader *reader, const struct raw_row *raw,
                              struct arena *arena, struct store_cell **cells, size_t *count,
                              struct error *err)
{
    LIST(struct store_cell) all = {0};
    struct slice rest = raw->cells;
    for (struct hbase_cell cell; hbase_cell_next(&rest, &cell);) {
        struct packed packed;
        if (!is_piece(reader->space, &cell))
            continue;
        if (!packed_decode(cell.value, &packed))
            return raw_row_damaged(reader->space, raw, err);
        TRY(check_history(reader->space, raw, &packed.entry, arena, err));
        TRY(entry_list_cells(&packed.entry, 1, hbase_space_schema(reader->space), arena, cells,
                             count, err));
        for (size_t i = 0; i < *count; i++)
            TRY_PUSH(arena, &all, err, (*cells)[i]);
    }
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, compare_cells);
    *cells = all.items;
    *count = all.count;
    return STATUS_OK;
}
