#include "exec/query/stages/peers.h"

enum status peers_init(struct peers *peers, struct scope *scope, expr_list keys, struct error *err)
{
    *peers = (struct peers){.count = keys.count};
    TRY(operands_create(scope, keys.items, keys.count, &peers->keys, err));
    TRY_NEW(peers->current, scope->arena, keys.count, err);
    TRY_NEW(peers->kept, scope->arena, keys.count, err);
    return arena_adopt(scope->arena, &peers->bytes, err);
}

enum status peers_init_sorted(struct peers *peers, struct scope *scope, sort_list order,
                              struct error *err)
{
    expr_list keys = {0};
    for (size_t i = 0; i < order.count; i++)
        TRY_PUSH(scope->arena, &keys, err, order.items[i].expr);
    return peers_init(peers, scope, keys, err);
}

enum status peers_advance(struct peers *peers, struct scope *scope, const struct value *row,
                          bool *same, struct error *err)
{
    *same = peers->has_run;
    for (size_t i = 0; i < peers->count; i++) {
        TRY(operand_row(&peers->keys[i], scope, row, &peers->current[i], err));
        *same = *same &&
                values_are_peers(peers->keys[i].expr->type, &peers->current[i], &peers->kept[i]);
    }
    if (*same)
        return STATUS_OK;
    if (peers->bytes.size != 0)
        arena_reset(&peers->bytes);
    for (size_t i = 0; i < peers->count; i++) {
        peers->kept[i] = peers->current[i];
        TRY(value_keep(&peers->kept[i], type_kind(peers->keys[i].expr->type), &peers->bytes, err));
    }
    peers->has_run = true;
    return STATUS_OK;
}
