/* Protocol buffers in slices, buffers and arenas. hbase.proto declares the messages. */
#pragma once

#include "base/buffer.h"
#include "kv/hbase/client/client.h"
#include "kv/hbase/client/hbase.pb-c.h"

/* Sets an optional field that is no string or message. */
#define HBASE_SET(message, field, value) ((message).has_##field = true, (message).field = (value))

/* Packing only reads the bytes. */
static inline ProtobufCBinaryData hbase_bytes(struct slice bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)(bytes.size > 0 ? bytes.data : "")};
}

static inline struct slice hbase_slice(ProtobufCBinaryData bytes)
{
    return slice_make(bytes.len > 0 ? (const char *)bytes.data : "", bytes.len);
}

/* Messages of one type, one after another, read as one message with the fields of all. */
void hbase_message_append(struct buffer *buffer, const ProtobufCMessage *message);
/* With its size before it, as a varint. */
void hbase_message_append_sized(struct buffer *buffer, const ProtobufCMessage *message);
MUST_USE enum status hbase_message_pack(const ProtobufCMessage *message, struct arena *arena,
                                        struct slice *bytes, struct error *err);
/* `message` points to a pointer to the descriptor's type. The result needs only the arena. */
MUST_USE enum status hbase_message_unpack(const ProtobufCMessageDescriptor *descriptor,
                                          struct slice bytes, struct arena *arena, void *message,
                                          struct error *err);
/* Fails with 08P01, naming what was malformed. */
#define hbase_malformed(err, what) \
    error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "HBase sent a malformed %s", what)

/* The parts that gets, scans and mutations share. The messages point into their sources. */
struct hbase_selection_fields {
    Pb__Column **columns;
    Pb__NamedBytes **attributes;
    Pb__NamedBytes *filter;
    Pb__TimeRange *time_range;
};

MUST_USE enum status hbase_message_attributes(const struct hbase_attribute *attributes,
                                              size_t count, struct arena *arena,
                                              Pb__NamedBytes ***messages, struct error *err);
MUST_USE enum status hbase_message_selection(const struct hbase_selection *selection,
                                             struct arena *arena,
                                             struct hbase_selection_fields *fields,
                                             struct error *err);

/* Puts a selection and its fields in a Get or a Scan, which name them alike. */
#define HBASE_SET_SELECTION(message, selection, fields)                          \
    do {                                                                         \
        (message).n_columns = (selection)->column_count;                         \
        (message).columns = (fields).columns;                                    \
        (message).n_attributes = (selection)->attribute_count;                   \
        (message).attributes = (fields).attributes;                              \
        (message).filter = (fields).filter;                                      \
        (message).time_range = (fields).time_range;                              \
        if ((selection)->versions > 1)                                           \
            HBASE_SET(message, versions, MIN((selection)->versions, INT32_MAX)); \
    } while (0)
Pb__NamedBytes hbase_message_named(const char *name, struct slice value);
Pb__TableName hbase_message_table(struct slice name);
/* The other way. The text is in `arena`, with a NUL after it. */
MUST_USE enum status hbase_table_name(const Pb__TableName *message, struct arena *arena,
                                      struct slice *name, struct error *err);
Pb__RegionSpecifier hbase_message_region(struct slice name);
/* For the master, which knows a region by the digest that ends its name: "table,start,id.DIGEST."
 */
Pb__RegionSpecifier hbase_message_region_digest(struct slice name);
