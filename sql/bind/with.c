/*
 * Binds WITH. A query is bound where it is defined, and references read it as a RELATION_CTE. If
 * only one does, that one is replaced by the query itself when the WITH ends. A query that reads
 * outer columns cannot be computed once, so each reference binds it anew.
 */
#include "sql/bind/state.h"

struct cte {
    const struct syntax_cte *syntax;
    struct cte *next;    /* Among those that can be named. */
    struct cte *visible; /* What its own query can name. */
    struct level *level;
    bool recursive; /* It may name itself. */
    enum { CTE_UNBOUND, CTE_BINDING, CTE_SHARED, CTE_REPEATED } state;
    bool keep; /* Computed once, however few read it. */
    uint32_t index;
    uint32_t height;
    output_list outputs;
    size_t reference_count;
    struct relation *reference;
    struct bound spare; /* The first binding of a repeated one, until a reference takes it. */
    uint32_t spare_depth;
    uint16_t lowest_read;

    /* While it is being bound. */
    uint32_t subquery_depth;
    uint16_t depth;
    struct bound *anchors;
    struct relation *recursion;
};

static enum status rename_outputs(struct binder *b, const struct syntax_cte *syntax,
                                  output_list *outputs)
{
    if (syntax->columns.count > outputs->count)
        return FAIL(syntax->name.position, INVALID_COLUMN_REFERENCE,
                    "WITH query \"%s\" has %zu columns available but %zu columns specified",
                    syntax->name.name, outputs->count, syntax->columns.count);
    for (size_t i = 0; i < syntax->columns.count; i++)
        outputs->items[i].name = syntax->columns.items[i].name;
    return STATUS_OK;
}

/* Binds the query with the names that were in sight where it was defined. */
static enum status bind_body(struct binder *b, struct cte *cte, struct bound *bound)
{
    struct cte *ctes = b->ctes;
    struct cte *defining = b->defining;
    b->ctes = cte->visible;
    b->defining = cte;
    cte->state = CTE_BINDING;
    cte->subquery_depth = b->subquery_depth;
    cte->depth = b->level->depth + 1;
    cte->anchors = NULL;
    cte->recursion = NULL;
    TRY(binder_descend(b, cte->syntax->name.position));
    TRY(query_bind(b, cte->syntax->query, cte->level, bound));
    b->nesting--;
    b->ctes = ctes;
    b->defining = defining;
    cte->state = CTE_REPEATED;
    TRY(binder_settle(b, bound));
    return rename_outputs(b, cte->syntax, &bound->outputs);
}

static enum status define(struct binder *b, struct cte *cte)
{
    uint16_t lowest_read = b->lowest_read;
    uint32_t volatile_calls = b->volatile_calls;
    uint32_t height = b->height;
    b->lowest_read = UINT16_MAX;
    b->height = 0;
    struct bound bound;
    TRY(bind_body(b, cte, &bound));
    bool correlated = b->lowest_read <= cte->level->depth;
    cte->lowest_read = b->lowest_read;
    b->lowest_read = MIN(b->lowest_read, lowest_read);
    cte->height = b->height;
    b->height = height;
    cte->keep = cte->syntax->mode == SYNTAX_CTE_MATERIALIZED || b->volatile_calls > volatile_calls;
    if (correlated || (cte->syntax->mode == SYNTAX_CTE_INLINED && !cte->keep)) {
        cte->spare = bound;
        cte->spare_depth = b->subquery_depth;
        return STATUS_OK;
    }
    struct common_table table = {cte->syntax->name.name, bound.relation};
    for (size_t i = 0; i < bound.outputs.count; i++)
        PUSH(&table.ids, bound.outputs.items[i].expr->index);
    cte->state = CTE_SHARED;
    cte->outputs = bound.outputs;
    cte->index = (uint32_t)b->query->ctes.count;
    PUSH(&b->query->ctes, table);
    return STATUS_OK;
}

enum status with_open(struct binder *b, const struct syntax_with *with)
{
    size_t count = with->tables.count;
    if (count > LIMIT_NESTING)
        return FAIL(0, TOO_COMPLEX, "WITH has more than the limit of %d queries", LIMIT_NESTING);
    struct cte *ctes;
    NEW(ctes, count);
    for (size_t i = 0; i < count; i++) {
        const struct syntax_name *name = &with->tables.items[i].name;
        for (size_t j = 0; j < i; j++)
            if (strcmp(ctes[j].syntax->name.name, name->name) == 0)
                return FAIL(name->position, DUPLICATE_ALIAS,
                            "WITH query name \"%s\" specified more than once", name->name);
        ctes[i] = (struct cte){&with->tables.items[i], b->ctes,
                               with->recursive ? &ctes[count - 1] : b->ctes, b->level,
                               .recursive = with->recursive};
        b->ctes = &ctes[i];
    }
    for (size_t i = 0; i < count; i++)
        if (ctes[i].state == CTE_UNBOUND)
            TRY(define(b, &ctes[i]));
    return STATUS_OK;
}

