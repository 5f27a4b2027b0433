#include "kv/memtable/blocks.h"

#include <stdlib.h>

#include "base/huge.h"

/* NULL unless there are more than `kept` bytes of them. */
static struct block *take_spare(struct block_pool *pool, size_t kept)
{
    pthread_mutex_lock(&pool->mutex);
    struct block *block = pool->spare_bytes > kept ? pool->spares : NULL;
    if (block != NULL) {
        pool->spares = block->older;
        pool->spare_bytes -= block->size;
    }
    pthread_mutex_unlock(&pool->mutex);
    return block;
}

static bool keep_spare(struct block_pool *pool, struct block *block)
{
    pthread_mutex_lock(&pool->mutex);
    bool kept = pool->spare_bytes + block->size <= pool->spare_limit;
    if (kept) {
        block->older = pool->spares;
        pool->spares = block;
        pool->spare_bytes += block->size;
    }
    pthread_mutex_unlock(&pool->mutex);
    return kept;
}

static void give_back(struct block_pool *pool, struct block *block)
{
    budget_release(pool->budget, BUDGET_WRITES, block->size);
    if (block->size == HUGE_PAGE_SIZE)
        huge_free(block, HUGE_PAGE_SIZE);
    else
        free(block);
}

void block_pool_limit(struct block_pool *pool, size_t bytes)
{
    pthread_mutex_lock(&pool->mutex);
    pool->spare_limit = bytes;
    pthread_mutex_unlock(&pool->mutex);
    for (struct block *block; (block = take_spare(pool, bytes)) != NULL;)
        give_back(pool, block);
}

struct block *block_allocate(struct block_pool *pool, size_t size)
{
    struct block *block = size == HUGE_PAGE_SIZE ? take_spare(pool, 0) : NULL;
    if (block == NULL) {
        block = size == HUGE_PAGE_SIZE ? huge_alloc(size) : malloc(size);
        if (block == NULL)
            return NULL;
        budget_charge(pool->budget, BUDGET_WRITES, size);
    }
    *block = (struct block){.size = size};
    return block;
}

void block_free_all(struct block_pool *pool, struct block *block)
{
    while (block != NULL) {
        struct block *older = block->older;
        if (block->size != HUGE_PAGE_SIZE || !keep_spare(pool, block))
            give_back(pool, block);
        block = older;
    }
}
