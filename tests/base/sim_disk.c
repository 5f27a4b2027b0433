#include "tests/base/sim_disk.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

#define NAME_SIZE 64

#define ARRAY(type)   \
    struct {          \
        type *items;  \
        size_t count; \
    }

/* Arrays double whenever their count reaches a power of two. */
#define APPEND(array, ...)                                                                   \
    do {                                                                                     \
        if (((array).count & ((array).count - 1)) == 0)                                      \
            (array).items = resize((array).items, (array).count * 2, sizeof *(array).items); \
        (array).items[(array).count++] = (__VA_ARGS__);                                      \
    } while (0)

struct image {
    char *data;
    size_t size;
    size_t capacity;
};

/* An unsynced write or, without data, the emptying of a file. */
struct change {
    uint64_t offset;
    size_t size;
    char *data;
};

struct inode {
    size_t references; /* From directories, their unsynced changes, and open files. */
    size_t users;      /* Its name and its open files: without any it takes no space. */
    struct image seen;
    struct image saved;
    ARRAY(struct change) changes;
    struct inode *twin; /* While cloning. */
};

/* In a directory, `name` leads to `inode`. As a change, `gone` also goes; either may be empty. */
struct link {
    char name[NAME_SIZE];
    char gone[NAME_SIZE];
    struct inode *inode;
};

typedef ARRAY(struct link) link_array;

struct sim_disk {
    pthread_mutex_t mutex;
    uint64_t random;
    link_array seen, saved, changes;
    const struct fs *locker;
    size_t open_files;
    uint64_t bytes; /* Of the files that are named or open. */
    uint64_t capacity;

    uint64_t operations;
    uint64_t fault_at;
    bool fault_is_crash;
    bool fault_happened;
    bool powerless;
    char skipped_syncs[NAME_SIZE];
    uint64_t skip_countdown;
};

struct sim_fs {
    struct fs fs;
    struct sim_disk *disk;
};

struct sim_file {
    struct fs_file file;
    struct sim_fs *fs;
    struct inode *inode;
    enum fs_mode mode;
    char name[NAME_SIZE];
};

static void *resize(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, MAX(count, 1), size);
    if (memory == NULL)
        abort();
    return memory;
}

static void *duplicate(const void *data, size_t size)
{
    char *copy = resize(NULL, size, 1);
    slice_write(copy, slice_make(data, size));
    return copy;
}

/* ---- Files ---- */

static void image_extend(struct image *image, size_t size)
{
    if (size > image->capacity)
        image->data = resize(image->data, image->capacity = size + size / 2, 1);
    if (size > image->size)
        memset(image->data + image->size, 0, size - image->size);
    image->size = MAX(image->size, size);
}

static void image_write(struct image *image, uint64_t offset, struct slice data)
{
    if (data.size == 0)
        return;
    image_extend(image, offset + data.size);
    slice_write(image->data + offset, data);
}

static void image_assign(struct image *image, const struct image *from)
{
    image->size = 0;
    image_write(image, 0, slice_make(from->data, from->size));
}

static bool survives(struct sim_disk *disk, unsigned percent)
{
    return percent == 100 || random_below(&disk->random, 100) < percent;
}

static unsigned draw_survival(struct sim_disk *disk)
{
    static const unsigned percents[] = {0, 0, 10, 50, 50, 90, 100};
    return percents[random_below(&disk->random, COUNT_OF(percents))];
}

/* Saves each sector of each unsynced write with the given chance, and forgets the others. */
static void save_changes(struct sim_disk *disk, struct inode *inode, unsigned percent)
{
    for (size_t i = 0; i < inode->changes.count; i++) {
        struct change change = inode->changes.items[i];
        if (survives(disk, percent) && change.data == NULL)
            inode->saved.size = 0;
        for (size_t done = 0, size; done < change.size; done += size) {
            uint64_t offset = change.offset + done;
            size = MIN(SIM_SECTOR_SIZE - offset % SIM_SECTOR_SIZE, change.size - done);
            if (survives(disk, percent))
                image_write(&inode->saved, offset, slice_make(change.data + done, size));
        }
        if (change.size > 0 && survives(disk, percent))
            image_extend(&inode->saved, change.offset + change.size);
        free(change.data);
    }
    inode->changes.count = 0;
}

static void set_seen_size(struct sim_disk *disk, struct inode *inode, size_t size)
{
    disk->bytes += size - inode->seen.size;
    image_extend(&inode->seen, size);
    inode->seen.size = size;
}

