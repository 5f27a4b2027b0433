/*
 * How the rowkeys and cells of an HBase table that others keep are read as SQL values.
 * docs/hbase-mapping.md has the encodings. A mapping is immutable, and travels as bytes.
 */
#pragma once

#include "kv/mapper.h"
#include "sql/types/type.h"

/* Stored in the catalog: only add at the end. */
enum mapped_encoding { ENCODING_BYTES, ENCODING_PHOENIX, ENCODING_TEXT };

#define MAPPED_MILLIS_SIZE 8
#define MAPPED_NANOS_SIZE 12 /* Milliseconds, and then the nanoseconds beyond them. */

/* What the bytes of a form are, whatever their SQL type. */
enum form_class {
    FORM_UNREADABLE, /* The encoding has no such type, or not at this width. */
    FORM_BOOLEAN,
    FORM_INTEGER,
    FORM_TIME,
    FORM_REAL,
    FORM_DECIMAL,
    FORM_STRING, /* The value's own bytes. */
    FORM_TEXT,   /* The value's text. */
};

/* One field of the rowkey, or one column. */
struct mapped_form {
    const char *name;
    struct type type;
    enum mapped_encoding encoding;
    uint32_t width;   /* In bytes; 0 if it varies. */
    bool is_unsigned; /* Phoenix's UNSIGNED_ types, which it writes as Bytes.toBytes does. */
    bool descending;
    enum form_class class;      /* Follows from the above. */
    struct mapped_column place; /* Only of a column. */
};

struct mapping {
    const char *table;
    const struct mapped_form *fields;
    uint32_t field_count;
    const struct mapped_form *columns; /* As the space lists them. */
    uint32_t column_count;
    bool phoenix;          /* Rowkeys follow Phoenix's rules for separators. */
    uint32_t salt_buckets; /* Phoenix's. */
    char separator;
    bool separates_all; /* It also follows the fields of fixed width. */
};

/* The calls through which a store reads by a mapping. */
extern const struct mapper sql_mapper;

void mapping_encode(struct buffer *out, const struct mapping *mapping);
/* The result points into `encoded` and `arena`. Bad bytes give XX001. */
MUST_USE enum status mapping_decode(struct slice encoded, struct arena *arena,
                                    const struct mapping **mapping, struct error *err);
/* Sets a keyspace's `unsorted` and `wrapped` (sql/schema.h). */
void mapping_order(const struct mapping *mapping, uint64_t *unsorted, uint64_t *wrapped);

enum form_class form_classify(const struct mapped_form *form);
/* The width that the type has in this encoding, unless the user says otherwise. */
uint32_t form_usual_width(struct type type, enum mapped_encoding encoding, bool in_rowkey);
