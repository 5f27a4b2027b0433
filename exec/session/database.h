/* An open database: the store, and all that its sessions share. Safe from any thread. */
#pragma once

#include "exec/catalog/counters.h"
#include "exec/session/roster.h"
#include "exec/session/settings.h"
#include "kv/sharing.h"

struct database_options {
    const char *cluster; /* An hbase:// location, or NULL. Read only while opening. */
    struct fs *fs;       /* Outlives the database. With a cluster, only for temporary files. */
    size_t memory_limit; /* These two beat what ALTER SYSTEM stored; 0 for the default. */
    unsigned threads;
    bool read_only;
    bool must_exist;    /* With a cluster. */
    bool manual_upkeep; /* The store starts no thread, and expired rows are not swept. */
    const char *coprocessor_directory; /* Or NULL. Read only while opening. */
    struct store_tuning tuning;
};

struct named_zone {
    const char *name;
    const struct time_zone *zone;
};

struct database {
    struct database_options options;
    struct budget budget;
    struct pool *pool;
    struct store *store;
    const struct store_sharing *sharing; /* NULL unless it is on a cluster. */
    struct statistics *statistics;
    struct counters *counters;
    struct background *background;
    struct usage *usage;
    struct registry *registry;
    struct delivery *delivery;
    atomic_uint last_session_id;
    struct roster roster;

    /*
     * A commit that changes the catalog holds `mutex` from before it raises `catalog_version` until
     * it has replaced `catalog`. So a view that was opened while the version stood still agrees
     * with that version's catalog, and statements need no lock to check it.
     */
    pthread_mutex_t mutex;
    atomic_uint_least64_t catalog_version;
    const struct catalog *catalog;
    struct store_edition *edition; /* On a cluster: what `catalog` was read from. */
    atomic_uint_least64_t edition_number;

    pthread_mutex_t settings_mutex;
    struct settings initial;  /* Before any ALTER SYSTEM. */
    struct settings defaults; /* After it. Sessions start with these. */
    struct settings current;  /* Those of SCOPE_DATABASE that are in force. */
    LIST(struct named_zone) zones;
    struct arena arena;
};

MUST_USE enum status database_open(const struct database_options *options,
                                   struct database **database, struct error *err);
/* Frees the database even when it fails. All sessions must be closed. */
MUST_USE enum status database_close(struct database *database, struct error *err);

/* The newest committed version, which the caller releases. */
const struct catalog *database_hold_catalog(struct database *database);

/* As settings_assign(), and opens a time zone, which then lives as long as the database. */
MUST_USE enum status database_assign_setting(struct database *database, struct settings *settings,
                                             const struct setting *setting, const char *text,
                                             struct error *err);
/* Puts in force what ALTER SYSTEM has stored, or with NULL `text` has reset. */
MUST_USE enum status database_adopt_setting(struct database *database, const char *name,
                                            const char *text, struct error *err);
/* Copies `which`, one of the database's three sets. */
void database_read_settings(struct database *database, const struct settings *which,
                            struct settings *copy);
/* Puts the value that `from` has in force if it is of SCOPE_DATABASE, and perhaps in `defaults`. */
void database_apply_setting(struct database *database, const struct setting *setting,
                            const struct settings *from, bool as_default);
