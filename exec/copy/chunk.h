/* Parses a stretch of whole records into batches. Chunks are parsed on any thread, each alone. */
#pragma once

#include "base/vector.h"
#include "exec/copy/record.h"

#define CHUNK_SIZE ((size_t)512 << 10)

struct input_column {
    const char *name;
    struct type type;
    bool verbatim; /* Its text is its value. */
    bool date_key; /* A time of day is refused, not dropped. */
    bool has_default;
};

/* What all chunks of a COPY share. */
struct input_format {
    struct dialect dialect;
    const struct input_column *columns;
    uint32_t count;
    const struct sql_context *context;
};

/* Where in a chunk something stands. */
struct input_place {
    uint32_t line;     /* From 1. */
    int32_t column;    /* Or -1 for the whole record. */
    struct slice text; /* The field's or the record's; NULL `data` if it cannot be shown. */
};

struct chunk_batch {
    struct vector_buffer *buffers;
    struct vector *vectors;
    struct input_place *places; /* For each row. */
    uint32_t count;
};

/* A field that holds the DEFAULT marker. It is NULL for now. */
struct defaulted_field {
    uint32_t batch;
    uint32_t row;
    uint32_t column;
};

/* A zeroed chunk is ready. It keeps its memory from one text to the next. */
struct chunk {
    struct buffer text; /* With SEARCH_PADDING after its size. */
    size_t start;       /* Of the records in it. */
    struct arena arena;
    LIST(struct chunk_batch) batches;
    struct field *fields;

    /* What chunk_parse() found, up to the first fault. */
    struct arena scratch;
    size_t batch_count;
    uint32_t lines;
    LIST(struct defaulted_field) defaulted;
    LIST(struct input_place) skipped; /* By ON_ERROR ignore. */
    bool end_marker;
    bool failed;
    struct input_place fault;
    struct error error;
};

void chunk_free(struct chunk *chunk);
size_t chunk_memory(const struct chunk *chunk);

/* Steps over the first record, and with HEADER match checks it. Sets `lines`, or the fault. */
void chunk_read_header(struct chunk *chunk, const struct input_format *format);
void chunk_parse(struct chunk *chunk, const struct input_format *format);
