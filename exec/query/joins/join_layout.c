#include "exec/query/joins/join_layout.h"

#include "exec/query/stages/stages.h"

static const struct expr *key_of(const struct join_layout *layout, enum side side, size_t key)
{
    const struct join_key *pair = &layout->join->keys.items[key];
    return side == layout->left ? pair->left : pair->right;
}

/* Gives the input's column a place in `exprs`. A key that is the plain column itself will do. */
static enum status place_column(struct join_layout *layout, const struct stage *input,
                                uint32_t column, expr_list *exprs, uint32_t *position,
                                struct error *err)
{
    struct arena *arena = input->scope->arena;
    for (*position = 0; *position < layout->shape.key_count; ++*position) {
        const struct expr *key = exprs->items[*position];
        if (key->kind == EXPR_COLUMN && key->index == column &&
            type_is_plain(layout->shape.key_types[*position]))
            return STATUS_OK;
    }
    const struct expr *expr;
    *position = (uint32_t)exprs->count;
    TRY(expr_column(arena, input->types[column], column, &expr, err));
    TRY_PUSH(arena, exprs, err, expr);
    return STATUS_OK;
}

/* The input's columns are those of the join from `first` on. */
static enum status lay_out_side(struct join_layout *layout, enum side side, const bool *used,
                                uint32_t first, struct stage **input, const enum value_kind **kinds,
                                struct error *err)
{
    struct arena *arena = (*input)->scope->arena;
    expr_list exprs = {0};
    for (size_t i = 0; i < layout->shape.key_count; i++)
        TRY_PUSH(arena, &exprs, err, key_of(layout, side, i));
    for (uint32_t i = 0; i < (*input)->width; i++) {
        layout->columns[first + i].side = side;
        if (used[first + i])
            TRY(place_column(layout, *input, i, &exprs, &layout->columns[first + i].position, err));
    }
    TRY(project_add(input, exprs, err));
    enum value_kind *stored;
    TRY(kinds_of_types(arena, (*input)->types, (*input)->width, &stored, err));
    for (size_t i = 0; i < layout->shape.key_count; i++)
        stored[i] = normalizer_kind(layout->shape.key_types[i]);
    *kinds = stored;
    return STATUS_OK;
}

static enum status find_used_columns(struct join_layout *layout, struct arena *arena, bool **used,
                                     struct error *err)
{
    const struct join *join = layout->join;
    TRY_NEW(*used, arena, layout->column_count, err);
    TRY(columns_of_exprs(arena, &join->condition, join->condition != NULL, layout->column_count,
                         &layout->condition_columns, err));
    for (size_t i = 0; i < layout->condition_columns.count; i++)
        (*used)[layout->condition_columns.items[i]] = true;
    for (size_t i = 0; i < join->outputs.count; i++)
        (*used)[join->outputs.items[i]] = true;
    return STATUS_OK;
}

enum status join_layout_init(struct join_layout *layout, const struct join *join,
                             struct stage *left, struct stage *right, struct stage *sides[2],
                             struct error *err)
{
    static const enum lone_rows of_left[] = {
        [JOIN_INNER] = LONE_NONE,      [JOIN_LEFT] = LONE_UNMATCHED, [JOIN_FULL] = LONE_UNMATCHED,
        [JOIN_SEMI] = LONE_MATCHED,    [JOIN_ANTI] = LONE_UNMATCHED, [JOIN_MARK] = LONE_ALL,
        [JOIN_SINGLE] = LONE_UNMATCHED};
    struct arena *arena = left->scope->arena;
    const uint32_t left_width = left->width;
    *layout =
        (struct join_layout){.join = join,
                             .gives_pairs = join->kind != JOIN_SEMI && join->kind != JOIN_ANTI &&
                                            join->kind != JOIN_MARK,
                             .left = join->build_left ? SIDE_BUILD : SIDE_PROBE,
                             .column_count = left->width + right->width + 1};
    layout->lone[layout->left] = of_left[join->kind];
    layout->lone[!layout->left] = join->kind == JOIN_FULL ? LONE_UNMATCHED : LONE_NONE;

    struct type *key_types;
    bool *used;
    TRY_NEW(key_types, arena, join->keys.count, err);
    for (size_t i = 0; i < join->keys.count; i++)
        key_types[i] =
            normalizer_common_type(join->keys.items[i].left->type, join->keys.items[i].right->type);
    struct join_shape *shape = &layout->shape;
    *shape = (struct join_shape){key_types, (uint32_t)join->keys.count,
                                 .tracks_matches = layout->lone[SIDE_BUILD] != LONE_NONE};
    TRY_NEW(layout->columns, arena, layout->column_count, err);
    layout->columns[layout->column_count - 1].side = SIDE_MARK;
    TRY(find_used_columns(layout, arena, &used, err));

    sides[layout->left] = left;
    sides[!layout->left] = right;
    TRY(lay_out_side(layout, SIDE_PROBE, used, join->build_left ? left_width : 0,
                     &sides[SIDE_PROBE], &shape->probe_kinds, err));
    TRY(lay_out_side(layout, SIDE_BUILD, used, join->build_left ? 0 : left_width,
                     &sides[SIDE_BUILD], &shape->build_kinds, err));
    shape->probe_width = sides[SIDE_PROBE]->width;
    shape->build_width = sides[SIDE_BUILD]->width;
    return STATUS_OK;
}
