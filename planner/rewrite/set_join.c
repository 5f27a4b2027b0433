/*
 * Makes INTERSECT a semi join and EXCEPT an anti join, with the duplicates removed above it. Only
 * one side is then hashed, and a small side can look the other's rows up.
 */
#include "planner/rewrite/rewriter.h"

static enum status pair_columns(struct rewriter *r, const struct relation *set, expr_list *terms,
                                computed_list *keys)
{
    for (size_t i = 0; i < set->set.ids.count; i++) {
        const uint32_t id = set->set.ids.items[i];
        const struct expr *args[2], *term;
        for (size_t side = 0; side < COUNT_OF(args); side++)
            TRY(expr_column(r->arena, r->query->columns.items[id].type,
                            set->set.inputs.items[side].ids.items[i], &args[side], r->err));
        TRY(expr_make(r->arena,
                      &(struct expr){EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = args,
                                     .compare = COMPARE_NOT_DISTINCT},
                      &term, r->err));
        PUSH(terms, term);
        PUSH(keys, (struct computed_column){id, args[0]});
    }
    return STATUS_OK;
}

enum status set_join_rewrite(struct rewriter *r, struct relation *set)
{
    if (set->set.operation == SET_UNION || set->set.all || set->set.ids.count == 0 ||
        r->new_joins == NEW_JOINS_MAX || lift_is_volatile(r, set))
        return STATUS_OK;
    expr_list terms = {0};
    computed_list keys = {0};
    const struct expr *condition;
    struct relation *join = set->set.inputs.items[0].relation;
    TRY(pair_columns(r, set, &terms, &keys));
    TRY(rewriter_conjoin(r, &terms, &condition));
    TRY(relation_stack_join(r->arena, set->set.operation == SET_INTERSECT ? JOIN_SEMI : JOIN_ANTI,
                            set->set.inputs.items[1].relation, condition, &join, r->err));
    *set = (struct relation){.kind = RELATION_AGGREGATE, .input = join, .aggregate.keys = keys};
    r->new_joins++;
    return STATUS_OK;
}
