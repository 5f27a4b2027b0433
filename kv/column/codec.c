#include "kv/column/codec.h"

#define DELTAS 0x80
/* A wider field would not fit one unaligned 64-bit word at every bit offset. */
#define PACKED_BITS_MAX 56
#define SHORT_COPY_SIZE ((int64_t)32)

/* ---- Integers ---- */

KERNEL static struct span span_of(const int64_t *values, uint32_t count)
{
    int64_t least = values[0], most = values[0];
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    return (struct span){least, (uint64_t)most - (uint64_t)least};
}

struct span integers_span(const int64_t *values, uint32_t count)
{
    return span_of(values, count);
}

static uint64_t common_divisor(const int64_t *values, uint32_t count, struct span span)
{
    uint64_t divisor = span.size;
    for (size_t i = 0; i < count && divisor > 1; i++) {
        uint64_t rest = ((uint64_t)values[i] - (uint64_t)span.least) % divisor;
        while (rest != 0) {
            uint64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
    }
    return divisor;
}

static void pack(char *out, const int64_t *values, uint32_t count, uint64_t least, unsigned bits)
{
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++) {
        word |= ((uint64_t)values[i] - least) << filled;
        store_u64(out, word);
        filled += bits;
        out += filled / 8;
        word = bits == 64 ? 0 : word >> (filled & ~7U);
        filled &= 7;
    }
    store_u64(out, word);
}

static size_t packed_size(uint32_t count, unsigned bits)
{
    return ((size_t)count * bits + 7) / 8;
}

void integers_encode(struct buffer *out, const int64_t *values, uint32_t count)
{
    assert(count >= 1 && count <= VECTOR_SIZE);
    int64_t work[VECTOR_SIZE];
    const int64_t first = values[0];
    struct span span = span_of(values, count);
    bool deltas = false;
    if (span.size > 1 && count > 2) {
        for (size_t i = 1; i < count; i++)
            work[i - 1] = (int64_t)((uint64_t)values[i] - (uint64_t)values[i - 1]);
        struct span steps = span_of(work, count - 1);
        if ((deltas = steps.size <= span.size / 2)) {
            span = steps;
            values = work;
            count--;
        }
    }
    uint64_t divisor = common_divisor(values, count, span);
    unsigned bits = divisor == 0 ? 0 : 64 - (unsigned)__builtin_clzll(span.size / divisor);
    bits = bits > PACKED_BITS_MAX ? 64 : bits;
    buffer_append_byte(out, (int)bits | (deltas ? DELTAS : 0));
    if (deltas)
        buffer_append_varint(out, zigzag_encode(first));
    buffer_append_varint(out, zigzag_encode(span.least));
    if (bits == 0)
        return;
    buffer_append_varint(out, divisor);
    if (divisor > 1) {
        for (size_t i = 0; i < count; i++)
            work[i] = (int64_t)(((uint64_t)values[i] - (uint64_t)span.least) / divisor);
        values = work;
        span.least = 0;
    }
    char *end = buffer_reserve(out, packed_size(count, bits) + sizeof(uint64_t));
    if (end != NULL) {
        pack(end, values, count, (uint64_t)span.least, bits);
        out->size += packed_size(count, bits);
    }
}

typedef uint64_t four_words __attribute__((vector_size(32), aligned(8)));

KERNEL static void unpack(struct slice packed, unsigned bits, uint64_t least, uint64_t divisor,
                          int64_t *restrict values, uint32_t count)
{
    const uint64_t mask = UINT64_MAX >> (64 - bits);
    size_t whole_words = packed.size < 8 ? 0 : MIN(count, (packed.size - 8) * 8 / bits + 1);
    whole_words -= whole_words % 8;
    /* Every eighth value starts a byte, so each eight have the same offsets and shifts. */
    size_t offsets[8];
    four_words shifts[2];
    for (unsigned i = 0; i < 8; i++) {
        offsets[i] = i * bits / 8;
        shifts[i / 4][i % 4] = i * bits % 8;
    }
    const char *in = packed.data;
    for (size_t i = 0; i < whole_words; i += 8, in += bits) {
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            const size_t *at = offsets + 4 * half;
            four_words words = {load_u64(in + at[0]), load_u64(in + at[1]), load_u64(in + at[2]),
                                load_u64(in + at[3])};
            words = words >> shifts[half] & mask;
            if (divisor != 1)
                words *= divisor;
            *(four_words *)(void *)(values + i + 4 * half) = words + least;
        }
    }
    /* The last values come out of one word, which ends where the bytes do. */
    const size_t last = packed.size - MIN(packed.size, sizeof(uint64_t));
    uint64_t last_word = 0;
    if (packed.size >= sizeof last_word)
        last_word = load_u64(packed.data + last);
    for (size_t i = 0; packed.size < sizeof last_word && i < packed.size; i++)
        last_word |= (uint64_t)(uint8_t)packed.data[i] << 8 * i;
    for (size_t i = whole_words, bit = i * bits; i < count; i++, bit += bits) {
        const uint64_t word = bit / 8 < last ? load_u64(packed.data + bit / 8) >> bit % 8
                                             : last_word >> (bit - 8 * last);
        values[i] = (int64_t)(least + divisor * (word & mask));
    }
}

