#include "cli/shell/source.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/terminal/editor.h"
#include "cli/terminal/interrupt.h"

#define BYTE_ORDER_MARK SLICE("\xEF\xBB\xBF")

enum status source_open(struct source *source, const char *path, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *source = (struct source){.file = is_stdin ? stdin : fopen(path, "re"),
                              .name = is_stdin ? "<stdin>" : path};
    if (source->file == NULL)
        return error_system(err, errno, "could not open \"%s\"", path);
    return STATUS_OK;
}

void source_close(struct source *source)
{
    if (source->file != NULL && source->is_command)
        pclose(source->file);
    else if (source->file != NULL && source->file != stdin)
        fclose(source->file);
    free(source->line);
    *source = (struct source){0};
}

enum status source_read(struct source *source, const char *prompt, struct slice *line,
                        struct error *err)
{
    if (source->editor != NULL)
        return editor_read(source->editor, prompt, line, err);
    ssize_t size = getline(&source->line, &source->capacity, source->file);
    TRY(interrupt_check(err));
    if (ferror(source->file) || (size < 0 && !feof(source->file)))
        return error_system(err, errno, "could not read \"%s\"",
                            source->name != NULL ? source->name : "<stdin>");
    if (size < 0 && source->is_command) {
        int code = pclose(source->file);
        source->file = NULL;
        if (code != 0)
            return error_set(err, SQLSTATE_EXTERNAL_ROUTINE_EXCEPTION, "program \"%s\" failed",
                             source->name);
    }
    *line = slice_make(source->line, size < 0 ? 0 : (size_t)size);
    if (source->line_number == 0 && slice_starts_with(*line, BYTE_ORDER_MARK))
        *line = slice_skip(*line, BYTE_ORDER_MARK.size);
    source->line_number += size > 0;
    return STATUS_OK;
}
