/*
 * A test of each element of an array against one range. Every filter comes down to tests: of packed
 * values or dictionary codes where it can, and otherwise of bytes that hold its results.
 */
#pragma once

#include "base/vector.h"
#include "sql/expr/expr.h"

struct test {
    const void *data;     /* NULL if every element is inside the range. */
    const uint8_t *nulls; /* Rows that never pass; or NULL. */
    uint8_t width;        /* Of an unsigned element; 0 for doubles. */
    bool outside;         /* The rows outside the range pass, rather than those inside. */
    union {
        struct { /* Inside: `element - low <= span`, at the element's width. */
            uint64_t low;
            uint64_t span;
        };
        struct {
            double least;
            double most;
        };
    };
};

/* Passes the rows whose byte is `mark`. */
static inline struct test test_marks(const uint8_t *marks, uint8_t mark)
{
    return (struct test){marks, .width = 1, .low = mark};
}

static inline struct test test_always(bool passes)
{
    return (struct test){.outside = !passes};
}

/*
 * The test for `vector` `compare` `bound`, if the vector's form allows one. The bound is not NULL,
 * and the comparison is none of the DISTINCT ones.
 */
bool test_compare(const struct vector *vector, struct type type, enum compare_op compare,
                  const struct value *bound, struct test *test);

/* Sets each of the first `count` bytes to whether its row passes. */
void test_mask(const struct test *test, uint32_t count, uint8_t *mask);
/* ANDs or ORs `other` into `mask`, and returns the number of rows that are then set. */
uint32_t mask_combine(uint8_t *mask, const uint8_t *other, uint32_t count, bool conjunction);
/* The selected rows that pass. `rows` has room for VECTOR_SIZE + 8, and may hold `selection`. */
struct selection test_select(const struct test *test, struct selection selection, uint16_t *rows);
