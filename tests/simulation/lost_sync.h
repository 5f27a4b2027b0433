/*
 * Takes one of the store's syncs away, as if its line had been deleted. A sync is recognised by its
 * file and by the call before it. For one thread and one file system at a time.
 */
#pragma once

#include "base/fs.h"

#define SYNC_SITES(X)                                                \
    X(SYNC_COMMIT, "the log, after records")                         \
    X(SYNC_SEGMENT_HEADER, "a log segment, before it gets its name") \
    X(SYNC_SEGMENT_NAME, "the directory, for a log segment's name")  \
    X(SYNC_RUN, "a run")                                             \
    X(SYNC_FLUSHED_NAMES, "the directory, for runs in a manifest")   \
    X(SYNC_LOADED_NAMES, "the directory, for runs in a commit")      \
    X(SYNC_MANIFEST, "a manifest, before it gets its name")          \
    X(SYNC_MANIFEST_NAME, "the directory, for a manifest's name")    \
    X(SYNC_RECOVERED_LOG, "the log, in recovery")                    \
    X(SYNC_RECOVERED_NAMES, "the directory, in recovery")

#define AS_SYNC_SITE(name, description) name,
enum sync_site { SYNC_SITES(AS_SYNC_SITE) SYNC_SITE_COUNT };

const char *sync_site_description(enum sync_site site);

/* Chooses the sync that the file systems given to lost_sync_attach() lose. */
void lost_sync_choose(enum sync_site site);
/* `fs` is about to be opened as a database. */
void lost_sync_attach(struct fs *fs);
