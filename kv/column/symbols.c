#include "kv/column/symbols.h"

#include <stdlib.h>

#include "base/hash.h"

#define SYMBOL_SIZE_MAX 8
#define LANES 4
/* Codes that are decoded without a check between them. */
#define STRIDE 8
#define LONG_BITS 11
#define CANDIDATE_BITS 15
/* Each round can double the length of the symbols. */
#define ROUNDS 5
/* Codes must be at most this many percent of the text: after the second round, and in the end. */
#define EARLY_PERCENT_MAX 80
#define FINAL_PERCENT_MAX 70

struct candidate {
    uint64_t bytes;
    uint32_t size;
    uint32_t gain;
};

/* A symbol of three bytes or more. Only one can have each hash of those three. */
struct long_symbol {
    uint64_t bytes;
    uint8_t unused_bits;
    uint16_t match;
};

/* A match is a code, and in its high byte the size of the text that it stands for. */
struct symbol_coder {
    struct symbols symbols;
    uint32_t count;
    struct long_symbol longs[1 << LONG_BITS];
    uint16_t byte_matches[1 << 8];
    uint16_t pair_matches[1 << 16];
    size_t candidate_count;
    uint16_t places[1 << CANDIDATE_BITS]; /* A hash table of candidates' positions plus 1. */
    struct candidate candidates[2 * SYMBOL_SAMPLE_SIZE];
};

static size_t long_place(uint64_t word)
{
    return (uint32_t)(word << 8) * 0x9e3779b1U >> (32 - LONG_BITS);
}

/* `word` is the text's next eight bytes. */
ALWAYS_INLINE unsigned longest_match(const struct symbol_coder *coder, uint64_t word)
{
    const struct long_symbol *symbol = &coder->longs[long_place(word)];
    unsigned shorter = coder->pair_matches[(uint16_t)word], longer = symbol->match;
    /* Which one it is cannot be predicted, so a mask chooses instead of a branch. */
    unsigned differs = ((word ^ symbol->bytes) << symbol->unused_bits != 0) | (longer == 0);
    return longer ^ ((longer ^ shorter) & (0 - differs));
}

ALWAYS_INLINE char *write_code(char *out, unsigned match, uint64_t word)
{
    store_u16(out, (uint16_t)(word << 8 | (uint8_t)match));
    return out + 1 + ((uint8_t)match == SYMBOL_ESCAPE);
}

ALWAYS_INLINE void encode_step(const struct symbol_coder *coder, const char **text, char **out)
{
    uint64_t word = load_u64(*text);
    unsigned match = longest_match(coder, word);
    *out = write_code(*out, match, word);
    *text += match >> 8;
}

static char *encode_rest(const struct symbol_coder *coder, const char *text, const char *end,
                         char *out)
{
    while (end - text >= SYMBOL_SIZE_MAX)
        encode_step(coder, &text, &out);
    for (; text < end; text++)
        out = write_code(out, coder->byte_matches[(uint8_t)*text], (uint8_t)*text);
    return out;
}

/* Each step waits for the one before it, so several stretches of the text advance side by side. */
char *symbols_encode(const struct symbol_coder *coder, struct slice text, char *out)
{
    const size_t share = text.size / LANES;
    const char *from[LANES];
    char *to[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        from[lane] = text.data + lane * share;
        to[lane] = out + 2 * lane * share;
    }
    for (size_t steps = 1; steps > 0;) {
        steps = share;
        for (size_t lane = 0; lane < LANES; lane++)
            steps =
                MIN(steps, (size_t)(text.data + (lane + 1) * share - from[lane]) / SYMBOL_SIZE_MAX);
        for (size_t step = 0; step < steps; step++)
#pragma GCC unroll 4
            for (size_t lane = 0; lane < LANES; lane++)
                encode_step(coder, &from[lane], &to[lane]);
    }
    char *end = out;
    for (size_t lane = 0; lane < LANES; lane++) {
        const char *start = out + 2 * lane * share;
        const char *stop = text.data + (lane + 1 < LANES ? (lane + 1) * share : text.size);
        size_t size = (size_t)(encode_rest(coder, from[lane], stop, to[lane]) - start);
        memmove(end, start, size);
        end += size;
    }
    return end;
}

/* ---- Learning ---- */

