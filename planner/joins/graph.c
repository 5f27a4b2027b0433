#include "planner/joins/graph.h"

/* Equalities are derived between all members of a class only if it has no more than this many. */
#define CLASS_MEMBERS_MAX 8
#define CLASSES_MAX 63
#define CLASSED_PREDICATES_MAX 256

static uint64_t leaves_from(const struct join_graph *graph, size_t first)
{
    return fields_before((uint32_t)graph->leaves.count) & ~fields_before((uint32_t)first);
}

/* Until they are analysed, the predicates' `leaves` are all that they may read. */
static enum status add_predicates(struct join_graph *graph, const struct expr *condition, int owner,
                                  uint64_t scope, struct error *err)
{
    struct arena *arena = graph->planning->arena;
    expr_list terms = {0};
    TRY(expr_conjuncts(arena, condition, &terms, err));
    planning_use(graph->planning, condition, 1);
    for (size_t i = 0; i < terms.count; i++)
        TRY_PUSH(arena, &graph->predicates, err,
                 (struct join_predicate){terms.items[i], owner, scope});
    return STATUS_OK;
}

static enum status add_leaf(struct join_graph *graph, const struct relation *relation,
                            struct error *err)
{
    TRY_PUSH(graph->planning->arena, &graph->leaves, err, (struct join_leaf){relation});
    return STATUS_OK;
}

static bool is_movable_join(const struct relation *relation)
{
    if (relation->kind == RELATION_FILTER)
        relation = relation->input;
    return relation->kind == RELATION_JOIN && !relation->join.lateral &&
           relation->join.kind != JOIN_FULL;
}

static enum status flatten_join(struct join_graph *graph, const struct relation *join, size_t room,
                                struct error *err);

/* Adds `relation` as up to `room` leaves. */
static enum status flatten(struct join_graph *graph, const struct relation *relation, size_t room,
                           struct error *err)
{
    if (room < 2 || !is_movable_join(relation))
        return add_leaf(graph, relation, err);
    if (relation->kind == RELATION_JOIN)
        return flatten_join(graph, relation, room, err);
    size_t first = graph->leaves.count;
    TRY(flatten_join(graph, relation->input, room, err));
    return add_predicates(graph, relation->filter, -1, leaves_from(graph, first), err);
}

static enum status flatten_join(struct join_graph *graph, const struct relation *join, size_t room,
                                struct error *err)
{
    size_t first = graph->leaves.count;
    int owner = -1;
    TRY(flatten(graph, join->input, room - 1, err));
    if (join->join.kind == JOIN_INNER) {
        TRY(flatten(graph, join->join.right, room - (graph->leaves.count - first), err));
    } else {
        owner = (int)graph->leaves.count;
        /* A second match is an error only for rows that the joins below have let through. */
        uint64_t requires = join->join.kind == JOIN_SINGLE ? leaves_from(graph, first) : 0;
        TRY_PUSH(
            graph->planning->arena, &graph->leaves, err,
            (struct join_leaf){join->join.right, join->join.kind, join->join.mark_id, requires});
    }
    return add_predicates(graph, join->join.condition, owner, leaves_from(graph, first), err);
}

enum status join_graph_flatten(struct join_graph *graph, const struct relation *relation,
                               struct error *err)
{
    bool fixed = graph->planning->request->plain || relation->join.kind == JOIN_FULL;
    return flatten_join(graph, relation, fixed ? 2 : JOIN_LEAVES_MAX, err);
}

struct leaf_finder {
    const struct planning *planning;
    LIST(uint8_t) owners; /* For each column of the layout, its leaf. */
    uint64_t leaves;
};

static void note_leaf(void *context, uint32_t id)
{
    struct leaf_finder *finder = context;
    int32_t position = planning_position(finder->planning, id);
    if (position >= 0)
        finder->leaves |= leaf_bit(finder->owners.items[position]);
}

static uint64_t leaves_read(struct leaf_finder *finder, const struct expr *expr)
{
    finder->leaves = 0;
    expr_visit_columns(expr, note_leaf, finder);
    return finder->leaves;
}

static enum status lay_out_leaves(struct join_graph *graph, struct leaf_finder *finder,
                                  struct error *err)
{
    struct arena *arena = graph->planning->arena;
    id_list ids = {0};
    for (size_t i = 0; i < graph->leaves.count; i++) {
        const struct join_leaf *leaf = &graph->leaves.items[i];
        uint32_t width = leaf->stream.node->width;
        for (uint32_t j = 0; j < width + (leaf->kind == JOIN_MARK); j++) {
            TRY_PUSH(arena, &ids, err, j < width ? leaf->stream.ids[j] : leaf->mark_id);
            TRY_PUSH(arena, &finder->owners, err, (uint8_t)i);
        }
    }
    planning_set_layout(graph->planning, ids.items, ids.count);
    return STATUS_OK;
}

