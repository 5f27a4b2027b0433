/* Finds a cheap order of joins: among all orders for a few leaves, and greedily for many. */
#include "planner/access/scan.h"
#include "planner/joins/graph.h"
#include "planner/ranges/key_condition.h"

#define EXHAUSTIVE_LEAVES_MAX 9
/* An anti join is taken to keep at least this share of its rows. */
#define ANTI_SHARE_MIN 0.05
#define ROWS_MAX 1e30
/* A hash table of more rows than this has left the processor's caches. */
#define CACHED_BUILD_ROWS 100000
#define COST_HASHED_LOOKUP 100.0
/* The bytes of a hashed column or key, and the share of the queries' memory that is relied on. */
#define HASHED_VALUE_SIZE 24
#define HASHED_MEMORY_SHARE 0.25

/* Whether a term equates something of the row with something from outside. */
static bool has_hash_key(const struct expr *filter, uint32_t known)
{
    for (uint32_t i = 0; filter->kind == EXPR_AND && i < filter->count; i++)
        if (has_hash_key(filter->args[i], known))
            return true;
    if (filter->kind != EXPR_COMPARE || filter->compare != COMPARE_EQ)
        return false;
    const bool swapped = expr_is_row_free(filter->args[0]);
    return !expr_is_known(filter, known) && expr_is_known(filter->args[swapped], known) &&
           !expr_is_row_free(filter->args[swapped]) && expr_is_row_free(filter->args[!swapped]);
}

/* Whether the executor will hash the rows of a scan that runs often (exec/query/scan/rescan.h). */
static bool will_be_hashed(const struct planning *planning, const struct join_leaf *leaf,
                           const struct plan_node *node)
{
    const struct plan_request *request = planning->request;
    if (!planning->repeating || node->kind != PLAN_SCAN || request->budget == NULL ||
        request->paged || store_abilities(request->store)->remote ||
        relation_scanned(leaf->relation) == NULL)
        return false;
    const struct access *access = &node->scan.access;
    const struct expr *filter = node->scan.filter;
    const double size = leaf->table_rows * (access->column_count + 1) * HASHED_VALUE_SIZE;
    return access->table->kind != TABLE_CELLS && access->keys == NULL && access->sieve == NULL &&
           access->as_of == NULL && filter != NULL && !(filter->traits & EXPR_VOLATILE) &&
           has_hash_key(filter, planning->plan->user_parameter_count) &&
           size < (double)budget_ceiling(request->budget, BUDGET_QUERIES) * HASHED_MEMORY_SHARE;
}

static double cost_hashed_lookups(double lookups, double matches)
{
    return lookups * COST_HASHED_LOOKUP + matches * COST_HASH_PROBE;
}

static struct join_tree leaf_tree(const struct join_graph *graph, size_t position)
{
    const struct join_leaf *leaf = &graph->leaves.items[position];
    const struct plan_node *node = leaf->stream.node;
    const bool hashed = will_be_hashed(graph->planning, leaf, node);
    return (struct join_tree){leaf_bit(position), leaf->neighbors, .rows = node->rows,
                              .cost = hashed ? cost_hashed_lookups(1, node->rows) : node->cost};
}

static bool can_join(const struct join_graph *graph, uint64_t left, uint64_t right)
{
    const struct join_leaf *leaf = join_graph_leaf(graph, right);
    return join_graph_kind(graph, left) == JOIN_INNER &&
           (leaf == NULL || (leaf->requires & ~left) == 0);
}

/* The shares that the found predicates keep. */
struct join_shares {
    bool keyed;
    double keys;    /* Of all pairs of rows. */
    double matched; /* Of the left's rows, those whose key the right has. */
    double others;
    double after;
};

/* The rows of the smaller table that the predicate reads, before any filter. */
static double smaller_table(const struct join_graph *graph, const struct join_predicate *predicate)
{
    double rows = INFINITY;
    for (uint64_t rest = predicate->leaves; rest != 0; rest &= rest - 1)
        rows = MIN(rows, graph->leaves.items[__builtin_ctzll(rest)].table_rows);
    return MAX(rows, 1);
}

