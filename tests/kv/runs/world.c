#include "tests/kv/runs/world.h"

#include <math.h>

#include "tests/test.h"

#define STYLES 6

static const char *const dynamic_names[WORLD_DYNAMIC] = {"a", "ab", "b", "c"};

uint64_t world_below(struct world *world, uint64_t bound)
{
    return random_below(&world->random, bound);
}

void *world_alloc(struct world *world, size_t count, size_t size)
{
    void *memory = arena_calloc(&world->arena, count, size);
    if (memory == NULL)
        abort();
    return memory;
}

static struct slice keep(struct world *world, struct buffer *bytes)
{
    char *copy = world_alloc(world, bytes->size, 1);
    struct slice kept = {copy, (size_t)(slice_write(copy, buffer_slice(bytes)) - copy)};
    buffer_free(bytes);
    return kept;
}

static int64_t random_integer(struct world *world, unsigned style)
{
    static const int64_t edges[] = {INT64_MIN, INT64_MAX, 0, -1, 255, 256, 65536, INT32_MIN};
    switch (style) {
    case 0:
        return 7;
    case 1:
        return (int64_t)world_below(world, 20) - 10;
    case 2:
        return (int64_t)world_below(world, 60000) * 1000000 + 5;
    case 3:
        return edges[world_below(world, COUNT_OF(edges))];
    default:
        return (int64_t)random_next(&world->random) >> (style == 4 ? 0 : 40);
    }
}

static struct slice random_bytes(struct world *world, unsigned style)
{
    static const char letters[] = {0, 1, 'a', 'b', (char)0xfe, (char)0xff};
    struct buffer bytes = {0};
    if (style == 2 || style == 3)
        buffer_repeat(&bytes, style == 2 ? 'p' : (char)0xff, 40);
    if (style == 5 && world_below(world, 200) == 0)
        buffer_repeat(&bytes, 'x', 2000);
    for (size_t size = style == 0 ? 0 : world_below(world, style == 1 ? 3 : 12); size > 0; size--)
        buffer_append_byte(&bytes, letters[world_below(world, sizeof letters)]);
    return keep(world, &bytes);
}

static struct value random_value(struct world *world, enum value_kind kind, unsigned style)
{
    static const double edges[] = {0.0, -0.0, NAN, INFINITY, -INFINITY, 1e300, 5e-324, 0.1};
    if (kind == KIND_BYTES)
        return value_bytes(random_bytes(world, style));
    int64_t number = random_integer(world, style);
    if (kind == KIND_REAL)
        return value_real(style == 3 ? edges[world_below(world, COUNT_OF(edges))]
                                     : (double)number / (style == 2 ? 3 : 100));
    if (kind == KIND_INTEGER)
        return value_integer(number);
    if (style == 4)
        return value_decimal((struct decimal){(int128)number * 1000, 4});
    return value_decimal((struct decimal){number, style == 5 ? (int)world_below(world, 4) - 1 : 2});
}

struct value world_value(struct world *world, uint32_t column)
{
    if (world_below(world, 100) < world->null_percents[column])
        return VALUE_NULL;
    return random_value(world, world->columns[column].kind, world->styles[column]);
}

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static void make_keys(struct world *world, size_t count)
{
    const uint32_t parts = world->schema.key.count;
    unsigned styles[WORLD_PARTS_MAX];
    for (uint32_t i = 0; i < parts; i++) {
        world->parts[i] =
            (struct key_part){.kind = world_below(world, 3) ? KIND_INTEGER : KIND_BYTES,
                              .width = (uint8_t)(1 << world_below(world, 4)),
                              .descending = world_below(world, 3) == 0,
                              .nullable = world_below(world, 4) == 0};
        styles[i] =
            (unsigned)(i + 1 == parts ? 4 + world_below(world, 2) : world_below(world, STYLES));
    }
    /* Serial numbers, whose blocks may have no gap, are matched in a way of their own. */
    const bool serial = parts == 1 && world_below(world, 2) == 0;
    int64_t number = -100;
    if (serial)
        world->parts[0] = (struct key_part){.kind = KIND_INTEGER, .width = 4};
    world->keys = world_alloc(world, count, sizeof *world->keys);
    for (size_t k = 0; k < count; k++) {
        struct buffer key = {0};
        for (uint32_t i = 0; i < parts; i++) {
            struct value value = random_value(world, world->parts[i].kind, styles[i]);
            if (serial)
                value = value_integer(number += 1 + (world_below(world, 100) == 0));
            value.null = world->parts[i].nullable && world_below(world, 10) == 0;
            key_append(&key, world->parts[i], &value);
        }
        world->keys[k] = keep(world, &key);
    }
    qsort(world->keys, count, sizeof *world->keys, compare_keys);
    for (size_t k = 0; k < count; k++)
        if (k == 0 || !slice_equal(world->keys[k], world->keys[world->key_count - 1]))
            world->keys[world->key_count++] = world->keys[k];
}