static void add_symbol(struct symbol_coder *coder, struct candidate candidate)
{
    uint16_t match = (uint16_t)(candidate.size << 8 | coder->count);
    if (candidate.size == 1) {
        coder->byte_matches[candidate.bytes] = match;
    } else if (candidate.size > 2) {
        struct long_symbol *symbol = &coder->longs[long_place(candidate.bytes)];
        if (symbol->match != 0)
            return;
        *symbol = (struct long_symbol){candidate.bytes, (uint8_t)(64 - 8 * candidate.size), match};
    }
    coder->symbols.bytes[coder->count] = candidate.bytes;
    coder->symbols.sizes[coder->count++] = (uint8_t)candidate.size;
}

static int compare_gains(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->gain != b->gain ? COMPARE(b->gain, a->gain) : COMPARE(a->bytes, b->bytes);
}

/* Replaces the symbols with the best candidates. */
static void choose_symbols(struct symbol_coder *coder)
{
    size_t count = 0;
    for (size_t i = 0; i < coder->candidate_count; i++)
        if (coder->candidates[i].gain > 2 * coder->candidates[i].size)
            coder->candidates[count++] = coder->candidates[i];
    qsort(coder->candidates, count, sizeof *coder->candidates, compare_gains);
    coder->count = 0;
    memset(coder->longs, 0, sizeof coder->longs);
    for (size_t i = 0; i < COUNT_OF(coder->byte_matches); i++)
        coder->byte_matches[i] = 1 << 8 | SYMBOL_ESCAPE;
    for (size_t i = 0; i < count && coder->count < SYMBOL_ESCAPE; i++)
        add_symbol(coder, coder->candidates[i]);
    for (size_t i = 0; i < COUNT_OF(coder->pair_matches); i += COUNT_OF(coder->byte_matches))
        memcpy(coder->pair_matches + i, coder->byte_matches, sizeof coder->byte_matches);
    for (uint32_t code = 0; code < coder->count; code++)
        if (coder->symbols.sizes[code] == 2)
            coder->pair_matches[coder->symbols.bytes[code]] = (uint16_t)(2 << 8 | code);
    memset(coder->places, 0, sizeof coder->places);
    coder->candidate_count = 0;
}

static void propose(struct symbol_coder *coder, const char *text, uint32_t size)
{
    assert(size >= 1 && size <= SYMBOL_SIZE_MAX);
    uint64_t bytes = load_u64(text) & (UINT64_MAX >> (64 - 8 * size));
    for (size_t place = hash_integer(bytes + size);; place++) {
        uint16_t *number = &coder->places[place % COUNT_OF(coder->places)];
        if (*number == 0) {
            coder->candidates[coder->candidate_count++] = (struct candidate){bytes, size};
            *number = (uint16_t)coder->candidate_count;
        }
        struct candidate *candidate = &coder->candidates[*number - 1];
        if (candidate->bytes == bytes && candidate->size == size) {
            /* A single byte that has no code costs an escape as well. */
            candidate->gain += size == 1 ? 4 : size;
            return;
        }
    }
}

/* Codes the sample, proposing each symbol used and each two in a row. Returns the codes' size. */
static size_t try_symbols(struct symbol_coder *coder, struct slice sample, bool joining)
{
    size_t coded = 0;
    for (uint32_t done = 0, previous = 0; done + SYMBOL_SIZE_MAX <= sample.size; done += previous) {
        unsigned match = longest_match(coder, load_u64(sample.data + done));
        uint32_t size = match >> 8;
        coded += 1 + ((uint8_t)match == SYMBOL_ESCAPE);
        propose(coder, sample.data + done, size);
        if (size > 1 && joining)
            propose(coder, sample.data + done, 1);
        if (joining && previous > 0 && previous < SYMBOL_SIZE_MAX)
            propose(coder, sample.data + done - previous, MIN(previous + size, SYMBOL_SIZE_MAX));
        previous = size;
    }
    return coded;
}

enum status symbols_learn(struct slice sample, struct symbol_coder **result, struct error *err)
{
    static_assert(2 * SYMBOL_SAMPLE_SIZE < 1 << CANDIDATE_BITS, "the candidates cannot fill up");
    struct symbol_coder *coder;
    *result = NULL;
    TRY_ALLOC(coder = malloc(sizeof *coder), err);
    coder->candidate_count = 0;
    sample.size = MIN(sample.size, SYMBOL_SAMPLE_SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        choose_symbols(coder);
        size_t percent = 100 * try_symbols(coder, sample, round < ROUNDS - 1) / MAX(sample.size, 1);
        if (round > 0 && percent > (round < ROUNDS - 1 ? EARLY_PERCENT_MAX : FINAL_PERCENT_MAX)) {
            free(coder);
            return STATUS_OK;
        }
    }
    choose_symbols(coder);
    if (coder->count == 0) {
        free(coder);
        return STATUS_OK;
    }
    /* Most of it was only for learning, and a writer keeps one for each column. */
    struct symbol_coder *smaller = realloc(coder, offsetof(struct symbol_coder, candidate_count));
    *result = smaller != NULL ? smaller : coder;
    return STATUS_OK;
}

