/*
 * The table bennu:catalog serves every database on the cluster. A database has one row, so that a
 * change to any number of objects is atomic. Its key is the database's name and a slash:
 *
 *   c:            the state, in varints: format, sequence, birth, edition, eviction, holder, next
 *                 space, a count, and for each loose end: space, object, modified, the sized table
 *   c:KIND ID     an item (edition.h), under a letter and a big-endian u32
 *   m:PROCESS     a member, under a u64; only its timestamp matters
 *
 * Cells of family c have the sequence of the swap that wrote them as their timestamp, so that their
 * order owes nothing to any clock. Each counter has a row of its own, the database's key and the
 * counter's id in decimal, with one cell c: that only the caller understands.
 */
#include "kv/hbase/catalog/ledger.h"

#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/scan.h"

#define LEDGER_FORMAT 1
#define CATALOG_FAMILY SLICE("c")
#define MEMBER_FAMILY SLICE("m")
#define ITEM_NAME_SIZE 5
/* HBase refuses a larger cell. */
#define ITEM_SIZE_MAX ((size_t)10 << 20)

void ledger_free(struct ledger *ledger)
{
    hbase_batch_free(ledger->batch);
    arena_free(&ledger->arena);
}

enum status ledger_create_table(struct ledger *ledger, struct error *err)
{
    struct hbase_attribute in_memory = {"IN_MEMORY", SLICE("true")};
    struct hbase_family_descriptor families[] = {{CATALOG_FAMILY, {&in_memory, 1}},
                                                 {MEMBER_FAMILY, {&in_memory, 1}}};
    struct hbase_table_descriptor table = {SLICE(LEDGER_TABLE),
                                           .families = {families, COUNT_OF(families)}};
    if (hbase_admin_create_namespace(&ledger->caller, SLICE(LEDGER_NAMESPACE), NULL, err) !=
            STATUS_OK &&
        !error_is(err, SQLSTATE_DUPLICATE_SCHEMA))
        return STATUS_ERROR;
    if (hbase_admin_create_table(&ledger->caller, &table, NULL, 0, NULL, err) != STATUS_OK &&
        !error_is(err, SQLSTATE_DUPLICATE_TABLE))
        return STATUS_ERROR;
    return STATUS_OK;
}

/* ---- Calls ---- */

static enum status start_call(struct ledger *ledger, struct error *err)
{
    if (ledger->batch == NULL)
        return hbase_batch_create(&ledger->caller, &ledger->batch, err);
    hbase_batch_clear(ledger->batch);
    return STATUS_OK;
}

/* `counter` is NULL for the database's own row. */
static enum status name_row(struct ledger *ledger, const uint32_t *counter, struct slice *row,
                            struct error *err)
{
    const char *text = counter != NULL
                           ? arena_printf(&ledger->arena, "%s/%u", ledger->database, *counter)
                           : arena_printf(&ledger->arena, "%s/", ledger->database);
    TRY_ALLOC(text, err);
    *row = slice_of(text);
    return STATUS_OK;
}

static void forget_reading(struct ledger *ledger)
{
    arena_reset(&ledger->arena);
    *ledger = (struct ledger){ledger->caller, ledger->database, ledger->process, ledger->batch,
                              ledger->arena};
}

static enum status get(struct ledger *ledger, const uint32_t *counter,
                       const struct hbase_selection *selection, struct slice *cells,
                       struct error *err)
{
    struct slice row;
    forget_reading(ledger);
    TRY(name_row(ledger, counter, &row, err));
    TRY(start_call(ledger, err));
    TRY(hbase_batch_get(ledger->batch, SLICE(LEDGER_TABLE), row, selection, err));
    TRY(hbase_batch_run(ledger->batch, err));
    *cells = hbase_batch_outcome(ledger->batch, 0)->cells;
    return STATUS_OK;
}

