/*
 * An endpoint: top_k(value, k) gives the k largest values as an array. Each region keeps its own
 * best, and only those are merged.
 *
 *     cc -shared -fPIC top_k.c $(pkg-config --cflags bennu) -o "$BENNU_COPROCESSOR_DIR/top_k.so"
 *
 *     LOAD 'top_k';
 *     SELECT shop, top_k(cents, 3) FROM sales GROUP BY shop;
 */
#include <bennu_coprocessor.h>
#include <inttypes.h>
#include <stdio.h>

enum { K_MAX = 32, NUMBER_SIZE = 22 };

struct best {
    int k;
    int count;
    int64_t values[K_MAX]; /* Descending. */
};

static void offer(struct best *best, int64_t value)
{
    if (best->count == best->k && value <= best->values[best->count - 1])
        return;
    int place = best->count < best->k ? best->count++ : best->count - 1;
    for (; place > 0 && best->values[place - 1] < value; place--)
        best->values[place] = best->values[place - 1];
    best->values[place] = value;
}

static int set_k(bennu_call *call, struct best *best, int64_t k)
{
    if (k < 1 || k > K_MAX || (best->k != 0 && best->k != k))
        return call->set_error(call, "22023", "top_k needs one k from 1 to 32 for all rows");
    best->k = (int)k;
    return 0;
}

static int add(bennu_call *call, void *state, const bennu_value *arguments)
{
    if (set_k(call, state, arguments[1].integer) != 0)
        return 1;
    offer(state, arguments[0].integer);
    return 0;
}

static int merge(bennu_call *call, void *state, const void *other)
{
    const struct best *theirs = other;
    if (theirs->count > 0 && set_k(call, state, theirs->k) != 0)
        return 1;
    for (int i = 0; i < theirs->count; i++)
        offer(state, theirs->values[i]);
    return 0;
}

static int finish(bennu_call *call, const void *state, bennu_value *result)
{
    const struct best *best = state;
    if (best->count == 0)
        return 0; /* The result starts as NULL. */
    char *text = call->allocate(call, K_MAX * NUMBER_SIZE + 1);
    if (text == NULL)
        return call->set_error(call, "53200", "out of memory");
    size_t size = 0;
    for (int i = 0; i < best->count; i++)
        size += (size_t)snprintf(text + size, NUMBER_SIZE, "%c%" PRId64, i == 0 ? '{' : ',',
                                 best->values[i]);
    text[size++] = '}';
    *result = (bennu_value){.kind = BENNU_KIND_TEXT, .bytes = text, .size = size};
    return 0;
}

static const bennu_function functions[] = {{
    .name = "top_k",
    .result = "bigint[]",
    .arguments = {"bigint", "integer"},
    .state_size = sizeof(struct best),
    .add = add,
    .merge = merge,
    .finish = finish,
}};

const bennu_coprocessor bennu_exported_coprocessor = {
    .version = BENNU_COPROCESSOR_VERSION,
    .name = "top_k",
    .functions = functions,
    .function_count = 1,
};
