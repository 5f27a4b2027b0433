/* The file-system interface on a real directory. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"

#define FILE_MODE 0600
#define DIRECTORY_MODE 0700
#define FREED_AT_ONCE ((off_t)8 << 20)

struct posix_fs {
    struct fs fs;
    int descriptor;
    char path[];
};

struct posix_file {
    struct fs_file file;
    const struct fs *fs;
    int descriptor;
    char name[];
};

static int directory_of(const struct fs *fs)
{
    return ((const struct posix_fs *)fs)->descriptor;
}

static enum status fail(const struct fs *fs, const char *action, const char *name,
                        struct error *err)
{
    return error_system(err, errno, "could not %s file \"%s/%s\"", action, fs->path, name);
}

static enum status fail_directory(const char *action, const char *path, struct error *err)
{
    return error_system(err, errno, "could not %s directory \"%s\"", action, path);
}

/* ---- Files ---- */

static enum status file_read(struct fs_file *base, uint64_t offset, void *data, size_t size,
                             struct error *err)
{
    struct posix_file *file = (struct posix_file *)base;
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return fail(file->fs, "read", file->name, err);
        if (count == 0)
            return fs_error_damaged(file->fs, file->name, "it ends too soon", err);
        done += (size_t)count;
    }
    return STATUS_OK;
}

static enum status file_write(struct fs_file *base, uint64_t offset, struct slice data,
                              struct error *err)
{
    struct posix_file *file = (struct posix_file *)base;
    while (data.size > 0) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pwrite(file->descriptor, data.data, data.size, (off_t)offset));
        if (count == 0)
            errno = ENOSPC;
        if (count <= 0)
            return fail(file->fs, "write", file->name, err);
        data = slice_skip(data, (size_t)count);
        offset += (uint64_t)count;
    }
    return STATUS_OK;
}

static enum status file_size(struct fs_file *base, uint64_t *size, struct error *err)
{
    struct posix_file *file = (struct posix_file *)base;
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0)
        return fail(file->fs, "measure", file->name, err);
    *size = (uint64_t)facts.st_size;
    return STATUS_OK;
}

static enum status file_sync(struct fs_file *base, struct error *err)
{
    struct posix_file *file = (struct posix_file *)base;
    if (TEMP_FAILURE_RETRY(fdatasync(file->descriptor)) != 0)
        return fail(file->fs, "sync", file->name, err);
    return STATUS_OK;
}

/* It does not wait, because waiting would use up the report of an error that `sync` must get. */
static void file_start_sync(struct fs_file *base, uint64_t offset, uint64_t size)
{
    sync_file_range(((struct posix_file *)base)->descriptor, (off_t)offset, (off_t)size,
                    SYNC_FILE_RANGE_WRITE);
}

static void file_close(struct fs_file *base)
{
    close(((struct posix_file *)base)->descriptor);
    free(base);
}

/* ---- The directory ---- */

static int open_temporary(const struct fs *fs, const void *owner)
{
    int descriptor = openat(directory_of(fs), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, FILE_MODE);
    if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return descriptor;
    /* The file system has no nameless files, so this one has a name for an instant. */
    char name[64];
    snprintf(name, sizeof name, "scratch.%ld.%p", (long)getpid(), owner);
    descriptor = openat(directory_of(fs), name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, FILE_MODE);
    if (descriptor >= 0)
        unlinkat(directory_of(fs), name, 0);
    return descriptor;
}

static enum status directory_open(struct fs *fs, const char *name, enum fs_mode mode,
                                  struct fs_file **result, struct error *err)
{
    static const int flags[] = {
        [FS_READ] = O_RDONLY, [FS_WRITE] = O_RDWR, [FS_CREATE] = O_RDWR | O_CREAT | O_TRUNC};
    size_t name_size = strlen(name) + 1;
    struct posix_file *file;
    TRY_ALLOC(file = malloc(sizeof *file + name_size), err);
    file->file.methods = fs->methods;
    file->fs = fs;
    memcpy(file->name, name, name_size);
    if (mode == FS_TEMPORARY)
        file->descriptor = open_temporary(fs, file);
    else
        file->descriptor = (int)TEMP_FAILURE_RETRY(
            openat(directory_of(fs), name, flags[mode] | O_CLOEXEC, FILE_MODE));
    if (file->descriptor < 0) {
        enum status status = fail(fs, mode >= FS_CREATE ? "create" : "open", name, err);
        free(file);
        return status;
    }
    *result = &file->file;
    return STATUS_OK;
}

static enum status directory_rename(struct fs *fs, const char *from, const char *to,
                                    struct error *err)
{
    if (renameat(directory_of(fs), from, directory_of(fs), to) != 0)
        return fail(fs, "rename", from, err);
    return STATUS_OK;
}

/*
 * Freeing many blocks at once can keep the disk from a commit's sync for tens of milliseconds,
 * above all where it discards them. So a large file that has lost its last name goes in pieces.
 */