static double most_rows(const struct join_graph *graph, uint64_t leaves)
{
    double rows = 1;
    for (; leaves != 0; leaves &= leaves - 1)
        rows = MAX(rows, graph->leaves.items[__builtin_ctzll(leaves)].stream.node->rows);
    return rows;
}

/* Each value of the operand that has fewer is taken to be among those of the other. */
static enum status weigh_equality(struct join_graph *graph, struct join_predicate *predicate,
                                  struct error *err)
{
    double values = 1;
    for (int side = 0; side < 2; side++) {
        double rows = most_rows(graph, predicate->sides[side]);
        predicate->domains[side] = rows;
        if (!graph->planning->request->plain)
            TRY(planning_distinct(graph->planning, predicate->expr->args[side], rows,
                                  &predicate->domains[side], err));
        values = MAX(values, MIN(predicate->domains[side], rows));
    }
    predicate->share = 1 / values;
    return STATUS_OK;
}

static enum status analyze_predicate(struct join_graph *graph, struct leaf_finder *finder,
                                     struct join_predicate *predicate, struct error *err)
{
    const struct expr *expr = predicate->expr;
    uint64_t scope = predicate->leaves;
    if (!(expr->traits & EXPR_VOLATILE))
        predicate->leaves = leaves_read(finder, expr);
    if (predicate->leaves == 0)
        predicate->leaves = scope & -scope;
    if (expr->kind == EXPR_COMPARE && !(expr->traits & EXPR_VOLATILE) &&
        (expr->compare == COMPARE_EQ || expr->compare == COMPARE_NOT_DISTINCT)) {
        uint64_t a = leaves_read(finder, expr->args[0]), b = leaves_read(finder, expr->args[1]);
        if (a != 0 && b != 0 && (a & b) == 0) {
            predicate->sides[0] = a;
            predicate->sides[1] = b;
            return weigh_equality(graph, predicate, err);
        }
    }
    return estimate_selectivity(&graph->planning->estimator, NULL, (expr_list){&expr, 1},
                                &predicate->share, err);
}

/* Columns, each of a different leaf, that the predicates make equal. */
struct equal_class {
    const struct expr *members[CLASS_MEMBERS_MAX];
    uint64_t leaves[CLASS_MEMBERS_MAX];
    bool linked[CLASS_MEMBERS_MAX][CLASS_MEMBERS_MAX];
    uint64_t all_leaves;
    int count;
};

static bool equates_free_columns(const struct join_graph *graph,
                                 const struct join_predicate *predicate)
{
    const struct expr *expr = predicate->expr;
    return predicate->sides[0] != 0 && predicate->owner < 0 && predicate->equals == 0 &&
           expr->compare == COMPARE_EQ && expr->args[0]->kind == EXPR_COLUMN &&
           expr->args[1]->kind == EXPR_COLUMN &&
           join_graph_kind(graph, predicate->sides[0]) == JOIN_INNER &&
           join_graph_kind(graph, predicate->sides[1]) == JOIN_INNER;
}

static int find_member(const struct equal_class *class, const struct expr *column)
{
    for (int i = 0; i < class->count; i++)
        if (class->members[i]->index == column->index)
            return i;
    return -1;
}

/* Takes the predicate into the class if it links to a member, or if the class is empty. */
static bool class_absorb(struct equal_class *class, const struct join_predicate *predicate)
{
    int at[2] = {find_member(class, predicate->expr->args[0]),
                 find_member(class, predicate->expr->args[1])};
    if (class->count > 0 && at[0] < 0 && at[1] < 0)
        return false;
    for (int side = 0; side < 2; side++) {
        if (at[side] >= 0)
            continue;
        if (class->count == CLASS_MEMBERS_MAX || (class->all_leaves & predicate->sides[side]))
            return false;
        at[side] = class->count++;
        class->members[at[side]] = predicate->expr->args[side];
        class->leaves[at[side]] = predicate->sides[side];
        class->all_leaves |= predicate->sides[side];
    }
    class->linked[at[0]][at[1]] = class->linked[at[1]][at[0]] = true;
    return true;
}

static enum status derive_equalities(struct join_graph *graph, const struct equal_class *class,
                                     uint32_t number, struct error *err)
{
    for (int i = 0; i < class->count; i++) {
        for (int j = 0; j < i; j++) {
            if (class->linked[i][j])
                continue;
            const struct expr *args[] = {class->members[j], class->members[i]};
            struct join_predicate derived = {NULL,
                                             -1,
                                             class->leaves[i] | class->leaves[j],
                                             {class->leaves[j], class->leaves[i]},
                                             .equals = number};
            TRY(expr_make(graph->planning->arena,
                          &(struct expr){EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = args,
                                         .compare = COMPARE_EQ},
                          &derived.expr, err));
            planning_use(graph->planning, derived.expr, 1);
            TRY(weigh_equality(graph, &derived, err));
            TRY_PUSH(graph->planning->arena, &graph->predicates, err, derived);
        }
    }
    return STATUS_OK;
}

