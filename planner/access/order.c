/* Whether the order of a keyspace gives a wished order or grouping. */
#include "planner/access/path.h"

/* Whether rows come in the order of these fields, where the leading `fixed` ones have one value. */
static bool lies_in_order(const struct keyspace *keyspace, uint64_t fields, uint64_t fixed)
{
    uint64_t out_of_order =
        keyspace->unsorted | (keyspace->wrapped & ~fields_before(fields_leading(fixed) + 1));
    return (fields & ~fixed & out_of_order) == 0;
}

static bool match_order(const struct scan_need *need, const struct keyspace *keyspace,
                        sort_list order, uint64_t fixed, uint64_t present, bool *reverse)
{
    assert(keyspace->field_count <= 2 * LIMIT_KEY_COLUMNS);
    uint64_t settled = fixed;
    for (size_t i = 0; i < order.count; i++) {
        const struct sort_key *key = &order.items[i];
        uint32_t next = fields_leading(settled);
        if (next >= keyspace->field_count && need->table->kind == TABLE_STORED)
            return true;
        int field = keyspace_find_field(keyspace, key->expr);
        if (expr_is_row_free(key->expr) || (field >= 0 && (settled >> field & 1)))
            continue;
        if (next >= keyspace->field_count || field != (int)next ||
            !lies_in_order(keyspace, UINT64_C(1) << field, fixed))
            return false;
        struct key_part part = layout_fields(&keyspace->schema.key)[field];
        bool backwards = key->descending != part.descending;
        if ((settled != fixed && backwards != *reverse) ||
            (part.nullable && !(present >> field & 1) && key->nulls_first != key->descending))
            return false;
        *reverse = backwards;
        settled |= UINT64_C(1) << field;
    }
    return true;
}

static bool match_groups(const struct scan_need *need, const struct keyspace *keyspace,
                         uint64_t fixed, uint32_t *group_fields)
{
    uint64_t grouped = 0;
    bool others = false;
    for (size_t i = 0; i < need->wish.groups.count; i++) {
        int field = keyspace_find_field(keyspace, need->wish.groups.items[i]);
        if (field >= 0)
            grouped |= UINT64_C(1) << field;
        else
            others |= !expr_is_row_free(need->wish.groups.items[i]);
    }
    *group_fields = fields_leading(grouped | fixed);
    if (*group_fields == keyspace->field_count && need->table->kind == TABLE_STORED)
        return true;
    return !others && grouped != 0 && lies_in_order(keyspace, grouped, fixed) &&
           (grouped & ~fixed & ~fields_before(*group_fields)) == 0;
}

struct key_order key_order_match(const struct scan_need *need, const struct keyspace *keyspace,
                                 uint64_t fixed, uint64_t present)
{
    struct key_order order = {0};
    if (!need->orderable)
        return order;
    if (need->wish.groups.count > 0) {
        order.grouped = match_groups(need, keyspace, fixed, &order.group_fields);
        if (!order.grouped)
            return order;
    }
    const struct wish *wish = &need->wish;
    order.ordered = wish->order.count > 0 &&
                    match_order(need, keyspace, wish->order, fixed, present, &order.reverse);
    order.reverse &= order.ordered;
    if (need->table->mapped_table != NULL)
        return order; /* It could not skip the rest of a group. */
    order.first_is_enough =
        wish->enough == GROUP_ANY_ROW || (wish->enough == GROUP_FIRST_ROW && order.ordered);
    bool reverse = order.reverse;
    struct sort_key extreme = wish->extreme;
    if (wish->enough == GROUP_EXTREME_ROW &&
        match_order(need, keyspace, (sort_list){&extreme, 1},
                    fixed | fields_before(order.group_fields), present, &reverse)) {
        order.first_is_enough = true;
        order.ordered &= reverse == order.reverse;
        order.reverse = reverse;
    }
    return order;
}
