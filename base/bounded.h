/* For decoders of untrusted bytes. */
#pragma once

#include "base/bytes.h"

/* A varint that fails the reader, and gives 0, if it is above `most`. */
static inline uint64_t reader_at_most(struct reader *reader, uint64_t most)
{
    const uint64_t value = reader_varint(reader);
    reader->failed |= value > most;
    return value <= most ? value : 0;
}
