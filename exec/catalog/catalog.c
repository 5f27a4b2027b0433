#include "exec/catalog/catalog.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/search.h"

struct catalog {
    atomic_uint holders;
    const struct object **objects;
    size_t count;
    struct catalog_entry *names; /* Open addressing, at most half full. */
    size_t name_mask;
    struct reference *references; /* By ascending parent. */
    size_t reference_count;
    struct arena arena;
};

void object_retain(const struct object *object)
{
    atomic_fetch_add(&((struct object *)object)->references, 1);
}

void object_release(const struct object *object)
{
    struct object *owned = (struct object *)object;
    if (owned != NULL && atomic_fetch_sub(&owned->references, 1) == 1)
        arena_free(&owned->arena);
}

/* The position of the first object whose id is not below `id`. */
static size_t lower_bound(const struct catalog *catalog, uint32_t id)
{
    return LOWER_BOUND(at, 0, catalog->count, catalog->objects[at]->id < id);
}

static void apply_change(struct catalog *catalog, struct catalog_change change)
{
    size_t position = lower_bound(catalog, change.id);
    const struct object **slot = &catalog->objects[position];
    size_t removed = position < catalog->count && (*slot)->id == change.id;
    size_t added = change.object != NULL;
    memmove(slot + added, slot + removed, (catalog->count - position - removed) * sizeof *slot);
    catalog->count += added - removed;
    if (added)
        *slot = change.object;
}

static const char *entry_name(struct catalog_entry entry)
{
    return entry.index != NULL ? entry.index->keyspace.name : entry.object->name;
}

/* The name's slot, or the empty one where it belongs. `kind` counts only outside schemas. */
static struct catalog_entry *find_slot(const struct catalog *catalog, enum object_kind kind,
                                       const char *schema, const char *name)
{
    for (size_t i = hash_bytes_seeded(slice_of(name), hash_bytes(slice_of(schema)));; i++) {
        struct catalog_entry *slot = &catalog->names[i & catalog->name_mask];
        if (slot->object == NULL || (strcmp(entry_name(*slot), name) == 0 &&
                                     strcmp(slot->object->schema_name, schema) == 0 &&
                                     (schema[0] != '\0' || slot->object->kind == kind)))
            return slot;
    }
}

static void add_name(struct catalog *catalog, const struct object *object,
                     const struct index *index)
{
    struct catalog_entry entry = {object, index};
    *find_slot(catalog, object->kind, object->schema_name, entry_name(entry)) = entry;
}

static int compare_references(const void *a, const void *b)
{
    const struct reference *left = a;
    const struct reference *right = b;
    if (left->key->parent != right->key->parent)
        return COMPARE(left->key->parent, right->key->parent);
    return left->child != right->child ? COMPARE(left->child->id, right->child->id)
                                       : COMPARE(left->key, right->key);
}

static enum status build_lookups(struct catalog *catalog, struct error *err)
{
    size_t names = catalog->count;
    size_t references = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        if (catalog->objects[i]->kind == OBJECT_TABLE) {
            names += catalog->objects[i]->table.index_count;
            references += catalog->objects[i]->table.foreign_key_count;
        }
    }
    size_t slots = 2;
    while (slots < 2 * names)
        slots *= 2;
    catalog->name_mask = slots - 1;
    TRY_NEW(catalog->names, &catalog->arena, slots, err);
    TRY_NEW(catalog->references, &catalog->arena, references, err);

    for (size_t i = 0; i < catalog->count; i++) {
        const struct object *object = catalog->objects[i];
        add_name(catalog, object, NULL);
        if (object->kind != OBJECT_TABLE)
            continue;
        const struct table *table = &object->table;
        for (uint32_t j = 0; j < table->index_count; j++)
            add_name(catalog, object, &table->indexes[j]);
        for (uint32_t j = 0; j < table->foreign_key_count; j++)
            catalog->references[catalog->reference_count++] =
                (struct reference){table, &table->foreign_keys[j]};
    }
    qsort(catalog->references, references, sizeof *catalog->references, compare_references);
    return STATUS_OK;
}

