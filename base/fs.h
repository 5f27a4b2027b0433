/*
 * The file-system interface. All of a database's I/O goes through it, so that tests can put in a
 * file system that fails calls and loses power.
 *
 * A `struct fs` stands for one directory, and names are relative to it. Written bytes survive
 * power loss after the file's `sync`; a created, renamed or removed name after `sync_directory`.
 * Every call is safe from any thread. Errors name the file by its full path.
 */
#pragma once

#include "base/buffer.h"

struct fs;

struct fs_file {
    const struct fs_methods *methods;
};

enum fs_mode {
    FS_READ,
    FS_WRITE,     /* An existing file, to read and write. */
    FS_CREATE,    /* A new or emptied file that only its owner can read. */
    FS_TEMPORARY, /* Scratch space that vanishes on close or crash. `name` only labels errors. */
};

typedef enum status fs_visitor(void *context, const char *name, struct error *err);

struct fs_methods {
    /* A missing file gives 58P01. */
    enum status (*open)(struct fs *fs, const char *name, enum fs_mode mode, struct fs_file **file,
                        struct error *err);
    enum status (*rename)(struct fs *fs, const char *from, const char *to, struct error *err);
    enum status (*remove)(struct fs *fs, const char *name, struct error *err);
    enum status (*list)(struct fs *fs, fs_visitor *visit, void *context, struct error *err);
    enum status (*sync_directory)(struct fs *fs, struct error *err);
    /* Claims the directory until `free`, and writes nothing. If it is held, 55006 says by whom. */
    enum status (*lock)(struct fs *fs, struct error *err);
    void (*free)(struct fs *fs);

    /* Reads exactly `size` bytes; a file that ends before then is damaged (XX001). */
    enum status (*read)(struct fs_file *file, uint64_t offset, void *data, size_t size,
                        struct error *err);
    enum status (*write)(struct fs_file *file, uint64_t offset, struct slice data,
                         struct error *err);
    enum status (*size)(struct fs_file *file, uint64_t *size, struct error *err);
    enum status (*sync)(struct fs_file *file, struct error *err);
    /* May be NULL. Starts saving written bytes, so that `sync` has less to wait for. */
    void (*start_sync)(struct fs_file *file, uint64_t offset, uint64_t size);
    void (*close)(struct fs_file *file);
};

struct fs {
    const struct fs_methods *methods;
    const char *path;
};

/* The real directory at `path`. With `create`, makes it and its parents, durably, if absent. */
MUST_USE enum status fs_open_directory(const char *path, bool create, struct fs **fs,
                                       struct error *err);

/* Appends the whole file to `content`. */
MUST_USE enum status fs_read_all(struct fs *fs, const char *name, struct buffer *content,
                                 struct error *err);
/* Creates the file, writes and syncs it. Does not sync the directory. */
MUST_USE enum status fs_write_synced(struct fs *fs, const char *name, struct slice content,
                                     struct error *err);

/* An expression worth STATUS_ERROR that sets XX001, with the file's full path and the cause. */
#define fs_error_damaged(fs, name, cause, err) \
    (fs_report_damage(fs, name, cause, err), error_status())
COLD void fs_report_damage(const struct fs *fs, const char *name, const char *cause,
                           struct error *err);

#define FS_CALL(object, method, ...) ((object)->methods->method(object, __VA_ARGS__))
#define fs_open(fs, name, mode, file, err) FS_CALL(fs, open, name, mode, file, err)
#define fs_rename(fs, from, to, err) FS_CALL(fs, rename, from, to, err)
#define fs_remove(fs, name, err) FS_CALL(fs, remove, name, err)
#define fs_list(fs, visit, context, err) FS_CALL(fs, list, visit, context, err)
#define fs_sync_directory(fs, err) FS_CALL(fs, sync_directory, err)
#define fs_lock(fs, err) FS_CALL(fs, lock, err)
#define fs_read(file, offset, data, count, err) FS_CALL(file, read, offset, data, count, err)
#define fs_write(file, offset, data, err) FS_CALL(file, write, offset, data, err)
#define fs_size(file, count, err) FS_CALL(file, size, count, err)
#define fs_sync(file, err) FS_CALL(file, sync, err)

static inline void fs_start_sync(struct fs_file *file, uint64_t offset, uint64_t size)
{
    if (file->methods->start_sync != NULL)
        file->methods->start_sync(file, offset, size);
}

static inline void fs_close(struct fs_file *file)
{
    if (file != NULL)
        file->methods->close(file);
}

static inline void fs_free(struct fs *fs)
{
    if (fs != NULL)
        fs->methods->free(fs);
}
