#include "sql/expr/test.h"

#include <math.h>

#include "base/search.h"
#include "base/selection.h"
#include "sql/types/decimal.h"

#define FEW_SHARE 16
#define SEARCHED_LANES 32

/* Where a bound lies among whole numbers: at `floor`, or else between it and the next. */
struct place {
    int128 floor;
    bool exact;
};

/* The test of elements that stand for `base` + element, which lie from `first` to `last`. */
static void test_place(struct test *test, enum compare_op compare, struct place place, int64_t base,
                       int128 first, int128 last)
{
    int128 ceiling = place.floor + !place.exact;
    int128 low = compare == COMPARE_GT ? place.floor + 1 : ceiling;
    int128 high = compare == COMPARE_LT ? ceiling - 1 : place.floor;
    low = compare == COMPARE_LT || compare == COMPARE_LE ? first : MAX(low, first);
    high = compare == COMPARE_GT || compare == COMPARE_GE ? last : MIN(high, last);
    test->outside = (compare == COMPARE_NE) != (low > high);
    if (low > high || (low == first && high == last))
        test->data = NULL;
    test->low = (uint64_t)(low - base);
    test->span = (uint64_t)(high - low);
}

static void test_numbers(const struct vector *vector, enum compare_op compare, struct place place,
                         struct test *test)
{
    int64_t base = vector->form == VECTOR_PACKED ? vector->base : 0;
    test->width = vector->form == VECTOR_PACKED ? vector->width : 8;
    if (test->width == 8)
        test_place(test, compare, place, base, INT64_MIN, INT64_MAX);
    else
        test_place(test, compare, place, base, base, base + ((int128)1 << 8 * test->width) - 1);
}

static struct place place_decimal(struct decimal bound, int scale)
{
    int shift = scale - bound.scale;
    if (bound.units == 0 && decimal_is_finite(bound))
        return (struct place){0, true};
    if (!decimal_is_finite(bound) || decimal_digits(bound) + shift > DECIMAL_INT64_DIGITS + 2)
        return (struct place){bound.units < 0 ? (int128)INT64_MIN - 1 : (int128)INT64_MAX + 1};
    if (shift >= 0)
        return (struct place){bound.units * decimal_powers[shift], true};
    int128 unit = decimal_powers[MIN(-shift, DECIMAL_DIGITS_MAX)];
    int128 rest = bound.units % unit;
    return (struct place){bound.units / unit - (rest < 0), rest == 0};
}

static struct place place_in_dictionary(const struct dictionary *dictionary, struct slice bound)
{
    const struct vector *words = &dictionary->values;
    size_t low = LOWER_BOUND(at, 0, dictionary->count,
                             slice_compare(vector_get(words, at).bytes, bound) < 0);
    bool exact = low < dictionary->count && slice_equal(vector_get(words, low).bytes, bound);
    return (struct place){(int128)low - !exact, exact};
}

/* NaN is above all else, and inside no range. */
static void test_reals(enum compare_op compare, double bound, struct test *test)
{
    test->outside = compare == COMPARE_NE || compare == COMPARE_GT || compare == COMPARE_GE;
    test->least = compare == COMPARE_EQ || compare == COMPARE_NE ? bound : -INFINITY;
    test->most = compare != COMPARE_LT && compare != COMPARE_GE ? bound
                 : bound == -INFINITY                           ? NAN
                                                                : nextafter(bound, -INFINITY);
}

bool test_compare(const struct vector *vector, struct type type, enum compare_op compare,
                  const struct value *bound, struct test *test)
{
    *test = (struct test){vector->data, vector->nulls};
    bool packed = vector->form == VECTOR_PACKED;
    bool flat = vector->form == VECTOR_FLAT;
    if (vector->kind == KIND_INTEGER && (packed || flat)) {
        test_numbers(vector, compare, (struct place){bound->integer, true}, test);
    } else if (vector->kind == KIND_DECIMAL && packed) {
        test_numbers(vector, compare, place_decimal(value_as_decimal(bound), vector->scale), test);
    } else if (vector->kind == KIND_REAL && flat && !isnan(bound->real)) {
        test_reals(compare, bound->real, test);
    } else if (vector->kind == KIND_BYTES && vector->form == VECTOR_DICTIONARY &&
               type_is_plain(type)) {
        test->width = vector->width;
        test_place(test, compare, place_in_dictionary(vector->dictionary, bound->bytes), 0, 0,
                   (int128)vector->dictionary->count - 1);
    } else {
        return false;
    }
    return true;
}

/* Runs LOOP(passes) with the expression that tests `row`, for the test's kind of element. */
#define TEST_CASE(width, type)                             \
    case width: {                                          \
        const type *restrict data = test->data;            \
        const type low = (type)test->low;                  \
        const type span = (type)test->span;                \
        LOOP(((type)(data[row] - low) <= span) ^ outside); \
        break;                                             \
    }
#define FOR_TEST(test)                                                \
    const uint8_t outside = (test)->outside;                          \
    switch ((test)->width) {                                          \
        VECTOR_WIDTHS(TEST_CASE)                                      \
    default: {                                                        \
        const double *restrict data = (test)->data;                   \
        const double least = (test)->least;                           \
        const double most = (test)->most;                             \
        LOOP(((data[row] >= least) & (data[row] <= most)) ^ outside); \
    }                                                                 \
    }

KERNEL static void fill_mask(const struct test *test, size_t count, uint8_t *restrict mask)
{
#define LOOP(passes)                         \
    for (size_t row = 0; row < count; row++) \
    mask[row] = (uint8_t)(passes)
    FOR_TEST(test)
#undef LOOP
}

