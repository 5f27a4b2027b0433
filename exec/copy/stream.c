#include "exec/copy/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define GZIP_BUFFER_SIZE (128U << 10)
/* zlib counts in ints. */
#define PIECE_SIZE_MAX ((size_t)1 << 30)
/* A character takes at most this many times its bytes in another encoding. */
#define TRANSCODED_GROWTH 4
#define SHIFT_SIZE_MAX 16

struct stream {
    const struct copy_request *request;
    int descriptor; /* -1 for a callback, or once `gzip` owns it. */
    gzFile gzip;
    uint64_t position;
    uint64_t size;
    bool ended;

    const char *encoding;
    iconv_t converter;
    struct buffer foreign; /* Bytes in that encoding. */
};

static void close_stream(void *object)
{
    struct stream *stream = object;
    if (stream->gzip != NULL)
        gzclose(stream->gzip);
    if (stream->descriptor >= 0)
        close(stream->descriptor);
    if (stream->encoding != NULL)
        iconv_close(stream->converter);
    buffer_free(&stream->foreign);
}

static enum status open_converter(struct stream *stream, const char *encoding, bool writes,
                                  struct error *err)
{
    /* To iconv, an empty name is the locale's, and a slash starts options that drop characters. */
    if (encoding[0] != '\0' && strchr(encoding, '/') == NULL) {
        stream->converter = writes ? iconv_open(encoding, "UTF-8") : iconv_open("UTF-8", encoding);
        if ((intptr_t)stream->converter != -1) {
            stream->encoding = encoding;
            return STATUS_OK;
        }
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "argument to option \"encoding\" must be a valid encoding name");
}

static enum status open_file(struct stream *stream, bool writes, struct error *err)
{
    const char *path = stream->request->path;
    struct stat about;
    stream->descriptor =
        open(path, O_CLOEXEC | (writes ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY), 0666);
    if (stream->descriptor < 0 || fstat(stream->descriptor, &about) != 0)
        return error_system(err, errno, "could not open file \"%s\" for %s", path,
                            writes ? "writing" : "reading");
    if (S_ISDIR(about.st_mode))
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a directory", path);
    stream->size = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;

    const char *extension = strrchr(path, '.');
    if (extension == NULL || strcmp(extension, ".gz") != 0)
        return STATUS_OK;
    TRY_ALLOC(stream->gzip = gzdopen(stream->descriptor, writes ? "wb" : "rb"), err);
    stream->descriptor = -1;
    gzbuffer(stream->gzip, GZIP_BUFFER_SIZE);
    if (!writes && gzdirect(stream->gzip))
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "file \"%s\" is not in gzip format", path);
    return STATUS_OK;
}

enum status stream_open(struct arena *arena, const struct copy_request *request,
                        const char *encoding, bool writes, struct stream **stream,
                        struct error *err)
{
    struct stream *made;
    TRY_NEW(made, arena, 1, err);
    made->request = request;
    made->descriptor = -1;
    TRY(arena_defer(arena, close_stream, made, err));
    *stream = made;
    if (encoding != NULL)
        TRY(open_converter(made, encoding, writes, err));
    if (request->path != NULL)
        return open_file(made, writes, err);
    if (writes ? request->write != NULL : request->read != NULL)
        return STATUS_OK;
    error_format(err, 0, SQLSTATE_WRONG_STATE, "the connection has no %s for COPY",
                 writes ? "STDOUT" : "STDIN");
    return error_hint(err, "Name a file, or call bennu_set_copy().");
}

uint64_t stream_position(const struct stream *stream)
{
    return stream->position;
}

uint64_t stream_size(const struct stream *stream)
{
    return stream->size;
}

/* `verb` is "read" or "write". */
static enum status fail_gzip(const struct stream *stream, int code, const char *verb,
                             struct error *err)
{
    const char *path = stream->request->path;
    if (code == Z_ERRNO)
        return error_system(err, errno, "could not %s file \"%s\"", verb, path);
    if (code == Z_MEM_ERROR)
        return error_out_of_memory(err);
    return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "could not %s file \"%s\": its gzip data is %s",
                     verb, path, code == Z_BUF_ERROR ? "cut short" : "damaged");
}

static enum status check_gzip(const struct stream *stream, const char *verb, struct error *err)
{
    int code;
    gzerror(stream->gzip, &code);
    return code == Z_OK ? STATUS_OK : fail_gzip(stream, code, verb, err);
}

