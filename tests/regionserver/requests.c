#include "tests/regionserver/requests.h"

#include <stdlib.h>

#include "base/unused.h"
#include "exec/fragment/page.h"
#include "kv/hbase/push/serve.h"
#include "kv/hbase/row/request.h"
#include "regionserver/allowance.h"
#include "tests/regionserver/tape.h"

#define COLUMNS 4
#define ROWS 2
#define DAMAGE_ODDS 12

struct region {
    struct cell_source source;
    struct arena arena;
    struct tape tape;
    struct type types[COLUMNS];
    struct space_schema schema;
    struct buffer space;
    struct buffer rows[ROWS]; /* Their cells. */
    size_t rows_read;
    struct buffer parts[3]; /* Scratch. */
};

static void maybe_damage(struct region *region, struct buffer *bytes)
{
    if (tape_rarely(&region->tape, DAMAGE_ODDS))
        tape_damage(&region->tape, bytes);
}

static struct buffer *part(struct region *region, size_t number)
{
    buffer_clear(&region->parts[number]);
    return &region->parts[number];
}

static enum status make_space(struct region *region, struct error *err)
{
    static const struct key_part parts[] = {{KIND_INTEGER, 1}, {KIND_BYTES, .descending = true}};
    static const struct space_family families[] = {{.versions = 1}, {.versions = 2}};
    static const struct slice names[] = {{"0", 1}, {"f", 1}};
    struct space_column *columns;
    TRY_NEW(columns, &region->arena, COLUMNS, err);
    for (uint32_t i = 0; i < COLUMNS; i++) {
        region->types[i] = tape_type(&region->tape);
        columns[i] = (struct space_column){i, type_kind(region->types[i]), i % 2, VALUE_NULL};
    }
    region->schema = (struct space_schema){{parts, COUNT_OF(parts)}, families, 2, columns, COLUMNS};
    struct buffer *encoded = part(region, 0);
    definition_encode(encoded, &region->schema, NULL);
    struct definition definition = {region->schema, .encoded = buffer_slice(encoded)};
    hbase_space_encode(&region->space, &(struct hbase_space){1, &definition, SLICE("t"), names});
    maybe_damage(region, &region->space);
    return STATUS_OK;
}

static void append_request(struct region *region, struct buffer *out)
{
    struct tape *tape = &region->tape;
    uint32_t ids[COLUMNS];
    struct value values[COLUMNS];
    const struct dynamic_cell dynamic = {1, SLICE("extra"), tape_value(tape, TYPE(TEXT))};
    struct row_change change = {
        .kind = tape_pick(tape, CHANGE_DELETE + 1), .columns = ids, values, .dynamic = &dynamic};
    for (uint32_t i = 0; i < COLUMNS && change.kind != CHANGE_DELETE; i++) {
        ids[change.count] = i;
        values[change.count] = tape_value(tape, region->types[i]);
        change.count += !tape_rarely(tape, 4);
        change.dynamic_count = tape_rarely(tape, 4);
    }
    struct buffer *entry = part(region, 1), *changes = part(region, 2);
    entry_encode_change(entry, &region->schema, &change);
    maybe_damage(region, entry);
    buffer_append_sized(changes, buffer_slice(entry));
    const struct stamp stamp = {1 + tape_pick(tape, 200), tape_pick(tape, 200), tape_pick(tape, 3)};
    write_request_encode(out,
                         &(struct write_request){tape_pick(tape, WRITE_CHECKED + 1), .stamp = stamp,
                                                 .changes = buffer_slice(changes)});
    maybe_damage(region, out);
}

static void append_part(struct buffer *out, struct slice bytes)
{
    buffer_append_fixed(out, __builtin_bswap32((uint32_t)bytes.size), sizeof(uint32_t));
    buffer_append(out, bytes);
}

static enum status write_row(struct region *region, const struct observed_table *table,
                             struct error *err)
{
    const uint32_t number = tape_pick(&region->tape, ROWS);
    const char key[] = {(char)number, ~'k', ~0, ~0};
    struct buffer *row = &region->rows[number], *request = part(region, 0);
    append_request(region, request);
    struct buffer *in = part(region, 1), *out = part(region, 2);
    append_part(in, slice_make(key, sizeof key));
    append_part(in, buffer_slice(request));
    append_part(in, buffer_slice(row));
    TRY(serve_writes(table, buffer_slice(in), out, err));
    const struct slice cells = {out->data + sizeof(uint32_t),
                                __builtin_bswap32(load_u32(out->data))};
    if (cells.size > 0) {
        buffer_clear(row);
        buffer_append(row, cells);
        maybe_damage(region, row);
    }
    return STATUS_OK;
}

static enum status seek(struct cell_source *source UNUSED, struct key_range range UNUSED,
                        struct error *err UNUSED)
{
    return STATUS_OK;
}

static enum status read_row(struct cell_source *source, uint32_t rows UNUSED, struct slice *block,
                            struct error *err UNUSED)
{
    struct region *region = (struct region *)source;
    for (*block = SLICE(""); block->size == 0 && region->rows_read < ROWS;)
        *block = buffer_slice(&region->rows[region->rows_read++]);
    return STATUS_OK;
}

static enum status ask_page(struct region *region, struct page_reply *reply, struct error *err)
{
    struct tape *tape = &region->tape;
    struct space_field fields[COLUMNS];
    for (uint32_t i = 0; i < COLUMNS; i++)
        fields[i] = tape_rarely(tape, DAMAGE_ODDS)
                        ? (struct space_field){tape_pick(tape, FIELD_WRITE_TIME + 1),
                                               tape_pick(tape, 6), SLICE("extra")}
                        : (struct space_field){FIELD_COLUMN, i};
    struct buffer *fragment = part(region, 0), *request = part(region, 1), *out = part(region, 2);
    tape_fragment(tape, region->types, COLUMNS, fragment);
    page_request_encode(request, &(struct page_request){tape_pick(tape, 200), tape_pick(tape, 3),
                                                        buffer_slice(&region->space), fields,
                                                        COLUMNS, &(struct key_range){SLICE("")}, 1,
                                                        buffer_slice(fragment)});
    maybe_damage(region, request);
    allowance_begin((size_t)4 << 20);
    enum status status = serve_page(&(struct page_server){&region->source, NULL, fragment_run_page},
                                    buffer_slice(request), out, err);
    allowance_end();
    TRY(status);
    return page_reply_decode(buffer_slice(out), reply, err) == STATUS_OK ||
                   !error_is(err, SQLSTATE_PROTOCOL_VIOLATION)
               ? STATUS_OK
               : STATUS_ERROR;
}

static enum status run(struct region *region, struct page_reply *reply, struct error *err)
{
    const struct observed_table *table;
    TRY(make_space(region, err));
    if (hbase_observe_table(&region->arena, buffer_slice(&region->space), &table, err) == STATUS_OK)
        for (uint32_t left = 1 + tape_pick(&region->tape, 5); left > 0; left--)
            TRY(write_row(region, table, err));
    return ask_page(region, reply, err);
}

enum page_outcome requests_run(struct slice tape)
{
    struct error err;
    struct page_reply reply;
    struct region region = {{seek, read_row}, .tape = {{tape}, &region.arena}};
    if (run(&region, &reply, &err) != STATUS_OK)
        abort();
    for (size_t i = 0; i < ROWS; i++)
        buffer_free(&region.rows[i]);
    for (size_t i = 0; i < COUNT_OF(region.parts); i++)
        buffer_free(&region.parts[i]);
    buffer_free(&region.space);
    arena_free(&region.arena);
    return reply.outcome;
}
