#include "kv/hbase/push/serve.h"

#include "kv/hbase/client/cell.h"
#include "kv/hbase/space.h"

/* Past this, even a page of one chunk is left to the client, where its user can cancel it. */
#define PAGE_MICROS_MOST (10 * MICROS_PER_SECOND)

/* ---- Pages ---- */

struct serving {
    struct arena arena;
    struct page_request request;
    struct hbase_space *space;
    struct decoder *decoder;
    struct page_room room;
};

/* Errors in the data or past a limit would be the client's too. Others may be this server's. */
static bool is_of_fragment(const struct error *err)
{
    return strncmp(err->sqlstate, "22", 2) == 0 || strncmp(err->sqlstate, "54", 2) == 0;
}

/* A failure leaves the outcome that tells of it. */
static enum status make_reply(const struct page_server *server, struct slice bytes,
                              struct serving *serving, struct page_reply *reply, struct error *err)
{
    const struct page_request *request = &serving->request;
    if (page_request_decode(bytes, &serving->arena, &serving->request, err) != STATUS_OK) {
        reply->outcome = error_is(err, SQLSTATE_UNSUPPORTED) ? PAGE_MISMATCHED : PAGE_REFUSED;
        return STATUS_ERROR;
    }
    reply->outcome = request->range_count == 0 ? PAGE_FINISHED : PAGE_REFUSED;
    if (request->range_count == 0)
        return STATUS_OK;
    TRY(hbase_space_decode(request->space, &serving->space, err));
    TRY(decoder_open(serving->space, server->mapper, request->fields, request->field_count,
                     &serving->decoder, err));
    const struct cancel cancel = {.deadline = clock_monotonic() + PAGE_MICROS_MOST};
    const struct page_work work = {request, server->source, serving->decoder, server->run, &cancel};
    if (page_make(&work, &serving->room, reply, err) == STATUS_OK)
        return STATUS_OK;
    reply->outcome = is_of_fragment(err) ? PAGE_FAILED : PAGE_REFUSED;
    return STATUS_ERROR;
}

static enum status say(struct buffer *out, const struct page_reply *reply, struct error *err)
{
    buffer_clear(out);
    page_reply_encode(out, reply, err);
    return buffer_check(out, err);
}

enum status serve_page(const struct page_server *server, struct slice request, struct buffer *reply,
                       struct error *err)
{
    struct serving serving = {0};
    struct page_reply made = {PAGE_REFUSED};
    bool said = make_reply(server, request, &serving, &made, err) == STATUS_OK;
    if (said && say(reply, &made, err) != STATUS_OK) {
        said = false;
        made.outcome = PAGE_REFUSED;
    }
    page_room_free(&serving.room);
    decoder_free(serving.decoder);
    hbase_space_unref(serving.space);
    arena_free(&serving.arena);
    return said ? STATUS_OK : say(reply, &made, err);
}

enum status serve_decline(struct buffer *reply, struct error *err)
{
    return say(reply, &(struct page_reply){PAGE_DECLINED}, err);
}

/* ---- Writes ---- */

static struct slice take_part(struct reader *in)
{
    return reader_take(in, __builtin_bswap32((uint32_t)reader_fixed(in, sizeof(uint32_t))));
}

static void append_part(struct buffer *out, struct buffer *part)
{
    buffer_append_fixed(out, __builtin_bswap32((uint32_t)part->size), sizeof(uint32_t));
    buffer_append(out, buffer_slice(part));
    buffer_clear(part);
}

/* HBase trusts a coprocessor's cells, and one of another row would damage the region. */
static enum status check_verdict(struct write_verdict verdict, struct slice row, struct error *err)
{
    TRY(buffer_check(verdict.cells, err));
    TRY(buffer_check(verdict.answer, err));
    struct hbase_cell cell;
    for (struct slice rest = buffer_slice(verdict.cells); rest.size > 0;) {
        if (!hbase_cell_next(&rest, &cell) || !slice_equal(cell.row, row) || cell.timestamp < 0 ||
            cell.timestamp == HBASE_TIMESTAMP_LATEST)
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "a write has a malformed cell");
    }
    return STATUS_OK;
}

enum status serve_writes(const struct observed_table *table, struct slice writes,
                         struct buffer *verdicts, struct error *err)
{
    struct reader in = {writes};
    struct arena scratch = {0};
    struct buffer cells = {0}, answer = {0}, failure = {0};
    const struct write_verdict verdict = {&cells, &answer};
    struct observed_write write = {.now = clock_wall()};
    while (in.rest.size > 0) {
        write.row = take_part(&in);
        write.request = take_part(&in);
        write.stored = take_part(&in);
        arena_reset(&scratch);
        if (hbase_observe_write(table, &write, &scratch, verdict, err) != STATUS_OK ||
            check_verdict(verdict, write.row, err) != STATUS_OK) {
            buffer_clear(&cells);
            buffer_clear(&answer);
            buffer_printf(&failure, "bennu:%s:%s", err->sqlstate, err->message);
            verdicts->failed |= failure.failed;
        }
        append_part(verdicts, &cells);
        append_part(verdicts, &answer);
        append_part(verdicts, &failure);
    }
    arena_free(&scratch);
    buffer_free(&cells);
    buffer_free(&answer);
    buffer_free(&failure);
    return buffer_check(verdicts, err);
}
