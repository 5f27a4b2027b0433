/*
 * A random workload against an array of rows. Every way of reading must agree with the array, in
 * transactions, in old views and in the past, whatever upkeep has done meanwhile.
 */

#include "tests/kv/store_fixture.h"

#define KEYS 240
#define COLUMNS 3
#define CELLS (COLUMNS + 1) /* The last is dynamic, and the model has its length. */
#define SAVEPOINTS 3
#define MOMENTS 4
#define NONE (-1)
#define HOUR (3600 * MICROS_PER_SECOND)

struct state {
    struct model_row {
        bool exists;
        int64_t cells[CELLS];
    } rows[KEYS];
};

struct model {
    struct store_fixture fixture;
    uint64_t random;
    struct space_family families[2];
    struct space_schema schema;
    struct space_schema index_schema;
    uint32_t table;
    uint32_t index; /* Local, on column 0. */
    struct store_reader *reader;
    struct store_reader *index_reader;
    struct state committed;
    struct state current;
    struct store_view *old_view;
    struct state old_state;
    int64_t moments[MOMENTS];
    struct state moment_states[MOMENTS];
    unsigned past_answers;
};

static const struct key_part table_key[] = {{.kind = KIND_INTEGER, .width = 2},
                                            {.kind = KIND_BYTES}};
static const struct key_part index_key[] = {{.kind = KIND_INTEGER, .width = 8, .nullable = true},
                                            {.kind = KIND_BYTES, .descending = true},
                                            {.kind = KIND_INTEGER, .width = 2}};
static const struct space_column columns[COLUMNS] = {
    {0, KIND_INTEGER, 0, {.null = true}},
    {1, KIND_INTEGER, 1, {.null = true}},
    {2, KIND_INTEGER, 0, {.null = true}},
};
static const struct space_field fields[] = {
    {FIELD_COLUMN, 0},   {FIELD_COLUMN, 1},   {FIELD_COLUMN, 2},   {FIELD_DYNAMIC, 1, {"extra", 5}},
    {FIELD_KEY_PART, 0}, {FIELD_KEY_PART, 1}, {FIELD_KEY_PART, 0},
};
static const struct space_field index_fields[] = {
    {FIELD_KEY_PART, 0}, {FIELD_KEY_PART, 2}, {FIELD_KEY_PART, 1}};
/* Ascending; the last two differ only past the bytes that a memtable's node holds. */
static const char *const names[] = {"", "a", "long enough to tie 1", "long enough to tie 2"};

static unsigned below(struct model *model, unsigned bound)
{
    return (unsigned)random_below(&model->random, bound);
}

static struct value cell_value(int64_t cell)
{
    return cell == NONE ? VALUE_NULL : value_integer(cell);
}

static void key_parts(unsigned id, struct value parts[2])
{
    parts[0] = value_integer(id / COUNT_OF(names));
    parts[1] = value_bytes(slice_of(names[id % COUNT_OF(names)]));
}

static unsigned id_of(const struct value parts[2])
{
    unsigned name = 0;
    while (name + 1 < COUNT_OF(names) && !slice_equal(parts[1].bytes, slice_of(names[name])))
        name++;
    return (unsigned)parts[0].integer * COUNT_OF(names) + name;
}

static struct slice make_key(struct buffer *key, unsigned id)
{
    struct value parts[2];
    key_parts(id, parts);
    buffer_clear(key);
    key_append(key, table_key[0], &parts[0]);

    key_append(key, table_key[1], &parts[1]);
    return buffer_slice(key);
}

/* A bound just before key `id`: where it can be, only a first part. */
static struct slice make_bound(struct buffer *key, unsigned id)
{
    struct slice whole = make_key(key, id);
    if (id == 0 || id == KEYS)
        return SLICE("");
    return id % COUNT_OF(names) == 0 ? slice_make(whole.data, table_key[0].width) : whole;
}