static struct join_shares find_shares(const struct join_graph *graph, const struct join_tree *left,
                                      const struct join_tree *right)
{
    struct join_shares shares = {false, 1, 1, 1, 1};
    enum join_kind kind = join_graph_kind(graph, right->leaves);
    const struct join_predicate *last = NULL;
    double pair = 1; /* The share of the keys so far between the same two leaves. */
    for (size_t i = 0; i < graph->found_count; i++) {
        const struct join_predicate *predicate = graph->found[i];
        int side = join_key_side(predicate, left->leaves, right->leaves);
        if (join_filters_after(predicate, kind)) {
            shares.after *= predicate->share;
        } else if (side < 0) {
            shares.others *= predicate->share;
        } else {
            if (last != NULL && last->leaves == predicate->leaves) {
                /* The columns of a composite key have no more values than its table has rows. */
                pair = MIN(MAX(pair * predicate->share, 1 / smaller_table(graph, predicate)),
                           MIN(pair, predicate->share));
            } else {
                shares.keys *= pair;
                pair = predicate->share;
            }
            last = predicate;
            shares.matched = MIN(shares.matched, MIN(predicate->domains[side], right->rows) /
                                                     predicate->domains[!side]);
        }
    }
    shares.keyed = last != NULL;
    shares.keys *= pair;
    return shares;
}

static double joined_rows(enum join_kind kind, double left, double right,
                          const struct join_shares *shares)
{
    double pairs = left * right * shares->keys * shares->others;
    double matched = MIN(pairs, left * shares->matched);
    switch (kind) {
    case JOIN_INNER:
        return pairs;
    case JOIN_LEFT:
        return MAX(pairs, left);
    case JOIN_FULL:
        return MAX(pairs, MAX(left, right));
    case JOIN_SEMI:
        return matched;
    case JOIN_ANTI:
        return MAX(left - matched, left * ANTI_SHARE_MIN);
    default:
        return left;
    }
}

/* Where rows without a match are dropped, the build's keys sift the probe's rows in their scan. */
static double cost_hash(const struct join_tree *tree, enum join_kind kind, double matches)
{
    double build = (tree->build_left ? tree->left : tree->right)->rows;
    double probe = (tree->build_left ? tree->right : tree->left)->rows;
    bool sifts = kind == JOIN_INNER || kind == JOIN_SEMI || (tree->build_left && kind != JOIN_FULL);
    double misses = build > CACHED_BUILD_ROWS ? 2 : 1;
    return COST_HASH_START + misses * (build * COST_HASH_BUILD + probe * COST_HASH_SIEVE +
                                       (sifts ? MIN(probe, matches) : probe) * COST_HASH_PROBE);
}

/* What looking up one row of `left` in the leaf `right` costs. */
static enum status cost_lookup(struct join_graph *graph, uint64_t left, uint64_t right,
                               struct lookup_cost *cost, struct error *err)
{
    struct planning *planning = graph->planning;
    struct join_leaf *leaf = join_graph_leaf(graph, right);
    struct lookup_cost lookup = {left & leaf->neighbors};
    for (size_t i = 0; i < leaf->lookups.count; i++) {
        if (leaf->lookups.items[i].outer == lookup.outer) {
            *cost = leaf->lookups.items[i];
            return STATUS_OK;
        }
    }
    struct plan before = *planning->plan;
    size_t outer_count = planning->outer.count;
    struct stream stream;
    TRY(join_plan_lookup(graph, left, right, &stream, err));
    planning_forget_outer(planning, outer_count);
    *planning->plan = before;
    lookup.cost = COST_LOOP + stream.node->cost;
    lookup.hashed = will_be_hashed(planning, leaf, stream.node);
    *cost = lookup;
    TRY_PUSH(planning->arena, &leaf->lookups, err, lookup);
    return STATUS_OK;
}

static bool can_look_up(const struct join_graph *graph, uint64_t right)
{
    const struct join_leaf *leaf = join_graph_leaf(graph, right);
    return leaf != NULL && leaf->scan != NULL && leaf->kind != JOIN_FULL;
}

