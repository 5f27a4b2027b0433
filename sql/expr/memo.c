/* Results that are kept for each code of a dictionary. */
#include "sql/expr/node.h"

/* Past this many bytes of kept text, the memo starts again. */
#define MEMO_SIZE_MAX ((size_t)8 << 20)

/*
 * Once these shares of a dictionary have been met, the rest is expected too. Reading it in order,
 * by a loop or row by row, is several times quicker than jumping from code to code.
 */
#define LOOP_SHARE 64
#define ROW_SHARE 12

/* Both arrays have a slot for each code, and a last one for NULL. */
struct memo {
    struct arena arena;
    uint64_t dictionary;
    uint64_t epoch;
    size_t size_limit;
    uint8_t *marks; /* enum mark. True and false mean something only for booleans. */
    char *elements; /* As in a flat vector. */
    bool has_null;
    uint32_t computed;      /* Slots that were filled one at a time. */
    struct vector *columns; /* For running the node on the dictionary itself. */
};

static enum status prepare(struct evaluator *evaluator, struct node *node,
                           const struct dictionary *dictionary, struct error *err)
{
    TRY_ONCE(node->state, evaluator, 1, err);
    TRY_ONCE(node->state->marks, evaluator, VECTOR_SIZE, err);
    TRY_ONCE(evaluator->row, evaluator, evaluator->width, err);
    struct memo *memo = node->state->memo;
    if (memo == NULL) {
        TRY_NEW(memo, evaluator->arena, 1, err);
        TRY(evaluator_own_arena(evaluator, &memo->arena, err));
        node->state->memo = memo;
    }
    bool dated = (node->expr->traits & (EXPR_HAS_PARAMETER | EXPR_STABLE)) &&
                 memo->epoch != evaluator->env->epoch;
    if (memo->dictionary == dictionary->id && !dated && memo->arena.size <= memo->size_limit)
        return STATUS_OK;
    size_t slots = (size_t)dictionary->count + 1;
    memo->dictionary = 0;
    memo->has_null = false;
    memo->computed = 0;
    arena_reset(&memo->arena);
    TRY_NEW(memo->marks, &memo->arena, slots, err);
    TRY_ALLOC(memo->elements = arena_alloc(
                  &memo->arena, slots * vector_element_size(type_kind(node->expr->type))),
              err);
    memo->dictionary = dictionary->id;
    memo->epoch = evaluator->env->epoch;
    memo->size_limit = memo->arena.size + MEMO_SIZE_MAX;
    return STATUS_OK;
}

/* Runs the statement for each selected `row` and its `slot`. */
#define SLOT_CASE(width, type, ...)                                                        \
    case width:                                                                            \
        if (nulls == NULL)                                                                 \
            FOR_EACH_SELECTED(selection, row, size_t slot = ((const type *)data)[row];     \
                              __VA_ARGS__);                                                \
        else                                                                               \
            FOR_EACH_SELECTED(selection, row,                                              \
                              size_t slot = nulls[row] ? last : ((const type *)data)[row]; \
                              __VA_ARGS__);                                                \
        break;
#define FOR_EACH_SLOT(codes, ...)                       \
    do {                                                \
        const void *data = (codes)->data;               \
        const uint8_t *nulls = (codes)->nulls;          \
        const size_t last = (codes)->dictionary->count; \
        switch ((codes)->width) {                       \
            SLOT_CASE(1, uint8_t, __VA_ARGS__)          \
            SLOT_CASE(2, uint16_t, __VA_ARGS__)         \
            SLOT_CASE(4, uint32_t, __VA_ARGS__)         \
            SLOT_CASE(8, uint64_t, __VA_ARGS__)         \
        }                                               \
    } while (0)

static void copy_marks(const struct vector *codes, struct selection selection,
                       const uint8_t *restrict known, uint8_t *restrict marks)
{
    FOR_EACH_SLOT (codes, marks[row] = known[slot])
        ;
}

ALWAYS_INLINE enum status fill_slot(struct memo *memo, enum value_kind kind, size_t slot,
                                    struct value *value, struct error *err)
{
    TRY(value_keep(value, kind, &memo->arena, err));
    value_store(memo->elements, kind, slot, value);
    memo->marks[slot] = value->null ? MARK_NULL : (uint8_t)(MARK_FALSE + (value->integer & 1));
    memo->has_null |= value->null;
    return STATUS_OK;
}

/* Runs the node on a row of `vector`. */
static enum status fill_by_row(struct evaluator *evaluator, struct node *node,
                               const struct vector *vector, size_t row, size_t slot,
                               struct error *err)
{
    struct value value;
    value_load(&evaluator->row[node->column], vector, row);
    TRY(node_row(evaluator, node, evaluator->row, &value, err));
    return fill_slot(node->state->memo, type_kind(node->expr->type), slot, &value, err);
}

/* A function of the column and of fixed values that has a loop, which cannot raise an error. */
static bool has_loop(const struct node *node)
{
    if (node->kind != EXPR_CALL || node->expr->function->loop == NULL)
        return false;
    for (uint32_t i = 0; i < node->expr->count; i++)
        if (node->args[i].run != NULL)
            return false;
    return true;
}

