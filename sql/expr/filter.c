/* Narrows selections by conditions. Asking for the false rows as well as the true carries NOT down.
 */
#include <stdlib.h>

#include "sql/expr/node.h"
#include "sql/expr/test.h"
#include "sql/types/decimal.h"
#include "sql/types/order.h"

/* Once so few rows of a batch are undecided, a list of them is quicker than masks. */
#define SPARSE_SHARE 16

static struct test test_outcome(const struct node *node, bool want)
{
    return test_marks(node->state->marks, want ? MARK_TRUE : MARK_FALSE);
}

static enum status prepare_marks(struct evaluator *evaluator, struct node *node, struct error *err)
{
    TRY_ONCE(node->state, evaluator, 1, err);
    TRY_ONCE(node->state->marks, evaluator, VECTOR_SIZE, err);
    return STATUS_OK;
}

/* Marks hold 0, 1 or 2 for less, equal or greater. */
static struct test test_order(const uint8_t *marks, enum compare_op compare)
{
    struct vector orders = {KIND_INTEGER, VECTOR_PACKED, 1, .data = marks};
    struct value equal = value_integer(1);
    struct test test;
    test_compare(&orders, TYPE(INTEGER), compare, &equal, &test);
    return test;
}

KERNEL static void order_integers(const int64_t *restrict left, const int64_t *restrict right,
                                  struct selection selection, uint8_t *restrict marks)
{
    FOR_EACH_SELECTED(selection, row,
                      marks[row] = (uint8_t)((left[row] >= right[row]) + (left[row] > right[row])));
}

KERNEL static void order_reals(const double *restrict left, const double *restrict right,
                               struct selection selection, uint8_t *restrict marks)
{
    FOR_EACH_SELECTED(selection, row,
                      marks[row] = (uint8_t)(1 + COMPARE(order_normalize_real(left[row]),
                                                         order_normalize_real(right[row]))));
}

/* For decimals' units, of which the left have `zeros` fewer digits of fraction; or the right, if
 * negative. */
static void order_units(const int64_t *restrict left, const int64_t *restrict right, int zeros,
                        struct selection selection, uint8_t *restrict marks)
{
    const int64_t left_factor = (int64_t)decimal_powers[MAX(zeros, 0)];
    const int64_t right_factor = (int64_t)decimal_powers[MAX(-zeros, 0)];
    FOR_EACH_SELECTED(selection, row,
                      marks[row] = (uint8_t)(1 + COMPARE((int128)left[row] * left_factor,
                                                         (int128)right[row] * right_factor)));
}

/* Sizes and last bytes settle most rows without a call. */
static void mark_equal_bytes(const struct vector *vector, struct slice bound,
                             struct selection selection, uint8_t *restrict marks)
{
    const struct vector source = *vector;
    FOR_EACH_SELECTED(selection, row, {
        struct value value = vector_get(&source, row);
        marks[row] =
            !value.null && value.bytes.size == bound.size &&
            (bound.size == 0 || (value.bytes.data[bound.size - 1] == bound.data[bound.size - 1] &&
                                 slice_equal(value.bytes, bound)));
    });
}

static bool are_words(const struct vector *left, const struct vector *right)
{
    if (left->kind == KIND_REAL)
        return left->form == VECTOR_FLAT && right->form == VECTOR_FLAT;
    return left->kind == KIND_INTEGER ||
           (left->form == VECTOR_PACKED && right->form == VECTOR_PACKED &&
            (left->scale == right->scale ||
             (MIN(left->scale, right->scale) >= 0 &&
              abs(left->scale - right->scale) <= DECIMAL_INT64_DIGITS)));
}

static enum status compare_words(struct evaluator *evaluator, struct node *node,
                                 struct vector *sides, struct selection selection,
                                 struct error *err)
{
    const enum value_kind kind = sides[0].kind;
    const int zeros = kind == KIND_DECIMAL ? sides[1].scale - sides[0].scale : 0;
    TRY(node_prepare_arguments(evaluator, node, err));
    for (int i = 0; i < 2; i++) {
        sides[i].kind = KIND_INTEGER;
        sides[i] = vector_flatten(&sides[i], selection, &node->state->spares[i]);
    }
    if (kind == KIND_REAL)
        order_reals(sides[0].data, sides[1].data, selection, node->state->marks);
    else if (zeros != 0)
        order_units(sides[0].data, sides[1].data, zeros, selection, node->state->marks);
    else
        order_integers(sides[0].data, sides[1].data, selection, node->state->marks);
    sides[0].nulls = merge_nulls(sides, 2, selection, node->state->spares[0].nulls);
    return STATUS_OK;
}

