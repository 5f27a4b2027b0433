#include "tests/regionserver/trial.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/unused.h"
#include "exec/fragment/codec.h"
#include "exec/fragment/page.h"
#include "exec/fragment/rows.h"
#include "regionserver/allowance.h"
#include "sql/aggregates/partial.h"
#include "tests/regionserver/tape.h"

#define ROWS 4
#define CHUNKS 2
#define ALLOWANCE ((size_t)4 << 20)

struct trial {
    struct page_feed feed;
    struct arena arena;
    struct tape tape;
    struct type types[TAPE_COLUMNS_MAX];
    struct vector vectors[TAPE_COLUMNS_MAX];
    unsigned chunks;
    struct buffer fragment;
    struct received_fragment received;
    struct buffer page;
    struct buffer text;
};

static enum status next_chunk(struct page_feed *feed, struct feed_chunk *chunk,
                              struct error *err UNUSED)
{
    struct trial *trial = (struct trial *)feed;
    static const struct slice keys[ROWS] = {{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}};
    *chunk = (struct feed_chunk){trial->chunks++ < CHUNKS ? ROWS : 0, trial->vectors, keys};
    return STATUS_OK;
}

/* Bytes get an allocation of their own, so that the sanitizer sees a read past their end. */
static enum status isolate(struct arena *arena, struct slice *bytes, struct error *err)
{
    char *copy = malloc(MAX(bytes->size, 1));
    TRY_ALLOC(copy, err);
    slice_write(copy, *bytes);
    bytes->data = copy;
    return arena_defer(arena, free, copy, err);
}

static enum status make_input(struct trial *trial, struct error *err)
{
    struct tape *tape = &trial->tape;
    trial->feed = (struct page_feed){next_chunk, 1 + tape_pick(tape, TAPE_COLUMNS_MAX)};
    for (uint32_t i = 0; i < trial->feed.field_count; i++)
        trial->types[i] = tape_type(tape);
    tape_fragment(tape, trial->types, trial->feed.field_count, &trial->fragment);
    if (tape_rarely(tape, 8))
        tape_damage(tape, &trial->fragment);
    for (uint32_t i = 0; i < trial->feed.field_count; i++) {
        struct vector_buffer buffer;
        TRY(vector_buffer_init(&buffer, type_kind(trial->types[i]), &trial->arena, err));
        for (size_t row = 0; row < ROWS; row++) {
            struct value value = tape_value(tape, trial->types[i]);
            if (buffer.kind == KIND_BYTES && !value.null)
                TRY(isolate(&trial->arena, &value.bytes, err));
            vector_buffer_set(&buffer, row, &value);
        }
        trial->vectors[i] = vector_of_buffer(&buffer, true);
    }
    return buffer_check(&trial->fragment, err);
}

static void print_value(struct trial *trial, struct type type, const struct value *value)
{
    buffer_clear(&trial->text);
    if (!value->null)
        type_format(&trial->text, type, value, &trial->received.context);
}

static enum status merge_states(struct trial *trial, const struct expr *partial,
                                const struct vector *states, uint32_t count, struct error *err)
{
    const struct expr *column, *merging;
    if (partial->function->data == NULL) /* The rowkey. */
        return STATUS_OK;
    TRY(expr_column(&trial->arena, TYPE(BYTEA), 0, &column, err));
    TRY(aggregate_merging_call(&trial->arena, aggregate_whole_call(partial), column, &merging,
                               err));
    const struct aggregate *aggregate = aggregate_of(merging);
    struct call call = {merging, &trial->received.context, &trial->arena, &trial->arena};
    struct value value;
    void *state;
    TRY_ALLOC(state = arena_calloc(&trial->arena, 1, aggregate->size), err);
    for (uint32_t i = 0; i < 2 * count; i++) {
        value = vector_get(states, i % count);
        TRY(aggregate_add(aggregate, &call, state, &value, err));
    }
    TRY(aggregate->finish(&call, state, &value, err));
    print_value(trial, merging->type, &value);
    return STATUS_OK;
}

static enum status read_page(struct trial *trial, struct error *err)
{
    const struct fragment *fragment = &trial->received.fragment;
    const size_t first_state =
        fragment->aggregation != NULL ? fragment->aggregation->keys.count : SIZE_MAX;
    struct row_decoder decoder = {.arena = &trial->arena};
    struct slice page = buffer_slice(&trial->page);
    TRY(isolate(&trial->arena, &page, err));
    TRY(fragment_shape(&trial->arena, fragment, &decoder.types, &decoder.width, err));
    for (struct batch batch; page.size > 0;) {
        TRY(rows_decode(&decoder, &page, &batch, err));
        for (uint32_t i = 0; i < decoder.width; i++) {
            for (uint32_t row = 0; row < batch.selection.count && i < first_state; row++) {
                const struct value value = vector_get(&batch.columns[i], row);
                print_value(trial, decoder.types[i], &value);
            }
            if (i >= first_state)
                TRY(merge_states(trial, fragment->aggregation->calls.items[i - first_state].call,
                                 &batch.columns[i], batch.selection.count, err));
        }
    }
    return STATUS_OK;
}

static enum trial_end run(struct trial *trial)
{
    struct error err;
    if (make_input(trial, &err) != STATUS_OK)
        abort();
    struct slice bytes = buffer_slice(&trial->fragment);
    if (isolate(&trial->arena, &bytes, &err) != STATUS_OK ||
        fragment_decode(bytes, &trial->arena, &trial->received, &err) != STATUS_OK)
        return TRIAL_REFUSED;
    allowance_begin(tape_rarely(&trial->tape, 16) ? 256 * tape_pick(&trial->tape, 1024)
                                                  : ALLOWANCE);
    enum status status = fragment_run_page(bytes, &trial->feed, NULL, &trial->page, &err);
    allowance_end();
    if (status != STATUS_OK)
        return TRIAL_FAILED;
    const bool damaged = tape_rarely(&trial->tape, 3);
    if (damaged)
        tape_damage(&trial->tape, &trial->page);
    if (read_page(trial, &err) == STATUS_OK || !error_is(&err, SQLSTATE_DATA_CORRUPTED))
        return TRIAL_READ;
    if (!damaged) {
        fprintf(stderr, "a sound page was refused: %s\n", err.message);
        abort();
    }
    return TRIAL_PAGE_REFUSED;
}

enum trial_end trial_run(struct slice tape)
{
    struct trial trial = {.tape = {{tape}, &trial.arena}};
    enum trial_end end = run(&trial);
    buffer_free(&trial.fragment);
    buffer_free(&trial.page);
    buffer_free(&trial.text);
    arena_free(&trial.arena);
    return end;
}
