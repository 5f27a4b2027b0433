#include "kv/hbase/read/filters.h"

#include "kv/hbase/client/wire/message.h"

#define FILTER_CLASS(name) "org.apache.hadoop.hbase.filter." name
#define ALL_MUST_PASS 1

enum status filter_ranges(struct hbase_selection *selection, const struct key_range *ranges,
                          size_t count, struct arena *arena, struct error *err)
{
    Pb__MultiRowRangeFilter filter = PB__MULTI_ROW_RANGE_FILTER__INIT;
    Pb__RowRange *messages;
    TRY_NEW(messages, arena, count, err);
    TRY_ALLOC(filter.ranges = arena_calloc(arena, count, sizeof(Pb__RowRange *)), err);
    for (size_t i = 0; i < count; i++) {
        pb__row_range__init(&messages[i]);
        messages[i].start = hbase_bytes(ranges[i].start);
        messages[i].start_inclusive = true;
        messages[i].stop = hbase_bytes(ranges[i].end);
        filter.ranges[filter.n_ranges++] = &messages[i];
    }
    selection->filter_class = FILTER_CLASS("MultiRowRangeFilter");
    return hbase_message_pack(&filter.base, arena, &selection->filter, err);
}

static enum status pack_key_only(bool sizes, struct arena *arena, struct slice *bytes,
                                 struct error *err)
{
    Pb__KeyOnlyFilter filter = PB__KEY_ONLY_FILTER__INIT;
    filter.size_as_value = sizes;
    return hbase_message_pack(&filter.base, arena, bytes, err);
}

enum status filter_sampled_keys(struct hbase_selection *selection, double chance,
                                struct arena *arena, struct error *err)
{
    Pb__RandomRowFilter random = PB__RANDOM_ROW_FILTER__INIT;
    struct slice random_bytes, key_only_bytes;
    random.chance = (float)chance;
    TRY(hbase_message_pack(&random.base, arena, &random_bytes, err));
    TRY(pack_key_only(false, arena, &key_only_bytes, err));
    Pb__NamedBytes random_rows = hbase_message_named(FILTER_CLASS("RandomRowFilter"), random_bytes);
    Pb__NamedBytes first_cell = hbase_message_named(FILTER_CLASS("FirstKeyOnlyFilter"), SLICE(""));
    Pb__NamedBytes key_only = hbase_message_named(FILTER_CLASS("KeyOnlyFilter"), key_only_bytes);
    Pb__NamedBytes *filters[] = {&random_rows, &first_cell, &key_only};
    Pb__FilterList list = PB__FILTER_LIST__INIT;
    list.operator_ = ALL_MUST_PASS;
    list.filters = filters;
    list.n_filters = sizeof filters / sizeof(Pb__NamedBytes *);
    selection->filter_class = FILTER_CLASS("FilterList");
    return hbase_message_pack(&list.base, arena, &selection->filter, err);
}

enum status filter_sizes(struct hbase_selection *selection, struct arena *arena, struct error *err)
{
    selection->filter_class = FILTER_CLASS("KeyOnlyFilter");
    return pack_key_only(true, arena, &selection->filter, err);
}