static enum status inline_reference(struct binder *b, const struct cte *cte,
                                    struct relation *relation)
{
    computed_list columns = {0};
    for (size_t i = 0; i < cte->outputs.count; i++)
        PUSH(&columns, (struct computed_column){cte->reference->cte.ids.items[i],
                                                cte->outputs.items[i].expr});
    *cte->reference = (struct relation){RELATION_PROJECT, relation, .project = columns};
    return STATUS_OK;
}

enum status with_close(struct binder *b, struct cte *outer)
{
    for (; b->ctes != outer; b->ctes = b->ctes->next) {
        const struct cte *cte = b->ctes;
        if (cte->state != CTE_SHARED || cte->reference_count > (cte->keep ? 0 : 1))
            continue;
        struct common_table *table = &b->query->ctes.items[cte->index];
        if (cte->reference_count == 1)
            TRY(inline_reference(b, cte, table->relation));
        table->relation = NULL;
    }
    return STATUS_OK;
}

/* A relation that reads rows like `outputs` under new ids. */
static enum status read_rows(struct binder *b, enum relation_kind kind, uint32_t index,
                             const output_list *outputs, struct bound *bound)
{
    TRY(relation_stack(b->arena, kind, &bound->relation, b->err));
    bound->relation->cte.index = index;
    for (size_t i = 0; i < outputs->count; i++) {
        uint32_t id;
        TRY(binder_add_column(b, outputs->items[i].name, outputs->items[i].expr->type, &id));
        PUSH(&bound->relation->cte.ids, id);
    }
    return query_output_ids(b, &bound->relation->cte.ids, bound);
}

/* Makes the recursion from its first inputs, which give the types of its columns. */
static enum status open_recursion(struct binder *b, struct cte *cte, struct bound *columns)
{
    const struct syntax_query *query = cte->syntax->query;
    struct bound anchor = cte->anchors[0];
    if (query->set.inputs.count > 2)
        TRY(query_combine(b, query, cte->anchors, query->set.inputs.count - 1, &anchor));
    TRY(relation_stack(b->arena, RELATION_RECURSIVE, &cte->recursion, b->err));
    struct relation *recursion = cte->recursion;
    recursion->set.all = query->set.all;
    recursion->set.recursion = b->recursions++;
    for (size_t i = 0; i < anchor.outputs.count; i++) {
        struct output *output = &anchor.outputs.items[i];
        TRY(binder_default_type(b, &output->expr));
        if (!query->set.all)
            TRY(binder_need_order(b, output->expr, false));
        uint32_t id;
        struct type type = {output->expr->type.id, output->expr->type.array};
        TRY(binder_add_column(b, output->name, type, &id));
        PUSH(&recursion->set.ids, id);
    }
    TRY(query_add_set_input(b, recursion, &anchor));
    TRY(query_output_ids(b, &recursion->set.ids, columns));
    return rename_outputs(b, cte->syntax, &columns->outputs);
}

static enum status read_self(struct binder *b, struct cte *cte, const struct syntax_name *name,
                             struct bound *bound)
{
    if (cte->syntax->query->kind != SYNTAX_QUERY_UNION)
        return FAIL(cte->syntax->name.position, INVALID_RECURSION,
                    "recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] "
                    "recursive-term",
                    name->name);
    const char *fault = cte->anchors == NULL                       ? "within its non-recursive term"
                        : cte->subquery_depth != b->subquery_depth ? "within a subquery"
                        : cte->recursion != NULL                   ? "more than once"
                                                                   : NULL;
    if (fault != NULL)
        return FAIL(name->position, INVALID_RECURSION,
                    "recursive reference to query \"%s\" must not appear %s", name->name, fault);
    struct bound columns;
    TRY(open_recursion(b, cte, &columns));
    b->lowest_read = MIN(b->lowest_read, cte->depth);
    return read_rows(b, RELATION_WORK, cte->recursion->set.recursion, &columns.outputs, bound);
}

