#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t filling = PTHREAD_MUTEX_INITIALIZER;

static bool fill_table(struct library *library, void *handle)
{
    for (size_t i = 0; i < library->count; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (function == NULL)
            return false;
        memcpy((char *)library->table + i * sizeof function, (void *)&function, sizeof function);
    }
    return true;
}

enum status library_open(struct library *library, struct error *err)
{
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    pthread_mutex_lock(&filling);
    const bool loaded = library->loaded || (handle != NULL && fill_table(library, handle));
    library->loaded = loaded;
    pthread_mutex_unlock(&filling);
    if (loaded)
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_FILE, "could not load library \"%s\": %s",
                     library->file, dlerror());
}
