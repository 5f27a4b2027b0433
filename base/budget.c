#include "base/budget.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of a small limit, the cache leaves a larger share unused. */
#define SMALL_LIMIT_SLACK ((size_t)32 << 20)

/* The number in a control group's file, or SIZE_MAX if there is none. */
static size_t read_group_limit(const char *root, const char *group, const char *name)
{
    char text[1024];
    snprintf(text, sizeof text, "%s%s/%s", root, group, name);
    FILE *file = fopen(text, "re");
    if (file == NULL)
        return SIZE_MAX;
    size_t limit = fgets(text, sizeof text, file) != NULL ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit != 0 ? limit : SIZE_MAX;
}

/* The tightest limit on `group` and its ancestors. Shortens `group` as it climbs. */
static size_t tightest_limit(const char *root, char *group, const char *name)
{
    size_t limit = SIZE_MAX;
    for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/')) {
        *end = '\0';
        size_t own = read_group_limit(root, group, name);
        limit = MIN(limit, own);
    }
    return limit;
}

static size_t container_limit(void)
{
    static const char version_1[] = ":memory:";
    static const char version_2[] = "0::";
    size_t limit = SIZE_MAX;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (file == NULL)
        return limit;
    char line[512];
    while (fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        char *controller = strstr(line, version_1);
        size_t found = SIZE_MAX;
        if (controller != NULL)
            found = tightest_limit("/sys/fs/cgroup/memory", controller + strlen(version_1),
                                   "memory.limit_in_bytes");
        else if (strncmp(line, version_2, strlen(version_2)) == 0)
            found = tightest_limit("/sys/fs/cgroup", line + strlen(version_2), "memory.max");
        limit = MIN(limit, found);
    }
    fclose(file);
    return limit;
}

size_t budget_default_limit(void)
{
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t container = container_limit();
    /* The other half is for the host program and the kernel's cache of our files. */
    return MIN(machine, container) / 2 >> 20 << 20;
}

static size_t used(const struct budget *budget, enum budget_use use)
{
    return atomic_load_explicit(&budget->used[use], memory_order_relaxed);
}

size_t budget_ceiling(const struct budget *budget, enum budget_use use)
{
    size_t limit = atomic_load_explicit(&budget->limit, memory_order_relaxed);
    size_t writes = used(budget, BUDGET_WRITES);
    size_t queries = used(budget, BUDGET_QUERIES);
    size_t others = use == BUDGET_WRITES ? queries : writes + (use == BUDGET_CACHE ? queries : 0);
    /* Each use can count on an eighth, so that none of them starves another. */
    size_t least = limit / 8;
    unsigned share = atomic_load_explicit(&budget->cache_share, memory_order_relaxed);
    size_t cache_least = share != 0 ? limit / 100 * share : least;
    /* For what nothing counts: small buffers, and the allocator's gaps. */
    size_t slack = MAX(MIN(limit / 4, SMALL_LIMIT_SLACK), limit / 8);
    size_t shared = limit - (use == BUDGET_CACHE ? slack : cache_least);
    if (use == BUDGET_CACHE)
        least = cache_least;
    size_t left = others + least < shared ? shared - others : least;
    return use == BUDGET_WRITES ? MIN(left, limit / 2) : left;
}

bool budget_has_room(const struct budget *budget, enum budget_use use, size_t size)
{
    return used(budget, use) + size <= budget_ceiling(budget, use);
}

static void fit_cache(struct budget *budget, bool may_pause)
{
    if (budget->shrink_cache != NULL && !budget_has_room(budget, BUDGET_CACHE, 0))
        budget->shrink_cache(budget->cache, may_pause);
}

void budget_set_limit(struct budget *budget, size_t limit)
{
    atomic_store(&budget->limit, limit);
    fit_cache(budget, true);
}

void budget_charge(struct budget *budget, enum budget_use use, size_t size)
{
    atomic_fetch_add_explicit(&budget->used[use], size, memory_order_relaxed);
    /* A writer may be holding up other commits. */
    if (use != BUDGET_CACHE)
        fit_cache(budget, use != BUDGET_WRITES);
}

void budget_release(struct budget *budget, enum budget_use use, size_t size)
{
    atomic_fetch_sub_explicit(&budget->used[use], size, memory_order_relaxed);
}

void budget_adjust(struct budget *budget, enum budget_use use, size_t *charged, size_t size)
{
    if (size > *charged)
        budget_charge(budget, use, size - *charged);
    else if (size < *charged)
        budget_release(budget, use, *charged - size);
    *charged = size;
}
