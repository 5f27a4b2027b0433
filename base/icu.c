#include "base/icu.h"

/* It brings libicuuc with it. */
#define FILE_NAME(version) "libicui18n.so." LIBRARY_QUOTE(version)

struct icu_functions icu;

enum status icu_load(struct error *err)
{
    static const char *const names[] = {ICU_FUNCTIONS(LIBRARY_NAME)};
    static struct library library = {FILE_NAME(U_ICU_VERSION_MAJOR_NUM), names, COUNT_OF(names),
                                     &icu};
    return library_load(&library, err);
}
