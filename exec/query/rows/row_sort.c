/*
 * A radix sort from the most significant end. Each row gets a 64-bit digit: an integer key, or the
 * next seven bytes of a string and how many it has. Rows are scattered by the highest bits in which
 * their digits differ, and those with equal digits go on to their next digit.
 */
#include "exec/query/rows/row_sort.h"

#include <stdlib.h>

#include "exec/query/rows/memory.h"

#define INSERTION_ROWS 24
#define NESTED_KEYS_MAX 8 /* Bounds the recursion for the ties of a few rows. */
#define PARALLEL_ROWS 65536
#define RADIX_BITS_MAX 11
#define DIGIT_BYTES 7
#define SIGN_BIT (UINT64_C(1) << 63)
#define LOOKAHEAD 16

struct __attribute__((packed, aligned(4))) entry {
    uint64_t digit;
    uint32_t row;
};
static_assert(2 * sizeof(struct entry) == ROW_SORT_OVERHEAD, "an entry, and room to scatter it");

/* Entries that are equal before `offset` bytes into key number `key`. */
struct range {
    uint32_t start;
    uint32_t count;
    uint32_t key;
    uint32_t offset;
    bool has_digits;
};

struct sort {
    const struct vector *columns;
    struct ordering ordering;
    const struct cancel *cancel;
    struct entry *entries;
    struct entry *spare;
    struct buffer shares; /* The ranges that threads take. */
};

int ordering_compare(struct ordering ordering, const struct vector *a, size_t a_row,
                     const struct vector *b, size_t b_row)
{
    for (const struct sort_column *key = ordering.keys; key < ordering.keys + ordering.count;
         key++) {
        struct value x = vector_get(&a[key->column], a_row), y = vector_get(&b[key->column], b_row);
        if (UNLIKELY(x.null || y.null)) {
            if (x.null != y.null)
                return x.null == key->nulls_first ? -1 : 1;
            continue;
        }
        int order = a[key->column].kind == KIND_BYTES ? slice_compare(x.bytes, y.bytes)
                                                      : COMPARE(x.integer, y.integer);
        if (order != 0)
            return (order < 0) != key->descending ? -1 : 1;
    }
    return 0;
}

static void load_digits(const struct sort *sort, struct range range);
static void schedule_sorted(const struct sort *sort, struct range range, struct buffer *stack);

/* Digits decide as far as they can. Those of an integer leave only ties for the next key. */
static void insertion_sort(const struct sort *sort, struct range range, struct buffer *stack)
{
    struct entry *entries = sort->entries + range.start;
    const struct ordering rest = {sort->ordering.keys + range.key,
                                  sort->ordering.count - range.key};
    const struct vector *column = &sort->columns[rest.keys->column];
    if (!range.has_digits && (column->nulls == NULL || range.offset > 0)) {
        load_digits(sort, range);
        range.has_digits = true;
    }
    const bool digits_decide = range.has_digits && column->kind == KIND_INTEGER &&
                               (rest.count == 1 || range.key < NESTED_KEYS_MAX);
    for (size_t i = 1; i < range.count; i++) {
        const struct entry moved = entries[i];
        size_t at = i;
        for (; at > 0; at--) {
            const struct entry before = entries[at - 1];
            bool in_order = digits_decide || (range.has_digits && before.digit != moved.digit)
                                ? before.digit <= moved.digit
                                : ordering_compare(rest, sort->columns, before.row, sort->columns,
                                                   moved.row) <= 0;
            if (in_order)
                break;
            entries[at] = before;
        }
        entries[at] = moved;
    }
    if (digits_decide && rest.count > 1)
        schedule_sorted(sort, range, stack);
}

/* Sorts a few rows at once, and puts off more than that. */
static inline void schedule(const struct sort *sort, struct range range, struct buffer *stack)
{
    if (range.count < 2 || range.key == sort->ordering.count)
        return;
    if (range.count <= INSERTION_ROWS)
        insertion_sort(sort, range, stack);
    else
        buffer_append(stack, slice_make(&range, sizeof range));
}

