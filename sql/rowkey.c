#include "sql/rowkey.h"

#include "sql/types/bytea.h"
#include "sql/types/order.h"

struct key_part rowkey_part(struct type type, bool descending, bool nullable)
{
    struct key_part part = {(uint8_t)type_normal_kind(type), 0, descending, nullable};
    if (part.kind == KIND_INTEGER)
        part.width = type.id == TYPE_BOOLEAN                           ? 1
                     : type.id == TYPE_SMALLINT                        ? 2
                     : type.id == TYPE_INTEGER || type.id == TYPE_DATE ? 4
                                                                       : 8;
    return part;
}

enum status rowkey_append_field(struct buffer *key, const struct keyspace *keyspace, uint32_t field,
                                const struct value *value, struct arena *arena, struct error *err)
{
    struct type type = keyspace->fields[field].value.expr->type;
    struct value normal;
    if (type_kind(type) != KIND_INTEGER) {
        TRY(type_normalize(type, value, arena, &normal, err));
        value = &normal;
    }
    key_append(key, keyspace->schema.key.parts[rowkey_first_field(keyspace) + field], value);
    return buffer_check(key, err);
}

enum status rowkey_encode(struct buffer *key, const struct keyspace *keyspace,
                          const struct value *fields, uint32_t count, struct arena *arena,
                          struct error *err)
{
    const struct key_layout *layout = &keyspace->schema.key;
    size_t start = key->size;
    if (layout->salt_buckets != 0)
        buffer_append_byte(key, 0);
    for (uint32_t field = 0; field < count; field++) {
        TRY(rowkey_append_field(key, keyspace, field, &fields[field], arena, err));
        if (layout->salt_buckets != 0 && field + 1 == layout->salt_parts)
            key->data[start] =
                (char)key_salt(slice_skip(buffer_slice(key), start + 1), layout->salt_buckets);
    }
    if (key->size - start > LIMIT_KEY_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "key of %zu bytes in \"%s\" exceeds the limit of %d bytes",
                         key->size - start, keyspace->name, LIMIT_KEY_SIZE);
    return buffer_check(key, err);
}

enum status rowkey_decode(const struct keyspace *keyspace, struct slice key, struct arena *arena,
                          struct value *fields, struct error *err)
{
    const struct key_part *parts = keyspace->schema.key.parts + rowkey_first_field(keyspace);
    struct reader in = {key};
    reader_take(&in, rowkey_first_field(keyspace));
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        struct type type = keyspace->fields[i].value.expr->type;
        struct value normal;
        char room[16];
        TRY(key_read(&in, parts[i], arena, &normal, err));
        if (in.failed || !order_restore(type, &normal, room, &fields[i]))
            fields[i] = VALUE_NULL;
        else if (type.id == TYPE_INTERVAL)
            TRY(value_keep(&fields[i], KIND_BYTES, arena, err));
    }
    return STATUS_OK;
}

/* Appends the next field, or else takes nothing. */
static bool describe_field(struct buffer *out, const struct keyspace *keyspace, uint32_t field,
                           struct slice *key, const struct sql_context *context)
{
    struct type type = keyspace->fields[field].value.expr->type;
    struct key_part part = keyspace->schema.key.parts[rowkey_first_field(keyspace) + field];
    struct arena arena = {0};
    struct error err;
    struct reader in = {*key};
    struct value normal;
    struct value value;
    char room[16];
    out->failed |= key_read(&in, part, &arena, &normal, &err) != STATUS_OK;
    bool readable = !out->failed && !in.failed && order_restore(type, &normal, room, &value);
    /* A region's boundary need not be a value at all. */
    if (readable && !value.null && type_is(type, TYPE_UUID))
        readable = value.bytes.size == UUID_SIZE;
    else if (readable && !value.null && type_is_string(type))
        readable = text_validate(value.bytes, &err) == STATUS_OK;
    if (readable) {
        type_format_literal(out, type, &value, context);
        *key = in.rest;
    }
    arena_free(&arena);
    return readable;
}

void rowkey_describe(struct buffer *out, const struct keyspace *keyspace, struct slice key,
                     const struct sql_context *context)
{
    const char *separator = "";
    buffer_append_byte(out, '(');
    if (rowkey_first_field(keyspace) > 0 && key.size > 0) {
        buffer_printf(out, "salt %d", (uint8_t)key.data[0]);
        key = slice_skip(key, 1);
        separator = ", ";
    }
    for (uint32_t field = 0; key.size > 0; field++, separator = ", ") {
        buffer_append_text(out, separator);
        if (field == keyspace->field_count ||
            !describe_field(out, keyspace, field, &key, context)) {
            buffer_append_text(out, "\\x");
            hex_append(out, key);
            break;
        }
    }
    buffer_append_byte(out, ')');
}