static enum status fill_by_loop(struct evaluator *evaluator, struct node *node,
                                const struct dictionary *dictionary, struct error *err)
{
    struct memo *memo = node->state->memo;
    enum value_kind kind = type_kind(node->expr->type);
    TRY_ONCE(memo->columns, evaluator, evaluator->width, err);
    for (uint32_t first = 0; first < dictionary->count; first += VECTOR_SIZE) {
        struct batch batch = {memo->columns, {NULL, MIN(dictionary->count - first, VECTOR_SIZE)}};
        struct vector result;
        bool done;
        memo->columns[node->column] = vector_skip(&dictionary->values, first);
        TRY(node_try_loop(evaluator, node, batch, &result, &done, err));
        for (uint32_t row = 0; done && row < batch.selection.count; row++) {
            struct value value;
            value_load(&value, &result, row);
            TRY(fill_slot(memo, kind, first + row, &value, err));
        }
    }
    return STATUS_OK;
}

/* Stops at an error, which is raised only if a selected row leads to it again. */
static enum status fill_in_order(struct evaluator *evaluator, struct node *node,
                                 const struct dictionary *dictionary, struct error *err)
{
    struct memo *memo = node->state->memo;
    size_t room = evaluator->scratch.size + MEMO_SIZE_MAX;
    for (uint32_t slot = 0; slot < dictionary->count && evaluator->scratch.size < room &&
                            memo->arena.size < memo->size_limit - MEMO_SIZE_MAX / 2;
         slot++)
        if (memo->marks[slot] == MARK_UNKNOWN &&
            fill_by_row(evaluator, node, &dictionary->values, slot, slot, err) != STATUS_OK)
            return error_is(err, SQLSTATE_OUT_OF_MEMORY) ? STATUS_ERROR : STATUS_OK;
    return STATUS_OK;
}

static enum status compute(struct evaluator *evaluator, struct node *node,
                           const struct vector *codes, size_t row, struct error *err)
{
    struct memo *memo = node->state->memo;
    const struct dictionary *dictionary = codes->dictionary;
    size_t slot = vector_is_null(codes, row) ? dictionary->count : vector_unsigned(codes, row);
    if (memo->marks[slot] == MARK_UNKNOWN) {
        TRY(fill_by_row(evaluator, node, codes, row, slot, err));
        if (++memo->computed == dictionary->count / LOOP_SHARE && has_loop(node))
            TRY(fill_by_loop(evaluator, node, dictionary, err));
        else if (memo->computed == dictionary->count / ROW_SHARE &&
                 !(node->expr->traits & EXPR_SERIAL))
            TRY(fill_in_order(evaluator, node, dictionary, err));
    }
    node->state->marks[row] = memo->marks[slot];
    return STATUS_OK;
}

enum status memo_mark(struct evaluator *evaluator, struct node *node, struct batch batch,
                      struct error *err)
{
    const struct vector *codes = node_codes(node, &batch);
    TRY(prepare(evaluator, node, codes->dictionary, err));
    uint8_t *marks = node->state->marks;
    size_t extent = selection_row(batch.selection, batch.selection.count - 1) + 1;
    if (batch.selection.rows != NULL)
        memset(marks, MARK_NULL, extent);
    copy_marks(codes, batch.selection, node->state->memo->marks, marks);
    for (uint8_t *at = marks;
         (at = memchr(at, MARK_UNKNOWN, extent - (size_t)(at - marks))) != NULL; at++)
        TRY(compute(evaluator, node, codes, (size_t)(at - marks), err));
    return STATUS_OK;
}

#define DEFINE_COPY(name, type)                                              \
    static void name(const struct vector *codes, struct selection selection, \
                     const type *restrict known, type *restrict out)         \
    {                                                                        \
        FOR_EACH_SLOT (codes, out[row] = known[slot])                        \
            ;                                                                \
    }
DEFINE_COPY(copy_words, uint64_t)
DEFINE_COPY(copy_slices, struct slice)
DEFINE_COPY(copy_decimals, struct decimal)

enum status memo_batch(struct evaluator *evaluator, struct node *node, struct batch batch,
                       struct vector *result, struct error *err)
{
    const struct vector *codes = node_codes(node, &batch);
    TRY(memo_mark(evaluator, node, batch, err));
    TRY(node_prepare_output(evaluator, node, err));
    struct batch_state *state = node->state;
    const void *known = state->memo->elements;
    if (state->out.kind == KIND_BYTES)
        copy_slices(codes, batch.selection, known, state->out.data);
    else if (state->out.kind == KIND_DECIMAL)
        copy_decimals(codes, batch.selection, known, state->out.data);
    else
        copy_words(codes, batch.selection, known, state->out.data);
    if (state->memo->has_null)
        FOR_EACH_SELECTED(batch.selection, row,
                          state->out.nulls[row] = state->marks[row] == MARK_NULL);
    *result = vector_of_buffer(&state->out, state->memo->has_null);
    return STATUS_OK;
}
