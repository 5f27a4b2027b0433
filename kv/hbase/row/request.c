/* Both ends of a write through the coprocessor. */
#include "kv/hbase/row/request.h"

#include "kv/hbase/push/observer.h"

#define REQUEST_FORMAT 1
#define MODE_BITS 4
#define SAMPLED 8
#define TIME_SIZE 7

struct observed_table {
    struct hbase_space *space;
};

static void append_stamp(struct buffer *out, struct stamp stamp)
{
    char bytes[PACKED_STAMP_SIZE];
    buffer_append_fixed(out, (uint64_t)stamp.time, TIME_SIZE);
    buffer_append(out, stamp_encode(stamp, bytes));
}

static struct stamp read_stamp(struct reader *in)
{
    struct packed packed = {.entry.time = (int64_t)reader_fixed(in, TIME_SIZE)};
    packed.stamp = reader_take(in, PACKED_STAMP_SIZE);
    return stamp_of(&packed);
}

void write_request_encode(struct buffer *out, const struct write_request *request)
{
    buffer_append_byte(out, REQUEST_FORMAT << MODE_BITS | (request->sampled ? SAMPLED : 0) |
                                request->mode);
    buffer_append_varint(out, request->epoch);
    buffer_append_varint(out, (uint64_t)request->expired_until);
    append_stamp(out, request->stamp);
    if (request->mode == WRITE_CHECKED)
        append_stamp(out, request->expected);
    buffer_append(out, request->changes);
}

static enum status decode_request(struct slice bytes, struct write_request *request,
                                  struct error *err)
{
    struct reader in = {bytes};
    uint64_t first = reader_fixed(&in, 1);
    uint64_t mode = first & (SAMPLED - 1);
    if (first >> MODE_BITS != REQUEST_FORMAT || mode > WRITE_CHECKED)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "a write request has an unknown format");
    *request = (struct write_request){(enum write_mode)mode, reader_varint(&in)};
    request->expired_until = (int64_t)reader_varint(&in);
    request->stamp = read_stamp(&in);
    if (mode == WRITE_CHECKED)
        request->expected = read_stamp(&in);
    request->changes = in.rest;
    request->sampled = first & SAMPLED;
    if (in.failed || request->stamp.time == 0)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "a write request is malformed");
    return STATUS_OK;
}

enum status write_request_apply(const struct hbase_space *space,
                                const struct write_request *request, struct slice key,
                                const struct stored_row *stored, int64_t timestamp,
                                struct arena *scratch, struct buffer *out, struct error *err)
{
    struct row_update update = {key,
                                request->changes,
                                stamp_after(request->stamp, stamp_of(stored->anchor)),
                                request->expired_until,
                                .blind = request->mode == WRITE_REPLACING,
                                .timestamp = timestamp};
    /* Its writer does not learn the new time, and might use it for another write. */
    if (update.stamp.time != request->stamp.time)
        update.stamp.writer = 0;
    return row_apply(space, stored, &update, scratch, out, err);
}

static void release_space(void *space)
{
    hbase_space_unref(space);
}

enum status hbase_observe_table(struct arena *arena, struct slice space_value,
                                const struct observed_table **table, struct error *err)
{
    struct observed_table *made;
    TRY_NEW(made, arena, 1, err);
    TRY(hbase_space_decode(space_value, &made->space, err));
    *table = made;
    return arena_defer(arena, release_space, made->space, err);
}

static enum status answer(struct write_verdict verdict, enum write_answer code, struct slice cells,
                          struct error *err)
{
    buffer_append_byte(verdict.answer, code);
    buffer_append(verdict.answer, cells);
    return buffer_check(verdict.answer, err);
}

enum status hbase_observe_write(const struct observed_table *table,
                                const struct observed_write *write, struct arena *scratch,
                                struct write_verdict verdict, struct error *err)
{
    const struct hbase_space *space = table->space;
    struct write_request request;
    struct stored_row stored;
    if (space->mapped || space->is_index || write->row.size > HBASE_ROW_SIZE_MAX)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "table \"%.*s\" takes no such write",
                         SLICE_ARGS(space->table));
    TRY(decode_request(write->request, &request, err));
    TRY(stored_row_decode(space, write_mode_reads(request.mode) ? write->stored : SLICE(""),
                          scratch, &stored, err));
    /* The request came before, and its reply was lost. A fence may have followed it. */
    if (request.stamp.writer != 0 &&
        trail_find(stored.anchor, request.stamp.writer) == request.stamp.time)
        return STATUS_OK;
    if (request.epoch != space->epoch)
        return answer(verdict, request.epoch < space->epoch ? ANSWER_FENCED : ANSWER_EARLY,
                      SLICE(""), err);
    if (request.mode == WRITE_CHECKED && !stamp_equal(stamp_of(stored.anchor), request.expected))
        return answer(verdict, ANSWER_LOST, write->stored, err);
    if (request.sampled && stored.anchor != NULL &&
        packed_is_live(stored.anchor, request.expired_until))
        TRY(answer(verdict, ANSWER_OVERWROTE, SLICE(""), err));
    return write_request_apply(space, &request, write->row, &stored, write->now / MICROS_PER_MILLI,
                               scratch, verdict.cells, err);
}