/* Moves the NULL rows to their end, schedules them, and returns the others. */
static struct range set_nulls_aside(const struct sort *sort, struct range range,
                                    struct buffer *stack)
{
    const struct sort_column *key = &sort->ordering.keys[range.key];
    const uint8_t *nulls = sort->columns[key->column].nulls;
    struct entry *entries = sort->entries + range.start, *spare = sort->spare + range.start;
    uint32_t front = 0, back = 0;
    for (uint32_t i = 0; i < range.count; i++) {
        if (nulls[entries[i].row] == key->nulls_first)
            entries[front++] = entries[i];
        else
            spare[back++] = entries[i];
    }
    memcpy(entries + front, spare, back * sizeof *spare);
    struct range first = {range.start, front, range.key};
    struct range second = {range.start + front, back, range.key};
    (key->nulls_first ? &first : &second)->key++;
    schedule(sort, key->nulls_first ? first : second, stack);
    return key->nulls_first ? second : first;
}

static void load_digits(const struct sort *sort, struct range range)
{
    const struct sort_column *key = &sort->ordering.keys[range.key];
    const struct vector *column = &sort->columns[key->column];
    const uint64_t flip = key->descending ? ~UINT64_C(0) : 0;
    struct entry *entries = sort->entries + range.start;
    if (column->kind == KIND_INTEGER) {
        const uint64_t *integers = column->data;
        for (size_t i = 0; i < range.count; i++)
            entries[i].digit = integers[entries[i].row] ^ SIGN_BIT ^ flip;
        return;
    }
    const struct slice *strings = column->data;
    for (size_t i = 0; i < range.count; i++) {
        if (i + 2 * LOOKAHEAD < range.count) {
            PREFETCH(&strings[entries[i + 2 * LOOKAHEAD].row]);
            PREFETCH(strings[entries[i + LOOKAHEAD].row].data + range.offset);
        }
        struct slice rest = slice_skip(strings[entries[i].row], range.offset);
        entries[i].digit =
            ((bytes_prefix(rest) & ~UINT64_C(0xff)) | MIN(rest.size, DIGIT_BYTES + 1)) ^ flip;
    }
}

/* Schedules rows that all have this digit. */
static void schedule_ties(const struct sort *sort, struct range range, uint64_t digit,
                          struct buffer *stack)
{
    const struct sort_column *key = &sort->ordering.keys[range.key];
    bool goes_on = sort->columns[key->column].kind == KIND_BYTES &&
                   (uint8_t)(key->descending ? ~digit : digit) > DIGIT_BYTES;
    range.key += !goes_on;
    range.offset = goes_on ? range.offset + DIGIT_BYTES : 0;
    range.has_digits = false;
    schedule(sort, range, stack);
}

static void schedule_sorted(const struct sort *sort, struct range range, struct buffer *stack)
{
    const uint32_t end = range.start + range.count;
    for (uint32_t next; range.start < end; range.start = next) {
        const uint64_t digit = sort->entries[range.start].digit;
        for (next = range.start + 1; next < end && sort->entries[next].digit == digit;)
            next++;
        range.count = next - range.start;
        if (range.count > 1)
            schedule_ties(sort, range, digit, stack);
    }
}

static void scatter(const struct sort *sort, struct range range, uint64_t low, uint64_t high,
                    struct buffer *stack)
{
    struct entry *entries = sort->entries + range.start, *spare = sort->spare + range.start;
    const int bits = MIN(31 - __builtin_clz(range.count), RADIX_BITS_MAX);
    const int shift = MAX(64 - __builtin_clzll(high - low) - bits, 0);
    const size_t buckets = ((high - low) >> shift) + 1;
    uint32_t ends[1 << RADIX_BITS_MAX];
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < range.count; i++)
        ends[(entries[i].digit - low) >> shift]++;
    for (uint32_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        uint32_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < range.count; i++)
        spare[ends[(entries[i].digit - low) >> shift]++] = entries[i];
    memcpy(entries, spare, range.count * sizeof *entries);

    struct range part = range;
    for (uint32_t bucket = 0, start = 0; bucket < buckets; start = ends[bucket++]) {
        part.start = range.start + start;
        part.count = ends[bucket] - start;
        if (shift == 0)
            schedule_ties(sort, part, low + bucket, stack);
        else
            schedule(sort, part, stack);
    }
}

