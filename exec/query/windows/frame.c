#include "exec/query/windows/frame.h"

#include "sql/types/decimal.h"
#include "sql/types/interval.h"

static bool is_distance(struct type type, const struct value *offset)
{
    switch (type_kind(type)) {
    case KIND_INTEGER:
        return offset->integer >= 0;
    case KIND_REAL:
        return offset->real >= 0;
    case KIND_DECIMAL:
        return offset->units >= 0 && !decimal_is_nan(value_as_decimal(offset));
    default:
        return interval_span(value_as_interval(offset)) >= 0;
    }
}

enum status frame_start(struct frame *frame, struct scope *scope, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(frame->ends); i++) {
        struct frame_end *end = &frame->ends[i];
        const char *name = i == 0 ? "starting" : "ending";
        struct value offset;
        if (end->offset.expr == NULL)
            continue;
        TRY(operand_row(&end->offset, scope, NULL, &offset, err));
        if (offset.null)
            return error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "frame %s offset must not be null",
                             name);
        end->distance = (uint64_t)offset.integer;
        if (is_distance(end->offset.expr->type, &offset))
            continue;
        if (frame->clause->unit == FRAME_RANGE)
            return error_set(err, SQLSTATE_INVALID_FRAME_OFFSET,
                             "invalid preceding or following size in window function");
        return error_set(err, SQLSTATE_INVALID_FRAME_OFFSET, "frame %s offset must not be negative",
                         name);
    }
    return STATUS_OK;
}

/* `from`, moved by the bound's distance, and not below 0. */
static uint64_t shifted(const struct frame_end *end, uint64_t from)
{
    return end->bound->kind == BOUND_PRECEDING ? from - MIN(end->distance, from)
                                               : from + end->distance;
}

static enum status find_group(struct frame_end *end, const struct partition *partition,
                              uint64_t group, struct error *err)
{
    for (; end->group < group && end->position < partition->row.partition_size; end->group++)
        TRY(partition_find_boundary(partition, end->reader, end->position, BOUNDARY_PEERS,
                                    &end->position, err));
    return STATUS_OK;
}

/* Moves past the rows that sort before the edge, and for a frame's end those equal to it. */
static enum status find_edge(const struct frame *frame, struct frame_end *end, bool is_end,
                             const struct partition *partition, const struct value *edge,
                             struct error *err)
{
    for (; end->position < partition->row.partition_size; end->position++) {
        struct value key;
        TRY(partition_get(partition, end->reader, end->position, end->key_column, &key, err));
        int order = frame->order->nulls_first ? -1 : 1;
        if (!key.null)
            order = type_compare(end->bound->edge->type, &key, edge) *
                    (frame->order->descending ? -1 : 1);
        if (order > 0 || (order == 0 && !is_end))
            break;
    }
    return STATUS_OK;
}

static enum status move_end(struct frame *frame, bool is_end, const struct partition *partition,
                            struct row_store_reader *current, struct error *err)
{
    struct frame_end *end = &frame->ends[is_end];
    const struct window_row *row = &partition->row;
    const uint64_t peers = is_end ? row->peers.end : row->peers.start;
    if (row->position == 0)
        end->position = end->group = 0;
    if (end->bound->kind == BOUND_UNBOUNDED_PRECEDING)
        return STATUS_OK;
    if (end->bound->kind == BOUND_UNBOUNDED_FOLLOWING) {
        end->position = row->partition_size;
    } else if (frame->clause->unit == FRAME_ROWS) {
        end->position = MIN(shifted(end, row->position + is_end), row->partition_size);
    } else if (end->bound->kind == BOUND_CURRENT_ROW) {
        end->position = peers;
    } else if (frame->clause->unit == FRAME_GROUPS) {
        return find_group(end, partition, shifted(end, row->peer_group + is_end), err);
    } else if (row->position == row->peers.start) {
        struct value edge;
        TRY(partition_get(partition, current, row->position, end->edge_column, &edge, err));
        if (!edge.null)
            return find_edge(frame, end, is_end, partition, &edge, err);
        end->position = peers;
    }
    return STATUS_OK;
}

static struct row_span span_of(uint64_t start, uint64_t end)
{
    return (struct row_span){start, MAX(start, end)};
}

enum status frame_find(struct frame *frame, struct partition *partition,
                       struct row_store_reader *current, struct error *err)
{
    struct window_row *row = &partition->row;
    TRY(move_end(frame, false, partition, current, err));
    TRY(move_end(frame, true, partition, current, err));
    const uint64_t start = frame->ends[0].position, end = frame->ends[1].position;
    const struct row_span self = {row->position, row->position + 1}, none = {0};
    if (frame->clause->exclusion == EXCLUDE_NO_OTHERS) {
        row->frame[0] = span_of(start, end);
        row->frame[1] = row->frame[2] = none;
        return STATUS_OK;
    }
    const struct row_span hole =
        frame->clause->exclusion == EXCLUDE_CURRENT_ROW ? self : row->peers;
    const bool keeps_self =
        frame->clause->exclusion == EXCLUDE_TIES && start <= self.start && self.end <= end;
    row->frame[0] = span_of(start, MIN(end, hole.start));
    row->frame[1] = keeps_self ? self : none;
    row->frame[2] = span_of(MAX(start, hole.end), end);
    return STATUS_OK;
}

bool frame_is_same_for_peers(const struct frame *frame)
{
    const struct window_frame *clause = frame->clause;
    return clause->exclusion == EXCLUDE_NO_OTHERS &&
           (clause->unit != FRAME_ROWS || (clause->start.kind == BOUND_UNBOUNDED_PRECEDING &&
                                           clause->end.kind == BOUND_UNBOUNDED_FOLLOWING));
}
