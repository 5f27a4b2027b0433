#include "tests/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Containers often give /dev/shm only 64 MB. */
#define MEMORY_ROOM_MIN (1ULL << 30)

static const char *choose_parent(void)
{
    const char *named = getenv("TMPDIR");
    if (named != NULL)
        return named;
    struct statvfs memory;
    if (access("/dev/shm", W_OK) == 0 && statvfs("/dev/shm", &memory) == 0 &&
        (unsigned long long)memory.f_bavail * memory.f_frsize >= MEMORY_ROOM_MIN)
        return "/dev/shm";
    return "/tmp";
}

void scratch_create(char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/bennu-test-XXXXXX", choose_parent());
    if (mkdtemp(path) == NULL) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

void scratch_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
