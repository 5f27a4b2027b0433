/* Keys order as their values do, and exact arithmetic keeps its laws at every size. */
#include "sql/rowkey.h"
#include "sql/types/decimal.h"
#include "tests/soak.h"
#include "tests/sql/values/samples.h"
#include "tests/test.h"

/* A key of two fields of one type, the second descending. */
struct pair_key {
    struct expr column;
    struct key_field fields[2];
    struct key_part parts[3];
    struct keyspace keyspace;
};

static void pair_key_init(struct pair_key *pair, struct type type, uint32_t buckets)
{
    *pair = (struct pair_key){
        {EXPR_COLUMN, type},
        {{{NULL, &pair->column}}, {{NULL, &pair->column}, true}},
        {KEY_SALT_PART, rowkey_part(type, false, true), rowkey_part(type, true, true)},
        {"pairs", .fields = pair->fields, .field_count = 2}};
    pair->keyspace.schema.key = (struct key_layout){pair->parts + (buckets == 0),
                                                    2 + (buckets != 0), buckets, buckets != 0};
}

static struct decimal random_decimal(uint64_t *random, int scale_limit)
{
    uint128 bits = random_next(random);
    bits = bits << 64 | random_next(random);
    int digits = (int)random_below(random, DECIMAL_DIGITS_MAX + 1);
    int128 units = (int128)(bits % (uint128)decimal_powers[digits]);
    units -= units % decimal_powers[random_below(random, 3) * (uint64_t)digits / 4];
    return (struct decimal){random_below(random, 2) ? units : -units,
                            (int32_t)random_below(random, (uint64_t)scale_limit)};
}

static struct value random_value(uint64_t *random, struct type type, struct arena *arena)
{
    struct error err;
    struct value value;
    const char *list = samples_of_type(type);
    if (random_below(random, 12) == 0)
        return VALUE_NULL;
    if (type_is(type, TYPE_NUMERIC) && random_below(random, 2) == 0)
        return value_decimal(random_decimal(random, random_below(random, 4) == 0 ? 300 : 6));
    assert_ok(type_parse(type, samples_get(list, random_below(random, samples_count(list))), NULL,
                         arena, &value, &err));
    return value;
}

static int compare_values(struct type type, const struct value *a, const struct value *b)
{
    return a->null || b->null ? a->null - b->null : COMPARE(type_compare(type, a, b), 0);
}

static void check_pairs(uint64_t *random, struct type type, uint32_t buckets)
{
    struct error err;
    struct arena arena = {0};
    struct pair_key pair;
    struct value rows[2][2];
    struct buffer keys[2] = {0};
    pair_key_init(&pair, type, buckets);
    for (int i = 0; i < 2; i++) {
        struct value decoded[2];
        for (int field = 0; field < 2; field++)
            rows[i][field] = random_value(random, type, &arena);
        assert_ok(rowkey_encode(&keys[i], &pair.keyspace, rows[i], 2, &arena, &err));
        assert_ok(rowkey_decode(&pair.keyspace, buffer_slice(&keys[i]), &arena, decoded, &err));
        for (int field = 0; field < 2 && !type.array && type.id != TYPE_JSONB; field++)
            assert_int_equal(compare_values(type, &decoded[field], &rows[i][field]), 0);
    }
    int first = compare_values(type, &rows[0][0], &rows[1][0]);
    int wanted = first != 0 ? first : compare_values(type, &rows[1][1], &rows[0][1]);
    size_t salt = buckets != 0;
    int order = slice_compare(slice_skip(buffer_slice(&keys[0]), salt),
                              slice_skip(buffer_slice(&keys[1]), salt));
    assert_int_equal(COMPARE(order, 0), wanted);
    if (salt && first == 0)
        assert_int_equal(keys[0].data[0], keys[1].data[0]);
    buffer_free(&keys[0]);
    buffer_free(&keys[1]);
    arena_free(&arena);
}

TEST(keys_order_as_their_values_do)
{
    uint64_t random = test_seed();
    for (int i = 0; i < 2 * TYPE_COUNT; i++) {
        struct type type = {(uint8_t)(i / 2), i % 2};
        if (samples_of_type(type) == NULL || !type_is_ordered(type))
            continue;
        for (uint64_t round = 0; round < test_rounds(type.id == TYPE_NUMERIC ? 8000 : 600); round++)
            check_pairs(&random, type, round % 2 * 7);
    }
}

TEST(keys_are_short_limited_and_readable)
{
    struct error err;
    struct arena arena = {0};
    struct buffer key = {0};
    struct buffer text = {0};
    struct pair_key pair;
    struct value fields[] = {value_decimal((struct decimal){199900, 4}), VALUE_NULL};
    pair_key_init(&pair, TYPE(NUMERIC), 0);
    assert_ok(rowkey_encode(&key, &pair.keyspace, fields, 2, &arena, &err));
    assert_int_equal(key.size, 7);
    rowkey_describe(&text, &pair.keyspace, buffer_slice(&key), NULL);
    rowkey_describe(&text, &pair.keyspace, slice_make(key.data, 2), NULL);
    assert_string_equal(buffer_text(&text), "(19.99, NULL)(\\x00c1)");

    pair_key_init(&pair, TYPE(TEXT), 0);
    buffer_repeat(&text, 'x', LIMIT_KEY_SIZE);
    fields[0] = value_bytes(buffer_slice(&text));
    assert_fails(rowkey_encode(&key, &pair.keyspace, fields, 2, &arena, &err),
                 SQLSTATE_LIMIT_EXCEEDED);
    buffer_free(&key);
    buffer_free(&text);
    arena_free(&arena);
}

TEST(decimals_read_back_and_divide_exactly)
{
    uint64_t random = test_seed();
    struct buffer text = {0};
    struct error err;
    for (uint64_t round = 0; round < test_rounds(20000); round++) {
        struct decimal a = random_decimal(&random, 45);
        struct decimal b = random_decimal(&random, 45);
        struct decimal read;
        buffer_clear(&text);
        decimal_format(&text, a);
        assert_ok(decimal_parse(buffer_slice(&text), &read, &err));
        assert_true(read.units == a.units && read.scale == a.scale);

        /* Wherever no step has to round, a = b * div(a, b) + mod(a, b). */
        struct decimal quotient;
        struct decimal rest;
        struct decimal product;
        if (decimal_divide_at(a, b, 0, ROUND_TO_ZERO, &quotient, &err) != STATUS_OK ||
            decimal_multiply(quotient, b, &product, &err) != STATUS_OK || product.scale != b.scale)
            continue;
        assert_ok(decimal_modulo(a, b, &rest, &err));
        assert_ok(decimal_add(product, rest, &read, &err));
        assert_int_equal(decimal_compare(read, a), 0);
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_order_as_their_values_do),
        cmocka_unit_test(keys_are_short_limited_and_readable),
        cmocka_unit_test(decimals_read_back_and_divide_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