static void inode_stop_using(struct sim_disk *disk, struct inode *inode)
{
    if (--inode->users == 0)
        set_seen_size(disk, inode, 0);
}

static void inode_release(struct inode *inode)
{
    if (inode == NULL || --inode->references > 0)
        return;
    for (size_t i = 0; i < inode->changes.count; i++)
        free(inode->changes.items[i].data);
    free(inode->changes.items);
    free(inode->seen.data);
    free(inode->saved.data);
    free(inode);
}

/* ---- Directories ---- */

static struct link *find_link(const link_array *directory, const char *name)
{
    for (size_t i = 0; i < directory->count; i++)
        if (strcmp(directory->items[i].name, name) == 0)
            return &directory->items[i];
    return NULL;
}

static void unlink_name(struct sim_disk *disk, link_array *directory, const char *name)
{
    struct link *link = find_link(directory, name);
    if (link != NULL) {
        if (directory == &disk->seen)
            inode_stop_using(disk, link->inode);
        inode_release(link->inode);
        *link = directory->items[--directory->count];
    }
}

static void apply_link(struct sim_disk *disk, link_array *directory, struct link change)
{
    if (change.inode != NULL) {
        change.inode->references++;
        change.inode->users += directory == &disk->seen;
    }
    unlink_name(disk, directory, change.gone);
    unlink_name(disk, directory, change.name);
    change.gone[0] = '\0';
    if (change.inode != NULL)
        APPEND(*directory, change);
}

static void change_directory(struct sim_disk *disk, const char *name, const char *gone,
                             struct inode *inode)
{
    struct link change = {.inode = inode};
    assert(strlen(name) < NAME_SIZE);
    snprintf(change.name, NAME_SIZE, "%s", name);
    snprintf(change.gone, NAME_SIZE, "%s", gone);
    if (inode != NULL)
        inode->references++;
    APPEND(disk->changes, change);
    apply_link(disk, &disk->seen, change);
}

static void clear_links(link_array *links)
{
    while (links->count > 0)
        inode_release(links->items[--links->count].inode);
}

static void save_directory(struct sim_disk *disk, unsigned percent)
{
    for (size_t i = 0; i < disk->changes.count; i++)
        if (survives(disk, percent))
            apply_link(disk, &disk->saved, disk->changes.items[i]);
    clear_links(&disk->changes);
}

/* ---- Operations ---- */

struct operation {
    struct sim_disk *disk;
    const struct fs *fs;
    const char *action;
    const char *name;
    bool acts;  /* It has an effect, perhaps a partial one. */
    int number; /* An errno value if it fails. */
};

/* Takes the disk's mutex, which operation_end() gives up. */
static struct operation operation_begin(const struct fs *fs, const char *action, const char *name)
{
    struct sim_disk *disk = ((const struct sim_fs *)fs)->disk;
    struct operation operation = {disk, fs, action, name, .acts = true};
    pthread_mutex_lock(&disk->mutex);
    bool chosen = ++disk->operations == disk->fault_at;
    if (chosen || disk->powerless) {
        operation.number = EIO;
        operation.acts = chosen && disk->fault_is_crash && survives(disk, 50);
        disk->powerless |= disk->fault_is_crash;
        disk->fault_happened = true;
    }
    return operation;
}

static enum status operation_end(const struct operation *operation, struct error *err)
{
    pthread_mutex_unlock(&operation->disk->mutex);
    if (operation->number == 0)
        return STATUS_OK;
    return error_system(err, operation->number, "could not %s file \"%s/%s\"", operation->action,
                        operation->fs->path, operation->name);
}

/* Whether this is the operation that was chosen to fail, rather than one after a crash. */
static bool is_chosen(const struct operation *operation)
{
    return operation->disk->operations == operation->disk->fault_at;
}

static struct inode *existing_inode(struct operation *operation)
{
    struct link *link = find_link(&operation->disk->seen, operation->name);
    if (link == NULL && operation->number == 0)
        operation->number = ENOENT;
    return link != NULL ? link->inode : NULL;
}

static struct inode *create_inode(struct sim_disk *disk, const char *name, enum fs_mode mode)
{
    struct link *link = mode == FS_CREATE ? find_link(&disk->seen, name) : NULL;
    if (link != NULL) {
        set_seen_size(disk, link->inode, 0);
        APPEND(link->inode->changes, (struct change){0});
        return link->inode;
    }
    struct inode *inode = duplicate(&(struct inode){0}, sizeof *inode);
    if (mode == FS_CREATE)
        change_directory(disk, name, "", inode);
    return inode;
}

