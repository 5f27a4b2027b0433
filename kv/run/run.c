/* Opening, sharing, checking and copying a run. */
#include <stdlib.h>

#include "kv/run/internal.h"
#include "kv/run/overlap.h"
#include "kv/run/search/filter.h"

#define COPY_PIECE_SIZE ((size_t)1 << 20)

static enum status read_footer(struct run *run, struct fs_file *file, struct error *err)
{
    uint64_t size;
    char trailer[RUN_TRAILER_SIZE], *footer;
    TRY(fs_size(file, &size, err));
    if (size < RUN_HEADER_SIZE + RUN_TRAILER_SIZE)
        return run_error_damaged(run, 0, "it ends too soon", err);
    TRY(fs_read(file, size - RUN_TRAILER_SIZE, trailer, sizeof trailer, err));
    uint32_t footer_size = load_u32(trailer), version = load_u32(trailer + 4);
    if (footer_size > size - RUN_HEADER_SIZE - RUN_TRAILER_SIZE)
        return run_error_damaged(run, 0, "it does not end with a footer", err);
    TRY_ALLOC(footer = arena_alloc(&run->arena, footer_size), err);
    TRY(fs_read(file, size - RUN_TRAILER_SIZE - footer_size, footer, footer_size, err));
    struct slice bytes = slice_make(footer, footer_size);
    if (hash_bytes_seeded(bytes, hash_combine(run->summary.number, version)) !=
        load_u64(trailer + 8))
        return run_error_damaged(run, 0, "its footer does not match its checksum", err);
    if (version == 0 || version > RUN_FORMAT_VERSION) {
        char name[RUN_NAME_SIZE];
        run_file_name(name, run->summary.number, 0);
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "file \"%s/%s\" has format %u, and this version of Bennu reads up to %d",
                         run->pool->fs->path, name, version, RUN_FORMAT_VERSION);
    }
    run->version = version;
    TRY(run_decode_footer(run, bytes, err));
    run->files[0].size = size;
    for (uint32_t i = 0; i < run->layout.family_count; i++)
        run->summary.bytes += run->files[i].size;
    return STATUS_OK;
}

enum status run_open(struct run_pool *pool, uint64_t number, struct run **result, struct error *err)
{
    struct run *run;
    TRY_ALLOC(run = malloc(sizeof *run), err);
    *run = (struct run){.pool = pool,
                        .summary.number = number,
                        .references = 1,
                        .kept = true,
                        .overlaps_mutex = PTHREAD_MUTEX_INITIALIZER};
    struct run_file file = {0};
    enum status status = run_file_acquire(run, 0, &file, err);
    if (status == STATUS_OK) {
        status = read_footer(run, file.file, err);
        run_file_release(pool, &file);
        run_file_close(pool, &file);
    }
    if (status != STATUS_OK) {
        run_release(run);
        return STATUS_ERROR;
    }
    budget_adjust(pool->budget, BUDGET_CACHE, &run->charged, sizeof *run + run->arena.size);
    *result = run;
    return STATUS_OK;
}

enum status run_open_passing(const struct run *run, struct run **handle, struct error *err)
{
    TRY(run_open(run->pool, run->summary.number, handle, err));
    run_set_commit_time(*handle, atomic_load(&run->commit_time));
    (*handle)->passing = true;
    return STATUS_OK;
}

void run_retain(struct run *run)
{
    atomic_fetch_add_explicit(&run->references, 1, memory_order_relaxed);
}

void run_release(struct run *run)
{
    if (run == NULL || atomic_fetch_sub(&run->references, 1) != 1)
        return;
    overlaps_forget(run);
    for (uint32_t i = 0; i < run->group_fences.count; i++)
        group_drop_cached(&run->groups[i]);
    for (uint32_t family = 0; family < run->layout.family_count; family++) {
        run_file_close(run->pool, &run->files[family]);
        if (!atomic_load(&run->kept) && run->files[family].size > 0)
            run_file_remove(run->pool, run->summary.number, family);
    }
    budget_adjust(run->pool->budget, BUDGET_CACHE, &run->charged, 0);
    pthread_mutex_destroy(&run->overlaps_mutex);
    arena_free(&run->arena);
    free(run);
}

void run_keep(struct run *run, bool keep)
{
    atomic_store(&run->kept, keep);
}

struct run_summary run_summary(const struct run *run)
{
    struct run_summary summary = run->summary;
    summary.commit_time = atomic_load_explicit(&run->commit_time, memory_order_relaxed);
    summary.oldest_time = run_resolve_time(run, summary.oldest_time);
    summary.newest_time = run_resolve_time(run, summary.newest_time);
    return summary;
}

void run_set_commit_time(struct run *run, int64_t time)
{
    atomic_store(&run->commit_time, time);
}

struct run_ref run_whole(struct run *run)
{
    return (struct run_ref){run, 0, run->summary.rows};
}

/* ---- Verifying ---- */

struct verifier {
    struct run *run;
    struct buffer previous; /* Key. */
    struct block_keys keys;
};

