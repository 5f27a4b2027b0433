#include "index/probe.h"

#include "index/entry.h"

struct probe {
    const struct table *table;
    const struct keyspace *keyspace;
    struct store_reader *reader;
    struct buffer bounds;
    struct buffer row_key;

    struct store_view *view;
    struct slice prefix;
    /* The salt buckets left to visit. Without salt there is one. */
    uint32_t bucket;
    uint32_t bucket_end;
    bool positioned;
};

static void free_probe(void *object)
{
    struct probe *probe = object;
    store_reader_free(probe->reader);
    buffer_free(&probe->bounds);
    buffer_free(&probe->row_key);
}

enum status probe_create(const struct table_site *site, const struct keyspace *keyspace,
                         struct probe **probe, struct error *err)
{
    struct probe *made;
    TRY_NEW(made, site->arena, 1, err);
    made->table = site->table;
    made->keyspace = keyspace;
    TRY(store_reader_open(site->store, keyspace->space, NULL, 0, &made->reader, err));
    TRY(arena_defer(site->arena, free_probe, made, err));
    *probe = made;
    return STATUS_OK;
}

void probe_start(struct probe *probe, struct store_view *view, struct slice prefix, uint32_t count)
{
    const struct key_layout *layout = &probe->keyspace->schema.key;
    probe->view = view;
    probe->prefix = prefix;
    probe->positioned = false;
    probe->bucket = 0;
    probe->bucket_end = MAX(layout->salt_buckets, 1);
    if (layout->salt_buckets != 0 && count >= layout->salt_parts) {
        probe->bucket = entry_bucket(probe->keyspace, prefix);
        probe->bucket_end = probe->bucket + 1;
    }
}

static void append_start(struct probe *probe)
{
    if (probe->keyspace->schema.key.salt_buckets != 0)
        buffer_append_byte(&probe->bounds, (int)probe->bucket);
    buffer_append(&probe->bounds, probe->prefix);
}

static enum status seek_bucket(struct probe *probe, struct error *err)
{
    buffer_clear(&probe->bounds);
    append_start(probe);
    size_t start_size = probe->bounds.size;
    append_start(probe);
    TRY(buffer_check(&probe->bounds, err));
    key_successor(&probe->bounds, start_size);
    struct slice both = buffer_slice(&probe->bounds);
    struct key_range range = {slice_make(both.data, start_size), slice_skip(both, start_size)};
    probe->positioned = true;
    return store_seek(probe->reader, probe->view, range, false, err);
}

enum status probe_next(struct probe *probe, struct slice *row_key, struct error *err)
{
    buffer_clear(&probe->row_key);
    for (; probe->bucket < probe->bucket_end; probe->bucket++, probe->positioned = false) {
        struct store_row row;
        if (!probe->positioned)
            TRY(seek_bucket(probe, err));
        TRY(store_next(probe->reader, &row, err));
        if (!row.found)
            continue;
        if (probe->keyspace->space == probe->table->keyspace.space)
            buffer_append(&probe->row_key, row.key);
        else
            entry_append_row_key(&probe->row_key, probe->table, probe->keyspace, row.key);
        break;
    }
    *row_key = buffer_slice(&probe->row_key);
    return buffer_check(&probe->row_key, err);
}

void probe_stop(struct probe *probe)
{
    store_reader_release(probe->reader);
}
