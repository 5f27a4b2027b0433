/* Forwards each call of store.h to the backend that its handle belongs to. */
#include "kv/backend.h"
#include "kv/sharing.h"

static const struct backend *backend_of(const void *handle)
{
    return *(const struct backend *const *)handle;
}

enum status store_open(const struct store_options *options, struct store **store, struct error *err)
{
    if (options->cluster == NULL)
        return embedded_open(options, store, err);
#ifdef BENNU_HBASE
    return hbase_open(options, store, err);
#else
    error_format(err, 0, SQLSTATE_UNSUPPORTED, "this build of Bennu has no HBase store");
    return error_hint(err, "Install protobuf-c and its compiler, and build again.");
#endif
}

enum status store_close(struct store *store, struct error *err)
{
    return store != NULL ? backend_of(store)->close(store, err) : STATUS_OK;
}

const struct store_abilities *store_abilities(const struct store *store)
{
    return &backend_of(store)->abilities;
}

const struct store_sharing *store_sharing(const struct store *store)
{
    return backend_of(store)->sharing;
}

#define FIRST(handle, ...) handle
#define FUNCTION(result, name, parameters, ...)                      \
    result store_##name parameters                                   \
    {                                                                \
        return backend_of(FIRST(__VA_ARGS__, 0))->name(__VA_ARGS__); \
    }
#define ACTION(name, parameters, ...)                         \
    void store_##name parameters                              \
    {                                                         \
        backend_of(FIRST(__VA_ARGS__, 0))->name(__VA_ARGS__); \
    }
#define FREE(name, parameters, handle)        \
    void store_##name parameters              \
    {                                         \
        if ((handle) != NULL)                 \
            backend_of(handle)->name(handle); \
    }
#include "kv/calls.h"
