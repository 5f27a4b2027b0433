#include "index/column_set.h"

enum status column_set_init(struct column_set *set, const struct table *table, struct arena *arena,
                            struct error *err)
{
    set->count = 0;
    TRY_NEW(set->has, arena, table->column_count, err);
    TRY_ALLOC(set->items = arena_alloc(arena, table->column_count * sizeof *set->items), err);
    return STATUS_OK;
}

void column_set_add_list(struct column_set *set, const uint32_t *positions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        column_set_add(set, positions[i]);
}

void column_set_add_all(struct column_set *set, const struct table *table)
{
    for (uint32_t i = 0; i < table->column_count; i++)
        column_set_add(set, i);
}

static void add_input(void *set, uint32_t position)
{
    column_set_add(set, position);
}

void column_set_add_inputs(struct column_set *set, const struct expr *expr)
{
    if (expr != NULL)
        expr_visit_columns(expr, add_input, set);
}

void column_set_add_key(struct column_set *set, const struct keyspace *keyspace)
{
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        column_set_add_inputs(set, keyspace->fields[i].value.expr);
}

void column_set_add_index(struct column_set *set, const struct index *index)
{
    column_set_add_key(set, &index->keyspace);
    column_set_add_list(set, index->keyspace.stored, index->keyspace.schema.column_count);
    column_set_add_inputs(set, index->predicate.expr);
}

struct input_census {
    const struct column_set *set;
    bool member;
    bool stranger;
};

static void count_input(void *context, uint32_t position)
{
    struct input_census *census = context;
    if (census->set->has[position])
        census->member = true;
    else
        census->stranger = true;
}

static struct input_census take_census(const struct column_set *set, const struct expr *expr)
{
    struct input_census census = {set};
    if (expr != NULL)
        expr_visit_columns(expr, count_input, &census);
    return census;
}

bool column_set_feeds(const struct column_set *set, const struct expr *expr)
{
    return take_census(set, expr).member;
}

bool column_set_covers(const struct column_set *set, const struct expr *expr)
{
    return !take_census(set, expr).stranger;
}

bool column_set_feeds_index(const struct column_set *set, const struct index *index)
{
    const struct keyspace *keyspace = &index->keyspace;
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        if (column_set_feeds(set, keyspace->fields[i].value.expr))
            return true;
    for (uint32_t i = 0; i < keyspace->schema.column_count; i++)
        if (set->has[keyspace->stored[i]])
            return true;
    return column_set_feeds(set, index->predicate.expr);
}

bool column_set_contains(const struct column_set *set, const struct column_set *other)
{
    for (uint32_t i = 0; i < other->count; i++)
        if (!set->has[other->items[i]])
            return false;
    return true;
}
