#include <lz4.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "kv/column/codec.h"

/* Below this a compressor's own framing eats the gain. */
#define COMPRESSIBLE_SIZE_MIN 96

void extent_encode(struct buffer *out, struct extent extent)
{
    buffer_append_varint(out, extent.size);
    if (extent.size > 0) {
        buffer_append_varint(out, extent.offset);
        buffer_append_fixed(out, extent.checksum, sizeof extent.checksum);
    }
}

struct extent extent_decode(struct reader *in)
{
    uint64_t size = reader_varint(in);
    struct extent extent = {.size = (uint32_t)size};
    if (size > 0) {
        extent.offset = reader_varint(in);
        extent.checksum = reader_fixed(in, sizeof extent.checksum);
    }
    in->failed |= size > BLOB_SIZE_MAX || extent.offset > INT64_MAX / 2;
    return extent;
}

struct buffer *blob_begin(struct blob_output *output)
{
    output->blob_start = output->pending.size;
    buffer_append_byte(&output->pending, COMPRESSION_NONE);
    return &output->pending;
}

/* The compressed size, or 0 if it would pass `room`. */
static size_t compress_into(struct blob_output *output, struct slice content, char *to, size_t room)
{
    if (output->compression == COMPRESSION_LZ4)
        return (size_t)LZ4_compress_default(content.data, to, (int)content.size, (int)room);
    if (output->compression == COMPRESSION_ZLIB) {
        uLongf size = room;
        int result = compress((Bytef *)to, &size, (const Bytef *)content.data, content.size);
        return result == Z_OK ? size : 0;
    }
    if (output->zstd == NULL && (output->zstd = ZSTD_createCCtx()) == NULL)
        return 0;
    size_t size =
        ZSTD_compressCCtx(output->zstd, to, room, content.data, content.size, ZSTD_CLEVEL_DEFAULT);
    return ZSTD_isError(size) ? 0 : size;
}

/* A blob that cannot be compressed, for want of memory too, stays as it is. */
static void try_compressing(struct blob_output *output)
{
    struct buffer *pending = &output->pending;
    struct slice content = slice_skip(buffer_slice(pending), output->blob_start + 1);
    if (content.size < COMPRESSIBLE_SIZE_MIN)
        return;
    size_t room = content.size - content.size / 32 - VARINT_SIZE_MAX;
    buffer_clear(&output->scratch);
    char *packed = buffer_reserve(&output->scratch, room);
    size_t size = packed != NULL ? compress_into(output, content, packed, room) : 0;
    if (size == 0)
        return;
    pending->size = output->blob_start;
    buffer_append_byte(pending, (int)output->compression);
    buffer_append_varint(pending, content.size);
    buffer_append(pending, slice_make(packed, size));
}

struct extent blob_end(struct blob_output *output)
{
    struct buffer *pending = &output->pending;
    pending->failed |= pending->size - output->blob_start > BLOB_SIZE_MAX;
    if (pending->failed)
        return (struct extent){0};
    if (output->compression != COMPRESSION_NONE)
        try_compressing(output);
    struct slice stored = slice_skip(buffer_slice(pending), output->blob_start);
    return (struct extent){output->offset + output->blob_start, hash_bytes(stored),
                           (uint32_t)stored.size};
}

void blob_output_free(struct blob_output *output)
{
    buffer_free(&output->pending);
    buffer_free(&output->scratch);
    ZSTD_freeCCtx(output->zstd);
    output->zstd = NULL;
}

static enum decoding decompress(uint64_t compression, struct slice packed, char *to, size_t size)
{
    bool whole = false;
    if (compression == COMPRESSION_LZ4) {
        whole = LZ4_decompress_safe(packed.data, to, (int)packed.size, (int)size) == (int)size;
    } else if (compression == COMPRESSION_ZLIB) {
        uLongf expanded = size;
        int result = uncompress((Bytef *)to, &expanded, (const Bytef *)packed.data, packed.size);
        if (result == Z_MEM_ERROR)
            return DECODING_NO_MEMORY;
        whole = result == Z_OK && expanded == size;
    } else if (compression == COMPRESSION_ZSTD) {
        size_t result = ZSTD_decompress(to, size, packed.data, packed.size);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            return DECODING_NO_MEMORY;
        whole = result == size;
    }
    return whole ? DECODED : DECODING_DAMAGED;
}

enum decoding blob_expand(struct slice stored, struct buffer *scratch, struct slice *content)
{
    struct reader in = {stored};
    uint64_t compression = reader_fixed(&in, 1);
    *content = in.rest;
    if (compression == COMPRESSION_NONE)
        return in.failed ? DECODING_DAMAGED : DECODED;
    uint64_t size = reader_varint(&in);
    if (in.failed || size > BLOB_SIZE_MAX)
        return DECODING_DAMAGED;
    buffer_clear(scratch);
    char *expanded = buffer_reserve(scratch, size);
    if (expanded == NULL)
        return DECODING_NO_MEMORY;
    *content = slice_make(expanded, size);
    return decompress(compression, in.rest, expanded, size);
}
