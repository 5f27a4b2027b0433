#include "index/unique.h"

#include "index/entry.h"
#include "index/probe.h"
#include "sql/parse/keywords.h"

#define CANCEL_INTERVAL 4096

struct unique_guard {
    const struct table_site *site;
    const struct index *index;
    struct probe *probe;
    struct fetcher *liveness; /* NULL unless rows expire by a condition. */
};

enum status unique_guard_create(const struct table_site *site, const struct index *index,
                                struct unique_guard **guard, struct error *err)
{
    struct unique_guard *made;
    TRY_NEW(made, site->arena, 1, err);
    made->site = site;
    made->index = index;
    TRY(probe_create(site, &index->keyspace, &made->probe, err));
    if (site->table->expiry.expr != NULL)
        TRY(fetcher_create(site, NULL, &made->liveness, err));
    *guard = made;
    return STATUS_OK;
}

static enum status next_holder(struct unique_guard *guard, struct store_view *view,
                               struct slice except, struct arena *scratch, struct slice *holder,
                               struct error *err)
{
    for (;;) {
        TRY(probe_next(guard->probe, holder, err));
        if (holder->size == 0)
            return STATUS_OK;
        struct fetched row = {.live = !slice_equal(*holder, except)};
        if (row.live && guard->liveness != NULL)
            TRY(fetcher_get(guard->liveness, view, *holder, scratch, NULL, &row, err));
        if (row.live) {
            TRY_ALLOC(holder->data = arena_copy(scratch, holder->data, holder->size), err);
            return STATUS_OK;
        }
    }
}

enum status unique_find_holder(struct unique_guard *guard, struct slice value, struct slice except,
                               struct arena *scratch, struct slice *holder, struct error *err)
{
    struct store_view *view;
    TRY(store_view_open_latest(guard->site->session, &view, err));
    probe_start(guard->probe, view, value, guard->index->declared_fields);
    enum status status = next_holder(guard, view, except, scratch, holder, err);
    probe_stop(guard->probe);
    fetcher_release(guard->liveness);
    store_view_close(view);
    return status;
}

void detail_append_value(struct buffer *out, struct type type, const struct value *value,
                         size_t limit, const struct sql_context *context)
{
    if (value->null) {
        buffer_append_text(out, "null");
        return;
    }
    size_t start = out->size;
    type_format(out, type, value, context);
    if (out->failed || out->size - start <= limit)
        return;
    out->size = start + limit;
    while (out->size > start && (out->data[out->size] & 0xc0) == 0x80)
        out->size--;
    buffer_append_text(out, "...");
}

/* Appends "(a, lower(b))=(1, x)". */
static enum status describe_fields(const struct table_site *site, const struct key_field *fields,
                                   uint32_t count, const struct value *row, struct arena *scratch,
                                   struct buffer *out, struct error *err)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct expr *expr = fields[i].value.expr;
        buffer_append_text(out, i == 0 ? "(" : ", ");
        if (expr->kind == EXPR_COLUMN)
            keyword_append_name(out, site->table->columns[expr->index].name);
        else
            buffer_append_text(out, fields[i].value.sql);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct value value;
        TRY(evaluate_once(scratch, fields[i].value.expr, site->env, row, &value, err));
        buffer_append_text(out, i == 0 ? ")=(" : ", ");
        detail_append_value(out, fields[i].value.expr->type, &value, sizeof err->detail,
                            site->env->context);
    }
    buffer_append_byte(out, ')');
    return buffer_check(out, err);
}

enum status unique_violation(const struct table_site *site, const struct index *index,
                             const struct value *row, enum unique_occasion occasion,
                             struct error *err)
{
    const struct table *table = site->table;
    const struct keyspace *keyspace = index != NULL ? &index->keyspace : &table->keyspace;
    uint32_t count = index != NULL ? index->declared_fields : keyspace->field_count;
    const char *name = index != NULL || table->key_name == NULL ? keyspace->name : table->key_name;
    struct arena scratch = {0};
    struct buffer key = {0};
    if (describe_fields(site, keyspace->fields, count, row, &scratch, &key, err) == STATUS_OK) {
        bool building = occasion == UNIQUE_ON_BUILD;
        error_format(err, 0, SQLSTATE_UNIQUE_VIOLATION, "%s \"%s\"",
                     building ? "could not create unique index"
                              : "duplicate key value violates unique constraint",
                     name);
        if (table_site_may_show(site, table))
            error_print(err->detail, sizeof err->detail, "Key %s %s.", buffer_text(&key),
                        building ? "is duplicated" : "already exists");
    }
    buffer_free(&key);
    arena_free(&scratch);
    return STATUS_ERROR;
}

