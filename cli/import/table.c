/* The table of an import: finding it, matching the files' columns to it, and creating it. */
#include "base/limit.h"
#include "cli/import/job.h"
#include "cli/print/grid.h"
#include "cli/sql_text.h"

static enum value_style style_of(int type)
{
    if (client_type_is_number(type))
        return STYLE_NUMBER;
    if (type == BENNU_TEXT || type == BENNU_VARCHAR || type == BENNU_CHAR)
        return STYLE_TEXT;
    if (type == BENNU_TIMESTAMP || type == BENNU_TIMESTAMPTZ)
        return STYLE_TIMESTAMP;
    if (type == BENNU_JSON || type == BENNU_JSONB)
        return STYLE_JSON;
    return type == BENNU_DATE ? STYLE_DATE : STYLE_OTHER;
}

static enum status add_target(struct import *import, const char *name, enum value_style style,
                              struct error *err)
{
    struct target target = {.style = style};
    TRY_ALLOC(target.name = arena_text(&import->arena, slice_of(name)), err);
    TRY_ALLOC(target.key = name_key(&import->arena, slice_of(name)), err);
    TRY_PUSH(&import->arena, &import->targets, err, target);
    return STATUS_OK;
}

/* The name is read as SQL reads [SCHEMA.]TABLE, and if it is not that, letter for letter. */
static enum status spell_table(struct import *import, struct error *err)
{
    struct slice rest = slice_of(import->options->table);
    struct sql_token names[2] = {{SLICE("")}, sql_next_token(&rest)};
    struct sql_token after = sql_next_token(&rest);
    if (sql_token_is(after, ".")) {
        names[0] = names[1];
        names[1] = sql_next_token(&rest);
        after = sql_next_token(&rest);
    }
    struct buffer parts[2] = {0};
    if (after.text.size == 0 &&
        (names[1].kind == BENNU_TOKEN_WORD || names[1].kind == BENNU_TOKEN_QUOTED_NAME)) {
        sql_append_unquoted(&parts[0], names[0]);
        sql_append_unquoted(&parts[1], names[1]);
    } else {
        buffer_append_text(&parts[1], import->options->table);
    }
    sql_append_qualified(&import->table, buffer_text(&parts[0]), buffer_text(&parts[1]));
    import->bare_table = arena_text(&import->arena, buffer_slice(&parts[1]));
    import->table.failed |= parts[0].failed || parts[1].failed || import->bare_table == NULL;
    buffer_free(&parts[0]);
    buffer_free(&parts[1]);
    return buffer_check(&import->table, err);
}

static enum status read_columns(struct import *import, struct error *err)
{
    const char *sql = arena_printf(&import->arena, "SELECT * FROM %s", buffer_text(&import->table));
    TRY_ALLOC(sql, err);
    bennu_stmt *stmt;
    TRY(client_prepare(import->conn, sql, NULL, &stmt, err));
    enum status status = STATUS_OK;
    import->targets.count = 0;
    for (int i = 0; status == STATUS_OK && i < bennu_column_count(stmt); i++)
        status = add_target(import, bennu_column_name(stmt, i),
                            style_of(bennu_column_type(stmt, i)), err);
    bennu_finalize(stmt);
    return status;
}

/* Running the same command again, with its --key, must work; but a different key is a mistake. */
static enum status check_key(struct import *import, struct grid *keys, struct error *err)
{
    const char *wanted;
    TRY_ALLOC(wanted = name_key(&import->arena, slice_of(import->options->key)), err);
    TRY(client_query(import->conn,
                     "SELECT primary_key, replace(primary_key, ' DESC', '') FROM system.tables "
                     "WHERE table_name = $1",
                     PARAMETERS(import->bare_table), keys, err));
    for (size_t i = 0; i < 2 * keys->row_count; i++) {
        const char *key;
        TRY_ALLOC(key = name_key(&import->arena, slice_of(grid_text(keys, i / 2, i % 2))), err);
        if (strcmp(key, wanted) == 0)
            return STATUS_OK;
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "table \"%s\" exists, and its key is not (%s)",
              import->bare_table, import->options->key);
    return error_hint(err,
                      "Leave out --key, or change the key with ALTER TABLE ... ALTER PRIMARY KEY.");
}