enum status with_reference(struct binder *b, const struct syntax_name *name, struct bound *bound)
{
    struct cte *cte = b->ctes;
    while (cte != NULL && strcmp(cte->syntax->name.name, name->name) != 0)
        cte = cte->next;
    if (cte == NULL)
        return STATUS_OK;
    if (cte->state == CTE_BINDING) {
        if (b->defining != cte && b->defining->level == cte->level)
            return FAIL(name->position, UNSUPPORTED,
                        "mutual recursion between WITH items is not implemented");
        return read_self(b, cte, name, bound);
    }
    if (cte->state == CTE_UNBOUND)
        TRY(define(b, cte));
    /* Inside a subquery its columns would look like outer ones. */
    if (cte->spare.relation != NULL && cte->spare_depth == b->subquery_depth) {
        *bound = cte->spare;
        cte->spare.relation = NULL;
        for (size_t i = 0; i < bound->outputs.count; i++)
            binder_adopt(b, bound->outputs.items[i].expr->index);
        b->lowest_read = MIN(b->lowest_read, cte->lowest_read);
        return binder_reach(b, cte->height);
    }
    if (cte->state == CTE_REPEATED)
        return bind_body(b, cte, bound);
    TRY(read_rows(b, RELATION_CTE, cte->index, &cte->outputs, bound));
    cte->reference = bound->relation;
    cte->reference_count++;
    return binder_reach(b, cte->height);
}

static bool may_recurse(const struct binder *b, const struct syntax_query *syntax)
{
    return b->defining != NULL && b->defining->recursive && b->defining->syntax->query == syntax;
}

void with_offer_anchor(struct binder *b, const struct syntax_query *syntax, struct bound *inputs)
{
    if (may_recurse(b, syntax))
        b->defining->anchors = inputs;
}

/* Why the way from here down to the recursion's own rows is not allowed; "" if it is. */
static const char *find_misuse(struct relation *relation, uint32_t recursion)
{
    if (relation->kind == RELATION_WORK)
        return relation->cte.index == recursion ? "" : NULL;
    struct relation **input;
    for (size_t i = 0; (input = relation_input(relation, i)) != NULL; i++) {
        const char *fault = find_misuse(*input, recursion);
        if (fault == NULL)
            continue;
        if (relation->kind == RELATION_AGGREGATE && relation->aggregate.calls.count > 0)
            return "under an aggregate function";
        if (relation->kind == RELATION_JOIN &&
            (relation->join.kind == JOIN_FULL || (relation->join.kind == JOIN_LEFT && i == 1)))
            return "within an outer join";
        if (relation->kind == RELATION_SET && relation->set.operation == SET_EXCEPT && i == 1)
            return "within EXCEPT";
        return fault;
    }
    return NULL;
}

static enum status check_types(struct binder *b, const struct cte *cte, const struct bound *last)
{
    const id_list *ids = &cte->recursion->set.ids;
    if (last->outputs.count != ids->count)
        return FAIL(cte->syntax->name.position, SYNTAX_ERROR,
                    "each UNION query must have the same number of columns");
    for (size_t i = 0; i < ids->count; i++) {
        const struct expr *pair[2] = {NULL, last->outputs.items[i].expr};
        TRY(binder_column(b, ids->items[i], 0, &pair[0]));
        struct type first = pair[0]->type;
        struct type overall;
        TRY(typing_unify(&b->typing, pair, 2, "UNION", &overall, b->err));
        if (overall.id != first.id) {
            FAIL(cte->syntax->query->position, DATATYPE_MISMATCH,
                 "recursive query \"%s\" column %zu has type %s in non-recursive term but type %s "
                 "overall",
                 cte->syntax->name.name, i + 1, type_name(first), type_name(overall));
            return error_hint(b->err,
                              "Cast the output of the non-recursive term to the correct type.");
        }
    }
    return STATUS_OK;
}

enum status with_close_recursion(struct binder *b, const struct syntax_query *syntax,
                                 struct bound *last, struct bound *bound)
{
    struct cte *cte = b->defining;
    if (!may_recurse(b, syntax) || cte->recursion == NULL)
        return STATUS_OK;
    if (syntax->order.count > 0 || syntax->limit.count != NULL || syntax->limit.offset != NULL)
        return FAIL(syntax->position, UNSUPPORTED,
                    "ORDER BY, LIMIT or OFFSET in a recursive query is not implemented");
    const char *fault = find_misuse(last->relation, cte->recursion->set.recursion);
    if (fault != NULL && fault[0] != '\0')
        return FAIL(cte->syntax->name.position, INVALID_RECURSION,
                    "recursive reference to query \"%s\" must not appear %s",
                    cte->syntax->name.name, fault);
    TRY(check_types(b, cte, last));
    TRY(query_add_set_input(b, cte->recursion, last));
    bound->relation = cte->recursion;
    return query_output_ids(b, &cte->recursion->set.ids, bound);
}
