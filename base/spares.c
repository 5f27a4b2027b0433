#include "base/spares.h"

#include "base/huge.h"

struct spare {
    struct spare *next;
};

/* NULL unless there are more than `kept` bytes of them. */
static struct spare *pop(struct spares *spares, size_t kept)
{
    pthread_mutex_lock(&spares->mutex);
    struct spare *spare = spares->bytes > kept ? spares->first : NULL;
    if (spare != NULL) {
        spares->first = spare->next;
        spares->bytes -= HUGE_PAGE_SIZE;
        spares->unused = MIN(spares->unused, spares->bytes);
    }
    pthread_mutex_unlock(&spares->mutex);
    return spare;
}

/* The total stays, so nothing has to make room. */
static void recharge(struct budget *budget, enum budget_use from, enum budget_use to)
{
    atomic_fetch_add_explicit(&budget->used[to], HUGE_PAGE_SIZE, memory_order_relaxed);
    budget_release(budget, from, HUGE_PAGE_SIZE);
}

static bool push(struct budget *budget, enum budget_use use, struct spare *spare)
{
    struct spares *spares = &budget->spares;
    pthread_mutex_lock(&spares->mutex);
    const bool kept = spares->bytes + HUGE_PAGE_SIZE <= spares->limit;
    if (kept) {
        recharge(budget, use, BUDGET_WRITES);
        spare->next = spares->first;
        spares->first = spare;
        spares->bytes += HUGE_PAGE_SIZE;
    }
    pthread_mutex_unlock(&spares->mutex);
    return kept;
}

static void give_back(struct budget *budget, enum budget_use use, void *page)
{
    budget_release(budget, use, HUGE_PAGE_SIZE);
    huge_free(page, HUGE_PAGE_SIZE);
}

void *spares_take(struct budget *budget, enum budget_use use)
{
    void *page = pop(&budget->spares, 0);
    if (page != NULL)
        recharge(budget, BUDGET_WRITES, use);
    else if ((page = huge_alloc(HUGE_PAGE_SIZE)) != NULL)
        budget_charge(budget, use, HUGE_PAGE_SIZE);
    return page;
}

void spares_give(struct budget *budget, enum budget_use use, void *page)
{
    /* A cache that is evicting must gain room by it. */
    if ((use == BUDGET_CACHE && !budget_has_room(budget, use, HUGE_PAGE_SIZE)) ||
        !push(budget, use, page))
        give_back(budget, use, page);
}

static void free_beyond(struct budget *budget, size_t kept)
{
    for (struct spare *spare; (spare = pop(&budget->spares, kept)) != NULL;)
        give_back(budget, BUDGET_WRITES, spare);
}

void spares_limit(struct budget *budget, size_t bytes)
{
    pthread_mutex_lock(&budget->spares.mutex);
    budget->spares.limit = bytes;
    pthread_mutex_unlock(&budget->spares.mutex);
    free_beyond(budget, bytes);
}

void spares_free_unused(struct budget *budget)
{
    struct spares *spares = &budget->spares;
    pthread_mutex_lock(&spares->mutex);
    const size_t needed = spares->bytes - spares->unused;
    const bool has_unused = spares->unused > 0;
    pthread_mutex_unlock(&spares->mutex);
    if (has_unused)
        free_beyond(budget, needed);
    pthread_mutex_lock(&spares->mutex);
    spares->unused = spares->bytes;
    pthread_mutex_unlock(&spares->mutex);
}
