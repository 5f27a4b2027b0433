#include "index/site.h"

enum status table_site_derive(const struct table_site *site, struct arena *arena,
                              struct table_site **derived, struct error *err)
{
    TRY_ALLOC(*derived = arena_copy(arena, site, sizeof *site), err);
    (*derived)->arena = arena;
    return STATUS_OK;
}

bool table_site_may_show(const struct table_site *site, const struct table *table)
{
    const struct sql_context *context = site->env->context;
    return context->hooks == NULL || context->hooks->may_read == NULL ||
           context->hooks->may_read(context->session, table->id);
}

static void close_view(void *view)
{
    store_view_close(view);
}

enum status table_site_open_view(const struct table_site *site, struct store_view **view,
                                 struct error *err)
{
    TRY(store_view_open_latest(site->session, view, err));
    return arena_defer(site->arena, close_view, *view, err);
}

static void free_reader(void *reader)
{
    store_reader_free(reader);
}

enum status table_site_open_reader(const struct table_site *site, uint32_t space,
                                   const struct space_field *fields, uint32_t field_count,
                                   struct store_reader **reader, struct error *err)
{
    TRY(store_reader_open(site->store, space, fields, field_count, reader, err));
    return arena_defer(site->arena, free_reader, *reader, err);
}