/* ---- Files ---- */

void symbols_write(const struct symbol_coder *coder, struct buffer *out)
{
    for (uint32_t code = 0; code < coder->count; code++)
        buffer_append_sized(out,
                            slice_make(&coder->symbols.bytes[code], coder->symbols.sizes[code]));
}

bool symbols_read(struct slice bytes, struct symbols *symbols)
{
    struct reader in = {bytes};
    memset(symbols, 0, sizeof *symbols);
    for (size_t code = 0; in.rest.size > 0; code++) {
        struct slice symbol = reader_sized(&in);
        if (code == SYMBOL_ESCAPE || symbol.size > SYMBOL_SIZE_MAX)
            return false;
        slice_write((char *)&symbols->bytes[code], symbol);
        symbols->sizes[code] = (uint8_t)symbol.size;
    }
    return !in.failed;
}

/* ---- Decoding ---- */

/* Whether the next STRIDE codes are there, have no escape, and cannot give more than `room`. */
ALWAYS_INLINE bool can_stride(struct slice codes, size_t room)
{
    static_assert(SYMBOL_ESCAPE == UINT8_MAX, "only an escape carries into its high bit");
    const uint64_t low_bits = UINT64_MAX / UINT8_MAX, high_bits = low_bits << 7;
    if (codes.size < STRIDE || room < (size_t)STRIDE * SYMBOL_SIZE_MAX)
        return false;
    const uint64_t word = load_u64(codes.data);
    return (((word & ~high_bits) + low_bits) & word & high_bits) == 0;
}

/* Takes a code, of which there must be one. Returns the size of its text. */
ALWAYS_INLINE size_t take_code(const struct symbols *symbols, struct slice *codes, uint64_t *text)
{
    const uint8_t code = (uint8_t)codes->data[0];
    if (UNLIKELY(code == SYMBOL_ESCAPE) && codes->size > 1) {
        *text = (uint8_t)codes->data[1];
        *codes = slice_skip(*codes, 2);
        return 1;
    }
    *text = symbols->bytes[code];
    *codes = slice_skip(*codes, 1);
    return symbols->sizes[code];
}

/* Returns how much of the last code's text lies past the skipped bytes, and writes that to `out`.
 */
static size_t skip_text(const struct symbols *symbols, struct slice *codes, size_t skip, char *out)
{
    while (skip > 0 && codes->size > 0) {
        if (can_stride(*codes, skip)) {
#pragma GCC unroll 8
            for (size_t i = 0; i < STRIDE; i++)
                skip -= symbols->sizes[(uint8_t)codes->data[i]];
            *codes = slice_skip(*codes, STRIDE);
            continue;
        }
        uint64_t text;
        const size_t size = take_code(symbols, codes, &text);
        if (size > skip) {
            store_u64(out, text >> 8 * skip);
            return size - skip;
        }
        skip -= size;
    }
    return 0;
}

bool symbols_decode(const struct symbols *symbols, struct slice codes, size_t skip,
                    char *restrict out, size_t size)
{
    size_t done = skip_text(symbols, &codes, skip, out);
    while (done < size && codes.size > 0) {
        if (!can_stride(codes, size - done)) {
            uint64_t text;
            const size_t text_size = take_code(symbols, &codes, &text);
            store_u64(out + done, text);
            done += text_size;
            continue;
        }
        /* The sizes come first, as some processors let no load pass a store to an unknown place. */
        const uint64_t word = load_u64(codes.data);
        size_t sizes[STRIDE];
#pragma GCC unroll 8
        for (size_t i = 0; i < STRIDE; i++)
            sizes[i] = symbols->sizes[(uint8_t)(word >> 8 * i)];
#pragma GCC unroll 8
        for (size_t i = 0; i < STRIDE; i++) {
            store_u64(out + done, symbols->bytes[(uint8_t)(word >> 8 * i)]);
            done += sizes[i];
        }
        codes = slice_skip(codes, STRIDE);
    }
    return done >= size;
}