static enum status fill(struct catalog *catalog, const struct catalog *base,
                        const struct catalog_change *changes, size_t count, struct error *err)
{
    catalog->count = base != NULL ? base->count : 0;
    TRY_NEW(catalog->objects, &catalog->arena, catalog->count + count, err);
    if (base != NULL)
        memcpy(catalog->objects, base->objects, base->count * sizeof *base->objects);
    for (size_t i = 0; i < count; i++)
        apply_change(catalog, changes[i]);
    return build_lookups(catalog, err);
}

enum status catalog_derive(const struct catalog *base, const struct catalog_change *changes,
                           size_t count, const struct catalog **catalog, struct error *err)
{
    struct arena arena = {0};
    struct catalog *derived;
    TRY_NEW(derived, &arena, 1, err);
    derived->arena = arena;
    if (fill(derived, base, changes, count, err) != STATUS_OK) {
        arena_free(&derived->arena);
        return STATUS_ERROR;
    }
    for (size_t i = 0; i < derived->count; i++)
        object_retain(derived->objects[i]);
    atomic_init(&derived->holders, 1);
    *catalog = derived;
    return STATUS_OK;
}

void catalog_retain(const struct catalog *catalog)
{
    atomic_fetch_add(&((struct catalog *)catalog)->holders, 1);
}

void catalog_release(const struct catalog *catalog)
{
    struct catalog *owned = (struct catalog *)catalog;
    if (owned == NULL || atomic_fetch_sub(&owned->holders, 1) != 1)
        return;
    for (size_t i = 0; i < owned->count; i++)
        object_release(owned->objects[i]);
    arena_free(&owned->arena);
}

static void release_held(void *catalog)
{
    catalog_release(catalog);
}

enum status catalog_hold(const struct catalog *catalog, struct arena *arena, struct error *err)
{
    catalog_retain(catalog);
    return arena_defer(arena, release_held, (void *)catalog, err);
}

size_t catalog_count(const struct catalog *catalog)
{
    return catalog->count;
}

const struct object *catalog_at(const struct catalog *catalog, size_t position)
{
    return catalog->objects[position];
}

const struct object *catalog_object(const struct catalog *catalog, uint32_t id)
{
    size_t position = lower_bound(catalog, id);
    bool found = position < catalog->count && catalog->objects[position]->id == id;
    return found ? catalog->objects[position] : NULL;
}

const struct table *catalog_table(const struct catalog *catalog, uint32_t id)
{
    const struct object *object = catalog_object(catalog, id);
    return object != NULL && object->kind == OBJECT_TABLE ? &object->table : NULL;
}

const struct object *catalog_find_global(const struct catalog *catalog, enum object_kind kind,
                                         const char *name)
{
    return find_slot(catalog, kind, "", name)->object;
}

const struct object *catalog_owned_sequence(const struct catalog *catalog, uint32_t table_id,
                                            uint32_t column_id)
{
    for (size_t i = 0; i < catalog->count; i++) {
        const struct object *object = catalog->objects[i];
        if (object->kind == OBJECT_SEQUENCE && object->sequence.owner == table_id &&
            object->sequence.owner_column == column_id)
            return object;
    }
    return NULL;
}

struct catalog_entry catalog_find(const struct catalog *catalog, const char *schema,
                                  const char *name)
{
    return *find_slot(catalog, OBJECT_TABLE, schema, name);
}

const struct reference *catalog_references(const struct catalog *catalog, uint32_t id,
                                           size_t *count)
{
    const struct reference *first = catalog->references;
    const struct reference *end = first + catalog->reference_count;
    while (first < end && first->key->parent < id)
        first++;
    for (*count = 0; first + *count < end && first[*count].key->parent == id;)
        ++*count;
    return first;
}
