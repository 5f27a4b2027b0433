#include "kv/state/edition.h"

#include <stdlib.h>

/* ---- Spaces ---- */

struct space *space_create(uint32_t id, struct definition *definition, size_t region_room)
{
    struct space *space = malloc(sizeof *space + region_room * sizeof *space->slots);
    if (space != NULL)
        *space =
            (struct space){.id = id, .references = 1, .definition = definition_ref(definition)};
    return space;
}

struct space *space_ref(struct space *space)
{
    atomic_fetch_add_explicit(&space->references, 1, memory_order_relaxed);
    return space;
}

void space_unref(struct space *space)
{
    if (space == NULL || --space->references != 0)
        return;
    for (size_t i = 0; i < space->region_count; i++)
        region_unref(space_region(space, i));
    definition_unref(space->definition);
    free(space);
}

void space_append_region(struct space *space, struct region *region)
{
    space->slots[space->region_count++] =
        (struct region_slot){key_head(region->range.start), region};
}

void space_set_region(struct space *space, size_t position, struct region *region)
{
    region_unref(space->slots[position].region);
    space->slots[position].region = region;
}

ALWAYS_INLINE bool starts_by(const struct region_slot *slot, uint64_t head, struct slice key)
{
    bool reached = slot->head < head;
    if (UNLIKELY(slot->head == head))
        reached = slice_compare(slot->region->range.start, key) <= 0;
    return reached;
}

size_t space_search_regions(const struct space *space, struct slice key)
{
    uint64_t head = key_head(key);
    return LAST_REACHED(at, 0, space->region_count, starts_by(&space->slots[at], head, key));
}

struct region_span space_find_homes(const struct space *space, struct key_range range)
{
    struct region_span span = {space_search_regions(space, range.start), space->region_count};
    if (range.end.size > 0) {
        size_t last = space_search_regions(space, range.end);
        span.end = last + !slice_equal(space_region(space, last)->range.start, range.end);
        span.end = MAX(span.end, span.first);
    }
    return span;
}

/* ---- Editions ---- */

struct edition *edition_draft(const struct edition *edition)
{
    uint32_t count = edition != NULL ? edition->space_count : 0;
    struct edition *draft = calloc(1, sizeof *draft);
    struct space_slot *slots = malloc((count + 1) * sizeof *slots);
    if (draft == NULL || slots == NULL) {
        free(draft);
        free(slots);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        slots[i] = edition->slots[i];
        space_ref(slots[i].space);
    }
    draft->references = 1;
    draft->stamp = edition != NULL ? edition->stamp : 0;
    draft->slots = slots;
    draft->space_count = count;
    return draft;
}

struct edition *edition_ref(struct edition *edition)
{
    atomic_fetch_add_explicit(&edition->references, 1, memory_order_relaxed);
    return edition;
}

void edition_unref(struct edition *edition)
{
    if (edition == NULL || --edition->references != 0)
        return;
    for (uint32_t i = 0; i < edition->space_count; i++)
        space_unref(edition->slots[i].space);
    free(edition->slots);
    free(edition);
}

enum status edition_put(struct edition *draft, struct space *space, struct error *err)
{
    uint32_t position = edition_search(draft, space->id);
    if (edition_find(draft, space->id) != NULL) {
        space_unref(draft->slots[position].space);
    } else {
        struct space_slot *slots = realloc(draft->slots, (draft->space_count + 1) * sizeof *slots);
        if (slots == NULL) {
            space_unref(space);
            return error_out_of_memory(err);
        }
        memmove(&slots[position + 1], &slots[position],
                (draft->space_count++ - position) * sizeof *slots);
        draft->slots = slots;
    }
    draft->slots[position] = (struct space_slot){space->id, space};
    return STATUS_OK;
}

void edition_remove(struct edition *draft, uint32_t id)
{
    struct space_slot *slot = &draft->slots[edition_search(draft, id)];
    space_unref(slot->space);
    memmove(slot, slot + 1, (size_t)(&draft->slots[--draft->space_count] - slot) * sizeof *slot);
}

