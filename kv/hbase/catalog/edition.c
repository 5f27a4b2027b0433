#include "kv/hbase/catalog/edition.h"

#include <stdlib.h>

#include "base/search.h"
#include "kv/hbase/hbase.h"

static void release_item(struct catalog_item *item)
{
    if (--item->references != 0)
        return;
    hbase_space_unref(item->space);
    free(item);
}

static enum status make_item(uint64_t key, struct slice bytes, const struct hbase_edition *earlier,
                             struct catalog_item **item, struct error *err)
{
    struct catalog_item *made = earlier != NULL ? hbase_edition_item(earlier, key) : NULL;
    if (made != NULL && slice_equal(made->bytes, bytes)) {
        made->references++;
        *item = made;
        return STATUS_OK;
    }
    TRY_ALLOC(made = malloc(sizeof *made + bytes.size), err);
    *made = (struct catalog_item){key, slice_make(made + 1, bytes.size), NULL, 1};
    memcpy(made + 1, bytes.data, bytes.size);
    if (key >> 32 == ITEM_SPACE && hbase_space_decode(bytes, &made->space, err) != STATUS_OK) {
        free(made);
        return STATUS_ERROR;
    }
    *item = made;
    return STATUS_OK;
}

enum status hbase_edition_create(uint64_t number, struct hbase_edition **edition, struct error *err)
{
    TRY_ALLOC(*edition = malloc(sizeof **edition), err);
    **edition = (struct hbase_edition){.number = number, .references = 1};
    return STATUS_OK;
}

struct hbase_edition *hbase_edition_ref(struct hbase_edition *edition)
{
    atomic_fetch_add_explicit(&edition->references, 1, memory_order_relaxed);
    return edition;
}

void hbase_edition_unref(struct hbase_edition *edition)
{
    if (edition == NULL || --edition->references != 0)
        return;
    for (size_t i = 0; i < edition->count; i++)
        release_item(edition->items[i]);
    free(edition->items);
    free(edition);
}

void hbase_edition_assign(struct hbase_edition **edition, struct hbase_edition *next)
{
    if (*edition == next)
        return;
    hbase_edition_ref(next);
    hbase_edition_unref(*edition);
    *edition = next;
}

static size_t lower_bound(const struct hbase_edition *edition, uint64_t key)
{
    return LOWER_BOUND(at, 0, edition->count, edition->items[at]->key < key);
}

struct catalog_item *hbase_edition_item(const struct hbase_edition *edition, uint64_t key)
{
    size_t place = lower_bound(edition, key);
    return place < edition->count && edition->items[place]->key == key ? edition->items[place]
                                                                       : NULL;
}

struct hbase_space *hbase_edition_space(const struct hbase_edition *edition, uint32_t id)
{
    const struct catalog_item *item = hbase_edition_item(edition, item_key(ITEM_SPACE, id));
    return item != NULL ? item->space : NULL;
}

enum status hbase_find_space(const struct hbase_edition *edition, uint32_t id,
                             struct hbase_space **space, struct error *err)
{
    if (LIKELY((*space = hbase_edition_space(edition, id)) != NULL))
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_TABLE, "the table or index in space %u does not exist",
                     id);
}

static enum status reserve(struct hbase_edition *edition, size_t count, struct error *err)
{
    if (edition->items != NULL && count <= edition->capacity)
        return STATUS_OK;
    size_t capacity = count + count / 2;
    struct catalog_item **items;
    TRY_ALLOC(items = realloc(edition->items, capacity * sizeof *items), err);
    edition->items = items;
    edition->capacity = capacity;
    return STATUS_OK;
}

/* Leaves `*edition` with one holder, and room for one more item. */
static enum status make_private(struct hbase_edition **edition, struct error *err)
{
    struct hbase_edition *from = *edition, *copy;
    if (from->references == 1)
        return reserve(from, from->count + 1, err);
    TRY(hbase_edition_create(from->number, &copy, err));
    if (reserve(copy, from->count + 1, err) != STATUS_OK) {
        free(copy);
        return STATUS_ERROR;
    }
    for (; copy->count < from->count; copy->count++) {
        copy->items[copy->count] = from->items[copy->count];
        copy->items[copy->count]->references++;
    }
    hbase_edition_unref(from);
    *edition = copy;
    return STATUS_OK;
}

enum status hbase_edition_set(struct hbase_edition **edition, uint64_t key,
                              const struct slice *bytes, const struct hbase_edition *earlier,
                              struct error *err)
{
    struct catalog_item *item = NULL;
    TRY(make_private(edition, err));
    if (bytes != NULL)
        TRY(make_item(key, *bytes, earlier, &item, err));
    struct hbase_edition *own = *edition;
    struct catalog_item **place = own->items + lower_bound(own, key);
    size_t after = (size_t)(own->items + own->count - place);
    size_t removed = after > 0 && (*place)->key == key;
    size_t added = item != NULL;
    if (removed)
        release_item(*place);
    memmove(place + added, place + removed, (after - removed) * sizeof *place);
    if (added)
        *place = item;
    own->count = own->count + added - removed;
    return STATUS_OK;
}

enum status hbase_edition_set_space(struct hbase_edition **edition, const struct hbase_space *space,
                                    struct error *err)
{
    struct buffer encoded = {0};
    hbase_space_encode(&encoded, space);
    struct slice bytes = buffer_slice(&encoded);
    enum status status = buffer_check(&encoded, err);
    if (status == STATUS_OK)
        status = hbase_edition_set(edition, item_key(ITEM_SPACE, space->id), &bytes, NULL, err);
    buffer_free(&encoded);
    return status;
}

enum status hbase_edition_compare(const struct hbase_edition *from, const struct hbase_edition *to,
                                  item_visitor *visit, void *context, struct error *err)
{
    for (size_t i = 0, k = 0;;) {
        const struct catalog_item *before = from != NULL && i < from->count ? from->items[i] : NULL;
        const struct catalog_item *after = k < to->count ? to->items[k] : NULL;
        if (before == NULL && after == NULL)
            return STATUS_OK;
        if (before != NULL && after != NULL && before->key != after->key)
            *(before->key < after->key ? &after : &before) = NULL;
        i += before != NULL;
        k += after != NULL;
        if (before != after &&
            (before == NULL || after == NULL || !slice_equal(before->bytes, after->bytes)))
            TRY(visit(context, before, after, err));
    }
}
