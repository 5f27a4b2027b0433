/* The calls of store.h that only a remote store needs: here reads are local and exact. */
#include "kv/embedded.h"

enum status embedded_announce(struct store_reader *reader, struct store_view *view,
                              struct key_range range, enum store_visit visit, struct error *err)
{
    (void)reader, (void)view, (void)range, (void)visit, (void)err;
    return STATUS_OK;
}

void embedded_reader_retain(struct store_reader *reader, bool retains)
{
    (void)reader, (void)retains;
}

void embedded_reader_want(struct store_reader *reader, uint64_t rows)
{
    (void)reader, (void)rows;
}

enum status embedded_analyze(struct store_view *view, uint32_t space, struct error *err)
{
    (void)view, (void)space, (void)err;
    return STATUS_OK;
}

void embedded_reader_check_by(struct store_reader *reader, const struct store_index_source *source)
{
    (void)reader, (void)source;
}

void embedded_scan_check_by(struct store_scan *scan, const struct store_index_source *source)
{
    (void)scan, (void)source;
}