/* The cheapest way to join the two, or with `looping` the way that keeps the left's order. */
static enum status join_pair(struct join_graph *graph, const struct join_tree *left,
                             const struct join_tree *right, bool looping, struct join_tree *tree,
                             struct error *err)
{
    enum join_kind kind = join_graph_kind(graph, right->leaves);
    join_graph_connect(graph, left->leaves, right->leaves);
    struct join_shares shares = find_shares(graph, left, right);
    double rows = MIN(joined_rows(kind, left->rows, right->rows, &shares), ROWS_MAX);
    *tree = (struct join_tree){left->leaves | right->leaves, left->neighbors | right->neighbors,
                               left, right, PLAN_HASH_JOIN};
    tree->rows = MAX(rows * shares.after, 1);
    tree->build_left = left->rows < right->rows && !graph->planning->request->plain;
    double matches = MIN(left->rows * right->rows * shares.keys, ROWS_MAX);
    double work = right->cost + cost_hash(tree, kind, matches);
    if (!shares.keyed || shares.others < 1)
        work += matches * COST_PASS;
    if (looping)
        work = INFINITY;
    if (can_look_up(graph, right->leaves) &&
        (graph->planning->repeating ||
         left->rows * (COST_LOOP + graph->planning->costs->get) < work)) {
        struct lookup_cost lookup;
        TRY(cost_lookup(graph, left->leaves, right->leaves, &lookup, err));
        const bool hashed = lookup.hashed && shares.keyed && !looping;
        const double lookups =
            hashed ? cost_hashed_lookups(left->rows, matches) : left->rows * lookup.cost;
        /* A lookup that scans would be ruinous if the left had more rows than it seems to. */
        if (lookups < work &&
            (hashed || lookup.cost < MAX(right->cost, graph->planning->costs->scan_start))) {
            work = lookups;
            tree->method = PLAN_LOOP_JOIN;
            tree->build_left = false;
        }
    }
    tree->cost = left->cost + work + rows * COST_PASS * 2;
    return STATUS_OK;
}

/* Leaves `*best` NULL if the leaves cannot all be joined without a cross product. */
static enum status search_all_orders(struct join_graph *graph, const struct join_tree **best,
                                     struct error *err)
{
    struct planning *planning = graph->planning;
    uint64_t all = leaf_bit(graph->leaves.count) - 1;
    struct join_tree *trees;
    TRY_NEW(trees, &planning->estimator.arena, all + 1, err);
    for (size_t i = 0; i < graph->leaves.count; i++)
        trees[leaf_bit(i)] = leaf_tree(graph, i);
    for (uint64_t set = 3; set <= all; set++) {
        TRY(cancel_check(planning->request->context->cancel, err));
        for (uint64_t right = (set - 1) & set; right != 0; right = (right - 1) & set) {
            uint64_t left = set & ~right;
            if (trees[left].leaves == 0 || trees[right].leaves == 0 ||
                !(trees[left].neighbors & right) || !can_join(graph, left, right))
                continue;
            struct join_tree tree;
            TRY(join_pair(graph, &trees[left], &trees[right], false, &tree, err));
            if (trees[set].leaves == 0 || tree.cost < trees[set].cost)
                trees[set] = tree;
        }
    }
    *best = trees[all].leaves != 0 ? &trees[all] : NULL;
    return STATUS_OK;
}

/* Rows that a join leaves are work for the joins after it. */
static double greedy_score(const struct join_tree *tree)
{
    return tree->cost + tree->rows * COST_HASH_BUILD;
}

/* Leaves `best->leaves` 0 if no pair can be joined. */
static enum status best_pair(struct join_graph *graph, const struct join_tree *const *trees,
                             size_t count, bool crossing, struct join_tree *best, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        TRY(cancel_check(graph->planning->request->context->cancel, err));
        for (size_t j = 0; j < count; j++) {
            if (i == j || (!crossing && !(trees[i]->neighbors & trees[j]->leaves)) ||
                !can_join(graph, trees[i]->leaves, trees[j]->leaves))
                continue;
            struct join_tree tree;
            TRY(join_pair(graph, trees[i], trees[j], false, &tree, err));
            if (best->leaves == 0 || greedy_score(&tree) < greedy_score(best))
                *best = tree;
        }
    }
    return STATUS_OK;
}

static enum status search_greedily(struct join_graph *graph, const struct join_tree **best,
                                   struct error *err)
{
    struct arena *arena = &graph->planning->estimator.arena;
    size_t count = graph->leaves.count;
    const struct join_tree **trees;
    struct join_tree *made;
    TRY_NEW(trees, arena, count, err);
    TRY_NEW(made, arena, 2 * count, err);
    for (size_t i = 0; i < count; i++, made++) {
        *made = leaf_tree(graph, i);
        trees[i] = made;
    }
    for (; count > 1; made++) {
        TRY(best_pair(graph, trees, count, false, made, err));
        if (made->leaves == 0)
            TRY(best_pair(graph, trees, count, true, made, err));
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (trees[i] != made->right)
                trees[kept++] = trees[i] == made->left ? made : trees[i];
        count = kept;
    }
    *best = trees[0];
    return STATUS_OK;
}

