#include "base/fs.h"

static enum status read_whole(struct fs_file *file, struct buffer *content, struct error *err)
{
    uint64_t size;
    char *end;
    TRY(fs_size(file, &size, err));
    TRY_ALLOC(end = buffer_reserve(content, size), err);
    TRY(fs_read(file, 0, end, size, err));
    content->size += size;
    return STATUS_OK;
}

enum status fs_read_all(struct fs *fs, const char *name, struct buffer *content, struct error *err)
{
    struct fs_file *file;
    TRY(fs_open(fs, name, FS_READ, &file, err));
    enum status status = read_whole(file, content, err);
    fs_close(file);
    return status;
}

enum status fs_write_synced(struct fs *fs, const char *name, struct slice content,
                            struct error *err)
{
    struct fs_file *file;
    TRY(fs_open(fs, name, FS_CREATE, &file, err));
    enum status status = fs_write(file, 0, content, err);
    if (status == STATUS_OK)
        status = fs_sync(file, err);
    fs_close(file);
    return status;
}

void fs_report_damage(const struct fs *fs, const char *name, const char *cause, struct error *err)
{
    error_format(err, 0, SQLSTATE_DATA_CORRUPTED, "file \"%s/%s\" is damaged: %s", fs->path, name,
                 cause);
}
