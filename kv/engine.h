/*
 * The embedded store's shared state. docs/storage.md argues the invariants.
 *
 * Mutexes are taken in this order: compaction, flush, manifest, commit, then any one other.
 */
#pragma once

#include "kv/memtable/stack.h"
#include "kv/state/manifest.h"
#include "kv/transaction/lock.h"

/* Announces that one thread is using an edition, without writing to anything that others read. */
struct pin {
    struct edition *_Atomic edition;
    struct pin *next;
    struct pin **link;
    bool registered;
};

/* An edition and the last commit that is visible in it. */
struct snapshot {
    struct edition *edition;
    uint64_t stamp;
};

/* Scratch space for applying records. A zeroed one is ready. */
struct applier {
    struct stack stack;
    struct home_finder home;
};

struct upkeep_worker {
    struct store *store;
    pthread_t thread;
    bool started;
    atomic_bool wanted;
    atomic_uint waiting; /* Others that want the mutex. */
    pthread_cond_t wake;
    pthread_mutex_t mutex; /* Held by whoever does this kind of work, on any thread. */
};

struct store {
    const struct backend *backend;
    struct store_options options;
    struct run_pool *runs;
    struct log *log;
    _Atomic uint64_t flush_size;
    _Atomic uint64_t region_size;
    _Atomic uint64_t spill_size;
    atomic_uint compaction_threshold;
    struct edition *_Atomic edition; /* Replaced only under the commit mutex. */

    _Alignas(CACHE_LINE_SIZE) _Atomic uint64_t visible; /* The last commit that readers see. */

    _Alignas(CACHE_LINE_SIZE) pthread_mutex_t commit_mutex;
    uint64_t last_stamp;
    uint64_t durable_stamp; /* Of the last commit that must be synced before it is seen. */
    struct applier applier;
    struct run_list *kept;  /* The runs that the manifest or the log on disk may name. */
    bool has_new_runs;      /* Some run's name may not be durable. */
    bool manifest_is_stale; /* Upkeep or a drop has changed the edition since it was written. */
    _Atomic uint64_t applied_bytes;  /* Ever put in memtables. */
    _Atomic uint64_t released_bytes; /* Of those, gone when upkeep last looked. */
    atomic_uint deepest_region;      /* In tiers, as a multiple of the compaction threshold. */

    /* For embedded_read_metrics(). */
    _Atomic uint64_t bytes_logged;
    _Atomic uint64_t bytes_flushed;
    _Atomic uint64_t bytes_compacted;
    _Atomic uint64_t write_delay_micros;

    _Atomic uint64_t next_space;
    _Atomic uint64_t next_region;
    atomic_uint session_count;

    pthread_mutex_t pin_mutex;
    struct pin *pins;
    struct edition *retired;

    pthread_mutex_t manifest_mutex;
    struct log_extent saved_log;

    pthread_mutex_t wake_mutex;
    struct cancel closing;
    atomic_bool flush_failed;
    atomic_bool resting; /* The flusher has seen no write for a while, and looks less often. */
    struct upkeep_worker flusher;
    struct upkeep_worker compactor;
    size_t next_to_compact; /* Counts the regions of all spaces. Under the compaction mutex. */

    struct lock_table locks;
};

/* ---- Editions in use (state/publish.c) ---- */

void pin_register(struct store *store, struct pin *pin);
/* Accepts a pin that was never registered. */
void pin_unregister(struct store *store, struct pin *pin);

/* The newest snapshot, which lasts until the registered pin is used again or cleared. */
static inline struct snapshot pin_newest(struct store *store, struct pin *pin)
{
    struct edition *edition = store->edition;
    for (;;) {
        if (atomic_load_explicit(&pin->edition, memory_order_relaxed) != edition)
            pin->edition = edition;
        uint64_t visible = store->visible;
        /* Still current, so nobody has freed it, and it holds every commit up to `visible`. */
        struct edition *current = store->edition;
        if (LIKELY(current == edition))
            return (struct snapshot){edition, MAX(visible, edition->stamp)};
        edition = current;
    }
}

static inline void pin_clear(struct pin *pin)
{
    atomic_store_explicit(&pin->edition, NULL, memory_order_release);
}

/* The current edition, with a reference for the caller. */
struct edition *store_edition(struct store *store);
/* Makes `draft` current and takes over its reference. Needs the commit mutex. */
void store_publish(struct store *store, struct edition *draft);
/* Lets readers see the commits up to `stamp`. */
void store_reveal(struct store *store, uint64_t stamp);
/* Lets go of the replaced editions that no pin holds, which may remove files. */
void store_reclaim(struct store *store);

typedef enum status edition_editor(void *context, struct edition *draft, struct error *err);
/* Publishes what `edit` makes of the current edition, with commits held off meanwhile. */
MUST_USE enum status store_edit(struct store *store, edition_editor *edit, void *context,
                                struct error *err);

/* Writes the manifest if it is out of date, and frees the runs and log that it makes needless. */
MUST_USE enum status store_checkpoint(struct store *store, bool recycle_log, struct error *err);
/* Keeps the runs' files until a later checkpoint. Needs the commit mutex. Takes over `runs`. */
void store_keep_runs(struct store *store, struct run_list *runs);

/* ---- Applying commits (state/apply.c) ---- */

void applier_free(struct applier *applier);

/*
 * Makes a space with an empty region before, between and after its splits, which `splits` holds as
 * a RECORD_CREATE does.
 */
MUST_USE enum status apply_new_space(struct store *store, uint32_t id,
                                     struct definition *definition, struct reader *splits,
                                     struct space **space, struct error *err);
/* The lists in `runs` have those that the changes name, in order. Without any it opens them. */
MUST_USE enum status apply_changes(struct store *store, struct edition *draft, struct slice changes,
                                   const struct run_list *runs, uint64_t stamp, struct error *err);
/* Puts a record's writes in the edition's memtables. After a failure, call apply_undo(). */
MUST_USE enum status apply_writes(struct store *store, const struct edition *edition,
                                  struct slice writes, uint64_t stamp, struct error *err);
void apply_undo(struct store *store, const struct edition *edition, struct slice writes,
                uint64_t stamp);

/* ---- Opening (recover.c) ---- */

/* Creates the database or reads it, and leaves the store its runs, log and edition. */
MUST_USE enum status store_recover(struct store *store, struct error *err);
/* Fails with 25006 if the store is read-only. */
MUST_USE enum status store_check_writable(const struct store *store, struct error *err);

/* The space's own setting, or else the store's. */
#define SPACE_SETTING(store, space, name)                                                   \
    ((space)->definition->schema.tuning.name != 0 ? (space)->definition->schema.tuning.name \
                                                  : (store)->name)