static enum status test_vectors(struct evaluator *evaluator, struct node *node,
                                enum compare_op compare, struct vector *sides,
                                struct selection selection, struct test *test, struct error *err)
{
    struct type type = node->expr->args[0]->type;
    TRY(prepare_marks(evaluator, node, err));
    uint8_t *marks = node->state->marks;
    if (compare < COMPARE_DISTINCT && are_words(&sides[0], &sides[1])) {
        TRY(compare_words(evaluator, node, sides, selection, err));
        *test = test_order(marks, compare);
        test->nulls = sides[0].nulls;
    } else if (compare <= COMPARE_NE && sides[1].form == VECTOR_CONSTANT &&
               sides[0].form != VECTOR_CONSTANT && type_is_plain(type)) {
        mark_equal_bytes(&sides[0], vector_get(&sides[1], 0).bytes, selection, marks);
        *test = test_marks(marks, compare == COMPARE_EQ);
        test->nulls = sides[0].nulls;
    } else {
        FOR_EACH_SELECTED(selection, row, {
            struct value left;
            struct value right;
            value_load(&left, &sides[0], row);
            value_load(&right, &sides[1], row);
            marks[row] = (uint8_t)compare_values(compare, type, &left, &right).integer;
        });
        *test = test_marks(marks, true);
    }
    return STATUS_OK;
}

static enum status test_comparison(struct evaluator *evaluator, struct node *node, bool want,
                                   struct batch batch, struct test *test, struct error *err)
{
    bool swap = node->args[0].column == NO_COLUMN;
    enum compare_op compare = want ? node->expr->compare : compare_negated(node->expr->compare);
    struct vector sides[2];
    compare = swap ? compare_swapped(compare) : compare;
    TRY(node_batch(evaluator, &node->args[0], batch, &sides[swap], err));
    TRY(node_batch(evaluator, &node->args[1], batch, &sides[!swap], err));
    if (compare < COMPARE_DISTINCT && sides[1].form == VECTOR_CONSTANT) {
        struct value bound = vector_get(&sides[1], 0);
        *test = test_always(false);
        if (!bound.null && sides[0].form == VECTOR_CONSTANT) {
            const struct value left = vector_get(&sides[0], 0);
            *test = test_always(
                !left.null &&
                compare_values(compare, node->expr->args[0]->type, &left, &bound).integer);
            return STATUS_OK;
        }
        if (bound.null || test_compare(&sides[0], node->expr->args[0]->type, compare, &bound, test))
            return STATUS_OK;
    }
    return test_vectors(evaluator, node, compare, sides, batch.selection, test, err);
}

static struct test test_nulls(const struct vector *vector, bool want)
{
    if (vector->nulls == NULL || vector->form == VECTOR_CONSTANT)
        return test_always(vector_is_null(vector, 0) == want);
    return test_marks(vector->nulls, want);
}

static bool is_fixed_leaf(const struct node *node)
{
    return node->kind == EXPR_CONSTANT || node->kind == EXPR_PARAMETER;
}

/* Whether the node only compares stored numbers or codes: cheap for any row, and unable to fail. */
static bool is_direct(const struct node *node, const struct batch *batch)
{
    while (node->kind == EXPR_NOT)
        node = node->args;
    if (node->kind == EXPR_IS_NULL || node->kind == EXPR_COLUMN)
        return node->kind == EXPR_COLUMN || node->args->kind == EXPR_COLUMN;
    if (node->kind != EXPR_COMPARE || node->expr->compare >= COMPARE_DISTINCT)
        return false;
    bool swap = is_fixed_leaf(&node->args[0]);
    if (node->args[swap].kind != EXPR_COLUMN || !is_fixed_leaf(&node->args[!swap]))
        return false;
    const struct vector *column = &batch->columns[node->args[swap].column];
    if (column->form == VECTOR_DICTIONARY)
        return type_is_plain(node->expr->args[0]->type);
    return column->form == VECTOR_PACKED || column->kind == KIND_INTEGER ||
           column->kind == KIND_REAL;
}

