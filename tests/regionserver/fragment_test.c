#include "base/unused.h"
#include "exec/fragment/codec.h"
#include "exec/fragment/page.h"
#include "regionserver/allowance.h"
#include "sql/expr/portable.h"
#include "sql/types/portable.h"
#include "tests/regionserver/tape.h"
#include "tests/regionserver/trial.h"
#include "tests/soak.h"
#include "tests/test.h"

TEST(made_up_fragments_are_refused_or_run_safely)
{
    size_t ends[TRIAL_END_COUNT] = {0};
    const size_t rounds = test_rounds(20000);
    uint64_t seed = test_seed();
    for (size_t round = 0; round < rounds; round++) {
        uint64_t words[TAPE_WORDS];
        ends[trial_run(tape_draw(&seed, words))]++;
    }
    for (size_t end = 0; end < TRIAL_END_COUNT; end++)
        assert_true(ends[end] > rounds / 200);
    assert_true(ends[TRIAL_READ] > rounds / 5);
}

/* Starts a fragment that reads one column, up to its one expression. */
static void begin(struct buffer *out, struct type column)
{
    buffer_clear(out);
    buffer_append(out, SLICE("\1\1"));
    type_encode(out, column, false);
    buffer_append(out, SLICE("\0\1"));
}

static void put_node(struct buffer *out, enum expr_kind kind, struct type type, struct slice rest)
{
    buffer_append_varint(out, kind);
    type_encode(out, type, true);
    buffer_append(out, rest);
}

static enum status next_chunk(struct page_feed *feed, struct feed_chunk *chunk,
                              struct error *err UNUSED)
{
    static const struct slice text = {"stored", 6};
    static const struct vector vector = {KIND_BYTES, VECTOR_CONSTANT, .data = &text};
    *chunk = (struct feed_chunk){VECTOR_SIZE, &vector};
    feed->wanted_rows = 1;
    return STATUS_OK;
}

/* Ends the fragment, and runs it on rows of text. */
static enum status run(struct buffer *fragment, struct error *err)
{
    struct buffer page = {0};
    buffer_append(fragment, SLICE("\0\0\0"));
    allowance_begin(8 << 20);
    enum status status = fragment_run_page(buffer_slice(fragment),
                                           &(struct page_feed){next_chunk, 1}, NULL, &page, err);
    allowance_end();
    buffer_free(&page);
    buffer_free(fragment);
    return status;
}

TEST(a_column_must_exist_and_have_its_type)
{
    struct error err;
    struct buffer out = {0};
    begin(&out, TYPE(TEXT));
    put_node(&out, EXPR_COLUMN, TYPE(TEXT), SLICE("\0"));
    assert_ok(run(&out, &err));
    begin(&out, TYPE(TEXT));
    put_node(&out, EXPR_COLUMN, TYPE(TEXT), SLICE("\1"));
    assert_fails(run(&out, &err), "08P01");
    begin(&out, TYPE(TEXT));
    put_node(&out, EXPR_COLUMN, TYPE(BIGINT), SLICE("\0"));
    assert_fails(run(&out, &err), "08P01");
}

TEST(stored_bytes_must_be_what_the_fragment_says)
{
    const struct type claims[] = {
        TYPE(INTERVAL), TYPE(UUID), TYPE(JSONB), TYPE(BIGINT), {TYPE_TEXT, true}};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        struct error err;
        struct buffer out = {0};
        begin(&out, claims[i]);
        put_node(&out, EXPR_COLUMN, claims[i], SLICE("\0"));
        assert_fails(run(&out, &err), "XX001");
    }
}

static enum status run_nested(unsigned depth, struct error *err)
{
    struct buffer out = {0};
    begin(&out, TYPE(TEXT));
    for (unsigned i = 1; i < depth; i++)
        put_node(&out, EXPR_COALESCE, TYPE(TEXT), SLICE("\1"));
    put_node(&out, EXPR_COLUMN, TYPE(TEXT), SLICE("\0"));
    return run(&out, err);
}

TEST(depth_is_limited)
{
    struct error err;
    assert_ok(run_nested(PORTABLE_DEPTH_MAX, &err));
    assert_fails(run_nested(PORTABLE_DEPTH_MAX + 1, &err), "08P01");
    assert_fails(run_nested(500000, &err), "08P01");
}

TEST(a_function_of_the_session_is_refused)
{
    struct error err;
    struct buffer out = {0};
    begin(&out, TYPE(TEXT));
    put_node(&out, EXPR_CALL, TYPE(TEXT), SLICE("\17current_setting\1\10\1"));
    put_node(&out, EXPR_COLUMN, TYPE(TEXT), SLICE("\0"));
    assert_fails(run(&out, &err), "08P01");
    begin(&out, TYPE(TEXT));
    put_node(&out, EXPR_CALL, TYPE(TEXT), SLICE("\5upper\1\10\1"));
    put_node(&out, EXPR_COLUMN, TYPE(TEXT), SLICE("\0"));
    assert_ok(run(&out, &err));
}

TEST(a_page_cannot_take_more_memory_than_it_is_allowed)
{
    struct error err;
    struct buffer out = {0};
    begin(&out, TYPE(TEXT));
    put_node(&out, EXPR_CAST, (struct type){TYPE_CHAR, .constrained = true, .length = 1000000},
             SLICE("\2\1"));
    put_node(&out, EXPR_COLUMN, TYPE(TEXT), SLICE("\0"));
    assert_fails(run(&out, &err), "53200");
}

TEST(another_format_is_told_from_damage)
{
    struct error err;
    struct buffer out = {0};
    buffer_append(&out, SLICE("\2 whatever follows"));
    assert_fails(run(&out, &err), "0A000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(made_up_fragments_are_refused_or_run_safely),
        cmocka_unit_test(a_column_must_exist_and_have_its_type),
        cmocka_unit_test(stored_bytes_must_be_what_the_fragment_says),
        cmocka_unit_test(depth_is_limited),
        cmocka_unit_test(a_function_of_the_session_is_refused),
        cmocka_unit_test(a_page_cannot_take_more_memory_than_it_is_allowed),
        cmocka_unit_test(another_format_is_told_from_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