static struct row_change index_change(const struct model *model, struct buffer *key, unsigned id,
                                      enum change_kind kind)
{
    struct value parts[2];
    struct value cell = cell_value(model->current.rows[id].cells[0]);
    key_parts(id, parts);
    key_append(key, index_key[0], &cell);
    key_append(key, index_key[1], &parts[1]);
    key_append(key, index_key[2], &parts[0]);
    return (struct row_change){.space = model->index, .kind = kind, .key = buffer_slice(key)};
}

/* ---- Checks ---- */

static void check_values(const struct state *state, unsigned id, const struct value *values)
{
    assert_true(state->rows[id].exists);
    assert_int_equal(id_of(&values[CELLS]), id);
    assert_int_equal(values[CELLS + 2].integer, values[CELLS].integer);
    for (size_t i = 0; i < CELLS; i++) {
        int64_t cell = i == COLUMNS ? (int64_t)values[i].bytes.size : values[i].integer;
        assert_int_equal(values[i].null ? NONE : cell, state->rows[id].cells[i]);
    }
}

static void check_row(const struct state *state, unsigned id, const struct store_row *row)
{
    assert_int_equal(row->found, state->rows[id].exists);
    if (row->found)
        check_values(state, id, row->values);
}

static unsigned count_rows(const struct state *state, unsigned first, unsigned end)
{
    unsigned count = 0;
    for (unsigned id = first; id < end; id++)
        count += state->rows[id].exists;
    return count;
}

static void check_scan(struct model *model, struct store_view *view, const struct state *state,
                       struct key_range range, unsigned expected)
{
    struct error err;
    struct store_scan *scan;
    struct store_scanner *scanner;
    bool seen[KEYS] = {0};
    assert_ok(
        store_scan_open(view, model->table, &range, 1, fields, COUNT_OF(fields), &scan, &err));
    assert_ok(store_scanner_open(scan, &scanner, &err));
    for (struct selection rows;;) {
        struct vector vectors[COUNT_OF(fields)];
        assert_ok(store_scanner_next(scanner, &rows, &err));
        if (rows.count == 0)
            break;
        for (uint32_t i = 0; i < COUNT_OF(fields); i++)
            assert_ok(store_scanner_read(scanner, i, &vectors[i], &err));
        for (uint32_t row = 0; row < rows.count; row++, expected--) {
            struct value values[COUNT_OF(fields)];
            for (size_t i = 0; i < COUNT_OF(fields); i++)
                values[i] = vector_get(&vectors[i], selection_row(rows, row));
            unsigned id = id_of(&values[CELLS]);
            check_values(state, id, values);
            assert_false(seen[id]);
            seen[id] = true;
        }
    }
    assert_int_equal(expected, 0);
    store_scanner_free(scanner);
    store_scan_free(scan);
}

/* Passes over or reads a stretch after each row. The reader leaves out the dynamic cell. */
static void check_stretches(struct model *model, struct store_view *view, const struct state *state,
                            struct key_range range, const unsigned *ids, unsigned count,
                            bool reverse)
{
    const struct space_field plain[] = {fields[4], fields[5], fields[1], fields[2]};
    struct error err;
    struct arena arena = {0};
    struct store_reader *reader;
    struct vector vectors[COUNT_OF(plain)];
    struct vector_buffer buffers[COUNT_OF(plain)];
    struct store_row row;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_ok(
            vector_buffer_init(&buffers[i], i == 1 ? KIND_BYTES : KIND_INTEGER, &arena, &err));
    assert_ok(store_reader_open(model->fixture.store, model->table, plain, COUNT_OF(plain), &reader,
                                &err));
    assert_ok(store_seek(reader, view, range, reverse, &err));
    for (unsigned done = 0; done < count;) {
        assert_ok(store_next(reader, &row, &err));
        assert_true(row.found);
        assert_int_equal(id_of(row.values), ids[done++]);
        const bool skips = below(model, 2);
        struct store_stretch stretch = {below(model, 40), skips ? NULL : vectors, buffers,
                                        COUNT_OF(plain)};
        assert_ok(store_next_stretch(reader, &stretch, &err));
        assert_true(stretch.count == 0 || done + stretch.count + skips <= count);
        for (unsigned i = 0; i < stretch.count && !skips; i++) {
            struct value values[COUNT_OF(plain)];
            for (size_t k = 0; k < COUNT_OF(plain); k++)
                values[k] = vector_get(&vectors[k], i);
            assert_int_equal(id_of(values), ids[done + i]);
            for (size_t k = 2; k < COUNT_OF(plain); k++)
                assert_int_equal(values[k].null ? NONE : values[k].integer,
                                 state->rows[ids[done + i]].cells[k - 1]);
        }
        done += (unsigned)stretch.count;
    }
    assert_ok(store_next(reader, &row, &err));
    assert_false(row.found);
    store_reader_free(reader);
    arena_free(&arena);
}

