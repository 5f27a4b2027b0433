#include "sql/mapping/rowkey.h"

#include "sql/rowkey.h"
#include "sql/types/order.h"

/* ---- Reading ---- */

static enum status take_field(const struct mapping *mapping, uint32_t field, struct slice *rest,
                              struct slice *bytes, struct error *err)
{
    const struct mapped_form *form = &mapping->fields[field];
    const char separator = mapped_separator(mapping, form);
    const bool separated = mapped_is_separated(mapping, field);
    const char *end = separated && form->width == 0 && rest->size > 0
                          ? memchr(rest->data, separator, rest->size)
                          : NULL;
    *bytes = *rest;
    if (end != NULL)
        bytes->size = (size_t)(end - rest->data);
    else if (form->width != 0)
        bytes->size = MIN(form->width, rest->size);
    *rest = slice_skip(*rest, bytes->size);
    if (separated && rest->size > 0 && rest->data[0] == separator)
        *rest = slice_skip(*rest, 1);
    else if (separated && (!mapping->phoenix || form->descending) && bytes->size >= form->width)
        return error_set(err, SQLSTATE_INVALID_BINARY, "no separator follows it in the rowkey");
    if (field + 1 == mapping->field_count && rest->size > 0)
        return error_set(err, SQLSTATE_INVALID_BINARY, "the rowkey has %zu more bytes after it",
                         rest->size);
    return STATUS_OK;
}

static enum status read_field(const struct mapping *mapping, uint32_t field, struct slice *rest,
                              struct arena *arena, struct value *spelled, struct error *err)
{
    const struct mapped_form *form = &mapping->fields[field];
    struct slice bytes;
    TRY(take_field(mapping, field, rest, &bytes, err));
    if (form->descending) {
        char *inverted;
        TRY_ALLOC(inverted = arena_alloc(arena, bytes.size), err);
        for (size_t i = 0; i < bytes.size; i++)
            inverted[i] = (char)~bytes.data[i];
        bytes.data = inverted;
    }
    return form_read(form, bytes, true, arena, spelled, err);
}

enum status mapped_rowkey_read(const struct mapping *mapping, struct slice rowkey,
                               struct arena *arena, struct value *parts, struct value *spelled,
                               struct error *err)
{
    struct slice rest = slice_skip(rowkey, mapping->salt_buckets != 0 && rowkey.size > 0);
    for (uint32_t i = 0; i < mapping->field_count; i++) {
        const struct mapped_form *form = &mapping->fields[i];
        if (read_field(mapping, i, &rest, arena, &spelled[i], err) != STATUS_OK)
            return form_blame(mapping, form, rowkey, err);
        TRY(type_normalize(form->type, &spelled[i], arena, &parts[i], err));
    }
    return STATUS_OK;
}

/* ---- Writing ---- */

enum field_fate mapped_field_write(const struct mapping *mapping, uint32_t field,
                                   const struct value *normal, struct buffer *out)
{
    const struct mapped_form *form = &mapping->fields[field];
    if (!form_is_writable(form) ||
        (form->class == FORM_REAL &&
         (normal->integer == 0 || normal->integer == order_normalize_real(NAN))))
        return FIELD_AMBIGUOUS;
    size_t start = out->size;
    if (!form_write(form, normal, out))
        return FIELD_IMPOSSIBLE;
    if (!mapped_is_separated(mapping, field))
        return FIELD_WRITTEN;
    char separator = mapped_separator(mapping, form);
    if (form->width == 0 && out->size > start &&
        memchr(out->data + start, separator, out->size - start) != NULL) {
        out->size = start;
        return FIELD_IMPOSSIBLE;
    }
    buffer_append_byte(out, separator);
    return FIELD_WRITTEN;
}

static uint8_t phoenix_salt(struct slice key, uint32_t buckets)
{
    uint32_t hash = 1;
    for (size_t i = 0; i < key.size; i++)
        hash = 31 * hash + (uint32_t)(int8_t)key.data[i];
    int32_t rest = (int32_t)hash % (int32_t)buckets;
    return (uint8_t)(rest < 0 ? -rest : rest);
}

static enum status write_fields(const struct mapping *mapping, struct slice key,
                                struct arena *arena, struct buffer *out, struct error *err)
{
    struct reader in = {key};
    size_t salt = mapping->salt_buckets != 0, needed = salt;
    buffer_repeat(out, 0, salt);
    for (uint32_t i = 0; i < mapping->field_count; i++) {
        const struct mapped_form *form = &mapping->fields[i];
        struct value normal;
        size_t start = out->size;
        TRY(key_read(&in, rowkey_part(form->type, form->descending, false), arena, &normal, err));
        if (in.failed || mapped_field_write(mapping, i, &normal, out) != FIELD_WRITTEN) {
            out->size = 0;
            return buffer_check(out, err);
        }
        /* Phoenix drops the zero separators that nothing follows. */
        size_t end = out->size - (mapped_is_separated(mapping, i) && !form->descending);
        needed = end > start ? end : needed;
    }
    TRY(buffer_check(out, err));
    if (mapping->phoenix)
        out->size = needed;
    if (salt)
        out->data[0] = (char)phoenix_salt(slice_skip(buffer_slice(out), 1), mapping->salt_buckets);
    return STATUS_OK;
}

enum status mapped_rowkey_write(const struct mapping *mapping, struct slice key,
                                struct arena *arena, struct slice *rowkey, struct error *err)
{
    struct buffer out = {0};
    struct value kept;
    enum status status = write_fields(mapping, key, arena, &out, err);
    if (status == STATUS_OK && (status = value_of_buffer(&out, arena, &kept, err)) == STATUS_OK)
        *rowkey = kept.bytes;
    buffer_free(&out);
    return status;
}
