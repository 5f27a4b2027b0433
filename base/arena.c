#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Many arenas hold little, and malloc serves up to 1 KiB from a list that the thread keeps. */
#define FIRST_BLOCK_SIZE ((size_t)1000)
#define BLOCK_SIZE_MIN ((size_t)8 << 10)
#define BLOCK_SIZE_MAX ((size_t)1 << 20)
#define SMALL_PIECE_SIZE 80

/* The first block of the chain is the one that pieces are cut from. */
struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *older;
    void (*run)(void *);
    void *object;
};

static void free_blocks(struct arena_block *block)
{
    while (block != NULL) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

static void run_cleanups(struct arena *arena)
{
    while (arena->cleanups != NULL) {
        struct arena_cleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->older;
        cleanup->run(cleanup->object);
    }
}

void arena_free(struct arena *arena)
{
    if (arena->next == NULL) /* Many are never used. */
        return;
    run_cleanups(arena);
    /* The arena may itself lie in one of its blocks. */
    struct arena_block *blocks = arena->blocks;
    *arena = (struct arena){0};
    free_blocks(blocks);
}

void arena_reset(struct arena *arena)
{
    run_cleanups(arena);
    struct arena_block *kept = arena->blocks;
    if (kept == NULL || kept->size > BLOCK_SIZE_MAX) {
        arena_free(arena);
        return;
    }
    free_blocks(kept->older);
    kept->older = NULL;
    arena->next = kept->bytes;
    arena->room = arena->size = kept->size;
}

enum status arena_defer(struct arena *arena, void (*cleanup)(void *), void *object,
                        struct error *err)
{
    struct arena_cleanup *entry = arena_alloc(arena, sizeof *entry);
    if (entry == NULL) {
        cleanup(object);
        return error_out_of_memory(err);
    }
    *entry = (struct arena_cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return STATUS_OK;
}

void *arena_alloc_block(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4)
        return NULL;
    size = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    size_t usual = arena->size == 0 ? FIRST_BLOCK_SIZE
                                    : MIN(MAX(arena->size * 2, BLOCK_SIZE_MIN), BLOCK_SIZE_MAX);
    size_t block_size = MAX(size, usual);
    struct arena_block *block = malloc(sizeof *block + block_size);
    if (block == NULL)
        return NULL;
    block->size = block_size;
    arena->size += block_size;

    if (size >= BLOCK_SIZE_MAX && arena->blocks != NULL) {
        /* A block for one large piece goes behind the current one, whose room stays in use. */
        block->older = arena->blocks->older;
        arena->blocks->older = block;
    } else {
        block->older = arena->blocks;
        arena->blocks = block;
        arena->next = block->bytes + size;
        arena->room = block_size - size;
    }
    return block->bytes;
}

void *arena_calloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    /* Most pieces are small, and clearing a fixed size of the unused room takes no call. */
    if (total <= SMALL_PIECE_SIZE && arena->room > SMALL_PIECE_SIZE)
        return memset(arena_alloc(arena, total), 0, SMALL_PIECE_SIZE);
    void *piece = arena_alloc(arena, total);
    return piece != NULL ? memset(piece, 0, total) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = arena_alloc(arena, size);
    if (copy != NULL)
        slice_write(copy, slice_make(data, size));
    return copy;
}

char *arena_text(struct arena *arena, struct slice text)
{
    char *copy = arena_alloc(arena, text.size + 1);
    if (copy != NULL)
        *slice_write(copy, text) = '\0';
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = size > 0 ? arena_alloc(arena, size) : NULL;
    if (text != NULL) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void *arena_grow(struct arena *arena, const void *items, size_t count, size_t *capacity,
                 size_t item_size)
{
    size_t grown_capacity = MAX(count * 2, 4);
    char *grown = arena_alloc(arena, grown_capacity * item_size);
    if (grown != NULL) {
        slice_write(grown, slice_make(items, count * item_size));
        *capacity = grown_capacity;
    }
    return grown;
}
