/* Holds a mapping to what Apache Phoenix's catalog says of the table. */
#include <strings.h>

#include "exec/ddl/mapping/mapping.h"

enum { PHOENIX_CHAR = 1, PHOENIX_BINARY = -2 };

static const struct phoenix_type {
    const char *name;
    int32_t code;
    enum form_class class;
    uint32_t width;
    bool is_unsigned;
} phoenix_types[] = {
    {"TINYINT", -6, FORM_INTEGER, 1},
    {"SMALLINT", 5, FORM_INTEGER, 2},
    {"INTEGER", 4, FORM_INTEGER, 4},
    {"BIGINT", -5, FORM_INTEGER, 8},
    {"UNSIGNED_TINYINT", 11, FORM_INTEGER, 1, true},
    {"UNSIGNED_SMALLINT", 13, FORM_INTEGER, 2, true},
    {"UNSIGNED_INT", 9, FORM_INTEGER, 4, true},
    {"UNSIGNED_LONG", 10, FORM_INTEGER, 8, true},
    {"FLOAT", 6, FORM_REAL, 4},
    {"DOUBLE", 8, FORM_REAL, 8},
    {"UNSIGNED_FLOAT", 14, FORM_REAL, 4, true},
    {"UNSIGNED_DOUBLE", 15, FORM_REAL, 8, true},
    {"DECIMAL", 3, FORM_DECIMAL},
    {"BOOLEAN", 16, FORM_BOOLEAN, 1},
    {"DATE", 91, FORM_TIME, MAPPED_MILLIS_SIZE},
    {"TIME", 92, FORM_TIME, MAPPED_MILLIS_SIZE},
    {"TIMESTAMP", 93, FORM_TIME, MAPPED_NANOS_SIZE},
    {"UNSIGNED_TIME", 18, FORM_TIME, MAPPED_MILLIS_SIZE, true},
    {"UNSIGNED_DATE", 19, FORM_TIME, MAPPED_MILLIS_SIZE, true},
    {"UNSIGNED_TIMESTAMP", 20, FORM_TIME, MAPPED_NANOS_SIZE, true},
    {"VARCHAR", 12, FORM_STRING},
    {"CHAR", PHOENIX_CHAR, FORM_STRING},
    {"VARBINARY", -3, FORM_STRING},
    {"BINARY", PHOENIX_BINARY, FORM_STRING},
};

enum status mapping_check_phoenix(const struct mapping_draft *mapping, struct error *err)
{
    const struct foreign_table *foreign = &mapping->foreign;
    size_t key_count = 0;
    for (size_t i = 0; i < foreign->columns.count; i++)
        key_count += foreign->columns.items[i].key_position != 0;
    if (foreign->packs_cells) {
        error_format(err, 0, SQLSTATE_UNSUPPORTED,
                     "Phoenix table \"%s\" packs its columns into one cell, which cannot be mapped",
                     foreign->name);
        return error_hint(err, "Its IMMUTABLE_STORAGE_SCHEME must be ONE_CELL_PER_COLUMN.");
    }
    if (key_count != mapping->draft.key.count)
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                         "the key of Phoenix table \"%s\" has %zu columns, not %zu", foreign->name,
                         key_count, mapping->draft.key.count);
    return STATUS_OK;
}

typedef int name_comparer(const char *a, const char *b);

/* A column of the key is found by its position there, so that it may have any name. */
static const struct phoenix_column *find_column(const struct foreign_table *foreign,
                                                const struct syntax_name *name,
                                                uint32_t key_position, name_comparer *compare,
                                                size_t *matches)
{
    const struct phoenix_column *found = NULL;
    *matches = 0;
    for (size_t i = 0; i < foreign->columns.count; i++) {
        const struct phoenix_column *column = &foreign->columns.items[i];
        if ((uint32_t)column->key_position != key_position)
            continue;
        if (key_position != 0 ||
            (compare(column->name, name->name) == 0 &&
             (name->qualifier == NULL || compare(column->family, name->qualifier) == 0))) {
            found = column;
            ++*matches;
        }
    }
    return found;
}

static enum status take_type(const struct phoenix_column *column, const struct syntax_name *name,
                             struct mapped_form *form, struct error *err)
{
    const struct phoenix_type *type = NULL;
    for (size_t i = 0; i < COUNT_OF(phoenix_types); i++)
        if (phoenix_types[i].code == column->type)
            type = &phoenix_types[i];
    bool in_key = column->key_position != 0, is_raw = type_is(form->type, TYPE_BYTEA);
    if (type == NULL && is_raw && !in_key)
        return STATUS_OK;
    if (type == NULL)
        return error_at(err, name->position, SQLSTATE_UNSUPPORTED,
                        "Phoenix column \"%s\" has a type, such as an array, that can only be "
                        "mapped as BYTEA outside the key",
                        column->name);
    form->is_unsigned = type->is_unsigned;
    form->width = in_key || (!is_raw && type->class != FORM_TIME) ? type->width : 0;
    if (in_key && (type->code == PHOENIX_CHAR || type->code == PHOENIX_BINARY))
        form->width = (uint32_t)column->size;
    enum form_class class = form_classify(form);
    if (class == type->class || is_raw || (class == FORM_TEXT && type->class == FORM_STRING))
        return STATUS_OK;
    return error_at(err, name->position, SQLSTATE_DATATYPE_MISMATCH,
                    "Phoenix column \"%s\" is of type %s, which cannot be read as %s", column->name,
                    type->name, type_name(form->type));
}

enum status mapping_follow_phoenix(const struct mapping_draft *mapping,
                                   const struct syntax_name *name, uint32_t key_position,
                                   struct mapped_form *form, struct error *err)
{
    const struct foreign_table *foreign = &mapping->foreign;
    size_t matches;
    /* Phoenix folds names to upper case, where we fold them to lower. */
    const struct phoenix_column *column =
        find_column(foreign, name, key_position, strcmp, &matches);
    if (column == NULL)
        column = find_column(foreign, name, key_position, strcasecmp, &matches);
    if (column == NULL && !foreign->numbers_qualifiers && name->qualifier != NULL)
        return STATUS_OK; /* One of its dynamic columns, or a view's. */
    if (column == NULL || matches > 1)
        return error_at(err, name->position,
                        column == NULL ? SQLSTATE_UNDEFINED_COLUMN : SQLSTATE_AMBIGUOUS_COLUMN,
                        "Phoenix table \"%s\" has %s column \"%s\"%s", foreign->name,
                        column == NULL ? "no" : "more than one", name->name,
                        column == NULL ? " outside its key" : "");
    if (key_position != 0 && column->descending != form->descending)
        return error_at(err, name->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "key column \"%s\" of Phoenix table \"%s\" is %s", column->name,
                        foreign->name, column->descending ? "DESC" : "not DESC");
    if (key_position == 0) {
        form->place.family = slice_of(column->family);
        form->place.qualifier = column->qualifier;
    }
    if (key_position == 0 && column->has_default)
        session_notify(mapping->draft.statement->session, SEVERITY_WARNING, SQLSTATE_WARNING,
                       "Phoenix does not store the default of column \"%s\", so it reads as NULL",
                       column->name);
    return take_type(column, name, form, err);
}