static enum status sim_open(struct fs *fs, const char *name, enum fs_mode mode,
                            struct fs_file **result, struct error *err)
{
    struct operation operation = operation_begin(fs, "open", name);
    struct inode *inode = NULL;
    if (mode == FS_READ || mode == FS_WRITE)
        inode = existing_inode(&operation);
    else if (operation.acts && (mode == FS_CREATE || operation.number == 0))
        inode = create_inode(operation.disk, name, mode);
    if (inode != NULL && operation.number == 0) {
        struct sim_file opened = {{fs->methods}, (struct sim_fs *)fs, inode, mode};
        snprintf(opened.name, NAME_SIZE, "%s", name);
        inode->references++;
        inode->users++;
        operation.disk->open_files++;
        *result = duplicate(&opened, sizeof opened);
    }
    return operation_end(&operation, err);
}

static enum status sim_rename(struct fs *fs, const char *from, const char *to, struct error *err)
{
    struct operation operation = operation_begin(fs, "rename", from);
    struct inode *inode = existing_inode(&operation);
    if (inode != NULL && operation.acts)
        change_directory(operation.disk, to, from, inode);
    return operation_end(&operation, err);
}

static enum status sim_remove(struct fs *fs, const char *name, struct error *err)
{
    struct operation operation = operation_begin(fs, "remove", name);
    if (existing_inode(&operation) != NULL && operation.acts)
        change_directory(operation.disk, "", name, NULL);
    return operation_end(&operation, err);
}

static enum status sim_list(struct fs *fs, fs_visitor *visit, void *context, struct error *err)
{
    /* The visitor may use the disk, so it gets a copy of the names. */
    struct operation operation = operation_begin(fs, "list", ".");
    size_t count = operation.disk->seen.count;
    struct link *links = duplicate(operation.disk->seen.items, count * sizeof *links);
    enum status status = operation_end(&operation, err);
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = visit(context, links[i].name, err);
    free(links);
    return status;
}

static bool is_sync_skipped(struct sim_disk *disk, const char *name)
{
    if (disk->skipped_syncs[0] == '\0' || fnmatch(disk->skipped_syncs, name, 0) != 0)
        return false;
    if (disk->skip_countdown == 0)
        return true;
    if (--disk->skip_countdown > 0)
        return false;
    disk->skipped_syncs[0] = '\0';
    return true;
}

static enum status sim_sync_directory(struct fs *fs, struct error *err)
{
    struct operation operation = operation_begin(fs, "sync", ".");
    if (operation.acts && !is_sync_skipped(operation.disk, "."))
        save_directory(operation.disk, 100);
    return operation_end(&operation, err);
}

static enum status sim_lock(struct fs *fs, struct error *err)
{
    struct sim_disk *disk = ((struct sim_fs *)fs)->disk;
    pthread_mutex_lock(&disk->mutex);
    bool granted = disk->locker == NULL || disk->locker == fs;
    if (granted)
        disk->locker = fs;
    pthread_mutex_unlock(&disk->mutex);
    if (granted)
        return STATUS_OK;
    return error_set(err, SQLSTATE_OBJECT_IN_USE, "database \"%s\" is in use by this process",
                     fs->path);
}

static void sim_free(struct fs *fs)
{
    struct sim_disk *disk = ((struct sim_fs *)fs)->disk;
    pthread_mutex_lock(&disk->mutex);
    if (disk->locker == fs)
        disk->locker = NULL;
    pthread_mutex_unlock(&disk->mutex);
    free(fs);
}

static enum status sim_read(struct fs_file *base, uint64_t offset, void *data, size_t size,
                            struct error *err)
{
    struct sim_file *file = (struct sim_file *)base;
    struct operation operation = operation_begin(&file->fs->fs, "read", file->name);
    const struct image *image = &file->inode->seen;
    bool inside = size == 0 || (offset <= image->size && size <= image->size - offset);
    if (inside && size > 0 && operation.number == 0)
        memcpy(data, image->data + offset, size);
    TRY(operation_end(&operation, err));
    return inside ? STATUS_OK
                  : fs_error_damaged(&file->fs->fs, file->name, "it ends too soon", err);
}

