#include "exec/coprocessor/registry.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "exec/coprocessor/endpoint.h"

#define EXPORTED_SYMBOL "bennu_exported_coprocessor"

struct registered {
    const struct registered *next;
    const bennu_coprocessor *coprocessor;
    struct function_group functions;
};

/* The list only grows at its head, so reading takes no lock. */
struct registry {
    _Atomic(const struct registered *) list;
    const char *directory;
    pthread_mutex_t mutex;
    struct arena arena; /* Also closes the libraries. */
};

enum status registry_create(const char *directory, struct registry **registry, struct error *err)
{
    TRY_ALLOC(*registry = calloc(1, sizeof **registry), err);
    pthread_mutex_init(&(*registry)->mutex, NULL);
    if (directory != NULL && directory[0] != '\0')
        TRY_ALLOC((*registry)->directory = arena_text(&(*registry)->arena, slice_of(directory)),
                  err);
    return STATUS_OK;
}

void registry_free(struct registry *registry)
{
    if (registry == NULL)
        return;
    pthread_mutex_destroy(&registry->mutex);
    arena_free(&registry->arena);
    free(registry);
}

const bennu_coprocessor *registry_find(struct registry *registry, const char *name)
{
    for (const struct registered *entry = atomic_load(&registry->list); entry != NULL;
         entry = entry->next)
        if (strcmp(entry->coprocessor->name, name) == 0)
            return entry->coprocessor;
    return NULL;
}

bool registry_watches_upkeep(struct registry *registry)
{
    for (const struct registered *entry = atomic_load(&registry->list); entry != NULL;
         entry = entry->next)
        if (entry->coprocessor->observer.after_upkeep != NULL)
            return true;
    return false;
}

size_t registry_find_functions(struct registry *registry, const char *name,
                               const struct function **first)
{
    size_t count = 0;
    for (const struct registered *entry = atomic_load(&registry->list); entry != NULL && count == 0;
         entry = entry->next)
        count = function_find(&entry->functions, name, first);
    return count;
}

static enum status check_function_name(struct registry *registry, const char *name,
                                       struct error *err)
{
    const struct function *first;
    size_t count = registry_find_functions(registry, name, &first);
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        count += function_find(*group, name, &first);
    return count == 0 ? STATUS_OK
                      : error_set(err, SQLSTATE_DUPLICATE_FUNCTION,
                                  "function \"%s\" already exists", name);
}

/* The mutex is held. */
static enum status add(struct registry *registry, const bennu_coprocessor *coprocessor,
                       struct error *err)
{
    if (coprocessor->version != BENNU_COPROCESSOR_VERSION) {
        error_set(
            err, SQLSTATE_UNSUPPORTED,
            "the coprocessor was built for version %d of the interface, but this is version %d",
            coprocessor->version, BENNU_COPROCESSOR_VERSION);
        return error_hint(err, "Build it again with this Bennu's bennu_coprocessor.h.");
    }
    if (coprocessor->name == NULL)
        return error_set(err, SQLSTATE_INVALID_OBJECT_DEFINITION, "the coprocessor has no name");
    const bennu_coprocessor *known = registry_find(registry, coprocessor->name);
    if (known != NULL)
        return known == coprocessor
                   ? STATUS_OK
                   : error_set(err, SQLSTATE_DUPLICATE_OBJECT, "coprocessor \"%s\" already exists",
                               coprocessor->name);
    struct registered *entry;
    TRY_NEW(entry, &registry->arena, 1, err);
    TRY(endpoints_declare(&registry->arena, coprocessor, &entry->functions, err));
    for (size_t i = 0; i < entry->functions.count; i++)
        TRY(check_function_name(registry, entry->functions.functions[i].name, err));
    entry->coprocessor = coprocessor;
    entry->next = atomic_load(&registry->list);
    atomic_store(&registry->list, entry);
    return STATUS_OK;
}

enum status registry_add(struct registry *registry, const bennu_coprocessor *coprocessor,
                         struct error *err)
{
    pthread_mutex_lock(&registry->mutex);
    enum status status = add(registry, coprocessor, err);
    pthread_mutex_unlock(&registry->mutex);
    return status;
}

static void close_library(void *kept)
{
    void *handle = *(void **)kept;
    if (handle != NULL)
        dlclose(handle);
}

/* The mutex is held. */
static enum status add_from(struct registry *registry, void *handle, const char *path,
                            const bennu_coprocessor **coprocessor, struct error *err)
{
    *coprocessor = dlsym(handle, EXPORTED_SYMBOL);
    if (*coprocessor == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_FUNCTION,
                         "library \"%s\" is no coprocessor: it does not define " EXPORTED_SYMBOL,
                         path);
    if (add(registry, *coprocessor, err) != STATUS_OK)
        return error_context(err, "library \"%s\"", path);
    return STATUS_OK;
}

static enum status load(struct registry *registry, const char *path,
                        const bennu_coprocessor **coprocessor, struct error *err)
{
    /* Asked for first, since nothing may fail once the coprocessor is in the list. */
    void **kept;
    TRY_NEW(kept, &registry->arena, 1, err);
    TRY(arena_defer(&registry->arena, close_library, kept, err));
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (handle == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_FILE, "could not load library: %s", dlerror());
    if (add_from(registry, handle, path, coprocessor, err) != STATUS_OK) {
        dlclose(handle);
        return STATUS_ERROR;
    }
    *kept = handle;
    return STATUS_OK;
}

enum status registry_load(struct registry *registry, const char *library,
                          const bennu_coprocessor **coprocessor, struct error *err)
{
    if (registry->directory == NULL) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "cannot load library \"%s\": no coprocessor directory is set", library);
        return error_hint(err, "If you trust it, set BENNU_COPROCESSOR_DIR to the directory that "
                               "holds it, and open the database again.");
    }
    if (strchr(library, '/') != NULL) {
        error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "cannot load library \"%s\": it is a path",
                  library);
        return error_hint(err, "Give the name of a file in \"%s\".", registry->directory);
    }
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s%s", registry->directory, library,
                  strstr(library, ".so") != NULL ? "" : ".so");
    enum status status = buffer_check(&path, err);
    if (status == STATUS_OK) {
        pthread_mutex_lock(&registry->mutex);
        status = load(registry, buffer_text(&path), coprocessor, err);
        pthread_mutex_unlock(&registry->mutex);
    }
    buffer_free(&path);
    return status;
}
