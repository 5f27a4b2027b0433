#include "base/openssl.h"

/* It brings libcrypto with it. */
#define FILE_NAME(version) "libssl.so." LIBRARY_QUOTE(version)

struct openssl_functions openssl;

enum status openssl_load(struct error *err)
{
    static const char *const names[] = {OPENSSL_FUNCTIONS(LIBRARY_NAME)};
    static struct library library = {FILE_NAME(OPENSSL_SHLIB_VERSION), names, COUNT_OF(names),
                                     &openssl};
    return library_load(&library, err);
}