KERNEL static void clear_nulls(uint8_t *restrict mask, const uint8_t *restrict nulls, size_t count)
{
    for (size_t row = 0; row < count; row++)
        mask[row] &= nulls[row] ^ 1;
}

void test_mask(const struct test *test, uint32_t count, uint8_t *mask)
{
    if (test->data == NULL)
        memset(mask, !test->outside, count);
    else
        fill_mask(test, count, mask);
    if (test->nulls != NULL)
        clear_nulls(mask, test->nulls, count);
}

KERNEL static uint32_t count_set(const uint8_t *mask, size_t count)
{
    uint16_t set = 0;
    for (size_t row = 0; row < count; row++)
        set += mask[row];
    return set;
}

KERNEL static void combine(uint8_t *restrict mask, const uint8_t *restrict other, size_t count,
                           bool conjunction)
{
    for (size_t row = 0; row < count; row++)
        mask[row] = conjunction ? mask[row] & other[row] : mask[row] | other[row];
}

uint32_t mask_combine(uint8_t *mask, const uint8_t *other, uint32_t count, bool conjunction)
{
    combine(mask, other, count, conjunction);
    return count_set(mask, count);
}

/* The low bit of each of eight bytes, side by side. */
static inline uint64_t gather_bits(const uint8_t *mask)
{
    return load_u64(mask) * UINT64_C(0x0102040810204080) >> 56;
}

/* For few rows: steps from one set bit to the next. The mask ends in zeros to a multiple of 64. */
KERNEL static void list_sparse(const uint8_t *mask, size_t count, uint16_t *rows)
{
    for (size_t start = 0; start < count; start += 64) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 64; i += 8)
            bits |= gather_bits(mask + start + i) << i;
        for (; bits != 0; bits &= bits - 1)
            *rows++ = (uint16_t)(start + (size_t)__builtin_ctzll(bits));
    }
}

KERNEL static void list_dense(const uint8_t *mask, size_t count, uint16_t *rows)
{
    selection_lanes first = {0};
    for (size_t start = 0; start < count; start += 8, first += 8)
        rows = selection_list_byte(rows, (uint8_t)gather_bits(mask + start), first);
}

NO_INLINE static struct selection select_dense(const struct test *test, uint32_t count,
                                               uint16_t *rows)
{
    _Alignas(CACHE_LINE_SIZE) uint8_t mask[VECTOR_SIZE + 64];
    test_mask(test, count, mask);
    memset(mask + count, 0, 64);
    uint32_t passed = count_set(mask, count);
    if (passed == count || passed == 0)
        return (struct selection){NULL, passed};
    if (passed < count / 32)
        list_sparse(mask, count, rows);
    else
        list_dense(mask, count, rows);
    return (struct selection){rows, passed};
}

static struct selection select_listed(const struct test *test, struct selection selection,
                                      uint16_t *rows)
{
    size_t passed = 0;
#define LOOP(passes)                               \
    for (size_t i = 0; i < selection.count; i++) { \
        const size_t row = selection.rows[i];      \
        rows[passed] = (uint16_t)row;              \
        passed += (size_t)(passes);                \
    }
    FOR_TEST(test)
#undef LOOP
    return (struct selection){rows, (uint32_t)passed};
}

/* Keeps those of `rows` that the selection has. Each can lie only among `missing` + 1 places. */
KERNEL static uint32_t keep_selected(uint16_t *rows, uint32_t count, struct selection selection,
                                     uint32_t missing)
{
    const size_t places = MIN((missing / SEARCHED_LANES + 1) * SEARCHED_LANES, selection.count);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint16_t row = rows[i];
        const uint16_t *near =
            selection.rows + MIN(row - MIN(row, missing), selection.count - places);
        uint16_t found = 0;
        for (size_t at = 0; at < places; at++)
            found |= near[at] == row;
        rows[kept] = row;
        kept += found;
    }
    return kept;
}

/*
 * For a selection that leaves out few of `extent` rows, as a scan's does after some were replaced.
 * Tests them all, which is far quicker. If few pass, each is then looked up in the selection.
 */
NO_INLINE static bool select_few(const struct test *test, struct selection *selection,
                                 uint32_t extent, uint16_t *rows)
{
    _Alignas(CACHE_LINE_SIZE) uint8_t mask[VECTOR_SIZE + 64];
    uint16_t passing[VECTOR_SIZE / FEW_SHARE];
    test_mask(test, extent, mask);
    memset(mask + extent, 0, 64);
    const uint32_t count = count_set(mask, extent);
    if (count > extent / FEW_SHARE)
        return false;
    list_sparse(mask, extent, passing);
    const uint32_t passed = keep_selected(passing, count, *selection, extent - selection->count);
    *selection = (struct selection){memcpy(rows, passing, passed * sizeof *rows), passed};
    return true;
}

struct selection test_select(const struct test *test, struct selection selection, uint16_t *rows)
{
    if (test->data == NULL && (test->outside || test->nulls == NULL))
        return test->outside ? (struct selection){0} : selection;
    if (selection.rows == NULL)
        return select_dense(test, selection.count, rows);
    const uint32_t extent = selection.count > 0 ? selection.rows[selection.count - 1] + 1U : 0;
    if (selection.count > extent - extent / 4 && select_few(test, &selection, extent, rows))
        return selection;
    if (test->data != NULL)
        selection = select_listed(test, selection, rows);
    if (test->nulls == NULL)
        return selection;
    struct test present = test_marks(test->nulls, 0);
    return select_listed(&present, selection, rows);
}