/* With `old`, only if the row's cell c: holds that. */
static enum status mutate(struct ledger *ledger, const uint32_t *counter,
                          const struct hbase_cell *cells, size_t count, const struct slice *old,
                          bool *done, struct error *err)
{
    struct hbase_condition condition = {CATALOG_FAMILY, SLICE(""), old != NULL ? *old : SLICE("")};
    struct hbase_mutation mutation = {
        .cells = cells, .cell_count = count, .condition = old != NULL ? &condition : NULL};
    TRY(name_row(ledger, counter, &mutation.row, err));
    TRY(start_call(ledger, err));
    TRY(hbase_batch_mutate(ledger->batch, SLICE(LEDGER_TABLE), &mutation, err));
    TRY(hbase_batch_run(ledger->batch, err));
    *done = hbase_batch_outcome(ledger->batch, 0)->verdict == HBASE_DONE;
    return STATUS_OK;
}

static enum status report_damage(struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED,
                     "HBase table " LEDGER_TABLE " is damaged, or of a later format");
}

/* ---- The state ---- */

static void encode_state(struct buffer *out, const struct ledger_state *state)
{
    const uint64_t numbers[] = {LEDGER_FORMAT,     state->sequence,        state->birth,
                                state->edition,    state->eviction,        state->holder,
                                state->next_space, state->loose_ends.count};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_append_varint(out, numbers[i]);
    for (size_t i = 0; i < state->loose_ends.count; i++) {
        const struct loose_end *end = &state->loose_ends.items[i];
        buffer_append_varint(out, end->space);
        buffer_append_varint(out, end->object);
        buffer_append_varint(out, end->modified);
        buffer_append_sized(out, end->table);
    }
}

static enum status decode_state(struct ledger *ledger, struct slice stored, struct error *err)
{
    struct ledger_state *state = &ledger->state;
    TRY_ALLOC(stored.data = arena_copy(&ledger->arena, stored.data, stored.size), err);
    struct reader in = {stored};
    state->stored = stored;
    if (reader_varint(&in) != LEDGER_FORMAT)
        return report_damage(err);
    state->sequence = reader_varint(&in);
    state->birth = reader_varint(&in);
    state->edition = reader_varint(&in);
    state->eviction = reader_varint(&in);
    state->holder = reader_varint(&in);
    state->next_space = (uint32_t)reader_varint(&in);
    for (uint64_t count = reader_varint(&in); count > 0 && !in.failed; count--) {
        struct loose_end end;
        end.space = (uint32_t)reader_varint(&in);
        end.object = (uint32_t)reader_varint(&in);
        end.modified = reader_varint(&in) != 0;
        end.table = reader_sized(&in);
        TRY_PUSH(&ledger->arena, &state->loose_ends, err, end);
    }
    return in.failed || in.rest.size != 0 ? report_damage(err) : STATUS_OK;
}

/* `edition` is NULL if no items were asked for. */
static enum status decode_row(struct ledger *ledger, struct slice cells,
                              const struct hbase_edition *earlier, struct hbase_edition **edition,
                              struct error *err)
{
    for (struct hbase_cell cell; hbase_cell_next(&cells, &cell);) {
        struct slice name = cell.qualifier;
        if (slice_equal(cell.family, MEMBER_FAMILY) && name.size == sizeof(uint64_t)) {
            TRY_PUSH(&ledger->arena, &ledger->members, err,
                     (struct ledger_member){load_u64(name.data), cell.timestamp});
        } else if (name.size == 0) {
            TRY(decode_state(ledger, cell.value, err));
        } else if (name.size == ITEM_NAME_SIZE && edition != NULL) {
            uint64_t key =
                item_key((uint8_t)name.data[0], __builtin_bswap32(load_u32(name.data + 1)));
            TRY(hbase_edition_set(edition, key, &cell.value, earlier, err));
        } else {
            return report_damage(err);
        }
    }
    return STATUS_OK;
}