static enum status sim_write(struct fs_file *base, uint64_t offset, struct slice data,
                             struct error *err)
{
    struct sim_file *file = (struct sim_file *)base;
    struct inode *inode = file->inode;
    struct operation operation = operation_begin(&file->fs->fs, "write", file->name);
    struct sim_disk *disk = operation.disk;
    assert(file->mode != FS_READ);
    if (!operation.acts)
        data.size = is_chosen(&operation) ? random_below(&disk->random, data.size) : 0;
    uint64_t end_max = inode->seen.size + (disk->capacity - MIN(disk->bytes, disk->capacity));
    if (disk->capacity != 0 && offset + data.size > end_max) {
        data.size = end_max - MIN(offset, end_max);
        operation.number = operation.number != 0 ? operation.number : ENOSPC;
    }
    if (data.size > 0) {
        set_seen_size(disk, inode, MAX(inode->seen.size, offset + data.size));
        image_write(&inode->seen, offset, data);
        if (file->mode != FS_TEMPORARY)
            APPEND(inode->changes,
                   (struct change){offset, data.size, duplicate(data.data, data.size)});
    }
    return operation_end(&operation, err);
}

static enum status sim_size(struct fs_file *base, uint64_t *size, struct error *err)
{
    struct sim_file *file = (struct sim_file *)base;
    (void)err;
    pthread_mutex_lock(&file->fs->disk->mutex);
    *size = file->inode->seen.size;
    pthread_mutex_unlock(&file->fs->disk->mutex);
    return STATUS_OK;
}

static enum status sim_sync(struct fs_file *base, struct error *err)
{
    struct sim_file *file = (struct sim_file *)base;
    struct operation operation = operation_begin(&file->fs->fs, "sync", file->name);
    if (operation.acts && !is_sync_skipped(operation.disk, file->name))
        save_changes(operation.disk, file->inode, 100);
    else if (!operation.acts && is_chosen(&operation))
        save_changes(operation.disk, file->inode, draw_survival(operation.disk));
    return operation_end(&operation, err);
}

static void sim_close(struct fs_file *base)
{
    struct sim_file *file = (struct sim_file *)base;
    struct sim_disk *disk = file->fs->disk;
    pthread_mutex_lock(&disk->mutex);
    inode_stop_using(disk, file->inode);
    inode_release(file->inode);
    disk->open_files--;
    pthread_mutex_unlock(&disk->mutex);
    free(file);
}

struct fs *sim_disk_mount(struct sim_disk *disk)
{
    static const struct fs_methods methods = {
        .open = sim_open,
        .rename = sim_rename,
        .remove = sim_remove,
        .list = sim_list,
        .sync_directory = sim_sync_directory,
        .lock = sim_lock,
        .free = sim_free,
        .read = sim_read,
        .write = sim_write,
        .size = sim_size,
        .sync = sim_sync,
        .close = sim_close,
    };
    return duplicate(&(struct sim_fs){{&methods, "/simulated"}, disk}, sizeof(struct sim_fs));
}

/* ---- The disk ---- */

struct sim_disk *sim_disk_create(uint64_t seed)
{
    struct sim_disk disk = {.mutex = PTHREAD_MUTEX_INITIALIZER, .random = seed};
    return duplicate(&disk, sizeof disk);
}

static struct inode *twin_of(struct inode *inode)
{
    if (inode->twin != NULL)
        return inode->twin;
    struct inode *twin = inode->twin = duplicate(&(struct inode){0}, sizeof *twin);
    image_assign(&twin->seen, &inode->seen);
    image_assign(&twin->saved, &inode->saved);
    for (size_t i = 0; i < inode->changes.count; i++) {
        struct change change = inode->changes.items[i];
        change.data = change.data != NULL ? duplicate(change.data, change.size) : NULL;
        APPEND(twin->changes, change);
    }
    return twin;
}

/* For a disk with no open file. */
static void count_names(struct sim_disk *disk)
{
    disk->bytes = 0;
    for (size_t i = 0; i < disk->seen.count; i++)
        disk->seen.items[i].inode->users = 0;
    for (size_t i = 0; i < disk->seen.count; i++)
        if (disk->seen.items[i].inode->users++ == 0)
            disk->bytes += disk->seen.items[i].inode->seen.size;
}

struct sim_disk *sim_disk_clone(struct sim_disk *disk, uint64_t seed)
{
    struct sim_disk *clone = sim_disk_create(seed);
    const link_array *from[] = {&disk->seen, &disk->saved, &disk->changes};
    link_array *to[] = {&clone->seen, &clone->saved, &clone->changes};
    pthread_mutex_lock(&disk->mutex);
    for (size_t k = 0; k < COUNT_OF(from); k++) {
        for (size_t i = 0; i < from[k]->count; i++) {
            struct link link = from[k]->items[i];
            if (link.inode != NULL)
                (link.inode = twin_of(link.inode))->references++;
            APPEND(*to[k], link);
        }
    }
    for (size_t k = 0; k < COUNT_OF(from); k++)
        for (size_t i = 0; i < from[k]->count; i++)
            if (from[k]->items[i].inode != NULL)
                from[k]->items[i].inode->twin = NULL;
    pthread_mutex_unlock(&disk->mutex);
    count_names(clone);
    return clone;
}