void integers_decode_some(struct reader *in, int64_t *values, uint32_t count, uint32_t begin,
                          uint32_t end)
{
    unsigned head = (unsigned)reader_fixed(in, 1);
    unsigned bits = MIN(head & ~(unsigned)DELTAS, 64);
    uint32_t skipped = (head & DELTAS) != 0;
    if (skipped)
        values[0] = zigzag_decode(reader_varint(in));
    int64_t least = zigzag_decode(reader_varint(in));
    uint64_t divisor = bits > 0 ? reader_varint(in) : 0;
    struct slice packed = reader_take(in, packed_size(count - skipped, bits));
    /* Every eighth value starts a byte. */
    begin = skipped ? 1 : begin & ~7U;
    if (bits > 0 && !in->failed)
        unpack(slice_skip(packed, packed_size(begin - skipped, bits)), bits, (uint64_t)least,
               divisor, values + begin, end - begin);
    else
        for (size_t i = begin; i < end; i++)
            values[i] = least;
    if (!skipped)
        return;
    uint64_t sum = (uint64_t)values[0];
#pragma GCC unroll 4
    for (size_t i = 1; i < end; i++)
        values[i] = (int64_t)(sum += (uint64_t)values[i]);
}

void integers_decode(struct reader *in, int64_t *values, uint32_t count)
{
    integers_decode_some(in, values, count, 0, count);
}

/* ---- Reals: most that people store were typed with a few decimals ---- */

static const double powers_of_ten[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};

static int64_t real_from_units(int64_t units, size_t exponent)
{
    return value_real((double)units / powers_of_ten[exponent]).integer;
}

static bool scale_reals(const int64_t *bits, uint32_t count, size_t exponent, int64_t *units)
{
    for (size_t i = 0; i < count; i++) {
        double scaled = value_integer(bits[i]).real * powers_of_ten[exponent];
        if (!(scaled > -1e15 && scaled < 1e15))
            return false;
        units[i] = (int64_t)(scaled + __builtin_copysign(0.5, scaled));
        if (real_from_units(units[i], exponent) != bits[i])
            return false;
    }
    return true;
}

void reals_encode(struct buffer *out, const int64_t *bits, uint32_t count)
{
    int64_t units[VECTOR_SIZE];
    size_t exponent = 0;
    while (exponent < COUNT_OF(powers_of_ten) && !scale_reals(bits, count, exponent, units))
        exponent++;
    bool scaled = exponent < COUNT_OF(powers_of_ten);
    buffer_append_byte(out, scaled ? (int)exponent + 1 : 0);
    integers_encode(out, scaled ? units : bits, count);
}

/* As real_from_units(), in a form that vectorises. Units stay below 10^15, so the sum is exact. */
KERNEL static void unscale_reals(int64_t *bits, size_t count, size_t exponent)
{
    const double power = powers_of_ten[exponent], bias = 0x1.8p52;
    const uint64_t bias_bits = (uint64_t)value_real(bias).integer;
    for (size_t i = 0; i < count; i++) {
        const uint64_t biased = (uint64_t)bits[i] + bias_bits;
        double real;
        memcpy(&real, &biased, sizeof real);
        real = (real - bias) / power;
        memcpy(&bits[i], &real, sizeof real);
    }
}

void reals_decode_some(struct reader *in, int64_t *bits, uint32_t count, uint32_t begin,
                       uint32_t end)
{
    size_t head = reader_fixed(in, 1);
    integers_decode_some(in, bits, count, begin, end);
    if (head > COUNT_OF(powers_of_ten))
        in->failed = true;
    else if (head > 0)
        unscale_reals(bits + begin, end - begin, head - 1);
}

/* ---- Strings ---- */

/* Replaces the 0 at `start` and the text after it with sized codes, if those are shorter. */
static void try_coding(struct buffer *out, size_t start, const struct symbol_coder *coder)
{
    size_t size = out->size - start - 1;
    char *codes = buffer_reserve(out, 2 * size);
    if (codes == NULL)
        return;
    size_t coded = (size_t)(symbols_encode(coder, slice_make(codes - size, size), codes) - codes);
    if (coded + VARINT_SIZE_MAX < size) {
        char *end = slice_write(varint_write(out->data + start, coded), slice_make(codes, coded));
        out->size = (size_t)(end - out->data);
    }
}