static struct slice member_name(const uint64_t *process)
{
    return slice_make(process, sizeof *process);
}

enum status ledger_read(struct ledger *ledger, bool all_members, struct error *err)
{
    struct slice cells, own = member_name(&ledger->process), unnamed = SLICE("");
    const struct hbase_column columns[] = {{CATALOG_FAMILY, &unnamed, 1},
                                           {MEMBER_FAMILY, &own, !all_members}};
    TRY(get(ledger, NULL, &(struct hbase_selection){columns, COUNT_OF(columns)}, &cells, err));
    return decode_row(ledger, cells, NULL, NULL, err);
}

enum status ledger_read_edition(struct ledger *ledger, const struct hbase_edition *earlier,
                                struct hbase_edition **edition, struct error *err)
{
    struct slice cells;
    TRY(get(ledger, NULL, NULL, &cells, err));
    TRY(hbase_edition_create(0, edition, err));
    if (decode_row(ledger, cells, earlier, edition, err) != STATUS_OK) {
        hbase_edition_unref(*edition);
        return STATUS_ERROR;
    }
    (*edition)->number = ledger->state.edition;
    return STATUS_OK;
}

uint64_t ledger_advance(struct ledger *ledger)
{
    /* By following the clock, a database that is made anew repeats no epoch of the old one. */
    uint64_t now = (uint64_t)(clock_wall() / MICROS_PER_MILLI);
    return ledger->state.sequence = MAX(ledger->state.sequence + 1, now);
}

static enum status add_item(void *context, const struct catalog_item *before,
                            const struct catalog_item *after, struct error *err)
{
    struct ledger *ledger = context;
    uint64_t key = (after != NULL ? after : before)->key;
    char *name;
    if (after != NULL && after->bytes.size > ITEM_SIZE_MAX - 1024)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "on HBase, an object's definition may take at most 10 MiB");
    TRY_NEW(name, &ledger->arena, ITEM_NAME_SIZE, err);
    name[0] = (char)(key >> 32);
    store_u32(name + 1, __builtin_bswap32((uint32_t)key));
    TRY_PUSH(&ledger->arena, &ledger->changes, err,
             (struct hbase_cell){
                 .family = CATALOG_FAMILY,
                 .qualifier = {name, ITEM_NAME_SIZE},
                 .value = after != NULL ? after->bytes : SLICE(""),
                 .timestamp = (int64_t)ledger->state.sequence,
                 .type = after != NULL ? HBASE_CELL_PUT : HBASE_CELL_DELETE_COLUMN,
             });
    return STATUS_OK;
}

enum status ledger_add_difference(struct ledger *ledger, const struct hbase_edition *from,
                                  const struct hbase_edition *to, struct error *err)
{
    return hbase_edition_compare(from, to, add_item, ledger, err);
}

static struct hbase_cell member_cell(const uint64_t *process, int64_t timestamp, bool present)
{
    return (struct hbase_cell){.family = MEMBER_FAMILY,
                               .qualifier = member_name(process),
                               .value = SLICE(""),
                               .timestamp = timestamp,
                               .type = present ? HBASE_CELL_PUT : HBASE_CELL_DELETE_COLUMN};
}

enum status ledger_add_eviction(struct ledger *ledger, struct ledger_member member,
                                struct error *err)
{
    const uint64_t *process;
    TRY_ALLOC(process = arena_copy(&ledger->arena, &member.process, sizeof *process), err);
    TRY_PUSH(&ledger->arena, &ledger->changes, err, member_cell(process, member.seen_at, false));
    return STATUS_OK;
}

