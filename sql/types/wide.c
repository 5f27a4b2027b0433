#include "sql/types/wide.h"

static void trim(struct wide *a)
{
    while (a->count > 0 && a->limbs[a->count - 1] == 0)
        a->count--;
    a->negative &= a->count > 0;
}

static uint64_t limb(const struct wide *a, int index)
{
    return index >= 0 && index < a->count ? a->limbs[index] : 0;
}

static void push(struct wide *a, uint64_t top)
{
    if (top != 0) {
        assert(a->count < WIDE_LIMBS);
        a->limbs[a->count++] = top;
    }
}

void wide_set(struct wide *a, int128 value)
{
    uint128 magnitude = decimal_magnitude((struct decimal){value});
    a->count = 2;
    a->negative = value < 0;
    a->limbs[0] = (uint64_t)magnitude;
    a->limbs[1] = (uint64_t)(magnitude >> 64);
    trim(a);
}

uint128 wide_low(const struct wide *a)
{
    return (uint128)limb(a, 1) << 64 | limb(a, 0);
}

int wide_bits(const struct wide *a)
{
    return a->count == 0 ? 0 : 64 * a->count - __builtin_clzll(a->limbs[a->count - 1]);
}

int wide_compare_magnitudes(const struct wide *a, const struct wide *b)
{
    for (int i = MAX(a->count, b->count) - 1; i >= 0; i--)
        if (limb(a, i) != limb(b, i))
            return limb(a, i) < limb(b, i) ? -1 : 1;
    return 0;
}

static void add_signed(struct wide *a, const struct wide *b, bool b_negative)
{
    bool subtract = a->negative != b_negative;
    bool b_leads = subtract && wide_compare_magnitudes(a, b) < 0;
    int count = MAX(a->count, b->count);
    int128 carry = 0;
    for (int i = 0; i < count; i++) {
        int128 first = limb(b_leads ? b : a, i);
        int128 second = limb(b_leads ? a : b, i);
        carry += subtract ? first - second : first + second;
        a->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    a->count = count;
    a->negative ^= b_leads;
    push(a, (uint64_t)carry);
    trim(a);
}

void wide_add(struct wide *a, const struct wide *b)
{
    add_signed(a, b, b->negative);
}

void wide_subtract(struct wide *a, const struct wide *b)
{
    add_signed(a, b, !b->negative);
}

static void multiply_small(struct wide *a, uint64_t factor)
{
    uint128 carry = 0;
    for (int i = 0; i < a->count; i++) {
        carry += (uint128)a->limbs[i] * factor;
        a->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    push(a, (uint64_t)carry);
    trim(a);
}

void wide_multiply(struct wide *a, const struct wide *b)
{
    struct wide product = {a->count + b->count, a->negative != b->negative};
    assert(product.count <= WIDE_LIMBS);
    for (int i = 0; i < a->count; i++) {
        uint128 carry = 0;
        for (int j = 0; j < b->count; j++) {
            carry += (uint128)a->limbs[i] * b->limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint64_t)carry;
            carry >>= 64;
        }
        product.limbs[i + b->count] = (uint64_t)carry;
    }
    trim(&product);
    *a = product;
}

uint64_t wide_divide_small(struct wide *a, uint64_t divisor)
{
    uint64_t rest = 0;
    for (int i = a->count - 1; i >= 0; i--) {
        uint128 part = (uint128)rest << 64 | a->limbs[i];
        a->limbs[i] = (uint64_t)(part / divisor);
        rest = (uint64_t)part - a->limbs[i] * divisor;
    }
    trim(a);
    return rest;
}

/* Long division. Each guess, from the divisor's top bits rounded up, is nearly 63 bits right. */
void wide_divide(struct wide *a, const struct wide *divisor, struct wide *remainder)
{
    assert(divisor->count > 0);
    struct wide rest = *a;
    struct wide top = *divisor;
    int dropped = MAX(wide_bits(divisor) - 63, 0);
    wide_shift(&top, -dropped);
    wide_set(a, 0);
    while (wide_compare_magnitudes(&rest, divisor) >= 0) {
        struct wide guess = rest;
        wide_shift(&guess, -dropped);
        wide_divide_small(&guess, limb(&top, 0) + (dropped > 0));
        if (guess.count == 0)
            wide_set(&guess, 1);
        guess.negative = rest.negative != divisor->negative;
        wide_add(a, &guess);
        wide_multiply(&guess, divisor);
        wide_subtract(&rest, &guess);
    }
    if (remainder != NULL)
        *remainder = rest;
}

bool wide_shift(struct wide *a, int bits)
{
    int whole = bits >> 6;
    int part = bits & 63;
    struct wide shifted = {MAX((wide_bits(a) + bits + 63) / 64, 0), a->negative};
    uint64_t lost = 0;
    assert(shifted.count <= WIDE_LIMBS);
    for (int i = MIN(whole, 0); i < shifted.count; i++) {
        uint128 pair = (uint128)limb(a, i - whole) << 64 | limb(a, i - whole - 1);
        uint64_t moved = (uint64_t)(pair << part >> 64);
        if (i < 0)
            lost |= moved;
        else
            shifted.limbs[i] = moved;
    }
    trim(&shifted);
    *a = shifted;
    return lost == 0;
}

bool wide_scale(struct wide *a, int digits)
{
    bool exact = true;
    for (int left = digits < 0 ? -digits : digits; left > 0; left -= DECIMAL_INT64_DIGITS) {
        uint64_t power = (uint64_t)decimal_powers[MIN(left, DECIMAL_INT64_DIGITS)];
        if (digits > 0)
            multiply_small(a, power);
        else
            exact &= wide_divide_small(a, power) == 0;
    }
    return exact;
}

static bool fits_decimal(const struct wide *a)
{
    return a->count <= 2 && wide_low(a) < (uint128)decimal_powers[DECIMAL_DIGITS_MAX];
}

enum status wide_to_decimal(struct wide *a, int scale, int wanted, enum rounding rounding,
                            struct decimal *result, struct error *err)
{
    bool negative = a->negative;
    /* Three tenths of the bits is never more than the digits. */
    int excess = MAX(scale - wanted, wide_bits(a) * 3 / 10 - DECIMAL_DIGITS_MAX);
    if (excess > 1) {
        wide_scale(a, 1 - excess);
        scale -= excess - 1;
    }
    uint64_t dropped = 0;
    for (; scale > wanted || !fits_decimal(a); scale--)
        dropped = wide_divide_small(a, 10);
    int128 units = (int128)wide_low(a) + (rounding == ROUND_NEAREST && dropped >= 5);
    if (units == decimal_powers[DECIMAL_DIGITS_MAX]) {
        units /= 10;
        scale--;
    }
    if (scale < 0)
        return decimal_overflow(err);
    *result = (struct decimal){negative ? -units : units, scale};
    return STATUS_OK;
}
