/*
 * Memory that is handed out in pieces and freed all at once. A zeroed arena is empty and ready.
 * One thread uses an arena at a time. Allocations return NULL when memory runs out.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define ARENA_ALIGNMENT 8

struct arena {
    char *next;
    size_t room;
    size_t size; /* Bytes taken from the system, for those who count against a budget. */
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
};

void arena_free(struct arena *arena);
/* Frees every piece but keeps one block, so that an arena in steady use stops calling malloc. */
void arena_reset(struct arena *arena);
/* Has `cleanup` run, newest first, at the next reset or free. On failure it runs at once. */
MUST_USE enum status arena_defer(struct arena *arena, void (*cleanup)(void *), void *object,
                                 struct error *err);

MUST_USE void *arena_alloc_block(struct arena *arena, size_t size);

/* Uninitialised bytes. A size of 0 gives a valid pointer. */
MUST_USE static inline void *arena_alloc(struct arena *arena, size_t size)
{
    if (UNLIKELY(size >= arena->room))
        return arena_alloc_block(arena, size);
    size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    void *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    return piece;
}

MUST_USE void *arena_calloc(struct arena *arena, size_t count, size_t size);
MUST_USE void *arena_copy(struct arena *arena, const void *data, size_t size);
/* A copy with a NUL after it. */
MUST_USE char *arena_text(struct arena *arena, struct slice text);
MUST_USE PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);

/* Points `pointer` at `count` zeroed objects, or returns "out of memory" from the caller. */
#define TRY_NEW(pointer, arena, count, err) \
    TRY_ALLOC((pointer) = arena_calloc(arena, count, sizeof *(pointer)), err)

/* An array that grows in an arena. A zeroed list is empty. `typedef LIST(int) int_list;` */
#define LIST(type)       \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Appends the last argument to `*list`, or returns "out of memory" from the caller. */
#define TRY_PUSH(arena, list, err, ...)                                                       \
    do {                                                                                      \
        if ((list)->count >= (list)->capacity) {                                              \
            void *grown_ = arena_grow(arena, (list)->items, (list)->count, &(list)->capacity, \
                                      sizeof *(list)->items);                                 \
            TRY_ALLOC(grown_, err);                                                           \
            (list)->items = grown_;                                                           \
        }                                                                                     \
        (list)->items[(list)->count] = (__VA_ARGS__);                                         \
        (list)->count++;                                                                      \
    } while (0)

/* Copies `count` items into a larger array, whose length it stores in `*capacity`. */
MUST_USE void *arena_grow(struct arena *arena, const void *items, size_t count, size_t *capacity,
                          size_t item_size);
