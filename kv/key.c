#include "kv/key.h"

void key_append_bytes(struct buffer *key, struct slice bytes, bool descending)
{
    size_t start = key->size;
    const char *zero;
    while (bytes.size > 0 && (zero = memchr(bytes.data, 0, bytes.size)) != NULL) {
        size_t size = (size_t)(zero - bytes.data) + 1;
        buffer_append(key, slice_make(bytes.data, size));
        buffer_append_byte(key, 0xff);
        bytes = slice_skip(bytes, size);
    }
    buffer_append(key, bytes);
    buffer_append_fixed(key, 0, 2);
    if (descending)
        for (size_t i = start; i < key->size; i++)
            key->data[i] = (char)~key->data[i];
}

/* Takes the escaped bytes of a part, without its terminator. */
static struct slice take_escaped(struct reader *key, uint8_t mask, bool *has_escapes)
{
    size_t size = 0;
    *has_escapes = false;
    while (size + 1 < key->rest.size) {
        const char *zero = memchr(key->rest.data + size, mask, key->rest.size - size - 1);
        if (zero == NULL)
            break;
        size = (size_t)(zero - key->rest.data);
        if ((uint8_t)zero[1] == mask)
            return slice_make(reader_take(key, size + 2).data, size);
        if (((uint8_t)zero[1] ^ mask) != 0xff)
            break;
        *has_escapes = true;
        size += 2;
    }
    return reader_take(key, SIZE_MAX);
}

static bool take_null_marker(struct reader *key, struct key_part part)
{
    if (!part.nullable)
        return false;
    uint64_t marker = reader_fixed(key, 1) ^ (part.descending ? 0xff : 0);
    key->failed |= marker > 1;
    return marker != 0;
}

enum status key_read_any(struct reader *key, struct key_part part, struct arena *arena,
                         struct value *value, struct error *err)
{
    if (take_null_marker(key, part)) {
        *value = VALUE_NULL;
        return STATUS_OK;
    }
    if (part.kind == KIND_INTEGER) {
        *value = value_integer(key_integer(key_head(key->rest), part));
        reader_take(key, part.width);
        return STATUS_OK;
    }
    uint8_t mask = part.descending ? 0xff : 0;
    bool has_escapes;
    struct slice escaped = take_escaped(key, mask, &has_escapes);
    *value = value_bytes(escaped);
    if (!has_escapes && !part.descending)
        return STATUS_OK;

    char *plain;
    size_t size = 0;
    TRY_ALLOC(plain = arena_alloc(arena, escaped.size), err);
    for (size_t i = 0; i < escaped.size; i++) {
        plain[size] = (char)(escaped.data[i] ^ mask);
        i += plain[size++] == 0;
    }
    *value = value_bytes(slice_make(plain, size));
    return STATUS_OK;
}

struct slice key_skip(struct reader *key, struct key_part part)
{
    struct slice before = key->rest;
    bool has_escapes;
    if (!take_null_marker(key, part)) {
        if (part.kind == KIND_INTEGER)
            reader_take(key, part.width);
        else
            take_escaped(key, part.descending ? 0xff : 0, &has_escapes);
    }
    return slice_make(before.data, before.size - key->rest.size);
}

void key_successor(struct buffer *key, size_t start)
{
    while (key->size > start && (uint8_t)key->data[key->size - 1] == 0xff)
        key->size--;
    if (key->size > start)
        key->data[key->size - 1] = (char)((uint8_t)key->data[key->size - 1] + 1);
}