/* A short list against numbers is an OR of equalities, over all rows at once. */
static bool mask_short_list(const struct evaluator *evaluator, const struct node *node,
                            const struct vector *operand, uint32_t count, bool want,
                            struct test *test)
{
    _Alignas(CACHE_LINE_SIZE) uint8_t other[VECTOR_SIZE];
    if (node->kind != EXPR_IN || node->expr->count > SHORT_LIST_MAX + 1)
        return false;
    for (uint32_t i = 1; i < node->expr->count; i++) {
        if (!is_fixed_leaf(&node->args[i]))
            return false;
        const struct value *item = node_leaf(evaluator, &node->args[i], NULL);
        if (item->null || !test_compare(operand, node->expr->args[0]->type, COMPARE_EQ, item, test))
            return false;
        test->nulls = NULL;
        test_mask(test, count, i == 1 ? node->state->marks : other);
        if (i > 1)
            mask_combine(node->state->marks, other, count, false);
    }
    *test = test_marks(node->state->marks, want);
    test->nulls = operand->nulls;
    return true;
}

static enum status test_membership(struct evaluator *evaluator, struct node *node, bool want,
                                   struct batch batch, struct test *test, struct error *err)
{
    struct vector operand;
    TRY(prepare_marks(evaluator, node, err));
    TRY(node_batch(evaluator, node->args, batch, &operand, err));
    if (batch.selection.rows == NULL &&
        mask_short_list(evaluator, node, &operand, batch.selection.count, want, test))
        return STATUS_OK;
    *test = test_outcome(node, want);
    return value_set_mark(evaluator, node, &operand, batch.selection, err);
}

bool node_is_selectable(const struct node *node)
{
    if (node->column == NO_COLUMN || node->expr->depth > BATCH_DEPTH_MAX)
        return false;
    return node->kind == EXPR_IN || node->kind == EXPR_ANY
               ? node->set != NULL
               : node->kind >= EXPR_AND && node->kind <= EXPR_COMPARE;
}

/* For anything but AND and OR. The test holds at the selected rows. */
static enum status node_test(struct evaluator *evaluator, struct node *node, bool want,
                             struct batch batch, struct test *test, struct error *err)
{
    struct vector vector;
    struct value truth = value_integer(want);
    if (node_codes(node, &batch) != NULL && !is_direct(node, &batch)) {
        TRY(memo_mark(evaluator, node, batch, err));
        *test = test_outcome(node, want);
    } else if (!node_is_selectable(node)) {
        TRY(node_batch(evaluator, node, batch, &vector, err));
        if (!test_compare(&vector, TYPE(BOOLEAN), COMPARE_EQ, &truth, test))
            *test =
                test_always(!vector_is_null(&vector, 0) && vector_get(&vector, 0).integer == want);
    } else if (node->kind == EXPR_NOT) {
        return node_test(evaluator, node->args, !want, batch, test, err);
    } else if (node->kind == EXPR_IS_NULL) {
        TRY(node_batch(evaluator, node->args, batch, &vector, err));
        *test = test_nulls(&vector, want);
    } else if (node->kind == EXPR_COMPARE) {
        return test_comparison(evaluator, node, want, batch, test, err);
    } else {
        return test_membership(evaluator, node, want, batch, test, err);
    }
    return STATUS_OK;
}

/*
 * Starts the junction's marks as the rows that pass so far, and folds the direct terms into them
 * while that pays. `*done` is the number of terms that were looked at.
 */