enum status table_find(struct import *import, struct error *err)
{
    TRY(spell_table(import, err));
    if (read_columns(import, err) != STATUS_OK) {
        import->creates_table = error_is(err, SQLSTATE_UNDEFINED_TABLE);
        if (import->creates_table && import->options->upsert && import->options->key == NULL)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "--upsert into a new table needs --key");
        return import->creates_table ? import_restart(import, err) : STATUS_ERROR;
    }
    if (import->options->types.count > 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "--type is for a new table, but \"%s\" exists", import->bare_table);
    struct grid keys = {0};
    enum status status = import->options->key != NULL ? check_key(import, &keys, err) : STATUS_OK;
    grid_free(&keys);
    return status;
}

/* ---- Matching ---- */

/* An exact name wins, then an equal key, then the same without a family before it. */
static enum status find_free_target(struct import *import, struct slice name, const bool *taken,
                                    size_t *found, struct error *err)
{
    const char *dot = memrchr(name.data, '.', name.size);
    const char *keys[2];
    TRY_ALLOC(keys[0] = name_key(&import->arena, name), err);
    TRY_ALLOC(keys[1] =
                  name_key(&import->arena, slice_skip(name, dot != NULL && !import->creates_table
                                                                ? (size_t)(dot - name.data)
                                                                : 0)),
              err);
    for (size_t round = 0; round < 3; round++) {
        for (*found = 0; *found < import->targets.count; ++*found) {
            const struct target *target = &import->targets.items[*found];
            if (!taken[*found] &&
                (round == 0 ? slice_equal(slice_of(target->name), name)
                            : *target->key != '\0' && strcmp(target->key, keys[round - 1]) == 0))
                return STATUS_OK;
        }
    }
    *found = NO_TARGET;
    return STATUS_OK;
}

static bool has_target_named(const struct import *import, const char *name)
{
    for (size_t i = 0; i < import->targets.count; i++) {
        if (strcmp(import->targets.items[i].name, name) == 0)
            return true;
    }
    return false;
}

/* A second column of one name gets its position after it. */
static enum status invent_target(struct import *import, const char *tidy, size_t position,
                                 struct error *err)
{
    if (import->targets.count == LIMIT_COLUMNS)
        return error_set(err, SQLSTATE_TOO_MANY_COLUMNS, "tables can have at most %d columns",
                         LIMIT_COLUMNS);
    const char *name = tidy;
    for (size_t number = position + 1; has_target_named(import, name); number++)
        TRY_ALLOC(name = arena_printf(&import->arena, "%s_%zu",
                                      strlen(tidy) + 6 < LIMIT_NAME_SIZE ? tidy : "column", number),
                  err);
    TRY(add_target(import, name, STYLE_TEXT, err));
    /* So that the next file's column of that name finds it. */
    TRY_ALLOC(import->targets.items[import->targets.count - 1].key =
                  name_key(&import->arena, slice_of(tidy)),
              err);
    return STATUS_OK;
}

static enum status refuse_column(struct import *import, const struct import_file *file,
                                 const char *name, struct error *err)
{
    error_set(err, SQLSTATE_UNDEFINED_COLUMN,
              "column \"%s\" of \"%s\" has no column of its own in table \"%s\"", name,
              file->input.name, import->bare_table);
    struct buffer names = {0};
    for (size_t i = 0; i < import->targets.count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", import->targets.items[i].name);
    error_print(err->detail, sizeof err->detail, "The table has: %s.", buffer_text(&names));
    buffer_free(&names);
    return error_hint(
        err,
        "Pass --ignore-extra to leave such columns out, or --no-header if the first row is data.");
}

static enum status match_column(struct import *import, struct import_file *file, size_t position,
                                const bool *taken, struct error *err)
{
    struct source_column *column = &file->columns.items[position];
    bool by_position = import->options->no_header && file->format == FILE_CSV;
    column->target = by_position && position < import->targets.count ? position : NO_TARGET;
    bool is_padding = column->name.size == 0 && column->profile.values == 0 &&
                      !(by_position && import->creates_table);
    if (column->target != NO_TARGET || is_padding)
        return STATUS_OK;
    const char *tidy;
    TRY_ALLOC(tidy = name_tidy(&import->arena, column->name), err);
    if (*tidy == '\0')
        TRY_ALLOC(tidy = arena_printf(&import->arena, "column%zu", position + 1), err);
    TRY(find_free_target(import, column->name, taken, &column->target, err));
    if (column->target == NO_TARGET)
        TRY(find_free_target(import, slice_of(tidy), taken, &column->target, err));
    if (column->target == NO_TARGET && !import->creates_table) {
        /* What invent_target() would have called it. */
        const char *numbered = arena_printf(&import->arena, "%s_%zu", tidy, position + 1);
        TRY_ALLOC(numbered, err);
        TRY(find_free_target(import, slice_of(numbered), taken, &column->target, err));
    }
    if (column->target != NO_TARGET)
        return STATUS_OK;
    if (import->creates_table) {
        column->target = import->targets.count;
        return invent_target(import, tidy, position, err);
    }
    return import->options->ignore_extra
               ? STATUS_OK
               : refuse_column(import, file, column->name.size > 0 ? column->name.data : tidy, err);
}

enum status table_match(struct import *import, struct import_file *file, struct error *err)
{
    bool taken[LIMIT_COLUMNS] = {0};
    size_t matched = 0;
    for (size_t i = 0; i < file->columns.count; i++) {
        TRY(match_column(import, file, i, taken, err));
        if (file->columns.items[i].target != NO_TARGET) {
            taken[file->columns.items[i].target] = true;
            matched++;
        }
    }
    if (matched == 0 && file->columns.count > 0)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN,
                         "no column of \"%s\" matches one of table \"%s\"", file->input.name,
                         import->bare_table);
    return STATUS_OK;
}