/* From a = b and b = c follows a = c, so a and c may be joined first. */
static NO_INLINE enum status find_classes(struct join_graph *graph, struct error *err)
{
    size_t count = MIN(graph->predicates.count, CLASSED_PREDICATES_MAX);
    for (uint32_t number = 1; number <= CLASSES_MAX && graph->leaves.count > 2; number++) {
        struct equal_class class = {0};
        for (int before = -1; before != class.count;) {
            before = class.count;
            for (size_t i = 0; i < count; i++) {
                struct join_predicate *predicate = &graph->predicates.items[i];
                if (equates_free_columns(graph, predicate) && class_absorb(&class, predicate))
                    predicate->equals = number;
            }
        }
        if (class.count == 0)
            break;
        TRY(derive_equalities(graph, &class, number, err));
    }
    return STATUS_OK;
}

static bool is_plain_equality(const struct join_predicate *predicate)
{
    return predicate->sides[0] != 0 && !(predicate->expr->traits & EXPR_HAS_SUBQUERY);
}

/*
 * Puts the equalities of a composite key first and together, so that a join picks them, rather than
 * others of their classes, and can weigh them as one key.
 */
static void gather_siblings(struct join_graph *graph)
{
    struct join_predicate *all = graph->predicates.items;
    size_t count = MIN(graph->predicates.count, CLASSED_PREDICATES_MAX), gathered = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++)
            all[i].siblings +=
                j != i && all[j].leaves == all[i].leaves && is_plain_equality(&all[j]);
        all[i].deferred = all[i].siblings > 0 && all[i].owner < 0 && graph->leaves.count > 2 &&
                          (all[i].expr->traits & EXPR_HAS_SUBQUERY);
    }
    for (size_t i = 0; i < count; i++) {
        if (all[i].siblings == 0 || !is_plain_equality(&all[i]))
            continue;
        struct join_predicate moved = all[i];
        size_t place = 0;
        while (place < gathered && all[place].leaves <= moved.leaves)
            place++;
        memmove(&all[place + 1], &all[place], (i - place) * sizeof *all);
        all[place] = moved;
        gathered++;
    }
}

static void link_leaves(struct join_graph *graph)
{
    for (size_t i = 0; i < graph->predicates.count; i++) {
        const struct join_predicate *predicate = &graph->predicates.items[i];
        uint64_t leaves = predicate->leaves;
        if (predicate->owner >= 0) {
            graph->leaves.items[predicate->owner].requires |= leaves & ~leaf_bit(predicate->owner);
            leaves |= leaf_bit(predicate->owner);
        }
        for (uint64_t rest = leaves; rest != 0; rest &= rest - 1)
            graph->leaves.items[__builtin_ctzll(rest)].neighbors |= leaves;
    }
}

enum status join_graph_analyze(struct join_graph *graph, sort_list order, struct error *err)
{
    struct leaf_finder finder = {graph->planning};
    TRY(lay_out_leaves(graph, &finder, err));
    for (size_t i = 0; i < graph->predicates.count; i++)
        TRY(analyze_predicate(graph, &finder, &graph->predicates.items[i], err));
    for (size_t i = 0; i < order.count; i++)
        graph->order_leaves |= leaves_read(&finder, order.items[i].expr);
    TRY(find_classes(graph, err));
    gather_siblings(graph);
    link_leaves(graph);
    TRY_NEW(graph->found, graph->planning->arena, graph->predicates.count, err);
    return STATUS_OK;
}

/* A predicate on a single leaf waits for that leaf's first join. */
static bool is_applied_within(const struct join_predicate *predicate, uint64_t leaves)
{
    return (predicate->leaves & ~leaves) == 0 && (leaves & (leaves - 1)) != 0;
}

void join_graph_connect(struct join_graph *graph, uint64_t left, uint64_t right)
{
    uint64_t classes = 0;
    graph->found_count = 0;
    for (size_t i = 0; i < graph->predicates.count; i++) {
        const struct join_predicate *predicate = &graph->predicates.items[i];
        if (predicate->owner >= 0
                ? right != leaf_bit(predicate->owner)
                : (predicate->leaves & ~(left | right)) != 0 ||
                      is_applied_within(predicate, left) || is_applied_within(predicate, right))
            continue;
        if (predicate->deferred || (predicate->equals != 0 && (classes >> predicate->equals & 1)))
            continue;
        classes |= UINT64_C(1) << predicate->equals;
        graph->found[graph->found_count++] = predicate;
    }
}
