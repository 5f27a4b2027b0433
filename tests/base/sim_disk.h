/*
 * A directory in memory that fails calls, fills up and loses power, as a seed decides. Safe from
 * any thread. It allocates with reallocarray(), so tests that fail malloc() do not reach it.
 *
 * Every call of `struct fs_methods` but `size`, `lock`, `close` and `free` is one operation.
 */
#pragma once

#include "base/fs.h"

#define SIM_SECTOR_SIZE 512

struct sim_disk;

struct sim_disk *sim_disk_create(uint64_t seed);
/* The same files, synced and not, with no faults set and the count of operations at 0. */
struct sim_disk *sim_disk_clone(struct sim_disk *disk, uint64_t seed);
/* All its files must be closed and its file systems freed. */
void sim_disk_free(struct sim_disk *disk);
/* A file system on the disk, for fs_free(). Several may exist, and compete for its lock. */
struct fs *sim_disk_mount(struct sim_disk *disk);

/* How many operations there have been. */
uint64_t sim_disk_operations(struct sim_disk *disk);
size_t sim_disk_open_files(struct sim_disk *disk);
size_t sim_disk_file_count(struct sim_disk *disk);
/* Of all files that have a name or are open. */
uint64_t sim_disk_bytes(struct sim_disk *disk);

/* ---- Faults. `n` counts from now: 1 is the next operation, and 0 is never. ---- */

/*
 * That one operation fails with 58030. A write may be partly done, and a sync may forget some of
 * what it was to save, as Linux does, so that a later one succeeds without saving it.
 */
void sim_disk_fail_at(struct sim_disk *disk, uint64_t n);
/* Power is lost during that operation: it may take effect, and it and all later ones fail. */
void sim_disk_crash_at(struct sim_disk *disk, uint64_t n);
/* Whether the operation chosen by the last call of those two was reached. */
bool sim_disk_fault_happened(struct sim_disk *disk);
/* Writes that would pass this many bytes in all fail with 53100. 0 for no limit. */
void sim_disk_set_capacity(struct sim_disk *disk, uint64_t bytes);
/*
 * Syncs of files whose names match the fnmatch() pattern report success and do nothing; the
 * directory's name is ".". With `n` > 0, only the n-th of them from now. NULL ends this.
 */
void sim_disk_skip_syncs(struct sim_disk *disk, const char *pattern, uint64_t n);

/*
 * Cuts the power, unless that has happened, and restores it. Of what was not synced, all, nothing
 * or any mixture of sectors, file sizes and directory changes survives. Files must be closed.
 */
void sim_disk_power_cycle(struct sim_disk *disk);

/* ---- Damage, which is lasting and is no operation ---- */

/* The name at `index` in the directory, valid until that changes; NULL past the end. */
const char *sim_disk_file_name(struct sim_disk *disk, size_t index);
uint64_t sim_disk_file_size(struct sim_disk *disk, const char *name);
void sim_disk_flip(struct sim_disk *disk, const char *name, uint64_t offset, uint8_t bits);
void sim_disk_truncate(struct sim_disk *disk, const char *name, uint64_t size);