enum status edition_edit(struct edition *draft, uint32_t id, struct space **space,
                         struct error *err)
{
    struct space *shared = *space = edition_find(draft, id);
    assert(shared != NULL);
    if (shared->references == 1)
        return STATUS_OK;
    TRY_ALLOC(*space = space_create(id, shared->definition, shared->region_count), err);
    for (size_t i = 0; i < shared->region_count; i++)
        space_append_region(*space, region_ref(space_region(shared, i)));
    return edition_put(draft, *space, err);
}

enum status edition_set_region(struct edition *draft, uint32_t id, struct region *region,
                               struct error *err)
{
    struct space *space;
    TRY_ALLOC(region, err);
    if (edition_edit(draft, id, &space, err) != STATUS_OK) {
        region_unref(region);
        return STATUS_ERROR;
    }
    space_set_region(space, space_find_region(space, region->range.start), region);
    return STATUS_OK;
}

/* ---- Lists of runs ---- */

struct run_list *run_list_create(size_t room)
{
    return calloc(1, sizeof(struct run_list) + room * sizeof(struct run *));
}

static int compare_runs(const void *a, const void *b)
{
    uint64_t first = run_summary(*(struct run *const *)a).number;
    uint64_t second = run_summary(*(struct run *const *)b).number;
    return COMPARE(first, second);
}

struct run_list *run_list_of_edition(const struct edition *edition)
{
    const struct space *space;
    const struct region *region;
    size_t count = 0;
    FOR_EACH_REGION (edition, space, region)
        count += region->run_count;
    struct run_list *list = run_list_create(count);
    if (list == NULL)
        return NULL;
    count = 0;
    FOR_EACH_REGION (edition, space, region) {
        for (uint32_t i = 0; i < region->run_count; i++)
            list->runs[count++] = region->runs[i].run;
    }
    qsort(list->runs, count, sizeof(struct run *), compare_runs);
    for (size_t i = 0; i < count; i++) {
        if (list->count == 0 || list->runs[i] != list->runs[list->count - 1]) {
            run_retain(list->runs[i]);
            list->runs[list->count++] = list->runs[i];
        }
    }
    return list;
}

size_t run_list_find(const struct run_list *list, uint64_t number)
{
    size_t place = LOWER_BOUND(at, 0, list->count, run_summary(list->runs[at]).number < number);
    bool found = place < list->count && run_summary(list->runs[place]).number == number;
    return found ? place : list->count;
}

void run_list_free(struct run_list *list)
{
    while (list != NULL) {
        struct run_list *next = list->next;
        for (size_t i = 0; i < list->count; i++)
            run_release(list->runs[i]);
        free(list);
        list = next;
    }
}

/* ---- Erasing ---- */

static enum status append_runs_outside(struct region *rest, const struct region *region,
                                       struct key_range range, struct error *err)
{
    for (uint32_t i = 0; i < region->run_count; i++) {
        const struct run_ref ref = region->runs[i];
        struct run_ref erased = ref;
        TRY(region_narrow_run(&erased, range, err));
        if (erased.begin == erased.end)
            erased.begin = erased.end = ref.end;
        if (ref.begin < erased.begin)
            region_append_run(rest, (struct run_ref){ref.run, ref.begin, erased.begin});
        if (erased.end < ref.end)
            region_append_run(rest, (struct run_ref){ref.run, erased.end, ref.end});
    }
    return STATUS_OK;
}

enum status space_erase(struct space *space, struct key_range range, int64_t time,
                        struct error *err)
{
    const struct region_span span = space_find_regions(space, range);
    for (size_t i = span.first; i < span.end; i++) {
        const struct region *region = space_region(space, i);
        struct region *rest;
        TRY_ALLOC(rest = region_copy_bare(region, 2 * (size_t)region->run_count), err);
        if (append_runs_outside(rest, region, range, err) != STATUS_OK) {
            region_unref(rest);
            return STATUS_ERROR;
        }
        if (rest->run_rows < region->run_rows)
            rest->forgotten_until = MAX(rest->forgotten_until, time);
        space_set_region(space, i, rest);
    }
    return STATUS_OK;
}