static enum status read_source(struct stream *stream, struct buffer *out, size_t size,
                               struct error *err)
{
    const struct copy_request *request = stream->request;
    if (stream->ended)
        return STATUS_OK;
    char *room;
    ptrdiff_t got;
    size = MIN(size, PIECE_SIZE_MAX);
    TRY_ALLOC(room = buffer_reserve(out, size), err);
    if (stream->gzip != NULL) {
        got = gzread(stream->gzip, room, (unsigned)size);
        TRY(check_gzip(stream, "read", err));
    } else if (request->path != NULL) {
        if ((got = TEMP_FAILURE_RETRY(read(stream->descriptor, room, size))) < 0)
            return error_system(err, errno, "could not read file \"%s\"", request->path);
    } else if ((got = request->read(request->context, room, size)) < 0 || (size_t)got > size) {
        return error_set(err, SQLSTATE_CANCELED, "COPY from stdin failed");
    }
    out->size += (size_t)got;
    stream->ended = got == 0;
    stream->position =
        stream->gzip != NULL ? (uint64_t)gzoffset(stream->gzip) : stream->position + (uint64_t)got;
    return STATUS_OK;
}

/* Appends as much of `*in` as is whole characters, and leaves the rest there. */
static enum status transcode(struct stream *stream, struct slice *in, struct buffer *out,
                             bool *valid, struct error *err)
{
    size_t room = in->size * TRANSCODED_GROWTH + SHIFT_SIZE_MAX;
    char *from = (char *)in->data;
    char *to;
    TRY_ALLOC(to = buffer_reserve(out, room), err);
    *valid =
        iconv(stream->converter, &from, &in->size, &to, &room) != (size_t)-1 || errno == EINVAL;
    in->data = from;
    out->size = (size_t)(to - out->data);
    return STATUS_OK;
}

enum status stream_read(struct stream *stream, struct buffer *out, size_t size, struct error *err)
{
    if (stream->encoding == NULL)
        return read_source(stream, out, size, err);
    for (size_t start = out->size; out->size == start && !stream->ended;) {
        TRY(read_source(stream, &stream->foreign, size, err));
        struct slice rest = buffer_slice(&stream->foreign);
        bool valid;
        TRY(transcode(stream, &rest, out, &valid, err));
        if (!valid || (stream->ended && rest.size > 0))
            return error_set(err, SQLSTATE_INVALID_BYTE_SEQUENCE,
                             "invalid byte sequence for encoding \"%s\": 0x%02x", stream->encoding,
                             (unsigned char)rest.data[0]);
        memmove(stream->foreign.data, rest.data, rest.size);
        stream->foreign.size = rest.size;
    }
    return STATUS_OK;
}

static enum status write_target(struct stream *stream, struct slice bytes, struct error *err)
{
    const struct copy_request *request = stream->request;
    while (bytes.size > 0) {
        ptrdiff_t done = (ptrdiff_t)MIN(bytes.size, PIECE_SIZE_MAX);
        if (stream->gzip != NULL) {
            gzwrite(stream->gzip, bytes.data, (unsigned)done);
            TRY(check_gzip(stream, "write", err));
        } else if (request->path != NULL) {
            if ((done = TEMP_FAILURE_RETRY(write(stream->descriptor, bytes.data, done))) < 0)
                return error_system(err, errno, "could not write file \"%s\"", request->path);
        } else if (request->write(request->context, bytes.data, (size_t)done) != 0) {
            return error_set(err, SQLSTATE_IO_ERROR, "could not write to COPY's STDOUT");
        }
        bytes = slice_skip(bytes, (size_t)done);
    }
    return STATUS_OK;
}

enum status stream_write(struct stream *stream, struct slice bytes, struct error *err)
{
    if (stream->encoding == NULL)
        return write_target(stream, bytes, err);
    bool valid;
    buffer_clear(&stream->foreign);
    TRY(transcode(stream, &bytes, &stream->foreign, &valid, err));
    if (!valid) {
        int size = __builtin_clz(~((unsigned)(unsigned char)bytes.data[0] << 24));
        return error_set(err, SQLSTATE_UNTRANSLATABLE_CHARACTER,
                         "character \"%.*s\" has no equivalent in encoding \"%s\"", MAX(size, 1),
                         bytes.data, stream->encoding);
    }
    return write_target(stream, buffer_slice(&stream->foreign), err);
}

enum status stream_finish(struct stream *stream, struct error *err)
{
    int code = stream->gzip != NULL ? gzclose(stream->gzip) : Z_OK;
    if (stream->descriptor >= 0 && close(stream->descriptor) != 0)
        code = Z_ERRNO;
    stream->gzip = NULL;
    stream->descriptor = -1;
    return code == Z_OK ? STATUS_OK : fail_gzip(stream, code, "write", err);
}