static void check_range(struct model *model, struct store_view *view, const struct state *state,
                        unsigned first, unsigned end)
{
    struct error err;
    struct buffer bounds[2] = {0};
    struct key_range range = {make_bound(&bounds[0], first), make_bound(&bounds[1], end)};
    bool reverse = below(model, 2);
    struct store_row row;
    unsigned ids[KEYS], count = 0;
    assert_ok(store_seek(model->reader, view, range, reverse, &err));
    for (unsigned i = first; i < end; i++) {
        unsigned id = reverse ? end - 1 - (i - first) : i;
        if (!state->rows[id].exists)
            continue;
        assert_ok(store_next(model->reader, &row, &err));
        check_row(state, id, &row);
        ids[count++] = id;
    }
    assert_ok(store_next(model->reader, &row, &err));
    assert_false(row.found);
    check_stretches(model, view, state, range, ids, count, reverse);

    struct store_estimate estimate;
    assert_ok(store_estimate(view, model->table, range, &estimate, &err));
    assert_true(estimate.rows > 0 || count_rows(state, first, end) == 0);
    check_scan(model, view, state, range, count_rows(state, first, end));
    buffer_free(&bounds[0]);
    buffer_free(&bounds[1]);
}

static unsigned scan_count(struct store_view *view, uint32_t space)
{
    struct error err;
    struct store_scan *scan;
    struct store_scanner *scanner;
    struct key_range all = {0};
    struct selection rows;
    unsigned count = 0;
    assert_ok(store_scan_open(view, space, &all, 1, NULL, 0, &scan, &err));
    assert_ok(store_scanner_open(scan, &scanner, &err));
    do {
        assert_ok(store_scanner_next(scanner, &rows, &err));
        count += rows.count;
    } while (rows.count > 0);
    store_scanner_free(scanner);
    store_scan_free(scan);
    return count;
}

static void check_index(struct model *model, struct store_view *view, const struct state *state)
{
    struct error err;
    struct buffer last = {0};
    unsigned count = 0;
    assert_ok(store_seek(model->index_reader, view, (struct key_range){0}, false, &err));
    for (struct store_row row;; count++) {
        assert_ok(store_next(model->index_reader, &row, &err));
        if (!row.found)
            break;
        const struct model_row *expected = &state->rows[id_of(&row.values[1])];
        assert_true(expected->exists);
        assert_int_equal(row.values[0].null ? NONE : row.values[0].integer, expected->cells[0]);
        assert_true(slice_compare(buffer_slice(&last), row.key) < 0);
        buffer_clear(&last);
        buffer_append(&last, row.key);
    }
    assert_int_equal(count, count_rows(state, 0, KEYS));
    assert_int_equal(count, scan_count(view, model->index));
    struct store_row row;
    assert_ok(store_get(model->index_reader, view, buffer_slice(&last), &row, &err));
    assert_int_equal(row.found, count > 0);
    store_reader_release(model->index_reader);
    buffer_free(&last);
}