void sim_disk_free(struct sim_disk *disk)
{
    assert(disk->open_files == 0);
    link_array *arrays[] = {&disk->seen, &disk->saved, &disk->changes};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        clear_links(arrays[i]);
        free(arrays[i]->items);
    }
    pthread_mutex_destroy(&disk->mutex);
    free(disk);
}

void sim_disk_power_cycle(struct sim_disk *disk)
{
    assert(disk->open_files == 0);
    save_directory(disk, draw_survival(disk));
    clear_links(&disk->seen);
    for (size_t i = 0; i < disk->saved.count; i++) {
        struct link link = disk->saved.items[i];
        save_changes(disk, link.inode, draw_survival(disk));
        image_assign(&link.inode->seen, &link.inode->saved);
        link.inode->references++;
        APPEND(disk->seen, link);
    }
    count_names(disk);
    disk->powerless = false;
    disk->fault_at = 0;
}

/* Evaluates the statements under the disk's mutex. */
#define LOCKED(disk, ...)                     \
    do {                                      \
        pthread_mutex_lock(&(disk)->mutex);   \
        __VA_ARGS__;                          \
        pthread_mutex_unlock(&(disk)->mutex); \
    } while (0)

#define DEFINE_GETTER(type, name, field)        \
    type sim_disk_##name(struct sim_disk *disk) \
    {                                           \
        type value;                             \
        LOCKED(disk, value = disk->field);      \
        return value;                           \
    }
DEFINE_GETTER(uint64_t, operations, operations)
DEFINE_GETTER(size_t, open_files, open_files)
DEFINE_GETTER(size_t, file_count, seen.count)
DEFINE_GETTER(uint64_t, bytes, bytes)
DEFINE_GETTER(bool, fault_happened, fault_happened)

static void plan_fault(struct sim_disk *disk, uint64_t n, bool crash)
{
    LOCKED(disk, {
        disk->fault_at = n == 0 ? 0 : disk->operations + n;
        disk->fault_is_crash = crash;
        disk->fault_happened = false;
    });
}

void sim_disk_fail_at(struct sim_disk *disk, uint64_t n)
{
    plan_fault(disk, n, false);
}

void sim_disk_crash_at(struct sim_disk *disk, uint64_t n)
{
    plan_fault(disk, n, true);
}

void sim_disk_set_capacity(struct sim_disk *disk, uint64_t bytes)
{
    LOCKED(disk, disk->capacity = bytes);
}

void sim_disk_skip_syncs(struct sim_disk *disk, const char *pattern, uint64_t n)
{
    LOCKED(disk, {
        snprintf(disk->skipped_syncs, NAME_SIZE, "%s", pattern != NULL ? pattern : "");
        disk->skip_countdown = n;
    });
}

const char *sim_disk_file_name(struct sim_disk *disk, size_t index)
{
    return index < disk->seen.count ? disk->seen.items[index].name : NULL;
}

static struct inode *named_inode(struct sim_disk *disk, const char *name)
{
    struct link *link = find_link(&disk->seen, name);
    if (link == NULL)
        abort();
    return link->inode;
}

uint64_t sim_disk_file_size(struct sim_disk *disk, const char *name)
{
    uint64_t size;
    LOCKED(disk, size = named_inode(disk, name)->seen.size);
    return size;
}

void sim_disk_flip(struct sim_disk *disk, const char *name, uint64_t offset, uint8_t bits)
{
    LOCKED(disk, {
        struct inode *inode = named_inode(disk, name);
        save_changes(disk, inode, 100);
        assert(offset < inode->seen.size);
        inode->seen.data[offset] ^= (char)bits;
        image_write(&inode->saved, offset, slice_make(inode->seen.data + offset, 1));
    });
}

void sim_disk_truncate(struct sim_disk *disk, const char *name, uint64_t size)
{
    LOCKED(disk, {
        struct inode *inode = named_inode(disk, name);
        save_changes(disk, inode, 100);
        set_seen_size(disk, inode, size);
        image_assign(&inode->saved, &inode->seen);
    });
}
