/*
 * Numbers are varints, and a string is its size and its bytes.
 *
 *   request  format, the release as a string, now, wanted rows, the space as a string,
 *            count and fields, count and ranges, the fragment as a string
 *   field    source, id, name as a string
 *   range    start and end as strings
 *   reply    outcome; for PAGE_FAILED the SQLSTATE, message, detail and hint as strings; for a
 * later outcome the number of rows, then the last row and the page as strings
 *
 * Only a server of the client's own release makes pages, so that no answer depends on which of two
 * releases computed it.
 */
#include "kv/hbase/push/message.h"

#include "base/bounded.h"
#include "kv/hbase/client/cell.h"

#define PAGE_FORMAT 1
#define FIELDS_MAX (2 * LIMIT_COLUMNS)

void page_request_encode(struct buffer *out, const struct page_request *request)
{
    buffer_append_varint(out, PAGE_FORMAT);
    buffer_append_sized(out, SLICE(BENNU_VERSION_TEXT));
    buffer_append_varint(out, (uint64_t)request->now);
    buffer_append_varint(out, request->wanted_rows);
    buffer_append_sized(out, request->space);
    buffer_append_varint(out, request->field_count);
    for (uint32_t i = 0; i < request->field_count; i++) {
        buffer_append_varint(out, request->fields[i].source);
        buffer_append_varint(out, request->fields[i].id);
        buffer_append_sized(out, request->fields[i].name);
    }
    buffer_append_varint(out, request->range_count);
    for (size_t i = 0; i < request->range_count; i++) {
        buffer_append_sized(out, request->ranges[i].start);
        buffer_append_sized(out, request->ranges[i].end);
    }
    buffer_append_sized(out, request->fragment);
}

static enum status decode_fields(struct reader *in, struct arena *arena,
                                 struct page_request *request, struct error *err)
{
    struct space_field *fields;
    request->field_count = (uint32_t)reader_at_most(in, FIELDS_MAX);
    TRY_NEW(fields, arena, request->field_count, err);
    for (uint32_t i = 0; i < request->field_count; i++) {
        fields[i].source = reader_at_most(in, FIELD_WRITE_TIME);
        fields[i].id = (uint32_t)reader_at_most(in, UINT32_MAX);
        fields[i].name = reader_sized(in);
    }
    request->fields = fields;
    return STATUS_OK;
}

static enum status decode_ranges(struct reader *in, struct arena *arena,
                                 struct page_request *request, struct error *err)
{
    struct key_range *ranges;
    request->range_count = reader_at_most(in, PAGE_RANGES_MAX);
    TRY_NEW(ranges, arena, request->range_count, err);
    for (size_t i = 0; i < request->range_count; i++) {
        ranges[i].start = reader_sized(in);
        ranges[i].end = reader_sized(in);
        in->failed |= MAX(ranges[i].start.size, ranges[i].end.size) > HBASE_ROW_SIZE_MAX;
    }
    request->ranges = ranges;
    return STATUS_OK;
}

enum status page_request_decode(struct slice bytes, struct arena *arena,
                                struct page_request *request, struct error *err)
{
    struct reader in = {bytes};
    if (reader_varint(&in) != PAGE_FORMAT ||
        !slice_equal(reader_sized(&in), SLICE(BENNU_VERSION_TEXT)))
        return error_set(err, SQLSTATE_UNSUPPORTED, "the request is of another version of Bennu");
    request->now = (int64_t)reader_at_most(&in, INT64_MAX / 2);
    request->wanted_rows = reader_varint(&in);
    request->space = reader_sized(&in);
    TRY(decode_fields(&in, arena, request, err));
    TRY(decode_ranges(&in, arena, request, err));
    request->fragment = reader_sized(&in);
    if (in.failed || in.rest.size != 0)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed request for a page");
    return STATUS_OK;
}

void page_reply_encode(struct buffer *out, const struct page_reply *reply,
                       const struct error *failure)
{
    buffer_append_varint(out, reply->outcome);
    if (reply->outcome == PAGE_FAILED) {
        buffer_append_sized(out, slice_of(failure->sqlstate));
        buffer_append_sized(out, slice_of(failure->message));
        buffer_append_sized(out, slice_of(failure->detail));
        buffer_append_sized(out, slice_of(failure->hint));
    } else if (reply->outcome > PAGE_FAILED) {
        buffer_append_varint(out, reply->rows);
        buffer_append_sized(out, reply->last_row);
        buffer_append_sized(out, reply->page);
    }
}

static enum status malformed_reply(struct error *err)
{
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                     "a region server's reply to a fragment is malformed");
}

static enum status decode_failure(struct reader *in, struct error *err)
{
    char sqlstate[sizeof err->sqlstate] = "";
    const struct slice state = reader_sized(in), message = reader_sized(in),
                       detail = reader_sized(in), hint = reader_sized(in);
    if (state.size == sizeof sqlstate - 1)
        slice_write(sqlstate, state);
    if (in->failed || strlen(sqlstate) != sizeof sqlstate - 1)
        return malformed_reply(err);
    error_set(err, sqlstate, "%.*s", SLICE_ARGS(message));
    error_detail(err, "%.*s", SLICE_ARGS(detail));
    return error_hint(err, "%.*s", SLICE_ARGS(hint));
}

enum status page_reply_decode(struct slice bytes, struct page_reply *reply, struct error *err)
{
    struct reader in = {bytes};
    *reply = (struct page_reply){reader_at_most(&in, PAGE_IN_DOUBT)};
    if (reply->outcome == PAGE_FAILED)
        return decode_failure(&in, err);
    if (reply->outcome > PAGE_FAILED) {
        reply->rows = reader_varint(&in);
        reply->last_row = reader_sized(&in);
        reply->page = reader_sized(&in);
        in.failed |= reply->outcome == PAGE_PAUSED && reply->last_row.size == 0;
    }
    return in.failed ? malformed_reply(err) : STATUS_OK;
}
