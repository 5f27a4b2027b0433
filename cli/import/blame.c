/*
 * COPY counts rows, but people look for lines. After a failure the files are read once more to find
 * them, which costs a successful import nothing.
 */
#include <stdlib.h>

#include "base/limit.h"
#include "cli/import/pass.h"

struct place {
    const struct import_file *file;
    size_t line;
};

struct search {
    struct import *import;
    size_t row; /* The row of the file to find, from 1; or 0 to find the key. */
    size_t targets[LIMIT_KEY_COLUMNS];
    size_t part_count;
    struct slice values; /* As the library lists them: "7, 31". */
    struct place places[2];
    size_t found;
};

void blame_line(const struct import_file *file, size_t line, struct error *err)
{
    char rest[sizeof err->context];
    const char *column = strstr(err->context, ", column ");
    snprintf(rest, sizeof rest, "%s", column != NULL ? column : "");
    size_t size = strlen(file->input.name);
    size_t kept = MIN(size, sizeof err->context / 2);
    error_print(err->context, sizeof err->context, "\"%s%s\", line %zu%s", kept < size ? "..." : "",
                file->input.name + size - kept, line, rest);
}

/* The field of a line of COPY text that goes to `target`. */
static struct slice find_field(const struct import_file *file, struct slice line, size_t target)
{
    for (size_t i = 0; i < file->columns.count; i++) {
        if (file->columns.items[i].target == NO_TARGET)
            continue;
        struct slice field = {line.data, strcspn(line.data, "\t\n")};
        if (file->columns.items[i].target == target)
            return field;
        line = slice_skip(line, field.size + 1);
    }
    return SLICE("");
}

static bool has_key(const struct search *search, const struct import_file *file, struct slice line)
{
    struct slice rest = search->values;
    for (size_t i = 0; i < search->part_count; i++) {
        struct slice field = find_field(file, line, search->targets[i]);
        if (i > 0 && !slice_starts_with(rest, SLICE(", ")))
            return false;
        rest = slice_skip(rest, i > 0 ? 2 : 0);
        if (!slice_starts_with(rest, field))
            return false;
        rest = slice_skip(rest, field.size);
    }
    return rest.size == 0;
}

static void search_file(struct search *search, struct import_file *file)
{
    struct pass pass;
    struct chunk *chunk;
    struct error ignored;
    size_t wanted = search->row > 0 ? 1 : 2;
    size_t rows = 0;
    bool readable = pass_open(&pass, search->import, file, &ignored) == STATUS_OK;
    while (readable && search->found < wanted && pass_next(&pass, &chunk, &ignored) == STATUS_OK &&
           chunk != NULL) {
        buffer_text(&chunk->copy_text);
        for (size_t i = 0; i < chunk->rows.count && search->found < wanted; i++) {
            if (search->row > 0 ? ++rows == search->row
                                : has_key(search, file, chunk_copy_text(chunk, i, 1)))
                search->places[search->found++] = (struct place){file, chunk->rows.items[i].line};
        }
    }
    pass_close(&pass);
}

/* Reads "Key (a, b)=(7, 31) already exists.", and gives the part from "(" to the last ")". */
static struct slice read_key(struct search *search, const char *detail)
{
    const char *middle = strstr(detail, ")=(");
    const char *end = strrchr(detail, ')');
    if (strncmp(detail, "Key (", strlen("Key (")) != 0 || middle == NULL || end == middle)
        return SLICE("");
    for (const char *name = detail + strlen("Key (");
         name < middle && search->part_count < LIMIT_KEY_COLUMNS;) {
        size_t size = strcspn(name, ",)");
        const char *key = name_key(&search->import->arena, slice_make(name, size));
        search->targets[search->part_count++] =
            key != NULL ? target_find(search->import, key) : NO_TARGET;
        name += size + 1;
    }
    search->values = slice_make(middle + 3, (size_t)(end - middle - 3));
    return slice_make(detail + strlen("Key "), (size_t)(end + 1 - detail) - strlen("Key "));
}

static bool blame_duplicate(struct import *import, struct import_file *file, struct error *err)
{
    struct search search = {.import = import};
    char detail[sizeof err->detail];
    memcpy(detail, err->detail, sizeof detail);
    struct slice key = read_key(&search, detail);
    for (struct import_file *each = import->files; key.size > 0 && each <= file && search.found < 2;
         each++)
        search_file(&search, each);
    const struct place *places = search.places;
    if (search.found == 2 && places[0].file == places[1].file)
        error_set(err, SQLSTATE_UNIQUE_VIOLATION,
                  "lines %zu and %zu of \"%s\" have the same key %.*s", places[0].line,
                  places[1].line, places[0].file->input.name, SLICE_ARGS(key));
    else if (search.found == 2)
        error_set(err, SQLSTATE_UNIQUE_VIOLATION,
                  "line %zu of \"%s\" and line %zu of \"%s\" have the same key %.*s",
                  places[0].line, places[0].file->input.name, places[1].line,
                  places[1].file->input.name, SLICE_ARGS(key));
    else if (search.found == 1)
        blame_line(places[0].file, places[0].line, err);
    if (search.found == 2)
        error_print(err->detail, sizeof err->detail,
                    "A duplicate key would lose a row, so nothing was loaded.");
    if (!import->options->upsert)
        error_print(err->hint, sizeof err->hint, "%s --upsert to keep the last row of each key.",
                    import->creates_table
                        ? "Add a column that tells the rows apart to --key, or pass"
                        : "Pass");
    return search.found > 0;
}

void blame_rows(struct import *import, struct import_file *file, struct error *err)
{
    if (error_is(err, SQLSTATE_UNIQUE_VIOLATION) && blame_duplicate(import, file, err))
        return;
    const char *line = strstr(err->context, ", line ");
    struct search search = {.import = import,
                            .row = line != NULL ? strtoul(line + strlen(", line "), NULL, 10) : 0};
    if (search.row > 0)
        search_file(&search, file);
    if (search.found > 0)
        blame_line(file, search.places[0].line, err);
    else
        error_print(err->context, sizeof err->context, "\"%s\"", file->input.name);
    if (err->hint[0] == '\0')
        error_print(err->hint, sizeof err->hint, REJECTS_HINT);
}