/* ---- Creating ---- */

static enum status find_named(struct import *import, const char *flag, struct slice name,
                              struct target **target, struct error *err)
{
    static const bool none_taken[LIMIT_COLUMNS];
    size_t index;
    TRY(find_free_target(import, text_trim(name), none_taken, &index, err));
    if (index == NO_TARGET)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN,
                         "%s names the column \"%.*s\", which the file does not have", flag,
                         SLICE_ARGS(name));
    *target = &import->targets.items[index];
    return STATUS_OK;
}

enum status table_take_types(struct import *import, struct error *err)
{
    for (size_t i = 0; i < import->options->types.count; i++) {
        const char *assignment = import->options->types.items[i];
        const char *equals = strrchr(assignment, '=');
        struct target *target;
        TRY(find_named(import, "--type", slice_make(assignment, (size_t)(equals - assignment)),
                       &target, err));
        target->type = equals + 1;
    }
    return STATUS_OK;
}

static enum status append_key(struct import *import, struct buffer *sql, struct error *err)
{
    buffer_append_text(sql, ", PRIMARY KEY (");
    for (const char *part = import->options->key;; part++) {
        struct slice name = text_trim(slice_make(part, strcspn(part, ",")));
        bool descending = name.size > 5 && text_is_word(slice_skip(name, name.size - 5), " desc");
        name.size -= descending ? 5 : 0;
        struct target *target;
        TRY(find_named(import, "--key", name, &target, err));
        sql_append_name(sql, target->name);
        part += strcspn(part, ",");
        buffer_printf(sql, "%s%s", descending ? " DESC" : "", *part == ',' ? ", " : ")");
        if (*part == '\0')
            return STATUS_OK;
    }
}

static enum status create(struct import *import, struct buffer *sql, struct grid *shown,
                          struct error *err)
{
    if (import->targets.count == 0)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "\"%s\" is empty",
                         import->files[0].input.name);
    buffer_printf(sql, "CREATE TABLE %s (", buffer_text(&import->table));
    for (size_t i = 0; i < import->targets.count; i++) {
        buffer_append_text(sql, i > 0 ? ", " : "");
        sql_append_name(sql, import->targets.items[i].name);
        buffer_printf(sql, " %s", import->targets.items[i].type);
    }
    if (import->options->key != NULL)
        TRY(append_key(import, sql, err));
    buffer_append_byte(sql, ')');
    TRY(client_exec_buffer(import->conn, sql, err));
    TRY(read_columns(import, err));
    buffer_printf(sql, "SHOW CREATE TABLE %s", buffer_text(&import->table));
    TRY(client_query(import->conn, buffer_text(sql), NULL, shown, err));
    TRY_ALLOC(import->definition =
                  arena_text(&import->arena, grid_cell(shown, 0, shown->columns.count - 1)),
              err);
    return STATUS_OK;
}

enum status table_create(struct import *import, struct error *err)
{
    struct buffer sql = {0};
    struct grid shown = {0};
    enum status status = create(import, &sql, &shown, err);
    buffer_free(&sql);
    grid_free(&shown);
    return status;
}
