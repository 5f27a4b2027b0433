#include "index/fetcher.h"

#include <stdlib.h>

struct fetcher {
    const struct table_site *site;
    struct column_set columns;
    struct store_reader *reader;
    struct evaluator *expiry;
    struct value *spare_row; /* For the expiry, when the caller wants no columns. */
    bool timed;
    bool holding; /* The reader has been used since it was released. */
};

static enum status open_reader(struct fetcher *fetcher, struct error *err)
{
    const struct table_site *site = fetcher->site;
    const struct keyspace *keyspace = &site->table->keyspace;
    uint32_t count = fetcher->columns.count;
    struct space_field *fields;
    TRY_NEW(fields, site->arena, count + 1, err);
    for (uint32_t i = 0; i < count; i++)
        keyspace_locate(keyspace, site->table, fetcher->columns.items[i], &fields[i]);
    fields[count].source = FIELD_WRITE_TIME;
    return table_site_open_reader(site, keyspace->space, fields, count + fetcher->timed,
                                  &fetcher->reader, err);
}

enum status fetcher_create(const struct table_site *site, const struct column_set *columns,
                           struct fetcher **fetcher, struct error *err)
{
    const struct table *table = site->table;
    struct fetcher *made;
    TRY_NEW(made, site->arena, 1, err);
    made->site = site;
    made->timed = table->keyspace.schema.ttl != 0;
    TRY(column_set_init(&made->columns, table, site->arena, err));
    if (columns != NULL)
        column_set_add_list(&made->columns, columns->items, columns->count);
    if (table->expiry.expr != NULL) {
        column_set_add_inputs(&made->columns, table->expiry.expr);
        TRY(evaluator_create(site->arena, table->expiry.expr, site->env, &made->expiry, err));
        TRY_NEW(made->spare_row, site->arena, table->column_count, err);
    }
    TRY(open_reader(made, err));
    *fetcher = made;
    return STATUS_OK;
}

enum status fetcher_get(struct fetcher *fetcher, struct store_view *view, struct slice key,
                        struct arena *scratch, struct value *row, struct fetched *fetched,
                        struct error *err)
{
    struct store_row stored = {0};
    fetcher->holding = true;
    if (view != NULL)
        TRY(store_get(fetcher->reader, view, key, &stored, err));
    else
        TRY(store_get_latest(fetcher->reader, fetcher->site->session, key, &stored, err));
    *fetched = (struct fetched){stored.found, stored.found, stored.own_write};
    if (!stored.found)
        return STATUS_OK;

    if (fetcher->timed)
        fetched->written_at = stored.values[fetcher->columns.count].integer;
    if (row == NULL)
        row = fetcher->spare_row;
    const struct column *columns = fetcher->site->table->columns;
    for (uint32_t i = 0; row != NULL && i < fetcher->columns.count; i++) {
        uint32_t position = fetcher->columns.items[i];
        row[position] = stored.values[i];
        TRY(value_keep(&row[position], type_kind(columns[position].type), scratch, err));
    }
    if (fetcher->expiry != NULL) {
        struct value expired;
        TRY(evaluate_row(fetcher->expiry, row, &expired, err));
        fetched->live = expired.null || !expired.integer;
    }
    return STATUS_OK;
}

int dynamic_cell_order(const void *a, const void *b)
{
    const struct dynamic_cell *left = a;
    const struct dynamic_cell *right = b;
    return left->family != right->family ? COMPARE(left->family, right->family)
                                         : slice_compare(left->name, right->name);
}

/* Each dynamic cell of which the row has a version, once and in order, without a value. */
static enum status list_dynamic(struct fetcher *fetcher, struct slice key, struct arena *scratch,
                                struct dynamic_cell **cells, uint32_t *count, struct error *err)
{
    struct store_row stored;
    struct store_cell *versions = NULL;
    size_t version_count = 0;
    fetcher->holding = true;
    TRY(store_get_latest(fetcher->reader, fetcher->site->session, key, &stored, err));
    if (stored.found)
        TRY(store_read_cells(fetcher->reader, scratch, &versions, &version_count, err));
    struct dynamic_cell *list;
    TRY_NEW(list, scratch, version_count, err);
    for (size_t i = 0; i < version_count; i++)
        list[i] = (struct dynamic_cell){versions[i].family, versions[i].name};
    qsort(list, version_count, sizeof *list, dynamic_cell_order);
    uint32_t kept = 0;
    for (size_t i = 0; i < version_count; i++)
        if (list[i].name.size > 0 && (kept == 0 || dynamic_cell_order(&list[kept - 1], &list[i])))
            list[kept++] = list[i];
    *cells = list;
    *count = kept;
    return STATUS_OK;
}

/* Only a read tells a cell's present value from one that a delete of the row has made history. */
enum status fetcher_get_dynamic(struct fetcher *fetcher, struct slice key, struct arena *scratch,
                                struct dynamic_cell **cells, uint32_t *count, struct error *err)
{
    uint32_t named;
    *count = 0;
    TRY(list_dynamic(fetcher, key, scratch, cells, &named, err));
    if (named == 0)
        return STATUS_OK;
    struct dynamic_cell *list = *cells;
    struct space_field *fields;
    TRY_NEW(fields, scratch, named, err);
    for (uint32_t i = 0; i < named; i++)
        fields[i] = (struct space_field){FIELD_DYNAMIC, list[i].family, list[i].name};

    const struct table_site *site = fetcher->site;
    struct store_reader *reader;
    struct store_row stored;
    TRY(store_reader_open(site->store, site->table->keyspace.space, fields, named, &reader, err));
    enum status status = store_get_latest(reader, site->session, key, &stored, err);
    for (uint32_t i = 0; status == STATUS_OK && stored.found && i < named; i++) {
        list[*count] = (struct dynamic_cell){fields[i].id, fields[i].name, stored.values[i]};
        status = value_keep(&list[*count].value, KIND_BYTES, scratch, err);
        *count += !stored.values[i].null;
    }
    store_reader_free(reader);
    return status;
}

void fetcher_release(struct fetcher *fetcher)
{
    if (fetcher != NULL && fetcher->holding) {
        store_reader_release(fetcher->reader);
        fetcher->holding = false;
    }
}