void world_init(struct world *world, uint64_t seed, size_t keys, uint32_t versions)
{
    static const unsigned null_percents[] = {0, 0, 0, 5, 50, 97, 100};
    *world = (struct world){.random = seed};
    world->schema = (struct space_schema){
        .key = {world->parts, 1 + (uint32_t)world_below(world, WORLD_PARTS_MAX)},
        .families = world->families,
        .family_count = 1 + (uint32_t)world_below(world, WORLD_FAMILIES_MAX),
        .columns = world->columns,
        .column_count = WORLD_COLUMNS};
    for (uint32_t i = 0; i < world->schema.family_count; i++)
        world->families[i] =
            (struct space_family){(enum compression)world_below(world, 4), versions};
    for (uint32_t i = 0, id = 0; i < WORLD_COLUMNS; i++, id++) {
        id += world_below(world, 4) == 0 ? (uint32_t)world_below(world, 40) : 0;
        world->styles[i] = (unsigned)world_below(world, STYLES);
        world->null_percents[i] = null_percents[world_below(world, COUNT_OF(null_percents))];
        struct space_column *column = &world->columns[i];
        *column = (struct space_column){id, (enum value_kind)world_below(world, 4),
                                        (uint32_t)world_below(world, world->schema.family_count),
                                        VALUE_NULL};
        if (world_below(world, 5) == 0)
            column->fill = random_value(world, column->kind, 1);
        world->fields[world->field_count++] = (struct space_field){FIELD_COLUMN, id};
    }
    for (uint32_t i = 0; i < WORLD_DYNAMIC; i++)
        world->fields[world->field_count++] =
            (struct space_field){FIELD_DYNAMIC, i * world->schema.family_count / WORLD_DYNAMIC,
                                 slice_of(dynamic_names[i])};
    for (uint32_t i = 0; i < world->schema.key.count; i++)
        world->fields[world->field_count++] = (struct space_field){FIELD_KEY_PART, i};
    make_keys(world, keys);
}

void world_free(struct world *world)
{
    arena_free(&world->arena);
}

enum value_kind world_field_kind(const struct world *world, uint32_t field)
{
    if (field >= WORLD_CELLS)
        return world->parts[field - WORLD_CELLS].kind;
    return field < WORLD_COLUMNS ? world->columns[field].kind : KIND_BYTES;
}

struct slice world_bound(struct world *world)
{
    struct buffer bound = {0};
    buffer_append(&bound, world->keys[world_below(world, world->key_count)]);
    if (world_below(world, 2))
        bound.size = 1 + world_below(world, bound.size);
    uint64_t twist = world_below(world, 5);
    if (twist == 0)
        key_successor(&bound, 0);
    else if (twist == 1)
        buffer_append_byte(&bound, world_below(world, 2) ? 0 : (int)world_below(world, 256));
    else if (twist == 2)
        bound.data[world_below(world, bound.size)] = (char)world_below(world, 256);
    return keep(world, &bound);
}

struct row_change world_change(struct world *world, size_t key, enum change_kind kind)
{
    struct row_change change = {.kind = kind, .key = world->keys[key]};
    if (kind == CHANGE_DELETE)
        return change;
    uint32_t *ids = world_alloc(world, WORLD_COLUMNS, sizeof *ids);
    struct value *values = world_alloc(world, WORLD_COLUMNS, sizeof *values);
    struct dynamic_cell *dynamic = world_alloc(world, WORLD_DYNAMIC, sizeof *dynamic);
    for (uint32_t i = 0; i < WORLD_COLUMNS; i++) {
        if (kind == CHANGE_PUT ? i == 3 && world_below(world, 4) == 0 : world_below(world, 3) > 0)
            continue;
        ids[change.count] = world->columns[i].id;
        values[change.count++] = world_value(world, i);
    }
    for (uint32_t i = 0; i < WORLD_DYNAMIC; i++) {
        const struct space_field *field = &world->fields[WORLD_COLUMNS + i];
        if (world_below(world, 20) == 0)
            dynamic[change.dynamic_count++] = (struct dynamic_cell){
                field->id, field->name,
                world_below(world, 5) ? random_value(world, KIND_BYTES, 4) : VALUE_NULL};
    }
    change.columns = ids;
    change.values = values;
    change.dynamic = dynamic;
    return change;
}

struct entry world_entry(struct world *world, const struct row_change *change, int64_t time)
{
    struct buffer bytes = {0};
    entry_encode_change(&bytes, &world->schema, change);
    return entry_decode(keep(world, &bytes), time);
}

void plain_row_apply(struct plain_row *row, const struct world *world,
                     const struct row_change *change)
{
    for (uint32_t i = 0; i < WORLD_CELLS; i++) {
        const struct space_field *field = &world->fields[i];
        if (change->kind != CHANGE_MERGE || !row->exists)
            row->cells[i] = i < WORLD_COLUMNS ? world->columns[i].fill : VALUE_NULL;
        for (uint32_t k = 0; i < WORLD_COLUMNS && k < change->count; k++)
            if (change->columns[k] == field->id)
                row->cells[i] = change->values[k];
        for (uint32_t k = 0; i >= WORLD_COLUMNS && k < change->dynamic_count; k++)
            if (slice_equal(change->dynamic[k].name, field->name))
                row->cells[i] = change->dynamic[k].value;
    }
    row->exists = change->kind != CHANGE_DELETE;
}

void plain_row_check(const struct plain_row *row, const struct world *world,
                     const struct value *values)
{
    assert_true(row->exists);
    for (uint32_t i = 0; i < WORLD_CELLS; i++)
        if (!value_identical(world_field_kind(world, i), &row->cells[i], &values[i]))
            test_fail("cell %u differs", i);
}
