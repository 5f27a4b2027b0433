#include "tests/simulation/lost_sync.h"

#define OPEN_FILES_MAX 4096

/* The calls of `struct fs_methods` have no room for a context. */
static struct {
    enum sync_site lost;
    const struct fs_methods *real;
    struct fs_methods methods;
    bool recovering;               /* Nothing has been created or renamed yet. */
    enum sync_site directory_site; /* What a sync of the directory would be now. */
    struct watched_file {
        struct fs_file *file;
        enum sync_site site;
    } files[OPEN_FILES_MAX];
} spy;

const char *sync_site_description(enum sync_site site)
{
#define AS_DESCRIPTION(name, description) description,
    static const char *const descriptions[] = {SYNC_SITES(AS_DESCRIPTION)};
    return descriptions[site];
}

/* With NULL, a free place. */
static struct watched_file *find_file(const struct fs_file *file)
{
    struct watched_file *watched = spy.files;
    while (watched->file != file)
        watched++;
    return watched;
}

static enum status spy_open(struct fs *fs, const char *name, enum fs_mode mode,
                            struct fs_file **file, struct error *err)
{
    TRY(spy.real->open(fs, name, mode, file, err));
    spy.recovering &= mode != FS_CREATE;
    enum sync_site site = strstr(name, ".run") != NULL   ? SYNC_RUN
                          : strstr(name, ".log") == NULL ? SYNC_MANIFEST
                          : spy.recovering               ? SYNC_RECOVERED_LOG
                                                         : SYNC_SEGMENT_HEADER;
    *find_file(NULL) = (struct watched_file){*file, site};
    return STATUS_OK;
}

static void spy_close(struct fs_file *file)
{
    find_file(file)->file = NULL;
    spy.real->close(file);
}

static enum status spy_write(struct fs_file *file, uint64_t offset, struct slice data,
                             struct error *err)
{
    struct watched_file *watched = find_file(file);
    if (watched->site == SYNC_RECOVERED_LOG && offset == 0) /* A spare segment is being reused. */
        watched->site = SYNC_SEGMENT_HEADER;
    return spy.real->write(file, offset, data, err);
}

static enum status spy_sync(struct fs_file *file, struct error *err)
{
    struct watched_file *watched = find_file(file);
    enum sync_site site = watched->site;
    if (site == SYNC_SEGMENT_HEADER)
        watched->site = SYNC_COMMIT;
    if (site == SYNC_MANIFEST)
        spy.directory_site = SYNC_FLUSHED_NAMES;
    return site == spy.lost ? STATUS_OK : spy.real->sync(file, err);
}

static enum status spy_rename(struct fs *fs, const char *from, const char *to, struct error *err)
{
    spy.recovering = false;
    spy.directory_site = strstr(to, ".log") != NULL ? SYNC_SEGMENT_NAME : SYNC_MANIFEST_NAME;
    return spy.real->rename(fs, from, to, err);
}

static enum status spy_sync_directory(struct fs *fs, struct error *err)
{
    enum sync_site site = spy.recovering ? SYNC_RECOVERED_NAMES : spy.directory_site;
    spy.directory_site = SYNC_LOADED_NAMES;
    return site == spy.lost ? STATUS_OK : spy.real->sync_directory(fs, err);
}

void lost_sync_choose(enum sync_site site)
{
    spy.lost = site;
}

void lost_sync_attach(struct fs *fs)
{
    spy.real = fs->methods;
    spy.methods = *fs->methods;
    spy.methods.open = spy_open;
    spy.methods.close = spy_close;
    spy.methods.write = spy_write;
    spy.methods.sync = spy_sync;
    spy.methods.rename = spy_rename;
    spy.methods.sync_directory = spy_sync_directory;
    spy.recovering = true;
    spy.directory_site = SYNC_LOADED_NAMES;
    fs->methods = &spy.methods;
}
