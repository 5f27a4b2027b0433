#include "cli/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal/interrupt.h"

#define COPY_SIZE ((size_t)256 << 10)

/* Takes over `descriptor`. */
static enum status open_stream(struct input *input, int descriptor, struct error *err)
{
    if (descriptor < 0)
        return error_system(err, errno, "could not open \"%s\"", input->name);
    input->stream = gzdopen(descriptor, "rb");
    if (input->stream == NULL) {
        close(descriptor);
        return error_out_of_memory(err);
    }
    gzbuffer(input->stream, COPY_SIZE);
    return STATUS_OK;
}

enum status input_start(struct input *input, struct error *err)
{
    input_stop(input);
    if (input->copy == NULL)
        return open_stream(
            input,
            input->path != NULL ? open(input->path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO), err);
    lseek(fileno(input->copy), 0, SEEK_SET);
    return open_stream(input, dup(fileno(input->copy)), err);
}

void input_stop(struct input *input)
{
    if (input->stream != NULL)
        gzclose(input->stream);
    input->stream = NULL;
}

enum status input_read(struct input *input, size_t size, struct buffer *text, bool *ended,
                       struct error *err)
{
    char *room;
    TRY_ALLOC(room = buffer_reserve(text, size), err);
    size_t taken = gzfread(room, 1, size, input->stream);
    int number = errno;
    TRY(interrupt_check(err));
    text->size += taken;
    *ended = taken < size;
    int code;
    gzerror(input->stream, &code);
    if (code == Z_ERRNO)
        return error_system(err, number, "could not read \"%s\"", input->name);
    if (code != Z_OK)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "the gzip data of \"%s\" is %s",
                         input->name, code == Z_BUF_ERROR ? "cut short" : "damaged");
    return STATUS_OK;
}

uint64_t input_position(const struct input *input)
{
    return (uint64_t)gzoffset(input->stream);
}

static enum status write_copy(FILE *copy, struct slice text, struct error *err)
{
    if (fwrite(text.data, 1, text.size, copy) != text.size || fflush(copy) != 0)
        return error_system(err, errno, "could not write a temporary file");
    return STATUS_OK;
}

/* Leaves in `text` the start of a character that the next read completes. */
static enum status recode(const struct input *input, iconv_t *recoder, struct buffer *text,
                          bool ended, FILE *copy, struct error *err)
{
    char *next = text->data;
    for (int number = E2BIG; number == E2BIG;) {
        char recoded[16384];
        char *end = recoded;
        size_t room = sizeof recoded;
        number = iconv(*recoder, &next, &text->size, &end, &room) == (size_t)-1 ? errno : 0;
        if (number == EILSEQ || (number == EINVAL && ended))
            return error_set(
                err, SQLSTATE_INVALID_BYTE_SEQUENCE,
                "\"%s\" has bytes that are not valid in the encoding that --encoding names",
                input->name);
        TRY(write_copy(copy, slice_make(recoded, (size_t)(end - recoded)), err));
    }
    memmove(text->data, next, text->size);
    return STATUS_OK;
}

static enum status fill_copy(struct input *input, iconv_t *recoder, struct buffer *text, FILE *copy,
                             struct error *err)
{
    TRY(input_start(input, err));
    for (bool ended = false; !ended;) {
        TRY(input_read(input, COPY_SIZE, text, &ended, err));
        if (recoder != NULL) {
            TRY(recode(input, recoder, text, ended, copy, err));
        } else {
            TRY(write_copy(copy, buffer_slice(text), err));
            buffer_clear(text);
        }
    }
    input->size = (uint64_t)ftello(copy);
    return STATUS_OK;
}

static enum status make_copy(struct input *input, iconv_t *recoder, struct error *err)
{
    FILE *copy = tmpfile();
    if (copy == NULL)
        return error_system(err, errno, "could not make a temporary file");
    struct buffer text = {0};
    enum status status = fill_copy(input, recoder, &text, copy, err);
    buffer_free(&text);
    input_stop(input);
    input->copy = copy;
    return status;
}

enum status input_init(struct input *input, const char *path, const char *encoding,
                       struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *input = (struct input){.name = is_stdin ? "<stdin>" : path, .path = is_stdin ? NULL : path};
    struct stat status = {0};
    if (!is_stdin && stat(path, &status) != 0)
        return error_system(err, errno, "could not open \"%s\"", path);
    input->size = (uint64_t)status.st_size;
    if (encoding == NULL)
        return S_ISREG(status.st_mode) ? STATUS_OK : make_copy(input, NULL, err);
    iconv_t recoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)recoder == -1) {
        error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "\"%s\" is not a known encoding",
                  encoding);
        return error_hint(err, "\"iconv -l\" lists them.");
    }
    enum status result = make_copy(input, &recoder, err);
    iconv_close(recoder);
    return result;
}

void input_free(struct input *input)
{
    input_stop(input);
    if (input->copy != NULL)
        fclose(input->copy);
}
