#include "cli/print/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/print/display.h"
#include "cli/terminal/progress.h"

struct screen output_screen(FILE *file)
{
    struct winsize size;
    if (ioctl(fileno(file), TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
        return (struct screen){80, 24};
    return (struct screen){size.ws_col, size.ws_row};
}

bool output_has_colour(FILE *file)
{
    const char *term = getenv("TERM");
    const char *plain = getenv("NO_COLOR");
    return isatty(fileno(file)) && term != NULL && strcmp(term, "dumb") != 0 &&
           (plain == NULL || *plain == '\0');
}

enum status output_open(struct output *output, const char *target, struct error *err)
{
    bool is_command = target != NULL && target[0] == '|';
    FILE *file = target == NULL ? stdout
                 : is_command   ? popen(target + 1, "we")
                                : fopen(target, "we");
    if (file == NULL)
        return error_system(err, errno, "could not open \"%s\" for writing", target);
    *output = (struct output){.file = file,
                              .is_command = is_command,
                              .terminal = isatty(fileno(file)),
                              .colour = output_has_colour(file)};
    return STATUS_OK;
}

static enum status write_failed(struct output *output, struct error *err)
{
    if (errno != EPIPE)
        return error_system(err, errno, "could not write the output");
    output->unwanted = true;
    return STATUS_OK;
}

enum status output_close(struct output *output, struct error *err)
{
    FILE *file = output->file;
    output->file = NULL;
    if (file == NULL || file == stdout)
        return STATUS_OK;
    if (!output->is_command)
        return fclose(file) == 0 ? STATUS_OK : write_failed(output, err);
    if (pclose(file) != 0)
        return error_set(err, SQLSTATE_EXTERNAL_ROUTINE_EXCEPTION, "the output command failed");
    return STATUS_OK;
}

/* The width of a line that has been made safe, in which an escape can only start a style. */
static size_t styled_width(struct slice line)
{
    size_t width = 0;
    const char *escape;
    while (line.size > 0 && (escape = memchr(line.data, '\033', line.size)) != NULL) {
        width += display_width(slice_make(line.data, (size_t)(escape - line.data)));
        line = slice_skip(line,
                          MIN((size_t)(escape - line.data) + strcspn(escape, "m") + 1, line.size));
    }
    return width + display_width(line);
}

static bool fits_screen(struct slice text, struct screen screen)
{
    for (size_t lines = 1; text.data != NULL; lines++) {
        if (lines > screen.height || styled_width(display_take_line(&text)) > screen.width)
            return false;
    }
    return true;
}

static FILE *open_pager(void)
{
    const char *command = getenv("BENNU_PAGER");
    if (command == NULL)
        command = getenv("PAGER");
    if (command == NULL)
        command = "if command -v less >/dev/null; then exec less -FRSX; else exec more; fi";
    /* Lets a `less` that the user named show colour. */
    setenv("LESS", "-FRSX", 0);
    return *command != '\0' ? popen(command, "we") : NULL;
}

static enum status write_bytes(struct output *output, struct slice bytes, struct error *err)
{
    if (output->unwanted || bytes.size == 0)
        return STATUS_OK;
    if (output->terminal)
        progress_hide();
    FILE *file = output->pager != NULL ? output->pager : output->file;
    return fwrite(bytes.data, 1, bytes.size, file) == bytes.size ? STATUS_OK
                                                                 : write_failed(output, err);
}

enum status output_write(struct output *output, struct buffer *text, struct error *err)
{
    struct slice bytes = {buffer_text(text), text->size};
    TRY(buffer_check(text, err));
    if (output->may_page && output->terminal && !fits_screen(bytes, output_screen(output->file))) {
        progress_hide();
        output->pager = open_pager();
    }
    output->may_page = false;
    buffer_clear(text);
    return write_bytes(output, bytes, err);
}

enum status output_write_data(struct output *output, struct slice data, struct error *err)
{
    if (!output->terminal)
        return write_bytes(output, data, err);
    struct buffer text = {0};
    display_append(&text, data);
    enum status status = output_write(output, &text, err);
    buffer_free(&text);
    return status;
}

enum status output_printf(struct output *output, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return error_out_of_memory(err);
    enum status status = output_write_data(output, slice_make(text, (size_t)size), err);
    free(text);
    return status == STATUS_OK ? output_finish(output, err) : status;
}

enum status output_finish(struct output *output, struct error *err)
{
    output->may_page = false;
    if (output->pager != NULL) {
        pclose(output->pager);
        output->pager = NULL;
        output->unwanted = false;
    }
    return fflush(output->file) == 0 ? STATUS_OK : write_failed(output, err);
}
