#include "exec/query/scan/cell_casts.h"

#include "exec/read/cell_rows.h"
#include "sql/expr/cast.h"

struct folding {
    struct arena *arena;
    uint32_t text; /* The positions of the two columns in the row that is read. */
    uint32_t typed;
    const struct type *type; /* Of the casts so far; or NULL. */
    bool needs_text;
};

static bool is_exact_number(struct type type)
{
    return type_is_integer(type) || (type.id == TYPE_NUMERIC && !type.array);
}

bool cell_casts_keep(struct type stored, struct type type)
{
    return is_exact_number(stored) && type_kind(stored) == type_kind(type) &&
           (type_equal(stored, type) || cast_is_free(stored, type));
}

static bool is_column(const struct expr *expr, uint32_t index)
{
    return expr->kind == EXPR_COLUMN && expr->index == index;
}

static enum status fold_node(void *context, const struct expr *expr,
                             const struct expr **replacement, struct error *err)
{
    struct folding *folding = context;
    folding->needs_text |= is_column(expr, folding->text);
    if (expr->kind != EXPR_CAST || !is_column(expr->args[0], folding->text) ||
        !is_exact_number(expr->type) ||
        (folding->type != NULL && !type_equal(*folding->type, expr->type)))
        return STATUS_OK;
    folding->type = &expr->type;
    const struct expr *args[] = {NULL, expr};
    TRY(expr_column(folding->arena, expr->type, folding->typed, &args[0], err));
    return expr_make(folding->arena,
                     &(struct expr){EXPR_COALESCE, expr->type, .count = 2, .args = args},
                     replacement, err);
}

static enum status fold(struct folding *folding, const struct expr **expr, struct error *err)
{
    return expr_rewrite(folding->arena, *expr, fold_node, folding, expr, err);
}

/* The plan's own list is left as it is, here and below. */
static enum status fold_list(struct folding *folding, expr_list *list, struct error *err)
{
    expr_list folded = {0};
    for (size_t i = 0; i < list->count; i++) {
        TRY_PUSH(folding->arena, &folded, err, list->items[i]);
        TRY(fold(folding, &folded.items[i], err));
    }
    *list = folded;
    return STATUS_OK;
}

static enum status fold_aggregation(struct folding *folding, const struct aggregation **aggregation,
                                    struct error *err)
{
    struct aggregation *copy;
    TRY_ALLOC(copy = arena_copy(folding->arena, *aggregation, sizeof *copy), err);
    TRY(fold_list(folding, &copy->keys, err));
    copy->calls = (aggregate_list){0};
    for (size_t i = 0; i < (*aggregation)->calls.count; i++) {
        struct aggregate_call call = (*aggregation)->calls.items[i];
        folding->needs_text |= call.order.count > 0;
        TRY(fold(folding, &call.call, err));
        TRY(fold(folding, &call.filter, err));
        TRY_PUSH(folding->arena, &copy->calls, err, call);
    }
    *aggregation = copy;
    return STATUS_OK;
}

/* A projection that hands `value` to the aggregation hands it the typed column too. */
static enum status fold_outputs(struct folding *folding, struct fragment *fragment,
                                struct error *err)
{
    const expr_list outputs = fragment->projection;
    uint32_t handed = 0;
    while (handed < outputs.count && !is_column(outputs.items[handed], folding->text))
        handed++;
    if (handed == outputs.count || fragment->aggregation == NULL)
        return fold_list(folding, &fragment->projection, err);
    struct folding above = {folding->arena, handed, (uint32_t)outputs.count};
    TRY(fold_aggregation(&above, &fragment->aggregation, err));
    folding->type = above.type;
    folding->needs_text |= above.needs_text || above.type == NULL;
    if (folding->needs_text)
        return STATUS_OK;
    fragment->projection = (expr_list){0};
    for (uint32_t i = 0; i <= outputs.count; i++) {
        const struct expr *output = i < outputs.count ? outputs.items[i] : NULL;
        if (output == NULL)
            TRY(expr_column(folding->arena, *above.type, folding->typed, &output, err));
        else if (i != handed)
            TRY(fold(folding, &output, err));
        TRY_PUSH(folding->arena, &fragment->projection, err, output);
    }
    return STATUS_OK;
}

enum status cell_casts_fold(struct arena *arena, const struct fragment **fragment,
                            struct error *err)
{
    const struct access *access = &(*fragment)->access;
    if (access->table->kind != TABLE_CELLS || access->by_row)
        return STATUS_OK;
    struct folding folding = {arena, 0, access->column_count};
    while (folding.text < access->column_count &&
           access->columns[folding.text] != access->keyspace->field_count + CELL_VALUE)
        folding.text++;
    if (folding.text == access->column_count)
        return STATUS_OK;
    struct fragment *copy;
    TRY_ALLOC(copy = arena_copy(arena, *fragment, sizeof *copy), err);
    TRY(fold_outputs(&folding, copy, err));
    TRY(fold(&folding, &copy->filter, err));
    copy->access.cell_type = folding.type;
    if (folding.type != NULL && !folding.needs_text)
        *fragment = copy;
    return STATUS_OK;
}
