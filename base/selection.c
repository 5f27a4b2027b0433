#include "base/selection.h"

#define SIZE(byte) __builtin_popcount(byte),
/* Set bit number n lies past each bit up to which no more than n are set. */
#define PAST(byte, n, mask) (__builtin_popcount((byte) & (mask)) <= (n))
#define PLACE(byte, n)                                                            \
    (PAST(byte, n, 1) + PAST(byte, n, 3) + PAST(byte, n, 7) + PAST(byte, n, 15) + \
     PAST(byte, n, 31) + PAST(byte, n, 63) + PAST(byte, n, 127))
#define PLACES(byte)                                                 \
    {PLACE(byte, 0), PLACE(byte, 1), PLACE(byte, 2), PLACE(byte, 3), \
     PLACE(byte, 4), PLACE(byte, 5), PLACE(byte, 6), PLACE(byte, 7)},

#define FOUR(X, first) X(first) X((first) + 1) X((first) + 2) X((first) + 3)
#define SIXTEEN(X, first) \
    FOUR(X, first) FOUR(X, (first) + 4) FOUR(X, (first) + 8) FOUR(X, (first) + 12)
#define QUARTER(X, first) \
    SIXTEEN(X, first) SIXTEEN(X, (first) + 16) SIXTEEN(X, (first) + 32) SIXTEEN(X, (first) + 48)
#define BYTES(X) QUARTER(X, 0) QUARTER(X, 64) QUARTER(X, 128) QUARTER(X, 192)

const selection_lanes selection_places[256] = {BYTES(PLACES)};
const uint8_t selection_sizes[256] = {BYTES(SIZE)};