static enum status check_value(struct unique_guard *guard, struct slice value,
                               enum unique_occasion occasion, struct arena *scratch,
                               struct error *err)
{
    const struct table_site *site = guard->site;
    struct slice first;
    struct slice second;
    TRY(unique_find_holder(guard, value, SLICE(""), scratch, &first, err));
    TRY(unique_find_holder(guard, value, first, scratch, &second, err));
    if (first.size == 0 || second.size == 0)
        return STATUS_OK;

    struct table_site *brief;
    struct column_set columns;
    struct fetcher *fetcher;
    struct value *row;
    struct fetched fetched;
    TRY(table_site_derive(site, scratch, &brief, err));
    TRY(column_set_init(&columns, site->table, scratch, err));
    column_set_add_key(&columns, &guard->index->keyspace);
    TRY(fetcher_create(brief, &columns, &fetcher, err));
    TRY_NEW(row, scratch, site->table->column_count, err);
    TRY(fetcher_get(fetcher, NULL, second, scratch, row, &fetched, err));
    /* Beside a concurrent build, a writer may have removed the row meanwhile. */
    return fetched.stored ? unique_violation(site, guard->index, row, occasion, err) : STATUS_OK;
}

enum status unique_check_value(struct unique_guard *guard, struct slice value,
                               enum unique_occasion occasion, struct error *err)
{
    struct arena scratch = {0};
    enum status status = check_value(guard, value, occasion, &scratch, err);
    arena_free(&scratch);
    return status;
}

/* Entries in the order of their values. Where the salt scatters equal values, a bucket's. */
struct strand {
    struct store_reader *reader;
    struct slice value; /* Empty at the end. */
};

static enum status strand_advance(struct strand *strand, const struct index *index,
                                  const struct cancel *cancel, uint64_t *steps, struct error *err)
{
    struct store_row entry;
    do {
        if (++*steps % CANCEL_INTERVAL == 0)
            TRY(cancel_check(cancel, err));
        TRY(store_next(strand->reader, &entry, err));
        strand->value = entry.found ? entry_unique_value(index, entry.key) : SLICE("");
    } while (entry.found && strand->value.size == 0);
    return STATUS_OK;
}

static enum status check_strands(const struct table_site *site, const struct index *index,
                                 struct strand *strands, uint32_t count,
                                 enum unique_occasion occasion, struct error *err)
{
    const struct cancel *cancel = site->env->context->cancel;
    struct unique_guard *guard;
    char *previous;
    size_t previous_size = 0;
    uint64_t steps = 0;
    TRY(unique_guard_create(site, index, &guard, err));
    TRY_ALLOC(previous = arena_alloc(site->arena, LIMIT_KEY_SIZE), err);
    for (uint32_t i = 0; i < count; i++)
        TRY(strand_advance(&strands[i], index, cancel, &steps, err));
    for (;;) {
        struct strand *least = NULL;
        for (uint32_t i = 0; i < count; i++)
            if (strands[i].value.size > 0 &&
                (least == NULL || slice_compare(strands[i].value, least->value) < 0))
                least = &strands[i];
        if (least == NULL)
            return STATUS_OK;
        if (slice_equal(least->value, slice_make(previous, previous_size)))
            TRY(unique_check_value(guard, least->value, occasion, err));
        previous_size = MIN(least->value.size, LIMIT_KEY_SIZE);
        memcpy(previous, least->value.data, previous_size);
        TRY(strand_advance(least, index, cancel, &steps, err));
    }
}

static enum status check_index(const struct table_site *site, const struct index *index,
                               enum unique_occasion occasion, struct error *err)
{
    const struct key_layout *layout = &index->keyspace.schema.key;
    bool scattered = layout->salt_buckets != 0 && layout->salt_parts > index->declared_fields;
    uint32_t count = scattered ? layout->salt_buckets : 1;
    struct store_view *view;
    struct strand *strands;
    uint8_t *bounds;
    TRY(table_site_open_view(site, &view, err));
    TRY_NEW(strands, site->arena, count, err);
    TRY_NEW(bounds, site->arena, count + 1, err);
    for (uint32_t i = 0; i < count; i++) {
        bounds[i + 1] = (uint8_t)(i + 1);
        struct key_range range = {slice_make(&bounds[i], i > 0),
                                  slice_make(&bounds[i + 1], i + 1 < count)};
        TRY(table_site_open_reader(site, index->keyspace.space, NULL, 0, &strands[i].reader, err));
        TRY(store_seek(strands[i].reader, view, range, false, err));
    }
    return check_strands(site, index, strands, count, occasion, err);
}

enum status unique_check_index(const struct table_site *site, const struct index *index,
                               enum unique_occasion occasion, struct error *err)
{
    struct arena arena = {0};
    struct table_site brief = *site;
    brief.arena = &arena;
    enum status status = check_index(&brief, index, occasion, err);
    arena_free(&arena);
    return status;
}