static enum status swap(struct ledger *ledger, struct buffer *encoded, bool *swapped,
                        struct error *err)
{
    encode_state(encoded, &ledger->state);
    TRY(buffer_check(encoded, err));
    TRY_PUSH(&ledger->arena, &ledger->changes, err,
             (struct hbase_cell){.family = CATALOG_FAMILY,
                                 .qualifier = SLICE(""),
                                 .value = buffer_slice(encoded),
                                 .timestamp = (int64_t)ledger->state.sequence,
                                 .type = HBASE_CELL_PUT});
    return mutate(ledger, NULL, ledger->changes.items, ledger->changes.count, &ledger->state.stored,
                  swapped, err);
}

enum status ledger_swap(struct ledger *ledger, bool *swapped, struct error *err)
{
    struct buffer encoded = {0};
    enum status status = swap(ledger, &encoded, swapped, err);
    buffer_free(&encoded);
    return status;
}

enum status ledger_set_member(struct ledger *ledger, bool present, struct error *err)
{
    struct hbase_cell cell = member_cell(&ledger->process, HBASE_TIMESTAMP_LATEST, present);
    bool done;
    forget_reading(ledger);
    return mutate(ledger, NULL, &cell, 1, NULL, &done, err);
}

/* ---- Counters ---- */

enum status ledger_read_counter(struct ledger *ledger, uint32_t id, struct store_counter *counter,
                                struct error *err)
{
    struct slice cells;
    struct hbase_cell cell;
    TRY(get(ledger, &id, NULL, &cells, err));
    counter->size = 0;
    if (!hbase_cell_next(&cells, &cell))
        return STATUS_OK;
    if (cell.value.size > sizeof counter->bytes)
        return report_damage(err);
    memcpy(counter->bytes, cell.value.data, counter->size = cell.value.size);
    return STATUS_OK;
}

enum status ledger_swap_counter(struct ledger *ledger, uint32_t id, const struct store_counter *old,
                                const struct store_counter *next, bool *swapped, struct error *err)
{
    /* HBase stamps a conditional put no earlier than the cell that it checked. */
    struct hbase_cell cell = {.family = CATALOG_FAMILY,
                              .qualifier = SLICE(""),
                              .value = {next->bytes, next->size},
                              .timestamp = HBASE_TIMESTAMP_LATEST,
                              .type = next->size > 0 ? HBASE_CELL_PUT : HBASE_CELL_DELETE_COLUMN};
    forget_reading(ledger);
    return mutate(ledger, &id, &cell, 1, &(struct slice){old->bytes, old->size}, swapped, err);
}

/* ---- Erasing ---- */

static enum status erase_rows(struct ledger *ledger, struct hbase_scanner *scanner,
                              struct error *err)
{
    struct hbase_scan scan = {SLICE(LEDGER_TABLE)};
    const char *end;
    TRY(name_row(ledger, NULL, &scan.low, err));
    TRY_ALLOC(end = arena_printf(&ledger->arena, "%s%c", ledger->database, '/' + 1), err);
    scan.high = slice_of(end);
    TRY(hbase_scanner_begin(scanner, &scan, err));
    for (;;) {
        struct hbase_page page;
        TRY(hbase_scanner_fetch(scanner, &page, err));
        if (page.row_count == 0)
            return STATUS_OK;
        TRY(start_call(ledger, err));
        for (size_t i = 0; i < page.row_count; i++) {
            struct hbase_mutation deletion = {0};
            struct hbase_cell cell;
            for (uint32_t k = 0; k < page.row_cells[i] && hbase_cell_next(&page.cells, &cell);
                 k++) {
                deletion.row = cell.row;
                deletion.delete_until = MAX(deletion.delete_until, cell.timestamp);
            }
            TRY(hbase_batch_mutate(ledger->batch, scan.table, &deletion, err));
        }
        TRY(hbase_batch_run(ledger->batch, err));
    }
}

enum status ledger_erase(struct ledger *ledger, struct error *err)
{
    struct hbase_scanner *scanner;
    TRY(hbase_scanner_create(&ledger->caller, &scanner, err));
    enum status status = erase_rows(ledger, scanner, err);
    hbase_scanner_destroy(scanner);
    return status;
}