/* The reader may be told of more keys than it is asked for, and then be asked for others. */
static void check_foreseen(struct model *model, struct store_view *view, const struct state *state)
{
    enum { EXPECTED_MAX = 40 };
    struct error err;
    struct buffer buffers[EXPECTED_MAX] = {0};
    struct slice keys[EXPECTED_MAX];
    unsigned ids[EXPECTED_MAX];
    unsigned count = 1 + below(model, EXPECTED_MAX);
    for (unsigned i = 0; i < count; i++)
        keys[i] = make_key(&buffers[i], ids[i] = below(model, KEYS));
    assert_ok(store_expect(model->reader, view, keys, count, &err));
    for (unsigned i = 0; i < count; i += 1 + (below(model, 2 * EXPECTED_MAX) == 0)) {
        struct store_row row;
        assert_ok(store_get(model->reader, view, keys[i], &row, &err));
        check_row(state, ids[i], &row);
    }
    store_reader_release(model->reader);
    for (unsigned i = 0; i < count; i++)
        buffer_free(&buffers[i]);
}

static void check_view(struct model *model, struct store_view *view, const struct state *state)
{
    struct error err;
    struct buffer key = {0};
    for (int i = 0; i < 4; i++) {
        unsigned id = below(model, KEYS);
        struct store_row row;
        assert_ok(store_get(model->reader, view, make_key(&key, id), &row, &err));
        check_row(state, id, &row);
    }
    unsigned first = below(model, KEYS);
    check_range(model, view, state, first, first + 1 + below(model, MIN(KEYS - first, 12)));
    if (below(model, 4) == 0) {
        check_range(model, view, state, 0, KEYS);
        check_index(model, view, state);
        check_foreseen(model, view, state);
    }
    store_reader_release(model->reader);
    buffer_free(&key);
}

static void check_current(struct model *model)
{
    struct error err;
    struct store_view *view;
    assert_ok(store_view_open(model->fixture.session, &view, &err));
    check_view(model, view, &model->current);
    store_view_close(view);
}

/* The past is answered rightly or refused, and with enough versions never refused. */
static void check_past(struct model *model)
{
    struct error err;
    struct store_view *view;
    struct buffer key = {0};
    unsigned moment = below(model, MOMENTS);
    if (model->moments[moment] == 0)
        return;
    assert_ok(store_view_open(model->fixture.session, &view, &err));
    store_reader_as_of(model->reader, model->moments[moment]);
    for (int i = 0; i < 8; i++) {
        unsigned id = below(model, KEYS);
        struct store_row row;
        if (store_get(model->reader, view, make_key(&key, id), &row, &err) == STATUS_OK) {
            check_row(&model->moment_states[moment], id, &row);
            model->past_answers++;
        } else {
            assert_string_equal(err.sqlstate, SQLSTATE_SNAPSHOT_TOO_OLD);
            assert_true(model->families[0].versions < 1000);
        }
    }
    store_reader_as_of(model->reader, INT64_MAX);
    store_reader_release(model->reader);
    store_view_close(view);
    buffer_free(&key);
}

/* ---- Writes ---- */

static void write_row(struct model *model, unsigned id, enum change_kind kind)
{
    struct error err;
    struct buffer keys[3] = {0};
    struct model_row *row = &model->current.rows[id];
    struct row_change removal = index_change(model, &keys[1], id, CHANGE_DELETE);
    uint32_t ids[COLUMNS];
    struct value values[COLUMNS];
    struct dynamic_cell dynamic = {1, SLICE("extra")};
    struct store_write write = {
        .row = {model->table, kind, make_key(&keys[0], id), ids, values, .dynamic = &dynamic},
        .index_removals = &removal,
        .removal_count = row->exists};
    if (kind != CHANGE_MERGE || !row->exists)
        *row = (struct model_row){kind != CHANGE_DELETE, {NONE, NONE, NONE, NONE}};
    for (uint32_t i = 0; kind != CHANGE_DELETE && i < CELLS; i++) {
        if (below(model, 2) == 0)
            continue;
        row->cells[i] = below(model, 4) == 0 ? NONE : (int64_t)below(model, 20);
        if (i == COLUMNS) {
            dynamic.value = row->cells[i] == NONE
                                ? VALUE_NULL
                                : value_bytes(slice_make(names[3], (size_t)row->cells[i]));
            write.row.dynamic_count = 1;
        } else {
            ids[write.row.count] = i;
            values[write.row.count++] = cell_value(row->cells[i]);
        }
    }
    struct row_change addition = index_change(model, &keys[2], id, CHANGE_PUT);
    write.index_additions = &addition;
    write.addition_count = row->exists;
    assert_ok(store_write(model->fixture.session, &write, &err));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        buffer_free(&keys[i]);
}