/* Looks all other leaves up from `trees[0]`. Leaves `*chain` NULL if one cannot be. */
static enum status chain_lookups(struct join_graph *graph, struct join_tree *trees,
                                 const struct join_tree **chain, struct error *err)
{
    size_t count = graph->leaves.count;
    struct join_tree *leaves = trees + count;
    *chain = NULL;
    for (size_t i = 0; i < count; i++)
        leaves[i] = leaf_tree(graph, i);
    for (size_t step = 1; step < count; step++) {
        const struct join_tree *left = &trees[step - 1];
        for (size_t i = 0; i < count; i++) {
            if (!(left->neighbors & ~left->leaves & leaf_bit(i)) ||
                !can_join(graph, left->leaves, leaf_bit(i)))
                continue;
            struct join_tree tree;
            TRY(join_pair(graph, left, &leaves[i], true, &tree, err));
            if (tree.method == PLAN_LOOP_JOIN &&
                (trees[step].leaves == 0 || greedy_score(&tree) < greedy_score(&trees[step])))
                trees[step] = tree;
        }
        if (trees[step].leaves == 0)
            return STATUS_OK;
    }
    *chain = &trees[count - 1];
    return STATUS_OK;
}

struct search {
    struct join_graph *graph;
    const struct wish *wish;
    const struct join_tree *best;
    double total; /* Its cost, with any sorting after it. */
    bool ordered;
};

/* Tries reading one leaf in the wished order and looking the others up, which can stop early. */
static enum status try_streaming(struct search *search, size_t first, struct error *err)
{
    struct join_graph *graph = search->graph;
    struct join_leaf *leaf = &graph->leaves.items[first];
    if (leaf->scan == NULL || leaf->kind != JOIN_INNER)
        return STATUS_OK;
    double share = MIN(MAX(search->wish->rows, 1) / search->best->rows, 1);
    struct wish wish = {search->wish->order,
                        .rows = share < 1 ? MAX(leaf->stream.node->rows * share, 1) : ALL_ROWS};
    struct stream stream;
    TRY(plan_relation(graph->planning, leaf->relation, &wish, &stream, err));
    if (wish.order.count > 0 && !stream.ordered)
        return STATUS_OK;

    struct join_tree *trees;
    const struct join_tree *chain;
    TRY_NEW(trees, &graph->planning->estimator.arena, 2 * graph->leaves.count, err);
    trees[0] = leaf_tree(graph, first);
    trees[0].cost = 0;
    TRY(chain_lookups(graph, trees, &chain, err));
    if (chain == NULL || stream.node->cost + chain->cost * share >= search->total)
        return STATUS_OK;
    stream.node->rows = leaf->stream.node->rows;
    leaf->stream = stream;
    for (size_t i = 0; i < graph->leaves.count; i++)
        trees[i].cost = stream.node->cost + trees[i].cost * share;
    *search = (struct search){graph, search->wish, chain, chain->cost, stream.ordered};
    return STATUS_OK;
}

/* The order in which each input of a merge join must come. Empty if the join cannot merge. */
static enum status merge_orders(struct join_graph *graph, uint64_t left, uint64_t right,
                                struct wish *wishes, struct error *err)
{
    enum join_kind kind = join_graph_kind(graph, right);
    join_graph_connect(graph, left, right);
    for (size_t i = 0; i < graph->found_count && kind != JOIN_FULL; i++) {
        const struct join_predicate *predicate = graph->found[i];
        int side = join_key_side(predicate, left, right);
        for (int input = 0; input < 2 && side >= 0 && !join_filters_after(predicate, kind); input++)
            TRY_PUSH(graph->planning->arena, &wishes[input].order, err,
                     (struct sort_key){predicate->expr->args[input == side]});
    }
    return STATUS_OK;
}

