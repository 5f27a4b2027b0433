#include "sql/aggregates/window.h"

/* Defines a function whose value follows from the row's place alone. */
#define DEFINE_RANKING(name, formula)                                                         \
    static enum status compute_##name(const struct expr *call UNUSED, struct window_row *row, \
                                      struct value *result, struct error *err UNUSED)         \
    {                                                                                         \
        *result = (formula);                                                                  \
        return STATUS_OK;                                                                     \
    }

DEFINE_RANKING(row_number, value_integer((int64_t)row->position + 1))
DEFINE_RANKING(rank, value_integer((int64_t)row->peers.start + 1))
DEFINE_RANKING(dense_rank, value_integer((int64_t)row->peer_group + 1))
DEFINE_RANKING(percent_rank,
               value_real((double)row->peers.start / (double)MAX(row->partition_size - 1, 1)))
DEFINE_RANKING(cume_dist, value_real((double)row->peers.end / (double)row->partition_size))

static enum status compute_ntile(const struct expr *call UNUSED, struct window_row *row,
                                 struct value *result, struct error *err)
{
    TRY(row->argument(row, 0, 0, result, err));
    if (result->null)
        return STATUS_OK;
    if (result->integer <= 0)
        return error_set(err, SQLSTATE_INVALID_NTILE_ARGUMENT,
                         "argument of ntile must be greater than zero");
    /* The first buckets are one row larger than the rest. */
    uint64_t size = row->partition_size / (uint64_t)result->integer;
    uint64_t larger = row->partition_size % (uint64_t)result->integer;
    uint64_t bucket = row->position < larger * (size + 1) ? row->position / (size + 1)
                                                          : (row->position - larger) / size;
    *result = value_integer((int64_t)bucket + 1);
    return STATUS_OK;
}

static enum status read_shifted(const struct expr *call, struct window_row *row, int direction,
                                struct value *result, struct error *err)
{
    struct value distance = value_integer(1);
    *result = VALUE_NULL;
    if (call->count > 1)
        TRY(row->argument(row, row->position, 1, &distance, err));
    if (distance.null)
        return STATUS_OK;
    uint64_t position = row->position + (uint64_t)(direction * distance.integer);
    if (position < row->partition_size)
        return row->argument(row, position, 0, result, err);
    return call->count > 2 ? row->argument(row, row->position, 2, result, err) : STATUS_OK;
}

static enum status compute_lag(const struct expr *call, struct window_row *row,
                               struct value *result, struct error *err)
{
    return read_shifted(call, row, -1, result, err);
}

static enum status compute_lead(const struct expr *call, struct window_row *row,
                                struct value *result, struct error *err)
{
    return read_shifted(call, row, 1, result, err);
}

static enum status read_in_frame(struct window_row *row, uint64_t skipped, struct value *result,
                                 struct error *err)
{
    *result = VALUE_NULL;
    for (const struct row_span *part = row->frame; part < row->frame + FRAME_PARTS; part++) {
        if (skipped < part->end - part->start)
            return row->argument(row, part->start + skipped, 0, result, err);
        skipped -= part->end - part->start;
    }
    return STATUS_OK;
}

static enum status compute_first_value(const struct expr *call UNUSED, struct window_row *row,
                                       struct value *result, struct error *err)
{
    return read_in_frame(row, 0, result, err);
}

static enum status compute_last_value(const struct expr *call UNUSED, struct window_row *row,
                                      struct value *result, struct error *err)
{
    uint64_t size = 0;
    for (size_t i = 0; i < FRAME_PARTS; i++)
        size += row->frame[i].end - row->frame[i].start;
    return read_in_frame(row, MAX(size, 1) - 1, result, err);
}

static enum status compute_nth_value(const struct expr *call UNUSED, struct window_row *row,
                                     struct value *result, struct error *err)
{
    TRY(row->argument(row, row->position, 1, result, err));
    if (result->null)
        return STATUS_OK;
    if (result->integer <= 0)
        return error_set(err, SQLSTATE_INVALID_NTH_VALUE_ARGUMENT,
                         "argument of nth_value must be greater than zero");
    return read_in_frame(row, (uint64_t)result->integer - 1, result, err);
}

#define ENTRY(body, trait, text, gives, ...)                                              \
    {                                                                                     \
        .name = #body, .result = (gives), .args = {__VA_ARGS__}, .kind = FUNCTION_WINDOW, \
        .flags = FUNCTION_TAKES_NULLS,                                                    \
        .window = &(const struct window_function){.compute = compute_##body, trait},      \
        .summary = (text)                                                                 \
    }

#define SHIFTING(body, text)                                                            \
    ENTRY(body, .uses_frame = false, text, ANY_ELEMENT, ANY_ELEMENT),                   \
        ENTRY(body, .uses_frame = false, NULL, ANY_ELEMENT, ANY_ELEMENT, TYPE_INTEGER), \
        ENTRY(body, .uses_frame = false, NULL, ANY_ELEMENT, ANY_ELEMENT, TYPE_INTEGER,  \
              ANY_ELEMENT)

static const struct function functions[] = {
    ENTRY(cume_dist, .same_for_peers = true,
          "The share of the partition up to the row's last peer.", TYPE_DOUBLE, 0),
    ENTRY(dense_rank, .same_for_peers = true, "The row's rank, without gaps after ties.",
          TYPE_BIGINT, 0),
    ENTRY(first_value, .uses_frame = true, "The value at the frame's first row.", ANY_ELEMENT,
          ANY_ELEMENT),
    SHIFTING(lag, "The value some rows earlier (one by default), or else a default."),
    ENTRY(last_value, .uses_frame = true, "The value at the frame's last row.", ANY_ELEMENT,
          ANY_ELEMENT),
    SHIFTING(lead, "The value some rows later (one by default), or else a default."),
    ENTRY(nth_value, .uses_frame = true, "The value at the frame's nth row.", ANY_ELEMENT,
          ANY_ELEMENT, TYPE_INTEGER),
    ENTRY(ntile, .uses_frame = false, "The row's bucket, of so many nearly equal ones.",
          TYPE_INTEGER, TYPE_INTEGER),
    ENTRY(percent_rank, .same_for_peers = true, "The row's rank, scaled from 0 to 1.", TYPE_DOUBLE,
          0),
    ENTRY(rank, .same_for_peers = true, "The row's rank, with gaps after ties.", TYPE_BIGINT, 0),
    ENTRY(row_number, .counts_up = true, "The row's number in its partition, from 1.", TYPE_BIGINT,
          0),
};

const struct function_group window_functions = {"Window functions", functions, COUNT_OF(functions)};