static void divide(const struct sort *sort, struct range range, struct buffer *stack)
{
    if (!range.has_digits) {
        if (range.offset == 0 && sort->columns[sort->ordering.keys[range.key].column].nulls != NULL)
            range = set_nulls_aside(sort, range, stack);
        load_digits(sort, range);
        range.has_digits = true;
    }
    const struct entry *entries = sort->entries + range.start;
    uint64_t low = UINT64_MAX, high = 0;
    bool sorted = true;
    for (size_t i = 0; i < range.count; i++) {
        sorted &= entries[i].digit >= high;
        low = MIN(low, entries[i].digit);
        high = MAX(high, entries[i].digit);
    }
    if (sorted)
        schedule_sorted(sort, range, stack);
    else
        scatter(sort, range, low, high, stack);
}

/* Sorts `whole`, except that it leaves ranges of at most `share_size` rows in `sort->shares`. */
static enum status sort_range(struct sort *sort, struct range whole, size_t share_size,
                              struct error *err)
{
    struct buffer stack = {0};
    enum status status = STATUS_OK;
    schedule(sort, whole, &stack);
    while (status == STATUS_OK && stack.size > 0 && !stack.failed) {
        struct range range;
        stack.size -= sizeof range;
        memcpy(&range, stack.data + stack.size, sizeof range);
        if (range.count <= share_size)
            buffer_append(&sort->shares, slice_make(&range, sizeof range));
        else
            divide(sort, range, &stack);
        if (range.count >= VECTOR_SIZE)
            status = cancel_check(sort->cancel, err);
    }
    if (status == STATUS_OK)
        status = buffer_check(&stack, err);
    buffer_free(&stack);
    return status;
}

static enum status sort_share(void *context, unsigned index, struct error *err)
{
    struct sort *sort = context;
    return sort_range(sort, ((const struct range *)sort->shares.data)[index], 0, err);
}

static enum status sort_entries(struct sort *sort, uint32_t count, struct pool *pool,
                                struct error *err)
{
    for (uint32_t row = 0; row < count; row++)
        sort->entries[row].row = row;
    unsigned threads = count >= PARALLEL_ROWS ? pool_threads(pool) : 1;
    TRY(sort_range(sort, (struct range){.count = count}, threads > 1 ? count / threads : 0, err));
    TRY(buffer_check(&sort->shares, err));
    return pool_run(pool, (unsigned)(sort->shares.size / sizeof(struct range)), sort_share, sort,
                    err);
}

enum status row_sort(const struct row_buffer *rows, struct ordering ordering, struct pool *pool,
                     const struct cancel *cancel, uint32_t **order, struct error *err)
{
    struct sort sort = {.columns = rows->columns, .ordering = ordering, .cancel = cancel};
    TRY_ALLOC(sort.entries = memory_resize(NULL, rows->count, ROW_SORT_OVERHEAD), err);
    sort.spare = sort.entries + rows->count;
    enum status status = sort_entries(&sort, rows->count, pool, err);
    buffer_free(&sort.shares);
    if (status != STATUS_OK) {
        free(sort.entries);
        return status;
    }
    uint32_t *numbers = (void *)sort.entries;
    for (uint32_t i = 0; i < rows->count; i++)
        numbers[i] = sort.entries[i].row;
    uint32_t *shrunk =
        rows->count > VECTOR_SIZE ? realloc(numbers, rows->count * sizeof *numbers) : NULL;
    *order = shrunk != NULL ? shrunk : numbers;
    return STATUS_OK;
}