/* Tries merging two tables whose keys both give the order of the join's. */
static enum status try_merging(struct search *search, struct error *err)
{
    struct join_graph *graph = search->graph;
    struct join_tree *merge;
    TRY_ALLOC(merge = arena_copy(&graph->planning->estimator.arena, search->best, sizeof *merge),
              err);
    struct join_leaf *leaves[] = {&graph->leaves.items[merge->left->leaves >> 1],
                                  &graph->leaves.items[merge->right->leaves >> 1]};
    struct wish wishes[] = {*NO_WISH, *NO_WISH};
    TRY(merge_orders(graph, merge->left->leaves, merge->right->leaves, wishes, err));
    struct stream streams[2];
    merge->cost = merge->rows * COST_PASS * 2;
    for (int i = 0; i < 2; i++) {
        if (wishes[i].order.count == 0 || relation_scanned(leaves[i]->relation) == NULL)
            return STATUS_OK;
        TRY(plan_relation(graph->planning, leaves[i]->relation, &wishes[i], &streams[i], err));
        if (!streams[i].ordered)
            return STATUS_OK;
        merge->cost += streams[i].node->cost + streams[i].node->rows * COST_MERGE_JOIN;
    }
    sort_list order = search->wish->order;
    bool ordered = order_starts_with(wishes[0].order, order) ||
                   (leaves[1]->kind == JOIN_INNER && order_starts_with(wishes[1].order, order));
    double total = merge->cost + (ordered ? 0 : cost_sort(merge->rows, search->wish->rows));
    if (total >= search->total + (ordered && order.count > 0 ? COST_LOST_ORDER : 0))
        return STATUS_OK;
    merge->method = PLAN_MERGE_JOIN;
    merge->build_left = false;
    leaves[0]->stream = streams[0];
    leaves[1]->stream = streams[1];
    *search = (struct search){graph, search->wish, merge, total, ordered};
    return STATUS_OK;
}

static enum status search_unordered(struct join_graph *graph, const struct join_tree **best,
                                    struct error *err)
{
    *best = NULL;
    if (graph->leaves.count <= EXHAUSTIVE_LEAVES_MAX)
        TRY(search_all_orders(graph, best, err));
    return *best == NULL ? search_greedily(graph, best, err) : STATUS_OK;
}

static enum status try_loosening(struct join_graph *graph, const struct join_tree **best,
                                 struct error *err)
{
    struct join_graph loose;
    const struct join_tree *tree;
    TRY(join_graph_loosen(graph, &loose, err));
    if (loose.planning == NULL)
        return STATUS_OK;
    TRY(search_unordered(&loose, &tree, err));
    if (tree->cost < (*best)->cost) {
        *graph = loose;
        *best = tree;
    }
    return STATUS_OK;
}

/* Has the predicate applied at the join with the fewest rows among those that have its leaves. */
static void place_deferred(struct join_predicate *predicate, const struct join_tree *tree)
{
    const struct join_tree *narrowest = tree;
    for (; tree->left != NULL && (predicate->leaves & ~tree->leaves) == 0;
         tree = predicate->leaves & tree->left->leaves ? tree->left : tree->right)
        if (tree->rows < narrowest->rows)
            narrowest = tree;
    *predicate = (struct join_predicate){predicate->expr, -1, narrowest->leaves};
}

enum status join_search(struct join_graph *graph, const struct wish *wish,
                        const struct join_tree **tree, bool *ordered, struct error *err)
{
    struct search search = {graph, wish};
    TRY(search_unordered(graph, &search.best, err));
    TRY(try_loosening(graph, &search.best, err));
    const struct join_tree *unordered = search.best;
    search.total = unordered->cost;
    if (wish->order.count > 0)
        search.total += cost_sort(unordered->rows, wish->rows);

    if (!graph->planning->request->plain && wish->groups.count == 0) {
        uint64_t firsts = wish->order.count == 0 && wish->rows < unordered->rows ? 3 : 0;
        if (graph->order_leaves != 0 && join_graph_leaf(graph, graph->order_leaves) != NULL)
            firsts = graph->order_leaves;
        for (; firsts != 0 && search.best == unordered; firsts &= firsts - 1)
            TRY(try_streaming(&search, (size_t)__builtin_ctzll(firsts), err));
    }
    if (!graph->planning->request->plain && graph->leaves.count == 2 && search.best == unordered &&
        unordered->method == PLAN_HASH_JOIN)
        TRY(try_merging(&search, err));
    for (size_t i = 0; i < graph->predicates.count; i++)
        if (graph->predicates.items[i].deferred)
            place_deferred(&graph->predicates.items[i], search.best);
    *tree = search.best;
    *ordered = search.ordered;
    return STATUS_OK;
}
