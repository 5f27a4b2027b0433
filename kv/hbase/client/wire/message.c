#include "kv/hbase/client/wire/message.h"

#define REGION_BY_NAME 1
#define REGION_BY_DIGEST 2
#define DIGEST_SIZE 32

static void append(struct buffer *buffer, const ProtobufCMessage *message, size_t size)
{
    char *out = buffer_reserve(buffer, size);
    if (out != NULL)
        buffer->size += protobuf_c_message_pack(message, (uint8_t *)out);
}

void hbase_message_append(struct buffer *buffer, const ProtobufCMessage *message)
{
    append(buffer, message, protobuf_c_message_get_packed_size(message));
}

void hbase_message_append_sized(struct buffer *buffer, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    buffer_append_varint(buffer, size);
    append(buffer, message, size);
}

enum status hbase_message_pack(const ProtobufCMessage *message, struct arena *arena,
                               struct slice *bytes, struct error *err)
{
    uint8_t *out;
    TRY_ALLOC(out = arena_alloc(arena, protobuf_c_message_get_packed_size(message)), err);
    *bytes = slice_make(out, protobuf_c_message_pack(message, out));
    return STATUS_OK;
}

struct unpacking {
    struct arena *arena;
    bool starved;
};

static void *allocate(void *context, size_t size)
{
    struct unpacking *unpacking = context;
    void *piece = arena_alloc(unpacking->arena, size);
    unpacking->starved |= piece == NULL;
    return piece;
}

static void keep(void *context, void *piece)
{
    (void)context, (void)piece;
}

enum status hbase_message_unpack(const ProtobufCMessageDescriptor *descriptor, struct slice bytes,
                                 struct arena *arena, void *message, struct error *err)
{
    struct unpacking unpacking = {arena};
    ProtobufCAllocator allocator = {allocate, keep, &unpacking};
    void *unpacked =
        protobuf_c_message_unpack(descriptor, &allocator, bytes.size, (const uint8_t *)bytes.data);
    if (unpacked == NULL)
        return unpacking.starved ? error_out_of_memory(err)
                                 : hbase_malformed(err, descriptor->short_name);
    memcpy(message, &unpacked, sizeof unpacked);
    return STATUS_OK;
}

Pb__NamedBytes hbase_message_named(const char *name, struct slice value)
{
    Pb__NamedBytes message = PB__NAMED_BYTES__INIT;
    message.name = (char *)name;
    HBASE_SET(message, value, hbase_bytes(value));
    return message;
}

enum status hbase_message_attributes(const struct hbase_attribute *attributes, size_t count,
                                     struct arena *arena, Pb__NamedBytes ***messages,
                                     struct error *err)
{
    *messages = NULL;
    if (count > 0)
        TRY_NEW(*messages, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        TRY_NEW((*messages)[i], arena, 1, err);
        *(*messages)[i] = hbase_message_named(attributes[i].name, attributes[i].value);
    }
    return STATUS_OK;
}

static enum status make_column(const struct hbase_column *column, struct arena *arena,
                               Pb__Column **made, struct error *err)
{
    Pb__Column *message;
    TRY_NEW(message, arena, 1, err);
    *message = (Pb__Column)PB__COLUMN__INIT;
    message->family = hbase_bytes(column->family);
    message->n_qualifiers = column->qualifier_count;
    TRY_NEW(message->qualifiers, arena, column->qualifier_count, err);
    for (size_t i = 0; i < column->qualifier_count; i++)
        message->qualifiers[i] = hbase_bytes(column->qualifiers[i]);
    *made = message;
    return STATUS_OK;
}

enum status hbase_message_selection(const struct hbase_selection *selection, struct arena *arena,
                                    struct hbase_selection_fields *fields, struct error *err)
{
    *fields = (struct hbase_selection_fields){0};
    TRY_NEW(fields->columns, arena, selection->column_count, err);
    for (size_t i = 0; i < selection->column_count; i++)
        TRY(make_column(&selection->columns[i], arena, &fields->columns[i], err));
    if (selection->filter_class != NULL) {
        TRY_NEW(fields->filter, arena, 1, err);
        *fields->filter = hbase_message_named(selection->filter_class, selection->filter);
    }
    if (selection->time_from > 0 || selection->time_until > 0) {
        TRY_NEW(fields->time_range, arena, 1, err);
        *fields->time_range = (Pb__TimeRange)PB__TIME_RANGE__INIT;
        int64_t until = selection->time_until > 0 ? selection->time_until : INT64_MAX;
        HBASE_SET(*fields->time_range, from, (uint64_t)MIN(MAX(selection->time_from, 0), until));
        HBASE_SET(*fields->time_range, until, (uint64_t)until);
    }
    return hbase_message_attributes(selection->attributes, selection->attribute_count, arena,
                                    &fields->attributes, err);
}

Pb__TableName hbase_message_table(struct slice name)
{
    Pb__TableName message = PB__TABLE_NAME__INIT;
    const char *colon = name.size > 0 ? memchr(name.data, ':', name.size) : NULL;
    size_t size = colon != NULL ? (size_t)(colon - name.data) : 0;
    message.space = hbase_bytes(colon != NULL ? slice_make(name.data, size) : SLICE("default"));
    message.qualifier = hbase_bytes(slice_skip(name, colon != NULL ? size + 1 : 0));
    return message;
}

enum status hbase_table_name(const Pb__TableName *message, struct arena *arena, struct slice *name,
                             struct error *err)
{
    struct slice space = hbase_slice(message->space), qualifier = hbase_slice(message->qualifier);
    char *text = slice_equal(space, SLICE("default"))
                     ? arena_text(arena, qualifier)
                     : arena_printf(arena, "%.*s:%.*s", SLICE_ARGS(space), SLICE_ARGS(qualifier));
    TRY_ALLOC(text, err);
    *name = slice_of(text);
    return STATUS_OK;
}

Pb__RegionSpecifier hbase_message_region(struct slice name)
{
    Pb__RegionSpecifier message = PB__REGION_SPECIFIER__INIT;
    message.type = REGION_BY_NAME;
    message.value = hbase_bytes(name);
    return message;
}

Pb__RegionSpecifier hbase_message_region_digest(struct slice name)
{
    Pb__RegionSpecifier message = hbase_message_region(name);
    if (name.size > DIGEST_SIZE) {
        message.type = REGION_BY_DIGEST;
        message.value =
            hbase_bytes(slice_make(name.data + name.size - DIGEST_SIZE - 1, DIGEST_SIZE));
    }
    return message;
}
