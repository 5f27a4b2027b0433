/* Binds a query of any kind: VALUES and set operations here, SELECT in select.c. */
#include "sql/bind/state.h"

/* As many as the PostgreSQL protocol can count. Dynamic columns can exceed LIMIT_COLUMNS. */
#define OUTPUTS_MAX INT16_MAX

enum status query_output_ids(struct binder *b, const id_list *ids, struct bound *bound)
{
    bound->outputs = (output_list){0};
    for (size_t i = 0; i < ids->count; i++) {
        struct output output = {.name = b->query->columns.items[ids->items[i]].name};
        TRY(binder_column(b, ids->items[i], 0, &output.expr));
        PUSH(&bound->outputs, output);
    }
    return STATUS_OK;
}

static NO_INLINE enum status bind_values(struct binder *b, const struct syntax_query *syntax,
                                         struct bound *bound)
{
    const struct syntax_values *values = &syntax->values;
    TRY(relation_stack(b->arena, RELATION_VALUES, &bound->relation, b->err));
    const struct expr **cells;
    const struct expr **column;
    NEW(cells, values->cells.count);
    NEW(column, values->row_count);
    for (size_t i = 0; i < values->width; i++) {
        for (size_t row = 0; row < values->row_count; row++)
            TRY(bind_in_clause(b, CLAUSE_VALUES, values->cells.items[row * values->width + i],
                               &column[row]));
        struct type type;
        TRY(typing_unify(binder_at(b, syntax->position), column, values->row_count, "VALUES", &type,
                         b->err));
        for (size_t row = 0; row < values->row_count; row++)
            cells[row * values->width + i] = column[row];
        const char *name;
        TRY_ALLOC(name = arena_printf(b->arena, "column%zu", i + 1), b->err);
        uint32_t id;
        TRY(binder_add_column(b, name, type, &id));
        PUSH(&bound->relation->values.ids, id);
    }
    bound->relation->values.row_count = values->row_count;
    bound->relation->values.cells = cells;
    return query_output_ids(b, &bound->relation->values.ids, bound);
}

enum status query_add_set_input(struct binder *b, struct relation *set, struct bound *input)
{
    struct set_input added = {input->relation};
    computed_list columns = {0};
    for (size_t i = 0; i < set->set.ids.count; i++) {
        struct output *output = &input->outputs.items[i];
        struct type type = b->query->columns.items[set->set.ids.items[i]].type;
        TRY(typing_cast(binder_at(b, output->expr->position), &output->expr, type, CAST_IMPLICIT,
                        b->err));
        uint32_t id;
        if (output->expr->kind == EXPR_COLUMN) {
            id = output->expr->index;
        } else {
            TRY(binder_add_column(b, output->name, type, &id));
            PUSH(&columns, (struct computed_column){id, output->expr});
        }
        PUSH(&added.ids, id);
    }
    TRY(relation_stack_project(b->arena, columns, &added.relation, b->err));
    PUSH(&set->set.inputs, added);
    return STATUS_OK;
}

enum status query_combine(struct binder *b, const struct syntax_query *syntax, struct bound *inputs,
                          size_t count, struct bound *bound)
{
    static const char *const words[] = {"UNION", "INTERSECT", "EXCEPT"};
    enum set_operation operation = syntax->kind - SYNTAX_QUERY_UNION;
    size_t width = inputs[0].outputs.count;
    for (size_t i = 1; i < count; i++)
        if (inputs[i].outputs.count != width)
            return FAIL(syntax->set.inputs.items[i]->position, SYNTAX_ERROR,
                        "each %s query must have the same number of columns", words[operation]);
    struct relation *set = NULL;
    TRY(relation_stack(b->arena, RELATION_SET, &set, b->err));
    set->set.operation = operation;
    set->set.all = syntax->set.all;
    const struct expr **column;
    NEW(column, count);
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; j < count; j++)
            column[j] = inputs[j].outputs.items[i].expr;
        struct type type;
        TRY(typing_unify(binder_at(b, syntax->position), column, count, words[operation], &type,
                         b->err));
        if (operation != SET_UNION || !syntax->set.all)
            TRY(binder_need_order(b, column[0], false));
        uint32_t id;
        TRY(binder_add_column(b, inputs[0].outputs.items[i].name, type, &id));
        PUSH(&set->set.ids, id);
    }
    for (size_t i = 0; i < count; i++)
        TRY(query_add_set_input(b, set, &inputs[i]));
    bound->relation = set;
    return query_output_ids(b, &set->set.ids, bound);
}

static NO_INLINE enum status bind_set(struct binder *b, const struct syntax_query *syntax,
                                      struct bound *bound)
{
    size_t count = syntax->set.inputs.count;
    struct bound *inputs;
    NEW(inputs, count);
    TRY(binder_descend(b, syntax->position));
    for (size_t i = 0; i < count; i++) {
        if (i == count - 1)
            with_offer_anchor(b, syntax, inputs);
        TRY(query_bind(b, syntax->set.inputs.items[i], b->level, &inputs[i]));
    }
    b->nesting--;
    TRY(with_close_recursion(b, syntax, &inputs[count - 1], bound));
    return bound->relation != NULL ? STATUS_OK : query_combine(b, syntax, inputs, count, bound);
}

static enum status bind_body(struct binder *b, const struct syntax_query *syntax,
                             struct bound *bound)
{
    if (syntax->kind == SYNTAX_QUERY_SELECT)
        return select_bind(b, syntax, bound);
    if (b->level->locks->count > 0)
        return FAIL(0, UNSUPPORTED, "%s is not allowed with %s", lock_name(b->level->locks),
                    syntax->kind == SYNTAX_QUERY_VALUES ? "VALUES" : "UNION/INTERSECT/EXCEPT");
    TRY(syntax->kind == SYNTAX_QUERY_VALUES ? bind_values(b, syntax, bound)
                                            : bind_set(b, syntax, bound));
    return select_bind_tail(b, syntax, bound);
}

enum status query_bind(struct binder *b, const struct syntax_query *syntax, struct level *outer,
                       struct bound *bound)
{
    struct level *level = b->level;
    struct cte *ctes = b->ctes;
    uint32_t height = b->height;
    const syntax_lock_list *locks = b->inherited_locks;
    b->inherited_locks = NULL;
    b->height = 0;
    *bound = (struct bound){0};
    if (syntax->with != NULL) {
        TRY(binder_push_level(b, outer));
        TRY(with_open(b, syntax->with));
        outer = b->level;
    }
    TRY(binder_push_level(b, outer));
    bool inherits =
        locks != NULL && syntax->locks.count == 0 && syntax->kind != SYNTAX_QUERY_VALUES;
    b->level->locks = inherits ? locks : &syntax->locks;
    TRY(bind_body(b, syntax, bound));
    if (bound->outputs.count > OUTPUTS_MAX)
        return FAIL(syntax->position, TOO_MANY_COLUMNS,
                    "query gives more than the limit of %d columns", OUTPUTS_MAX);
    TRY(with_close(b, ctes));
    b->level = level;
    return binder_reach(b, MAX(height, b->height + 1));
}