static void free_gradually(int descriptor)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0 || facts.st_nlink > 0)
        return;
    for (off_t size = facts.st_size - FREED_AT_ONCE; size > 0; size -= FREED_AT_ONCE)
        if (ftruncate(descriptor, size) != 0)
            return;
}

static enum status directory_remove(struct fs *fs, const char *name, struct error *err)
{
    int descriptor = openat(directory_of(fs), name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    enum status status =
        unlinkat(directory_of(fs), name, 0) == 0 ? STATUS_OK : fail(fs, "remove", name, err);
    if (descriptor >= 0) {
        free_gradually(descriptor);
        close(descriptor);
    }
    return status;
}

static enum status visit_names(struct fs *fs, DIR *stream, fs_visitor *visit, void *context,
                               struct error *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (entry == NULL)
            return errno == 0 ? STATUS_OK : fail_directory("list", fs->path, err);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            TRY(visit(context, entry->d_name, err));
    }
}

static enum status directory_list(struct fs *fs, fs_visitor *visit, void *context,
                                  struct error *err)
{
    int descriptor = openat(directory_of(fs), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_directory("list", fs->path, err);
    DIR *stream = fdopendir(descriptor);
    if (stream == NULL) {
        enum status status = fail_directory("list", fs->path, err);
        close(descriptor);
        return status;
    }
    enum status status = visit_names(fs, stream, visit, context, err);
    closedir(stream);
    return status;
}

static enum status directory_sync(struct fs *fs, struct error *err)
{
    if (TEMP_FAILURE_RETRY(fsync(directory_of(fs))) != 0)
        return fail_directory("sync", fs->path, err);
    return STATUS_OK;
}

static enum status report_holder(struct fs *fs, struct error *err)
{
    struct flock sign = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    char holder[48] = "another process";
    if (fcntl(directory_of(fs), F_OFD_GETLK, &sign) == 0 && sign.l_type != F_UNLCK)
        snprintf(holder, sizeof holder, "%sprocess %ld", sign.l_start == getpid() ? "this " : "",
                 (long)sign.l_start);
    error_format(err, 0, SQLSTATE_OBJECT_IN_USE, "database \"%s\" is in use by %s", fs->path,
                 holder);
    return error_hint(err, "Close it there first. Threads can share one open database.");
}

/*
 * flock() excludes, but does not tell who holds it. So the holder also takes a read lock on the
 * byte whose offset is its process id. Both end with the process, and neither needs a file.
 */
static enum status directory_lock(struct fs *fs, struct error *err)
{
    if (flock(directory_of(fs), LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? report_holder(fs, err)
                                    : fail_directory("lock", fs->path, err);
    struct flock sign = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = getpid(), .l_len = 1};
    fcntl(directory_of(fs), F_OFD_SETLK, &sign);
    return STATUS_OK;
}

static void directory_free(struct fs *fs)
{
    close(directory_of(fs));
    free(fs);
}

static const struct fs_methods posix_methods = {
    .open = directory_open,
    .rename = directory_rename,
    .remove = directory_remove,
    .list = directory_list,
    .sync_directory = directory_sync,
    .lock = directory_lock,
    .free = directory_free,
    .read = file_read,
    .write = file_write,
    .size = file_size,
    .sync = file_sync,
    .start_sync = file_start_sync,
    .close = file_close,
};

static enum status sync_parent(const char *path, struct error *err)
{
    int child = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (child < 0)
        return fail_directory("open", path, err);
    int parent = openat(child, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    enum status status = STATUS_OK;
    if (parent < 0 || TEMP_FAILURE_RETRY(fsync(parent)) != 0)
        status = fail_directory("sync the parent of", path, err);
    if (parent >= 0)
        close(parent);
    close(child);
    return status;
}

static enum status make_directory(const char *path, struct error *err)
{
    if (mkdir(path, DIRECTORY_MODE) == 0)
        return sync_parent(path, err);
    return errno == EEXIST ? STATUS_OK : fail_directory("create", path, err);
}

/* Cuts `path` short at each slash in turn, and leaves it as it was. */
static enum status make_directories(char *path, struct error *err)
{
    for (char *slash = path; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        enum status status = make_directory(path, err);
        *slash = '/';
        TRY(status);
    }
    return make_directory(path, err);
}

static enum status attach(struct posix_fs *fs, bool create, struct error *err)
{
    fs->descriptor = open(fs->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fs->descriptor < 0 && errno == ENOENT && create) {
        TRY(make_directories(fs->path, err));
        fs->descriptor = open(fs->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    return fs->descriptor >= 0 ? STATUS_OK : fail_directory("open", fs->path, err);
}

enum status fs_open_directory(const char *path, bool create, struct fs **result, struct error *err)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    struct posix_fs *fs;
    TRY_ALLOC(fs = malloc(sizeof *fs + size + 1), err);
    *slice_write(fs->path, slice_make(path, size)) = '\0';
    fs->fs = (struct fs){&posix_methods, fs->path};
    if (attach(fs, create, err) != STATUS_OK) {
        free(fs);
        return STATUS_ERROR;
    }
    *result = &fs->fs;
    return STATUS_OK;
}