void strings_encode(struct buffer *out, const struct symbol_coder *coder,
                    const struct slice *strings, uint32_t count)
{
    assert(count >= 1 && count <= VECTOR_SIZE);
    int64_t shared[VECTOR_SIZE], sizes[VECTOR_SIZE];
    size_t total = strings[0].size, saved = 0;
    shared[0] = 0;
    for (size_t i = 1; i < count; i++) {
        shared[i] = (int64_t)key_shared_size(strings[i - 1], strings[i]);
        saved += (size_t)shared[i];
        total += strings[i].size;
    }
    /* Without shared bytes, decoding is one copy. */
    if (saved < total / 8 + count)
        memset(shared, 0, count * sizeof *shared);
    for (size_t i = 0; i < count; i++)
        sizes[i] = (int64_t)strings[i].size - shared[i];
    integers_encode(out, shared, count);
    integers_encode(out, sizes, count);
    size_t start = out->size;
    char *end = buffer_reserve(out, total + 1);
    if (end == NULL)
        return;
    *end++ = 0;
    for (size_t i = 0; i < count; i++)
        end = slice_write(end, slice_skip(strings[i], (size_t)shared[i]));
    out->size = (size_t)(end - out->data);
    if (coder != NULL)
        try_coding(out, start, coder);
}

/* Sets `ends`, and returns how many bytes are stored. */
static uint64_t place_strings(struct reader *in, const int64_t *shared, const int64_t *sizes,
                              uint32_t count, struct string_room room)
{
    uint64_t end = room.ends[0], previous = 0, stored = 0;
    bool bad = false;
    for (size_t i = 0; i < count; i++) {
        bad |= (uint64_t)shared[i] > previous || (uint64_t)sizes[i] > room.limit;
        previous = (uint64_t)shared[i] + (uint64_t)sizes[i];
        stored += (uint64_t)sizes[i];
        room.ends[i + 1] = (uint32_t)(end += previous);
    }
    in->failed |= bad || end > room.limit;
    return stored;
}

static uint64_t sum_of(const int64_t *sizes, uint32_t begin, uint32_t end)
{
    uint64_t sum = 0;
    for (size_t i = begin; i < end; i++)
        sum += (uint64_t)sizes[i];
    return sum;
}

static void copy_short(char *to, const char *from)
{
    char bytes[SHORT_COPY_SIZE];
    memcpy(bytes, from, sizeof bytes);
    memcpy(to, bytes, sizeof bytes);
}

void strings_decode(struct reader *in, const struct symbols *symbols, struct string_room room,
                    uint32_t count, uint32_t begin, uint32_t end)
{
    int64_t shared[VECTOR_SIZE], sizes[VECTOR_SIZE];
    integers_decode(in, shared, count);
    integers_decode(in, sizes, count);
    const uint64_t stored = place_strings(in, shared, sizes, count, room);
    struct slice codes = reader_sized(in);
    struct slice bytes = reader_take(in, codes.size > 0 ? 0 : stored);
    in->failed |= codes.size > 0 && symbols == NULL;
    if (in->failed || begin == end)
        return;
    while (shared[begin] > 0)
        begin--;
    const uint64_t skip = sum_of(sizes, 0, begin), size = stored - skip - sum_of(sizes, end, count);
    /* The stored bytes go to the end of their room, and spread out from there. */
    char *heap = room.heap, *rest_end = heap + room.ends[end], *rest = rest_end - size;
    if (codes.size > 0 && symbols != NULL)
        in->failed = !symbols_decode(symbols, codes, skip, rest, size);
    else
        slice_write(rest, slice_make(bytes.data + skip, size));
    for (size_t i = begin; i < end && rest > heap + room.ends[i]; i++) {
        char *string = heap + room.ends[i];
        const char *previous = shared[i] > 0 ? heap + room.ends[i - 1] : string;
        /* Copies of a fixed size are quicker, where what they overrun is yet to be written. */
        if ((shared[i] | sizes[i]) < SHORT_COPY_SIZE && rest - string >= 2 * SHORT_COPY_SIZE &&
            rest_end - rest >= SHORT_COPY_SIZE) {
            copy_short(string, previous);
            copy_short(string + shared[i], rest);
        } else {
            memcpy(string, previous, (size_t)shared[i]);
            memmove(string + shared[i], rest, (size_t)sizes[i]);
        }
        rest += sizes[i];
    }
}