static enum status verify_header(struct run *run, uint32_t family, struct buffer *bytes,
                                 struct error *err)
{
    struct run_file *file = &run->files[family];
    char expected[RUN_HEADER_SIZE];
    run_file_header(expected, run->version, run->summary.number, family);
    TRY(run_file_read(run, family, 0, sizeof expected, bytes, err));
    if (!slice_equal(buffer_slice(bytes), slice_make(expected, sizeof expected)))
        return run_error_damaged(run, family, "its header is wrong", err);
    uint64_t size;
    TRY(run_file_acquire(run, family, file, err));
    enum status status = fs_size(file->file, &size, err);
    run_file_release(run->pool, file);
    TRY(status);
    return size == file->size ? STATUS_OK
                              : run_error_damaged(run, family, "its size is wrong", err);
}

static enum status verify_keys(struct verifier *verifier, struct run_group *group, uint32_t block,
                               struct error *err)
{
    const struct run *run = verifier->run;
    TRY(block_keys_read(&verifier->keys, group, block, err));
    if (!slice_equal(block_key(&verifier->keys, 0),
                     run->block_fences.keys[group->first_block + block]))
        return run_error_damaged(run, 0, "a block does not start with its fence key", err);
    struct slice previous = buffer_slice(&verifier->previous);
    uint32_t rows = group_block_rows(group, block);
    for (uint32_t row = 0; row < rows; row++) {
        struct slice key = block_key(&verifier->keys, row);
        if (slice_compare(previous, key) >= 0)
            return run_error_damaged(run, 0, "its keys are out of order", err);
        if (!filter_may_contain(cache_peek(&group->filter), group->filter.size, hash_bytes(key)))
            return run_error_damaged(run, 0, "a key is missing from its Bloom filter", err);
        previous = key;
    }
    buffer_clear(&verifier->previous);
    buffer_append(&verifier->previous, previous);
    return buffer_check(&verifier->previous, err);
}

static enum status verify_group(struct verifier *verifier, struct run_group *group,
                                struct error *err)
{
    TRY(group_load_filter(group, err));
    for (uint32_t column = 0; column < verifier->run->layout.column_count; column++) {
        for (uint32_t block = 0; block < group->block_count; block++) {
            const struct page *page;
            TRY(group_page(group, column, block, group->block_count, &page, err));
        }
    }
    for (uint32_t block = 0; block < group->block_count; block++)
        TRY(verify_keys(verifier, group, block, err));
    return STATUS_OK;
}

static enum status verify_all(struct verifier *verifier, const struct cancel *cancel,
                              struct error *err)
{
    struct run *run = verifier->run;
    for (uint32_t family = 0; family < run->layout.family_count; family++)
        if (run->files[family].size > 0)
            TRY(verify_header(run, family, &verifier->keys.bytes, err));
    for (uint32_t i = 0; i < run->group_fences.count; i++) {
        TRY(cancel_check(cancel, err));
        group_hold(&run->groups[i]);
        enum status status = verify_group(verifier, &run->groups[i], err);
        group_let_go(&run->groups[i]);
        group_drop_cached(&run->groups[i]);
        TRY(status);
    }
    if (!slice_equal(buffer_slice(&verifier->previous), run->summary.last_key))
        return run_error_damaged(run, 0, "it does not end with its last key", err);
    return STATUS_OK;
}

enum status run_verify(struct run *run, const struct cancel *cancel, struct error *err)
{
    struct verifier verifier = {0};
    TRY(run_open_passing(run, &verifier.run, err));
    enum status status = verify_all(&verifier, cancel, err);
    buffer_free(&verifier.previous);
    buffer_free(&verifier.keys.bytes);
    run_release(verifier.run);
    return status;
}

/* ---- Copying ---- */

static enum status copy_file(struct run *run, uint32_t family, struct fs_file *copy,
                             struct buffer *piece, const struct cancel *cancel, struct error *err)
{
    uint64_t size = run->files[family].size;
    for (uint64_t offset = 0; offset < size; offset += piece->size) {
        TRY(cancel_check(cancel, err));
        TRY(run_file_read(run, family, offset, MIN(size - offset, COPY_PIECE_SIZE), piece, err));
        TRY(fs_write(copy, offset, buffer_slice(piece), err));
    }
    return fs_sync(copy, err);
}

enum status run_copy(struct run *run, struct fs *target, const struct cancel *cancel,
                     struct error *err)
{
    for (uint32_t family = 0; family < run->layout.family_count; family++) {
        if (run->files[family].size == 0)
            continue;
        char name[RUN_NAME_SIZE];
        struct fs_file *copy;
        struct buffer piece = {0};
        run_file_name(name, run->summary.number, family);
        TRY(fs_open(target, name, FS_CREATE, &copy, err));
        enum status status = copy_file(run, family, copy, &piece, cancel, err);
        buffer_free(&piece);
        fs_close(copy);
        TRY(status);
    }
    return STATUS_OK;
}
