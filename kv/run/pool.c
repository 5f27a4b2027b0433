/* What runs share, and their files: only so many are open at a time, the idle longest go first. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "kv/run/pages/glimpse.h"

/* Leaves most of the process's descriptors to the host and to other databases. */
#define DESCRIPTOR_SHARE 6
#define OPEN_FILES_MIN 16
#define OPEN_FILES_MAX 4096

static uint32_t open_files_allowed(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (uint32_t)MIN(MAX(limit.rlim_cur / DESCRIPTOR_SHARE, OPEN_FILES_MIN), OPEN_FILES_MAX);
}

enum status run_pool_create(struct fs *fs, struct budget *budget, uint64_t next_number,
                            struct run_pool **result, struct error *err)
{
    struct run_pool *pool;
    TRY_ALLOC(pool = malloc(sizeof *pool), err);
    *pool = (struct run_pool){.fs = fs,
                              .budget = budget,
                              .next_number = next_number,
                              .next_dictionary = 1,
                              .page_rows = VECTOR_SIZE,
                              .files_mutex = PTHREAD_MUTEX_INITIALIZER,
                              .open_count_max = open_files_allowed()};
    cache_init(&pool->cache, budget);
    *result = pool;
    return STATUS_OK;
}

void run_pool_free(struct run_pool *pool)
{
    if (pool == NULL)
        return;
    assert(pool->open_count == 0);
    glimpses_free_spares(pool);
    cache_close(&pool->cache);
    pthread_mutex_destroy(&pool->files_mutex);
    free(pool);
}

uint64_t run_pool_next_number(const struct run_pool *pool)
{
    return atomic_load(&pool->next_number);
}

void run_pool_reserve_number(struct run_pool *pool, uint64_t number)
{
    uint64_t next = atomic_load(&pool->next_number);
    while (next <= number && !atomic_compare_exchange_weak(&pool->next_number, &next, number + 1))
        continue;
}

void run_pool_set_page_rows(struct run_pool *pool, uint32_t rows)
{
    atomic_store(&pool->page_rows, rows == 0 ? VECTOR_SIZE : MIN(rows, VECTOR_SIZE));
}

void run_pool_tidy(struct run_pool *pool)
{
    cache_tidy(&pool->cache);
}

bool run_pool_is_roomy(const struct run_pool *pool)
{
    return cache_is_roomy(&pool->cache);
}

void run_pool_count_pages(const struct run_pool *pool, uint64_t *hits, uint64_t *misses)
{
    uint64_t reads = atomic_load(&pool->pages_read);
    *misses = atomic_load(&pool->pages_missed);
    *hits = reads - MIN(reads, *misses);
}

/* ---- Names and headers ---- */

void run_file_name(char name[RUN_NAME_SIZE], uint64_t number, uint32_t family)
{
    snprintf(name, RUN_NAME_SIZE, "%08" PRIu64 ".%" PRIu32 ".run", number, family);
}

bool run_parse_file_name(const char *name, uint64_t *number)
{
    char *end, expected[RUN_NAME_SIZE];
    *number = strtoull(name, &end, 10);
    if (*end != '.')
        return false;
    run_file_name(expected, *number, (uint32_t)strtoul(end + 1, NULL, 10));
    return strcmp(name, expected) == 0;
}

void run_file_header(char header[RUN_HEADER_SIZE], uint32_t version, uint64_t number,
                     uint32_t family)
{
    slice_write(header, SLICE("BennuRun"));
    store_u32(header + 8, version);
    store_u32(header + 12, family);
    store_u64(header + 16, number);
}

void run_report_damage(const struct run *run, uint32_t family, const char *cause, struct error *err)
{
    char name[RUN_NAME_SIZE];
    run_file_name(name, run->summary.number, family);
    fs_report_damage(run->pool->fs, name, cause, err);
}

void run_file_remove(struct run_pool *pool, uint64_t number, uint32_t family)
{
    char name[RUN_NAME_SIZE];
    struct error ignored;
    run_file_name(name, number, family);
    fs_remove(pool->fs, name, &ignored);
}

/* ---- Descriptors. The static functions run under the mutex. ---- */

static void leave_idle(struct run_pool *pool, struct run_file *file)
{
    *(file->older != NULL ? &file->older->newer : &pool->oldest_idle) = file->newer;
    *(file->newer != NULL ? &file->newer->older : &pool->newest_idle) = file->older;
}

static void close_idle(struct run_pool *pool, struct run_file *file)
{
    leave_idle(pool, file);
    fs_close(file->file);
    file->file = NULL;
    pool->open_count--;
}

static enum status open_file(struct run *run, uint32_t family, struct run_file *file,
                             struct error *err)
{
    struct run_pool *pool = run->pool;
    while (pool->open_count >= pool->open_count_max && pool->oldest_idle != NULL)
        close_idle(pool, pool->oldest_idle);
    char name[RUN_NAME_SIZE];
    run_file_name(name, run->summary.number, family);
    if (fs_open(pool->fs, name, FS_READ, &file->file, err) != STATUS_OK) {
        file->file = NULL;
        if (error_is(err, SQLSTATE_UNDEFINED_FILE))
            return run_error_damaged(run, family, "it is missing", err);
        return STATUS_ERROR;
    }
    pool->open_count++;
    return STATUS_OK;
}

enum status run_file_acquire(struct run *run, uint32_t family, struct run_file *file,
                             struct error *err)
{
    enum status status = STATUS_OK;
    pthread_mutex_lock(&run->pool->files_mutex);
    if (file->file == NULL)
        status = open_file(run, family, file, err);
    else if (file->users == 0)
        leave_idle(run->pool, file);
    file->users += status == STATUS_OK;
    pthread_mutex_unlock(&run->pool->files_mutex);
    return status;
}

void run_file_release(struct run_pool *pool, struct run_file *file)
{
    pthread_mutex_lock(&pool->files_mutex);
    if (--file->users == 0) {
        file->older = pool->newest_idle;
        file->newer = NULL;
        *(file->older != NULL ? &file->older->newer : &pool->oldest_idle) = file;
        pool->newest_idle = file;
    }
    pthread_mutex_unlock(&pool->files_mutex);
}

void run_file_close(struct run_pool *pool, struct run_file *file)
{
    pthread_mutex_lock(&pool->files_mutex);
    if (file->file != NULL)
        close_idle(pool, file);
    pthread_mutex_unlock(&pool->files_mutex);
}

enum status run_file_read(struct run *run, uint32_t family, uint64_t offset, size_t size,
                          struct buffer *bytes, struct error *err)
{
    struct run_file *file = &run->files[family];
    if (offset > file->size || size > file->size - offset)
        return run_error_damaged(run, family, "something lies past its end", err);
    buffer_clear(bytes);
    TRY_ALLOC(buffer_reserve(bytes, size), err);
    TRY(run_file_acquire(run, family, file, err));
    enum status status = fs_read(file->file, offset, bytes->data, size, err);
    run_file_release(run->pool, file);
    bytes->size = size;
    return status;
}