/* Replaces rows through a load, keeping the column that the index has. */
static void load_rows(struct model *model)
{
    struct error err;
    struct store_load *load;
    struct load_outcome outcome;
    assert_ok(store_load_open(model->fixture.session, model->table, LOAD_REPLACE, 1, &load, &err));
    for (unsigned i = 0; i < 20; i++) {
        unsigned id = below(model, KEYS);
        struct model_row *row = &model->current.rows[id];
        if (!row->exists)
            continue;
        *row = (struct model_row){true, {row->cells[0], below(model, 9), NONE, NONE}};
        struct value values[2 + COLUMNS];
        struct vector vectors[2 + COLUMNS];
        key_parts(id, values);
        for (size_t k = 0; k < COUNT_OF(values); k++) {
            if (k >= 2)
                values[k] = cell_value(row->cells[k - 2]);
            vectors[k] = vector_constant(k == 1 ? KIND_BYTES : KIND_INTEGER, &values[k]);
        }
        assert_ok(store_load_append(load, 0, &(struct batch){vectors, {NULL, 1}}, i, &err));
    }
    assert_ok(store_load_finish(load, &outcome, &err));
    store_load_free(load);
}

/* Erases a range of the table, and deletes its index entries one by one. */
static void erase_rows(struct model *model)
{
    struct error err;
    struct buffer keys[3] = {0};
    const unsigned first = below(model, KEYS), end = first + 1 + below(model, KEYS - first) / 2;
    const struct key_range range = {make_bound(&keys[0], first), make_bound(&keys[1], end)};
    bool done;
    assert_ok(store_erase(model->fixture.session, model->table, &range, 1, &done, &err));
    assert_true(!done || model->families[0].versions == 1);
    for (unsigned id = first; done && id < end; id++) {
        buffer_clear(&keys[2]);
        const struct store_write removal = {index_change(model, &keys[2], id, CHANGE_DELETE)};
        if (model->current.rows[id].exists)
            assert_ok(store_write(model->fixture.session, &removal, &err));
        model->current.rows[id].exists = false;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        buffer_free(&keys[i]);
}

static void check_latest(struct model *model, unsigned id, uint64_t mark, bool written_since)
{
    struct error err;
    struct buffer key = {0};
    struct store_row row;
    if (below(model, 2) == 0)
        assert_ok(store_lock_row(model->fixture.session, model->table, make_key(&key, id),
                                 STORE_LOCK_EXCLUSIVE, NULL, &err));
    assert_ok(
        store_get_latest(model->reader, model->fixture.session, make_key(&key, id), &row, &err));
    check_row(&model->current, id, &row);
    assert_int_equal(row.own_write > mark, written_since);
    store_reader_release(model->reader);
    buffer_free(&key);
}

static void run_statement(struct model *model)
{
    static const enum change_kind kinds[] = {CHANGE_PUT, CHANGE_MERGE, CHANGE_MERGE, CHANGE_DELETE};
    bool written[KEYS] = {0};
    if (below(model, 16) == 0)
        erase_rows(model);
    uint64_t mark = store_mark_statement(model->fixture.session);
    bool reads = below(model, 3) == 0;
    unsigned spread = below(model, 3) == 0 ? 3 : KEYS;
    for (unsigned count = 1 + below(model, below(model, 4) == 0 ? 60 : 4); count > 0; count--) {
        unsigned id = below(model, spread);
        if (reads)
            check_latest(model, id, mark, written[id]);
        write_row(model, id, kinds[below(model, COUNT_OF(kinds))]);
        written[id] = true;
    }
}

static void keep_view(struct model *model)
{
    struct error err;
    store_view_close(model->old_view);
    assert_ok(store_view_open(model->fixture.session, &model->old_view, &err));
    model->old_state = model->current;
}

static void run_transaction(struct model *model)
{
    struct error err;
    struct store_session *session = model->fixture.session;
    uint64_t savepoints[SAVEPOINTS];
    struct state saved[SAVEPOINTS];
    unsigned depth = 0;
    store_begin(session, below(model, 4) == 0 ? STORE_SNAPSHOT : STORE_READ_COMMITTED);
    for (unsigned steps = 1 + below(model, 8); steps > 0; steps--) {
        unsigned choice = below(model, 24);
        if (choice < 4 && depth < SAVEPOINTS) {
            savepoints[depth] = store_savepoint(session);
            saved[depth++] = model->current;
        } else if (choice < 8 && depth > 0) {
            depth = 1 + below(model, depth);
            store_rollback_to(session, savepoints[depth - 1]);
            model->current = saved[depth - 1];
        } else if (choice == 8) {
            load_rows(model);
        } else if (choice < 12) {
            check_current(model);
        } else if (choice == 12) {
            assert_ok(store_upkeep(model->fixture.store, &err));
        } else {
            run_statement(model);
        }
    }
    if (below(model, 10) == 0)
        keep_view(model);
    if (below(model, 6) == 0) {
        store_rollback(session);
        model->current = model->committed;
    } else {
        assert_ok(store_commit(session, below(model, 2), &err));
        model->committed = model->current;
    }
}

/* ---- Upkeep ---- */

static void open_readers(struct model *model)
{
    struct error err;
    struct store *store = model->fixture.store;
    assert_ok(
        store_reader_open(store, model->table, fields, COUNT_OF(fields), &model->reader, &err));
    assert_ok(store_reader_open(store, model->index, index_fields, COUNT_OF(index_fields),
                                &model->index_reader, &err));
}

static void close_readers(struct model *model)
{
    store_reader_free(model->reader);
    store_reader_free(model->index_reader);
    store_view_close(model->old_view);
    model->old_view = NULL;
}

static void set_ttl(struct model *model, int64_t ttl)
{
    struct error err;
    struct store_session *session = model->fixture.session;
    model->schema.ttl = model->index_schema.ttl = ttl;
    store_begin(session, STORE_READ_COMMITTED);
    assert_ok(store_alter_space(session, model->table, &model->schema, &err));
    assert_ok(store_alter_space(session, model->index, &model->index_schema, &err));
    assert_ok(store_commit(session, true, &err));
}

/* Under a TTL of one microsecond all rows expire, and they must stay so under any later one. */
static void expire_all(struct model *model)
{
    set_ttl(model, 1);
    set_ttl(model, below(model, 2) * HOUR);
    memset(&model->committed, 0, sizeof model->committed);
    memset(model->moments, 0, sizeof model->moments);
    model->current = model->committed;
}

/* Goes on with a backup in place of the database. */
static void restore_backup(struct model *model)
{
    struct error err;
    char path[PATH_MAX];
    struct fs *target;
    scratch_create(path);
    assert_ok(fs_open_directory(path, false, &target, &err));
    assert_ok(store_backup(model->fixture.session, target, &err));
    fs_free(target);
    fixture_close(&model->fixture);
    scratch_remove(model->fixture.path);
    memcpy(model->fixture.path, path, sizeof path);
}

static void note_moment(struct model *model)
{
    unsigned moment = below(model, MOMENTS);
    clock_sleep(2);
    model->moments[moment] = clock_wall();
    model->moment_states[moment] = model->committed;
    clock_sleep(2);
}

static void run_upkeep(struct model *model)
{
    struct error err;
    struct store_session *session = model->fixture.session;
    uint32_t space = below(model, 3) == 0 ? model->index : model->table;
    struct buffer key = {0};
    unsigned choice = below(model, 60);
    if (choice < 8) {
        assert_ok(store_flush(session, space, &err));
    } else if (choice < 10) {
        assert_ok(store_compact(session, space, &err));
        assert_true(regions_total(session, space).runs <= regions_total(session, space).regions);
    } else if (choice < 13) {
        assert_ok(
            store_split_regions(session, model->table, make_bound(&key, below(model, KEYS)), &err));
    } else if (choice < 16) {
        assert_ok(store_merge_regions(session, model->table, &err));
    } else if (choice < 20) {
        close_readers(model);
        if (choice == 16)
            restore_backup(model);
        fixture_reopen(&model->fixture);
        open_readers(model);
    } else if (choice == 20) {
        assert_ok(store_verify(session, space, &err));
    } else if (choice == 21 && below(model, 3) == 0) {
        expire_all(model);
    } else if (choice == 22) {
        set_ttl(model, below(model, 2) * HOUR);
    } else if (choice < 28) {
        note_moment(model);
    } else if (choice < 50) {
        assert_ok(store_upkeep(model->fixture.store, &err));
        if (model->fixture.options.manual_upkeep)
            assert_int_equal(regions_total(session, model->index).regions,
                             regions_total(session, model->table).regions);
    }
    buffer_free(&key);
}

static void create_spaces(struct model *model, uint32_t versions)
{
    static const uint8_t parent_parts[] = {2, 1};
    static const struct space_family index_family = {.versions = 1};
    struct error err;
    struct store_session *session = model->fixture.session;
    model->families[0] = (struct space_family){.versions = versions};
    model->families[1] = (struct space_family){COMPRESSION_LZ4, versions};
    model->schema = (struct space_schema){{table_key, 2}, model->families, 2, columns, COLUMNS};
    store_begin(session, STORE_READ_COMMITTED);
    assert_ok(store_create_space(session, &model->schema, NULL, 0, &model->table, &err));
    model->index_schema = (struct space_schema){
        {index_key, 3}, &index_family, 1, .parent = model->table, .parent_parts = parent_parts};
    assert_ok(store_create_space(session, &model->index_schema, NULL, 0, &model->index, &err));
    open_readers(model);
    run_statement(model);
    check_current(model);
    assert_ok(store_commit(session, true, &err));
    model->committed = model->current;
}

static void run_model(struct store_options options, uint32_t versions)
{
    for (unsigned round = 0; round < test_rounds(1); round++) {
        struct model *model = test_calloc(1, sizeof *model);
        model->random = hash_combine(test_seed() + round, versions);
        fixture_start(&model->fixture, options);
        create_spaces(model, versions);
        for (int step = 0; step < 150; step++) {
            run_transaction(model);
            run_upkeep(model);
            check_current(model);
            check_past(model);
            if (model->old_view != NULL)
                check_view(model, model->old_view, &model->old_state);
        }
        assert_true(model->past_answers > 0);
        close_readers(model);
        fixture_finish(&model->fixture);
        test_free(model);
    }
}

static const struct store_tuning tiny = {.flush_size = 4096,
                                         .region_size = 6000,
                                         .spill_size = 700,
                                         .compaction_threshold = 3,
                                         .page_rows = 8};

TEST(agrees_at_normal_sizes)
{
    run_model((struct store_options){.manual_upkeep = true}, 1);
}

TEST(agrees_at_tiny_sizes)
{
    run_model((struct store_options){.manual_upkeep = true, .tuning = tiny}, 1);
}

TEST(agrees_with_few_versions)
{
    run_model((struct store_options){.manual_upkeep = true, .tuning = tiny}, 2);
}

TEST(agrees_with_every_version)
{
    run_model((struct store_options){.manual_upkeep = true, .tuning = tiny}, 100000);
}

TEST(agrees_during_background_upkeep)
{
    run_model((struct store_options){.tuning = tiny}, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_at_normal_sizes),
        cmocka_unit_test(agrees_at_tiny_sizes),
        cmocka_unit_test(agrees_with_few_versions),
        cmocka_unit_test(agrees_with_every_version),
        cmocka_unit_test(agrees_during_background_upkeep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
