#include "kv/hbase/read/confirm.h"

#include "kv/hbase/read/pieces.h"

#define REPAIRED_ENTRIES_MAX 1024

struct confirming {
    const struct hbase_view *view;
    struct hbase_traffic *traffic;
    const struct hbase_space *index;
    const struct store_index_source *source;
    struct arena arena;
};

/* Takes entries off `*cells`, as many as one repair can serve. */
static enum status confirm_some(struct confirming *confirming, struct slice *cells,
                                struct buffer *out, struct error *err)
{
    LIST(struct raw_row) doubted = {0};
    struct slice stretch = *cells;
    struct raw_row entry;
    while (cells->size > 0 && doubted.count < REPAIRED_ENTRIES_MAX) {
        TRY(raw_row_take(cells, &entry, err));
        if (raw_row_is_unverified(&entry))
            TRY_PUSH(&confirming->arena, &doubted, err, entry);
    }
    if (doubted.count > 0)
        TRY(repair_entries(confirming->view, confirming->traffic, confirming->index,
                           confirming->source, doubted.items, doubted.count, &confirming->arena,
                           err));
    for (size_t next = 0; stretch.size > cells->size;) {
        TRY(raw_row_take(&stretch, &entry, err));
        bool repaired = next < doubted.count && raw_row_is_unverified(&entry);
        buffer_append(out, repaired ? doubted.items[next++].cells : entry.cells);
    }
    return buffer_check(out, err);
}

enum status entries_confirm(const struct hbase_view *view, struct hbase_traffic *traffic,
                            const struct hbase_space *index,
                            const struct store_index_source *source, struct slice cells,
                            struct buffer *out, struct error *err)
{
    struct confirming confirming = {view, traffic, index, source};
    enum status status = STATUS_OK;
    buffer_clear(out);
    while (status == STATUS_OK && cells.size > 0) {
        status = confirm_some(&confirming, &cells, out, err);
        arena_free(&confirming.arena);
    }
    return status;
}
