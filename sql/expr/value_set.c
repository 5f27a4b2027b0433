/* The items of a long IN list or of an array, as a hash table of their normal forms. */
#include "base/hash.h"
#include "sql/expr/node.h"
#include "sql/types/array.h"

/* Integers that lie closer together than this get a table with a mark for each. */
#define DIRECT_SPAN_MAX ((uint64_t)1 << 16)
#define SPARSE_SLOTS_MAX 8191

struct slot {
    uint64_t hash;            /* For an integer it is a bijection, and so tells all. */
    const struct value *item; /* NULL in an empty slot. */
};

struct value_set {
    struct arena arena;
    bool built;
    uint64_t epoch;
    uint8_t on_null; /* The marks for a NULL operand, and for one that is not found. */
    uint8_t on_miss;
    struct slot *slots;
    size_t mask;
    uint8_t *direct; /* For `low` and the `span` integers after it; then `on_miss`. */
    uint64_t low;
    uint64_t span;
};

enum status value_set_create(struct evaluator *evaluator, struct node *node, struct error *err)
{
    TRY_NEW(node->set, evaluator->arena, 1, err);
    return evaluator_own_arena(evaluator, &node->set->arena, err);
}

static struct type operand_type(const struct node *node)
{
    return node->expr->args[0]->type;
}

/* The item's slot, or the empty one where it belongs. */
ALWAYS_INLINE struct slot *find_slot(const struct value_set *set, bool bytes,
                                     const struct value *normal, uint64_t *hash)
{
    *hash = bytes ? hash_bytes(normal->bytes) : hash_integer((uint64_t)normal->integer);
    for (size_t at = *hash;; at++) {
        struct slot *slot = &set->slots[at & set->mask];
        if (slot->item == NULL ||
            (slot->hash == *hash && (!bytes || slice_equal(slot->item->bytes, normal->bytes))))
            return slot;
    }
}

static enum status read_items(struct evaluator *evaluator, struct node *node, struct value **items,
                              size_t *count, struct error *err)
{
    struct value_set *set = node->set;
    *count = node->expr->count - 1;
    TRY_NEW(*items, &set->arena, *count, err);
    for (size_t i = 0; i < *count; i++)
        TRY(node_row(evaluator, &node->args[i + 1], NULL, &(*items)[i], err));
    if (node->kind == EXPR_IN || (*items)->null)
        return STATUS_OK;
    struct slice array = (*items)->bytes;
    *count = array_count(array);
    return array_unpack(array, type_kind(operand_type(node)), 0, &set->arena, items, err);
}

static enum status build_direct(struct value_set *set, const struct value *items, size_t count,
                                struct error *err)
{
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        low = items[i].null ? low : MIN(low, items[i].integer);
        high = items[i].null ? high : MAX(high, items[i].integer);
    }
    set->low = (uint64_t)low;
    set->span = (uint64_t)high - (uint64_t)low;
    if (set->span >= DIRECT_SPAN_MAX)
        return STATUS_OK;
    TRY_ALLOC(set->direct = arena_alloc(&set->arena, set->span + 2), err);
    memset(set->direct, set->on_miss, set->span + 2);
    for (size_t i = 0; i < count; i++)
        if (!items[i].null)
            set->direct[(uint64_t)items[i].integer - set->low] = MARK_TRUE;
    return STATUS_OK;
}

NO_INLINE static enum status build(struct evaluator *evaluator, struct node *node,
                                   struct error *err)
{
    struct value_set *set = node->set;
    struct type type = operand_type(node);
    struct value *items;
    size_t count;
    set->built = false;
    set->direct = NULL;
    arena_reset(&set->arena);
    TRY(read_items(evaluator, node, &items, &count, err));
    set->on_null = count > 0 ? MARK_NULL : MARK_FALSE;
    set->on_miss = MARK_FALSE;
    /* While the table fits the cache it is kept sparse, so that a miss seldom meets a full slot. */
    for (set->mask = 15; set->mask < MAX(3 * count, MIN(24 * count, SPARSE_SLOTS_MAX));)
        set->mask = 2 * set->mask + 1;
    TRY_NEW(set->slots, &set->arena, set->mask + 1, err);
    for (struct value *item = items; item < items + count; item++) {
        if (item->null) {
            set->on_miss = MARK_NULL;
            continue;
        }
        uint64_t hash;
        TRY(type_normalize(type, item, &evaluator->scratch, item, err));
        TRY(value_keep(item, type_normal_kind(type), &set->arena, err));
        struct slot *slot = find_slot(set, type_normal_kind(type) == KIND_BYTES, item, &hash);
        *slot = (struct slot){hash, item};
    }
    if (type_kind(type) == KIND_INTEGER)
        TRY(build_direct(set, items, count, err));
    set->built = true;
    set->epoch = evaluator->env->epoch;
    return STATUS_OK;
}

static enum status refresh(struct evaluator *evaluator, struct node *node, struct error *err)
{
    bool current = node->set->built && (node->set->epoch == evaluator->env->epoch ||
                                        !(node->expr->traits & (EXPR_HAS_PARAMETER | EXPR_STABLE)));
    return current ? STATUS_OK : build(evaluator, node, err);
}

static enum status look_up(struct evaluator *evaluator, struct node *node, struct value value,
                           uint8_t *mark, struct error *err)
{
    struct type type = operand_type(node);
    uint64_t hash;
    *mark = node->set->on_null;
    if (value.null)
        return STATUS_OK;
    TRY(type_normalize(type, &value, &evaluator->scratch, &value, err));
    bool found =
        find_slot(node->set, type_normal_kind(type) == KIND_BYTES, &value, &hash)->item != NULL;
    *mark = found ? MARK_TRUE : node->set->on_miss;
    return STATUS_OK;
}

enum status value_set_probe(struct evaluator *evaluator, struct node *node, struct value *value,
                            struct error *err)
{
    uint8_t mark;
    TRY(refresh(evaluator, node, err));
    TRY(look_up(evaluator, node, *value, &mark, err));
    *value = mark == MARK_NULL ? VALUE_NULL : value_integer(mark == MARK_TRUE);
    return STATUS_OK;
}

static void mark_integers(struct value_set set, struct vector flat, struct selection selection,
                          uint8_t *restrict marks)
{
    const uint64_t *data = flat.data;
    uint64_t hash;
    if (set.direct != NULL)
        FOR_EACH_SELECTED(selection, row,
                          marks[row] = set.direct[MIN(data[row] - set.low, set.span + 1)]);
    else
        FOR_EACH_SELECTED(selection, row, {
            struct value value = value_integer((int64_t)data[row]);
            marks[row] =
                find_slot(&set, false, &value, &hash)->item != NULL ? MARK_TRUE : set.on_miss;
        });
    if (flat.nulls != NULL)
        FOR_EACH_SELECTED(selection, row, marks[row] = flat.nulls[row] ? set.on_null : marks[row]);
}

enum status value_set_mark(struct evaluator *evaluator, struct node *node,
                           const struct vector *operand, struct selection selection,
                           struct error *err)
{
    struct batch_state *state = node->state;
    TRY(refresh(evaluator, node, err));
    if (operand->kind != KIND_INTEGER) {
        FOR_EACH_SELECTED(
            selection, row,
            TRY(look_up(evaluator, node, vector_get(operand, row), &state->marks[row], err)));
        return STATUS_OK;
    }
    TRY(node_prepare_arguments(evaluator, node, err));
    mark_integers(*node->set, vector_flatten(operand, selection, state->spares), selection,
                  state->marks);
    return STATUS_OK;
}
