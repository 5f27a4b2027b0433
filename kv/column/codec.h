/*
 * The pieces that a run's files are made of. They are dense rather than accessible by position:
 * a page is widened once, when it enters the cache.
 *
 *   integers  byte (bits | 0x80 for deltas), [zigzag first value], zigzag least, [varint divisor],
 *             then (value - least) / divisor in `bits` bits each, lowest bit first
 *   reals     byte 0 and their bits as integers, or byte 1 + e and their 10^e-fold as integers
 *   strings   integers: bytes shared with the string before; integers: bytes that follow; then all
 *             of those as sized codes (kv/column/symbols.h), or varint 0 and the bytes themselves
 *   blob      byte (enum compression), [varint size when expanded], content
 *
 * Each takes 1 to VECTOR_SIZE values. Decoders set `in->failed` on bad input, and stay in bounds.
 */
#pragma once

#include "base/vector.h"
#include "kv/column/symbols.h"
#include "kv/space.h"

struct span {
    int64_t least;
    uint64_t size; /* The greatest less the least. */
};

struct span integers_span(const int64_t *values, uint32_t count);
void integers_encode(struct buffer *out, const int64_t *values, uint32_t count);
void integers_decode(struct reader *in, int64_t *values, uint32_t count);
/* As that, but it need set only the values from `begin` on and before `end`, which is not none. */
void integers_decode_some(struct reader *in, int64_t *values, uint32_t count, uint32_t begin,
                          uint32_t end);

/* Reals travel as their bits. */
void reals_encode(struct buffer *out, const int64_t *bits, uint32_t count);
void reals_decode_some(struct reader *in, int64_t *bits, uint32_t count, uint32_t begin,
                       uint32_t end);

/* `coder` may be NULL. */
void strings_encode(struct buffer *out, const struct symbol_coder *coder,
                    const struct slice *strings, uint32_t count);

/* Strings go to `heap` from `ends[0]` on and before `limit`. */
struct string_room {
    char *heap;
    uint32_t *ends;
    uint32_t limit;
};

/*
 * Sets `ends[1..count]`, and writes at least the strings from `begin` on and before `end`. With
 * `symbols`, which may be NULL, the heap needs eight bytes to spare.
 */
void strings_decode(struct reader *in, const struct symbols *symbols, struct string_room room,
                    uint32_t count, uint32_t begin, uint32_t end);

/* Where a blob lies in its file. Whatever points to a blob holds its checksum. */
struct extent {
    uint64_t offset;
    uint64_t checksum;
    uint32_t size; /* 0 for none. */
};

#define BLOB_SIZE_MAX ((size_t)3 << 29)

void extent_encode(struct buffer *out, struct extent extent);
struct extent extent_decode(struct reader *in);

/* Gathers blobs on their way to one file. A zeroed output is at the file's start. */
struct blob_output {
    struct buffer pending;
    uint64_t offset; /* Of `pending` in the file. */
    enum compression compression;
    size_t blob_start;
    struct buffer scratch;
    struct ZSTD_CCtx_s *zstd;
};

/* The caller appends the content to the buffer that this returns. */
struct buffer *blob_begin(struct blob_output *output);
/* Compresses the blob if that pays. Check `pending` for failure before using the extent. */
struct extent blob_end(struct blob_output *output);
void blob_output_free(struct blob_output *output);

enum decoding { DECODED, DECODING_DAMAGED, DECODING_NO_MEMORY };

/* `*content` points into `stored` or `scratch`. */
MUST_USE enum decoding blob_expand(struct slice stored, struct buffer *scratch,
                                   struct slice *content);
