/*
 * An edition: every space and its regions at one moment.
 *
 * Editions and spaces are reference-counted, and immutable once shared. A change is made on a
 * draft, which shares whatever it has not edited with the edition that it copies.
 */
#pragma once

#include "base/search.h"
#include "kv/state/definition.h"
#include "kv/state/region.h"

struct region_slot {
    uint64_t head; /* The first bytes of the region's start, which settle most comparisons. */
    struct region *region;
};

struct space {
    uint32_t id;
    atomic_uint references;
    struct definition *definition;
    size_t region_count;
    struct region_slot slots[]; /* In key order, covering all keys. */
};

struct space_slot {
    uint32_t id;
    struct space *space;
};

struct edition {
    uint64_t stamp; /* Of the last commit that changed a space or brought runs. */
    bool has_ttl;
    uint32_t space_count;
    struct space_slot *slots; /* By ascending id. */
    struct edition *next_retired;
    atomic_uint references;
};

/* With no region yet and room for `region_room`. Takes a reference of its own to `definition`. */
MUST_USE struct space *space_create(uint32_t id, struct definition *definition, size_t region_room);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);
/* These two take over the caller's reference to `region`, and need a space that is not shared. */
void space_append_region(struct space *space, struct region *region);
void space_set_region(struct space *space, size_t position, struct region *region);

static inline struct region *space_region(const struct space *space, size_t position)
{
    return space->slots[position].region;
}

size_t space_search_regions(const struct space *space, struct slice key);

/* The position of the region whose range holds `key`. */
static inline size_t space_find_region(const struct space *space, struct slice key)
{
    return space->region_count == 1 ? 0 : space_search_regions(space, key);
}

/* Positions from `first` on and before `end`. */
struct region_span {
    size_t first;
    size_t end;
};

/* The regions whose ranges overlap `range`. */
struct region_span space_find_homes(const struct space *space, struct key_range range);

/* The regions that may hold keys of `range`: in a local space, all. */
static inline struct region_span space_find_regions(const struct space *space,
                                                    struct key_range range)
{
    if (space->region_count == 1 || definition_is_local(space->definition))
        return (struct region_span){0, space->region_count};
    return space_find_homes(space, range);
}

/*
 * Takes the range's keys out of the runs of a space that is not shared. Reads of the past before
 * `time` then fail there. After a failure, some of its regions may have changed.
 */
MUST_USE enum status space_erase(struct space *space, struct key_range range, int64_t time,
                                 struct error *err);

/* A copy of `edition`, or an empty one if that is NULL. NULL without memory. */
MUST_USE struct edition *edition_draft(const struct edition *edition);
struct edition *edition_ref(struct edition *edition);
void edition_unref(struct edition *edition);

/* The position of the first space whose id is at least `id`. */
static inline uint32_t edition_search(const struct edition *edition, uint32_t id)
{
    return (uint32_t)LOWER_BOUND(at, 0, edition->space_count, edition->slots[at].id < id);
}

/* NULL if there is no such space. */
static inline struct space *edition_find(const struct edition *edition, uint32_t id)
{
    uint32_t position = edition_search(edition, id);
    return position < edition->space_count && edition->slots[position].id == id
               ? edition->slots[position].space
               : NULL;
}

/* Runs the statement that follows for each `region` of each `space`. `break` leaves one space. */
#define FOR_EACH_REGION(edition, space, region)                                             \
    for (uint32_t slot_ = 0; slot_ < (edition)->space_count; slot_++)                       \
        for (size_t position_ = 0; (space) = (edition)->slots[slot_].space,                 \
                    position_ < (space)->region_count &&                                    \
                                       ((region) = space_region(space, position_)) != NULL; \
             position_++)

/* Adds `space` or replaces the one with its id, and takes over the reference even on failure. */
MUST_USE enum status edition_put(struct edition *draft, struct space *space, struct error *err);
void edition_remove(struct edition *draft, uint32_t id);
/* Gives the draft's space `id`, which exists, in a copy that may be changed. */
MUST_USE enum status edition_edit(struct edition *draft, uint32_t id, struct space **space,
                                  struct error *err);
/* Puts `region` in the place of the one with its start, and takes over the reference. NULL fails.
 */
MUST_USE enum status edition_set_region(struct edition *draft, uint32_t id, struct region *region,
                                        struct error *err);

/* Distinct runs, retained, by ascending number. */
struct run_list {
    struct run_list *next;
    size_t count;
    struct run *runs[];
};

MUST_USE struct run_list *run_list_create(size_t room);
MUST_USE struct run_list *run_list_of_edition(const struct edition *edition);
/* The position of the run with this number, or `count`. */
size_t run_list_find(const struct run_list *list, uint64_t number);
/* Frees the lists that follow it too. */
void run_list_free(struct run_list *list);