static enum status mask_direct_terms(struct evaluator *evaluator, struct node *node, bool want,
                                     struct batch batch, uint32_t *done, struct error *err)
{
    struct batch_state *state = node->state;
    bool conjunction = (node->kind == EXPR_AND) == want;
    uint32_t count = batch.selection.count;
    uint32_t open = count;
    memset(state->marks, conjunction, count);
    for (*done = 0; *done < node->expr->count && open > count / SPARSE_SHARE; ++*done) {
        struct test test;
        if (!is_direct(&node->args[*done], &batch))
            continue;
        TRY(node_test(evaluator, &node->args[*done], want, batch, &test, err));
        if (test.data == NULL && test.nulls == NULL && test.outside != conjunction)
            continue;
        test_mask(&test, count, state->more_marks);
        uint32_t set = mask_combine(state->marks, state->more_marks, count, conjunction);
        open = conjunction ? set : count - set;
    }
    return STATUS_OK;
}

static struct selection select_marked(const struct node *node, bool mark,
                                      struct selection selection, uint16_t *rows)
{
    struct test test = test_marks(node->state->marks, mark);
    return test_select(&test, selection, rows);
}

static enum status select_all(struct evaluator *evaluator, struct node *node, bool want,
                              struct batch *batch, uint16_t *rows, struct error *err)
{
    uint32_t done = 0;
    if (batch->selection.rows == NULL) {
        TRY(mask_direct_terms(evaluator, node, want, *batch, &done, err));
        batch->selection = select_marked(node, true, batch->selection, rows);
    }
    for (uint32_t i = 0; i < node->expr->count && batch->selection.count > 0; i++)
        if (i >= done || !is_direct(&node->args[i], batch))
            TRY(node_select(evaluator, &node->args[i], want, batch, rows, err));
    return STATUS_OK;
}

static enum status select_any(struct evaluator *evaluator, struct node *node, bool want,
                              struct batch *batch, uint16_t *rows, struct error *err)
{
    struct batch_state *state = node->state;
    struct selection open = batch->selection;
    uint32_t done = 0;
    bool stale = open.rows == NULL;
    if (stale)
        TRY(mask_direct_terms(evaluator, node, want, *batch, &done, err));
    else
        memset(state->marks, 0, VECTOR_SIZE);
    for (uint32_t i = 0; i < node->expr->count; i++) {
        if (i < done && is_direct(&node->args[i], batch))
            continue;
        TRY_ONCE(state->taken, evaluator, ROWS_SIZE, err);
        TRY_ONCE(state->rest, evaluator, ROWS_SIZE, err);
        open = stale ? select_marked(node, false, open, state->rest) : open;
        if (open.count == 0)
            break;
        struct batch part = {batch->columns, open};
        TRY(node_select(evaluator, &node->args[i], want, &part, state->taken, err));
        FOR_EACH_SELECTED(part.selection, row, state->marks[row] = true);
        stale = part.selection.count > 0;
    }
    batch->selection = select_marked(node, true, batch->selection, rows);
    return STATUS_OK;
}

enum status node_select(struct evaluator *evaluator, struct node *node, bool want,
                        struct batch *batch, uint16_t *rows, struct error *err)
{
    for (; node->kind == EXPR_NOT; node = node->args)
        want = !want;
    bool junction = node->kind == EXPR_AND || node->kind == EXPR_OR;
    if (junction && node_is_selectable(node) && node_codes(node, batch) == NULL) {
        TRY(prepare_marks(evaluator, node, err));
        TRY_ONCE(node->state->more_marks, evaluator, VECTOR_SIZE, err);
        return (node->kind == EXPR_AND) == want
                   ? select_all(evaluator, node, want, batch, rows, err)
                   : select_any(evaluator, node, want, batch, rows, err);
    }
    struct test test;
    TRY(node_test(evaluator, node, want, *batch, &test, err));
    batch->selection = test_select(&test, batch->selection, rows);
    return STATUS_OK;
}

enum status evaluate_filter(struct evaluator *evaluator, const struct batch *batch,
                            struct selection *passed, struct error *err)
{
    struct batch narrowed = *batch;
    evaluator_reset(evaluator);
    TRY_ONCE(evaluator->passed, evaluator, ROWS_SIZE, err);
    if (narrowed.selection.count > 0)
        TRY(node_select(evaluator, &evaluator->root, true, &narrowed, evaluator->passed, err));
    *passed = narrowed.selection;
    return STATUS_OK;
}
