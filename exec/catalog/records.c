#include "exec/catalog/records.h"

#define RECORD_NAME_SIZE 5

enum status record_write(struct store_session *session, enum record_kind kind, uint32_t id,
                         const struct slice *record, struct error *err)
{
    char name[RECORD_NAME_SIZE] = {(char)kind};
    store_u32(name + 1, __builtin_bswap32(id));
    struct buffer key = {0};
    key_append_bytes(&key, slice_make(name, sizeof name), false);

    static const uint32_t column = 0;
    struct value value = record != NULL ? value_bytes(*record) : VALUE_NULL;
    struct store_write write = {.row = {.space = STORE_ROOT_SPACE,
                                        .kind = record != NULL ? CHANGE_PUT : CHANGE_DELETE,
                                        .key = buffer_slice(&key),
                                        .columns = &column,
                                        .values = &value,
                                        .count = record != NULL}};
    enum status status = buffer_check(&key, err);
    if (status == STATUS_OK)
        status = store_write(session, &write, err);
    buffer_free(&key);
    return status;
}

static enum status visit_records(struct store_reader *reader, struct store_view *view,
                                 enum record_kind kind, record_visitor *visit, void *context,
                                 struct error *err)
{
    const char start = (char)kind;
    const char end = (char)(kind + 1);
    TRY(store_seek(reader, view, (struct key_range){{&start, 1}, {&end, 1}}, false, err));
    for (;;) {
        struct store_row row;
        TRY(store_next(reader, &row, err));
        if (!row.found)
            return STATUS_OK;
        if (row.values[0].bytes.size != RECORD_NAME_SIZE || row.values[1].null)
            return error_set(err, SQLSTATE_DATA_CORRUPTED, "a catalog entry is damaged");
        uint32_t id = __builtin_bswap32(load_u32(row.values[0].bytes.data + 1));
        TRY(visit(context, id, row.values[1].bytes, err));
    }
}

enum status records_read(struct store *store, struct store_session *session, enum record_kind kind,
                         record_visitor *visit, void *context, struct error *err)
{
    static const struct space_field fields[] = {{FIELD_KEY_PART, 0}, {FIELD_COLUMN, 0}};
    struct store_view *view;
    struct store_reader *reader = NULL;
    TRY(store_view_open(session, &view, err));
    enum status status =
        store_reader_open(store, STORE_ROOT_SPACE, fields, COUNT_OF(fields), &reader, err);
    if (status == STATUS_OK)
        status = visit_records(reader, view, kind, visit, context, err);
    store_reader_free(reader);
    store_view_close(view);
    return status;
}
